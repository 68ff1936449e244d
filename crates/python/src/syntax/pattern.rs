//! Lowers `match` to the chain of `if` that it amounts to.

use seamcheck_model::Name;
use tree_sitter::Node;

use super::{Lowering, children};
use crate::ir::{Comparison, Expr, ExprKind, Stmt, Test};

/// The steps from the subject to the part that a pattern is about: for each, the key's node.
type Keys<'t> = Vec<Node<'t>>;

impl Lowering<'_> {
    pub(super) fn match_statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let subject = Name::from(format!("<match {}>", node.start_byte()));
        let target = Expr { kind: ExprKind::Name(subject.clone()), span: self.span(node) };
        out.push(Stmt::Assign { targets: vec![target], value: self.field(node, "subject"), annotation: None });
        let cases = node.child_by_field_name("body").map(children).unwrap_or_default();
        let mut arms = Vec::new();
        for case in cases.into_iter().filter(|case| case.kind() == "case_clause") {
            let (mut conditions, mut then) = (Vec::new(), Vec::new());
            let patterns: Vec<Node> =
                children(case).into_iter().filter(|child| child.kind() == "case_pattern").collect();
            match patterns.as_slice() {
                [only] => self.pattern(*only, &subject, &Vec::new(), &mut conditions, &mut then),
                _ => self.opaque_pattern(case, &patterns, &subject, &Vec::new(), &mut conditions, &mut then),
            }
            // The guard may use the captures, so here it only makes the arm conditional.
            if let Some(guard) = case.child_by_field_name("guard") {
                conditions.push(Expr {
                    kind: ExprKind::Other(vec![self.part(&subject, &Vec::new(), guard)]),
                    span: self.span(guard),
                });
                then.push(Stmt::Expr(self.other(guard)));
            }
            then.extend(self.field_block(case, "consequence"));
            let test = |expr: Expr| Test {
                key: u64::from(expr.span.start) << 32 | u64::from(expr.span.end),
                negated: false,
                expr,
            };
            let both = |a: Expr, b: Expr| Expr {
                span: seamcheck_model::Span { end: b.span.end + 1, ..a.span },
                kind: ExprKind::Logical(Box::new(test(a)), true, Box::new(b)),
            };
            let condition = conditions
                .into_iter()
                .reduce(both)
                .unwrap_or(Expr { kind: ExprKind::Bool(true), span: self.span(case) });
            arms.push((test(condition), then));
        }
        out.extend(
            arms.into_iter().rev().fold(Vec::new(), |otherwise, (test, then)| vec![Stmt::If { test, then, otherwise }]),
        );
    }

    /// `subject[key][key]…`
    fn part(&mut self, subject: &Name, keys: &Keys, at: Node) -> Expr {
        let span = self.span(at);
        let whole = Expr { kind: ExprKind::Name(subject.clone()), span };
        keys.iter()
            .fold(whole, |outer, key| Expr { kind: ExprKind::Index(Box::new(outer), Box::new(self.expr(*key))), span })
    }

    fn pattern<'t>(
        &mut self,
        node: Node<'t>,
        subject: &Name,
        keys: &Keys<'t>,
        conditions: &mut Vec<Expr>,
        captures: &mut Vec<Stmt>,
    ) {
        let (parts, span) = (children(node), self.span(node));
        let is_literal = |node: &Node| {
            matches!(node.kind(), "string" | "concatenated_string" | "integer" | "true" | "false" | "none")
                || node.kind() == "dotted_name" && node.named_child_count() > 1
        };
        let mut compare = |left: Expr, comparison, right: Expr| {
            conditions.push(Expr { kind: ExprKind::Compare(Box::new(left), comparison, Box::new(right)), span })
        };
        match node.kind() {
            "case_pattern" => {
                parts.first().into_iter().for_each(|inner| self.pattern(*inner, subject, keys, conditions, captures))
            }
            _ if is_literal(&node) => compare(self.part(subject, keys, node), Comparison::Equal, self.expr(node)),
            "union_pattern" if parts.iter().all(is_literal) => {
                let choices =
                    Expr { kind: ExprKind::Sequence(parts.iter().map(|choice| self.expr(*choice)).collect()), span };
                compare(self.part(subject, keys, node), Comparison::In, choices);
            }
            "dotted_name" => captures.push(Stmt::Assign {
                targets: vec![self.target(node)],
                value: self.part(subject, keys, node),
                annotation: None,
            }),
            "dict_pattern" => {
                let values: Vec<Node> = node.children_by_field_name("value", &mut node.walk()).collect();
                let named: Vec<Node> =
                    node.children_by_field_name("key", &mut node.walk()).filter(Node::is_named).collect();
                for (key, value) in named.into_iter().zip(values) {
                    let has = ExprKind::Compare(
                        Box::new(self.expr(key)),
                        Comparison::In,
                        Box::new(self.part(subject, keys, key)),
                    );
                    conditions.push(Expr { kind: has, span: self.span(key) });
                    self.pattern(value, subject, &[keys.as_slice(), &[key]].concat(), conditions, captures);
                }
            }
            _ => self.opaque_pattern(node, &parts, subject, keys, conditions, captures),
        }
    }

    /// A pattern that is not modelled: it depends on the subject somehow, and what it captures is unknown.
    fn opaque_pattern(
        &mut self,
        node: Node,
        parts: &[Node],
        subject: &Name,
        keys: &Keys,
        conditions: &mut Vec<Expr>,
        captures: &mut Vec<Stmt>,
    ) {
        let span = self.span(node);
        conditions.push(Expr { kind: ExprKind::Other(vec![self.part(subject, keys, node)]), span });
        let mut pending = parts.to_vec();
        while let Some(part) = pending.pop() {
            let is_class = part.parent().is_some_and(|parent| parent.kind() == "class_pattern");
            if part.kind() == "dotted_name" && part.named_child_count() == 1 && !is_class {
                captures.push(Stmt::Assign {
                    targets: vec![self.target(part)],
                    value: Expr { kind: ExprKind::Other(Vec::new()), span },
                    annotation: None,
                });
            }
            pending.extend(children(part));
        }
    }
}
