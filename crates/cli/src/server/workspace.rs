//! The estate as the editor has it: the files on disk, with the open buffers laid over them.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_analysis::{Analysis, Version};
use seamcheck_ledger::Ledger;
use seamcheck_model::{Estate, Sources, Span, paths};
use serde_json::{Value, json};

use super::places::{self, Root};
use crate::config::{Config, FILE_NAME};
use crate::owners::CodeOwners;
use crate::{Failure, decode, discover, store, survey};

pub struct Buffer {
    /// As the client spells it.
    pub uri: String,
    pub version: Value,
    pub text: String,
}

pub struct Workspace {
    pub root: Root,
    pub open: BTreeMap<String, Buffer>,
    /// The paths whose text may differ from the analysis's.
    edited: BTreeSet<String>,
    must_reload: bool,
    config: Config,
    on_disk: Sources,
    pub ledger: Option<Ledger>,
    /// Why the last reading of the disk failed. The one before it still serves.
    pub failure: Option<String>,
    pub analysis: Option<Analysis>,
    /// The whole of it, once a request has needed that.
    estate: Option<Estate>,
    /// The two before these. To free them can wait until the client has its answer.
    pub spent: (Option<Analysis>, Option<Estate>),
}

impl Workspace {
    pub fn new(root: Root) -> Workspace {
        Workspace {
            root,
            open: BTreeMap::new(),
            edited: BTreeSet::new(),
            must_reload: true,
            config: Config::default(),
            on_disk: Sources::default(),
            ledger: None,
            failure: None,
            analysis: None,
            estate: None,
            spent: (None, None),
        }
    }

    pub fn note_edit(&mut self, path: &str) {
        self.must_reload |= path == FILE_NAME;
        self.edited.insert(path.to_owned());
    }

    pub fn note_disk(&mut self) {
        self.must_reload = true;
    }

    /// After a fault of our own, so that the same is not tried again and again.
    pub fn forget_edits(&mut self) {
        (self.edited, self.must_reload) = Default::default();
    }

    fn reload(&mut self) -> Result<(), Failure> {
        let root = &self.root.real;
        let config = match self.open.get(FILE_NAME) {
            Some(buffer) => Config::parse(buffer.text.clone(), &|folder| root.join(folder).is_dir())?,
            None => Config::load(root)?,
        };
        let sources = discover::sources(root, &config)?;
        let names = |sources: &'_ Sources| {
            Vec::from_iter(sources.iter().map(|(_, path)| path).chain(sources.passed_over()).map(str::to_owned))
        };
        if config.text != self.config.text || names(&sources) != names(&self.on_disk) {
            self.analysis = None;
        }
        self.edited.extend(sources.iter().map(|(_, path)| path.to_owned()).chain(self.open.keys().cloned()));
        (self.config, self.on_disk, self.estate) = (config, sources, None);
        self.ledger = store::load(root)?;
        Ok(())
    }

    /// Whether a file that is not saved yet would be read once it is.
    fn would_be_read(&self, path: &str) -> bool {
        let projects = discover::projects(self.on_disk.iter().map(|(_, path)| path));
        let is_under =
            |folder: &String| paths::is_within(path, folder) && (!folder.is_empty() || !path.starts_with("../"));
        discover::is_input(path, &projects)
            && self.config.roots.iter().any(is_under)
            && !self.config.exclude.matches(path)
            && !self.root.real.join(path).exists()
    }

    /// `None` if no text differs.
    fn with_edits(&self, old: &Sources) -> Option<Sources> {
        let (mut sources, mut is_changed) = (old.clone(), false);
        for path in &self.edited {
            let (saved, own) = (self.on_disk.id(path), old.id(path));
            let buffer = self.open.get(path).filter(|_| saved.is_some() || own.is_some() || self.would_be_read(path));
            let typed =
                buffer.map(|buffer| decode::with_line_feeds(buffer.text.trim_start_matches('\u{feff}').to_owned()));
            let refusal = saved.and_then(|file| self.on_disk.refusal(file)).filter(|_| typed.is_none());
            let text = typed.as_deref().or(saved.map(|file| self.on_disk.text(file)));
            if own.map(|file| (old.text(file), old.refusal(file).is_some()))
                == text.map(|text| (text, refusal.is_some()))
            {
                continue;
            }
            is_changed = true;
            match (text, refusal) {
                (_, Some(refusal)) => sources.refuse(path, refusal.clone()),
                (Some(text), None) => drop(sources.insert(path, text)),
                (None, None) => sources.remove(path),
            }
        }
        is_changed.then_some(sources)
    }

    /// Brings the analysis up to date, unless `is_stale` says that more edits have come. Says whether it did.
    pub fn refresh(&mut self, is_stale: &dyn Fn() -> bool) -> bool {
        if std::mem::take(&mut self.must_reload) {
            self.failure = self.reload().err().map(|Failure(why)| anstream::adapter::strip_str(&why).to_string());
        }
        match &self.analysis {
            None if self.on_disk.iter().next().is_none() && self.failure.is_some() => {}
            None => {
                let sources = self.with_edits(&self.on_disk).unwrap_or_else(|| self.on_disk.clone());
                self.analysis = Some(survey::analyse(&self.root.real, sources, &self.config, None, &mut |_| {}));
            }
            Some(analysis) if let Some(sources) = self.with_edits(analysis.sources()) => {
                let Some(next) = analysis.edited_unless(sources, is_stale) else { return false };
                self.spent = (self.analysis.replace(next), self.estate.take());
            }
            Some(_) => {}
        }
        self.edited.clear();
        true
    }

    /// Works out the whole estate, with its owners, for [`Workspace::version`].
    pub fn complete(&mut self) {
        if let (Some(analysis), None) = (&self.analysis, &self.estate) {
            let (root, mut estate) = (&self.root.real, analysis.estate());
            let clones = survey::clones(root, &estate.sources, &self.config);
            if let Ok(owners) = CodeOwners::load(root.as_path(), &clones, self.config.repository.as_ref()) {
                estate.find_owners(|path| owners.of(path));
            }
            self.estate = Some(estate);
        }
    }

    pub fn version(&self) -> Option<Version<'_>> {
        Some(Version { analysis: self.analysis.as_ref()?, estate: self.estate.as_ref()? })
    }

    pub fn uri(&self, path: &str) -> String {
        self.open.get(path).map_or_else(|| self.root.uri(path), |buffer| buffer.uri.clone())
    }

    /// The empty place at a position in a request's document.
    pub fn place(&self, params: &Value, position: &Value) -> Option<Span> {
        let sources = self.analysis.as_ref()?.sources();
        let file = sources.id(&self.root.path(params["textDocument"]["uri"].as_str()?)?)?;
        let at = places::offset(sources.text(file), position)?;
        Some(Span::new(file, at..at))
    }

    pub fn location(&self, sources: &Sources, span: Span) -> Value {
        json!({"uri": self.uri(sources.path(span.file)), "range": places::range(sources, span)})
    }
}
