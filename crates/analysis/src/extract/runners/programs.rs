//! Steps in TypeScript, Go or Java. One that is understood takes its turn as the SQL that it runs. Any other is left to
//! [`unread`](super::unread), and opens what it may have changed.

use std::sync::Arc;

use seamcheck_model::{Code, FileId};
use seamcheck_sql::{Definer, Origin};

use super::{AS_SQL, unread};
use crate::extract::{Extracted, Unit};

/// It runs some SQL, none of which is out of sight, and is not seen to change a table in any other way.
fn is_understood(unit: &Unit, text: &str, extracted: &Extracted) -> bool {
    let is_own = |route| !extracted.covered().contains(route);
    let forward = unit.facts.executions.iter().filter(|own| !own.undoes && is_own(&own.route));
    let queries = Vec::from_iter(forward.flat_map(|own| &own.queries));
    // Knex's builder says for itself when it meets a call that it does not know.
    let has_other_builder = unread::named_by_calls(text).is_some() && !text.contains(".schema");
    !queries.is_empty()
        && !has_other_builder
        && unit.unreadable.is_empty()
        && !unit.facts.blind_spots.iter().any(|spot| is_own(&spot.route))
        && !unit.facts.altered.iter().any(|(_, route)| is_own(route))
}

/// Gives the steps that are not understood, whose definers it takes out.
pub(super) fn settle(extracted: &Extracted, definers: &mut Vec<Definer>) -> Vec<FileId> {
    let (sources, mut others) = (extracted.sources(), Vec::new());
    for unit in extracted.own_units() {
        let (file, path) = (unit.file, sources.path(unit.file));
        if Code::of(path).is_none() || !unread::may_be_step(path) || !seamcheck_sql::is_numbered_step(path) {
            continue;
        }
        if !is_understood(unit, sources.text(file), extracted) {
            definers.retain(|definer| definer.origin.file != file);
            others.push(file);
            continue;
        }
        for definer in definers.iter_mut().filter(|definer| definer.origin.file == file) {
            let path = format!("{}{AS_SQL}", unread::beside_resources(path));
            definer.origin = Arc::new(Origin { path, ..(*definer.origin).clone() });
        }
    }
    others
}
