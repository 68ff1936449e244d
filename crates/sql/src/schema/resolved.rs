//! A query that defines a table is resolved while the catalog is built. Its reads are kept for when it is checked.

use std::sync::Mutex;

use seamcheck_model::Columns;

use super::session::{Dependencies, Examined, Mode, Session};
use crate::ir::Request;

/// What a query gave in a session that had done nothing before it.
#[derive(Clone, Debug)]
pub(super) struct Resolved {
    /// The address of the query, which the run that has this keeps alive.
    pub request: usize,
    pub output: Columns,
    /// How many of the session's reads and mentions are its own. They are the first.
    pub counts: (usize, usize),
    pub dependencies: Dependencies,
}

/// It is handed over once, so that it takes no room afterwards.
#[derive(Debug, Default)]
pub(super) struct Kept(Mutex<Option<Box<(Resolved, Examined)>>>);

impl Kept {
    pub fn new(resolved: Option<Box<Resolved>>, mut checked: Examined) -> Kept {
        let Some(resolved) = resolved else { return Kept::default() };
        checked.reads.truncate(resolved.counts.0);
        checked.reads.shrink_to_fit();
        checked.mentions.truncate(resolved.counts.1);
        Kept(Mutex::new(Some(Box::new((*resolved, checked)))))
    }
}

impl Session<'_> {
    /// Whether a query would mean here what it means to any other session at this origin.
    pub(super) fn is_untouched(&self) -> bool {
        self.state.is_empty()
            && self.search_path.is_empty()
            && self.variables.names.is_empty()
            && self.complete.is_none()
            && !self.in_routine
            && !self.follows_renames
    }

    /// Takes over what the catalog's build found, if all that it looked at is still as it was then.
    pub(super) fn take_resolved(&mut self, request: &Request) -> Option<Columns> {
        if self.mode != Mode::Check || !self.is_untouched() {
            return None;
        }
        let is_this = |kept: &mut Box<(Resolved, Examined)>| kept.0.request == std::ptr::from_ref(request).addr();
        let runs = self.catalog.runs.get(&self.origin.file)?;
        let (run, resolved) = runs.iter().find_map(|run| Some((run, run.resolved.0.lock().ok()?.take_if(is_this)?)))?;
        if *run.home.origin != *self.origin || !run.saw_the_same(self.catalog) {
            return None;
        }
        let (Resolved { output, dependencies, .. }, Examined { reads, mentions, mut inside, .. }) = *resolved;
        self.checked.inside.append(&mut inside);
        self.checked.reads.extend(reads);
        self.checked.mentions.extend(mentions);
        let own = &mut self.asked.borrow_mut().dependencies;
        own.names.extend(dependencies.names);
        own.twins.extend(dependencies.twins);
        own.joins.extend(dependencies.joins);
        Some(output)
    }
}
