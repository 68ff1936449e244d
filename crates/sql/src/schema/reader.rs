//! Checks scripts against a finished catalog, from one place in the estate.

use std::cell::RefCell;
use std::collections::BTreeMap;

use seamcheck_model::{Assumption, Dialect, Name};

use super::Origin;
use super::catalog::{Catalog, Era, Standing};
use super::session::{Asked, Dependencies, Examined, Mode, Session};
use crate::Script;
use crate::ir::{Kind, Statement};

pub struct Reader<'c> {
    catalog: &'c Catalog,
    asked: RefCell<Asked>,
    rivals: Option<&'c Rivals<'c>>,
    complete: Option<(&'c IsComplete<'c>, &'c [Name])>,
}

type Rivals<'r> = dyn Fn(&Origin) -> Vec<Dialect> + Sync + 'r;
type IsComplete<'r> = dyn Fn(&Origin) -> bool + Sync + 'r;

/// One call on a connection: any one of several scripts.
pub struct Step<'s> {
    pub origin: &'s Origin,
    pub scripts: Vec<&'s Script>,
    /// The search path that the connection was opened with, if any.
    pub search_path: Vec<Name>,
}

impl<'c> Reader<'c> {
    pub fn new(catalog: &'c Catalog) -> Reader<'c> {
        Reader { catalog, asked: RefCell::default(), rivals: None, complete: None }
    }

    /// For SQL whose dialect is a guess, `rivals` gives the others that it may be in. A read is then broken only if
    /// it is broken in each of them too.
    pub fn with_rivals(self, rivals: &'c Rivals<'c>) -> Reader<'c> {
        Reader { rivals: Some(rivals), ..self }
    }

    /// Where `is_complete` holds, a table that nothing defines is missing, unless its name fits one of `patterns`.
    pub fn with_complete(self, is_complete: &'c IsComplete<'c>, patterns: &'c [Name]) -> Reader<'c> {
        Reader { complete: Some((is_complete, patterns)), ..self }
    }

    /// Checks what one connection runs, in order. Each step sees what the first script of the one before it did.
    pub fn examine(&self, steps: &[Step]) -> Vec<Vec<Examined>> {
        let Some(first) = steps.first() else { return Vec::new() };
        let mut session = Session::new(self.catalog, &self.asked, first.origin, Name::default(), Mode::Check);
        let (mut results, mut repeats) = (Vec::new(), Repeats::among(steps));
        for step in steps {
            let Standing { database, era } = self.catalog.standing(step.origin);
            (session.origin, session.database) = (step.origin, database);
            session.rivals = self.rivals.map(|rivals| rivals(step.origin)).unwrap_or_default();
            session.complete = self.complete.filter(|(is_so, _)| is_so(step.origin)).map(|(_, patterns)| patterns);
            if session.search_path.is_empty() && !step.search_path.is_empty() {
                session.search_path.clone_from(&step.search_path);
                repeats.forget();
            }
            let run = |session: &mut Session, script: &Script| {
                session.profile = script.profile;
                if era == Era::Past {
                    left_behind(session, &script.statements);
                } else {
                    session.run(script);
                    session.doubt_other_schemas(script);
                    session.doubt_other_databases(script);
                }
                if era == Era::PerhapsPast {
                    session.checked.inside.slots.clear();
                    for read in &mut session.checked.inside.reads {
                        read.access = seamcheck_model::Access::Guarded;
                    }
                    for candidate in &mut session.checked.reads {
                        candidate.assume(Assumption::IsForTodaysSchema);
                    }
                }
                std::mem::take(&mut session.checked)
            };
            let Some((first, others)) = step.scripts.split_first() else {
                results.push(Vec::new());
                continue;
            };
            let mut examined: Vec<Examined> = others
                .iter()
                .map(|script| repeats.once(script, step.origin, || run(&mut session.clone(), script)))
                .collect();
            if first.only_asks() {
                examined.insert(0, repeats.once(first, step.origin, || run(&mut session, first)));
            } else {
                examined.insert(0, run(&mut session, first));
                repeats.forget();
            }
            results.push(examined);
        }
        results
    }

    pub fn dependencies(self) -> Dependencies {
        self.asked.into_inner().dependencies
    }
}

/// The results of the scripts that one connection runs more than once, for as long as nothing changes what they mean.
///
/// A wrapper that queues its statements, and runs the whole queue at each call, gives the same script thousands of times.
struct Repeats {
    uses: BTreeMap<*const Script, usize>,
    results: BTreeMap<(*const Script, *const Origin), Examined>,
}

impl Repeats {
    fn among(steps: &[Step]) -> Repeats {
        let mut uses = BTreeMap::new();
        for script in steps.iter().flat_map(|step| &step.scripts) {
            *uses.entry(std::ptr::from_ref(*script)).or_default() += 1;
        }
        Repeats { uses, results: BTreeMap::new() }
    }

    fn once(&mut self, script: &Script, origin: &Origin, run: impl FnOnce() -> Examined) -> Examined {
        // To keep a result costs a copy of it.
        if self.uses[&std::ptr::from_ref(script)] == 1 {
            return run();
        }
        self.results.entry((script, origin)).or_insert_with(run).clone()
    }

    fn forget(&mut self) {
        self.results.clear();
    }
}

impl Script {
    /// Whether it leaves a connection as it found it.
    pub fn only_asks(&self) -> bool {
        self.statements.iter().all(|statement| match &statement.kind {
            Kind::Request(_, fills) => fills.is_none(),
            Kind::Unreadable(unreadable) => unreadable.words.is_empty(),
            // A call changes tables only while the catalog is being built.
            Kind::Mention(_) | Kind::Call(..) => true,
            _ => false,
        })
    }
}

/// Checks the routines and views of an old migration that still read today's schema.
fn left_behind(session: &mut Session, statements: &[Statement]) {
    for statement in statements {
        match &statement.kind {
            Kind::Routine(routine) if !routine.bound => {
                let first = session.checked.reads.len();
                session.routine(routine);
                if !session.catalog.is_managed(routine) {
                    for candidate in &mut session.checked.reads[first..] {
                        candidate.assume(Assumption::RoutineIsStillThere);
                    }
                }
            }
            Kind::Create(create) if create.view => session.late_view(create, statement.span),
            Kind::Block(block) => left_behind(session, &block.statements),
            Kind::SearchPath { .. } => session.statement(statement),
            _ => {}
        }
    }
}
