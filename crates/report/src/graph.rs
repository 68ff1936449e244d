//! `seamcheck graph`: who writes and who reads each seam, as Mermaid, DOT or JSON.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Edge, Estate, Name, SeamId, counted};
use serde_json::json;

use crate::json::{self, FORMAT};
use crate::printable;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Node<'e> {
    Component(&'e Name),
    Seam(&'e SeamId),
}

/// What an edge stands for.
#[derive(Default)]
struct Link<'e> {
    seams: BTreeSet<&'e SeamId>,
    holds: usize,
    broken: usize,
    unknown: usize,
}

impl Link<'_> {
    /// Only what is amiss, or what the edge's ends do not show.
    fn label(&self, is_direct: bool) -> String {
        let parts = [
            is_direct.then(|| counted(self.seams.len(), "seam")),
            (self.broken > 0).then(|| format!("{} broken", self.broken)),
            (self.unknown > 0).then(|| format!("{} unknown", self.unknown)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

pub struct Drawing<'e> {
    estate: &'e Estate,
    nodes: BTreeMap<Node<'e>, usize>,
    edges: BTreeMap<(Node<'e>, Node<'e>), Link<'e>>,
}

fn is_direct((from, to): &(Node, Node)) -> bool {
    matches!((from, to), (Node::Component(_), Node::Component(_)))
}

impl<'e> Drawing<'e> {
    /// With `by_component`, edges go straight from writers to readers.
    pub fn new(estate: &'e Estate, wants: &dyn Fn(&SeamId) -> bool, by_component: bool) -> Drawing<'e> {
        let graph = estate.graph();
        let mut reads: BTreeMap<(&SeamId, &Name), [usize; 3]> = BTreeMap::new();
        for read in &estate.reads {
            let Some(row) = read.seam.as_ref().zip(estate.component_of(read.span.file)) else { continue };
            reads.entry(row).or_default()[read.verdict.index()] += 1;
        }
        let own: BTreeSet<&Name> = estate.components.iter().map(|component| &component.name).collect();
        let (mut edges, mut nodes) = (BTreeMap::<_, Link>::new(), BTreeSet::new());
        for (id, seam) in estate.seams.iter().filter(|(id, _)| wants(id)) {
            let components =
                |edge: Edge| graph.components(id, edge).into_iter().filter_map(|name| own.get(name).copied());
            let mut join = |from: Node<'e>, to: Node<'e>| {
                let link = edges.entry((from, to)).or_default();
                link.seams.insert(id);
                if let Node::Component(reader) = to {
                    let [holds, broken, unknown] = reads.get(&(id, reader)).copied().unwrap_or_default();
                    (link.holds, link.broken, link.unknown) =
                        (link.holds + holds, link.broken + broken, link.unknown + unknown);
                }
            };
            if by_component {
                nodes.extend(components(Edge::Writes).chain(components(Edge::Reads)).map(Node::Component));
                for writer in components(Edge::Writes) {
                    let readers = components(Edge::Reads).filter(|reader| *reader != writer);
                    readers.for_each(|reader| join(Node::Component(writer), Node::Component(reader)));
                }
                continue;
            }
            nodes.insert(Node::Seam(id));
            components(Edge::Writes).for_each(|writer| join(Node::Component(writer), Node::Seam(id)));
            components(Edge::Reads).for_each(|reader| join(Node::Seam(id), Node::Component(reader)));
            let sources = seam.sources.iter().filter(|source| wants(source) && estate.seams.contains_key(source));
            sources.for_each(|source| join(Node::Seam(source), Node::Seam(id)));
        }
        nodes.extend(edges.keys().flat_map(|(from, to)| [*from, *to]));
        Drawing { estate, nodes: nodes.into_iter().zip(0..).collect(), edges }
    }

    pub fn edges(&self) -> usize {
        self.edges.len()
    }

    fn contract(&self, id: &SeamId) -> &'static str {
        self.estate.seams[id].contract()
    }

    fn label(&self, node: Node) -> String {
        printable(&match node {
            Node::Component(name) => name.to_string(),
            Node::Seam(id) if self.contract(id) == "closed" => self.estate.name_of(id),
            Node::Seam(id) => format!("{} ({})", self.estate.name_of(id), self.contract(id)),
        })
    }

    pub fn mermaid(&self) -> String {
        // A label may hold HTML, Markdown, mathematics and icons, so all but the plainest characters go by number.
        let quoted = |text: &str| {
            let is_plain = |at: usize, c: char| {
                c.is_alphanumeric()
                    || " ./,()-".contains(c) && at > 0
                    || c == ':' && !text[at..].starts_with(":fa-") && !text[..at].ends_with(['/', ':'])
                    || c == '_'
                        && text[..at].ends_with(char::is_alphanumeric)
                        && text[at + 1..].starts_with(char::is_alphanumeric)
            };
            let escape =
                |(at, c): (usize, char)| if is_plain(at, c) { c.to_string() } else { format!("#{};", c as u32) };
            format!("\"{}\"", text.char_indices().map(escape).collect::<String>())
        };
        let mut out = "flowchart LR\n".to_owned();
        for (node, index) in &self.nodes {
            let (open, close) = if matches!(node, Node::Seam(_)) { ("([", "])") } else { ("[", "]") };
            out += &format!("    n{index}{open}{}{close}\n", quoted(&self.label(*node)));
        }
        for (ends, link) in &self.edges {
            let arrow = if matches!(ends, (Node::Seam(_), Node::Seam(_))) {
                "-.->"
            } else if link.broken > 0 {
                "==>"
            } else {
                "-->"
            };
            let label = Some(link.label(is_direct(ends))).filter(|label| !label.is_empty());
            let label = label.map(|label| format!("|{}|", quoted(&label))).unwrap_or_default();
            out += &format!("    n{} {arrow}{label} n{}\n", self.nodes[&ends.0], self.nodes[&ends.1]);
        }
        out
    }

    pub fn dot(&self) -> String {
        let quoted =
            |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"));
        let mut out = "digraph seams {\n    rankdir=LR;\n".to_owned();
        for (node, index) in &self.nodes {
            let style = if matches!(node, Node::Seam(_)) { "rounded" } else { "bold" };
            out += &format!("    n{index} [label={}, shape=box, style={style}];\n", quoted(&self.label(*node)));
        }
        for (ends, link) in &self.edges {
            let style = match ends {
                (Node::Seam(_), Node::Seam(_)) => ", style=dashed",
                _ if link.broken > 0 => ", color=red, style=bold",
                _ => "",
            };
            let label = quoted(&link.label(is_direct(ends)));
            out += &format!("    n{} -> n{} [label={label}{style}];\n", self.nodes[&ends.0], self.nodes[&ends.1]);
        }
        out + "}\n"
    }

    pub fn json(&self) -> String {
        let estate = self.estate;
        let id = |node: Node| match node {
            Node::Component(name) => format!("component:{name}"),
            Node::Seam(id) => estate.name_of(id),
        };
        let nodes = self.nodes.keys().map(|node| match node {
            Node::Component(name) => {
                json!({"id": id(*node), "kind": "component", "owner": estate.owner_of_component(name)})
            }
            Node::Seam(seam) => json!({"id": id(*node), "kind": seam.kind().name(), "contract": self.contract(seam)}),
        });
        let edges = self.edges.iter().map(|(ends, link)| {
            let kind = match ends {
                (Node::Component(_), Node::Seam(_)) => "writes",
                (Node::Seam(_), Node::Component(_)) => "reads",
                (Node::Seam(_), Node::Seam(_)) => "feeds",
                (Node::Component(_), Node::Component(_)) => "supplies",
            };
            let seams: Vec<String> = link.seams.iter().map(|seam| estate.name_of(seam)).collect();
            json!({
                "from": id(ends.0), "to": id(ends.1), "kind": kind, "seams": seams,
                "holds": link.holds, "broken": link.broken, "unknown": link.unknown,
            })
        });
        json::written(
            &json!({"format": FORMAT, "nodes": nodes.collect::<Vec<_>>(), "edges": edges.collect::<Vec<_>>()}),
        )
    }
}
