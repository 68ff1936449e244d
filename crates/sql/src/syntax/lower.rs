//! Lowers sqlparser's queries to the IR.

use std::cell::RefCell;

use seamcheck_model::Span;
use seamcheck_model::relation::COLUMNS_OF;
use sqlparser::ast::{self, SetExpr};
use sqlparser::tokenizer;

use super::Parser;
use super::holes::Repaired;
use super::lower_expr::spreads;
use crate::dialect::is_among;
use crate::ir::{Body, Cte, Expr, Ident, Item, ItemName, Query, Select, SetArm, Star, TableName, Use, Values};

pub(super) struct Lowering<'a> {
    /// Those of the statement's lambdas, where the grammar that took it knows none.
    pub parameters: Vec<String>,
    pub parser: &'a Parser<'a>,
    pub repaired: &'a Repaired<'a>,
    /// For things that have no place of their own.
    pub statement: Span,
    pub relations: RefCell<Vec<TableName>>,
}

pub(super) fn offset(location: tokenizer::Location) -> usize {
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
        from.extend(select.lateral_views.iter().map(|view| self.lateral_view(view, span)));
        let mut items = self.items(&select.projection, span);
        // The row of `SELECT AS VALUE` has the fields of that value. Redshift's EXCLUDE applies to the whole list.
        if matches!(select.value_table_mode, Some(ast::ValueTableMode::AsValue | ast::ValueTableMode::DistinctAsValue))
        {
            items.push(Item::Unknown(Expr::default(), span));
        }
        if let Some(Item::Star(star)) = items.iter_mut().find(|item| matches!(item, Item::Star(_))) {
            star.except.extend(self.excluded(select.exclude.as_ref()));
        }
        let pseudo = ["level", "connect_by_isleaf", "connect_by_iscycle", "connect_by_root"]
            .iter()
            .filter(|_| !select.connect_by.is_empty());
        if select.flavor == ast::SelectFlavor::FromFirstNoSelect {
            items.push(Item::Star(Star {
                span,
                qualifier: Vec::new(),
                except: Vec::new(),
                replace: Vec::new(),
                rename: Vec::new(),
            }));
        }
        let mut filter = self.uses(&select.selection);
        filter.uses.extend(self.uses(&select.prewhere).uses.into_iter().chain(self.uses(&select.connect_by).uses));
        let keys = |keys: &[ast::Expr]| keys.iter().flat_map(grouping_keys).map(|key| self.expr(key)).collect();
        Select {
            span,
            items,
            from,
            filter,
            later_filters: vec![self.uses(&select.having), self.uses(&select.qualify), self.uses(&select.named_window)],
            constants: pseudo.map(|name| self.parser.ident_at(name, false, span)).collect(),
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
            ast::SelectItem::UnnamedExpr(ast::Expr::Function(call)) if let Some(listed) = self.columns_of(call) => {
                listed
            }
            ast::SelectItem::UnnamedExpr(expr) | ast::SelectItem::ExprWithAlias { expr, .. }
                if spreads(expr) && !is_aliased_name(item) =>
            {
                Item::Unknown(self.expr(expr), span)
            }
            // Of a struct, it gives a column for each field.
            ast::SelectItem::UnnamedExpr(expr @ ast::Expr::Function(call))
                if self.parser.profile.lambdas
                    && is_among(
                        &call.name.to_string(),
                        "unnest explode explode_outer posexplode posexplode_outer inline inline_outer stack json_tuple untuple",
                    ) =>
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
        // Whatever else a hole stands for, the alias after it names a column.
        let last = |item: &ast::SelectItem| match item {
            ast::SelectItem::ExprWithAlias { expr: expr @ ast::Expr::Identifier(_), alias }
                if spreads(expr) && !is_aliased_name(item) =>
            {
                vec![alias.clone()]
            }
            ast::SelectItem::ExprWithAliases { aliases, .. } => aliases.clone(),
            _ => Vec::new(),
        };
        let named = |alias| Item::Expr { expr: Expr::default(), name: ItemName::Alias(self.ident(&alias)) };
        items.iter().flat_map(|one| std::iter::once(item(one)).chain(last(one).into_iter().map(named))).collect()
    }

    fn columns_of(&self, call: &ast::Function) -> Option<Item> {
        call.name.0.last()?.as_ident().filter(|name| name.value == COLUMNS_OF)?;
        let names = self
            .uses(&call.args)
            .uses
            .into_iter()
            .filter_map(|name| if let Use::Column(mut path) = name { path.pop() } else { None });
        let names: Vec<Ident> = names.collect();
        let [catalog, schema, table, prefix, suffix, except @ ..] = &names[..] else { return None };
        let given = |name: &Ident| Some(name.clone()).filter(|name| !name.name.is_empty());
        let table = TableName { catalog: given(catalog), schema: given(schema), table: table.clone() };
        self.relations.borrow_mut().push(table.clone());
        Some(Item::ColumnsOf {
            table: Box::new(table),
            prefix: prefix.name.clone(),
            suffix: suffix.name.clone(),
            except: except.to_vec(),
        })
    }

    fn excluded(&self, exclude: Option<&ast::ExcludeSelectItem>) -> Vec<Ident> {
        match exclude {
            Some(ast::ExcludeSelectItem::Single(name)) => self.leaves([name]),
            Some(ast::ExcludeSelectItem::Multiple(names)) => self.leaves(names),
            None => Vec::new(),
        }
    }

    fn star(&self, qualifier: Vec<Ident>, options: &ast::WildcardAdditionalOptions) -> Item {
        let span = self.span(options.wildcard_token.0.span);
        if options.opt_ilike.is_some() {
            return Item::Unknown(Expr::default(), span);
        }
        let mut except = self.excluded(options.opt_exclude.as_ref());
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
