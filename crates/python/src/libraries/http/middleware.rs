//! Trying out what stands between a route and its client, to see whether it hands the response on as it is.

use std::rc::Rc;

use seamcheck_model::Span;

use super::classes::DISPATCHERS;
use super::external;
use super::replies::{DATA, is_refusal};
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::builds::{BODY, STATUS};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{Closure, Value};

/// The slot in which a view on trial keeps the response that its base would give.
const NEXT: &str = "<next>";

/// A middleware's `call_next`, with the response that it gives.
#[derive(Debug)]
struct Next(Value);

impl LibraryValue for Next {}

pub(super) fn call_next(_: &mut Evaluator, callee: &Value, _: &mut Arguments, _: Span) -> Option<Value> {
    Some(callee.of::<Next>()?.0.clone())
}

/// `super().dispatch(…)` in a view on trial.
pub(super) fn base_dispatch(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if matches!(call.receiver, Value::Super(_)) && DISPATCHERS.contains(&call.name.as_str()) {
        eval.slot(call.receiver, NEXT)
    } else {
        None
    }
}

/// Whether `run` gives back the response that it is handed, unless it refuses the request.
fn hands_on(eval: &mut Evaluator, span: Span, run: impl FnOnce(&mut Evaluator, Value) -> Value) -> bool {
    let trial = |eval: &mut Evaluator| {
        let (body, status) = (eval.unknown(), eval.unknown());
        let reply = eval.new_reply(body.clone(), status.clone());
        let returned = run(eval, reply);
        let has = |one: &Value, slot: &str, value: &Value| eval.slot(one, slot).is_some_and(|own| own.same(value));
        let is_kept =
            |one: &Value| has(one, BODY, &body) && has(one, STATUS, &status) && eval.slot(one, DATA).is_none();
        returned.alternatives().any(|(_, one)| is_kept(one))
            && returned.alternatives().all(|(_, one)| is_kept(one) || is_refusal(eval, one))
    };
    // The function may be the entry itself, so the trial is an entry of its own, at a place that is no function's.
    eval.undone(|eval| eval.as_entry(Span { end: span.start, ..span }, |eval| eval.quietly(trial)))
}

/// For a function that takes the response.
pub(super) fn returns_it(eval: &mut Evaluator, function: &Value, span: Span) -> bool {
    hands_on(eval, span, |eval, reply| eval.call(function, Arguments::of([reply]), span))
}

/// For a function that takes the next handler, after so many other arguments.
pub(super) fn calls_next(eval: &mut Evaluator, function: &Value, others: usize, span: Span) -> bool {
    hands_on(eval, span, |eval, reply| {
        let arguments = std::iter::repeat_n(Value::ANONYMOUS, others).chain([Next(reply).into()]);
        eval.call(function, Arguments::of(arguments), span)
    })
}

/// For a view's own `dispatch`, or the like.
pub(super) fn dispatches(eval: &mut Evaluator, view: &Value, method: &Rc<Closure>) -> bool {
    let span = method.function.span;
    hands_on(eval, span, |eval, reply| {
        eval.change_object(view, |view| view.set(NEXT, reply.clone()));
        let mut arguments = eval.some_arguments(method, Some(view.clone()));
        arguments.replace(&"response".into(), &reply);
        eval.enter(method, arguments, span)
    })
}

/// For a class or a function in Django's `MIDDLEWARE`.
pub(super) fn is_plain_for_django(eval: &mut Evaluator, middleware: &Value, span: Span) -> bool {
    let has = |eval: &mut Evaluator, name: &str| eval.class_member(middleware, &name.into(), span).is_some();
    if let Value::Class(class) = middleware {
        let is_known = |base: &Value| {
            matches!(base, Value::Class(_)) || matches!(external(base), Some("MiddlewareMixin" | "object"))
        };
        if !eval.ancestors(class).iter().all(is_known) || has(eval, "process_template_response") {
            return false;
        }
        if !has(eval, "__call__") {
            return !has(eval, "process_response")
                || hands_on(eval, span, |eval, reply| {
                    let instance = eval.bare_instance(class);
                    let arguments = Arguments::of([Value::ANONYMOUS, reply]);
                    eval.call_method(&instance, &"process_response".into(), arguments, span, None)
                });
        }
    }
    hands_on(eval, span, |eval, reply| {
        let handler = eval.call(middleware, Arguments::of([Next(reply).into()]), span);
        eval.call(&handler, Arguments::of([Value::ANONYMOUS]), span)
    })
}
