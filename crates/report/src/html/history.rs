//! The trend, and what moved since a revision.

use std::collections::BTreeMap;

use seamcheck_ledger::{Aside, Item, Ladder, Ledger, Loss, Rung};
use seamcheck_model::{Estate, SeamId};
use serde_json::{Value, json};

use super::{Commit, Index, Page, Since};
use crate::printable;

/// The ledger at one commit.
pub struct Point {
    commit: Commit,
    /// On each rung, the lowest first.
    seams: [usize; 3],
    debts: usize,
    waivers: usize,
}

fn tally(rungs: impl Iterator<Item = Rung>) -> [usize; 3] {
    let mut counts = [0; 3];
    rungs.for_each(|rung| counts[rung as usize] += 1);
    counts
}

/// A ledger of 0.1.0 has such rows, and the trend must not drop on the day that they are pruned.
fn is_aside(seam: &str, rung: Rung) -> bool {
    let why = SeamId::parse(seam).and_then(|seam| Aside::of(&seam, seam.database().is_some()));
    why.is_some_and(|why| rung == Rung::Discovered || why == Aside::Temporary)
}

/// The last point: what the sources show, whatever the ledger has.
pub(super) fn today(page: &Page, ladder: &Ladder, debts: usize, losses: &[Loss]) -> Value {
    json!({
        "commit": null,
        "date": page.date.to_string(),
        "seams": tally(ladder.seams().into_values()),
        "debts": debts,
        "waivers": page.ledger.as_ref().map_or(0, |ledger| ledger.waivers.len()),
        "losses": losses.iter().filter(|loss| loss.fails(page.date, None)).count(),
    })
}

impl Point {
    pub fn new(commit: Commit, ledger: &Ledger) -> Point {
        let mut seams: BTreeMap<&str, Rung> = BTreeMap::new();
        for (row, rung) in ledger.rows.iter().filter(|(row, rung)| !is_aside(&row.seam, **rung)) {
            seams.entry(&row.seam).and_modify(|lowest| *lowest = *rung.min(lowest)).or_insert(*rung);
        }
        // The ledger keeps the rung that a waived loss took away, and has no debt for it.
        let mut debts = ledger.debts().count();
        for item in ledger.waivers.iter().flat_map(|waiver| &waiver.items) {
            let (seam, rung) = match item {
                Item::Row(row, rung, _) => (&row.seam, *rung),
                Item::Site(site) => (&site.seam, Rung::Instrumented),
                Item::Level(..) | Item::Veil(_) => continue,
            };
            debts += usize::from(matches!(item, Item::Site(site) if site.kind.is_debt()));
            seams.entry(seam).and_modify(|lowest| *lowest = rung.min(*lowest));
        }
        Point { commit, seams: tally(seams.into_values()), debts, waivers: ledger.waivers.len() }
    }

    pub(super) fn wire(&self) -> Value {
        let Point { commit: Commit { id, date }, seams, debts, waivers } = self;
        json!({"commit": id, "date": date.to_string(), "seams": seams, "debts": debts, "waivers": waivers})
    }
}

pub(super) fn moves(index: &Index, since: &Since, ladder: &Ladder) -> Value {
    let rungs = |estate: &Estate, ladder: &Ladder| -> BTreeMap<String, Rung> {
        ladder.seams().into_iter().map(|(seam, rung)| (estate.name_of(seam), rung)).collect()
    };
    let (before, now) = (rungs(since.diff.base, &since.ladder), rungs(index.estate, ladder));
    let places: BTreeMap<String, usize> =
        index.seams.iter().map(|(seam, place)| (index.estate.name_of(seam), *place)).collect();
    let names = before.keys().chain(now.keys().filter(|name| !before.contains_key(*name)));
    let moved = names.filter(|name| before.get(*name) != now.get(*name)).map(|name| {
        let rung = |side: &BTreeMap<String, Rung>| side.get(name).map(|rung| *rung as usize);
        json!({"name": printable(name), "seam": places.get(name), "from": rung(&before), "to": rung(&now)})
    });
    let contracts = since.diff.contracts.iter().map(|change| {
        let what = crate::diff::what_changed(change, &|name| format!("`{name}`"));
        let name = printable(&index.estate.name_of(change.seam));
        json!({"name": name, "seam": index.seam(Some(change.seam)), "what": printable(&what)})
    });
    json!({
        "name": printable(since.name),
        "commit": since.commit.id,
        "date": since.commit.date.to_string(),
        "seams": tally(before.values().copied()),
        "moves": moved.collect::<Vec<_>>(),
        "contracts": contracts.collect::<Vec<_>>(),
        "broken": since.diff.broken.len(),
        "gone": since.diff.gone.len(),
    })
}
