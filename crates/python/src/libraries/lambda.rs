//! The handlers of AWS Lambda. What their events hold is data, in `queries/libraries/aws.toml`.

use std::rc::Rc;

use seamcheck_model::{Kind, Text};

use super::decorators::Wrapping;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::UNLISTED;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{Closure, Object, Value};

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.entry.push(hand_event);
}

/// A function is a handler if a template gives it a trigger, or if it takes just an event and a context.
fn hand_event(eval: &mut Evaluator, closure: &Rc<Closure>, arguments: &mut Arguments, _turn: usize) -> bool {
    let function = &closure.function;
    let triggers = eval.program.triggers(function.span.file, &function.name);
    let is_handler = match &arguments.keywords[..] {
        [(event, ..), (context, ..)] if event == "event" && context.ends_with("context") => true,
        _ => !triggers.is_empty(),
    };
    if is_handler && let Some((.., event)) = arguments.keywords.first_mut() {
        let named = |kind: Kind| {
            let names = triggers.iter().filter(|seam| seam.kind() == kind);
            any_of(names.map(|seam| Value::text(Text::new(seam.name(), function.span))))
        };
        let mut attributes = vec![("queues".into(), named(Kind::Queue)), ("topics".into(), named(Kind::Topic))];
        if !Wrapping::of(eval, closure, &function.decorators).keeps_arguments {
            attributes.push((UNLISTED.into(), Value::text(Text::new("the handler's decorator", function.span))));
        }
        *event = eval.new_object(Object { library_type: Some("Lambda.Event".into()), attributes, class: None });
    }
    false
}
