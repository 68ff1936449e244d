//! The lines of `seamcheck gate`.

use crate::{GREEN, PLAIN, RED, printable};

/// At each end of a long output.
const MOST_LINES: usize = 60;
const MOST_CHARACTERS: usize = 500;

/// One condition, and how it came out.
pub fn ticked(what: &str, verdict: &Result<String, String>) -> String {
    let (style, word, detail) = match verdict {
        Ok(detail) => (GREEN, "ok  ", detail),
        Err(detail) => (RED, "FAIL", detail),
    };
    format!("  {style}{word}{PLAIN} {}\n", printable(&format!("{what}: {detail}")))
}

/// A gate's output, set off so that none of it can pass for ours or for a command to CI.
pub fn said(output: &str) -> String {
    let line = |line: &&str| {
        let text: String = line.replace('\t', "    ").replace("##[", "## [").chars().take(MOST_CHARACTERS).collect();
        format!("       | {}\n", printable(&text))
    };
    let lines: Vec<&str> = output.lines().collect();
    let (head, rest) = lines.split_at(lines.len().min(MOST_LINES));
    let (skipped, tail) = rest.split_at(rest.len().saturating_sub(MOST_LINES));
    let gap = match skipped.len() {
        0 if lines.is_empty() => "       (it printed nothing)\n".to_owned(),
        0 => String::new(),
        count => format!("       ({count} more lines)\n"),
    };
    head.iter().map(line).chain([gap]).chain(tail.iter().map(line)).collect()
}
