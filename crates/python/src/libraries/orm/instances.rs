//! The instances of models. An attribute of one is a read of its column.

use std::rc::Rc;

use seamcheck_model::frame::Label;
use seamcheck_model::operation::Unmapped;
use seamcheck_model::{Name, Span};

use super::documents::document_target;
use super::lookups::read_names;
use super::members::{Count, find, lacking, read_member, related};
use super::models::{Model, model_of};
use super::queries::Query;
use super::{Declaration, Orm, note_model_named, stores, users};
use crate::libraries::labels::label_of;
use crate::syntax::{ANY_ANNOTATION, model_key, stored_key};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Expr, ExprKind, Stmt};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Annotated, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Object, Value};
use seamcheck_eval::machine::walk::Activation;

/// Marks an instance that a query of Django's or peewee's gave, which is of that very class.
const FETCHED: &str = "<fetched>";
/// Marks one that may have columns of other tables too.
const JOINED: &str = "<joined>";

/// What the entry has shown of its doubts about receivers.
#[derive(Default)]
struct Doubts {
    /// The receiver at hand is one of several things.
    is_mixed: bool,
    /// The names that it has asked `hasattr` about.
    asked: Vec<Name>,
}

pub(super) fn instance(eval: &mut Evaluator, model: &Model, is_fetched: bool) -> Value {
    let Some(class) = model.class.clone() else { return if model.is_user { users::any(eval) } else { eval.unknown() } };
    note_model_named(eval);
    let mut object = Object { class: Some(class), ..Object::default() };
    if is_fetched {
        object.set(FETCHED, Value::None);
    }
    if model.is_joined {
        object.set(JOINED, Value::None);
    }
    let instance = eval.new_object(object);
    if model.has_extras {
        eval.admit_extras(&instance);
    }
    instance
}

pub(super) fn model_of_instance(eval: &mut Evaluator, value: &Value) -> Option<Rc<Model>> {
    let Value::Ref(cell) = value else { return None };
    let Value::Object(object) = eval.store.get(*cell) else { return None };
    let class = object.class.as_ref().filter(|class| !class.class.bases.is_empty())?.clone();
    model_of(eval, &class)
}

/// Runs `apply` on each alternative of a receiver, if they are of several kinds and one is a model's.
pub(super) fn mixed(
    eval: &mut Evaluator,
    receiver: &Value,
    apply: impl FnMut(&mut Evaluator, &Value) -> Value,
) -> Option<Value> {
    // To look at the entry's state would cost the calls under way their summaries, so that comes last.
    if !eval.state::<super::State>().is_some_and(|state| state.has_models) {
        return None;
    }
    let (mut kinds, mut has_model) = (Vec::new(), false);
    for (_, one) in receiver.alternatives().filter(|(_, one)| !one.is_absent()) {
        let model = match (one, one.of()) {
            (Value::Class(class), _) => model_of(eval, class),
            (_, Some(Declaration::Rows(query))) => query.subject.clone(),
            _ => model_of_instance(eval, one),
        };
        has_model |= model.is_some() || super::queries::is_row(eval, one);
        kinds.push(model.and_then(|model| Some(model.class.as_ref()?.scope)));
    }
    if !has_model || kinds.len() < 2 || kinds.iter().all(|kind| kind.is_some() && *kind == kinds[0]) || is_mixed(eval) {
        return None;
    }
    eval.entry_state_mut::<Doubts>().is_mixed = true;
    let result = eval.dispatch(receiver, apply);
    eval.entry_state_mut::<Doubts>().is_mixed = false;
    Some(result)
}

fn is_mixed(eval: &Evaluator) -> bool {
    eval.entry_state::<Doubts>().is_some_and(|doubts| doubts.is_mixed)
}

/// Whether the code at hand is ready for a receiver that lacks the attribute.
pub(super) fn is_guarded(eval: &Evaluator, name: &str) -> bool {
    eval.context.handled.iter().any(|error| error == "AttributeError")
        || eval.entry_state::<Doubts>().is_some_and(|doubts| doubts.asked.iter().any(|asked| asked == name))
}

/// Whether the code at hand is sure to be meant for this receiver. A function may take several kinds and tell them
/// apart, and a class need not use each method that it inherits.
pub(super) fn is_meant(eval: &Evaluator) -> bool {
    let is_plain = |callee: &Activation| callee.site != callee.symbol && callee.path == eval.context.path.len();
    !is_mixed(eval) && eval.stack.get(1).is_none_or(is_plain)
}

fn stores(block: &[Stmt], name: &str) -> bool {
    block.iter().any(|statement| {
        let (targets, _, blocks) = statement.parts();
        matches!(statement, Stmt::Function(method) if stores(&method.body, name))
            || blocks.into_iter().any(|inner| stores(inner, name))
            || targets.into_iter().any(|target| match &target.kind {
                ExprKind::Sequence(targets, _) => {
                    targets.iter().any(|one| one.last_name().is_some_and(|own| own == name))
                }
                kind => matches!(kind, ExprKind::Attribute(_, own, _) if own == name),
            })
    })
}

/// How sure it is that an instance lacks an attribute which its model does not declare.
fn absence(eval: &mut Evaluator, instance: &Value, model: &Model, name: &str) -> Unmapped {
    let (Some(class), is_fetched) = (&model.class, eval.slot(instance, FETCHED).is_some()) else {
        return Unmapped::Doubted;
    };
    let may_be_heir = (!is_fetched || model.orm == Orm::Alchemy) && eval.program.has_subclass(&class.class.name);
    if may_be_heir || is_guarded(eval, name) || eval.slot(instance, JOINED).is_some() {
        return Unmapped::Doubted;
    }
    let may_be_attached = eval.has_extras(instance) && (is_fetched || eval.stack.len() > 1)
        || !is_fetched && eval.program.is_attached(ANY_ANNOTATION)
        || eval.program.is_attached(&stored_key(name))
        || eval.own_classes(class).any(|own| stores(&own.class.body, name));
    if may_be_attached || !is_meant(eval) { Unmapped::Read } else { Unmapped::Missing }
}

/// What a relation gives.
pub(super) fn across(eval: &mut Evaluator, (target, count): (Rc<Model>, Count)) -> Value {
    match count {
        Count::One => instance(eval, &target, true),
        Count::Many => Query::of(&target).into(),
        Count::Untold => Declaration::Related(target).into(),
    }
}

/// `None` leaves the attribute to the machine.
pub(super) fn instance_attribute(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span) -> Option<Value> {
    let model = model_of_instance(eval, owner)?;
    if name == "__dict__" {
        stores::open_model(eval, &model, span);
    }
    let stored = eval.slot(owner, name);
    if !read_member(eval, &model, name, span) {
        // What a method of its own stores is not there until that method has run.
        if stored.is_some() && !model.class.as_ref()?.is_unsettled(name) || name.starts_with('_') {
            return None;
        }
        if let Some(relation) = related(eval, &model, name) {
            return Some(across(eval, relation));
        }
        let how = absence(eval, owner, &model, name);
        lacking(eval, &model, name, span, how);
        return None;
    }
    if stored.as_ref().is_none_or(|stored| eval.record(stored).is_none())
        && let Some(target) = document_target(eval, &model, name, span)
    {
        return Some(eval.document_of(target, Vec::new()));
    }
    let is_declaration = |value: &Value| value.alternatives().any(|(_, one)| one.is::<Declaration>());
    if let Some(stored) = stored.filter(|stored| !is_declaration(stored) && !matches!(stored, Value::Unknown(_))) {
        return Some(eval.on_this_path(stored));
    }
    if let Some(relation) = related(eval, &model, name) {
        return Some(across(eval, relation));
    }
    let (_, member) = find(&model, name)?;
    (member.column.is_some() || member.is_computed).then(|| eval.unknown())
}

/// To store under a name that the model lacks raises nothing.
pub(super) fn set_attribute(eval: &mut Evaluator, owner: &Value, name: &str, value: &Value, span: Span) -> bool {
    for (_, one) in owner.alternatives() {
        let one =
            &if let Some(Declaration::Related(model)) = one.of() { instance(eval, model, true) } else { one.clone() };
        // The machine gives an instance all that its methods may store, at the place of its class.
        if eval.object(one).is_some_and(|object| object.class.as_ref().is_some_and(|class| class.class.span == span)) {
            continue;
        }
        let at = Span { start: span.end.saturating_sub(name.len() as u32).max(span.start), ..span };
        let Some(model) = model_of_instance(eval, one) else {
            stores::store_in_any(eval, one, name, value, at);
            continue;
        };
        stores::store_in_instance(eval, &model, name, value, at);
        if !read_member(eval, &model, name, at) {
            let is_doubted = absence(eval, one, &model, name) == Unmapped::Doubted;
            lacking(eval, &model, name, at, if is_doubted { Unmapped::Doubted } else { Unmapped::Stored });
        }
    }
    false
}

/// The keywords with which an instance is made. peewee and SQLModel take any, and drop those that are no fields.
pub(super) fn read_keywords(eval: &mut Evaluator, model: &Rc<Model>, arguments: &Arguments, call: Span) {
    stores::store_keywords(eval, model, arguments, call);
    for (name, at, _) in &arguments.keywords {
        if read_member(eval, model, name, *at) {
            continue;
        }
        let how = match () {
            _ if model.orm == Orm::Peewee || model.is_pydantic => Unmapped::Stored,
            _ if call.contains(*at) && is_meant(eval) => Unmapped::Missing,
            _ => Unmapped::Read,
        };
        lacking(eval, model, name, *at, how);
    }
}

/// Whether the estate has code that sees a constructor's keywords before the ORM does.
pub(super) fn has_own_constructor(eval: &mut Evaluator, class: &Rc<ClassValue>) -> bool {
    eval.own_classes(class).any(|own| eval.lookup_in(own.scope, &"__init__".into()).is_some())
}

pub(super) fn construct(
    eval: &mut Evaluator,
    class: &Rc<ClassValue>,
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    let model = model_of(eval, class)?;
    note_model_named(eval);
    if !has_own_constructor(eval, class) {
        read_keywords(eval, &model, arguments, span);
    }
    None
}

/// A method that the ORM gives an instance.
pub(super) fn instance_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    let receiver = if let Value::Super(proxy) = receiver { &proxy.receiver } else { receiver };
    let fields = match name.as_str() {
        "save" | "asave" => arguments.keyword("update_fields").or(arguments.keyword("only")),
        "refresh_from_db" | "arefresh_from_db" => arguments.keyword("fields"),
        _ => return None,
    };
    let model = model_of_instance(eval, receiver)?;
    if let Some(fields) = fields {
        let is_sure = is_meant(eval) && absence(eval, receiver, &model, "") != Unmapped::Doubted;
        read_names(eval, &model, fields, span, is_sure);
    }
    Some(eval.unknown())
}

/// `super().__init__(…)` in a model.
pub(super) fn initialise(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let (Value::Super(proxy), "__init__") = (call.receiver, call.name.as_str()) else { return None };
    let model = model_of_instance(eval, &proxy.receiver)?;
    if eval.class_member(call.receiver, call.name, call.span).is_none() {
        read_keywords(eval, &model, call.arguments, call.span);
    }
    None
}

/// A built-in that takes an attribute's name as a string, which is then the place of the read.
pub(super) fn by_name(eval: &mut Evaluator, function: &str, arguments: &Arguments, call: Span) -> Option<Value> {
    let ("getattr" | "setattr" | "hasattr", [owner, name, rest @ ..]) = (function, &arguments.positional[..]) else {
        return None;
    };
    note_asked(eval, function, arguments);
    let Some(Label { name, span, .. }) = label_of(eval, name) else {
        if function == "setattr" && eval.has_document_models() {
            for (_, one) in owner.alternatives() {
                model_of_instance(eval, one).inspect(|model| stores::open_model(eval, model, call));
            }
        }
        return None;
    };
    model_of_instance(eval, owner)?;
    eval.scout.note_steered();
    match (function, rest) {
        ("getattr", _) => Some(eval.attribute(owner, &name, span)),
        ("setattr", [value]) => {
            eval.set_attribute(owner, &name, value.clone(), span);
            Some(Value::None)
        }
        _ => None,
    }
}

/// `hasattr`, and `getattr` with a default, show that the code is ready for an attribute not to be there.
fn note_asked(eval: &mut Evaluator, function: &str, arguments: &Arguments) {
    if let ("hasattr", [owner, name]) | ("getattr", [owner, name, _]) = (function, &arguments.positional[..])
        && let Some(name) = name.known_str()
        && owner.alternatives().any(|(_, one)| match one {
            Value::Class(class) => model_of(eval, class).is_some(),
            _ => model_of_instance(eval, one).is_some() || one.is::<Declaration>() || super::queries::is_row(eval, one),
        })
    {
        eval.entry_state_mut::<Doubts>().asked.push(name.into());
    }
}

pub(super) fn returned(eval: &mut Evaluator, class: &Expr, scope: ScopeId, place: Annotated) -> Option<Value> {
    let name = class.last_name().filter(|name| name.starts_with(char::is_uppercase))?;
    if eval.program.classes_with(&model_key(name)).is_empty() {
        return None;
    }
    let value = eval.in_scope(scope, class);
    annotated(eval, &value, place, class.span)
}

pub(super) fn annotated(eval: &mut Evaluator, class: &Value, place: Annotated, _: Span) -> Option<Value> {
    let model = match class {
        Value::Class(class) => model_of(eval, class)?,
        _ => users::is_class(class).then(users::model)?,
    };
    note_model_named(eval);
    match place {
        Annotated::Query => {
            Some(Query::of(&Rc::new(Model { is_known: false, has_extras: true, ..(*model).clone() })).into())
        }
        Annotated::Whole | Annotated::Item if !model.is_pydantic => Some(instance(eval, &model, false)),
        _ => None,
    }
}
