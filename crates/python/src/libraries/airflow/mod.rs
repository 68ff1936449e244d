//! Airflow's DAGs: which tasks there are, under which ids, and the XComs that they push and pull.
//!
//! A pull is broken only if the account of its DAG is complete. There are two ways to say that it is not. A task whose
//! id has a hole stands for those that code out of sight may add ([`doubt_tasks`]), and a task that is not followed may
//! push any XCom ([`doubt_pushes`]). [`options`] and [`unseen`] list what needs neither.

mod ids;
mod operators;
mod options;
mod sql;
mod taskflow;
mod templates;
mod unseen;
mod xcoms;

use seamcheck_model::wiring::DagTask;
use seamcheck_model::{Hole, Name, Span};

use options::{DAG_OPTIONS, GROUP_OPTIONS, Pushing};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::decisions::{When, compatible};
use seamcheck_eval::machine::hooks::{Exit, Hooks, LibraryValue};
use seamcheck_eval::machine::value::Value;

/// Where in a DAG the code is. As a value, it is a DAG or a group.
#[derive(Clone, Debug, Default)]
struct Workflow {
    dag: Option<Name>,
    /// `outer.inner.`, for the groups around it.
    prefix: String,
    /// The task that is running.
    task: Option<Name>,
    /// What the `default_args` of the DAG and of the groups make of a task.
    defaults: Pushing,
    /// Something here is imported from `airflow.sdk`, which only Airflow 3 has.
    is_sdk: bool,
    /// The DAG has an option that is not understood, so its templates may put up with a missing key.
    is_lenient: bool,
    /// What is made here is expanded, and runs once for each of some items.
    is_mapped: bool,
}

impl LibraryValue for Workflow {
    fn is_object(&self) -> bool {
        true
    }
}

/// What the entry has made so far.
#[derive(Default)]
struct Made {
    dags: Vec<Name>,
    /// The ids of the tasks that were made in no DAG. `>>` or `add_task` may put them in any.
    strays: Vec<(Name, Span)>,
    /// Each id that is numbered when it is used again, with its DAG and the choices under which it was used.
    ids: Vec<(Option<Name>, String, When)>,
}

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.call.push(call_in_dag);
    hooks.function.push(xcoms::current_context);
    hooks.method.push(xcoms::xcom_on_guard);
    hooks.method.push(operators::note_base_call);
    hooks.method.push(unseen::doubt_method);
    hooks.unknown_method.push(xcoms::xcom_method);
    hooks.unknown_method.push(taskflow::task_method);
    hooks.unknown_method.push(operators::operator_method);
    hooks.unknown_method.push(ids::method);
    hooks.attribute.push(ids::attribute);
    hooks.item.push(ids::item);
    hooks.attribute.push(xcoms::instance_method);
    hooks.item.push(xcoms::pull_by_subscript);
    hooks.set_attribute.push(operators::set_option);
    hooks.needs_calls.push(is_in_dag);
    hooks.with.push(enter_workflow);
    hooks.skipped.push(unseen::doubt_skipped);
    hooks.handed_over.push(xcoms::hand_over_instance);
    hooks.seam_methods.extend(["xcom_push", "xcom_pull"]);
}

fn workflow<'e>(eval: &'e Evaluator) -> &'e Workflow {
    static OUTSIDE: Workflow = Workflow {
        dag: None,
        prefix: String::new(),
        task: None,
        defaults: Pushing { drops_result: false, splits: false, is_open: false },
        is_sdk: false,
        is_lenient: false,
        is_mapped: false,
    };
    eval.entry_state().unwrap_or(&OUTSIDE)
}

fn inside<T>(eval: &mut Evaluator, place: Workflow, run: impl FnOnce(&mut Evaluator) -> T) -> T {
    let outer = std::mem::replace(eval.entry_state_mut(), place);
    let result = run(eval);
    *eval.entry_state_mut() = outer;
    result
}

/// A function that does nothing elsewhere may add a task here.
fn is_in_dag(eval: &Evaluator) -> bool {
    workflow(eval).dag.is_some()
}

/// A name of which nothing is known.
fn any_name() -> Name {
    Hole::Any.as_char().to_string().into()
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// The dotted name of something of Airflow's. Code for two versions imports one thing from either of two places, and
/// then this is the older name.
fn airflow_name(value: &Value) -> Option<&str> {
    let mut found: Option<&str> = None;
    for (_, value) in value.alternatives() {
        let Value::External(name) = value else { return None };
        if !name.starts_with("airflow.") || found.is_some_and(|other| last_part(other) != last_part(name)) {
            return None;
        }
        if found.is_none_or(is_sdk) {
            found = Some(name);
        }
    }
    found
}

fn is_sdk(name: &str) -> bool {
    name.starts_with("airflow.sdk.")
}

fn call_in_dag(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    if let Value::Function(closure) = callee {
        let overrides = taskflow::take_overrides(arguments);
        let result = taskflow::call_in_workflow(eval, closure, overrides, arguments, span)?;
        // The estate's own decorators on it have run all the same, and may have registered it.
        eval.decorated(closure);
        return Some(result);
    }
    let name = airflow_name(callee);
    if let Some(name) = name {
        sql::in_options(eval, name, arguments, span);
    }
    match name {
        Some(name) if last_part(name) == "DAG" => {
            let id = word_of(eval, Some(&arguments.given(0, "dag_id")), span)?;
            Some(new_dag(eval, id, is_sdk(name), arguments).into())
        }
        Some(name) if last_part(name) == "TaskGroup" => {
            let id = word_of(eval, Some(&arguments.given(0, "group_id")), span).unwrap_or_else(any_name);
            let flag = arguments.keyword("add_suffix_on_collision");
            let is_numbered = flag.is_some_and(|flag| eval.truth(flag) != Some(false));
            Some(new_group(eval, &id, is_numbered, arguments, span).into())
        }
        Some(name) if name.contains(".XCom.") => xcoms::use_table(eval, name, arguments, span),
        _ if workflow(eval).task.is_some() => None,
        _ => operators::make_operator(eval, callee, arguments, span).or_else(|| {
            unseen::doubt_call(eval, callee, arguments, span);
            None
        }),
    }
}

fn word_of(eval: &mut Evaluator, value: Option<&Value>, span: Span) -> Option<Name> {
    let mut spellings = eval.spellings(value.filter(|value| !value.is_absent())?, span);
    // What a setting holds is not known, and here the very text matters.
    Some(spellings.pop().filter(|word| spellings.is_empty() && !word.starts_with('$')).unwrap_or_else(any_name))
}

/// `with DAG(…)` and `with TaskGroup(…)`.
fn enter_workflow(eval: &mut Evaluator, manager: &Value) -> Option<Exit> {
    let inner = match manager.of::<Workflow>() {
        Some(inner) => inner.clone(),
        None => {
            let one = manager.alternatives().find_map(|(_, one)| one.of::<Workflow>())?;
            Workflow { prefix: any_name().into(), ..one.clone() }
        }
    };
    let outer = std::mem::replace(eval.entry_state_mut(), inner);
    Some(Box::new(|eval| *eval.entry_state_mut() = outer))
}

fn note_task(eval: &mut Evaluator, dag: &Name, id: Name, is_followed: bool, span: Span) {
    eval.recorder.note_event();
    eval.recorder.wire(|wiring| {
        let is_same = |task: &DagTask| task.dag == *dag && task.id == id && task.is_followed == is_followed;
        if !wiring.dag_tasks.last().is_some_and(is_same) {
            wiring.dag_tasks.push(DagTask { dag: dag.clone(), id, span, is_followed });
        }
    });
}

/// The DAG may have any other task. A group's prefix is no bound on that, since a group inside it can drop the prefix.
fn doubt_tasks(eval: &mut Evaluator, place: &Workflow, span: Span) {
    if let Some(dag) = &place.dag {
        note_task(eval, dag, any_name(), false, span);
    }
}

/// The task that is running may push any XCom.
fn doubt_pushes(eval: &mut Evaluator, span: Span) {
    if let Workflow { dag: Some(dag), task: Some(task), .. } = workflow(eval).clone() {
        note_task(eval, &dag, task, false, span);
    }
}

fn note_stray(eval: &mut Evaluator, id: Name, span: Span) {
    eval.if_recording(|eval| {
        let made = eval.entry_state_mut::<Made>();
        made.strays.push((id.clone(), span));
        for dag in made.dags.clone() {
            note_task(eval, &dag, id.clone(), false, span);
        }
    });
}

/// Where a task or a group goes. `group` is the keyword that may name the group around it.
fn place_of(eval: &Evaluator, arguments: &Arguments, group: &str) -> Workflow {
    let mut place = workflow(eval).clone();
    match arguments.keyword(group) {
        Some(group) if let Some(group) = group.of::<Workflow>() => place = group.clone(),
        Some(group) if !group.is_absent() => place.prefix = any_name().into(),
        _ => {}
    }
    match arguments.keyword("dag").and_then(Value::of::<Workflow>) {
        Some(dag) if place.dag.is_none() => Workflow { prefix: place.prefix, ..dag.clone() },
        Some(dag) if place.dag != dag.dag => dag.clone(),
        _ => place,
    }
}

/// The whole id of a decorated task or group, which is `id__1` the second time that it is called.
fn numbered(eval: &mut Evaluator, place: &Workflow, id: &str, span: Span) -> String {
    let (id, any) = (format!("{}{id}", place.prefix), Hole::Any.as_char());
    if Hole::is_in(&id) {
        return id;
    }
    // A loop makes more of them than are counted here.
    if let Some(dag) = &place.dag {
        note_task(eval, dag, format!("{id}__{any}").into(), false, span);
    }
    let path = eval.context.path.clone();
    let ids = &mut eval.entry_state_mut::<Made>().ids;
    let earlier = ids.iter().filter(|(dag, other, when)| *dag == place.dag && *other == id && compatible(when, &path));
    let is_counted = earlier.clone().all(|(.., when)| when.iter().all(|choice| path.contains(choice)));
    let whole = match earlier.count() {
        0 => id.clone(),
        count if is_counted => format!("{id}__{count}"),
        _ => format!("{id}{any}"),
    };
    ids.push((place.dag.clone(), id, path));
    whole
}

fn new_dag(eval: &mut Evaluator, id: Name, is_sdk: bool, arguments: &Arguments) -> Workflow {
    let made = eval.entry_state_mut::<Made>();
    made.ids.retain(|(dag, ..)| dag.as_ref() != Some(&id));
    made.dags.push(id.clone());
    for (stray, span) in made.strays.clone() {
        note_task(eval, &id, stray, false, span);
    }
    let is_lenient = !DAG_OPTIONS.covers(arguments, 2);
    let defaults = Pushing { is_open: is_lenient, ..Pushing::default() }.with_defaults(eval, arguments);
    Workflow { dag: Some(id), defaults, is_sdk, is_lenient, ..Workflow::default() }
}

fn new_group(eval: &mut Evaluator, id: &str, is_numbered: bool, arguments: &Arguments, span: Span) -> Workflow {
    let place = place_of(eval, arguments, "parent_group");
    let id = if is_numbered { numbered(eval, &place, id, span) } else { format!("{}{id}", place.prefix) };
    let prefix = match arguments.keyword("prefix_group_id").map_or(Some(true), |flag| eval.truth(flag)) {
        Some(true) => format!("{id}."),
        // Not even the groups around it put theirs in front.
        Some(false) => {
            // A branch may still name the group.
            if let Some(dag) = &place.dag {
                note_task(eval, dag, id.as_str().into(), false, span);
            }
            String::new()
        }
        None => any_name().into(),
    };
    let mut defaults = place.defaults.with_defaults(eval, arguments);
    if !GROUP_OPTIONS.covers(arguments, 1) {
        doubt_tasks(eval, &place, span);
        defaults.is_open = true;
    }
    Workflow { prefix, defaults, ..place }
}
