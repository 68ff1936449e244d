//! Groups of rows, and the frames that aggregating them gives.

use seamcheck_model::frame::{Item, Label, Library, Scope, Step};
use seamcheck_model::{Name, Span, Text};

use super::expressions::{Column, bind_all, bind_arguments, bind_keys};
use super::frame::{after_step, frame_after, frame_of, new_frame};
use super::members::{FrameCall, flag};
use super::names::{pairs_in, read_labels};
use super::pandas::without_keys;
use super::reads::{opaque, unmodelled};
use super::series::new_series;
use super::signatures::has_levels;
use super::views::View;
use super::vocabulary::is_in;
use crate::libraries::labels::labels_in;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::received::Handle;

#[derive(Clone, Debug)]
pub(super) struct Groups {
    /// The frame's object, and what it was when it was grouped.
    owner: Value,
    grouped: Handle,
    span: Span,
    keys: Vec<Item>,
    /// The keys as pandas was given them.
    by: Value,
    /// In pandas, the keys become the index and not columns.
    as_index: Option<bool>,
    /// The columns that a subscript has picked, and whether it picked one alone, as a series.
    picked: Option<(Vec<Item>, bool)>,
}

impl Groups {
    /// pandas' groups see the columns that their frame has been given since.
    pub fn frame(&self, eval: &mut Evaluator) -> Handle {
        if self.grouped.library != Library::Pandas {
            return self.grouped;
        }
        frame_of(eval, &self.owner, self.span).unwrap_or(self.grouped)
    }
}

/// The same names, for values that are computed from those columns.
fn summed(items: &[Item]) -> Vec<Item> {
    let one = |item: &Item| match item {
        Item::Kept(label) => Item::Made(label.clone(), vec![label.name.clone()]),
        other => other.clone(),
    };
    items.iter().map(one).collect()
}

pub(super) fn group_by(eval: &mut Evaluator, method: FrameCall) -> Value {
    let (FrameCall { frame, span, given, .. }, by) = (method, method.option("by"));
    let mut keys = match frame.library {
        Library::Pandas => bind_keys(eval, frame, &by, Scope::Wider, span),
        _ => bind_arguments(eval, frame, given, span),
    };
    if frame.library == Library::Pandas && (keys.is_empty() || !method.option("level").is_absent()) {
        keys.push(Item::Unknown);
    }
    let (owner, as_index) = (method.receiver.clone(), flag(&method.option("as_index"), true));
    View::Groups(Groups { owner, grouped: frame, span, keys, by, as_index, picked: None }).into()
}

pub(super) fn groups_item(eval: &mut Evaluator, groups: &Groups, key: &Value, span: Span) -> Value {
    if has_levels(eval, key) {
        return eval.unknown();
    }
    let frame = groups.frame(eval);
    let items = read_labels(eval, frame, key, Scope::Columns, span).kept();
    let is_one = match key {
        _ if key.alternatives().all(|(_, one)| matches!(one, Value::Str(_))) => true,
        _ if key.alternatives().all(|(_, one)| eval.contents(one).is_some()) => false,
        _ => return eval.unknown(),
    };
    View::Groups(Groups { picked: Some((items, is_one)), ..groups.clone() }).into()
}

pub(super) fn groups_attribute(eval: &mut Evaluator, groups: &Groups, name: &Name, span: Span) -> Value {
    let is_member = matches!(name.as_str(), "groups" | "indices" | "ngroups" | "nth" | "obj" | "ohlc" | "grouper")
        || name.starts_with('_')
        || ["members", "groups"].iter().any(|list| is_in(Library::Pandas, list, name));
    if groups.grouped.library != Library::Pandas || is_member || groups.picked.is_some() {
        return eval.unknown();
    }
    groups_item(eval, groups, &Value::text(Text::new(name, span)), span)
}

/// Spark's and Polars' `agg`, with or without keys.
pub(super) fn aggregate(eval: &mut Evaluator, keys: &[Item], method: FrameCall) -> Handle {
    let FrameCall { frame, span, given, .. } = method;
    let items = match given.arguments.positional.first() {
        Some(dict) if eval.record(dict).is_some() => {
            read_labels(eval, frame, dict, Scope::Lenient, span);
            vec![Item::Unnamed]
        }
        _ => bind_arguments(eval, frame, given, span),
    };
    after_step(eval, frame, Step::Select([keys, &summed(&items)].concat()), span)
}

pub(super) fn groups_method(eval: &mut Evaluator, groups: &Groups, method: FrameCall) -> Value {
    let method = method.under(&["groups", "reduces"]);
    let library = method.frame.library;
    if method.given.is_understood(eval) {
        let result =
            if library == Library::Pandas { pandas_groups(eval, groups, method) } else { keyed(eval, groups, method) };
        if let Some(result) = result {
            return result;
        }
    }
    if groups.picked.is_some() {
        return eval.unknown();
    }
    let result = unmodelled(eval, method);
    if library == Library::Pandas { eval.unknown() } else { new_frame(eval, result) }
}

/// The methods of Spark's and Polars' groups, whose keys stay columns.
fn keyed(eval: &mut Evaluator, groups: &Groups, method: FrameCall) -> Option<Value> {
    let FrameCall { frame, span, name, given, .. } = method;
    let more = match (frame.library, name) {
        (_, "agg") => {
            let result = aggregate(eval, &groups.keys, method);
            return Some(new_frame(eval, result));
        }
        (_, "count" | "len") if given.first().is_absent() => vec![Item::Made(Label::new(name, span), Vec::new())],
        (_, "len") => labels_in(eval, &given.first(), span).made(&[]),
        (Library::Spark, "pivot") => {
            bind_all(eval, frame, [&given.first()], Scope::Columns, span);
            let keys = [&groups.keys[..], &[Item::Unknown]].concat();
            return Some(View::Groups(Groups { keys, ..groups.clone() }).into());
        }
        // Spark names these after their expressions, as in `avg(price)`.
        (Library::Spark, _) => {
            bind_arguments(eval, frame, given, span);
            vec![Item::Unnamed]
        }
        _ => return Some(frame_after(eval, frame, Step::Assign(groups.keys.clone()), span)),
    };
    Some(frame_after(eval, frame, Step::Select([&groups.keys[..], &more[..]].concat()), span))
}

/// Whether it is one function that gives one value for each group and column.
fn is_reducer(function: &Value) -> bool {
    match function {
        Value::Str(_) => function.known_str().is_some_and(|name| is_in(Library::Pandas, "reduces", name)),
        Value::Function(_) => true,
        // pandas runs its own method in the place of NumPy's or Python's function of the same name.
        Value::External(name) => name.rsplit('.').next().is_some_and(|name| {
            name != "size" && is_in(Library::Pandas, "reduces", name) || matches!(name, "len" | "list" | "set")
        }),
        _ => false,
    }
}

fn pandas_groups(eval: &mut Evaluator, groups: &Groups, method: FrameCall) -> Option<Value> {
    let FrameCall { frame, span, given, .. } = method;
    let (picked, mut is_series) =
        groups.picked.clone().map_or((None, false), |(items, one)| (Some(summed(&items)), one));
    let function = method.option("func");
    let is_agg = matches!(method.name, "agg" | "aggregate");
    // Beside a function, keywords are that function's options.
    let has_names = given.arguments.open || given.named().next().is_some();
    if is_agg && has_names && !function.is_absent() {
        return None;
    }
    let name = if is_agg && function.known_str() == Some("size") { "size" } else { method.name };
    let items = match name {
        "get_group" | "head" | "tail" | "sample" if picked.is_none() => return Some(new_frame(eval, frame)),
        "cumcount" | "ngroup" => return Some(Column::unknown(frame.library).into()),
        "transform" | "cumsum" | "cummax" | "cummin" | "rank" | "shift" | "diff" | "pct_change" | "ffill" | "bfill"
            if is_series =>
        {
            return Some(match picked.as_deref() {
                Some([Item::Made(label, _)]) => Column::named(frame.library, label.clone()).computed().into(),
                _ => Column::unknown(frame.library).into(),
            });
        }
        "apply" | "filter" if picked.is_none() && matches!(function, Value::Function(_)) => {
            let group = new_frame(eval, frame);
            eval.call(&function, Arguments { open: true, ..Arguments::of([group]) }, span);
            let result = if name == "filter" { frame } else { opaque(eval, method) };
            return Some(new_frame(eval, result));
        }
        "size" => {
            is_series = true;
            let unnamed = if groups.as_index == Some(false) { "size" } else { "0" };
            match &groups.picked {
                Some((_, true)) if groups.as_index == Some(true) => picked,
                _ => Some(vec![Item::Made(Label::new(unnamed, span), Vec::new())]),
            }
        }
        _ if is_in(Library::Pandas, "reduces", name) || is_agg && is_reducer(&function) => picked,
        _ if is_agg && function.is_absent() => {
            let source = if std::mem::take(&mut is_series) { picked } else { None };
            let mut items: Vec<Item> =
                given.named().map(|keyword| named_aggregate(eval, frame, keyword, source.as_deref(), span)).collect();
            if given.arguments.open {
                items.push(Item::Unknown);
            }
            Some(items)
        }
        _ if is_agg
            && !is_series
            && let Some(pairs) = pairs_in(eval, &function, span) =>
        {
            let labels = read_labels(eval, frame, &function, Scope::Columns, span);
            // A list of functions makes names of two levels.
            let is_flat =
                pairs.iter().all(|(_, one)| matches!(one, Value::Str(_) | Value::External(_) | Value::Function(_)));
            Some(if is_flat { summed(&labels.kept()) } else { vec![Item::Unknown] })
        }
        _ if is_agg && is_series && eval.contents(&function).is_some() && !has_levels(eval, &function) => {
            is_series = false;
            Some(labels_in(eval, &function, span).made(&[]))
        }
        _ => return None,
    };
    let indexed = after_step(eval, frame, Step::Index(groups.keys.clone()), span);
    let mut result = match items {
        Some(items) => after_step(eval, indexed, Step::Select(items), span),
        None => {
            let rest = without_keys(eval, indexed, &groups.by, true, span);
            // A series is left out too if it is one of the frame's own columns.
            let mut series = Vec::new();
            for key in &groups.keys {
                if let Item::Kept(label) = key {
                    series.push(Label { sure: false, ..label.clone() });
                }
            }
            after_step(eval, rest, Step::Drop(series), span)
        }
    };
    if !is_series && flag(&method.option("numeric_only"), false) != Some(false) {
        result = after_step(eval, result, Step::Select(vec![Item::Some]), span);
    }
    Some(match groups.as_index {
        Some(true) if is_series => new_series(eval, result),
        Some(true) => new_frame(eval, result),
        Some(false) => frame_after(eval, result, Step::Reset(Label::new("", span)), span),
        None => eval.unknown(),
    })
}

/// `total=("cents", "sum")`, or on a series `total="sum"`.
fn named_aggregate(
    eval: &mut Evaluator,
    frame: Handle,
    (name, at, how): &(Name, Span, Value),
    series: Option<&[Item]>,
    span: Span,
) -> Item {
    let from = match (series, eval.list(how)) {
        (Some([Item::Made(_, from)]), _) => from.clone(),
        (Some(_), _) => Vec::new(),
        (None, pair) => {
            let column = match pair.as_ref().and_then(|pair| pair.items.first()) {
                Some(column) if !has_levels(eval, column) => column.clone(),
                _ => Value::ANONYMOUS,
            };
            read_labels(eval, frame, &column, Scope::Columns, span).list.into_iter().map(|label| label.name).collect()
        }
    };
    Item::Made(Label::new(name.clone(), *at), from)
}
