//! The functions that `@dag`, `@task_group`, `@task`, `@setup` and `@teardown` decorate.

use std::rc::Rc;

use seamcheck_model::wiring::{RETURN_VALUE, xcom};
use seamcheck_model::{Kind, Name, Span};

use super::operators::{Runs, run_task};
use super::options::Pushing;
use super::templates::pulls_in_templates;
use super::xcoms::{as_output, hand_instance};
use super::{
    Workflow, airflow_name, any_name, doubt_tasks, inside, is_sdk, new_dag, new_group, note_stray, note_task, numbered,
    place_of, word_of, workflow,
};
use crate::libraries::decorators::{Decorator, Wrapping, find_decorator};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Expr, ExprKind, ParameterKind};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{Closure, Keywords, Value};

/// Before the name of a keyword that was given to `.override(…)`, and so is not the function's.
const OVERRIDE: &str = "<override>";

/// The decorators that may stand beside `@task`, and say only when it runs.
const MARKS: Listed = Listed("setup teardown run_if skip_if");

const MAPPINGS: Listed =
    Listed("dict Dict Mapping MutableMapping OrderedDict DefaultDict defaultdict Counter TypedDict");
const OTHER_TYPES: Listed = Listed(
    "str int float bool bytes list tuple set object Any List Tuple Set Sequence Iterable Literal NamedTuple Generic \
     ABC BaseModel DataFrame date datetime Path",
);

#[derive(Clone, Copy)]
enum Role {
    Dag,
    Group,
    Task(Runs),
}

/// Takes out the keywords that were given to a task's `.override(…)`.
pub(super) fn take_overrides(arguments: &mut Arguments) -> Keywords {
    let overrides = arguments.keywords.extract_if(.., |(name, ..)| name.starts_with(OVERRIDE));
    overrides.map(|(name, at, value)| (name[OVERRIDE.len()..].into(), at, value)).collect()
}

fn role_of(decorator: &Decorator) -> Option<Role> {
    if decorator.name == "task" && decorator.owner.as_ref().is_some_and(|(dag, _)| dag.is::<Workflow>()) {
        return Some(Role::Task(Runs::Plainly));
    }
    let mut parts = airflow_name(&decorator.callee)?.rsplit('.');
    match (parts.next()?, parts.next()?) {
        ("dag", _) => Some(Role::Dag),
        ("task_group", _) => Some(Role::Group),
        ("task", _) => Some(Role::Task(Runs::Plainly)),
        (kind, "task") if !MARKS.has(kind) => Some(Role::Task(Runs::of(kind))),
        _ => None,
    }
}

fn airflow_decorator<'d>(eval: &mut Evaluator, closure: &'d Closure) -> Option<(Decorator<'d>, Role)> {
    let found = find_decorator(eval, closure, |_, decorator| role_of(decorator));
    if found.is_some() || !closure.function.is_decorated(&["setup", "teardown"]) {
        return found;
    }
    // Either of these makes a task of a function that is not one yet.
    find_decorator(eval, closure, |_, decorator| {
        airflow_name(&decorator.callee)?;
        if MARKS.has(decorator.name) { Some(Role::Task(Runs::Plainly)) } else { None }
    })
}

/// A call to a function that is a DAG, a group or a task. `overrides` is what `.override(…)` was given.
pub(super) fn call_in_workflow(
    eval: &mut Evaluator,
    closure: &Rc<Closure>,
    overrides: Keywords,
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    let (decorator, role) = airflow_decorator(eval, closure)?;
    let mut options = decorator.arguments.clone();
    options.keywords.retain(|(name, ..)| overrides.iter().all(|(other, ..)| other != name));
    options.keywords.extend(overrides);
    // A `*` or `**` that is not known comes as a keyword with no name.
    options.open |= options.keyword("").is_some();
    if let Some((dag, _)) = &decorator.owner
        && dag.is::<Workflow>()
    {
        options.keywords.push(("dag".into(), span, dag.clone()));
    }
    let keyword = match role {
        Role::Dag => "dag_id",
        Role::Group => "group_id",
        Role::Task(_) => "task_id",
    };
    let given = options.given(0, keyword);
    let named = given.first_span().unwrap_or(closure.function.span);
    let id = word_of(eval, Some(&given), span).unwrap_or_else(|| closure.function.name.clone());
    let is_sdk = airflow_name(&decorator.callee).is_some_and(is_sdk);
    let mut place = match role {
        Role::Dag => new_dag(eval, id.clone(), is_sdk, &options),
        Role::Group => new_group(eval, &id, true, &options, named),
        Role::Task(_) => place_of(eval, &options, "task_group"),
    };
    place.is_sdk |= is_sdk;
    let Some(dag) = place.dag.clone() else {
        note_stray(eval, format!("{any}{id}{any}", any = any_name()).into(), named);
        return None;
    };
    let is_mark = |other: &&Expr| other.last_name().is_some_and(|name| MARKS.has(name));
    let wrapping = Wrapping::of(eval, closure, decorator.others(closure).filter(|other| !is_mark(other)));
    let Role::Task(runs) = role else {
        if !wrapping.keeps_result {
            doubt_tasks(eval, &place, span);
        }
        return Some(inside(eval, place, |eval| eval.enter_task(closure, arguments.clone(), span)));
    };
    if options.open {
        doubt_tasks(eval, &place, span);
    }
    let id: Name = numbered(eval, &place, &id, named).into();
    let mut pushing = place.defaults.with_defaults(eval, &options);
    // The function's annotation takes the place of any default.
    match returns_mapping(eval, closure) {
        Some(splits) => pushing.splits = splits,
        None if options.keyword("multiple_outputs").is_some() => pushing.splits = false,
        None => pushing = Pushing { splits: false, is_open: true, ..pushing },
    }
    let pushing = pushing.with(eval, &options);
    note_task(eval, &dag, id.clone(), runs.is_followed() && !pushing.is_open, named);
    let is_mapped = place.is_mapped;
    let result = inside(eval, Workflow { task: Some(id.clone()), ..place }, |eval| {
        for value in arguments.all() {
            pulls_in_templates(eval, value, 0);
        }
        let arguments = filled_in(eval, closure, arguments.clone(), span);
        run_task(eval, closure, arguments, (runs, pushing, wrapping), named)
    });
    if decorator.name == "sql" {
        super::sql::run(eval, &result, closure.function.span);
    } else if decorator.name.starts_with("branch") && wrapping.keeps_result {
        super::ids::name_tasks(eval, &dag, &result);
    }
    // Text may be SQL on its way to an operator, and is of more use as it is.
    let item = if eval.contents(&result).is_some() { eval.some_item(&result, span) } else { result.clone() };
    let has_keys = item.alternatives().any(|(_, item)| eval.record(item).is_some() && !eval.is_row(item));
    let output = match result {
        _ if runs == Runs::Otherwise => eval.unknown(),
        _ if has_keys => {
            let all = eval.message_from(Kind::Xcom, xcom(&dag, &id, RETURN_VALUE).name(), span);
            if is_mapped { eval.some_item(&all, span) } else { all }
        }
        Value::None | Value::Unknown(_) | Value::Guard(_) => eval.unknown(),
        result if wrapping.keeps_result => result,
        _ => eval.unknown(),
    };
    Some(as_output(eval, output, &dag, &id))
}

/// Whether a function's annotation makes Airflow push each key of its result. `None` if that cannot be told.
fn returns_mapping(eval: &mut Evaluator, closure: &Closure) -> Option<bool> {
    let Some(returns) = &closure.function.returns else { return Some(false) };
    // A union is no class, even if it is only `Optional[dict]`.
    if returns.is_union || returns.may_be_none {
        return Some(false);
    }
    let lineage = match eval.in_scope(closure.scope, &returns.class) {
        Value::Class(class) => eval.lineage(&class),
        other => vec![other],
    };
    let mut is_mapping = Some(false);
    for class in &lineage {
        match class {
            Value::External(name) if MAPPINGS.has(super::last_part(name)) => return Some(true),
            Value::External(name) if OTHER_TYPES.has(super::last_part(name)) => {}
            Value::Class(_) => {}
            _ => is_mapping = None,
        }
    }
    is_mapping
}

/// Airflow fills in `ti=None` and its like.
fn filled_in(eval: &mut Evaluator, closure: &Closure, mut arguments: Arguments, span: Span) -> Arguments {
    let parameters = &closure.function.parameters;
    hand_instance(eval, &mut arguments, span);
    for parameter in parameters.iter().skip(arguments.positional.len()).filter(|parameter| parameter.is_named()) {
        let may_be_filled = parameter.default.as_ref().is_none_or(|default| matches!(default.kind, ExprKind::None));
        if may_be_filled && arguments.keyword(&parameter.name).is_none() {
            arguments.keywords.push((parameter.name.clone(), span, eval.unknown()));
        }
    }
    arguments.open |= parameters.iter().any(|parameter| parameter.kind == ParameterKind::Keywords);
    arguments
}

fn is_task(eval: &mut Evaluator, value: &Value) -> bool {
    match value {
        Value::Partial(bound) => is_task(eval, &bound.callee),
        Value::Function(closure) => airflow_decorator(eval, closure).is_some(),
        _ => false,
    }
}

/// `.override(…)`, `.expand(…)` and `.partial(…)` on a task.
pub(super) fn task_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name: method, arguments, span, .. } = call;
    if !matches!(receiver, Value::Function(_) | Value::Partial(_))
        || !matches!(method.as_str(), "override" | "partial" | "expand" | "expand_kwargs")
    {
        return None;
    }
    if !is_task(eval, receiver) {
        // One of the estate's own decorators may have made a task of it.
        doubt_tasks(eval, &workflow(eval).clone(), span);
        return None;
    }
    let mut keywords = arguments.keywords.clone();
    match method.as_str() {
        "override" => {
            if arguments.open {
                keywords.push((Name::default(), span, Value::None));
            }
            for (name, ..) in &mut keywords {
                *name = format!("{OVERRIDE}{name}").into();
            }
        }
        "expand" | "expand_kwargs" => {
            for (.., values) in &mut keywords {
                *values = eval.some_item(values, span);
            }
            let open = arguments.open || method == "expand_kwargs";
            if let Some(each) = arguments.positional.first() {
                eval.note_spread(each, span);
            }
            let arguments = Arguments { keywords, open, ..Arguments::default() };
            let mapped = Workflow { is_mapped: true, ..workflow(eval).clone() };
            let result = inside(eval, mapped, |eval| eval.call(receiver, arguments, span));
            return Some(eval.list_of(result));
        }
        _ => {}
    }
    Some(Value::partial(receiver.clone(), Vec::new(), keywords))
}
