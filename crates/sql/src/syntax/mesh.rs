//! SQLMesh's files. `MODEL (name …);` makes the query after it a table, and each call of a macro is a hole.

use seamcheck_model::relation::{Built, Place};
use seamcheck_model::{Assumption, Dialect, Hole, Span, Text};

use super::Parser;
use super::cursor::{Cursor, parts};
use super::lex::{self, Token, TokenKind};
use crate::dialect::{Profile, is_among};
use crate::ir::{ColumnDef, Create, Element, Kind, Statement, TableName};

/// The properties of a model that are read here, or that have no bearing on its columns. Any other opens its table.
const PROPERTIES: &str = "allow_partials audits blueprints clustered_by column_descriptions columns cron cron_tz \
    depends_on description dialect enabled end formatting gateway grain grains grants grants_target_layer \
    ignored_rules interval_unit kind name optimize_query owner partitioned_by physical_properties \
    physical_schema_override physical_version project references retention session_properties signals stamp start \
    storage_format table_format table_properties tags virtual_properties";
/// The kinds whose table has just the columns of the query.
const PLAIN_KINDS: &str = "embedded full incremental_by_partition incremental_by_time_range incremental_by_unique_key \
    incremental_unmanaged managed view";
const HISTORY_KINDS: &str = "scd_type_2 scd_type_2_by_column scd_type_2_by_time";
/// The built-in audits that take the names of columns, as `column` or `columns`.
const AUDITS: &str = "accepted_range accepted_values at_least_one not_accepted_values not_constant not_empty_string \
    not_null not_null_proportion sequential_values unique_combination_of_columns unique_values valid_email \
    valid_http_method valid_url valid_uuid";
const MARKERS: &str = "jinja_query_begin jinja_statement_begin jinja_end on_virtual_update_begin on_virtual_update_end";

/// Names, each with the tokens of its value.
struct Properties<'t, 'a>(Vec<(&'t Token<'a>, &'t [Token<'a>])>);

impl<'t, 'a> Properties<'t, 'a> {
    fn new(tokens: &'t [Token<'a>]) -> Self {
        Properties(parts(tokens, ",").filter_map(<[Token]>::split_first).collect())
    }

    fn get(&self, name: &str) -> Option<&'t [Token<'a>]> {
        self.0.iter().find(|(key, value)| key.is(name) && !value.is_empty()).map(|(_, value)| *value)
    }

    fn word(&self, name: &str) -> Option<String> {
        Some(self.get(name)?[0].name().to_lowercase())
    }
}

pub(super) fn has_header(tokens: &[Token]) -> bool {
    matches!(tokens, [first, second, ..] if second.is("(") && first.is_any("model audit metric"))
}

/// What is inside the parentheses or the brackets of a list, or else the one item.
fn items<'t, 'a>(value: &'t [Token<'a>]) -> &'t [Token<'a>] {
    match value {
        [open, inner @ .., close] if open.is("[") && close.is("]") => inner,
        _ => {
            let mut cursor = Cursor::new(value);
            cursor.group().filter(|_| cursor.rest.is_empty()).unwrap_or(value)
        }
    }
}

/// Whether a variable is one of those that SQLMesh sets to a point in time. Any other may stand for a name.
fn is_time(variable: &str) -> bool {
    variable.split_once('_').is_some_and(|(point, form)| {
        is_among(point, "@start @end @execution @latest")
            && is_among(form, "date ds ts tstz dt dtntz hour epoch millis")
    })
}

impl Parser<'_> {
    pub(super) fn mesh_file(&mut self, tokens: &[Token]) {
        let header = Properties::new(Cursor::new(&tokens[1..]).group().unwrap_or_default());
        if header.word("enabled").as_deref() == Some("false") {
            return;
        }
        if let Some(dialect) = header.word("dialect").and_then(|word| Dialect::from_word(&word)) {
            self.profile = Profile::of(Some(dialect));
        }
        // SQLMesh rewrites the query, and then it may use aliases where a strict engine sees none.
        if self.profile.strict {
            self.profile = Profile::of(None);
        }
        self.casts_keep_names = true;
        let text = self.without_macros();
        self.statements = self.nested(&text, |inner| inner.mesh_statements());
    }

    fn without_macros(&self) -> Text {
        let tokens = lex::lex(self.text.as_str(), self.profile).tokens;
        let (mut text, mut from, mut cursor) = (Text::default(), 0, Cursor::new(&tokens));
        while let Some(token) = cursor.take() {
            if !token.text.starts_with('@') || is_time(token.text) {
                continue;
            }
            let mut end = token.end();
            let is_glued =
                |next: &Token| next.at == token.end() && matches!(next.kind, TokenKind::Word | TokenKind::Template);
            if token.kind == TokenKind::Symbol {
                let Some(name) = cursor.peek().filter(|next| token.is("@") && is_glued(next)) else { continue };
                cursor.take();
                end = name.end();
            }
            let before = cursor.rest;
            if cursor.peek().is_some_and(|next| next.at == end) && cursor.group().is_some() {
                end = before[before.len() - cursor.rest.len() - 1].end();
            }
            text.append_slice(self.text, from..token.at);
            if !token.text.eq_ignore_ascii_case("@def") {
                text.append(&Text::hole(Hole::Any, self.span(token.at..end)));
            }
            from = end;
        }
        text.append_slice(self.text, from..self.text.as_str().len());
        text
    }

    fn mesh_statements(&mut self) {
        let tokens = lex::lex(self.text.as_str(), self.profile).tokens;
        let mut all: Vec<&[Token]> = parts(&tokens, ";").filter(|one| !one[0].is_any(MARKERS)).collect();
        let model = all.first().filter(|first| first[0].is("model")).copied();
        if model.is_some() {
            // The query of an audit comes after its own header, and is not the model's.
            let starts_query = |at: usize| all[at][0].is_any("select with from values (");
            let query = (1..all.len()).find(|at| starts_query(*at) && (*at == 1 || !has_header(all[at - 1])));
            let query = query.map(|at| (at, all.remove(at)));
            let at = query.map_or(all.len(), |(at, _)| at);
            for statement in all.drain(..at).filter(|one| !has_header(one)) {
                self.statement(statement);
            }
            self.model(model.unwrap_or_default(), query.map(|(_, query)| query));
        }
        for statement in all.into_iter().filter(|one| !has_header(one)) {
            self.statement(statement);
        }
    }

    fn model(&mut self, tokens: &[Token], query: Option<&[Token]>) {
        let header = Properties::new(Cursor::new(&tokens[1..]).group().unwrap_or_default());
        let kind = header.get("kind").unwrap_or_default();
        let options = Properties::new(Cursor::new(kind.get(1..).unwrap_or_default()).group().unwrap_or_default());
        let count = self.statements.len();
        if let Some(query) = query {
            self.statement(query);
        }
        let Some(name) = header.get("name").and_then(|name| self.model_name(name)) else { return };
        let span = name.table.span;
        let schema = name.schema.as_ref().map_or(self.profile.default_schema.into(), |schema| schema.name.clone());
        let mut built = Built::new(Place { catalog: None, schema, name: name.table.name.clone() }, span);
        let kind_name = header.word("kind").unwrap_or("view".to_owned());
        if is_among(&kind_name, HISTORY_KINDS) {
            for (key, usual) in [("valid_from_name", "valid_from"), ("valid_to_name", "valid_to")] {
                let given = options.get(key).map(|value| (value[0].name().into(), self.span_of(&value[0])));
                built.added.push(given.unwrap_or((usual.into(), span)));
            }
        } else if !is_among(&kind_name, PLAIN_KINDS) && header.get("columns").is_none() {
            built.why_open =
                Some(format!("is of the kind `{}`, whose columns are not known", Hole::show(&kind_name)).into());
        }
        if let Some((key, _)) = header.0.iter().find(|(key, _)| !key.is_any(PROPERTIES)) {
            built.why_open =
                Some(format!("has the property `{}`, whose effect is not known", Hole::show(key.text)).into());
        }
        let mut create = Create { built: Some(built), ..Create::named(name.clone()) };
        let has_query = self.statements.len() > count;
        if let Some(columns) = header.get("columns") {
            create.elements = parts(items(columns), ",").map(|column| self.declared(column)).collect();
        } else if let Some(Statement { kind: Kind::Request(request, _), .. }) =
            self.statements.pop_if(|last| has_query && matches!(last.kind, Kind::Request(..)))
        {
            create.query = Some(request);
        } else {
            create.elements.push(Element::Unknown(span));
        }
        self.push(&tokens[0], Kind::Create(Box::new(create)));
        if !name.is_dynamic() {
            self.named_columns(&header, &options, &name);
        }
    }

    fn model_name(&self, value: &[Token]) -> Option<TableName> {
        let [only @ Token { kind: TokenKind::String, .. }] = value else {
            return self.table_name(&mut Cursor::new(value));
        };
        let part = |part: &str| self.ident_at(part.trim_matches(['"', '`']), false, self.span_of(only));
        TableName::from_parts(only.name().replace("@\u{F8F0}", "\u{F8F0}").split('.').map(part).collect())
    }

    fn declared(&self, column: &[Token]) -> Element {
        match self.ident(&mut Cursor::new(column)).filter(|name| !name.is_dynamic()) {
            Some(name) => {
                let data_type = self.data_type(Cursor::new(&column[1..]));
                Element::Column(ColumnDef { name, data_type, not_null: false, filled: true, generated: false })
            }
            None => Element::Unknown(self.span_of(&column[0])),
        }
    }

    /// The columns of its own table that a model's header names.
    fn named_columns(&mut self, header: &Properties, options: &Properties, table: &TableName) {
        let of_kind = ["time_column", "unique_key", "updated_at_name", "columns"].map(|key| options.get(key));
        let of_layout = ["partitioned_by", "clustered_by"].map(|key| header.get(key));
        for value in of_kind.into_iter().chain(of_layout).flatten() {
            self.mesh_reads(items(value), table, None);
        }
        // Nothing runs these.
        for value in ["grain", "grains", "references"].into_iter().filter_map(|key| header.get(key)) {
            for item in parts(items(value), ",") {
                self.mesh_reads(items(item), table, Some(Assumption::HasCaller));
            }
        }
        for audit in parts(items(header.get("audits").unwrap_or_default()), ",") {
            let arguments = Cursor::new(&audit[1..]).group().filter(|_| audit[0].is_any(AUDITS));
            for argument in parts(arguments.unwrap_or_default(), ",").filter(|one| one[0].is_any("column columns")) {
                let value =
                    argument[1..].iter().position(|token| !token.is_any(":= : =")).map(|at| &argument[at + 1..]);
                self.mesh_reads(items(value.unwrap_or_default()), table, None);
            }
        }
    }

    fn mesh_reads(&mut self, list: &[Token], table: &TableName, doubt: Option<Assumption>) {
        let Some(first) = list.first().filter(|first| !first.is_any("* auto none")) else { return };
        let at = |token: &Token| self.text.slice(token.at..token.end());
        let nowhere = Span { end: table.table.span.start, ..table.table.span };
        let mut sql = Text::new("SELECT ", nowhere);
        for (index, token) in list.iter().enumerate() {
            if index > 0 && list[index - 1].end() != token.at {
                sql.push(" ", nowhere);
            }
            sql.append(&at(token));
        }
        sql.push(" FROM ", nowhere);
        if let Some(part) = &table.schema {
            sql.push(&format!("`{}`.", part.name), part.span);
        }
        sql.push(&format!("`{}`", table.table.name), table.table.span);
        let read = self.nested(&sql, |inner| {
            let tokens = lex::lex(inner.text.as_str(), inner.profile).tokens;
            if let Ok(mut request) = inner.request(&tokens) {
                request.doubt = request.doubt.or(doubt);
                inner.push(&tokens[0], Kind::Mention(request));
            }
        });
        let span = self.span_of(first);
        self.statements.extend(read.into_iter().map(|statement| Statement { span, ..statement }));
    }
}
