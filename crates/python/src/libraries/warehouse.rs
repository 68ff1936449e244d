//! The rows that BigQuery's client inserts. Each of their keys has to be a column of the table.

use seamcheck_model::frame::Label;
use seamcheck_model::operation::Action;
use seamcheck_model::{Dialect, Hole, Span, Text};

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_eval::seams::queries::DIALECT;

/// The options that do not make BigQuery accept a key that is no column.
const STRICT: [&str; 12] = [
    "row_ids",
    "skip_invalid_rows",
    "retry",
    "timeout",
    "selected_fields",
    "num_retries",
    "job_id",
    "job_id_prefix",
    "location",
    "project",
    "table",
    "destination",
];

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.unknown_method.push(note_insert);
    hooks.seam_methods.extend(["insert_rows_json", "insert_rows", "load_table_from_json"]);
}

/// It leaves the call's result, and what becomes of a message among the rows, to the machine.
fn note_insert(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let (table, rows, keyword) = match name.as_str() {
        "insert_rows_json" => (arguments.given(0, "table"), 1, "json_rows"),
        "load_table_from_json" => (arguments.given(1, "destination"), 0, "json_rows"),
        // Airflow's hooks have a method of this name too.
        "insert_rows" if eval.object(receiver)?.library_type.as_deref() == Some("bigquery.Client") => {
            (arguments.given(0, "table"), 1, "rows")
        }
        _ => return None,
    };
    let is_strict = !arguments.open
        && arguments.positional.len() <= 2
        && arguments.keywords.iter().all(|(key, _, value)| {
            key == keyword || STRICT.contains(&key.as_str()) || matches!(value, Value::None | Value::Bool(false))
        });
    let mut keys = keys_of(eval, &arguments.given(rows, keyword), span);
    for key in &mut keys {
        key.sure = is_strict;
    }
    let (dataset, table) = name_of(eval, table);
    let dialect = Value::text(Text::new(Dialect::Bigquery.name(), span));
    let client = Object { attributes: vec![(DIALECT.into(), dialect)], ..Object::default() };
    if !keys.is_empty() {
        eval.operate(&dataset, &table, &Action::Read(keys), &client, span);
    }
    None
}

/// The dataset, if it is given apart, and the rest of the name.
fn name_of(eval: &Evaluator, mut table: Value) -> (Value, Value) {
    let mut dataset = Value::Unset;
    // `get_table(Table(dataset.table(name)))`
    for _ in 0..3 {
        let Some(object) = eval.object(&table).filter(|one| one.library_type.as_deref() == Some("bigquery.Table"))
        else {
            break;
        };
        dataset = object.get("dataset").cloned().unwrap_or(dataset);
        table = object.get("table").cloned().unwrap_or(Value::ANONYMOUS);
    }
    (dataset, table)
}

/// A hole stands for the keys that cannot be told.
fn keys_of(eval: &mut Evaluator, rows: &Value, span: Span) -> Vec<Label> {
    let (mut keys, mut is_whole) = (Vec::<Label>::new(), true);
    let mut all = Vec::new();
    for (_, list) in rows.alternatives().filter(|(_, list)| !list.is_absent()) {
        if eval.contents(list).is_some() {
            let list = eval.iterate(list, span);
            all.extend(list.items.into_iter().chain(list.rest));
        } else {
            is_whole = false;
        }
    }
    for (_, row) in all.iter().flat_map(Value::alternatives).filter(|(when, _)| eval.is_possible(when)) {
        let Some(record) = eval.record(row) else {
            is_whole &= row.is_absent();
            continue;
        };
        is_whole &= record.open.is_none() && record.base.is_none();
        for entry in record.present() {
            let key = Label::new(entry.key.clone(), entry.span);
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    if !is_whole {
        keys.push(Label::new(Hole::Name.as_char().to_string(), span));
    }
    keys
}
