//! Answers as bytes, for a later run to draw on.
//!
//! The bytes are a checksum of all the rest, the key, the list of paths, an index, and then the answers. An answer is
//! read only when its stage asks for it, and each place in it then gets the number that its file has today.

use std::borrow::Cow;
use std::hash::Hash;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use seamcheck_model::{FileId, Renumbering, Sources};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::digest::{Digest, hashed, packed};
use super::numbering::{Numbering, Paths};
use super::{Answer, Kept, Memo, Source};

/// Where one stage's answers are kept.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Shelf {
    Parsed,
    Scripts,
    Unit,
    Judged,
}

/// An answer that a cache can hold.
pub(crate) trait Stored: Answer + Serialize + DeserializeOwned {
    const SHELF: Shelf;

    /// One that would lose a part of itself as bytes is worked out in every run.
    fn can_be_stored(&self) -> bool {
        true
    }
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

/// An answer that is ready to be saved.
pub(crate) struct Packed<'c> {
    shelf: Shelf,
    file: FileId,
    fingerprint: Digest,
    bytes: Cow<'c, [u8]>,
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

    /// It gives none for an answer with a place in a file that is gone.
    pub(super) fn take<T: Stored>(&self, file: FileId) -> Option<Kept<T>> {
        let (fingerprint, range) = self.places.get(&(T::SHELF, self.numbering.lasting(file)))?;
        let answer = self.numbering.to_current.apply(|| postcard::from_bytes(&self.bytes[range.clone()])).ok()?;
        Some(Kept { answer, fingerprint: *fingerprint, source: Source::Cache })
    }

    pub(crate) fn pack<T: Stored>(&self, memo: &Memo<T>) -> Vec<Packed<'_>> {
        let pack = |file: FileId, kept: &Kept<T>| {
            let (shelf, file) = (T::SHELF, self.numbering.lasting(file));
            let bytes = if kept.source == Source::Cache {
                self.bytes[self.places[&(shelf, file)].1.clone()].into()
            } else {
                self.numbering.to_lasting.apply(|| packed(&kept.answer)).into()
            };
            Packed { shelf, file, fingerprint: kept.fingerprint, bytes }
        };
        let answers = memo.answers.par_iter().filter(|(_, kept)| kept.answer.can_be_stored());
        answers.map(|(file, kept)| pack(*file, kept)).collect()
    }

    /// The bytes for the next [`Cache::open`].
    pub(crate) fn bytes_of(&self, answers: &[Packed], sources: &Sources) -> Vec<u8> {
        let index: Index = answers.iter().map(|one| (one.shelf, one.file, one.fingerprint, one.bytes.len())).collect();
        let head = packed(&(self.key, self.numbering.paths(sources), index));
        let mut parts: Vec<&[u8]> = vec![&[0; size_of::<Digest>()], &head];
        parts.extend(answers.iter().map(|one| &*one.bytes));
        let mut bytes = parts.concat();
        let (sum, rest) = bytes.split_at_mut(size_of::<Digest>());
        sum.copy_from_slice(&xxh3_128(rest).to_le_bytes());
        bytes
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
    let (_, rest) = bytes.split_first_chunk().filter(|(sum, rest)| Digest::from_le_bytes(**sum) == xxh3_128(rest))?;
    let (_, rest) = postcard::take_from_bytes::<Digest>(rest).ok().filter(|(own, _)| *own == key)?;
    let ((paths, index), answers) = postcard::take_from_bytes::<(Paths, Index)>(rest).ok()?;
    let (mut places, mut start) = (Places::default(), bytes.len() - answers.len());
    for (shelf, file, fingerprint, length) in index {
        let end = start.checked_add(length).filter(|end| *end <= bytes.len())?;
        places.insert((shelf, file), (fingerprint, start..end));
        start = end;
    }
    Some((paths, places))
}
