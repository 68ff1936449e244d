//! The output of `seamcheck impact`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use seamcheck_model::{
    Access, Estate, Exposure, FileId, Hole, Impact, Kind, Lead, Leads, Name, Read, Span, Stage, Unread, counted,
};
use serde_json::{Value, json};

use crate::json::{self, FORMAT};
use crate::{BOLD, PLAIN, YELLOW, leads, printable, text};

/// Of what only may depend on it. `--all` and the JSON have every one.
const MOST_DOUBTS: usize = 10;

fn names<'n>(names: impl IntoIterator<Item = &'n Name>) -> String {
    names.into_iter().map(Name::as_str).collect::<Vec<_>>().join(", ")
}

fn team(estate: &Estate, file: FileId) -> (&str, Option<&str>) {
    (estate.component_of(file).map_or("", Name::as_str), estate.owner_of(file))
}

fn places<'s>(stage: &'s Stage) -> impl Iterator<Item = Span> + 's {
    stage.reads.iter().map(|read| read.span).chain(stage.mentions.iter().copied())
}

fn stage_text(estate: &Estate, stage: &Stage) -> String {
    let via = stage.via.map(|via| format!(", through {}", estate.name_of(via))).unwrap_or_default();
    let fields = match (&stage.fields, stage.via) {
        (Some(fields), _) if !fields.is_empty() => format!(": {}", names(fields.iter().copied())),
        (None, Some(_)) => ": all of its rows".to_owned(),
        _ => String::new(),
    };
    let mut out = format!("{BOLD}{}{PLAIN}{}\n", printable(&estate.name_of(stage.seam)), printable(&(via + &fields)));
    let mut teams: BTreeMap<_, Vec<String>> = BTreeMap::new();
    let line = |span: Span| estate.sources.line(span);
    for reads in stage.reads.chunk_by(|a, b| a.span.file == b.span.file) {
        let fields: BTreeSet<&Name> = reads.iter().filter_map(|read| read.field.as_ref()).collect();
        let lines: BTreeSet<u32> = reads.iter().map(|read| line(read.span)).collect();
        let others: Vec<String> = lines.iter().skip(1).map(u32::to_string).collect();
        let count = |wanted: &dyn Fn(&Read) -> bool, what: &str| {
            Some(reads.iter().filter(|read| wanted(read)).count())
                .filter(|count| *count > 0)
                .map(|count| format!("{count} {what}"))
        };
        let remarks = [
            (!others.is_empty())
                .then(|| format!("also line{} {}", if others.len() > 1 { "s" } else { "" }, others.join(", "))),
            count(&|read| read.fault().is_some(), "broken already"),
            count(&|read| read.doubt().is_some(), "unknown"),
            count(&|read| read.access == Access::Optional, "with a default, which would hide a break"),
            count(&|read| read.access == Access::Position, "by position"),
        ];
        let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let remarks = if remarks.is_empty() { remarks } else { format!("  ({remarks})") };
        let said = format!("{}  {}{remarks}", estate.sources.place(reads[0].span), names(fields));
        teams.entry(team(estate, reads[0].span.file)).or_default().push(said);
    }
    for spans in stage.mentions.chunk_by(|a, b| a.file == b.file) {
        let said = format!("{}  names no field", estate.sources.place(spans[0]));
        teams.entry(team(estate, spans[0].file)).or_default().push(said);
    }
    out.extend(teams.is_empty().then_some("  no reader names it here\n"));
    for ((component, owner), lines) in teams {
        _ = writeln!(out, "  {}", printable(&format!("{component} ({})", owner.unwrap_or("no owner"))));
        lines.iter().for_each(|line| _ = writeln!(out, "    {}", printable(line)));
    }
    out + "\n"
}

fn section(heading: &str, lines: Vec<String>, most: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let mut out: String = lines.iter().take(most).map(|line| format!("  {line}\n")).collect();
    out.extend((lines.len() > most).then(|| format!("  and {} more; `--all` lists them\n", lines.len() - most)));
    format!("{YELLOW}{heading}{PLAIN}\n{out}\n")
}

/// Those of the field and of what is nested in it, or with no field, all those of the seam.
fn asked<'l>(impact: &Impact, leads: &'l Leads) -> Vec<&'l Lead> {
    let key = |name: &str| if impact.seam.kind() == Kind::Table { name.to_lowercase() } else { name.to_owned() };
    let is_asked = |lead: &&Lead| {
        let Some(field) = &impact.field else { return true };
        let own = key(lead.field.as_deref().unwrap_or(""));
        own.strip_prefix(&key(field)).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    leads.of(impact.seam).iter().filter(is_asked).collect()
}

/// An impact, with what may depend on it though no read shows that.
#[derive(Clone, Copy)]
pub struct Reach<'r> {
    pub estate: &'r Estate,
    pub impact: &'r Impact<'r>,
    pub leads: &'r Leads,
    /// All those of the estate.
    pub exposures: &'r [Exposure],
}

impl Reach<'_> {
    fn exposed(&self) -> Vec<&Exposure> {
        let is_reached = |one: &&Exposure| self.impact.stages.iter().any(|stage| one.seams.contains(stage.seam));
        self.exposures.iter().filter(is_reached).collect()
    }

    pub fn text(&self, all: bool) -> String {
        impact_text(self.estate, self.impact, &asked(self.impact, self.leads), &self.exposed(), all)
    }

    pub fn json(&self) -> String {
        impact_wire(self.estate, self.impact, &asked(self.impact, self.leads), &self.exposed())
    }
}

/// Those of its seams that the change reaches.
fn exposed_on(estate: &Estate, impact: &Impact, exposure: &Exposure) -> Vec<String> {
    let reached = exposure.seams.iter().filter(|seam| impact.stages.iter().any(|stage| stage.seam == *seam));
    reached.map(|seam| estate.name_of(seam)).collect()
}

pub fn impact(estate: &Estate, impact: &Impact, all: bool) -> String {
    impact_text(estate, impact, &Vec::from_iter(leads::find(estate).of(impact.seam)), &[], all)
}

pub fn impact_with_leads(estate: &Estate, impact: &Impact, leads: &Leads, all: bool) -> String {
    Reach { estate, impact, leads, exposures: &[] }.text(all)
}

fn impact_text(estate: &Estate, impact: &Impact, leads: &[&Lead], exposures: &[&Exposure], all: bool) -> String {
    let (sources, most) = (&estate.sources, if all { usize::MAX } else { MOST_DOUBTS });
    let mut out: String = impact.stages.iter().map(|stage| stage_text(estate, stage)).collect();
    let exposure = |one: &&Exposure| {
        let (owner, on) = (one.owner.as_deref().unwrap_or("no owner"), exposed_on(estate, impact, one).join(", "));
        printable(&format!("{}  {} {} ({owner})  on {on}", sources.place(one.span), one.kind, one.name))
    };
    out += &section("Exposures, which may use any column", exposures.iter().map(exposure).collect(), usize::MAX);
    let doubts = |reads: &[&Read]| -> Vec<String> {
        let one = |read: &&Read| {
            let (component, owner) = team(estate, read.span.file);
            let team = printable(&format!("{component} ({})", owner.unwrap_or("no owner")));
            format!("{}  {team}  {}", text::place(sources, read.span), text::verdict(estate, read))
        };
        reads.iter().map(one).collect()
    };
    out += &section("Unknown reads that may also depend on it", doubts(&impact.doubtful), most);
    out += &section("Blind spots, which may read any seam", doubts(&impact.blind_spots), most);
    let unparsed = impact.unparsed.iter().map(|problem| text::problem(sources, problem)).collect();
    out += &section("Code that could not be read, in files that have one of these names", unparsed, most);
    out += &section(leads::HEADING, leads.iter().map(|lead| leads::line(estate, lead)).collect(), most);
    if !impact.unread.is_empty() {
        _ = writeln!(out, "No known read depends on: {}\n", printable(&names(impact.unread.iter().copied())));
    }
    let teams: BTreeSet<_> = impact.stages.iter().flat_map(places).map(|span| team(estate, span.file)).collect();
    let components: BTreeSet<&str> = teams.iter().map(|(component, _)| *component).collect();
    let owners =
        teams.iter().filter_map(|(_, owner)| *owner).chain(exposures.iter().filter_map(|one| one.owner.as_deref()));
    let owners: BTreeSet<&str> = owners.flat_map(seamcheck_model::co_owners).collect();
    let exposed =
        if exposures.is_empty() { String::new() } else { format!(", and {}", counted(exposures.len(), "exposure")) };
    _ = writeln!(
        out,
        "{} in {}, on {}{exposed}.",
        counted(impact.stages.iter().map(|stage| stage.reads.len()).sum(), "dependent read"),
        counted(components.len(), "component"),
        counted(impact.stages.iter().map(|stage| stage.seam).collect::<BTreeSet<_>>().len(), "seam"),
    );
    if !owners.is_empty() {
        _ = writeln!(out, "Owners: {}", printable(&Vec::from_iter(owners).join(", ")));
    }
    if impact.doubtful.len() + impact.blind_spots.len() + impact.unparsed.len() > 0 {
        let (unknown, blind) =
            (counted(impact.doubtful.len(), "unknown read"), counted(impact.blind_spots.len(), "blind spot"));
        let unparsed = counted(impact.unparsed.len(), "unparsed statement");
        _ = writeln!(out, "{YELLOW}There may be more: {unknown}, {blind}, {unparsed}.{PLAIN}");
    }
    if !leads.is_empty() {
        _ = writeln!(out, "{YELLOW}Not checked: {}.{PLAIN}", leads::tally(leads.iter().copied()));
    }
    if let Some(files) = leads::unread_files(estate) {
        _ = writeln!(out, "{YELLOW}Only searched: {files}.{PLAIN}");
    }
    out
}

pub(crate) fn place_json(estate: &Estate, span: Span) -> Value {
    let mut place = json!(json::place(estate, span));
    (place["component"], place["owner"]) = (json!(team(estate, span.file).0), json!(estate.owner_of(span.file)));
    place
}

pub(crate) fn read_json(estate: &Estate, read: &Read) -> Value {
    let mut wire = place_json(estate, read.span);
    wire["seam"] = json!(read.seam.as_ref().map(|seam| estate.name_of(seam)));
    (wire["field"], wire["verdict"]) = (json!(read.field.as_deref()), json!(read.verdict.name()));
    (wire["access"], wire["reason"]) = (json!(json::access(read)), json!(json::reason(read)));
    wire
}

fn spelled<'n>(names: impl IntoIterator<Item = &'n &'n Name>) -> Vec<String> {
    names.into_iter().map(|name| Hole::show(name)).collect()
}

pub fn impact_json(estate: &Estate, impact: &Impact) -> String {
    impact_wire(estate, impact, &Vec::from_iter(leads::find(estate).of(impact.seam)), &[])
}

pub fn impact_json_with_leads(estate: &Estate, impact: &Impact, leads: &Leads) -> String {
    Reach { estate, impact, leads, exposures: &[] }.json()
}

fn impact_wire(estate: &Estate, impact: &Impact, leads: &[&Lead], exposures: &[&Exposure]) -> String {
    let exposure = |one: &&Exposure| {
        let mut wire = json!(json::place(estate, one.span));
        (wire["name"], wire["type"]) = (json!(one.name.as_str()), json!(one.kind.as_str()));
        (wire["owner"], wire["seams"]) = (json!(one.owner.as_deref()), json!(exposed_on(estate, impact, one)));
        wire
    };
    let reads = |reads: &[&Read]| reads.iter().map(|read| read_json(estate, read)).collect::<Vec<_>>();
    let places = |spans: Vec<Span>| spans.into_iter().map(|span| place_json(estate, span)).collect::<Vec<_>>();
    let stage = |stage: &Stage| {
        json!({
            "seam": estate.name_of(stage.seam),
            "via": stage.via.map(|via| estate.name_of(via)),
            "fields": stage.fields.as_ref().map(spelled),
            "reads": reads(&stage.reads),
            "mentions": places(stage.mentions.clone()),
        })
    };
    json::written(&json!({
        "format": FORMAT,
        "seam": estate.name_of(impact.seam),
        "field": impact.field.as_deref(),
        "dependents": impact.stages.iter().map(stage).collect::<Vec<_>>(),
        "exposures": exposures.iter().map(exposure).collect::<Vec<_>>(),
        "unknown": reads(&impact.doubtful),
        "blind_spots": reads(&impact.blind_spots),
        "unparsed": places(impact.unparsed.iter().map(|problem| problem.span).collect()),
        "leads": leads.iter().map(|lead| leads::wire(estate, lead)).collect::<Vec<_>>(),
        "unread_files": estate.sources.unread_files(),
        "unread": spelled(&impact.unread),
    }))
}

pub fn unread(estate: &Estate, unread: &[Unread]) -> String {
    let mut out = String::new();
    for Unread { seam, fields, doubtful } in unread {
        let doubt = (*doubtful > 0).then(|| format!("  {YELLOW}({} may){PLAIN}", counted(*doubtful, "unknown read")));
        let (seam, fields) = (printable(&estate.name_of(seam)), printable(&names(fields.iter().copied())));
        _ = writeln!(out, "{BOLD}{seam}{PLAIN}: {fields}{}", doubt.unwrap_or_default());
    }
    let (fields, summary) = (unread.iter().map(|one| one.fields.len()).sum(), estate.summary());
    _ = writeln!(out, "No known read depends on {} of {}.", counted(fields, "field"), counted(unread.len(), "seam"));
    let (spots, files) = (counted(summary.blind_spots, "blind spot"), counted(summary.unparsed_files, "file"));
    if let Some(files) = leads::unread_files(estate) {
        _ = writeln!(out, "{YELLOW}Only searched: {files}. A `SELECT *` or a computed name there is not seen.{PLAIN}");
    }
    out + &format!(
        "{YELLOW}Readers outside the estate are not seen. It has {spots}, and {files} not read in full.{PLAIN}\n"
    )
}

pub fn unread_json(estate: &Estate, unread: &[Unread]) -> String {
    let one = |one: &Unread| json!({"seam": estate.name_of(one.seam), "fields": spelled(&one.fields), "unknown": one.doubtful});
    let summary = estate.summary();
    json::written(&json!({
        "format": FORMAT,
        "unread": unread.iter().map(one).collect::<Vec<_>>(),
        "blind_spots": summary.blind_spots,
        "unparsed_files": summary.unparsed_files,
        "unread_files": estate.sources.unread_files(),
    }))
}
