//! What part a word plays in a Python file.
//!
//! This goes by the text and not by the tree, so that it still finds what the extractor has lost or could not parse.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Zone {
    /// A comment, a docstring or an import.
    Silent,
    String,
    Formatted,
    /// Directly between the parentheses of a call.
    Arguments,
    /// Directly in the body of a class.
    Members,
    Other,
}

/// The offsets at which a file goes from one zone to another.
pub(crate) struct Zones(Vec<(usize, Zone)>);

pub(crate) enum Part {
    /// An attribute, a keyword argument, or a member of a class.
    Member,
    /// It is in the string at these bytes.
    Text(Range<usize>),
    /// A variable, a parameter, a function, or prose.
    Nothing,
}

impl Zones {
    pub fn new(text: &str) -> Zones {
        let (bytes, mut zones) = (text.as_bytes(), vec![(0, Zone::Other)]);
        // The open brackets, and the definitions around the statement with their indents.
        let (mut brackets, mut scopes) = (Vec::<Zone>::new(), Vec::<(usize, bool)>::new());
        let (mut at, mut statement, mut own, mut is_definition) = (0, 0, Zone::Other, false);
        while at < bytes.len() {
            if brackets.is_empty() && (at == 0 || bytes[at - 1] == b'\n') {
                let rest = text[at..].trim_start_matches([' ', '\t']);
                statement = text.len() - rest.len();
                if !rest.starts_with(['\n', '\r', '#']) {
                    let starts = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
                    scopes.retain(|(indent, _)| *indent < statement - at);
                    is_definition = starts(&["def ", "async def ", "class "]);
                    own = match scopes.last() {
                        _ if starts(&["import ", "from "]) => Zone::Silent,
                        Some((_, true)) if !is_definition => Zone::Members,
                        _ => Zone::Other,
                    };
                    if is_definition {
                        scopes.push((statement - at, starts(&["class "])));
                    }
                    zones.push((at, own));
                }
            }
            let mut next = at + 1;
            match bytes[at] {
                b'#' => {
                    next = text[at..].find('\n').map_or(text.len(), |length| at + length);
                    zones.push((at, Zone::Silent));
                }
                b'"' | b'\'' => {
                    next = end_of_string(bytes, at);
                    let letters = bytes[..at].iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
                    let prefix = &bytes[at - letters..at];
                    let is_alone = at - letters == statement && letters <= 2 && !text[next..].starts_with(['.', ' ']);
                    let is_formatted = letters <= 2 && prefix.iter().any(|letter| matches!(letter, b'f' | b'F'));
                    let zone = if is_formatted { Zone::Formatted } else { Zone::String };
                    zones.push((at, if is_alone { Zone::Silent } else { zone }));
                }
                b'(' if own != Zone::Silent && !(is_definition && brackets.is_empty()) => {
                    brackets.push(Zone::Arguments)
                }
                b'(' | b'[' | b'{' => brackets.push(Zone::Other),
                b')' | b']' | b'}' => _ = brackets.pop(),
                _ => {
                    at = next;
                    continue;
                }
            }
            zones.push((next, brackets.last().copied().unwrap_or(own)));
            at = next;
        }
        Zones(zones)
    }

    /// `word` is a whole identifier, with any parts that `__` joins to it.
    pub fn part(&self, text: &str, word: Range<usize>) -> Part {
        let index = self.0.partition_point(|(start, _)| *start <= word.start) - 1;
        let (start, zone) = self.0[index];
        let end = self.0.get(index + 1).map_or(text.len(), |(end, _)| *end);
        let (before, after) = (&text[..word.start], text[word.end..].trim_start_matches(' '));
        let is_assigned = after.starts_with('=') && !after.starts_with("==");
        let is_in_braces =
            || text[start..word.start].rfind(['{', '}']).is_some_and(|at| text[start + at..].starts_with('{'));
        let is_member = match zone {
            Zone::Silent => false,
            Zone::String => return Part::Text(start..end),
            Zone::Formatted if !is_in_braces() => return Part::Text(start..end),
            _ if before.ends_with('.') => !after.starts_with('('),
            Zone::Formatted => before.ends_with(['"', '\'']),
            Zone::Arguments => is_assigned,
            Zone::Members => {
                (is_assigned || after.starts_with(':')) && before.trim_end_matches([' ', '\t']).ends_with('\n')
            }
            Zone::Other => false,
        };
        if is_member { Part::Member } else { Part::Nothing }
    }
}

/// A string in single quotes that is never closed ends with its line.
fn end_of_string(bytes: &[u8], start: usize) -> usize {
    let triple = [bytes[start]; 3];
    let quote = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = start + quote.len();
    while at < bytes.len() {
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if quote.len() == 1 => return at,
            _ if bytes[at..].starts_with(quote) => return at + quote.len(),
            _ => at += 1,
        }
    }
    bytes.len()
}
