//! Rows, messages and payloads that go where they are not followed.

use rustc_hash::FxHashSet;
use seamcheck_model::facts::RowUse;
use seamcheck_model::{Cause, Doubt, Span};

use super::arguments::Arguments;
use super::forget::may_change;
use super::value::Value;
use crate::Evaluator;

const DECODERS: [&str; 5] = ["decode", "decrypt", "deserialize", "loads", "unsign"];

impl Evaluator<'_> {
    pub fn note_escape(&mut self, value: &Value, span: Span, why: &str) {
        self.note_handed(value, span, why, Cause::Escaped);
    }

    fn note_handed(&mut self, value: &Value, span: Span, why: &str, cause: Cause) {
        let Some((source, path)) =
            (if let Value::Raw(source) = value { Some((*source, Vec::new())) } else { self.part_of(value) })
        else {
            return;
        };
        if self.is_message(source) {
            // No query stands between a message and its writer, so nothing that is checked names its keys.
            self.note_message(source, path, Err(Doubt::new(Cause::Escaped, why)), span)
        } else {
            self.note_row(source, RowUse::Unknown(Doubt::new(cause, why)), span)
        }
    }

    /// A row or message goes where it is not followed, but is not changed.
    pub fn note_spread(&mut self, value: &Value, span: Span) {
        let why = "the whole of it is passed on, so which fields are used cannot be told";
        for hook in &self.hooks.passed_on {
            hook(self, value, span, why);
        }
        for (_, value) in value.alternatives() {
            self.note_escape(value, span, why);
        }
    }

    /// A value is handed to code that cannot be seen, which may read or change any part of it.
    pub fn escape(&mut self, value: &Value, span: Span, to: &str) {
        self.hand_over(value, span, to, Cause::Escaped);
    }

    /// Notes the rows and messages in a value as read in ways that cannot be told. Unless it is only forwarded, all
    /// that it leads to may be changed too.
    pub fn hand_over(&mut self, value: &Value, span: Span, to: &str, cause: Cause) {
        self.loosen_document(value);
        if self.is_untouchable(value) {
            return;
        }
        let (mut pending, mut seen) = (vec![value.clone()], FxHashSet::default());
        while let Some(value) = pending.pop() {
            match &value {
                Value::Either(alternatives) => pending.extend(alternatives.iter().map(|(_, value)| value.clone())),
                Value::List(list) => pending.extend(list.items.iter().chain(&list.rest).cloned()),
                Value::Raw(_) => {
                    self.note_escape(&value, span, &format!("the message is handed to {to}, which is not followed"))
                }
                Value::Ref(cell) if !seen.insert(*cell) => {}
                Value::Ref(_) if self.hooks.handed_over.iter().any(|hook| hook(self, &value, span, to, cause)) => {}
                Value::Ref(_) if let Some(record) = self.record(&value) => {
                    if record.base.is_some() {
                        self.note_handed(&value, span, &format!("it is handed to {to}, which is not followed"), cause);
                    }
                    pending.extend(record.present().map(|entry| &entry.value).chain(&record.rest).cloned());
                }
                Value::Ref(_) if let Some(contents) = self.contents(&value) => pending.push(contents),
                Value::Ref(_) => {
                    let library_type = self.object(&value).and_then(|object| object.library_type.clone());
                    if let Some(payload) = library_type.and_then(|name| self.program.libraries().payload_of(&name)) {
                        pending.push(match self.attribute(&value, payload, span) {
                            method @ Value::Method(_) => self.call(&method, Arguments::default(), span),
                            payload => payload,
                        });
                    }
                }
                _ => {}
            }
        }
        if cause != Cause::Forwarded {
            self.forget(value, span, to);
        }
    }

    /// Whether there is nothing in a value that unseen code could read from a seam, or change.
    fn is_untouchable(&self, value: &Value) -> bool {
        match value {
            Value::Unknown(_) => !self.has_query(value),
            Value::Either(alternatives) => alternatives.iter().all(|(_, one)| self.is_untouchable(one)),
            Value::Raw(_) => false,
            _ => !may_change(value),
        }
    }

    /// A call to code that cannot be seen. It may read or change any of its arguments, and return anything.
    pub fn call_unseen(&mut self, arguments: &Arguments, span: Span, name: &str) -> Value {
        self.unknowns.note_unseen(span);
        self.note_handed_documents(arguments, Some(name), span);
        for argument in arguments.all() {
            self.loosen_document(argument);
            let is_sql = self.is_sql(argument);
            if !is_sql && self.is_untouchable(argument) {
                continue;
            }
            let to = if name.contains(' ') { name.to_owned() } else { ["`", name, "`"].concat() };
            // Whatever comes out of it is read, and nothing would show that those reads are lost.
            if let Some((source, _)) = self
                .part_of(argument)
                .filter(|(source, path)| self.is_message(*source) && !path.is_empty() && DECODERS.contains(&name))
            {
                let why = format!("{to} is not followed; if it only decodes, say so with `decodes` under [calls]");
                self.note_message(source, Vec::new(), Err(Doubt::new(Cause::Escaped, why)), span);
                continue;
            }
            self.escape(argument, span, &to);
            if is_sql {
                self.note_unrun(span, &to);
            }
        }
        let result = self.hooks.unseen_result.iter().find_map(|hook| hook(self, arguments));
        result.unwrap_or_else(|| self.unknown_from(arguments.all()))
    }
}
