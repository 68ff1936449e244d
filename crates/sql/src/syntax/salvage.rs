//! Recovers the relations of a statement that sqlparser refused, with the error-tolerant tree-sitter grammar.

use tree_sitter::Tree;

use super::Parser;
use super::cursor::Cursor;
use super::lex::{Token, TokenKind};
use crate::ir::TableName;

/// Error recovery is much slower than parsing, and the start of a statement is enough to name its seams.
const MOST_TOKENS: usize = 1500;

fn parse(sql: &str) -> Option<Tree> {
    let mut parser = tree_sitter::Parser::new();
    parser.set_language(&tree_sitter_sequel::LANGUAGE.into()).ok()?;
    parser.parse(sql, None)
}

/// Where each match of [`seamcheck_queries::SQL_RELATIONS`] starts. To compile that query for so large a grammar takes
/// a twentieth of the time of a whole check.
fn relations(tree: &Tree) -> Vec<usize> {
    let (mut found, mut pending, mut cursor) = (Vec::new(), vec![tree.root_node()], tree.walk());
    while let Some(parent) = pending.pop() {
        for child in parent.named_children(&mut cursor) {
            if child.kind() == "object_reference" && matches!(parent.kind(), "relation" | "insert" | "from") {
                found.push(child.start_byte());
            }
            pending.push(child);
        }
    }
    found.sort_unstable();
    found
}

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
        let Some(tree) = parse(&plain) else { return Vec::new() };
        let mut found = Vec::from_iter(relations(&tree).iter().filter_map(|start| starts.binary_search(start).ok()));
        // Inside an error node the grammar may keep no structure at all.
        if found.is_empty() {
            found.extend((1..tokens.len()).filter(|index| tokens[index - 1].is_any("from join into update")));
        }
        let is_cte = |name: &Token| {
            tokens.windows(3).any(|three| three[0].text == name.text && three[1].is("as") && three[2].is("("))
        };
        let named = found
            .into_iter()
            .filter(|index| !is_cte(&tokens[*index]) && !tokens[*index].is_any("where select set lateral"));
        named.filter_map(|index| self.table_name(&mut Cursor::new(&tokens[index..]))).collect()
    }
}

#[cfg(test)]
mod tests {
    use tree_sitter::{Query, QueryCursor, StreamingIterator};

    #[test]
    fn the_walk_finds_what_the_query_does() {
        let sql = "INSERT INTO a SELECT f(x) FROM s.b JOIN c ON b.x ? c.y; DELETE FROM d WHERE";
        let (tree, mut cursor, mut starts) = (super::parse(sql).unwrap(), QueryCursor::new(), Vec::new());
        let query = Query::new(&tree.language(), seamcheck_queries::SQL_RELATIONS).unwrap();
        let mut matches = cursor.matches(&query, tree.root_node(), sql.as_bytes());
        while let Some(found) = matches.next() {
            starts.push(found.captures()[0].node.start_byte());
        }
        assert_eq!((starts.len(), super::relations(&tree)), (4, starts));
    }
}
