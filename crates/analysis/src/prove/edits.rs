//! The edits that mutants are made of.

use seamcheck_model::frame::Library;
use seamcheck_model::{Edit, Field, FileId, Listing, Sources, Span};

const WRAP_START: &str = "SELECT * RENAME (`";
const WRAP_END: &str = "\n) AS `";

pub(super) fn insert(sources: &Sources, file: FileId, at: u32, text: String) -> Edit {
    Edit { path: sources.path(file).to_owned(), range: at as usize..at as usize, text }
}

/// Adds `suffix` to `name` where `span` spells it, inside any quotes.
pub(super) fn lengthen(sources: &Sources, span: Span, name: &str, suffix: &str) -> Option<Edit> {
    let written = sources.text(span.file).get(span.range())?.to_ascii_lowercase();
    let end = written.rfind(&name.to_ascii_lowercase())? + name.len();
    Some(insert(sources, span.file, span.start + end as u32, suffix.to_owned()))
}

/// Renames a field where it is listed, which leaves the place that it has its name from alone. Else at that place.
pub(super) fn rename(sources: &Sources, field: &Field, name: &str, suffix: &str) -> Option<Edit> {
    match field.listing {
        Some(Listing::Bare(span)) => {
            let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
            let quote = if is_plain { "" } else { "\"" };
            Some(insert(sources, span.file, span.end, format!(" AS {quote}{name}{suffix}{quote}")))
        }
        Some(Listing::Alias(span)) => lengthen(sources, span, name, suffix),
        Some(Listing::Key(span)) => Some(Edit {
            path: sources.path(span.file).to_owned(),
            range: span.range(),
            text: format!("{:?}", format!("{name}{suffix}")),
        }),
        Some(Listing::Frame(span, library)) => {
            let (old, new) = (quoted(name), quoted(&format!("{name}{suffix}")));
            let call = match library {
                Library::Pandas => format!("rename(columns={{{old}: {new}}})."),
                Library::Polars => format!("rename({{{old}: {new}}})."),
                Library::Spark => format!("withColumnRenamed({old}, {new})."),
            };
            Some(insert(sources, span.file, span.start, call))
        }
        None => lengthen(sources, field.span, name, suffix),
    }
}

/// Renames a column of a file that is one query, whichever star or macro that column comes from.
pub(super) fn wrap(sources: &Sources, file: FileId, name: &str, new: &str) -> Vec<Edit> {
    let end = sources.text(file).trim_end().trim_end_matches(';').len() as u32;
    let start = format!("{WRAP_START}{name}` AS `{new}`) FROM (\n");
    vec![insert(sources, file, 0, start), insert(sources, file, end, format!("{WRAP_END}{new}`"))]
}

pub(super) fn is_wrapping(edit: &Edit) -> bool {
    edit.text.starts_with(WRAP_START) || edit.text.starts_with(WRAP_END)
}

/// A Python string that needs no escape in a notebook's JSON either.
pub(super) fn quoted(name: &str) -> String {
    let spell = |c: char| if matches!(c, '\'' | '"' | '\\') { '_' } else { c };
    format!("'{}'", name.chars().map(spell).collect::<String>())
}
