//! The sources whose columns the project declares, with `schema_origin: local`.

use seamcheck_contracts::tree::Node;
use seamcheck_model::relation::{Built, Place};
use seamcheck_model::{FileId, Hole};

use crate::context::Context;
use crate::properties::Patch;
use crate::{Piece, Workspace, tables};

impl Workspace {
    pub(crate) fn declared_sources(&self, project: usize, file: FileId, tree: &Node) -> Vec<Piece> {
        let (own, context) = (&self.layout.projects[project], Context::configuring(self, project));
        let (steps, mut pieces) = (own.steps(self.sources.path(file)), Vec::new());
        for source in tree.list("sources") {
            for table in source.list("tables") {
                let (Some(outer), Some(inner)) = (source.text("name"), table.get("name")) else { continue };
                let name = inner.scalar.as_deref().unwrap_or("");
                let levels = own.levels(&["sources"], &[&steps[..], &[outer, name]].concat());
                let levels = levels.into_iter().chain([source, table].into_iter().filter_map(|one| one.get("config")));
                let mut origin =
                    levels.filter_map(|level| level.text("+schema_origin").or(level.text("schema_origin")));
                if origin.next_back() != Some("local") {
                    continue;
                }
                let patch = Patch { entry: table.clone(), version: None };
                let Some((relation, declared)) =
                    context.source(outer, name, inner.inside()).zip(tables::contract(&patch))
                else {
                    continue;
                };
                let [_, schema, name] = relation.parts;
                if !Hole::is_in(&name) {
                    let built = Built::new(Place { catalog: None, schema, name }, inner.inside());
                    let is_quoted = tables::quotes_columns(&patch);
                    pieces.push(Piece::table(Built { declared: Some(declared), is_quoted, ..built }));
                }
            }
        }
        pieces
    }
}
