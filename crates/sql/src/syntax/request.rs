//! Parses one query or DML statement with sqlparser.

use std::borrow::Cow;

use seamcheck_model::{Assumption, with_stack_of};
use sqlparser::ast;
use sqlparser::dialect::{self as theirs, Dialect, DuckDbDialect, GenericDialect, PostgreSqlDialect, SQLiteDialect};
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::Token as Theirs;

use super::cursor::{Cursor, find};
use super::lex::{Token, TokenKind};
use super::lower::Lowering;
use super::{Parser, holes, rewrite};
use crate::dialect::{Grammar, is_among, takes_values};
use crate::ir::Request;

/// Generated SQL nests more deeply than sqlparser's default of 50 allows.
const NESTING_LIMIT: usize = 400;
/// sqlparser makes `a OR b OR c` a tree that is as deep as the chain is long, and frees it by recursion.
const STACK_PER_TOKEN: usize = 256;

/// Why a statement was refused, and at which offset.
pub(super) struct Refusal {
    pub why: String,
    pub at: Option<usize>,
}

impl Parser<'_> {
    pub(super) fn request(&self, tokens: &[Token]) -> Result<Request, Refusal> {
        if let Some(deep) = too_deep(tokens) {
            return Err(Refusal { at: Some(deep.at), ..refusal(ParserError::RecursionLimitExceeded, tokens) });
        }
        let tokens = &*without_plain_rows(tokens);
        let refusal = match self.whole_request(tokens) {
            Ok(request) => return Ok(request),
            Err(refusal) => refusal,
        };
        // A hole that could not be placed costs the clause that it is in and those after it, but not those before.
        let hole = tokens
            .iter()
            .rposition(|token| token.kind == TokenKind::Template && refusal.at.is_none_or(|at| token.at <= at));
        let Some(hole) = hole else { return Err(refusal) };
        let (mut cut, mut from) = (None, 1);
        while let Some(next) = tokens
            .get(from..hole)
            .and_then(|rest| find(rest, |token| token.is_any("where group order having limit conflict")))
        {
            cut = Some(from + next - usize::from(tokens[from + next].is("conflict")));
            from += next + 1;
        }
        let Some(mut request) = cut.and_then(|cut| self.whole_request(&tokens[..cut]).ok()) else {
            return Err(refusal);
        };
        request.holes.push(self.span_of(&tokens[hole]));
        request.cut_short = true;
        Ok(request)
    }

    fn whole_request(&self, tokens: &[Token]) -> Result<Request, Refusal> {
        with_stack_of(tokens.len() * STACK_PER_TOKEN, || self.lowered(tokens))
    }

    fn lowered(&self, tokens: &[Token]) -> Result<Request, Refusal> {
        let repaired = holes::repair(tokens);
        let (statement, has_lambdas) = self.with_grammars(&repaired.tokens)?;
        let lowering = Lowering {
            parser: self,
            repaired: &repaired,
            statement: self.span_of(&tokens[0]),
            relations: Default::default(),
            aliases: Default::default(),
            passed_over: Default::default(),
            writes: Default::default(),
            parameters: parameters(tokens, self.profile.lambdas, has_lambdas),
        };
        let query = lowering
            .statement(&statement)
            .ok_or(Refusal { why: "this form of statement is not supported".to_owned(), at: None })?;
        let doubt = lowering.passed_over.get().then_some(Assumption::StatementIsUnderstood);
        Ok(Request {
            holes: repaired.holes.iter().map(|hole| self.span_of(hole)).collect(),
            relations: lowering.relations.take(),
            cut_short: doubt.is_some(),
            doubt,
            ..Request::new(&query)
        })
    }

    /// Each of sqlparser's grammars lacks something that its engine has, so the others get a try too. Also says whether
    /// the one that took it knows lambdas.
    fn with_grammars(&self, tokens: &[Token]) -> Result<(ast::Statement, bool), Refusal> {
        let grammars: &[&dyn Dialect] = match self.profile.grammar {
            Grammar::Postgres => &[&PostgreSqlDialect {}, &GenericDialect],
            Grammar::Sqlite => &[&SQLiteDialect {}, &PostgreSqlDialect {}, &GenericDialect],
            Grammar::Duckdb => &[&DuckDbDialect, &PostgreSqlDialect {}, &GenericDialect],
            Grammar::Bigquery => &[&theirs::BigQueryDialect, &GenericDialect],
            Grammar::Snowflake => &[&theirs::SnowflakeDialect, &GenericDialect, &DuckDbDialect],
            Grammar::Redshift => &[&theirs::RedshiftSqlDialect {}, &PostgreSqlDialect {}, &GenericDialect],
            Grammar::Spark => &[&theirs::DatabricksDialect, &theirs::SparkSqlDialect, &GenericDialect],
            Grammar::Trino => &[&DuckDbDialect, &GenericDialect],
            Grammar::Mysql => &[&theirs::MySqlDialect {}, &GenericDialect],
            Grammar::Tsql => &[&theirs::MsSqlDialect {}, &GenericDialect],
            Grammar::Clickhouse => &[&theirs::ClickHouseDialect {}, &GenericDialect],
        };
        let mut first_error = None;
        for grammar in grammars {
            let theirs = rewrite::for_sqlparser(tokens, self.profile);
            let mut parser = sqlparser::parser::Parser::new(*grammar)
                .with_recursion_limit(NESTING_LIMIT)
                .with_tokens_with_locations(theirs);
            let error = match parser.parse_statement() {
                Ok(statement) if parser.peek_token_ref().token == Theirs::EOF => {
                    return Ok((statement, grammar.supports_lambda_functions()));
                }
                Ok(_) => ParserError::ParserError(format!(
                    "Expected: end of statement, found: {}",
                    parser.peek_token_ref().span.start
                )),
                Err(error) => error,
            };
            first_error.get_or_insert(error);
        }
        Err(refusal(first_error.unwrap_or(ParserError::RecursionLimitExceeded), tokens))
    }
}

/// The parameters of the lambdas that the grammar took for something else.
///
/// The dialect may be a wrong guess, so a lambda is also told by its shape: `(k, v) -> …` is no JSON path, and nor
/// is `x -> x + 1` as a function's argument.
fn parameters(tokens: &[Token], engine_has_lambdas: bool, grammar_has_lambdas: bool) -> Vec<String> {
    let mut names = Vec::new();
    for arrow in (2..tokens.len().saturating_sub(1)).filter(|at| tokens[*at].is("->")) {
        let before_string = tokens[arrow + 1].kind == TokenKind::String;
        if engine_has_lambdas && grammar_has_lambdas && !before_string {
            continue;
        }
        let start = if tokens[arrow - 1].is(")") {
            tokens[..arrow - 1].iter().rposition(|token| !token.is_name() && !token.is(",")).unwrap_or(0)
        } else {
            arrow - 1
        };
        if start == 0 || !tokens[start - 1].is_any("( ,") {
            continue;
        }
        let own: Vec<&Token> = tokens[start..arrow].iter().filter(|token| token.is_name()).collect();
        let body = Cursor::new(&tokens[arrow + 1..]).until(", ) from as");
        let is_used = |name: &&Token| {
            let is_path = |at: usize| body.get(at + 1).is_some_and(|next| next.is("->"));
            (0..body.len()).any(|at| body[at].text == name.text && (!is_path(at) || at == 0))
        };
        let is_argument = || enclosing_call(&tokens[..start]).is_some_and(|call| takes_lambda(call.text));
        if own.len() > 1 || engine_has_lambdas && !before_string || own.iter().any(is_used) && is_argument() {
            names.extend(own.iter().map(|name| name.name()));
        }
    }
    names
}

/// The word before the innermost parenthesis that is open at the end of `tokens`.
pub(super) fn enclosing_call<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t Token<'a>> {
    let mut depth = 0;
    let open = tokens.iter().rposition(|token| {
        depth += i32::from(token.is(")")) - i32::from(token.is("("));
        depth < 0
    })?;
    tokens[..open].last().filter(|word| word.is_name())
}

fn takes_lambda(function: &str) -> bool {
    !takes_values(function) && !is_among(function, "and or not where on when select in")
}

fn too_deep<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t Token<'a>> {
    let mut depth = 0usize;
    tokens.get(NESTING_LIMIT..)?;
    tokens.iter().find(|token| {
        depth = (depth + usize::from(token.is_any("( [ case"))).saturating_sub(usize::from(token.is_any(") ] end")));
        depth > NESTING_LIMIT
    })
}

/// Leaves out each row of VALUES that has nothing but constants, and as many as the row before it. A dump has
/// millions.
fn without_plain_rows<'t, 'a>(tokens: &'t [Token<'a>]) -> Cow<'t, [Token<'a>]> {
    const FEW: usize = 256;
    let Some(start) = tokens.get(FEW..).and_then(|_| find(tokens, |token| token.is("values"))) else {
        return tokens.into();
    };
    let is_constant = |token: &Token| {
        matches!(token.kind, TokenKind::String | TokenKind::Number) || token.is_any(", - null true false")
    };
    let (mut kept, mut cursor, mut width) = (tokens[..=start].to_vec(), Cursor::new(&tokens[start + 1..]), None);
    loop {
        let before = cursor.rest;
        let Some(row) = (width.is_none() || cursor.eat(",")).then(|| cursor.group()).flatten() else {
            kept.extend(before);
            return kept.into();
        };
        let own = Some(row.iter().filter(|token| token.is(",")).count());
        if std::mem::replace(&mut width, own) != own || !row.iter().all(is_constant) {
            kept.extend(&before[..before.len() - cursor.rest.len()]);
        }
    }
}

/// Rewords sqlparser's error, whose place and token are those of the rewritten statement.
fn refusal(error: ParserError, tokens: &[Token]) -> Refusal {
    let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error else {
        return Refusal { why: format!("it is nested more than {NESTING_LIMIT} levels deep"), at: None };
    };
    let at =
        message.rsplit_once("Column: ").and_then(|(_, column)| column.trim().parse::<usize>().ok()?.checked_sub(1));
    let expected =
        message.strip_prefix("Expected: ").and_then(|rest| rest.split_once(", found")).map(|(expected, _)| expected);
    let found = match tokens.iter().find(|token| Some(token.at) == at) {
        Some(token) => format!("`{}`", token.text.chars().take(30).collect::<String>()),
        None => "the end of the statement".to_owned(),
    };
    let why = expected
        .map_or_else(|| format!("unexpected {found}"), |expected| format!("expected {expected}, found {found}"));
    Refusal { why, at }
}

/// Whether one of sqlparser's grammars takes the whole text as it stands. Our own reading of DDL forgives more.
pub fn is_well_formed(text: &str) -> bool {
    let grammars: [&dyn Dialect; 5] =
        [&PostgreSqlDialect {}, &GenericDialect, &theirs::MySqlDialect {}, &theirs::MsSqlDialect {}, &SQLiteDialect {}];
    grammars.into_iter().any(|grammar| sqlparser::parser::Parser::parse_sql(grammar, text).is_ok())
}
