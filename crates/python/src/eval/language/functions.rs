//! Functions as values, and what the estate's own decorators make of them.

use std::cell::OnceCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::eval::Evaluator;
use crate::eval::machine::arguments::Arguments;
use crate::eval::machine::budget::Bound;
use crate::eval::machine::entries::Definition;
use crate::eval::machine::value::{Closure, Value};
use crate::ir::Function;

impl Evaluator<'_> {
    pub fn closure(&mut self, function: &Arc<Function>) -> Value {
        self.recorder.note_function(&function.name, function.span);
        let (current, here) = (self.scopes.current(), self.scopes.here());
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
                if let function @ (Value::Function(_) | Value::Partial(_)) = this.expr(decorator)
                    && let result @ Value::Function(_) =
                        this.call(&function, Arguments::of([wrapped.clone()]), decorator.span)
                {
                    *wrapped = result;
                }
            }
        });
    }
}
