//! Calls: finding out what is called.

use seamcheck_model::{Guard, Name, Span};

use super::alternatives::either;
use super::arguments::Arguments;
use super::hooks::MethodCall;
use super::value::Value;
use crate::Evaluator;
use crate::ir::{Argument, Expr, ExprKind};

impl Evaluator<'_> {
    pub(super) fn call_expr(&mut self, callee: &Expr, written: &[Argument], span: Span) -> Value {
        let result = if let ExprKind::Attribute(receiver, name, at) = &callee.kind {
            let (value, arguments) = (self.expr(receiver), self.arguments(written));
            let value = self.as_named(value, receiver.last_name(), name);
            // A chain of calls starts lines above the one that matters.
            self.call_method(&value, name, arguments, Span { start: at.start, ..span }, receiver.last_name())
        } else {
            let (callee, arguments) = (self.expr(callee), self.arguments(written));
            self.call(&callee, arguments, span)
        };
        self.confirm_nones(written, span);
        if self.unknowns.was_unseen(span) {
            for hook in &self.hooks.after_unseen {
                hook(self, written, span);
            }
        }
        result
    }

    /// What a library takes a receiver for, going by its name, or else the receiver itself.
    pub(super) fn as_named(&self, receiver: Value, hint: Option<&Name>, member: &str) -> Value {
        self.hooks.receiver.iter().find_map(|hook| hook(&receiver, hint, member)).unwrap_or(receiver)
    }

    /// Runs `apply` for each alternative of `value`, as the arms of a branch.
    pub fn dispatch(&mut self, value: &Value, mut apply: impl FnMut(&mut Self, &Value) -> Value) -> Value {
        let Value::Either(alternatives) = value else { return apply(self, value) };
        // `None` would raise, and an unknown beside a known value is mostly that same value, set elsewhere.
        let mut chosen: Vec<_> =
            alternatives.iter().filter(|(when, value)| !value.is_absent() && self.is_possible(when)).collect();
        let any_known = chosen.iter().any(|(_, value)| match value {
            Value::Ref(cell) => matches!(self.store.get(*cell), Value::Object(_)),
            Value::Library(own) => own.is_client(),
            _ => false,
        });
        if any_known {
            chosen.retain(|(_, value)| !matches!(value, Value::Unknown(_)));
        }
        // A change to one of several dicts or lists matters only when it is the one, so it is not conditional.
        let is_data = |value: &Value| {
            self.record(value).is_some() || self.contents(value).is_some() || matches!(value, Value::Str(_))
        };
        if chosen.len() == 1 || chosen.iter().all(|(_, value)| is_data(value)) {
            let value = either(chosen.into_iter().cloned());
            return self.each(&value, apply);
        }
        let may_be_no_row = any_known || chosen.iter().any(|(_, value)| matches!(value, Value::Unknown(_)));
        // One message runs one handler, so the early ones must not use up the steps of the rest.
        let is_table = !self.budget.is_in_handlers()
            && chosen.iter().any(|(when, _)| when.iter().any(|choice| self.decisions.guard(choice).is_some()));
        let (mut arms, mut results) = (Vec::new(), Vec::new());
        for (when, alternative) in chosen {
            let is_doubtful = may_be_no_row && self.is_tested_since(alternative);
            let (result, _, changes) = self.arm(when, |this| {
                if is_doubtful && let Some((row, _)) = this.part_of(alternative) {
                    this.assume(row, Guard::Opaque);
                }
                if is_table { this.as_handler(|this| apply(this, alternative)) } else { apply(this, alternative) }
            });
            arms.push((when.clone(), changes));
            results.push((when.clone(), result));
        }
        self.store.join(&arms);
        either(results)
    }

    pub fn call(&mut self, callee: &Value, mut arguments: Arguments, span: Span) -> Value {
        if let Some(result) = self.hooks.call.iter().find_map(|hook| hook(self, callee, &mut arguments, span)) {
            return result;
        }
        match callee {
            Value::Either(_) => self.dispatch(callee, |this, callee| this.call(callee, arguments.clone(), span)),
            Value::Function(closure) => match self.decorated(closure) {
                Value::Unset => self.enter(closure, arguments, span),
                wrapper => self.call(&wrapper, arguments, span),
            },
            Value::Partial(partial) => {
                arguments.positional.splice(..0, partial.positional.iter().cloned());
                arguments.keywords.extend(partial.keywords.iter().cloned());
                self.call(&partial.callee, arguments, span)
            }
            Value::Method(method) => self.call_method(&method.receiver, &method.name, arguments, span, None),
            Value::Class(class) => self.instantiate(class, arguments, span),
            Value::External(name) => self.call_external(name, arguments, span),
            _ if let Some((owner, name)) = self.unknowns.owner_of(callee) => {
                self.call_method(&owner, &name, arguments, span, None)
            }
            _ => match self.class_member(callee, &"__call__".into(), span) {
                Some(method) => self.call(&method, arguments, span),
                None if let Some(call) = self.typed_member(callee, "__call__") => {
                    self.apply(call, Some(callee), &arguments, span)
                }
                None => self.call_unseen(&arguments, span, "a function that cannot be told"),
            },
        }
    }

    /// `hint` is the name by which the source calls the receiver.
    pub fn call_method(
        &mut self,
        receiver: &Value,
        name: &Name,
        arguments: Arguments,
        span: Span,
        hint: Option<&Name>,
    ) -> Value {
        let call = MethodCall { receiver, name, arguments: &arguments, span, hint };
        if let Some(result) = self.hooks.method.iter().find_map(|hook| hook(self, call)) {
            return result;
        }
        let narrowed;
        let receiver = match arguments.positional.first() {
            Some(key) if name == "get" => {
                narrowed = self.with_own_key(receiver, key);
                &narrowed
            }
            _ => receiver,
        };
        match receiver {
            Value::Either(_) => self
                .dispatch(receiver, |this, receiver| this.call_method(receiver, name, arguments.clone(), span, hint)),
            Value::Str(text) => self.string_method(text, name, &arguments, span),
            Value::Encoded(_) | Value::Raw(_)
                if matches!(name.as_str(), "encode" | "decode" | "strip" | "rstrip" | "read" | "readline") =>
            {
                receiver.clone()
            }
            Value::Raw(_) if matches!(name.as_str(), "splitlines" | "split" | "iter_lines" | "readlines") => {
                self.list_of(receiver.clone())
            }
            Value::Ref(_) if let Some(test) = self.probe_by_method(receiver, name, &arguments) => test,
            Value::Ref(_) if self.record(receiver).is_some() => self.record_method(receiver, name, &arguments, span),
            Value::Ref(_) if self.contents(receiver).is_some() => self.list_method(receiver, name, &arguments, span),
            Value::Ref(_) | Value::Super(_) => match self.member(receiver, name, span) {
                // An abstract `execute` is still evidence enough.
                Some(Value::Partial(method)) if matches!(&method.callee, Value::Function(own) if own.function.is_abstract()) => {
                    self.library_method(receiver, name, arguments, span, hint)
                }
                Some(member) => self.call(&member, arguments, span),
                None => self.library_method(receiver, name, arguments, span, hint),
            },
            Value::Module(_) | Value::Class(_) | Value::External(_) => {
                let member = self.attribute(receiver, name, span);
                self.call(&member, arguments, span)
            }
            Value::Guard(_) => {
                self.call_unseen(&arguments, span, name);
                self.unknown_from([receiver])
            }
            _ if self.is_part_of_document(receiver) => {
                self.note_merged(receiver, name, &arguments, span);
                let result = self.library_method(receiver, name, arguments.clone(), span, hint);
                self.note_method_of_document(receiver, name, &arguments, &result, span);
                result
            }
            _ => self.library_method(receiver, name, arguments, span, hint),
        }
    }
}
