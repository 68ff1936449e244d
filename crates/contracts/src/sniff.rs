//! Tells what a file of configuration is, without parsing it. Most are nothing to us, and there are thousands.

use std::collections::BTreeSet;

use seamcheck_model::{FileId, paths};

use crate::tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Compose,
    Kubernetes,
    /// A Helm chart's `values.yaml`.
    Values,
    Serverless,
    CloudFormation,
    Terraform,
    Connector,
    OpenApi,
    /// It means something only through another file: a Dockerfile, variables, a table's schema, a changelog.
    Part,
}

/// Whether a path is one that AWS SAM gives its templates.
pub fn is_template(path: &str) -> bool {
    matches!(paths::file_name(path).rsplit_once('.'), Some((stem, "yaml" | "yml")) if stem == "template" || stem.ends_with(".template"))
}

fn extension(path: &str) -> &str {
    let name = paths::file_name(path);
    if name.starts_with(".env.") { "env" } else { name.rsplit_once('.').map_or("", |(_, extension)| extension) }
}

pub(crate) fn is_dockerfile(path: &str) -> bool {
    let name = paths::file_name(path);
    name.starts_with("Dockerfile") || name.ends_with(".Dockerfile") || name == "Containerfile"
}

/// Whether a file's start is worth a look, for [`declares`].
pub fn may_declare(path: &str) -> bool {
    matches!(extension(path), "yaml" | "yml" | "json" | "tf" | "tfvars" | "env" | "template" | "properties" | "xml")
        || is_dockerfile(path)
}

/// Whether a file that starts so may wire a deployment, define a seam or be a dashboard.
pub fn declares(path: &str, start: &str) -> bool {
    format(path, start).is_some()
        || extension(path).starts_with('y') && has_key(start, "apiVersion")
        || may_be_dashboard(path, start)
        || is_javas_settings(path) && ["ddl", "default_schema", "jackson"].iter().any(|word| start.contains(word))
}

/// Spring's or Hibernate's.
pub fn is_javas_settings(path: &str) -> bool {
    let name = paths::file_name(path);
    may_declare(path) && ["application", "persistence.xml", "hibernate."].iter().any(|start| name.starts_with(start))
}

/// Grafana sorts a dashboard's keys, so its panels may come after pages of annotations and links.
fn may_be_dashboard(path: &str, start: &str) -> bool {
    let signs = ["\"panels\"", "\"rawSql\"", "\"builtIn\"", "\"__inputs\"", "\"graphTooltip\"", "\"templating\""];
    extension(path) == "json" && signs.iter().any(|sign| start.contains(sign))
}

/// Whether a map at the top of some YAML has this key.
fn has_key(text: &str, key: &str) -> bool {
    text.contains(key)
        && text.lines().any(|line| line.strip_prefix(key).is_some_and(|rest| rest.trim_start().starts_with(':')))
}

pub(crate) fn format(path: &str, text: &str) -> Option<Format> {
    let (name, extension) = (paths::file_name(path), extension(path));
    let has = |words: &[&str]| words.iter().any(|word| text.contains(word));
    let is_connector = || text.contains("io.debezium.connector.") && text.contains("connector.class");
    let is_stack = || text.contains("AWS::") && text.contains("Resources");
    let is_openapi_name = || name.contains("openapi") || name.contains("swagger");
    Some(match extension {
        "tf" => Format::Terraform,
        "tfvars" | "env" => Format::Part,
        "xml" if text.contains("<databaseChangeLog") => Format::Part,
        "properties" if is_connector() => Format::Connector,
        "template" if is_stack() => Format::CloudFormation,
        "yaml" | "yml" => match name.rsplit_once('.').map_or(name, |(stem, _)| stem) {
            "serverless" => Format::Serverless,
            "kustomization" => Format::Kubernetes,
            stem if stem.contains("compose") && has_key(text, "services") => Format::Compose,
            "Chart" => Format::Part,
            stem if stem.starts_with("values") => Format::Values,
            "schema" if has_key(text, "fields") => Format::Part,
            "metadata" if text.contains("ALLOW_FIELD_ADDITION") => Format::Part,
            _ if has_key(text, "openapi") || has_key(text, "swagger") => Format::OpenApi,
            _ if has_key(text, "apiVersion") && has(&["env:", "envFrom:", "ConfigMap", "Secret", "KafkaConnector"]) => {
                Format::Kubernetes
            }
            _ if is_stack() && has_key(text, "Resources") => Format::CloudFormation,
            _ if has_key(text, "services") && has(&["image:", "build:"]) => Format::Compose,
            _ if is_connector() => Format::Connector,
            _ if has_key(text, "databaseChangeLog") => Format::Part,
            _ if is_openapi_name() && has_key(text, "components") => Format::OpenApi,
            _ => return None,
        },
        "json" if text.trim_start().starts_with('[') => {
            let is_typed =
                has(&["\"STRING\"", "\"INT", "\"TIMESTAMP\"", "\"DATE", "\"FLOAT", "\"mode\"", "\"string\""]);
            if is_typed && text.contains("\"name\"") && text.contains("\"type\"") { Format::Part } else { return None }
        }
        "json" if is_connector() => Format::Connector,
        "json" if has(&["\"openapi\":", "\"openapi\" :", "\"swagger\":", "\"swagger\" :"]) && has(&["\"info\""]) => {
            Format::OpenApi
        }
        "json" if is_openapi_name() && has(&["\"paths\"", "\"components\"", "\"definitions\""]) => Format::OpenApi,
        "json" if is_stack() || text.contains("\"AWSTemplateFormatVersion\"") => Format::CloudFormation,
        "json" if text.contains("\"databaseChangeLog\"") => Format::Part,
        "json" if name == "schema.json" && text.contains("\"fields\"") => Format::Part,
        _ if is_dockerfile(path) => Format::Part,
        _ => return None,
    })
}

/// Where a file first shows that Helm or Jinja makes the real one from it. A template inside a string is for whoever
/// reads that string, unless it has Helm's own words.
pub(crate) fn templated_at(path: &str, text: &str) -> Option<usize> {
    let is_code = |at: &usize| !text[..*at].rsplit('\n').next().unwrap_or("").trim_start().starts_with('#');
    let starts = text.match_indices("{{").chain(text.match_indices("{%")).map(|(at, _)| at);
    let first = starts.clone().find(is_code)?;
    let is_helms =
        [".Values.", ".Release.", ".Chart.", "{{ include ", "{{- include "].iter().any(|it| text.contains(it));
    if is_helms {
        return Some(first);
    }
    let roots = match extension(path) {
        "json" => tree::json(FileId(0), text).map(|root| vec![root]),
        "properties" => return None,
        _ => tree::documents(FileId(0), text, usize::MAX),
    };
    let Ok(mut waiting) = roots else { return Some(first) };
    // To YAML, `{{ name }}` is a map whose key is a map. An alias shares its node.
    let mut seen = BTreeSet::new();
    while let Some(node) = waiting.pop() {
        if node.entries().any(|(key, _)| key.is_map()) {
            return Some(node.span.start as usize);
        } else if seen.insert((node.span, node.is_map())) {
            waiting.extend(node.items().iter().chain(node.entries().map(|(_, value)| value)).cloned());
        }
    }
    None
}
