//! The edits of a rename, as they are gathered.

use std::collections::BTreeMap;
use std::ops::Range;

use seamcheck_model::{Edit, Sources, Span};

/// An edit's file and its first byte.
pub(super) type Spot = (String, usize);

#[derive(Clone)]
pub(crate) struct Change {
    pub edit: Edit,
    /// The place that has the name which it changes. A new file has none.
    pub anchor: Option<Span>,
}

impl Change {
    pub fn new(sources: &Sources, anchor: Span, range: Range<usize>, text: String) -> Change {
        Change { edit: Edit { path: sources.path(anchor.file).to_owned(), range, text }, anchor: Some(anchor) }
    }

    pub(super) fn spot(&self) -> Spot {
        (self.edit.path.clone(), self.edit.range.start)
    }
}

pub(super) fn overlap(a: Span, b: Span) -> bool {
    a.file == b.file && a.start < b.end && b.start < a.end
}

#[derive(Clone, Default)]
pub(super) struct Changes(BTreeMap<Spot, Change>);

impl Changes {
    /// Says whether any was new. The first change at a spot stands.
    pub fn add(&mut self, changes: impl IntoIterator<Item = Change>) -> bool {
        let count = self.0.len();
        for change in changes {
            self.0.entry(change.spot()).or_insert(change);
        }
        self.0.len() > count
    }

    pub fn has(&self, spot: &Spot) -> bool {
        self.0.contains_key(spot)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Change> {
        self.0.values()
    }

    pub fn in_file(&self, path: &str) -> impl Iterator<Item = &Change> {
        self.0.range((path.to_owned(), 0)..(path.to_owned(), usize::MAX)).map(|(_, change)| change)
    }

    /// Those that change the name at a place.
    pub fn at(&self, sources: &Sources, span: Span) -> impl Iterator<Item = &Change> {
        self.in_file(sources.path(span.file)).filter(move |change| change.anchor.is_some_and(|own| overlap(own, span)))
    }

    pub fn edits(&self) -> Vec<Edit> {
        self.iter().map(|change| change.edit.clone()).collect()
    }
}
