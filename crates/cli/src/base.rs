//! The revision that a branch is held against: finding it, and reading its ledger and its sources.

use std::collections::BTreeSet;
use std::path::Path;

use seamcheck_analysis::{Globs, is_test, references};
use seamcheck_ledger::Ledger;
use seamcheck_model::{Refusal, Sources, is_read_source, paths};

use crate::args::Against;
use crate::config::{Config, FILE_NAME};
use crate::git::{Git, Mode};
use crate::revision::Revision;
use crate::survey::Survey;
use crate::{Failure, decode, discover, lfs, moved, store};

pub struct Base {
    pub name: String,
    /// Where this branch left it. What it has gained since is no loss of the branch's.
    pub commit: String,
    /// There is no history between the two, so `commit` is its tip.
    pub is_tip: bool,
    pub ledger: Option<Ledger>,
    config: Config,
    /// `sources` has those of these files that today's configuration does not exclude.
    excluded: Globs,
    sources: Sources,
    /// The paths, from the estate's root, whose text is from git. The rest of `sources` is as it is today.
    pub committed: BTreeSet<String>,
    /// Every path under the estate's root, analysed or not.
    paths: BTreeSet<String>,
}

/// The spellings of the base that was asked for, or of the pull request's, the best first.
pub fn candidates(against: &Against) -> Vec<String> {
    if against.base.is_some() || against.no_base {
        return Vec::from_iter(against.base.clone());
    }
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

impl Base {
    /// `None` if there are no candidates.
    pub fn open(survey: &Survey, candidates: &[String]) -> Result<Option<Base>, Failure> {
        let Some(first) = candidates.first().map(|name| short(name)) else { return Ok(None) };
        let git = Git(&survey.root);
        let unreadable = |why: String| {
            let fetch = match first.strip_prefix("origin/") {
                Some(branch) => format!("{branch}:refs/remotes/{first}"),
                None if first.chars().all(|c| c.is_ascii_hexdigit()) => first.to_owned(),
                None => format!("{first}:{first}"),
            };
            let (clone, deepen) =
                if git.is_shallow() { ("this is a shallow clone; ", " --unshallow") } else { ("", "") };
            let help = format!(
                "{clone}fetch it with `git fetch{deepen} origin {fetch}`. In CI, set `fetch-depth: 0` for \
                 actions/checkout, or `GIT_DEPTH: 0` on GitLab"
            );
            Failure::with_help(format!("cannot read the base `{first}`: {why}"), &help)
        };
        let prefix = git.line(&["rev-parse", "--show-prefix"]).map_err(|why| {
            Failure::with_help(
                format!("cannot read the base `{first}`: {why}"),
                "a base needs a git clone; `ratchet --no-base` does without",
            )
        })?;
        let found = candidates.iter().find_map(|name| Some((short(name).to_owned(), tip(&git, name)?)));
        let (name, tip) = found.ok_or_else(|| unreadable("this clone has no such commit".to_owned()))?;
        // In the middle of a merge the work tree has the other side's changes too.
        let heads: Vec<String> = ["HEAD", "MERGE_HEAD"].into_iter().filter_map(|head| git.commit(head)).collect();
        let fork = git
            .line(&["merge-base", &tip].into_iter().chain(heads.iter().map(String::as_str)).collect::<Vec<_>>())
            .ok();
        let (is_tip, commit) = (fork.is_none(), fork.unwrap_or(tip));

        let tree = git.tree(&commit).map_err(unreadable)?;
        let prefix = moved::former_folder(survey, &prefix, &tree).unwrap_or(prefix);
        let on_disk = |path: &str| match path.strip_prefix(&prefix) {
            Some(inner) => survey.root.join(inner),
            None => discover::top(&survey.root).join(path),
        };
        let mut revision = Revision::new(survey.root.clone(), tree, &on_disk).map_err(unreadable)?;
        let read = |wanted: &dyn Fn(&str) -> bool| revision.read(wanted).map_err(unreadable);
        let (folder, shown) = (format!("{prefix}{}/", store::FOLDER), format!("{name}:"));
        let stored = read(&|path| path.strip_prefix(&folder).is_some_and(store::holds))?;
        let stored = stored.into_iter().map(|(path, bytes)| (path[folder.len()..].to_owned(), bytes)).collect();
        let ledger = store::parse(&store::assemble(stored, &shown)?, None, &shown)?;

        let text = read(&|path| path.strip_prefix(&prefix) == Some(FILE_NAME))?
            .pop()
            .map(|(_, bytes)| decode::roughly(FILE_NAME, bytes));
        // A branch must be able to mend a configuration that is refused.
        let mut config = Config::parse(text.unwrap_or_default(), &|_| true).unwrap_or_else(|_| survey.config.clone());
        config.patterns.clear();
        config.named_roots.clear();
        // What a branch brings into sight was there at the base too.
        let kept = config.exclude.patterns.iter().filter(|glob| survey.config.exclude.patterns.contains(glob));
        let kept = Globs::new(kept.cloned().collect()).map_err(Failure::new)?;
        let excluded = std::mem::replace(&mut config.exclude, kept);
        let in_repository = |path: &str| Some(paths::join(&prefix, path)).filter(|path| !paths::is_within(path, ".."));
        let roots: Vec<String> = config.roots.iter().filter_map(|root| in_repository(root)).collect();
        let is_in_roots = |path: &str| roots.iter().any(|root| paths::is_within(path, root));
        for root in &roots {
            revision.enter(root);
        }
        let read = |wanted: &dyn Fn(&str) -> bool| revision.read(wanted).map_err(unreadable);
        let projects = discover::projects(revision.paths());
        // All of these files are tracked, so no `.gitignore` has a say.
        let passed_over = survey.estate.sources.passed_over().filter_map(in_repository);
        // JSON that declares nothing today is data, of which there may be gigabytes.
        let data: std::collections::BTreeSet<String> =
            passed_over.filter(|path| path.ends_with(".json") && discover::is_sniffed(path, &projects)).collect();
        let matters = |path: &str| {
            discover::matters(path, &projects) && paths::file_name(path) != ".gitignore" && !data.contains(path)
        };
        let mut files = read(&|path| matters(path) && is_in_roots(path))?;
        let mut named: Vec<String> = config.named.iter().filter_map(|(path, _)| in_repository(path)).collect();
        while !named.is_empty() {
            let more =
                read(&|path| named.iter().any(|one| one == path) && files.iter().all(|(known, _)| known != path))?;
            named =
                more.iter().flat_map(|(path, bytes)| references(path, &decode::roughly(path, bytes.clone()))).collect();
            files.extend(more);
        }
        config.roots.retain(|root| in_repository(root).is_some());
        let from_root = |path: &str| {
            let own = config.roots.iter().filter_map(|root| Some((root, in_repository(root)?)));
            own.into_iter()
                .find(|(_, folder)| paths::is_within(path, folder))
                .map(|(root, folder)| paths::join(root, &path[folder.len()..]))
        };
        let mut missing: Vec<String> = revision.missing.iter().filter_map(|path| from_root(path)).collect();
        missing.retain(|path| !config.exclude.matches(&format!("{path}/*")));
        let mut sources = discovered(&files, &revision.submodules, &prefix, &mut config)?;
        let in_sight = sources.iter().filter(|(file, _)| sources.refusal(*file).is_none_or(|one| one.why != lfs::WHY));
        let committed = in_sight.map(|(_, path)| path.to_owned()).collect();
        let today = &survey.estate.sources;
        for path in missing {
            // One that is passed over today, as a hidden folder is, would have been passed over then.
            if survey.root.join(&path).exists() && !today.iter().any(|(_, own)| paths::is_within(own, &path)) {
                continue;
            }
            let why = "this clone lacks the commit that this submodule had at the base";
            crate::note(&format!("note: {path}: {why}, so its changes cannot be seen"));
            sources.refuse(path, Refusal::new(why));
        }

        // Git does not know what was in another repository, or behind a link that leaves this one.
        let nested = today.iter().filter(|(_, path)| paths::file_name(path) == ".git");
        let mut foreign: Vec<String> = nested.filter_map(|(_, path)| in_repository(paths::parent(path))).collect();
        let known: BTreeSet<&str> = revision.paths().flat_map(paths::ancestors).collect();
        foreign
            .retain(|path| !known.contains(&**path) && !revision.missing.contains(path) && !is_submodule(survey, path));
        foreign.extend(revision.outward.iter().cloned());
        let is_foreign = |path: &str| {
            in_repository(path).is_none_or(|path| foreign.iter().any(|other| paths::is_within(&path, other)))
        };
        for (file, path) in today.iter().filter(|(_, path)| is_foreign(path)) {
            match today.refusal(file) {
                Some(refusal) => sources.refuse(path, refusal.clone()),
                None => drop(sources.insert(path, today.text(file))),
            }
        }
        let paths = revision.paths().filter_map(|path| Some(path.strip_prefix(&prefix)?.to_owned())).collect();
        Ok(Some(Base { name, commit, is_tip, ledger, config, excluded, sources, committed, paths }))
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    pub fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub fn survey(&self, root: &Path) -> Survey {
        Survey::of(root, self.sources.clone(), self.config.clone())
    }

    /// The code that was analysed at the base, with its text.
    pub fn analysed(&self) -> impl Iterator<Item = (&str, &str)> {
        let files = self.sources.iter().map(|(file, path)| (path, self.sources.text(file)));
        let code = files.filter(|(path, _)| is_read_source(path) && !self.excluded.matches(path));
        code.filter(|(path, text)| !is_test(path, text, &self.config.settings))
    }

    /// The components whose code differs from the base's, and `None` if `seams.toml` does.
    pub fn changed(&self, survey: &Survey) -> BTreeSet<Option<String>> {
        let (estate, today) = (&survey.estate, &survey.estate.sources);
        let is_same = |file, path| {
            self.sources.id(path).is_some_and(|old| self.sources.text(old).lines().eq(today.text(file).lines()))
        };
        let edited = estate.files.iter().filter(|(file, _)| !is_same(**file, today.path(**file))).map(|(_, name)| name);
        let deleted: Vec<&str> =
            self.analysed().map(|(path, _)| path).filter(|path| today.id(path).is_none()).collect();
        let shrunk = estate.components.iter().filter(|component| {
            Globs::new(component.paths.clone()).is_ok_and(|globs| deleted.iter().any(|path| globs.matches(path)))
        });
        let components = edited.chain(shrunk.map(|component| &component.name)).map(|name| Some(name.to_string()));
        components.chain((!self.config.text.lines().eq(survey.config.text.lines())).then_some(None)).collect()
    }
}

/// Whether git has a submodule at this path today. One that the base lacks is new, and is not another repository.
fn is_submodule(survey: &Survey, path: &str) -> bool {
    let index = Git(discover::top(&survey.root)).index(path).unwrap_or_default();
    matches!(&index[..], [only] if only.mode == Mode::Submodule)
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

/// Finds the estate among a revision's files in the one way that it is ever found: on a disk.
fn discovered(
    files: &[(String, Vec<u8>)],
    submodules: &[String],
    prefix: &str,
    config: &mut Config,
) -> Result<Sources, Failure> {
    let failed = |error| Failure::io("write the base's files to", &std::env::temp_dir(), &error);
    let copy = tempfile::Builder::new().prefix("seamcheck").tempdir().map_err(failed)?;
    let root = copy.path().join(prefix);
    [&root, &copy.path().join(".git")].iter().try_for_each(std::fs::create_dir_all).map_err(failed)?;
    // Git itself would refuse to check out a path that leaves the tree.
    let stays = |path: &str| path.split(['/', '\\']).all(|part| !matches!(part, "" | ".." | ".git"));
    for path in submodules.iter().filter(|path| stays(path)) {
        std::fs::create_dir_all(copy.path().join(path).join(".git")).map_err(failed)?;
    }
    for (path, bytes) in files.iter().filter(|(path, _)| stays(path)) {
        std::fs::create_dir_all(copy.path().join(paths::parent(path))).map_err(failed)?;
        std::fs::write(copy.path().join(path), bytes).map_err(failed)?;
    }
    config.roots.retain(|folder| root.join(folder).is_dir());
    config.named.retain(|(path, _)| root.join(path).is_file());
    discover::sources(&root, config)
}
