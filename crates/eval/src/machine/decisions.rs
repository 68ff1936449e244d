//! The decisions that code makes, and what each of their outcomes says.
//!
//! A decision is a test, a loop's round, or anything else that can go several ways. An alternative of a value carries
//! the outcomes under which it is the value, so two values that depend on one test are never combined across it.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::{Guard, Span};

use super::unknowns::UnknownId;
use super::value::Value;
use crate::seams::received::ReceivedId;

/// One outcome of one decision: an arm of an `if`, or the key that picked a dict's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Choice {
    pub decision: u64,
    pub outcome: u64,
}

impl Choice {
    /// Whether its decision is a test, whose outcomes are 0 and 1. Other decisions have any number.
    pub fn is_of_test(&self) -> bool {
        self.decision & 1 == 1
    }
}

/// The choices under which an alternative is the value.
pub type When = Vec<Choice>;

pub fn compatible(a: &[Choice], b: &[Choice]) -> bool {
    !a.iter().any(|a| b.iter().any(|b| a.decision == b.decision && a.outcome != b.outcome))
}

pub fn both(a: &[Choice], b: &[Choice]) -> When {
    let mut all = When::with_capacity(a.len() + b.len());
    all.extend_from_slice(a);
    all.extend(b.iter().filter(|choice| !a.contains(choice)));
    all
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The test that a message is of a certain kind, going by something that is not modelled, such as a header. No writer
/// in sight need send that kind, so a key that they all lack is no sure fault.
pub fn some_kind() -> Guard {
    Guard::Probes(Vec::new(), Vec::new())
}

/// What a decision may put a fallback in the place of, as `options or {}` does.
#[derive(Clone, Copy)]
pub enum Fallback {
    ForAny,
    For(Option<UnknownId>),
}

#[derive(Default)]
pub struct Decisions {
    count: u32,
    /// What a choice says about a row or a message.
    guards: FxHashMap<Choice, (ReceivedId, Guard)>,
    /// Counts the strings that have been looked at.
    texts_read: usize,
    /// Those that looked at a known string, and so may go with the choice of a table's name.
    about_text: FxHashSet<u64>,
    /// Those that were made after a look at the live schema.
    probing: FxHashSet<u64>,
    /// Those that the program does not make: they stand for what we have lost track of.
    guesses: FxHashSet<u64>,
    fallbacks: FxHashMap<u64, Fallback>,
    /// The places of strings that are only defaults. They name things, but they decide no branch.
    replaceable: FxHashSet<Span>,
}

impl Decisions {
    /// The first outcome of a decision that has not been made before, and so conflicts with none.
    pub fn fresh(&mut self) -> Choice {
        self.count += 1;
        Choice { decision: u64::from(self.count) << 1, outcome: 0 }
    }

    /// A choice that says what `like` does, and conflicts with none.
    pub fn fresh_like(&mut self, like: Choice) -> Choice {
        let choice = Choice { outcome: like.outcome, ..self.fresh() };
        if let Some(guard) = self.guards.get(&like).cloned() {
            self.guards.insert(choice, guard);
        }
        choice
    }

    /// A new decision of the same kind as that of `like`.
    pub fn another(&mut self, like: &Choice) -> u64 {
        let decision = self.fresh().decision | u64::from(like.is_of_test());
        for kind in [&mut self.about_text, &mut self.probing, &mut self.guesses] {
            if kind.contains(&like.decision) {
                kind.insert(decision);
            }
        }
        if let Some(fallback) = self.fallbacks.get(&like.decision).copied() {
            self.fallbacks.insert(decision, fallback);
        }
        decision
    }

    /// What [`Self::another`] keeps.
    pub fn kind_of(&self, choice: &Choice) -> [bool; 4] {
        [choice.is_of_test(), self.is_about_text(choice), self.is_probing(choice), self.is_guess(choice)]
    }

    /// Choices for an alternative that the program may not really have, such as a value that code out of sight may
    /// have replaced. A read that only it breaks is not certain.
    pub fn perhaps(&mut self) -> When {
        let guess = self.fresh();
        self.guesses.insert(guess.decision);
        vec![guess, Choice { outcome: 1, ..self.fresh() }]
    }

    pub fn is_guess(&self, choice: &Choice) -> bool {
        self.guesses.contains(&choice.decision)
    }

    pub fn guard(&self, choice: &Choice) -> Option<&(ReceivedId, Guard)> {
        self.guards.get(choice)
    }

    pub fn set_guard(&mut self, choice: Choice, about: ReceivedId, guard: Guard) {
        // To be of none of the kinds that were asked about says nothing of which kind a message is.
        let is_of_no_kind = matches!(&guard, Guard::Not(inner) if **inner == some_kind());
        self.guards.insert(choice, (about, if is_of_no_kind { Guard::Opaque } else { guard }));
    }

    pub fn note_read(&mut self, value: &Value) {
        if matches!(value, Value::Str(_) | Value::Either(_)) {
            self.texts_read += 1;
        }
    }

    pub fn note_texts_read(&mut self) {
        self.texts_read += 1;
    }

    pub fn texts_read(&self) -> usize {
        self.texts_read
    }

    pub fn note_about_text(&mut self, decision: u64) {
        self.about_text.insert(decision);
    }

    pub fn is_about_text(&self, choice: &Choice) -> bool {
        self.about_text.contains(&choice.decision)
    }

    pub fn note_probing(&mut self, decision: u64) {
        self.probing.insert(decision);
    }

    pub fn is_probing(&self, choice: &Choice) -> bool {
        self.probing.contains(&choice.decision)
    }

    pub fn note_fallback(&mut self, decision: u64, fallback: Fallback) {
        self.fallbacks.insert(decision, fallback);
    }

    /// Whether a choice may have put a fallback in the place of `value`.
    pub fn falls_back(&self, choice: &Choice, value: &Value) -> bool {
        match self.fallbacks.get(&choice.decision) {
            Some(Fallback::ForAny) => true,
            Some(Fallback::For(id)) => matches!(value, Value::Unknown(own) if own == id),
            None => false,
        }
    }

    /// Marks a string as only a default. `None` for any other value, and for an empty string, which names nothing.
    pub fn as_replaceable(&mut self, default: Value) -> Option<Value> {
        let Value::Str(text) = &default else { return None };
        self.replaceable.insert(text.first_span()?);
        Some(default)
    }

    pub fn is_replaceable(&self, value: &Value) -> bool {
        let Value::Str(text) = value else { return false };
        !self.replaceable.is_empty()
            && text.spans().any(|span| self.replaceable.iter().any(|default| default.contains(span)))
    }
}
