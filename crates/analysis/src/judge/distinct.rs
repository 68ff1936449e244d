//! Keeps one of each result that a program's queries give many times over.
//!
//! The builds of a query share most of their text, and a helper's query is run for each of its callers. So the same
//! candidate can come hundreds of times. A copy changes no verdict, and would have to be stored and sorted.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use seamcheck_model::facts::{CallPath, Execution, QueryId};
use seamcheck_model::{Candidate, Columns, Verdict};
use seamcheck_sql::{Origin, Script};

use crate::extract::Unit;
use crate::memo::hashed;

#[derive(Default)]
pub(super) struct Distinct {
    candidates: Vec<Candidate>,
    /// The last candidate with each hash. Two that differ may share one, and then a copy is kept, which does no harm.
    latest: FxHashMap<u64, usize>,
    /// What each script gave when it was last run.
    outputs: FxHashMap<*const Script, Arc<Columns>>,
}

impl Distinct {
    pub fn push(&mut self, candidate: Candidate) {
        let read = &candidate.read;
        let grounds = match &read.verdict {
            Verdict::Holds(at) => (Some(*at), ""),
            Verdict::Broken(fault) => (None, &*fault.message),
            Verdict::Unknown(doubt) => (doubt.at, &*doubt.detail),
        };
        let hash = FxBuildHasher.hash_one((
            candidate.path,
            read.span,
            &read.seam,
            &read.field,
            grounds,
            candidate.assumptions().len(),
        ));
        if self.latest.get(&hash).is_none_or(|index| self.candidates[*index] != candidate) {
            self.latest.insert(hash, self.candidates.len());
            self.candidates.push(candidate);
        }
    }

    /// The script's last output if this one is equal to it, so that the two are shared.
    pub fn output(&mut self, script: &Script, output: Arc<Columns>) -> Arc<Columns> {
        let last = self.outputs.entry(script).or_insert_with(|| output.clone());
        if !Arc::ptr_eq(last, &output) && *last != output {
            *last = output;
        }
        last.clone()
    }

    pub fn into_candidates(self) -> Vec<Candidate> {
        self.candidates
    }
}

/// The executions of a program that would give what an earlier one gave.
#[derive(Default)]
pub(super) struct Repeats<'u> {
    firsts: FxHashMap<u128, &'u Execution>,
    faulty: FxHashSet<*const Execution>,
    /// Each query of a repeat, with the same query of the earlier one.
    pub queries: Vec<(QueryId, QueryId)>,
}

impl<'u> Repeats<'u> {
    /// A finding names its callers, so an execution that has a fault has no repeats.
    pub fn note_fault(&mut self, execution: &Execution) {
        self.faulty.insert(execution);
    }

    /// Only a session that changes nothing has any. Of the way to a call, all that matters is whether it is `covered`.
    pub fn remove_from(
        &mut self,
        session: &mut Vec<(&'u Execution, &Arc<Origin>)>,
        unit: &Unit,
        covered: &FxHashSet<CallPath>,
    ) {
        let only_asks = |execution: &Execution| {
            execution.options.is_none() && execution.queries.iter().all(|query| unit.script(*query).only_asks())
        };
        if !session.iter().all(|(execution, _)| only_asks(execution)) {
            return;
        }
        session.retain(|(execution, origin)| {
            let Execution { branch, route, queries, handled, probed, .. } = execution;
            let query = |query: &QueryId| (Arc::as_ptr(unit.script(*query)), unit.query(*query).certain);
            let way = (*branch as u8, route.call.file, covered.contains(route), handled, probed);
            let key = hashed((Vec::from_iter(queries.iter().map(query)), Arc::as_ptr(origin), way));
            let first = *self.firsts.entry(key).or_insert(execution);
            let is_first = std::ptr::eq(first, *execution) || self.faulty.contains(&std::ptr::from_ref(first));
            if !is_first {
                self.queries.extend(queries.iter().copied().zip(first.queries.iter().copied()));
            }
            is_first
        });
    }
}
