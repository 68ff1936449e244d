//! What the models of the drivers cannot say: `Scan`, the signs of sqlx and bun, and builders of queries.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::Value;
use seamcheck_front::records::class_of;
use seamcheck_front::signs::{Filled, name_length};
use seamcheck_front::tables;
use seamcheck_model::facts::RowUse;
use seamcheck_model::{Hole, Name, Span};

/// Their calls are not followed, so a table that one of them names has a read that is unknown.
const BUILDERS: [&str; 7] = ["/squirrel", "gorm", "/goqu", "/uptrace/bun", "xorm", "/go-sqlbuilder", "/dbr"];

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.method.push(method);
}

/// sqlx takes `:user.name`, and a doubled colon for one. bun takes `?Name`, and any SQL for a `?`.
pub fn sign(before: &str, rest: &str) -> Option<(usize, Filled)> {
    let name = &rest[1..1 + name_length(&rest[1..])];
    if rest.starts_with("::::") {
        Some((4, Filled::Text("::")))
    } else if rest.starts_with(':') {
        (name.contains('.') && !before.ends_with(':')).then_some((name.len() + 1, Filled::Hole(Hole::Value)))
    } else if name.starts_with(char::is_alphabetic) {
        Some((name.split('.').next()?.len() + 1, Filled::Hole(Hole::Any)))
    } else {
        let last = before.split_whitespace().next_back()?.to_ascii_lowercase();
        matches!(&*last, "select" | "from" | "join" | "update" | "into" | "table")
            .then_some((1, Filled::Hole(Hole::Any)))
    }
}

fn has_builder(eval: &Evaluator, span: Span) -> bool {
    let is_one = |import: &Name| BUILDERS.iter().any(|name| import.contains(name));
    eval.program.module_for(span.file, None).is_some_and(|own| own.imports.iter().any(is_one))
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, hint }: MethodCall) -> Option<Value> {
    match (name.as_str(), arguments.positional.as_slice()) {
        ("Scan", _) if eval.has_type(receiver, "sql.Rows") => Some(scan(eval, receiver, arguments, span)),
        // pgx takes a context before its SQL, and `database/sql` has other methods for that.
        ("Exec" | "Query" | "QueryRow", [first, second, ..]) if takes_context(eval, receiver, first, second) => {
            Some(eval.call_method(receiver, &format!("{name}Context").into(), arguments.clone(), span, hint))
        }
        ("From" | "Table" | "Into" | "Insert" | "Update" | "Delete", [table @ Value::Str(_)])
            if matches!(receiver, Value::Unknown(_) | Value::External(_)) && has_builder(eval, span) =>
        {
            tables::read_some(eval, table, span);
            Some(eval.unknown())
        }
        _ => None,
    }
}

fn takes_context(eval: &Evaluator, receiver: &Value, first: &Value, second: &Value) -> bool {
    let is_text = first.alternatives().any(|(_, one)| matches!(one, Value::Str(_)));
    !matches!(receiver, Value::Either(_) | Value::Module(_)) && !is_text && eval.is_sql(second)
}

fn scan(eval: &mut Evaluator, rows: &Value, arguments: &Arguments, span: Span) -> Value {
    let row = eval.object(rows).map_or(Value::Unset, |client| eval.row(&client, span));
    // One struct may take a whole row, if it has a method for that.
    let is_whole = matches!(&arguments.positional[..], [only] if class_of(eval, only).is_some());
    match eval.part_of(&row) {
        Some((source, _)) if !arguments.open && !is_whole => {
            let place = Span { end: span.start + "Scan".len() as u32, ..span };
            eval.note_row(
                source,
                RowUse::Unpack { targets: vec![place; arguments.positional.len()], rest: None },
                place,
            );
        }
        _ => eval.note_spread(&row, span),
    }
    eval.escape(&any_of(arguments.all().cloned()), span, "`Scan`");
    eval.unknown()
}
