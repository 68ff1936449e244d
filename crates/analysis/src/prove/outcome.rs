//! Compares the estate after a pass with the baseline, and says what came of each mutant in it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::rules::{OF_HISTORY, OF_VALUES};
use seamcheck_model::{Answer, Cause, Doubt, Edit, Estate, FileId, Mutant, Name, Outcome, Read, SeamId, Span, Verdict};

use super::Gate;
use super::baseline::{Baseline, Place, by_file, by_place};
use super::passes::Attempt;
use super::plan::{Plan, leaf};
use crate::assemble::Focus;
use crate::edit::Edited;
use crate::stages::Analysis;

pub(super) struct Judged {
    pub mutant: Mutant,
    /// The edit did less or more than it was meant to, so another edit may fare better.
    pub misfired: bool,
}

/// The estate after a pass, and the files that it may leave out: no plan asks about them, and their reads are the same.
pub(super) fn what_changed(baseline: &Baseline, after: Analysis, plans: &[&Plan]) -> (Estate, FxHashSet<FileId>) {
    let asked: FxHashSet<FileId> = plans.iter().flat_map(|plan| &plan.expected).map(|read| read.span.file).collect();
    let arrivals = plans.iter().flat_map(|plan| &plan.arrives_in).map(|(seam, _)| seam);
    let tables: FxHashSet<&SeamId> = arrivals.chain(plans.iter().map(|plan| &plan.seam)).collect();
    let unchanged = Mutex::new(FxHashSet::default());
    let has_changed = |new: &[Read]| {
        let (file, old) = (new[0].span.file, baseline.reads_in(new[0].span.file));
        let is_as_it_was = !asked.contains(&file)
            && after.sources().unchanged(&baseline.estate.sources, file)
            && old.len() == new.len()
            && old.iter().zip(new).all(|(old, new)| old.span == new.span && gist(old) == gist(new));
        if is_as_it_was {
            unchanged.lock().expect("no holder panics").insert(file);
        }
        !is_as_it_was
    };
    let estate =
        after.estate_in(Focus { reads: &has_changed, tables: &|seam| tables.contains(seam), is_for_findings: false });
    (estate, unchanged.into_inner().expect("no holder panics"))
}

pub(super) struct Aftermath<'a> {
    baseline: &'a Baseline<'a>,
    edited: &'a Edited,
    estate: &'a Estate,
    /// The reads of the files that changed or are asked about, by where they were before the edits.
    reads: FxHashMap<Place, &'a [Read]>,
    /// The first read that changed though it depends on none of the fields.
    stray: Option<String>,
    /// The files that have such reads, or a new problem.
    troubled: FxHashSet<FileId>,
    /// The seams of those reads.
    strayed: FxHashSet<SeamId>,
}

impl<'a> Aftermath<'a> {
    pub fn new(
        baseline: &'a Baseline<'a>,
        edited: &'a Edited,
        estate: &'a Estate,
        unchanged: &FxHashSet<FileId>,
        plans: Vec<&Plan>,
    ) -> Aftermath<'a> {
        let back = |(file, start): Place| (file, edited.original(file, start));
        let is_changed = |(file, _): &(FileId, &[Read])| !unchanged.contains(file);
        let before: Vec<_> = by_file(&baseline.estate.reads).filter(is_changed).collect();
        let after: Vec<_> = by_file(&estate.reads).filter(is_changed).collect();
        let after = || after.iter().flat_map(|(_, reads)| by_place(reads)).map(|(at, reads)| (back(at), reads));
        let reads: FxHashMap<Place, &[Read]> = after().collect();
        let names: FxHashSet<Name> =
            plans.iter().flat_map(|plan| plan.field.iter().chain([&plan.new_field])).map(|name| leaf(name)).collect();
        let mut families: FxHashMap<&SeamId, bool> = FxHashMap::default();
        for plan in &plans {
            for seam in &plan.family {
                *families.entry(seam).or_default() |= plan.ripples || seam.kind() != plan.seam.kind();
            }
        }
        let depends = |read: &Read| {
            let ripples = read.seam.as_ref().and_then(|seam| families.get(seam));
            // `payload.kind` reads `payload` until that is renamed, and then a relation that is not there.
            let is_path = |doubt: &Doubt| {
                doubt.cause == Cause::Unresolved
                    && doubt.detail.split('`').skip(1).step_by(2).any(|name| names.contains(&leaf(name)))
            };
            // A join gives `fare` a suffix, so a read of `fare_out` depends on it.
            let is_derived = |field: &Name| {
                let writers = read.seam.as_ref().and_then(|seam| baseline.estate.seams.get(seam));
                let mut written = writers.into_iter().flat_map(|seam| &seam.writers).flat_map(|one| &one.fields);
                names.iter().any(|name| field.starts_with(name.as_str()) || field.ends_with(name.as_str()))
                    && !written.any(|own| own.name == *field)
            };
            ripples == Some(&true)
                || ripples.is_some() && read.field.as_ref().is_some_and(is_derived)
                || read.doubt().is_some_and(is_path)
                || read.field.as_deref().map_or(ripples.is_some(), |name| names.contains(&leaf(name)))
        };
        // One cause is reported once, so an INSERT that names a lost column is no longer said to omit another.
        let is_superseded =
            |read: &Read| !read.holds() && read.seam.as_ref().is_some_and(|seam| families.contains_key(seam));
        // An edit can move the point at which the evaluator's budget runs out, which changes no verdict on a field.
        let is_unfollowed = |read: &Read| {
            let is_handed_on =
                |doubt: &Doubt| matches!(doubt.cause, Cause::Escaped | Cause::Forwarded | Cause::BlindSpot);
            read.field.is_none() && read.doubt().is_some_and(is_handed_on)
        };
        // A mutant's migration may join two heads, and what is held against a base is not judged again.
        let is_of_history = |read: &Read| read.fault().is_some_and(|fault| OF_HISTORY.contains(&fault.rule));
        // The fields of an array's items are at no seam. They can no longer be told once the array is lost.
        let reached = LazyCell::new(|| {
            FxHashSet::from_iter(before.iter().filter(|(_, reads)| reads.iter().any(depends)).map(|(file, _)| *file))
        });
        let is_beneath =
            |read: &Read| read.seam.is_none() && read.fault().is_none() && reached.contains(&read.span.file);
        let is_stray = |place: &Place| {
            let [before, after] = [baseline.reads_at(*place), reads.get(place).copied().unwrap_or(&[])];
            // What is said of a column's values is no longer said when the column, or one beneath it, is lost.
            let is_of_values = |read: &Read| {
                baseline.is_inside_column(read) || read.fault().is_some_and(|fault| OF_VALUES.contains(&fault.rule))
            };
            // What a view takes from a struct by its star can no longer be told either.
            let is_opened =
                |read: &Read| read.doubt().and_then(|doubt| doubt.at).is_some_and(|at| reached.contains(&at.file));
            !before.iter().map(gist).eq(after.iter().map(gist))
                && (after.is_empty() || !after.iter().all(is_opened))
                && !before.iter().chain(after).any(depends)
                && !before.iter().any(is_superseded)
                && !before.iter().chain(after).any(is_of_values)
                && !before
                    .iter()
                    .chain(after)
                    .all(|read| is_unfollowed(read) || is_of_history(read) || is_beneath(read))
        };
        let gone = before.iter().flat_map(|(_, reads)| by_place(reads)).map(|(at, reads)| (at, reads, baseline.estate));
        let come = after().map(|(at, reads)| (at, reads, estate));
        let strays: Vec<_> = gone.chain(come).filter(|(at, ..)| is_stray(at)).collect();
        let stray = strays.first().map(|(_, reads, estate)| estate.sources.place(reads[0].span));
        let old: FxHashSet<FileId> = baseline.estate.problems.iter().map(|problem| problem.span.file).collect();
        let new = estate.problems.iter().map(|problem| problem.span.file).filter(|file| !old.contains(file));
        let troubled = strays.iter().map(|((file, _), ..)| *file).chain(new).collect();
        let strayed = strays.iter().flat_map(|(_, reads, _)| *reads).filter_map(|read| read.seam.clone()).collect();
        Aftermath { baseline, edited, estate, reads, stray, troubled, strayed }
    }

    /// Whether a mutant is likely to be behind what is not explained. A wrong guess only costs time.
    pub fn suspects(&self, attempt: Attempt) -> bool {
        let edited = attempt.edits().iter().filter_map(|edit| self.estate.sources.id(&edit.path));
        edited.chain(attempt.plan.expected.iter().map(|read| read.span.file)).any(|file| self.troubled.contains(&file))
            || attempt.plan.family.iter().any(|seam| self.strayed.contains(seam))
    }

    fn has_new_problem(&self) -> bool {
        self.estate.problems.len() > self.baseline.estate.problems.len()
    }

    /// Whether all that changed is accounted for by the mutants' fields.
    pub fn is_explained(&self) -> bool {
        self.stray.is_none() && !self.has_new_problem()
    }

    pub fn judge(&self, attempt: Attempt, gate: Gate) -> Judged {
        let plan = attempt.plan;
        let mut mutant = Mutant {
            seam: plan.seam.clone(),
            field: plan.field.clone(),
            change: plan.change.clone(),
            edits: attempt.edits().to_vec(),
            outcome: Outcome::Unviable,
            reason: self.flaw(attempt).map(str::to_owned),
            answers: Vec::new(),
            proves: BTreeSet::new(),
        };
        if mutant.reason.is_some() || !self.is_blamed(attempt) {
            return Judged { mutant, misfired: true };
        }
        mutant.answers = plan.expected.iter().map(|read| self.answer(plan, read)).collect();
        let mut by_component: BTreeMap<Name, Vec<&mut Answer>> = BTreeMap::new();
        mutant.answers.iter_mut().for_each(|one| by_component.entry(one.component.clone()).or_default().push(one));
        let mut escaped = self.stray.as_ref().map(|at| format!("the read at {at} changed, and does not depend on it"));
        for (component, answers) in &mut by_component {
            let mut red: Vec<_> = answers.iter_mut().filter(|answer| answer.outcome == Outcome::Caught).collect();
            if red.len() <= gate(&plan.seam, plan.field.as_deref()) {
                for answer in red.drain(..) {
                    answer.outcome = Outcome::Survived;
                    answer
                        .said
                        .push_str(", but the ledger or a waiver still lets that through: run `seamcheck record`");
                }
            }
            let is_red = !red.is_empty();
            let mut missed = answers.iter().filter(|answer| answer.outcome == Outcome::Survived);
            match missed.find(|answer| !is_red || answer.said == STILL_HOLDS) {
                Some(answer) => drop(escaped.get_or_insert_with(|| answer.said.clone())),
                None => mutant.proves.extend((is_red && self.stray.is_none()).then(|| component.clone())),
            }
        }
        (mutant.outcome, mutant.reason) = match escaped {
            Some(reason) => (Outcome::Survived, Some(reason)),
            None if mutant.proves.is_empty() => (Outcome::Ineligible, Some(mutant.answers[0].said.clone())),
            None => (Outcome::Caught, None),
        };
        Judged { mutant, misfired: self.stray.is_some() }
    }

    /// For one of a batch, whether each of its reads has a fault that names its own record.
    fn is_blamed(&self, attempt: Attempt) -> bool {
        let Some(batch) = attempt.plan.batch else { return true };
        let is_own = |span: Span| {
            if span.file != batch.record.file {
                return false;
            }
            let [start, end] = [span.start, span.end].map(|at| self.edited.original(span.file, at) as usize);
            let holds = |edit: &Edit| {
                edit.path == self.estate.sources.path(span.file) && (start..end).contains(&edit.range.start)
            };
            start == batch.record.start as usize || attempt.edits().iter().any(holds)
        };
        attempt.plan.expected.iter().all(|read| {
            let now = self.reads.get(&(read.span.file, read.span.start)).copied().unwrap_or(&[]);
            let faults = now.iter().filter(|now| now.seam == read.seam).filter_map(Read::fault);
            faults.flat_map(|fault| &fault.related).any(|related| is_own(related.span))
        })
    }

    /// Why the mutant proves nothing, if it does not.
    fn flaw(&self, attempt: Attempt) -> Option<&'static str> {
        let plan = attempt.plan;
        let has_arrived = |(seam, unchanged): &(SeamId, usize)| {
            let [before, after] = [self.baseline.estate, self.estate].map(|estate| {
                let writers = estate.seams.get(seam).into_iter().flat_map(|seam| &seam.writers);
                writers.flat_map(|writer| &writer.fields).map(|field| &field.name).collect::<Vec<_>>()
            });
            let count = |name: &str| after.iter().filter(|field| field.eq_ignore_ascii_case(name)).count();
            // Only a mutant that has its seam to itself can be asked to leave the other fields be.
            // One name may stand at several paths, as a column does before and after a change.
            let is_other = |field: &&&Name| {
                let is_renamed_too = |own: &Name| {
                    let suffix = plan.new_field.strip_prefix(own.as_str()).unwrap_or("");
                    let renamed = |new: &&Name| new.strip_suffix(suffix) == Some(field.as_str());
                    leaf(field) == leaf(own) && after.iter().any(renamed)
                };
                plan.ripples
                    && plan.field.as_ref().is_none_or(|own| !field.starts_with(own.as_str()) && !is_renamed_too(own))
            };
            count(&plan.new_field) > 0
                && plan.field.as_ref().is_none_or(|old| count(old) <= *unchanged)
                && before.iter().filter(is_other).all(|field| after.contains(field))
        };
        if attempt.edits().is_empty() {
            Some("the field's name is not spelled out where it could be edited")
        } else if self.has_new_problem() {
            Some("the edited file does not parse")
        } else if !plan.arrives_in.iter().all(has_arrived) {
            Some("the edit did not arrive in the contract")
        } else if !plan.arrives_in.is_empty() && !self.estate.seams[&plan.seam].is_closed() {
            Some("the edit opened the contract")
        } else {
            None
        }
    }

    fn answer(&self, plan: &Plan, read: &Read) -> Answer {
        let place = (read.span.file, read.span.start);
        let mut now: Vec<&Read> = self.reads.get(&place).copied().unwrap_or(&[]).iter().collect();
        if plan.field.is_none() {
            // A row that no longer unpacks is reported once, and not at each of its names.
            let at = self.baseline.estate.sources.line(read.span);
            let lines = |span: Span| {
                self.estate.sources.line(span)..=self.estate.sources.line(Span { start: span.end, ..span })
            };
            let is_here = |other: &&Read| other.span.file == place.0 && lines(other.span).contains(&at);
            now.extend(self.estate.reads.iter().filter(is_here).filter(|other| other.field.is_none()));
        }
        let is_same = |other: &Read| other.seam == read.seam && other.field == read.field;
        // At a place that serves several seams, another's verdict is no answer for this one.
        if now.iter().any(|other| other.seam == read.seam) {
            now.retain(|other| other.seam == read.seam);
        }
        let was_broken = |other: &Read| self.baseline.reads_at(place).iter().any(|old| gist(old) == gist(other));
        let broken = now.iter().find_map(|other| Some((*other, other.fault().filter(|_| !was_broken(other))?)));
        let (outcome, said) = match (broken, now.iter().find(|other| is_same(other)).or(now.first())) {
            (Some((now, fault)), _) => {
                let said = format!("{} [{}]", fault.message, fault.rule.name);
                if self.estate.rules_off.contains(&fault.rule) {
                    (Outcome::Survived, format!("{said}, but that rule is off"))
                } else if now.excuse.is_some()
                    && findings_on_line(self.estate, now.span) <= findings_on_line(self.baseline.estate, read.span)
                {
                    (Outcome::Survived, format!("{said}, but an ignore comment silences it"))
                } else {
                    (Outcome::Caught, said)
                }
            }
            (None, Some(Read { verdict: Verdict::Unknown(doubt), .. })) => {
                (Outcome::Ineligible, format!("the read would only become unknown: {}", doubt.detail))
            }
            _ if plan.field.is_none() => {
                (Outcome::Ineligible, "it reads by position, and that would not fail".to_owned())
            }
            (None, Some(now)) if is_same(now) && plan.seam.is_temporary() => {
                (Outcome::Ineligible, "the read is of another temporary table with this name".to_owned())
            }
            (None, Some(now)) if is_same(now) && !plan.ripples => (Outcome::Survived, STILL_HOLDS.to_owned()),
            (None, Some(Read { seam: Some(other), .. })) if *other != plan.seam => {
                (Outcome::Ineligible, format!("the read would hold by `{}`", self.estate.name_of(other)))
            }
            _ => (Outcome::Ineligible, "the change would not get as far as this read".to_owned()),
        };
        Answer { span: read.span, component: self.baseline.component(read.span).clone(), outcome, said }
    }
}

const STILL_HOLDS: &str = "the read still holds";

/// What has to stay the same about a read that a mutant leaves alone.
fn gist(read: &Read) -> (&Option<SeamId>, &Option<Name>, &'static str) {
    (&read.seam, &read.field, read.verdict.name())
}

/// Those about reads, and not those about the comments themselves.
fn findings_on_line(estate: &Estate, span: Span) -> usize {
    let line = estate.sources.line(span);
    let is_there = |at: Span| at.file == span.file && estate.sources.line(at) == line;
    estate.reads.iter().filter(|read| estate.is_reported(read) && is_there(read.span)).count()
}
