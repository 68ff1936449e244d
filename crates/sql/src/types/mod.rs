//! The types of columns and of values.
//!
//! A [`Column`] keeps its type as text, which is the first word of a plain type: `varchar`. An array's or a struct's goes
//! on from there: `text[]`, `struct(path text, status int)`. One parser reads that, and what DDL and casts spell.

mod family;
mod size;

pub(crate) use family::Family;
use seamcheck_model::stored::{ColumnId, DOCUMENT};
use seamcheck_model::{Column, Name};
pub use size::{is_narrowing, is_same_type};

use crate::dialect::is_among;

/// Structs and arrays inside one another. What is deeper is not known.
const MOST_DEPTH: usize = 8;
/// The length of a type's text. A longer one is not known.
const MOST_BYTES: usize = 16 << 10;

/// Words that go on with a type's name.
const LATER_WORDS: &str =
    "precision varying with without local time zone unsigned signed year month day hour minute second to";
/// It has no fields, and nothing else is known of it.
pub(crate) const SCALAR: &str = "scalar";
/// Types that have no fields.
pub(crate) const FLAT: &str = "scalar text varchar character char string int integer bigint smallint int2 int4 int8 int64 \
    numeric decimal real float double date timestamp timestamptz boolean bool";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Type {
    #[default]
    Unknown,
    /// By its first word, in lower case.
    Named(Name),
    Array(Box<Type>),
    Struct(Vec<(Name, Type)>),
}

pub(crate) fn first_word(data_type: &str) -> &str {
    data_type.split(['(', '[', '<', ' ']).next().unwrap_or(data_type)
}

pub(crate) fn is_json_type(name: &str) -> bool {
    name == DOCUMENT || is_among(name, "json jsonb variant object")
}

pub(crate) fn is_json(column: &Column) -> bool {
    column.data_type.as_deref().is_some_and(is_json_type)
}

/// What a column keeps of a type's full spelling.
pub(crate) fn kept(spelling: Option<&Name>) -> Option<Name> {
    Type::parse(spelling?).spelled()
}

/// The stored columns whose documents a column has, as they are.
///
/// A value that is worked out never has a JSON type, so one that does has only been passed on.
pub(crate) fn sources_of(column: &Column) -> Vec<ColumnId> {
    let is_stored = column.seam.is_some() && (column.inputs.is_none() || !column.is_mixed);
    if is_stored || is_json(column) { column.fields() } else { Vec::new() }
}

/// The JSON columns whose documents a column of a query's result has.
pub fn documents_in(column: &Column) -> Vec<ColumnId> {
    if is_json(column) { column.fields() } else { Vec::new() }
}

/// Keeps only what stays true if something has changed the column's type.
pub(crate) fn distrust(column: &mut Column) {
    let is_flat = |name: &Name| is_among(name, FLAT) || is_among(name, "uuid bytea inet");
    column.data_type = match Type::of(column) {
        Type::Named(name) if is_among(&name, FLAT) => Some(Name::new_static(SCALAR)),
        Type::Named(name) if is_json_type(&name) => Some(Name::new_static(DOCUMENT)),
        Type::Array(item) if matches!(&*item, Type::Named(name) if is_flat(name)) => Some("scalar[]".into()),
        _ => None,
    };
}

/// The type that `text` starts with, in lower case and with its sizes.
pub(crate) fn spelling(text: &str) -> Option<Name> {
    let mut reader = Reader(&text[..text.floor_char_boundary(MOST_BYTES)]);
    let (start, read) = (reader.0, reader.read(0)?);
    if let Type::Named(name) = &read {
        let words = start[..start.len() - reader.0.len()].to_lowercase();
        let later = words.rfind(name.as_str()).map_or("", |at| words[at + name.len()..].trim_start_matches('"'));
        let later = Vec::from_iter(later.split_whitespace()).join(" ").replace(", ", ",");
        let gap = if later.starts_with(char::is_alphabetic) { " " } else { "" };
        return Some(format!("{name}{gap}{later}").into());
    }
    read.spelled()
}

impl Type {
    pub fn of(column: &Column) -> Type {
        column.data_type.as_ref().map_or(Type::Unknown, Type::parse)
    }

    pub fn parse(text: &Name) -> Type {
        if text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_') {
            return Type::Named(text.clone());
        }
        Reader(text).read(0).unwrap_or_default()
    }

    /// As a column keeps it.
    pub fn spelled(&self) -> Option<Name> {
        match self {
            Type::Unknown => None,
            Type::Named(name) => Some(name.clone()),
            _ => {
                let mut text = String::new();
                self.spell(&mut text);
                if text.len() > MOST_BYTES { None } else { Some(text.into()) }
            }
        }
    }

    fn spell(&self, to: &mut String) {
        match self {
            Type::Unknown => to.push('?'),
            Type::Named(name) => to.push_str(name),
            Type::Array(item) => {
                item.spell(to);
                to.push_str("[]");
            }
            Type::Struct(fields) => {
                to.push_str("struct(");
                for (index, (name, own)) in fields.iter().enumerate() {
                    let quote = if name.chars().all(is_word) { "" } else { "\"" };
                    to.extend([if index == 0 { "" } else { ", " }, quote, name, quote, " "]);
                    own.spell(to);
                }
                to.push(')');
            }
        }
    }

    pub fn item(self) -> Type {
        if let Type::Array(item) = self { *item } else { Type::Unknown }
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The text that is left to read.
struct Reader<'t>(&'t str);

impl<'t> Reader<'t> {
    fn eat(&mut self, symbol: char) -> bool {
        let rest = self.0.trim_start().strip_prefix(symbol);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    fn word(&mut self) -> Option<&'t str> {
        let text = self.0.trim_start();
        let (word, rest) = match text.chars().next()? {
            quote @ ('"' | '`') => text[1..].split_once(quote)?,
            _ => text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len())),
        };
        if word.is_empty() {
            return None;
        }
        self.0 = rest;
        Some(word)
    }

    fn eat_word(&mut self, words: &str) -> bool {
        let mut ahead = Reader(self.0);
        let is_there = ahead.word().is_some_and(|word| is_among(word, words));
        if is_there {
            *self = ahead;
        }
        is_there
    }

    /// Moves to the next comma or `close` that is outside all brackets and strings. A comment could hide either.
    fn skip_to_end(&mut self, close: char) -> Option<()> {
        let (mut depth, mut quote) = (0, None);
        for (at, c) in self.0.char_indices() {
            match c {
                '\\' => return None,
                _ if quote.is_some() => quote = quote.filter(|quote| *quote != c),
                '\'' | '"' => quote = Some(c),
                '-' | '/' | '#' | '{' => return None,
                _ if depth == 0 && (c == ',' || c == close) => {
                    self.0 = &self.0[at..];
                    return Some(());
                }
                '(' | '<' => depth += 1,
                ')' | '>' => depth -= 1,
                _ => {}
            }
        }
        None
    }

    fn skip_list(&mut self, close: char) -> Option<()> {
        while !self.eat(close) {
            self.eat(',');
            self.skip_to_end(close)?;
        }
        Some(())
    }

    fn opening(&mut self) -> Option<char> {
        [('(', ')'), ('<', '>')].into_iter().find(|(open, _)| self.eat(*open)).map(|(_, close)| close)
    }

    fn read(&mut self, depth: usize) -> Option<Type> {
        let mut read = if self.eat('?') { Type::Unknown } else { self.outermost(depth)? };
        loop {
            let is_array = self.eat_word("array");
            if self.eat('[') {
                self.word();
                self.eat(']').then_some(())?;
            } else if !is_array {
                return Some(read);
            }
            read = Type::Array(Box::new(read));
        }
    }

    fn outermost(&mut self, depth: usize) -> Option<Type> {
        let mut name = self.word()?;
        while self.eat('.') {
            name = self.word()?;
        }
        let close = self.opening();
        match close {
            Some(close) if depth >= MOST_DEPTH => return self.skip_list(close).map(|()| Type::Unknown),
            Some(close) if is_among(name, "struct row tuple") => return self.fields(close, depth),
            Some(close) if is_among(name, "array") => {
                let item = self.read(depth + 1)?;
                return self.skip_list(close).map(|()| Type::Array(Box::new(item)));
            }
            Some(close) => self.skip_list(close)?,
            None => {}
        }
        while self.eat_word(LATER_WORDS) {
            if self.eat('(') {
                self.skip_list(')')?;
            }
        }
        name.chars().all(is_word).then(|| Type::Named(name.to_lowercase().into()))
    }

    fn fields(&mut self, close: char, depth: usize) -> Option<Type> {
        let mut fields = Vec::new();
        loop {
            let name = self.word()?;
            self.eat(':');
            fields.push((name.to_lowercase().into(), self.read(depth + 1)?));
            self.skip_to_end(close)?;
            if !self.eat(',') {
                return self.eat(close).then_some(Type::Struct(fields));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_is_read_from_the_start_of_a_definition() {
        for (text, expected) in [
            ("VARCHAR(20) NOT NULL", Some("varchar(20)")),
            ("public.\"State\" DEFAULT 'new'", Some("state")),
            ("timestamp(3)  with time zone, next int", Some("timestamp(3) with time zone")),
            ("character varying(8)[]", Some("character[]")),
            ("int ARRAY[4]", Some("int[]")),
            (
                "ARRAY<STRUCT<a INT64 OPTIONS(description=\"x, y\"), `b c` STRING>>",
                Some("struct(a int64, \"b c\" string)[]"),
            ),
            ("struct<a:int, b:map<string,int>>", Some("struct(a int, b map)")),
            ("STRUCT(a int, -- b int,\n c int)", None),
            ("STRUCT<INT64, STRING>", None),
        ] {
            assert_eq!(spelling(text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_column_gives_back_the_type_that_it_was_given() {
        let inner = Type::Struct(vec![("a b".into(), Type::Unknown), ("c".into(), Type::Named("int".into()))]);
        let whole = Type::Struct(vec![("items".into(), Type::Array(Box::new(inner)))]);
        assert_eq!(Type::parse(&whole.spelled().unwrap()), whole);
    }
}
