//! The DDL that limits values: keys, CHECK lists, enum types, and what may lift a limit.

use seamcheck_model::Name;
use seamcheck_model::stored::Stored;

use super::cursor::{Cursor, parts};
use super::lex::{Token, TokenKind};
use super::lower_terms::constant;
use super::{Parser, words_of};
use crate::dialect::is_among;
use crate::ir::{Ident, Kind, TableName};
use crate::terms::{CheckList, Constraint, Limit, TypeChange, Unique};
use crate::types;

fn has_hole(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| matches!(token.kind, TokenKind::Template | TokenKind::Parameter))
}

/// Without the parentheses, the brackets and the casts that a dump adds.
fn bare<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let (mut cursor, mut kept) = (Cursor::new(tokens), Vec::new());
    while let Some(token) = cursor.take() {
        if token.is("::") && cursor.eat_any("text varchar character bpchar") {
            cursor.eat("varying");
        } else if !token.is_any("( ) [ ]") {
            kept.push(*token);
        }
    }
    kept
}

fn constants(tokens: &[Token]) -> Option<Vec<Name>> {
    parts(tokens, ",").map(|part| if let [only] = part { constant(only) } else { None }).collect()
}

impl Parser<'_> {
    pub(super) fn push_limit(&mut self, first: &Token, limit: Limit) {
        self.push(first, Kind::Limit(Box::new(limit)));
    }

    /// The type that `cursor` is at.
    pub(super) fn data_type(&self, cursor: Cursor) -> Option<Name> {
        let first = cursor.peek().filter(|first| first.is_name())?;
        if has_hole(cursor.rest.get(..3).unwrap_or(cursor.rest)) {
            return None;
        }
        types::spelling(self.text.as_str().get(first.at..)?).or_else(|| Some(first.name().to_lowercase().into()))
    }

    /// Those in the definition of a constraint, or of `column`.
    pub(super) fn constraints(&self, tokens: &[Token], column: Option<&Ident>) -> Vec<Constraint> {
        let (mut cursor, mut name, mut found) = (Cursor::new(tokens), None, Vec::new());
        if has_hole(tokens) {
            return vec![Constraint::Unknown];
        }
        let is_enforced = !cursor.has("not enforced");
        loop {
            cursor.until("constraint primary unique check default");
            let Some(word) = cursor.take() else { return found };
            let span = self.span_of(word);
            if word.is("constraint") {
                name = self.ident(&mut cursor).map(|name| name.name);
                // The name is that of the next thing, whatever it is.
                name = name.filter(|_| cursor.at("primary unique check"));
            } else if word.is("check") {
                let list = cursor.group().and_then(|test| self.check_list(test)).filter(|_| is_enforced);
                let name = name.take();
                found.extend(list.map(|(column, values)| Constraint::List(CheckList { name, span, column, values })));
            } else if word.is("default") {
                found.extend(column.and_then(|column| self.default(column, cursor)));
            } else {
                let columns = match column {
                    Some(column) => Some(vec![column.name.clone()]),
                    // The index that it takes over is a key already.
                    None if cursor.has("using index") && !cursor.rest.iter().any(|token| token.is("(")) => continue,
                    None => {
                        cursor.until("(");
                        cursor.group().and_then(|list| self.key_columns(list))
                    }
                };
                let unique =
                    |columns| Constraint::Unique(Unique { name: name.take(), span, columns, is_partial: false });
                found.extend(columns.map(unique));
            }
        }
    }

    /// `cursor` is past DEFAULT. `None` for a value that is sure to have no keys.
    pub(super) fn default(&self, column: &Ident, mut cursor: Cursor) -> Option<Constraint> {
        cursor.eat("(");
        let first = cursor.take()?;
        let value = match first.kind {
            TokenKind::String if !cursor.at("||") => self.document(first)?,
            TokenKind::Word
                if first.text.to_ascii_lowercase().contains("json") || first.is_any("cast object_construct") =>
            {
                Stored::untold()
            }
            _ => return None,
        };
        Some(Constraint::Default(column.name.clone(), value))
    }

    /// The column and the values of `kind IN ('a', 'b')`, or of the `= ANY (ARRAY[…])` that a dump makes of it.
    fn check_list(&self, test: &[Token]) -> Option<(Name, Vec<Name>)> {
        let test = bare(test);
        let mut cursor = Cursor::new(&test);
        cursor.peek().filter(|column| column.is_name())?;
        let column = self.ident(&mut cursor)?.name;
        (cursor.eat("in") || cursor.eat("= any array")).then_some(())?;
        Some((column, constants(cursor.rest)?))
    }

    /// `None` if one of them is an expression, since no list of plain columns matches such a key.
    fn key_columns(&self, list: &[Token]) -> Option<Vec<Name>> {
        let column = |part: &[Token]| {
            let is_call = part.get(1).is_some_and(|next| next.is("(")) && part[0].is_name();
            let part = Vec::from_iter(part.iter().filter(|token| !token.is_any("( )")).copied());
            let is_plain = part.iter().all(|token| token.kind != TokenKind::Symbol || token.is("."));
            if is_plain && !is_call { self.ident(&mut Cursor::new(&part)).map(|name| name.name) } else { None }
        };
        parts(list, ",").map(column).collect()
    }

    /// `cursor` is past CREATE UNIQUE INDEX.
    pub(super) fn unique_index(&mut self, first: &Token, mut cursor: Cursor) -> Option<()> {
        cursor.eat("concurrently");
        cursor.eat("if not exists");
        let name = self.table_name(&mut Cursor::new(cursor.until("on"))).map(|name| name.table.name);
        cursor.take();
        cursor.eat("only");
        let table = self.table_name(&mut cursor)?;
        cursor.until("(");
        let constraint = match cursor.group().filter(|list| !has_hole(list)) {
            Some(list) => {
                let (columns, is_partial) = (self.key_columns(list)?, cursor.has("where"));
                Constraint::Unique(Unique { name, span: self.span_of(first), columns, is_partial })
            }
            None => Constraint::Unknown,
        };
        self.push_limit(first, Limit::Table(table, constraint));
        Some(())
    }

    /// `cursor` is past DROP CONSTRAINT or RENAME CONSTRAINT, or past the same for an index.
    pub(super) fn constraint_change(&self, mut cursor: Cursor, name: Option<&Ident>) -> Constraint {
        cursor.eat("if exists");
        let old = name.cloned().or_else(|| self.ident(&mut cursor)).filter(|old| !old.is_dynamic());
        let new = if cursor.eat("to") { Some(self.ident(&mut cursor).filter(|new| !new.is_dynamic())) } else { None };
        match (old, new) {
            (Some(old), None) => Constraint::Drop(old.name),
            (Some(old), Some(Some(new))) => Constraint::Rename(old.name, new.name),
            _ => Constraint::Unknown,
        }
    }

    /// `cursor` is past CREATE TYPE and the name.
    pub(super) fn enum_type(&mut self, first: &Token, name: TableName, mut cursor: Cursor) {
        if cursor.eat("as enum") {
            let change = cursor.group().and_then(constants).map_or(TypeChange::Unknown, TypeChange::Create);
            self.push_limit(first, Limit::Type(name, change));
        }
    }

    /// `cursor` is past ALTER TYPE.
    pub(super) fn alter_type(&mut self, first: &Token, mut cursor: Cursor) -> Option<()> {
        let name = self.table_name(&mut cursor)?;
        let value = |cursor: &mut Cursor| cursor.take().and_then(constant);
        let change = if cursor.eat("add value") {
            cursor.eat("if not exists");
            value(&mut cursor).map(TypeChange::Add)
        } else if cursor.eat("rename value") {
            let old = value(&mut cursor).filter(|_| cursor.eat("to"));
            old.zip(value(&mut cursor)).map(|(old, new)| TypeChange::RenameValue(old, new))
        } else if cursor.eat("rename to") {
            self.ident(&mut cursor).filter(|new| !new.is_dynamic()).map(|new| TypeChange::Rename(new.name))
        } else if cursor.eat("owner to") {
            return Some(());
        } else {
            None
        };
        self.push_limit(first, Limit::Type(name, change.unwrap_or(TypeChange::Unknown)));
        Some(())
    }

    /// CREATE CAST, CREATE OPERATOR or CREATE AGGREGATE.
    pub(super) fn overload(&mut self, tokens: &[Token]) {
        let mut words = words_of(&Vec::from_iter(tokens.iter().map(|token| token.text)).join(" "));
        words.retain(|word| !is_among(word, "create cast operator aggregate as with function"));
        self.push_limit(&tokens[0], Limit::Overload(words));
    }
}
