//! Queues between the threads of one process. A message that is put on one is followed into the function that takes it.

use seamcheck_model::{Name, Span};

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::Value;

/// The slot in which a queue between threads keeps what was put on it.
const ITEM: &str = "item";

/// Counts the calls that take from a queue.
#[derive(Default)]
struct Taken(usize);

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.unknown_method.push(queue_method);
}

fn queue_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, hint } = call;
    let is_queue = |eval: &Evaluator| eval.typed_member(receiver, "task_done").is_some();
    if name.starts_with("get") && is_queue(eval) {
        eval.state_mut::<Taken>().0 += 1;
    } else if let ("put" | "put_nowait", Some(queue), Some(item)) = (name.as_str(), hint, arguments.positional.first())
        && is_queue(eval)
        && eval.holds_message(item)
        && hand_off(eval, receiver, queue, item, span)
    {
        return Some(Value::None);
    }
    None
}

/// A message that is put on a queue inside the process: runs the functions that take from a queue of that name,
/// among the methods of `self` or else in the module. False if none takes it.
fn hand_off(eval: &mut Evaluator, queue: &Value, name: &Name, item: &Value, span: Span) -> bool {
    let own = eval.scopes.here().method.as_ref().map(|(_, receiver)| receiver.clone());
    let class = own.as_ref().and_then(|own| eval.object(own)?.class.clone());
    let methods = class.map(|class| eval.methods(&class)).unwrap_or_default();
    let methods = methods.into_iter().filter(|(method, _)| method.function.takes_from.contains(name));
    let mut takers: Vec<_> = methods.map(|(method, _)| (method, own.clone())).collect();
    if takers.is_empty() {
        let functions = eval.functions_of(eval.scopes.here().file, |function| function.takes_from.contains(name));
        takers.extend(functions.into_iter().map(|function| (function, None)));
    }
    let taken = eval.state_mut::<Taken>().0;
    for (taker, receiver) in &takers {
        let run = |eval: &mut Evaluator| {
            eval.change_object(queue, |queue| queue.set(ITEM, item.clone()));
            if let Some(own) = receiver {
                forget_flags(eval, own);
            }
            let mut arguments = eval.some_arguments(taker, receiver.clone());
            arguments.replace(name, queue);
            eval.enter_task(taker, arguments, span)
        };
        eval.with_own_steps(|eval| eval.arm(&[], run));
    }
    eval.state_mut::<Taken>().0 > taken
}

/// Another thread sees an instance at any point of its life.
fn forget_flags(eval: &mut Evaluator, instance: &Value) {
    for (name, value) in eval.object(instance).iter().flat_map(|object| &object.attributes) {
        if value.alternatives().all(|(_, value)| matches!(value, Value::Bool(_) | Value::Int(_) | Value::None)) {
            let unknown = eval.unknown();
            eval.change_object(instance, |object| object.set(name, unknown));
        }
    }
}
