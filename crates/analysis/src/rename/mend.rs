//! Takes a rename to its readers, by breaking them and mending them.
//!
//! The field is renamed where it is written, and the estate is analysed again. Each read that then no longer holds is
//! given the new name, which may break the readers behind it, and so on. So the analysis alone says which places are of
//! the field, and a namesake is never touched. A change that turns out to harm a read is barred, and it all starts over.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Field, FileId, Name, Read, SeamId, Span};

use super::changes::{Changes, Spot};
use super::outcome::{Outcome, State};
use super::spelling::{NOT_SPELLED, Speller};
use super::uses::Uses;
use super::{Stop, described, origins};
use crate::diff::Version;

/// Each start bars at least one more change, and nearly always all that will be.
const MOST_STARTS: usize = 16;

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
            reads.filter(|read| outcome.state(read, names) == state).map(|read| read.span).collect()
        };
        let mut places: BTreeSet<Span> = match turn {
            0 => {
                let renamed = outcome.renamed.iter().chain([&self.target]);
                let known = renamed.filter(|(seam, _)| self.before.estate.seams.contains_key(seam));
                known.flat_map(|(seam, field)| described::places(self.before, seam, field)).collect()
            }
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
