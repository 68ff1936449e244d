//! Dagster's ops. In the body of a job or a graph, to call an op is to wire its inputs to what other ops give.

use std::rc::Rc;

use seamcheck_model::wiring::{Parameter, Task};
use seamcheck_model::{Cause, Doubt, Name, Span};

use crate::libraries::decorators::{Decorator, Wrapping, find_decorator};
use crate::libraries::jobs::tasks;
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::UNLISTED;
use seamcheck_eval::ir;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{Closure, List, Object, Value};

const OPTIONS: Listed =
    Listed("name description ins out config_schema required_resource_keys tags version retry_policy code_version pool");
/// The methods that give the same op or graph, with other settings.
const SETTINGS: Listed = Listed("alias tag with_hooks with_retry_policy configured");
/// The packages whose types are data, and never a resource.
const DATA: Listed = Listed("builtins typing collections datetime decimal pathlib uuid pandas polars numpy pyarrow");

/// The type of an output that fans out, which keeps one of its values under `value`.
const FANNED: &str = "Dagster.Fanned";
/// The name of an output that is given none.
const RESULT: &str = "result";

#[derive(Clone, Copy, Default)]
struct Composing {
    is_on: bool,
    /// The job has an IO manager of its own, which may load something other than it stored.
    has_manager: bool,
}

struct Output {
    name: Name,
    is_dynamic: bool,
    /// The next op gets what this one gave, as it is.
    is_plain: bool,
}

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.entry.push(start_job);
    hooks.call.push(call_op);
    hooks.unknown_method.push(op_method);
}

fn decorator<'d>(eval: &mut Evaluator, closure: &'d Closure, names: &[&str]) -> Option<Decorator<'d>> {
    let is_one = |_: &mut Evaluator, own: &Decorator| names.iter().any(|name| own.is("dagster", name)).then_some(());
    find_decorator(eval, closure, is_one).map(|(decorator, ())| decorator)
}

fn start_job(eval: &mut Evaluator, closure: &Rc<Closure>, _: &mut Arguments, _turn: usize) -> bool {
    if let Some(job) = decorator(eval, closure, &["job", "graph", "graph_asset", "graph_multi_asset"]) {
        let resources = job.arguments.keyword("resource_defs").and_then(|resources| eval.record(resources));
        let manager = resources.as_ref().and_then(|resources| resources.entry("io_manager"));
        let is_stock = |value: &Value| matches!(value, Value::External(name) if name.starts_with("dagster"));
        let has_manager = manager.is_some_and(|manager| !is_stock(&manager.value));
        *eval.entry_state_mut() = Composing { is_on: true, has_manager };
    }
    false
}

/// Whether a parameter is an input, as the context, the configuration and a resource are not. `None` if that cannot be
/// told.
fn is_input(eval: &mut Evaluator, closure: &Closure, index: usize, parameter: &ir::Parameter) -> Option<bool> {
    if index == 0 && matches!(parameter.name.trim_matches('_'), "context" | "") || parameter.name == "config" {
        return Some(false);
    }
    let Some(annotation) = &parameter.annotation else { return Some(true) };
    let lineage = match eval.quietly(|eval| eval.in_scope(closure.outer_scope(), &annotation.class)) {
        Value::Class(class) => eval.lineage(&class),
        other => vec![other],
    };
    let mut answer = (!annotation.has_options).then_some(true);
    for class in &lineage {
        match class {
            Value::External(name) if name.ends_with("Resource") || name.ends_with(".ResourceParam") => {
                return Some(false);
            }
            Value::External(name) if name.split('.').next().is_some_and(|package| DATA.has(package)) => {}
            Value::External(name) if name.ends_with(".BaseModel") => {}
            Value::Class(_) => {}
            _ => answer = None,
        }
    }
    answer
}

fn task_of(eval: &mut Evaluator, closure: &Closure, op: &Decorator, wrapping: Wrapping) -> Task {
    let mut task = tasks::describe(eval, closure, None, 0);
    task.is_wrapped =
        !wrapping.keeps_arguments || op.others(closure).next().is_some() || !OPTIONS.covers(&op.arguments, 0);
    let given = op.arguments.keyword("ins").filter(|ins| !ins.is_absent());
    let ins = given.and_then(|ins| eval.record(ins));
    let (mut inputs, mut is_after_doubt) = (Vec::new(), false);
    let written = closure.function.parameters.iter().filter(|parameter| parameter.is_named()).enumerate();
    for ((index, written), parameter) in written.zip(std::mem::take(&mut task.parameters)) {
        let declared = ins.as_ref().and_then(|ins| ins.entry(&parameter.name));
        task.is_wrapped |=
            declared.is_some_and(|own| eval.object(&own.value).is_none_or(|own| own.get(UNLISTED).is_some()));
        let is_input = if declared.is_some() { Some(true) } else { is_input(eval, closure, index, written) };
        if is_input != Some(false) {
            task.is_wrapped |= is_after_doubt;
            is_after_doubt |= is_input.is_none();
            inputs.push(Parameter { required: parameter.required && is_input.is_some(), ..parameter });
        }
    }
    // An input that only orders two ops has no parameter.
    for entry in ins.iter().flat_map(|ins| ins.present()) {
        if inputs.iter().all(|input| input.name != entry.key) {
            inputs.push(Parameter { name: entry.key.clone(), span: entry.span, by_position: true, required: false });
        }
    }
    // A factory may give each op that it makes other inputs.
    let is_made = !eval.scopes.is_at_top_level(closure.scope);
    if op.arguments.open || given.is_some() && (is_made || ins.is_none_or(|ins| !ins.is_exact())) {
        (task.takes_rest, task.takes_keywords) = (true, true);
    }
    Task { parameters: inputs, ..task }
}

/// `None` if they cannot be told.
fn outputs(eval: &Evaluator, options: &Arguments) -> Option<Vec<Output>> {
    let output = |name: &str, value: &Value| {
        let object = eval.object(value)?;
        let is_dynamic = object.library_type.as_deref()? == "Dagster.DynamicOut";
        Some(Output { name: name.into(), is_dynamic, is_plain: object.get(UNLISTED).is_none() })
    };
    match options.keyword("out").filter(|out| !out.is_absent()) {
        _ if options.open => None,
        None => Some(vec![Output { name: RESULT.into(), is_dynamic: false, is_plain: true }]),
        Some(out) if let Some(named) = eval.record(out) => {
            named.is_exact().then(|| named.present().map(|entry| output(&entry.key, &entry.value)).collect())?
        }
        Some(out) => Some(vec![output(RESULT, out)?]),
    }
}

/// The values that an op gives for one output, among what it returns or yields.
fn values_for(eval: &mut Evaluator, closure: &Closure, result: &Value, outputs: &[Output], index: usize) -> Value {
    let (output, span, is_generator) = (&outputs[index], closure.function.span, closure.function.is_generator);
    let given = eval.each(result, |eval, result| match eval.list(result) {
        _ if is_generator || output.is_dynamic && outputs.len() == 1 => eval.some_item(result, span),
        _ if outputs.len() == 1 => result.clone(),
        Some(tuple) if tuple.items.len() == outputs.len() && !output.is_dynamic => tuple.items[index].clone(),
        _ => eval.unknown(),
    });
    eval.each(&given, |eval, one| match eval.object(one) {
        Some(wrapper) if wrapper.library_type.as_deref() == Some("Dagster.Output") => {
            let name = wrapper.get("output").map_or(Some(output.name.as_str()), Value::known_str);
            match name {
                Some(name) if outputs.len() > 1 && name != output.name => Value::Unset,
                None if outputs.len() > 1 => eval.unknown(),
                _ if wrapper.get(UNLISTED).is_some() => eval.unknown(),
                // An empty dict is not kept.
                _ => wrapper.get("value").cloned().unwrap_or_else(|| eval.unknown()),
            }
        }
        Some(event) if event.library_type.as_deref() == Some("Dagster.Event") => Value::Unset,
        _ if is_generator => eval.unknown(),
        _ => one.clone(),
    })
}

fn fanned(eval: &mut Evaluator, value: Value) -> Value {
    eval.new_object(Object {
        library_type: Some(FANNED.into()),
        attributes: vec![("value".into(), value)],
        class: None,
    })
}

fn call_op(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    let Value::Function(closure) = callee else { return None };
    if closure.function.decorators.is_empty() {
        return None;
    }
    let composing = *eval.entry_state::<Composing>().filter(|composing| composing.is_on)?;
    let op = decorator(eval, closure, &["op"])?;
    let wrapping = Wrapping::of(eval, closure, op.others(closure));
    let task = task_of(eval, closure, &op, wrapping);
    // A run's configuration may give an input that nothing is wired to, but not to a call that fails anyway.
    let is_refused = !task.takes_keywords
        && arguments.keywords.iter().any(|(name, ..)| task.parameters.iter().all(|own| own.name != *name));
    let is_unwired =
        |(index, input): (usize, &Parameter)| input.required && arguments.given(index, &input.name).same(&Value::Unset);
    let open = arguments.open || !is_refused && task.parameters.iter().enumerate().any(is_unwired);
    tasks::send(eval, &task.name, &Arguments { open, ..arguments.clone() }, span);

    let mut handed = Arguments::unknown();
    for (index, input) in task.parameters.iter().enumerate().filter(|_| !task.is_wrapped) {
        let value = arguments.given(index, &input.name);
        if !value.is_absent() {
            // Each op gets a copy of its own.
            handed.keywords.push((input.name.clone(), span, eval.copy(&value, &|_, _| true)));
        }
    }
    let is_plain = wrapping.keeps_result && !composing.has_manager && OPTIONS.covers(&op.arguments, 0);
    tasks::serve_once(eval, closure, task, &[]);
    eval.entry_state_mut::<Composing>().is_on = false;
    let result = eval.with_own_steps(|eval| eval.enter_task(closure, handed, span));
    eval.entry_state_mut::<Composing>().is_on = true;

    let Some(outputs) = outputs(eval, &op.arguments) else { return Some(eval.unknown()) };
    let mut items = Vec::new();
    for (index, output) in outputs.iter().enumerate() {
        let mut value = values_for(eval, closure, &result, &outputs, index);
        if value.is_absent() {
            value = eval.unknown();
        } else if !is_plain || !output.is_plain {
            let doubt = Doubt::new(Cause::Open, "an option or a decorator may change what the next op gets").at(span);
            value = Value::Encoded(Rc::new(eval.shape(&value, span, 1).unsure(&doubt)));
        }
        items.push(if output.is_dynamic { fanned(eval, value) } else { value });
    }
    Some(if items.len() == 1 { any_of(items) } else { eval.new_tuple(List { items, rest: None }) })
}

fn op_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if let Value::Function(closure) = receiver {
        return (SETTINGS.has(name) && decorator(eval, closure, &["op", "graph"]).is_some()).then(|| receiver.clone());
    } else if name != "map" && name != "collect" {
        return None;
    }
    let one = eval.object(receiver).filter(|own| own.library_type.as_deref() == Some(FANNED))?.get("value")?.clone();
    if name == "collect" {
        return Some(eval.list_of(one));
    }
    let mapped = eval.call(&arguments.given(0, "fn"), Arguments::of([one]), span);
    // A function that gives several outputs fans out each.
    Some(match eval.list(&mapped).filter(|_| eval.is_tuple(&mapped)) {
        Some(tuple) => {
            let items = tuple.items.iter().map(|item| fanned(eval, item.clone())).collect();
            eval.new_tuple(List { items, rest: None })
        }
        None => fanned(eval, mapped),
    })
}
