//! Lowering, imports and the value evaluator. Knows nothing of SQL's syntax, and does no IO.
//!
//! [`parse`] turns a file into a [`Module`]. [`evaluate`] runs one module abstractly, walking into the others as it
//! calls them, and gives the facts about what it does at seams.

mod effort;
mod eval;
mod imports;
mod ir;
mod library;
mod parts;
mod stars;
mod syntax;
mod top_level;

pub use effort::Effort;
#[doc(hidden)]
pub use eval::lower_bound;
pub use eval::{Program, evaluate, evaluate_with_effort};
pub use imports::ModuleIndex;
pub use ir::Module;
pub use library::{CallModel, Libraries};
pub use stars::Stars;
pub use syntax::{is_well_formed, parse};
