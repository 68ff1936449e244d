//! Jackson: classes and records as payloads.
//!
//! Which mapper does the work is not followed, and a framework may give it a naming strategy. So a reader is sure of a
//! name of several words only where its class or its field says how it is spelled.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Class, Expr, ExprKind, Function, Member, Stmt};
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_front::records::{self, Key, Layout, Written, argument, constant, has_tag, tag};
use seamcheck_front::tables::snake_case;
use seamcheck_model::{Access, Span};

use crate::settings::{OMITS_NULLS, RESPELLS_KEYS, RESPELLS_WORDS};
use crate::syntax::{PUBLIC, RECORD, TRANSIENT};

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

fn methods(class: &Class) -> impl Iterator<Item = &Function> {
    class.body.iter().filter_map(|member| if let Stmt::Function(method) = member { Some(&**method) } else { None })
}

fn is_jacksons(tag: &Expr) -> bool {
    tag.last_name().is_some_and(|own| own.starts_with("Json"))
}

/// The property that a method of this name gets or sets, with its first letter still a capital.
fn property<'m>(method: &'m Function, verbs: &[&str]) -> Option<&'m str> {
    let name = method.name.split('/').next()?;
    verbs.iter().find_map(|verb| name.strip_prefix(verb)).filter(|rest| rest.starts_with(char::is_uppercase))
}

/// Whether the keys of a class are those of its fields.
fn is_plain(class: &Class) -> bool {
    let mut tags = class.decorators.iter().chain(class.members.iter().flat_map(|member| &member.tags));
    let is_understood = |own: &Expr| own.last_name().is_some_and(|name| UNDERSTOOD.contains(&name.as_str()));
    let has_field = |name: &str| class.members.iter().any(|own| own.name.eq_ignore_ascii_case(name));
    tags.all(|own| !is_jacksons(own) || is_understood(own))
        && tag(&class.decorators, "JsonIgnoreProperties").is_none_or(|given| argument(given, "value").is_none())
        && methods(class)
            .all(|own| !own.decorators.iter().any(is_jacksons) && property(own, &["set"]).is_none_or(has_field))
}

fn layout(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<Layout> {
    let (own, all) = (&class.class, Vec::from_iter(eval.own_classes(class).map(|own| own.class.clone())));
    let is_bare = |base: &Class| is_plain(base) && !base.decorators.iter().any(is_jacksons);
    if !is_plain(own) || !all[1..].iter().all(|base| is_bare(base)) || eval.program.is_attached(RESPELLS_KEYS) {
        return None;
    }
    let strategy =
        tag(&own.decorators, "JsonNaming").map(|given| argument(given, "value").and_then(|own| own.last_name()));
    if strategy.is_some_and(|name| name.is_none_or(|name| name != "SnakeCaseStrategy")) {
        return None;
    }
    // A class is written by its getters, which need not be one for each field.
    let getters = Vec::from_iter(methods(own).filter_map(|method| property(method, &["get", "is"])));
    let is_record = has_tag(&own.decorators, &[RECORD]);
    let mut layout = Layout { keys: Vec::new(), is_open: !is_record || !getters.is_empty() || !own.bases.is_empty() };
    for member in own.members.iter().filter(|member| !has_tag(&member.tags, &["JsonIgnore", TRANSIENT])) {
        let is_seen = has_tag(&own.decorators, &[RECORD, "Data", "Getter", "Value"])
            || has_tag(&member.tags, &[PUBLIC, "JsonProperty", "Getter"])
            || getters.iter().any(|name| name.eq_ignore_ascii_case(&member.name));
        let mut written = if is_seen { written(eval, own, member) } else { Written::Untold };
        let options = tag(&member.tags, "JsonProperty").unwrap_or(&[]);
        // Only a creator's property can be required.
        let is_required =
            is_record && argument(options, "required").is_some_and(|own| matches!(own.kind, ExprKind::Bool(true)));
        let mut read = if is_required { Access::Required } else { Access::Optional };
        let has_run = member.name.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_uppercase));
        let (name, span) = match argument(options, "value").map(|name| constant(eval, class, name)) {
            Some(name) => (name.known_str()?.into(), name.first_span()?),
            None if !member.name.contains(char::is_uppercase) => (member.name.clone(), member.span),
            None if strategy.is_some() && !has_run => (snake_case(&member.name).into(), member.span),
            None => {
                if strategy.is_some() || member.name.starts_with("is") || eval.program.is_attached(RESPELLS_WORDS) {
                    written = Written::Untold;
                }
                (layout.is_open, read) = (true, Access::Guarded);
                (member.name.clone(), member.span)
            }
        };
        layout.keys.push(Key { member: member.name.clone(), name, span, read, written });
    }
    Some(layout)
}

fn written(eval: &Evaluator, class: &Class, member: &Member) -> Written {
    let include = tag(&member.tags, "JsonInclude").or(tag(&class.decorators, "JsonInclude"));
    match include.map(|given| argument(given, "value").and_then(Expr::last_name).map_or("ALWAYS", |own| own.as_str())) {
        Some("NON_NULL" | "NON_ABSENT") => Written::UnlessNull,
        Some("ALWAYS") => Written::Always,
        None if !eval.program.is_attached(OMITS_NULLS) => Written::Always,
        _ => Written::Untold,
    }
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
