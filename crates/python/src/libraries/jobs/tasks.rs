//! A function as a task: its signature, the calls that send to it, and its arguments as a payload.

use std::rc::Rc;

use rustc_hash::FxHashSet;
use seamcheck_model::wiring::{ARGUMENTS, Parameter, Task, TaskCall};
use seamcheck_model::{Key, Kind, Name, Shape, Span, Step, Text};

use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::ParameterKind;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{Closure, List, Value};
use seamcheck_eval::seams::channels::Naming;

/// The tasks that this file has recorded because it sends them, each with whether it is in doubt.
#[derive(Default)]
struct Served(FxHashSet<(Name, Span, bool)>);

/// A function as a task under its dotted name. The worker supplies the first `supplied` parameters.
pub fn describe(eval: &Evaluator, closure: &Closure, name: Option<&str>, supplied: usize) -> Task {
    let function = &closure.function;
    let dotted = || {
        let path = eval.program.path(function.span.file);
        let module = path.trim_end_matches(".py").trim_end_matches("/__init__").replace('/', ".");
        format!("{}.{}", module.trim_start_matches("src."), function.name).into()
    };
    let parameters = function.parameters.iter().filter(|parameter| parameter.is_named()).skip(supplied);
    let has = |kind: ParameterKind| function.parameters.iter().any(|parameter| parameter.kind == kind);
    Task {
        name: name.map_or_else(dotted, Name::new),
        span: function.span,
        parameters: parameters
            .map(|parameter| Parameter {
                name: parameter.name.clone(),
                span: parameter.span,
                by_position: parameter.kind == ParameterKind::Plain,
                required: parameter.default.is_none(),
            })
            .collect(),
        takes_rest: has(ParameterKind::Rest),
        takes_keywords: has(ParameterKind::Keywords),
        is_wrapped: false,
    }
}

/// Records a task, and evaluates it once more with a message for each argument. Only its reads of those are kept: an
/// argument that is a message is a worse guide to the SQL that the task runs than one of which nothing is known.
/// `supplied` are the first arguments, which the worker gives. One that is `Unset` is not known.
pub fn serve(eval: &mut Evaluator, closure: &Rc<Closure>, task: Task, supplied: &[Value]) {
    let span = closure.function.span;
    let run = |eval: &mut Evaluator| {
        let rehearsal = eval.recorder.start_rehearsal();
        let message = eval.message_from(Kind::Task, &format!("{}{ARGUMENTS}", task.name), span);
        let seam = eval.part_of(&message).and_then(|(source, _)| eval.inbox[source].seams.first().cloned());
        let mut arguments = Arguments::unknown();
        for value in supplied {
            arguments.positional.push(if value.is_absent() { eval.unknown() } else { value.clone() });
        }
        if closure.function.parameters.iter().any(|own| own.kind == ParameterKind::Keywords) {
            arguments.mapping = Some(message.clone());
        }
        for own in closure.function.parameters.iter().filter(|own| own.is_named()).skip(supplied.len()) {
            let is_sent = task.parameters.iter().any(|parameter| parameter.name == own.name);
            let value =
                if is_sent { eval.message_part(&message, Step::Key(own.name.clone()), span) } else { eval.unknown() };
            arguments.keywords.push((own.name.clone(), span, value));
        }
        eval.run_body(closure, arguments);
        eval.recorder.end_rehearsal(rehearsal, |read| read.seams.first() == seam.as_ref());
        eval.recorder.wire(|wiring| wiring.tasks.push(task));
    };
    eval.undone(|eval| eval.as_entry(span, run));
}

/// The same for a function that only its senders show to be a task. Each file that sends it records it once.
pub fn serve_once(eval: &mut Evaluator, closure: &Rc<Closure>, task: Task, supplied: &[Value]) {
    eval.recorder.note_event();
    eval.if_recording(|eval| {
        let is_rehearsing = eval.recorder.tally().is_none();
        if !is_rehearsing && eval.state_mut::<Served>().0.insert((task.name.clone(), task.span, task.is_wrapped)) {
            serve(eval, closure, task, supplied);
        }
    });
}

/// The arguments in a list and a dict, either of which may be absent.
pub fn unpacked(eval: &mut Evaluator, args: &Value, kwargs: &Value, span: Span) -> Arguments {
    let List { items, rest } = if args.is_absent() { List::default() } else { eval.iterate(args, span) };
    let record = eval.record(kwargs);
    Arguments {
        positional: items,
        keywords: record.iter().flat_map(|record| record.keywords()).collect(),
        open: rest.is_some() || !kwargs.is_absent() && record.is_none_or(|record| !record.is_exact()),
        ..Arguments::default()
    }
}

/// The same, where they are a call's `args` and `kwargs`, with `args` at this position.
pub fn unpacked_at(eval: &mut Evaluator, arguments: &Arguments, position: usize, span: Span) -> Arguments {
    let sent = unpacked(eval, &arguments.given(position, "args"), &arguments.given(position + 1, "kwargs"), span);
    Arguments { open: sent.open || arguments.open, ..sent }
}

/// A call's own arguments from a position on, without the options that the queue takes out of them.
pub fn without(arguments: &Arguments, position: usize, is_option: impl Fn(&str) -> bool) -> Arguments {
    let mut sent = arguments.clone();
    sent.positional.drain(..position.min(sent.positional.len()));
    sent.keywords.retain(|(name, ..)| !is_option(name));
    sent
}

/// Whether a keyword is an option that only some versions of a queue have. A parameter of that name shows that the
/// version in use is not among them.
pub fn is_recent_option(name: &str, options: Listed, task: &Task) -> bool {
    options.has(name) && task.parameters.iter().all(|parameter| parameter.name != name)
}

/// Each item of an iterable, with one more that stands for those that are not known.
pub fn items(eval: &mut Evaluator, iterable: &Value, span: Span) -> Vec<Value> {
    let List { mut items, rest } = eval.iterate(iterable, span);
    items.extend(rest);
    items
}

pub fn shapes(eval: &mut Evaluator, sent: &Arguments, span: Span) -> (Vec<Shape>, Vec<Key>) {
    let positional = sent.positional.iter().map(|value| eval.shape(value, span, 1)).collect();
    let keywords =
        sent.keywords.iter().map(|(name, at, value)| Key::new(name.clone(), *at, eval.shape(value, span, 1))).collect();
    if let Some(message) = &sent.mapping {
        eval.note_spread(message, span);
    }
    (positional, keywords)
}

pub fn note_call(eval: &mut Evaluator, names: &Value, sent: &Arguments, is_shifted: bool, span: Span) {
    let (route, (positional, keywords)) = (eval.call_path(span), shapes(eval, sent, span));
    for seam in eval.channels(&Naming::of(Kind::Task), names, span, "sends") {
        let (name, positional, keywords) = (seam.name().into(), positional.clone(), keywords.clone());
        let call = TaskCall { route, span, name, positional, keywords, open: sent.open, is_shifted };
        eval.recorder.wire(|wiring| wiring.task_calls.push(call));
    }
}

pub fn send(eval: &mut Evaluator, task: &str, sent: &Arguments, span: Span) {
    note_call(eval, &Value::text(Text::new(task, span)), sent, false, span);
}
