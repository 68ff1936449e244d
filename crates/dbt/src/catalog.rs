//! The columns that `dbt docs generate` found in the sources.

use seamcheck_contracts::tree::Node;
use seamcheck_model::relation::{Built, Place};
use seamcheck_model::{Dialect, Name, Span};

use crate::context::Context;
use crate::{Piece, Workspace};

impl Workspace {
    pub(crate) fn catalogued(&self, project: usize, catalog: &Node) -> Vec<Piece> {
        let context = Context::configuring(self, project);
        let piece = |id: &Node, entry: &Node| {
            // `source.project.source.table`. The schema in the entry is that of whichever target made the file.
            let (source, table) = id.scalar.as_deref()?.splitn(3, '.').nth(2)?.split_once('.')?;
            let [_, schema, name] = context.source(source, table, id.span)?.parts;
            let columns = entry
                .get("columns")?
                .entries()
                .filter_map(|(name, _)| Some((Name::from(name.scalar.as_deref()?), name.inside())));
            // BigQuery lists the fields of a struct too.
            let columns: Vec<(Name, Span)> = columns.filter(|(name, _)| !name.contains('.')).collect();
            let is_quoted = self.dialects[project].is_some_and(|dialect| dialect != Dialect::Snowflake);
            let built = Built { is_quoted, ..Built::new(Place { catalog: None, schema, name }, id.inside()) };
            (!columns.is_empty()).then(|| Piece::table(Built { declared: Some(columns), ..built }))
        };
        catalog
            .get("sources")
            .into_iter()
            .flat_map(|sources| sources.entries())
            .filter_map(|(id, entry)| piece(id, entry))
            .collect()
    }
}
