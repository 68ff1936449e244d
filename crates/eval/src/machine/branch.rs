//! Branches: running code under each outcome of a test, and going on from the outcomes that do not leave.

use std::hash::Hash;

use seamcheck_model::Name;

use super::alternatives::either;
use super::decisions::{Choice, Fallback, When, compatible, hash};
use super::store::{Cell, Changes};
use super::unknowns::UnknownId;
use super::value::Value;
use crate::Evaluator;
use crate::ir::{Condition, Expr, ExprKind};
use crate::language::scope::ScopeId;

/// How a block ends. A jump has been handed to its loop or function by then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Continues,
    Leaves,
}

/// What a test is about.
#[derive(Clone, Copy, Hash)]
enum Subject {
    Unknown(Option<UnknownId>),
    Object(Cell),
    /// Nothing that has an identity, so the call that makes the test has to do.
    Scope(ScopeId),
}

/// A test that has been evaluated.
pub struct Decided {
    pub value: Value,
    pub known: Option<bool>,
    decision: u64,
    negated: bool,
}

impl Decided {
    fn choice(&self, truth: bool) -> Choice {
        Choice { decision: self.decision, outcome: u64::from(truth != self.negated) }
    }
}

impl Evaluator<'_> {
    /// Applies `apply` to each alternative, on the path on which it is the value. Changes are not kept apart.
    pub fn each(&mut self, value: &Value, mut apply: impl FnMut(&mut Self, &Value) -> Value) -> Value {
        let Value::Either(alternatives) = value else { return apply(self, value) };
        let mut results = Vec::new();
        for (when, alternative) in alternatives.iter() {
            if self.is_possible(when) {
                results.push((when.clone(), self.under(when, |this| apply(this, alternative))));
            }
        }
        either(results)
    }

    /// Runs `run` under `when`, and takes back what it changed. Also gives the choices in force at its end.
    pub fn arm<T>(&mut self, when: &[Choice], run: impl FnOnce(&mut Self) -> T) -> (T, When, Changes) {
        let (mark, outer) = (self.store.mark(), self.context.path.len());
        self.context.path.extend(when);
        self.context.arms += 1;
        let result = run(self);
        self.context.arms -= 1;
        let changes = self.store.changes(mark);
        self.store.undo(mark);
        (result, self.context.path.split_off(outer), changes)
    }

    /// Goes on from the arms that did not leave. If there is just one, its choices hold from here on.
    pub(super) fn rejoin(&mut self, arms: Vec<(Flow, When, Changes)>) -> Flow {
        let staying: Vec<(When, Changes)> = arms
            .into_iter()
            .filter(|(flow, ..)| *flow == Flow::Continues)
            .map(|(_, when, changes)| (when, changes))
            .collect();
        self.store.join(&staying);
        match staying.as_slice() {
            [(when, _)] => self.context.path.extend(when),
            // With nothing but their own choices, the arms between them let everything through.
            several if several.iter().any(|(when, _)| when.len() > 1) => self.go_on_from(several),
            _ => {}
        }
        if staying.is_empty() { Flow::Leaves } else { Flow::Continues }
    }

    pub(super) fn decide(&mut self, test: &Condition) -> Decided {
        let texts_read = self.decisions.texts_read();
        let value = self.expr(&test.expr);
        // The same text is the same decision, as long as it is about the same value.
        let cell = subject_of(&test.expr).and_then(|name| self.scopes.local(name));
        let subject = match cell.map(|cell| self.store.get(cell)) {
            Some(Value::Unknown(id)) => Subject::Unknown(*id),
            Some(Value::Ref(cell)) => Subject::Object(*cell),
            _ => Subject::Scope(self.scopes.current()),
        };
        let decided = Decided {
            known: self.truth(&value),
            decision: hash((test.key, subject)) | 1,
            negated: test.negated,
            value,
        };
        let (mut positive, mut is_plain) = (&test.expr, true);
        while let ExprKind::Not(inner) = &positive.kind {
            (positive, is_plain) = (inner, !is_plain);
        }
        if matches!(positive.kind, ExprKind::Compare(..)) {
            self.kinds.decide(decided.choice(is_plain));
        }
        let is_about_none =
            matches!(&positive.kind, ExprKind::Compare(_, _, right) if matches!(right.kind, ExprKind::None));
        if is_about_none {
            self.decisions.note_fallback(decided.decision, Fallback::ForAny);
        } else if let Subject::Unknown(id) = subject {
            self.decisions.note_fallback(decided.decision, Fallback::For(id));
        }
        let is_by_value = self.decisions.texts_read() > texts_read
            || matches!(positive.kind, ExprKind::Compare(..))
            || matches!(decided.value, Value::Int(_));
        if decided.known.is_some() && is_by_value && !is_about_none {
            self.scout.note_steered();
        }
        if self.context.inspected {
            self.decisions.note_probing(decided.decision);
        }
        if self.decisions.texts_read() > texts_read {
            self.decisions.note_about_text(decided.decision);
        }
        let truth = self.library_attribute(&decided.value, &"__bool__".into(), test.expr.span);
        if let Some((source, guard)) = self.guard_of(truth.as_ref().unwrap_or(&decided.value)) {
            self.decisions.set_guard(decided.choice(false), source, guard.clone().negated());
            self.decisions.set_guard(decided.choice(true), source, guard);
        }
        for hook in &self.hooks.decided {
            hook(self, decided.decision);
        }
        decided
    }

    /// Runs the code for each outcome that is possible, and joins the results.
    pub(super) fn fork(
        &mut self,
        test: &Condition,
        decided: &Decided,
        mut run: impl FnMut(&mut Self, bool) -> (Flow, Value),
    ) -> (Flow, Value) {
        if let Some(truth) = decided.known {
            return run(self, truth);
        }
        let (mut arms, mut values) = (Vec::new(), Vec::new());
        for truth in [true, false] {
            let choice = decided.choice(truth);
            // An earlier test with this text went the other way, but its subject may have changed since.
            let when = if self.is_possible(&[choice]) { choice } else { self.decisions.fresh_like(choice) };
            let ((flow, value), path, changes) = self.arm(&[when], |this| {
                this.narrow(&test.expr, truth);
                run(this, truth)
            });
            if !matches!(value, Value::Unset) {
                values.push((vec![when], value));
            }
            arms.push((flow, path, changes));
        }
        (self.rejoin(arms), either(values))
    }

    /// Whether the choices that lead here leave room for these.
    pub fn is_possible(&self, when: &[Choice]) -> bool {
        compatible(when, &self.context.path)
    }

    /// A value without the alternatives that the choices made so far rule out.
    pub fn on_this_path(&mut self, value: Value) -> Value {
        self.decisions.note_read(&value);
        if !matches!(value, Value::Either(_)) || value.alternatives().all(|(when, _)| self.is_possible(when)) {
            return value;
        }
        let possible = value.alternatives().filter(|(when, _)| self.is_possible(when));
        let possible = either(possible.map(|(when, value)| (when.to_vec(), value.clone())));
        self.or_unknown(possible)
    }

    /// Runs `run` under `when`, and keeps what it changes.
    pub fn under<T>(&mut self, when: &[Choice], run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context.path.len();
        self.context.path.extend(when);
        let result = run(self);
        self.context.path.truncate(outer);
        result
    }
}

/// The variable that a simple test is about.
fn subject_of(test: &Expr) -> Option<&Name> {
    match &test.kind {
        ExprKind::Name(name) => Some(name),
        ExprKind::Not(inner) | ExprKind::Compare(inner, ..) => subject_of(inner),
        _ => None,
    }
}
