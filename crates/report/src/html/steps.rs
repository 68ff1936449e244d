//! What to do next: each step on the ladder, with all the seams that wait for it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use seamcheck_ledger::{Entry, Obstacle, Programme, Step};
use serde_json::{Value, json};

use super::Index;
use crate::{printable, steps};

/// Those that hold back the highest tier first, and then the largest. Gives each one's place in the list too.
pub(super) fn all<'p>(index: &mut Index, programme: &'p Programme) -> (Value, BTreeMap<&'p Step, usize>) {
    let mut waiting: BTreeMap<&Step, Vec<&Entry>> = BTreeMap::new();
    for entry in &programme.entries {
        entry.step.iter().for_each(|step| waiting.entry(step).or_default().push(entry));
    }
    let mut waiting = Vec::from_iter(waiting);
    waiting.sort_by_cached_key(|(_, entries)| {
        let tier = entries.iter().filter_map(|entry| entry.tiers.first().copied()).min().unwrap_or(usize::MAX);
        let seams = BTreeSet::from_iter(entries.iter().map(|entry| &entry.row.seam)).len();
        (tier, Reverse(seams), Reverse(entries.iter().map(|entry| entry.dependents).max()))
    });
    let wire = waiting.iter().map(|(step, entries)| {
        let how: Vec<String> =
            steps::how(index.estate, step, &entries[0].row.seam).iter().map(|line| printable(line)).collect();
        let place = (step.obstacle == Obstacle::Open).then(|| index.excerpts.of(entries[0].row.at));
        json!({"text": printable(&steps::text(step)), "how": how, "place": place})
    });
    (wire.collect(), waiting.iter().map(|(step, _)| *step).zip(0..).collect())
}
