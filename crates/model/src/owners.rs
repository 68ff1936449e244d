//! Who answers for a file. One text may name several owners.

/// Between owners whose names have spaces in them.
pub const BETWEEN_OWNERS: &str = "; ";

/// `@payments @finance` names two owners, and `Data Platform` names one.
pub fn co_owners(text: &str) -> Vec<&str> {
    let mut owners = Vec::new();
    for part in text.split(BETWEEN_OWNERS.trim_end()).map(str::trim) {
        let words: Vec<&str> = part.split([' ', '\t', ',']).filter(|word| !word.is_empty()).collect();
        if words.iter().all(|word| word.contains('@')) {
            owners.extend(words);
        } else {
            owners.push(part);
        }
    }
    owners
}
