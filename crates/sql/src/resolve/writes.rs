//! The values that INSERT, UPDATE and MERGE put in columns, and the key that an upsert needs.

use seamcheck_model::rules::missing_constraint;
use seamcheck_model::stored::{Accepts, Allowed, Beside, Slot, Stored, Write};
use seamcheck_model::{Column, Columns, Name, Span};

use super::Resolver;
use super::names::{Relation, Scope};
use crate::dialect::is_among;
use crate::ir::{Expr, Ident};
use crate::schema::Table;
use crate::terms::{Term, Unique};
use crate::types::is_json;

#[derive(Clone, Copy)]
pub(super) struct Target<'t> {
    pub relation: &'t Relation,
    pub table: Option<&'t Table>,
    pub span: Span,
    pub verb: Verb,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Insert,
    /// One that passes over the rows that the table refuses.
    Lenient,
    Update,
}

/// What an INSERT gives.
#[derive(Clone, Copy)]
pub(super) enum Rows<'r> {
    Cells(&'r [Vec<Term>]),
    Query(&'r Columns),
    Untold,
}

impl Target<'_> {
    /// `None` for a relation whose rows end up in some other table, or that is not known.
    fn own(&self) -> Option<&Table> {
        self.table.filter(|table| !table.is_view && table.parents.is_empty())
    }
}

impl Resolver<'_> {
    /// The column may be any, if it has no name.
    pub(super) fn write_untold(&mut self, target: Target, column: Option<&Ident>) {
        let is_passed_on = target.table.is_some() && target.own().is_none();
        if target.own().is_some_and(|table| !table.columns.list.iter().any(is_json)) {
            return;
        }
        let seam = target.relation.columns.seam.clone().filter(|_| !is_passed_on);
        let column = column.filter(|name| !name.is_dynamic()).map(|name| name.name.clone());
        let value = Stored::untold();
        match target.table.filter(|_| is_passed_on && column.is_none()) {
            Some(table) => {
                for own in table.columns.list.iter().filter(|own| is_json(own)) {
                    self.note_write(Write::new(None, Some(own.name.clone()), target.span, value.clone()));
                }
            }
            None => self.note_write(Write::new(seam, column, target.span, value)),
        }
    }

    fn note_write(&mut self, write: Write) {
        if write.value != Stored::Plain {
            self.values.inside.writes.push(write);
        }
    }

    pub(super) fn write_rows(&mut self, target: Target, names: &[Ident], rows: Rows, scope: &Scope) {
        let first = self.values.inside.writes.len();
        self.write_columns(target, names, rows, scope);
        self.note_beside(first, names, rows);
    }

    /// The writes from `first` on are to rows that have these columns too.
    pub(super) fn note_beside(&mut self, first: usize, names: &[Ident], rows: Rows) {
        let beside = |(index, name): (usize, &Ident)| {
            let cell = if let Rows::Cells(cells) = rows { cells.get(index).map(Vec::as_slice) } else { None };
            let value = match cell {
                Some([Term::Constant(Some(text), _)]) => Beside::Constant(text.clone()),
                Some([Term::Parameter(offset)]) => Beside::Parameter(*offset),
                _ => Beside::Untold,
            };
            (name.name.clone(), value)
        };
        for write in self.values.inside.writes[first..].iter_mut().filter(|_| !names.iter().any(Ident::is_dynamic)) {
            write.beside = names.iter().enumerate().map(beside).collect();
        }
    }

    fn write_columns(&mut self, target: Target, names: &[Ident], rows: Rows, scope: &Scope) {
        let width = match rows {
            Rows::Cells(cells) => Some(cells.len()).filter(|width| *width > 0),
            Rows::Query(columns) => columns.count(),
            Rows::Untold => None,
        };
        let Some(table) = target.own() else {
            // A table that is not known needs no list: any of its namesakes' columns may be meant.
            let is_named = target.table.is_none() && target.relation.columns.seam.is_some();
            if is_named || names.is_empty() {
                return self.write_untold(target, None);
            }
            return names.iter().for_each(|name| self.write_untold(target, Some(name)));
        };
        let expected =
            if names.is_empty() { table.columns.count().filter(|_| !table.has_generated) } else { Some(names.len()) };
        let Some(width) = width.filter(|width| Some(*width) == expected && !names.iter().any(Ident::is_dynamic)) else {
            return self.write_untold(target, None);
        };
        for index in 0..width {
            let position = names.get(index).map_or(Some(index), |name| self.position(table, name));
            let Some(column) = position.map(|position| &table.columns.list[position]) else { continue };
            let span = names.get(index).map_or(target.span, |name| name.span);
            match rows {
                Rows::Cells(cells) => {
                    cells[index].iter().for_each(|term| self.write(target, column, span, term, scope))
                }
                Rows::Query(columns) => {
                    let given = &columns.list[index];
                    self.assign(span, column, self.operand_in(given));
                    if is_json(column) {
                        let (seam, value) = (Some(table.seam.clone()), self.stored_in(given));
                        self.note_write(Write::new(seam, Some(column.name.clone()), span, value));
                    }
                }
                Rows::Untold => {}
            }
        }
    }

    fn position(&self, table: &Table, name: &Ident) -> Option<usize> {
        self.wide.positions(&table.columns, &name.name, self.profile).first().copied()
    }

    /// `filter` says which rows are changed.
    pub(super) fn write_one(&mut self, target: Target, path: &[Ident], value: &Expr, filter: &Expr, scope: &Scope) {
        let column = target
            .own()
            .zip(path.first())
            .and_then(|(table, name)| table.columns.list.get(self.position(table, name)?));
        let (Some(column), [name], Some(term)) = (column, path, value.value.as_deref()) else {
            return path.iter().for_each(|name| self.write_untold(target, Some(name)));
        };
        // A column that is changed no longer tells who wrote the document beside it.
        if let Some(table) = target.table.filter(|table| !is_json(column) && table.columns.list.iter().any(is_json)) {
            let write = Write::new(Some(table.seam.clone()), Some(column.name.clone()), name.span, Stored::Plain);
            self.values.inside.writes.push(write);
        }
        let first = self.values.dropped.len();
        self.write(target, column, name.span, term, scope);
        if let Some(table) = target.table.filter(|_| filter.last_names().iter().all(|tested| tested.name == name.name))
        {
            let removed =
                self.values.dropped[first..].iter().map(|key| ((table.seam.clone(), column.name.clone()), key.clone()));
            self.values.removed.extend(Vec::from_iter(removed));
        }
    }

    fn write(&mut self, target: Target, column: &Column, span: Span, term: &Term, scope: &Scope) {
        let Some(table) = target.table else { return };
        if is_json(column) {
            let (seam, value) = (Some(table.seam.clone()), self.stored(term, scope));
            self.note_write(Write::new(seam, Some(column.name.clone()), span, value));
        }
        match term {
            _ if !self.values.are_judged => {}
            Term::Constant(Some(text), _) if text.contains(['{', '%', '$']) => {}
            Term::Constant(text, at) => {
                if let Some(fault) = self.accepts(table, column, target.verb).fault(&column.name, text.as_deref()) {
                    self.broken(*at, Some(table.seam.clone()), Some(column.name.clone()), fault);
                }
            }
            Term::Parameter(offset) => {
                let accepts = self.accepts(table, column, target.verb);
                if accepts != Accepts::default() {
                    let column = (table.seam.clone(), column.name.clone());
                    self.values.inside.slots.push(Slot { offset: *offset, column, accepts });
                }
            }
            _ => {
                let value = self.operand(term, scope);
                self.assign(span, column, value);
            }
        }
    }

    fn accepts(&self, table: &Table, column: &Column, verb: Verb) -> Accepts {
        let mut accepts = Accepts::default();
        if !table.profile.enforces_constraints()
            || table.is_built
            || table.columns.open.is_some()
            || column.doubt.is_some()
        {
            return accepts;
        }
        let own = column.data_type.clone().unwrap_or_default();
        if crate::types::Family::of_word(&own).is_none() && !own.is_empty() {
            accepts.lists.extend(self.tables.enum_values(&own));
        }
        if verb == Verb::Lenient || !column.not_null && table.limits.lists.is_empty() {
            return accepts;
        }
        let limits = self.tables.limits(table);
        if if verb == Verb::Update { limits.rewrites } else { self.tables.may_fill(table, &column.name) } {
            return accepts;
        }
        // SQLite numbers an integer key that is given NULL, and a model does not say which type its key has.
        let is_numbered = column.filled
            && !table.profile.refuses_types()
            && (own.is_empty() || own.contains("int") || own == "scalar");
        accepts.not_null = (column.not_null && !is_numbered).then_some(column.span);
        let is_exact = table.profile.refuses_types() && is_among(&own, "text varchar");
        for list in limits.lists.into_iter().filter(|list| table.profile.same(&list.column, &column.name)) {
            accepts.lists.push(Allowed { title: "its CHECK".into(), span: list.span, values: list.values, is_exact });
        }
        accepts
    }

    /// `ON CONFLICT (names)`.
    pub(super) fn conflict_key(&mut self, table: &Table, names: &[Ident], has_predicate: bool) {
        let is_sure = self.values.are_judged && table.profile.enforces_constraints() && table.columns.open.is_none();
        let is_there =
            |name: &Ident| table.position(&name.name).is_some_and(|at| table.columns.list[at].doubt.is_none());
        if !is_sure || names.is_empty() || !names.iter().all(is_there) {
            return;
        }
        let limits = self.tables.limits(table);
        let Some(keys) = limits.keys.filter(|keys| limits.is_managed || !keys.is_empty()) else { return };
        let is_named = |column: &Name| names.iter().any(|name| name.name.eq_ignore_ascii_case(column));
        let fits = |key: &Unique| {
            let has = |name: &Ident| key.columns.iter().any(|column| name.name.eq_ignore_ascii_case(column));
            key.columns.iter().all(is_named) && names.iter().all(has) && (has_predicate || !key.is_partial)
        };
        if !keys.iter().any(fits) {
            let label = |key: &Unique| {
                let rows = if key.is_partial { ", for some rows only" } else { "" };
                (key.span, format!("this key is on ({}){rows}", key.columns.join(", ")))
            };
            let target = Vec::from_iter(names.iter().map(|name| name.written.as_str())).join(", ");
            let fault = missing_constraint::fault(&table.columns.title, &target, keys.iter().map(label).collect());
            self.broken(names[0].span, Some(table.seam.clone()), None, fault);
        }
    }
}
