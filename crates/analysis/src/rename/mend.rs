//! Takes a rename to its readers, by breaking them and mending them.
//!
//! The field is renamed where it is written, and the estate is analysed again. Each read that then no longer holds is
//! given the new name, which may break the readers behind it, and so on. So the analysis alone says which places are of
//! the field, and a namesake is never touched. A change that turns out to harm a read is barred, and it all starts over.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use seamcheck_model::rules::contract_drift;
use seamcheck_model::{Field, FileId, Kind, Name, Read, SeamId, Span};

use super::changes::{Change, Changes, Spot, overlap};
use super::literals::{string_at, with_quotes};
use super::names::occurrences;
use super::outcome::{Outcome, State};
use super::spelling::{NOT_SPELLED, Speller};
use super::uses::Uses;
use super::{Stop, described, origins};
use crate::diff::Version;

/// Each start bars at least one more change, and nearly always all that will be.
const MOST_STARTS: usize = 16;
/// Each costs an analysis.
const MOST_GUESSES: usize = 12;

pub(super) struct Mender<'m> {
    pub before: Version<'m>,
    pub speller: &'m Speller<'m>,
    pub uses: &'m Uses<'m>,
    pub target: (SeamId, Name),
    /// The keys at which the rename starts.
    pub keys: &'m [Field],
    /// The files that this pass is about.
    pub is_own: &'m dyn Fn(FileId) -> bool,
    /// The files in which a select list keeps the old name, by an alias.
    pub keeps_output: &'m dyn Fn(FileId) -> bool,
}

/// The changes that may not be made, and the reads that could not be mended, each with the reason.
#[derive(Default)]
pub(super) struct Reasons {
    barred: BTreeMap<Spot, String>,
    pub stuck: BTreeMap<Span, String>,
    /// The strings that were tried in vain.
    guessed: BTreeSet<Span>,
}

impl Mender<'_> {
    pub fn run(&self, start: &Changes) -> Result<(Outcome, Reasons), Stop> {
        let (mut reasons, sources) = (Reasons::default(), self.speller.sources());
        for _ in 0..MOST_STARTS {
            let mut changes = start.clone();
            let outcome = loop {
                let mut outcome = Outcome::new(self.before, &self.speller.names, changes);
                outcome.renamed.extend(Some(self.target.clone()).filter(|_| !self.speller.names.is_column));
                changes = outcome.changes.clone();
                let mut lots = (0..4).map(|turn| self.to_mend(&outcome, turn));
                if !lots.any(|lot| lot.into_iter().filter(|at| self.mend(*at, &mut changes, &mut reasons)).count() > 0)
                    && !self.guess(&outcome, &mut changes, &mut reasons)
                {
                    break outcome;
                }
            };
            let count = reasons.barred.len();
            for read in self.before.estate.reads.iter().filter(|read| (self.is_own)(read.span.file)) {
                if !self.names_old(read) || outcome.state(read, &self.speller.names) == State::Sound {
                    continue;
                }
                let why = match read.seam.as_ref().filter(|seam| !outcome.is_renamed(seam)) {
                    Some(seam) => format!("this name also serves {}", self.before.estate.name_of(seam)),
                    None => "the new name would not hold here".to_owned(),
                };
                for change in self.speller.places(read.span).into_iter().flat_map(|at| outcome.changes.at(sources, at))
                {
                    match change.anchor {
                        Some(at) if start.has(&change.spot()) && self.is_constant(at, read) => {
                            return Err(Stop::Left(at, why));
                        }
                        _ if start.has(&change.spot()) => {}
                        _ => drop(reasons.barred.entry(change.spot()).or_insert(why.clone())),
                    }
                }
            }
            if reasons.barred.len() == count {
                return Ok((outcome, reasons));
            }
        }
        Err(Stop::Refused("the changes to its readers keep breaking each other".to_owned()))
    }

    /// Whether a key at which the rename starts is also the name that another seam is read by.
    fn is_constant(&self, at: Span, read: &Read) -> bool {
        self.keys.iter().any(|key| key.span == at) && read.seam.as_ref().is_some_and(|seam| *seam != self.target.0)
    }

    fn names_old(&self, read: &Read) -> bool {
        read.field.as_ref().is_some_and(|field| self.speller.names.ends_in_old(field))
    }

    /// What is broken comes before what is only in doubt or gone, since to mend the one often brings back the other.
    fn to_mend(&self, outcome: &Outcome, turn: usize) -> BTreeSet<Span> {
        let names = &self.speller.names;
        let in_state = |state: State| {
            let reads = self.before.estate.reads.iter().filter(|read| self.names_old(read));
            reads
                .filter(|read| outcome.state(read, names) == state && !self.is_of_union(outcome, read))
                .map(|read| read.span)
                .collect()
        };
        let mut places: BTreeSet<Span> = match turn {
            0 => self.to_follow(outcome),
            1 => {
                let was_broken = BTreeSet::from_iter(
                    self.before.estate.reads.iter().filter(|it| it.fault().is_some()).map(|it| it.span),
                );
                let is_old = |field: &Name| {
                    names.ends_in_old(field) || names.of_foreign_key().is_some_and(|(old, _)| old == field)
                };
                let broken = outcome
                    .estate
                    .reads
                    .iter()
                    .filter(|read| read.fault().is_some() && read.field.as_ref().is_some_and(is_old));
                let is_lost = |read: &Read| {
                    read.seam.clone().zip(read.field.clone()).is_some_and(|it| outcome.renamed.contains(&it))
                };
                let new = broken.filter_map(|read| {
                    outcome.original(read.span).filter(|at| is_lost(read) || !was_broken.contains(at))
                });
                new.collect()
            }
            2 => in_state(State::Doubted),
            _ => in_state(State::Gone),
        };
        places.retain(|at| (self.is_own)(at.file));
        places
    }

    /// Whether a read still holds because a union by name has the old column from its other side. Either name would
    /// now give only some of the rows.
    pub fn is_of_union(&self, outcome: &Outcome, read: &Read) -> bool {
        let (names, extracted) = (&self.speller.names, &self.before.analysis.extracted);
        let is_of_frame =
            || self.before.analysis.judgement.frame_reads(extracted).any(|one| one.read.span == read.span);
        let after = outcome.successor(read, names).filter(|after| after.holds() && after.field == read.field);
        names.is_column && after.is_some_and(|after| after.seam == read.seam || is_of_frame())
    }

    /// The places that are no reads: what describes a field that is renamed, and its writers' other branches.
    fn to_follow(&self, outcome: &Outcome) -> BTreeSet<Span> {
        let names = &self.speller.names;
        // A model with an enforced contract has the new name only once its contract does.
        let drifts = outcome.estate.findings.iter().filter(|one| one.fault.rule == contract_drift::RULE);
        let drifts =
            drifts.filter(|one| one.field.as_ref().is_some_and(|field| names.is_column && names.ends_in_new(field)));
        let mut fields = BTreeSet::from_iter(drifts.filter_map(|one| Some((one.seam.as_ref()?, &names.old))));
        fields.extend(outcome.renamed.iter().chain([&self.target]).map(|(seam, field)| (seam, field)));
        let mut places = BTreeSet::new();
        for (seam, field) in fields.into_iter().filter(|(seam, _)| self.before.estate.seams.contains_key(seam)) {
            places.extend(described::places(self.before, seam, field));
            if seam.kind() != Kind::Table || field.contains('.') {
                let keys = origins::keys(outcome.version(), seam, field).into_iter();
                let own = keys.filter(|key| origins::upstream(outcome.version(), seam, key).is_none());
                places.extend(own.filter_map(|key| outcome.original(key.span)));
            }
        }
        places
    }

    /// A name may get to a read from a string that is no read itself, as from the keys of pandas' `rename`. So where a
    /// read is not mended, each other string of its file that has the name is tried, and kept if it does only good.
    fn guess(&self, outcome: &Outcome, changes: &mut Changes, reasons: &mut Reasons) -> bool {
        let (names, sources, reads) = (&self.speller.names, self.speller.sources(), &self.before.estate.reads);
        let unsound = |outcome: &Outcome| {
            BTreeSet::from_iter((0..reads.len()).filter(|at| outcome.state(&reads[*at], names) != State::Sound))
        };
        let (before, barred) = (unsound(outcome), &reasons.barred);
        let files =
            BTreeSet::from_iter(before.iter().map(|at| reads[*at].span.file).filter(|file| (self.is_own)(*file)));
        for file in files {
            let (path, text) = (sources.path(file), sources.text(file));
            let is_quoted =
                |at: &Range<usize>| with_quotes(text, at).is_some() || string_at(path, text, at.start).is_some();
            for at in occurrences(text, &names.old, false).into_iter().filter(is_quoted).map(|at| Span::new(file, at)) {
                let is_read = reads.iter().any(|read| {
                    self.names_old(read) && overlap(read.span, at) && read.span.range().len() <= names.old.len() + 2
                });
                let is_free = |change: &Change| !changes.has(&change.spot()) && !barred.contains_key(&change.spot());
                let Some(change) = self.speller.respell(at, false).ok().filter(is_free) else { continue };
                if is_read || reasons.guessed.len() >= MOST_GUESSES || !reasons.guessed.insert(at) {
                    continue;
                }
                let mut tried = changes.clone();
                tried.add([change]);
                let mut after = Outcome::new(self.before, names, tried);
                after.renamed.extend(Some(self.target.clone()).filter(|_| !names.is_column));
                let now = unsound(&after);
                if now.len() < before.len() && now.is_subset(&before) && after.renamed == outcome.renamed {
                    reasons.guessed.remove(&at);
                    *changes = after.changes;
                    return true;
                }
            }
        }
        false
    }

    /// Says whether it made a change.
    fn mend(&self, read: Span, changes: &mut Changes, reasons: &mut Reasons) -> bool {
        let mut is_changed = false;
        for at in self.speller.places(read) {
            if changes
                .at(self.speller.sources(), at)
                .any(|change| change.anchor == Some(at) && !change.edit.range.is_empty())
            {
                continue;
            }
            let change =
                self.speller.respell(at, (self.keeps_output)(at.file)).map_err(str::to_owned).and_then(|change| {
                    let why = reasons.barred.get(&change.spot()).cloned();
                    why.or_else(|| origins::shared_with(self.before, at, self.keys)).map_or(Ok(change), Err)
                });
            match change {
                Ok(change) => {
                    let uses =
                        self.uses.of(&change).0.into_iter().filter(|one| !reasons.barred.contains_key(&one.spot()));
                    is_changed |= changes.add([change].into_iter().chain(uses));
                }
                Err(why) if at == read || why == NOT_SPELLED => drop(reasons.stuck.insert(read, why)),
                Err(why) => drop(
                    reasons
                        .stuck
                        .insert(read, format!("its name is at {}, and {why}", self.speller.sources().place(at))),
                ),
            }
        }
        is_changed
    }
}
