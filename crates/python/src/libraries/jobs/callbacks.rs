//! A send that is put off: `partial(task.delay, 7)`, and the calls that run a function later.

use seamcheck_model::{Name, Span};

use super::{declared, tasks};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{LibraryValue, MethodCall};
use seamcheck_eval::machine::value::Value;

const SENDING: Listed =
    Listed("delay apply_async delay_on_commit apply_async_on_commit enqueue send send_with_options");

/// A method that sends a task, not yet called. A fault is reported where it is named, and not where it is called.
#[derive(Debug)]
struct BoundSend {
    receiver: Value,
    method: Name,
    span: Span,
}

impl LibraryValue for BoundSend {}

pub fn bound_send(receiver: &Value, method: &Name, span: Span) -> Value {
    BoundSend { receiver: receiver.clone(), method: method.clone(), span }.into()
}

fn is_send(value: &Value) -> bool {
    match value {
        Value::Partial(partial) => is_send(&partial.callee),
        _ => value.is::<BoundSend>(),
    }
}

pub(super) fn task_attribute(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    let Value::Function(closure) = owner else { return None };
    (SENDING.has(name) && declared::find(eval, closure).is_some()).then(|| bound_send(owner, name, span))
}

pub(super) fn call_send(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, at: Span) -> Option<Value> {
    if matches!(callee, Value::External(name) if name == "threading.Thread") {
        let send = arguments.keyword("target").filter(|target| is_send(target))?;
        let given = tasks::unpacked_at(eval, arguments, 3, at);
        return Some(eval.call(send, given, at));
    }
    let BoundSend { receiver, method, span } = callee.of()?;
    Some(eval.call_method(receiver, method, arguments.clone(), *span, None))
}

/// The methods that take a function, on whatever they are called.
pub(super) fn run_later(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { name, arguments, span, .. } = call;
    let position = match name.as_str() {
        "on_commit" => {
            let callback = arguments.given(0, "func");
            if !matches!(callback, Value::Function(_) | Value::Partial(_) | Value::Library(_) | Value::Either(_)) {
                return None;
            }
            eval.call(&callback, Arguments::default(), span);
            return Some(Value::None);
        }
        "sync_to_async" => return arguments.positional.first().filter(|first| is_send(first)).cloned(),
        "submit" | "add_task" | "spawn" | "call_soon" | "call_soon_threadsafe" | "run_in_threadpool" => 0,
        "call_later" | "call_at" | "spawn_later" => 1,
        _ => return None,
    };
    let send = arguments.positional.get(position).filter(|callback| is_send(callback))?;
    let given = tasks::without(arguments, position + 1, |keyword| keyword == "context" && name.starts_with("call_"));
    Some(eval.call(send, given, span))
}

/// Code that is handed a send may call it with anything more.
pub(super) fn send_unseen(eval: &mut Evaluator, arguments: &Arguments) -> Option<Value> {
    for send in arguments.all().filter(|argument| is_send(argument)) {
        let span = eval.activation().site;
        eval.call(send, Arguments::unknown(), span);
    }
    None
}
