//! Lists the files of an estate, without those that are ignored or generated.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ignore::gitignore::Gitignore;
use rayon::prelude::*;
use seamcheck_analysis::{Globs, PROJECT_FILE};
use seamcheck_model::paths;

/// What lies beside a `build` or a `dist` folder that is output.
const BESIDE_BUILD: [&str; 5] = ["pyproject.toml", "setup.py", "package.json", "build.gradle", ".git"];
const BESIDE_TARGET: [&str; 4] = [PROJECT_FILE, "Cargo.toml", "pom.xml", "build.sbt"];
/// What lies in an environment or a cache.
const GENERATED: [&str; 3] = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/// A file, or a folder that cannot be listed.
pub struct Found {
    /// From the root.
    pub path: String,
    pub on_disk: PathBuf,
    pub unlisted: Option<std::io::Error>,
}

impl Found {
    /// A folder that cannot be listed is matched by a pattern for all that is in it, too.
    pub fn is_among(&self, globs: &Globs) -> bool {
        globs.matches(&self.path) || self.unlisted.is_some() && globs.matches(&format!("{}/*", self.path))
    }
}

/// Whether a file of this name has a say in which others are listed.
pub fn is_sign(name: &str) -> bool {
    name == ".gitignore" || [&BESIDE_BUILD[..], &BESIDE_TARGET, &GENERATED].iter().any(|signs| signs.contains(&name))
}

/// Every file under `root`/`folder`. Unless `all`, ignored and generated ones are left out.
pub fn walk(root: &Path, folder: &str, all: bool) -> Vec<Found> {
    let on_disk = root.join(folder);
    if on_disk.is_dir() {
        list(paths::join(folder, ""), on_disk, None, all)
    } else {
        vec![Found { path: paths::join(folder, ""), on_disk, unlisted: None }]
    }
}

struct Folder<'f> {
    on_disk: &'f Path,
    /// Each name in it, with whether it is a folder. A link to one is not.
    entries: Vec<(OsString, bool)>,
    ignores: Option<Gitignore>,
    outer: Option<&'f Folder<'f>>,
}

impl Folder<'_> {
    fn has(&self, names: &[&str]) -> bool {
        self.entries.iter().any(|(name, _)| names.iter().any(|wanted| name == wanted))
    }

    /// Only what is committed with the estate may decide what is in it: not a global ignore file, nor a parent's.
    fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        let files = std::iter::successors(Some(self), |folder| folder.outer).filter_map(|one| one.ignores.as_ref());
        files
            .map(|file| file.matched(path, is_folder))
            .find(|found| !found.is_none())
            .is_some_and(|one| one.is_ignore())
    }

    /// Whether the folder of this name in it is an environment, a dependency or build output, by its name and place.
    fn generates(&self, name: &str) -> Option<bool> {
        let inner = |file: &str| self.on_disk.join(name).join(file).exists();
        Some(match name {
            "node_modules" | "__pycache__" | "site-packages" | "dist-packages" | "venv" => true,
            "dbt_packages" | "dbt_modules" => !self.has(&[PROJECT_FILE]),
            // A package's own tests are projects that nobody here builds.
            "integration_tests" if self.on_disk.parent().is_some_and(|holder| holder.ends_with("dbt_packages")) => true,
            // These are also fine names for a package or a folder of SQL.
            "build" | "dist" => !inner("__init__.py") && (inner("lib") || self.has(&BESIDE_BUILD)),
            "target" => self.has(&BESIDE_TARGET) && !self.has(&[PROJECT_FILE]),
            _ if name.starts_with('.') || name.ends_with(".egg-info") => true,
            _ => return None,
        })
    }
}

fn list(path: String, on_disk: PathBuf, outer: Option<&Folder>, all: bool) -> Vec<Found> {
    let entry = |entry: std::io::Result<std::fs::DirEntry>| {
        entry.map(|entry| (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_dir())))
    };
    let entries = match std::fs::read_dir(&on_disk).and_then(|entries| entries.map(entry).collect()) {
        Ok(entries) => entries,
        Err(error) => return vec![Found { path, on_disk, unlisted: Some(error) }],
    };
    let mut folder = Folder { on_disk: &on_disk, entries, ignores: None, outer };
    if let Some(outer) = outer.filter(|_| !all) {
        let name = paths::file_name(&path);
        if folder.has(&GENERATED) && outer.generates(name).is_none() {
            return Vec::new();
        } else if name == "target" && outer.has(&[PROJECT_FILE]) {
            // Of all that dbt writes, only its list of the warehouse's columns is of use.
            folder.entries.retain(|(name, _)| name == "catalog.json");
        }
    }
    // To open a named pipe would be to wait for ever.
    let rules = Some(on_disk.join(".gitignore")).filter(|file| !all && folder.has(&[".gitignore"]) && file.is_file());
    folder.ignores = rules.map(|file| Gitignore::new(file).0);
    let within = |(name, is_folder): &(OsString, bool)| {
        let (on_disk, name) = (on_disk.join(name), name.to_string_lossy());
        let own = if path.is_empty() { name.to_string() } else { format!("{path}/{name}") };
        if *is_folder && name == ".git" {
            // It marks a repository among others.
            Vec::from_iter((!path.is_empty()).then_some(Found { path: own, on_disk, unlisted: None }))
        } else if !all && (folder.ignores(&on_disk, *is_folder) || *is_folder && folder.generates(&name) == Some(true))
        {
            Vec::new()
        } else if *is_folder {
            list(own, on_disk, Some(&folder), all)
        } else {
            vec![Found { path: own, on_disk, unlisted: None }]
        }
    };
    folder.entries.par_iter().flat_map_iter(within).collect()
}
