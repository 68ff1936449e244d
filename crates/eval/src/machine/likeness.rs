//! Two calls are alike if their values differ only in which unknown values, cells and decisions they are made of.
//! A [`Likeness`] is a digest of some values with those identities left out. A [`Mould`] makes what one call gave into
//! what a like call gives.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use seamcheck_model::Span;
use xxhash_rust::xxh3::xxh3_128;

use super::budget::Bound;
use super::decisions::{Choice, When};
use super::store::Cell;
use super::unknowns::UnknownId;
use super::value::{Entry, List, Object, Partial, Record, Value};
use crate::Evaluator;

/// Each list is in the order in which the values came to them.
#[derive(Default)]
pub struct Identities {
    unknowns: Vec<UnknownId>,
    pub cells: Vec<Cell>,
    decisions: Vec<u64>,
}

#[derive(Default)]
pub struct Likeness {
    bytes: Vec<u8>,
    size: usize,
    /// Whether what a module has made is told by its contents, and not by its identity.
    enters_globals: bool,
    /// Whether it takes all of a wrapper's lists of results to be alike.
    pub skips_results: bool,
    pub identities: Identities,
}

impl Hasher for Likeness {
    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        self.digest() as u64
    }
}

impl Likeness {
    pub fn new() -> Likeness {
        Likeness { bytes: Vec::with_capacity(512), ..Likeness::default() }
    }

    pub fn digest(&self) -> u128 {
        xxh3_128(&self.bytes)
    }
}

/// The place of an item in a list, to which it is added if need be, and whether it was.
fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> (usize, bool) {
    match list.iter().position(|known| *known == item) {
        Some(index) => (index, false),
        None => {
            list.push(item);
            (list.len() - 1, true)
        }
    }
}

/// The identities of one call, with those that they have in another.
pub struct Mould<'m> {
    /// The contents of the cells that the first call made.
    made: &'m [(Cell, Value)],
    /// The last unknown value from before the first call.
    latest: Option<UnknownId>,
    unknowns: FxHashMap<UnknownId, UnknownId>,
    cells: FxHashMap<Cell, Cell>,
    decisions: FxHashMap<u64, u64>,
    origins: Vec<(Span, Span)>,
}

impl Mould<'_> {
    pub fn cell(&self, cell: Cell) -> Cell {
        self.cells.get(&cell).copied().unwrap_or(cell)
    }
}

impl Evaluator<'_> {
    pub fn are_alike(&self, one: &Value, other: &Value) -> bool {
        let digest = |value| {
            let mut likeness = Likeness { enters_globals: true, ..Likeness::new() };
            self.add_likeness(value, &mut likeness).then(|| likeness.digest())
        };
        digest(one).is_some_and(|own| Some(own) == digest(other))
    }

    /// False if the value is too large, or holds something that is like nothing else, as a row or a message is.
    pub(super) fn add_likeness(&self, value: &Value, to: &mut Likeness) -> bool {
        to.size += 1;
        if Bound::SummarySize.is_passed(to.size) {
            return false;
        }
        std::mem::discriminant(value).hash(to);
        match value {
            Value::Unset | Value::None | Value::Unknown(None) => {}
            Value::Unknown(Some(id)) => {
                place(&mut to.identities.unknowns, *id).hash(to);
                (self.unknowns.setting_of(value), self.unknowns.is_text(value), self.unknowns.shadow(*id)).hash(to);
                self.origin_of(value).is_some().hash(to);
            }
            Value::Bool(truth) => truth.hash(to),
            Value::Int(number) => number.hash(to),
            Value::Number(kind) => std::mem::discriminant(kind).hash(to),
            Value::Str(text) => text.hash(to),
            Value::Module(name) | Value::External(name) => name.hash(to),
            // One that a call has defined can see that call's variables.
            Value::Function(closure) if self.scopes[closure.scope].parent.is_none() => Rc::as_ptr(closure).hash(to),
            Value::Class(class) if self.scopes.is_at_top_level(class.scope) => class.scope.hash(to),
            Value::Ref(cell) if self.store.is_global(*cell) && !to.enters_globals => cell.hash(to),
            Value::Ref(cell) => {
                let (index, is_new) = place(&mut to.identities.cells, *cell);
                (index, self.store.is_tuple(*cell)).hash(to);
                return !is_new
                    || to.skips_results && self.holds_results(*cell)
                    || self.add_likeness(self.store.get(*cell), to);
            }
            Value::List(list) => {
                (list.items.len(), list.rest.is_some()).hash(to);
                return list.items.iter().chain(&list.rest).all(|item| self.add_likeness(item, to));
            }
            Value::Record(record) if record.base.is_none() => {
                (record.span, record.open, record.entries.len(), record.rest.is_some()).hash(to);
                for entry in &record.entries {
                    (&entry.key, entry.span, entry.written, entry.presence as u8, entry.ways.len()).hash(to);
                    if !entry.ways.iter().all(|way| self.add_choices(way, to)) || !self.add_likeness(&entry.value, to) {
                        return false;
                    }
                }
                return record.rest.iter().all(|rest| self.add_likeness(rest, to));
            }
            Value::Object(object) => {
                (object.class.as_ref().map(|class| class.scope), &object.library_type, object.attributes.len())
                    .hash(to);
                return object.class.as_ref().is_none_or(|class| self.scopes.is_at_top_level(class.scope))
                    && object.attributes.iter().all(|(name, value)| {
                        name.hash(to);
                        self.add_likeness(value, to)
                    });
            }
            Value::Partial(partial) if partial.keywords.is_empty() => {
                partial.positional.len().hash(to);
                return partial.positional.iter().chain([&partial.callee]).all(|part| self.add_likeness(part, to));
            }
            Value::Either(alternatives) => {
                alternatives.len().hash(to);
                return alternatives.iter().all(|(when, one)| self.add_choices(when, to) && self.add_likeness(one, to));
            }
            _ => return false,
        }
        true
    }

    fn add_choices(&self, when: &[Choice], to: &mut Likeness) -> bool {
        when.len().hash(to);
        for choice in when {
            let made = self.context.path.iter().find(|made| made.decision == choice.decision);
            (place(&mut to.identities.decisions, choice.decision), choice.outcome).hash(to);
            (made.map(|made| made.outcome), self.decisions.kind_of(choice)).hash(to);
        }
        !when.iter().any(|choice| self.decisions.guard(choice).is_some_and(|(source, _)| self.is_message(*source)))
    }

    /// `first` and `second` are the identities of two likenesses with one digest.
    pub(super) fn mould<'m>(
        &self,
        (first, second): (&Identities, &Identities),
        made: &'m [(Cell, Value)],
        latest: Option<UnknownId>,
    ) -> Mould<'m> {
        fn pairs<T: Copy + Eq + Hash>(first: &[T], second: &[T]) -> FxHashMap<T, T> {
            first.iter().copied().zip(second.iter().copied()).collect()
        }
        let origin = |id: &UnknownId| self.origin_of(&Value::Unknown(Some(*id)));
        Mould {
            made,
            latest,
            unknowns: pairs(&first.unknowns, &second.unknowns),
            cells: pairs(&first.cells, &second.cells),
            decisions: pairs(&first.decisions, &second.decisions),
            origins: first
                .unknowns
                .iter()
                .zip(&second.unknowns)
                .filter_map(|(a, b)| origin(a).zip(origin(b)))
                .collect(),
        }
    }

    /// What the second call has in the place of a value of the first.
    pub(super) fn cast(&mut self, value: &Value, mould: &mut Mould) -> Value {
        match value {
            Value::Unknown(Some(id)) => Value::Unknown(Some(self.cast_unknown(*id, mould))),
            Value::Ref(cell) => {
                let made = mould.made;
                if !mould.cells.contains_key(cell)
                    && let Some((_, contents)) = made.iter().find(|(own, _)| own == cell)
                {
                    let new = self.store.allocate_like(*cell);
                    mould.cells.insert(*cell, new);
                    let contents = self.cast(contents, mould);
                    self.store.initialise(new, contents);
                }
                Value::Ref(mould.cell(*cell))
            }
            Value::List(list) => Value::list(List {
                items: list.items.iter().map(|item| self.cast(item, mould)).collect(),
                rest: list.rest.as_ref().map(|rest| self.cast(rest, mould)),
            }),
            Value::Record(record) => {
                let mut entries = Vec::with_capacity(record.entries.len());
                for entry in &record.entries {
                    let ways = entry.ways.iter().map(|way| self.cast_choices(way, mould)).collect();
                    entries.push(Entry {
                        key: entry.key.clone(),
                        value: self.cast(&entry.value, mould),
                        ways,
                        ..*entry
                    });
                }
                let rest = record.rest.as_ref().map(|rest| self.cast(rest, mould));
                Value::Record(Rc::new(Record { entries, rest, base: None, ..**record }))
            }
            Value::Object(object) => Value::Object(Rc::new(Object {
                attributes: object.attributes.iter().map(|(name, one)| (name.clone(), self.cast(one, mould))).collect(),
                class: object.class.clone(),
                library_type: object.library_type.clone(),
            })),
            Value::Partial(partial) => {
                let Partial { callee, positional, .. } = &**partial;
                let positional = positional.iter().map(|one| self.cast(one, mould)).collect();
                Value::partial(self.cast(callee, mould), positional, Vec::new())
            }
            Value::Either(alternatives) => Value::Either(
                alternatives
                    .iter()
                    .map(|(when, one)| (self.cast_choices(when, mould), self.cast(one, mould)))
                    .collect(),
            ),
            _ => value.clone(),
        }
    }

    fn cast_unknown(&mut self, id: UnknownId, mould: &mut Mould) -> UnknownId {
        if let Some(known) = mould.unknowns.get(&id) {
            return *known;
        }
        let old = Value::Unknown(Some(id));
        let new = match self.unknowns.owner_of(&old) {
            Some((Value::Unknown(Some(owner)), name)) => {
                let owner = self.cast_unknown(owner, mould);
                self.unknowns.attribute(owner, &name)
            }
            // It is a module's, or is known by its name.
            _ if Some(id) <= mould.latest || self.unknowns.name_of(&old).is_some() => old,
            _ => {
                let moved = |read: Span| mould.origins.iter().find(|(own, _)| *own == read).map_or(read, |pair| pair.1);
                let new = self.taken_at(self.origin_of(&old).map(moved));
                if self.unknowns.is_text(&old) { self.as_text(new) } else { new }
            }
        };
        *mould.unknowns.entry(id).or_insert(new.identity().unwrap_or(id))
    }

    fn cast_choices(&mut self, when: &[Choice], mould: &mut Mould) -> When {
        let mut cast = |choice: &Choice| {
            let decision = mould.decisions.entry(choice.decision).or_insert_with(|| self.decisions.another(choice));
            Choice { decision: *decision, ..*choice }
        };
        when.iter().map(&mut cast).collect()
    }
}
