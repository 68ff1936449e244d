//! Django's REST framework: its routers, and the methods that its generic views inherit.

use std::rc::Rc;

use seamcheck_model::{Name, Span};

use super::classes::{View, own_method};
use super::django::{self, Pattern, regex_path};
use super::routers::{Router, doubt_site};
use super::views::{self, Added};
use super::{external, replies};
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, List, Record, Value};

/// Marks the instance of a view that is being served.
pub(super) const SERVED: &str = "<view>";
/// The slot in which a router keeps its patterns.
const PATTERNS: &str = "<patterns>";

/// The handlers that each of the library's classes has.
const ACTIONS: [(&str, &str); 16] = [
    ("ListModelMixin", "list"),
    ("CreateModelMixin", "create"),
    ("RetrieveModelMixin", "retrieve"),
    ("UpdateModelMixin", "update partial_update"),
    ("DestroyModelMixin", "destroy"),
    ("ReadOnlyModelViewSet", "list retrieve"),
    ("ModelViewSet", "list create retrieve update partial_update destroy"),
    ("ListAPIView", "get list"),
    ("CreateAPIView", "post create"),
    ("RetrieveAPIView", "get retrieve"),
    ("UpdateAPIView", "put patch update partial_update"),
    ("DestroyAPIView", "delete destroy"),
    ("ListCreateAPIView", "get post list create"),
    ("RetrieveUpdateAPIView", "get put patch retrieve update partial_update"),
    ("RetrieveDestroyAPIView", "get delete retrieve destroy"),
    ("RetrieveUpdateDestroyAPIView", "get put patch delete retrieve update partial_update destroy"),
];

/// The keys that each paginator puts beside `results`.
const PAGES: [(&str, &str); 3] = [
    ("PageNumberPagination", "count next previous"),
    ("LimitOffsetPagination", "count next previous"),
    ("CursorPagination", "next previous"),
];

fn own_name(base: &Value) -> Option<&str> {
    external(base).filter(|_| matches!(base, Value::External(name) if name.starts_with("rest_framework.")))
}

fn row_for(table: &[(&str, &'static str)], base: &Value) -> Option<&'static str> {
    let name = own_name(base)?;
    table.iter().find(|(own, _)| *own == name).map(|(_, words)| *words)
}

pub(super) fn actions_of(base: &Value) -> &'static str {
    row_for(&ACTIONS, base).unwrap_or("")
}

pub(super) fn inherits(eval: &mut Evaluator, class: &Rc<ClassValue>, handler: &str) -> bool {
    eval.ancestors(class).iter().any(|base| is_among(handler, actions_of(base)))
}

/// A class that is registered on a router.
#[derive(Debug)]
pub(super) struct ViewSet {
    class: Value,
    /// The router is the estate's, and has routes of its own.
    is_rerouted: bool,
}

impl LibraryValue for ViewSet {}

fn patterns_of(eval: &mut Evaluator, router: &Value) -> Option<Value> {
    eval.object(router).filter(|object| object.library_type.as_deref() == Some("Rest.Router"))?;
    Some(eval.remembered(Some(router), PATTERNS, |eval| eval.new_list(List::default())))
}

pub(super) fn router_urls(
    eval: &mut Evaluator,
    owner: &Value,
    name: &Name,
    _: Span,
    _: Option<&Name>,
) -> Option<Value> {
    if name == "urls" || name == "registry" { patterns_of(eval, owner) } else { None }
}

pub(super) fn register(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    let patterns = if name == "register" { patterns_of(eval, receiver)? } else { return None };
    let path = regex_path(&eval.spellings(&arguments.given(0, "prefix"), span)[0]);
    let is_rerouted =
        ["routes", "get_routes", "get_urls"].iter().any(|own| eval.member(receiver, &Name::new(own), span).is_some());
    let target = ViewSet { class: arguments.given(1, "viewset"), is_rerouted }.into();
    eval.append(&patterns, List { items: vec![Pattern { path, target, span }.into()], rest: None });
    Some(Value::None)
}

pub(super) fn serve_set(eval: &mut Evaluator, router: &Router, path: &str, set: &ViewSet, span: Span) {
    let Value::Class(class) = &set.class else {
        return views::serve(eval, &Added::new(router, path.to_owned(), Value::ANONYMOUS, span));
    };
    if set.is_rerouted {
        doubt_site(eval, router.site.clone());
    }
    let detail = format!("{path}/{{}}");
    let usual = |path: &str, actions: &[(&str, &str)]| {
        let actions = actions.iter().map(|(method, name)| (Name::new(method), Name::new(name))).collect();
        (path.to_owned(), View { class: class.clone(), attributes: Vec::new(), actions })
    };
    let mut routes = vec![
        usual(path, &[("GET", "list"), ("POST", "create")]),
        usual(&detail, &[("GET", "retrieve"), ("PUT", "update"), ("PATCH", "partial_update"), ("DELETE", "destroy")]),
    ];
    for (method, _) in eval.methods(class) {
        let Some(options) = views::decorator_named(eval, &method, "action") else { continue };
        let Some(is_detail) = eval.truth(&options.given(1, "detail")) else { continue };
        let (name, listed, own_path) =
            (&method.function.name, options.given(0, "methods"), options.given(2, "url_path"));
        let methods = if listed.is_absent() { vec!["GET".into()] } else { views::methods_in(eval, &listed, span) };
        let own_path = if own_path.is_absent() { name.clone() } else { eval.spellings(&own_path, span).remove(0) };
        let actions: Vec<_> = methods.into_iter().map(|method| (method, name.clone())).collect();
        if !actions.is_empty() {
            let view = View { class: class.clone(), attributes: options.keywords, actions };
            routes.push((format!("{}{}", if is_detail { &detail } else { path }, regex_path(&own_path)), view));
        }
    }
    for (path, view) in routes {
        super::classes::serve(eval, &Added::new(router, path, view.into(), span));
    }
}

/// The class that divides a view's list into pages: `None` if there is none, and unknown if that cannot be told.
fn paginator_of(eval: &mut Evaluator, view: &Value, span: Span) -> Value {
    if eval.member(view, &"paginator".into(), span).is_some() {
        return eval.unknown();
    }
    let own = eval.member(view, &"pagination_class".into(), span);
    let named = own.map_or_else(|| django::rest_setting(eval, "DEFAULT_PAGINATION_CLASS"), |own| vec![own]);
    let classes: Vec<Value> = named.iter().map(|name| django::imported(eval, name)).collect();
    match classes.first() {
        None => Value::None,
        Some(first) if classes.iter().all(|other| other.same(first)) => first.clone(),
        Some(_) => eval.unknown(),
    }
}

fn one_of(eval: &mut Evaluator, all: &Value, span: Span) -> Value {
    let one = eval.some_item(all, span);
    if one.is_absent() { eval.unknown() } else { one }
}

/// With no size, a page is made only if the request asks for one.
fn page_of(eval: &mut Evaluator, view: &Value, all: &Value, span: Span) -> Value {
    let paginator = paginator_of(eval, view, span);
    if paginator.is_absent() {
        return Value::None;
    }
    let own =
        ["page_size", "default_limit"].iter().find_map(|name| eval.class_member(&paginator, &Name::new(name), span));
    let sizes = own.map_or_else(|| django::rest_setting(eval, "PAGE_SIZE"), |own| vec![own]);
    let page = one_of(eval, all, span);
    let page = eval.list_of(page);
    if sizes.is_empty() || sizes.iter().any(Value::is_absent) { any_of([page, Value::None]) } else { page }
}

/// `get_paginated_response` of one of the library's paginators.
fn paginated(eval: &mut Evaluator, lineage: &[Value], results: Value, span: Span) -> Option<Value> {
    let keys = lineage.iter().find_map(|base| row_for(&PAGES, base))?;
    let body = eval.new_record(Record::new(span));
    for key in keys.split(' ') {
        let value = eval.unknown();
        eval.put(&body, &key.into(), value, span);
    }
    eval.put(&body, &"results".into(), results, span);
    Some(replies::with_data(eval, body, Value::Int(200)))
}

/// `data`, as the view's serializer has it.
fn serialized(eval: &mut Evaluator, view: &Value, source: Value, is_many: bool, span: Span) -> Value {
    let keywords = vec![("many".into(), span, Value::Bool(is_many))];
    let arguments = Arguments { keywords, ..Arguments::of([source]) };
    let serializer = eval.call_method(view, &"get_serializer".into(), arguments, span, None);
    eval.attribute(&serializer, &"data".into(), span)
}

fn list(eval: &mut Evaluator, view: &Value, span: Span) -> Value {
    let everything = eval.call_method(view, &"get_queryset".into(), Arguments::default(), span, None);
    let page = eval.call_method(view, &"paginate_queryset".into(), Arguments::of([everything.clone()]), span, None);
    let data = serialized(eval, view, everything, true, span);
    let mut answers = Vec::new();
    if page.alternatives().any(|(_, one)| !one.is_absent()) {
        answers.push(eval.call_method(
            view,
            &"get_paginated_response".into(),
            Arguments::of([data.clone()]),
            span,
            None,
        ));
    }
    if page.alternatives().any(|(_, one)| matches!(one, Value::None | Value::Unknown(_))) {
        answers.push(replies::with_data(eval, data, Value::Int(200)));
    }
    any_of(answers)
}

/// A method that a view or a paginator has from the library.
pub(super) fn inherited_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if name != "get_paginated_response" && eval.slot(receiver, SERVED).is_none() {
        return None;
    }
    let view = if let Value::Super(proxy) = receiver { &proxy.receiver } else { receiver };
    let class = eval.object(view)?.class.clone()?;
    let ancestors = eval.ancestors(&class);
    ancestors.iter().find_map(own_name)?;
    let hand_on = |eval: &mut Evaluator, to: &str| eval.call_method(view, &to.into(), arguments.clone(), span, None);
    Some(match name.as_str() {
        "get_serializer_class" => eval.member(view, &"serializer_class".into(), span)?,
        "get_serializer" => {
            let class = eval.call_method(view, &"get_serializer_class".into(), Arguments::default(), span, None);
            eval.call(&class, arguments.clone(), span)
        }
        "paginate_queryset" => page_of(eval, view, &arguments.given(0, "queryset"), span),
        "get_queryset" => eval.member(view, &"queryset".into(), span)?,
        "filter_queryset" => arguments.positional.first()?.clone(),
        "get_object" => {
            let all = eval.call_method(view, &"get_queryset".into(), Arguments::default(), span, None);
            one_of(eval, &all, span)
        }
        "get_paginated_response" if eval.slot(view, SERVED).is_none() => {
            paginated(eval, ancestors, arguments.given(0, "data"), span)?
        }
        "get_paginated_response" => match paginator_of(eval, view, span) {
            Value::Class(paginator) => {
                let paginator = eval.instance_of(&paginator);
                eval.call_method(&paginator, name, arguments.clone(), span, None)
            }
            other => paginated(eval, &[other], arguments.given(0, "data"), span)?,
        },
        _ if !inherits(eval, &class, name) => return None,
        "get" => {
            let is_list = inherits(eval, &class, "list");
            hand_on(eval, if is_list { "list" } else { "retrieve" })
        }
        "post" => hand_on(eval, "create"),
        "put" => hand_on(eval, "update"),
        "patch" => hand_on(eval, "partial_update"),
        "delete" => hand_on(eval, "destroy"),
        "partial_update" if own_method(eval, &class, "update").is_some() => hand_on(eval, "update"),
        "list" => list(eval, view, span),
        "destroy" => replies::with_data(eval, Value::None, Value::Int(204)),
        _ => {
            let instance = eval.call_method(view, &"get_object".into(), Arguments::default(), span, None);
            let data = serialized(eval, view, instance, false, span);
            replies::with_data(eval, data, Value::Int(if name == "create" { 201 } else { 200 }))
        }
    })
}
