//! Expressions.

use seamcheck_eval::ir::{Argument, Expr, ExprKind};
use seamcheck_front::NESTING_LIMIT;
use seamcheck_front::make::{self, at};
use seamcheck_front::tables::{MIGRATES, RENAMES_TABLES};
use seamcheck_front::tree::{children, operator, summands};
use seamcheck_model::{Access, Span, with_stack};
use tree_sitter::Node;

use super::Lowering;

impl Lowering<'_> {
    pub(super) fn expr(&mut self, node: Node) -> Expr {
        self.read(node, Access::Optional)
    }

    pub(super) fn test(&mut self, node: Node) -> Expr {
        self.read(node, Access::Guarded)
    }

    pub(super) fn field(&mut self, node: Node, field: &str) -> Expr {
        self.field_as(node, field, Access::Optional)
    }

    fn field_as(&mut self, node: Node, field: &str, access: Access) -> Expr {
        node.child_by_field_name(field).map_or(make::unknown(self.b.span(node)), |own| self.read(own, access))
    }

    /// `access` says what it does here that a map lacks a key.
    pub(super) fn read(&mut self, node: Node, access: Access) -> Expr {
        let span = self.b.span(node);
        if self.b.depth > NESTING_LIMIT {
            self.b.lose(span, span, "it is nested too deeply");
            return make::unknown(span);
        }
        self.b.depth += 1;
        let lowered = with_stack(|| self.sound(node, access, span));
        self.b.depth -= 1;
        lowered
    }

    fn sound(&mut self, node: Node, access: Access, span: Span) -> Expr {
        let text = self.b.spelling(node);
        let inside = Span { start: span.start + 1, end: span.end.saturating_sub(1).max(span.start + 1), ..span };
        match node.kind() {
            "identifier" => self.b.variable(text, span),
            "nil" => at(ExprKind::None, span),
            "true" | "false" => at(ExprKind::Bool(text == "true"), span),
            "int_literal" if let Ok(number) = text.parse() => at(ExprKind::Int(number), span),
            "int_literal" | "float_literal" | "iota" => at(ExprKind::Number, span),
            "raw_string_literal" => Expr { span, ..make::string(self.b.text(inside), inside) },
            "interpreted_string_literal" | "rune_literal" => make::escaped(self.b.text(inside), inside, span),
            "parenthesized_expression" | "literal_element" if let Some(inner) = children(node).pop() => {
                self.read(inner, access)
            }
            "variadic_argument" if let Some(inner) = children(node).pop() => make::star(self.expr(inner)),
            "selector_expression" => {
                let place = self.b.span(node.child_by_field_name("field").unwrap_or(node));
                make::attribute(self.field(node, "operand"), self.b.text(place), place)
            }
            "index_expression" => make::property(self.field(node, "operand"), self.field(node, "index"), access, span),
            "slice_expression" => {
                let whole = Box::new(self.field(node, "operand"));
                let [start, end] =
                    ["start", "end"].map(|name| node.child_by_field_name(name).map(|own| Box::new(self.expr(own))));
                at(ExprKind::Slice(whole, start, end), span)
            }
            // It panics on the nil that a map gives for a key which it lacks.
            "type_assertion_expression" => {
                self.field_as(node, "operand", if access == Access::Guarded { access } else { Access::Required })
            }
            "type_conversion_expression" => self.field_as(node, "operand", access),
            "unary_expression" => match (operator(node), self.field_as(node, "operand", access)) {
                ("!", inner) => make::not(inner, span),
                ("*", inner) => inner,
                ("&", Expr { kind: ExprKind::Name(name), span }) => self.pointer(name, "<pointer>", span),
                ("&", Expr { kind: ExprKind::Attribute(owner, name, place), .. }) => {
                    make::intrinsic("<field pointer>", vec![*owner, make::string(&name, place)], span)
                }
                ("&", inner) => inner,
                ("-", Expr { kind: ExprKind::Int(number), .. }) => at(ExprKind::Int(-number), span),
                ("<-", channel) => make::intrinsic("<next>", vec![channel], span),
                (_, inner) => make::other(vec![inner], span),
            },
            "binary_expression" => match operator(node) {
                "+" => make::sum(summands(node).into_iter().map(|own| self.expr(own)).collect(), span),
                both @ ("&&" | "||") => {
                    let (left, right) = (self.field_as(node, "left", access), self.field_as(node, "right", access));
                    self.b.logical(left, both == "&&", right, span)
                }
                operator => {
                    let access =
                        if self.b.field_text(node, "right") == "nil" { Access::Guarded } else { Access::Optional };
                    make::binary(self.field_as(node, "left", access), operator, self.field(node, "right"), span)
                }
            },
            "call_expression" => self.call(node, span),
            "composite_literal" => {
                self.literal(node.child_by_field_name("type"), node.child_by_field_name("body").unwrap_or(node))
            }
            "func_literal" => make::lambda(self.function("<lambda>", node), span),
            _ => make::unknown(span),
        }
    }

    /// Whoever has a variable's address may give it another value.
    fn pointer(&mut self, name: seamcheck_model::Name, intrinsic: &'static str, span: Span) -> Expr {
        let value = make::intrinsic(intrinsic, vec![make::name(name.clone(), span)], span);
        if self.b.is_local(self.b.text(span)) { at(ExprKind::Walrus(name, Box::new(value)), span) } else { value }
    }

    fn call(&mut self, node: Node, span: Span) -> Expr {
        let callee = self.b.field_text(node, "function");
        let written = node.child_by_field_name("arguments").map(children).unwrap_or_default();
        match (callee, &written[..]) {
            ("make", [kind, length, ..]) if kind.kind() == "slice_type" && self.b.spelling(*length) != "0" => {
                return make::list(vec![make::star(make::unknown(span))], span);
            }
            ("make", [kind, ..]) => return self.zero(*kind),
            ("new", [kind]) if kind.kind() == "selector_expression" => {
                return make::intrinsic("<new>", vec![self.expr(*kind)], span);
            }
            ("new", [kind]) if kind.kind().ends_with("type") || kind.kind() == "type_identifier" => {
                return self.zero(*kind);
            }
            ("new", [value]) => return make::intrinsic("<new>", vec![self.expr(*value)], span),
            ("string", [value]) => return self.expr(*value),
            _ if callee.ends_with(".AutoMigrate") => self.b.attach(MIGRATES),
            _ => {}
        }
        let decodes = callee.ends_with(".Unmarshal") || callee.ends_with(".Decode");
        let method = callee.rsplit('.').next().unwrap_or("");
        let registers = method.starts_with("Add") && method.contains("Migration")
            || method.contains("Register") && callee.to_lowercase().contains("migrat");
        let down = written.last().copied().filter(|_| registers && written.len() > 1);
        let mut arguments = Vec::new();
        for own in written {
            let variable =
                own.child_by_field_name("operand").filter(|inner| operator(own) == "&" && inner.kind() == "identifier");
            arguments.push(match variable.filter(|_| decodes) {
                Some(inner) => self.pointer(self.b.resolve(self.b.spelling(inner)), "<target>", self.b.span(inner)),
                None if Some(own) == down => self.down(own),
                None => self.expr(own),
            });
        }
        match callee {
            "len" => make::intrinsic("<len>", arguments, span),
            "append" => make::intrinsic("<append>", arguments, span),
            _ => make::call(self.field(node, "function"), arguments, span),
        }
    }

    /// The function that undoes a migration.
    fn down(&mut self, node: Node) -> Expr {
        let span = self.b.span(node);
        match node.kind() {
            "literal_element" if let Some(inner) = children(node).pop() => return self.down(inner),
            "func_literal" => return make::lambda(self.function("down", node), span),
            "identifier" => self.undoing.push(make::name(self.b.spelling(node), span)),
            _ => {}
        }
        self.expr(node)
    }

    /// `kind` is its type, which an item of a slice or a map may leave out.
    fn literal(&mut self, kind: Option<Node>, body: Node) -> Expr {
        let span = self.b.span(body);
        let item_kind = kind.and_then(|own| own.child_by_field_name("element").or(own.child_by_field_name("value")));
        let value = |this: &mut Self, element: Node| match children(element).pop() {
            Some(inner) if inner.kind() == "literal_value" && this.b.depth < NESTING_LIMIT => {
                this.b.depth += 1;
                let lowered = with_stack(|| this.literal(item_kind, inner));
                this.b.depth -= 1;
                lowered
            }
            _ => this.expr(element),
        };
        let elements = children(body)
            .into_iter()
            .map(|own| (own.child_by_field_name("key"), own.child_by_field_name("value").unwrap_or(own)));
        match kind {
            Some(own) if own.kind() == "map_type" => at(
                ExprKind::Dict(elements.map(|(key, own)| (key.map(|key| self.expr(key)), value(self, own))).collect()),
                span,
            ),
            Some(_) if item_kind.is_some() => make::list(elements.map(|(_, own)| value(self, own)).collect(), span),
            _ => {
                let class = kind.and_then(|own| {
                    if own.kind() == "struct_type" { Some(self.nameless(own)) } else { self.named_type(own) }
                });
                let mut arguments = vec![Argument::Positional(class.unwrap_or(make::unknown(span)))];
                for (key, own) in elements {
                    arguments.push(match key {
                        Some(key) => {
                            let name = self.b.spelling(key);
                            if name == "TablePrefix" || name == "SingularTable" && self.b.spelling(own) != "false" {
                                self.b.attach(RENAMES_TABLES);
                            }
                            let undoes = matches!(name, "Rollback" | "Down") && !self.b.spelling(own).starts_with('{');
                            Argument::Keyword(
                                name.into(),
                                self.b.span(key),
                                if undoes { self.down(own) } else { value(self, own) },
                            )
                        }
                        None => Argument::Positional(value(self, own)),
                    });
                }
                at(ExprKind::Call(Box::new(make::name("<new>", span)), arguments), span)
            }
        }
    }
}
