//! Versions of an attribute that nothing tells apart, which become one where branches are joined.

use std::rc::Rc;

use super::alternatives::either;
use super::decisions::When;
use super::store::{Changes, Store};
use super::value::{Object, Value};

/// A wrapper that connects unless it is connected has one more connection after each call, and each would run every
/// query.
pub(super) fn join_clients(store: &Store, holder: &mut Value) {
    let Value::Object(object) = holder else { return };
    for index in 0..object.attributes.len() {
        let Value::Either(alternatives) = &object.attributes[index].1 else { continue };
        let first_like = |value: &Value| {
            let own = client(store, value)?;
            alternatives
                .iter()
                .map(|(_, one)| one)
                .find(|one| client(store, one).is_some_and(|other| own.is_like(other)))
        };
        if alternatives.iter().any(|(_, one)| first_like(one).is_some_and(|first| !first.same(one))) {
            let joined =
                either(alternatives.iter().map(|(when, one)| (when.clone(), first_like(one).unwrap_or(one).clone())));
            Rc::make_mut(object).attributes[index].1 = joined;
        }
    }
}

fn client<'s>(store: &'s Store, value: &Value) -> Option<&'s Object> {
    let Value::Ref(cell) = value else { return None };
    let Value::Object(object) = store.get(*cell) else { return None };
    (object.class.is_none() && object.library_type.is_some()).then_some(object)
}

/// A wrapper that takes a new queue after each flush has its old one in one branch and its new one in another. Joined,
/// the old one might be both in use and full. So each branch in which the queue is empty gets the same list.
///
/// `versions` has the object as each of `branches` left it.
pub(super) fn share_empty_lists(store: &Store, branches: &[(When, Changes)], versions: &mut [(When, Value)]) {
    let is_empty_in = |branch: usize, list: &Value| {
        let (Value::Ref(cell), changes) = (list, &branches[branch].1) else { return false };
        let contents =
            changes.binary_search_by_key(cell, |(own, _)| *own).map_or(store.get(*cell), |at| &changes[at].1);
        matches!(contents, Value::List(list) if list.items.is_empty() && list.rest.is_none())
    };
    let attribute = |version: &Value, index: usize| match version {
        Value::Object(object) => object.attributes.get(index).cloned(),
        _ => None,
    };
    let Some((_, Value::Object(first))) = versions.first() else { return };
    for index in 0..first.attributes.len() {
        let is_spare = |(_, list): &(_, Value)| (0..branches.len()).all(|branch| is_empty_in(branch, list));
        let Some((name, spare)) = versions.iter().filter_map(|(_, one)| attribute(one, index)).find(is_spare) else {
            continue;
        };
        for (branch, (_, version)) in versions.iter_mut().enumerate() {
            if let Value::Object(object) = version
                && object.get(&name).is_some_and(|own| !own.same(&spare) && is_empty_in(branch, own))
            {
                Rc::make_mut(object).set(&name, spare.clone());
            }
        }
    }
}
