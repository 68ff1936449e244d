//! Each file's dialect and databases: from `seams.toml`, else from its name, its own text, or its neighbours'.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_dbt::{Layout, Role};
use seamcheck_eval::Libraries;
use seamcheck_model::{Dialect, FileId, Name, Sources, paths};
use seamcheck_sql::{Origin, dialect_in_path};

use crate::settings::{Settings, TablePattern};

/// Evidence of this weight is a habit of one engine alone. Less only shows a family, PostgreSQL's.
const DISTINCTIVE: u32 = 6;

/// The weight of a driver, or of a file that names its engine.
pub(crate) const STATED: u32 = 8;

/// What one file shows of its engine.
pub(crate) struct Clues {
    pub is_program: bool,
    pub role: Option<Role>,
    /// An engine whose habits it has or whose driver it imports, with the weight of that evidence.
    pub evidence: Option<(Dialect, u32)>,
    pub stated: Stated,
}

/// What a file says of itself, if seamcheck wrote it or it is a dashboard or a schema of Prisma's.
pub(crate) enum Stated {
    Nothing,
    Import(Dialect),
    Snapshot(Option<Dialect>),
    /// A database's `readers` may say otherwise.
    Shown(Dialect),
}

/// The engine whose driver a program imports, if it imports just one's.
pub(crate) fn of_imports(imports: &[Name], libraries: &Libraries) -> Option<(Dialect, u32)> {
    let mut drivers = imports.iter().filter_map(|import| libraries.driver(import));
    let first = drivers.next()?;
    if drivers.all(|other| other == first) { Some((first, STATED)) } else { None }
}

type Votes = BTreeMap<Dialect, u32>;

/// The dialect with a clear lead, and its weight.
fn winner(votes: &Votes) -> Option<(Dialect, u32)> {
    let (dialect, weight) = votes.iter().max_by_key(|(_, weight)| **weight)?;
    let is_clear = votes.iter().all(|(other, less)| other == dialect || less * 2 <= *weight);
    if is_clear { Some((*dialect, *weight)) } else { None }
}

fn inferred(path: &str, clues: &Clues, folders: &BTreeMap<&str, Votes>) -> Option<Dialect> {
    let around = || paths::ancestors(path).filter_map(|folder| folders.get(folder));
    let nearest = around().next()?;
    let own_votes = |dialect: Dialect| nearest.get(&dialect).copied().unwrap_or(0);
    let own = match clues.evidence {
        // One odd word in one file of many does not make that file another engine's. An imported driver does.
        Some((dialect, _))
            if !clues.is_program && winner(nearest).is_some_and(|(_, weight)| weight > 8 * own_votes(dialect)) =>
        {
            winner(nearest)
        }
        Some((dialect, weight)) => Some((dialect, weight.max(own_votes(dialect)))),
        None => winner(nearest),
    };
    let (dialect, weight) = own?;
    if weight >= DISTINCTIVE {
        return Some(dialect);
    }
    let wider = around().filter_map(winner).find(|(_, weight)| *weight >= DISTINCTIVE).map(|(dialect, _)| dialect);
    Some(
        wider
            .filter(|wider| matches!(wider, Dialect::Duckdb | Dialect::Redshift | Dialect::Snowflake))
            .unwrap_or(dialect),
    )
}

/// One engine for all the files of each dbt project.
pub(crate) fn of_projects(
    layout: &Layout,
    sources: &Sources,
    clues: &[(FileId, Clues)],
    settings: &Settings,
) -> Vec<Option<Dialect>> {
    let mut votes = vec![Votes::new(); layout.projects.len()];
    // Macros are often written for several engines.
    for (file, clues) in clues.iter().filter(|(_, clues)| clues.role == Some(Role::Model)) {
        if let Some((dialect, weight)) = clues.evidence
            && !sources.text(*file).contains("target.type")
            && let Some((project, _)) = layout.role(sources.path(*file))
        {
            *votes[project].entry(dialect).or_default() += weight;
        }
    }
    let of = |index: usize| {
        let project = &layout.projects[index];
        let path = paths::join(&project.folder, seamcheck_dbt::PROJECT_FILE);
        let database = settings.databases.iter().find(|database| database.schema.matches(&path));
        // Most warehouses accept PostgreSQL's habits, and few have its strictness.
        let voted =
            winner(&votes[index]).filter(|(dialect, weight)| *weight >= DISTINCTIVE && *dialect != Dialect::Postgres);
        database
            .and_then(|database| database.dialect)
            .or(settings.dialect)
            .or(project.dialect)
            .or(voted.map(|(dialect, _)| dialect))
    };
    layout.projects.iter().enumerate().map(|(index, project)| of(project.parent.unwrap_or(index))).collect()
}

/// The files whose dialect nothing states, and the dialects that they may have instead.
#[derive(Default)]
pub(crate) struct Guesses {
    files: BTreeSet<FileId>,
    /// Every dialect of which the estate shows some sign.
    signs: Vec<Dialect>,
}

impl Guesses {
    /// A read in the file is an error only if it fails under each of these too.
    pub fn rivals(&self, file: FileId) -> &[Dialect] {
        if self.files.contains(&file) { &self.signs } else { &[] }
    }
}

pub(crate) fn origins(
    sources: &Sources,
    clues: &[(FileId, Clues)],
    (settings, table_files): (&Settings, &[TablePattern]),
    (layout, engines): (&Layout, &[Option<Dialect>]),
) -> (BTreeMap<FileId, Arc<Origin>>, Guesses) {
    let (mut guessed, mut signs) = (BTreeSet::new(), BTreeSet::new());
    let mut folders: BTreeMap<&str, Votes> = BTreeMap::new();
    for (file, clues) in clues.iter().filter(|(_, clues)| clues.role != Some(Role::Macros)) {
        let Some((dialect, weight)) = clues.evidence else { continue };
        signs.insert(dialect);
        for folder in paths::ancestors(sources.path(*file)) {
            *folders.entry(folder).or_default().entry(dialect).or_default() += weight;
        }
    }
    let origin = |(file, clues): &(FileId, Clues)| {
        let path = sources.path(*file);
        let defines = settings.databases.iter().find(|database| database.schema.matches(path));
        let reads: Vec<_> = settings.databases.iter().filter(|database| database.readers.matches(path)).collect();
        let database = defines.or(if let [only] = reads[..] { Some(only) } else { None });
        let by_name = || {
            let name_counts = !clues.is_program || clues.evidence.is_none() && !paths::file_name(path).contains('_');
            if name_counts { dialect_in_path(path) } else { None }
        };
        let stated = if let Stated::Import(dialect) = clues.stated { Some(dialect) } else { None };
        let shown = if let Stated::Shown(dialect) = clues.stated { Some(dialect) } else { None };
        let stated =
            stated.or(database.and_then(|database| database.dialect)).or(shown).or(settings.dialect).or_else(by_name);
        let mut is_stated = stated.is_some();
        let mut origin = Origin {
            file: *file,
            path: path.to_owned(),
            dialect: stated.or_else(|| inferred(path, clues, &folders)),
            is_guess: clues.is_program
                && settings.dialect.is_none()
                && database.is_none_or(|database| database.dialect.is_none()),
            defines: defines.map(|database| database.name.clone()),
            reads: reads.iter().map(|database| database.name.clone()).collect(),
            project: table_files
                .iter()
                .find(|pattern| pattern.place(path).is_some())
                .map(|pattern| pattern.folder().into()),
            search_path: database.map(|database| database.search_path.clone()).unwrap_or_default(),
        };
        if let Some((index, _)) = layout.role(path) {
            let project = &layout.projects[index];
            (origin.dialect, origin.is_guess) = (engines[index], false);
            is_stated |= layout.projects[project.parent.unwrap_or(index)].dialect.is_some();
            (origin.defines, origin.project) = (Some(project.database.clone()), Some(project.folder.as_str().into()));
        }
        if let Stated::Snapshot(dialect) = clues.stated {
            origin.dialect = dialect;
            // It speaks for the whole estate, and is never one of a series of migrations nor the dump beside one.
            (origin.defines, origin.project) =
                (origin.defines.or(paths::snapshot(path).map(Into::into)), Some("".into()));
        }
        signs.extend(origin.dialect);
        if !is_stated {
            guessed.insert(*file);
        }
        (*file, Arc::new(origin))
    };
    let origins = clues.iter().map(origin).collect();
    (origins, Guesses { files: guessed, signs: signs.into_iter().collect() })
}
