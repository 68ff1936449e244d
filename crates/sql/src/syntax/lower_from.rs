//! Lowers FROM clauses to the IR.

use seamcheck_model::Span;
use sqlparser::ast::{self, TableFactor};
use sqlparser::tokenizer;

use super::lower::{Lowering, offset};
use super::lower_expr::{spreads, word_in};
use crate::dialect::{Grammar, is_among};
use crate::ir::{Alias, Expr, Ident, Join, JoinOn, Source, SourceKind, TableName, Use};

impl Lowering<'_> {
    /// A FROM clause, with the holes that may add to it. `owner` is its SELECT, UPDATE or DELETE.
    pub fn sources(&self, from: &[ast::TableWithJoins], owner: tokenizer::Span) -> Vec<Source> {
        let hole = self.repaired.joins.iter().find(|(at, _)| *at == offset(owner.start));
        let hole = hole.map(|(_, hole)| Source { kind: SourceKind::Hole(self.parser.span_of(hole)), alias: None });
        hole.into_iter().chain(from.iter().map(|joined| self.joined(joined))).collect()
    }

    pub fn joined(&self, joined: &ast::TableWithJoins) -> Source {
        let ast::TableWithJoins { relation, joins } = joined;
        let first = self.source(relation);
        if joins.is_empty() {
            return first;
        }
        Source {
            kind: SourceKind::Join(Box::new(first), joins.iter().map(|join| self.join(join)).collect()),
            alias: None,
        }
    }

    fn join(&self, join: &ast::Join) -> Join {
        use ast::JoinOperator as Op;
        // GLOBAL says where ClickHouse runs the join.
        let ast::Join { relation, join_operator, global: _ } = join;
        let (constraint, adds_columns) = match join_operator {
            Op::Join(on)
            | Op::Inner(on)
            | Op::CrossJoin(on)
            | Op::StraightJoin(on)
            | Op::AsOf { constraint: on, .. } => (Some(on), true),
            Op::Left(on) | Op::LeftOuter(on) | Op::Right(on) | Op::RightOuter(on) | Op::FullOuter(on) => {
                (Some(on), true)
            }
            Op::RightSemi(on) | Op::RightAnti(on) => {
                // It hides its left side.
                self.pass_over(true);
                (Some(on), true)
            }
            Op::Semi(on) | Op::LeftSemi(on) | Op::Anti(on) | Op::LeftAnti(on) => (Some(on), false),
            Op::CrossApply | Op::OuterApply | Op::ArrayJoin | Op::LeftArrayJoin | Op::InnerArrayJoin => (None, true),
        };
        let on = match constraint {
            Some(ast::JoinConstraint::Using(names) | ast::JoinConstraint::UsingAlias(names, _)) => {
                JoinOn::Using(self.leaves(names))
            }
            Some(ast::JoinConstraint::Natural) => JoinOn::Natural,
            Some(ast::JoinConstraint::On(_) | ast::JoinConstraint::None) | None => {
                JoinOn::Condition(self.uses(join_operator))
            }
        };
        let mut source = self.source(relation);
        if matches!(join_operator, Op::CrossApply | Op::OuterApply) {
            match &mut source.kind {
                SourceKind::Query { lateral, .. } => *lateral = true,
                // A subquery inside it sees the left side too.
                other => self.pass_over(matches!(other, SourceKind::Join(..) | SourceKind::Pivot { .. })),
            }
        }
        if matches!(join_operator, Op::ArrayJoin | Op::LeftArrayJoin | Op::InnerArrayJoin) {
            let is_bare = matches!(source.kind, SourceKind::Table(_));
            let array = match &source.kind {
                SourceKind::Table(name) => {
                    vec![Use::Column(name.schema.as_deref().into_iter().chain([&name.table]).cloned().collect())]
                }
                _ => self.uses(relation).uses,
            };
            source.kind = SourceKind::Elements {
                span: self.statement,
                array: Expr::of(array, is_bare),
                are_scalars: false,
                offset: None,
            };
        }
        Join { source, on, adds_columns }
    }

    pub fn table(&self, name: &ast::ObjectName) -> SourceKind {
        TableName::from_parts(self.path(name)).map_or(SourceKind::Hole(self.statement), SourceKind::Table)
    }

    pub fn source(&self, factor: &TableFactor) -> Source {
        let function = |name: &ast::ObjectName, arguments: &[ast::FunctionArg], ordinality: bool| {
            let value = |argument: &ast::FunctionArg| match argument {
                _ if let Some(ast::Expr::Identifier(word)) = word_in(name, argument) => {
                    Expr::of(vec![Use::Word(self.ident(word).into())], false)
                }
                ast::FunctionArg::Named { arg, .. } | ast::FunctionArg::ExprNamed { arg, .. } => self.uses(arg),
                // DuckDB spells an option as `header = true`.
                ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(ast::Expr::BinaryOp {
                    op: ast::BinaryOperator::Eq,
                    right,
                    ..
                })) => self.uses(right),
                ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(array))
                    if name.to_string().eq_ignore_ascii_case("unnest") =>
                {
                    Expr { value: self.value(array), ..self.uses(array) }
                }
                ast::FunctionArg::Unnamed(arg) => self.uses(arg),
            };
            TableName::from_parts(self.path(name)).map_or(SourceKind::Reshaped(self.statement, None), |name| {
                SourceKind::Function { name, arguments: arguments.iter().map(value).collect(), ordinality }
            })
        };
        let (kind, alias) = match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_ordinality,
                json_path,
                // These choose among the rows, or say how to find them.
                with_hints: _,
                version: _,
                partitions: _,
                sample: _,
                index_directives: _,
                inheritance: _,
            } => match args {
                _ if json_path.is_some() => (SourceKind::Reshaped(self.statement, None), alias),
                Some(ast::TableFunctionArgs { args, settings: _ }) => (function(name, args, *with_ordinality), alias),
                None => (self.table(name), alias),
            },
            // The arguments of a function always see the relations to its left.
            TableFactor::Function { name, args, with_ordinality, alias, lateral: _ } => {
                (function(name, args, *with_ordinality), alias)
            }
            TableFactor::TableFunction {
                expr: ast::Expr::Function(ast::Function { name, args: ast::FunctionArguments::List(list), .. }),
                alias,
            } => (function(name, &list.args, false), alias),
            TableFactor::UNNEST { alias, array_exprs, with_offset, with_offset_alias, with_ordinality: false }
                if self.parser.profile.grammar == Grammar::Bigquery =>
            {
                let span = alias.as_ref().map_or(self.statement, |alias| self.span(alias.name.span));
                let offset = with_offset_alias
                    .as_ref()
                    .map_or_else(|| self.parser.ident_at("offset", false, span), |name| self.ident(name));
                let (mut array, are_scalars) = (self.uses(array_exprs), array_exprs.iter().all(holds_scalars));
                if let [only] = &array_exprs[..] {
                    array.value = self.value(only);
                }
                (SourceKind::Elements { span, array, are_scalars, offset: with_offset.then_some(offset) }, alias)
            }
            TableFactor::OpenJsonTable { json_expr, columns, alias, json_path: _ } => {
                return self.listing(json_expr, columns.iter().map(|column| &column.name).collect(), alias.as_ref());
            }
            // DEFAULT ON NULL takes a constant.
            TableFactor::Pivot {
                table,
                aggregate_functions,
                value_column,
                value_source,
                alias,
                default_on_null: _,
            } => {
                let values = if let ast::PivotValueSource::List(values) = value_source { &values[..] } else { &[] };
                let is_plain = matches!(&aggregate_functions[..], [only] if only.alias.is_none());
                let names = values.iter().filter(|_| is_plain).filter_map(|value| match (&value.alias, &value.expr) {
                    (Some(name), _) | (None, ast::Expr::Identifier(name)) => Some(self.ident(name)),
                    (None, ast::Expr::Value(value)) => self.named_after(value),
                    _ => None,
                });
                let gives: Vec<Ident> = names.collect();
                let gives_more = values.is_empty() || gives.len() < values.len();
                let takes = self.uses(aggregate_functions).and(self.uses(value_column));
                let uses_up = !values.is_empty()
                    && takes.last_names().iter().all(|taken| values.iter().all(|value| !may_name(value, &taken.name)));
                (SourceKind::Pivot { input: Box::new(self.source(table)), takes, gives, gives_more, uses_up }, alias)
            }
            TableFactor::Unpivot { table, value, name, columns, alias, null_inclusion: _ } => {
                let gives = std::iter::once(self.ident(name)).chain(self.uses(value).last_names()).collect();
                let gives_more = columns.iter().any(|column| spreads(&column.expr));
                (self.pivot(table, self.uses(columns), gives, gives_more), alias)
            }
            TableFactor::UNNEST { alias, array_exprs, with_ordinality, with_offset: false, with_offset_alias: _ } => {
                let name = self.parser.ident_at(
                    "unnest",
                    false,
                    alias.as_ref().map_or(self.statement, |alias| self.span(alias.name.span)),
                );
                let arguments = array_exprs.iter().map(|array| self.expr(array)).collect();
                (SourceKind::Function { name: TableName::bare(name), arguments, ordinality: *with_ordinality }, alias)
            }
            TableFactor::Derived { lateral, subquery, alias, sample: _ } => {
                (SourceKind::Query { query: Box::new(self.query(subquery)), lateral: *lateral }, alias)
            }
            TableFactor::NestedJoin { table_with_joins, alias } => {
                (SourceKind::Join(Box::new(self.joined(table_with_joins)), Vec::new()), alias)
            }
            // From here on the output is open, so no other field can make a name missing.
            TableFactor::MatchRecognize { table, alias, .. } => {
                (SourceKind::Reshaped(self.statement, Some(Box::new(self.source(table)))), alias)
            }
            // Its arguments are the names of metrics and dimensions.
            TableFactor::SemanticView { alias, .. } => (SourceKind::Reshaped(self.statement, None), alias),
            TableFactor::UNNEST { alias, .. }
            | TableFactor::TableFunction { alias, .. }
            | TableFactor::JsonTable { alias, .. }
            | TableFactor::XmlTable { alias, .. } => {
                let name = self.parser.ident_at("table", false, self.statement);
                (
                    SourceKind::Function {
                        name: TableName::bare(name),
                        arguments: vec![self.uses(factor)],
                        ordinality: false,
                    },
                    alias,
                )
            }
            TableFactor::UnpivotExpr { .. } => (SourceKind::Reshaped(self.statement, None), &None),
        };
        if let SourceKind::Table(name) | SourceKind::Function { name, .. } = &kind {
            self.relations.borrow_mut().push(name.clone());
        }
        Source { kind, alias: alias.as_ref().map(|alias| self.alias(alias)) }
    }

    /// Spark's `LATERAL VIEW explode(items) t AS item`.
    pub fn lateral_view(&self, view: &ast::LateralView, span: Span) -> Source {
        let ast::LateralView { lateral_view, lateral_view_name, lateral_col_alias, outer: _ } = view;
        let name = TableName::bare(self.parser.ident_at("explode", false, span));
        let columns: Vec<Ident> = lateral_col_alias.iter().map(|column| self.ident(column)).collect();
        let alias = self.path(lateral_view_name).pop().map(|name| Alias { name, typed: !columns.is_empty(), columns });
        Source {
            kind: SourceKind::Function {
                name,
                arguments: vec![Expr { value: self.value(lateral_view), ..self.uses(lateral_view) }],
                ordinality: false,
            },
            alias,
        }
    }

    /// A function whose columns are listed in the call.
    fn listing(&self, input: &ast::Expr, columns: Vec<&ast::Ident>, alias: Option<&ast::TableAlias>) -> Source {
        let name = self.parser.ident_at("openjson", false, self.statement);
        let columns: Vec<Ident> = columns.into_iter().map(|column| self.ident(column)).collect();
        let alias = Alias {
            name: alias.map_or(name.clone(), |alias| self.ident(&alias.name)),
            typed: !columns.is_empty(),
            columns,
        };
        let kind =
            SourceKind::Function { name: TableName::bare(name), arguments: vec![self.uses(input)], ordinality: false };
        Source { kind, alias: Some(alias) }
    }

    fn pivot(&self, input: &TableFactor, takes: Expr, gives: Vec<Ident>, gives_more: bool) -> SourceKind {
        SourceKind::Pivot { input: Box::new(self.source(input)), takes, gives, gives_more, uses_up: false }
    }

    /// The column that PIVOT makes for a string, in the engines that call it just that.
    fn named_after(&self, value: &ast::ValueWithSpan) -> Option<Ident> {
        let ast::Value::SingleQuotedString(text) = &value.value else { return None };
        let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let grammar = self.parser.profile.grammar;
        if !is_word || !matches!(grammar, Grammar::Duckdb | Grammar::Bigquery | Grammar::Spark) {
            return None;
        }
        let name = self.ident(&ast::Ident::with_span(value.span, text));
        let length = text.len() as u32;
        let start = name.span.start + u32::from(name.span.end - name.span.start == length + 2);
        Some(Ident { span: Span { start, end: name.span.end.min(start + length), ..name.span }, ..name })
    }

    pub fn alias(&self, alias: &ast::TableAlias) -> Alias {
        let ast::TableAlias { name, columns, at, explicit: _ } = alias;
        // PartiQL's `AT position` names an element's place in its array.
        self.aliases.borrow_mut().extend(at.iter().map(|position| self.ident(position)));
        Alias {
            name: self.ident(name),
            columns: columns.iter().map(|column| self.ident(&column.name)).collect(),
            typed: columns.iter().any(|column| column.data_type.is_some()),
        }
    }
}

/// Whether an array is sure to hold no structs.
fn holds_scalars(array: &ast::Expr) -> bool {
    const MAKERS: &str = "generate_array generate_date_array generate_timestamp_array split regexp_extract_all \
        json_extract_array json_query_array json_value_array json_extract_string_array to_code_points";
    match array {
        ast::Expr::Array(list) => list.elem.iter().all(|item| matches!(item, ast::Expr::Value(_))),
        ast::Expr::Function(call) => is_among(&call.name.to_string(), MAKERS),
        _ => false,
    }
}

/// Whether the name that an engine makes from one of PIVOT's values may be `name`. Each such name has the value in it.
fn may_name(value: &ast::ExprWithAlias, name: &str) -> bool {
    let spelled = match (&value.alias, &value.expr) {
        (Some(own), _) | (None, ast::Expr::Identifier(own)) => &own.value,
        (None, ast::Expr::Value(own)) => match &own.value {
            ast::Value::SingleQuotedString(text) => text,
            // Its digits are not kept.
            ast::Value::Number(..) => return name.contains(|c: char| c.is_ascii_digit()),
            _ => return true,
        },
        _ => return true,
    };
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    seamcheck_model::Hole::is_in(spelled) || letters(name).contains(&letters(spelled))
}
