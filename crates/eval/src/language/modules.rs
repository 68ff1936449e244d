//! Modules and imports. An import is followed when its name is first used, and not where it stands. Most of an imported
//! module's own names are bound only then too, as [`crate::top_level`] explains.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::{FileId, Name, Span, paths};

use super::scope::{OnDemand, ScopeId};
use crate::Evaluator;
use crate::ir::{Function, Import, Module, Stmt};
use crate::machine::alternatives::either;
use crate::machine::budget::Bound;
use crate::machine::store::Cell;
use crate::machine::value::{Closure, Value};
use crate::top_level::has_globals;

#[derive(Default)]
pub struct Modules {
    /// The globals of each module that has been needed.
    scopes: FxHashMap<FileId, ScopeId>,
    /// What each import of each file means, by its leading dots and its module.
    located: FxHashMap<(FileId, usize, Name), Option<Value>>,
    /// The decorators that may register handlers have been run.
    has_registered: bool,
    /// The file of each location that has been needed.
    files: FxHashMap<Name, Option<FileId>>,
    /// What imports have given, where they would give the same again.
    imported: FxHashMap<*const Import, Value>,
    /// The names that some function of a module in `scopes` declares `global`.
    rebound: FxHashSet<Name>,
    /// For each module none of whose such names has been asked for, the cells that its top level left them in.
    to_rebind: FxHashMap<FileId, Vec<(Name, Cell)>>,
    /// How many imports are under way. A name that they have yet to bind looks absent.
    importing: usize,
}

impl Modules {
    /// While one is, its variables may yet change.
    pub fn is_importing(&self) -> bool {
        self.importing > 0
    }

    pub(super) fn imported(&self, import: &Import) -> Option<Value> {
        self.imported.get(&std::ptr::from_ref(import)).cloned()
    }
}

/// `owner.name`.
pub fn joined(owner: &str, name: &str) -> Name {
    let mut joined = smol_str::SmolStrBuilder::new();
    for part in [owner, ".", name] {
        joined.push_str(part);
    }
    joined.finish()
}

impl Evaluator<'_> {
    /// A module's globals. Its top level runs when it is first needed.
    pub fn module_scope(&mut self, file: FileId) -> ScopeId {
        if let Some(scope) = self.modules.scopes.get(&file) {
            return *scope;
        }
        self.globally(|this| {
            this.in_new_scope(None, file, |this| {
                let scope = this.scopes.current();
                this.modules.scopes.insert(file, scope);
                let module =
                    if file == this.file { this.program.module(file) } else { this.program.module_for(file, None) };
                if let Some(module) = module
                    && this.budget.has_room(Bound::ImportDepth)
                {
                    this.while_importing(|this| this.nested(Bound::ImportDepth, |this| this.run_module(file, module)));
                }
                this.scopes.make_global();
                scope
            })
        })
    }

    pub(super) fn while_importing<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.modules.importing += 1;
        let result = run(self);
        self.modules.importing -= 1;
        result
    }

    /// Gives a name of an imported module its value, if that is bound on demand.
    pub(super) fn bind_on_demand(&mut self, scope: ScopeId, name: &Name, cell: Cell) {
        let (program, file) = (self.program, self.scopes[scope].file);
        let Some(module) = program.module_for(file, Some(name)) else { return };
        if module.rebound.contains(name)
            && let Some(hidden) = self.modules.to_rebind.remove(&file)
        {
            let rebind = |this: &mut Self| {
                for (name, cell) in hidden {
                    this.assign(&name, this.store.get(cell).clone());
                }
                this.as_entry(Span::new(file, 0..0), |this| this.quietly(|this| this.rebind(file, module)));
            };
            return self.while_importing(|this| this.globally(|this| this.within(scope, rebind)));
        }
        let Some(statement) = module.on_demand(name) else { return };
        let value = match statement {
            Stmt::Import(_, import) => Value::Import(import.clone(), scope),
            Stmt::Class(class) => Value::Undefined(class.clone(), scope),
            Stmt::Function(function) => self.within(scope, |this| this.closure(function)),
            _ => {
                let run = |this: &mut Self| this.within(scope, |this| this.quietly(|this| this.statement(statement)));
                self.while_importing(|this| this.globally(|this| this.as_entry(Span::new(file, 0..0), run)));
                return;
            }
        };
        self.store.initialise(cell, value);
    }

    /// Those of an imported module's stars that may give a name.
    pub(super) fn stars_with(&self, file: FileId, name: &Name) -> Vec<Arc<Import>> {
        let Some(module) = self.program.module_for(file, None) else { return Vec::new() };
        let statements = &module.top.stars_on_demand;
        let places = if module.top.has_many_stars() { self.program.stars_with(file, name) } else { None };
        let mut stars = Vec::new();
        for place in places.unwrap_or_else(|| (0..statements.len()).collect()) {
            if let Stmt::Import(_, star) = &module.body[statements[place] as usize] {
                stars.push(star.clone());
            }
        }
        stars
    }

    fn run_module(&mut self, file: FileId, module: &Module) {
        self.modules.rebound.extend(module.rebound.iter().cloned());
        if file == self.file {
            self.as_entry(Span::new(file, 0..0), |this| this.block(&module.body));
        } else {
            let has_stars = !module.top.stars_on_demand.is_empty();
            self.scopes.set_on_demand(if has_stars { OnDemand::NamesAndStars } else { OnDemand::Names });
            self.as_entry(Span::new(file, 0..0), |this| this.quietly(|this| this.block(module.at_import())));
        }
        for name in &module.mutated {
            // Any of the module's functions may have run by the time that another does. An empty dict is mostly a table
            // of handlers, which is filled by running the decorators that register them.
            let value = self.scopes.local(name).map_or(Value::Unset, |cell| self.store.get(cell).clone());
            if self.record(&value).is_none_or(|record| !record.entries.is_empty()) {
                let span = self.record(&value).map_or(Span::new(file, 0..0), |record| record.span);
                self.open_up(&value, span);
            }
        }
        if file == self.file || module.rebound.iter().any(|name| module.mutated.contains(name)) {
            return self.rebind(file, module);
        }
        // To run the functions that rebind them is costly, and most importers use none of these names.
        let hidden = Vec::from_iter(module.rebound.iter().filter_map(|name| self.scopes.take(name)));
        if !module.rebound.is_empty() {
            self.modules.to_rebind.insert(file, hidden);
        }
    }

    /// Gives each name that a function declares `global` the values that it may have once that function has run.
    fn rebind(&mut self, file: FileId, module: &Module) {
        let made = if module.rebound.is_empty() { Vec::new() } else { self.made_later(file, module) };
        for name in &module.rebound {
            let first = (self.decisions.perhaps(), self.lookup_in(self.scopes.current(), name).unwrap_or(Value::Unset));
            // A function that only starts afresh adds no second instance, which would double every use.
            let later = made.iter().filter(|(own, _)| own == name).map(|(_, value)| {
                (Vec::new(), if self.are_alike(value, &first.1) { first.1.clone() } else { value.clone() })
            });
            let later: Vec<_> = later.collect();
            let value = either([first, (Vec::new(), self.unknown())].into_iter().chain(later));
            self.assign(name, value);
        }
    }

    /// The clients and instances that a module's functions put in its globals, as `init()` does with a producer.
    fn made_later(&mut self, file: FileId, module: &Module) -> Vec<(Name, Value)> {
        let (scope, names, mut made) = (self.scopes.current(), &module.rebound, Vec::new());
        for function in self.functions_among(file, module.at_import(), has_globals) {
            let run = |this: &mut Self| {
                for name in names {
                    let unknown = this.unknown();
                    this.assign_in(scope, name, unknown);
                }
                let arguments = this.some_arguments(&function, None);
                this.enter(&function, arguments, function.function.span);
                for name in names {
                    for (_, one) in this.lookup_in(scope, name).unwrap_or(Value::Unset).alternatives() {
                        let is_object = match one {
                            Value::Ref(_) => this.object(one).is_some(),
                            Value::Library(own) => own.is_object(),
                            _ => false,
                        };
                        if is_object {
                            made.push((name.clone(), one.clone()));
                        }
                    }
                }
            };
            self.as_entry(Span::new(file, 0..0), |this| this.quietly(|this| this.undone(run)));
        }
        made
    }

    /// The module that an import names. `None` for a relative one that leads nowhere.
    fn locate(&mut self, import: &Import, file: FileId) -> Option<Value> {
        let (program, language) = (self.program, self.language);
        let locate = || {
            let package = import.module.split('.').next().unwrap_or("");
            // A folder of the estate that is called after a library is seldom what an import of that name means.
            let is_shadowed = |location: &String| {
                import.level == 0
                    && !language.has_packages()
                    && program.libraries().is_package(package)
                    && (package == import.module || program.file_at(location).is_none())
            };
            match program.locate(&import.module, import.level, file) {
                Some(location) if !is_shadowed(&location) => Some(Value::Module(location.into())),
                _ if import.level == 0 => Some(Value::External(import.module.clone())),
                _ => None,
            }
        };
        self.modules.located.entry((file, import.level, import.module.clone())).or_insert_with(locate).clone()
    }

    pub(super) fn import(&mut self, import: &Import, scope: ScopeId) -> Value {
        let value = self.while_importing(|this| this.follow_import(import, scope));
        if self.modules.importing == 0
            && matches!(value, Value::Function(_) | Value::Class(_) | Value::Module(_) | Value::External(_))
            && import.member.as_ref().is_none_or(|member| !self.modules.rebound.contains(member))
        {
            self.modules.imported.insert(import, value.clone());
        }
        value
    }

    fn follow_import(&mut self, import: &Import, scope: ScopeId) -> Value {
        let Some(module) = self.locate(import, self.scopes[scope].file) else { return self.unknown() };
        let Some(member) = &import.member else { return module };
        if let Value::Module(location) = &module
            && self.budget.has_room(Bound::Reexports)
        {
            // While the name is being resolved, it must not resolve to this very import.
            let find = |this: &mut Self| this.hiding(scope, member, |this| this.module_member(location, member));
            if let Some(found) = self.nested(Bound::Reexports, find) {
                return found;
            }
        }
        if self.language.whole_export() == Some(member) {
            module
        } else {
            Value::External(joined(&import.module, member))
        }
    }

    /// What `from module import *` gives under a name, if anything.
    pub(super) fn import_from_star(&mut self, star: &Import, scope: ScopeId, name: &Name) -> Option<Value> {
        match self.import(star, scope) {
            Value::Module(location) => self.global(&location, name),
            Value::External(module) => {
                let whole = joined(&module, name);
                let is_known = self.program.libraries().call(&whole).is_some()
                    || self.hooks.exports.iter().any(|hook| hook(&module, name));
                if is_known { Some(Value::External(whole)) } else { None }
            }
            _ => None,
        }
    }

    /// What some file declares in the package that `file` is in.
    pub fn package_member(&mut self, file: FileId, name: &Name) -> Option<Value> {
        let package = if name.starts_with('<') { None } else { self.program.module_for(file, None)?.package.as_ref() };
        self.global(package?, name)
    }

    fn global(&mut self, location: &Name, name: &Name) -> Option<Value> {
        if self.language.has_packages() {
            let scope = self.module_scope(self.program.declaring(location, name, self.file)?);
            return self.lookup_in(scope, name);
        }
        let file = *self.modules.files.entry(location.clone()).or_insert_with(|| self.program.file_at(location));
        let scope = self.module_scope(file?);
        self.lookup_in(scope, name)
    }

    pub(super) fn module_member(&mut self, location: &Name, name: &Name) -> Option<Value> {
        if let Some(found) = self.global(location, name) {
            return Some(found);
        }
        let inner = paths::join(location, name);
        if self.program.has_location(&inner) { Some(Value::Module(inner.into())) } else { None }
    }

    /// Some of the functions at the top level of a module.
    pub fn functions_of(&mut self, file: FileId, is_wanted: impl Fn(&Function) -> bool) -> Vec<Rc<Closure>> {
        let Some(module) = self.program.module(file) else { return Vec::new() };
        self.functions_among(file, &module.body, is_wanted)
    }

    fn functions_among<'s>(
        &mut self,
        file: FileId,
        statements: impl IntoIterator<Item = &'s Stmt>,
        is_wanted: impl Fn(&Function) -> bool,
    ) -> Vec<Rc<Closure>> {
        let mut closures = Vec::new();
        for statement in statements {
            if let Stmt::Function(function) = statement
                && is_wanted(function)
            {
                let scope = self.module_scope(file);
                if let Some(Value::Function(closure)) = self.lookup_in(scope, &function.name) {
                    closures.push(closure);
                }
            }
        }
        closures
    }

    /// Runs the decorators of the functions in this file, in `table`'s and in what they import. Any other decorator
    /// runs when its function is first called, and one that fills a table is the only way to its function.
    pub(super) fn register_handlers(&mut self, table: FileId) {
        if std::mem::replace(&mut self.modules.has_registered, true) {
            return;
        }
        let (program, mut files) = (self.program, vec![self.file, table]);
        for file in [self.file, table] {
            let Some(module) = program.module(file) else { continue };
            let mut names: Vec<(String, usize)> = module.imports.iter().map(|name| (name.to_string(), 0)).collect();
            for statement in &module.body {
                let Stmt::Import(_, import) = statement else { continue };
                if let Some(member) = &import.member {
                    names.push((format!("{}.{member}", import.module).trim_matches('.').to_owned(), import.level));
                }
                names.push((import.module.trim_matches('.').to_owned(), import.level));
            }
            files
                .extend(names.iter().filter_map(|(name, level)| program.file_at(&program.locate(name, *level, file)?)));
        }
        files.sort_unstable_by_key(|file| program.path(*file));
        files.dedup();
        for file in files {
            for closure in self.functions_of(file, |function| !function.decorators.is_empty()) {
                self.decorated(&closure);
            }
        }
    }
}
