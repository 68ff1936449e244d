//! Puts the memoised answers together as an [`Estate`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use seamcheck_model::{
    Assumption, Candidate, Estate, FileId, Finding, Level, Problem, Read, Seam, SeamId, Sources, rules,
};

use crate::exports;
use crate::extract::Extracted;
use crate::infer::components;
use crate::judge::candidates::Kept;
use crate::judge::verdict::{self, Provisional};
use crate::judge::{declared, excuses, history, messages, tasks, xcoms};
use crate::stages::Analysis;
use crate::{keys, unmigrated};

/// The part of an estate that a pass of mutants looks at. To hold the whole would take as much room as the first.
#[derive(Clone, Copy)]
pub(crate) struct Focus<'f> {
    /// It is asked about the reads of each file that has any.
    pub reads: &'f (dyn Fn(&[Read]) -> bool + Sync),
    /// The tables whose writers are wanted.
    pub tables: &'f (dyn Fn(&SeamId) -> bool + Sync),
    /// Only the reads of the files that may have a finding are wanted.
    pub is_for_findings: bool,
}

const WHOLE: Focus = Focus { reads: &|_| true, tables: &|_| true, is_for_findings: false };

impl Analysis {
    pub fn estate(&self) -> Estate {
        self.estate_in(WHOLE)
    }

    /// It has every finding and problem, and may lack the reads and the seams that none of them needs.
    pub fn estate_for_findings(&self) -> Estate {
        // A list of readers is held against every read.
        let is_for_findings = self.settings().seams.values().all(|seam| seam.readers.is_none());
        self.estate_in(Focus { is_for_findings, ..WHOLE })
    }

    /// It has at least what `focus` asks for.
    pub(crate) fn estate_in(&self, focus: Focus) -> Estate {
        self.assemble(&BTreeSet::new(), Vec::new(), focus)
    }

    /// The estate of a change, if that is not [`Analysis::estate`]. A migration that `base` lacks has not run, so
    /// its faults are errors even if later ones build on it. One that `base` has will not run again.
    pub fn estate_since(&self, base: &Sources) -> Option<Estate> {
        let sources = self.sources();
        let followed = self.schema.catalog().misfits().iter().filter(|misfit| misfit.is_followed);
        let mut new: BTreeSet<FileId> = followed.map(|misfit| misfit.migration).collect();
        // One that has only been moved has run all the same.
        let is_at_base = |file: FileId| {
            base.iter().any(|(old, path)| path == sources.path(file) || base.text(old) == sources.text(file))
        };
        new.retain(|file| !is_at_base(*file));
        let unmigrated = unmigrated::changes(self, base);
        if new.is_empty() && unmigrated.is_empty() { None } else { Some(self.assemble(&new, unmigrated, WHOLE)) }
    }

    /// `new` has migrations that are known not to have run.
    fn assemble(&self, new: &BTreeSet<FileId>, unmigrated: Vec<Candidate>, focus: Focus) -> Estate {
        let (extracted, sources, settings) = (&self.extracted, self.sources(), self.settings());
        let (provisional, cycles) = (Provisional::new(extracted), extracted.cycles());
        // With either of these, a read's verdict depends on the seams.
        let focus = if cycles.is_empty() && settings.imports.is_empty() { focus } else { WHOLE };
        let (seams, mut reads) = self.seams_and_reads(&provisional, &cycles, new, unmigrated, focus);
        let findings = findings(extracted, &mut reads);

        let is_used = |call: &_| extracted.units().values().any(|unit| unit.facts.used_calls.contains(call));
        let unused = settings.libraries.users_calls().into_iter().filter(|call| !is_used(call));
        let malformed = extracted.dbt().layout.problems.iter().map(|problem| problem.span.file);
        // A project file or a unit test's fixture is not analysed on its own, and may still name a column.
        let read = reads.chunk_by(|a, b| a.span.file == b.span.file).map(|same| same[0].span.file);
        let others: BTreeSet<FileId> =
            read.filter(|file| extracted.dbt().layout.is_read_from(*file)).chain(malformed).collect();
        let own = extracted.origins().keys().copied().chain(others).filter(|file| !extracted.is_import(*file));
        let (files, components) = components::assign(sources, own, settings, extracted.dbt());
        let mut dialects = extracted.origins().values().map(|origin| origin.dialect);
        let is_configured = |name: &_| settings.components.iter().any(|one| one.name == *name && one.owner.is_some());
        let owners =
            extracted.dbt().owners().filter(|(file, _)| files.get(file).is_some_and(|name| !is_configured(name)));
        let owners = owners.map(|(file, owner)| (file, owner.clone())).collect();
        let mut estate = Estate {
            sources: sources.clone(),
            files,
            symbols: extracted.symbols(),
            test_files: extracted.test_files(),
            dialect: dialects.next().flatten().filter(|first| dialects.all(|other| other == Some(*first))),
            components,
            owners,
            databases: self.schema.catalog().databases().cloned().collect(),
            seams,
            reads,
            findings,
            rules_off: rules::every().filter(|rule| settings.level(rule) == Level::Off).collect(),
            problems: self.problems(&provisional, cycles),
            notices: unused.map(|call| format!("the [calls] entry for `{call}` matches no call")).collect(),
        };
        estate.notices.extend(extracted.dbt().layout.without_models(sources));
        exports::tidy(extracted, &mut estate);
        declared::compare_readers(&mut estate, settings);
        estate.findings.sort_by_key(|finding| sources.order(finding.span));
        estate
    }

    fn seams_and_reads(
        &self,
        provisional: &Provisional,
        cycles: &[Problem],
        new: &BTreeSet<FileId>,
        unmigrated: Vec<Candidate>,
        focus: Focus,
    ) -> (BTreeMap<SeamId, Seam>, Vec<Read>) {
        let (extracted, sources, catalog) = (&self.extracted, self.sources(), self.schema.catalog());
        let judged = || sources.iter().filter_map(|(file, _)| self.judgement.tables().get(file));
        let ((mut others, payloads), (mut seams, mut of_keys)) = rayon::join(
            || {
                let mut seams = BTreeMap::new();
                let mut reads = messages::judge(extracted, &self.judgement, &mut seams);
                reads.extend(tasks::judge(extracted, &mut seams).into_iter().chain(xcoms::judge(extracted)));
                (reads, seams)
            },
            || rayon::join(|| catalog.seams_among(focus.tables), || keys::judge(self)),
        );
        others.append(&mut of_keys);
        for (id, mut own) in payloads {
            let seam = seams.entry(id).or_default();
            seam.writers.append(&mut own.writers);
            seam.mentions.append(&mut own.mentions);
        }
        others.extend(history::judge(extracted, &self.schema).chain(unmigrated));
        for misfit in catalog.misfits() {
            let mut candidate = misfit.candidate.clone();
            if misfit.is_followed && !new.contains(&misfit.migration) {
                candidate.assume(Assumption::MigrationHasNotRun);
            }
            others.push(candidate);
        }
        let candidates = || judged().flat_map(|judged| judged.candidates.iter()).chain(others.iter().map(Kept::Whole));
        let with_findings = focus.is_for_findings.then(|| {
            let faulty = candidates().filter(|kept| kept.has_fault()).map(|kept| kept.span().file);
            FxHashSet::from_iter(faulty.chain(extracted.directives().map(|directive| directive.span.file)))
        });
        let mut reads = verdict::reads(
            candidates().filter(|kept| with_findings.as_ref().is_none_or(|files| files.contains(&kept.span().file))),
            provisional,
            sources,
            focus.reads,
        );
        reads.retain(|read| !exports::is_foreign(extracted, read, &seams));
        verdict::doubt_cycles(cycles, &mut reads, &seams);
        for (seam, span) in judged().flat_map(|judged| &judged.mentions) {
            seams.entry(seam.clone()).or_default().mentions.push(*span);
        }
        for (seam, span) in keys::stored_messages(self) {
            seams.entry(seam).and_modify(|known| known.mentions.push(span));
        }
        let read: FxHashSet<&SeamId> = reads.iter().filter_map(|read| read.seam.as_ref()).collect();
        for seam in Vec::from_iter(read) {
            seams.entry(seam.clone()).or_default();
        }
        for seam in seams.values_mut() {
            seam.mentions.sort_by_key(|span| sources.order(*span));
            seam.mentions.dedup();
        }
        (seams, reads)
    }

    fn problems(&self, provisional: &Provisional, cycles: Vec<Problem>) -> Vec<Problem> {
        let in_sql = self.judgement.tables().values().flat_map(|judged| &judged.problems);
        let in_sql = in_sql.filter(|(path, problem)| path.is_some() || !provisional.has(None, problem.span.file));
        let others = self.extracted.problems().chain(self.schema.problems()).chain(&self.faults);
        let mut problems: Vec<Problem> = in_sql.map(|(_, problem)| problem).chain(others).cloned().collect();
        problems.extend(self.malformed().into_iter().chain(cycles));
        problems.sort_by_key(|problem| (self.sources().order(problem.span), problem.message.clone()));
        problems.dedup();
        problems
    }
}

/// Excuses the reads that comments are about, and gives a finding for each fault that is left.
fn findings(extracted: &Extracted, reads: &mut [Read]) -> Vec<Finding> {
    let (sources, settings) = (extracted.sources(), extracted.settings());
    let about_comments = excuses::apply(extracted.directives(), reads, sources);
    let of_reads = reads
        .iter()
        .filter(|read| read.excuse.is_none())
        .filter_map(|read| Some((read.span, read.seam.clone(), read.field.clone(), read.fault()?.clone())));
    let faults = of_reads.chain(about_comments.into_iter().map(|(span, fault)| (span, None, None, Arc::new(fault))));
    let mut findings: Vec<Finding> = faults
        .map(|(span, seam, field, fault)| Finding { level: settings.level(fault.rule), span, seam, field, fault })
        .collect();
    findings.retain(|finding| finding.level != Level::Off);
    findings.sort_by_key(|finding| (sources.order(finding.span), finding.fault.rule.name, finding.field.clone()));
    findings.dedup_by_key(|finding| (finding.span, finding.fault.rule.name, finding.field.clone()));
    findings
}
