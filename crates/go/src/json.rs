//! `encoding/json`: structs as payloads. A key that a message lacks leaves a zero, so no read of a struct requires one.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{ExprKind, Member};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Record, Value};
use seamcheck_front::records::{self, Key, Layout, Written, argument, class_of, has_tag, tag};
use seamcheck_model::{Access, Span, Text};

use crate::members::own_method;
use crate::syntax::EMBEDDED;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.fields.push(|eval, instance, span| records::fields(eval, instance, span, layout));
    hooks.attribute.push(|eval, owner, name, _, _| records::decoded_member(eval, owner, name, layout));
    hooks.function.push(unmarshal);
    hooks.method.push(decode);
    hooks.seam_methods.extend(["Unmarshal"]);
}

/// The value of one key of a field's tag.
pub fn tag_text<'m>(member: &'m Member, key: &str) -> Option<&'m Text> {
    if let ExprKind::Str(text) = &argument(tag(&member.tags, key)?, "value")?.kind { Some(text) } else { None }
}

fn layout(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<Layout> {
    if ["MarshalJSON", "UnmarshalJSON", "MarshalText", "MarshalBinary"]
        .iter()
        .any(|name| own_method(eval, class, name).is_some())
    {
        return None;
    }
    let mut layout = Layout::default();
    for member in &class.class.members {
        let written = tag_text(member, "json");
        let (name, options) =
            written.map_or(("", ""), |own| own.as_str().split_once(',').unwrap_or((own.as_str(), "")));
        if name.is_empty() && has_tag(&member.tags, &[EMBEDDED]) {
            layout.is_open = true;
        } else if name != "-" && member.name.starts_with(char::is_uppercase) {
            let (name, span) = match written.filter(|_| !name.is_empty()).and_then(|own| own.span(0..name.len())) {
                Some(span) => (name.into(), span),
                None => (member.name.clone(), member.span),
            };
            let is_optional = options.split(',').any(|own| matches!(own, "omitempty" | "omitzero"));
            let (read, written) =
                if is_optional { (Access::Guarded, Written::UnlessEmpty) } else { (Access::Optional, Written::Always) };
            layout.keys.push(Key { member: member.name.clone(), name, span, read, written });
        }
    }
    Some(layout)
}

fn fill(eval: &mut Evaluator, target: &Value, bytes: &Value, span: Span) -> Value {
    if let Value::Either(_) = bytes {
        return eval.dispatch(bytes, |eval, one| fill(eval, target, one, span));
    }
    let message = eval.decode(bytes, span);
    if class_of(eval, target).is_some() {
        records::decode_into(eval, target, &message, span, layout);
    } else if let Some(part) = eval.message_part_of(&message).filter(|_| eval.record(target).is_some()) {
        eval.change_record(target, |record| *record = Record { base: Some(part), ..Record::new(span) });
    } else {
        eval.call_unseen(&Arguments::of([message, target.clone()]), span, "a decoder");
    }
    eval.unknown()
}

fn unmarshal(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let ("encoding/json.Unmarshal", [bytes, target]) = (name, arguments.positional.as_slice()) else { return None };
    Some(fill(eval, target, bytes, span))
}

fn decode(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let ("Decode", [target]) = (name.as_str(), arguments.positional.as_slice()) else { return None };
    let bytes = eval.slot(receiver, "stream").filter(|_| eval.has_type(receiver, "Json.Decoder"))?;
    Some(fill(eval, target, &bytes, span))
}
