//! Gathers what one file does inside columns: the documents that it stores, and the keys that it reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::{CallPath, QueryId};
use seamcheck_model::stored::{
    Assigned, Beside, Bound, ColumnId, FieldKey, Filter, Holder, Inside, KeyRead, Slot, Stored, Target, Write,
};
use seamcheck_model::{Access, Candidate, Columns, Read, Span, Step, Verdict};
use seamcheck_sql::{Examined, Script};
use serde::{Deserialize, Serialize};

use crate::extract::Unit;
use crate::link::stored::By;
use crate::memo::hashed;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub reads: Vec<KeyRead>,
    /// With the route on which each is made, unless its SQL is a file's own.
    pub writes: Vec<(Option<CallPath>, By, Write)>,
}

/// What is needed to make a program's [`Contents`].
#[derive(Default)]
pub(super) struct Gathering {
    /// A script that is run again is not examined again, but has other parameters.
    by_script: FxHashMap<*const Script, Inside>,
    /// For each place that reads a field of a query's row, the JSON columns that it may be. `None` for anything else.
    fields: FxHashMap<(Span, QueryId), BTreeSet<Option<ColumnId>>>,
    /// The same for a stored column of any type.
    stored: FxHashMap<(Span, QueryId), Option<ColumnId>>,
    /// The scripts that name a table twice, so that one row may have fields of two.
    repeating: FxHashSet<*const Script>,
    /// For each query that stands for a model's column, that column and what it takes.
    mapped: FxHashMap<QueryId, (ColumnId, Option<Slot>)>,
}

impl Contents {
    pub(super) fn take(&mut self, mut inside: Inside) {
        self.reads.append(&mut inside.reads);
        self.writes.extend(inside.writes.into_iter().map(|write| (None, By::Statement, write)));
    }

    pub(super) fn tidy(&mut self) {
        let mut seen = FxHashSet::default();
        self.reads
            .retain(|read| seen.insert(hashed((read.route, &read.column, &read.path, read.access, &read.filters))));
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

fn refusal(slot: &Slot, constant: Option<&str>, at: Span, route: CallPath) -> Option<Candidate> {
    let (seam, column) = &slot.column;
    let fault = slot.accepts.fault(column, constant)?;
    Some(Candidate::new(Read::new(at, Some(seam.clone()), Some(column.clone()), fault.into()), Some(route)))
}

impl Gathering {
    /// Takes what a query does inside columns out of `examined`.
    pub fn execution(
        &mut self,
        unit: &Unit,
        query: QueryId,
        route: CallPath,
        examined: &mut Examined,
        to: &mut Contents,
    ) {
        let inside = std::mem::take(&mut examined.inside);
        if unit.columns.mapped.iter().any(|column| column.queries.contains(&query)) {
            // The column is read where the program names it. This query is only there to tell which it is.
            let found = std::mem::take(examined).reads.into_iter().filter(|one| one.read.fault().is_none());
            if let Some(column) = found.filter_map(|one| one.read.seam.zip(one.read.field)).next() {
                self.mapped.insert(query, (column, inside.slots.into_iter().next()));
            }
            return;
        }
        if unit.query(query).operation.as_ref().is_some_and(|own| !unit.columns.accounted.contains(&own.span)) {
            for (seam, span) in &examined.mentions {
                let value = Stored::Unknown("may be written through a model or a frame".into());
                to.writes.push((Some(route), By::Library, Write::new(Some(seam.clone()), None, *span, value)));
            }
        }
        to.reads.extend(inside.reads.into_iter().map(|read| KeyRead { route: Some(route), ..read }));
        let mut tables = FxHashSet::default();
        if !unit.columns.keys.is_empty() && !examined.mentions.iter().all(|(seam, _)| tables.insert(seam)) {
            self.repeating.insert(Arc::as_ptr(unit.script(query)));
        }
        let has_filters = !inside.filters.is_empty() && !unit.columns.keys.is_empty();
        if !inside.writes.is_empty() || !inside.slots.is_empty() || has_filters {
            let known = self.by_script.entry(Arc::as_ptr(unit.script(query))).or_default();
            add_new(&mut known.writes, inside.writes);
            add_new(&mut known.slots, inside.slots);
            add_new(&mut known.filters, inside.filters);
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
            let own = only.filter(|own| !own.is_mixed).and_then(|own| Some((own.seam.clone()?, own.name.clone())));
            let known = self.stored.entry((read.span, query)).or_insert_with(|| own.clone());
            if *known != own {
                *known = None;
            }
            let (sources, known) =
                (only.map(seamcheck_sql::documents_in), self.fields.entry((read.span, query)).or_default());
            match sources.filter(|sources| !sources.is_empty()) {
                Some(sources) => known.extend(sources.into_iter().map(Some)),
                None => drop(known.insert(None)),
            }
        }
    }

    /// It gives the faults of the constants that are stored.
    pub fn finish(self, unit: &Unit, is_history: bool, to: &mut Contents) -> Vec<Candidate> {
        let mut faults = self.bind(unit, to);
        faults.extend(self.assign(unit, to));
        self.read(unit, to);
        if is_history { Vec::new() } else { faults }
    }

    /// Fills in each execution's parameters.
    fn bind(&self, unit: &Unit, to: &mut Contents) -> Vec<Candidate> {
        let mut faults = Vec::new();
        for execution in unit.facts.executions.iter().filter(|_| !self.by_script.is_empty()) {
            for query in &execution.queries {
                let Some(inside) = self.by_script.get(&Arc::as_ptr(unit.script(*query))) else { continue };
                let bindings = &unit.columns.bindings;
                let values =
                    bindings.binary_search_by_key(query, |one| one.query).map_or(&[][..], |at| &bindings[at].values);
                let bound = |offset: u32| values.iter().find(|(at, _)| *at == offset).map(|(_, bound)| bound);
                for mut write in inside.writes.iter().cloned() {
                    write.value.each_leaf(&mut |leaf| {
                        if let Stored::Parameter(offset) = *leaf {
                            *leaf = match bound(offset) {
                                Some(Bound::Document(shape)) => Stored::Bound(shape.clone()),
                                Some(_) => Stored::Plain,
                                None => Stored::untold(),
                            };
                        }
                    });
                    for (_, value) in &mut write.beside {
                        if let Beside::Parameter(offset) = *value
                            && let Some(Bound::Constant(Some(text), _)) = bound(offset)
                        {
                            *value = Beside::Constant(text.clone());
                        }
                    }
                    to.writes.push((Some(execution.route), By::Statement, write));
                }
                let is_plain = !execution.probed && !execution.undoes && execution.handled.is_empty();
                for slot in inside.slots.iter().filter(|_| is_plain && unit.query(*query).certain) {
                    if let Some(Bound::Constant(constant, at)) = bound(slot.offset) {
                        faults.extend(refusal(slot, constant.as_deref(), *at, execution.route));
                    }
                }
            }
        }
        faults
    }

    /// The values that are given to models.
    fn assign(&self, unit: &Unit, to: &mut Contents) -> Vec<Candidate> {
        let mut faults = Vec::new();
        for assignment in &unit.columns.assignments {
            let (route, span) = (assignment.route, assignment.span);
            let mapped = match (&assignment.target, &assignment.value) {
                (Target::Mapped(index), _) => &unit.columns.mapped[*index],
                (
                    Target::Attribute(name),
                    Assigned::Document(value) | Assigned::Addition(value) | Assigned::Default(value),
                ) => {
                    to.writes.push((
                        Some(route),
                        By::Attribute,
                        Write::new(None, Some(name.clone()), span, value.clone()),
                    ));
                    continue;
                }
                (Target::Attribute(_), Assigned::Constant(_)) => continue,
            };
            for (column, slot) in mapped.queries.iter().filter_map(|query| self.mapped.get(query)) {
                let (by, value) = match &assignment.value {
                    Assigned::Document(value) => (By::Model, value),
                    Assigned::Addition(value) => (By::Addition, value),
                    Assigned::Default(value) => (By::Declaration(mapped.attributes.clone()), value),
                    Assigned::Constant(constant) => {
                        let slot = slot.as_ref().filter(|_| mapped.queries.len() == 1);
                        faults.extend(slot.and_then(|slot| refusal(slot, Some(constant), span, route)));
                        continue;
                    }
                };
                to.writes.push((
                    Some(route),
                    by,
                    Write::new(Some(column.0.clone()), Some(column.1.clone()), span, value.clone()),
                ));
            }
        }
        faults
    }

    fn read(&self, unit: &Unit, to: &mut Contents) {
        let loosened = unit.columns.loosened.iter();
        let loosened = loosened.flat_map(|(holder, path)| {
            self.columns(unit, holder).into_iter().flatten().map(move |own| (own, &path[..]))
        });
        let loosened: FxHashSet<(&ColumnId, &[Step])> = loosened.collect();
        let steps = |key: &FieldKey| Vec::from_iter(key.path.iter().map(|(step, _)| step.clone()));
        let optional = unit.columns.keys.iter().filter(|key| key.access == Access::Optional && !key.is_in_query);
        let optional = optional
            .flat_map(|key| self.columns(unit, &key.holder).into_iter().flatten().map(move |own| (own, steps(key))));
        let optional: FxHashSet<(&ColumnId, Vec<Step>)> = optional.collect();
        for key in &unit.columns.keys {
            let (columns, path) = (self.columns(unit, &key.holder), steps(key));
            for column in columns.iter().copied().flatten() {
                // What the file does anywhere to the same part of the column counts, before the read or after it.
                let is_loosened =
                    !key.is_in_query && (0..path.len()).any(|end| loosened.contains(&(column, &path[..end])));
                let access = if columns.len() > 1 || is_loosened {
                    Access::Guarded
                } else if key.access == Access::Required && optional.contains(&(column, path.clone())) {
                    Access::Optional
                } else {
                    key.access
                };
                let read = KeyRead::new(column.clone(), key.path.clone(), access, Some(key.route));
                to.reads.push(KeyRead { filters: self.filters(unit, key, column), ..read });
            }
        }
    }

    fn columns(&self, unit: &Unit, holder: &Holder) -> BTreeSet<Option<&ColumnId>> {
        match holder {
            Holder::Field((read, queries)) => {
                let known = queries.iter().filter_map(|query| self.fields.get(&(*read, *query)));
                known.flatten().map(Option::as_ref).collect()
            }
            Holder::Mapped(index) => {
                let queries = unit.columns.mapped[*index].queries.iter();
                queries.map(|query| self.mapped.get(query).map(|(column, _)| column)).collect()
            }
        }
    }

    /// The tests on a column's table that each row has passed, whichever query it is from.
    fn filters(&self, unit: &Unit, key: &FieldKey, (seam, _): &ColumnId) -> Vec<Filter> {
        let Holder::Field((_, queries)) = &key.holder else { return Vec::new() };
        let of = |query: &QueryId| {
            let script = Arc::as_ptr(unit.script(*query));
            let mut filters = self.by_script.get(&script).map_or(Vec::new(), |own| own.filters.clone());
            for (read, guard) in key.tests.iter().filter(|_| !self.repeating.contains(&script)) {
                filters.extend(self.stored.get(&(*read, *query)).cloned().flatten().map(|own| (own, guard.clone())));
            }
            filters
        };
        let mut each = queries.iter().map(of);
        let mut shared = each.next().unwrap_or_default();
        for filters in each {
            shared.retain(|filter| filters.contains(filter));
        }
        shared.retain(|((own, _), _)| own == seam);
        shared
    }
}
