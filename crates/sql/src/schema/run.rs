//! One loose script, replayed against the catalog so far, with a record of what it saw there.
//!
//! A run is used again if it would go the same way. In memory that is told by comparing what it saw, and between
//! processes by a digest of the same.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_model::{FileId, Name, Renumbering, paths};
use serde::{Deserialize, Serialize};

use super::catalog::{Catalog, Entry, Home, Shared};
use super::digested::Digested;
use super::resolved::Kept;
use super::session::{Asked, Mode, Session};
use super::state::Made;
use super::{Definer, layout};

#[derive(Debug)]
pub(super) struct Run {
    definer: Definer,
    seen: Seen,
    is_restored: bool,
    pub made: Arc<Made>,
    pub home: Arc<Home>,
    pub resolved: Kept,
}

#[derive(Debug)]
struct Seen {
    entries: Vec<(Name, Option<Arc<Digested<Entry>>>)>,
    shared: Arc<Digested<Shared>>,
}

/// What one file's views and models made, for a later process to draw on.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredRuns(Vec<StoredRun>);

#[derive(Debug, Serialize, Deserialize)]
struct StoredRun {
    /// Digests of what it ran, and of what it saw under `names`.
    ran: u128,
    saw: u128,
    names: Vec<Name>,
    made: Arc<Made>,
}

/// The runs of an earlier process.
#[derive(Debug, Default)]
pub(super) struct Restored {
    runs: BTreeMap<FileId, StoredRuns>,
    numbers: Renumbering,
}

impl Seen {
    fn new(names: impl IntoIterator<Item = Name>, catalog: &Catalog) -> Seen {
        let entries = names.into_iter().map(|name| (name.clone(), catalog.entries.get(&name).cloned()));
        Seen { entries: entries.collect(), shared: catalog.shared.clone() }
    }

    fn digest(&self, numbers: &Renumbering) -> u128 {
        let entries = self.entries.iter().map(|(_, entry)| entry.as_ref().map(|entry| entry.digest(numbers)));
        numbers.digest(&(Vec::from_iter(entries), self.shared.digest(numbers)))
    }
}

fn digest_of(definer: &Definer, database: &Name, numbers: &Renumbering) -> u128 {
    numbers.digest(&(&definer.origin, &definer.scripts, database))
}

impl Run {
    /// That of `old` if it would go the same way again.
    pub fn of(definer: &Definer, database: Name, catalog: &Catalog, old: &Catalog) -> Arc<Run> {
        let is_valid =
            |run: &&Arc<Run>| run.definer == *definer && run.home.database == database && run.saw_the_same(catalog);
        if let Some(kept) = old.runs.get(&definer.origin.file).and_then(|runs| runs.iter().find(is_valid)) {
            return kept.clone();
        }
        let restored = Run::restored(definer, &database, catalog, &old.restored);
        Arc::new(restored.unwrap_or_else(|| Run::new(definer, database, catalog)))
    }

    pub fn saw_the_same(&self, catalog: &Catalog) -> bool {
        self.seen.shared == catalog.shared
            && self.seen.entries.iter().all(|(name, entry)| catalog.entries.get(name) == entry.as_ref())
    }

    fn new(definer: &Definer, database: Name, catalog: &Catalog) -> Run {
        let asked = RefCell::<Asked>::default();
        let mut session = Session::new(catalog, &asked, &definer.origin, database.clone(), Mode::Define);
        definer.scripts.iter().for_each(|script| session.run(script));
        let names = std::mem::take(&mut asked.borrow_mut().dependencies.names);
        Run {
            definer: definer.clone(),
            seen: Seen::new(names, catalog),
            is_restored: false,
            resolved: Kept::new(session.resolved, session.checked),
            made: Arc::new(session.state.finish()),
            home: home(definer, database),
        }
    }

    fn restored(definer: &Definer, database: &Name, catalog: &Catalog, from: &Restored) -> Option<Run> {
        let StoredRuns(runs) = from.runs.get(&definer.origin.file)?;
        let ran = digest_of(definer, database, &from.numbers);
        let stored = runs.iter().find(|stored| stored.ran == ran)?;
        let seen = Seen::new(stored.names.iter().cloned(), catalog);
        (seen.digest(&from.numbers) == stored.saw).then(|| Run {
            definer: definer.clone(),
            seen,
            is_restored: true,
            resolved: Kept::default(),
            made: stored.made.clone(),
            home: home(definer, database.clone()),
        })
    }

    pub fn is_of_model(&self) -> bool {
        self.definer.scripts.iter().any(|script| script.is_model)
    }

    /// One that looks at no other table is about as quick to run as to load.
    fn is_worth_storing(&self) -> bool {
        !self.seen.entries.is_empty()
    }
}

fn home(Definer { origin, .. }: &Definer, database: Name) -> Arc<Home> {
    Arc::new(Home {
        database,
        origin: origin.clone(),
        owner: origin.project.as_deref().unwrap_or(layout::owner(paths::parent(&origin.path))).to_owned(),
        dialect: origin.dialect,
        managed: origin.project.is_some(),
    })
}

impl Catalog {
    /// An `old` for [`Catalog::build`]. `numbers` must give each file the number that it had for
    /// [`Catalog::stored_runs`].
    pub fn of_stored_runs(runs: BTreeMap<FileId, StoredRuns>, numbers: Renumbering) -> Catalog {
        Catalog { restored: Restored { runs, numbers }, ..Catalog::default() }
    }

    /// `numbers` gives each file a number that outlasts this process.
    pub fn stored_runs(&self, file: FileId, numbers: &Renumbering) -> Option<StoredRuns> {
        let stored = |run: &Arc<Run>| StoredRun {
            ran: digest_of(&run.definer, &run.home.database, numbers),
            saw: run.seen.digest(numbers),
            names: run.seen.entries.iter().map(|(name, _)| name.clone()).collect(),
            made: run.made.clone(),
        };
        let runs = Vec::from_iter(self.runs.get(&file)?.iter().filter(|run| run.is_worth_storing()).map(stored));
        (!runs.is_empty()).then_some(StoredRuns(runs))
    }

    /// Of the runs that are worth storing, how many were restored, and how many were not.
    pub fn count_restored(&self) -> (usize, usize) {
        let runs = || self.runs.values().flatten().filter(|run| run.is_worth_storing());
        let restored = runs().filter(|run| run.is_restored).count();
        (restored, runs().count() - restored)
    }
}
