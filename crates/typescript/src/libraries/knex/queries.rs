//! Knex's query builder.
//!
//! A builder may gain a join long after it has named a column, so its reads are recorded once the whole file has run.
//! It gets the tables and the columns of every branch. Its rows are not followed.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_eval::seams::queries::DIALECT;
use seamcheck_front::runtime::{is_function, text};
use seamcheck_front::tables::RENAMES_TABLES;
use seamcheck_model::words::is_among;
use seamcheck_model::{Hole, Name, Span, Text};

use super::{plain, push_name};

/// Each argument is a column, a list of them, or an object with an alias for each.
const LISTING: &str = "select first column columns distinct distinctOn pluck returning groupBy onConflict count countDistinct \
    min max sum avg";

/// The first argument is a column, or an object whose keys are.
const NAMING: &str = "where andWhere orWhere whereNot andWhereNot orWhereNot whereIn orWhereIn whereNotIn whereNull \
    orWhereNull whereNotNull orWhereNotNull whereBetween whereLike whereILike orderBy having update insert increment decrement";

const JOINING: &str = "from table into join innerJoin leftJoin leftOuterJoin rightJoin fullOuterJoin crossJoin";

/// These bring in no table and no name.
const HARMLESS: &str = "limit offset del delete transacting forUpdate skipLocked timeout ignore merge as truncate then catch \
    toString toSQL";

/// So do these, but they may name any column.
const RAW: &str = "whereRaw andWhereRaw orWhereRaw orderByRaw groupByRaw havingRaw whereExists whereNotExists";

#[derive(Debug)]
struct Builder(usize);

impl LibraryValue for Builder {}

#[derive(Clone)]
struct Query {
    at: Span,
    dialect: Option<Value>,
    tables: Vec<(Text, Option<Text>)>,
    columns: Vec<Text>,
    /// What it orders and groups by, each of which may be one of its aliases.
    keys: Vec<Text>,
    /// It may name columns beside those.
    names_more: bool,
    /// The names that it gives its own results.
    aliases: Vec<Name>,
    /// It may have further tables or aliases.
    is_open: bool,
    /// Its tables may be its own expressions, or in another schema.
    is_lost: bool,
}

#[derive(Default)]
struct Queries(Vec<Query>);

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(method);
    hooks.after_file.push(record);
}

pub fn start(eval: &mut Evaluator, client: &Value, method: &str, arguments: &Arguments, span: Span) -> Value {
    eval.recorder.note_event();
    let (dialect, tables, columns, aliases) = (eval.slot(client, DIALECT), Vec::new(), Vec::new(), Vec::new());
    let (keys, is_lost) = (Vec::new(), eval.program.is_attached(RENAMES_TABLES));
    let query = Query { at: span, dialect, tables, columns, keys, names_more: false, aliases, is_open: false, is_lost };
    let add = |eval: &mut Evaluator| {
        let queries = &mut eval.state_mut::<Queries>().0;
        queries.push(query);
        queries.len() - 1
    };
    let Some(index) = eval.if_recording(add) else { return eval.unknown() };
    extend(eval, index, method, arguments, span);
    Builder(index).into()
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let Builder(index) = receiver.of()?;
    if name == "clone" {
        let queries = &mut eval.state_mut::<Queries>().0;
        queries[*index].is_open = true;
        return Some(receiver.clone());
    }
    extend(eval, *index, name, arguments, span);
    Some(if matches!(name.as_str(), "then" | "catch") { eval.unknown() } else { receiver.clone() })
}

/// `label as caption`, in its two parts.
fn aliased(value: &Value) -> Option<(Text, Option<Text>)> {
    let Value::Str(whole) = value else { return None };
    let Some(at) = whole.as_str().to_ascii_lowercase().find(" as ") else { return Some(((**whole).clone(), None)) };
    Some((whole.slice(0..at), Some(whole.slice(at + 4..whole.as_str().len()))))
}

fn extend(eval: &mut Evaluator, index: usize, method: &str, arguments: &Arguments, span: Span) {
    let mut query = eval.state_mut::<Queries>().0[index].clone();
    let first = arguments.given(0, "");
    // A builder inside this one may name this one's tables.
    for inner in arguments.all().filter_map(Value::of::<Builder>) {
        eval.state_mut::<Queries>().0[inner.0].is_open = true;
    }
    let mut named = Vec::new();
    if is_among(method, JOINING) {
        let is_plain = |name: &Text| plain(&Value::text(name.clone())).is_some();
        match aliased(&first).filter(|(table, alias)| is_plain(table) && alias.iter().all(is_plain)) {
            Some(table)
                if query.tables.iter().any(|own| {
                    own.0.as_str() == table.0.as_str()
                        && own.1.as_ref().map(Text::as_str) == table.1.as_ref().map(Text::as_str)
                }) => {}
            Some(table) => query.tables.push(table),
            None => query.is_open = true,
        }
        if method.to_lowercase().ends_with("join") {
            named.extend(
                arguments
                    .positional
                    .iter()
                    .skip(1)
                    .filter(|own| own.known_str().is_some_and(|own| own.contains('.')))
                    .cloned(),
            );
        }
    } else if is_among(method, LISTING) {
        for given in &arguments.positional {
            match (&eval.list(given), &eval.record(given)) {
                (Some(list), _) => named.extend(list.items.iter().chain(&list.rest).cloned()),
                (_, Some(record)) if let Some(alias) = record.entry("as") => query.aliases.extend(alias.value.as_key()),
                (_, Some(record)) => {
                    query.aliases.extend(record.present().map(|own| own.key.clone()));
                    named.extend(record.present().map(|own| own.value.clone()));
                }
                _ => named.push(given.clone()),
            }
        }
        query.aliases.push(method.into());
        // A raw expression may give any name.
        if arguments.open || named.iter().any(|own| own.known_str().is_none()) {
            query.aliases.push(Hole::Any.as_char().to_string().into());
        }
    } else if is_among(method, NAMING) {
        let one =
            if eval.contents(&first).is_some() && method == "insert" { eval.some_item(&first, span) } else { first };
        match eval.record(&one) {
            // Knex leaves out a key whose value is `undefined`.
            Some(record) => {
                named.extend(record.present().filter(|own| !own.value.is_absent()).map(|own| text(&own.key, own.span)))
            }
            None => named.push(one.clone()),
        }
        query.names_more |= eval.record(&one).is_some_and(|own| !own.is_exact());
    } else if is_among(method, RAW) {
        query.names_more = true;
    } else if method.starts_with("with") {
        query.is_lost = true;
    } else if !is_among(method, HARMLESS) {
        query.is_open = true;
    }
    for given in &named {
        let (column, alias) = aliased(given).unwrap_or_default();
        query.aliases.extend(alias.map(|alias| alias.as_str().into()));
        match plain(&Value::text(column.clone())) {
            Some(_) if matches!(method, "orderBy" | "having" | "groupBy") => query.keys.push(column),
            Some(_) => query.columns.push(column),
            None => query.names_more |= !column.as_str().ends_with('*'),
        }
    }
    eval.state_mut::<Queries>().0[index] = query;
    if arguments.all().any(is_function) {
        eval.call_unseen(arguments, span, method);
    }
}

fn record(eval: &mut Evaluator) {
    if eval.state::<Queries>().is_none() {
        return;
    }
    for query in std::mem::take(&mut eval.state_mut::<Queries>().0) {
        let Query { at, tables, .. } = &query;
        let is_own = |column: &&Text| match column.as_str().rsplit_once('.') {
            Some((owner, _)) => tables.iter().any(|(table, alias)| alias.as_ref().unwrap_or(table).as_str() == owner),
            // Among several tables it may be a name of the result, or of the one that is changed.
            None => !query.is_open && tables.len() == 1,
        };
        let mut sql = Text::new("SELECT 1", *at);
        if query.is_lost || tables.is_empty() {
            sql = Text::hole(Hole::Any, *at);
        } else {
            let mut names_more = query.names_more || query.is_open;
            let keys = query.keys.iter().filter(|key| query.aliases.iter().all(|own| own != key.as_str()));
            let is_sure = query.aliases.iter().all(|own| !Hole::is_in(own));
            for (column, is_sure) in query.columns.iter().map(|own| (own, true)).chain(keys.map(|own| (own, is_sure))) {
                if is_sure && is_own(&column) {
                    sql.push(", ", *at);
                    push_name(&mut sql, column, *at);
                } else {
                    names_more = true;
                }
            }
            if names_more {
                sql.push(&format!(", {}", Hole::Any.as_char()), *at);
            }
            for (index, (table, alias)) in tables.iter().enumerate() {
                sql.push(if index == 0 { " FROM " } else { ", " }, *at);
                push_name(&mut sql, table, *at);
                if let Some(alias) = alias {
                    sql.push(" AS ", *at);
                    push_name(&mut sql, alias, *at);
                }
            }
        }
        let attributes = Vec::from_iter(query.dialect.clone().map(|dialect| (DIALECT.into(), dialect)));
        eval.run(&Value::text(sql), false, &Object { attributes, ..Object::default() }, *at);
    }
}
