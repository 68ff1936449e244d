//! The pure functions of libraries that the evaluator implements, which a model names under `builds`.

use std::rc::Rc;

use seamcheck_model::{Cause, Doubt, Hole, Key, Kind, Name, Shape, Span, Text};

use super::inputs::Site;
use crate::Evaluator;
use crate::library::Builds;
use crate::machine::arguments::Arguments;
use crate::machine::value::{List, Object, Record, Value};
use crate::seams::channels::Naming;

fn composed(mut text: Text) -> Value {
    text.composed = true;
    Value::text(text)
}

/// What `itemgetter` makes, which takes its keys and then a container.
const GETTER: &str = "builtins.<itemgetter>";

const COLUMN_NAME: &str = "<column name>";

/// An item of `cursor.description`, or any part of one.
pub fn is_column_name(value: &Value) -> bool {
    matches!(value, Value::External(name) if name == COLUMN_NAME)
}

/// The type of a response that a route makes, and its slots.
pub const REPLY: &str = "Http.Reply";
pub const BODY: &str = "<body>";
pub const STATUS: &str = "status_code";

impl Evaluator<'_> {
    pub fn new_reply(&mut self, body: Value, status: Value) -> Value {
        let attributes = vec![(BODY.into(), body), (STATUS.into(), status)];
        self.new_object(Object { library_type: Some(REPLY.into()), attributes, class: None })
    }

    /// The arguments are a body and a status. With `*args`, as in `jsonify`, all of them are the body.
    fn response(&mut self, site: Site) -> Value {
        let Site { arguments, span, .. } = site;
        let (mut body, mut status) = (arguments.given(0, "content"), arguments.given(1, STATUS));
        if site.call.position("content").is_some() {
            (body, status) = (self.argument(site, "content"), self.argument(site, STATUS));
        } else if site.call.position("args").is_some() {
            status = Value::Int(200);
            body = match &arguments.positional[..] {
                [] => Value::Unset,
                [only] => only.clone(),
                _ => self.argument(site, "args"),
            };
        }
        if matches!(body, Value::Unset) && site.call.position("content").is_none() {
            let keywords = Arguments { positional: Vec::new(), ..arguments.clone() };
            body = self.builtin("dict", &keywords, span).unwrap_or(Value::Unset);
        }
        // `make_response` takes what a route may return, so headers can stand where a status does.
        if self.is_tuple(&body)
            && site.call.name.ends_with("make_response")
            && let Some(pair) = self.list(&body)
            && let [first, second, ..] = &pair.items[..]
        {
            (body, status) = (first.clone(), second.clone());
        }
        if status.is_absent() || self.record(&status).is_some_and(|headers| headers.base.is_none()) {
            let usual = if arguments.open { self.unknown() } else { Value::Int(200) };
            status = self.slot(&body, STATUS).unwrap_or(usual);
        }
        let body = self.build(Builds::Encoded, &body, site);
        self.new_reply(body, status)
    }

    pub(super) fn build(&mut self, builds: Builds, from: &Value, site: Site) -> Value {
        let Site { receiver, arguments, span, .. } = site;
        let text = |text: &str| Value::text(Text::new(text, span));
        match builds {
            Builds::Identifier => {
                let parts =
                    if self.contents(from).is_some() { self.join(&text("\".\""), from, span) } else { from.clone() };
                self.concatenate(&[composed(Text::new("\"", span)), parts, text("\"")].map(|part| (part, span)))
            }
            Builds::Literal => composed(Text::hole(Hole::Value, span)),
            Builds::Composed => {
                let sql = if self.contents(from).is_some() { self.join(&text(" "), from, span) } else { from.clone() };
                self.each(
                    &sql,
                    |_, sql| if let Value::Str(text) = sql { composed((**text).clone()) } else { sql.clone() },
                )
            }
            Builds::Call => {
                let position = arguments
                    .positional
                    .iter()
                    .position(|argument| argument.same(from))
                    .map_or(0, |position| position + 1);
                self.call(
                    from,
                    Arguments { positional: arguments.positional[position..].to_vec(), ..arguments.clone() },
                    span,
                )
            }
            Builds::Spawn => {
                let mut given = Arguments::default();
                if let Some(args) = arguments.keyword("args") {
                    let List { items, rest } = self.iterate(args, span);
                    (given.positional, given.open) = (items, rest.is_some());
                }
                if let Some(keywords) = arguments.keyword("kwargs").and_then(|keywords| self.record(keywords)) {
                    given.keywords = keywords.keywords();
                }
                // With nothing of a seam, the function is as well evaluated on its own.
                if given.all().any(|value| self.carries_seam_data(value, 0) || self.holds_message(value)) {
                    self.call(from, given, span);
                    return self.unknown();
                }
                self.call_unseen(arguments, span, "Thread")
            }
            Builds::Map => self
                .builtin("map", &Arguments::of(arguments.positional.clone()), span)
                .unwrap_or_else(|| self.call_unseen(arguments, span, "map")),
            Builds::Groups => {
                let (item, key) =
                    (self.some_item(from, span), arguments.keyword("key").or(arguments.positional.get(1)));
                let key = key.map_or(item.clone(), |key| self.call(key, Arguments::of([item.clone()]), span));
                let group = self.list_of(item);
                let pair = self.new_list(List { items: vec![key, group], rest: None });
                self.list_of(pair)
            }
            Builds::Getter => Value::partial(Value::External(GETTER.into()), vec![from.clone()], Vec::new()),
            Builds::DefaultDict => {
                let rest = Some(self.call(from, Arguments::default(), span));
                self.new_record(Record { open: Some(span), rest, ..Record::new(span) })
            }
            Builds::Folder => Value::text(Text::hole(Hole::Any, span)),
            Builds::Path => {
                let List { items, rest } = self.iterate(from, span);
                let parts: Vec<Value> = receiver
                    .filter(|receiver| matches!(receiver, Value::Str(_)))
                    .cloned()
                    .into_iter()
                    .chain(items)
                    .chain(rest)
                    .collect();
                self.join_path(&parts, span)
            }
            Builds::Parent => self.parent_path(from, span),
            Builds::FileText => self.each(from, |this, path| {
                this.sql_file(path).unwrap_or_else(|| this.receive(&Naming::of(Kind::File), path, None, span))
            }),
            Builds::Recoded => self.each(from, |this, bytes| {
                if matches!(bytes, Value::Encoded(_) | Value::Raw(_)) || this.is_message_part(bytes) {
                    bytes.clone()
                } else {
                    this.unknown()
                }
            }),
            Builds::Parsed => self.parse_into(receiver, from, span),
            Builds::Fields if site.unlisted.is_some() => self.call_unseen(arguments, span, "asdict"),
            Builds::Fields => {
                self.each(from, |this, value| this.declared_fields(value, span).unwrap_or_else(|| this.unknown()))
            }
            Builds::Response => self.response(site),
            Builds::Encoded => {
                let payload = self.through(site, from.clone());
                self.each(&payload, |this, payload| Value::Encoded(Rc::new(this.encoded(site, payload))))
            }
            Builds::Decoded => {
                let payload = self.decode(from, span);
                if let Some(doubt) = site.doubt() {
                    self.note_escape(&payload, span, &doubt.detail);
                    return self.unknown_from([&payload]);
                }
                self.through(site, payload)
            }
            Builds::Default => {
                let factory =
                    arguments.keyword("default_factory").filter(|factory| matches!(factory, Value::Function(_)));
                let default = factory.map_or(from.clone(), |factory| self.call(factory, Arguments::default(), span));
                match self.argument(site, "key").known_str() {
                    Some(variable) => {
                        self.environment(variable, if default.is_absent() { Value::None } else { default }, span)
                    }
                    None => self.each(&default, |this, one| {
                        this.decisions.as_replaceable(one.clone()).unwrap_or_else(|| this.unknown())
                    }),
                }
            }
            Builds::Copy => self.copy(from, &|_, _| true),
            Builds::Items => {
                let iterables = self.some_item(from, span);
                let item = self.some_item(&iterables, span);
                self.list_of(item)
            }
            Builds::Partial => Value::partial(
                from.clone(),
                arguments.positional.iter().skip(1).cloned().collect(),
                arguments.keywords.clone(),
            ),
            Builds::ColumnNames => self.list_of(Value::External(COLUMN_NAME.into())),
        }
    }

    fn encoded(&mut self, site: Site, payload: &Value) -> Shape {
        let (model, span) = (&site.call.model, site.span);
        let shape = self.shape(payload, span, 0);
        if let Some(doubt) = site.doubt() {
            return shape.unsure(&doubt);
        } else if !model.fills {
            return shape;
        }
        let (shape, schema) = (
            shape.unsure(&Doubt::new(Cause::Open, "a schema's defaults may add keys").at(span)),
            self.given(site, model.schema.as_ref()),
        );
        let Some(fields) = self.schema_fields(&schema) else { return shape };
        // A key that the schema lacks is dropped, and one that the payload lacks is filled in or refused.
        let given: &[Key] = if let Shape::Record { keys, .. } = &shape { keys } else { &[] };
        let untold = || Shape::Unknown(Doubt::new(Cause::Open, "the schema's default is not followed").at(span));
        let key = |(name, at): (Name, Span)| {
            let value = given.iter().find(|key| key.name == name).map_or_else(untold, |key| key.value.clone());
            Key::new(name, at, value)
        };
        Shape::record(span, fields.into_iter().map(key).collect(), None)
    }

    /// The names of the fields of an Avro record, with their places, if all are known.
    fn schema_fields(&self, schema: &Value) -> Option<Vec<(Name, Span)>> {
        let fields = self.list(&self.record(schema)?.entry("fields")?.value).filter(|list| list.rest.is_none())?;
        let name = |field: &Value| {
            let name = self.record(field)?.entry("name")?.value.clone();
            Some((name.as_key()?, name.first_span()?))
        };
        fields.items.iter().map(name).collect()
    }
}
