//! The response objects that a route makes, and what it goes on to do to them.

use seamcheck_model::{Cause, Doubt, Name, Shape, Span};

use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::builds::{BODY, REPLY, STATUS};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::Value;

/// The REST framework renders a body only when it is sent. Until then it is in this slot, and can be changed.
pub(super) const DATA: &str = "<data>";

/// The responses of Django that have a status of their own.
const DJANGO_ERRORS: [(&str, i64); 6] = [
    ("BadRequest", 400),
    ("Forbidden", 403),
    ("NotFound", 404),
    ("NotAllowed", 405),
    ("Gone", 410),
    ("ServerError", 500),
];

/// The members of a response that can be called or set, and leave its body and its status as they are.
const REPLY_MEMBERS: Listed = Listed(
    "set_cookie delete_cookie set_etag add_etag call_on_close headers mimetype content_type media_type charset \
     background expires last_modified location vary cache_control retry_after del_cookie set_signed_cookie has_header \
     setdefault get enable_compression",
);

/// The members of `http.HTTPStatus` that routes use.
const STATUSES: [(&str, i64); 16] = [
    ("OK", 200),
    ("CREATED", 201),
    ("ACCEPTED", 202),
    ("NO_CONTENT", 204),
    ("BAD_REQUEST", 400),
    ("UNAUTHORIZED", 401),
    ("FORBIDDEN", 403),
    ("NOT_FOUND", 404),
    ("CONFLICT", 409),
    ("GONE", 410),
    ("UNPROCESSABLE_ENTITY", 422),
    ("TOO_MANY_REQUESTS", 429),
    ("INTERNAL_SERVER_ERROR", 500),
    ("NOT_IMPLEMENTED", 501),
    ("BAD_GATEWAY", 502),
    ("SERVICE_UNAVAILABLE", 503),
];

pub(super) fn with_data(eval: &mut Evaluator, data: Value, status: Value) -> Value {
    let reply = eval.new_reply(Value::ANONYMOUS, status);
    eval.change_object(&reply, |reply| reply.set(DATA, data));
    reply
}

pub(super) fn new_reply(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if name == "rest_framework.response.Response" || name == "rest_framework.views.Response" {
        let (data, mut status) = (arguments.given(0, "data"), arguments.given(1, "status"));
        if status.is_absent() {
            status = if arguments.open { eval.unknown() } else { Value::Int(200) };
        }
        eval.hand_over(&data, span, "`Response`", Cause::Forwarded);
        return Some(with_data(eval, if data.is_absent() { Value::None } else { data }, status));
    }
    let error = name.strip_prefix("django.http.")?.trim_start_matches("response.").strip_prefix("HttpResponse")?;
    let (_, status) = DJANGO_ERRORS.iter().find(|(own, _)| *own == error)?;
    let body = eval.call_unseen(arguments, span, "HttpResponse");
    Some(eval.new_reply(body, Value::Int(*status)))
}

pub(super) fn reply_data(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    if name != "data" || !is_reply(eval, owner) {
        return None;
    }
    // On trial, a response may be of either kind. One whose data is looked at is not seen to be left alone.
    if matches!(eval.slot(owner, BODY), Some(Value::Unknown(Some(_)))) {
        doubt_reply(eval, owner, span);
    }
    eval.slot(owner, DATA)
}

/// Whether it is a page or a redirect, and so no payload.
pub(super) fn is_page(eval: &Evaluator, value: &Value) -> bool {
    eval.object(value).is_some_and(|object| object.library_type.as_deref() == Some("Http.Page"))
}

pub(super) fn is_reply(eval: &Evaluator, value: &Value) -> bool {
    eval.object(value).is_some_and(|object| object.library_type.as_deref() == Some(REPLY))
}

/// A library's function that takes a response alone, and is named for headers or cookies, leaves its body as it is.
pub(super) fn with_headers(eval: &mut Evaluator, name: &str, arguments: &Arguments, _: Span) -> Option<Value> {
    let [reply] = &arguments.positional[..] else { return None };
    let is_named = || ["_headers", "_header", "_cookies", "_cookie"].iter().any(|end| name.ends_with(end));
    if is_named() && is_reply(eval, reply) { Some(reply.clone()) } else { None }
}

pub(super) fn is_refusal(eval: &Evaluator, value: &Value) -> bool {
    let status = || eval.slot(value, STATUS).as_ref().and_then(status_of);
    is_page(eval, value) || is_reply(eval, value) && status().is_some_and(|status| status >= 400)
}

/// Something that is not modelled is done to a response.
fn doubt_reply(eval: &mut Evaluator, reply: &Value, span: Span) {
    let doubt = Doubt::new(Cause::Open, "the response may be changed in a way that is not followed").at(span);
    let (body, status) = (Value::Encoded(eval.shape(reply, span, 0).unsure(&doubt).into()), eval.unknown());
    eval.change_object(reply, |reply| {
        reply.attributes.retain(|(name, _)| name != DATA);
        reply.set(BODY, body);
        reply.set(STATUS, status);
    });
}

pub(super) fn reply_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if !is_reply(eval, call.receiver) {
        return None;
    }
    if !REPLY_MEMBERS.has(call.name) && !matches!(call.name.as_str(), "get_data" | "get_json") {
        doubt_reply(eval, call.receiver, call.span);
    }
    Some(eval.unknown())
}

pub(super) fn set_on_reply(eval: &mut Evaluator, owner: &Value, name: &str, value: &Value, span: Span) -> bool {
    for (_, reply) in owner.alternatives() {
        match name {
            _ if !is_reply(eval, reply) => {}
            "status" => eval.change_object(reply, |reply| reply.set(STATUS, value.clone())),
            "data" if eval.slot(reply, DATA).is_some() => {
                eval.change_object(reply, |reply| reply.set(DATA, value.clone()))
            }
            name if name == STATUS || REPLY_MEMBERS.has(name) => {}
            _ => doubt_reply(eval, reply, span),
        }
    }
    false
}

pub(super) fn hand_over_reply(eval: &mut Evaluator, value: &Value, span: Span, _: &str, _: Cause) -> bool {
    let is_reply = is_reply(eval, value);
    if is_reply {
        doubt_reply(eval, value, span);
    }
    is_reply
}

pub(super) fn reply_shape(eval: &mut Evaluator, value: &Value, span: Span) -> Option<Shape> {
    if !is_reply(eval, value) {
        return None;
    }
    let body = eval.slot(value, DATA).or_else(|| eval.slot(value, BODY))?;
    Some(eval.shape(&body, span, 0))
}

pub(super) fn status_of(status: &Value) -> Option<i64> {
    match status {
        Value::Int(status) => Some(*status),
        // Flask takes "404 NOT FOUND".
        Value::Str(_) => status.known_str()?.split(' ').next()?.parse().ok(),
        Value::External(name) => {
            let name = name.trim_end_matches(".value").rsplit('.').next()?;
            match name.strip_prefix("HTTP_") {
                Some(rest) => rest.split('_').next()?.parse().ok(),
                None => STATUSES.iter().find(|(own, _)| *own == name).map(|(_, status)| *status),
            }
        }
        _ => None,
    }
}
