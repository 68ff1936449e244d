//! What the sources show now, in the ledger's terms.

use std::collections::BTreeMap;

use seamcheck_model::{Estate, Problem, Proofs, Span};

use crate::site::{Found, sites};
use crate::{Aside, Ladder, Row, RowId, Scope};

pub struct Today<'e> {
    pub(crate) estate: &'e Estate,
    pub(crate) scope: Scope,
    pub(crate) rows: BTreeMap<RowId, Row>,
    /// The rows that are left off the ladder. A ledger of 0.1.0 has them.
    pub(crate) aside: BTreeMap<RowId, (Row, Aside)>,
    pub(crate) sites: Vec<Found>,
    /// Each seam's id as users see it, by its id in the ledger.
    names: BTreeMap<String, String>,
}

impl<'e> Today<'e> {
    /// Fails with seamcheck's own fault if it had one, so that nothing of such a run can reach a ledger.
    pub fn new(estate: &'e Estate, proofs: &Proofs, scope: Scope) -> Result<Today<'e>, Problem> {
        if let Some(fault) = estate.problems.iter().chain(&proofs.faults).find(|problem| problem.internal) {
            return Err(fault.clone());
        }
        let id = |row: &Row| RowId { seam: row.seam.to_string(), component: row.component.to_string() };
        let (ladder, aside) = Ladder::and_aside(estate, proofs);
        Ok(Today {
            estate,
            scope,
            rows: ladder.rows.into_iter().map(|row| (id(&row), row)).collect(),
            aside: aside.into_iter().map(|one| (id(&one.0), one)).collect(),
            sites: sites(estate),
            names: estate.seams.keys().map(|seam| (seam.to_string(), estate.name_of(seam))).collect(),
        })
    }

    /// On the ladder or off it.
    pub(crate) fn row(&self, id: &RowId) -> Option<&Row> {
        self.rows.get(id).or_else(|| Some(&self.aside.get(id)?.0))
    }

    /// Whether this place is in a file or a folder whose text is not to be had.
    pub(crate) fn is_out_of_sight(&self, span: Span) -> bool {
        self.estate.sources.refusal(span.file).is_some()
    }

    pub(crate) fn show<'s>(&'s self, seam: &'s str) -> &'s str {
        self.names.get(seam).map_or(seam, String::as_str)
    }
}
