//! The scripts of BigQuery, Snowflake, T-SQL, MySQL and Databricks: variables, IF, loops and blocks round statements.

use super::cursor::{Cursor, parts};
use super::lex::Token;
use super::request::Refusal;
use super::{Parser, inspects_schema, split};
use crate::dialect::Grammar;
use crate::ir::{Kind, Runs};

#[derive(Default)]
struct Flow {
    /// How statements ran outside each block that is open.
    outer: Vec<Runs>,
    /// How the next statement or block runs, after T-SQL's IF.
    next: Option<Runs>,
}

impl Parser<'_> {
    pub(super) fn scripted(&mut self, tokens: &[Token]) {
        let mut flow = Flow::default();
        for tokens in split::statements(self.text.as_str(), tokens, self.profile) {
            let rest = self.flow(tokens, &mut flow);
            if !rest.is_empty() {
                let outer = self.runs;
                self.runs = flow.next.take().unwrap_or(outer).max(outer);
                self.scripted_statement(rest);
                self.runs = outer;
            }
        }
    }

    fn enter(&mut self, flow: &mut Flow, runs: Runs) {
        flow.outer.push(self.runs);
        self.runs = self.runs.max(runs);
    }

    /// Deals with the control words that lead up to a statement, and gives back the statement.
    fn flow<'t, 'a>(&mut self, tokens: &'t [Token<'a>], flow: &mut Flow) -> &'t [Token<'a>] {
        let mut cursor = Cursor::new(tokens);
        while let Some(word) = cursor.peek() {
            let before = cursor;
            cursor.take();
            match word.text.to_ascii_lowercase().as_str() {
                _ if word.is_name() && cursor.eat(":") => {}
                "begin"
                    if cursor.at("transaction tran work")
                        || cursor.rest.is_empty() && self.profile.grammar != Grammar::Tsql =>
                {
                    break;
                }
                "begin" | "loop" | "repeat" => {
                    while cursor.eat_any("try catch atomic") {}
                    let runs = flow.next.take().unwrap_or(Runs::Always);
                    self.enter(flow, runs);
                }
                "if" | "elseif" | "while" | "until" => {
                    let condition = cursor.until("then do loop end");
                    self.expression(condition);
                    let asks = |token: &Token| {
                        inspects_schema(token.text)
                            || token.is_any("object_id col_length columnproperty sys sysobjects")
                    };
                    let runs = if condition.iter().any(asks) { Runs::IfCatalogAllows } else { Runs::Sometimes };
                    if !cursor.eat_any("then do loop") {
                        flow.next = Some(runs).filter(|_| !word.is("until"));
                    } else if !word.is("elseif") {
                        self.enter(flow, runs);
                    }
                }
                "else" => flow.next = Some(Runs::Sometimes),
                "exception" | "when" if cursor.skip_past("then") => self.runs = Runs::Sometimes,
                "for" => {
                    self.declare(word, cursor.until("in"));
                    cursor.take();
                    self.expression(cursor.until("do loop"));
                    cursor.take();
                    self.enter(flow, Runs::Always);
                }
                "end" => {
                    self.runs = flow.outer.pop().unwrap_or(self.runs);
                    break;
                }
                _ => return before.rest,
            }
        }
        &[]
    }

    fn declare(&mut self, first: &Token, list: &[Token]) {
        let names = parts(list, ",").filter(|part| part[0].is_name()).map(|part| part[0].name().into());
        self.push(first, Kind::Declare(names.collect()));
    }

    fn scripted_statement(&mut self, tokens: &[Token]) {
        let (first, mut cursor) = (&tokens[0], Cursor::new(&tokens[1..]));
        match first.text.to_ascii_lowercase().as_str() {
            "declare" | "let" => {
                self.declare(first, cursor.until("default = := for"));
                if cursor.eat("for") {
                    self.statement(
                        Some(cursor.rest)
                            .filter(|rest| rest.first().is_some_and(|first| first.is_any("select with")))
                            .unwrap_or_default(),
                    );
                } else if cursor.take().is_some() {
                    self.value(cursor.until(","));
                }
            }
            "set" | "assert" | "return" if !cursor.at("search_path") => {
                self.value(if cursor.skip_past("=") || !first.is("set") { cursor.until("as") } else { &[] })
            }
            _ if cursor.eat(":=") => self.value(cursor.rest),
            "export" if cursor.skip_past("as") => self.statement(cursor.rest),
            "execute" | "exec" if cursor.at("immediate ( sp_executesql") => {
                let mut words = tokens.to_vec();
                words.push(first.beside(super::holes::HOLE));
                self.unreadable(&words, Refusal { why: String::new(), at: None });
            }
            "raise" | "leave" | "break" | "continue" | "iterate" | "signal" | "resignal" | "open" | "goto"
            | "delimiter" => {}
            _ => self.statement(tokens),
        }
    }

    /// Only a value with a query in it reads anything.
    fn value(&mut self, tokens: &[Token]) {
        if tokens.iter().any(|token| token.is("from")) && tokens.iter().any(|token| token.is("select")) {
            self.expression(tokens);
        }
    }

    /// What follows the parameters of a function or a procedure, where that is code and no string.
    pub(super) fn scripted_body(&mut self, mut cursor: Cursor) {
        cursor.until("as begin return");
        cursor.eat("as");
        match cursor.peek() {
            Some(first) if first.is("(") => self.value(cursor.rest),
            _ => self.scripted(cursor.rest),
        }
    }
}
