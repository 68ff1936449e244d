//! A value as the reader on the other side of a seam will see it.

use std::sync::Arc;

use seamcheck_model::facts::ENCODED_KEY;
use seamcheck_model::{Base, Cause, Doubt, Key, Listing, Primitive, Relay, Shape, Span};

use super::messages::CONTENT;
use crate::Evaluator;
use crate::machine::budget::Bound;
use crate::machine::decisions::{Choice, When, compatible};
use crate::machine::value::{Entry, Presence, Record, Value};

/// The choices that decide whether a key is there, and what it holds.
fn choices(entry: &Entry) -> impl Iterator<Item = &Choice> {
    entry.ways.iter().flatten().chain(entry.value.alternatives().flat_map(|(when, _)| when))
}

/// Whether one of these ways is taken, however the tests in them come out. `None` if there are too many to tell.
fn leave_no_gap(ways: &[When], depth: usize) -> Option<bool> {
    if ways.iter().any(When::is_empty) {
        return Some(true);
    }
    let Some(test) = ways.iter().flatten().find(|choice| choice.is_of_test()) else { return Some(false) };
    if Bound::PayloadDepth.is_reached(depth) {
        return None;
    }
    let mut answer = Some(true);
    for outcome in 0..2 {
        let made = Choice { outcome, ..*test };
        let possible = ways.iter().filter(|way| compatible(way, &[made]));
        let rest = possible.map(|way| way.iter().filter(|choice| **choice != made).copied().collect());
        match leave_no_gap(&rest.collect::<Vec<When>>(), depth + 1) {
            Some(false) => return Some(false),
            Some(true) => {}
            None => answer = None,
        }
    }
    answer
}

/// Marks an encoded payload that is inside another.
fn as_string(mut shape: Shape) -> Shape {
    match &mut shape {
        Shape::Either(shapes) => *shapes = std::mem::take(shapes).into_iter().map(as_string).collect(),
        Shape::Record { keys, span, .. } if keys.iter().all(|key| key.name != ENCODED_KEY) => {
            keys.push(Key::new(ENCODED_KEY, *span, Shape::Null));
        }
        _ => {}
    }
    shape
}

/// Whether a key is in a payload.
#[derive(Clone, Copy, PartialEq)]
enum There {
    Always,
    Never,
    Sometimes,
    Unknown,
}

impl Evaluator<'_> {
    pub fn shape(&mut self, value: &Value, span: Span, depth: usize) -> Shape {
        let unknown = |why: &str| Shape::Unknown(Doubt::new(Cause::Open, why).at(span));
        self.budget.spend(1);
        if Bound::PayloadDepth.is_passed(depth) || Bound::PayloadSteps.is_passed(self.budget.steps()) {
            return unknown("the writer's payload is too deep or too large to follow");
        }
        if let Some(record) = self.record(value) {
            if record.entries.is_empty()
                && record.base.is_none()
                && matches!(value, Value::Ref(cell) if self.store.is_global(*cell))
            {
                return unknown("the writer sends a dict of a module, which any code may have filled");
            }
            return self.variants(&record, span, depth);
        }
        let scalar = |primitive| Shape::Scalar(value.as_key(), primitive);
        match value {
            Value::Encoded(shape) if depth > 0 => as_string((**shape).clone()),
            Value::Encoded(shape) => (**shape).clone(),
            Value::Ref(_)
                if self.is_buffer(value)
                    && let Some(content) = self.slot(value, CONTENT) =>
            {
                self.shape(&content, span, depth)
            }
            Value::Raw(_) => {
                let message = self.decode(value, span);
                self.shape(&message, span, depth)
            }
            Value::Either(alternatives) => {
                let mut shapes = Vec::new();
                for (when, value) in alternatives.iter().filter(|(_, value)| depth > 0 || !value.is_absent()) {
                    if self.is_possible(when) {
                        let shape = self.under(when, |this| this.shape(value, span, depth));
                        let doubt =
                            || Doubt::new(Cause::Open, "the writer falls back on this where it has no value").at(span);
                        shapes.push(if self.is_fallback(when, value, alternatives) {
                            shape.unsure(&doubt())
                        } else if when.iter().any(|choice| self.decisions.is_guess(choice)) {
                            shape.unsure(&Doubt::new(Cause::Open, "the writer may send something else here").at(span))
                        } else {
                            shape
                        });
                    }
                }
                if shapes.len() == 1 { shapes.remove(0) } else { Shape::Either(shapes) }
            }
            Value::Ref(_) if let Some(shape) = self.hooks.shape.iter().find_map(|hook| hook(self, value, span)) => {
                shape
            }
            Value::Ref(_) if self.contents(value).is_some() => {
                let item = self.some_item(value, span);
                Shape::List(Box::new(self.shape(&item, span, depth + 1)))
            }
            Value::Ref(_) if let Some(fields) = self.declared_fields(value, span) => self.shape(&fields, span, depth),
            Value::None if depth > 0 => Shape::Null,
            Value::Str(_) if depth > 0 && self.decisions.is_replaceable(value) => Shape::Scalar(None, Primitive::Any),
            // Bytes and paths are strings here too, and a serialiser makes text of them or fails.
            Value::Str(text) if depth > 0 => Shape::Scalar(Some(text.as_str().into()), Primitive::Text),
            Value::Int(_) if depth > 0 => scalar(Primitive::Number),
            Value::Bool(_) if depth > 0 => scalar(Primitive::Boolean),
            Value::Number(primitive) if depth > 0 => scalar(*primitive),
            Value::Unknown(_) if depth > 0 && self.unknowns.is_text(value) => scalar(Primitive::Text),
            _ => unknown("what the writer sends here cannot be worked out"),
        }
    }

    /// `{}` in `options or {}`: what stands in for an unknown value, which may never be lacking.
    fn is_fallback(&self, when: &[Choice], value: &Value, alternatives: &[(When, Value)]) -> bool {
        let is_empty = self.record(value).is_some_and(|record| record.entries.is_empty());
        alternatives.iter().filter(|(_, other)| !other.same(value)).any(|(_, other)| {
            let is_untold = matches!(other, Value::Unknown(_))
                || self.source_of(other).is_some() && self.source_of(value).is_none();
            is_untold && (is_empty || when.iter().any(|choice| self.decisions.falls_back(choice, other)))
        })
    }

    /// One shape for each outcome of the decisions that a conditional key shares with another key. A reader that
    /// tests for one of them then gets only the messages that have the other.
    fn variants(&mut self, record: &Record, span: Span, depth: usize) -> Shape {
        let conditional = || record.entries.iter().filter(|entry| entry.presence == Presence::Sometimes);
        let (mut decisions, mut has_more) = (Vec::<u64>::new(), false);
        for decision in conditional()
            .flat_map(|entry| entry.ways.iter().flatten())
            .filter(|choice| choice.is_of_test())
            .map(|choice| choice.decision)
        {
            let is_about = |choice: &&Choice| choice.decision == decision;
            if !decisions.contains(&decision)
                && !self.context.path.iter().any(|choice| choice.decision == decision)
                && record.present().filter(|entry| choices(entry).any(|choice| is_about(&choice))).count() > 1
            {
                has_more = Bound::PayloadDecisions.is_reached(decisions.len());
                if has_more {
                    break;
                }
                decisions.push(decision);
            }
        }
        let when = |bits: u64| {
            decisions
                .iter()
                .zip(0..)
                .map(|(decision, bit)| Choice { decision: *decision, outcome: bits >> bit & 1 })
                .collect()
        };
        let mut ways: Vec<When> = (0..1 << decisions.len()).map(when).collect();
        // Half a correlation is worse than none: one key would be known to be absent, and its twin not to be there.
        let is_unsettled = |entry: &Entry| {
            entry.ways.iter().flatten().any(|choice| decisions.contains(&choice.decision))
                && ways.iter().any(|way| matches!(self.is_there(entry, way), There::Sometimes | There::Unknown))
        };
        if conditional().any(is_unsettled) {
            ways = vec![When::new()];
        }
        let mut shapes: Vec<Shape> = Vec::new();
        for way in &ways {
            let shape = self.under(way, |this| this.record_shape(record, span, depth));
            if !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        let shape = if shapes.len() == 1 { shapes.remove(0) } else { Shape::Either(shapes) };
        if has_more {
            return shape.unsure(&Doubt::new(Cause::Open, "too many tests decide which keys go together").at(span));
        }
        shape
    }

    /// Whether a key is there, given the choices so far and `more`.
    fn is_there(&self, entry: &Entry, more: &[Choice]) -> There {
        let is_none = |(when, value): (&[Choice], &Value)| value.is_absent() && self.is_possible(when);
        if self.language.may_leave_out_none() && entry.value.alternatives().any(is_none) {
            return There::Unknown;
        } else if entry.presence == Presence::Always {
            return There::Always;
        }
        let made = [&self.context.path[..], more].concat();
        let open = |way: &When| way.iter().filter(|choice| !made.contains(choice)).copied().collect();
        let ways = entry.ways.iter().filter(|way| compatible(way, &made));
        let sure: Vec<When> = ways.clone().filter(|way| !way.is_empty()).map(open).collect();
        match leave_no_gap(&sure, 0) {
            Some(true) => There::Always,
            Some(false) if !entry.ways.is_empty() && ways.count() == 0 => There::Never,
            Some(false) => There::Sometimes,
            None => There::Unknown,
        }
    }

    fn key(&mut self, entry: &Entry, span: Span, depth: usize) -> Key {
        let is_there = self.is_there(entry, &[]);
        for (_, value) in entry.value.alternatives() {
            if let Some(origin) = self.origin_of(value) {
                self.recorder.flow(entry.written, origin);
            }
        }
        Key {
            always: is_there == There::Always,
            absent: is_there == There::Never,
            listing: if entry.written.contains(entry.span) { None } else { Some(Listing::Key(entry.written)) },
            ..Key::new(entry.key.clone(), entry.span, self.shape(&entry.value, span, depth + 1))
        }
    }

    fn record_shape(&mut self, record: &Record, span: Span, depth: usize) -> Shape {
        let is_clear = |entry: &&Entry| entry.presence == Presence::Always || !entry.ways.is_empty();
        let (told, untold): (Vec<_>, Vec<_>) =
            record.present().filter(is_clear).partition(|entry| self.is_there(entry, &[]) != There::Unknown);
        let keys: Vec<Key> = told.into_iter().map(|entry| self.key(entry, span, depth)).collect();
        let with = |wanted: &'static [Presence]| record.entries.iter().filter(|entry| wanted.contains(&entry.presence));
        let removed = with(&[Presence::Removed, Presence::MaybeRemoved]).map(|entry| entry.key.clone());
        let open = record.open.or(with(&[Presence::MaybeRemoved]).chain(untold).next().map(|entry| entry.span));
        let open =
            open.map(|at| Doubt::new(Cause::Open, "the writer may add or remove keys that cannot be told").at(at));
        let shape = |origin| Shape::Record {
            span: record.span,
            keys: keys.clone(),
            open: open.clone(),
            origin,
            removed: removed.clone().collect(),
        };
        match &record.base {
            Some((source, path)) if self.is_message(*source) => {
                let changed: Vec<_> =
                    with(&[Presence::Seen]).filter(|entry| self.is_changed(&entry.value, 0)).collect();
                let parts = changed.into_iter().map(|entry| self.key(entry, span, depth)).collect();
                let (seams, tests) = (self.inbox[*source].seams.clone(), self.tests(*source));
                shape(Some(Base::Message(Arc::new(Relay { seams, path: path.clone(), tests, parts }))))
            }
            Some((source, _)) if let Some(frame) = self.inbox[*source].frame => shape(Some(Base::Frame(frame.id))),
            Some((source, _)) if !self.inbox[*source].queries.is_empty() => Shape::Either(
                self.inbox[*source].queries.iter().map(|(_, query)| shape(Some(Base::Row(*query)))).collect(),
            ),
            _ => shape(None),
        }
    }

    /// Whether the reader may have done more to a part of a message than look into it.
    fn is_changed(&self, part: &Value, depth: usize) -> bool {
        part.alternatives().filter_map(|(_, part)| self.record(part)).any(|record| {
            record.open.is_some()
                || record.entries.iter().any(|entry| {
                    entry.presence != Presence::Seen
                        || Bound::PayloadDepth.is_reached(depth)
                        || self.is_changed(&entry.value, depth + 1)
                })
        })
    }
}
