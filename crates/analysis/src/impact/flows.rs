//! Which fields take their values from which: the lineage of columns, and of the keys of payloads.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::facts::RowUse;
use seamcheck_model::{Estate, Kind, Name, SeamId, Span};

use crate::link::Rows;
use crate::link::naming::{self, Names};
use crate::link::stored::seams_in;
use crate::stages::Analysis;

/// A field as it is looked up. Two spellings of a column are one.
pub(super) type FieldId = (SeamId, Name);

pub(super) fn field_id(seam: &SeamId, name: &str) -> FieldId {
    (seam.clone(), if seam.kind() == Kind::Table { name.to_lowercase().into() } else { name.into() })
}

/// For each field, those that are made from it in one step.
pub(super) type Flows<'e> = BTreeMap<FieldId, BTreeSet<(&'e SeamId, &'e Name)>>;

pub(super) fn flows<'e>(analysis: &Analysis, estate: &'e Estate) -> Flows<'e> {
    let (taken, passed_on) = (taken(analysis, estate), passed_on(analysis, estate));
    let mut flows = Flows::new();
    for (id, seam) in &estate.seams {
        let upstream = passed_on.get(id).into_iter().flatten().filter_map(|other| estate.seams.get_key_value(other));
        let mut arrived: BTreeMap<Span, Vec<FieldId>> = BTreeMap::new();
        for (other, seam) in upstream {
            for field in seam.writers.iter().flat_map(|writer| &writer.fields) {
                arrived.entry(field.span).or_default().push(field_id(other, &field.name));
            }
        }
        for field in seam.writers.iter().flat_map(|writer| &writer.fields) {
            let written = field.listing.map_or(field.span, |listing| listing.span());
            let read = if id.kind() == Kind::Table { &[] } else { taken.by(written) };
            let others = read.iter().chain(arrived.get(&field.span).into_iter().flatten()).cloned();
            let inputs = field.inputs.as_deref().unwrap_or_default().iter().map(|(seam, name)| field_id(seam, name));
            inputs.chain(others).for_each(|input| _ = flows.entry(input).or_default().insert((id, &field.name)));
        }
    }
    super::keys::add_flows(analysis, estate, &taken, &mut flows);
    flows
}

/// For each key that a program gives a value, the fields of rows and messages that it reads to do so.
pub(super) struct Taken(BTreeMap<Span, Vec<FieldId>>);

impl Taken {
    pub fn by(&self, written: Span) -> &[FieldId] {
        let key = self.0.range(..=Span { end: u32::MAX, ..written }).next_back();
        key.filter(|(key, _)| key.contains(written)).map_or(&[], |(_, fields)| fields)
    }
}

fn taken(analysis: &Analysis, estate: &Estate) -> Taken {
    let mut reads: BTreeMap<Span, Vec<FieldId>> = BTreeMap::new();
    let mut in_programs = BTreeSet::new();
    for unit in analysis.extracted.own_units() {
        let facts = &unit.facts;
        in_programs.extend(facts.row_reads.iter().flat_map(|read| match &read.usage {
            RowUse::Unpack { targets, .. } => targets.clone(),
            _ => vec![read.span],
        }));
        in_programs.extend(facts.message_reads.iter().map(|read| read.span));
        in_programs.extend(facts.frame_reads.iter().map(|read| read.span));
        // A column that the query computes is at no seam, but those that it is made from are.
        for read in &facts.row_reads {
            let columns = read.queries.iter().filter_map(|query| analysis.judgement.of_query(unit.file, *query));
            for (index, column) in columns.flat_map(|columns| columns.list.iter().enumerate()) {
                let at = match &read.usage {
                    RowUse::Key(key, _) => column.name.eq_ignore_ascii_case(key).then_some(read.span),
                    RowUse::Index(wanted) => (*wanted == index as i64).then_some(read.span),
                    RowUse::Unpack { targets, rest: None } => targets.get(index).copied(),
                    _ => None,
                };
                let Some(at) = at else { continue };
                reads.entry(at).or_default().extend(column.fields().iter().map(|(seam, name)| field_id(seam, name)));
            }
        }
    }
    for read in estate.reads.iter().filter(|read| in_programs.contains(&read.span)) {
        let field = read.seam.as_ref().zip(read.field.as_ref()).map(|(seam, name)| field_id(seam, name));
        reads.entry(read.span).or_default().extend(field);
    }
    let mut taken: BTreeMap<Span, Vec<FieldId>> = BTreeMap::new();
    for (key, value) in analysis.extracted.facts().flat_map(|facts| &facts.flows).collect::<BTreeSet<_>>() {
        let within = reads.range(Span { end: 0, ..*value }..).take_while(|(at, _)| at.file == value.file);
        let within = within.take_while(|(at, _)| at.start < value.end).filter(|(at, _)| value.contains(**at));
        taken.entry(*key).or_default().extend(within.flat_map(|(_, fields)| fields).cloned());
    }
    Taken(taken)
}

/// For each seam, those whose messages get to it whole: through a reader that sends them on, or a subscription.
fn passed_on(analysis: &Analysis, estate: &Estate) -> BTreeMap<SeamId, BTreeSet<SeamId>> {
    let names = Names::new(&analysis.extracted);
    let mut passed: BTreeMap<SeamId, BTreeSet<SeamId>> = BTreeMap::new();
    for send in analysis.extracted.facts().flat_map(|facts| &facts.sends) {
        let mut found = Vec::new();
        seams_in(&send.shape, &mut found);
        passed.entry(names.seam(&send.seam)).or_default().extend(found.into_iter().map(|seam| names.seam(seam)));
    }
    for link in analysis.extracted.links() {
        let from = names.seam(&link.from);
        let bound = estate.seams.keys().filter(|seam| naming::is_bound(&from, seam));
        passed.entry(names.seam(&link.to)).or_default().extend(bound.cloned());
    }
    for pattern in estate.seams.keys().filter(|seam| seam.kind() != Kind::Queue && seam.name().contains('*')) {
        let fitting = estate.seams.keys().filter(|seam| *seam != pattern && naming::takes_in(pattern, seam));
        passed.entry(pattern.clone()).or_default().extend(fitting.cloned());
    }
    passed
}
