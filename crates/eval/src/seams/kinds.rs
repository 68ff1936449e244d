//! The tests by which a program tells one kind of row from another: `if row.kind == "vote"`.

use rustc_hash::FxHashMap;
use seamcheck_model::{Guard, Span};

use super::received::ReceivedId;
use crate::Evaluator;
use crate::ir::Comparison;
use crate::machine::decisions::Choice;
use crate::machine::value::Value;

/// A row, the place that reads one of its fields, and what that field has.
type Test = (ReceivedId, Span, Guard);

#[derive(Default)]
pub struct Kinds {
    /// What the last comparison says of a row where it is true.
    last: Option<Test>,
    by_choice: FxHashMap<Choice, Test>,
}

impl Kinds {
    /// The last comparison is true after this choice.
    pub fn decide(&mut self, choice: Choice) {
        match self.last.take() {
            Some(test) => drop(self.by_choice.insert(choice, test)),
            None if self.by_choice.is_empty() => {}
            None => drop(self.by_choice.remove(&choice)),
        }
    }
}

impl Evaluator<'_> {
    pub fn note_comparison(&mut self, left: &Value, comparison: Comparison, right: &Value) {
        self.kinds.last = self.field_of_row(left).and_then(|(row, read, path)| {
            let constants = match comparison {
                Comparison::Equal if !self.decisions.is_replaceable(right) => vec![right.known_str()?.into()],
                Comparison::In => self.members(right).filter(|all| !all.is_empty())?,
                _ => return None,
            };
            Some((row, read, Guard::OneOf(path, constants)))
        });
    }

    /// Those that a row has passed to get here.
    pub(super) fn tests_of_kind(&self, row: ReceivedId) -> Vec<(Span, Guard)> {
        let passed = self.context.path.iter().filter_map(|choice| self.kinds.by_choice.get(choice));
        passed.filter(|(own, ..)| *own == row).map(|(_, read, guard)| (*read, guard.clone())).collect()
    }
}
