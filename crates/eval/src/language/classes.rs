//! The estate's classes: their definitions, their ancestors and their members.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamcheck_model::facts::Symbol;
use seamcheck_model::{Name, Span};

use super::scope::ScopeId;
use crate::Evaluator;
use crate::ir::{Class, Stmt};
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::entries::Definition;
use crate::machine::value::{ClassValue, Closure, Value};

#[derive(Default)]
pub struct Classes {
    /// The classes of imported modules that have been needed.
    defined: FxHashMap<Symbol, Rc<ClassValue>>,
    /// The instance that stands for any of each class.
    instances: FxHashMap<Symbol, Value>,
    /// Where each attribute of a class's instances is first given a value.
    assigned_at: FxHashMap<(Symbol, Name), Span>,
}

impl Classes {
    pub(super) fn note_assigned(&mut self, class: &ClassValue, attribute: &Name, at: Span) {
        self.assigned_at.entry((class.class.span, attribute.clone())).or_insert(at);
    }

    pub(super) fn assigned_at(&self, class: &ClassValue, attribute: &Name) -> Option<Span> {
        self.assigned_at.get(&(class.class.span, attribute.clone())).copied()
    }
}

impl Evaluator<'_> {
    /// The class and then its ancestors, nearest first.
    pub fn lineage(&mut self, class: &Rc<ClassValue>) -> Vec<Value> {
        std::iter::once(Value::Class(class.clone())).chain(self.ancestors(class).iter().cloned()).collect()
    }

    /// The estate's classes and external ones, in the order in which a member is looked up.
    pub fn ancestors<'c>(&mut self, class: &'c Rc<ClassValue>) -> &'c [Value] {
        if class.ancestors.get().is_none() {
            if !class.class.bases.is_empty() && !self.budget.has_room(Bound::BaseDepth) {
                return class.ancestors.get_or_init(|| vec![self.unknown()]);
            }
            let (scope, mut ancestors) = (self.scopes[class.scope].parent.unwrap_or(class.scope), Vec::<Value>::new());
            for base in &class.class.bases {
                let line = self.nested(Bound::BaseDepth, |this| match this.in_scope(scope, base) {
                    Value::Class(base) if Rc::ptr_eq(&base, class) => vec![this.unknown()],
                    Value::Class(base) => this.lineage(&base),
                    other => vec![other],
                });
                // A shared ancestor comes after all the classes that derive from it.
                ancestors.retain(|known| !line.iter().any(|again| again.same(known)));
                ancestors.extend(line);
            }
            class.ancestors.get_or_init(|| ancestors);
        }
        class.ancestors.get().map_or(&[], Vec::as_slice)
    }

    /// The class, and then those of its ancestors that are the estate's.
    pub fn own_classes<'c>(&mut self, class: &'c Rc<ClassValue>) -> impl Iterator<Item = &'c Rc<ClassValue>> + use<'c> {
        let bases = self.ancestors(class).iter();
        std::iter::once(class)
            .chain(bases.filter_map(|base| if let Value::Class(base) = base { Some(base) } else { None }))
    }

    /// Every method, with whether it is inherited.
    pub fn methods(&mut self, class: &Rc<ClassValue>) -> Vec<(Rc<Closure>, bool)> {
        let mut methods: Vec<(Rc<Closure>, bool)> = Vec::new();
        for (index, owner) in self.as_entry(class.class.span, |this| this.own_classes(class)).enumerate() {
            for statement in &owner.class.body {
                let Stmt::Function(function) = statement else { continue };
                let is_overridden = index > 0 && methods.iter().any(|(known, _)| known.function.name == function.name);
                if let Value::Function(closure) = self.within(owner.scope, |this| this.closure(function))
                    && !is_overridden
                {
                    methods.push((closure, index > 0));
                }
            }
        }
        methods
    }

    /// A member that a class defines, for an instance of it, for `super()` or for the class itself.
    pub fn class_member(&mut self, owner: &Value, name: &Name, span: Span) -> Option<Value> {
        let (receiver, after) =
            if let Value::Super(proxy) = owner { (&proxy.receiver, Some(&proxy.after)) } else { (owner, None) };
        let class =
            if let Value::Class(class) = receiver { class.clone() } else { self.object(receiver)?.class.clone()? };
        let mut classes = self.own_classes(&class);
        if let Some(after) = after {
            classes.find(|class| Rc::ptr_eq(class, after))?;
        }
        let member = classes.find_map(|class| self.lookup_in(class.scope, name))?;
        let Value::Function(closure) = &member else { return Some(member) };
        let bound = |to: Value| Value::partial(member.clone(), vec![to], Vec::new());
        Some(match &closure.function {
            function if function.is_decorated(&["staticmethod"]) => member.clone(),
            function if function.is_decorated(&["classmethod"]) => bound(Value::Class(class.clone())),
            _ if matches!(receiver, Value::Class(_)) => member.clone(),
            function if function.is_decorated(&["setter", "deleter"]) => self.unknown(),
            function if function.is_decorated(&["property", "cached_property"]) => {
                self.enter(closure, Arguments::of([receiver.clone()]), span)
            }
            _ => bound(receiver.clone()),
        })
    }

    /// Calls the first of these special methods that an instance of one of the estate's classes has.
    pub fn special(&mut self, value: &Value, names: &[&str], arguments: Vec<Value>, span: Span) -> Option<Value> {
        self.object(value)?.class.as_ref()?;
        let method = names.iter().find_map(|name| self.class_member(value, &Name::new(name), span))?;
        Some(self.call(&method, Arguments::of(arguments), span))
    }

    /// The library class that `class` derives from, if one is modelled.
    pub fn library_base(&mut self, class: &Rc<ClassValue>) -> Option<Name> {
        self.ancestors(class).iter().find_map(|base| match base {
            Value::External(name) if self.program.libraries().call(name).is_some() => Some(name.clone()),
            _ => None,
        })
    }

    /// What stands for any instance of a class, wherever only the class is known.
    pub fn instance_of(&mut self, class: &Rc<ClassValue>) -> Value {
        let symbol = class.class.span;
        if !self.classes.instances.contains_key(&symbol) {
            // While it is being made, an annotation that leads back to it says nothing.
            self.classes.instances.insert(symbol, Value::Unset);
            let make =
                |this: &mut Self| this.as_entry(symbol, |this| this.quietly(|this| this.some_instance(class, false)));
            let instance = self.globally(|this| this.nested(Bound::InstanceDepth, make));
            self.classes.instances.insert(symbol, instance);
        }
        match self.classes.instances[&symbol].clone() {
            Value::Unset => self.unknown(),
            instance => self.shallow_copy(&instance),
        }
    }

    pub fn define_class(&mut self, class: &Arc<Class>) {
        // A module of models has hundreds of classes, of which an importer uses a few.
        let is_imported = class.span.file != self.file && self.scopes.here().parent.is_none();
        let value = if is_imported && !self.activation().is_in_loop() {
            Value::Undefined(class.clone(), self.scopes.current())
        } else {
            let value = self.run_class(class, |_, _| {});
            self.defer(class.span, || Definition::Class(value.clone()));
            Value::Class(value)
        };
        self.assign(&class.name, value);
    }

    /// Runs the body of a class that was put off, if nothing has needed it before.
    pub(super) fn define_now(&mut self, class: &Arc<Class>, module: ScopeId) -> Value {
        if let Some(known) = self.classes.defined.get(&class.span) {
            return Value::Class(known.clone());
        }
        let remember =
            |this: &mut Self, value: &Rc<ClassValue>| _ = this.classes.defined.insert(class.span, value.clone());
        let run = |this: &mut Self| this.within(module, |this| this.quietly(|this| this.run_class(class, remember)));
        Value::Class(self.globally(|this| this.as_entry(Span::new(class.span.file, 0..0), run)))
    }

    fn run_class(&mut self, class: &Arc<Class>, first: impl FnOnce(&mut Self, &Rc<ClassValue>)) -> Rc<ClassValue> {
        self.in_new_scope(Some(self.scopes.current()), class.span.file, |this| {
            let value =
                Rc::new(ClassValue { class: class.clone(), scope: this.scopes.capture(), ancestors: OnceCell::new() });
            this.scopes.set_class(value.clone());
            first(this, &value);
            this.block(&class.body);
            this.name_members(class);
            value
        })
    }
}
