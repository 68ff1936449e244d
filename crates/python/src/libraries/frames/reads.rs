//! Recording what is read from a frame, and where it goes out of sight.

use rustc_hash::FxHashSet;
use seamcheck_model::facts::RowUse;
use seamcheck_model::frame::{Label, Library, Scope, Step, Use};
use seamcheck_model::{Access, Cause, Doubt, Span};

use super::expressions::Column;
use super::frame::{after_step, change_frame, frame_of, is_frame, untold};
use super::members::FrameCall;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::received::Handle;

/// The entry has asked a frame which columns it has.
#[derive(Default)]
struct SawColumns(bool);

/// The decisions that were made after that.
#[derive(Default)]
struct AboutColumns(FxHashSet<u64>);

pub(super) fn note_columns_seen(eval: &mut Evaluator) {
    *eval.entry_state_mut() = SawColumns(true);
}

pub(super) fn note_decision(eval: &mut Evaluator, decision: u64) {
    if let Some(SawColumns(true)) = eval.entry_state() {
        eval.state_mut::<AboutColumns>().0.insert(decision);
    }
}

pub(super) fn note_row_use(eval: &mut Evaluator, frame: Handle, usage: &RowUse, span: Span) {
    let usage = match usage {
        RowUse::Key(key, _) if allows_for_absence(eval) => RowUse::Key(key.clone(), Access::Guarded),
        // pandas' rows may begin with the index.
        RowUse::Index(_) | RowUse::Unpack { .. } if frame.library == Library::Pandas => {
            RowUse::Unknown(Doubt::new(Cause::Escaped, "the frame's rows are read by position"))
        }
        usage => usage.clone(),
    };
    eval.note_frame(frame.id, Use::Row(usage, Scope::Columns), span);
}

/// Whether the way here has allowed for a column that is not there.
fn allows_for_absence(eval: &Evaluator) -> bool {
    let follows_a_look =
        |about: &AboutColumns| eval.context.path.iter().any(|choice| about.0.contains(&choice.decision));
    eval.handles(&["KeyError", "LookupError", "AttributeError", "AnalysisException", "ColumnNotFoundError"])
        || eval.state().is_some_and(follows_a_look)
}

/// A name is reported inside its quotes where those are within `span`, and else at `span`.
pub(super) fn read_column(eval: &mut Evaluator, frame: Handle, label: &Label, scope: Scope, span: Span) {
    let access = if !label.sure || allows_for_absence(eval) { Access::Guarded } else { Access::Required };
    let at = if span.contains(label.span) { label.span } else { span };
    eval.note_frame(frame.id, Use::Row(RowUse::Key(label.name.clone(), access), scope), at);
}

pub(super) fn read_columns(eval: &mut Evaluator, frame: Handle, labels: &[Label], scope: Scope, span: Span) {
    for label in labels {
        read_column(eval, frame, label, scope, span);
    }
}

pub(super) fn note_untold(eval: &mut Evaluator, frame: Handle, cause: Cause, why: &str, span: Span) {
    eval.note_frame(frame.id, Use::Row(RowUse::Unknown(Doubt::new(cause, why)), Scope::Columns), span);
}

/// What a call gives that is not modelled.
pub(super) fn unmodelled(eval: &mut Evaluator, method: FrameCall) -> Handle {
    let how = if method.given.is_listed() { " with these arguments" } else { "" };
    let why = format!("what `{}` does to the frame's columns{how} is not followed", method.name);
    note_untold(eval, method.frame, Cause::Escaped, &why, method.span);
    for argument in method.given.arguments.all() {
        note_frame_handed(eval, argument, method.span, &why);
    }
    opaque(eval, method)
}

/// What a method gives whose columns cannot be told, though it is known which of them it reads.
pub(super) fn opaque(eval: &mut Evaluator, method: FrameCall) -> Handle {
    let why = format!("which columns `{}` gives cannot be told", method.name);
    after_step(eval, method.frame, Step::Opaque(untold(why, method.span)), method.span)
}

pub(super) fn note_frame_handed(eval: &mut Evaluator, value: &Value, span: Span, why: &str) {
    if let Some(frame) = frame_of(eval, value, span) {
        note_untold(eval, frame, Cause::Escaped, why, span);
    }
}

/// Code that cannot be seen may read any column, and give a pandas frame more.
pub(super) fn hand_frame_over(eval: &mut Evaluator, value: &Value, span: Span, to: &str, cause: Cause) -> bool {
    let Some(frame) = frame_of(eval, value, span) else { return is_frame(eval, value) };
    note_untold(eval, frame, cause, &format!("the frame is handed to {to}, which is not followed"), span);
    if frame.library == Library::Pandas && cause != Cause::Forwarded {
        let opened = after_step(eval, frame, Step::Open(untold(format!("{to} may change the frame"), span)), span);
        change_frame(eval, value, opened);
    }
    true
}

pub(super) fn column_of(eval: &mut Evaluator, frame: Handle, label: Label, span: Span) -> Value {
    read_column(eval, frame, &label, Scope::Columns, span);
    Column::named(frame.library, label).into()
}
