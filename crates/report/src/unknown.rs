//! The unknown reads of a check, by their causes.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use seamcheck_ledger::{Obstacle, Step};
use seamcheck_model::{Cause, Estate, Read, SeamId};

use crate::text::{place, verdict};
use crate::{BOLD, PLAIN, printable, steps};

fn by_cause(estate: &Estate) -> Vec<(Cause, Vec<&Read>)> {
    let mut causes: BTreeMap<Cause, Vec<&Read>> = BTreeMap::new();
    for read in estate.reads.iter().filter(|read| read.excuse.is_none()) {
        read.doubt().into_iter().for_each(|doubt| causes.entry(doubt.cause).or_default().push(read));
    }
    causes.into_iter().collect()
}

/// A line for each cause.
pub(crate) fn counts(estate: &Estate) -> String {
    let (causes, width) = (by_cause(estate), estate.summary().unknown.to_string().len());
    let line = |(cause, reads): &(Cause, Vec<&Read>)| {
        format!("  {:>width$} {}: {}\n", reads.len(), cause.name(), cause.phrase())
    };
    let heading = (!causes.is_empty()).then(|| "Unknown reads (`--unknown` lists them):\n".to_owned());
    heading.into_iter().chain(causes.iter().map(line)).collect()
}

/// Each cause with what settles it, the commonest first; and then every read, under its cause.
pub(crate) fn listed(estate: &Estate) -> String {
    let (mut causes, width) = (by_cause(estate), estate.summary().unknown.to_string().len());
    if causes.is_empty() {
        return String::new();
    }
    causes.sort_by_key(|(_, reads)| Reverse(reads.len()));
    let mut out = format!("{BOLD}Unknown reads:{PLAIN}\n");
    for (cause, reads) in &causes {
        _ = writeln!(out, "  {:>width$} {}: {}", reads.len(), cause.name(), cause.phrase());
        for line in advice(estate, *cause, reads) {
            _ = writeln!(out, "  {:width$} {}", "", printable(&line));
        }
    }
    for (cause, reads) in &causes {
        _ = writeln!(out, "\n{BOLD}{}{PLAIN} ({})", cause.name(), reads.len());
        for read in reads {
            _ = writeln!(out, "{}: {}", place(&estate.sources, read.span), verdict(estate, read));
        }
    }
    out + "\n"
}

fn advice(estate: &Estate, cause: Cause, reads: &[&Read]) -> Vec<String> {
    let help = format!("help: {}", cause.advice());
    let seams = || reads.iter().filter_map(|read| read.seam.as_ref()).filter(|_| cause == Cause::External);
    let mut steps: BTreeMap<&SeamId, Option<Step>> = BTreeMap::new();
    seams().for_each(|seam| _ = steps.entry(seam).or_insert_with(|| Step::to_know(estate, seam)));
    let tables = seams().filter_map(|seam| Some((seam, steps[seam].as_ref()?)));
    let tables: Vec<_> = tables.filter(|(_, step)| step.obstacle == Obstacle::ExternalTable).collect();
    let Some((seam, step)) = tables.first() else {
        let files = steps::commonest(reads.iter().map(|read| estate.sources.path(read.span.file)));
        return vec![format!("in {files}"), help];
    };
    let schemas = steps::commonest(tables.iter().map(|(_, step)| step.subject.as_str()));
    let lines = (!schemas.is_empty()).then(|| format!("in {schemas}")).into_iter().chain([help]);
    lines.chain(steps::how(estate, step, seam).into_iter().map(|line| format!("  {line}"))).collect()
}
