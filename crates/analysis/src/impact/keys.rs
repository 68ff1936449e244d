//! The lineage of the keys in JSON columns: from a message into a column, from column to column, and out into others.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use seamcheck_model::stored::{ColumnId, KeyRead};
use seamcheck_model::{Estate, Field, FileId, Name, SeamId, Span, Step, spell_path};

use super::flows::{Flows, Taken, field_id};
use crate::keys::{self, Keys, Search};
use crate::stages::Analysis;

/// The fields of a file's tables, by the columns that they are made from.
type Made<'e> = BTreeMap<(FileId, &'e ColumnId), Vec<(&'e SeamId, &'e Field)>>;

/// Each key that is read, with the name that its read has. A key that nothing reads in a column leads nowhere.
pub(super) fn add_flows<'e>(analysis: &Analysis, estate: &'e Estate, taken: &Taken, flows: &mut Flows<'e>) {
    if keys::reads(analysis).next().is_none() {
        return;
    }
    let traffic = analysis.traffic();
    let mut keys = Keys::new(analysis, &traffic);
    let (mut made, mut given) = (Made::new(), BTreeMap::<(FileId, &ColumnId), BTreeSet<Span>>::new());
    for (id, seam) in &estate.seams {
        for writer in &seam.writers {
            for field in &writer.fields {
                for input in field.inputs.as_deref().unwrap_or_default() {
                    made.entry((writer.span.file, input)).or_default().push((id, field));
                }
            }
        }
    }
    for read in keys::reads(analysis) {
        given.entry((read.path[0].1.file, &read.column)).or_default().extend(read.gives);
    }
    for read in keys::reads(analysis) {
        let Some((table, _)) = estate.seams.get_key_value(&read.column.0) else { continue };
        let steps = Vec::from_iter(read.path.iter().map(|(step, _)| step.clone()));
        for end in (1..=steps.len()).filter(|end| steps[end - 1] != Step::Item) {
            flow_in(estate, &mut keys, &read.column, &steps[..end], taken, flows);
        }
        let (own, place) = (field_id(table, &name_of(&read.column, &steps)), (read.path[0].1.file, &read.column));
        for (seam, field) in
            made.get(&place).into_iter().flatten().filter(|(_, field)| gives(read, field, &given[&place]))
        {
            flows.entry(own.clone()).or_default().insert((seam, &field.name));
        }
    }
}

fn name_of((_, column): &ColumnId, path: &[Step]) -> Name {
    spell_path(&[&[Step::Key(column.clone())], path].concat())
}

/// Whether a field that is made from a JSON column may be made from this key. `given` names those that some key gives.
fn gives(read: &KeyRead, field: &Field, given: &BTreeSet<Span>) -> bool {
    // Any other is the whole column again, or is worked out from one of those.
    read.gives.is_some_and(|own| own == field.span || !given.contains(&field.span) && field.name != read.column.1)
}

/// The flows by which a key gets into a column, from each column and each message on its way.
fn flow_in<'e>(
    estate: &'e Estate,
    keys: &mut Keys,
    column: &ColumnId,
    path: &[Step],
    taken: &Taken,
    flows: &mut Flows<'e>,
) {
    let documents = keys.documents(column);
    for column in &documents.columns {
        let Some((table, _)) = estate.seams.get_key_value(&column.0) else { continue };
        let (documents, name) = (keys.documents(column), name_of(column, path));
        let mut inputs = Vec::from_iter(documents.copied.iter().map(|from| field_id(&from.0, &name_of(from, path))));
        let having = Search::new(&documents.all, path, &name).having;
        for (id, seam) in documents.relayed.iter().filter_map(|seam| estate.seams.get_key_value(seam)) {
            let fields = seam.writers.iter().flat_map(|writer| &writer.fields);
            let sent = fields.filter(|field| having.iter().any(|key| key.span == field.span));
            inputs.extend(sent.map(|field| field_id(id, &field.name)));
        }
        for key in having {
            inputs.extend(key.inputs.as_deref().unwrap_or_default().iter().map(|(seam, name)| field_id(seam, name)));
            inputs.extend(taken.by(key.written()).iter().cloned());
        }
        for input in inputs {
            flows.entry(input).or_default().insert((table, interned(&name)));
        }
    }
}

/// An [`Impact`](seamcheck_model::Impact) borrows its names, and the estate has none for a key that is only passed on.
fn interned(name: &Name) -> &'static Name {
    static NAMES: Mutex<BTreeSet<&'static Name>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().expect("no holder panics");
    let known = names.get(name).copied().unwrap_or_else(|| Box::leak(Box::new(name.clone())));
    names.insert(known);
    known
}
