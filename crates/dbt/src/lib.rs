//! dbt projects, and Jinja rendered to SQL with a source map. Knows no SQL syntax and no Python, and does no IO.
//!
//! A [`Layout`] says which files belong to which project. Each is parsed alone, into a [`Document`]. A [`Workspace`]
//! then gives every node its configuration and its table, and renders one file at a time.

mod catalog;
mod config;
mod configured;
mod context;
mod data_tests;
mod deployed;
mod duplicates;
mod exposures;
mod folders;
mod hooks;
mod jinja;
mod layout;
mod nodes;
mod properties;
mod python;
mod render;
mod seeds;
mod settle;
mod sources;
mod tables;
mod unit_tests;
mod workspace;

use std::sync::{Arc, OnceLock};

pub use jinja::Template;
pub use layout::{EXCLUDED, Layout, PROJECT_FILE, Project, Role, has_use_for};
pub use render::{Piece, Rendered, Variant, render_plain};
use seamcheck_contracts::tree::{self, Node};
use seamcheck_model::{FileId, Problem};
pub use settle::Settled;
pub use workspace::Workspace;

/// One file of a project, parsed.
pub enum Document {
    Template(Template),
    Tree(Arc<Node>),
    /// A seed, a Python model, or YAML with nothing in it.
    Other,
    Malformed(Problem),
}

impl Document {
    pub fn parse(file: FileId, text: &str, role: Role) -> Document {
        let parsed = match role {
            Role::Model | Role::Snapshot | Role::Query | Role::Macros => {
                Template::parse(file, text).map(Document::Template)
            }
            Role::Properties => yaml(file, text).map(|tree| tree.map_or(Document::Other, Document::Tree)),
            Role::Catalog => tree::json(file, text).map(Document::Tree),
            Role::Seed | Role::PythonModel => Ok(Document::Other),
        };
        parsed.unwrap_or_else(Document::Malformed)
    }

    /// Stands for a model that is known to parse, and parses it when it is needed.
    pub fn put_off() -> Document {
        let parsed_again = Some(OnceLock::new());
        Document::Template(Template { body: Vec::new(), materializations: Vec::new(), parsed_again })
    }
}

/// `None` for a file of nothing but comments, which dbt accepts.
fn yaml(file: FileId, text: &str) -> Result<Option<Arc<Node>>, Problem> {
    let is_empty = text.lines().map(str::trim).all(|line| line.is_empty() || line.starts_with('#') || line == "---");
    (!is_empty).then(|| tree::yaml(file, text)).transpose()
}
