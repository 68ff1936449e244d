//! Statements that only mention columns (indexes, constraints, policies, triggers, COPY), and search paths.

use seamcheck_model::{Hole, Name};

use super::Parser;
use super::cursor::{Cursor, parts};
use super::lex::{Token, TokenKind};
use crate::ir::{Alteration, Block, Body, Ident, Kind, Request, Source, SourceKind, TableName, Trigger};
use crate::terms::{Constraint, Limit};

impl Parser<'_> {
    /// `SELECT expressions FROM table`, which names just what the statement does.
    fn selection(&self, first: &Token, table: &TableName, expressions: &[&[Token]]) -> Option<Request> {
        let mut tokens = vec![first.beside("SELECT"), first.beside("NULL")];
        for expression in expressions.iter().filter(|expression| !expression.is_empty()) {
            tokens.extend([first.beside(","), first.beside("(")]);
            tokens.extend(*expression);
            tokens.push(first.beside(")"));
        }
        let mut request = self.request(&tokens).ok()?;
        let mut query = request.query.unpack();
        let Body::Select(select) = &mut query.body else { return None };
        select.from.push(Source { kind: SourceKind::Table(table.clone()), alias: None });
        request.query = seamcheck_model::Packed::new(&query);
        Some(request)
    }

    pub(super) fn mention(&mut self, first: &Token, table: &TableName, expressions: &[&[Token]]) -> Option<()> {
        let request = self.selection(first, table, expressions)?;
        self.push(first, Kind::Mention(request));
        Some(())
    }

    pub(super) fn index(&mut self, first: &Token, mut cursor: Cursor) -> Option<()> {
        cursor.skip_past("on").then_some(())?;
        cursor.eat("only");
        let table = self.table_name(&mut cursor)?;
        cursor.until("(");
        // T-SQL's clustered columnstore index has all the columns.
        if cursor.peek().is_none() {
            return self.mention(first, &table, &[]);
        }
        let mut expressions: Vec<&[Token]> = parts(cursor.group()?, ",").map(index_key).collect();
        if cursor.eat("include") {
            expressions.extend(cursor.group());
        }
        if cursor.skip_past("where") {
            expressions.push(cursor.until("with on"));
        }
        self.mention(first, &table, &expressions)
    }

    /// The columns of a key or a check that ALTER TABLE adds, and those that a foreign key refers to.
    pub(super) fn constraint(&mut self, first: &Token, table: &TableName, mut cursor: Cursor) {
        if cursor.until("(").iter().any(|word| word.is_any("primary unique foreign check")) {
            self.mention(first, table, cursor.group().as_slice());
        }
        self.references(first, &mut cursor);
    }

    pub(super) fn references(&mut self, first: &Token, cursor: &mut Cursor) {
        if cursor.skip_past("references")
            && let Some(other) = self.table_name(cursor)
        {
            self.mention(first, &other, cursor.group().as_slice());
        }
    }

    pub(super) fn comment(&mut self, tokens: &[Token]) -> Option<()> {
        let mut cursor = Cursor::new(tokens);
        if cursor.eat("comment on column")
            && let [table @ .., _, column] = cursor.until("is")
        {
            let table = self.table_name(&mut Cursor::new(table))?;
            self.mention(&tokens[0], &table, &[&[*column]]);
        }
        Some(())
    }

    pub(super) fn policy(&mut self, first: &Token, mut cursor: Cursor) -> Option<()> {
        cursor.skip_past("on").then_some(())?;
        let table = self.table_name(&mut cursor)?;
        let conditions: Vec<_> = std::iter::from_fn(|| {
            cursor.until("(");
            cursor.group()
        })
        .collect();
        self.mention(first, &table, &conditions)
    }

    pub(super) fn rule(&mut self, first: &Token, mut cursor: Cursor) -> Option<()> {
        let mut update = cursor;
        if update.skip_past("on update to") {
            let table = self.table_name(&mut update)?;
            self.push_limit(first, Limit::Table(table, Constraint::Rewrites));
        }
        if cursor.skip_past("on insert to") {
            let table = self.table_name(&mut cursor)?;
            self.push(first, Kind::Alter(table, vec![Alteration::FilledBy(None)]));
        }
        Some(())
    }

    pub(super) fn trigger(&mut self, first: &Token, mut cursor: Cursor) -> Option<()> {
        cursor.eat("if not exists");
        let name = self.table_name(&mut cursor)?.table;
        let events = Cursor::new(cursor.until("on"));
        // An event trigger is on no table.
        cursor.eat("on").then_some(())?;
        let table = self.table_name(&mut cursor)?;
        let mut body = Block::default();
        let header = Cursor::new({ cursor }.until("as begin declare"));
        let function = if self.profile.scripting || self.profile.plsql || self.is_procedural_trigger(cursor) {
            cursor.skip_past("for each row");
            self.inline_body(cursor.rest, &mut body);
            None
        } else {
            self.standard_trigger(cursor, &mut body)
        };
        // T-SQL has its events after the table.
        if header.has("instead of") && header.has("insert") {
            self.push(first, Kind::Alter(table.clone(), vec![Alteration::FilledBy(None)]));
        }
        let mut watched = events;
        if watched.skip_past("update of") {
            self.mention(first, &table, &[watched.until("or")]);
        }
        if events.has("insert") && !events.has("after") {
            self.push(first, Kind::Alter(table.clone(), vec![Alteration::FilledBy(function.clone())]));
        }
        if events.has("update") && !events.has("after") {
            self.push_limit(first, Limit::Table(table.clone(), Constraint::Rewrites));
        }
        self.push(first, Kind::Trigger(Box::new(Trigger { name, table, function, body })));
        Some(())
    }

    /// Whether the body has what those of PostgreSQL and SQLite never have, so that the dialect is a wrong guess.
    fn is_procedural_trigger(&self, cursor: Cursor) -> bool {
        let is_foreign =
            |pair: &[Token]| pair[0].is("declare") || pair[0].is_any("begin row ;") && pair[1].is_any("set if");
        cursor.rest.windows(2).any(is_foreign)
    }

    /// Reads the condition, and SQLite's statements. Gives the function that PostgreSQL's executes.
    fn standard_trigger(&mut self, mut cursor: Cursor, body: &mut Block) -> Option<Ident> {
        let mut options = Cursor::new(cursor.until("execute begin"));
        let condition = if options.skip_past("when") { options.rest } else { &[] };
        let statements =
            if cursor.eat("begin") { cursor.rest.split_last().map_or(&[][..], |(_, inner)| inner) } else { &[] };
        body.statements = self.nested(self.text, |inner| {
            inner.expression(condition);
            statements.split(|token| token.is(";")).for_each(|statement| inner.statement(statement));
        });
        super::doubt::spread(&mut body.statements);
        cursor.eat("execute").then(|| cursor.take())??;
        self.table_name(&mut cursor).map(|name| name.table)
    }

    /// COPY, TRUNCATE, REFRESH and LOCK.
    pub(super) fn utility(&mut self, tokens: &[Token]) -> Option<()> {
        self.note_evolution(tokens);
        let mut cursor = Cursor::new(&tokens[1..]);
        if let Some(query) = cursor.group() {
            self.statement(query);
            return Some(());
        }
        while cursor.eat_any("table tables only materialized view concurrently into") {}
        let loads = tokens[0].is("copy") && cursor.has("from");
        for part in parts(cursor.until("from to in with"), ",") {
            let mut cursor = Cursor::new(part);
            cursor.eat("only");
            let table = self.table_name(&mut cursor)?;
            let request = self.selection(&tokens[0], &table, cursor.group().as_slice())?;
            self.push(&tokens[0], Kind::Request(Request { cut_short: true, loads, ..request }, None));
        }
        Some(())
    }

    /// Opens the target of a write that gives it whatever columns its source has, as Databricks can.
    pub(super) fn note_evolution(&mut self, tokens: &[Token]) {
        let mut cursor = Cursor::new(tokens);
        let evolves = if cursor.eat("copy into") {
            let mut options = cursor;
            let is_option = |token: &Token| token.name().eq_ignore_ascii_case("mergeSchema");
            options.skip_past("copy_options") && options.group().unwrap_or_default().iter().any(is_option)
        } else {
            self.profile.is_warehouse() && cursor.skip_past("with schema evolution")
        };
        while cursor.eat_any("into overwrite table") {}
        if evolves && let Some(table) = self.table_name(&mut cursor) {
            self.push(&tokens[0], Kind::Alter(table, vec![Alteration::Unknown(self.span_of(&tokens[0]))]));
        }
    }

    pub(super) fn set(&mut self, tokens: &[Token]) -> Option<()> {
        let mut cursor = Cursor::new(&tokens[1..]);
        if tokens[0].is("use") {
            // `USE x` may name a database, whose default schema then applies.
            let name = self.table_name(&mut cursor)?.table.name;
            self.push(
                &tokens[0],
                Kind::SearchPath { schemas: vec![name, self.profile.default_schema.into()], lasting: false },
            );
            return Some(());
        }
        cursor.eat_any("local session");
        self.search_path(&tokens[0], cursor, false)
    }

    /// What follows SET, if it is the search path.
    pub(super) fn search_path(&mut self, first: &Token, mut cursor: Cursor, lasting: bool) -> Option<()> {
        if cursor.eat_any("search_path schema") {
            let schemas = self.schemas(&mut cursor);
            self.push(first, Kind::SearchPath { schemas, lasting });
        }
        Some(())
    }

    /// `TO a, b`. An empty list stands for the default.
    pub(super) fn schemas(&self, cursor: &mut Cursor) -> Vec<Name> {
        cursor.eat_any("to =");
        let mut schemas = Vec::new();
        while let Some(schema) = self.ident(cursor) {
            schemas.extend(schema.name.split(',').map(|name| Name::new(name.trim())));
            if !cursor.eat(",") {
                break;
            }
        }
        schemas.retain(|schema| !matches!(schema.as_str(), "" | "default" | "$user" | "pg_catalog" | "pg_temp"));
        schemas
    }

    /// Notes `SELECT f('a', …)` and `CALL f('a', …)`, which may run DDL on the tables that they name.
    pub(super) fn note_call(&mut self, tokens: &[Token]) {
        let mut cursor = Cursor::new(tokens);
        let function = cursor.eat_any("select call").then(|| self.table_name(&mut cursor)).flatten();
        let (Some(function), Some(arguments)) = (function, cursor.group()) else { return };
        let strings = arguments.iter().filter(|token| token.kind == TokenKind::String);
        let strings: Vec<Name> = strings.map(|string| string.name().to_lowercase().into()).collect();
        if function.table.name == "set_config" && strings.first().is_some_and(|setting| setting == "search_path") {
            let mut value = Cursor::new(parts(arguments, ",").nth(1).unwrap_or_default());
            let schemas = if value.rest.len() == 1 {
                self.schemas(&mut value)
            } else {
                vec![Hole::Any.as_char().to_string().into()]
            };
            self.push(&tokens[0], Kind::SearchPath { schemas, lasting: false });
        } else {
            self.push(&tokens[0], Kind::Call(function.table, strings));
        }
    }
}

/// An index key without its collation, operator class and direction.
fn index_key<'t, 'a>(key: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut cursor = Cursor::new(key);
    if cursor.at("case not") {
        return cursor.until("asc desc collate");
    }
    if cursor.group().is_none() {
        cursor.take();
        while cursor.eat(".") {
            cursor.take();
        }
        cursor.group();
    }
    // SQLite needs no parentheses around an expression.
    if cursor.peek().is_some_and(|next| next.kind == TokenKind::Symbol) {
        cursor.until("asc desc collate");
    }
    &key[..key.len() - cursor.rest.len()]
}
