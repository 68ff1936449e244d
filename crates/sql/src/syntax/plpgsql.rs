//! Takes the SQL out of a PL/pgSQL body, and notes its variables.

use seamcheck_model::{Name, Text};

use super::Parser;
use super::cursor::{Cursor, find, parts};
use super::lex::{Token, TokenKind, lex};
use crate::ir::{Block, Runs};

const BUILT_IN: &str = "found new old sqlstate sqlerrm tg_op tg_name tg_when tg_level tg_relid tg_relname \
    tg_table_name tg_table_schema tg_nargs tg_argv tg_event tg_tag";

impl Parser<'_> {
    pub(super) fn block(&mut self, text: &Text, block: &mut Block) {
        block.variables.extend(BUILT_IN.split_whitespace().map(Name::new));
        let statements = self.nested(text, |inner| {
            let tokens = lex(text.as_str(), inner.profile).tokens;
            // A handler for a missing object makes every statement a mere attempt.
            if tokens.iter().any(|token| token.is_any("undefined_column undefined_table")) {
                inner.runs = inner.runs.max(Runs::IfCatalogAllows);
            }
            block.varies = tokens.iter().any(|token| {
                token.text.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("tg_")) || token.is("others")
            });
            let mut walk = Walk { declaring: false, outer: Vec::new() };
            for tokens in tokens.split(|token| token.is(";")) {
                let rest = inner.control(tokens, &mut walk, block);
                if walk.declaring { inner.declaration(rest, block) } else { inner.procedural(rest, block) }
            }
        });
        block.statements = statements;
    }

    /// Deals with the control words that lead up to a statement, and gives back the statement.
    fn control<'t, 'a>(&mut self, tokens: &'t [Token<'a>], walk: &mut Walk, block: &mut Block) -> &'t [Token<'a>] {
        let mut cursor = Cursor::new(tokens);
        while let Some(word) = cursor.peek() {
            let before = cursor;
            cursor.take();
            match word.text.to_ascii_lowercase().as_str() {
                "<<" => block.variables.extend(self.idents(cursor.until(">>")).into_iter().map(|label| label.name)),
                // `#variable_conflict use_column`
                "#" => cursor.rest = cursor.rest.get(2..).unwrap_or_default(),
                "declare" | "begin" => walk.declaring = word.is("declare"),
                _ if walk.declaring => return before.rest,
                ">>" | "else" | "then" | "loop" | "exception" => {}
                "if" | "case" | "elsif" | "elseif" | "while" => {
                    let condition = cursor.until(if word.is("case") { "when" } else { "then loop" });
                    if word.is_any("if case") {
                        walk.outer.push(self.runs);
                    }
                    self.expression(condition);
                    if !word.is("while") {
                        self.runs = self.runs.max(if consults_catalog(condition) {
                            Runs::IfCatalogAllows
                        } else {
                            Runs::Sometimes
                        });
                    }
                }
                // In a handler these are names of errors, which resolve to nothing.
                "when" => {
                    let condition = cursor.until("then");
                    if condition.iter().any(|token| token.kind == TokenKind::Symbol) {
                        self.expression(condition);
                    }
                }
                "for" | "foreach" => {
                    let targets = self.idents(cursor.until("in"));
                    block.variables.extend(targets.iter().map(|target| target.name.clone()));
                    while cursor.eat_any("in reverse array") {}
                    let fills = if let [target] = targets.as_slice() { Some(target.name.clone()) } else { None };
                    self.rows(cursor.until("loop"), fills, block);
                }
                "end" => {
                    if cursor.at("if case") {
                        self.runs = walk.outer.pop().unwrap_or(self.runs);
                    }
                    return &[];
                }
                _ => return before.rest,
            }
        }
        &[]
    }

    fn declaration(&mut self, tokens: &[Token], block: &mut Block) {
        let mut cursor = Cursor::new(tokens);
        let Some(name) = self.ident(&mut cursor).map(|ident| ident.name) else { return };
        block.variables.push(name.clone());
        cursor.eat("constant");
        if cursor.skip_past("cursor") {
            block
                .variables
                .extend(self.idents(cursor.group().unwrap_or_default()).into_iter().map(|parameter| parameter.name));
            cursor.take();
            return self.rows(cursor.rest, None, block);
        }
        let declared = cursor.until(":= = default");
        match declared {
            [only] if only.is("record") => block.records.push(name),
            [table @ .., percent, suffix] if percent.is("%") && suffix.is("rowtype") => {
                block.rows.extend(self.table_name(&mut Cursor::new(table)).map(|table| (name, table)));
            }
            [table @ .., dot, column, percent, suffix] if dot.is(".") && percent.is("%") && suffix.is("type") => {
                let table = self
                    .table_name(&mut Cursor::new(table))
                    .filter(|table| !block.variables.contains(&table.table.name));
                if let Some(table) = table {
                    self.mention(column, &table, &[&[*column]]);
                }
            }
            _ => {}
        }
        cursor.take();
        self.assigned(cursor.rest);
    }

    pub(super) fn procedural(&mut self, tokens: &[Token], block: &mut Block) {
        let mut cursor = Cursor::new(tokens);
        let Some(word) = cursor.take() else { return };
        let mut assignment = Cursor::new(tokens);
        let target = assignment.until(":= =");
        let is_target = target.len() == 1 || target.get(1).is_some_and(|second| second.is_any(". ["));
        if is_target && assignment.take().is_some() {
            if target.len() > 1 {
                self.expression(target);
            }
            block.records.retain(|record| target.len() > 1 || !record.eq_ignore_ascii_case(word.text));
            return self.assigned(assignment.rest);
        }
        match word.text.to_ascii_lowercase().as_str() {
            "return" if cursor.eat("query") => self.rows(cursor.rest, None, block),
            "return" | "perform" | "assert" => {
                cursor.eat("next");
                self.expression(cursor.rest);
            }
            "exit" | "continue" if cursor.skip_past("when") => self.expression(cursor.rest),
            "raise" => {
                let mut message = Cursor::new(cursor.until("using"));
                if message.skip_past(",") {
                    parts(message.rest, ",").for_each(|argument| self.expression(argument));
                }
            }
            "open" if cursor.skip_past("for") => self.rows(cursor.rest, None, block),
            "fetch" | "execute" => {
                let (rest, target) = self.without_targets(tokens);
                block.records.retain(|record| Some(record) != target.as_ref());
                if word.is("execute") {
                    self.execute(Cursor::new(&rest[1..]).until("using"));
                }
            }
            "exit" | "continue" | "open" | "get" | "null" => {}
            "select" | "with" | "insert" | "update" | "delete" | "merge" => {
                let (rest, target) = self.without_targets(tokens);
                self.query(&rest, target);
            }
            _ => self.statement(tokens),
        }
    }

    /// What a loop or a cursor runs over: a query, EXECUTE, a range, an array or another cursor.
    fn rows(&mut self, tokens: &[Token], fills: Option<Name>, block: &mut Block) {
        let mut cursor = Cursor::new(tokens);
        if tokens
            .iter()
            .find(|token| !token.is("("))
            .is_some_and(|first| first.is_any("select with values insert update delete"))
            && !cursor.has("..")
        {
            return self.query(tokens, fills);
        }
        block.records.retain(|record| Some(record) != fills.as_ref());
        if cursor.eat("execute") {
            return self.execute(cursor.until("using"));
        }
        while cursor.peek().is_some() {
            self.expression(cursor.until(".. by"));
            cursor.take();
        }
    }

    fn assigned(&mut self, value: &[Token]) {
        self.ddl_in_string(value);
        self.expression(value);
    }

    /// PL/pgSQL evaluates an expression as `SELECT expression`.
    pub(super) fn expression(&mut self, tokens: &[Token]) {
        let plain = matches!(tokens, [only] if only.kind != TokenKind::Unclosed);
        if let Some(first) = tokens.first().filter(|_| !plain) {
            self.query(&[&[first.beside("SELECT")], tokens].concat(), None);
        }
    }

    /// Takes out `INTO [STRICT] a, b`, and gives the target if there is just one.
    fn without_targets<'a>(&self, tokens: &[Token<'a>]) -> (Vec<Token<'a>>, Option<Name>) {
        let mut from = 0;
        while let Some(found) = find(&tokens[from..], |token| token.is("into")) {
            let at = from + found;
            from = at + 1;
            if at > 0 && tokens[at - 1].is_any("insert merge") {
                continue;
            }
            let mut cursor = Cursor::new(&tokens[from..]);
            cursor.eat("strict");
            let mut targets = vec![self.table_name(&mut cursor)];
            while cursor.eat(",") {
                targets.push(self.table_name(&mut cursor));
            }
            let only = targets.pop().flatten().filter(|target| targets.is_empty() && target.schema.is_none());
            return ([&tokens[..at], cursor.rest].concat(), only.map(|target| target.table.name));
        }
        (tokens.to_vec(), None)
    }
}

struct Walk {
    declaring: bool,
    /// When statements run outside each IF and CASE that is open.
    outer: Vec<Runs>,
}

fn consults_catalog(condition: &[Token]) -> bool {
    condition.iter().any(|token| {
        token.is_any("information_schema to_regclass to_jsonb to_json row_to_json hstore")
            || token.text.to_ascii_lowercase().starts_with("pg_")
    })
}
