//! The SQL of operators that `airflow.toml` cannot describe: a second statement, a mapped one, and checks of columns.

use seamcheck_model::{Span, Text};

use super::last_part;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_eval::seams::queries::DIALECT;

/// Runs a statement, a list of them or a file, on a connection of which nothing is known.
pub(super) fn run(eval: &mut Evaluator, sql: &Value, span: Span) {
    eval.run(sql, true, &Object::default(), span);
}

/// A call of something of Airflow's. The machine goes on to apply its model.
pub(super) fn in_options(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) {
    let whole = name.trim_end_matches(".partial");
    if whole != name && eval.program.libraries().call(whole).is_some() {
        eval.call_external(&whole.into(), arguments.clone(), span);
    }
    for keyword in ["preoperator", "postoperator"] {
        if let Some(sql) = arguments.keyword(keyword).filter(|sql| !sql.is_absent()) {
            run(eval, sql, span);
        }
    }
    let class = last_part(whole);
    let keyword = match class {
        _ if class.ends_with("ColumnCheckOperator") => "column_mapping",
        _ if class.ends_with("IntervalCheckOperator") => "metrics_thresholds",
        _ if class.ends_with("TableCheckOperator") => "checks",
        _ => return,
    };
    let checks = arguments.keyword(keyword).and_then(|checks| eval.record(checks));
    let (Some(checks), Some(table)) = (checks, arguments.keyword("table")) else { return };
    let text = |text: &str| Value::text(Text::new(text, Span { end: span.start + 1, ..span }));
    let mut client = Object::default();
    if class.starts_with("BigQuery") {
        client.set(DIALECT, text("bigquery"));
    }
    for check in checks.present() {
        let selected = if keyword == "checks" {
            let statement = eval.record(&check.value).and_then(|own| Some(own.entry("check_statement")?.value.clone()));
            statement.unwrap_or_else(|| eval.unknown())
        } else {
            Value::text(Text::new(&check.key, check.span))
        };
        let mut parts = vec![text("SELECT "), selected, text(" FROM "), table.clone()];
        if let Some(clause) = arguments.keyword("partition_clause").filter(|clause| !clause.is_absent()) {
            parts.extend([text(" WHERE "), clause.clone()]);
        }
        let sql = eval.concatenate(&parts.into_iter().map(|part| (part, span)).collect::<Vec<_>>());
        eval.run(&sql, false, &client, span);
    }
}
