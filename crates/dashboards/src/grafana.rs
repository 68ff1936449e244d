//! The SQL of a Grafana dashboard's panels, variables and annotations.

use seamcheck_contracts::tree::{self, Node};
use seamcheck_model::{Cause, Dialect, FileId, Hole, Span, Text};

use crate::{Queries, is_in_word, word_length};

/// The keys under which data sources keep a target's SQL.
const SQL_KEYS: [&str; 4] = ["rawSql", "rawSQL", "rawQueryText", "queryText"];
/// The panels that keep their targets, and run none.
const IDLE_PANELS: [&str; 5] = ["row", "text", "dashlist", "news", "alertlist"];
/// The macros that name their column `time`.
const NAMING: [&str; 4] = ["__time", "__timeEpoch", "__timeGroupAlias", "__unixEpochGroupAlias"];
/// A variable that follows one of these is a value, and names no column.
const BEFORE_VALUE: [&str; 11] =
    ["=", "<", ">", "in (", "in(", " in", "limit", "offset", "interval", "like", "between"];

/// Whether a file is a dashboard that may have SQL.
pub fn is_dashboard(path: &str, text: &str) -> bool {
    let has = |key: &str| text.contains(&format!("\"{key}\""));
    path.ends_with(".json") && SQL_KEYS.into_iter().any(has) && has("targets") && (has("panels") || has("rows"))
}

/// What a data source is.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Untold,
    Sql(Dialect),
    Other,
}

impl Source {
    /// That of a panel or a target, or else the one `around` it.
    fn of(node: &Node, around: Source) -> Source {
        let Some(own) = node.get("datasource") else { return around };
        let (kind, name) = (own.text("type"), own.scalar.as_deref().filter(|_| !own.is_plain));
        let words = kind.or(name).unwrap_or("").split(|c: char| !c.is_alphanumeric());
        match (words.filter_map(|word| Dialect::from_word(&word.to_lowercase())).next(), kind) {
            (Some(dialect), _) => Source::Sql(dialect),
            (None, Some("datasource") | None) => {
                if name.is_some() {
                    Source::Untold
                } else {
                    around
                }
            }
            (None, Some(kind)) if kind.contains("sql") || kind.starts_with('$') => Source::Untold,
            (None, Some(_)) => Source::Other,
        }
    }
}

fn gather<'n>(node: &'n Node, around: Source, found: &mut Vec<(&'n Node, Source)>) {
    let source = Source::of(node, around);
    let is_off = |flag: &str, value: bool| node.get(flag).is_some_and(|own| own.flag() == Some(value));
    if is_off("hide", true) && node.get("refId").is_some() || is_off("enable", false) {
        return;
    }
    let is_variable = node.text("type") == Some("query") && node.get("name").is_some();
    let others = if is_variable { "query" } else { "rawQuery" };
    let texts = SQL_KEYS.into_iter().chain([others]).filter_map(|key| node.get(key));
    let starts_query = |text: &&std::sync::Arc<Node>| {
        let sql = text.scalar.as_deref().unwrap_or("").trim_start().to_lowercase();
        ["select", "with", "(", "--", "/*"].iter().any(|start| sql.starts_with(start))
    };
    found.extend(texts.filter(starts_query).take(usize::from(source != Source::Other)).map(|text| (&**text, source)));
    let is_idle = node.text("type").is_some_and(|kind| IDLE_PANELS.contains(&kind));
    for (key, inner) in node.entries() {
        if !is_idle || key.scalar.as_deref() != Some("targets") {
            gather(inner, source, found);
        }
    }
    for item in node.items() {
        gather(item, source, found);
    }
}

fn commonest(found: &[(&Node, Source)]) -> Option<Dialect> {
    let dialects =
        found.iter().filter_map(|(_, source)| if let Source::Sql(dialect) = source { Some(*dialect) } else { None });
    dialects.clone().max_by_key(|dialect| dialects.clone().filter(|other| other == dialect).count())
}

/// The engine that most of its queries are for, if it says.
pub fn dialect(file: FileId, text: &str) -> Option<Dialect> {
    let (root, mut found) = (tree::json(file, text).ok()?, Vec::new());
    gather(&root, Source::Untold, &mut found);
    commonest(&found)
}

pub fn queries(file: FileId, text: &str) -> Queries {
    let (root, mut found) = match tree::json(file, text) {
        Ok(root) => (root, Vec::new()),
        Err(problem) => return Queries::unreadable(problem),
    };
    gather(&root, Source::Untold, &mut found);
    let (dialect, mut queries) = (commonest(&found), Queries::default());
    for (node, source) in found {
        if matches!(source, Source::Sql(own) if Some(own) != dialect) {
            queries.gap(node.span, Cause::BlindSpot, "this query is for another engine than the dashboard's others");
        } else {
            queries.queries.push(vec![expanded(&placed(node, text), dialect)]);
        }
    }
    queries
}

/// A string's value, in which each escape has the place of its spelling.
fn placed(string: &Node, source: &str) -> Text {
    let (mut text, mut at) = (Text::default(), string.span.start as usize + 1);
    let mut value = string.scalar.as_deref().unwrap_or("");
    while let Some(next) = value.chars().next() {
        let written = &source[at..string.span.end as usize - 1];
        let (length, spelled) = match written.find('\\').unwrap_or(written.len()) {
            0 if written.starts_with("\\u") => (next.len_utf8(), 6 * next.len_utf16()),
            0 => (next.len_utf8(), 2),
            plain => (plain, plain),
        };
        text.push(&value[..length], Span::new(string.span.file, at..at + spelled));
        (value, at) = (&value[length..], at + spelled);
    }
    text
}

/// The end of a call's first argument and that of the call, given what follows its `(`.
fn call_ends(text: &str) -> Option<(usize, usize)> {
    let (mut depth, mut first, mut is_quoted) = (0, None, false);
    for (at, c) in text.char_indices() {
        match c {
            '\'' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' => depth += 1,
            ')' if depth == 0 => return Some((first.unwrap_or(at), at + 1)),
            ')' => depth -= 1,
            ',' if depth == 0 => _ = first.get_or_insert(at),
            _ => {}
        }
    }
    None
}

/// The length of the `$name`, `${name:format}` or `[[name]]` that a text starts with.
fn variable_length(text: &str) -> Option<usize> {
    let starts_name = |rest: &str| rest.starts_with(|c: char| c.is_alphabetic() || c == '_');
    match text.split_at_checked(2)? {
        ("${", rest) => Some(rest.find('}')? + 3),
        ("[[", rest) if starts_name(rest) => {
            Some(rest.find("]]").filter(|end| !rest[..*end].contains([' ', ',']))? + 4)
        }
        _ => text.strip_prefix('$').filter(|rest| starts_name(rest)).map(|rest| word_length(rest) + 1),
    }
}

/// A macro becomes a call of its first argument, which is a column. A variable becomes a hole.
fn expanded(sql: &Text, dialect: Option<Dialect>) -> Text {
    let (source, mut out, mut done) = (sql.as_str(), Text::default(), 0);
    for (at, _) in source.match_indices(['$', '[']) {
        let Some(length) = variable_length(&source[at..]).filter(|_| at >= done) else { continue };
        let Some(place) = sql.span(at..at + length) else { continue };
        out.append_slice(sql, done..at);
        let (name, after) = (&source[at + 1..at + length], at + length + 1);
        let call = source[at + length..].strip_prefix('(').filter(|_| name.starts_with("__")).and_then(call_ends);
        done = call.map_or(at + length, |(_, end)| after + end);
        match call.filter(|(first, _)| !source[after..after + first].trim().is_empty()) {
            Some((first, _)) => {
                out.push("grafana_macro(", place);
                // Macros are not inside one another, but a variable may be inside one.
                out.append(&expanded(&sql.slice(after..after + first).replace("$__", &Text::new("$", place)), dialect));
                let is_named = NAMING.contains(&name)
                    || name == "__timeGroup" && source[done..].starts_with(',') && dialect != Some(Dialect::Mysql);
                let is_epoch = dialect == Some(Dialect::Mysql) && matches!(name, "__time" | "__timeEpoch");
                out.push(
                    if is_epoch {
                        ") AS time_sec"
                    } else if is_named {
                        ") AS time"
                    } else {
                        ")"
                    },
                    place,
                );
            }
            None => {
                let before = out.as_str().trim_end();
                let before = before[before.floor_char_boundary(before.len().saturating_sub(8))..].to_lowercase();
                let is_alone = !source[..at].ends_with(is_in_word) && !source[done..].starts_with(is_in_word);
                let is_value = name.trim_start_matches('{').starts_with("__")
                    || BEFORE_VALUE.iter().any(|word| before.ends_with(word));
                out.append(&Text::hole(if is_value && is_alone { Hole::Value } else { Hole::Any }, place));
            }
        }
    }
    out.append_slice(sql, done..source.len());
    out
}
