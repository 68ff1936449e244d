//! The signs that a library fills in before the database gets a statement.

use seamcheck_model::{Hole, Text};

/// What takes the place of a sign.
pub enum Filled {
    Hole(Hole),
    Text(&'static str),
}

/// From what comes before a place and what starts there, the length of a sign and what takes its place.
pub type Rule = fn(&str, &str) -> Option<(usize, Filled)>;

/// `None` if there is no sign. Each starts with one of `starts`, and is outside any string of the statement's own.
pub fn fill(sql: &Text, starts: &[u8], rule: Rule) -> Option<Text> {
    let (source, mut filled) = (sql.as_str(), Text::default());
    let (mut from, mut is_quoted, mut matters) = (0, false, [false; 256]);
    starts.iter().chain(b"'").for_each(|byte| matters[usize::from(*byte)] = true);
    for (at, byte) in source.bytes().enumerate().filter(|(_, byte)| matters[usize::from(*byte)]) {
        is_quoted ^= byte == b'\'' && at >= from;
        if at < from || is_quoted || byte == b'\'' {
            continue;
        }
        let Some((length, new)) = rule(&source[..at], &source[at..]) else { continue };
        let span = sql.span(at..at + length)?;
        filled.append_slice(sql, from..at);
        match new {
            Filled::Hole(hole) => filled.append(&Text::hole(hole, span)),
            Filled::Text(text) => filled.push(text, span),
        }
        from = at + length;
    }
    if from == 0 {
        return None;
    }
    filled.append_slice(sql, from..source.len());
    filled.composed = sql.composed;
    Some(filled)
}

/// The length of the name, with any dots, that a text starts with.
pub fn name_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').unwrap_or(text.len())
}
