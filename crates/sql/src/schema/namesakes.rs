//! Tells a query on a database outside the estate, which happens to share some names of tables with one inside it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::{Assumption, Name, Read, SeamId, Span, paths};

use super::session::Session;
use super::table::{Table, leaf};
use crate::Script;
use crate::ir::{Kind, Request, Statement, TableName};
use crate::resolve::{Found, Tables};

impl Session<'_> {
    /// The indices of the faults that may be none, because their statement fits the tables that it was matched with
    /// too badly to be about them.
    pub(super) fn faults_of_namesakes(
        &self,
        request: &Request,
        reads: &[Read],
        mentions: &[(SeamId, Span)],
    ) -> Vec<usize> {
        if reads.iter().all(|read| read.fault().is_none()) {
            return Vec::new();
        }
        let (mut undefined, mut distant) = (BTreeSet::new(), Vec::new());
        // A CTE is not mentioned.
        let is_table = |name: &&TableName| mentions.iter().any(|(_, span)| *span == name.table.span);
        for name in request.relations.iter().filter(|name| name.schema.is_none() && !name.is_dynamic()).filter(is_table)
        {
            match self.table(name) {
                Found::Unknown(seam, _) => drop(undefined.insert(seam)),
                Found::Table(table) if self.is_distant(&table) => distant.push(table),
                _ => {}
            }
        }
        let never_had = |read: &Read| asks_for_what_never_was(read, &distant);
        let misfits = reads.iter().filter(|read| never_had(read)).map(|read| &read.seam).collect::<BTreeSet<_>>().len();
        if undefined.is_empty() || undefined.len() + misfits <= 2 {
            return Vec::new();
        }
        (0..reads.len()).filter(|index| never_had(&reads[*index])).collect()
    }

    /// A script that says `survey.zones` in one statement and `zones` in another most likely runs with `survey` on its
    /// search path. Its faults are then not about the `zones` that a distant part of the estate has, or once had.
    pub(super) fn doubt_other_schemas(&mut self, script: &Script) {
        if !self.checked.reads.iter().any(|one| one.read.fault().is_some()) || !self.search_path.is_empty() {
            return;
        }
        let (mut elsewhere, mut apart) = (BTreeSet::new(), BTreeSet::new());
        for names in script.statements.iter().map(names_in) {
            for name in names.iter().filter(|name| name.schema.is_some()) {
                let own = leaf(&name.table.name);
                // One statement that uses both spellings means two tables.
                if names.iter().any(|other| other.schema.is_none() && leaf(&other.table.name) == own) {
                    apart.insert(own);
                } else if matches!(self.table(name), Found::Unknown(..)) && self.is_kept_afar(&own) {
                    elsewhere.insert(own);
                }
            }
        }
        // A name that is always given its schema means the same on any search path.
        let qualified = script.statements.iter().flat_map(names_in).filter(|name| name.schema.is_some());
        let qualified: BTreeSet<Span> = qualified.map(|name| name.table.span).collect();
        let mut is_qualified: BTreeMap<&SeamId, bool> = BTreeMap::new();
        for (seam, span) in &self.checked.mentions {
            *is_qualified.entry(seam).or_insert(true) &= qualified.contains(span);
        }
        for candidate in &mut self.checked.reads {
            if candidate.read.seam.as_ref().is_some_and(|seam| is_qualified.get(seam) == Some(&true)) {
                continue;
            }
            let table = candidate.read.seam.as_ref().and_then(|seam| seam.name().rsplit('.').next());
            if table
                .map(|table| leaf(&table.into()))
                .is_some_and(|own| elsewhere.contains(&own) && !apart.contains(&own))
            {
                candidate.assume(Assumption::SameSchema);
            }
        }
    }

    /// In a collection of scripts, each folder may work in a database of its own, and load by hand a table that another
    /// folder happens to create. A script shows that by having its own table where the other folder has a namesake, or
    /// by missing more of that folder's columns than it finds.
    pub(super) fn doubt_other_databases(&mut self, script: &Script) {
        if !self.checked.reads.iter().any(|one| one.read.fault().is_some()) {
            return;
        }
        let (mut others, mut distant) = (BTreeSet::new(), BTreeMap::<Name, Vec<Arc<Table>>>::new());
        for name in script.statements.iter().flat_map(names_in).filter(|name| name.schema.is_none()) {
            let Found::Table(table) = self.table(name) else { continue };
            let entry = self.catalog.entries.get(&table.key.leaf());
            let namesakes = entry.iter().flat_map(|entry| &entry.definitions).filter(|one| *one.key() == table.key);
            let homes = namesakes.map(|one| &one.home).filter(|home| !paths::is_within(&self.origin.path, &home.owner));
            for home in homes.filter(|home| !home.managed && home.origin.project.is_none()) {
                if self.is_distant(&table) {
                    distant.entry(home.database.clone()).or_default().push(table.clone());
                } else if !table.temporary {
                    others.insert(home.database.clone());
                }
            }
        }
        for (database, tables) in distant {
            let never_had = |read: &Read| asks_for_what_never_was(read, &tables);
            let count = |is_wanted: &dyn Fn(&Read) -> bool| {
                let reads = self.checked.reads.iter().map(|one| &one.read).filter(|read| is_wanted(read));
                reads.map(|read| (&read.seam, &read.field)).collect::<BTreeSet<_>>().len()
            };
            let (missed, found) = (count(&never_had), count(&|read| read.holds() && table_of(read, &tables).is_some()));
            if others.contains(&database) || missed >= found.max(3) {
                for candidate in self.checked.reads.iter_mut().filter(|one| never_had(&one.read)) {
                    candidate.assume(Assumption::ScriptIsForIt);
                }
            }
        }
    }

    /// Whether it belongs to another part of the estate, and only its name ties it to this one.
    fn is_distant(&self, table: &Table) -> bool {
        self.state.get(&table.key).is_none() && self.is_kept_afar(&table.key.name)
    }

    fn is_kept_afar(&self, name: &Name) -> bool {
        let entry = self.catalog.entries.get(&leaf(name));
        let mut homes = entry.iter().flat_map(|entry| &entry.definitions).map(|definition| &definition.home);
        self.origin.reads.is_empty() && homes.all(|home| !paths::is_within(&self.origin.path, &home.owner))
    }
}

fn table_of<'t>(read: &Read, tables: &'t [Arc<Table>]) -> Option<&'t Arc<Table>> {
    tables.iter().find(|table| Some(&table.seam) == read.seam.as_ref())
}

/// Whether it fails on a column that its table, one of `tables`, never had.
fn asks_for_what_never_was(read: &Read, tables: &[Arc<Table>]) -> bool {
    let column = table_of(read, tables).zip(read.field.as_ref());
    read.fault().is_some() && column.is_some_and(|(table, field)| table.columns.fate(field).is_empty())
}

fn names_in(statement: &Statement) -> &[TableName] {
    match &statement.kind {
        Kind::Request(request, _) | Kind::Mention(request) => &request.relations,
        Kind::Create(create) => create.query.as_ref().map_or(&[], |query| &query.relations),
        Kind::Alter(name, _) => std::slice::from_ref(name),
        _ => &[],
    }
}
