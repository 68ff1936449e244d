//! Runs the Markdown cases under `tests/renames`. The last block of each is headed by a command, and has its outcome.

use libtest_mimic::Trial;
use regex::Regex;

use crate::cases::{Case, in_folder};
use crate::estate::{Estate, Run, rows};

pub fn trials() -> Vec<Trial> {
    let trial = |case: Case| crate::trial(&format!("renames::{}", case.name), move || run(case));
    in_folder("tests/renames").into_iter().map(trial).collect()
}

/// The lines that a patch adds, under their files; then what is said beside it, and the exit status.
fn outcome(run: &Run) -> String {
    let added = run.out.lines().filter_map(|line| match line.strip_prefix("+++ b/") {
        Some(path) => Some(format!("{path}:")),
        None => Some(format!("  {}", line.strip_prefix('+')?).trim_end().to_owned()),
    });
    let is_told = |line: &&str| ["left:", "note:", "error:", "hazard["].iter().any(|start| line.starts_with(start));
    let said = run.err.lines().filter(is_told).map(|line| line.split_inclusive("]:").next().unwrap().to_owned());
    let all = Vec::from_iter(added.chain(said).chain([format!("status {}\n", run.status)])).join("\n");
    Regex::new(r"\d{4}-\d\d-\d\dT[\d:]{8}Z").unwrap().replace(&all, "NOW").into_owned()
}

fn run(mut case: Case) {
    let (command, expected) = case.files.pop().unwrap();
    let arguments = Vec::from_iter(command.split(' '));
    let estate = Estate::new(case.files);
    let (before, known) = (estate.files(""), rows(&estate.check().json(), "findings", &["path", "rule"]));
    let printed = estate.run(&arguments);
    assert_eq!(outcome(&printed), expected, "{}", printed.err);
    assert_eq!(estate.files(""), before);

    assert_eq!(estate.run(&[&arguments[..], &["--write"]].concat()).status, printed.status);
    let changed = Vec::from_iter(estate.files("").into_iter().filter(|(path, text)| before.get(path) != Some(text)));
    assert_eq!(changed.len(), printed.out.matches("\n+++ b/").count());
    for finding in rows(&estate.check().json(), "findings", &["path", "rule"]).iter().filter(|one| !known.contains(one))
    {
        assert!(printed.err.contains(&format!("left: {}", finding.split(' ').next().unwrap())), "{finding}");
    }
}
