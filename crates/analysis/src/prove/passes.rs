//! Runs mutants, as many to a pass as cannot affect each other.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use seamcheck_model::{Edit, Outcome, Problem, SeamId};

use super::baseline::Baseline;
use super::outcome::{self, Aftermath, Judged};
use super::plan::{Claim, Plan};
use super::{Prover, Strategy};
use crate::edit::Edited;
use crate::memo::{Digest, hashed};
use crate::stages::Analysis;

const MOST_READS: usize = 300_000;
/// A pass holds a second analysis of all that its mutants change.
const MOST_MEMBERS: usize = 2500;
const MOST_IN_LINE: usize = 8;

/// A plan, and the index of the way in which it is carried out.
#[derive(Clone, Copy)]
pub(super) struct Attempt<'p> {
    pub plan: &'p Plan<'p>,
    pub way: usize,
}

impl<'p> Attempt<'p> {
    pub fn edits(&self) -> &'p [Edit] {
        self.plan.ways.get(self.way).map_or(&[], Vec::as_slice)
    }

    /// Attempts of one party may have claims in common: they make the very same edits, or are of one batch.
    fn party(&self) -> Digest {
        match self.plan.batch {
            Some(batch) => hashed((&self.plan.seam, &self.plan.field, batch.is_odd)),
            None => hashed(Vec::from_iter(self.edits().iter().map(|edit| (&edit.path, &edit.range, &edit.text)))),
        }
    }
}

#[derive(Default)]
struct Pass<'p> {
    members: Vec<usize>,
    /// Its members may have in common the claims that only make them break more.
    is_crowd: bool,
    /// Each with the party that has it, or `None` if several have.
    claims: FxHashMap<&'p Claim, Option<Digest>>,
    touched: FxHashMap<&'p SeamId, Option<Digest>>,
}

impl<'p> Pass<'p> {
    fn admits(&self, plan: &Plan, party: Digest) -> bool {
        let is_free = |holder: Option<&Option<Digest>>| holder.is_none_or(|holder| *holder == Some(party));
        plan.claims.iter().all(|claim| match claim {
            _ if self.is_crowd && claim.only_breaks_more() => true,
            Claim::Field(seam, None) => is_free(self.touched.get(seam)),
            Claim::Field(seam, _) if !is_free(self.claims.get(&Claim::Field(seam.clone(), None))) => false,
            _ => is_free(self.claims.get(claim)),
        })
    }

    fn add(&mut self, index: usize, plan: &'p Plan, party: Digest) {
        self.members.push(index);
        self.claims.extend(plan.claims.iter().map(|claim| (claim, Some(party))));
        for seam in &plan.family {
            let holder = self.touched.entry(seam).or_insert(Some(party));
            if *holder != Some(party) {
                *holder = None;
            }
        }
    }
}

pub(super) struct Runner<'r> {
    baseline: &'r Baseline<'r>,
    prover: &'r Prover<'r>,
    passes: AtomicUsize,
    /// The mutants that have been run, and those asked for so far.
    counts: Mutex<(usize, usize)>,
    faults: Mutex<Vec<Problem>>,
}

impl<'r> Runner<'r> {
    pub fn new(baseline: &'r Baseline<'r>, prover: &'r Prover<'r>) -> Runner<'r> {
        Runner { baseline, prover, passes: 0.into(), counts: Mutex::default(), faults: Mutex::default() }
    }

    /// The number of passes, and our own faults.
    pub fn finish(self) -> (usize, Vec<Problem>) {
        let mut faults = self.faults.into_inner().expect("no holder panics");
        faults.sort_by(|a, b| a.message.cmp(&b.message));
        faults.dedup();
        (self.passes.into_inner(), faults)
    }

    fn count(&self, done: usize, asked: usize) {
        let mut counts = self.counts.lock().expect("no holder panics");
        *counts = (counts.0 + done, counts.1 + asked);
        (self.prover.progress)(counts.0, counts.1);
    }

    /// One result for each attempt, in their order.
    pub fn run(&self, attempts: &[Attempt]) -> Vec<Judged> {
        self.count(0, attempts.len());
        let mut judged: Vec<Option<Judged>> = attempts.iter().map(|_| None).collect();
        // One line of a macro may read fifty tables, whose mutants would need fifty passes. But if one of them breaks
        // nothing in a crowd, it would break nothing alone.
        for (index, one) in self.in_passes(attempts, self.congested(attempts), true) {
            if !one.misfired && one.mutant.outcome == Outcome::Ineligible {
                judged[index] = Some(one);
            } else {
                self.count(0, 1);
            }
        }
        let left = (0..attempts.len()).filter(|index| judged[*index].is_none()).collect();
        for (index, one) in self.in_passes(attempts, left, false) {
            judged[index] = Some(one);
        }
        judged.into_iter().flatten().collect()
    }

    /// The attempts that share a line or a join with many others.
    fn congested(&self, attempts: &[Attempt]) -> Vec<usize> {
        let claims = |index: usize| attempts[index].plan.claims.iter().filter(|claim| claim.only_breaks_more());
        let mut load: FxHashMap<&Claim, usize> = FxHashMap::default();
        for claim in (0..attempts.len()).filter(|_| self.prover.strategy == Strategy::Shared).flat_map(claims) {
            *load.entry(claim).or_default() += 1;
        }
        let is_congested = |claim| load.get(claim).is_some_and(|load| *load > MOST_IN_LINE);
        (0..attempts.len()).filter(|index| claims(*index).any(is_congested)).collect()
    }

    fn in_passes(&self, attempts: &[Attempt], wanted: Vec<usize>, is_crowd: bool) -> Vec<(usize, Judged)> {
        let (shares, mut passes) = (self.prover.strategy == Strategy::Shared, Vec::<Pass>::new());
        for index in wanted {
            let (plan, party) = (attempts[index].plan, attempts[index].party());
            let place = passes.iter().position(|pass| shares && pass.admits(plan, party)).unwrap_or_else(|| {
                passes.push(Pass { is_crowd, ..Pass::default() });
                passes.len() - 1
            });
            passes[place].add(index, plan, party);
        }
        let members: Vec<Vec<usize>> = passes.into_iter().map(|pass| pass.members).collect();
        self.each(attempts, &Vec::from_iter(members.iter().flat_map(|members| members.chunks(MOST_MEMBERS))))
    }

    /// Each pass holds a copy of every read, so only as many run at once as have [`MOST_READS`] between them.
    fn each(&self, attempts: &[Attempt], passes: &[&[usize]]) -> Vec<(usize, Judged)> {
        let lanes = (MOST_READS / (self.baseline.estate.reads.len() + 1)).clamp(1, rayon::current_num_threads());
        let next = AtomicUsize::new(0);
        let lane =
            |_| std::iter::from_fn(|| passes.get(next.fetch_add(1, Relaxed))).flat_map(|one| self.pass(attempts, one));
        (0..lanes).into_par_iter().flat_map_iter(lane).collect()
    }

    fn pass(&self, attempts: &[Attempt], members: &[usize]) -> Vec<(usize, Judged)> {
        let (analysis, together) = (self.baseline.analysis, members.iter().map(|index| attempts[*index]));
        let edited = Edited::new(analysis.sources(), together.clone().flat_map(|attempt| attempt.edits()));
        let plans: Vec<&Plan> = together.map(|attempt| attempt.plan).collect();
        let after = match self.prover.strategy {
            Strategy::Shared => analysis.edited(edited.sources.clone()),
            Strategy::Alone => {
                let mut afresh = Analysis::new(edited.sources.clone(), analysis.settings().clone());
                afresh.named_in.clone_from(&analysis.named_in);
                afresh
            }
        };
        let (estate, unchanged) = outcome::what_changed(self.baseline, after, &plans);
        self.passes.fetch_add(1, Relaxed);
        let aftermath = Aftermath::new(self.baseline, &edited, &estate, &unchanged, plans);
        if members.len() > 1 && !aftermath.is_explained() {
            // Nothing says whose doing that is, so no outcome of this pass is sure to be what it would be alone.
            let (suspects, others): (Vec<usize>, Vec<usize>) =
                members.iter().partition(|index| aftermath.suspects(attempts[**index]));
            let parts: Vec<&[usize]> = match (suspects.len(), others.len()) {
                (0, _) => others.chunks(others.len().div_ceil(2)).collect(),
                // Where one field of a seam cannot be edited cleanly, most of its others cannot either.
                (..=32, 0)
                    if suspects.iter().all(|index| attempts[*index].plan.seam == attempts[suspects[0]].plan.seam) =>
                {
                    suspects.chunks(1).collect()
                }
                (_, 0) => suspects.chunks(suspects.len().div_ceil(4)).collect(),
                _ => vec![&others, &suspects],
            };
            drop(aftermath);
            drop(estate);
            return self.each(attempts, &parts);
        }
        let faults = estate.problems.iter().filter(|problem| problem.internal).map(|problem| Problem {
            message: format!("{}, in a mutant: {}", estate.sources.path(problem.span.file), problem.message),
            span: attempts[members[0]].plan.expected[0].span,
            internal: true,
        });
        self.faults.lock().expect("no holder panics").extend(faults);
        self.count(members.len(), 0);
        members.iter().map(|index| (*index, aftermath.judge(attempts[*index], self.prover.gate))).collect()
    }
}
