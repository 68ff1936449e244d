//! What a program puts in columns through placeholders, and the keys that it reads out of the fields of rows.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::QueryId;
use seamcheck_model::stored::{Binding, Bound, ColumnFacts, FieldKey, RowField};
use seamcheck_model::{Access, Name, Shape, Span, Step};
use xxhash_rust::xxh3::xxh3_64;

use super::received::ReceivedId;
use crate::eval::Evaluator;
use crate::eval::machine::arguments::Arguments;
use crate::eval::machine::budget;
use crate::eval::machine::unknowns::UnknownId;
use crate::eval::machine::value::{Presence, Value};
use crate::ir::{Argument, Expr, ExprKind};

/// To handle one of these is to allow for a key that is not there.
const KEY_ERRORS: [&str; 3] = ["KeyError", "LookupError", "Exception"];
/// The methods of a dict that leave it as it is.
const HARMLESS: [&str; 5] = ["get", "items", "keys", "values", "copy"];

type Placeholders = Rc<[(u32, Name)]>;

/// A query, the index of one of its parameters, and the offset of that one's placeholder.
type Position = (QueryId, usize, u32);

/// The place that reads a field of a row, with that row, and the way from there into it.
type Part = ((Span, ReceivedId), Vec<(Step, Span)>);

#[derive(Default)]
pub struct Contents {
    bindings: FxHashMap<QueryId, Vec<(u32, Bound)>>,
    /// Those of each text that has been run, by its digest.
    placeholders: FxHashMap<u64, Placeholders>,
    /// The values that are a field of a row, or a part of one, and are not merely made from it.
    parts: FxHashMap<UnknownId, Part>,
    keys: Vec<FieldKey>,
    loosened: FxHashSet<(RowField, Vec<Step>)>,
    /// The last call's parameters that are `None`: its place, and where each goes.
    nones: Option<(Span, Vec<Position>)>,
}

impl Contents {
    /// A query is recorded again for another caller, whose arguments are alike.
    pub(super) fn repeat(&mut self, first: QueryId, copy: QueryId) {
        if let Some(values) = self.bindings.get(&first).cloned() {
            self.bindings.insert(copy, values);
        }
    }

    pub fn finish(self) -> ColumnFacts {
        let mut bindings = Vec::from_iter(self.bindings.into_iter().map(|(query, values)| Binding { query, values }));
        bindings.sort_by_key(|binding| binding.query);
        let mut loosened = Vec::from_iter(self.loosened.into_iter().filter(|_| !self.keys.is_empty()));
        loosened.sort_by_cached_key(|(field, path)| (field.clone(), seamcheck_model::spell_path(path)));
        ColumnFacts { bindings, keys: self.keys, loosened }
    }
}

/// `%(name)s`, `:name`, `$1`. It is empty for `%s` and `?`.
fn label(placeholder: &str) -> &str {
    let named = placeholder.strip_prefix("%(").and_then(|rest| Some(rest.split_once(')')?.0));
    named.or(placeholder.strip_prefix([':', '$', '@', '?'])).unwrap_or("")
}

impl Evaluator<'_> {
    /// Notes what a call binds to the placeholders of `queries`, which it has just run.
    pub fn note_bindings(&mut self, queries: &Value, method: &str, arguments: &Arguments, call: Span) {
        if matches!(queries, Value::None) || self.recorder.tally().is_none() || arguments.open {
            return;
        }
        let Some(first) = arguments.positional.iter().position(|argument| self.is_sql(argument)) else { return };
        let rest = &arguments.positional[first + 1..];
        let by_keyword = || ["params", "parameters", "vars", "args"].iter().find_map(|name| arguments.keyword(name));
        let Some(mut given) = rest.first().or_else(by_keyword).cloned() else { return };
        let is_batch = method.ends_with("many") || method.ends_with("batch");
        if is_batch {
            given = self.list(&given).map_or(Value::Unset, |rows| rows.any_item());
        }
        let mut nones = Vec::new();
        for (_, query) in queries.alternatives() {
            let Value::Query(query) = *query else { continue };
            let (all, mut values) = (self.placeholders(query), Vec::new());
            for (index, (offset, text)) in all.iter().enumerate() {
                let value = match (label(text), self.list(&given).filter(|list| list.rest.is_none())) {
                    ("", Some(list)) if list.items.len() == all.len() => {
                        if !is_batch && first == 0 && matches!(list.items[index], Value::None) {
                            nones.push((query, index, *offset));
                        }
                        Some(list.items[index].clone())
                    }
                    // asyncpg takes each as an argument of its own.
                    (number, _) if text.starts_with('$') && !is_batch && method.starts_with("asyncpg") => {
                        number.parse::<usize>().ok().and_then(|number| rest.get(number.checked_sub(1)?)).cloned()
                    }
                    (name, _) => self.record(&given).filter(|all| all.open.is_none()).and_then(|all| {
                        Some(all.entry(name).filter(|entry| entry.presence == Presence::Always)?.value.clone())
                    }),
                };
                values.extend(value.and_then(|value| self.bound(&value, call)).map(|bound| (*offset, bound)));
            }
            if !values.is_empty() {
                self.contents.bindings.insert(query, values);
            }
        }
        self.contents.nones = (!nones.is_empty()).then_some((call, nones));
    }

    fn placeholders(&mut self, query: QueryId) -> Placeholders {
        let (text, program) = (self.recorder.facts().queries[query.0 as usize].text.as_str(), self.program);
        let known = self.contents.placeholders.entry(xxh3_64(text.as_bytes()));
        known.or_insert_with(|| program.placeholders(text).into()).clone()
    }

    fn bound(&mut self, value: &Value, call: Span) -> Option<Bound> {
        match value {
            Value::Encoded(shape) => Some(Bound::Document((**shape).clone())),
            Value::None | Value::Int(_) | Value::Bool(_) => Some(Bound::Plain),
            Value::Str(text) => {
                let constant = value.known_str().filter(|own| !own.contains(['{', '[', '"']))?;
                let written = text.first_span().filter(|at| call.contains(*at));
                // A test on the way here may be what keeps a caller's constant out.
                let is_sure =
                    written.is_some() || self.context.path.is_empty() && !self.decisions.is_replaceable(value);
                Some(if is_sure {
                    Bound::Constant(Some(constant.into()), written.unwrap_or(call))
                } else {
                    Bound::Plain
                })
            }
            Value::Either(alternatives) => {
                let mut shapes = Vec::new();
                for (_, one) in alternatives.iter() {
                    if let Bound::Document(shape) = self.bound(one, call)? {
                        shapes.push(shape);
                    }
                }
                Some(if shapes.is_empty() { Bound::Plain } else { Bound::Document(Shape::Either(shapes)) })
            }
            _ => None,
        }
    }

    /// A variable that is `None` here may have been set by code that was not followed. One that is written out has not.
    pub fn confirm_nones(&mut self, written: &[Argument], call: Span) {
        let Some((_, nones)) = self.contents.nones.take().filter(|(at, _)| at.end == call.end) else { return };
        let [_, Argument::Positional(Expr { kind: ExprKind::Sequence(items, ..), .. })] = written else {
            return;
        };
        if items.iter().any(|item| matches!(item.kind, ExprKind::Star(_))) {
            return;
        }
        for (query, index, offset) in nones {
            let Some(item) = items.get(index).filter(|item| matches!(item.kind, ExprKind::None)) else { continue };
            for (_, bound) in self.contents.bindings.get_mut(&query).into_iter().flatten().filter(|one| one.0 == offset)
            {
                *bound = Bound::Constant(None, item.span);
            }
        }
    }

    /// The value of the field of a row that is read at a place.
    pub fn field_at(&mut self, row: ReceivedId, read: Span) -> Value {
        let value = self.taken_at(Some(read));
        self.contents.parts.extend(value.identity().map(|id| (id, ((read, row), Vec::new()))));
        value
    }

    fn row_field(&self, (read, row): (Span, ReceivedId)) -> RowField {
        (read, self.inbox[row].queries.iter().map(|(_, query)| *query).collect())
    }

    pub fn is_part_of_field(&self, value: &Value) -> bool {
        value.identity().is_some_and(|id| self.contents.parts.contains_key(&id))
    }

    /// Reads `key` in `whole`, if that is a field of a row or a part of one. `part` is what comes out.
    pub fn note_key(&mut self, whole: &Value, key: &Value, access: Access, part: &Value, span: Span) {
        let Some((field, path)) = whole.identity().and_then(|id| self.contents.parts.get(&id)) else { return };
        let (field, mut path) = (*field, path.clone());
        match (key, key.known_str()) {
            _ if budget::Bound::PayloadDepth.is_reached(path.len()) => return,
            (Value::Int(_), _) => path.push((Step::Item, span)),
            (_, Some(name)) => path.push((Step::Key(name.into()), key.place_in(span))),
            _ => return,
        }
        self.contents.parts.extend(part.identity().map(|id| (id, (field, path.clone()))));
        if !matches!(key, Value::Int(_)) && self.recorder.keeps_key() {
            let access = if access == Access::Required && self.handles(&KEY_ERRORS) { Access::Guarded } else { access };
            let route = self.call_path(span);
            self.contents.keys.push(FieldKey { route, field: self.row_field(field), path, access });
        }
    }

    pub fn note_method_of_field(&mut self, whole: &Value, name: &str, arguments: &Arguments, part: &Value, span: Span) {
        match &arguments.positional[..] {
            [key, ..] if name == "get" => self.note_key(whole, key, Access::Optional, part, span),
            _ if !HARMLESS.contains(&name) => self.loosen_field(whole),
            _ => {}
        }
    }

    /// The program may give a field's document other keys, or asks which it has.
    pub fn loosen_field(&mut self, value: &Value) {
        for (_, one) in value.alternatives() {
            if let Some((field, path)) = one.identity().and_then(|id| self.contents.parts.get(&id)) {
                let part = (self.row_field(*field), path.iter().map(|(step, _)| step.clone()).collect());
                self.contents.loosened.insert(part);
            }
        }
    }
}
