//! Changes inside a column: its type, and the keys that its stored rows lack.

use seamcheck_model::{ContractChange, Diff, Edge, Fate, Hazard, Kind, Meeting, Retyped, Step};
use seamcheck_sql::{is_narrowing, is_same_type};

use super::Version;
use crate::impact::Dependents;
use crate::keys::{self, Keys};

/// Each column whose type is known in both versions and is not the same. It adds their tables to those of `diff`.
pub fn retyped<'e>(before: Version<'e>, now: Version<'e>, diff: &mut Diff<'e>) -> Vec<Retyped> {
    let (today, mut all, mut dependents) = (now.estate, Vec::new(), None);
    for (id, seam) in today.seams.iter().filter(|(id, _)| id.kind() == Kind::Table) {
        let old = before.analysis.schema.catalog().types_of(id);
        let new = if old.iter().any(|(_, own)| own.is_some()) {
            now.analysis.schema.catalog().types_of(id)
        } else {
            Vec::new()
        };
        for (field, to) in new {
            let from = old.iter().find(|(name, _)| *name == field).and_then(|(_, from)| from.clone());
            let Some((from, to)) = from.zip(to).filter(|(from, to)| !is_same_type(from, to)) else { continue };
            let impact = dependents.get_or_insert_with(|| Dependents::new(now.analysis, today)).of(id, Some(&field));
            let mut change = Retyped::new(id.clone(), field, from, to);
            change.is_narrowing = is_narrowing(&change.from, &change.to);
            change.dependents = impact.stages.iter().flat_map(|stage| &stage.reads).map(|read| read.span).collect();
            change.dependents.dedup_by_key(|span| today.sources.place(*span));
            all.push(change);
            if diff.contracts.iter().all(|known| known.seam != id) {
                let graph = today.graph();
                let readers = graph.components(id, Edge::Reads);
                diff.contracts.push(ContractChange {
                    seam: id,
                    fate: Fate::Changed,
                    at: seam.writers.first().map(|writer| writer.span),
                    readers: today
                        .components
                        .iter()
                        .map(|one| &one.name)
                        .filter(|name| readers.contains(name))
                        .collect(),
                    added: Vec::new(),
                    removed: Vec::new(),
                    uncertain: Vec::new(),
                });
            }
        }
    }
    diff.contracts.sort_by_key(|change| change.fate);
    all
}

/// A key that holds today, and that no row which the base has written can have.
pub(super) fn hazards(before: Version, now: Version) -> Vec<Hazard> {
    if keys::reads(now.analysis).next().is_none() {
        return Vec::new();
    }
    let (old_traffic, new_traffic) = (before.analysis.traffic(), now.analysis.traffic());
    let (mut old, mut new) = (Keys::new(before.analysis, &old_traffic), Keys::new(now.analysis, &new_traffic));
    let mut hazards = Vec::new();
    for read in keys::reads(now.analysis) {
        let documents = new.documents(&read.column);
        for (was, is) in old.along(read).into_iter().zip(new.along(read)) {
            let (Some(fault), Some(field)) = (was.fault().filter(|_| is.holds()), is.field) else { continue };
            let seam = read.column.0.clone();
            // A migration may have given the old rows the key.
            if documents.has_rows && !matches!(&read.path[0].0, Step::Key(key) if documents.migrated.contains(key)) {
                hazards.push(Hazard {
                    meeting: Meeting::OldRows,
                    message: format!(
                        "`{field}` is now read, and the rows that {} has already lack it",
                        now.estate.name_of(&seam)
                    ),
                    remedy: "give the stored rows the key in a migration, or read the old key too",
                    before: fault.related.iter().map(|related| related.span).collect(),
                    now: vec![is.span],
                    field: Some(field),
                    seam,
                });
            }
        }
    }
    hazards
}
