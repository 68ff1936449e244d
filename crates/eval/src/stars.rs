//! Which of a module's `from … import *` may give each name.
//!
//! A package that re-exports a thousand modules in that way would otherwise have each of its importers look through
//! them all.

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::{FileId, Name};

use crate::{Libraries, Module, ModuleIndex};

/// A star is known by its place among those of its module.
#[derive(Debug, Default)]
pub struct Stars {
    by_name: FxHashMap<Name, Vec<usize>>,
    /// Those that lead out of the estate, and so may give any name.
    open: Vec<usize>,
}

impl Stars {
    /// `outline` gives a file's path and its module, whose code is not needed.
    pub fn new<'m>(
        file: FileId,
        outline: impl Fn(FileId) -> Option<(&'m str, &'m Module)>,
        index: &ModuleIndex,
        libraries: &Libraries,
    ) -> Stars {
        let mut stars = Stars::default();
        let Some((path, module)) = outline(file) else { return stars };
        for (place, star) in module.top.stars.iter().enumerate() {
            let (mut pending, mut seen) = (vec![(path, star)], FxHashSet::from_iter([file]));
            while let Some((from, (level, name))) = pending.pop() {
                let may_be_library = *level == 0 && libraries.is_package(name.split('.').next().unwrap_or(""));
                let source = index.locate(name, *level, from).and_then(|location| index.file(&location));
                if may_be_library || source.is_none() {
                    stars.open.push(place);
                    break;
                }
                if let Some(source) = source
                    && seen.insert(source)
                    && let Some((path, module)) = outline(source)
                {
                    for name in module.top.names() {
                        stars.by_name.entry(name.clone()).or_default().push(place);
                    }
                    pending.extend(module.top.stars.iter().map(|star| (path, star)));
                }
            }
        }
        stars
    }

    /// Those that may give a name, in order.
    pub fn with(&self, name: &str) -> Vec<usize> {
        let mut places: Vec<usize> = self.by_name.get(name).into_iter().flatten().chain(&self.open).copied().collect();
        places.sort_unstable();
        places.dedup();
        places
    }
}
