//! The methods of pandas' `DataFrame`. Each is given only calls that its signature understands.

use seamcheck_model::frame::{Item, Join, Label, Library, Scope, Step};
use seamcheck_model::{Cause, Name, Span};

use super::expressions::{Column, bind_all, bind_keys, bind_value};
use super::frame::{after_step, any_frame, change_frame, frame_of, frame_row, frame_rows, new_frame, new_node, untold};
use super::grouping::group_by;
use super::members::{FrameCall, flag};
use super::names::read_labels;
use super::query::names_in;
use super::reads::{note_untold, opaque, read_column, read_columns};
use super::signatures::Given;
use super::views::{View, dropping, relabelling, renaming};
use super::vocabulary::is_in;
use crate::libraries::labels::{label_of, labels_in, leaves_of};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{List, Value};
use seamcheck_eval::seams::received::Handle;

/// Whether `axis` means the columns. `None` where that cannot be told.
pub(super) fn is_across(given: Given) -> Option<bool> {
    let axis = given.option("axis");
    match axis.known_str() {
        Some(word) => Some(word == "columns"),
        None => flag(&axis, false),
    }
}

/// The methods that give something other than a frame.
pub(super) fn pandas_part(eval: &mut Evaluator, method: FrameCall) -> Option<Value> {
    let FrameCall { frame, span, given, .. } = method;
    let first = given.first();
    Some(match method.name {
        "groupby" => group_by(eval, method),
        "keys" => eval.attribute(method.receiver, &"columns".into(), span),
        "get" => {
            for label in labels_in(eval, &first, span).list {
                read_column(eval, frame, &Label { sure: false, ..label }, Scope::Columns, span);
            }
            eval.unknown()
        }
        "pop" => {
            let rest = dropping(eval, frame, &first, Scope::Columns, span);
            change_frame(eval, method.receiver, rest);
            let label = label_of(eval, &first);
            label.map_or(Column::unknown(frame.library), |label| Column::named(frame.library, label)).into()
        }
        "duplicated" => {
            read_labels(eval, frame, &first, Scope::Columns, span);
            Column::unknown(frame.library).into()
        }
        "value_counts" => {
            read_labels(eval, frame, &first, Scope::Wider, span);
            eval.unknown()
        }
        "iterrows" => {
            let items = vec![eval.unknown(), frame_row(eval, frame, span)];
            let pair = eval.new_list(List { items, rest: None });
            eval.list_of(pair)
        }
        "itertuples" => frame_rows(eval, frame, span),
        "to_dict" if !first.is_absent() => frame_rows(eval, frame, span),
        "apply" if is_across(given) == Some(true) => {
            let mut arguments = Arguments::of([frame_row(eval, frame, span)]);
            arguments.keywords = given.named().cloned().collect();
            arguments.open = given.arguments.open || !method.option("args").is_absent();
            eval.call(&first, arguments, span);
            Column::unknown(frame.library).into()
        }
        _ => return None,
    })
}

/// The frame that a method gives, or `None` if that is not modelled.
pub(super) fn pandas_step(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let result = if is_in(Library::Pandas, "keeps", method.name) { method.frame } else { reshaped(eval, method)? };
    Some(renumbered(eval, result, method.given, method.span))
}

/// Carries out `ignore_index`.
pub(super) fn renumbered(eval: &mut Evaluator, frame: Handle, given: Given, span: Span) -> Handle {
    match flag(&given.option("ignore_index"), false) {
        Some(false) => frame,
        Some(true) if is_across(given) == Some(false) => after_step(eval, frame, Step::Index(Vec::new()), span),
        // Along the columns, it is their names that are replaced by numbers.
        _ if is_across(given) != Some(false) => {
            after_step(eval, frame, Step::Opaque(untold("`ignore_index` may number the columns", span)), span)
        }
        _ => with_any_index(eval, frame, span),
    }
}

pub(super) fn with_any_index(eval: &mut Evaluator, frame: Handle, span: Span) -> Handle {
    after_step(eval, frame, Step::Index(vec![Item::Unknown]), span)
}

fn reshaped(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let FrameCall { frame, span, name, given, .. } = method;
    let (first, is_across) = (given.first(), is_across(given)?);
    // `drop("a", axis=1)` is `drop(columns="a")`, and so on.
    let along = |axis: &str| {
        if is_across == (axis == "columns") && !first.is_absent() { first.clone() } else { method.option(axis) }
    };
    let step = match name {
        "update" => return Some(frame),
        "sort_values" | "nlargest" | "nsmallest" | "drop_duplicates" | "explode" | "dropna" if !is_across => {
            let scope = if name == "sort_values" { Scope::Wider } else { Scope::Columns };
            read_labels(eval, frame, &given.any(&["by", "columns", "column", "subset"]), scope, span);
            return Some(frame);
        }
        "dropna" | "select_dtypes" | "filter" => Step::Select(vec![Item::Some]),
        "astype" | "fillna" => {
            if eval.record(&first).is_some() {
                let scope = if name == "astype" { Scope::Columns } else { Scope::Lenient };
                let labels = labels_in(eval, &first, span).list;
                read_columns(eval, frame, &labels, scope, span);
            }
            return Some(frame);
        }
        "query" => {
            let mut is_whole = false;
            if let Value::Str(text) = &first {
                let names = names_in(text);
                read_columns(eval, frame, &names.list, Scope::Wider, span);
                is_whole = names.is_whole;
            }
            if !is_whole {
                note_untold(eval, frame, Cause::Dynamic, "the query's text cannot be worked out", span);
            }
            return Some(frame);
        }
        "assign" => return Some(assigning(eval, method)),
        "insert" => {
            let from = bind_value(eval, frame, &method.option("value"), false, span);
            Step::Assign(labels_in(eval, &method.option("column"), span).made(&from))
        }
        "drop" | "rename" if along("columns").is_absent() => return Some(frame),
        "drop" => {
            let errors = method.option("errors");
            let is_strict = errors.is_absent() || errors.known_str() == Some("raise");
            let scope = if is_strict { Scope::Columns } else { Scope::Lenient };
            return Some(dropping(eval, frame, &along("columns"), scope, span));
        }
        "rename" => renaming(eval, method, &along("columns"), method.option("errors").known_str() != Some("raise")),
        "reindex" => {
            // An index that is handed in brings its own name.
            let frame = if along("index").is_absent() { frame } else { with_any_index(eval, frame, span) };
            if along("columns").is_absent() {
                return Some(frame);
            }
            let items = labels_in(eval, &along("columns"), span).made(&[]);
            return Some(after_step(eval, frame, Step::Select(items), span));
        }
        "set_axis" if is_across => relabelling(eval, frame, method.receiver, &first, span),
        "add_prefix" => Step::Affix(first.known_str()?.into(), Name::default()),
        "add_suffix" => Step::Affix(Name::default(), first.known_str()?.into()),
        "rename_axis" if is_across && !matches!(first, Value::Unset) => return Some(frame),
        "rename_axis" => return Some(naming_index(eval, method)),
        "set_axis" | "droplevel" | "swaplevel" => Step::Index(vec![Item::Unknown]),
        "set_index" => return Some(set_index(eval, method)),
        "reset_index" => return Some(reset_index(eval, method)),
        "merge" => return merge(eval, method),
        "join" => return join(eval, method),
        "append" | "combine_first" => {
            let other = other_frame(eval, &first, frame.library, span);
            return Some(new_node(eval, frame.library, Step::Stack, &[frame, other], span));
        }
        "pivot" | "pivot_table" | "melt" => {
            for option in ["index", "columns", "values", "id_vars", "value_vars"] {
                bind_all(eval, frame, [&method.option(option)], Scope::Wider, span);
            }
            return Some(opaque(eval, method));
        }
        _ => return None,
    };
    Some(after_step(eval, frame, step, span))
}

/// The other side of a join or a union.
pub(super) fn other_frame(eval: &mut Evaluator, value: &Value, library: Library, span: Span) -> Handle {
    let value = if let Some(View::Series(owner)) = value.of() { owner } else { value };
    frame_of(eval, value, span).unwrap_or_else(|| any_frame(eval, library, span))
}

/// Each keyword sees the columns that the ones before it add.
fn assigning(eval: &mut Evaluator, method: FrameCall) -> Handle {
    let (mut frame, span) = (method.frame, method.span);
    for (name, at, value) in method.given.named() {
        let so_far = new_frame(eval, frame);
        let value = if let Value::Function(_) = value {
            eval.call(value, Arguments::of([so_far]), span)
        } else {
            value.clone()
        };
        let made = Item::Made(Label::new(name.clone(), *at), bind_value(eval, frame, &value, false, span));
        frame = after_step(eval, frame, Step::Assign(vec![made]), span);
    }
    if method.given.arguments.open { after_step(eval, frame, Step::Assign(vec![Item::Unknown]), span) } else { frame }
}

/// `rename_axis`, along the rows.
pub(super) fn naming_index(eval: &mut Evaluator, method: FrameCall) -> Handle {
    let FrameCall { frame, span, given, .. } = method;
    let names = if let Value::Unset = given.first() { method.option("index") } else { given.first() };
    match names {
        Value::Unset => frame,
        _ if eval.record(&names).is_some() => with_any_index(eval, frame, span),
        _ => {
            let items = labels_in(eval, &names, span).made(&[]);
            after_step(eval, frame, Step::Index(items), span)
        }
    }
}

fn set_index(eval: &mut Evaluator, method: FrameCall) -> Handle {
    let (FrameCall { frame, span, .. }, keys) = (method, method.given.first());
    let mut items = bind_keys(eval, frame, &keys, Scope::Columns, span);
    if flag(&method.option("append"), false) != Some(false) {
        items.push(Item::Unknown);
    }
    let indexed = after_step(eval, frame, Step::Index(items), span);
    match flag(&method.option("drop"), true) {
        Some(false) => indexed,
        drops => without_keys(eval, indexed, &keys, drops.is_some(), span),
    }
}

/// Takes away the columns that have become the index. A key that is a series takes none away.
pub(super) fn without_keys(eval: &mut Evaluator, frame: Handle, keys: &Value, is_sure: bool, span: Span) -> Handle {
    let mut labels = labels_in(eval, keys, span).list;
    for label in &mut labels {
        label.sure &= is_sure;
    }
    let rest = after_step(eval, frame, Step::Drop(labels), span);
    let is_told = leaves_of(eval, keys, span)
        .iter()
        .all(|(key, _)| key.known_str().is_some() || key.is::<Column>() || matches!(key.of(), Some(View::Index(_))));
    if is_told { rest } else { after_step(eval, rest, Step::Select(vec![Item::Some]), span) }
}

pub(super) fn reset_index(eval: &mut Evaluator, method: FrameCall) -> Handle {
    let FrameCall { mut frame, span, .. } = method;
    let (is_partial, names) = (!method.option("level").is_absent(), method.option("names"));
    if !names.is_absent() {
        let items = labels_in(eval, &names, span).made(&[]);
        frame = after_step(eval, frame, Step::Index(items), span);
    }
    let step = match flag(&method.option("drop"), false) {
        Some(true) => Step::Index(if is_partial { vec![Item::Unknown] } else { Vec::new() }),
        _ if is_partial => {
            frame = with_any_index(eval, frame, span);
            Step::Open(untold("which levels of the index become columns cannot be told", span))
        }
        drops => Step::Reset(Label { sure: drops.is_some(), ..Label::new("index", span) }),
    };
    after_step(eval, frame, step, span)
}

fn suffix(given: &Value) -> Option<Name> {
    if given.is_absent() { Some(Name::default()) } else { given.as_key() }
}

/// Against an index, a key that gets a suffix is there under its own name too.
fn with_keys_kept(eval: &mut Evaluator, joined: Handle, keys: &[Name], span: Span) -> Handle {
    let kept = |key: &Name| Item::Made(Label { sure: false, ..Label::new(key.clone(), span) }, vec![key.clone()]);
    if keys.is_empty() { joined } else { after_step(eval, joined, Step::Assign(keys.iter().map(kept).collect()), span) }
}

fn join(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let FrameCall { frame, span, .. } = method;
    let keys = read_labels(eval, frame, &method.option("on"), Scope::Wider, span);
    let suffixes = [suffix(&method.option("lsuffix"))?, suffix(&method.option("rsuffix"))?];
    let other = other_frame(eval, &method.option("other"), frame.library, span);
    let step = Step::Join(Join { keys: Some(Vec::new()), suffixes });
    let joined = new_node(eval, frame.library, step, &[frame, other], span);
    Some(match keys.exact() {
        Some(keys) => with_keys_kept(eval, joined, &keys, span),
        None => after_step(eval, joined, Step::Assign(vec![Item::Unknown]), span),
    })
}

pub(super) fn merge(eval: &mut Evaluator, method: FrameCall) -> Option<Handle> {
    let FrameCall { frame, span, given, .. } = method;
    let right = other_frame(eval, &method.option("right"), frame.library, span);
    let [left_keys, right_keys] = [(frame, "left_on"), (right, "right_on")].map(|(side, own)| {
        let names = given.any(&[own, "on"]);
        bind_all(eval, side, [&names], Scope::Wider, span);
        labels_in(eval, &names, span).exact()
    });
    let Some((left_keys, right_keys)) = left_keys.zip(right_keys) else { return Some(opaque(eval, method)) };
    let by_index = ["left_index", "right_index"].iter().any(|name| flag(&method.option(name), false) != Some(false));
    let how = method.option("how");
    let is_natural = left_keys.is_empty() && !by_index && (how.is_absent() || how.as_key()? != "cross");
    let kept = if by_index { [&left_keys[..], &right_keys[..]].concat() } else { Vec::new() };
    let shared = left_keys.into_iter().zip(right_keys).filter(|(left, right)| left == right).map(|(left, _)| left);
    let suffixes = match method.option("suffixes") {
        Value::Unset => ["_x".into(), "_y".into()],
        given => {
            let [left, right] = &eval.list(&given)?.items[..] else { return None };
            [suffix(left)?, suffix(right)?]
        }
    };
    let join = Join { keys: if is_natural { None } else { Some(shared.collect()) }, suffixes };
    let joined = new_node(eval, frame.library, Step::Join(join), &[frame, right], span);
    let joined = with_keys_kept(eval, joined, &kept, span);
    let indicator = match method.option("indicator") {
        Value::Unset | Value::Bool(false) => return Some(joined),
        Value::Bool(true) => vec![Item::Made(Label::new("_merge", span), Vec::new())],
        named => labels_in(eval, &named, span).made(&[]),
    };
    Some(after_step(eval, joined, Step::Assign(indicator), span))
}
