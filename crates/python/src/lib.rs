//! Python: its front end, and the libraries that data cannot describe. Knows nothing of SQL's syntax, and does no IO.
//!
//! [`parse`] turns a file into a [`Module`]. [`evaluate`] runs one module abstractly, walking into the others as it
//! calls them, and gives the facts about what it does at seams.

mod libraries;
mod syntax;

use seamcheck_eval::language::Layout;
use seamcheck_eval::language::modules::joined;
#[doc(hidden)]
pub use seamcheck_eval::lower_bound;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::Value;
pub use seamcheck_eval::{CallModel, Effort, Libraries, Module, ModuleIndex, Program, Stars};
use seamcheck_eval::{Evaluator, Language};
use seamcheck_model::facts::Facts;
use seamcheck_model::stored::ColumnFacts;
use seamcheck_model::{FileId, Name};
pub use syntax::mentions::{Mention, Role, call_around, mentions};
pub use syntax::{is_well_formed, parse};

pub struct Python;

impl Language for Python {
    fn parse(&self, file: FileId, path: &str, text: &str) -> Module {
        parse(file, path, text)
    }

    fn libraries(&self) -> &'static Libraries {
        Libraries::pythons()
    }

    fn locate(&self, module: &str, level: usize, from: &str, layout: &Layout) -> Option<String> {
        layout.modules.locate(module, level, from)
    }

    fn global(&self, _: &mut Evaluator, name: &Name) -> Value {
        Value::External(joined("builtins", name))
    }

    fn is_intrinsic(&self, _: &str) -> bool {
        false
    }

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
