//! Apps, blueprints and routers: where their routes are served, and what else may get at the bodies.

use std::rc::Rc;

use seamcheck_model::wiring::{EVERY_PATH, EVERY_ROUTE, Mount};
use seamcheck_model::{Hole, Kind, Name, SeamId, Span, paths};

use super::responses::is_json_class;
use super::views::{self, Added};
use super::{VERBS, external, middleware};
use crate::libraries::labels::leaves_of;
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::{SITE, UNLISTED};
use seamcheck_eval::ir::ExprKind;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Value};
use seamcheck_eval::seams::channels::route_path;

/// The methods of a router that leave the bodies of its routes alone. What a handler of errors returns is no route's.
const METHODS: Listed = Listed(
    "run app_context test_client test_request_context test_cli_runner open_resource send_static_file url_for \
     url_path_for openapi before_request before_app_request before_first_request teardown_request teardown_app_request \
     teardown_appcontext errorhandler app_errorhandler register_error_handler exception_handler add_exception_handler \
     on_event add_event_handler context_processor app_context_processor shell_context_processor template_filter \
     app_template_filter template_global app_template_global template_test add_template_filter add_template_global \
     url_defaults url_value_preprocessor record record_once add_websocket_route add_api_websocket_route \
     add_static static add_head add_options get setdefault freeze make_handler startup shutdown cleanup",
);

const MIDDLEWARE: Listed = Listed(
    "CORSMiddleware GZipMiddleware TrustedHostMiddleware HTTPSRedirectMiddleware SessionMiddleware \
     AuthenticationMiddleware ProxyHeadersMiddleware SentryAsgiMiddleware CorrelationIdMiddleware",
);

const MOUNT_OPTIONS: Listed = Listed(
    "blueprint url_prefix name url_defaults cli_group router prefix tags dependencies responses callbacks deprecated \
     include_in_schema generate_unique_id_function max_body_size form_limits path app subapp",
);

/// The methods that show an `app` which cannot be traced to be Flask's.
const TELLING: Listed = Listed("route add_url_rule register_blueprint after_request");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framework {
    Flask,
    FastApi,
    Aiohttp,
    Django,
}

#[derive(Clone)]
pub(super) struct Router {
    /// What tells it from any other.
    pub site: Name,
    pub prefix: String,
    pub framework: Framework,
}

/// The path that a prefix spells, and whether all of it is known.
fn prefix_of(eval: &mut Evaluator, prefix: &Value, span: Span) -> (String, bool) {
    let spellings = eval.spellings(prefix, span);
    let is_known = matches!(&spellings[..], [only] if !Hole::is_in(only) && !only.starts_with('$'));
    (route_path(&spellings[0]), is_known)
}

fn router_of(eval: &mut Evaluator, value: &Value, span: Span) -> Option<Router> {
    let object = eval.object(value)?;
    let framework = match object.library_type.as_deref()? {
        "Http.App" => Framework::Flask,
        "Http.Api" => Framework::FastApi,
        "Aiohttp.App" => Framework::Aiohttp,
        _ => return None,
    };
    let (prefix, is_known) = prefix_of(eval, object.get("prefix").unwrap_or(&Value::Unset), span);
    let router = Router { site: object.get(SITE)?.known_str()?.into(), prefix, framework };
    let overrides = object.class.as_ref().map(|class| eval.methods(class)).unwrap_or_default();
    if !is_known
        || object.get(UNLISTED).is_some()
        || !object.get("response_class").is_none_or(is_json_class)
        || overrides
            .iter()
            .any(|(method, _)| method.function.name != "__init__" && !method.function.is_decorated(&["property"]))
    {
        doubt(eval, &router);
    }
    Some(router)
}

/// The router that has a method. `hint` is what the source calls it.
pub(super) fn router_for(
    eval: &mut Evaluator,
    value: &Value,
    hint: Option<&Name>,
    method: &str,
    span: Span,
) -> Option<Router> {
    if let Some(router) = router_of(eval, value, span) {
        return Some(router);
    }
    // As in `def register(app)`. The functions of one folder are taken to be handed the same app.
    let is_app = matches!(hint?.as_str(), "app" | "application") && matches!(value, Value::Unknown(_));
    let framework = match method {
        "include_router" if is_app => Framework::FastApi,
        _ if is_app && TELLING.has(method) => Framework::Flask,
        _ => return None,
    };
    let folder = paths::ancestors(eval.program.path(span.file)).next().unwrap_or("");
    let router = Router { site: format!("{folder}:app").into(), prefix: String::new(), framework };
    // Other frameworks have that decorator too.
    if method == "route" {
        doubt(eval, &router);
    }
    Some(router)
}

/// Something that is not understood may change any body of a router, or the path that it is served at.
pub(super) fn doubt_site(eval: &mut Evaluator, site: Name) {
    mark(eval, site, EVERY_ROUTE);
}

fn mark(eval: &mut Evaluator, site: Name, mark: &str) {
    let every = SeamId::new(Kind::Http, mark, Some(site));
    eval.recorder.note_event();
    eval.recorder.wire(|wiring| {
        if !wiring.routes.contains(&every) {
            wiring.routes.push(every);
        }
    });
}

fn doubt(eval: &mut Evaluator, router: &Router) {
    doubt_site(eval, router.site.clone());
}

/// aiohttp's app has its routes in `router`, and a list of middleware that can be added to.
pub(super) fn router_attribute(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    if name != "router" && name != "middlewares" {
        return None;
    }
    let router = router_of(eval, owner, span).filter(|router| router.framework == Framework::Aiohttp)?;
    if name == "router" {
        return Some(owner.clone());
    }
    doubt(eval, &router);
    None
}

/// aiohttp's `web.get(path, handler)`, which is no route until an app is given it.
#[derive(Debug)]
struct Definition {
    verb: Name,
    arguments: Arguments,
    span: Span,
}

impl LibraryValue for Definition {}

pub(super) fn definition(_: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let verb = name.strip_prefix("aiohttp.web.").filter(|verb| VERBS.has(verb) || *verb == "view")?;
    Some(Definition { verb: verb.into(), arguments: arguments.clone(), span }.into())
}

/// Adds the view that a call of a router's method names. `verb` is that method, without `add_`.
fn add_view(eval: &mut Evaluator, router: &Router, verb: &str, arguments: &Arguments, span: Span) {
    let listed = arguments.keyword("methods").cloned().unwrap_or(Value::Unset);
    let (rules, view, listed) = match (router.framework, verb) {
        (Framework::Flask, "resource") => {
            (arguments.positional.iter().skip(1).cloned().collect(), arguments.given(0, "resource"), listed)
        }
        (Framework::Flask, _) => (vec![arguments.given(0, "rule")], arguments.given(2, "view_func"), listed),
        (Framework::Aiohttp, "route") => {
            (vec![arguments.given(1, "path")], arguments.given(2, "handler"), arguments.given(0, "method"))
        }
        (Framework::Aiohttp, _) => (vec![arguments.given(0, "path")], arguments.given(1, "handler"), Value::Unset),
        _ => (vec![arguments.given(0, "path")], arguments.given(1, "endpoint"), listed),
    };
    let methods = match verb {
        "get" | "post" | "put" | "patch" | "delete" => Some(vec![verb.to_uppercase().into()]),
        _ if listed.is_absent() => None,
        _ => Some(views::methods_in(eval, &listed, span)),
    };
    let options = Arguments { positional: Vec::new(), ..arguments.clone() };
    for (_, rule) in rules.iter().flat_map(Value::alternatives) {
        let Value::Str(rule) = rule else { continue };
        // Each caller of an app's factory comes here, and the file that has the path is enough.
        if span.file == eval.file || rule.spans().any(|piece| piece.file == eval.file) {
            let added = Added::new(router, route_path(rule.as_str()), view.clone(), span);
            views::add(eval, Added { methods: methods.clone(), options: options.clone(), ..added });
        }
    }
}

/// A class beneath aiohttp's `@routes.view(…)`, or Flask-RESTful's `@api.resource(…)`.
pub(super) fn decorated_class(eval: &mut Evaluator, class: &Rc<ClassValue>) {
    for decorator in &class.class.decorators {
        if let ExprKind::Call(callee, written) = &decorator.kind
            && let ExprKind::Attribute(owner, name, _) = &callee.kind
            && matches!(name.as_str(), "view" | "resource")
            && let Some(scope) = eval.scopes[class.scope].parent
            && let owner = eval.in_scope(scope, owner)
            && let Some(router) = router_of(eval, &owner, decorator.span)
        {
            for rule in eval.within(scope, |eval| eval.arguments(written)).positional {
                let Value::Str(rule) = rule else { continue };
                let added = Added::new(&router, route_path(rule.as_str()), Value::Class(class.clone()), decorator.span);
                views::add(eval, added);
            }
        }
    }
}

fn mount(eval: &mut Evaluator, router: &Router, child: &Router, prefix: &str, replaces: bool) {
    let mount = Mount {
        router: child.site.clone(),
        parent: Some(router.site.clone()),
        prefix: format!("{}{prefix}", router.prefix).into(),
        dropped: if replaces { child.prefix.as_str().into() } else { Name::default() },
    };
    eval.recorder.note_event();
    eval.recorder.wire(|wiring| {
        if !wiring.mounts.contains(&mount) {
            wiring.mounts.push(mount);
        }
    });
}

/// What a router was made with: the app of Flask-RESTful's `Api`, or the middleware of aiohttp's app.
fn note_making(eval: &mut Evaluator, value: &Value, router: &Router, span: Span) {
    if let Some(parent) = eval.slot(value, "<app>") {
        match router_of(eval, &parent, span) {
            Some(parent) => mount(eval, &parent, router, "", false),
            None => doubt(eval, router),
        }
    }
    let Some(listed) = eval.slot(value, "<middlewares>") else { return };
    eval.change_object(value, |object| object.attributes.retain(|(name, _)| name != "<middlewares>"));
    if !leaves_of(eval, &listed, span).iter().all(|(one, _)| middleware::calls_next(eval, one, 1, span)) {
        doubt(eval, router);
    }
}

pub(super) fn router_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, hint } = call;
    let router = router_for(eval, receiver, hint, name, span)?;
    note_making(eval, receiver, &router, span);
    let keyword = |name: &str| arguments.keyword(name).cloned().unwrap_or(Value::Unset);
    let (child, prefix) = match name.as_str() {
        "register_blueprint" => (arguments.given(0, "blueprint"), keyword("url_prefix")),
        "include_router" => (arguments.given(0, "router"), keyword("prefix")),
        "mount" => (arguments.given(1, "app"), arguments.given(0, "path")),
        "add_subapp" => (arguments.given(1, "subapp"), arguments.given(0, "prefix")),
        "add_routes" => (arguments.given(0, "routes"), Value::Unset),
        "init_app" => {
            eval.change_object(receiver, |api| api.set("<app>", arguments.given(0, "app")));
            note_making(eval, receiver, &router, span);
            return Some(Value::None);
        }
        "add_url_rule" | "add_api_route" | "add_route" | "add_resource" | "add_view" | "add_get" | "add_post"
        | "add_put" | "add_patch" | "add_delete" => {
            add_view(eval, &router, name.trim_start_matches("add_"), arguments, span);
            return Some(eval.unknown());
        }
        // As a decorator, it is looked at with its function or its class.
        name if VERBS.has(name) || matches!(name, "middleware" | "view" | "resource") => return None,
        _ => {
            register(eval, &router, name, &arguments.given(0, "middleware_class"), span);
            return None;
        }
    };
    // A blueprint's own prefix gives way to the one that it is registered with.
    let replaces = name == "register_blueprint" && !prefix.is_absent();
    let (prefix, is_known) = prefix_of(eval, &prefix, span);
    for (child, _) in leaves_of(eval, &child, span) {
        if let Some(Definition { verb, arguments, span }) = child.of() {
            add_view(eval, &router, verb, arguments, *span);
        } else if let Some(child) = router_of(eval, &child, span) {
            if !is_known {
                mark(eval, child.site.clone(), EVERY_PATH);
            }
            if !MOUNT_OPTIONS.covers(arguments, 3) {
                doubt(eval, &child);
            }
            mount(eval, &router, &child, &prefix, replaces);
        }
    }
    eval.recorder.note_event();
    Some(Value::None)
}

/// A router's method is handed a function or a class that is no route, by a call or as a decorator.
pub(super) fn register(eval: &mut Evaluator, router: &Router, method: &str, handler: &Value, span: Span) {
    let is_harmless = match method {
        "after_request" | "after_app_request" => middleware::returns_it(eval, handler, span),
        "middleware" => middleware::calls_next(eval, handler, 1, span),
        "add_middleware" => match eval.class_member(handler, &"dispatch".into(), span) {
            Some(dispatch) => middleware::calls_next(eval, &dispatch, 2, span),
            None => external(handler).is_some_and(|name| MIDDLEWARE.has(name)),
        },
        _ => METHODS.has(method),
    };
    if !is_harmless {
        doubt(eval, router);
    }
}
