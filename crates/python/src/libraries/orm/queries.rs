//! Queries that are built from models: what they select, and the instances or rows that they give.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use seamcheck_model::facts::RowUse;
use seamcheck_model::frame::Label;
use seamcheck_model::{Access, Name, Span, Text};

use super::documents::document_target;
use super::instances::{instance, is_guarded, is_meant};
use super::members::read_member;
use super::models::{Model, model_of};
use super::{Declaration, note_model_named};
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::store::Cell;
use seamcheck_eval::machine::value::{ClassValue, List, Object, Value};

/// What a row has beside its columns.
const OF_A_ROW: &str = "count index keys values items tuple t";

#[derive(Clone, Debug)]
pub(super) enum Selected {
    Whole(Rc<Model>),
    /// By the name of its attribute.
    Column(Rc<Model>, Label),
    Named(Label),
    Other,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Query {
    /// The model that its keywords are about.
    pub subject: Option<Rc<Model>>,
    /// Empty where what it gives cannot be told.
    pub selected: Rc<[Selected]>,
    /// It gives rows, and not the first thing in each.
    pub gives_rows: bool,
    /// The estate's classes of Django's manager and query set.
    pub managers: Rc<[Rc<ClassValue>]>,
}

/// What each row that has been made is of.
#[derive(Default)]
struct Rows(FxHashMap<Cell, Rc<[Selected]>>);

impl From<Query> for Value {
    fn from(query: Query) -> Value {
        Declaration::Rows(query).into()
    }
}

impl Query {
    pub fn of(model: &Rc<Model>) -> Query {
        Query { subject: Some(model.clone()), selected: [Selected::Whole(model.clone())].into(), ..Query::default() }
    }

    /// SQLAlchemy's `select(…)`. A session's `query(…)` gives a lone model's instances, and no rows.
    pub fn selecting(eval: &mut Evaluator, arguments: &Arguments, is_legacy: bool) -> Query {
        let mut selected = Vec::from_iter(arguments.positional.iter().map(|one| selected(eval, one)));
        let subject = match &selected[..] {
            // With several, which one a keyword is about differs by version.
            [Selected::Whole(model), rest @ ..] if is_legacy || rest.is_empty() => Some(model.clone()),
            _ => None,
        };
        if arguments.open {
            selected.clear();
        }
        let gives_rows = !is_legacy || !matches!(&selected[..], [Selected::Whole(model)] if model.class.is_some());
        Query { subject, selected: selected.into(), gives_rows, ..Query::default() }
    }

    /// The same query, of which it is no longer known what it gives.
    pub fn giving_other(&self) -> Query {
        Query { selected: Rc::default(), ..self.clone() }
    }

    /// The same, with more known or less of the model.
    pub fn with_model(&self, change: impl FnOnce(&mut Model)) -> Query {
        let model = match (&self.subject, self.selected.first()) {
            (Some(model), _) | (None, Some(Selected::Whole(model))) => model,
            _ => return self.clone(),
        };
        let mut changed = (**model).clone();
        change(&mut changed);
        let Query { subject, selected, .. } = Query::of(&Rc::new(changed));
        let selected = if self.selected.len() == 1 { selected } else { Rc::default() };
        Query { subject: self.subject.as_ref().and(subject), selected, ..self.clone() }
    }

    pub fn is_like(&self, other: &Query) -> bool {
        let is_like = |pair: (&Selected, &Selected)| match pair {
            (Selected::Whole(a), Selected::Whole(b)) => Rc::ptr_eq(a, b),
            (Selected::Column(_, a), Selected::Column(_, b)) | (Selected::Named(a), Selected::Named(b)) => a == b,
            (a, b) => matches!((a, b), (Selected::Other, Selected::Other)),
        };
        self.subject.as_ref().map(Rc::as_ptr) == other.subject.as_ref().map(Rc::as_ptr)
            && (self.gives_rows, self.selected.len()) == (other.gives_rows, other.selected.len())
            && self.selected.iter().zip(other.selected.iter()).all(is_like)
    }

    /// The first thing in one of its rows.
    pub fn scalar(&self, eval: &mut Evaluator) -> Value {
        self.selected.first().map_or(Value::Unset, |first| first.value(eval))
    }

    /// One of the things that it gives.
    pub fn item(&self, eval: &mut Evaluator) -> Value {
        if !self.gives_rows || self.selected.is_empty() {
            return self.scalar(eval);
        }
        let items = Vec::from_iter(self.selected.iter().map(|one| one.value(eval)));
        // A table stands for all its columns.
        let has_table = self.selected.iter().any(|one| matches!(one, Selected::Whole(model) if model.class.is_none()));
        let list =
            if has_table { List { items: Vec::new(), rest: Some(eval.unknown()) } } else { List { items, rest: None } };
        let row = eval.new_tuple(list);
        if let Value::Ref(cell) = row {
            eval.state_mut::<Rows>().0.insert(cell, self.selected.clone());
        }
        row
    }
}

impl Selected {
    fn value(&self, eval: &mut Evaluator) -> Value {
        match self {
            Selected::Whole(model) => instance(eval, model, true),
            Selected::Column(model, label)
                if let Some(target) = document_target(eval, model, &label.name, label.span) =>
            {
                eval.document_of(target, Vec::new())
            }
            _ => eval.unknown(),
        }
    }

    fn label(&self) -> Option<&Label> {
        if let Selected::Column(_, label) | Selected::Named(label) = self { Some(label) } else { None }
    }
}

/// The model or the table that a value is.
pub(super) fn whole(eval: &mut Evaluator, value: &Value) -> Option<Rc<Model>> {
    let model = match (value, value.of()) {
        (Value::Class(class), _) => model_of(eval, class)?,
        (_, Some(Declaration::Table(model) | Declaration::Alias(model))) => model.clone(),
        _ => super::users::is_class(value).then(super::users::model)?,
    };
    note_model_named(eval);
    Some(model)
}

fn selected(eval: &mut Evaluator, value: &Value) -> Selected {
    match value.of() {
        Some(Declaration::Column(selected)) => selected.clone(),
        _ => whole(eval, value).map_or(Selected::Other, Selected::Whole),
    }
}

fn row_of(eval: &Evaluator, value: &Value) -> Option<Rc<[Selected]>> {
    let Value::Ref(cell) = value else { return None };
    eval.state::<Rows>()?.0.get(cell).cloned()
}

pub(super) fn is_row(eval: &Evaluator, value: &Value) -> bool {
    row_of(eval, value).is_some()
}

pub(super) fn row_attribute(eval: &mut Evaluator, row: &Value, name: &Name, span: Span) -> Option<Value> {
    let selected = row_of(eval, row)?;
    let is_called = |one: &&Selected| match one {
        Selected::Whole(model) => model.class.as_ref().is_some_and(|class| class.class.name == *name),
        _ => one.label().is_some_and(|label| label.name == *name),
    };
    match (selected.iter().find(is_called), &selected[..]) {
        (Some(found @ Selected::Column(model, _)), _) => {
            read_member(eval, model, name, span);
            return Some(found.value(eval));
        }
        (Some(found), _) => return Some(found.value(eval)),
        // A connection gives the columns of a model, where a session gives its instance.
        (None, [Selected::Whole(model)]) => drop(read_member(eval, model, name, span)),
        _ if name.starts_with('_') || is_among(name, OF_A_ROW) || is_guarded(eval, name) || !is_meant(eval) => {}
        _ => note_missing(eval, &selected, name, span),
    }
    Some(eval.unknown())
}

/// Holds a name against a query that has the row's names, if they are all known.
fn note_missing(eval: &mut Evaluator, selected: &[Selected], name: &Name, span: Span) {
    let is_word = |label: &&Label| label.sure && label.name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let labels: Option<Vec<&Label>> = selected.iter().map(|one| one.label().filter(is_word)).collect();
    // A name that is there twice gets a number.
    let is_numbered = name.ends_with(|c: char| c.is_ascii_digit());
    let Some(labels) = labels.filter(|_| !is_numbered) else { return };
    let mut sql = Text::default();
    for (index, label) in labels.iter().enumerate() {
        sql.push(if index == 0 { "SELECT NULL AS \"" } else { "\", NULL AS \"" }, label.span);
        sql.push(&label.name, label.span);
    }
    sql.push("\"", span);
    let query = eval.run(&Value::text(sql), false, &Object::default(), labels[0].span);
    eval.read_row_of(&query, span, RowUse::Key(name.clone(), Access::Required), true);
}
