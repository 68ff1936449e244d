//! `net/http` as a server.

use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::SITE;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::Value;
use seamcheck_front::routes::{self, REQUEST_TYPE, RESPONSE_TYPE, Route, STATUS};
use seamcheck_front::runtime::text;
use seamcheck_model::{Name, Span, paths};

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(function);
    hooks.method.push(method);
    hooks.attribute.push(attribute);
    hooks.seam_methods.extend(["HandleFunc"]);
    routes::add_hooks(hooks);
}

/// A pattern with no method is served for the two that carry most bodies. One that ends in a slash has no one path.
fn handle(eval: &mut Evaluator, router: Name, arguments: &Arguments, span: Span) -> Option<Value> {
    let [pattern, handler] = arguments.positional.as_slice() else { return None };
    let (methods, path) = match pattern.known_str()?.split_once(' ') {
        Some((method, path)) => (vec![method], path.trim()),
        None => (vec!["GET", "POST"], pattern.known_str()?),
    };
    if !path.starts_with('/') || path.ends_with('/') || path.contains("...") {
        return None;
    }
    for method in methods {
        let (router, method, path) = (router.clone(), method.into(), path.to_owned());
        let route = Route { router, method, path, changes_request: false, changes_response: false };
        routes::serve(eval, &route, handler, |[request, response]| [response, request], span);
    }
    Some(Value::None)
}

fn function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    match (name, arguments.positional.as_slice()) {
        ("net/http.HandleFunc" | "net/http.Handle", _) => {
            handle(eval, paths::parent(eval.program.path(span.file)).into(), arguments, span)
        }
        ("net/http.HandlerFunc", [handler]) => Some(handler.clone()),
        ("net/http.Error" | "net/http.NotFound" | "net/http.Redirect" | "net/http.SetCookie", _) => Some(Value::None),
        _ => None,
    }
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let object = eval.object(receiver)?;
    match (object.library_type.as_deref()?, name.as_str(), arguments.positional.as_slice()) {
        ("Http.Mux", "HandleFunc" | "Handle", _) => return handle(eval, object.get(SITE)?.as_key()?, arguments, span),
        (RESPONSE_TYPE, "Write", [body]) => routes::respond(eval, receiver, body, span),
        (RESPONSE_TYPE, "WriteHeader", [status]) => eval.change_object(receiver, |own| own.set(STATUS, status.clone())),
        ("Json.Encoder", "Encode", [body]) => {
            match object.get("stream").filter(|own| eval.has_type(own, RESPONSE_TYPE)) {
                Some(response) => routes::respond(eval, response, body, span),
                None => {
                    return Some(eval.call_unseen(
                        &Arguments::of(object.get("stream").into_iter().chain([body]).cloned()),
                        span,
                        name,
                    ));
                }
            }
        }
        _ => return None,
    }
    Some(eval.unknown())
}

fn attribute(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, _: Option<&Name>) -> Option<Value> {
    match (owner, name.as_str()) {
        (Value::External(package), _) if package == "net/http" => Some(match name.as_str() {
            "StatusOK" => Value::Int(200),
            "StatusCreated" => Value::Int(201),
            "StatusAccepted" => Value::Int(202),
            "StatusNoContent" => Value::Int(204),
            "StatusBadRequest" => Value::Int(400),
            "StatusUnauthorized" => Value::Int(401),
            "StatusForbidden" => Value::Int(403),
            "StatusNotFound" => Value::Int(404),
            "StatusMethodNotAllowed" => Value::Int(405),
            "StatusConflict" => Value::Int(409),
            "StatusInternalServerError" => Value::Int(500),
            _ => text(&name.strip_prefix("Method")?.to_uppercase(), span),
        }),
        (_, "Body") if eval.has_type(owner, REQUEST_TYPE) => Some(routes::body(eval, owner, span)),
        (_, "Method") if eval.has_type(owner, REQUEST_TYPE) => eval.slot(owner, "<method>"),
        _ => None,
    }
}
