//! OpenAPI 3 and Swagger 2: each operation's path, and the JSON that it takes and gives.

use std::sync::Arc;

use seamcheck_model::contract::Type;
use seamcheck_model::{FileId, Sources, Span, paths};

use crate::json_schema::Schema;
use crate::tree::Node;

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];

pub struct Document {
    root: Arc<Node>,
    pub operations: Vec<Operation>,
}

pub struct Operation {
    pub span: Span,
    /// In capitals.
    pub method: String,
    /// With `{}` for each parameter.
    pub path: String,
    /// Each server's host and base path. The host is empty unless it is a public one.
    pub servers: Vec<(String, String)>,
    node: Arc<Node>,
}

/// Reads the schemas of one document, when they are wanted.
pub struct Bodies<'s>(Schema<'s>);

fn with_holes(path: &str) -> String {
    paths::segments(path).flat_map(|segment| ["/", if segment.contains('{') { "{}" } else { segment }]).collect()
}

fn server(url: &str) -> (String, String) {
    let (host, base) = match url.split_once("//") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None if url.starts_with('{') => ("", url.split_once('/').map_or("", |(_, base)| base)),
        None => ("", url),
    };
    let name = host.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or("");
    let is_inside = [".local", ".internal", ".svc"].iter().any(|end| name.ends_with(end)) || name == "127.0.0.1";
    (if name.contains('.') && !is_inside { name } else { "" }.to_owned(), with_holes(base))
}

fn servers(owner: &Node) -> Option<Vec<(String, String)>> {
    let url = |one: &Arc<Node>| {
        let variables = one.at(&["variables"]).into_iter().flat_map(Node::named);
        let defaults =
            variables.filter_map(|(name, variable)| Some((format!("{{{name}}}"), variable.text("default")?)));
        Some(defaults.fold(one.text("url")?.to_owned(), |url, (name, default)| url.replace(&name, default)))
    };
    let all: Vec<_> = owner.list("servers").iter().filter_map(url).map(|url| server(&url)).collect();
    Some(all).filter(|all| !all.is_empty())
}

impl Document {
    pub(crate) fn new(root: Arc<Node>) -> Document {
        let old =
            || vec![server(&format!("//{}{}", root.text("host").unwrap_or(""), root.text("basePath").unwrap_or("")))];
        let (shared, mut operations) = (servers(&root).unwrap_or_else(old), Vec::new());
        for (path, item) in root.at(&["paths"]).into_iter().flat_map(Node::named) {
            for (method, node) in
                item.entries().filter(|(key, _)| key.literal().is_some_and(|it| METHODS.contains(&it)))
            {
                operations.push(Operation {
                    span: method.inside(),
                    method: method.literal().unwrap_or("").to_ascii_uppercase(),
                    path: with_holes(path),
                    servers: servers(node).or_else(|| servers(item)).unwrap_or_else(|| shared.clone()),
                    node: node.clone(),
                });
            }
        }
        Document { root, operations }
    }

    pub fn file(&self) -> FileId {
        self.root.span.file
    }

    pub fn bodies<'s>(&self, sources: &'s Sources) -> Bodies<'s> {
        Bodies(Schema::within(sources, &self.root))
    }
}

impl Bodies<'_> {
    /// One that is not JSON, or that has no schema, may hold anything.
    fn of(&self, body: &Arc<Node>) -> Type {
        let schema = || {
            let body = self.0.followed(body)?;
            let mut media = body.at(&["content"]).into_iter().flat_map(Node::named);
            let json = media.find(|(name, _)| name.contains("json") || *name == "*/*").map(|(_, media)| media);
            Some(self.0.type_of(json.unwrap_or(&body).get("schema")?))
        };
        schema().unwrap_or(Type::Any)
    }

    /// Each with its status as the document spells it: `200`, `4XX`, `default`.
    pub fn responses<'o>(&self, operation: &'o Operation) -> Vec<(&'o str, Type)> {
        let all = operation.node.get("responses").into_iter().flat_map(|all| all.entries());
        let all = all.filter_map(|(status, body)| Some((status.literal().filter(|it| !it.starts_with("x-"))?, body)));
        all.map(|(status, body)| (status, self.of(body))).collect()
    }

    pub fn request(&self, operation: &Operation) -> Type {
        let old = || operation.node.list("parameters").iter().find(|one| one.text("in") == Some("body"));
        operation.node.get("requestBody").or_else(old).map_or(Type::Any, |body| self.of(body))
    }
}
