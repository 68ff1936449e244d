//! Joining the values of several branches. A value keeps its alternatives apart, each with the choices that lead to it.
//! A dict or an object stays one thing, whose keys become conditional.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::Span;

use super::budget::Bound;
use super::decisions::{When, both, compatible, hash};
use super::value::{Entry, List, Object, Presence, Record, Value};

/// One bit for each gist so far, which saves most new alternatives a search among the others.
#[derive(Default)]
struct Gists([u64; 16]);

impl Gists {
    /// True if it is sure to be new.
    fn add(&mut self, gist: u64) -> bool {
        let bit = hash(gist) as usize % (64 * self.0.len());
        let (word, mask) = (&mut self.0[bit / 64], 1 << (bit % 64));
        std::mem::replace(word, *word | mask) & mask == 0
    }
}

/// One value that is any of `branches`, each under its choices.
pub fn either(branches: impl IntoIterator<Item = (When, Value)>) -> Value {
    let mut branches = branches.into_iter();
    let Some(first) = branches.next() else { return Value::Unset };
    let second = branches.next();
    if second.is_none() && !matches!(first.1, Value::Either(_)) {
        return first.1;
    }
    let (mut kept, mut gists): (Vec<(When, Value)>, Vec<u64>) = (Vec::new(), Vec::new());
    let mut seen = Gists::default();
    for (outer, branch) in std::iter::once(first).chain(second).chain(branches) {
        if Bound::Alternatives.note_if(kept.len() > (4 * Bound::Alternatives.most()).max(Bound::Items.most())) {
            kept.push((When::new(), Value::ANONYMOUS));
            break;
        }
        for (inner, value) in branch.alternatives().filter(|(inner, _)| compatible(&outer, inner)) {
            // A handler that two branches pick stays two, so that each keeps what it says about the message.
            let is_handler = matches!(value, Value::Function(_) | Value::Class(_));
            let is_known = |(other, known): &(When, Value)| {
                known.same(value) && (!is_handler || compatible(other, inner) && compatible(other, &outer))
                    || matches!((known, value), (Value::Unknown(_), Value::Unknown(_)))
            };
            let gist = value.gist();
            let is_new = seen.add(gist);
            match gists
                .iter()
                .enumerate()
                .take_while(|_| !is_new)
                .position(|(index, own)| *own == gist && is_known(&kept[index]))
            {
                Some(index) => {
                    // They mostly begin alike, and can be long.
                    let (known, mut place) = (&mut kept[index].0, 0);
                    known.retain(|choice| {
                        place += 1;
                        inner.get(place - 1) == Some(choice) || outer.contains(choice) || inner.contains(choice)
                    })
                }
                None => {
                    kept.push((both(inner, &outer), value.clone()));
                    gists.push(gist);
                }
            }
        }
    }
    let is_built = |(_, value): &(When, Value)| matches!(value, Value::Str(_) | Value::List(_));
    if Bound::Builds.note_if(kept.len() > Bound::Builds.most() && kept.iter().any(is_built)) {
        kept = covering(with_lists_of_things_joined(kept));
    }
    let weight = |(when, value): &(When, Value)| if matches!(value, Value::Ref(_)) { when.len() } else { 0 };
    if Bound::Choices.is_passed(kept.iter().map(weight).sum()) {
        let mut total = 0;
        kept.sort_by_key(weight);
        kept.retain(|alternative| {
            total += weight(alternative);
            total <= Bound::Choices.most() / 8 && !matches!(alternative.1, Value::Unknown(_))
        });
        kept.push((When::new(), Value::ANONYMOUS));
    }
    if Bound::Alternatives.is_passed(kept.len()) {
        // To drop one step of a list of migrations would leave the others to make a schema that never was.
        let (count, mut others) = (kept.len(), 0);
        kept.retain(|(_, value)| {
            others += usize::from(!may_be_statement(value));
            may_be_statement(value) || others < Bound::Alternatives.most()
        });
        if kept.len() < count {
            kept.push((When::new(), Value::ANONYMOUS));
        }
    }
    match kept.len() {
        0 => Value::Unset,
        1 => kept.remove(0).1,
        _ => Value::Either(kept.into()),
    }
}

/// Whether it is a string of three words or more.
fn may_be_statement(value: &Value) -> bool {
    matches!(value, Value::Str(text) if text.as_str().split_ascii_whitespace().nth(2).is_some())
}

/// Any of `values`, with nothing known about which.
pub fn any_of(values: impl IntoIterator<Item = Value>) -> Value {
    either(values.into_iter().map(|value| (When::new(), value)))
}

/// A list of rows or of dicts has no pieces by which to choose among its versions, and to drop one would lose what only
/// it holds. So they become one list, which starts as they all do and may go on with any of their other items.
fn with_lists_of_things_joined(mut alternatives: Vec<(When, Value)>) -> Vec<(When, Value)> {
    let is_thing = |item: &Value| item.alternatives().any(|(_, one)| matches!(one, Value::Ref(_)));
    let mut lists: Vec<Rc<List>> = Vec::new();
    alternatives.retain(|(_, value)| match value {
        Value::List(list) if list.items.iter().chain(&list.rest).any(is_thing) => {
            lists.push(list.clone());
            false
        }
        _ => true,
    });
    let Some(first) = lists.first() else { return alternatives };
    let shared = |list: &Rc<List>| list.items.iter().zip(&first.items).take_while(|(a, b)| a.same(b)).count();
    let shared = lists.iter().map(shared).min().unwrap_or(0);
    let rest = any_of(lists.iter().flat_map(|list| list.items[shared..].iter().chain(&list.rest)).cloned());
    let rest = if matches!(rest, Value::Unset) { None } else { Some(rest) };
    alternatives.push((When::new(), Value::list(List { items: first.items[..shared].to_vec(), rest })));
    alternatives
}

/// Ten optional filters make a thousand queries. The fullest ones and the barest name every column that they do.
fn covering(alternatives: Vec<(When, Value)>) -> Vec<(When, Value)> {
    let with_pieces = |alternative: (When, Value)| {
        let mut pieces = Vec::new();
        alternative.1.pieces(&mut pieces);
        (pieces, alternative)
    };
    let mut ranked: Vec<_> = alternatives.into_iter().map(with_pieces).collect();
    ranked.sort_by_key(|(pieces, _)| std::cmp::Reverse(pieces.len()));
    let (mut seen, barest) = (FxHashSet::default(), ranked.len() - 1);
    let mut is_needed = |index: usize, pieces: &[Span], value: &Value| {
        let added = pieces.iter().filter(|piece| seen.insert(**piece)).count();
        added > 0 || index == 0 || index == barest || !matches!(value, Value::Str(_) | Value::List(_))
    };
    ranked
        .into_iter()
        .enumerate()
        .filter(|(index, (pieces, (_, value)))| is_needed(*index, pieces, value))
        .map(|(_, (_, alternative))| alternative)
        .collect()
}

/// What a cell holds after branches that each left it as one of `branches`. A record or an object stays one thing,
/// whose keys become conditional.
pub(super) fn merge(mut branches: Vec<(When, Value)>) -> Value {
    branches.retain(|(_, value)| !matches!(value, Value::Unset));
    let Some((_, first)) = branches.first() else { return Value::Unset };
    if branches.iter().all(|(_, value)| value.same(first)) {
        return first.clone();
    }
    let records: Option<Vec<_>> = branches
        .iter()
        .map(|(when, value)| if let Value::Record(record) = value { Some((when, &**record)) } else { None })
        .collect();
    if let Some(records) = records {
        return Value::Record(Rc::new(merge_records(&records)));
    }
    let objects: Option<Vec<_>> = branches
        .iter()
        .map(|(when, value)| if let Value::Object(object) = value { Some((when, &**object)) } else { None })
        .collect();
    let Some(objects) = objects else { return either(branches) };
    let mut merged = Object {
        library_type: objects.iter().find_map(|(_, object)| object.library_type.clone()),
        ..objects[0].1.clone()
    };
    for (index, (name, value)) in merged.attributes.iter_mut().enumerate() {
        // The versions began as one object, so most attributes are at the same index and unchanged.
        let is_unchanged = |object: &Object| object.attributes.get(index).is_some_and(|(_, other)| other.same(value));
        if !objects.iter().all(|(_, object)| is_unchanged(object)) {
            *value = merge_attribute(&objects, name);
        }
    }
    let shared = objects
        .iter()
        .map(|(_, object)| object.attributes.iter().zip(&merged.attributes).take_while(|(a, b)| a.0 == b.0).count())
        .min()
        .unwrap_or(0);
    for (name, _) in objects.iter().flat_map(|(_, object)| &object.attributes[shared..]) {
        merged.set(name, merge_attribute(&objects, name));
    }
    Value::Object(Rc::new(merged))
}

fn merge_attribute(objects: &[(&When, &Object)], name: &str) -> Value {
    merge(objects.iter().filter_map(|(when, object)| Some(((*when).clone(), object.get(name)?.clone()))).collect())
}

fn merge_records<'r>(records: &[(&When, &'r Record)]) -> Record {
    let rests: Vec<Value> = records.iter().filter_map(|(_, record)| record.rest.clone()).collect();
    let mut merged = Record {
        open: records.iter().find_map(|(_, record)| record.open),
        rest: if rests.is_empty() { None } else { Some(any_of(rests)) },
        base: records.iter().find_map(|(_, record)| record.base.clone()),
        ..Record::new(records[0].1.span)
    };
    // Mostly the branches have only given other values to the keys that they all have.
    let first = &records[0].1.entries;
    let is_aligned = |(a, b): (&Entry, &Entry)| a.key == b.key && a.presence == Presence::Always && a.ways == b.ways;
    if records.iter().all(|(_, one)| one.entries.len() == first.len() && one.entries.iter().zip(first).all(is_aligned))
    {
        merged.entries.clone_from(first);
        for (index, entry) in merged.entries.iter_mut().enumerate() {
            let versions = records.iter().map(|(when, record)| (*when, &record.entries[index].value));
            if versions.clone().any(|(_, value)| !value.same(&entry.value)) {
                entry.value = merge(versions.map(|(when, value)| (when.clone(), value.clone())).collect());
            }
        }
        return merged;
    }
    let by_key = |record: &&'r Record| record.entries.iter().map(|entry| (&entry.key, entry)).collect();
    let indexed: Vec<(_, FxHashMap<_, _>)> = records.iter().map(|(when, record)| (*when, by_key(record))).collect();
    // A choice that no other branch has made either way only shows that the other way left the function.
    let (mut made, mut outcomes) = (FxHashSet::default(), FxHashMap::<u64, usize>::default());
    for choice in records.iter().flat_map(|(when, _)| *when) {
        *outcomes.entry(choice.decision).or_default() += usize::from(made.insert(choice));
    }
    let telling = |when: &When| when.iter().filter(|choice| outcomes[&choice.decision] > 1).copied().collect();
    let telling: Vec<When> = records.iter().map(|(when, _)| telling(when)).collect();
    let mut seen = FxHashSet::default();
    for entry in records.iter().flat_map(|(_, record)| &record.entries).filter(|entry| seen.insert(&entry.key)) {
        let versions = indexed.iter().map(|(when, entries)| (*when, entries.get(&entry.key).copied()));
        let count = |presence: Presence| {
            versions.clone().filter(|(_, version)| version.is_some_and(|version| version.presence == presence)).count()
        };
        let presence = match (count(Presence::Always), count(Presence::Sometimes)) {
            (always, _) if always == records.len() => Presence::Always,
            (0, 0) if count(Presence::Removed) == records.len() => Presence::Removed,
            (0, 0) if merged.base.is_some() && count(Presence::Removed) + count(Presence::MaybeRemoved) > 0 => {
                Presence::MaybeRemoved
            }
            (0, 0) if count(Presence::Seen) > 0 => Presence::Seen,
            (0, 0) => continue,
            _ => Presence::Sometimes,
        };
        let mut ways: Vec<When> = Vec::new();
        if presence == Presence::Sometimes {
            for ((_, version), when) in versions.clone().zip(&telling) {
                match version {
                    Some(version) if version.presence == Presence::Always => ways.push(when.clone()),
                    Some(version) if version.presence == Presence::Sometimes => {
                        for way in &version.ways {
                            ways.push(if way.is_empty() || when.is_empty() { When::new() } else { both(when, way) });
                        }
                    }
                    _ => {}
                }
            }
        }
        if versions
            .clone()
            .all(|(_, version)| version.is_some_and(|one| one.presence == presence && one.ways == entry.ways))
        {
            ways.clone_from(&entry.ways);
        } else if versions.clone().zip(records).any(|((_, version), (_, record))| match version {
            Some(version) => version.presence == Presence::Sometimes && version.ways.is_empty(),
            None => record.open.is_some(),
        }) {
            ways.clear();
        } else if Bound::Builds.is_passed(ways.len()) {
            ways = vec![When::new()];
        }
        let value =
            merge(versions.filter_map(|(when, version)| Some((when.clone(), version?.value.clone()))).collect());
        merged.entries.push(Entry { value, presence, ways, ..entry.clone() });
    }
    merged
}
