//! Sorts the estate's DDL into series of migrations, dumps and loose scripts, and replays each in its turn.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use seamcheck_model::{Database, Dialect, FileId, Language, Name, SeamId, paths};

use super::catalog::{Catalog, Definition, Entry, Era, Home, Meaning, Standing};
use super::copies::Copies;
use super::digested::Digested;
use super::plan::{Plan, Series, Steps, may_mean, names_defined, names_needed};
use super::run::Run;
use super::sequel::Sequel;
use super::session::{Mode, Session};
use super::state::{Made, Patch, State};
use super::table::{Table, leaf};
use super::{Definer, Origin, checkpoint, layout};
use crate::ir::TableName;

/// A database is called after the part of the estate that it belongs to, so that adding another renames none.
pub(super) fn database_name(origin: &Origin, folder: &str, engine: Option<Dialect>) -> Name {
    if let Some(name) = &origin.defines {
        return name.clone();
    }
    let owner = paths::segments(layout::owner(folder)).filter(|segment| *segment != "..");
    let parts: Vec<&str> =
        owner.chain(engine.or_else(|| crate::dialect_in_path(&origin.path)).map(Dialect::name)).collect();
    if parts.is_empty() { "main".into() } else { parts.join(".").into() }
}

#[derive(Clone, Copy)]
enum Job<'p, 'd> {
    /// With the series that it is the dump of, if it is.
    Loose(&'d Definer, Option<&'p Series<'d>>),
    Series(&'p Series<'d>),
}

impl Catalog {
    /// `definers` must be in the order of their paths. `old` only saves work.
    pub fn build(definers: &[Definer], old: &Catalog) -> Catalog {
        Catalog::with_aliases(definers, &BTreeMap::new(), old)
    }

    /// The same. `aliases` gives, for each loader's copy of a table, that table.
    pub fn with_aliases(definers: &[Definer], aliases: &BTreeMap<SeamId, SeamId>, old: &Catalog) -> Catalog {
        Catalog::of_plan(definers, &Plan::new(definers), &Copies::new(aliases), old)
    }

    pub(super) fn of_plan(definers: &[Definer], plan: &Plan, copies: &Copies, old: &Catalog) -> Catalog {
        let mut catalog = Catalog::default();
        if !copies.is_empty() {
            Arc::make_mut(&mut catalog.shared).copies = copies.clone();
        }
        // A module such as `api/versions/orders.py` is a reader like any other, unless the plan finds otherwise.
        let ordinary = definers.iter().filter(|definer| layout::is_ordinary_code(&definer.origin.path));
        for definer in ordinary.filter(|definer| definer.scripts.is_empty()) {
            catalog.standings.insert(definer.origin.file, Standing::alone(&definer.origin, Era::Today));
        }
        for (definers, era) in [(&plan.hinted, Era::PerhapsPast), (&plan.history, Era::Past)] {
            for definer in definers {
                catalog.standings.insert(definer.origin.file, Standing::alone(&definer.origin, era));
            }
        }
        let dump_of = |definer: &Definer| plan.dumped.get(&definer.origin.file).map(|index| &plan.series[*index]);
        let loose = plan.loose.iter().map(|definer| Job::Loose(definer, dump_of(definer)));
        let jobs: Vec<Job> = loose.chain(plan.series.iter().map(Job::Series)).collect();
        for level in in_order(&jobs, copies) {
            let alone = |group: &Vec<usize>| match group[..] {
                [only] if let Job::Loose(definer, series) = jobs[only] => Some(catalog.run(definer, series, old)),
                _ => None,
            };
            let done: Vec<Option<Arc<Run>>> = level.par_iter().map(alone).collect();
            for (group, done) in level.iter().zip(done) {
                match done {
                    Some(run) => catalog.add_loose(run),
                    None => catalog.add_group(group.iter().map(|job| jobs[*job]).collect(), old),
                }
            }
        }
        for steps in plan.transcripts.values() {
            catalog.add_routines_of(steps.clone());
        }
        catalog
    }

    /// SQL that was written out beside Django's migrations has no say in the tables. The routines that it leaves may
    /// well be there, though, so they are checked, and their faults are doubted.
    fn add_routines_of(&mut self, mut steps: Steps) {
        steps.sort_by(|a, b| a.0.cmp(&b.0));
        let (origin, asked) = (&steps[0].1.origin, RefCell::default());
        let database = Standing::alone(origin, Era::Past).database;
        let mut session = Session::new(self, &asked, origin, database, Mode::Migrate);
        for (_, step) in &steps {
            session.origin = &step.origin;
            for script in &step.scripts {
                session.run(script);
            }
        }
        let state = session.state;
        for routine in state.routines {
            add_once(&mut self.entry(leaf(&routine.name.table.name)).routines, routine);
        }
        for attachment in state.attachments {
            add_once(&mut self.entry(attachment.function.clone()).attachments, attachment);
        }
    }

    /// Scripts that need each other get a rehearsal, so that each can see what the others define.
    fn add_group(&mut self, group: Vec<Job>, old: &Catalog) {
        let mut homes: Vec<Option<Arc<Home>>> = vec![None; group.len()];
        for rehearsal in [true, false].into_iter().skip(usize::from(group.len() == 1)) {
            for (job, home) in group.iter().zip(&mut homes) {
                match *job {
                    Job::Loose(definer, series) => {
                        home.iter().for_each(|rehearsed| self.withdraw(definer, rehearsed));
                        let run = self.run(definer, series, old);
                        *home = Some(run.home.clone());
                        self.add_loose(run);
                    }
                    Job::Series(series) if !rehearsal => self.add_series(series),
                    Job::Series(_) => {}
                }
            }
        }
    }

    fn withdraw(&mut self, definer: &Definer, home: &Arc<Home>) {
        for name in names_defined(definer) {
            let entry = self.entry(leaf(&name.table.name));
            entry.definitions.retain(|definition| !Arc::ptr_eq(&definition.home, home));
        }
    }

    fn run(&self, definer: &Definer, series: Option<&Series>, old: &Catalog) -> Arc<Run> {
        let own = || database_name(&definer.origin, paths::parent(&definer.origin.path), None);
        Run::of(definer, series.map_or_else(own, |series| series.database.clone()), self, old)
    }

    fn add_loose(&mut self, run: Arc<Run>) {
        let (state, home) = (&run.made, &run.home);
        self.standings.entry(home.origin.file).or_insert(Standing { database: home.database.clone(), era: Era::Today });
        if state.tables.iter().chain(&state.retired).any(|table| !table.partial && !table.temporary) {
            self.note_database(home, [&home.origin]);
        }
        self.publish(state, home);
        self.runs.entry(home.origin.file).or_insert_with(|| Vec::with_capacity(1)).push(run);
    }

    fn add_series(&mut self, series: &Series) {
        let is_dump =
            |definition: &Definition| series.dump.contains(&definition.home.origin.file) && !definition.home.managed;
        let mut dumped: BTreeMap<_, Vec<Arc<Table>>> = BTreeMap::new();
        let mut dumped_routines = Vec::new();
        let has_dump = |entry: &&mut Arc<Digested<Entry>>| {
            entry.definitions.iter().any(is_dump)
                || entry.routines.iter().any(|routine| series.dump.contains(&routine.name.table.span.file))
        };
        for entry in
            self.entries.values_mut().take_while(|_| !series.dump.is_empty()).filter(has_dump).map(Arc::make_mut)
        {
            for table in entry
                .definitions
                .iter()
                .filter(|definition| is_dump(definition))
                .filter_map(Definition::table)
                .filter(|table| !table.temporary)
            {
                dumped.entry(table.key.clone()).or_default().push(table.clone());
            }
            entry
                .definitions
                .retain(|definition| !is_dump(definition) || definition.table().is_some_and(|table| table.temporary));
            dumped_routines
                .extend(entry.routines.extract_if(.., |routine| series.dump.contains(&routine.name.table.span.file)));
        }
        let dump: Vec<Arc<Table>> = dumped.values().filter_map(|tables| Table::merged(tables)).collect();
        let migrations: Vec<&Definer> = series.migrations.iter().map(|(_, definer)| *definer).collect();
        let included = if dump.is_empty() { 0 } else { checkpoint::included(&migrations[..series.dumpable], &dump) };

        let (asked, mut misfits) = (RefCell::default(), Vec::new());
        let mut session = Session::new(self, &asked, &series.first.origin, series.database.clone(), Mode::Migrate);
        for index in 0..=migrations.len() {
            if index == included && !series.dump.is_empty() {
                overlay(&mut session.state, &dump, std::mem::take(&mut dumped_routines));
            }
            let Some(migration) = migrations.get(index) else { break };
            session.origin = &migration.origin;
            misfits.append(&mut session.migrate(series, index, index < included));
        }
        let mut state = session.state;
        let mut programs =
            migrations.iter().filter(|one| Language::of(&one.origin.path) != Some(Language::Sql)).peekable();
        if programs.peek().is_some() {
            let has_types =
                |one: &&Definer| one.scripts.is_empty() || one.scripts.iter().any(|script| script.has_types);
            state.distrust(programs.all(|one| one.chain.is_some() && has_types(one)));
        }
        let newest = misfits.iter().filter(|misfit| !misfit.is_followed && misfit.candidate.fails_outright());
        self.faults.extend(newest.map(|misfit| misfit.candidate.read.clone()));
        self.misfits.append(&mut misfits);
        let origins = || migrations.iter().map(|migration| &migration.origin);
        let dialect = series.engine.or_else(|| origins().find_map(|origin| origin.dialect));
        let owner = layout::owner(series.folder).to_owned();
        let home = Arc::new(Home {
            database: series.database.clone(),
            origin: series.first.origin.clone(),
            owner,
            dialect,
            managed: true,
        });
        for (index, origin) in origins().enumerate() {
            let era = if series.is_history(index) { Era::Past } else { Era::Today };
            self.standings.insert(origin.file, Standing { database: series.database.clone(), era });
        }
        if included < migrations.len() {
            // Code is held against today's models, even where migrations have got ahead of them.
            let has_models = |file: &FileId| self.runs.get(file).into_iter().flatten().any(|run| run.is_of_model());
            for file in Vec::from_iter(series.dump.iter().filter(|file| !has_models(file))) {
                self.standings.entry(*file).and_modify(|standing| standing.era = Era::Past);
            }
        }
        let sequel = Sequel::of(series, included == migrations.len());
        if let Some(last) = origins().rfind(|origin| Language::of(&origin.path).is_some()) {
            self.ends.insert((home.database.clone(), home.origin.file), (series.folder.to_owned(), last.clone()));
        }
        self.sequels.extend(sequel.map(|sequel| ((home.database.clone(), home.origin.file), sequel)));
        self.note_database(&home, origins().filter(|origin| Language::of(&origin.path).is_some()));
        self.publish(&state.finish(), &home);
    }

    fn note_database<'o>(&mut self, home: &Home, origins: impl IntoIterator<Item = &'o Arc<Origin>>) {
        let new = || Database { name: home.database.clone(), dialect: None, files: Vec::new() };
        let database = self.databases.entry(home.database.clone()).or_insert_with(new);
        database.dialect = database.dialect.or(home.dialect);
        for origin in origins {
            if let Err(place) = database.files.binary_search(&origin.file) {
                database.files.insert(place, origin.file);
            }
        }
    }

    /// Migrations come first and then the order of paths, so that no edit elsewhere changes which namesake leads.
    fn define(&mut self, definition: Definition) {
        let known = &mut self.entry(definition.key().leaf()).definitions;
        let (own, rank) = (&*definition.home, |home: &Home| !home.managed);
        let place = known
            .partition_point(|other| (rank(&other.home), &other.home.origin.path) <= (rank(own), &own.origin.path));
        if known.is_empty() {
            known.reserve_exact(1);
        }
        known.insert(place, definition);
    }

    fn publish(&mut self, state: &Made, home: &Arc<Home>) {
        let made =
            state.tables.iter().filter(|table| home.managed || !table.partial).map(|table| (table, home.clone()));
        // What a migration's functions create is not part of the migrations' own story.
        let side = if home.managed { Arc::new(Home { managed: false, ..(**home).clone() }) } else { home.clone() };
        for (table, home) in made.chain(state.retired.iter().map(|table| (table, side.clone()))) {
            self.define(Definition { home, meaning: Meaning::Table(table.clone()) });
        }
        for (gone, fate) in &state.gone {
            self.define(Definition { home: home.clone(), meaning: Meaning::Gone(gone.clone(), fate.clone()) });
        }
        for patch in &state.patches {
            let entry = (home.origin.clone(), Arc::new(patch.clone()));
            match patch {
                Patch::Alter { table, .. } if table.is_dynamic() => {
                    add_once(&mut Arc::make_mut(&mut self.shared).patches, entry)
                }
                Patch::Alter { table, .. } => add_once(&mut self.entry(leaf(&table.table.name)).patches, entry),
                Patch::Namesake { name, .. } => add_once(&mut self.entry(name.clone()).patches, entry),
                Patch::Unreadable { words, .. } => {
                    words.iter().for_each(|word| add_once(&mut self.entry(word.clone()).patches, entry.clone()));
                }
            }
        }
        for routine in &state.routines {
            let entry = self.entry(leaf(&routine.name.table.name));
            add_once(&mut entry.routines, routine.clone());
            entry.managed_routines.extend(home.managed.then_some(routine.name.table.span));
        }
        for (name, remarks) in &state.remarks {
            self.entry(name.clone()).remarks.extend(remarks.iter().cloned());
        }
        for attachment in &state.attachments {
            add_once(&mut self.entry(attachment.function.clone()).attachments, attachment.clone());
        }
        if !(state.partition_fillers.is_empty() && state.types.is_empty() && state.lasting_path.is_empty()) {
            let shared = Arc::make_mut(&mut self.shared);
            shared.partition_fillers.extend(state.partition_fillers.iter().cloned());
            shared.types.extend(state.types.iter().cloned());
            shared.search_path.extend(state.lasting_path.iter().cloned());
        }
    }
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

/// Replaces what the migrations so far have made by what the dump says, but keeps what they know of old names.
fn overlay(state: &mut State, dump: &[Arc<Table>], routines: Vec<Arc<crate::ir::Routine>>) {
    // A table that the dump has lost track of has had a life of its own since.
    for key in state.keys(|table| dump.iter().all(|dumped| dumped.key != table.key)) {
        state.change(&key, |table| {
            table.open_up(table.columns.span, "is made by an old migration, but is not in the dump")
        });
    }
    for table in dump {
        let mut table = (**table).clone();
        if let Some(earlier) = state.get(&table.key) {
            table.columns_mut().lost.splice(..0, earlier.columns.lost.iter().cloned());
            for (column, value) in &earlier.limits.stored {
                table.limits.store(column, value.clone());
            }
        }
        state.insert(Arc::new(table));
    }
    state.routines = routines;
    state.patches.clear();
    state.attachments.clear();
}

/// The jobs in groups that need each other. Each level's groups need only those of the levels before it.
fn in_order(jobs: &[Job], copies: &Copies) -> Vec<Vec<Vec<usize>>> {
    fn definers<'d>(job: &Job<'_, 'd>) -> Vec<&'d Definer> {
        match job {
            Job::Loose(definer, _) => vec![definer],
            Job::Series(series) => series.migrations.iter().map(|(_, definer)| *definer).collect(),
        }
    }
    let mut providers: BTreeMap<Name, Vec<(usize, TableName, Arc<Origin>)>> = BTreeMap::new();
    for (index, job) in jobs.iter().enumerate() {
        let of_dump = if let Job::Loose(_, Some(series)) = job {
            jobs.iter().position(|job| matches!(job, Job::Series(own) if std::ptr::eq(*own, *series)))
        } else {
            None
        };
        for definer in definers(job) {
            for name in names_defined(definer) {
                let known = providers.entry(leaf(&name.table.name)).or_default();
                // A series is meant whatever it calls the table, so it need be there only once.
                if matches!(job, Job::Series(_)) && known.last().is_some_and(|(last, ..)| *last == index) {
                    continue;
                }
                known.extend(of_dump.into_iter().chain([index]).map(|job| (job, name.clone(), definer.origin.clone())));
            }
        }
    }
    let mut graph: DiGraph<(), ()> = DiGraph::new();
    let nodes: Vec<NodeIndex> = jobs.iter().map(|_| graph.add_node(())).collect();
    for (index, job) in jobs.iter().enumerate() {
        let mut needed = BTreeSet::new();
        let mut names: Vec<TableName> = definers(job).into_iter().flat_map(names_needed).collect();
        names.extend(Vec::from_iter(names.iter().flat_map(|name| copies.originals(name))));
        for name in names {
            let namesakes = providers.get(&leaf(&name.table.name)).into_iter().flatten();
            // Migrations may move a table to another schema.
            let meant = namesakes.filter(|(job, defined, origin)| {
                !needed.contains(job) && (matches!(jobs[*job], Job::Series(_)) || may_mean(&name, defined, origin))
            });
            needed.extend(Vec::from_iter(meant.map(|(job, ..)| *job)));
        }
        match job {
            // A dump comes before its series, whatever that defines.
            Job::Loose(_, Some(series)) => {
                needed.retain(|other| !matches!(jobs[*other], Job::Series(own) if std::ptr::eq(own, *series)))
            }
            Job::Series(series) => needed.extend((0..jobs.len()).take_while(|_| !series.dump.is_empty()).filter(
                |other| matches!(jobs[*other], Job::Loose(definer, _) if series.dump.contains(&definer.origin.file)),
            )),
            Job::Loose(_, None) => {}
        }
        graph.extend_with_edges(needed.into_iter().map(|other| (nodes[index], nodes[other])));
    }
    let (mut levels, mut level_of) = (Vec::<Vec<Vec<usize>>>::new(), vec![None; jobs.len()]);
    for group in petgraph::algo::kosaraju_scc(&graph) {
        let needed = group.iter().flat_map(|job| graph.neighbors(*job)).filter_map(|job| level_of[job.index()]);
        let level = needed.max().map_or(0, |last: usize| last + 1);
        let mut group: Vec<usize> = group.into_iter().map(NodeIndex::index).collect();
        group.sort_unstable();
        group.iter().for_each(|job| level_of[*job] = Some(level));
        levels.resize_with(levels.len().max(level + 1), Vec::new);
        levels[level].push(group);
    }
    levels.iter_mut().for_each(|level| level.sort());
    levels
}
