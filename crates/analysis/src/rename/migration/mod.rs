//! The migration that renames a column, in the tool and the naming of its series, with its way down if that has one.

mod linked;
mod listed;
mod numbered;
mod stamp;

use seamcheck_model::{Dialect, Edit, Field, Sources, paths};
use seamcheck_sql::NextMigration;

use super::Request;
use super::spelling::Speller;
use crate::diff::Version;
pub use stamp::Moment;

/// What the next step of a series is to do.
struct Step<'s> {
    sources: &'s Sources,
    /// The series' last file.
    last: &'s str,
    dialect: Option<Dialect>,
    /// `None` for the database's default.
    schema: Option<&'s str>,
    table: &'s str,
    old: &'s str,
    new: &'s str,
    now: Moment,
}

impl Step<'_> {
    /// `rename_orders_amount_to_cents`.
    fn slug(&self) -> String {
        let said = format!("rename_{}_{}_to_{}", self.table, self.old, self.new).to_lowercase();
        said.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    }

    /// With no semicolon.
    fn up(&self) -> String {
        seamcheck_sql::rename_column(self.dialect, self.schema, self.table, self.old, self.new)
    }

    fn down(&self) -> String {
        seamcheck_sql::rename_column(self.dialect, self.schema, self.table, self.new, self.old)
    }

    fn text(&self, path: &str) -> &str {
        self.sources.id(path).map_or("", |file| self.sources.text(file))
    }

    /// The paths of the files that are directly in a folder.
    fn files_in<'a>(&'a self, folder: &'a str) -> impl Iterator<Item = &'a str> {
        self.sources.iter().map(|(_, path)| path).filter(move |path| paths::parent(path) == folder)
    }

    /// With the line ends of the series' last file.
    fn file(&self, path: String, text: String) -> Edit {
        let text = if self.text(self.last).contains("\r\n") { text.replace('\n', "\r\n") } else { text };
        Edit { path, range: 0..0, text }
    }
}

/// The error says why there is none.
pub(super) fn next(
    version: Version,
    speller: &Speller,
    next: &NextMigration,
    field: &Field,
    request: &Request,
) -> Result<Vec<Edit>, String> {
    let (sources, catalog) = (speller.sources(), version.analysis.schema.catalog());
    let last = catalog.last_migration(next);
    // A step that is not SQL takes its turn under a path with one more extension.
    let last = if sources.id(last).is_some() { last } else { last.trim_end_matches(".sql") };
    let step = Step {
        sources,
        last,
        dialect: speller.dialect,
        schema: Some(next.schema).filter(|schema| *schema != seamcheck_sql::default_schema(speller.dialect)),
        table: next.table,
        old: &speller.names.old,
        new: &speller.names.new,
        now: request.moment,
    };
    let edits = match version.analysis.schema.heads(next.path) {
        Some(heads) if heads.is_django => linked::django(version, &step, request.seam, field)?,
        Some(_) => linked::alembic(version, &step)?,
        None => listed::next(version, &step).map_or_else(|| numbered::next(&step), Ok)?,
    };
    let exists = |path: &str| sources.passed_over().any(|own| own == path) || sources.id(path).is_some();
    match edits.iter().find(|edit| edit.range.start == 0 && exists(&edit.path)) {
        Some(edit) => Err(format!("the next migration would be {}, which is there already", edit.path)),
        None => Ok(edits),
    }
}
