//! Other numbers for files, while values are serialised or read back.
//!
//! Each [`Span`](crate::Span) holds the number of its file, and one new file shifts the numbers of all that follow it.
//! So whoever keeps values from one run to the next has to translate those numbers. Serde gives a type no context of
//! its caller's, so the table is kept beside the thread for the length of one call. The alternative is a method on
//! every type that holds a place, and one that was forgotten would point into the wrong file without a sign.

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::FileId;

thread_local! {
    static IN_FORCE: RefCell<Option<Renumbering>> = const { RefCell::new(None) };
    static LISTED: RefCell<Option<Vec<FileId>>> = const { RefCell::new(None) };
}

/// What becomes of the numbers from 0 up. `None` is for a file that is gone. A number past the end stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Renumbering(Arc<[Option<FileId>]>);

impl FromIterator<Option<FileId>> for Renumbering {
    fn from_iter<I: IntoIterator<Item = Option<FileId>>>(numbers: I) -> Renumbering {
        Renumbering(numbers.into_iter().collect())
    }
}

impl Renumbering {
    pub fn get(&self, file: FileId) -> Option<FileId> {
        self.0.get(file.0 as usize).copied().unwrap_or(Some(file))
    }

    /// Translates each [`FileId`] that `run` serialises or deserialises on this thread. One that is gone is an error.
    pub fn apply<T>(&self, run: impl FnOnce() -> T) -> T {
        struct Restore(Option<Renumbering>);
        impl Drop for Restore {
            fn drop(&mut self) {
                IN_FORCE.set(self.0.take());
            }
        }
        let _outer = Restore(IN_FORCE.replace(Some(self.clone())));
        run()
    }

    /// A digest of a value, with each file's number translated.
    pub fn digest(&self, value: &impl Serialize) -> u128 {
        let bytes = self.apply(|| postcard::to_extend(value, Vec::with_capacity(1024)));
        xxhash_rust::xxh3::xxh3_128(&bytes.expect("every length is known, and every file has a number"))
    }
}

/// Writes each [`FileId`] that `run` serialises on this thread as its index in the list that is given back.
pub(crate) fn by_index<T>(run: impl FnOnce() -> T) -> (T, Vec<FileId>) {
    let outer = LISTED.replace(Some(Vec::new()));
    (run(), LISTED.replace(outer).unwrap_or_default())
}

fn listed(file: FileId) -> Option<FileId> {
    LISTED.with_borrow_mut(|list| {
        let list = list.as_mut()?;
        let index = list.iter().position(|known| *known == file).unwrap_or_else(|| {
            list.push(file);
            list.len() - 1
        });
        Some(FileId(index as u32))
    })
}

fn translated(file: FileId) -> Option<FileId> {
    IN_FORCE.with_borrow(|table| table.as_ref().map_or(Some(file), |table| table.get(file)))
}

const GONE: &str = "a place is in a file that is gone";

/// The form that a derived implementation gives a [`FileId`].
#[derive(Serialize, Deserialize)]
#[serde(rename = "FileId")]
struct Number(u32);

impl Serialize for FileId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Number(listed(*self).or_else(|| translated(*self)).ok_or_else(|| ser::Error::custom(GONE))?.0)
            .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FileId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<FileId, D::Error> {
        translated(FileId(Number::deserialize(deserializer)?.0)).ok_or_else(|| de::Error::custom(GONE))
    }
}
