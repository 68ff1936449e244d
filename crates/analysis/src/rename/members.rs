//! Members that give a field its name by their own: in Go, Java, TypeORM, Prisma and LookML.
//!
//! The uses of such a member are the compiler's business, and are not all seen here. So it keeps its name, and gets the
//! tag or the annotation that maps it to the new one.

use std::ops::Range;

use seamcheck_model::Code;

use super::names::{Names, is_name_part};

/// Where to insert what. `None` if the name at `name` is not being declared as such a member.
pub(super) fn mapping(path: &str, text: &str, name: &Range<usize>, names: &Names) -> Option<(usize, String)> {
    let line_start = text[..name.start].rfind('\n').map_or(0, |end| end + 1);
    let line_end = text[name.end..].find(['\r', '\n']).map_or(text.len(), |length| name.end + length);
    let (before, after, new) = (&text[line_start..name.start], &text[name.end..line_end], &names.new);
    let code = after.split("//").next().unwrap_or(after).trim_end();
    let is_first = before.trim().is_empty() && after.starts_with([' ', '\t']);
    match Code::of(path) {
        Some(Code::Go) if is_first && !code.contains(['=', '(']) => {
            let (key, value) = match names.is_column {
                true if text.contains("gorm") => ("gorm", format!("column:{new}")),
                true => ("db", new.to_string()),
                false => ("json", new.to_string()),
            };
            Some(match (code.find(&format!("{key}:\"")), code.find('`')) {
                (Some(at), _) => (name.end + at + key.len() + 2, if key == "gorm" { value + ";" } else { value }),
                (None, Some(at)) => (name.end + at + 1, format!("{key}:\"{value}\" ")),
                (None, None) => (name.end + code.len(), format!(" `{key}:\"{value}\"`")),
            })
        }
        Some(Code::Java)
            if !before.ends_with('.') && before.trim_end().ends_with(|c| is_name_part(c) || ">]".contains(c)) =>
        {
            Some(annotation(text, name, names))
        }
        Some(Code::TypeScript) if names.is_column => column_option(text, name, names),
        None if path.ends_with(".prisma") && is_first => Some((name.end + code.len(), format!(" @map(\"{new}\")"))),
        None if path.ends_with(".lkml") && before.trim() == "dimension:" => {
            Some((name.end + after.find('{')? + 1, format!(" sql: ${{TABLE}}.{new} ;;")))
        }
        _ => None,
    }
}

/// The start of the declaration that has a name at `at`, with its annotations.
fn declaration_start(text: &str, at: usize) -> usize {
    let mut depth = 0;
    for (index, c) in text[..at].char_indices().rev() {
        depth += i32::from(")>".contains(c)) - i32::from("(<".contains(c));
        if depth < 0 || depth == 0 && (";{},".contains(c) || text[..=index].ends_with("*/")) {
            return at - text[index + 1..at].trim_start().len();
        }
    }
    0
}

fn annotation(text: &str, name: &Range<usize>, names: &Names) -> (usize, String) {
    let (start, new) = (declaration_start(text, name.start), &names.new);
    let (short, key, package) = match names.is_column {
        true if text.contains("javax.persistence") => ("Column", "name", "javax.persistence"),
        true => ("Column", "name", "jakarta.persistence"),
        false => ("JsonProperty", "value", "com.fasterxml.jackson.annotation"),
    };
    let declaration = &text[start..name.start];
    if let Some(at) = declaration.find(&format!("@{short}")).map(|at| start + at + 1 + short.len()) {
        return match text[at..].strip_prefix('(') {
            Some(rest) => (at + 1, format!("{key} = \"{new}\"{}", if rest.starts_with(')') { "" } else { ", " })),
            None => (at, format!("({key} = \"{new}\")")),
        };
    }
    let is_imported = [short, "*"].iter().any(|end| text.contains(&format!("import {package}.{end};")));
    let class = if is_imported { short.to_owned() } else { format!("{package}.{short}") };
    let own_line = declaration.rfind('\n').map_or(start, |end| name.start - declaration[end..].trim_start().len());
    (own_line, format!("@{class}({}\"{new}\") ", if names.is_column { "name = " } else { "" }))
}

/// TypeORM's `@Column({ name: … })`.
fn column_option(text: &str, name: &Range<usize>, names: &Names) -> Option<(usize, String)> {
    let before = text[..name.start].trim_end();
    let before =
        ["public", "private", "readonly"].iter().fold(before, |rest, word| rest.trim_end_matches(word).trim_end());
    let decorator = before.strip_suffix(')')?.rfind('@')?;
    let open = decorator + before[decorator..].find('(')?;
    if !before[decorator..open].ends_with("Column") || !text[name.end..].starts_with([':', '!', '?']) {
        return None;
    }
    let (arguments, option) = (&before[open + 1..before.len() - 1], format!("name: \"{}\"", names.new));
    Some(match arguments.find('{') {
        Some(brace) => (open + brace + 2, format!(" {option},")),
        None if arguments.trim().is_empty() => (open + 1, format!("{{ {option} }}")),
        None => (before.len() - 1, format!(", {{ {option} }}")),
    })
}

/// Whether a name stands for both a key and a variable, as in JavaScript's `{ total }`.
pub(super) fn is_shorthand(text: &str, name: &Range<usize>) -> bool {
    let after = text[name.end..].trim_start();
    text[..name.start].trim_end().ends_with(['{', ',']) && after.starts_with([',', '}', '='])
}
