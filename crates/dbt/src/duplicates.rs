//! Nodes of one project that `ref` could not tell apart.

use std::collections::BTreeMap;

use seamcheck_model::rules::duplicate_definition;
use seamcheck_model::words::is_among;
use seamcheck_model::{Fault, Span, paths};

use crate::nodes::Node;
use crate::{Document, Role, Workspace};

impl Workspace {
    /// A fault at each model, seed or snapshot that has the name of one with an earlier path.
    pub fn duplicates(&self) -> Vec<(Span, Fault)> {
        let mut namesakes: BTreeMap<_, Vec<&Node>> = BTreeMap::new();
        for node in self.nodes.iter().filter(|node| node.role != Role::Query && !self.is_installed(node.file)) {
            namesakes.entry((node.project, &node.name, &node.version)).or_default().push(node);
        }
        let mut faults = Vec::new();
        for nodes in namesakes.into_values().filter(|nodes| nodes.len() > 1) {
            let mut enabled = nodes.into_iter().filter(|node| self.is_always_enabled(node));
            let Some(first) = enabled.next() else { continue };
            for node in enabled {
                let fault = duplicate_definition::fault("nodes have the name", &node.name, "dbt", self.start(first));
                faults.push((self.start(node), fault));
            }
        }
        faults
    }

    fn start(&self, node: &Node) -> Span {
        self.sources.line_span(node.file, 1).unwrap_or(Span::new(node.file, 0..0))
    }

    /// An example may offer several versions of a model, for whoever copies it to keep one.
    fn is_example(&self, project: usize) -> bool {
        let Some(settings) = &self.layout.projects[project].settings else { return false };
        let folder = paths::parent(self.sources.path(settings.span.file));
        paths::words(paths::file_name(folder)).any(|word| is_among(&word, "example examples sample samples"))
    }

    /// Projects keep one model for each warehouse under one name, and let the target or a var choose.
    fn is_always_enabled(&self, node: &Node) -> bool {
        let (switches, text) = (&node.config.switches, self.sources.text(node.file));
        // The `config` of a Python model is not read, nor is one on a branch that was not taken.
        let may_be_unseen = node.role == Role::PythonModel || node.role != Role::Seed && text.contains("endif");
        let may_be_off = switches.may_differ || may_be_unseen && text.contains("enabled");
        self.is_run(node)
            && !self.is_example(node.project)
            && switches.vars.is_empty()
            && !may_be_off
            && !self.properties[node.project].is_partial
            && !matches!(*self.documents[&node.file], Document::Malformed(_))
    }
}
