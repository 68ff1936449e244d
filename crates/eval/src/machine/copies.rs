//! Copying lists, dicts and objects.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::budget::Bound;
use super::store::{Cell, Store};
use super::value::{Entry, List, Object, Record, Value};
use crate::Evaluator;

impl Evaluator<'_> {
    /// A copy that shares none of the cells that are `wanted`.
    pub fn copy(&mut self, value: &Value, wanted: &dyn Fn(&Store, Cell) -> bool) -> Value {
        self.copy_with(value, wanted, &mut FxHashMap::default())
    }

    fn copy_with(
        &mut self,
        value: &Value,
        wanted: &dyn Fn(&Store, Cell) -> bool,
        copies: &mut FxHashMap<Cell, Cell>,
    ) -> Value {
        // What needs no copy keeps its identity, by which branches that did not change it are seen to agree.
        if !self.inbox.is_renumbering() && !self.holds_wanted(value, wanted) {
            return value.clone();
        }
        let mut copy = |value: &Value| self.copy_with(value, wanted, copies);
        match value {
            Value::Either(alternatives) => {
                Value::Either(alternatives.iter().map(|(when, value)| (when.clone(), copy(value))).collect())
            }
            Value::List(list) => {
                let items = list.items.iter().map(&mut copy).collect();
                let new = Rc::new(List { items, rest: list.rest.as_ref().map(copy) });
                if let Some(last) = list.rest.as_ref().and(self.store.last_item(list)).cloned() {
                    let last = self.copy_with(&last, wanted, copies);
                    self.store.note_last_item(&new, last);
                }
                Value::List(new)
            }
            Value::Record(record) => {
                let entries =
                    record.entries.iter().map(|entry| Entry { value: copy(&entry.value), ..entry.clone() }).collect();
                Value::Record(Rc::new(Record {
                    entries,
                    rest: record.rest.as_ref().map(copy),
                    base: record.base.clone().map(|(source, path)| (self.renumbered(source), path)),
                    ..**record
                }))
            }
            Value::Object(object) => {
                let attributes = object.attributes.iter().map(|(name, value)| (name.clone(), copy(value))).collect();
                Value::Object(Rc::new(Object {
                    attributes,
                    class: object.class.clone(),
                    library_type: object.library_type.clone(),
                }))
            }
            Value::Ref(cell) if copies.contains_key(cell) => Value::Ref(copies[cell]),
            Value::Ref(cell) if wanted(&self.store, *cell) => {
                // To share it with the original would let a change to either show in both.
                if Bound::Copies.is_reached(copies.len()) {
                    return self.unknown_from([value]);
                }
                let new = self.store.allocate_like(*cell);
                copies.insert(*cell, new);
                let contents = self.copy_with(&self.store.get(*cell).clone(), wanted, copies);
                self.store.initialise(new, contents);
                Value::Ref(new)
            }
            Value::Raw(source) => Value::Raw(self.renumbered(*source)),
            _ => value.clone(),
        }
    }

    fn holds_wanted(&self, value: &Value, wanted: &dyn Fn(&Store, Cell) -> bool) -> bool {
        let holds = |inner: &Value| self.holds_wanted(inner, wanted);
        match value {
            Value::Ref(cell) => wanted(&self.store, *cell),
            Value::Either(alternatives) => alternatives.iter().any(|(_, one)| holds(one)),
            Value::List(list) => list.items.iter().chain(&list.rest).any(holds),
            Value::Record(record) => record.entries.iter().map(|entry| &entry.value).chain(&record.rest).any(holds),
            Value::Object(object) => object.attributes.iter().any(|(_, one)| holds(one)),
            _ => false,
        }
    }

    pub fn shallow_copy(&mut self, value: &Value) -> Value {
        self.each(value, |this, value| {
            if let Value::Ref(cell) = value {
                Value::Ref(this.store.allocate(this.store.get(*cell).clone()))
            } else {
                value.clone()
            }
        })
    }
}
