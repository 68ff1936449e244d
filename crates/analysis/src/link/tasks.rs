//! Tells which task each call sends, and which of its parameters each argument goes to.

use std::collections::BTreeMap;

use seamcheck_model::wiring::{ARGUMENTS, Parameter, Task, TaskCall};
use seamcheck_model::{Cause, Doubt, Key, Kind, SeamId, Shape, Span};

use crate::extract::Extracted;

/// Each once. A function that only its senders show to be a task is recorded by each of them, and the surest counts.
pub(crate) fn all(extracted: &Extracted) -> impl Iterator<Item = &Task> {
    let (mut all, mut places) = (Vec::<&Task>::new(), BTreeMap::new());
    for task in extracted.facts().flat_map(|facts| &facts.wiring.tasks) {
        let place = *places.entry((task.span, &task.name)).or_insert(all.len());
        if place == all.len() {
            all.push(task);
        } else if all[place].is_wrapped && !task.is_wrapped {
            all[place] = task;
        }
    }
    all.into_iter()
}

/// Each call, with the tasks that go by its name. A task's default name is from its path, so it may have more in front.
pub(crate) fn calls(extracted: &Extracted) -> impl Iterator<Item = (&TaskCall, Vec<&Task>)> {
    let mut by_last: BTreeMap<&str, Vec<&Task>> = BTreeMap::new();
    for task in all(extracted) {
        by_last.entry(task.name.rsplit('.').next().unwrap_or("")).or_default().push(task);
    }
    extracted.facts().flat_map(|facts| &facts.wiring.task_calls).map(move |call| {
        let alike = by_last.get(call.name.rsplit('.').next().unwrap_or("")).into_iter().flatten().copied();
        let exact: Vec<&Task> = alike.clone().filter(|task| task.name == call.name).collect();
        let longer = || {
            alike.filter(|task| call.name.contains('.') && task.name.ends_with(&format!(".{}", call.name))).collect()
        };
        (call, if exact.is_empty() { longer() } else { exact })
    })
}

/// What a call gives for each parameter.
pub(crate) fn bound<'t>(call: &TaskCall, task: &'t Task) -> impl Iterator<Item = (&'t Parameter, Option<Key>)> {
    task.parameters.iter().enumerate().map(|(index, parameter)| {
        let by_position = if parameter.by_position { call.positional.get(index) } else { None };
        let by_position = by_position.map(|shape| Key::new(parameter.name.clone(), call.span, shape.clone()));
        (parameter, by_position.or_else(|| call.keywords.iter().find(|key| key.name == parameter.name).cloned()))
    })
}

/// Each call's arguments, as a payload for the task's own code.
pub(super) fn arguments(extracted: &Extracted) -> Vec<(SeamId, Span, Shape)> {
    let mut sent = Vec::new();
    for (call, tasks) in calls(extracted).filter(|(call, _)| !extracted.covered().contains(&call.route)) {
        let [task] = tasks[..] else { continue };
        let doubt = Doubt::new(Cause::Open, "which argument is which cannot be told").at(call.span);
        let others = call.keywords.iter().filter(|key| task.parameters.iter().all(|own| own.name != key.name));
        let shape = match bound(call, task).filter_map(|(_, key)| key).chain(others.cloned()).collect() {
            _ if (task.is_wrapped || call.is_shifted) && !call.positional.is_empty() => Shape::Unknown(doubt),
            keys if task.is_wrapped => {
                let why = "a decorator, an option or a base class may change what the task is handed";
                Shape::record(call.span, keys, None).unsure(&Doubt::new(Cause::Open, why).at(task.span))
            }
            keys => Shape::record(call.span, keys, if call.open { Some(doubt) } else { None }),
        };
        sent.push((SeamId::new(Kind::Task, &format!("{}{ARGUMENTS}", task.name), None), call.span, shape));
    }
    sent
}
