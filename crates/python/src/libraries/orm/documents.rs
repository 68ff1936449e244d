//! The JSON fields and the enum columns of models: which they are, and the keys that queries read in them.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use seamcheck_model::frame::Label;
use seamcheck_model::operation::Action;
use seamcheck_model::stored::{Assigned, Stored, Target};
use seamcheck_model::{Access, Name, Span, Step};

use super::members::find;
use super::models::{Member, Model};
use super::queries::Selected;
use super::types::Holds;
use super::{Declaration, Field, Orm, assignments, is_revision};
use crate::libraries::listed::is_among;
use crate::syntax::{back_names, lookup_key, returned_attribute};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Expr, ExprKind, Function, Stmt};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, Object, Value};

/// What may end a path into a `JSONField`, and be no key.
const LOOKUPS: &str = "exact iexact in isnull gt gte lt lte range contains icontains contained_by has_key has_keys \
    has_any_keys startswith istartswith endswith iendswith regex iregex search unaccent trigram_similar \
    trigram_word_similar trigram_strict_word_similar";

/// What is followed of the values of a member.
#[derive(Clone, Debug, Default)]
pub(super) enum Kept {
    #[default]
    Nothing,
    /// With what a row has if it is given nothing.
    Document(Rc<[Value]>),
    /// A property that gives this other member, which is one.
    Alias(Name),
    /// As in [`Holds::Choice`].
    Choice(Option<Rc<ClassValue>>),
}

/// The columns that the file has reached through models, by the places that declare them.
#[derive(Default)]
struct Reached {
    indices: FxHashMap<(Span, Option<Span>), usize>,
    /// Each with the first place that uses it.
    columns: Vec<(usize, Rc<Model>, Label)>,
}

impl Kept {
    pub fn of(eval: &mut Evaluator, field: &Field, attribute: &str) -> Kept {
        match &field.data_type.holds {
            // The index has to know the name, or a store into an instance that is not traced would go unseen.
            Holds::Json if field.is_document() && eval.may_be_document(attribute) => {
                Kept::Document(field.defaults.clone())
            }
            Holds::Choice(class) if field.is_understood => Kept::Choice(class.clone()),
            _ => Kept::Nothing,
        }
    }
}

/// Finds the properties that stand for a JSON field, and gives up on the members whose values the class may change.
pub(super) fn settle(model: &mut Model, owners: &[Rc<ClassValue>]) {
    let methods = || {
        let members = owners.iter().flat_map(|owner| &owner.class.body);
        members.filter_map(|member| if let Stmt::Function(method) = member { Some(method) } else { None })
    };
    let validates = |method: &Function, attribute: &str| {
        method.decorators.iter().filter(|one| one.last_name().is_some_and(|name| name == "validates")).any(|one| {
            let ExprKind::Call(_, names) = &one.kind else { return true };
            names.iter().filter_map(|name| name.positional()).any(|name| match &name.kind {
                ExprKind::Str(name) => name.as_str() == attribute,
                _ => true,
            })
        })
    };
    for member in model.members.iter_mut().filter(|member| !matches!(member.kept, Kept::Nothing)) {
        let changes = |method: &Function| method.name == "__setattr__" || validates(method, &member.attribute);
        // `synonym("details")` and `index_property("details", "size")` store under another name.
        let is_proxy = |(.., value): (&Name, Span, &Expr)| {
            let ExprKind::Call(_, arguments) = &value.kind else { return false };
            let first = arguments.first().and_then(|first| first.positional());
            value.last_name().is_some_and(|name| is_among(name, "synonym index_property"))
                && first.is_none_or(
                    |first| !matches!(&first.kind, ExprKind::Str(name) if name.as_str() != member.attribute),
                )
        };
        let has_proxy = owners.iter().flat_map(|owner| assignments(&owner.class.body)).any(is_proxy);
        if model.is_pydantic || has_proxy || methods().any(|method| changes(method)) {
            member.kept = Kept::Nothing;
        }
    }
    for method in methods() {
        let Some(inner) = returned_attribute(method) else { continue };
        if model.members.iter().any(|member| member.attribute == *inner && matches!(member.kept, Kept::Document(_)))
            && let Some(member) = model.members.iter_mut().find(|member| member.attribute == method.name)
        {
            member.kept = Kept::Alias(inner.clone());
        }
    }
}

/// Where the values of a member go. A name is all that counts where the table cannot be told, and in a migration, whose
/// tables are not today's.
pub(super) fn target(eval: &mut Evaluator, owner: &Rc<Model>, member: &Member, span: Span) -> Option<Target> {
    let column = member.column.as_ref()?;
    if is_revision(eval) || !owner.place.name.alternatives().all(|(_, name)| name.known_str().is_some()) {
        return Some(Target::Attribute(member.attribute.clone()));
    }
    let key = (column.span, owner.class.as_ref().map(|class| class.class.span));
    if let Some(index) = eval.state::<Reached>().and_then(|reached| reached.indices.get(&key)) {
        return Some(Target::Mapped(*index));
    }
    let (index, reached) = (eval.documents.add_mapped(), eval.state_mut::<Reached>());
    reached.indices.insert(key, index);
    reached.columns.push((index, owner.clone(), Label { span, ..column.clone() }));
    Some(Target::Mapped(index))
}

/// The same for an attribute, if it is a JSON field or stands for one.
pub(super) fn document_target(eval: &mut Evaluator, model: &Rc<Model>, name: &str, span: Span) -> Option<Target> {
    let (owner, member) = find(model, name)?;
    match &member.kept {
        Kept::Document(_) => target(eval, owner, member, span),
        Kept::Alias(inner) => document_target(eval, owner, inner, span),
        _ => None,
    }
}

/// What a default puts in a row.
pub(super) fn default_of(eval: &mut Evaluator, default: &Value, span: Span) -> Stored {
    let value = match default {
        Value::External(name) if is_among(name, "builtins.dict builtins.list") => return Stored::Plain,
        Value::Function(own) if own.function.parameters.is_empty() => {
            eval.quietly(|eval| eval.enter(own, Arguments::default(), span))
        }
        other => other.clone(),
    };
    match (value.known_str(), eval.record(&value)) {
        (Some(text), _) if !text.contains('"') => Stored::Plain,
        (Some(_), _) => Stored::untold(),
        (_, Some(record)) if record.entries.is_empty() && record.is_exact() => Stored::Plain,
        _ => Stored::Bound(eval.shape(&value, span, 1)),
    }
}

/// Among the attributes of a column, this stands for all those of the rows that go by a name.
pub(super) fn rows_key(name: &str) -> Name {
    format!("{name}.*").into()
}

/// What a manager or a query of a model may be called where it cannot be traced.
fn names_of_rows(model: &Model) -> Vec<Name> {
    let Some(class) = &model.class else { return Vec::new() };
    let mut names = back_names(&class.class);
    names.push(format!("{}s", class.class.name.to_lowercase()));
    names.extend(model.place.name.known_str().map(str::to_owned));
    names.extend(["qs", "queryset"].map(str::to_owned).into_iter().filter(|_| model.orm == Orm::Django));
    names.iter().map(|name| rows_key(name)).collect()
}

/// Says which columns of a model have their writers followed. Any other JSON column of its table is open.
pub(super) fn declare(eval: &mut Evaluator, model: &Rc<Model>) {
    for member in &model.members {
        let (Kept::Document(defaults), Some(column)) = (&member.kept, &member.column) else { continue };
        let Some(target) = target(eval, model, member, column.span) else { continue };
        if let Target::Mapped(index) = target {
            let is_alias = |other: &&Member| matches!(&other.kept, Kept::Alias(inner) if *inner == member.attribute);
            let names = model.members.iter().filter(is_alias).chain([member]).map(|one| one.attribute.clone());
            eval.documents.mapped(index).attributes = names.chain(names_of_rows(model)).collect();
        }
        let defaults = Vec::from_iter(defaults.iter().map(|default| default_of(eval, default, column.span)));
        eval.assign_to_model(target, Assigned::Default(Stored::Several(defaults)), column.span);
    }
}

/// Gives each column that has been used its query.
pub(super) fn record_columns(eval: &mut Evaluator) {
    for (index, model, column) in std::mem::take(&mut eval.state_mut::<Reached>().columns) {
        if eval.documents.is_used(index) {
            let (place, span) = (&model.place, column.span);
            let queries =
                eval.operate(&place.schema, &place.name, &Action::Read(vec![column]), &Object::default(), span);
            let id = |(_, query): (_, &Value)| if let Value::Query(id) = query { Some(*id) } else { None };
            eval.documents.mapped(index).queries = queries.alternatives().filter_map(id).collect();
        }
    }
}

/// Reads the keys of Django's `data__customer__tier__in`. `steps` are those after the field's.
pub(super) fn read_lookup(eval: &mut Evaluator, model: &Rc<Model>, field: &str, steps: &[(&str, Span)]) {
    let Some(((last, at), before)) = steps.split_last() else { return };
    let Some(Target::Mapped(index)) = document_target(eval, model, field, *at) else { return };
    // A transform that the estate has registered may come anywhere, and what follows it is no key.
    let own = steps.iter().position(|(step, _)| eval.program.is_attached(&lookup_key(step)));
    let keys = own.map_or(if is_among(last, LOOKUPS) { before } else { steps }, |own| &steps[..own]);
    let step = |(key, at): &(&str, Span)| {
        (if key.parse::<i64>().is_ok() { Step::Item } else { Step::Key((*key).into()) }, *at)
    };
    let path = Vec::from_iter(keys.iter().map(step));
    if last.starts_with("has_") || matches!(*last, "isnull" | "contains") {
        eval.note_tested(index, &path[..path.len().saturating_sub(usize::from(*last == "isnull"))]);
    }
    if let Some(end) = path.iter().rposition(|(step, _)| *step != Step::Item) {
        let access = if *last == "isnull" { Access::Guarded } else { Access::Optional };
        eval.read_key_in_query(index, path[..=end].to_vec(), access, *at);
    }
}

/// `Order.details["customer"]["tier"]`, or `Order.details[("customer", "tier")]`.
pub(super) fn subscript(eval: &mut Evaluator, container: &Declaration, keys: &[Value], span: Span) -> Option<Value> {
    let (index, mut path) = part_of(eval, container, span)?;
    for key in keys {
        path.push(match key {
            Value::Int(_) => (Step::Item, span),
            _ => (Step::Key(key.known_str()?.into()), eval.place_of_key(key, span)),
        });
    }
    if matches!(path.last()?, (Step::Key(_), _)) {
        eval.read_key_in_query(index, path.clone(), Access::Optional, span);
    }
    (!Bound::PayloadDepth.is_reached(path.len())).then(|| Declaration::Inside(index, path.into()).into())
}

/// The mapped column that an expression is a part of, and the way to that part.
fn part_of(eval: &mut Evaluator, container: &Declaration, span: Span) -> Option<(usize, Vec<(Step, Span)>)> {
    Some(match container {
        Declaration::Column(Selected::Column(model, label)) => match document_target(eval, model, &label.name, span)? {
            Target::Mapped(index) => (index, Vec::new()),
            Target::Attribute(_) => return None,
        },
        Declaration::Inside(index, path) => (*index, path.to_vec()),
        _ => return None,
    })
}

/// A document that a query looks for inside a column reads each of its keys.
fn read_contained(eval: &mut Evaluator, index: usize, path: &[(Step, Span)], wanted: &Value) {
    let Some(record) = eval.record(wanted).filter(|_| !Bound::PayloadDepth.is_reached(path.len())) else { return };
    for entry in record.present() {
        let path = [path, &[(Step::Key(entry.key.clone()), entry.span)]].concat();
        eval.read_key_in_query(index, path.clone(), Access::Optional, entry.span);
        read_contained(eval, index, &path, &entry.value);
    }
}

/// Django's `details__contains={"size": 1}`.
pub(super) fn read_containments(eval: &mut Evaluator, model: &Rc<Model>, arguments: &Arguments) {
    for (keyword, at, wanted) in &arguments.keywords {
        if let Some(field) = keyword.strip_suffix("__contains")
            && let Some(Target::Mapped(index)) = document_target(eval, model, field, *at)
        {
            read_contained(eval, index, &[], wanted);
        }
    }
}

/// SQLAlchemy's `Order.details.has_key("size")` and `Order.details.contains({"size": 1})`.
pub(super) fn test(eval: &mut Evaluator, column: &Declaration, call: MethodCall) {
    if (call.name.starts_with("has_") || call.name == "contains")
        && let Some((index, path)) = part_of(eval, column, call.span)
    {
        eval.note_tested(index, &path);
        if call.name == "contains" {
            read_contained(eval, index, &path, &call.arguments.given(0, "other"));
        }
    }
}
