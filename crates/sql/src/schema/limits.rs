//! What a table says of its values: its keys, its CHECK lists, and the documents that its own DDL has put in it.
//!
//! Each errs on the side that gives no fault. A key that may be there counts, and a list that may be gone does not.

use seamcheck_model::stored::Stored;
use seamcheck_model::{Name, Span};
use serde::{Deserialize, Serialize};

use crate::terms::{CheckList, Constraint, Unique};

/// The documents that are kept for one table. With more, its columns may hold anything.
const MOST_STORED: usize = 64;

/// Stands for each of a table's columns.
pub(crate) const ANY_COLUMN: &str = "";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    /// `None` unless they are all known.
    pub keys: Option<Vec<Unique>>,
    /// Migrations made it, so to have no key is no sign of a definition that leaves them out.
    pub is_managed: bool,
    pub lists: Vec<CheckList>,
    /// A trigger or a rule may change what an UPDATE writes.
    pub rewrites: bool,
    /// Defaults, and what migrations have written.
    pub stored: Vec<(Name, Stored)>,
    /// What its query builds.
    pub built: Vec<(Name, Span, Stored)>,
    /// The types that have more to them than their columns keep: `varchar(20)`.
    pub spellings: Vec<(Name, Name)>,
}

fn is_called(own: Option<&Name>, name: &str) -> bool {
    own.is_some_and(|own| own.eq_ignore_ascii_case(name))
}

impl Limits {
    /// `table` is the table's last name, from which an engine makes those of its constraints.
    pub fn apply(&mut self, constraint: &Constraint, table: &str, is_certain: bool) {
        match constraint {
            Constraint::Unique(key) => self.keys.iter_mut().for_each(|keys| keys.push(key.clone())),
            Constraint::List(list) => self.lists.extend(is_certain.then(|| list.clone())),
            Constraint::Drop(name) => {
                self.drop_lists(name);
                let is_it = |key: &Unique| match &key.name {
                    Some(own) => own.eq_ignore_ascii_case(name),
                    None => *name == format!("{table}_{}_key", key.columns.join("_")),
                };
                if let Some(keys) = self.keys.as_mut().filter(|_| is_certain) {
                    keys.retain(|key| !is_it(key));
                }
            }
            Constraint::Rename(old, new) => {
                self.drop_lists(old);
                for key in self.keys.iter_mut().flatten().filter(|key| is_called(key.name.as_ref(), old)) {
                    key.name = is_certain.then(|| new.clone());
                }
            }
            Constraint::Default(column, value) => self.store(column, value.clone()),
            Constraint::Rewrites => self.rewrites = true,
            Constraint::Unknown => self.forget(),
        }
    }

    /// A name that nothing here has may be the one that the engine gave to any list.
    fn drop_lists(&mut self, name: &str) {
        let is_known = self.has_key(name)
            || self.lists.iter().any(|list| is_called(list.name.as_ref(), name))
            || name.ends_with("key");
        self.lists.retain(|list| !is_called(list.name.as_ref(), name) && (is_known || list.name.is_some()));
    }

    pub fn has_key(&self, name: &str) -> bool {
        self.keys.iter().flatten().any(|key| is_called(key.name.as_ref(), name))
    }

    pub fn store(&mut self, column: &Name, value: Stored) {
        let entry = if self.stored.len() < MOST_STORED {
            (column.clone(), value)
        } else {
            (ANY_COLUMN.into(), Stored::untold())
        };
        if entry.1 != Stored::Plain && !self.stored.contains(&entry) {
            self.stored.push(entry);
        }
    }

    pub fn forget(&mut self) {
        self.forget_constraints();
        self.spellings.clear();
    }

    pub fn forget_constraints(&mut self) {
        (self.keys, self.lists) = (None, Vec::new());
    }

    pub fn spell(&mut self, column: &Name, spelling: Option<&Name>, kept: Option<&Name>) {
        self.spellings.extend(spelling.filter(|_| spelling != kept).map(|full| (column.clone(), full.clone())));
    }

    /// With no new name, the column is dropped. Its keys stay, since it may be added again in the same statement.
    pub fn rename(&mut self, old: &str, new: Option<&Name>) {
        let follow = |name: &mut Name| {
            let is_it = name.eq_ignore_ascii_case(old);
            if let Some(new) = new.filter(|_| is_it) {
                name.clone_from(new);
            }
            !is_it || new.is_some()
        };
        for column in self.keys.iter_mut().flatten().flat_map(|key| &mut key.columns) {
            follow(column);
        }
        self.lists.retain_mut(|list| follow(&mut list.column));
        self.stored.retain_mut(|(name, _)| follow(name));
        self.built.retain_mut(|(name, ..)| follow(name));
        self.spellings.retain_mut(|(name, _)| follow(name));
    }

    /// What holds whichever of the two is the real one.
    pub fn merge(&mut self, other: &Limits) {
        self.keys = self.keys.take().zip(other.keys.clone()).map(|(own, more)| [own, more].concat());
        let is_shared = |list: &CheckList| {
            other.lists.iter().any(|same| (&same.column, &same.values) == (&list.column, &list.values))
        };
        self.lists.retain(is_shared);
        self.spellings.retain(|spelling| other.spellings.contains(spelling));
        self.is_managed &= other.is_managed;
        self.rewrites |= other.rewrites;
        for (column, value) in &other.stored {
            self.store(column, value.clone());
        }
        let is_built = |column: &Name, by: &Limits| by.built.iter().any(|(name, ..)| name == column);
        let by_one = self.built.iter().chain(&other.built).map(|(column, ..)| column.clone());
        for column in Vec::from_iter(by_one.filter(|column| !is_built(column, self) || !is_built(column, other))) {
            self.store(&column, Stored::untold());
        }
        self.built.extend(other.built.iter().cloned());
    }
}
