//! arq. A worker's settings list its functions, and a sender gives only the name of one.

use std::rc::Rc;

use seamcheck_model::Span;

use super::{declared, function_named, tasks};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::UNLISTED;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, Value};

const OPTIONS: Listed = Listed("_job_id _queue_name _defer_until _defer_by _expires _job_try");

/// The settings are a plain class, which only the command line ties to arq.
pub(super) fn worker_settings(eval: &mut Evaluator, class: &Rc<ClassValue>) {
    let (owner, span) = (Value::Class(class.clone()), class.class.span);
    let name = &class.class.name;
    if (name.contains("Worker") || name.contains("Settings"))
        && let Some(functions) = eval.class_member(&owner, &"functions".into(), span)
        && (name.ends_with("WorkerSettings") || eval.class_member(&owner, &"redis_settings".into(), span).is_some())
    {
        register(eval, &functions, span);
    }
}

pub(super) fn new_worker(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if matches!(name, "arq.Worker" | "arq.worker.Worker") {
        register(eval, &arguments.given(0, "functions"), span);
    }
    None
}

fn register(eval: &mut Evaluator, functions: &Value, span: Span) {
    for item in tasks::items(eval, functions, span) {
        for (_, listed) in item.alternatives() {
            let function = eval.slot(listed, "coroutine").unwrap_or_else(|| listed.clone());
            let (closure, usual) = match &function {
                Value::Function(closure) => (closure.clone(), closure.function.name.as_str()),
                Value::Str(path) if let Some(closure) = function_named(eval, path.as_str(), span) => {
                    (closure, path.as_str())
                }
                _ => continue,
            };
            let given = eval.slot(listed, "title");
            let Some(name) = given.as_ref().map_or(Some(usual), Value::known_str) else { continue };
            // The first parameter is the worker's context.
            let mut task = tasks::describe(eval, &closure, Some(name), 1);
            task.is_wrapped = declared::has_others(eval, &closure, None) || eval.slot(listed, UNLISTED).is_some();
            tasks::serve_once(eval, &closure, task, &[Value::Unset]);
        }
    }
}

pub(super) fn enqueue(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if name != "enqueue_job" {
        return None;
    }
    let function = arguments.given(0, "function");
    // The pool is mostly kept in an app's state, or in a job's context. RQ's method of this name takes no string.
    let is_assumed = || {
        !matches!(receiver, Value::Super(_))
            && function.alternatives().any(|(_, one)| matches!(one, Value::Str(_)))
            && eval.program.only_class_with(name).is_none()
    };
    if !eval.has_type(receiver, "Arq.Pool") && !is_assumed() {
        return None;
    }
    let sent = tasks::without(arguments, 1, |name| OPTIONS.has(name) || name == "function");
    tasks::note_call(eval, &function, &sent, false, span);
    Some(eval.unknown())
}
