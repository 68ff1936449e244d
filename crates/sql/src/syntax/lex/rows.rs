//! Drops a dump's rows as they are lexed, so that its tokens never take more room than its DDL does.
//!
//! Two rows, or two INSERTs, that differ only in their constants have the same verdicts. A few of each form are kept.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{STOP, Token, TokenKind};

/// A shorter text is no dump, and each of its statements keeps its reads.
pub(super) const LEAST_BYTES: usize = 1 << 20;
const KEPT: usize = 16;

#[derive(Default)]
pub(super) struct Rows {
    /// The first token of the INSERT that is being lexed, and that of its current row.
    statement: Option<usize>,
    row: Option<usize>,
    depth: usize,
    has_values: bool,
    /// How often each form has come: for rows in this statement, and for statements since the last of another kind.
    rows: BTreeMap<u64, usize>,
    statements: BTreeMap<u64, usize>,
}

fn is_repeat(tokens: &[Token], counts: &mut BTreeMap<u64, usize>) -> bool {
    let mut form = DefaultHasher::new();
    for token in tokens {
        let is_constant = matches!(token.kind, TokenKind::String | TokenKind::Number)
            || token.is("null")
            || token.is("true")
            || token.is("false");
        if !is_constant && token.text != "-" {
            token.text.hash(&mut form);
        }
    }
    let count = counts.entry(form.finish()).or_default();
    *count += 1;
    *count > KEPT
}

impl Rows {
    /// Looks at the token that has just been added.
    pub fn note(&mut self, tokens: &mut Vec<Token>) {
        let Some(&last) = tokens.last() else { return };
        let starts = self.depth == 0 && (last.is("insert") || last.is("replace") && self.statement.is_none());
        let ends = self.depth == 0 && (last.text == ";" || last.is("go") || last.is(STOP));
        if (starts || ends)
            && let Some(first) = self.statement.take()
        {
            let end = tokens.len() - usize::from(starts);
            if self.has_values && is_repeat(&tokens[first..end], &mut self.statements) {
                tokens.drain(first..end);
            }
        }
        if starts {
            (self.statement, self.row, self.has_values) = (Some(tokens.len() - 1), None, false);
            self.rows.clear();
        } else if self.statement.is_none() {
            if !ends && !last.is_any("begin start transaction commit") {
                self.statements.clear();
            }
        } else if last.text == "(" {
            let comma = tokens.len() - 2;
            if self.depth == 0 && self.has_values && tokens[comma].text == "," {
                self.row = Some(comma);
            }
            self.depth += 1;
        } else if last.text == ")" {
            self.depth = self.depth.saturating_sub(1);
            if self.depth == 0
                && let Some(first) = self.row.take()
                && is_repeat(&tokens[first..], &mut self.rows)
            {
                tokens.truncate(first);
            }
        } else if self.depth == 0 && last.is("values") {
            self.has_values = true;
        }
    }
}
