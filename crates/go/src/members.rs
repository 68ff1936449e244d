//! The methods and the promoted fields of structs, the items of maps, and builders of strings.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Member, Property};
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_front::records::{class_of, constant, has_tag};
use seamcheck_front::runtime;
use seamcheck_model::{Name, Span};

use crate::syntax::EMBEDDED;

/// How many embedded structs a member is looked for through.
const DEEPEST: usize = 4;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(method);
    hooks.attribute.push(promoted);
}

pub fn index(eval: &mut Evaluator, owner: &Value, key: &Value, written: &Property) -> Value {
    let span = written.key.span;
    eval.dispatch(owner, |eval, owner| match owner {
        // The arguments of a generic function are written as an index is.
        Value::Function(_) | Value::Class(_) => owner.clone(),
        _ if eval.record(owner).is_some() => eval.field(owner, key, written.access, span),
        _ => eval.item(owner, key, span),
    })
}

pub fn own_method(eval: &mut Evaluator, class: &ClassValue, name: &str) -> Option<Value> {
    eval.package_member(class.class.span.file, &format!("{}.{name}", class.class.name).into())
}

pub fn embedded(class: &ClassValue) -> impl Iterator<Item = &Member> {
    class.class.members.iter().filter(|member| has_tag(&member.tags, &[EMBEDDED]))
}

/// The embedded field through which a struct has a member. One of a type outside the estate may have any.
fn lender(eval: &mut Evaluator, class: &Rc<ClassValue>, name: &str, depth: usize) -> Option<Name> {
    let mut outside = None;
    for member in embedded(class).filter(|_| depth < DEEPEST) {
        match member.annotation.as_ref().map(|own| constant(eval, class, &own.class)) {
            Some(Value::Class(inner)) => {
                let has_field = inner.class.members.iter().any(|own| own.name == name);
                if has_field
                    || own_method(eval, &inner, name).is_some()
                    || lender(eval, &inner, name, depth + 1).is_some()
                {
                    return Some(member.name.clone());
                }
            }
            Some(Value::External(own)) if eval.program.libraries().is_class(&own) => {
                outside = Some(member.name.clone())
            }
            _ => {}
        }
    }
    outside
}

fn promoted(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, _: Option<&Name>) -> Option<Value> {
    let class = class_of(eval, owner)?;
    if class.class.members.iter().any(|own| own.name == *name) {
        return None;
    }
    if let Some(method) = own_method(eval, &class, name) {
        return Some(Value::partial(method, vec![owner.clone()], Vec::new()));
    }
    let lender = lender(eval, &class, name, 0).filter(|_| eval.slot(owner, name).is_none())?;
    let inner = eval.attribute(owner, &lender, span);
    Some(eval.attribute(&inner, name, span))
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    if let Some(class) = class_of(eval, receiver) {
        if let Some(method) = own_method(eval, &class, name) {
            return Some(eval.call(
                &Value::partial(method, vec![receiver.clone()], Vec::new()),
                arguments.clone(),
                span,
            ));
        }
        let lender =
            lender(eval, &class, name, 0).filter(|_| class.class.members.iter().all(|own| own.name != *name))?;
        let inner = eval.attribute(receiver, &lender, span);
        return Some(eval.call_method(&inner, name, arguments.clone(), span, Some(&lender)));
    }
    match (name.as_str(), arguments.positional.as_slice()) {
        (_, _) if matches!(receiver, Value::Str(_)) => Some(eval.unknown()),
        (_, _) if eval.contents(receiver).is_none() => None,
        ("WriteString" | "WriteByte" | "WriteRune", [piece]) => {
            runtime::push(eval, receiver, std::slice::from_ref(piece));
            Some(eval.unknown())
        }
        ("String", []) => Some(runtime::built(eval, receiver, span)),
        ("Len" | "Grow", _) => Some(eval.unknown()),
        _ => Some(runtime::unsettle(eval, receiver, name, arguments, span)),
    }
}
