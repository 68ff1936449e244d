//! Making lists and dicts, and changing them.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use seamcheck_model::{Name, Span};

use super::alternatives::any_of;
use super::budget::Bound;
use super::hooks::Subscript;
use super::value::{Entry, List, Presence, Record, Value};
use crate::Evaluator;

impl List {
    pub fn extend(&mut self, more: List) {
        if self.rest.is_none() && !Bound::Items.is_passed(self.items.len() + more.items.len()) {
            self.items.extend(more.items);
            self.rest = more.rest;
        } else {
            self.rest =
                Some(any_of(self.rest.take().into_iter().chain(Bound::Items.take(more.items)).chain(more.rest)));
        }
    }

    /// Where `list[index]` is among the known items.
    pub fn position(&self, index: &Value) -> Option<usize> {
        let Value::Int(index) = *index else { return None };
        let position = match usize::try_from(index) {
            Ok(position) => position,
            Err(_) if self.rest.is_none() => self.items.len().checked_sub(index.unsigned_abs() as usize)?,
            Err(_) => return None,
        };
        if position < self.items.len() { Some(position) } else { None }
    }

    pub fn any_item(&self) -> Value {
        any_of(self.items.iter().chain(&self.rest).cloned())
    }
}

impl Evaluator<'_> {
    pub fn new_list(&mut self, list: List) -> Value {
        Value::Ref(self.store.allocate(Value::list(list)))
    }

    pub fn new_tuple(&mut self, list: List) -> Value {
        Value::Ref(self.store.allocate_tuple(Value::list(list)))
    }

    /// Whether it was written as a tuple. In every other way, a tuple is a list here.
    pub fn is_tuple(&self, value: &Value) -> bool {
        matches!(value, Value::Ref(cell) if self.store.is_tuple(*cell))
    }

    pub fn list_of(&mut self, item: Value) -> Value {
        self.new_list(List { items: Vec::new(), rest: Some(item) })
    }

    pub fn new_record(&mut self, record: Record) -> Value {
        Value::Ref(self.store.allocate(Value::Record(Rc::new(record))))
    }

    pub fn record(&self, value: &Value) -> Option<Rc<Record>> {
        let Value::Ref(cell) = value else { return None };
        if let Value::Record(record) = self.store.get(*cell) { Some(record.clone()) } else { None }
    }

    /// What a list holds: a `List`, or alternatives of one.
    pub fn contents(&self, value: &Value) -> Option<Value> {
        let Value::Ref(cell) = value else { return None };
        Some(self.store.get(*cell)).filter(|contents| matches!(contents, Value::List(_) | Value::Either(_))).cloned()
    }

    /// A list that has no alternatives.
    pub fn list(&self, value: &Value) -> Option<Rc<List>> {
        if let Value::List(list) = self.contents(value)? { Some(list) } else { None }
    }

    /// The item that a list ends with, whichever list it is.
    pub fn last_item(&self, list: &Value) -> Option<Value> {
        let mut found: Option<Value> = None;
        for (_, list) in list.alternatives().filter(|(when, _)| self.is_possible(when)) {
            for (_, one) in self.contents(list)?.alternatives().filter(|(when, _)| self.is_possible(when)) {
                let Value::List(one) = one else { return None };
                let last = self.store.last_item(one)?;
                if !found.get_or_insert_with(|| last.clone()).same(last) {
                    return None;
                }
            }
        }
        found
    }

    /// Applies `apply` to each list that an iterable may be.
    pub fn each_list(
        &mut self,
        iterable: &Value,
        span: Span,
        mut apply: impl FnMut(&mut Self, &List) -> Value,
    ) -> Value {
        self.each(iterable, |this, iterable| {
            let contents = this.contents(iterable).unwrap_or_else(|| Value::list(this.iterate(iterable, span)));
            this.each(
                &contents,
                |this, list| if let Value::List(list) = list { apply(this, list) } else { Value::Unset },
            )
        })
    }

    pub fn change_record(&mut self, value: &Value, change: impl FnOnce(&mut Record)) {
        if let Value::Ref(cell) = value
            && matches!(self.store.get(*cell), Value::Record(_))
            && let Value::Record(record) = self.store.get_mut(*cell)
        {
            change(Rc::make_mut(record));
        }
    }

    pub fn change_list(&mut self, value: &Value, mut change: impl FnMut(&mut Self, List) -> Value) {
        let (Value::Ref(cell), Some(_)) = (value, self.contents(value)) else { return };
        match self.each_list(value, Span::new(self.file, 0..0), |this, list| change(this, list.clone())) {
            Value::Unset => {}
            changed => self.store.set(*cell, changed),
        }
    }

    pub fn append(&mut self, list: &Value, mut more: List) {
        for item in &mut more.items {
            *item = self.as_filtered(item);
        }
        self.change_list(list, |_, mut list| {
            list.extend(more.clone());
            Value::list(list)
        });
        // A wrapper that queues statements gives the rows of the last, however many came before it.
        if let (Some(last), None, Some(contents)) = (more.items.last(), &more.rest, self.contents(list)) {
            for (_, one) in contents.alternatives() {
                if let Value::List(list) = one
                    && list.rest.is_some()
                {
                    self.store.note_last_item(list, last.clone());
                }
            }
        }
    }

    pub fn extend(&mut self, list: &Value, more: &Value, span: Span) {
        self.change_list(list, |this, list| {
            this.each_list(more, span, |_, more| {
                let mut list = list.clone();
                list.extend(more.clone());
                Value::list(list)
            })
        });
    }

    /// `list[index] = new`, or without `new`, `del list[index]`.
    pub fn replace_item(&mut self, list: &Value, index: &Value, new: Option<Value>) {
        self.change_list(list, |this, mut list| {
            match (list.position(index), new.clone()) {
                (Some(index), Some(new)) => list.items[index] = new,
                (Some(index), None) => drop(list.items.remove(index)),
                (None, new) => list = this.thinned(&list, new),
            }
            Value::list(list)
        });
    }

    /// A list that has lost some item. None of its strings is sure to be there, so none is kept.
    pub fn thinned(&mut self, list: &List, new: Option<Value>) -> List {
        let old = list.any_item();
        let old = old
            .alternatives()
            .map(|(_, item)| if matches!(item, Value::Str(_)) { self.unknown() } else { item.clone() });
        List { items: Vec::new(), rest: Some(any_of(old.chain(new))) }
    }

    /// Forgets the order and length of a list, which may now hold `more` too.
    pub fn loosen(&mut self, list: &Value, more: Value) {
        self.change_list(list, |_, list| {
            Value::list(List { items: Vec::new(), rest: Some(any_of([list.any_item(), more.clone()])) })
        });
    }

    /// Admits that a dict or a list may have gained anything.
    pub fn open_up(&mut self, value: &Value, span: Span) {
        if self.record(value).is_some_and(|record| record.open.is_none()) {
            self.change_record(value, |record| record.open = Some(span));
        }
        if self.contents(value).is_some_and(|contents| {
            contents.alternatives().any(|(_, list)| matches!(list, Value::List(list) if list.rest.is_none()))
        }) {
            let rest = Some(self.unknown());
            self.append(value, List { items: Vec::new(), rest });
        }
    }

    pub fn put(&mut self, dict: &Value, key: &Name, value: Value, span: Span) {
        self.change_record(dict, |record| record.put(Entry::new(key.clone(), span, value)));
    }

    pub fn set_item(&mut self, container: &Value, key: &Value, value: Value, span: Span) {
        if self.set_by_library(container, Subscript::Key(key), &value, span) {
            return;
        }
        self.loosen_document(container);
        self.note_added(container, key, &value, span);
        for (_, container) in container.alternatives() {
            match (self.record(container), key.as_key()) {
                (Some(record), Some(name)) if !Bound::Items.is_reached(record.entries.len()) => {
                    let entry = written_entry(name, key, value.clone(), span);
                    self.change_record(container, |record| record.put(entry));
                }
                // `{name: value for name, value in row.items()}` has the row's columns.
                (Some(_), None) if let Value::ColumnOf(source) = key => self.change_record(container, |record| {
                    record.base.get_or_insert((*source, Vec::new()));
                }),
                (Some(_), _) => self.change_record(container, |record| {
                    record.open.get_or_insert(span);
                    record.rest = Some(any_of(record.rest.take().into_iter().chain([value.clone()])));
                }),
                (None, _) if self.contents(container).is_some() => {
                    self.replace_item(container, key, Some(value.clone()))
                }
                (None, _) => self.note_spread(&value, span),
            }
        }
    }

    /// As [`Self::set_item`] for each in turn.
    pub(super) fn put_all(&mut self, dict: &Value, entries: Vec<Entry>) {
        if entries.is_empty() {
            return;
        }
        self.change_record(dict, |record| {
            let mut keys: FxHashSet<Name> = record.entries.iter().map(|entry| entry.key.clone()).collect();
            let mut rest = Vec::new();
            for entry in entries {
                if Bound::Items.is_reached(record.entries.len()) {
                    record.open.get_or_insert(entry.written);
                    rest.push(entry.value);
                } else if keys.insert(entry.key.clone()) {
                    record.entries.push(entry);
                } else {
                    record.put(entry);
                }
            }
            if !rest.is_empty() {
                record.rest = Some(any_of(record.rest.take().into_iter().chain(rest)));
            }
        });
    }

    /// `dict.update(other)`, and `**other` in a display.
    pub fn update(&mut self, dict: &Value, other: &Value, span: Span) {
        let records = other.alternatives().filter_map(|(_, other)| self.record(other));
        if matches!(other, Value::Either(_)) && Bound::SpreadKeys.is_passed(records.map(|one| one.entries.len()).sum())
        {
            self.escape(other, span, "a dict with too many branches");
            let unknown = self.unknown();
            return self.update(dict, &unknown, span);
        }
        // A dict has one row beneath it, so a copy of one of several may have the keys of another.
        let rows = other.alternatives().filter(|(_, one)| self.is_row(one));
        let rows: Vec<_> = rows.filter_map(|(_, one)| self.part_of(one)).collect();
        if rows.iter().any(|(source, cut)| *cut != rows[0].1 || !self.are_of_one_query(*source, rows[0].0)) {
            self.open_up(dict, span);
        }
        self.dispatch_apart(other, |this, other| {
            let Some(other) = this.record(other) else {
                let List { items, rest } = this.iterate(other, span);
                for item in items.iter().chain(&rest) {
                    let pair = this
                        .list(item)
                        .filter(|pair| pair.items.len() == 2)
                        .map(|pair| (pair.items[0].clone(), pair.items[1].clone()));
                    let (key, value) = pair.unwrap_or_else(|| (this.unknown(), this.unknown_from([item])));
                    let key = if rest.is_some() { this.unknown() } else { key };
                    this.set_item(dict, &key, value, span);
                }
                return;
            };
            this.change_record(dict, |record| {
                let is_second_base = record.base.is_some() && other.base.is_some();
                for entry in &other.entries {
                    let known = record.entry(&entry.key).map(|known| (known.presence, known.value.clone()));
                    match (entry.presence, known) {
                        (Presence::Sometimes, Some((presence @ Presence::Always, old))) => {
                            record.put(Entry { presence, value: any_of([old, entry.value.clone()]), ..entry.clone() })
                        }
                        (Presence::Removed | Presence::MaybeRemoved | Presence::Seen, known)
                            if known.is_some() || is_second_base => {}
                        _ => record.put(entry.clone()),
                    }
                }
                record.open = record.open.or(other.open);
                if is_second_base {
                    record.open.get_or_insert(span);
                }
                record.rest = record.rest.take().or(other.rest.clone());
                record.base = record.base.take().or(other.base.clone());
            });
        });
    }

    /// Runs `apply` for each alternative as a branch of its own, so that what only some do is conditional.
    fn dispatch_apart(&mut self, value: &Value, mut apply: impl FnMut(&mut Self, &Value)) {
        let Value::Either(alternatives) = value else { return apply(self, value) };
        let arms: Vec<_> = alternatives
            .iter()
            .filter(|(_, value)| !value.is_absent())
            .map(|(when, value)| (when.clone(), self.arm(when, |this| apply(this, value)).2))
            .collect();
        self.store.join(&arms);
    }
}

/// The entry that a write at `span` makes. It stands where the text of its key does, if that is known.
pub(super) fn written_entry(name: Name, key: &Value, value: Value, span: Span) -> Entry {
    Entry { written: span, ..Entry::new(name, key.first_span().unwrap_or(span), value) }
}
