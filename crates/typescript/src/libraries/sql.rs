//! SQL in tagged templates and in objects of options, and Prisma's raw queries.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall, Subscript};
use seamcheck_eval::machine::value::{List, Object, Value};
use seamcheck_eval::seams::queries::DIALECT;
use seamcheck_front::runtime::{built, call_back, is_function, push, text};
use seamcheck_front::signs::{Filled, name_length};
use seamcheck_front::tables;
use seamcheck_model::{Hole, Name, Span, Text};

use crate::syntax::RESPELLS_ROWS;

/// The slot in which a statement of sql-template-strings keeps its pieces. It grows in place.
const PIECES: &str = "<pieces>";

const RESULT: &str = "sql.Result";

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(tagged);
    hooks.method.push(of_statement);
    hooks.method.push(method);
    hooks.attribute.extend([text_of_statement, rows]);
    hooks.item.push(rows_of_pair);
    hooks.carries_seam_data.push(|object| object.get(PIECES).is_some());
    hooks.seam_methods.extend([
        "<tagged result>",
        "<tagged and awaited>",
        "selectFrom",
        "$queryRawUnsafe",
        "$executeRawUnsafe",
    ]);
}

/// What pg-promise and Knex fill in: `$(name)` and its like, `$1:name` and the other filters, `??` and `:name:`.
pub fn sign(before: &str, rest: &str) -> Option<(usize, Filled)> {
    let is_any = |filter: &str| matches!(filter, "~" | "^" | ":name" | ":raw" | ":alias");
    let is_value = |filter: &str| matches!(filter, "#" | ":csv" | ":list" | ":json" | ":value");
    let filled = |filter: &str| Filled::Hole(if is_any(filter) { Hole::Any } else { Hole::Value });
    if before.ends_with(|c: char| c.is_alphanumeric() || c == '$' || c == ':') {
        return None;
    }
    let end = 1 + name_length(&rest[1..]);
    match rest.as_bytes() {
        [b'?', b'?', ..] => Some((2, Filled::Hole(Hole::Any))),
        [b':', first, ..] if first.is_ascii_alphabetic() => (rest[end..].starts_with(':')
            && !rest[end..].starts_with("::"))
        .then_some((end + 1, Filled::Hole(Hole::Any))),
        [b'$', b'0'..=b'9', ..] => {
            let after = &rest[end..];
            let filter = after.get(..1 + after.strip_prefix(':').map_or(0, name_length))?;
            (is_any(filter) || is_value(filter)).then(|| (end + filter.len(), filled(filter)))
        }
        [b'$', open, ..] => {
            let close = b")]>/}"[b"([</{".iter().position(|own| own == open)?];
            let inside = rest[2..].split_once(char::from(close))?.0;
            let filter = &inside.trim()[name_length(inside.trim())..];
            (filter.is_empty() || is_any(filter) || is_value(filter)).then(|| (inside.len() + 3, filled(filter)))
        }
        _ => None,
    }
}

/// The program may change the rows of a result, and come back to them.
fn rows(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, _: Option<&Name>) -> Option<Value> {
    if name != "rows" || !eval.has_type(owner, RESULT) {
        return None;
    }
    Some(eval.remembered(Some(owner), "rows", |eval| {
        let rows = eval.library_attribute(owner, name, span).unwrap_or(Value::Unset);
        if eval.program.is_attached(RESPELLS_ROWS) {
            eval.call_unseen(&Arguments::of([rows]), span, "an interceptor")
        } else {
            rows
        }
    }))
}

/// mysql2 gives the rows with their fields.
fn rows_of_pair(eval: &mut Evaluator, pair: &Value, index: Subscript, span: Span) -> Option<Value> {
    let is_mysql = eval.slot(pair, DIALECT)?.known_str() == Some("mysql");
    if is_mysql && matches!(index, Subscript::Key(Value::Int(0))) {
        rows(eval, pair, &"rows".into(), span, None)
    } else {
        None
    }
}

/// A tagged query that was put aside is run when it is awaited.
pub fn awaited(eval: &mut Evaluator, value: &Value, span: Span) -> Value {
    if !matches!(value, Value::Str(own) if own.composed) || !eval.is_sql(value) {
        return value.clone();
    }
    eval.run(value, false, &Object::default(), span);
    eval.unknown()
}

/// Whether a query has a qualifier that it does not bring in itself, and so is a part of another.
pub(super) fn is_correlated(sql: &Value) -> bool {
    let Value::Str(text) = sql else { return false };
    let Some((_, condition)) = text.as_str().split_once("WHERE").or(text.as_str().split_once("where")) else {
        return false;
    };
    let words = |text| str::split(text, |c: char| !c.is_alphanumeric() && c != '_' && c != '.');
    let own = |name: &str| words(text.as_str()).any(|word| word.rsplit('.').next() == Some(name));
    let is_outer =
        |word: &str| word.starts_with(char::is_alphabetic) && word.split_once('.').is_some_and(|(name, _)| !own(name));
    condition.split('\'').step_by(2).flat_map(words).any(is_outer)
}

fn text_of(eval: &mut Evaluator, statement: &Value, span: Span) -> Value {
    eval.each(statement, |eval, one| eval.slot(one, PIECES).map_or(one.clone(), |pieces| built(eval, &pieces, span)))
}

fn text_of_statement(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, _: Option<&Name>) -> Option<Value> {
    eval.slot(owner, PIECES)?;
    Some(if matches!(name.as_str(), "text" | "sql" | "query") { text_of(eval, owner, span) } else { eval.unknown() })
}

fn of_statement(
    eval: &mut Evaluator,
    MethodCall { receiver, name, arguments, span, hint }: MethodCall,
) -> Option<Value> {
    let first = arguments.positional.first()?;
    if let Some(pieces) = eval.slot(receiver, PIECES).filter(|_| name == "append") {
        let more = text_of(eval, first, span);
        push(eval, &pieces, &[more]);
        return Some(receiver.clone());
    }
    let is_outside = matches!(receiver, Value::Unknown(_) | Value::External(_))
        || eval.object(receiver).is_some_and(|own| own.class.is_none());
    if !is_outside || !first.alternatives().any(|(_, one)| eval.slot(one, PIECES).is_some()) {
        return None;
    }
    let sql = text_of(eval, first, span);
    Some(eval.call_method(receiver, name, Arguments::of([sql]), span, hint))
}

fn is_prismas(method: &str) -> bool {
    method.starts_with("$queryRaw") || method.starts_with("$executeRaw")
}

/// Prisma's schema says which engine it is.
fn run_by_prisma(eval: &mut Evaluator, sql: &Value, span: Span) -> Value {
    let mut client = Object::default();
    if let Some(engine) = eval.program.engine_of_schema() {
        client.set(DIALECT, text(&engine, span));
    }
    let query = eval.run(sql, false, &client, span);
    client.set(seamcheck_eval::seams::queries::QUERY, query);
    let row = eval.row(&client, span);
    eval.list_of(row)
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, hint }: MethodCall) -> Option<Value> {
    let first = arguments.positional.first()?;
    if is_prismas(name) {
        return Some(run_by_prisma(eval, first, span));
    }
    // Kysely's builder is not followed.
    if matches!(name.as_str(), "selectFrom" | "insertInto" | "updateTable" | "deleteFrom") {
        tables::read_some(eval, first, span);
    }
    if let [given @ .., then] = &arguments.positional[..]
        && name == "query"
        && is_function(then)
        && eval.slot(receiver, DIALECT).is_some_and(|own| own.known_str() == Some("postgres"))
    {
        let (error, result) =
            (eval.unknown(), eval.call_method(receiver, name, Arguments::of(given.to_vec()), span, hint));
        call_back(eval, then, [error, result], span);
        return Some(Value::None);
    }
    let runs =
        matches!(name.as_str(), "query" | "execute" | "exec" | "command" | "createQueryJob" | "createQueryStream");
    let options = eval.record(first).filter(|_| runs)?;
    let object = eval.object(receiver);
    if matches!(receiver, Value::Either(_) | Value::Module(_))
        || eval.record(receiver).is_some()
        || object.as_ref().is_some_and(|own| own.class.is_some())
    {
        return None;
    }
    let sql = ["text", "sql", "query"].into_iter().find_map(|key| options.entry(key))?.value.clone();
    if !eval.is_sql(&sql) && object.is_none_or(|own| own.library_type.is_none()) {
        return None;
    }
    // These options change the keys of a row.
    let result = eval.call_method(receiver, name, Arguments::of([sql]), span, hint);
    Some(if ["nestTables", "rowMode", "rowsAsArray"].iter().any(|key| options.entry(key).is_some()) {
        eval.unknown()
    } else {
        result
    })
}

/// A substitution is a parameter, unless it is itself a fragment of SQL. One that is not known may be either.
fn substituted(eval: &mut Evaluator, value: &Value, span: Span) -> Value {
    eval.each(value, |eval, one| match one {
        Value::Str(own) if own.composed => one.clone(),
        Value::Unknown(_) | Value::External(_) | Value::Ref(_) if !eval.unknowns.is_text(one) => eval.unknown(),
        _ => Value::text(Text::hole(Hole::Value, span)),
    })
}

fn tagged(eval: &mut Evaluator, intrinsic: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let (true, [tag, name, parts @ ..]) = (intrinsic.starts_with("<tagged"), arguments.positional.as_slice()) else {
        return None;
    };
    let name = name.known_str().unwrap_or("");
    let is_client = tag.alternatives().any(|(_, one)| eval.has_type(one, "Postgres.Client"));
    if !is_client && !is_prismas(name) && !name.eq_ignore_ascii_case("sql") {
        let pieces = eval.new_list(List { items: parts.iter().step_by(2).cloned().collect(), rest: None });
        let given = [pieces].into_iter().chain(parts.iter().skip(1).step_by(2).cloned());
        // These only tidy the text.
        if matches!(name, "raw" | "dedent" | "outdent" | "stripIndent" | "stripIndents" | "oneLine") {
            return Some(eval.concatenate(&Vec::from_iter(parts.iter().map(|part| (part.clone(), span)))));
        }
        let result = eval.call(tag, Arguments::of(given), span);
        let whole = eval.concatenate(&Vec::from_iter(parts.iter().map(|part| (part.clone(), span))));
        if eval.is_sql(&whole) && !eval.is_sql(&result) {
            eval.note_unrun(span, &format!("the tag `{name}`"));
        }
        return Some(result);
    }
    let mut start = Text::default();
    start.composed = true;
    let mut pieces = vec![(Value::text(start), span)];
    for (index, part) in parts.iter().enumerate() {
        pieces.push((if index % 2 == 0 { part.clone() } else { substituted(eval, part, span) }, span));
    }
    let sql = eval.concatenate(&pieces);
    // A query that is not awaited may be a part of another, and name that one's tables.
    Some(match intrinsic {
        _ if is_prismas(name) => run_by_prisma(eval, &sql, span),
        "<tagged result>" if is_correlated(&sql) => sql,
        "<tagged result>" | "<tagged and awaited>"
            if is_client && (eval.is_sql(&sql) || intrinsic != "<tagged result>") =>
        {
            eval.call_method(tag, &"unsafe".into(), Arguments::of([sql]), span, None)
        }
        "<tagged and awaited>" if eval.is_sql(&sql) => {
            eval.run(&sql, false, &Object::default(), span);
            eval.unknown()
        }
        _ if matches!(tag, Value::External(own) if own.starts_with("sql-template-strings")) => {
            let pieces = eval.new_list(List { items: vec![sql], rest: None });
            eval.new_object(Object { attributes: vec![(PIECES.into(), pieces)], ..Object::default() })
        }
        _ => {
            if eval.is_sql(&sql) && eval.stack.len() == 1 && intrinsic == "<tagged result>" {
                eval.note_unrun(span, "its caller");
            }
            sql
        }
    })
}
