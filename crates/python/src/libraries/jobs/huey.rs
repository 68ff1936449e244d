//! Huey, in which to call a task is to send it.

use seamcheck_model::Span;
use seamcheck_model::wiring::Task;

use super::declared::{Declared, Queue};
use super::{task_of, tasks};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{Closure, Value};

const TASK_OPTIONS: Listed = Listed("retries retry_delay retry_backoff priority context name expires timeout queue");
/// The keywords that a call keeps for itself. They have come one by one.
const CALL_OPTIONS: Listed = Listed("id eta delay retries retry_delay retry_backoff priority expires timeout");

pub(super) fn task(eval: &Evaluator, closure: &Closure, declared: &Declared) -> Task {
    let mut task = tasks::describe(eval, closure, None, declared.supplied.unwrap_or(0));
    let has_context = declared.options.keyword("context").map_or(Some(false), |flag| eval.truth(flag));
    if has_context == Some(true) {
        task.parameters.retain(|parameter| parameter.name != "task");
    }
    task.is_wrapped = declared.is_wrapped
        || declared.supplied.is_none()
        || has_context.is_none()
        || !TASK_OPTIONS.covers(&declared.options, 2);
    task
}

fn called_with(arguments: &Arguments, task: &Task) -> Arguments {
    tasks::without(arguments, 0, |name| tasks::is_recent_option(name, CALL_OPTIONS, task))
}

pub(super) fn call_task(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    let Value::Function(closure) = callee else { return None };
    if !closure.function.decorators.iter().any(|own| own.last_name().is_some_and(|name| name.ends_with("task"))) {
        return None;
    }
    let (Queue::Huey, task, _) = task_of(eval, closure)? else { return None };
    tasks::send(eval, &task.name, &called_with(arguments, &task), span);
    Some(eval.unknown())
}

pub(super) fn sent(eval: &mut Evaluator, call: MethodCall, task: &Task) -> Option<Vec<Arguments>> {
    let MethodCall { name, arguments, span, .. } = call;
    Some(match name.as_str() {
        // In a pipeline it gets the result of the task before it too.
        "s" => vec![Arguments { open: true, ..called_with(arguments, task) }],
        "schedule" => vec![tasks::unpacked_at(eval, arguments, 0, span)],
        "map" => {
            let items = tasks::items(eval, &arguments.given(0, "it"), span);
            let spread = |item: Value| match &item {
                _ if eval.is_tuple(&item) => tasks::unpacked(eval, &item, &Value::Unset, span),
                Value::Str(_) | Value::Int(_) | Value::Number(_) => Arguments::of([item]),
                _ if eval.record(&item).is_some_and(|record| record.base.is_none()) => Arguments::of([item]),
                _ => Arguments::unknown(),
            };
            items.into_iter().map(spread).collect()
        }
        _ => return None,
    })
}
