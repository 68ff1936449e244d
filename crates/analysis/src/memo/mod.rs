//! Keeps answers from one analysis to the next: in memory across an edit, and as bytes between runs.
//!
//! A stage gives one [`Answer`] for each file. Each answer has a fingerprint, which is a digest of all that it was
//! worked out from. For the verdicts on `totals.sql`, that is its parsed statements and the catalog's entry for
//! `orders`, because that is the table which it asked for. To learn whether an old answer still stands, we ask it what
//! its fingerprint would be today. If that is the one which it was given, nothing that it looked at has changed.
//!
//! The test is the same wherever the old answer comes from, so an answer states its dependencies once. This folder
//! knows nothing of what any answer means.

mod cache;
mod digest;
mod numbering;
pub(crate) mod shared;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

pub use cache::Cache;
pub(crate) use cache::{Saver, Shelf, Stored};
pub(crate) use digest::{Digest, Digester, hashed};
use rayon::prelude::*;
use seamcheck_model::{FileId, Problem, Span};
use serde::de::DeserializeOwned;

use crate::lap::{Lap, Tally};

pub(crate) trait Answer: Sized + Send + Sync {
    /// All that the stage can look at.
    type Inputs<'i>: Sync;

    fn work_out(file: FileId, inputs: &Self::Inputs<'_>) -> Self;

    /// A digest of those parts of `inputs` that [`Answer::work_out`] looked at when it made this answer. The settings
    /// need not be among them, because no answer outlives a change to those.
    fn fingerprint(&self, file: FileId, inputs: &Self::Inputs<'_>) -> Digest;

    /// For an answer whose fingerprint has changed: what [`Answer::work_out`] would give today, if that is this answer
    /// as it is, or with some of its places moved.
    fn carried_over(&self, _file: FileId, _inputs: &Self::Inputs<'_>) -> Option<Self> {
        None
    }
}

struct Kept<T> {
    answer: T,
    fingerprint: Digest,
    source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    WorkedOut,
    Cache,
    CarriedOver,
}

/// One stage's answers. Only a [`Pass`] can put one in, so each has been held against today's inputs.
pub(crate) struct Memo<T> {
    answers: BTreeMap<FileId, Arc<Kept<T>>>,
    tally: Tally,
}

impl<T> Default for Memo<T> {
    fn default() -> Memo<T> {
        Memo { answers: BTreeMap::new(), tally: Tally::default() }
    }
}

impl<T> std::ops::Index<FileId> for Memo<T> {
    type Output = T;

    fn index(&self, file: FileId) -> &T {
        &self.answers[&file].answer
    }
}

impl<T> Memo<T> {
    pub fn get(&self, file: FileId) -> Option<&T> {
        self.answers.get(&file).map(|kept| &kept.answer)
    }

    pub fn has(&self, file: FileId) -> bool {
        self.answers.contains_key(&file)
    }

    /// By this, a later stage depends on an earlier one's answer.
    pub fn fingerprint(&self, file: FileId) -> Option<Digest> {
        self.answers.get(&file).map(|kept| kept.fingerprint)
    }

    pub fn iter(&self) -> impl Iterator<Item = (FileId, &T)> {
        self.answers.iter().map(|(file, kept)| (*file, &kept.answer))
    }

    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.answers.keys().copied()
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.answers.values().map(|kept| &kept.answer)
    }

    pub fn tally(&self) -> Tally {
        self.tally
    }

    /// Takes in the answers for some more files.
    pub fn append(&mut self, mut other: Memo<T>) {
        self.answers.append(&mut other.answers);
        self.tally.worked_out += other.tally.worked_out;
        self.tally.from_cache += other.tally.from_cache;
    }

    /// Frees a part of each answer that no other analysis shares. What an answer says must stay as it is.
    pub fn shrink(&mut self, free: impl Fn(FileId, &mut T) + Sync)
    where
        T: Send + Sync,
    {
        self.answers
            .par_iter_mut()
            .filter_map(|(file, kept)| Some((*file, Arc::get_mut(kept)?)))
            .for_each(|(file, kept)| free(file, &mut kept.answer));
    }
}

/// One run through the stages.
pub(crate) struct Pass<'p> {
    cache: Option<&'p Cache>,
    on_lap: &'p mut dyn FnMut(Lap),
    /// Our own faults. A file that has one has no answer, and so is left out of the later stages.
    faults: Vec<Problem>,
}

impl<'p> Pass<'p> {
    pub fn new(cache: Option<&'p Cache>, on_lap: &'p mut dyn FnMut(Lap)) -> Pass<'p> {
        Pass { cache, on_lap, faults: Vec::new() }
    }

    pub fn into_faults(self) -> Vec<Problem> {
        self.faults
    }

    pub fn end_stage(&mut self, stage: &'static str, tally: Option<Tally>) {
        (self.on_lap)(Lap { stage, tally });
    }

    /// An answer for each file: the old one if it still stands, else the cache's if that does, else a new one.
    pub fn refresh<T: Stored>(&mut self, files: &[FileId], old: &Memo<T>, inputs: &T::Inputs<'_>) -> Memo<T> {
        let cache = self.cache;
        self.answer(files, &[old], inputs, |file| {
            let (mut answer, fingerprint) = cache?.take::<T>(T::SHELF, file)?;
            if answer.fingerprint(file, inputs) == fingerprint {
                answer.complete(file, inputs);
                return Some(Ok(Kept { answer, fingerprint, source: Source::Cache }));
            }
            Some(Err(answer))
        })
    }

    /// What [`Saver::add_each`] was given for these files. `None` if there is no cache.
    pub fn load<T: DeserializeOwned + Send>(&self, shelf: Shelf, files: &[FileId]) -> Option<BTreeMap<FileId, T>> {
        let cache = self.cache?;
        Some(files.par_iter().filter_map(|file| Some((*file, cache.take(shelf, *file)?.0))).collect())
    }

    /// The same, for answers that no cache holds.
    pub fn refresh_in_memory<T: Answer>(&mut self, files: &[FileId], old: &Memo<T>, inputs: &T::Inputs<'_>) -> Memo<T> {
        self.refresh_from(files, &[old], inputs)
    }

    /// The same, with the first of several old answers that stands.
    pub fn refresh_from<T: Answer>(&mut self, files: &[FileId], old: &[&Memo<T>], inputs: &T::Inputs<'_>) -> Memo<T> {
        self.answer(files, old, inputs, |_| None)
    }

    /// `stored` gives an answer that is stale as an error.
    fn answer<T: Answer>(
        &mut self,
        files: &[FileId],
        old: &[&Memo<T>],
        inputs: &T::Inputs<'_>,
        stored: impl Fn(FileId) -> Option<Result<Kept<T>, T>> + Sync,
    ) -> Memo<T> {
        let stands = |file, kept: &Kept<T>| kept.answer.fingerprint(file, inputs) == kept.fingerprint;
        let (mut memo, mut stale) = (Memo::default(), Vec::new());
        let standing =
            |file: &FileId| old.iter().filter_map(|memo| memo.answers.get(file)).find(|kept| stands(*file, kept));
        let standing = files.par_iter().with_min_len(64).map(standing);
        for (file, kept) in files.iter().zip(standing.collect::<Vec<_>>()) {
            match kept {
                Some(kept) => drop(memo.answers.insert(*file, kept.clone())),
                None => stale.push(*file),
            }
        }
        let replace = |file| {
            let stored = match stored(file) {
                Some(Ok(kept)) => return Arc::new(kept),
                stale => stale.and_then(Result::err),
            };
            let stale = stored.as_ref().or(old[0].get(file));
            let (answer, source) = match stale.and_then(|answer| answer.carried_over(file, inputs)) {
                Some(answer) => (answer, Source::CarriedOver),
                None => (T::work_out(file, inputs), Source::WorkedOut),
            };
            Arc::new(Kept { fingerprint: answer.fingerprint(file, inputs), answer, source })
        };
        // A bridge hands the files out in their order, so that a stage can start with its largest.
        let fresh: BTreeMap<_, _> =
            stale.iter().par_bridge().map(|file| (*file, caught(*file, || replace(*file)))).collect();
        for (file, kept) in fresh {
            match kept {
                Ok(kept) => {
                    memo.tally.from_cache += usize::from(kept.source != Source::WorkedOut && self.cache.is_some());
                    memo.tally.worked_out += usize::from(kept.source == Source::WorkedOut);
                    memo.answers.insert(file, kept);
                }
                Err(fault) => self.blame(fault),
            }
        }
        memo
    }

    /// For work on the whole estate. If it panics, `file` is named for it.
    pub fn guarded<T>(&mut self, file: FileId, work: impl FnOnce() -> T) -> Option<T> {
        caught(file, work).map_err(|fault| self.blame(fault)).ok()
    }

    /// A stage that goes round may meet the same fault in each round.
    fn blame(&mut self, fault: Problem) {
        if !self.faults.contains(&fault) {
            self.faults.push(fault);
        }
    }
}

/// A panic costs one file, and is reported as what it is.
fn caught<T>(file: FileId, work: impl FnOnce() -> T) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| panic.downcast_ref::<&str>().copied())
            .unwrap_or("a panic");
        Problem {
            span: Span::new(file, 0..0),
            message: format!("seamcheck has a bug that this file brings out: {cause}"),
            internal: true,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Answer for u32 {
        type Inputs<'i> = ();

        fn work_out(file: FileId, (): &()) -> u32 {
            if file.0 == 1 { panic!("out of range") } else { file.0 }
        }

        fn fingerprint(&self, _: FileId, (): &()) -> Digest {
            0
        }
    }

    #[test]
    fn a_panic_costs_only_its_own_file() {
        let mut on_lap = |_| {};
        let mut pass = Pass::new(None, &mut on_lap);
        let answers = pass.refresh_in_memory::<u32>(&[FileId(0), FileId(1), FileId(2)], &Memo::default(), &());
        assert_eq!(answers.values().copied().collect::<Vec<_>>(), [0, 2]);
        assert!(
            matches!(&pass.into_faults()[..], [fault] if fault.internal && fault.span.file == FileId(1) && fault.message.ends_with("out of range"))
        );
    }
}
