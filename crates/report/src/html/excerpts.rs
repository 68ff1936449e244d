//! The lines of source that the page shows, each once.

use std::collections::BTreeMap;

use seamcheck_model::{Estate, FileId, Span, paths};
use serde_json::{Value, json};

use crate::printable;

/// Characters before the marked part of a line, in it, and after it.
const MOST_CHARACTERS: usize = 70;

pub(super) struct Excerpts<'e> {
    estate: &'e Estate,
    files: BTreeMap<FileId, usize>,
    known: BTreeMap<Span, usize>,
    places: Vec<Value>,
    /// Thousands of reads are unknown for one reason.
    remarks: BTreeMap<String, usize>,
}

fn plain(text: &str) -> String {
    printable(&text.replace('\t', " "))
}

/// The start of `text`.
pub(super) fn head(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| plain(text), |(at, _)| plain(&text[..at]) + "…")
}

fn tail(text: &str) -> String {
    text.char_indices()
        .nth_back(MOST_CHARACTERS)
        .map_or_else(|| plain(text), |(at, _)| format!("…{}", plain(&text[at..])))
}

impl<'e> Excerpts<'e> {
    pub fn new(estate: &'e Estate) -> Excerpts<'e> {
        Excerpts {
            estate,
            files: BTreeMap::new(),
            known: BTreeMap::new(),
            places: Vec::new(),
            remarks: BTreeMap::new(),
        }
    }

    pub fn of(&mut self, span: Span) -> usize {
        *self.known.entry(span).or_insert_with(|| {
            let sources = &self.estate.sources;
            let (number, text, files) = (sources.line(span), sources.text(span.file), self.files.len());
            let line = sources.shown_line(span).range();
            let within = |offset: u32| text.floor_char_boundary((offset as usize).clamp(line.start, line.end));
            let (start, end) = (within(span.start), within(span.end));
            let (before, marked) =
                (tail(text[line.start..start].trim_start()), head(&text[start..end], MOST_CHARACTERS));
            let after = head(text[end..line.end].trim_end(), MOST_CHARACTERS);
            self.places.push(json!([*self.files.entry(span.file).or_insert(files), number, before, marked, after]));
            self.places.len() - 1
        })
    }

    /// The place, with nothing of its line but what is marked.
    pub fn bare(&mut self, span: Span) -> usize {
        let count = self.places.len();
        let place = self.of(span);
        if place == count {
            (self.places[place][2], self.places[place][4]) = (json!("… "), json!(" …"));
        }
        place
    }

    pub fn remark(&mut self, text: &str) -> usize {
        let count = self.remarks.len();
        *self.remarks.entry(printable(text)).or_insert(count)
    }

    pub fn remarks(&self) -> Vec<&String> {
        let mut remarks: Vec<_> = self.remarks.iter().collect();
        remarks.sort_by_key(|(_, index)| **index);
        remarks.into_iter().map(|(text, _)| text).collect()
    }

    /// The files, each with its path, a part of its URL if it is in the repository, its component and its owners; and
    /// the places.
    pub fn wire(self, prefix: &str) -> (Value, Value) {
        let mut files: Vec<(FileId, usize)> = self.files.into_iter().collect();
        files.sort_by_key(|(_, index)| *index);
        let file = |(file, _): (FileId, usize)| {
            let path = self.estate.sources.path(file);
            let in_repository = Some(paths::join(prefix, path)).filter(|path| !paths::is_within(path, ".."));
            let components = &self.estate.components;
            let component = self
                .estate
                .component_of(file)
                .and_then(|name| components.binary_search_by(|one| one.name.cmp(name)).ok());
            let owners = Vec::from_iter(self.estate.owners_of(file).into_iter().map(printable));
            json!([printable(path), in_repository.map(|path| crate::url_path(&path)), component, owners])
        };
        (files.into_iter().map(file).collect(), Value::Array(self.places))
    }
}
