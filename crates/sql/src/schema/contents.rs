//! What the catalog can tell others of the inside of a column: its type, and the documents that DDL puts in it.

use std::sync::Arc;

use seamcheck_model::stored::{ColumnId, DOCUMENT, Stored};
use seamcheck_model::{Name, SeamId, Span};

use super::catalog::Catalog;
use super::limits::ANY_COLUMN;
use super::table::{Table, leaf};
use crate::types::{SCALAR, is_json};

/// The documents that a column has before any statement of the estate writes to it.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Contents {
    /// The place that names the column, if it is known to be for JSON.
    pub defined: Option<Span>,
    /// What the query of its table gives it.
    pub built: Vec<Stored>,
    /// Its defaults, and what migrations have left in it. These never show that no other key is written.
    pub old: Vec<Stored>,
    /// The names that it had before this one.
    pub former: Vec<Name>,
}

impl Catalog {
    fn table_of(&self, seam: &SeamId) -> Option<Arc<Table>> {
        let mut tables = Vec::new();
        for definition in &self.entries.get(&leaf(&seam.short_name().into()))?.definitions {
            if let Some(table) = definition.table().filter(|own| own.seam == *seam && !self.is_superseded(definition)) {
                tables.push(self.patched(table, Some(definition), &definition.home.origin));
            }
        }
        Table::merged(&tables)
    }

    pub fn contents_of(&self, (seam, name): &ColumnId) -> Contents {
        let table = self.table_of(seam);
        let column = table.as_ref().and_then(|table| table.columns.list.get(table.position(name)?));
        let Some((table, column)) = table.as_ref().zip(column.filter(|column| is_json(column))) else {
            return Contents::default();
        };
        let limits = self.limits_of(table);
        let is_it = |own: &Name| own == ANY_COLUMN || own.eq_ignore_ascii_case(name);
        let mut built = Vec::from_iter(limits.built.into_iter().filter(|one| is_it(&one.0)).map(|one| one.2));
        if built.is_empty() {
            built.extend(column.inputs.iter().flat_map(|inputs| inputs.iter().cloned()).map(Stored::Copy));
        }
        let mut old = Vec::from_iter(limits.stored.into_iter().filter(|one| is_it(&one.0)).map(|one| one.1));
        if limits.rewrites || !table.fillers.is_empty() {
            old.push(Stored::Unknown("may be changed by a trigger or a rule".into()));
        }
        let became = |lost: &Name| table.columns.fate(lost).last().and_then(|last| last.became.clone());
        let lost = table.columns.lost.iter().map(|lost| lost.name.clone());
        let former = lost.filter(|lost| became(lost).as_ref() == Some(&column.name)).collect();
        Contents { defined: Some(column.span), built, old, former }
    }

    /// Each column of a table, with its type as its definition spells it, where that is known.
    pub fn types_of(&self, seam: &SeamId) -> Vec<(Name, Option<Name>)> {
        let Some(table) = self.table_of(seam) else { return Vec::new() };
        let mut types = Vec::new();
        for column in &table.columns.list {
            let kept = column.data_type.as_ref().filter(|own| !own.starts_with(SCALAR) && !own.contains('?'));
            let full = table.limits.spellings.iter().rfind(|(name, _)| *name == column.name);
            types.push((
                column.name.clone(),
                kept.map(|kept| full.map_or(kept, |(_, full)| full).clone()).filter(|own| own != DOCUMENT),
            ));
        }
        types
    }
}
