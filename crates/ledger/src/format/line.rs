//! One line of a ledger file: `keyword subject key=value …`. A value is a bare word, or a JSON string.

use std::collections::BTreeMap;

/// The subject of a line that has none.
const NOTHING: &str = "-";

pub(super) struct Line {
    pub keyword: String,
    pub subject: String,
    pairs: BTreeMap<String, String>,
}

fn word(text: &str) -> String {
    let is_bare = |c: char| c.is_alphanumeric() || c.is_ascii_graphic() && c != '"';
    if text != NOTHING && text.chars().all(is_bare) {
        return text.to_owned();
    }
    // Whatever could pass for a line break or turn the text around in a review is spelled out.
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}'
        | '\u{200b}'..='\u{200f}'
        | '\u{2028}'..='\u{202e}'
        | '\u{2066}'..='\u{2069}'
        | '\u{feff}' => {
            format!("\\u{:04x}", c as u32)
        }
        c => c.to_string(),
    };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}

/// Pairs with an empty value are left out.
pub(super) fn write(keyword: &str, subject: &str, pairs: &[(&str, &str)]) -> String {
    let pairs =
        pairs.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!(" {key}={}", word(value)));
    let subject = if subject.is_empty() { NOTHING.to_owned() } else { word(subject) };
    format!("{keyword} {subject}{}", pairs.collect::<String>())
}

/// Takes one value from the start of `rest`.
fn take(rest: &mut &str) -> Result<String, String> {
    let (value, length) = if rest.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let value = strings.next().and_then(Result::ok).ok_or("a quoted value is not closed, or has a bad escape")?;
        (value, strings.byte_offset())
    } else {
        let length = rest.find(char::is_whitespace).unwrap_or(rest.len());
        (
            rest[..length].strip_prefix(NOTHING).filter(|more| more.is_empty()).unwrap_or(&rest[..length]).to_owned(),
            length,
        )
    };
    *rest = rest[length..].trim_start();
    Ok(value)
}

impl Line {
    pub fn parse(text: &str) -> Result<Line, String> {
        let rest = &mut text.trim();
        let mut line = Line { keyword: take(rest)?, subject: take(rest)?, pairs: BTreeMap::new() };
        while !rest.is_empty() {
            let (key, after) =
                rest.split_once('=').filter(|(key, _)| key.chars().all(|c| c.is_ascii_lowercase())).ok_or_else(
                    || format!("expected `key=value`, and found `{}`", rest.chars().take(30).collect::<String>()),
                )?;
            *rest = after;
            if line.pairs.insert(key.to_owned(), take(rest)?).is_some() {
                return Err(format!("`{key}` is given twice"));
            }
        }
        Ok(line)
    }

    /// Empty if the line has no such key.
    pub fn optional(&mut self, key: &str) -> String {
        self.pairs.remove(key).unwrap_or_default()
    }

    pub fn required(&mut self, key: &str) -> Result<String, String> {
        self.pairs
            .remove(key)
            .filter(|value| !value.is_empty())
            .ok_or_else(|| format!("`{}` lacks its `{key}=`", self.keyword))
    }

    pub fn named(&self) -> Result<String, String> {
        Some(self.subject.clone())
            .filter(|subject| !subject.is_empty())
            .ok_or_else(|| format!("`{}` names nothing", self.keyword))
    }

    /// Fails if the line says something that nobody asked about.
    pub fn finish(self) -> Result<(), String> {
        self.pairs.keys().next().map_or(Ok(()), |key| Err(format!("`{}` has no key `{key}`", self.keyword)))
    }
}
