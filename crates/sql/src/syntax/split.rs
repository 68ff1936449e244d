//! Cuts tokens into statements, so that one that does not parse costs only itself.

use super::lex::Token;

pub(super) fn statements<'t, 'a>(text: &str, tokens: &'t [Token<'a>]) -> Vec<&'t [Token<'a>]> {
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
        let mut next_start = None;
        if token.is("(") {
            parentheses += 1;
        } else if token.is(")") {
            parentheses = parentheses.saturating_sub(1);
        } else if token.is(";") {
            next_start = (blocks == 0 && !(parentheses > 0 && creates("rule"))).then_some(index + 1);
        } else if token.is("begin") && creates("trigger function procedure") || token.is("case") && blocks > 0 {
            blocks += usize::from(!head.last().is_some_and(|last| last.is("end")));
        } else if token.is("end") && !next.is_some_and(|next| next.is_any("if loop while repeat for")) {
            blocks = blocks.saturating_sub(1);
        } else if token.is("go") && starts_line() && ends_line() {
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

fn starts_definition(token: &Token, next: Option<&Token>) -> bool {
    token.is_any("create alter drop")
        && next.is_some_and(|next| next.is_any("table view materialized or temp temporary"))
        || token.is("create") && next.is_some_and(|next| next.is_any("index unique function trigger"))
}
