//! The JSON of `seamcheck check`. These types are the wire format, and are kept apart from the model's.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_ledger::Standing;
use seamcheck_model::{Access, Estate, Grounds, Hole, Level, Name, Read, SeamId, Span};
use serde::Serialize;

use crate::Check;

pub(crate) const FORMAT: u32 = 1;

#[derive(Serialize)]
struct Output<'e> {
    format: u32,
    summary: Summary,
    findings: Vec<Finding<'e>>,
    problems: Vec<Problem<'e>>,
    notices: &'e [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    reads: Option<Vec<WireRead<'e>>>,
}

#[derive(Serialize)]
struct Summary {
    files: usize,
    seams: usize,
    holds: usize,
    broken: usize,
    unknown: usize,
    silenced: usize,
    acknowledged: usize,
    blind_spots: usize,
    unparsed_files: usize,
    unread_files: usize,
    /// Programs that are passed over as vendored, generated or minified.
    generated_files: usize,
    test_files: usize,
    errors: usize,
    warnings: usize,
    known: usize,
    waived: usize,
}

#[derive(Serialize)]
pub(crate) struct Place<'e> {
    path: &'e str,
    line: u32,
    column: u32,
}

#[derive(Serialize)]
pub(crate) struct Finding<'e> {
    rule: &'static str,
    severity: &'static str,
    standing: &'static str,
    seam: Option<String>,
    field: Option<&'e str>,
    component: Option<&'e str>,
    #[serde(flatten)]
    place: Place<'e>,
    message: String,
    help: Option<String>,
    related: Vec<Related<'e>>,
    grounds: Vec<Ground<'e>>,
}

#[derive(Serialize)]
pub(crate) struct Ground<'e> {
    about: &'static str,
    note: String,
    at: Option<Place<'e>>,
    help: Option<String>,
}

#[derive(Serialize)]
struct Related<'e> {
    #[serde(flatten)]
    place: Place<'e>,
    label: String,
}

#[derive(Serialize)]
struct Problem<'e> {
    #[serde(flatten)]
    place: Place<'e>,
    message: &'e str,
    internal: bool,
}

#[derive(Serialize)]
struct WireRead<'e> {
    seam: Option<String>,
    field: Option<&'e str>,
    component: Option<&'e str>,
    #[serde(flatten)]
    place: Place<'e>,
    verdict: &'static str,
    reason: Option<String>,
    cause: Option<&'static str>,
    help: Option<&'static str>,
    access: &'static str,
    ignored: Option<&'e str>,
    /// `closed`, `open`, or `null` where nothing in the estate defines or writes the seam.
    contract: Option<&'static str>,
    /// The columns at the far end of its lineage.
    origins: Vec<Origin<'e>>,
}

#[derive(Clone, Serialize)]
struct Origin<'e> {
    seam: String,
    field: &'e str,
}

type Origins<'e> = BTreeMap<(&'e SeamId, &'e Name), Vec<Origin<'e>>>;

pub(crate) fn place(estate: &Estate, span: Span) -> Place<'_> {
    let position = estate.sources.position(span);
    Place { path: estate.sources.path(span.file), line: position.line, column: position.column }
}

pub(crate) fn reason(read: &Read) -> Option<String> {
    read.doubt().map(|doubt| &*doubt.detail).or(read.fault().map(|fault| fault.message.as_str())).map(Hole::show)
}

pub(crate) fn access(read: &Read) -> &'static str {
    match read.access {
        Access::Required => "required",
        Access::Optional => "optional",
        Access::Guarded => "guarded",
        Access::Position => "position",
    }
}

/// A field that is a copy of one other has that one's origins, so a long chain of them is walked only once.
fn origins<'e>(estate: &'e Estate, mut field: (&'e SeamId, &'e Name), known: &mut Origins<'e>) -> Vec<Origin<'e>> {
    let mut copies = BTreeSet::new();
    while !known.contains_key(&field)
        && let [(seam, name)] = estate.inputs(field.0, field.1)[..]
        && !estate.inputs(seam, name).is_empty()
        && copies.insert(field)
    {
        field = (seam, name);
    }
    let ends = || {
        let ends = estate.lineage(field.0, field.1).into_iter().filter(|(.., is_end)| *is_end);
        ends.map(|(seam, field, _)| Origin { seam: estate.name_of(seam), field }).collect()
    };
    let ends = known.entry(field).or_insert_with(ends).clone();
    known.extend(copies.into_iter().map(|copy| (copy, ends.clone())));
    ends
}

fn read<'e>(estate: &'e Estate, read: &'e Read, known: &mut Origins<'e>) -> WireRead<'e> {
    let written = read.seam.as_ref().and_then(|seam| estate.seams.get(seam)).filter(|seam| !seam.writers.is_empty());
    WireRead {
        seam: read.seam.as_ref().map(|seam| estate.name_of(seam)),
        field: read.field.as_deref(),
        component: estate.component_of(read.span.file).map(|name| name.as_str()),
        place: place(estate, read.span),
        verdict: read.verdict.name(),
        reason: reason(read),
        cause: read.doubt().map(|doubt| doubt.cause.name()),
        help: read.doubt().map(|doubt| doubt.cause.advice()),
        access: access(read),
        ignored: read.excuse.as_deref(),
        contract: written.map(|seam| if seam.is_closed() { "closed" } else { "open" }),
        origins: read
            .seam
            .as_ref()
            .zip(read.field.as_ref())
            .map(|field| origins(estate, field, known))
            .unwrap_or_default(),
    }
}

pub(crate) fn grounds_of<'e>(
    estate: &'e Estate,
    finding: &seamcheck_model::Finding,
    grounds: &Grounds,
) -> Vec<Ground<'e>> {
    let wire = |ground: &seamcheck_model::Ground| Ground {
        about: ground.about,
        note: Hole::show(&ground.note),
        at: ground.at.map(|at| place(estate, at)),
        help: ground.help.as_deref().map(Hole::show),
    };
    grounds.of(finding).iter().map(wire).collect()
}

pub(crate) fn finding<'e>(
    estate: &'e Estate,
    finding: &'e seamcheck_model::Finding,
    standing: Standing,
    grounds: &Grounds,
) -> Finding<'e> {
    Finding {
        rule: finding.fault.rule.name,
        severity: finding.level.name(),
        standing: standing.name(),
        seam: finding.seam.as_ref().map(|seam| estate.name_of(seam)),
        field: finding.field.as_deref(),
        component: estate.component_of(finding.span.file).map(|name| name.as_str()),
        place: place(estate, finding.span),
        message: Hole::show(&finding.fault.message),
        help: finding.fault.help.as_deref().map(Hole::show),
        related: finding
            .fault
            .related
            .iter()
            .map(|related| Related { place: place(estate, related.span), label: Hole::show(&related.label) })
            .collect(),
        grounds: grounds_of(estate, finding, grounds),
    }
}

pub(crate) fn written(output: &impl Serialize) -> String {
    serde_json::to_string_pretty(output).expect("strings and numbers always serialise") + "\n"
}

pub fn json(check: Check, with_reads: bool) -> String {
    json_with(check, with_reads, &Grounds::default())
}

pub fn json_with(check: Check, with_reads: bool, grounds: &Grounds) -> String {
    let estate = check.estate;
    let seamcheck_model::Summary {
        files,
        test_files,
        unparsed_files,
        seams,
        holds,
        broken,
        unknown,
        silenced,
        acknowledged,
        blind_spots,
        ..
    } = estate.summary();
    let findings = check.listed().map(|(found, standing)| finding(estate, found, standing, grounds));
    let problems = estate.problems.iter().map(|problem| Problem {
        place: place(estate, problem.span),
        message: &problem.message,
        internal: problem.internal,
    });
    let mut origins = Origins::new();
    let output = Output {
        format: FORMAT,
        summary: Summary {
            files,
            seams,
            holds,
            broken,
            unknown,
            silenced,
            acknowledged,
            blind_spots,
            unparsed_files,
            unread_files: estate.sources.unread_files(),
            generated_files: estate.sources.generated_files(),
            test_files,
            errors: check.new_findings(Level::Error),
            warnings: check.new_findings(Level::Warning),
            known: check.count(Standing::Known),
            waived: check.count(Standing::Waived),
        },
        findings: findings.collect(),
        problems: problems.collect(),
        notices: &estate.notices,
        reads: with_reads.then(|| estate.reads.iter().map(|one| read(estate, one, &mut origins)).collect()),
    };
    written(&output)
}
