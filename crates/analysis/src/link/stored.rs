//! The contract of a JSON column: each document that the estate is seen to put in it.

use std::collections::BTreeMap;
use std::rc::Rc;

use seamcheck_model::stored::{ColumnId, Stored, Write};
use seamcheck_model::{Cause, Doubt, FileId, Key, Name, Shape, Span};
use seamcheck_sql::Catalog;

use super::relays::{Relays, has_relay};
use super::{Rows, Traffic, rows};

/// A document that is copied from column to column is followed this far.
const MOST_COPIES: usize = 32;
/// With more documents than this, a column is open.
const MOST_SHAPES: usize = 512;

#[derive(Default)]
pub(crate) struct Documents {
    pub shapes: Vec<Shape>,
    /// The last names of the tables that they have been in, in lower case.
    pub tables: Vec<Name>,
    /// Some were written by a statement, and stay as they are when that statement changes.
    pub has_rows: bool,
    /// The outermost keys that migrations write.
    pub migrated: Vec<Name>,
}

pub(crate) struct Store<'s> {
    catalog: &'s Catalog,
    traffic: &'s Traffic<'s>,
    rows: &'s dyn Rows,
    relays: Option<Relays<'s>>,
    /// By the last name of the table in lower case, each with the file that makes it.
    writes: BTreeMap<Option<Name>, Vec<(FileId, &'s Write)>>,
    known: BTreeMap<ColumnId, Rc<Documents>>,
    pending: Vec<ColumnId>,
}

pub(crate) fn last_name(seam: &seamcheck_model::SeamId) -> Name {
    seam.short_name().to_lowercase().into()
}

fn open(column: &str, why: &str, at: Option<Span>) -> Shape {
    Shape::Unknown(Doubt { at, ..Doubt::new(Cause::Open, format!("`{column}` {why}")) })
}

impl<'s> Store<'s> {
    pub fn new(
        catalog: &'s Catalog,
        traffic: &'s Traffic<'s>,
        rows: &'s dyn Rows,
        all: impl Iterator<Item = (FileId, &'s Write)>,
    ) -> Store<'s> {
        let mut writes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (file, write) in all {
            writes.entry(write.seam.as_ref().map(last_name)).or_default().push((file, write));
        }
        Store { catalog, traffic, rows, relays: None, writes, known: BTreeMap::new(), pending: Vec::new() }
    }

    pub fn documents(&mut self, column: &ColumnId) -> Rc<Documents> {
        if let Some(known) = self.known.get(column) {
            return known.clone();
        }
        self.pending.push(column.clone());
        let documents = Rc::new(self.gather(column));
        self.pending.pop();
        self.known.insert(column.clone(), documents.clone());
        documents
    }

    fn gather(&mut self, column: &ColumnId) -> Documents {
        let ((seam, name), contents) = (column, self.catalog.contents_of(column));
        let mut all = Documents { tables: vec![last_name(seam)], ..Documents::default() };
        let Some(defined) = contents.defined else {
            all.shapes.push(open(
                name,
                "is not known to be a JSON column, so what is stored in it is not followed",
                None,
            ));
            return all;
        };
        for value in &contents.built {
            let shape = self.shape(value, name, defined, &mut all);
            all.shapes.push(shape);
        }
        let near = [Some(last_name(seam)), None].map(|table| self.writes.get(&table).cloned().unwrap_or_default());
        for (file, write) in near.concat() {
            if write.column.as_ref().is_some_and(|own| !own.eq_ignore_ascii_case(name)) {
                continue;
            }
            let shape = if write.seam.as_ref() == Some(seam) {
                all.has_rows = true;
                let shape = self.shape(&write.value, name, write.span, &mut all);
                self.filled(&shape, file)
            } else {
                open(name, "may be written under another name for its table", Some(write.span))
            };
            if !all.shapes.contains(&shape) {
                all.shapes.push(shape);
            }
            if all.shapes.len() > MOST_SHAPES {
                all.shapes.push(open(name, "has too many writers to follow", None));
                break;
            }
        }
        if !all.shapes.iter().any(says_something) {
            all.shapes.push(open(name, "has no writer here", Some(defined)));
        }
        for value in &contents.old {
            // A default is a plain object, and leaves old rows as they are.
            let Stored::Several(parts) = value else { continue };
            for part in parts {
                if let Stored::Object(_, keys) = part {
                    all.migrated.extend(keys.iter().map(|(name, ..)| name.clone()));
                }
            }
        }
        // An empty default says nothing of the rows that matter.
        for value in contents.old.iter().filter(|value| !matches!(value, Stored::Object(_, keys) if keys.is_empty())) {
            let shape = self.shape(value, name, defined, &mut all);
            all.shapes.push(shape);
        }
        all.tables.sort();
        all.tables.dedup();
        all
    }

    /// Gives a document that is made from a row or a message the keys of that.
    fn filled(&mut self, shape: &Shape, file: FileId) -> Shape {
        let shape = rows::filled(shape, file, self.rows);
        if has_relay(&shape) { self.relays.get_or_insert_with(|| self.traffic.relays()).fill(&shape) } else { shape }
    }

    fn shape(&mut self, value: &Stored, column: &str, at: Span, all: &mut Documents) -> Shape {
        match value {
            Stored::Plain => Shape::Null,
            Stored::Bound(shape) => shape.clone(),
            Stored::Unknown(why) => open(column, why, Some(at)),
            Stored::Copy(from) if self.pending.last() == Some(from) => Shape::Null,
            Stored::Copy(from) if !self.pending.contains(from) && self.pending.len() < MOST_COPIES => {
                let copied = self.documents(from);
                all.tables.extend(copied.tables.iter().cloned());
                all.has_rows |= copied.has_rows;
                all.migrated.extend(copied.migrated.iter().cloned());
                if copied.shapes.iter().map(count).sum::<usize>() > MOST_SHAPES {
                    return open(column, "has too many writers to follow", None);
                }
                Shape::Either(copied.shapes.clone())
            }
            Stored::Object(span, keys) => {
                let mut key = |(name, place, value): &(Name, Span, Stored)| {
                    // Under a key, a column's own document is a new part of it, and one that has no end.
                    let is_itself = matches!(value, Stored::Copy(from) if self.pending.last() == Some(from));
                    let value = if is_itself { &Stored::untold() } else { value };
                    Key::new(name.clone(), *place, self.shape(value, column, at, all))
                };
                Shape::record(*span, keys.iter().map(&mut key).collect(), None)
            }
            Stored::List(item) => Shape::List(Box::new(self.shape(item, column, at, all))),
            Stored::Several(parts) => {
                Shape::Either(parts.iter().map(|part| self.shape(part, column, at, all)).collect())
            }
            _ => open(column, "is given a value that cannot be worked out", Some(at)),
        }
    }
}

fn count(shape: &Shape) -> usize {
    if let Shape::Either(shapes) = shape { shapes.iter().map(count).sum() } else { 1 }
}

/// A writer of NULL or of `{}` makes room for another one.
fn says_something(shape: &Shape) -> bool {
    match shape {
        Shape::Either(shapes) => shapes.iter().any(says_something),
        Shape::Record { keys, open, .. } => !keys.is_empty() || open.is_some(),
        Shape::Null | Shape::Scalar(..) => false,
        Shape::List(_) | Shape::Unknown(_) => true,
    }
}
