//! Where frames go: tables, temporary views and files.

use std::rc::Rc;

use seamcheck_model::frame::{Item, Label, Library, Scope, Step, Use};
use seamcheck_model::operation::Action;
use seamcheck_model::{Base, Cause, Dialect, Kind, Shape, Span, Text};

use super::frame::{after_step, any_frame, untold};
use super::members::{FrameCall, flag};
use super::names::read_labels;
use super::pandas::other_frame;
use super::readers::{client_for, client_of, switch};
use super::reads::{note_untold, opaque, unmodelled};
use super::session::{last_call, with_option};
use super::views::View;
use super::vocabulary::is_in;
use crate::libraries::labels::labels_in;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{Keywords, List, Object, Value};
use seamcheck_eval::seams::channels::Naming;
use seamcheck_eval::seams::received::Handle;

/// The library whose frames have a method of this name that writes them out.
fn writes(name: &str) -> Option<Library> {
    [Library::Pandas, Library::Polars, Library::Spark].into_iter().find(|library| is_in(*library, "writers", name))
}

/// A frame that could not be traced is a writer all the same, of columns that are not known.
pub(super) fn untraced_sink(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let (MethodCall { receiver, arguments, span, .. }, name) = (call, call.name.as_str());
    let Value::Unknown(_) = receiver else { return None };
    arguments.all().next()?;
    let is_writer = eval.unknowns.owner_of(receiver).is_some_and(|(_, attribute)| attribute == "write");
    let is_setter = matches!(name, "mode" | "format" | "option" | "options" | "partitionBy");
    if name == "saveAsTable" || is_writer && (is_setter || is_in(Library::Spark, "writer", name)) {
        let frame = any_frame(eval, Library::Spark, span);
        return Some(writer_method(eval, &Vec::new(), FrameCall::new(receiver, frame, name, arguments, span)));
    }
    // The names are tested first, so that a program with no frames does not have the lists read.
    if !["to_", "write_", "sink_"].iter().any(|start| name.starts_with(start)) && !name.contains("Temp") {
        return None;
    }
    let library = writes(name)?;
    // Many things have a `to_json`, and a `to_sql` that takes no connection.
    if name.ends_with("_json") || name == "to_sql" && arguments.given(1, "con").is_absent() {
        return None;
    }
    let frame = any_frame(eval, library, span);
    sink(eval, FrameCall::new(receiver, frame, name, arguments, span))
}

/// A function that does what pandas' method of the same name does, to the frame that it is given first.
pub(super) fn sink_function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let (receiver, mut rest) = (arguments.given(0, "dataframe"), arguments.clone());
    rest.keywords.retain(|(keyword, ..)| keyword != "dataframe");
    rest.positional = arguments.positional.iter().skip(1).cloned().collect();
    let frame = other_frame(eval, &receiver, Library::Pandas, span);
    sink(eval, FrameCall::new(&receiver, frame, name, &rest, span))
}

pub(super) fn sink(eval: &mut Evaluator, method: FrameCall) -> Option<Value> {
    let method = method.under(&["writers"]);
    let FrameCall { frame, span, name, given, .. } = method;
    match name {
        _ if !given.is_listed() => return None,
        "to_sql" | "write_database" | "to_gbq" => {
            let client = if name == "to_gbq" {
                client_for(Dialect::Bigquery, span)
            } else {
                client_of(eval, &given.any(&["con", "connection"]))
            };
            let frame = if name == "to_sql" { with_saved_index(eval, method, "index") } else { frame };
            let mode = mode_of(eval, method, given.any(&["if_exists", "if_table_exists"]));
            save_table(eval, frame, [&method.option("schema"), &given.first(), &mode], &client, span);
        }
        _ if frame.library == Library::Spark => {
            let written = after_step(eval, frame, Step::Written, span);
            let client = client_for(Dialect::Spark, span);
            eval.operate(&Value::Unset, &given.first(), &Action::Fill(written.id, true), &client, span);
        }
        _ => return Some(save_file(eval, method, &given.first())),
    }
    Some(Value::None)
}

/// How a frame is written over what is there. With an option that is not understood, that cannot be told.
fn mode_of(eval: &Evaluator, method: FrameCall, mode: Value) -> Value {
    // With `mergeSchema`, the table gains the columns that it lacks, and keeps those that the frame lacks.
    let is_plain = method.given.is_understood(eval) && switch(&method.option("mergeschema")) == Some(false);
    if is_plain { mode } else { Value::ANONYMOUS }
}

/// pandas writes the index too, unless it is told not to.
fn with_saved_index(eval: &mut Evaluator, method: FrameCall, unnamed: &str) -> Handle {
    let FrameCall { frame, span, .. } = method;
    let labels = labels_in(eval, &method.option("index_label"), span);
    match flag(&method.option("index"), true) {
        Some(false) => frame,
        _ if !labels.list.is_empty() || !labels.is_whole => {
            after_step(eval, frame, Step::Assign(labels.made(&[])), span)
        }
        saved => {
            after_step(eval, frame, Step::Reset(Label { sure: saved.is_some(), ..Label::new(unnamed, span) }), span)
        }
    }
}

/// Spark's frames are marked where they become a writer, which is the last place at which one can be renamed.
fn as_written(eval: &mut Evaluator, frame: Handle, span: Span) -> Handle {
    if frame.library == Library::Spark { frame } else { after_step(eval, frame, Step::Written, span) }
}

fn save_table(eval: &mut Evaluator, frame: Handle, [schema, table, mode]: [&Value; 3], client: &Object, span: Span) {
    let frame = match if eval.decisions.is_replaceable(mode) { None } else { mode.known_str() } {
        Some("append" | "delete_rows") => {
            let queries = eval.operate(schema, table, &Action::Read(Vec::new()), client, span);
            for (_, query) in queries.alternatives() {
                if let Value::Query(query) = query {
                    eval.note_frame(frame.id, Use::Appended(*query), span);
                }
            }
            return;
        }
        Some("replace" | "overwrite" | "fail" | "error" | "errorifexists") => frame,
        _ if mode.is_absent() => frame,
        _ => after_step(
            eval,
            frame,
            Step::Open(untold("the frame may be added to a table that has more columns", span)),
            span,
        ),
    };
    let written = as_written(eval, frame, span);
    eval.operate(schema, table, &Action::Fill(written.id, false), client, span);
}

fn save_file(eval: &mut Evaluator, method: FrameCall, path: &Value) -> Value {
    let (FrameCall { span, name, given, .. }, mut frame) = (method, method.frame);
    let is_understood = given.is_understood(eval);
    let is_csv = name.ends_with("csv");
    if is_understood && !method.option("columns").is_absent() {
        let items = read_labels(eval, frame, &method.option("columns"), Scope::Columns, span).kept();
        frame = after_step(eval, frame, Step::Select(items), span);
    }
    let header = method.option(if frame.library == Library::Polars { "include_header" } else { "header" });
    let has_header = if let Value::Unset = header { Some(frame.library != Library::Spark) } else { switch(&header) };
    let is_records = method.option("orient").known_str() == Some("records");
    frame = match name {
        // Rows that are added to a file go under the names that it has.
        _ if is_csv && has_header == Some(false) && method.option("mode").known_str() == Some("a") => {
            return Value::None;
        }
        _ if !is_understood || is_csv && has_header != Some(true) || name == "to_json" && !is_records => {
            opaque(eval, FrameCall { frame, ..method })
        }
        "to_csv" => with_saved_index(eval, FrameCall { frame, ..method }, ""),
        // pandas reads these back as the index, and others as columns.
        "to_parquet" | "to_pickle" | "to_feather" | "to_orc" if flag(&method.option("index"), true) != Some(false) => {
            after_step(eval, frame, Step::Reset(Label { sure: false, ..Label::new("", span) }), span)
        }
        _ => frame,
    };
    let origin = Some(Base::Frame(as_written(eval, frame, span).id));
    let row = Shape::Record { span, keys: Vec::new(), open: None, origin, removed: Vec::new() };
    let is_array = matches!(name, "to_json" | "write_json") && flag(&method.option("lines"), false) == Some(false);
    let content = Value::Encoded(Rc::new(if is_array { Shape::List(Box::new(row)) } else { row }));
    if path.is_absent() {
        return content;
    }
    let sends = eval.recorder.facts().sends.len();
    eval.send(&Naming { is_dataset: true, ..Naming::of(Kind::File) }, path, &content, (false, false), span);
    if eval.recorder.facts().sends.len() == sends && !eval.is_buffer(path) {
        note_untold(eval, frame, Cause::Forwarded, "the frame is written to a file whose name cannot be told", span);
    }
    Value::None
}

pub(super) fn writer_method(eval: &mut Evaluator, options: &Keywords, method: FrameCall) -> Value {
    let (FrameCall { receiver, frame, span, name, .. }, arguments) = (method, method.given.arguments);
    if name == "partitionBy" {
        let names =
            eval.new_list(List { items: arguments.positional.clone(), rest: arguments.spread.first().cloned() });
        read_labels(eval, frame, &names, Scope::Columns, span);
    }
    if let Some(options) = with_option(options, name, arguments, span) {
        return View::Writer(frame, options).into();
    }
    let (format, all) = last_call("writer", name, arguments, options, span);
    let format = format.unwrap_or_default();
    let last = FrameCall::new(receiver, frame, &format, &all, span).under(&["writer"]);
    let (first, client) = (last.given.first(), client_for(Dialect::Spark, span));
    let word = |word: &str| Value::text(Text::new(word, span));
    let mode = match name {
        "append" | "overwritePartitions" => word("append"),
        "create" | "replace" | "createOrReplace" => word("replace"),
        "toTable" => Value::ANONYMOUS,
        _ => last.option("mode"),
    };
    let mode = mode_of(eval, last, mode);
    if !last.given.is_listed() {
        unmodelled(eval, FrameCall::new(receiver, frame, name, &all, span));
    } else if matches!(format.as_str(), "avro" | "csv" | "delta" | "json" | "orc" | "parquet") {
        let is_told = !matches!(mode, Value::Unknown(_));
        let frame = if is_told { frame } else { after_step(eval, frame, Step::Assign(vec![Item::Unknown]), span) };
        save_file(eval, FrameCall { frame, ..last }, &first);
    } else {
        save_table(eval, frame, [&Value::Unset, &first, &mode], &client, span);
    }
    eval.unknown()
}
