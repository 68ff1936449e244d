//! Each seam as the page has it: its writers, and its fields against its readers.

use std::collections::BTreeMap;

use seamcheck_ledger::{Ladder, Row};
use seamcheck_model::{
    Kind, Lead, Leads, Mutant, Name, Proofs, Read, Seam, SeamId, Span, is_read_source, is_unread_source,
};
use serde_json::{Value, json};

use super::Index;
use super::excerpts::head;
use crate::printable;

/// For one field and one component. Every read is counted, and every broken one is among the findings.
const MOST_READS: usize = 3;
/// Of one seam's writers and leads, and of one row's mutants.
const MOST_LISTED: usize = 8;

/// The fields of one seam, each once. A read that names none has the field `None`.
#[derive(Default)]
struct Fields {
    places: BTreeMap<Option<String>, usize>,
    list: Vec<Value>,
}

impl Fields {
    fn of(&mut self, seam: &SeamId, name: Option<&Name>, named_at: impl FnOnce() -> Option<usize>) -> usize {
        let key = name.map(|name| if seam.kind() == Kind::Table { name.to_lowercase() } else { name.to_string() });
        *self.places.entry(key).or_insert_with(|| {
            self.list.push(json!([name.map(|name| printable(name)), named_at()]));
            self.list.len() - 1
        })
    }
}

pub(super) fn all(index: &mut Index, ladder: &Ladder, proofs: &Proofs, leads: &Leads) -> Value {
    let estate = index.estate;
    let mut reads: BTreeMap<(&SeamId, &Name), Vec<&Read>> = BTreeMap::new();
    for read in &estate.reads {
        let row = read.seam.as_ref().zip(estate.component_of(read.span.file));
        row.into_iter().for_each(|row| reads.entry(row).or_default().push(read));
    }
    let rows: BTreeMap<&SeamId, &[Row]> =
        ladder.rows.chunk_by(|a, b| a.seam == b.seam).map(|rows| (&rows[0].seam, rows)).collect();
    let mut dependents: BTreeMap<&SeamId, Vec<Option<usize>>> = BTreeMap::new();
    ladder.dependents.iter().for_each(|(seam, name)| dependents.entry(seam).or_default().push(index.component(name)));
    let wire = |(id, seam): (&SeamId, &Seam)| {
        let mut fields = Fields::default();
        for field in seam.writers.iter().flat_map(|writer| &writer.fields).filter(|field| !field.name.starts_with('?'))
        {
            fields.of(id, Some(&field.name), || Some(index.excerpts.of(field.span)));
        }
        let own = rows.get(id).copied().unwrap_or_default().iter();
        let own: Vec<Value> =
            own.map(|one| row(index, one, &reads[&(id, &one.component)], &mut fields, proofs)).collect();
        let leads = leads.of(id);
        let mut components: Vec<_> =
            seam.writers.iter().filter_map(|writer| index.component_at(writer.built)).collect();
        components.sort();
        components.dedup();
        json!({
            "name": printable(&estate.name_of(id)),
            "contract": seam.contract(),
            "writtenBy": components,
            "writers": writers(index, seam),
            "writerCount": seam.writers.len(),
            "sources": seam.sources.iter().filter_map(|source| index.seam(Some(source))).collect::<Vec<_>>(),
            "fields": fields.list,
            "rows": own,
            "dependents": dependents.get(id).map_or(&[][..], Vec::as_slice),
            "leads": leads.iter().take(MOST_LISTED).map(|one| lead(index, one)).collect::<Vec<_>>(),
            "leadCount": leads.len(),
        })
    };
    estate.seams.iter().map(wire).collect()
}

/// A line of configuration may hold a secret, and the page is passed around. So only code is quoted.
fn lead(index: &mut Index, lead: &Lead) -> Value {
    let path = index.estate.sources.path(lead.span.file);
    let is_code = is_read_source(path) || is_unread_source(path);
    let place = if is_code { index.excerpts.of(lead.span) } else { index.excerpts.bare(lead.span) };
    json!([place, lead.rank.name(), lead.field.as_deref().map(printable)])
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

fn row(index: &mut Index, row: &Row, reads: &[&Read], fields: &mut Fields, proofs: &Proofs) -> Value {
    let mut cells: BTreeMap<usize, Vec<&Read>> = BTreeMap::new();
    reads
        .iter()
        .for_each(|read| cells.entry(fields.of(&row.seam, read.field.as_ref(), || None)).or_default().push(read));
    let cell = |(field, mut reads): (usize, Vec<&Read>)| {
        let counts = [0, 1, 2].map(|wanted| reads.iter().filter(|read| read.verdict.index() == wanted).count());
        reads.sort_by_key(|read| (read.fault().is_none(), read.holds()));
        let shown = reads.iter().take(MOST_READS).map(|read| {
            let excuse = read.excuse.as_ref().map(|reason| format!("ignored: {reason}"));
            let remarks: Vec<String> = crate::json::reason(read).into_iter().chain(excuse).collect();
            json!([index.excerpts.of(read.span), read.verdict.index(), index.excerpts.remark(&remarks.join("; "))])
        });
        json!([field, counts, shown.collect::<Vec<_>>()])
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
