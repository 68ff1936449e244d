//! Lowers the expressions whose values matter: constants, casts, structs, and the operations that an engine may refuse.
//!
//! sqlparser is shown blank strings and one operator in the place of many. So what a constant or an operator is, is
//! taken from our own token at its place.

use seamcheck_model::{Hole, Name, Step};
use sqlparser::ast::{self, BinaryOperator};

use super::lex::{Token, TokenKind};
use super::lower::{Lowering, offset};
use super::lower_expr::{function_name, unparenthesized};
use crate::dialect::{Grammar, is_among};
use crate::ir::Ident;
use crate::terms::{Check, Term};
use crate::types::{self, Type};

/// Terms inside one another. What is deeper is not known.
const MOST_DEPTH: usize = 12;
/// No list of allowed values has a longer one, and a dump has many.
const MOST_CONSTANT_BYTES: usize = 80;

/// What a string says, if it has no escape, no hole and no prefix.
pub(super) fn constant(token: &Token) -> Option<Name> {
    let is_plain = token.kind == TokenKind::String && token.text.starts_with(['\'', '"']) && !token.text.contains('\\');
    let text = if is_plain && token.text.len() <= MOST_CONSTANT_BYTES { token.name() } else { return None };
    if Hole::is_in(&text) { None } else { Some(text.into()) }
}

/// The arguments of a call, if all are values that are given by position.
pub(super) fn arguments(call: &ast::Function) -> Option<Vec<&ast::Expr>> {
    let ast::FunctionArguments::List(list) = &call.args else { return None };
    let plain = |argument| match argument {
        &ast::FunctionArg::Unnamed(ast::FunctionArgExpr::Expr(ref value)) => Some(value),
        _ => None,
    };
    list.args.iter().map(plain).collect()
}

/// The place of the first name or constant in an expression that may be a term.
fn start(expr: &ast::Expr) -> Option<usize> {
    let span = match expr {
        ast::Expr::Identifier(name) => name.span,
        ast::Expr::CompoundIdentifier(path) => path.first()?.span,
        ast::Expr::Value(value) => value.span,
        ast::Expr::Function(call) => call.name.0.first()?.as_ident()?.span,
        ast::Expr::Nested(inner) | ast::Expr::Cast { expr: inner, .. } | ast::Expr::Named { expr: inner, .. } => {
            return start(inner);
        }
        _ => return None,
    };
    Some(offset(span.start))
}

impl<'a> Lowering<'a> {
    /// The tokens before the one that an expression starts with, and those from it on.
    pub(super) fn tokens_at(&self, expr: &ast::Expr) -> Option<(&'a [Token<'a>], &'a [Token<'a>])> {
        let (at, tokens) = (start(expr)?, &self.repaired.tokens);
        let (before, rest) = tokens.split_at(tokens.partition_point(|token| token.at < at));
        (rest.first()?.at == at).then_some((before, rest))
    }

    /// The operator that has this expression on its right.
    pub(super) fn operator(&self, right: &ast::Expr) -> Option<&'a Token<'a>> {
        self.tokens_at(right)?.0.iter().rfind(|token| !token.is_any("( cast"))
    }

    /// The token of a string, which may have a cast.
    pub(super) fn string(&self, expr: &ast::Expr) -> Option<&'a Token<'a>> {
        match unparenthesized(expr) {
            ast::Expr::Cast { expr, .. } => self.string(expr),
            value @ ast::Expr::Value(_) => match self.tokens_at(value)?.1 {
                // Strings that follow one another are one.
                [_, next, ..] if next.kind == TokenKind::String => None,
                tokens => tokens.first().filter(|token| token.kind == TokenKind::String),
            },
            _ => None,
        }
    }

    pub(super) fn value(&self, expr: &ast::Expr) -> Option<Box<Term>> {
        self.inner(expr, 0)
    }

    pub(super) fn term(&self, expr: &ast::Expr, depth: usize) -> Term {
        if depth > MOST_DEPTH { Term::Unknown } else { self.known_term(expr, depth + 1).unwrap_or_default() }
    }

    pub(super) fn inner(&self, expr: &ast::Expr, depth: usize) -> Option<Box<Term>> {
        Some(self.term(expr, depth)).filter(|term| *term != Term::Unknown).map(Box::new)
    }

    fn known_term(&self, expr: &ast::Expr, depth: usize) -> Option<Term> {
        Some(match unparenthesized(expr) {
            ast::Expr::Identifier(name) if name.quote_style.is_none() && name.value.eq_ignore_ascii_case("default") => {
                Term::Default
            }
            ast::Expr::Identifier(name) => self.column_term([name])?,
            ast::Expr::CompoundIdentifier(path) => self.column_term(path)?,
            value @ ast::Expr::Value(_) => self.literal(value)?,
            ast::Expr::Cast { expr, data_type, .. } => {
                let spelled = Type::parse(&types::spelling(&data_type.to_string())?).spelled()?;
                // A warehouse's type that sqlparser lacks has been replaced by this one.
                let is_stand_in = spelled == "text" && self.parser.profile.is_warehouse();
                Term::Cast(Box::new(self.term(expr, depth)), if is_stand_in { "?".into() } else { spelled })
            }
            ast::Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain, depth)?,
            ast::Expr::Struct { values, fields } if fields.is_empty() => {
                self.structure(values.iter().collect(), depth)?
            }
            ast::Expr::Dictionary(fields) => {
                let field =
                    |field: &ast::DictionaryField| Some((self.key_name(&field.key)?, self.term(&field.value, depth)));
                Term::Struct(fields.iter().map(field).collect::<Option<_>>()?)
            }
            ast::Expr::BinaryOp { left, op: BinaryOperator::StringConcat | BinaryOperator::Minus, right } => {
                self.json_operator(left, right, depth)?
            }
            ast::Expr::JsonAccess { value, path } => {
                let step = |step: &ast::JsonPathElem| {
                    let ast::JsonPathElem::Bracket { key } = step else { return None };
                    let token = self.string(key)?;
                    Some((Step::Key(constant(token)?), self.parser.span_of(token)))
                };
                Term::Keys(self.inner(value, depth)?, path.path.iter().map(step).collect::<Option<_>>()?)
            }
            ast::Expr::Function(call) => self.call(call, depth)?,
            _ => return None,
        })
    }

    fn column_term<'i>(&self, path: impl IntoIterator<Item = &'i ast::Ident>) -> Option<Term> {
        let path = Vec::from_iter(path.into_iter().map(|name| self.ident(name)));
        let is_parameter = self.parameters.iter().any(|name| name.eq_ignore_ascii_case(&path[0].name));
        (!is_parameter && !path.iter().any(Ident::is_dynamic)).then_some(Term::Column(path))
    }

    fn literal(&self, value: &ast::Expr) -> Option<Term> {
        // A hole may be taken for a number, and be anything.
        let token = self
            .tokens_at(value)?
            .1
            .first()
            .filter(|token| !Hole::is_in(token.text) || token.kind == TokenKind::String)?;
        Some(match token.kind {
            TokenKind::Parameter if self.parser.depth == 0 => Term::Parameter(token.at as u32),
            TokenKind::Number => Term::Typed(Name::new_static("numeric")),
            TokenKind::Word if token.is_any("true false") => Term::Typed(Name::new_static("boolean")),
            TokenKind::Word if token.is("null") => Term::Constant(None, self.parser.span_of(token)),
            _ => match self.parser.document(self.string(value)?) {
                Some(document) => Term::Document(document),
                None => Term::Constant(Some(constant(token)?), self.parser.span_of(token)),
            },
        })
    }

    /// A name in DuckDB's `{'name': value}`.
    fn key_name(&self, key: &ast::Ident) -> Option<Ident> {
        let token = self.tokens_at(&ast::Expr::Identifier(key.clone()))?.1.first()?;
        Some(self.parser.ident_at(&token.name(), false, self.parser.span_of(token))).filter(|name| !name.is_dynamic())
    }

    /// `STRUCT(a AS x, b)`.
    fn structure(&self, values: Vec<&ast::Expr>, depth: usize) -> Option<Term> {
        let field = |value: &ast::Expr| match value {
            ast::Expr::Named { expr, name } => Some((self.ident(name), self.term(expr, depth))),
            ast::Expr::Identifier(name) => Some((self.ident(name), self.term(value, depth))),
            ast::Expr::CompoundIdentifier(path) => Some((self.ident(path.last()?), self.term(value, depth))),
            _ => None,
        };
        let fields: Vec<(Ident, Term)> = values.iter().map(|value| field(value)).collect::<Option<_>>()?;
        // `STRUCT<x INT>(a)` has lost its type, which gives the names. A value that has a name of its own shows that
        // there was none.
        let is_named = values.iter().any(|value| matches!(value, ast::Expr::Named { .. }));
        let is_bare = || match self.tokens_at(values.first()?)?.0 {
            [.., word, open] => self.parser.text.as_str().get(word.end()..open.at).map(|gap| gap.trim().is_empty()),
            _ => None,
        };
        ((is_named || is_bare()?) && fields.iter().all(|(name, _)| !name.is_dynamic())).then_some(Term::Struct(fields))
    }

    /// Those of Spark's `named_struct('x', a)`, or of DuckDB's `struct_pack(x := a)`.
    fn named_fields(&self, call: &ast::Function, depth: usize) -> Option<Vec<(Ident, Term)>> {
        let ast::FunctionArguments::List(list) = &call.args else { return None };
        let mut fields = Vec::new();
        for pair in arguments(call).unwrap_or_default().chunks(2) {
            let (token, [_, value]) = (self.string(pair[0])?, pair) else { return None };
            fields.push((
                self.parser.ident_at(&constant(token)?, false, self.parser.span_of(token)),
                self.term(value, depth),
            ));
        }
        for argument in list.args.iter().filter(|_| arguments(call).is_none()) {
            let (ast::FunctionArg::Named { name, arg: ast::FunctionArgExpr::Expr(value), .. }
            | ast::FunctionArg::ExprNamed {
                name: ast::Expr::Identifier(name),
                arg: ast::FunctionArgExpr::Expr(value),
                ..
            }) = argument
            else {
                return None;
            };
            fields.push((self.ident(name), self.term(value, depth)));
        }
        (!fields.is_empty() && fields.iter().all(|(name, _)| !name.is_dynamic())).then_some(fields)
    }

    /// `t.items[0].sku`, `props['plan']`.
    fn access(&self, root: &ast::Expr, chain: &[ast::AccessExpr], depth: usize) -> Option<Term> {
        let name =
            |step| if let &ast::AccessExpr::Dot(ast::Expr::Identifier(ref name)) = step { Some(name) } else { None };
        let (mut term, steps) = match root {
            ast::Expr::Identifier(first) => {
                let names = Vec::from_iter(chain.iter().map_while(name));
                let steps = &chain[names.len()..];
                (self.column_term([first].into_iter().chain(names))?, steps)
            }
            _ => (*self.inner(root, depth)?, chain),
        };
        if steps.len() > MOST_DEPTH {
            return None;
        }
        for step in steps {
            term = match step {
                ast::AccessExpr::Subscript(ast::Subscript::Index { index }) => match self.string(index) {
                    Some(key) if matches!(self.parser.profile.grammar, Grammar::Duckdb | Grammar::Spark) => {
                        let (name, span) = (constant(key)?, self.parser.span_of(key));
                        Term::Subscript(Box::new(term), Ident { written: name.clone(), name, quoted: true, span })
                    }
                    Some(key) => {
                        Term::Keys(Box::new(term), vec![(Step::Key(constant(key)?), self.parser.span_of(key))])
                    }
                    // Any other index of a document may be a key.
                    None if matches!(self.term(index, depth), Term::Typed(_)) => Term::Item(Box::new(term)),
                    None => return None,
                },
                _ => Term::Field(Box::new(term), self.ident(name(step)?)),
            };
        }
        Some(term)
    }

    fn call(&self, call: &ast::Function, depth: usize) -> Option<Term> {
        let [ast::ObjectNamePart::Identifier(name)] = &call.name.0[..] else { return None };
        let is = |names: &str| is_among(&name.value, names);
        if is("count") {
            return Some(Term::Typed(Name::new_static("bigint")));
        }
        let profile = self.parser.profile;
        if profile.struct_paths && is("named_struct struct_pack") {
            return self.named_fields(call, depth).map(Term::Struct);
        }
        if profile.struct_paths
            && is("list array_agg collect_list collect_set unnest explode explode_outer any_value struct")
        {
            return match &arguments(call)?[..] {
                all if is("struct") => self.structure(all.to_vec(), depth),
                [only] if is("unnest explode explode_outer") => Some(Term::Item(self.inner(only, depth)?)),
                [only] if is("any_value") => Some(Term::Item(Box::new(Term::Gathered(self.inner(only, depth)?)))),
                [only] => Some(Term::Gathered(self.inner(only, depth)?)),
                _ => None,
            };
        }
        self.json_function(call, name, depth)
    }

    /// Adds what has to be checked of an expression itself, and not of its parts.
    pub(super) fn checks(&self, expr: &ast::Expr, checks: &mut Vec<Check>) {
        let is_typed = self.parser.profile.refuses_types();
        match expr {
            ast::Expr::BinaryOp { left, op: BinaryOperator::Eq | BinaryOperator::Lt | BinaryOperator::Gt, right } => {
                if is_typed
                    && let Some(operator) = self.operator(right).filter(|token| token.is_any("= <> != < > <= >="))
                    && !self.is_near_stand_in(right)
                    && let Some((left, right)) = self.operand(left).zip(self.operand(right))
                {
                    checks.push(Check::Compare(self.parser.span_of(operator), left, right));
                }
            }
            ast::Expr::In { expr, target: ast::InTarget::List(list), .. } if is_typed => {
                let Some(left) = self.operand(expr) else { return };
                for right in list.iter().take(64).map(|item| self.term(item, 0)) {
                    if let Term::Constant(Some(_), span) = right {
                        checks.push(Check::Compare(span, left.clone(), right));
                    }
                }
            }
            ast::Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right }
                if self.operator(right).is_some_and(|operator| operator.is("@>")) =>
            {
                self.containment(left, right, checks)
            }
            ast::Expr::Function(call) if is_typed && self.takes_few_types(call) => {
                if let Some((name, [only])) = function_name(&call.name).zip(arguments(call).as_deref())
                    && let Some(argument) = self.operand(only)
                {
                    checks.push(Check::Call(self.ident(name), argument));
                }
            }
            ast::Expr::Function(call) if !self.reads_keys(call) => {}
            ast::Expr::BinaryOp { op: BinaryOperator::StringConcat, .. }
            | ast::Expr::Function(_)
            | ast::Expr::JsonAccess { .. }
            | ast::Expr::CompoundFieldAccess { .. } => {
                let term = self.term(expr, 0);
                if matches!(term, Term::Keys(..) | Term::Field(..) | Term::Subscript(..)) {
                    checks.push(Check::Read { term, is_guarded: false });
                }
            }
            _ => {}
        }
    }

    /// Adds the tests that each row passes if it passes `condition`, and that may tell one kind of row from another.
    pub(super) fn filters(&self, condition: &ast::Expr, checks: &mut Vec<Check>) {
        let (mut pending, text) = (vec![condition], self.parser.text.as_str());
        while let Some(condition) = pending.pop() {
            match unparenthesized(condition) {
                ast::Expr::BinaryOp { left, op: BinaryOperator::And, right } => pending.extend([&**left, &**right]),
                ast::Expr::BinaryOp { left, op: BinaryOperator::Eq, right }
                    if let Some((operator, token)) = self.operator(right).zip(self.string(right))
                        && let Some((term, value)) = self.inner(left, 0).zip(constant(token)) =>
                {
                    match text.get(operator.at..token.at).map(str::trim_end) {
                        Some("=") => checks.push(Check::Filter(*term, vec![value])),
                        Some("?") => {
                            let key = vec![(Step::Key(value), self.parser.span_of(token))];
                            checks.push(Check::Filter(Term::Keys(term, key), Vec::new()));
                        }
                        _ => {}
                    }
                }
                ast::Expr::In { expr, target: ast::InTarget::List(list), negated: false, .. } if !list.is_empty() => {
                    let values: Option<Vec<Name>> = list.iter().map(|item| constant(self.string(item)?)).collect();
                    checks.extend(values.and_then(|values| Some(Check::Filter(*self.inner(expr, 0)?, values))));
                }
                _ => {}
            }
        }
    }

    /// An `=` stands in for a hole where an operator goes, and for PostgreSQL's `doc ? 'key'`. The true operator may
    /// take other types, and bind more tightly than a comparison beside it.
    fn is_near_stand_in(&self, operand: &ast::Expr) -> bool {
        let Some((before, rest)) = self.tokens_at(operand) else { return true };
        let text = self.parser.text.as_str().as_bytes();
        let mut near = before.iter().rev().take(MOST_DEPTH).chain(rest.iter().take(MOST_DEPTH));
        near.any(|token| token.text.starts_with('?') || token.is("=") && text.get(token.at) != Some(&b'='))
    }

    fn takes_few_types(&self, call: &ast::Function) -> bool {
        let names = "sum avg lower upper length bool_and bool_or";
        self.parser.profile.grammar == Grammar::Postgres
            && matches!(&call.name.0[..], [ast::ObjectNamePart::Identifier(name)] if is_among(&name.value, names))
    }

    /// One whose type or value may be known.
    fn operand(&self, expr: &ast::Expr) -> Option<Term> {
        let term = self.term(expr, 0);
        matches!(term, Term::Column(_) | Term::Cast(..) | Term::Typed(_) | Term::Constant(Some(_), _)).then_some(term)
    }
}
