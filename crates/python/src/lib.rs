//! Python: its front end, and the libraries that data cannot describe. Knows nothing of SQL's syntax, and does no IO.
//!
//! [`parse`] turns a file into a [`Module`]. [`evaluate`] runs one module abstractly, walking into the others as it
//! calls them, and gives the facts about what it does at seams.

mod libraries;
mod syntax;

use seamcheck_eval::Language;
#[doc(hidden)]
pub use seamcheck_eval::lower_bound;
use seamcheck_eval::machine::hooks::Hooks;
pub use seamcheck_eval::{CallModel, Effort, Libraries, Module, ModuleIndex, Program, Stars};
use seamcheck_model::FileId;
use seamcheck_model::facts::Facts;
use seamcheck_model::stored::ColumnFacts;
pub use syntax::{is_well_formed, parse};

pub struct Python;

impl Language for Python {
    fn hooks(&self) -> &'static Hooks {
        &libraries::HOOKS
    }
}

pub fn evaluate(file: FileId, program: &dyn Program) -> Facts {
    evaluate_with_effort(file, program).0
}

/// The same as [`evaluate`], with what the program does inside columns, and what it all took.
pub fn evaluate_with_effort(file: FileId, program: &dyn Program) -> (Facts, ColumnFacts, Effort) {
    seamcheck_eval::evaluate(file, &Python, program)
}
