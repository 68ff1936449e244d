//! What a branch shows about a variable: inside it, the variable has only the alternatives that lead there.

use seamcheck_model::Name;

use super::alternatives::either;
use super::decisions::{When, both};
use super::value::{Entry, Presence, Value};
use crate::Evaluator;
use crate::ir::{Argument, Comparison, Expr, ExprKind};

/// The variable that an expression is, or that it takes a constant key from, with that key.
fn variable_in(expr: &Expr) -> Option<(&Name, Option<&str>)> {
    let (dict, key) = match &expr.kind {
        ExprKind::Name(name) => return Some((name, None)),
        ExprKind::Index(dict, key) => (dict, &**key),
        ExprKind::Call(callee, arguments) => match (&callee.kind, &arguments[..]) {
            (ExprKind::Attribute(dict, method, _), [Argument::Positional(key)]) if method == "get" => (dict, key),
            _ => return None,
        },
        _ => return None,
    };
    let (ExprKind::Name(name), ExprKind::Str(key)) = (&dict.kind, &key.kind) else { return None };
    Some((name, Some(key.as_str())))
}

impl<'a> Evaluator<'a> {
    /// Drops the alternatives of a variable for which `test` would not give `truth`.
    pub(super) fn narrow(&mut self, test: &Expr, truth: bool) {
        let (subject, constant) = match &test.kind {
            ExprKind::Not(inner) => return self.narrow(inner, !truth),
            ExprKind::Logical { left, is_and, right } if *is_and == truth => {
                self.narrow(&left.expr, truth);
                return self.narrow(right, truth);
            }
            ExprKind::Call(callee, arguments)
                if callee.last_name().is_some_and(|name| name == "len" || name == "<len>") =>
            {
                match arguments.as_slice() {
                    [Argument::Positional(list)] => return self.narrow(list, truth),
                    _ => return,
                }
            }
            ExprKind::Property(own) if own.name.as_deref() == Some("length") => return self.narrow(&own.owner, truth),
            ExprKind::Compare(key, Comparison::In, dict)
                if truth && let (ExprKind::Str(key), ExprKind::Name(dict)) = (&key.kind, &dict.kind) =>
            {
                return self.settle_key(dict, key.as_str());
            }
            // `len(filters) > 0`
            ExprKind::Compare(left, comparison, right)
                if matches!(
                    (&left.kind, &right.kind),
                    (ExprKind::Call(..) | ExprKind::Property(_), ExprKind::Int(0))
                ) =>
            {
                return self.narrow(left, truth != (*comparison == Comparison::Equal));
            }
            ExprKind::Compare(left, Comparison::Equal, right)
                if matches!(right.kind, ExprKind::None | ExprKind::Str(_)) =>
            {
                (&**left, Some(&**right))
            }
            _ => (test, None),
        };
        let Some((name, key)) = variable_in(subject) else { return };
        let constant = constant.map(|constant| self.expr(constant));
        let Some(mut cell) = self.scopes.local(name) else { return };
        if let (Value::Ref(contents), None, None) = (self.store.get(cell), &constant, key) {
            cell = *contents;
        }
        let value @ Value::Either(_) = self.store.get(cell).clone() else { return };
        let gives = |value: &Value| {
            let value = match key {
                Some(key) => self.under_key(value, key)?,
                None => value.clone(),
            };
            match &constant {
                Some(constant) => self.outcome(&value, Comparison::Equal, constant),
                None => self.truth(&value),
            }
        };
        let kept: Vec<(When, Value)> = value
            .alternatives()
            .filter(|(_, value)| gives(value) != Some(!truth))
            .map(|(when, value)| (when.to_vec(), value.clone()))
            .collect();
        if kept.is_empty() || kept.len() == value.alternatives().count() {
            return;
        }
        // What all that is left has in common now holds, which rules out other variables' alternatives too.
        let shared = kept.iter().skip(1).fold(kept[0].0.clone(), |shared, (when, _)| {
            shared.into_iter().filter(|choice| when.contains(choice)).collect()
        });
        if self.is_possible(&shared) {
            self.context.path = both(&self.context.path, &shared);
        }
        self.store.set(cell, either(kept));
    }

    /// A key that one of the program's own dicts has only sometimes is there.
    fn settle_key(&mut self, dict: &Name, key: &str) {
        let Some(dict) = self.scopes.local(dict).map(|cell| self.store.get(cell).clone()) else { return };
        let record = self.record(&dict).filter(|record| record.base.is_none());
        if let Some(entry) = record.as_ref().and_then(|record| record.entry(key))
            && entry.presence == Presence::Sometimes
        {
            let settled = Entry { presence: Presence::Always, ways: Vec::new(), ..entry.clone() };
            self.change_record(&dict, |record| record.put(settled));
        }
    }

    /// What one of the program's own dicts is sure to have under a key. It is `None` for a key that it is sure to lack.
    fn under_key(&self, dict: &Value, key: &str) -> Option<Value> {
        let record = self.record(dict).filter(|record| record.open.is_none() && record.base.is_none())?;
        match record.entry(key) {
            Some(entry) if entry.presence == Presence::Always => Some(entry.value.clone()),
            Some(_) => None,
            None => Some(Value::None),
        }
    }
}
