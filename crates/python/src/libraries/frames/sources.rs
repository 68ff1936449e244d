//! The libraries' functions, and the frames that are made from literals and from other frames.

use seamcheck_model::frame::{Item, Library, Step};
use seamcheck_model::{Cause, Span};

use super::expressions::{Column, column_from, column_from_arguments, polars_function, spark_function};
use super::frame::{after_step, frame_of, is_frame, new_frame, new_node, one_of, untold};
use super::members::{FrameCall, flag};
use super::pandas::{is_across, merge, other_frame, renumbered, with_any_index};
use super::readers::{not_understood, read_file, read_sql};
use super::reads::{note_frame_handed, unmodelled};
use super::session::schema_items;
use super::signatures::Given;
use super::sinks::sink_function;
use super::views::View;
use super::vocabulary::{is_in, signature_in};
use crate::libraries::labels::{labels_in, leaves_of};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Comparison;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{List, Value};
use seamcheck_eval::seams::received::Handle;

/// A function of a data-frame library, by its dotted name.
pub(super) fn frame_function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let (package, rest) = name.split_once('.')?;
    let last = rest.rsplit('.').next().unwrap_or(rest);
    let library = match package {
        "pandas" => Library::Pandas,
        "polars" => Library::Polars,
        "pyspark" | "databricks"
            if rest.contains("SparkSession")
                || rest.contains("DatabricksSession")
                || matches!(last, "SQLContext" | "HiveContext") =>
        {
            return Some(View::Session.into());
        }
        "pyspark" if rest.starts_with("sql.functions.") || rest.contains(".Window.") => {
            return Some(spark_function(eval, last, arguments, span));
        }
        "pyspark" if last == "StructType" => {
            let fields = eval.new_list(List::default());
            match arguments.given(0, "fields") {
                first if !first.is_absent() => eval.extend(&fields, &first, span),
                _ if arguments.open => eval.extend(&fields, &Value::ANONYMOUS, span),
                _ => {}
            }
            return Some(View::Schema(fields).into());
        }
        "pyspark" if last == "StructField" => {
            let name = arguments.given(0, "name");
            let items = if name.is_absent() { vec![Item::Unknown] } else { labels_in(eval, &name, span).made(&[]) };
            return Some(View::Field(items).into());
        }
        "pyspark" if last == "Row" && arguments.positional.is_empty() => {
            return eval.builtin("dict", arguments, span);
        }
        "builtins"
            if let ("hasattr", [owner, column]) = (rest, &arguments.positional[..])
                && is_frame(eval, owner) =>
        {
            return Some(eval.compare(column, Comparison::In, owner, span));
        }
        "pandas_gbq" if last == "to_gbq" => return sink_function(eval, last, arguments, span),
        "numpy" => return column_from_arguments(arguments),
        _ => return None,
    };
    let Some(signature) = signature_in(library, "functions", last) else {
        return if arguments.all().any(|one| is_frame(eval, one)) {
            None
        } else if library == Library::Polars {
            polars_function(eval, rest, arguments, span)
        } else if let Some(series) = arguments.positional.first()
            && series.is::<Column>()
            && is_in(library, "keeps-name", rest)
        {
            column_from(&[series])
        } else {
            column_from_arguments(arguments)
        };
    };
    let given = Given { signature, arguments };
    let (first, is_understood) = (given.first(), given.is_understood(eval));
    let frame = match last {
        "read_sql" | "read_sql_query" | "read_sql_table" | "read_database" | "read_database_uri" | "read_gbq" => {
            read_sql(eval, library, last, given, span)
        }
        _ if let Some(format) = last.strip_prefix("read_").or(last.strip_prefix("scan_")) => {
            read_file(eval, library, format, &first, given, span)
        }
        "concat" => concat(eval, library, given, span)?,
        "merge" => {
            let frame = other_frame(eval, &first, library, span);
            let method = FrameCall { receiver: &first, frame, name: last, given, span };
            let merged = if is_understood { merge(eval, method) } else { None };
            merged.unwrap_or_else(|| unmodelled(eval, method))
        }
        "NamedAgg" => return Some(eval.new_list(List { items: vec![first], rest: None })),
        // As a key, it stands for the column that it names.
        "Grouper" => return if is_understood && !first.is_absent() { Some(first) } else { None },
        _ => {
            let frame = literal_frame(eval, library, &first, &given.any(&["columns", "schema"]), span);
            match library {
                _ if !is_understood => not_understood(eval, frame, span),
                Library::Pandas if !given.option("index").is_absent() || may_bring_index(eval, given, span) => {
                    with_any_index(eval, frame, span)
                }
                _ => frame,
            }
        }
    };
    let frame = new_frame(eval, frame);
    let is_chunked =
        ["chunksize", "iterator", "iter_batches"].iter().any(|name| flag(&given.option(name), false) != Some(false));
    Some(if is_chunked { eval.list_of(frame) } else { frame })
}

/// Whether a new frame of pandas may take its index from a series, in its data or assigned to it while it has no rows.
fn may_bring_index(eval: &mut Evaluator, given: Given, span: Span) -> bool {
    let (data, has_names) = (given.first(), !given.option("columns").is_absent());
    let is_plain = |eval: &Evaluator, value: &Value| {
        value.alternatives().all(|(_, one)| {
            eval.contents(one).is_some()
                || matches!(one, Value::Str(_) | Value::Int(_) | Value::Number(_) | Value::Bool(_) | Value::None)
        })
    };
    if data.is_absent() {
        return has_names;
    } else if is_frame(eval, &data) && !has_names || is_plain(eval, &data) {
        return false;
    }
    let is_told = labels_in(eval, &data, span).is_whole;
    !is_told || eval.record(&data).is_none_or(|dict| !dict.present().all(|entry| is_plain(eval, &entry.value)))
}

/// `None` if there is no frame among the parts.
fn concat(eval: &mut Evaluator, library: Library, given: Given, span: Span) -> Option<Handle> {
    let parts = given.first();
    let leaves = leaves_of(eval, &parts, span);
    leaves.iter().find(|(part, _)| is_frame(eval, part))?;
    let mut ways = Vec::new();
    for (_, one) in parts.alternatives() {
        let contents = eval.contents(one).unwrap_or_else(|| one.clone());
        for (_, list) in contents.alternatives() {
            let List { items, rest } = match list {
                Value::List(list) => (**list).clone(),
                other => List { items: Vec::new(), rest: Some(other.clone()) },
            };
            let mut frames = Vec::new();
            for item in items.iter().filter(|item| !item.is_absent()) {
                frames.push(other_frame(eval, item, library, span));
            }
            // Of the parts that a loop adds, there may be none.
            if !frames.is_empty() {
                ways.push(new_node(eval, library, Step::Stack, &frames, span));
            }
            if let Some(rest) = rest.filter(|rest| !rest.is_absent()) {
                frames.push(other_frame(eval, &rest, library, span));
                ways.push(new_node(eval, library, Step::Stack, &frames, span));
            }
        }
    }
    let mut frame = one_of(eval, library, &ways, span);
    if !given.is_understood(eval) {
        for (part, _) in &leaves {
            note_frame_handed(eval, part, span, "what `concat` does with these arguments is not followed");
        }
        return Some(not_understood(eval, frame, span));
    }
    if !given.option("keys").is_absent() {
        let step = match is_across(given) {
            Some(false) => Step::Index(vec![Item::Unknown]),
            _ => Step::Opaque(untold("`concat` adds a level of names", span)),
        };
        frame = after_step(eval, frame, step, span);
    }
    let is_outer = given.option("join").is_absent() || given.option("join").known_str() == Some("outer");
    if !is_outer && is_across(given) != Some(true) {
        frame = after_step(eval, frame, Step::Select(vec![Item::Some]), span);
    }
    Some(renumbered(eval, frame, given, span))
}

pub(super) fn literal_frame(eval: &mut Evaluator, library: Library, data: &Value, names: &Value, span: Span) -> Handle {
    let rows = leaves_of(eval, data, span);
    let is_own = |value: &Value| eval.record(value).is_some_and(|record| record.base.is_none());
    let are_dicts = !rows.is_empty() && rows.iter().all(|(row, _)| is_own(row));
    let items = if let Some(frame) = frame_of(eval, data, span)
        && names.is_absent()
    {
        return new_node(eval, library, Step::Select(vec![Item::All]), &[frame], span);
    } else if names.is_absent() && data.is_absent() {
        return new_node(eval, library, Step::Empty, &[], span);
    } else if names.is_absent() && are_dicts {
        let mut items: Vec<Item> = Vec::new();
        for label in rows.iter().flat_map(|(row, _)| labels_in(eval, row, span).made(&[])).collect::<Vec<_>>() {
            let is_known =
                |known: &Item| matches!((known, &label), (Item::Made(a, _), Item::Made(b, _)) if a.name == b.name);
            if !items.iter().any(is_known) {
                items.push(label);
            }
        }
        items
    } else {
        eval.hand_over(data, span, "a data frame", Cause::Escaped);
        match library {
            _ if names.is_absent() => vec![Item::Unknown],
            Library::Spark => schema_items(eval, names, span),
            _ => labels_in(eval, names, span).made(&[]),
        }
    };
    let empty = new_node(eval, library, Step::Empty, &[], span);
    after_step(eval, empty, Step::Select(items), span)
}
