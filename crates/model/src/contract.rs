//! A contract that a file declares, whatever its format: what its readers get, and what its writers owe.

use crate::facts::ENCODED_KEY;
use crate::{Cause, Doubt, Key, Name, Primitive, Shape, Span};

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Any,
    Null,
    /// With its only value, if it has just one, as a discriminator does.
    Scalar(Primitive, Option<Name>),
    List(Box<Type>),
    Record {
        span: Span,
        members: Vec<Member>,
        /// A reader gets no other keys.
        is_closed: bool,
        /// A writer may send no others. Avro only drops them.
        forbids_others: bool,
    },
    OneOf(Vec<Type>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Name,
    pub span: Span,
    pub must_be_sent: bool,
    pub always_arrives: bool,
    pub value: Type,
}

/// One way in which a payload is not what its contract says.
#[derive(Clone, Debug, PartialEq)]
pub struct Drift {
    pub field: Name,
    pub what: String,
    /// In the writer.
    pub span: Span,
    pub declared: Span,
}

impl Type {
    /// What a reader gets. `at` is the place to blame for what the contract leaves open.
    pub fn shape(&self, at: Span) -> Shape {
        let open = |detail: &str, at: Span| Doubt::new(Cause::Open, detail).at(at);
        match self {
            Type::Any => Shape::Unknown(open("the contract does not say what is in there", at)),
            Type::Null => Shape::Null,
            Type::Scalar(primitive, value) => Shape::Scalar(value.clone(), *primitive),
            Type::List(item) => Shape::List(Box::new(item.shape(at))),
            Type::OneOf(arms) => Shape::Either(arms.iter().map(|arm| arm.shape(at)).collect()),
            Type::Record { span, members, is_closed, .. } => {
                let key = |member: &Member| Key {
                    always: member.always_arrives,
                    ..Key::new(member.name.clone(), member.span, member.value.shape(member.span))
                };
                Shape::record(
                    *span,
                    members.iter().map(key).collect(),
                    (!is_closed).then(|| open("the contract allows other properties", *span)),
                )
            }
        }
    }

    /// What is certainly wrong with a payload. `at` has the places in the writer and in the contract of `field`.
    pub fn drifts(&self, sent: &Shape, field: &str, at: (Span, Span)) -> Vec<Drift> {
        let drift = |field: &str, what: String, (span, declared): (Span, Span)| Drift {
            field: field.into(),
            what,
            span,
            declared,
        };
        let inside = |name: &str| if field.is_empty() { name.to_owned() } else { format!("{field}.{name}") };
        match (self, sent) {
            (Type::Any, _) | (_, Shape::Unknown(_)) | (Type::Null, Shape::Null) => Vec::new(),
            // A value that is `None` on some branch is mostly set by the time that it is sent.
            (_, Shape::Either(branches)) => {
                branches.iter().filter(|one| **one != Shape::Null).flat_map(|one| self.drifts(one, field, at)).collect()
            }
            (Type::OneOf(arms), _) => arms
                .iter()
                .map(|arm| arm.drifts(sent, field, at))
                .min_by_key(|drifts| {
                    (!drifts.is_empty(), drifts.iter().any(|drift| drift.field == field), drifts.len())
                })
                .unwrap_or_default(),
            (Type::List(item), Shape::List(sent)) => item.drifts(sent, &format!("{field}[]"), at),
            (Type::Record { span: declared, members, forbids_others, .. }, Shape::Record { span, keys, open, .. }) => {
                let mut drifts = Vec::new();
                for member in members {
                    match keys.iter().find(|key| key.name == member.name) {
                        Some(key) => drifts.extend(member.value.drifts(
                            &key.value,
                            &inside(&key.name),
                            (key.written(), member.span),
                        )),
                        None if member.must_be_sent && open.is_none() => drifts.push(drift(
                            &inside(&member.name),
                            "is required, and is not sent".to_owned(),
                            (*span, member.span),
                        )),
                        None => {}
                    }
                }
                let is_other = |key: &&Key| {
                    *forbids_others
                        && !crate::facts::is_meta_key(&key.name)
                        && members.iter().all(|member| member.name != key.name)
                };
                drifts.extend(keys.iter().filter(is_other).map(|key| {
                    drift(&inside(&key.name), "is sent, and is not allowed".to_owned(), (key.written(), *declared))
                }));
                drifts
            }
            (Type::Scalar(Primitive::Any, _), Shape::Scalar(..)) | (_, Shape::Scalar(_, Primitive::Any)) => Vec::new(),
            (Type::Scalar(..), Shape::Record { keys, .. }) if keys.iter().any(|key| key.name == ENCODED_KEY) => {
                Vec::new()
            }
            (Type::Scalar(wanted, _), Shape::Scalar(_, given)) if wanted == given => Vec::new(),
            _ => {
                let noun = |shape: &Shape| match shape {
                    Shape::Scalar(_, Primitive::Text) => "a string",
                    Shape::Scalar(_, Primitive::Number) => "a number",
                    Shape::Scalar(_, Primitive::Boolean) => "a boolean",
                    Shape::List(_) => "a list",
                    Shape::Record { .. } => "an object",
                    Shape::Null => "null",
                    _ => "a single value",
                };
                vec![drift(field, format!("must be {}, and is {}", noun(&self.shape(at.1)), noun(sent)), at)]
            }
        }
    }
}
