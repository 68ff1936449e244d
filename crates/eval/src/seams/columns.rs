//! What a program binds to the placeholders of statements, and the types that it declares for columns.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::QueryId;
use seamcheck_model::stored::{Binding, Bound, ColumnFacts, DeclaredTypes};
use seamcheck_model::{Name, Shape, Span};
use xxhash_rust::xxh3::xxh3_64;

use crate::Evaluator;
use crate::ir::{Argument, Expr, ExprKind};
use crate::machine::arguments::Arguments;
use crate::machine::value::{Presence, Value};

type Placeholders = Rc<[(u32, Name)]>;

/// A query, the index of one of its parameters, and the offset of that one's placeholder.
type Position = (QueryId, usize, u32);

#[derive(Default)]
pub struct Columns {
    bindings: FxHashMap<QueryId, Vec<(u32, Bound)>>,
    /// Those of each text that has been run, by its digest.
    placeholders: FxHashMap<u64, Placeholders>,
    /// `None` where a place names columns of several types.
    types: FxHashMap<Span, Option<Name>>,
    enums: Vec<(Option<Name>, Span, Option<Vec<Name>>)>,
    has_unseen_types: bool,
    accounted: FxHashSet<Span>,
    /// The last call's parameters that are `None`: its place, and where each goes.
    nones: Option<(Span, Vec<Position>)>,
}

impl Columns {
    /// A query is recorded again for another caller, whose arguments are alike.
    pub(super) fn repeat(&mut self, first: QueryId, copy: QueryId) {
        if let Some(values) = self.bindings.get(&first).cloned() {
            self.bindings.insert(copy, values);
        }
    }

    pub fn finish(self) -> ColumnFacts {
        let mut bindings = Vec::from_iter(self.bindings.into_iter().map(|(query, values)| Binding { query, values }));
        bindings.sort_by_key(|binding| binding.query);
        let mut columns = Vec::from_iter(self.types.into_iter().filter_map(|(span, own)| Some((span, own?))));
        columns.sort();
        let mut accounted = Vec::from_iter(self.accounted);
        accounted.sort();
        ColumnFacts {
            bindings,
            accounted,
            types: DeclaredTypes { columns, enums: self.enums, is_partial: self.has_unseen_types },
            ..ColumnFacts::default()
        }
    }

    pub fn note_type(&mut self, column: Span, spelling: Option<Name>) {
        let known = self.types.entry(column).or_insert_with(|| spelling.clone());
        if *known != spelling {
            *known = None;
        }
    }

    pub fn note_unseen_types(&mut self) {
        self.has_unseen_types = true;
    }

    /// As in [`DeclaredTypes::enums`].
    pub fn note_enum(&mut self, name: Option<Name>, span: Span, values: Option<Vec<Name>>) {
        let own = (name, span, values);
        if !self.enums.contains(&own) {
            self.enums.push(own);
        }
    }

    /// The operation at this place stores nothing that is not recorded apart from it.
    pub fn account_for(&mut self, operation: Span) {
        self.accounted.insert(operation);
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
                self.columns.bindings.insert(query, values);
            }
        }
        self.columns.nones = (!nones.is_empty()).then_some((call, nones));
    }

    fn placeholders(&mut self, query: QueryId) -> Placeholders {
        let (text, program) = (self.recorder.facts().queries[query.0 as usize].text.as_str(), self.program);
        let known = self.columns.placeholders.entry(xxh3_64(text.as_bytes()));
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
        let Some((_, nones)) = self.columns.nones.take().filter(|(at, _)| at.end == call.end) else { return };
        let [_, Argument::Positional(Expr { kind: ExprKind::Sequence(items, ..), .. })] = written else {
            return;
        };
        if items.iter().any(|item| matches!(item.kind, ExprKind::Star(_))) {
            return;
        }
        for (query, index, offset) in nones {
            let Some(item) = items.get(index).filter(|item| matches!(item.kind, ExprKind::None)) else { continue };
            for (_, bound) in self.columns.bindings.get_mut(&query).into_iter().flatten().filter(|one| one.0 == offset)
            {
                *bound = Bound::Constant(None, item.span);
            }
        }
    }
}
