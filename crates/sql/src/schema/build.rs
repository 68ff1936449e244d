//! Sorts the estate's DDL into series of migrations, dumps and loose scripts, and replays each in its turn.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use petgraph::graph::{DiGraph, NodeIndex};
use seamcheck_model::{Database, Dialect, Name, paths};

use super::catalog::{Catalog, Definition, Home, Meaning, Standing};
use super::plan::{Plan, Series, may_mean, names_defined, names_needed};
use super::sequel::Sequel;
use super::session::{Mode, Session};
use super::state::{Patch, State};
use super::table::{Table, leaf};
use super::{Definer, Origin, checkpoint, layout};
use crate::ir::TableName;

/// A database is called after the part of the estate that it belongs to, so that adding another renames none.
pub(super) fn database_name(origin: &Origin, folder: &str, engine: Option<Dialect>) -> Name {
    let owner = paths::segments(layout::owner(folder)).filter(|segment| *segment != "..");
    let parts: Vec<&str> =
        owner.chain(engine.or_else(|| crate::dialect_in_path(&origin.path)).map(Dialect::name)).collect();
    origin.defines.clone().unwrap_or_else(|| if parts.is_empty() { "main".into() } else { parts.join(".").into() })
}

#[derive(Clone, Copy)]
enum Job<'p, 'd> {
    /// With the series that it is the dump of, if it is.
    Loose(&'d Definer, Option<&'p Series<'d>>),
    Series(&'p Series<'d>),
}

impl Catalog {
    /// `definers` must be in the order of their paths.
    pub fn build(definers: &[Definer]) -> Catalog {
        let plan = Plan::new(definers);
        let mut catalog = Catalog::default();
        for definer in &plan.history {
            let database = database_name(&definer.origin, paths::parent(&definer.origin.path), None);
            catalog.standings.insert(definer.origin.file, Standing { database, history: true });
        }
        let dump_of = |definer: &Definer| plan.series.iter().find(|series| series.dump.contains(&definer.origin.file));
        let loose = plan.loose.iter().map(|definer| Job::Loose(definer, dump_of(definer)));
        let jobs: Vec<Job> = loose.chain(plan.series.iter().map(Job::Series)).collect();
        for group in in_order(&jobs) {
            // Scripts that need each other get a rehearsal, so that each can see what the others define.
            let is_cycle = group.len() > 1;
            let mut homes: Vec<Option<Arc<Home>>> = vec![None; group.len()];
            for rehearsal in [true, false].into_iter().skip(usize::from(!is_cycle)) {
                for (job, home) in group.iter().zip(&mut homes) {
                    match jobs[*job] {
                        Job::Loose(definer, series) => *home = Some(catalog.add_loose(definer, series, home.take())),
                        Job::Series(series) if !rehearsal => catalog.add_series(series),
                        Job::Series(_) => {}
                    }
                }
            }
        }
        catalog
    }

    fn add_loose(&mut self, definer: &Definer, series: Option<&Series>, rehearsed: Option<Arc<Home>>) -> Arc<Home> {
        let (origin, folder) = (&definer.origin, paths::parent(&definer.origin.path));
        if let Some(home) = rehearsed {
            for name in names_defined(definer) {
                self.entries
                    .entry(leaf(&name.table.name))
                    .or_default()
                    .definitions
                    .retain(|definition| !Arc::ptr_eq(&definition.home, &home));
            }
        }
        let database = series.map_or_else(|| database_name(origin, folder, None), |series| series.database.clone());
        let asked = RefCell::default();
        let mut session = Session::new(self, &asked, origin, database.clone(), Mode::Define);
        definer.scripts.iter().for_each(|script| session.run(script));
        let state = session.state;
        let home = Arc::new(Home {
            database: database.clone(),
            origin: origin.clone(),
            owner: origin.project.as_deref().unwrap_or(layout::owner(folder)).to_owned(),
            dialect: origin.dialect,
            managed: origin.project.is_some(),
        });
        self.standings.entry(origin.file).or_insert(Standing { database, history: false });
        if state.tables().chain(&state.retired).any(|table| !table.partial && !table.temporary) {
            self.note_database(&home, [origin]);
        }
        self.publish(&state, &home);
        home
    }

    fn add_series(&mut self, series: &Series) {
        let is_dump =
            |definition: &Definition| series.dump.contains(&definition.home.origin.file) && !definition.home.managed;
        let mut dumped: BTreeMap<_, Vec<Arc<Table>>> = BTreeMap::new();
        let mut dumped_routines = Vec::new();
        for entry in self.entries.values_mut().filter(|_| !series.dump.is_empty()) {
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
        let included = if dump.is_empty() { 0 } else { checkpoint::included(&migrations, &dump) };

        let (asked, mut faults) = (RefCell::default(), Vec::new());
        let mut session = Session::new(self, &asked, &migrations[0].origin, series.database.clone(), Mode::Migrate);
        for index in 0..=migrations.len() {
            if index == included && !series.dump.is_empty() {
                overlay(&mut session.state, &dump, std::mem::take(&mut dumped_routines));
            }
            let Some(migration) = migrations.get(index) else { break };
            session.origin = &migration.origin;
            session.search_path.clear();
            migration.scripts.iter().for_each(|script| session.run(script));
            // A fault is certain only where every earlier change to the table is known, and in a known order.
            let is_whole = |table: &Table| {
                series.dump.is_empty()
                    && series.is_strict
                    && migration.chain.as_ref().is_none_or(|chain| chain.is_settled)
                    || table.columns.span.file == migration.origin.file
            };
            let reads = std::mem::take(&mut session.checked)
                .reads
                .into_iter()
                .filter(|read| read.fault().is_some() && series.is_history(index));
            faults.extend(reads.filter(|read| {
                session.state.tables().any(|table| Some(&table.seam) == read.seam.as_ref() && is_whole(table))
            }));
            session.state.keys(|table| table.temporary).iter().for_each(|key| drop(session.state.remove(key)));
        }
        let state = session.state;
        self.faults.append(&mut faults);
        let origins = || migrations.iter().map(|migration| &migration.origin);
        let dialect = series.engine.or_else(|| origins().find_map(|origin| origin.dialect));
        let owner = layout::owner(series.folder).to_owned();
        let home = Arc::new(Home {
            database: series.database.clone(),
            origin: migrations[0].origin.clone(),
            owner,
            dialect,
            managed: true,
        });
        for (index, origin) in origins().enumerate() {
            self.standings
                .insert(origin.file, Standing { database: series.database.clone(), history: series.is_history(index) });
        }
        for file in &series.dump {
            self.standings.entry(*file).and_modify(|standing| standing.history |= included < migrations.len());
        }
        let sequel = Sequel::of(series, included == migrations.len());
        self.sequels.extend(sequel.map(|sequel| ((home.database.clone(), home.origin.file), sequel)));
        self.note_database(&home, origins());
        self.publish(&state, &home);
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

    fn publish(&mut self, state: &State, home: &Arc<Home>) {
        let made = state.tables().filter(|table| home.managed || !table.partial).map(|table| (table, home.clone()));
        // What a migration's functions create is not part of the migrations' own story.
        let side = if home.managed { Arc::new(Home { managed: false, ..(**home).clone() }) } else { home.clone() };
        for (table, home) in made.chain(state.retired.iter().map(|table| (table, side.clone()))) {
            self.entries
                .entry(table.key.leaf())
                .or_default()
                .definitions
                .push(Definition { home, meaning: Meaning::Table(table.clone()) });
        }
        for gone in &state.gone {
            let meaning = Meaning::Gone(gone.clone(), state.fate(gone));
            self.entries
                .entry(gone.key.leaf())
                .or_default()
                .definitions
                .push(Definition { home: home.clone(), meaning });
        }
        for patch in &state.patches {
            let entry = (home.origin.clone(), Arc::new(patch.clone()));
            match patch {
                Patch::Alter { table, .. } if table.is_dynamic() => add_once(&mut self.shared.patches, entry),
                Patch::Alter { table, .. } => {
                    add_once(&mut self.entries.entry(leaf(&table.table.name)).or_default().patches, entry)
                }
                Patch::Unreadable { words, .. } => {
                    words.iter().for_each(|word| {
                        add_once(&mut self.entries.entry(word.clone()).or_default().patches, entry.clone())
                    });
                }
            }
        }
        for routine in &state.routines {
            let entry = self.entries.entry(leaf(&routine.name.table.name)).or_default();
            add_once(&mut entry.routines, routine.clone());
            entry.managed_routines.extend(home.managed.then_some(routine.name.table.span));
        }
        for attachment in &state.attachments {
            add_once(&mut self.entries.entry(attachment.function.clone()).or_default().attachments, attachment.clone());
        }
        self.shared.partition_fillers.extend(state.partition_fillers.iter().cloned());
        self.shared.types.extend(state.types.iter().cloned());
        self.shared.search_path.extend(state.lasting_path.iter().cloned());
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
        }
        state.insert(Arc::new(table));
    }
    state.routines = routines;
    state.patches.clear();
    state.attachments.clear();
}

/// The jobs in groups that need each other, each group after those that define the tables that it needs.
fn in_order(jobs: &[Job]) -> Vec<Vec<usize>> {
    let definers = |job: &Job<'_, '_>| -> Vec<Definer> {
        match job {
            Job::Loose(definer, _) => vec![(*definer).clone()],
            Job::Series(series) => series.migrations.iter().map(|(_, definer)| (*definer).clone()).collect(),
        }
    };
    let mut providers: BTreeMap<Name, Vec<(usize, TableName, Arc<Origin>)>> = BTreeMap::new();
    for (index, job) in jobs.iter().enumerate() {
        let of_dump = if let Job::Loose(_, Some(series)) = job {
            jobs.iter().position(|job| matches!(job, Job::Series(own) if std::ptr::eq(*own, *series)))
        } else {
            None
        };
        for definer in definers(job) {
            for name in names_defined(&definer) {
                let entries = of_dump.into_iter().chain([index]).map(|job| (job, name.clone(), definer.origin.clone()));
                providers.entry(leaf(&name.table.name)).or_default().extend(entries);
            }
        }
    }
    let mut graph: DiGraph<(), ()> = DiGraph::new();
    let nodes: Vec<NodeIndex> = jobs.iter().map(|_| graph.add_node(())).collect();
    for (index, job) in jobs.iter().enumerate() {
        let mut needed = BTreeSet::new();
        for name in definers(job).iter().flat_map(names_needed) {
            let namesakes = providers.get(&leaf(&name.table.name)).into_iter().flatten();
            // Migrations may move a table to another schema.
            let meant = namesakes.filter(|(job, defined, origin)| {
                may_mean(&name, defined, origin) || matches!(jobs[*job], Job::Series(_))
            });
            needed.extend(meant.map(|(job, ..)| *job));
        }
        match job {
            // A dump comes before its series, whatever that defines.
            Job::Loose(_, Some(series)) => {
                needed.retain(|other| !matches!(jobs[*other], Job::Series(own) if std::ptr::eq(own, *series)))
            }
            Job::Series(series) => needed.extend((0..jobs.len()).filter(
                |other| matches!(jobs[*other], Job::Loose(definer, _) if series.dump.contains(&definer.origin.file)),
            )),
            Job::Loose(_, None) => {}
        }
        graph.extend_with_edges(needed.into_iter().map(|other| (nodes[index], nodes[other])));
    }
    let sorted =
        |group: Vec<NodeIndex>| group.into_iter().map(NodeIndex::index).collect::<BTreeSet<_>>().into_iter().collect();
    petgraph::algo::kosaraju_scc(&graph).into_iter().map(sorted).collect()
}
