//! The tasks that operators make, and running a task's function.

use std::rc::Rc;

use seamcheck_model::wiring::{RETURN_VALUE, xcom};
use seamcheck_model::{Cause, Doubt, Kind, Name, Span, Text};

use super::options::{INERT, Pushing};
use super::templates::pulls_in_templates;
use super::unseen::makes_no_task;
use super::xcoms::{as_output, hand_instance, new_context, push_each_key, push_loose, push_xcom};
use super::{
    Workflow, airflow_name, any_name, doubt_pushes, doubt_tasks, ids, inside, last_part, note_stray, note_task,
    place_of, word_of,
};
use crate::libraries::decorators::Wrapping;
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, Closure, Object, Value};

/// The slot in which an operator keeps its task, as a [`Workflow`].
pub(super) const TASK: &str = "<task>";

/// The methods that an operator inherits and that push nothing.
const METHODS: Listed = Listed(
    "set_upstream set_downstream as_setup as_teardown render_template render_template_fields get_template_env \
     get_direct_relatives get_flat_relatives",
);

/// What an operator does with its Python function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Runs {
    /// It calls it, and its result is the task's.
    Plainly,
    /// The same, and it notes which tasks to skip.
    ToBranch,
    /// Its result is the task's, but more is run than the function.
    Elsewhere,
    /// The task's result is something else: a command's output, or a sensor's value.
    Otherwise,
}

impl Runs {
    /// For the name of an operator, or the word after `@task.` that stands for it.
    pub fn of(name: &str) -> Runs {
        match name {
            "PythonOperator" | "python" => Runs::Plainly,
            "BranchPythonOperator" | "ShortCircuitOperator" | "branch" | "short_circuit" => Runs::ToBranch,
            "PythonVirtualenvOperator" | "ExternalPythonOperator" => Runs::Elsewhere,
            "virtualenv" | "external_python" | "docker" | "kubernetes" | "pyspark" => Runs::Elsewhere,
            _ => Runs::Otherwise,
        }
    }

    pub fn is_followed(self) -> bool {
        matches!(self, Runs::Plainly | Runs::ToBranch)
    }
}

/// While one of the estate's operators is being made: its class, and what its `__init__` hands to Airflow's.
#[derive(Default)]
struct BaseCalls(Option<(Rc<ClassValue>, Vec<Arguments>)>);

pub(super) fn note_base_call(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if !matches!(call.receiver, Value::Super(_)) || call.name != "__init__" {
        return None;
    }
    let (making, _) = eval.entry_state::<BaseCalls>()?.0.as_ref()?;
    if Rc::ptr_eq(making, eval.object(call.receiver)?.class.as_ref()?)
        && eval.class_member(call.receiver, call.name, call.span).is_none()
    {
        eval.entry_state_mut::<BaseCalls>().0.as_mut()?.1.push(call.arguments.clone());
    }
    None
}

/// An instance, and the arguments that Airflow gets for it if they can be told.
fn instantiate(
    eval: &mut Evaluator,
    class: &Rc<ClassValue>,
    arguments: &Arguments,
    span: Span,
) -> (Value, Option<Arguments>) {
    let outer = eval.entry_state_mut::<BaseCalls>().0.replace((class.clone(), Vec::new()));
    let instance = eval.instantiate(class, arguments.clone(), span);
    let own = std::mem::replace(&mut eval.entry_state_mut::<BaseCalls>().0, outer);
    let mut calls = own.map(|(_, calls)| calls).unwrap_or_default();
    if eval.class_member(&instance, &"__init__".into(), span).is_none() {
        calls.push(arguments.clone());
    }
    (instance, if calls.len() == 1 { calls.pop() } else { None })
}

fn class_name(callee: &str) -> &str {
    last_part(callee.trim_end_matches(".partial"))
}

fn is_named_as_operator(callee: &Value) -> bool {
    let Value::External(name) = callee else { return false };
    let class = class_name(name);
    ["Operator", "Sensor"].iter().any(|word| class.contains(word)) && !class.ends_with("Link")
}

/// `None` unless this call makes one task.
pub(super) fn make_operator(eval: &mut Evaluator, callee: &Value, arguments: &Arguments, span: Span) -> Option<Value> {
    let has_id = arguments.keyword("task_id").is_some();
    let is_building = eval.entry_state::<super::Made>().is_some() || arguments.keyword("dag").is_some();
    let bases: Vec<Value> = match callee {
        Value::External(_) if has_id && !makes_no_task(callee) => vec![callee.clone()],
        Value::Class(class) if has_id || is_building || super::is_in_dag(eval) => {
            let foreign = eval.ancestors(class).iter().filter(|base| !matches!(base, Value::Class(_)));
            foreign.filter(|base| !makes_no_task(base)).cloned().collect()
        }
        _ => return None,
    };
    let is_operator = bases.iter().any(is_named_as_operator);
    if !is_operator && (!has_id || bases.is_empty()) {
        return None;
    }
    if place_of(eval, arguments, "task_group").dag.is_none() {
        let id = word_of(eval, arguments.keyword("task_id"), span).unwrap_or_else(any_name);
        note_stray(eval, id, span);
        return None;
    }
    let (instance, handed) = match callee {
        Value::Class(class) => {
            let (instance, handed) = instantiate(eval, class, arguments, span);
            (Some(instance), handed)
        }
        _ => (None, Some(arguments.clone())),
    };
    let options = handed.as_ref().unwrap_or(arguments);
    let mut place = place_of(eval, options, "task_group");
    if place.dag.is_none() {
        place = place_of(eval, arguments, "task_group");
    }
    let dag = place.dag.clone()?;
    let own_id = word_of(eval, options.keyword("task_id"), span).unwrap_or_else(any_name);
    let at = options.keyword("task_id").and_then(Value::first_span).unwrap_or(span);
    let id: Name = format!("{}{own_id}", place.prefix).into();
    let base = if let [only] = &bases[..] { airflow_name(only).map(class_name) } else { None };
    if base.is_some() {
        ids::in_options(eval, &dag, options, span);
    }
    let is_partial = matches!(callee, Value::External(name) if name.ends_with(".partial"));
    if handed.is_none() || !is_operator && base.is_none() {
        doubt_tasks(eval, &place, span);
    } else if base.is_none() || options.open {
        // Another package's operator may add to the id, and arguments that are not known may name a group.
        note_task(eval, &dag, format!("{any}{own_id}{any}", any = any_name()).into(), false, at);
    }
    let mut pushing = place.defaults.with_defaults(eval, options).with(eval, options);
    pushing.is_open |= handed.is_none();
    let running = Workflow { task: Some(id.clone()), is_mapped: place.is_mapped || is_partial, ..place };
    let task = instance.unwrap_or_else(|| eval.new_object(Object::default()));
    let (runs, function) = inside(eval, running.clone(), |eval| {
        let own = arguments.keywords.iter().filter(|(name, ..)| options.keyword(name).is_none());
        for (name, _, value) in options.keywords.iter().chain(own) {
            if !INERT.has(name) {
                pulls_in_templates(eval, value, 0);
            }
        }
        // An operator may set its own options, on its class or in its `__init__`.
        if ["do_xcom_push", "multiple_outputs"].iter().any(|name| eval.member(&task, &Name::new(name), at).is_some()) {
            (pushing.is_open, pushing.drops_result) = (true, false);
        }
        eval.change_object(&task, |object| object.set(TASK, running.into()));
        let (runs, function) = function_of(eval, &task, base, options, at);
        note_task(eval, &dag, id.clone(), runs.is_followed() && function.is_some() && !pushing.is_open, at);
        if let Some((function, given)) = &function {
            let wrapping = Wrapping::of(eval, function, &function.function.decorators);
            let result = run_task(eval, function, given.clone(), (runs, pushing, wrapping), at);
            if base.is_some_and(|base| base.starts_with("Branch")) && runs == Runs::ToBranch && wrapping.keeps_result {
                ids::name_tasks(eval, &dag, &result);
            }
        }
        (runs, function)
    });
    if let Value::External(name) = callee
        && (function.is_none() || runs == Runs::Otherwise)
    {
        eval.call_external(name, arguments.clone(), span);
    }
    let output = match function {
        Some(_) if runs != Runs::Otherwise => eval.message_from(Kind::Xcom, xcom(&dag, &id, RETURN_VALUE).name(), span),
        _ => eval.unknown(),
    };
    let output = as_output(eval, output, &dag, &id);
    eval.change_object(&task, |object| {
        object.set("output", output);
        object.set("task_id", Value::text(Text::new(&id, at)));
    });
    Some(task)
}

/// The function that a task runs, with its arguments. `base` is the one class of Airflow's that it is an instance of.
fn function_of(
    eval: &mut Evaluator,
    task: &Value,
    base: Option<&str>,
    options: &Arguments,
    at: Span,
) -> (Runs, Option<(Rc<Closure>, Arguments)>) {
    let mut method = |name: &str| match eval.class_member(task, &name.into(), at)? {
        Value::Partial(ref bound) if let Value::Function(method) = &bound.callee => Some(method.clone()),
        _ => None,
    };
    let (execute, execute_callable) = (method("execute"), method("execute_callable"));
    if let (Some(execute), Some("BaseOperator")) = (&execute, base) {
        let given = Arguments::of([task.clone(), new_context(eval, at)]);
        return (Runs::Plainly, Some((execute.clone(), given)));
    }
    let Some(Value::Function(callable)) = options.keyword("python_callable") else { return (Runs::Otherwise, None) };
    let runs = match base {
        _ if execute.is_some() || execute_callable.is_some() => Runs::Otherwise,
        Some(base) => Runs::of(base),
        None => Runs::Otherwise,
    };
    let keywords = options.keyword("op_kwargs").and_then(|keywords| eval.record(keywords));
    let keywords = keywords.iter().flat_map(|record| record.keywords());
    // A template is filled in before the function sees it.
    let is_plain = |(.., value): &(Name, Span, Value)| !value.known_str().is_some_and(|text| text.contains("{{"));
    let positional = options.keyword("op_args").and_then(|args| eval.list(args)).map(|args| args.items.clone());
    let positional =
        positional.into_iter().flatten().map(|value| if eval.is_message_part(&value) { value } else { eval.unknown() });
    let mut given = Arguments {
        positional: positional.collect(),
        keywords: keywords.filter(is_plain).collect(),
        open: true,
        ..Arguments::default()
    };
    hand_instance(eval, &mut given, at);
    (runs, Some((callable.clone(), given)))
}

/// Runs a task's function, and pushes what it returns. `at` is the place that names the task.
pub(super) fn run_task(
    eval: &mut Evaluator,
    closure: &Rc<Closure>,
    arguments: Arguments,
    (runs, pushing, wrapping): (Runs, Pushing, Wrapping),
    at: Span,
) -> Value {
    if !wrapping.keeps_arguments {
        let messages: Vec<_> = arguments.all().filter_map(|value| eval.message_part_of(value)).collect();
        for (message, _) in messages {
            eval.inbox.doubt(message);
        }
    }
    if !wrapping.keeps_result {
        doubt_pushes(eval, at);
    }
    if runs == Runs::ToBranch {
        push_loose(eval, "skipmixin_key".into(), at);
    }
    let run = |eval: &mut Evaluator| {
        let (result, span) = (eval.enter_task(closure, arguments, at), closure.function.span);
        let is_something = result.alternatives().any(|(_, result)| !result.is_absent());
        if is_something && runs != Runs::Otherwise && !pushing.drops_result {
            if wrapping.keeps_result {
                push_xcom(eval, RETURN_VALUE.into(), &result, at, span);
            } else {
                let doubt = Doubt::new(Cause::Open, "a decorator may change what the task returns").at(span);
                let unsure = Value::Encoded(Rc::new(eval.shape(&result, span, 1).unsure(&doubt)));
                push_xcom(eval, RETURN_VALUE.into(), &unsure, at, span);
            }
            for (_, result) in result.alternatives() {
                if pushing.splits && !result.is_absent() {
                    push_each_key(eval, result, at);
                }
            }
        }
        eval.snapshot(&result)
    };
    eval.with_own_steps(|eval| eval.arm(&[], run).0)
}

fn doubt_operator(eval: &mut Evaluator, operator: &Value, span: Span) {
    if let Some(task) = eval.slot(operator, TASK)
        && let Some(task) = task.of::<Workflow>()
    {
        inside(eval, task.clone(), |eval| doubt_pushes(eval, span));
    }
}

/// An inherited method may push, as `defer` does by way of the method that it names.
pub(super) fn operator_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    eval.slot(call.receiver, TASK)?;
    if METHODS.has(call.name) {
        return Some(if call.name.starts_with("as_") { call.receiver.clone() } else { eval.unknown() });
    }
    doubt_operator(eval, call.receiver, call.span);
    if call.name == "expand"
        && let Some(statements) = call.arguments.keyword("sql")
    {
        super::sql::run(eval, statements, call.span);
        return Some(eval.unknown());
    }
    None
}

/// An attribute that is set from outside an operator is one more option.
pub(super) fn set_option(eval: &mut Evaluator, owner: &Value, name: &str, _: &Value, span: Span) -> bool {
    if eval.slot(owner, TASK).is_some() && super::workflow(eval).task.is_none() && !INERT.has(name) {
        doubt_operator(eval, owner, span);
    }
    false
}
