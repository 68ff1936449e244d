//! The evaluator: runs a module's top level and then each of its functions on abstract values, walking into whatever
//! they call. In-house wrappers need no configuration because of that. [`machine`] opens with a worked example.
//!
//! | Folder | Job |
//! |---|---|
//! | [`machine`] | Values, branches, loops and calls |
//! | [`language`] | What is particular to Python: its scopes, modules, classes, built-ins and strings |
//! | [`seams`] | Rows, messages and queries, and the facts that record what is done with them |
//! | [`calls`] | Carrying out the model of a call to code outside the estate |
//! | [`libraries`] | The libraries that data cannot describe. The other folders reach them only through hooks. |

mod calls;
mod language;
mod libraries;
mod machine;
mod seams;

use seamcheck_model::facts::{Facts, Surroundings};
use seamcheck_model::stored::ColumnFacts;
use seamcheck_model::{FileId, Name};

use crate::ir::Module;
use crate::{Effort, Libraries, ModuleIndex};
use language::classes::Classes;
use language::modules::Modules;
use language::scope::Scopes;
use machine::budget::Budget;
pub use machine::budget::lower_bound;
use machine::callees::Callees;
use machine::dead_ends::DeadEnds;
use machine::decisions::Decisions;
use machine::entries::{Agenda, Context};
use machine::hooks::{Hooks, States};
use machine::scout::Scout;
use machine::store::Store;
use machine::summary::Summaries;
use machine::unknowns::Unknowns;
use machine::walk::Activation;
use seams::columns::Columns;
use seams::documents::Documents;
use seams::kinds::Kinds;
use seams::queries::SqlTexts;
use seams::received::Inbox;
use seams::recorder::Recorder;

/// What the evaluator may ask about the estate's Python. Whoever answers records which files were asked for.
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

pub fn evaluate(file: FileId, program: &dyn Program) -> Facts {
    evaluate_with_effort(file, program).0
}

/// The same as [`evaluate`], with what the program does inside columns, and what it all took.
pub fn evaluate_with_effort(file: FileId, program: &dyn Program) -> (Facts, ColumnFacts, Effort) {
    let mut evaluator = Evaluator {
        program,
        file,
        hooks: &libraries::HOOKS,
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
        recorder: Recorder::default(),
    };
    evaluator.run_file();
    let mut columns = evaluator.columns.finish();
    evaluator.documents.finish(&mut columns);
    (evaluator.recorder.finish(), columns, evaluator.budget.finish())
}

/// Each part keeps its fields to itself, so only the file that defines a part can change how it works.
struct Evaluator<'a> {
    program: &'a dyn Program,
    /// The file whose entries are being evaluated.
    file: FileId,
    hooks: &'static Hooks,
    /// What each library remembers about this file.
    states: States,

    stack: Vec<Activation>,
    context: Context,
    agenda: Agenda,
    store: Store,
    unknowns: Unknowns,
    decisions: Decisions,
    budget: Budget,
    callees: Callees,
    scout: Scout,
    summaries: Summaries,
    dead_ends: DeadEnds,

    scopes: Scopes,
    modules: Modules,
    classes: Classes,

    inbox: Inbox,
    sql_texts: SqlTexts,
    columns: Columns,
    documents: Documents,
    kinds: Kinds,
    recorder: Recorder,
}
