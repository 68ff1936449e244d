//! The definitions of the tables that have one name. With a schema for each tenant, there may be thousands.

use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use seamcheck_model::Name;
use serde::Serialize;

use super::catalog::Definition;
use super::table::schema_class;

const FEW: usize = 16;

#[derive(Clone, Debug, Default, Serialize)]
pub(super) struct Definitions {
    list: Vec<Definition>,
    /// Made when it is first needed, and dropped whenever the list may change.
    #[serde(skip)]
    index: OnceLock<Box<Index>>,
}

#[derive(Clone, Debug, Default)]
struct Index {
    by_schema: FxHashMap<Name, Vec<usize>>,
    temporary: Vec<usize>,
}

impl Definitions {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Box::<Index>::default();
            for (position, definition) in self.list.iter().enumerate() {
                index.by_schema.entry(schema_class(&definition.key().schema)).or_default().push(position);
                if definition.is_temporary() {
                    index.temporary.push(position);
                }
            }
            index
        })
    }

    pub fn in_schema(&self, schema: &str) -> Vec<&Definition> {
        if self.list.len() <= FEW {
            return self.list.iter().filter(|definition| definition.key().is_in(schema)).collect();
        }
        let near = self.index().by_schema.get(&schema_class(schema)).into_iter().flatten().map(|at| &self.list[*at]);
        near.filter(|definition| definition.key().is_in(schema)).collect()
    }

    pub fn temporary(&self) -> Vec<&Definition> {
        if self.list.len() <= FEW {
            return self.list.iter().filter(|definition| definition.is_temporary()).collect();
        }
        self.index().temporary.iter().map(|at| &self.list[*at]).collect()
    }
}

impl PartialEq for Definitions {
    fn eq(&self, other: &Definitions) -> bool {
        self.list == other.list
    }
}

impl Deref for Definitions {
    type Target = Vec<Definition>;

    fn deref(&self) -> &Vec<Definition> {
        &self.list
    }
}

impl DerefMut for Definitions {
    fn deref_mut(&mut self) -> &mut Vec<Definition> {
        self.index.take();
        &mut self.list
    }
}

impl<'d> IntoIterator for &'d Definitions {
    type Item = &'d Definition;
    type IntoIter = std::slice::Iter<'d, Definition>;

    fn into_iter(self) -> Self::IntoIter {
        self.list.iter()
    }
}
