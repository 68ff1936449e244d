//! What CREATE, ALTER and DROP do to a session's tables.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use seamcheck_model::relation::HANDED;
use seamcheck_model::{Cause, Column, Doubt, Hole, Name, Span, Verdict};

use super::session::{Mode, Session};
use super::state::{Gone, Patch};
use super::table::{Certainty, Key, Table, filler, leaf};
use super::views::binding;
use crate::dialect::Views;
use crate::ir::{Alteration, ColumnDef, Create, Element, Ident, Runs, Statement, TableName};
use crate::resolve::{Found, Resolver, Tables, rename_columns};
use crate::types::first_word;

const UNREAD: &str = "has a definition that cannot be read in full";

pub(super) fn changes_columns(alteration: &Alteration) -> bool {
    matches!(alteration, Alteration::Add(_) | Alteration::Drop { .. } | Alteration::Rename(..) | Alteration::Unknown(_))
}

impl Session<'_> {
    pub(super) fn create(&mut self, create: &Create, statement: &Statement) {
        let mut table = self.define(create, statement.span);
        if let Some(built) = &create.built {
            self.complete(
                &mut table,
                built,
                &create.types,
                create.query.as_ref().map_or(statement.span, |request| request.last_select.unwrap_or(statement.span)),
            );
        }
        if table.key.name == HANDED {
            table.late = Some(Arc::new(create.clone()));
            return self.state.insert(Arc::new(table));
        }
        if create.name.is_dynamic() || Hole::is_in(&table.key.schema) {
            if self.mode == Mode::Define && create.frame.is_some() && !create.name.table.is_dynamic() {
                self.stand_in(&create.name, &table);
            } else if self.mode == Mode::Define && !create.name.table.is_dynamic() {
                self.state.patches.push(Patch::Namesake { name: table.key.leaf(), catalog: table.catalog });
            }
            return;
        }
        let only_if_absent = create.if_absent || statement.runs != Runs::Always;
        match self.state.get(&table.key).cloned() {
            // Two migrations of one date were replayed in the wrong order.
            Some(earlier) if earlier.partial && self.mode == Mode::Migrate => {
                earlier.columns.list.iter().for_each(|column| table.add(column.clone()))
            }
            Some(_) if only_if_absent && self.mode == Mode::Migrate => return,
            Some(earlier) if self.conditional && self.mode == Mode::Migrate => self.state.spared.push(earlier),
            Some(earlier) if self.mode == Mode::Define && !earlier.partial && !create.view => {
                self.state.retired.push(earlier)
            }
            _ => {}
        }
        if self.mode == Mode::Check && only_if_absent && !create.temporary {
            // It may have been there already, in which case the catalog knows best.
            return;
        }
        if self.state.get(&table.key).is_none() && !self.conditional {
            // A table that is dropped and made again has only its new shape.
            self.state.retired.retain(|retired| retired.key != table.key);
        }
        self.put_in_place(table);
    }

    /// A frame that is saved under a schema which is not known may take the place of any table of its name.
    fn stand_in(&mut self, name: &TableName, table: &Table) {
        let added = |column: &Column| {
            let name =
                Ident { name: column.name.clone(), written: column.name.clone(), quoted: true, span: column.span };
            Alteration::Add(ColumnDef { name, data_type: None, not_null: false, filled: true, generated: false })
        };
        let others = table.columns.open.as_ref().map(|_| Alteration::Unknown(name.table.span));
        self.patch(name, &Vec::from_iter(table.columns.list.iter().map(added).chain(others)), Certainty::Possible);
    }

    /// A table that is rebuilt on a branch has its new shape or its old one.
    fn put_in_place(&mut self, table: Table) {
        let spared = self.state.spared.extract_if(.., |spared| spared.key == table.key).last();
        let key = table.key.clone();
        let shapes: Vec<_> = std::iter::once(Arc::new(table)).chain(spared.filter(|_| self.conditional)).collect();
        Table::merged(&shapes).into_iter().for_each(|table| self.state.insert(table));
        // A rewritten text is worked out from the renames of the old table, which a new one does not have.
        if self.profile.views != Views::Rewritten {
            self.refresh_views_on(&key);
        }
    }

    pub(super) fn define(&mut self, create: &Create, span: Span) -> Table {
        let key = if create.temporary {
            Key { schema: "temp".into(), name: create.name.table.name.clone() }
        } else {
            self.key(&create.name)
        };
        let mut table = Table::new(key.clone(), &self.database, create.name.table.span, self.profile, create.view);
        (table.temporary, table.partitioned) = (create.temporary, create.partitioned);
        table.catalog = create.name.catalog.as_ref().map(|catalog| catalog.name.clone());
        if let Some(query) = &create.query {
            let (first_read, first_mention) = (self.checked.reads.len(), self.checked.mentions.len());
            let output = self.resolve(query, span);
            let documents = std::mem::take(&mut self.documents);
            let mut columns = Resolver::new(self, self.profile, &self.variables).with_unique_names(output);
            let held = self.checked.reads[first_read..]
                .iter()
                .filter_map(|one| if let Verdict::Holds(at) = one.read.verdict { Some(at) } else { None });
            table.needs = held.chain(columns.list.iter().map(|column| column.span)).collect();
            table.sources = self.checked.mentions[first_mention..].iter().map(|(seam, _)| seam.clone()).collect();
            let names = create.elements.iter().filter_map(|element| {
                if let Element::Column(column) = element { Some(column.name.clone()) } else { None }
            });
            rename_columns(&mut columns, &names.collect::<Vec<_>>());
            for column in columns.list.iter_mut().filter(|column| column.seam.is_none()) {
                for (span, value) in documents.iter().filter(|(span, _)| *span == column.span) {
                    column.data_type.get_or_insert(Name::new_static("json"));
                    table.limits.built.push((column.name.clone(), *span, value.clone()));
                }
            }
            let stored = |column: &Column| Column {
                not_null: false,
                filled: false,
                is_mixed: false,
                ..column.clone().made_from(column.fields())
            };
            columns.list = columns.list.iter().map(stored).collect();
            columns.span = create.name.table.span;
            table.needs.sort_unstable();
            table.needs.dedup();
            table.needs = table.needs.to_vec();
            table.columns = Arc::new(columns);
            table.late = (binding(create, self.profile) != Views::Frozen).then(|| Arc::new(create.clone()));
            table.name(key, &self.database);
            for element in &create.elements {
                if let Element::Unknown(span) = element {
                    table.open_up(*span, UNREAD);
                }
            }
            return table;
        }
        let is_plain = create.frame.is_none() && create.built.is_none() && create.parents.is_empty() && !create.view;
        (table.limits.keys, table.limits.is_managed) = (is_plain.then(Vec::new), self.mode == Mode::Migrate);
        create.frame.iter().for_each(|recipe| self.fill_from(&mut table, recipe, span));
        for parent in &create.parents {
            let inherited = self.copy_columns(parent, true, &mut table);
            table.parents.push(inherited.as_ref().map_or_else(|| self.key(parent), |parent| parent.key.clone()));
            table.fillers.extend(inherited.iter().flat_map(|parent| parent.fillers.clone()));
        }
        // The names of its first columns, which saves a wide table a search for each new one.
        table.columns_mut().list.reserve_exact(create.elements.len());
        let (mut names, mut named) = (FxHashSet::default(), 0);
        for element in &create.elements {
            match element {
                Element::Column(definition) => {
                    names.extend(table.columns.list[named..].iter().map(|column| leaf(&column.name)));
                    named = table.columns.list.len();
                    if names.contains(&leaf(&definition.name.name)) {
                        table.add_definition(definition);
                    } else {
                        table.push_definition(definition);
                    }
                    table.own.extend(
                        definition
                            .data_type
                            .as_ref()
                            .filter(|_| !create.parents.is_empty())
                            .map(|_| definition.name.name.clone()),
                    );
                }
                Element::Hidden(name) => {
                    table.add(Column::new(name.name.clone(), name.span));
                    table.columns_mut().counted = false;
                }
                Element::Like { table: other, with_defaults } => {
                    self.copy_columns(other, *with_defaults, &mut table);
                    table.limits.keys = None;
                }
                Element::Unknown(span) => table.open_up(*span, UNREAD),
                Element::Constraint(constraint) => table.limits.apply(constraint, &key.name, true),
                Element::PrimaryKey(_) => {}
            }
        }
        for element in &create.elements {
            if let Element::PrimaryKey(key) = element {
                table.alter(&Alteration::PrimaryKey(key.clone()), Certainty::Certain);
            }
        }
        table
    }

    fn copy_columns(&self, from: &TableName, with_defaults: bool, table: &mut Table) -> Option<Arc<Table>> {
        let source = if let Found::Table(source) = self.table(from) {
            Some(source).filter(|_| !from.is_dynamic())
        } else {
            None
        };
        if source.as_ref().is_none_or(|source| source.columns.open.is_some()) {
            table.open_up(
                from.table.span,
                &format!("takes its columns from `{}`, which is not known in full", Hole::show(&from.table.written)),
            );
        }
        let source = source?;
        source
            .columns
            .list
            .iter()
            .for_each(|column| table.add(Column { filled: column.filled && with_defaults, ..column.clone() }));
        table.columns_mut().counted &= source.columns.counted;
        table.has_generated |= source.has_generated;
        for (column, value) in &source.limits.stored {
            table.limits.store(column, value.clone());
        }
        Some(source)
    }

    pub(super) fn alter(&mut self, name: &TableName, alterations: &[Alteration], statement: &Statement) {
        if let [Alteration::FilledBy(function)] = alterations
            && !matches!(self.table(name), Found::Table(table) if table.parents.is_empty() && !table.partial)
        {
            self.state.partition_fillers.push(filler(function.as_ref()));
        }
        if name.is_dynamic() {
            let pattern = leaf(&name.table.name);
            for key in self.state.keys(|table| Hole::could_be(&pattern, &table.key.leaf())) {
                self.state.change(&key, |table| {
                    alterations.iter().for_each(|alteration| table.alter(alteration, Certainty::Possible))
                });
            }
            if self.mode != Mode::Migrate {
                self.patch(name, alterations, Certainty::Possible);
            }
            return;
        }
        let mut key = match self.local(name) {
            Some(table)
                if !table.partial || self.mode == Mode::Migrate && table.seam.database() == Some(&self.database) =>
            {
                table.key.clone()
            }
            _ => match self.adopt(name, alterations, statement) {
                Some(key) => key,
                None => return,
            },
        };
        // A migration that finds its table off the search path that is known shows that one is set outside SQL.
        let is_plain = self.schemas(name).is_empty() && self.state.get(&key).is_some_and(|table| !table.temporary);
        if self.mode == Mode::Migrate && is_plain && !key.is_in(self.profile.default_schema) {
            self.state.lasting_path.push(key.schema.clone());
        }
        for alteration in alterations {
            match alteration {
                Alteration::Move { schema, table } if statement.runs != Runs::Sometimes => {
                    let pick = |new: &Option<Ident>, old: &Name| new.as_ref().map_or(old, |new| &new.name).clone();
                    let new = Key { schema: pick(schema, &key.schema), name: pick(table, &key.name) };
                    self.move_table(
                        &key,
                        Some(&new),
                        schema.as_ref().or(table.as_ref()).map_or(statement.span, |name| name.span),
                    );
                    key = new;
                }
                Alteration::Inherit { parent, attached } => {
                    let parent = self.local(parent).map_or_else(|| self.key(parent), |parent| parent.key.clone());
                    self.state.change(&key, |table| {
                        table.parents.retain(|known| *known != parent);
                        table.parents.extend(attached.then_some(parent));
                        table.limits.keys = None;
                    });
                }
                _ => {
                    self.make_room_to_alter(&key, alteration, statement);
                    self.alter_family(&key, alteration, self.certainty(statement));
                }
            }
        }
    }

    /// For ALTER of a table that was not made here: notes the change for its other readers, and gives a copy for
    /// the statements that follow.
    fn adopt(&mut self, name: &TableName, alterations: &[Alteration], statement: &Statement) -> Option<Key> {
        // A definition further down in this very file is not what it alters.
        let is_later = |span: Span| span.file == statement.span.file && span.start > statement.span.start;
        let defined = match self.in_catalog(name) {
            Found::Table(table) if !table.partial && !is_later(table.columns.span) => Some(table),
            _ => None,
        };
        if defined.is_some() || self.mode != Mode::Migrate {
            let sure = statement.runs != Runs::Sometimes && !self.in_routine;
            self.patch(name, alterations, if sure { Certainty::Unordered } else { Certainty::Possible });
        }
        if let Some(table) = self.local(name) {
            return Some(table.key.clone());
        }
        let copy = match defined {
            Some(_) if self.mode == Mode::Migrate => return None,
            Some(table) => (*table).clone(),
            None if self.state.gone.iter().any(|gone| gone.key == self.key(name)) => return None,
            None => {
                let mut stub = Table::new(self.key(name), &self.database, name.table.span, self.profile, false);
                let doubt = Doubt::new(
                    Cause::Open,
                    format!("{} is altered here, but nothing here creates it", stub.columns.title),
                );
                stub.columns_mut().open_up(doubt.at(name.table.span));
                stub
            }
        };
        let key = copy.key.clone();
        self.state.insert(Arc::new(Table { partial: true, ..copy }));
        Some(key)
    }

    fn patch(&mut self, table: &TableName, alterations: &[Alteration], certainty: Certainty) {
        // A function that can do anything to any table does it only where it is called.
        let unbounded =
            |alteration: &&Alteration| self.in_routine && table.is_dynamic() && super::catalog::opens(alteration);
        let alterations = alterations.iter().filter(|alteration| !unbounded(alteration)).cloned().collect();
        self.state.patches.push(Patch::Alter {
            table: table.clone(),
            schemas: self.schemas(table),
            alterations,
            certainty,
        });
    }

    /// Alters a table, its partitions and its heirs, and brings the views on them up to date.
    fn alter_family(&mut self, key: &Key, alteration: &Alteration, certainty: Certainty) {
        let mut family = vec![key.clone()];
        let mut next = 0;
        while let Some(key) = family.get(next).cloned() {
            next += 1;
            let Some(table) = self.state.get(&key) else { continue };
            let seam = table.seam.clone();
            let dropped = match alteration {
                Alteration::Drop { column: name, cascade: true } => {
                    table.position(&name.name).map(|index| (table.columns.list[index].span, name.span))
                }
                _ => None,
            };
            let is_heir = next > 1;
            if matches!(alteration, Alteration::Drop { column: name, .. } if is_heir && table.own.contains(&name.name))
            {
                continue;
            }
            self.state.change(&key, |table| match alteration {
                Alteration::Bequeath(name) if is_heir => table.own.push(name.name.clone()),
                _ => table.alter(alteration, certainty),
            });
            let heirs =
                self.state.dependents(&key, |table| table.parents.contains(&key) && !family.contains(&table.key));
            family.extend(heirs);
            if matches!(alteration, Alteration::Retype(..)) {
                self.refresh_views_on(&key);
            }
            if !changes_columns(alteration) {
                continue;
            }
            // A view that is altered is no longer what its text says.
            self.state.change(&key, |table| table.late = None);
            if let Some((column, at)) = dropped {
                for view in self.state.dependents(&key, |view| view.is_bound_to(&seam) && view.needs.contains(&column))
                {
                    self.remove(&view, at, true);
                }
            }
            self.refresh_views_on(&key);
        }
    }

    pub(super) fn drop_table(&mut self, name: &TableName, if_exists: bool, cascade: bool) {
        match self.local(name).map(|table| table.key.clone()) {
            _ if name.is_dynamic() => {}
            Some(key) => self.remove(&key, name.table.span, cascade),
            // `IF EXISTS` on a table that the migrations never made may be mere caution.
            None if self.mode == Mode::Migrate
                && !if_exists
                && !self.state.gone.iter().any(|gone| gone.key == self.key(name)) =>
            {
                let key = self.key(name);
                self.state.gone.push(Gone {
                    seam: key.seam(Some(&self.database)),
                    key,
                    span: name.table.span,
                    became: None,
                    was_created: false,
                });
            }
            None => {}
        }
    }

    fn remove(&mut self, key: &Key, span: Span, cascade: bool) {
        let mut doomed = vec![key.clone()];
        while let Some(key) = doomed.pop() {
            let Some(seam) = self.state.get(&key).map(|table| table.seam.clone()) else { continue };
            self.move_table(&key, None, span);
            self.state.attachments.retain(|attachment| attachment.table.table.name != key.name);
            doomed.extend(
                self.state
                    .dependents(&key, |table| table.parents.contains(&key) || cascade && table.is_bound_to(&seam)),
            );
        }
    }

    pub(super) fn drop_type(&mut self, name: &Ident, certainty: Certainty) {
        let typed = |table: &Arc<Table>| {
            let is_it = |own: &Name| first_word(own) == leaf(&name.name);
            let columns = table.columns.list.iter().filter(|column| column.data_type.as_ref().is_some_and(is_it));
            columns
                .map(|column| (table.key.clone(), Ident { name: column.name.clone(), ..name.clone() }))
                .collect::<Vec<_>>()
        };
        for (key, column) in self.state.tables().filter(|table| !table.is_view).flat_map(typed).collect::<Vec<_>>() {
            self.alter_family(&key, &Alteration::Drop { column, cascade: true }, certainty);
        }
    }

    pub(super) fn move_schema(&mut self, old: &Ident, new: Option<&Ident>) {
        for key in self.state.keys(|table| table.key.schema == old.name) {
            let moved = new.map(|new| Key { schema: new.name.clone(), name: key.name.clone() });
            self.move_table(&key, moved.as_ref(), new.unwrap_or(old).span);
        }
        self.state.routines.retain(|routine| {
            new.is_some() || routine.name.schema.as_ref().is_none_or(|schema| schema.name != old.name)
        });
    }

    /// Renames a table, or with no new name drops it.
    fn move_table(&mut self, key: &Key, new: Option<&Key>, span: Span) {
        let Some(old) = self.state.remove(key) else { return };
        if self.mode == Mode::Migrate && !old.temporary {
            self.state.spared.extend(self.conditional.then(|| old.clone()));
            let became = new.cloned().filter(|new| !Hole::is_in(&new.name));
            self.state.gone.push(Gone {
                key: key.clone(),
                seam: old.seam.clone(),
                span,
                became,
                was_created: !old.partial,
            });
        } else if self.mode == Mode::Define && !old.partial {
            self.state.retired.push(old.clone());
        }
        let Some(new) = new.filter(|new| !Hole::is_in(&new.name) && !Hole::is_in(&new.schema)) else { return };
        let mut table = (*old).clone();
        table.name(new.clone(), &self.database);
        for dependent in
            self.state.dependents(key, |table| table.parents.contains(key) || table.sources.contains(&old.seam))
        {
            self.state.change(&dependent, |dependent| {
                dependent.parents.iter_mut().filter(|parent| *parent == key).for_each(|parent| parent.clone_from(new));
                // Its text goes on naming whichever table has the old name.
                if dependent.late.is_some() && dependent.profile.views != Views::Rewritten {
                    return;
                }
                dependent
                    .sources
                    .iter_mut()
                    .filter(|source| **source == old.seam)
                    .for_each(|source| source.clone_from(&table.seam));
            });
        }
        for attachment in self.state.attachments.iter_mut().filter(|attachment| attachment.table.table.name == key.name)
        {
            attachment.table.table.name.clone_from(&new.name);
            attachment.table.schema = Some(Ident { name: new.schema.clone(), ..attachment.table.table.clone() }.into());
        }
        self.state.retired.retain(|retired| retired.key != *new || self.conditional);
        self.put_in_place(table);
    }
}
