//! Running a query, and the rows that come from it.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use seamcheck_model::facts::{Branch, CallPath, Execution, Query, QueryId};
use seamcheck_model::{Dialect, Hole, Name, Span, paths};
use xxhash_rust::xxh3::xxh3_64;

use super::received::{Received, ReceivedId};
use super::recorder::Repeated;
use crate::Evaluator;
use crate::machine::alternatives::{any_of, either};
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::decisions::{Choice, When};
use crate::machine::value::{Object, Value};
use crate::machine::walk::Activation;

/// What a database client keeps, beside what its model says.
pub const QUERY: &str = "<query>";
pub const DIALECT: &str = "<dialect>";

/// The error that DB-API drivers raise for nearly anything, a missing column among the rest.
pub const CATCH_ALL: &str = "OperationalError";

/// Whether to handle an error may be a way to find out if the schema has a table or a column.
pub fn is_schema_error(error: &str) -> bool {
    error == CATCH_ALL || error.starts_with("Undefined")
}

/// What has been learned of each string that has been asked about, by its digest.
#[derive(Default)]
pub struct SqlTexts {
    is_sql: RefCell<FxHashMap<u64, bool>>,
    /// Whether it inspects the schema, and whether it is a plain query.
    kinds: FxHashMap<u64, (bool, bool)>,
}

/// The SQL that a call was handed, with how many executions and blind spots there had been by then.
#[derive(Clone)]
pub struct HandedSql {
    sql: Value,
    executions: usize,
    blind_spots: usize,
}

impl Evaluator<'_> {
    pub fn is_sql(&self, value: &Value) -> bool {
        match value {
            Value::Str(text) => text.as_str().len() > 8 && self.looks_like_sql(text.as_str()),
            Value::Either(alternatives) => alternatives.iter().any(|(_, one)| self.is_sql(one)),
            _ => false,
        }
    }

    fn looks_like_sql(&self, text: &str) -> bool {
        let mut known = self.sql_texts.is_sql.borrow_mut();
        *known
            .entry(xxh3_64(text.as_bytes()))
            .or_insert_with(|| self.program.looks_like_sql(text) && !self.language.is_prose(text))
    }

    /// How many calls have run SQL so far. It is also the index of the next among the facts.
    pub fn executions(&self) -> usize {
        self.recorder.facts().executions.len()
    }

    pub fn handed_sql(&self, arguments: &Arguments) -> Option<HandedSql> {
        let sql = arguments.all().find(|argument| self.is_sql(argument))?.clone();
        Some(HandedSql { sql, executions: self.executions(), blind_spots: self.recorder.facts().blind_spots.len() })
    }

    /// Whether a call in progress was handed SQL that it has yet to run.
    pub fn owes_sql(&mut self) -> bool {
        self.holder_of_sql().is_some() && self.if_recording(|_| ()).is_some()
    }

    pub fn holds_sql(&self) -> bool {
        self.holder_of_sql().is_some()
    }

    /// SQL is handed to code that cannot be seen, which `to` names.
    pub fn note_unrun(&mut self, call: Span, to: &str) {
        // It is each caller's query that goes unchecked, however many share the wrapper.
        let (route, at) = (self.call_path(call), self.holder_of_sql().map_or(call, |callee| callee.site));
        self.recorder.note_unrun();
        self.recorder.blind_spot(route, at, &format!("SQL is handed to {to}, which is not known to run it"));
    }

    pub fn has_query(&self, client: &Value) -> bool {
        self.object(client).is_some_and(|object| object.get(QUERY).is_some())
    }

    pub fn forget_query(&mut self, client: &Value) {
        if self.has_query(client) {
            self.change_object(client, |object| object.set(QUERY, Value::None));
        }
    }

    /// The outermost call in progress that was handed SQL and has not run any yet.
    fn holder_of_sql(&self) -> Option<&Activation> {
        let has_run_none = |handed: &HandedSql| handed.executions == self.executions();
        self.stack.iter().find(|callee| callee.sql.as_ref().is_some_and(has_run_none))
    }

    /// Records that `sql` is run on a client in this state, and gives the queries that rows will come from.
    pub fn run(&mut self, sql: &Value, files: bool, client: &Object, call: Span) -> Value {
        if files && self.contents(sql).is_some() {
            let statements = self.iterate(sql, call);
            return statements
                .items
                .iter()
                .chain(&statements.rest)
                .fold(Value::None, |_, statement| self.run(statement, files, client, call));
        }
        let route = self.call_path(call);
        self.if_recording(|this| this.run_one(sql, files, client, route)).unwrap_or(Value::None)
    }

    fn run_one(&mut self, sql: &Value, files: bool, client: &Object, route: CallPath) -> Value {
        let call = route.call;
        // A wrapper may rewrite its SQL beyond recognition, for placeholders or whitespace. It is still that SQL.
        let is_unrun = |handed: &&HandedSql| handed.executions == self.executions();
        let mut unrun = self.stack.iter().filter_map(|callee| callee.sql.as_ref()).filter(is_unrun);
        // One wrapper may put its SQL inside more before it hands that to the next.
        let handed =
            unrun.next().map(|outer| HandedSql { sql: unrun.next_back().unwrap_or(outer).sql.clone(), ..*outer });
        let sql = &match handed {
            Some(handed) if !self.is_sql(sql) && sql.known_str().is_none() => {
                self.recorder.keep_blind_spots(handed.blind_spots);
                handed.sql
            }
            _ => sql.clone(),
        };
        if client.get(DIALECT).is_none() && self.has_other_store(call) {
            self.blind_spot(sql, call, "this file also talks to a store whose queries are not SQL");
            return Value::None;
        }
        let mut queries = Vec::new();
        let possible: Vec<_> = sql.alternatives().filter(|(when, _)| self.is_possible(when)).collect();
        if possible.iter().all(|(_, value)| value.is_absent()) {
            self.blind_spot(sql, call, "the SQL that this call runs cannot be worked out");
        }
        for (when, value) in possible.into_iter().filter(|(_, value)| !value.is_absent()) {
            let is_path = files && matches!(value, Value::Str(text) if text.as_str().to_lowercase().ends_with(".sql"));
            let value = if is_path { self.sql_file(value).unwrap_or(Value::ANONYMOUS) } else { value.clone() };
            match &value {
                Value::Str(text) if text.as_str().trim().is_empty() => {}
                _ if self.hooks.is_built_query.iter().any(|hook| hook(self, &value)) => {}
                Value::Str(text)
                    if self.looks_like_sql(text.as_str())
                        || !text.has_holes() && text.as_str().trim().contains(char::is_whitespace) =>
                {
                    let certain = self.is_certain(when) && !self.decisions.is_replaceable(&value);
                    let text = self.language.as_sent(text).unwrap_or_else(|| (**text).clone());
                    let query = self.recorder.query(Query { text, certain, operation: None });
                    queries.push((when.to_vec(), Value::Query(query)));
                }
                // BEGIN, COMMIT, VACUUM.
                Value::Str(text)
                    if text.as_str().trim().trim_end_matches(';').chars().all(|c| c.is_ascii_alphabetic()) => {}
                _ => self.blind_spot(&value, call, "the SQL that this call runs cannot be worked out"),
            }
        }
        let before = self.executions();
        self.note_execution(route, &queries, client);
        // A wrapper may set its session up before it runs what it was handed.
        if matches!(sql, Value::Str(text) if text.as_str().get(..4).is_some_and(|start| start.eq_ignore_ascii_case("set ")))
        {
            let after = self.executions();
            let handed = self.stack.iter_mut().filter_map(|callee| callee.sql.as_mut());
            handed.filter(|own| own.executions == before && !own.sql.same(sql)).for_each(|own| own.executions = after);
        }
        if queries.is_empty() { Value::None } else { either(queries) }
    }

    fn has_other_store(&self, call: Span) -> bool {
        let stores = self.program.libraries().other_stores();
        let is_one = |import: &Name| stores.iter().any(|store| import.starts_with(store.as_str()));
        !stores.is_empty() && self.program.module_for(call.file, None).is_some_and(|own| own.imports.iter().any(is_one))
    }

    pub(super) fn note_execution(&mut self, route: CallPath, queries: &[(When, Value)], client: &Object) {
        let ids = queries
            .iter()
            .filter_map(|(_, query)| if let Value::Query(id) = query { Some(*id) } else { None })
            .collect::<Vec<_>>();
        if ids.is_empty() {
            return;
        }
        let is_conditional = |when: &[Choice]| when.iter().any(|choice| self.decisions.is_probing(choice));
        let probed = is_conditional(&self.context.path) || queries.iter().any(|(when, _)| is_conditional(when));
        for id in &ids {
            let query = &self.recorder.facts().queries[id.0 as usize];
            let (text, program) = (query.text.as_str(), self.program);
            let kind = self.sql_texts.kinds.entry(xxh3_64(text.as_bytes()));
            let (inspects, is_plain) =
                *kind.or_insert_with(|| (program.inspects_schema(text), program.is_plain_query(text)));
            self.context.inspected |= inspects;
            if !is_plain || query.operation.is_some() {
                self.recorder.note_other();
                self.context.repeated = Repeated::default();
            }
        }
        let text = |slot: &str| {
            client.get(slot).and_then(|value| if let Value::Str(text) = value { Some(text.as_str()) } else { None })
        };
        let scheme = text("url").and_then(|url| url.split_once("://")).and_then(|(scheme, _)| scheme.split('+').next());

        let branch = match self.context.path.len() {
            0 => Branch::None,
            choices if self.stack.get(1).is_some_and(|callee| choices > callee.path) => Branch::InCallee,
            _ => Branch::InEntry,
        };
        let execution = Execution {
            branch,
            route,
            queries: ids,
            dialect: text(DIALECT)
                .or(scheme)
                .and_then(Dialect::from_word)
                .or_else(|| self.program.libraries().driver(text(DIALECT)?)),
            options: ["options", "url"].iter().find_map(|slot| self.search_path_in(client.get(slot)?, 0)),
            handled: self.context.handled.clone(),
            probed,
            undoes: self.is_undoing(),
        };
        self.context.repeated.queries.extend(execution.queries.iter().map(|id| (*id, *id)));
        self.recorder.execution(execution);
    }

    /// Whether the way here is through a function that undoes a migration.
    pub fn is_undoing(&self) -> bool {
        self.stack.iter().any(|activation| self.recorder.is_undoing(activation.symbol))
    }

    /// The schemas in `-c search_path=a,b`, or under a `search_path` key, wherever they are in connection options.
    fn search_path_in(&self, options: &Value, depth: usize) -> Option<Name> {
        if let Some(record) = self.record(options)
            && !Bound::Nesting.is_reached(depth)
        {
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
    pub(super) fn is_certain(&self, when: &[Choice]) -> bool {
        let mut others = self.context.path.iter().filter(|choice| !when.contains(choice));
        match when {
            [] => others.all(|choice| !self.decisions.is_about_text(choice)),
            [_] => others.next().is_none(),
            _ => false,
        }
    }

    /// A row of the query that a client in this state last ran.
    pub fn row(&mut self, client: &Object, span: Span) -> Value {
        let last = client.get(QUERY).into_iter().flat_map(Value::alternatives);
        let queries: Vec<(When, QueryId)> = last
            .filter_map(|(when, query)| if let Value::Query(id) = query { Some((when.to_vec(), *id)) } else { None })
            .collect();
        let Some((_, first)) = queries.first() else { return self.unknown() };
        let Some(execution) = self.recorder.facts().executions.iter().rfind(|one| one.queries.contains(first)) else {
            return self.unknown();
        };
        let source = self.inbox.add(Received { queries, ..Received::new(execution.route, self.context.path.clone()) });
        let row = self.whole_of(source, span);
        match client.get("row_factory") {
            Some(factory) => self.each(factory, |this, factory| this.made_by(factory, &row, span)),
            None => row,
        }
    }

    /// Whether two rows are sure to have the same columns, as they do where either of two clients runs a query.
    pub fn are_of_one_query(&self, one: ReceivedId, other: ReceivedId) -> bool {
        let all = &self.recorder.facts().queries;
        let queries = |row: ReceivedId| self.inbox[row].queries.iter().map(|(_, id)| all.get(id.0 as usize));
        one == other || !self.inbox[one].queries.is_empty() && queries(one).eq(queries(other))
    }

    /// The lists of rows that the same queries give when this entry runs them again.
    pub fn rows_again(&mut self, lists: &Value) -> Value {
        let mut again = Vec::new();
        for (_, list) in lists.alternatives() {
            let row = self.list(list).and_then(|list| list.rest.clone()).and_then(|row| self.record(&row));
            let (Some(row), Some(entry)) = (row, self.entry_symbol()) else {
                again.push(if list.is_absent() { Value::None } else { self.unknown() });
                continue;
            };
            let Some((source, _)) = row.base else { continue };
            let Received { route, queries, .. } = self.inbox[source].clone();
            let repeated = &self.context.repeated.queries;
            let queries = queries.into_iter().map(|(when, id)| (when, *repeated.get(&id).unwrap_or(&id))).collect();
            let own = Received::new(CallPath { entry, ..route }, self.context.path.clone());
            let source = self.inbox.add(Received { queries, ..own });
            let row = self.whole_of(source, row.span);
            again.push(self.list_of(row));
        }
        any_of(again)
    }

    /// What a client's `row_factory` makes of a row.
    fn made_by(&mut self, factory: &Value, row: &Value, span: Span) -> Value {
        match factory {
            Value::None | Value::Unknown(_) => return row.clone(),
            Value::External(name) if self.program.libraries().has_plain_rows(name) => return row.clone(),
            Value::Function(closure) => {
                let (arguments, skipped) = (Arguments::of([self.unknown(), row.clone()]), self.budget.skipped());
                let (made, ..) = self.quietly(|this| {
                    this.arm(&[], |this| {
                        let made = this.call(factory, arguments.clone(), span);
                        this.record(&made).is_some_and(|record| record.is_exact() && !record.entries.is_empty())
                    })
                });
                if made {
                    return self.call(factory, arguments, span);
                }
                // The usual recipes take the names from the cursor, in more ways than can be followed.
                let is_recipe = |word: &str| matches!(word, "dict" | "tuple" | "namedtuple");
                if self.budget.skipped() == skipped && paths::words(&closure.function.name).any(|word| is_recipe(&word))
                {
                    return row.clone();
                }
            }
            _ => {}
        }
        self.note_escape(row, span, "the rows go through a factory that is not followed");
        self.unknown()
    }

    pub fn note_altered(&mut self, arguments: &Arguments, span: Span) {
        let names: Vec<Name> = arguments.all().filter_map(Value::known_str).map(Name::new).collect();
        let route = self.call_path(span);
        if !self.is_undoing() {
            self.recorder.altered(names, route);
        }
    }

    /// The text of the SQL file at a path. What comes before its last hole is some folder.
    pub fn sql_file(&mut self, path: &Value) -> Option<Value> {
        let Value::Str(text) = path else { return None };
        let known = match text.as_str().rsplit_once(Hole::is_hole) {
            Some((_, tail)) => tail.strip_prefix('/')?,
            None => text.as_str(),
        };
        // The path is relative to where it was written, which is not where a helper opens it.
        let from = text.spans().next_back().map_or(self.file, |span| span.file);
        let here = self.scopes.here().file;
        self.program.sql_file(known, from).or_else(|| self.program.sql_file(known, here)).map(Value::text)
    }
}
