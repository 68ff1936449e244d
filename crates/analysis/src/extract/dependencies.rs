//! What one evaluation looked at.
//!
//! Of a module that it imports, an evaluation sees only the definitions that it uses. If that module changes and those
//! definitions do not, the facts stand, once their places in it have been moved.

use std::ops::Range;

use seamcheck_model::{FileId, Moves, Name, Span};
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::index::{Index, Question};
use crate::memo::{Digest, hashed};

/// Each list is in the order of asking, which does not depend on files' numbers.
#[derive(Serialize, Deserialize)]
pub(super) struct Dependencies {
    /// Those that it read whole, its own among them.
    files: Vec<FileId>,
    modules: Vec<Imported>,
    questions: Vec<Question>,
    /// Of all that it saw, but not of where in their modules the parts were.
    content: Digest,
}

/// A module of which it saw only parts.
#[derive(Serialize, Deserialize)]
struct Imported {
    file: FileId,
    names: Vec<Name>,
    /// Where the parts were.
    places: Vec<Span>,
}

impl Imported {
    fn parts<'f>(&self, files: &'f Files) -> impl Iterator<Item = (u64, &'f [Range<u32>])> {
        let module = files.parsed.get(self.file).and_then(|parsed| parsed.module.as_deref());
        let names = std::iter::once(None).chain(self.names.iter().map(|name| Some(name.as_str())));
        names.filter_map(move |name| Some(module?.part(name)))
    }

    fn places_today(&self, files: &Files) -> impl Iterator<Item = Span> {
        let places = self.parts(files).flat_map(|(_, places)| places);
        places.map(|place| Span { file: self.file, start: place.start, end: place.end })
    }
}

impl Dependencies {
    pub fn new(
        whole: Vec<FileId>,
        parts: Vec<(FileId, Option<Name>)>,
        questions: Vec<Question>,
        files: &Files,
        index: &Index,
    ) -> Dependencies {
        let (mut modules, mut positions) = (Vec::new(), rustc_hash::FxHashMap::default());
        for (file, name) in parts.into_iter().filter(|(file, _)| !whole.contains(file)) {
            let position = *positions.entry(file).or_insert(modules.len());
            if position == modules.len() {
                modules.push(Imported { file, names: Vec::new(), places: Vec::new() });
            }
            modules[position].names.extend(name);
        }
        for module in &mut modules {
            module.places = module.places_today(files).collect();
        }
        let mut dependencies = Dependencies { files: whole, modules, questions, content: 0 };
        dependencies.content = dependencies.content_today(files, index);
        dependencies
    }

    /// It changes with any of the files, which is much quicker to tell than whether the parts have changed.
    pub fn digest(&self, files: &Files, index: &Index) -> Digest {
        let modules: Vec<_> = self.modules.iter().map(|module| files.digest(module.file)).collect();
        hashed((self.beside_modules(files, index), modules))
    }

    /// Where the parts that it saw are today, unless something that it saw has changed.
    pub fn moves(&self, files: &Files, index: &Index) -> Option<Moves> {
        if self.content != self.content_today(files, index) {
            return None;
        }
        let mut moves = Vec::new();
        for module in &self.modules {
            // A module with no part in use has an empty one, so that a place in it is refused and not left as it was.
            moves.push((Span::new(module.file, 0..0), 0));
            moves.extend(module.places.iter().zip(module.places_today(files)).map(|(old, new)| (*old, new.start)));
        }
        Some(moves.into_iter().collect())
    }

    fn content_today(&self, files: &Files, index: &Index) -> Digest {
        let parts: Vec<_> = self.modules.iter().flat_map(|one| one.parts(files)).map(|(digest, _)| digest).collect();
        let origins: Vec<_> = self.modules.iter().map(|module| files.origins.get(&module.file)).collect();
        hashed((self.beside_modules(files, index), parts, files.digester.of(&origins)))
    }

    fn beside_modules(&self, files: &Files, index: &Index) -> Digest {
        let read: Vec<_> = self.files.iter().map(|file| files.digest(*file)).collect();
        let replies: Vec<_> = self.questions.iter().map(|question| index.reply(question, files)).collect();
        hashed((files.declared.wiring, read, files.digester.of(&replies)))
    }
}
