//! The classes that protoc generates. One of their messages is a dict, whose keys are read as attributes.

use std::rc::Rc;

use seamcheck_model::Span;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::Value;

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(new_message);
    hooks.method.push(message_method);
}

fn new_message(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let (module, class) = name.rsplit_once('.')?;
    if !module.ends_with("_pb2") || !class.starts_with(char::is_uppercase) {
        return None;
    }
    // A field that is not set has its default, so no key is known to be lacking.
    let message = eval.builtin("dict", arguments, span)?;
    eval.open_up(&message, span);
    Some(message)
}

fn message_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    match (name.as_str(), &arguments.positional[..]) {
        ("SerializeToString", _) if eval.record(receiver).is_some() => {
            Some(Value::Encoded(Rc::new(eval.shape(receiver, span, 0))))
        }
        ("ParseFromString" | "MergeFromString", [raw]) if eval.record(receiver).is_some() => {
            let message = eval.parse_into(None, raw, span);
            if let Some(parsed) = eval.record(&message) {
                eval.change_record(receiver, |record| record.clone_from(&parsed));
            }
            Some(eval.unknown())
        }
        _ => None,
    }
}
