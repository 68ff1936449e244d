//! Variables, and the scopes that hold them.

use std::ops::Index;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamcheck_model::{FileId, Name, Span, Text};

use crate::Evaluator;
use crate::ir::{Expr, Import};
use crate::machine::store::Cell;
use crate::machine::value::{ClassValue, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ScopeId(usize);

/// The variables of a module, a class body, a call or a comprehension.
pub struct Scope {
    variables: FxHashMap<Name, Cell>,
    pub parent: Option<ScopeId>,
    pub file: FileId,
    /// How old its variables count as, whenever they are first assigned.
    epoch: u32,
    /// Each `from module import *`.
    stars: Vec<Arc<Import>>,
    /// For an imported module, whose names are bound when they are first asked for.
    on_demand: Option<OnDemand>,
    /// A name is being looked for through its stars. Two modules may import each other's.
    is_searched: bool,
    /// A value refers to it or to a scope inside it, so its variables may be needed after it has ended.
    is_captured: bool,
    /// For a class body, the class.
    pub class: Option<Rc<ClassValue>>,
    /// For a method's call, the class body and the receiver.
    pub method: Option<(ScopeId, Value)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnDemand {
    Names,
    NamesAndStars,
}

#[derive(Default)]
pub struct Scopes {
    all: Vec<Scope>,
    current: ScopeId,
    /// The emptied tables of scopes that have ended.
    spare: Vec<FxHashMap<Name, Cell>>,
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.all[id.0]
    }
}

impl Scopes {
    pub fn current(&self) -> ScopeId {
        self.current
    }

    /// The current scope, for a value that may outlive it.
    pub fn capture(&mut self) -> ScopeId {
        let mut next = Some(self.current);
        while let Some(scope) = next.map(|id| &mut self.all[id.0]).filter(|scope| !scope.is_captured) {
            scope.is_captured = true;
            next = scope.parent;
        }
        self.current
    }

    /// The current scope.
    pub fn here(&self) -> &Scope {
        &self[self.current]
    }

    /// The current scope, and then each one around it.
    pub fn enclosing(&self) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(self.current), |scope| self[*scope].parent)
    }

    pub fn module_of(&self, scope: ScopeId) -> ScopeId {
        std::iter::successors(Some(scope), |scope| self[*scope].parent).last().unwrap_or(scope)
    }

    /// Whether a module is all that is around a scope.
    pub fn is_at_top_level(&self, scope: ScopeId) -> bool {
        self[scope].parent.is_none_or(|parent| self[parent].parent.is_none())
    }

    pub fn set_method(&mut self, class: ScopeId, receiver: Value) {
        self.all[self.current.0].method = Some((class, receiver));
    }

    pub(super) fn set_class(&mut self, class: Rc<ClassValue>) {
        self.all[self.current.0].class = Some(class);
    }

    pub fn add_star(&mut self, import: &Arc<Import>) {
        self.all[self.current.0].stars.push(import.clone());
    }

    /// Takes a variable out of the current scope.
    pub(super) fn take(&mut self, name: &Name) -> Option<(Name, Cell)> {
        self.all[self.current.0].variables.remove_entry(name)
    }

    pub(super) fn set_on_demand(&mut self, on_demand: OnDemand) {
        self.all[self.current.0].on_demand = Some(on_demand);
    }

    /// Makes the variables that the current scope has yet to get as old as those of any module.
    pub(super) fn make_global(&mut self) {
        self.all[self.current.0].epoch = 0;
    }

    /// The cell that a name has in a scope, or in one around it.
    pub fn visible(&self, from: ScopeId, name: &Name) -> Option<Cell> {
        std::iter::successors(Some(from), |scope| self[*scope].parent)
            .find_map(|scope| self[scope].variables.get(name).copied())
    }

    /// The cell of a variable of the function being evaluated.
    pub fn local(&self, name: &Name) -> Option<Cell> {
        self.here().variables.get(name).copied()
    }

    /// All of those, by name.
    pub(super) fn locals(&self) -> std::collections::BTreeMap<Name, Cell> {
        self.here().variables.clone().into_iter().collect()
    }
}

impl Evaluator<'_> {
    pub fn within<T>(&mut self, scope: ScopeId, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scopes.current, scope);
        let result = run(self);
        self.scopes.current = outer;
        result
    }

    pub fn in_new_scope<T>(&mut self, parent: Option<ScopeId>, file: FileId, run: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, epoch) = (self.scopes.spare.pop().unwrap_or_default(), self.store.mark().epoch());
        self.scopes.all.push(Scope {
            variables,
            parent,
            file,
            epoch,
            stars: Vec::new(),
            on_demand: None,
            is_searched: false,
            is_captured: parent.is_none(),
            class: None,
            method: None,
        });
        let id = ScopeId(self.scopes.all.len() - 1);
        let result = self.within(id, run);
        self.release(id);
        result
    }

    /// Frees what only a scope's variables hold. Its room is then used again while it is still in the processor's cache.
    fn release(&mut self, id: ScopeId) {
        let scope = &mut self.scopes.all[id.0];
        if scope.is_captured {
            return;
        }
        #[expect(clippy::iter_over_hash_type, reason = "cells may be cleared in any order")]
        for (_, cell) in scope.variables.drain() {
            self.store.clear_if_born(cell, scope.epoch);
        }
        scope.method = None;
        self.scopes.spare.push(std::mem::take(&mut scope.variables));
    }

    /// The value of something that is written in another scope, with nothing recorded.
    pub fn in_scope(&mut self, scope: ScopeId, expr: &Expr) -> Value {
        self.within(scope, |this| this.quietly(|this| this.expr(expr)))
    }

    /// Runs code that does not see one variable.
    pub(super) fn hiding<T>(&mut self, scope: ScopeId, name: &Name, run: impl FnOnce(&mut Self) -> T) -> T {
        let empty = self.store.allocate_since(self.scopes[scope].epoch, Value::Unset);
        let hidden = self.scopes.all[scope.0].variables.insert(name.clone(), empty);
        let result = run(self);
        let variables = &mut self.scopes.all[scope.0].variables;
        match hidden {
            Some(cell) => variables.insert(name.clone(), cell),
            None => variables.remove(name),
        };
        result
    }

    pub fn assign(&mut self, name: &Name, value: Value) {
        self.assign_in(self.scopes.current, name, value);
    }

    pub(super) fn assign_in(&mut self, scope: ScopeId, name: &Name, value: Value) {
        let cell = self.cell_in(scope, name);
        self.store.set(cell, value);
    }

    fn cell_in(&mut self, scope: ScopeId, name: &Name) -> Cell {
        let scope = &mut self.scopes.all[scope.0];
        if let Some(cell) = scope.variables.get(name) {
            return *cell;
        }
        let cell = self.store.allocate_since(scope.epoch, Value::Unset);
        scope.variables.insert(name.clone(), cell);
        cell
    }

    /// `global` and `nonlocal`: the name shares the cell of the enclosing scope that has it.
    pub fn share(&mut self, name: &Name) {
        let enclosing: Vec<ScopeId> = self.scopes.enclosing().skip(1).collect();
        let owner = enclosing.iter().find(|scope| self.scopes[**scope].variables.contains_key(name));
        if let Some(&owner) = owner.or(enclosing.last()) {
            if self.scopes[owner].on_demand.is_some() {
                self.lookup_in(owner, name);
            }
            let cell = self.cell_in(owner, name);
            self.scopes.all[self.scopes.current.0].variables.insert(name.clone(), cell);
        }
    }

    pub fn lookup(&mut self, name: &Name, span: Span) -> Value {
        let is_intrinsic = self.language.is_intrinsic(name);
        let mut scope = Some(self.scopes.current).filter(|_| !is_intrinsic);
        while let Some(current) = scope {
            if let Some(value) = self.lookup_in(current, name) {
                return self.on_this_path(value);
            }
            scope = self.scopes[current].parent;
        }
        let file = self.scopes.here().file;
        match name.as_str() {
            "__file__" => Value::text(Text::new(&format!("/{}", self.program.path(file)), span)),
            "__name__" if file != self.file => Value::text(Text::new("imported", span)),
            "__name__" => self.unknown(),
            _ => self.language.global(self, name),
        }
    }

    pub fn lookup_in(&mut self, scope: ScopeId, name: &Name) -> Option<Value> {
        let cell = match self.scopes[scope].variables.get(name) {
            Some(cell) => *cell,
            None if self.scopes[scope].on_demand.is_some() => {
                let cell = self.store.allocate_since(0, Value::Unset);
                self.scopes.all[scope.0].variables.insert(name.clone(), cell);
                self.bind_on_demand(scope, name, cell);
                cell
            }
            None => return self.through_stars(scope, name),
        };
        let is_put_off = |value: &Value| matches!(value, Value::Import(..) | Value::Undefined(..));
        match self.store.get(cell) {
            Value::Unset => self.through_stars(scope, name),
            // A module's flags are there to be switched, so they decide no branch.
            Value::Bool(_) if self.scopes[scope].parent.is_none() => Some(self.unknown()),
            Value::Import(import, _) if let Some(known) = self.modules.imported(import) => Some(known),
            value if value.alternatives().any(|(_, one)| is_put_off(one)) => {
                Some(self.each(&value.clone(), |this, value| match value {
                    Value::Import(import, scope) => this.import(import, *scope),
                    Value::Undefined(class, scope) => this.define_now(class, *scope),
                    _ => value.clone(),
                }))
            }
            value => Some(value.clone()),
        }
    }

    fn through_stars(&mut self, scope: ScopeId, name: &Name) -> Option<Value> {
        let own = &self.scopes[scope];
        let stars = match own.on_demand {
            _ if own.is_searched => return None,
            Some(OnDemand::NamesAndStars) => self.stars_with(own.file, name),
            _ if own.stars.is_empty() => return None,
            _ => own.stars.clone(),
        };
        self.scopes.all[scope.0].is_searched = true;
        let found =
            self.while_importing(|this| stars.iter().rev().find_map(|star| this.import_from_star(star, scope, name)));
        self.scopes.all[scope.0].is_searched = false;
        found
    }
}
