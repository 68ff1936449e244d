//! Lowers INSERT, UPDATE, DELETE and MERGE to the IR.

use sqlparser::ast;

use super::lower::Lowering;
use crate::ir::{Action, Alias, Assignment, Body, Change, Expr, Insert, Query, Source, Use};

impl Lowering<'_> {
    /// `None` for a statement that is neither a query nor DML.
    pub(super) fn statement(&self, statement: &ast::Statement) -> Option<Query> {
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
        let ast::TableObject::TableName(name) = &insert.table else { return None };
        let span = self.span(insert.insert_token.0.span);
        let alias = insert.table_alias.as_ref().map(|alias| Alias {
            name: self.ident(&alias.alias),
            columns: Vec::new(),
            typed: false,
        });
        let mut lowered = Insert {
            span,
            target: Source { kind: self.table(name), alias },
            // In `INSERT INTO t (address.city)`, the column comes first.
            columns: insert.columns.iter().filter_map(|column| self.path(column).into_iter().next()).collect(),
            rows: insert.source.as_ref().map(|rows| self.query(rows)),
            by_name: insert.by_name,
            lenient: insert.ignore
                || insert.or == Some(ast::SqliteOnConflict::Ignore)
                || !insert.assignments.is_empty(),
            conflict: Expr::default(),
            updates: self.assignments(&insert.assignments),
            update_filter: Expr::default(),
            returning: self.items(insert.returning.as_deref().unwrap_or_default(), span),
        };
        match &insert.on {
            Some(ast::OnInsert::DuplicateKeyUpdate(updates)) => lowered.updates.extend(self.assignments(updates)),
            Some(ast::OnInsert::OnConflict(conflict)) => {
                if let Some(ast::ConflictTarget::Columns { columns, predicate }) = &conflict.conflict_target {
                    lowered.conflict = self.uses(predicate);
                    let named = columns.iter().map(|column| self.ident(column)).filter(|column| !column.is_dynamic());
                    lowered.conflict.uses.extend(named.map(|column| Use::Column(vec![column])));
                }
                if let ast::OnConflictAction::DoUpdate(update) = &conflict.action {
                    lowered.updates.extend(self.assignments(&update.assignments));
                    lowered.update_filter = self.uses(&update.selection);
                }
            }
            _ => {}
        }
        Some(lowered)
    }

    fn assignments(&self, assignments: &[ast::Assignment]) -> Vec<Assignment> {
        let mut lowered = Vec::new();
        for assignment in assignments {
            let targets = match &assignment.target {
                ast::AssignmentTarget::ColumnName(name) => std::slice::from_ref(name),
                ast::AssignmentTarget::Tuple(names) => names,
            };
            let mut value = Some(self.uses(&assignment.value));
            lowered.extend(targets.iter().map(|target| (self.path(target), value.take().unwrap_or_default())));
        }
        lowered
    }

    fn action(&self, filter: Expr, updates: &[ast::Assignment]) -> Action {
        Action { sees_target: true, sees_sources: true, filter, updates: self.assignments(updates), insert: None }
    }

    fn update(&self, update: &ast::Update) -> Change {
        let span = self.span(update.update_token.0.span);
        let from = match &update.from {
            Some(ast::UpdateTableFromKind::BeforeSet(from) | ast::UpdateTableFromKind::AfterSet(from)) => {
                from.as_slice()
            }
            None => &[],
        };
        Change {
            span,
            target: self.joined(&update.table),
            from: self.sources(from, update.update_token.0.span),
            actions: vec![
                self.action(self.uses(&update.selection), &update.assignments),
                self.action(self.uses(&update.order_by), &[]),
            ],
            returning: self.items(update.returning.as_deref().unwrap_or_default(), span),
        }
    }

    fn delete(&self, delete: &ast::Delete) -> Option<Change> {
        let span = self.span(delete.delete_token.0.span);
        let (ast::FromTable::WithFromKeyword(tables) | ast::FromTable::WithoutKeyword(tables)) = &delete.from;
        let (target, others) = tables.split_first()?;
        let mut from = self.sources(delete.using.as_deref().unwrap_or_default(), delete.delete_token.0.span);
        from.extend(others.iter().map(|other| self.joined(other)));
        Some(Change {
            span,
            target: self.joined(target),
            from,
            actions: vec![
                self.action(self.uses(&delete.selection), &[]),
                self.action(self.uses(&delete.order_by), &[]),
            ],
            returning: self.items(delete.returning.as_deref().unwrap_or_default(), span),
        })
    }

    fn merge(&self, merge: &ast::Merge) -> Change {
        let span = self.span(merge.merge_token.0.span);
        let mut actions = vec![self.action(self.uses(&merge.on), &[])];
        for clause in &merge.clauses {
            let updates = match &clause.action {
                ast::MergeAction::Update(ast::MergeUpdateExpr { kind: ast::MergeUpdateKind::Set(updates), .. }) => {
                    updates.as_slice()
                }
                _ => &[],
            };
            let insert = match &clause.action {
                ast::MergeAction::Insert(ast::MergeInsertExpr {
                    insert_token,
                    columns,
                    kind: ast::MergeInsertKind::Values(values),
                    ..
                }) => Some((self.span(insert_token.0.span), self.leaves(columns), self.values(values))),
                _ => None,
            };
            actions.push(Action {
                sees_target: matches!(
                    clause.clause_kind,
                    ast::MergeClauseKind::Matched | ast::MergeClauseKind::NotMatchedBySource
                ),
                sees_sources: clause.clause_kind != ast::MergeClauseKind::NotMatchedBySource,
                insert,
                ..self.action(self.uses(&clause.predicate), updates)
            });
        }
        let returning = match &merge.output {
            Some(ast::OutputClause::Returning { select_items, .. }) => self.items(select_items, span),
            _ => Vec::new(),
        };
        Change { span, target: self.source(&merge.table), from: vec![self.source(&merge.source)], actions, returning }
    }
}
