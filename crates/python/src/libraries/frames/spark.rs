//! The methods of Spark's `DataFrame`. Each is given only calls that its signature understands.

use seamcheck_model::frame::{Item, Join, Library, Scope, Step};

use super::expressions::{Column, bind_all, bind_value, parse_expression};
use super::frame::{after_step, frame_row, frame_rows, new_frame, new_node};
use super::grouping::{aggregate, group_by};
use super::members::FrameCall;
use super::names::{pairs_in, read_labels};
use super::pandas::other_frame;
use super::reads::read_column;
use super::views::{View, dropping, relabelling, renaming};
use super::vocabulary::is_in;
use crate::libraries::labels::{label_of, labels_in, leaves_of};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::received::Handle;

/// The methods that give something other than a frame.
pub(super) fn spark_part(eval: &mut Evaluator, method: FrameCall) -> Option<Value> {
    let FrameCall { frame, span, given, .. } = method;
    Some(match method.name {
        "groupBy" | "groupby" | "rollup" | "cube" => group_by(eval, method),
        "head" | "first" if given.first().is_absent() => frame_row(eval, frame, span),
        "collect" | "head" | "take" | "tail" | "toLocalIterator" => frame_rows(eval, frame, span),
        "randomSplit" => {
            let part = new_frame(eval, frame);
            eval.list_of(part)
        }
        "writeTo" => {
            let written = after_step(eval, frame, Step::Written, span);
            View::Writer(written, vec![("table".into(), span, given.first())]).into()
        }
        _ => return None,
    })
}

/// The frame that a method gives, or `None` if that is not modelled.
pub(super) fn spark_step(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let FrameCall { frame, span, name, given, .. } = method;
    let (first, listed) = (given.first(), eval.new_list(given.listed()));
    let step = match name {
        _ if is_in(Library::Spark, "keeps", name) => return Some(frame),
        "select" => Step::Select(bind_all(eval, frame, [&listed], Scope::Columns, span)),
        "selectExpr" => {
            let parsed = |eval: &mut Evaluator, (text, sure): (Value, bool)| {
                let column = parse_expression(eval, &text);
                if sure { column } else { eval.list_of(column) }
            };
            let columns: Vec<Value> =
                leaves_of(eval, &listed, span).into_iter().map(|leaf| parsed(eval, leaf)).collect();
            Step::Select(bind_all(eval, frame, &columns, Scope::Columns, span))
        }
        "filter" | "where" => {
            let condition = parse_expression(eval, &first);
            bind_all(eval, frame, [&condition], Scope::Wider, span);
            return Some(frame);
        }
        "orderBy"
        | "sort"
        | "sortWithinPartitions"
        | "repartition"
        | "dropDuplicates"
        | "drop_duplicates"
        | "dropna" => {
            // The first argument of `repartition` is a count or a column.
            let count = method.option("numPartitions");
            let is_column = matches!(count, Value::Str(_)) || count.is::<Column>();
            let named = if is_column { count } else { method.option("subset") };
            let scope =
                if matches!(name, "dropDuplicates" | "drop_duplicates") { Scope::Columns } else { Scope::Wider };
            bind_all(eval, frame, [&named, &listed], scope, span);
            return Some(frame);
        }
        "withColumn" => {
            let from = bind_value(eval, frame, &method.option("col"), false, span);
            Step::Assign(labels_in(eval, &first, span).made(&from))
        }
        "withColumns" => {
            let mut frame = frame;
            for (label, value) in pairs_in(eval, &first, span)? {
                let made = Item::Made(label, bind_value(eval, frame, &value, false, span));
                frame = after_step(eval, frame, Step::Assign(vec![made]), span);
            }
            return Some(frame);
        }
        "withColumnRenamed" => {
            let (old, new) = (label_of(eval, &first)?, label_of(eval, &method.option("new"))?);
            read_column(eval, frame, &old, Scope::Lenient, span);
            Step::Rename(vec![(old, new)], true)
        }
        "withColumnsRenamed" => match renaming(eval, method, &first, true) {
            // Spark renames them one after another, so a column may be renamed twice.
            Step::Rename(pairs, _)
                if pairs.iter().any(|(_, new)| pairs.iter().any(|(old, _)| old.name == new.name)) =>
            {
                return None;
            }
            step => step,
        },
        "drop" => {
            let mut frame = frame;
            for (one, sure) in leaves_of(eval, &listed, span) {
                frame = match one.of::<Column>() {
                    Some(column) if sure && let Some(name) = column.name() => {
                        after_step(eval, frame, Step::DropOne(name), span)
                    }
                    _ => {
                        let names = if sure { one } else { eval.list_of(one) };
                        dropping(eval, frame, &names, Scope::Lenient, span)
                    }
                };
            }
            return Some(frame);
        }
        "toDF" => relabelling(eval, frame, method.receiver, &listed, span),
        "alias" => Step::Alias(first.as_key()?),
        "agg" => return Some(aggregate(eval, &[], method)),
        "unionByName" => {
            let other = other_frame(eval, &first, frame.library, span);
            return Some(new_node(eval, frame.library, Step::Stack, &[frame, other], span));
        }
        "join" | "crossJoin" => return spark_join(eval, method),
        "toPandas" => return Some(new_node(eval, Library::Pandas, Step::Select(vec![Item::All]), &[frame], span)),
        _ => return None,
    };
    Some(after_step(eval, frame, step, span))
}

fn spark_join(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let FrameCall { frame, span, .. } = method;
    let (right, on) = (other_frame(eval, &method.given.first(), frame.library, span), method.option("on"));
    let is_condition = leaves_of(eval, &on, span).iter().all(|(one, _)| one.is::<Column>());
    let mut keys = Vec::new();
    if !is_condition {
        for side in [frame, right] {
            keys =
                read_labels(eval, side, &on, Scope::Columns, span).list.into_iter().map(|label| label.name).collect();
        }
    }
    let join = Join { keys: Some(keys), suffixes: Default::default() };
    let joined = new_node(eval, frame.library, Step::Join(join), &[frame, right], span);
    if is_condition {
        bind_all(eval, joined, [&on], Scope::Columns, span);
    }
    Some(match method.option("how") {
        Value::Unset | Value::None => joined,
        how => match how.known_str().map(str::to_lowercase) {
            Some(how) if how.ends_with("semi") || how.ends_with("anti") => frame,
            Some(_) => joined,
            None => new_node(eval, frame.library, Step::Either, &[frame, joined], span),
        },
    })
}
