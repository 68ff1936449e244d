//! The ladder's rungs, totals and JSON, which several commands show.

use seamcheck_ledger::{Ladder, Row, Rung};
use seamcheck_model::{Estate, Hole};
use serde::Serialize;

use crate::json::{self, Place};
use crate::{BOLD, GREEN, PLAIN, YELLOW};

/// A longer name goes past its column, and does not push every other row's out.
const MOST_WIDTH: usize = 48;

pub(crate) fn rung(rung: Rung) -> String {
    let style = match rung {
        Rung::Resolved => GREEN,
        Rung::Instrumented => YELLOW,
        Rung::Discovered => BOLD,
    };
    format!("{style}{:12}{PLAIN}", rung.name())
}

pub(crate) fn width<'r>(estate: &Estate, rows: impl Iterator<Item = &'r Row>) -> usize {
    rows.map(|row| estate.name_of(&row.seam).chars().count()).filter(|width| *width <= MOST_WIDTH).max().unwrap_or(0)
}

/// `3 resolved, 1 instrumented, 0 discovered`.
pub(crate) fn tally(rungs: impl Iterator<Item = Rung> + Clone) -> String {
    let count = |wanted: Rung| format!("{} {}", rungs.clone().filter(|rung| *rung == wanted).count(), wanted.name());
    Rung::ALL.into_iter().rev().map(count).collect::<Vec<_>>().join(", ")
}

pub(crate) fn totals(ladder: &Ladder) -> String {
    let rows = |crosses: bool| tally(ladder.rows.iter().filter(move |row| row.crosses == crosses).map(|row| row.rung));
    let seams = tally(ladder.seams().values().copied());
    format!(
        "Rows across components: {}.\nRows inside one: {}.\nSeams that are read: {seams}.\n",
        rows(true),
        rows(false)
    )
}

/// What earned a row its rung, if one of the user's gates did.
pub(crate) fn gate(row: &Row) -> Option<String> {
    let gate = row.gate.as_ref().filter(|gate| gate.lapse.is_none())?;
    Some(format!("the gate `{}` caught the mutation `{}`", gate.gate, gate.mutation))
}

/// A line, or nothing.
pub(crate) fn unread_files(estate: &Estate) -> String {
    let Some(files) = crate::leads::unread_files(estate) else { return String::new() };
    format!("{YELLOW}The estate has {files}: a reader there is on no row.{PLAIN}\n")
}

#[derive(Serialize)]
pub(crate) struct WireLadder<'e> {
    pub ladder: Vec<WireRow<'e>>,
    dependents: Vec<Dependent<'e>>,
}

#[derive(Serialize)]
pub(crate) struct WireRow<'e> {
    seam: String,
    component: &'e str,
    owner: Option<&'e str>,
    rung: &'static str,
    why: &'static str,
    crosses: bool,
    gate: Option<&'e str>,
    next: Option<String>,
    #[serde(flatten)]
    place: Place<'e>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mutants: Option<&'e [usize]>,
    /// Those of its seam, where a search was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub leads: Option<usize>,
    /// Its place in a programme.
    #[serde(flatten)]
    pub standing: Option<serde_json::Value>,
}

#[derive(Serialize)]
struct Dependent<'e> {
    seam: String,
    component: &'e str,
}

pub(crate) fn wire<'e>(estate: &'e Estate, ladder: &'e Ladder, with_mutants: bool) -> WireLadder<'e> {
    let row = |row: &'e Row| WireRow {
        seam: estate.name_of(&row.seam),
        component: &row.component,
        owner: estate.owner_of_component(&row.component),
        rung: row.rung.name(),
        why: row.why.name(),
        crosses: row.crosses,
        gate: row.gate.as_ref().filter(|gate| gate.lapse.is_none()).map(|gate| gate.gate.as_str()),
        next: row.next.as_deref().map(Hole::show),
        place: json::place(estate, row.at),
        mutants: with_mutants.then_some(&row.mutants),
        leads: None,
        standing: None,
    };
    let dependents =
        ladder.dependents.iter().map(|(seam, component)| Dependent { seam: estate.name_of(seam), component });
    WireLadder { ladder: ladder.rows.iter().map(row).collect(), dependents: dependents.collect() }
}
