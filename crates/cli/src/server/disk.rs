//! Notices changes on disk, such as a switch of branch. Many clients report none, so it looks for itself.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use seamcheck_model::{is_unread_source, paths};

use crate::config::{Config, FILE_NAME};
use crate::{discover, store};

const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// It spends no more than one part in this many of its time on looking.
const PAUSE_PER_LOOK: u32 = 50;

/// Changes whenever a file does that has a say in the result.
pub fn stamp(root: &Path) -> u64 {
    let config = Config::load(root).unwrap_or_default();
    let files = discover::listing(root, &config.roots, &config.settings.include);
    let projects = discover::projects(files.iter().map(|found| found.path.as_str()));
    let matters = |path: &&str| {
        discover::matters(path, &projects) || is_unread_source(path) || paths::is_within(path, store::FOLDER)
    };
    let named = config.named.iter().map(|(path, _)| path.as_str()).chain([FILE_NAME, "ledger/scope.seams"]);
    let mut hasher = DefaultHasher::new();
    for path in files.iter().map(|found| found.path.as_str()).filter(matters).chain(named) {
        (path, root.join(path).metadata().ok().map(|own| (own.len(), own.modified().ok()))).hash(&mut hasher);
    }
    hasher.finish()
}

/// Calls `on_change` until that returns false. `last` is the stamp of what has been read.
pub fn watch(root: PathBuf, mut last: u64, on_change: impl Fn() -> bool) {
    // The analysis must not wait behind a look.
    let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(1).build() else { return };
    let mut pause = LEAST_PAUSE;
    loop {
        std::thread::sleep(pause);
        let start = Instant::now();
        let now = pool.install(|| stamp(&root));
        pause = LEAST_PAUSE.max(start.elapsed() * PAUSE_PER_LOOK);
        if std::mem::replace(&mut last, now) != now && !on_change() {
            return;
        }
    }
}
