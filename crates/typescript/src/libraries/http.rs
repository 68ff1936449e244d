//! `fetch` and axios, which take the parts of a request in an object of options.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::Value;
use seamcheck_front::runtime::text;
use seamcheck_model::Span;

use super::option;
use crate::syntax::INTERCEPTS;

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(function);
    hooks.method.push(method);
    hooks.seam_methods.extend(["fetch"]);
}

fn function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    match name {
        "global.fetch" | "global.window.fetch" | "node-fetch.default" | "cross-fetch.default" | "undici.fetch" => {
            let options = arguments.given(1, "");
            let (method, body) = (option(eval, &options, "method"), option(eval, &options, "body"));
            let method = if method.is_absent() { text("GET", span) } else { method };
            let url = arguments.given(0, "");
            // In a browser, a bare path is of the site that served the page.
            let is_bare =
                url.alternatives().all(|(_, one)| matches!(one, Value::Str(own) if own.as_str().starts_with('/')));
            let base = if is_bare { text("http://site", span) } else { Value::Unset };
            Some(eval.call_external(&"Fetch.request".into(), Arguments::of([method, url, body, base]), span))
        }
        // The handler around it is for a response that is no success.
        "<tried json>" => Some(eval.dispatch(&arguments.given(0, ""), |eval, owner| {
            let method = if eval.has_type(owner, "Fetch.Response") { "<json of success>" } else { "json" };
            eval.call_method(owner, &method.into(), Arguments::default(), span, None)
        })),
        _ => axios(eval, None, name.strip_prefix("axios.")?, arguments, span),
    }
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    if eval.has_type(receiver, "Axios.Client") { axios(eval, Some(receiver), name, arguments, span) } else { None }
}

fn axios(eval: &mut Evaluator, client: Option<&Value>, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let given = |index| arguments.given(index, "");
    let (method, url, body, options) = match name {
        "get" | "delete" => (text(name, span), given(0), Value::Unset, given(1)),
        "post" | "put" | "patch" => (text(name, span), given(0), given(1), given(2)),
        "request" | "default" if eval.record(&given(0)).is_some() => {
            let [method, url, body] = ["method", "url", "data"].map(|key| option(eval, &given(0), key));
            (if method.is_absent() { text("GET", span) } else { method }, url, body, given(0))
        }
        _ => return None,
    };
    let base = match option(eval, &options, "baseURL") {
        Value::Unset => client.and_then(|client| eval.slot(client, "<base>")).unwrap_or(Value::Unset),
        base => base,
    };
    let mut request = Arguments::of([method, url, body, base]);
    if eval.program.is_attached(INTERCEPTS) {
        request.keywords.push(("interceptors".into(), span, Value::None));
    }
    Some(eval.call_external(&"Axios.request".into(), request, span))
}
