//! What holds a row back, in terms that many rows can share.

use std::collections::BTreeSet;

use seamcheck_model::{Cause, Estate, Kind, Read, SeamId};

use crate::ladder::Flaws;
use crate::{Row, Why};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Obstacle {
    /// Its subject is a schema.
    ExternalTable,
    /// Its subject is a kind of seam.
    ExternalPayload,
    BuiltName,
    /// Its subject is the place that opens the contract.
    Open,
    /// The subject of this one, and of the four after it, is a component.
    Broken,
    Silenced,
    Unknown,
    Unguarded,
    Unproved,
    /// Its subject is a rule.
    RuleOff,
    /// Its subject is a gate.
    LapsedGate,
}

impl Obstacle {
    pub const ALL: [(&str, Obstacle); 11] = [
        ("external-table", Obstacle::ExternalTable),
        ("external-payload", Obstacle::ExternalPayload),
        ("built-name", Obstacle::BuiltName),
        ("open", Obstacle::Open),
        ("broken", Obstacle::Broken),
        ("silenced", Obstacle::Silenced),
        ("unknown", Obstacle::Unknown),
        ("unguarded", Obstacle::Unguarded),
        ("unproved", Obstacle::Unproved),
        ("rule-off", Obstacle::RuleOff),
        ("lapsed-gate", Obstacle::LapsedGate),
    ];

    pub fn name(self) -> &'static str {
        Obstacle::ALL[self as usize].0
    }
}

/// One piece of work, which takes an obstacle away from every row that has this step.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Step {
    pub obstacle: Obstacle,
    pub subject: String,
}

impl Step {
    /// For a seam that nothing defines or writes.
    pub fn to_bring_in(seam: &SeamId) -> Step {
        let (obstacle, subject) = match seam.kind() {
            Kind::Table if seam.name().contains("{}") => (Obstacle::BuiltName, ""),
            Kind::Table => (Obstacle::ExternalTable, seam.name().rsplit_once('.').map_or("", |(schema, _)| schema)),
            kind => (Obstacle::ExternalPayload, kind.name()),
        };
        Step { obstacle, subject: subject.to_owned() }
    }

    /// For a seam that is external, or is open only because one that it is built from is.
    pub fn to_know(estate: &Estate, seam: &SeamId) -> Option<Step> {
        let is_external = estate.seams.get(seam)?.writers.is_empty();
        if is_external { Some(seam) } else { external_source(estate, seam) }.map(Step::to_bring_in)
    }

    pub(crate) fn of(estate: &Estate, row: &Row, reads: &[&Read]) -> Option<Step> {
        let step = |obstacle: Obstacle, subject: &str| Some(Step { obstacle, subject: subject.to_owned() });
        if row.why == Why::Proved {
            return None;
        } else if let Some(gate) = row.gate.as_ref().filter(|gate| gate.lapse.is_some()) {
            return step(Obstacle::LapsedGate, &gate.gate);
        }
        // A gate lifts a row past its obstacle, and leaves the obstacle where it was.
        let flaws = Flaws::of(estate, reads);
        if row.why != Why::Red
            && let Some(step) = Step::to_know(estate, &row.seam)
        {
            return Some(step);
        } else if estate.seams[&row.seam].opened_by().is_some() {
            return step(Obstacle::Open, &estate.sources.place(row.at));
        }
        let muted = reads.iter().find(|read| flaws.muted.first() == Some(&read.span)).and_then(|read| read.fault());
        match row.why {
            Why::Unproved | Why::OnlyUnknown => step(Obstacle::Unproved, &row.component),
            _ if !flaws.red.is_empty() => step(Obstacle::Broken, &row.component),
            _ if let Some(fault) = muted => step(Obstacle::RuleOff, fault.rule.name),
            _ if !flaws.silenced.is_empty() => step(Obstacle::Silenced, &row.component),
            Why::Flawed => step(Obstacle::Unknown, &row.component),
            Why::Unguarded => step(Obstacle::Unguarded, &row.component),
            _ => step(Obstacle::Unproved, &row.component),
        }
    }
}

/// The external seam whose unknown columns `seam` takes on, as through `SELECT *`.
fn external_source<'e>(estate: &'e Estate, seam: &'e SeamId) -> Option<&'e SeamId> {
    let (_, doubt) = estate.seams.get(seam)?.opened_by().filter(|(_, doubt)| doubt.cause == Cause::External)?;
    let (mut pending, mut seen) = (vec![seam], BTreeSet::new());
    while let Some(next) = pending.pop() {
        let sources =
            estate.seams.get(next).into_iter().flat_map(|seam| &seam.sources).filter(|source| seen.insert(*source));
        for source in sources {
            match estate.seams.get(source).filter(|seam| !seam.writers.is_empty()) {
                None if doubt.detail.contains(source.name()) => return Some(source),
                written => pending.extend(written.filter(|seam| !seam.is_closed()).map(|_| source)),
            }
        }
    }
    None
}
