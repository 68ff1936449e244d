//! Where `check` keeps its answers from one run to the next.

use std::fs::Metadata;
use std::hash::Hash;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use seamcheck_analysis::{Analysis, Cache};
use seamcheck_model::Sources;

use crate::config::Config;

const FOLDER: &str = ".seamcheck_cache";
const FILE: &str = "answers";
/// A smaller estate is checked in the time that it takes to start a process.
const LEAST_BYTES: usize = 256 << 10;
/// As https://bford.info/cachedir/ has it. Backup tools pass such a folder over.
const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n";

pub struct Store(PathBuf);

/// What no copy of a file shares with it.
fn identity(metadata: &Metadata) -> impl Hash + use<> {
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let inode = 0;
    (inode, metadata.created().ok(), metadata.modified().ok(), metadata.len())
}

impl Store {
    /// `None` where there is no call for a cache, or no place for one. Neither is a fault.
    pub fn open(root: &Path, config: &Config, sources: &Sources) -> Option<(Store, Cache)> {
        let size: usize = sources.iter().map(|(file, _)| sources.text(file).len()).sum();
        let is_set = |variable: &str| std::env::var_os(variable).is_some_and(|value| !value.is_empty());
        if size < LEAST_BYTES || is_set("SEAMCHECK_NO_CACHE") || is_set(crate::bounds::VARIABLE) {
            return None;
        }
        let folder = root.join(FOLDER);
        _ = std::fs::create_dir(&folder);
        // A link that came with the checkout could lead anywhere.
        folder.symlink_metadata().ok().filter(Metadata::is_dir)?;
        let own = |name: &str| folder.join(name).symlink_metadata().ok().filter(Metadata::is_file);
        for (name, text) in [(".gitignore", "*\n"), ("CACHEDIR.TAG", TAG)] {
            if own(name).is_none_or(|metadata| metadata.len() != text.len() as u64) {
                crate::replace(&folder.join(name), text).ok()?;
            }
        }
        // A cache that was made anywhere else, and came here with the checkout, is under another key.
        let build = std::env::current_exe().and_then(std::fs::metadata).ok()?;
        let key = (env!("CARGO_PKG_VERSION"), identity(&build), identity(&own(".gitignore")?), &config.text);
        let bytes = own(FILE).and_then(|_| std::fs::read(folder.join(FILE)).ok()).unwrap_or_default();
        Some((Store(folder.join(FILE)), Cache::open(bytes, key, sources)))
    }

    pub fn save(&self, analysis: &Analysis) {
        if !analysis.is_worth_saving() {
            return;
        }
        _ = crate::output::replace_by(&self.0, |file| {
            let (mut out, mut written) = (BufWriter::with_capacity(1 << 18, file), Ok(()));
            analysis.save(&mut |piece| {
                if written.is_ok() {
                    written = out.write_all(piece);
                }
            });
            written.and_then(|()| out.flush())
        });
    }
}
