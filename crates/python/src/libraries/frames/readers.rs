//! The frames that are read from queries, tables and files.

use seamcheck_model::facts::QueryId;
use seamcheck_model::frame::{Item, Library, Scope, Step};
use seamcheck_model::operation::Action;
use seamcheck_model::{Cause, Dialect, Kind, Span, Text};

use super::frame::{after_step, new_frame, new_node, one_of, untold};
use super::members::flag;
use super::names::read_labels;
use super::pandas::with_any_index;
use super::reads::note_untold;
use super::session::schema_items;
use super::signatures::Given;
use super::views::dropping;
use crate::libraries::labels::labels_in;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_eval::seams::channels::Naming;
use seamcheck_eval::seams::queries::DIALECT;
use seamcheck_eval::seams::received::Handle;

/// The frame of the queries that a client last ran.
pub(super) fn result_frame(eval: &mut Evaluator, library: Library, queries: &Value, span: Span) -> Option<Value> {
    let frame = queried(eval, library, queries, Step::Query, span);
    Some(new_frame(eval, frame))
}

pub(super) fn queried(
    eval: &mut Evaluator,
    library: Library,
    queries: &Value,
    step: fn(QueryId) -> Step,
    span: Span,
) -> Handle {
    let ids =
        queries.alternatives().filter_map(|(_, query)| if let Value::Query(id) = query { Some(*id) } else { None });
    let frames: Vec<Handle> = ids.map(|id| new_node(eval, library, step(id), &[], span)).collect();
    one_of(eval, library, &frames, span)
}

pub(super) fn client_of(eval: &Evaluator, connection: &Value) -> Object {
    let mut client =
        connection.alternatives().find_map(|(_, one)| eval.object(one)).map(|own| (*own).clone()).unwrap_or_default();
    if let Value::Str(_) = connection {
        client.set("url", connection.clone());
    }
    client
}

pub(super) fn client_for(dialect: Dialect, span: Span) -> Object {
    Object { attributes: vec![(DIALECT.into(), Value::text(Text::new(dialect.name(), span)))], ..Object::default() }
}

/// What a source gives when it is called with an argument that its signature does not list.
pub(super) fn not_understood(eval: &mut Evaluator, frame: Handle, span: Span) -> Handle {
    after_step(
        eval,
        frame,
        Step::Opaque(untold("what these options do to the frame's names is not followed", span)),
        span,
    )
}

pub(super) fn read_sql(eval: &mut Evaluator, library: Library, function: &str, given: Given, span: Span) -> Handle {
    let (sql, columns, index) = (given.first(), given.option("columns"), given.option("index_col"));
    let client = match function {
        "read_gbq" => client_for(Dialect::Bigquery, span),
        _ => client_of(eval, &given.any(&["con", "connection", "uri"])),
    };
    let is_word = sql.known_str().is_some_and(|text| !text.contains(char::is_whitespace));
    let frame = if function == "read_sql_table" || is_word && matches!(function, "read_sql" | "read_gbq") {
        let mut wanted = labels_in(eval, &columns, span);
        let is_exact = wanted.exact().is_some();
        if !is_exact {
            wanted.list.clear();
        } else if !wanted.list.is_empty() {
            // pandas selects the index as well as the columns that it is asked for.
            wanted.list.append(&mut labels_in(eval, &index, span).list);
        }
        let queries = eval.operate(&given.option("schema"), &sql, &Action::Read(wanted.list), &client, span);
        let table = queried(eval, library, &queries, Step::Table, span);
        if is_exact { table } else { after_step(eval, table, Step::Select(vec![Item::Some]), span) }
    } else {
        let queries = eval.run(&sql, false, &client, span);
        queried(eval, library, &queries, Step::Query, span)
    };
    if given.is_understood(eval) { with_index(eval, frame, &index, span) } else { not_understood(eval, frame, span) }
}

/// Carries out `index_col`.
fn with_index(eval: &mut Evaluator, frame: Handle, index: &Value, span: Span) -> Handle {
    let labels = labels_in(eval, index, span);
    match index {
        Value::Unset | Value::None | Value::Bool(false) => frame,
        Value::Int(0) => after_step(eval, frame, Step::Index(vec![Item::Unnamed]), span),
        _ if labels.exact().is_some() => {
            let indexed = after_step(eval, frame, Step::Index(labels.kept()), span);
            dropping(eval, indexed, index, Scope::Columns, span)
        }
        _ => {
            let indexed = with_any_index(eval, frame, span);
            after_step(eval, indexed, Step::Select(vec![Item::Some]), span)
        }
    }
}

/// Whether a reader takes a file's first line for its names.
fn reads_header(library: Library, given: Given) -> bool {
    let header = if library == Library::Polars { given.option("has_header") } else { given.option("header") };
    let has_header = match (library, &header) {
        (_, Value::Unset) => true,
        (Library::Pandas, _) => matches!(header, Value::Int(0)) || header.known_str() == Some("infer"),
        _ => switch(&header) == Some(true),
    };
    has_header && matches!(given.any(&["skiprows", "skip_rows"]), Value::Unset | Value::Int(0))
}

/// One of Spark's options may be a switch that is spelled as a string.
pub(super) fn switch(value: &Value) -> Option<bool> {
    flag(value, false).or(value.known_str().map(|word| word.eq_ignore_ascii_case("true")))
}

pub(super) fn read_file(
    eval: &mut Evaluator,
    library: Library,
    format: &str,
    path: &Value,
    given: Given,
    span: Span,
) -> Handle {
    let seams = eval.channels(&Naming { is_dataset: true, ..Naming::of(Kind::File) }, path, span, "reads from");
    let frames: Vec<Handle> =
        seams.into_iter().map(|seam| new_node(eval, library, Step::File(seam), &[], span)).collect();
    let mut frame = one_of(eval, library, &frames, span);
    let (names, picked) = (given.any(&["names", "new_columns", "schema"]), given.any(&["usecols", "columns"]));
    if !given.is_understood(eval) || names.is_absent() && !reads_header(library, given) {
        return not_understood(eval, frame, span);
    }
    if library == Library::Pandas && !matches!(format, "csv" | "table" | "json") {
        // These formats keep the index that the frame had when it was written.
        frame = after_step(eval, frame, Step::Index(vec![Item::Some]), span);
    }
    if !names.is_absent() {
        let items = if library == Library::Spark {
            schema_items(eval, &names, span)
        } else {
            labels_in(eval, &names, span).made(&[])
        };
        note_untold(eval, frame, Cause::Forwarded, "the reader gives the columns names of its own", span);
        frame = after_step(eval, frame, Step::Select(items), span);
        // Polars renames only the first few, and Spark adds those that partition the files.
        if library != Library::Pandas {
            return after_step(eval, frame, Step::Open(untold("the file may have more columns", span)), span);
        }
    }
    if !picked.is_absent() {
        let is_by_name = labels_in(eval, &picked, span).is_whole;
        let items =
            if is_by_name { read_labels(eval, frame, &picked, Scope::Columns, span).kept() } else { vec![Item::Some] };
        frame = after_step(eval, frame, Step::Select(items), span);
    }
    with_index(eval, frame, &given.option("index_col"), span)
}
