//! The revision that a branch is held against: its ledger and its sources. Each clone may have its own.

mod checkout;
mod fork;

use std::collections::BTreeSet;
use std::path::Path;

use seamcheck_analysis::{Globs, is_test};
use seamcheck_ledger::Ledger;
use seamcheck_model::{Sources, is_read_source, paths};

use crate::config::{Config, FILE_NAME};
use crate::git::{Git, Mode};
use crate::revision::Revision;
use crate::survey::Survey;
use crate::{Failure, decode, discover, lfs, moved, store};
use checkout::Checkout;
use fork::Fork;
pub use fork::Wanted;

pub struct Base {
    /// As it would be given to `--base`. Several have commas between them.
    pub name: String,
    /// That of the estate's own repository, or else of the first clone.
    pub commit: String,
    /// Those that have a base. The first is the one in which git knows that commit.
    pub folders: Vec<String>,
    /// In some repository there is no history between the two, so its tip is taken.
    pub is_tip: bool,
    pub ledger: Option<Ledger>,
    /// What has no base, and so is taken as it is today.
    pub notices: Vec<String>,
    config: Config,
    /// `sources` has those of these files that today's configuration does not exclude.
    excluded: Globs,
    sources: Sources,
    /// The paths, from the estate's root, whose text is from git. The rest of `sources` is as it is today.
    pub committed: BTreeSet<String>,
    /// Every path under the estate's root, analysed or not.
    paths: BTreeSet<String>,
}

fn copy(from: &Sources, to: &mut Sources, wanted: impl Fn(&str) -> bool) {
    for (file, path) in from.iter().filter(|(_, path)| wanted(path)) {
        match from.refusal(file) {
            Some(refusal) => to.refuse(path, refusal.clone()),
            None => drop(to.insert(path, from.text(file))),
        }
    }
}

fn in_sight(sources: &Sources) -> impl Iterator<Item = String> {
    let is_there = |file| sources.refusal(file).is_none_or(|one| one.why != lfs::WHY && one.why != checkout::LACKED);
    sources.iter().filter(move |(file, _)| is_there(*file)).map(|(_, path)| path.to_owned())
}

impl Base {
    /// `None` if no revision is wanted.
    pub fn open(survey: &Survey, wanted: &Wanted) -> Result<Option<Base>, Failure> {
        let mut base = match (&wanted.own[..], &wanted.clones[..]) {
            ([], []) => return Ok(None),
            ([], _) => Base::of_today(survey)?,
            (candidates, _) => Base::of_own(survey, candidates)?,
        };
        for (folder, revision) in &wanted.clones {
            base.add_clone(survey, folder, revision)?;
        }
        let is_held = |folder: &str| base.committed.iter().any(|path| paths::is_within(path, folder));
        let mut unheld = survey.clones();
        unheld.retain(|folder| {
            !is_held(folder) && !is_submodule(survey, &paths::join(&discover::prefix(&survey.root), folder))
        });
        let notice = |folder: &String| {
            format!("{folder} has no base, so it is taken as it is; `--base {folder}=REV` gives it one")
        };
        base.notices.extend(unheld.iter().map(notice));
        Ok(Some(base))
    }

    /// Where only clones have a base.
    fn of_today(survey: &Survey) -> Result<Base, Failure> {
        let ledger = store::load(&survey.root)?;
        let notice = "ledger/ is in no repository that has a base, so this run could not check that it was not lowered";
        let mut config = survey.config.clone();
        config.patterns.clear();
        config.named_roots.clear();
        Ok(Base {
            name: String::new(),
            commit: String::new(),
            folders: Vec::new(),
            is_tip: false,
            notices: Vec::from_iter(ledger.is_some().then(|| notice.to_owned())),
            ledger,
            excluded: config.exclude.clone(),
            config,
            sources: survey.estate.sources.clone(),
            committed: BTreeSet::new(),
            paths: survey.estate.sources.iter().map(|(_, path)| path.to_owned()).collect(),
        })
    }

    fn of_own(survey: &Survey, candidates: &[String]) -> Result<Base, Failure> {
        let git = Git(&survey.root);
        let Fork { name, commit, is_tip, prefix } = Fork::find(&git, "", candidates)?;
        let unreadable = |why: String| fork::unreadable(&git, "", &name, &why);
        let tree = git.tree(&commit).map_err(unreadable)?;
        let prefix = moved::former_folder(survey, &prefix, &tree).unwrap_or(prefix);
        let on_disk = |path: &str| match path.strip_prefix(&prefix) {
            Some(inner) => survey.root.join(inner),
            None => discover::top(&survey.root).join(path),
        };
        let revision = Revision::new(survey.root.clone(), tree, &on_disk).map_err(unreadable)?;
        let mut checkout = Checkout { folder: "", prefix: &prefix, revision, unreadable: &unreadable };
        let (folder, shown) = (format!("{prefix}{}/", store::FOLDER), format!("{name}:"));
        let stored = checkout.read(&|path| path.strip_prefix(&folder).is_some_and(store::holds))?;
        let stored = stored.into_iter().map(|(path, bytes)| (path[folder.len()..].to_owned(), bytes)).collect();
        let ledger = store::parse(&store::assemble(stored, &shown)?, None, &shown)?;

        let text = checkout
            .read(&|path| path.strip_prefix(&prefix) == Some(FILE_NAME))?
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
        let mut sources = checkout.sources(survey, &mut config)?;
        let committed = in_sight(&sources).collect();

        // Git does not know what was in another repository, or behind a link that leaves this one.
        let (today, revision) = (&survey.estate.sources, &checkout.revision);
        let nested = today.iter().filter(|(_, path)| paths::file_name(path) == ".git");
        let mut foreign: Vec<String> =
            nested.filter_map(|(_, path)| checkout.in_repository(paths::parent(path))).collect();
        let known: BTreeSet<&str> = revision.paths().flat_map(paths::ancestors).collect();
        foreign
            .retain(|path| !known.contains(&**path) && !revision.missing.contains(path) && !is_submodule(survey, path));
        foreign.extend(revision.outward.iter().cloned());
        copy(today, &mut sources, |path| {
            checkout.in_repository(path).is_none_or(|path| foreign.iter().any(|other| paths::is_within(&path, other)))
        });
        let paths = revision.paths().filter_map(|path| Some(path.strip_prefix(&prefix)?.to_owned())).collect();
        let (folders, notices) = (vec![String::new()], Vec::new());
        Ok(Base {
            name: name.clone(),
            commit,
            folders,
            is_tip,
            ledger,
            notices,
            config,
            excluded,
            sources,
            committed,
            paths,
        })
    }

    /// Puts what a folder had at its own base in the place of what it has today.
    fn add_clone(&mut self, survey: &Survey, folder: &str, revision: &str) -> Result<(), Failure> {
        let on_disk =
            survey.root.join(folder).canonicalize().map_err(|error| Failure::io("read", Path::new(folder), &error))?;
        let git = Git(&on_disk);
        let Fork { name, commit, is_tip, prefix } = Fork::find(&git, folder, &[revision.to_owned()])?;
        let unreadable = |why: String| fork::unreadable(&git, folder, &name, &why);
        let tree = git.tree(&commit).map_err(unreadable)?;
        let revision =
            Revision::new(on_disk.clone(), tree, &|path| discover::top(&on_disk).join(path)).map_err(unreadable)?;
        let mut checkout = Checkout { folder, prefix: &prefix, revision, unreadable: &unreadable };
        let mut config = self.config.clone();
        let is_scanned =
            |root: &String| paths::is_within(folder, root) && (!root.is_empty() || !paths::is_within(folder, ".."));
        let roots = &survey.config.roots;
        config.roots = if roots.iter().any(is_scanned) { vec![folder.to_owned()] } else { roots.clone() };
        config.named.clone_from(&survey.config.named);
        let sources = checkout.sources(survey, &mut config)?;
        if config.roots.is_empty() {
            return Err(Failure::new(format!("--base {folder}={name}: no root of the estate was in that folder")));
        }
        let is_inside = |path: &str| paths::is_within(path, folder);
        let is_replaced = |path: &&str| is_inside(path) && paths::file_name(path) != ".git";
        let replaced = Vec::from_iter(self.sources.iter().map(|(_, path)| path).filter(is_replaced).map(str::to_owned));
        replaced.iter().for_each(|path| self.sources.remove(path));
        copy(&sources, &mut self.sources, |path| is_replaced(&path));
        self.committed.retain(|path| !is_inside(path));
        self.committed.extend(in_sight(&sources));
        self.paths.retain(|path| !is_inside(path));
        let own = checkout.revision.paths().filter_map(|path| path.strip_prefix(&prefix));
        self.paths.extend(own.map(|path| paths::join(folder, path)));
        self.is_tip |= is_tip;
        self.folders.push(folder.to_owned());
        if self.name.is_empty() {
            self.commit = commit;
        } else {
            self.name += ", ";
        }
        self.name += &format!("{folder}={name}");
        Ok(())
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
