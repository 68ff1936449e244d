//! Reading tree-sitter's trees.

use seamcheck_eval::ir::Stmt;
use seamcheck_model::Span;
use tree_sitter::Node;

use crate::builder::{Builder, NESTING_LIMIT};

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

pub fn fields<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(field, &mut node.walk()).filter(Node::is_named).collect()
}

pub fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.named_children(&mut node.walk()).find(|child| child.kind() == kind)
}

pub fn operator(node: Node<'_>) -> &str {
    node.child_by_field_name("operator").map_or("", |operator| operator.kind())
}

/// The operands of a chain of `+`, which nests to the left.
pub fn summands(mut node: Node) -> Vec<Node> {
    let mut parts = Vec::new();
    while node.kind() == "binary_expression"
        && operator(node) == "+"
        && let (Some(left), Some(right)) = (node.child_by_field_name("left"), node.child_by_field_name("right"))
    {
        parts.push(right);
        node = left;
    }
    parts.push(node);
    parts.reverse();
    parts
}

/// The first syntax error in `node` that is not inside one of its blocks, which answer for their own.
fn own_error(node: Node) -> Option<Node> {
    let is_block = |kind: &str| kind.ends_with("block") || kind.ends_with("_body") || kind == "statement_list";
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if node.is_error() || node.is_missing() {
            return Some(node);
        }
        let is_own = |child: &Node| child.has_error() && !is_block(child.kind());
        pending.extend(Vec::from_iter(node.children(&mut node.walk()).filter(is_own)).into_iter().rev());
    }
    None
}

impl<'s> Builder<'s> {
    pub fn span(&self, node: Node) -> Span {
        Span::new(self.file, node.byte_range())
    }

    pub fn spelling(&self, node: Node) -> &'s str {
        self.text(self.span(node))
    }

    /// The text of a field, which is empty if the node lacks it.
    pub fn field_text(&self, node: Node, field: &str) -> &'s str {
        node.child_by_field_name(field).map_or("", |own| self.spelling(own))
    }

    /// What stands for a statement that does not parse, or that is nested too deeply.
    pub fn refuse(&mut self, statement: Node) -> Option<Stmt> {
        let whole = self.span(statement);
        if self.depth > NESTING_LIMIT {
            return Some(self.lose(whole, whole, "it is nested too deeply"));
        }
        let error = if statement.has_error() { own_error(statement)? } else { return None };
        let why = if error.is_missing() { format!("`{}` is missing", error.kind()) } else { "invalid syntax".into() };
        Some(self.lose(whole, self.span(error), &why))
    }

    /// Lists the first error in a tree, if no statement has been lost to one.
    pub fn note_errors(&mut self, root: Node) {
        let mut node = root;
        while self.module.problems.is_empty() && node.has_error() {
            match node.children(&mut node.walk()).find(Node::has_error).filter(|_| !node.is_error()) {
                Some(inner) => node = inner,
                None => drop(self.lose(self.span(node), self.span(node), "invalid syntax")),
            }
        }
    }
}
