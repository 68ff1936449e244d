//! Gathers what a file reads of each model, and records it when the file ends.
//!
//! What an attribute means does not depend on who called the function that names it. So each place is recorded once,
//! and all those of a model make one query.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::Span;
use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Unmapped};

use super::models::Model;
use super::{is_revision, note_model_named, read_mapped};
use seamcheck_eval::Evaluator;
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::value::Object;
use seamcheck_eval::seams::queries::is_schema_error;

/// A column, or with how it is used, an attribute that is none.
type Use = (Label, Option<Unmapped>);

#[derive(Default)]
struct Reads {
    seen: FxHashSet<(ScopeId, Span, seamcheck_model::Name, bool, Option<Unmapped>)>,
    positions: FxHashMap<ScopeId, usize>,
    models: Vec<(Rc<Model>, Vec<Use>)>,
}

pub(super) fn read_column(eval: &mut Evaluator, model: &Rc<Model>, column: Label) {
    if model.class.is_none() {
        eval.columns.account_for(column.span);
        return read_mapped(eval, &model.place, vec![column.clone()], column.span);
    }
    let context = &eval.context;
    let is_probe = context.inspected || context.handled.iter().any(|error| is_schema_error(error));
    note(eval, model, (Label { sure: column.sure && model.is_placed && !is_probe, ..column }, None));
}

pub(super) fn note_unmapped(eval: &mut Evaluator, model: &Rc<Model>, name: &str, span: Span, how: Unmapped) {
    // A scout that has cut a corner is run again in full, so that an error rests on no reused result.
    if how != Unmapped::Missing || !eval.recorder.is_rough() || eval.if_recording(|_| ()).is_some() {
        note(eval, model, (Label::new(name, span), Some(how)));
    }
}

fn note(eval: &mut Evaluator, model: &Rc<Model>, (label, how): Use) {
    note_model_named(eval);
    let Some(class) = &model.class else { return };
    if eval.recorder.is_quiet() || is_revision(eval) || eval.is_undoing() {
        return;
    }
    let reads = eval.state_mut::<Reads>();
    if reads.seen.insert((class.scope, label.span, label.name.clone(), label.sure, how)) {
        let position = *reads.positions.entry(class.scope).or_insert(reads.models.len());
        if position == reads.models.len() {
            reads.models.push((model.clone(), Vec::new()));
        }
        reads.models[position].1.push((label, how));
        eval.recorder.note_event();
    }
}

pub(super) fn record_reads(eval: &mut Evaluator) {
    for (model, uses) in std::mem::take(&mut eval.state_mut::<Reads>().models) {
        let (columns, others): (Vec<Use>, Vec<Use>) = uses.into_iter().partition(|(_, how)| how.is_none());
        if let Some(span) = columns.first().map(|(column, _)| column.span) {
            eval.columns.account_for(span);
            read_mapped(eval, &model.place, columns.into_iter().map(|(column, _)| column).collect(), span);
        }
        if let (Some(class), false) = (&model.class, others.is_empty()) {
            let (place, all) = (&model.place, Action::Read(Vec::new()));
            if class.class.span.file != eval.file {
                eval.columns.account_for(class.class.span);
            }
            let table = eval.operate(&place.schema, &place.name, &all, &Object::default(), class.class.span);
            for (label, how) in others {
                let (usage, certain) = how.expect("they were chosen for it").as_row_use(&label.name);
                eval.read_row_of(&table, label.span, usage, certain);
            }
        }
    }
}
