//! Lists of words, written as one string.

/// Whether `word` is one of `words`, which single spaces part. Case counts.
pub(crate) fn is_among(word: &str, words: &str) -> bool {
    words.split(' ').any(|one| one == word)
}
