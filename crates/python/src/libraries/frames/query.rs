//! The names in the text of pandas' `query`.

use seamcheck_model::frame::Label;
use seamcheck_model::{Hole, Text};

use crate::libraries::labels::Labels;

/// Python's words, and the names that pandas gives every query.
const WORDS: [&str; 17] = [
    "and",
    "or",
    "not",
    "in",
    "is",
    "True",
    "False",
    "None",
    "index",
    "columns",
    "inf",
    "Inf",
    "nan",
    "list",
    "tuple",
    "datetime",
    "Timestamp",
];

/// The operators and brackets that are understood. After any other sign, it cannot be told what is a name.
const SIGNS: &str = "+-*/%&|^~<>=!()[],";

/// The columns that `text` names, which leaves out its strings, its comments, its variables and its calls.
pub(super) fn names_in(text: &Text) -> Labels {
    let (source, mut at) = (text.as_str(), 0);
    let mut found = Labels { list: Vec::new(), is_whole: true };
    let is_letter = |c: char| c.is_alphanumeric() || c == '_' || Hole::is_hole(c);
    while let Some(c) = source[at..].chars().next() {
        let start = at + if is_letter(c) { 0 } else { c.len_utf8() };
        let (rest, is_quote) = (&source[start..], matches!(c, '\'' | '"' | '`'));
        let length = match c {
            _ if is_quote => rest.find(c).filter(|end| !rest[..*end].ends_with('\\')),
            '#' => Some(rest.find('\n').unwrap_or(rest.len())),
            _ if is_letter(c) || matches!(c, '@' | '.') => Some(rest.find(|c| !is_letter(c)).unwrap_or(rest.len())),
            _ if c.is_whitespace() || SIGNS.contains(c) => Some(0),
            _ => None,
        };
        let Some(end) = length.map(|length| start + length) else { return Labels { is_whole: false, ..found } };
        let (before, word, after) = (source[..at].trim_end(), &source[start..end], source[end..].trim_start());
        let is_keyword = after.starts_with('=') && !after.starts_with("==");
        let is_plain = is_letter(c)
            && !c.is_numeric()
            && !WORDS.contains(&word)
            && !word.starts_with("ilevel_")
            && !after.starts_with('(')
            && !source[end..].starts_with(['\'', '"'])
            && !before.ends_with(['@', '.'])
            && !is_keyword;
        if is_plain || c == '`' {
            if Hole::is_in(word) {
                // What is put in after a comparison is the value that a column is compared with.
                found.is_whole &= before.ends_with(['<', '>', '=']) || before.ends_with(" in");
            } else if let Some(span) = text.span(start..end) {
                found.list.push(Label::new(word, span));
            }
        }
        at = end + usize::from(is_quote);
    }
    found
}
