//! Object literals.
//!
//! JSON has a key whose value is `null`, and none whose value is `undefined`. The IR has one `None` for both, which
//! leaves its key in doubt. So where the source says which it is, neither becomes a `None`.

use oxc_ast::ast::{Expression, LogicalOperator, ObjectExpression, ObjectProperty, ObjectPropertyKind, PropertyKind};
use seamcheck_eval::ir::{Expr, ExprKind};
use seamcheck_front::make::{self, at};
use seamcheck_front::tables::{MIGRATES, RENAMES_TABLES};
use seamcheck_model::Span;

use super::Lowering;

impl Lowering<'_> {
    pub(super) fn object(&mut self, object: &ObjectExpression, span: Span) -> Expr {
        let (mut items, mut has_spread, mut has_own_form) = (Vec::new(), false, false);
        for part in &object.properties {
            let own = match part {
                ObjectPropertyKind::ObjectProperty(own) => own,
                ObjectPropertyKind::SpreadProperty(own) => {
                    has_spread = true;
                    items.push((None, self.spread(&own.argument)));
                    continue;
                }
            };
            let (name, place) = (own.key.static_name().unwrap_or_default(), self.span(&own.value));
            self.note_option(&name, &own.value);
            has_own_form |= name == "toJSON";
            match self.function_value(&name, &own.value, false) {
                Some(function) => {
                    let function = make::lambda(function, place);
                    let value =
                        if own.kind == PropertyKind::Init { function } else { make::other(vec![function], place) };
                    items.push((Some(self.key(&own.key)), value));
                }
                None if own.value.is_undefined() && !has_spread => {}
                None if !has_spread && let Some(perhaps) = self.perhaps(own) => items.push((None, perhaps)),
                None => items.push((Some(self.key(&own.key)), self.value(&own.value))),
            }
        }
        let whole = at(ExprKind::Dict(items), span);
        if has_own_form { make::call(make::unknown(span), vec![whole], span) } else { whole }
    }

    /// In `...(test && more)`, a test that fails adds nothing.
    fn spread(&mut self, value: &Expression) -> Expr {
        let span = self.span(value);
        match value.get_inner_expression() {
            Expression::LogicalExpression(own) if own.operator == LogicalOperator::And => {
                let (test, more) = (self.test(&own.left), self.expr(&own.right));
                self.b.choice(test, more, at(ExprKind::Dict(Vec::new()), span), span)
            }
            _ => self.expr(value),
        }
    }

    /// `key: test ? value : undefined`, as an object to spread.
    fn perhaps(&mut self, property: &ObjectProperty) -> Option<Expr> {
        let (Expression::ConditionalExpression(own), span) = (&property.value, self.span(property)) else {
            return None;
        };
        if !own.alternate.is_undefined() && !own.consequent.is_undefined() {
            return None;
        }
        let test = self.test(&own.test);
        let [then, otherwise] = [&own.consequent, &own.alternate].map(|side| {
            let item = (!side.is_undefined()).then(|| (Some(self.key(&property.key)), self.value(side)));
            at(ExprKind::Dict(Vec::from_iter(item)), span)
        });
        Some(self.b.choice(test, then, otherwise, span))
    }

    fn value(&mut self, value: &Expression) -> Expr {
        let span = self.span(value);
        match value.get_inner_expression() {
            Expression::NullLiteral(_) => make::unknown(span),
            Expression::LogicalExpression(own) if own.right.is_null() && own.operator != LogicalOperator::And => {
                let left = self.expr(&own.left);
                self.b.or_default(left, make::unknown(span), span)
            }
            Expression::ConditionalExpression(own) if own.alternate.is_null() => {
                let (test, then) = (self.test(&own.test), self.expr(&own.consequent));
                self.b.choice(test, then, make::unknown(span), span)
            }
            Expression::Identifier(own) if self.optional.iter().any(|name| name == own.name.as_str()) => {
                let given = self.expr(value);
                self.b.or_default(given, at(ExprKind::None, span), span)
            }
            _ => self.expr(value),
        }
    }

    /// Some options of a client or of an ORM bear on the whole estate.
    fn note_option(&mut self, name: &str, value: &Expression) {
        let whole = self.b.text(self.span(value));
        let written = whole.trim_matches(['[', ']', '"', '\'']);
        match name {
            "synchronize" if written != "false" => self.b.attach(MIGRATES),
            "entityPrefix" if !written.is_empty() => self.b.attach(RENAMES_TABLES),
            // A schema that is chosen at run time is taken to be the one that the migrations are run in too.
            "searchPath" if whole.contains(['"', '\'']) && written != "public" && self.b.source.contains("client") => {
                self.b.attach(RENAMES_TABLES)
            }
            _ => self.note_member(name),
        }
    }
}
