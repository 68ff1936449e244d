//! Expressions.

use seamcheck_eval::ir::{Comparison, Expr, ExprKind, Stmt};
use seamcheck_front::NESTING_LIMIT;
use seamcheck_front::make::{self, at};
use seamcheck_front::tree::{child, children, operator, summands};
use seamcheck_model::{Span, with_stack};
use tree_sitter::Node;

use super::Lowering;

impl Lowering<'_> {
    pub(super) fn field(&mut self, node: Node, field: &str) -> Expr {
        node.child_by_field_name(field).map_or(make::unknown(self.b.span(node)), |own| self.expr(own))
    }

    pub(super) fn arguments(&mut self, node: Node) -> Vec<Expr> {
        node.child_by_field_name("arguments")
            .map(children)
            .unwrap_or_default()
            .into_iter()
            .map(|own| self.expr(own))
            .collect()
    }

    pub(super) fn expr(&mut self, node: Node) -> Expr {
        let span = self.b.span(node);
        if self.b.depth > NESTING_LIMIT {
            self.b.lose(span, span, "it is nested too deeply");
            return make::unknown(span);
        }
        self.b.depth += 1;
        let lowered = with_stack(|| self.sound(node, span));
        self.b.depth -= 1;
        lowered
    }

    pub(super) fn assigned_value(&mut self, node: Node) -> Expr {
        match operator(node) {
            "=" => self.field(node, "right"),
            "+=" => make::sum(vec![self.field(node, "left"), self.field(node, "right")], self.b.span(node)),
            _ => make::other(vec![self.field(node, "right")], self.b.span(node)),
        }
    }

    fn sound(&mut self, node: Node, span: Span) -> Expr {
        let text = self.b.spelling(node);
        match node.kind() {
            "identifier" => self.name(text, span),
            "this" => make::name("self", span),
            "super" => make::intrinsic("<super>", Vec::new(), span),
            "null_literal" => at(ExprKind::None, span),
            "true" | "false" => at(ExprKind::Bool(text == "true"), span),
            "decimal_integer_literal" if let Ok(number) = text.parse() => at(ExprKind::Int(number), span),
            "decimal_integer_literal" | "decimal_floating_point_literal" | "hex_integer_literal" => {
                at(ExprKind::Number, span)
            }
            "string_literal" | "character_literal" => {
                let quotes = if text.starts_with("\"\"\"") { 3 } else { 1 };
                let inside = Span {
                    start: span.start + quotes,
                    end: span.end.saturating_sub(quotes).max(span.start + quotes),
                    ..span
                };
                make::escaped(self.b.text(inside), inside, span)
            }
            "parenthesized_expression" if let Some(inner) = children(node).pop() => self.expr(inner),
            "cast_expression" | "array_creation_expression" => self.field(node, "value"),
            "array_initializer" | "element_value_array_initializer" => {
                make::list(children(node).into_iter().map(|own| self.expr(own)).collect(), span)
            }
            "class_literal" => children(node).pop().and_then(|own| self.named_type(own)).unwrap_or(make::unknown(span)),
            "field_access" => {
                let place = self.b.span(node.child_by_field_name("field").unwrap_or(node));
                make::attribute(self.field(node, "object"), self.b.text(place), place)
            }
            "array_access" => make::index(self.field(node, "array"), self.field(node, "index"), span),
            "unary_expression" => match (operator(node), self.field(node, "operand")) {
                ("!", inner) => make::not(inner, span),
                (_, inner) => make::other(vec![inner], span),
            },
            "binary_expression" => match operator(node) {
                "+" => make::sum(summands(node).into_iter().map(|own| self.expr(own)).collect(), span),
                operator => {
                    let (left, right) = (self.field(node, "left"), self.field(node, "right"));
                    match operator {
                        "&&" | "||" => self.b.logical(left, operator == "&&", right, span),
                        _ => make::binary(left, operator, right, span),
                    }
                }
            },
            "instanceof_expression" => {
                let value = self.field(node, "left");
                let named = node.child_by_field_name("name").map(|own| self.b.declare(self.b.spelling(own)));
                let name = named.unwrap_or_else(|| self.b.temporary());
                make::other(vec![at(ExprKind::Walrus(name, Box::new(value)), span)], span)
            }
            "ternary_expression" => {
                let [test, then, otherwise] =
                    ["condition", "consequence", "alternative"].map(|own| self.field(node, own));
                self.b.choice(test, then, otherwise, span)
            }
            "assignment_expression" | "update_expression" => {
                let value = if node.kind() == "update_expression" {
                    at(ExprKind::Number, span)
                } else {
                    self.assigned_value(node)
                };
                match children(node).first().map(|own| self.target(*own).kind) {
                    Some(ExprKind::Name(name)) => at(ExprKind::Walrus(name, Box::new(value)), span),
                    _ => value,
                }
            }
            "method_invocation" => self.call(node, span),
            "object_creation_expression" => self.creation(node, span),
            "method_reference" if let [owner, name] = children(node)[..] => {
                make::attribute(self.expr(owner), self.b.spelling(name), self.b.span(name))
            }
            "lambda_expression" => {
                self.b.enter_function();
                let (parameters, mut body) = (self.parameters(node.child_by_field_name("parameters")), Vec::new());
                match node.child_by_field_name("body") {
                    Some(own) if own.kind() == "block" => self.statement(own, &mut body),
                    own => body.push(Stmt::Return(own.map(|own| self.expr(own)))),
                }
                let place = self.b.span(node.child_by_field_name("parameters").unwrap_or(node));
                make::lambda(self.b.function("<lambda>", place, parameters, body), span)
            }
            "switch_expression" => {
                let mut body = Vec::new();
                self.b.enter_function();
                self.switch(node, true, &mut body);
                body.push(Stmt::Raise(None));
                make::call(make::lambda(self.b.function("<switch>", span, Vec::new(), body), span), Vec::new(), span)
            }
            _ => make::unknown(span),
        }
    }

    fn call(&mut self, node: Node, span: Span) -> Expr {
        let place = self.b.span(node.child_by_field_name("name").unwrap_or(node));
        let name = self.b.text(place);
        let owner = match node.child_by_field_name("object") {
            Some(own) => Some(self.expr(own)),
            None => self.owner(name, true, place),
        };
        let mut arguments = self.arguments(node);
        match (owner, name, arguments.len()) {
            (Some(owner), "size" | "length", 0) => make::intrinsic("<len>", vec![owner], span),
            (Some(owner), "isEmpty", 0) => make::compare(
                make::intrinsic("<len>", vec![owner], span),
                Comparison::Equal,
                at(ExprKind::Int(0), span),
                span,
            ),
            (Some(owner), "equals", 1) => make::compare(owner, Comparison::Equal, arguments.remove(0), span),
            (Some(owner), ..) => make::call(make::attribute(owner, name, place), arguments, span),
            // A static method, called from its class's body, has no class to be handed yet.
            (None, ..) if self.classes.iter().any(|own| own.methods.contains_key(name)) => {
                make::call(make::name(name, place), [make::unknown(place)].into_iter().chain(arguments).collect(), span)
            }
            (None, ..) => make::call(make::name(name, place), arguments, span),
        }
    }

    fn creation(&mut self, node: Node, span: Span) -> Expr {
        let class = node.child_by_field_name("type").and_then(|own| self.named_type(own));
        let arguments = self.arguments(node);
        if child(node, "class_body").is_none() {
            return make::call(class.unwrap_or(make::unknown(span)), arguments, span);
        }
        // The methods of a class that has no name are entries, and no call is followed into them.
        self.b.enter_function();
        let body = vec![self.class("<class>", node, false)];
        let holder = make::lambda(self.b.function("<class>", Span { end: span.start, ..span }, Vec::new(), body), span);
        make::call(make::unknown(span), [holder].into_iter().chain(arguments).collect(), span)
    }
}
