//! The digests that fingerprints are made of.

use std::hash::Hash;

use rayon::prelude::*;
use seamcheck_model::{FileId, Renumbering, Sources};
use serde::Serialize;
use xxhash_rust::xxh3::Xxh3Default;

use super::Pass;

pub(crate) type Digest = u128;

/// If the digest is to outlast the run, `value` must hold no [`FileId`] and so no place: a file has another number
/// in the next run. [`Digester::of`] is for such values.
pub(crate) fn hashed(value: impl Hash) -> Digest {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

pub(super) fn packed(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every length is known, and every file has a number")
}

/// Makes digests that stay the same when other files come and go.
#[derive(Default)]
pub(crate) struct Digester {
    lasting: Renumbering,
    /// By [`FileId`]. A file that was removed has none.
    texts: Vec<Option<Digest>>,
}

impl Digester {
    /// `old` is that of the sources of which these are an edited clone.
    pub fn new(sources: &Sources, (old, old_sources): (&Digester, &Sources), pass: &Pass) -> Digester {
        let lasting = pass.cache.map_or(&old.lasting, |cache| cache.lasting_numbers()).clone();
        let (mut texts, mut changed) = (Vec::new(), Vec::new());
        for (file, _) in sources.iter() {
            texts.resize(texts.len().max(file.0 as usize + 1), None);
            match old.text(file) {
                Some(digest) if sources.unchanged(old_sources, file) => texts[file.0 as usize] = Some(digest),
                _ => changed.push(file),
            }
        }
        let digest = |file| hashed((lasting.get(file), sources.path(file), sources.text(file), sources.refusal(file)));
        let digests: Vec<Digest> = changed.par_iter().with_min_len(16).map(|file| digest(*file)).collect();
        for (file, digest) in changed.into_iter().zip(digests) {
            texts[file.0 as usize] = Some(digest);
        }
        Digester { lasting, texts }
    }

    /// Which file it is, and what is in it.
    pub fn text(&self, file: FileId) -> Option<Digest> {
        *self.texts.get(file.0 as usize)?
    }

    pub fn of(&self, value: &impl Serialize) -> Digest {
        self.lasting.digest(value)
    }

    /// The numbers that files have in a digest.
    pub fn numbers(&self) -> &Renumbering {
        &self.lasting
    }
}
