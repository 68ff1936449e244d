//! A call that a bound keeps the machine out of, and that may set up a consumer.
//!
//! A function that reads from a topic which it is handed is a blind spot until some caller is seen. One caller is enough
//! for that, so a second that is cut off would leave no trace.

use std::rc::Rc;

use seamcheck_model::{Kind, Name, Span};

use crate::Evaluator;
use crate::library::Call;
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::value::{Closure, Value};

fn is_function(value: &Value) -> bool {
    match value {
        Value::Partial(bound) => is_function(&bound.callee),
        _ => matches!(value, Value::Function(_)),
    }
}

fn consumes(call: &Call) -> bool {
    let model = &call.model;
    let receives =
        model.receives.is_some() && model.part.is_none() && !call.is_property() && !model.once && !model.is_from_route;
    matches!(model.kind, None | Some(Kind::Topic | Kind::Queue))
        && (receives || !model.calls.is_empty() || model.keeps.iter().any(|(slot, _)| slot == "topics"))
}

impl Evaluator<'_> {
    /// `has_received` says that an earlier walk of the function came to a message.
    pub fn note_unwalked(&mut self, closure: &Closure, arguments: &Arguments, has_received: bool, site: Span) {
        // With nothing from its caller, it does here what it does as an entry.
        if self.recorder.is_quiet() || arguments.all().next().is_none() {
            return;
        }
        let holds_handler = |value: &Value| {
            is_function(value)
                || self.object(value).is_some_and(|own| own.attributes.iter().any(|(_, inner)| is_function(inner)))
        };
        let has_handler = arguments.all().any(holds_handler);
        // Handed neither a handler nor a name, it takes the same messages as it did before, to the same end.
        let may_differ = has_handler || arguments.all().any(|value| value.known_str().is_some());
        // Looking into callees may load modules, which is worth it only where a handler is handed over.
        let depth = if has_handler { Bound::Nesting.most() } else { 0 };
        if has_received && may_differ || self.may_consume(closure, depth) {
            let name = &closure.function.name;
            let route = self.call_path(site);
            let why = format!("`{name}` may read from a topic or a queue, and a bound keeps it from being followed");
            self.recorder.blind_spot(route, site, &why);
        }
    }

    fn may_consume(&mut self, closure: &Closure, depth: usize) -> bool {
        let (libraries, called) = (self.program.libraries(), &closure.function.methods_called);
        // `get`, `poll` and `Queue` are too common as words to say anything.
        if called.iter().any(|name| name.len() > 5 && libraries.methods(name).any(consumes)) {
            return true;
        }
        let Some(depth) = depth.checked_sub(1) else { return false };
        called.iter().any(|name| self.function_near(closure, name).is_some_and(|inner| self.may_consume(&inner, depth)))
    }

    /// The method of the same class, or else the function in the same scope, that has a name.
    fn function_near(&mut self, closure: &Closure, name: &Name) -> Option<Rc<Closure>> {
        let mut scopes = closure.class_scope.into_iter().chain([closure.scope]);
        match scopes.find_map(|scope| self.lookup_in(scope, name))? {
            Value::Function(found) => Some(found),
            _ => None,
        }
    }
}
