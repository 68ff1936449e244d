//! The rows and messages that have come from seams. Each is a symbol: where it came from, and not what it holds.

use std::ops::Index;

use rustc_hash::FxHashMap;
use seamcheck_model::facts::{CallPath, QueryId};
use seamcheck_model::frame::{FrameId, Library};
use seamcheck_model::{Guard, Kind, Name, SeamId, Span, Step, Text};

use crate::Evaluator;
use crate::machine::decisions::{When, compatible, some_kind};
use crate::machine::hooks::LibraryValue;
use crate::machine::store::Cell;
use crate::machine::value::{Record, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReceivedId(usize);

/// A data frame, as the recorder knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle {
    pub id: FrameId,
    pub library: Library,
}

impl LibraryValue for Handle {
    fn is_like(&self, other: &Value) -> bool {
        other.of() == Some(self)
    }

    fn gist(&self) -> u64 {
        u64::from(self.id.0)
    }
}

/// A row or a message.
#[derive(Clone)]
pub struct Received {
    pub route: CallPath,
    /// The choices that were already made when it came into being.
    pub path: When,
    /// For a row, the queries that it may come from.
    pub queries: Vec<(When, QueryId)>,
    /// For a message, the seams.
    pub seams: Vec<SeamId>,
    /// The tests that it got past before it was put by in a list or yielded.
    pub passed: Vec<Guard>,
    /// A message whose fields are read as attributes.
    pub by_attribute: bool,
    /// For a row of a data frame, the frame.
    pub frame: Option<Handle>,
    /// For a message that was put by, the one that it is a copy of.
    pub original: Option<ReceivedId>,
}

impl Received {
    pub fn new(route: CallPath, path: When) -> Received {
        Received {
            route,
            path,
            queries: Vec::new(),
            seams: Vec::new(),
            passed: Vec::new(),
            by_attribute: false,
            frame: None,
            original: None,
        }
    }
}

#[derive(Default)]
pub struct Inbox {
    all: Vec<Received>,
    deliveries: usize,
    /// The part of a message under each key that has been read.
    parts: FxHashMap<(Cell, Name), Cell>,
    /// For each hole that a message has filled in a string, what went into it.
    spliced: FxHashMap<Span, Value>,
    /// While a value is being copied: the messages in it that get a new identity, and that identity.
    renumbering: Vec<(ReceivedId, Option<ReceivedId>)>,
}

impl Index<ReceivedId> for Inbox {
    type Output = Received;

    fn index(&self, id: ReceivedId) -> &Received {
        &self.all[id.0]
    }
}

impl Inbox {
    /// A count that rises with each message from a topic or a queue.
    pub fn deliveries(&self) -> usize {
        self.deliveries
    }

    pub fn add(&mut self, received: Received) -> ReceivedId {
        let is_brokered = received.seams.iter().any(|seam| matches!(seam.kind(), Kind::Topic | Kind::Queue));
        self.deliveries += usize::from(is_brokered && received.original.is_none());
        self.all.push(received);
        ReceivedId(self.all.len() - 1)
    }

    /// A message may not be one that its seam's writers sent, so a key that they lack is no sure fault.
    pub fn doubt(&mut self, id: ReceivedId) {
        let passed = &mut self.all[id.0].passed;
        if !passed.iter().any(Guard::probes) {
            passed.push(some_kind());
        }
    }

    pub fn is_renumbering(&self) -> bool {
        !self.renumbering.is_empty()
    }

    pub(super) fn read_by_attribute(&mut self, id: ReceivedId) {
        self.all[id.0].by_attribute = true;
    }

    /// The cell of a message's part. It has been there as long as the whole has, so every branch gets the same one.
    pub(super) fn part(&mut self, whole: Cell, key: &Name, make: impl FnOnce() -> Cell) -> Cell {
        *self.parts.entry((whole, key.clone())).or_insert_with(make)
    }

    /// The part of a message that has gone into a string.
    pub fn spliced_into(&self, text: &Text) -> Option<&Value> {
        if self.spliced.is_empty() {
            return None;
        }
        text.spans().find_map(|span| self.spliced.get(&span))
    }
}

impl Evaluator<'_> {
    pub fn is_message(&self, source: ReceivedId) -> bool {
        !self.inbox[source].seams.is_empty()
    }

    /// Whether two sources are the same, or are alternatives for one message, so that a test of either is of both.
    pub fn are_one(&self, a: ReceivedId, b: ReceivedId) -> bool {
        let (one, other) = (&self.inbox[a], &self.inbox[b]);
        a == b
            || one.route.entry == other.route.entry
                && !one.seams.is_empty()
                && !other.seams.is_empty()
                && (!compatible(&one.path, &other.path)
                    || (one.route, &one.seams, &one.passed) == (other.route, &other.seams, &other.passed))
    }

    pub fn is_row(&self, value: &Value) -> bool {
        self.record(value).is_some_and(|record| record.base.as_ref().is_some_and(|(id, _)| !self.is_message(*id)))
    }

    pub fn is_message_part(&self, value: &Value) -> bool {
        self.record(value).is_some_and(|record| record.base.as_ref().is_some_and(|(id, _)| self.is_message(*id)))
    }

    /// A value that is put by for later. The messages in it remember the tests that they got past to be here.
    pub fn as_filtered(&mut self, value: &Value) -> Value {
        let tested =
            self.context.path.iter().filter_map(|choice| self.decisions.guard(choice)).map(|(source, _)| *source);
        let tested: Vec<ReceivedId> = tested.filter(|source| self.is_message(*source)).collect();
        if tested.is_empty() {
            return value.clone();
        }
        self.inbox.renumbering = tested.into_iter().map(|source| (source, None)).collect();
        let copy = self.copy(value, &|store, cell| !store.is_global(cell));
        let holds_message = std::mem::take(&mut self.inbox.renumbering).iter().any(|(_, new)| new.is_some());
        if holds_message { copy } else { value.clone() }
    }

    /// The identity that a copy of a message has.
    pub fn renumbered(&mut self, source: ReceivedId) -> ReceivedId {
        let Some(index) = self.inbox.renumbering.iter().position(|(old, _)| *old == source) else { return source };
        if let Some(new) = self.inbox.renumbering[index].1 {
            return new;
        }
        let new = self.inbox.add(Received {
            passed: self.tests(source),
            original: Some(source),
            ..self.inbox[source].clone()
        });
        self.inbox.renumbering[index].1 = Some(new);
        new
    }

    /// The part of a row or a message that a value is.
    pub fn part_of(&self, value: &Value) -> Option<(ReceivedId, Vec<Step>)> {
        value.alternatives().find_map(|(_, value)| self.record(value)?.base.clone())
    }

    /// The row or message that a value is a part of, or was worked out from.
    pub fn source_of(&self, value: &Value) -> Option<ReceivedId> {
        value.alternatives().find_map(|(_, value)| match value {
            Value::Guard(test) => Some(test.0),
            Value::Method(method) => self.source_of(&method.receiver),
            _ => self.part_of(value).map(|(source, _)| source),
        })
    }

    pub fn note_spliced(&mut self, part: &Value, hole: Span) {
        if self.source_of(part).is_some_and(|source| self.is_message(source)) {
            self.inbox.spliced.insert(hole, part.clone());
        } else if !self.inbox.spliced.is_empty() && !matches!(part, Value::Str(_)) {
            self.inbox.spliced.remove(&hole);
        }
    }

    /// Whether a value is a message, or has one close inside it.
    pub fn holds_message(&self, value: &Value) -> bool {
        let is_one = |value: &Value| {
            matches!(value, Value::Raw(_))
                || self.is_message_part(value)
                || self.object(value).is_some_and(|object| {
                    object.library_type.as_ref().is_some_and(|name| self.program.libraries().payload_of(name).is_some())
                        || object.attributes.iter().any(|(_, inner)| self.is_message_part(inner))
                })
        };
        value.alternatives().any(|(_, value)| {
            is_one(value) || self.list(value).is_some_and(|list| list.items.iter().chain(&list.rest).any(is_one))
        })
    }

    /// A dict that stands for the whole of a row or a message.
    pub fn whole_of(&mut self, source: ReceivedId, span: Span) -> Value {
        self.new_record(Record { base: Some((source, Vec::new())), ..Record::new(span) })
    }

    /// The part of a message that a value is, if it has no alternatives.
    pub fn message_part_of(&self, value: &Value) -> Option<(ReceivedId, Vec<Step>)> {
        self.record(value)?.base.clone().filter(|(source, _)| self.is_message(*source))
    }
}
