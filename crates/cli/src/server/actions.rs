//! Rename and quick fixes.

use seamcheck_analysis::rename::Request;
use seamcheck_analysis::{Version, assist};
use seamcheck_ledger::Date;
use seamcheck_model::{Edit, Sources, Span};
use serde_json::{Value, json};

use super::navigate::{subject, word_at};
use super::places::range;
use super::workspace::Workspace;
use super::{diagnostics, wire};
use crate::commands::rename::{now, remarks};

/// The reason of a new ignore comment, for the user to replace.
const REASON: &str = "TODO: say why";
/// A message shows this many lines. The log has them all.
const MOST_LINES: usize = 12;

/// `can_create` says that the client takes a list of changes in which a file may be new.
fn workspace_edit(workspace: &Workspace, sources: &Sources, edits: &[Edit], can_create: bool) -> Result<Value, String> {
    let (mut listed, mut by_uri) = (Vec::new(), serde_json::Map::new());
    for own in edits.chunk_by(|a, b| a.path == b.path) {
        let (path, start) = (&own[0].path, json!({"line": 0, "character": 0}));
        let (uri, file) = (workspace.uri(path), sources.id(path));
        if file.is_none() && !can_create {
            return Err(format!("this editor cannot create {path}; run `seamcheck rename` in a terminal"));
        }
        listed.extend(file.is_none().then(|| json!({"kind": "create", "uri": uri})));
        let place = |edit: &Edit| {
            file.map_or(json!({"start": start, "end": start}), |file| {
                range(sources, Span::new(file, edit.range.clone()))
            })
        };
        let changes = Value::from_iter(own.iter().map(|edit| json!({"range": place(edit), "newText": edit.text})));
        let version = workspace.open.get(path).map(|buffer| &buffer.version);
        listed.push(json!({"textDocument": {"uri": uri, "version": version}, "edits": changes}));
        by_uri.insert(uri, changes);
    }
    Ok(if can_create { json!({"documentChanges": listed}) } else { json!({"changes": by_uri}) })
}

pub fn prepare_rename(version: Version, at: Span) -> Option<Value> {
    let subject = subject(version, at).filter(|subject| subject.seam.is_some())?;
    let name = subject.field?.rsplit('.').next()?;
    Some(json!({"range": range(&version.estate.sources, word_at(version.estate, at)), "placeholder": name}))
}

pub fn rename(workspace: &Workspace, version: Version, at: Span, new: &str, can_create: bool) -> Result<Value, String> {
    let named = subject(version, at).and_then(|subject| subject.seam.zip(subject.field));
    let (seam, field) = named.ok_or("there is no field of a seam here")?;
    let load = |paths: Vec<&str>| crate::leads::texts(&workspace.root.real, paths);
    let renamed = Request::new(seam, field, new, now()).carry_out(version, &load)?;
    let mut lines = remarks(version.estate, &renamed);
    if renamed.edits.is_empty() {
        return Err(lines.join("\n"));
    }
    let edit = workspace_edit(workspace, &version.estate.sources, &renamed.edits, can_create)?;
    if !lines.is_empty() {
        wire::notify("window/logMessage", json!({"type": 3, "message": lines.join("\n")}));
        if lines.len() > MOST_LINES {
            lines.splice(MOST_LINES.., ["The server's log has the rest.".to_owned()]);
        }
        wire::show(&lines.join("\n"));
    }
    Ok(edit)
}

pub fn fixes(workspace: &Workspace, version: Version, within: Span, date: Date) -> Value {
    let (estate, mut all) = (version.estate, Vec::new());
    let is_here = |span: Span| span.file == within.file && span.start <= within.end && within.start <= span.end;
    if !estate.findings.iter().any(|finding| is_here(finding.span)) {
        return json!([]);
    }
    for finding in
        diagnostics::new_findings(workspace, estate, date).into_iter().filter(|finding| is_here(finding.span))
    {
        let taken =
            assist::new_name(version, finding).map(|(name, edits)| (format!("Change to `{name}`"), edits, true));
        let comment = assist::ignore_comment(estate, finding, REASON);
        let ignored = comment.map(|edit| (format!("Ignore this {}", finding.fault.rule.name), vec![edit], false));
        for (title, edits, is_preferred) in taken.into_iter().chain(ignored) {
            let Ok(edit) = workspace_edit(workspace, &estate.sources, &edits, false) else { continue };
            let about = [diagnostics::of_finding(workspace, estate, finding)];
            all.push(json!({"title": title, "kind": "quickfix", "diagnostics": about, "isPreferred": is_preferred, "edit": edit}));
        }
    }
    Value::Array(all)
}
