//! Finds a name in text that is not parsed.

pub(crate) use seamcheck_model::words::is_among_in_any_case as is_among;

/// The offset of each place where `word` is not part of a longer name.
pub(crate) fn find<'t>(text: &'t str, word: &'t str) -> impl Iterator<Item = usize> + 't {
    let is_part = |c: char| c.is_alphanumeric() || c == '_';
    let places = memchr::memmem::find_iter(text.as_bytes(), word).filter(|at| text.is_char_boundary(*at));
    places.filter(move |at| !text[..*at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part))
}

/// The first such place, in any case.
pub(crate) fn find_in_any_case(text: &str, word: &str) -> Option<usize> {
    find(&text.to_ascii_lowercase(), &word.to_ascii_lowercase()).next()
}
