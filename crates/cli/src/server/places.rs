//! Files as URIs, and bytes as lines and UTF-16 columns.

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use seamcheck_model::{Sources, Span, paths};
use serde_json::{Value, json};

use crate::discover::slashed;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn on_disk(uri: &str) -> Option<PathBuf> {
    let rest = uri.strip_prefix("file://")?;
    let path = percent_decode_str(&rest[rest.find('/')?..]).decode_utf8().ok()?;
    // Windows has a drive's letter after the first slash.
    Some(PathBuf::from(if cfg!(windows) { &path[1..] } else { &path }))
}

/// The estate's root, as the client spells it and as it is once links are followed.
pub struct Root {
    shown: String,
    pub real: PathBuf,
}

impl Root {
    /// `opened` is the folder that the client has open, which is the root or lies in it.
    pub fn new(real: PathBuf, opened: &Path) -> Root {
        let shown =
            opened.ancestors().find(|folder| folder.is_absolute() && folder.canonicalize().is_ok_and(|it| it == real));
        Root { shown: slashed(shown.unwrap_or(&real)), real }
    }

    /// It starts with `..` for a file beside the root.
    pub fn path(&self, uri: &str) -> Option<String> {
        let file = on_disk(uri)?;
        let folder = file.ancestors().skip(1).find(|folder| folder.exists())?;
        let file = folder.canonicalize().ok()?.join(file.strip_prefix(folder).ok()?);
        let (up, shared) = self.real.ancestors().enumerate().find(|(_, folder)| file.starts_with(folder))?;
        Some("../".repeat(up) + &slashed(file.strip_prefix(shared).ok()?))
    }

    pub fn uri(&self, path: &str) -> String {
        format!("file:///{}", utf8_percent_encode(&paths::join(self.shown.trim_start_matches('/'), path), ESCAPED))
    }
}

/// The byte at a position. One past the end of its line, or of the text, is that end.
pub fn offset(text: &str, position: &Value) -> Option<usize> {
    let (line, column) = (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let (own, mut units) = (text[start..].split(['\r', '\n']).next().unwrap_or(""), 0);
    let is_past = |c: char| {
        units += c.len_utf16();
        units > column
    };
    Some(start + own.find(is_past).unwrap_or(own.len()))
}

pub fn range(sources: &Sources, span: Span) -> Value {
    let position = |at: u32| {
        let line = sources.line(Span { start: at, ..span });
        let start = sources.line_span(span.file, line).map_or(at, |line| line.start);
        let before = sources.text(span.file).get(start as usize..at as usize).unwrap_or("");
        json!({"line": line - 1, "character": before.encode_utf16().count()})
    };
    json!({"start": position(span.start), "end": position(span.end)})
}
