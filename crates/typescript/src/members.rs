//! The properties and methods of objects, arrays, strings and promises. A promise stands for its value.

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Comparison, Property};
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{List, Presence, Value};
use seamcheck_front::runtime::{self, call_back, is_function, text};
use seamcheck_model::{Access, Guard, Name, Span, Step};

use crate::syntax::DEFAULT;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(method);
    hooks.call.push(call);
}

pub fn property(eval: &mut Evaluator, owner: &Value, key: &Value, written: &Property) -> Value {
    let (span, name) = (written.key.span, key.known_str());
    eval.dispatch(&eval.with_own_key(owner, key), |eval, owner| match (owner, eval.record(owner)) {
        (_, Some(record)) if name == Some("length") && record.base.is_some() => eval.unknown_from([owner]),
        (Value::Ref(cell), Some(record)) => match eval.field(owner, key, written.access, span) {
            _ if written.access == Access::Guarded
                && let Some(name) = name.filter(|own| record.entry(own).is_none())
                && let Some((row, _)) = eval.part_of(owner).filter(|_| eval.is_row(owner)) =>
            {
                Value::guard(row, Guard::Truthy(vec![Step::Key(name.into())]))
            }
            Value::Unset if name.is_some() && !eval.store.is_global(*cell) => Value::None,
            found if name.and_then(|own| record.entry(own)).is_some_and(|own| own.presence == Presence::Sometimes) => {
                any_of([found, Value::None])
            }
            found => found,
        },
        _ if name == Some("length") && eval.object(owner).is_none() => {
            eval.call_external(&"<len>".into(), Arguments::of([owner.clone()]), span)
        }
        (Value::Str(_), _) => eval.unknown(),
        (Value::External(own), _)
            if own == "global.process.env"
                && let Some(name) = name =>
        {
            eval.environment(name, Value::Unset, span)
        }
        _ if let Some(name) = name => eval.attribute_of_named(owner, &name.into(), span, written.owner.last_name()),
        _ => eval.item(owner, key, span),
    })
}

/// A package that is called is its default export.
fn call(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    let Value::External(package) = callee else { return None };
    if package.contains(['.', '<']) {
        return None;
    }
    Some(eval.call(&Value::External(format!("{package}.{DEFAULT}").into()), std::mem::take(arguments), span))
}

fn method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    let given = arguments.positional.as_slice();
    match (name.as_str(), receiver, given) {
        ("then", _, [next, ..]) => Some(call_back(eval, next, [receiver.clone()], span)),
        ("catch" | "finally", _, [handler]) if is_function(handler) => {
            eval.call_unseen(arguments, span, name);
            Some(receiver.clone())
        }
        (_, Value::Either(_), _) => None,
        ("toString", Value::Raw(_) | Value::Encoded(_), _) => Some(receiver.clone()),
        ("bind", Value::Partial(_) | Value::Method(_), [_]) => Some(receiver.clone()),
        (_, Value::Str(_), _) => of_string(eval, receiver, name, arguments, span),
        _ if eval.contents(receiver).is_some() => Some(of_array(eval, receiver, name, arguments, span)),
        _ if eval.record(receiver).is_some() => Some(of_object(eval, call)),
        _ => None,
    }
}

fn of_string(eval: &mut Evaluator, string: &Value, name: &Name, arguments: &Arguments, span: Span) -> Option<Value> {
    let Value::Str(own) = string else { return None };
    let same = match (name.as_str(), arguments.positional.as_slice()) {
        ("toString" | "valueOf", _) => return Some(string.clone()),
        ("concat", more) => {
            return Some(
                eval.concatenate(&Vec::from_iter([string].into_iter().chain(more).map(|part| (part.clone(), span)))),
            );
        }
        ("trim", []) => "strip",
        ("trimStart", []) => "lstrip",
        ("trimEnd", []) => "rstrip",
        ("toLowerCase", []) => "lower",
        ("toUpperCase", []) => "upper",
        ("startsWith", [_]) => "startswith",
        ("endsWith", [_]) => "endswith",
        ("split", [_]) => "split",
        ("replaceAll", [Value::Str(_), new]) if !is_function(new) => "replace",
        ("replace", [Value::Str(old), new]) if !is_function(new) && own.as_str().matches(old.as_str()).count() < 2 => {
            "replace"
        }
        _ => {
            eval.call_unseen(arguments, span, name);
            return Some(eval.unknown_from([string]));
        }
    };
    Some(eval.string_method(own, &same.into(), arguments, span))
}

fn of_array(eval: &mut Evaluator, array: &Value, name: &Name, arguments: &Arguments, span: Span) -> Value {
    match (name.as_str(), arguments.positional.as_slice()) {
        ("push" | "add", items) => {
            runtime::push(eval, array, items);
            if arguments.open {
                let rest = Some(any_of(arguments.spread.iter().cloned().chain([eval.unknown()])));
                eval.append(array, List { items: Vec::new(), rest });
            }
            eval.unknown()
        }
        ("join", separator) => eval.join(&separator.first().cloned().unwrap_or_else(|| text(",", span)), array, span),
        ("concat", more) if !arguments.open => {
            let all = eval.shallow_copy(array);
            for part in more {
                let part = crate::builtins::flat(eval, part);
                eval.extend(&all, &part, span);
            }
            all
        }
        ("includes" | "has", [item]) => eval.compare(item, Comparison::In, array, span),
        ("at", [index]) => eval.item(array, index, span),
        ("pop", []) => eval.list_method(array, "pop", arguments, span),
        ("shift", []) => eval.list_method(array, "popleft", arguments, span),
        ("values" | "slice", []) => eval.shallow_copy(array),
        ("sort" | "reverse" | "toSorted" | "toReversed" | "slice", more) => {
            let item = eval.some_item(array, span);
            if let Some(order) = more.first().filter(|order| is_function(order)) {
                call_back(eval, order, [item.clone(), item.clone()], span);
            }
            eval.list_of(item)
        }
        ("reduce", [fold, start]) => reduce(eval, array, fold, start, span),
        ("indexOf" | "findIndex" | "keys" | "toString", _) => eval.call_unseen(arguments, span, name),
        _ => {
            eval.note_spread(array, span);
            runtime::unsettle(eval, array, name, arguments, span)
        }
    }
}

/// The function sees an item, and what all its rounds make is not known.
fn reduce(eval: &mut Evaluator, items: &Value, fold: &Value, start: &Value, span: Span) -> Value {
    let (item, so_far) = (eval.some_item(items, span), eval.unknown());
    let made = call_back(eval, fold, [so_far, item], span);
    eval.call_unseen(&Arguments::of([made, start.clone()]), span, "reduce")
}

fn of_object(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, hint }: MethodCall) -> Value {
    let Some(record) = eval.record(receiver) else { return Value::Unset };
    match (name.as_str(), arguments.positional.as_slice()) {
        _ if record.present().any(|entry| entry.key == *name) => {
            let function = eval.field(receiver, &text(name, span), Access::Required, span);
            // It may change its object through `this`.
            if record.base.is_none() && !matches!(receiver, Value::Ref(cell) if eval.store.is_global(*cell)) {
                eval.open_up(receiver, span);
            }
            eval.call(&function, arguments.clone(), span)
        }
        ("hasOwnProperty", [key]) => eval.compare(key, Comparison::In, receiver, span),
        _ if record.base.is_none() => {
            let unknown = eval.unknown();
            eval.call_method(&unknown, name, arguments.clone(), span, hint)
        }
        // A part of a message may be a string or an array.
        ("toString" | "trim" | "slice" | "reverse" | "sort" | "values", []) => receiver.clone(),
        ("at" | "pop" | "shift", _) => eval.some_item(receiver, span),
        ("reduce", [fold, start]) => reduce(eval, receiver, fold, start, span),
        _ => {
            eval.note_spread(receiver, span);
            eval.call_unseen(arguments, span, name);
            eval.unknown_from([receiver])
        }
    }
}
