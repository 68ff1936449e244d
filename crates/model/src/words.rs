//! Lists of words, written as one string with a space between each two.

/// Whether `word` is one of `words`.
#[inline]
pub fn is_among(word: &str, words: &str) -> bool {
    has_word(word, words, |first| first, |own, word| own == word)
}

/// The same, in any case.
#[inline]
pub fn is_among_in_any_case(word: &str, words: &str) -> bool {
    has_word(
        word,
        words,
        |first| if first.is_ascii_alphabetic() { first ^ 0x20 } else { first },
        <[u8]>::eq_ignore_ascii_case,
    )
}

/// `other` gives the other way in which a first letter may be written.
#[inline]
fn has_word(word: &str, words: &str, other: impl Fn(u8) -> u8, is_same: impl Fn(&[u8], &[u8]) -> bool) -> bool {
    let (word, words) = (word.as_bytes(), words.as_bytes());
    debug_assert!(!words.contains(&b'\n'), "only spaces part the words");
    let Some(&first) = word.first() else { return false };
    if words.len() <= 16 {
        return words.split(|byte| *byte == b' ').any(|own| is_same(own, word));
    }
    // This runs for most tokens and most calls, several times over, and the first letter settles nearly every case.
    let room = (words.len() + 1).saturating_sub(word.len());
    let starts = memchr::memchr2_iter(first, other(first), &words[..room]);
    starts.filter(|at| *at == 0 || words[at - 1] == b' ').any(|at| {
        let end = at + word.len();
        words.get(end).is_none_or(|next| *next == b' ') && is_same(&words[at..end], word) && !word.contains(&b' ')
    })
}
