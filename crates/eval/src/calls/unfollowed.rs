//! A call that is not followed, and that looks like a request: `self.get("/orders/7")`, on a client with no model.

use seamcheck_model::{Cause, Doubt, Kind, SeamId, Span, Text, paths};

use crate::Evaluator;
use crate::machine::alternatives::any_of;
use crate::machine::arguments::Arguments;
use crate::machine::value::Value;
use crate::seams::channels::url_path;

const METHODS: [&str; 5] = ["get", "post", "put", "patch", "delete"];
/// The other words in the names of functions that make a request.
const REQUESTS: [&str; 9] = ["request", "fetch", "call", "send", "invoke", "query", "api", "http", "json"];

/// The method in the name of the call that is about to be left unfollowed.
#[derive(Default)]
struct Named(Option<&'static str>);

fn texts(arguments: &Arguments) -> impl Iterator<Item = &Text> {
    let values = arguments.all().flat_map(Value::alternatives);
    values.filter_map(|(_, value)| if let Value::Str(text) = value { Some(&**text) } else { None })
}

fn urls(arguments: &Arguments) -> impl Iterator<Item = (String, &Text)> {
    let is_url = |text: &&Text| text.as_str().contains('/') && !text.as_str().contains(char::is_whitespace);
    texts(arguments).filter(is_url).filter_map(|text| Some((url_path(text.as_str())?, text)))
}

impl Evaluator<'_> {
    /// The names of the seams that a call which is not followed asks for, if it has one method and a URL.
    pub fn guessed_request(&mut self, arguments: &Arguments) -> Option<Value> {
        let urls: Vec<(String, &Text)> = urls(arguments).collect();
        let span = urls.first()?.1.first_span()?;
        let mut given =
            METHODS.into_iter().filter(|own| texts(arguments).any(|text| text.as_str().eq_ignore_ascii_case(own)));
        let named = if self.entry_state::<Named>().is_some() { self.entry_state_mut::<Named>().0.take() } else { None };
        let method = named.or_else(|| given.next().filter(|_| given.next().is_none()))?.to_uppercase();
        // With no host in the URL, the client has one of its own, which is not known.
        let host = |text: &Text| if text.as_str().starts_with('/') { "{}" } else { "" };
        let name =
            |(url, text): &(String, &Text)| Value::text(Text::new(&format!("{method} {}{url}", host(text)), span));
        Some(any_of(urls.iter().map(name)))
    }

    /// Notes an unknown read of each route that the call may ask for. It is dropped unless the estate serves one.
    pub(super) fn note_request(&mut self, name: &str, arguments: &Arguments, span: Span) {
        let urls: Vec<String> = urls(arguments).map(|(url, _)| url).collect();
        if urls.is_empty() {
            return;
        }
        let words: Vec<String> = paths::words(name).collect();
        let has = |wanted: &&str| words.iter().any(|word| word == wanted);
        if !METHODS.iter().chain(&REQUESTS).any(has) {
            return;
        }
        let is_given =
            |method: &&str| has(method) || texts(arguments).any(|text| text.as_str().eq_ignore_ascii_case(method));
        let mut methods: Vec<&str> = METHODS.into_iter().filter(is_given).collect();
        if let [only] = methods[..] {
            self.entry_state_mut::<Named>().0 = Some(only);
        }
        if methods.is_empty() {
            methods.extend(METHODS);
        }
        let mut seams = Vec::new();
        for method in methods {
            seams.extend(
                urls.iter().map(|url| SeamId::new(Kind::Http, &format!("{} {url}", method.to_uppercase()), None)),
            );
        }
        if let Value::Raw(response) = self.receive_from(seams, span) {
            let why = format!("the path of a route is handed to `{name}`, which is not followed");
            self.note_message(response, Vec::new(), Err(Doubt::new(Cause::BlindSpot, why)), span);
        }
    }
}
