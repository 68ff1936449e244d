//! What it takes to give a column another name: how a name is written, and where DDL has it.

use std::ops::Range;

use seamcheck_model::Dialect;

use super::lex::{Token, TokenKind, lex};
use crate::dialect::{Grammar, Profile, Support, is_among};

/// The words that PostgreSQL takes for no column's name. Most engines refuse most of them.
const RESERVED: &str = "all analyse analyze and any array as asc asymmetric authorization binary both case cast check \
    collate collation column concurrently constraint create cross current_catalog current_date current_role \
    current_schema current_time current_timestamp current_user default deferrable desc distinct do else end except false \
    fetch for foreign freeze from full grant group having ilike in initially inner intersect into is isnull join lateral \
    leading left like limit localtime localtimestamp natural not notnull null offset on only or order outer overlaps \
    placing primary references returning right select session_user similar some symmetric system_user table tablesample \
    then to trailing true union unique user using variadic verbose when where window with";
/// Those that some other engine refuses. To quote one where it need not be does no harm.
const RESERVED_ELSEWHERE: &str = "add alter anti asof at autoincrement between by change commit condition contains cube \
    current cursor database define delete describe drop enum escape exclude exists extract file following function glob \
    grouping groups hash identity if ignore increment index insert interval key keys lambda level lock lookup match merge \
    minus new no nothing nulls number of option over partition percent pivot plan positional preceding procedure proto \
    public qualify raise range rank read recursive regexp release rename replace respect rollup row rows sample schema \
    semi set show signal size start struct system top transaction treat trigger unbounded unnest unpack unpivot update \
    usage values view within write";

/// A name as SQL has to write it.
pub fn spell_name(name: &str, dialect: Option<Dialect>) -> String {
    let profile = Profile::of(dialect);
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let loses_case = (profile.case_matters == Support::Yes || dialect.is_none())
        && profile.fold(name, false) != profile.fold(name, true);
    let is_reserved =
        is_among(name, RESERVED) || profile.grammar != Grammar::Postgres && is_among(name, RESERVED_ELSEWHERE);
    let is_folded = profile.folds_up && is_word && !name.contains(char::is_uppercase);
    match profile.grammar {
        _ if is_word && !is_reserved && (!loses_case || is_folded) => name.to_owned(),
        Grammar::Mysql | Grammar::Bigquery | Grammar::Spark | Grammar::Clickhouse => format!("`{name}`"),
        Grammar::Tsql => format!("[{name}]"),
        _ if is_folded => format!("\"{}\"", name.to_uppercase()),
        _ => format!("\"{name}\""),
    }
}

/// In bytes.
pub fn longest_name(dialect: Option<Dialect>) -> usize {
    Profile::of(dialect).longest_name
}

pub fn default_schema(dialect: Option<Dialect>) -> &'static str {
    Profile::of(dialect).default_schema
}

/// The statement, with no semicolon.
pub fn rename_column(dialect: Option<Dialect>, schema: Option<&str>, table: &str, old: &str, new: &str) -> String {
    let table = Vec::from_iter(schema.into_iter().chain([table]).map(|part| spell_name(part, dialect))).join(".");
    match Profile::of(dialect).grammar {
        Grammar::Tsql => format!("EXEC sp_rename '{table}.{}', '{new}', 'COLUMN'", spell_name(old, dialect)),
        _ => format!("ALTER TABLE {table} RENAME COLUMN {} TO {}", spell_name(old, dialect), spell_name(new, dialect)),
    }
}

/// The parts of the dotted name that starts the tokens.
fn dotted(tokens: &[Token]) -> Vec<String> {
    let parts = tokens.chunks(2).take_while(|pair| pair[0].is_name());
    let last = parts.clone().position(|pair| !pair.get(1).is_some_and(|next| next.is("."))).unwrap_or(0);
    parts.take(last + 1).map(|pair| pair[0].name()).collect()
}

/// Where the statements of a text name a column of `schema.table`, apart from any query in them: its definition, its
/// keys, checks and indexes, and its comment.
pub fn column_in_ddl(text: &str, dialect: Option<Dialect>, table: &str, column: &str) -> Vec<Range<usize>> {
    const BEFORE_COLUMN: &str =
        "( , = < > <= >= <> != + - * / || column add alter modify where and or not of when then else case by";
    let is_table = |parts: &[String]| {
        !parts.is_empty() && parts.iter().rev().zip(table.rsplit('.')).all(|(part, own)| part.eq_ignore_ascii_case(own))
    };
    let (lexed, mut found) = (lex(text, Profile::of(dialect)), Vec::new());
    for tokens in lexed.tokens.split(|token| token.is(";")) {
        if !tokens.first().is_some_and(|first| first.is_any("create alter comment copy")) {
            continue;
        }
        // Whether the statement is about the table, and whether the list that REFERENCES has opened is.
        let (mut is_about, mut referred, mut at) = (None, None, 1);
        while let Some(token) = tokens.get(at).filter(|token| !token.is_any("select view function procedure")) {
            let previous = &tokens[at - 1];
            let parts = dotted(&tokens[at..]);
            let end = at + (2 * parts.len()).max(2) - 1;
            let is_call = tokens.get(end).is_some_and(|next| next.is("("));
            match parts.split_last() {
                _ if token.is(")") => referred = None,
                Some(_) if previous.is("references") => referred = Some(is_table(&parts)).filter(|_| is_call),
                Some(_)
                    if token.is_any("if not exists only table column")
                        && token.kind == TokenKind::Word
                        && is_about.is_none() => {}
                Some(_)
                    if is_about.is_none()
                        && previous.is_any("table exists only on copy")
                        && !tokens[..at].iter().any(|it| it.is_any("index trigger policy")) =>
                {
                    is_about = Some(is_table(&parts));
                }
                Some(_) if is_about.is_none() && previous.is_any("on only") => is_about = Some(is_table(&parts)),
                Some((name, qualifier)) if name.eq_ignore_ascii_case(column) && !is_call => {
                    let is_own = referred.or(is_about) == Some(true);
                    let is_row = matches!(qualifier, [row] if is_among(row, "new old")) && is_own;
                    if is_table(qualifier) || is_row || qualifier.is_empty() && is_own && previous.is_any(BEFORE_COLUMN)
                    {
                        found.push(tokens[end - 1].at..tokens[end - 1].end());
                    }
                }
                _ => {}
            }
            at = end;
        }
    }
    found
}
