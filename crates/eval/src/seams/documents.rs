//! The documents that a program takes out of columns: the keys that it reads in them, and those that it adds.

use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::{CallPath, QueryId};
use seamcheck_model::stored::{Assigned, Assignment, ColumnFacts, FieldKey, Holder, Mapped, Stored, Target};
use seamcheck_model::{Access, Name, Span, Step};

use super::received::ReceivedId;
use crate::Evaluator;
use crate::machine::arguments::Arguments;
use crate::machine::budget::Bound;
use crate::machine::decisions::hash;
use crate::machine::store::Cell;
use crate::machine::unknowns::UnknownId;
use crate::machine::value::Value;

/// Among a module's attached names, this says that some model has a JSON field.
pub const ANY_DOCUMENT: &str = "{}";

/// The same for one of this name.
pub fn document_key(attribute: &str) -> Name {
    smol_str::format_smolstr!("{{{attribute}}}")
}

/// To handle one of these is to allow for a key that is not there.
const KEY_ERRORS: [&str; 2] = ["KeyError", "LookupError"];
/// The methods of a dict that leave it as it is.
const HARMLESS: [&str; 5] = ["get", "items", "keys", "values", "copy"];
/// A library's function that has one of these in its name may put keys in a dict that it is handed.
const CHANGING: [&str; 5] = ["merge", "update", "set", "patch", "assign"];

#[derive(Clone)]
enum Root {
    /// The place that reads a field of a row, with that row.
    Field(Span, ReceivedId),
    Model(Target),
}

/// A document, and the way from there into it.
type Part = (Root, Vec<(Step, Span)>);

#[derive(Default)]
pub struct Documents {
    /// The values that are a document or a part of one, and are not merely made from it.
    parts: FxHashMap<UnknownId, Part>,
    keys: Vec<FieldKey>,
    loosened: FxHashSet<(Holder, Vec<Step>)>,
    mapped: Vec<Mapped>,
    assignments: Vec<Assignment>,
    /// The digests of what has been recorded for no caller in particular.
    noted: FxHashSet<u64>,
    /// Whether any model of the estate has a JSON field, once that has been asked.
    has_models: Option<bool>,
}

/// The dicts that the entry has given to models, which may gain keys before they are saved.
#[derive(Default)]
struct Given(FxHashMap<Cell, Part>);

impl Documents {
    pub fn finish(self, facts: &mut ColumnFacts) {
        facts.loosened = Vec::from_iter(self.loosened.into_iter().filter(|_| !self.keys.is_empty()));
        facts.loosened.sort_by_cached_key(|(holder, path)| (holder.clone(), seamcheck_model::spell_path(path)));
        (facts.keys, facts.mapped, facts.assignments) = (self.keys, self.mapped, self.assignments);
    }

    /// Makes room for one more column that is reached through a model.
    pub fn add_mapped(&mut self) -> usize {
        self.mapped.push(Mapped::default());
        self.mapped.len() - 1
    }

    pub fn mapped(&mut self, index: usize) -> &mut Mapped {
        &mut self.mapped[index]
    }

    pub fn count_keys(&self) -> usize {
        self.keys.len()
    }

    /// Those that have been read since there were `count` stand in for one another, so some are those of older rows.
    pub fn note_fallbacks(&mut self, count: usize) {
        let optional = |key: &&mut FieldKey| key.access == Access::Optional && !key.is_in_query;
        let keys = Vec::from_iter(self.keys.iter_mut().skip(count).filter(optional));
        if keys.iter().any(|key| !key.path.starts_with(&keys[0].path)) {
            keys.into_iter().for_each(|key| key.access = Access::Guarded);
        }
    }

    pub fn is_used(&self, index: usize) -> bool {
        self.keys.iter().any(|key| key.holder == Holder::Mapped(index))
            || self.assignments.iter().any(|one| one.target == Target::Mapped(index))
    }
}

/// A document that has `value` at the end of `path`.
fn nested(path: &[(Step, Span)], mut value: Stored) -> Stored {
    for (step, span) in path.iter().rev() {
        value = match step {
            Step::Key(key) => Stored::Object(*span, vec![(key.clone(), *span, value)]),
            Step::Item => Stored::List(Box::new(value)),
        };
    }
    value
}

impl Evaluator<'_> {
    pub fn has_document_models(&mut self) -> bool {
        let program = self.program;
        *self.documents.has_models.get_or_insert_with(|| program.is_attached(ANY_DOCUMENT))
    }

    /// Whether some model of the estate has a JSON field of this name.
    pub fn may_be_document(&mut self, attribute: &str) -> bool {
        self.has_document_models() && self.program.is_attached(&document_key(attribute))
    }

    /// The value of the field of a row that is read at a place.
    pub fn field_at(&mut self, row: ReceivedId, read: Span) -> Value {
        let value = self.taken_at(Some(read));
        self.documents.parts.extend(value.identity().map(|id| (id, (Root::Field(read, row), Vec::new()))));
        value
    }

    /// The value of a model's JSON field, or of the part of it at `path`.
    pub fn document_of(&mut self, target: Target, path: Vec<(Step, Span)>) -> Value {
        let value = self.unknown();
        self.documents.parts.extend(value.identity().map(|id| (id, (Root::Model(target), path))));
        value
    }

    fn part(&mut self, value: &Value) -> Option<Part> {
        if let Value::Ref(cell) = value {
            return self.entry_state::<Given>()?.0.get(cell).cloned();
        }
        if let Some(part) = self.documents.parts.get(&value.identity()?) {
            return Some(part.clone());
        }
        let (owner, name) = if self.has_document_models() { self.unknowns.owner_of(value)? } else { return None };
        let is_request = self.unknowns.name_of(&owner).is_some_and(|owner| owner.ends_with("request"));
        (!is_request && self.may_be_document(&name)).then(|| (Root::Model(Target::Attribute(name)), Vec::new()))
    }

    fn holder(&self, root: &Root) -> Option<Holder> {
        match root {
            Root::Field(read, row) => {
                let queries: Vec<QueryId> = self.inbox[*row].queries.iter().map(|(_, query)| *query).collect();
                Some(Holder::Field((*read, queries)))
            }
            Root::Model(Target::Mapped(index)) => Some(Holder::Mapped(*index)),
            Root::Model(Target::Attribute(_)) => None,
        }
    }

    /// The row that a value is a field of or is inside one of, the place that reads that field, and the way into it.
    pub(super) fn field_of_row(&self, value: &Value) -> Option<(ReceivedId, Span, Vec<Step>)> {
        let (Root::Field(read, row), path) = self.documents.parts.get(&value.identity()?)? else { return None };
        Some((*row, *read, path.iter().map(|(step, _)| step.clone()).collect()))
    }

    pub fn is_document_of_model(&mut self, value: &Value) -> bool {
        matches!(self.part(value), Some((Root::Model(_), _)))
    }

    pub fn is_part_of_document(&mut self, value: &Value) -> bool {
        value.identity().is_some() && self.part(value).is_some()
    }

    /// Reads `key` in `whole`, if that is a document or a part of one. `part` is what comes out.
    pub fn note_key(&mut self, whole: &Value, key: &Value, access: Access, part: &Value, span: Span) {
        let Some((root, mut path)) = self.part(whole) else { return };
        match (key, key.known_str()) {
            (Value::Int(_), _) if !Bound::PayloadDepth.is_reached(path.len()) => path.push((Step::Item, span)),
            (_, Some(name)) if !Bound::PayloadDepth.is_reached(path.len()) => {
                path.push((Step::Key(name.into()), self.place_of_key(key, span)))
            }
            _ => return,
        }
        self.documents.parts.extend(part.identity().map(|id| (id, (root.clone(), path.clone()))));
        if let Some(holder) = self.holder(&root).filter(|_| !matches!(key, Value::Int(_))) {
            let access = if access == Access::Required && self.handles(&KEY_ERRORS) { Access::Guarded } else { access };
            let tests = if let Root::Field(_, row) = root { self.tests_of_kind(row) } else { Vec::new() };
            self.read_key(span, |route| FieldKey { route, holder, path, access, is_in_query: false, tests });
        }
    }

    pub fn read_key_in_query(&mut self, mapped: usize, path: Vec<(Step, Span)>, access: Access, span: Span) {
        let holder = Holder::Mapped(mapped);
        self.read_key(span, |route| FieldKey { route, holder, path, access, is_in_query: true, tests: Vec::new() });
    }

    fn read_key(&mut self, span: Span, make: impl FnOnce(CallPath) -> FieldKey) {
        let key = make(CallPath { entry: span, call: span });
        if let Holder::Mapped(_) = key.holder {
            if self.is_news((&key.holder, &key.path, key.access)) {
                self.documents.keys.push(key);
            }
        } else if self.recorder.keeps_key() {
            let route = self.call_path(span);
            self.documents.keys.push(FieldKey { route, ..key });
        }
    }

    /// True once for each fact that is the same whoever the caller is. A scout keeps such a fact too, since to run each
    /// entry that has one in full would cost more, and see less.
    fn is_news(&mut self, fact: impl Hash) -> bool {
        let is_news =
            !self.recorder.is_quiet() && self.recorder.tally().is_some() && self.documents.noted.insert(hash(fact));
        if is_news {
            self.recorder.note_event();
        }
        is_news
    }

    pub fn note_method_of_document(
        &mut self,
        whole: &Value,
        name: &str,
        arguments: &Arguments,
        part: &Value,
        span: Span,
    ) {
        match &arguments.positional[..] {
            [key, default @ ..] if name == "get" => {
                let count = self.documents.count_keys();
                self.note_key(whole, key, Access::Optional, part, span);
                if default.iter().any(|other| self.is_part_of_document(other)) {
                    self.documents.note_fallbacks(count.saturating_sub(1));
                }
            }
            _ if HARMLESS.contains(&name) => {}
            [key, ..] if name == "setdefault" => {
                self.loosen_document(whole);
                self.note_key(whole, key, Access::Guarded, part, span);
                self.note_added(whole, key, &arguments.given(1, "default"), span);
            }
            _ => self.loosen_document(whole),
        }
    }

    /// The program may give a document other keys, or asks which it has.
    pub fn loosen_document(&mut self, value: &Value) {
        for (_, one) in value.alternatives() {
            if let Some((root, path)) = one.identity().and_then(|id| self.documents.parts.get(&id))
                && let Some(holder) = self.holder(root)
            {
                self.documents.loosened.insert((holder, path.iter().map(|(step, _)| step.clone()).collect()));
            }
        }
    }

    /// A query asks which keys a part of a model's document has, so the rows that it gives may have any of them.
    pub fn note_tested(&mut self, mapped: usize, path: &[(Step, Span)]) {
        self.documents.loosened.insert((Holder::Mapped(mapped), path.iter().map(|(step, _)| step.clone()).collect()));
    }

    /// A value as it is stored. A dict that is given at `path` is watched for the keys that it gains later.
    pub fn as_document(&mut self, value: &Value, target: &Target, path: &[(Step, Span)], span: Span) -> Stored {
        self.watch(value, target, path.to_vec());
        let mut parts = Vec::new();
        for (_, one) in value.alternatives().filter(|(_, one)| !one.is_absent()) {
            let is_itself = matches!(self.part(one), Some((Root::Model(own), at)) if own == *target && at.is_empty());
            if one.identity().is_none() || !is_itself || !path.is_empty() {
                parts.push(one);
            }
        }
        if parts.is_empty() { Stored::Plain } else { Stored::Bound(self.shape(value, span, 1)) }
    }

    fn watch(&mut self, value: &Value, target: &Target, path: Vec<(Step, Span)>) {
        for (_, one) in value.alternatives().filter(|_| !Bound::PayloadDepth.is_reached(path.len())) {
            let (Value::Ref(cell), Some(record)) = (one, self.record(one)) else { continue };
            self.entry_state_mut::<Given>().0.insert(*cell, (Root::Model(target.clone()), path.clone()));
            for entry in record.present() {
                self.watch(&entry.value, target, [&path[..], &[(Step::Key(entry.key.clone()), entry.span)]].concat());
            }
        }
    }

    pub fn assign_to_model(&mut self, target: Target, value: Assigned, span: Span) {
        self.recorder.note_event();
        // It is kept for its entry, whose callers may know more.
        if value.is_untold() {
            self.recorder.note_other();
            let route = CallPath { entry: self.entry_symbol().unwrap_or(span), call: span };
            if self.is_news((&target, route)) {
                self.documents.assignments.push(Assignment { route, span, target, value });
            }
            return;
        }
        if self.recorder.keeps_key() {
            let assignment = Assignment { route: self.call_path(span), span, target, value };
            if self.documents.assignments.last() != Some(&assignment) {
                self.documents.assignments.push(assignment);
            }
        }
    }

    /// Adds what `make` gives to each document of a model that `whole` may be, or be a part of.
    fn add_to(&mut self, whole: &Value, span: Span, make: impl Fn(&mut Self, &Target, &[(Step, Span)]) -> Stored) {
        for (_, one) in whole.alternatives() {
            if let Some((Root::Model(target), path)) = self.part(one) {
                let value = nested(&path, make(self, &target, &path));
                self.assign_to_model(target, Assigned::Addition(value), span);
            }
        }
    }

    /// `whole[key] = value`.
    pub fn note_added(&mut self, whole: &Value, key: &Value, value: &Value, span: Span) {
        self.add_to(whole, span, |this, target, path| {
            let Some(name) = key.known_str() else { return Stored::untold() };
            let step = [(Step::Key(Name::from(name)), key.place_in(span))];
            nested(&step, this.as_document(value, target, &[path, &step].concat(), span))
        });
    }

    /// A method of a dict or a list that may put something in it.
    pub fn note_merged(&mut self, whole: &Value, method: &str, arguments: &Arguments, span: Span) {
        if !matches!(method, "update" | "append" | "extend" | "insert" | "__setitem__") {
            return;
        }
        for (name, at, value) in &arguments.keywords {
            self.note_added(whole, &Value::text(seamcheck_model::Text::new(name, *at)), value, span);
        }
        self.add_to(whole, span, |this, target, path| match &arguments.positional[..] {
            [] if !arguments.open => Stored::Plain,
            [more] if !arguments.open && method == "update" && this.record(more).is_some() => {
                this.as_document(more, target, path, span)
            }
            _ => Stored::untold(),
        });
    }

    /// Code that is not followed is handed these. `library` is its name, unless it is the estate's own.
    pub fn note_handed_documents(&mut self, arguments: &Arguments, library: Option<&str>, span: Span) {
        let may_change = |name: &str| name.split(['_', '.']).any(|word| CHANGING.contains(&word));
        if self.has_document_models() && library.is_none_or(may_change) {
            // A library changes its first argument, and only reads the rest.
            let handed = arguments.all().take(if library.is_some() { 1 } else { usize::MAX });
            for argument in handed.filter(|argument| !matches!(argument, Value::Ref(_)) || library.is_none()) {
                self.add_to(argument, span, |_, _, _| Stored::untold());
            }
        }
    }
}
