//! Turns our tokens into sqlparser's, replacing what it refuses by something that names the same columns.
//!
//! A token's "column" is its byte offset plus one, so places need no conversion afterwards.

use sqlparser::tokenizer::{Location, Span, Token as Theirs, TokenWithSpan};

use super::cursor::{Cursor, parts};
use super::holes::{HOLE, ends_operand};
use super::lex::{Token, TokenKind};
use crate::dialect::Profile;

pub(super) fn for_sqlparser(tokens: &[Token], profile: &Profile) -> Vec<TokenWithSpan> {
    let tokens = simplify(tokens);
    let location = |offset: usize| Location { line: 1, column: offset as u64 + 1 };
    let convert = |(index, token): (usize, &Token)| {
        let theirs = match token.kind {
            TokenKind::Word => Theirs::make_word(token.text, None),
            TokenKind::Template => Theirs::make_word(&token.name(), None),
            TokenKind::QuotedName => Theirs::make_word(&token.name(), Some('"')),
            TokenKind::String => Theirs::SingleQuotedString(String::new()),
            TokenKind::Number => Theirs::Number("1".to_owned(), false),
            // A string is allowed in more places than a placeholder is: `INTERVAL %s`, `DATE %s`.
            TokenKind::Parameter => Theirs::SingleQuotedString(String::new()),
            TokenKind::Symbol => symbol(token.text, &tokens[..index], tokens.get(index + 1), profile),
            TokenKind::Unclosed => Theirs::Char(token.text.chars().next().unwrap_or('\'')),
        };
        TokenWithSpan::new(theirs, Span::new(location(token.at), location(token.end())))
    };
    tokens.iter().enumerate().map(convert).collect()
}

/// Only names matter, so any operator that sqlparser may not know becomes one that it does.
fn symbol(text: &str, before: &[Token], next: Option<&Token>, profile: &Profile) -> Theirs {
    match text {
        "(" => Theirs::LParen,
        ")" => Theirs::RParen,
        "[" => Theirs::LBracket,
        "]" => Theirs::RBracket,
        "{" => Theirs::LBrace,
        "}" => Theirs::RBrace,
        "," => Theirs::Comma,
        "." => Theirs::Period,
        ";" => Theirs::SemiColon,
        ":" => Theirs::Colon,
        "::" => Theirs::DoubleColon,
        "*" => Theirs::Mul,
        "+" => Theirs::Plus,
        "-" => Theirs::Minus,
        "<" => Theirs::Lt,
        ">" => Theirs::Gt,
        "=" | "==" | "<=" | ">=" | "<>" | "!=" => Theirs::Eq,
        "=>" | ":=" => Theirs::RArrow,
        "->" if profile.lambdas && next.is_some_and(|next| next.kind != TokenKind::String) => Theirs::Arrow,
        _ if !ends_operand(before) && matches!(text, "~" | "@" | "!!" | "|/" | "||/" | "#" | "@@" | "!") => {
            Theirs::Plus
        }
        _ if next.is_some_and(|next| next.is_any("any all some")) => Theirs::Eq,
        _ => Theirs::StringConcat,
    }
}

fn simplify<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut out: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut cursor = Cursor::new(tokens);
    while let Some(&token) = cursor.take() {
        let previous = out.last().copied();
        let after = |words: &str| previous.is_some_and(|previous| previous.is_any(words));
        let replacement: Option<&[&'static str]> = match token.kind {
            // A column may be called anything once it is qualified.
            TokenKind::Word if after(".") => None,
            TokenKind::Word => simplify_word(&token, &mut cursor, &out),
            // Adjacent literals are one.
            TokenKind::String if previous.is_some_and(|previous| previous.kind == TokenKind::String) => Some(&[]),
            TokenKind::Symbol if token.is("[") && assigns_to_element(cursor, &out) => {
                cursor.until("=");
                Some(&[])
            }
            // sqlparser takes `INSERT INTO t (VALUES …)` for a list of columns.
            TokenKind::Symbol if token.is("(") && cursor.at("values") && ends_insert_target(&out) => {
                Some(&["SELECT", "*", "FROM", "("])
            }
            _ => None,
        };
        match replacement {
            Some(words) => out.extend(words.iter().map(|word| token.beside(word))),
            None => out.push(token),
        }
        if token.is("conflict") && after("on") {
            conflict_target(&mut cursor, &mut out);
        }
    }
    out
}

fn simplify_word(word: &Token, cursor: &mut Cursor, out: &[Token]) -> Option<&'static [&'static str]> {
    let after = |words: &str| out.last().is_some_and(|previous| previous.is_any(words));
    let mut buffer = [0; 12];
    let lower = buffer.get_mut(..word.text.len())?;
    lower.copy_from_slice(word.text.as_bytes());
    lower.make_ascii_lowercase();
    match &*lower {
        b"isnull" | b"notnull" if ends_operand(out) => Some(&["IS", "NULL"]),
        b"glob" | b"regexp" | b"match" if (ends_operand(out) || after("not")) && !cursor.at(", from ( )") => {
            Some(&["LIKE"])
        }
        b"is" => {
            let mut ahead = *cursor;
            ahead.eat("not");
            let standard = ahead.at("null true false unknown distinct json normalized nfc nfd nfkc nfkd");
            (!standard).then(|| *cursor = ahead).map(|()| &["="][..])
        }
        b"variadic" | b"symmetric" | b"asymmetric" => Some(&[]),
        b"indexed" if cursor.eat("by") => cursor.take().map(|_| &[][..]),
        b"not" if cursor.eat("indexed") => Some(&[]),
        b"current" if after("where") && cursor.eat("of") => cursor.take().map(|_| &["TRUE"][..]),
        b"for" if cursor.eat("no key update") || cursor.eat("key share") => Some(&["FOR", "UPDATE"]),
        b"of" if after("update share") => {
            cursor.until("nowait skip limit for )");
            Some(&[])
        }
        b"table" if out.is_empty() || after("( union all except intersect )") && !cursor.at("(") => {
            Some(&["SELECT", "*", "FROM"])
        }
        b"rows" if after("from join lateral ,") && cursor.eat("from") => {
            cursor.group().map(|_| &["rows_from", "(", ")"][..])
        }
        // `f() AS (a int)` has no alias, which sqlparser needs.
        b"as" if after(")") && cursor.at("(") && is_column_list(cursor.rest) => Some(&["AS", "record"]),
        b"using" if cursor.at("< >") => cursor.take().map(|_| &[][..]),
        b"with" if cursor.eat("no data") || cursor.rest.len() == 1 && cursor.eat("data") => Some(&[]),
        b"with"
            if cursor.eat("check option")
                || cursor.eat("local check option")
                || cursor.eat("cascaded check option") =>
        {
            Some(&[])
        }
        b"with" if cursor.eat("no schema binding") => Some(&[]),
        b"xmlelement" | b"xmlforest" | b"xmlparse" | b"xmlserialize" | b"xmlexists" | b"normalize" => {
            cursor.group().map(|_| &[HOLE][..])
        }
        _ => None,
    }
}

fn ends_insert_target(out: &[Token]) -> bool {
    out.iter().rev().take(7).take_while(|token| !token.is_any("( select using")).any(|token| token.is("into"))
}

fn is_column_list(tokens: &[Token]) -> bool {
    matches!(tokens, [_, name, data_type, ..] if name.is_name() && data_type.is_name()
        && !name.is_any("select with values insert update delete table from partition order pivot unpivot"))
}

/// `SET tags[1] = …` assigns to `tags`.
fn assigns_to_element(mut cursor: Cursor, out: &[Token]) -> bool {
    let [.., lead, _] = out else { return false };
    let last_clause = out.iter().rev().find(|token| token.is_any("set select where from returning"));
    cursor.until("]");
    lead.is_any("set ,") && last_clause.is_some_and(|clause| clause.is("set")) && cursor.eat("]") && cursor.at("= [")
}

/// sqlparser takes only plain columns in `ON CONFLICT (…)`, so expressions move to the predicate.
fn conflict_target<'a>(cursor: &mut Cursor<'_, 'a>, out: &mut Vec<Token<'a>>) {
    let mut ahead = *cursor;
    let Some(target) = ahead.group().filter(|target| parts(target, ",").any(|part| part.len() > 1)) else { return };
    let at = target[0];
    out.extend(["(", HOLE, ")", "WHERE", "("].map(|word| at.beside(word)));
    out.extend(target);
    out.push(at.beside(")"));
    if ahead.eat("where") {
        out.push(at.beside("AND"));
    }
    *cursor = ahead;
}
