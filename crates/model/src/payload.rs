//! What a writer sends, and which of it can reach a read.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::facts::QueryId;
use crate::frame::FrameId;
use crate::{Cause, Doubt, Hole, Inputs, Listing, Name, SeamId, Span};

const DEFAULTS: &str = "a schema's defaults may add keys that the writer leaves out";

/// One step from a payload towards a field in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Step {
    Key(Name),
    /// Any item of a list.
    Item,
}

/// `customer.id`, `items[].sku`.
pub fn spell_path(path: &[Step]) -> Name {
    let mut spelled = String::new();
    for step in path {
        match step {
            Step::Key(key) => {
                spelled.push_str(if spelled.is_empty() { "" } else { "." });
                spelled.push_str(key);
            }
            Step::Item => spelled.push_str("[]"),
        }
    }
    spelled.into()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Key {
    pub name: Name,
    pub span: Span,
    pub listing: Option<Listing>,
    /// False where the writer adds the key only under a condition.
    pub always: bool,
    /// That condition is known not to hold for this message. The key is listed so that it reads as optional.
    pub absent: bool,
    pub value: Shape,
    pub inputs: Inputs,
}

impl Key {
    pub fn new(name: impl Into<Name>, span: Span, value: Shape) -> Key {
        Key { name: name.into(), span, listing: None, always: true, absent: false, value, inputs: None }
    }

    /// Where the writer has it, which for a constant is not where it has its name from.
    pub fn written(&self) -> Span {
        self.listing.map_or(self.span, Listing::span)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Primitive {
    Text,
    Number,
    Boolean,
    Any,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Record {
        span: Span,
        keys: Vec<Key>,
        open: Option<Doubt>,
        /// What the record began as. It has the keys of that too, less `removed`.
        origin: Option<Base>,
        removed: Vec<Name>,
    },
    List(Box<Shape>),
    /// A string, number or boolean, as text, where it is known. A string may have holes.
    Scalar(Option<Name>, Primitive),
    Null,
    /// One for each branch of the writer. They are kept apart, as a union would hide the one that lacks a key.
    Either(Vec<Shape>),
    Unknown(Doubt),
}

/// Something whose keys the evaluator does not know, and which the analysis fills in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Base {
    Row(QueryId),
    Frame(FrameId),
    Message(Arc<Relay>),
}

/// A message, or a part of one, that its reader sends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Relay {
    pub seams: Vec<SeamId>,
    pub path: Vec<Step>,
    pub tests: Vec<Guard>,
    /// The parts of it that the reader has looked into, and may have changed.
    pub parts: Vec<Key>,
}

impl Shape {
    pub fn record(span: Span, keys: Vec<Key>, open: Option<Doubt>) -> Shape {
        Shape::Record { span, keys, open, origin: None, removed: Vec::new() }
    }

    /// What an Avro writer makes of it, by a schema that is not known. Any key that it may have is then there.
    pub fn with_defaults(&self, at: Span) -> Shape {
        let mut shape = self.clone();
        shape.each_record(&mut |keys, open, is_own| {
            keys.retain(|key| !key.absent);
            for key in keys {
                key.always = true;
            }
            let why = if is_own { DEFAULTS } else { "a schema may add keys to what is passed on" };
            open.get_or_insert_with(|| Doubt::new(Cause::Open, why).at(at));
        });
        shape
    }

    /// Undoes [`Shape::with_defaults`], which leaves the keys that the writer itself gives.
    pub fn drop_defaults(&mut self) {
        self.each_record(&mut |_, open, _| drop(open.take_if(|doubt| &*doubt.detail == DEFAULTS)));
    }

    /// `change` gets each record's keys, why it is open, and whether it has no origin.
    fn each_record(&mut self, change: &mut impl FnMut(&mut Vec<Key>, &mut Option<Doubt>, bool)) {
        match self {
            Shape::Record { keys, open, origin, .. } => {
                change(keys, open, origin.is_none());
                for key in keys {
                    key.value.each_record(change);
                }
            }
            Shape::List(item) => item.each_record(change),
            Shape::Either(shapes) => {
                for shape in shapes {
                    shape.each_record(change);
                }
            }
            _ => {}
        }
    }

    /// The same keys hold, and what it lacks is no sure fault: it may gain keys, or never get to the reader.
    pub fn unsure(&self, doubt: &Doubt) -> Shape {
        match self {
            Shape::Record { span, keys, origin, removed, .. } => {
                let sure = keys.iter().filter(|key| key.always);
                let keys = sure.map(|key| Key { value: key.value.unsure(doubt), ..key.clone() }).collect();
                Shape::Record {
                    span: *span,
                    keys,
                    open: Some(doubt.clone()),
                    origin: origin.clone(),
                    removed: removed.clone(),
                }
            }
            Shape::List(item) => Shape::List(Box::new(item.unsure(doubt))),
            Shape::Either(shapes) => Shape::Either(shapes.iter().map(|shape| shape.unsure(doubt)).collect()),
            other => other.clone(),
        }
    }
}

/// What a reader has found out about a row or a message before it reads a field.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum Guard {
    Has(Vec<Step>),
    Truthy(Vec<Step>),
    /// A name with holes stands for any text that fits.
    OneOf(Vec<Step>, Vec<Name>),
    /// It asks which of these keys there are, in a way that is not modelled.
    Probes(Vec<Step>, Vec<Name>),
    Not(Box<Guard>),
    All(Vec<Guard>),
    /// It depends on the message, in a way that is not modelled.
    Opaque,
}

/// Whether a message gets past a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    No,
    Maybe,
    Yes,
}

impl Reach {
    /// Whether a message gets past all of these.
    pub fn past(tests: &[Guard], message: &Shape) -> Reach {
        let next = |so_far: Reach, test: &Guard| Some(so_far.min(test.admits(message))).filter(|now| *now != Reach::No);
        tests.iter().try_fold(Reach::Yes, next).unwrap_or(Reach::No)
    }

    fn of(yes: bool) -> Reach {
        if yes { Reach::Yes } else { Reach::No }
    }
}

impl Guard {
    pub fn negated(self) -> Guard {
        match self {
            Guard::Not(test) => *test,
            test => Guard::Not(Box::new(test)),
        }
    }

    /// Whether getting past the test shows that `path` is there.
    pub fn guards(&self, path: &[Step]) -> bool {
        match self {
            Guard::Has(tested) | Guard::Truthy(tested) | Guard::OneOf(tested, _) => tested.starts_with(path),
            Guard::All(tests) => tests.iter().any(|test| test.guards(path)),
            Guard::Probes(outer, keys) => {
                matches!(path.split_last(), Some((Step::Key(key), rest)) if rest == outer && keys.contains(key))
            }
            Guard::Not(inner) => match &**inner {
                Guard::All(tests) => tests.iter().all(|test| test.clone().negated().guards(path)),
                probe @ Guard::Probes(..) => probe.guards(path),
                _ => false,
            },
            Guard::Opaque => false,
        }
    }

    /// Whether some part of it asks about keys in a way that is not modelled.
    pub fn probes(&self) -> bool {
        match self {
            Guard::Not(test) => test.probes(),
            Guard::All(tests) => tests.iter().any(Guard::probes),
            other => matches!(other, Guard::Probes(..)),
        }
    }

    /// Passed by what passes any of `tests`.
    pub fn any(tests: impl IntoIterator<Item = Guard>) -> Guard {
        Guard::All(tests.into_iter().map(Guard::negated).collect()).negated()
    }

    pub fn admits(&self, message: &Shape) -> Reach {
        match self {
            Guard::Has(path) => at(message, path, &|_| Reach::Yes),
            Guard::Truthy(path) => at(message, path, &|value| match value {
                Shape::Null => Reach::No,
                Shape::Scalar(Some(text), _) if Hole::is_in(text) => Reach::Maybe,
                Shape::Scalar(Some(text), _) => Reach::of(!matches!(text.as_str(), "" | "0" | "False")),
                Shape::Record { keys, .. } if keys.iter().any(|key| key.always) => Reach::Yes,
                _ => Reach::Maybe,
            }),
            Guard::OneOf(path, wanted) => at(message, path, &|value| match value {
                Shape::Scalar(Some(text), _) if Hole::is_in(text) => {
                    Reach::of(wanted.iter().any(|one| Hole::is_in(one) || Hole::could_be(text, one))).min(Reach::Maybe)
                }
                Shape::Scalar(Some(text), _) => Reach::of(wanted.iter().any(|one| Hole::could_be(one, text))),
                Shape::Scalar(None, _) | Shape::Unknown(_) => Reach::Maybe,
                _ => Reach::No,
            }),
            Guard::Not(test) => match test.admits(message) {
                Reach::Maybe => Reach::Maybe,
                reach => Reach::of(reach == Reach::No),
            },
            Guard::All(tests) => Reach::past(tests, message),
            Guard::Probes(..) | Guard::Opaque => Reach::Maybe,
        }
    }
}

/// Judges the value at `path`; `No` if there is none.
fn at(shape: &Shape, path: &[Step], judge: &dyn Fn(&Shape) -> Reach) -> Reach {
    match (shape, path.split_first()) {
        (Shape::Either(shapes), _) => {
            let reaches = shapes.iter().map(|shape| at(shape, path, judge));
            reaches.reduce(|a, b| if a == b { a } else { Reach::Maybe }).unwrap_or(Reach::Maybe)
        }
        (_, None) => judge(shape),
        (Shape::Record { keys, open, .. }, Some((Step::Key(name), rest))) => {
            match keys.iter().find(|key| key.name == *name) {
                Some(key) if key.absent => Reach::No,
                Some(key) => at(&key.value, rest, judge).min(if key.always { Reach::Yes } else { Reach::Maybe }),
                None if open.is_some() => Reach::Maybe,
                None => Reach::No,
            }
        }
        (Shape::Null, Some((Step::Key(name), _))) if !crate::facts::is_meta_key(name) => Reach::No,
        _ => Reach::Maybe,
    }
}
