//! What evaluation took, for `--timings`.

use std::collections::BTreeMap;

/// Counts of the evaluator's work. They depend on the source alone, so two runs give the same.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    pub(crate) walked: usize,
    pub(crate) skipped: usize,
    pub(crate) bounds: BTreeMap<&'static str, usize>,
}

impl Effort {
    /// Calls to the estate's functions that were walked into.
    pub fn calls_walked(&self) -> usize {
        self.walked
    }

    /// Calls to the estate's functions that a bound kept the evaluator out of.
    pub fn calls_skipped(&self) -> usize {
        self.skipped
    }

    /// Each bound that was reached, by its name in `docs/limits.md`, and how often.
    pub fn bounds_reached(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.bounds.iter().map(|(name, count)| (*name, *count))
    }

    pub fn add(&mut self, other: &Effort) {
        self.walked += other.walked;
        self.skipped += other.skipped;
        for (name, count) in other.bounds_reached() {
            *self.bounds.entry(name).or_default() += count;
        }
    }
}
