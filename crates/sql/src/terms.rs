//! The part of the IR that is about values and not names: expressions whose type or keys can be told, and constraints.

use seamcheck_model::stored::Stored;
use seamcheck_model::{Name, Span, Step};
use serde::{Deserialize, Serialize};

use crate::ir::{Ident, TableName};

/// An expression, as far as its value matters. Its names are read through [`Expr::uses`](crate::ir::Expr::uses).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Term {
    #[default]
    Unknown,
    /// A string, or with `None`, NULL. Neither has a type of its own.
    Constant(Option<Name>, Span),
    /// The keyword DEFAULT.
    Default,
    /// Something of which only the type is known.
    Typed(Name),
    /// By its offset in the text.
    Parameter(u32),
    Column(Vec<Ident>),
    Cast(Box<Term>, Name),
    /// An aggregate that makes an array.
    Gathered(Box<Term>),
    /// Any item of an array.
    Item(Box<Term>),
    Struct(Vec<(Ident, Term)>),
    Field(Box<Term>, Ident),
    /// `value['name']`, in an engine where that is a struct's field or a document's key.
    Subscript(Box<Term>, Ident),
    /// A path into a document.
    Keys(Box<Term>, Vec<(Step, Span)>),
    /// JSON that is spelled out.
    Document(Stored),
    Object(Span, Vec<(Name, Span, Term)>),
    /// A value as JSON.
    Encoded(Box<Term>),
    /// Documents that are merged, or of which one is chosen.
    Several(Vec<Term>),
    Without(Box<Term>, Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Check {
    /// With the place of the operator.
    Compare(Span, Term, Term),
    /// A function of one argument.
    Call(Ident, Term),
    /// A field or a key. A guarded one has another to fall back on.
    Read { term: Term, is_guarded: bool },
    /// Each row of the query has one of these constants in a column or under a key. With none, it has that key.
    Filter(Term, Vec<Name>),
}

/// What a table says of its rows, beyond which columns they have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Constraint {
    Unique(Unique),
    List(CheckList),
    Drop(Name),
    Rename(Name, Name),
    Default(Name, Stored),
    /// A trigger or a rule may change what an UPDATE writes.
    Rewrites,
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unique {
    pub name: Option<Name>,
    pub span: Span,
    pub columns: Vec<Name>,
    pub is_partial: bool,
}

/// `CHECK (column IN (…))`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckList {
    pub name: Option<Name>,
    pub span: Span,
    pub column: Name,
    pub values: Vec<Name>,
}

/// DDL that bears on values, and on no table's columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Limit {
    Table(TableName, Constraint),
    /// The same for the table that has this index.
    Index(TableName, Constraint),
    Type(TableName, TypeChange),
    /// A cast, an operator or an aggregate is created, whose definition has these words.
    Overload(Vec<Name>),
    /// DDL that is not understood, and that may be about any table or type with one of these names.
    Unknown(Vec<Name>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum TypeChange {
    Create(Vec<Name>),
    Add(Name),
    RenameValue(Name, Name),
    Rename(Name),
    Drop,
    Unknown,
}
