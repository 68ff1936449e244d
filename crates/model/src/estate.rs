//! The result of an analysis: components, seams, reads and findings, and the graph that joins them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use petgraph::Direction;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

use serde::{Deserialize, Serialize};

use crate::{
    Cause, Dialect, Doubt, Fault, FileId, Level, Listing, Name, Read, Rule, SeamId, Sources, Span, Symbols, Verdict,
};

#[derive(Clone, Debug, PartialEq)]
pub struct Component {
    pub name: Name,
    /// Globs, as `seams.toml` spells them.
    pub paths: Vec<String>,
    pub owner: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Database {
    pub name: Name,
    /// `None` where nothing shows which engine it is.
    pub dialect: Option<Dialect>,
    /// The files that define it.
    pub files: Vec<FileId>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: Name,
    pub span: Span,
    pub listing: Option<Listing>,
    pub inputs: crate::Inputs,
}

/// A definition of a table, or a call that sends a payload.
#[derive(Clone, Debug, PartialEq)]
pub struct Writer {
    pub span: Span,
    /// Where the payload is made. Behind a shared wrapper, that says more of who writes it than the call does.
    pub built: Span,
    pub fields: Vec<Field>,
    pub open: Option<Doubt>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Seam {
    /// Empty for an external seam.
    pub writers: Vec<Writer>,
    /// The seams that a view or a CREATE TABLE AS selects from.
    pub sources: Vec<SeamId>,
    /// The places that name it, including those that name none of its fields.
    pub mentions: Vec<Span>,
}

impl Seam {
    /// The first writer whose fields are not known in full, and why.
    pub fn opened_by(&self) -> Option<(&Writer, &Doubt)> {
        self.writers.iter().find_map(|writer| Some((writer, writer.open.as_ref()?)))
    }

    /// `closed`, `open` or `external`.
    pub fn contract(&self) -> &'static str {
        match self.opened_by() {
            _ if self.writers.is_empty() => "external",
            Some(_) => "open",
            None => "closed",
        }
    }

    pub fn is_closed(&self) -> bool {
        !self.writers.is_empty() && self.opened_by().is_none()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub level: Level,
    pub span: Span,
    pub seam: Option<SeamId>,
    pub field: Option<Name>,
    pub fault: Arc<Fault>,
}

/// Code that could not be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub span: Span,
    pub message: String,
    /// The fault is seamcheck's own, so the run cannot be trusted.
    pub internal: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub files: usize,
    pub test_files: usize,
    pub unparsed_files: usize,
    pub seams: usize,
    pub holds: usize,
    pub broken: usize,
    pub unknown: usize,
    /// Broken reads with an ignore comment. They are not in `broken`.
    pub silenced: usize,
    /// Unknown reads with an ignore comment. They are not in `unknown`.
    pub acknowledged: usize,
    /// The part of `unknown` for which not even the seam is known.
    pub blind_spots: usize,
}

/// Everything that one analysis concluded. Its lists are sorted by path and place.
#[derive(Clone, Debug)]
pub struct Estate {
    pub sources: Sources,
    /// Each file that was analysed, with its component.
    pub files: BTreeMap<FileId, Name>,
    pub symbols: BTreeMap<FileId, Symbols>,
    /// Source files that were passed over as tests.
    pub test_files: usize,
    /// Set where the whole estate has one dialect.
    pub dialect: Option<Dialect>,
    pub components: Vec<Component>,
    /// The owners of single files, from dbt's metadata and from CODEOWNERS, where `seams.toml` names none. An empty
    /// name marks a file that nobody owns, in a component whose other files mostly have an owner.
    pub owners: BTreeMap<FileId, Name>,
    pub databases: Vec<Database>,
    pub seams: BTreeMap<SeamId, Seam>,
    pub reads: Vec<Read>,
    pub findings: Vec<Finding>,
    pub rules_off: Vec<Rule>,
    pub problems: Vec<Problem>,
    /// Remarks on the configuration that change no result.
    pub notices: Vec<String>,
}

impl Estate {
    pub fn component_of(&self, file: FileId) -> Option<&Name> {
        self.files.get(&file)
    }

    pub fn owner_of_component(&self, name: &str) -> Option<&str> {
        let index = self.components.binary_search_by(|component| component.name.as_str().cmp(name)).ok()?;
        self.components[index].owner.as_deref()
    }

    pub fn owner_of(&self, file: FileId) -> Option<&str> {
        match self.owners.get(&file) {
            Some(owner) => Some(owner.as_str()).filter(|owner| !owner.is_empty()),
            None => self.owner_of_component(self.component_of(file)?),
        }
    }

    /// Each of a file's owners on its own.
    pub fn owners_of(&self, file: FileId) -> Vec<&str> {
        self.owner_of(file).map(crate::co_owners).unwrap_or_default()
    }

    /// Gives an owner to each file that has none, and then to each component that of most of its files.
    pub fn find_owners(&mut self, of_path: impl Fn(&str) -> Option<Name>) {
        let mut counts: BTreeMap<&Name, BTreeMap<Option<Name>, usize>> = BTreeMap::new();
        let unowned = self.files.iter().filter(|(_, component)| self.owner_of_component(component).is_none());
        let unowned: Vec<_> = unowned.collect();
        for &(file, component) in &unowned {
            let owner = self.owners.get(file).cloned().or_else(|| of_path(self.sources.path(*file)));
            self.owners.extend(owner.clone().map(|owner| (*file, owner)));
            *counts.entry(component).or_default().entry(owner).or_default() += 1;
        }
        for component in &mut self.components {
            let Some(counts) = counts.remove(&component.name) else { continue };
            let commonest = counts.into_iter().rev().max_by_key(|(owner, count)| (*count, owner.is_some()));
            component.owner = commonest.and_then(|(owner, _)| Some(owner?.to_string()));
        }
        for (file, component) in unowned {
            if self.owner_of_component(component).is_some() {
                self.owners.entry(*file).or_default();
            }
        }
    }

    /// Whether a read is behind a finding: broken, not silenced, and under a rule that is on.
    pub fn is_reported(&self, read: &Read) -> bool {
        read.excuse.is_none() && read.fault().is_some_and(|fault| !self.rules_off.contains(&fault.rule))
    }

    /// The innermost function, class or SQL object that holds a place.
    pub fn symbol_at(&self, span: Span) -> Option<&Name> {
        let around = self.symbols.get(&span.file)?.iter().filter(|(range, _)| range.contains(&span.start));
        around.max_by_key(|(range, _)| range.start).map(|(_, name)| name)
    }

    /// The id as users see it: with its database only where the name is not unique.
    pub fn name_of(&self, seam: &SeamId) -> String {
        let first = SeamId::new(seam.kind(), seam.name(), None);
        let namesakes =
            self.seams.range(first..).take_while(|(id, _)| id.kind() == seam.kind() && id.name() == seam.name());
        if namesakes.count() > 1 { seam.to_string() } else { seam.without_database() }
    }

    /// The columns that a field's values come from directly.
    pub fn inputs(&self, seam: &SeamId, name: &Name) -> Vec<&(SeamId, Name)> {
        let writers = self.seams.get(seam).into_iter().flat_map(|seam| &seam.writers);
        let fields = writers.flat_map(|writer| &writer.fields).filter(|field| field.name == *name);
        fields.flat_map(|field| field.inputs.as_deref().unwrap_or_default()).collect()
    }

    /// The columns that a field's values come from, the nearest first, each with whether the chain ends there.
    pub fn lineage(&self, seam: &SeamId, field: &Name) -> Vec<(&SeamId, &Name, bool)> {
        let (mut chain, mut seen) = (Vec::new(), std::collections::BTreeSet::from([(seam, field)]));
        let mut pending = std::collections::VecDeque::from(self.inputs(seam, field));
        while let Some((seam, name)) = pending.pop_front() {
            if seen.insert((seam, name)) {
                let further = self.inputs(seam, name);
                chain.push((seam, name, further.is_empty()));
                pending.extend(further);
            }
        }
        chain
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary {
            files: self.files.len(),
            test_files: self.test_files,
            unparsed_files: self.problems.iter().map(|problem| problem.span.file).collect::<BTreeSet<_>>().len(),
            seams: self.seams.len(),
            ..Summary::default()
        };
        for read in &self.reads {
            match (&read.verdict, read.excuse.is_some()) {
                (Verdict::Holds(_), _) => summary.holds += 1,
                (Verdict::Broken(_), false) => summary.broken += 1,
                (Verdict::Broken(_), true) => summary.silenced += 1,
                (Verdict::Unknown(_), true) => summary.acknowledged += 1,
                (Verdict::Unknown(doubt), false) => {
                    summary.unknown += 1;
                    summary.blind_spots += usize::from(doubt.cause == Cause::BlindSpot);
                }
            }
        }
        summary
    }

    pub fn graph(&self) -> Graph {
        let mut edges = BTreeSet::new();
        let component = |span: Span| self.component_of(span.file).cloned().map(Node::Component);
        for (id, seam) in &self.seams {
            let to = Node::Seam(id.clone());
            edges.extend(seam.writers.iter().filter_map(|writer| {
                Some((component(writer.built).or(component(writer.span))?, to.clone(), Edge::Writes))
            }));
            edges.extend(seam.mentions.iter().filter_map(|span| Some((to.clone(), component(*span)?, Edge::Reads))));
            edges.extend(seam.sources.iter().map(|source| (Node::Seam(source.clone()), to.clone(), Edge::Feeds)));
        }
        edges.extend(
            self.reads
                .iter()
                .filter_map(|read| Some((Node::Seam(read.seam.clone()?), component(read.span)?, Edge::Reads))),
        );
        let mut graph = Graph::default();
        for (from, to, edge) in edges {
            let (from, to) = (graph.index(from), graph.index(to));
            graph.inner.add_edge(from, to, edge);
        }
        graph
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Node {
    Component(Name),
    Seam(SeamId),
}

/// Edges point the way that data flows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edge {
    /// From a component to a seam.
    Writes,
    /// From a seam to a component.
    Reads,
    /// From a seam to one that is derived from it.
    Feeds,
}

/// Who writes and who reads each seam.
#[derive(Debug, Default)]
pub struct Graph {
    inner: DiGraph<Node, Edge>,
    indices: BTreeMap<Node, NodeIndex>,
}

impl Graph {
    fn index(&mut self, node: Node) -> NodeIndex {
        *self.indices.entry(node).or_insert_with_key(|node| self.inner.add_node(node.clone()))
    }

    fn neighbours(&self, seam: &SeamId, edge: Edge) -> BTreeSet<&Node> {
        let Some(&index) = self.indices.get(&Node::Seam(seam.clone())) else { return BTreeSet::new() };
        let direction = if edge == Edge::Writes { Direction::Incoming } else { Direction::Outgoing };
        let edges = self.inner.edges_directed(index, direction).filter(|found| *found.weight() == edge);
        edges.map(|found| &self.inner[if edge == Edge::Writes { found.source() } else { found.target() }]).collect()
    }

    /// The components that write or that read `seam`.
    pub fn components(&self, seam: &SeamId, edge: Edge) -> Vec<&Name> {
        let nodes = self.neighbours(seam, edge).into_iter();
        nodes.filter_map(|node| if let Node::Component(name) = node { Some(name) } else { None }).collect()
    }

    /// The seams that are derived directly from `seam`.
    pub fn derived(&self, seam: &SeamId) -> Vec<&SeamId> {
        let nodes = self.neighbours(seam, Edge::Feeds).into_iter();
        nodes.filter_map(|node| if let Node::Seam(id) = node { Some(id) } else { None }).collect()
    }
}
