//! Judges one file's SQL, and its reads of result rows, against the catalog.

mod inside;
mod unmapped;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use seamcheck_model::facts::{Branch, CallPath, Execution, Facts, QueryId, RowRead};
use seamcheck_model::operation::{Action, Unmapped};
use seamcheck_model::rules::unwritten_column;
use seamcheck_model::wiring::Wiring;
use seamcheck_model::{
    Assumption, Candidate, Columns, Dialect, FileId, Name, Problem, Read, SeamId, Sources, Span, Verdict,
};
use seamcheck_sql::{Dependencies, Examined, Origin, Profile, Reader, Script, Step};
use serde::{Deserialize, Serialize};

use super::candidates::Candidates;
use super::distinct::{Distinct, Repeats};
use super::{rows, verdict};
use crate::extract::{Complete, Extracted, Scripts, Unit, Variant};
use crate::link::Schema;
use crate::memo::{Answer, Digest, Shelf, Stored, hashed, shared};
use inside::{Contents, Gathering};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Judged {
    pub candidates: Candidates,
    /// Those that have yet to go among `candidates`.
    #[serde(skip)]
    reads: Vec<Candidate>,
    pub mentions: Vec<(SeamId, Span)>,
    /// With the route on which the SQL was run, unless it is a file's own.
    pub problems: Vec<(Option<CallPath>, Problem)>,
    #[serde(with = "shared::map")]
    pub outputs: BTreeMap<QueryId, Arc<Columns>>,
    pub contents: Contents,
    pub asked: Asked,
    /// The files whose statements it took as history, or else checked against today's schema. Its own is the first.
    standings: Vec<FileId>,
}

/// [`Dependencies`], in lists. A set takes hundreds of bytes even for one name, and each file has these.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Asked {
    names: Box<[Name]>,
    pub twins: Box<[(SeamId, SeamId)]>,
    pub joins: Box<[Box<[SeamId]>]>,
}

impl From<Dependencies> for Asked {
    fn from(Dependencies { names, twins, joins }: Dependencies) -> Asked {
        let joins = joins.into_iter().map(Box::from_iter).collect();
        Asked { names: Box::from_iter(names), twins: Box::from_iter(twins), joins }
    }
}

pub(crate) struct Inputs<'i> {
    pub extracted: &'i Extracted,
    pub schema: &'i Schema,
    pub complete: Complete<'i>,
}

impl Stored for Judged {
    const SHELF: Shelf = Shelf::Judged;
}

impl Answer for Judged {
    type Inputs<'i> = Inputs<'i>;

    fn work_out(file: FileId, Inputs { extracted, schema, complete }: &Inputs) -> Judged {
        // A connection that was traced has an origin of its own, which states its dialect.
        let rivals = |origin: &Origin| {
            let is_files = extracted.origins().get(&origin.file).is_some_and(|own| **own == *origin);
            if is_files { extracted.rivals(origin.file).to_vec() } else { Vec::new() }
        };
        let (reader, origin) = (Reader::new(schema.catalog()).with_rivals(&rivals), &extracted.origins()[&file]);
        let is_complete = |origin: &Origin| complete.covers(origin);
        let reader = reader.with_complete(&is_complete, &complete.patterns);
        let mut judged = Judged::default();
        judged.standings.push(file);
        let examine = |script: &Script| {
            let examined = reader.examine(&[Step { origin, scripts: vec![script], search_path: Vec::new() }]);
            examined.into_iter().flatten().next().unwrap_or_default()
        };
        if let Some(scripts) = extracted.scripts().get(file) {
            judged.reads.extend(scripts.gaps.iter().cloned().map(Candidate::from));
            for variants in &scripts.queries {
                judged.variants(variants, variants.iter().map(|variant| examine(&variant.script)).collect());
            }
            judged.problems.extend(scripts.problems.iter().map(|problem| (None, problem.clone())));
        }
        if let Some(unit) = extracted.units().get(file) {
            for script in &unit.unreadable {
                judged.take(examine(script));
            }
            judged.unit(unit, &reader, schema.catalog().standing(origin).is_history(), extracted);
        }
        judged.asked = reader.dependencies().into();
        judged.contents.tidy();
        judged.standings.shrink_to_fit();
        judged.candidates = std::mem::take(&mut judged.reads).into();
        judged.mentions.shrink_to_fit();
        judged
    }

    fn fingerprint(&self, file: FileId, Inputs { extracted, schema, complete }: &Inputs) -> Digest {
        let own = (extracted.scripts().get(file).map(Scripts::digest), extracted.units().fingerprint(file));
        let executions = extracted.units().get(file).map_or(&[][..], |unit| &unit.facts.executions);
        let covered: Vec<bool> = executions.iter().map(|one| extracted.covered().contains(&one.route)).collect();
        let own = (own, covered, complete.digest());
        let standing = |file| extracted.origins().get(file).map(|origin| schema.catalog().standing(origin));
        let standings: Vec<_> = self.standings.iter().map(|file| (standing(file), extracted.rivals(*file))).collect();
        hashed((own, schema.digests(&self.asked.names, extracted.digester()), extracted.digester().of(&standings)))
    }
}

/// The reads that would be broken if nothing more were learned of them.
fn broken(examined: &Examined) -> impl Iterator<Item = &Read> {
    examined.reads.iter().filter(|candidate| verdict::is_broken(candidate)).map(|candidate| &candidate.read)
}

impl Judged {
    fn take(&mut self, mut examined: Examined) {
        self.reads.append(&mut examined.reads);
        self.mentions.append(&mut examined.mentions);
        self.contents.take(examined.inside);
    }

    /// `results` has one entry for each way in which a template can be rendered.
    fn variants(&mut self, variants: &[Variant], results: Vec<Examined>) {
        let site = |read: &Read| (read.span, read.field.clone());
        let faults: Vec<Vec<_>> = results.iter().map(|examined| broken(examined).map(site).collect()).collect();
        for (index, (variant, mut examined)) in variants.iter().zip(results).enumerate() {
            if !variant.certain {
                for candidate in examined.reads.iter_mut().filter(|candidate| verdict::is_broken(candidate)) {
                    let others = faults[..index].iter().chain(&faults[index + 1..]);
                    let others = verdict::alternatives(others.map(|faults| !faults.contains(&site(&candidate.read))));
                    candidate.assume_among(Assumption::TemplateRendersSo, others);
                }
            }
            self.take(examined);
        }
    }

    /// The SQL that a program runs, and then its reads of the rows that come back.
    fn unit(&mut self, unit: &Unit, reader: &Reader, is_history: bool, extracted: &Extracted) {
        let covered = extracted.covered();
        let (mut reads, mut repeats) = (Distinct::default(), Repeats::default());
        let mut gathering = Gathering::default();
        for session in unit.sessions() {
            let mut session: Vec<_> = session
                .into_iter()
                .filter(|(execution, _)| !matches!(unit.action(execution.queries[0]), Some(Action::Map(..))))
                .collect();
            repeats.remove_from(&mut session, unit, covered);
            // DDL in a function that undoes a migration speaks of a schema that is not today's.
            let mut scripts =
                session.iter().flat_map(|(execution, _)| &execution.queries).map(|query| unit.script(*query));
            let is_undoing =
                session.iter().any(|(execution, origin)| execution.undoes && unit.has_something_to_undo(&origin.path))
                    && scripts.any(|script| script.changes_schema());
            let steps: Vec<Step> = session
                .iter()
                .map(|(execution, origin)| Step {
                    origin,
                    scripts: execution.queries.iter().map(|query| &**unit.script(*query)).collect(),
                    search_path: execution
                        .options
                        .iter()
                        .flat_map(|schemas| schemas.split(','))
                        .map(|schema| schema.trim_matches([' ', '"']).into())
                        .collect(),
                })
                .collect();
            for ((execution, origin), mut results) in session.iter().zip(reader.examine(&steps)) {
                if is_undoing && execution.undoes {
                    for candidate in results.iter_mut().flat_map(|examined| &mut examined.reads) {
                        candidate.assume(Assumption::IsForTodaysSchema);
                    }
                }
                if results.iter().flat_map(|examined| &examined.reads).any(|one| one.read.fault().is_some()) {
                    repeats.note_fault(execution);
                }
                if !self.standings.contains(&origin.file) {
                    self.standings.push(origin.file);
                }
                for (query, examined) in execution.queries.iter().zip(&mut results) {
                    gathering.execution(unit, *query, execution.route, examined, &mut self.contents);
                }
                self.execution(unit, execution, origin.dialect, results, &mut reads);
            }
        }
        for (query, first) in repeats.queries {
            if let Some(output) = self.outputs.get(&first) {
                self.outputs.insert(query, output.clone());
            }
        }
        let profiles: BTreeMap<QueryId, &Profile> = unit
            .sessions()
            .flatten()
            .flat_map(|(execution, origin)| execution.queries.iter().map(|query| (*query, Profile::of(origin.dialect))))
            .collect();
        for read in &unit.facts.row_reads {
            match Unmapped::of(read) {
                Some(usage) => self.unmapped(unit, read, usage, extracted.sources(), &mut reads),
                None => self.row_read(
                    unit,
                    (read, extracted.label_ignores_case(read.span)),
                    &profiles,
                    &mut reads,
                    &mut gathering,
                ),
            }
        }
        self.reads.append(&mut gathering.finish(unit, is_history, &mut self.contents));
        self.reads.append(&mut reads.into_candidates());
        let mut seen = FxHashSet::default();
        self.mentions.retain(|mention| seen.insert(mention.clone()));
        let Facts { sends, frames, row_reads, wiring, .. } = &unit.facts;
        if sends.is_empty() && frames.is_empty() && *wiring == Wiring::default() {
            // No row goes any further whole, so only the outputs that are read here can be asked for again.
            let read: FxHashSet<&QueryId> = row_reads.iter().flat_map(|read| &read.queries).collect();
            self.outputs.retain(|query, _| read.contains(query));
        }
        if !is_history {
            for spot in &unit.facts.blind_spots {
                self.reads.push(Candidate::new(Read::unknown(spot.span, None, spot.doubt.clone()), Some(spot.route)));
            }
        }
    }

    /// `results` has one entry for each way in which the call's SQL can turn out.
    fn execution(
        &mut self,
        unit: &Unit,
        execution: &Execution,
        dialect: Option<Dialect>,
        results: Vec<Examined>,
        out: &mut Distinct,
    ) {
        let means_missing = |error: &Name| {
            error.starts_with("Undefined")
                || matches!(error.as_str(), "BinderException" | "CatalogException")
                || error == "OperationalError" && dialect == Some(Dialect::Sqlite)
        };
        let parses = |query: &QueryId| unit.script(*query).problems.is_empty();
        let any_parses = execution.queries.iter().any(parses);
        let faults: Vec<BTreeSet<Span>> =
            results.iter().map(|examined| broken(examined).map(|read| read.span).collect()).collect();
        let builds_with = |span: Span| {
            let has_it = |query: &QueryId| parses(query) && unit.text(*query).spans().any(|piece| piece.contains(span));
            let builds = execution.queries.iter().zip(&faults).filter(|(query, _)| has_it(query));
            verdict::alternatives(builds.map(|(_, faults)| !faults.contains(&span)))
        };
        let meant = meant_spelling(execution, &results);
        for (index, (query, mut examined)) in execution.queries.iter().zip(results).enumerate() {
            if meant.is_some_and(|meant| meant != index) {
                continue;
            }
            let certain = unit.query(*query).certain || meant.is_some();
            if !any_parses {
                self.problems.extend(
                    unit.script(*query).problems.iter().map(|problem| (Some(execution.route), problem.clone())),
                );
            } else if !parses(query) && !certain {
                // Branches that are never taken together, most likely.
                continue;
            }
            // A model that is its table's contract says nothing by agreeing with itself.
            examined
                .reads
                .retain(|one| unit.action(*query).is_none() || one.read.verdict != Verdict::Holds(one.read.span));
            let is_callers = |piece: Span| piece.file != execution.route.call.file;
            let is_fallback = execution.branch == Branch::InCallee && unit.text(*query).spans().any(is_callers);
            for candidate in &mut examined.reads {
                let Some(rule) = candidate.read.fault().map(|fault| fault.rule) else { continue };
                if matches!(unit.action(*query), Some(Action::Read(names)) if names.iter().any(|name| !name.sure)) {
                    candidate.assume(Assumption::ModelIsUnderstood);
                }
                if execution.probed {
                    candidate.assume(Assumption::RunsOnAnySchema);
                }
                if execution.handled.iter().any(means_missing) {
                    candidate.assume(Assumption::ErrorIsUnhandled);
                }
                if is_fallback && rule == unwritten_column::RULE {
                    candidate.assume(Assumption::HelperRunsIt);
                }
                if !certain {
                    candidate.assume_among(Assumption::BranchesGoTogether, builds_with(candidate.read.span));
                    candidate.assume(Assumption::WayIsTaken);
                }
            }
            if let Some(output) = examined.output.take() {
                self.outputs.insert(*query, out.output(unit.script(*query), output));
            }
            for mut candidate in examined.reads {
                candidate.path = Some(execution.route);
                out.push(candidate);
            }
            self.mentions.append(&mut examined.mentions);
        }
    }

    fn unmapped(
        &self,
        unit: &Unit,
        read: &RowRead,
        (name, how): (&str, Unmapped),
        sources: &Sources,
        out: &mut Distinct,
    ) {
        for query in &read.queries {
            let table = self.outputs.get(query).filter(|table| !table.is_reported());
            let Some((table, operation)) = table.zip(unit.query(*query).operation.as_ref()) else { continue };
            let class = unmapped::Model(&sources.text(operation.span.file)[operation.span.range()], operation.span);
            if let Some(mut candidate) = unmapped::read(read.span, name, how, class, table) {
                candidate.path = Some(read.route);
                out.push(candidate);
            }
        }
    }

    fn row_read(
        &self,
        unit: &Unit,
        (row, ignores_case): (&RowRead, bool),
        profiles: &BTreeMap<QueryId, &Profile>,
        out: &mut Distinct,
        gathering: &mut Gathering,
    ) {
        let (mut builds, mut seen) = (Vec::new(), FxHashSet::default());
        for query in &row.queries {
            let Some(columns) = self.outputs.get(query) else { continue };
            let certain = row.certain && (row.queries.len() == 1 || unit.query(*query).certain);
            // A query that is run again shares its first run's output, and has nothing to add.
            if !columns.is_reported() && seen.insert((Arc::as_ptr(columns), Arc::as_ptr(unit.script(*query)), certain))
            {
                let respelled = if ignores_case { rows::as_listed(&row.usage, columns) } else { None };
                let reads = rows::reads(row.span, respelled.as_ref().unwrap_or(&row.usage), columns, profiles[query]);
                if !unit.columns.keys.is_empty() {
                    gathering.row(*query, &reads, columns);
                }
                builds.push((certain, reads));
            }
        }
        let others = verdict::alternatives(builds.iter().map(|(_, reads)| !reads.iter().any(verdict::is_broken)));
        for (certain, reads) in builds {
            for mut candidate in reads {
                candidate.path = Some(row.route);
                if row.queries.last() == Some(&QueryId::UNTOLD) {
                    candidate.assume(Assumption::RowReadIsUnguarded);
                } else if !certain {
                    candidate.assume_among(Assumption::RowIsOfThisQuery, others);
                    candidate.assume(Assumption::WayIsTaken);
                }
                out.push(candidate);
            }
        }
    }
}

/// A model's field whose column may have one of several names is run as a query for each, from the field's own place.
/// This is the one that its table bears out, or else the first.
fn meant_spelling(execution: &Execution, results: &[Examined]) -> Option<usize> {
    let is_field = |one: &&Candidate| {
        execution.route.call.contains(one.read.span) && one.read.span.start == execution.route.call.start
    };
    let reads: Option<Vec<_>> = results.iter().map(|examined| examined.reads.iter().find(is_field)).collect();
    let reads = reads.filter(|reads| reads.len() > 1)?;
    let unbroken = || reads.iter().position(|one| one.read.fault().is_none());
    reads.iter().position(|one| one.read.holds()).or_else(unbroken).or(Some(0))
}
