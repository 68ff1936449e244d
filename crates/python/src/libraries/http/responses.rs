//! What a route answers with: its body and its status.

use std::rc::Rc;

use seamcheck_model::facts::{OK_KEY, STATUS_KEY};
use seamcheck_model::{Cause, Doubt, Key, Name, Primitive, SeamId, Shape, Span};

use super::replies::{is_page, is_reply, status_of};
use super::routers::Framework;
use super::{Serving, external};
use crate::libraries::listed::Listed;
use crate::libraries::structs::layout::layout_of;
use crate::libraries::structs::{fields_of, read_attributes, validate};
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::builds::STATUS;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::value::{ClassValue, Closure, Value};

/// The types in a route's annotation that make FastAPI add no key to what it returns.
const PLAIN_TYPES: Listed = Listed(
    "dict Dict Mapping list List Sequence Any object str int float bool TypedDict Response JSONResponse ORJSONResponse",
);

/// One route of the entry.
#[derive(Clone)]
pub(super) struct Served {
    pub seam: SeamId,
    framework: Framework,
    /// The status that it answers with, unless it names another.
    status: Value,
    /// What a model makes of whatever it returns.
    body: Option<Value>,
    /// That model, which reads its fields from an object.
    model: Option<Rc<ClassValue>>,
    /// Nothing that is not understood stands between the function and the client.
    is_plain: bool,
}

impl Served {
    pub fn bare(framework: Framework, seam: SeamId, is_plain: bool) -> Served {
        Served { seam, framework, status: Value::Int(200), body: None, model: None, is_plain }
    }

    pub fn new(
        eval: &mut Evaluator,
        closure: &Closure,
        options: &Arguments,
        framework: Framework,
        seam: SeamId,
        is_plain: bool,
    ) -> Served {
        if framework != Framework::FastApi {
            return Served::bare(framework, seam, is_plain);
        }
        let mut model = None;
        let body = response_model(eval, closure, options, &mut model);
        let is_annotation_used = body.is_none() && options.keyword("response_model").is_none();
        Served {
            seam,
            framework,
            model,
            status: options.keyword("status_code").cloned().unwrap_or(Value::Int(200)),
            body,
            is_plain: is_plain
                && options.keyword("response_class").is_none_or(is_json_class)
                && (!is_annotation_used || has_plain_annotation(eval, closure)),
        }
    }
}

pub(super) fn is_json_class(class: &Value) -> bool {
    matches!(external(class), Some("JSONResponse" | "ORJSONResponse" | "UJSONResponse"))
}

fn has_plain_annotation(eval: &mut Evaluator, closure: &Closure) -> bool {
    let Some(returns) = &closure.function.returns else { return true };
    let lineage = match eval.in_scope(closure.scope, returns.item.as_ref().unwrap_or(&returns.class)) {
        Value::Class(class) => eval.ancestors(&class).to_vec(),
        other => vec![other],
    };
    !returns.is_union && lineage.iter().any(|class| external(class).is_some_and(|name| PLAIN_TYPES.has(name)))
}

/// FastAPI passes what a route returns through `response_model`, or else through its annotation.
fn response_model(
    eval: &mut Evaluator,
    closure: &Closure,
    route: &Arguments,
    model: &mut Option<Rc<ClassValue>>,
) -> Option<Value> {
    let (returns, span) = (closure.function.returns.as_ref(), closure.function.span);
    let (class, is_list) = match route.keyword("response_model") {
        Some(Value::None) => return None,
        Some(model) => (model.clone(), false),
        None => {
            let returns = returns?;
            let class = eval.in_scope(closure.scope, returns.item.as_ref().unwrap_or(&returns.class));
            let Value::Class(own) = &class else { return None };
            layout_of(eval, own).filter(|layout| layout.is_model)?;
            (if returns.is_union { Value::Unset } else { class }, returns.item.is_some())
        }
    };
    let (class, is_list) =
        eval.list(&class).and_then(|list| list.rest.clone()).map_or((class, is_list), |item| (item, true));
    let keywords = route.keywords.iter();
    let options = keywords
        .filter_map(|(name, at, value)| Some((name.strip_prefix("response_model_")?.into(), *at, value.clone())));
    let mut options = Arguments { keywords: options.collect(), ..Arguments::default() };
    options.keywords.push(("by_alias".into(), span, Value::Bool(true)));
    let unknown = eval.unknown();
    let Value::Class(class) = class else { return Some(unknown) };
    *model = Some(class.clone());
    let instance = validate(eval, &class, &unknown, span, 0);
    let body = fields_of(eval, &instance, &options, span, 0).unwrap_or(unknown);
    Some(if is_list { eval.list_of(body) } else { body })
}

/// With no model to go by, FastAPI still writes each model in a result by its aliases.
fn by_alias(eval: &mut Evaluator, value: &Value, span: Span, depth: usize) -> Value {
    if Bound::PayloadDepth.is_passed(depth) {
        return eval.unknown();
    }
    let options = Arguments { keywords: vec![("by_alias".into(), span, Value::Bool(true))], ..Arguments::default() };
    eval.each(value, |eval, value| match eval.record(value) {
        Some(record) if record.base.is_none() => {
            let mut record = (*record).clone();
            for entry in &mut record.entries {
                entry.value = by_alias(eval, &entry.value, span, depth + 1);
            }
            eval.new_record(record)
        }
        None if eval.contents(value).is_some() => {
            let item = eval.some_item(value, span);
            let item = by_alias(eval, &item, span, depth + 1);
            eval.list_of(item)
        }
        None if let Value::Ref(_) = value
            && let Some(class) = eval.object(value).and_then(|object| object.class.clone())
            && layout_of(eval, &class).is_some_and(|layout| layout.is_model) =>
        {
            fields_of(eval, value, &options, span, 0).unwrap_or_else(|| value.clone())
        }
        _ => value.clone(),
    })
}

/// Gives FastAPI's `response: Response` a response on which the status can be seen.
pub(super) fn hand_reply(eval: &mut Evaluator, closure: &Closure, arguments: &mut Arguments) {
    let mut routes = eval.entry_state::<Serving>().into_iter().flat_map(|serving| &serving.routes);
    let Some(route) = routes.find(|route| route.framework == Framework::FastApi) else { return };
    let usual = route.status.clone();
    for parameter in &closure.function.parameters {
        if let Some(annotation) = &parameter.annotation
            && external(&eval.in_scope(closure.scope, &annotation.class)) == Some("Response")
        {
            let body = eval.unknown();
            let reply = eval.new_reply(body, usual.clone());
            arguments.replace(&parameter.name, &reply);
            eval.entry_state_mut::<Serving>().reply = Some(reply);
        }
    }
}

/// The body and the status that a function's result makes.
fn parts(eval: &mut Evaluator, route: &Served, reply: Option<&Value>, result: &Value, span: Span) -> (Value, Value) {
    // Flask takes a status after the body, and headers after either. To FastAPI that is a list like any other.
    let pair = eval.list(result).filter(|list| list.rest.is_none() && matches!(list.items.len(), 2 | 3));
    if let Some(pair) = pair
        && route.framework == Framework::Flask
    {
        let (body, second) = (&pair.items[0], &pair.items[1]);
        let is_headers = eval.contents(second).is_some() || eval.record(second).is_some_and(|own| own.base.is_none());
        if !is_headers {
            return (body.clone(), second.clone());
        } else if eval.is_tuple(result) || is_reply(eval, body) {
            return (body.clone(), eval.slot(body, STATUS).unwrap_or(Value::Int(200)));
        }
    }
    // A response that the route made itself goes out as it is.
    if is_reply(eval, result) {
        return (result.clone(), eval.slot(result, STATUS).unwrap_or(Value::ANONYMOUS));
    }
    if let Some(model) = &route.model {
        let one = if eval.contents(result).is_some() { eval.some_item(result, span) } else { result.clone() };
        read_attributes(eval, model, &one, 0);
    }
    let body = match &route.body {
        Some(modelled) => modelled.clone(),
        None if route.framework == Framework::FastApi => by_alias(eval, result, span, 0),
        None => result.clone(),
    };
    (body, reply.and_then(|reply| eval.slot(reply, STATUS)).unwrap_or_else(|| route.status.clone()))
}

fn respond(eval: &mut Evaluator, route: &Served, body: &Value, status: Option<i64>, span: Span) {
    let meta =
        |key: &str, text: Option<String>| Key::new(key, span, Shape::Scalar(text.map(Name::from), Primitive::Any));
    let ok = status.map(|status| if status < 400 { "True" } else { "False" }.to_owned());
    let meta = [meta(STATUS_KEY, status.map(|status| status.to_string())), meta(OK_KEY, ok)];
    let mut shape = eval.shape(body, span, 0);
    if !route.is_plain {
        let why = "a decorator, an option or the annotation of the route may change what it returns";
        shape = shape.unsure(&Doubt::new(Cause::Open, why).at(span));
    }
    // As in `found = {}`, which a branch may replace. Its reader tests the whole, often where that cannot be seen.
    if let Shape::Either(shapes) = &mut shape {
        let doubt = Doubt::new(Cause::Conditional, "the route answers with an empty body on one branch").at(span);
        for empty in
            shapes.iter_mut().filter(|one| matches!(one, Shape::Record { keys, origin: None, .. } if keys.is_empty()))
        {
            *empty = empty.unsure(&doubt);
        }
    }
    let mut pending = vec![shape];
    while let Some(mut shape) = pending.pop() {
        match &mut shape {
            Shape::Either(shapes) => {
                pending.extend(shapes.drain(..).rev());
                continue;
            }
            Shape::Record { keys, .. } => keys.extend(meta.clone()),
            // An error page is no payload.
            _ if status.is_some_and(|status| status >= 400) => continue,
            _ => {}
        }
        eval.note_send(route.seam.clone(), shape, false, span);
    }
}

pub(super) fn respond_with(eval: &mut Evaluator, result: &Value, span: Span) {
    let Some(serving) = eval.entry_state::<Serving>().cloned() else { return };
    for route in &serving.routes {
        eval.each(result, |eval, result| {
            let (body, status) = parts(eval, route, serving.reply.as_ref(), result, span);
            if is_page(eval, &body) {
                return Value::Unset;
            }
            // A status goes with the body of its own branch. Where nothing says which that is, it is not known.
            let is_paired =
                status.alternatives().count() == 1 || status.alternatives().all(|(when, _)| !when.is_empty());
            eval.each(if is_paired { &status } else { &Value::ANONYMOUS }, |eval, status| {
                respond(eval, route, &body, status_of(status), span);
                Value::Unset
            })
        });
    }
}
