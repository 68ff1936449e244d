//! Knex. Its queries ([`queries`]) and its migrations ([`schema`]) become the SQL that they stand for.
//!
//! A configuration may respell every name, as from camel case to snake case. So only a name in lower case is trusted.

mod queries;
mod schema;

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{Closure, Value};
use seamcheck_front::runtime::{call_back, is_function};
use seamcheck_model::{Span, Text};

use super::sql::is_correlated;
use crate::syntax::DEFAULT;

const CLIENT: &str = "Knex.Client";

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.entry.push(entry);
    hooks.module.push(note_down);
    hooks.call.push(call);
    hooks.seam_methods.extend(["<knex>"]);
    hooks.method.push(method);
    queries::add_hooks(hooks);
    schema::add_hooks(hooks);
}

/// A function of any name may be exported as `down`.
fn note_down(eval: &mut Evaluator, scope: ScopeId) {
    if !eval.program.path(eval.file).contains("igrat") {
        return;
    }
    let whole = eval.lookup_in(scope, &DEFAULT.into()).and_then(|own| eval.record(&own));
    let down = eval.lookup_in(scope, &"down".into()).or_else(|| Some(whole?.entry("down")?.value.clone()));
    if let Some(Value::Function(step)) = down {
        eval.recorder.note_undoing(step.function.span);
    }
}

/// A migration is handed a client.
fn entry(eval: &mut Evaluator, closure: &Rc<Closure>, arguments: &mut Arguments, _: usize) -> bool {
    let function = &closure.function;
    if matches!(function.name.as_str(), "up" | "down")
        && let Some(first) =
            function.parameters.first().filter(|first| first.name == "knex" && first.annotation.is_none())
    {
        let client = eval.call_external(&"knex.Knex".into(), Arguments::default(), first.span);
        arguments.replace(&first.name, &client);
    }
    false
}

fn call(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    if let (Value::External(name), [given]) = (callee, &arguments.positional[..])
        && name == "<knex>"
    {
        let is_untold = matches!(given, Value::Unknown(_));
        return Some(if is_untold {
            eval.call_external(&"knex.Knex".into(), Arguments::default(), span)
        } else {
            given.clone()
        });
    }
    if eval.has_type(callee, CLIENT) { Some(queries::start(eval, callee, "from", arguments, span)) } else { None }
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    if !eval.has_type(receiver, CLIENT) {
        return None;
    }
    match (name.as_str(), arguments.positional.first()) {
        // A subquery may name the tables of the query that it goes into.
        ("raw", Some(sql @ Value::Str(own))) if own.as_str().trim_start().starts_with('(') || is_correlated(sql) => {
            Some(eval.unknown())
        }
        ("transaction", Some(work)) if is_function(work) => Some(call_back(eval, work, [receiver.clone()], span)),
        ("select" | "from" | "table" | "insert" | "with" | "withRecursive" | "withSchema" | "queryBuilder", _) => {
            Some(queries::start(eval, receiver, name, arguments, span))
        }
        _ => None,
    }
}

/// A name that no configuration would respell, with its dots.
fn plain(value: &Value) -> Option<&Text> {
    let Value::Str(text) = value else { return None };
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_' || c == '.';
    if !text.as_str().is_empty() && text.as_str().chars().all(is_plain) { Some(text) } else { None }
}

/// Appends a name, with each of its parts in quotes.
fn push_name(sql: &mut Text, name: &Text, at: Span) {
    let (at, mut from) = (name.first_span().unwrap_or(at), 0);
    for part in name.as_str().split('.') {
        let own = name.span(from..from + part.len()).unwrap_or(at);
        sql.push(if from == 0 { "\"" } else { ".\"" }, own);
        sql.append_slice(name, from..from + part.len());
        sql.push("\"", own);
        from += part.len() + 1;
    }
}
