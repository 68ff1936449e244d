//! A Redis pipeline, whose commands wait until `execute` gives back their replies as a list.

use seamcheck_model::{Cause, Span};

use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{List, Value};

/// The slot with the replies to the commands that wait. It is no list while they cannot be told.
const REPLIES: &str = "<replies>";
/// It is true from `watch` to `multi`, when each command is run at once.
const WATCHING: &str = "<watching>";

/// The methods that are no commands, and change nothing that waits.
const INERT: Listed = Listed("__enter__ __aenter__ __exit__ __aexit__");

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(method);
    hooks.handed_over.push(hand_over);
}

fn set(eval: &mut Evaluator, pipeline: &Value, slot: &str, value: Value) {
    eval.change_object(pipeline, |object| object.set(slot, value));
}

fn clear(eval: &mut Evaluator, pipeline: &Value) {
    let none = eval.new_list(List::default());
    set(eval, pipeline, REPLIES, none);
    set(eval, pipeline, WATCHING, Value::Bool(false));
}

fn plainly(eval: &mut Evaluator, call: MethodCall) -> Value {
    eval.library_method(call.receiver, call.name, call.arguments.clone(), call.span, call.hint)
}

fn method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver: pipeline @ Value::Ref(_), name, span, .. } = call else { return None };
    if name == "pipeline"
        && eval.has_type(pipeline, "Redis.Client")
        && eval.class_member(pipeline, name, span).is_none()
    {
        let made = plainly(eval, call);
        // One that a module or an instance keeps may have any commands waiting when it is next seen.
        if !eval.recorder.is_quiet() && !eval.activation().initialises {
            clear(eval, &made);
        }
        return Some(made);
    }
    let object = eval.object(pipeline).filter(|object| object.library_type.is_some())?;
    let replies = object.get(REPLIES).filter(|_| !INERT.has(name))?;
    match (name.as_str(), object.get(WATCHING)) {
        ("watch", _) => set(eval, pipeline, WATCHING, Value::Bool(true)),
        ("multi" | "unwatch", _) => set(eval, pipeline, WATCHING, Value::Bool(false)),
        ("reset" | "discard", _) => clear(eval, pipeline),
        ("execute", _) => {
            clear(eval, pipeline);
            return Some(executed(eval, replies, span));
        }
        (_, Some(Value::Bool(true))) => return None,
        (_, Some(Value::Bool(false))) => {
            let reply = plainly(eval, call);
            if eval.contents(replies).is_some() {
                eval.append(replies, List { items: vec![reply], rest: None });
            }
            return Some(pipeline.clone());
        }
        _ => {
            set(eval, pipeline, REPLIES, Value::ANONYMOUS);
            return None;
        }
    }
    Some(eval.unknown())
}

/// Where commands of several kinds are queued in a loop or a branch, which reply is which cannot be told.
fn executed(eval: &mut Evaluator, replies: &Value, span: Span) -> Value {
    if eval.contents(replies).is_none() {
        return eval.unknown();
    }
    if eval.list(replies).is_none_or(|list| list.rest.is_some()) {
        let any = eval.some_item(replies, span);
        let source = |(_, reply): (_, &Value)| match reply {
            Value::Raw(source) => Some(*source),
            _ => eval.source_of(reply),
        };
        let sources: Vec<_> = any.alternatives().map(source).collect();
        let seams = |source: &Option<_>| source.map(|source| eval.inbox[source].seams.clone());
        if sources.iter().any(|source| seams(source) != seams(&sources[0])) {
            for source in sources.into_iter().flatten() {
                eval.inbox.doubt(source);
            }
        }
    }
    replies.clone()
}

/// Code that is handed a pipeline may add commands to it.
fn hand_over(eval: &mut Evaluator, value: &Value, span: Span, to: &str, _: Cause) -> bool {
    if let Some(replies) = eval.slot(value, REPLIES) {
        eval.escape(&replies, span, to);
        set(eval, value, REPLIES, Value::ANONYMOUS);
    }
    false
}
