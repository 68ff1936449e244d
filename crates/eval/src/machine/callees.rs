//! What the calls of each of the estate's functions have come to so far in this file.

use rustc_hash::FxHashMap;
use seamcheck_model::facts::Symbol;

use super::budget::Bound;

#[derive(Default)]
pub struct Callees(FxHashMap<Symbol, Callee>);

#[derive(Clone, Copy, Default)]
pub(super) struct Callee {
    /// It calls something with the name of a function or a method that may be at a seam.
    pub names_seam: bool,
    pub only_raises: bool,
    /// Given nothing of interest, it has been seen to do and to return nothing of interest.
    pub is_effect_free: bool,
    /// A walk of it has taken a message from a topic or a queue.
    pub has_received: bool,
    has_come_to_seam: bool,
    /// Its walks that came to no seam.
    idle_walks: usize,
    /// Its last call was cheaper to walk than to sum up.
    is_cheap: bool,
    drafts: usize,
    recalls: usize,
}

/// What one walk came to.
pub(super) struct Walked {
    pub steps: usize,
    pub has_events: bool,
    pub was_drafted: bool,
}

impl Callee {
    /// Whether it has been walked several times, and has never come to a seam.
    pub fn is_idle(&self) -> bool {
        !self.has_come_to_seam && Bound::IdleWalks.is_reached(self.idle_walks)
    }

    pub fn is_worth_a_summary(&self) -> bool {
        !self.is_cheap && self.drafts <= Bound::UnusedSummaries.most() * (self.recalls + 1)
    }

    pub fn note_recall(&mut self) {
        self.recalls += 1;
    }

    pub fn note_walk(&mut self, walked: Walked) {
        self.is_cheap = walked.steps < Bound::SummarySteps.most();
        self.has_come_to_seam |= walked.has_events;
        self.idle_walks += usize::from(!walked.has_events);
        self.drafts += usize::from(walked.was_drafted);
    }
}

impl Callees {
    pub(super) fn get(&self, function: Symbol) -> Option<Callee> {
        self.0.get(&function).copied()
    }

    pub(super) fn of(&mut self, function: Symbol) -> &mut Callee {
        self.0.entry(function).or_default()
    }
}
