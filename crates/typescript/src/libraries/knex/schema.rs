//! Knex's schema builder. Types and NOT NULL are left out. Whatever is not understood counts as a change that is not
//! followed, and the migration then opens its series.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_front::runtime::{call_back, text};
use seamcheck_model::words::is_among;
use seamcheck_model::{Cause, Span, Text};

use super::{CLIENT, plain, push_name};

const SCHEMA: &str = "Knex.Schema";

const TYPES: &str = "increments bigIncrements integer tinyint smallint mediumint bigint bigInteger text string float double \
    decimal boolean date datetime dateTime time timestamp binary enu enum json jsonb uuid specificType geometry geography point";

/// These change no column and no key.
const HARMLESS: &str = "index dropIndex foreign dropForeign dropUnique dropPrimary comment engine charset collate setNullable \
    dropNullable check dropChecks references inTable on onDelete onUpdate withKeyName deferrable notNullable nullable notNull \
    defaultTo unsigned after first checkPositive checkIn checkBetween checkLength checkRegex";

/// What a callback is handed, or one of the columns that it has named.
#[derive(Debug)]
struct Table {
    column: Option<Text>,
}

impl LibraryValue for Table {}

enum Change {
    Add(Text),
    Drop(Text),
    Rename(Text, Text),
    Unique(Vec<Text>),
}

/// Those of the callback that is running.
#[derive(Default)]
struct Changes {
    all: Vec<Change>,
    /// How many choices had been made when it began.
    choices: usize,
}

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(of_schema);
    hooks.method.push(of_table);
    hooks.unseen_result.push(handed_table);
    hooks.handed_over.push(handed_client);
    hooks.seam_methods.extend(["createTable", "alterTable"]);
}

fn give_up(eval: &mut Evaluator, span: Span) {
    eval.note_altered(&Arguments::default(), span);
}

fn handed_table(eval: &mut Evaluator, arguments: &Arguments) -> Option<Value> {
    if arguments.all().any(Value::is::<Table>) {
        let span = eval.activation().symbol;
        give_up(eval, span);
    }
    None
}

fn handed_client(eval: &mut Evaluator, value: &Value, span: Span, _: &str, _: Cause) -> bool {
    if eval.has_type(value, CLIENT) || eval.has_type(value, SCHEMA) {
        give_up(eval, span);
    }
    false
}

fn run(eval: &mut Evaluator, client: &Object, template: &str, names: &[&Text], span: Span) {
    let mut sql = Text::default();
    for (index, words) in template.split('?').enumerate() {
        sql.push(words, span);
        names.get(index).inspect(|name| push_name(&mut sql, name, span));
    }
    eval.run(&Value::text(sql), false, client, span);
}

fn of_schema(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let client = eval.object(receiver).filter(|own| own.library_type.as_deref() == Some(SCHEMA))?;
    let given = arguments.positional.as_slice();
    match (name.as_str(), given.first().and_then(plain), given.get(1)) {
        ("then" | "catch", ..) => return None,
        ("hasTable" | "hasColumn", ..) => {
            eval.context.inspected = true;
            return Some(eval.unknown());
        }
        ("raw", ..) => drop(eval.run(&arguments.given(0, ""), false, &client, span)),
        ("dropTable" | "dropTableIfExists", Some(table), _) => {
            run(eval, &client, "DROP TABLE IF EXISTS ?", &[table], span)
        }
        ("renameTable", Some(old), Some(new)) if let Some(new) = plain(new) => {
            run(eval, &client, "ALTER TABLE ? RENAME TO ?", &[old, new], span);
        }
        (
            "createTable" | "createTableIfNotExists" | "alterTable" | "table",
            Some(table),
            Some(build @ Value::Function(closure)),
        ) if !closure.function.parameters.is_empty() => {
            *eval.entry_state_mut() = Changes { all: Vec::new(), choices: eval.context.path.len() };
            let skipped = eval.budget.skipped();
            call_back(eval, build, [Table { column: None }.into()], span);
            if eval.budget.skipped() > skipped {
                give_up(eval, span);
            }
            let changes = std::mem::take(&mut eval.entry_state_mut::<Changes>().all);
            apply(eval, &client, table, changes, name.starts_with("create"), span);
        }
        _ => give_up(eval, span),
    }
    Some(receiver.clone())
}

fn apply(eval: &mut Evaluator, client: &Object, table: &Text, changes: Vec<Change>, creates: bool, span: Span) {
    if creates {
        let added = changes.iter().filter_map(|change| if let Change::Add(name) = change { Some(name) } else { None });
        let names = Vec::from_iter([table].into_iter().chain(added));
        let template = format!("CREATE TABLE IF NOT EXISTS ? ({})", vec!["? untold"; names.len() - 1].join(", "));
        run(eval, client, &template, &names, span);
    }
    for change in &changes {
        let (template, names) = match change {
            Change::Add(_) if creates => continue,
            Change::Add(name) => ("ADD COLUMN ? untold".to_owned(), vec![name]),
            Change::Drop(name) => ("DROP COLUMN ?".to_owned(), vec![name]),
            Change::Rename(old, new) => ("RENAME COLUMN ? TO ?".to_owned(), vec![old, new]),
            Change::Unique(names) => {
                (format!("ADD UNIQUE ({})", vec!["?"; names.len()].join(", ")), names.iter().collect())
            }
        };
        run(eval, client, &format!("ALTER TABLE ? {template}"), &[vec![table], names].concat(), span);
    }
}

fn of_table(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let table: &Table = receiver.of()?;
    let is_conditional = eval.context.path.len() > eval.entry_state_mut::<Changes>().choices;
    match change(eval, table, name, arguments, span).filter(|_| !is_conditional && !arguments.open) {
        Some(column) => Some(Table { column }.into()),
        None => {
            give_up(eval, span);
            Some(receiver.clone())
        }
    }
}

/// Gives the column that further calls are about. `None` for a call that is not understood.
fn change(
    eval: &mut Evaluator,
    table: &Table,
    method: &str,
    arguments: &Arguments,
    span: Span,
) -> Option<Option<Text>> {
    let given = arguments.positional.as_slice();
    let listed = |values: &[Value]| values.iter().map(|own| plain(own).cloned()).collect::<Option<Vec<Text>>>();
    let first = match given.first().and_then(|first| eval.list(first)) {
        Some(list) if list.rest.is_none() => listed(&list.items),
        _ => listed(given.get(..1).unwrap_or(&[])),
    };
    let stamps = || ["created_at", "updated_at"].map(|name| Text::new(name, span));
    let changes = &mut eval.entry_state_mut::<Changes>().all;
    match (method, &table.column) {
        ("primary" | "unique", Some(column)) => changes.push(Change::Unique(vec![column.clone()])),
        ("primary" | "unique", None) => changes.push(Change::Unique(first?)),
        ("alter", Some(column)) => changes.retain(|own| !matches!(own, Change::Add(name) if name == column)),
        ("timestamps", None) if given.len() < 3 && given.iter().all(|own| matches!(own, Value::Bool(_))) => {
            changes.extend(stamps().map(Change::Add));
        }
        ("dropTimestamps", None) if given.is_empty() => changes.extend(stamps().map(Change::Drop)),
        ("dropColumn" | "dropColumns", None) => changes.extend(listed(given).or(first)?.into_iter().map(Change::Drop)),
        ("renameColumn", None) => {
            let [old, new] = listed(given)?.try_into().ok()?;
            changes.push(Change::Rename(old, new));
        }
        (_, None) if is_among(method, TYPES) => {
            let counts = method.to_lowercase().ends_with("increments");
            let name = plain(&given.first().cloned().or(counts.then(|| text("id", span)))?)?.clone();
            changes.push(Change::Add(name.clone()));
            changes.extend(counts.then(|| Change::Unique(vec![name.clone()])));
            return Some(Some(name));
        }
        _ if is_among(method, HARMLESS) => {}
        _ => return None,
    }
    Some(table.column.clone())
}
