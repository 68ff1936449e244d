//! Judges whether the task and the XCom that a pull names are there. A pull with no key only names a task.

use std::collections::BTreeMap;

use seamcheck_model::rules::missing_writer;
use seamcheck_model::wiring::{DagTask, Pull, xcom};
use seamcheck_model::{Candidate, Cause, Doubt, Fault, Field, Hole, Kind, Read, Seam, SeamId, Verdict, Writer};

use crate::extract::Extracted;
use crate::link::naming;

fn task_seam(pull: &Pull) -> SeamId {
    SeamId::new(Kind::Xcom, &format!("{}.{}", pull.dag, pull.task), None)
}

/// A task that is named is a seam, whose writer is the place that gives it its id.
pub(super) fn define_named_tasks(extracted: &Extracted, seams: &mut BTreeMap<SeamId, Seam>) {
    let wirings = || extracted.facts().map(|facts| &facts.wiring);
    let all: Vec<&DagTask> = wirings().flat_map(|wiring| &wiring.dag_tasks).collect();
    for pull in wirings().flat_map(|wiring| &wiring.pulls).filter(|pull| pull.key.is_empty()) {
        if let Verdict::Holds(span) = task_named(pull, &all) {
            let field = Field { name: pull.task.clone(), span, listing: None, inputs: None };
            seams.entry(task_seam(pull)).or_default().writers =
                vec![Writer { span, built: span, fields: vec![field], open: None }];
        }
    }
}

/// The id may be a group's too, and the DAG may be another than the one that names it.
fn task_named(pull: &Pull, all: &[&DagTask]) -> Verdict {
    let own = || all.iter().filter(|task| task.dag == pull.dag);
    let group = format!("{}.", pull.task);
    let may_be_it = |task: &&DagTask| {
        let in_group = task.id.match_indices('.').any(|(end, _)| Hole::could_be(&task.id[..end], &pull.task));
        Hole::could_be(&task.dag, &pull.dag) && (in_group || Hole::could_be(&task.id, &pull.task))
    };
    if let Some(task) = own().find(|task| task.id == pull.task || task.id.starts_with(&group)) {
        Verdict::Holds(task.span)
    } else if own().next().is_none() {
        Verdict::Unknown(Doubt::new(Cause::External, "nothing here is known to define this DAG"))
    } else if all.iter().any(may_be_it) {
        Verdict::Unknown(Doubt::new(Cause::Open, "not all of the DAG's tasks can be told"))
    } else {
        let ids: Vec<&str> = own().map(|task| task.id.as_str()).filter(|id| !Hole::is_in(id)).collect();
        let fault = missing_writer::task(&Hole::show(&pull.dag), &pull.task, &ids);
        Fault { label: "named here".to_owned(), ..fault }.into()
    }
}

pub(crate) fn judge(extracted: &Extracted) -> Vec<Candidate> {
    let wirings = || extracted.facts().map(|facts| &facts.wiring);
    let pushes: Vec<_> = wirings().flat_map(|wiring| &wiring.pushes).collect();
    let loose: Vec<_> = wirings()
        .flat_map(|wiring| &wiring.loose_pushes)
        .filter(|(route, _)| !extracted.covered().contains(route))
        .collect();
    let all_tasks: Vec<&DagTask> = wirings().flat_map(|wiring| &wiring.dag_tasks).collect();
    let verdict = |pull: &Pull| {
        let seam = xcom(&pull.dag, &pull.task, &pull.key);
        let unknown = |detail: &str| Verdict::Unknown(Doubt::new(Cause::Open, detail));
        if Hole::is_in(&pull.key) {
            return Verdict::Unknown(Doubt::new(Cause::Dynamic, "which XCom this call pulls cannot be told"));
        } else if pull.task == "*" {
            let pushed = pushes.iter().find(|(pushed, _)| naming::takes_in(&seam, pushed));
            return pushed.map_or_else(
                || unknown("the pull names no task, and none is known to push it"),
                |(_, named)| Verdict::Holds(*named),
            );
        }
        let tasks = || all_tasks.iter().filter(|task| task.dag == pull.dag);
        let fitting: Vec<_> = tasks().filter(|task| Hole::could_be(&task.id, &pull.task)).collect();
        match (pushes.iter().find(|(pushed, _)| *pushed == seam), fitting.iter().find(|task| task.id == pull.task)) {
            (Some((_, named)), _) => Verdict::Holds(*named),
            _ if fitting.is_empty() => {
                let ids: Vec<&str> = tasks().map(|task| task.id.as_str()).filter(|id| !Hole::is_in(id)).collect();
                missing_writer::task(&Hole::show(&pull.dag), &pull.task, &ids).into()
            }
            (_, None) => unknown("not all of the DAG's tasks can be told"),
            _ if fitting.iter().any(|task| task.id == pull.task && !task.is_followed) => {
                unknown("what this task's operator pushes is not known")
            }
            _ if pushes.iter().any(|(pushed, _)| pushed.could_be(&seam))
                || loose.iter().any(|(_, key)| Hole::could_be(key, &pull.key)) =>
            {
                unknown("code that is not tied to a task, or that builds its keys, may push it")
            }
            (_, Some(task)) => {
                let prefix = xcom(&pull.dag, &pull.task, "");
                let keys: Vec<&str> =
                    pushes.iter().filter_map(|(pushed, _)| pushed.name().strip_prefix(prefix.name())).collect();
                missing_writer::key(&pull.task, &pull.key, task.span, &keys).into()
            }
        }
    };
    let pulls = || wirings().flat_map(|wiring| &wiring.pulls);
    let candidate = |pull: &Pull| {
        if pull.key.is_empty() {
            let mut verdict = task_named(pull, &all_tasks);
            let fits =
                |other: &Pull| other.span == pull.span && matches!(task_named(other, &all_tasks), Verdict::Holds(_));
            if !matches!(verdict, Verdict::Holds(_) | Verdict::Unknown(_)) && pulls().any(fits) {
                let why = "several DAGs share this code, and only some have the task";
                verdict = Verdict::Unknown(Doubt::new(Cause::Conditional, why));
            }
            let seam = task_seam(pull);
            return Candidate::new(
                Read::new(pull.span, Some(seam), Some(pull.task.clone()), verdict),
                Some(pull.route),
            );
        }
        let field = if Hole::is_in(&pull.key) { None } else { Some(pull.key.clone()) };
        let read = Read::new(pull.span, Some(xcom(&pull.dag, &pull.task, &pull.key)), field, verdict(pull));
        Candidate::new(read, Some(pull.route))
    };
    pulls().map(candidate).collect()
}
