//! Shows the evaluator the rest of the estate, and records all that it looks at.

use std::cell::RefCell;
use std::hash::Hash;

use rustc_hash::FxHashSet;
use seamcheck_contracts::Setting;
use seamcheck_model::facts::Surroundings;
use seamcheck_model::frame::{Item, Label};
use seamcheck_model::{FileId, Hole, Name, SeamId, Text};
use seamcheck_python::{Libraries, Module, ModuleIndex, Program};

use super::dependencies::Dependencies;
use super::files::Files;
use super::index::{Index, Question, Reply};

/// A list with no repeats.
struct Log<T>(RefCell<(Vec<T>, FxHashSet<T>)>);

impl<T: Clone + Eq + Hash> Log<T> {
    fn new() -> Log<T> {
        Log(RefCell::default())
    }

    fn note(&self, item: T) {
        let (list, seen) = &mut *self.0.borrow_mut();
        if seen.insert(item.clone()) {
            list.push(item);
        }
    }

    fn into_list(self) -> Vec<T> {
        let (mut list, _) = self.0.into_inner();
        list.shrink_to_fit();
        list
    }
}

pub(super) struct Recorder<'a> {
    files: &'a Files,
    index: &'a Index,
    read: Log<FileId>,
    parts: Log<(FileId, Option<Name>)>,
    asked: Log<Question>,
}

impl<'a> Recorder<'a> {
    pub fn new(files: &'a Files, index: &'a Index) -> Recorder<'a> {
        Recorder { files, index, read: Log::new(), parts: Log::new(), asked: Log::new() }
    }

    pub fn into_dependencies(self) -> Dependencies {
        Dependencies::new(self.read.into_list(), self.parts.into_list(), self.asked.into_list(), self.files, self.index)
    }

    /// The evaluator gets the very reply that goes into its fingerprint, so the two cannot drift apart.
    fn ask(&self, question: Question) -> Reply<'a> {
        let reply = self.index.reply(&question, self.files);
        self.asked.note(question);
        reply
    }
}

impl Surroundings for Recorder<'_> {
    fn path(&self, file: FileId) -> &str {
        self.files.sources.path(file)
    }

    fn sql_file(&self, path: &str, from: FileId) -> Option<Text> {
        let Reply::File(file) = self.ask(Question::SqlFile { path: path.into(), from }) else { return None };
        self.read.note(file);
        let sources = &self.files.sources;
        if sources.refusal(file).is_some() { None } else { Some(Text::of_file(file, sources.text(file))) }
    }

    fn triggers(&self, file: FileId, function: &str) -> Vec<SeamId> {
        self.files.declared.deployment.triggers(self.path(file), function)
    }

    /// `NAME=default` asks on behalf of code that has a default.
    fn variable(&self, file: FileId, name: &str) -> Option<Name> {
        let (name, default) = name.split_once('=').map_or((name, None), |(name, default)| (name, Some(default)));
        let spelled = format!("${name}");
        if self.files.settings.names(&spelled) {
            return Some(spelled.into());
        }
        match self.files.declared.deployment.setting(self.path(file), name, default) {
            Setting::Unset => default.map(Name::new),
            Setting::Is(value) => Some(value),
            _ => Some(Hole::Any.as_char().to_string().into()),
        }
    }

    fn looks_like_sql(&self, text: &str) -> bool {
        seamcheck_sql::looks_like_sql(text)
    }

    fn expression(&self, text: &Text) -> Option<(Vec<Item>, Vec<Label>)> {
        seamcheck_sql::expression(text)
    }

    fn inspects_schema(&self, text: &str) -> bool {
        seamcheck_sql::inspects_schema(text)
    }
}

impl Program for Recorder<'_> {
    fn module(&self, file: FileId) -> Option<&Module> {
        self.read.note(file);
        self.files.parsed.get(file)?.code(file, &self.files.sources)
    }

    fn module_for(&self, file: FileId, name: Option<&Name>) -> Option<&Module> {
        self.parts.note((file, name.cloned()));
        self.files.parsed.get(file)?.code(file, &self.files.sources)
    }

    fn stars_with(&self, file: FileId, name: &Name) -> Option<Vec<usize>> {
        let Reply::Stars(places) = self.ask(Question::StarsWith { file, name: name.clone() }) else { return None };
        Some(places)
    }

    fn is_plain_query(&self, text: &str) -> bool {
        seamcheck_sql::is_plain_query(text)
    }

    fn placeholders(&self, text: &str) -> Vec<(u32, Name)> {
        seamcheck_sql::placeholders(text).unwrap_or_default()
    }

    fn index(&self) -> &ModuleIndex {
        unreachable!("a lookup that is not recorded would let a stale answer stand")
    }

    fn locate(&self, module: &str, level: usize, from: FileId) -> Option<String> {
        let Reply::Location(location) = self.ask(Question::Locate { module: module.into(), level, from }) else {
            return None;
        };
        Some(location)
    }

    fn file_at(&self, location: &str) -> Option<FileId> {
        let Reply::File(file) = self.ask(Question::FileAt(location.into())) else { return None };
        Some(file)
    }

    fn has_location(&self, location: &str) -> bool {
        matches!(self.ask(Question::HasLocation(location.into())), Reply::Yes)
    }

    fn declaring(&self, package: &Name, name: &Name, from: FileId) -> Option<FileId> {
        let question = Question::Declaring { package: package.clone(), name: name.clone(), from };
        let Reply::File(file) = self.ask(question) else { return None };
        Some(file)
    }

    fn engine_of_schema(&self) -> Option<Name> {
        let Reply::Engine(engine) = self.ask(Question::Engine) else { return None };
        Some(engine.name().into())
    }

    fn only_class_with(&self, method: &str) -> Option<(FileId, Name)> {
        let Reply::Class(class) = self.ask(Question::OnlyClassWith(method.into())) else { return None };
        Some(class.clone())
    }

    fn classes_with(&self, method: &str) -> Vec<(FileId, Name)> {
        let Reply::Classes(all) = self.ask(Question::ClassesWith(method.into())) else { return Vec::new() };
        all.to_vec()
    }

    fn has_subclass(&self, class: &str) -> bool {
        matches!(self.ask(Question::HasSubclass(class.into())), Reply::Yes)
    }

    fn is_attached(&self, attribute: &str) -> bool {
        matches!(self.ask(Question::IsAttached(attribute.into())), Reply::Yes)
    }

    fn definitions(&self, constant: &str) -> &[(FileId, Option<Name>)] {
        let Reply::Definitions(found) = self.ask(Question::Definitions(constant.into())) else { return &[] };
        found
    }

    fn libraries(&self) -> &Libraries {
        self.index.libraries.as_ref().unwrap_or(&self.files.settings.libraries)
    }
}
