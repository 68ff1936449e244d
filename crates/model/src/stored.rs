//! What is inside a column: the values that it accepts, the documents that are put in it, and the keys that are read.

use serde::{Deserialize, Serialize};

use crate::facts::{CallPath, QueryId};
use crate::rules::invalid_value;
use crate::{Access, Fault, Name, SeamId, Shape, Span, Step};

/// A column of a table.
pub type ColumnId = (SeamId, Name);

/// A value that a statement puts in a JSON column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Stored {
    /// Why it cannot be told, as a phrase that follows the column's name.
    Unknown(Name),
    /// NULL, or anything else that has no keys.
    Plain,
    /// What a program binds to the placeholder at this offset of the statement's text.
    Parameter(u32),
    /// The same, once that has been found.
    Bound(Shape),
    Copy(ColumnId),
    Object(Span, Vec<(Name, Span, Stored)>),
    List(Box<Stored>),
    /// Each is a value or a part of one.
    Several(Vec<Stored>),
}

impl Stored {
    pub fn untold() -> Stored {
        Stored::Unknown(Name::new_static("is given a value that cannot be worked out"))
    }

    /// Calls `visit` for each part that has no parts of its own.
    pub fn each_leaf(&mut self, visit: &mut impl FnMut(&mut Stored)) {
        match self {
            Stored::Object(_, keys) => {
                for (.., value) in keys {
                    value.each_leaf(visit);
                }
            }
            Stored::List(item) => item.each_leaf(visit),
            Stored::Several(parts) => {
                for part in parts {
                    part.each_leaf(visit);
                }
            }
            leaf => visit(leaf),
        }
    }

    /// Takes a key out of the outermost object.
    pub fn remove(&mut self, key: &str) {
        match self {
            Stored::Object(_, keys) => keys.retain(|(name, ..)| name != key),
            Stored::Several(parts) => {
                for part in parts {
                    part.remove(key);
                }
            }
            _ => {}
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// `None` where the table's name is built at run time.
    pub seam: Option<SeamId>,
    /// `None` where it may be any of the table's.
    pub column: Option<Name>,
    pub span: Span,
    pub value: Stored,
}

/// A read of a key inside a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyRead {
    pub column: ColumnId,
    /// Each step has its place. The last is a key.
    pub path: Vec<(Step, Span)>,
    pub access: Access,
    /// It is `None` for SQL that is read as a file.
    pub route: Option<CallPath>,
}

/// The constants that a column takes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Accepts {
    /// Set where it is sure to refuse NULL, to the place that defines it.
    pub not_null: Option<Span>,
    pub lists: Vec<Allowed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Allowed {
    /// How a message refers to it: ``the type `state` ``.
    pub title: Name,
    pub span: Span,
    pub values: Vec<Name>,
    /// If not, case and spaces at the end make no difference.
    pub is_exact: bool,
}

impl Accepts {
    /// `constant` is `None` for NULL.
    pub fn fault(&self, column: &str, constant: Option<&str>) -> Option<Fault> {
        let Some(constant) = constant else { return self.not_null.map(|at| invalid_value::null(column, at)) };
        let has = |list: &Allowed| {
            let is_like = |value: &Name| value.trim_end().to_lowercase() == constant.trim_end().to_lowercase();
            list.values.iter().any(|value| value == constant || !list.is_exact && is_like(value))
        };
        self.lists.iter().find(|list| !has(list)).map(|list| invalid_value::fault(column, constant, list))
    }
}

/// A placeholder whose value goes into a column that does not take every constant.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// Its offset in the statement's text.
    pub offset: u32,
    pub column: ColumnId,
    pub accepts: Accepts,
}

/// What statements do inside columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inside {
    pub reads: Vec<KeyRead>,
    pub writes: Vec<Write>,
    pub slots: Vec<Slot>,
}

impl Inside {
    pub fn append(&mut self, other: &mut Inside) {
        self.reads.append(&mut other.reads);
        self.writes.append(&mut other.writes);
        self.slots.append(&mut other.slots);
    }
}

/// What one call binds to the placeholders of a statement that writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub query: QueryId,
    /// By their offsets in its text. One that is not here cannot be told.
    pub values: Vec<(u32, Bound)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Bound {
    /// `None` for NULL.
    Constant(Option<Name>, Span),
    Document(Shape),
    /// It has no keys, and may be any constant.
    Plain,
}

/// The place that reads a field of a row, and the queries that the row may be from. A wrapper has one place for many.
pub type RowField = (Span, Vec<QueryId>);

/// A program's read of a key in a field of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldKey {
    pub route: CallPath,
    pub field: RowField,
    pub path: Vec<(Step, Span)>,
    pub access: Access,
}

/// What a program does inside columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnFacts {
    pub bindings: Vec<Binding>,
    pub keys: Vec<FieldKey>,
    /// The parts of fields that it may change, or whose keys it tests.
    pub loosened: Vec<(RowField, Vec<Step>)>,
}
