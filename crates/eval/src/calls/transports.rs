//! The part of a library's model that is about messages: sending, receiving, callbacks and links.

use std::rc::Rc;

use seamcheck_model::facts::OK_KEY;
use seamcheck_model::wiring::{Passage, REQUEST};
use seamcheck_model::{Access, Guard, Kind, Name, Step, Text};

use super::inputs::Site;
use crate::Evaluator;
use crate::library::{Callback, Direction, Handed, Input, Part};
use crate::machine::alternatives::any_of;
use crate::machine::arguments::Arguments;
use crate::machine::value::{List, Object, Record, Value, is_encoded};
use crate::seams::channels::{Naming, url_path};
use crate::seams::received::ReceivedId;

/// The slot in which an HTTP response keeps the name of its seam.
pub const RESPONSE: &str = "<response>";

/// Marks a CSV writer that has written its first row.
const HEADED: &str = "<headed>";

impl Evaluator<'_> {
    fn naming(&mut self, site: Site) -> Naming {
        let model = &site.call.model;
        let kind = model.kind.unwrap_or(if model.method.is_some() { Kind::Http } else { Kind::Topic });
        Naming { leaf: model.leaf, within: self.given(site, model.within.as_ref()), ..Naming::of(kind) }
    }

    pub(super) fn is_excepted(&mut self, site: Site) -> bool {
        let unless = site.call.model.unless.as_ref();
        let value = self.given(site, unless);
        unless.is_some_and(|input| site.arguments.keyword(&input.name).is_some())
            || !value.is_absent() && value.known_str() != Some("false")
    }

    /// The names of the seams of a request's response, and of its body. `None` if its method cannot be told.
    fn requested(&mut self, site: Site, url: &Value) -> Option<[Value; 2]> {
        let (method, span) = (site.call.model.method.as_ref()?, site.span);
        // Where no parameter has that name, the name is the method itself.
        let method = match self.given(site, Some(method)) {
            given if given.is_absent() && site.call.position(&method.name).is_none() => method.name.to_uppercase(),
            given => given.known_str()?.to_uppercase(),
        };
        let within = self.naming(site).within;
        let (mut base, urls) = (self.spellings(&within, span).remove(0), self.spellings(url, span));
        // A setting that has no one value.
        if base.starts_with('$') {
            base = Name::new("{}");
        }
        let whole = |url: &str| match base.as_str() {
            _ if url.contains("://") => url.to_owned(),
            // A client that is described with no base is handed the path of a route.
            "" if site.call.is_users && url.starts_with(char::is_alphanumeric) => format!("/{url}"),
            // Any other that takes a bare path was given a base somewhere.
            "" if !site.call.is_users && url.starts_with('/') => format!("{{}}{url}"),
            "" => url.to_owned(),
            base => format!("{base}/{url}"),
        };
        let paths: Vec<String> = urls.iter().filter_map(|url| url_path(&whole(url))).collect();
        let name = |path: &String, side: &str| Value::text(Text::new(&format!("{method} {path}{side}"), span));
        Some(["", REQUEST].map(|side| any_of(paths.iter().map(|path| name(path, side)))))
    }

    pub fn assume_success(&mut self, response: ReceivedId) {
        self.assume(response, Guard::Truthy(vec![Step::Key(OK_KEY.into())]));
    }

    /// What a client gives that makes a request and returns the body. Such a one raises for an error.
    fn body_of_response(&mut self, site: Site, url: &Value) -> Value {
        let Some([seams, _]) = self.requested(site, url) else { return self.unknown() };
        let raw = self.receive(&Naming::of(Kind::Http), &seams, None, site.span);
        if let Value::Raw(response) = raw {
            self.assume_success(response);
        }
        if site.call.model.raw { raw } else { self.decode(&raw, site.span) }
    }

    /// Sends, links and calls back, as far as the model says. `state` is what the call's result will keep.
    pub(super) fn transport(&mut self, site: Site, state: &mut Object) {
        let (model, span) = (&site.call.model, site.span);
        if model.declares.is_some() {
            let queues = self.given(site, model.declares.as_ref());
            self.names(&queues, span);
        }
        if model.to.is_none() && model.calls.is_empty() && model.exchange.is_none() {
            return;
        }
        let (mut naming, mut to) = (self.naming(site), self.given(site, model.to.as_ref()));
        if model.method.is_some() {
            let Some([response, request]) = self.requested(site, &to) else {
                for value in site.arguments.all() {
                    self.note_spread(value, span);
                }
                return;
            };
            state.set(RESPONSE, response);
            (naming.within, to) = (Value::Unset, request);
        }
        if model.links.is_some() {
            self.bind_or_subscribe(site, &naming, &to);
        } else if let Some(direction) = model.copies {
            let (local, file) = (Naming::of(Kind::File), self.given(site, model.from.as_ref()));
            let [source, target] = if direction == Direction::Up {
                [(&local, &file), (&naming, &to)]
            } else {
                [(&naming, &to), (&local, &file)]
            };
            let content = self.receive(source.0, source.1, None, span);
            self.send(target.0, target.1, &content, (false, false), span);
        } else if model.header.is_some() && site.receiver.is_some_and(|own| self.slot(own, HEADED).is_some()) {
            // Only the first row is the header.
        } else if let Some(values) = self.hash_values(site, &to, model.adds.as_ref()) {
            let payload = self.argument(site, "value");
            self.send(&naming, &values, &payload, (false, false), span);
        } else if (model.sends.is_some() || model.header.is_some()) && !self.is_excepted(site) {
            let mut payload = self.payload(site);
            if let Some(doubt) = site.doubt()
                && !(model.method.is_some() && payload.is_absent())
            {
                payload = Value::Encoded(Rc::new(self.shape(&payload, span, 0).unsure(&doubt)));
            }
            if model.header.is_some()
                && let Some(writer) = site.receiver
            {
                self.change_object(writer, |writer| writer.set(HEADED, Value::None));
            }
            // A line break between two records is no record, and a request need have no body.
            if payload.known_str().is_none_or(|text| !text.trim().is_empty())
                && !(model.method.is_some() && payload.is_absent())
            {
                self.send(&naming, &to, &payload, (site.arguments.open, model.adds.is_some()), span);
            }
        }
        if model.exchange.is_some() {
            let exchange_type = self.given(site, model.exchange.as_ref());
            self.declare_exchange(&naming, &exchange_type, span);
        }
        for callback in &model.calls {
            self.call_back(site, callback, &naming, state);
        }
    }

    fn bind_or_subscribe(&mut self, site: Site, naming: &Naming, to: &Value) {
        let (model, span) = (&site.call.model, site.span);
        let from = self.given(site, model.links.as_ref());
        match self.object(to).filter(|queue| queue.library_type.is_some()).map(|queue| queue.get("name").cloned()) {
            Some(names) if names.as_ref().is_none_or(|names| self.contents(names).is_some()) => {
                let name = self.bind_queue(naming, &from, Value::Unset, span);
                let names = names.unwrap_or_else(|| self.new_list(List::default()));
                self.append(&names, List { items: vec![name], rest: None });
                self.change_object(to, |queue| queue.set("name", names));
            }
            _ => {
                let (is_raw, filter) = (self.is_excepted(site), self.given(site, model.filter.as_ref()));
                self.link(
                    naming,
                    &from,
                    to,
                    &Passage::notification(is_raw || !model.envelope, !filter.is_absent() || site.unlisted.is_some()),
                    span,
                );
            }
        }
    }

    /// A hash whose key is not known holds payloads, and not the fields of one. This is the name of their seam.
    fn hash_values(&mut self, site: Site, hash: &Value, key: Option<&Input>) -> Option<Value> {
        let key = self.given(site, key);
        let is_payload = site.call.model.picks.is_some() || is_encoded(&self.argument(site, "value"));
        if !is_payload || key.is_absent() || key.known_str().is_some() || self.members(&key).is_some() {
            return None;
        }
        let parts = [self.names(hash, site.span), Value::text(Text::new("[{}]", site.span))];
        Some(self.concatenate(&parts.map(|part| (part, site.span))))
    }

    fn payload(&mut self, site: Site) -> Value {
        let (model, span) = (&site.call.model, site.span);
        let payload = self.given(site, model.sends.as_ref());
        if model.method.is_some() && payload.is_absent() {
            return site.arguments.all().find(|body| is_encoded(body)).cloned().unwrap_or(payload);
        }
        let names = self.given(site, model.header.as_ref().or(model.adds.as_ref()));
        if !names.is_absent() {
            let record = self.new_record(Record::new(span));
            let names = if model.header.is_some() {
                self.iterate(&names, span)
            } else {
                List { items: vec![names], rest: None }
            };
            let rest = names.rest.map(|_| self.unknown());
            for name in names.items.iter().chain(&rest) {
                let value = Some(self.argument(site, "value")).filter(is_encoded);
                let value = value.unwrap_or_else(|| self.unknown());
                self.set_item(&record, name, value, name.first_span().unwrap_or(span));
            }
            if !payload.is_absent() {
                self.update(&record, &payload, span);
            }
            return record;
        }
        self.through(site, payload)
    }

    /// What the model's function makes of a payload, if it has one.
    pub(super) fn through(&mut self, site: Site, payload: Value) -> Value {
        match self.given(site, site.call.model.through.as_ref()) {
            function if function.is_absent() || payload.is_absent() => payload,
            function => self.call(&function, Arguments::of([payload]), site.span),
        }
    }

    fn call_back(&mut self, site: Site, callback: &Callback, naming: &Naming, state: &Object) {
        let model = &site.call.model;
        let (mut functions, from) =
            (self.given(site, callback.function.as_ref()), self.given(site, model.from.as_ref()));
        if callback.function.is_none() {
            for (name, at, function) in &site.arguments.keywords {
                self.deliver(site, (&Value::text(Text::new(name, *at)), function, callback), naming, state);
            }
            return;
        }
        // An old version of a client may take the callback first.
        if functions.is_absent()
            && model.calls.len() == 1
            && let Some(first @ (Value::Function(_) | Value::Partial(_))) = site.arguments.positional.first()
        {
            functions = first.clone();
        }
        if !functions.is_absent() {
            self.deliver(site, (&from, &functions, callback), naming, state);
        }
    }

    fn deliver(
        &mut self,
        site: Site,
        (from, callbacks, callback): (&Value, &Value, &Callback),
        naming: &Naming,
        state: &Object,
    ) {
        let span = site.span;
        let envelope = self.new_object(Object { library_type: callback.envelope.clone(), ..state.clone() });
        let raw = self.receive(naming, from, Some(&envelope), span);
        let arguments: Vec<Value> = callback
            .arguments
            .iter()
            .map(|what| match what {
                Handed::Receiver => site.receiver.cloned().unwrap_or(Value::Unset),
                Handed::Raw => raw.clone(),
                Handed::Payload => self.decode(&raw, span),
                Handed::Other => self.about(&raw, Part::Other, span),
                Handed::Envelope => envelope.clone(),
            })
            .collect();
        let callbacks =
            if self.contents(callbacks).is_some() { self.some_item(callbacks, span) } else { callbacks.clone() };
        self.call(&callbacks, Arguments::of(arguments), span);
    }

    /// The message, or the part of it, that a call gives.
    pub(super) fn received(&mut self, site: Site) -> Value {
        let (model, span) = (&site.call.model, site.span);
        if self.is_excepted(site) {
            return self.unknown();
        }
        let (naming, from, decoder) =
            (self.naming(site), self.given(site, model.from.as_ref()), self.given(site, model.through.as_ref()));
        if model.is_from_route {
            let Some(request) = self.hooks.request.iter().find_map(|hook| hook(self, span)) else {
                return self.unknown();
            };
            return if model.raw { request.raw } else { request.decoded };
        }
        if model.method.is_some() {
            return self.body_of_response(site, &from);
        }
        if let Some(values) = self.hash_values(site, &from, model.picks.as_ref()) {
            return self.receive(&naming, &values, None, span);
        }
        if model.picks.is_some() {
            let (raw, keys) = (self.receive(&naming, &from, None, span), self.given(site, model.picks.as_ref()));
            let (hash, listed) = (self.decode(&raw, span), self.list(&keys));
            let mut pick = |key: &Value| self.field(&hash, key, Access::Optional, key.place_in(span));
            return match listed.map(|keys| keys.items.iter().map(&mut pick).collect()) {
                Some(items) => self.new_list(List { items, rest: None }),
                None => pick(&keys),
            };
        }
        // A property gives the same message each time, and a method the next one.
        let envelope = if site.call.is_property() || model.once { site.receiver } else { None };
        let raw = self.receive(&naming, &from, envelope, span);
        if let (Value::Raw(message), Some(_)) = (&raw, site.unlisted) {
            self.inbox.doubt(*message);
        }
        if let (Value::Raw(response), true) = (&raw, model.succeeds) {
            self.assume_success(*response);
        }
        match (raw, model.part) {
            (raw, Some(part)) => self.about(&raw, part, span),
            (raw, None) if model.through.is_none() && !model.raw => {
                self.remembered(envelope, "<decoded>", |this| this.decode(&raw, span))
            }
            (raw, None) if decoder.is_absent() => raw,
            (raw, None) => {
                self.remembered(envelope, "<decoded>", |this| this.call(&decoder, Arguments::of([raw]), span))
            }
        }
    }
}
