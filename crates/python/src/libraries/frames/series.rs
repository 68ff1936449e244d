//! A series that groups have given. It is followed as a frame of one column, so that its index is too.

use seamcheck_model::Span;
use seamcheck_model::frame::Step;

use super::frame::{after_step, new_frame};
use super::members::{FrameCall, change_in_place};
use super::pandas::{naming_index, renumbered, reset_index};
use super::reads::opaque;
use super::views::View;
use crate::libraries::labels::labels_in;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::received::Handle;

pub(super) fn new_series(eval: &mut Evaluator, frame: Handle) -> Value {
    View::Series(new_frame(eval, frame)).into()
}

/// The same series under another name, if one is given.
pub(super) fn called(eval: &mut Evaluator, series: Handle, name: &Value, span: Span) -> Handle {
    if let Value::Unset = name {
        return series;
    }
    let items = labels_in(eval, name, span).made(&[]);
    after_step(eval, series, Step::Select(items), span)
}

/// The receiver of `method` is the object that holds the series.
pub(super) fn series_method(eval: &mut Evaluator, method: FrameCall) -> Value {
    let method = method.under(&["series", "keeps"]);
    let FrameCall { frame, span, name, given, .. } = method;
    if !given.is_understood(eval) {
        if method.is_in_place() != Some(false) {
            let result = opaque(eval, method);
            change_in_place(eval, method, result);
        }
        return eval.unknown();
    }
    let first = given.first();
    let result = match name {
        "to_frame" | "reset_index" => {
            let frame = called(eval, frame, &method.option("name"), span);
            let result = if name == "to_frame" { frame } else { reset_index(eval, FrameCall { frame, ..method }) };
            return new_frame(eval, result);
        }
        // A dict or a function gives new labels to the rows.
        "rename" if eval.record(&first).is_some() || matches!(first, Value::Function(_)) => frame,
        "rename" => called(eval, frame, &first, span),
        "rename_axis" => naming_index(eval, method),
        _ => renumbered(eval, frame, given, span),
    };
    change_in_place(eval, method, result);
    new_series(eval, result)
}
