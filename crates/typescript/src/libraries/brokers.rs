//! What the models of kafkajs and Redis cannot say.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{List, Value};
use seamcheck_front::runtime;
use seamcheck_model::Span;

const PREFIXED: &str = "<prefixed>";

/// Calls a listener of ioredis with a channel and a message.
const DELIVER: &str = "<deliver>";

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(method);
    hooks.call.push(with_prefix);
    hooks.function.push(deliver);
}

fn deliver(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let (DELIVER, [listener, delivery]) = (name, arguments.positional.as_slice()) else { return None };
    let given = ["channel", "message"].map(|part| eval.attribute(delivery, &part.into(), span));
    Some(runtime::call_back(eval, listener, given, span))
}

/// A client with a `keyPrefix` has other keys than those that it is asked for.
fn with_prefix(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    let has_prefix = |options: &Value| eval.record(options).is_some_and(|own| own.entry("keyPrefix").is_some());
    if !matches!(callee, Value::External(name) if name.starts_with("ioredis")) || !arguments.all().any(has_prefix) {
        return None;
    }
    let client = eval.call(callee, Arguments::default(), span);
    eval.change_object(&client, |own| own.set(PREFIXED, Value::Bool(true)));
    Some(client)
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    match (name.as_str(), arguments.positional.as_slice()) {
        ("get" | "set" | "setex" | "lpush" | "rpush" | "lpop" | "rpop", [_, rest @ ..])
            if eval.slot(receiver, PREFIXED).is_some() =>
        {
            let given = [eval.unknown()].into_iter().chain(rest.iter().cloned());
            Some(eval.library_method(receiver, name, Arguments::of(given), span, None))
        }
        ("subscribe", [_, _, ..]) if eval.has_type(receiver, "Redis.Client") => {
            let items = Vec::from_iter(arguments.positional.iter().filter(|own| !runtime::is_function(own)).cloned());
            let channels = eval.new_list(List { items, rest: None });
            eval.call_method(receiver, name, Arguments::of([channels]), span, None).into()
        }
        ("subscribe", _) => runtime::subscribe_again(eval, receiver, name, arguments, span),
        ("on", [event, listener])
            if event.known_str() == Some("message") && eval.has_type(receiver, "Redis.Client") =>
        {
            let listener = Value::partial(Value::External(DELIVER.into()), vec![listener.clone()], Vec::new());
            Some(eval.library_method(receiver, &"<message>".into(), Arguments::of([listener]), span, None))
        }
        _ => None,
    }
}
