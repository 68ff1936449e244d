//! Dramatiq. An actor goes by its function's own name, which is all that a message has to tell it by.

use seamcheck_model::Span;
use seamcheck_model::wiring::Task;

use super::declared::Declared;
use super::tasks;
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{Closure, Value};

/// The options of an actor or a message that the usual middleware reads. Any other is for middleware out of sight.
const OPTIONS: Listed = Listed(
    "actor_name queue_name priority broker max_retries min_backoff max_backoff retry_when throws on_retry_exhausted \
     max_age time_limit notify_shutdown store_results result_ttl on_success on_failure pipe_ignore periodic args kwargs \
     delay broker_priority",
);

pub(super) fn task(eval: &Evaluator, closure: &Closure, declared: &Declared) -> Task {
    let name = declared.options.keyword("actor_name").and_then(Value::known_str).unwrap_or(&closure.function.name);
    let is_plain = !declared.is_wrapped && declared.supplied.is_some() && OPTIONS.covers(&declared.options, 0);
    Task { is_wrapped: !is_plain, ..tasks::describe(eval, closure, Some(name), declared.supplied.unwrap_or(0)) }
}

pub(super) fn sent(eval: &mut Evaluator, call: MethodCall) -> Option<Arguments> {
    let mut sent = match call.name.as_str() {
        "send" | "message" => call.arguments.clone(),
        "send_with_options" | "message_with_options" => {
            let sent = tasks::unpacked_at(eval, call.arguments, 0, call.span);
            Arguments { open: sent.open || !OPTIONS.covers(call.arguments, 0), ..sent }
        }
        _ => return None,
    };
    // In a pipeline, a message gets the result of the one before it as one more argument.
    sent.open |= call.name.starts_with("message");
    Some(sent)
}

/// `Message(queue_name, actor_name, args, kwargs, options)`, with which a service sends to another's actor.
pub(super) fn new_message(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if !matches!(name, "dramatiq.Message" | "dramatiq.message.Message") {
        return None;
    }
    let sent = tasks::unpacked_at(eval, arguments, 2, span);
    tasks::note_call(eval, &arguments.given(1, "actor_name"), &sent, false, span);
    Some(eval.unknown())
}
