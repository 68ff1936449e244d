//! Python's built-in functions.

use std::rc::Rc;

use seamcheck_model::{Access, Guard, Primitive, Span};

use crate::Evaluator;
use crate::calls::builds::is_column_name;
use crate::ir::Comparison;
use crate::machine::alternatives::any_of;
use crate::machine::arguments::Arguments;
use crate::machine::value::{List, Record, Super, Value, is_encoded};

impl Evaluator<'_> {
    /// `None` for a function that is not modelled here.
    pub fn builtin(&mut self, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
        Some(match (name, arguments.positional.as_slice()) {
            ("dict", others) => {
                let dict = self.new_record(Record::new(span));
                self.record_method(
                    &dict,
                    &"update".into(),
                    &Arguments { positional: others.to_vec(), ..arguments.clone() },
                    span,
                );
                dict
            }
            // Only the strings are kept, for a template that is filled from it.
            ("locals" | "vars", []) => {
                let mut record = Record { open: Some(span), ..Record::new(span) };
                for (name, cell) in self.scopes.locals() {
                    let value = self.store.get(cell);
                    if value.alternatives().all(|(_, one)| matches!(one, Value::Str(_))) {
                        record.put(crate::machine::value::Entry::new(name, span, value.clone()));
                    }
                }
                self.new_record(record)
            }
            ("list" | "tuple" | "set" | "frozenset", []) => self.new_list(List::default()),
            ("list" | "tuple" | "iter" | "aiter", [iterable]) => self.dispatch(iterable, |this, iterable| {
                // A row that is made a list is still read by position.
                if this.contents(iterable).is_some() || this.is_row(iterable) {
                    return this.shallow_copy(iterable);
                }
                let list = this.iterate(iterable, span);
                this.new_list(list)
            }),
            // As a set, a message is its keys, which is also what `keys()` makes of it.
            ("set" | "frozenset", [message]) if self.is_message_part(message) => message.clone(),
            ("dict.fromkeys", [keys, value @ ..]) => {
                let value = value.first().cloned().unwrap_or(Value::None);
                let pair = |this: &mut Self, key| this.new_list(List { items: vec![key, value.clone()], rest: None });
                let pairs = self.map(keys, span, pair);
                self.builtin("dict", &Arguments::of([pairs]), span)?
            }
            ("print", [line])
                if is_encoded(line)
                    && let Some(file) = arguments.keyword("file") =>
            {
                self.call_method(file, &"write".into(), Arguments::of([line.clone()]), span, None)
            }
            ("sorted" | "reversed" | "set" | "frozenset" | "min" | "max", [iterable]) => {
                let list = self.iterate(iterable, span);
                let item = any_of(list.items.iter().chain(&list.rest).cloned());
                if let Some(key) = arguments.keyword("key") {
                    self.call(key, Arguments::of([item.clone()]), span);
                }
                if matches!(name, "min" | "max") { item } else { self.list_of(item) }
            }
            ("next" | "anext", [iterator, ..]) => self.some_item(iterator, span),
            ("enumerate", [iterable, ..]) => self.map(iterable, span, |this, item| {
                this.new_list(List { items: vec![Value::Number(Primitive::Number), item], rest: None })
            }),
            ("zip", iterables) => self.zip(iterables, span),
            ("map", [function, iterable]) => {
                self.map(iterable, span, |this, item| this.call(function, Arguments::of([item]), span))
            }
            ("filter", [function, iterable]) => self.filter(function, iterable, span),
            ("iter", [source, _]) => {
                let item = self.call(source, Arguments::default(), span);
                self.list_of(item)
            }
            ("<itemgetter>", [keys, container]) => {
                let keys = self.iterate(keys, span).items;
                let mut items: Vec<Value> =
                    keys.iter().map(|key| self.item(container, key, key.first_span().unwrap_or(span))).collect();
                if items.len() == 1 { items.remove(0) } else { self.new_list(List { items, rest: None }) }
            }
            ("all" | "any", [tests]) => {
                let List { items, rest } = self.iterate(tests, span);
                let guards: Option<Vec<_>> = items.iter().map(|test| self.guard_of(test)).collect();
                match guards.filter(|guards| {
                    rest.is_none() && !guards.is_empty() && guards.iter().all(|(source, _)| *source == guards[0].0)
                }) {
                    Some(guards) => {
                        let flip = |test: Guard| if name == "any" { test.negated() } else { test };
                        Value::guard(
                            guards[0].0,
                            flip(Guard::All(guards.into_iter().map(|(_, test)| flip(test)).collect())),
                        )
                    }
                    None => self.unknown_from(items.iter().chain(&rest)),
                }
            }
            ("str" | "bytes", [value, ..]) => self.each(value, |this, value| match value {
                Value::Encoded(_) | Value::Raw(_) => value.clone(),
                _ if this.object(value).is_some_and(|object| object.class.is_some()) => {
                    this.concatenate(&[(value.clone(), span)])
                }
                Value::Str(_) | Value::Int(_) | Value::Number(_) => this.concatenate(&[(value.clone(), span)]),
                _ => {
                    let text = this.unknown_from([value]);
                    this.as_text(text)
                }
            }),
            ("len", [value]) if self.is_row(value) => Value::guard(self.part_of(value)?.0, Guard::Opaque),
            ("len", [list @ Value::Ref(cell)]) if self.contents(list).is_some() => {
                let may_have_changed = self.store.is_global(*cell);
                self.each_list(list, span, |_, list| match list.items.len() {
                    length if list.rest.is_none() && (length > 0 || !may_have_changed) => Value::Int(length as i64),
                    _ => Value::Number(Primitive::Number),
                })
            }
            ("len" | "int" | "float" | "round" | "abs" | "sum", [value, ..]) if self.guard_of(value).is_none() => {
                Value::Number(if matches!(name, "len" | "int" | "float") { Primitive::Number } else { Primitive::Any })
            }
            ("vars", [value]) => self.attributes_of(value, span)?,
            ("range", _) => self.list_of(Value::Number(Primitive::Number)),
            ("bool", [value]) => {
                let negated = self.negate(value);
                self.negate(&negated)
            }
            ("isinstance", [Value::Str(_), Value::External(class)]) if class.starts_with("builtins.") => {
                Value::Bool(class == "builtins.str")
            }
            // A dict that the program has built.
            ("isinstance", [value, Value::External(class)])
                if matches!(class.as_str(), "builtins.dict" | "builtins.list" | "builtins.float" | "builtins.str")
                    && self.record(value).is_some_and(|record| record.base.is_none()) =>
            {
                Value::Bool(class == "builtins.dict")
            }
            ("isinstance", [value, _]) if self.is_row(value) => self.unknown(),
            ("hasattr", [owner, name]) if self.is_row(owner) => self.compare(name, Comparison::In, owner, span),
            ("getattr", [owner, name, default @ ..]) => match name.known_str() {
                _ if self.is_row(owner) => {
                    self.field(owner, name, if default.is_empty() { Access::Required } else { Access::Optional }, span)
                }
                Some(name) => {
                    self.scout.note_steered();
                    self.attribute(owner, &name.into(), span)
                }
                None => self
                    .member_by_message(owner, name, default.first(), span)
                    .unwrap_or_else(|| self.unknown_from([name])),
            },
            ("setattr", [owner, name, value]) => {
                match name.known_str() {
                    Some(name) => self.set_attribute(owner, &name.into(), value.clone(), span),
                    None => self.admit_extras(owner),
                }
                Value::None
            }
            ("super", _) => {
                let (class, receiver) = self.scopes.enclosing().find_map(|scope| self.scopes[scope].method.clone())?;
                Value::Super(Rc::new(Super { receiver, after: self.scopes[class].class.clone()? }))
            }
            (
                "print" | "display" | "repr" | "isinstance" | "issubclass" | "type" | "id" | "hash" | "callable"
                | "format",
                _,
            )
            | ("len" | "int" | "float" | "round" | "abs" | "sum" | "min" | "max" | "hasattr", _) => {
                self.unknown_from(arguments.all())
            }
            _ if name.ends_with("Error") || name.ends_with("Exception") || name.ends_with("Warning") => self.unknown(),
            _ => return None,
        })
    }

    fn map(&mut self, iterable: &Value, span: Span, mut apply: impl FnMut(&mut Self, Value) -> Value) -> Value {
        let contents = self.each_list(iterable, span, |this, list| {
            let items = list.items.iter().map(|item| apply(this, item.clone())).collect();
            Value::list(List { items, rest: list.rest.clone().map(|rest| apply(this, rest)) })
        });
        if matches!(contents, Value::Unset) { contents } else { Value::Ref(self.store.allocate(contents)) }
    }

    fn filter(&mut self, function: &Value, iterable: &Value, span: Span) -> Value {
        let contents = self.each_list(iterable, span, |this, list| {
            let mut kept = List::default();
            for (item, is_one) in
                list.items.iter().map(|item| (item, true)).chain(list.rest.iter().map(|rest| (rest, false)))
            {
                let test = if function.is_absent() {
                    item.clone()
                } else {
                    this.call(function, Arguments::of([item.clone()]), span)
                };
                let passed = this.decisions.fresh();
                if let Some((source, guard)) = this.guard_of(&test) {
                    this.decisions.set_guard(passed, source, guard);
                }
                let item = this.arm(&[passed], |this| this.as_filtered(item)).0;
                match this.truth(&test) {
                    Some(false) => {}
                    Some(true) if is_one => kept.extend(List { items: vec![item], rest: None }),
                    // A name that may have been left out is no longer sure to be read.
                    None if matches!(item, Value::Str(_)) && !function.is_absent() => {
                        kept.extend(List { items: Vec::new(), rest: Some(this.unknown()) })
                    }
                    _ => kept.extend(List { items: Vec::new(), rest: Some(item) }),
                }
            }
            Value::list(kept)
        });
        if matches!(contents, Value::Unset) { contents } else { Value::Ref(self.store.allocate(contents)) }
    }

    fn zip(&mut self, iterables: &[Value], span: Span) -> Value {
        let lists: Vec<List> = iterables.iter().map(|iterable| self.iterate(iterable, span)).collect();
        // `dict(zip(names, row))`, with the names taken from `cursor.description`, is the row itself.
        if let ([names, _], [_, row]) = (lists.as_slice(), iterables)
            && names.rest.as_ref().is_some_and(is_column_name)
            && self.is_row(row)
        {
            return row.clone();
        }
        if lists.iter().any(|list| list.rest.is_some()) {
            let items = lists.iter().map(|list| any_of(list.items.iter().chain(&list.rest).cloned())).collect();
            let tuple = self.new_list(List { items, rest: None });
            return self.list_of(tuple);
        }
        let length = lists.iter().map(|list| list.items.len()).min().unwrap_or(0);
        let items = (0..length)
            .map(|index| {
                self.new_list(List { items: lists.iter().map(|list| list.items[index].clone()).collect(), rest: None })
            })
            .collect();
        self.new_list(List { items, rest: None })
    }
}
