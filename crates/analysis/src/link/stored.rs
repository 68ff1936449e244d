//! The contract of a JSON column: each document that the estate is seen to put in it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use seamcheck_model::stored::{Beside, ColumnId, Stored, Write};
use seamcheck_model::{Base, Cause, Doubt, FileId, Key, Name, Related, SeamId, Shape, Span};
use seamcheck_sql::Catalog;
use serde::{Deserialize, Serialize};

use super::relays::{Relays, has_relay};
use super::{Rows, Traffic, rows};

/// A document that is copied from column to column is followed this far.
const MOST_COPIES: usize = 32;
/// With more documents than this, a column is open.
const MOST_SHAPES: usize = 512;

/// What kind of code makes a [`Write`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum By {
    Statement,
    /// A model that is given a whole document.
    Model,
    /// Code that puts keys in a model's document.
    Addition,
    /// A model whose stores into the column are followed, and which has these attributes for it. The value is its default.
    Declaration(Vec<Name>),
    /// A model or a frame that may store anything, unless its file has a `Declaration` for the column.
    Library,
    /// A store into some object's attribute, whose name is given as the column's.
    Attribute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    Whole,
    /// It is merged with others.
    Piece,
    /// It is merged with the document that the row has.
    Addition,
    /// It may be stored somewhere else.
    Perhaps,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Document {
    pub shape: Shape,
    pub extent: Extent,
    /// The constants that its row has in other columns, which nothing changes.
    pub beside: Vec<(Name, Name)>,
    /// The steps by which it gets to the column from where it is made.
    pub way: Vec<Related>,
    /// It is made as a message.
    pub is_sent: bool,
}

#[derive(Default)]
pub(crate) struct Documents {
    pub all: Vec<Document>,
    /// The columns that they have been in. The first is the one that was asked about.
    pub columns: Vec<ColumnId>,
    /// The columns that are copied into that one, and the seams whose messages are stored in it.
    pub copied: BTreeSet<ColumnId>,
    pub relayed: BTreeSet<SeamId>,
    /// Some were written by a statement, and stay as they are when that statement changes.
    pub has_rows: bool,
    /// The outermost keys that migrations write.
    pub migrated: Vec<Name>,
}

type Written<'s> = (FileId, &'s By, &'s Write);

pub(crate) struct Store<'s> {
    catalog: &'s Catalog,
    traffic: &'s Traffic<'s>,
    rows: &'s dyn Rows,
    relays: Option<Relays<'s>>,
    /// By the last name of the table in lower case.
    writes: BTreeMap<Option<Name>, Vec<Written<'s>>>,
    known: BTreeMap<ColumnId, Rc<Documents>>,
    pending: Vec<ColumnId>,
}

pub(crate) fn last_name(seam: &SeamId) -> Name {
    seam.short_name().to_lowercase().into()
}

fn open(column: &str, why: &str, at: Option<Span>) -> Shape {
    Shape::Unknown(Doubt { at, ..Doubt::new(Cause::Open, format!("`{column}` {why}")) })
}

impl Documents {
    /// The last names of the tables that they have been in.
    pub fn tables(&self) -> BTreeSet<Name> {
        self.columns.iter().map(|(seam, _)| last_name(seam)).collect()
    }

    fn add(&mut self, document: Document) {
        match document.shape {
            Shape::Either(shapes) => {
                for shape in shapes {
                    self.add(Document {
                        shape,
                        beside: document.beside.clone(),
                        way: document.way.clone(),
                        ..document
                    });
                }
            }
            Shape::Null => {}
            _ if self.all.len() > MOST_SHAPES || self.all.contains(&document) => {}
            _ => self.all.push(document),
        }
    }
}

impl Document {
    fn whole(shape: Shape) -> Document {
        Document { shape, extent: Extent::Whole, beside: Vec::new(), way: Vec::new(), is_sent: false }
    }
}

impl<'s> Store<'s> {
    pub fn new(
        catalog: &'s Catalog,
        traffic: &'s Traffic<'s>,
        rows: &'s dyn Rows,
        all: impl Iterator<Item = Written<'s>>,
    ) -> Store<'s> {
        let mut writes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for written in all {
            writes.entry(written.2.seam.as_ref().map(last_name)).or_default().push(written);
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

    /// The writes that may be to a table.
    fn near(&self, seam: &SeamId) -> Vec<Written<'s>> {
        let columns = self.catalog.types_of(seam);
        let has = |(name, _): &(Name, Beside)| columns.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
        let mut near = [Some(last_name(seam)), None].map(|table| self.writes.get(&table).cloned().unwrap_or_default());
        // An INSERT into a table that cannot be told is not into one that lacks some of its columns. One that names
        // neither table nor column is told them by other code, which the search for the table's name finds.
        near[1].retain(|(.., write)| write.column.is_some() && write.beside.iter().all(has));
        let templates =
            self.writes.iter().filter(|(name, _)| name.as_ref().is_some_and(|own| own.contains("{}") && own != "{}"));
        let fitting = templates
            .flat_map(|(_, writes)| writes)
            .filter(|(.., write)| write.seam.as_ref().is_some_and(|own| own != seam && own.could_be(seam)));
        near[1].extend(fitting);
        near.concat()
    }

    fn gather(&mut self, column: &ColumnId) -> Documents {
        let ((seam, name), contents) = (column, self.catalog.contents_of(column));
        let mut all = Documents { columns: vec![column.clone()], ..Documents::default() };
        let Some(defined) = contents.defined else {
            let why = "is not known to be a JSON column, so what is stored in it is not followed";
            all.add(Document::whole(open(name, why, None)));
            return all;
        };
        for value in &contents.built {
            self.add(value, None, defined, Document::whole(Shape::Null), &mut all);
        }
        let near = self.near(seam);
        let is_for = |write: &Write, name: &str| write.column.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(name));
        let declared = near.iter().filter(|(.., write)| write.seam.as_ref() == Some(seam) && is_for(write, name));
        let declared = Vec::from_iter(declared.filter_map(|(file, by, write)| match by {
            By::Declaration(attributes) => Some((*file, attributes, *write)),
            _ => None,
        }));
        // An INSERT sets a column once, and has no write for it.
        let is_changed = |other: &str| near.iter().any(|(_, by, write)| **by != By::Attribute && is_for(write, other));
        for (file, by, write) in &near {
            let is_aliased = |(_, attributes, _): &(FileId, &Vec<Name>, &Write)| {
                write.column.as_ref().is_some_and(|own| attributes.contains(own) || own == name)
            };
            if write.column.as_ref().is_some_and(|own| contents.former.contains(own)) {
                all.add(Document::whole(open(
                    name,
                    "is also written under a name that it used to have",
                    Some(write.span),
                )));
            }
            let extent = match by {
                By::Attribute if declared.iter().any(is_aliased) => Extent::Perhaps,
                By::Attribute | By::Declaration(_) => continue,
                By::Library if declared.iter().any(|(own, ..)| own == file) => continue,
                _ if !is_for(write, name) => continue,
                _ if write.seam.as_ref() != Some(seam) => {
                    all.add(Document::whole(open(
                        name,
                        "may be written under another name for its table",
                        Some(write.span),
                    )));
                    continue;
                }
                By::Addition => Extent::Addition,
                _ => Extent::Whole,
            };
            all.has_rows = true;
            let constant = |(name, value): &(Name, Beside)| match value {
                Beside::Constant(text) if !is_changed(name) => Some((name.clone(), text.clone())),
                _ => None,
            };
            let beside = write.beside.iter().filter_map(constant).collect();
            self.add(
                &write.value,
                Some(*file),
                write.span,
                Document { extent, beside, ..Document::whole(Shape::Null) },
                &mut all,
            );
        }
        if !all.all.iter().any(|document| document.extent != Extent::Perhaps && says_something(&document.shape)) {
            all.add(Document::whole(open(name, "has no writer here", Some(defined))));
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
        let old = contents.old.iter().chain(declared.iter().map(|(.., write)| &write.value));
        for value in old.filter(|value| !matches!(value, Stored::Object(_, keys) if keys.is_empty())) {
            self.add(value, None, defined, Document::whole(Shape::Null), &mut all);
        }
        if all.all.len() > MOST_SHAPES {
            all.all.push(Document::whole(open(name, "has too many writers to follow", None)));
        }
        all
    }

    /// Adds the documents of a value that `file` writes at a place. In all but their shapes, they are `like` that one.
    fn add(&mut self, value: &Stored, file: Option<FileId>, at: Span, like: Document, all: &mut Documents) {
        let (table, column) = all.columns[0].clone();
        match value {
            Stored::Several(parts) => {
                let is_itself = |part: &Stored| matches!(part, Stored::Copy(from) if *from == all.columns[0]);
                let is_choice = parts.len() == 1 || parts.iter().all(|part| matches!(part, Stored::Copy(_)));
                let extent = match () {
                    _ if parts.iter().any(is_itself) => Extent::Addition,
                    _ if is_choice => Extent::Whole,
                    _ => Extent::Piece,
                };
                for part in parts {
                    self.add(part, file, at, Document { extent: like.extent.max(extent), ..like.clone() }, all);
                }
            }
            Stored::Copy(from) if let Some(copied) = self.copied(from, all) => {
                all.copied.insert(from.clone());
                let step = Related::new(
                    at,
                    format!("`{}.{column}` takes it from `{}`", table.short_name(), from.0.short_name()),
                );
                for Document { shape, extent, way, is_sent, .. } in copied.all.iter().cloned() {
                    let way = [&way[..], std::slice::from_ref(&step)].concat();
                    all.add(Document {
                        shape,
                        extent: extent.max(like.extent),
                        way,
                        is_sent,
                        beside: like.beside.clone(),
                    });
                }
            }
            _ => {
                let mut shape = self.shape(value, &column, at, all);
                let (mut relayed, mut way) = (Vec::new(), Vec::new());
                if let Some(file) = file {
                    shape = rows::filled(&shape, file, self.rows);
                    seams_in(&shape, &mut relayed);
                }
                let relayed = BTreeSet::from_iter(relayed.into_iter().map(|seam| self.traffic.names.seam(seam)));
                if let Some(seam) = relayed.first() {
                    let label = format!("the message from `{seam}` is stored in `{}.{column}`", table.short_name());
                    way.push(Related::new(at, label));
                }
                all.relayed.extend(relayed);
                if has_relay(&shape) {
                    shape = self.relays.get_or_insert_with(|| self.traffic.relays()).fill(&shape);
                }
                all.add(Document { shape, is_sent: !way.is_empty(), way, ..like });
            }
        }
    }

    /// `None` in a cycle, and past the bound.
    fn copied(&mut self, from: &ColumnId, all: &mut Documents) -> Option<Rc<Documents>> {
        if self.pending.contains(from) || self.pending.len() >= MOST_COPIES {
            return None;
        }
        let copied = self.documents(from);
        for column in &copied.columns {
            if !all.columns.contains(column) {
                all.columns.push(column.clone());
            }
        }
        all.has_rows |= copied.has_rows;
        all.migrated.extend(copied.migrated.iter().cloned());
        Some(copied)
    }

    fn shape(&mut self, value: &Stored, column: &str, at: Span, all: &mut Documents) -> Shape {
        match value {
            Stored::Plain => Shape::Null,
            Stored::Bound(shape) => shape.clone(),
            Stored::Unknown(why) => open(column, why, Some(at)),
            Stored::Copy(from) if self.pending.last() == Some(from) => Shape::Null,
            Stored::Copy(from) if let Some(copied) = self.copied(from, all) => {
                if copied.all.iter().map(|document| count(&document.shape)).sum::<usize>() > MOST_SHAPES {
                    return open(column, "has too many writers to follow", None);
                }
                let shape = |document: &Document| match document.extent {
                    Extent::Perhaps => open(column, "may be written through a model", Some(at)),
                    _ => document.shape.clone(),
                };
                Shape::Either(copied.all.iter().map(shape).collect())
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

/// The seams whose messages a shape passes on.
pub(crate) fn seams_in<'s>(shape: &'s Shape, found: &mut Vec<&'s SeamId>) {
    match shape {
        Shape::Record { keys, origin, .. } => {
            if let Some(Base::Message(relay)) = origin {
                found.extend(&relay.seams);
            }
            keys.iter().for_each(|key| seams_in(&key.value, found));
        }
        Shape::List(item) => seams_in(item, found),
        Shape::Either(shapes) => shapes.iter().for_each(|shape| seams_in(shape, found)),
        _ => {}
    }
}

/// How many documents have been put side by side in a shape, at any depth.
fn count(shape: &Shape) -> usize {
    match shape {
        Shape::Either(shapes) => shapes.iter().map(count).sum(),
        Shape::Record { keys, .. } => 1 + keys.iter().map(|key| count(&key.value).saturating_sub(1)).sum::<usize>(),
        _ => 1,
    }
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
