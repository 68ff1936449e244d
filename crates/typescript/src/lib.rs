//! TypeScript and JavaScript: their front end, their built-ins, and the libraries that data cannot describe.
//! Knows nothing of SQL's syntax, and does no IO.

mod builtins;
mod imports;
mod libraries;
mod members;
mod syntax;

use std::sync::LazyLock;

use seamcheck_eval::ir::Property;
use seamcheck_eval::language::Layout;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::Value;
use seamcheck_eval::{Evaluator, Language, Libraries, Module};
use seamcheck_front::{runtime, signs};
use seamcheck_model::{FileId, Name, Text};

pub struct TypeScript;

impl Language for TypeScript {
    fn parse(&self, file: FileId, path: &str, text: &str) -> Module {
        syntax::parse(file, path, text)
    }

    fn hooks(&self) -> &'static Hooks {
        static HOOKS: LazyLock<Hooks> = LazyLock::new(|| {
            let mut hooks = Hooks::default();
            for add_hooks in [libraries::add_hooks, members::add_hooks, builtins::add_hooks, runtime::add_hooks] {
                add_hooks(&mut hooks);
            }
            hooks
        });
        &HOOKS
    }

    fn libraries(&self) -> &'static Libraries {
        static MODELS: LazyLock<Libraries> = LazyLock::new(|| Libraries::embedded(seamcheck_queries::TYPESCRIPT));
        &MODELS
    }

    fn locate(&self, module: &str, _: usize, from: &str, layout: &Layout) -> Option<String> {
        imports::locate(module, from, layout.sources, self.libraries())
    }

    fn whole_export(&self) -> Option<&'static str> {
        Some(syntax::DEFAULT)
    }

    fn global(&self, _: &mut Evaluator, name: &Name) -> Value {
        runtime::global(name)
    }

    fn property(&self, eval: &mut Evaluator, owner: &Value, key: &Value, written: &Property) -> Value {
        members::property(eval, owner, key, written)
    }

    fn is_any_list_true(&self) -> bool {
        true
    }

    fn may_leave_out_none(&self) -> bool {
        true
    }

    fn as_sent(&self, sql: &Text) -> Option<Text> {
        signs::fill(sql, b"$?:", libraries::sign)
    }

    fn is_prose(&self, text: &str) -> bool {
        runtime::is_prose(text)
    }

    fn runs_sql(&self, method: &str) -> bool {
        matches!(method, "query" | "$queryRaw" | "$queryRawUnsafe" | "$executeRaw" | "$executeRawUnsafe")
    }
}
