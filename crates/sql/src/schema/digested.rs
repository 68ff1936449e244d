//! A part of the catalog that remembers its digest until it is changed.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use seamcheck_model::Renumbering;
use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Digested<T> {
    value: T,
    #[serde(skip)]
    digest: OnceLock<u128>,
}

impl<T: Serialize> Digested<T> {
    /// Each call must give the same `numbers`.
    pub fn digest(&self, numbers: &Renumbering) -> u128 {
        *self.digest.get_or_init(|| numbers.digest(&self.value))
    }
}

impl<T: PartialEq> PartialEq for Digested<T> {
    fn eq(&self, other: &Digested<T>) -> bool {
        self.value == other.value
    }
}

impl<T: Eq> Eq for Digested<T> {}

impl<T> Deref for Digested<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Digested<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.digest.take();
        &mut self.value
    }
}
