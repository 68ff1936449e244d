//! Each seam as the page has it: its writers, and its fields against its readers.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_ledger::{Aside, Entry, Row, Step};
use seamcheck_model::{
    Estate, Kind, Lead, Lineage, Mutant, Name, Proofs, Read, Seam, SeamId, Span, is_read_source, is_unread_source,
};
use serde_json::{Value, json};

use super::excerpts::head;
use super::{Detail, Index};
use crate::printable;

/// Of one seam's writers and leads, and of one row's mutants.
const MOST_LISTED: usize = 8;
/// Of the leads of each field, beyond those.
const MOST_OF_A_FIELD: usize = 3;

/// Where a step of a lineage leads: the places of a seam and of its field.
type Stop = (Option<usize>, Option<usize>);

/// The fields of one seam, each once. A read that names none has the field `None`.
#[derive(Default)]
struct Fields<'e> {
    places: BTreeMap<Option<String>, usize>,
    /// Each with the place that names it.
    list: Vec<(Option<&'e Name>, Option<Span>)>,
}

fn key(seam: &SeamId, name: Option<&Name>) -> Option<String> {
    name.map(|name| if seam.kind() == Kind::Table { name.to_lowercase() } else { name.to_string() })
}

impl<'e> Fields<'e> {
    fn add(&mut self, seam: &SeamId, name: Option<&'e Name>, named_at: Option<Span>) {
        self.places.entry(key(seam, name)).or_insert_with(|| {
            self.list.push((name, named_at));
            self.list.len() - 1
        });
    }

    fn of(&self, seam: &SeamId, name: Option<&Name>) -> Option<usize> {
        self.places.get(&key(seam, name)).copied()
    }
}

/// Those that are written, then those that are only read, and then the keys that are only passed on.
fn fields<'e>(estate: &'e Estate, lineage: &Lineage<'e>) -> BTreeMap<&'e SeamId, Fields<'e>> {
    let mut all: BTreeMap<&SeamId, Fields> = BTreeMap::new();
    for (id, seam) in &estate.seams {
        let (own, written) = (all.entry(id).or_default(), seam.writers.iter().flat_map(|writer| &writer.fields));
        written
            .filter(|field| !field.name.starts_with('?'))
            .for_each(|field| own.add(id, Some(&field.name), Some(field.span)));
    }
    let read = estate.reads.iter().filter_map(|read| Some((read.seam.as_ref()?, read.field.as_ref())));
    for (id, name) in read.chain(lineage.keys().copied().filter(|(_, name)| name.is_some())) {
        all.entry(id).or_default().add(id, name, None);
    }
    all
}

pub(super) fn all(index: &mut Index, proofs: &Proofs, detail: Detail, steps: &BTreeMap<&Step, usize>) -> Value {
    let (estate, programme) = (index.estate, detail.programme);
    let mut reads: BTreeMap<(SeamId, Name), Vec<&Read>> = BTreeMap::new();
    for read in &estate.reads {
        let row = read.seam.clone().zip(estate.component_of(read.span.file).cloned());
        row.into_iter().for_each(|row| reads.entry(row).or_default().push(read));
    }
    let entries: BTreeMap<&SeamId, &[Entry]> =
        programme.entries.chunk_by(|a, b| a.row.seam == b.row.seam).map(|own| (&own[0].row.seam, own)).collect();
    let aside: BTreeMap<&SeamId, &[(Row, Aside)]> =
        programme.aside.chunk_by(|a, b| a.0.seam == b.0.seam).map(|own| (&own[0].0.seam, own)).collect();
    let fields = fields(estate, detail.lineage);
    let mut steps_from: BTreeMap<(&SeamId, Option<usize>), Vec<Stop>> = BTreeMap::new();
    for ((id, name), next) in detail.lineage {
        let place = |seam: &SeamId, name: Option<&Name>| name.map(|name| fields[seam].of(seam, Some(name)));
        // A column with no name leads nowhere.
        let next =
            next.iter().map(|(to, name)| (index.seam(Some(to)), place(to, *name))).filter(|(_, to)| *to != Some(None));
        steps_from
            .insert((id, place(id, *name).flatten()), next.map(|(seam, field)| (seam, field.flatten())).collect());
    }
    let next = |id: &SeamId, field: Option<usize>| json!(steps_from.get(&(id, field)).map_or(&[][..], Vec::as_slice));
    let wire = |(id, seam): (&SeamId, &Seam)| {
        let (fields, entries) = (&fields[id], entries.get(id).copied().unwrap_or_default());
        let aside = aside.get(id).copied().unwrap_or_default();
        let own = |row: &Row| reads[&(id.clone(), row.component.clone())].as_slice();
        let mut rows = Vec::new();
        for entry in entries {
            let mut wire = row(index, &entry.row, own(&entry.row), fields, proofs);
            wire["owners"] = entry.owners.iter().map(|owner| owner.map(printable)).collect();
            wire["step"] = json!(entry.step.as_ref().map(|step| steps[step]));
            rows.push(wire);
        }
        let (leads, lead_counts) = leads(index, id, detail.leads.of(id), fields);
        let field = |(place, (name, span)): (usize, &(Option<&Name>, Option<Span>))| {
            json!([
                name.map(|name| printable(name)),
                span.map(|span| index.excerpts.of(span)),
                next(id, Some(place)),
                lead_counts[place]
            ])
        };
        let listed: Vec<Value> = fields.list.iter().enumerate().map(field).collect();
        let components: BTreeSet<_> =
            seam.writers.iter().filter_map(|writer| index.component_at(writer.built)).collect();
        let readers = entries.iter().map(|entry| &entry.row).chain(aside.iter().map(|(row, _)| row));
        let mut files: BTreeSet<_> = readers.flat_map(own).map(|read| read.span.file).collect();
        let mentions = seam.mentions.iter().filter(|span| files.insert(span.file));
        json!({
            "name": printable(&estate.name_of(id)),
            "contract": seam.contract(),
            "writtenBy": components,
            "writers": writers(index, seam),
            "writerCount": seam.writers.len(),
            "sources": seam.sources.iter().filter_map(|source| index.seam(Some(source))).collect::<Vec<_>>(),
            "next": next(id, None),
            "fields": listed,
            "rows": rows,
            "aside": aside.first().map(|(_, why)| why.phrase()),
            "asideRows": aside.iter().map(|(one, _)| row(index, one, own(one), fields, proofs)).collect::<Vec<_>>(),
            "tiers": Vec::from_iter((0..programme.tiers.len()).filter(|tier| programme.tiers[*tier].has(id))),
            "dependents": entries.first().map(|entry| entry.dependents),
            "mentions": mentions.map(|span| index.excerpts.of(*span)).collect::<Vec<_>>(),
            "leads": leads,
            "leadCount": detail.leads.of(id).len(),
        })
    };
    estate.seams.iter().map(wire).collect()
}

/// The likeliest of the seam and of each field, and how many each field has.
fn leads(index: &mut Index, seam: &SeamId, leads: &[Lead], fields: &Fields) -> (Vec<Value>, Vec<usize>) {
    let (mut shown, mut counts) = (Vec::new(), vec![0; fields.list.len()]);
    for (place, one) in leads.iter().enumerate() {
        let field = one.field.as_ref().and_then(|name| fields.of(seam, Some(name)));
        field.into_iter().for_each(|field| counts[field] += 1);
        if place < MOST_LISTED || field.is_some_and(|field| counts[field] <= MOST_OF_A_FIELD) {
            shown.push(lead(index, one, field));
        }
    }
    (shown, counts)
}

/// A line of configuration may hold a secret, and the page is passed around. So only code is quoted.
fn lead(index: &mut Index, lead: &Lead, field: Option<usize>) -> Value {
    let path = index.estate.sources.path(lead.span.file);
    let is_code = is_read_source(path) || is_unread_source(path);
    let place = if is_code { index.excerpts.of(lead.span) } else { index.excerpts.bare(lead.span) };
    json!([place, lead.rank.name(), lead.field.as_deref().map(printable), field])
}

/// The open ones first, because they decide the rung.
fn writers(index: &mut Index, seam: &Seam) -> Value {
    let mut writers: Vec<_> = seam.writers.iter().collect();
    writers.sort_by_key(|writer| writer.open.is_none());
    let wire = writers.into_iter().take(MOST_LISTED).map(|writer| {
        json!({"place": index.excerpts.of(writer.built), "open": writer.open.as_ref().map(|doubt| printable(&doubt.detail))})
    });
    wire.collect()
}

fn row(index: &mut Index, row: &Row, reads: &[&Read], fields: &Fields, proofs: &Proofs) -> Value {
    let mut cells: BTreeMap<Option<usize>, Vec<&Read>> = BTreeMap::new();
    reads.iter().for_each(|read| cells.entry(fields.of(&row.seam, read.field.as_ref())).or_default().push(read));
    let cell = |(field, mut reads): (Option<usize>, Vec<&Read>)| {
        reads.sort_by_key(|read| (read.fault().is_none(), read.holds()));
        let shown = reads.iter().map(|read| {
            let excuse = read.excuse.as_ref().map(|reason| format!("ignored: {reason}"));
            let remarks: Vec<String> = crate::json::reason(read).into_iter().chain(excuse).collect();
            json!([index.excerpts.of(read.span), read.verdict.index(), index.excerpts.remark(&remarks.join("; "))])
        });
        json!([field, shown.collect::<Vec<_>>()])
    };
    let cells: Vec<Value> = cells.into_iter().map(cell).collect();
    let mutants =
        row.mutants.iter().take(MOST_LISTED).map(|place| mutant(index, &proofs.mutants[*place], &row.component));
    json!({
        "mutants": mutants.collect::<Vec<_>>(),
        "component": index.component(&row.component),
        "rung": row.rung as usize,
        "crosses": row.crosses,
        "gate": crate::ladder::gate(row).map(|gate| printable(&gate)),
        "next": row.next.as_deref().map(|next| index.excerpts.remark(next)),
        "cells": cells,
    })
}

fn mutant(index: &mut Index, mutant: &Mutant, component: &Name) -> Value {
    let edits = mutant.edits.iter().take(2).map(|edit| {
        let changed = crate::proofs::changed(&index.estate.sources, edit);
        let (before, after) =
            (changed.before.map(|line| head(&line, 160)), head(&changed.after.replace(['\r', '\n'], " "), 160));
        json!({"path": printable(changed.path), "line": changed.line, "before": before, "after": after})
    });
    let edits: Vec<Value> = edits.collect();
    let caught =
        mutant.answers.iter().filter(|answer| answer.component == *component && answer.outcome == mutant.outcome);
    let said: Option<(Span, &String)> = caught.map(|answer| (answer.span, &answer.said)).next();
    json!({
        "change": printable(&mutant.change),
        "edits": edits,
        "said": said.map(|(span, said)| json!({"place": index.excerpts.of(span), "label": printable(said)})),
    })
}
