//! Views that are classes: Flask's, Flask-RESTful's, aiohttp's, Django's and those of its REST framework.

use std::rc::Rc;

use seamcheck_model::{Name, Span, Text};

use super::views::{self, Added, Handler, METHODS, Passage};
use super::{django, external, middleware, rest};
use crate::libraries::labels::leaves_of;
use crate::libraries::listed::Listed;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::hooks::{LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Closure, Keywords, Value};

const PACKAGES: Listed = Listed("flask flask_restful aiohttp django rest_framework");
/// The bases that call a handler by its method's name, and send what it returns.
const PLAIN_BASES: Listed = Listed(
    "View MethodView Resource APIView GenericAPIView ViewSet GenericViewSet ViewSetMixin LoginRequiredMixin \
     PermissionRequiredMixin UserPassesTestMixin object ABC Generic",
);
/// The methods that stand between a handler and the client.
pub(super) const DISPATCHERS: [&str; 3] = ["dispatch", "dispatch_request", "finalize_response"];

/// What `as_view` gives.
#[derive(Debug)]
pub(super) struct View {
    pub class: Rc<ClassValue>,
    /// The attributes that each instance is given.
    pub attributes: Keywords,
    /// For a view set, each method with the name of its handler.
    pub actions: Vec<(Name, Name)>,
}

impl LibraryValue for View {}

fn package(base: &Value) -> Option<&str> {
    if let Value::External(name) = base { name.split('.').next() } else { None }
}

pub(super) fn as_view(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let Value::Class(class) = call.receiver else { return None };
    if call.name != "as_view"
        || !eval.ancestors(class).iter().any(|base| package(base).is_some_and(|own| PACKAGES.has(own)))
        || eval.class_member(call.receiver, call.name, call.span).is_some()
    {
        return None;
    }
    let mapping = eval.record(&call.arguments.given(0, "actions"));
    let action = |(method, _, handler): (Name, Span, Value)| Some((method.to_uppercase().into(), handler.as_key()?));
    let actions = mapping.iter().flat_map(|mapping| mapping.keywords()).filter_map(action).collect();
    Some(View { class: class.clone(), attributes: call.arguments.keywords.clone(), actions }.into())
}

pub(super) fn own_method(eval: &mut Evaluator, class: &Rc<ClassValue>, name: &str) -> Option<Rc<Closure>> {
    match eval.own_classes(class).find_map(|own| eval.lookup_in(own.scope, &name.into()))? {
        Value::Function(method) => Some(method),
        _ => None,
    }
}

/// What a class does to the bodies that its handlers return.
fn passage_of(eval: &mut Evaluator, class: &Rc<ClassValue>, instance: &Value, is_dispatched: bool) -> Passage {
    let span = class.class.span;
    let mut is_plain = eval.lineage(class).iter().all(|base| match base {
        Value::Class(own) => views::are_listed(&own.class.decorators),
        _ => external(base).is_some_and(|name| PLAIN_BASES.has(name) || !rest::actions_of(base).is_empty()),
    });
    for name in DISPATCHERS.into_iter().filter(|_| is_dispatched) {
        if let Some(method) = own_method(eval, class, name) {
            is_plain &=
                views::wrapping_of(eval, &method).keeps_result && middleware::dispatches(eval, instance, &method);
        }
    }
    for name in ["decorators", "method_decorators", "representations"] {
        let listed = eval.member(instance, &name.into(), span).unwrap_or(Value::Unset);
        is_plain &= leaves_of(eval, &listed, span).iter().all(|(one, _)| {
            matches!(external(one), Some("login_required" | "jwt_required" | "auth_required" | "csrf_exempt"))
        });
    }
    let is_rest = eval.ancestors(class).iter().any(|base| package(base) == Some("rest_framework"));
    let rendering = if is_rest { django::rendering(eval, Some(instance), span) } else { Passage::Plain };
    rendering.max(if is_plain { Passage::Plain } else { Passage::Unsure })
}

/// Each method that a view answers, with the name of its handler.
fn handlers(eval: &mut Evaluator, added: &Added, view: &View, instance: &Value) -> Vec<(Name, Name)> {
    let (class, span) = (&view.class, added.span);
    let mut handlers = view.actions.clone();
    if handlers.is_empty() {
        handlers.extend(METHODS.map(|method| (Name::new(method), Name::from(method.to_lowercase()))));
    }
    handlers.retain(|(method, name)| {
        METHODS.contains(&method.as_str())
            && (own_method(eval, class, name).is_some() || rest::inherits(eval, class, name))
    });
    let listed = ["http_method_names", "methods"].iter().find_map(|name| eval.member(instance, &Name::new(name), span));
    let allowed = added.methods.clone().or_else(|| Some(views::methods_in(eval, &listed?, span)));
    // Flask's plain `View` has one handler for them all.
    if handlers.is_empty() && own_method(eval, class, "dispatch_request").is_some() {
        let methods = allowed.unwrap_or_else(|| views::usual_methods(added));
        return methods.into_iter().map(|method| (method, "dispatch_request".into())).collect();
    }
    handlers.retain(|(method, _)| allowed.as_ref().is_none_or(|allowed| allowed.contains(method)));
    handlers
}

/// False if the view is no class with handlers that are known.
pub(super) fn serve(eval: &mut Evaluator, added: &Added) -> bool {
    let bare;
    let view = match &added.view {
        Value::Class(class) => {
            bare = View { class: class.clone(), attributes: Vec::new(), actions: Vec::new() };
            &bare
        }
        other if let Some(view) = other.of::<View>() => view,
        _ => return false,
    };
    let instance = eval.instance_of(&view.class);
    eval.change_object(&instance, |object| {
        object.set(rest::SERVED, Value::None);
        for (name, _, value) in &view.attributes {
            object.set(name, value.clone());
        }
    });
    let handlers = handlers(eval, added, view, &instance);
    let Some((_, first)) = handlers.first() else { return false };
    let passage = passage_of(eval, &view.class, &instance, first != "dispatch_request");
    for (method, name) in &handlers {
        if !view.actions.is_empty() {
            eval.change_object(&instance, |object| object.set("action", Value::text(Text::new(name, added.span))));
        }
        let own = own_method(eval, &view.class, name);
        let handler =
            own.map_or_else(|| Handler::Inherited(name.clone()), |own| Handler::Function(own, Some(instance.clone())));
        views::call(eval, added, method, handler, Some(&instance), passage);
    }
    true
}
