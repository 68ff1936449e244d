//! Breaks each contract on purpose, and asks whether its readers' checks go red.
//!
//! A mutant is an edit to the text of the user's files, and goes through the real extractors: to edit the graph
//! would test a copy. A kind of seam supplies its [`Plan`]s and nothing else. Choosing, running and judging them is
//! the same for all.

mod baseline;
mod columns;
mod documents;
mod edits;
mod keys;
mod linked;
mod names;
mod outcome;
mod passes;
mod plan;
mod trial;

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use seamcheck_model::{Estate, Kind, Proofs, Read, SeamId};

use crate::stages::Analysis;
use baseline::Baseline;
use passes::{Attempt, Runner};
use plan::Plan;
use trial::{Load, Trial};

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
        // A seam with few fields to choose from has the first pick.
        let mut seams: Vec<(usize, &SeamId)> = wanted.map(|(seam, reads)| (fields(reads), *seam)).collect();
        seams.sort();
        proofs.fields_read = seams.iter().map(|(fields, _)| fields).sum();
        let runner = Runner::new(&baseline, self);
        let seams = Vec::from_iter(seams.into_iter().map(|(_, seam)| seam));
        let trials: BTreeMap<_, _> =
            seams.chunks(SEAMS_IN_WAVE).flat_map(|wave| self.run(&runner, &baseline, wave)).collect();
        for (seam, trial) in trials {
            let first = proofs.mutants.len();
            let held = baseline.by_seam[seam].iter().filter(|read| read.holds() && estate.seams[seam].is_closed());
            for (component, evidence) in trial.evidence(held.map(|read| baseline.component(read.span)).collect(), first)
            {
                proofs.evidence.insert((seam.clone(), component.clone()), evidence);
            }
            let caught = trial.tried.values().filter(|mutant| !mutant.proves.is_empty());
            proofs.fields_proved += caught.filter_map(|mutant| mutant.field.as_ref()).collect::<BTreeSet<_>>().len();
            proofs.mutants.extend(trial.has_no_plan().then(|| baseline.ineligible(seam)));
            proofs.mutants.extend(trial.tried.into_values());
        }
        (proofs.passes, proofs.faults) = runner.finish();
        proofs
    }

    /// Plans take far more room than what comes of them, so only those that are chosen are kept.
    fn run<'e>(&self, runner: &Runner, baseline: &Baseline<'e>, seams: &[&'e SeamId]) -> BTreeMap<&'e SeamId, Trial> {
        let mut trials: BTreeMap<&SeamId, Trial> = BTreeMap::new();
        // An edit that did not work is tried again in its next way.
        let mut queue: Vec<(&SeamId, usize, Plan, usize)> = Vec::new();
        for round in 0.. {
            let waiting: BTreeSet<&SeamId> = queue.iter().map(|(seam, ..)| *seam).collect();
            let is_due = |seam: &&SeamId| {
                !waiting.contains(seam) && trials.get(seam).is_none_or(|trial| !trial.helpful().is_empty())
            };
            let (due, mut load): (Vec<&SeamId>, _) = (seams.iter().copied().filter(is_due).collect(), Load::default());
            for seams in due.chunks(SEAMS_AT_ONCE) {
                let plans: Vec<Vec<Plan>> = seams.par_iter().map(|seam| plans(baseline, seam)).collect();
                for (seam, plans) in seams.iter().zip(plans) {
                    let trial = trials.entry(seam).or_insert_with(|| Trial::new(&plans));
                    let chosen = match self.coverage {
                        Coverage::Fields if round == 0 => (0..plans.len()).collect(),
                        _ if round < FRUGAL_ROUNDS => trial.fewest(&plans, self.gate, &mut load),
                        _ => trial.helpful(),
                    };
                    let plans = plans.into_iter().enumerate().filter(|(index, _)| chosen.contains(index));
                    queue.extend(plans.map(|(index, plan)| (*seam, index, plan, 0)));
                }
            }
            if queue.is_empty() {
                break;
            }
            let judged = runner.run(&Vec::from_iter(queue.iter().map(|(.., plan, way)| Attempt { plan, way: *way })));
            for ((seam, index, plan, way), judged) in std::mem::take(&mut queue).into_iter().zip(judged) {
                if judged.misfired && way + 1 < plan.ways.len() {
                    queue.push((seam, index, baseline.for_later_ways(plan), way + 1));
                } else {
                    trials.entry(seam).or_default().tried.insert(index, judged.mutant);
                }
            }
        }
        trials
    }
}

/// Rounds cannot share a pass, so after this many, all the plans that could still help are tried at once.
const FRUGAL_ROUNDS: usize = 2;
/// The plans that are chosen for these are all held until they have been tried.
const SEAMS_IN_WAVE: usize = 5000;
const SEAMS_AT_ONCE: usize = 256;

fn plans<'e>(baseline: &Baseline<'e>, seam: &SeamId) -> Vec<Plan<'e>> {
    match seam.kind() {
        _ if !baseline.estate.seams[seam].is_closed() => Vec::new(),
        Kind::Table => columns::plans(baseline, seam).into_iter().chain(documents::plans(baseline, seam)).collect(),
        _ => keys::plans(baseline, seam).into_iter().chain(names::plan(baseline, seam)).collect(),
    }
}
