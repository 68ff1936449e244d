//! The ledger on disk.
//!
//! One change can touch several files, and no file system renames several at once. So they are all written to a
//! draft folder, whose one rename to `.pending` commits the change, and are then moved to their places. Whoever reads
//! the ledger lays `.pending` over it, and the next writer finishes the job. An empty file there is a deletion.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use seamcheck_ledger::{Damage, Files, Ledger, Side, is_ledger_file};

use crate::Failure;

pub const FOLDER: &str = "ledger";
const DRAFT: &str = ".draft";
const PENDING: &str = ".pending/";
const SUBFOLDERS: [&str; 4] = ["components/", "gates/", "waivers/", ""];

/// The ledger, with a lock that lasts until this is dropped or the process dies.
pub struct Store {
    folder: PathBuf,
    _lock: Option<File>,
}

pub fn load(root: &Path) -> Result<Option<Ledger>, Failure> {
    if !root.join(FOLDER).is_dir() {
        return Ok(None);
    }
    // Where a folder cannot be locked, a read during a write can still fail, but can do no harm.
    let lock = File::open(root).ok().filter(|folder| folder.lock_shared().is_ok());
    parse(&Store { folder: root.join(FOLDER), _lock: lock }.files()?, None, "")
}

pub fn missing() -> Failure {
    Failure::with_help("this estate has no ledger", "run `seamcheck record`, and commit ledger/")
}

/// `revision` goes in front of the path in an error.
pub fn parse(files: &Files, side: Option<Side>, revision: &str) -> Result<Option<Ledger>, Failure> {
    Ledger::read(files, side).map_err(|Damage { path, line, message, help }| {
        Failure::with_help(format!("{revision}{FOLDER}/{path}:{line}: the ledger cannot be read: {message}"), help)
    })
}

/// Whether a path from the ledger's folder is part of the ledger.
pub fn holds(path: &str) -> bool {
    is_ledger_file(path.strip_prefix(PENDING).unwrap_or(path))
}

/// The ledger that these files make, by their paths from its folder.
pub fn assemble(mut stored: Vec<(String, Vec<u8>)>, revision: &str) -> Result<Files, Failure> {
    stored.sort_by_key(|(path, _)| path.starts_with(PENDING));
    let mut files = Files::new();
    for (path, bytes) in stored {
        let text = String::from_utf8(bytes).map_err(|error| {
            let line =
                1 + error.as_bytes()[..error.utf8_error().valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
            Failure::with_help(
                format!("{revision}{FOLDER}/{path}:{line}: the ledger cannot be read: it is not UTF-8"),
                "restore it from git",
            )
        })?;
        match path.strip_prefix(PENDING) {
            Some(path) if text.is_empty() => files.remove(path),
            pending => files.insert(pending.unwrap_or(&path).to_owned(), text),
        };
    }
    Ok(files)
}

impl Store {
    /// Waits for any other writer. The lock is on the estate's folder, so it leaves no file behind.
    pub fn lock(root: &Path) -> Result<Store, Failure> {
        let folder = root.join(FOLDER);
        let locked = |file: File| file.lock().map(|()| file);
        // Windows cannot open a folder, and NFS cannot lock one.
        let by_file =
            |_| fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(".lock"))).and_then(locked);
        let lock =
            File::open(root).and_then(locked).or_else(by_file).map_err(|error| Failure::io("lock", &folder, &error))?;
        Ok(Store { folder, _lock: Some(lock) })
    }

    /// The ledger's files in one of its folders, by their paths from the ledger's own.
    fn list(&self, within: &str) -> io::Result<Vec<String>> {
        let mut paths = Vec::new();
        for subfolder in SUBFOLDERS {
            let entries = match fs::read_dir(self.folder.join(within).join(subfolder)) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                entries => entries?,
            };
            for entry in entries {
                let path = format!("{subfolder}{}", entry?.file_name().to_string_lossy());
                paths.extend(is_ledger_file(&path).then_some(path));
            }
        }
        Ok(paths)
    }

    pub fn files(&self) -> Result<Files, Failure> {
        let mut stored = Vec::new();
        for within in ["", PENDING] {
            for path in self.list(within).map_err(|error| Failure::io("list", &self.folder, &error))? {
                let path = format!("{within}{path}");
                let on_disk = self.folder.join(&path);
                // Reading a named pipe would never end.
                let bytes =
                    if on_disk.is_file() { fs::read(&on_disk) } else { Err(io::Error::other("it is not a file")) };
                stored.push((path, bytes.map_err(|error| Failure::io("read", &on_disk, &error))?));
            }
        }
        assemble(stored, "")
    }

    /// Makes the ledger `new`, wholly or not at all. Says whether that changed anything.
    pub fn write(&self, new: &Files) -> Result<bool, Failure> {
        let unfinished = |error: io::Error| {
            let message = format!("cannot move the ledger's files from {FOLDER}/{PENDING} to their places: {error}");
            Failure::with_help(message, "nothing is lost; remove the cause, and run `seamcheck record` to finish")
        };
        self.finish().map_err(unfinished)?;
        let old = self.files()?;
        // A checkout may have other line endings, and that is no reason to touch a file.
        let is_same = |path: &String, text: &String| old.get(path).is_some_and(|old| old.lines().eq(text.lines()));
        let written = new.iter().filter(|(path, text)| !is_same(path, text)).map(|(path, text)| (path, text.as_str()));
        let changes: Vec<_> =
            written.chain(old.keys().filter(|path| !new.contains_key(*path)).map(|path| (path, ""))).collect();
        if changes.is_empty() {
            return Ok(false);
        }
        self.commit(&changes).map_err(|error| {
            _ = fs::remove_dir_all(self.folder.join(DRAFT));
            _ = fs::remove_dir(&self.folder);
            Failure::with_help(format!("cannot write to {}: {error}", self.folder.display()), "the ledger is as it was")
        })?;
        self.finish().map_err(unfinished).map(|()| true)
    }

    fn commit(&self, changes: &[(&String, &str)]) -> io::Result<()> {
        let draft = self.folder.join(DRAFT);
        SUBFOLDERS.iter().try_for_each(|subfolder| fs::create_dir_all(draft.join(subfolder)))?;
        for (path, text) in changes {
            let mut file = File::create(draft.join(path))?;
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
        }
        sync(&draft);
        fs::rename(&draft, self.folder.join(PENDING.trim_end_matches('/')))?;
        sync(&self.folder);
        Ok(())
    }

    /// Carries out a change that was committed, and throws away one that was not.
    fn finish(&self) -> io::Result<()> {
        let if_there = |result: io::Result<()>| {
            result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
        };
        let pending = self.folder.join(PENDING);
        for path in self.list(PENDING)? {
            let (from, to) = (pending.join(&path), self.folder.join(&path));
            if fs::metadata(&from)?.len() == 0 {
                if_there(fs::remove_file(&to))?;
            } else {
                fs::create_dir_all(to.parent().unwrap_or(&self.folder))?;
                fs::rename(&from, &to)?;
            }
        }
        sync(&self.folder);
        [DRAFT, PENDING.trim_end_matches('/')]
            .iter()
            .try_for_each(|name| if_there(fs::remove_dir_all(self.folder.join(name))))
    }
}

/// Makes the names in a folder last through a power cut, on the systems that can.
fn sync(folder: &Path) {
    SUBFOLDERS.iter().for_each(|subfolder| _ = File::open(folder.join(subfolder)).and_then(|folder| folder.sync_all()));
}
