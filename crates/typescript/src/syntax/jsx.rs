//! JSX.

use oxc_ast::ast::{JSXAttributeItem, JSXAttributeValue, JSXChild, JSXElement, JSXElementName};
use seamcheck_eval::ir::Expr;
use seamcheck_front::{NESTING_LIMIT, make};

use super::Lowering;

impl Lowering<'_> {
    /// A component is not followed, so it may do anything with its properties. An element of HTML only shows them.
    pub(super) fn element(&mut self, element: &JSXElement) -> Expr {
        let (span, mut parts) = (self.span(element), Vec::new());
        for attribute in &element.opening_element.attributes {
            match attribute {
                JSXAttributeItem::SpreadAttribute(own) => parts.push(self.expr(&own.argument)),
                JSXAttributeItem::Attribute(own) => match &own.value {
                    Some(JSXAttributeValue::ExpressionContainer(own)) => {
                        parts.extend(own.expression.as_expression().map(|value| self.expr(value)));
                    }
                    Some(JSXAttributeValue::Element(own)) => parts.push(self.element(own)),
                    Some(JSXAttributeValue::Fragment(own)) => parts.extend(self.children(&own.children)),
                    _ => {}
                },
            }
        }
        parts.extend(self.children(&element.children));
        match element.opening_element.name {
            JSXElementName::Identifier(_) => make::other(parts, span),
            _ => make::intrinsic("<component>", parts, span),
        }
    }

    pub(super) fn children(&mut self, children: &[JSXChild]) -> Vec<Expr> {
        let mut parts = Vec::new();
        if self.b.depth > NESTING_LIMIT {
            parts.extend(children.first().map(|first| self.span(first)).map(|span| {
                self.b.lose(span, span, "it is nested too deeply");
                make::unknown(span)
            }));
            return parts;
        }
        self.b.depth += 1;
        for child in children {
            match child {
                JSXChild::Element(own) => parts.push(self.element(own)),
                JSXChild::Fragment(own) => parts.extend(self.children(&own.children)),
                JSXChild::ExpressionContainer(own) => {
                    parts.extend(own.expression.as_expression().map(|own| self.expr(own)))
                }
                JSXChild::Spread(own) => parts.push(self.expr(&own.expression)),
                JSXChild::Text(_) => {}
            }
        }
        self.b.depth -= 1;
        parts
    }
}
