//! The evaluator's state, and what it may ask about the rest of the estate.

use std::collections::BTreeSet;

use seamcheck_model::facts::{Facts, Surroundings};
use seamcheck_model::stored::ColumnFacts;
use seamcheck_model::{FileId, Name, Span};

use crate::ir::Module;
use crate::language::classes::Classes;
use crate::language::modules::Modules;
use crate::language::scope::Scopes;
use crate::machine::budget::Budget;
use crate::machine::callees::Callees;
use crate::machine::dead_ends::DeadEnds;
use crate::machine::decisions::Decisions;
use crate::machine::entries::{Agenda, Context};
use crate::machine::hooks::{Hooks, States};
use crate::machine::scout::Scout;
use crate::machine::store::Store;
use crate::machine::summary::Summaries;
use crate::machine::unknowns::Unknowns;
use crate::machine::walk::Activation;
use crate::seams::columns::Columns;
use crate::seams::documents::Documents;
use crate::seams::kinds::Kinds;
use crate::seams::queries::SqlTexts;
use crate::seams::received::Inbox;
use crate::seams::recorder::Recorder;
use crate::{Effort, Language, Libraries, ModuleIndex};

/// What the evaluator may ask about the estate's code in its language. Whoever answers records which files were asked for.
pub trait Program: Surroundings {
    fn module(&self, file: FileId) -> Option<&Module>;

    /// The same, for one who looks only at [`Module::part`] for this name, and for none.
    fn module_for(&self, file: FileId, _name: Option<&Name>) -> Option<&Module> {
        self.module(file)
    }

    /// As [`Stars::with`](crate::Stars::with), if that is known.
    fn stars_with(&self, _file: FileId, _name: &Name) -> Option<Vec<usize>> {
        None
    }

    /// Whether SQL only reads or writes rows, so that it has no bearing on what later statements mean.
    fn is_plain_query(&self, _text: &str) -> bool {
        false
    }

    /// The offset and the text of each placeholder, in SQL that may write rows.
    fn placeholders(&self, _text: &str) -> Vec<(u32, Name)> {
        Vec::new()
    }

    /// The evaluator asks it only through the next three methods, so that each lookup can be recorded.
    fn index(&self) -> &ModuleIndex;

    /// The location of `module`, imported with `level` leading dots by the file `from`.
    fn locate(&self, module: &str, level: usize, from: FileId) -> Option<String> {
        self.index().locate(module, level, self.path(from))
    }

    /// The file with a location's code. A namespace package has none.
    fn file_at(&self, location: &str) -> Option<FileId> {
        self.index().file(location)
    }

    /// Whether there is a module or a package at a location.
    fn has_location(&self, location: &str) -> bool {
        self.index().exists(location)
    }

    /// The file that declares a name in a package. Of several, the one that is nearest to `from`.
    fn declaring(&self, _package: &Name, _name: &Name, _from: FileId) -> Option<FileId> {
        None
    }
    /// The engine that the estate's schemas of Prisma's name, if they agree.
    fn engine_of_schema(&self) -> Option<Name> {
        None
    }
    /// The estate's only class with a method of this name, if just one has it.
    fn only_class_with(&self, method: &str) -> Option<(FileId, Name)>;

    /// All the estate's classes with a method of this name. It may give none where there are several.
    fn classes_with(&self, method: &str) -> Vec<(FileId, Name)> {
        self.only_class_with(method).into_iter().collect()
    }

    /// Whether some class of the estate derives from one of this name.
    fn has_subclass(&self, class: &str) -> bool;

    /// Whether some code may give a model an attribute of this name from outside its class.
    fn is_attached(&self, attribute: &str) -> bool;

    /// The modules of settings that define a constant, each with the class in it that does.
    fn definitions(&self, constant: &str) -> &[(FileId, Option<Name>)];

    fn libraries(&self) -> &Libraries;
}

/// Runs a file's top level and then each of its functions. Gives what it does at seams and inside columns, and what
/// that took.
pub fn evaluate(file: FileId, language: &'static dyn Language, program: &dyn Program) -> (Facts, ColumnFacts, Effort) {
    let mut evaluator = Evaluator {
        program,
        file,
        language,
        hooks: language.hooks(),
        states: States::default(),
        stack: Vec::new(),
        context: Context::default(),
        agenda: Agenda::default(),
        store: Store::default(),
        unknowns: Unknowns::default(),
        decisions: Decisions::default(),
        budget: Budget::new(),
        callees: Callees::default(),
        scout: Scout::default(),
        summaries: Summaries::default(),
        dead_ends: DeadEnds::default(),
        scopes: Scopes::default(),
        modules: Modules::default(),
        classes: Classes::default(),
        inbox: Inbox::default(),
        sql_texts: SqlTexts::default(),
        columns: Columns::default(),
        documents: Documents::default(),
        kinds: Kinds::default(),
        spelled: BTreeSet::new(),
        recorder: Recorder::default(),
    };
    evaluator.run_file();
    let mut columns = evaluator.columns.finish();
    evaluator.documents.finish(&mut columns);
    columns.spelled = std::mem::take(&mut evaluator.spelled).into_iter().collect();
    (evaluator.recorder.finish(), columns, evaluator.budget.finish())
}

/// Each part keeps its fields to itself, so only the file that defines a part can change how it works.
pub struct Evaluator<'a> {
    pub program: &'a dyn Program,
    /// The file whose entries are being evaluated.
    pub file: FileId,
    pub language: &'static dyn Language,
    pub hooks: &'static Hooks,
    /// What each library remembers about this file.
    pub states: States,

    pub stack: Vec<Activation>,
    pub context: Context,
    pub agenda: Agenda,
    pub store: Store,
    pub unknowns: Unknowns,
    pub decisions: Decisions,
    pub budget: Budget,
    pub callees: Callees,
    pub scout: Scout,
    pub summaries: Summaries,
    pub dead_ends: DeadEnds,

    pub scopes: Scopes,
    pub modules: Modules,
    pub classes: Classes,

    pub inbox: Inbox,
    pub sql_texts: SqlTexts,
    pub columns: Columns,
    pub documents: Documents,
    pub kinds: Kinds,
    /// It becomes [`ColumnFacts::spelled`].
    pub(crate) spelled: BTreeSet<(Span, Span)>,
    pub recorder: Recorder,
}
