//! Calls.

use oxc_ast::ast::{self, CallExpression, Expression};
use seamcheck_eval::ir::{Clause, Comprehension, Expr, ExprKind, Stmt};
use seamcheck_front::make::{self, at};
use seamcheck_model::{Access, Span};

use super::Lowering;

/// The methods of an array that call a function for each of its items.
const WALKS: [&str; 8] = ["map", "flatMap", "forEach", "filter", "find", "findLast", "some", "every"];

impl Lowering<'_> {
    pub(super) fn arguments(&mut self, arguments: &[ast::Argument]) -> Vec<Expr> {
        let lower = |argument: &ast::Argument| match argument {
            ast::Argument::SpreadElement(spread) => make::star(self.needed(&spread.argument)),
            _ => self.expr(argument.to_expression()),
        };
        arguments.iter().map(lower).collect()
    }

    pub(super) fn call(&mut self, call: &CallExpression, required: Option<&str>, span: Span) -> Expr {
        if let Some(module) = required {
            self.b.enter_function();
            let import = self.b.import(Some("required".into()), module, Some(super::DEFAULT));
            return self.at_once(vec![import], make::name("required", span), span);
        }
        let callee = match call.callee.get_inner_expression() {
            Expression::Super(_) => make::attribute(self.needed(&call.callee), "__init__", span),
            own if let Some(known) = self.well_known(own, call, span) => return known,
            own if let Some(member) = own.as_member_expression() => {
                let is_caught = member.static_property_name() == Some("catch");
                let owner = self.tried(is_caught, self.span(member.object()), |this| this.owner(member));
                let key = self.member_key(member);
                let ExprKind::Str(name) = &key.kind else {
                    return make::call(
                        make::property(owner, key, Access::Guarded, span),
                        self.arguments(&call.arguments),
                        span,
                    );
                };
                if let [function] = &call.arguments[..]
                    && let Some(function) = function.as_expression()
                    && WALKS.contains(&name.as_str())
                    && (function.is_function() || function.is_identifier_reference() && name.as_str() != "find")
                {
                    return self.walk(owner, name.as_str(), function, span);
                }
                if name.as_str() == "json" && call.arguments.is_empty() && self.is_tried {
                    return make::intrinsic("<tried json>", vec![owner], Span { start: key.span.start, ..span });
                }
                make::attribute(owner, name.as_str(), key.span)
            }
            own => self.needed(own),
        };
        let names_table = matches!(call.arguments[..], [ast::Argument::StringLiteral(_)]);
        let is_knex = names_table && callee.last_name().is_some_and(|name| name.split('#').next() == Some("knex"));
        let callee = if is_knex { make::intrinsic("<knex>", vec![callee], span) } else { callee };
        make::call(callee, self.arguments(&call.arguments), span)
    }

    /// Lowers code whose errors may be caught.
    pub(super) fn tried<T>(&mut self, is_caught: bool, code: Span, lower: impl FnOnce(&mut Self) -> T) -> T {
        let asks = || [".ok", ".status"].iter().any(|word| self.b.text(code).contains(word));
        let outer = self.is_tried;
        self.is_tried |= is_caught && !asks();
        let lowered = lower(self);
        self.is_tried = outer;
        lowered
    }

    /// The calls that mean the same wherever they come from.
    fn well_known(&mut self, callee: &Expression, call: &CallExpression, span: Span) -> Option<Expr> {
        let (written, first) = (self.b.text(self.span(callee)), call.arguments.first()?.as_expression()?);
        if written == "JSON.stringify" {
            // A replacer may do anything, and an indent does nothing.
            let is_plain = call
                .arguments
                .get(1)
                .is_none_or(|own| own.as_expression().is_some_and(Expression::is_null_or_undefined));
            let value = self.expr(first);
            let value = if is_plain { value } else { make::call(make::unknown(span), vec![value], span) };
            return Some(make::call(self.expr(callee), vec![value], span));
        }
        let name = ["_.", "lodash.", "Array.", "Number.", "R."].iter().find_map(|owner| written.strip_prefix(owner));
        Some(match name.unwrap_or(written).strip_prefix("is").filter(|_| call.arguments.len() == 1)? {
            "Nil" | "Undefined" | "NullOrUndefined" => self.is_nothing(first, span),
            "Empty" => make::not(self.is_of_type(first, span), span),
            "Array" | "String" | "Number" | "Integer" | "Finite" | "Object" | "PlainObject" | "Boolean" | "Defined" => {
                self.is_of_type(first, span)
            }
            _ => return None,
        })
    }

    /// A call that stands alone, and that ends its path or may.
    pub(super) fn ending(&mut self, call: &CallExpression) -> Option<Stmt> {
        let first = call.arguments.first().and_then(ast::Argument::as_expression);
        match (self.b.text(self.span(&call.callee)), first) {
            ("process.exit" | "Deno.exit" | "notFound" | "redirect" | "permanentRedirect", _) => {
                Some(Stmt::Raise(Some(make::other(self.arguments(&call.arguments), self.span(call)))))
            }
            ("assert" | "assert.ok" | "invariant", Some(test)) => {
                let test = self.test(test);
                Some(self.b.branch(test, Vec::new(), vec![Stmt::Raise(None)]))
            }
            _ => None,
        }
    }

    /// `items.map(f)` and its like, as the loop that they are.
    fn walk(&mut self, items: Expr, method: &str, function: &Expression, span: Span) -> Expr {
        let (held, inner, place) = (self.b.temporary(), self.b.temporary(), self.span(function));
        let item = || make::name(held.clone(), place);
        let called = make::intrinsic("<each>", vec![self.expr(function), item()], place);
        let mut clauses = vec![Clause::For(item(), make::intrinsic("<items>", vec![items], span))];
        let value = match method {
            "filter" | "find" | "findLast" => {
                clauses.push(Clause::If(self.b.condition(called)));
                item()
            }
            "flatMap" => {
                clauses.push(Clause::For(
                    make::name(inner.clone(), place),
                    make::intrinsic("<flat>", vec![called], place),
                ));
                make::name(inner, place)
            }
            _ => called,
        };
        let all = at(ExprKind::Comprehension(Box::new(Comprehension { key: None, value, clauses })), span);
        match method {
            "find" | "findLast" => make::intrinsic("<found>", vec![all], span),
            "some" => make::intrinsic("<any>", vec![all], span),
            "every" => make::intrinsic("<all>", vec![all], span),
            _ => all,
        }
    }
}
