//! The files that describe a field without reading it: dbt's YAML, a schema beside a query, a declared contract.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_contracts::bigquery;
use seamcheck_contracts::tree::{self, Node};
use seamcheck_dbt::{PROJECT_FILE, Role};
use seamcheck_model::contract::Type;
use seamcheck_model::wiring::REQUEST;
use seamcheck_model::{FileId, Kind, SeamId, Sources, Span, paths};

use super::names::split;
use crate::diff::Version;
use crate::judge::messages::writer;
use crate::link::contracts;

/// Each place that describes `field`.
pub(super) fn places(version: Version, seam: &SeamId, field: &str) -> Vec<Span> {
    match seam.kind() {
        Kind::Table => of_column(version, seam, field),
        _ => of_key(version, seam, field),
    }
}

pub(super) fn parsed(sources: &Sources, file: FileId) -> Option<Arc<Node>> {
    match sources.path(file).rsplit('.').next()? {
        "json" => tree::json(file, sources.text(file)).ok(),
        "yml" | "yaml" => tree::yaml(file, sources.text(file)).ok(),
        _ => None,
    }
}

fn project(sources: &Sources, file: FileId) -> Option<&str> {
    paths::ancestors(sources.path(file)).find(|folder| sources.id(&paths::join(folder, PROJECT_FILE)).is_some())
}

fn of_column(Version { analysis, estate }: Version, seam: &SeamId, column: &str) -> Vec<Span> {
    let (sources, mut places) = (&estate.sources, Vec::new());
    let written_in = Vec::from_iter(estate.seams[seam].writers.iter().map(|writer| writer.span.file));
    for file in written_in.iter().filter(|file| analysis.extracted.role(**file).is_none()) {
        let schemas = bigquery::beside(sources, sources.path(*file));
        let columns = schemas.into_iter().flat_map(|schema| bigquery::columns(sources, schema).unwrap_or_default());
        places.extend(columns.filter(|(name, ..)| name.eq_ignore_ascii_case(column)).map(|(_, span, _)| span));
    }
    let own = estate.seams[seam].writers.iter().flat_map(|writer| &writer.fields);
    let is_declared = |span: &Span| analysis.extracted.role(span.file) == Some(Role::Properties);
    places.extend(
        own.filter(|field| field.name.eq_ignore_ascii_case(column)).map(|field| field.span).filter(is_declared),
    );
    let (table, schema) = (seam.short_name(), seam.name().rsplit('.').nth(1).unwrap_or(""));
    let is_same = |name: Option<&str>, wanted: &str| name.is_some_and(|name| name.eq_ignore_ascii_case(wanted));
    let wanted = column.to_lowercase();
    for (file, _) in sources.iter().filter(|(file, _)| analysis.extracted.role(*file) == Some(Role::Properties)) {
        let has_it = sources.text(file).to_lowercase().contains(&wanted);
        let Some(tree) = has_it.then(|| parsed(sources, file)).flatten() else { continue };
        let is_node = |entry: &&Arc<Node>| {
            let own = written_in.iter().filter(|own| project(sources, **own) == project(sources, file));
            let stems = own.map(|own| paths::file_name(sources.path(*own)).split('.').next().unwrap_or(""));
            stems.into_iter().any(|stem| is_same(entry.text("name"), stem) || is_same(entry.text("name"), table))
        };
        let mut entries =
            Vec::from_iter(["models", "seeds", "snapshots"].iter().flat_map(|key| tree.list(key)).filter(is_node));
        for source in tree.list("sources") {
            let is_there = is_same(source.text("schema").or(source.text("name")), schema);
            let is_table = |entry: &&Arc<Node>| is_same(entry.text("identifier").or(entry.text("name")), table);
            // A schema may be given by a template. Then the source's own tests show which table it is.
            let is_tied = |entry: &Node| {
                let name = entry.get("name").map(|name| name.inside());
                name.is_some_and(|name| {
                    estate.seams[seam].mentions.iter().any(|at| at.contains(name) || name.contains(*at))
                })
            };
            entries.extend(source.list("tables").iter().filter(is_table).filter(|entry| is_there || is_tied(entry)));
        }
        let names = entries.into_iter().flat_map(|entry| entry.list("columns")).filter_map(|one| one.get("name"));
        places.extend(names.filter(|name| is_same(name.scalar.as_deref(), column)).map(|name| name.inside()));
    }
    places
}

fn of_key(Version { analysis, estate }: Version, seam: &SeamId, field: &str) -> Vec<Span> {
    let own = contracts::all(&analysis.extracted).filter(|(id, ..)| *id == seam);
    let mut declared: Vec<(Span, Type)> = own.map(|(_, at, contract)| (at, contract)).collect();
    if seam.kind() == Kind::Http {
        let (traffic, mut known) = (analysis.traffic(), BTreeMap::new());
        let route = SeamId::new(Kind::Http, seam.name().trim_end_matches(REQUEST), None);
        for (document, operation) in traffic.documents.own.get(&route).into_iter().flatten() {
            let bodies = traffic.documents.bodies(&mut known, *document);
            if route == *seam {
                declared.extend(bodies.responses(operation).into_iter().map(|(_, body)| (operation.span, body)));
            } else {
                declared.push((operation.span, bodies.request(operation)));
            }
        }
    }
    let mut places = Vec::new();
    for (at, contract) in declared {
        for member in writer(at, &contract.shape(at)).fields.into_iter().filter(|member| member.name == field) {
            places.push(member.span);
            if let Some(tree) = parsed(&estate.sources, member.span.file) {
                add_required(&tree, member.span, split(field).1, &mut places);
            }
        }
    }
    places
}

/// JSON Schema lists the properties that are required apart from the properties themselves.
fn add_required(node: &Node, property: Span, name: &str, places: &mut Vec<Span>) {
    let mut properties = node.get("properties").into_iter().flat_map(|all| all.entries());
    if properties.any(|(key, _)| super::changes::overlap(key.span, property)) {
        let required = node.list("required").iter().filter(|one| one.scalar.as_deref() == Some(name));
        places.extend(required.map(|one| one.inside()));
    }
    for child in node.items().iter().chain(node.entries().map(|(_, value)| value)) {
        // An alias leads to a node that is met in its own place too.
        if child.span.start >= node.span.start {
            add_required(child, property, name, places);
        }
    }
}
