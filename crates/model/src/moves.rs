//! Other offsets for places, while values are read back.
//!
//! A new line at the top of a file moves all that follows it. A value that points into those parts is still right once
//! its places have moved too. This works through serde for the reasons that [`Renumbering`](crate::Renumbering) does.

use std::cell::RefCell;

use serde::{Deserialize, Deserializer, de};

use crate::{FileId, Span};

thread_local! {
    static IN_FORCE: RefCell<Moves> = const { RefCell::new(Moves(Vec::new())) };
}

/// Stretches of files that do not overlap, each with the offset at which it starts today.
#[derive(Debug, Default)]
pub struct Moves(Vec<(Span, u32)>);

impl FromIterator<(Span, u32)> for Moves {
    fn from_iter<I: IntoIterator<Item = (Span, u32)>>(stretches: I) -> Moves {
        let mut stretches = Vec::from_iter(stretches);
        stretches.sort_unstable();
        Moves(stretches)
    }
}

impl Moves {
    /// Moves each [`Span`] that `run` deserialises on this thread. In a file that has stretches, a place that is in none
    /// of them is an error.
    pub fn apply<T>(self, run: impl FnOnce() -> T) -> T {
        struct Restore(Moves);
        impl Drop for Restore {
            fn drop(&mut self) {
                IN_FORCE.set(std::mem::take(&mut self.0));
            }
        }
        let _outer = Restore(IN_FORCE.replace(self));
        run()
    }

    /// Whether places in any of these files are being moved.
    pub(crate) fn apply_to_any(files: &[FileId]) -> bool {
        IN_FORCE.with_borrow(|moves| moves.0.iter().any(|(old, _)| files.contains(&old.file)))
    }

    fn get(&self, span: Span) -> Option<Span> {
        // An empty place at the start stands for the file as a whole.
        if span.end == 0 || self.0.binary_search_by_key(&span.file, |(old, _)| old.file).is_err() {
            return Some(span);
        }
        let after = self.0.partition_point(|(old, _)| (old.file, old.start) <= (span.file, span.start));
        let (old, start) = self.0[..after].last().filter(|(old, _)| old.contains(span))?;
        Some(Span { start: span.start - old.start + start, end: span.end - old.start + start, ..span })
    }
}

/// The form that a derived implementation gives a [`Span`].
#[derive(Deserialize)]
#[serde(rename = "Span")]
struct Stored {
    file: FileId,
    start: u32,
    end: u32,
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Span, D::Error> {
        let Stored { file, start, end } = Stored::deserialize(deserializer)?;
        let moved = IN_FORCE.with_borrow(|moves| moves.get(Span { file, start, end }));
        moved.ok_or_else(|| de::Error::custom("a place is in a part of a file that may have changed"))
    }
}
