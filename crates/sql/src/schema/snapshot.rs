//! What a snapshot of a live database adds to the estate's own DDL.
//!
//! The source says what a table will be, and a snapshot only what it was. So the source wins wherever it knows.

use std::sync::Arc;

use seamcheck_model::{Column, paths};

use super::Table;
use super::catalog::{Catalog, Definition};

impl Definition {
    pub(super) fn is_snapshot(&self) -> bool {
        paths::snapshot(&self.home.origin.path).is_some()
    }

    /// Whether the two are of one name, on what may be one engine.
    fn is_namesake(&self, other: &Definition) -> bool {
        let (key, other_key) = (self.key(), other.key());
        key.is_in(&other_key.schema) && self.home.dialect.zip(other.home.dialect).is_none_or(|(a, b)| a.is_like(b))
    }
}

impl Catalog {
    fn namesakes<'c>(&'c self, definition: &'c Definition) -> impl Iterator<Item = &'c Definition> {
        let all = self.entries.get(&definition.key().leaf()).into_iter();
        let near = all.flat_map(|entry| entry.definitions.in_schema(&definition.key().schema));
        near.filter(move |other| definition.is_namesake(other))
    }

    /// Whether it is a snapshot's table that the source defines too, or has dropped.
    pub(super) fn is_superseded(&self, definition: &Definition) -> bool {
        let is_own = |other: &Definition| !other.is_snapshot() && other.table().is_none_or(|table| !table.temporary);
        definition.is_snapshot() && self.namesakes(definition).any(|other| is_own(other) && !other.is_listing())
    }

    /// Gives an open table the snapshot's other columns, but for those that the source has dropped or renamed.
    pub(super) fn close(&self, table: &mut Arc<Table>, definition: &Definition) {
        if table.columns.open.is_none() || table.temporary || definition.is_snapshot() {
            return;
        }
        let mut seen = self.namesakes(definition).filter(|other| other.is_snapshot()).filter_map(Definition::table);
        let (Some(live), None) = (seen.next(), seen.next()) else { return };
        let table = Arc::make_mut(table);
        let mut own = std::mem::take(&mut table.columns_mut().list);
        for column in &live.columns.list {
            let name =
                table.columns.fate(&column.name).last().map_or(Some(column.name.clone()), |lost| lost.became.clone());
            let Some(name) = name else { continue };
            match own.iter().position(|known| known.name.eq_ignore_ascii_case(&name)).map(|index| own.remove(index)) {
                Some(known) => table.add(Column { doubt: None, ..known }),
                None => table.add(Column::new(name, column.span)),
            }
        }
        own.into_iter().for_each(|column| table.add(column));
        table.columns_mut().open = None;
    }
}
