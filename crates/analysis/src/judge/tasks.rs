//! Judges each call that sends a task against the task's signature.

use std::collections::BTreeMap;

use seamcheck_model::rules::{missing_task, task_signature};
use seamcheck_model::wiring::{Task, TaskCall};
use seamcheck_model::{
    Assumption, Candidate, Cause, Doubt, Fault, Field, Kind, Name, Read, Seam, SeamId, Verdict, Writer, counted,
};

use crate::extract::{Extracted, task_names};
use crate::link::tasks::{self, bound};

/// What the task would refuse, each with the argument that it is about.
pub(crate) fn mismatches(call: &TaskCall, task: &Task) -> Vec<(Option<Name>, String)> {
    let places = task.parameters.iter().filter(|parameter| parameter.by_position).count();
    if call.positional.len() > places && !task.takes_rest {
        return vec![(
            None,
            format!("is sent {}, and takes {places}", counted(call.positional.len(), "positional argument")),
        )];
    }
    let about = |name: &Name, wrong: &str| (Some(name.clone()), format!("{wrong} `{name}`"));
    let unwanted = call.keywords.iter().filter_map(|key| {
        match task.parameters.iter().position(|parameter| parameter.name == key.name) {
            None if !task.takes_keywords => Some(about(&key.name, "has no parameter")),
            Some(index) if index < call.positional.len().min(places) => {
                Some(about(&key.name, "is sent two values for"))
            }
            _ => None,
        }
    });
    let lacking = bound(call, task).filter(|(parameter, given)| parameter.required && given.is_none() && !call.open);
    unwanted.chain(lacking.map(|(parameter, _)| about(&parameter.name, "is not sent its required argument"))).collect()
}

/// The fault of a call whose name no task has, unless that task may be out of sight.
fn missing(extracted: &Extracted, call: &TaskCall) -> Option<Fault> {
    let all: Vec<&Task> = tasks::all(extracted).collect();
    let module = task_names::module_that_lacks(extracted, call, &all)?;
    let own: Vec<&str> = all.iter().filter(|task| task.span.file == module).map(|task| task.name.as_str()).collect();
    Some(missing_task::fault(&call.name, extracted.sources().path(module), &own))
}

fn reads(extracted: &Extracted, call: &TaskCall, tasks: &[&Task], seam: &SeamId) -> Vec<Candidate> {
    let read = |field: Option<Name>, verdict: Verdict| {
        Candidate::new(Read::new(call.span, Some(seam.clone()), field, verdict), Some(call.route))
    };
    let unknown = |cause: Cause, detail: &str| read(None, Verdict::Unknown(Doubt::new(cause, detail)));
    let task = match tasks {
        [] if let Some(fault) = missing(extracted, call) => return vec![read(None, fault.into())],
        [] => return vec![unknown(Cause::External, "nothing here defines this task")],
        [task] => task,
        _ => return vec![unknown(Cause::Conflicting, "several tasks have this name")],
    };
    let names: Vec<&str> = task.parameters.iter().map(|parameter| parameter.name.as_str()).collect();
    let broken = mismatches(call, task)
        .into_iter()
        .map(|(field, wrong)| read(field, task_signature::fault(seam, &wrong, task.span, &names).into()));
    let mut broken: Vec<Candidate> = broken.collect();
    if task.is_wrapped {
        for candidate in &mut broken {
            candidate.assume(Assumption::SignatureIsUnchanged);
        }
    }
    if !broken.is_empty() {
        return broken;
    }
    let given = bound(call, task).filter(|(_, given)| given.is_some());
    let held = given.map(|(parameter, _)| read(Some(parameter.name.clone()), Verdict::Holds(parameter.span)));
    let may_lack = call.open && bound(call, task).any(|(parameter, given)| parameter.required && given.is_none());
    let mut reads: Vec<Candidate> = held.collect();
    if may_lack {
        reads.push(unknown(Cause::Dynamic, "some of the arguments are gathered at run time"));
    }
    reads
}

pub(crate) fn judge(extracted: &Extracted, seams: &mut BTreeMap<SeamId, Seam>) -> Vec<Candidate> {
    let id = |name: &str| SeamId::new(Kind::Task, name, None);
    for task in tasks::all(extracted) {
        let fields = task.parameters.iter().map(|parameter| Field {
            name: parameter.name.clone(),
            span: parameter.span,
            listing: None,
            inputs: None,
        });
        seams.entry(id(&task.name)).or_default().writers.push(Writer {
            span: task.span,
            built: task.span,
            fields: fields.collect(),
            open: None,
        });
    }
    super::xcoms::define_named_tasks(extracted, seams);
    let mut candidates = Vec::new();
    let calls: Vec<_> = tasks::calls(extracted).collect();
    // One call on one route to several tasks: which arguments go with which task is not known.
    for choices in calls.chunk_by(|a, b| a.0.route == b.0.route) {
        let fits =
            |(call, tasks): &(&TaskCall, Vec<&Task>)| matches!(tasks[..], [task] if mismatches(call, task).is_empty());
        for (call, tasks) in choices {
            if extracted.is_import(call.span.file) && tasks.iter().all(|task| extracted.is_import(task.span.file)) {
                continue;
            }
            let seam = id(tasks.first().map_or(&call.name, |task| &task.name));
            seams.entry(seam.clone()).or_default().mentions.push(call.span);
            for mut candidate in reads(extracted, call, tasks, &seam) {
                if choices.iter().any(|other| other.0.name != call.name && fits(other)) {
                    candidate.assume(Assumption::SameTask);
                }
                candidates.push(candidate);
            }
        }
    }
    candidates
}
