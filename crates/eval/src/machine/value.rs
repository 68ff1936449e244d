//! The abstract values.

use std::any::Any;
use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use seamcheck_model::facts::QueryId;
use seamcheck_model::{Guard, Name, Primitive, Shape, Span, Step, Text};

use super::decisions::{Choice, When, hash};
use super::hooks::LibraryValue;
use super::store::Cell;
use super::unknowns::UnknownId;
use crate::ir::{Class, Function, Import};
use crate::language::scope::ScopeId;
use crate::seams::received::ReceivedId;

pub type Keywords = Vec<(Name, Span, Value)>;

#[derive(Clone, Debug)]
pub enum Value {
    /// No value on this path.
    Unset,
    /// One with no identity stands for several, as where too many alternatives were merged, and learns nothing.
    Unknown(Option<UnknownId>),
    None,
    Bool(bool),
    Int(i64),
    /// One value in SQL. Only a literal or a conversion is sure to be a number in a payload too.
    Number(Primitive),
    Str(Arc<Text>),
    /// A mutable thing. The cell holds a `List`, a `Record`, an `Object`, or alternatives of a `List`.
    Ref(Cell),
    List(Rc<List>),
    Record(Rc<Record>),
    Object(Rc<Object>),
    Function(Rc<Closure>),
    Partial(Rc<Partial>),
    Method(Rc<Method>),
    Class(Rc<ClassValue>),
    Super(Rc<Super>),
    /// By its location.
    Module(Name),
    /// An import that nothing has used yet, with the scope that has it.
    Import(Arc<Import>, ScopeId),
    /// The same for a class at the top level of an imported module.
    Undefined(Arc<Class>, ScopeId),
    /// Something outside the estate, by its dotted name.
    External(Name),
    /// A payload, serialised.
    Encoded(Rc<Shape>),
    /// A message, not yet decoded.
    Raw(ReceivedId),
    /// An unknown value whose truth says something about a row or a message.
    Guard(Rc<(ReceivedId, Guard)>),
    /// The name of some column of a row.
    ColumnOf(ReceivedId),
    Query(QueryId),
    Library(Rc<dyn LibraryValue>),
    /// Alternatives. None of them is an `Either`.
    Either(Rc<[(When, Value)]>),
}

/// A callable with its first arguments: a bound method, or what `partial` makes.
#[derive(Debug)]
pub struct Partial {
    pub callee: Value,
    pub positional: Vec<Value>,
    pub keywords: Keywords,
}

/// A method of something that is not the estate's, not yet called.
#[derive(Debug)]
pub struct Method {
    pub receiver: Value,
    pub name: Name,
}

/// What `super()` gives.
#[derive(Debug)]
pub struct Super {
    pub receiver: Value,
    /// Members are looked up in the classes that come after this one.
    pub after: Rc<ClassValue>,
}

/// A list, tuple, set or iterator: some known items, then any number like `rest`.
#[derive(Clone, Debug, Default)]
pub struct List {
    pub items: Vec<Value>,
    pub rest: Option<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Always,
    Sometimes,
    Removed,
    /// A key of the message that only some branches have removed.
    MaybeRemoved,
    /// Not the program's own key but a part of the message, kept so that changes to that part are remembered.
    Seen,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Name,
    /// Where the key's text is.
    pub span: Span,
    /// The expression that made it a key of this record.
    pub written: Span,
    pub value: Value,
    pub presence: Presence,
    /// For a key that is there sometimes, each way in which it gets there. An empty one cannot be told.
    /// With none, it may be among the unknown keys of the branches that do not add it.
    pub ways: Vec<When>,
}

impl Entry {
    pub fn new(key: Name, span: Span, value: Value) -> Self {
        Entry { key, span, written: span, value, presence: Presence::Always, ways: Vec::new() }
    }
}

/// A dict, a row or a part of a message.
#[derive(Clone, Debug)]
pub struct Record {
    pub span: Span,
    pub entries: Vec<Entry>,
    /// Where it may have gained keys that are not known.
    pub open: Option<Span>,
    /// The values under those keys.
    pub rest: Option<Value>,
    /// The row or message whose fields it has, beneath its own entries.
    pub base: Option<(ReceivedId, Vec<Step>)>,
}

impl Record {
    pub fn new(span: Span) -> Self {
        Record { span, entries: Vec::new(), open: None, rest: None, base: None }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub fn put(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|known| known.key == entry.key) {
            Some(known) => *known = entry,
            None => self.entries.push(entry),
        }
    }

    /// The program's own entries.
    pub fn present(&self) -> impl Iterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| matches!(entry.presence, Presence::Always | Presence::Sometimes))
    }

    /// Those entries, as `**` spreads them.
    pub fn keywords(&self) -> Keywords {
        self.present().map(|entry| (entry.key.clone(), entry.span, entry.value.clone())).collect()
    }

    /// Whether its keys are exactly its entries.
    pub fn is_exact(&self) -> bool {
        self.open.is_none()
            && self.base.is_none()
            && self.entries.iter().all(|entry| entry.presence != Presence::Sometimes)
    }
}

/// An instance of one of the estate's classes, of a library's type, or of both.
#[derive(Clone, Debug, Default)]
pub struct Object {
    pub class: Option<Rc<ClassValue>>,
    pub library_type: Option<Name>,
    pub attributes: Vec<(Name, Value)>,
}

impl Object {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.attributes.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    /// Whether it is of the same library's type, and keeps the same as far as is known.
    pub fn is_like(&self, other: &Object) -> bool {
        let is_like = |(a, b): (&(Name, Value), &(Name, Value))| a.0 == b.0 && a.1.same(&b.1);
        self.library_type == other.library_type
            && self.attributes.len() == other.attributes.len()
            && self.attributes.iter().zip(&other.attributes).all(is_like)
    }

    pub fn set(&mut self, name: &str, value: Value) {
        match self.attributes.iter_mut().find(|(known, _)| known == name) {
            Some((_, known)) => *known = value,
            None => self.attributes.push((name.into(), value)),
        }
    }
}

#[derive(Debug)]
pub struct Closure {
    pub function: Arc<Function>,
    pub scope: ScopeId,
    /// The scope of the class body that defines it, for `super()`.
    pub class_scope: Option<ScopeId>,
    /// What its decorators make of it. It is worked out at the first call, and is `Unset` if they change nothing.
    pub decorated: OnceCell<Value>,
}

impl Closure {
    /// The scope in which its decorators and its defaults are written.
    pub fn outer_scope(&self) -> ScopeId {
        self.class_scope.unwrap_or(self.scope)
    }
}

#[derive(Debug)]
pub struct ClassValue {
    pub class: Arc<Class>,
    pub scope: ScopeId,
    /// Its ancestors in the order of lookup, the estate's and external ones. Worked out when first needed.
    pub ancestors: OnceCell<Vec<Value>>,
}

impl ClassValue {
    /// Whether a method other than `__init__` changes this attribute.
    pub fn is_unsettled(&self, attribute: &Name) -> bool {
        let changes_it = |class: &Class| class.unsettled.iter().any(|(own, _)| own == attribute);
        let mut ancestors = self.ancestors.get().into_iter().flatten();
        changes_it(&self.class) || ancestors.any(|base| matches!(base, Value::Class(base) if changes_it(&base.class)))
    }
}

impl<T: LibraryValue> From<T> for Value {
    fn from(value: T) -> Value {
        Value::Library(Rc::new(value))
    }
}

impl Value {
    pub const ANONYMOUS: Value = Value::Unknown(None);

    pub fn partial(callee: Value, positional: Vec<Value>, keywords: Keywords) -> Value {
        Value::Partial(Rc::new(Partial { callee, positional, keywords }))
    }

    pub fn method(receiver: &Value, name: &Name) -> Value {
        Value::Method(Rc::new(Method { receiver: receiver.clone(), name: name.clone() }))
    }

    pub fn guard(about: ReceivedId, guard: Guard) -> Value {
        Value::Guard(Rc::new((about, guard)))
    }

    /// The library's value that this is, if it is of that type.
    pub fn of<T: LibraryValue>(&self) -> Option<&T> {
        let Value::Library(own) = self else { return None };
        (&**own as &dyn Any).downcast_ref()
    }

    pub fn is<T: LibraryValue>(&self) -> bool {
        self.of::<T>().is_some()
    }

    pub fn identity(&self) -> Option<UnknownId> {
        if let Value::Unknown(id) = self { *id } else { None }
    }

    /// For a string, the place of its first character.
    pub fn first_span(&self) -> Option<Span> {
        if let Value::Str(text) = self { text.first_span() } else { None }
    }

    /// Where a key that is used at `span` is reported: inside its quotes if it is written there, and else at `span`.
    pub fn place_in(&self, span: Span) -> Span {
        self.first_span().filter(|own| span.contains(*own)).unwrap_or(span)
    }

    pub fn text(text: Text) -> Value {
        Value::Str(Arc::new(text))
    }

    pub fn list(list: List) -> Value {
        Value::List(Rc::new(list))
    }

    pub fn alternatives(&self) -> impl Iterator<Item = (&[Choice], &Value)> + Clone {
        let (one, many) = match self {
            Value::Either(alternatives) => (None, &alternatives[..]),
            Value::Unset => (None, &[][..]),
            value => (Some((&[][..], value)), &[][..]),
        };
        one.into_iter().chain(many.iter().map(|(when, value)| (when.as_slice(), value)))
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Value::Unset | Value::None)
    }

    pub fn known_str(&self) -> Option<&str> {
        if let Value::Str(text) = self { text.known() } else { None }
    }

    /// As a dict's key, or as the value of a discriminator.
    pub fn as_key(&self) -> Option<Name> {
        match self {
            Value::Int(number) => Some(number.to_string().into()),
            Value::Bool(truth) => Some(if *truth { "True" } else { "False" }.into()),
            _ => self.known_str().map(Name::new),
        }
    }

    pub fn same(&self, other: &Value) -> bool {
        match (self, other) {
            (Value::Unset, Value::Unset) | (Value::None, Value::None) => true,
            (Value::Number(a), Value::Number(b)) => a == b,
            (Value::Unknown(a), Value::Unknown(b)) => a == b,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            (Value::Int(a), Value::Int(b)) => a == b,
            (Value::Str(a), Value::Str(b)) => Arc::ptr_eq(a, b) || a == b,
            (Value::Ref(a), Value::Ref(b)) => a == b,
            (Value::List(a), Value::List(b)) => Rc::ptr_eq(a, b),
            (Value::Record(a), Value::Record(b)) => Rc::ptr_eq(a, b),
            (Value::Object(a), Value::Object(b)) => Rc::ptr_eq(a, b),
            (Value::Function(a), Value::Function(b)) => Rc::ptr_eq(a, b),
            (Value::Partial(a), Value::Partial(b)) => Rc::ptr_eq(a, b),
            (Value::Class(a), Value::Class(b)) => Rc::ptr_eq(a, b),
            (Value::Module(a), Value::Module(b)) | (Value::External(a), Value::External(b)) => a == b,
            (Value::Import(a, _), Value::Import(b, _)) => Arc::ptr_eq(a, b),
            (Value::Undefined(a, _), Value::Undefined(b, _)) => Arc::ptr_eq(a, b),
            (Value::Encoded(a), Value::Encoded(b)) => a == b,
            (Value::Raw(a), Value::Raw(b)) | (Value::ColumnOf(a), Value::ColumnOf(b)) => a == b,
            (Value::Guard(a), Value::Guard(b)) => a == b,
            (Value::Query(a), Value::Query(b)) => a == b,
            (Value::Library(a), Value::Library(b)) => Rc::ptr_eq(a, b) || a.is_like(other),
            (Value::Either(a), Value::Either(b)) => Rc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// Cheap, and equal for two values that are the same or are both unknown.
    pub(super) fn gist(&self) -> u64 {
        match self {
            Value::Str(text) => hash((text.as_str().len(), text.spans().next_back())),
            Value::Ref(cell) => hash(cell),
            Value::Int(number) => *number as u64,
            Value::List(list) => Rc::as_ptr(list).addr() as u64,
            Value::Record(record) => Rc::as_ptr(record).addr() as u64,
            Value::Library(own) => own.gist(),
            Value::Function(function) => Rc::as_ptr(function).addr() as u64,
            Value::Class(class) => Rc::as_ptr(class).addr() as u64,
            other => hash(std::mem::discriminant(other)),
        }
    }

    /// The places of the strings that it is made of.
    pub(super) fn pieces(&self, out: &mut Vec<Span>) {
        match self {
            Value::Str(text) => out.extend(text.spans()),
            Value::List(list) => {
                for (_, item) in list.items.iter().chain(&list.rest).flat_map(Value::alternatives) {
                    item.pieces(out);
                }
            }
            _ => {}
        }
    }
}

pub fn is_encoded(value: &Value) -> bool {
    !value.is_absent() && value.alternatives().all(|(_, value)| matches!(value, Value::Encoded(_)))
}
