//! What comes out of a container: indexing, slicing, iterating and unpacking.

use seamcheck_model::{Access, Span, Step, Text};

use super::alternatives::{any_of, either};
use super::budget::Bound;
use super::decisions::{both, some_kind};
use super::hooks::Subscript;
use super::value::{List, Presence, Record, Value};
use crate::Evaluator;
use crate::calls::builds::is_column_name;
use crate::ir::{Expr, ExprKind};

impl Evaluator<'_> {
    pub fn item(&mut self, container: &Value, key: &Value, span: Span) -> Value {
        if let Some(found) = self.library_subscript(container, Subscript::Key(key), span) {
            return found;
        }
        self.dispatch(&self.with_own_key(container, key), |this, container| {
            if let Some(found) = this.library_subscript(container, Subscript::Key(key), span) {
                return found;
            }
            if this.record(container).is_some() {
                return this.field(container, key, Access::Required, span);
            }
            if this.contents(container).is_some() {
                let mut is_exact = true;
                let item = this.each_list(container, span, |this, list| {
                    let last = if matches!(key, Value::Int(-1)) { this.store.last_item(list) } else { None };
                    let exact = list.position(key).map(|index| &list.items[index]).or(last).cloned();
                    is_exact &= exact.is_some();
                    exact.unwrap_or_else(|| list.any_item())
                });
                // An index that the program works out may come to each item in turn, but this one means only one.
                return if !is_exact && matches!(key, Value::Int(_)) { this.one_of(item) } else { item };
            }
            match container {
                // `list[Order]`, as a value, is a list of that class.
                Value::External(name)
                    if matches!(key, Value::Class(_)) && matches!(name.as_str(), "builtins.list" | "typing.List") =>
                {
                    this.list_of(key.clone())
                }
                Value::Class(_) if this.guard_of(key).is_some() => this.unknown_from([key]),
                Value::External(name)
                    if name.ends_with(".environ")
                        && let Some(name) = key.known_str() =>
                {
                    this.environment(name, Value::Unset, span)
                }
                Value::External(name)
                    if let Some(call) = this.program.libraries().call(&format!("{name}.__getitem__")) =>
                {
                    this.apply(call, None, &Default::default(), span)
                }
                Value::External(_) | Value::Class(_) if is_column_name(container) || key.as_key().is_none() => {
                    container.clone()
                }
                // What a wrapper's `execute` returns may be a list of rows.
                Value::Ref(_) if matches!(key, Value::Int(_)) && this.has_query(container) => {
                    this.some_item(container, span)
                }
                Value::Unknown(_) if this.is_part_of_document(container) => {
                    let part = this.unknown_from([container, key]);
                    this.note_key(container, key, Access::Required, &part, span);
                    part
                }
                Value::Unknown(_) | Value::External(_) if let Some(name) = this.setting(key) => {
                    this.unknowns.named(name)
                }
                _ => this
                    .special(container, &["__getitem__"], vec![key.clone()], span)
                    .or_else(|| this.library_item(container, key, span))
                    .unwrap_or_else(|| this.unknown_from([container, key])),
            }
        })
    }

    /// `dict[key]` or `dict.get(key)`. `Unset` where the dict lacks the key.
    pub fn field(&mut self, dict: &Value, key: &Value, access: Access, span: Span) -> Value {
        let Some(record) = self.record(dict) else { return Value::Unset };
        self.each(key, |this, key| {
            let name = key.as_key();
            match name.as_ref().and_then(|name| record.entry(name)) {
                Some(entry)
                    if matches!(entry.presence, Presence::Removed | Presence::MaybeRemoved)
                        && access == Access::Required
                        && this.is_message_part(dict) =>
                {
                    this.note_removed(dict, &entry.key, span)
                }
                Some(entry) if !matches!(entry.presence, Presence::Seen | Presence::MaybeRemoved) => {
                    let is_code = matches!(
                        entry.value,
                        Value::Function(_) | Value::Partial(_) | Value::Class(_) | Value::External(_)
                    );
                    if is_code || this.is_sql(&entry.value) {
                        this.scout.note_steered();
                    }
                    this.on_this_path(entry.value.clone())
                }
                _ if record.base.is_some() => this.read_field(dict, key, access, span),
                _ if name.is_some() => {
                    this.scout.note_steered();
                    record.rest.clone().or_else(|| record.open.map(|_| this.unknown())).unwrap_or(Value::Unset)
                }
                _ => this.any_value(dict, key, Value::Unset),
            }
        })
    }

    pub(super) fn slice(&mut self, container: &Value, bounds: &[Value; 2], span: Span) -> Value {
        if let Some(rows) = self.library_subscript(container, Subscript::Slice, span) {
            return rows;
        }
        let range = |length: usize| {
            let bound = |bound: &Value, default: usize| match *bound {
                Value::None => Some(default),
                Value::Int(at) if at < 0 => Some(length.saturating_sub(at.unsigned_abs() as usize)),
                Value::Int(at) => Some(length.min(at as usize)),
                _ => None,
            };
            Some(bound(&bounds[0], 0)?..bound(&bounds[1], length)?).filter(|range| range.start <= range.end)
        };
        self.each(container, |this, container| match container {
            Value::Str(text) => match range(text.as_str().len()) {
                Some(range) if text.as_str().is_ascii() => Value::text(text.slice(range)),
                _ => this.unknown(),
            },
            _ if this.contents(container).is_some() => {
                // Whoever called the entry may have left items in a module's list of results.
                let is_shared = matches!(container, Value::Ref(cell) if this.holds_results(*cell));
                let contents = this.each_list(container, span, |_, list| match range(list.items.len()) {
                    Some(range) if list.rest.is_none() && !(is_shared && range.is_empty()) => {
                        Value::list(List { items: list.items[range].to_vec(), rest: None })
                    }
                    _ => Value::list(List { items: Vec::new(), rest: Some(list.any_item()) }),
                });
                Value::Ref(this.store.allocate(contents))
            }
            _ if this.part_of(container).is_some_and(|(source, _)| this.is_message(source)) => container.clone(),
            // The rest of a row, which has one step of its path for each column that was cut off.
            _ => match (this.part_of(container), bounds) {
                (Some((source, path)), [Value::Int(start @ 0..), Value::None])
                    if !Bound::RowSlice.is_passed(*start as usize) =>
                {
                    let path = [path, vec![Step::Item; *start as usize]].concat();
                    this.new_record(Record { base: Some((source, path)), ..Record::new(span) })
                }
                _ => this.unknown(),
            },
        })
    }

    /// What iterating over a value gives.
    pub fn iterate(&mut self, iterable: &Value, span: Span) -> List {
        if let Some(list) = self.list(iterable) {
            return (*list).clone();
        }
        if let Value::Either(alternatives) = iterable
            && let [only] = alternatives.iter().filter(|(_, value)| !value.is_absent()).collect::<Vec<_>>()[..]
        {
            return self.iterate(&only.1, span);
        }
        let rest = match (iterable, self.record(iterable)) {
            (Value::Either(_), _) => self.dispatch(iterable, |this, iterable| this.iterate(iterable, span).any_item()),
            (Value::Raw(_), _) => iterable.clone(),
            _ if let Some(item) = self.hooks.iterate.iter().find_map(|hook| hook(self, iterable)) => item,
            _ if self.contents(iterable).is_some() => self.each_list(iterable, span, |_, list| list.any_item()),
            (_, Some(record)) if record.base.is_some() => self.message_part(iterable, Step::Item, span),
            (_, Some(record)) => return self.entries(&record, |_, key, _| key),
            _ => match self
                .special(iterable, &["__iter__", "__aiter__"], Vec::new(), span)
                .filter(|inner| !inner.same(iterable))
            {
                Some(inner) if self.object(&inner).is_none_or(|object| object.class.is_none()) => {
                    return self.iterate(&inner, span);
                }
                _ => self.library_items(iterable, span),
            },
        };
        List { items: Vec::new(), rest: Some(self.or_unknown(rest)) }
    }

    pub fn some_item(&mut self, iterable: &Value, span: Span) -> Value {
        let item = self.iterate(iterable, span).any_item();
        self.or_unknown(item)
    }

    /// A list with something made from each key and value of a dict.
    pub fn entries(&mut self, record: &Record, mut make: impl FnMut(&mut Self, Value, Value) -> Value) -> List {
        let mut items: Vec<Value> = record
            .present()
            .map(|entry| make(self, Value::text(Text::new(&entry.key, entry.span)), entry.value.clone()))
            .collect();
        if record.is_exact() {
            return List { items, rest: None };
        }
        if record.open.is_some() || record.base.is_some() {
            let row = record
                .base
                .as_ref()
                .map(|(source, _)| *source)
                .filter(|source| !self.is_message(*source) && record.open.is_none());
            let (key, value) = (
                row.map_or_else(|| self.unknown(), Value::ColumnOf),
                record.rest.clone().unwrap_or_else(|| self.unknown()),
            );
            items.push(make(self, key, value));
        }
        List { items: Vec::new(), rest: Some(any_of(items)) }
    }

    /// One value for each of `targets`.
    pub(super) fn unpack(&mut self, value: &Value, targets: &[Expr], span: Span) -> Vec<Value> {
        let star = targets.iter().position(|target| matches!(target.kind, ExprKind::Star(_)));
        let mut parts = vec![Vec::new(); targets.len()];
        for (when, value) in value.alternatives().filter(|(_, value)| !value.is_absent()) {
            let (is_row, ..) = self.arm(when, |this| this.note_unpacking(value, targets, span));
            let list =
                if is_row { List { items: Vec::new(), rest: Some(self.unknown()) } } else { self.iterate(value, span) };
            let fits = list.rest.is_none()
                && if star.is_some() {
                    list.items.len() + 1 >= targets.len()
                } else {
                    list.items.len() == targets.len()
                };
            for (index, part) in parts.iter_mut().enumerate() {
                let item = match star {
                    Some(star) if index == star => self.list_of(list.any_item()),
                    Some(star) if fits && index > star => list.items[list.items.len() + index - targets.len()].clone(),
                    _ if fits => list.items[index].clone(),
                    _ if is_row && let Some((row, _)) = self.part_of(value) => self.field_at(row, targets[index].span),
                    _ => Some(list.any_item())
                        .filter(|item| !matches!(item, Value::Unknown(_) | Value::Unset))
                        .unwrap_or_else(|| self.unknown()),
                };
                part.push((when.to_vec(), item));
            }
        }
        parts.into_iter().map(|part| if part.is_empty() { self.unknown() } else { either(part) }).collect()
    }

    /// One of the alternatives of a value, where the program means a particular one and we cannot tell which.
    fn one_of(&mut self, value: Value) -> Value {
        let Value::Either(alternatives) = &value else { return value };
        either(alternatives.iter().map(|(when, one)| {
            let perhaps = self.decisions.perhaps();
            let item = self.list(one).map_or_else(|| one.clone(), |list| list.any_item());
            if let Some((source, _)) = item.alternatives().find_map(|(_, item)| self.part_of(item)) {
                self.decisions.set_guard(perhaps[0], source, some_kind());
            }
            (both(when, &perhaps), one.clone())
        }))
    }
}
