//! Lowers `match` to the chain of `if` that it amounts to.

use seamcheck_model::{Name, Span};
use tree_sitter::Node;

use super::{Lowering, children};
use seamcheck_eval::ir::{Comparison, Condition, Expr, ExprKind, Stmt};

/// The steps from the subject to the part that a pattern is about: for each, the key's node or a list pattern.
type Keys<'t> = Vec<Node<'t>>;

fn test(expr: Expr) -> Condition {
    Condition { key: u64::from(expr.span.start) << 32 | u64::from(expr.span.end), negated: false, expr }
}

/// With `and` (`true`) or with `or`.
fn joined(conditions: Vec<Expr>, is_and: bool, whole: Span) -> Expr {
    let both = |a: Expr, b: Expr| Expr {
        span: Span { end: b.span.end + 1, ..a.span },
        kind: ExprKind::Logical { left: Box::new(test(a)), is_and, right: Box::new(b) },
    };
    conditions.into_iter().reduce(both).unwrap_or(Expr { kind: ExprKind::Bool(true), span: whole })
}

/// Whether the patterns inside this one are about the subject itself, or about its items.
fn is_transparent(node: Node, text: &str) -> bool {
    node.kind() == "list_pattern"
        || ["int(", "str(", "float(", "bool(", "list(", "dict("].iter().any(|name| text.starts_with(name))
}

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
            arms.push((test(joined(conditions, true, self.span(case))), then));
        }
        out.extend(
            arms.into_iter().rev().fold(Vec::new(), |otherwise, (test, then)| vec![Stmt::If { test, then, otherwise }]),
        );
    }

    /// `subject[key][key]…`
    fn part(&mut self, subject: &Name, keys: &Keys, at: Node) -> Expr {
        let span = self.span(at);
        let whole = Expr { kind: ExprKind::Name(subject.clone()), span };
        keys.iter().fold(whole, |outer, key| {
            let key =
                if key.kind() == "list_pattern" { Expr { kind: ExprKind::Number, span } } else { self.expr(*key) };
            Expr { kind: ExprKind::Index(Box::new(outer), Box::new(key)), span }
        })
    }

    fn capture(&mut self, name: Node, subject: &Name, keys: &Keys) -> Stmt {
        Stmt::Assign { targets: vec![self.target(name)], value: self.part(subject, keys, name), annotation: None }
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
                let choices = Expr {
                    kind: ExprKind::Sequence(parts.iter().map(|choice| self.expr(*choice)).collect(), false),
                    span,
                };
                compare(self.part(subject, keys, node), Comparison::In, choices);
            }
            "union_pattern" if parts.iter().all(|part| part.kind() == "dict_pattern") => {
                let mut arms = Vec::new();
                for part in parts {
                    let mut own = Vec::new();
                    self.pattern(part, subject, keys, &mut own, &mut Vec::new());
                    arms.push(joined(own, true, self.span(part)));
                    // Which of them gave a capture its value is not known.
                    self.opaque_pattern(part, &[part], subject, keys, &mut Vec::new(), captures);
                }
                conditions.push(joined(arms, false, span));
            }
            "as_pattern" if let [inner, alias] = parts[..] => {
                self.pattern(inner, subject, keys, conditions, captures);
                captures.push(self.capture(alias, subject, keys));
            }
            // `int(total)` and `[first, *_]`: whether they match is not modelled, but what they capture is.
            "class_pattern" | "list_pattern" if is_transparent(node, self.text(node)) => {
                conditions.push(Expr { kind: ExprKind::Other(vec![self.part(subject, keys, node)]), span });
                let keys =
                    [keys.as_slice(), if node.kind() == "list_pattern" { std::slice::from_ref(&node) } else { &[] }]
                        .concat();
                for part in parts.into_iter().filter(|part| part.kind() == "case_pattern") {
                    self.pattern(part, subject, &keys, conditions, captures);
                }
            }
            "dotted_name" => captures.push(self.capture(node, subject, keys)),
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
                let rest = parts.iter().filter(|part| part.kind() == "splat_pattern").flat_map(|rest| children(*rest));
                captures.extend(rest.map(|rest| self.capture(rest, subject, keys)).collect::<Vec<_>>());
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
