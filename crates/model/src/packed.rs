//! A tree that is kept as bytes, for one that is held for a whole run and looked at once or twice.

use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{FileId, Moves, Renumbering, renumbering};

/// It takes much less room than the tree, and is copied, compared and stored without a walk.
#[derive(Debug)]
pub struct Packed<T> {
    /// The bytes name a file by its index here, so they stay the same when files get other numbers.
    files: Box<[FileId]>,
    bytes: Box<[u8]>,
    tree: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Packed<T> {
    pub fn new(tree: &T) -> Packed<T> {
        let (bytes, files) = renumbering::by_index(|| postcard::to_extend(tree, Vec::with_capacity(1024)));
        let bytes = bytes.expect("every length is known, and every file gets an index");
        Packed { files: files.into(), bytes: bytes[..].into(), tree: PhantomData }
    }

    pub fn unpack(&self) -> T {
        self.read().expect("the bytes were made from such a tree")
    }

    fn read(&self) -> postcard::Result<T> {
        Renumbering::from_iter(self.files.iter().copied().map(Some)).apply(|| postcard::from_bytes(&self.bytes))
    }
}

impl<T> Clone for Packed<T> {
    fn clone(&self) -> Packed<T> {
        Packed { files: self.files.clone(), bytes: self.bytes.clone(), tree: PhantomData }
    }
}

impl<T> PartialEq for Packed<T> {
    fn eq(&self, other: &Packed<T>) -> bool {
        self.files == other.files && self.bytes == other.bytes
    }
}

impl<T> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.files, serde_bytes::Bytes::new(&self.bytes)).serialize(serializer)
    }
}

impl<'de, T: Serialize + DeserializeOwned> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Packed<T>, D::Error> {
        let (files, bytes): (Box<[FileId]>, serde_bytes::ByteBuf) = Deserialize::deserialize(deserializer)?;
        let packed = Packed { files, bytes: bytes.into_vec().into(), tree: PhantomData };
        if !Moves::apply_to_any(&packed.files) {
            return Ok(packed);
        }
        Ok(Packed::new(&packed.read().map_err(de::Error::custom)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Span;

    #[test]
    fn its_places_follow_a_renumbering_and_a_move() {
        let places = vec![Span::new(FileId(2), 10..12), Span::new(FileId(0), 1..2)];
        let renumbering = Renumbering::from_iter([5, 6, 7].map(|number| Some(FileId(number))));
        let stored = renumbering.apply(|| postcard::to_allocvec(&Packed::new(&places))).unwrap();
        let read = || postcard::from_bytes::<Packed<Vec<Span>>>(&stored).unwrap();
        assert_eq!(read().unpack(), [Span::new(FileId(7), 10..12), Span::new(FileId(5), 1..2)]);
        let moved = Moves::from_iter([(Span::new(FileId(7), 8..20), 9)]).apply(read);
        assert_eq!(moved.unpack(), [Span::new(FileId(7), 11..13), Span::new(FileId(5), 1..2)]);
    }
}
