//! How a message gets to the code that handles it: through a table, or by a method's name.

use seamcheck_model::{Guard, Hole, Name, Span};

use crate::Evaluator;
use crate::machine::alternatives::{any_of, either};
use crate::machine::decisions::{Choice, When, hash};
use crate::machine::value::{Record, Value};

impl Evaluator<'_> {
    /// The value under a key that is not known, or else `default`. Two dicts that are indexed by one key agree on
    /// the choice.
    pub fn any_value(&mut self, dict: &Value, key: &Value, default: Value) -> Value {
        let about = self.guard_of(key);
        if let (Some((source, _)), Some(record)) = (&about, self.record(dict))
            && self.is_message(*source)
        {
            self.register_handlers(record.span.file);
        }
        let Some(record) = self.record(dict) else { return Value::Unset };
        let decision = match key {
            Value::Unknown(Some(id)) => hash(("key", id)) & !1,
            _ => self.decisions.fresh().decision,
        };
        // One value under several keys would be merged, and lose what the keys say about the message.
        let mut groups: Vec<(Vec<Name>, Value)> = Vec::new();
        for entry in record.present() {
            match groups.iter_mut().find(|(_, value)| about.is_some() && value.same(&entry.value)) {
                Some((keys, _)) => keys.push(entry.key.clone()),
                None => groups.push((vec![entry.key.clone()], entry.value.clone())),
            }
        }
        let among = |keys: Vec<Name>| match &about {
            Some((_, Guard::Truthy(path))) => Guard::OneOf(path.clone(), keys),
            _ => Guard::Opaque,
        };
        let others = among(record.present().map(|entry| entry.key.clone()).collect()).negated();
        // Under a key that cannot be told there may be a handler for any of the others.
        let others = if record.is_exact() { others } else { Guard::All(vec![others, Guard::Opaque]) };
        let rest = record.rest.clone().or_else(|| record.open.map(|_| self.unknown()));
        let listed = groups.into_iter().map(|(keys, value)| (hash(&keys[0]), among(keys), value));
        let mut values = Vec::new();
        for (outcome, test, value) in listed.chain([(0, others, any_of(rest.into_iter().chain([default])))]) {
            let choice = Choice { decision, outcome };
            if let Some((source, _)) = &about {
                self.decisions.set_guard(choice, *source, test);
            }
            values.push((if outcome == 0 && about.is_none() { When::new() } else { vec![choice] }, value));
        }
        either(values)
    }

    /// `getattr(self, f"on_{kind}")`, where the message says which.
    pub(super) fn member_by_message(
        &mut self,
        owner: &Value,
        name: &Value,
        default: Option<&Value>,
        span: Span,
    ) -> Option<Value> {
        let (key, (before, after)) = match name {
            Value::Str(text) => (self.inbox.spliced_into(text)?.clone(), text.as_str().split_once(Hole::is_hole)?),
            _ if self.guard_of(name).is_some() => (name.clone(), ("", "")),
            _ => return None,
        };
        let functions = match owner {
            Value::Module(location) => self.functions_of(self.program.file_at(location)?, |_| true),
            _ => self.methods(&self.object(owner)?.class.clone()?).into_iter().map(|(method, _)| method).collect(),
        };
        let table = self.new_record(Record::new(span));
        for name in functions.iter().map(|closure| &closure.function.name).filter(|name| !name.starts_with("__")) {
            if let Some(kind) = name.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)) {
                let member = self.attribute(owner, name, span);
                self.put(&table, &kind.into(), member, span);
            }
        }
        Some(self.any_value(&table, &key, default.cloned().unwrap_or(Value::Unset))).filter(|found| !found.is_absent())
    }
}
