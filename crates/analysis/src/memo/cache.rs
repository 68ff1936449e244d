//! Answers as bytes, for a later run to draw on.
//!
//! The bytes are the answers, the key, the list of paths, an index, the answers' length, and a checksum of all that. So
//! they can be handed on piece by piece. An answer is read only when its stage asks for it, and each place in it
//! then gets the number that its file has today.

use std::borrow::Cow;
use std::hash::Hash;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use seamcheck_model::{FileId, Renumbering, Sources};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::digest::{Digest, hashed, packed};
use super::numbering::{Numbering, Paths};
use super::{Answer, Memo, Source};

/// Where one stage's answers are kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Shelf {
    Parsed,
    /// The configurations of dbt's nodes.
    Nodes,
    Scripts,
    Unit,
    /// The catalog's, which holds each against what it sees when its turn comes.
    Runs,
    Judged,
}

/// An answer that a cache can hold.
pub(crate) trait Stored: Answer + Serialize + DeserializeOwned {
    const SHELF: Shelf;

    /// One that would lose a part of itself as bytes is worked out in every run.
    fn can_be_stored(&self) -> bool {
        true
    }

    /// Makes again those of its parts that are not stored.
    fn complete(&mut self, _file: FileId, _inputs: &Self::Inputs<'_>) {}
}

/// For each answer: its shelf, its file's lasting number, its fingerprint and its length.
type Index = Vec<(Shelf, FileId, Digest, usize)>;

/// Each answer's fingerprint and its place among the bytes, by its shelf and its file's lasting number.
type Places = FxHashMap<(Shelf, FileId), (Digest, Range<usize>)>;

pub struct Cache {
    key: Digest,
    bytes: Vec<u8>,
    places: Places,
    numbering: Numbering,
}

/// Makes the bytes for the next [`Cache::open`].
pub(crate) struct Saver<'c> {
    cache: &'c Cache,
    out: &'c mut dyn FnMut(&[u8]),
    index: Index,
    sum: Xxh3Default,
}

impl Cache {
    /// `key` must stand for the build of the tool and for the settings. Bytes that are damaged, or that were saved
    /// under another key, give an empty cache.
    pub fn open(bytes: Vec<u8>, key: impl Hash, sources: &Sources) -> Cache {
        let key = hashed(key);
        let (paths, places) = contents(&bytes, key).unwrap_or_default();
        let numbering = Numbering::new(&paths, sources);
        Cache { key, bytes, places, numbering }
    }

    pub(super) fn lasting_numbers(&self) -> &Renumbering {
        &self.numbering.to_lasting
    }

    /// With its fingerprint. It gives none for a value with a place in a file that is gone.
    pub(super) fn take<T: DeserializeOwned>(&self, shelf: Shelf, file: FileId) -> Option<(T, Digest)> {
        let (fingerprint, range) = self.places.get(&(shelf, self.numbering.lasting(file)))?;
        let value = self.numbering.to_current.apply(|| postcard::from_bytes(&self.bytes[range.clone()])).ok()?;
        Some((value, *fingerprint))
    }

    pub(crate) fn saver<'c>(&'c self, out: &'c mut dyn FnMut(&[u8])) -> Saver<'c> {
        Saver { cache: self, out, index: Index::new(), sum: Xxh3Default::new() }
    }

    fn pack(&self, value: &impl Serialize) -> Cow<'_, [u8]> {
        self.numbering.to_lasting.apply(|| packed(value)).into()
    }
}

impl<'c> Saver<'c> {
    pub fn add<T: Stored>(&mut self, memo: &Memo<T>) {
        let cache = self.cache;
        self.shelve(T::SHELF, &Vec::from_iter(memo.files()), |file| {
            let kept = Some(&memo.answers[&file]).filter(|kept| kept.answer.can_be_stored())?;
            let bytes = if kept.source == Source::Cache {
                cache.bytes[cache.places[&(T::SHELF, cache.numbering.lasting(file))].1.clone()].into()
            } else {
                cache.pack(&kept.answer)
            };
            Some((kept.fingerprint, bytes))
        });
    }

    /// For values that have no fingerprint, since their user holds them against today's inputs.
    pub fn add_each<T: Serialize>(&mut self, shelf: Shelf, files: &[FileId], of: impl Fn(FileId) -> Option<T> + Sync) {
        let cache = self.cache;
        self.shelve(shelf, files, |file| Some((0, cache.pack(&of(file)?))));
    }

    fn shelve(
        &mut self,
        shelf: Shelf,
        files: &[FileId],
        of: impl Fn(FileId) -> Option<(Digest, Cow<'c, [u8]>)> + Sync,
    ) {
        const AT_ONCE: usize = 512;
        for lot in files.chunks(AT_ONCE) {
            let packed: Vec<_> = lot.par_iter().filter_map(|file| Some((*file, of(*file)?))).collect();
            for (file, (fingerprint, bytes)) in packed {
                self.index.push((shelf, self.cache.numbering.lasting(file), fingerprint, bytes.len()));
                self.put(&bytes);
            }
        }
    }

    fn put(&mut self, bytes: &[u8]) {
        self.sum.update(bytes);
        (self.out)(bytes);
    }

    pub fn finish(mut self, sources: &Sources) {
        let length: usize = self.index.iter().map(|(.., length)| length).sum();
        self.put(&packed(&(self.cache.key, self.cache.numbering.paths(sources), &self.index)));
        self.put(&(length as u64).to_le_bytes());
        (self.out)(&self.sum.digest128().to_le_bytes());
    }
}

impl<T: Stored> Memo<T> {
    /// How many answers came from the cache, and how many would have if it had been current.
    pub fn recall(&self) -> (usize, usize) {
        let missed = self.answers.values().filter(|kept| kept.source != Source::Cache && kept.answer.can_be_stored());
        (self.tally.from_cache, missed.count())
    }
}

fn contents(bytes: &[u8], key: Digest) -> Option<(Paths<'_>, Places)> {
    let (rest, _) = bytes.split_last_chunk().filter(|(rest, sum)| Digest::from_le_bytes(**sum) == xxh3_128(rest))?;
    let (rest, length) = rest.split_last_chunk()?;
    let (answers, rest) = rest.split_at_checked(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
    let (_, rest) = postcard::take_from_bytes::<Digest>(rest).ok().filter(|(own, _)| *own == key)?;
    let (paths, index) = postcard::from_bytes::<(Paths, Index)>(rest).ok()?;
    let (mut places, mut start) = (Places::default(), 0usize);
    for (shelf, file, fingerprint, length) in index {
        let end = start.checked_add(length).filter(|end| *end <= answers.len())?;
        places.insert((shelf, file), (fingerprint, start..end));
        start = end;
    }
    Some((paths, places))
}
