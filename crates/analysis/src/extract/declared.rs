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
        let is_own = |path: &str| !is_test(path, "", settings);
        let files = sources.iter().filter(|(_, path)| may_declare(path) && is_own(path));
        let files: Vec<FileId> = files.map(|(file, _)| file).collect();
        let Some(first) = files.first() else { return Declared::default() };
        let programs: Vec<&str> =
            sources.iter().map(|(_, path)| path).filter(|path| path.ends_with(".py") && is_own(path)).collect();
        // Terraform may take a view's query from a file.
        let has_terraform = files.iter().any(|file| sources.path(*file).ends_with(".tf"));
        let is_read = |path: &str| may_declare(path) || has_terraform && Language::of(path) == Some(Language::Sql);
        let texts: Vec<_> =
            sources.iter().filter(|(_, path)| is_read(path)).map(|(file, _)| digester.text(file)).collect();
        let inputs = hashed((texts, &programs));
        if inputs == old.inputs {
            return Declared { all: old.all.clone(), ..*old };
        }
        let all = pass.guarded(*first, || Declarations::read(sources, &files, &programs)).unwrap_or_default();
        let wiring = hashed(all.deployment.wiring());
        Declared { all: Arc::new(all), inputs, wiring }
    }
}
