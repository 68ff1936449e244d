//! What a rename leaves for a person, and what it would break that it cannot put down to any of that.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Estate, FileId, Kind, Name, Read, SeamId, Sources, Span};

use super::mend::{Mender, Reasons};
use super::names::{occurrences, split};
use super::outcome::{Outcome, State};
use super::{Left, Load};
use crate::diff::Version;
use crate::impact::Dependents;
use crate::leads::Search;

const OF_UNION: &str = "a union matches it by name with another table's column";

/// By path and line. The first reason for a line stands.
#[derive(Default)]
pub(super) struct Remains(BTreeMap<(String, u32), String>);

impl Remains {
    pub fn add(&mut self, sources: &Sources, at: Span, why: impl Into<String>) {
        self.0.entry((sources.path(at.file).to_owned(), sources.line(at))).or_insert_with(|| why.into());
    }

    fn has_file(&self, path: &str) -> bool {
        self.0.keys().any(|(own, _)| own == path)
    }

    pub fn into_list(self) -> Vec<Left> {
        self.0.into_iter().map(|((path, line), why)| Left { path, line, why }).collect()
    }

    /// Adds the reads that are not mended, and gives the faults that none of them explains.
    pub fn add_unmended(&mut self, mender: &Mender, outcome: &Outcome, reasons: &Reasons) -> Vec<(Span, String)> {
        let (before, names, mut faults) = (mender.before.estate, &mender.speller.names, Vec::new());
        let why =
            |at: Span| reasons.stuck.get(&at).map_or("it no longer holds, and could not be mended", String::as_str);
        for read in before.reads.iter().filter(|read| (mender.is_own)(read.span.file)) {
            match &read.field {
                _ if outcome.state(read, names) == State::Sound => {}
                Some(_) if mender.is_of_union(outcome, read) => self.add(&before.sources, read.span, OF_UNION),
                Some(field) if names.has_old(field) => self.add(&before.sources, read.span, why(read.span)),
                Some(field) if names.ends_in_new(field) => {
                    faults.push((read.span, format!("`{field}` would no longer mean what it does")))
                }
                _ => faults.push((read.span, "a read that holds would be lost".to_owned())),
            }
        }
        // A column of stacked frames is a read of neither while both have it, and of the other once one does not.
        let has_old = |read: &&Read| read.field.as_ref().is_some_and(|field| names.ends_in_old(field));
        let places = BTreeSet::from_iter(before.reads.iter().map(|read| (read.span.file, read.span.start)));
        for read in outcome.estate.reads.iter().filter(has_old).filter(|read| !outcome.is_written(read.span)) {
            let at = outcome.original(read.span).filter(|at| (mender.is_own)(at.file));
            if let Some(at) = at.filter(|at| read.holds() && !places.contains(&(at.file, at.start))) {
                self.add(&before.sources, at, OF_UNION);
            }
        }
        for (id, field) in outcome.renamed.iter().filter(|(id, _)| id.kind() == Kind::Table && *id != mender.target.0) {
            let writers = outcome.estate.seams.get(id).into_iter().flat_map(|seam| &seam.writers);
            for writer in writers.filter(|writer| (mender.is_own)(writer.span.file)) {
                let has = |is_it: &dyn Fn(&Name) -> bool| writer.fields.iter().any(|own| is_it(&own.name));
                if has(&|name| name == field) && has(&|name| names.ends_in_new(name)) {
                    self.add(
                        &outcome.estate.sources,
                        writer.span,
                        "this would have both names, as after a union by name",
                    );
                }
            }
        }
        let known =
            BTreeSet::from_iter(before.findings.iter().map(|one| (one.span.file, one.span.start, one.fault.rule.name)));
        let mut others = Vec::new();
        for finding in &outcome.estate.findings {
            let at = outcome.original(finding.span);
            if at.is_some_and(|at| {
                !(mender.is_own)(at.file) || known.contains(&(at.file, at.start, finding.fault.rule.name))
            }) {
                continue;
            }
            match (at, &finding.field) {
                (Some(at), Some(field)) if names.has_old(field) || names.is_beneath_new(field) => {
                    self.add(&before.sources, at, why(at))
                }
                _ => others.push((at, finding)),
            }
        }
        for (at, finding) in others {
            match at {
                // An INSERT that is left with the old name also lacks the new one.
                Some(at)
                    if self.has_file(before.sources.path(at.file)) && finding.fault.rule.name == "unwritten-column" =>
                {
                    self.add(&before.sources, at, &finding.fault.message);
                }
                _ => faults.push((at.unwrap_or(finding.span), finding.fault.message.clone())),
            }
        }
        let count = |estate: &Estate, file: FileId| estate.problems.iter().filter(|one| one.span.file == file).count();
        for problem in &outcome.estate.problems {
            if count(&outcome.estate, problem.span.file) > count(before, problem.span.file) {
                faults.push((problem.span, problem.message.clone()));
            }
        }
        faults
    }

    /// The unknown reads that may be of the field, and the writers that may send it unseen.
    pub fn add_unknown(&mut self, mender: &Mender, outcome: &Outcome) {
        let (before, names, (seam, field)) = (mender.before, &mender.speller.names, &mender.target);
        let Some((seam, own)) = before.estate.seams.get_key_value(seam) else { return };
        let dependents = Dependents::new(before.analysis, before.estate);
        let impact = dependents.of(seam, Some(field));
        let reached = impact.stages.iter().filter(|stage| stage.fields.is_some()).flat_map(|stage| &stage.reads);
        let is_renamed = |read: &&Read| read.seam.as_ref().is_some_and(|seam| outcome.is_renamed(seam));
        let near = reached.chain(&impact.doubtful).copied().filter(|read| read.field.is_some() || read.seam.is_none());
        for read in before.estate.reads.iter().filter(is_renamed).chain(near) {
            let is_as_it_was = outcome.successor(read, names).is_some_and(|after| after.field == read.field);
            if let Some(doubt) = read.doubt().filter(|_| is_as_it_was && (mender.is_own)(read.span.file))
                && read.field.as_ref().is_none_or(|own| names.ends_in_old(own) || is_above(own, field))
            {
                self.add(&before.estate.sources, read.span, format!("unknown: {}", doubt.detail));
            }
        }
        let sources = &before.estate.sources;
        for writer in
            own.writers.iter().filter(|writer| seam.kind() != Kind::Table && (mender.is_own)(writer.span.file))
        {
            if let Some(doubt) = writer.open.as_ref().filter(|_| writer.fields.iter().all(|own| own.name != *field)) {
                self.add(sources, writer.span, format!("this writer may send it: {}", doubt.detail));
            }
        }
        for (file, _) in sources.iter().filter(|(file, _)| (mender.is_own)(*file)) {
            if let Some(refusal) =
                sources.refusal(file).filter(|it| !occurrences(&it.sample, &names.old, true).is_empty())
            {
                self.add(sources, Span::new(file, 0..0), format!("it has the name, and {}", refusal.why));
            }
        }
        for problem in impact.unparsed.iter().filter(|problem| (mender.is_own)(problem.span.file)) {
            if !occurrences(sources.text(problem.span.file), &names.old, names.is_column).is_empty() {
                self.add(sources, problem.span, "this file has the name, and cannot be read in full");
            }
        }
    }

    /// The mentions that may be uses of a member which is renamed.
    pub fn add_uses(&mut self, mender: &Mender, outcome: &Outcome) {
        let sources = mender.speller.sources();
        let held = BTreeSet::from_iter(
            mender.before.estate.reads.iter().filter(|it| it.holds()).map(|it| (it.span.file, it.span.end)),
        );
        for (at, class) in outcome.changes.iter().flat_map(|change| mender.uses.of(change).1) {
            if outcome.changes.at(sources, at).next().is_none() && !held.contains(&(at.file, at.end)) {
                self.add(sources, at, format!("it may be the member of `{class}`"));
            }
        }
    }
}

/// The places that may read a field which only a writer out of sight can give. A closed contract has no such field.
pub(super) fn of_unseen(version: Version, seam: &SeamId, field: &str, load: Load) -> Vec<Left> {
    let (mut estate, mut remains) = (version.estate.clone(), Remains::default());
    for read in
        estate.reads.iter().filter(|read| read.seam.as_ref() == Some(seam) && read.field.as_deref() == Some(field))
    {
        read.doubt()
            .into_iter()
            .for_each(|doubt| remains.add(&estate.sources, read.span, format!("unknown: {}", doubt.detail)));
    }
    let mut known = estate.seams[seam].writers.iter().flat_map(|writer| &writer.fields).map(|own| &own.name);
    let is_inside = known.clone().any(|own| is_above(own, field)) && known.all(|own| split(own).0 != split(field).0);
    if !remains.0.is_empty() || is_inside || !estate.seams[seam].is_closed() {
        let search = Search::renamed(version, version, &BTreeSet::from([(seam.clone(), field.into())]));
        for lead in search.run(version.analysis, &mut estate, load(search.needs(version.analysis))).leads.iter() {
            remains.add(&estate.sources, lead.span, format!("a {} lead", lead.rank.name()));
        }
    }
    remains.into_list()
}

/// Whether `field` is nested in `outer`.
fn is_above(outer: &Name, field: &str) -> bool {
    field.strip_prefix(outer.as_str()).is_some_and(|rest| rest.starts_with(['.', '[']))
}
