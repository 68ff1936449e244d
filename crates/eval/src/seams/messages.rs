//! Sending a payload, and receiving a message.

use std::rc::Rc;

use seamcheck_model::facts::{OK_KEY, ROUTING_KEY, STATUS_KEY, Send, TOPIC_KEY};
use seamcheck_model::{Guard, Kind, SeamId, Shape, Span, Step, Text};

use super::channels::Naming;
use super::received::Received;
use crate::Evaluator;
use crate::library::Part;
use crate::machine::value::{Record, Value};

const MESSAGE: &str = "<message>";
/// The slot in which a buffer keeps what was written to it.
pub(super) const CONTENT: &str = "content";

/// The slot in which an object keeps the message that it was parsed from. Its attributes are that message's fields.
pub const PARSED: &str = "<parsed>";

impl Evaluator<'_> {
    /// `open` says that arguments were spread into the call, and `adds_up` is as [`Send::adds_up`].
    pub fn send(&mut self, naming: &Naming, to: &Value, payload: &Value, (open, adds_up): (bool, bool), call: Span) {
        self.call_path(call);
        self.each(to, |this, to| {
            if this.is_buffer(to) {
                let content = Value::Encoded(Rc::new(this.shape(payload, call, 0)));
                this.change_object(to, |buffer| buffer.set(CONTENT, content));
                return Value::Unset;
            }
            let (seams, payload) = (this.channels(naming, to, call, "sends to"), this.on_this_path(payload.clone()));
            // A tombstone has no keys to lack: its readers test for it.
            if !seams.is_empty() && (open || !payload.is_absent()) {
                let shape = this.shape(&payload, call, 0);
                for seam in seams {
                    this.note_send(seam, shape.clone(), adds_up, call);
                }
            }
            Value::Unset
        });
    }

    pub fn send_to(&mut self, seam: &SeamId, payload: &Value, span: Span) {
        if !matches!(payload, Value::None) {
            let shape = self.shape(payload, span, 1);
            self.note_send(seam.clone(), shape, false, span);
        }
    }

    pub fn note_send(&mut self, seam: SeamId, shape: Shape, adds_up: bool, span: Span) {
        let route = self.call_path(span);
        self.recorder.send(Send { route, span, seam, shape, adds_up });
    }

    /// What `make` gave when it was first asked of this object.
    pub fn remembered(&mut self, owner: Option<&Value>, slot: &str, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if let Some(known) = owner.and_then(|owner| self.slot(owner, slot)) {
            return known;
        }
        let value = make(self);
        if let Some(owner) = owner {
            self.change_object(owner, |object| object.set(slot, value.clone()));
        }
        value
    }

    /// A message from `topics`, not yet decoded.
    pub fn receive(&mut self, naming: &Naming, topics: &Value, envelope: Option<&Value>, call: Span) -> Value {
        if let Some(raw) = self.already_received(topics, call) {
            return raw;
        }
        self.remembered(envelope, MESSAGE, |this| {
            let seams = this.channels(naming, topics, call, "reads from");
            this.receive_from(seams, call)
        })
    }

    pub fn receive_from(&mut self, seams: Vec<SeamId>, call: Span) -> Value {
        if seams.is_empty() {
            return self.unknown();
        }
        let route = self.call_path(call);
        let add =
            |this: &mut Self| this.inbox.add(Received { seams, ..Received::new(route, this.context.path.clone()) });
        self.if_recording(add).map_or_else(|| self.unknown(), Value::Raw)
    }

    /// The decoded payload of a message from the seam of this name.
    pub fn message_from(&mut self, kind: Kind, name: &str, span: Span) -> Value {
        let raw = self.receive(&Naming::of(kind), &Value::text(Text::new(name, span)), None, span);
        self.decode(&raw, span)
    }

    pub fn is_buffer(&self, value: &Value) -> bool {
        self.object(value).is_some_and(|object| object.library_type.as_deref() == Some("io.Buffer"))
    }

    /// The message that a buffer or a list of lines holds.
    fn already_received(&mut self, holder: &Value, span: Span) -> Option<Value> {
        let inner = match holder {
            _ if self.is_buffer(holder) => self.slot(holder, CONTENT)?,
            _ if self.contents(holder).is_some() => self.some_item(holder, span),
            _ => holder.clone(),
        };
        if let Value::Raw(_) = inner { Some(inner) } else { None }
    }

    /// A message's topic, key or headers, on which its reader may branch.
    pub fn about(&mut self, raw: &Value, part: Part, span: Span) -> Value {
        let Value::Raw(source) = *raw else { return self.unknown() };
        let key = match part {
            Part::Topic => TOPIC_KEY,
            Part::RoutingKey => ROUTING_KEY,
            Part::Status => STATUS_KEY,
            Part::Ok => OK_KEY,
            Part::Other => return Value::guard(source, Guard::Opaque),
            Part::Checked => {
                self.assume(source, Guard::Truthy(vec![Step::Key(OK_KEY.into())]));
                return self.unknown();
            }
        };
        self.new_record(Record { base: Some((source, vec![Step::Key(key.into())])), ..Record::new(span) })
    }

    pub fn decode(&mut self, encoded: &Value, span: Span) -> Value {
        match encoded {
            Value::Either(_) => {
                self.each(encoded, |this, one| if one.is_absent() { Value::Unset } else { this.decode(one, span) })
            }
            Value::Raw(source) => self.whole_of(*source, span),
            // JSON inside a string inside JSON is followed as if it were nested.
            _ if self.is_message_part(encoded) => encoded.clone(),
            _ if self.is_part_of_document(encoded) => encoded.clone(),
            _ => self.unknown_from([encoded]),
        }
    }

    /// A message whose fields are read as attributes. `owner` is the object that it is parsed into.
    pub fn parse_into(&mut self, owner: Option<&Value>, raw: &Value, span: Span) -> Value {
        if let Value::Raw(source) = raw {
            self.inbox.read_by_attribute(*source);
        }
        let message = self.decode(raw, span);
        if let Some(owner) = owner {
            self.change_object(owner, |object| object.set(PARSED, message.clone()));
        }
        message
    }
}
