//! Recovers the relations of a statement that sqlparser refused, with the error-tolerant tree-sitter grammar.

use std::sync::LazyLock;

use tree_sitter::{Query, QueryCursor, StreamingIterator};

use super::Parser;
use super::cursor::Cursor;
use super::lex::{Token, TokenKind};
use crate::ir::TableName;

/// Error recovery is much slower than parsing, and the start of a statement is enough to name its seams.
const MOST_TOKENS: usize = 1500;

static RELATIONS: LazyLock<Query> = LazyLock::new(|| {
    Query::new(&tree_sitter_sequel::LANGUAGE.into(), seamcheck_queries::SQL_RELATIONS)
        .expect("the embedded query fits the grammar")
});

impl Parser<'_> {
    pub(super) fn salvage_relations(&self, tokens: &[Token]) -> Vec<TableName> {
        let tokens = &tokens[..tokens.len().min(MOST_TOKENS)];
        // The grammar knows neither holes nor placeholders, so it gets a plain spelling of each token.
        let (mut plain, mut starts) = (String::new(), Vec::new());
        for token in tokens {
            starts.push(plain.len());
            plain.push_str(match token.kind {
                TokenKind::Template | TokenKind::QuotedName => "name",
                TokenKind::String | TokenKind::Parameter | TokenKind::Number | TokenKind::Unclosed => "1",
                TokenKind::Word | TokenKind::Symbol => token.text,
            });
            plain.push(' ');
        }
        let mut parser = tree_sitter::Parser::new();
        let tree =
            parser.set_language(&tree_sitter_sequel::LANGUAGE.into()).ok().and_then(|()| parser.parse(&plain, None));
        let Some(tree) = tree else { return Vec::new() };
        let mut found = Vec::new();
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.matches(&RELATIONS, tree.root_node(), plain.as_bytes());
        while let Some(matched) = matches.next() {
            found.extend(
                matched.captures().iter().filter_map(|capture| starts.binary_search(&capture.node.start_byte()).ok()),
            );
        }
        // Inside an error node the grammar may keep no structure at all.
        if found.is_empty() {
            found.extend((1..tokens.len()).filter(|index| tokens[index - 1].is_any("from join into update")));
        }
        found.sort_unstable();
        found.dedup();
        let is_cte = |name: &Token| {
            tokens.windows(3).any(|three| three[0].text == name.text && three[1].is("as") && three[2].is("("))
        };
        let named = found
            .into_iter()
            .filter(|index| !is_cte(&tokens[*index]) && !tokens[*index].is_any("where select set lateral"));
        named.filter_map(|index| self.table_name(&mut Cursor::new(&tokens[index..]))).collect()
    }
}
