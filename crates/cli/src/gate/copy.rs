//! Throwaway copies of a fixture or of a repository.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::WalkBuilder;

use crate::Failure;
use crate::git::Git;

/// Each copy is made afresh at one path, so that a gate can tell neither which it has nor what the last run did.
pub struct Scratch {
    folder: tempfile::TempDir,
    /// When each file that was mutated got its own text back. A build tool has to see that as a change too.
    restored: BTreeMap<PathBuf, SystemTime>,
    mutated: Option<PathBuf>,
}

/// By their paths from `folder`. With `all`, also folders and what .gitignore names.
pub fn listing(folder: &Path, all: bool) -> Result<Vec<PathBuf>, Failure> {
    if let Some(files) = (!all && folder.join(".git").exists()).then(|| Git(folder).work_files().ok()).flatten() {
        let mut found = Vec::new();
        for file in files.into_iter().map(PathBuf::from) {
            match folder.join(&file).symlink_metadata() {
                // A submodule.
                Ok(kind) if kind.is_dir() => {
                    found.extend(listing(&folder.join(&file), false)?.into_iter().map(|inner| file.join(inner)))
                }
                Ok(_) => found.push(file),
                Err(_) => {}
            }
        }
        found.dedup();
        return Ok(found);
    }
    let mut walker = WalkBuilder::new(folder);
    walker.standard_filters(false).git_ignore(!all).require_git(false);
    // A `.git` that is a file points at a repository of the user's.
    walker.filter_entry(move |entry| entry.file_name() != ".git" || all && entry.path().is_dir());
    let mut found = Vec::new();
    for entry in walker.build().skip(1) {
        let entry = entry.map_err(|error| Failure::new(format!("cannot list {}: {error}", folder.display())))?;
        if all || !entry.file_type().is_some_and(|kind| kind.is_dir()) {
            found.push(entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_owned());
        }
    }
    Ok(found)
}

/// A gate may have taken away the right to do so.
fn remove(folder: &Path) -> io::Result<()> {
    #[cfg(unix)]
    if folder.exists() && fs::remove_dir_all(folder).is_err() {
        _ = std::process::Command::new("chmod").args(["-R", "u+rwX"]).arg(folder).output();
    }
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

/// `tops` has each folder that is being copied, with its copy.
fn copy(from: &Path, to: &Path, tops: &mut Vec<(PathBuf, PathBuf)>) -> io::Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    let kind = from.symlink_metadata()?;
    if kind.is_dir() {
        return fs::create_dir_all(to);
    } else if kind.is_file() {
        fs::copy(from, to)?;
        return File::open(to).and_then(|file| file.set_modified(kind.modified()?)).or(Ok(()));
    }
    // Through a link that left the copy, a gate could write to the user's files. So what it leads to is copied too.
    let Some(target) = from.canonicalize().ok().filter(|_| kind.is_symlink()) else { return Ok(()) };
    match tops.iter().find_map(|(top, copied)| Some(copied.join(target.strip_prefix(top).ok()?))) {
        #[cfg(unix)]
        Some(inside) => std::os::unix::fs::symlink(inside, to),
        _ if target.is_dir() && tops.iter().all(|(top, _)| !top.starts_with(&target)) => {
            tops.push((target.clone(), to.to_owned()));
            let files =
                listing(&target, true).map_err(|_| io::Error::other("a folder that it links to cannot be listed"))?;
            files.iter().try_for_each(|file| copy(&target.join(file), &to.join(file), tops))
        }
        _ if target.is_file() => copy(&target, to, tops),
        _ => Ok(()),
    }
}

impl Scratch {
    pub fn new() -> Result<Scratch, Failure> {
        super::process::carry_on()?;
        let folder = tempfile::Builder::new().prefix("seamcheck-gate").tempdir();
        let folder = folder.map_err(|error| Failure::io("make a folder in", &std::env::temp_dir(), &error))?;
        Ok(Scratch { folder, restored: BTreeMap::new(), mutated: None })
    }

    /// The copy.
    pub fn tree(&self) -> PathBuf {
        self.folder.path().join("run/tree")
    }

    /// A path beside the copy, which is cleared with it.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.tree().with_file_name(name)
    }

    pub fn fill(&mut self, source: &Path, files: &[PathBuf]) -> Result<(), Failure> {
        let tree = self.tree();
        let cleared = remove(&self.folder.path().join("run")).and_then(|()| fs::create_dir_all(&tree));
        cleared.map_err(|error| Failure::io("clear", &tree, &error))?;
        let mut tops = vec![(source.to_owned(), tree.clone())];
        for file in files {
            super::process::carry_on()?;
            copy(&source.join(file), &tree.join(file), &mut tops)
                .map_err(|error| Failure::io("copy", &source.join(file), &error))?;
        }
        self.restored.extend(self.mutated.take().map(|file| (file, SystemTime::now())));
        self.restored
            .iter()
            .for_each(|(file, time)| _ = File::open(tree.join(file)).and_then(|file| file.set_modified(*time)));
        Ok(())
    }

    /// `file` is from the top of the copy.
    pub fn mutate(&mut self, file: &Path, bytes: &[u8]) -> Result<(), Failure> {
        let path = self.tree().join(file);
        let write = |path: PathBuf| {
            let permissions = path.metadata()?.permissions();
            fs::remove_file(&path)
                .and_then(|()| fs::write(&path, bytes))
                .and_then(|()| fs::set_permissions(&path, permissions))
        };
        self.mutated = Some(file.to_owned());
        path.canonicalize().and_then(write).map_err(|error| Failure::io("mutate the copy of", file, &error))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = remove(self.folder.path());
    }
}
