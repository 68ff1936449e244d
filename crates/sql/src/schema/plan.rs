//! Decides which files form a series of migrations, and which are the dump beside one.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::relation::PINNED;
use seamcheck_model::{Dialect, FileId, Language, Name, paths};

use super::build::database_name;
use super::layout::{self, Order, Place, Sign};
use super::table::{Key, leaf, may_be_one};
use super::{Definer, Origin, checkpoint, flyway};
use crate::ir::{Ident, Kind, Statement, TableName};
use crate::{Script, dialect_in_path};

pub(super) type Steps<'d> = Vec<(Order, &'d Definer)>;

pub(super) struct Series<'d> {
    pub folder: &'d str,
    pub database: Name,
    /// Set where the folder has variants of its migrations for several engines.
    pub engine: Option<Dialect>,
    pub migrations: Steps<'d>,
    /// Its first file that is replayed, which stands for all of them.
    pub first: &'d Definer,
    /// No two files have the same version, so their order is beyond doubt.
    pub is_strict: bool,
    pub dump: BTreeSet<FileId>,
    /// How many of the migrations the dump can include at most.
    pub dumpable: usize,
}

impl Series<'_> {
    pub fn is_history(&self, index: usize) -> bool {
        self.migrations[index].0 != Order::Repeatable
    }

    /// Whether a later migration builds on this one.
    pub fn is_followed(&self, index: usize) -> bool {
        let own = &self.migrations[index].0;
        self.migrations[index + 1..].iter().any(|(order, _)| order != own && *order != Order::Repeatable)
    }
}

#[derive(Default)]
pub(super) struct Plan<'d> {
    pub series: Vec<Series<'d>>,
    pub loose: Vec<&'d Definer>,
    /// Files outside any series that ran against an earlier schema.
    pub history: Vec<&'d Definer>,
    /// Files that only their names would make history. They are checked against today's schema, with that doubt.
    pub hinted: Vec<&'d Definer>,
    /// By folder, the SQL that has the numbers of migrations in Python, and that they are not seen to run.
    pub transcripts: BTreeMap<&'d str, Steps<'d>>,
    /// For each file of a dump, the index of its series.
    pub dumped: BTreeMap<FileId, usize>,
    /// The loose scripts that no project keeps, by their folders.
    free: BTreeMap<&'d str, Vec<&'d Definer>>,
}

/// The folders whose loose scripts create a table of each name.
type Creators<'d> = BTreeMap<Name, BTreeSet<&'d str>>;

impl<'d> Plan<'d> {
    pub fn new(definers: &'d [Definer]) -> Plan<'d> {
        let mut plan = Plan::default();
        let mut folders = plan.sort_into_folders(definers);
        flyway::join_folders(&mut folders);
        folders.retain(|_, steps| plan.is_series(steps));
        let mut creators = Creators::new();
        for definer in plan.loose.iter().filter(|definer| !folders.is_empty() && definer.origin.project.is_none()) {
            let folder = paths::parent(&definer.origin.path);
            names_created(definer).into_iter().for_each(|name| _ = creators.entry(name).or_default().insert(folder));
            plan.free.entry(folder).or_default().push(definer);
        }
        for (folder, mut migrations) in folders {
            put_in_order(folder, &mut migrations);
            let engine_of = |definer: &Definer| {
                definer.chain.is_none().then(|| dialect_in_path(&definer.origin.path[folder.len()..])).flatten()
            };
            let engines: BTreeSet<Dialect> = migrations.iter().filter_map(|(_, definer)| engine_of(definer)).collect();
            let engines: Vec<Option<Dialect>> =
                if engines.len() > 1 { engines.into_iter().map(Some).collect() } else { vec![None] };
            for engine in engines {
                let is_for =
                    |definer: &Definer| engine.is_none() || engine_of(definer).is_none_or(|own| Some(own) == engine);
                let mut migrations: Steps = migrations.iter().filter(|(_, definer)| is_for(definer)).cloned().collect();
                plan.history.append(&mut flyway::before_baseline(&mut migrations));
                let is_first = |step: &&Definer| is_replayed(step) || step.chain.is_some() && step.scripts.is_empty();
                let first = migrations.iter().map(|(_, step)| *step).find(is_first).unwrap_or(migrations[0].1);
                let (database, is_strict) = (database_name(&first.origin, folder, engine), is_strict(&migrations));
                let (dump, dumpable) = (BTreeSet::new(), migrations.len());
                let mut series = Series { folder, database, engine, migrations, first, is_strict, dump, dumpable };
                series.dump = plan.dump_for(&series, &creators);
                plan.dumped.extend(series.dump.iter().map(|file| (*file, plan.series.len())));
                plan.series.push(series);
            }
        }
        plan
    }

    /// Gives the steps of each folder that may be a series, and finds every other file its list.
    fn sort_into_folders(&mut self, definers: &'d [Definer]) -> BTreeMap<&'d str, Steps<'d>> {
        let known: BTreeSet<&str> = definers.iter().map(|definer| definer.origin.path.as_str()).collect();
        let companions = Companions::of(definers);
        let mut place = |definer: &'d Definer| {
            if let Some(chain) = &definer.chain {
                return Place::Migration { folder: &chain.folder, order: Order::Linked(chain.rank) };
            } else if definer.origin.project.is_some() {
                return Place::Loose;
            }
            let marked = definer.scripts.iter().any(|script| script.marked);
            match layout::place(&definer.origin.path, marked, &|path| known.contains(path)) {
                Place::Loose if !companions.runs(&definer.origin) => Place::Loose,
                place if companions.has(&definer.origin) => {
                    if let Place::Migration { folder, order } = place
                        && !companions.run.contains(&definer.origin.file)
                    {
                        self.transcripts.entry(folder).or_default().push((order, definer));
                    }
                    Place::Undo(Sign::Convention)
                }
                place => place,
            }
        };
        let placed: Vec<(Place, &Definer)> = definers.iter().map(|definer| (place(definer), definer)).collect();
        let defining: BTreeSet<FileId> =
            definers.iter().filter(|definer| defines(definer)).map(|definer| definer.origin.file).collect();
        // A folder that does not say what its numbers are for has migrations if its SQL alters tables.
        let (mut of_migrations, mut last_change) = (BTreeSet::new(), BTreeMap::<&str, &Order>::new());
        for (place, definer) in placed.iter().filter(|(_, definer)| is_sql(&definer.origin)) {
            let (Place::Numbered { folder, order } | Place::Migration { folder, order }) = place else { continue };
            if matches!(place, Place::Migration { .. }) || alters_columns(definer) {
                of_migrations.insert(*folder);
            }
            if defines(definer) {
                let last = last_change.entry(folder).or_insert(order);
                *last = order.max(last);
            }
        }
        let is_step = |folder: &str, order: &Order, definer: &Definer| {
            let is_followed = last_change.get(folder).is_some_and(|last| order < last);
            of_migrations.contains(folder)
                && match Language::of(&definer.origin.path) {
                    Some(Language::Sql) => defines(definer) || is_followed && changes_rows(definer),
                    Some(_) => is_followed || alters_columns(definer),
                    None => true,
                }
        };
        let mut folders: BTreeMap<&str, Steps> = BTreeMap::new();
        for (place, definer) in &placed {
            match place {
                Place::Migration { folder, order } => folders.entry(folder).or_default().push((order.clone(), definer)),
                Place::Numbered { folder, order } if is_step(folder, order, definer) => {
                    folders.entry(folder).or_default().push((order.clone(), definer))
                }
                Place::Numbered { .. } if Language::of(&definer.origin.path).is_none() => {}
                Place::Undo(Sign::Name) | Place::Unordered(Sign::Name) if !defining.contains(&definer.origin.file) => {
                    self.hint(definer)
                }
                Place::Undo(_) => self.history.push(definer),
                place => {
                    if place.is_history() {
                        self.history.push(definer);
                    }
                    if defines(definer) {
                        self.loose.push(definer);
                    }
                }
            }
        }
        folders
    }

    fn hint(&mut self, definer: &'d Definer) {
        if !layout::is_ordinary_code(&definer.origin.path) {
            self.hinted.push(definer);
        }
    }

    /// Whether these steps have anything to replay. If not, it finds them their list.
    fn is_series(&mut self, steps: &Steps<'d>) -> bool {
        let read = || steps.iter().map(|(_, step)| *step).filter(|step| Language::of(&step.origin.path).is_some());
        let is_sure = |step: &Definer| {
            step.chain.is_some()
                || step.scripts.iter().any(|script| script.marked)
                || layout::flyway_prefix(&step.origin.path).is_some()
                || layout::migration_folder(&step.origin.path).is_some()
        };
        if read().any(|step| step.chain.is_some() || defines(step) || is_replayed(step) && is_sure(step)) {
            return true;
        }
        for step in read() {
            if is_sure(step) { self.history.push(step) } else { self.hint(step) }
        }
        false
    }

    /// The files of the nearest folder that defines the tables that `series` changes.
    fn dump_for(&self, series: &Series, creators: &Creators) -> BTreeSet<FileId> {
        let (mut touched, mut created) = (BTreeSet::new(), BTreeSet::new());
        for script in series.migrations.iter().flat_map(|(_, definer)| &definer.scripts) {
            checkpoint::effects(&script.statements, &mut |(table, column), exists| {
                created.extend((column.is_none() && exists).then(|| table.clone()));
                // Dropping a table of some name is no sign of which database is meant.
                touched.extend((column.is_some() || exists).then_some(table));
            });
        }
        let first = &series.first.origin;
        let engine = series.engine.or(first.dialect);
        let mut folders: BTreeMap<&str, Vec<&Definer>> = BTreeMap::new();
        let near: BTreeSet<&str> = touched.iter().filter_map(|name| creators.get(name)).flatten().copied().collect();
        for definer in near.iter().flat_map(|folder| &self.free[folder]) {
            let origin = &definer.origin;
            let is_free = !self.dumped.contains_key(&origin.file);
            let is_copy =
                layout::copy_folder(&origin.path).is_some_and(|folder| !paths::is_within(series.folder, folder));
            if is_free
                && !is_copy
                && origin.defines == first.defines
                && engine.zip(origin.dialect).is_none_or(|(a, b)| a == b)
            {
                folders.entry(paths::parent(&origin.path)).or_default().push(definer);
            }
        }
        let rank = |(folder, definers): &(&str, Vec<&Definer>)| {
            let shared: BTreeSet<Name> = definers
                .iter()
                .flat_map(|definer| names_created(definer))
                .filter(|name| touched.contains(name))
                .collect();
            let supplies = shared.iter().any(|name| !created.contains(name));
            let beside = layout::owner(folder) == layout::owner(series.folder) || first.defines.is_some();
            let depth = paths::shared_depth(folder, series.folder);
            (beside && !shared.is_empty() || supplies).then_some((
                beside || paths::is_within(series.folder, folder),
                depth,
                shared.len(),
            ))
        };
        let best = folders.into_iter().filter_map(|entry| Some((rank(&entry)?, entry.1))).max_by_key(|(rank, _)| *rank);
        best.iter().flat_map(|(_, definers)| definers).map(|definer| definer.origin.file).collect()
    }
}

/// The files of SQL that belong to migrations in Python: those that one runs, and those that have its number. The
/// migration speaks for them, so they are no series of their own.
struct Companions<'d> {
    run: BTreeSet<FileId>,
    numbers: BTreeSet<(&'d str, &'d str)>,
}

impl<'d> Companions<'d> {
    fn of(definers: &'d [Definer]) -> Companions<'d> {
        let linked = || definers.iter().filter(|one| one.chain.is_some() && one.origin.path.ends_with(".py"));
        let statements = linked().flat_map(|one| &one.scripts).flat_map(|script| &script.statements);
        Companions {
            run: statements.map(|statement| statement.span.file).collect(),
            numbers: linked().map(|one| Companions::number(&one.origin.path)).collect(),
        }
    }

    fn number(path: &str) -> (&str, &str) {
        (paths::parent(path), paths::file_name(path).split(['_', '.']).next().unwrap_or(""))
    }

    fn runs(&self, origin: &Origin) -> bool {
        is_sql(origin) && self.run.contains(&origin.file)
    }

    fn has(&self, origin: &Origin) -> bool {
        self.runs(origin) || is_sql(origin) && self.numbers.contains(&Companions::number(&origin.path))
    }
}

fn is_sql(origin: &Origin) -> bool {
    Language::of(&origin.path) == Some(Language::Sql)
}

fn defines(definer: &Definer) -> bool {
    definer.scripts.iter().any(|script| script.defines())
}

fn is_replayed(definer: &Definer) -> bool {
    !definer.scripts.is_empty() && Language::of(&definer.origin.path).is_some()
}

fn changes_rows(definer: &Definer) -> bool {
    let mut found = false;
    each_statement(definer, &mut |statement| {
        if let Kind::Request(request, _) = &statement.kind {
            found |= request.writes;
        }
    });
    found
}

/// Versions are numbers, unless they are all dates. Prisma, diesel and people who run files by hand take `20240415`
/// to follow `20240301093000`. goose, sql-migrate and golang-migrate do not.
fn put_in_order(folder: &str, steps: &mut Steps) {
    let moment = |(order, step): &(Order, &Definer)| {
        let Order::Versioned(parts) = order else { return None };
        let is_by_number = step.scripts.iter().any(|script| script.marked) || step.origin.path.contains(".up.");
        let name = paths::segments(step.origin.path.get(folder.len()..)?).next()?;
        if is_by_number { None } else { Some((layout::moment(name)?, parts.first()?.first()?.checked_ilog10())) }
    };
    let moments: Option<Vec<_>> = steps.iter().map(moment).collect();
    if let Some(moments) = moments
        && moments.iter().any(|(_, width)| *width != moments[0].1)
    {
        for ((order, _), (moment, _)) in steps.iter_mut().zip(moments) {
            if let Order::Versioned(parts) = order {
                parts[0][0] = moment;
            }
        }
    }
    steps.sort_by(|a, b| a.0.cmp(&b.0));
}

/// Whether the order of the steps that may change a table is beyond doubt.
fn is_strict(steps: &Steps) -> bool {
    let steps: Vec<_> = steps.iter().filter(|(_, step)| !step.scripts.is_empty()).collect();
    steps.windows(2).all(|pair| match (&pair[0].0, &pair[1].0) {
        (_, Order::Repeatable) => true,
        // The tool's list leaves out a file of its folder.
        (Order::Versioned(_), Order::Linked(_)) => false,
        (earlier, later) => earlier != later || pair[0].1.origin.file == pair[1].1.origin.file,
    })
}

impl Place<'_> {
    pub(super) fn is_history(&self) -> bool {
        matches!(self, Place::Undo(_) | Place::Unordered(_) | Place::Migration { order: Order::Versioned(_), .. })
    }
}

impl Script {
    /// Whether it has anything but queries, and so has a say in the catalog.
    pub fn defines(&self) -> bool {
        self.statements.iter().any(|statement| match &statement.kind {
            Kind::Request(..) | Kind::Declare(_) | Kind::SearchPath { lasting: false, .. } => false,
            Kind::Call(_, strings) => !strings.is_empty() && self.statements.len() > 2,
            Kind::Unreadable(unreadable) => !unreadable.words.is_empty(),
            _ => true,
        })
    }

    /// Whether it creates, alters or drops a table that is not temporary.
    pub fn changes_schema(&self) -> bool {
        let mut changes = false;
        checkpoint::effects(&self.statements, &mut |_, _| changes = true);
        changes
    }

    pub fn says_the_same(&self, other: &Script) -> bool {
        self.profile == other.profile && self.statements == other.statements
    }

    pub fn sets_search_path(&self) -> bool {
        self.statements.iter().any(|statement| matches!(statement.kind, Kind::SearchPath { .. }))
    }
}

/// Visits statements, and those in the blocks and functions among them.
fn each_statement(definer: &Definer, visit: &mut dyn FnMut(&Statement)) {
    fn walk(statements: &[Statement], visit: &mut dyn FnMut(&Statement)) {
        for statement in statements {
            visit(statement);
            match &statement.kind {
                Kind::Block(block) => walk(&block.statements, visit),
                Kind::Routine(routine) => walk(&routine.body.statements, visit),
                _ => {}
            }
        }
    }
    definer.scripts.iter().for_each(|script| walk(&script.statements, visit));
}

/// Whether it changes the columns or the name of a table that it does not itself create.
fn alters_columns(definer: &Definer) -> bool {
    let (created, mut found) = (names_created(definer), false);
    for script in &definer.scripts {
        checkpoint::effects(&script.statements, &mut |(table, _), _| {
            found |= !created.contains(&table) && !script.drops_only_if_present(&table)
        });
    }
    found
}

impl Script {
    fn drops_only_if_present(&self, table: &Name) -> bool {
        self.statements.iter().any(|statement| matches!(&statement.kind, Kind::Drop { name, if_exists: true, .. } if leaf(&name.table.name) == *table))
    }
}

pub(super) fn names_created(definer: &Definer) -> BTreeSet<Name> {
    let mut names = BTreeSet::new();
    each_statement(definer, &mut |statement| {
        if let Kind::Create(create) = &statement.kind {
            names.insert(leaf(&create.name.table.name));
        }
    });
    names
}

/// The names whose meaning it may change.
pub(super) fn names_defined(definer: &Definer) -> Vec<TableName> {
    let mut names = Vec::new();
    each_statement(definer, &mut |statement| match &statement.kind {
        Kind::Create(create) => names.push(create.name.clone()),
        Kind::Routine(routine) => names.push(TableName::bare(routine.name.table.clone())),
        Kind::Alter(name, alterations) => {
            let moved = alterations.iter().filter_map(|alteration| {
                if let crate::ir::Alteration::Move { table, .. } = alteration { table.as_ref() } else { None }
            });
            names.extend(moved.chain([&name.table]).cloned().map(TableName::bare));
        }
        _ => {}
    });
    names
}

pub(super) fn names_of_temporary(definer: &Definer) -> Vec<TableName> {
    let mut names = Vec::new();
    each_statement(definer, &mut |statement| match &statement.kind {
        Kind::Create(create) if create.temporary => names.push(create.name.clone()),
        _ => {}
    });
    names
}

/// The names that its definitions are built from, and that it does not create itself.
pub(super) fn names_needed(definer: &Definer) -> Vec<TableName> {
    let (mut names, mut created) = (Vec::new(), BTreeMap::<Name, Vec<TableName>>::new());
    each_statement(definer, &mut |statement| match &statement.kind {
        Kind::Create(create) => {
            let likes = create.elements.iter().filter_map(|element| {
                if let crate::ir::Element::Like { table, .. } = element { Some(table) } else { None }
            });
            let framed = create.frame.iter().flat_map(|recipe| recipe.queries.values().map(|(request, _)| request));
            let selected = create.query.iter().chain(framed).flat_map(|query| &query.relations);
            names.extend(create.parents.iter().chain(likes).chain(selected).cloned());
            created.entry(leaf(&create.name.table.name)).or_default().push(create.name.clone());
        }
        Kind::Alter(name, _) => names.push(name.clone()),
        Kind::Call(function, _) => names.push(TableName::bare(function.clone())),
        _ => {}
    });
    let is_own = |name: &TableName| {
        created.get(&leaf(&name.table.name)).into_iter().flatten().any(|own| may_mean(name, own, &definer.origin))
    };
    names.retain(|name| !is_own(name));
    names
}

/// Whether a name may mean the table of that last name which `origin` defines as `defined`.
pub(super) fn may_mean(name: &TableName, defined: &TableName, origin: &Origin) -> bool {
    let [wanted, own] = [name, defined].map(|name| name.catalog.as_ref().map(|catalog| &catalog.name));
    let is_in = |(a, b): (&Ident, &Ident)| {
        a.is_dynamic() || Key { schema: b.name.clone(), name: Name::default() }.is_in(&a.name)
    };
    name.schema.as_deref().zip(defined.schema.as_deref()).is_none_or(is_in)
        && match wanted.and_then(|wanted| wanted.strip_prefix(PINNED)) {
            Some(database) => origin.defines.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(database)),
            None => may_be_one(own, wanted),
        }
}
