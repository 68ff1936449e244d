//! Jackson: classes and records as payloads.
//!
//! A mapper's own naming strategy is not followed. So a name of several words is sure only where its class or its field
//! says how it is spelled.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{ExprKind, Stmt};
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_front::records::{self, Key, Layout, argument, constant, has_tag, tag};
use seamcheck_front::tables::snake_case;
use seamcheck_model::{Access, Span};

use crate::syntax::{RECORD, TRANSIENT};

/// Any other annotation of Jackson's may change which keys there are.
const UNDERSTOOD: [&str; 7] = [
    "JsonProperty",
    "JsonNaming",
    "JsonIgnore",
    "JsonIgnoreProperties",
    "JsonInclude",
    "JsonFormat",
    "JsonPropertyOrder",
];

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.fields.push(|eval, instance, span| records::fields(eval, instance, span, layout));
    hooks.attribute.push(|eval, owner, name, _, _| records::decoded_member(eval, owner, name, layout));
    hooks.method.push(read_value);
    hooks.seam_methods.extend(["readValue"]);
}

fn layout(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<Layout> {
    let own = &class.class;
    let methods =
        || own.body.iter().filter_map(|member| if let Stmt::Function(method) = member { Some(method) } else { None });
    let tags = own.decorators.iter().chain(own.members.iter().flat_map(|member| &member.tags));
    let is_strange = tags
        .filter_map(|tag| tag.last_name())
        .any(|name| name.starts_with("Json") && !UNDERSTOOD.contains(&name.as_str()));
    if is_strange
        || methods().any(|method| {
            method.decorators.iter().any(|tag| tag.last_name().is_some_and(|own| own.starts_with("Json")))
        })
    {
        return None;
    }
    let strategy =
        tag(&own.decorators, "JsonNaming").map(|given| argument(given, "value").and_then(|own| own.last_name()));
    if strategy.is_some_and(|name| name.is_none_or(|name| name != "SnakeCaseStrategy")) {
        return None;
    }
    // A class is written by its getters, which need not be one for each field.
    let has_getter = methods().any(|method| method.name.starts_with("get") || method.name.starts_with("is"));
    let is_record = has_tag(&own.decorators, &[RECORD]);
    let mut layout = Layout { keys: Vec::new(), is_open: !is_record || has_getter };
    for member in own.members.iter().filter(|member| !has_tag(&member.tags, &["JsonIgnore", TRANSIENT])) {
        let options = tag(&member.tags, "JsonProperty").unwrap_or(&[]);
        let given = argument(options, "value").map(|name| constant(eval, class, name));
        let is_one_word = !member.name.contains(char::is_uppercase);
        let (name, span) = match given {
            Some(name) => (name.known_str()?.into(), name.first_span()?),
            None if is_one_word => (member.name.clone(), member.span),
            None if strategy.is_some()
                && !member.name.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_uppercase)) =>
            {
                (snake_case(&member.name).into(), member.span)
            }
            None => {
                layout.is_open = true;
                let (name, span) = (member.name.clone(), member.span);
                layout.keys.push(Key { member: name.clone(), name, span, read: Access::Guarded, is_optional: false });
                continue;
            }
        };
        // Only a creator's property can be required.
        let is_required =
            is_record && argument(options, "required").is_some_and(|own| matches!(own.kind, ExprKind::Bool(true)));
        let read = if is_required { Access::Required } else { Access::Optional };
        layout.keys.push(Key { member: member.name.clone(), name, span, read, is_optional: false });
    }
    Some(layout)
}

/// An instance of a class that a message is decoded into.
pub fn decoded(eval: &mut Evaluator, class: &Rc<ClassValue>, message: &Value, span: Span) -> Value {
    let (instance, message) = (eval.bare_instance(class), eval.decode(message, span));
    records::decode_into(eval, &instance, &message, span, layout);
    instance
}

fn read_value(eval: &mut Evaluator, MethodCall { name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let ("readValue", [message, Value::Class(class)]) = (name.as_str(), arguments.positional.as_slice()) else {
        return None;
    };
    Some(decoded(eval, class, message, span))
}
