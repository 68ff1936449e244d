//! Gathers all that defines tables: SQL files, DDL in programs, migrations, frames that are saved, and models.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use seamcheck_model::facts::QueryId;
use seamcheck_model::operation::Action;
use seamcheck_model::{FileId, Name};
use seamcheck_sql::{Definer, Origin, Script};

use super::revisions::{self, Revisions};
use crate::extract::{Extracted, Unit};

/// An ORM's model, and the place from which it sees the estate's databases.
type Model<'u> = (&'u Arc<Origin>, &'u Arc<Script>);

/// The runs of DDL in one program, and its models.
fn of_program<'u>(extracted: &Extracted, unit: &'u Unit) -> (Vec<Definer>, Vec<Model<'u>>) {
    let (file, covered, mut all, mut maps) = (unit.file, extracted.covered(), Vec::new(), Vec::new());
    let may_undo = unit.has_something_to_undo(extracted.sources().path(file));
    for session in unit.sessions() {
        let mut runs: BTreeMap<_, Definer> = BTreeMap::new();
        for (execution, origin) in session.into_iter().filter(|(execution, _)| !(execution.undoes && may_undo)) {
            // A SQL file is a definer in its own right, and only a program can fill in its holes.
            let is_file = |query: &QueryId| unit.text(*query).spans().all(|span| extracted.scripts().has(span.file));
            let is_superseded = |query: &QueryId| {
                (unit.text(*query).has_holes() || matches!(unit.action(*query), Some(Action::Fill(..))))
                    && covered.contains(&execution.route)
            };
            let queries = execution.queries.iter().filter(|query| !is_file(query) && !is_superseded(query));
            let (models, queries): (Vec<&QueryId>, Vec<_>) =
                queries.partition(|query| matches!(unit.action(**query), Some(Action::Map(..))));
            maps.extend(models.into_iter().map(|query| (origin, unit.script(*query))));
            for script in queries
                .into_iter()
                .map(|query| unit.script(*query))
                .filter(|script| script.defines() || script.sets_search_path())
            {
                runs.entry((origin.file, origin.dialect))
                    .or_insert_with(|| Definer::new(origin, Vec::new()))
                    .scripts
                    .push(script.clone());
            }
        }
        all.extend(runs.into_values());
    }
    let unsure: Vec<_> = unit.unsure(covered).collect();
    if !unsure.is_empty() {
        all.push(Definer::new(&extracted.origins()[&file], unsure));
    }
    (all, maps)
}

/// In the order of their paths.
pub(super) fn all(extracted: &Extracted) -> (Vec<Definer>, Revisions) {
    let ((mut definers, revisions), mut maps) = (revisions::definers(extracted), Vec::<Definer>::new());
    for (file, scripts) in extracted.scripts().iter() {
        let origin = &extracted.origins()[&file];
        definers.extend(scripts.defining().map(|script| Definer::new(origin, vec![script.clone()])));
    }
    let mut by_file: BTreeMap<FileId, Vec<Definer>> = BTreeMap::new();
    let units = extracted.sources().iter().filter_map(|(file, _)| extracted.units().get(file));
    let units = Vec::from_iter(units.filter(|unit| unit.facts.revision.is_none()));
    for (runs, models) in units.into_par_iter().map(|unit| of_program(extracted, unit)).collect::<Vec<_>>() {
        runs.into_iter().for_each(|run| by_file.entry(run.origin.file).or_default().push(run));
        for (origin, script) in models {
            if !maps.iter().rev().take(64).any(|known| known.scripts[0].says_the_same(script)) {
                maps.push(Definer::new(origin, vec![script.clone()]));
            }
        }
    }
    for runs in by_file.into_values() {
        // A function's DDL is met once on its own and again in each caller. The fullest run says the most.
        let includes = |outer: &Definer, inner: &Definer| {
            inner.scripts.iter().all(|script| outer.scripts.iter().any(|other| other.says_the_same(script)))
        };
        let is_redundant = |index: usize| {
            runs.iter().enumerate().any(|(other, run)| {
                other != index && includes(run, &runs[index]) && (other < index || !includes(&runs[index], run))
            })
        };
        definers.extend((0..runs.len()).filter(|index| !is_redundant(*index)).map(|index| runs[index].clone()));
    }
    crate::extract::runners::apply(extracted, &mut definers);
    let mut maps = of_models(extracted, maps, &definers);
    definers.append(&mut maps);
    definers.sort_by(|a, b| a.origin.path.cmp(&b.origin.path));
    (definers, revisions)
}

/// A model is the contract of its table only where nothing else could be.
fn of_models(extracted: &Extracted, maps: Vec<Definer>, others: &[Definer]) -> Vec<Definer> {
    if maps.is_empty() {
        return maps;
    }
    let are_created = extracted.units().values().any(|unit| unit.facts.creates_models);
    let is_behind = |other: &Definer| are_created && seamcheck_model::paths::snapshot(&other.origin.path).is_some();
    let speaking = || others.iter().filter(|other| !other.is_copy() && !is_behind(other));
    // Where the ORM creates the tables, migrations that only alter them are there to catch old databases up.
    let created: BTreeSet<Name> = speaking().flat_map(Definer::created).collect();
    let defined: BTreeSet<Name> =
        speaking().flat_map(Definer::names).filter(|name| !are_created || created.contains(name)).collect();
    let is_defined = |map: &Definer| map.names().any(|name| defined.contains(&name));
    let migrated: BTreeSet<FileId> = maps.iter().filter(|map| is_defined(map)).map(|map| map.origin.file).collect();
    let series: Vec<&Definer> =
        speaking().filter(|other| other.chain.as_ref().is_some_and(|chain| chain.rank == 0)).collect();
    // Among models that have migrations, one that has none has no table that is known.
    let is_left_out = |map: &Definer| {
        migrated.contains(&map.origin.file) || series.iter().any(|first| first.is_series_for(&map.origin))
    };
    maps.iter().filter(|map| !is_defined(map) && (are_created || !is_left_out(map))).cloned().collect()
}
