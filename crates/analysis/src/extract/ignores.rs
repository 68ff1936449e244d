//! `seamcheck: ignore[RULE] reason` comments.

use seamcheck_model::rules;
use seamcheck_model::{Code, FileId, Name, Span, nearest};
use serde::{Deserialize, Serialize};

/// In place of a rule, for a read that is unknown.
pub(crate) const UNKNOWN: &str = "unknown";

#[derive(Serialize, Deserialize)]
pub(crate) struct Directive {
    pub span: Span,
    /// The line that it is about: its own, or for a comment on a line by itself, the next one with code.
    pub line: u32,
    /// One entry for each finding or unknown read that it excuses, and its reason. Or what is wrong with it.
    pub says: Result<(Vec<Name>, Name), String>,
}

pub(super) fn directives(file: FileId, path: &str, text: &str) -> Vec<Directive> {
    if !text.contains("seamcheck:") {
        return Vec::new();
    }
    let has_slashes = Code::of(path).is_some() || seamcheck_contracts::prisma::is_schema(path);
    let markers: &[&str] = if has_slashes { &["//", "--", "/*", "{/*"] } else { &["#", "--", "/*"] };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let is_comment = |line: &str| markers.iter().any(|marker| line.trim_start().starts_with(marker));
    let (mut found, mut offset) = (Vec::new(), 0);
    for (index, line) in lines.iter().enumerate() {
        for (at, _) in line.match_indices("seamcheck:") {
            let (before, rest) = (line[..at].trim_end(), line[at + "seamcheck:".len()..].trim_start());
            let is_quoted = before.strip_suffix(markers[0]).is_some_and(|code| code.ends_with(['"', '\'', '`']));
            let Some(rest) = rest.strip_prefix("ignore") else { continue };
            if is_quoted || !markers.iter().any(|marker| before.ends_with(marker)) {
                continue;
            }
            let has_code_after = before.ends_with("/*")
                && line.trim_end().rsplit("*/").next().is_some_and(|after| !matches!(after, "" | "}"));
            let next_code = lines.iter().skip(index).position(|line| !is_comment(line) && !line.trim().is_empty());
            let line_number = index + 1 + if has_code_after { 0 } else { next_code.unwrap_or(0) };
            found.push(Directive {
                span: Span::new(file, offset + at..offset + line.trim_end().len()),
                line: line_number as u32,
                says: parse(rest),
            });
        }
        offset += line.len();
    }
    found
}

/// `rest` is what follows `ignore`.
fn parse(rest: &str) -> Result<(Vec<Name>, Name), String> {
    let (targets, reason) = rest
        .trim_start()
        .strip_prefix('[')
        .and_then(|inner| inner.split_once(']'))
        .ok_or("this ignore comment names no rule")?;
    let targets: Vec<Name> = targets.split(',').map(|target| target.trim().into()).collect();
    if let Some(target) = targets.iter().find(|target| *target != UNKNOWN && rules::named(target).is_none()) {
        let near = nearest(target, rules::every().map(|rule| rule.name).chain([UNKNOWN]));
        return Err(format!(
            "no rule is called `{target}`{}",
            near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
        ));
    }
    let reason = reason.split("*/").next().unwrap_or("").split("seamcheck:").next().unwrap_or("");
    let reason = reason.trim_matches(|c: char| c.is_whitespace() || ":-#\"'".contains(c));
    if reason.is_empty() { Err("this ignore comment gives no reason".to_owned()) } else { Ok((targets, reason.into())) }
}
