//! The reads of the fields of rows and messages.

use std::rc::Rc;

use seamcheck_model::facts::{MessageRead, QueryId, RowRead, RowUse};
use seamcheck_model::frame::{FrameId, FrameRead, Use};
use seamcheck_model::{Access, Cause, Doubt, Guard, Name, Span, Step, Text};

use super::received::{Received, ReceivedId};
use crate::Evaluator;
use crate::ir::{Expr, ExprKind};
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::decisions::{Choice, When};
use crate::machine::value::{Entry, Presence, Record, Value};
use crate::machine::walk::Activation;

/// Names that rows of one driver or another have, and that are not columns.
const ROW_MEMBERS: [&str; 12] =
    ["keys", "values", "items", "get", "count", "index", "t", "tuple", "copy", "pop", "update", "cursor_description"];

/// To handle one of these is to allow for a field that is not there.
const ROW_ERRORS: [&str; 4] = ["KeyError", "LookupError", "NoSuchColumnError", "AttributeError"];
const MESSAGE_ERRORS: [&str; 3] = ["KeyError", "LookupError", "ValidationError"];

impl Evaluator<'_> {
    /// Reported in the function that came up with the unknown value, and not in a wrapper that only passes it on.
    pub(super) fn blind_spot(&mut self, culprit: &Value, call: Span, detail: &str) {
        let (route, mut culprit) = (self.call_path(call), culprit.clone());
        while let Some((owner, _)) = self.unknowns.owner_of(&culprit) {
            culprit = owner;
        }
        let is_handed_it = |callee: &&Activation| callee.unknowns >= culprit.identity() && callee.site != callee.symbol;
        let span = self.stack.iter().skip(1).find(is_handed_it).map_or(call, |callee| callee.site);
        self.recorder.blind_spot(route, span, detail);
    }

    /// What the choices that lead here say about a source, the latest first.
    pub(super) fn tests(&self, source: ReceivedId) -> Vec<Guard> {
        self.passed(source).cloned().collect()
    }

    fn passed(&self, source: ReceivedId) -> impl Iterator<Item = &Guard> + Clone {
        static EARLIER: Guard = Guard::Probes(Vec::new(), Vec::new());
        let all = self.choices_about(source).map(|(_, test)| test).chain(&self.inbox[source].passed);
        let all = all.take(Bound::Guards.most() + 1).enumerate();
        all.map(|(index, test)| if Bound::Guards.is_reached(index) { &EARLIER } else { test })
    }

    fn choices_about(&self, source: ReceivedId) -> impl Iterator<Item = (&Choice, &Guard)> + Clone {
        let guards = self.context.path.iter().rev().filter_map(|choice| Some((choice, self.decisions.guard(choice)?)));
        guards.filter(move |(_, (about, _))| self.are_one(*about, source)).map(|(choice, (_, test))| (choice, test))
    }

    /// Whether an enclosing `try` handles one of these.
    pub fn handles(&self, errors: &[&str]) -> bool {
        self.context.handled.iter().any(|handled| errors.contains(&handled.as_str()))
    }

    pub fn note_row(&mut self, source: ReceivedId, usage: RowUse, span: Span) {
        // A read by position has no guarded form, so it is said to be of a row that may be another.
        let is_guarded = matches!(usage, RowUse::Index(_) | RowUse::Unpack { .. }) && self.passed(source).any(probes);
        if let Some(frame) = self.inbox[source].frame {
            if is_guarded {
                return;
            }
            for hook in &self.hooks.frame_row {
                hook(self, frame, &usage, span);
            }
            return;
        }
        let Received { route, path, queries, .. } = &self.inbox[source];
        let possible: Vec<&(When, QueryId)> = queries.iter().filter(|(when, _)| self.is_possible(when)).collect();
        let certain = self
            .context
            .path
            .iter()
            .all(|choice| path.contains(choice) || possible.iter().any(|(when, _)| when.contains(choice)))
            && possible.iter().all(|(when, _)| when.len() <= 1);
        let mut queries: Vec<QueryId> = possible.iter().map(|(_, query)| *query).collect();
        if is_guarded {
            queries.push(QueryId::UNTOLD);
        }
        self.recorder.row_read(RowRead { route: *route, span, queries, usage, certain });
    }

    pub fn note_message(&mut self, source: ReceivedId, path: Vec<Step>, usage: Result<Access, Doubt>, span: Span) {
        self.recorder.note_event();
        self.if_recording(|this| {
            let Received { route, seams, .. } = &this.inbox[source];
            let (route, seams, tests) = (*route, seams.clone(), this.tests(source));
            this.recorder.message_read(MessageRead { route, span, seams, path, usage, tests });
        });
    }

    /// The same as [`Value::place_in`]. It notes where a key is written that is not written there.
    pub fn place_of_key(&mut self, key: &Value, span: Span) -> Span {
        let at = key.place_in(span);
        self.spelled
            .extend(key.first_span().filter(|own| *own != at && !self.recorder.is_quiet()).map(|own| (at, own)));
        at
    }

    /// A read of a row's or a message's own field, as opposed to one that the reader added.
    pub fn read_field(&mut self, dict: &Value, key: &Value, access: Access, span: Span) -> Value {
        let Some((record, (source, path))) = self.record(dict).zip(self.part_of(dict)) else { return Value::Unset };
        let is_message = self.is_message(source);
        let at = self.place_of_key(key, span);
        match (key, key.known_str()) {
            (Value::Int(_) | Value::Number(_), _) if is_message => self.message_part(dict, Step::Item, span),
            (Value::Int(index), _) => {
                if record.open.is_none() && !self.handles(&["IndexError", "LookupError"]) {
                    self.note_row(
                        source,
                        RowUse::Index(if *index < 0 { *index } else { index.saturating_add(path.len() as i64) }),
                        at,
                    );
                }
                self.field_at(source, at)
            }
            (_, Some(name)) => {
                let path = [path, vec![Step::Key(name.into())]].concat();
                let is_guarded = record.open.is_some()
                    || access == Access::Required
                        && self.handles(if is_message { &MESSAGE_ERRORS } else { &ROW_ERRORS })
                    || self.passed(source).any(|test| test.guards(&path) || !is_message && probes(test));
                let access = if is_guarded { Access::Guarded } else { access };
                if is_message {
                    self.note_message(source, path, Ok(access), at);
                    return self.message_part(dict, Step::Key(name.into()), span);
                }
                self.note_row(source, RowUse::Key(name.into(), access), at);
                if access == Access::Optional {
                    Value::guard(source, Guard::Truthy(path))
                } else {
                    self.field_at(source, at)
                }
            }
            _ => {
                let doubt = Doubt::new(Cause::Dynamic, "the key is chosen at run time");
                if is_message {
                    self.note_message(source, path, Err(doubt), span)
                } else {
                    self.note_row(source, RowUse::Unknown(doubt), span)
                }
                self.unknown_from([dict])
            }
        }
    }

    /// A read of a key that the reader itself has removed, on some branch or on all.
    pub fn note_removed(&mut self, dict: &Value, key: &Name, span: Span) -> Value {
        if let Some((source, _)) = self.part_of(dict) {
            let doubt = Doubt::new(Cause::Conditional, format!("the reader itself may have removed `{key}` by here"));
            self.note_message(source, Vec::new(), Err(doubt), span);
        }
        self.unknown_from([dict])
    }

    /// `key in message` depends on the key, though it cannot fail.
    pub fn note_test(&mut self, dict: &Value, key: &Name, written: &Value, span: Span) {
        let Some((source, path)) = self.part_of(dict) else { return };

        // On a field, `in` may as well look for a substring or for an item of a list.
        if self.is_message(source) && path.is_empty() {
            let at = self.place_of_key(written, span);
            self.note_message(source, vec![Step::Key(key.clone())], Ok(Access::Guarded), at);
        }
    }

    /// The part of a message one step further in. A row's fields have no parts that are known.
    pub fn message_part(&mut self, dict: &Value, step: Step, span: Span) -> Value {
        let Some((record, (source, path))) = self.record(dict).zip(self.message_part_of(dict)) else {
            return self.unknown();
        };
        let key = if let Step::Key(key) = &step { key.clone() } else { "[]".into() };
        if let Some(seen) = record.entry(&key).filter(|seen| !seen.value.is_absent()) {
            return seen.value.clone();
        }
        let Value::Ref(whole) = *dict else { return self.unknown() };
        let part = self.inbox.part(whole, &key, || {
            let part = Record { base: Some((source, [path, vec![step]].concat())), ..Record::new(span) };
            self.store.allocate_beside(whole, Value::Record(Rc::new(part)))
        });
        let value = Value::Ref(part);
        self.change_record(dict, |record| {
            record.put(Entry {
                presence: record.entry(&key).map_or(Presence::Seen, |known| known.presence),
                ..Entry::new(key, span, value.clone())
            })
        });
        value
    }

    pub fn record_attribute(&mut self, dict: &Value, name: &Name, span: Span) -> Value {
        match name.as_str() {
            "_mapping" | "_t" | "t" | "__dict__" if self.is_row(dict) => dict.clone(),
            name if self.is_row(dict) && !name.starts_with('_') && !ROW_MEMBERS.contains(&name) => {
                self.field(dict, &Value::text(Text::new(name, span)), Access::Required, span)
            }
            name if name.starts_with(char::is_lowercase)
                && self.part_of(dict).is_some_and(|(source, _)| self.inbox[source].by_attribute) =>
            {
                self.field(dict, &Value::text(Text::new(name, span)), Access::Required, span)
            }
            // An enum's member stands for its value.
            "value" if self.is_message_part(dict) => dict.clone(),
            // `row.count` is the column or the method, depending on the driver.
            "count" | "index" => self.unknown(),
            _ => Value::method(dict, name),
        }
    }

    /// Says whether `value` is a row.
    pub fn note_unpacking(&mut self, value: &Value, targets: &[Expr], span: Span) -> bool {
        let Some((record, (source, cut))) = self.record(value).zip(self.part_of(value)) else { return false };
        if self.is_message(source) {
            return false;
        }
        let mut named: Vec<Span> = targets
            .iter()
            .filter(|target| !matches!(target.kind, ExprKind::Star(_)))
            .map(|target| target.span)
            .collect();
        named.splice(..0, cut.iter().map(|_| record.span));
        if record.entries.is_empty() && record.open.is_none() && !self.handles(&["ValueError"]) {
            self.note_row(
                source,
                RowUse::Unpack {
                    rest: targets
                        .iter()
                        .position(|target| matches!(target.kind, ExprKind::Star(_)))
                        .map(|star| star + cut.len()),
                    targets: named,
                },
                span,
            );
        }
        true
    }

    /// `f(*row)`, where `f` takes exactly `parameters` arguments.
    pub fn note_arguments(&mut self, arguments: &Arguments, parameters: usize, span: Span) {
        if let [Value::ColumnOf(source)] = arguments.spread[..]
            && let Some(count) = parameters.checked_sub(arguments.positional.len() + arguments.keywords.len())
        {
            self.note_row(source, RowUse::Unpack { targets: vec![span; count], rest: None }, span);
        }
    }

    pub fn note_frame(&mut self, frame: FrameId, usage: Use, span: Span) {
        let (route, certain) = (self.call_path(span), self.context.path.is_empty());
        let repeats = !certain && self.stack.iter().any(Activation::is_in_loop);
        self.recorder.frame_read(FrameRead { route, span, frame, usage, certain, repeats });
    }
}

/// Whether a test looks at which columns a row has, as code does that serves several schemas.
fn probes(test: &Guard) -> bool {
    match test {
        Guard::Has(_) | Guard::Probes(..) | Guard::Opaque => true,
        Guard::Not(inner) => probes(inner),
        Guard::All(tests) => tests.iter().any(|test| *test != Guard::Opaque && probes(test)),
        Guard::Truthy(_) | Guard::OneOf(..) => false,
    }
}
