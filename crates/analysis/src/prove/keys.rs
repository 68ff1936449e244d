//! The mutants of a payload: a key renamed at one writer, or in one branch of it, as half-applied changes are.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Access, Field, Listing, Name, Read, SeamId, Span};

use super::baseline::Baseline;
use super::edits;
use super::plan::{Batch, Plan};

/// A key that is written in more places has its mutants run in batches.
const MOST_ALONE: usize = 8;

/// A field, and the index of the writer that has it.
type Written<'e> = (usize, &'e Field);

pub(super) fn plans<'e>(baseline: &Baseline<'e>, seam: &SeamId) -> Vec<Plan<'e>> {
    let mut plans = Vec::new();
    for (name, reads) in baseline.held(seam) {
        let writers = baseline.estate.seams[seam].writers.iter().enumerate();
        let fields = writers.flat_map(|(index, writer)| writer.fields.iter().map(move |field| (index, field)));
        let all: Vec<Written> = fields.filter(|(_, field)| field.name == *name).collect();
        let mut by_place: BTreeMap<_, Vec<Written>> = BTreeMap::new();
        for written in &all {
            let place: Span = written.1.listing.map_or(written.1.span, Listing::span);
            by_place.entry(baseline.estate.sources.order(place)).or_default().push(*written);
        }
        let with = |access: Access| reads.iter().copied().filter(|read| read.access == access).collect::<Vec<_>>();
        let mut places: BTreeMap<usize, usize> = BTreeMap::new();
        for (writer, _) in &all {
            *places.entry(*writer).or_default() += 1;
        }
        for (index, changed) in by_place.values().enumerate() {
            let unchanged = all.len() - changed.len();
            let Some(mut plan) = renaming(baseline, seam, name, changed, unchanged, with(Access::Required)) else {
                continue;
            };
            if by_place.len() > MOST_ALONE
                && changed.iter().all(|(writer, _)| places[writer] == 1)
                && let Some(first) = plan.ways.first().cloned()
            {
                plan.ways.insert(0, first);
                let record = baseline.estate.seams[seam].writers[changed[0].0].built;
                plan.batch = Some(Batch { is_odd: index % 2 == 1, record });
            }
            plans.push(plan);
        }
        // A read with a default holds while any writer sends the key.
        plans.extend(renaming(baseline, seam, name, &all, 0, with(Access::Optional)));
    }
    if baseline.is_doubted(seam) {
        // They would all come to the same, and one for each pair shows why.
        let mut covered = BTreeSet::new();
        plans.sort_by_key(|plan| plan.ways.is_empty());
        plans.retain(|plan| plan.covers.iter().filter(|pair| covered.insert((*pair).clone())).count() > 0);
    }
    plans
}

/// `None` if the changed writers' messages get to none of the reads.
fn renaming<'e>(
    baseline: &Baseline<'e>,
    seam: &SeamId,
    name: &Name,
    changed: &[Written],
    unchanged: usize,
    mut expected: Vec<&'e Read>,
) -> Option<Plan<'e>> {
    let sources = &baseline.estate.sources;
    let mut covers = BTreeSet::new();
    expected.retain(|read| {
        let writers =
            changed.iter().map(|(writer, _)| *writer).filter(|writer| baseline.suppliers(read).contains(writer));
        let pairs: Vec<_> = writers.map(|writer| (baseline.component(read.span).clone(), writer)).collect();
        covers.extend(pairs.iter().cloned());
        !pairs.is_empty()
    });
    expected.first()?;
    let (new_field, suffix) = baseline.fresh(seam, name);
    let key = name.rsplit('.').next().unwrap_or(name);
    let fields = || changed.iter().map(|(_, field)| *field);
    let plan = Plan {
        seam: seam.clone(),
        field: Some(name.clone()),
        change: format!("rename `{name}` to `{new_field}`"),
        new_field,
        ways: vec![
            fields().filter_map(|field| edits::rename(sources, field, key, &suffix)).collect(),
            fields().filter_map(|field| edits::lengthen(sources, field.span, key, &suffix)).collect(),
        ],
        arrives_in: vec![(seam.clone(), unchanged)],
        expected,
        covers,
        family: BTreeSet::new(),
        ripples: true,
        claims: Vec::new(),
        named_elsewhere: Vec::new(),
        batch: None,
    };
    Some(baseline.tie(plan, fields().map(|field| field.span)))
}
