//! Statements, dialects, migration replay and name resolution. Knows nothing of Python, and does no IO.
//!
//! [`parse`] turns text into a [`Script`]. [`Catalog::build`] replays every script that holds DDL. A [`Reader`] then
//! checks scripts against the catalog, from one place in the estate.

mod built;
mod dialect;
mod ir;
mod operation;
mod resolve;
mod schema;
mod syntax;
mod terms;
mod types;

pub use dialect::{Profile, dialect_in_path, dialect_of_text};
pub use operation::{Frames, expression};
pub use resolve::row_key;
pub use schema::basis::{Choice, Defined, Why};
pub use schema::{
    Catalog, Chain, Checked, Contents, Definer, Dependencies, Examined, History, Migrated, Misfit, NextMigration,
    Origin, Reader, Standing, Step, StoredRuns, Unseen, is_migration_folder, is_numbered_step, may_be_migration,
};
pub use syntax::rename::{column_in_ddl, default_schema, longest_name, rename_column, spell_name};
pub use syntax::{
    Script, inspects_schema, is_plain_query, is_well_formed, looks_like_sql, parse, placeholders, refused, unreadable,
};
pub use types::{documents_in, is_narrowing, is_same_type};
