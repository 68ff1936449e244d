//! What a change to a field, or to all the rows of a seam, reaches in one step.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::{FileId, Lineage, Link, Name, SeamId};

use super::flows::field_id;
use super::{Dependents, is_within};

/// One seam, made ready for steps from any of its fields.
pub(super) struct Outset<'e> {
    seam: &'e SeamId,
    /// Each field, with the name that it is looked up by.
    fields: Vec<(&'e Name, Name)>,
    /// For each such name, the seams whose code reads it.
    built_with: BTreeMap<Name, BTreeSet<&'e SeamId>>,
}

impl<'e> Outset<'e> {
    /// The field that is looked up as `wanted`, and those nested in it. With `None`, all.
    pub fn within(&self, wanted: Option<&str>) -> impl Iterator<Item = &(&'e Name, Name)> {
        self.fields.iter().filter(move |(_, key)| wanted.is_none_or(|wanted| is_within(key, wanted)))
    }
}

impl<'e> Dependents<'e> {
    fn derived_from(&self, seam: &SeamId) -> &[&'e SeamId] {
        self.derived.get(seam).map_or(&[], Vec::as_slice)
    }

    /// With `by_rows`, steps also go through what only filters or joins on a field.
    pub(super) fn outset(&self, seam: &'e SeamId, by_rows: bool) -> Outset<'e> {
        let estate = self.estate;
        let mut builders: BTreeMap<FileId, Vec<(&SeamId, Option<&Name>)>> = BTreeMap::new();
        for built in self.derived_from(seam).iter().filter(|_| by_rows) {
            for writer in &estate.seams[*built].writers {
                builders.entry(writer.span.file).or_default().push((built, estate.symbol_at(writer.span)));
            }
        }
        let mut built_with: BTreeMap<Name, BTreeSet<&SeamId>> = BTreeMap::new();
        for read in self.reads_of(seam) {
            let Some((name, builders)) = read.field.as_ref().zip(builders.get(&read.span.file)) else { continue };
            let symbol = estate.symbol_at(read.span);
            let around = builders.iter().filter(|(_, own)| *own == symbol).map(|(built, _)| *built);
            built_with.entry(field_id(seam, name).1).or_default().extend(around);
        }
        let fields = self.fields(seam).into_iter().map(|name| (name, field_id(seam, name).1)).collect();
        Outset { seam, fields, built_with }
    }

    pub(super) fn next(&self, from: &Outset<'e>, wanted: Option<&Name>) -> Vec<Link<'e>> {
        let keys: BTreeSet<&Name> = from.within(wanted.map(Name::as_str)).map(|(_, key)| key).chain(wanted).collect();
        let flows = keys.iter().filter_map(|key| self.flows.get(&(from.seam.clone(), (*key).clone())));
        let made: Vec<&(&SeamId, &Name)> = flows.flatten().collect();
        let built: BTreeSet<&SeamId> =
            keys.iter().filter_map(|key| from.built_with.get(*key)).flatten().copied().collect();
        let derived = self.derived_from(from.seam);
        let is_whole =
            |other: &SeamId| wanted.is_none() || built.contains(other) && made.iter().all(|(to, _)| *to != other);
        let whole = derived.iter().filter(|other| is_whole(other)).map(|other| (*other, None));
        let by_value = made.iter().filter(|(to, _)| wanted.is_some() || !derived.contains(to));
        whole.chain(by_value.map(|(to, name)| (*to, Some(*name)))).collect()
    }

    /// Every step that [`Dependents::of`] could take. Each field of each seam has an entry.
    pub fn lineage(&self) -> Lineage<'e> {
        let mut lineage = Lineage::new();
        for seam in self.estate.seams.keys() {
            let from = self.outset(seam, true);
            lineage.insert((seam, None), self.next(&from, None));
            for (name, key) in &from.fields {
                lineage.insert((seam, Some(*name)), self.next(&from, Some(key)));
            }
        }
        lineage
    }
}
