//! Cuts tokens into statements, so that one that does not parse costs only itself.

use super::cursor::find;
use super::lex::Token;
use crate::dialect::{Grammar, Profile};

pub(super) fn statements<'t, 'a>(text: &str, tokens: &'t [Token<'a>], profile: &Profile) -> Vec<&'t [Token<'a>]> {
    let (mut found, mut start) = (Vec::new(), 0);
    let (mut parentheses, mut blocks) = (0usize, 0usize);
    for (index, token) in tokens.iter().enumerate() {
        let head = &tokens[start..index];
        let next = tokens.get(index + 1);
        let creates = |what: &str| {
            head.first().is_some_and(|first| first.is("create")) && head.iter().take(5).any(|word| word.is_any(what))
        };
        let starts_line = || text[..token.at].trim_end_matches([' ', '\t']).ends_with('\n');
        let ends_line = || next.is_none_or(|next| text.get(token.end()..next.at).is_some_and(|gap| gap.contains('\n')));
        let is_go = || token.is("go") && starts_line() && ends_line();
        let mut next_start = None;
        if profile.grammar == Grammar::Tsql && creates("procedure proc function trigger") {
            // Its body reaches to the end of the batch.
            next_start = is_go().then_some(index + 1);
        } else if profile.grammar == Grammar::Tsql && parentheses == 0 && starts_unannounced(head, token) {
            next_start = Some(index);
        } else if token.is("(") {
            parentheses += 1;
        } else if token.is(")") {
            parentheses = parentheses.saturating_sub(1);
        } else if token.is(";") {
            next_start = (blocks == 0 && !(parentheses > 0 && creates("rule"))).then_some(index + 1);
        } else if token.is("begin") && creates("trigger function procedure") || token.is("case") && blocks > 0 {
            blocks += usize::from(!head.last().is_some_and(|last| last.is("end")));
        } else if token.is("end") && !next.is_some_and(|next| next.is_any("if loop while repeat for")) {
            blocks = blocks.saturating_sub(1);
        } else if is_go() {
            next_start = Some(index + 1);
        } else if parentheses == 0 && blocks == 0 && starts_definition(token, next) && starts_line() {
            // The semicolon before it was forgotten, or the dialect needs none.
            next_start = head
                .first()
                .is_some_and(|first| !first.is_any("grant revoke explain") && !creates("schema"))
                .then_some(index);
        }
        if let Some(next_start) = next_start {
            found.push(head);
            (start, parentheses, blocks) = (next_start, 0, 0);
        }
    }
    found.push(&tokens[start..]);
    found.retain(|statement| !statement.is_empty());
    found
}

/// T-SQL needs no semicolons, so a statement starts at any keyword that cannot go on with the one before.
fn starts_unannounced(head: &[Token], token: &Token) -> bool {
    const STARTS: &str = "select insert update delete merge set declare exec execute print if else begin end while return \
        truncate create alter drop commit rollback raiserror throw open fetch close deallocate";
    let (Some(first), Some(last)) = (head.first().filter(|_| token.is_any(STARTS)), head.last()) else { return false };
    let has = |words: &str| find(head, |token| token.is_any(words)).is_some();
    let in_case =
        || head.iter().filter(|token| token.is("case")).count() > head.iter().filter(|token| token.is("end")).count();
    if last.is_any(". union all except intersect as for then on or , rows")
        || first.is_any("grant revoke deny")
        || in_case()
    {
        return false;
    }
    match token.text.to_ascii_lowercase().as_str() {
        "select" | "exec" | "execute" if has("insert") => has("select values exec execute"),
        "select" | "insert" | "update" | "delete" | "merge" if first.is("with") => {
            has("select insert update delete merge")
        }
        "set" => !first.is("alter") && !has("merge") && (!has("update") || has("set")),
        "alter" | "drop" => !first.is("alter") || has("add drop column"),
        "if" => !first.is_any("drop alter") || head.len() > 2 && !last.is_any("column constraint"),
        _ => true,
    }
}

fn starts_definition(token: &Token, next: Option<&Token>) -> bool {
    token.is_any("create alter drop")
        && next.is_some_and(|next| next.is_any("table view materialized or temp temporary"))
        || token.is("create") && next.is_some_and(|next| next.is_any("index unique function trigger"))
}
