//! Alembic's and Django's migrations, put in the order of their links.

mod django;
mod order;
mod refused;

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_model::facts::{CallPath, Execution, Facts};
use seamcheck_model::operation::{Revision, Tool};
use seamcheck_model::{Fault, Name, Problem, Span, paths};
use seamcheck_sql::{Chain, Definer, Profile, Script, Unseen};

use crate::extract::{Extracted, Unit};

#[derive(Clone, Copy)]
struct Migration<'m> {
    path: &'m str,
    unit: &'m Unit,
    revision: &'m Revision,
}

/// What is known about the series once they are in order.
#[derive(Default)]
pub(super) struct Revisions {
    /// By the last file of each series.
    pub heads: BTreeMap<String, Heads>,
    pub problems: Vec<Problem>,
    /// What their tools are sure to refuse.
    pub faults: Vec<(Span, Fault)>,
}

/// The migrations of a series that nothing follows.
pub(crate) struct Heads {
    pub is_django: bool,
    pub names: Vec<Name>,
}

impl Migration<'_> {
    fn is_django(&self) -> bool {
        matches!(self.revision.tool, Tool::Django(..))
    }

    fn scripts<'e>(&self, executions: impl IntoIterator<Item = &'e Execution>) -> Vec<Arc<Script>> {
        let queries =
            executions.into_iter().filter(|execution| !execution.undoes).flat_map(|execution| &execution.queries);
        queries.map(|query| self.unit.script(*query).clone()).collect()
    }
}

/// A script that may have changed these tables in any way.
fn opening(names: impl IntoIterator<Item = Name>, span: Span, profile: &'static Profile) -> Option<Arc<Script>> {
    let changes: Vec<Unseen> = names.into_iter().map(|name| Unseen::Table(name, Vec::new())).collect();
    if changes.is_empty() { None } else { Some(Arc::new(Script::of_unseen(&changes, span, profile))) }
}

/// The migrations of each series, by the folder that stands for it: Django's project, or Alembic's folder of versions
/// with any others that its links lead to.
fn series<'m>(migrations: &[Migration<'m>]) -> BTreeMap<(&'m str, bool), Vec<Migration<'m>>> {
    let folder =
        |one: &Migration<'m>| paths::ancestors(one.path).take(if one.is_django() { 3 } else { 1 }).last().unwrap_or("");
    let mut homes: BTreeMap<&Name, Vec<&str>> = BTreeMap::new();
    for one in migrations {
        homes.entry(&one.revision.id.name).or_default().push(folder(one));
    }
    let mut leaders: BTreeMap<&str, &str> = migrations.iter().map(|one| (folder(one), folder(one))).collect();
    for (one, parent) in migrations.iter().flat_map(|one| one.revision.after.iter().map(move |parent| (one, parent))) {
        if let Some([other]) = homes.get(&parent.name).map(Vec::as_slice).filter(|homes| homes[0] != folder(one)) {
            let (a, b) = (leaders[folder(one)], leaders[other]);
            for leader in leaders.values_mut().filter(|leader| **leader == a.max(b)) {
                *leader = a.min(b);
            }
        }
    }
    let mut series: BTreeMap<_, Vec<Migration>> = BTreeMap::new();
    for one in migrations {
        series.entry((leaders[folder(one)], one.is_django())).or_default().push(*one);
    }
    series
}

/// One definer for each migration, which has its place in its series.
pub(super) fn definers(extracted: &Extracted) -> (Vec<Definer>, Revisions) {
    let covered = extracted.covered();
    let migration = |(file, path)| {
        let unit: &Unit = extracted.units().get(file)?;
        Some(Migration { path, unit, revision: unit.facts.revision.as_ref()? })
    };
    let migrations: Vec<Migration> = extracted.sources().iter().filter_map(migration).collect();
    let (mut all, mut revisions) = (Vec::new(), Revisions::default());
    let everywhere = refused::Everywhere::new(extracted, &migrations);
    for ((folder, is_django), migrations) in series(&migrations) {
        let order = order::of(&migrations);
        let faults = everywhere.faults(&migrations, &order);
        let origin = |one: &Migration| &extracted.origins()[&one.unit.file];
        let ordered: Vec<Migration> = order.steps.iter().map(|(index, _)| migrations[*index]).collect();
        let profile = Profile::of(origin(&migrations[0]).dialect);
        let mut scripts = if is_django { django::replay(&ordered, profile) } else { vec![Vec::new(); ordered.len()] };
        let mut definers = Vec::new();
        for (rank, (one, (_, is_settled))) in ordered.iter().zip(&order.steps).enumerate() {
            let (upgrades, mut scripts) = (
                if let Tool::Alembic(upgrades) = &one.revision.tool { &upgrades[..] } else { &[] },
                std::mem::take(&mut scripts[rank]),
            );
            let uncalled = one.unit.facts.executions.iter().filter(|execution| !covered.contains(&execution.route));
            let (run, stray): (Vec<_>, Vec<_>) =
                uncalled.partition(|execution| upgrades.contains(&execution.route.entry));
            scripts.extend(one.scripts(run));
            // A function that nothing is seen to call may be run all the same.
            let stray =
                one.scripts(stray.into_iter().filter(|execution| execution.route.entry != one.revision.id.span));
            scripts.extend(opening(Definer::new(origin(one), stray).names(), one.revision.id.span, profile));
            scripts.extend(one.unit.unsure(covered));
            let is_seen = |route: &CallPath| covered.contains(route);
            let Facts { blind_spots, altered, .. } = &one.unit.facts;
            scripts.push(Arc::new(
                if blind_spots.iter().all(|spot| is_seen(&spot.route))
                    && altered.iter().all(|(_, route)| is_seen(route))
                {
                    Script::of_types(&one.unit.columns.types, profile)
                } else {
                    Script::of_unseen(&[], one.revision.id.span, profile)
                },
            ));
            let chain =
                Some(Chain { folder: folder.to_owned(), rank, is_settled: *is_settled && order.problems.is_empty() });
            definers.push(Definer { chain, ..Definer::new(origin(one), scripts) });
        }
        if let Some(problem) = order.problems.first() {
            let names: Vec<Name> = definers.iter().flat_map(Definer::names).collect();
            if let Some(last) = definers.last_mut()
                && let Some(script) = opening(names, problem.span, profile)
            {
                last.scripts.push(script);
            }
        }
        // One that is squashed is history too, and has no say.
        let squashed = order.squashed.iter().map(|index| {
            let chain = Some(Chain { folder: folder.to_owned(), rank: 0, is_settled: false });
            Definer { chain, ..Definer::new(origin(&migrations[*index]), Vec::new()) }
        });
        let ranked = squashed.chain(definers).enumerate().map(|(rank, mut definer)| {
            if let Some(chain) = &mut definer.chain {
                chain.rank = rank;
            }
            definer
        });
        all.extend(ranked);
        if let Some(last) = ordered.last() {
            revisions.heads.insert(last.path.to_owned(), Heads { is_django, names: order.heads });
        }
        let is_untold = |problem: &Problem| faults.iter().all(|(span, _)| *span != problem.span);
        revisions.problems.extend(order.problems.into_iter().filter(is_untold));
        revisions.faults.extend(faults);
    }
    (all, revisions)
}
