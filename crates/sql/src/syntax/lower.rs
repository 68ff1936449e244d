//! Lowers sqlparser's queries to the IR.
//!
//! Each struct is taken apart without `..`, so that a field which a new sqlparser adds does not compile until it is
//! dealt with. A field is lowered, or is bound to `_` with the reason why it cannot affect a name, or goes to
//! [`Lowering::pass_over`], after which nothing in the statement is an error.

use std::cell::{Cell, RefCell};

use seamcheck_model::Span;
use seamcheck_model::relation::{COLUMNS_OF, SOME_COLUMNS_OF};
use sqlparser::ast::{self, SetExpr};
use sqlparser::tokenizer;

use super::Parser;
use super::holes::Repaired;
use super::lower_expr::{function_name, spreads};
use crate::dialect::{Grammar, is_among};
use crate::ir::{Body, Cte, Expr, Ident, Item, ItemName, Kept, Query, Select, SetArm, Star, TableName, Values};
use crate::terms::Term;

/// The values of one column of an INSERT that are looked at.
const MOST_CELLS: usize = 32;

pub(super) struct Lowering<'a> {
    /// Those of the statement's lambdas, where the grammar that took it knows none.
    pub parameters: Vec<String>,
    pub parser: &'a Parser<'a>,
    pub repaired: &'a Repaired<'a>,
    /// For things that have no place of their own.
    pub statement: Span,
    pub relations: RefCell<Vec<TableName>>,
    /// Names that are given inside expressions, as by ClickHouse's `f(a AS b)`.
    pub aliases: RefCell<Vec<Ident>>,
    /// There is a clause that may bring names into scope, or change the output, and that is not modelled.
    pub passed_over: Cell<bool>,
    /// An INSERT, an UPDATE or a MERGE has been met, so the values of rows matter.
    pub writes: Cell<bool>,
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

    pub fn pass_over(&self, is_present: bool) {
        if is_present {
            self.passed_over.set(true);
        }
    }

    pub fn query(&self, query: &ast::Query) -> Query {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            for_clause,
            pipe_operators,
            // These say how many rows are fetched, and how they are locked, computed and printed.
            fetch: _,
            locks: _,
            settings: _,
            format_clause: _,
        } = query;
        // FOR XML and FOR JSON make one value of all the rows.
        self.pass_over(for_clause.is_some());
        let mut order = Vec::new();
        // INTERPOLATE only names columns that the select list has.
        if let Some(ast::OrderBy { kind: ast::OrderByKind::Expressions(keys), interpolate: _ }) = order_by {
            order.extend(keys.iter().map(|key| self.expr(&key.expr)));
        }
        let limit = match limit_clause {
            Some(ast::LimitClause::LimitOffset { limit, offset, limit_by }) => {
                order.extend(limit_by.iter().map(|key| self.expr(key)));
                self.uses(limit).and(self.uses(offset))
            }
            Some(ast::LimitClause::OffsetCommaLimit { offset, limit }) => self.uses(limit).and(self.uses(offset)),
            None => Expr::default(),
        };
        let (ctes, recursive) = match with {
            Some(ast::With { with_token: _, recursive, cte_tables }) => {
                (cte_tables.iter().map(|cte| self.cte(cte)).collect(), *recursive)
            }
            None => (Vec::new(), false),
        };
        let body = if pipe_operators.is_empty() { self.body(body) } else { Body::Unknown(self.statement) };
        Query { ctes, recursive, body, order, limit }
    }

    fn cte(&self, cte: &ast::Cte) -> Cte {
        // MATERIALIZED is a hint to the planner.
        let ast::Cte { alias, query, from, materialized: _, closing_paren_token: _ } = cte;
        self.pass_over(from.is_some());
        Cte { alias: self.alias(alias), query: self.query(query) }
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
                while let SetExpr::SetOperation { left, right, set_quantifier, op: _ } = first {
                    use ast::SetQuantifier::{AllByName, ByName, DistinctByName};
                    let by_name = matches!(set_quantifier, ByName | AllByName | DistinctByName);
                    let at = self.operator_before(right);
                    let operator = at.map_or(self.statement, |at| self.parser.span_of(&self.repaired.tokens[at]));
                    let by_name = by_name.then(|| at.map_or(Kept::All, |at| self.kept_by(at)));
                    arms.push(SetArm { operator, by_name, body: self.body(right) });
                    first = left;
                }
                arms.reverse();
                Body::Set(Box::new(self.body(first)), arms)
            }
        }
    }

    /// What BigQuery's words round the set operator at this index say. sqlparser is not shown them.
    fn kept_by(&self, operator: usize) -> Kept {
        let (before, after) = self.repaired.tokens.split_at(operator);
        match before {
            [.., mode] if mode.is("inner") => Kept::Shared,
            [.., mode] if mode.is("left") => Kept::Left,
            [.., mode, outer] if mode.is("left") && outer.is("outer") => Kept::Left,
            [.., mode] if mode.is_any("full outer") => Kept::All,
            _ if after.iter().take(3).any(|word| word.is("corresponding")) => Kept::Shared,
            _ => Kept::All,
        }
    }

    /// The index of a set operator among the tokens. sqlparser keeps no place for it.
    fn operator_before(&self, right: &SetExpr) -> Option<usize> {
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
        before.iter().rposition(|token| token.is_any("union except intersect minus"))
    }

    pub fn values(&self, values: &ast::Values) -> Values {
        let certain = values.rows.iter().filter(|row| !row.content.iter().any(spreads));
        let mut widths: Vec<usize> = certain.map(|row| row.content.len()).collect();
        widths.dedup();
        let span = values.rows.first().map_or(self.statement, |row| self.span(row.opening_token.0.span));
        let mut cells = Vec::new();
        if let [width] = widths[..]
            && self.writes.get()
            && values.rows.iter().all(|row| row.content.len() == width && !row.content.iter().any(spreads))
        {
            cells.resize_with(width, Vec::new);
            for (column, value) in values.rows.iter().flat_map(|row| row.content.iter().enumerate()) {
                let known: &mut Vec<Term> = &mut cells[column];
                let term = if known.len() < MOST_CELLS { self.term(value, 0) } else { Term::Unknown };
                if known.last() != Some(&term) {
                    known.push(term);
                }
            }
        }
        Values { span, widths, uses: self.uses(values), cells }
    }

    fn select(&self, select: &ast::Select) -> Select {
        let ast::Select {
            select_token,
            distinct,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            value_table_mode,
            flavor,
            // Hints to the planner, a count of rows, and the order in which clauses were written.
            optimizer_hints: _,
            select_modifiers: _,
            top: _,
            top_before_distinct: _,
            window_before_qualify: _,
        } = select;
        // The INTO of a whole statement has been taken out already.
        self.pass_over(into.is_some());
        let (span, outer_aliases) = (self.span(select_token.0.span), self.aliases.take());
        let mut from = self.sources(from, select_token.0.span);
        from.extend(lateral_views.iter().map(|view| self.lateral_view(view, span)));
        let mut items = self.items(projection, span);
        match value_table_mode {
            // The row has the fields of that value.
            Some(ast::ValueTableMode::AsValue | ast::ValueTableMode::DistinctAsValue) => {
                items.push(Item::Unknown(Expr::default(), span))
            }
            Some(ast::ValueTableMode::AsStruct | ast::ValueTableMode::DistinctAsStruct) | None => {}
        }
        // Redshift's EXCLUDE applies to the whole list.
        match items.iter_mut().find(|item| matches!(item, Item::Star(_))) {
            Some(Item::Star(star)) => star.except.extend(self.excluded(exclude.as_ref())),
            _ => self.pass_over(exclude.is_some()),
        }
        match flavor {
            ast::SelectFlavor::FromFirstNoSelect => items.push(Item::Star(Box::new(Star {
                span,
                qualifier: Vec::new(),
                except: Vec::new(),
                replace: Vec::new(),
                rename: Vec::new(),
            }))),
            ast::SelectFlavor::Standard | ast::SelectFlavor::FromFirst => {}
        }
        let mut filter = self.uses(selection).and(self.uses(prewhere)).and(self.uses(connect_by));
        if let Some(selection) = selection {
            self.filters(selection, &mut filter.checks);
        }
        let later_filters = vec![self.uses(having), self.uses(qualify), self.uses(named_window)];
        let keys = |keys: &[ast::Expr]| Vec::from_iter(keys.iter().flat_map(grouping_keys).map(|key| self.expr(key)));
        // WITH ROLLUP and WITH TOTALS only add rows.
        let group = match group_by {
            ast::GroupByExpr::Expressions(group, _) => keys(group),
            ast::GroupByExpr::All(_) => Vec::new(),
        };
        let mut sort_keys = match distinct {
            Some(ast::Distinct::On(on)) => keys(on),
            Some(ast::Distinct::All | ast::Distinct::Distinct) | None => Vec::new(),
        };
        let spark_keys = cluster_by.iter().chain(distribute_by).chain(sort_by.iter().map(|key| &key.expr));
        sort_keys.extend(spark_keys.map(|key| self.expr(key)));
        let mut constants = self.aliases.replace(outer_aliases);
        if let ast::GroupByExpr::Expressions(keys, _) = group_by
            && self.parser.profile.grammar == Grammar::Spark
        {
            constants.extend(keys.iter().filter_map(time_window).map(|name| self.ident(name)));
        }
        if !connect_by.is_empty() {
            let pseudo = ["level", "connect_by_isleaf", "connect_by_iscycle", "connect_by_root"];
            constants.extend(pseudo.map(|name| self.parser.ident_at(name, false, span)));
        }
        Select { span, items, from, filter, later_filters, constants, group, distinct_on: sort_keys }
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
            // T-SQL's `alias = value`, where a grammar that does not know it took the statement.
            ast::SelectItem::UnnamedExpr(ast::Expr::BinaryOp { left, op: ast::BinaryOperator::Eq, right })
                if self.parser.profile.grammar == Grammar::Tsql =>
            {
                let name = match &**left {
                    ast::Expr::Identifier(alias) => ItemName::Alias(self.ident(alias).into()),
                    _ => ItemName::Unsure(span),
                };
                Item::Expr { expr: self.expr(right), name }
            }
            ast::SelectItem::UnnamedExpr(expr) => {
                Item::Expr { expr: self.item(expr), name: self.implied_name(expr, span) }
            }
            ast::SelectItem::ExprWithAlias { expr, alias } => {
                Item::Expr { expr: self.item(expr), name: ItemName::Alias(self.ident(alias).into()) }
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
        let named = |alias| Item::Expr { expr: Expr::default(), name: ItemName::Alias(self.ident(&alias).into()) };
        items.iter().flat_map(|one| std::iter::once(item(one)).chain(last(one).into_iter().map(named))).collect()
    }

    fn item(&self, value: &ast::Expr) -> Expr {
        let expr = self.expr(value);
        Expr { value: if expr.bare { None } else { self.value(value) }, ..expr }
    }

    fn columns_of(&self, call: &ast::Function) -> Option<Item> {
        let function = &call.name.0.last()?.as_ident()?.value;
        if function != COLUMNS_OF && function != SOME_COLUMNS_OF {
            return None;
        }
        let names = self.uses(&call.args).last_names();
        let [catalog, schema, table, prefix, suffix, except @ ..] = &names[..] else { return None };
        let given = |name: &Ident| Some(name.clone()).filter(|name| !name.name.is_empty());
        let table = TableName {
            catalog: given(catalog).map(Box::new),
            schema: given(schema).map(Box::new),
            table: table.clone(),
        };
        self.relations.borrow_mut().push(table.clone());
        let mut qualifier = self.path(&call.name);
        qualifier.pop();
        Some(Item::ColumnsOf {
            qualifier,
            table: Box::new(table),
            prefix: prefix.name.clone(),
            suffix: suffix.name.clone(),
            except: except.to_vec(),
            is_inverted: function == SOME_COLUMNS_OF,
        })
    }

    fn excluded(&self, exclude: Option<&ast::ExcludeSelectItem>) -> Vec<Vec<Ident>> {
        match exclude {
            Some(ast::ExcludeSelectItem::Single(name)) => vec![self.path(name)],
            Some(ast::ExcludeSelectItem::Multiple(names)) => names.iter().map(|name| self.path(name)).collect(),
            None => Vec::new(),
        }
    }

    fn star(&self, qualifier: Vec<Ident>, options: &ast::WildcardAdditionalOptions) -> Item {
        let ast::WildcardAdditionalOptions {
            wildcard_token,
            opt_ilike,
            opt_exclude,
            opt_except,
            opt_replace,
            opt_rename,
            opt_alias,
        } = options;
        let span = self.span(wildcard_token.0.span);
        if opt_ilike.is_some() || opt_alias.is_some() {
            return Item::Unknown(Expr::default(), span);
        }
        let mut except = self.excluded(opt_exclude.as_ref());
        if let Some(ast::ExceptSelectItem { first_element, additional_elements }) = opt_except {
            except.extend(std::iter::once(first_element).chain(additional_elements).map(|name| vec![self.ident(name)]));
        }
        let renames = match opt_rename {
            Some(ast::RenameSelectItem::Single(one)) => std::slice::from_ref(one),
            Some(ast::RenameSelectItem::Multiple(many)) => many,
            None => &[],
        };
        let replacements = opt_replace.iter().flat_map(|replace| &replace.items);
        Item::Star(Box::new(Star {
            span,
            qualifier,
            except,
            replace: replacements.map(|item| (self.ident(&item.column_name), self.uses(&item.expr))).collect(),
            rename: renames.iter().map(|item| (self.ident(&item.ident), self.ident(&item.alias))).collect(),
        }))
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

/// Spark's `GROUP BY window(…)` gives a column that is named after the function.
fn time_window(key: &ast::Expr) -> Option<&ast::Ident> {
    let ast::Expr::Function(call) = key else { return None };
    function_name(&call.name).filter(|name| is_among(&name.value, "window session_window"))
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
