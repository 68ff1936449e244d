//! The estate's LookML projects and Grafana dashboards.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use seamcheck_dashboards::lookml::{self, Project};
use seamcheck_dashboards::{Queries, grafana};
use seamcheck_model::{Dialect, FileId, Sources, Text};
use seamcheck_sql::Profile;

use crate::memo::{Digest, Digester, hashed};

pub(super) fn is_dashboard(path: &str, text: &str) -> bool {
    lookml::is_lookml(path) || grafana::is_dashboard(path, text)
}

#[derive(Default)]
pub(super) struct Dashboards(BTreeMap<FileId, Arc<Group>>);

/// Files that are read together: a LookML project, or one dashboard of Grafana's.
struct Group {
    files: Vec<FileId>,
    digest: Digest,
    dialect: Option<Dialect>,
    /// What each file runs in a dialect, until it is asked for. A project is parsed once for them all.
    queries: Mutex<BTreeMap<(FileId, Option<Dialect>), Queries>>,
}

impl Dashboards {
    /// `files` are all those that are analysed. `old` only saves work.
    pub fn new(
        sources: &Sources,
        files: impl Iterator<Item = FileId>,
        digester: &Digester,
        old: &Dashboards,
    ) -> Dashboards {
        let own = files
            .filter(|file| sources.refusal(*file).is_none() && is_dashboard(sources.path(*file), sources.text(*file)));
        let (of_looker, others): (Vec<_>, Vec<_>) = own.partition(|file| lookml::is_lookml(sources.path(*file)));
        let mut all = BTreeMap::new();
        for files in lookml::projects(sources, &of_looker).into_iter().chain(others.into_iter().map(|file| vec![file]))
        {
            let digest = hashed((Vec::from_iter(files.iter().map(|file| digester.text(*file))), digester.of(&files)));
            let dialect = match old.0.get(&files[0]).filter(|known| known.digest == digest) {
                Some(known) => known.dialect,
                None if lookml::is_lookml(sources.path(files[0])) => lookml::dialect(sources, &files),
                None => grafana::dialect(files[0], sources.text(files[0])),
            };
            let group = Arc::new(Group { files, digest, dialect, queries: Mutex::default() });
            all.extend(group.files.iter().map(|file| (*file, group.clone())));
        }
        Dashboards(all)
    }

    pub fn has(&self, file: FileId) -> bool {
        self.0.contains_key(&file)
    }

    /// The engine that a file's project or data sources show.
    pub fn dialect(&self, file: FileId) -> Option<Dialect> {
        self.0.get(&file)?.dialect
    }

    /// Of all that a file's queries depend on.
    pub fn digest(&self, file: FileId) -> Option<Digest> {
        Some(self.0.get(&file)?.digest)
    }

    pub fn queries(&self, file: FileId, sources: &Sources, dialect: Option<Dialect>) -> Option<Queries> {
        let group = self.0.get(&file)?;
        if !lookml::is_lookml(sources.path(file)) {
            return Some(grafana::queries(file, sources.text(file)));
        }
        let mut waiting = group.queries.lock().expect("no holder panics");
        if !waiting.contains_key(&(file, dialect)) {
            let project = Project::new(sources, &group.files);
            let parses = |sql: &Text| seamcheck_sql::parse(sql, Profile::of(dialect)).problems.is_empty();
            waiting.extend(group.files.iter().map(|own| ((*own, dialect), project.queries(*own, &parses))));
        }
        waiting.remove(&(file, dialect))
    }
}
