//! Go: its front end, its built-ins, and the libraries that data cannot describe. Knows nothing of SQL's syntax, and
//! does no IO.
//!
//! A struct is a class with no methods of its own, since those may be anywhere in its package: `func (s *Store) Get()`
//! is the package's function `Store.Get`. A pointer stands for what it points to.

mod builtins;
mod gorm;
mod http;
mod imports;
mod json;
mod members;
mod sql;
mod syntax;

use std::sync::LazyLock;

use seamcheck_eval::ir::Property;
use seamcheck_eval::language::Layout;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::{Evaluator, Language, Libraries, Module};
use seamcheck_front::{runtime, signs};
use seamcheck_model::{FileId, Name, Text};

pub use imports::MODULE_FILE;

pub struct Go;

impl Language for Go {
    fn parse(&self, file: FileId, path: &str, text: &str) -> Module {
        syntax::parse(file, path, text)
    }

    fn hooks(&self) -> &'static Hooks {
        static HOOKS: LazyLock<Hooks> = LazyLock::new(|| {
            let mut hooks = Hooks::default();
            for add_hooks in [
                http::add_hooks,
                json::add_hooks,
                gorm::add_hooks,
                members::add_hooks,
                sql::add_hooks,
                builtins::add_hooks,
                runtime::add_hooks,
            ] {
                add_hooks(&mut hooks);
            }
            hooks
        });
        &HOOKS
    }

    fn libraries(&self) -> &'static Libraries {
        static MODELS: LazyLock<Libraries> = LazyLock::new(|| Libraries::embedded(seamcheck_queries::GO));
        &MODELS
    }

    fn locate(&self, module: &str, _: usize, from: &str, layout: &Layout) -> Option<String> {
        imports::locate(module, from, layout)
    }

    fn has_packages(&self) -> bool {
        true
    }

    fn global(&self, eval: &mut Evaluator, name: &Name) -> Value {
        eval.package_member(eval.scopes.here().file, name).unwrap_or_else(|| runtime::global(name))
    }

    fn property(&self, eval: &mut Evaluator, owner: &Value, key: &Value, written: &Property) -> Value {
        members::index(eval, owner, key, written)
    }

    fn as_sent(&self, sql: &Text) -> Option<Text> {
        signs::fill(sql, b"?:", sql::sign)
    }

    fn is_prose(&self, text: &str) -> bool {
        runtime::is_prose(text)
    }

    fn runs_sql(&self, method: &str) -> bool {
        matches!(method.trim_end_matches("Context"), "Exec" | "Query" | "QueryRow" | "Prepare")
    }
}
