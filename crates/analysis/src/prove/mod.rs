//! Breaks each contract on purpose, and asks whether its readers' checks go red.
//!
//! A mutant is an edit to the text of the user's files, and goes through the real extractors: to edit the graph
//! would test a copy. A kind of seam supplies its [`Plan`]s and nothing else. Choosing, running and judging them is
//! the same for all.

mod baseline;
mod columns;
mod edits;
mod keys;
mod names;
mod outcome;
mod passes;
mod plan;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use seamcheck_model::{Estate, Evidence, Kind, Mutant, Name, Outcome, Proofs, Read, SeamId};

use crate::Analysis;
use baseline::Baseline;
use passes::{Attempt, Runner};
use plan::{Claim, Pair, Plan};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coverage {
    /// Enough mutants to cover every pair of a writer and a reading component.
    #[default]
    Pairs,
    /// Every field that is read. The ladder is the same.
    Fields,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Mutants that cannot affect each other share a pass, and only what depends on their edits is done again.
    #[default]
    Shared,
    /// One at a time, each from a cold start. It is slow, and must give the same outcomes.
    Alone,
}

/// How many new broken reads of a field the ledger and its waivers would let through.
pub type Gate<'g> = &'g (dyn Fn(&SeamId, Option<&str>) -> usize + Sync);

#[derive(Clone, Copy)]
pub struct Prover<'p> {
    pub coverage: Coverage,
    pub strategy: Strategy,
    pub gate: Gate<'p>,
    pub wants: &'p (dyn Fn(&SeamId) -> bool + Sync),
    /// Told how many mutants have been run, and how many are known to be needed.
    pub progress: &'p (dyn Fn(usize, usize) + Sync),
}

impl Default for Prover<'_> {
    fn default() -> Self {
        Prover {
            coverage: Coverage::default(),
            strategy: Strategy::default(),
            gate: &|_, _| 0,
            wants: &|_| true,
            progress: &|_, _| {},
        }
    }
}

impl Prover<'_> {
    /// `estate` must be that of `analysis`.
    pub fn prove(&self, analysis: &Analysis, estate: &Estate) -> Proofs {
        let baseline = Baseline::new(analysis, estate);
        let mut proofs = Proofs::default();
        let wanted = baseline.by_seam.par_iter().filter(|(seam, _)| (self.wants)(seam));
        let fields =
            |reads: &[&Read]| reads.iter().filter_map(|read| read.field.as_ref()).collect::<BTreeSet<_>>().len();
        proofs.fields_read = wanted.clone().map(|(_, reads)| fields(reads)).sum();
        let plans_of = |seam: &SeamId| match seam.kind() {
            _ if !estate.seams[seam].is_closed() => Vec::new(),
            Kind::Table => columns::plans(&baseline, seam),
            _ => keys::plans(&baseline, seam).into_iter().chain(names::plan(&baseline, seam)).collect(),
        };
        let plans: BTreeMap<&SeamId, Vec<Plan>> = wanted.map(|(seam, _)| (*seam, plans_of(seam))).collect();
        let runner = Runner::new(&baseline, self);
        let mut results = self.run(&runner, &plans);
        for (seam, plans) in &plans {
            let tried = results.remove(seam).unwrap_or_default();
            let first = proofs.mutants.len();
            let held = baseline.by_seam[seam].iter().filter(|read| read.holds() && estate.seams[*seam].is_closed());
            for component in held.map(|read| baseline.component(read.span)).collect::<BTreeSet<_>>() {
                proofs.evidence.insert(((*seam).clone(), component.clone()), evidence(component, plans, &tried, first));
            }
            let caught = tried.values().filter(|mutant| !mutant.proves.is_empty());
            proofs.fields_proved += caught.filter_map(|mutant| mutant.field.as_ref()).collect::<BTreeSet<_>>().len();
            proofs.mutants.extend(plans.is_empty().then(|| baseline.ineligible(seam)));
            proofs.mutants.extend(tried.into_values());
        }
        (proofs.passes, proofs.faults) = runner.finish();
        proofs
    }

    /// Each plan that was needed, by its index, with what came of it.
    fn run<'s>(&self, runner: &Runner, plans: &BTreeMap<&'s SeamId, Vec<Plan>>) -> BTreeMap<&'s SeamId, Tried> {
        let mut results: BTreeMap<&SeamId, Tried> = BTreeMap::new();
        // An edit that did not work is tried again in its next way.
        let mut queue: Vec<(&SeamId, usize, usize)> = Vec::new();
        for round in 0.. {
            let waiting: BTreeSet<&SeamId> = queue.iter().map(|(seam, ..)| *seam).collect();
            // A seam with few plans has the first pick.
            let (mut seams, mut load) = (Vec::from_iter(plans), Load::default());
            seams.sort_by_key(|(_, plans)| plans.len());
            for (seam, plans) in seams {
                let tried = results.entry(seam).or_default();
                let chosen = match (self.coverage, round) {
                    (Coverage::Fields, 0) => (0..plans.len()).collect(),
                    _ if waiting.contains(seam) => Vec::new(),
                    // Rounds cannot share a pass, so the first ones are frugal and a later one tries all that is left.
                    _ => {
                        let proved = proved(plans, tried);
                        let helps = |index: &usize| plans[*index].covers.iter().any(|pair| !proved.contains_key(pair));
                        let left = (0..plans.len()).filter(|index| !tried.contains_key(index)).filter(helps).collect();
                        if round < FRUGAL_ROUNDS { fewest(plans, left, &proved, self.gate, &mut load) } else { left }
                    }
                };
                queue.extend(chosen.into_iter().map(|index| (*seam, index, 0)));
            }
            if queue.is_empty() {
                break;
            }
            let attempts: Vec<Attempt> =
                queue.iter().map(|(seam, index, way)| Attempt { plan: &plans[seam][*index], way: *way }).collect();
            for ((seam, index, way), judged) in std::mem::take(&mut queue).into_iter().zip(runner.run(&attempts)) {
                if judged.misfired && way + 1 < plans[seam][index].ways.len() {
                    queue.push((seam, index, way + 1));
                } else {
                    results.entry(seam).or_default().insert(index, judged.mutant);
                }
            }
        }
        results
    }
}

type Tried = BTreeMap<usize, Mutant>;

/// How many of the plans that are chosen have each claim.
type Load<'p> = FxHashMap<&'p Claim, usize>;

const FRUGAL_ROUNDS: usize = 2;

/// A few of those `among` the plans that between them cover every pair, and that clash with the fewest others.
fn fewest<'p>(
    plans: &'p [Plan],
    among: Vec<usize>,
    proved: &BTreeMap<&Pair, usize>,
    gate: Gate,
    load: &mut Load<'p>,
) -> Vec<usize> {
    let among = || among.iter().map(|index| (*index, &plans[*index]));
    let mut wanted: BTreeSet<&Pair> =
        among().flat_map(|(_, plan)| &plan.covers).filter(|pair| !proved.contains_key(pair)).collect();
    let mut chosen = Vec::new();
    while !wanted.is_empty() {
        let merit = |(index, plan): &(usize, &Plan)| {
            let gain = plan.covers.iter().filter(|pair| wanted.contains(pair)).count();
            let is_excused =
                gate(&plan.seam, plan.field.as_deref()) > 0 || plan.expected.iter().any(|read| read.excuse.is_some());
            let clashes = plan.claims.iter().filter_map(|claim| load.get(claim)).max().copied().unwrap_or(0);
            (gain > 0, !plan.ways.is_empty(), !is_excused, Reverse(clashes), gain, Reverse((plan.claims.len(), *index)))
        };
        let Some((index, plan)) = among().max_by_key(merit) else { break };
        plan.claims.iter().for_each(|claim| *load.entry(claim).or_default() += 1);
        wanted.retain(|pair| !plan.covers.contains(pair));
        chosen.push(index);
    }
    chosen
}

/// The pairs that are proved, each with the place of its mutant among those that were tried.
fn proved<'p>(plans: &'p [Plan], tried: &Tried) -> BTreeMap<&'p Pair, usize> {
    let mut proved = BTreeMap::new();
    for (place, (index, mutant)) in tried.iter().enumerate() {
        for pair in plans[*index].covers.iter().filter(|(component, _)| mutant.proves.contains(component)) {
            proved.entry(pair).or_insert(place);
        }
    }
    proved
}

/// `first` is the index that the first of `tried` has in [`Proofs::mutants`].
fn evidence(component: &Name, plans: &[Plan], tried: &Tried, first: usize) -> Evidence {
    let proved = proved(plans, tried);
    let own = || plans.iter().flat_map(|plan| &plan.covers).filter(|(other, _)| other == component);
    if own().next().is_none() {
        return Evidence::Unproved("no change to the contract could break its reads for certain".to_owned(), None);
    }
    let Some(lacking) = own().find(|pair| !proved.contains_key(pair)) else {
        return Evidence::Proved(own().map(|pair| first + proved[pair]).collect::<BTreeSet<_>>().into_iter().collect());
    };
    let failures = tried.iter().enumerate().filter(|(_, (index, _))| plans[**index].covers.contains(lacking));
    let failures = failures.map(|(place, (_, mutant))| {
        let answer = mutant.answers.iter().filter(|answer| answer.component == *component).min_by_key(|a| a.outcome);
        match answer.filter(|answer| answer.outcome != Outcome::Caught) {
            Some(answer) => (answer.outcome, place, answer.said.clone()),
            None => (mutant.outcome, place, mutant.reason.clone().unwrap_or_default()),
        }
    });
    let (_, place, why) = failures.min().expect("every plan that covers an unproved pair is tried");
    Evidence::Unproved(why, Some(first + place))
}
