//! The files that some edits change: as a patch for `git apply`, or written in place.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use seamcheck_model::{Edit, Sources, paths};

use crate::output::{Draft, target};
use crate::{Failure, discover, encode};

pub struct Changed {
    pub path: String,
    /// Where a link leads.
    on_disk: PathBuf,
    /// `None` for a new file.
    pub old: Option<Vec<u8>>,
    new: Vec<u8>,
}

/// `edits` are in the order of their paths and places.
pub fn changed(root: &Path, sources: &Sources, edits: &[Edit]) -> Result<Vec<Changed>, Failure> {
    let mut all = Vec::new();
    for own in edits.chunk_by(|a, b| a.path == b.path) {
        let (path, on_disk) = (own[0].path.clone(), target(&root.join(&own[0].path)));
        let refuse = |why: &str| Failure::new(format!("{path} cannot be changed: {why}"));
        let (old, new) = match sources.id(&path) {
            None if on_disk.symlink_metadata().is_ok() => return Err(refuse("it is there already")),
            None => (None, own[0].text.clone().into_bytes()),
            Some(file) => {
                let old = std::fs::read(&on_disk).map_err(|error| Failure::io("read", &on_disk, &error))?;
                let new = encode::edited(&path, &old, sources.text(file), own).map_err(|why| refuse(&why))?;
                (Some(old), new)
            }
        };
        match all.iter().find(|other: &&Changed| other.on_disk == on_disk) {
            Some(other) if other.new != new => {
                return Err(refuse(&format!("it is {} too, which needs other changes", other.path)));
            }
            Some(_) => {}
            None => all.push(Changed { path, on_disk, old, new }),
        }
    }
    Ok(all)
}

/// A path as git writes it in a patch.
fn quoted(path: &str) -> String {
    let is_odd = |c: char| c.is_control() || c == '"' || c == '\\';
    let escaped = |c: char| if is_odd(c) && c.is_ascii() { format!("\\{:03o}", c as u8) } else { c.to_string() };
    if path.contains(is_odd) || path.contains(' ') {
        format!("\"{}\"", String::from_iter(path.chars().map(escaped)))
    } else {
        path.to_owned()
    }
}

/// Its paths start at the top of the repository, as those of `git diff` do.
pub fn patch(root: &Path, files: &[Changed]) -> Vec<u8> {
    let (top, mut out) = (discover::top(root), Vec::new());
    for file in files {
        let inside = file.on_disk.strip_prefix(top).map(discover::slashed);
        let path = paths::join("", &inside.unwrap_or_else(|_| paths::join(&discover::prefix(root), &file.path)));
        let [from, to] = ["a", "b"].map(|side| quoted(&format!("{side}/{path}")));
        let (mode, old) =
            if file.old.is_some() { ("", from.as_str()) } else { ("new file mode 100644\n", "/dev/null") };
        _ = write!(out, "diff --git {from} {to}\n{mode}--- {old}\n+++ {to}\n");
        let hunks = diffy::create_patch_bytes(file.old.as_deref().unwrap_or_default(), &file.new).to_bytes();
        out.extend(hunks.split_inclusive(|byte| *byte == b'\n').skip_while(|line| !line.starts_with(b"@@")).flatten());
    }
    out
}

/// Every file is written beside its place before the first is moved there, so a full disk changes none. `on_written`
/// is told of each that has changed. A signal to stop is heeded only until the first has.
pub fn write(files: &[Changed], on_written: &mut dyn FnMut(&Changed)) -> Result<(), Failure> {
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in signal_hook::consts::TERM_SIGNALS {
        _ = signal_hook::flag::register(*signal, is_stopped.clone());
    }
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGHUP, signal_hook::consts::SIGXFSZ] {
        _ = signal_hook::flag::register(signal, is_stopped.clone());
    }
    let mut made = Vec::new();
    let draft = |file: &Changed, made: &mut Vec<PathBuf>| {
        if file.on_disk.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(Failure::new(format!("cannot write {}: it is read-only", file.path)));
        }
        // A tool that has a folder for each step needs one more.
        let folder = file.on_disk.parent().filter(|folder| !folder.exists() && std::fs::create_dir(folder).is_ok());
        made.extend(folder.map(Path::to_owned));
        let draft = Draft::new(&file.on_disk, |out| out.write_all(&file.new))?;
        if is_stopped.load(Ordering::Relaxed) { Err(Failure::new("interrupted")) } else { Ok(draft) }
    };
    let drafts =
        files.iter().map(|file| draft(file, &mut made)).collect::<Result<Vec<_>, _>>().map_err(|Failure(why)| {
            made.iter().for_each(|folder| _ = std::fs::remove_dir(folder));
            Failure(format!("{why}\nNo file has changed."))
        })?;
    for (file, draft) in files.iter().zip(drafts) {
        draft
            .finish()
            .map_err(|Failure(why)| Failure(format!("{why}\nOnly the files that are listed above have changed.")))?;
        on_written(file);
    }
    Ok(())
}
