//! Code that is not followed while a DAG is being built. It may add any task, unless it is listed here.

use seamcheck_model::Span;

use super::{Made, Workflow, any_name, doubt_pushes, doubt_tasks, note_task, workflow};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::Value;

/// The packages that know nothing of Airflow.
const PACKAGES: Listed = Listed(
    "abc base64 builtins collections configparser contextlib copy csv dataclasses datetime decimal enum functools glob \
     hashlib inspect itertools json logging math operator os pathlib random re shlex string sys textwrap time typing \
     urllib uuid warnings zoneinfo attr attrs dateutil docker jinja2 kubernetes numpy pandas pendulum psycopg2 pydantic \
     pytz sqlalchemy typing_extensions yaml",
);

/// The parts of Airflow that make no task.
const AIRFLOW: Listed = Listed(
    "chain chain_linear cross_downstream Label Variable Connection Param ParamsDict Dataset DatasetAlias Asset \
     AssetAlias Secret XComArg conf days_ago timezone macros hooks BaseHook notifications timetables exceptions",
);

/// The methods of text, containers, dates, paths and loggers, and those that order tasks or map their results.
const METHODS: Listed = Listed(
    "get items keys values copy update pop setdefault append extend add insert index count sort format join split \
     rsplit splitlines strip lstrip rstrip replace lower upper title capitalize startswith endswith removeprefix \
     removesuffix encode decode group read read_text exists is_file is_dir glob iterdir resolve absolute joinpath \
     strftime isoformat date subtract total_seconds debug info warning error exception set_upstream set_downstream \
     as_setup as_teardown map zip concat",
);

pub(super) fn makes_no_task(callee: &Value) -> bool {
    let Value::External(name) = callee else { return false };
    match name.split('.').next() {
        Some("airflow") => name.split('.').any(|part| AIRFLOW.has(part)),
        package => package.is_some_and(|package| PACKAGES.has(package)),
    }
}

/// The DAGs that a call can get at: the one that is being built, and those that it is handed.
fn within_reach(eval: &Evaluator, arguments: &Arguments) -> Vec<Workflow> {
    let handed = arguments.all().filter_map(Value::of::<Workflow>);
    handed.chain([workflow(eval)]).filter(|place| place.dag.is_some() && place.task.is_none()).cloned().collect()
}

pub(super) fn doubt_call(eval: &mut Evaluator, callee: &Value, arguments: &Arguments, span: Span) {
    for place in within_reach(eval, arguments) {
        let is_unseen = match callee {
            Value::External(_) => !makes_no_task(callee),
            Value::Class(class) => {
                eval.ancestors(class).iter().any(|base| !matches!(base, Value::Class(_)) && !makes_no_task(base))
            }
            // One that is an attribute is called as a method.
            Value::Unknown(_) => eval.unknowns.owner_of(callee).is_none(),
            Value::Ref(_) => eval.object(callee).is_some_and(|object| object.class.is_none()),
            _ => false,
        };
        if is_unseen {
            doubt_tasks(eval, &place, span);
        }
    }
}

pub(super) fn doubt_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if matches!(call.receiver, Value::Unknown(_) | Value::Guard(_) | Value::Function(_) | Value::Partial(_)) {
        for place in within_reach(eval, call.arguments) {
            let is_modelled = matches!(call.receiver, Value::Function(_) | Value::Partial(_))
                && matches!(call.name.as_str(), "override" | "partial" | "expand" | "expand_kwargs");
            if !is_modelled && !METHODS.has(call.name) {
                doubt_tasks(eval, &place, call.span);
            }
        }
    }
    None
}

/// One of the estate's functions is not walked. Outside a `with` block it may still name a DAG with `dag=`.
pub(super) fn doubt_skipped(eval: &mut Evaluator, span: Span) {
    let place = workflow(eval).clone();
    if place.task.is_some() {
        doubt_pushes(eval, span);
    } else if place.dag.is_some() {
        doubt_tasks(eval, &place, span);
    } else {
        for dag in eval.entry_state::<Made>().map(|made| made.dags.clone()).unwrap_or_default() {
            note_task(eval, &dag, any_name(), false, span);
        }
    }
}
