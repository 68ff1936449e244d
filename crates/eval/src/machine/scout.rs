//! Scouting: a cheap way through an entry, for as long as it has had nothing to record.
//!
//! Most functions of a large library reach no seam, and they call the same helpers again and again. So each entry
//! starts as a scout. A scout walks a function once for each shape of arguments, and if that walk came to no seam, it
//! cuts the corner next time and reuses the result. If a string or a number chose the walk's way, those must be the
//! same too. An entry that ends with nothing to record is done. One that comes to a seam after a corner was cut is
//! taken back and evaluated in full, so no fact ever rests on a reused result.
//!
//! What counts as a seam is whatever a library or a model tells the recorder. There is no list of them here.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHasher};
use seamcheck_model::Name;

use super::arguments::Arguments;
use super::budget::{Bound, Room};
use super::decisions::hash;
use super::value::{Closure, Object, Value};
use crate::Evaluator;

#[derive(Default)]
pub struct Scout {
    /// The steps of the walks in `walks`, and of those that they replaced.
    idle_steps: usize,
    in_entry: bool,
    /// Counts the times that a string or a number has chosen which code runs.
    steered: usize,
    walks: FxHashMap<u64, Walk>,
}

impl Scout {
    pub fn note_steered(&mut self) {
        self.steered += 1;
    }

    pub(super) fn steered(&self) -> usize {
        self.steered
    }
}

/// A walk that came to no seam.
struct Walk {
    /// The steps and the depth that it was allowed, unless it needed no more.
    cut_at: Option<Room>,
    result: Value,
    /// The attributes that it gave its receiver.
    attributes: Vec<(Name, Value)>,
}

/// A walk that is under way.
pub(super) struct Trail {
    /// As [`Evaluator::keys`] gives them.
    key: u64,
    exact_key: u64,
    steered: usize,
    room: Room,
    receiver: Option<(Value, Rc<Object>)>,
    events: usize,
    cuts: usize,
    steps: usize,
    idle_steps: usize,
}

impl Evaluator<'_> {
    /// Evaluates an entry with `run`, as a scout first.
    pub(super) fn scouted(&mut self, run: impl Fn(&mut Self)) {
        if std::mem::replace(&mut self.scout.in_entry, true) {
            return run(self);
        }
        if !self.as_scout(&run) {
            run(self);
        }
        self.scout.in_entry = false;
    }

    pub(super) fn trail(&self, closure: &Closure, arguments: &Arguments, room: Room) -> Trail {
        let mut key = FxHasher::default();
        closure.function.span.hash(&mut key);
        // A decorator's wrapper is one text for all the functions that it wraps.
        if self.scopes[closure.scope].parent.is_some() {
            closure.scope.hash(&mut key);
        }
        let (key, exact_key) = self.keys(key.finish(), arguments.all());
        let receiver = closure.class_scope.and(arguments.positional.first());
        Trail {
            key,
            exact_key,
            steered: self.scout.steered,
            room,
            receiver: receiver.and_then(|receiver| Some((receiver.clone(), self.object(receiver)?))),
            events: self.recorder.events(),
            cuts: self.budget.skipped(),
            steps: self.budget.steps(),
            idle_steps: self.scout.idle_steps,
        }
    }

    /// Digests of the shapes of some values, and of those with their strings and numbers.
    pub(super) fn keys<'v>(&self, seed: u64, values: impl Iterator<Item = &'v Value>) -> (u64, u64) {
        let (mut shapes, mut constants) = (FxHasher::default(), FxHasher::default());
        seed.hash(&mut shapes);
        for value in values {
            self.hash_shape(value, 0, &mut shapes);
            self.hash_constants(value, 0, &mut constants);
        }
        (shapes.finish(), hash((shapes.finish(), constants.finish())))
    }

    /// Unless a string or a number steers it, the shape is all that decides which code a value can lead to.
    fn hash_shape(&self, value: &Value, depth: usize, key: &mut FxHasher) {
        for (_, value) in value.alternatives() {
            match value {
                Value::Function(closure) => (closure.function.span, closure.scope).hash(key),
                Value::Partial(partial) => self.hash_shape(&partial.callee, depth, key),
                Value::Method(method) => {
                    method.name.hash(key);
                    self.hash_shape(&method.receiver, depth, key);
                }
                Value::Class(class) => class.class.span.hash(key),
                Value::External(name) | Value::Module(name) => name.hash(key),
                Value::Bool(truth) => truth.hash(key),
                Value::Ref(_) | Value::Unknown(_) if let Some(object) = self.object(value) => {
                    (object.class.as_ref().map(|class| class.class.span), &object.library_type).hash(key);
                    if depth == 0 {
                        for (_, attribute) in &object.attributes {
                            self.hash_client(attribute, key);
                        }
                    }
                }
                Value::Ref(_) if let Some(list) = self.list(value) => {
                    for item in &list.items {
                        self.hash_client(item, key);
                    }
                }
                Value::Library(_) => value.gist().hash(key),
                Value::None => 0.hash(key),
                _ => 1.hash(key),
            }
        }
    }

    fn hash_constants(&self, value: &Value, depth: usize, key: &mut FxHasher) {
        match value {
            Value::Str(text) if !self.is_sql(value) => text.as_str().hash(key),
            Value::Int(number) => number.hash(key),
            Value::Either(alternatives) => {
                for (_, one) in alternatives.iter() {
                    self.hash_constants(one, depth, key);
                }
            }
            Value::Ref(cell) if depth < 2 && !self.store.is_global(*cell) => {
                let mut inner = |one: &Value| self.hash_constants(one, depth + 1, key);
                match self.store.get(*cell) {
                    Value::List(list) => list.items.iter().for_each(inner),
                    Value::Record(record) => record.entries.iter().for_each(|entry| inner(&entry.value)),
                    Value::Object(object) => object.attributes.iter().for_each(|(_, one)| inner(one)),
                    _ => {}
                }
            }
            _ if depth == 0 => 0.hash(key),
            _ => {}
        }
    }

    fn hash_client(&self, value: &Value, key: &mut FxHasher) {
        if let Some(library_type) = self.object(value).as_ref().and_then(|object| object.library_type.as_ref()) {
            library_type.hash(key);
        }
    }

    /// The result of an earlier walk like this one, which had about as much room.
    pub(super) fn retrace(&mut self, trail: &Trail) -> Option<Value> {
        let loose = self.scout.walks.get(&trail.key);
        let walk = loose.or_else(|| self.scout.walks.get(&trail.exact_key))?;
        self.scout.steered += usize::from(loose.is_none());
        let has_more_room = |room| trail.room.is_well_above(room);
        // In a small file there is nothing to gain.
        if walk.cut_at.is_some_and(has_more_room) || !Bound::IdleSteps.is_passed(self.scout.idle_steps) {
            return None;
        }
        self.recorder.note_rough();
        let (result, attributes) = (walk.result.clone(), walk.attributes.clone());
        if let Some((receiver, _)) = &trail.receiver
            && !attributes.is_empty()
        {
            self.change_object(receiver, |object| {
                for (name, value) in attributes {
                    object.set(&name, value);
                }
            });
        }
        Some(result)
    }

    pub(super) fn note_walk(&mut self, trail: Trail, result: &Value) {
        if self.recorder.events() != trail.events || !self.recorder.is_scouting() || self.recorder.has_scouted_enough()
        {
            self.scout.walks.remove(&trail.key);
            self.scout.walks.remove(&trail.exact_key);
            return;
        }
        let mut attributes = Vec::new();
        if let Some((receiver, before)) = &trail.receiver
            && let Some(after) = self.object(receiver)
            && !Rc::ptr_eq(before, &after)
        {
            let is_new = |(name, value): &&(Name, Value)| before.get(name).is_none_or(|old| !old.same(value));
            attributes.extend(after.attributes.iter().filter(is_new).cloned());
        }
        self.scout.idle_steps = trail.idle_steps + self.budget.steps().saturating_sub(trail.steps);
        let cut_at = if self.budget.skipped() == trail.cuts { None } else { Some(trail.room) };
        let key = if self.scout.steered == trail.steered { trail.key } else { trail.exact_key };
        self.scout.walks.insert(key, Walk { cut_at, result: result.clone(), attributes });
    }
}
