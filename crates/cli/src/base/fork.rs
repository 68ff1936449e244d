//! Which revision is meant in each repository, and where the branch left it.

use std::path::Path;

use seamcheck_model::paths;

use crate::Failure;
use crate::args::Against;
use crate::discover;
use crate::git::Git;
use crate::survey::Survey;

/// The revisions that an estate is to be held against.
#[derive(Default)]
pub struct Wanted {
    /// The spellings of that of the estate's own repository, the best first.
    pub own: Vec<String>,
    /// The folders that have one of their own, each with it.
    pub clones: Vec<(String, String)>,
}

impl Wanted {
    /// Those that were asked for, and else the pull request's.
    pub fn of(survey: &Survey, against: &Against) -> Result<Wanted, Failure> {
        let mut wanted = Wanted::given(survey, &against.base)?;
        if wanted.own.is_empty() && !against.no_base && (wanted.clones.is_empty() || is_in_repository(&survey.root)) {
            wanted.own = of_pull_request();
        }
        Ok(wanted)
    }

    /// Each is `REV` or `FOLDER=REV`. In a folder of clones that is no repository itself, `REV` is for all the others.
    pub fn given(survey: &Survey, given: &[String]) -> Result<Wanted, Failure> {
        let mut wanted = Wanted::default();
        for one in given {
            let (folder, revision) = match one.split_once('=') {
                Some((folder, revision)) if survey.root.join(folder).is_dir() => (paths::join("", folder), revision),
                Some((folder, _)) if !folder.starts_with('-') && Git(&survey.root).commit(one).is_none() => {
                    return Err(Failure::new(format!(
                        "--base {one}: `{folder}` is not a folder, seen from the estate's root"
                    )));
                }
                _ => (String::new(), one.as_str()),
            };
            if wanted.clones.iter().any(|(other, _)| *other == folder) || folder.is_empty() && !wanted.own.is_empty() {
                let help = "give each other repository its own, as in `--base billing=origin/main`";
                return Err(Failure::with_help(format!("--base {one}: that repository has a base already"), help));
            } else if folder.is_empty() {
                wanted.own.push(revision.to_owned());
            } else {
                wanted.clones.push((folder, revision.to_owned()));
            }
        }
        let mut others = survey.clones();
        if !is_in_repository(&survey.root)
            && !others.is_empty()
            && let Some(revision) = wanted.own.pop()
        {
            // A submodule comes with the repository that holds it.
            let all: Vec<String> =
                others.iter().chain(wanted.clones.iter().map(|(folder, _)| folder)).cloned().collect();
            others.retain(|one| all.iter().filter(|other| paths::is_within(one, other)).count() == 1);
            wanted.clones.extend(others.into_iter().map(|folder| (folder, revision.clone())));
        }
        wanted.clones.sort();
        Ok(wanted)
    }
}

fn is_in_repository(root: &Path) -> bool {
    discover::top(root).join(".git").exists()
}

/// The spellings of the pull request's base, the best first.
fn of_pull_request() -> Vec<String> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let event = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
    let event: serde_json::Value = event.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let in_event = |pointer: &str| event.pointer(pointer).and_then(|sha| sha.as_str()).map(str::to_owned);
    let (github, gitlab) = (variable("GITHUB_BASE_REF"), variable("CI_MERGE_REQUEST_TARGET_BRANCH_NAME"));
    let on_origin = |branch: &Option<String>| branch.as_ref().map(|branch| format!("refs/remotes/origin/{branch}"));
    let local = |branch: &Option<String>| branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
    let candidates = [
        on_origin(&github),
        in_event("/pull_request/base/sha").or_else(|| in_event("/merge_group/base_sha")),
        // The first is set only where the pipeline runs on the result of the merge.
        variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"),
        variable("CI_MERGE_REQUEST_DIFF_BASE_SHA"),
        on_origin(&gitlab),
        local(&github),
        local(&gitlab),
    ];
    candidates.into_iter().flatten().collect()
}

pub(super) struct Fork {
    pub name: String,
    /// Where the branch left it. What it has gained since is no loss of the branch's.
    pub commit: String,
    /// There is no history between the two, so `commit` is its tip.
    pub is_tip: bool,
    /// The folder that git was asked in, from the top of its repository.
    pub prefix: String,
}

impl Fork {
    /// `folder` is from the estate's root, and `candidates` is not empty.
    pub fn find(git: &Git, folder: &str, candidates: &[String]) -> Result<Fork, Failure> {
        let first = short(&candidates[0]);
        let prefix = git.line(&["rev-parse", "--show-prefix"]).map_err(|why| {
            Failure::with_help(
                cannot_read(folder, first, &why),
                "a base needs a git clone; `ratchet --no-base` does without",
            )
        })?;
        let found = candidates.iter().find_map(|name| Some((short(name).to_owned(), tip(git, name)?)));
        let (name, tip) = found.ok_or_else(|| unreadable(git, folder, first, "this clone has no such commit"))?;
        // In the middle of a merge the work tree has the other side's changes too.
        let heads: Vec<String> = ["HEAD", "MERGE_HEAD"].into_iter().filter_map(|head| git.commit(head)).collect();
        let fork = git
            .line(&["merge-base", &tip].into_iter().chain(heads.iter().map(String::as_str)).collect::<Vec<_>>())
            .ok();
        Ok(Fork { name, is_tip: fork.is_none(), commit: fork.unwrap_or(tip), prefix })
    }
}

fn cannot_read(folder: &str, name: &str, why: &str) -> String {
    let whose = if folder.is_empty() { String::new() } else { format!(" of {folder}") };
    format!("cannot read the base `{name}`{whose}: {why}")
}

pub(super) fn unreadable(git: &Git, folder: &str, first: &str, why: &str) -> Failure {
    let fetch = match first.strip_prefix("origin/") {
        Some(branch) => format!("{branch}:refs/remotes/{first}"),
        None if first.chars().all(|c| c.is_ascii_hexdigit()) => first.to_owned(),
        None => format!("{first}:{first}"),
    };
    let (clone, deepen) = if git.is_shallow() { ("this is a shallow clone; ", " --unshallow") } else { ("", "") };
    let help = format!(
        "{clone}fetch it with `git fetch{deepen} origin {fetch}`. In CI, set `fetch-depth: 0` for \
                 actions/checkout, or `GIT_DEPTH: 0` on GitLab"
    );
    Failure::with_help(cannot_read(folder, first, why), &help)
}

/// A branch without the `refs/…` in front of it.
fn short(name: &str) -> &str {
    ["refs/remotes/", "refs/heads/"].iter().find_map(|folder| name.strip_prefix(folder)).unwrap_or(name)
}

/// git prefers a tag to a branch of the same name, and whoever can push a branch can often push a tag.
fn tip(git: &Git, name: &str) -> Option<String> {
    let is_exact = name.starts_with("refs/") || name.len() >= 40 && name.chars().all(|c| c.is_ascii_hexdigit());
    let folders: &[&str] =
        if is_exact || name.starts_with("HEAD") { &[""] } else { &["refs/remotes/", "refs/heads/", ""] };
    folders.iter().find_map(|folder| git.commit(&format!("{folder}{name}")))
}
