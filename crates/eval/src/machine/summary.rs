//! Summaries: what a call came to, kept for the next call that is [like](super::likeness) it.
//!
//! ```python
//! def owner(order):
//!     DB.run("SELECT user_id FROM orders WHERE id = %s", order.id)
//!     return User(DB.last_value())
//! ```
//!
//! The first call of `owner` is walked, with the whole of the wrapper beneath it. Its summary says that it runs that
//! query, reads a field of a row, and returns a `User`. For each later call, those facts are recorded again and a new
//! `User` is made.
//!
//! A call has a summary only if nothing else could bear on it or come of it. It is handed no row, message or SQL, and
//! returns no row or message. At seams it does no more than run plain queries and read their rows. What the entry has
//! changed in modules counts among its arguments.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::{Name, Primitive};

use super::alternatives::any_of;
use super::arguments::Arguments;
use super::budget::{Bound, Room};
use super::likeness::{Identities, Likeness};
use super::store::{Cell, Mark};
use super::unknowns::UnknownId;
use super::value::{Closure, List, Object, Value};
use crate::Evaluator;
use crate::seams::recorder::{Deed, Tally};

#[derive(Default)]
pub struct Summaries {
    all: FxHashMap<u128, Rc<Summary>>,
    /// The attributes to which `+=` has added in an instance of a module's. They mostly count calls.
    counters: FxHashSet<Name>,
}

struct Summary {
    given: Identities,
    latest: Option<UnknownId>,
    /// What it was allowed, unless it needed no more.
    cut_at: Option<Room>,
    result: Value,
    changes: Vec<(Cell, Change)>,
    made: Vec<(Cell, Value)>,
    deeds: Vec<Deed>,
    has_events: bool,
    has_read_texts: bool,
    was_steered: bool,
    has_inspected: bool,
}

enum Change {
    Whole(Value),
    Attribute(Name, Value),
    Count(Name, i64),
    /// It has added to a module's list of results: any number like the first, and then the second.
    Rows(Option<Value>, Option<Value>),
}

/// A call that may come to have a summary.
pub(super) struct Draft {
    key: u128,
    given: Identities,
    /// How many of those cells the arguments lead to. The others are the modules'.
    handed: usize,
    room: Room,
    latest: Option<UnknownId>,
    mark: Mark,
    tally: Tally,
    skipped: usize,
    uses_of_states: usize,
    texts_read: usize,
    steered: usize,
}

impl Evaluator<'_> {
    pub(super) fn note_counter(&mut self, owner: &Value, attribute: &Name) {
        if matches!(owner, Value::Ref(cell) if self.store.is_global(*cell)) {
            self.summaries.counters.insert(attribute.clone());
        }
    }

    pub(super) fn draft(&mut self, closure: &Closure, arguments: &Arguments, room: Room) -> Option<Draft> {
        let function = closure.function.span;
        if self.scopes[closure.scope].parent.is_some() || self.modules.is_importing() || self.holds_sql() {
            return None;
        }
        let (mut likeness, path) = (Likeness::new(), &self.context.path);
        let Arguments { positional, keywords, spread, open, .. } = arguments;
        (function, self.store.version(), positional.len(), spread.len(), open).hash(&mut likeness);
        for (name, span, _) in keywords {
            // Where a keyword is written matters only if it becomes a key.
            let is_parameter = closure.function.parameters.iter().any(|own| own.is_named() && own.name == *name);
            (name, (!is_parameter).then_some(span)).hash(&mut likeness);
        }
        (self.recorder.is_quiet(), self.is_undoing(), &self.context.handled, self.context.inspected)
            .hash(&mut likeness);
        for kind in self.context.states.kinds() {
            kind.hash(&mut likeness);
        }
        let any = |test: &dyn Fn(&_) -> bool| path.iter().any(test);
        (path.is_empty(), any(&|one| self.decisions.is_about_text(one)), any(&|one| self.decisions.is_probing(one)))
            .hash(&mut likeness);
        if !arguments.all().all(|one| self.add_likeness(one, &mut likeness)) {
            return None;
        }
        let handed = likeness.identities.cells.len();
        if !self.add_modules(&mut likeness) {
            return None;
        }
        Some(Draft {
            handed,
            key: likeness.digest(),
            given: likeness.identities,
            room,
            latest: self.unknowns.latest(),
            mark: self.store.mark(),
            tally: self.recorder.tally()?,
            skipped: self.budget.skipped(),
            uses_of_states: self.context.states.uses(),
            texts_read: self.decisions.texts_read(),
            steered: self.scout.steered(),
        })
    }

    /// Adds what this entry has changed in modules.
    fn add_modules(&self, to: &mut Likeness) -> bool {
        let mut changed: Vec<Cell> = self.store.changed_globals().map(|(cell, _)| cell).collect();
        if Bound::SummaryGlobals.is_passed(changed.len()) {
            return false;
        }
        to.skips_results = true;
        changed.sort_unstable();
        changed.into_iter().filter(|cell| !self.is_discarded(*cell)).all(|cell| {
            cell.hash(to);
            let Value::Object(object) = self.store.get(cell) else {
                return self.holds_results(cell) || self.add_likeness(self.store.get(cell), to);
            };
            object.attributes.iter().all(|(name, value)| {
                name.hash(to);
                match value {
                    _ if self.summaries.counters.contains(name) => self.truth(value).hash(to),
                    _ => return self.add_likeness(value, to),
                }
                true
            })
        })
    }

    /// Whether a cell was an attribute of a module's instance, which has since been given another.
    fn is_discarded(&self, cell: Cell) -> bool {
        let has_it = |holder: &Value| match holder {
            Value::Object(object) => {
                object.attributes.iter().any(|(_, own)| own.alternatives().any(|(_, one)| one.same(&Value::Ref(cell))))
            }
            _ => false,
        };
        self.store.changed_globals().any(|(holder, first)| has_it(first) && !has_it(self.store.get(holder)))
    }

    /// Whether a cell is a list in which a wrapper keeps the rows of each query that it has run. It is different for
    /// each call, so one that reads rows which it did not add has no summary.
    pub(super) fn holds_results(&self, cell: Cell) -> bool {
        let ends_in_rows = |list: &List| {
            let last = list.rest.as_ref().or(list.items.last());
            last.into_iter().flat_map(Value::alternatives).any(|(_, one)| {
                self.list(one).is_some_and(|rows| rows.rest.as_ref().is_some_and(|row| self.is_row(row)))
            })
        };
        self.store.get(cell).alternatives().any(|(_, one)| matches!(one, Value::List(list) if ends_in_rows(list)))
    }

    /// Carries out the summary of a like call, and gives its result.
    pub(super) fn recall(&mut self, draft: &Draft) -> Option<Value> {
        let summary = self.summaries.all.get(&draft.key)?.clone();
        if let Some(room) = summary.cut_at {
            if draft.room.is_well_above(room) {
                return None;
            }
            self.budget.note_skipped();
        }
        if summary.has_events {
            self.recorder.note_event();
        }
        if summary.was_steered {
            self.scout.note_steered();
        }
        if summary.has_read_texts {
            self.decisions.note_texts_read();
        }
        self.context.inspected = summary.has_inspected;
        self.budget.spend(summary.changes.len() + summary.deeds.len());
        self.repeat_deeds(&summary.deeds);
        let mut mould = self.mould((&summary.given, &draft.given), &summary.made, summary.latest);
        for (cell, change) in &summary.changes {
            let (cell, owner) = (mould.cell(*cell), Value::Ref(mould.cell(*cell)));
            match change {
                Change::Whole(value) => {
                    let value = self.cast(value, &mut mould);
                    self.store.set(cell, value);
                }
                Change::Attribute(name, value) => {
                    let value = self.cast(value, &mut mould);
                    self.change_object(&owner, |object| object.set(name, value));
                }
                Change::Count(name, more) => {
                    let count = match self.slot(&owner, name) {
                        Some(Value::Int(count)) => Value::Int(count.saturating_add(*more)),
                        _ => Value::Number(Primitive::Any),
                    };
                    self.change_object(&owner, |object| object.set(name, count));
                }
                Change::Rows(earlier, last) => {
                    let [earlier, last] = [earlier, last].map(|rows| rows.as_ref().map(|rows| self.rows_again(rows)));
                    if earlier.is_some() {
                        self.append(&owner, List { items: Vec::new(), rest: earlier });
                    }
                    self.append(&owner, List { items: Vec::from_iter(last), rest: None });
                }
            }
        }
        Some(self.cast(&summary.result, &mut mould))
    }

    /// Keeps a summary of the call that has just been walked, if it can have one.
    pub(super) fn sum_up(&mut self, draft: Draft, result: &Value) {
        let is_cut = self.budget.skipped() != draft.skipped;
        if self.context.states.uses() != draft.uses_of_states {
            return;
        }
        let Some((deeds, has_events)) = self.recorder.deeds_since(&draft.tally) else { return };
        let Some(changes) = self.changes_since(&draft) else { return };
        let mut reached = Likeness::new();
        reached.identities.cells.clone_from(&draft.given.cells);
        let values = changes.iter().filter_map(|(_, change)| match change {
            Change::Whole(value) | Change::Attribute(_, value) => Some(value),
            Change::Count(..) | Change::Rows(..) => None,
        });
        if !values.chain([result]).all(|value| self.add_likeness(value, &mut reached)) {
            return;
        }
        let made = &reached.identities.cells[draft.given.cells.len()..];
        let summary = Summary {
            made: made.iter().map(|cell| (*cell, self.store.get(*cell).clone())).collect(),
            given: draft.given,
            latest: draft.latest,
            cut_at: is_cut.then_some(draft.room),
            result: result.clone(),
            changes,
            deeds,
            has_events,
            was_steered: self.scout.steered() != draft.steered,
            has_inspected: self.context.inspected,
            has_read_texts: self.decisions.texts_read() != draft.texts_read,
        };
        self.summaries.all.insert(draft.key, Rc::new(summary));
    }

    fn changes_since(&self, draft: &Draft) -> Option<Vec<(Cell, Change)>> {
        let (mut changes, mut modules) = (Vec::new(), Likeness::new());
        if !self.add_modules(&mut modules) {
            return None;
        }
        let was_modules = &draft.given.cells[draft.handed..];
        for (cell, old) in self.store.replaced(draft.mark) {
            let (is_given, new) = (draft.given.cells.contains(&cell), self.store.get(cell));
            match (old, new) {
                _ if !is_given && !self.store.is_global(cell) => return None,
                // What is learned of an unknown value is not learned of a like one.
                (_, Value::Object(new)) if !is_given && new.class.is_none() => return None,
                (Value::Object(old), Value::Object(new)) if old.library_type == new.library_type => {
                    changes.extend(self.changed_attributes(old, new).map(|change| (cell, change)))
                }
                _ if !is_given && self.is_discarded(cell) => {}
                _ if was_modules.contains(&cell) && !modules.identities.cells.contains(&cell) => {}
                _ if self.holds_results(cell) => changes.push((cell, self.added_rows(cell, old)?)),
                _ => changes.push((cell, Change::Whole(new.clone()))),
            }
        }
        Some(changes)
    }

    fn changed_attributes(&self, old: &Object, new: &Object) -> impl Iterator<Item = Change> {
        let changed = new.attributes.iter().filter(|(name, value)| old.get(name).is_none_or(|old| !old.same(value)));
        changed.map(|(name, value)| match (old.get(name), value) {
            _ if !self.summaries.counters.contains(name) => Change::Attribute(name.clone(), value.clone()),
            (Some(Value::Int(old)), Value::Int(new)) => Change::Count(name.clone(), new.saturating_sub(*old)),
            _ => Change::Attribute(name.clone(), Value::Number(Primitive::Any)),
        })
    }

    /// What a list of results has gained since it was `old`.
    fn added_rows(&self, cell: Cell, old: &Value) -> Option<Change> {
        let cell_of = |item: &Value| if let Value::Ref(cell) = item { Some(*cell) } else { None };
        let mut known: FxHashSet<Cell> = items(old).filter_map(cell_of).collect();
        let is_new =
            |last: &Value| last.alternatives().filter_map(|(_, one)| cell_of(one)).all(|one| !known.contains(&one));
        let last = self.last_item(&Value::Ref(cell)).filter(is_new);
        known.extend(last.iter().flat_map(Value::alternatives).filter_map(|(_, one)| cell_of(one)));
        let earlier = items(self.store.get(cell)).filter(|item| cell_of(item).is_some_and(|one| !known.contains(&one)));
        let earlier = Some(any_of(earlier.cloned())).filter(|rows| !matches!(rows, Value::Unset));
        (earlier.is_some() || last.is_some()).then_some(Change::Rows(earlier, last))
    }
}

/// All that any item of any of some lists may be.
fn items(lists: &Value) -> impl Iterator<Item = &Value> {
    let lists = lists.alternatives().filter_map(|(_, one)| if let Value::List(list) = one { Some(list) } else { None });
    lists.flat_map(|list| list.items.iter().chain(&list.rest)).flat_map(Value::alternatives).map(|(_, item)| item)
}
