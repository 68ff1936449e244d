//! Where values meet seams: running a query, sending a payload, and reading rows and messages. All facts start here.

use std::rc::Rc;

use seamcheck_model::facts::{
    BlindSpot, Execution, MessageRead, Query, QueryId, Route, RowRead, RowUse, Send, TOPIC_KEY,
};
use seamcheck_model::{Access, Cause, Dialect, Doubt, Hole, Key, Kind, Name, SeamId, Shape, Span, Step, Test};

use super::Evaluator;
use super::call::Arguments;
use super::value::{Choice, Entry, Object, Presence, Record, SourceId, Value, When, compatible, either};
use crate::ir::{Expr, ExprKind};
use crate::library::Part;

/// What a database client keeps, beside what its model says.
pub(super) const QUERY: &str = "<query>";
pub(super) const DIALECT: &str = "<dialect>";
const MESSAGE: &str = "<message>";

/// Names that rows of one driver or another have, and that are not columns.
const ROW_MEMBERS: [&str; 12] =
    ["keys", "values", "items", "get", "count", "index", "t", "tuple", "copy", "pop", "update", "cursor_description"];

#[derive(Clone)]
pub(super) struct Source {
    route: Route,
    /// The choices that were already made when it came into being.
    path: When,
    /// For a row, the queries that it may come from.
    queries: Vec<(When, QueryId)>,
    /// For a message, the seams.
    seams: Vec<SeamId>,
    /// The tests that it got past before it was put by in a list or yielded.
    passed: Vec<Test>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn is_message(&self, source: SourceId) -> bool {
        !self.sources[source].seams.is_empty()
    }

    pub(super) fn is_row(&self, value: &Value<'a>) -> bool {
        self.record(value).and_then(|record| record.base.clone()).is_some_and(|(source, _)| !self.is_message(source))
    }

    pub(super) fn is_sql(&self, value: &Value<'a>) -> bool {
        value.alternatives().any(|(_, value)| matches!(value, Value::Str(text) if text.as_str().len() > 8 && self.program.looks_like_sql(text.as_str())))
    }

    pub(super) fn has_query(&self, client: &Value<'a>) -> bool {
        self.object(client).is_some_and(|object| object.get(QUERY).is_some())
    }

    pub(super) fn forget_query(&mut self, client: &Value<'a>) {
        if self.has_query(client) {
            self.change_object(client, |object| object.set(QUERY, Value::None));
        }
    }

    /// Reported in the function that came up with the unknown value, and not in a wrapper that only passes it on.
    fn blind_spot(&mut self, culprit: &Value<'a>, call: Span, detail: &str) {
        let route = self.route(call);
        let mut id = if let Value::Unknown(id) = culprit { *id } else { 0 };
        while let Some((owner, _)) = self.derived_from(id) {
            id = owner;
        }
        let span = self
            .stack
            .iter()
            .skip(1)
            .find(|callee| callee.unknowns >= id && callee.site != callee.symbol)
            .map_or(call, |callee| callee.site);
        if !self.context.quiet {
            self.facts.blind_spots.push(BlindSpot { route, span, doubt: Doubt::new(Cause::BlindSpot, detail) });
        }
    }

    /// Records that `sql` is run on a client in this state, and gives the queries that rows will come from.
    pub(super) fn run(&mut self, sql: &Value<'a>, files: bool, client: &Object<'a>, call: Span) -> Value<'a> {
        if files && self.contents(sql).is_some() {
            let statements = self.iterate(sql, call);
            return statements
                .items
                .iter()
                .chain(&statements.rest)
                .fold(Value::None, |_, statement| self.run(statement, files, client, call));
        }
        let route = self.route(call);
        if self.context.quiet {
            return Value::None;
        }
        // A wrapper may rewrite its SQL beyond recognition, for placeholders or whitespace. It is still that SQL.
        let handed = self
            .stack
            .iter()
            .filter_map(|callee| callee.sql.clone())
            .find(|(_, executions, _)| *executions == self.facts.executions.len());
        let sql = &match handed.filter(|_| !self.is_sql(sql) && sql.known_str().is_none()) {
            Some((handed, _, blind_spots)) => {
                self.facts.blind_spots.truncate(blind_spots);
                handed
            }
            None => sql.clone(),
        };
        let mut queries = Vec::new();
        let possible: Vec<_> = sql.alternatives().filter(|(when, _)| compatible(when, &self.context.path)).collect();
        if possible.iter().all(|(_, value)| value.is_absent()) {
            self.blind_spot(sql, call, "the SQL that this call runs cannot be worked out");
        }
        for (when, value) in possible.into_iter().filter(|(_, value)| !value.is_absent()) {
            let is_path = files && matches!(value, Value::Str(text) if text.as_str().to_lowercase().ends_with(".sql"));
            let value = if is_path { self.sql_file(value).unwrap_or(Value::Unknown(0)) } else { value.clone() };
            match &value {
                Value::Str(text) if text.as_str().trim().is_empty() => {}
                Value::Str(text)
                    if self.program.looks_like_sql(text.as_str())
                        || !text.has_holes() && text.as_str().trim().contains(char::is_whitespace) =>
                {
                    queries.push((when.to_vec(), Value::Query(QueryId(self.facts.queries.len() as u32))));
                    self.facts.queries.push(Query {
                        text: (**text).clone(),
                        certain: self.is_certain(when) && !self.is_replaceable(&value),
                    });
                }
                // BEGIN, COMMIT, VACUUM.
                Value::Str(text)
                    if text.as_str().trim().trim_end_matches(';').chars().all(|c| c.is_ascii_alphabetic()) => {}
                _ => self.blind_spot(&value, call, "the SQL that this call runs cannot be worked out"),
            }
        }
        let ids = queries
            .iter()
            .filter_map(|(_, query)| if let Value::Query(id) = query { Some(*id) } else { None })
            .collect::<Vec<_>>();
        if ids.is_empty() {
            return Value::None;
        }
        let is_conditional = |when: &[Choice]| when.iter().any(|choice| self.probing.contains(&choice.decision));
        let probed = is_conditional(&self.context.path) || queries.iter().any(|(when, _)| is_conditional(when));
        self.context.inspected |=
            ids.iter().any(|id| self.program.inspects_schema(self.facts.queries[id.0 as usize].text.as_str()));
        let text = |slot: &str| {
            client.get(slot).and_then(|value| if let Value::Str(text) = value { Some(text.as_str()) } else { None })
        };
        let scheme = text("url").and_then(|url| url.split_once("://")).and_then(|(scheme, _)| scheme.split('+').next());
        let is_undo = |symbol: Span| self.undoing.contains(&symbol);
        self.facts.executions.push(Execution {
            route,
            queries: ids,
            dialect: text(DIALECT).or(scheme).and_then(Dialect::from_word),
            options: ["options", "url"].iter().find_map(|slot| self.search_path_in(client.get(slot)?, 0)),
            handled: self.context.handled.clone(),
            probed,
            undoes: self.stack.iter().any(|activation| is_undo(activation.symbol)),
        });
        either(queries)
    }

    /// The schemas in `-c search_path=a,b`, or under a `search_path` key, wherever they are in connection options.
    fn search_path_in(&self, options: &Value<'a>, depth: usize) -> Option<Name> {
        if let Some(record) = self.record(options).filter(|_| depth < 3) {
            let own = record
                .entry("search_path")
                .map(|entry| entry.value.as_key().unwrap_or_else(|| Hole::Any.as_char().to_string().into()));
            return own.or_else(|| record.present().find_map(|entry| self.search_path_in(&entry.value, depth + 1)));
        }
        let Value::Str(text) = options else { return None };
        let after = text.as_str().split_once("search_path")?.1;
        let schemas = after.strip_prefix('=').or_else(|| after.strip_prefix("%3D"))?;
        schemas.split([' ', '&', '\'']).next().map(|schemas| schemas.replace("%2C", ",").into())
    }

    /// Whether a value that is built under `when` is sure to be used here.
    ///
    /// Two decisions may be one in disguise, so only a single one is trusted. A decision that looked at a string may
    /// be what keeps this string away from here.
    fn is_certain(&self, when: &[Choice]) -> bool {
        let mut others = self.context.path.iter().filter(|choice| !when.contains(choice));
        match when {
            [] => others.all(|choice| !self.about_text.contains(&choice.decision)),
            [_] => others.next().is_none(),
            _ => false,
        }
    }

    /// A row of the query that a client in this state last ran.
    pub(super) fn row(&mut self, client: &Object<'a>, span: Span) -> Value<'a> {
        let last = client.get(QUERY).into_iter().flat_map(Value::alternatives);
        let queries: Vec<(When, QueryId)> = last
            .filter_map(|(when, query)| if let Value::Query(id) = query { Some((when.to_vec(), *id)) } else { None })
            .collect();
        let Some(route) = queries
            .first()
            .and_then(|(_, id)| self.facts.executions.iter().rfind(|execution| execution.queries.contains(id)))
            .map(|execution| execution.route)
        else {
            return self.unknown();
        };
        self.sources.push(Source {
            route,
            path: self.context.path.clone(),
            queries,
            seams: Vec::new(),
            passed: Vec::new(),
        });
        let row = self.new_record(Record { base: Some((self.sources.len() - 1, Vec::new())), ..Record::new(span) });
        let is_plain = |factory: &Value<'a>| match factory {
            Value::External(name) => self.program.libraries().has_plain_rows(name),
            // The recipes in the documentation of sqlite3.
            Value::Function(closure) => ["dict", "tuple"].iter().any(|word| closure.function.name.contains(word)),
            other => matches!(other, Value::None | Value::Unknown(_)),
        };
        if client.get("row_factory").into_iter().flat_map(Value::alternatives).all(|(_, factory)| is_plain(factory)) {
            return row;
        }
        self.note_escape(&row, span, "the rows go through a factory that is not followed");
        self.unknown()
    }

    fn topics(&mut self, topics: &Value<'a>, call: Span, verb: &str) -> Vec<SeamId> {
        let mut seams = Vec::new();
        let names = self.each(topics, |this, topics| {
            if this.contents(topics).is_some() { this.some_item(topics, call) } else { topics.clone() }
        });
        for (_, name) in names.alternatives().filter(|(_, name)| !name.is_absent()) {
            match name {
                Value::Str(text) if text.as_str().chars().any(char::is_alphanumeric) => {
                    seams.push(SeamId::new(Kind::Topic, text.as_str(), None))
                }
                _ => self.blind_spot(name, call, &format!("the topic that this call {verb} cannot be worked out")),
            }
        }
        if names.is_absent() {
            self.blind_spot(&names, call, &format!("the topic that this call {verb} cannot be worked out"));
        }
        seams
    }

    pub(super) fn send(&mut self, topic: &Value<'a>, payload: &Value<'a>, open: bool, call: Span) {
        let route = self.route(call);
        self.each(topic, |this, topic| {
            let payload = this.on_this_path(payload.clone());
            // A tombstone has no keys to lack: its readers test for it.
            let shape = (open || !payload.is_absent()).then(|| this.shape(&payload, call, 0));
            for seam in this.topics(topic, call, "sends to") {
                this.facts.sends.extend(shape.clone().filter(|_| !this.context.quiet).map(|shape| Send {
                    route,
                    span: call,
                    seam,
                    shape,
                }));
            }
            Value::Unset
        });
    }

    /// What `make` gave when it was first asked of this object.
    pub(super) fn remembered(
        &mut self,
        owner: Option<&Value<'a>>,
        slot: &str,
        make: impl FnOnce(&mut Self) -> Value<'a>,
    ) -> Value<'a> {
        if let Some(known) = owner.and_then(|owner| self.object(owner)?.get(slot).cloned()) {
            return known;
        }
        let value = make(self);
        owner.into_iter().for_each(|owner| self.change_object(owner, |object| object.set(slot, value.clone())));
        value
    }

    /// A message from `topics`, not yet decoded.
    pub(super) fn receive(&mut self, topics: &Value<'a>, envelope: Option<&Value<'a>>, call: Span) -> Value<'a> {
        self.remembered(envelope, MESSAGE, |this| {
            let (route, seams) = (this.route(call), this.topics(topics, call, "reads from"));
            if seams.is_empty() || this.context.quiet {
                return this.unknown();
            }
            this.sources.push(Source {
                route,
                path: this.context.path.clone(),
                queries: Vec::new(),
                seams,
                passed: Vec::new(),
            });
            Value::Raw(this.sources.len() - 1)
        })
    }

    /// A message's topic, key or headers, on which its reader may branch.
    pub(super) fn about(&mut self, raw: &Value<'a>, part: Part, span: Span) -> Value<'a> {
        match (raw, part) {
            (Value::Raw(source), Part::Topic) => self
                .new_record(Record { base: Some((*source, vec![Step::Key(TOPIC_KEY.into())])), ..Record::new(span) }),
            (Value::Raw(source), Part::Other) => Value::Test(Rc::new((*source, Test::Opaque))),
            _ => self.unknown(),
        }
    }

    pub(super) fn decode(&mut self, encoded: &Value<'a>, span: Span) -> Value<'a> {
        match encoded {
            Value::Raw(source) => self.new_record(Record { base: Some((*source, Vec::new())), ..Record::new(span) }),
            _ => self.unknown_from([encoded]),
        }
    }

    /// A value as its reader will see it.
    pub(super) fn shape(&mut self, value: &Value<'a>, span: Span, depth: usize) -> Shape {
        let unknown = |why: &str| Shape::Unknown(Doubt::new(Cause::Open, why).at(span));
        self.context.steps += 1;
        if depth > 8 || self.context.steps > 2 * super::FUEL {
            return unknown("the writer's payload is too deep or too large to follow");
        }
        if let Some(record) = self.record(value) {
            return self.record_shape(&record, span, depth);
        }
        match value {
            Value::Encoded(shape) if depth == 0 => (**shape).clone(),
            Value::Either(alternatives) => {
                let possible: Vec<_> = alternatives
                    .iter()
                    .filter(|(when, value)| compatible(when, &self.context.path) && (depth > 0 || !value.is_absent()))
                    .collect();
                Shape::Either(possible.into_iter().map(|(_, value)| self.shape(value, span, depth)).collect())
            }
            Value::Ref(_) if self.contents(value).is_some() => {
                let item = self.some_item(value, span);
                Shape::List(Box::new(self.shape(&item, span, depth + 1)))
            }
            Value::None if depth > 0 => Shape::Null,
            Value::Str(_) | Value::Int(_) | Value::Bool(_) | Value::Number if depth > 0 => {
                Shape::Scalar(value.as_key().filter(|_| !self.is_replaceable(value)))
            }
            _ => unknown("what the writer sends here cannot be worked out"),
        }
    }

    fn record_shape(&mut self, record: &Record<'a>, span: Span, depth: usize) -> Shape {
        let key = |entry: &Entry<'a>| Key {
            name: entry.key.clone(),
            span: entry.span,
            always: entry.presence == Presence::Always,
            value: self.shape(&entry.value, span, depth + 1),
        };
        let keys: Vec<Key> = record.present().map(key).collect();
        let removed: Vec<Name> = record
            .entries
            .iter()
            .filter(|entry| entry.presence == Presence::Removed)
            .map(|entry| entry.key.clone())
            .collect();
        let mut open =
            record.open.map(|at| Doubt::new(Cause::Open, "the writer may add keys that cannot be told").at(at));
        let source = record.base.as_ref().map(|(source, _)| &self.sources[*source]);
        if source.is_some_and(|source| !source.seams.is_empty()) {
            open = Some(Doubt::new(Cause::Open, "the writer passes on a message that it received").at(span));
        }
        let with = |row| Shape::Record {
            span: record.span,
            keys: keys.clone(),
            open: open.clone(),
            row,
            removed: removed.clone(),
        };
        match source.map(|source| source.queries.as_slice()) {
            Some(queries @ [_, ..]) => Shape::Either(queries.iter().map(|(_, query)| with(Some(*query))).collect()),
            _ => with(None),
        }
    }

    /// What the choices that lead here say about a source.
    fn tests(&self, source: SourceId) -> Vec<Test> {
        self.context
            .path
            .iter()
            .filter_map(|choice| self.meanings.get(choice))
            .filter(|(about, _)| *about == source)
            .map(|(_, test)| test.clone())
            .chain(self.sources[source].passed.iter().cloned())
            .collect()
    }

    /// A value that is put by for later. The messages in it remember the tests that they got past to be here.
    pub(super) fn as_filtered(&mut self, value: &Value<'a>) -> Value<'a> {
        let tested = self.context.path.iter().filter_map(|choice| self.meanings.get(choice)).map(|(source, _)| *source);
        let tested: Vec<SourceId> = tested.filter(|source| self.is_message(*source)).collect();
        if tested.is_empty() {
            return value.clone();
        }
        self.renumbering = tested.into_iter().map(|source| (source, None)).collect();
        let copy = self.copy(value, &|store, cell| !store.is_global(cell));
        let holds_message = std::mem::take(&mut self.renumbering).iter().any(|(_, new)| new.is_some());
        if holds_message { copy } else { value.clone() }
    }

    /// The source that a copy of a message has.
    pub(super) fn renumbered(&mut self, source: SourceId) -> SourceId {
        let Some(index) = self.renumbering.iter().position(|(old, _)| *old == source) else { return source };
        if self.renumbering[index].1.is_none() {
            self.sources.push(Source { passed: self.tests(source), ..self.sources[source].clone() });
        }
        *self.renumbering[index].1.get_or_insert(self.sources.len() - 1)
    }

    fn handles(&self, errors: &[&str]) -> bool {
        self.context.handled.iter().any(|handled| errors.contains(&handled.as_str()))
    }

    fn note_row(&mut self, source: SourceId, usage: RowUse, span: Span) {
        let Source { route, path, queries, .. } = &self.sources[source];
        let possible: Vec<&(When, QueryId)> =
            queries.iter().filter(|(when, _)| compatible(when, &self.context.path)).collect();
        let certain = self
            .context
            .path
            .iter()
            .all(|choice| path.contains(choice) || possible.iter().any(|(when, _)| when.contains(choice)))
            && possible.iter().all(|(when, _)| when.len() <= 1);
        let read = RowRead {
            route: *route,
            span,
            queries: possible.iter().map(|(_, query)| *query).collect(),
            usage,
            certain,
        };
        self.events += 1;
        if !self.context.quiet {
            self.facts.row_reads.push(read);
        }
    }

    fn note_message(&mut self, source: SourceId, path: Vec<Step>, usage: Result<Access, Doubt>, span: Span) {
        let Source { route, seams, .. } = &self.sources[source];
        let read = MessageRead { route: *route, span, seams: seams.clone(), path, usage, tests: self.tests(source) };
        self.events += 1;
        if !self.context.quiet {
            self.facts.message_reads.push(read);
        }
    }

    /// A read of a row's or a message's own field, as opposed to one that the reader added.
    pub(super) fn read_field(&mut self, dict: &Value<'a>, key: &Value<'a>, access: Access, span: Span) -> Value<'a> {
        let Some((record, (source, path))) = self.record(dict).zip(self.part_of(dict)) else { return Value::Unset };
        let is_message = self.is_message(source);
        // A literal key is reported inside its quotes; a constant's name, where it is used.
        let at = if let Value::Str(text) = key {
            text.first_span().filter(|own| span.contains(*own)).unwrap_or(span)
        } else {
            span
        };
        let tests = self.tests(source);
        match (key, key.known_str()) {
            (Value::Int(_) | Value::Number, _) if is_message => self.message_part(dict, Step::Item, span),
            (Value::Int(index), _) => {
                if record.open.is_none() && !self.handles(&["IndexError", "LookupError"]) && !tests.iter().any(probes) {
                    self.note_row(
                        source,
                        RowUse::Index(if *index < 0 { *index } else { index.saturating_add(path.len() as i64) }),
                        at,
                    );
                }
                self.unknown()
            }
            (_, Some(name)) => {
                let path = [path, vec![Step::Key(name.into())]].concat();
                let is_guarded = record.open.is_some()
                    || access == Access::Required
                        && self.handles(
                            &["KeyError", "LookupError", "NoSuchColumnError", "AttributeError"]
                                [..if is_message { 2 } else { 4 }],
                        )
                    || tests.iter().any(|test| test.guards(&path) || !is_message && probes(test));
                let access = if is_guarded { Access::Guarded } else { access };
                if is_message {
                    self.note_message(source, path, Ok(access), at);
                    return self.message_part(dict, Step::Key(name.into()), span);
                }
                self.note_row(source, RowUse::Key(name.into(), access), at);
                if access == Access::Optional {
                    Value::Test(Rc::new((source, Test::Truthy(path))))
                } else {
                    self.unknown()
                }
            }
            _ => {
                let doubt = Doubt::new(Cause::Dynamic, "the key is chosen at run time");
                if is_message {
                    self.note_message(source, path, Err(doubt), span)
                } else {
                    self.note_row(source, RowUse::Unknown(doubt), span)
                }
                self.unknown_from([dict])
            }
        }
    }

    /// `key in message` depends on the key, though it cannot fail.
    pub(super) fn note_test(&mut self, dict: &Value<'a>, key: &Name, written: &Value<'a>, span: Span) {
        let Some((source, path)) = self.part_of(dict) else { return };
        let at = if let Value::Str(text) = written {
            text.first_span().filter(|own| span.contains(*own)).unwrap_or(span)
        } else {
            span
        };
        // On a field, `in` may as well look for a substring or for an item of a list.
        if self.is_message(source) && path.is_empty() {
            self.note_message(source, vec![Step::Key(key.clone())], Ok(Access::Guarded), at);
        }
    }

    /// The part of a message one step further in. A row's fields have no parts that are known.
    pub(super) fn message_part(&mut self, dict: &Value<'a>, step: Step, span: Span) -> Value<'a> {
        let Some((record, (source, path))) =
            self.record(dict).zip(self.part_of(dict)).filter(|(_, (source, _))| self.is_message(*source))
        else {
            return self.unknown();
        };
        let key = if let Step::Key(key) = &step { key.clone() } else { "[]".into() };
        if let Some(seen) = record.entry(&key) {
            return seen.value.clone();
        }
        let value = self.new_record(Record { base: Some((source, [path, vec![step]].concat())), ..Record::new(span) });
        self.change_record(dict, |record| {
            record.put(Entry { key, span, value: value.clone(), presence: Presence::Seen })
        });
        value
    }

    pub(super) fn record_attribute(&mut self, dict: &Value<'a>, name: &Name, span: Span) -> Value<'a> {
        match name.as_str() {
            "_mapping" | "_t" | "t" | "__dict__" if self.is_row(dict) => dict.clone(),
            name if self.is_row(dict) && !name.starts_with('_') && !ROW_MEMBERS.contains(&name) => {
                self.field(dict, &Value::text(seamcheck_model::Text::new(name, span)), Access::Required, span)
            }
            // `row.count` is the column or the method, depending on the driver.
            "count" | "index" => self.unknown(),
            _ => Value::Method(Rc::new((dict.clone(), name.clone()))),
        }
    }

    /// Says whether `value` is a row.
    pub(super) fn note_unpacking(&mut self, value: &Value<'a>, targets: &[Expr], span: Span) -> bool {
        let Some((record, (source, cut))) = self.record(value).zip(self.part_of(value)).filter(|_| self.is_row(value))
        else {
            return false;
        };
        let mut named: Vec<Span> = targets
            .iter()
            .filter(|target| !matches!(target.kind, ExprKind::Star(_)))
            .map(|target| target.span)
            .collect();
        named.splice(..0, cut.iter().map(|_| record.span));
        if record.entries.is_empty()
            && record.open.is_none()
            && !self.handles(&["ValueError"])
            && !self.tests(source).iter().any(probes)
        {
            self.note_row(
                source,
                RowUse::Unpack {
                    rest: targets
                        .iter()
                        .position(|target| matches!(target.kind, ExprKind::Star(_)))
                        .map(|star| star + cut.len()),
                    targets: named,
                },
                span,
            );
        }
        true
    }

    /// `f(*row)`, where `f` needs exactly `count` more arguments.
    pub(super) fn note_arguments(&mut self, arguments: &Arguments<'a>, count: Option<usize>, span: Span) {
        if let (Some(count), [Value::ColumnOf(source)]) = (count, arguments.spread.as_slice()) {
            self.note_row(*source, RowUse::Unpack { targets: vec![span; count], rest: None }, span);
        }
    }

    pub(super) fn note_escape(&mut self, value: &Value<'a>, span: Span, why: &str) {
        let Some((source, path)) =
            (if let Value::Raw(source) = value { Some((*source, Vec::new())) } else { self.part_of(value) })
        else {
            return;
        };
        let doubt = Doubt::new(Cause::Escaped, why);
        if self.is_message(source) {
            self.note_message(source, path, Err(doubt), span)
        } else {
            self.note_row(source, RowUse::Unknown(doubt), span)
        }
    }

    /// A row or message goes where it is not followed, but is not changed.
    pub(super) fn note_spread(&mut self, value: &Value<'a>, span: Span) {
        value.alternatives().for_each(|(_, value)| {
            self.note_escape(value, span, "the whole of it is passed on, so which fields are used cannot be told")
        });
    }

    /// A value is handed to code that cannot be seen, which may read or change any part of it.
    pub(super) fn escape(&mut self, value: &Value<'a>, span: Span, to: &str) {
        let (mut pending, mut seen) = (vec![value.clone()], Vec::new());
        while let Some(value) = pending.pop().filter(|_| seen.len() < 64) {
            match &value {
                Value::Either(alternatives) => pending.extend(alternatives.iter().map(|(_, value)| value.clone())),
                Value::List(list) => pending.extend(list.items.iter().chain(&list.rest).cloned()),
                Value::Raw(_) => {
                    self.note_escape(&value, span, &format!("the message is handed to {to}, which is not followed"))
                }
                Value::Unknown(_) => self.forget_query(&value),
                Value::Ref(cell) if !seen.contains(cell) => {
                    seen.push(*cell);
                    let record = self.record(&value);
                    if record.as_ref().is_some_and(|record| record.base.is_some()) {
                        self.note_escape(&value, span, &format!("it is handed to {to}, which is not followed"));
                    }
                    pending.extend(
                        record
                            .iter()
                            .flat_map(|record| record.present().map(|entry| &entry.value).chain(&record.rest))
                            .cloned(),
                    );
                    pending.extend(self.contents(&value));
                    let library_type = self.object(&value).and_then(|object| object.library_type.clone());
                    if let Some(payload) = library_type.and_then(|name| self.program.libraries().payload_of(&name)) {
                        pending.push(self.attribute(&value, payload, span));
                    }
                    self.forget_query(&value);
                    // Constants are handed around all the time, and are not there to be changed.
                    if !self.store.is_global(*cell) {
                        self.open_up(&value, span);
                    }
                }
                _ => {}
            }
        }
    }

    pub(super) fn call_unseen(&mut self, arguments: &Arguments<'a>, span: Span, name: &str) -> Value<'a> {
        let to = if name.contains(' ') { name.to_owned() } else { format!("`{name}`") };
        for argument in arguments.all() {
            self.escape(argument, span, &to);
            if self.is_sql(argument) {
                self.blind_spot(
                    &Value::Unknown(u32::MAX),
                    span,
                    &format!("SQL is handed to {to}, which is not known to run it"),
                );
            }
        }
        self.unknown_from(arguments.all())
    }

    pub(super) fn note_altered(&mut self, arguments: &Arguments<'a>, span: Span) {
        let names: Vec<Name> = arguments.all().filter_map(Value::known_str).map(Name::new).collect();
        self.events += 1;
        if !self.context.quiet && !self.stack.iter().any(|activation| self.undoing.contains(&activation.symbol)) {
            self.facts.altered.push((names, span));
        }
    }
}

/// Whether a test looks at which columns a row has, as code does that serves several schemas.
fn probes(test: &Test) -> bool {
    match test {
        Test::Has(_) | Test::Opaque => true,
        Test::Not(inner) => probes(inner),
        Test::All(tests) => tests.iter().any(|test| *test != Test::Opaque && probes(test)),
        Test::Truthy(_) | Test::OneOf(..) => false,
    }
}
