//! CREATE TABLE and CREATE VIEW.

use seamcheck_model::Name;

use super::Parser;
use super::cursor::{Cursor, parts};
use super::lex::{Token, TokenKind};
use super::options::unknown_option;
use crate::dialect::{Grammar, Support, is_among};
use crate::ir::{ColumnDef, Create, Element, Ident, Kind, TableName};
use crate::types::first_word;

/// Words that may follow a column's name and the first word of its type.
const COLUMN_WORDS: &str = "precision varying with without local time zone year month day hour minute second to array \
    unsigned signed zerofill big int integer character char set charset national binary large object \
    not null default primary key unique check references constraint collate compression storage options \
    generated always by as identity stored virtual persisted autoincrement auto_increment asc desc \
    on delete update conflict cascade restrict no action rollback abort fail ignore replace match full simple partial \
    deferrable initially deferred immediate inherit nulls distinct include using index tablespace enforced \
    comment encode distkey sortkey codec ttl materialized alias first after invisible visible hidden clustered \
    nonclustered rowguidcol for replication masking policy tag sparse start increment order noorder foreign \
    enable disable validate novalidate rely norely encrypt raw long masked function filestream row end srid \
    column_format fixed dynamic ephemeral projection values compressed";
/// Words after which comes a name, not a keyword.
const BEFORE_NAME: &str = "references constraint collate compression storage encode charset column_format index set after tablespace policy . ::";

impl Create {
    pub(crate) fn named(name: TableName) -> Create {
        let (parents, elements) = (Vec::new(), Vec::new());
        Create {
            name,
            view: false,
            materialized: false,
            binds_late: false,
            temporary: false,
            if_absent: false,
            partitioned: false,
            parents,
            elements,
            query: None,
            built: None,
            frame: None,
            types: Vec::new(),
        }
    }
}

impl Parser<'_> {
    pub(super) fn create(&mut self, tokens: &[Token]) -> Option<()> {
        const OBJECTS: &str = "table view index function procedure proc macro trigger rule policy type domain package";
        const OTHERS: &str = "schema extension sequence role user group database tablespace aggregate operator cast \
            collation server publication subscription statistics text language conversion data access transform event \
            secret stage warehouse task stream file pipe model integration catalog volume dictionary login synonym share tag";
        let mut cursor = Cursor::new(&tokens[1..]);
        let modifiers = cursor.until(&format!("{OBJECTS} {OTHERS}"));
        let has = |words: &str| modifiers.iter().any(|modifier| modifier.is_any(words));
        let object = cursor.take().filter(|_| modifiers.len() < 16)?;
        let object = if object.is("table") && cursor.at("function") { cursor.take()? } else { object };
        match object.text.to_ascii_lowercase().as_str() {
            "table" | "view" => {
                let if_absent = cursor.eat("if not exists");
                let name = self.table_name(&mut cursor)?;
                let temporary = has("temp temporary volatile")
                    || name.table.name.starts_with('#')
                    || name.schema.as_ref().is_some_and(|schema| is_among(&schema.name, "temp pg_temp"));
                let view = object.is("view");
                let mut create =
                    Create { view, materialized: has("materialized"), temporary, if_absent, ..Create::named(name) };
                self.definition(&mut create, cursor, object);
                // Snowflake gives it a column for the whole of each record.
                if has("external") && self.profile.grammar == Grammar::Snowflake {
                    create.elements.push(Element::Hidden(self.ident_at("value", false, create.name.table.span)));
                }
                self.push(&tokens[0], Kind::Create(Box::new(create)));
                for mut element in parts(cursor.group().unwrap_or_default(), ",").map(Cursor::new) {
                    self.references(&tokens[0], &mut element);
                }
                Some(())
            }
            "function" | "procedure" | "proc" | "macro" => self.routine(&tokens[0], cursor),
            "package" => self.package(&tokens[0], cursor),
            "type" if cursor.at("body") => self.package(&tokens[0], cursor),
            "schema" if cursor.has("create") => {
                let schema = self.ident(&mut cursor)?.name;
                self.push(
                    &tokens[0],
                    Kind::SearchPath { schemas: vec![schema, self.profile.default_schema.into()], lasting: false },
                );
                cursor.until("create");
                let inner = cursor.rest.chunk_by(|_, next| !next.is_any("create grant"));
                inner.for_each(|statement| self.statement(statement));
                self.push(&tokens[0], Kind::SearchPath { schemas: Vec::new(), lasting: false });
                Some(())
            }
            "index" => {
                if has("unique") {
                    self.unique_index(&tokens[0], cursor);
                }
                self.index(&tokens[0], cursor)
            }
            "cast" | "operator" | "aggregate" => {
                self.overload(tokens);
                Some(())
            }
            "trigger" => self.trigger(&tokens[0], cursor),
            "rule" => self.rule(&tokens[0], cursor),
            "policy" => self.policy(&tokens[0], cursor),
            "type" | "domain" => {
                let name = self.table_name(&mut cursor)?;
                if object.is("domain") || cursor.eat("as (") {
                    self.push(&tokens[0], Kind::Type(name.table));
                } else {
                    self.enum_type(&tokens[0], name, cursor);
                }
                Some(())
            }
            // None of the others has columns that a statement of the estate is checked against.
            _ => Some(()),
        }
    }

    /// All that follows the name.
    pub(super) fn definition(&mut self, create: &mut Create, mut cursor: Cursor, object: &Token) {
        let unknown = Element::Unknown(create.name.table.span);
        create.partitioned = cursor.has("partition by");
        if cursor.eat("on cluster") {
            cursor.take();
        }
        // ClickHouse's view writes to that table, and reads from it.
        if cursor.eat("to") {
            if cursor.skip_past("as") {
                self.query(cursor.rest, None);
            }
            return create.elements.push(unknown);
        }
        if cursor.eat("partition of") {
            match self.table_name(&mut cursor) {
                Some(parent) => create.parents.push(parent),
                None => create.elements.push(unknown),
            }
            // A partition adds no column, but it may give one a default.
            for part in parts(cursor.group().unwrap_or_default(), ",").filter(|part| Cursor::new(part).has("default")) {
                create.elements.extend(self.column(part).map(Element::Column));
            }
            return;
        }
        cursor.eat_any("shallow deep");
        if cursor.eat_any("like clone copy") {
            create.elements.push(
                self.table_name(&mut cursor).map_or(unknown, |table| Element::Like { table, with_defaults: true }),
            );
            // A clone may be of the table as it once was.
            let options = cursor.until("for version timestamp");
            return self.open_for_options(create, options);
        }
        if ["using fts3", "using fts4", "using fts5"].iter().any(|module| cursor.eat(module)) {
            let listed = parts(cursor.group().unwrap_or_default(), ",").filter(|part| !Cursor::new(part).has("="));
            create.elements.extend(listed.filter_map(|part| self.column(&part[..1])).map(Element::Column));
            let hidden = |name: &str| Element::Hidden(self.ident_at(name, true, create.name.table.span));
            let hidden = ["rank", "docid", &create.name.table.name].map(hidden);
            return create.elements.extend(hidden);
        }
        let listed = cursor.group();
        if cursor.at("(") {
            self.problem(object, "a parenthesis is never closed");
            return create.elements.push(unknown);
        }
        let mut parents = cursor;
        if parents.skip_past("inherits") {
            let names = parts(parents.group().unwrap_or_default(), ",");
            create.parents.extend(names.filter_map(|name| self.table_name(&mut Cursor::new(name))));
        }
        let (options, query) = split_at_query(cursor.rest);
        if let Some(query) = query {
            cursor = Cursor::new(query);
            // There the list has columns of its own, and does not rename those of the query.
            if listed.is_some() && !create.view && matches!(self.profile.grammar, Grammar::Mysql | Grammar::Clickhouse)
            {
                parts(listed.unwrap_or_default(), ",").for_each(|part| self.element(part, &mut create.elements));
                self.query(query, None);
                return create.elements.push(unknown);
            }
            create.binds_late =
                Cursor::new(options).has("with schema evolution") || cursor.has("with no schema binding");
            // No option of a view gives it a column that its query lacks.
            if !create.view {
                self.open_for_options(create, options);
            }
            let columns = parts(listed.unwrap_or_default(), ",").filter(|part| part.len() == 1 || !is_constraint(part));
            let names = columns.filter_map(|part| self.ident(&mut Cursor::new(part)));
            create.elements.extend(names.map(|name| {
                Element::Column(ColumnDef { name, data_type: None, not_null: false, filled: false, generated: false })
            }));
            match self.request(&super::holes::for_variables(cursor.rest)) {
                Ok(request) => create.query = Some(request),
                Err(refusal) => {
                    self.unreadable(cursor.rest, refusal);
                    create.elements.push(unknown);
                }
            }
            return;
        }
        for part in parts(listed.unwrap_or_default(), ",") {
            self.element(part, &mut create.elements);
        }
        // Hive's PARTITIONED BY adds the columns that it gives a type.
        let mut partitions = Cursor::new(options);
        if partitions.skip_past("partitioned by") {
            let typed = parts(partitions.group().unwrap_or_default(), ",")
                .filter(|part| part.get(1).is_some_and(Token::is_name));
            typed.for_each(|part| self.element(part, &mut create.elements));
        }
        // OF a type, USING a module and AS EXECUTE have no list.
        if listed.is_none() {
            create.elements.push(unknown);
        } else {
            self.open_for_options(create, options);
        }
        self.fill_integer_key(create);
    }

    fn open_for_options(&self, create: &mut Create, options: &[Token]) {
        if let Some(option) = unknown_option(options) {
            create.elements.push(Element::Unknown(self.span_of(option)));
        }
    }

    fn fill_integer_key(&self, create: &mut Create) {
        let key = create
            .elements
            .iter()
            .find_map(|element| if let Element::PrimaryKey(key) = element { Some(key.clone()) } else { None });
        let Some([key]) = key.as_deref().filter(|_| self.profile.integer_keys_fill != Support::No) else { return };
        for element in &mut create.elements {
            if let Element::Column(column) = element {
                column.filled |= self.profile.same(&column.name.name, &key.name)
                    && column.data_type.as_deref().map(first_word) == Some("integer");
            }
        }
    }

    /// One item between the parentheses of CREATE TABLE, or what follows ADD in ALTER TABLE.
    pub(super) fn element(&mut self, tokens: &[Token], elements: &mut Vec<Element>) {
        let mut cursor = Cursor::new(tokens);
        if cursor.eat("like") {
            let table = self.table_name(&mut cursor);
            let with_defaults = ["all", "defaults", "identity", "generated"]
                .iter()
                .any(|what| cursor.has(&format!("including {what}")));
            return elements.push(
                table
                    .map_or(Element::Unknown(self.span_of(&tokens[0])), |table| Element::Like { table, with_defaults }),
            );
        }
        if is_constraint(tokens) {
            elements.extend(self.constraints(tokens, None).into_iter().map(Element::Constraint));
            if cursor.skip_past("primary key") {
                cursor.until("(");
                elements.push(Element::PrimaryKey(self.idents(cursor.group().unwrap_or_default())));
            }
            return;
        }
        let column = self.column(tokens);
        let key = column.as_ref().filter(|_| cursor.has("primary key")).map(|column| vec![column.name.clone()]);
        let stray = stray_word(tokens);
        if let Some(stray) = stray.filter(|stray| stray.kind != TokenKind::Template) {
            self.problem(stray, &format!("unexpected `{}` in a column's definition", stray.text));
        }
        let complete = stray.is_none() && column.as_ref().is_some_and(|column| !column.name.is_dynamic());
        let column = column.filter(|column| !column.name.is_dynamic());
        let options = Cursor::new(tokens.get(2..).unwrap_or_default());
        // `*` gives the parts of a nested column, and not the whole.
        let is_nested = self.profile.has_dotted_columns() && cursor.has_at(1, "nested .");
        let is_hidden = is_nested
            || ["invisible", "hidden", "materialized", "alias", "ephemeral"].iter().any(|word| options.has(word));
        let hidden = column.as_ref().filter(|_| is_hidden).map(|column| Element::Hidden(column.name.clone()));
        let constraints = column.as_ref().map(|column| self.constraints(&tokens[1..], Some(&column.name)));
        elements.extend(column.map(Element::Column).into_iter().chain(hidden));
        elements.extend(constraints.into_iter().flatten().map(Element::Constraint));
        elements.extend(key.map(Element::PrimaryKey));
        if !complete {
            elements.push(Element::Unknown(self.span_of(stray.unwrap_or(&tokens[0]))));
        }
    }

    pub(super) fn column(&self, tokens: &[Token]) -> Option<ColumnDef> {
        let mut cursor = Cursor::new(tokens);
        let name: Ident = self.ident(&mut cursor)?;
        let data_type = self.data_type(cursor);
        let serial = cursor.at("serial bigserial smallserial serial2 serial4 serial8");
        // T-SQL computes these itself, and an INSERT without a list of columns passes over them.
        let is_computed = self.profile.grammar == Grammar::Tsql
            && (cursor.at("as")
                || cursor.has("identity")
                || cursor.has("generated always")
                || data_type.as_ref().is_some_and(|name: &Name| is_among(first_word(name), "rowversion timestamp")));
        let generated = cursor.has("as (") || is_computed;
        // `ON DELETE SET DEFAULT` gives the column no default.
        let default = cursor.has("default") && !cursor.has("default null") && !cursor.has("set default");
        let numbered = ["identity", "autoincrement", "auto_increment"].iter().any(|word| cursor.has(word));
        // A hole may hold a default, and SQLite's `NOT NULL ON CONFLICT IGNORE` is no error.
        let excused =
            cursor.rest.iter().any(|token| token.kind == TokenKind::Template) || cursor.has("null on conflict");
        let filled = serial
            || generated
            || default
            || numbered
            || excused
            || !self.profile.requires_values
            || cursor.at("rowversion");
        Some(ColumnDef { name, data_type, not_null: serial || cursor.has("not null"), filled, generated })
    }
}

/// The options of a table or a view, and its query. MySQL needs no AS between them.
fn split_at_query<'t, 'a>(tokens: &'t [Token<'a>]) -> (&'t [Token<'a>], Option<&'t [Token<'a>]>) {
    let mut cursor = Cursor::new(tokens);
    loop {
        cursor.until("as select");
        let options = &tokens[..tokens.len() - cursor.rest.len()];
        if cursor.peek().is_none() {
            return (options, None);
        }
        cursor.eat("as");
        if cursor.at("select with values table from ( pivot unpivot") || cursor.peek().is_some_and(Token::is_fragment) {
            return (options, Some(cursor.rest));
        }
    }
}

/// Several of these words are also fine names for a column, so the next token decides.
pub(super) fn is_constraint(tokens: &[Token]) -> bool {
    let mut cursor = Cursor::new(tokens);
    let Some(first) = cursor.take() else { return false };
    match first.text.to_ascii_lowercase().as_str() {
        _ if first.kind != TokenKind::Word => false,
        "constraint" | "unique" | "check" => true,
        "primary" | "foreign" => cursor.at("key"),
        "exclude" => cursor.at("( using"),
        // T-SQL's.
        "index" if cursor.has_at(1, "clustered nonclustered unique") => true,
        "period" => cursor.at("for"),
        "supplemental" => cursor.at("log"),
        // ClickHouse's.
        "index" | "projection"
            if cursor.has("granularity")
                || first.is("projection") && cursor.has_at(1, "(") && cursor.has_at(2, "select") =>
        {
            true
        }
        // MySQL's `KEY name (column)`, unlike `key varchar(20)`, has a name between its parentheses.
        "key" | "index" | "fulltext" | "spatial" => {
            let named = cursor.until("(");
            let is_type =
                named.first().is_some_and(|word| word.is_any("varchar nvarchar geometry geography struct map"));
            let is_option = named.iter().any(|word| word.is_any("default check references as primary unique not null"));
            named.len() <= 3
                && !is_type
                && !is_option
                && cursor.group().and_then(<[Token]>::first).is_some_and(Token::is_name)
        }
        _ => false,
    }
}

/// The first token that has no business in a column's definition. Most often a comma is missing before it, and then
/// the list of columns cannot be trusted.
fn stray_word<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<&'t Token<'a>> {
    let mut cursor = Cursor::new(tokens);
    let name = cursor.take().filter(|name| name.kind != TokenKind::Symbol);
    if name.is_none() {
        return tokens.first();
    }
    let (mut wants_name, mut in_expression, mut angles) = (true, false, 0);
    while let Some(token) = cursor.peek() {
        if cursor.group().is_some() {
            wants_name = false;
            continue;
        }
        cursor.take();
        angles += token.text.matches('<').count() as i32 - token.text.matches('>').count() as i32;
        if token.is_name() && !wants_name && (angles <= 0 || in_expression) && !token.is_any(COLUMN_WORDS) {
            // `DEFAULT CASE WHEN …` and `DEFAULT now() AT TIME ZONE …` have keywords of their own.
            if !(in_expression && token.is_any("at case when then else end and or is in like between value for")) {
                return Some(token);
            }
        }
        // T-SQL's computed column is `name AS expression`.
        let computes = token.is("as") && cursor.rest.len() + 2 == tokens.len();
        in_expression |= computes || token.is_any("default update alias materialized ephemeral ttl");
        let operator = token.kind == TokenKind::Symbol && !token.is("]");
        wants_name = token.is_any(BEFORE_NAME)
            || computes
            || in_expression
                && (operator || token.is_any("default update case when then else and or for ttl alias materialized"));
    }
    None
}
