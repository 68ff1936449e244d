//! Finds the decorator that gives a function to a queue. One of the estate's own may do that, and is tried out to see.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::{Name, Span};

use crate::libraries::celery::{self, Base};
use crate::libraries::decorators::{Decorator, find_decorator, in_outer_scope};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Expr, ParameterKind, Stmt};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{Closure, Value};

/// The decorators that may stand beside a queue's, and that hand on the arguments as they are.
const BESIDE: Listed = Listed("wraps lock_task staticmethod classmethod atomic");

/// The keyword with which a wrapper is tried.
const MARK: &str = "<mark>";

#[derive(Clone, Copy, Debug)]
pub enum Queue {
    Celery(Base),
    Rq,
    Dramatiq,
    Huey,
}

#[derive(Clone, Debug)]
pub struct Declared {
    pub queue: Queue,
    pub options: Arguments,
    /// How many of the function's parameters are filled by the worker, or by a wrapper. `None` if that cannot be told.
    pub supplied: Option<usize>,
    /// Something that is not understood stands between the worker and the function.
    pub is_wrapped: bool,
}

/// What a queue's decorator gives in a trial. With no function, it is yet to be put on one.
#[derive(Debug)]
struct Registered {
    queue: Queue,
    options: Arguments,
    function: Option<Value>,
}

impl LibraryValue for Registered {}

/// Stands for the decorated function in a trial. It keeps the arguments of each call, and whether they were intact.
#[derive(Debug, Default)]
struct StandIn {
    calls: RefCell<Vec<(Arguments, bool)>>,
    /// The name under which the wrapper has its keywords.
    keywords: RefCell<Option<Name>>,
}

impl LibraryValue for StandIn {}

#[derive(Default)]
struct InTrial(bool);

/// The estate's decorators that have been seen to register nothing.
#[derive(Default)]
struct Idle(FxHashSet<Span>);

/// For each decorator that stands beside a queue's, whether it hands on the arguments.
#[derive(Default)]
struct Tried(FxHashMap<Span, bool>);

fn queue_named(name: &str) -> Option<Queue> {
    match (name.split_once('.')?.0, name.rsplit_once('.')?.1) {
        ("celery", "task" | "shared_task") => Some(Queue::Celery(Base::Plain)),
        ("rq" | "django_rq", "job") => Some(Queue::Rq),
        ("dramatiq", "actor") => Some(Queue::Dramatiq),
        ("huey" | "django_huey", "task" | "db_task") => Some(Queue::Huey),
        _ => None,
    }
}

fn queue_of_callee(eval: &mut Evaluator, callee: &Value, span: Span) -> Option<Queue> {
    match callee {
        Value::External(name) => queue_named(name),
        // RQ's decorator is a class.
        Value::Class(class) => {
            let is_rqs = |base: &Value| matches!(base, Value::External(name) if name.ends_with("rq.decorators.job"));
            let is_one = eval.ancestors(class).iter().any(is_rqs);
            (is_one && eval.class_member(callee, &"__call__".into(), span).is_none()).then_some(Queue::Rq)
        }
        _ => None,
    }
}

/// For `owner.task`.
fn queue_of_owner(eval: &mut Evaluator, owner: &Value, hint: Option<&Name>, span: Span) -> Option<Queue> {
    if owner.alternatives().any(|(_, one)| eval.has_type(one, "Huey.App")) {
        return eval.class_member(owner, &"task".into(), span).is_none().then_some(Queue::Huey);
    }
    celery::base_of(eval, owner, hint, span).map(Queue::Celery)
}

fn queue_of(eval: &mut Evaluator, decorator: &Decorator, span: Span) -> Option<Queue> {
    queue_of_callee(eval, &decorator.callee, span).or_else(|| {
        let (owner, hint) = decorator.owner.as_ref().filter(|_| decorator.name == "task")?;
        queue_of_owner(eval, owner, *hint, span)
    })
}

fn supplied_by(eval: &Evaluator, queue: Queue, options: &Arguments) -> Option<usize> {
    match (queue, options.keyword("bind")) {
        (Queue::Celery(_), Some(bind)) => eval.truth(bind).map(usize::from),
        _ => Some(0),
    }
}

/// Whether a decorator other than the queue's own may change the arguments. One above the queue's is not tried, since
/// it is handed the task and not the function.
pub fn has_others(eval: &mut Evaluator, closure: &Closure, own: Option<Span>) -> bool {
    closure.function.decorators.iter().filter(|other| Some(other.span) != own).any(|other| {
        let is_beneath = own.is_none_or(|own| own.start < other.span.start);
        let is_listed = other.last_name().is_some_and(|name| BESIDE.has(name));
        !(is_listed || is_beneath && !is_in_trial(eval) && keeps_arguments(eval, closure, other))
    })
}

fn keeps_arguments(eval: &mut Evaluator, closure: &Closure, written: &Expr) -> bool {
    if let Some(known) = eval.state::<Tried>().and_then(|tried| tried.0.get(&written.span)) {
        return *known;
    }
    let keeps = in_trial(eval, closure, written, |eval, stand_in, made| match (&made, stand_in.of()) {
        (Value::Function(wrapper), Some(stand_in)) => {
            !has_others(eval, wrapper, None) && handed_on(eval, wrapper, 0, stand_in) == Some(0)
        }
        _ => made.same(stand_in),
    });
    eval.state_mut::<Tried>().0.insert(written.span, keeps);
    keeps
}

/// Puts a decorator on a stand-in. `judge` gets that, and what the decorator makes of it.
fn in_trial<T>(
    eval: &mut Evaluator,
    closure: &Closure,
    written: &Expr,
    judge: impl FnOnce(&mut Evaluator, &Value, Value) -> T,
) -> T {
    let run = |eval: &mut Evaluator| {
        eval.entry_state_mut::<InTrial>().0 = true;
        let (stand_in, decorator) = (Value::from(StandIn::default()), eval.expr(written));
        let made = eval.call(&decorator, Arguments::of([stand_in.clone()]), written.span);
        judge(eval, &stand_in, made)
    };
    eval.undone(|eval| eval.as_entry(written.span, |eval| in_outer_scope(eval, closure, run)))
}

fn find_plain(eval: &mut Evaluator, closure: &Closure) -> Option<Declared> {
    let (decorator, queue) = find_decorator(eval, closure, |eval, own| queue_of(eval, own, closure.function.span))?;
    let supplied = supplied_by(eval, queue, &decorator.arguments);
    let is_wrapped = has_others(eval, closure, Some(decorator.span()));
    Some(Declared { queue, options: decorator.arguments, supplied, is_wrapped })
}

pub fn find(eval: &mut Evaluator, closure: &Closure) -> Option<Declared> {
    find_plain(eval, closure).or_else(|| {
        // A decorator's own wrappers are not tried in their turn.
        if closure.function.decorators.is_empty() || is_in_trial(eval) {
            return None;
        }
        closure.function.decorators.iter().find_map(|written| {
            let mut declared = try_own(eval, closure, written)?;
            declared.is_wrapped |= has_others(eval, closure, Some(written.span));
            Some(declared)
        })
    })
}

fn is_in_trial(eval: &Evaluator) -> bool {
    eval.entry_state::<InTrial>().is_some_and(|trial| trial.0)
}

/// The definition of one of the estate's decorators.
fn definition(callee: &Value) -> Option<Span> {
    match callee {
        Value::Function(closure) => Some(closure.function.span),
        Value::Class(class) => Some(class.class.span),
        Value::Partial(partial) => definition(&partial.callee),
        _ => None,
    }
}

fn try_own(eval: &mut Evaluator, closure: &Closure, written: &Expr) -> Option<Declared> {
    let callee = Decorator::of(eval, closure, written)?.callee;
    let defined = definition(&callee);
    let is_alias =
        matches!(&callee, Value::Partial(own) if matches!(own.callee, Value::External(_) | Value::Unknown(_)));
    if defined.map_or(!is_alias, |at| eval.state::<Idle>().is_some_and(|idle| idle.0.contains(&at))) {
        return None;
    }
    let declared = in_trial(eval, closure, written, registration);
    // With arguments, a decorator may register one function and not the next, but hardly any does.
    if let (None, Some(at)) = (&declared, defined) {
        eval.state_mut::<Idle>().0.insert(at);
    }
    declared
}

/// A decorator that can be used with or without arguments has a branch for each, and only one registers anything.
fn registration(eval: &mut Evaluator, stand_in: &Value, made: Value) -> Option<Declared> {
    let mut registered = |outcome: &Value| match outcome {
        Value::Function(wrapper) => Some((find_plain(eval, wrapper)?, outcome.clone())),
        _ => {
            let Registered { queue, options, function } = outcome.of()?;
            let (supplied, options) = (supplied_by(eval, *queue, options), options.clone());
            let is_wrapped = matches!(function, Some(Value::Function(wrapper)) if has_others(eval, wrapper, None));
            Some((Declared { queue: *queue, options, supplied, is_wrapped }, function.clone()?))
        }
    };
    let mut outcomes: Vec<_> = made.alternatives().filter_map(|(_, outcome)| registered(outcome)).collect();
    let (mut declared, function) = outcomes.pop()?;
    declared.is_wrapped |= !outcomes.is_empty();
    if !function.same(stand_in) {
        declared.supplied = match (&function, declared.supplied) {
            (Value::Function(wrapper), Some(supplied)) => handed_on(eval, wrapper, supplied, stand_in.of()?),
            _ => None,
        };
    }
    Some(declared)
}

/// To delete a key that is not known to be there leaves no trace on a dict.
fn deletes(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::Delete(_) => true,
        Stmt::If { then: body, otherwise, .. } | Stmt::Loop { body, otherwise, .. } => {
            deletes(body) || deletes(otherwise)
        }
        Stmt::With { body, .. } => deletes(body),
        Stmt::Try { body, handlers, otherwise, finally } => [body, otherwise, finally]
            .into_iter()
            .chain(handlers.iter().map(|own| &own.body))
            .any(|block| deletes(block)),
        _ => false,
    })
}

/// How many arguments a wrapper puts in front of those that were sent. `None` unless it hands those on unchanged.
fn handed_on(eval: &mut Evaluator, wrapper: &Rc<Closure>, supplied: usize, stand_in: &StandIn) -> Option<usize> {
    let (parameters, span) = (&wrapper.function.parameters, wrapper.function.span);
    let [rest, keywords] = parameters.get(supplied..)? else { return None };
    if rest.kind != ParameterKind::Rest || keywords.kind != ParameterKind::Keywords || deletes(&wrapper.function.body) {
        return None;
    }
    if wrapper.function.methods_called.iter().any(|method| matches!(method.as_str(), "pop" | "popitem" | "clear")) {
        return None;
    }
    stand_in.keywords.replace(Some(keywords.name.clone()));
    let mark = eval.unknown();
    // Only with a known count does an argument at the end show, and only with an unknown one is each branch taken.
    for open in [false, true] {
        let positional = (0..supplied).map(|_| eval.unknown()).chain([mark.clone()]).collect();
        let arguments =
            Arguments { positional, keywords: vec![(MARK.into(), span, mark.clone())], open, ..Arguments::default() };
        eval.with_own_steps(|eval| eval.arm(&[], |eval| eval.enter_task(wrapper, arguments, span)));
    }
    let calls = stand_in.calls.take();
    let count = calls.first()?.0.positional.len();
    let is_plain = |(arguments, is_intact): &(Arguments, bool)| {
        *is_intact
            && arguments.positional.len() == count
            && arguments.positional.last().is_some_and(|last| last.same(&mark))
            && matches!(&arguments.keywords[..], [(name, ..)] if name == MARK)
    };
    if calls.iter().all(is_plain) && calls.iter().any(|(arguments, _)| !arguments.open) {
        Some(count - 1)
    } else {
        None
    }
}

fn register(queue: Queue, arguments: &Arguments) -> Value {
    let mut options = arguments.clone();
    let is_function = |value: &Value| matches!(value, Value::Function(_)) || value.is::<StandIn>();
    let function =
        if options.positional.first().is_some_and(is_function) { Some(options.positional.remove(0)) } else { None };
    Registered { queue, options, function }.into()
}

pub(super) fn call_in_trial(
    eval: &mut Evaluator,
    callee: &Value,
    arguments: &mut Arguments,
    span: Span,
) -> Option<Value> {
    if !matches!(callee, Value::Library(_) | Value::External(_) | Value::Class(_)) || !is_in_trial(eval) {
        return None;
    }
    if let Some(stand_in) = callee.of::<StandIn>() {
        let keywords = stand_in.keywords.borrow().clone().map(|name| eval.lookup(&name, span));
        let is_intact = keywords.and_then(|keywords| eval.record(&keywords)).is_some_and(|own| own.entries.len() == 1);
        stand_in.calls.borrow_mut().push((arguments.clone(), is_intact));
        return Some(eval.unknown());
    }
    if let Some(Registered { queue, options, function: None }) = callee.of() {
        let function = arguments.positional.first().cloned();
        return Some(Registered { queue: *queue, options: options.clone(), function }.into());
    }
    match callee {
        // It gives the wrapper back.
        Value::External(name) if name == "functools.update_wrapper" => arguments.positional.first().cloned(),
        Value::External(name) if name == "functools.wraps" => {
            Some(Value::partial(Value::External("typing.cast".into()), vec![Value::None], Vec::new()))
        }
        _ => Some(register(queue_of_callee(eval, callee, span)?, arguments)),
    }
}

/// `app.task(…)`, in one of the estate's decorators.
pub(super) fn method_in_trial(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if call.name != "task" || !is_in_trial(eval) {
        return None;
    }
    Some(register(queue_of_owner(eval, call.receiver, call.hint, call.span)?, call.arguments))
}
