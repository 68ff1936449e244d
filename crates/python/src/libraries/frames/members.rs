//! The methods, attributes and items that the frames of all three libraries share.

use seamcheck_model::frame::{Item, Label, Library, Scope, Step};
use seamcheck_model::{Cause, Name, Span};

use super::expressions::{Column, bind_all, column_attribute, column_method, polars_column};
use super::frame::{after_step, change_frame, frame_after, frame_of, is_frame, new_frame, new_node, untold};
use super::names::read_labels;
use super::pandas::{pandas_part, pandas_step};
use super::polars::{polars_part, polars_step};
use super::reads::{column_of, note_columns_seen, note_untold, unmodelled};
use super::signatures::{Given, NO_SIGNATURE, has_levels};
use super::sinks::sink;
use super::spark::{spark_part, spark_step};
use super::views::{Names, View, view_attribute, view_item, view_items, view_method};
use super::vocabulary::{is_in, signature_in};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::received::Handle;

/// A call of a frame's method.
#[derive(Clone, Copy)]
pub(super) struct FrameCall<'m> {
    pub receiver: &'m Value,
    pub frame: Handle,
    pub name: &'m str,
    pub given: Given<'m>,
    pub span: Span,
}

impl<'m> FrameCall<'m> {
    /// It has no signature yet.
    pub fn new(receiver: &'m Value, frame: Handle, name: &'m str, arguments: &'m Arguments, span: Span) -> Self {
        FrameCall { receiver, frame, name, given: Given { signature: &NO_SIGNATURE, arguments }, span }
    }

    /// With the signature that the first of these tables has for it.
    pub fn under(mut self, tables: &[&str]) -> Self {
        let found = tables.iter().find_map(|table| signature_in(self.frame.library, table, self.name));
        self.given.signature = found.unwrap_or(&NO_SIGNATURE);
        self
    }

    pub fn option(&self, name: &str) -> Value {
        self.given.option(name)
    }

    /// Whether it changes its receiver. `None` where that cannot be told.
    pub fn is_in_place(&self) -> Option<bool> {
        let (library, Given { signature, arguments }) = (self.frame.library, self.given);
        let keyword = if library == Library::Pandas { "inplace" } else { "in_place" };
        match arguments.keyword(keyword) {
            _ if is_in(library, "changes", self.name) => Some(true),
            Some(_) if signature.takes_names() => Some(false),
            Some(given) => flag(given, false),
            None if arguments.open && signature.has(keyword) => None,
            None => Some(false),
        }
    }
}

/// Makes the receiver the result, if the call is in place.
pub(super) fn change_in_place(eval: &mut Evaluator, method: FrameCall, result: Handle) {
    let changed = match method.is_in_place() {
        Some(true) => result,
        Some(false) => return,
        None => new_node(eval, result.library, Step::Either, &[method.frame, result], method.span),
    };
    change_frame(eval, method.receiver, changed);
}

/// A switch's setting, or `None` where that cannot be told.
pub(super) fn flag(value: &Value, default: bool) -> Option<bool> {
    match value {
        Value::Unset => Some(default),
        Value::Bool(truth) => Some(*truth),
        Value::Int(number) => Some(*number != 0),
        Value::None => Some(false),
        _ => None,
    }
}

/// `None` unless the receiver is a frame, a view of one or a column.
pub(super) fn frame_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let (MethodCall { receiver, arguments, span, .. }, name) = (call, call.name.as_str());
    if let Some(view) = receiver.of() {
        return Some(view_method(eval, view, call));
    } else if let Some(column) = receiver.of() {
        return Some(column_method(eval, column, name, arguments, span));
    }
    let frame = frame_of(eval, receiver, span)?;
    let method = FrameCall::new(receiver, frame, name, arguments, span);
    if let Some(result) = sink(eval, method) {
        return Some(result);
    } else if is_in(frame.library, "ends", name) {
        return Some(eval.unknown());
    } else if is_in(frame.library, "shows", name) {
        note_untold(eval, frame, Cause::Forwarded, &format!("`{name}` passes on whichever columns there are"), span);
        return Some(eval.unknown());
    } else if name == "pipe" || name == "transform" && frame.library == Library::Spark {
        let mut rest = arguments.clone();
        let function = std::mem::replace(rest.positional.first_mut()?, receiver.clone());
        return Some(eval.call(&function, rest, span));
    }
    Some(modelled_method(eval, method))
}

/// Runs a method's model if the call is understood. Otherwise its result may have any columns.
pub(super) fn modelled_method(eval: &mut Evaluator, method: FrameCall) -> Value {
    type Model<T> = fn(&mut Evaluator, FrameCall) -> Option<T>;
    let method = method.under(&["methods", "keeps"]);
    let FrameCall { frame, span, name, .. } = method;
    let library = frame.library;
    let (part, step): (Model<Value>, Model<Handle>) = match library {
        Library::Pandas => (pandas_part, pandas_step),
        Library::Polars => (polars_part, polars_step),
        Library::Spark => (spark_part, spark_step),
    };
    let mut result = None;
    if method.given.is_understood(eval) {
        if let Some(other) = part(eval, method) {
            return other;
        }
        result = step(eval, method);
    }
    let result = result.unwrap_or_else(|| unmodelled(eval, method));
    if library != Library::Spark && !is_in(library, "members", name) {
        let opened = after_step(eval, frame, Step::Open(untold(format!("`{name}` may change the frame"), span)), span);
        change_frame(eval, method.receiver, opened);
    }
    change_in_place(eval, method, result);
    if is_in(library, "takes-apart", name) { eval.unknown() } else { new_frame(eval, result) }
}

pub(super) fn frame_attribute(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    match owner {
        Value::Library(_) if owner.is::<View>() => return view_attribute(eval, owner, name, span),
        Value::Library(_) => return column_attribute(eval, owner, name),
        Value::External(module) if module == "polars.col" => return Some(polars_column(name, span)),
        Value::Ref(_) if is_member_of_row(eval, owner, name) => return Some(eval.unknown()),
        _ => {}
    }
    let frame = frame_of(eval, owner, span)?;
    if let Some(own) = owner.alternatives().find_map(|(_, one)| eval.slot(one, name)) {
        return Some(own);
    }
    let view = match (frame.library, name.as_str()) {
        (_, "columns" | "schema" | "dtypes") => {
            note_columns_seen(eval);
            if name != "columns" {
                return Some(eval.unknown());
            }
            View::Columns(Names::of(owner))
        }
        (Library::Pandas, "loc" | "at") => View::Loc(owner.clone()),
        (Library::Pandas, "iloc" | "iat") => View::Iloc(frame),
        (Library::Pandas, "index") => View::Index(owner.clone()),
        (Library::Spark, "na") => View::Na(frame),
        (Library::Spark, "write" | "writeStream") => {
            View::Writer(after_step(eval, frame, Step::Written, span), Default::default())
        }
        (library, _) if is_in(library, "measures", name) => return Some(eval.unknown()),
        (library, _) if library == Library::Polars || name.starts_with('_') || is_in(library, "members", name) => {
            note_untold(eval, frame, Cause::Escaped, &format!("the frame is not followed through `{name}`"), span);
            return Some(eval.unknown());
        }
        (library, _) => {
            // What seems to be a frame may be one row of it, which has other members.
            let may_be_member = is_in(library, "of-series", name)
                // `import pdvega` gives every frame the member `vgplot`.
                || eval.program.module_for(span.file, None).is_some_and(|module| module.imports_for_effect);
            let label = Label { sure: !may_be_member, ..Label::new(name.clone(), span) };
            return Some(column_of(eval, frame, label, span));
        }
    };
    Some(Value::from(view))
}

/// A row of pandas is a series, which has members of its own beside the columns.
fn is_member_of_row(eval: &Evaluator, row: &Value, name: &str) -> bool {
    let frame = eval.record(row).and_then(|row| eval.inbox[row.base.as_ref()?.0].frame);
    frame.is_some_and(|frame| frame.library == Library::Pandas)
        && ["members", "of-series"].iter().any(|list| is_in(Library::Pandas, list, name))
}

pub(super) fn frame_item(eval: &mut Evaluator, container: &Value, key: &Value, span: Span) -> Option<Value> {
    if let Value::Library(_) = container {
        return view_item(eval, container, key, span).or_else(|| column_attribute(eval, container, "get"));
    }
    let frame = frame_of(eval, container, span)?;
    if Names::has_own(eval, container, key, span) {
        return Some(Column::unknown(frame.library).into());
    }
    Some(subscript(eval, frame, key, Scope::Columns, span))
}

/// `frame[key]`: a column, some columns, or the rows that a mask picks.
pub(super) fn subscript(eval: &mut Evaluator, frame: Handle, key: &Value, scope: Scope, span: Span) -> Value {
    let is = |wanted: &dyn Fn(&Value) -> bool| key.alternatives().all(|(_, one)| wanted(one));
    if is(&|one| one.is::<Column>()) || is_frame(eval, key) {
        bind_all(eval, frame, [key], Scope::Wider, span);
        return new_frame(eval, frame);
    } else if is(&|one| matches!(one, Value::Function(_))) {
        let whole = new_frame(eval, frame);
        let key = eval.call(key, Arguments::of([whole]), span);
        return if matches!(key, Value::Function(_)) {
            eval.unknown()
        } else {
            subscript(eval, frame, &key, scope, span)
        };
    } else if frame.library == Library::Pandas && has_levels(eval, key) {
        note_untold(
            eval,
            frame,
            Cause::Dynamic,
            "a tuple names a column of several levels, which is not followed",
            span,
        );
        return eval.unknown();
    } else if frame.library == Library::Spark && key.known_str() == Some("*") {
        // After a join, these are only some of the columns that it is selected from.
        return Column::of(frame.library, vec![Item::Some]).into();
    } else if is(&|one| eval.contents(one).is_some()) {
        let items = bind_all(eval, frame, [key], scope, span);
        return frame_after(eval, frame, Step::Select(items), span);
    } else if is(&|one| matches!(one, Value::Int(_) | Value::Number(_))) {
        return eval.unknown();
    }
    let labels = read_labels(eval, frame, key, scope, span);
    match &labels.list[..] {
        [only] if labels.is_whole => Column::named(frame.library, only.clone()).into(),
        _ if is(&|one| matches!(one, Value::Str(_))) => Column::unknown(frame.library).into(),
        _ => eval.unknown(),
    }
}

/// What iterating over a frame or a view gives.
pub(super) fn frame_items(eval: &mut Evaluator, iterable: &Value) -> Option<Value> {
    if let Some(view) = iterable.of() {
        return Some(view_items(eval, view));
    } else if !is_frame(eval, iterable) {
        return None;
    }
    note_columns_seen(eval);
    Some(eval.unknown())
}
