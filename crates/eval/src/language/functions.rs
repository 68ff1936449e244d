//! Functions as values, and what the estate's own decorators make of them.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::Evaluator;
use crate::ir::{ExprKind, Function};
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::entries::Definition;
use crate::machine::store::Mark;
use crate::machine::value::{Closure, Value};

impl Evaluator<'_> {
    pub fn closure(&mut self, function: &Arc<Function>) -> Value {
        self.recorder.note_function(&function.name, function.span);
        if self.stack.last().is_some_and(|around| self.recorder.is_undoing(around.symbol)) {
            self.recorder.note_undoing(function.span);
        }
        let (current, here) = (self.scopes.capture(), self.scopes.here());
        // A method does not see the names of its class's body.
        let (scope, class_scope) =
            if here.class.is_some() { (here.parent.unwrap_or(current), Some(current)) } else { (current, None) };
        let closure = Rc::new(Closure { function: function.clone(), scope, class_scope, decorated: OnceCell::new() });
        if class_scope.is_none() {
            self.defer(function.span, || Definition::Function(closure.clone()));
        }
        Value::Function(closure)
    }

    /// The wrapper that the estate's own decorators put around a function, or `Unset` if there is none. A library's
    /// decorator is taken to keep the function as it is.
    pub fn decorated(&mut self, closure: &Closure) -> Value {
        if closure.function.decorators.is_empty() {
            return Value::Unset;
        }
        if let Some(known) = closure.decorated.get() {
            return known.clone();
        }
        // The answer is not kept, since a later call may have the room to work it out.
        if !self.budget.has_room(Bound::DecoratorDepth) {
            return self.unknown();
        }
        let function = closure.function.clone();
        let bare = Value::Function(Rc::new(Closure { function, decorated: OnceCell::from(Value::Unset), ..*closure }));
        let mut wrapped = bare.clone();
        self.globally(|this| {
            let decorate = |this: &mut Self| this.quietly(|this| this.decorate(closure, &mut wrapped));
            this.nested(Bound::DecoratorDepth, |this| this.as_decorating(closure.function.span, decorate));
        });
        closure.decorated.get_or_init(|| if wrapped.same(&bare) { Value::Unset } else { wrapped }).clone()
    }

    fn decorate(&mut self, closure: &Closure, wrapped: &mut Value) {
        self.within(closure.outer_scope(), |this| {
            for decorator in closure.function.decorators.iter().rev() {
                let maker = match &decorator.kind {
                    ExprKind::Call(callee, _) if let ExprKind::Name(name) = &callee.kind => {
                        this.lookup(name, callee.span)
                    }
                    _ => Value::Unset,
                };
                let maker = if let Value::Function(maker) = maker { Some(maker.function.span) } else { None };
                if maker.is_some_and(|maker| this.budget.is_idle_decorator(maker)) {
                    continue;
                }
                let (mark, events) = (this.store.mark(), this.recorder.events());
                if let function @ (Value::Function(_) | Value::Partial(_)) = this.expr(decorator)
                    && let result @ Value::Function(_) =
                        this.call(&function, Arguments::of([wrapped.clone()]), decorator.span)
                {
                    *wrapped = result;
                    maker.inspect(|maker| this.budget.note_decorator(*maker, false));
                } else if let Some(maker) = maker {
                    let is_idle = events == this.recorder.events() && !this.has_registered(&closure.function, mark);
                    this.budget.note_decorator(maker, is_idle);
                }
            }
        });
    }

    /// Whether a decorator has put a function, or a wrapper that it has made, somewhere that was there before `mark`.
    fn has_registered(&self, function: &Arc<Function>, mark: Mark) -> bool {
        let mut pending: Vec<&Value> =
            self.store.replaced(mark).iter().map(|(cell, _)| self.store.get(*cell)).collect();
        let mut seen = FxHashSet::default();
        while let Some(value) = pending.pop() {
            match value {
                Value::Function(own) if Arc::ptr_eq(&own.function, function) => return true,
                Value::Function(own) if self.scopes[own.scope].parent.is_some() => return true,
                Value::Partial(partial) => pending.extend(partial.positional.iter().chain([&partial.callee])),
                Value::Ref(cell) if !self.store.is_older(*cell, mark) && seen.insert(*cell) => {
                    pending.push(self.store.get(*cell))
                }
                Value::Either(alternatives) => pending.extend(alternatives.iter().map(|(_, one)| one)),
                Value::List(list) => pending.extend(list.items.iter().chain(&list.rest)),
                Value::Record(record) => {
                    pending.extend(record.entries.iter().map(|one| &one.value).chain(&record.rest))
                }
                Value::Object(object) => pending.extend(object.attributes.iter().map(|(_, one)| one)),
                _ => {}
            }
        }
        false
    }
}
