//! Spark's session, its readers and its schemas.

use seamcheck_model::frame::{Item, Label, Library, Step};
use seamcheck_model::operation::Action;
use seamcheck_model::{Dialect, Name, Span, Text};

use super::frame::{any_frame, new_frame};
use super::readers::{client_for, not_understood, queried, read_file};
use super::signatures::Given;
use super::sources::literal_frame;
use super::views::View;
use super::vocabulary::{is_in, signature_in};
use crate::libraries::labels::{label_of, labels_in, leaves_of};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Annotated;
use seamcheck_eval::machine::value::{Keywords, List, Value};
use seamcheck_eval::seams::received::Handle;

/// What the source calls a session is one, where nothing else is known of it.
pub(super) fn as_session(value: &Value, hint: Option<&Name>, member: &str) -> Option<Value> {
    let is_untold = |one: &Value| matches!(one, Value::Unknown(_) | Value::External(_) | Value::None);
    let is_named = |name: &Name| {
        matches!(name.trim_start_matches('_'), "spark" | "spark_session" | "sqlContext" | "sql_context" | "SPARK")
    };
    let is_session = match member {
        "createDataFrame" => true,
        "sql" | "table" | "range" | "read" | "readStream" => hint.is_some_and(is_named),
        _ => false,
    };
    if is_session && value.alternatives().all(|(_, one)| is_untold(one)) { Some(View::Session.into()) } else { None }
}

pub(super) fn annotated_session(eval: &mut Evaluator, class: &Value, place: Annotated, span: Span) -> Option<Value> {
    match class {
        Value::External(name) if place != Annotated::Item && name.ends_with(".SparkSession") => {
            Some(eval.call_external(name, Arguments::default(), span))
        }
        _ => None,
    }
}

fn spark_table(eval: &mut Evaluator, name: &Value, span: Span) -> Handle {
    let queries = eval.operate(&Value::Unset, name, &Action::Read(Vec::new()), &client_for(Dialect::Spark, span), span);
    queried(eval, Library::Spark, &queries, Step::Table, span)
}

pub(super) fn session_method(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Value {
    let library = Library::Spark;
    let Some(signature) = signature_in(library, "session", name) else {
        return if is_in(library, "builds", name) {
            View::Session.into()
        } else {
            eval.call_unseen(arguments, span, name)
        };
    };
    let given = Given { signature, arguments };
    let frame = match name {
        "sql" => {
            let mut sql = given.first();
            // Its keywords fill the braces in the text.
            if arguments.open || given.named().next().is_some() {
                sql = eval.call_method(&sql, &"format".into(), Arguments::unknown(), span, None);
            }
            let queries = eval.run(&sql, false, &client_for(Dialect::Spark, span), span);
            queried(eval, library, &queries, Step::Query, span)
        }
        "table" => spark_table(eval, &given.first(), span),
        "createDataFrame" => literal_frame(eval, library, &given.first(), &given.option("schema"), span),
        _ => literal_frame(eval, library, &Value::Unset, &Value::text(Text::new("id long", span)), span),
    };
    let frame = if given.is_understood(eval) { frame } else { not_understood(eval, frame, span) };
    new_frame(eval, frame)
}

/// Stands for an option whose name cannot be told. No signature has it.
const ANY_OPTION: &str = "?";

/// The options of a reader or a writer after one more call, if that only sets one.
pub(super) fn with_option(options: &Keywords, name: &str, arguments: &Arguments, span: Span) -> Option<Keywords> {
    let more = match name {
        "option" | "options" if arguments.open => vec![(ANY_OPTION.into(), span, Value::ANONYMOUS)],
        "option" => {
            vec![(arguments.given(0, "key").as_key().unwrap_or(ANY_OPTION.into()), span, arguments.given(1, "value"))]
        }
        "options" => arguments.keywords.clone(),
        "format" | "mode" | "schema" | "using" | "outputMode" | "trigger" | "queryName" | "tableProperty"
        | "bucketBy" | "sortBy" | "partitionBy" | "partitionedBy" | "clusterBy" => {
            vec![(name.into(), span, arguments.all().next().cloned().unwrap_or(Value::Unset))]
        }
        _ => return None,
    };
    Some([more, options.clone()].concat())
}

/// The last call of a reader or a writer, with the options before it as its keywords. `load(path, "csv")` and
/// `format("csv").save(path)` become calls of `csv`. The name is `None` if the format cannot be told.
pub(super) fn last_call(
    table: &str,
    name: &str,
    arguments: &Arguments,
    options: &Keywords,
    span: Span,
) -> (Option<Name>, Arguments) {
    let mut all = Arguments { keywords: Vec::new(), ..arguments.clone() };
    for (key, at, value) in arguments.keywords.iter().chain(options) {
        all.keywords.push((key.to_lowercase().into(), *at, value.clone()));
    }
    let signature = match signature_in(Library::Spark, table, name) {
        Some(signature) if matches!(name, "load" | "save" | "start") => signature,
        _ => return (Some(name.into()), all),
    };
    let format = Given { signature, arguments: &all }.option("format");
    signature.name_positions(&mut all, span);
    (
        if format.is_absent() {
            Some("parquet".into())
        } else {
            format.as_key().map(|name| name.to_lowercase().into())
        },
        all,
    )
}

pub(super) fn reader_method(
    eval: &mut Evaluator,
    options: &Keywords,
    name: &str,
    arguments: &Arguments,
    span: Span,
) -> Value {
    if let Some(options) = with_option(options, name, arguments, span) {
        return View::Reader(options).into();
    }
    let (format, mut all) = last_call("reader", name, arguments, options, span);
    let format = format.unwrap_or_default();
    if format == "csv" {
        // It is the last of its name, so one that the program gives comes before it.
        all.keywords.push(("header".into(), span, Value::Bool(false)));
    }
    let frame =
        match signature_in(Library::Spark, "reader", &format).map(|signature| Given { signature, arguments: &all }) {
            Some(given) if name == "table" => {
                let frame = spark_table(eval, &given.first(), span);
                if given.is_understood(eval) { frame } else { not_understood(eval, frame, span) }
            }
            Some(given) => {
                let List { items, rest } = if name == "parquet" { given.listed() } else { List::default() };
                let paths = any_of(items.into_iter().chain(rest).chain([given.option("path")]));
                read_file(eval, Library::Spark, &format, &paths, given, span)
            }
            None => {
                eval.call_unseen(&all, span, name);
                any_frame(eval, Library::Spark, span)
            }
        };
    new_frame(eval, frame)
}

/// `schema.add(field)`, where `field` is a `StructField` or a name.
pub(super) fn add_field(eval: &mut Evaluator, fields: &Value, field: &Value, span: Span) {
    let field =
        if field.is::<View>() { field.clone() } else { View::Field(labels_in(eval, field, span).made(&[])).into() };
    eval.append(fields, List { items: vec![field], rest: None });
}

/// The columns of one of Spark's schemas: a `StructType`, a list of names, or `id int, name string`.
pub(super) fn schema_items(eval: &mut Evaluator, schema: &Value, span: Span) -> Vec<Item> {
    let schema = if let Some(View::Schema(fields)) = schema.of() { fields } else { schema };
    let (is_list, leaves) = (eval.contents(schema).is_some(), leaves_of(eval, schema, span));
    let items = |(leaf, sure): (Value, bool)| match &leaf {
        _ if sure && let Some(View::Field(items)) = leaf.of() => items.clone(),
        Value::Str(_)
            if sure
                && is_list
                && let Some(label) = label_of(eval, &leaf) =>
        {
            vec![Item::Made(label, Vec::new())]
        }
        Value::Str(text) if sure && !text.has_holes() => fields_in(text).unwrap_or_else(|| vec![Item::Unknown]),
        _ => vec![Item::Unknown],
    };
    leaves.into_iter().flat_map(items).collect()
}

/// The names in `id int, tags array<string>`.
fn fields_in(text: &Text) -> Option<Vec<Item>> {
    let (source, mut depth) = (text.as_str(), 0);
    let is_end = |c: char| {
        depth += i32::from(matches!(c, '<' | '(')) - i32::from(matches!(c, '>' | ')'));
        c == ',' && depth == 0
    };
    let mut at = 0;
    let field = |part: &str| {
        let start = at + part.len() - part.trim_start().len();
        at += part.len() + 1;
        let (name, _) = part.trim().split_once([' ', ':', '\t'])?;
        if !name.chars().all(|c| c.is_alphanumeric() || c == '_') {
            return None;
        }
        Some(Item::Made(Label::new(name, text.span(start..start + name.len())?), Vec::new()))
    };
    source.split(is_end).map(field).collect()
}
