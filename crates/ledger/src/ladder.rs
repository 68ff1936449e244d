//! Where each component's reading of each seam stands, and what would raise it.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Estate, Evidence, Name, Outcome, Proofs, Read, SeamId, Span, Verdict, counted};

use crate::Aside;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rung {
    Discovered,
    Instrumented,
    Resolved,
}

impl Rung {
    pub const ALL: [Rung; 3] = [Rung::Discovered, Rung::Instrumented, Rung::Resolved];

    pub fn name(self) -> &'static str {
        match self {
            Rung::Discovered => "discovered",
            Rung::Instrumented => "instrumented",
            Rung::Resolved => "resolved",
        }
    }
}

/// Why a row stands where it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    External,
    Open,
    OnlyUnknown,
    /// No mutant could turn its check red for certain.
    Unproved,
    /// The check goes red, or is red, and the gate lets that through.
    Unguarded,
    /// The check is red already, and no mutant has shown more.
    Red,
    /// It is proved, but some read is broken, silenced, or unknown and not acknowledged.
    Flawed,
    /// Only a gate of the user's own has been seen to fail on it.
    Gated,
    Proved,
}

impl Why {
    pub fn name(self) -> &'static str {
        match self {
            Why::External => "external",
            Why::Open => "open",
            Why::OnlyUnknown => "only-unknown",
            Why::Unproved => "unproved",
            Why::Unguarded => "unguarded",
            Why::Red => "red",
            Why::Flawed => "flawed",
            Why::Gated => "gated",
            Why::Proved => "proved",
        }
    }

    fn rung(self) -> Rung {
        match self {
            Why::External | Why::Open | Why::OnlyUnknown | Why::Unproved | Why::Unguarded => Rung::Discovered,
            Why::Red | Why::Flawed | Why::Gated => Rung::Instrumented,
            Why::Proved => Rung::Resolved,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub seam: SeamId,
    pub component: Name,
    pub rung: Rung,
    pub why: Why,
    /// Something other than this component writes the seam.
    pub crosses: bool,
    /// Where the obstacle to the next rung is, or else its first read.
    pub at: Span,
    /// `None` at the top.
    pub next: Option<String>,
    /// The caught mutants that earned its rung, by their index in [`Proofs::mutants`].
    pub mutants: Vec<usize>,
    /// The gate that earned it instead, or that once did.
    pub gate: Option<seamcheck_model::Gated>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ladder {
    /// By seam, then by component.
    pub rows: Vec<Row>,
    /// Those that name a seam and none of its fields.
    pub dependents: BTreeSet<(SeamId, Name)>,
}

impl Ladder {
    pub fn new(estate: &Estate, proofs: &Proofs) -> Ladder {
        Ladder::and_aside(estate, proofs).0
    }

    /// The ladder, and the rows that are left off it.
    pub fn and_aside(estate: &Estate, proofs: &Proofs) -> (Ladder, Vec<(Row, Aside)>) {
        let reads = reads_by_row(estate);
        let aside_of = |id: &SeamId| Aside::of(id, !estate.seams[id].writers.is_empty());
        let mentions = estate.seams.iter().flat_map(|(id, seam)| seam.mentions.iter().map(move |span| (id, span)));
        let named = mentions.filter_map(|(id, span)| Some((id.clone(), estate.component_of(span.file)?.clone())));
        let dependents = named.filter(|key| !reads.contains_key(key)).collect();
        let (mut ladder, mut aside) = (Ladder { rows: Vec::new(), dependents }, Vec::new());
        for (key, reads) in &reads {
            let row = row(estate, proofs, key, reads);
            // A team that has written a gate for it has taken it on.
            match aside_of(&row.seam).filter(|_| row.gate.is_none()) {
                Some(why) => aside.push((row, why)),
                None => ladder.rows.push(row),
            }
        }
        (ladder, aside)
    }

    /// A seam stands at its lowest row.
    pub fn seams(&self) -> BTreeMap<&SeamId, Rung> {
        let rows = self.rows.chunk_by(|a, b| a.seam == b.seam);
        rows.filter_map(|rows| Some((&rows[0].seam, rows.iter().map(|row| row.rung).min()?))).collect()
    }
}

pub(crate) fn reads_by_row(estate: &Estate) -> BTreeMap<(SeamId, Name), Vec<&Read>> {
    let mut reads: BTreeMap<(SeamId, Name), Vec<&Read>> = BTreeMap::new();
    for read in &estate.reads {
        let Some((seam, component)) = read.seam.clone().zip(estate.component_of(read.span.file)) else { continue };
        reads.entry((seam, component.clone())).or_default().push(read);
    }
    reads
}

fn row(estate: &Estate, proofs: &Proofs, key: &(SeamId, Name), reads: &[&Read]) -> Row {
    let (id, component) = key;
    let seam = &estate.seams[id];
    let flaws = Flaws::of(estate, reads);
    let place = |span: Span| estate.sources.place(span);
    let first = reads[0].span;
    let (why, step) = match (seam.opened_by(), proofs.evidence.get(key)) {
        (Some((writer, doubt)), _) => {
            let at = doubt.at.unwrap_or(writer.span);
            (Why::Open, Some((at, format!("close the contract at {}: {}", place(at), doubt.detail))))
        }
        (_, Some(Evidence::Proved(_))) => {
            flaws.step(estate).map_or((Why::Proved, None), |step| (Why::Flawed, Some(step)))
        }
        _ if !flaws.red.is_empty() => (Why::Red, flaws.step(estate)),
        (_, Some(Evidence::Unproved(reason, mutant))) => {
            let answers = mutant.iter().flat_map(|index| &proofs.mutants[*index].answers);
            match answers.filter(|answer| answer.component == *component).min_by_key(|answer| answer.outcome) {
                Some(answer) if answer.outcome == Outcome::Survived => (
                    Why::Unguarded,
                    Some((answer.span, format!("let the gate fail at {}: {reason}", place(answer.span)))),
                ),
                answer => {
                    let at = answer.map_or(first, |answer| answer.span);
                    let step = format!("read a field by name, unguarded and qualified; at {}, {reason}", place(at));
                    (Why::Unproved, Some((at, step)))
                }
            }
        }
        _ if reads.iter().any(|read| read.fault().is_some()) => (Why::Unguarded, flaws.step(estate)),
        _ if reads.iter().any(|read| read.holds()) => {
            let step = "define it where its other readers can see it: only the script that makes it knows its shape";
            (Why::Unproved, Some((first, step.to_owned())))
        }
        _ if seam.writers.is_empty() => {
            (Why::External, Some((first, "bring its definition or its writer into the estate".to_owned())))
        }
        _ => (Why::OnlyUnknown, Some((first, format!("name a field that can be checked, as at {}", place(first))))),
    };
    let gate = proofs.gates.get(key).filter(|_| why.rung() == Rung::Discovered);
    let (why, step) = match gate.map(|gate| &gate.lapse) {
        None => (why, step),
        Some(None) => (Why::Gated, step),
        Some(Some(lapse)) => (why, Some((first, lapse.clone()))),
    };
    let is_own = |writer: &seamcheck_model::Writer| estate.component_of(writer.span.file) == Some(component);
    Row {
        seam: id.clone(),
        component: component.clone(),
        rung: why.rung(),
        gate: gate.cloned(),
        why,
        crosses: seam.writers.is_empty() || !seam.writers.iter().all(is_own),
        at: step.as_ref().map_or(first, |(at, _)| *at),
        next: step.map(|(_, step)| step),
        mutants: if let Some(Evidence::Proved(mutants)) = proofs.evidence.get(key) {
            mutants.clone()
        } else {
            Vec::new()
        },
    }
}

/// The reads that keep a row from the top.
#[derive(Default)]
pub(crate) struct Flaws {
    pub red: Vec<Span>,
    /// Broken, under a rule that is off.
    pub muted: Vec<Span>,
    pub silenced: Vec<Span>,
    pub unknown: Vec<Span>,
}

impl Flaws {
    pub fn of(estate: &Estate, reads: &[&Read]) -> Flaws {
        let mut flaws = Flaws::default();
        for read in reads {
            let list = match (&read.verdict, read.excuse.is_some()) {
                (Verdict::Holds(_), false) | (Verdict::Unknown(_), true) => continue,
                (Verdict::Unknown(_), false) => &mut flaws.unknown,
                (_, true) => &mut flaws.silenced,
                (Verdict::Broken(_), false) if estate.is_reported(read) => &mut flaws.red,
                (Verdict::Broken(_), false) => &mut flaws.muted,
            };
            list.push(read.span);
        }
        flaws
    }

    fn step(&self, estate: &Estate) -> Option<(Span, String)> {
        let kinds = [
            (&self.red, "fix", "broken read"),
            (&self.muted, "switch on the rule for", "broken read"),
            (&self.silenced, "remove the ignore comment from", "read"),
            (&self.unknown, "spell out or acknowledge", "unknown read"),
        ];
        let kinds = || kinds.iter().filter(|(spans, ..)| !spans.is_empty());
        let steps = kinds().map(|(spans, verb, noun)| {
            let first = if spans.len() > 1 { ", the first" } else { "" };
            format!("{verb} {}{first} at {}", counted(spans.len(), noun), estate.sources.place(spans[0]))
        });
        Some((kinds().next()?.0[0], steps.collect::<Vec<_>>().join("; ")))
    }
}
