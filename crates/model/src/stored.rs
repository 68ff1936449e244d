//! What is inside a column: the values that it accepts, the documents that are put in it, and the keys that are read.

use serde::{Deserialize, Serialize};

use crate::facts::{CallPath, QueryId};
use crate::rules::invalid_value;
use crate::{Access, Fault, Guard, Name, SeamId, Shape, Span, Step};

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

    /// Calls `visit` for each part that a program has made.
    pub fn each_shape(&self, visit: &mut impl FnMut(&Shape)) {
        match self {
            Stored::Bound(shape) => visit(shape),
            Stored::Object(_, keys) => keys.iter().for_each(|(.., value)| value.each_shape(visit)),
            Stored::List(item) => item.each_shape(visit),
            Stored::Several(parts) => parts.iter().for_each(|part| part.each_shape(visit)),
            _ => {}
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
    /// The other columns that an INSERT gives a value.
    pub beside: Vec<(Name, Beside)>,
}

impl Write {
    pub fn new(seam: Option<SeamId>, column: Option<Name>, span: Span, value: Stored) -> Write {
        Write { seam, column, span, value, beside: Vec::new() }
    }
}

/// What a row has in a column that may tell its kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Beside {
    Constant(Name),
    /// As in [`Stored::Parameter`].
    Parameter(u32),
    Untold,
}

/// A test that each row has passed. The guard's paths start inside the column.
pub type Filter = (ColumnId, Guard);

/// A read of a key inside a column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeyRead {
    pub column: ColumnId,
    /// Each step has its place. The last is a key.
    pub path: Vec<(Step, Span)>,
    pub access: Access,
    /// It is `None` for SQL that is read as a file.
    pub route: Option<CallPath>,
    pub filters: Vec<Filter>,
    /// The place that names the column of a query's result which is made from it.
    pub gives: Option<Span>,
}

impl KeyRead {
    pub fn new(column: ColumnId, path: Vec<(Step, Span)>, access: Access, route: Option<CallPath>) -> KeyRead {
        KeyRead { column, path, access, route, filters: Vec::new(), gives: None }
    }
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
    /// Those of the rows that the last statement gives.
    pub filters: Vec<Filter>,
}

impl Inside {
    pub fn append(&mut self, other: &mut Inside) {
        self.reads.append(&mut other.reads);
        self.writes.append(&mut other.writes);
        self.slots.append(&mut other.slots);
        self.filters = std::mem::take(&mut other.filters);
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

/// Where a program has a document from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Holder {
    Field(RowField),
    /// By its index in [`ColumnFacts::mapped`].
    Mapped(usize),
}

/// A program's read of a key in a field of a row, or in an attribute of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldKey {
    pub route: CallPath,
    pub holder: Holder,
    pub path: Vec<(Step, Span)>,
    pub access: Access,
    /// The database reads it, so nothing that the program does to a loaded document bears on it.
    pub is_in_query: bool,
    /// What the program has found in the same row, each by the place that reads that field.
    pub tests: Vec<(Span, Guard)>,
}

/// A column whose values a program reaches through a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mapped {
    /// A read of that column alone, for each table that the model may have.
    pub queries: Vec<QueryId>,
    /// The attributes that stand for it, if the program declares the model.
    pub attributes: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    /// By its index in [`ColumnFacts::mapped`].
    Mapped(usize),
    /// This attribute of something that may be an instance of any model.
    Attribute(Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Assigned {
    Document(Stored),
    /// Keys that are put in the document which is there.
    Addition(Stored),
    /// What a row has if it is given nothing.
    Default(Stored),
    Constant(Name),
}

impl Assigned {
    /// Whether it may have any key.
    pub fn is_untold(&self) -> bool {
        let (Assigned::Document(value) | Assigned::Addition(value)) = self else { return false };
        matches!(value, Stored::Unknown(_) | Stored::Bound(Shape::Unknown(_)))
    }
}

/// A value that a program gives to an attribute of a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub route: CallPath,
    pub span: Span,
    pub target: Target,
    pub value: Assigned,
}

/// The type of a column that holds JSON, and of which nothing else is known.
pub const DOCUMENT: &str = "document";

/// What a program's declarations say of types, in SQL's words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DeclaredTypes {
    /// By the place that names the column, in no order.
    pub columns: Vec<(Span, Name)>,
    /// Each enum type that a migration names, with its values if they can be told. One with no name may be any.
    pub enums: Vec<(Option<Name>, Span, Option<Vec<Name>>)>,
    /// It may change other types too.
    pub is_partial: bool,
}

impl DeclaredTypes {
    pub fn of(&self, column: Span) -> Option<&Name> {
        self.columns.iter().find(|(at, _)| *at == column).map(|(_, own)| own)
    }
}

/// What a program does inside columns, and whatever else [`Facts`](crate::facts::Facts) has no room for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnFacts {
    pub bindings: Vec<Binding>,
    pub keys: Vec<FieldKey>,
    /// The parts of documents that it may change, or whose keys it tests.
    pub loosened: Vec<(Holder, Vec<Step>)>,
    pub mapped: Vec<Mapped>,
    pub assignments: Vec<Assignment>,
    /// The places of the operations that store nothing but what is among those, in order.
    pub accounted: Vec<Span>,
    pub types: DeclaredTypes,
    /// The place of each read whose key is written elsewhere, as a constant is, and the place of that key.
    pub spelled: Vec<(Span, Span)>,
}
