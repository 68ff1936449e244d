//! What a condition is known to give, and else what it says about a row or a message.

use seamcheck_model::{Guard, Hole, Name, Span, Step};

use super::alternatives::either;
use super::branch::Flow;
use super::budget::Bound;
use super::decisions::some_kind;
use super::hooks::Operation;
use super::value::{Presence, Value};
use crate::Evaluator;
use crate::calls::builds::is_column_name;
use crate::ir::{Comparison, Condition, Expr};
use crate::seams::received::ReceivedId;

impl Evaluator<'_> {
    pub fn truth(&self, value: &Value) -> Option<bool> {
        match value {
            Value::None => Some(false),
            Value::Bool(truth) => Some(*truth),
            Value::Int(number) => Some(*number != 0),
            Value::Str(text)
                if self.decisions.is_replaceable(value)
                    || text.as_str().chars().all(Hole::is_hole) && text.has_holes() =>
            {
                None
            }
            Value::Str(text) => Some(!text.as_str().is_empty()),
            Value::Ref(_) if self.language.is_any_list_true() && self.contents(value).is_some() => Some(true),
            Value::Ref(cell) if !self.store.is_global(*cell) => self.truth(self.store.get(*cell)),
            Value::List(list) if list.items.is_empty() && list.rest.is_some() => None,
            Value::List(list) => Some(!list.items.is_empty()),
            Value::Function(_) | Value::Class(_) | Value::Partial(_) | Value::Module(_) => Some(true),
            Value::Either(alternatives) => {
                let mut truths =
                    alternatives.iter().filter(|(when, _)| self.is_possible(when)).map(|(_, value)| self.truth(value));
                let first = truths.next()??;
                if truths.all(|truth| truth == Some(first)) { Some(first) } else { None }
            }
            _ => None,
        }
    }

    /// What it says about a row or a message that `value` is true.
    pub fn guard_of(&self, value: &Value) -> Option<(ReceivedId, Guard)> {
        let mut guards = value.alternatives().filter_map(|(_, value)| match value {
            Value::Guard(test) => Some((**test).clone()),
            Value::Str(text) => {
                let part = self.inbox.spliced_into(text)?;
                if !text.has_holes() {
                    return None;
                }
                Some((self.source_of(part)?, Guard::Opaque))
            }
            Value::Ref(_) if let Some(list) = self.contents(value) => self.filter_of(&list),
            _ => self
                .part_of(value)
                .filter(|(_, path)| !path.is_empty())
                .map(|(source, path)| (source, Guard::Truthy(path))),
        });
        let (source, guard) = guards.next()?;
        let alike = 1 + guards.filter(|other| self.are_one(other.0, source) && other.1 == guard).count();
        let others_are_false =
            value.alternatives().filter(|(_, value)| self.truth(value) != Some(false)).count() == alike;
        Some((source, if others_are_false { guard } else { Guard::Opaque }))
    }

    /// An unknown result that was computed from `inputs`. If one is part of a message, so may a branch on it be.
    pub fn unknown_from<'v>(&mut self, inputs: impl IntoIterator<Item = &'v Value>) -> Value {
        let source = |value: &Value| {
            let own = |value| self.guard_of(value).map(|(source, _)| source).or_else(|| self.source_of(value));
            own(value)
                .or_else(|| Bound::SearchedKeys.take(&self.list(value)?.items).find_map(|item| self.source_of(item)))
        };
        let mut read = None;
        let inputs = inputs.into_iter().inspect(|input| read = read.or_else(|| self.origin_of(input)));
        match inputs.filter_map(source).find(|source| self.is_message(*source)) {
            Some(source) => Value::guard(source, Guard::Opaque),
            None => self.taken_at(read),
        }
    }

    pub fn negate(&mut self, value: &Value) -> Value {
        if let Some(result) = self.library_operator(Operation::Not, &[value]) {
            return result;
        }
        match (self.truth(value), self.guard_of(value)) {
            (Some(truth), _) => Value::Bool(!truth),
            (None, Some((source, guard))) => Value::guard(source, guard.negated()),
            (None, None) => self.unknown(),
        }
    }

    /// `left and right`, or `left or right`.
    pub(super) fn logical(&mut self, left: &Condition, is_and: bool, right: &Expr) -> Value {
        let decided = self.decide(left);
        let mut second = Value::Unset;
        let (_, value) = self.fork(left, &decided, |this, truth| {
            if truth == is_and {
                second = this.expr(right);
                return (Flow::Continues, second.clone());
            }
            let short = decided.value.alternatives().filter(|(_, value)| this.truth(value) != Some(is_and));
            let short = short.map(|(when, value)| {
                (when.to_vec(), if is_and && this.truth(value).is_none() { Value::Bool(false) } else { value.clone() })
            });
            (Flow::Continues, either(short))
        });
        // `os.getenv("TOPIC") or "orders"` is one more way to give a default.
        if !is_and
            && second.known_str().is_some()
            && let Some(variable) = self.variable(&decided.value)
        {
            return self.environment(&variable, second, right.span);
        }
        let mut guards = [self.guard_of(&decided.value), self.guard_of(&second)];
        if let (Some((source, _)), Value::Bool(truth), Value::Guard(_)) = (&guards[0], &second, &decided.value) {
            let always = Guard::All(Vec::new());
            guards[1] = Some((*source, if *truth { always } else { always.negated() }));
        }
        let is_test = |value: &Value| matches!(value, Value::Guard(_));
        match guards.iter().flatten().next() {
            // `message.get("tags") or []` is still that part of the message.
            Some((source, _))
                if decided.known.is_none() && (is_and || is_test(&decided.value) || guards[1].is_some()) =>
            {
                let own = |guard: &Option<(ReceivedId, Guard)>| {
                    guard.clone().filter(|(other, _)| other == source).map_or(Guard::Opaque, |(_, guard)| guard)
                };
                let parts = guards.iter().map(own).map(|part| if is_and { part } else { part.negated() });
                let all = Guard::All(parts.collect());
                Value::guard(*source, if is_and { all } else { all.negated() })
            }
            _ => value,
        }
    }

    pub fn compare(&mut self, left: &Value, comparison: Comparison, right: &Value, at: Span) -> Value {
        self.note_comparison(left, comparison, right);
        if let Some(result) = self.library_operator(Operation::Compare(comparison), &[left, right]) {
            return result;
        }
        if comparison == Comparison::In {
            self.loosen_document(right);
        }
        if let (Comparison::In, Some(key), Some((source, path))) = (comparison, left.as_key(), self.part_of(right)) {
            let has = Guard::Has([path.clone(), vec![Step::Key(key.clone())]].concat());
            let records = right.alternatives().filter_map(|(_, value)| self.record(value));
            let own: Vec<Presence> =
                records.map(|record| record.entry(&key).map_or(Presence::Seen, |entry| entry.presence)).collect();
            // The reader has added the key or removed it, at least on some branch.
            match own[0] {
                first @ (Presence::Always | Presence::Removed)
                    if self.is_message(source) && own.iter().all(|other| *other == first) =>
                {
                    return Value::Bool(first == Presence::Always);
                }
                _ if own.iter().any(|own| *own != Presence::Seen) => {
                    return Value::guard(source, Guard::Probes(path, vec![key]));
                }
                _ => {}
            }
            self.note_test(right, &key, left, at);
            return Value::guard(source, has);
        }
        self.context.inspected |= comparison == Comparison::In
            && self.list(right).is_some_and(|list| list.rest.as_ref().is_some_and(is_column_name));
        // `{"a", "b"} <= message.keys()`, which is lowered to the negation of `>`.
        if let (Comparison::Greater, Some(keys), Some((source, path))) =
            (comparison, self.members(left), self.part_of(right))
        {
            let has = keys.into_iter().map(|key| Guard::Has([path.clone(), vec![Step::Key(key)]].concat()));
            return Value::guard(source, Guard::All(has.collect()).negated());
        }
        if let Some(test) = self.compare_status(left, comparison, right) {
            return test;
        }
        if comparison != Comparison::In
            && let Some(test) = self.probe(left, right)
        {
            return test;
        }
        for (subject, other) in [(left, right), (right, left)] {
            let Some((source, guard)) = self.guard_of(subject) else { continue };
            let constants =
                if comparison == Comparison::In { self.members(other) } else { other.as_key().map(|key| vec![key]) };
            return match (guard, constants) {
                (Guard::Truthy(path), _) if comparison == Comparison::Equal && matches!(other, Value::None) => {
                    Value::guard(source, Guard::Truthy(path).negated())
                }
                (Guard::Truthy(path), Some(constants)) if matches!(comparison, Comparison::Equal | Comparison::In) => {
                    Value::guard(source, Guard::OneOf(path, constants))
                }
                (Guard::Truthy(_), None) if !self.is_message(source) => self.unknown(),
                (_, Some(constants))
                    if self.is_message(source)
                        && comparison != Comparison::Other
                        && !matches!(other, Value::Int(_) | Value::Bool(_))
                        && !constants.is_empty() =>
                {
                    Value::guard(source, some_kind())
                }
                _ => Value::guard(source, Guard::Opaque),
            };
        }
        let mut outcomes =
            left.alternatives().flat_map(|(_, left)| right.alternatives().map(move |(_, right)| (left, right)));
        let first = outcomes.next().and_then(|(left, right)| self.outcome(left, comparison, right));
        match first.filter(|first| outcomes.all(|(left, right)| self.outcome(left, comparison, right) == Some(*first)))
        {
            Some(truth) => Value::Bool(truth),
            None => self.unknown_from([left, right]),
        }
    }

    pub(super) fn outcome(&self, left: &Value, comparison: Comparison, right: &Value) -> Option<bool> {
        let is_something = |value: &Value| {
            matches!(value, Value::Str(_) | Value::Int(_) | Value::Bool(_) | Value::Function(_) | Value::Class(_))
                || self.list(value).is_some()
        };
        match (comparison, left, right) {
            _ if self.decisions.is_replaceable(left) || self.decisions.is_replaceable(right) => None,
            (Comparison::Equal, Value::None, Value::None) => Some(true),
            (Comparison::Equal, Value::None, other) | (Comparison::Equal, other, Value::None)
                if is_something(other) =>
            {
                Some(false)
            }
            (Comparison::Equal, Value::Bool(_), Value::Int(_)) | (Comparison::Equal, Value::Int(_), Value::Bool(_)) => {
                None
            }
            (Comparison::Equal, ..) => Some(left.as_key()? == right.as_key()?),
            (Comparison::In, _, Value::Str(_)) => Some(right.known_str()?.contains(left.known_str()?)),
            // That other keys are there only sometimes has no bearing on this one.
            (Comparison::In, _, Value::Ref(cell))
                if let Some(record) = self.record(right).filter(|own| own.open.is_none() && own.base.is_none())
                    && !record.is_exact()
                    && !self.store.is_global(*cell) =>
            {
                match record.entry(&left.as_key()?).map(|entry| entry.presence) {
                    Some(Presence::Always) => Some(true),
                    None => Some(false),
                    Some(_) => None,
                }
            }
            (Comparison::In, ..) => {
                Some(self.members(right).filter(|members| !members.is_empty())?.contains(&left.as_key()?))
            }
            (Comparison::Greater, Value::Int(left), Value::Int(right)) => Some(left > right),
            (Comparison::Less, Value::Int(left), Value::Int(right)) => Some(left < right),
            _ => None,
        }
    }

    /// The items of a list or the keys of a dict, if all are constants.
    pub fn members(&self, container: &Value) -> Option<Vec<Name>> {
        if let Some(record) = self.record(container) {
            if !record.is_exact() {
                return None;
            }
            return Some(record.present().map(|entry| entry.key.clone()).collect());
        }
        self.list(container).filter(|list| list.rest.is_none())?.items.iter().map(Value::as_key).collect()
    }
}
