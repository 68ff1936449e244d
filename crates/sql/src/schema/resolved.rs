//! A query that defines a table is resolved while the catalog is built. Its reads are kept for when it is checked.

use std::sync::Mutex;

use seamcheck_model::{Candidate, Columns, SeamId, Span};

use super::session::{Dependencies, Mode, Session};
use crate::ir::Request;

/// What a query gave in a session that had done nothing before it.
#[derive(Clone, Debug)]
pub(super) struct Resolved {
    /// The address of the query, which the run that has this keeps alive.
    pub request: usize,
    pub output: Columns,
    pub reads: Vec<Candidate>,
    pub mentions: Vec<(SeamId, Span)>,
    pub dependencies: Dependencies,
}

/// It is handed over once, so that it takes no room afterwards.
#[derive(Debug, Default)]
pub(super) struct Kept(pub Mutex<Option<Box<Resolved>>>);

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
        let is_this = |resolved: &mut Box<Resolved>| resolved.request == std::ptr::from_ref(request).addr();
        let runs = self.catalog.runs.get(&self.origin.file)?;
        let (run, resolved) = runs.iter().find_map(|run| Some((run, run.resolved.0.lock().ok()?.take_if(is_this)?)))?;
        if *run.home.origin != *self.origin || !run.saw_the_same(self.catalog) {
            return None;
        }
        let Resolved { output, reads, mentions, dependencies, .. } = *resolved;
        self.checked.reads.extend(reads);
        self.checked.mentions.extend(mentions);
        let own = &mut self.asked.borrow_mut().dependencies;
        own.names.extend(dependencies.names);
        own.twins.extend(dependencies.twins);
        own.joins.extend(dependencies.joins);
        Some(output)
    }
}
