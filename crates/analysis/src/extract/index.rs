//! What an evaluation may ask about the whole estate.
//!
//! An evaluation depends on the replies that it got, and not on the whole index. So a new module costs only the
//! programs in which some import would now find it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{OnceLock, RwLock};

use rustc_hash::FxHashMap;
use seamcheck_contracts::{is_javas_settings, prisma};
use seamcheck_eval::language::{Layout, Packages};
use seamcheck_eval::{Libraries, ModuleIndex, Stars};
use seamcheck_model::{Code, Dialect, FileId, Name, Sources, paths};
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::languages::front_end;

/// One for each language that the estate has programs in. `None` stands for Python.
#[derive(Default)]
pub(super) struct Indices(BTreeMap<Option<Code>, Index>);

impl Indices {
    pub fn new(files: &Files, with_scripts: impl Iterator<Item = FileId>) -> Indices {
        let programs = files.parsed.iter().filter(|(_, parsed)| parsed.module.is_some());
        let languages = BTreeSet::from_iter(programs.map(|(file, _)| Code::of(files.sources.path(file))));
        let with_scripts = Vec::from_iter(with_scripts);
        Indices(languages.into_iter().map(|code| (code, Index::new(files, code, &with_scripts))).collect())
    }

    /// That of a program's language.
    pub fn of(&self, file: FileId, files: &Files) -> &Index {
        &self.0[&Code::of(files.sources.path(file))]
    }
}

#[derive(Default)]
pub(super) struct Index {
    code: Option<Code>,
    /// With the user's own. Python's are in the settings.
    pub libraries: Option<Libraries>,
    packages: Packages,
    /// The one that Prisma's schemas name.
    engine: Option<Dialect>,
    pub modules: ModuleIndex,
    /// For each method's name, the classes that have it.
    methods: BTreeMap<Name, Vec<(FileId, Name)>>,
    bases: BTreeSet<Name>,
    attached: BTreeSet<Name>,
    /// For each constant of a module of settings, the files and classes that define it.
    constants: BTreeMap<Name, Vec<(FileId, Option<Name>)>>,
    /// The files that have scripts, by their last names.
    sql_files: BTreeMap<Name, Vec<FileId>>,
    /// Each is made when it is first asked for.
    stars: BTreeMap<FileId, OnceLock<Stars>>,
    /// What each file's imports mean, in TypeScript, where one may be any of hundreds of paths.
    located: RwLock<FxHashMap<(FileId, Name), Option<String>>>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) enum Question {
    OnlyClassWith(Name),
    ClassesWith(Name),
    HasSubclass(Name),
    IsAttached(Name),
    Definitions(Name),
    Locate { module: Name, level: usize, from: FileId },
    FileAt(Name),
    HasLocation(Name),
    StarsWith { file: FileId, name: Name },
    SqlFile { path: Name, from: FileId },
    Declaring { package: Name, name: Name, from: FileId },
    Engine,
}

/// `Nothing` stands for no, and for none, whatever the question.
#[derive(Serialize)]
pub(super) enum Reply<'i> {
    Nothing,
    Yes,
    Class(&'i (FileId, Name)),
    Classes(&'i [(FileId, Name)]),
    Definitions(&'i [(FileId, Option<Name>)]),
    Location(String),
    File(FileId),
    Stars(Vec<usize>),
    Engine(Dialect),
}

fn has_settings(path: &str) -> bool {
    let is_named = |name: &str| paths::words(name).any(|word| matches!(&*word, "settings" | "config" | "conf"));
    is_named(paths::file_name(path)) || paths::file_name(paths::parent(path)) == "settings"
}

impl Index {
    fn new(files: &Files, code: Option<Code>, with_scripts: &[FileId]) -> Index {
        let sources = &files.sources;
        let own = files.parsed.iter().filter_map(|(file, parsed)| Some((file, parsed.module.as_ref()?)));
        let own = Vec::from_iter(own.filter(|(file, _)| Code::of(sources.path(*file)) == code));
        let (modules, of_python) = (|| own.iter().copied(), || own.iter().copied().filter(|_| code.is_none()));
        let schemas = with_scripts.iter().filter(|file| prisma::is_schema(sources.path(**file)));
        let engines = BTreeSet::from_iter(schemas.filter_map(|file| prisma::engine(sources.text(*file))));
        let mut index = Index {
            code,
            libraries: code.map(|_| front_end(code).libraries().with_calls_of(&files.settings.libraries)),
            engine: engines.first().copied().filter(|_| engines.len() == 1),
            modules: ModuleIndex::new(of_python().map(|(file, _)| (file, sources.path(file)))),
            bases: modules().flat_map(|(_, module)| module.bases.iter().cloned()).collect(),
            attached: modules().flat_map(|(_, module)| module.attached.iter().cloned()).collect(),
            stars: of_python().map(|(file, _)| (file, OnceLock::new())).collect(),
            ..Index::default()
        };
        if code == Some(Code::Java) {
            for (file, _) in sources.iter().filter(|(_, path)| is_javas_settings(path) && !path.contains("test")) {
                index.attached.extend(seamcheck_java::marks(sources.text(file)).into_iter().map(Name::new));
            }
        }
        for (file, module) in modules() {
            if !module.constants.is_empty() && has_settings(sources.path(file)) {
                for (name, class) in &module.constants {
                    index.constants.entry(name.clone()).or_default().push((file, class.clone()));
                }
            }
            if let Some(package) = &module.package {
                let names = index.packages.entry(package.clone()).or_default();
                module.declared.iter().for_each(|name| names.entry(name.clone()).or_default().push(file));
            }
            for (class, method) in &module.methods {
                index.methods.entry(method.clone()).or_default().push((file, class.clone()));
            }
        }
        for file in with_scripts.iter().copied() {
            index.sql_files.entry(paths::file_name(sources.path(file)).into()).or_default().push(file);
        }
        index
    }

    pub fn reply(&self, question: &Question, files: &Files) -> Reply<'_> {
        let sources = &files.sources;
        let yes_if = |is_so| if is_so { Reply::Yes } else { Reply::Nothing };
        match question {
            Question::OnlyClassWith(method) => match self.methods.get(method).map(Vec::as_slice) {
                Some([only]) => Reply::Class(only),
                _ => Reply::Nothing,
            },
            Question::ClassesWith(method) => self.methods.get(method).map_or(Reply::Nothing, |all| Reply::Classes(all)),
            Question::HasSubclass(class) => yes_if(self.bases.contains(class)),
            Question::IsAttached(attribute) => yes_if(self.attached.contains(attribute)),
            Question::Definitions(constant) => {
                self.constants.get(constant).map_or(Reply::Nothing, |found| Reply::Definitions(found))
            }
            Question::Locate { module, level, from } => {
                self.locate(module, *level, *from, sources).map_or(Reply::Nothing, Reply::Location)
            }
            Question::Declaring { package, name, from } => {
                self.declaring(package, name, sources.path(*from), sources).map_or(Reply::Nothing, Reply::File)
            }
            Question::Engine => self.engine.map_or(Reply::Nothing, Reply::Engine),
            // In the other languages, a module's location is its path.
            Question::FileAt(location) if self.code.is_some() => {
                sources.id(location).filter(|file| files.parsed.has(*file)).map_or(Reply::Nothing, Reply::File)
            }
            Question::FileAt(location) => self.modules.file(location).map_or(Reply::Nothing, Reply::File),
            Question::HasLocation(location) => yes_if(self.modules.exists(location)),
            Question::StarsWith { file, name } => {
                let outline = |file| Some((sources.path(file), files.parsed.get(file)?.module.as_deref()?));
                let new = || Stars::new(*file, outline, &self.modules, &files.settings.libraries);
                self.stars.get(file).map_or(Reply::Nothing, |stars| Reply::Stars(stars.get_or_init(new).with(name)))
            }
            Question::SqlFile { path, from } => self.sql_file(path, *from, sources).map_or(Reply::Nothing, Reply::File),
        }
    }

    fn locate(&self, module: &Name, level: usize, from: FileId, sources: &Sources) -> Option<String> {
        let layout = Layout { sources, modules: &self.modules, packages: &self.packages };
        let search = || front_end(self.code).locate(module, level, sources.path(from), &layout);
        if self.code != Some(Code::TypeScript) {
            return search();
        }
        let key = (from, module.clone());
        if let Some(known) = self.located.read().expect("no holder panics").get(&key) {
            return known.clone();
        }
        let found = search();
        self.located.write().expect("no holder panics").insert(key, found.clone());
        found
    }

    /// Files for different systems may each declare a name, and none of them is then the nearest.
    fn declaring(&self, package: &str, name: &str, from: &str, sources: &Sources) -> Option<FileId> {
        let all = self.packages.get(package)?.get(name)?;
        let nearness = |file: &FileId| paths::shared_depth(paths::parent(sources.path(*file)), from);
        let best = all.iter().max_by_key(|file| nearness(file))?;
        Some(*best).filter(|_| all.iter().all(|other| other == best || nearness(other) < nearness(best)))
    }

    /// The SQL file at `path`, as seen from `from`: beside it, or in a folder above it.
    fn sql_file(&self, path: &str, from: FileId, sources: &Sources) -> Option<FileId> {
        let namesakes = self.sql_files.get(paths::file_name(&paths::join("", path)))?;
        let at =
            |folder: &str| sources.id(&paths::join(folder, path)).filter(|file| namesakes.binary_search(file).is_ok());
        // The source may not show the working folder or the search path, so any one file that fits will do.
        let only = || {
            let suffix = format!("/{}", paths::join("", path));
            let mut fitting = namesakes.iter().filter(|file| sources.path(**file).ends_with(&suffix));
            match (fitting.next(), fitting.next()) {
                (Some(only), None) => Some(*only),
                _ => None,
            }
        };
        if path.starts_with('/') { at("") } else { paths::ancestors(sources.path(from)).find_map(at).or_else(only) }
    }
}
