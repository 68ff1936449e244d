//! The columns that a node's configuration names, as queries of its own table.
//!
//! A missing one is an error only where dbt is sure to put the name into SQL, which depends on the materialization,
//! the strategy and the engine.

use seamcheck_contracts::tree;
use seamcheck_model::words::is_among;
use seamcheck_model::{Dialect, Name, Span, Text};

use crate::config::value_of;
use crate::context::Context;
use crate::data_tests::Queries;
use crate::jinja::{Relation, Run, Value, World};
use crate::nodes::Node;
use crate::{Piece, Role, Workspace};

/// The settings that lay a table out by its columns, each with the engines whose adapters act on it.
const LAYOUT: [(&str, &[Dialect]); 13] = [
    ("bucketed_by", &[Dialect::Athena]),
    ("cluster_by", &[Dialect::Bigquery, Dialect::Snowflake]),
    ("clustered_by", &[Dialect::Spark, Dialect::Databricks]),
    ("dist", &[Dialect::Redshift]),
    ("event_time", &[]),
    ("indexes", &[Dialect::Postgres]),
    ("liquid_clustered_by", &[Dialect::Databricks]),
    ("order_by", &[Dialect::Clickhouse]),
    ("partition_by", &[Dialect::Bigquery, Dialect::Spark, Dialect::Databricks, Dialect::Clickhouse]),
    ("partitioned_by", &[Dialect::Athena]),
    ("primary_key", &[Dialect::Clickhouse]),
    ("sort", &[Dialect::Redshift]),
    ("zorder", &[Dialect::Databricks]),
];
/// The other settings that name columns, and those that decide whether they are used.
const UPDATES: &str =
    "check_cols incremental_strategy merge_exclude_columns merge_update_columns strategy unique_key updated_at";
/// Parts of the names of the macros through which dbt uses those.
const UPDATERS: [&str; 6] =
    ["get_incremental_", "merge_sql", "merge_update_columns", "_strategy", "snapshot_staging", "snapshot_hash"];

pub(crate) fn bears_on_columns(key: &str) -> bool {
    is_among(key, UPDATES) || LAYOUT.iter().any(|(own, _)| *own == key)
}

/// One value of a setting.
pub(crate) struct Given {
    pub key: Name,
    pub value: Value,
    /// The tag or the YAML that sets it.
    pub at: Span,
    /// It is set in every run.
    pub is_sure: bool,
}

struct Settings(Vec<Given>);

impl Settings {
    /// The values that may be in effect: the last that is sure, and those after it.
    fn values(&self, key: &str) -> Vec<&Given> {
        let mut values: Vec<&Given> = Vec::new();
        for given in self.0.iter().filter(|given| given.key == key) {
            let is_same = |other: &&Given| other.at == given.at && other.value.equals(&given.value) != Some(false);
            if given.is_sure && values.iter().all(|other| other.at != given.at) {
                values.clear();
            }
            if !values.iter().any(is_same) {
                values.push(given);
            }
        }
        values
    }

    /// `None` where it is not set, and `?` where it cannot be told.
    fn word(&self, key: &str) -> Option<&str> {
        match self.values(key)[..] {
            [] | [Given { value: Value::None | Value::Undefined, .. }] => None,
            [only] if only.is_sure => Some(only.value.known().unwrap_or("?")),
            _ => Some("?"),
        }
    }
}

impl Workspace {
    /// `context` has rendered the node. `is_run` says that it is sure to be built, in one of dbt's own ways.
    pub(crate) fn configured(&self, node: &Node, context: &Context, is_run: bool) -> Vec<Piece> {
        let late = context.config.borrow().materialized.clone();
        let materialized = match node.role {
            Role::Query => return Vec::new(),
            Role::Seed => "seed",
            Role::Snapshot => "snapshot",
            _ => node.config.materialized.as_deref().unwrap_or("view"),
        };
        if matches!(materialized, "view" | "ephemeral") {
            return Vec::new();
        }
        let mut settings = Settings(self.given_in_yaml(node));
        settings.0.append(&mut context.given.take());
        // A Python model's own calls of `dbt.config` are not read, and may replace any of these.
        let is_run = is_run && node.role != Role::PythonModel && late.is_none_or(|late| late == materialized);
        let (dialect, mut uses) = (self.dialects[node.project], Vec::new());
        let has_layout = is_among(materialized, "table incremental snapshot");
        for (key, engines) in LAYOUT {
            uses.push((key, has_layout && dialect.is_some_and(|dialect| engines.contains(&dialect))));
        }
        if !settings.0.is_empty() {
            let is_replaced = |name: &Name| UPDATERS.iter().any(|part| name.contains(part));
            let is_usual = !self.macros[self.root(node.project)].keys().any(is_replaced);
            let updates = updates(materialized, &settings, dialect).into_iter();
            uses.extend(updates.map(|(key, is_used)| (key, is_used && is_usual)));
        }
        let mut queries = Queries::default();
        for (key, is_used) in uses {
            let values = settings.values(key);
            for given in &values {
                let is_sure = is_run && is_used && given.is_sure && values.len() == 1;
                for text in expressions(key, &given.value) {
                    // A macro's own text stands for each of its callers.
                    let text = text.relocated(|_, at| if at.file == given.at.file { at } else { given.at });
                    let at = text.first_span().unwrap_or(given.at);
                    read(queries.of(is_sure), &text, &context.relation(node, Span { end: at.start, ..at }));
                }
            }
        }
        queries.pieces(true).collect()
    }

    /// In the order in which they override each other.
    fn given_in_yaml(&self, node: &Node) -> Vec<Given> {
        let context = Context::configuring(self, node.project);
        let entries = self.patch(node).into_iter().flat_map(|patch| [Some(&patch.entry), patch.version.as_ref()]);
        let own = entries.flatten().filter_map(|entry| entry.get("config")).map(|level| (level, false));
        let mut given = Vec::new();
        for (level, has_folders) in self.levels_of(node, node.project).into_iter().map(|one| (one, true)).chain(own) {
            for (key, value) in level.entries() {
                let spelled = key.scalar.as_deref().unwrap_or("");
                let key = spelled.trim_start_matches('+').trim();
                if bears_on_columns(key) && !(has_folders && spelled == key && value.is_map()) {
                    let mut is_sure = true;
                    let (at, value) = (value.span, located(value, &context, &mut is_sure, 0));
                    given.push(Given { key: key.into(), value, at, is_sure });
                }
            }
        }
        given
    }
}

/// YAML as a value in which each string keeps its place.
fn located(node: &tree::Node, context: &Context, is_sure: &mut bool, depth: usize) -> Value {
    // The deepest name is in `indexes: [{columns: [a]}]`, and aliases could make the rest enormous.
    const DEEPEST: usize = 3;
    if node.scalar.is_some() {
        let mut run = Run::new(context, World::default(), node.inside());
        let value = value_of(node, &mut run, true).unwrap_or(Value::unknown(node.span));
        *is_sure &= !run.world.has_choices();
        return value;
    } else if depth == DEEPEST {
        return Value::unknown(node.span);
    }
    let mut inner = |node: &tree::Node| located(node, context, is_sure, depth + 1);
    if node.is_map() {
        Value::dict(Vec::from_iter(node.entries().map(|(key, value)| (inner(key), inner(value)))))
    } else {
        Value::list(Vec::from_iter(node.items().iter().map(|item| inner(item))))
    }
}

/// The settings by which rows may be updated, each with whether it is sure to be used.
fn updates(materialized: &str, settings: &Settings, dialect: Option<Dialect>) -> Vec<(&'static str, bool)> {
    if materialized == "snapshot" {
        return match settings.word("strategy") {
            Some("timestamp") => vec![("unique_key", true), ("updated_at", true)],
            Some("check") => vec![("unique_key", true), ("updated_at", true), ("check_cols", true)],
            _ => vec![("unique_key", false), ("updated_at", false), ("check_cols", false)],
        };
    } else if is_among(materialized, "table seed materialized_view dynamic_table") {
        return Vec::new();
    }
    let usual = match dialect {
        Some(Dialect::Bigquery | Dialect::Snowflake | Dialect::Databricks) => "merge",
        Some(Dialect::Spark | Dialect::Athena | Dialect::Trino) => "append",
        _ => "delete+insert",
    };
    let has_key = settings.word("unique_key").is_some();
    let (matches_rows, merges) = match settings.word("incremental_strategy").unwrap_or(usual) {
        "append" | "insert_overwrite" => (false, false),
        _ if materialized != "incremental" => (false, false),
        "merge" => (true, has_key),
        "delete+insert" => (true, false),
        _ => (false, false),
    };
    // A name that is excluded and missing raises nothing, but the column that was meant is then overwritten.
    vec![("unique_key", matches_rows), ("merge_update_columns", merges), ("merge_exclude_columns", false)]
}

/// The pieces of SQL in a setting's value.
fn expressions(key: &str, value: &Value) -> Vec<Text> {
    let mut pending = vec![(value.clone(), 0)];
    let mut found = Vec::new();
    while let Some((value, depth)) = pending.pop() {
        let field = |name: &str| value.item(&Value::text(name, Span::new(crate::jinja::NOWHERE, 0..0)));
        let inner = match &value {
            Value::Text(text) => {
                let words = match key {
                    "dist" => "all auto even",
                    "check_cols" => "all",
                    _ => "auto none null",
                };
                found
                    .extend((!is_among(text.as_str().trim().to_lowercase().as_str(), words)).then(|| (**text).clone()));
                continue;
            }
            // A list may hold itself.
            _ if depth > 2 => continue,
            Value::List(_) => value.items().unwrap_or_default(),
            Value::Dict(_) if key == "partition_by" => Vec::from_iter(field("field")),
            Value::Dict(_) if key == "indexes" => Vec::from_iter(field("columns")),
            _ => continue,
        };
        pending.extend(inner.into_iter().rev().map(|item| (item, depth + 1)));
    }
    found
}

/// Adds a query that reads a name or an expression. Anything that may not parse is left to dbt.
pub(crate) fn read(sql: &mut Text, text: &Text, relation: &Relation) {
    let Some((source, at)) = text.known().map(str::trim).zip(text.first_span()) else { return };
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let count = |wanted: char| source.matches(wanted).count();
    let is_simple = source.chars().all(|c| is_letter(c) || c.is_whitespace() || "(),|'\"`:+-".contains(c))
        && source.starts_with(|c: char| c.is_alphabetic() || "_\"`(".contains(c))
        && source.ends_with(|c: char| is_letter(c) || "'\"`)".contains(c))
        && count('(') == count(')')
        && ['\'', '"', '`'].into_iter().all(|quote| count(quote) % 2 == 0);
    let is_name = source.chars().all(is_letter) && !source.to_lowercase().starts_with("current_");
    // `a b` is no expression, unless the second word gives an order.
    let has_operator = source.contains(['(', ',', '|', '"', '`', ':', '+']) || source.to_lowercase().ends_with("sc");
    if !is_simple
        || !is_name && !has_operator
        || is_among(&source.to_lowercase(), "sysdate systimestamp localtimestamp")
    {
        return;
    }
    let nowhere = Span { end: at.start, ..at };
    if is_name {
        sql.push("SELECT t.", nowhere);
        sql.append(text);
        sql.push(" FROM ", nowhere);
        sql.append(&relation.text());
        sql.push(" AS t;\n", nowhere);
    } else {
        sql.push("SELECT 1 FROM ", nowhere);
        sql.append(&relation.text());
        sql.push(" ORDER BY ", nowhere);
        sql.append(text);
        sql.push("\n;\n", nowhere);
    }
}
