//! Lowers sqlparser's queries to the IR.

use std::cell::RefCell;

use seamcheck_model::{Name, Span};
use sqlparser::ast::{self, SetExpr, TableFactor};
use sqlparser::tokenizer;

use super::Parser;
use super::holes::Repaired;
use super::lower_expr::spreads;
use crate::ir::{
    Alias, Body, Cte, Expr, Ident, Item, ItemName, Join, JoinOn, Query, Select, SetArm, Source, SourceKind, Star,
    TableName, Values,
};

pub(super) struct Lowering<'a> {
    pub parser: &'a Parser<'a>,
    pub repaired: &'a Repaired<'a>,
    /// For things that have no place of their own.
    pub statement: Span,
    pub relations: RefCell<Vec<Name>>,
}

fn offset(location: tokenizer::Location) -> usize {
    (location.column as usize).saturating_sub(1)
}

impl Lowering<'_> {
    pub fn span(&self, span: tokenizer::Span) -> Span {
        if span.start.line == 0 { self.statement } else { self.parser.span(offset(span.start)..offset(span.end)) }
    }

    pub fn ident(&self, ident: &ast::Ident) -> Ident {
        self.parser.ident_at(&ident.value, ident.quote_style.is_some(), self.span(ident.span))
    }

    pub fn path(&self, name: &ast::ObjectName) -> Vec<Ident> {
        name.0.iter().filter_map(|part| part.as_ident()).map(|ident| self.ident(ident)).collect()
    }

    pub fn leaves<'n>(&self, names: impl IntoIterator<Item = &'n ast::ObjectName>) -> Vec<Ident> {
        names.into_iter().filter_map(|name| self.path(name).pop()).collect()
    }

    pub fn query(&self, query: &ast::Query) -> Query {
        let ctes = query.with.iter().flat_map(|with| &with.cte_tables);
        let order = match query.order_by.as_ref().map(|order| &order.kind) {
            Some(ast::OrderByKind::Expressions(keys)) => keys.iter().map(|key| self.expr(&key.expr)).collect(),
            _ => Vec::new(),
        };
        Query {
            ctes: ctes.map(|cte| Cte { alias: self.alias(&cte.alias), query: self.query(&cte.query) }).collect(),
            recursive: query.with.as_ref().is_some_and(|with| with.recursive),
            body: if query.pipe_operators.is_empty() { self.body(&query.body) } else { Body::Unknown(self.statement) },
            order,
            limit: self.uses(&query.limit_clause),
        }
    }

    fn body(&self, body: &SetExpr) -> Body {
        match body {
            SetExpr::Select(select) => Body::Select(Box::new(self.select(select))),
            SetExpr::Query(query) => Body::Nested(Box::new(self.query(query))),
            SetExpr::Values(values) => Body::Values(self.values(values)),
            SetExpr::Insert(statement)
            | SetExpr::Update(statement)
            | SetExpr::Delete(statement)
            | SetExpr::Merge(statement) => {
                self.statement(statement).map_or(Body::Unknown(self.statement), |query| query.body)
            }
            SetExpr::Table(_) => Body::Unknown(self.statement),
            SetExpr::SetOperation { .. } => {
                // A long UNION nests to the left. A loop keeps it flat.
                let (mut first, mut arms) = (body, Vec::new());
                while let SetExpr::SetOperation { left, right, set_quantifier, .. } = first {
                    use ast::SetQuantifier::{AllByName, ByName, DistinctByName};
                    let by_name = matches!(set_quantifier, ByName | AllByName | DistinctByName);
                    arms.push(SetArm { operator: self.operator_before(right), by_name, body: self.body(right) });
                    first = left;
                }
                arms.reverse();
                Body::Set(Box::new(self.body(first)), arms)
            }
        }
    }

    /// sqlparser keeps no place for a set operator.
    fn operator_before(&self, right: &SetExpr) -> Span {
        let start = match right {
            SetExpr::Select(select) => Some(select.select_token.0.span),
            SetExpr::Values(values) => values.rows.first().map(|row| row.opening_token.0.span),
            SetExpr::Query(query) if query.with.is_none() => return self.operator_before(&query.body),
            SetExpr::Query(query) => query.with.as_ref().map(|with| with.with_token.0.span),
            SetExpr::SetOperation { left, .. } => return self.operator_before(left),
            _ => None,
        };
        let tokens = &self.repaired.tokens;
        let before = &tokens[..start.map_or(0, |start| tokens.partition_point(|token| token.at < offset(start.start)))];
        before
            .iter()
            .rfind(|token| token.is_any("union except intersect minus"))
            .map_or(self.statement, |token| self.parser.span_of(token))
    }

    pub fn values(&self, values: &ast::Values) -> Values {
        let certain = values.rows.iter().filter(|row| !row.content.iter().any(spreads));
        let mut widths: Vec<usize> = certain.map(|row| row.content.len()).collect();
        widths.dedup();
        let span = values.rows.first().map_or(self.statement, |row| self.span(row.opening_token.0.span));
        Values { span, widths, uses: self.uses(values) }
    }

    fn select(&self, select: &ast::Select) -> Select {
        let span = self.span(select.select_token.0.span);
        let mut from = self.sources(&select.from, select.select_token.0.span);
        from.extend(
            select.lateral_views.iter().map(|_| Source { kind: SourceKind::Reshaped(span, None), alias: None }),
        );
        let mut items = self.items(&select.projection, span);
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            items.push(Item::Star(Star {
                span,
                qualifier: Vec::new(),
                except: Vec::new(),
                replace: Vec::new(),
                rename: Vec::new(),
            }));
        }
        let conditions = [&select.selection, &select.having, &select.qualify, &select.prewhere].into_iter().flatten();
        let keys = |keys: &[ast::Expr]| keys.iter().flat_map(grouping_keys).map(|key| self.expr(key)).collect();
        Select {
            span,
            items,
            from,
            filters: conditions
                .map(|condition| self.uses(condition))
                .chain([self.uses(&select.named_window)])
                .collect(),
            group: if let ast::GroupByExpr::Expressions(group, _) = &select.group_by {
                keys(group)
            } else {
                Vec::new()
            },
            distinct_on: if let Some(ast::Distinct::On(on)) = &select.distinct { keys(on) } else { Vec::new() },
        }
    }

    pub fn items(&self, items: &[ast::SelectItem], span: Span) -> Vec<Item> {
        let item = |item: &ast::SelectItem| match item {
            ast::SelectItem::UnnamedExpr(expr) | ast::SelectItem::ExprWithAlias { expr, .. }
                if spreads(expr) && !is_aliased_name(item) =>
            {
                Item::Unknown(self.expr(expr), span)
            }
            // Of a struct, it gives a column for each field.
            ast::SelectItem::UnnamedExpr(expr @ ast::Expr::Function(call))
                if self.parser.profile.lambdas && call.name.to_string().eq_ignore_ascii_case("unnest") =>
            {
                Item::Unknown(self.expr(expr), span)
            }
            ast::SelectItem::UnnamedExpr(expr) => {
                Item::Expr { expr: self.expr(expr), name: self.implied_name(expr, span) }
            }
            ast::SelectItem::ExprWithAlias { expr, alias } => {
                Item::Expr { expr: self.expr(expr), name: ItemName::Alias(self.ident(alias)) }
            }
            ast::SelectItem::Wildcard(options) => self.star(Vec::new(), options),
            ast::SelectItem::QualifiedWildcard(ast::SelectItemQualifiedWildcardKind::ObjectName(name), options) => {
                self.star(self.path(name), options)
            }
            ast::SelectItem::QualifiedWildcard(..) | ast::SelectItem::ExprWithAliases { .. } => {
                Item::Unknown(self.uses(item), span)
            }
        };
        items.iter().map(item).collect()
    }

    fn star(&self, qualifier: Vec<Ident>, options: &ast::WildcardAdditionalOptions) -> Item {
        let span = self.span(options.wildcard_token.0.span);
        if options.opt_ilike.is_some() {
            return Item::Unknown(Expr::default(), span);
        }
        let mut except = match &options.opt_exclude {
            Some(ast::ExcludeSelectItem::Single(name)) => self.leaves([name]),
            Some(ast::ExcludeSelectItem::Multiple(names)) => self.leaves(names),
            None => Vec::new(),
        };
        if let Some(list) = &options.opt_except {
            except.extend(
                std::iter::once(&list.first_element).chain(&list.additional_elements).map(|name| self.ident(name)),
            );
        }
        let renames = match &options.opt_rename {
            Some(ast::RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(ast::RenameSelectItem::Multiple(many)) => many,
            None => &[],
        };
        let replacements = options.opt_replace.iter().flat_map(|replace| &replace.items);
        Item::Star(Star {
            span,
            qualifier,
            except,
            replace: replacements.map(|item| (self.ident(&item.column_name), self.uses(&item.expr))).collect(),
            rename: renames.iter().map(|item| (self.ident(&item.ident), self.ident(&item.alias))).collect(),
        })
    }

    /// A FROM clause, with the holes that may add to it. `owner` is its SELECT, UPDATE or DELETE.
    pub fn sources(&self, from: &[ast::TableWithJoins], owner: tokenizer::Span) -> Vec<Source> {
        let hole = self.repaired.joins.iter().find(|(at, _)| *at == offset(owner.start));
        let hole = hole.map(|(_, hole)| Source { kind: SourceKind::Hole(self.parser.span_of(hole)), alias: None });
        hole.into_iter().chain(from.iter().map(|joined| self.joined(joined))).collect()
    }

    pub fn joined(&self, joined: &ast::TableWithJoins) -> Source {
        let first = self.source(&joined.relation);
        if joined.joins.is_empty() {
            return first;
        }
        Source {
            kind: SourceKind::Join(Box::new(first), joined.joins.iter().map(|join| self.join(join)).collect()),
            alias: None,
        }
    }

    fn join(&self, join: &ast::Join) -> Join {
        use ast::JoinOperator as Op;
        let (constraint, adds_columns) = match &join.join_operator {
            Op::Join(on)
            | Op::Inner(on)
            | Op::CrossJoin(on)
            | Op::StraightJoin(on)
            | Op::AsOf { constraint: on, .. } => (Some(on), true),
            Op::Left(on) | Op::LeftOuter(on) | Op::Right(on) | Op::RightOuter(on) | Op::FullOuter(on) => {
                (Some(on), true)
            }
            Op::RightSemi(on) | Op::RightAnti(on) => (Some(on), true),
            Op::Semi(on) | Op::LeftSemi(on) | Op::Anti(on) | Op::LeftAnti(on) => (Some(on), false),
            Op::CrossApply | Op::OuterApply | Op::ArrayJoin | Op::LeftArrayJoin | Op::InnerArrayJoin => (None, true),
        };
        let on = match constraint {
            Some(ast::JoinConstraint::Using(names) | ast::JoinConstraint::UsingAlias(names, _)) => {
                JoinOn::Using(self.leaves(names))
            }
            Some(ast::JoinConstraint::Natural) => JoinOn::Natural,
            _ => JoinOn::Condition(self.uses(&join.join_operator)),
        };
        Join { source: self.source(&join.relation), on, adds_columns }
    }

    pub fn table(&self, name: &ast::ObjectName) -> SourceKind {
        TableName::from_parts(self.path(name)).map_or(SourceKind::Hole(self.statement), SourceKind::Table)
    }

    pub fn source(&self, factor: &TableFactor) -> Source {
        let function = |name: &ast::ObjectName, arguments: &[ast::FunctionArg], ordinality: bool| {
            let value = |argument: &ast::FunctionArg| match argument {
                ast::FunctionArg::Named { arg, .. } | ast::FunctionArg::ExprNamed { arg, .. } => self.uses(arg),
                // DuckDB spells an option as `header = true`.
                ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(ast::Expr::BinaryOp {
                    op: ast::BinaryOperator::Eq,
                    right,
                    ..
                })) => self.uses(right),
                ast::FunctionArg::Unnamed(arg) => self.uses(arg),
            };
            TableName::from_parts(self.path(name)).map_or(SourceKind::Reshaped(self.statement, None), |name| {
                SourceKind::Function { name, arguments: arguments.iter().map(value).collect(), ordinality }
            })
        };
        let (kind, alias) = match factor {
            TableFactor::Table { name, alias, args: None, .. } => (self.table(name), alias),
            TableFactor::Table { name, alias, args: Some(args), with_ordinality, .. } => {
                (function(name, &args.args, *with_ordinality), alias)
            }
            TableFactor::Function { name, args, with_ordinality, alias, .. } => {
                (function(name, args, *with_ordinality), alias)
            }
            TableFactor::UNNEST { alias, array_exprs, with_ordinality, with_offset: false, .. } => {
                let name = self.parser.ident_at(
                    "unnest",
                    false,
                    alias.as_ref().map_or(self.statement, |alias| self.span(alias.name.span)),
                );
                let arguments = array_exprs.iter().map(|array| self.expr(array)).collect();
                (
                    SourceKind::Function {
                        name: TableName { schema: None, table: name },
                        arguments,
                        ordinality: *with_ordinality,
                    },
                    alias,
                )
            }
            TableFactor::Derived { lateral, subquery, alias, .. } => {
                (SourceKind::Query { query: Box::new(self.query(subquery)), lateral: *lateral }, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (SourceKind::Join(Box::new(self.joined(table_with_joins)), Vec::new()), alias)
            }
            TableFactor::Pivot { table, alias, .. }
            | TableFactor::Unpivot { table, alias, .. }
            | TableFactor::MatchRecognize { table, alias, .. } => {
                (SourceKind::Reshaped(self.statement, Some(Box::new(self.source(table)))), alias)
            }
            TableFactor::UNNEST { alias, .. }
            | TableFactor::TableFunction { alias, .. }
            | TableFactor::JsonTable { alias, .. }
            | TableFactor::OpenJsonTable { alias, .. }
            | TableFactor::XmlTable { alias, .. }
            | TableFactor::SemanticView { alias, .. } => {
                let name = self.parser.ident_at("table", false, self.statement);
                (
                    SourceKind::Function {
                        name: TableName { schema: None, table: name },
                        arguments: vec![self.uses(factor)],
                        ordinality: false,
                    },
                    alias,
                )
            }
            TableFactor::UnpivotExpr { .. } => (SourceKind::Reshaped(self.statement, None), &None),
        };
        if let SourceKind::Table(name) | SourceKind::Function { name, .. } = &kind {
            self.relations.borrow_mut().push(name.table.name.clone());
        }
        Source { kind, alias: alias.as_ref().map(|alias| self.alias(alias)) }
    }

    fn alias(&self, alias: &ast::TableAlias) -> Alias {
        Alias {
            name: self.ident(&alias.name),
            columns: alias.columns.iter().map(|column| self.ident(&column.name)).collect(),
            typed: alias.columns.iter().any(|column| column.data_type.is_some()),
        }
    }
}

/// `t.{hole} AS x` and `sum_{hole} AS x` are one column, while `{hole} AS x` could be several.
fn is_aliased_name(item: &ast::SelectItem) -> bool {
    match item {
        ast::SelectItem::ExprWithAlias { expr: ast::Expr::Identifier(ident), .. } => ident.value.chars().count() > 1,
        ast::SelectItem::ExprWithAlias { expr: ast::Expr::CompoundIdentifier(_), .. } => true,
        _ => false,
    }
}

/// The keys inside ROLLUP, CUBE, GROUPING SETS and parentheses, each of which may be an output's name.
fn grouping_keys(key: &ast::Expr) -> Vec<&ast::Expr> {
    match key {
        ast::Expr::GroupingSets(sets) | ast::Expr::Cube(sets) | ast::Expr::Rollup(sets) => {
            sets.iter().flatten().flat_map(grouping_keys).collect()
        }
        ast::Expr::Tuple(keys) => keys.iter().flat_map(grouping_keys).collect(),
        _ => vec![key],
    }
}
