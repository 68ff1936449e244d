//! What a team has achieved, and what it still owes.

use std::collections::BTreeMap;

use crate::{Rung, Scope, Site, Today, Waiver};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowId {
    /// With its database, so that a namesake elsewhere never changes it.
    pub seam: String,
    pub component: String,
}

/// A seam's id without its database, which is called after a folder and so changes when that moves.
pub(crate) fn bare(seam: &str) -> String {
    match seam.strip_prefix("table:").and_then(|name| name.rsplit_once('/')) {
        Some((_, name)) => format!("table:{name}"),
        None => seam.to_owned(),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ledger {
    pub scope: Scope,
    pub rows: BTreeMap<RowId, Rung>,
    /// Debts and notes, sorted.
    pub sites: Vec<Site>,
    pub waivers: Vec<Waiver>,
    pub gates: Vec<crate::Acceptance>,
}

impl Ledger {
    /// The first ledger of an estate: today's debts are taken in as known.
    pub fn adopt(today: &Today) -> Ledger {
        let mut sites: Vec<Site> = today.sites.iter().map(|found| found.site.clone()).collect();
        sites.sort();
        let rows = today.rows.iter().map(|(id, row)| (id.clone(), row.rung)).collect();
        Ledger { scope: today.scope.clone(), rows, sites, ..Ledger::default() }
    }

    pub fn debts(&self) -> impl Iterator<Item = &Site> {
        self.sites.iter().filter(|site| site.kind.is_debt())
    }
}
