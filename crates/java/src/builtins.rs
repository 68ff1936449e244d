//! Overloads, constructors and accessors, and the strings, lists and maps of the standard library.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Comparison, Stmt};
use seamcheck_eval::machine::alternatives::either;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, List, Record, Value};
use seamcheck_front::records::{class_of, has_tag};
use seamcheck_front::runtime::{self, call_back, is_function};
use seamcheck_model::{Name, Span};

use crate::syntax::{CONSTRUCTOR, RECORD};

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.instance.push(construct);
    hooks.method.push(of_own_class);
    hooks.method.push(of_standard_class);
    hooks.function.push(function);
}

fn has_overloads(class: &ClassValue, name: &str) -> bool {
    let is_one = |own: &Name| own.strip_prefix(name).is_some_and(|rest| rest.starts_with('/'));
    class.class.body.iter().any(|member| matches!(member, Stmt::Function(own) if is_one(&own.name)))
}

fn construct(eval: &mut Evaluator, class: &Rc<ClassValue>, arguments: &Arguments, span: Span) -> Option<Value> {
    let is_canonical =
        has_tag(&class.class.decorators, &[RECORD]) && arguments.positional.len() == class.class.members.len();
    if !is_canonical && !has_overloads(class, CONSTRUCTOR) {
        return None;
    }
    let instance = eval.bare_instance(class);
    if !is_canonical {
        eval.call_method(&instance, &CONSTRUCTOR.into(), arguments.clone(), span, None);
    }
    for (member, value) in class.class.members.iter().zip(&arguments.positional).filter(|_| is_canonical) {
        eval.change_object(&instance, |object| object.set(&member.name, value.clone()));
    }
    Some(instance)
}

fn of_own_class(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let class = match receiver {
        Value::Class(class) => class.clone(),
        Value::Super(proxy) => class_of(eval, &proxy.receiver)?,
        _ => class_of(eval, receiver)?,
    };
    let classes = Vec::from_iter(eval.own_classes(&class).cloned());
    if classes.iter().any(|own| has_overloads(own, name)) {
        return Some(
            match eval.class_member(receiver, &format!("{name}/{}", arguments.positional.len()).into(), span) {
                Some(method) => eval.call(&method, arguments.clone(), span),
                None => {
                    eval.call_unseen(&Arguments::of([receiver].into_iter().chain(arguments.all()).cloned()), span, name)
                }
            },
        );
    }
    // A record has an accessor for each component, and Lombok makes the getters that a class does not spell out.
    let field = name.strip_prefix("get").or(name.strip_prefix("is")).unwrap_or(name);
    let member = classes.iter().flat_map(|own| &own.class.members).find(|own| own.name.eq_ignore_ascii_case(field))?;
    if eval.class_member(receiver, name, span).is_some() || !arguments.positional.is_empty() {
        return None;
    }
    Some(eval.attribute(receiver, &member.name, span))
}

fn of_standard_class(
    eval: &mut Evaluator,
    MethodCall { receiver, name, arguments, span, .. }: MethodCall,
) -> Option<Value> {
    let given = arguments.positional.as_slice();
    if let Value::Str(text) = receiver {
        let with_own = || Arguments::of([receiver].into_iter().chain(given).cloned());
        let same = match (name.as_str(), given) {
            ("formatted", _) => return Some(runtime::printf(eval, &with_own(), span)),
            ("concat", [more]) => return Some(eval.concatenate(&[(receiver.clone(), span), (more.clone(), span)])),
            ("toString" | "stripIndent" | "intern", []) => return Some(receiver.clone()),
            ("trim" | "strip", []) => "strip",
            ("toLowerCase", []) => "lower",
            ("toUpperCase", []) => "upper",
            ("replace", [_, _]) => "replace",
            _ => return Some(eval.unknown_from([receiver])),
        };
        return Some(eval.string_method(text, &same.into(), arguments, span));
    }
    if let Some(record) = eval.record(receiver) {
        return Some(match (name.as_str(), given) {
            ("put", [key, value]) => {
                eval.set_item(receiver, key, value.clone(), span);
                receiver.clone()
            }
            ("containsKey" | "has" | "hasNonNull", [key]) => eval.compare(key, Comparison::In, receiver, span),
            ("get" | "path" | "getOrDefault", [_, ..]) => eval.record_method(receiver, &"get".into(), arguments, span),
            _ if record.base.is_some() && (name.starts_with("as") || name.starts_with("is")) => {
                eval.unknown_from([receiver])
            }
            _ => eval.call_unseen(&Arguments::of([receiver].into_iter().chain(given).cloned()), span, name),
        });
    }
    eval.contents(receiver)?;
    Some(match (name.as_str(), given) {
        ("add" | "append", [_]) => {
            runtime::push(eval, receiver, given);
            receiver.clone()
        }
        ("addAll", [_]) => eval.list_method(receiver, "extend", arguments, span),
        ("toString", []) => runtime::built(eval, receiver, span),
        ("get", [index]) => eval.item(receiver, index, span),
        ("contains", [item]) => eval.compare(item, Comparison::In, receiver, span),
        ("stream" | "iterator" | "toArray", _) => eval.unknown(),
        ("forEach", [each]) if is_function(each) => {
            let item = eval.some_item(receiver, span);
            call_back(eval, each, [item], span);
            eval.call_unseen(arguments, span, name)
        }
        _ => runtime::unsettle(eval, receiver, name, arguments, span),
    })
}

fn function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let given = arguments.positional.as_slice();
    let list = |eval: &mut Evaluator, items: &[Value]| eval.new_list(List { items: items.to_vec(), rest: None });
    Some(match (name.strip_prefix(runtime::GLOBAL).or(name.strip_prefix("java.util.")).unwrap_or(name), given) {
        ("<abstract>", _) => eval.call_unseen(arguments, span, "a method that has no body here"),
        ("<first known>", [places @ .., last]) => {
            places.iter().find(|own| !matches!(own, Value::Unknown(_) | Value::External(_))).unwrap_or(last).clone()
        }
        ("<for now>", [value]) => either([(eval.decisions.perhaps(), value.clone()), (Vec::new(), eval.unknown())]),
        ("<text>", [bytes, ..]) => bytes.clone(),
        ("String.format", [Value::External(_), rest @ ..])
            if rest.first().is_some_and(|own| own.known_str().is_some()) =>
        {
            runtime::printf(eval, &Arguments::of(rest.to_vec()), span)
        }
        ("String.format", _) => runtime::printf(eval, arguments, span),
        ("String.join", [separator, items]) if !matches!(items, Value::Str(_)) => eval.join(separator, items, span),
        ("String.join", [separator, items @ ..]) => {
            let items = list(eval, items);
            eval.join(separator, &items, span)
        }
        ("StringBuilder" | "StringBuffer" | "ArrayList", [] | [Value::Int(_) | Value::Number(_)]) => list(eval, &[]),
        ("StringBuilder" | "StringBuffer" | "List.of" | "Set.of", _) => list(eval, given),
        ("Arrays.asList", _) if given.iter().all(|own| matches!(own, Value::Str(_))) => list(eval, given),
        ("ArrayList", [_]) => eval.builtin("list", arguments, span)?,
        ("HashMap" | "LinkedHashMap" | "TreeMap", []) | ("Map.of", _) => {
            let map = eval.new_record(Record::new(span));
            given.chunks_exact(2).for_each(|pair| eval.set_item(&map, &pair[0], pair[1].clone(), span));
            map
        }
        ("System.getenv", [variable]) => eval.environment(variable.known_str()?, Value::Unset, span),
        (name, _) if name.starts_with("System.out.") || name.starts_with("System.err.") => eval.unknown(),
        _ => return None,
    })
}
