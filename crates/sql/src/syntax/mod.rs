//! Text to statements. The result depends on the text and the dialect alone.
//!
//! sqlparser reads queries and DML. DDL is read here, by its skeleton: engines differ endlessly in the options that
//! follow a name, and none of those options changes which columns there are.

mod actions;
mod alter;
mod create;
mod cursor;
mod doubt;
mod dynamic;
mod holes;
mod lex;
mod limits;
mod lower;
mod lower_dml;
mod lower_expr;
mod lower_from;
mod lower_json;
mod lower_terms;
mod mesh;
mod objects;
mod options;
mod plpgsql;
mod plsql;
pub(crate) mod rename;
mod request;
mod rewrite;
mod routine;
mod salvage;
mod scripting;
mod simplify;
mod split;
mod vendor;

pub use request::is_well_formed;

use std::borrow::Cow;
use std::ops::Range;

use cursor::{Cursor, find, parts};
use lex::{Token, TokenKind};
use request::Refusal;
pub(crate) use seamcheck_model::frame::UNNAMED;
use seamcheck_model::{Assumption, Hole, Name, Problem, Span, Symbols, Text};
use serde::{Deserialize, Serialize};

use crate::dialect::{Grammar, Profile, is_among};
use crate::ir::{Create, Ident, Kind, Runs, Statement, TableName, Unreadable};
use crate::terms::Limit;

const REQUESTS: &str = "pivot unpivot select with insert update delete merge values table replace from (";
/// Statements that neither read nor change a column.
const INERT: &str = "begin start commit end rollback abort savepoint release grant revoke reset show vacuum analyze \
    analyse reindex cluster checkpoint listen notify unlisten discard deallocate execute fetch move close load \
    install pragma attach detach security import export reassign describe desc summarize unlock print force optimize \
    cache uncache msck put get list remove undrop system unset raiserror throw waitfor dbcc flush deny";
/// Function bodies inside DO blocks inside function bodies: real code stops well short of this.
const MOST_NESTED_BODIES: usize = 6;

/// A parsed file or string.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub(crate) statements: Vec<Statement>,
    pub profile: &'static Profile,
    /// It has the section markers of a migration tool.
    pub(crate) marked: bool,
    /// It stands for an ORM's model.
    pub(crate) is_model: bool,
    /// It ends a migration whose every change to a type has been followed.
    pub(crate) has_types: bool,
    /// The code that runs it does so on a branch, so a table that it replaces may live on in its old shape.
    pub conditional: bool,
    pub problems: Vec<Problem>,
}

impl Script {
    /// The tables, views, functions and triggers that a file creates, each reaching to the next statement.
    pub fn symbols(&self) -> Symbols {
        let name_of = |statement: &Statement| match &statement.kind {
            Kind::Create(create) => Some(create.name.table.name.clone()),
            Kind::Routine(routine) => Some(routine.name.table.name.clone()),
            Kind::Trigger(trigger) => Some(trigger.name.name.clone()),
            _ => None,
        };
        let extent = |index: usize, start: u32| {
            let mut later = self.statements[index..].iter().map(|statement| statement.span.start);
            start..later.find(|next| *next > start).unwrap_or(u32::MAX)
        };
        let statements = self.statements.iter().enumerate();
        statements
            .filter_map(|(index, statement)| Some((name_of(statement)?, extent(index, statement.span.start))))
            .map(|(name, range)| (range, name))
            .collect()
    }
}

pub fn parse(text: &Text, profile: &'static Profile) -> Script {
    let mut script = Script {
        statements: Vec::new(),
        profile,
        marked: false,
        is_model: false,
        has_types: false,
        conditional: false,
        problems: Vec::new(),
    };
    if let Some(fallback) = text.first_span() {
        let mut parser = Parser {
            text,
            profile,
            fallback,
            depth: 0,
            runs: Runs::Always,
            statements: Vec::new(),
            problems: Vec::new(),
            packages: Vec::new(),
            casts_keep_names: false,
        };
        script.marked = parser.script();
        script.profile = parser.profile;
        // A copy has no spare room in any of its lists.
        (script.statements, script.problems) = (parser.statements.clone(), parser.problems);
    }
    script
}

/// A script for source that could not be read at all. It may have read, or changed, any table that it names.
pub fn unreadable(text: &Text, profile: &'static Profile, why: &str) -> Script {
    let words = words_of(text.as_str());
    let has = |wanted: &str| words.iter().any(|word| is_among(word, wanted));
    let (defines, reads) =
        (has("create alter drop") && has("table view"), has("select insert update delete") && has("from into set"));
    let unreadable = Unreadable {
        why: why.to_owned(),
        dynamic: false,
        writes: false,
        relations: Vec::new(),
        words: if defines { words.clone() } else { Vec::new() },
    };
    let statement = text.first_span().filter(|_| defines || reads).map(|span| Statement {
        span: Span { end: span.start, ..span },
        kind: Kind::Unreadable(unreadable),
        runs: Runs::Always,
    });
    Script {
        is_model: false,
        has_types: false,
        statements: statement.into_iter().collect(),
        profile,
        marked: false,
        conditional: false,
        problems: Vec::new(),
    }
}

/// A script for a file of which at most a sample was seen. It may have changed any table that is named there, and as
/// a migration, any at all.
pub fn refused(sample: &str, span: Span, profile: &'static Profile, why: &str) -> Script {
    let mut script = unreadable(&Text::new(sample, span), profile, why);
    let anything = Unreadable {
        why: why.to_owned(),
        dynamic: false,
        writes: false,
        relations: Vec::new(),
        words: vec![ANY_WORD.into()],
    };
    script.statements.push(Statement { span, kind: Kind::Unreadable(anything), runs: Runs::Always });
    script
}

/// Among the words of a statement that cannot be read, it stands for all the names of its series of migrations.
pub(crate) const ANY_WORD: &str = "*";

/// Whether a string is SQL and not prose: it starts as a statement does, and goes on like one.
pub fn looks_like_sql(text: &str) -> bool {
    // The first few words settle it for most queries, whose length is then no cost.
    let opening = text.bytes().enumerate().skip(96).take(64).find(|(_, byte)| byte.is_ascii_whitespace());
    opening.is_some_and(|(end, _)| starts_as_sql(&text[..end], false)) || starts_as_sql(text, true)
}

fn starts_as_sql(text: &str, is_whole: bool) -> bool {
    const STARTS: &str = "select with insert merge replace update delete create alter drop copy set do from call \
        truncate explain refresh vacuum analyze pragma grant lock values begin";
    let head = &text[..text.floor_char_boundary(4096)];
    let word = head.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or("");
    if !word.is_empty() && !is_among(word, STARTS) {
        return false;
    }
    let tokens = lex::lex(head, Profile::of(None)).tokens;
    let start =
        tokens.iter().position(|token| !token.is_any("( ; begin") && !token.is_fragment()).unwrap_or(tokens.len());
    let [first, second, rest @ ..] = &tokens[start..] else { return false };
    let then = |words: &str| second.is_any(words) || rest.iter().any(|token| token.is_any(words));
    match first.text.to_ascii_lowercase().as_str() {
        "select" => then("from ( * as ::") || is_whole && rest.is_empty() || Hole::is_in(head),
        "with" => then("as") && then("("),
        "insert" | "merge" | "replace" => second.is_any("into or ignore overwrite"),
        "update" => then("set"),
        "delete" => second.is("from"),
        "create" | "alter" | "drop" => {
            then("table view index function procedure trigger schema type extension sequence database role")
        }
        "copy" => then("from to"),
        "set" => {
            // A setting has a name of one word. Three in a row begin a sentence: "Set the retry limit to 3".
            let is_plain = |token: &&Token| {
                token.kind == TokenKind::Word && !token.is_any("to on off session local global transaction")
            };
            then("to = transaction") && tokens[start + 1..].iter().take(3).filter(is_plain).count() < 3
        }
        "do" => second.kind == TokenKind::String,
        "from" => then("select where"),
        "call" => then("("),
        "truncate" | "explain" | "refresh" | "vacuum" | "analyze" | "pragma" | "grant" | "lock" | "values" => true,
        _ => false,
    }
}

/// Whether a query asks the engine which tables or columns there are.
pub fn inspects_schema(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    [
        "information_schema",
        "table_info",
        "table_xinfo",
        "sqlite_master",
        "sqlite_schema",
        "pg_attribute",
        "pg_class",
        "pg_tables",
        "to_regclass",
    ]
    .iter()
    .any(|sign| text.contains(sign))
}

/// Whether a text is sure to be one statement that only reads or writes rows, going by its words.
pub fn is_plain_query(text: &str) -> bool {
    let text = text.trim_end().trim_end_matches(';').to_ascii_lowercase();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let verb = words.next().unwrap_or("");
    if verb == "insert" {
        words.next();
    }
    matches!(verb, "select" | "with" | "insert" | "update" | "delete")
        && !text.contains(';')
        && !words.any(|word| matches!(word, "into" | "create" | "set_config"))
}

/// The offset and the text of each placeholder in a statement that may write rows. `None` for any other text.
pub fn placeholders(text: &str) -> Option<Vec<(u32, Name)>> {
    let is_verb = |word: &str| is_among(word, "insert update merge replace");
    text.split(|c: char| !c.is_ascii_alphabetic()).any(is_verb).then_some(())?;
    let tokens = lex::lex(text, Profile::of(None)).tokens;
    let bound = tokens.iter().filter(|token| token.kind == TokenKind::Parameter);
    Some(bound.map(|token| (token.at as u32, token.text.into())).collect())
}

fn words_of(text: &str) -> Vec<Name> {
    // `\n` is an escape where the text is Python's.
    let text = text.replace("\\n", " ");
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let mut words: Vec<Name> = words.map(|word| word.to_lowercase().into()).collect();
    words.sort_unstable();
    words.dedup();
    words
}

struct Parser<'a> {
    text: &'a Text,
    profile: &'static Profile,
    fallback: Span,
    depth: usize,
    runs: Runs,
    statements: Vec<Statement>,
    problems: Vec<Problem>,
    /// The names that each PL/SQL package declares in its specification.
    packages: Vec<(Name, Vec<Name>)>,
    /// A tool gives `id::int` the alias `id` before the engine sees it.
    casts_keep_names: bool,
}

impl Parser<'_> {
    /// Parses all of the text, and says whether it has section markers.
    fn script(&mut self) -> bool {
        let lexed = lex::lex(self.text.as_str(), self.profile);
        let (mut begun, mut local_path, mut savepoints) = (None, false, Vec::new());
        if mesh::has_header(&lexed.tokens) {
            self.mesh_file(&lexed.tokens);
            return false;
        } else if self.profile.scripting {
            self.scripted(&lexed.tokens);
            return lexed.marked;
        }
        let mut stray = None;
        for tokens in split::statements(self.text.as_str(), &lexed.tokens, self.profile) {
            if stray.is_none() && doubt::is_procedural(tokens, self.profile) {
                stray = Some(self.statements.len());
            }
            self.statement(tokens);
            let (first, cursor) = (&tokens[0], Cursor::new(tokens));
            local_path |= cursor.has("local search_path");
            let last_word = || tokens[tokens.len() - 1].name().to_lowercase();
            if first.is_any("begin start") {
                begun = Some(self.statements.len());
            } else if first.is_any("savepoint save") {
                savepoints.push((last_word(), self.statements.len()));
            } else if first.is("rollback")
                && let Some(at) = savepoints.iter().rposition(|(name, _)| *name == last_word())
            {
                savepoints.truncate(at + 1);
                begun = begun.map(|start: usize| start.min(savepoints[at].1));
                let undone = self.statements.split_off(savepoints[at].1);
                self.push(first, Kind::RolledBack(undone));
            } else if first.is_any("commit end rollback abort") && !cursor.has("to") {
                savepoints.clear();
                if let Some(start) = begun.take().filter(|_| first.is_any("rollback abort")) {
                    let undone = self.statements.split_off(start);
                    self.push(first, Kind::RolledBack(undone));
                }
                if std::mem::take(&mut local_path) {
                    self.push(first, Kind::SearchPath { schemas: Vec::new(), lasting: false });
                }
            }
        }
        // The script is in a language that this dialect lacks, so where its blocks end is not known.
        if let Some(rest) = stray.and_then(|start| self.statements.get_mut(start..)) {
            doubt::cover(rest, Assumption::BlockIsUnderstood);
        }
        lexed.marked
    }

    /// Parses text that is nested in this one, and gives back its statements.
    fn nested(&mut self, text: &Text, parse: impl FnOnce(&mut Parser)) -> Vec<Statement> {
        let mut inner = Parser {
            text,
            depth: self.depth + 1,
            statements: Vec::new(),
            problems: Vec::new(),
            packages: Vec::new(),
            ..*self
        };
        if inner.depth <= MOST_NESTED_BODIES {
            parse(&mut inner);
        }
        self.problems.append(&mut inner.problems);
        inner.statements
    }

    fn span(&self, range: Range<usize>) -> Span {
        self.text.span(range).unwrap_or(self.fallback)
    }

    fn span_of(&self, token: &Token) -> Span {
        self.span(token.at..token.end())
    }

    fn ident_at(&self, written: &str, quoted: bool, span: Span) -> Ident {
        Ident { name: self.profile.fold(written, quoted), written: written.into(), quoted, span }
    }

    fn ident(&self, cursor: &mut Cursor) -> Option<Ident> {
        let token =
            cursor.peek().filter(|token| token.kind != TokenKind::Symbol && token.kind != TokenKind::Unclosed)?;
        cursor.take();
        Some(self.ident_at(
            &token.name(),
            matches!(token.kind, TokenKind::QuotedName | TokenKind::String),
            self.span_of(token),
        ))
    }

    fn table_name(&self, cursor: &mut Cursor) -> Option<TableName> {
        TableName::from_parts(self.dotted(cursor)?)
    }

    /// The parts of a name such as `shop.orders.id`.
    fn dotted(&self, cursor: &mut Cursor) -> Option<Vec<Ident>> {
        let mut parts = vec![self.ident(cursor)?];
        while cursor.eat(".") {
            parts.push(self.ident(cursor)?);
        }
        Some(parts)
    }

    /// The first name of each comma-separated part.
    fn idents(&self, tokens: &[Token]) -> Vec<Ident> {
        parts(tokens, ",").filter_map(|part| self.ident(&mut Cursor::new(part))).collect()
    }

    /// What a string literal holds, with its places.
    fn contents(&self, string: &Token) -> Text {
        let range = string.contents();
        let contents = self.text.slice(string.at + range.start..string.at + range.end);
        if string.text.starts_with('$') {
            contents
        } else {
            contents.replace("''", &Text::new("'", self.span_of(string)))
        }
    }

    fn push(&mut self, first: &Token, kind: Kind) {
        self.statements.push(Statement { span: self.span_of(first), kind, runs: self.runs });
    }

    fn problem(&mut self, token: &Token, why: &str) {
        let message = format!("this SQL does not parse: {}", Hole::show(why));
        self.problems.push(Problem { span: self.span_of(token), message, internal: false });
    }

    fn statement(&mut self, tokens: &[Token]) {
        let Some(first) = tokens.first() else { return };
        if let Some(unclosed) = tokens.last().filter(|last| last.kind == TokenKind::Unclosed) {
            return self.unreadable(
                tokens,
                Refusal { why: "this quote or comment is never closed".to_owned(), at: Some(unclosed.at) },
            );
        }
        let mut cursor = Cursor::new(&tokens[1..]);
        let understood = match first.text.to_ascii_lowercase().as_str() {
            _ if tokens[tokens.len() - 1].is(lex::GEXEC) => {
                self.execute_rows(&tokens[..tokens.len() - 1]);
                Some(())
            }
            _ if split::unit(tokens, self.profile) == Some(0) => self.bare_block(tokens),
            "alter" if split::unit(tokens, self.profile).is_some() => self.create(tokens),
            "create" => self.create(tokens),
            "comment" => self.comment(tokens),
            "reset" if cursor.at("search_path all") => {
                self.push(first, Kind::SearchPath { schemas: Vec::new(), lasting: false });
                Some(())
            }
            "alter" => self.alter(tokens),
            "drop" => self.drop(tokens),
            "rename" => self.rename_tables(tokens),
            "do" => self.anonymous_block(tokens),
            "set" | "use" => self.set(tokens),
            "copy" | "truncate" | "refresh" | "lock" => self.utility(tokens),
            "exec" | "execute" | "sp_rename"
                if tokens
                    .iter()
                    .take(6)
                    .any(|token| token.is_name() && token.name().eq_ignore_ascii_case("sp_rename")) =>
            {
                self.sp_rename(tokens)
            }
            // These make or change a table in ways that are not followed.
            "undrop" | "exchange" | "attach" | "cache" | "load" | "replace"
                if cursor.at("table tables lazy view") || first.is("load") && cursor.has("from files") =>
            {
                self.unsettle(tokens);
                Some(())
            }
            "exec" => Some(()),
            "call" => {
                self.note_call(tokens);
                Some(())
            }
            "explain" | "prepare" | "declare" => {
                cursor.group();
                cursor.until("select with insert update delete merge");
                let count = self.statements.len();
                self.statement(cursor.rest);
                // Its rows are a plan, or there are none.
                if let Some(Statement { kind: Kind::Request(request, _), .. }) = self.statements[count..].last_mut() {
                    request.cut_short = true;
                }
                Some(())
            }
            // A template that renders to nothing, or to whole statements, as dbt's `{{ config(…) }}` does.
            _ if first.is_fragment() && cursor.at("create alter drop") => {
                self.statement(cursor.rest);
                Some(())
            }
            _ if first.is_any(REQUESTS) || first.is_fragment() => {
                self.query(tokens, None);
                Some(())
            }
            _ => first.is_any(INERT).then_some(()),
        };
        if understood.is_none() {
            self.unreadable(tokens, Refusal { why: "it is not a statement that seamcheck knows".to_owned(), at: None });
        }
    }

    /// A query or DML statement. In PL/pgSQL, `fills` is the variable that takes its row.
    fn query(&mut self, tokens: &[Token], fills: Option<Name>) {
        self.note_call(tokens);
        self.note_evolution(tokens);
        let (tokens, into) = self.without_into(tokens);
        let fills_variables = matches!(self.profile.grammar, Grammar::Mysql | Grammar::Snowflake) || self.profile.plsql;
        let into = into.filter(|_| !fills_variables);
        let request = match self.request(&tokens) {
            Ok(request) => request,
            Err(refusal) => return self.unreadable(&tokens, refusal),
        };
        let kind = match into {
            Some((name, temporary)) => {
                Kind::Create(Box::new(Create { temporary, query: Some(request), ..Create::named(name) }))
            }
            None => Kind::Request(request, fills),
        };
        self.push(&tokens[0], kind);
    }

    /// Takes the `INTO table` out of a SELECT that creates one.
    fn without_into<'s, 't>(&self, tokens: &'s [Token<'t>]) -> (Cow<'s, [Token<'t>]>, Option<(TableName, bool)>) {
        let into = find(tokens, |token| token.is_any("into insert merge replace unpivot output"))
            .filter(|at| tokens[*at].is("into"));
        let Some(at) = into else { return (tokens.into(), None) };
        let mut cursor = Cursor::new(&tokens[at + 1..]);
        let temporary = cursor.eat_any("temp temporary");
        while cursor.eat_any("unlogged table") {}
        let name = self.table_name(&mut cursor);
        let temporary = temporary || name.as_ref().is_some_and(|name| name.table.name.starts_with('#'));
        // Variables, where INTO makes no table.
        while cursor.eat(",") && cursor.take().is_some() {}
        ([&tokens[..at], cursor.rest].concat().into(), name.map(|name| (name, temporary)))
    }

    /// For a statement that is valid, and that may change the tables that it names in a way that is not followed.
    fn unsettle(&mut self, tokens: &[Token]) {
        let text: Vec<&str> = tokens.iter().map(|token| token.text).collect();
        let (why, words) = ("what it does to its tables is not followed".to_owned(), words_of(&text.join(" ")));
        self.push(
            &tokens[0],
            Kind::Unreadable(Unreadable { why, dynamic: false, writes: false, relations: Vec::new(), words }),
        );
    }

    fn unreadable(&mut self, tokens: &[Token], refusal: Refusal) {
        let dynamic = tokens.iter().any(|token| token.kind == TokenKind::Template);
        if !dynamic {
            let place = tokens.iter().find(|token| Some(token.at) == refusal.at).unwrap_or(&tokens[0]);
            self.problem(&Token { text: place.text.lines().next().unwrap_or(""), ..*place }, &refusal.why);
        }
        let words = words_of(
            &tokens
                .iter()
                .filter(|token| token.kind != TokenKind::String)
                .map(|token| token.text)
                .collect::<Vec<_>>()
                .join(" "),
        );
        let only_reads = tokens[0].is_any(REQUESTS) || tokens[0].is_fragment();
        let has = |wanted: &str| words.iter().any(|word| is_among(word, wanted));
        let is_known = only_reads || tokens[0].is("create");
        let may_define = has("alter create") && has("table view") || !is_known && has("table view column add rename");
        let relations = if only_reads { self.salvage_relations(tokens) } else { Vec::new() };
        if has("alter create drop") && has("type index constraint") {
            self.push_limit(&tokens[0], Limit::Unknown(words.clone()));
        }
        let writes = only_reads && has("insert update merge replace");
        let words = if may_define { words } else { Vec::new() };
        self.push(&tokens[0], Kind::Unreadable(Unreadable { why: refusal.why, dynamic, writes, relations, words }));
    }
}
