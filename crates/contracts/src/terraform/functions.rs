//! The functions of Terraform's that are understood. Any other gives an unknown value.

use std::rc::Rc;

use hcl_edit::expr::FuncCall;
use seamcheck_model::{FileId, Name, Span, Text, paths};

use super::eval::{LONGEST, Plan, Scope};
use super::value::Value;
use crate::tree;

const MOST_NODES: usize = 100_000;

/// A string of JSON, or what was encoded as one.
pub(super) fn decoded(value: &Value) -> Option<Value> {
    match value {
        Value::Encoded(inner) => Some((**inner).clone()),
        Value::Text(text) => {
            let root = tree::json(FileId(0), text.as_str()).ok()?;
            Some(Value::of_tree(&root, text, &mut { MOST_NODES }))
        }
        _ => None,
    }
}

impl Plan<'_> {
    fn file(&self, scope: &Scope, path: &Value) -> Option<FileId> {
        let sources = self.code.sources;
        sources.id(&self.path(scope, path)?).filter(|file| sources.refusal(*file).is_none())
    }

    pub(super) fn call(&mut self, call: &FuncCall, scope: &Scope, span: Span) -> Option<Value> {
        let sources = self.code.sources;
        if call.args.expand_final() || call.name.is_namespaced() {
            return None;
        }
        let given: Vec<Value> = call.args.iter().map(|argument| self.eval(argument, scope)).collect();
        let is_short = |length: usize| given.len() * length < LONGEST;
        Some(match (call.name.name.as_str(), &given[..]) {
            ("toset" | "tolist" | "tomap" | "tostring" | "abspath" | "chomp" | "trimspace", [value]) => value.clone(),
            ("file", [path]) => {
                let file = self.file(scope, path)?;
                Value::Text(Text::of_file(file, sources.text(file)))
            }
            ("templatefile", [path, variables]) => {
                let file = self.file(scope, path)?;
                let template = hcl_edit::parser::parse_template(sources.text(file)).ok()?;
                let bound = variables.entries().iter().map(|(name, value)| (Name::new(name.as_str()), value.clone()));
                self.template(template.iter().collect(), &Scope { file, bound: bound.collect(), ..*scope }, true)
            }
            ("fileset", [folder, pattern]) => {
                let (folder, (start, end)) = (self.path(scope, folder)?, pattern.known()?.split_once('*')?);
                let all = sources.iter().map(|(_, path)| path).filter(|path| paths::is_within(path, &folder));
                let fitting = all.map(|path| path[folder.len()..].trim_start_matches('/')).filter(|name| {
                    name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end)).is_some_and(|it| !it.contains('/'))
                });
                Value::List(fitting.map(|name| Value::of(name, span)).collect())
            }
            ("jsonencode", [value]) => Value::Encoded(Rc::new(value.clone())),
            ("jsondecode", [value]) => decoded(value)?,
            ("basename", [path]) => Value::of(paths::file_name(path.known()?), span),
            ("lower", [text]) => Value::Text(text.text()?.map_ascii(str::to_ascii_lowercase)),
            ("upper", [text]) => Value::Text(text.text()?.map_ascii(str::to_ascii_uppercase)),
            ("trimsuffix", [text, end]) => Value::of(text.known()?.strip_suffix(end.known()?).or(text.known())?, span),
            ("replace", [text, old, new]) if text.known()?.len() * new.known()?.len() < LONGEST => {
                let old = old.known().filter(|old| !old.is_empty() && (*old == "/" || !old.starts_with('/')))?;
                Value::of(&text.known()?.replace(old, new.known()?), span)
            }
            ("format", [pattern, rest @ ..]) if is_short(rest.iter().filter_map(Value::known).map(str::len).max()?) => {
                let parts: Vec<&str> = pattern.known()?.split("%s").collect();
                if parts.len() != given.len() || parts.iter().any(|part| part.contains('%')) {
                    return None;
                }
                let filled: Option<Vec<&str>> = rest.iter().map(Value::known).chain([Some("")]).collect();
                Value::of(&String::from_iter(parts.into_iter().zip(filled?).flat_map(<[&str; 2]>::from)), span)
            }
            ("lookup", [map, key, default @ ..]) => match map.get(key.known()?) {
                Value::Null => default.first()?.clone(),
                value => value,
            },
            ("length", [value]) => Value::of(&value.pairs(span, false)?.len().to_string(), span),
            ("merge", maps) if is_short(maps.iter().map(|map| map.entries().len()).max()?) => {
                // A map that is not known may take any key over, and mostly only adds some.
                let entries = |map: &Value| match map {
                    Value::Map(_) | Value::Null => map.entries().to_vec(),
                    _ => vec![(Text::hole(seamcheck_model::Hole::Any, span), Value::Unknown)],
                };
                Value::Map(maps.iter().flat_map(entries).collect())
            }
            ("concat", lists) if is_short(lists.iter().map(|list| list.items().len()).max()?) => {
                let items =
                    |list: &Value| if let Value::List(items) = list { items.to_vec() } else { vec![Value::Unknown] };
                Value::List(lists.iter().flat_map(items).collect())
            }
            _ => return None,
        })
    }
}
