//! The migration that would come next in a series, as the text of a file.

use std::collections::BTreeSet;

use seamcheck_model::{FileId, Language, SeamId, paths};

use super::layout::Order;
use super::plan::Series;
use super::table::leaf;
use super::{Catalog, Definer};

#[derive(Debug)]
pub(super) struct Sequel {
    path: String,
    /// The series' last file.
    last: String,
    /// The files of a dump that includes every migration so far.
    current_dump: BTreeSet<FileId>,
}

impl Sequel {
    pub fn of(series: &Series, dump_is_current: bool) -> Option<Sequel> {
        let current_dump = if dump_is_current { series.dump.clone() } else { BTreeSet::new() };
        let is_linked = |(order, step): &&(Order, &Definer)| {
            matches!(order, Order::Linked(_)) && Language::of(&step.origin.path).is_some()
        };
        if let Some((_, last)) = series.migrations.iter().rfind(is_linked) {
            return Some(Sequel { path: last.origin.path.clone(), last: last.origin.path.clone(), current_dump });
        }
        let (number, path) = series.migrations.iter().rev().find_map(|(order, definer)| match order {
            Order::Versioned(parts) => Some((parts.first()?.first()?.checked_add(1)?, &definer.origin.path)),
            Order::Linked(_) | Order::Repeatable => None,
        })?;
        let last = paths::file_name(path);
        let stem = if last.starts_with(['V', 'B']) && last.contains("__") {
            format!("V{number}__mutant")
        } else {
            format!("{number:0width$}_mutant", width = last.find(|c: char| !c.is_ascii_digit()).unwrap_or(0))
        };
        let engine = series.engine.map(|engine| format!(".{}", engine.name())).unwrap_or_default();
        Some(Sequel {
            path: paths::join(series.folder, &format!("{stem}{engine}.sql")),
            last: path.clone(),
            current_dump,
        })
    }
}

/// Where one more migration of a table would go.
pub struct NextMigration<'c> {
    /// For a series that is ordered by links or by its tool, its last file.
    pub path: &'c str,
    /// A team that keeps these files current would change them too.
    pub current_dump: &'c BTreeSet<FileId>,
    pub schema: &'c str,
    pub table: &'c str,
    /// The table's definition that the series keeps.
    pub writer: seamcheck_model::Span,
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl NextMigration<'_> {
    fn name(&self) -> String {
        format!("{}.{}", quoted(self.schema), quoted(self.table))
    }

    pub fn rename(&self, old: &str, new: &str) -> String {
        format!("ALTER TABLE {} RENAME COLUMN {} TO {};\n", self.name(), quoted(old), quoted(new))
    }

    pub fn add(&self, column: &str) -> String {
        format!("ALTER TABLE {} ADD COLUMN {} integer;\n", self.name(), quoted(column))
    }
}

impl Catalog {
    /// The path of the step that `next` would follow.
    pub fn last_migration<'c>(&'c self, next: &NextMigration<'c>) -> &'c str {
        self.sequels.values().find(|sequel| sequel.path == next.path).map_or(next.path, |sequel| &sequel.last)
    }

    /// One for each series of migrations that keeps `seam`.
    pub fn next_migrations(&self, seam: &SeamId) -> Vec<NextMigration<'_>> {
        let name = seam.name().split_once('.').map_or(seam.name(), |(_, table)| table);
        let definitions = self.entries.get(&leaf(&name.into())).into_iter().flat_map(|entry| &entry.definitions);
        let next = definitions.filter(|definition| definition.home.managed).filter_map(|definition| {
            let table = definition.table().filter(|table| table.seam == *seam)?;
            let sequel = self.sequels.get(&(definition.home.database.clone(), definition.home.origin.file))?;
            Some(NextMigration {
                path: &sequel.path,
                current_dump: &sequel.current_dump,
                schema: &table.key.schema,
                table: &table.key.name,
                writer: table.columns.span,
            })
        });
        next.collect()
    }
}
