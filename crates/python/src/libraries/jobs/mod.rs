//! Queues of jobs. A job is a function, and each call that sends it is held against that function's parameters.
//!
//! [`tasks`] is what all queues share, Celery and Dagster among them. [`declared`] finds the decorator that gives a
//! function to a queue, and [`callbacks`] follows a send that is put off. Each other file is one library.

mod arq;
mod callbacks;
pub(super) mod declared;
mod dramatiq;
mod huey;
mod rq;
pub(super) mod tasks;

use std::rc::Rc;

use seamcheck_model::wiring::Task;
use seamcheck_model::{Name, Span};

use declared::Queue;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{Closure, Value};

pub(super) use callbacks::bound_send;

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.call.push(declared::call_in_trial);
    hooks.call.push(callbacks::call_send);
    hooks.call.push(huey::call_task);
    hooks.function.push(rq::function);
    hooks.function.push(dramatiq::new_message);
    hooks.function.push(arq::new_worker);
    hooks.unknown_method.push(declared::method_in_trial);
    hooks.unknown_method.push(send_job);
    hooks.unknown_method.push(rq::enqueue);
    hooks.unknown_method.push(arq::enqueue);
    hooks.unknown_method.push(callbacks::run_later);
    hooks.attribute.push(callbacks::task_attribute);
    hooks.unseen_result.push(callbacks::send_unseen);
    hooks.class.push(arq::worker_settings);
    hooks.after_entry.push(serve);
    hooks.seam_methods.extend(["enqueue", "enqueue_call", "enqueue_at", "enqueue_in", "enqueue_job"]);
    hooks.seam_methods.insert("send_with_options");
}

/// The task that a function's decorators make of it, with its queue and the count of the parameters that are not sent.
fn task_of(eval: &mut Evaluator, closure: &Closure) -> Option<(Queue, Task, usize)> {
    let declared = declared::find(eval, closure)?;
    let (task, supplied) = match declared.queue {
        Queue::Celery(base) => super::celery::task(eval, closure, &declared, base),
        Queue::Rq => (rq::task(eval, closure, &declared), 0),
        Queue::Dramatiq => (dramatiq::task(eval, closure, &declared), 0),
        Queue::Huey => (huey::task(eval, closure, &declared), 0),
    };
    Some((declared.queue, task, supplied))
}

fn serve(eval: &mut Evaluator, closure: &Rc<Closure>) {
    // A decorator's wrapper is a task only as the function that it wraps.
    if closure.function.decorators.is_empty() || closure.function.is_decorated(&["wraps"]) {
        return;
    }
    let found = eval.undone(|eval| eval.as_entry(closure.function.span, |eval| task_of(eval, closure)));
    if let Some((_, task, supplied)) = found {
        tasks::serve(eval, closure, task, &vec![Value::Unset; supplied]);
    }
}

/// The name of a function, if it is one of Celery's tasks.
pub(super) fn celery_name(eval: &mut Evaluator, closure: &Closure) -> Option<Name> {
    let (Queue::Celery(_), task, _) = task_of(eval, closure)? else { return None };
    Some(task.name)
}

/// A method of a decorated function.
fn send_job(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let Value::Function(closure) = call.receiver else { return None };
    let (queue, task, _) = task_of(eval, closure)?;
    let sends = match queue {
        Queue::Celery(_) => return None,
        Queue::Rq => vec![rq::sent(call)?],
        Queue::Dramatiq => vec![dramatiq::sent(eval, call)?],
        Queue::Huey => huey::sent(eval, call, &task)?,
    };
    for sent in sends {
        tasks::send(eval, &task.name, &sent, call.span);
    }
    Some(eval.unknown())
}

/// The estate's function that a dotted name stands for.
fn function_named(eval: &mut Evaluator, name: &str, span: Span) -> Option<Rc<Closure>> {
    let (module, function) = name.rsplit_once('.')?;
    let file = eval.program.file_at(&eval.program.locate(module, 0, span.file)?)?;
    let scope = eval.module_scope(file);
    if let Value::Function(closure) = eval.lookup_in(scope, &function.into())? { Some(closure) } else { None }
}
