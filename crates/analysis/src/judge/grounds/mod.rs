//! Says what each finding rests on: the definition or the writer that it was held against, why that one, and the
//! dialect that was assumed.
//!
//! Nothing is noted while reads are judged. The grounds are worked out afterwards, for the findings alone, from what
//! an analysis has anyway. So a read that holds costs nothing, and no stored answer can have stale grounds.

mod dialects;
mod payloads;
mod tables;

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use seamcheck_model::facts::Execution;
use seamcheck_model::rules::{
    OF_HISTORY, invalid_ignore, missing_task, undeclared_reader, unused_ignore, vanished_reader,
};
use seamcheck_model::{Candidate, Estate, Finding, Ground, Grounds, Kind, Sources, Span};
use seamcheck_sql::Origin;

use super::Judgement;
use crate::extract::{Extracted, Unit};
use crate::link::Schema;

/// Further places in one note are counted.
const MOST_PLACES: usize = 3;

/// The place from which some SQL sees the estate. It is not always the file that has the finding.
#[derive(Clone, Copy)]
struct Viewpoint<'a> {
    origin: &'a Origin,
    /// The call that runs it, if that call's connection shows the engine.
    traced: Option<Span>,
}

pub(crate) fn all(extracted: &Extracted, schema: &Schema, judgement: &Judgement, estate: &Estate) -> Grounds {
    let mut all = Grounds::default();
    if estate.findings.is_empty() {
        return all;
    }
    let viewpoints = viewpoints(extracted, judgement, &estate.findings);
    let broken = judgement.frame_reads(extracted).filter(|candidate| candidate.read.fault().is_some());
    let in_frames: BTreeSet<Span> = broken.map(|candidate| candidate.read.span).collect();
    let tables = tables::Tables::new(extracted, schema.catalog(), estate);
    let payloads = payloads::Payloads::new(extracted, estate);
    let mut signs = dialects::Signs::new(extracted);
    for finding in &estate.findings {
        let grounds = match &finding.seam {
            // The comment itself is all that is wrong.
            _ if [invalid_ignore::RULE, unused_ignore::RULE].contains(&finding.fault.rule) => continue,
            // These are held against no contract, and their messages name all that they rest on.
            _ if OF_HISTORY.contains(&finding.fault.rule) || finding.fault.rule == missing_task::RULE => continue,
            Some(seam) if [undeclared_reader::RULE, vanished_reader::RULE].contains(&finding.fault.rule) => {
                let note = format!("held against `readers` under `[seams.\"{seam}\"]` in seams.toml");
                vec![Ground::new("contract", note, None)]
            }
            Some(seam) if seam.kind() != Kind::Table => vec![payloads.ground(finding, seam)],
            _ => {
                let of_sql = viewpoints.get(&finding.span).copied();
                let own = || Some(Viewpoint { origin: extracted.origins().get(&finding.span.file)?, traced: None });
                let Some(viewpoint) = of_sql.or_else(own) else { continue };
                let is_of_frame = of_sql.is_none() && in_frames.contains(&finding.span);
                let mut grounds = tables.grounds(finding, viewpoint.origin, is_of_frame);
                if !is_of_frame {
                    grounds.push(signs.ground(viewpoint));
                }
                grounds
            }
        };
        all.insert(finding, grounds);
    }
    all
}

/// For each finding in SQL, or in a read of its rows.
fn viewpoints<'a>(
    extracted: &'a Extracted,
    judgement: &Judgement,
    findings: &[Finding],
) -> FxHashMap<Span, Viewpoint<'a>> {
    let wanted: BTreeSet<Span> = findings.iter().map(|finding| finding.span).collect();
    let mut viewpoints = FxHashMap::default();
    for (file, _) in extracted.sources().iter() {
        let Some(judged) = judgement.tables().get(file) else { continue };
        for candidate in &judged.candidates.others {
            let span = candidate.read.span;
            if candidate.read.fault().is_none() || !wanted.contains(&span) || viewpoints.contains_key(&span) {
                continue;
            }
            let run = extracted.units().get(file).and_then(|unit| execution(unit, candidate));
            let viewpoint = match run {
                Some((execution, origin)) => {
                    Viewpoint { origin, traced: execution.dialect.map(|_| execution.route.call) }
                }
                None => Viewpoint { origin: &extracted.origins()[&file], traced: None },
            };
            viewpoints.insert(span, viewpoint);
        }
    }
    viewpoints
}

/// The call that runs a read's SQL, or the query whose row it reads.
fn execution<'u>(unit: &'u Unit, candidate: &Candidate) -> Option<(&'u Execution, &'u Origin)> {
    let (path, span) = (candidate.path?, candidate.read.span);
    let row = unit.facts.row_reads.iter().find(|row| row.route == path && row.span.contains(span));
    let (execution, origin) = unit.sessions().flatten().find(|(execution, _)| match row {
        Some(row) => row.queries.iter().any(|query| execution.queries.contains(query)),
        None => execution.route == path,
    })?;
    Some((execution, origin))
}

fn listed(sources: &Sources, spans: impl IntoIterator<Item = Span>) -> String {
    let mut places: Vec<String> = spans.into_iter().map(|span| sources.place(span)).collect();
    places.dedup();
    if places.len() > MOST_PLACES {
        let more = places.split_off(MOST_PLACES).len();
        places.push(format!("{more} more"));
    }
    match places.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => places.concat(),
    }
}

/// The header of a database's table in `seams.toml`.
fn header(database: &str) -> String {
    let is_bare = database.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_bare { format!("`[databases.{database}]`") } else { format!("`[databases.{database:?}]`") }
}
