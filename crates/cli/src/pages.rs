//! The size of the pages that memory comes in.

use seamcheck_model::Sources;

/// Huge pages save a fifth of a short run, and cost about 40 MB. For an estate with more text than this they would
/// cost a quarter more memory, and save little.
const MOST_BYTES_WITH_HUGE_PAGES: usize = 16 << 20;

pub fn choose(sources: &Sources) {
    if sources.iter().map(|(file, _)| sources.text(file).len()).sum::<usize>() > MOST_BYTES_WITH_HUGE_PAGES {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}
