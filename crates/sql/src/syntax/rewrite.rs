//! Turns our tokens into sqlparser's.
//!
//! A token's "column" is its byte offset plus one, so places need no conversion afterwards.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Location, Span, Token as Theirs, TokenWithSpan, Word};

use super::holes::ends_operand;
use super::lex::{Token, TokenKind};
use super::simplify::simplify;
use crate::dialect::{Grammar, Profile};

pub(super) fn for_sqlparser(tokens: &[Token], profile: &Profile) -> Vec<TokenWithSpan> {
    let tokens =
        if profile.is_warehouse() { simplify(&super::vendor::standardise(tokens, profile)) } else { simplify(tokens) };
    let keeps_strings =
        profile.is_warehouse() || profile.grammar == Grammar::Duckdb && tokens.iter().any(|token| token.is("pivot"));
    let location = |offset: usize| Location { line: 1, column: offset as u64 + 1 };
    let convert = |(index, token): (usize, &Token)| {
        let theirs = match token.kind {
            TokenKind::Word if is_no_keyword(token, tokens.get(index + 1), profile) => {
                Theirs::Word(Word { value: token.text.to_owned(), quote_style: None, keyword: Keyword::NoKeyword })
            }
            TokenKind::Word => Theirs::make_word(token.text, None),
            TokenKind::Template => Theirs::make_word(&token.name(), None),
            TokenKind::QuotedName => Theirs::make_word(&token.name(), Some('"')),
            // There a string may be an alias, or a value that PIVOT makes a name of.
            TokenKind::String if keeps_strings && token.text.len() < 130 => Theirs::SingleQuotedString(token.name()),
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

/// Whether a word that sqlparser reserves is a name here.
fn is_no_keyword(word: &Token, next: Option<&Token>, profile: &Profile) -> bool {
    let is_before = |words| next.is_some_and(|next| next.is_any(words));
    word.is("start") && !is_before("with")
        || word.is("set") && is_before(". on where")
        || word.is("interval") && profile.grammar == Grammar::Tsql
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
        "=" | "==" | "<=" | ">=" | "<>" | "!=" | "+=" | "-=" | "/=" | "|=" => Theirs::Eq,
        "=>" | ":=" => Theirs::RArrow,
        "->" if profile.lambdas && next.is_some_and(|next| next.kind != TokenKind::String) => Theirs::Arrow,
        _ if !ends_operand(before) && matches!(text, "~" | "@" | "!!" | "|/" | "||/" | "#" | "@@" | "!") => {
            Theirs::Plus
        }
        _ if next.is_some_and(|next| next.is_any("any all some")) => Theirs::Eq,
        _ => Theirs::StringConcat,
    }
}
