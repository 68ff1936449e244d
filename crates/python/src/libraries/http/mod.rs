//! The routes of web frameworks, and the responses of HTTP clients.
//!
//! A function with a route's decorator is an entry. It has one turn for each method that it serves, in which
//! [`requests`] hands it the body and [`responses`] sends what it returns. [`views`] does the same for one that a call adds.

mod classes;
mod clients;
mod django;
mod middleware;
mod replies;
mod requests;
mod responses;
mod rest;
mod routers;
mod views;

use std::rc::Rc;

use seamcheck_model::{Kind, Name, SeamId, Span};

use super::decorators::{Decorator, Wrapping};
use super::listed::Listed;
use responses::Served;
use routers::{Framework, Router, router_for};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Expr, ExprKind};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, Request};
use seamcheck_eval::machine::value::{Closure, Value};
use seamcheck_eval::seams::channels::route_path;

/// The decorators that make a route.
const VERBS: Listed = Listed("route api_route get post put patch delete head options trace websocket");

/// The options of a route that have no bearing on its bodies, and those that are modelled.
const ROUTE_OPTIONS: Listed = Listed(
    "rule path methods endpoint defaults strict_slashes merge_slashes provide_automatic_options status_code tags \
     dependencies summary description response_description responses deprecated name operation_id include_in_schema \
     callbacks openapi_extra generate_unique_id_function max_body_size form_limits response_class response_model \
     response_model_include response_model_exclude response_model_by_alias response_model_exclude_unset \
     response_model_exclude_defaults response_model_exclude_none view_func handler method allow_head",
);

/// What the entry is to its framework.
#[derive(Clone, Default)]
struct Serving {
    routes: Vec<Served>,
    method: Option<Name>,
    is_method_used: bool,
    /// The keys of the request may be spelled in another way before the function sees them.
    is_request_changed: bool,
    /// FastAPI's `response: Response`, on which the function may set a status.
    reply: Option<Value>,
    request: Option<Request>,
}

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.call.push(middleware::call_next);
    hooks.function.push(django::url_function);
    hooks.function.push(routers::definition);
    hooks.function.push(views::listed_decorator);
    hooks.function.push(replies::new_reply);
    hooks.function.push(replies::with_headers);
    hooks.function.push(clients::url_join);
    hooks.method.push(classes::as_view);
    hooks.unknown_method.push(routers::router_method);
    hooks.unknown_method.push(replies::reply_method);
    hooks.unknown_method.push(middleware::base_dispatch);
    hooks.unknown_method.push(rest::register);
    hooks.unknown_method.push(rest::inherited_method);
    hooks.unknown_method.push(clients::response_method);
    hooks.unknown_method.push(clients::own_request);
    hooks.annotation.push(clients::any_session);
    hooks.unseen_result.push(clients::guessed_response);
    hooks.attribute.push(views::served_method);
    hooks.attribute.push(routers::router_attribute);
    hooks.attribute.push(rest::router_urls);
    hooks.attribute.push(replies::reply_data);
    hooks.attribute.push(clients::response_attribute);
    hooks.set_attribute.push(replies::set_on_reply);
    hooks.operator.push(clients::negate_response);
    hooks.module.push(views::serve_waiting);
    hooks.module.push(django::serve_patterns);
    hooks.class.push(routers::decorated_class);
    hooks.entry.push(serve_routes);
    hooks.returned.push(responses::respond_with);
    hooks.handed_over.push(replies::hand_over_reply);
    hooks.shape.push(replies::reply_shape);
    hooks.request.push(requests::served_request);
}

/// The seam of a route, for each of its methods. `verb` is the name of the router's decorator.
fn route_seams(eval: &mut Evaluator, router: &Router, verb: &str, options: &Arguments, span: Span) -> Vec<SeamId> {
    let has_method = router.framework == Framework::Aiohttp && verb == "route";
    let rule = options.positional.get(usize::from(has_method)).or(options.keyword("path")).or(options.keyword("rule"));
    let Some(Value::Str(rule)) = rule else { return Vec::new() };
    let path = format!("{}{}", router.prefix, route_path(rule.as_str()));
    let methods = match options.keyword("methods") {
        _ if has_method => views::methods_in(eval, &options.given(0, "method"), span),
        _ if matches!(verb, "head" | "options" | "trace" | "websocket") => Vec::new(),
        _ if matches!(verb, "get" | "post" | "put" | "patch" | "delete") => vec![verb.into()],
        Some(listed) => eval.spellings(listed, span),
        None => vec!["get".into()],
    };
    let methods = methods.iter().map(|method| method.to_uppercase());
    methods
        .filter(|method| !matches!(method.as_str(), "HEAD" | "OPTIONS"))
        .map(|method| SeamId::new(Kind::Http, &format!("{method} {path}"), Some(router.site.clone())))
        .collect()
}

/// Serves a function's routes for the method whose turn it is. True if there is another method.
fn serve_routes(eval: &mut Evaluator, closure: &Rc<Closure>, arguments: &mut Arguments, turn: usize) -> bool {
    let (decorators, span) = (&closure.function.decorators, closure.function.span);
    let mut own: Vec<(usize, Decorator, Router)> = Vec::new();
    for (index, written) in decorators.iter().enumerate() {
        let callee = if let ExprKind::Call(callee, _) = &written.kind { callee } else { written };
        if let ExprKind::Attribute(..) = callee.kind
            && let Some(decorator) = Decorator::of(eval, closure, written)
            && let Some(router) =
                decorator.owner.as_ref().and_then(|(owner, hint)| router_for(eval, owner, *hint, decorator.name, span))
        {
            own.push((index, decorator.with_arguments(eval, closure), router));
        }
    }
    let (mut methods, mut keeps_arguments) = (Vec::<Name>::new(), true);
    for (index, route, router) in &own {
        if !VERBS.has(route.name) {
            routers::register(eval, router, route.name, &Value::Function(closure.clone()), span);
            continue;
        }
        for seam in route_seams(eval, router, route.name, &route.arguments, span) {
            let method = Name::new(seam.name().split(' ').next().unwrap_or(""));
            if !methods.contains(&method) {
                methods.push(method.clone());
            }
            if methods.get(turn) != Some(&method) {
                continue;
            }
            // The router is handed the function as the decorators beneath this one have left it.
            let is_between = |(at, _): &(usize, &Expr)| at > index && own.iter().all(|(other, ..)| other != at);
            let between = decorators.iter().enumerate().filter(is_between).map(|(_, written)| written);
            let wrapping = Wrapping::of(eval, closure, between);
            let is_listed =
                ROUTE_OPTIONS.covers(&route.arguments, 1 + usize::from(router.framework == Framework::Aiohttp));
            keeps_arguments &= wrapping.keeps_arguments && is_listed;
            let served = Served::new(
                eval,
                closure,
                &route.arguments,
                router.framework,
                seam,
                is_listed && wrapping.keeps_result,
            );
            if eval.entry_state_mut::<Serving>().routes.iter().all(|known| known.seam != served.seam) {
                eval.recorder.wire(|wiring| wiring.routes.push(served.seam.clone()));
                eval.entry_state_mut::<Serving>().routes.push(served);
            }
        }
    }
    if let Some(method) = methods.get(turn) {
        eval.entry_state_mut::<Serving>().method = Some(method.clone());
        responses::hand_reply(eval, closure, arguments);
        match own.first().and_then(|(.., router)| views::new_request(eval, router.framework)) {
            Some(request) => views::hand_request(closure, arguments, request),
            None => requests::serve_body(eval, closure, arguments, keeps_arguments),
        }
    }
    turn + 1 < methods.len()
}

/// The last part of the name of a class or a function outside the estate.
fn external(value: &Value) -> Option<&str> {
    if let Value::External(name) = value { name.rsplit('.').next() } else { None }
}
