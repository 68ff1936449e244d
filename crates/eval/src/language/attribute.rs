//! Reading and setting attributes.

use std::rc::Rc;

use seamcheck_model::{Name, Span, Text};

use super::modules::joined;
use crate::Evaluator;
use crate::calls::builds::is_column_name;
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::store::Cell;
use crate::machine::value::{List, Object, Value};
use crate::seams::messages::PARSED;

impl Evaluator<'_> {
    pub fn new_object(&mut self, object: Object) -> Value {
        Value::Ref(self.store.allocate(Value::Object(Rc::new(object))))
    }

    fn object_cell(&self, value: &Value) -> Option<Cell> {
        match value {
            Value::Ref(cell) => Some(*cell),
            Value::Unknown(id) => self.unknowns.shadow((*id)?),
            Value::Super(proxy) => self.object_cell(&proxy.receiver),
            _ => None,
        }
    }

    /// An instance, or what is known about an unknown value.
    pub fn object(&self, value: &Value) -> Option<Rc<Object>> {
        if let Value::Object(object) = self.store.get(self.object_cell(value)?) { Some(object.clone()) } else { None }
    }

    /// Whether a value is an instance of a library's type.
    pub fn has_type(&self, value: &Value, name: &str) -> bool {
        self.object(value).is_some_and(|object| object.library_type.as_deref() == Some(name))
    }

    pub fn change_object(&mut self, value: &Value, change: impl FnOnce(&mut Object)) {
        if let Some(id) = value.identity() {
            self.unknowns.add_shadow(id, &mut self.store);
        }
        if let Some(cell) = self.object_cell(value)
            && matches!(self.store.get(cell), Value::Object(_))
            && let Value::Object(object) = self.store.get_mut(cell)
        {
            change(Rc::make_mut(object));
        }
    }

    /// An attribute that the estate's code gave to an instance or to its class.
    pub fn member(&mut self, owner: &Value, name: &Name, span: Span) -> Option<Value> {
        let own = if matches!(owner, Value::Super(_)) { None } else { self.slot(owner, name) };
        own.or_else(|| self.class_member(owner, name, span)).map(|value| self.on_this_path(value))
    }

    pub fn attribute(&mut self, owner: &Value, name: &Name, span: Span) -> Value {
        self.attribute_of_named(owner, name, span, None)
    }

    /// `hint` is the name by which the source calls the owner.
    pub fn attribute_of_named(&mut self, owner: &Value, name: &Name, span: Span, hint: Option<&Name>) -> Value {
        if let Some(found) = self.hooks.attribute.iter().find_map(|hook| hook(self, owner, name, span, hint)) {
            return found;
        }
        match owner {
            Value::Either(_) => self.dispatch(owner, |this, owner| this.attribute(owner, name, span)),
            Value::Module(location) => {
                self.module_member(location, name).unwrap_or_else(|| self.unknowns.named(joined(location, name)))
            }
            Value::External(_) if is_column_name(owner) => owner.clone(),
            Value::External(module) => {
                let name = joined(module, name);
                match self.program.libraries().call(&name) {
                    Some(call) if call.is_property() => self.apply(call, None, &Arguments::default(), span),
                    _ => Value::External(name),
                }
            }
            Value::Class(class) if name == "__name__" => Value::text(Text::new(&class.class.name, class.class.span)),
            Value::Class(class) => self
                .class_member(owner, name, span)
                .unwrap_or_else(|| self.unknowns.named(joined(&class.class.name, name))),
            // An enum's member stands for its value.
            Value::Str(_) | Value::Int(_) if name == "value" => owner.clone(),
            Value::Str(_) if name == "parent" => self.parent_path(owner, span),
            Value::Str(_) if name == "parents" => {
                let (mut items, mut path) = (Vec::new(), owner.clone());
                for _ in 0..Bound::PathParents.most() {
                    path = self.parent_path(&path, span);
                    items.push(path.clone());
                }
                let rest = Some(self.unknown());
                self.new_list(List { items, rest })
            }
            Value::Str(_) if matches!(name.as_str(), "format" | "join") => Value::method(owner, name),
            Value::Ref(_) if self.record(owner).is_some() => self.record_attribute(owner, name, span),
            Value::Ref(_) if self.contents(owner).is_some() => Value::method(owner, name),
            Value::Ref(_) | Value::Super(_) | Value::Unknown(_) => self.object_attribute(owner, name, span),
            _ => self.unknown_from([owner]),
        }
    }

    fn object_attribute(&mut self, owner: &Value, name: &Name, span: Span) -> Value {
        if let Some(message) = self.slot(owner, PARSED) {
            return self.attribute(&message, name, span);
        }
        if name == "__dict__"
            && let Some(fields) = self.attributes_of(owner, span)
        {
            return fields;
        }
        let found = self.member(owner, name, span).or_else(|| self.library_attribute(owner, name, span));
        found.unwrap_or_else(|| match owner {
            Value::Unknown(Some(id)) => self.unknowns.attribute(*id, name),
            Value::Ref(cell) => self.unknowns.named(format!("{cell:?}.{name}")),
            _ => self.unknown(),
        })
    }

    /// What an object itself has under a name, with no look at its class.
    pub fn slot(&self, owner: &Value, name: &str) -> Option<Value> {
        self.object(owner)?.get(name).cloned()
    }

    pub fn set_attribute(&mut self, owner: &Value, name: &Name, value: Value, span: Span) {
        if self.hooks.set_attribute.iter().any(|hook| hook(self, owner, name, &value, span)) {
            return;
        }
        for (_, owner) in owner.alternatives() {
            match owner {
                Value::Class(class) => self.assign_in(class.scope, name, value.clone()),
                Value::Ref(_) if self.record(owner).is_some() => self.put(owner, name, value.clone(), span),
                // A list has no attributes, so this is a library's iterator, and what it gives from now on cannot be told.
                Value::Ref(_) if self.contents(owner).is_some() => {
                    self.escape(owner, span, &format!("an iterator whose `{name}` is set"));
                    let rest = Some(self.unknown());
                    self.change_list(owner, |_, _| Value::list(List { items: Vec::new(), rest: rest.clone() }));
                }
                _ => {
                    if let Some(class) = self.object(owner).and_then(|object| object.class.clone()) {
                        let at = Span { start: span.end.saturating_sub(name.len() as u32), ..span };
                        self.classes.note_assigned(&class, name, at);
                    }
                    self.change_object(owner, |object| object.set(name, value.clone()))
                }
            }
        }
    }
}
