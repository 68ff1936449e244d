//! The values of which nothing is known, and what has been learned about each since it was made.

use std::num::NonZeroU32;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::{Name, Span};

use super::store::{Cell, Store};
use super::value::Value;
use crate::Evaluator;

/// The identity of an unknown value. It is how `cur.execute(…)` and `cur.fetchone()` are seen to share a receiver.
/// A later value has a greater one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct UnknownId(NonZeroU32);

#[derive(Default)]
pub struct Unknowns {
    count: u32,
    /// An object for each value that has been given attributes, or has run a query.
    shadows: FxHashMap<UnknownId, Cell>,
    /// The identity of an unknown value's attribute or, where there is no owner, of a name outside the estate.
    derived: FxHashMap<(Option<UnknownId>, Name), UnknownId>,
    /// The reverse of `derived`.
    derivations: FxHashMap<UnknownId, (Option<UnknownId>, Name)>,
    /// Those that are sure to be strings.
    texts: FxHashSet<UnknownId>,
    /// For one that is made from a field of a row, the place that reads that field.
    origins: FxHashMap<UnknownId, Span>,
    /// The place of the last call to code that cannot be seen.
    last_unseen: Option<Span>,
}

impl Unknowns {
    fn fresh(&mut self) -> UnknownId {
        self.count += 1;
        UnknownId(NonZeroU32::new(self.count).expect("the count has just been raised"))
    }

    /// The last one to be made. Any greater one is made after this moment.
    pub fn latest(&self) -> Option<UnknownId> {
        NonZeroU32::new(self.count).map(UnknownId)
    }

    fn derived(&mut self, owner: Option<UnknownId>, name: Name) -> Value {
        let key = (owner, name);
        if let Some(id) = self.derived.get(&key) {
            return Value::Unknown(Some(*id));
        }
        let id = self.fresh();
        self.derived.insert(key.clone(), id);
        self.derivations.insert(id, key);
        Value::Unknown(Some(id))
    }

    /// The same attribute of the same unknown value is the same unknown value.
    pub fn attribute(&mut self, owner: UnknownId, name: &Name) -> Value {
        self.derived(Some(owner), name.clone())
    }

    /// The value of something that has a name and no definition in sight, such as a variable of the environment.
    pub fn named(&mut self, name: impl Into<Name>) -> Value {
        self.derived(None, name.into())
    }

    /// The name that a value was made with, by [`Self::attribute`] or [`Self::named`].
    pub fn name_of(&self, value: &Value) -> Option<&Name> {
        Some(&self.derivations.get(&value.identity()?)?.1)
    }

    /// That name, if it has capitals, as one must to stand for a setting or a library's class.
    pub fn setting_of(&self, value: &Value) -> Option<&Name> {
        self.name_of(value).filter(|name| {
            name.starts_with('<') || name.rsplit('.').next().is_some_and(|last| last.contains(char::is_uppercase))
        })
    }

    /// The unknown value that this one is an attribute of, and the attribute's name.
    pub fn owner_of(&self, value: &Value) -> Option<(Value, Name)> {
        let (owner, name) = self.derivations.get(&value.identity()?)?;
        Some((Value::Unknown(Some((*owner)?)), name.clone()))
    }

    pub fn shadow(&self, id: UnknownId) -> Option<Cell> {
        self.shadows.get(&id).copied()
    }

    /// Makes sure that a value has a shadow, in which attributes can be set.
    pub fn add_shadow(&mut self, id: UnknownId, store: &mut Store) {
        // It counts as having been there all along, so that a change in one branch is undone for the next.
        self.shadows.entry(id).or_insert_with(|| store.allocate_since(0, Value::Object(Rc::default())));
    }

    pub fn is_text(&self, value: &Value) -> bool {
        value.identity().is_some_and(|id| self.texts.contains(&id))
    }

    pub fn note_unseen(&mut self, call: Span) {
        self.last_unseen = Some(call);
    }

    /// Whether the call that has just ended was to code that cannot be seen.
    pub fn was_unseen(&mut self, call: Span) -> bool {
        self.last_unseen.take().is_some_and(|unseen| unseen.end == call.end)
    }
}

impl Evaluator<'_> {
    pub fn unknown(&mut self) -> Value {
        self.taken_at(None)
    }

    /// An unknown value that is made from the field which is read at a place.
    pub fn taken_at(&mut self, read: Option<Span>) -> Value {
        let id = self.unknowns.fresh();
        if let Some(read) = read {
            self.unknowns.origins.insert(id, read);
        }
        Value::Unknown(Some(id))
    }

    /// The place that read the field which a value is, or is made from.
    pub fn origin_of(&self, value: &Value) -> Option<Span> {
        if let Some(id) = value.identity() {
            return self.unknowns.origins.get(&id).copied();
        }
        let part = self.record(value)?;
        let (_, path) = part.base.as_ref()?;
        if path.is_empty() { None } else { Some(part.span) }
    }

    /// Notes that a value, if it is unknown, is sure to be a string.
    pub fn as_text(&mut self, value: Value) -> Value {
        if let Some(id) = value.identity() {
            self.unknowns.texts.insert(id);
        }
        value
    }

    /// An unknown value in the place of none at all.
    pub(super) fn or_unknown(&mut self, value: Value) -> Value {
        if matches!(value, Value::Unset) { self.unknown() } else { value }
    }
}
