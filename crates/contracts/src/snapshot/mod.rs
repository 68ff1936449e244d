//! The columns that a live database had, as a file in the estate. `docs/snapshots.md` describes it.

mod export;

use std::collections::BTreeMap;

use seamcheck_model::relation::{Built, Place};
use seamcheck_model::{Dialect, FileId, Name, Problem, Span};
use serde_json::Value;

use crate::problem;
use crate::tree::{self, Node};
pub use export::{Imported, import};

const MAGIC: &str = "seamcheck-snapshot";
const VERSION: u32 = 1;

/// Each column's name and type, in the table's order.
pub type Columns = Vec<(String, String)>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot {
    pub dialect: Option<Dialect>,
    /// By schema and name.
    pub tables: BTreeMap<(String, String), Columns>,
}

/// A snapshot's file, as read.
pub struct Saved {
    pub snapshot: Snapshot,
    /// Its tables, with the place of each name.
    pub tables: Vec<Built>,
}

impl Snapshot {
    /// One column a line, and no date, so that the file changes only when the database does.
    pub fn text(&self) -> String {
        let quoted = |text: &str| Value::from(text).to_string();
        let table = |((schema, name), columns): (&(String, String), &Columns)| {
            let lines: Vec<String> =
                columns.iter().map(|(name, kind)| format!("      [{}, {}]", quoted(name), quoted(kind))).collect();
            format!(
                "    {{\"schema\": {}, \"name\": {}, \"columns\": [\n{}\n    ]}}",
                quoted(schema),
                quoted(name),
                lines.join(",\n")
            )
        };
        let (dialect, tables) =
            (Value::from(self.dialect.map(Dialect::name)), Vec::from_iter(self.tables.iter().map(table)));
        format!(
            "{{\n  \"{MAGIC}\": {VERSION},\n  \"dialect\": {dialect},\n  \"tables\": [\n{}\n  ]\n}}\n",
            tables.join(",\n")
        )
    }
}

/// What cannot be understood is refused: a table with a column left out would raise false alarms.
pub fn read(file: FileId, text: &str) -> Result<Saved, Problem> {
    let root = tree::json(file, text)?;
    match root.text(MAGIC).and_then(|version| version.parse::<u32>().ok()) {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            let message = format!(
                "this snapshot has format {newer}, and this seamcheck reads format {VERSION}; upgrade seamcheck"
            );
            return Err(problem(root.span, message));
        }
        _ => return Err(problem(root.span, "this is not a snapshot; `seamcheck snapshot` writes one")),
    }
    let dialect = root.get("dialect").filter(|node| !node.is_plain).map(|node| {
        node.scalar.as_deref().and_then(Dialect::from_word).ok_or_else(|| problem(node.span, "this is not a dialect"))
    });
    let mut saved =
        Saved { snapshot: Snapshot { dialect: dialect.transpose()?, ..Snapshot::default() }, tables: Vec::new() };
    let string = |node: &Node| node.scalar.clone().filter(|_| !node.is_plain);
    if root.list("tables").is_empty() {
        return Err(problem(root.span, "this snapshot has no list of `tables`"));
    }
    for table in root.list("tables") {
        let malformed = || problem(table.span, "a table needs a `schema`, a `name` and a list of `columns`");
        let (schema, name) = table
            .get("schema")
            .zip(table.get("name"))
            .filter(|_| !table.list("columns").is_empty())
            .ok_or_else(malformed)?;
        let key = string(schema).zip(string(name)).ok_or_else(malformed)?;
        let (mut columns, mut declared) = (Columns::new(), Vec::<(Name, Span)>::new());
        for column in table.list("columns") {
            let pair = if let [name, kind] = column.items() { string(name).zip(string(kind)) } else { None };
            let pair = pair
                .ok_or_else(|| problem(column.span, "a column is its name and its type, as in [\"id\", \"bigint\"]"))?;
            declared.push((pair.0.as_str().into(), column.items()[0].inside()));
            columns.push(pair);
        }
        let place = Place { catalog: None, schema: key.0.as_str().into(), name: key.1.as_str().into() };
        saved.tables.push(Built { declared: Some(declared), is_quoted: true, ..Built::new(place, name.inside()) });
        if saved.snapshot.tables.insert(key, columns).is_some() {
            return Err(problem(name.span, "this table is listed twice"));
        }
    }
    Ok(saved)
}
