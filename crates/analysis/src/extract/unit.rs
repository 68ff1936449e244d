//! One program, evaluated, with the SQL that it runs parsed. Nothing here depends on any schema.

use std::sync::{Arc, Mutex};

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::{Branch, CallPath, Execution, Facts, Query, QueryId};
use seamcheck_model::operation::Action;
use seamcheck_model::stored::ColumnFacts;
use seamcheck_model::{Code, Dialect, FileId, Span, Text};
use seamcheck_python::Effort;
use seamcheck_sql::{Catalog, Frames, Origin, Profile, Script};
use serde::{Deserialize, Serialize};

use super::dependencies::Dependencies;
use super::files::Files;
use super::index::Indices;
use super::languages;
use super::program::Recorder;
use crate::memo::{Answer, Digest, Shelf, Stored, hashed, shared};

#[derive(Serialize, Deserialize)]
pub(crate) struct Unit {
    pub file: FileId,
    /// Its queries have been taken out. [`Unit::query`] gives them.
    pub facts: Facts,
    pub columns: ColumnFacts,
    /// Those that are equal are shared, because a whole dump may be run from hundreds of places.
    #[serde(with = "shared::list")]
    queries: Vec<Arc<Query>>,
    /// For each of the facts' executions, the place from which it sees the estate's databases.
    #[serde(with = "shared::list")]
    pub origins: Vec<Arc<Origin>>,
    /// For each query.
    #[serde(with = "shared::list")]
    scripts: Vec<Arc<Script>>,
    /// For the statements that do not parse.
    pub unreadable: Vec<Arc<Script>>,
    /// For the changes to tables that are not followed.
    alterations: Vec<Arc<Script>>,
    dependencies: Dependencies,
    #[serde(skip)]
    pub(super) effort: Effort,
}

/// The strings that have been parsed, by their digests. Each caller of a function runs the same SQL.
#[derive(Default)]
pub(super) struct Strings(Mutex<FxHashMap<u128, Arc<Script>>>);

impl Strings {
    fn parse(&self, text: &Text, dialect: Option<Dialect>, conditional: bool) -> Arc<Script> {
        let (key, known) = (hashed((text, dialect, conditional)), || self.0.lock().expect("no holder panics"));
        if let Some(script) = known().get(&key) {
            return script.clone();
        }
        let mut script = seamcheck_sql::parse(text, Profile::of(dialect));
        script.conditional = conditional;
        known().entry(key).or_insert(Arc::new(script)).clone()
    }
}

pub(crate) struct Inputs<'i> {
    pub(super) files: &'i Files,
    pub(super) index: &'i Indices,
    pub(super) strings: &'i Strings,
}

impl Answer for Unit {
    type Inputs<'i> = Inputs<'i>;

    fn work_out(file: FileId, Inputs { files, index, strings }: &Inputs) -> Unit {
        let (recorder, path) = (Recorder::new(files, index.of(file, files)), files.sources.path(file));
        let (mut facts, columns, effort) = seamcheck_eval::evaluate(file, languages::of(path), &recorder);
        for execution in facts.executions.iter_mut().filter(|own| own.dialect.is_none() && Code::of(path).is_some()) {
            // A client that cannot be traced is of the driver that the file which calls it imports.
            execution.dialect = files.parsed[execution.route.call.file].clues().evidence.map(|(dialect, _)| dialect);
        }
        let queries = std::mem::take(&mut facts.queries);
        // A copy has no spare room in its lists.
        let facts = facts.clone();
        let own = &files.origins[&file];
        let is_migration = facts.revision.is_some() || Catalog::default().standing(own).is_history();
        let (mut origins, mut scripts) =
            (Vec::with_capacity(facts.executions.len()), Vec::with_capacity(queries.len()));
        let mut traced = FxHashMap::default();
        for execution in &facts.executions {
            // SQL means the tables that are near where it is written, whoever calls the function that runs it.
            let written_in = queries[execution.queries[0].0 as usize]
                .text
                .first_span()
                .and_then(|span| files.origins.get(&span.file));
            let origin = if is_migration { own } else { written_in.unwrap_or(own) };
            let dialect = execution.dialect.or(origin.dialect);
            origins.push(if execution.dialect.is_none() {
                origin.clone()
            } else {
                let sure = || Arc::new(Origin { dialect, is_guess: false, ..(**origin).clone() });
                traced.entry((origin.file, dialect)).or_insert_with(sure).clone()
            });
            for query in &execution.queries {
                let text = &queries[query.0 as usize].text;
                let conditional = execution.branch != Branch::None;
                if let Some(operation) = &queries[query.0 as usize].operation {
                    let (frames, profile) = (Frames(&facts.frames, &scripts), Profile::of(dialect));
                    scripts.push(Arc::new(if columns.mapped.iter().any(|column| column.queries.contains(query)) {
                        Script::of_assignment(operation, profile)
                    } else {
                        Script::of_typed_operation(operation, profile, conditional, frames, &columns.types)
                    }));
                    continue;
                }
                scripts.push(strings.parse(text, dialect, conditional));
            }
        }
        let unreadable = |text: &str, span: Span, why: &str| {
            Arc::new(seamcheck_sql::unreadable(&Text::new(text, span), Profile::of(own.dialect), why))
        };
        let around =
            if Code::of(path).is_some() { "the code around it is invalid" } else { "the Python around it is invalid" };
        let broken = files.parsed[file].module.iter().flat_map(|module| &module.unreadable);
        Unit {
            unreadable: broken.map(|span| unreadable(&files.sources.text(file)[span.range()], *span, around)).collect(),
            alterations: facts
                .altered
                .iter()
                .map(|(names, route)| unreadable(&format!("alter table drop {}", names.join(" ")), route.call, ""))
                .collect(),
            file,
            origins,
            queries: share(queries, &scripts),
            scripts,
            dependencies: recorder.into_dependencies(),
            facts,
            columns,
            effort,
        }
    }

    fn fingerprint(&self, file: FileId, Inputs { files, index, .. }: &Inputs) -> Digest {
        hashed((files.digest(file), self.dependencies.digest(files, index.of(file, files))))
    }

    fn carried_over(&self, file: FileId, Inputs { files, index, .. }: &Inputs) -> Option<Unit> {
        let moves = self.dependencies.moves(files, index.of(file, files))?;
        moves.apply(|| postcard::from_bytes(&postcard::to_allocvec(self).ok()?).ok())
    }
}

impl Stored for Unit {
    const SHELF: Shelf = Shelf::Unit;
}

/// Two queries have one script only if they have one text, so the texts need not be compared.
fn share(queries: Vec<Query>, scripts: &[Arc<Script>]) -> Vec<Arc<Query>> {
    let mut known = FxHashMap::default();
    let shared = |(query, script): (Query, &Arc<Script>)| {
        known.entry((Arc::as_ptr(script), query.certain)).or_insert_with(|| Arc::new(query)).clone()
    };
    // To collect would keep the room of the first list.
    let mut all = Vec::with_capacity(queries.len());
    all.extend(queries.into_iter().zip(scripts).map(shared));
    all
}

impl Unit {
    pub fn query(&self, query: QueryId) -> &Query {
        &self.queries[query.0 as usize]
    }

    /// The text of each query.
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        self.queries.iter().map(|query| &query.text)
    }

    pub fn script(&self, query: QueryId) -> &Arc<Script> {
        &self.scripts[query.0 as usize]
    }

    /// The scripts for what it may do to tables in ways that are not followed.
    pub fn unsure(&self, covered: &FxHashSet<CallPath>) -> impl Iterator<Item = Arc<Script>> {
        let alterations =
            self.facts.altered.iter().zip(&self.alterations).filter(|((_, route), _)| !covered.contains(route));
        self.unreadable.iter().chain(alterations.map(|(_, script)| script)).filter(|script| script.defines()).cloned()
    }

    /// Whether a function that is called `down` or `revert_x` may be taken at its word. In a file that is no
    /// migration and has no other DDL, such a name means something else.
    pub fn has_something_to_undo(&self, path: &str) -> bool {
        let forward = self.facts.executions.iter().filter(|execution| !execution.undoes);
        self.facts.revision.is_some()
            || seamcheck_sql::may_be_migration(path)
            || forward.flat_map(|execution| &execution.queries).any(|query| self.script(*query).changes_schema())
    }

    pub fn action(&self, query: QueryId) -> Option<&Action> {
        self.query(query).operation.as_ref().map(|operation| &operation.action)
    }

    pub fn text(&self, query: QueryId) -> &Text {
        &self.query(query).text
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
