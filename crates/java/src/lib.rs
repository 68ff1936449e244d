//! Java: its front end, its built-ins, and the libraries that data cannot describe. Knows nothing of SQL's syntax, and
//! does no IO.
//!
//! A method that has namesakes in its class is called `name/2`, by the number of its parameters. A call that fits
//! several of them is not followed.

mod builtins;
mod jackson;
mod jdbc;
mod jpa;
mod listeners;
mod settings;
mod syntax;

use std::sync::LazyLock;

use seamcheck_eval::language::Layout;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::{Evaluator, Language, Libraries, Module};
use seamcheck_front::{runtime, signs};
use seamcheck_model::{FileId, Name, Text};

pub use settings::marks;

pub struct Java;

impl Language for Java {
    fn parse(&self, file: FileId, _: &str, text: &str) -> Module {
        syntax::parse(file, text)
    }

    fn hooks(&self) -> &'static Hooks {
        static HOOKS: LazyLock<Hooks> = LazyLock::new(|| {
            let (mut hooks, own) =
                (Hooks::default(), [jackson::add_hooks, jdbc::add_hooks, jpa::add_hooks, listeners::add_hooks]);
            for add_hooks in own.into_iter().chain([builtins::add_hooks, runtime::add_hooks]) {
                add_hooks(&mut hooks);
            }
            hooks
        });
        &HOOKS
    }

    fn libraries(&self) -> &'static Libraries {
        static MODELS: LazyLock<Libraries> = LazyLock::new(|| Libraries::embedded(seamcheck_queries::JAVA));
        &MODELS
    }

    fn locate(&self, module: &str, _: usize, _: &str, layout: &Layout) -> Option<String> {
        layout.has_package(module).then(|| module.to_owned())
    }

    fn has_packages(&self) -> bool {
        true
    }

    fn global(&self, eval: &mut Evaluator, name: &Name) -> Value {
        eval.package_member(eval.scopes.here().file, name).unwrap_or_else(|| runtime::global(name))
    }

    fn as_sent(&self, sql: &Text) -> Option<Text> {
        signs::fill(sql, b"?:%{}#$", jdbc::sign)
    }

    fn is_prose(&self, text: &str) -> bool {
        runtime::is_prose(text)
    }

    fn runs_sql(&self, method: &str) -> bool {
        matches!(method, "prepareStatement" | "createNativeQuery")
    }
}
