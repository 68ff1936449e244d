//! Data frames: pandas, Polars and Spark. A frame stands for the steps that made it, which the analysis works through
//! once the columns of its sources are known.
//!
//! `queries/frames.toml` lists the members that are understood, each with its parameters. A call is held against that list
//! in [`signatures`] before any model sees it. If it does not fit, its result may have any columns.

mod dbt;
mod expressions;
mod frame;
mod grouping;
mod members;
mod names;
mod pandas;
mod polars;
mod query;
mod readers;
mod reads;
mod series;
mod session;
mod signatures;
mod sinks;
mod sources;
mod spark;
mod views;
mod vocabulary;

use seamcheck_model::frame::Library;
use seamcheck_model::{Shape, Span};

use expressions::{Column, column_from, expression_from};
use frame::{FRAME, is_frame, untold};
use members::{frame_attribute, frame_item, frame_items, frame_method};
use readers::result_frame;
use reads::{hand_frame_over, note_columns_seen, note_decision, note_frame_handed, note_row_use};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Comparison;
use seamcheck_eval::machine::hooks::{Hooks, Operation, Subscript};
use seamcheck_eval::machine::value::Value;
use session::{annotated_session, as_session};
use sinks::untraced_sink;
use sources::frame_function;
use views::{View, axes_item, frame_slice, set_column, set_on_frame};
use vocabulary::is_in;

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(frame_function);
    hooks.method.push(dbt::relation_method);
    hooks.method.push(frame_method);
    hooks.unknown_method.push(dbt::relation);
    hooks.unknown_method.push(untraced_sink);
    hooks.seam_methods.extend(["read_sql", "read_sql_query", "read_database", "sql"]);
    hooks.receiver.push(as_session);
    hooks.attribute.push(dbt::relation_attribute);
    hooks.attribute.push(frame_attribute);
    hooks.item.push(item);
    hooks.set_attribute.push(set_on_frame);
    hooks.set_item.push(set_item);
    hooks.iterate.push(frame_items);
    hooks.operator.push(operator);
    hooks.annotation.push(annotated_session);
    hooks.exports.push(exports);
    hooks.decided.push(note_decision);
    hooks.unseen_result.push(expression_from);
    hooks.handed_over.push(hand_frame_over);
    hooks.passed_on.push(note_frame_handed);
    hooks.carries_seam_data.push(|object| object.get(FRAME).is_some());
    hooks.shape.push(shape);
    hooks.frame_row.push(note_row_use);
    hooks.result_frame.push(result_frame);
}

fn item(eval: &mut Evaluator, container: &Value, subscript: Subscript, span: Span) -> Option<Value> {
    match subscript {
        Subscript::Key(key) if dbt::is_marked(eval, container) => dbt::relation_item(eval, container, key, span),
        Subscript::Key(key) => frame_item(eval, container, key, span),
        Subscript::Slice => frame_slice(eval, container),
        Subscript::Axes(axes) => axes_item(eval, container, axes, span),
    }
}

fn set_item(eval: &mut Evaluator, container: &Value, subscript: Subscript, value: &Value, span: Span) -> bool {
    match (subscript, container.of()) {
        // `frame.columns.values[0] = name`
        (Subscript::Key(_), Some(View::Columns(names))) => names.edit(eval, span),
        (Subscript::Key(key), None) if views::Names::has_own(eval, container, key, span) => true,
        (Subscript::Key(key), _) => set_column(eval, container, key, value, span),
        // `frame.loc[rows, columns] = value`
        (Subscript::Axes([_, columns]), Some(View::Loc(owner))) => set_column(eval, owner, columns, value, span),
        // `frame["price", "max"] = value`
        (Subscript::Axes(_), None) => set_column(eval, container, &Value::ANONYMOUS, value, span),
        _ => false,
    }
}

fn operator(eval: &mut Evaluator, operation: Operation, operands: &[&Value]) -> Option<Value> {
    match (operation, operands) {
        (Operation::Compare(Comparison::In), [_, container]) => {
            if is_frame(eval, container) {
                note_columns_seen(eval);
            }
            None
        }
        (Operation::Not, [column]) if column.is::<Column>() => Some((*column).clone()),
        (Operation::Not, _) => None,
        _ => column_from(operands),
    }
}

/// What `from module import *` gives of Spark.
fn exports(module: &str, name: &str) -> bool {
    match module {
        "pyspark.sql.functions" => {
            matches!(name, "expr" | "lit" | "when" | "broadcast")
                || ["of-first", "of-several"].iter().any(|list| is_in(Library::Spark, list, name))
        }
        "pyspark.sql.types" => name.starts_with("Struct"),
        "pyspark.sql" => matches!(name, "SparkSession" | "Window" | "Row"),
        _ => false,
    }
}

fn shape(eval: &mut Evaluator, value: &Value, span: Span) -> Option<Shape> {
    if is_frame(eval, value) { Some(Shape::Unknown(untold("the writer sends a data frame", span))) } else { None }
}
