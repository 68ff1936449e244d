//! What stands between a frame and the next step: its `loc`, its groups, its names, a reader, a writer.

use seamcheck_model::frame::{Item, Label, Library, Scope, Step};
use seamcheck_model::{Cause, Name, Span};

use super::expressions::{Column, bind_value, note_edited};
use super::frame::{after_step, change_frame, frame_after, frame_of, frame_row, is_frame, new_frame, untold};
use super::grouping::{Groups, groups_attribute, groups_item, groups_method};
use super::members::{FrameCall, modelled_method, subscript};
use super::names::{read_labels, renames_in};
use super::pandas::{other_frame, with_any_index};
use super::reads::{note_untold, read_column, read_columns};
use super::series::{called, series_method};
use super::session::{add_field, reader_method, session_method};
use super::signatures::{has_levels, holds_tuples};
use super::sinks::writer_method;
use super::vocabulary::is_in;
use crate::libraries::labels::{labels_in, leaves_of};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{Keywords, List, Value};
use seamcheck_eval::seams::received::Handle;

#[derive(Clone, Debug)]
pub(super) enum View {
    /// These three hold the frame's object, which they can change.
    Loc(Value),
    Index(Value),
    /// One column of pandas with its index.
    Series(Value),
    Iloc(Handle),
    /// A frame's names, or one of them.
    Columns(Names),
    Name(Names),
    Groups(Groups),
    Na(Handle),
    Session,
    /// With the options so far.
    Reader(Keywords),
    Writer(Handle, Keywords),
    /// Spark's `StructType`, with its list of fields.
    Schema(Value),
    Field(Vec<Item>),
}

impl View {
    pub fn names(&self) -> Option<&Names> {
        if let View::Columns(names) | View::Name(names) = self { Some(names) } else { None }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Names {
    /// The object of the frame that has them.
    owner: Value,
    case: Case,
}

impl Names {
    pub fn of(owner: &Value) -> Names {
        Names { owner: owner.clone(), case: Case::Kept }
    }

    pub fn is_as_it_was(&self) -> bool {
        self.case == Case::Kept
    }

    fn are_of(&self, frame: &Value) -> bool {
        frame.alternatives().all(|(_, one)| self.owner.alternatives().any(|(_, own)| own.same(one)))
    }

    /// Whether `key` is one of the names that `frame` was asked for, or that some of its columns were. It has that
    /// column, whatever its table does.
    pub fn has_own(eval: &mut Evaluator, frame: &Value, key: &Value, span: Span) -> bool {
        let Some(View::Name(names)) = key.of() else { return false };
        if !names.is_as_it_was() || names.are_of(frame) {
            return names.is_as_it_was();
        }
        let Some((part, whole)) = frame_of(eval, &names.owner, span).zip(frame_of(eval, frame, span)) else {
            return false;
        };
        let node = &eval.recorder.facts().frames[part.id.0 as usize];
        node.step == Step::Select(vec![Item::Some]) && node.inputs[..] == [whole.id]
    }

    /// One of them is replaced. In pandas, that may be the frame's own array of names and not a copy.
    pub fn edit(&self, eval: &mut Evaluator, span: Span) -> bool {
        note_edited(eval);
        if let Some(frame) = frame_of(eval, &self.owner, span)
            && frame.library == Library::Pandas
        {
            let changed = after_step(eval, frame, Step::Opaque(untold("one of the names is replaced", span)), span);
            change_frame(eval, &self.owner, changed);
        }
        true
    }
}

/// What has been done to a frame's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Case {
    Kept,
    Upper,
    Lower,
}

impl LibraryValue for View {
    fn is_like(&self, other: &Value) -> bool {
        self.is_client() && matches!(other.of(), Some(View::Session))
    }

    fn is_object(&self) -> bool {
        true
    }

    fn is_client(&self) -> bool {
        matches!(self, View::Session)
    }
}

pub(super) fn view_method(eval: &mut Evaluator, view: &View, call: MethodCall) -> Value {
    let (MethodCall { receiver, arguments, span, .. }, name) = (call, call.name.as_str());
    let case = if name == "upper" { Case::Upper } else { Case::Lower };
    let method = |frame: Handle| FrameCall::new(receiver, frame, name, arguments, span);
    let is_bare = arguments.all().next().is_none();
    match (view, name) {
        (View::Columns(names), "lower" | "upper") => View::Columns(Names { case, ..names.clone() }).into(),
        (View::Name(names), "lower" | "upper") => View::Name(Names { case, ..names.clone() }).into(),
        (View::Columns(_) | View::Name(_), "strip") | (View::Columns(_), "tolist" | "to_list") if is_bare => {
            receiver.clone()
        }
        (View::Columns(_), _) => {
            if !is_bare {
                note_edited(eval);
            }
            eval.unknown()
        }
        (View::Index(_), _) if arguments.open || arguments.keyword("inplace").is_some() => {
            set_on_view(eval, view, "names", &Value::ANONYMOUS, span);
            eval.unknown()
        }
        (View::Groups(groups), _) => {
            let frame = groups.frame(eval);
            groups_method(eval, groups, method(frame))
        }
        (View::Series(owner), _) => {
            let frame = other_frame(eval, owner, Library::Pandas, span);
            series_method(eval, FrameCall::new(owner, frame, name, arguments, span))
        }
        (View::Na(frame), _) => {
            let name = match name {
                "drop" => "dropna",
                "fill" => "fillna",
                other => other,
            };
            modelled_method(eval, FrameCall { name, ..method(*frame) })
        }
        (View::Session, _) => session_method(eval, name, arguments, span),
        (View::Reader(options), _) => reader_method(eval, options, name, arguments, span),
        (View::Writer(frame, options), _) => writer_method(eval, options, method(*frame)),
        (View::Schema(fields), "add") => {
            add_field(eval, fields, &arguments.given(0, "field"), span);
            receiver.clone()
        }
        _ => eval.unknown(),
    }
}

pub(super) fn view_attribute(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span) -> Option<Value> {
    Some(match (owner.of()?, name.as_str()) {
        (View::Columns(_), "str" | "values") => owner.clone(),
        // `frame.index.year` is an array of values, and no column's name.
        (View::Index(_), _) if is_in(Library::Pandas, "keeps-name", name) => Column::unknown(Library::Pandas).into(),
        (View::Series(owner), "index") => View::Index(owner.clone()).into(),
        (View::Schema(fields), "fields") => fields.clone(),
        (View::Session, "read" | "readStream") => View::Reader(Vec::new()).into(),
        (View::Groups(groups), _) => groups_attribute(eval, groups, name, span),
        _ => eval.unknown(),
    })
}

pub(super) fn view_item(eval: &mut Evaluator, container: &Value, key: &Value, span: Span) -> Option<Value> {
    Some(match (container.of()?, key) {
        (View::Iloc(frame), Value::Int(_) | Value::Number(_)) => frame_row(eval, *frame, span),
        // One row has the same names as several.
        (View::Iloc(frame), _) => new_frame(eval, *frame),
        (View::Loc(owner), Value::Function(_)) => eval.item(owner, key, span),
        (View::Loc(owner), _) if key.is::<Column>() => eval.shallow_copy(owner),
        // Labels may pick one row, take levels off the index, or bring a name of their own.
        (View::Loc(owner), _) => {
            let frame = other_frame(eval, owner, Library::Pandas, span);
            frame_after(eval, frame, Step::Index(vec![Item::Unknown]), span)
        }
        (View::Groups(groups), _) => groups_item(eval, groups, key, span),
        (View::Series(_), _) if key.is::<Column>() => container.clone(),
        _ => eval.unknown(),
    })
}

pub(super) fn view_items(eval: &mut Evaluator, view: &View) -> Value {
    match view {
        View::Columns(names) => View::Name(names.clone()).into(),
        View::Groups(groups) => {
            let frame = groups.frame(eval);
            let items = vec![eval.unknown(), new_frame(eval, frame)];
            eval.new_list(List { items, rest: None })
        }
        _ => eval.unknown(),
    }
}

/// `frame[:10]`, and the same of its `loc` or `iloc`.
pub(super) fn frame_slice(eval: &mut Evaluator, container: &Value) -> Option<Value> {
    match container.of() {
        Some(View::Iloc(frame)) => Some(new_frame(eval, *frame)),
        Some(View::Loc(owner)) => Some(eval.shallow_copy(owner)),
        _ if is_frame(eval, container) => Some(eval.shallow_copy(container)),
        _ => None,
    }
}

/// `container[rows, columns]`, in which a bare `:` is `None`.
pub(super) fn axes_item(eval: &mut Evaluator, container: &Value, axes: &[Value], span: Span) -> Option<Value> {
    let (owner, is_by_name) = match container.of() {
        Some(View::Loc(owner)) => (owner.clone(), true),
        Some(View::Iloc(frame)) => (new_frame(eval, *frame), false),
        Some(_) => return None,
        None => (container.clone(), true),
    };
    let (frame, [rows, columns]) = (frame_of(eval, &owner, span)?, axes) else { return None };
    if frame.library == Library::Pandas && !container.is::<View>() {
        let tuple = eval.new_tuple(List { items: axes.to_vec(), rest: None });
        return Some(subscript(eval, frame, &tuple, Scope::Columns, span));
    }
    let is_mask = matches!(rows, Value::None) || rows.is::<Column>();
    let is_many = is_mask || eval.contents(rows).is_some();
    let picked = match columns {
        Value::None => new_frame(eval, frame),
        Value::Int(_) | Value::Number(_) => eval.unknown(),
        _ if !is_by_name || columns.is::<Column>() || matches!(columns, Value::Unknown(_)) => {
            frame_after(eval, frame, Step::Select(vec![Item::Some]), span)
        }
        // A tuple is a list of names here if the columns have one level, and else one name.
        _ if eval.is_tuple(columns) => {
            let labels = labels_in(eval, columns, span);
            read_columns(eval, frame, &labels.list, Scope::Lenient, span);
            eval.unknown()
        }
        _ if eval.list(columns).is_some_and(|list| list.rest.is_some()) => {
            let labels = labels_in(eval, columns, span);
            read_columns(eval, frame, &labels.list, Scope::Lenient, span);
            frame_after(eval, frame, Step::Select(vec![Item::Some]), span)
        }
        _ => match subscript(eval, frame, columns, Scope::Cell, span) {
            picked if picked.is::<Column>() && !is_many => eval.unknown(),
            picked => picked,
        },
    };
    if is_by_name
        && !is_mask
        && frame.library == Library::Pandas
        && let Some(part) = frame_of(eval, &picked, span)
    {
        let part = with_any_index(eval, part, span);
        return Some(new_frame(eval, part));
    }
    Some(picked)
}

/// `frame[key] = value`. False if `container` is no frame.
pub(super) fn set_column(eval: &mut Evaluator, container: &Value, key: &Value, value: &Value, span: Span) -> bool {
    let Some(frame) = frame_of(eval, container, span) else { return false };
    let is_own_name =
        key.of().and_then(View::names).is_some_and(|names| names.is_as_it_was() && names.are_of(container));
    if !is_own_name && !matches!(key, Value::None) && !key.is::<Column>() && !is_frame(eval, key) {
        let from = bind_value(eval, frame, value, false, span);
        let items = if has_levels(eval, key) { vec![Item::Unknown] } else { labels_in(eval, key, span).made(&from) };
        let changed = after_step(eval, frame, Step::Assign(items), span);
        change_frame(eval, container, changed);
    }
    true
}

/// `owner.name = value`. False if that has no bearing on any columns.
pub(super) fn set_on_frame(eval: &mut Evaluator, owner: &Value, name: &str, value: &Value, span: Span) -> bool {
    for (_, one) in owner.alternatives() {
        if let Some(view) = one.of() {
            set_on_view(eval, view, name, value, span);
        } else if one.is::<Column>() {
            note_edited(eval);
        }
    }
    if owner.is::<View>() {
        return true;
    }
    if !matches!(name, "columns" | "index") {
        return false;
    }
    let Some(frame) = frame_of(eval, owner, span) else { return false };
    let step =
        if name == "index" { Step::Index(vec![Item::Unknown]) } else { relabelling(eval, frame, owner, value, span) };
    let changed = after_step(eval, frame, step, span);
    change_frame(eval, owner, changed);
    true
}

fn set_on_view(eval: &mut Evaluator, view: &View, name: &str, value: &Value, span: Span) {
    let (View::Index(owner) | View::Series(owner)) = view else { return };
    let Some(frame) = frame_of(eval, owner, span) else { return };
    let changed = match (view, name) {
        (View::Index(_), "name" | "names") => {
            let items = labels_in(eval, value, span).made(&[]);
            after_step(eval, frame, Step::Index(items), span)
        }
        (View::Series(_), "name") => called(eval, frame, value, span),
        (View::Series(_), "index") => with_any_index(eval, frame, span),
        _ => return,
    };
    change_frame(eval, owner, changed);
}

/// The step that gives all the columns new names, by position. `owner` is the frame's object.
pub(super) fn relabelling(eval: &mut Evaluator, frame: Handle, owner: &Value, names: &Value, span: Span) -> Step {
    let leaves = leaves_of(eval, names, span);
    if let [(only, _)] = &leaves[..]
        && let Some(own) = only.of().and_then(View::names)
        && own.are_of(owner)
    {
        if own.case != Case::Kept {
            return Step::Case(own.case == Case::Upper);
        } else if let Some(View::Name(_)) = only.of() {
            return Step::Select(vec![Item::All]);
        }
    }
    note_untold(eval, frame, Cause::Forwarded, "the columns are given new names by position", span);
    let is_flat = frame.library != Library::Pandas || !holds_tuples(eval, names);
    Step::Select(if is_flat { labels_in(eval, names, span).made(&[]) } else { vec![Item::Unknown] })
}

/// The step of `rename`, given a dict or a function.
pub(super) fn renaming(eval: &mut Evaluator, method: FrameCall, mapping: &Value, is_lenient: bool) -> Step {
    let FrameCall { frame, span, .. } = method;
    let spelled = match mapping {
        Value::External(name) if let Some(case) = name.strip_prefix("builtins.str.") => {
            let name = View::Name(Names::of(method.receiver)).into();
            eval.call_method(&name, &case.into(), Arguments::default(), span, None)
        }
        Value::Function(_) => {
            let name = View::Name(Names::of(method.receiver)).into();
            eval.call(mapping, Arguments::of([name]), span)
        }
        _ => Value::Unset,
    };
    match (spelled.of(), renames_in(eval, mapping, span)) {
        (Some(View::Name(_)), _) => relabelling(eval, frame, method.receiver, &spelled, span),
        (_, Some(pairs)) => {
            // Labels that are numbers are those of columns which have no names.
            let is_number = |(old, _): &(Label, Label)| old.name.bytes().all(|c| c.is_ascii_digit());
            let scope = if is_lenient { Scope::Lenient } else { Scope::Columns };
            for (old, _) in pairs.iter().filter(|pair| !is_number(pair)) {
                read_column(eval, frame, old, scope, span);
            }
            let is_lenient = is_lenient && !(frame.library == Library::Pandas && pairs.iter().any(is_number));
            Step::Rename(pairs, is_lenient)
        }
        _ => Step::Opaque(untold("the frame's columns are given names that cannot be told", span)),
    }
}

/// The step that drops the columns which `names` names.
pub(super) fn dropping(eval: &mut Evaluator, frame: Handle, names: &Value, scope: Scope, span: Span) -> Handle {
    let labels = if scope == Scope::Lenient {
        let labels = labels_in(eval, names, span);
        read_columns(eval, frame, &labels.list, scope, span);
        labels
    } else {
        read_labels(eval, frame, names, scope, span)
    };
    let dropped = after_step(eval, frame, Step::Drop(labels.list), span);
    if labels.is_whole { dropped } else { after_step(eval, dropped, Step::Select(vec![Item::Some]), span) }
}
