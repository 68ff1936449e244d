//! JSON and YAML as one tree, in which every node has its place. An alias shares its node, so none can multiply it.

use std::collections::BTreeMap;
use std::sync::Arc;

use jsonc_parser::ast::{ObjectPropName, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};
use saphyr_parser::{Event, Parser, ScalarStyle};
use seamcheck_model::{FileId, Problem, Span};

use crate::problem;

const MOST_NESTING: usize = 200;
const NO_BREAK_SPACE: char = '\u{a0}';
/// The parser would accept much that no reader of the file will.
const STRICT_JSON: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_loose_object_property_names: false,
    allow_trailing_commas: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Node {
    pub span: Span,
    /// `None` for a list or a map.
    pub scalar: Option<String>,
    /// It has a tag, as CloudFormation's `!Ref` is, so its text is not its value.
    pub is_tagged: bool,
    /// A scalar without quotes, which may be a number or a truth value.
    pub is_plain: bool,
    /// Without its `!`. A list or a map can have one too.
    tag: Option<Box<str>>,
    is_map: bool,
    /// A map has its keys and values in turn.
    children: Vec<Arc<Node>>,
}

impl Node {
    /// A scalar's place, without its quotes.
    pub fn inside(&self) -> Span {
        let length = self.scalar.as_ref().map_or(0, String::len) as u32;
        let start = self.span.start + u32::from(!self.is_plain);
        if start + length <= self.span.end { Span { start, end: start + length, ..self.span } } else { self.span }
    }

    pub fn is_map(&self) -> bool {
        self.is_map
    }

    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    pub fn items(&self) -> &[Arc<Node>] {
        if self.is_map { &[] } else { &self.children }
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Arc<Node>, &Arc<Node>)> {
        self.children.chunks_exact(2).filter(|_| self.is_map).map(|pair| (&pair[0], &pair[1]))
    }

    /// Of a key that is written twice the last counts, as it does for Python's parsers.
    pub fn get(&self, key: &str) -> Option<&Arc<Node>> {
        let pairs = if self.is_map { &self.children[..] } else { &[] };
        pairs.chunks_exact(2).rfind(|pair| pair[0].scalar.as_deref() == Some(key)).map(|pair| &pair[1])
    }

    /// The keys that are not among these words, which spaces part.
    pub fn keys_outside<'n>(&'n self, understood: &'n str) -> impl Iterator<Item = &'n str> {
        let keys = self.entries().map(|(key, _)| key.scalar.as_deref().unwrap_or(""));
        keys.filter(|key| understood.split(' ').all(|word| word != *key))
    }

    /// The first of those.
    pub fn key_outside<'n>(&'n self, understood: &'n str) -> Option<&'n str> {
        self.keys_outside(understood).next()
    }

    /// As YAML 1.1 spells truth.
    pub fn flag(&self) -> Option<bool> {
        match self.scalar.as_deref().filter(|_| self.is_plain)?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" => Some(true),
            "false" | "no" | "off" => Some(false),
            _ => None,
        }
    }

    /// Puts the entries that `<<` names in its place, where the map has none of that name.
    fn merged(mut self) -> Node {
        let Some(merge) = self.get("<<").cloned() else { return self };
        let own = self.entries().filter(|(key, _)| key.scalar.as_deref() != Some("<<"));
        self.children = own.flat_map(|(key, value)| [key.clone(), value.clone()]).collect();
        for (key, value) in merge.items().iter().chain([&merge]).flat_map(|map| map.entries()) {
            if key.scalar.as_deref().is_some_and(|key| self.get(key).is_none()) {
                self.children.extend([key.clone(), value.clone()]);
            }
        }
        self
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key)?.scalar.as_deref()
    }

    /// What these keys lead to, each inside the one before.
    pub(crate) fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key).map(|inner| &**inner))
    }

    /// A scalar that no function computes.
    pub(crate) fn literal(&self) -> Option<&str> {
        if self.is_tagged { None } else { self.scalar.as_deref() }
    }

    /// The entries whose keys are scalars.
    pub(crate) fn named(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.entries().filter_map(|(key, value)| Some((key.scalar.as_deref()?, &**value)))
    }

    /// The items of a list under `key`.
    pub fn list(&self, key: &str) -> &[Arc<Node>] {
        self.get(key).map_or(&[], |list| list.items())
    }
}

pub fn json(file: FileId, text: &str) -> Result<Arc<Node>, Problem> {
    let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &STRICT_JSON).map_err(|error| {
        let at = text.floor_char_boundary(error.range().start);
        problem(Span::new(file, at..at), format!("this is not JSON: {}", error.kind().to_string().to_lowercase()))
    })?;
    let value = parsed.value.ok_or_else(|| problem(Span::new(file, 0..0), "this is not JSON: it is empty"))?;
    of_json(file, text, value, 0)
}

fn of_json(file: FileId, text: &str, value: Value, depth: usize) -> Result<Arc<Node>, Problem> {
    let (range, inner) = (value.start()..value.end(), |value| of_json(file, text, value, depth + 1));
    // The place of a list or a map is its first bracket, as it is in YAML.
    let span = Span::new(file, range.start..range.start + 1);
    let mut node =
        Node { span, scalar: None, is_tagged: false, is_plain: false, tag: None, is_map: false, children: Vec::new() };
    match value {
        _ if depth > MOST_NESTING => return Err(problem(span, "this is nested too deeply")),
        Value::Array(array) => node.children = array.elements.into_iter().map(inner).collect::<Result<_, _>>()?,
        Value::Object(object) => {
            node.is_map = true;
            for property in object.properties {
                let ObjectPropName::String(name) = property.name else { continue };
                node.children.extend([inner(Value::StringLit(name))?, inner(property.value)?]);
            }
        }
        Value::StringLit(string) => {
            (node.span, node.scalar) = (Span::new(file, range), Some(string.value.into_owned()))
        }
        _ => {
            (node.scalar, node.is_plain) = (Some(text[range.clone()].to_owned()), true);
            node.span = Span::new(file, range);
        }
    }
    Ok(Arc::new(node))
}

/// The first document.
pub fn yaml(file: FileId, text: &str) -> Result<Arc<Node>, Problem> {
    let first = documents(file, text, 1)?.pop();
    first.ok_or_else(|| problem(Span::new(file, 0..0), "this file is empty"))
}

/// Up to `most` documents.
pub(crate) fn documents(file: FileId, text: &str, most: usize) -> Result<Vec<Arc<Node>>, Problem> {
    parse(file, text, text, most).or_else(|problem| parse(file, text, &unfolded(text), most).map_err(|_| problem))
}

/// As JSON or as YAML, by the file's extension.
pub(crate) fn either(file: FileId, path: &str, text: &str) -> Result<Arc<Node>, Problem> {
    if path.ends_with(".json") { json(file, text) } else { yaml(file, text) }
}

/// Puts each value in brackets or quotes on one line, character for character. PyYAML, which dbt uses, takes their
/// later lines at any indentation, and the specification does not.
fn unfolded(text: &str) -> String {
    let (mut out, mut depth, mut quote, mut in_comment) = (String::new(), 0usize, None, false);
    let (mut chars, mut last) = (text.chars(), '\n');
    while let Some(c) = chars.next() {
        let is_spaced = out.ends_with([' ', '\t', '\n']) || out.is_empty();
        let starts_value = matches!(last, ':' | '-') && is_spaced || depth > 0 && matches!(last, '[' | '{' | ',' | ':');
        match (c, quote) {
            ('\n', _) => in_comment = false,
            _ if in_comment => {}
            ('\\', Some('"')) => {
                out.extend([c].into_iter().chain(chars.next()));
                continue;
            }
            (_, Some(open)) => quote = quote.filter(|_| c != open),
            ('#', _) => in_comment = is_spaced,
            // Two single quotes in a row stand for one.
            ('"' | '\'', _) if starts_value || c == '\'' && out.ends_with(c) => quote = Some(c),
            ('[' | '{', _) if starts_value || depth > 0 => depth += 1,
            (']' | '}', _) => depth = depth.saturating_sub(1),
            _ => {}
        }
        let is_blank = (depth > 0 || quote.is_some()) && (in_comment || matches!(c, '\n' | '\r'));
        out.push(if is_blank { ' ' } else { c });
        last = if c.is_whitespace() || in_comment { last } else { c };
    }
    out
}

/// Text that is pasted from a page may have no-break spaces around a key, and YAML takes them for letters.
fn no_break_space(file: FileId, text: &str, start: usize) -> Option<Problem> {
    let is_space = |c: char| c == ' ' || c == NO_BREAK_SPACE;
    let from_key = text[start..].trim_start_matches(|c: char| is_space(c) || c == '-');
    let after_key = from_key.trim_start_matches(|c: char| c.is_alphanumeric() || "_-+$.".contains(c));
    let key = &from_key[..from_key.len() - after_key.len()];
    if key.is_empty() {
        return None;
    }
    let value = after_key.trim_start_matches(is_space).strip_prefix(':')?;
    let end = text.len() - value.len() + value.chars().next().map_or(0, char::len_utf8);
    let at = start + text[start..end].find(NO_BREAK_SPACE)?;
    let side = if at < text.len() - from_key.len() { "before" } else { "after" };
    let message =
        format!("there is a no-break space (U+00A0) {side} the key `{key}`; YAML needs an ordinary space there");
    Some(problem(Span::new(file, at..at + NO_BREAK_SPACE.len_utf8()), message))
}

/// `spelled` has a character for each of `text`.
fn parse(file: FileId, text: &str, spelled: &str, most: usize) -> Result<Vec<Arc<Node>>, Problem> {
    // The parser counts characters.
    let offsets: Option<Vec<usize>> = (!text.is_ascii()).then(|| text.char_indices().map(|(at, _)| at).collect());
    let byte = |index: usize| {
        offsets.as_ref().map_or(Some(&index), |all| all.get(index)).map_or(text.len(), |at| text.len().min(*at))
    };
    let mut open: Vec<(Node, usize)> = Vec::new();
    let mut anchors: BTreeMap<usize, Arc<Node>> = BTreeMap::new();
    let (mut read, mut documents) = (0, Vec::new());
    for event in Parser::new_from_str(spelled) {
        let (event, place) = event.map_err(|error| {
            let at = byte(error.marker().index());
            // The parser may notice only on a later line that a key did not end.
            let lines = text[..at].match_indices('\n').map(|(end, _)| end + 1).filter(|start| *start > read);
            [read]
                .into_iter()
                .chain(lines)
                .find_map(|start| no_break_space(file, text, start))
                .unwrap_or_else(|| problem(Span::new(file, at..at), format!("this is not YAML: {}", error.info())))
        })?;
        let span = Span::new(file, byte(place.start.index())..byte(place.end.index()));
        let is_tagged = matches!(event, Event::Scalar(_, _, _, Some(_)));
        let is_plain = matches!(event, Event::Scalar(_, ScalarStyle::Plain, ..));
        let tag = match &event {
            Event::Scalar(.., tag) | Event::SequenceStart(.., tag) | Event::MappingStart(.., tag) => tag.as_ref(),
            _ => None,
        };
        let tag: Option<Box<str>> = tag.map(|tag| tag.suffix.as_str().into());
        if matches!(event, Event::Scalar(..)) {
            // After a key's colon comes a value, which may have any space in it.
            let start = span.start as usize;
            if is_plain
                && offsets.is_some()
                && !text[..start].trim_end_matches(' ').ends_with(':')
                && let Some(problem) = no_break_space(file, text, start)
            {
                return Err(problem);
            }
            read = start;
        }
        let node = |scalar, is_map| Node { span, scalar, is_tagged, is_plain, tag, is_map, children: Vec::new() };
        let (done, anchor) = match event {
            _ if open.len() > MOST_NESTING => return Err(problem(span, "this is nested too deeply")),
            Event::Scalar(value, _, anchor, _) => (Arc::new(node(Some(value.into_owned()), false)), anchor),
            Event::Alias(anchor) => (anchors.get(&anchor).cloned().unwrap_or_else(|| Arc::new(node(None, false))), 0),
            Event::SequenceStart(anchor, ..) | Event::MappingStart(anchor, ..) => {
                open.push((node(None, matches!(event, Event::MappingStart(..))), anchor));
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd if let Some((node, anchor)) = open.pop() => {
                (Arc::new(node.merged()), anchor)
            }
            _ => continue,
        };
        anchors.insert(anchor, done.clone());
        match open.last_mut() {
            Some((parent, _)) => parent.children.push(done),
            None => documents.push(done),
        }
        if documents.len() == most {
            break;
        }
    }
    Ok(documents)
}
