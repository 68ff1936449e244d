//! Views that a call adds to a router, as in `add_url_rule` and `urlpatterns`.
//!
//! Nothing at such a function says that it is a route, so the file that adds it calls it, once for each method.

use std::rc::Rc;

use seamcheck_model::wiring::{ADDED_VIEW, Mount};
use seamcheck_model::{Kind, Name, SeamId, Span, Text};

use super::responses::{Served, hand_reply, respond_with};
use super::routers::{Framework, Router, doubt_site};
use super::{ROUTE_OPTIONS, Serving, classes, django, requests};
use crate::libraries::decorators::{Decorator, Wrapping};
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Expr, ExprKind};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{Closure, Object, Value};

pub(super) const METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

/// The decorators of Django and of its REST framework that hand on a view's request and its body.
pub(super) const VIEW_DECORATORS: Listed = Listed(
    "api_view action permission_classes authentication_classes throttle_classes schema csrf_exempt csrf_protect \
     ensure_csrf_cookie requires_csrf_token require_http_methods require_GET require_POST require_safe cache_page \
     cache_control never_cache vary_on_headers vary_on_cookie gzip_page condition etag last_modified login_required \
     login_not_required permission_required user_passes_test staff_member_required non_atomic_requests \
     xframe_options_exempt sensitive_post_parameters sensitive_variables extend_schema swagger_auto_schema ratelimit",
);

#[derive(Clone)]
pub(super) struct Added {
    pub router: Router,
    /// Beneath the router's prefix.
    pub path: String,
    pub view: Value,
    /// `None` leaves them to the view.
    pub methods: Option<Vec<Name>>,
    pub options: Arguments,
    pub span: Span,
}

impl Added {
    pub fn new(router: &Router, path: String, view: Value, span: Span) -> Added {
        Added { router: router.clone(), path, view, methods: None, options: Arguments::default(), span }
    }
}

/// The views that the top level has added. They wait until it has defined all that they call.
#[derive(Default)]
struct Waiting(Vec<Added>);

pub(super) fn add(eval: &mut Evaluator, added: Added) {
    eval.recorder.note_event();
    eval.if_recording(|eval| {
        if eval.modules.is_importing() { eval.state_mut::<Waiting>().0.push(added) } else { serve(eval, &added) }
    });
}

pub(super) fn serve_waiting(eval: &mut Evaluator, _: ScopeId) {
    if eval.state::<Waiting>().is_some() {
        for added in std::mem::take(&mut eval.state_mut::<Waiting>().0) {
            eval.as_entry(added.span, |eval| serve(eval, &added));
        }
    }
}

/// A view has a site of its own, which is mounted on its router. So it is one route, however often it is added.
fn site_of(eval: &mut Evaluator, added: &Added) -> Name {
    // The offset goes into a name, so the facts now depend on all that comes before it in its file.
    eval.program.module(added.span.file);
    let site = Name::from(format!("{ADDED_VIEW}{}:{}", eval.program.path(added.span.file), added.span.start));
    let mount = Mount {
        router: site.clone(),
        parent: Some(added.router.site.clone()),
        prefix: added.router.prefix.as_str().into(),
        dropped: Name::default(),
    };
    eval.recorder.wire(|wiring| {
        if !wiring.mounts.contains(&mount) {
            wiring.mounts.push(mount);
        }
    });
    site
}

/// The seam of a route. `None` if this file has served it already.
pub(super) fn new_route(eval: &mut Evaluator, added: &Added, method: &str) -> Option<SeamId> {
    let seam = SeamId::new(Kind::Http, &format!("{method} {}", added.path), Some(site_of(eval, added)));
    let mut is_new = false;
    eval.recorder.wire(|wiring| {
        is_new = !wiring.routes.contains(&seam);
        if is_new {
            wiring.routes.push(seam.clone());
        }
    });
    is_new.then_some(seam)
}

pub(super) fn serve(eval: &mut Evaluator, added: &Added) {
    match &added.view {
        Value::Function(closure) => serve_function(eval, added, closure, None),
        Value::Partial(bound) if let (Value::Function(method), [owner]) = (&bound.callee, &bound.positional[..]) => {
            serve_function(eval, added, method, Some(owner))
        }
        _ if classes::serve(eval, added) => {}
        // It is not followed, but no other route is to be taken for it.
        _ => {
            for method in usual_methods(added) {
                new_route(eval, added, &method);
            }
            let site = site_of(eval, added);
            doubt_site(eval, site);
        }
    }
}

pub(super) fn usual_methods(added: &Added) -> Vec<Name> {
    let count = if matches!(added.router.framework, Framework::Flask | Framework::FastApi) { 1 } else { METHODS.len() };
    added.methods.clone().unwrap_or_else(|| METHODS.iter().take(count).map(Name::new).collect())
}

pub(super) fn methods_in(eval: &mut Evaluator, listed: &Value, span: Span) -> Vec<Name> {
    let spelled = eval.spellings(listed, span);
    let is_listed = |method: &&str| spelled.iter().any(|own| own == "*" || own.eq_ignore_ascii_case(method));
    METHODS.into_iter().filter(is_listed).map(Name::new).collect()
}

/// The arguments of a function's decorator of this name.
pub(super) fn decorator_named(eval: &mut Evaluator, closure: &Closure, name: &str) -> Option<Arguments> {
    let written = closure.function.decorators.iter().find(|one| one.last_name().is_some_and(|own| own == name))?;
    Some(Decorator::of(eval, closure, written)?.with_arguments(eval, closure).arguments)
}

/// The methods that Django's decorators leave a view.
fn declared_methods(eval: &mut Evaluator, closure: &Closure) -> Option<Vec<Name>> {
    let function = &closure.function;
    for (name, keyword) in [("api_view", "http_method_names"), ("require_http_methods", "request_method_list")] {
        if let Some(listed) = decorator_named(eval, closure, name).map(|arguments| arguments.given(0, keyword)) {
            return Some(if listed.is_absent() {
                vec!["GET".into()]
            } else {
                methods_in(eval, &listed, function.span)
            });
        }
    }
    if function.is_decorated(&["require_GET", "require_safe"]) {
        return Some(vec!["GET".into()]);
    }
    function.is_decorated(&["require_POST"]).then(|| vec!["POST".into()])
}

fn serve_function(eval: &mut Evaluator, added: &Added, closure: &Rc<Closure>, owner: Option<&Value>) {
    let declared = added.methods.clone().or_else(|| declared_methods(eval, closure));
    let takes_any = declared.is_none() && added.router.framework == Framework::Django;
    let is_rest = closure.function.is_decorated(&["api_view"]);
    let passage = if is_rest { django::rendering(eval, None, added.span) } else { Passage::Plain };
    for method in declared.unwrap_or_else(|| usual_methods(added)) {
        let uses_method = call(eval, added, &method, Handler::Function(closure.clone(), owner.cloned()), None, passage);
        // Django hands a function any method. One that does not ask which is taken to be for the usual two.
        if takes_any && method == "POST" && !uses_method {
            break;
        }
    }
}

/// What a framework's settings, or a view's class, do to a body on its way out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Passage {
    Plain,
    Unsure,
    /// It is known to spell the keys in another way.
    Respelled,
}

pub(super) enum Handler {
    /// With the first argument, if it is a method.
    Function(Rc<Closure>, Option<Value>),
    /// A method that the library gives the view's class.
    Inherited(Name),
}

fn is_listed(decorator: &Expr) -> bool {
    match (decorator.last_name(), &decorator.kind) {
        (Some(name), ExprKind::Call(_, arguments)) if name == "method_decorator" => {
            arguments.first().and_then(Argument::positional).is_some_and(is_listed)
        }
        (name, _) => name.is_some_and(|name| VIEW_DECORATORS.has(name)),
    }
}

pub(super) fn wrapping_of(eval: &mut Evaluator, closure: &Closure) -> Wrapping {
    Wrapping::of(eval, closure, closure.function.decorators.iter().filter(|one| !is_listed(one)))
}

pub(super) fn are_listed(decorators: &[Expr]) -> bool {
    let is_for_class = |name: &Name| matches!(name.as_str(), "extend_schema_view" | "view" | "resource");
    decorators.iter().all(|one| is_listed(one) || one.last_name().is_some_and(is_for_class))
}

/// `csrf_exempt(view)` is the view, and `cache_page(60)` is something that gives it back.
pub(super) fn listed_decorator(_: &mut Evaluator, name: &str, arguments: &Arguments, _: Span) -> Option<Value> {
    if !name.starts_with("django.") || !name.contains(".decorators.") || !VIEW_DECORATORS.has(name.rsplit('.').next()?)
    {
        return None;
    }
    let is_factory = ["cache_page", "user_passes_test", "permission_required"].iter().any(|end| name.ends_with(end));
    match arguments.positional.first() {
        Some(view @ (Value::Function(_) | Value::Library(_))) if !is_factory => Some(view.clone()),
        _ => Some(Value::External("django.views.decorators.csrf.csrf_exempt".into())),
    }
}

pub(super) fn new_request(eval: &mut Evaluator, framework: Framework) -> Option<Value> {
    let library_type = match framework {
        Framework::Django => "Django.Request",
        Framework::Aiohttp => "Aiohttp.Request",
        Framework::Flask | Framework::FastApi => return None,
    };
    Some(eval.new_object(Object { library_type: Some(library_type.into()), ..Object::default() }))
}

/// Puts a request in the place of the first parameter that has no argument by position.
pub(super) fn hand_request(closure: &Closure, arguments: &mut Arguments, request: Value) {
    if let Some(parameter) = closure.function.parameters.get(arguments.positional.len()) {
        arguments.keywords.retain(|(name, ..)| *name != parameter.name);
        arguments.positional.push(request);
    }
}

/// Most of a site's views make pages, and to call them again would only cost time.
fn only_renders(closure: &Closure) -> bool {
    let called = &closure.function.methods_called;
    let may_make_json =
        |name: &Name| name == "Response" || name == "dumps" || name.to_ascii_lowercase().contains("json");
    called.iter().any(|name| name == "render" || name == "TemplateResponse") && !called.iter().any(may_make_json)
}

/// Serves one method. True if the view has asked which that is.
pub(super) fn call(
    eval: &mut Evaluator,
    added: &Added,
    method: &Name,
    handler: Handler,
    instance: Option<&Value>,
    passage: Passage,
) -> bool {
    let Some(seam) = new_route(eval, added, method) else { return true };
    if added.router.framework == Framework::Django
        && matches!(&handler, Handler::Function(closure, _) if only_renders(closure))
    {
        return false;
    }
    let (framework, span) = (added.router.framework, added.span);
    let run = |eval: &mut Evaluator| {
        let request = new_request(eval, framework);
        if let (Some(instance), Some(request)) = (instance, &request) {
            eval.change_object(instance, |view| view.set("request", request.clone()));
        }
        eval.entry_state_mut::<Serving>().method = Some(method.clone());
        let is_plain = passage == Passage::Plain && ROUTE_OPTIONS.covers(&added.options, 3);
        let (mut result, at) = match &handler {
            Handler::Function(closure, owner) => {
                let wrapping = wrapping_of(eval, closure);
                let served =
                    Served::new(eval, closure, &added.options, framework, seam, is_plain && wrapping.keeps_result);
                eval.entry_state_mut::<Serving>().routes.push(served);
                let mut arguments = eval.some_arguments(closure, owner.clone());
                if let Some(request) = request.filter(|_| framework == Framework::Django || instance.is_none()) {
                    hand_request(closure, &mut arguments, request);
                }
                hand_reply(eval, closure, &mut arguments);
                if framework == Framework::FastApi {
                    requests::serve_body(eval, closure, &mut arguments, is_plain && wrapping.keeps_arguments);
                }
                eval.entry_state_mut::<Serving>().is_request_changed = passage == Passage::Respelled;
                (eval.enter_task(closure, arguments, closure.function.span), closure.function.span)
            }
            Handler::Inherited(name) => {
                eval.entry_state_mut::<Serving>().routes.push(Served::bare(framework, seam, is_plain));
                let view = instance.unwrap_or(&Value::ANONYMOUS);
                let at = eval.object(view).and_then(|view| Some(view.class.as_ref()?.class.span)).unwrap_or(span);
                (eval.call_method(view, name, Arguments::of(request), at, None), at)
            }
        };
        if passage == Passage::Respelled {
            result = eval.unknown();
        }
        respond_with(eval, &result, at);
        eval.entry_state::<Serving>().is_some_and(|serving| serving.is_method_used)
    };
    eval.undone(|eval| eval.as_entry(span, run))
}

/// The method of the request, which a view may branch on.
pub(super) fn served_method(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    span: Span,
    _: Option<&Name>,
) -> Option<Value> {
    let is_of =
        |object: Rc<Object>| matches!(object.library_type.as_deref(), Some("Django.Request" | "Aiohttp.Request"));
    let is_flask = || matches!(owner, Value::External(own) if own == "flask.request");
    if name != "method" || !(is_flask() || eval.object(owner).is_some_and(is_of)) {
        return None;
    }
    let Some(method) = eval.entry_state::<Serving>().and_then(|serving| serving.method.clone()) else {
        return Some(eval.unknown());
    };
    eval.entry_state_mut::<Serving>().is_method_used = true;
    Some(Value::text(Text::new(&method, span)))
}
