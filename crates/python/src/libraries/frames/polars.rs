//! The methods of Polars' `DataFrame` and `LazyFrame`. Each is given only calls that its signature understands.

use seamcheck_model::Name;
use seamcheck_model::frame::{Item, Join, Label, Library, Scope, Step};

use super::expressions::{bind_all, bind_arguments};
use super::frame::{after_step, frame_row, frame_rows, new_node};
use super::grouping::group_by;
use super::members::{FrameCall, flag, subscript};
use super::pandas::other_frame;
use super::reads::{note_columns_seen, opaque, read_column};
use super::views::{dropping, renaming};
use super::vocabulary::is_in;
use crate::libraries::labels::labels_in;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::received::Handle;

/// The methods that give something other than a frame.
pub(super) fn polars_part(eval: &mut Evaluator, method: FrameCall) -> Option<Value> {
    let FrameCall { frame, span, .. } = method;
    Some(match method.name {
        "group_by" | "groupby" => group_by(eval, method),
        "get_column" => subscript(eval, frame, &method.option("name"), Scope::Columns, span),
        "to_dicts" | "iter_rows" | "rows" => frame_rows(eval, frame, span),
        "row" if flag(&method.option("named"), false) == Some(true) => frame_row(eval, frame, span),
        "collect_schema" => {
            note_columns_seen(eval);
            eval.unknown()
        }
        _ => return None,
    })
}

/// The frame that a method gives, or `None` if that is not modelled.
pub(super) fn polars_step(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let FrameCall { frame, span, name, given, .. } = method;
    let is_lenient = flag(&method.option("strict"), true) != Some(true);
    let step = match name {
        _ if is_in(Library::Polars, "keeps", name) => return Some(frame),
        "select" | "select_seq" => Step::Select(bind_arguments(eval, frame, given, span)),
        "with_columns" | "with_columns_seq" => Step::Assign(bind_arguments(eval, frame, given, span)),
        "filter" | "remove" | "sort" | "unique" | "drop_nans" | "drop_nulls" | "explode" => {
            let listed = eval.new_list(given.listed());
            bind_all(eval, frame, [&given.any(&["by", "subset", "columns"]), &listed], Scope::Columns, span);
            for (column, at, _) in given.named() {
                read_column(eval, frame, &Label::new(column.clone(), *at), Scope::Columns, span);
            }
            return Some(frame);
        }
        "drop" => {
            let names = eval.new_list(given.listed());
            return Some(dropping(eval, frame, &names, if is_lenient { Scope::Lenient } else { Scope::Columns }, span));
        }
        "rename" => renaming(eval, method, &given.first(), is_lenient),
        "with_row_index" | "with_row_count" => {
            let mut items = labels_in(eval, &given.first(), span).made(&[]);
            let usual = Label::new(if name == "with_row_index" { "index" } else { "row_nr" }, span);
            if items.is_empty() {
                items.push(Item::Made(usual, Vec::new()));
            }
            Step::Assign(items)
        }
        "vstack" | "extend" | "hstack" => {
            let other = other_frame(eval, &given.first(), frame.library, span);
            return Some(new_node(eval, frame.library, Step::Stack, &[frame, other], span));
        }
        "join" => return polars_join(eval, method),
        "to_pandas" => return Some(new_node(eval, Library::Pandas, Step::Select(vec![Item::All]), &[frame], span)),
        _ => return None,
    };
    Some(after_step(eval, frame, step, span))
}

fn polars_join(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let FrameCall { frame, span, given, .. } = method;
    let right = other_frame(eval, &given.first(), frame.library, span);
    let [left_keys, right_keys] = [(frame, "left_on"), (right, "right_on")]
        .map(|(side, own)| bind_all(eval, side, [&given.any(&["on", own])], Scope::Columns, span));
    let word = |given: Value, usual: &str| if given.is_absent() { Some(Name::new(usual)) } else { given.as_key() };
    let (how, suffix) = (word(method.option("how"), "inner")?, word(method.option("suffix"), "_right")?);
    if matches!(how.as_str(), "semi" | "anti") {
        return Some(frame);
    }
    let usual = matches!(how.as_str(), "inner" | "left" | "right");
    let mut coalesces =
        if method.option("coalesce").is_absent() { usual } else { flag(&method.option("coalesce"), usual)? };
    // One key that is computed leaves all the keys of both sides in the result.
    coalesces &= !left_keys.iter().chain(&right_keys).any(|key| matches!(key, Item::Made(..)));
    let mut sides = [frame, right];
    if coalesces {
        let names = |keys: Vec<Item>| -> Option<Vec<Label>> {
            keys.into_iter().map(|key| if let Item::Kept(label) = key { Some(label) } else { None }).collect()
        };
        let Some((left_keys, right_keys)) = names(left_keys).zip(names(right_keys)) else {
            return Some(opaque(eval, method));
        };
        let (side, keys) = if how == "right" { (0, left_keys) } else { (1, right_keys) };
        sides[side] = after_step(eval, sides[side], Step::Drop(keys), span);
    }
    let join = Join { keys: Some(Vec::new()), suffixes: [Name::default(), suffix] };
    Some(new_node(eval, frame.library, Step::Join(join), &sides, span))
}
