//! The settings of Spring, Hibernate and Jackson that bear on every class of the estate.

use seamcheck_front::tables::{MIGRATES, RENAMES_TABLES};

/// Some mapper spells names of several words in its own way.
pub(crate) const RESPELLS_WORDS: &str = "<respells words>";

/// Some mapper may spell any name in its own way, or have other keys than a class declares.
pub(crate) const RESPELLS_KEYS: &str = "<respells keys>";

/// Some mapper leaves out what is null.
pub(crate) const OMITS_NULLS: &str = "<omits nulls>";

/// What a file of settings or of code says of the whole estate.
pub fn marks(text: &str) -> Vec<&'static str> {
    const WORDS: [&str; 9] = [
        "ddl",
        "default_schema",
        "aming-strategy",
        "NamingStrategy(",
        "NSENSITIVE_PROP",
        "nsensitive-prop",
        "nclusion",
        "MixIn",
        "WRAP_ROOT",
    ];
    let words = Vec::from_iter(WORDS.into_iter().filter(|word| text.contains(word)));
    let mut marks = Vec::new();
    for line in text.lines().filter(|line| words.iter().any(|word| line.contains(word))) {
        let line = line.trim_start().to_ascii_lowercase().replace(['-', '_', '.'], "");
        let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
        marks.push(match () {
            _ if line.starts_with(['#', '/', '*']) => continue,
            _ if has(&["ddlauto"]) && has(&["update", "create"]) => MIGRATES,
            _ if has(&["defaultschema"]) && !has(&["public"]) => RENAMES_TABLES,
            _ if has(&["propertynamingstrategy"]) && has(&["snakecase", "kebabcase"]) && !has(&["upper"]) => {
                RESPELLS_WORDS
            }
            _ if has(&["propertynamingstrategy", "insensitiveprop", "mixin(", "wraproot"]) => RESPELLS_KEYS,
            _ if has(&["propertyinclusion", "serializationinclusion"]) => OMITS_NULLS,
            _ => continue,
        });
    }
    marks
}
