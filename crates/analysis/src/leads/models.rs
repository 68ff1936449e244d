//! The ORM classes of an estate, and the names by which code reaches their columns.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::operation::Action;
use seamcheck_model::{Kind, Name, SeamId, Sources, Span};

use crate::stages::Analysis;

/// A declaration is looked for this many lines above the name of its column.
const MOST_LINES_ABOVE: usize = 4;

/// All the classes that map tables of one name.
#[derive(Default)]
pub(crate) struct Model {
    pub classes: BTreeSet<Name>,
    /// Each column, with an attribute that stands for it.
    pub members: BTreeSet<(Name, Name)>,
}

pub(crate) struct Models(BTreeMap<String, Model>);

impl Models {
    pub fn new(analysis: &Analysis) -> Models {
        let (sources, mut models) = (analysis.sources(), BTreeMap::<String, Model>::new());
        let queries = analysis.extracted.own_units().flat_map(|unit| {
            unit.facts.executions.iter().flat_map(|execution| &execution.queries).map(|query| unit.query(*query))
        });
        for operation in queries.filter_map(|query| query.operation.as_ref()) {
            let class = class_at(sources, operation.span);
            let columns: Vec<_> = match &operation.action {
                Action::Map(columns, _) => columns.iter().map(|column| &column.name).collect(),
                // A class that would not create its table still reads each column that it declares.
                Action::Read(columns) if class.is_some() => columns.iter().collect(),
                _ => continue,
            };
            let Some(table) = operation.table.last() else { continue };
            let model = models.entry(table.name.to_lowercase()).or_default();
            model.classes.extend(class);
            for column in columns {
                let attribute = attribute_at(sources, column.span).unwrap_or_else(|| column.name.clone());
                model.members.insert((column.name.clone(), attribute));
            }
        }
        Models(models)
    }

    pub fn of(&self, seam: &SeamId) -> Option<&Model> {
        if seam.kind() == Kind::Table { self.0.get(&seam.short_name().to_lowercase()) } else { None }
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

fn line(sources: &Sources, span: Span, above: usize) -> Option<&str> {
    let line = sources.line_span(span.file, sources.line(span).checked_sub(above as u32)?)?;
    Some(&sources.text(span.file)[line.range()])
}

fn class_at(sources: &Sources, span: Span) -> Option<Name> {
    Some(first_word(line(sources, span, 0)?.trim_start().strip_prefix("class ")?).0.into())
}

/// The `total` of `total = Column("total_cents")`. A keyword argument has no spaces around its `=`.
fn attribute_at(sources: &Sources, column: Span) -> Option<Name> {
    for above in 0..=MOST_LINES_ABOVE {
        let line = line(sources, column, above)?;
        let (word, rest) = first_word(line.trim_start());
        if !line.is_empty() && !line.starts_with([' ', '\t']) || matches!(word, "class" | "def") {
            return None;
        } else if !word.is_empty() && (rest.starts_with(" =") || rest.starts_with(':')) {
            return if word.starts_with("__") { None } else { Some(word.into()) };
        }
    }
    None
}
