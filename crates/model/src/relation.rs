//! How a tool that builds tables names them, in the SQL that is made for it.

use crate::Name;

/// In place of a database, before the name of one of the estate's: only a table that is built there is meant.
pub const PINNED: &str = "ref:";
/// The database of a table whose schema is not known. Only a pinned name means it.
pub const UNPLACED: &str = "ref:?";
/// As a function in a select list: the columns of the table that its first three arguments name, each between the
/// fourth and the fifth, without the rest. All are quoted names, and an empty one is none.
pub const COLUMNS_OF: &str = "seamcheck_columns_of";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub catalog: Option<Name>,
    pub schema: Name,
    pub name: Name,
}
