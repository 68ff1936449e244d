//! Instances of the estate's classes: one that the code makes, and one that stands for any where only the class is known.

use std::rc::Rc;

use seamcheck_model::{Name, Primitive, Span};

use super::scope::ScopeId;
use crate::Evaluator;
use crate::ir::{Annotation, Stmt};
use crate::machine::alternatives::either;
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::decisions::Choice;
use crate::machine::hooks::Annotated;
use crate::machine::value::{ClassValue, Entry, Object, Record, Value};

/// Marks an instance that may have more attributes than are known.
const HAS_EXTRAS: &str = "<extras>";

impl Evaluator<'_> {
    pub fn bare_instance(&mut self, class: &Rc<ClassValue>) -> Value {
        self.new_object(Object { class: Some(class.clone()), ..Object::default() })
    }

    pub fn instantiate(&mut self, class: &Rc<ClassValue>, arguments: Arguments, span: Span) -> Value {
        let derives_from = |lineage: &[Value], suffix: &str| {
            lineage.iter().any(|base| matches!(base, Value::External(name) if name.ends_with(suffix)))
        };
        let lineage = self.lineage(class);
        if derives_from(&lineage, ".TypedDict") {
            return self.call_external(&"builtins.dict".into(), arguments, span);
        }
        if derives_from(&lineage, "Enum") {
            let value = arguments.positional.first().cloned().unwrap_or(Value::Unset);
            self.narrow_to_members(class, &value);
            return value;
        }
        if let Some(made) = self.hooks.instance.iter().find_map(|hook| hook(self, class, &arguments, span)) {
            return made;
        }
        let instance = self.bare_instance(class);
        match self.class_member(&instance, &"__init__".into(), span) {
            Some(initialiser) => drop(self.call(&initialiser, arguments, span)),
            None => self.initialise_base(&instance, arguments, span),
        }
        instance
    }

    /// Runs a method on `instance` with unknown arguments. If `aloud`, it runs as the entry that it also is, so that
    /// the rows that it fetches are real ones.
    fn run_method(&mut self, instance: &Value, name: &Name, aloud: bool, span: Span) -> bool {
        let Some(Value::Partial(bound)) = self.class_member(instance, name, span) else { return false };
        let Value::Function(method) = &bound.callee else { return false };
        if aloud && method.function.span.file == self.file {
            self.as_entry(method.function.span, |this| {
                let arguments = this.some_arguments(method, Some(instance.clone()));
                this.run_body(method, arguments);
            });
        } else {
            let arguments = self.some_arguments(method, Some(instance.clone()));
            self.quietly(|this| this.enter(method, arguments, span));
        }
        true
    }

    /// An instance at some point of its life, of which only the class is known. `is_self` is for its own methods.
    pub fn some_instance(&mut self, class: &Rc<ClassValue>, is_self: bool) -> Value {
        let (instance, span) = (self.bare_instance(class), class.class.span);
        // Its callers may have given it more attributes, unless it is declared by its fields.
        if class.class.fields.is_empty() || self.program.has_subclass(&class.class.name) {
            self.admit_extras(&instance);
        }
        if !self.run_method(&instance, &"__init__".into(), false, span) {
            self.quietly(|this| this.initialise_base(&instance, Arguments::unknown(), span));
        }
        let mut unsettled: Vec<(Name, Name)> =
            self.own_classes(class).flat_map(|class| class.class.unsettled.iter().cloned()).collect();
        unsettled.sort_by(|a, b| a.1.cmp(&b.1));
        // A client is often made in `connect` and not in `__init__`, and rows are kept by one method for another.
        let mut later: Vec<(Name, Value)> = Vec::new();
        let sets_up = |method: &Name| {
            ["connect", "start", "open", "setup", "init", "enter"].iter().any(|word| method.contains(word))
        };
        for attributes in unsettled.chunk_by(|a, b| a.1 == b.1) {
            if !is_self && !sets_up(&attributes[0].1) {
                continue;
            }
            let (after, ..) = self.arm(&[], |this| {
                this.run_method(&instance, &attributes[0].1, is_self, span);
                this.object(&instance)
            });
            for (attribute, _) in attributes {
                let values = after.iter().filter_map(|object| object.get(attribute)).flat_map(Value::alternatives);
                let has_rows = |value: &Value| {
                    self.list(value).and_then(|list| list.rest.clone()).is_some_and(|rest| self.is_row(&rest))
                };
                let kept = values.filter(|(_, value)| {
                    self.is_row(value)
                        || has_rows(value)
                        || matches!(value, Value::Ref(_)) && self.object(value).is_some()
                });
                later.extend(kept.map(|(_, value)| (attribute.clone(), value.clone())));
            }
        }
        for (attribute, _) in &unsettled {
            let own = self.slot(&instance, attribute);
            let first = own.or_else(|| self.class_member(&instance, attribute, span)).unwrap_or(Value::Unset);
            self.open_up(&first, span);
            let other = if self.record(&first).is_some() || self.contents(&first).is_some() {
                Value::Unset
            } else {
                self.unknown()
            };
            // Which method ran last is a choice like any other.
            let choice = self.decisions.fresh();
            let made = later
                .iter()
                .filter(|(name, _)| name == attribute)
                .zip(1..)
                .map(|((_, value), outcome)| (vec![Choice { outcome, ..choice }], value.clone()));
            let value = either([(self.decisions.perhaps(), first), (Vec::new(), other)].into_iter().chain(made));
            self.set_attribute(&instance, attribute, value, span);
        }
        instance
    }

    /// An unknown value becomes an instance of the class that it is annotated with.
    pub fn annotated(&mut self, value: Value, annotation: Option<&Annotation>) -> Value {
        let (Value::Unknown(_), Some(annotation)) = (&value, annotation) else { return value };
        // In a class body, an annotation alone gives the attribute no value.
        if self.scopes.here().class.is_some()
            || Bound::AnnotationDepth.is_passed(self.stack.len())
            || !self.budget.has_room(Bound::InstanceDepth)
        {
            return value;
        }
        let span = annotation.class.span;
        let any_value = |this: &mut Self, class: &Value, place| {
            this.hooks.annotation.iter().find_map(|hook| hook(this, class, place, span))
        };
        let argument = annotation.argument.as_ref().filter(|argument| !argument.is_union && !annotation.is_union);
        if let Some(item) = annotation.item.as_ref().or(argument.map(|argument| &argument.class)) {
            let (class, is_query) = (self.in_scope(self.scopes.current(), item), annotation.is(&["QuerySet", "Query"]));
            if let Some(made) = any_value(self, &class, if is_query { Annotated::Query } else { Annotated::Item }) {
                return if is_query { made } else { self.list_of(made) };
            }
        }
        let class = self.in_scope(self.scopes.current(), &annotation.class);
        if let Some(made) =
            any_value(self, &class, if annotation.is_union { Annotated::InUnion } else { Annotated::Whole })
        {
            return made;
        }
        match class {
            Value::Class(class) if class.class.fields.is_empty() && self.is_plain_class(&class) => {
                self.instance_of(&class)
            }
            Value::External(name) if matches!(name.as_str(), "builtins.int" | "builtins.float") => {
                Value::Number(if annotation.is_union { Primitive::Any } else { Primitive::Number })
            }

            Value::External(name) if name == "builtins.str" && !annotation.is_union => self.as_text(value),
            Value::External(name) if self.program.libraries().is_class(&name) => {
                self.quietly(|this| this.call_external(&name, Arguments::unknown(), span))
            }
            _ => value,
        }
    }

    /// Any value of the type that a function in `scope` says that it returns, if a library knows that type.
    pub fn returned_as(&mut self, returns: &Annotation, scope: ScopeId) -> Option<Value> {
        let (place, class) = match returns.argument.as_deref() {
            Some(item) if returns.is(&["QuerySet", "Query"]) => (Annotated::Query, item),
            Some(item) => (Annotated::Item, item),
            None => (Annotated::Whole, returns),
        };
        if returns.is_union || class.is_union {
            return None;
        }
        let made = self.hooks.result.iter().find_map(|hook| hook(self, &class.class, scope, place))?;
        Some(if place == Annotated::Item { self.list_of(made) } else { made })
    }

    /// Whether an annotation with this class says what the methods do. A protocol's or an enum's does not.
    fn is_plain_class(&mut self, class: &Rc<ClassValue>) -> bool {
        let is_abstract = class
            .class
            .body
            .iter()
            .any(|member| matches!(member, Stmt::Function(method) if method.is_decorated(&["abstractmethod"])));
        !is_abstract
            && (self.library_base(class).is_some()
                || self.lineage(class).iter().all(|base| matches!(base, Value::Class(_))))
    }

    pub fn admit_extras(&mut self, instance: &Value) {
        if matches!(instance, Value::Ref(_)) {
            self.change_object(instance, |object| object.set(HAS_EXTRAS, Value::None));
        }
    }

    /// `vars(instance)`.
    pub(super) fn attributes_of(&mut self, value: &Value, span: Span) -> Option<Value> {
        if let Some(fields) = self.declared_fields(value, span) {
            return Some(fields);
        }
        let object = self.object(value).filter(|object| !object.attributes.is_empty())?;
        let class = object.class.clone()?;
        let lineage = self.lineage(&class);
        let is_settled = lineage.iter().all(|base| matches!(base, Value::Class(own) if own.class.unsettled.is_empty()));
        // `self.__dict__.update(options)`
        if self.activation().initialises {
            self.admit_extras(value);
        }
        let own = object.attributes.iter().filter(|(name, _)| !name.starts_with('<'));
        let entry = |(name, value): &(Name, Value)| {
            Entry::new(name.clone(), self.classes.assigned_at(&class, name).unwrap_or(span), value.clone())
        };
        let mut record = Record { entries: own.map(entry).collect(), ..Record::new(span) };
        if !is_settled || object.get(HAS_EXTRAS).is_some() {
            record.open = Some(span);
        }
        Some(self.new_record(record))
    }

    /// Whether an instance may have more attributes than are known.
    pub fn has_extras(&self, instance: &Value) -> bool {
        self.slot(instance, HAS_EXTRAS).is_some()
    }
}
