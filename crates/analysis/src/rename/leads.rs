//! The leads that a rename leaves. A search goes by text alone, so those that the rename accounts for are taken out.

use seamcheck_dbt::Role;
use seamcheck_model::{Code, Sources, Span};

use super::Load;
use super::changes::overlap;
use super::left::Remains;
use super::literals::string_at;
use super::mend::Mender;
use super::names::is_name_part;
use super::outcome::{Outcome, State};
use super::traces::{Traces, is_near, is_placeholder};
use crate::leads::Search;
use crate::settings::Settings;

/// Whether the text shows a mention to be a name of the program's own, and no use of a field.
fn is_own_name(sources: &Sources, at: Span, has_mapping: bool) -> bool {
    let (path, text) = (sources.path(at.file), sources.text(at.file));
    let (before, after) = (&text[..at.start as usize], &text[at.end as usize..]);
    let previous = before.trim_end_matches(['"', '`', '\\']).trim_end().rsplit(|c| !is_name_part(c)).next();
    let is_bound = || {
        after.trim_start_matches(['"', '\'']).starts_with([':', '='])
            && is_near(text, at, |before, _| is_placeholder(before))
    };
    let is_code = Code::of(path).is_some() && string_at(path, text, at.start as usize).is_none();
    match Code::of(path) {
        Some(Code::TypeScript) if is_code => {
            let is_key =
                before.trim_end().ends_with(['{', ',', ';']) && after.trim_start().starts_with([':', '?', ',', '}']);
            !before.ends_with('.') && !is_key || is_bound()
        }
        Some(_) if is_code => has_mapping,
        _ if !seamcheck_model::is_read_source(path) => false,
        _ => previous.is_some_and(|word| word.eq_ignore_ascii_case("as")) || is_placeholder(before) || is_bound(),
    }
}

pub(super) fn add(
    remains: &mut Remains,
    search: &Search,
    mender: &Mender,
    outcome: &mut Outcome,
    settings: &Settings,
    load: Load,
) {
    let (before, names) = (mender.before, &mender.speller.names);
    let others = load(search.needs(&outcome.analysis));
    let found = search.run(&outcome.analysis, &mut outcome.estate, others);
    let sources = &outcome.estate.sources;
    let mapped = outcome.changes.iter().filter(|change| change.edit.range.is_empty());
    let mapped = Vec::from_iter(mapped.filter_map(|change| change.anchor));
    let has_mapping = mapped.iter().any(|at| Code::of(sources.path(at.file)).is_some());
    let is_sound = |read: &&seamcheck_model::Read| read.holds() && outcome.state(read, names) == State::Sound;
    let of_name = before.estate.reads.iter().filter(|read| read.field.as_ref().is_some_and(|it| names.ends_in_old(it)));
    let mut sound = Vec::from_iter(of_name.filter(is_sound).map(|read| read.span));
    let others = before.estate.seams.iter().filter(|(id, _)| !outcome.is_renamed(id));
    let fields = others.flat_map(|(_, seam)| &seam.writers).flat_map(|writer| &writer.fields);
    sound.extend(fields.filter(|field| names.ends_in_old(&field.name)).map(|field| field.span));
    let is_accounted_for = |at: Span| {
        let whole = sources.line_span(at.file, sources.line(at)).unwrap_or(at);
        let (line, word) = (&sources.text(at.file)[whole.range()], &sources.text(at.file)[at.range()]);
        // As in `amount = Column("cents")`.
        let is_attribute =
            line.trim_start().strip_prefix(word).is_some_and(|rest| rest.starts_with(" =") || rest.starts_with(':'))
                && line.matches(word).count() == 1
                && outcome.is_written(whole);
        let key = line.trim_start_matches([' ', '-', '{']).split(':').next();
        // The columns in dbt's YAML have been gone through.
        outcome.analysis.extracted.role(at.file) == Some(Role::Properties)
            && matches!(key, Some("name" | "description"))
            || outcome.is_written(at)
            || is_attribute
            || outcome.original(at).is_some_and(|was| sound.iter().chain(&mapped).any(|own| overlap(*own, was)))
            || is_own_name(sources, at, has_mapping)
    };
    for lead in found.leads.iter().filter(|lead| lead.field.as_ref().is_some_and(|field| names.ends_in_old(field))) {
        if !is_accounted_for(lead.span) {
            remains.add(sources, lead.span, format!("a {} lead", lead.rank.name()));
        }
    }
    Traces { mender, outcome, settings, is_accounted_for: &is_accounted_for }.add(remains, load);
}
