//! Express: its routers, and what a handler reads of its request and writes to its response.

use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::SITE;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::Value;
use seamcheck_front::routes::{self, REQUEST_TYPE, RESPONSE_TYPE, Route, STATUS};
use seamcheck_model::{Name, Span};

use crate::syntax::{CHANGES_REQUESTS, CHANGES_RESPONSES};

pub fn add_hooks(hooks: &mut Hooks) {
    routes::add_hooks(hooks);
    hooks.method.push(of_router);
    hooks.method.push(of_response);
    hooks.attribute.push(body);
}

fn site(eval: &Evaluator, router: &Value) -> Option<Name> {
    eval.slot(router, SITE).filter(|_| eval.has_type(router, "Express.Router"))?.as_key()
}

/// With a hole for each parameter. `None` for a pattern of another kind.
fn path(written: &Value) -> Option<String> {
    let written = written.known_str().filter(|own| own.starts_with('/') && !own.contains(['*', '?', '(', '{']))?;
    Some(Vec::from_iter(written.split('/').map(|own| if own.contains(':') { "{}" } else { own })).join("/"))
}

fn of_router(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let router = site(eval, receiver)?;
    match (name.as_str(), arguments.positional.as_slice()) {
        ("use", [first, ..]) => {
            let is_bare = matches!(first, Value::Function(_)) || site(eval, first).is_some();
            let prefix = if is_bare { Some(String::new()) } else { path(first) };
            for inner in Vec::from_iter(arguments.positional.iter().filter_map(|own| site(eval, own))) {
                routes::mount(eval, router.clone(), inner, prefix.as_deref());
            }
        }
        ("get" | "post" | "put" | "patch" | "delete", [written, before @ .., handler]) => {
            let route = Route {
                router,
                method: name.to_uppercase().into(),
                path: path(written)?,
                changes_request: !before.is_empty() || eval.program.is_attached(CHANGES_REQUESTS),
                changes_response: eval.program.is_attached(CHANGES_RESPONSES),
            };
            routes::serve(eval, &route, handler, |given| given, span);
        }
        _ => return None,
    }
    Some(receiver.clone())
}

fn of_response(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    if !eval.has_type(receiver, RESPONSE_TYPE) {
        return None;
    }
    match (name.as_str(), arguments.positional.first()) {
        ("status" | "writeHead", Some(status)) => eval.change_object(receiver, |own| own.set(STATUS, status.clone())),
        ("json" | "send" | "end", Some(body)) => routes::respond(eval, receiver, body, span),
        ("set" | "header" | "setHeader" | "type" | "cookie" | "sendStatus" | "redirect" | "end" | "send", _) => {}
        _ => eval.escape(receiver, span, &format!("`{name}`")),
    }
    Some(receiver.clone())
}

fn body(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, _: Option<&Name>) -> Option<Value> {
    if name != "body" || !eval.has_type(owner, REQUEST_TYPE) {
        return None;
    }
    let raw = routes::body(eval, owner, span);
    Some(eval.remembered(Some(owner), "body", |eval| eval.decode(&raw, span)))
}
