//! A loader's copy of a table: the aliases that `seams.toml` declares, and those that are worth suggesting.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::{Cause, Doubt, Name, Open, Read, SeamId, Verdict};
use serde::Serialize;

use super::Origin;
use super::catalog::{Catalog, Definition};
use super::session::{Mode, Session};
use super::table::{Key, Table, leaf, schema_class};
use crate::ir::TableName;
use crate::resolve::Found;

/// With fewer columns in common, the likeness of two names is no sign of a copy.
const FEWEST_SHARED: usize = 2;

/// For the last name of each copy in lower case, its schema, and the table that it is a copy of with its database.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(super) struct Copies(BTreeMap<Name, Vec<(Name, Key, Option<Name>)>>);

fn key_of(seam: &SeamId) -> Key {
    let (schema, name) = seam.name().rsplit_once('.').unwrap_or(("public", seam.name()));
    Key { schema: schema.into(), name: name.into() }
}

impl Copies {
    pub fn new(aliases: &BTreeMap<SeamId, SeamId>) -> Copies {
        let mut copies = Copies::default();
        for (copy, original) in aliases.iter().filter(|(copy, _)| copy.kind() == seamcheck_model::Kind::Table) {
            let copy = key_of(copy);
            let entry = (schema_class(&copy.schema), key_of(original), original.database().map(Name::from));
            copies.0.entry(copy.leaf()).or_default().push(entry);
        }
        copies
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names of the tables that `name` may be a copy of.
    pub fn originals(&self, name: &TableName) -> impl Iterator<Item = TableName> {
        self.0
            .get(&leaf(&name.table.name))
            .into_iter()
            .flatten()
            .map(|(_, key, _)| TableName::bare(crate::ir::Ident { name: key.name.clone(), ..name.table.clone() }))
    }
}

impl Session<'_> {
    /// What `name` means if it is declared to be a copy. `own` is what the estate defines under the name itself.
    pub(super) fn original(&self, name: &TableName, own: &Found) -> Option<Found> {
        let declared = self.catalog.shared.copies.0.get(&leaf(&name.table.name))?;
        let schema = schema_class(&if let Found::Table(own) = own { own.key.clone() } else { self.key(name) }.schema);
        let (_, key, database) = declared.iter().find(|(own, ..)| *own == schema)?;
        self.depend_on(&key.name);
        // The original is in another database, and mostly on another engine.
        let from = Origin { dialect: None, reads: Vec::from_iter(database.clone()), ..self.origin.clone() };
        let (found, twins) =
            self.catalog.table(&key.name, (None, std::slice::from_ref(&key.schema)), &from, self.profile);
        let Found::Table(original) = found else {
            return if matches!((&found, own), (Found::Unknown(..), Found::Table(_))) { None } else { Some(found) };
        };
        for parent in &original.parents {
            self.depend_on(&parent.name);
        }
        let twins = twins.into_iter().filter(|twin| *twin != original.seam).map(|twin| (original.seam.clone(), twin));
        self.asked.borrow_mut().dependencies.twins.extend(twins);
        let mut copy = (*original).clone();
        copy.distrust();
        let columns = copy.columns_mut();
        for column in &mut columns.list {
            column.not_null = false;
            // A loader spells a name as its own engine does.
            column.name = self.profile.fold(&column.name, false);
        }
        if let Found::Table(own) = own {
            let is_new = |name: &Name| {
                original.columns.fate(name).is_empty()
                    && original.columns.list.iter().all(|known| !known.name.eq_ignore_ascii_case(name))
            };
            columns.list.extend(own.columns.list.iter().filter(|column| is_new(&column.name)).cloned());
        }
        if columns.open.is_none() {
            let why = format!("a copy of {} may have columns of its own{}", columns.title, Open::BUT_FOR_LOST);
            columns.open_up(Doubt::new(Cause::Open, why).at(columns.span));
        }
        Some(Found::Table(Arc::new(copy)))
    }

    /// Where a statement reads an external table by the columns of one with a like name, its reads say how to tie
    /// the two.
    pub(super) fn suggest_aliases(&self, reads: &mut [Read]) {
        let mut fields: BTreeMap<SeamId, BTreeSet<Name>> = BTreeMap::new();
        for read in reads.iter().filter(|read| self.mode != Mode::Migrate && is_external(read)) {
            // Loaders start the names of their own columns so.
            if let (Some(seam), Some(field)) = (&read.seam, read.field.as_ref().filter(|name| !name.starts_with('_'))) {
                fields.entry(seam.clone()).or_default().insert(leaf(field));
            }
        }
        for (seam, fields) in fields.iter().filter(|(_, fields)| fields.len() >= FEWEST_SHARED) {
            let Some(original) = self.likely_original(seam, fields) else { continue };
            let hint = format!(
                "nothing here defines `{}`; if it is a copy of `{}`, whose columns match, put \
                 `aliases = [\"table:{0}\"]` under `[seams.\"table:{1}\"]` in seams.toml",
                seam.name(),
                original.seam.name(),
            );
            let doubt = Doubt::new(Cause::External, hint).at(original.columns.span);
            for read in reads.iter_mut().filter(|read| is_external(read) && read.seam.as_ref() == Some(seam)) {
                read.verdict = Verdict::Unknown(doubt.clone());
            }
        }
    }

    /// A loader keeps a table's name, at most with words in front of it or a mark behind it. The longest such name wins.
    fn likely_original(&self, copy: &SeamId, fields: &BTreeSet<Name>) -> Option<&Arc<Table>> {
        let key = key_of(copy);
        let name = key.leaf();
        if key.schema.contains("{}") || name.split('_').any(|word| matches!(word, "temp" | "tmp")) {
            return None;
        }
        let gaps = name.match_indices('_').map(|(at, _)| &name[at + 1..]);
        let gaps = gaps.chain(["_raw", "_copy", "_replica"].into_iter().filter_map(|end| name.strip_suffix(end)));
        let mut parts: Vec<&str> = gaps.filter(|part| !part.starts_with('_') && !part.ends_with('_')).collect();
        // The same name with no schema is more likely the table itself, on a search path that is set elsewhere.
        if !schema_class(&key.schema).is_empty() {
            parts.push(&name);
        }
        parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
        for part in parts {
            self.depend_on(&part.into());
            let mut tables = self.catalog.written_tables(part).filter(|table| {
                let has = |field: &&Name| {
                    table.columns.list.iter().any(|column| column.name.eq_ignore_ascii_case(field))
                        || !table.columns.fate(field).is_empty()
                };
                let is_telling = |field: &&Name| !matches!(field.as_str(), "id" | "name");
                table.key != key
                    && fields.iter().filter(is_telling).any(|field| has(&field))
                    && fields.iter().filter(has).count() * 5 >= fields.len() * 4
            });
            if let Some(first) = tables.next() {
                return tables.all(|other| other.seam == first.seam).then_some(first);
            }
        }
        None
    }
}

impl Catalog {
    /// The tables of this name that a service writes, as opposed to those that are made from others.
    fn written_tables(&self, name: &str) -> impl Iterator<Item = &Arc<Table>> {
        let all = self.entries.get(name).into_iter().flat_map(|entry| &entry.definitions);
        all.filter_map(Definition::table)
            .filter(|table| !table.temporary && !table.is_built && table.sources.is_empty())
    }
}

fn is_external(read: &Read) -> bool {
    matches!(&read.verdict, Verdict::Unknown(doubt) if doubt.cause == Cause::External)
        && read.seam.as_ref().is_some_and(|seam| seam.database().is_none())
}
