//! What the tools that run migrations make of a folder, where the names of its SQL files do not tell.
//!
//! A plan, a changelog or a comment may set the order, or say that a step is only sometimes run. A step may also be in
//! a language that is not read. All of that is put into the definers: an order as a [`Chain`], and a doubt as a script
//! that opens tables. So the replay knows no tool, and it is done again whenever one of these files changes its say.

mod by_name;
mod changes;
pub(crate) mod linked;
mod liquibase;
mod programs;
pub(crate) mod refused;
mod shell;
mod sqitch;
mod unread;

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_model::{Edit, FileId, Language, Sources, Span, paths};
use seamcheck_sql::{Chain, Definer, Origin, Profile, Script, Unseen};

pub(super) use liquibase::is_changelog;
pub(super) use shell::is_loose_script;

use crate::extract::Extracted;
use crate::extract::words::is_among;
use crate::infer::is_test;

/// After a changelog's path, this makes the path at which its changes take their turns, as the SQL that they stand for.
const AS_SQL: &str = ".sql";

/// One entry in a tool's own list of steps.
enum Turn {
    Run(FileId),
    /// The tool may skip it.
    Perhaps(FileId),
    Unseen(Span, Vec<Unseen>),
    /// A change in a changelog, and whether the tool may skip it.
    Change(FileId, Vec<changes::Change>, bool),
}

/// A series in the order that its tool gives it.
struct Listed<'s> {
    folder: &'s str,
    turns: Vec<Turn>,
}

/// Whether a file that is not analysed may be a step of a series of migrations, or say how one is run.
pub fn may_direct_migrations(path: &str) -> bool {
    sqitch::is_plan(path)
        || liquibase::may_be_changelog(path)
        || unread::may_be_step(path)
        || shell::is_script(path)
        || path.ends_with(".sql.conf")
}

/// Gives the definers what their tools say of them, and adds one for each step that has none.
pub(crate) fn apply(extracted: &Extracted, definers: &mut Vec<Definer>) {
    let sources = extracted.sources();
    // A step in Python that only moves data defines nothing, and still has its turn.
    for unit in extracted.units().values().filter(|unit| unit.facts.revision.is_none()) {
        let origin = &extracted.origins()[&unit.file];
        if seamcheck_sql::may_be_migration(&origin.path) {
            definers.push(Definer::new(origin, Vec::new()));
        }
    }
    let not_understood = programs::settle(extracted, definers);
    let mut own: BTreeMap<FileId, Vec<usize>> = BTreeMap::new();
    for (index, definer) in definers.iter().enumerate() {
        if definer.chain.is_none() && definer.origin.project.is_none() {
            own.entry(definer.origin.file).or_default().push(index);
        }
    }
    let analysed: Vec<FileId> = own.keys().copied().collect();
    let is_other = |(file, path): &(FileId, &str)| {
        !extracted.origins().contains_key(file)
            && Language::of(path).is_none()
            && may_direct_migrations(path)
            && !is_test(path, "", extracted.settings())
    };
    let others: Vec<FileId> = sources.iter().filter(is_other).map(|(file, _)| file).chain(not_understood).collect();
    for file in analysed.iter().filter(|file| has_unknown_directive(sources, **file)) {
        definers[own[file][0]].may_be_skipped();
    }
    let listed = [
        sqitch::series(sources, &others),
        liquibase::series(sources, &changelogs(extracted)),
        by_name::series(sources, &analysed),
    ];
    for Listed { folder, turns } in listed.into_iter().flatten() {
        for (rank, turn) in turns.into_iter().enumerate() {
            let chain = Some(Chain { folder: folder.to_owned(), rank, is_settled: true });
            match turn {
                Turn::Run(file) | Turn::Perhaps(file) => {
                    for index in own.remove(&file).unwrap_or_default() {
                        definers[index].chain.clone_from(&chain);
                        if matches!(turn, Turn::Perhaps(_)) {
                            definers[index].may_be_skipped();
                        }
                    }
                }
                Turn::Change(file, changes, perhaps) => {
                    let own = &extracted.origins()[&file];
                    let origin = Arc::new(Origin { path: format!("{}{AS_SQL}", own.path), ..(**own).clone() });
                    let scripts = changes.iter().map(|change| Arc::new(change.script(Profile::of(own.dialect))));
                    let mut definer = Definer { chain, ..Definer::new(&origin, scripts.collect()) };
                    if perhaps {
                        definer.may_be_skipped();
                    }
                    definers.push(definer);
                }
                Turn::Unseen(span, changes) => {
                    definers.push(Definer { chain, ..stand_in(sources.path(span.file).to_owned(), span, &changes) });
                }
            }
        }
    }
    definers.extend(unread::steps(sources, &others, &analysed));
    definers.extend(shell::definers(sources, &others));
}

fn changelogs(extracted: &Extracted) -> Vec<FileId> {
    let (sources, origins) = (extracted.sources(), extracted.origins());
    sources
        .iter()
        .map(|(file, _)| file)
        .filter(|file| origins.contains_key(file) && is_changelog(sources, *file))
        .collect()
}

/// The outermost changelog of Liquibase's that runs a step.
pub(crate) fn root_changelog(extracted: &Extracted, step: FileId) -> Option<FileId> {
    liquibase::root(extracted.sources(), &changelogs(extracted), step)
}

/// A definer for a step that is not replayed. `path` is where it takes its turn.
fn stand_in(path: String, span: Span, changes: &[Unseen]) -> Definer {
    let origin = Origin {
        file: span.file,
        path,
        dialect: None,
        is_guess: false,
        defines: None,
        reads: Vec::new(),
        project: None,
        search_path: Vec::new(),
    };
    Definer::new(&Arc::new(origin), vec![Arc::new(Script::of_unseen(changes, span, Profile::of(None)))])
}

/// The edit that runs `sql` after all else. `path` is the next file of its series, or the last of one that is listed.
pub(crate) fn sequel(sources: &Sources, path: &str, sql: String) -> Edit {
    let changelog = path.strip_suffix(AS_SQL).and_then(|path| sources.id(path));
    if let Some(edit) = changelog.and_then(|file| changes::appended(sources, file, &sql)) {
        return edit;
    }
    let Some(last) = sources.id(path) else { return Edit { path: path.to_owned(), range: 0..0, text: sql } };
    if by_name::runs_its_folder(sources, last) {
        let stem = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
        return Edit { path: format!("{stem}_mutant.sql"), range: 0..0, text: sql };
    }
    let end = sources.text(last).len();
    Edit { path: path.to_owned(), range: end..end, text: format!("\n;\n{sql}") }
}

/// The comments that a file of SQL starts with, without their dashes.
fn header(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map_while(|line| line.strip_prefix("--")).map(str::trim)
}

/// Whether a file tells its runner something that is not known to leave the file running as it is written.
fn has_unknown_directive(sources: &Sources, file: FileId) -> bool {
    const FLYWAY: [&str; 3] = ["encoding", "executeInTransaction", "placeholderReplacement"];
    let path = sources.path(file);
    let is_unknown = |line: &str| {
        line.split_once('=').is_some_and(|(key, _)| !key.starts_with('#') && !FLYWAY.contains(&key.trim()))
    };
    liquibase::has_unknown_directive(sources.text(file))
        || paths::file_name(path).contains("__")
            && sources.id(&format!("{path}.conf")).is_some_and(|conf| sources.text(conf).lines().any(is_unknown))
}
