//! The one place that decides between `broken` and `unknown`.
//!
//! Other code finds faults, and adds to each [`Candidate`] the [`Assumption`]s that its fault rests on. [`effect`] is
//! the table of what each assumption does. The first one that takes effect makes the read unknown, and lends it its
//! words.
//!
//! One place can be reached in many ways: by several callers, or in several builds of a query. [`reads`] makes one
//! verdict of all the candidates at a place.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use seamcheck_model::facts::CallPath;
use seamcheck_model::{
    Access, Alternatives, Assumption, Candidate, Cause, Doubt, FileId, Kind, Problem, Read, Seam, SeamId, Sources,
    Span, Text, Verdict,
};

use super::candidates::Kept;
use crate::extract::{Extracted, Unit};

/// When an assumption makes a read unknown.
enum Effect {
    Always,
    UnlessAllAlternativesFail,
    IfAnAlternativePasses,
    /// The same, but not for a read with a default. [`in_file`] drops that one if another way has its field.
    IfAnAlternativePassesAndNoDefault,
}

fn effect(assumption: Assumption) -> Effect {
    use Assumption::*;
    match assumption {
        RunsOnAnySchema | TriggerRunsIt | HelperRunsIt | HasCaller => Effect::Always,
        TemplateRendersSo => Effect::UnlessAllAlternativesFail,
        WayIsTaken | BranchesGoTogether => Effect::IfAnAlternativePasses,
        RowIsOfThisQuery => Effect::IfAnAlternativePassesAndNoDefault,
        ErrorIsUnhandled | RowReadIsUnguarded | FrameReadIsUnguarded => Effect::Always,
        KeyIsNoJsonName => Effect::Always,
        NoEarlierRoundAddsIt | NoOutsideClientSendsIt | NoUnnamedWriterSendsIt => Effect::Always,
        ResponseIsNoError | BodyIsUnchanged | SameAsset | SameDag => Effect::Always,
        WordIsNotReplaced | FrameHasColumn | SignatureIsUnchanged | ModelIsUnderstood => Effect::Always,
        ArgumentIsColumn | StatementIsUnderstood | BlockIsUnderstood | DeclarationsAreInSight => Effect::Always,
        // It is assumed only where a rival dialect passes.
        DialectIsRight => Effect::Always,
        SameDatabase | SameFolder | SameFile | SameHost | SameService | SameTask => Effect::Always,
        MigrationHasNotRun | MigrationIsUnderstood | EarlierStepsAreKnown => Effect::Always,
        IsForTodaysSchema | RoutineIsStillThere | SameSchema => Effect::Always,
        // An assumption that has no row yet must not let a false error through.
        _ => Effect::Always,
    }
}

/// The first assumption that takes effect.
fn objection(candidate: &Candidate) -> Option<Assumption> {
    let takes_effect = |(assumption, alternatives): &&(Assumption, Alternatives)| match effect(*assumption) {
        Effect::Always => true,
        Effect::UnlessAllAlternativesFail => *alternatives != Alternatives::AllFail,
        Effect::IfAnAlternativePasses => *alternatives == Alternatives::SomePass,
        Effect::IfAnAlternativePassesAndNoDefault => {
            *alternatives == Alternatives::SomePass && candidate.read.access != Access::Optional
        }
    };
    candidate.assumptions().iter().find(takes_effect).map(|(assumption, _)| *assumption)
}

/// Whether it would be broken if nothing more were learned of it.
pub(super) fn is_broken(candidate: &Candidate) -> bool {
    candidate.read.fault().is_some() && objection(candidate).is_none()
}

fn is_unknown(candidate: &Candidate) -> bool {
    !candidate.read.holds() && !is_broken(candidate)
}

/// The alternatives of a candidate, given whether each of them passes.
pub(super) fn alternatives(passes: impl Iterator<Item = bool>) -> Alternatives {
    let mut alternatives = Alternatives::NoneKnown;
    for passes in passes {
        if passes {
            return Alternatives::SomePass;
        }
        alternatives = Alternatives::AllFail;
    }
    alternatives
}

#[expect(clippy::disallowed_methods, reason = "this is the one place")]
fn decided(mut candidate: Candidate) -> Read {
    if let Some(assumption) = objection(&candidate) {
        let (cause, words) = assumption.words();
        candidate.read.soften(cause, words);
    }
    candidate.read
}

/// Tells what was judged without its context, where the context is known from elsewhere: a function that has
/// callers, a SQL file that a program loads and fills in.
pub(crate) struct Provisional<'a> {
    covered: &'a FxHashSet<CallPath>,
    loaded: BTreeSet<FileId>,
    /// The words of SQL files that a program replaces by others.
    replaced: BTreeSet<Span>,
}

impl Provisional<'_> {
    pub fn new(extracted: &Extracted) -> Provisional<'_> {
        let units = || extracted.units().values();
        let run = units().flat_map(Unit::texts).flat_map(Text::spans);
        Provisional {
            covered: extracted.covered(),
            loaded: run.map(|span| span.file).filter(|file| extracted.scripts().has(*file)).collect(),
            replaced: units().flat_map(|unit| &unit.facts.replaced).copied().collect(),
        }
    }

    /// Whether a fault in a SQL file, as it stands, is in a name that a program replaces in whole or in part.
    fn is_placeholder(&self, candidate: &Candidate) -> bool {
        let at = candidate.read.span;
        let last = || self.replaced.range(..Span { start: at.end, end: 0, ..at }).next_back();
        candidate.path.is_none()
            && is_broken(candidate)
            && last().is_some_and(|word| word.file == at.file && word.end > at.start)
    }

    pub fn has(&self, path: Option<CallPath>, file: FileId) -> bool {
        path.map_or_else(|| self.loaded.contains(&file), |path| self.covered.contains(&path))
    }
}

/// In the order of their paths and places.
pub(crate) fn reads<'c>(
    candidates: impl Iterator<Item = Kept<'c>>,
    provisional: &Provisional,
    sources: &Sources,
    is_wanted: &(dyn Fn(&[Read]) -> bool + Sync),
) -> Vec<Read> {
    let mut by_file: Vec<Vec<Kept>> = Vec::new();
    for candidate in candidates {
        let index = candidate.span().file.0 as usize;
        by_file.resize_with(by_file.len().max(index + 1), Vec::new);
        by_file[index].push(candidate);
    }
    by_file.retain(|candidates| !candidates.is_empty());
    by_file.sort_by_key(|candidates| sources.path(candidates[0].span().file));
    // Room that is never written to costs nothing. A lot at a time, so that no read is held twice for long.
    let mut reads = Vec::with_capacity(by_file.iter().map(Vec::len).sum());
    for lot in by_file.chunks_mut(512) {
        let merged = lot.par_iter_mut().map(|own| in_file(std::mem::take(own), provisional));
        let merged: Vec<_> = merged.filter(|own| !own.is_empty() && is_wanted(own)).collect();
        for mut own in merged {
            reads.append(&mut own);
        }
    }
    reads
}

fn in_file(kept: Vec<Kept>, provisional: &Provisional) -> Vec<Read> {
    let whole: Vec<_> = kept.into_iter().map(Kept::whole).collect();
    let mut candidates: Vec<&Candidate> = whole.iter().map(|candidate| &**candidate).collect();
    // A file that a program loads may end up where it is not read as SQL, such as in a string.
    let is_run = candidates.iter().any(|candidate| candidate.path.is_some());
    let is_provisional = |candidate: &Candidate| is_run && provisional.has(candidate.path, candidate.read.span.file);
    // A function may run a file or a query that none of its callers is seen to run. What it cannot tell there stands.
    let is_unreached = candidates.iter().all(|one| is_provisional(one) && provisional.has(None, one.read.span.file));
    let is_of_table = |Candidate { read, .. }: &Candidate| {
        read.field.is_some() && read.seam.as_ref().is_some_and(|seam| seam.kind() == Kind::Table)
    };
    let told = LazyCell::new(|| {
        FxHashSet::from_iter(whole.iter().filter(|one| !is_unknown(one)).map(|one| one.read.span.start))
    });
    let stands = |one: &Candidate| {
        one.path.is_some() && (is_unreached || is_of_table(one)) && !told.contains(&one.read.span.start)
    };
    candidates.retain(|one| !is_unknown(one) || !is_provisional(one) || stands(one));
    candidates.sort_by_key(|candidate| candidate.read.span.start);
    let mut merged: Vec<Read> = Vec::with_capacity(candidates.len());
    for place in candidates.chunk_by(|a, b| a.read.span.start == b.read.span.start) {
        let has_context = place.iter().any(|candidate| !is_provisional(candidate));
        let place: Vec<&Candidate> =
            place.iter().copied().filter(|candidate| !has_context || !is_provisional(candidate)).collect();
        let first = merged.len();
        for candidate in &place {
            let mut candidate = (*candidate).clone();
            if is_broken(&candidate) {
                let passes = |other: &&Candidate| !is_broken(other) && other.read.field == candidate.read.field;
                let others = alternatives(place.iter().map(passes));
                if candidate.read.access == Access::Optional && others == Alternatives::SomePass {
                    // A default is there for just this: the callers or the topics that lack the key.
                    continue;
                }
                if provisional.is_placeholder(&candidate) {
                    if is_provisional(&candidate) {
                        continue;
                    }
                    candidate.assume(Assumption::WordIsNotReplaced);
                }
                // Whoever doubted this way could not yet know the other ways to the same place.
                if candidate.assumptions().iter().any(|(assumption, _)| *assumption == Assumption::WayIsTaken) {
                    if !has_context {
                        candidate.assume(Assumption::HasCaller);
                    }
                    candidate.assume_among(Assumption::WayIsTaken, others);
                }
            }
            let read = decided(candidate);
            match merged[first..].iter_mut().find(|known| known.seam == read.seam && known.field == read.field) {
                Some(known) if severity(&read) > severity(known) => *known = read,
                Some(_) => {}
                None => merged.push(read),
            }
        }
    }
    merged.sort_by(|a, b| (a.span, &a.seam, &a.field).cmp(&(b.span, &b.seam, &b.field)));
    merged
}

fn severity(read: &Read) -> u8 {
    match &read.verdict {
        Verdict::Holds(_) => 0,
        Verdict::Unknown(doubt) if doubt.cause == Cause::Forwarded => 1,
        Verdict::Unknown(_) => 2,
        Verdict::Broken(fault) => 3 + fault.rule.level as u8,
    }
}

/// What models in a cycle say of each other is only what they say themselves.
pub(crate) fn doubt_cycles(cycles: &[Problem], reads: &mut [Read], seams: &BTreeMap<SeamId, Seam>) {
    let files: BTreeSet<FileId> = cycles.iter().map(|cycle| cycle.span.file).collect();
    let is_within = |span: Span| files.contains(&span.file);
    let is_circular =
        |id: &SeamId| seams.get(id).is_some_and(|seam| seam.writers.iter().any(|one| is_within(one.span)));
    for read in reads.iter_mut().filter(|read| is_within(read.span) && read.seam.as_ref().is_some_and(is_circular)) {
        read.verdict = Verdict::Unknown(Doubt::new(Cause::Open, "the model that it reads is part of a cycle of refs"));
    }
}
