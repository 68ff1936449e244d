//! What `dbt.ref` and `dbt.source` give a Python model.
//!
//! That is a frame of the engine's own library: Spark's, Snowpark's, BigFrames' or DuckDB's. It is taken as Spark's,
//! whose frames no call changes. Until the program shows that it is, only the calls that mean the same in all of those
//! libraries are followed.

use seamcheck_model::frame::{Item, Label, Library, Step};
use seamcheck_model::operation::Action;
use seamcheck_model::relation::HANDED;
use seamcheck_model::{Cause, Name, Span, Text};

use super::frame::{any_frame, change_frame, frame_of, new_frame, new_node};
use super::members::{frame_item, frame_method};
use super::readers::queried;
use super::reads::{column_of, note_frame_handed, note_untold};
use crate::libraries::labels::leaves_of;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{Object, Value};

/// The slot that marks a frame whose library is not known.
const ANY_LIBRARY: &str = "<any library>";

/// dbt itself finds these calls by the name `dbt`.
pub(super) fn relation(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver: Value::Unknown(_), name, arguments, span, hint: Some(hint) } = call else { return None };
    if hint != "dbt" || !matches!(name.as_str(), "ref" | "source") {
        return None;
    }
    let Value::Str(last) = arguments.positional.last()? else { return None };
    let table = Value::text(Text::new(HANDED, last.first_span()?));
    let queries = eval.operate(&Value::Unset, &table, &Action::Read(Vec::new()), &Object::default(), span);
    let frame = queried(eval, Library::Spark, &queries, Step::Table, span);
    let frame = new_frame(eval, frame);
    let imports = eval.program.module_for(span.file, None).map_or(&[][..], |module| &module.imports[..]);
    if !imports.iter().any(|import| import.starts_with("pyspark")) {
        mark(eval, &frame);
    }
    Some(frame)
}

fn mark(eval: &mut Evaluator, frame: &Value) {
    if let Value::Ref(_) = frame {
        eval.change_object(frame, |object| object.set(ANY_LIBRARY, Value::None));
    }
}

pub(super) fn relation_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if !is_marked(eval, receiver) {
        return None;
    }
    let library = match name.as_str() {
        "df" | "fetchdf" | "to_df" | "to_pandas" | "toPandas" if arguments.all().next().is_none() => Library::Pandas,
        "pl" if arguments.all().next().is_none() => Library::Polars,
        // Only Spark has these, and Snowpark as its likeness.
        "withColumn" | "withColumnRenamed" | "selectExpr" | "groupBy" | "orderBy" | "dropDuplicates" => return None,
        "select" | "filter" | "where" | "limit" | "distinct" | "sort" if takes_only_names(eval, call) => {
            let result = frame_method(eval, call)?;
            mark(eval, &result);
            return Some(result);
        }
        _ => {
            let frame = frame_of(eval, receiver, span)?;
            let why = format!("what `{name}` does depends on the library of the frames that dbt gives");
            note_untold(eval, frame, Cause::Escaped, &why, span);
            for argument in arguments.all() {
                note_frame_handed(eval, argument, span, &why);
            }
            if arguments.keyword("inplace").is_some() || matches!(name.as_str(), "insert" | "pop" | "update") {
                forget(eval, receiver, span);
            }
            return Some(eval.unknown());
        }
    };
    let frame = frame_of(eval, receiver, span)?;
    let converted = match eval.recorder.facts().frames[frame.id.0 as usize].step {
        Step::Table(query) => new_node(eval, library, Step::Table(query), &[], span),
        _ => new_node(eval, library, Step::Select(vec![Item::All]), &[frame], span),
    };
    Some(new_frame(eval, converted))
}

/// An attribute may be a column, or a member that only one of the libraries has.
pub(super) fn relation_attribute(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    if !is_marked(eval, owner) || matches!(name.as_str(), "columns" | "schema" | "dtypes") {
        return None;
    } else if matches!(name.as_str(), "loc" | "at") {
        forget(eval, owner, span);
        return Some(eval.unknown());
    }
    let frame = frame_of(eval, owner, span)?;
    Some(column_of(eval, frame, Label { sure: false, ..Label::new(name.clone(), span) }, span))
}

pub(super) fn relation_item(eval: &mut Evaluator, container: &Value, key: &Value, span: Span) -> Option<Value> {
    let key = if key.known_str().is_none_or(is_word) { key } else { &Value::ANONYMOUS };
    let result = frame_item(eval, container, key, span)?;
    mark(eval, &result);
    Some(result)
}

/// BigFrames may change a frame in place.
fn forget(eval: &mut Evaluator, frame: &Value, span: Span) {
    let any = any_frame(eval, Library::Spark, span);
    change_frame(eval, frame, any);
}

fn is_word(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || c == '_')
}

pub(super) fn is_marked(eval: &Evaluator, value: &Value) -> bool {
    !eval.recorder.facts().frames.is_empty()
        && value.alternatives().any(|(_, one)| matches!(one, Value::Ref(_)) && eval.slot(one, ANY_LIBRARY).is_some())
}

/// To DuckDB a string is SQL, and to Spark's `select` it is a name. The two agree on one word.
fn takes_only_names(eval: &mut Evaluator, MethodCall { name, arguments, span, .. }: MethodCall) -> bool {
    let leaves: Vec<_> = arguments.positional.iter().flat_map(|value| leaves_of(eval, value, span)).collect();
    // A condition in a string is SQL to all of them.
    let is_condition =
        matches!(name.as_str(), "filter" | "where") && matches!(arguments.positional[..], [Value::Str(_)]);
    arguments.keywords.is_empty()
        && (is_condition || leaves.iter().all(|(leaf, _)| leaf.known_str().is_none_or(is_word)))
}
