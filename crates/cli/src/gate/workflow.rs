//! Lifts one step out of a GitHub workflow, so that the bytes which CI runs are the ones that are tried.

use seamcheck_contracts::tree::{self, Node};
use seamcheck_model::{FileId, nearest};

use super::Recipe;
use crate::config::gates::Gate;

const EXPRESSION: &str = "${{";

pub(super) fn lift(text: &str, gate: &Gate) -> Result<Recipe, String> {
    let workflow = tree::yaml(FileId(0), text).map_err(|problem| problem.message)?;
    let wanted = gate.step.as_deref().unwrap_or("");
    let jobs = workflow.get("jobs").into_iter().flat_map(|jobs| jobs.entries());
    let jobs = jobs.filter(|(id, job)| {
        gate.job.as_deref().is_none_or(|name| [id.scalar.as_deref(), job.text("name")].contains(&Some(name)))
    });
    let steps: Vec<(&Node, &Node)> =
        jobs.flat_map(|(_, job)| job.list("steps").iter().map(move |step| (&**job, &**step))).collect();
    let named: Vec<_> =
        steps.iter().filter(|(_, step)| [step.text("name"), step.text("id")].contains(&Some(wanted))).collect();
    let (job, step) = match named[..] {
        [one] => *one,
        [] => {
            let near = nearest(wanted, steps.iter().filter_map(|(_, step)| step.text("name")));
            return Err(format!(
                "it has no step `{wanted}`{}",
                near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
            ));
        }
        _ => return Err(format!("several steps are called `{wanted}`; name the `job`, or give the step an id")),
    };
    let script = step.text("run").ok_or(format!("the step `{wanted}` has no `run`"))?;
    if script.contains(EXPRESSION) {
        return Err(format!(
            "the step `{wanted}` has an expression in its `run`, which only GitHub can fill in; pass it through `env`"
        ));
    }
    let is = |node: &Node, key: &str, value: &str| {
        node.text(key).is_some_and(|text| text.trim_matches(['$', '{', '}', ' ']).eq_ignore_ascii_case(value))
    };
    if [job, step].iter().any(|node| is(node, "continue-on-error", "true") || is(node, "if", "false")) {
        return Err(format!(
            "the step `{wanted}` cannot fail the workflow: it or its job has `continue-on-error: true` or `if: false`"
        ));
    }
    let setting = |key: &str| {
        step.text(key)
            .or_else(|| [job, &workflow].into_iter().find_map(|node| node.get("defaults")?.get("run")?.text(key)))
    };
    // As the runner has them. Only a shell that is named gets `pipefail`.
    let shell = match setting("shell") {
        None => "bash -e {0}",
        Some("bash") => "bash --noprofile --norc -eo pipefail {0}",
        Some("sh") => "sh -e {0}",
        Some("python") => "python {0}",
        Some(custom) if custom.contains("{0}") && !custom.contains(EXPRESSION) => custom,
        Some(other) => return Err(format!("the shell `{other}` is not supported")),
    };
    let folder = setting("working-directory").unwrap_or("");
    if folder.contains(EXPRESSION) {
        return Err(format!("the step `{wanted}` has an expression for its `working-directory`"));
    }
    let mut recipe = Recipe {
        words: shell.split_whitespace().map(str::to_owned).collect(),
        script: Some(script.to_owned()),
        folder: Some(folder.to_owned()),
        ..Recipe::default()
    };
    for (name, value) in
        [&workflow, job, step].into_iter().filter_map(|node| node.get("env")).flat_map(|env| env.entries())
    {
        let (name, value) = (name.scalar.clone().unwrap_or_default(), value.scalar.clone().unwrap_or_default());
        // A secret and the like come from the gate's `env`, from a state, or from the caller's environment.
        if value.contains(EXPRESSION) {
            recipe.env.remove(&name)
        } else {
            recipe.env.insert(name, value)
        };
    }
    Ok(recipe)
}
