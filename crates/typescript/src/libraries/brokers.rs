//! What the models of kafkajs and Redis cannot say.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::Value;
use seamcheck_front::runtime;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(method);
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    match (name.as_str(), arguments.positional.as_slice()) {
        ("subscribe", _) => runtime::subscribe_again(eval, receiver, name, arguments, span),
        ("on", [event, listener])
            if event.known_str() == Some("message") && eval.has_type(receiver, "Redis.Client") =>
        {
            Some(eval.library_method(receiver, &"<message>".into(), Arguments::of([listener.clone()]), span, None))
        }
        _ => None,
    }
}
