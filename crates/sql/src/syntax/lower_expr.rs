//! Finds the names and subqueries in an expression, and the name that an engine gives to its value.

use std::ops::ControlFlow;

use seamcheck_model::frame::UNNAMED;
use seamcheck_model::relation::{COLUMNS_OF, SOME_COLUMNS_OF};
use seamcheck_model::{Hole, Name};
use sqlparser::ast::{self, Visit, Visitor};

use super::lower::Lowering;
use crate::dialect::{Grammar, is_among, is_date_part, takes_unit, takes_values};
use crate::ir::{Expr, ItemName, Use};
use crate::terms::Check;

struct Collector<'l, 'a> {
    lowering: &'l Lowering<'a>,
    uses: Vec<Use>,
    checks: Vec<Check>,
    /// For each `coalesce` that the walk is in, how many checks came before it.
    fallbacks: Vec<usize>,
    /// How many subqueries deep the walk is. They are lowered whole where they start.
    depth: usize,
    /// Identifiers that are not columns: argument names, fields after a dot.
    skipped: Vec<*const ast::Expr>,
    /// Identifiers that may be columns, and may be keywords.
    words: Vec<*const ast::Expr>,
    lambda_parameters: Vec<Vec<String>>,
}

impl Collector<'_, '_> {
    fn column<'i>(&mut self, path: impl IntoIterator<Item = &'i ast::Ident>) {
        let path: Vec<_> = path.into_iter().map(|ident| self.lowering.ident(ident)).collect();
        let is_parameter = self.lambda_parameters.iter().flatten().any(|name| name.eq_ignore_ascii_case(&path[0].name));
        // A lone hole has been dealt with according to where it stands.
        let is_hole = path.len() == 1 && !path[0].quoted && path[0].name.chars().all(|c| c == Hole::Any.as_char());
        if !is_parameter && !is_hole {
            self.uses.push(Use::Column(path));
        }
    }
}

impl Collector<'_, '_> {
    /// Passes over the arguments that look like columns and are none.
    fn skip_keywords(&mut self, function: &str, arguments: &[ast::FunctionArg]) {
        let names = arguments.iter().enumerate().filter_map(|(index, argument)| match argument {
            ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(expr @ ast::Expr::Identifier(name))) => {
                Some((index, expr, name))
            }
            _ => None,
        });
        let profile = self.lowering.parser.profile;
        // These are warehouses' functions, whichever engine the file was taken to be for.
        let is_bigquerys = is_among(function, "datetime_diff timestamp_diff datetime_trunc timestamp_trunc");
        if function == COLUMNS_OF || function == SOME_COLUMNS_OF {
            return self.skipped.extend(names.map(|(_, expr, _)| std::ptr::from_ref(expr)));
        }
        let has_units = profile.is_warehouse() || is_bigquerys || is_among(function, "dateadd datediff");
        let function = function.to_ascii_lowercase();
        let is_first = |index: usize| index == 0 && arguments.len() > 1;
        // BigQuery has the part last. The others have it first, but for a few functions.
        let is_placed = |index: usize| match function.as_str() {
            "week" => profile.dotted_names,
            "last_day" | "trunc" | "time_slice" => index > 0,
            _ if profile.dotted_names || is_bigquerys => {
                index > 0
                    && index + 1 == arguments.len().min(if function.ends_with("trunc") { 2 } else { 3 })
                    && (function.ends_with("trunc") || function.ends_with("diff"))
            }
            _ => {
                is_first(index)
                    && ["date", "time"].iter().any(|start| function.starts_with(start))
                    && ["add", "diff", "part", "trunc", "name", "bucket", "big", "sub"]
                        .iter()
                        .any(|end| function.ends_with(end))
                    && (arguments.len() > 2
                        || !function.ends_with("add") && !function.ends_with("diff") && !function.ends_with("sub"))
            }
        };
        for (index, expr, name) in names.filter(|(.., name)| name.quote_style.is_none()) {
            let is_keyword = is_placed(index) && is_date_part(&name.value)
                || is_first(index) && is_among(&function, "try_convert get_format")
                || index > 0 && function.starts_with("normalize");
            if is_keyword && has_units {
                self.skipped.push(expr);
            } else if is_placed(index) {
                // Engines have more spellings of the units than any list.
                self.words.push(expr);
            }
        }
    }
}

impl Visitor for Collector<'_, '_> {
    type Break = ();

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<()> {
        if self.depth == 0 {
            self.uses.push(Use::Query(Box::new(self.lowering.query(query))));
        }
        self.depth += 1;
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &ast::Query) -> ControlFlow<()> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        if self.depth > 0 {
            return ControlFlow::Continue(());
        }
        if let Some(index) = self.skipped.iter().position(|skipped| std::ptr::eq(*skipped, expr)) {
            self.skipped.swap_remove(index);
            return ControlFlow::Continue(());
        }
        if self.lambda_parameters.len() <= usize::from(!self.lowering.parameters.is_empty()) {
            self.lowering.checks(expr, &mut self.checks);
        }
        if falls_back(expr) {
            self.fallbacks.push(self.checks.len());
        }
        match expr {
            ast::Expr::Identifier(ident) => {
                let count = self.uses.len();
                self.column([ident]);
                if let Some(index) = self.words.iter().position(|word| std::ptr::eq(*word, expr)) {
                    self.words.swap_remove(index);
                    self.uses[count..].fill(Use::Word(self.lowering.ident(ident).into()));
                }
            }
            ast::Expr::CompoundIdentifier(path) if !path.is_empty() => self.column(path),
            ast::Expr::CompoundFieldAccess { root, access_chain } => {
                let dots = access_chain
                    .iter()
                    .map(|step| if let ast::AccessExpr::Dot(field) = step { Some(field) } else { None });
                let path: Vec<_> =
                    std::iter::once(Some(&**root)).chain(dots.clone()).map_while(|part| as_identifier(part?)).collect();
                if !path.is_empty() {
                    // `dataset.function(x).field`
                    let is_call =
                        matches!(access_chain.get(path.len() - 1), Some(ast::AccessExpr::Dot(ast::Expr::Function(_))));
                    if !is_call || !self.lowering.parser.profile.is_warehouse() {
                        self.column(path);
                    }
                    self.skipped.push(&**root);
                }
                self.skipped
                    .extend(dots.flatten().filter(|field| as_identifier(field).is_some()).map(std::ptr::from_ref));
            }
            ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. }) => {
                self.skip_keywords(function_name(name).map_or("", |name| &name.value), &list.args);
                for argument in &list.args {
                    if let ast::FunctionArg::ExprNamed { name, operator, arg: _ } = argument {
                        use ast::FunctionArgOperator::{Assignment, Colon, Equals, RightArrow, Space, Value};
                        match operator {
                            RightArrow | Assignment | Equals | Space => self.skipped.push(name),
                            // The key in JSON_OBJECT is a value.
                            Colon | Value => {}
                        }
                    }
                    self.words.extend(word_in(name, argument).map(std::ptr::from_ref));
                }
            }
            // Engines differ in whether the type or the value comes first.
            ast::Expr::Convert { expr, target_before_value: false, .. }
                if self.lowering.parser.profile.grammar != Grammar::Mysql =>
            {
                self.words.push(&**expr)
            }
            // In ClickHouse's `id IN banned`, with or without parentheses, the name may be a table's.
            ast::Expr::In { target: ast::InTarget::List(list), .. }
                if self.lowering.parser.profile.grammar == Grammar::Clickhouse && list.len() == 1 =>
            {
                self.words.push(&list[0])
            }
            ast::Expr::MatchAgainst { columns, .. } => {
                self.uses.extend(columns.iter().map(|column| Use::Column(self.lowering.path(column))))
            }
            ast::Expr::Named { name, expr: _ } if self.lowering.parser.profile.aliases_ahead => {
                self.lowering.aliases.borrow_mut().push(self.lowering.ident(name))
            }
            ast::Expr::Lambda(lambda) => {
                self.lambda_parameters
                    .push(lambda.params.iter().map(|parameter| parameter.name.value.clone()).collect());
            }
            // Any other expression names nothing itself, and the walk goes on into its operands.
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<()> {
        if self.depth == 0 && matches!(expr, ast::Expr::Lambda(_)) {
            self.lambda_parameters.pop();
        }
        // Of several keys that stand in for one another, some are those of older rows.
        if self.depth == 0
            && falls_back(expr)
            && let Some(first) = self.fallbacks.pop()
            && self.checks[first..].iter().filter(|check| matches!(check, Check::Read { .. })).count() > 1
        {
            for check in &mut self.checks[first..] {
                if let Check::Read { is_guarded, .. } = check {
                    *is_guarded = true;
                }
            }
        }
        ControlFlow::Continue(())
    }
}

/// The argument, if it is a bare word that `function` may take for something other than a column.
pub(super) fn word_in<'e>(function: &ast::ObjectName, argument: &'e ast::FunctionArg) -> Option<&'e ast::Expr> {
    let (ast::FunctionArg::Named { arg, .. }
    | ast::FunctionArg::ExprNamed { arg, .. }
    | ast::FunctionArg::Unnamed(arg)) = argument;
    let ast::FunctionArgExpr::Expr(expr @ ast::Expr::Identifier(word)) = arg else { return None };
    // A function that is in a schema is a user's own, and those take only values.
    let [ast::ObjectNamePart::Identifier(function)] = &function.0[..] else { return None };
    let may_be_keyword =
        if takes_unit(&function.value) { is_date_part(&word.value) } else { !takes_values(&function.value) };
    (may_be_keyword && word.quote_style.is_none()).then_some(expr)
}

fn falls_back(expr: &ast::Expr) -> bool {
    let is_one = |name: &ast::Ident| is_among(&name.value, "coalesce ifnull nvl");
    matches!(expr, ast::Expr::Function(call) if function_name(&call.name).is_some_and(is_one))
}

fn as_identifier(expr: &ast::Expr) -> Option<&ast::Ident> {
    if let ast::Expr::Identifier(ident) = expr { Some(ident) } else { None }
}

pub(super) fn unparenthesized(mut expr: &ast::Expr) -> &ast::Expr {
    while let ast::Expr::Nested(inner) = expr {
        expr = inner;
    }
    expr
}

/// Whether it is a column or a subquery, under any number of casts.
fn is_cast_column(expr: &ast::Expr) -> bool {
    match unparenthesized(expr) {
        ast::Expr::Cast { expr, .. } => is_cast_column(expr),
        other => matches!(other, ast::Expr::Identifier(_) | ast::Expr::CompoundIdentifier(_) | ast::Expr::Subquery(_)),
    }
}

/// Whether the expression may stand for any number of columns: a hole, `(row).*`, or DuckDB's `COLUMNS(…)`.
pub(super) fn spreads(expr: &ast::Expr) -> bool {
    match expr {
        ast::Expr::Identifier(ident) => ident.quote_style.is_none() && ident.value.contains(Hole::Any.as_char()),
        ast::Expr::CompoundIdentifier(path) => {
            path.last().is_some_and(|ident| ident.value.contains(Hole::Any.as_char()))
        }
        ast::Expr::CompoundFieldAccess { access_chain, .. } => {
            matches!(access_chain.last(), Some(ast::AccessExpr::Dot(field)) if spreads(field))
        }
        ast::Expr::Wildcard(_) | ast::Expr::QualifiedWildcard(..) => true,
        ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. }) => {
            let inner = |argument: &ast::FunctionArg| matches!(argument, ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(inner @ ast::Expr::Function(_))) if spreads(inner));
            function_name(name).is_some_and(|name| name.value.eq_ignore_ascii_case("columns"))
                || list.args.iter().any(inner)
        }
        _ => false,
    }
}

pub(super) fn function_name(name: &ast::ObjectName) -> Option<&ast::Ident> {
    name.0.last()?.as_ident()
}

impl Lowering<'_> {
    /// Everything that `node` uses, as one expression.
    pub(super) fn uses(&self, node: &impl Visit) -> Expr {
        let mut collector = Collector {
            lowering: self,
            uses: Vec::new(),
            checks: Vec::new(),
            fallbacks: Vec::new(),
            depth: 0,
            skipped: Vec::new(),
            words: Vec::new(),
            lambda_parameters: Vec::from_iter((!self.parameters.is_empty()).then(|| self.parameters.clone())),
        };
        let _ = node.visit(&mut collector);
        Expr { uses: collector.uses, bare: false, checks: collector.checks, value: None }
    }

    pub(super) fn expr(&self, expr: &ast::Expr) -> Expr {
        let bare = matches!(
            unparenthesized(expr),
            ast::Expr::Identifier(_) | ast::Expr::CompoundIdentifier(_) | ast::Expr::Subquery(_)
        );
        Expr { bare, ..self.uses(expr) }
    }

    /// PostgreSQL's name for an output column that has no alias (`FigureColname` in its parser).
    pub(super) fn implied_name(&self, expr: &ast::Expr, fallback: seamcheck_model::Span) -> ItemName {
        let fixed = |name: &str| ItemName::Implied(Name::new(name), fallback);
        let named = |ident: &ast::Ident| {
            let ident = self.ident(ident);
            if ident.is_dynamic() { ItemName::Unsure(ident.span) } else { ItemName::Implied(ident.name, ident.span) }
        };
        let unsure = ItemName::Unsure(fallback);
        let own_or = |inner: &ast::Expr, otherwise: ItemName| match self.implied_name(inner, fallback) {
            ItemName::Implied(name, _) if name == UNNAMED || name == "case" => otherwise,
            ItemName::OfSubquery => ItemName::Unsure(fallback),
            name => name,
        };
        match unparenthesized(expr) {
            ast::Expr::Identifier(ident) => named(ident),
            ast::Expr::CompoundIdentifier(path) => path.last().map_or(unsure, named),
            // `items[0].sku` is called `sku`.
            ast::Expr::CompoundFieldAccess { access_chain, .. }
                if self.parser.profile.is_warehouse() || !self.parser.profile.implied_names =>
            {
                match access_chain.last() {
                    Some(ast::AccessExpr::Dot(ast::Expr::Identifier(field))) => named(field),
                    _ => unsure,
                }
            }
            ast::Expr::Cast { expr, .. } if self.parser.casts_keep_names => own_or(expr, unsure),
            // Some engines name a cast after its column.
            ast::Expr::Cast { expr, .. } if self.parser.profile.is_warehouse() && is_cast_column(expr) => unsure,
            // SQLite keeps the column's name in a subquery, and not in the rows that it returns.
            ast::Expr::Collate { expr, .. } if self.parser.profile.flat_joins && is_cast_column(expr) => unsure,
            // Spark's `bigint(x)` is a cast too.
            ast::Expr::Function(function)
                if self.parser.profile.is_warehouse()
                    && function_name(&function.name).is_some_and(|name| is_among(&name.value, CASTS)) =>
            {
                unsure
            }
            _ if !self.parser.profile.implied_names => fixed(UNNAMED),
            ast::Expr::CompoundFieldAccess { root, access_chain } => {
                let field = access_chain
                    .iter()
                    .rev()
                    .find_map(|step| if let ast::AccessExpr::Dot(field) = step { Some(field) } else { None });
                own_or(field.unwrap_or(root), unsure)
            }
            ast::Expr::Function(function) => function_name(&function.name).map_or(unsure, named),
            ast::Expr::Subquery(_) => ItemName::OfSubquery,
            // A cast of a nameless value is named after the type's internal name.
            ast::Expr::Cast { expr, .. } | ast::Expr::Collate { expr, .. } => own_or(expr, unsure),
            ast::Expr::Case { else_result: Some(otherwise), .. } if !matches!(**otherwise, ast::Expr::Cast { .. }) => {
                own_or(otherwise, fixed("case"))
            }
            ast::Expr::Case { else_result: None, .. } => fixed("case"),
            ast::Expr::Exists { negated: false, .. } => fixed("exists"),
            ast::Expr::Array(_) => fixed("array"),
            ast::Expr::Tuple(_) => fixed("row"),
            ast::Expr::Value(value) if !matches!(value.value, ast::Value::Boolean(_)) => fixed(UNNAMED),
            ast::Expr::BinaryOp { op, .. } if *op != ast::BinaryOperator::Overlaps => fixed(UNNAMED),
            ast::Expr::UnaryOp { .. } | ast::Expr::IsNull(_) | ast::Expr::IsNotNull(_) | ast::Expr::In { .. } => {
                fixed(UNNAMED)
            }
            _ => unsure,
        }
    }
}

const CASTS: &str = "bigint int smallint tinyint double float decimal string binary boolean";
