//! Runs the stages in their order, and holds what each of them made.

use std::mem::ManuallyDrop;
use std::sync::Arc;

use seamcheck_model::{Estate, Grounds, Name, Problem, Sources};
use seamcheck_python::Effort;

use crate::extract::{self, Extracted};
use crate::judge::{Judgement, grounds};
use crate::keys::unseen::NamedIn;
use crate::lap::{Lap, Tally};
use crate::link::{Schema, Traffic, contracts};
use crate::memo::{Cache, Pass};
use crate::settings::Settings;

/// To write the cache costs more than to work out fewer than one answer in this many again.
const WORTH_SAVING: usize = 25;

/// How much of an analysis was done afresh, in files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Work {
    pub parsed: usize,
    pub evaluated: usize,
    pub judged: usize,
    pub replayed_schema: bool,
}

#[derive(Default)]
pub struct Analysis {
    pub(crate) extracted: Extracted,
    pub(crate) schema: Schema,
    pub(crate) judgement: Judgement,
    /// Our own faults.
    pub(crate) faults: Vec<Problem>,
    pub(crate) named_in: NamedIn,
    cache: Option<Cache>,
}

impl Analysis {
    pub fn new(sources: Sources, settings: Arc<Settings>) -> Analysis {
        Analysis::watched(sources, settings, None, &mut |_| {})
    }

    /// The same as [`Analysis::new`], with less work. `cache` must have been opened for these sources.
    pub fn cached(sources: Sources, settings: Arc<Settings>, cache: Cache) -> Analysis {
        Analysis::watched(sources, settings, Some(cache), &mut |_| {})
    }

    /// The same as [`Analysis::new`] or [`Analysis::cached`]. It calls `on_lap` as each stage ends.
    pub fn watched(
        sources: Sources,
        settings: Arc<Settings>,
        cache: Option<Cache>,
        on_lap: &mut dyn FnMut(Lap),
    ) -> Analysis {
        Analysis::with_complete(sources, settings, Vec::new(), cache, on_lap)
    }

    /// The same as [`Analysis::watched`]. In the databases of `settings` that `complete` names, a table that nothing
    /// defines is missing, and not external. The key of `cache` must cover that list.
    pub fn with_complete(
        sources: Sources,
        settings: Arc<Settings>,
        complete: Vec<Name>,
        cache: Option<Cache>,
        on_lap: &mut dyn FnMut(Lap),
    ) -> Analysis {
        let start = Analysis { extracted: Extracted::declaring(complete), ..Analysis::default() };
        let analysis = start.followed_by(sources, settings, Pass::new(cache.as_ref(), on_lap));
        Analysis { cache, ..analysis }
    }

    /// The analysis of `sources`, which must be an edited clone of [`Analysis::sources`]. The result is that of
    /// [`Analysis::new`], but only what depends on the edits is done again.
    pub fn edited(&self, sources: Sources) -> Analysis {
        self.followed_by(sources, self.settings().clone(), Pass::new(None, &mut |_| {}))
    }

    /// The same, unless `is_stale` says between two stages that the result is no longer wanted.
    pub fn edited_unless(&self, sources: Sources, is_stale: &dyn Fn() -> bool) -> Option<Analysis> {
        self.unless(sources, self.settings().clone(), Pass::new(None, &mut |_| {}), is_stale)
    }

    fn followed_by(&self, sources: Sources, settings: Arc<Settings>, pass: Pass) -> Analysis {
        self.unless(sources, settings, pass, &|| false).expect("it is never stale")
    }

    fn unless(
        &self,
        sources: Sources,
        settings: Arc<Settings>,
        mut pass: Pass,
        is_stale: &dyn Fn() -> bool,
    ) -> Option<Analysis> {
        let extracted = Some(Extracted::new(sources, settings, &self.extracted, &mut pass)).filter(|_| !is_stale())?;
        let schema = Some(Schema::new(&extracted, &self.schema, &mut pass)).filter(|_| !is_stale())?;
        let judgement = Judgement::new(&extracted, &schema, &self.judgement, &mut pass);
        Some(Analysis {
            extracted,
            schema,
            judgement,
            faults: pass.into_faults(),
            named_in: self.named_in.clone(),
            cache: None,
        })
    }

    /// Only parses, and says how many files. It is what the benchmark holds a whole analysis against.
    pub fn parse_only(sources: Sources, settings: Arc<Settings>) -> usize {
        let parsed = extract::parse_only(sources, settings, &mut Pass::new(None, &mut |_| {}));
        // To free the trees is no part of parsing.
        ManuallyDrop::new(parsed).files_parsed().worked_out
    }

    pub fn sources(&self) -> &Sources {
        self.extracted.sources()
    }

    pub fn settings(&self) -> &Arc<Settings> {
        self.extracted.settings()
    }

    pub fn work(&self) -> Work {
        let afresh = |tally: Tally| tally.worked_out + tally.from_cache;
        Work {
            parsed: afresh(self.extracted.files_parsed()),
            evaluated: afresh(self.extracted.units().tally()),
            judged: afresh(self.judgement.tables().tally()),
            replayed_schema: self.schema.was_replayed(),
        }
    }

    /// What it took to evaluate the programs. One whose facts came from a cache took nothing.
    pub fn effort(&self) -> Effort {
        self.extracted.effort()
    }

    /// What is wrong with snapshots, and with the contracts and the imports that `seams.toml` names.
    pub fn malformed(&self) -> Vec<Problem> {
        contracts::problems(&self.extracted).chain(self.extracted.malformed().cloned()).collect()
    }

    /// What each finding rests on. `estate` must be this analysis's own.
    pub fn grounds(&self, estate: &Estate) -> Grounds {
        grounds::all(&self.extracted, &self.schema, &self.judgement, estate)
    }

    /// How many answers came from the cache, and how many did not.
    pub fn recall(&self) -> (usize, usize) {
        if self.cache.is_none() {
            return (0, 0);
        }
        let stages = self.extracted.recall().into_iter().chain([self.judgement.tables().recall()]);
        stages.fold((0, 0), |(hits, misses), stage| (hits + stage.0, misses + stage.1))
    }

    /// The bytes for the next [`Cache::open`], unless those that it was opened with will do.
    pub fn to_cache(&self) -> Option<Vec<u8>> {
        if !self.is_worth_saving() {
            return None;
        }
        let mut bytes = Vec::new();
        self.save(&mut |piece| bytes.extend_from_slice(piece));
        Some(bytes)
    }

    /// Whether [`Analysis::to_cache`] would give any.
    pub fn is_worth_saving(&self) -> bool {
        let (hits, misses) = self.recall();
        misses * WORTH_SAVING > hits && self.faults.is_empty()
    }

    /// Hands the same bytes to `out` piece by piece, so that they need not all be in memory at once.
    pub fn save(&self, out: &mut dyn FnMut(&[u8])) {
        let Some(cache) = &self.cache else { return };
        let mut saver = cache.saver(out);
        self.extracted.save(&mut saver);
        self.schema.save(&mut saver, self.extracted.digester());
        saver.add(self.judgement.tables());
        saver.finish(self.sources());
    }

    pub(crate) fn traffic(&self) -> Traffic<'_> {
        Traffic::new(&self.extracted, &self.judgement)
    }
}
