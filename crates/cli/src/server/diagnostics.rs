//! The findings of the whole estate, as the client is told of them.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use seamcheck_ledger::{Date, Known, Standing};
use seamcheck_model::{Estate, Finding, Hole, Level};
use serde_json::{Value, json};

use super::places::range;
use super::wire;
use super::workspace::Workspace;
use crate::config::FILE_NAME;

/// What the client has been told, by path.
#[derive(Default)]
pub struct Published {
    files: BTreeMap<String, Vec<Value>>,
    failure: Option<String>,
}

/// Those that the ledger neither knows of nor waives.
pub fn new_findings<'e>(workspace: &Workspace, estate: &'e Estate, date: Date) -> Vec<&'e Finding> {
    let ledger = workspace.ledger.as_ref().filter(|_| !estate.findings.is_empty());
    let known = ledger.map(|ledger| Known::new(ledger, estate, date)).unwrap_or_default();
    estate.findings.iter().filter(|finding| known.standing(finding) == Standing::New).collect()
}

pub fn of_finding(workspace: &Workspace, estate: &Estate, finding: &Finding) -> Value {
    let (fault, sources) = (&finding.fault, &estate.sources);
    let related = fault
        .related
        .iter()
        .map(|one| json!({"location": workspace.location(sources, one.span), "message": one.label}));
    let help = fault.help.as_ref().map(|help| format!("\n{help}")).unwrap_or_default();
    json!({
        "range": range(sources, finding.span),
        "severity": if finding.level == Level::Error { 1 } else { 2 },
        "source": "seamcheck",
        "code": fault.rule.name,
        "message": Hole::show(&format!("{}{help}", fault.message)),
        "relatedInformation": Vec::from_iter(related),
    })
}

/// At its place in `seams.toml`, if it has one.
fn of_failure(failure: &str) -> Option<Value> {
    let place = Regex::new(r"seams\.toml:(\d+):(\d+)").ok()?.captures(failure)?;
    let [line, column] = [1, 2].map(|part| place[part].parse::<u32>().unwrap_or(1).saturating_sub(1));
    let message = failure.lines().next()?.trim_start_matches("error: ");
    let range = json!({"start": {"line": line, "character": column}, "end": {"line": line, "character": column + 1}});
    Some(json!({"range": range, "severity": 1, "source": "seamcheck", "message": message}))
}

impl Published {
    /// Sends what has changed, and last of all the diagnostics of each file in `edited`, changed or not.
    pub fn update(&mut self, workspace: &Workspace, edited: &BTreeSet<String>, date: Date) {
        let mut files: BTreeMap<String, Vec<Value>> = BTreeMap::new();
        if let Some(estate) = workspace.analysis.as_ref().map(|analysis| analysis.estate_for_findings()) {
            let sources = &estate.sources;
            for finding in new_findings(workspace, &estate, date) {
                files
                    .entry(sources.path(finding.span.file).to_owned())
                    .or_default()
                    .push(of_finding(workspace, &estate, finding));
            }
            // A file that is not read must not look clean. Where it is not open, `check` is the one to say so.
            for problem in estate
                .problems
                .iter()
                .filter(|one| one.internal || workspace.open.contains_key(sources.path(one.span.file)))
            {
                let message = format!("this is not checked: {}", Hole::show(&problem.message));
                let note = json!({"range": range(sources, problem.span), "severity": 3, "source": "seamcheck", "message": message});
                files.entry(sources.path(problem.span.file).to_owned()).or_default().push(note);
            }
        }
        match workspace.failure.as_deref().map(|failure| (failure, of_failure(failure))) {
            Some((_, Some(placed))) => files.entry(FILE_NAME.to_owned()).or_default().push(placed),
            Some((failure, None)) if self.failure.as_deref() != Some(failure) => wire::show(failure),
            _ => {}
        }
        let changed = BTreeSet::from_iter(
            files.keys().chain(self.files.keys()).filter(|path| files.get(*path) != self.files.get(*path)),
        );
        for path in changed.into_iter().filter(|path| !edited.contains(*path)).chain(edited) {
            let mut params =
                json!({"uri": workspace.uri(path), "diagnostics": files.get(path).map_or(&[][..], Vec::as_slice)});
            if let Some(buffer) = workspace.open.get(path) {
                params["version"] = buffer.version.clone();
            }
            wire::notify("textDocument/publishDiagnostics", params);
        }
        *self = Published { files, failure: workspace.failure.clone() };
    }
}
