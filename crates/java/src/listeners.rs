//! Spring's `@KafkaListener` and `@RabbitListener`, on a method that takes a message as text.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{Closure, Value};
use seamcheck_eval::seams::channels::Naming;
use seamcheck_front::records::{argument, tag};
use seamcheck_model::Kind;

const LISTENERS: [(&str, &str, Kind); 2] =
    [("KafkaListener", "topics", Kind::Topic), ("RabbitListener", "queues", Kind::Queue)];

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.entry.push(entry);
}

fn entry(eval: &mut Evaluator, closure: &Rc<Closure>, arguments: &mut Arguments, _: usize) -> bool {
    let function = &closure.function;
    for (name, element, kind) in LISTENERS {
        let Some(options) = tag(&function.decorators, name) else { continue };
        let named = argument(options, element).map_or(Value::Unset, |own| eval.in_scope(closure.outer_scope(), own));
        let named = eval.names(&named, function.span);
        // Spring fills in `${…}` from its properties.
        let is_filled = named.alternatives().any(|(_, one)| one.known_str().is_some_and(|own| own.contains('{')));
        let named = if is_filled { eval.unknown() } else { named };
        let message = eval.receive(&Naming::of(kind), &named, None, function.span);
        let is_text =
            |own: &&seamcheck_eval::ir::Parameter| own.annotation.as_ref().is_some_and(|own| own.is(&["<text>"]));
        match function.parameters.get(1).filter(is_text).filter(|_| function.parameters.len() == 2) {
            Some(only) => arguments.replace(&only.name, &message),
            None => eval.note_escape(&message, function.span, "what Spring makes of the message is not followed"),
        }
    }
    false
}
