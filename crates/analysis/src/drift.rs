//! How a live database differs from its snapshot, and from what the estate's DDL makes.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_contracts::snapshot::Snapshot;
use seamcheck_model::{Estate, Kind, Name, Writer};

/// One line for each difference.
pub fn from_snapshot(live: &Snapshot, saved: &Snapshot) -> Vec<String> {
    let mut drift = Vec::new();
    for key @ (schema, name) in live.tables.keys().chain(saved.tables.keys()).collect::<BTreeSet<_>>() {
        let (Some(now), Some(before)) = (live.tables.get(key), saved.tables.get(key)) else {
            drift.push(format!("{schema}.{name} is {}", if live.tables.contains_key(key) { "new" } else { "gone" }));
            continue;
        };
        let count = drift.len();
        let [kinds_now, kinds_before] =
            [now, before].map(|columns| columns.iter().cloned().collect::<BTreeMap<_, _>>());
        for column in kinds_now.keys().chain(kinds_before.keys()).collect::<BTreeSet<_>>() {
            drift.extend(match (kinds_before.get(column), kinds_now.get(column)) {
                (None, _) => Some(format!("{schema}.{name} has gained `{column}`")),
                (_, None) => Some(format!("{schema}.{name} has lost `{column}`")),
                (Some(old), Some(new)) => {
                    (old != new).then(|| format!("{schema}.{name}: `{column}` was {old}, and is {new}"))
                }
            });
        }
        drift.extend(
            (drift.len() == count && now != before)
                .then(|| format!("{schema}.{name} has its columns in another order")),
        );
    }
    drift
}

/// One of the estate's databases, held against the live one.
pub struct FromSource<'e> {
    pub database: &'e Name,
    pub tables: usize,
    /// How many of those are open, so that a column which only the live one has cannot be judged.
    pub open: usize,
    pub drift: Vec<String>,
}

/// `estate` must have been analysed without snapshots. With no `database`, the one that shares most tables is taken.
/// `withheld` has the tables that are there, and that the role may not see. `wants` chooses among schemas.
pub fn from_source<'e>(
    live: &Snapshot,
    withheld: &[(String, String)],
    estate: &'e Estate,
    database: Option<&str>,
    wants: &dyn Fn(&str) -> bool,
) -> Option<FromSource<'e>> {
    let live: BTreeMap<String, BTreeSet<String>> = (live.tables.iter())
        .map(|((schema, name), columns)| {
            (format!("{schema}.{name}").to_lowercase(), columns.iter().map(|(name, _)| name.to_lowercase()).collect())
        })
        .collect();
    let tables = |database: &'e Name| {
        let own =
            estate.seams.iter().filter(move |(id, _)| id.kind() == Kind::Table && id.database() == Some(database));
        own.filter(|(id, _)| !id.name().contains("{}") && wants(id.name().split('.').next().unwrap_or("")))
    };
    let shared =
        |database: &'e Name| tables(database).filter(|(id, _)| live.contains_key(&id.name().to_lowercase())).count();
    let names = estate.databases.iter().map(|one| &one.name);
    let database = match database {
        Some(wanted) => names.clone().find(|name| *name == wanted)?,
        None => names.filter(|name| shared(name) > 0).rev().max_by_key(|name| shared(name))?,
    };
    let mut found = FromSource { database, tables: 0, open: 0, drift: Vec::new() };
    for (id, seam) in tables(database).filter(|(_, seam)| !seam.writers.is_empty()) {
        (found.tables, found.open) = (found.tables + 1, found.open + usize::from(!seam.is_closed()));
        let (name, place) = (id.name(), estate.sources.place(seam.writers[0].span));
        let Some(columns) = live.get(&name.to_lowercase()) else {
            let is_withheld = withheld.iter().any(|(schema, table)| format!("{schema}.{table}") == name);
            let how = if is_withheld { "cannot be seen by this role" } else { "is not in the database" };
            found.drift.push(format!("{name} {how}, and {place} makes it"));
            continue;
        };
        // Where definitions differ, only what all of them say counts.
        let has = |writer: &Writer, column: &str| writer.fields.iter().any(|field| field.name.to_lowercase() == column);
        for field in seam.writers[0].fields.iter().filter(|field| !field.name.starts_with('?')) {
            let column = field.name.to_lowercase();
            if !columns.contains(&column) && seam.writers.iter().all(|writer| has(writer, &column)) {
                found.drift.push(format!(
                    "{name} lacks `{}`, which {} gives it",
                    field.name,
                    estate.sources.place(field.span)
                ));
            }
        }
        let is_named = seam.is_closed()
            && seam.writers.iter().flat_map(|writer| &writer.fields).all(|field| !field.name.starts_with('?'));
        for column in columns.iter().filter(|column| is_named && seam.writers.iter().all(|writer| !has(writer, column)))
        {
            found.drift.push(format!("{name} has `{column}`, which its definition at {place} does not"));
        }
    }
    Some(found)
}
