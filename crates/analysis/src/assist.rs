//! What an editor asks of an analysis: the names that could stand at a place, a column's type, and fixes.

use std::collections::BTreeMap;

use seamcheck_model::{Code, Edit, Estate, Fault, Finding, Kind, Language, Name, Read, SeamId, Span};

use crate::diff::Version;
use crate::edit::Edited;
use crate::judge::messages::writer;
use crate::keys::Keys;
use crate::rename::dialect_of;
use crate::rename::literals::string_at;
use crate::rename::names::{Names, split};
use crate::rename::spelling::Speller;
use crate::stages::Analysis;

/// It takes the place of an unfinished name. No field is called so, or anything like it.
const PROBE: &str = "zqzq0";

/// A name that could stand at a place.
#[non_exhaustive]
pub struct Offer {
    pub name: Name,
    /// As it has to be written there.
    pub text: String,
    pub seam: Option<SeamId>,
}

/// A column's type, where that is known.
pub fn type_of(analysis: &Analysis, seam: &SeamId, column: &str) -> Option<Name> {
    let types = analysis.schema.catalog().types_of(seam).into_iter();
    types.filter(|(name, _)| name.eq_ignore_ascii_case(column)).find_map(|(_, kind)| kind)
}

fn quoted_names(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// The fields that a seam's writers give, or its readers use. Under a column, the keys that are stored in it.
fn fields(analysis: &Analysis, estate: &Estate, seam: &SeamId, parent: &str) -> Vec<Name> {
    let written = estate.seams.get(seam).into_iter().flat_map(|seam| &seam.writers).flat_map(|one| &one.fields);
    let read = estate.reads.iter().filter(|read| read.seam.as_ref() == Some(seam) && read.fault().is_none());
    let mut all =
        Vec::from_iter(written.map(|field| &field.name).chain(read.filter_map(|read| read.field.as_ref())).cloned());
    if let Some((column, _)) = parent.split_once('.').filter(|_| seam.kind() == Kind::Table) {
        let traffic = analysis.traffic();
        let documents = Keys::new(analysis, &traffic).documents(&(seam.clone(), column.trim_end_matches("[]").into()));
        let nowhere = Span::new(seamcheck_model::FileId(0), 0..0);
        let keys = documents.all.iter().flat_map(|document| writer(nowhere, &document.shape).fields);
        all.extend(keys.map(|key| Name::from(format!("{column}.{}", key.name))));
    }
    all.iter().map(|name| split(name)).filter(|(own, _)| *own == parent).map(|(_, name)| name.into()).collect()
}

/// The columns or the keys that could stand for the unfinished name at `word`, which may be empty.
pub fn offers(analysis: &Analysis, word: Span) -> Vec<Offer> {
    let text = analysis.sources().text(word.file);
    let (before, after) = (&text[..word.start as usize], &text[word.end as usize..]);
    let is_set = before.trim_end().rsplit(char::is_whitespace).next().is_some_and(|it| it.eq_ignore_ascii_case("set"));
    // What the place needs after the name, if it is to parse.
    let end = match ["[\"", "['"].iter().find(|open| before.ends_with(**open)).map(|open| &open[1..]) {
        Some(quote) if !after.starts_with(quote) => format!("{quote}]"),
        _ if is_set && !after.trim_start().starts_with('=') => " = NULL".to_owned(),
        _ => String::new(),
    };
    offers_before(analysis, word, &end)
}

fn offers_before(analysis: &Analysis, word: Span, end: &str) -> Vec<Offer> {
    let (path, text) = (analysis.sources().path(word.file), analysis.sources().text(word.file));
    let edit = Edit { path: path.to_owned(), range: word.range(), text: format!("{PROBE}{end}") };
    let probed = analysis.edited(Edited::new(analysis.sources(), [&edit]).sources);
    let (estate, mut found) = (probed.estate(), BTreeMap::<Name, Option<SeamId>>::new());
    let is_probe =
        |read: &&Read| read.span.file == word.file && read.field.as_ref().is_some_and(|it| it.ends_with(PROBE));
    let mut is_column = false;
    for read in estate.reads.iter().filter(is_probe) {
        let parent = read.field.as_deref().map_or("", |field| split(field).0);
        let related = read.fault().into_iter().flat_map(|fault| &fault.related);
        let defines =
            |span: Span| estate.seams.iter().find(|(_, seam)| seam.writers.iter().any(|one| one.span == span));
        let mut seams = Vec::from_iter(related.filter_map(|related| defines(related.span)).map(|(id, _)| id));
        // A query's own columns are at no seam, and only its fault lists them.
        let listed = read.fault().and_then(|fault| fault.help.as_deref()).unwrap_or("");
        if seams.is_empty() && !listed.ends_with('`') || read.seam.as_ref().is_some_and(|it| it.kind() != Kind::Table) {
            seams.extend(&read.seam);
        }
        if read.seam.is_none() && read.doubt().is_some() {
            let is_here = |seam: &seamcheck_model::Seam| seam.mentions.iter().any(|span| span.file == word.file);
            seams.extend(
                estate.seams.iter().filter(|(id, seam)| id.kind() == Kind::Table && is_here(seam)).map(|(id, _)| id),
            );
        }
        is_column |= parent.is_empty() && read.seam.as_ref().is_none_or(|seam| seam.kind() == Kind::Table);
        for seam in seams {
            found.extend(fields(&probed, &estate, seam, parent).into_iter().map(|name| (name, Some(seam.clone()))));
        }
        quoted_names(listed).for_each(|name| _ = found.entry(name.into()).or_default());
    }
    found.retain(|name, _| name != PROBE && !name.starts_with('?'));
    let is_bare = !text[..word.start as usize].ends_with(['"', '\'', '`', '['])
        && (Language::of(path) == Some(Language::Sql) || string_at(path, text, word.start as usize).is_some());
    let dialect = found.values().flatten().next().map_or(estate.dialect, |seam| dialect_of(&estate, seam));
    let speller = Speller::new(analysis, Names { old: PROBE.into(), new: PROBE.into(), is_column }, dialect);
    let text = |name: &Name| {
        if is_column && is_bare { speller.in_sql(word.file, word.start as usize, name) } else { name.to_string() }
    };
    found.into_iter().map(|(name, seam)| Offer { text: text(&name), name, seam }).collect()
}

/// The one name that a fault's help offers.
fn suggested(fault: &Fault) -> Option<&str> {
    let help = fault.help.as_deref().filter(|help| help.contains(" now called `") || help.contains(" named `"))?;
    quoted_names(help).last()
}

/// The name that a finding suggests, and the edits that take it.
pub fn new_name(Version { analysis, estate }: Version, finding: &Finding) -> Option<(Name, Vec<Edit>)> {
    let (new, (parent, old)) = (Name::from(suggested(&finding.fault)?), split(finding.field.as_deref()?));
    let is_column = parent.is_empty() && finding.seam.as_ref().is_none_or(|seam| seam.kind() == Kind::Table);
    let dialect = finding.seam.as_ref().map_or(estate.dialect, |seam| dialect_of(estate, seam));
    let speller = Speller::new(analysis, Names { old: old.into(), new: new.clone(), is_column }, dialect);
    let edits = speller.places(finding.span).into_iter().map(|at| Some(speller.respell(at, false).ok()?.edit));
    Some((new, edits.collect::<Option<_>>()?))
}

/// The edit that puts an ignore comment, with this reason, on a line of its own above a finding.
pub fn ignore_comment(estate: &Estate, finding: &Finding, reason: &str) -> Option<Edit> {
    let (sources, at) = (&estate.sources, finding.span);
    let (path, text, line) =
        (sources.path(at.file), sources.text(at.file), sources.line_span(at.file, sources.line(at))?);
    let (start, extension) = (line.start as usize, path.rsplit('.').next()?);
    let is_program = extension == "py" || Code::of(path).is_some();
    let marker = match extension {
        // A string that goes on from the line above is a query.
        _ if is_program && string_at(path, text, start).is_some() => "--",
        _ if is_program && text[..start].trim_end().ends_with('\\') => return None,
        "py" | "yml" | "yaml" | "lkml" => "#",
        "prisma" => "//",
        _ if is_program => "//",
        _ if Language::of(path) == Some(Language::Sql) => "--",
        _ => return None,
    };
    let code = &text[line.range()];
    let (indent, end) =
        (&code[..code.len() - code.trim_start().len()], if text.contains("\r\n") { "\r\n" } else { "\n" });
    let comment = format!("{indent}{marker} seamcheck: ignore[{}] {reason}{end}", finding.fault.rule.name);
    Some(Edit { path: path.to_owned(), range: start..start, text: comment })
}

/// The reads whose names are spelled at a byte of a file, though they are used elsewhere.
pub fn reads_of_constant<'e>(Version { analysis, estate }: Version<'e>, at: Span) -> Vec<(&'e Read, Span)> {
    let spelled =
        analysis.extracted.own_units().flat_map(|unit| &unit.columns.spelled).filter(|(_, own)| own.contains(at));
    spelled
        .flat_map(|(span, own)| estate.reads.iter().filter(move |read| read.span == *span).map(|read| (read, *own)))
        .collect()
}
