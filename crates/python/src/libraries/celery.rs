//! Celery tasks: their signatures, the calls that send to them, and their arguments as payloads.

use std::rc::Rc;

use seamcheck_model::wiring::Task;
use seamcheck_model::{Name, Span, Text};

use super::jobs::declared::Declared;
use super::jobs::tasks::{self, note_call};
use super::jobs::{bound_send, celery_name};
use super::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Function, Operator};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall, Operation, Subscript};
use seamcheck_eval::machine::value::{Closure, List, Object, Value};

/// The slot in which a signature keeps the calls that it stands for.
const CALLS: &str = "<calls>";
/// The slot that marks a signature which takes no more arguments.
const IMMUTABLE: &str = "<immutable>";

/// The type of an app.
const APP: &str = "Celery.App";

const APP_OPTIONS: Listed = Listed(
    "main task_cls broker broker_url backend result_backend include fixups namespace config_source set_as_current \
     autofinalize strict_typing log loader events control",
);

/// For an app that is out of sight, the options of a task that have no bearing on what it takes, and those that are modelled.
const TASK_OPTIONS: Listed = Listed(
    "name bind base shared lazy typing max_retries default_retry_delay autoretry_for dont_autoretry_for retry_kwargs \
     retry_backoff retry_backoff_max retry_jitter retry_policy interval_start interval_step interval_max rate_limit \
     ignore_result store_errors_even_if_ignored store_eager_result trail send_events serializer compression backend \
     time_limit soft_time_limit track_started acks_late acks_on_failure_or_timeout acks_on_failure acks_on_timeout \
     reject_on_worker_lost retry_on_worker_lost throws expires priority queue exchange routing_key delivery_mode \
     resultrepr_maxsize on_failure on_success on_retry after_return",
);

const LOG_LEVELS: Listed = Listed("logging.DEBUG logging.INFO logging.WARNING logging.ERROR logging.CRITICAL");

/// The options for sending one, or for an entry of the beat schedule.
const SEND_OPTIONS: Listed = Listed(
    "name args kwargs countdown eta expires task_id producer publisher connection link link_error shadow queue exchange \
     routing_key priority serializer compression headers retry retry_policy ignore_result time_limit soft_time_limit \
     add_to_parent argsrepr kwargsrepr delivery_mode result_cls reply_to throw immutable options app task schedule \
     relative exc max_retries MessageGroupId MessageDeduplicationId",
);

/// The methods whose arguments are modelled. Any other method of a task may send it anything.
const SENDING: Listed = Listed("delay apply_async apply send_task s si signature subtask retry");
/// The methods of a task that send nothing new.
const TASK_METHODS: Listed = Listed("AsyncResult run retry update_state send_event push_request pop_request");

/// All the members of Celery's class `Task` through which arguments pass on their way to the call of the function, and
/// all that make that call.
const ON_THE_WAY: Listed = Listed("delay apply_async apply signature s si before_start Strategy Request");
const IN_THE_CALL: Listed = Listed("__call__ run pydantic");
/// What a `__call__` may call and still be known to hand on the arguments.
const IN_PLAIN_CALL: Listed = Listed("run __call__ super app_context test_request_context has_app_context");

/// The decorated function that is the entry.
#[derive(Default)]
struct Entered(Option<Rc<Closure>>);

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.call.push(call_signature);
    hooks.function.push(new_app);
    hooks.unknown_method.push(send_task);
    hooks.attribute.push(signature_attribute);
    hooks.item.push(signature_item);
    hooks.set_attribute.push(|eval, owner, _, _, _| {
        forget_signature(eval, owner);
        false
    });
    hooks.entry.push(|eval, closure, _, _| {
        if !closure.function.decorators.is_empty() {
            *eval.entry_state_mut() = Entered(Some(closure.clone()));
        }
        false
    });
    hooks.operator.push(chain_operator);
    hooks.dict.push(note_schedule);
    hooks.seam_methods.extend(["send_task", "apply_async", "delay"]);
}

/// To call a signature is to send it.
fn call_signature(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    let Value::Ref(_) = callee else { return None };
    send_signature(eval, callee, "delay", arguments, span)
}

fn send_signature(
    eval: &mut Evaluator,
    signature: &Value,
    method: &str,
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    signature_calls(eval, signature)?;
    let sent = task_arguments(eval, method, arguments, 0, span);
    complete(eval, signature, &sent, span);
    Some(eval.unknown())
}

fn chain_operator(eval: &mut Evaluator, operation: Operation, operands: &[&Value]) -> Option<Value> {
    if operation == Operation::Binary(Operator::Or) { chain_tasks(eval, operands.iter().copied()) } else { None }
}

fn new_app(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if !name.starts_with("celery.") || !name.ends_with(".Celery") {
        return None;
    }
    let mut app = Object { library_type: Some(APP.into()), ..Object::default() };
    match arguments.keyword("task_cls") {
        _ if !APP_OPTIONS.covers(arguments, 1) => app.set("Task", eval.unknown()),
        Some(base) => app.set("Task", base.clone()),
        None => {}
    }
    eval.call_unseen(arguments, span, "Celery");
    Some(eval.new_object(app))
}

fn is_celerys(value: &Value) -> bool {
    matches!(value, Value::External(name) if name.starts_with("celery."))
}

/// Whether a task's base class leaves it to Celery to send it, and hands the function the arguments that it is sent.
fn is_plain_base(eval: &mut Evaluator, base: &Value, span: Span) -> bool {
    let Value::Class(class) = base else { return is_celerys(base) };
    // `app.Task` is an attribute of an app, and has no value of its own.
    let is_usual = |eval: &Evaluator, base: &Value| {
        matches!(base, Value::Class(_))
            || is_celerys(base)
            || eval.unknowns.name_of(base).is_some_and(|name| name.ends_with(".Task"))
    };
    eval.ancestors(class).iter().all(|base| is_usual(eval, base))
        && ON_THE_WAY.0.split(' ').all(|name| eval.class_member(base, &Name::new(name), span).is_none())
        && match eval.class_member(base, &"__call__".into(), span) {
            // As in Flask's recipe, which runs each task in the app's context.
            Some(Value::Function(call)) => {
                let Function { parameters, methods_called, .. } = &*call.function;
                parameters.iter().filter(|parameter| parameter.is_named()).count() == 1
                    && methods_called.iter().all(|method| IN_PLAIN_CALL.has(method))
            }
            other => other.is_none(),
        }
}

/// How much is known of the class that a decorator makes a task of.
#[derive(Clone, Copy, Debug)]
pub(super) enum Base {
    /// It is Celery's own, or is seen to work as that does.
    Plain,
    /// The app is out of sight, and is taken for Celery's by its name.
    Assumed,
    Other,
}

/// For the decorator `owner.task`. `hint` is what the source calls the owner.
pub(super) fn base_of(eval: &mut Evaluator, owner: &Value, hint: Option<&Name>, span: Span) -> Option<Base> {
    let (mut is_traced, mut is_plain) = (false, true);
    for (_, app) in owner.alternatives() {
        let Some(object) = eval.object(app) else { continue };
        let bases = object.class.as_ref().map(|class| eval.ancestors(class).to_vec()).unwrap_or_default();
        is_traced |= object.library_type.as_deref() == Some(APP) || bases.iter().any(is_celerys);
        is_plain &= eval.class_member(app, &"task".into(), span).is_none()
            && eval.member(app, &"Task".into(), span).is_none_or(|base| is_plain_base(eval, &base, span));
    }
    // An app is often made by a factory out of sight, and then its name has to do.
    let is_app =
        |name: &Name| seamcheck_model::paths::words(name).any(|word| matches!(&*word, "app" | "celery" | "worker"));
    if !is_traced && (matches!(owner, Value::Library(_)) || !hint.is_some_and(is_app)) {
        return None;
    }
    Some(match (is_plain, is_traced) {
        (true, true) => Base::Plain,
        (true, false) => Base::Assumed,
        (false, _) => Base::Other,
    })
}

/// The task, and how many of its function's parameters are not sent.
pub(super) fn task(eval: &mut Evaluator, closure: &Closure, declared: &Declared, base: Base) -> (Task, usize) {
    let mut options = declared.options.clone();
    // An app's own class of tasks is often told how loudly to log.
    options.keywords.retain(|(.., value)| !matches!(value, Value::External(name) if LOG_LEVELS.has(name)));
    let is_plain = match (options.keyword("base"), base) {
        (Some(own), _) if !is_plain_base(eval, own, closure.function.span) => false,
        // Each option only becomes a member of the task's class, and all that Celery calls on the way are known.
        (Some(_), _) | (None, Base::Plain) => {
            !options.open && !options.keywords.iter().any(|(name, ..)| ON_THE_WAY.has(name) || IN_THE_CALL.has(name))
        }
        (None, Base::Assumed) => TASK_OPTIONS.covers(&options, 0),
        (None, Base::Other) => false,
    };
    let supplied = declared.supplied.unwrap_or(0);
    let task = tasks::describe(eval, closure, options.keyword("name").and_then(Value::known_str), supplied);
    (Task { is_wrapped: !is_plain || declared.is_wrapped || declared.supplied.is_none(), ..task }, supplied)
}

/// `starmap`, `chunks` and `map` call a task once for each item.
fn send_each(eval: &mut Evaluator, name: &Value, method: &str, arguments: &Arguments, span: Span) -> Value {
    for item in tasks::items(eval, &arguments.given(0, "it"), span) {
        let sent =
            if method == "map" { Arguments::of([item]) } else { tasks::unpacked(eval, &item, &Value::Unset, span) };
        note_call(eval, name, &sent, false, span);
    }
    eval.unknown()
}

/// `None` unless this is one of the calls that send a task.
fn send_task(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    let method = name.trim_end_matches("_on_commit");
    if signature_calls(eval, receiver).is_some() {
        return signature_method(eval, receiver, method, arguments, span);
    }
    let name_of = |eval: &mut Evaluator, task: &Closure| Some(Value::text(Text::new(&celery_name(eval, task)?, span)));
    let (names, skipped) = match (method, receiver) {
        ("retry", _) if arguments.keyword("args").or(arguments.keyword("kwargs")).is_some() => {
            let own =
                if let Value::Function(task) = receiver { task } else { eval.entry_state::<Entered>()?.0.as_ref()? };
            (name_of(eval, &own.clone())?, 0)
        }
        ("starmap" | "chunks" | "map", Value::Function(closure)) => {
            let name = name_of(eval, closure)?;
            return Some(send_each(eval, &name, method, arguments, span));
        }
        (_, Value::Function(closure)) if !TASK_METHODS.has(method) => (name_of(eval, closure)?, 0),
        ("chain", _) => return chain_tasks(eval, &arguments.positional),
        ("send_task", _) => (arguments.positional.first().or(arguments.keyword("name"))?.clone(), 1),
        // The word is too common to go by, so the name has to look like a task's.
        ("signature", _) => {
            (arguments.positional.first().filter(|name| name.known_str().is_some_and(is_task_name))?.clone(), 1)
        }
        _ => return None,
    };
    let mut sent = task_arguments(eval, method, arguments, skipped, span);
    let is_immutable = match method {
        "s" => false,
        "si" => true,
        "signature" | "subtask" => arguments.keyword("immutable").is_some_and(|flag| eval.truth(flag) == Some(true)),
        _ => {
            note_call(eval, &names, &sent, false, span);
            return if SENDING.has(method) { Some(eval.unknown()) } else { None };
        }
    };
    let is_whole = !sent.open;
    // Until it is sent, a signature may get more arguments in front.
    sent.open |= !is_immutable;
    let count = |eval: &Evaluator| eval.recorder.facts().wiring.task_calls.len() as i64;
    let first = count(eval);
    note_call(eval, &names, &sent, !is_immutable, span);
    let calls = if is_whole { (first..count(eval)).map(Value::Int).collect() } else { Vec::new() };
    Some(new_signature(eval, calls))
}

fn signature_method(
    eval: &mut Evaluator,
    signature: &Value,
    method: &str,
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    let immutable = arguments.given(0, "immutable");
    match method {
        "delay" | "apply_async" | "apply" => return send_signature(eval, signature, method, arguments, span),
        "set" if !arguments.open && immutable.is_absent() => {}
        "set" | "set_immutable" if eval.truth(&immutable) == Some(true) => {
            eval.change_object(signature, |signature| signature.set(IMMUTABLE, immutable));
        }
        "on_error" => {}
        "link" | "link_error" | "freeze" | "stamp" => return Some(eval.unknown()),
        _ => {
            forget_signature(eval, signature);
            return None;
        }
    }
    Some(signature.clone())
}

/// Something that is not modelled is done to a signature, after which it may have any other arguments.
fn forget_signature(eval: &mut Evaluator, signature: &Value) {
    let Some(calls) = signature_calls(eval, signature) else { return };
    eval.recorder.wire(|wiring| {
        for index in calls {
            if let Some(call) = wiring.task_calls.get_mut(index) {
                (call.open, call.is_shifted) = (true, true);
            }
        }
    });
    let none = eval.new_list(List::default());
    eval.change_object(signature, |signature| signature.set(CALLS, none));
}

/// `signature.kwargs` is the very dict that will be sent.
fn signature_attribute(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    if matches!(name.as_str(), "delay" | "apply_async") && signature_calls(eval, owner).is_some() {
        return Some(bound_send(owner, name, span));
    }
    if matches!(owner, Value::Ref(_)) && !matches!(name.as_str(), "id" | "name" | "task" | "options") {
        forget_signature(eval, owner);
    }
    None
}

fn signature_item(eval: &mut Evaluator, container: &Value, _: Subscript, _: Span) -> Option<Value> {
    forget_signature(eval, container);
    None
}

/// The arguments for the task, from those of the method that sends it. `skipped` come before `args`.
fn task_arguments(eval: &mut Evaluator, method: &str, arguments: &Arguments, skipped: usize, span: Span) -> Arguments {
    if matches!(method, "delay" | "s" | "si") {
        return arguments.clone();
    } else if !SENDING.has(method) {
        return Arguments::unknown();
    }
    let sent = tasks::unpacked_at(eval, arguments, skipped, span);
    // A retry keeps whichever of the two it is not given.
    Arguments { open: sent.open || !SEND_OPTIONS.covers(arguments, skipped + 3) || method == "retry", ..sent }
}

/// `calls` are the indices of the task calls that get whatever this is sent.
fn new_signature(eval: &mut Evaluator, calls: Vec<Value>) -> Value {
    let attributes = vec![(CALLS.into(), eval.new_list(List { items: calls, rest: None }))];
    eval.new_object(Object { attributes, ..Object::default() })
}

fn signature_calls(eval: &Evaluator, value: &Value) -> Option<Vec<usize>> {
    // This is asked of every object whose attribute is read. A signature has its calls first, so no search is needed.
    let object = eval.object(value)?;
    let (_, calls) = object.attributes.first().filter(|(name, _)| name == CALLS)?;
    let calls = eval.list(calls)?;
    Some(
        calls
            .items
            .iter()
            .filter_map(|call| if let Value::Int(index) = call { Some(*index as usize) } else { None })
            .collect(),
    )
}

/// Gives a signature the rest of its arguments.
fn complete(eval: &mut Evaluator, signature: &Value, more: &Arguments, span: Span) {
    let more = if eval.slot(signature, IMMUTABLE).is_some() { &Arguments::default() } else { more };
    let (positional, keywords) = tasks::shapes(eval, more, span);
    for index in signature_calls(eval, signature).unwrap_or_default() {
        eval.recorder.wire(|wiring| {
            if let Some(call) = wiring.task_calls.get_mut(index)
                && call.is_shifted
                && !more.open
            {
                call.positional.splice(..0, positional.iter().cloned());
                call.keywords.splice(..0, keywords.iter().cloned());
                (call.open, call.is_shifted) = (false, false);
            }
        });
    }
}

/// In a chain, each signature after the first gets the result of the one before it.
fn chain_tasks<'v>(eval: &mut Evaluator, links: impl IntoIterator<Item = &'v Value>) -> Option<Value> {
    let links: Vec<&Value> =
        links.into_iter().map(|link| signature_calls(eval, link).and(Some(link))).collect::<Option<_>>()?;
    let (first, later) = links.split_first()?;
    let (result, span) = (Arguments::of([eval.unknown()]), eval.activation().site);
    for link in later {
        complete(eval, link, &result, span);
    }
    // What the chain is sent goes to its first link.
    let chain = Object::clone(&*eval.object(first)?);
    Some(eval.new_object(chain))
}

/// An entry of the beat schedule sends its task.
fn note_schedule(eval: &mut Evaluator, dict: &Value, span: Span) {
    let Some(entry) = eval.record(dict).filter(|record| record.entry("schedule").is_some()) else { return };
    let Some(task) = entry.entry("task").filter(|task| task.value.known_str().is_some()) else { return };
    let options = Arguments { keywords: entry.keywords(), open: !entry.is_exact(), ..Arguments::default() };
    let sent = task_arguments(eval, "apply_async", &options, 0, span);
    note_call(eval, &task.value, &sent, false, task.written);
}

fn is_task_name(name: &str) -> bool {
    name.contains('.') && name.chars().all(|c| c.is_alphanumeric() || "._-".contains(c))
}
