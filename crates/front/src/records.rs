//! Types that declare their fields, as Go's structs and Java's classes do.
//!
//! A field that nothing has been seen to set is any value of its type. An instance that is sent has the keys of its
//! [`Layout`]. One that a message is decoded into keeps that message, and a key is read when its field is first used:
//! a type that several programs share may well have fields that one of them never gets.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Expr, ExprKind, Member};
use seamcheck_eval::machine::value::{ClassValue, Entry, Presence, Record, Value};
use seamcheck_model::{Access, Cause, Name, Span, Text};

/// The slot in which an instance keeps the message that was decoded into it.
const DECODED: &str = "<decoded message>";

/// How one field travels.
pub struct Key {
    pub member: Name,
    pub name: Name,
    pub span: Span,
    pub read: Access,
    pub written: Written,
}

/// When a writer sends a field.
#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    Always,
    UnlessEmpty,
    UnlessNull,
    /// It may be left out, or be sent under another name.
    Untold,
}

#[derive(Default)]
pub struct Layout {
    pub keys: Vec<Key>,
    /// It may be written with other keys too.
    pub is_open: bool,
}

/// `None` for a type that is written and read in its own way.
pub type LayOut = fn(&mut Evaluator, &Rc<ClassValue>) -> Option<Layout>;

/// The arguments of the annotation, the decorator or the tag of this name.
pub fn tag<'t>(tags: &'t [Expr], name: &str) -> Option<&'t [Argument]> {
    let found = tags.iter().find(|tag| tag.last_name().is_some_and(|own| own == name))?;
    Some(if let ExprKind::Call(_, arguments) = &found.kind { arguments } else { &[] })
}

pub fn has_tag(tags: &[Expr], names: &[&str]) -> bool {
    tags.iter().filter_map(Expr::last_name).any(|own| names.contains(&own.as_str()))
}

/// An argument by its name, or by its key in an object among them. `value` is also the first that has no name.
pub fn argument<'t>(arguments: &'t [Argument], name: &str) -> Option<&'t Expr> {
    let is_it = |key: &Option<Expr>| matches!(key, Some(Expr { kind: ExprKind::Str(key), .. }) if key.as_str() == name);
    arguments.iter().find_map(|argument| match argument {
        Argument::Keyword(own, _, value) if own == name => Some(value),
        Argument::Positional(Expr { kind: ExprKind::Dict(items), .. }) => {
            items.iter().find(|(key, _)| is_it(key)).map(|(_, value)| value)
        }
        Argument::Positional(value) if name == "value" => Some(value),
        _ => None,
    })
}

/// The value of something that is written in the declaration of a class.
pub fn constant(eval: &mut Evaluator, class: &ClassValue, expr: &Expr) -> Value {
    eval.in_scope(class.scope, expr)
}

pub fn class_of(eval: &Evaluator, instance: &Value) -> Option<Rc<ClassValue>> {
    if matches!(instance, Value::Ref(_)) { eval.object(instance)?.class.clone() } else { None }
}

/// The class among a class and its ancestors that declares a field, and the field's index there.
fn declaring(eval: &mut Evaluator, class: &Rc<ClassValue>, name: &str) -> Option<(Rc<ClassValue>, usize)> {
    let position = |own: &Rc<ClassValue>| own.class.members.iter().position(|member| member.name == name);
    eval.own_classes(class).find_map(|own| Some((own.clone(), position(own)?)))
}

/// Any value of a field's type.
pub fn any_value(eval: &mut Evaluator, class: &ClassValue, member: &Member) -> Value {
    let (unknown, around) = (eval.unknown(), eval.scopes.module_of(class.scope));
    eval.within(around, |eval| eval.annotated(unknown, member.annotation.as_ref()))
}

pub(crate) fn declared_member(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    _: Span,
    _: Option<&Name>,
) -> Option<Value> {
    let class = class_of(eval, owner)?;
    let has_value =
        eval.slot(owner, name).is_some_and(|own| !matches!(own, Value::Unknown(_)) || eval.object(&own).is_some());
    if has_value {
        return None;
    }
    let (class, index) = declaring(eval, &class, name)?;
    let value = any_value(eval, &class, &class.class.members[index]);
    if matches!(value, Value::Unknown(_)) && eval.slot(owner, name).is_some() {
        return None;
    }
    eval.change_object(owner, |object| object.set(name, value.clone()));
    Some(value)
}

/// An instance as the record that it is written as.
pub fn fields(eval: &mut Evaluator, instance: &Value, span: Span, lay_out: LayOut) -> Option<Value> {
    let class = class_of(eval, instance)?;
    let layout = lay_out(eval, &class)?;
    let mut record = Record { open: layout.is_open.then_some(span), ..Record::new(class.class.span) };
    for key in layout.keys {
        let value = eval.slot(instance, &key.member).unwrap_or_else(|| eval.unknown());
        let entry = Entry::new(key.name, key.span, value);
        match is_always_sent(eval, key.written, &entry.value) {
            Some(true) => record.put(entry),
            Some(false) => record.put(Entry { presence: Presence::Sometimes, ways: vec![Vec::new()], ..entry }),
            None => record.open = Some(key.span),
        }
    }
    Some(eval.new_record(record))
}

/// Any string or number may be empty, unless some test has come before. What a library gives, such as a time or a fresh
/// identifier, may never be.
fn is_always_sent(eval: &Evaluator, written: Written, value: &Value) -> Option<bool> {
    let mut all = value.alternatives().map(|(_, one)| one);
    match written {
        Written::Always => Some(true),
        Written::Untold => None,
        _ if eval.truth(value) == Some(true) || class_of(eval, value).is_some() => Some(true),
        Written::UnlessNull if all.any(Value::is_absent) => Some(false),
        Written::UnlessNull => matches!(value, Value::Bool(_) | Value::Int(_) | Value::Str(_)).then_some(true),
        Written::UnlessEmpty if all.any(|one| eval.truth(one) == Some(false)) => Some(false),
        Written::UnlessEmpty => {
            let is_any = eval.unknowns.is_text(value) || matches!(value, Value::Number(_));
            (is_any && eval.context.path.is_empty()).then_some(false)
        }
    }
}

/// Decodes a message, or a part of one, into an instance.
pub fn decode_into(eval: &mut Evaluator, instance: &Value, message: &Value, span: Span, lay_out: LayOut) {
    let Some(class) = class_of(eval, instance) else { return };
    let layout = if eval.is_message_part(message) { lay_out(eval, &class) } else { None };
    eval.change_object(instance, |object| object.attributes.clear());
    let Some(layout) = layout else { return eval.escape(message, span, "a type that decodes in its own way") };
    for key in layout.keys.iter().filter(|key| key.read == Access::Required) {
        eval.field(message, &Value::text(Text::new(&key.name, key.span)), key.read, key.span);
    }
    eval.change_object(instance, |object| object.set(DECODED, message.clone()));
}

/// A field of an instance that a message was decoded into.
pub fn decoded_member(eval: &mut Evaluator, owner: &Value, name: &str, lay_out: LayOut) -> Option<Value> {
    let (class, message) = (class_of(eval, owner)?, eval.slot(owner, DECODED)?);
    if eval.slot(owner, name).is_some() {
        return None;
    }
    let key = lay_out(eval, &class)?.keys.into_iter().find(|key| key.member == name)?;
    let part = eval.dispatch(&message, |eval, message| {
        eval.field(message, &Value::text(Text::new(&key.name, key.span)), key.read, key.span)
    });
    let (class, index) = declaring(eval, &class, name)?;
    let annotation = class.class.members[index].annotation.as_ref();
    let item = annotation.and_then(|own| own.item.as_ref());
    let Some(Value::Class(inner)) = item.or(annotation.map(|own| &own.class)).map(|own| constant(eval, &class, own))
    else {
        // It may be bytes that are decoded later, or a map.
        eval.note_spread(&part, key.span);
        return Some(eval.unknown_from([&part]));
    };
    let (instance, part) =
        (eval.bare_instance(&inner), if item.is_some() { eval.some_item(&part, key.span) } else { part });
    decode_into(eval, &instance, &part, key.span, lay_out);
    Some(if item.is_some() { eval.list_of(instance) } else { instance })
}

pub(crate) fn handed_over(eval: &mut Evaluator, value: &Value, span: Span, to: &str, _: Cause) -> bool {
    if let Some(message) = eval.slot(value, DECODED) {
        eval.note_escape(&message, span, &format!("it is handed to {to}, which is not followed"));
    }
    false
}
