//! Gathers what one file does inside columns: the documents that it stores, and the keys that it reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::{CallPath, QueryId};
use seamcheck_model::stored::{Bound, ColumnId, FieldKey, Inside, KeyRead, RowField, Slot, Stored, Write};
use seamcheck_model::{Access, Candidate, Columns, Read, Span, Step, Verdict};
use seamcheck_sql::Script;
use serde::{Deserialize, Serialize};

use crate::extract::Unit;
use crate::memo::hashed;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub reads: Vec<KeyRead>,
    /// With the route on which each is made, unless its SQL is a file's own.
    pub writes: Vec<(Option<CallPath>, Write)>,
}

/// What is needed to make a program's [`Contents`].
#[derive(Default)]
pub(super) struct Gathering {
    /// A script that is run again is not examined again, but has other parameters.
    by_script: FxHashMap<*const Script, (Vec<Write>, Vec<Slot>)>,
    /// For each place that reads a field of a query's row, the JSON columns that it may be. `None` for anything else.
    fields: FxHashMap<(Span, QueryId), BTreeSet<Option<ColumnId>>>,
}

impl Contents {
    pub(super) fn take(&mut self, mut inside: Inside) {
        self.reads.append(&mut inside.reads);
        self.writes.extend(inside.writes.into_iter().map(|write| (None, write)));
    }

    pub(super) fn tidy(&mut self) {
        let mut seen = FxHashSet::default();
        self.reads.retain(|read| seen.insert(hashed((read.route, &read.column, &read.path, read.access))));
        self.reads.shrink_to_fit();
        self.writes.dedup();
        self.writes.shrink_to_fit();
    }
}

fn add_new<T: PartialEq>(known: &mut Vec<T>, more: Vec<T>) {
    let first = known.len();
    for item in more {
        if !known[..first].contains(&item) {
            known.push(item);
        }
    }
}

impl Gathering {
    pub fn execution(&mut self, script: &Script, route: CallPath, inside: Inside, to: &mut Contents) {
        to.reads.extend(inside.reads.into_iter().map(|read| KeyRead { route: Some(route), ..read }));
        if !inside.writes.is_empty() || !inside.slots.is_empty() {
            let (writes, slots) = self.by_script.entry(script).or_default();
            add_new(writes, inside.writes);
            add_new(slots, inside.slots);
        }
    }

    /// `reads` are of a row that has these columns.
    pub fn row(&mut self, query: QueryId, reads: &[Candidate], columns: &Columns) {
        for Candidate { read, .. } in reads {
            let is_it = |column: &&seamcheck_model::Column| {
                read.verdict == Verdict::Holds(column.span) && read.seam == column.seam
            };
            let mut found = columns.list.iter().filter(is_it);
            let only = found.next().filter(|_| found.next().is_none());
            let (sources, known) =
                (only.map(seamcheck_sql::documents_in), self.fields.entry((read.span, query)).or_default());
            match sources.filter(|sources| !sources.is_empty()) {
                Some(sources) => known.extend(sources.into_iter().map(Some)),
                None => drop(known.insert(None)),
            }
        }
    }

    /// Fills in each execution's parameters. It gives the faults of the constants among them.
    pub fn finish(self, unit: &Unit, is_history: bool, to: &mut Contents) -> Vec<Candidate> {
        let mut faults = Vec::new();
        for execution in unit.facts.executions.iter().filter(|_| !self.by_script.is_empty()) {
            for query in &execution.queries {
                let Some((writes, slots)) = self.by_script.get(&Arc::as_ptr(unit.script(*query))) else { continue };
                let bindings = &unit.columns.bindings;
                let values =
                    bindings.binary_search_by_key(query, |one| one.query).map_or(&[][..], |at| &bindings[at].values);
                let bound = |offset: u32| values.iter().find(|(at, _)| *at == offset).map(|(_, bound)| bound);
                for mut write in writes.iter().cloned() {
                    write.value.each_leaf(&mut |leaf| {
                        if let Stored::Parameter(offset) = *leaf {
                            *leaf = match bound(offset) {
                                Some(Bound::Document(shape)) => Stored::Bound(shape.clone()),
                                Some(_) => Stored::Plain,
                                None => Stored::untold(),
                            };
                        }
                    });
                    to.writes.push((Some(execution.route), write));
                }
                let is_plain = !execution.probed && !execution.undoes && execution.handled.is_empty();
                for slot in slots.iter().filter(|_| is_plain && !is_history && unit.query(*query).certain) {
                    let (Some(Bound::Constant(constant, at)), (seam, column)) = (bound(slot.offset), &slot.column)
                    else {
                        continue;
                    };
                    if let Some(fault) = slot.accepts.fault(column, constant.as_deref()) {
                        let read = Read::new(*at, Some(seam.clone()), Some(column.clone()), fault.into());
                        faults.push(Candidate::new(read, Some(execution.route)));
                    }
                }
            }
        }
        let loosened = unit.columns.loosened.iter();
        let loosened = loosened
            .flat_map(|(field, path)| self.columns(field).into_iter().flatten().map(move |own| (own, &path[..])));
        let loosened: FxHashSet<(&ColumnId, &[Step])> = loosened.collect();
        let steps = |key: &FieldKey| Vec::from_iter(key.path.iter().map(|(step, _)| step.clone()));
        let optional = unit.columns.keys.iter().filter(|key| key.access == Access::Optional);
        let optional =
            optional.flat_map(|key| self.columns(&key.field).into_iter().flatten().map(move |own| (own, steps(key))));
        let optional: FxHashSet<(&ColumnId, Vec<Step>)> = optional.collect();
        for key in &unit.columns.keys {
            let (columns, path) = (self.columns(&key.field), steps(key));
            for column in columns.iter().copied().flatten() {
                // What the file does anywhere to the same part of the column counts, before the read or after it.
                let access =
                    if columns.len() > 1 || (0..path.len()).any(|end| loosened.contains(&(column, &path[..end]))) {
                        Access::Guarded
                    } else if key.access == Access::Required && optional.contains(&(column, path.clone())) {
                        Access::Optional
                    } else {
                        key.access
                    };
                to.reads.push(KeyRead {
                    column: column.clone(),
                    path: key.path.clone(),
                    access,
                    route: Some(key.route),
                });
            }
        }
        faults
    }

    fn columns(&self, (read, queries): &RowField) -> BTreeSet<Option<&ColumnId>> {
        queries.iter().filter_map(|query| self.fields.get(&(*read, *query))).flatten().map(Option::as_ref).collect()
    }
}
