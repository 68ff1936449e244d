//! What a writer sends, and which of it can reach a read.

use crate::facts::QueryId;
use crate::{Doubt, Listing, Name, Span};

/// One step from a payload towards a field in it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub name: Name,
    pub span: Span,
    pub listing: Option<Listing>,
    /// False where the writer adds the key only under a condition.
    pub always: bool,
    pub value: Shape,
}

impl Key {
    pub fn new(name: impl Into<Name>, span: Span, value: Shape) -> Key {
        Key { name: name.into(), span, listing: None, always: true, value }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Record {
        span: Span,
        keys: Vec<Key>,
        open: Option<Doubt>,
        /// The record began as a row of this query: it has the row's columns too, less `removed`.
        row: Option<QueryId>,
        removed: Vec<Name>,
    },
    List(Box<Shape>),
    /// A string, number or boolean, as text, where it is known.
    Scalar(Option<Name>),
    Null,
    /// One for each branch of the writer. They are kept apart, as a union would hide the one that lacks a key.
    Either(Vec<Shape>),
    Unknown(Doubt),
}

/// What a reader has found out about a row or a message before it reads a field.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Has(Vec<Step>),
    Truthy(Vec<Step>),
    OneOf(Vec<Step>, Vec<Name>),
    Not(Box<Test>),
    All(Vec<Test>),
    /// It depends on the message, in a way that is not modelled.
    Opaque,
}

/// Whether a message gets past a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    No,
    Maybe,
    Yes,
}

impl Reach {
    fn of(yes: bool) -> Reach {
        if yes { Reach::Yes } else { Reach::No }
    }
}

impl Test {
    pub fn negated(self) -> Test {
        match self {
            Test::Not(test) => *test,
            test => Test::Not(Box::new(test)),
        }
    }

    /// Whether getting past the test shows that `path` is there.
    pub fn guards(&self, path: &[Step]) -> bool {
        match self {
            Test::Has(tested) | Test::Truthy(tested) | Test::OneOf(tested, _) => tested.starts_with(path),
            Test::All(tests) => tests.iter().any(|test| test.guards(path)),
            Test::Not(_) | Test::Opaque => false,
        }
    }

    pub fn admits(&self, message: &Shape) -> Reach {
        match self {
            Test::Has(path) => at(message, path, &|_| Reach::Yes),
            Test::Truthy(path) => at(message, path, &|value| match value {
                Shape::Null => Reach::No,
                Shape::Scalar(Some(text)) => Reach::of(!matches!(text.as_str(), "" | "0" | "False")),
                Shape::Record { keys, .. } if keys.iter().any(|key| key.always) => Reach::Yes,
                _ => Reach::Maybe,
            }),
            Test::OneOf(path, wanted) => at(message, path, &|value| match value {
                Shape::Scalar(Some(text)) => Reach::of(wanted.contains(text)),
                Shape::Scalar(None) | Shape::Unknown(_) => Reach::Maybe,
                _ => Reach::No,
            }),
            Test::Not(test) => match test.admits(message) {
                Reach::Maybe => Reach::Maybe,
                reach => Reach::of(reach == Reach::No),
            },
            Test::All(tests) => tests.iter().map(|test| test.admits(message)).min().unwrap_or(Reach::Yes),
            Test::Opaque => Reach::Maybe,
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
                Some(key) => at(&key.value, rest, judge).min(if key.always { Reach::Yes } else { Reach::Maybe }),
                None if open.is_some() => Reach::Maybe,
                None => Reach::No,
            }
        }
        (Shape::Null, _) => Reach::No,
        _ => Reach::Maybe,
    }
}
