//! What a declaration binds and an assignment changes.

use std::sync::Arc;

use oxc_ast::ast::{AssignmentTarget, BindingPattern, Expression, PropertyKey, SimpleAssignmentTarget};
use oxc_span::GetSpan;
use seamcheck_eval::ir::{Annotation, Expr, ExprKind, Stmt};
use seamcheck_front::make::{self, at};
use seamcheck_model::{Access, Name, Span};

use super::{CHANGES_REQUESTS, CHANGES_RESPONSES, Lowering};

/// The scope that a variable belongs to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binds {
    Block,
    Function,
}

impl Lowering<'_> {
    pub(super) fn declare(&mut self, name: &str, binds: Binds) -> Name {
        if binds == Binds::Block { self.b.declare(name) } else { self.b.declare_in_function(name) }
    }

    /// A function that is bound to a name goes by that name.
    pub(super) fn bind_name(
        &mut self,
        name: Name,
        span: Span,
        value: &Expression,
        annotation: Option<Annotation>,
        out: &mut Vec<Stmt>,
    ) {
        match self.function_value(&name, value, false) {
            Some(function) => {
                self.b.symbol(name.split('#').next().unwrap_or(""), Span { end: value.span().end, ..span });
                out.push(Stmt::Function(Arc::new(function)));
            }
            None => {
                let (targets, value) = (vec![make::name(name, span)], self.expr(value));
                out.push(Stmt::Assign { targets, value, annotation: annotation.map(Box::new) });
            }
        }
    }

    pub(super) fn key(&mut self, key: &PropertyKey) -> Expr {
        match key {
            PropertyKey::StaticIdentifier(own) => make::string(own.name.as_str(), self.span(key)),
            PropertyKey::PrivateIdentifier(own) => make::string(own.name.as_str(), self.span(key)),
            _ => self.expr(key.to_expression()),
        }
    }

    fn hold(&mut self, value: Expr, out: &mut Vec<Stmt>) -> impl Fn() -> Expr + use<> {
        let (held, span) = (self.b.temporary(), value.span);
        out.push(make::assign(make::name(held.clone(), span), value));
        move || make::name(held.clone(), span)
    }

    pub(super) fn bind(&mut self, pattern: &BindingPattern, value: Expr, binds: Binds, out: &mut Vec<Stmt>) {
        let span = self.span(pattern);
        // To take `undefined` apart throws.
        let access = |inner: &BindingPattern| match inner {
            BindingPattern::ObjectPattern(_) | BindingPattern::ArrayPattern(_) => Access::Required,
            _ => Access::Optional,
        };
        match pattern {
            BindingPattern::BindingIdentifier(own) => {
                out.push(make::assign(make::name(self.declare(own.name.as_str(), binds), span), value));
            }
            BindingPattern::AssignmentPattern(own) => {
                let default = self.expr(&own.right);
                let value = self.b.or_default(value, default, span);
                self.bind(&own.left, value, binds, out);
            }
            BindingPattern::ObjectPattern(own) => {
                let whole = self.hold(value, out);
                for part in &own.properties {
                    let value = make::property(whole(), self.key(&part.key), access(&part.value), self.span(part));
                    self.bind(&part.value, value, binds, out);
                }
                if let Some(rest) = &own.rest {
                    let taken = own.properties.iter().map(|part| self.key(&part.key));
                    let value = make::intrinsic("<without>", [whole()].into_iter().chain(taken).collect(), span);
                    self.bind(&rest.argument, value, binds, out);
                }
            }
            BindingPattern::ArrayPattern(own) => {
                let whole = self.hold(value, out);
                for (index, part) in own.elements.iter().enumerate() {
                    let Some(part) = part else { continue };
                    let (index, place) = (ExprKind::Int(index as i64), self.span(part));
                    self.bind(part, make::property(whole(), at(index, place), Access::Optional, place), binds, out);
                }
                if let Some(rest) = &own.rest {
                    let start = Some(Box::new(at(ExprKind::Int(own.elements.len() as i64), span)));
                    self.bind(&rest.argument, at(ExprKind::Slice(Box::new(whole()), start, None), span), binds, out);
                }
            }
        }
    }

    pub(super) fn simple_target(&mut self, target: &SimpleAssignmentTarget) -> Expr {
        let span = self.span(target);
        match self.b.text(span).split_once('.') {
            Some(("req" | "request", rest)) if rest.starts_with("body") => self.b.attach(CHANGES_REQUESTS),
            Some(("res" | "response", "json" | "send")) => self.b.attach(CHANGES_RESPONSES),
            _ => {}
        }
        match target {
            SimpleAssignmentTarget::AssignmentTargetIdentifier(own) => make::name(self.b.assigned(&own.name), span),
            SimpleAssignmentTarget::StaticMemberExpression(own) => {
                self.note_member(own.property.name.as_str());
                make::attribute(self.needed(&own.object), own.property.name.as_str(), self.span(&own.property))
            }
            SimpleAssignmentTarget::PrivateFieldExpression(own) => {
                make::attribute(self.needed(&own.object), own.field.name.as_str(), self.span(&own.field))
            }
            SimpleAssignmentTarget::ComputedMemberExpression(own) => {
                make::index(self.needed(&own.object), self.expr(&own.expression), span)
            }
            _ => match target.get_expression().map(Expression::get_inner_expression) {
                Some(Expression::Identifier(own)) => make::name(self.b.assigned(&own.name), span),
                Some(Expression::StaticMemberExpression(own)) => {
                    make::attribute(self.needed(&own.object), own.property.name.as_str(), self.span(&own.property))
                }
                _ => make::unknown(span),
            },
        }
    }

    pub(super) fn store(&mut self, target: &AssignmentTarget, value: Expr, out: &mut Vec<Stmt>) {
        if let Some(simple) = target.as_simple_assignment_target() {
            return out.push(make::assign(self.simple_target(simple), value));
        }
        // An assignment that takes its value apart is rare, and is not followed.
        let span = self.span(target);
        out.push(Stmt::Expr(make::call(make::unknown(span), vec![value], span)));
        let words = self.b.text(span).split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$');
        for word in words.filter(|word| !word.is_empty() && *word != "this") {
            out.push(make::assign(make::name(self.b.assigned(word), span), make::unknown(span)));
        }
    }
}
