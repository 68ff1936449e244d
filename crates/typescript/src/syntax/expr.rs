//! Expressions.
//!
//! What a missing key does depends on where its read stands. In `order.buyer.email` a missing `buyer` throws, and a
//! missing `email` gives `undefined`. In a test, it is only asked about.

use oxc_ast::ast::{
    self, ArrayExpressionElement, AssignmentExpression, AssignmentOperator, BinaryOperator, ChainElement, Expression,
    LogicalOperator, MemberExpression, TemplateLiteral, UnaryOperator,
};
use seamcheck_eval::ir::{Comparison, Expr, ExprKind, Stmt};
use seamcheck_front::NESTING_LIMIT;
use seamcheck_front::make::{self, at};
use seamcheck_model::{Access, Span, with_stack};

use super::modules::required;
use super::{INTERCEPTS, Lowering};

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &Expression) -> Expr {
        self.read(expr, Access::Optional)
    }

    /// One that throws if it is `undefined`.
    pub(super) fn needed(&mut self, expr: &Expression) -> Expr {
        self.read(expr, Access::Required)
    }

    pub(super) fn test(&mut self, expr: &Expression) -> Expr {
        self.read(expr, Access::Guarded)
    }

    /// One that is returned or stands alone. A tagged query there is run, and is no part of another.
    pub(super) fn result(&mut self, expr: &Expression) -> Expr {
        match expr.get_inner_expression() {
            Expression::TaggedTemplateExpression(own) => self.tagged("<tagged result>", own),
            _ => self.expr(expr),
        }
    }

    pub(super) fn read(&mut self, expr: &Expression, access: Access) -> Expr {
        let span = self.span(expr);
        if self.b.depth > NESTING_LIMIT {
            self.b.lose(span, span, "it is nested too deeply");
            return make::unknown(span);
        }
        self.b.depth += 1;
        let lowered = with_stack(|| self.sound(expr.get_inner_expression(), access, span));
        self.b.depth -= 1;
        lowered
    }

    fn sound(&mut self, expr: &Expression, access: Access, span: Span) -> Expr {
        // Only a test carries over to the operands of `?:`, `&&` and `||`.
        let inner = if access == Access::Guarded { access } else { Access::Optional };
        let kind = match expr {
            Expression::BooleanLiteral(own) => ExprKind::Bool(own.value),
            Expression::NullLiteral(_) => ExprKind::None,
            Expression::NumericLiteral(own) if own.value.fract() == 0.0 && own.value < 1e15 => {
                ExprKind::Int(own.value as i64)
            }
            Expression::NumericLiteral(_) | Expression::BigIntLiteral(_) => ExprKind::Number,
            Expression::StringLiteral(own) => {
                let whole = self.span(&**own);
                let inside = Span { start: whole.start + 1, end: whole.end - 1, ..whole };
                return make::escaped(self.b.text(inside), inside, whole);
            }
            Expression::TemplateLiteral(own) => match self.template(own) {
                mut parts if parts.len() == 1 => parts.remove(0).kind,
                parts => ExprKind::Format(parts),
            },
            Expression::TaggedTemplateExpression(own) => return self.tagged("<tagged>", own),
            Expression::Identifier(own) if own.name == "undefined" => ExprKind::None,
            Expression::Identifier(own) if own.name == "self" => return make::unknown(span),
            Expression::Identifier(own) => return self.b.variable(&own.name, span),
            Expression::ThisExpression(_) if self.has_this => return make::name("self", span),
            Expression::Super(_) => return make::intrinsic("<super>", Vec::new(), span),
            Expression::ArrayExpression(own) => {
                let item = |item: &ArrayExpressionElement| match item {
                    ArrayExpressionElement::SpreadElement(spread) => make::star(self.needed(&spread.argument)),
                    _ => item.as_expression().map_or(at(ExprKind::None, span), |item| self.expr(item)),
                };
                return make::list(own.elements.iter().map(item).collect(), span);
            }
            Expression::ObjectExpression(own) => return self.object(own, span),
            _ if let Some(function) = self.function_value("<lambda>", expr, false) => {
                return make::lambda(function, span);
            }
            Expression::ClassExpression(own) => {
                let mut body = Vec::new();
                self.b.enter_function();
                let name = self.define_class(own, &mut body);
                return self.at_once(body, make::name(name, span), span);
            }
            Expression::AwaitExpression(own) => match own.argument.get_inner_expression() {
                Expression::TaggedTemplateExpression(own) => return self.tagged("<tagged and awaited>", own),
                inner @ Expression::Identifier(_) => return make::intrinsic("<awaited>", vec![self.expr(inner)], span),
                inner => return self.read(inner, access),
            },
            Expression::YieldExpression(own) => {
                let value = Box::new(own.argument.as_ref().map_or(at(ExprKind::None, span), |own| self.expr(own)));
                if own.delegate { ExprKind::YieldFrom(value) } else { ExprKind::Yield(value) }
            }
            Expression::AssignmentExpression(own) => {
                let value =
                    if own.operator == AssignmentOperator::Assign { self.expr(&own.right) } else { self.updated(own) };
                match own.left.as_simple_assignment_target().map(|target| self.simple_target(target).kind) {
                    Some(ExprKind::Name(name)) => ExprKind::Walrus(name, Box::new(value)),
                    Some(ExprKind::Attribute(owner, name, place)) => {
                        return make::intrinsic("<set>", vec![*owner, make::string(&name, place), value], span);
                    }
                    Some(ExprKind::Index(owner, key)) => {
                        return make::intrinsic("<set>", vec![*owner, *key, value], span);
                    }
                    _ => return make::call(make::unknown(span), vec![value], span),
                }
            }
            Expression::UpdateExpression(own) => match self.simple_target(&own.argument).kind {
                ExprKind::Name(name) => ExprKind::Walrus(name, Box::new(at(ExprKind::Number, span))),
                _ => ExprKind::Number,
            },
            Expression::UnaryExpression(own) => match (own.operator, &own.argument) {
                (UnaryOperator::LogicalNot, inner) => return make::not(self.test(inner), span),
                (UnaryOperator::UnaryNegation, Expression::NumericLiteral(number)) if number.value.fract() == 0.0 => {
                    ExprKind::Int(-(number.value as i64))
                }
                (UnaryOperator::Delete, inner) if let Some(member) = inner.as_member_expression() => {
                    let parts = vec![self.needed(member.object()), self.member_key(member)];
                    return make::intrinsic("<delete>", parts, span);
                }
                (UnaryOperator::Typeof, inner) => ExprKind::Other(vec![self.test(inner)]),
                (_, inner) => ExprKind::Other(vec![self.expr(inner)]),
            },
            Expression::BinaryExpression(own) if own.operator == BinaryOperator::Addition => {
                let (mut parts, mut rest) = (Vec::new(), expr);
                while let Expression::BinaryExpression(sum) = rest
                    && sum.operator == BinaryOperator::Addition
                {
                    parts.push(&sum.right);
                    rest = &sum.left;
                }
                return make::sum(
                    [rest].into_iter().chain(parts.into_iter().rev()).map(|part| self.expr(part)).collect(),
                    span,
                );
            }
            Expression::BinaryExpression(own) if own.operator == BinaryOperator::Instanceof => {
                return self.is_of_type(&own.left, span);
            }
            Expression::BinaryExpression(own)
                if let (Expression::UnaryExpression(asked), Expression::StringLiteral(kind)) =
                    (&own.left, &own.right)
                    && asked.operator == UnaryOperator::Typeof =>
            {
                let test = match kind.value.as_str() {
                    "undefined" => self.is_nothing(&asked.argument, span),
                    _ => self.is_of_type(&asked.argument, span),
                };
                return if own.operator.as_str().starts_with('!') { make::not(test, span) } else { test };
            }
            Expression::BinaryExpression(own) => {
                let left = if own.right.is_null_or_undefined() { self.test(&own.left) } else { self.expr(&own.left) };
                return make::binary(left, own.operator.as_str(), self.expr(&own.right), span);
            }
            Expression::LogicalExpression(own) => {
                // In `a.new || a.old`, each key stands in for the other.
                let is_key =
                    |side: &Expression| side.is_member_expression() || matches!(side, Expression::ChainExpression(_));
                let is_and = own.operator == LogicalOperator::And;
                let either = if !is_and && is_key(&own.right) { Access::Guarded } else { inner };
                let left = self.read(&own.left, if is_and { Access::Guarded } else { either });
                let right = self.read(&own.right, either);
                if own.operator == LogicalOperator::Coalesce {
                    return self.b.or_default(left, right, span);
                }
                return self.b.logical(left, is_and, right, span);
            }
            Expression::ConditionalExpression(own) => {
                let test = self.test(&own.test);
                let (then, otherwise) = (self.read(&own.consequent, inner), self.read(&own.alternate, inner));
                return self.b.choice(test, then, otherwise, span);
            }
            Expression::SequenceExpression(own) => {
                return make::intrinsic("<last>", own.expressions.iter().map(|own| self.expr(own)).collect(), span);
            }
            Expression::CallExpression(own) => return self.call(own, required(expr), span),
            Expression::NewExpression(own) => {
                return make::call(self.needed(&own.callee), self.arguments(&own.arguments), span);
            }
            Expression::ChainExpression(own) => match &own.expression {
                ChainElement::CallExpression(call) => return self.call(call, None, span),
                ChainElement::TSNonNullExpression(own) => return self.read(&own.expression, inner),
                own => return self.member(own.to_member_expression(), inner, span),
            },
            Expression::JSXElement(own) => return self.element(own),
            Expression::JSXFragment(own) => ExprKind::Other(self.children(&own.children)),
            _ if let Some(member) = expr.as_member_expression() => return self.member(member, access, span),
            _ => ExprKind::Other(Vec::new()),
        };
        at(kind, span)
    }

    pub(super) fn is_nothing(&mut self, asked: &Expression, span: Span) -> Expr {
        make::compare(self.test(asked), Comparison::Equal, at(ExprKind::None, span), span)
    }

    /// A value that passes a test of its type is there.
    pub(super) fn is_of_type(&mut self, asked: &Expression, span: Span) -> Expr {
        if !asked.get_inner_expression().is_member_expression() && !matches!(asked, Expression::ChainExpression(_)) {
            return make::other(vec![self.test(asked)], span);
        }
        let place = self.span(asked);
        let is_there = make::not(self.is_nothing(asked, place), place);
        self.b.logical(is_there, true, make::unknown(span), span)
    }

    /// Ends a function that has been begun, and calls it.
    pub(super) fn at_once(&mut self, mut body: Vec<Stmt>, result: Expr, span: Span) -> Expr {
        body.push(Stmt::Return(Some(result)));
        make::call(make::lambda(self.b.function("<lambda>", span, Vec::new(), body), span), Vec::new(), span)
    }

    /// What `target += value` and its like store.
    pub(super) fn updated(&mut self, assignment: &AssignmentExpression) -> Expr {
        let span = self.span(assignment);
        let old = match assignment.left.as_member_expression() {
            Some(member) => self.member(member, Access::Guarded, self.span(member)),
            None => self.b.variable(self.b.text(self.span(&assignment.left)), self.span(&assignment.left)),
        };
        let new = self.expr(&assignment.right);
        match assignment.operator {
            AssignmentOperator::Addition => make::sum(vec![old, new], span),
            AssignmentOperator::LogicalNullish => self.b.or_default(old, new, span),
            AssignmentOperator::LogicalOr => self.b.logical(old, false, new, span),
            _ => make::other(vec![old, new], span),
        }
    }

    /// Its pieces of text, with what is substituted between them.
    fn template(&mut self, template: &TemplateLiteral) -> Vec<Expr> {
        let mut parts = Vec::new();
        for (index, piece) in template.quasis.iter().enumerate() {
            let span = self.span(piece);
            parts.push(make::escaped(self.b.text(span), span, span));
            parts.extend(template.expressions.get(index).map(|value| self.expr(value)));
        }
        parts
    }

    fn tagged(&mut self, intrinsic: &'static str, tagged: &ast::TaggedTemplateExpression) -> Expr {
        let (span, tag) = (self.span(tagged), tagged.tag.get_inner_expression());
        let name = tag.as_member_expression().and_then(MemberExpression::static_property_name);
        let name = name.or(tag.get_identifier_reference().map(|own| own.name.as_str())).unwrap_or("");
        let start = [self.expr(tag), make::string(name, self.span(tag))];
        make::intrinsic(intrinsic, start.into_iter().chain(self.template(&tagged.quasi)).collect(), span)
    }

    pub(super) fn note_member(&mut self, name: &str) {
        if matches!(name, "interceptors" | "transformRequest" | "transformResponse") {
            self.b.attach(INTERCEPTS);
        }
    }

    pub(super) fn member_key(&mut self, member: &MemberExpression) -> Expr {
        match member {
            MemberExpression::ComputedMemberExpression(own) => self.expr(&own.expression),
            MemberExpression::PrivateFieldExpression(own) => make::string(&own.field.name, self.span(&own.field)),
            MemberExpression::StaticMemberExpression(own) => {
                self.note_member(&own.property.name);
                make::string(&own.property.name, self.span(&own.property))
            }
        }
    }

    pub(super) fn owner(&mut self, member: &MemberExpression) -> Expr {
        match member.object().get_inner_expression() {
            Expression::TaggedTemplateExpression(own) => self.tagged("<tagged result>", own),
            owner if member.optional() => self.test(owner),
            owner => self.needed(owner),
        }
    }

    fn member(&mut self, member: &MemberExpression, access: Access, span: Span) -> Expr {
        make::property(self.owner(member), self.member_key(member), access, span)
    }
}
