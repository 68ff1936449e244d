//! Routes whose handler is given a request and a response, and writes its body to that response.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::Hooks;
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_eval::seams::channels::route_path;
use seamcheck_model::facts::{OK_KEY, STATUS_KEY};
use seamcheck_model::wiring::{EVERY_PATH, Mount, REQUEST};
use seamcheck_model::{Cause, Doubt, Key, Kind, Name, Primitive, SeamId, Shape, Span};

use crate::runtime::{call_back, text};

pub const REQUEST_TYPE: &str = "Served.Request";
pub const RESPONSE_TYPE: &str = "Served.Response";

/// A response's slot for its status.
pub const STATUS: &str = "<status>";

/// One method at one path.
#[derive(Clone)]
pub struct Route {
    pub router: Name,
    pub method: Name,
    pub path: String,
    /// Something that is not followed may change the body of its request, or of its response.
    pub changes_request: bool,
    pub changes_response: bool,
}

#[derive(Default)]
struct Serving(Option<Route>);

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.carries_seam_data.push(|object| matches!(object.library_type.as_deref(), Some(REQUEST_TYPE | RESPONSE_TYPE)));
    hooks.handed_over.push(handed_over);
    hooks.unknown_method.push(|eval, call| run_callbacks(eval, call.arguments, call.span));
    hooks.function.push(|eval, _, arguments, span| run_callbacks(eval, arguments, span));
}

impl Route {
    fn seam(&self, side: &str) -> SeamId {
        SeamId::new(Kind::Http, &format!("{} {}{side}", self.method, route_path(&self.path)), Some(self.router.clone()))
    }
}

fn serving(eval: &Evaluator) -> Option<Route> {
    eval.entry_state::<Serving>()?.0.clone()
}

/// True unless it has been noted before.
fn note_route(eval: &mut Evaluator, seam: SeamId) -> bool {
    let mut is_new = false;
    eval.recorder.note_event();
    eval.recorder.wire(|wiring| {
        is_new = !wiring.routes.contains(&seam);
        wiring.routes.extend(is_new.then_some(seam));
    });
    is_new
}

/// Serves a router's routes beneath a prefix, which may not be known.
pub fn mount(eval: &mut Evaluator, parent: Name, router: Name, prefix: Option<&str>) {
    if prefix.is_none() {
        note_route(eval, SeamId::new(Kind::Http, EVERY_PATH, Some(router.clone())));
    }
    let mount = Mount {
        router,
        parent: Some(parent),
        prefix: route_path(prefix.unwrap_or("")).into(),
        dropped: Name::default(),
    };
    eval.recorder.note_event();
    eval.recorder.wire(|wiring| wiring.mounts.extend(Some(mount).filter(|own| !wiring.mounts.contains(own))));
}

/// Runs a handler as an entry of its own. `order` puts the request and the response in the order that it takes them.
pub fn serve(eval: &mut Evaluator, route: &Route, handler: &Value, order: fn([Value; 2]) -> [Value; 2], span: Span) {
    if span.file != eval.file || !note_route(eval, route.seam("")) {
        return;
    }
    let run = |eval: &mut Evaluator| {
        *eval.entry_state_mut() = Serving(Some(route.clone()));
        let slots = [
            (REQUEST_TYPE, ("<method>".into(), text(&route.method, span))),
            (RESPONSE_TYPE, (STATUS.into(), Value::Int(200))),
        ];
        let given = slots.map(|(name, slot)| {
            eval.new_object(Object { class: None, library_type: Some(name.into()), attributes: vec![slot] })
        });
        call_back(eval, handler, order(given), span);
    };
    eval.undone(|eval| eval.as_entry(span, run));
}

/// A route whose handler is not followed.
pub fn serve_unseen(eval: &mut Evaluator, route: &Route, span: Span) {
    if note_route(eval, route.seam("")) {
        let doubt = Doubt::new(Cause::Open, "what this route sends is not followed").at(span);
        eval.as_entry(span, |eval| eval.note_send(route.seam(""), Shape::Unknown(doubt), false, span));
    }
}

/// The body of the request that is being served, not yet decoded.
pub fn body(eval: &mut Evaluator, request: &Value, span: Span) -> Value {
    let Some(route) = serving(eval).filter(|route| route.method != "GET") else { return eval.unknown() };
    eval.remembered(Some(request), "<body>", |eval| {
        let raw = eval.receive_from(vec![route.seam(REQUEST)], span);
        if let (Value::Raw(message), true) = (&raw, route.changes_request) {
            eval.inbox.doubt(*message);
        }
        raw
    })
}

pub fn respond(eval: &mut Evaluator, response: &Value, body: &Value, span: Span) {
    let Some(route) = serving(eval) else { return };
    let status = eval.slot(response, STATUS).unwrap_or(Value::ANONYMOUS);
    eval.each(&status, |eval, status| {
        let (code, is_ok) = match *status {
            Value::Int(code) => (Some(code.to_string().into()), Some(code < 400)),
            _ => (None, None),
        };
        let ok = is_ok.map(|is_ok| Name::new(if is_ok { "True" } else { "False" }));
        let meta = [(STATUS_KEY, code), (OK_KEY, ok)]
            .map(|(key, own)| Key::new(key, span, Shape::Scalar(own, Primitive::Any)));
        let mut pending = vec![eval.shape(body, span, 0)];
        while let Some(mut shape) = pending.pop() {
            match &mut shape {
                Shape::Either(shapes) => {
                    pending.extend(shapes.drain(..).rev());
                    continue;
                }
                Shape::Record { keys, .. } => keys.extend(meta.clone()),
                // An error page is no payload.
                _ if is_ok == Some(false) => continue,
                _ => {}
            }
            if route.changes_response {
                shape = shape.unsure(&Doubt::new(Cause::Open, "middleware may change what the route sends").at(span));
            }
            eval.note_send(route.seam(""), shape, false, span);
        }
        Value::Unset
    });
}

/// Code that is not followed may answer with anything, and read anything.
fn handed_over(eval: &mut Evaluator, value: &Value, span: Span, to: &str, _: Cause) -> bool {
    if eval.has_type(value, RESPONSE_TYPE) {
        let doubt = Doubt::new(Cause::Open, format!("the response is handed to {to}, which is not followed")).at(span);
        respond(eval, value, &Value::Encoded(Rc::new(Shape::Unknown(doubt))), span);
    } else if eval.has_type(value, REQUEST_TYPE) {
        let raw = body(eval, value, span);
        if let Value::Raw(message) = raw {
            eval.inbox.doubt(message);
        }
        eval.note_escape(&raw, span, &format!("the request is handed to {to}, which is not followed"));
    }
    false
}

/// A handler often answers from a function that it hands to a library.
fn run_callbacks(eval: &mut Evaluator, arguments: &Arguments, span: Span) -> Option<Value> {
    eval.entry_state::<Serving>()?;
    for function in arguments
        .all()
        .filter(|own| matches!(own, Value::Function(own) if eval.scopes[own.scope].parent.is_some()))
        .cloned()
        .collect::<Vec<_>>()
    {
        eval.undone(|eval| call_back(eval, &function, [], span));
    }
    None
}
