//! Runs statements in order, as a connection would: DDL changes what the statements after it see.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::relation::HANDED;
use seamcheck_model::stored::{Allowed, Inside, Stored, Write};
use seamcheck_model::{Assumption, Candidate, Cause, Columns, Dialect, Doubt, FileId, Hole, Name, Read, SeamId, Span};
use serde::{Deserialize, Serialize};

use super::Origin;
use super::catalog::Catalog;
use super::limits::Limits;
use super::resolved::Resolved;
use super::state::{Attachment, Patch, State};
use super::table::{Certainty, Key, Table, leaf};
use super::unseen::EVERY_TABLE;
use crate::Script;
use crate::dialect::{Grammar, Profile, is_among};
use crate::ir::{Block, Ident, Kind, Request, Routine, RoutineResult, Runs, Statement, TableName, Unreadable};
use crate::resolve::{Found, Resolver, Tables, Values, Variables};
use crate::syntax::ANY_WORD;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// Replaying migrations: their order is the truth, and what they drop is gone.
    Migrate,
    /// Collecting what a loose script defines.
    Define,
    /// Checking a reader against the finished catalog.
    Check,
}

/// What running a script showed. Each fault comes with what it takes for granted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Examined {
    pub reads: Vec<Candidate>,
    pub mentions: Vec<(SeamId, Span)>,
    /// The rows of its last statement.
    pub output: Option<Arc<Columns>>,
    pub inside: Inside,
}

/// A name and a search path, and who asks: the file, and its dialect if that is sure.
type Question = (Name, Vec<Name>, FileId, Option<Dialect>, Option<Name>);

/// What some checks depended on.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Dependencies {
    /// The catalog's names. Compare with [`Catalog::changes`].
    pub names: BTreeSet<Name>,
    /// A table that was read, and another whose definition was as plausible.
    pub twins: BTreeSet<(SeamId, SeamId)>,
    /// Tables that are in one scope, or that one function serves, so that a column of one can stand in for another's.
    pub joins: BTreeSet<BTreeSet<SeamId>>,
}

/// The catalog's answers so far, and what they depended on.
#[derive(Default)]
pub(super) struct Asked {
    pub dependencies: Dependencies,
    tables: BTreeMap<Question, Found>,
}

#[derive(Clone)]
pub(super) struct Session<'c> {
    pub catalog: &'c Catalog,
    pub asked: &'c RefCell<Asked>,
    pub origin: &'c Origin,
    pub database: Name,
    pub mode: Mode,
    pub profile: &'static Profile,
    /// The other dialects that the script may be in.
    pub rivals: Vec<Dialect>,
    /// Set where the database is declared complete, to the patterns of the names that are built at run time.
    pub complete: Option<&'c [Name]>,
    pub state: State,
    pub search_path: Vec<Name>,
    /// The statements are in a function, which may never be called.
    pub in_routine: bool,
    /// As [`Script::conditional`], for the script being run.
    pub conditional: bool,
    /// A view is being resolved again, in an engine that has rewritten it for each rename since.
    pub follows_renames: bool,
    /// The statements are in a migration that later ones build on.
    pub has_run: bool,
    pub variables: Variables,
    pub checked: Examined,
    /// Its first query, if it defines a table and had no fault.
    pub resolved: Option<Box<Resolved>>,
    /// The JSON that its last query builds, by the places that name those columns.
    pub documents: Vec<(Span, Stored)>,
}

impl<'c> Session<'c> {
    pub fn new(
        catalog: &'c Catalog,
        asked: &'c RefCell<Asked>,
        origin: &'c Origin,
        database: Name,
        mode: Mode,
    ) -> Self {
        Session {
            catalog,
            asked,
            origin,
            database,
            mode,
            profile: Profile::of(origin.dialect),
            rivals: Vec::new(),
            complete: None,
            state: State::default(),
            search_path: Vec::new(),
            in_routine: false,
            conditional: false,
            follows_renames: false,
            has_run: false,
            variables: Variables::default(),
            checked: Examined::default(),
            resolved: None,
            documents: Vec::new(),
        }
    }

    pub fn run(&mut self, script: &Script) {
        (self.profile, self.conditional) = (script.profile, script.conditional);
        script.statements.iter().for_each(|statement| self.statement(statement));
    }

    pub fn statement(&mut self, statement: &Statement) {
        let first_read = self.checked.reads.len();
        let span = statement.span;
        match &statement.kind {
            // Nothing that a query reads can change a definition.
            Kind::Request(..) | Kind::Mention(_) if self.mode == Mode::Define => {}
            Kind::Request(request, fills) => {
                let output = Arc::new(self.resolve(request, span));
                self.fill(fills.as_ref(), &output);
                // Drivers differ in which result of several they give.
                let is_second = self.checked.output.as_ref().is_some_and(|first| !first.list.is_empty());
                let doubt = || {
                    Doubt::new(
                        Cause::Dynamic,
                        "several statements return rows, and which of them this is from depends on the driver",
                    )
                };
                self.checked.output =
                    Some(if is_second { Arc::new(Columns::unknown(span, None, doubt())) } else { output });
            }
            Kind::Mention(request) => drop(self.resolve(request, span)),
            Kind::Create(create) => self.create(create, statement),
            Kind::Alter(name, alterations) => self.alter(name, alterations, statement),
            Kind::Drop { name, if_exists, cascade } if statement.runs != Runs::Sometimes => {
                self.drop_table(name, *if_exists, *cascade)
            }
            Kind::MoveSchema(old, new) if statement.runs != Runs::Sometimes => self.move_schema(old, new.as_ref()),
            Kind::Drop { name, .. } => self.perhaps_drop(name),
            Kind::MoveSchema(..) => {}
            Kind::Routine(routine) => self.routine(routine),
            Kind::DropRoutine(name, arity) if self.mode == Mode::Migrate => {
                let called = self.state.routines_called(&name.name);
                self.state.routines.retain(|routine| {
                    !called.contains(&routine.name.table.span) || arity.is_some_and(|arity| arity != routine.arity)
                });
            }
            Kind::RenameRoutine(old, new) => {
                let called = self.state.routines_called(&old.name);
                self.state.renamed_routines.extend(called.into_iter().map(|span| (new.name.clone(), span)));
            }
            Kind::DropType(name) => self.drop_type(
                name,
                if self.mode == Mode::Migrate { self.certainty(statement) } else { Certainty::Possible },
            ),
            Kind::RolledBack(statements) => {
                let before = self.state.clone();
                statements.iter().for_each(|statement| self.statement(statement));
                // These engines commit at each statement of DDL.
                if !matches!(self.profile.grammar, Grammar::Mysql | Grammar::Snowflake) {
                    self.state = before;
                }
            }
            Kind::DropTrigger(name) if self.mode == Mode::Migrate => {
                self.state.attachments.retain(|attachment| attachment.trigger != name.name)
            }
            Kind::DropRoutine(..) | Kind::DropTrigger(_) => {}
            Kind::Trigger(trigger) => {
                let attach = |function: &Ident| Attachment {
                    trigger: trigger.name.name.clone(),
                    function: leaf(&function.name),
                    table: trigger.table.clone(),
                };
                self.state.attachments.extend(trigger.function.as_ref().map(attach));
                let row = self.columns_of(std::slice::from_ref(&trigger.table));
                self.block(&trigger.body, row);
            }
            Kind::Type(name) => self.state.types.push(leaf(&name.name)),
            Kind::Limit(limit) => self.limit(limit, statement),
            Kind::Block(block) => self.block(block, None),
            Kind::Declare(names) => self.variables.names.extend(names.iter().cloned()),
            Kind::Call(function, strings) => self.call(function, strings, span),
            Kind::SearchPath { schemas, lasting: true } => self.state.lasting_path.extend(schemas.iter().cloned()),
            // A schema that is chosen at run time, and only sometimes, leaves the usual ones for the other times.
            Kind::SearchPath { schemas, .. }
                if self.conditional && schemas.iter().any(|own| seamcheck_model::Hole::is_in(own)) => {}
            Kind::SearchPath { schemas, lasting: false } => self.search_path.clone_from(schemas),
            Kind::Unreadable(unreadable) => self.unreadable(unreadable, span),
        }
        if statement.runs == Runs::IfCatalogAllows {
            self.checked.inside.slots.clear();
            for read in &mut self.checked.reads[first_read..] {
                read.assume(Assumption::RunsOnAnySchema);
            }
        }
    }

    pub fn resolve(&mut self, request: &Request, span: Span) -> Columns {
        if let Some(output) = self.take_resolved(request) {
            self.documents.clear();
            return output;
        }
        let is_first = self.mode == Mode::Define
            && self.is_untouched()
            && self.checked.reads.is_empty()
            && self.checked.mentions.is_empty();
        let output = self.resolve_afresh(request, span);
        // A fault may be none in a rival dialect, and those are known only when the query is checked.
        if is_first && self.checked.reads.iter().all(|one| one.read.fault().is_none()) {
            self.resolved = Some(Box::new(Resolved {
                request: std::ptr::from_ref(request).addr(),
                output: output.clone(),
                counts: (self.checked.reads.len(), self.checked.mentions.len()),
                dependencies: self.asked.borrow().dependencies.clone(),
            }));
        }
        output
    }

    fn resolve_afresh(&mut self, request: &Request, span: Span) -> Columns {
        let mut resolver = Resolver::new(self, self.profile, &self.variables);
        let output = resolver.request(request, span);
        resolver.try_rivals(request, &self.rivals);
        let Resolver { mut reads, mut mentions, assumptions, joins, values, .. } = resolver;
        let Values { inside, documents, removed, .. } = values;
        self.documents = documents;
        self.note_inside(inside, removed);
        self.note_enum_edit(request, &mentions);
        self.suggest_aliases(&mut reads);
        let of_namesakes = self.faults_of_namesakes(request, &reads, &mentions);
        match joins {
            Some(joins) => self.asked.borrow_mut().dependencies.joins.extend(joins),
            None => self.note_join(mentions.iter().map(|(seam, _)| seam)),
        }
        let first_read = self.checked.reads.len();
        self.checked.reads.extend(reads.into_iter().map(Candidate::from));
        for (index, assumption) in assumptions {
            self.checked.reads[first_read + index].assume(assumption);
        }
        for index in of_namesakes {
            self.checked.reads[first_read + index].assume(Assumption::SameDatabase);
        }
        self.checked.mentions.append(&mut mentions);
        output
    }

    /// Gives a record variable the shape of the query that fills it.
    fn fill(&mut self, variable: Option<&Name>, output: &Arc<Columns>) {
        if let Some((_, columns)) = self
            .variables
            .rows
            .iter_mut()
            .rfind(|(name, _)| Some(name) == variable)
            .filter(|(_, columns)| columns.title == RECORD)
        {
            *columns = output.clone();
        }
    }

    fn columns_of(&self, names: &[TableName]) -> Option<Arc<Columns>> {
        (self.mode != Mode::Define).then_some(())?;
        let tables =
            names.iter().map(|name| if let Found::Table(table) = self.table(name) { Some(table) } else { None });
        let tables = tables.collect::<Option<Vec<_>>>()?;
        self.note_join(tables.iter().map(|table| &table.seam));
        Table::merged(&tables).map(|table| table.columns.clone())
    }

    fn note_join<'s>(&self, seams: impl Iterator<Item = &'s SeamId> + Clone) {
        if self.mode != Mode::Migrate && seams.clone().min() != seams.clone().max() {
            self.asked.borrow_mut().dependencies.joins.insert(seams.cloned().collect());
        }
    }

    /// `row` is what NEW and OLD are, in a trigger.
    fn block(&mut self, block: &Block, row: Option<Arc<Columns>>) {
        let outer = self.variables.clone();
        self.variables.names.extend(block.variables.iter().cloned().chain(["new", "old"].map(Name::new)));
        self.variables
            .rows
            .extend(row.iter().flat_map(|row| ["new", "old"].map(|name| (Name::new(name), row.clone()))));
        for (name, table) in &block.rows {
            let columns = self.columns_of(std::slice::from_ref(table));
            self.variables.rows.extend(columns.map(|columns| (name.clone(), columns)));
        }
        for name in &block.records {
            // With several queries, which of them filled it last depends on the path taken.
            let mut fillers = block
                .statements
                .iter()
                .filter(|statement| matches!(&statement.kind, Kind::Request(_, Some(filled)) if filled == name));
            if let (Some(only), None) = (fillers.next(), fillers.next()) {
                let unfilled =
                    Columns::unknown(only.span, None, Doubt::new(Cause::Open, "this record is not filled yet"));
                self.variables.rows.push((name.clone(), Arc::new(Columns { title: RECORD.into(), ..unfilled })));
            }
        }
        block.statements.iter().for_each(|statement| self.statement(statement));
        self.variables = outer;
    }

    /// A body is resolved when it is called, so it sees the finished schema and not the script around it.
    pub fn routine(&mut self, routine: &Routine) {
        let name = leaf(&routine.name.table.name);
        let mode = if self.mode == Mode::Check { Mode::Check } else { Mode::Define };
        let mut inner = Session::new(self.catalog, self.asked, self.origin, self.database.clone(), mode);
        (inner.profile, inner.in_routine) = (self.profile, true);
        inner.rivals.clone_from(&self.rivals);
        inner.search_path = routine.search_path.clone().unwrap_or_else(|| self.search_path.clone());
        self.state.temporary().into_iter().for_each(|table| inner.state.insert(table));
        self.depend_on(&name);
        if mode == Mode::Define {
            inner.block(&routine.body, None);
            let made =
                inner.state.tables().chain(&inner.state.retired).filter(|table| !table.partial && !table.temporary);
            self.state.retired.extend(made.cloned());
            self.state.patches.append(&mut inner.state.patches);
            self.state.partition_fillers.append(&mut inner.state.partition_fillers);
            for (name, mut remarks) in inner.state.remarks {
                self.state.remarks.entry(name).or_default().append(&mut remarks);
            }
            let replaced = |other: &Arc<Routine>| {
                other.name.table.name == routine.name.table.name
                    && other.arity == routine.arity
// OR REPLACE cannot change the columns of the result, so with other ones this is an overload.
&& (!matches!(other.result, RoutineResult::Columns(_)) || other.result.names() == routine.result.names())
                    && same_schema(&other.name, &routine.name)
            };
            self.state.routines.retain(|other| !replaced(other));
            return self.state.routines.push(Arc::new(routine.clone()));
        }
        if !self.catalog.is_live(routine) {
            return;
        }
        let tables = self.catalog.attached_to(&name);
        // A function that does not ask which table it is on must suit every one of them.
        for group in
            tables.chunks(if routine.body.varies { usize::MAX } else { 1 }).chain(tables.is_empty().then_some(&[][..]))
        {
            inner.block(&routine.body, inner.columns_of(group));
        }
        if tables.is_empty()
            && matches!(&routine.result, RoutineResult::Type(name) if name.table.name == "trigger")
            && self.catalog.is_managed(routine)
        {
            for read in &mut inner.checked.reads {
                read.assume(Assumption::TriggerRunsIt);
            }
        }
        self.checked.reads.append(&mut inner.checked.reads);
        self.checked.mentions.append(&mut inner.checked.mentions);
        self.checked.inside.append(&mut inner.checked.inside);
    }

    /// A function that builds DDL from its arguments may have changed any table that they name.
    fn call(&mut self, function: &Ident, strings: &[Name], span: Span) {
        let name = leaf(&function.name);
        self.depend_on(&name);
        // A routine that is handed a part of a trigger's definition makes that trigger, on some table that it is told of.
        for string in strings.iter().filter(|_| self.mode != Mode::Check) {
            let Some((_, run)) = string.split_once("execute procedure").or(string.split_once("execute function"))
            else {
                continue;
            };
            let filler = run.split('(').next().and_then(|name| name.trim().rsplit('.').next()).map(Name::new);
            for key in self.state.keys(|table| strings.contains(&table.key.leaf())) {
                self.state.change(&key, |table| _ = table.fillers.insert(filler.clone()));
            }
            self.state.partition_fillers.push(filler);
        }
        let builds_ddl =
            |routine: &Arc<Routine>| leaf(&routine.name.table.name) == name && alters_any_table(&routine.body);
        let known = is_among(&name, "addgeometrycolumn dropgeometrycolumn addtopogeometrycolumn pgr_createtopology");
        if self.mode != Mode::Check
            && (known || self.state.routines.iter().chain(self.catalog.routines(&name)).any(builds_ddl))
        {
            let words: Vec<Name> = strings.iter().flat_map(|string| string.split('.')).map(Name::new).collect();
            self.unsettle(&words, span);
        }
    }

    fn unreadable(&mut self, unreadable: &Unreadable, span: Span) {
        let (cause, detail) = if unreadable.dynamic {
            (Cause::Dynamic, "too much of this statement is built at run time".to_owned())
        } else {
            (Cause::Unparsed, format!("this statement does not parse: {}", Hole::show(&unreadable.why)))
        };
        let doubt = Doubt::new(cause, detail);
        let named: Vec<&TableName> = unreadable.relations.iter().filter(|name| !name.is_dynamic()).collect();
        let mut writes = Vec::new();
        for name in &named {
            let seam = match self.table(name) {
                Found::Table(table) => table.seam.clone(),
                Found::Gone(seam, _) | Found::Unknown(seam, _) => seam,
            };
            if unreadable.writes {
                let value = Stored::Unknown("may be written by a statement that cannot be read".into());
                writes.push(Write::new(Some(seam.clone()), None, span, value));
            }
            self.checked.reads.push(Read::unknown(name.table.span, Some(seam), doubt.clone()).into());
        }
        self.note_inside(Inside { writes, ..Inside::default() }, Vec::new());
        if named.is_empty() {
            self.checked.reads.push(
                Read::unknown(
                    span,
                    None,
                    Doubt { cause: if unreadable.dynamic { Cause::BlindSpot } else { cause }, ..doubt.clone() },
                )
                .into(),
            );
        }
        self.checked.output = Some(Arc::new(Columns::unknown(span, None, doubt)));
        if !unreadable.words.is_empty() {
            self.unsettle(&unreadable.words, span);
        }
    }

    fn unsettle(&mut self, words: &[Name], span: Span) {
        if words == [ANY_WORD] && self.mode == Mode::Migrate {
            let columns =
                |table: &Arc<Table>| Vec::from_iter(table.columns.list.iter().map(|column| column.name.clone()));
            for table in Vec::from_iter(self.state.tables().cloned()) {
                let words = [columns(&table), vec!["drop".into()]].concat();
                self.state.change(&table.key, |table| table.unsettle(&words, span));
            }
            return self.state.gone.clear();
        }
        let is_named = |key: &Key| words == [EVERY_TABLE] || words.contains(&key.leaf());
        for key in self.state.keys(|table| is_named(&table.key)) {
            self.state.change(&key, |table| table.unsettle(words, span));
        }
        self.state.gone.retain(|gone| !is_named(&gone.key));
        // Migrations change their own database. A loose script may mean a table of any other file.
        let elsewhere = words.iter().filter(|word| self.mode != Mode::Migrate || self.state.named(word).is_empty());
        self.state.patches.push(Patch::Unreadable { words: elsewhere.cloned().collect(), span });
    }

    pub fn certainty(&self, statement: &Statement) -> Certainty {
        if statement.runs == Runs::Sometimes { Certainty::Possible } else { Certainty::Certain }
    }

    /// The schemas in which `name` is looked for, in order. Empty means the defaults.
    pub fn schemas(&self, name: &TableName) -> Vec<Name> {
        match &name.schema {
            Some(schema) => vec![schema.name.clone()],
            None if self.search_path.is_empty() => self.origin.search_path.clone(),
            None => self.search_path.clone(),
        }
    }

    /// Where a table of this name is created.
    pub fn key(&self, name: &TableName) -> Key {
        let schema = self.schemas(name).into_iter().next().unwrap_or_else(|| self.profile.default_schema.into());
        Key { schema, name: name.table.name.clone() }
    }

    /// A table that this session made or changed.
    pub fn local(&self, name: &TableName) -> Option<&Arc<Table>> {
        let namesakes = self
            .state
            .named(&name.table.name)
            .iter()
            .filter(|table| table.profile.same(&table.key.name, &name.table.name))
            .filter(|table| table.is_in_catalog(name.catalog.as_ref().map(|catalog| &catalog.name)));
        // One function may hold connections to two engines.
        let namesakes = namesakes.filter(|table| {
            self.mode == Mode::Migrate || table.partial || table.profile.grammar == self.profile.grammar
        });
        let temporary = name.schema.as_ref().is_none_or(|schema| is_among(&schema.name, "temp pg_temp"));
        let mut schemas = self.schemas(name);
        if schemas.is_empty() {
            schemas.push(self.profile.default_schema.into());
        }
        let on_path = || {
            schemas
                .iter()
                .find_map(|schema| namesakes.clone().find(|table| !table.temporary && table.key.is_in(schema)))
        };
        // A migration that ran must have found its table, whatever search path its runner set.
        let only = || {
            namesakes
                .clone()
                .next()
                .filter(|_| self.mode == Mode::Migrate && name.schema.is_none() && namesakes.clone().count() == 1)
        };
        namesakes.clone().find(|table| temporary && table.temporary).or_else(on_path).or_else(only)
    }

    pub fn depend_on(&self, name: &Name) {
        self.asked.borrow_mut().dependencies.names.insert(leaf(name));
    }

    pub fn in_catalog(&self, name: &TableName) -> Found {
        let question = (
            name.table.name.clone(),
            self.schemas(name),
            self.origin.file,
            self.origin.dialect.filter(|_| !self.origin.is_guess),
            name.catalog.as_ref().map(|catalog| catalog.name.clone()),
        );
        if let Some(found) = self.asked.borrow().tables.get(&question) {
            return found.clone();
        }
        let (found, mut twins) =
            self.catalog.table(&name.table.name, (question.4.as_ref(), &question.1), self.origin, self.profile);
        self.depend_on(&name.table.name);
        if let Found::Table(table) = &found {
            table.parents.iter().for_each(|parent| self.depend_on(&parent.name));
            twins.remove(&table.seam);
            self.asked.borrow_mut().dependencies.twins.extend(twins.into_iter().map(|twin| (table.seam.clone(), twin)));
        }
        let found = self.original(name, &found).unwrap_or(found);
        self.asked.borrow_mut().tables.insert(question, found.clone());
        found
    }
}

const RECORD: &str = "the record";

fn same_schema(a: &TableName, b: &TableName) -> bool {
    a.schema.as_ref().zip(b.schema.as_ref()).is_none_or(|(a, b)| a.name == b.name)
}

fn alters_any_table(block: &Block) -> bool {
    block.statements.iter().any(|statement| match &statement.kind {
        Kind::Alter(name, alterations) => name.is_dynamic() && alterations.iter().any(super::replay::changes_columns),
        Kind::Unreadable(unreadable) => !unreadable.words.is_empty(),
        _ => false,
    })
}

impl Tables for Session<'_> {
    fn table(&self, name: &TableName) -> Found {
        if name.table.name == HANDED {
            return self.handed(name);
        }
        match self.local(name) {
            Some(table) if self.mode == Mode::Migrate || table.temporary => Found::Table(table.clone()),
            Some(_)
                if self.mode == Mode::Check && self.origin.is_guess && self.catalog.has_engines(&name.table.name) =>
            {
                self.in_catalog(name)
            }
            Some(table) => {
                self.depend_on(&table.key.name);
                Found::Table(self.catalog.patched(table, None, self.origin))
            }
            None => match self.state.gone.iter().find(|gone| gone.key == self.key(name)) {
                Some(gone) => match self.state.successor(gone).filter(|_| self.follows_renames) {
                    Some(table) => Found::Table(table.clone()),
                    None => Found::Gone(gone.seam.clone(), self.state.fate(gone)),
                },
                None => match self.in_catalog(name) {
                    Found::Unknown(..) if let Some(table) = self.postgres_table(name) => Found::Table(table),
                    found => self.if_complete(name, found),
                },
            },
        }
    }

    fn only_table(&self, name: &TableName) -> Option<Arc<Columns>> {
        self.columns_in_any_schema(name)
    }

    fn is_undefined(&self, name: &TableName) -> bool {
        self.is_in_no_schema(name)
    }

    fn routine_result(&self, function: &TableName) -> Option<RoutineResult> {
        let name = leaf(&function.table.name);
        self.depend_on(&name);
        let own = self.state.routines.iter().filter(|routine| leaf(&routine.name.table.name) == name);
        let schemas = self.schemas(function);
        let is_on_path = |routine: &&Arc<Routine>| {
            let key = self.key(&routine.name);
            schemas.iter().any(|schema| key.is_in(schema))
                || schemas.is_empty() && key.is_in(self.profile.default_schema)
        };
        let mut results = own.chain(self.catalog.routines(&name)).filter(is_on_path).map(|routine| &routine.result);
        let first = results.next()?;
        Some(if results.all(|other| other.names() == first.names()) { first.clone() } else { RoutineResult::Unknown })
    }

    fn may_fill(&self, table: &Table, column: &str) -> bool {
        // A row ends up in some partition, and which tables are partitions is often decided at run time.
        let of_partitions = self.catalog.shared.partition_fillers.iter().filter(|_| table.partitioned);
        table.fillers.iter().chain(of_partitions).any(|function| {
            let Some(name) = function else { return true };
            self.depend_on(name);
            let routines = self.catalog.routines(name);
            let sets = |routine: &Arc<Routine>| {
                routine.sets.as_ref().is_none_or(|sets| sets.iter().any(|set| set.eq_ignore_ascii_case(column)))
            };
            routines.is_empty() || routines.iter().any(sets)
        })
    }

    fn is_type(&self, name: &str) -> bool {
        self.state.types.iter().any(|own| own == name) || self.catalog.is_type(name)
    }

    fn judges_values(&self) -> bool {
        self.mode != Mode::Migrate
    }

    fn limits(&self, table: &Table) -> Limits {
        self.limits_of(table)
    }

    fn enum_values(&self, name: &Name) -> Option<Allowed> {
        self.values_of(name).filter(|_| !self.is_type(name))
    }

    fn overloads(&self) -> Vec<Name> {
        self.overloaded_words()
    }
}
