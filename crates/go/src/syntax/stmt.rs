//! Statements.
//!
//! To return an error that is not nil is to raise, so that the zero values beside it reach no caller. Any other error is
//! unknown, so that the code which handles one is still looked at.

use seamcheck_eval::ir::{Comparison, Expr, ExprKind, Stmt};
use seamcheck_front::make::{self, at};
use seamcheck_front::tree::{child, children, fields, operator};
use seamcheck_model::{Access, Span, with_stack};
use tree_sitter::Node;

use super::Lowering;

fn listed<'t>(node: Node<'t>, field: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(field)
        .map(|own| if own.kind() == "expression_list" { children(own) } else { vec![own] })
        .unwrap_or_default()
}

impl Lowering<'_> {
    /// Those of a block or of a case, in the scope that is current.
    pub(super) fn statements(&mut self, node: Option<Node>, out: &mut Vec<Stmt>) {
        for inner in node.map(children).unwrap_or_default() {
            match inner.kind() {
                "statement_list" => children(inner).into_iter().for_each(|own| self.statement(own, out)),
                "ERROR" => self.statement(inner, out),
                _ => {}
            }
        }
    }

    fn block(&mut self, node: Option<Node>) -> Vec<Stmt> {
        let mut out = Vec::new();
        self.b.enter_block();
        match node {
            Some(own) if own.kind() == "if_statement" => self.statement(own, &mut out),
            _ => self.statements(node, &mut out),
        }
        self.b.leave_block();
        out
    }

    pub(super) fn statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        if let Some(lost) = self.b.refuse(node) {
            return out.push(lost);
        }
        let has_scope =
            matches!(node.kind(), "if_statement" | "for_statement") || node.kind().ends_with("switch_statement");
        self.b.depth += 1;
        if has_scope {
            self.b.enter_block();
            node.child_by_field_name("initializer").into_iter().for_each(|own| self.statement(own, out));
        }
        with_stack(|| self.sound_statement(node, out));
        if has_scope {
            self.b.leave_block();
        }
        self.b.depth -= 1;
    }

    fn sound_statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let (span, field) = (self.b.span(node), |name: &str| node.child_by_field_name(name));
        match node.kind() {
            "block" => out.extend(self.block(Some(node))),
            "const_declaration" | "var_declaration" | "var_spec_list" | "type_declaration" | "labeled_statement" => {
                // What comes before a label may be jumped over.
                let label = self.b.field_text(node, "label");
                if !label.is_empty() && self.b.text(Span { start: 0, ..span }).contains(&format!("goto {label}")) {
                    *out = vec![self.b.branch(make::unknown(span), std::mem::take(out), Vec::new())];
                }
                children(node).into_iter().for_each(|own| self.statement(own, out));
            }
            "type_spec" | "type_alias" => self.define_type(node, out),
            // A constant of a type that has a `String` is not formatted as its value.
            "const_spec" | "var_spec"
                if field("value").is_none() || field("type").is_some_and(|own| self.has_string(own)) =>
            {
                for name in fields(node, "name") {
                    let target = self.target(name, true);
                    out.push(self.zeroed(target, field("type")));
                }
            }
            "const_spec" | "var_spec" => self.assignment(&fields(node, "name"), &listed(node, "value"), true, out),
            "short_var_declaration" | "receive_statement" => {
                self.assignment(&listed(node, "left"), &listed(node, "right"), true, out)
            }
            "assignment_statement" => match (operator(node), &listed(node, "left")[..], &listed(node, "right")[..]) {
                ("=", left, right) => self.assignment(left, right, false, out),
                (operator, [left], [right]) => {
                    let parts = vec![self.expr(*left), self.expr(*right)];
                    let value = if operator == "+=" { make::sum(parts, span) } else { make::other(parts, span) };
                    out.push(make::assign(self.target(*left, false), value));
                }
                _ => {}
            },
            "inc_statement" | "dec_statement" => {
                out.extend(
                    children(node)
                        .first()
                        .map(|own| make::assign(self.target(*own, false), at(ExprKind::Number, span))),
                );
            }
            "expression_statement" | "go_statement" | "defer_statement" => {
                let Some(call) = children(node).pop() else { return };
                let callee = call.child_by_field_name("function");
                let is_put_off =
                    node.kind() == "defer_statement" && callee.is_some_and(|own| own.kind() == "func_literal");
                let value = self.expr(callee.filter(|_| is_put_off).unwrap_or(call));
                let name = callee.map_or("", |own| self.b.spelling(own));
                let method = name.rsplit('.').next().unwrap_or("").trim_end_matches(['f', 'w']).trim_end_matches("ln");
                let ends = matches!(name, "panic" | "os.Exit") || matches!(method, "Fatal" | "Panic");
                out.push(if ends && node.kind() == "expression_statement" {
                    Stmt::Raise(Some(value))
                } else {
                    Stmt::Expr(value)
                });
            }
            "send_statement" => {
                let sent = Vec::from_iter(field("value").map(|own| self.expr(own)));
                out.push(Stmt::Expr(make::call(make::unknown(span), sent, span)));
            }
            "return_statement" => self.leave(node, out),
            "break_statement" => out.push(Stmt::Break),
            "continue_statement" => out.push(Stmt::Continue),
            "if_statement" => {
                let test = field("condition").map_or(make::unknown(span), |own| self.test(own));
                let is_failure = self
                    .b
                    .field_text(node, "condition")
                    .strip_suffix("!= nil")
                    .is_some_and(|own| own.trim().to_lowercase().ends_with("err"));
                let outer = self.results.has_failed;
                self.results.has_failed |= is_failure;
                let then = self.block(field("consequence"));
                self.results.has_failed = outer;
                let otherwise = self.block(field("alternative"));
                out.push(self.b.branch(test, then, otherwise));
            }
            "for_statement" => self.for_statement(node, out),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => self.switch(node, out),
            _ => {}
        }
    }

    fn has_string(&self, kind: Node) -> bool {
        let name = self.b.spelling(kind);
        let body = self.b.source.split_once(&format!(" {name}) String() string {{")).map(|(_, rest)| rest.trim_start());
        self.b.is_at_top_level() && body.is_some_and(|own| !own.starts_with("return string("))
    }

    fn target(&mut self, node: Node, declares: bool) -> Expr {
        let (span, text) = (self.b.span(node), self.b.spelling(node));
        match node.kind() {
            "identifier" if text == "_" => make::name(self.b.temporary(), span),
            "identifier" => make::name(if declares { self.b.declare(text) } else { self.b.assigned(text) }, span),
            "index_expression" => make::index(self.field(node, "operand"), self.field(node, "index"), span),
            "unary_expression" | "parenthesized_expression" if let Some(inner) = children(node).pop() => {
                self.target(inner, false)
            }
            _ => {
                self.results.changed.push(self.b.field_text(node, "operand").into());
                self.expr(node)
            }
        }
    }

    fn assignment(&mut self, left: &[Node], right: &[Node], declares: bool, out: &mut Vec<Stmt>) {
        let Some(span) = right.first().map(|own| self.b.span(*own)) else { return };
        let value = match right {
            [only] if left.len() < 2 => self.expr(*only),
            [only] if matches!(only.kind(), "index_expression" | "type_assertion_expression") => {
                let (value, held) = (self.read(*only, Access::Guarded), self.b.temporary());
                let is_there = make::other(vec![make::name(held.clone(), span)], span);
                make::list(vec![at(ExprKind::Walrus(held, Box::new(value)), span), is_there], span)
            }
            [only] => {
                make::intrinsic("<results>", vec![self.expr(*only), at(ExprKind::Int(left.len() as i64), span)], span)
            }
            all => make::list(all.iter().map(|own| self.expr(*own)).collect(), span),
        };
        let mut targets = Vec::from_iter(left.iter().map(|own| self.target(*own, declares)));
        out.push(match targets.len() {
            0 => Stmt::Expr(value),
            1 => make::assign(targets.remove(0), value),
            _ => make::assign(make::list(targets, span), value),
        });
    }

    fn leave(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let (span, written) = (self.b.span(node), children(node).pop().map(children).unwrap_or_default());
        let mut values = Vec::from_iter(written.iter().map(|own| self.expr(*own)));
        if written.is_empty() {
            values.extend(self.results.names.iter().map(|name| make::name(name.clone(), span)));
        }
        let last = written.last().map_or("", |own| self.b.spelling(*own));
        let is_new_error = ["errors.", "fmt.Errorf("].iter().any(|start| last.starts_with(start));
        if self.results.may_fail && (is_new_error || self.results.has_failed && last.to_lowercase().ends_with("err")) {
            return out.push(Stmt::Raise(Some(make::other(values, span))));
        }
        if self.results.may_fail && (values.len() > 1 || last == "nil") {
            let error = Vec::from_iter(values.pop());
            values.push(make::other(error, span));
        }
        out.push(Stmt::Return(if values.len() > 1 {
            Some(at(ExprKind::Sequence(values, true), span))
        } else {
            values.pop()
        }));
    }

    fn for_statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let (span, body) = (self.b.span(node), node.child_by_field_name("body"));
        if let Some(range) = child(node, "range_clause") {
            let (left, declares) = (listed(range, "left"), self.b.spelling(range).contains(":="));
            let over = make::intrinsic(
                if left.len() == 2 { "<pairs>" } else { "<keys>" },
                vec![self.field(range, "right")],
                span,
            );
            let mut targets = Vec::from_iter(left.iter().map(|own| self.target(*own, declares)));
            let target = if targets.len() == 2 { Some(make::list(targets, span)) } else { targets.pop() };
            let (target, body) = (target.unwrap_or_else(|| make::name(self.b.temporary(), span)), self.block(body));
            return out.push(self.b.repeat(Some(target), over, body));
        }
        let clause = child(node, "for_clause");
        let part = |name: &str| clause?.child_by_field_name(name);
        part("initializer").into_iter().for_each(|own| self.statement(own, out));
        let test = if clause.is_some() {
            part("condition")
        } else {
            children(node).into_iter().find(|own| Some(*own) != body)
        };
        let test = test.map_or(at(ExprKind::Bool(true), span), |own| self.test(own));
        let mut body = self.block(body);
        part("update").into_iter().for_each(|own| self.statement(own, &mut body));
        out.push(self.b.repeat(None, test, body));
    }

    fn switch(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let (span, is_of_type) = (self.b.span(node), node.kind() == "type_switch_statement");
        let subject = node.child_by_field_name("value").map(|own| {
            let value = self.read(own, if is_of_type { Access::Guarded } else { Access::Optional });
            let name = match listed(node, "alias").first() {
                Some(alias) => self.b.declare(self.b.spelling(*alias)),
                None => self.b.temporary(),
            };
            out.push(make::assign(make::name(name.clone(), span), value));
            name
        });
        let cases = Vec::from_iter(children(node).into_iter().filter(|own| own.kind().ends_with("_case")));
        let mut arms = Vec::new();
        for (index, case) in cases.iter().enumerate() {
            let own = self.b.span(*case);
            let mut labels = Vec::from_iter(listed(*case, "value").into_iter().map(|label| self.test(label)));
            let test = match (case.kind(), &subject) {
                ("default_case", _) => None,
                ("expression_case", Some(name)) => {
                    Some(make::compare(make::name(name.clone(), own), Comparison::In, make::list(labels, own), own))
                }
                ("expression_case", None) if labels.len() == 1 => labels.pop(),
                _ => Some(make::other(
                    labels.into_iter().chain(subject.clone().map(|name| make::name(name, own))).collect(),
                    own,
                )),
            };
            let mut body = Vec::new();
            self.b.enter_block();
            case.child_by_field_name("communication").into_iter().for_each(|own| self.statement(own, &mut body));
            self.statements(Some(*case), &mut body);
            if self
                .b
                .text(Span { start: own.end.saturating_sub(16).max(own.start), ..own })
                .trim_end()
                .ends_with("fallthrough")
            {
                self.statements(cases.get(index + 1).copied(), &mut body);
            }
            self.b.leave_block();
            arms.push((test, body));
        }
        out.extend(self.b.switch(arms, span));
    }
}
