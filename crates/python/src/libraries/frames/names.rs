//! Reading the columns that a program's strings, lists and dicts name.

use seamcheck_model::frame::{Label, Scope};
use seamcheck_model::{Cause, Span};

use super::reads::{note_untold, read_columns};
use crate::libraries::labels::{Labels, label_of, labels_in};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::seams::received::Handle;

pub(super) fn read_labels(eval: &mut Evaluator, frame: Handle, value: &Value, scope: Scope, span: Span) -> Labels {
    let labels = labels_in(eval, value, span);
    read_columns(eval, frame, &labels.list, scope, span);
    if !labels.is_whole {
        note_untold(eval, frame, Cause::Dynamic, "the column is chosen at run time", span);
    }
    labels
}

/// Each key of a dict with its value, unless there may be others.
pub(super) fn pairs_in(eval: &mut Evaluator, dict: &Value, span: Span) -> Option<Vec<(Label, Value)>> {
    let (record, keys) = (eval.record(dict)?, labels_in(eval, dict, span));
    if !keys.is_whole {
        return None;
    }
    Some(keys.list.into_iter().zip(record.present().map(|entry| entry.value.clone())).collect())
}

pub(super) fn renames_in(eval: &mut Evaluator, dict: &Value, span: Span) -> Option<Vec<(Label, Label)>> {
    pairs_in(eval, dict, span)?.into_iter().map(|(old, new)| Some((old, label_of(eval, &new)?))).collect()
}
