//! GitLab's Code Quality report.

use serde_json::{Value, json};

use super::{Annotation, Annotations, Tone};

fn issue(annotation: &Annotation) -> Value {
    let severity = match annotation.tone {
        Tone::Error => "major",
        Tone::Warning => "minor",
        Tone::Note => "info",
    };
    json!({
        "description": annotation.with_help().replace('\n', "; "),
        "check_name": annotation.rule,
        "fingerprint": annotation.fingerprint,
        "severity": severity,
        "location": {"path": annotation.at.path, "lines": {"begin": annotation.at.line}},
    })
}

impl Annotations<'_> {
    pub fn gitlab(&self) -> String {
        crate::json::written(&self.list.iter().chain(&self.problems).map(issue).collect::<Vec<_>>())
    }
}
