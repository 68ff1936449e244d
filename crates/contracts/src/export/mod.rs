//! The file that `seamcheck export` writes and `imports` names. `docs/contracts.md` has its format.

mod read;
mod write;

pub use read::read;
use seamcheck_model::facts::Facts;
use seamcheck_model::{Dialect, Name, Span};
pub use write::write;

const FORMAT: u32 = 1;
/// The key that says what the file is, and has its format's number.
const MARK: &str = "seamcheck-export";
/// In the path to a field, any item of a list.
const ITEM: &str = "[]";

/// What one estate offers to others, and what it asks of them.
#[derive(Debug, Default)]
pub struct Export {
    pub name: Name,
    pub dialect: Option<Dialect>,
    pub tables: Vec<Table>,
    /// The columns that it reads of tables that it does not define.
    pub columns: Vec<Column>,
    /// Its sends, reads of messages, links, routes, tasks and task calls.
    pub facts: Facts,
    /// How many of its reads are left out because their seam or their column cannot be told.
    pub unseen: usize,
}

#[derive(Debug)]
pub struct Table {
    /// With its schema.
    pub name: (Name, Span),
    pub columns: Vec<(Name, Span)>,
    pub is_open: bool,
}

#[derive(Debug)]
pub struct Column {
    pub table: (Name, Span),
    pub name: (Name, Span),
}
