//! The names and signatures of the libraries' members, read from `queries/frames.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use seamcheck_model::Name;
use seamcheck_model::frame::Library;
use toml::Value;

use super::signatures::Signature;

/// In a list of words, each has an empty signature.
type Members = FxHashMap<Name, Signature>;

static LISTS: LazyLock<[BTreeMap<String, Members>; 3]> = LazyLock::new(|| {
    let file: BTreeMap<String, BTreeMap<String, Value>> =
        toml::from_str(seamcheck_queries::FRAMES).expect("the embedded lists are valid");
    let list = |(name, list): (&String, &Value)| (name.clone(), members(list));
    ["pandas", "polars", "spark"].map(|library| file[library].iter().map(list).collect())
});

fn members(list: &Value) -> Members {
    let mut members = Members::default();
    let mut add = |names: &str, signature: &str| {
        for name in names.split_whitespace() {
            members.insert(Name::new(name), Signature::parse(signature));
        }
    };
    match list {
        Value::Table(table) => {
            for (names, signature) in table {
                add(names, signature.as_str().expect("a signature is a string"));
            }
        }
        words => add(words.as_str().expect("a list is a string"), ""),
    }
    members
}

pub(super) fn signature_in(library: Library, table: &str, name: &str) -> Option<&'static Signature> {
    LISTS[library as usize].get(table)?.get(name)
}

pub(super) fn is_in(library: Library, list: &str, name: &str) -> bool {
    signature_in(library, list, name).is_some()
}
