//! One seam's mutants: which of them to try, and what those that were tried add up to.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use seamcheck_model::{Evidence, Mutant, Name, Outcome};

use super::Gate;
use super::plan::{Claim, Pair, Plan};

/// How many of the plans that have been chosen have each claim.
pub(super) type Load = FxHashMap<Claim, usize>;

#[derive(Default)]
pub(super) struct Trial {
    /// What each plan covers.
    covers: Vec<Box<[Pair]>>,
    /// By the index of their plans.
    pub tried: BTreeMap<usize, Mutant>,
}

impl Trial {
    pub fn new(plans: &[Plan]) -> Trial {
        Trial { covers: plans.iter().map(|plan| plan.covers.iter().cloned().collect()).collect(), ..Trial::default() }
    }

    pub fn has_no_plan(&self) -> bool {
        self.covers.is_empty()
    }

    /// The pairs that are proved, each with the place of its mutant among those that were tried.
    fn proved(&self) -> BTreeMap<&Pair, usize> {
        let mut proved = BTreeMap::new();
        for (place, (index, mutant)) in self.tried.iter().enumerate() {
            for pair in self.covers[*index].iter().filter(|(component, _)| mutant.proves.contains(component)) {
                proved.entry(pair).or_insert(place);
            }
        }
        proved
    }

    /// The plans that have not been tried and could still prove something.
    pub fn helpful(&self) -> Vec<usize> {
        let proved = self.proved();
        let helps = |index: &usize| self.covers[*index].iter().any(|pair| !proved.contains_key(pair));
        (0..self.covers.len()).filter(|index| !self.tried.contains_key(index)).filter(helps).collect()
    }

    /// A few of those that between them cover every pair, and that clash with the fewest others.
    pub fn fewest(&self, plans: &[Plan], gate: Gate, load: &mut Load) -> Vec<usize> {
        let (helpful, proved) = (self.helpful(), self.proved());
        let among = || helpful.iter().map(|index| (*index, &plans[*index]));
        let mut wanted: BTreeSet<&Pair> =
            among().flat_map(|(_, plan)| &plan.covers).filter(|pair| !proved.contains_key(pair)).collect();
        let mut chosen = Vec::new();
        // With one plan for each of many writers, there is nothing to choose.
        if among().map(|(_, plan)| plan.covers.len()).sum::<usize>() == wanted.len() {
            for claim in among().flat_map(|(_, plan)| &plan.claims) {
                *load.entry(claim.clone()).or_default() += 1;
            }
            return helpful;
        }
        while !wanted.is_empty() {
            let merit = |(index, plan): &(usize, &Plan)| {
                let gain = plan.covers.iter().filter(|pair| wanted.contains(pair)).count();
                let is_excused = gate(&plan.seam, plan.field.as_deref()) > 0
                    || plan.expected.iter().any(|read| read.excuse.is_some());
                let clashes = plan.claims.iter().filter_map(|claim| load.get(claim)).max().copied().unwrap_or(0);
                let cost = (plan.claims.len(), *index);
                (gain > 0, !plan.ways.is_empty(), !is_excused, Reverse(clashes), gain, Reverse(cost))
            };
            let Some((index, plan)) = among().max_by_key(merit) else { break };
            plan.claims.iter().for_each(|claim| *load.entry(claim.clone()).or_default() += 1);
            wanted.retain(|pair| !plan.covers.contains(pair));
            chosen.push(index);
        }
        chosen
    }

    /// `first` is the index that the first mutant that was tried has among those of all the seams.
    pub fn evidence<'n>(&self, components: BTreeSet<&'n Name>, first: usize) -> Vec<(&'n Name, Evidence)> {
        let (proved, mut pairs) = (self.proved(), BTreeMap::<&Name, Vec<&Pair>>::new());
        for pair in self.covers.iter().flatten() {
            pairs.entry(&pair.0).or_default().push(pair);
        }
        let own = |component| pairs.get(component).map_or(&[][..], Vec::as_slice);
        components.into_iter().map(|one| (one, self.evidence_for(one, own(one), &proved, first))).collect()
    }

    fn evidence_for(
        &self,
        component: &Name,
        pairs: &[&Pair],
        proved: &BTreeMap<&Pair, usize>,
        first: usize,
    ) -> Evidence {
        let own = || pairs.iter().copied();
        if pairs.is_empty() {
            return Evidence::Unproved("no change to the contract could break its reads for certain".to_owned(), None);
        }
        let Some(lacking) = own().find(|pair| !proved.contains_key(pair)) else {
            let places: BTreeSet<usize> = own().map(|pair| first + proved[pair]).collect();
            return Evidence::Proved(places.into_iter().collect());
        };
        let failures = self.tried.iter().enumerate().filter(|(_, (index, _))| self.covers[**index].contains(lacking));
        let failures = failures.map(|(place, (_, mutant))| {
            let answers = mutant.answers.iter().filter(|answer| answer.component == *component);
            match answers.min_by_key(|answer| answer.outcome).filter(|answer| answer.outcome != Outcome::Caught) {
                Some(answer) => (answer.outcome, place, answer.said.clone()),
                None => (mutant.outcome, place, mutant.reason.clone().unwrap_or_default()),
            }
        });
        let (_, place, why) = failures.min().expect("every plan that covers an unproved pair is tried");
        Evidence::Unproved(why, Some(first + place))
    }
}
