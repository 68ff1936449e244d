//! The seams that dbt's exposures depend on.

use std::collections::BTreeMap;

use seamcheck_model::{Estate, Exposure, Hole, Kind, SeamId};

use crate::stages::Analysis;

pub(super) fn exposures(analysis: &Analysis, estate: &Estate) -> Vec<Exposure> {
    let declared = analysis.extracted.dbt().exposures();
    if declared.is_empty() {
        return Vec::new();
    }
    let mut by_name: BTreeMap<String, Vec<&SeamId>> = BTreeMap::new();
    for id in estate.seams.keys().filter(|id| id.kind() == Kind::Table) {
        by_name.entry(id.short_name().to_lowercase()).or_default().push(id);
    }
    let mut all = Vec::new();
    for (mut exposure, tables) in declared {
        for (schema, name, file) in tables {
            let namesakes = by_name.get(&Hole::show(&name).to_lowercase()).map_or(&[][..], Vec::as_slice);
            let is_built = |id: &&&SeamId| estate.seams[*id].writers.iter().any(|one| Some(one.span.file) == file);
            let mut found: Vec<&SeamId> = namesakes.iter().filter(is_built).copied().collect();
            if found.is_empty() {
                found.extend(namesakes.iter().filter(|id| id.name().eq_ignore_ascii_case(&format!("{schema}.{name}"))));
            }
            exposure.seams.extend(found.into_iter().cloned());
        }
        exposure.seams.sort();
        exposure.seams.dedup();
        all.push(exposure);
    }
    all.sort_by_key(|exposure| estate.sources.order(exposure.span));
    all
}
