//! What a client learns about a response's status, beside what `queries/libraries/http.toml` says.

use seamcheck_model::{Guard, Hole, Name, Span, Text};

use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::transports::RESPONSE;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::decisions::some_kind;
use seamcheck_eval::machine::hooks::{Annotated, MethodCall, Operation};
use seamcheck_eval::machine::value::Value;

fn is_response(eval: &Evaluator, value: &Value) -> bool {
    matches!(value, Value::Ref(_))
        && eval
            .object(value)
            .is_some_and(|object| matches!(object.library_type.as_deref(), Some("Http.Response" | "Aiohttp.Response")))
}

/// An attribute that has no model, such as `reason`, may be how a reader tells one kind of answer from another.
pub(super) fn response_attribute(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    if !is_response(eval, owner) || eval.typed_member(owner, name).is_some() || eval.slot(owner, name).is_some() {
        return None;
    }
    let status = eval.library_attribute(owner, &"status_code".into(), span)?;
    let (message, path) = eval.part_of(&status)?;
    let statuses = match name.as_str() {
        "is_informational" => 100..200,
        "is_redirect" => 300..400,
        "is_client_error" => 400..500,
        "is_server_error" => 500..600,
        "is_error" => 400..600,
        _ => return Some(Value::guard(message, some_kind())),
    };
    Some(Value::guard(message, Guard::OneOf(path, statuses.map(|status| status.to_string().into()).collect())))
}

/// A response of `requests` is false if its status is an error.
pub(super) fn negate_response(eval: &mut Evaluator, operation: Operation, operands: &[&Value]) -> Option<Value> {
    let (Operation::Not, [response]) = (operation, operands) else { return None };
    if !is_response(eval, response) {
        return None;
    }
    let span = eval.activation().site;
    let is_ok = eval.library_attribute(response, &"__bool__".into(), span)?;
    Some(eval.negate(&is_ok))
}

/// What a call gives that is not followed, and that is handed a method and a URL. It is taken for a response only if it
/// is used as one.
pub(super) fn guessed_response(eval: &mut Evaluator, arguments: &Arguments) -> Option<Value> {
    let seams = eval.guessed_request(arguments)?;
    let response = eval.unknown();
    eval.change_object(&response, |object| {
        object.library_type = Some("Http.Response".into());
        object.set(RESPONSE, seams);
    });
    Some(response)
}

/// Some clients raise for an error by themselves, so that only a success gets as far as its body.
pub(super) fn response_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, span, .. } = call;
    if !matches!(name.as_str(), "json" | "text" | "read" | "raise_for_status")
        || eval.slot(receiver, RESPONSE).is_none()
    {
        return None;
    }
    let status = eval.library_attribute(receiver, &"status_code".into(), span)?;
    let (message, _) = eval.part_of(&status)?;
    let raises = eval.slot(receiver, "<raises>").map_or(Some(false), |flag| eval.truth(&flag));
    if name == "raise_for_status" || raises == Some(true) {
        eval.assume_success(message);
    } else if raises.is_none() || matches!(receiver, Value::Unknown(_)) {
        eval.assume(message, Guard::Opaque);
    }
    // httpx gives the response back.
    (name == "raise_for_status").then(|| receiver.clone())
}

/// `urljoin(base, path)`. Any other call of it is left alone.
pub(super) fn url_join(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let ("urllib.parse.urljoin", [base, Value::Str(path)]) = (name, &arguments.positional[..]) else { return None };
    let path = path.as_str();
    if path.contains("://") {
        return Some(arguments.positional[1].clone());
    }
    let hole = Hole::Any.as_char().to_string();
    let base = if let Value::Str(base) = base { base.as_str() } else { &hole };
    let host = base.find("://").map_or(0, |at| at + 3);
    // A path from the root takes the place of the base's, and any other that of its last segment.
    let end = if path.starts_with('/') { base[host..].find('/') } else { base[host..].rfind('/') };
    let base = &base[..end.map_or(base.len(), |end| host + end)];
    eval.note_spread(&arguments.positional[0], span);
    Some(Value::text(Text::new(&format!("{base}/{}", path.trim_start_matches('/')), span)))
}

/// A session's `get` and its like go through `request`, where a class of the estate's may add its base URL.
pub(super) fn own_request(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if !matches!(name.as_str(), "get" | "post" | "put" | "patch" | "delete") {
        return None;
    }
    eval.object(receiver).filter(|object| object.library_type.as_deref() == Some("Http.Client"))?;
    let session = if let Value::Super(proxy) = receiver { &proxy.receiver } else { receiver };
    let request = eval.class_member(session, &"request".into(), span)?;
    let mut arguments = arguments.clone();
    arguments.positional.insert(0, Value::text(Text::new(&name.to_uppercase(), span)));
    Some(eval.call(&request, arguments, span))
}

/// A session of aiohttp that was made elsewhere may raise for an error by itself.
pub(super) fn any_session(eval: &mut Evaluator, class: &Value, place: Annotated, span: Span) -> Option<Value> {
    let Value::External(name) = class else { return None };
    if place != Annotated::Whole || !name.starts_with("aiohttp.") || !name.ends_with(".ClientSession") {
        return None;
    }
    let keywords = vec![("raise_for_status".into(), span, eval.unknown())];
    Some(eval.call_external(name, Arguments { keywords, ..Arguments::unknown() }, span))
}
