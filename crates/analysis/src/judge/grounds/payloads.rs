//! Which writer or declared contract a read of a payload was held against, and what ties the two ends.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;
use seamcheck_model::rules::task_signature;
use seamcheck_model::wiring::{Link, REQUEST};
use seamcheck_model::{Estate, Finding, Ground, Hole, Kind, SeamId, Span, Writer};

use super::listed;
use crate::extract::Extracted;

pub(super) struct Payloads<'a> {
    extracted: &'a Extracted,
    estate: &'a Estate,
    links: Vec<&'a Link>,
    /// For each send and each read, the seams as its own code names them.
    named: OnceCell<FxHashMap<Span, Vec<&'a SeamId>>>,
}

impl<'a> Payloads<'a> {
    pub fn new(extracted: &'a Extracted, estate: &'a Estate) -> Payloads<'a> {
        Payloads { extracted, estate, links: extracted.links().collect(), named: OnceCell::new() }
    }

    pub fn ground(&self, finding: &Finding, seam: &SeamId) -> Ground {
        let (sources, related) = (&self.estate.sources, &finding.fault.related);
        let declared = self.extracted.settings().seams.get(seam).and_then(|declared| declared.contract.as_ref());
        if let Some((path, part)) = declared {
            let part = part.as_ref().map(|part| format!("#{part}")).unwrap_or_default();
            let note = format!("held against {path}{part}, which seams.toml gives as the `contract` of `{seam}`");
            return Ground::new("contract", note, sources.id(path).map(|file| Span::new(file, 0..0)));
        }
        let writers = self.estate.seams.get(seam).map_or(&[][..], |seam| &seam.writers);
        let is_blamed = |writer: &&Writer| {
            let mut own = writer.fields.iter().map(|field| field.span).chain([writer.span, writer.built]);
            own.any(|span| related.iter().any(|related| related.span == span))
        };
        let all = calls(writers.iter());
        let mut blamed = calls(writers.iter().filter(is_blamed));
        if blamed.is_empty() {
            blamed.clone_from(&all);
        }
        let declarations = self.extracted.declarations();
        if let Some(at) = blamed.iter().find(|at| declarations.connectors.iter().any(|one| one.span == **at)) {
            let note =
                format!("held against the changes that the connector at {} sends to `{seam}`", sources.place(*at));
            return Ground::new("writer", note, Some(*at));
        }
        let mut places = related.iter().map(|related| related.span).chain(blamed.iter().copied());
        if let Some(at) = places.find(|at| declarations.documents.iter().any(|one| one.file() == at.file)) {
            let note = format!("held against {}, which describes `{}`", sources.path(at.file), seam.name());
            return Ground::new("contract", note, Some(at));
        }
        let places = listed(sources, blamed.iter().copied());
        let whom = match (seam.kind(), related.first()) {
            (Kind::Task, Some(task)) if finding.fault.rule == task_signature::RULE => {
                format!("the task's signature at {}", sources.place(task.span))
            }
            (_, Some(other)) if blamed.is_empty() => format!("the task at {}", sources.place(other.span)),
            (Kind::Xcom, None) => "the tasks of the DAG that runs this code".to_owned(),
            _ if all.len() == 1 => format!("the only writer, at {places}"),
            _ if blamed.len() == 2 && all.len() == 2 => format!("both writers, at {places}"),
            _ if blamed.len() == all.len() => format!("all {} writers, at {places}", all.len()),
            _ => format!("{} of the {} writers, at {places}", blamed.len(), all.len()),
        };
        let at = blamed.first().copied().or(related.first().map(|related| related.span));
        Ground::new("writer", format!("held against {whom}; {}", self.tie(finding, seam, &blamed)), at)
    }

    fn named_at(&self, span: Span) -> &[&'a SeamId] {
        let index = || {
            let mut named: FxHashMap<Span, Vec<&SeamId>> = FxHashMap::default();
            for facts in self.extracted.facts() {
                for send in &facts.sends {
                    named.entry(send.span).or_default().push(&send.seam);
                }
                for read in &facts.message_reads {
                    named.entry(read.span).or_default().extend(&read.seams);
                }
            }
            named
        };
        self.named.get_or_init(index).get(&span).map_or(&[], Vec::as_slice)
    }

    fn tie(&self, finding: &Finding, seam: &SeamId, writers: &[Span]) -> String {
        let aliases = &self.extracted.settings().aliases;
        let means_it = |named: &SeamId| aliases.get(named).unwrap_or(named) == seam;
        let sent = || writers.iter().flat_map(|call| self.named_at(*call)).copied();
        let mut names = self.named_at(finding.span).iter().copied().chain(sent());
        if let Some(alias) = names.find(|named| *named != seam && means_it(named)) {
            return format!("seams.toml makes `{alias}` an alias of `{seam}`");
        }
        let links = || self.links.iter().filter(|link| means_it(&link.to));
        let link = links().find(|link| sent().any(|named| link.from.could_be(named))).or_else(|| links().next());
        if let Some(link) = link
            && !sent().any(means_it)
        {
            let place = self.estate.sources.place(link.span);
            return format!("`{}` leads to `{seam}` by the link at {place}", link.from);
        }
        let name = Hole::show(seam.name());
        match seam.kind() {
            Kind::Http => format!("the client's method and path fit the route `{}`", name.trim_end_matches(REQUEST)),
            Kind::Task => format!("the call names the task `{}`", name.split('[').next().unwrap_or(&name)),
            Kind::Xcom => "a pull is tied to a push by the DAG, the task's id and the key".to_owned(),
            Kind::File => format!("the path at both ends comes to `{name}`"),
            _ if name.contains('*') => format!("the reader's pattern `{name}` takes in what is written there"),
            kind => format!("the {}'s name at both ends comes to `{name}`", kind.name()),
        }
    }
}

/// One call may send several shapes, each of which is a writer of its own.
fn calls<'w>(writers: impl Iterator<Item = &'w Writer>) -> Vec<Span> {
    let mut calls = Vec::new();
    for writer in writers {
        if !calls.contains(&writer.span) {
            calls.push(writer.span);
        }
    }
    calls
}
