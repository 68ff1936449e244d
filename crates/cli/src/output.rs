//! Writing to the standard streams and to files.

use std::borrow::Cow;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use seamcheck_report::printable;

use crate::Failure;

/// Written beside its place and then moved there, so that a full disk cannot cost the old file. That file's mode is
/// kept. A link is replaced, since one in an estate could lead anywhere; to write through it, see [`target`].
pub fn replace(path: &Path, text: impl AsRef<[u8]>) -> Result<(), Failure> {
    replace_by(path, |file| file.write_all(text.as_ref()))
}

/// The same, with contents that `fill` writes.
pub fn replace_by(path: &Path, fill: impl FnOnce(&mut std::fs::File) -> std::io::Result<()>) -> Result<(), Failure> {
    Draft::new(path, fill)?.finish()
}

/// A file's next contents, written beside it. It is removed unless it is finished.
pub struct Draft {
    path: PathBuf,
    draft: PathBuf,
}

impl Draft {
    pub fn new(path: &Path, fill: impl FnOnce(&mut std::fs::File) -> std::io::Result<()>) -> Result<Draft, Failure> {
        let name = format!(".{}.{}.new", path.file_name().unwrap_or_default().display(), std::process::id());
        let own = Draft { path: path.to_owned(), draft: path.with_file_name(name) };
        // What is there already may be a link to somewhere else.
        _ = std::fs::remove_file(&own.draft);
        let write = || {
            let mut file = std::fs::File::create_new(&own.draft)?;
            if let Some(old) = path.symlink_metadata().ok().filter(|old| old.is_file()) {
                // Some file systems have no modes.
                _ = file.set_permissions(old.permissions());
            }
            fill(&mut file)
        };
        write().map_err(|error| Failure::io("write", path, &error))?;
        Ok(own)
    }

    pub fn finish(self) -> Result<(), Failure> {
        std::fs::rename(&self.draft, &self.path).map_err(|error| Failure::io("write", &self.path, &error))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        _ = std::fs::remove_file(&self.draft);
    }
}

/// The file that a link leads to, or else the path itself. The caller has to see that it is a file of the right kind.
pub fn target(path: &Path) -> PathBuf {
    match path.canonicalize() {
        Ok(target) if path.is_symlink() => target,
        _ => path.to_owned(),
    }
}

/// GitHub's runner takes `##[` anywhere in its log, and `::` at the start of a line, for a command.
fn for_log(text: &str) -> Cow<'_, str> {
    // A finding's own `::: path` names no command.
    let is_command =
        |line: &str| line.trim_start().strip_prefix("::").is_some_and(|name| name.starts_with(char::is_alphabetic));
    let is_read_by_runner = std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true");
    // `--format github` is nothing but commands, and escapes what is in them.
    let is_ours = || text.lines().all(|line| line.starts_with("::")) && !text.contains("##[");
    if !is_read_by_runner || !text.contains("##[") && !text.lines().any(is_command) || is_ours() {
        return text.into();
    }
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
        // To a program that reads it, this is the same string.
        return text.replace("##[", "#\\u0023[").into();
    }
    let defused = |line: &str| if is_command(line) { line.replacen("::", ": :", 1) } else { line.to_owned() };
    text.replace("##[", "## [").split_inclusive('\n').map(defused).collect::<String>().into()
}

pub fn print(text: &str) -> Result<(), Failure> {
    print_exactly(&for_log(text))
}

/// For the contents of a file, which have to be the same wherever they are made.
pub fn print_exactly(text: &str) -> Result<(), Failure> {
    write_to(anstream::stdout().lock(), text.as_bytes())
}

/// For what need not be text, and has no styles to strip.
pub fn print_bytes(bytes: &[u8]) -> Result<(), Failure> {
    write_to(std::io::stdout().lock(), bytes)
}

fn write_to(mut out: impl Write, bytes: &[u8]) -> Result<(), Failure> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        // A reader that has seen enough, such as `head`, does not change the verdict.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Goes to standard error, so that it spoils no output that a program reads.
pub fn note(text: &str) {
    complain(&printable(text));
}

/// The same, for text that is already safe for a terminal.
pub fn complain(text: &str) {
    _ = writeln!(anstream::stderr(), "{}", for_log(text));
}
