//! Scouting: a cheap way through an entry, for as long as it has had nothing to record.
//!
//! Most functions of a large library reach no seam, and they call the same helpers again and again. So each entry
//! starts as a scout. A scout walks a function once for each shape of arguments, and if that walk came to no seam, it
//! cuts the corner next time and reuses the result. An entry that ends with nothing to record is done. One that comes
//! to a seam after a corner was cut is taken back and evaluated in full, so no fact ever rests on a reused result.
//!
//! What counts as a seam is whatever a library or a model tells the recorder. There is no list of them here.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHasher};
use seamcheck_model::Name;

use super::arguments::Arguments;
use super::budget::Bound;
use super::value::{Closure, Object, Value};
use crate::eval::Evaluator;

#[derive(Default)]
pub struct Scout {
    /// The steps of the walks in `walks`, and of those that they replaced.
    idle_steps: usize,
    in_entry: bool,
    walks: FxHashMap<u64, Walk>,
}

/// A walk that came to no seam.
struct Walk {
    /// The steps and the depth that it was allowed, unless it needed no more.
    cut_at: Option<(usize, usize)>,
    result: Value,
    /// The attributes that it gave its receiver.
    attributes: Vec<(Name, Value)>,
}

/// A walk that is under way.
pub(super) struct Trail {
    key: u64,
    room: (usize, usize),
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

    /// `steps` are those that the callee is allowed.
    pub(super) fn trail(&self, closure: &Closure, arguments: &Arguments, steps: usize) -> Trail {
        let mut key = FxHasher::default();
        closure.function.span.hash(&mut key);
        // A decorator's wrapper is one text for all the functions that it wraps.
        if self.scopes[closure.scope].parent.is_some() {
            closure.scope.hash(&mut key);
        }
        for argument in arguments.all() {
            self.hash_shape(argument, 0, &mut key);
        }
        let receiver = closure.class_scope.and(arguments.positional.first());
        Trail {
            key: key.finish(),
            room: (steps, Bound::CallDepth.most().saturating_sub(self.stack.len())),
            receiver: receiver.and_then(|receiver| Some((receiver.clone(), self.object(receiver)?))),
            events: self.recorder.events(),
            cuts: self.budget.skipped(),
            steps: self.budget.steps(),
            idle_steps: self.scout.idle_steps,
        }
    }

    /// The shape is all that decides which code a value can lead to.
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

    fn hash_client(&self, value: &Value, key: &mut FxHasher) {
        if let Some(library_type) = self.object(value).as_ref().and_then(|object| object.library_type.as_ref()) {
            library_type.hash(key);
        }
    }

    /// The result of an earlier walk like this one, which had about as much room.
    pub(super) fn retrace(&mut self, trail: &Trail) -> Option<Value> {
        let walk = self.scout.walks.get(&trail.key)?;
        let has_more_room = |(steps, depth): (usize, usize)| 2 * steps < trail.room.0 || 2 * depth < trail.room.1;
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
        self.scout.walks.insert(trail.key, Walk { cut_at, result: result.clone(), attributes });
    }
}
