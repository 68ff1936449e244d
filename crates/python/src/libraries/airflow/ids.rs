//! The places other than a pull at which Airflow is given a task's id. Each is recorded as a pull with no key.

use seamcheck_model::{Hole, Name, Span};

use super::xcoms::{DAG, INSTANCE, RUN, new_typed, note_pull};
use super::{Workflow, any_name, note_task, word_of, workflow};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{MethodCall, Subscript};
use seamcheck_eval::machine::value::Value;

/// The type of `dag.task_dict`.
const TASKS: &str = "airflow.Tasks";

/// The options of the stock operators that name tasks to follow.
const FOLLOWED: Listed = Listed("follow_task_ids_if_true follow_task_ids_if_false");
/// Those that name tasks in the DAG `external_dag_id`.
const AWAITED: Listed = Listed("external_task_id external_task_ids external_task_group_id");

/// `ids` is one id, or a list of them.
pub(super) fn name_tasks(eval: &mut Evaluator, dag: &Name, ids: &Value) {
    for (_, ids) in eval.on_this_path(ids.clone()).alternatives() {
        let each = match ids.first_span().or(eval.entry_symbol()) {
            Some(span) if eval.contents(ids).is_some() => eval.some_item(ids, span),
            _ => ids.clone(),
        };
        for (_, id) in each.alternatives() {
            if let (Some(text), Some(span)) = (id.known_str(), id.first_span())
                && !text.is_empty()
                && !text.contains("{{")
                && !eval.decisions.is_replaceable(id)
            {
                note_pull(eval, dag.clone(), text, "", span);
            }
        }
    }
}

/// The ids among the options of one of Airflow's own operators.
pub(super) fn in_options(eval: &mut Evaluator, dag: &Name, options: &Arguments, span: Span) {
    for (name, _, value) in &options.keywords {
        if FOLLOWED.has(name) {
            name_tasks(eval, dag, value);
        } else if AWAITED.has(name)
            && let Some(other) = word_of(eval, options.keyword("external_dag_id"), span)
            && !Hole::is_in(&other)
        {
            name_tasks(eval, &other, value);
        }
    }
}

/// The DAG that a value is, or is of, with the name of the value's type.
fn dag_of(eval: &Evaluator, value: &Value) -> Option<(Name, Name)> {
    if let Some(place) = value.of::<Workflow>() {
        return Some((place.dag.clone().filter(|_| place.prefix.is_empty())?, DAG.into()));
    }
    let kind = eval.object(value)?.library_type.clone().filter(|kind| kind.starts_with("airflow."))?;
    Some((workflow(eval).dag.clone()?, kind))
}

pub(super) fn method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if !matches!(
        name.as_str(),
        "get_task" | "has_task" | "set_dependency" | "get_task_instance" | "get_dagrun" | "get_dag"
    ) {
        return None;
    }
    let (dag, kind) = dag_of(eval, receiver)?;
    match (kind.as_str(), name.as_str()) {
        (INSTANCE, "get_dagrun") => return Some(new_typed(eval, RUN)),
        (RUN, "get_dag") => return Some(new_typed(eval, DAG)),
        (DAG, "get_task") if eval.handles(&["TaskNotFound", "AirflowException", "KeyError"]) => {}
        (DAG, "get_task") | (RUN, "get_task_instance") => name_tasks(eval, &dag, &arguments.given(0, "task_id")),
        // Code that asks allows for either answer.
        (DAG, "has_task") => {
            let id = word_of(eval, Some(&arguments.given(0, "task_id")), span)?;
            note_task(eval, &dag, format!("{id}{}", any_name()).into(), false, span);
        }
        (DAG, "set_dependency") => {
            for id in arguments.all() {
                name_tasks(eval, &dag, id);
            }
        }
        _ => return None,
    }
    Some(eval.unknown())
}

pub(super) fn attribute(eval: &mut Evaluator, owner: &Value, name: &Name, _: Span, _: Option<&Name>) -> Option<Value> {
    if !matches!(name.as_str(), "task_dict" | "dag_run" | "dag") {
        return None;
    }
    let (dag, kind) = dag_of(eval, owner)?;
    let member = match (kind.as_str(), name.as_str()) {
        (DAG, "task_dict") if workflow(eval).dag.as_ref() == Some(&dag) => TASKS,
        (INSTANCE, "dag_run") => RUN,
        (RUN, "dag") => DAG,
        _ => return None,
    };
    Some(new_typed(eval, member))
}

pub(super) fn item(eval: &mut Evaluator, container: &Value, key: Subscript, _: Span) -> Option<Value> {
    let (Value::Ref(_), Subscript::Key(id @ Value::Str(_))) = (container, key) else { return None };
    let (dag, _) = dag_of(eval, container).filter(|(_, kind)| kind == TASKS)?;
    if !eval.handles(&["KeyError"]) {
        name_tasks(eval, &dag, id);
    }
    Some(eval.unknown())
}
