//! An estate, found and analysed: where every command starts.

use std::collections::BTreeSet;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use seamcheck_analysis::{Analysis, Cache, Effort, Found, Lap, Prover, Search, Version};
use seamcheck_ledger::{Acceptance, Date, Known, Ledger, Programme, Today};
use seamcheck_model::{Estate, Exposure, Grounds, Leads, Problem, Proofs, Sources, paths};

use crate::base::Base;
use crate::cache::Store;
use crate::config::Config;
use crate::owners::CodeOwners;
use crate::progress::Progress;
use crate::timings::Timings;
use crate::{Failure, discover, store};

pub struct Survey {
    pub root: PathBuf,
    pub config: Config,
    /// Freeing every tree takes longer than the process has left to live.
    analysis: ManuallyDrop<Analysis>,
    pub estate: Estate,
    /// Where the list of files may be incomplete. The estate's notices have these too.
    pub gaps: Vec<String>,
}

pub fn analyse(
    root: &Path,
    sources: Sources,
    config: &Config,
    cache: Option<Cache>,
    on_lap: &mut dyn FnMut(Lap),
) -> Analysis {
    crate::pages::choose(&sources);
    let settings = Arc::new(config.settings.clone());
    let mut analysis = Analysis::with_complete(sources, settings, config.complete.clone(), cache, on_lap);
    analysis.search_for_writers(|paths| crate::leads::texts(root, paths));
    analysis
}

/// The folders that are in another repository than the estate's own.
pub fn clones(root: &Path, sources: &Sources, config: &Config) -> Vec<String> {
    let nested = sources.iter().filter(|(_, path)| paths::file_name(path) == ".git");
    let nested = nested.map(|(_, path)| paths::parent(path).to_owned()).filter(|folder| !folder.is_empty());
    let is_elsewhere = |folder: &&String| {
        let on_disk = root.join(folder).canonicalize().unwrap_or_default();
        let top = discover::top(&on_disk);
        top.join(".git").exists() && top != discover::top(root)
    };
    let outside = config.roots.iter().filter(|folder| !folder.is_empty()).filter(is_elsewhere).cloned();
    Vec::from_iter(BTreeSet::from_iter(nested.chain(outside)))
}

impl Survey {
    pub fn load(root: &Path) -> Result<Survey, Failure> {
        Survey::new(root, Config::load(root)?)
    }

    /// For the commands whose results are stored, or held against what is stored.
    pub fn pinned(root: &Path) -> Result<Survey, Failure> {
        let config = Config::load(root)?;
        config.require_version()?;
        Survey::new(root, config)
    }

    pub fn new(root: &Path, config: Config) -> Result<Survey, Failure> {
        let (sources, gaps) = discover::sources_and_notices(root, &config)?;
        Survey { gaps, ..Survey::of(root, sources, config) }.if_sound()
    }

    /// For `check` alone. What is stored, or held against what is stored, is always worked out afresh.
    pub fn cached(root: &Path, timings: &mut Timings) -> Result<Survey, Failure> {
        let config = Config::load(root)?;
        let (sources, gaps) = discover::sources_and_notices(root, &config)?;
        let (store, cache) = Store::open(root, &config, &sources).unzip();
        timings.end_stage("read", None);
        let analysis = analyse(root, sources, &config, cache, &mut |lap| timings.end_stage(lap.stage, lap.tally));
        let save = || {
            if let Some(store) = &store {
                store.save(&analysis);
            }
        };
        let (estate, ()) = rayon::join(|| analysis.estate(), save);
        timings.end_stage("assemble", None);
        Survey { root: root.to_owned(), config, estate, analysis: ManuallyDrop::new(analysis), gaps }.if_sound()
    }

    pub fn grounds(&self) -> Grounds {
        self.analysis.grounds(&self.estate)
    }

    pub fn effort(&self) -> Effort {
        self.analysis.effort()
    }

    fn if_sound(mut self) -> Result<Survey, Failure> {
        self.estate.notices.extend(self.gaps.iter().cloned());
        let (root, estate) = (&self.root, &self.estate);
        if let Some(Problem { span, message, .. }) = self.analysis.malformed().first() {
            let (path, text) = (estate.sources.path(span.file), estate.sources.text(span.file));
            return Err(Failure(seamcheck_report::error_in_file(path, text, span.range(), message, None)));
        }
        // Any other file with such a name may be another tool's. One that seams.toml names is ours.
        for path in self.config.snapshot_files() {
            let Some(file) = estate.sources.id(&path) else { continue };
            if !estate.sources.text(file).contains("\"seamcheck-snapshot\"") {
                let why = estate.sources.refusal(file).map_or("this is not a snapshot", |refusal| &refusal.why);
                let help = "restore it from git, or save it again with `seamcheck snapshot`";
                return Err(Failure::with_help(format!("{path}: {why}"), help));
            }
        }
        if estate.files.len() <= self.config.settings.imports.len() && estate.problems.is_empty() {
            let why =
                if estate.test_files > 0 { "only tests, which are passed over" } else { "no source that is read" };
            return Err(Failure::new(format!("nothing to scan: {} has {why}", root.display())));
        }
        let idle = self.config.check_tiers(estate)?;
        self.estate.notices.extend(idle);
        Ok(self)
    }

    pub fn of(root: &Path, sources: Sources, config: Config) -> Survey {
        let (bar, mut done) = (Progress::new("analysing", "stages"), 0);
        bar.set(done, Lap::COUNT);
        let analysis = ManuallyDrop::new(analyse(root, sources, &config, None, &mut |_| {
            done += 1;
            bar.set(done, Lap::COUNT);
        }));
        Survey { root: root.to_owned(), config, estate: analysis.estate(), analysis, gaps: Vec::new() }
    }

    /// Takes the migrations that a base lacks as not yet run. It starts the estate afresh, so owners come after it.
    pub fn since(mut self, base: Option<&Base>) -> Survey {
        if let Some(estate) = base.and_then(|base| self.analysis.estate_since(base.sources())) {
            self.estate = estate;
            self.estate.notices.extend(self.gaps.iter().cloned());
        }
        self
    }

    /// For the commands that show owners.
    pub fn with_owners(mut self) -> Result<Survey, Failure> {
        let owners = CodeOwners::load(self.root.as_path(), &self.clones(), self.config.repository.as_ref())?;
        self.estate.find_owners(|path| owners.of(path));
        Ok(self)
    }

    /// Every owner of a file, once [`Survey::with_owners`] has found them.
    pub fn owners(&self) -> Vec<&str> {
        Vec::from_iter(BTreeSet::from_iter(self.estate.files.keys().flat_map(|file| self.estate.owners_of(*file))))
    }

    pub fn clones(&self) -> Vec<String> {
        clones(&self.root, &self.estate.sources, &self.config)
    }

    /// It needs [`Survey::with_owners`].
    pub fn programme(&self, proofs: &Proofs, exposures: &[Exposure], date: Date) -> Result<Programme<'_>, Failure> {
        self.config.check_owners(&self.owners())?;
        Ok(Programme::new(&self.estate, proofs, &self.config.plan, exposures, date))
    }

    /// Runs a search for leads. The files that have any join the estate's sources.
    pub fn search(&mut self, search: &Search) -> Found {
        let others = crate::leads::texts(&self.root, search.needs(&self.analysis));
        search.run(&self.analysis, &mut self.estate, others)
    }

    /// Those of every seam and field.
    pub fn leads(&mut self) -> Leads {
        self.search(&Search::everything(Version { analysis: &self.analysis, estate: &self.estate })).leads
    }

    /// Fails if seamcheck itself did, on any file.
    pub fn version(&self) -> Result<Version<'_>, Failure> {
        let fault = self.estate.problems.iter().find(|problem| problem.internal);
        fault.map_or(Ok(Version { analysis: &self.analysis, estate: &self.estate }), |fault| Err(self.untrusted(fault)))
    }

    /// What the estate's ledger, if it has one, makes of the findings.
    pub fn known(&self, date: Date) -> Result<Known, Failure> {
        Ok(self.known_to(store::load(&self.root)?.as_ref(), date))
    }

    pub fn known_to(&self, ledger: Option<&Ledger>, date: Date) -> Known {
        ledger.map(|ledger| Known::new(ledger, &self.estate, date)).unwrap_or_default()
    }

    /// Proofs against the gate as this estate has it, with what its ledger lets through and has accepted.
    pub fn prove_against(&self, ledger: Option<&Ledger>, prover: Prover, date: Date) -> Result<Proofs, Failure> {
        let known = self.known_to(ledger, date);
        self.prove(
            Prover { gate: &|seam, field| known.tolerates(seam, field), ..prover },
            ledger.map_or(&[], |ledger| &ledger.gates),
        )
    }

    /// With a progress bar, if someone is there to see it.
    pub fn prove(&self, prover: Prover, accepted: &[Acceptance]) -> Result<Proofs, Failure> {
        let bar = Progress::new("proving", "mutants");
        let progress = |done: usize, asked: usize| bar.set(done, asked);
        let mut proofs = Prover { progress: &progress, ..prover }.prove(&self.analysis, &self.estate);
        proofs.gates = crate::gate::evidence(&self.estate, &self.config.gates, accepted);
        let fault = self.estate.problems.iter().chain(&proofs.faults).find(|problem| problem.internal);
        fault.map(|fault| self.untrusted(fault)).map_or(Ok(proofs), Err)
    }

    /// Its proofs take the ledger as `record` would leave it, with no paid debt for a mutant to hide behind. Else
    /// to mend a read would lower its row until the next `record`.
    pub fn today(&self, accepted: &[Acceptance]) -> Result<Today<'_>, Failure> {
        Today::new(&self.estate, &self.prove(Prover::default(), accepted)?, self.config.scope())
            .map_err(|fault| self.untrusted(&fault))
    }

    pub fn export(&self, name: &str) -> Result<String, Failure> {
        Ok(self.version()?.analysis.export(name, &self.estate))
    }

    fn untrusted(&self, fault: &Problem) -> Failure {
        let message = format!("{}: {}", self.estate.sources.path(fault.span.file), fault.message);
        Failure::with_help(message, "this run cannot be trusted, and has changed nothing; please report it")
    }
}
