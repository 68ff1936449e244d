//! What the front ends for TypeScript, Go and Java share. It does no IO, and is for seamcheck's own use.
//!
//! | Module | Job |
//! |---|---|
//! | [`Builder`], [`make`], [`tree`] | Lowering a file to the IR |
//! | [`runtime`] | The built-ins that all three need beside the IR's own |
//! | [`records`] | Types that declare their fields, as payloads |
//! | [`routes`] | Handlers that write to a response |
//! | [`signs`] | What libraries fill in before the database gets a statement |
//! | [`tables`] | Types that declare their columns, as readers of a table |

mod builder;
pub mod make;
mod outline;
pub mod records;
pub mod routes;
pub mod runtime;
pub mod signs;
pub mod tables;
pub mod tree;

pub use builder::{Builder, NESTING_LIMIT};
