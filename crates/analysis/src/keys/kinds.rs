//! Tells which of a column's documents get past the filters of a query.

use seamcheck_model::stored::{Filter, KeyRead};
use seamcheck_model::{Guard, Reach, Shape};

use crate::link::stored::{Document, Documents, Extent};

/// Those that may. If none does, the filter is about rows that are not seen, so all count.
pub(super) fn reaching<'d>(documents: &'d Documents, read: &KeyRead) -> Vec<&'d Document> {
    // Where documents are merged, the key that tells the kind may come from another one.
    let are_whole = documents.all.iter().all(|document| document.extent == Extent::Whole);
    let is_turned_away = |document: &Document, ((_, column), guard): &Filter| match guard {
        _ if *column == read.column.1 => {
            are_whole && guard.admits(&document.shape) == Reach::No && is_plain(guard, document)
        }
        Guard::OneOf(path, wanted) if path.is_empty() => document.beside.iter().any(|(own, constant)| {
            own.eq_ignore_ascii_case(column) && !wanted.iter().any(|one| is_like(one, constant))
        }),
        _ => false,
    };
    let passes = |document: &&Document| !read.filters.iter().any(|filter| is_turned_away(document, filter));
    let passing = Vec::from_iter(documents.all.iter().filter(passes));
    if passing.iter().any(|document| document.extent < Extent::Addition) {
        passing
    } else {
        documents.all.iter().collect()
    }
}

/// A collation may pass over case, and over spaces at the end.
fn is_like(one: &str, other: &str) -> bool {
    one.trim_end().to_lowercase() == other.trim_end().to_lowercase()
}

/// Whether a test means in SQL what it does to a shape. Python spells `true` otherwise, `->` keeps a string's quotes,
/// and a constant that SQL stores is not kept.
fn is_plain(guard: &Guard, document: &Document) -> bool {
    let Guard::OneOf(path, wanted) = guard else { return true };
    let mut found = Vec::new();
    crate::judge::messages::walk(&document.shape, path, &mut found);
    found.iter().all(|one| match one {
        crate::judge::messages::Found::Key(key) => match &key.value {
            Shape::Scalar(Some(text), _) => !wanted.iter().any(|one| is_like(one.trim_matches('"'), text)),
            _ => false,
        },
        _ => true,
    }) && !path.is_empty()
}
