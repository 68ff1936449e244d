//! RQ, with django-rq and rq-scheduler. Any function is a job once something puts it on a queue.

use std::rc::Rc;

use seamcheck_model::wiring::Task;
use seamcheck_model::{Name, Span, paths};

use super::declared::{self, Declared, Queue};
use super::{function_named, tasks};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::UNLISTED;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{Closure, Value};

/// The keywords that `enqueue` keeps for itself, and those that it has only lately come to keep.
const OPTIONS: Listed = Listed(
    "job_timeout description result_ttl ttl failure_ttl depends_on job_id at_front meta retry on_success on_failure \
     on_stopped pipeline",
);
const RECENT_OPTIONS: Listed = Listed("repeat rate_limit webhooks unique");
const SCHEDULER_OPTIONS: Listed = Listed(
    "timeout job_id job_ttl job_result_ttl job_description depends_on meta queue_name on_success on_failure at_front",
);
const DELAY_OPTIONS: Listed = Listed("depends_on job_id at_front");
const DECORATOR_OPTIONS: Listed = Listed(
    "queue func_or_queue connection timeout result_ttl ttl depends_on at_front meta description failure_ttl retry \
     on_failure on_success on_stopped webhooks",
);

/// The methods of a queue through which a job's arguments pass.
const ON_THE_WAY: [&str; 3] = ["parse_args", "enqueue_call", "create_job"];

#[derive(Clone, Copy, PartialEq)]
enum Sender {
    Queue,
    Scheduler,
    /// It has the name of a queue, and cannot be traced.
    Assumed,
    /// It is a queue that may change the arguments.
    Altered,
}

pub(super) fn task(eval: &Evaluator, closure: &Closure, declared: &Declared) -> Task {
    let is_plain =
        !declared.is_wrapped && declared.supplied.is_some() && DECORATOR_OPTIONS.covers(&declared.options, 5);
    Task { is_wrapped: !is_plain, ..tasks::describe(eval, closure, None, declared.supplied.unwrap_or(0)) }
}

/// What a method of a function with `@job` sends.
pub(super) fn sent(call: MethodCall) -> Option<Arguments> {
    let sends = matches!(call.name.as_str(), "delay" | "enqueue");
    sends.then(|| tasks::without(call.arguments, 0, |name| DELAY_OPTIONS.has(name)))
}

/// The position of a method's function, and whether its arguments follow it as `args` and `kwargs`.
fn form(method: &str) -> Option<(usize, bool)> {
    match method {
        "enqueue" => Some((0, false)),
        "enqueue_at" | "enqueue_in" => Some((1, false)),
        "enqueue_call" | "create_job" | "prepare_data" => Some((0, true)),
        "schedule" | "cron" => Some((1, true)),
        _ => None,
    }
}

pub(super) fn function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let method = match name {
        "django_rq.enqueue" | "django_rq.queues.enqueue" => "enqueue",
        "rq.job.Job.create" | "rq.Queue.prepare_data" | "rq.queue.Queue.prepare_data" => "create_job",
        _ => return None,
    };
    send(eval, Sender::Queue, form(method)?, arguments, span)
}

pub(super) fn enqueue(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, hint } = call;
    let form = form(name)?;
    let is_queue = |name: &Name| paths::words(name).any(|word| matches!(&*word, "q" | "rq" | "queue" | "queues"));
    let sender = if eval.has_type(receiver, "RQ.Scheduler") {
        Sender::Scheduler
    } else if eval.has_type(receiver, "RQ.Queue") {
        let is_altered = eval.slot(receiver, UNLISTED).is_some()
            || ON_THE_WAY.iter().any(|own| own != name && eval.class_member(receiver, &Name::new(own), span).is_some());
        if is_altered { Sender::Altered } else { Sender::Queue }
    } else if matches!(receiver, Value::Unknown(_))
        && name.starts_with("enqueue")
        && hint.is_some_and(is_queue)
        && eval.program.only_class_with(name).is_none()
    {
        Sender::Assumed
    } else {
        return None;
    };
    send(eval, sender, form, arguments, span)
}

/// The function that a job runs, with the receiver if it is a method.
fn job_of(eval: &mut Evaluator, value: &Value, span: Span) -> Option<(Rc<Closure>, Vec<Value>)> {
    match value {
        Value::Function(closure) => Some((closure.clone(), Vec::new())),
        Value::Partial(bound) if let Value::Function(method) = &bound.callee => {
            let is_bound = method.class_scope.is_some() && bound.positional.len() == 1 && bound.keywords.is_empty();
            is_bound.then(|| (method.clone(), vec![Value::Unset]))
        }
        _ => Some((function_named(eval, value.known_str()?, span)?, Vec::new())),
    }
}

fn task_for(eval: &mut Evaluator, closure: &Rc<Closure>, supplied: &[Value], sender: Sender) -> Task {
    if let Some(declared @ Declared { queue: Queue::Rq, .. }) = declared::find(eval, closure) {
        return task(eval, closure, &declared);
    }
    let mut task = tasks::describe(eval, closure, None, supplied.len());
    if let Some(class) = closure.class_scope.and_then(|scope| eval.scopes[scope].class.clone())
        && let Some((module, method)) = task.name.rsplit_once('.')
    {
        task.name = format!("{module}.{}.{method}", class.class.name).into();
    }
    task.is_wrapped = sender == Sender::Assumed || declared::has_others(eval, closure, None);
    tasks::serve_once(eval, closure, task.clone(), supplied);
    task
}

fn send(
    eval: &mut Evaluator,
    sender: Sender,
    (position, is_packed): (usize, bool),
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    let function = arguments.keyword("f").cloned().unwrap_or_else(|| arguments.given(position, "func"));
    let jobs: Vec<_> = function.alternatives().map(|(_, one)| (one, job_of(eval, one, span))).collect();
    if sender == Sender::Assumed && jobs.iter().all(|(_, job)| job.is_none()) {
        return None;
    }
    for (named, job) in jobs.into_iter().filter(|(named, _)| !named.is_absent()) {
        let task = job.map(|(closure, supplied)| task_for(eval, &closure, &supplied, sender));
        let is_option = |name: &str| {
            let is_queues = OPTIONS.has(name)
                || task.as_ref().is_some_and(|task| tasks::is_recent_option(name, RECENT_OPTIONS, task));
            let is_own = arguments.positional.len() <= position
                && matches!(name, "f" | "func" | "datetime" | "time_delta" | "scheduled_time");
            is_own || sender != Sender::Scheduler && is_queues || sender != Sender::Queue && SCHEDULER_OPTIONS.has(name)
        };
        let keyword = |name: &str| arguments.keyword(name).cloned();
        let sent = match (keyword("args"), keyword("kwargs")) {
            _ if sender == Sender::Altered => Arguments::unknown(),
            _ if is_packed => tasks::unpacked_at(eval, arguments, position + 1, span),
            (None, None) => tasks::without(arguments, position + 1, is_option),
            _ if sender == Sender::Scheduler => tasks::without(arguments, position + 1, is_option),
            _ => tasks::unpacked_at(eval, arguments, arguments.positional.len(), span),
        };
        match (&task, named) {
            (Some(task), _) => tasks::send(eval, &task.name, &sent, span),
            (None, Value::External(name)) => tasks::send(eval, name, &sent, span),
            (None, _) => tasks::note_call(eval, named, &sent, false, span),
        }
    }
    Some(eval.unknown())
}
