//! kombu's `ConsumerMixin`. The rest of kombu is data, in `queries/libraries/rabbitmq.toml`.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{Closure, Value};

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.entry.push(hand_consumer);
}

/// The mixin calls `get_consumers` with a class that makes consumers.
fn hand_consumer(_: &mut Evaluator, closure: &Rc<Closure>, arguments: &mut Arguments, _turn: usize) -> bool {
    if closure.function.name == "get_consumers"
        && let Some((.., factory)) = arguments.keywords.first_mut()
    {
        *factory = Value::External("kombu.mixins.<Consumer>".into());
    }
    false
}
