//! The XComs that tasks push and pull.

use seamcheck_model::wiring::{Pull, RETURN_VALUE, xcom};
use seamcheck_model::{Cause, Hole, Kind, Name, Shape, Span};

use super::ids::name_tasks;
use super::operators::TASK;
use super::{Workflow, any_name, doubt_pushes, last_part, word_of, workflow};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{MethodCall, Subscript};
use seamcheck_eval::machine::value::{Entry, Object, Record, Value};

/// The task of a pull that may be from any.
const ANY_TASK: &str = "*";

/// The types of the running task's instance, its DAG and its run, and the keys under which a context has them.
pub(super) const INSTANCE: &str = "airflow.TaskInstance";
pub(super) const DAG: &str = "airflow.Dag";
pub(super) const RUN: &str = "airflow.DagRun";
const CONTEXT: [(&str, &str); 4] = [("ti", INSTANCE), ("task_instance", INSTANCE), ("dag", DAG), ("dag_run", RUN)];

const PULL_OPTIONS: Listed = Listed("task_ids key include_prior_dates default map_indexes run_id session context");
const PUSH_OPTIONS: Listed = Listed("key value execution_date session context");

/// The values that stand for tasks in a DAG's body, each with its DAG and its task.
#[derive(Default)]
struct Outputs(Vec<(Value, Name, Name)>);

pub(super) fn new_typed(eval: &mut Evaluator, name: &str) -> Value {
    eval.new_object(Object { library_type: Some(name.into()), ..Object::default() })
}

fn is_instance(eval: &Evaluator, value: &Value) -> bool {
    eval.object(value).is_some_and(|object| object.library_type.as_deref() == Some(INSTANCE))
}

/// Gives a task's function the task instance, so that it can be seen where that goes.
pub(super) fn hand_instance(eval: &mut Evaluator, arguments: &mut Arguments, span: Span) {
    for (key, kind) in CONTEXT {
        if arguments.keyword(key).is_none() {
            arguments.keywords.push((key.into(), span, new_typed(eval, kind)));
        }
    }
}

pub(super) fn new_context(eval: &mut Evaluator, span: Span) -> Value {
    let entries = CONTEXT.map(|(key, kind)| Entry::new(key.into(), span, new_typed(eval, kind))).into();
    eval.new_record(Record { entries, open: Some(span), ..Record::new(span) })
}

pub(super) fn current_context(eval: &mut Evaluator, name: &str, _: &Arguments, span: Span) -> Option<Value> {
    let is_asked = name.starts_with("airflow.") && name.ends_with(".get_current_context");
    if is_asked && workflow(eval).task.is_some() { Some(new_context(eval, span)) } else { None }
}

/// `ti.xcom_pull`, kept to be called later.
pub(super) fn instance_method(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    _: Span,
    _: Option<&Name>,
) -> Option<Value> {
    if name.starts_with("xcom_") && is_instance(eval, owner) { Some(Value::method(owner, name)) } else { None }
}

/// Code that is not followed, and gets at the task instance, may push anything.
pub(super) fn hand_over_instance(eval: &mut Evaluator, value: &Value, span: Span, _: &str, _: Cause) -> bool {
    let is_instance = is_instance(eval, value);
    if is_instance {
        doubt_pushes(eval, span);
    }
    is_instance
}

/// A method of the class `XCom`. One that does not only read may write any key for any task.
pub(super) fn use_table(eval: &mut Evaluator, method: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if !last_part(method).starts_with("get") {
        push_loose(eval, any_name(), span);
    } else if let Some(dag) = arguments.keyword("dag_id").and_then(Value::known_str)
        && let Some(tasks) = arguments.keyword("task_id").or(arguments.keyword("task_ids"))
    {
        name_tasks(eval, &dag.into(), tasks);
    }
    None
}

/// With `multiple_outputs`, each key of a task's result is an XCom too.
pub(super) fn push_each_key(eval: &mut Evaluator, result: &Value, at: Span) {
    let record = eval.record(result);
    if record.as_ref().is_none_or(|record| record.open.is_some() || record.base.is_some()) {
        push_xcom(eval, any_name(), &Value::Unset, at, at);
    }
    for entry in record.iter().flat_map(|record| record.present()) {
        push_xcom(eval, entry.key.clone(), &entry.value, entry.span, entry.span);
    }
}

/// A key that may be pushed for any task.
pub(super) fn push_loose(eval: &mut Evaluator, key: Name, span: Span) {
    let route = eval.call_path(span);
    eval.recorder.wire(|wiring| wiring.loose_pushes.push((route, key)));
}

pub(super) fn push_xcom(eval: &mut Evaluator, key: Name, value: &Value, named: Span, span: Span) {
    eval.if_recording(|eval| match workflow(eval) {
        Workflow { dag: Some(dag), task: Some(task), is_mapped, .. } => {
            let (seam, is_mapped) = (xcom(dag, task, &key), *is_mapped);
            eval.recorder.wire(|wiring| wiring.pushes.push((seam.clone(), named)));
            if is_mapped && !value.is_absent() {
                let one = eval.shape(value, span, 1);
                eval.note_send(seam, Shape::List(Box::new(one)), false, span);
            } else {
                eval.send_to(&seam, value, span);
            }
        }
        _ => push_loose(eval, key, span),
    });
}

pub(super) fn note_pull(eval: &mut Evaluator, dag: Name, task: &str, key: &str, span: Span) {
    let route = eval.call_path(span);
    eval.recorder.wire(|wiring| wiring.pulls.push(Pull { route, span, dag, task: task.into(), key: key.into() }));
}

fn pull_from(eval: &mut Evaluator, dag: Name, task: &str, key: &str, span: Span) -> Value {
    if Hole::is_in(task) || Hole::is_in(key) {
        return eval.unknown();
    }
    let seam = xcom(&dag, task, key);
    note_pull(eval, dag, task, key, span);
    eval.message_from(Kind::Xcom, seam.name(), span)
}

/// With no `task`, Airflow 3 looks at the task that pulls, and Airflow 2 at every task.
pub(super) fn pull_xcom(eval: &mut Evaluator, task: Option<&str>, key: &str, span: Span) -> Value {
    let Workflow { dag: Some(dag), task: own, is_sdk, .. } = workflow(eval).clone() else { return eval.unknown() };
    let implied = if is_sdk { own.as_deref() } else { None };
    pull_from(eval, dag, task.or(implied).unwrap_or(ANY_TASK), key, span)
}

/// Notes that a value stands for a task in its DAG's body.
pub(super) fn as_output(eval: &mut Evaluator, value: Value, dag: &Name, task: &Name) -> Value {
    eval.entry_state_mut::<Outputs>().0.push((value.clone(), dag.clone(), task.clone()));
    value
}

/// In a DAG's body, `result["rows"]` is the XCom `rows` of that task, and not a key of what the task returns.
pub(super) fn pull_by_subscript(eval: &mut Evaluator, container: &Value, key: Subscript, span: Span) -> Option<Value> {
    let (Some(Outputs(outputs)), Subscript::Key(key), None) = (eval.entry_state(), key, &workflow(eval).task) else {
        return None;
    };
    // A message is copied when a function returns it, so it goes by its identity as a message.
    let message = eval.message_part_of(container);
    let is_it = |output: &Value| match container {
        Value::Unknown(Some(_)) => output.same(container),
        _ => message.is_some() && eval.message_part_of(output) == message,
    };
    let (_, dag, task) = outputs.iter().rev().find(|(output, ..)| is_it(output))?.clone();
    let name = word_of(eval, Some(key), span)?;
    let pulled = pull_from(eval, dag.clone(), &task, &name, key.place_in(span));
    Some(as_output(eval, pulled, &dag, &task))
}

/// `xcom_push` and `xcom_pull`, on whatever they are called.
pub(super) fn xcom_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name: method, span, .. } = call;
    if method != "xcom_push" && method != "xcom_pull" {
        return None;
    }
    let mut arguments = call.arguments.clone();
    // An operator's own methods take the context first.
    let is_operator = eval.object(receiver).is_some_and(|own| own.class.is_some() || own.get(TASK).is_some());
    if is_operator && !arguments.positional.is_empty() {
        arguments.positional.remove(0);
    }
    if method == "xcom_pull" {
        return pull(eval, &arguments, span);
    }
    let (key, value) = (arguments.given(0, "key"), arguments.given(1, "value"));
    let name = word_of(eval, Some(&key), span).unwrap_or_else(any_name);
    let is_own = is_operator || is_instance(eval, receiver);
    if workflow(eval).task.is_some() && !(is_own && PUSH_OPTIONS.covers(&arguments, 2)) {
        // It may be another task's instance.
        push_loose(eval, name.clone(), span);
    }
    push_xcom(eval, name, &value, key.first_span().unwrap_or(span), span);
    Some(Value::None)
}

fn pull(eval: &mut Evaluator, arguments: &Arguments, span: Span) -> Option<Value> {
    let (tasks, key) = (arguments.given(0, "task_ids"), arguments.given(2, "key"));
    if let Some(other) = arguments.given(1, "dag_id").known_str() {
        name_tasks(eval, &other.into(), &tasks);
    }
    // With `key=None`, any key will do.
    if !PULL_OPTIONS.covers(arguments, 4) || !arguments.given(1, "dag_id").is_absent() || matches!(key, Value::None) {
        note_pull(eval, workflow(eval).dag.clone()?, &any_name(), &any_name(), span);
        return None;
    }
    let key = word_of(eval, Some(&key), span).unwrap_or_else(|| RETURN_VALUE.into());
    if tasks.is_absent() {
        return Some(pull_xcom(eval, None, &key, span));
    }
    let mut pulled = Vec::new();
    for task in eval.spellings(&tasks, span) {
        if !task.is_empty() && !task.starts_with('$') {
            pulled.push(pull_xcom(eval, Some(&task), &key, span));
        }
    }
    let mut pulled = any_of(pulled);
    // The results of a mapped task are a list, which is indexed here.
    let is_indexed = arguments
        .keyword("map_indexes")
        .is_some_and(|index| !index.is_absent() && !matches!(index, Value::Int(-1)) && eval.contents(index).is_none());
    if is_indexed {
        pulled = eval.some_item(&pulled, span);
    }
    Some(if eval.contents(&tasks).is_some() { eval.list_of(pulled) } else { pulled })
}

/// A task instance that was picked out of a context which depends on a message is still a task instance.
pub(super) fn xcom_on_guard(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver: receiver @ Value::Guard(_), name, arguments, span, hint } = call else { return None };
    if name.starts_with("xcom_") {
        Some(eval.library_method(receiver, name, arguments.clone(), span, hint))
    } else {
        None
    }
}
