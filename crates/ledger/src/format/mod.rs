//! The files under `ledger/`. `docs/ledger.md` describes them.

mod line;
mod read;
mod write;

use std::collections::BTreeMap;

pub use read::{Damage, Side};
pub(crate) use write::item_line;

/// Text by path, from the ledger's folder.
pub type Files = BTreeMap<String, String>;

const MAGIC: &str = "seamcheck-ledger";
const VERSION: u32 = 1;
/// A file without it has been cut short.
const END: &str = "end";
const EXTENSION: &str = ".seams";
const SCOPE: &str = "scope.seams";
const COMPONENTS: &str = "components/";
const WAIVERS: &str = "waivers/";
const GATES: &str = "gates/";

/// `ledger` is also a fine name for a package of the estate's own, so only these files are ever read or written.
pub fn is_ledger_file(path: &str) -> bool {
    let is_in =
        |folder: &str| path.strip_prefix(folder).is_some_and(|name| !name.contains('/') && !name.starts_with('.'));
    path == SCOPE || path.ends_with(EXTENSION) && (is_in(COMPONENTS) || is_in(WAIVERS) || is_in(GATES))
}

/// Eight hex digits. It tells texts apart; it is no defence against someone who wants two to collide.
pub(crate) fn digest(text: &str) -> String {
    format!("{:08x}", xxhash_rust::xxh64::xxh64(text.as_bytes(), 0) >> 32)
}
