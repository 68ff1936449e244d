//! The contracts of tables: the catalog, with a digest of each part that a verdict can depend on.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use seamcheck_model::{Fault, FileId, Name, Problem, Span};
use seamcheck_sql::{Catalog, Definer};

use super::definers;
use super::revisions::{Heads, Revisions};
use crate::extract::Extracted;
use crate::lap::Tally;
use crate::memo::{Digest, Digester, Pass, Saver, Shelf};

#[derive(Default)]
pub(crate) struct Schema {
    definers: Vec<Definer>,
    revisions: Revisions,
    replay: Arc<Replay>,
    was_replayed: bool,
}

#[derive(Default)]
struct Replay {
    catalog: Catalog,
    /// Of the part that every reader depends on.
    shared: OnceLock<Digest>,
    /// Each is made when a reader first asks for its name.
    entries: FxHashMap<Name, OnceLock<Option<Digest>>>,
}

impl Replay {
    /// To compare two entries is much cheaper than to make a digest, so each that is as it was keeps its old one.
    fn new(catalog: Catalog, old: &Replay) -> Replay {
        let changes = if old.entries.is_empty() { None } else { catalog.changes(&old.catalog) };
        let digest = |name: &Name| match (&changes, old.entries.get(name)) {
            (Some(changes), Some(digest)) if !changes.contains(name) => digest.clone(),
            _ => OnceLock::new(),
        };
        let entries = catalog.contents().0.into_iter().map(|(name, _)| (name.clone(), digest(name))).collect();
        Replay { catalog, shared: OnceLock::new(), entries }
    }
}

fn files_of(definers: &[Definer]) -> Vec<FileId> {
    let mut files = Vec::from_iter(definers.iter().map(|definer| definer.origin.file));
    files.dedup();
    files
}

impl Schema {
    /// `old` only saves work.
    pub fn new(extracted: &Extracted, old: &Schema, pass: &mut Pass) -> Schema {
        let (definers, revisions) = definers::all(extracted);
        let was_replayed = definers != old.definers;
        let replay = match definers.first() {
            None => Arc::default(),
            Some(_) if !was_replayed => old.replay.clone(),
            Some(first) => {
                let restored = pass
                    .load(Shelf::Runs, &files_of(&definers))
                    .map(|runs| Catalog::of_stored_runs(runs, extracted.digester().numbers().clone()));
                let aliases = &extracted.settings().aliases;
                let build = || Catalog::with_aliases(&definers, aliases, restored.as_ref().unwrap_or(old.catalog()));
                let catalog = pass.guarded(first.origin.file, build);
                Arc::new(Replay::new(catalog.unwrap_or_default(), &old.replay))
            }
        };
        let (from_cache, worked_out) = replay.catalog.count_restored();
        pass.end_stage("replay", Some(Tally { worked_out, from_cache }));
        Schema { definers, revisions, replay, was_replayed }
    }

    pub fn save(&self, saver: &mut Saver, digester: &Digester) {
        let runs = |file| self.catalog().stored_runs(file, digester.numbers());
        saver.add_each(Shelf::Runs, &files_of(&self.definers), runs);
    }

    pub fn catalog(&self) -> &Catalog {
        &self.replay.catalog
    }

    pub fn definers(&self) -> &[Definer] {
        &self.definers
    }

    pub fn was_replayed(&self) -> bool {
        self.was_replayed
    }

    /// What is wrong with the links between migrations.
    pub fn problems(&self) -> &[Problem] {
        &self.revisions.problems
    }

    /// What the tools of linked migrations are sure to refuse.
    pub fn faults(&self) -> &[(Span, Fault)] {
        &self.revisions.faults
    }

    /// It gives none unless `last` is the last file of a series that is ordered by links.
    pub fn heads(&self, last: &str) -> Option<&Heads> {
        self.revisions.heads.get(last)
    }

    /// All that the catalog would tell a reader who asks for these names.
    pub fn digests<'n>(&self, names: impl IntoIterator<Item = &'n Name>, digester: &Digester) -> Vec<Option<Digest>> {
        let Replay { catalog, shared, entries } = &*self.replay;
        let entry = |name| *entries.get(name)?.get_or_init(|| catalog.digest(name, digester.numbers()));
        let mut digests: Vec<_> = names.into_iter().map(entry).collect();
        digests.push(Some(*shared.get_or_init(|| digester.of(catalog.contents().1))));
        digests
    }
}
