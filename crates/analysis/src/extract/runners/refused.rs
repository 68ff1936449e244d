//! The folders of migrations that a runner refuses for their names and headers, before it runs any of them.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_dbt::EXCLUDED;
use seamcheck_model::rules::{duplicate_definition, missing_migration};
use seamcheck_model::{Fault, FileId, Sources, Span, paths};
use seamcheck_sql::Definer;

use super::{by_name, header};
use crate::extract::{Extracted, words};

pub(crate) fn faults(extracted: &Extracted) -> Vec<(Span, Fault)> {
    let sources = extracted.sources();
    let mut folders: BTreeMap<&str, Vec<FileId>> = BTreeMap::new();
    for (file, path) in sources.iter() {
        let Some(origin) = extracted.origins().get(&file) else { continue };
        let has_version = paths::file_name(path).trim_start_matches('V').starts_with(|c: char| c.is_ascii_digit());
        if has_version && origin.project.is_none() && !Definer::new(origin, Vec::new()).is_copy() {
            folders.entry(paths::parent(path)).or_default().push(file);
        }
    }
    let mut faults = Vec::new();
    for files in folders.values() {
        faults.extend(repeated_versions(sources, files));
        faults.extend(missing_dependencies(sources, files));
    }
    faults
}

/// The runner that a file is for, and its version there, if that runner wants each version once.
fn version(sources: &Sources, file: FileId) -> Option<(&'static str, Vec<u128>)> {
    let name = paths::file_name(sources.path(file)).strip_suffix(".sql")?;
    let is_goose = || header(sources.text(file)).any(|comment| comment.to_ascii_lowercase().starts_with("+goose "));
    let (tool, (version, title)) = if let Some(rest) = name.strip_prefix('V') {
        ("Flyway", rest.split_once("__")?)
    } else if let Some(rest) = name.strip_suffix(".up") {
        ("golang-migrate", rest.split_once('_')?)
    } else if is_goose() {
        ("goose", name.split_once('_')?)
    } else {
        return None;
    };
    // `3_tax.mysql.up.sql` is one of several variants, for a runner that picks among them.
    if title.contains('.') {
        return None;
    }
    let mut numbers: Vec<u128> = version.split(['.', '_']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    while numbers.len() > 1 && numbers.last() == Some(&0) {
        numbers.pop();
    }
    Some((tool, numbers))
}

/// Go beside the steps, in a module that does without golang-migrate, runs them in its own way.
fn has_own_runner(sources: &Sources, step: &str) -> bool {
    let folders = Vec::from_iter(paths::ancestors(step));
    let module = folders.iter().find_map(|folder| sources.id(&paths::join(folder, seamcheck_go::MODULE_FILE)));
    let is_beside = |path: &str| path.ends_with(".go") && folders.iter().take(2).any(|own| paths::parent(path) == *own);
    module.is_some_and(|file| !sources.text(file).contains("/migrate"))
        && sources.iter().any(|(_, path)| is_beside(path))
}

fn repeated_versions(sources: &Sources, files: &[FileId]) -> Vec<(Span, Fault)> {
    let start = |file: FileId| sources.line_span(file, 1).unwrap_or(Span::new(file, 0..0));
    let (mut firsts, mut faults) = (BTreeMap::new(), Vec::new());
    for file in files.iter().copied() {
        let Some((tool, numbers)) = version(sources, file) else { continue };
        let spelled = Vec::from_iter(numbers.iter().map(u128::to_string)).join(".");
        let engine = seamcheck_sql::dialect_in_path(sources.path(file));
        let first = *firsts.entry((tool, numbers, engine)).or_insert(file);
        if first != file && !(tool == "golang-migrate" && has_own_runner(sources, sources.path(file))) {
            let fault = duplicate_definition::fault("migrations have the version", &spelled, tool, start(first));
            faults.push((start(file), fault));
        }
    }
    faults
}

/// yoyo may be given several folders, so a step is missing only if no file of the estate has its name.
fn missing_dependencies(sources: &Sources, files: &[FileId]) -> Vec<(Span, Fault)> {
    fn stem(path: &str) -> &str {
        paths::file_name(path).rsplit_once('.').map_or(path, |(stem, _)| stem)
    }
    let steps = files.iter().filter(|file| by_name::is_yoyo(sources, **file));
    let links: Vec<(FileId, &str)> =
        steps.flat_map(|file| by_name::depends(sources.text(*file)).into_iter().map(|id| (*file, id))).collect();
    let own: Vec<&str> = files.iter().map(|file| stem(sources.path(*file))).collect();
    let (found, lacking): (Vec<_>, Vec<_>) = links.into_iter().partition(|(_, id)| own.contains(id));
    // Such a comment may be for people to read, unless others in the folder name their steps exactly.
    if found.is_empty() || lacking.is_empty() {
        return Vec::new();
    }
    let anywhere: BTreeSet<&str> = sources.iter().map(|(_, path)| stem(path.trim_end_matches(EXCLUDED))).collect();
    let mut faults = Vec::new();
    for (file, id) in lacking {
        let is_id =
            id.starts_with(|c: char| c.is_ascii_digit()) && id.contains(['_', '-']) && !id.ends_with([',', '.']);
        // What the first step follows is in another folder.
        if is_id
            && file != files[0]
            && !anywhere.contains(id.trim_end_matches(".sql"))
            && let Some(at) = words::find(sources.text(file), id).next()
        {
            faults.push((Span::new(file, at..at + id.len()), missing_migration::fault(id, &own)));
        }
    }
    faults
}
