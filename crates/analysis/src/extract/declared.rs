//! What the files of configuration declare: a deployment's wiring, and the seams that no program defines.

use std::ops::Deref;
use std::sync::Arc;

use seamcheck_contracts::{Declarations, may_declare};
use seamcheck_model::{FileId, Language};

use super::files::Files;
use crate::infer::is_test;
use crate::memo::{Digest, Pass, hashed};

#[derive(Default)]
pub(super) struct Declared {
    all: Arc<Declarations>,
    /// Of all that they were read from.
    inputs: Digest,
    /// Every function asks what triggers it, so every evaluation depends on all the wiring.
    pub wiring: Digest,
}

impl Deref for Declared {
    type Target = Declarations;

    fn deref(&self) -> &Declarations {
        &self.all
    }
}

impl Declared {
    /// `old` only saves work.
    pub fn new(Files { sources, settings, digester, .. }: &Files, old: &Declared, pass: &mut Pass) -> Declared {
        let mut files: Vec<FileId> =
            sources.iter().filter(|(_, path)| may_declare(path)).map(|(file, _)| file).collect();
        let Some(&first) = files.first() else { return Declared::default() };
        let mut programs: Vec<&str> =
            sources.iter().map(|(_, path)| path).filter(|path| path.ends_with(".py")).collect();
        // Terraform may take a view's query from a file.
        let has_terraform = files.iter().any(|file| sources.path(*file).ends_with(".tf"));
        let queries = sources.iter().filter(|(_, path)| has_terraform && Language::of(path) == Some(Language::Sql));
        let read = files.iter().copied().chain(queries.map(|(file, _)| file));
        let inputs = hashed((Vec::from_iter(read.map(|file| digester.text(file))), &programs));
        if inputs == old.inputs {
            return Declared { all: old.all.clone(), ..*old };
        }
        files.retain(|file| !is_test(sources.path(*file), "", settings));
        programs.retain(|path| !is_test(path, "", settings));
        let all = pass.guarded(first, || Declarations::read(sources, &files, &programs)).unwrap_or_default();
        let wiring = hashed(all.deployment.wiring());
        Declared { all: Arc::new(all), inputs, wiring }
    }
}
