//! The GitHub Action, the GitLab job and the pre-commit hooks. Each script is lifted out of the YAML that we ship.

use std::process::Command;
use std::sync::Arc;

use libtest_mimic::Trial;
use seamcheck_contracts::tree::{self, Node};
use seamcheck_model::FileId;

use crate::estate::{BINARY, Estate, MAILER, READER, RENAME, Run, SCHEMA, repository};

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Clean,
    Regression,
    MissingLedger,
    ShallowClone,
}

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![the_actions_inputs_stay_data, the_action_needs_no_pull_request];
    for state in [State::Clean, State::Regression, State::MissingLedger, State::ShallowClone] {
        for (name, test) in [("action", action as fn(State)), ("gitlab", gitlab), ("pre_commit", pre_commit)] {
            trials.push(crate::trial(&format!("integrations::{name}: {state:?}"), move || test(state)));
        }
    }
    trials
}

fn shipped(path: &str) -> Arc<Node> {
    tree::yaml(FileId(0), &std::fs::read_to_string(repository().join(path)).unwrap()).unwrap()
}

/// What CI has of a pull request from `work` into `main`, under `clone/`; and the base's commit.
fn checkout(state: State) -> (Estate, String) {
    let origin = Estate::adopted([SCHEMA, READER]);
    if state == State::MissingLedger {
        origin.remove("ledger");
        origin.commit();
        origin.git(&["branch", "-f", "main"]);
    }
    let (path, text) = if state == State::Regression { RENAME } else { MAILER };
    origin.write(path, text);
    origin.commit();
    let runner = Estate::new([("temp/summary", ""), ("temp/output", "")]);
    let depth = if state == State::ShallowClone { "--depth=1" } else { "--no-single-branch" };
    runner.git(&["clone", "-q", depth, &format!("file://{}", origin.path("").display()), "clone"]);
    (runner, origin.git(&["rev-parse", "main"]))
}

fn in_clone(runner: &Estate, program: &str) -> Command {
    let folder = std::path::Path::new(BINARY).parent().unwrap().to_owned();
    let path =
        std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())));
    let mut command = runner.command(program, "clone");
    command.env("PATH", path.unwrap());
    command
}

/// What all three have in common.
#[track_caller]
fn assert_outcome(run: &Run, state: State) {
    let (status, said) = match state {
        State::Clean => (0, ""),
        State::Regression => (1, "new broken read of `amount` in table:public.orders"),
        State::MissingLedger => (2, "this estate has no ledger"),
        State::ShallowClone => (2, "this is a shallow clone; fetch it with"),
    };
    assert!(
        run.status == status && format!("{}{}", run.out, run.err).contains(said),
        "{}: {}{}",
        run.status,
        run.out,
        run.err
    );
}

/// As the runner does it: its shell, and `env` filled in from the inputs or their defaults.
fn run_action(runner: &Estate, inputs: &[(&str, &str)], base: &str) -> Run {
    let action = shipped("action.yml");
    let step = action.get("runs").unwrap().list("steps").iter().find(|step| step.text("id") == Some("gate")).unwrap();
    let script = step.text("run").unwrap();
    assert!(!script.contains("${{") && step.text("shell") == Some("bash"));
    runner.write("temp/script.sh", script);
    let mut command = in_clone(runner, "bash");
    for (name, value) in step.get("env").unwrap().entries() {
        let input = value.scalar.as_deref().unwrap().strip_prefix("${{ inputs.").unwrap().strip_suffix(" }}").unwrap();
        let default = action.get("inputs").unwrap().get(input).unwrap().text("default").unwrap_or("");
        command.env(
            name.scalar.as_ref().unwrap(),
            inputs.iter().find(|(name, _)| *name == input).map_or(default, |given| given.1),
        );
    }
    let files = [("RUNNER_TEMP", "temp"), ("GITHUB_STEP_SUMMARY", "temp/summary"), ("GITHUB_OUTPUT", "temp/output")];
    command.envs(files.map(|(name, path)| (name, runner.path(path))));
    command.envs([
        ("GITHUB_BASE_REF", base),
        ("GITHUB_SERVER_URL", "https://code.invalid"),
        ("GITHUB_REPOSITORY", "acme/shop"),
    ]);
    Run::of(command.args(["--noprofile", "--norc", "-eo", "pipefail", "../temp/script.sh"]))
}

fn action(state: State) {
    let (runner, _) = checkout(state);
    let run = run_action(&runner, &[("report", "../out/report.html"), ("sarif", "../temp/found.sarif")], "main");
    assert_outcome(&run, state);
    if run.status == 2 {
        assert!(run.out.starts_with("::error") && runner.read("temp/summary").is_empty(), "{}", run.out);
        return;
    }
    let is_broken = state == State::Regression;
    let summary = runner.read("temp/summary");
    assert!(summary.contains(if is_broken { "this change breaks 1 read" } else { "no reader is broken" }), "{summary}");
    assert_eq!(runner.read(runner.read("temp/output").trim().strip_prefix("diff=").unwrap()), summary);
    assert_eq!(run.out.contains("::error file=billing/totals.py,line=2"), is_broken);
    assert_eq!(runner.read("temp/found.sarif").contains("\"ruleId\": \"missing-column\""), is_broken);
    assert!(runner.read("out/report.html").contains("https://code.invalid/acme/shop/blob/"));
    assert_eq!(runner.git(&["-C", "clone", "status", "--porcelain"]), "");
}

fn the_actions_inputs_stay_data() {
    let (runner, _) = checkout(State::Clean);
    let run = run_action(&runner, &[("base", "$(touch made) --no-base")], "");
    assert!(run.status == 2 && run.err.contains("the base `$(touch made) --no-base`"), "{}", run.err);
    assert!(!runner.path("clone/made").exists());
    run_action(&runner, &[("locked", "true")], "main").assert(1, &["1 gain not recorded"]);
    run_action(&runner, &[("locked", "yes")], "main").assert(2, &["must be true or false"]);
}

fn the_action_needs_no_pull_request() {
    let (runner, _) = checkout(State::ShallowClone);
    run_action(&runner, &[], "").assert(0, &["::notice title=seamcheck::with no base, this run could not check"]);
}

fn gitlab(state: State) {
    let (runner, base) = checkout(state);
    let job = shipped("integrations/gitlab-ci.yml").get("seamcheck").unwrap().clone();
    let script: Vec<&str> = job.list("script").iter().map(|line| line.scalar.as_deref().unwrap()).collect();
    let mut command = in_clone(&runner, "bash");
    command.env("CI_MERGE_REQUEST_DIFF_BASE_SHA", base).env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main");
    command.env("CI_PROJECT_URL", "https://code.invalid/acme/shop").env("CI_PROJECT_PATH", "acme/shop");
    let run = Run::of(command.args(["-eo", "pipefail", "-c", &script.join("\n")]));
    assert_outcome(&run, state);
    let artifacts = job.get("artifacts").unwrap();
    let made = |path: &str| runner.read(&format!("clone/{path}"));
    let report = |kind: &str| made(artifacts.get("reports").unwrap().text(kind).unwrap());
    assert_eq!(report("codequality").contains("missing-column"), state == State::Regression);
    assert!(report("junit").contains("<testcase classname=\"billing\""));
    if run.status < 2 {
        assert!(made(artifacts.list("paths")[0].scalar.as_ref().unwrap()).contains("acme/shop/-/blob/"));
    }
}

fn pre_commit(state: State) {
    let (runner, _) = checkout(state);
    let hooks = shipped(".pre-commit-hooks.yaml");
    let run = |id: &str| {
        let hook = hooks.items().iter().find(|hook| hook.text("id") == Some(id)).unwrap();
        assert_eq!(
            ["pass_filenames", "always_run"].map(|key| hook.get(key).unwrap().flag()),
            [Some(false), Some(true)]
        );
        let mut words = hook.text("entry").unwrap().split(' ');
        // As git sets it for a hook.
        Run::of(in_clone(&runner, words.next().unwrap()).args(words).env("GIT_INDEX_FILE", ".git/index"))
    };
    let is_broken = state == State::Regression;
    run("seamcheck").assert(is_broken.into(), &[if is_broken { "error[missing-column]" } else { "No findings." }]);
    // Its base is the last commit, which even a shallow clone has.
    assert_outcome(&run("seamcheck-ratchet"), if state == State::ShallowClone { State::Clean } else { state });
}
