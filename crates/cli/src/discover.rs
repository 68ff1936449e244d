//! Finding the estate: its root, and the files in it.

use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use rayon::prelude::*;
use seamcheck_analysis::{EXCLUDED, Globs, PROJECT_FILE, has_use_for, is_template, marks_project, references};
use seamcheck_model::{Language, Sources, paths};

use crate::config::{Config, FILE_NAME};
use crate::{Failure, decode};

/// Places in a file are 32-bit offsets, and a larger file than this is data.
const MOST_BYTES: u64 = 256 << 20;

/// Only the header of a seed matters.
const SEED_BYTES: u64 = 64 << 10;

/// What lies beside a `build` or a `dist` folder that is output.
const BESIDE_BUILD: [&str; 5] = ["pyproject.toml", "setup.py", "package.json", "build.gradle", ".git"];
const BESIDE_TARGET: [&str; 4] = ["dbt_project.yml", "Cargo.toml", "pom.xml", "build.sbt"];
/// What lies in an environment or a cache.
const GENERATED: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

pub fn root(given: Option<&Path>) -> Result<PathBuf, Failure> {
    let start = given.unwrap_or(Path::new("."));
    let start = start.canonicalize().map_err(|error| Failure::io("open", start, &error))?;
    if !start.is_dir() {
        return Err(Failure::new(format!("{} is not a folder", start.display())));
    }
    let nearest_with =
        |name: &str| start.ancestors().find(|folder| folder.join(name).exists()).filter(|_| given.is_none());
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
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Environments, dependencies and build output.
fn is_generated(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let beside = |names: &[&str]| names.iter().any(|name| folder.with_file_name(name).exists());
    match &*name {
        "node_modules" | "__pycache__" | "site-packages" | "dist-packages" | "venv" => true,
        "dbt_packages" | "dbt_modules" => !beside(&[PROJECT_FILE]),
        // A package's own tests are projects that nobody here builds.
        "integration_tests" if folder.ancestors().nth(2).is_some_and(|holder| holder.ends_with("dbt_packages")) => true,
        // These are also fine names for a package or a folder of SQL.
        "build" | "dist" => {
            !folder.join("__init__.py").exists() && (folder.join("lib").exists() || beside(&BESIDE_BUILD))
        }
        "target" => beside(&BESIDE_TARGET),
        _ => {
            name.starts_with('.')
                || name.ends_with(".egg-info")
                || GENERATED.iter().any(|sign| folder.join(sign).exists())
        }
    }
}

/// Every file under `root`/`folder`, by its path from the root. Unless `all`, ignored and generated ones are left out.
fn walk(root: &Path, folder: &str, all: bool) -> Result<Vec<(String, PathBuf)>, Failure> {
    let start = root.join(folder);
    let is_folder = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
    let mut walker = WalkBuilder::new(&start);
    // Only what is committed with the estate may decide what is in it: not a global ignore file, nor a parent's.
    walker.standard_filters(false).git_ignore(!all).require_git(false);
    walker.filter_entry(move |entry| {
        // Of all that dbt writes, only its list of the warehouse's columns is of use.
        let is_output = |folder: &Path| folder.ends_with("target") && folder.with_file_name(PROJECT_FILE).exists();
        let is_kept = || match entry.path().parent() {
            Some(folder) if entry.depth() > 1 && is_output(folder) => entry.file_name() == "catalog.json",
            _ => !is_folder(entry) || is_output(entry.path()) || !is_generated(entry.path()),
        };
        entry.depth() == 0 || !(is_folder(entry) && entry.file_name() == ".git") && (all || is_kept())
    });
    let mut found = Vec::new();
    for entry in walker.build() {
        let entry = entry.map_err(|error| Failure::new(format!("cannot list the estate: {error}")))?;
        let path = paths::join(folder, &slashed(entry.path().strip_prefix(&start).unwrap_or(entry.path())));
        if !is_folder(&entry) {
            found.push((path, entry.into_path()));
        } else if !path.is_empty() && entry.path().join(".git").is_dir() {
            found.push((paths::join(&path, ".git"), entry.into_path()));
        }
    }
    Ok(found)
}

fn under_roots(root: &Path, roots: &[String], all: bool) -> Result<Vec<(String, PathBuf)>, Failure> {
    roots.iter().map(|folder| walk(root, folder, all)).collect::<Result<Vec<_>, _>>().map(|found| found.concat())
}

/// The files in these roots that are not ignored or generated, and those that `include` names.
pub fn listing(root: &Path, roots: &[String], include: &Globs) -> Result<Vec<(String, PathBuf)>, Failure> {
    let mut files = under_roots(root, roots, false)?;
    if !include.patterns.is_empty() {
        files.extend(under_roots(root, roots, true)?.into_iter().filter(|(path, _)| include.matches(path)));
    }
    files.sort();
    files.dedup_by(|a, b| a.0 == b.0);
    Ok(files)
}

pub fn sources(root: &Path, config: &Config) -> Result<Sources, Failure> {
    let mut files = listing(root, &config.roots, &config.settings.include)?;
    let matches_any = |globs: &Globs, files: &[(String, PathBuf)]| files.iter().any(|(path, _)| globs.matches(path));
    let mut idle =
        config.patterns.iter().filter(|pattern| pattern.excludes && !matches_any(&pattern.globs, &files)).peekable();
    let unfiltered = if idle.peek().is_some() { under_roots(root, &config.roots, true)? } else { Vec::new() };
    if let Some(pattern) = idle.find(|pattern| !matches_any(&pattern.globs, &unfiltered)) {
        return Err(config.unmatched(pattern));
    }
    let excluded: Vec<_> = files.extract_if(.., |(path, _)| config.exclude.matches(path)).collect();
    if let Some(pattern) =
        config.patterns.iter().find(|pattern| !pattern.excludes && !matches_any(&pattern.globs, &files))
    {
        return Err(config.unmatched(pattern));
    }
    let projects = projects(files.iter().map(|(path, _)| path.as_str()));
    let texts: Vec<_> =
        files.par_iter().map(|(path, on_disk)| read(path, on_disk, &projects)).collect::<Result<_, _>>()?;
    let mut sources = Sources::default();
    // A `ref` to a model that is excluded is not one to a model that is missing.
    for (path, _) in excluded.iter().filter(|(path, _)| projects.iter().any(|folder| paths::is_within(path, folder))) {
        sources.insert(format!("{path}{EXCLUDED}"), "");
    }
    for ((path, _), text) in files.into_iter().zip(texts) {
        text.into_iter().for_each(|text| _ = sources.insert(path.as_str(), text));
    }
    let named =
        |path: &str| Some(root.join(path)).filter(|path| path.is_file()).and_then(|path| std::fs::read(path).ok());
    let mut referred = Vec::new();
    for (path, at) in &config.named {
        let help = Some("paths start at the folder of seams.toml");
        let text = decode::text(
            named(path).ok_or_else(|| config.error(at.clone(), &format!("`{path}` cannot be read"), help))?,
        );
        referred.extend(references(path, &text));
        sources.insert(path.as_str(), text);
    }
    // A schema that one of those refers to and that is not here may hold anything.
    while let Some(path) = referred.pop() {
        if let Some(text) = sources.id(&path).is_none().then(|| named(&path)).flatten().map(decode::text) {
            referred.extend(references(&path, &text));
            sources.insert(path.as_str(), text);
        }
    }
    // A list of readers is a place that a finding can point at.
    if !config.settings.seams.is_empty() {
        sources.insert(FILE_NAME, config.text.as_str());
    }
    Ok(sources)
}

/// The folders of the dbt projects among these files.
pub fn projects<'p>(files: impl Iterator<Item = &'p str>) -> Vec<&'p str> {
    files.filter(|path| paths::file_name(path) == PROJECT_FILE).map(paths::parent).collect()
}

/// Whether the analysis needs a file's text.
fn is_input(path: &str, projects: &[&str]) -> bool {
    Language::of(path).is_some() || is_template(path) || paths::snapshot(path).is_some() || has_use_for(path, projects)
}

/// Whether a file has any say in what [`sources`] gives.
pub fn matters(path: &str, projects: &[&str]) -> bool {
    let name = paths::file_name(path);
    let signs = [&BESIDE_BUILD[..], &BESIDE_TARGET, &GENERATED].concat();
    is_input(path, projects) || marks_project(name) || name == ".gitignore" || signs.contains(&name)
}

/// `None` for a file that the analysis has no use for.
pub fn read(path: &str, on_disk: &Path, projects: &[&str]) -> Result<Option<String>, Failure> {
    if !is_input(path, projects) {
        return Ok(marks_project(paths::file_name(path)).then(String::new));
    }
    // A dangling link or a named pipe is no source file, and reading a pipe would never end.
    let Some(metadata) = on_disk.metadata().ok().filter(|metadata| metadata.is_file()) else { return Ok(None) };
    if path.to_ascii_lowercase().ends_with(".csv") {
        let mut start = Vec::new();
        let read = std::fs::File::open(on_disk).and_then(|file| file.take(SEED_BYTES).read_to_end(&mut start));
        read.map_err(|error| Failure::io("read", Path::new(path), &error))?;
        // A character that is cut in two would make the rest look like another encoding.
        let is_cut = metadata.len() > SEED_BYTES && !start.contains(&0);
        start.truncate(start.iter().rposition(|byte| is_cut && *byte == b'\n').unwrap_or(start.len()));
        return Ok(Some(decode::text(start)));
    }
    if metadata.len() > MOST_BYTES {
        return Err(Failure::new(format!(
            "{path} is larger than {} MB; if it holds no DDL, add it to `exclude` in {FILE_NAME}",
            MOST_BYTES >> 20
        )));
    }
    // A file that cannot be read may have changed any contract, so no verdict could be trusted.
    std::fs::read(on_disk)
        .map(|bytes| Some(decode::text(bytes)))
        .map_err(|error| Failure::io("read", Path::new(path), &error))
}
