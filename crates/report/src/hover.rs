//! What an editor shows of the name under the cursor, as plain text.

use seamcheck_model::{Estate, Name, Read, SeamId, counted};

use crate::printable;

fn owners(estate: &Estate, seam: &SeamId) -> Option<String> {
    let writers = estate.seams.get(seam)?.writers.iter();
    let owners = std::collections::BTreeSet::from_iter(writers.flat_map(|one| estate.owners_of(one.built.file)));
    (!owners.is_empty()).then(|| format!("owner: {}", Vec::from_iter(owners).join(", ")))
}

fn lines(all: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(all.into_iter().flatten().map(|line| printable(&line))).join("\n")
}

/// For a read, or with none for the place that writes a field.
pub fn hover(estate: &Estate, field: Option<(&SeamId, &Name)>, read: Option<&Read>, kind: Option<&str>) -> String {
    let verdict = read.map(|read| crate::text::verdict(estate, read));
    let Some((seam, name)) = field else { return lines([verdict]) };
    let title =
        format!("{name}{} in {}", kind.map(|kind| format!(": {kind}")).unwrap_or_default(), estate.name_of(seam));
    let ends = estate.lineage(seam, name).into_iter().filter(|(.., is_end)| *is_end);
    let ends = Vec::from_iter(ends.map(|(seam, name, _)| format!("`{name}` of {}", estate.name_of(seam))));
    let count = estate.reads.iter().filter(|one| one.seam.as_ref() == Some(seam) && one.field.as_ref() == Some(name));
    lines([
        Some(title),
        verdict.or_else(|| Some(format!("it has {} in this seam", counted(count.count(), "read")))),
        (!ends.is_empty()).then(|| format!("origin: {}", ends.join(", "))),
        owners(estate, seam),
    ])
}

pub fn hover_on_seam(estate: &Estate, id: &SeamId) -> String {
    let seam = &estate.seams[id];
    let fields = seam.writers.iter().take(1).flat_map(|writer| &writer.fields);
    let fields = Vec::from_iter(fields.map(|field| field.name.as_str()));
    lines([
        Some(format!("{}, whose contract is {}", estate.name_of(id), seam.contract())),
        (!fields.is_empty()).then(|| format!("fields: {}", fields.join(", "))),
        owners(estate, id),
    ])
}
