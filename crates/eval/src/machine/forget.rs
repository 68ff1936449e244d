//! Forgetting what code that is not followed may have changed. That is all that it can reach: the values that it is
//! handed, what they hold, the attributes of the estate's instances, and what a function changes outside itself.
//!
//! There is no bound on how far this goes. Whatever a bound left out would be taken as unchanged, and could then be
//! the ground of a false error.

use rustc_hash::FxHashSet;
use seamcheck_model::{Cause, Name, Span};

use super::alternatives::either;
use super::arguments::Arguments;
use super::decisions::When;
use super::value::{Closure, Value};
use crate::Evaluator;

/// Decorators that hand a method its receiver, and do nothing else with it.
const KEEP_RECEIVER: [&str; 4] = ["property", "cached_property", "contextmanager", "asynccontextmanager"];

impl Evaluator<'_> {
    /// `to` names the code that is handed the value.
    pub(super) fn forget(&mut self, value: &Value, span: Span, to: &str) {
        // With each value, whether the way to it was through an instance or a function.
        let (mut pending, mut seen) = (vec![(value.clone(), false)], FxHashSet::default());
        // The lists that an instance's methods change, which are no constants even if a module made the instance.
        let mut unsettled = Vec::new();
        while let Some((value, is_indirect)) = pending.pop() {
            let mut reach = |inner: &Value, is_indirect| {
                if may_change(inner) {
                    pending.push((inner.clone(), is_indirect));
                }
            };
            match &value {
                Value::Either(alternatives) => {
                    for (_, one) in alternatives.iter() {
                        reach(one, is_indirect);
                    }
                }
                Value::List(list) => {
                    for item in list.items.iter().chain(&list.rest) {
                        reach(item, is_indirect);
                    }
                }
                Value::Partial(partial) => {
                    for inner in partial.positional.iter().chain(partial.keywords.iter().map(|(.., value)| value)) {
                        reach(inner, true);
                    }
                    reach(&partial.callee, true);
                }
                Value::Method(method) => reach(&method.receiver, true),
                Value::Super(proxy) => reach(&proxy.receiver, is_indirect),
                Value::Function(closure) => {
                    for inner in self.changed_by(closure) {
                        reach(&inner, true);
                    }
                }
                Value::Unknown(_) if !is_indirect => self.forget_query(&value),
                Value::Ref(cell) if seen.insert(*cell) => {
                    match self.store.get(*cell) {
                        Value::Record(record) => {
                            for inner in record.present().map(|entry| &entry.value).chain(&record.rest) {
                                reach(inner, is_indirect);
                            }
                        }
                        // What a library's object keeps is not the program's to change.
                        Value::Object(object) if object.class.is_none() => {
                            if is_indirect {
                                self.hooks.handed_over.iter().any(|hook| hook(self, &value, span, to, Cause::Escaped));
                            }
                        }
                        Value::Object(object) => {
                            for (name, inner) in &object.attributes {
                                reach(inner, true);
                                if matches!(inner, Value::Ref(cell) if self.store.is_global(*cell))
                                    && object.class.as_ref().is_some_and(|class| class.is_unsettled(name))
                                {
                                    unsettled.push(inner.clone());
                                }
                            }
                        }
                        contents => reach(contents, is_indirect),
                    }
                    if !is_indirect {
                        self.forget_query(&value);
                    }
                    // A module's lists are mostly the names of columns, which are handed around all the time. One that
                    // a function of the estate changes has been opened where it is defined.
                    if !self.store.is_global(*cell) || self.record(&value).is_some() {
                        self.open_up(&value, span);
                    }
                }
                _ => {}
            }
        }
        for list in unsettled {
            self.open_up(&list, span);
        }
    }

    /// The arguments of a method, with a receiver that has only the attributes which the method can get at. `None` if
    /// it may get at any.
    pub(super) fn within_reach(&mut self, closure: &Closure, arguments: &Arguments) -> Option<Arguments> {
        let mut names = closure.class_scope.and(closure.function.own_attributes.as_ref())?.to_vec();
        let object = self.object(arguments.positional.first()?)?;
        let class = object.class.as_ref()?;
        let mut next = 0;
        while let Some(name) = names.get(next).cloned() {
            next += 1;
            match self.own_classes(class).find_map(|class| self.lookup_in(class.scope, &name)) {
                Some(Value::Function(method)) => {
                    let function = &method.function;
                    let is_bare = function.decorators.len() == usize::from(function.is_decorated(&KEEP_RECEIVER));
                    let more = function.own_attributes.as_ref().filter(|_| is_bare)?;
                    names.extend(Vec::from_iter(more.iter().filter(|name| !names.contains(name)).cloned()));
                }
                Some(Value::Str(_) | Value::Int(_) | Value::Bool(_) | Value::None) => {}
                None if object.get(&name).is_some() => {}
                // It may be a descriptor, or a method of a library's class.
                _ => return None,
            }
        }
        let mut part = (*object).clone();
        part.attributes.retain(|(name, _)| name.starts_with('<') || names.contains(name));
        let mut arguments = arguments.clone();
        arguments.positional[0] = self.new_object(part);
        Some(arguments)
    }

    /// The dicts and lists outside a function that its own body changes.
    fn changed_by(&self, closure: &Closure) -> Vec<Value> {
        let find = |name: &Name| Some(self.store.get(self.scopes.visible(closure.scope, name)?).clone());
        closure.function.mutated.iter().filter_map(find).collect()
    }

    /// What a call of one of the estate's functions may have done beyond its arguments, since it was not walked.
    pub(super) fn forget_effects(&mut self, closure: &Closure, arguments: &Arguments, site: Span) {
        for value in self.changed_by(closure) {
            self.forget(&value, site, &format!("`{}`", closure.function.name));
        }
        let (Some(_), Some(receiver)) = (closure.class_scope, arguments.positional.first()) else { return };
        let Some(class) = self.object(receiver).and_then(|object| object.class.clone()) else { return };
        let function = &closure.function;
        for (attribute, method) in self.own_classes(&class).flat_map(|class| &class.class.reassigned) {
            if (*method == function.name || function.methods_called.contains(method))
                && let Some(old) = self.slot(receiver, attribute)
                && !old.alternatives().any(|(_, one)| matches!(one, Value::Unknown(_)))
            {
                let value = either([(self.decisions.perhaps(), old), (When::new(), self.unknown())]);
                self.change_object(receiver, |object| object.set(attribute, value));
            }
        }
    }
}

pub(super) fn may_change(value: &Value) -> bool {
    match value {
        Value::Function(closure) => !closure.function.mutated.is_empty(),
        Value::Ref(_) | Value::List(_) | Value::Either(_) | Value::Unknown(_) => true,
        Value::Partial(_) | Value::Method(_) | Value::Super(_) => true,
        _ => false,
    }
}
