//! Every definition of every table in the estate, and the choice of the one that a reader means.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::relation::{HANDED, PINNED, UNPLACED};
use seamcheck_model::{
    Cause, Database, Dialect, Doubt, Field, FileId, Hole, Language, Name, Read, Renumbering, Seam, SeamId, Span,
    Writer, paths,
};
use serde::{Deserialize, Serialize};

use super::copies::Copies;
use super::definitions::Definitions;
use super::digested::Digested;
use super::run::{Restored, Run};
use super::sequel::Sequel;
use super::state::{Attachment, Gone, Patch};
use super::table::{Key, Table, leaf};
use super::values::Remark;
use super::{Misfit, Origin, layout};
use crate::dialect::Profile;
use crate::ir::{Alteration, Routine, TableName};
use crate::resolve::Found;

/// How a file's own statements are checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub(super) database: Name,
    pub(super) era: Era,
}

/// Which schema a file's statements are for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Era {
    Today,
    /// Its name suggests an earlier one, and nothing else does.
    PerhapsPast,
    /// An earlier one. Only the functions and views that it left behind read today's.
    Past,
}

impl Standing {
    /// For a file that is no part of a series.
    pub(super) fn alone(origin: &Origin, era: Era) -> Standing {
        Standing { database: super::build::database_name(origin, paths::parent(&origin.path), None), era }
    }

    pub fn is_history(&self) -> bool {
        self.era == Era::Past
    }
}

/// Where a definition lives.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Home {
    pub database: Name,
    /// For migrations, their first file.
    pub origin: Arc<Origin>,
    pub owner: String,
    pub dialect: Option<Dialect>,
    /// Kept by migrations, as opposed to a script that may or may not be what the database was made from.
    pub managed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) enum Meaning {
    Table(Arc<Table>),
    Gone(Gone, Vec<(Span, Option<Name>)>),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(super) struct Definition {
    pub home: Arc<Home>,
    pub meaning: Meaning,
}

impl Definition {
    pub fn table(&self) -> Option<&Arc<Table>> {
        if let Meaning::Table(table) = &self.meaning { Some(table) } else { None }
    }

    pub fn is_temporary(&self) -> bool {
        self.table().is_some_and(|table| table.temporary)
    }

    /// Whether it is from dbt's list of the warehouse's columns, or from a project's own list of a source's.
    pub fn is_listing(&self) -> bool {
        paths::file_name(&self.home.origin.path) == "catalog.json" || self.is_declared_source()
    }

    fn is_declared_source(&self) -> bool {
        let Origin { path, project, .. } = &*self.home.origin;
        project.is_some()
            && path.rsplit_once('.').is_some_and(|(_, ending)| crate::dialect::is_among(ending, "yml yaml"))
            && self.table().is_some_and(|table| table.is_built && table.sources.is_empty())
    }

    pub fn key(&self) -> &Key {
        match &self.meaning {
            Meaning::Table(table) => &table.key,
            Meaning::Gone(gone, _) => &gone.key,
        }
    }
}

// With these, an `Arc` that is shared is equal at a glance.
impl Eq for Entry {}
impl Eq for Shared {}
impl Eq for Home {}
impl Eq for Table {}
impl Eq for Routine {}
impl Eq for Patch {}
impl Eq for Origin {}

/// All that the catalog knows under one lower-case name. A reader depends on the entries that it asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Entry {
    pub definitions: Definitions,
    pub patches: Vec<(Arc<Origin>, Arc<Patch>)>,
    pub routines: Vec<Arc<Routine>>,
    /// Those of `routines` that migrations made.
    pub managed_routines: Vec<Span>,
    pub attachments: Vec<Attachment>,
    pub remarks: Vec<Remark>,
}

/// What every reader depends on.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Shared {
    /// Patches to tables whose names are built at run time.
    pub patches: Vec<(Arc<Origin>, Arc<Patch>)>,
    pub partition_fillers: BTreeSet<Option<Name>>,
    pub types: BTreeSet<Name>,
    pub search_path: BTreeSet<Name>,
    pub copies: Copies,
}

#[derive(Debug, Default)]
pub struct Catalog {
    pub(super) entries: BTreeMap<Name, Arc<Digested<Entry>>>,
    pub(super) shared: Arc<Digested<Shared>>,
    /// How each file's loose scripts went, for the next build to draw on.
    pub(super) runs: BTreeMap<FileId, Vec<Arc<Run>>>,
    pub(super) restored: Restored,
    pub(super) standings: BTreeMap<FileId, Standing>,
    pub(super) databases: BTreeMap<Name, Database>,
    pub(super) faults: Vec<Read>,
    pub(super) misfits: Vec<Misfit>,
    /// For each series of migrations, by its database and its first file.
    pub(super) sequels: BTreeMap<(Name, FileId), Sequel>,
    /// Under the same keys, each series' folder and its last file.
    pub(super) ends: BTreeMap<(Name, FileId), (String, Arc<Origin>)>,
}

/// Whether an alteration leaves a table's columns unknown, as opposed to putting one of them in doubt.
pub(super) fn opens(alteration: &Alteration) -> bool {
    match alteration {
        Alteration::Add(column) => column.name.is_dynamic(),
        Alteration::Drop { column: name, .. } => name.is_dynamic(),
        Alteration::Rename(old, new) => old.is_dynamic() || new.is_dynamic(),
        Alteration::Unknown(_) => true,
        _ => false,
    }
}

impl Catalog {
    pub fn standing(&self, origin: &Origin) -> Standing {
        self.standings.get(&origin.file).cloned().unwrap_or_else(|| {
            let is_past = origin.project.is_none() && layout::place(&origin.path, false, &|_| false).is_history();
            Standing::alone(origin, if is_past { Era::Past } else { Era::Today })
        })
    }

    /// The names whose meaning differs between two catalogs, or `None` if any reader may be affected.
    pub fn changes(&self, other: &Catalog) -> Option<BTreeSet<Name>> {
        let names = self.entries.keys().chain(other.entries.keys());
        (self.shared == other.shared)
            .then(|| names.filter(|name| self.entries.get(*name) != other.entries.get(*name)).cloned().collect())
    }

    /// All that it knows under each name, and all that every reader depends on, to make digests of.
    pub fn contents(&self) -> (Vec<(&Name, &(impl Serialize + Sync))>, &impl Serialize) {
        (self.entries.iter().collect(), &self.shared)
    }

    /// All that it knows under one name.
    pub fn content(&self, name: &Name) -> Option<&impl Serialize> {
        self.entries.get(name)
    }

    /// A digest of that. Each call must give the same `numbers`.
    pub fn digest(&self, name: &Name, numbers: &Renumbering) -> Option<u128> {
        Some(self.entries.get(name)?.digest(numbers))
    }

    pub(super) fn entry(&mut self, name: Name) -> &mut Entry {
        Arc::<Digested<Entry>>::make_mut(self.entries.entry(name).or_default())
    }

    /// Every read in a migration that fails when its turn comes.
    pub fn misfits(&self) -> &[Misfit] {
        &self.misfits
    }

    /// Those of [`Catalog::misfits`] that are in the newest migration of a series, and take nothing for granted.
    pub fn faults(&self) -> &[Read] {
        &self.faults
    }

    pub fn databases(&self) -> impl Iterator<Item = &Database> {
        self.databases.values()
    }

    /// Every table that lasts beyond a session, with its definitions as writers.
    pub fn seams(&self) -> BTreeMap<SeamId, Seam> {
        self.seams_among(&|_| true)
    }

    /// The same, but a seam that is not wanted has only its name.
    pub fn seams_among(&self, is_wanted: &dyn Fn(&SeamId) -> bool) -> BTreeMap<SeamId, Seam> {
        let mut seams: BTreeMap<SeamId, Seam> = BTreeMap::new();
        for definition in self.entries.values().flat_map(|entry| &entry.definitions) {
            let Some(table) = definition.table().filter(|_| !self.is_superseded(definition)) else { continue };
            if table.key.name == HANDED {
                continue;
            } else if !is_wanted(&table.seam) {
                seams.entry(table.seam.clone()).or_default();
                continue;
            }
            let table = self.patched(table, Some(definition), &definition.home.origin);
            let fields = table
                .columns
                .list
                .iter()
                .map(|column| Field {
                    name: column.name.clone(),
                    span: column.span,
                    listing: column.listing,
                    inputs: column.inputs.clone(),
                })
                .collect();
            let writer = Writer {
                span: table.columns.span,
                built: table.columns.span,
                fields,
                open: table.columns.open.as_ref().map(|open| open.doubt.clone()),
            };
            let seam = seams.entry(table.seam.clone()).or_default();
            if !seam.writers.contains(&writer) {
                seam.writers.reserve_exact(usize::from(seam.writers.is_empty()));
                seam.writers.push(writer);
            }
            seam.sources.extend(table.sources.iter().cloned());
            seam.sources.sort();
            seam.sources.dedup();
        }
        seams
    }

    pub(super) fn routines(&self, name: &Name) -> &[Arc<Routine>] {
        self.entries.get(name).map_or(&[], |entry| &entry.routines)
    }

    pub(super) fn is_live(&self, routine: &Routine) -> bool {
        self.routines(&leaf(&routine.name.table.name))
            .iter()
            .any(|live| live.name.table.span == routine.name.table.span)
    }

    pub(super) fn is_managed(&self, routine: &Routine) -> bool {
        self.entries
            .get(&leaf(&routine.name.table.name))
            .is_some_and(|entry| entry.managed_routines.contains(&routine.name.table.span))
    }

    pub(super) fn attached_to(&self, function: &Name) -> Vec<TableName> {
        self.entries
            .get(function)
            .iter()
            .flat_map(|entry| &entry.attachments)
            .map(|attachment| attachment.table.clone())
            .collect()
    }

    /// Whether tables of this name are defined for more than one engine.
    pub(super) fn has_engines(&self, name: &Name) -> bool {
        let definitions = self.entries.get(&leaf(name)).into_iter().flat_map(|entry| &entry.definitions);
        let mut engines = definitions
            .filter(|definition| definition.table().is_some())
            .filter_map(|definition| definition.home.dialect);
        engines.next().is_some_and(|first| engines.any(|other| other != first))
    }

    pub(super) fn is_type(&self, name: &str) -> bool {
        self.shared.types.contains(name)
    }

    /// What `name` means to SQL at `from`, on this search path. Also the seams that it may as well be.
    pub(super) fn table(
        &self,
        name: &Name,
        (catalog, schemas): (Option<&Name>, &[Name]),
        from: &Origin,
        profile: &Profile,
    ) -> (Found, BTreeSet<SeamId>) {
        let nearest = self.nearest(name, (catalog, schemas), from, profile);
        if let Some(database) = catalog.and_then(|catalog| catalog.strip_prefix(PINNED)).filter(|_| nearest.is_empty())
        {
            let key = Key { schema: schemas.first().cloned().unwrap_or_default(), name: name.clone() };
            return (Found::Gone(key.seam(Some(&database.into())), Vec::new()), BTreeSet::new());
        }
        let seams = nearest.iter().filter_map(|definition| Some(definition.table()?.seam.clone())).collect();
        (self.meaning(name, schemas, from, profile, &nearest), seams)
    }

    fn meaning(
        &self,
        name: &Name,
        schemas: &[Name],
        from: &Origin,
        profile: &Profile,
        nearest: &[&Definition],
    ) -> Found {
        // With many copies, patching each of them alone would take time in the square of their number.
        let are_few = nearest.len() <= 4;
        let tables = nearest.iter().filter_map(|definition| {
            definition
                .table()
                .map(|table| if are_few { self.patched(table, Some(definition), from) } else { table.clone() })
        });
        let merged = Table::merged(&tables.collect::<Vec<_>>())
            .map(|table| if are_few { table } else { self.patched(&table, None, from) });
        let entry = self.entries.get(&leaf(name));
        let namesakes = || {
            entry
                .iter()
                .flat_map(|entry| &entry.definitions)
                .filter(|definition| definition.table().is_some_and(|table| !table.temporary && !table.is_built))
        };
        let is_foreign = |definition: &&Definition| {
            from.dialect.zip(definition.home.dialect).is_some_and(|(own, other)| !own.is_like(other))
        };
        if let Some(mut table) = merged {
            let foreign = nearest[0].home.dialect.filter(|_| nearest.iter().all(is_foreign));
            // A dbt source is a copy of the table that it names, whatever engine has the original. And a program
            // that names a model in full means it, whatever engine its neighbours have.
            let is_meant = from.project.is_some() || from.is_guess && table.is_built && !schemas.is_empty();
            if let Some(dialect) = foreign.filter(|_| from.reads.is_empty() && !is_meant) {
                let span = table.columns.span;
                Arc::make_mut(&mut table).open_up(
                    span,
                    &format!("is defined for {}, so this may be another table of that name", dialect.name()),
                );
            }
            if nearest.iter().all(|one| one.is_declared_source() && one.home.origin.project != from.project) {
                let span = table.columns.span;
                Arc::make_mut(&mut table).open_up(span, "is known only by the columns that a dbt project lists");
            }
            return Found::Table(table);
        }
        let default = if name.starts_with("pg_") { "pg_catalog" } else { profile.default_schema };
        let schema = schemas.first().cloned().unwrap_or_else(|| default.into());
        let seam = Key { schema, name: name.clone() }.seam(None);
        let made_again = entry
            .is_some_and(|entry| entry.patches.iter().any(|(_, patch)| matches!(**patch, Patch::Unreadable { .. })));
        // Another engine may have a table of its own under that name. A dbt source means the original.
        let is_elsewhere = from.project.is_none() && from.reads.is_empty() && nearest.iter().all(is_foreign);
        // With a search path that is set outside the estate's SQL, a table that was moved may still be on it.
        let may_be_found = |fate: &[(Span, Option<Name>)]| {
            let is_moved =
                fate.last().and_then(|(_, new)| new.as_ref()).is_some_and(|new| new.ends_with(&format!(".{name}")));
            is_moved && schemas.is_empty() && !self.shared.search_path.is_empty()
        };
        match (nearest.first().map(|definition| &definition.meaning), namesakes().next().and_then(Definition::table)) {
            (Some(Meaning::Gone(gone, fate)), _) if !made_again && !is_elsewhere && !may_be_found(fate) => {
                Found::Gone(gone.seam.clone(), fate.clone())
            }
            (_, Some(other)) => {
                let detail = format!("nothing here defines `{}`; {}", seam.name(), namesake_hint(schemas, &other.key));
                Found::Unknown(seam, Doubt::new(Cause::External, detail).at(other.columns.span))
            }
            (_, None) => {
                let detail = format!("nothing here defines `{}`", seam.name());
                Found::Unknown(seam, Doubt::new(Cause::External, detail))
            }
        }
    }

    /// The definitions that are equally plausible from `from`.
    pub(super) fn nearest(
        &self,
        name: &Name,
        (catalog, schemas): (Option<&Name>, &[Name]),
        from: &Origin,
        profile: &Profile,
    ) -> Vec<&Definition> {
        let Some(entry) = self.entries.get(&leaf(name)) else { return Vec::new() };
        let is_named = |definition: &Definition| {
            let spelled = profile.case_matters != crate::dialect::Support::Yes
                || definition.table().map_or(profile, |table| table.profile).same(&definition.key().name, name);
            let is_pinned = catalog.is_some_and(|catalog| catalog.starts_with(PINNED));
            spelled
                && !self.is_superseded(definition)
                && definition.table().map_or(!is_pinned, |table| table.is_in_catalog(catalog))
                && (from.reads.is_empty()
                    || is_pinned
                    || definition.is_snapshot()
                    || from.reads.contains(&definition.home.database)
                    || definition.is_temporary())
        };
        let in_schema = |schema: &str| {
            let mut found = entry.definitions.in_schema(schema);
            found.retain(|definition| !definition.is_temporary() && is_named(definition));
            found
        };
        let found: Vec<&Definition> = if schemas.is_empty() {
            let defaults =
                self.shared.search_path.iter().map(Name::as_str).filter(|schema| *schema != profile.default_schema);
            std::iter::once(profile.default_schema).chain(defaults).flat_map(in_schema).collect()
        } else {
            // A table that was dropped from one schema does not hide its namesake in the next.
            let known = schemas
                .iter()
                .take_while(|schema| !Hole::is_in(schema))
                .map(|schema| in_schema(schema))
                .filter(|found| !found.is_empty());
            known
                .clone()
                .find(|found| found.iter().any(|definition| definition.table().is_some()))
                .or_else(|| known.clone().next())
                .unwrap_or_default()
        };
        let mut nearest = if from.is_guess && self.has_engines(name) {
            // Which engine the connection is to is not known, so each has its say.
            let engines: BTreeSet<Option<Dialect>> = found.iter().map(|definition| definition.home.dialect).collect();
            let of_engine = |engine| {
                closest(found.iter().copied().filter(|definition| definition.home.dialect == engine).collect(), from)
            };
            let mut all: Vec<&Definition> = engines.into_iter().flat_map(of_engine).collect();
            prefer(&mut all, |definition| !is_copy(definition, from));
            all.sort_by_key(|definition| definition.home.dialect != from.dialect);
            all
        } else {
            closest(found, from)
        };
        // A script in a dbt project runs in the project's schema, whichever that is.
        if schemas.is_empty() && !nearest.is_empty() && nearest.iter().all(|definition| !definition.home.managed) {
            nearest.extend(entry.definitions.iter().filter(|definition| {
                definition.table().is_some_and(|table| table.catalog.as_deref() == Some(UNPLACED))
                    && paths::is_within(&from.path, &definition.home.owner)
            }));
        }
        // Another function of this file may have made a temporary table on the same connection.
        let is_script = Language::of(&from.path) == Some(Language::Sql) && !nearest.is_empty();
        if !is_script && schemas.len() != 1 {
            let temporary = entry.definitions.temporary().into_iter();
            nearest.extend(
                temporary.filter(|definition| definition.home.origin.file == from.file && is_named(definition)),
            );
        }
        nearest
    }

    /// A table with the changes that other files make to it. `definition` is `None` for a script's own table.
    pub(super) fn patched(&self, table: &Arc<Table>, definition: Option<&Definition>, reader: &Origin) -> Arc<Table> {
        let mut table = table.clone();
        let family: Vec<Key> = std::iter::once(table.key.clone()).chain(table.parents.iter().cloned()).collect();
        for key in &family {
            for (origin, patch) in self.entries.get(&key.leaf()).iter().flat_map(|entry| &entry.patches) {
                let means_it = |schemas: &[Name]| match definition.filter(|definition| definition.key() == key) {
                    Some(definition) if self.entries[&key.leaf()].definitions.len() <= 16 => self
                        .nearest(&key.name, (None, schemas), origin, table.profile)
                        .iter()
                        .any(|near| std::ptr::eq(*near, definition)),
                    _ => schemas.is_empty() || schemas.iter().any(|schema| key.is_in(schema)),
                };
                match &**patch {
                    // A script that changes a table sees that change where it makes it, and not before.
                    Patch::Alter { .. } if definition.is_none() && table.partial && origin.file == reader.file => {}
                    Patch::Alter { schemas, alterations, certainty, .. }
                        if means_it(schemas) || schemas.is_empty() && !key.is_in("public") =>
                    {
                        alterations
                            .iter()
                            .for_each(|alteration| Arc::make_mut(&mut table).alter(alteration, *certainty));
                    }
                    Patch::Unreadable { words, span } if means_it(std::slice::from_ref(&key.schema)) => {
                        Arc::make_mut(&mut table).unsettle(words, *span)
                    }
                    _ => {}
                }
            }
        }
        let home = definition.map(|definition| &*definition.home);
        for (origin, patch) in &self.shared.patches {
            let Patch::Alter { table: name, schemas, alterations, certainty } = &**patch else { continue };
            let owner = home.map_or_else(|| paths::parent(&reader.path), |home| &home.owner);
            let fits = Hole::could_be(&leaf(&name.table.name), &table.key.leaf())
                && schemas.iter().all(|schema| Hole::is_in(schema) || table.key.is_in(schema));
            let is_wild = name.table.name.chars().all(Hole::is_hole);
            if fits && (!is_wild || owner.is_empty() || paths::shared_depth(owner, &origin.path) > 0) {
                // A helper that can alter any table is not taken to rewrite what migrations keep.
                let believed = alterations
                    .iter()
                    .filter(|alteration| !(is_wild && opens(alteration) && home.is_some_and(|home| home.managed)));
                believed.for_each(|alteration| Arc::make_mut(&mut table).alter(alteration, *certainty));
            }
        }
        definition.into_iter().for_each(|definition| self.close(&mut table, definition));
        table
    }
}

/// What to say of a table that has the name which a reader asks for, but is not on the reader's path of `schemas`.
fn namesake_hint(schemas: &[Name], other: &Key) -> String {
    let Key { schema, name } = other;
    if schemas.iter().any(|own| other.is_in(own)) || schemas.is_empty() && other.is_in("public") {
        format!("the `{schema}.{name}` that is defined is in another database")
    } else if schemas.is_empty() {
        format!("if `{schema}.{name}` is meant, put `{schema}` in the database's `search_path` in seams.toml")
    } else {
        format!("`{schema}.{name}` is in another schema, so it is taken to be another table")
    }
}

/// Whether a definition is in a listing of the warehouse, or in documentation or leftovers that the reader is not in.
pub(super) fn is_copy(definition: &Definition, from: &Origin) -> bool {
    let path = &definition.home.origin.path;
    definition.is_listing()
        || !definition.is_snapshot()
            && layout::copy_folder(path).is_some_and(|folder| !paths::is_within(&from.path, folder))
}

/// Keeps those of `definitions` that are wanted, unless none is.
fn prefer(definitions: &mut Vec<&Definition>, wanted: impl Fn(&Definition) -> bool) {
    if definitions.iter().any(|definition| wanted(definition)) {
        definitions.retain(|definition| wanted(definition));
    }
}

/// The nearest wins. Where nearness does not settle it, all the contenders are kept.
fn closest<'c>(mut definitions: Vec<&'c Definition>, from: &Origin) -> Vec<&'c Definition> {
    if definitions.len() < 2 {
        return definitions;
    }
    let encloses = |definition: &Definition| paths::is_within(&from.path, &definition.home.owner);
    let depth = |definition: &Definition| paths::shared_depth(&from.path, &definition.home.owner);
    prefer(&mut definitions, |definition| !is_copy(definition, from));
    prefer(&mut definitions, |definition| {
        from.dialect.zip(definition.home.dialect).is_none_or(|(own, other)| own.is_like(other))
    });
    // That one database dropped a table says nothing of another's, unless it is the reader's own and had the table.
    prefer(&mut definitions, |definition| match &definition.meaning {
        Meaning::Gone(gone, _) => gone.was_created && encloses(definition),
        Meaning::Table(_) => true,
    });
    let deepest = |among: &dyn Fn(&Definition) -> bool| {
        definitions.iter().filter(|definition| among(definition)).map(|definition| depth(definition)).max()
    };
    let (best, best_enclosing) = (deepest(&|_| true), deepest(&encloses));
    let best_managed = deepest(&|definition| definition.home.managed && encloses(definition));
    let settled = best_managed == best;
    definitions.retain(|definition| {
        let (depth, own) = (Some(depth(definition)), encloses(definition));
        if settled {
            // The reader's own migrations win, over all but what its own file creates.
            let is_live_elsewhere =
                definition.table().is_some() && !definition.home.managed && definition.home.origin.file == from.file;
            own && definition.home.managed && depth == best || is_live_elsewhere
        } else {
            depth == best && (own || best_enclosing != best || definition.home.managed)
                || own && (depth == best_enclosing || definition.home.managed && depth == best_managed)
        }
    });
    definitions
}
