//! Lowers the operators and functions that read keys out of JSON, and those that build it.

use seamcheck_model::stored::Stored;
use seamcheck_model::{Hole, Name, Span, Step};
use serde_json::Value as Json;
use sqlparser::ast;

use super::Parser;
use super::cursor::Cursor;
use super::lex::{Token, TokenKind};
use super::lower::Lowering;
use super::lower_terms::{arguments, constant};
use crate::dialect::{Grammar, is_among};
use crate::terms::{Check, Term};

/// These take a path that starts with `$`.
const BY_PATH: &str = "json_value json_query json_extract json_extract_scalar json_extract_string json_extract_array \
    json_query_array json_value_array json_extract_string_array get_json_object jsonb_path_query_first";
/// These take one key after another.
const BY_KEYS: &str = "json_extract_path json_extract_path_text jsonb_extract_path jsonb_extract_path_text get_path \
    jsonextractstring jsonextractint jsonextractuint jsonextractfloat jsonextractbool jsonextractraw";
/// These take a key, then its value, and so on.
const BUILDERS: &str = "json_build_object jsonb_build_object json_object object_construct object_construct_keep_null";
/// A longer literal is data.
const MOST_DOCUMENT_BYTES: usize = 8 << 10;

/// The steps of `.a.b[0]`, unless it has a wildcard or anything else.
fn dotted(mut path: &str) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    while !path.is_empty() {
        if let Some(rest) = path.strip_prefix('[') {
            let (index, rest) = rest.split_once(']')?;
            let quoted = index.strip_prefix(['"', '\'']).and_then(|key| key.strip_suffix(['"', '\'']));
            steps.push(if let Some(key) = quoted {
                Step::Key(key.into())
            } else {
                index.parse::<i64>().ok().map(|_| Step::Item)?
            });
            path = rest;
            continue;
        }
        let rest = path.strip_prefix('.')?;
        let (key, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => {
                rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').unwrap_or(rest.len()))
            }
        };
        steps.push(Step::Key(Some(key).filter(|key| !key.is_empty())?.into()));
        path = rest;
    }
    Some(steps)
}

/// The steps of PostgreSQL's `{a,b,0}`.
fn listed(token: &Token) -> Option<Vec<Step>> {
    let list = token.text[token.contents()].strip_prefix('{')?.strip_suffix('}')?;
    let step = |key: &str| match key.trim().trim_matches('"') {
        key if key.parse::<i64>().is_ok() => Some(Step::Item),
        key => (!key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
            .then(|| Step::Key(key.into())),
    };
    list.split(',').map(step).collect()
}

impl Parser<'_> {
    /// Where a string spells `key`, after the byte `from` of its token. That is moved past it.
    fn place_of(&self, token: &Token, key: &str, from: &mut usize) -> Span {
        let Some(start) = token.text[*from..].find(key).map(|at| *from + at) else { return self.span_of(token) };
        *from = start + key.len();
        self.span(token.at + start..token.at + *from)
    }

    fn placed(&self, token: &Token, steps: Vec<Step>) -> Vec<(Step, Span)> {
        let mut from = 0;
        let place = |step: Step| {
            let span =
                if let Step::Key(key) = &step { self.place_of(token, key, &mut from) } else { self.span_of(token) };
            (step, span)
        };
        steps.into_iter().map(place).collect()
    }

    /// A string that is an object or an array of JSON.
    pub(super) fn document(&self, token: &Token) -> Option<Stored> {
        let text = token.text[token.contents()].trim_start();
        if !text.starts_with(['{', '[']) || text.len() > MOST_DOCUMENT_BYTES {
            return None;
        }
        Some(self.stored(&serde_json::from_str(&text.replace("''", "'")).ok()?, token))
    }

    fn stored(&self, json: &Json, token: &Token) -> Stored {
        match json {
            Json::Object(keys) if keys.keys().any(|key| Hole::is_in(key) || key.contains(['{', '%'])) => {
                Stored::untold()
            }
            Json::Object(keys) => {
                let key = |(key, value): (&String, &Json)| {
                    let mut from = token.text.find(&format!("\"{key}\"")).unwrap_or(0);
                    (key.into(), self.place_of(token, key, &mut from), self.stored(value, token))
                };
                Stored::Object(self.span_of(token), keys.iter().map(key).collect())
            }
            Json::Array(items) => {
                Stored::List(Box::new(Stored::Several(items.iter().map(|item| self.stored(item, token)).collect())))
            }
            // It may be JSON in its turn.
            Json::String(text) if text.starts_with(['{', '[']) || Hole::is_in(text) => Stored::untold(),
            _ => Stored::Plain,
        }
    }
}

impl Lowering<'_> {
    pub(super) fn json_operator(&self, left: &ast::Expr, right: &ast::Expr, depth: usize) -> Option<Term> {
        let keys = |path| Some(Term::Keys(self.inner(left, depth)?, path));
        let (parser, (_, tokens)) = (self.parser, self.tokens_at(right)?);
        if tokens[0].is(":") && parser.profile.grammar == Grammar::Snowflake {
            return keys(self.colon_path(Cursor::new(tokens))?);
        }
        match self.operator(right)?.text {
            "->" | "->>" if matches!(right, ast::Expr::Value(_)) && tokens[0].kind == TokenKind::Number => {
                Some(Term::Item(self.inner(left, depth)?))
            }
            "->" | "->>" => {
                let (token, has_paths) = (self.string(right)?, parser.profile.grammar != Grammar::Postgres);
                let key = constant(token)?;
                let steps = match key.strip_prefix('$') {
                    Some(path) if has_paths || path.starts_with(['.', '[']) => dotted(path)?,
                    // DuckDB takes it for a pointer, and SQLite for a path.
                    _ if key.starts_with('/') || has_paths && key.contains(['.', '[']) => return None,
                    _ => vec![Step::Key(key)],
                };
                keys(parser.placed(token, steps))
            }
            "#>" | "#>>" => self.string(right).and_then(|token| keys(parser.placed(token, listed(token)?))),
            "||" => Some(Term::Several(vec![*self.inner(left, depth)?, *self.inner(right, depth)?])),
            "-" => Some(Term::Without(self.inner(left, depth)?, constant(self.string(right)?)?)),
            _ => None,
        }
    }

    /// Snowflake's `:trip.stops[0]`.
    fn colon_path(&self, mut cursor: Cursor) -> Option<Vec<(Step, Span)>> {
        let mut path = Vec::new();
        loop {
            let is_index = cursor.eat("[");
            if !is_index && !cursor.eat_any(": .") {
                return Some(path);
            }
            let token = cursor.take()?;
            let step = match token.kind {
                TokenKind::Number if is_index => Step::Item,
                TokenKind::String if is_index => Step::Key(constant(token)?),
                TokenKind::Word | TokenKind::QuotedName if !is_index => Step::Key(token.name().into()),
                _ => return None,
            };
            (!Hole::is_in(&token.name()) && (!is_index || cursor.eat("]"))).then_some(())?;
            path.push((step, self.parser.span_of(token)));
        }
    }

    pub(super) fn reads_keys(&self, call: &ast::Function) -> bool {
        let is_reader = |name: &str| is_among(name, BY_PATH) || is_among(name, BY_KEYS);
        matches!(&call.name.0[..], [ast::ObjectNamePart::Identifier(name)] if is_reader(&name.value))
    }

    pub(super) fn json_function(&self, call: &ast::Function, name: &ast::Ident, depth: usize) -> Option<Term> {
        let (is, parser) = (|names: &str| is_among(&name.value, names), self.parser);
        let span = self.span(name.span);
        if self.reads_keys(call) {
            let arguments = arguments(call)?;
            let (document, keys) = arguments.split_first()?;
            let mut path = Vec::new();
            for key in keys {
                let (token, text) = self.string(key).and_then(|token| Some((token, constant(token)?)))?;
                let steps = match keys {
                    [_] if is(BY_PATH) => dotted(text.strip_prefix('$')?)?,
                    _ if is(BY_PATH) => return None,
                    _ if parser.profile.grammar == Grammar::Snowflake => dotted(&format!(".{text}"))?,
                    _ if text.starts_with(['$', '/']) => return None,
                    _ => vec![if text.parse::<i64>().is_ok() { Step::Item } else { Step::Key(text) }],
                };
                path.extend(parser.placed(token, steps));
            }
            Some(Term::Keys(self.inner(document, depth)?, path))
        } else if is(BUILDERS) {
            let mut keys = Vec::new();
            for pair in arguments(call)?.chunks(2) {
                let [key, value] = pair else { return None };
                let token = self.string(key)?;
                let key = constant(token).filter(|key| !key.starts_with('{'))?;
                let place = parser.place_of(token, &key, &mut 0);
                keys.push((key, place, self.term(value, depth)));
            }
            Some(Term::Object(span, keys))
        } else if is("to_json to_jsonb to_variant parse_json json jsonb jsonb_strip_nulls") {
            let [only] = arguments(call)?[..] else { return None };
            Some(Term::Encoded(self.inner(only, depth)?))
        } else if is("jsonb_set jsonb_insert json_set json_insert") {
            let arguments = arguments(call)?;
            let mut parts = vec![*self.inner(arguments.first()?, depth)?];
            // PostgreSQL's may end in a flag, and the others take any number of paths.
            for pair in arguments[1..].chunks_exact(2) {
                let token = self.string(pair[0])?;
                let steps = listed(token).or_else(|| dotted(constant(token)?.strip_prefix('$')?))?;
                let mut part = self.term(pair[1], depth);
                for (step, place) in parser.placed(token, steps).into_iter().rev() {
                    let Step::Key(key) = step else { return None };
                    part = Term::Object(span, vec![(key, place, part)]);
                }
                parts.push(part);
            }
            Some(Term::Several(parts))
        } else if is("json_merge_patch json_patch") {
            Some(Term::Several(arguments(call)?.into_iter().map(|value| self.term(value, depth)).collect()))
        } else if is("coalesce") && self.writes.get() {
            Some(Term::Several(arguments(call)?.into_iter().map(|value| self.term(value, depth)).collect()))
        } else {
            None
        }
    }

    /// `props @> '{"plan": "pro"}'` reads each key of that object.
    pub(super) fn containment(&self, left: &ast::Expr, right: &ast::Expr, checks: &mut Vec<Check>) {
        fn add(column: &Term, path: &[(Step, Span)], part: &Stored, checks: &mut Vec<Check>) {
            let Stored::Object(_, keys) = part else { return };
            let outer =
                if path.is_empty() { column.clone() } else { Term::Keys(Box::new(column.clone()), path.to_vec()) };
            for (key, span, value) in keys {
                let step = (Step::Key(Name::clone(key)), *span);
                let term = Term::Keys(Box::new(outer.clone()), vec![step.clone()]);
                checks.push(Check::Read { term, is_guarded: false });
                add(column, &[path, &[step]].concat(), value, checks);
            }
        }
        let document = self.string(right).and_then(|token| self.parser.document(token));
        if let Some((column, document)) = self.inner(left, 0).zip(document) {
            add(&column, &[], &document, checks);
        }
    }
}
