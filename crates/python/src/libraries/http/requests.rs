//! The body of the request that a route serves, and the parameters that FastAPI makes of it.

use std::rc::Rc;

use seamcheck_model::wiring::REQUEST;
use seamcheck_model::{Access, Kind, Name, SeamId, Span, Text};

use super::{Serving, external};
use crate::libraries::listed::Listed;
use crate::libraries::structs::converted;
use crate::libraries::structs::field::alias_of;
use crate::libraries::structs::layout::layout_of;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Expr, ExprKind, Parameter};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::hooks::Request;
use seamcheck_eval::machine::value::{Closure, Value};

/// The types of parameters that come from the path or the query, or that the framework fills in.
const NO_BODY: Listed = Listed(
    "str int float bool UUID UUID4 date datetime time timedelta Decimal Literal EmailStr PositiveInt NonNegativeInt Enum \
     IntEnum StrEnum Any Request Response BackgroundTasks WebSocket HTTPConnection SecurityScopes",
);
const CONTAINERS: Listed = Listed("dict Dict Mapping list List set Set tuple Tuple Sequence TypedDict");

/// The options of `Body` that leave alone where its value is found.
const BODY_OPTIONS: Listed = Listed(
    "default default_factory embed title description example examples openapi_examples deprecated gt ge lt le \
     min_length max_length pattern regex include_in_schema media_type",
);

/// Where FastAPI gets a parameter from.
enum Source {
    Elsewhere,
    Body {
        is_embedded: bool,
        is_required: bool,
    },
    /// What another function returns, whose own parameters count as the route's.
    Dependency(Option<Rc<Closure>>),
    NotKnown,
}

/// The source that a call such as `Body(…)` or `Depends(…)` names.
fn marked(eval: &mut Evaluator, scope: ScopeId, marker: &Expr) -> Option<Source> {
    let ExprKind::Call(callee, written) = &marker.kind else { return None };
    let callee = eval.in_scope(scope, callee);
    match external(&callee)? {
        "Query" | "Path" | "Header" | "Cookie" => Some(Source::Elsewhere),
        "Depends" | "Security" => match written.first().and_then(Argument::positional) {
            Some(function) if let Value::Function(function) = eval.in_scope(scope, function) => {
                Some(Source::Dependency(Some(function)))
            }
            _ => Some(Source::Dependency(None)),
        },
        "Body" => {
            let options = eval.within(scope, |eval| eval.quietly(|eval| eval.arguments(written)));
            let default = options.given(0, "default");
            let is_required = matches!(default, Value::Unset | Value::Unknown(_));
            Some(match options.keyword("embed").map_or(Some(false), |flag| eval.truth(flag)) {
                Some(is_embedded) if BODY_OPTIONS.covers(&options, 1) => Source::Body {
                    is_embedded,
                    is_required: is_required && options.keyword("default_factory").is_none(),
                },
                _ => Source::NotKnown,
            })
        }
        "Field" => None,
        _ => Some(Source::NotKnown),
    }
}

fn source_of(eval: &mut Evaluator, scope: ScopeId, parameter: &Parameter) -> Source {
    if let Some(source) = parameter.default.as_ref().and_then(|default| marked(eval, scope, default)) {
        return source;
    }
    let Some(annotation) = &parameter.annotation else { return Source::Elsewhere };
    let is_required = parameter.default.is_none();
    // As in `Session = Annotated[Connection, Depends(connect)]`.
    let alias = if annotation.metadata.is_empty() { alias_of(eval, scope, &annotation.class) } else { None };
    let (annotation, scope) = alias.unwrap_or((annotation, scope));
    match annotation.metadata.iter().find_map(|marker| marked(eval, scope, marker)) {
        Some(Source::Body { is_embedded, .. }) => return Source::Body { is_embedded, is_required },
        Some(source) => return source,
        None if annotation.has_options => return Source::NotKnown,
        None => {}
    }
    let class = eval.in_scope(scope, &annotation.class);
    let (lineage, has_fields) = match &class {
        Value::Class(own) => (eval.ancestors(own).to_vec(), layout_of(eval, own).is_some()),
        _ => (vec![class], false),
    };
    let is_one_of = |names: Listed| lineage.iter().any(|class| external(class).is_some_and(|name| names.has(name)));
    if is_one_of(NO_BODY) && !annotation.is_union {
        Source::Elsewhere
    } else if has_fields && !is_one_of(NO_BODY) || is_one_of(CONTAINERS) {
        Source::Body { is_embedded: false, is_required }
    } else {
        Source::NotKnown
    }
}

/// The names of the parameters that a function and its dependencies take from the body. `None` is one that may be.
fn body_names(eval: &mut Evaluator, function: &Closure, depth: usize, names: &mut Vec<Option<Name>>) {
    for parameter in function.function.parameters.iter().filter(|parameter| parameter.is_named()) {
        match source_of(eval, function.scope, parameter) {
            Source::Elsewhere | Source::Dependency(None) => {}
            Source::Body { .. } => names.push(Some(parameter.name.clone())),
            Source::Dependency(Some(inner)) if !Bound::Nesting.is_reached(depth) => {
                body_names(eval, &inner, depth + 1, names);
            }
            Source::Dependency(_) | Source::NotKnown => names.push(None),
        }
    }
}

/// One parameter takes the whole body. Each of several takes the key of its own name.
pub(super) fn serve_body(eval: &mut Evaluator, closure: &Closure, arguments: &mut Arguments, is_plain: bool) {
    if request_seams(eval).is_empty() {
        return;
    }
    let mut names = Vec::new();
    body_names(eval, closure, 0, &mut names);
    let has_several = names.iter().flatten().any(|name| Some(name) != names.iter().flatten().next());
    for parameter in &closure.function.parameters {
        let Source::Body { is_embedded, is_required } = source_of(eval, closure.scope, parameter) else { continue };
        let Some(Request { raw, decoded: mut value }) = served_request(eval, parameter.span) else { return };
        let is_keyed = is_embedded || has_several;
        if let Value::Raw(message) = raw
            && (!is_plain || !is_keyed && names.contains(&None))
        {
            eval.inbox.doubt(message);
        }
        if is_keyed {
            let key = Value::text(Text::new(&parameter.name, parameter.span));
            let access = if is_required { Access::Required } else { Access::Guarded };
            value = eval.field(&value, &key, access, parameter.span);
        }
        if let Some(annotation) = &parameter.annotation {
            // What is made of the body for a class that is no model is not followed.
            if let Value::Class(class) = eval.in_scope(closure.scope, &annotation.class)
                && layout_of(eval, &class).is_none_or(|layout| !layout.is_model)
            {
                continue;
            }
            value = converted(eval, &value, annotation, closure.scope, 0);
        }
        if !value.is_absent() {
            arguments.replace(&parameter.name, &value);
        }
    }
}

fn request_seams(eval: &Evaluator) -> Vec<SeamId> {
    let routes = eval.entry_state::<Serving>().into_iter().flat_map(|serving| &serving.routes);
    let with_body = routes.map(|route| &route.seam).filter(|route| !route.name().starts_with("GET"));
    with_body
        .map(|route| SeamId::new(Kind::Http, &format!("{}{REQUEST}", route.name()), route.database().map(Name::new)))
        .collect()
}

/// The body of the request that the current function serves. It is the same message each time.
pub(super) fn served_request(eval: &mut Evaluator, span: Span) -> Option<Request> {
    if let Some(known) = &eval.entry_state_mut::<Serving>().request {
        return Some(known.clone());
    }
    let raw = eval.receive_from(request_seams(eval), span);
    let request = Request { decoded: eval.decode(&raw, span), raw };
    if let Value::Raw(message) = request.raw {
        if eval.entry_state_mut::<Serving>().is_request_changed {
            eval.inbox.doubt(message);
        }
        eval.entry_state_mut::<Serving>().request = Some(request.clone());
    }
    Some(request)
}
