//! The schema of a database that has run some of its migrations already, and is now given the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::{Columns, FileId, Language, SeamId, paths};

use super::layout::{self, Order, Place};
use super::plan::Plan;
use super::{Catalog, Definer};

/// A series of migrations, each of which a database runs once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct History {
    /// In the order in which a fresh database runs them. A script that is run again when it changes is not here.
    pub steps: Vec<FileId>,
    pub dump: BTreeSet<FileId>,
    /// The file that stands for the series.
    pub first: FileId,
}

/// A table or a view that a series of migrations keeps.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Migrated {
    pub columns: Arc<Columns>,
    pub is_view: bool,
    /// The series alters it, and does not create it.
    pub is_partial: bool,
    /// The [`History::first`] of its series.
    pub series: FileId,
}

impl History {
    /// Numbered scripts in a folder that does not say what for are left out. They may be run only on an empty database.
    pub fn all(definers: &[Definer]) -> Vec<History> {
        let is_run_once = |step: &Definer| {
            let marked = step.scripts.iter().any(|script| script.marked);
            step.chain.is_some()
                || matches!(layout::place(&step.origin.path, marked, &|_| false), Place::Migration { .. })
        };
        let mut all = Vec::new();
        for series in Plan::new(definers).series {
            let once =
                series.migrations.iter().filter(|(order, step)| *order != Order::Repeatable && is_run_once(step));
            let mut steps: Vec<FileId> = once.map(|(_, step)| step.origin.file).collect();
            steps.dedup();
            if !steps.is_empty() {
                all.push(History { steps, dump: series.dump, first: series.first.origin.file });
            }
        }
        all
    }
}

impl Catalog {
    /// As [`Catalog::build`], but the `pending` migrations run after the others, and no dump includes them.
    pub fn deployed(definers: &[Definer], pending: &BTreeSet<FileId>, old: &Catalog) -> Catalog {
        let mut plan = Plan::new(definers);
        for series in &mut plan.series {
            let is_pending = |step: &Definer| pending.contains(&step.origin.file);
            // Django's series stands for a project, above the folders of its apps. What each of its steps does was
            // worked out for the order of their links, and holds only in that order.
            let is_djangos = |step: &Definer| {
                let path = &step.origin.path;
                step.chain.is_some()
                    && Language::of(path) == Some(Language::Python)
                    && paths::parent(path) != series.folder
            };
            if !series.migrations.iter().all(|(_, step)| is_djangos(step)) {
                series.migrations.sort_by_key(|(order, step)| (*order == Order::Repeatable, is_pending(step)));
            }
            series.dumpable = series.migrations.iter().take_while(|(_, step)| !is_pending(step)).count();
        }
        Catalog::of_plan(definers, &plan, &old.shared.copies, old)
    }

    pub fn migrated(&self) -> BTreeMap<SeamId, Migrated> {
        let mut all = BTreeMap::new();
        for definition in self.entries.values().flat_map(|entry| &entry.definitions) {
            let home = &definition.home;
            if let Some(table) = definition.table()
                && home.managed
                && home.origin.project.is_none()
            {
                let columns = self.patched(table, Some(definition), &home.origin).columns.clone();
                let (is_view, is_partial, series) = (table.is_view, table.partial, home.origin.file);
                all.insert(table.seam.clone(), Migrated { columns, is_view, is_partial, series });
            }
        }
        all
    }
}
