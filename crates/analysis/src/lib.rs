//! Sources in, estate and findings out. Does no IO, so a test, a mutant, a git revision and an editor's buffer are
//! all the same thing: a [`Sources`](seamcheck_model::Sources).
//!
//! An [`Analysis`] goes through three folders in turn. `extract` finds what each file says, `link` puts together each
//! seam's contract, and `judge` holds each read against its contract. A folder knows only those before it. Beneath
//! them, `infer` guesses what the settings leave unsaid, and `memo` keeps the answers that an edit cannot have
//! changed. The other modules use a finished analysis.

mod assemble;
pub mod assist;
mod diff;
pub mod drift;
mod edit;
mod edit_check;
mod exports;
mod extract;
mod impact;
mod infer;
mod judge;
mod keys;
mod lap;
mod leads;
mod link;
mod memo;
mod prove;
pub mod rename;
mod settings;
mod stages;
mod unmigrated;

pub use diff::{Version, diff, retyped};
pub use edit_check::{changed_rows, spoils};
pub use exports::export_name;
pub use extract::runners::may_direct_migrations;
pub use impact::Dependents;
pub use infer::{is_test, marks_project};
pub use lap::{Lap, Tally};
pub use leads::{Found, Search};
pub use memo::Cache;
pub use prove::{Coverage, Gate, Prover, Strategy};
pub use seamcheck_contracts::{declares, is_template, may_declare, references};
pub use seamcheck_dbt::{EXCLUDED, PROJECT_FILE, has_use_for};
pub use seamcheck_go::MODULE_FILE;
#[doc(hidden)]
pub use seamcheck_python::lower_bound;
pub use seamcheck_python::{CallModel, Effort, Libraries};
pub use seamcheck_sql::may_be_migration;
pub use settings::{ComponentSettings, DatabaseSettings, FILE_NAME, Globs, SeamSettings, Settings, TablePattern};
pub use stages::{Analysis, Work};

// The name that 0.1.0 gave it. A revision is now only a migration of Alembic's or Django's.
#[doc(hidden)]
pub use diff::Version as Revision;

/// Parsers recurse as deeply as the input nests, up to their limits. Run an analysis on a rayon pool whose threads
/// have this much stack.
pub const STACK_BYTES: usize = 64 << 20;
