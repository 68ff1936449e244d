//! What the IR means: how a name is found ([`scope`], [`modules`], [`attribute`]), what its definitions are
//! ([`functions`], [`classes`], [`instances`], [`enums`]), and what its built-ins do ([`builtins`], [`methods`],
//! [`strings`]).
//!
//! Whatever is imported is worked out when it is first needed, and then only once for each file that is evaluated.

mod attribute;
mod builtins;
pub mod classes;
mod enums;
mod functions;
mod handlers;
mod instances;
mod methods;
pub mod modules;
pub mod scope;
mod strings;

use crate::machine::hooks::Hooks;

/// What differs from one language to the next, once its files have been lowered.
pub trait Language: Sync {
    /// Where its members, its built-ins and its libraries take part.
    fn hooks(&self) -> &'static Hooks;
}
