//! Lowers INSERT, UPDATE, DELETE and MERGE to the IR.

use seamcheck_model::Span;
use sqlparser::ast;

use super::lower::Lowering;
use crate::dialect::Grammar;
use crate::ir::{Action, Alias, Assignment, Body, Change, Expr, Ident, Insert, Item, Query, Source, Use};

impl Lowering<'_> {
    /// `None` for a statement that is neither a query nor DML.
    pub(super) fn statement(&self, statement: &ast::Statement) -> Option<Query> {
        if !matches!(statement, ast::Statement::Query(_)) {
            self.writes.set(true);
        }
        let body = match statement {
            ast::Statement::Query(query) => return Some(self.query(query)),
            ast::Statement::Insert(insert) => Body::Insert(Box::new(self.insert(insert)?)),
            ast::Statement::Update(update) => Body::Change(Box::new(self.update(update))),
            ast::Statement::Delete(delete) => Body::Change(Box::new(self.delete(delete)?)),
            ast::Statement::Merge(merge) => Body::Change(Box::new(self.merge(merge))),
            _ => return None,
        };
        Some(body.into())
    }

    fn insert(&self, insert: &ast::Insert) -> Option<Insert> {
        let ast::Insert {
            insert_token,
            or,
            ignore,
            table,
            table_alias,
            columns,
            by_name,
            source,
            assignments,
            partitioned,
            after_columns,
            on,
            returning,
            output,
            insert_alias,
            format_clause,
            multi_table_insert_type,
            // Spellings, hints, and what becomes of the rows that are there.
            into: _,
            has_table_keyword: _,
            optimizer_hints: _,
            priority: _,
            settings: _,
            overwrite: _,
            overriding: _,
            replace_into: _,
            // These come only with a `multi_table_insert_type`.
            multi_table_into_clauses: _,
            multi_table_when_clauses: _,
            multi_table_else_clause: _,
        } = insert;
        let (ast::TableObject::TableName(name), None) = (table, multi_table_insert_type) else { return None };
        let span = self.span(insert_token.0.span);
        let alias = table_alias.as_ref().map(|alias| Alias {
            name: self.ident(&alias.alias),
            columns: Vec::new(),
            typed: false,
        });
        // In `INSERT INTO t (address.city)`, the column comes first. MySQL has `INSERT INTO t (t.city)`.
        let column = |name: &ast::ObjectName| match self.parser.profile.grammar {
            Grammar::Mysql | Grammar::Tsql => self.path(name).pop(),
            _ => self.path(name).into_iter().next(),
        };
        let later_columns = after_columns.iter().map(|name| self.ident(name));
        let mut lowered = Insert {
            span,
            target: Source { kind: self.table(name), alias },
            columns: columns.iter().filter_map(column).chain(later_columns).collect(),
            rows: source.as_ref().map(|rows| self.query(rows)),
            by_name: *by_name,
            lenient: *ignore
                || *or == Some(ast::SqliteOnConflict::Ignore)
                || !assignments.is_empty()
                || format_clause.is_some(),
            partitioned: partitioned.is_some(),
            updates_see_rows: insert_alias
                .as_ref()
                .is_some_and(|alias| alias.col_aliases.iter().any(|list| !list.is_empty())),
            conflict: Expr::default(),
            key: None,
            updates: self.assignments(assignments),
            update_filter: Expr::default(),
            returning: self.returning(returning.as_deref(), output.as_ref(), span),
        };
        match on {
            Some(ast::OnInsert::DuplicateKeyUpdate(updates)) => {
                lowered.updates.extend(self.assignments(updates));
                lowered.updates_see_rows |=
                    lowered.rows.as_ref().is_some_and(|rows| !matches!(rows.body, Body::Values(_)));
            }
            Some(ast::OnInsert::OnConflict(ast::OnConflict { conflict_target, action })) => {
                match conflict_target {
                    Some(ast::ConflictTarget::Columns { columns, predicate }) => {
                        lowered.conflict = self.uses(predicate);
                        let key = Vec::from_iter(columns.iter().map(|column| self.ident(column)));
                        lowered.key = (!key.iter().any(Ident::is_dynamic)).then_some((key, predicate.is_some()));
                        let named =
                            columns.iter().map(|column| self.ident(column)).filter(|column| !column.is_dynamic());
                        lowered.conflict.uses.extend(named.map(|column| Use::Column(vec![column])));
                    }
                    Some(ast::ConflictTarget::OnConstraint(_)) | None => {}
                }
                match action {
                    ast::OnConflictAction::DoUpdate(ast::DoUpdate { assignments, selection }) => {
                        lowered.updates.extend(self.assignments(assignments));
                        lowered.update_filter = self.uses(selection);
                    }
                    ast::OnConflictAction::DoNothing => {}
                }
            }
            other => self.pass_over(other.is_some()),
        }
        Some(lowered)
    }

    /// RETURNING, or T-SQL's OUTPUT.
    fn returning(
        &self,
        items: Option<&[ast::SelectItem]>,
        output: Option<&ast::OutputClause>,
        span: Span,
    ) -> Vec<Item> {
        let items = match output {
            Some(ast::OutputClause::Returning { select_items, returning_token: _ }) => select_items,
            // The table that takes the rows is not checked.
            Some(ast::OutputClause::Output { select_items, output_token: _, into_table: _ }) => select_items,
            None => items.unwrap_or_default(),
        };
        self.items(items, span)
    }

    fn assignments(&self, assignments: &[ast::Assignment]) -> Vec<Assignment> {
        let mut lowered = Vec::new();
        for ast::Assignment { target, value } in assignments {
            let targets = match target {
                ast::AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                ast::AssignmentTarget::Tuple(names) => names,
            };
            // The subscript of `SET body['b'] = …` has been taken out, and the value is only a part.
            let is_part = |name: &ast::ObjectName| {
                let last = name.0.last().and_then(|part| part.as_ident()).cloned().map(ast::Expr::Identifier);
                let end = last.and_then(|last| Some(self.tokens_at(&last)?.1[0].end()));
                end.and_then(|end| self.parser.text.as_str().get(end..))
                    .is_some_and(|rest| rest.trim_start().starts_with('['))
            };
            let own = if matches!(targets, [only] if !is_part(only)) { self.value(value) } else { None };
            let mut value = Some(Expr { value: own, ..self.uses(value) });
            // PL/SQL's `SET ROW = record`.
            self.pass_over(matches!(targets, [only] if only.to_string().eq_ignore_ascii_case("row")));
            lowered.extend(targets.iter().map(|target| (self.path(target), value.take().unwrap_or_default())));
        }
        lowered
    }

    fn action(&self, filter: Expr, updates: &[ast::Assignment]) -> Action {
        Action { sees_target: true, sees_sources: true, filter, updates: self.assignments(updates), insert: None }
    }

    fn update(&self, update: &ast::Update) -> Change {
        let ast::Update {
            update_token,
            table,
            assignments,
            from,
            selection,
            returning,
            output,
            order_by,
            or,
            // These say where and how it runs, and on how many rows.
            optimizer_hints: _,
            on_cluster: _,
            limit: _,
            settings: _,
        } = update;
        let span = self.span(update_token.0.span);
        let from = match from {
            Some(ast::UpdateTableFromKind::BeforeSet(from) | ast::UpdateTableFromKind::AfterSet(from)) => {
                from.as_slice()
            }
            None => &[],
        };
        let mut action = self.action(self.uses(selection), assignments);
        // With OR IGNORE and its kin, a value that is refused is no error.
        for (_, value) in action.updates.iter_mut().filter(|_| or.is_some()) {
            value.value = None;
        }
        Change {
            span,
            target: self.joined(table),
            from: self.sources(from, update_token.0.span),
            actions: vec![action, self.action(self.uses(order_by), &[])],
            returning: self.returning(returning.as_deref(), output.as_ref(), span),
        }
    }

    fn delete(&self, delete: &ast::Delete) -> Option<Change> {
        let ast::Delete {
            delete_token,
            from: ast::FromTable::WithFromKeyword(tables) | ast::FromTable::WithoutKeyword(tables),
            using,
            selection,
            returning,
            output,
            order_by,
            // `DELETE a FROM a JOIN b` only picks among the relations of FROM.
            tables: _,
            // As in UPDATE.
            optimizer_hints: _,
            on_cluster: _,
            limit: _,
            settings: _,
        } = delete;
        let span = self.span(delete_token.0.span);
        let (target, others) = tables.split_first()?;
        let mut from = self.sources(using.as_deref().unwrap_or_default(), delete_token.0.span);
        // With USING, MySQL's FROM too only picks among the relations.
        if using.is_none() || self.parser.profile.grammar != Grammar::Mysql {
            from.extend(others.iter().map(|other| self.joined(other)));
        }
        Some(Change {
            span,
            target: self.joined(target),
            from,
            actions: vec![self.action(self.uses(selection), &[]), self.action(self.uses(order_by), &[])],
            returning: self.returning(returning.as_deref(), output.as_ref(), span),
        })
    }

    fn merge(&self, merge: &ast::Merge) -> Change {
        let ast::Merge { merge_token, table, source, on, clauses, output, into: _, optimizer_hints: _ } = merge;
        let span = self.span(merge_token.0.span);
        let mut actions = vec![self.action(self.uses(on), &[])];
        actions.extend(clauses.iter().map(|clause| self.merge_clause(clause)));
        let returning = self.returning(None, output.as_ref(), span);
        Change { span, target: self.source(table), from: vec![self.source(source)], actions, returning }
    }

    fn merge_clause(&self, clause: &ast::MergeClause) -> Action {
        use ast::MergeClauseKind::{Matched, NotMatched, NotMatchedBySource, NotMatchedByTarget};
        let ast::MergeClause { clause_kind, predicate, action, when_token: _ } = clause;
        let (sees_target, sees_sources) = match clause_kind {
            Matched => (true, true),
            NotMatched | NotMatchedByTarget => (false, true),
            NotMatchedBySource => (true, false),
        };
        let mut lowered = Action { sees_target, sees_sources, ..self.action(self.uses(predicate), &[]) };
        // `SET *`, `INSERT *` and `INSERT ROW` name no column.
        match action {
            ast::MergeAction::Update(ast::MergeUpdateExpr {
                kind,
                update_predicate,
                delete_predicate,
                update_token: _,
            }) => {
                lowered.filter = lowered.filter.and(self.uses(update_predicate)).and(self.uses(delete_predicate));
                match kind {
                    ast::MergeUpdateKind::Set(updates) => lowered.updates = self.assignments(updates),
                    ast::MergeUpdateKind::Wildcard => {}
                }
            }
            ast::MergeAction::Insert(ast::MergeInsertExpr {
                insert_token,
                columns,
                kind,
                insert_predicate,
                kind_token: _,
            }) => {
                lowered.filter = lowered.filter.and(self.uses(insert_predicate));
                match kind {
                    ast::MergeInsertKind::Values(values) => {
                        lowered.insert =
                            Some((self.span(insert_token.0.span), self.leaves(columns), self.values(values)))
                    }
                    ast::MergeInsertKind::Row | ast::MergeInsertKind::Wildcard => {}
                }
            }
            ast::MergeAction::Delete { delete_token: _ }
            | ast::MergeAction::DoNothing { do_token: _, nothing_token: _ } => {}
        }
        lowered
    }
}
