//! One Python file, evaluated, with the SQL that it runs parsed. Nothing here depends on any schema.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::{Branch, Execution, Facts, QueryId, Route};
use seamcheck_model::{FileId, Name, Span, Text};
use seamcheck_sql::{Catalog, Definer, Origin, Profile, Script};

use crate::Analysis;
use crate::program::Recorder;

pub(crate) struct Unit {
    pub facts: Facts,
    /// For each of the facts' executions, the place from which it sees the estate's databases.
    pub origins: Vec<Arc<Origin>>,
    /// For each of the facts' queries.
    scripts: Vec<Arc<Script>>,
    /// For the statements that do not parse.
    pub unreadable: Vec<Arc<Script>>,
    /// For the changes to tables that are not followed.
    alterations: Vec<Arc<Script>>,
    /// The files that the evaluation read.
    pub files: BTreeSet<FileId>,
    /// The names of the files that it looked for by path.
    pub looked_for: BTreeSet<Name>,
}

impl Unit {
    pub fn new(file: FileId, analysis: &Analysis) -> Unit {
        let recorder = Recorder { analysis, files: Default::default(), looked_for: Default::default() };
        let facts = seamcheck_python::evaluate(file, &recorder);
        let own = &analysis.origins[&file];
        let is_migration = Catalog::default().standing(own).is_history();
        let (mut origins, mut scripts) = (Vec::new(), Vec::new());
        let mut parsed: FxHashMap<(&Text, _, bool), Arc<Script>> = FxHashMap::default();
        for execution in &facts.executions {
            // SQL means the tables that are near where it is written, whoever calls the function that runs it.
            let written_in = facts.queries[execution.queries[0].0 as usize]
                .text
                .first_span()
                .and_then(|span| analysis.origins.get(&span.file));
            let origin = written_in.filter(|_| !is_migration).unwrap_or(own);
            let dialect = execution.dialect.or(origin.dialect);
            origins.push(if execution.dialect.is_none() {
                origin.clone()
            } else {
                Arc::new(Origin { dialect, is_guess: false, ..(**origin).clone() })
            });
            for query in &execution.queries {
                let text = &facts.queries[query.0 as usize].text;
                let conditional = execution.branch != Branch::None;
                let parse = || {
                    let mut script = seamcheck_sql::parse(text, Profile::of(dialect));
                    script.conditional = conditional;
                    Arc::new(script)
                };
                scripts.push(parsed.entry((text, dialect, conditional)).or_insert_with(parse).clone());
            }
        }
        let unreadable = |text: &str, span: Span, why: &str| {
            Arc::new(seamcheck_sql::unreadable(&Text::new(text, span), Profile::of(own.dialect), why))
        };
        let broken = analysis.parsed[&file].module.iter().flat_map(|module| &module.unreadable);
        Unit {
            unreadable: broken
                .map(|span| {
                    unreadable(&analysis.sources.text(file)[span.range()], *span, "the Python around it is invalid")
                })
                .collect(),
            alterations: facts
                .altered
                .iter()
                .map(|(names, span)| unreadable(&format!("alter table drop {}", names.join(" ")), *span, ""))
                .collect(),
            origins,
            scripts,
            files: recorder.files.into_inner(),
            looked_for: recorder.looked_for.into_inner(),
            facts,
        }
    }

    pub fn script(&self, query: QueryId) -> &Arc<Script> {
        &self.scripts[query.0 as usize]
    }

    pub fn text(&self, query: QueryId) -> &Text {
        &self.facts.queries[query.0 as usize].text
    }

    /// The executions of each entry, in order, with their origins.
    pub fn sessions(&self) -> impl Iterator<Item = Vec<(&Execution, &Arc<Origin>)>> {
        let mut origins = self.origins.iter();
        self.facts
            .executions
            .chunk_by(|a, b| a.route.entry == b.route.entry)
            .map(move |session| session.iter().zip(origins.by_ref()).collect())
    }
}

/// The routes that some caller has been seen to take.
pub(crate) fn covered(analysis: &Analysis) -> FxHashSet<Route> {
    analysis.units.values().flat_map(|unit| &unit.facts.covered).copied().collect()
}

/// Every SQL file, and each run of DDL in Python, in the order of their paths.
pub(crate) fn definers(analysis: &Analysis) -> Vec<Definer> {
    let covered = covered(analysis);
    let mut definers = Vec::new();
    for (file, scripts) in &analysis.scripts {
        let origin = &analysis.origins[file];
        definers
            .extend(scripts.defining().map(|script| Definer { origin: origin.clone(), scripts: vec![script.clone()] }));
    }
    let mut by_file: BTreeMap<FileId, Vec<Definer>> = BTreeMap::new();
    for (file, _) in analysis.sources.iter() {
        let Some(unit) = analysis.units.get(&file) else { continue };
        for session in unit.sessions() {
            let mut runs: BTreeMap<_, Definer> = BTreeMap::new();
            for (execution, origin) in session.into_iter().filter(|(execution, _)| !execution.undoes) {
                // A SQL file is a definer in its own right, and only Python can fill in its holes.
                let is_file =
                    |query: &QueryId| unit.text(*query).spans().all(|span| analysis.scripts.contains_key(&span.file));
                let is_superseded =
                    |query: &QueryId| unit.text(*query).has_holes() && covered.contains(&execution.route);
                let queries = execution.queries.iter().filter(|query| !is_file(query) && !is_superseded(query));
                for script in queries
                    .map(|query| unit.script(*query))
                    .filter(|script| script.defines() || script.sets_search_path())
                {
                    runs.entry((origin.file, origin.dialect))
                        .or_insert_with(|| Definer { origin: origin.clone(), scripts: Vec::new() })
                        .scripts
                        .push(script.clone());
                }
            }
            runs.into_iter().for_each(|((file, _), run)| by_file.entry(file).or_default().push(run));
        }
        let unsure: Vec<_> =
            unit.unreadable.iter().chain(&unit.alterations).filter(|script| script.defines()).cloned().collect();
        if !unsure.is_empty() {
            by_file.entry(file).or_default().push(Definer { origin: analysis.origins[&file].clone(), scripts: unsure });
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
    definers.sort_by(|a, b| a.origin.path.cmp(&b.origin.path));
    definers
}
