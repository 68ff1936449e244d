//! What depends on one file's text alone.

use std::sync::{Arc, OnceLock};

use seamcheck_contracts::export::{self, Export};
use seamcheck_contracts::{prisma, snapshot};
use seamcheck_dbt::{Document, Layout, Role};
use seamcheck_model::{Code, Dialect, FileId, Language, Problem, Sources, paths};
use seamcheck_python::Module;
use serde::{Deserialize, Serialize};

use super::{ignores, languages};
use crate::infer::{Clues, Stated, dialects};
use crate::memo::{Answer, Digest, Digester, Shelf, Stored, hashed};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Parsed {
    /// `None` for a SQL file, which is parsed once its dialect is known. One from a cache is only an outline.
    pub module: Option<Box<Module>>,
    #[serde(skip)]
    has_code: bool,
    #[serde(skip)]
    parsed_again: OnceLock<Box<Module>>,
    /// For another estate's export.
    #[serde(skip)]
    pub import: Option<Result<Box<Export>, Problem>>,
    #[serde(skip)]
    pub snapshot: Option<Result<Box<snapshot::Saved>, Problem>>,
    /// For a file of a dbt project.
    #[serde(skip)]
    pub document: Option<Arc<Document>>,
    #[serde(skip)]
    pub role: Option<Role>,
    /// It is a dbt model whose Jinja parses.
    is_sound_model: bool,
    evidence: Option<(Dialect, u32)>,
    pub ignores: Vec<ignores::Directive>,
}

/// Other tools call their files so too. An empty one has more likely been lost than been theirs.
pub(super) fn is_snapshot(path: &str, text: &str) -> bool {
    paths::snapshot(path).is_some() && (text.contains("\"seamcheck-snapshot\"") || text.trim().is_empty())
}

pub(super) struct Inputs<'i> {
    pub sources: &'i Sources,
    pub layout: &'i Layout,
    pub imports: &'i [FileId],
    pub digester: &'i Digester,
}

impl Inputs<'_> {
    fn role(&self, file: FileId) -> Option<Role> {
        self.layout.role(self.sources.path(file)).map(|(_, role)| role)
    }

    fn document(&self, file: FileId) -> Option<Arc<Document>> {
        let role = self.role(file)?;
        Some(Arc::new(match self.sources.refusal(file) {
            Some(refusal) => Document::Malformed(refusal.problem(file)),
            None => Document::parse(file, self.sources.text(file), role),
        }))
    }
}

impl Answer for Parsed {
    type Inputs<'i> = Inputs<'i>;

    fn work_out(file: FileId, inputs: &Inputs) -> Parsed {
        let (path, text, role) = (inputs.sources.path(file), inputs.sources.text(file), inputs.role(file));
        if inputs.sources.refusal(file).is_some() {
            return Parsed { role, document: inputs.document(file), ..Parsed::default() };
        } else if inputs.imports.contains(&file) {
            return Parsed { import: Some(export::read(file, text).map(Box::new)), ..Parsed::default() };
        } else if is_snapshot(path, text) {
            return Parsed { snapshot: Some(snapshot::read(file, text).map(Box::new)), ..Parsed::default() };
        }
        let language = Language::of(path);
        let is_program = language == Some(Language::Python) || Code::of(path).is_some();
        let module = is_program.then(|| Box::new(languages::of(path).parse(file, path, text)));
        let evidence = match &module {
            Some(module) => dialects::of_imports(&module.imports, languages::of(path).libraries()),
            None if prisma::is_schema(path) => prisma::engine(text).map(|engine| (engine, dialects::STATED)),
            None => language.and_then(|_| seamcheck_sql::dialect_of_text(text)),
        };
        let document = inputs.document(file);
        Parsed {
            module,
            has_code: true,
            is_sound_model: role == Some(Role::Model) && matches!(document.as_deref(), Some(Document::Template(_))),
            document,
            role,
            evidence,
            ignores: ignores::directives(file, path, text),
            ..Parsed::default()
        }
    }

    fn fingerprint(&self, file: FileId, inputs: &Inputs) -> Digest {
        hashed((inputs.digester.text(file), inputs.role(file), inputs.imports.contains(&file)))
    }
}

impl Stored for Parsed {
    const SHELF: Shelf = Shelf::Parsed;

    /// A module's code is lost too, but [`Parsed::code`] makes that again.
    fn can_be_stored(&self) -> bool {
        self.import.is_none() && self.snapshot.is_none()
    }

    fn complete(&mut self, file: FileId, inputs: &Inputs) {
        self.role = inputs.role(file);
        self.document = if self.is_sound_model { Some(Arc::new(Document::put_off())) } else { inputs.document(file) };
    }
}

impl Parsed {
    pub fn clues(&self) -> Clues {
        let stated = match (&self.import, &self.snapshot) {
            (Some(Ok(export)), _) if let Some(dialect) = export.dialect => Stated::Import(dialect),
            (_, Some(Ok(saved))) => Stated::Snapshot(saved.snapshot.dialect),
            _ => Stated::Nothing,
        };
        Clues { is_program: self.module.is_some(), role: self.role, evidence: self.evidence, stated }
    }

    /// Frees the module's code, which [`Parsed::code`] makes again if it is needed.
    pub fn drop_code(&mut self) {
        if let Some(module) = &mut self.module {
            module.drop_code();
        }
        (self.has_code, self.parsed_again) = (false, OnceLock::new());
    }

    /// The module, to be evaluated.
    pub fn code(&self, file: FileId, sources: &Sources) -> Option<&Module> {
        let (module, path) = (self.module.as_ref()?, sources.path(file));
        let parse = || Box::new(languages::of(path).parse(file, path, sources.text(file)));
        Some(if self.has_code { module } else { self.parsed_again.get_or_init(parse) })
    }
}
