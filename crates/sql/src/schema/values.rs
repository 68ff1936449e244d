//! Replays what bears on values: constraints, enum types, and the documents that migrations write.
//!
//! A migration changes its own tables and types in place. Anything else is a [`Remark`], which the catalog keeps under
//! a name, and whose turn is not known.

use seamcheck_model::stored::{Allowed, ColumnId, Inside, Stored, Write};
use seamcheck_model::{Name, SeamId, Span};
use serde::{Deserialize, Serialize};

use super::catalog::Catalog;
use super::limits::{ANY_COLUMN, Limits};
use super::session::{Mode, Session};
use super::state::State;
use super::table::{Table, leaf};
use crate::ir::{Request, Runs, Statement, TableName};
use crate::terms::{Constraint, Limit, TypeChange};

/// The remarks on a table or a type whose name is built at run time are kept under this. No real name has a space.
const ANY_NAME: &str = "any name";
/// The casts, operators and aggregates are kept under this.
const OVERLOADS: &str = "all overloads";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Remark {
    Constraint(Constraint),
    /// An enum type's definition.
    Values(Span, Vec<Name>),
    /// It may have this value too, or with none, any.
    Value(Option<Name>),
    Overload(Vec<Name>),
}

fn name_of(name: &TableName) -> Name {
    if name.table.is_dynamic() { ANY_NAME.into() } else { leaf(&name.table.name) }
}

impl State {
    fn remark(&mut self, name: Name, remark: Remark) {
        self.remarks.entry(name).or_default().push(remark);
    }

    /// For a series in which a tool may have changed constraints in ways that are not followed. The same goes for types,
    /// unless `has_types`.
    pub(super) fn distrust(&mut self, has_types: bool) {
        for key in self.keys(|_| true) {
            self.change(&key, |table| {
                if has_types && table.columns.open.is_none() {
                    table.limits.forget_constraints()
                } else {
                    table.distrust()
                }
            });
        }
        for remarks in self.remarks.values_mut().filter(|_| !has_types) {
            remarks.push(Remark::Value(None));
        }
    }
}

impl Session<'_> {
    pub(super) fn limit(&mut self, limit: &Limit, statement: &Statement) {
        let is_replayed = self.mode == Mode::Migrate;
        let is_certain = is_replayed && statement.runs == Runs::Always && !self.conditional;
        match limit {
            Limit::Table(name, constraint) => match self.local(name).filter(|table| is_replayed && !table.partial) {
                Some(table) => {
                    let key = table.key.clone();
                    self.state.change(&key, |table| table.limits.apply(constraint, &key.name, is_certain));
                }
                None => self.state.remark(name_of(name), Remark::Constraint(constraint.clone())),
            },
            Limit::Index(name, constraint) if is_replayed => {
                if let [key] = &self.state.keys(|table| table.limits.has_key(&name.table.name))[..] {
                    self.state.change(key, |table| table.limits.apply(constraint, &key.name, is_certain));
                }
            }
            Limit::Index(..) => {}
            Limit::Type(name, change) => self.change_type(name_of(name), change, name.table.span, is_certain),
            Limit::Overload(words) => self.state.remark(OVERLOADS.into(), Remark::Overload(words.clone())),
            Limit::Unknown(words) => {
                for word in words {
                    self.state.remark(word.clone(), Remark::Constraint(Constraint::Unknown));
                }
            }
        }
    }

    fn change_type(&mut self, name: Name, change: &TypeChange, span: Span, is_certain: bool) {
        let definitions = self.state.remarks.get(&name).into_iter().flatten();
        // Two schemas may each have a type of this name.
        let is_own = is_certain && definitions.filter(|remark| matches!(remark, Remark::Values(..))).count() == 1;
        let remark = match change {
            TypeChange::Create(values) if name != ANY_NAME => Remark::Values(span, values.clone()),
            TypeChange::Add(value) => Remark::Value(Some(value.clone())),
            TypeChange::RenameValue(old, new) => {
                for remark in self.state.remarks.get_mut(&name).into_iter().flatten().filter(|_| is_own) {
                    if let Remark::Values(_, values) = remark {
                        values.retain(|value| value != old);
                    }
                }
                Remark::Value(Some(new.clone()))
            }
            TypeChange::Drop | TypeChange::Rename(_) => {
                if let Some(remarks) = self.state.remarks.get_mut(&name).filter(|_| is_own) {
                    remarks.retain(|remark| matches!(remark, Remark::Constraint(_)));
                }
                let TypeChange::Rename(new) = change else { return };
                return self.rename_type(&name, &leaf(new), is_own);
            }
            TypeChange::Create(_) | TypeChange::Unknown => Remark::Value(None),
        };
        self.state.remark(name, remark);
    }

    /// Before `ADD VALUE`, the way to give a type one more value was to write to the catalogue.
    pub(super) fn note_enum_edit(&mut self, request: &Request, mentions: &[(SeamId, Span)]) {
        if request.writes && mentions.iter().any(|(seam, _)| seam.short_name() == "pg_enum") {
            self.state.remark(ANY_NAME.into(), Remark::Value(None));
        }
    }

    /// Its columns go with it, and another type may take its name.
    fn rename_type(&mut self, old: &Name, new: &Name, is_own: bool) {
        self.state.remark(new.clone(), Remark::Value(None));
        let has_it = |table: &Table| table.columns.list.iter().any(|column| column.data_type.as_ref() == Some(old));
        for key in self.state.keys(|table| is_own && has_it(table)) {
            self.state.change(&key, |table| {
                for column in table.columns_mut().list.iter_mut().filter(|one| one.data_type.as_ref() == Some(old)) {
                    column.data_type = Some(new.clone());
                }
            });
        }
    }

    /// What a migration writes is kept with its table, and what any other statement does is handed on. `removed` are
    /// the keys that it takes out of every row.
    pub(super) fn note_inside(&mut self, mut inside: Inside, removed: Vec<(ColumnId, Name)>) {
        if self.mode != Mode::Migrate {
            return self.checked.inside.append(&mut inside);
        }
        let own = |state: &State, seam: &SeamId| {
            let namesakes = state.named(&seam.short_name().into());
            namesakes.iter().find(|table| table.seam == *seam && !table.partial).map(|table| table.key.clone())
        };
        for ((seam, column), gone) in removed {
            let Some(key) = own(&self.state, &seam).filter(|_| !self.conditional) else { continue };
            self.state.change(&key, |table| {
                for (_, value) in table.limits.stored.iter_mut().filter(|(name, _)| *name == column) {
                    value.remove(&gone);
                }
            });
        }
        for Write { seam, column, mut value, .. } in inside.writes {
            if value == Stored::Plain {
                continue;
            }
            let column = column.unwrap_or(ANY_COLUMN.into());
            let is_itself = |part: &Stored| matches!(part, Stored::Copy((from, name)) if Some(from) == seam.as_ref() && *name == column);
            if let Stored::Several(parts) = &mut value {
                parts.retain(|part| !is_itself(part));
            }
            match seam.as_ref().and_then(|seam| own(&self.state, seam)) {
                Some(key) => self.state.change(&key, |table| table.limits.store(&column, value)),
                None => {
                    let name = seam.map_or(ANY_NAME.into(), |seam| leaf(&seam.short_name().into()));
                    let remark = Remark::Constraint(Constraint::Default(column, Stored::untold()));
                    if self.state.remarks.get(&name).and_then(|known| known.last()) != Some(&remark) {
                        self.state.remark(name, remark);
                    }
                }
            }
        }
    }

    fn remarks(&self, name: &Name) -> impl Iterator<Item = &Remark> {
        self.depend_on(name);
        self.state.remarks.get(name).into_iter().flatten().chain(self.catalog.remarks(name))
    }

    pub(super) fn limits_of(&self, table: &Table) -> Limits {
        with_remarks(table, self.remarks(&table.key.leaf()).chain(self.remarks(&ANY_NAME.into())))
    }

    /// The values of an enum type, if it is one and they are all known.
    pub(super) fn values_of(&self, name: &Name) -> Option<Allowed> {
        let span = self.remarks(name).find_map(|one| if let Remark::Values(at, _) = one { Some(*at) } else { None })?;
        let mut values = Vec::new();
        for remark in self.remarks(name).chain(self.remarks(&ANY_NAME.into())) {
            match remark {
                Remark::Values(_, own) => values.extend(own.iter().cloned()),
                Remark::Value(value) => values.push(value.clone()?),
                Remark::Constraint(Constraint::Unknown) => return None,
                Remark::Constraint(_) | Remark::Overload(_) => {}
            }
        }
        Some(Allowed { title: format!("the type `{name}`").into(), span, values, is_exact: true })
    }

    pub(super) fn overloaded_words(&self) -> Vec<Name> {
        let words = |remark: &Remark| if let Remark::Overload(words) = remark { words.clone() } else { Vec::new() };
        self.remarks(&OVERLOADS.into()).flat_map(words).collect()
    }
}

fn with_remarks<'r>(table: &Table, remarks: impl Iterator<Item = &'r Remark>) -> Limits {
    let mut limits = table.limits.clone();
    for remark in remarks {
        if let Remark::Constraint(constraint) = remark {
            limits.apply(constraint, &table.key.name, false);
        }
    }
    limits
}

impl Catalog {
    fn remarks(&self, name: &str) -> impl Iterator<Item = &Remark> + use<'_> {
        self.entries.get(name).into_iter().flat_map(|entry| &entry.remarks)
    }

    pub(super) fn limits_of(&self, table: &Table) -> Limits {
        with_remarks(table, self.remarks(&table.key.leaf()).chain(self.remarks(ANY_NAME)))
    }
}
