//! Which file an import means. There is no `sys.path` to ask, so every folder is a possible root.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{FileId, paths};

/// Modules are known by their location: the file's path without `.py`, or the package's folder.
#[derive(Debug, Default, PartialEq)]
pub struct ModuleIndex {
    files: BTreeMap<String, FileId>,
    /// Each `__init__.py`, by its folder.
    packages: BTreeMap<String, FileId>,
    /// Every location, and every folder above one, by its last segment.
    locations: BTreeMap<String, BTreeSet<String>>,
}

impl ModuleIndex {
    pub fn new<'p>(files: impl IntoIterator<Item = (FileId, &'p str)>) -> ModuleIndex {
        let mut index = ModuleIndex::default();
        // Neither a notebook nor `0001_initial.py` can be imported.
        let is_module =
            |path: &str| !path.ends_with(".ipynb") && !paths::file_name(path).starts_with(|c: char| c.is_ascii_digit());
        for (file, path) in files.into_iter().filter(|(_, path)| is_module(path)) {
            let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
            index.files.insert(stem.to_owned(), file);
            index
                .packages
                .extend((paths::file_name(stem) == "__init__").then(|| (paths::parent(stem).to_owned(), file)));
            for location in paths::ancestors(path).chain([stem]) {
                index.locations.entry(paths::file_name(location).to_owned()).or_default().insert(location.to_owned());
            }
        }
        index
    }

    /// The file with a location's code. A namespace package has none.
    pub fn file(&self, location: &str) -> Option<FileId> {
        self.packages.get(location).or_else(|| self.files.get(location)).copied()
    }

    pub fn exists(&self, location: &str) -> bool {
        self.locations.get(paths::file_name(location)).is_some_and(|known| known.contains(location))
    }

    /// The location of `module`, imported with `level` leading dots by the file at `from`.
    pub fn locate(&self, module: &str, level: usize, from: &str) -> Option<String> {
        let relative = module.replace('.', "/");
        if level > 0 {
            return Some(paths::join(paths::ancestors(from).nth(level - 1)?, &relative))
                .filter(|location| self.exists(location));
        }
        let is_package = |folder: &str| self.packages.contains_key(folder);
        let roots = self.locations.get(paths::file_name(&relative))?.iter().filter_map(|location| {
            let root = location
                .strip_suffix(&relative)
                .filter(|root| root.is_empty() || root.ends_with('/'))?
                .trim_end_matches('/');
            let encloses = paths::is_within(from, root);
            // A file is not what its own name imports, and the inside of a package is a root only to its own scripts.
            let possible = from.strip_suffix(".py") != Some(location) && (encloses || !is_package(root));
            possible.then_some((
                (
                    encloses && !is_package(root),
                    encloses,
                    self.file(location).is_some(),
                    paths::shared_depth(root, from),
                ),
                location,
            ))
        });
        let mut ranked: Vec<_> = roots.collect();
        ranked.sort();
        let (rank, location) = ranked.pop()?;
        // Two services can each have a `config`. Neither is a third one's.
        if ranked.last().is_some_and(|(next, _)| *next >= rank) {
            return None;
        }
        // In `kit/kit/__init__.py`, the outer folder is the project, and a package wins over a bare folder.
        let inner = paths::join(location, module);
        Some(if self.file(location).is_none() && is_package(&inner) { inner } else { location.clone() })
    }
}
