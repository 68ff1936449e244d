//! The built-ins that TypeScript, Go and Java need beside the IR's own.

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Stmt;
use seamcheck_eval::machine::alternatives::{any_of, either};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Annotated, Hooks, MethodCall};
use seamcheck_eval::machine::value::{Entry, List, Value};
use seamcheck_model::{Cause, Hole, Name, Primitive, Span, Text};

/// Before the name of whatever a file neither defines nor imports.
pub const GLOBAL: &str = "global.";

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(intrinsic);
    hooks.unknown_method.push(log);
    hooks.annotation.push(scalar);
    hooks.unseen_result.push(run_callbacks);
    hooks.attribute.push(crate::records::declared_member);
    hooks.handed_over.extend([crate::records::handed_over, handed_sql]);
}

/// SQL may be among the options of a call that is not followed.
fn handed_sql(eval: &mut Evaluator, value: &Value, span: Span, to: &str, _: Cause) -> bool {
    let is_query = |key: &str| ["query", "sql", "statement"].iter().any(|word| key.to_lowercase().contains(word));
    let has_sql = |own: &Entry| eval.is_sql(&own.value) && is_query(&own.key);
    if eval.record(value).is_some_and(|options| options.present().any(has_sql)) {
        eval.note_unrun(span, to);
    }
    false
}

/// What a name means that nothing in the estate defines.
pub fn global(name: &Name) -> Value {
    Value::External(if name.starts_with('<') { name.clone() } else { smol_str::format_smolstr!("{GLOBAL}{name}") })
}

fn intrinsic(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    match name.strip_prefix('<')?.strip_suffix('>')? {
        "arithmetic" if arguments.all().all(|operand| eval.guard_of(operand).is_none()) => {
            Some(Value::Number(Primitive::Any))
        }
        "arithmetic" => Some(eval.unknown_from(arguments.all())),
        "len"
            if let [Value::Str(own)] = &arguments.positional[..]
                && let Some(known) = own
                    .known()
                    .filter(|known| known.is_ascii() && !eval.decisions.is_replaceable(&arguments.positional[0])) =>
        {
            Some(Value::Int(known.len() as i64))
        }
        "undoes" => {
            if let [Value::Function(step)] = &arguments.positional[..] {
                eval.recorder.note_undoing(step.function.span);
            }
            Some(Value::None)
        }
        "last" => arguments.positional.last().cloned(),
        name => eval.builtin(name, arguments, span),
    }
}

/// The labels and the classes of an interface often start as SQL does: "Select a folder from the list", `select-none`.
pub fn is_prose(text: &str) -> bool {
    let text = text.trim_start();
    let (first, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len()));
    let is_sentence = first.starts_with(char::is_uppercase) && first.contains(char::is_lowercase);
    let has_signs = rest.contains(['=', '*', '_', '$']) || rest.contains(" FROM ");
    let is_bare = first == "select" && !rest.contains("from") && !rest.contains(['(', ':']);
    rest.starts_with('-') || is_sentence && !has_signs || is_bare
}

/// What is logged is only shown.
fn log(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let is_logger = |name: &Name| {
        let name = name.split('#').next().unwrap_or("").to_ascii_lowercase();
        matches!(name.trim_start_matches('_'), "log" | "slog" | "logrus" | "zap") || name.ends_with("logger")
    };
    const LEVELS: [&str; 7] = ["trace", "debug", "info", "warn", "warning", "error", "fatal"];
    let is_level = LEVELS.iter().any(|level| call.name.trim_end_matches(['f', 'w']).eq_ignore_ascii_case(level));
    if is_level || call.hint.is_some_and(is_logger) { Some(eval.unknown_from(call.arguments.all())) } else { None }
}

fn scalar(eval: &mut Evaluator, class: &Value, place: Annotated, _: Span) -> Option<Value> {
    match class {
        Value::External(name) if place == Annotated::Whole && name == "<number>" => Some(Value::Number(Primitive::Any)),
        Value::External(name) if place == Annotated::Whole && name == "<text>" => {
            let text = eval.unknown();
            Some(eval.as_text(text))
        }
        _ => None,
    }
}

/// Code that is not followed may run the functions that it is handed, and they may assign the variables around them.
fn run_callbacks(eval: &mut Evaluator, arguments: &Arguments) -> Option<Value> {
    for (_, argument) in arguments.all().flat_map(Value::alternatives) {
        let Value::Function(closure) = argument else { continue };
        let Some(Stmt::Outer(names)) = closure.function.body.first() else { continue };
        for cell in Vec::from_iter(names.iter().filter_map(|name| eval.scopes.visible(closure.scope, name))) {
            let (old, span) = (eval.store.get(cell).clone(), closure.function.span);
            let new = if old.alternatives().all(|(_, one)| matches!(one, Value::Str(_))) && eval.is_sql(&old) {
                let more = Value::text(Text::new(&format!(" {}", Hole::Any.as_char()), span));
                eval.concatenate(&[(old, span), (more, span)])
            } else {
                either([(eval.decisions.perhaps(), old), (Vec::new(), eval.unknown())])
            };
            eval.store.set(cell, new);
        }
    }
    None
}

/// Calls a function as a library would, with these arguments and perhaps more.
pub fn call_back(eval: &mut Evaluator, function: &Value, given: impl IntoIterator<Item = Value>, span: Span) -> Value {
    eval.call(function, Arguments { open: true, ..Arguments::of(given) }, span)
}

pub fn is_function(value: &Value) -> bool {
    matches!(value, Value::Function(_) | Value::Partial(_))
}

pub fn text(text: &str, span: Span) -> Value {
    Value::text(Text::new(text, span))
}

pub fn push(eval: &mut Evaluator, list: &Value, items: &[Value]) {
    eval.append(list, List { items: items.to_vec(), rest: None });
}

/// The keys and values of a map. Those that are known get a round each, even if there may be more, so that each key
/// stays with its own value.
pub fn paired(pairs: &List) -> List {
    let others = pairs.rest.iter().flat_map(Value::alternatives).map(|(_, pair)| pair);
    List { items: pairs.items.iter().chain(others).cloned().collect(), rest: None }
}

/// A builder of strings is the list of its pieces.
pub fn built(eval: &mut Evaluator, builder: &Value, span: Span) -> Value {
    eval.join(&text("", span), builder, span)
}

/// A method of a list that is not modelled may put anything into it, and take anything out.
pub fn unsettle(eval: &mut Evaluator, list: &Value, name: &str, arguments: &Arguments, span: Span) -> Value {
    eval.change_list(list, |eval, old| {
        let unknown = eval.unknown();
        Value::list(eval.thinned(&old, Some(unknown)))
    });
    eval.call_unseen(arguments, span, name)
}

/// Go's `Sprintf` and Java's `String.format`, whose first argument is the template.
pub fn printf(eval: &mut Evaluator, arguments: &Arguments, span: Span) -> Value {
    let Some((templates, values)) = arguments.positional.split_first() else { return eval.unknown() };
    eval.each(templates, |eval, template| {
        let Value::Str(template) = template else { return eval.unknown() };
        let mut next = 0;
        eval.fill(template, &['%'], |eval, rest, at| {
            let letter = 1 + rest[1..].find(|c: char| !"#0- +.,*[]$<123456789".contains(c))?;
            let flags = &rest[1..letter];
            let numbered = flags.split_once('$').map(|(number, _)| number);
            if let Some(number) = numbered.or_else(|| Some(flags.split_once('[')?.1.split_once(']')?.0)) {
                next = number.parse::<usize>().ok()?.checked_sub(1)?;
            }
            next = next.checked_sub(usize::from(flags.contains('<')))?;
            let verb = rest[letter..].chars().next().filter(char::is_ascii_alphabetic)?;
            if verb == 'n' {
                return Some((letter + 1, text("\n", at)));
            }
            let value = values.get(next).cloned().unwrap_or(Value::Unset);
            next += 1;
            let spelled = match verb {
                's' | 'v' => value,
                'q' => quoted(eval, &value, span),
                _ if matches!(value, Value::Int(_)) => value,
                _ => Value::Number(Primitive::Any),
            };
            Some((letter + 1, spelled))
        })
    })
}

/// A name in double quotes.
pub fn quoted(eval: &mut Evaluator, name: &Value, span: Span) -> Value {
    eval.concatenate(&[text("\"", span), name.clone(), text("\"", span)].map(|part| (part, span)))
}

/// A client that subscribes again keeps the topics that it had.
pub fn subscribe_again(
    eval: &mut Evaluator,
    client: &Value,
    method: &Name,
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    let before = eval.slot(client, "topics")?;
    let result = eval.library_method(client, method, arguments.clone(), span, None);
    let both = any_of([before].into_iter().chain(eval.slot(client, "topics")));
    eval.change_object(client, |object| object.set("topics", both));
    Some(result)
}
