//! BigQuery's tables, as a file of their schema or Terraform declares them.

use seamcheck_model::relation::Built;
use seamcheck_model::{FileId, Name, Sources, Span, Text, paths};

use crate::tree;

pub struct Table {
    pub built: Built,
    /// For a view.
    pub query: Option<Text>,
}

/// The names that a schema beside a table's query may have.
const SCHEMA_FILES: [&str; 3] = ["schema.yaml", "schema.yml", "schema.json"];

/// The files beside a table's query that have a say in its columns. The first is its schema.
pub fn beside(sources: &Sources, query: &str) -> Vec<FileId> {
    let at = |name: &str| sources.id(&paths::join(paths::parent(query), name));
    let Some(schema) = SCHEMA_FILES.into_iter().find_map(at) else { return Vec::new() };
    [schema].into_iter().chain(at("metadata.yaml")).collect()
}

/// The columns in a file of a table's schema, each with whether it is required. `None` if some come from elsewhere.
pub fn columns(sources: &Sources, schema: FileId) -> Option<Vec<(Name, Span, bool)>> {
    let root = tree::either(schema, sources.path(schema), sources.text(schema)).ok()?;
    let (fields, mut columns) = (root.get("fields").unwrap_or(&root), Vec::new());
    for field in fields.items() {
        let name = field.get("name").filter(|_| field.tag().is_none() && fields.tag().is_none())?;
        let is_required = field.text("mode").is_some_and(|mode| mode.eq_ignore_ascii_case("required"));
        columns.push((name.literal()?.into(), name.inside(), is_required));
    }
    Some(columns)
}

/// Holds the table that a query builds to the schema beside it. One that takes fields from elsewhere is left alone.
pub fn hold_to_schema(built: &mut Built, sources: &Sources, query: &str) -> Option<()> {
    let files = beside(sources, query);
    let (&schema, others) = files.split_first()?;
    let (mut declared, mut optional) = (Vec::new(), Vec::new());
    for (name, span, is_required) in columns(sources, schema)? {
        // A load gives NULL to a column that the query leaves out.
        if !is_required {
            optional.push((name.clone(), span));
        }
        declared.push((name, span));
    }
    let allows_more = |line: &str| line.split('#').next().is_some_and(|code| code.contains("ALLOW_FIELD_ADDITION"));
    let is_strict = !others.iter().any(|file| sources.text(*file).lines().any(allows_more));
    built.added = optional;
    built.declared = Some(declared).filter(|declared| is_strict && !declared.is_empty());
    Some(())
}
