//! Expressions.

use seamcheck_model::{Primitive, Span};

use super::branch::Flow;
use super::budget::Bound;
use super::containers::written_entry;
use super::hooks::{Operation, Subscript};
use super::value::{List, Record, Value};
use crate::Evaluator;
use crate::ir::{Expr, ExprKind, Operator};

impl Evaluator<'_> {
    pub fn expr(&mut self, expr: &Expr) -> Value {
        self.budget.spend(1);
        let value = self.maybe_value(expr);
        self.or_unknown(value)
    }

    fn maybe_value(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::None => Value::None,
            ExprKind::Bool(truth) => Value::Bool(*truth),
            ExprKind::Int(number) => Value::Int(*number),
            ExprKind::Number => Value::Number(Primitive::Number),
            ExprKind::Str(text) => Value::Str(text.clone()),
            ExprKind::Format(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| (self.expr(part), part.span)).collect();
                self.concatenate(&parts)
            }
            ExprKind::Name(name) => self.lookup(name, expr.span),
            ExprKind::Attribute(owner, name, _)
                if name == "name"
                    && let Some(name) = self.enum_name(owner) =>
            {
                name
            }
            ExprKind::Attribute(owner, name, at) => {
                let value = self.expr(owner);
                let value = self.as_named(value, owner.last_name(), name);
                self.attribute_of_named(&value, name, *at, owner.last_name())
            }
            ExprKind::Index(container, key) => {
                let (container, key_value) = (self.expr(container), self.expr(key));
                self.item(&container, &key_value, key.span)
            }
            ExprKind::Property(property) => {
                let (owner, key) = (self.expr(&property.owner), self.expr(&property.key));
                self.language.property(self, &owner, &key, property)
            }
            ExprKind::Axes(container, axes) => {
                let (container, axes) =
                    (self.expr(container), axes.iter().map(|axis| self.expr(axis)).collect::<Vec<_>>());
                self.library_subscript(&container, Subscript::Axes(&axes), expr.span)
                    .unwrap_or_else(|| self.unknown_from(axes.iter().chain([&container])))
            }
            ExprKind::Slice(container, start, stop) => {
                let container = self.expr(container);
                let bounds = [start, stop].map(|bound| bound.as_ref().map_or(Value::None, |bound| self.expr(bound)));
                self.slice(&container, &bounds, expr.span)
            }
            ExprKind::Call(callee, arguments) => self.call_expr(callee, arguments, expr.span),
            ExprKind::Binary(left, operator, right) => {
                let operands = (self.expr(left), self.expr(right));
                self.binary(&operands.0, *operator, &operands.1, [left.span, right.span])
            }
            ExprKind::Compare(left, comparison, right) => {
                let operands = (self.expr(left), self.expr(right));
                self.compare(&operands.0, *comparison, &operands.1, left.span)
            }
            ExprKind::Not(inner) => {
                let value = self.expr(inner);
                self.negate(&value)
            }
            ExprKind::Logical { left, is_and, right } => {
                let count = self.documents.count_keys();
                let value = self.logical(left, *is_and, right);
                if !is_and {
                    self.documents.note_fallbacks(count);
                }
                value
            }
            ExprKind::Choice { test, then, otherwise } => {
                let decided = self.decide(test);
                self.fork(test, &decided, |this, truth| {
                    (Flow::Continues, this.expr(if truth { then } else { otherwise }))
                })
                .1
            }
            ExprKind::Sequence(items, is_tuple) => {
                let list = self.sequence(items.iter());
                if *is_tuple { self.new_tuple(list) } else { self.new_list(list) }
            }
            ExprKind::Dict(items) => self.dict(items, expr.span),
            ExprKind::Comprehension(comprehension) => self.comprehension(comprehension, expr.span),
            ExprKind::Star(inner) => self.expr(inner),
            ExprKind::Lambda(function) => self.closure(function),
            ExprKind::Yield(value) => {
                let value = self.expr(value);
                self.yield_value(&value, expr.span);
                Value::Unset
            }
            ExprKind::YieldFrom(iterable) => {
                let iterable = self.expr(iterable);
                let item = self.some_item(&iterable, expr.span);
                self.yield_value(&item, expr.span);
                Value::Unset
            }
            ExprKind::Walrus(name, value) => {
                let value = self.expr(value);
                self.assign(name, value.clone());
                value
            }
            ExprKind::Other(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| self.expr(part)).collect();
                self.library_operator(Operation::Other, &parts.iter().collect::<Vec<_>>())
                    .unwrap_or_else(|| self.unknown_from(&parts))
            }
        }
    }

    fn dict(&mut self, items: &[(Option<Expr>, Expr)], span: Span) -> Value {
        let dict = self.new_record(Record::new(span));
        // Nothing else can see the dict yet, so a run of plain keys goes in at once.
        let mut plain = Vec::new();
        for (key, value) in items {
            let key_value = key.as_ref().map(|key| (self.expr(key), key.span));
            let (events, item) = (self.recorder.events(), self.expr(value));
            if let Some(key) = key {
                self.recorder.flow_since(events, key.span, value.span);
            }
            if let Some((key, span)) = &key_value
                && let Some(name) = key.as_key()
            {
                plain.push(written_entry(name, key, item, *span));
                continue;
            }
            self.put_all(&dict, std::mem::take(&mut plain));
            match key_value {
                Some((key, span)) => self.set_item(&dict, &key, item, span),
                None => self.update(&dict, &item, value.span),
            }
        }
        self.put_all(&dict, plain);
        for hook in &self.hooks.dict {
            hook(self, &dict, span);
        }
        dict
    }

    /// The items of a display or of an argument list, with each `*` spread out.
    pub(super) fn sequence<'e>(&mut self, items: impl Iterator<Item = &'e Expr>) -> List {
        let mut list = List::default();
        for item in items {
            let value = self.expr(item);
            let is_spread = matches!(item.kind, ExprKind::Star(_));
            if is_spread
                && self.is_row(&value)
                && let Some((source, _)) = self.part_of(&value)
            {
                list.extend(List { items: Vec::new(), rest: Some(Value::ColumnOf(source)) });
            } else if is_spread {
                list.extend(self.iterate(&value, item.span));
            } else if list.rest.is_none() && !Bound::Items.is_reached(list.items.len()) {
                list.items.push(value);
            } else {
                list.extend(List { items: vec![value], rest: None });
            }
        }
        list
    }

    pub(super) fn binary(&mut self, left: &Value, operator: Operator, right: &Value, spans: [Span; 2]) -> Value {
        if let Some(result) = self.library_operator(Operation::Binary(operator), &[left, right]) {
            return result;
        }
        let is_text = |value: &Value| value.alternatives().any(|(_, value)| matches!(value, Value::Str(_)));
        let is_number = |value: &Value| matches!(value, Value::Int(_) | Value::Number(_));
        match operator {
            Operator::Add if is_text(left) || is_text(right) => {
                self.concatenate(&[(left.clone(), spans[0]), (right.clone(), spans[1])])
            }
            Operator::Other if let Some(test) = self.probe(left, right) => test,

            Operator::Add if self.contents(left).is_some() || self.contents(right).is_some() => {
                let sum = self.new_list(List::default());
                self.extend(&sum, left, spans[0]);
                self.extend(&sum, right, spans[1]);
                sum
            }
            Operator::Multiply if self.contents(left).is_some() => {
                let once = self.iterate(left, spans[0]);
                let contents = self.each(right, |_, times| {
                    let mut list = List::default();
                    match *times {
                        Value::Int(times @ 0..) if !Bound::Repeats.is_passed(times as usize) => {
                            for _ in 0..times {
                                list.extend(once.clone());
                            }
                        }
                        _ => list.rest = Some(once.any_item()),
                    }
                    Value::list(list)
                });
                Value::Ref(self.store.allocate(contents))
            }
            Operator::Modulo if is_text(left) => self.percent_format(left, right, spans[1]),
            Operator::Divide if is_text(left) || is_text(right) => {
                self.join_path(&[left.clone(), right.clone()], spans[1])
            }
            Operator::Or
                if left.alternatives().chain(right.alternatives()).any(|(_, one)| self.record(one).is_some()) =>
            {
                let union = self.new_record(Record::new(spans[0]));
                self.update(&union, left, spans[0]);
                self.update(&union, right, spans[1]);
                union
            }
            _ => match (left, operator, right) {
                (Value::Int(left), Operator::Add, Value::Int(right)) => {
                    left.checked_add(*right).map_or(Value::Number(Primitive::Number), Value::Int)
                }
                _ if operator != Operator::Multiply && is_number(right) && self.guard_of(left).is_none()
                    || is_number(left) && is_number(right) =>
                {
                    Value::Number(Primitive::Any)
                }
                _ => self.unknown_from([left, right]),
            },
        }
    }
}
