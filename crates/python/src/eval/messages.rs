//! Sending a payload, and receiving a message.

use super::Evaluator;
use super::value::{Entry, Presence, Record, SourceId, Value, compatible};
use crate::library::Part;
use seamcheck_model::facts::{Send, TOPIC_KEY};
use seamcheck_model::{Cause, Doubt, Key, Kind, Listing, Name, SeamId, Shape, Span, Step, Test};
use std::rc::Rc;

use super::seams::Source;

const MESSAGE: &str = "<message>";

impl<'a> Evaluator<'a> {
    fn topics(&mut self, topics: &Value<'a>, call: Span, verb: &str) -> Vec<SeamId> {
        let mut seams = Vec::new();
        let names = self.each(topics, |this, topics| {
            if this.contents(topics).is_some() { this.some_item(topics, call) } else { topics.clone() }
        });
        for (_, name) in names.alternatives().filter(|(_, name)| !name.is_absent()) {
            match name {
                Value::Str(text) if text.as_str().chars().any(char::is_alphanumeric) => {
                    seams.push(SeamId::new(Kind::Topic, text.as_str(), None))
                }
                _ => self.blind_spot(name, call, &format!("the topic that this call {verb} cannot be worked out")),
            }
        }
        if names.is_absent() {
            self.blind_spot(&names, call, &format!("the topic that this call {verb} cannot be worked out"));
        }
        seams
    }

    pub(super) fn send(&mut self, topic: &Value<'a>, payload: &Value<'a>, open: bool, call: Span) {
        let route = self.route(call);
        self.each(topic, |this, topic| {
            let payload = this.on_this_path(payload.clone());
            // A tombstone has no keys to lack: its readers test for it.
            let shape = (open || !payload.is_absent()).then(|| this.shape(&payload, call, 0));
            for seam in this.topics(topic, call, "sends to") {
                this.facts.sends.extend(shape.clone().filter(|_| !this.context.quiet).map(|shape| Send {
                    route,
                    span: call,
                    seam,
                    shape,
                }));
            }
            Value::Unset
        });
    }

    /// What `make` gave when it was first asked of this object.
    pub(super) fn remembered(
        &mut self,
        owner: Option<&Value<'a>>,
        slot: &str,
        make: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        if let Some(known) = owner.and_then(|owner| self.object(owner)?.get(slot).cloned()) {
            return known;
        }
        let value = make(self);
        owner.into_iter().for_each(|owner| self.change_object(owner, |object| object.set(slot, value.clone())));
        value
    }

    /// A message from `topics`, not yet decoded.
    pub(super) fn receive(&mut self, topics: &Value<'a>, envelope: Option<&Value<'a>>, call: Span) -> Value<'a> {
        self.remembered(envelope, MESSAGE, |this| {
            let (route, seams) = (this.route(call), this.topics(topics, call, "reads from"));
            if seams.is_empty() || this.context.quiet {
                return this.unknown();
            }
            this.sources.push(Source {
                route,
                path: this.context.path.clone(),
                queries: Vec::new(),
                seams,
                passed: Vec::new(),
            });
            Value::Raw(this.sources.len() - 1)
        })
    }

    /// A message's topic, key or headers, on which its reader may branch.
    pub(super) fn about(&mut self, raw: &Value<'a>, part: Part, span: Span) -> Value<'a> {
        match (raw, part) {
            (Value::Raw(source), Part::Topic) => self
                .new_record(Record { base: Some((*source, vec![Step::Key(TOPIC_KEY.into())])), ..Record::new(span) }),
            (Value::Raw(source), Part::Other) => Value::Test(Rc::new((*source, Test::Opaque))),
            _ => self.unknown(),
        }
    }

    pub(super) fn decode(&mut self, encoded: &Value<'a>, span: Span) -> Value<'a> {
        match encoded {
            Value::Raw(source) => self.new_record(Record { base: Some((*source, Vec::new())), ..Record::new(span) }),
            _ => self.unknown_from([encoded]),
        }
    }

    /// A value as its reader will see it.
    pub(super) fn shape(&mut self, value: &Value<'a>, span: Span, depth: usize) -> Shape {
        let unknown = |why: &str| Shape::Unknown(Doubt::new(Cause::Open, why).at(span));
        self.context.steps += 1;
        if depth > 8 || self.context.steps > 2 * super::FUEL {
            return unknown("the writer's payload is too deep or too large to follow");
        }
        if let Some(record) = self.record(value) {
            return self.record_shape(&record, span, depth);
        }
        match value {
            Value::Encoded(shape) if depth == 0 => (**shape).clone(),
            Value::Either(alternatives) => {
                let possible: Vec<_> = alternatives
                    .iter()
                    .filter(|(when, value)| compatible(when, &self.context.path) && (depth > 0 || !value.is_absent()))
                    .collect();
                Shape::Either(possible.into_iter().map(|(_, value)| self.shape(value, span, depth)).collect())
            }
            Value::Ref(_) if self.contents(value).is_some() => {
                let item = self.some_item(value, span);
                Shape::List(Box::new(self.shape(&item, span, depth + 1)))
            }
            Value::None if depth > 0 => Shape::Null,
            Value::Str(_) | Value::Int(_) | Value::Bool(_) | Value::Number if depth > 0 => {
                Shape::Scalar(value.as_key().filter(|_| !self.is_replaceable(value)))
            }
            _ => unknown("what the writer sends here cannot be worked out"),
        }
    }

    fn record_shape(&mut self, record: &Record<'a>, span: Span, depth: usize) -> Shape {
        let key = |entry: &Entry<'a>| Key {
            always: entry.presence == Presence::Always,
            listing: (!entry.written.contains(entry.span)).then_some(Listing::Key(entry.written)),
            ..Key::new(entry.key.clone(), entry.span, self.shape(&entry.value, span, depth + 1))
        };
        let keys: Vec<Key> = record.present().map(key).collect();
        let removed: Vec<Name> = record
            .entries
            .iter()
            .filter(|entry| entry.presence == Presence::Removed)
            .map(|entry| entry.key.clone())
            .collect();
        let mut open =
            record.open.map(|at| Doubt::new(Cause::Open, "the writer may add keys that cannot be told").at(at));
        let source = record.base.as_ref().map(|(source, _)| &self.sources[*source]);
        if source.is_some_and(|source| !source.seams.is_empty()) {
            open = Some(Doubt::new(Cause::Open, "the writer passes on a message that it received").at(span));
        }
        let with = |row| Shape::Record {
            span: record.span,
            keys: keys.clone(),
            open: open.clone(),
            row,
            removed: removed.clone(),
        };
        match source.map(|source| source.queries.as_slice()) {
            Some(queries @ [_, ..]) => Shape::Either(queries.iter().map(|(_, query)| with(Some(*query))).collect()),
            _ => with(None),
        }
    }

    /// A value that is put by for later. The messages in it remember the tests that they got past to be here.
    pub(super) fn as_filtered(&mut self, value: &Value<'a>) -> Value<'a> {
        let tested = self.context.path.iter().filter_map(|choice| self.meanings.get(choice)).map(|(source, _)| *source);
        let tested: Vec<SourceId> = tested.filter(|source| self.is_message(*source)).collect();
        if tested.is_empty() {
            return value.clone();
        }
        self.renumbering = tested.into_iter().map(|source| (source, None)).collect();
        let copy = self.copy(value, &|store, cell| !store.is_global(cell));
        let holds_message = std::mem::take(&mut self.renumbering).iter().any(|(_, new)| new.is_some());
        if holds_message { copy } else { value.clone() }
    }

    /// The source that a copy of a message has.
    pub(super) fn renumbered(&mut self, source: SourceId) -> SourceId {
        let Some(index) = self.renumbering.iter().position(|(old, _)| *old == source) else { return source };
        if self.renumbering[index].1.is_none() {
            self.sources.push(Source { passed: self.tests(source), ..self.sources[source].clone() });
        }
        *self.renumbering[index].1.get_or_insert(self.sources.len() - 1)
    }
}
