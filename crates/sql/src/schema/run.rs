//! One loose script, replayed against the catalog so far, with a record of what it saw there.

use std::cell::RefCell;
use std::sync::Arc;

use seamcheck_model::{Name, paths};

use super::catalog::{Catalog, Entry, Home, Shared};
use super::resolved::Kept;
use super::session::{Asked, Mode, Session};
use super::state::Made;
use super::{Definer, layout};

#[derive(Debug)]
pub(super) struct Run {
    definer: Definer,
    seen: Vec<(Name, Option<Arc<Entry>>)>,
    shared: Arc<Shared>,
    pub made: Made,
    pub home: Arc<Home>,
    pub resolved: Kept,
}

impl Run {
    /// That of `old` if it would go the same way again.
    pub fn of(definer: &Definer, database: Name, catalog: &Catalog, old: &Catalog) -> Arc<Run> {
        let is_valid =
            |run: &&Arc<Run>| run.definer == *definer && run.home.database == database && run.saw_the_same(catalog);
        let kept = old.runs.get(&definer.origin.file).and_then(|runs| runs.iter().find(is_valid));
        kept.cloned().unwrap_or_else(|| Arc::new(Run::new(definer, database, catalog)))
    }

    pub fn saw_the_same(&self, catalog: &Catalog) -> bool {
        self.shared == catalog.shared
            && self.seen.iter().all(|(name, entry)| catalog.entries.get(name) == entry.as_ref())
    }

    fn new(definer: &Definer, database: Name, catalog: &Catalog) -> Run {
        let (origin, asked) = (&definer.origin, RefCell::<Asked>::default());
        let mut session = Session::new(catalog, &asked, origin, database.clone(), Mode::Define);
        definer.scripts.iter().for_each(|script| session.run(script));
        let home = Home {
            database,
            origin: origin.clone(),
            owner: origin.project.as_deref().unwrap_or(layout::owner(paths::parent(&origin.path))).to_owned(),
            dialect: origin.dialect,
            managed: origin.project.is_some(),
        };
        let names = std::mem::take(&mut asked.borrow_mut().dependencies.names);
        Run {
            definer: definer.clone(),
            seen: names.into_iter().map(|name| (name.clone(), catalog.entries.get(&name).cloned())).collect(),
            shared: catalog.shared.clone(),
            resolved: Kept::new(session.resolved, session.checked),
            made: session.state.finish(),
            home: Arc::new(home),
        }
    }
}
