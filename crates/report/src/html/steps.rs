//! What to do next: the obstacles on the ladder, each with all the seams that it holds down.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_ledger::{Ladder, Row, Why};
use seamcheck_model::{Cause, Estate, Kind, SeamId, Span};
use serde_json::{Value, json};

use super::Index;
use crate::printable;

fn bring_in(seam: &SeamId) -> String {
    match (seam.kind(), seam.name().rsplit_once('.')) {
        (Kind::Table, _) if seam.name().contains("{}") => {
            "Spell out the names of tables that are built at run time".to_owned()
        }
        (Kind::Table, Some((schema, _))) => format!("Add the definitions of the tables in `{schema}`"),
        (Kind::Table, None) => "Add the definitions of the tables that have no schema".to_owned(),
        (kind, _) => format!("Add the writers or declared contracts of the external `{}` seams", kind.name()),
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

/// What would take a row's obstacle away, and where that is if it is one place.
fn step(estate: &Estate, row: &Row, broken: &BTreeSet<(&SeamId, &str)>) -> Option<(String, Option<Span>)> {
    let component = &row.component;
    let text = match row.why {
        Why::Proved => return None,
        _ if let Some(gate) = row.gate.as_ref().filter(|gate| gate.lapse.is_some()) => {
            format!("Accept the gate `{}` again", gate.gate)
        }
        Why::External => bring_in(&row.seam),
        Why::Open => match external_source(estate, &row.seam) {
            Some(source) => bring_in(source),
            None => return Some((format!("Spell out the fields at `{}`", estate.sources.place(row.at)), Some(row.at))),
        },
        Why::Red | Why::Flawed if broken.contains(&(&row.seam, component.as_str())) => {
            format!("Fix the broken reads in `{component}`")
        }
        Why::Red | Why::Flawed => format!("Spell out or acknowledge the unknown reads in `{component}`"),
        Why::Unguarded => format!("Let the gate fail on the reads in `{component}`"),
        Why::OnlyUnknown | Why::Unproved | Why::Gated => format!("Read fields by name, unguarded, in `{component}`"),
    };
    Some((text, None))
}

/// The largest gain first. A seam stands at its lowest row, so a step `lifts` it only if it is the one step there.
pub(super) fn all(index: &mut Index, ladder: &Ladder) -> Value {
    let estate = index.estate;
    let broken = estate.reads.iter().filter(|read| read.fault().is_some());
    let broken =
        broken.filter_map(|read| Some((read.seam.as_ref()?, estate.component_of(read.span.file)?.as_str()))).collect();
    type Gain<'a> = (usize, BTreeSet<Option<usize>>, BTreeSet<&'a str>);
    let mut steps: BTreeMap<_, Gain> = BTreeMap::new();
    for rows in ladder.rows.chunk_by(|a, b| a.seam == b.seam) {
        let (lowest, mut needed) = (rows.iter().map(|row| row.rung).min(), BTreeSet::new());
        for row in rows {
            let Some(step) = step(estate, row, &broken) else { continue };
            needed.extend((Some(row.rung) == lowest).then(|| step.clone()));
            let (_, seams, owners) = steps.entry(step).or_default();
            seams.insert(index.seam(Some(&row.seam)));
            owners.extend(estate.owner_of(row.at.file));
        }
        if let (1, Some(only)) = (needed.len(), needed.pop_first()) {
            steps.entry(only).or_default().0 += 1;
        }
    }
    let mut steps = Vec::from_iter(steps);
    steps.sort_by_key(|(_, (lifts, seams, _))| std::cmp::Reverse((*lifts, seams.len())));
    let wire = steps.into_iter().map(|((text, at), (lifts, seams, owners))| {
        let owners: Vec<String> = owners.into_iter().map(printable).collect();
        json!({"text": printable(&text), "place": at.map(|at| index.excerpts.of(at)), "lifts": lifts, "seams": seams, "owners": owners})
    });
    wire.collect()
}
