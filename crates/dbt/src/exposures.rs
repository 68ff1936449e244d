//! What a project says is built on its models: dashboards, notebooks and applications.

use seamcheck_contracts::tree::Node;
use seamcheck_model::{Exposure, FileId, Name};

use crate::context::Context;
use crate::{Workspace, properties};

/// A table's schema and name, and the file of its node unless it is a source.
type Table = (Name, Name, Option<FileId>);

impl Workspace {
    /// Each exposure, with no seams yet, and the tables that it depends on.
    pub fn exposures(&self) -> Vec<(Exposure, Vec<Table>)> {
        let mut all = Vec::new();
        for (project, own) in self.properties.iter().enumerate() {
            for entry in &own.exposures {
                let enabled = entry.get("config").and_then(|config| config.get("enabled")?.flag());
                let Some(name) = entry.get("name").filter(|_| enabled != Some(false)) else { continue };
                let (spelled, kind) = (name.scalar.as_deref().unwrap_or(""), entry.text("type").unwrap_or("exposure"));
                let tables = entry.list("depends_on").iter().filter_map(|call| self.table_of(project, call)).collect();
                all.push((Exposure::new(spelled.into(), kind.into(), properties::owner(entry), name.inside()), tables));
            }
        }
        all
    }

    /// From `ref('orders')`, `ref('shop', 'orders', v=2)` or `source('raw', 'orders')`.
    fn table_of(&self, project: usize, call: &Node) -> Option<Table> {
        let (function, rest) = call.scalar.as_deref()?.split_once('(')?;
        let (mut names, mut version) = (Vec::new(), None);
        for argument in rest.rsplit_once(')')?.0.split(',').filter(|argument| !argument.trim().is_empty()) {
            let (keyword, value) = argument.split_once('=').unwrap_or(("", argument));
            let value = value.trim().trim_matches(['\'', '"']);
            if matches!(keyword.trim(), "v" | "version") {
                version = Some(value);
            } else {
                names.push(value);
            }
        }
        let node = match (function.trim(), &names[..]) {
            ("ref", [name]) => self.find_node(project, None, name, version)?,
            ("ref", [package, name]) => self.find_node(project, Some(package), name, version)?,
            ("source", [source, table]) => {
                let [_, schema, name] = Context::configuring(self, project).source(source, table, call.span)?.parts;
                return Some((schema, name, None));
            }
            _ => return None,
        };
        Some((node.place.schema.clone(), node.place.name.clone(), Some(node.file)))
    }
}
