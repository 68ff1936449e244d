//! The changes to tables that connectors send to topics.

use std::collections::BTreeMap;

use seamcheck_model::{Cause, Doubt, Kind, SeamId, Shape, Span, paths};

use super::Schema;
use crate::extract::Extracted;

/// A topic, the connector that writes to it, and a message.
pub(crate) type Capture = (SeamId, Span, Shape);

pub(crate) fn all(extracted: &Extracted, schema: &Schema) -> Vec<Capture> {
    let mut captures = Vec::new();
    for connector in &extracted.declarations().connectors {
        let tables = schema.catalog().seams_among(&|table| !connector.captured(table.name()).is_empty());
        let mut namesakes: BTreeMap<String, Vec<_>> = BTreeMap::new();
        for (table, seam) in tables.iter().filter(|(_, seam)| !seam.writers.is_empty() && seam.sources.is_empty()) {
            for name in connector.captured(table.name()) {
                namesakes.entry(name).or_default().extend(seam.writers.iter().map(|writer| (table, writer)));
            }
        }
        for (name, mut tables) in namesakes {
            let Some(topic) = connector.topic(&name) else { continue };
            let is_named = |table: &SeamId| {
                let own = connector.database().zip(table.database());
                own.is_some_and(|(wanted, own)| own.split('.').any(|part| paths::words(part).eq(paths::words(wanted))))
            };
            if tables.iter().any(|(table, _)| is_named(table)) {
                tables.retain(|(table, _)| is_named(table));
            }
            // Of several definitions, any may be the one that is captured, so none can show that a column is missing.
            let rivals = Doubt::new(Cause::Open, "several definitions of the table may be the one that is captured");
            for (table, writer) in &tables {
                let open =
                    writer.open.clone().or_else(|| (tables.len() > 1).then(|| rivals.clone().at(connector.span)));
                let message = connector.message(&name, table, writer.span, &writer.fields, open);
                captures.push((SeamId::new(Kind::Topic, &topic, None), connector.span, message));
            }
        }
    }
    captures
}
