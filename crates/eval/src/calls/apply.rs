//! Doing what a model says: keeping its arguments, running its SQL, and making its result.

use seamcheck_model::{Cause, Name, Span, Text};

use super::inputs::Site;
use crate::Evaluator;
use crate::library::{Builds, Call, Destination, Input, Piece, Returns, Wrapper};
use crate::machine::arguments::Arguments;
use crate::machine::value::{List, Object, Record, Value};
use crate::seams::queries::{DIALECT, QUERY};

/// The slot in which an object keeps the place where it was made.
pub const SITE: &str = "<site>";

/// The slot in which an object keeps the name of an argument that it was made with, and that no model accounts for.
pub const UNLISTED: &str = "<unlisted>";

impl Evaluator<'_> {
    pub fn apply(&mut self, call: &Call, receiver: Option<&Value>, arguments: &Arguments, span: Span) -> Value {
        let unlisted = self.unlisted(call, receiver, arguments, span);
        let (model, site) = (&call.model, Site { call, receiver, arguments, span, unlisted: unlisted.as_ref() });
        if call.is_users {
            self.recorder.used_call(&call.name);
        }
        let mut state = self.keep(site);
        self.run_statement(site, &mut state);
        if model.alters {
            self.note_altered(arguments, span);
        }
        self.transport(site, &mut state);
        let result = self.result(site, state);
        if model.forwards {
            let to = format!("`{}`", call.name.trim_end_matches(".*").rsplit('.').next().unwrap_or(""));
            for argument in arguments.all() {
                self.hand_over(argument, span, &to, Cause::Forwarded);
            }
        }
        result
    }

    /// The rule for every model: what it does not list, it does not understand. That opens what the call sends, and
    /// leaves what it receives in doubt. An object hands the doubt on to the calls of its methods.
    pub(super) fn unlisted(
        &self,
        call: &Call,
        receiver: Option<&Value>,
        arguments: &Arguments,
        span: Span,
    ) -> Option<Value> {
        let argument = match arguments.keywords.iter().find(|(name, ..)| !call.understands(name)) {
            Some((name, ..)) => format!("`{name}`"),
            None if !call.has_room_for(arguments.positional.len()) => "the last argument".to_owned(),
            None => return self.slot(receiver?, UNLISTED),
        };
        Some(Value::text(Text::new(&argument, span)))
    }

    fn optional_input(&mut self, site: Site, input: Option<&Input>) -> Value {
        input.map_or(Value::Unset, |input| self.input(site, &input.name))
    }

    /// What the result starts out with: all that the receiver keeps, and what this call adds.
    fn keep(&mut self, site: Site) -> Object {
        let (model, mut state) = (&site.call.model, Object::default());
        if let Some(object) = site.receiver.and_then(|receiver| self.object(receiver)) {
            state.attributes.clone_from(&object.attributes);
        }
        let mut kept: Vec<(&str, Value)> = Vec::new();
        for (slot, input) in &model.keeps {
            let value = if input.paths.len() > 1 || input.paths[0].len() > 1 {
                self.given(site, Some(input))
            } else {
                self.input(site, &input.name)
            };
            kept.push((slot, value));
        }
        if let Some(dialect) = &model.dialect {
            kept.push((DIALECT, Value::text(Text::new(dialect, site.span))));
        }
        // SQL means the same however the connection was made, and whatever an earlier query was run with.
        let is_database = |name: &str| name.starts_with("sql.");
        let makes = model.returns.as_ref().filter(|returns| returns.is_type);
        if let Some(argument) = site.unlisted
            && makes.map_or(!model.keeps.is_empty(), |returns| !is_database(&returns.name))
        {
            kept.push((UNLISTED, argument.clone()));
        }
        kept.retain(|(_, value)| !value.is_absent() && self.truth(value) != Some(false));
        let set = |object: &mut Object| {
            for (slot, value) in &kept {
                object.set(slot, value.clone());
            }
        };
        set(&mut state);
        if let Some(receiver) = site.receiver
            && !kept.is_empty()
            && model.returns.as_ref().is_none_or(Returns::is_receiver)
        {
            self.change_object(receiver, set);
        }
        state
    }

    fn run_statement(&mut self, site: Site, state: &mut Object) {
        let Site { call: Call { model, .. }, receiver, arguments, span, .. } = site;
        let sql = match &model.statement {
            Some(pieces) => self.statement_for(site, pieces),
            None if model.runs.iter().flat_map(|sql| &sql.paths).any(|path| path.len() > 1) => {
                self.given(site, model.runs.as_ref())
            }
            None => self.optional_input(site, model.runs.as_ref()),
        };
        if model.may_run && !self.is_sql(&sql) {
            // It is a namesake, which takes its SQL in another place.
            if model.duck && arguments.all().any(|argument| self.is_sql(argument)) {
                self.note_unrun(span, &format!("`{}`", site.call.name.rsplit('.').next().unwrap_or("")));
            }
            return;
        }
        if matches!(sql, Value::Unset) && !(model.runs.is_some() && arguments.open) {
            return;
        }
        // A function that takes a connection or a cursor runs the query on that.
        let client = receiver.or_else(|| arguments.all().find(|argument| self.object(argument).is_some()));
        if receiver.is_none()
            && let Some(object) = client.and_then(|client| self.object(client))
        {
            for (slot, value) in &object.attributes {
                if state.get(slot).is_none() {
                    state.set(slot, value.clone());
                }
            }
        }
        let query = self.run(&sql, model.files, state, span);
        self.note_bindings(&query, &site.call.name, arguments, span);
        state.set(QUERY, query.clone());
        if let Some(client) = client {
            self.change_object(client, |object| object.set(QUERY, query));
        }
    }

    fn statement_for(&mut self, site: Site, pieces: &[Piece]) -> Value {
        let (span, mut parts) = (site.span, Vec::new());
        let text = |text: &str| Value::text(Text::new(text, Span { end: span.start + 1, ..span }));
        for piece in pieces {
            let value = match piece {
                Piece::Text(own) => text(own),
                // Whatever it names may be somewhere else.
                Piece::Input(_) if site.unlisted.is_some() => self.unknown(),
                Piece::Input(name) => self.input(site, name),
                Piece::Qualifier(name) => match self.input(site, name) {
                    given if given.is_absent() => continue,
                    given => self.concatenate(&[(given, span), (text("."), span)]),
                },
            };
            let is_list = self.contents(&value).is_some();
            parts.push((if is_list { self.join(&text(", "), &value, span) } else { value }, span));
        }
        self.concatenate(&parts)
    }

    fn result(&mut self, site: Site, state: Object) -> Value {
        let (model, span) = (&site.call.model, site.span);
        if let Some(library) = model.frame
            && !self.is_excepted(site)
        {
            let queries = state.get(QUERY).unwrap_or(&Value::Unset);
            let frame = self.hooks.result_frame.iter().find_map(|hook| hook(self, library, queries, span));
            frame.unwrap_or_else(|| self.unknown())
        } else if let Some(destination) = &model.rows {
            let row = self.row(&state, span);
            self.hand_to(site, destination, row)
        } else if let Some(destination) = &model.receives {
            let message = self.received(site);
            self.hand_to(site, destination, message)
        } else if let Some(builds) = model.builds {
            self.build_with_stream(site, builds)
        } else if let Some(returns) = &model.returns {
            let made = if returns.is_type {
                self.new_of_type(&returns.name, state, span)
            } else {
                self.input(site, &returns.name)
            };
            self.wrapped(made, &returns.wrappers, span)
        } else {
            self.unknown()
        }
    }

    fn hand_to(&mut self, site: Site, destination: &Destination, value: Value) -> Value {
        match destination {
            Destination::Result(wrappers) => self.wrapped(value, wrappers, site.span),
            Destination::Callback(parameter) => {
                let callback = self.input(site, parameter);
                self.call(&callback, Arguments::of([value]), site.span)
            }
        }
    }

    /// With a `stream`, a decoder reads its input from that, and anything else writes its result to it.
    fn build_with_stream(&mut self, site: Site, builds: Builds) -> Value {
        let (model, span) = (&site.call.model, site.span);
        let (from, stream) =
            (self.optional_input(site, model.from.as_ref()), self.optional_input(site, model.stream.as_ref()));
        if stream.is_absent() {
            return self.build(builds, &from, site);
        }
        if builds == Builds::Decoded {
            let content = self.call_method(&stream, &"read".into(), Arguments::default(), span, None);
            return self.build(builds, &content, site);
        }
        let built = self.build(builds, &from, site);
        self.call_method(&stream, &"write".into(), Arguments::of([built.clone()]), span, None);
        built
    }

    fn new_of_type(&mut self, name: &Name, mut state: Object, span: Span) -> Value {
        if self.program.libraries().keeps_site(name) {
            // The offset goes into a name, so the facts now depend on all that comes before it in its file.
            self.program.module(span.file);
            let site = format!("{}:{}", self.program.path(span.file), span.start);
            state.set(SITE, Value::text(Text::new(&site, span)));
        }
        self.new_object(Object { library_type: Some(name.clone()), ..state })
    }

    fn wrapped(&mut self, mut value: Value, wrappers: &[Wrapper], span: Span) -> Value {
        for wrapper in wrappers {
            value = match wrapper {
                Wrapper::List => self.list_of(value),
                Wrapper::Dict => self.new_record(Record { open: Some(span), rest: Some(value), ..Record::new(span) }),
                Wrapper::Last(others) => {
                    let items = (0..*others).map(|_| self.unknown()).chain([value]).collect();
                    self.new_list(List { items, rest: None })
                }
            };
        }
        value
    }
}
