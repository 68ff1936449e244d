//! Statements.

use seamcheck_eval::ir::{Comparison, Expr, ExprKind, Stmt};
use seamcheck_front::make::{self, at};
use seamcheck_front::tree::{child, children, fields};
use seamcheck_model::with_stack;
use tree_sitter::Node;

use super::classes::is_class;
use super::{CONSTRUCTOR, Lowering};

/// How many cases the end of one may fall through into.
const MOST_FALLS: usize = 4;

fn jumps(statements: &[Node]) -> bool {
    statements.last().is_some_and(|last| match last.kind() {
        "block" => jumps(&children(*last)),
        kind => matches!(
            kind,
            "break_statement" | "continue_statement" | "return_statement" | "throw_statement" | "yield_statement"
        ),
    })
}

impl Lowering<'_> {
    fn block(&mut self, node: Option<Node>) -> Vec<Stmt> {
        let mut out = Vec::new();
        node.into_iter().for_each(|own| self.statement(own, &mut out));
        out
    }

    pub(super) fn statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        if let Some(lost) = self.b.refuse(node) {
            return out.push(lost);
        }
        // What a static block assigns stays in its class.
        let has_scope = matches!(
            node.kind(),
            "block" | "for_statement" | "enhanced_for_statement" | "try_with_resources_statement"
        );
        self.b.depth += 1;
        if has_scope {
            self.b.enter_block();
        }
        with_stack(|| self.sound_statement(node, out));
        if has_scope {
            self.b.leave_block();
        }
        self.b.depth -= 1;
    }

    fn sound_statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let (span, field) = (self.b.span(node), |name: &str| node.child_by_field_name(name));
        let lowered = match node.kind() {
            "block" | "labeled_statement" => {
                return children(node).into_iter().for_each(|own| self.statement(own, out));
            }
            "synchronized_statement" => return out.extend(self.block(field("body"))),
            "local_variable_declaration" => {
                return fields(node, "declarator").into_iter().for_each(|own| self.variable(own, field("type"), out));
            }
            "expression_statement" => return children(node).into_iter().for_each(|own| self.effect(own, out)),
            "explicit_constructor_invocation" => {
                let is_own = self.b.field_text(node, "constructor") == "this";
                let owner =
                    if is_own { make::name("self", span) } else { make::intrinsic("<super>", Vec::new(), span) };
                Stmt::Expr(make::call(make::attribute(owner, CONSTRUCTOR, span), self.arguments(node), span))
            }
            "return_statement" => Stmt::Return(children(node).pop().map(|own| self.expr(own))),
            "throw_statement" => Stmt::Raise(children(node).pop().map(|own| self.expr(own))),
            "yield_statement" => Stmt::Return(children(node).pop().map(|own| self.expr(own))),
            "break_statement" => Stmt::Break,
            "continue_statement" => Stmt::Continue,
            "if_statement" => {
                let (test, then) = (self.field(node, "condition"), self.block(field("consequence")));
                let otherwise = self.block(field("alternative"));
                self.b.branch(test, then, otherwise)
            }
            "while_statement" | "do_statement" | "for_statement" => {
                for own in fields(node, "init") {
                    if own.kind() == "local_variable_declaration" {
                        self.statement(own, out)
                    } else {
                        self.effect(own, out)
                    }
                }
                let is_tested = field("condition").is_some() && node.kind() != "do_statement";
                let test = if is_tested { self.field(node, "condition") } else { at(ExprKind::Bool(true), span) };
                let mut body = self.block(field("body"));
                fields(node, "update").into_iter().for_each(|own| self.effect(own, &mut body));
                self.b.repeat(None, test, body)
            }
            "enhanced_for_statement" => {
                let over = self.field(node, "value");
                let target = make::name(self.b.declare(self.b.field_text(node, "name")), span);
                let body = self.block(field("body"));
                self.b.repeat(Some(target), over, body)
            }
            "switch_expression" => return self.switch(node, false, out),
            "try_statement" | "try_with_resources_statement" => self.attempt(node),
            _ if is_class(node) => self.class(self.b.field_text(node, "name"), node, self.classes.is_empty()),
            _ => return,
        };
        out.push(lowered);
    }

    fn variable(&mut self, node: Node, kind: Option<Node>, out: &mut Vec<Stmt>) {
        let span = self.b.span(node);
        let value = node.child_by_field_name("value").map_or(at(ExprKind::None, span), |own| self.expr(own));
        let targets = vec![make::name(self.b.declare(self.b.field_text(node, "name")), span)];
        out.push(Stmt::Assign { targets, value, annotation: self.annotation(kind).map(Box::new) });
    }

    pub(super) fn target(&mut self, node: Node) -> Expr {
        let (span, text) = (self.b.span(node), self.b.spelling(node));
        if node.kind() == "identifier" && self.b.is_local(text) {
            make::name(self.b.assigned(text), span)
        } else {
            self.expr(node)
        }
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&mut self, node: Node, out: &mut Vec<Stmt>) {
        match node.child_by_field_name("left").filter(|_| node.kind() == "assignment_expression") {
            Some(left) => {
                let value = self.assigned_value(node);
                out.push(make::assign(self.target(left), value));
            }
            None if node.kind() == "switch_expression" => self.switch(node, false, out),
            None if self.b.spelling(node).starts_with("System.exit(") => out.push(Stmt::Raise(None)),
            None => out.push(Stmt::Expr(self.expr(node))),
        }
    }

    /// With `returns`, each rule returns its value.
    pub(super) fn switch(&mut self, node: Node, returns: bool, out: &mut Vec<Stmt>) {
        let (span, subject) = (self.b.span(node), self.b.temporary());
        out.push(make::assign(make::name(subject.clone(), span), self.field(node, "condition")));
        let cases = node.child_by_field_name("body").map(children).unwrap_or_default();
        let statements = |case: Node<'_>| children(case).iter().any(|own| own.kind() != "switch_label");
        let (mut arms, mut labels, mut is_default) = (Vec::new(), Vec::new(), false);
        self.b.enter_block();
        for (index, case) in cases.iter().enumerate() {
            for label in children(*case).into_iter().filter(|own| own.kind() == "switch_label") {
                is_default |= children(label).is_empty();
                labels.extend(children(label).into_iter().map(|own| self.expr(own)));
            }
            if !statements(*case) {
                continue;
            }
            let mut body = Vec::new();
            for next in cases[index..].iter().filter(|next| statements(**next)).take(MOST_FALLS) {
                let own = Vec::from_iter(children(*next).into_iter().filter(|own| own.kind() != "switch_label"));
                match &own[..] {
                    [only] if returns && next.kind() == "switch_rule" && only.kind() == "expression_statement" => {
                        body.push(Stmt::Return(children(*only).pop().map(|own| self.expr(own))));
                    }
                    _ => own.iter().for_each(|own| self.statement(*own, &mut body)),
                }
                if next.kind() == "switch_rule" || jumps(&own) {
                    break;
                }
            }
            let (own, labels) = (self.b.span(*case), std::mem::take(&mut labels));
            let test = make::compare(make::name(subject.clone(), span), Comparison::In, make::list(labels, own), own);
            arms.push((if std::mem::take(&mut is_default) { None } else { Some(test) }, body));
        }
        self.b.leave_block();
        out.extend(self.b.switch(arms, span));
    }

    fn attempt(&mut self, node: Node) -> Stmt {
        let (mut body, mut handlers, mut finally) = (Vec::new(), Vec::new(), Vec::new());
        for resource in node.child_by_field_name("resources").map(children).unwrap_or_default() {
            if resource.child_by_field_name("value").is_some() {
                self.variable(resource, resource.child_by_field_name("type"), &mut body);
            }
        }
        body.extend(self.block(node.child_by_field_name("body")));
        for clause in children(node) {
            if let Some(error) = child(clause, "catch_formal_parameter") {
                self.b.enter_block();
                let name = Some(self.b.declare(self.b.field_text(error, "name")));
                let body = self.block(clause.child_by_field_name("body"));
                handlers.push(self.b.handler(
                    node.child_by_field_name("body").map_or(0, |own| children(own).len()),
                    name,
                    body,
                ));
                self.b.leave_block();
            } else if clause.kind() == "finally_clause" {
                finally = self.block(children(clause).pop());
            }
        }
        Stmt::Try { body, handlers, otherwise: Vec::new(), finally }
    }
}
