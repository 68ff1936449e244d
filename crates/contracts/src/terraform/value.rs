//! What an expression of Terraform's comes to.

use std::rc::Rc;

use seamcheck_model::{Hole, Span, Text};

use crate::tree::Node;

#[derive(Clone)]
pub(super) enum Value {
    Unknown,
    Null,
    /// A number or a truth value is its text. It has a hole for each part that is not known.
    Text(Text),
    List(Rc<[Value]>),
    Map(Rc<[(Text, Value)]>),
    /// What `jsonencode` makes of a value.
    Encoded(Rc<Value>),
    /// A resource, a source of data or a module, by its index.
    Object(usize),
    /// Its ARN, its URL or some other attribute that only its provider knows.
    Address(usize),
}

impl Value {
    pub fn of(text: &str, span: Span) -> Value {
        Value::Text(Text::new(text, span))
    }

    /// `source` is the text that the tree was parsed from.
    pub fn of_tree(node: &Node, source: &Text, room: &mut usize) -> Value {
        let text = |node: &Node| {
            let (scalar, inside) = (node.scalar.as_deref()?, node.inside().range());
            Some(Text::new(scalar, source.span(inside)?))
        };
        *room = room.saturating_sub(1);
        match &node.scalar {
            _ if *room == 0 => Value::Unknown,
            Some(scalar) if node.is_plain && scalar == "null" => Value::Null,
            Some(_) => text(node).map_or(Value::Unknown, Value::Text),
            None if node.is_map() => {
                let entry =
                    |(key, value): (_, &std::sync::Arc<Node>)| Some((text(key)?, Value::of_tree(value, source, room)));
                Value::Map(node.entries().map(|(key, value)| (&**key, value)).filter_map(entry).collect())
            }
            None => Value::List(node.items().iter().map(|item| Value::of_tree(item, source, room)).collect()),
        }
    }

    pub fn text(&self) -> Option<&Text> {
        if let Value::Text(text) = self { Some(text) } else { None }
    }

    /// Its text, if all of that is known.
    pub fn known(&self) -> Option<&str> {
        self.text()?.known()
    }

    pub fn truth(&self) -> Option<bool> {
        self.known()?.parse().ok()
    }

    pub fn items(&self) -> &[Value] {
        if let Value::List(items) = self { items } else { &[] }
    }

    pub fn entries(&self) -> &[(Text, Value)] {
        if let Value::Map(entries) = self { entries } else { &[] }
    }

    /// `Null` for a key that a map lacks.
    pub fn get(&self, key: &str) -> Value {
        match self {
            Value::Map(entries) => match entries.iter().rfind(|(own, _)| own.as_str() == key) {
                Some((_, value)) => value.clone(),
                None if entries.iter().any(|(own, _)| Hole::is_in(own.as_str())) => Value::Unknown,
                None => Value::Null,
            },
            Value::List(items) => {
                key.parse().ok().and_then(|at: usize| items.get(at).cloned()).unwrap_or(Value::Unknown)
            }
            Value::Null => Value::Null,
            _ => Value::Unknown,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Value::Null)
    }

    /// The keys and values that `for` and `for_each` go through. In a set, each item is its own key.
    pub fn pairs(&self, span: Span, is_set: bool) -> Option<Vec<(Value, Value)>> {
        let key = |at: usize, item: &Value| if is_set { item.clone() } else { Value::of(&at.to_string(), span) };
        match self {
            Value::List(items) => {
                Some(items.iter().enumerate().map(|(at, item)| (key(at, item), item.clone())).collect())
            }
            Value::Map(entries) => {
                Some(entries.iter().map(|(key, it)| (Value::Text(key.clone()), it.clone())).collect())
            }
            _ => None,
        }
    }
}
