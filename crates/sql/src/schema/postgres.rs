//! The tables and views of PostgreSQL's own catalog.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use seamcheck_model::{Cause, Column, Dialect, Doubt};

use super::session::Session;
use super::table::{Key, Table};
use crate::ir::TableName;

/// The columns, by schema and table.
static TABLES: LazyLock<BTreeMap<(&str, &str), &str>> = LazyLock::new(|| {
    let entry = |line: &'static str| {
        let (name, columns) = line.split_once(' ')?;
        Some((name.split_once('.')?, columns))
    };
    include_str!("postgres.txt").lines().filter(|line| !line.starts_with('#')).filter_map(entry).collect()
});

impl Session<'_> {
    /// It is open, since each version adds columns. A column has no place in the estate, so it takes the name's.
    pub(super) fn postgres_table(&self, name: &TableName) -> Option<Arc<Table>> {
        let schema = name.schema.as_ref().map_or("pg_catalog", |schema| schema.name.as_str());
        let is_meant = match (schema, self.origin.dialect) {
            ("pg_catalog", Some(Dialect::Postgres) | None) => name.table.name.starts_with("pg_"),
            // Most engines have one, each with columns of its own.
            ("information_schema", Some(Dialect::Postgres)) => !self.origin.is_guess,
            _ => false,
        };
        if !is_meant || name.catalog.is_some() {
            return None;
        }
        let (columns, span) = (TABLES.get(&(schema, name.table.name.as_str()))?, name.table.span);
        let key = Key { schema: schema.into(), name: name.table.name.clone() };
        let mut table = Table::new(key.clone(), &self.database, span, self.profile, false);
        table.seam = key.seam(None);
        let seam = Some(table.seam.clone());
        let column = |listed: &str| {
            let doubt = listed.strip_suffix('?').map(|own| {
                Doubt::new(Cause::External, format!("only some versions of PostgreSQL have `{own}` in `{}`", key.name))
            });
            Column { seam: seam.clone(), doubt, ..Column::new(listed.trim_end_matches('?'), span) }
        };
        let own = table.columns_mut();
        own.list = columns.split(' ').map(column).collect();
        own.seam = seam;
        let why = format!("`{}` has no such column in the versions of PostgreSQL that are known here", key.name);
        own.open_up(Doubt::new(Cause::External, why));
        Some(Arc::new(table))
    }
}
