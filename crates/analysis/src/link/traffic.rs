//! Gathers what reaches each seam: from its own writers, through links, and from its declared contract.

use std::collections::BTreeSet;

use seamcheck_model::facts::{MessageRead, ROUTING_KEY, Send, TOPIC_KEY, is_meta_key};
use seamcheck_model::wiring::{Link, REQUEST};
use seamcheck_model::{Cause, Doubt, Key, Kind, Primitive, Reach, SeamId, Shape, Span, Step};

use super::documents::Documents;
use super::naming::{self, Names, at_any_host};
use super::relays::{Messages, Relays, has_relay};
use super::rows::{self, Rows};
use super::{contracts, tasks};
use crate::extract::Extracted;

pub(crate) struct Traffic<'t> {
    extracted: &'t Extracted,
    rows: &'t dyn Rows,
    pub names: Names<'t>,
    pub documents: Documents<'t>,
}

fn topic_key(seam: &SeamId, span: Span) -> Key {
    Key::new(TOPIC_KEY, span, Shape::Scalar(Some(seam.name().into()), Primitive::Text))
}

fn add(known: &mut Vec<(Span, Shape)>, call: Span, shape: Shape) {
    match shape {
        Shape::Either(shapes) => {
            for shape in shapes {
                add(known, call, shape);
            }
        }
        shape if known.iter().any(|(other, known)| *other == call && *known == shape) => {}
        shape => known.push((call, shape)),
    }
}

impl<'t> Traffic<'t> {
    pub fn new(extracted: &'t Extracted, rows: &'t dyn Rows) -> Traffic<'t> {
        let mut names = Names::new(extracted);
        let documents = Documents::new(extracted, &names);
        names.add_routes(documents.outside().cloned());
        Traffic { extracted, rows, names, documents }
    }

    /// Each read of a payload, once for each seam that it may be of.
    pub fn reads(&self) -> impl Iterator<Item = (&'t MessageRead, SeamId)> {
        let reads = self.extracted.facts().flat_map(|facts| &facts.message_reads);
        reads.filter(|read| !matches!(read.path.first(), Some(Step::Key(key)) if is_meta_key(key))).flat_map(
            move |read| {
                read.seams.iter().filter(|seam| is_on_topic(read, seam)).map(move |seam| (read, self.names.seam(seam)))
            },
        )
    }

    /// Each send, with its seam's true name and the columns of any row in it.
    pub fn sends(&self) -> Vec<Send> {
        self.sends_of(None)
    }

    fn sends_of(&self, kind: Option<Kind>) -> Vec<Send> {
        let Traffic { extracted, rows, names, .. } = self;
        // A route stays a route, and to find which it is takes long.
        let kind_of = |seam: &SeamId| if seam.kind() == Kind::Http { Kind::Http } else { names.seam(seam).kind() };
        let is_wanted = |send: &&Send| kind.is_none_or(|kind| kind_of(&send.seam) == kind);
        let own = extracted.own_units().flat_map(|unit| {
            let sends =
                unit.facts.sends.iter().filter(|send| !extracted.covered().contains(&send.route)).filter(is_wanted);
            sends.map(|send| Send {
                shape: rows::filled(&send.shape, unit.file, *rows),
                seam: names.seam(&send.seam),
                ..*send
            })
        });
        let imported = extracted.imports().flat_map(|(_, import)| &import.facts.sends);
        own.chain(imported.map(|send| Send { seam: names.seam(&send.seam), ..send.clone() })).collect()
    }

    /// What subscribes to what, with each seam's true name.
    pub fn links(&self) -> Vec<Link> {
        let named =
            |link: &Link| Link { from: self.names.seam(&link.from), to: self.names.seam(&link.to), ..link.clone() };
        self.extracted.links().map(named).collect()
    }

    /// What is sent to each seam, with no relay filled in.
    fn gathered(&self, kind: Option<Kind>) -> Messages {
        let (mut messages, mut parts) = (Messages::new(), Messages::new());
        for Send { span, seam, shape, adds_up, .. } in self.sends_of(kind) {
            add(if adds_up { &mut parts } else { &mut messages }.entry(seam).or_default(), span, shape);
        }
        for (seam, parts) in parts {
            messages.entry(seam).or_default().extend(summed(parts));
        }
        for (seam, call, arguments) in tasks::arguments(self.extracted) {
            add(messages.entry(seam).or_default(), call, arguments);
        }
        for (seam, at, change) in self.rows.captured() {
            add(messages.entry(self.names.seam(seam)).or_default(), *at, change.clone());
        }
        follow(&self.links(), &mut messages);
        // A statement that does not parse may be a writer of any topic that it names.
        for span in self.extracted.unreadable() {
            let text = &self.extracted.sources().text(span.file)[span.range()];
            let doubt = Doubt::new(Cause::Open, "a statement that names the topic does not parse").at(span);
            let named =
                messages.iter_mut().filter(|(seam, _)| text.split(['"', '\'']).any(|string| string == seam.name()));
            for (_, known) in named {
                known.push((span, Shape::Unknown(doubt.clone())));
            }
        }
        messages
    }

    pub fn relays(&self) -> Relays<'_> {
        Relays::new(&self.names, self.delivered(self.gathered(None)))
    }

    /// What the estate's own code sends, and the code of those that it imports.
    pub fn written(&self) -> Messages {
        let mut messages = self.gathered(None);
        let is_relayed = |known: &[(Span, Shape)]| known.iter().any(|(_, shape)| has_relay(shape));
        if messages.values().any(|known| is_relayed(known)) {
            let mut relays = Relays::new(&self.names, self.delivered(messages.clone()));
            for known in messages.values_mut().filter(|known| is_relayed(known)) {
                for (call, shape) in std::mem::take(known) {
                    add(known, call, relays.fill(&shape));
                }
            }
        }
        messages
    }

    /// As [`Traffic::written`], but sure to be whole only for these files.
    pub fn written_to_files(&self, wanted: &BTreeSet<SeamId>) -> Messages {
        let files = self.gathered(Some(Kind::File));
        let is_wanted = |seam: &SeamId| wanted.iter().any(|one| one == seam || naming::takes_in(one, seam));
        let mut shapes = files.iter().filter(|(seam, _)| is_wanted(seam)).flat_map(|(_, known)| known);
        let has_others = shapes.any(|(_, shape)| has_relay(shape))
            || self.extracted.links().any(|link| link.to.kind() == Kind::File);
        if has_others { self.written() } else { files }
    }

    /// What readers get: a declared contract takes the place of the writers, which answer to it.
    pub fn delivered(&self, mut messages: Messages) -> Messages {
        for (seam, at, contract) in contracts::all(self.extracted) {
            let known = messages.entry(seam.clone()).insert_entry(Vec::new()).into_mut();
            add(known, at, contract.shape(at));
        }
        if self.documents.outside().next().is_some() {
            let read = self.reads().filter(|(_, seam)| seam.kind() == Kind::Http).map(|(_, seam)| seam).collect();
            for (seam, at, response) in self.documents.responses(&read) {
                add(messages.entry(seam).or_default(), at, response);
            }
        }
        // A client whose host is not known may be talking to any service.
        for route in &self.names.routes {
            if let Some(known) = messages.get(route).cloned() {
                messages.entry(at_any_host(route)).or_insert(known);
            }
            let request = SeamId::new(Kind::Http, &format!("{}{REQUEST}", route.name()), None);
            for (call, shape) in messages.get(&at_any_host(&request)).cloned().into_iter().flatten() {
                let doubt =
                    Doubt::new(Cause::Open, "a client's host is not known, so it may mean another service").at(call);
                add(messages.entry(request.clone()).or_default(), call, shape.unsure(&doubt));
            }
        }
        let read = self.extracted.facts().flat_map(|facts| &facts.message_reads).flat_map(|read| &read.seams);
        let patterns: BTreeSet<&SeamId> =
            read.filter(|seam| seam.kind() != Kind::Queue && seam.name().contains('*')).collect();
        for pattern in patterns {
            let fitting =
                messages.iter().filter(|(seam, _)| naming::takes_in(pattern, seam) && !seam.name().contains('*'));
            let known: Vec<_> = fitting.flat_map(|(_, known)| known.clone()).collect();
            if !known.is_empty() {
                messages.insert(pattern.clone(), known);
            }
        }
        for (seam, known) in &mut messages {
            for (call, shape) in known {
                let Shape::Record { keys, .. } = shape else { continue };
                keys.push(topic_key(seam, *call));
                if seam.kind() == Kind::Queue && keys.iter().all(|key| key.name != ROUTING_KEY) {
                    keys.push(Key::new(ROUTING_KEY, *call, Shape::Scalar(None, Primitive::Text)));
                }
            }
        }
        messages
    }
}

/// Whether the reader's tests of the topic let this one's messages through, whoever writes them.
fn is_on_topic(read: &MessageRead, seam: &SeamId) -> bool {
    let any = || Shape::record(read.span, vec![topic_key(seam, read.span)], Some(Doubt::new(Cause::Open, "")));
    read.tests.is_empty() || Reach::past(&read.tests, &any()) != Reach::No
}

/// One record with the keys of all.
fn summed(parts: Vec<(Span, Shape)>) -> Option<(Span, Shape)> {
    let (first, mut all, mut doubt) = (parts.first()?.0, Vec::new(), None);
    for (call, part) in parts.iter().cloned() {
        // The branches of one call are alternatives, and do not add up.
        let lacks = |name: &str| {
            let mut branches = parts.iter().filter(|(other, _)| *other == call);
            branches.any(|(_, other)| matches!(other, Shape::Record { keys, .. } if keys.iter().any(|key| key.name == name && !key.always)))
        };
        match part {
            Shape::Record { keys, open, origin, span, .. } => {
                all.extend(keys.into_iter().map(|key| Key { always: !lacks(&key.name), absent: false, ..key }));
                let relayed = origin.map(|_| Doubt::new(Cause::Open, "the writer adds the keys of a message").at(span));
                doubt = doubt.or(open).or(relayed);
            }
            Shape::Unknown(open) => doubt = doubt.or(Some(open)),
            _ => {}
        }
    }
    all.sort_by_key(|key| !key.always);
    Some((first, Shape::record(first, all, doubt)))
}

/// Hands each seam's messages on to every seam that links lead to.
fn follow(links: &[Link], messages: &mut Messages) {
    for (start, mut sent) in if links.is_empty() { Messages::new() } else { messages.clone() } {
        let key = start.name().split_once('/').map(|(_, key)| key).filter(|key| !key.contains("{}"));
        for (call, shape) in &mut sent {
            if let (Shape::Record { keys, .. }, Some(key)) = (shape, key) {
                keys.push(Key::new(ROUTING_KEY, *call, Shape::Scalar(Some(key.into()), Primitive::Text)));
            }
        }
        let (mut pending, mut seen) = (vec![(start.clone(), sent)], BTreeSet::from([start]));
        while let Some((seam, sent)) = pending.pop() {
            let sure = links.iter().filter(|link| naming::is_bound(&link.from, &seam)).map(|link| (link, true));
            // With a routing key that is built at run time, which queue gets the message cannot be told.
            let may_fit = |link: &&Link| {
                let same_exchange = || {
                    link.from.name().split_once('/').is_some_and(|(exchange, key)| {
                        key.contains(['*', '#']) && seam.name().starts_with(&format!("{exchange}/"))
                    })
                };
                seam.could_be(&link.from) && !link.from.name().ends_with('>')
                    || seam.name().contains("{}") && same_exchange()
            };
            for (link, is_sure) in sure.chain(links.iter().filter(may_fit).map(|link| (link, false))) {
                if !seen.insert(link.to.clone()) {
                    continue;
                }
                // Two links between the same ends are one link that was set up twice, in an order that is not known.
                let is_twin = |other: &Link| {
                    other.from == link.from && other.to == link.to && other.passage.envelope != link.passage.envelope
                };
                let has_twin = links.iter().any(is_twin);
                let passed = sent.iter().map(|(call, shape)| {
                    let doubt = |reason: &str| Doubt::new(Cause::Open, reason).at(*call);
                    let shape = if has_twin {
                        Shape::Unknown(doubt(
                            "the subscription is changed, so the message may be in an envelope or not",
                        ))
                    } else if is_sure && !link.passage.is_filtered {
                        enveloped(link, shape.clone())
                    } else {
                        enveloped(link, shape.unsure(&doubt("whether this message gets there is decided at run time")))
                    };
                    (*call, shape)
                });
                let passed: Vec<_> = passed.collect();
                if link.to.kind() != Kind::Topic {
                    for (call, shape) in &passed {
                        add(messages.entry(link.to.clone()).or_default(), *call, shape.clone());
                    }
                }
                pending.push((link.to.clone(), passed));
            }
        }
    }
}

fn enveloped(link: &Link, message: Shape) -> Shape {
    let Some((first, others)) = link.passage.envelope.split_first() else { return message };
    let others = others.iter().map(|name| {
        Key::new(name.clone(), link.span, Shape::Unknown(Doubt::new(Cause::Open, "this is part of the envelope")))
    });
    Shape::record(link.span, [Key::new(first.clone(), link.span, message)].into_iter().chain(others).collect(), None)
}
