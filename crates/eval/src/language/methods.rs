//! The methods of lists and dicts.

use seamcheck_model::{Access, Name, Span};

use crate::Evaluator;
use crate::machine::alternatives::{any_of, either};
use crate::machine::arguments::Arguments;
use crate::machine::value::{Entry, List, Presence, Value};

impl Evaluator<'_> {
    pub fn list_method(&mut self, list: &Value, name: &str, arguments: &Arguments, span: Span) -> Value {
        match (name, arguments.positional.as_slice()) {
            ("append" | "add", [item]) => self.append(list, List { items: vec![item.clone()], rest: None }),
            ("extend" | "update", [more]) => self.extend(list, more, span),
            ("insert" | "appendleft", [.., item]) => self.loosen(list, item.clone()),
            ("copy", _) => return self.shallow_copy(list),
            ("pop" | "popleft", index) => {
                let index = index.first().cloned().unwrap_or(Value::Int(if name == "pop" { -1 } else { 0 }));
                let item = self.item(list, &index, span);
                self.replace_item(list, &index, None);
                return item;
            }
            ("remove" | "discard", [unwanted]) => self.change_list(list, |this, mut list| {
                match list.items.iter().position(|item| item.as_key().is_some() && item.as_key() == unwanted.as_key()) {
                    Some(index) => drop(list.items.remove(index)),
                    None if unwanted.as_key().is_some()
                        && list.rest.is_none()
                        && list.items.iter().all(|item| item.as_key().is_some()) => {}
                    None => list = this.thinned(&list, None),
                }
                Value::list(list)
            }),
            ("clear", _) => self.change_list(list, |_, _| Value::list(List::default())),
            ("sort" | "reverse", _) => {
                let item = self.some_item(list, span);
                if let Some(key) = arguments.keyword("key") {
                    self.call(key, Arguments::of([item.clone()]), span);
                }
                self.loosen(list, item);
            }
            _ => return self.unknown_from(arguments.all()),
        }
        Value::None
    }

    /// Of several versions of a message, those to which the reader has added a key, if there are any. A key that it
    /// adds on some branch is its own business, whether it changes the message or makes another.
    pub fn with_own_key(&self, versions: &Value, key: &Value) -> Value {
        let (Value::Either(alternatives), Some(key)) = (versions, key.known_str()) else { return versions.clone() };
        let is_own = |value: &Value| {
            self.is_message_part(value)
                && self.record(value).is_some_and(|record| record.present().any(|entry| entry.key == key))
        };
        let own: Vec<_> =
            alternatives.iter().filter(|(when, value)| self.is_possible(when) && is_own(value)).cloned().collect();
        if own.is_empty() { versions.clone() } else { either(own) }
    }

    pub fn record_method(&mut self, dict: &Value, name: &Name, arguments: &Arguments, span: Span) -> Value {
        let Some(record) = self.record(dict) else { return Value::Unset };
        match (name.as_str(), arguments.positional.as_slice()) {
            ("get", [key, default @ ..]) if record.base.is_none() && self.guard_of(key).is_some() => {
                self.any_value(dict, key, default.first().cloned().unwrap_or(Value::None))
            }
            ("get" | "pop" | "setdefault", [key, default @ ..]) => {
                let default = default.first().or(arguments.keyword("default"));
                let access = match name.as_str() {
                    "setdefault" => Access::Guarded,
                    // With a default, `pop` mostly just makes sure that the key is gone.
                    "pop" => default.map_or(Access::Required, |_| Access::Guarded),
                    _ => Access::Optional,
                };
                let found = self.field(dict, key, access, span);
                let is_certain = key.as_key().and_then(|key| record.entry(&key).map(|entry| entry.presence))
                    == Some(Presence::Always);
                let fallback = if is_certain || record.base.is_some() || access == Access::Required {
                    Value::Unset
                } else {
                    default.cloned().unwrap_or(Value::None)
                };
                let value = any_of([found, fallback]);
                match (name.as_str(), key.as_key()) {
                    ("pop", Some(key)) => self.change_record(dict, |record| {
                        record.put(Entry { presence: Presence::Removed, ..Entry::new(key, span, Value::Unset) })
                    }),
                    ("pop", None) => self.open_up(dict, span),
                    ("setdefault", _) => self.set_item(dict, key, value.clone(), span),
                    _ => {}
                }
                value
            }
            ("update", others) => {
                self.note_merged(dict, name, arguments, span);
                for other in others {
                    self.update(dict, other, span);
                }
                for (key, span, value) in &arguments.keywords {
                    self.put(dict, key, value.clone(), *span);
                }
                match &arguments.mapping {
                    Some(message) => self.update(dict, message, span),
                    None if arguments.open => self.open_up(dict, span),
                    None => {}
                }
                Value::None
            }
            ("copy" | "_asdict" | "as_dict" | "asDict" | "to_dict" | "_tuple" | "tuple", _) => self.shallow_copy(dict),
            ("keys", _) => dict.clone(),
            ("decode" | "encode", _) if self.is_message_part(dict) => dict.clone(),

            ("values" | "items", _) => {
                if record.base.is_some() && self.part_of(dict).is_some_and(|(source, _)| self.is_message(source)) {
                    self.note_escape(dict, span, "its keys are walked over, so which of them matter cannot be told");
                }
                let list = self.entries(&record, |this, key, value| {
                    if name == "items" { this.new_list(List { items: vec![key, value], rest: None }) } else { value }
                });
                self.new_list(list)
            }
            // A part of a message may be a string or a list, with methods of its own.
            _ => {
                self.call_unseen(arguments, span, name);
                if record.base.is_none()
                    || self.is_row(dict) && matches!(name.as_str(), "append" | "extend" | "insert" | "pop" | "remove")
                {
                    self.open_up(dict, span);
                }
                self.unknown_from([dict])
            }
        }
    }
}
