//! Answers the evaluator's questions about the rest of the estate, and records which files the answers came from.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::facts::Surroundings;
use seamcheck_model::{FileId, Name, Sources, Text, paths};
use seamcheck_python::{Libraries, Module, ModuleIndex, Program};

use crate::{Analysis, Memo, Parsed};

/// What every evaluation depends on. It changes only when a module or a method comes or goes.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct PythonIndex {
    modules: ModuleIndex,
    /// For each method's name, the class that has it, or `None` if several do.
    methods: BTreeMap<Name, Option<(FileId, Name)>>,
}

impl PythonIndex {
    pub fn new(sources: &Sources, parsed: &Memo<Parsed>) -> PythonIndex {
        let modules = || parsed.iter().filter_map(|(file, parsed)| Some((*file, parsed.module.as_ref()?)));
        let mut methods = BTreeMap::new();
        for (file, module) in modules() {
            for (class, method) in &module.methods {
                methods.entry(method.clone()).and_modify(|only| *only = None).or_insert(Some((file, class.clone())));
            }
        }
        PythonIndex { modules: ModuleIndex::new(modules().map(|(file, _)| (file, sources.path(file)))), methods }
    }
}

pub(crate) struct Recorder<'a> {
    pub analysis: &'a Analysis,
    pub files: RefCell<BTreeSet<FileId>>,
    /// The names of the files that it looked for by path: whether such files exist matters too.
    pub looked_for: RefCell<BTreeSet<Name>>,
}

impl Surroundings for Recorder<'_> {
    fn path(&self, file: FileId) -> &str {
        self.analysis.sources.path(file)
    }

    fn sql_file(&self, path: &str, from: FileId) -> Option<Text> {
        let Analysis { sources, scripts, .. } = self.analysis;
        self.looked_for.borrow_mut().insert(paths::file_name(&paths::join("", path)).into());
        let at = |folder: &str| sources.id(&paths::join(folder, path)).filter(|file| scripts.contains_key(file));
        // A working folder or a search path that the source does not show: any one file that fits will do.
        let only = || {
            let suffix = format!("/{}", paths::join("", path));
            let mut fitting = scripts.keys().filter(|file| sources.path(**file).ends_with(&suffix));
            fitting.next().copied().filter(|_| fitting.next().is_none())
        };
        let file = if path.starts_with('/') {
            at("")
        } else {
            paths::ancestors(sources.path(from)).find_map(at).or_else(only)
        }?;
        self.files.borrow_mut().insert(file);
        Some(Text::of_file(file, sources.text(file)))
    }

    fn looks_like_sql(&self, text: &str) -> bool {
        seamcheck_sql::looks_like_sql(text)
    }

    fn inspects_schema(&self, text: &str) -> bool {
        seamcheck_sql::inspects_schema(text)
    }
}

impl Program for Recorder<'_> {
    fn module(&self, file: FileId) -> Option<&Module> {
        self.files.borrow_mut().insert(file);
        self.analysis.parsed.get(&file)?.module.as_ref()
    }

    fn index(&self) -> &ModuleIndex {
        &self.analysis.python.modules
    }

    fn only_class_with(&self, method: &str) -> Option<(FileId, Name)> {
        self.analysis.python.methods.get(method)?.clone()
    }

    fn libraries(&self) -> &Libraries {
        &self.analysis.settings.libraries
    }
}
