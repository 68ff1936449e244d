//! The output of `seamcheck check` for people.

use std::fmt::Write;

use annotate_snippets::Level as Tone;
use seamcheck_ledger::Standing;
use seamcheck_model::{Estate, Finding, Grounds, Level, Problem, Read, Sources, Verdict, counted};

use crate::causes::{self, Notes};
use crate::snippet::Diagnostic;
use crate::{Check, GREEN, PLAIN, RED, YELLOW, printable};

/// Without `--unknown`, only this many statements that do not parse are listed for one file.
const MOST_PROBLEMS: usize = 3;

/// One diagnostic for each cause.
pub(crate) fn findings<'f>(
    sources: &Sources,
    listed: impl Iterator<Item = (&'f Finding, Standing)>,
    grounds: &Grounds,
) -> String {
    let mut out = String::new();
    for group in causes::gathered(listed, |&(finding, standing)| causes::cause(finding, standing)) {
        let findings: Vec<&Finding> = group.iter().map(|(finding, _)| *finding).collect();
        out += &diagnostic(sources, &findings, group[0].1, grounds);
    }
    out
}

fn diagnostic(sources: &Sources, findings: &[&Finding], standing: Standing, grounds: &Grounds) -> String {
    let finding = findings[0];
    let fault = &finding.fault;
    let level = match (standing, finding.level) {
        (Standing::Known, _) => Tone::NOTE.with_name("known"),
        (Standing::Waived, _) => Tone::NOTE.with_name("waived"),
        (Standing::New, Level::Error) => Tone::ERROR,
        (Standing::New, _) => Tone::WARNING,
    };
    let (message, label) = (&fault.message, &fault.label);
    Diagnostic {
        level,
        id: Some(fault.rule.name),
        message,
        span: finding.span,
        label,
        related: &fault.related,
        help: fault.help.as_deref(),
        grounds: Notes::new(sources, findings, grounds),
        places: if findings.len() > 1 { Some(causes::places(sources, findings).join("\n")) } else { None },
    }
    .render(sources)
}

pub(crate) fn place(sources: &Sources, span: seamcheck_model::Span) -> String {
    format!("{}:{}", printable(&sources.place(span)), sources.position(span).column)
}

pub(crate) fn problem(sources: &Sources, problem: &Problem) -> String {
    format!("{}: {}", place(sources, problem.span), printable(&problem.message))
}

/// One line: the verdict on a read, and why.
pub(crate) fn verdict(estate: &Estate, read: &Read) -> String {
    let sources = &estate.sources;
    let why = match &read.verdict {
        Verdict::Holds(named) => format!("named at {}", sources.place(*named)),
        Verdict::Broken(fault) => format!("{} [{}]", fault.message, fault.rule.name),
        Verdict::Unknown(doubt) => doubt
            .at
            .filter(|at| sources.place(*at) != sources.place(read.span))
            .map_or_else(|| doubt.detail.to_string(), |at| format!("{} ({})", doubt.detail, sources.place(at))),
    };
    let field = read.field.as_ref().map(|field| format!(" `{field}`")).unwrap_or_default();
    let when = if read.holds() { " if it breaks" } else { "" };
    let excuse = read.excuse.as_ref().map(|reason| format!("; ignored{when}: {reason}")).unwrap_or_default();
    printable(&format!("{}{field}: {why}{excuse}", read.verdict.name()))
}

fn asides(asides: &[(usize, &str)]) -> String {
    let asides: Vec<String> =
        asides.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    if asides.is_empty() { String::new() } else { format!(" ({})", asides.join(", ")) }
}

pub(crate) fn counts(estate: &Estate) -> String {
    let (summary, unread) = (estate.summary(), estate.sources.unread_files());
    let languages =
        if unread == 1 { "more in a language that is not read" } else { "more in languages that are not read" };
    format!(
        "{}{}, {}. Reads: {} held, {} broken, {} unknown{}.",
        counted(summary.files, "file"),
        asides(&[
            (summary.unparsed_files, "not read in full"),
            (summary.test_files, "more passed over as tests"),
            (estate.sources.generated_files(), "more passed over as vendored or generated"),
            (unread, languages)
        ]),
        counted(summary.seams, "seam"),
        summary.holds,
        summary.broken,
        summary.unknown,
        asides(&[(summary.silenced, "more silenced"), (summary.acknowledged, "more acknowledged")])
    )
}

/// With `list_unknown`, each unknown read is listed too.
pub fn text(check: Check, list_unknown: bool) -> String {
    text_with(check, list_unknown, &Grounds::default())
}

pub fn text_with(check: Check, list_unknown: bool, grounds: &Grounds) -> String {
    let (estate, sources) = (check.estate, &check.estate.sources);
    let mut out = findings(sources, check.listed(), grounds);
    out.extend(list_unknown.then(|| crate::unknown::listed(estate)));
    if !estate.problems.is_empty() {
        out.push_str("Could not be read, so what it touches is unknown:\n");
        for in_file in estate.problems.chunk_by(|a, b| a.span.file == b.span.file) {
            let shown = if list_unknown { in_file.len() } else { in_file.len().min(MOST_PROBLEMS) };
            in_file[..shown].iter().for_each(|found| _ = writeln!(out, "  {}", problem(sources, found)));
            if shown < in_file.len() {
                _ = writeln!(out, "  and {} more in that file", in_file.len() - shown);
            }
        }
        out.push('\n');
    }
    estate.notices.iter().for_each(|notice| _ = writeln!(out, "note: {}\n", printable(notice)));

    let summary = estate.summary();
    out.extend((!list_unknown).then(|| crate::unknown::counts(estate)));
    _ = writeln!(out, "{}", counts(estate));
    let (known, waived) = (check.count(Standing::Known), check.count(Standing::Waived));
    if known + waived > 0 {
        let (known, how) = (counted(known, "known finding"), if check.all { "" } else { "; `--all` lists them" });
        _ = writeln!(out, "The ledger has {known}{}{how}.", asides(&[(waived, "more waived")]));
    }
    let (style, closing) = match (check.new_findings(Level::Error), check.new_findings(Level::Warning)) {
        _ if estate.problems.iter().any(|problem| problem.internal) => {
            (RED, "seamcheck failed on some files, so this run cannot be trusted. Please report it.".to_owned())
        }
        (0, 0) if summary.holds + summary.broken + summary.silenced == 0 => {
            (YELLOW, "No read could be decided, so nothing has been shown to be right.".to_owned())
        }
        (0, 0) if known + waived > 0 => (YELLOW, "No new findings.".to_owned()),
        (0, 0) if summary.unknown > 0 => (YELLOW, "No findings among the reads that could be decided.".to_owned()),
        (0, 0) if sources.unread_files() > 0 => (YELLOW, "No findings in the code that is read.".to_owned()),
        (0, 0) => (GREEN, "No findings.".to_owned()),
        (errors, warnings) => (
            if errors > 0 { RED } else { YELLOW },
            format!("{}, {}.", counted(errors, "error"), counted(warnings, "warning")),
        ),
    };
    _ = writeln!(out, "{style}{closing}{PLAIN}");
    out
}
