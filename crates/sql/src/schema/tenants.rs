//! A table under a schema that is chosen at run time, as where each tenant has one.

use std::sync::Arc;

use seamcheck_model::{Cause, Columns, Dialect, Doubt, Name};

use super::session::{Mode, Session};
use super::state::Patch;
use super::table::{Table, leaf};
use crate::dialect::is_among;
use crate::ir::TableName;

impl Session<'_> {
    /// Whether the estate has no table of that last name, in any schema.
    pub(super) fn is_in_no_schema(&self, name: &TableName) -> bool {
        if name.table.is_dynamic() || self.mode == Mode::Migrate {
            return false;
        }
        self.depend_on(&name.table.name);
        !self.catalog.entries.contains_key(&leaf(&name.table.name))
    }

    /// The columns of the estate's only table of that last name. The schema may hold another, so they are open.
    pub(super) fn columns_in_any_schema(&self, name: &TableName) -> Option<Arc<Columns>> {
        // A migration sees the schema of its own time, which the catalog does not have.
        if name.table.is_dynamic() || self.mode == Mode::Migrate {
            return None;
        }
        self.depend_on(&name.table.name);
        let mut tables: Vec<Arc<Table>> = Vec::new();
        let entry = self.catalog.entries.get(&leaf(&name.table.name))?;
        let wanted = name.catalog.as_ref().map(|catalog| &catalog.name);
        let is_rival = |patch: &Patch| matches!(patch, Patch::Namesake { catalog, .. } if catalog.as_ref() == wanted);
        if entry.patches.iter().any(|(_, patch)| is_rival(patch)) {
            return None;
        }
        for definition in &entry.definitions {
            let is_read = self.origin.reads.is_empty() || self.origin.reads.contains(&definition.home.database);
            let Some(table) = definition.table().filter(|table| is_read && !table.temporary) else { continue };
            if self.catalog.is_superseded(definition) || !table.profile.same(&table.key.name, &name.table.name) {
                continue;
            } else if tables.first().is_some_and(|first| first.seam != table.seam)
                || !table.is_built && !table.is_in_catalog(wanted)
                || self.is_on_another_engine(wanted, table, definition.home.dialect)
            {
                return None;
            }
            tables.push(self.catalog.patched(table, Some(definition), self.origin));
        }
        let table = Table::merged(&tables)?;
        for parent in &table.parents {
            self.depend_on(&parent.name);
        }
        let mut columns = (*table.columns).clone();
        columns.list.iter_mut().for_each(crate::types::distrust);
        let why = format!("{} has no such column, but the schema is chosen at run time", columns.title);
        columns.open_up(Doubt::new(Cause::Dynamic, why).at(columns.span));
        Some(Arc::new(columns))
    }

    /// A federating engine reaches another through a catalog, which is mostly called after it: `postgres.{}.orders`.
    fn is_on_another_engine(&self, catalog: Option<&Name>, table: &Table, engine: Option<Dialect>) -> bool {
        let differs = |own: Dialect| engine.is_some_and(|engine| !own.is_like(engine));
        match catalog.filter(|_| table.catalog.is_none()) {
            Some(lake) if is_among(lake, "hive iceberg delta glue awsdatacatalog") => {
                !matches!(engine, Some(Dialect::Trino | Dialect::Athena | Dialect::Spark | Dialect::Databricks))
            }
            Some(other) if let Some(own) = Dialect::from_word(other) => differs(own),
            _ => !self.origin.is_guess && self.origin.dialect.is_some_and(differs),
        }
    }
}
