//! Compares two versions of an estate.

mod columns;
mod contents;
mod messages;
mod schema;

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{
    Cause, ContractChange, Diff, Edge, Estate, Fate, Finding, Hazard, Kind, Name, Read, Seam, SeamId, Span,
};

use crate::stages::Analysis;
pub use contents::retyped;

/// An analysis, with the estate that it gave.
#[derive(Clone, Copy)]
pub struct Version<'e> {
    pub analysis: &'e Analysis,
    pub estate: &'e Estate,
}

pub fn diff<'e>(before: Version<'e>, now: Version<'e>) -> Diff<'e> {
    let (base, today) = (before.estate, now.estate);
    let findings = |estate: &'e Estate| -> Vec<_> {
        let site = |one: &'e Finding| Site::new(estate, one.span, one.fault.rule.name, &one.seam, &one.field);
        estate.findings.iter().map(|finding| (finding, site(finding))).collect()
    };
    let was_written: BTreeSet<String> =
        base.seams.iter().filter(|(_, seam)| !seam.writers.is_empty()).map(|(id, _)| id.without_database()).collect();
    let unknown = |estate: &'e Estate| -> Vec<_> {
        // To read one more field of a seam that was always outside the estate is no news.
        let is_news = |read: &&Read| {
            let was_known = || read.seam.as_ref().is_some_and(|seam| was_written.contains(&seam.without_database()));
            read.doubt().is_some_and(|doubt| doubt.cause != Cause::External || was_known())
        };
        let site = |read: &'e Read| Site::new(estate, read.span, "", &read.seam, &read.field);
        estate.reads.iter().filter(is_news).map(|read| (read, site(read))).collect()
    };
    let problems = |estate: &'e Estate| -> Vec<_> {
        estate.problems.iter().map(|one| (one, Site::new(estate, one.span, "", &None, &None))).collect()
    };
    let (gone, broken) = unpaired(findings(base), findings(today));
    let mut hazards = schema::hazards(before, now);
    hazards.extend(messages::hazards(before, now));
    hazards.extend(contents::hazards(before, now));
    Diff {
        base,
        today,
        contracts: contracts(base, now),
        broken,
        gone,
        unknown: unpaired(unknown(base), unknown(today)).1,
        unparsed: unpaired(problems(base), problems(today)).1,
        hazards: grouped(hazards, base, today),
    }
}

/// What a finding or a read is, and where, with no line number.
struct Site<'e> {
    what: (&'e str, Option<String>, Option<&'e Name>),
    path: &'e str,
    symbol: Option<&'e Name>,
    code: &'e str,
}

impl<'e> Site<'e> {
    fn new(estate: &'e Estate, at: Span, rule: &'e str, seam: &Option<SeamId>, field: &'e Option<Name>) -> Site<'e> {
        let sources = &estate.sources;
        let line = sources.line_span(at.file, sources.line(at)).unwrap_or(at);
        Site {
            what: (rule, seam.as_ref().map(SeamId::without_database), field.as_ref()),
            path: sources.path(at.file),
            symbol: estate.symbol_at(at),
            code: sources.text(at.file)[line.range()].trim(),
        }
    }
}

/// Those of each side that have no partner on the other. The surest likenesses pair first.
fn unpaired<T>(mut old: Vec<(T, Site)>, mut new: Vec<(T, Site)>) -> (Vec<T>, Vec<T>) {
    // Which of the path, the symbol and the code have to be the same.
    for same in [(true, true, true), (true, true, false), (false, false, true), (false, true, false)] {
        let key = |site: &Site| {
            let (path, code) = (same.0.then(|| site.path.to_owned()), same.2.then(|| site.code.to_owned()));
            let (rule, seam, field) = &site.what;
            ((*rule).to_owned(), seam.clone(), field.cloned(), path, same.1.then(|| site.symbol.cloned()), code)
        };
        let mut free: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        let is_named = |site: &Site| same.0 || same.2 || site.symbol.is_some();
        for (index, (_, site)) in old.iter().enumerate().filter(|(_, (_, site))| is_named(site)) {
            free.entry(key(site)).or_default().push(index);
        }
        let mut taken = BTreeSet::new();
        new.retain(|(_, site)| free.get_mut(&key(site)).and_then(Vec::pop).map(|index| taken.insert(index)).is_none());
        old = old.into_iter().enumerate().filter(|(index, _)| !taken.contains(index)).map(|(_, one)| one).collect();
    }
    (old.into_iter().map(|(one, _)| one).collect(), new.into_iter().map(|(one, _)| one).collect())
}

pub(crate) fn contracts<'e>(base: &'e Estate, now: Version<'e>) -> Vec<ContractChange<'e>> {
    let (today, catalog) = (now.estate, now.analysis.schema.catalog());
    type Written<'e> = Option<(&'e SeamId, &'e Seam)>;
    let mut pairs: BTreeMap<String, (Written, Written)> = BTreeMap::new();
    let written = |estate: &'e Estate| estate.seams.iter().filter(|(_, seam)| !seam.writers.is_empty());
    // A database is called after its folder, so where a table's name is unique it goes by that alone.
    let ids = || written(base).map(|(id, _)| (base, id)).chain(written(today).map(|(id, _)| (today, id)));
    let shared: BTreeSet<String> = ids()
        .filter(|(estate, id)| estate.name_of(id) != id.without_database())
        .map(|(_, id)| id.without_database())
        .collect();
    let key =
        |id: &SeamId| if shared.contains(&id.without_database()) { id.to_string() } else { id.without_database() };
    written(base).for_each(|old| pairs.entry(key(old.0)).or_default().0 = Some(old));
    written(today).for_each(|new| pairs.entry(key(new.0)).or_default().1 = Some(new));
    let mut readers: BTreeMap<String, BTreeSet<&Name>> = BTreeMap::new();
    let graph = today.graph();
    for id in today.seams.keys() {
        let components = graph.components(id, Edge::Reads);
        let own = today.components.iter().map(|one| &one.name).filter(|name| components.contains(name));
        readers.entry(key(id)).or_default().extend(own);
    }
    let change = |(key, (old, new)): (String, (Written<'e>, Written<'e>))| {
        let is_closed = |side: Written| side.map(|(_, seam)| seam.is_closed());
        let (lacking, added) = (only_in(old, new), only_in(new, old));
        let fate = match (is_closed(old), is_closed(new)) {
            (None, _) => Fate::Added,
            (_, None) => Fate::Removed,
            (Some(true), Some(false)) => Fate::Opened,
            (Some(false), Some(true)) => Fate::Closed,
            _ if lacking.is_empty() && added.is_empty() => return None,
            _ => Fate::Changed,
        };
        let (removed, uncertain) =
            if is_closed(new) == Some(false) { (Vec::new(), lacking) } else { (lacking, Vec::new()) };
        let first_added = new.into_iter().flat_map(|(_, seam)| &seam.writers).flat_map(|writer| &writer.fields);
        let first_added =
            first_added.filter(|field| old.is_some() && added.contains(&&field.name)).map(|field| field.span).next();
        let first_lost =
            new.and_then(|(id, _)| removed.iter().chain(&uncertain).find_map(|name| catalog.lost_at(id, name)));
        Some(ContractChange {
            seam: new.or(old)?.0,
            at: first_added.or(first_lost).or(new.map(|(_, seam)| seam.writers[0].span)),
            readers: readers.get(&key).into_iter().flatten().copied().collect(),
            fate,
            added,
            removed,
            uncertain,
        })
    };
    let mut changes: Vec<ContractChange> = pairs.into_iter().filter_map(change).collect();
    changes.sort_by_key(|change| change.fate);
    changes
}

/// The outermost fields that `one` has and `other` lacks.
fn only_in<'e>(one: Option<(&SeamId, &'e Seam)>, other: Option<(&SeamId, &Seam)>) -> Vec<&'e Name> {
    let Some((id, seam)) = one else { return Vec::new() };
    let key = |name: &Name| if id.kind() == Kind::Table { name.to_lowercase() } else { name.to_string() };
    let others = other.iter().flat_map(|(_, seam)| &seam.writers).flat_map(|writer| &writer.fields);
    let mut seen: BTreeSet<String> = others.map(|field| key(&field.name)).collect();
    let names = seam.writers.iter().flat_map(|writer| &writer.fields).map(|field| &field.name);
    let names: Vec<&Name> = names.filter(|name| !name.starts_with('?') && seen.insert(key(name))).collect();
    let is_nested = |name: &Name| {
        names.iter().any(|outer| name.strip_prefix(outer.as_str()).is_some_and(|rest| rest.starts_with(['.', '['])))
    };
    names.iter().copied().filter(|name| !is_nested(name)).collect()
}

/// One hazard for each cause, with all of its places.
fn grouped(mut hazards: Vec<Hazard>, base: &Estate, today: &Estate) -> Vec<Hazard> {
    let key = |hazard: &Hazard| {
        (hazard.meeting, hazard.seam.without_database(), hazard.field.clone(), hazard.message.clone())
    };
    hazards.sort_by_cached_key(key);
    hazards.dedup_by(|later, first| {
        let is_same = key(later) == key(first);
        if is_same {
            first.before.append(&mut later.before);
            first.now.append(&mut later.now);
        }
        is_same
    });
    for hazard in &mut hazards {
        for (spans, estate) in [(&mut hazard.before, base), (&mut hazard.now, today)] {
            spans.sort_by_key(|span| estate.sources.order(*span));
            spans.dedup_by_key(|span| estate.sources.place(*span));
        }
    }
    hazards
}

/// The path, seam and field of each broken read. What is broken outright is no hazard as well.
fn broken(estate: &Estate) -> BTreeSet<(&str, String, Option<&Name>)> {
    let broken = estate.reads.iter().filter(|read| read.fault().is_some());
    let seam = |read: &Read| read.seam.as_ref().map(SeamId::without_database).unwrap_or_default();
    broken.map(|read| (estate.sources.path(read.span.file), seam(read), read.field.as_ref())).collect()
}
