//! Finding the estate: its root, and the files in it.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use seamcheck_analysis::{
    EXCLUDED, Globs, PROJECT_FILE, declares, has_use_for, is_template, marks_project, may_declare, references,
};
use seamcheck_model::{Refusal, Sources, is_read_source, paths};

use crate::config::{Config, FILE_NAME};
use crate::tracked::Absence;
use crate::walk::{self, Found, walk};
use crate::{Failure, decode, lfs};

/// GitHub takes no larger file. A larger one is data, and to parse it would take gigabytes.
const MOST_BYTES: u64 = 100 << 20;
/// The same for a module of Python and for YAML, whose trees are many times their size.
const MOST_CODE_BYTES: u64 = 16 << 20;
/// Of a larger file, this much is read at each end for the names in it. A dump has its DDL there.
const END_BYTES: u64 = 1 << 20;

/// Only the header of a seed matters.
const SEED_BYTES: u64 = 64 << 10;

/// This much of a file of configuration tells what it is. Large JSON is mostly data.
const SNIFFED_BYTES: u64 = 8 << 10;
const SNIFFED_YAML_BYTES: u64 = 256 << 10;

pub fn root(given: Option<&Path>) -> Result<PathBuf, Failure> {
    given.map_or_else(|| root_from(Path::new(".")), folder)
}

fn folder(start: &Path) -> Result<PathBuf, Failure> {
    let start = start.canonicalize().map_err(|error| Failure::io("open", start, &error))?;
    if !start.is_dir() {
        return Err(Failure::new(format!("{} is not a folder", start.display())));
    }
    Ok(start)
}

/// The root of the estate that a folder is in.
pub fn root_from(start: &Path) -> Result<PathBuf, Failure> {
    let start = folder(start)?;
    let nearest_with = |name: &str| start.ancestors().find(|folder| folder.join(name).exists());
    Ok(nearest_with(FILE_NAME).or_else(|| nearest_with(".git")).unwrap_or(&start).to_owned())
}

/// The top of the git repository that holds `root`, or else `root`.
pub fn top(root: &Path) -> &Path {
    root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root)
}

/// The estate's folder, from the top of its repository.
pub fn prefix(root: &Path) -> String {
    slashed(root.strip_prefix(top(root)).unwrap_or(root))
}

pub fn slashed(path: &Path) -> String {
    path.iter().map(|part| spelled(part.as_encoded_bytes())).collect::<Vec<_>>().join("/")
}

/// A file's name as text. A byte that is not UTF-8 is written as in `caf%E9`, so that two names never become one.
pub fn spelled(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text
}

fn under_roots(root: &Path, roots: &[String], all: bool) -> Vec<Found> {
    roots.iter().flat_map(|folder| walk(root, folder, all)).collect()
}

/// The files in these roots that are not ignored or generated, and those that `include` names.
pub fn listing(root: &Path, roots: &[String], include: &Globs) -> Vec<Found> {
    let mut files = under_roots(root, roots, false);
    if !include.patterns.is_empty() {
        files.extend(under_roots(root, roots, true).into_iter().filter(|found| include.matches(&found.path)));
    }
    files.par_sort_by(|a, b| a.path.cmp(&b.path).then_with(|| a.on_disk.cmp(&b.on_disk)));
    files.dedup_by(|a, b| a.path == b.path);
    files
}

pub fn sources(root: &Path, config: &Config) -> Result<Sources, Failure> {
    Ok(sources_and_notices(root, config)?.0)
}

/// The notices say where the list of files may be incomplete.
pub fn sources_and_notices(root: &Path, config: &Config) -> Result<(Sources, Vec<String>), Failure> {
    let mut files = listing(root, &config.roots, &config.settings.include);
    let notices = files.extract_if(.., |found| found.unasked.is_some()).filter_map(unasked).collect();
    let has_files = |folder: &str| files.iter().any(|found| paths::is_within(&found.path, folder));
    if let Some((folder, at)) = config.named_roots.iter().find(|(folder, _)| !has_files(folder)) {
        let help = "if it is another repository, check that out; if its code is gone, take it out of `roots`";
        return Err(config.error(at.clone(), &format!("the root `{folder}` has no file in it"), Some(help)));
    }
    if let Some(error) = files.iter().find(|found| found.path.is_empty()).and_then(|found| found.unlisted.as_ref()) {
        return Err(Failure::io("list", root, error));
    }
    let matches_any = |globs: &Globs, files: &[Found]| {
        // In a sorted list, the first match is mostly right at a pattern's stem.
        let start = globs.stems().first().map_or(0, |stem| files.partition_point(|found| found.path < *stem));
        let mut files = files[start..].iter().chain(&files[..start]);
        files.any(|found| found.is_among(globs) || found.is_closed_folder() && reaches_into(globs, &found.path))
    };
    let mut idle =
        config.patterns.iter().filter(|pattern| pattern.excludes && !matches_any(&pattern.globs, &files)).peekable();
    let unfiltered = if idle.peek().is_some() { under_roots(root, &config.roots, true) } else { Vec::new() };
    if let Some(pattern) = idle.find(|pattern| !matches_any(&pattern.globs, &unfiltered)) {
        return Err(config.unmatched(pattern));
    }
    let excluded: Vec<_> = files.extract_if(.., |found| found.is_among(&config.exclude)).collect();
    if let Some(pattern) =
        config.patterns.iter().find(|pattern| !pattern.excludes && !matches_any(&pattern.globs, &files))
    {
        return Err(config.unmatched(pattern));
    }
    let projects = projects(files.iter().map(|found| found.path.as_str()));
    let content = |found: &Found| match &found.unlisted {
        Some(error) => Some(Err(Refusal::new(format!("this folder cannot be listed: {}", error.kind())))),
        None if let Some(absence) = found.absence => absent(&found.path, absence, &projects),
        None => read(&found.path, &found.on_disk, &projects),
    };
    let texts: Vec<_> = files.par_iter().map(content).collect();
    let mut sources = Sources::default();
    // A `ref` to a model that is excluded is not one to a model that is missing.
    // Nor is a migration's parent that is excluded.
    let is_linked = |path: &str| seamcheck_analysis::may_be_migration(path);
    let is_in_project = |path: &str| projects.iter().any(|folder| paths::is_within(path, folder));
    for found in excluded.iter().filter(|found| is_in_project(&found.path) || is_linked(&found.path)) {
        sources.insert(format!("{}{EXCLUDED}", found.path), "");
    }
    for (found, text) in files.into_iter().zip(texts) {
        match text {
            Some(Ok(text)) => drop(sources.insert(found.path, text)),
            Some(Err(refusal)) => sources.refuse(found.path, refusal),
            None => sources.pass_over(found.path),
        }
    }
    let named =
        |path: &str| Some(root.join(path)).filter(|path| path.is_file()).and_then(|path| std::fs::read(path).ok());
    let mut referred = Vec::new();
    for (path, at) in &config.named {
        let help = Some("paths start at the folder of seams.toml");
        let text = decode::needed(
            path,
            named(path).ok_or_else(|| config.error(at.clone(), &format!("`{path}` cannot be read"), help))?,
        )?;
        referred.extend(references(path, &text));
        sources.insert(path.as_str(), text);
    }
    // A schema that one of those refers to and that is not here may hold anything.
    while let Some(path) = referred.pop() {
        if sources.id(&path).is_none()
            && let Some(bytes) = named(&path)
        {
            let text = decode::needed(&path, bytes)?;
            referred.extend(references(&path, &text));
            sources.insert(path.as_str(), text);
        }
    }
    add_parts_of_documents(root, &mut sources);
    // A list of readers is a place that a finding can point at.
    if !config.settings.seams.is_empty() {
        sources.insert(FILE_NAME, config.text.as_str());
    }
    Ok((sources, notices))
}

/// An OpenAPI document may keep its schemas in other files of the estate, which do not show what they are.
fn add_parts_of_documents(root: &Path, sources: &mut Sources) {
    let is_document = |text: &str| text.contains("$ref") && (text.contains("openapi") || text.contains("swagger"));
    let documents = sources.iter().filter(|(file, path)| may_declare(path) && is_document(sources.text(*file)));
    let mut referred: Vec<String> = documents.flat_map(|(file, path)| references(path, sources.text(file))).collect();
    let mut unread: BTreeSet<String> =
        sources.passed_over().take_while(|_| !referred.is_empty()).map(str::to_owned).collect();
    while let Some(path) = referred.pop() {
        let on_disk = root.join(&path);
        if may_declare(&path)
            && unread.remove(&path)
            && let Some(metadata) = on_disk.metadata().ok().filter(|metadata| metadata.is_file())
            && let Ok(Ok(text)) = text(&path, &on_disk, metadata.len())
        {
            referred.extend(references(&path, &text));
            sources.insert(path, text);
        }
    }
}

fn unasked(found: Found) -> Option<String> {
    let folder = paths::ancestors(&found.path).nth(1).filter(|folder| !folder.is_empty()).unwrap_or(".");
    Some(format!(
        "git could not say what it tracks in `{folder}` ({}), so a tracked file that is ignored or not checked out \
         went unnoticed",
        found.unasked.as_ref()?
    ))
}

/// Whether a glob is for files inside `folder`.
fn reaches_into(globs: &Globs, folder: &str) -> bool {
    globs.patterns.iter().any(|pattern| paths::is_within(pattern.trim_start_matches("./"), folder))
}

/// What [`read`] would give, for something that git tracks and the disk lacks.
pub fn absent(path: &str, absence: Absence, projects: &[&str]) -> Option<Result<String, Refusal>> {
    if absence == Absence::Submodule || is_input(path, projects) {
        return Some(Err(Refusal::new(absence.why())));
    }
    marks_project(paths::file_name(path)).then(|| Ok(String::new()))
}

/// The folders of the dbt projects among these files.
pub fn projects<'p>(files: impl Iterator<Item = &'p str>) -> Vec<&'p str> {
    files.filter(|path| paths::file_name(path) == PROJECT_FILE).map(paths::parent).collect()
}

/// Whether the analysis needs a file's text.
pub fn is_input(path: &str, projects: &[&str]) -> bool {
    is_read_source(path)
        || paths::file_name(path) == seamcheck_analysis::MODULE_FILE
        || is_template(path)
        || paths::snapshot(path).is_some()
        || has_use_for(path, projects)
        || seamcheck_analysis::may_direct_migrations(path)
}

/// Whether a file has any say in what [`sources`] gives.
pub fn matters(path: &str, projects: &[&str]) -> bool {
    let name = paths::file_name(path);
    is_input(path, projects) || may_declare(path) || marks_project(name) || walk::is_sign(name)
}

/// Whether a file is of use only if its start shows that it wires a deployment or defines a seam.
pub fn is_sniffed(path: &str, projects: &[&str]) -> bool {
    may_declare(path) && !is_input(path, projects)
}

/// `None` for a file that shows no such thing, or that cannot be opened.
fn sniffed(path: &str, on_disk: &Path) -> Option<Result<String, Refusal>> {
    // To open a named pipe would never end.
    let length = on_disk.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let most = if path.ends_with("ml") && !path.ends_with(".xml") { SNIFFED_YAML_BYTES } else { SNIFFED_BYTES };
    let mut start = Vec::with_capacity(most.min(length) as usize + 1);
    File::open(on_disk).ok()?.take(most).read_to_end(&mut start).ok()?;
    if length > MOST_CODE_BYTES || !declares(path, &encoding_rs::UTF_8.decode(&start).0) {
        return None;
    }
    if length <= most { Some(decode::text(path, start)) } else { text(path, on_disk, length).ok() }
}

/// `None` for a file that the analysis has no use for.
pub fn read(path: &str, on_disk: &Path, projects: &[&str]) -> Option<Result<String, Refusal>> {
    if !is_input(path, projects) {
        let declaration = if may_declare(path) { sniffed(path, on_disk) } else { None };
        return declaration.or_else(|| marks_project(paths::file_name(path)).then(|| Ok(String::new())));
    }
    let refusal = |error: std::io::Error| Refusal::new(format!("this file cannot be read: {}", error.kind()));
    match on_disk.metadata() {
        Ok(metadata) if metadata.is_file() => {
            let text = text(path, on_disk, metadata.len()).map_err(refusal).flatten();
            let is_pointer = text.as_ref().is_ok_and(|text| lfs::pointer(text.as_bytes()).is_some());
            Some(if is_pointer { Err(Refusal::new(lfs::WHY)) } else { text })
        }
        // To read a named pipe would never end.
        Ok(metadata) => (!metadata.is_dir()).then(|| Err(Refusal::new("this is a pipe or a device, and not a file"))),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Some(Err(refusal(error))),
        // A link that leads nowhere, and that git does not track, has nothing in it. Editors make such links to lock a file.
        Err(_) => None,
    }
}

fn text(path: &str, on_disk: &Path, length: u64) -> std::io::Result<Result<String, Refusal>> {
    let mut file = File::open(on_disk)?;
    let part = |file: &File, most: u64| {
        let mut bytes = Vec::with_capacity(most.min(length) as usize + 1);
        file.take(most).read_to_end(&mut bytes).map(|_| bytes)
    };
    let extension = path.rsplit('.').next().unwrap_or("").to_ascii_lowercase();
    if extension == "csv" {
        let mut start = part(&file, SEED_BYTES)?;
        // A character that is cut in two would make the rest look like another encoding.
        let is_cut = length > SEED_BYTES && !start.contains(&0);
        start.truncate(start.iter().rposition(|byte| is_cut && *byte == b'\n').unwrap_or(start.len()));
        // In UTF-16 the cut may still part a pair of surrogates.
        return Ok(if length > SEED_BYTES && !is_cut {
            Ok(decode::roughly(path, start))
        } else {
            decode::text(path, start)
        });
    }
    let most = if matches!(&*extension, "py" | "yml" | "yaml") { MOST_CODE_BYTES } else { MOST_BYTES };
    if length <= most {
        return Ok(decode::text(path, part(&file, most)?));
    }
    let start = part(&file, END_BYTES)?;
    file.seek(SeekFrom::Start((length - END_BYTES) & !1))?;
    let sample = decode::roughly(path, [start, part(&file, END_BYTES)?].concat());
    let why = format!("this file is larger than the limit of {} MB; if it is data, add it to `exclude`", most >> 20);
    Ok(Err(Refusal { why, sample }))
}
