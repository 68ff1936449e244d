//! GitHub Actions' workflow commands, which become annotations on a pull request.

use super::{Annotation, Annotations, Location, Tone};
use crate::printable;

/// The runner also takes `##[` for a command, wherever in a line it stands.
fn data(text: &str) -> String {
    // seamcheck: guard workflow-command
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "## [")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

fn command(annotation: &Annotation) -> String {
    let name = match annotation.tone {
        Tone::Error => "error",
        Tone::Warning => "warning",
        Tone::Note => "notice",
    };
    let Location { path, line, column, end } = &annotation.at;
    let excuse = annotation.excuse.map(|excuse| format!(", {excuse}")).unwrap_or_default();
    let (path, title) = (printable(path), property(&format!("seamcheck ({}{excuse})", annotation.rule)));
    // The log shows only the message, so that has the place too.
    let message = data(&format!("{path}:{line}:{column}: {}", annotation.in_full()));
    let file = property(&path);
    format!("::{name} file={file},line={line},endLine={line},col={column},endColumn={end},title={title}::{message}\n")
}

impl Annotations<'_> {
    pub fn github(&self) -> String {
        let notice = |text: &String| format!("::notice title=seamcheck::{}\n", data(text));
        // GitHub shows only the first ten of each kind, and the summary must be among them.
        let notices: String = [self.summary()].iter().chain(&self.notices).map(notice).collect();
        let (notes, findings): (Vec<_>, Vec<_>) =
            self.list.iter().chain(&self.problems).partition(|one| one.tone == Tone::Note);
        findings.into_iter().map(command).chain([notices]).chain(notes.into_iter().map(command)).collect()
    }
}
