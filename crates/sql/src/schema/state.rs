//! What a run of DDL has made so far.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::{Name, SeamId, Span};
use serde::{Deserialize, Serialize};

use super::table::{Certainty, Key, Table, leaf};
use super::values::Remark;
use crate::ir::{Alteration, Ident, Routine, TableName};

const FEW_NAMESAKES: usize = 16;

/// A table that was dropped or renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gone {
    pub key: Key,
    pub seam: SeamId,
    pub span: Span,
    pub became: Option<Key>,
    /// The same migrations created it, so they are sure to speak of that database.
    pub was_created: bool,
}

/// A change to tables that are defined elsewhere, whose place in their history is not known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Patch {
    Alter {
        table: TableName,
        schemas: Vec<Name>,
        alterations: Vec<Alteration>,
        certainty: Certainty,
    },
    Unreadable {
        words: Vec<Name>,
        span: Span,
    },
    /// A table of this last name is created in a schema that is chosen at run time, in this database if one is named.
    Namesake {
        name: Name,
        catalog: Option<Name>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attachment {
    pub trigger: Name,
    pub function: Name,
    pub table: TableName,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    tables: BTreeMap<Name, Vec<Arc<Table>>>,
    /// The keys of the tables that have more than [`FEW_NAMESAKES`], so that a new one is told without a search.
    crowded: BTreeSet<Key>,
    /// For the last word of each table's name, the tables that have had such a parent or source.
    linked: BTreeMap<Name, BTreeSet<Name>>,
    /// The last names of the tables that have been temporary.
    temporary: BTreeSet<Name>,
    /// Definitions that a script dropped or made again, which its other readers may still meet.
    pub retired: Vec<Arc<Table>>,
    /// Tables that a migration dropped on a branch, which some databases did not take.
    pub spared: Vec<Arc<Table>>,
    pub gone: Vec<Gone>,
    pub patches: Vec<Patch>,
    pub routines: Vec<Arc<Routine>>,
    /// The new name of each routine that was renamed, and the place of its first.
    pub renamed_routines: Vec<(Name, Span)>,
    pub attachments: Vec<Attachment>,
    /// As [`Table::fillers`], for tables that may be partitions.
    pub partition_fillers: Vec<Option<Name>>,
    pub types: Vec<Name>,
    /// By the last name of the table or the type that each is about.
    pub remarks: BTreeMap<Name, Vec<Remark>>,
    /// Schemas that a database or a role has on its search path.
    pub lasting_path: Vec<Name>,
}

/// A table's later names, each with the place that gave it.
pub(crate) type Fate = Vec<(Span, Option<Name>)>;

/// The part of a [`State`] that goes into the catalog, without its indexes. Each model keeps one.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Made {
    pub tables: Box<[Arc<Table>]>,
    pub retired: Box<[Arc<Table>]>,
    pub gone: Box<[(Gone, Fate)]>,
    pub patches: Box<[Patch]>,
    pub routines: Box<[Arc<Routine>]>,
    pub attachments: Box<[Attachment]>,
    pub partition_fillers: Box<[Option<Name>]>,
    pub types: Box<[Name]>,
    pub remarks: Box<[(Name, Vec<Remark>)]>,
    pub lasting_path: Box<[Name]>,
}

fn last_word(name: &str) -> Name {
    leaf(&name.rsplit('.').next().unwrap_or(name).into())
}

fn link(linked: &mut BTreeMap<Name, BTreeSet<Name>>, table: &Table) {
    for name in table.parents.iter().map(|parent| &*parent.name).chain(table.sources.iter().map(SeamId::name)) {
        linked.entry(last_word(name)).or_default().insert(table.key.leaf());
    }
}

impl State {
    /// Once no more statements are to run.
    pub fn finish(self) -> Made {
        let fate = |gone: &Gone| (gone.clone(), self.fate(gone));
        Made {
            tables: self.tables().cloned().collect(),
            gone: self.gone.iter().map(fate).collect(),
            retired: self.retired.into(),
            patches: self.patches.into(),
            routines: self.routines.into(),
            attachments: self.attachments.into(),
            partition_fillers: self.partition_fillers.into(),
            types: self.types.into(),
            remarks: self.remarks.into_iter().collect(),
            lasting_path: self.lasting_path.into(),
        }
    }

    /// Whether it has nothing that a query could find.
    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
            && self.gone.is_empty()
            && self.routines.is_empty()
            && self.types.is_empty()
            && self.remarks.is_empty()
    }

    pub fn named(&self, name: &Name) -> &[Arc<Table>] {
        self.tables.get(&leaf(name)).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Table>> {
        let namesakes = self.named(&key.name);
        if namesakes.len() > FEW_NAMESAKES && !self.crowded.contains(key) {
            return None;
        }
        namesakes.iter().rfind(|table| table.key == *key)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.values().flatten()
    }

    pub fn keys(&self, wanted: impl Fn(&Table) -> bool) -> Vec<Key> {
        self.tables().filter(|table| wanted(table)).map(|table| table.key.clone()).collect()
    }

    pub fn temporary(&self) -> Vec<Arc<Table>> {
        self.temporary.iter().flat_map(|name| self.named(name)).filter(|table| table.temporary).cloned().collect()
    }

    /// As [`State::keys`], for tables that depend on this one.
    pub fn dependents(&self, on: &Key, wanted: impl Fn(&Table) -> bool) -> Vec<Key> {
        let linked = self.linked.get(&last_word(&on.name)).into_iter().flatten().flat_map(|name| self.named(name));
        linked.filter(|table| wanted(table)).map(|table| table.key.clone()).collect()
    }

    pub fn insert(&mut self, table: Arc<Table>) {
        self.remove(&table.key);
        link(&mut self.linked, &table);
        self.gone.retain(|gone| gone.key != table.key);
        self.temporary.extend(table.temporary.then(|| table.key.leaf()));
        let namesakes = self.tables.entry(table.key.leaf()).or_insert_with(|| Vec::with_capacity(1));
        namesakes.push(table);
        if namesakes.len() > FEW_NAMESAKES {
            let first = if namesakes.len() == FEW_NAMESAKES + 1 { 0 } else { namesakes.len() - 1 };
            self.crowded.extend(namesakes[first..].iter().map(|table| table.key.clone()));
        }
    }

    pub fn remove(&mut self, key: &Key) -> Option<Arc<Table>> {
        self.get(key)?;
        self.crowded.remove(key);
        let namesakes = self.tables.get_mut(&key.leaf())?;
        Some(namesakes.remove(namesakes.iter().position(|table| table.key == *key)?))
    }

    pub fn change(&mut self, key: &Key, change: impl FnOnce(&mut Table)) {
        if let Some(table) =
            self.tables.get_mut(&key.leaf()).and_then(|namesakes| namesakes.iter_mut().rfind(|table| table.key == *key))
        {
            change(Arc::make_mut(table));
            debug_assert!(table.key == *key, "a table is moved by removing it and inserting it");
            link(&mut self.linked, table);
        }
    }

    /// The routines that now go by this name, by the places of their first names.
    pub fn routines_called(&self, name: &Name) -> Vec<Span> {
        let names = self.routines.iter().map(|routine| &routine.name.table);
        let current = |first: &&Ident| {
            self.renamed_routines.iter().rfind(|(_, span)| *span == first.span).map_or(&first.name, |(new, _)| new)
                == name
        };
        names.filter(current).map(|first| first.span).collect()
    }

    /// `gone`, and each later name of that table that is gone too.
    fn steps<'s>(&'s self, gone: &'s Gone) -> impl Iterator<Item = &'s Gone> {
        let next = |step: &&Gone| self.gone.iter().find(|later| Some(&later.key) == step.became.as_ref());
        std::iter::successors(Some(gone), next).take(self.gone.len())
    }

    pub fn successor(&self, gone: &Gone) -> Option<&Arc<Table>> {
        self.get(self.steps(gone).last()?.became.as_ref()?)
    }

    /// Each rename or drop that befell the table that was called `gone`.
    pub fn fate(&self, gone: &Gone) -> Fate {
        let spell = |key: &Key| {
            if key.schema == gone.key.schema { key.name.clone() } else { format!("{}.{}", key.schema, key.name).into() }
        };
        self.steps(gone).map(|step| (step.span, step.became.as_ref().map(spell))).collect()
    }
}
