//! EXECUTE and its kin: works out as much of the text as the source gives, and parses that.

use seamcheck_model::{Assumption, Hole, Text};

use super::cursor::{Cursor, parts};
use super::lex::{Token, TokenKind};
use super::request::enclosing_call;
use super::{Parser, looks_like_sql};
use crate::dialect::is_among;
use crate::ir::{Kind, Runs, Unreadable};

impl Parser<'_> {
    pub(super) fn execute(&mut self, tokens: &[Token]) {
        let Some(first) = tokens.first() else { return };
        self.expression(tokens);
        let text = self.string_value(tokens);
        if text.as_str().trim_start().starts_with(Hole::is_hole) {
            let why = "its text is built at run time".to_owned();
            return self.push(
                first,
                Kind::Unreadable(Unreadable {
                    why,
                    dynamic: true,
                    writes: false,
                    relations: Vec::new(),
                    words: Vec::new(),
                }),
            );
        }
        let statements = self.nested(&text, |inner| _ = inner.script());
        self.statements.extend(statements);
    }

    /// `SELECT text FROM … \gexec`.
    pub(super) fn execute_rows(&mut self, query: &[Token]) {
        self.statement(query);
        let outer = std::mem::replace(&mut self.runs, Runs::Sometimes);
        self.ddl_in_string(Cursor::new(query.get(1..).unwrap_or_default()).until("from where"));
        self.runs = outer;
    }

    /// DDL that is put in a variable is there to be executed.
    pub(super) fn ddl_in_string(&mut self, value: &[Token]) {
        if !value.iter().any(|token| token.kind == TokenKind::String) {
            return;
        }
        let mut text = self.string_value(value);
        let start = text.as_str().trim_start_matches(|c: char| c.is_whitespace() || Hole::is_hole(c));
        if start.get(..11).is_some_and(|head| head.eq_ignore_ascii_case("alter table")) && looks_like_sql(start) {
            // More may be appended before it runs.
            if !start.trim_end().ends_with(';') {
                text.push(" ", self.span_of(&value[0]));
                text.append(&Text::hole(Hole::Any, self.span_of(&value[0])));
            }
            let statements = self.nested(&text, |inner| _ = inner.script());
            self.statements.extend(statements);
        }
    }

    /// In a script, DDL in a string is there to be run: by PREPARE, EXEC or EXECUTE IMMEDIATE, now or later.
    pub(super) fn ddl_in_strings(&mut self, statement: &[Token]) {
        if !statement[0].is_any("set declare let select exec execute prepare")
            || statement[0].is("select") && !statement.iter().any(|token| token.kind == TokenKind::Parameter)
        {
            return;
        }
        for (at, string) in statement.iter().enumerate().filter(|(_, token)| token.kind == TokenKind::String) {
            let mut words = string.text[string.contents()].split_whitespace();
            let is_ddl = words.next().is_some_and(|verb| is_among(verb, "alter create rename"))
                && words.take(3).any(|object| is_among(object, "table view"));
            if !is_ddl {
                continue;
            }
            let mut cursor = Cursor::new(&statement[at..]);
            let text = match enclosing_call(&statement[..at]) {
                Some(call) if call.is("format") => self.format(cursor.until(")")),
                Some(call) if call.is("concat") => self.joined(parts(cursor.until(")"), ",")),
                _ => self.joined(parts(cursor.until(", ) using else end"), "|| +")),
            };
            let mut statements = self.nested(&text, |inner| {
                inner.runs = Runs::Sometimes;
                inner.script();
                // It may be only the first piece of the text.
                inner.problems.clear();
            });
            super::doubt::cover(&mut statements, Assumption::StatementIsUnderstood);
            self.statements.extend(statements);
        }
    }

    /// The value of `'a' || b` or of `format(…)`, with a hole for each part that is not a literal.
    fn string_value(&self, tokens: &[Token]) -> Text {
        self.joined(parts(tokens, "||"))
    }

    fn joined<'t, 'a: 't>(&self, parts: impl Iterator<Item = &'t [Token<'a>]>) -> Text {
        let mut text = Text::default();
        for part in parts {
            let mut cursor = Cursor::new(&part[1..]);
            let hole = |hole| Text::hole(hole, self.span_of(&part[0]));
            let value = match cursor.group().filter(|_| cursor.peek().is_none()) {
                _ if part.iter().all(|token| token.kind == TokenKind::String) => {
                    part.iter().fold(Text::default(), |mut joined, string| {
                        joined.append(&self.contents(string));
                        joined
                    })
                }
                Some(arguments) if part[0].is("format") => self.format(arguments),
                Some(_) if part[0].is_any("quote_ident quotename") => hole(Hole::Name),
                Some(_) if part[0].is_any("quote_literal quote_nullable") => hole(Hole::Value),
                _ => hole(Hole::Any),
            };
            text.append(&value);
        }
        // `E'…\n…'` is left as written, where a backslash would read as a psql command.
        ["\\n", "\\t"].iter().fold(text, |text, escape| text.replace(escape, &Text::new(" ", self.fallback)))
    }

    fn format(&self, arguments: &[Token]) -> Text {
        let arguments: Vec<&[Token]> = parts(arguments, ",").collect();
        let Some(template) = arguments.first().map(|template| self.string_value(template)) else {
            return Text::default();
        };
        let (source, mut text) = (template.as_str(), Text::default());
        let (mut from, mut next) = (0, 1usize);
        while let Some(at) = source[from..].find('%').map(|found| from + found) {
            text.append_slice(&template, from..at);
            let Some(letter) =
                source[at + 1..].find(|c: char| !c.is_ascii_digit() && !"$-".contains(c)).map(|found| at + 1 + found)
            else {
                break;
            };
            from = source.ceil_char_boundary(letter + 1);
            if &source[letter..from] == "%" {
                text.append_slice(&template, letter..from);
                continue;
            }
            let position =
                source[at + 1..letter].split_once('$').and_then(|(number, _)| number.parse().ok()).unwrap_or(next);
            next = position.saturating_add(1);
            let span = template.span(at..from).unwrap_or(self.fallback);
            let value =
                arguments.get(position).map_or(Text::hole(Hole::Any, span), |argument| self.string_value(argument));
            text.append(&match &source[letter..from] {
                "L" => Text::hole(Hole::Value, span),
                "I" => value.replace(Hole::Any.as_char().encode_utf8(&mut [0; 4]), &Text::hole(Hole::Name, span)),
                _ => value,
            });
        }
        text.append_slice(&template, from..source.len());
        text
    }
}
