//! How a tool that builds tables names them, in the SQL that is made for it.

use serde::{Deserialize, Serialize};

use crate::{Name, Span};

/// In place of a database, before the name of one of the estate's: only a table that is built there is meant.
pub const PINNED: &str = "ref:";
/// The database of a table whose schema is not known. Only a pinned name means it.
pub const UNPLACED: &str = "ref:?";
/// As a function in a select list: the columns of the table that its first three arguments name, each between the
/// fourth and the fifth, without the rest. All are quoted names, and an empty one is none.
pub const COLUMNS_OF: &str = "seamcheck_columns_of";
/// The same, with only the rest.
pub const SOME_COLUMNS_OF: &str = "seamcheck_some_columns_of";
/// As the name of a table: whichever ones a macro finds in the warehouse, and takes whichever columns they have from.
pub const ANY_RELATION: &str = "ref:any";
/// What is said of such a read. It can hide a reader, but no change to a column can break it.
pub const FOUND_AT_RUN_TIME: &str = "`union_relations` is given relations that are found at run time";
/// As the alias of a relation: the names that it qualifies match its columns whatever their case.
pub const ANY_CASE: &str = "seamcheck_any_case";
/// As the name of a table: the relation that a tool hands to a program at that place in its source. The tool says
/// which that is by building a table of this name, at the same place, from `SELECT * FROM` the relation.
pub const HANDED: &str = "ref:here";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub catalog: Option<Name>,
    pub schema: Name,
    pub name: Name,
}

/// A table that a tool builds from a bare query or from a list of columns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Built {
    pub place: Place,
    /// The place that stands for the whole definition.
    pub span: Span,
    /// Columns that the tool adds to the query's.
    pub added: Vec<(Name, Span)>,
    /// All of its columns, whatever the query gives. The query is held to them.
    pub declared: Option<Vec<(Name, Span)>>,
    /// The declared names keep their case.
    pub is_quoted: bool,
    /// No column has fields of its own, as none in a CSV file has.
    pub is_flat: bool,
    /// Why it may have other columns, as a phrase that follows its name.
    pub why_open: Option<Name>,
}

impl Built {
    pub fn new(place: Place, span: Span) -> Built {
        Built { place, span, added: Vec::new(), declared: None, is_quoted: false, is_flat: false, why_open: None }
    }
}
