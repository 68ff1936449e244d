//! INSERT, UPDATE, DELETE and MERGE.

use std::sync::Arc;

use seamcheck_model::rules::{arity_mismatch, unwritten_column};
use seamcheck_model::{Cause, Columns, Doubt, Read, Span};

use super::Resolver;
use super::names::{Relation, Relations, Scope};
use super::writes::{Rows, Target, Verb};
use crate::ir::{Assignment, Body, Change, Expr, Ident, Insert, Item, Source, SourceKind};
use crate::schema::Table;

/// The values that an INSERT gives, and for which columns.
struct Insertion<'a> {
    span: Span,
    columns: &'a [Ident],
    /// The widths of its rows, where they are certain.
    widths: &'a [usize],
    lenient: bool,
}

impl Resolver<'_> {
    /// A statement's target is never a CTE.
    fn target(&mut self, source: &Source, relations: &mut Relations, outer: Option<&Scope>) -> Option<Arc<Table>> {
        let SourceKind::Table(name) = &source.kind else {
            let mut conditions = Vec::new();
            self.source(source, relations, outer, &mut conditions);
            conditions.into_iter().for_each(|condition| self.expr(condition, &relations.scope(outer)));
            return None;
        };
        let (mut relation, table) = self.table(name);
        relation.alias = source.alias.as_ref().map(|alias| alias.name.name.clone()).or(relation.alias);
        relations.push(relation);
        table
    }

    pub(super) fn insert(&mut self, insert: &Insert, outer: Option<&Scope>) -> Columns {
        let mut relations = Relations::default();
        let table = self.target(&insert.target, &mut relations, outer);
        let target = relations.list[0].clone();
        let rows = insert.rows.as_ref().map(|rows| self.query(rows, outer, None));
        let mut widths = match (insert.rows.as_ref().map(|rows| &rows.body), &rows) {
            (Some(Body::Values(values)), _) => values.widths.clone(),
            (_, Some(rows)) => rows.count().into_iter().collect(),
            (_, None) => vec![0],
        };
        let verb = if insert.lenient { Verb::Lenient } else { Verb::Insert };
        let written = Target { relation: &target, table: table.as_deref(), span: insert.span, verb };
        let given = match (insert.rows.as_ref().map(|rows| &rows.body), &rows) {
            _ if insert.by_name || insert.partitioned => Some(Rows::Untold),
            (Some(Body::Values(values)), _) => Some(Rows::Cells(&values.cells)),
            (_, rows) => rows.as_ref().map(Rows::Query),
        };
        if let Some(given) = given {
            self.write_rows(written, &insert.columns, given, &Relations::default().scope(outer));
        }
        if let Some((table, (names, has_predicate))) = table.as_ref().zip(insert.key.as_ref()) {
            self.conflict_key(table, names, *has_predicate);
        }
        let mut by_name = Vec::new();
        let lenient = insert.lenient || insert.partitioned || insert.by_name && widths.is_empty();
        if insert.partitioned {
            widths.clear();
        }
        if let Some(rows) = rows.filter(|_| insert.by_name) {
            by_name.extend(rows.list.iter().map(|column| Ident {
                name: column.name.clone(),
                written: column.name.clone(),
                quoted: false,
                span: insert.span,
            }));
            widths.clear();
        }
        let columns = if insert.by_name { &by_name } else { &insert.columns };
        self.insertion(&Insertion { span: insert.span, columns, widths: &widths, lenient }, &target, table.as_deref());
        self.expr(&insert.conflict, &relations.scope(None));
        let output = self.returning(&insert.returning, insert.span, &mut relations.clone(), outer);
        relations.push(Relation { alias: Some("excluded".into()), hidden: !self.profile.strict, ..target.clone() });
        if insert.updates_see_rows {
            let doubt = Doubt::new(Cause::Open, "it may be a column of the relations that the new rows come from");
            relations.push(Relation::new(None, Columns::unknown(insert.span, None, doubt)));
        }
        self.assignments(&insert.updates, Some(&target), &relations.scope(outer));
        let first = self.values.inside.writes.len();
        self.write_all(
            Target { verb: Verb::Update, ..written },
            &insert.updates,
            &insert.conflict,
            &relations.scope(outer),
        );
        self.note_beside(first, &insert.columns, Rows::Untold);
        self.expr(&insert.update_filter, &relations.scope(outer));
        output
    }

    fn insertion(&mut self, insertion: &Insertion, target: &Relation, table: Option<&Table>) {
        let Insertion { span, columns, widths, lenient } = *insertion;
        let before = self.reads.len();
        for column in columns {
            self.qualified(column, target);
        }
        if columns.iter().any(Ident::is_dynamic) || target.columns.is_reported() {
            return;
        }
        let misnamed = self.reads[before..].iter().any(|read| !read.holds());
        let seam = target.columns.seam.clone();
        let skips = self.profile.skips_generated && table.is_some_and(|table| table.has_generated);
        let expected = if columns.is_empty() { target.columns.count().filter(|_| !skips) } else { Some(columns.len()) };
        let fits = |width: usize, expected: usize| {
            width == expected || columns.is_empty() && (width == 0 || self.profile.short_inserts && width < expected)
        };
        if let Some((expected, width)) =
            expected.and_then(|expected| Some((expected, *widths.iter().find(|width| !fits(**width, expected))?)))
        {
            let fault = arity_mismatch::insert(expected, width, columns.is_empty().then_some(&*target.columns));
            return self.broken(span, seam, None, fault);
        }
        let given = widths.first().copied().filter(|width| expected.is_some() || *width == 0);
        if columns.is_empty() && given.is_none() {
            let doubt = target.columns.open.as_ref().map(|open| open.doubt.clone());
            let doubt = doubt.unwrap_or_else(|| {
                Doubt::new(Cause::Open, "whether this INSERT has a value for each column cannot be told")
            });
            return self.reads.push(Read::unknown(span, seam, doubt));
        }
        if table.is_some_and(|table| table.is_view) {
            let doubt =
                Doubt::new(Cause::Open, "whether an INSERT through a view fills every required column is not followed");
            return self.reads.push(Read::unknown(span, seam, doubt));
        }
        // A renamed column is missing under its old name. It is not also unwritten under its new one.
        let Some(table) = table.filter(|table| table.columns.open.is_none() && !misnamed && !lenient) else {
            return;
        };
        let unlisted = table.columns.list.iter().skip(if columns.is_empty() { given.unwrap_or(0) } else { 0 });
        for column in unlisted.filter(|column| column.not_null && !column.filled && column.doubt.is_none()) {
            let written = columns.iter().any(|name| self.profile.same(&name.name, &column.name));
            // A domain can have a default of its own.
            let typed = || {
                column
                    .data_type
                    .as_ref()
                    .is_some_and(|data_type| self.tables.is_type(crate::types::first_word(data_type)))
            };
            if !written && !typed() && !self.tables.may_fill(table, &column.name) {
                self.broken(
                    span,
                    seam.clone(),
                    Some(column.name.clone()),
                    unwritten_column::fault(column, &table.columns),
                );
            }
        }
    }

    /// Without a `target`, any relation in scope may be written, as in MySQL's UPDATE of a join.
    fn assignments(&mut self, assignments: &[Assignment], target: Option<&Relation>, scope: &Scope) {
        for (path, value) in assignments {
            // `SET t.a = …` is MySQL's; PostgreSQL's `SET a.b = …` sets a field of the column `a`.
            match path.as_slice() {
                [qualifier, _, ..]
                    if !self.profile.strict && self.relation(std::slice::from_ref(qualifier), scope).is_some() =>
                {
                    drop(self.column(path, scope))
                }
                [column, ..] if column.name.chars().count() > 1 || !column.is_dynamic() => match target {
                    Some(target) => drop(self.qualified(column, target)),
                    None => drop(self.column(path, scope)),
                },
                _ => {}
            }
            self.expr(value, scope);
        }
    }

    fn write_all(&mut self, target: Target, assignments: &[Assignment], filter: &Expr, scope: &Scope) {
        for (path, value) in assignments {
            self.write_one(target, path, value, filter, scope);
        }
    }

    pub(super) fn change(&mut self, change: &Change, outer: Option<&Scope>) -> Columns {
        let mut relations = Relations::default();
        let table = self.target(&change.target, &mut relations, outer);
        let (mut target, mut middle) = (relations.list[0].clone(), relations.mark());
        let own = self.mentions.len().saturating_sub(1);
        let conditions = self.sources(&change.from, &mut relations, outer);
        // In T-SQL, `UPDATE o … FROM orders o` names its target twice, as MySQL's `DELETE … USING` does.
        let is_target = |other: &&Relation| {
            other.alias.as_ref().zip(target.alias.as_ref()).is_some_and(|(a, b)| self.profile.same(a, b))
                || other.stored
                    && other.columns.seam.is_some()
                    && other.columns.seam == target.columns.seam
                    && change.target.alias.is_none()
        };
        let is_one_table = matches!(change.target.kind, SourceKind::Table(_));
        if let Some(again) = relations.list[middle.0..]
            .iter()
            .find(is_target)
            .filter(|_| self.profile.repeats_target && is_one_table)
            .cloned()
        {
            (target, relations.list[0].hidden, relations.list[0].alias) = (again, true, None);
            relations.visible.retain(|slot| slot.0 > 0);
            middle = relations.mark();
            self.mentions.drain(own..(own + 1).min(self.mentions.len()));
        }
        conditions.into_iter().for_each(|condition| self.expr(condition, &relations.scope(outer)));
        for action in &change.actions {
            let from = if action.sees_target { (0, 0) } else { middle };
            let scope = relations.part(from, if action.sees_sources { relations.mark() } else { middle }, outer);
            self.expr(&action.filter, &scope);
            let is_join = matches!(change.target.kind, SourceKind::Join(..));
            self.assignments(&action.updates, (!is_join).then_some(&target), &scope);
            let nowhere = Relation::new(None, Columns::new("", change.span, None));
            let relation = if is_join { &nowhere } else { &target };
            let written = Target { relation, table: table.as_deref(), span: change.span, verb: Verb::Update };
            self.write_all(written, &action.updates, &action.filter, &scope);
            if let Some((span, columns, values)) = &action.insert {
                self.write_rows(Target { verb: Verb::Insert, ..written }, columns, Rows::Cells(&values.cells), &scope);
                self.expr(&values.uses, &scope);
                self.insertion(
                    &Insertion { span: *span, columns, widths: &values.widths, lenient: false },
                    &target,
                    table.as_deref(),
                );
            }
        }
        if self.profile.flat_joins {
            // SQLite's RETURNING sees the target alone.
            relations.list.truncate(middle.0);
            relations.visible.retain(|slot| slot.0 < middle.0);
        }
        // DuckDB's MERGE says what it did to each row.
        relations.list[0].pseudo = if self.profile.strict { &[] } else { &["merge_action"] };
        if relations.list[0].hidden {
            relations.list[0].columns = target.columns;
        }
        self.returning(&change.returning, change.span, &mut relations, outer)
    }

    fn returning(&mut self, items: &[Item], span: Span, relations: &mut Relations, outer: Option<&Scope>) -> Columns {
        let target = relations.list[0].clone();
        if items.is_empty() {
            return Columns::unknown(
                span,
                target.columns.seam.clone(),
                Doubt::new(Cause::Dynamic, "the statement is not known to return rows").at(span),
            );
        }
        // PostgreSQL 18 has `RETURNING old.a, new.a`. In a trigger, those names are the trigger's.
        for name in ["old", "new"].into_iter().filter(|_| self.variables.names.is_empty()) {
            relations.push(Relation { alias: Some(name.into()), hidden: true, ..target.clone() });
        }
        // T-SQL's OUTPUT has these.
        if self.profile.repeats_target {
            for name in ["inserted", "deleted"] {
                relations.push(Relation { alias: Some(name.into()), hidden: true, ..target.clone() });
            }
        }
        self.items(items, span, &relations.scope(outer)).0
    }
}
