//! JavaScript's global functions, and those that the front end lowers to.

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Comparison;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{List, Record, Value};
use seamcheck_front::runtime::{GLOBAL, call_back, paired};
use seamcheck_model::{Cause, Primitive, Span};

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(intrinsic);
    hooks.function.push(global);
}

/// A value as the items that it adds to an array which is flattened.
pub fn flat(eval: &mut Evaluator, value: &Value) -> Value {
    eval.each(value, |eval, one| match one {
        Value::Str(_) | Value::Int(_) => eval.new_list(List { items: vec![one.clone()], rest: None }),
        _ if eval.record(one).is_some_and(|own| own.base.is_none()) => {
            eval.new_list(List { items: vec![one.clone()], rest: None })
        }
        _ => one.clone(),
    })
}

/// The keys of a message are not known, so to walk over them reads any.
fn walk_keys(eval: &mut Evaluator, object: &Value, method: &str, span: Span) -> Value {
    eval.dispatch(object, |eval, one| match eval.record(one) {
        Some(record) if record.base.is_none() => eval.record_method(one, &method.into(), &Arguments::default(), span),
        _ => {
            eval.note_spread(one, span);
            eval.unknown_from([one])
        }
    })
}

fn keys(eval: &mut Evaluator, object: &Value, span: Span) -> Value {
    let keys = walk_keys(eval, object, "keys", span);
    let keys = eval.iterate(&keys, span);
    eval.new_list(keys)
}

fn delete(eval: &mut Evaluator, object: &Value, key: &Value, span: Span) {
    for (_, one) in object.alternatives() {
        eval.record_method(one, &"pop".into(), &Arguments::of([key.clone(), Value::None]), span);
    }
}

fn intrinsic(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    Some(match (name, arguments.positional.as_slice()) {
        ("<each>", [Value::External(test), item]) if test == "global.Boolean" => item.clone(),
        ("<each>", [function, item]) => {
            call_back(eval, function, [item.clone(), Value::Number(Primitive::Number)], span)
        }
        // An object of the estate's or of a library's may have a `map` of its own, which gives anything.
        ("<items>", [items]) if eval.record(items).is_some_and(|own| own.base.is_none()) => eval.unknown(),
        ("<items>", [items]) => items.clone(),
        ("<awaited>", [value]) => crate::libraries::awaited(eval, value, span),
        ("<flat>", [value]) => flat(eval, value),
        ("<found>", [items]) => any_of([eval.some_item(items, span), Value::None]),
        ("<keys>", [object]) => keys(eval, object, span),
        ("<set>", [object, key, value]) => {
            match key.known_str() {
                Some(name) => eval.set_attribute(object, &name.into(), value.clone(), key.first_span().unwrap_or(span)),
                None => eval.set_item(object, key, value.clone(), span),
            }
            value.clone()
        }
        ("<delete>", [object, key]) => {
            delete(eval, object, key, span);
            eval.unknown()
        }
        ("<without>", [object, taken @ ..]) => {
            let rest = eval.new_record(Record::new(span));
            eval.update(&rest, object, span);
            taken.iter().for_each(|key| delete(eval, &rest, key, span));
            rest
        }
        ("<component>", properties) => {
            properties.iter().for_each(|own| eval.hand_over(own, span, "a component", Cause::Escaped));
            eval.unknown()
        }
        _ => return None,
    })
}

fn global(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    Some(match (name.strip_prefix(GLOBAL)?, arguments.positional.as_slice()) {
        ("Object.keys", [object]) => keys(eval, object, span),
        ("Object.values", [object]) => walk_keys(eval, object, "values", span),
        ("Object.entries", [object]) => {
            let pairs = walk_keys(eval, object, "items", span);
            eval.list(&pairs).map_or(pairs, |pairs| eval.new_list(paired(&pairs)))
        }
        ("Object.fromEntries", [_]) => eval.builtin("dict", arguments, span)?,
        ("Object.hasOwn", [object, key]) => eval.compare(key, Comparison::In, object, span),
        ("Object.assign", [target, others @ ..]) if !arguments.open && eval.record(target).is_some() => {
            others.iter().for_each(|other| eval.update(target, other, span));
            target.clone()
        }
        ("Promise.all" | "Promise.allSettled", [all]) => {
            let items = eval.list(all).map(|list| Vec::from_iter(list.items.iter().chain(&list.rest).cloned()));
            items.iter().flatten().for_each(|item| _ = crate::libraries::awaited(eval, item, span));
            if name.ends_with("all") { all.clone() } else { eval.call_unseen(arguments, span, "allSettled") }
        }
        ("Object.freeze" | "Promise.resolve", [value]) => value.clone(),
        ("Array.from", [_]) | ("Set", [] | [_]) => eval.builtin("list", arguments, span)?,
        ("String" | "encodeURIComponent", [_]) => eval.builtin("str", arguments, span)?,
        ("Number" | "parseInt" | "parseFloat", _) => eval.builtin("int", arguments, span)?,
        ("Boolean", [_]) => eval.builtin("bool", arguments, span)?,
        (name, _) if name.starts_with("console.") || name.starts_with("Math.") || name.ends_with("Error") => {
            eval.unknown_from(arguments.all())
        }
        _ => return None,
    })
}
