//! The mutants of a JSON column: a key renamed at each place that stores it, be that a producer several seams away.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{Access, Field, Name, Read, SeamId, Span, Step, spell_path};

use super::baseline::Baseline;
use super::edits;
use super::plan::Plan;
use crate::keys::{self, Keys, Search};
use crate::stages::Analysis;

/// In a [`Pair`](super::plan::Pair), this stands for the writers of a table's documents.
const DOCUMENTS: usize = usize::MAX;

/// A key whose writers are all seen, so that a read of it is sure to break when they rename it.
pub(super) struct Renamable {
    key: Name,
    written: Vec<Field>,
    /// The tables that it passes through.
    tables: Vec<SeamId>,
}

/// By the table and the name of each read.
pub(super) type Renamables = BTreeMap<(SeamId, Name), Renamable>;

pub(super) fn renamables(analysis: &Analysis) -> Renamables {
    let mut all = Renamables::new();
    if keys::reads(analysis).next().is_none() {
        return all;
    }
    let traffic = analysis.traffic();
    let mut keys = Keys::new(analysis, &traffic);
    for read in keys::reads(analysis) {
        let (documents, mut path) = (keys.documents(&read.column), vec![Step::Key(read.column.1.clone())]);
        for (step, _) in &read.path {
            path.push(step.clone());
            let Step::Key(key) = step else { continue };
            let name = spell_path(&path);
            let search = Search::new(&documents.all, &path[1..], &name);
            if search.doubt.is_some() || search.having.is_empty() || keys.unseen_writer(&documents).is_some() {
                continue;
            }
            let field = |key: &&seamcheck_model::Key| Field {
                name: name.clone(),
                span: key.span,
                listing: key.listing,
                inputs: None,
            };
            let tables = documents.columns.iter().map(|(seam, _)| seam.clone()).collect();
            let renamable = Renamable { key: key.clone(), written: search.having.iter().map(field).collect(), tables };
            all.insert((read.column.0.clone(), name), renamable);
        }
    }
    all
}

pub(super) fn plans<'e>(baseline: &Baseline<'e>, seam: &SeamId) -> Vec<Plan<'e>> {
    let (sources, mut held) = (&baseline.estate.sources, BTreeMap::<&Name, Vec<&'e Read>>::new());
    for read in baseline.by_seam[seam].iter().filter(|read| read.holds() && read.access != Access::Guarded) {
        if let Some(name) = read.field.as_ref().filter(|_| baseline.is_inside_column(read)) {
            held.entry(name).or_default().push(read);
        }
    }
    let mut plans = Vec::new();
    for (name, expected) in held {
        let Some(Renamable { key, written, tables }) = baseline.renamables().get(&(seam.clone(), name.clone())) else {
            continue;
        };
        let (new_field, suffix) = baseline.fresh(seam, name);
        let each = |edit: &dyn Fn(&Field) -> Option<_>| {
            written.iter().map(edit).collect::<Option<Vec<_>>>().unwrap_or_default()
        };
        let plan = Plan {
            seam: seam.clone(),
            field: Some(name.clone()),
            change: format!("rename `{name}` to `{new_field}` where it is stored"),
            new_field,
            ways: vec![
                each(&|field| edits::rename(sources, field, key, &suffix)),
                each(&|field| edits::lengthen(sources, field.span, key, &suffix)),
            ],
            arrives_in: Vec::new(),
            covers: expected.iter().map(|read| (baseline.component(read.span).clone(), DOCUMENTS)).collect(),
            expected,
            family: BTreeSet::from_iter(tables.iter().cloned()),
            // A renamed column on its way would hide it.
            ripples: true,
            claims: Vec::new(),
            named_elsewhere: Vec::new(),
            batch: None,
        };
        let named: Vec<Span> = written.iter().map(|field| field.span).collect();
        plans.push(baseline.tie(plan, named));
    }
    plans
}
