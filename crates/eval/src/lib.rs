//! The evaluator that all languages share. It knows nothing of SQL's syntax, and does no IO.
//!
//! A language is a front end that lowers its files to the [`ir`], and a [`Language`] that says how its names are found.
//! [`evaluate`] runs a module's top level and then each of its functions on abstract values, walking into whatever they
//! call. In-house wrappers need no configuration because of that. [`machine`] opens with a worked example.
//!
//! | Folder | Job |
//! |---|---|
//! | [`machine`] | Values, branches, loops and calls |
//! | [`language`] | What the IR's scopes, modules, classes, built-ins and strings mean |
//! | [`seams`] | Rows, messages and queries, and the facts that record what is done with them |
//! | [`calls`] | Carrying out the model of a call to code outside the estate |
//! | [`library`] | Those models, as they are written |
//!
//! A library that data cannot describe lives with its language, and takes part only through [`machine::hooks`].
//! All but the names at this crate's top are for seamcheck's own front ends, and may change in any release.

pub mod calls;
mod effort;
mod evaluator;
mod imports;
pub mod ir;
pub mod language;
pub mod library;
pub mod machine;
mod parts;
pub mod seams;
mod stars;
pub mod top_level;

pub use effort::Effort;
pub use evaluator::{Evaluator, Program, evaluate};
pub use imports::ModuleIndex;
pub use ir::Module;
pub use language::Language;
pub use library::{CallModel, Libraries};
#[doc(hidden)]
pub use machine::budget::lower_bound;
pub use stars::Stars;
