//! The sources that one repository had at its base.

use std::collections::BTreeSet;

use seamcheck_analysis::references;
use seamcheck_model::{Refusal, Sources, paths};

use crate::config::Config;
use crate::revision::Revision;
use crate::survey::Survey;
use crate::{Failure, decode, discover};

pub(super) const LACKED: &str = "this clone lacks the commit that this submodule had at the base";

/// A folder of the estate, at some revision of the repository that it is in.
pub(super) struct Checkout<'c> {
    /// From the estate's root. Empty for the estate's own repository.
    pub folder: &'c str,
    /// That folder, from the top of the repository.
    pub prefix: &'c str,
    pub revision: Revision,
    pub unreadable: &'c dyn Fn(String) -> Failure,
}

impl Checkout<'_> {
    /// A path from the estate's root, as one from the top of the repository.
    pub fn in_repository(&self, path: &str) -> Option<String> {
        let inner = if self.folder.is_empty() || paths::is_within(path, self.folder) {
            &path[self.folder.len()..]
        } else {
            return None;
        };
        Some(paths::join(self.prefix, inner.trim_start_matches('/'))).filter(|path| !paths::is_within(path, ".."))
    }

    pub fn read(&self, wanted: &dyn Fn(&str) -> bool) -> Result<Vec<(String, Vec<u8>)>, Failure> {
        self.revision.read(wanted).map_err(self.unreadable)
    }

    /// `config` keeps only the roots and the named files that are there.
    pub fn sources(&mut self, survey: &Survey, config: &mut Config) -> Result<Sources, Failure> {
        config.roots.retain(|root| self.in_repository(root).is_some());
        let roots: Vec<String> = config.roots.iter().filter_map(|root| self.in_repository(root)).collect();
        for root in &roots {
            self.revision.enter(root);
        }
        let files = self.files(survey, config, &roots)?;
        let from_root = |path: &String| {
            let mut own = config.roots.iter().zip(&roots);
            own.find(|(_, folder)| paths::is_within(path, folder))
                .map(|(root, folder)| paths::join(root, &path[folder.len()..]))
        };
        let mut missing: Vec<String> = self.revision.missing.iter().filter_map(from_root).collect();
        missing.retain(|path| !config.exclude.matches(&format!("{path}/*")));
        let mut sources = self.discovered(&files, config)?;
        let today = &survey.estate.sources;
        for path in missing {
            // One that is passed over today, as a hidden folder is, would have been passed over then.
            if survey.root.join(&path).exists() && !today.iter().any(|(_, own)| paths::is_within(own, &path)) {
                continue;
            }
            crate::note(&format!("note: {path}: {LACKED}, so its changes cannot be seen"));
            sources.refuse(path, Refusal::new(LACKED));
        }
        Ok(sources)
    }

    fn files(&self, survey: &Survey, config: &Config, roots: &[String]) -> Result<Vec<(String, Vec<u8>)>, Failure> {
        let projects = discover::projects(self.revision.paths());
        // All of these files are tracked, so no `.gitignore` has a say.
        let passed_over = survey.estate.sources.passed_over().filter_map(|path| self.in_repository(path));
        // JSON that declares nothing today is data, of which there may be gigabytes.
        let data: BTreeSet<String> =
            passed_over.filter(|path| path.ends_with(".json") && discover::is_sniffed(path, &projects)).collect();
        let matters = |path: &str| {
            discover::matters(path, &projects) && paths::file_name(path) != ".gitignore" && !data.contains(path)
        };
        let mut files = self.read(&|path| matters(path) && roots.iter().any(|root| paths::is_within(path, root)))?;
        let mut named: Vec<String> = config.named.iter().filter_map(|(path, _)| self.in_repository(path)).collect();
        while !named.is_empty() {
            let more =
                self.read(&|path| named.iter().any(|one| one == path) && files.iter().all(|(known, _)| known != path))?;
            named =
                more.iter().flat_map(|(path, bytes)| references(path, &decode::roughly(path, bytes.clone()))).collect();
            files.extend(more);
        }
        Ok(files)
    }

    /// Finds the estate among a revision's files in the one way that it is ever found: on a disk.
    fn discovered(&self, files: &[(String, Vec<u8>)], config: &mut Config) -> Result<Sources, Failure> {
        let failed = |error| Failure::io("write the base's files to", &std::env::temp_dir(), &error);
        let copy = tempfile::Builder::new().prefix("seamcheck").tempdir().map_err(failed)?;
        // A clone is laid out around a root that is deep enough for the way to it, and needs only its own files.
        let depth = "_/".repeat(paths::segments(self.folder).filter(|segment| *segment == "..").count());
        let (root, top, shed) = match self.folder {
            "" => (copy.path().join(self.prefix), copy.path().to_owned(), ""),
            folder => (copy.path().join(&depth), copy.path().join(paths::join(&depth, folder)), self.prefix),
        };
        [&root, &top.join(".git")].iter().try_for_each(std::fs::create_dir_all).map_err(failed)?;
        // Git itself would refuse to check out a path that leaves the tree.
        let stays = |path: &&str| path.split(['/', '\\']).all(|part| !matches!(part, "" | ".." | ".git"));
        for path in self.revision.submodules.iter().filter_map(|path| path.strip_prefix(shed)).filter(stays) {
            std::fs::create_dir_all(top.join(path).join(".git")).map_err(failed)?;
        }
        for (path, bytes) in files {
            let Some(path) = path.strip_prefix(shed).filter(stays) else { continue };
            std::fs::create_dir_all(top.join(paths::parent(path))).map_err(failed)?;
            std::fs::write(top.join(path), bytes).map_err(failed)?;
        }
        config.roots.retain(|folder| root.join(folder).is_dir());
        config.named.retain(|(path, _)| root.join(path).is_file());
        discover::sources(&root, config)
    }
}
