//! `seamcheck explain`: what was concluded about a seam, a place or a rule, and why.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use seamcheck_ledger::{Aside, Known, Ladder};
use seamcheck_model::{
    Edge, Estate, FileId, Grounds, Lead, Leads, Proofs, Read, Rule, Seam, SeamId, Span, counted, nearest, rules,
};

use crate::text::{findings, place, problem, verdict};
use crate::{leads, printable};

const MOST_LEADS: usize = 10;

pub fn explain_rule(rule: Rule) -> String {
    let mut out = format!("{} (by default: {})\n\n", rule.name, rule.level.name());
    let mut in_code = false;
    for line in rule.text.lines() {
        match line {
            _ if line.starts_with("```") => in_code = !in_code,
            _ if in_code => _ = writeln!(out, "{}", format!("    {line}").trim_end()),
            _ => {
                _ = writeln!(
                    out,
                    "{}",
                    line.strip_prefix("## ").map_or(line.to_owned(), |heading| format!("{heading}:"))
                )
            }
        }
    }
    out
}

/// Whether `target` is one of the ways to spell a seam: `table:public.orders`, or as little as `orders`.
pub fn names_seam(target: &str, id: &SeamId) -> bool {
    let leaf = id.name().rsplit('.').next().unwrap_or("");
    [&id.to_string(), &id.without_database(), id.name(), leaf, &format!("{}:{leaf}", id.kind().name())]
        .contains(&target)
}

/// `target` is `path:line`, a path, or a seam, whose `proofs` are needed. The error says what may have been meant.
pub fn explain(estate: &Estate, known: &Known, proofs: &Proofs, target: &str) -> Result<String, String> {
    explain_with(estate, known, proofs, target, &Grounds::default())
}

pub fn explain_with(
    estate: &Estate,
    known: &Known,
    proofs: &Proofs,
    target: &str,
    grounds: &Grounds,
) -> Result<String, String> {
    explain_with_leads(estate, known, proofs, target, grounds, &leads::find(estate))
}

pub fn explain_with_leads(
    estate: &Estate,
    known: &Known,
    proofs: &Proofs,
    target: &str,
    grounds: &Grounds,
    leads: &Leads,
) -> Result<String, String> {
    let mut parts = target.splitn(3, ':');
    let (path, line) = (parts.next().unwrap_or(""), parts.next());
    if let Some(file) = estate.sources.id(path) {
        let line = line.map(|line| line.parse().map_err(|_| format!("`{line}` is not a line number"))).transpose()?;
        return explain_place(estate, known, file, line, grounds);
    } else if path.contains(['/', '.']) && estate.sources.passed_over().any(|other| other == path) {
        let path = printable(path);
        return Ok(format!("{path} is not in a language that is read. `impact` searches such files for leads.\n"));
    }
    let meant = estate.seams.iter().filter(|(id, _)| names_seam(target, id));
    let ladder = Ladder::new(estate, proofs);
    let seams: Vec<String> =
        meant.map(|(id, seam)| explain_seam(estate, id, seam, &ladder, proofs, leads.of(id))).collect();
    if !seams.is_empty() {
        return Ok(seams.join("\n"));
    }
    let names: Vec<String> = estate
        .seams
        .keys()
        .flat_map(|id| [estate.name_of(id), id.name().rsplit('.').next().unwrap_or("").to_owned()])
        .collect();
    let known = names
        .iter()
        .map(String::as_str)
        .chain(rules::every().map(|rule| rule.name))
        .chain(estate.sources.iter().map(|(_, path)| path));
    let near = nearest(target, known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Err(printable(&format!("`{target}` is not a seam, a rule or a file of this estate{near}")))
}

fn explain_place(
    estate: &Estate,
    known: &Known,
    file: FileId,
    line: Option<u32>,
    grounds: &Grounds,
) -> Result<String, String> {
    let sources = &estate.sources;
    let path = printable(sources.path(file));
    let Some(component) = estate.component_of(file) else {
        return Ok(format!(
            "{path} is not analysed: it is taken for a test. `include` in seams.toml overrides that.\n"
        ));
    };
    if let Some(line) = line.filter(|line| {
        sources.line_span(file, *line).is_none_or(|span| span.start as usize >= sources.text(file).len())
    }) {
        return Err(format!("{path} has no line {line}"));
    }
    let is_here = |span: Span| span.file == file && line.is_none_or(|line| sources.line(span) == line);
    let mut out = format!(
        "{path}{}, in component {}\n\n",
        line.map(|line| format!(":{line}")).unwrap_or_default(),
        printable(component)
    );
    let header = out.len();
    let here = estate.findings.iter().filter(|found| is_here(found.span));
    out += &findings(sources, here.map(|found| (found, known.standing(found))), grounds);
    for (id, seam) in &estate.seams {
        let fields = seam.writers.iter().flat_map(|writer| &writer.fields).filter(|field| is_here(field.span));
        let fields: BTreeSet<&str> = fields.map(|field| field.name.as_str()).collect();
        if !fields.is_empty() || seam.writers.iter().any(|writer| is_here(writer.span)) {
            let readers = estate.reads.iter().filter(|read| {
                read.seam.as_ref() == Some(id) && read.field.as_deref().is_some_and(|field| fields.contains(field))
            });
            let named = if fields.is_empty() {
                String::new()
            } else {
                format!(
                    ": {} ({})",
                    Vec::from_iter(fields.iter().copied()).join(", "),
                    counted(readers.count(), "read")
                )
            };
            _ = writeln!(out, "{}", printable(&format!("writes {}{named}", estate.name_of(id))));
        }
        if seam.mentions.iter().any(|span| is_here(*span)) {
            _ = writeln!(
                out,
                "{}",
                printable(&format!(
                    "names {}{}",
                    estate.name_of(id),
                    if seam.writers.is_empty() { ", which is external" } else { "" }
                ))
            );
        }
    }
    for read in estate.reads.iter().filter(|read| is_here(read.span)) {
        let seam = read.seam.as_ref().map(|seam| format!(" {}", printable(&estate.name_of(seam)))).unwrap_or_default();
        _ = writeln!(out, "{}{seam}\n    {}", place(sources, read.span), verdict(estate, read));
        read.doubt().into_iter().for_each(|doubt| _ = writeln!(out, "    help: {}", doubt.cause.advice()));
        let lineage = read
            .seam
            .as_ref()
            .zip(read.field.as_ref())
            .map(|(seam, field)| estate.lineage(seam, field))
            .unwrap_or_default();
        for (seam, field, is_first) in &lineage {
            let how = if *is_first { "from" } else { "through" };
            _ = writeln!(out, "    {how} {}", printable(&format!("`{field}` of {}", estate.name_of(seam))));
        }
    }
    estate
        .problems
        .iter()
        .filter(|found| is_here(found.span))
        .for_each(|found| _ = writeln!(out, "{}", problem(sources, found)));
    if out.len() == header {
        out.push_str("No read or write was found here, which is not to say that it is safe.\n");
        out.push_str(
            "SQL counts only where it reaches a call that runs it, and old migrations are history, not readers.\n",
        );
    }
    Ok(out)
}

fn explain_seam(estate: &Estate, id: &SeamId, seam: &Seam, ladder: &Ladder, proofs: &Proofs, leads: &[Lead]) -> String {
    let (sources, graph) = (&estate.sources, estate.graph());
    let rung = ladder.seams().get(id).map(|rung| format!(" stands at {}", rung.name())).unwrap_or_default();
    let aside = Aside::of(id, !seam.writers.is_empty()).filter(|_| rung.is_empty());
    let rung = aside.map_or(rung, |why| format!(" is not on the ladder, as {}", why.phrase()));
    let beside = if leads.is_empty() { String::new() } else { format!(", with {}", leads::tally(leads)) };
    let mut lines = vec![format!("{}{rung}{beside}", estate.name_of(id))];
    if seam.writers.is_empty() {
        lines.push("\nExternal: nothing in the estate defines or writes it, so its reads are unknown.".to_owned());
    } else {
        let writers: Vec<&str> = graph.components(id, Edge::Writes).into_iter().map(|name| name.as_str()).collect();
        lines.push(format!("\nWritten by {}", writers.join(", ")));
    }
    for writer in &seam.writers {
        let state = writer.open.as_ref().map_or("closed".to_owned(), |doubt| {
            format!(
                "open: {}{}",
                doubt.detail,
                doubt.at.map(|at| format!(" ({})", sources.place(at))).unwrap_or_default()
            )
        });
        lines.push(format!("  {}, {state}", sources.place(writer.span)));
        let width = writer.fields.iter().map(|field| field.name.chars().count()).max().unwrap_or(0);
        lines.extend(
            writer
                .fields
                .iter()
                .map(|field| format!("    {:width$}  {}", field.name.as_str(), sources.place(field.span))),
        );
    }
    for (heading, others) in [("Derived from", seam.sources.iter().collect()), ("Feeds", graph.derived(id))] {
        let names: Vec<String> = Vec::<&SeamId>::into_iter(others).map(|other| estate.name_of(other)).collect();
        lines.extend((!names.is_empty()).then(|| format!("\n{heading} {}", names.join(", "))));
    }
    let reads: Vec<&Read> = estate.reads.iter().filter(|read| read.seam.as_ref() == Some(id)).collect();
    let readers = graph.components(id, Edge::Reads);
    lines.extend(readers.is_empty().then(|| "\nNo reader was found.".to_owned()));
    for component in readers {
        let own: Vec<&Read> =
            reads.iter().copied().filter(|read| estate.component_of(read.span.file) == Some(component)).collect();
        let count = |name: &str| own.iter().filter(|read| read.verdict.name() == name).count();
        lines.push(format!(
            "\nRead by {component}: {} held, {} broken, {} unknown",
            count("holds"),
            count("broken"),
            count("unknown")
        ));
        if let Some(row) = ladder.rows.iter().find(|row| row.seam == *id && row.component == *component) {
            lines.push(format!("  rung: {}", row.rung.name()));
            lines.extend(
                row.mutants
                    .iter()
                    .map(|index| format!("  caught: {}", crate::proofs::deed(estate, &proofs.mutants[*index]))),
            );
            lines.extend(crate::ladder::gate(row).map(|gate| format!("  {gate}")));
            lines.extend(row.next.iter().map(|next| format!("  next: {next}")));
        }
        let mut held: BTreeMap<(&str, u32), Vec<&str>> = BTreeMap::new();
        for read in own.iter().filter(|read| read.holds()) {
            held.entry((sources.path(read.span.file), sources.line(read.span)))
                .or_default()
                .extend(read.field.as_deref());
        }
        lines.extend(
            own.iter()
                .filter(|read| !read.holds())
                .map(|read| format!("  {}  {}", sources.place(read.span), verdict(estate, read))),
        );
        lines.extend(
            held.into_iter().map(|((path, line), fields)| format!("  {path}:{line}  holds: {}", fields.join(", "))),
        );
        let mentions =
            seam.mentions.iter().filter(|span| own.is_empty() && estate.component_of(span.file) == Some(component));
        lines.extend(mentions.map(|span| format!("  {}  names no field", sources.place(*span))));
    }
    if !leads.is_empty() {
        lines.push(format!("\n{}", leads::HEADING));
        lines.extend(leads.iter().take(MOST_LEADS).map(|lead| format!("  {}", leads::line(estate, lead))));
        lines.extend(
            (leads.len() > MOST_LEADS)
                .then(|| format!("  and {} more; `impact --all` lists them", leads.len() - MOST_LEADS)),
        );
    }
    lines
        .iter()
        .map(|line| {
            line.strip_prefix('\n').map_or_else(|| printable(line), |line| format!("\n{}", printable(line))) + "\n"
        })
        .collect()
}
