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

use std::collections::BTreeMap;

use seamcheck_model::{FileId, Name, Sources, Text};

use crate::ir::Property;
use crate::machine::hooks::Hooks;
use crate::machine::value::Value;
use crate::{Evaluator, Libraries, Module, ModuleIndex};

/// What differs from one language to the next.
pub trait Language: Sync {
    fn parse(&self, file: FileId, path: &str, text: &str) -> Module;

    /// Where its members, its built-ins and its libraries take part.
    fn hooks(&self) -> &'static Hooks;

    /// The models of its libraries, without the user's own.
    fn libraries(&self) -> &'static Libraries;

    /// The location of `module`, imported with `level` leading dots by the file at `from`.
    fn locate(&self, module: &str, level: usize, from: &str, layout: &Layout) -> Option<String>;

    /// What a name means that the code around it does not bind.
    fn global(&self, eval: &mut Evaluator, name: &Name) -> Value;

    /// Whether a name is one that its front end lowers to, and that nothing binds.
    fn is_intrinsic(&self, name: &str) -> bool {
        name.starts_with('<')
    }

    /// Whether a location is a package, whose files all see one another's names, and not one file.
    fn has_packages(&self) -> bool {
        false
    }

    /// The member that stands for the whole of a module which does not define it.
    fn whole_export(&self) -> Option<&'static str> {
        None
    }

    fn property(&self, eval: &mut Evaluator, owner: &Value, key: &Value, written: &Property) -> Value {
        eval.item(owner, key, written.key.span)
    }

    /// Whether even an empty list passes a test.
    fn is_any_list_true(&self) -> bool {
        false
    }

    /// Whether a key whose value is `None` may be left out of a payload, as one that is `undefined` is.
    fn may_leave_out_none(&self) -> bool {
        false
    }

    /// A statement as the database gets it, if the language's libraries first fill in signs of their own.
    fn as_sent(&self, _sql: &Text) -> Option<Text> {
        None
    }

    /// Whether a string that starts as SQL does is more likely something else.
    fn is_prose(&self, _text: &str) -> bool {
        false
    }

    /// Whether its drivers and wrappers agree that a method of this name runs SQL, as all do of `execute`.
    fn runs_sql(&self, _method: &str) -> bool {
        false
    }
}

/// For each package, the files that declare each of its names.
pub type Packages = BTreeMap<Name, BTreeMap<Name, Vec<FileId>>>;

/// Where the estate's code in one language is.
pub struct Layout<'l> {
    pub sources: &'l Sources,
    pub modules: &'l ModuleIndex,
    pub packages: &'l Packages,
}

impl Layout<'_> {
    pub fn has_package(&self, location: &str) -> bool {
        self.packages.contains_key(location)
    }
}
