//! The values that a program gives to the JSON fields and the enum columns of models, and the ways in which it may do so
//! unseen.

use std::rc::Rc;

use seamcheck_model::stored::{Assigned, Stored, Target};
use seamcheck_model::{Name, Span};

use super::documents::{Kept, default_of, document_target, rows_key, target};
use super::instances::{instance, is_meant, model_of_instance};
use super::members::find;
use super::models::{Model, model_of};
use super::queries::Query;
use super::{Declaration, Field, Orm, assignments, is_revision};
use crate::libraries::labels::labels_in;
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Expr, ExprKind, Stmt};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, Presence, Value};

/// The methods whose keywords and dicts are the values of a row.
const STORING: &str = "create acreate update aupdate get_or_create aget_or_create update_or_create aupdate_or_create values \
    insert replace insert_many replace_many on_conflict on_conflict_do_update on_duplicate_key_update set_by_id \
    create_user create_superuser save bulk_insert from_select insert_from ordered_values";
/// Their keywords that take such a dict.
const DICTS: &str = "defaults create_defaults set_ values update rows";
/// The modules whose functions store nothing through a model's class, but for the queries that they give.
const ONLY_READING: [&str; 8] = [
    "builtins.",
    "typing.",
    "logging.",
    "sqlalchemy.",
    "sqlmodel.",
    "django.db.",
    "django.shortcuts.",
    "django.dispatch.",
];
/// The same for functions and methods of anything else.
const NOT_STORING: &str = "join outerjoin join_from select_from query select get relationship backref correlate \
    with_entities add_entity count exists of_type get_for_model get_for_models connect disconnect send listens_for aliased \
    debug info warning error exception";
const UNSEEN: &str = "may be given any value through its model";

fn open(eval: &mut Evaluator, target: Target, span: Span) {
    eval.assign_to_model(target, Assigned::Document(Stored::Unknown(UNSEEN.into())), span);
}

fn assign(eval: &mut Evaluator, target: Target, value: &Value, span: Span) {
    let document = eval.as_document(value, &target, &[], span);
    eval.assign_to_model(target, Assigned::Document(document), span);
}

/// Code that is not followed may give a value to the JSON fields that `is_reached` picks.
fn open_fields(eval: &mut Evaluator, model: &Rc<Model>, span: Span, is_reached: impl Fn(&Name) -> bool) {
    for member in model.line().flat_map(|owner| &owner.members).filter(|member| is_reached(&member.attribute)) {
        if let Some(target) = document_target(eval, model, &member.attribute, span) {
            open(eval, target, span);
        }
    }
}

pub(super) fn open_model(eval: &mut Evaluator, model: &Rc<Model>, span: Span) {
    open_fields(eval, model, span, |_| true);
}

/// What SQLAlchemy stores for a value of an enum column.
fn stored_choice(eval: &mut Evaluator, by_name: Option<&Rc<ClassValue>>, value: &Value) -> Option<Name> {
    if let Some(class) = by_name {
        for (name, ..) in assignments(&class.class.body) {
            let Some(member) = eval.lookup_in(class.scope, name) else { continue };
            // An alias is stored as the first member that has its value.
            if member.same(value) || member.as_key().is_some_and(|own| Some(own) == value.as_key()) {
                return Some(name.clone());
            }
        }
    }
    value.known_str().map(Name::from)
}

/// One attribute is given a value. With no `model`, it may be that of any.
fn store(eval: &mut Evaluator, model: Option<&Rc<Model>>, name: &str, value: &Value, span: Span) {
    let found = model.filter(|_| !is_revision(eval)).and_then(|model| find(model, name));
    let Some((owner, member)) = found else {
        if model.is_none_or(|model| !model.is_known || is_revision(eval)) && eval.may_be_document(name) {
            assign(eval, Target::Attribute(name.into()), value, span);
        }
        return;
    };
    match &member.kept {
        Kept::Nothing => {}
        Kept::Document(_) => target(eval, owner, member, span).into_iter().for_each(|to| assign(eval, to, value, span)),
        Kept::Alias(_) => run_setter(eval, owner, name, value, span),
        Kept::Choice(by_name) => {
            let is_sure = is_meant(eval) && eval.context.handled.is_empty() && !eval.decisions.is_replaceable(value);
            if is_sure
                && (eval.stack.len() == 1 || eval.context.path.is_empty())
                && let Some(constant) = stored_choice(eval, by_name.as_ref(), value)
                && let Some(target) = target(eval, owner, member, span)
            {
                eval.assign_to_model(target, Assigned::Constant(constant), span);
            }
        }
    }
}

fn run_setter(eval: &mut Evaluator, model: &Rc<Model>, name: &str, value: &Value, span: Span) {
    let Some(class) = &model.class else { return };
    let setter = eval.own_classes(class).find_map(|own| {
        own.class.body.iter().find_map(|member| match member {
            Stmt::Function(method) if method.name == name && method.is_decorated(&["setter"]) => Some((own, method)),
            _ => None,
        })
    });
    let Some((own, setter)) = setter else { return };
    if let Value::Function(setter) = eval.within(own.scope, |eval| eval.closure(setter)) {
        let arguments = Arguments::of([instance(eval, model, false), value.clone()]);
        eval.with_own_steps(|eval| eval.enter_task(&setter, arguments, span));
    }
}

/// A dict of attributes and their values, or a list of such dicts.
fn store_rows(eval: &mut Evaluator, model: Option<&Rc<Model>>, rows: &Value, span: Span) {
    for (_, rows) in rows.alternatives().filter(|(_, rows)| !rows.is_absent()) {
        let all =
            eval.list(rows).map_or_else(|| vec![rows.clone()], |list| [&list.items[..], list.rest.as_slice()].concat());
        for (_, row) in all.iter().flat_map(Value::alternatives) {
            let record = eval.record(row);
            for entry in record.iter().flat_map(|record| record.present()) {
                // An enum's constant is a fault only if it is sure to be stored.
                let is_choice = model
                    .and_then(|model| find(model, &entry.key))
                    .is_some_and(|(_, member)| matches!(member.kept, Kept::Choice(_)));
                if entry.presence == Presence::Always || !is_choice {
                    store(eval, model, &entry.key, &entry.value, entry.span);
                }
            }
            if let Some(model) =
                model.filter(|_| record.is_none_or(|record| record.open.is_some() || record.base.is_some()))
            {
                open_model(eval, model, span);
            }
        }
    }
}

/// The keywords with which an instance is made.
pub(super) fn store_keywords(eval: &mut Evaluator, model: &Rc<Model>, arguments: &Arguments, span: Span) {
    for (name, at, value) in &arguments.keywords {
        store(eval, Some(model), name, value, *at);
    }
    if arguments.open || !arguments.positional.is_empty() {
        open_fields(eval, model, span, |name| arguments.keyword(name).is_none());
    }
}

/// A method of a query, or with no `model`, of something that may be one.
pub(super) fn store_arguments(
    eval: &mut Evaluator,
    model: Option<&Rc<Model>>,
    name: &str,
    arguments: &Arguments,
    span: Span,
) {
    // Django's `values` selects.
    if !is_among(name, STORING) || name == "values" && model.is_some_and(|model| model.orm == Orm::Django) {
        return;
    }
    for (keyword, at, value) in &arguments.keywords {
        if is_among(keyword, DICTS) && model.is_none_or(|model| find(model, keyword).is_none()) {
            store_rows(eval, model, value, span);
        } else {
            store(eval, model, keyword, value, *at);
        }
    }
    // `update` is a method of dicts too, and `insert` one of lists.
    if model.is_some() || is_among(name, "values bulk_insert") {
        for rows in arguments.positional.iter().filter(|one| !matches!(one, Value::Int(_) | Value::Str(_))) {
            store_rows(eval, model, rows, span);
        }
    }
    if let Some(model) = model.filter(|_| arguments.open) {
        open_fields(eval, model, span, |name| arguments.keyword(name).is_none());
    }
}

/// `execute(insert(Order), rows)`.
pub(super) fn store_parameters(eval: &mut Evaluator, call: MethodCall) {
    let MethodCall { name, arguments, span, .. } = call;
    for (_, first) in
        arguments.positional.iter().take(usize::from(arguments.all().nth(1).is_some())).flat_map(Value::alternatives)
    {
        // An INSERT or an UPDATE selects nothing.
        if let Some(Declaration::Rows(Query { subject: Some(model), selected, .. })) = first.of()
            && selected.is_empty()
            && model.orm == Orm::Alchemy
            && (name.starts_with("exec") || name.starts_with("scalar"))
        {
            for rows in arguments.all().skip(1) {
                store_rows(eval, Some(model), rows, span);
            }
        }
    }
}

/// `owner.name = value`, where the owner is not an instance of a model that is known.
pub(super) fn store_in_any(eval: &mut Evaluator, owner: &Value, name: &str, value: &Value, span: Span) {
    if eval.has_document_models() && may_be_instance(eval, owner) {
        store(eval, None, name, value, span);
    }
}

pub(super) fn store_in_instance(eval: &mut Evaluator, model: &Rc<Model>, name: &str, value: &Value, span: Span) {
    store(eval, Some(model), name, value, span);
}

/// Whether a value that has no model may be an instance of one: it is unknown, or is `self` in a mixin.
fn may_be_instance(eval: &mut Evaluator, value: &Value) -> bool {
    match (value, eval.object(value).and_then(|object| object.class.clone())) {
        (Value::Unknown(_), _) => true,
        (Value::Ref(_), Some(class)) => {
            eval.own_classes(&class).all(|own| eval.lookup_in(own.scope, &"__init__".into()).is_none())
                && eval.program.has_subclass(&class.class.name)
        }
        _ => false,
    }
}

/// `self.data` in a mixin or an abstract model.
pub(super) fn attribute_of_mixin(eval: &mut Evaluator, owner: &Value, name: &Name) -> Option<Value> {
    let is_one = eval.has_document_models() && may_be_instance(eval, owner) && eval.may_be_document(name);
    let is_set = eval.slot(owner, name).is_some_and(|value| eval.record(&value).is_some());
    let is_method = |eval: &mut Evaluator| {
        let class = eval.object(owner).and_then(|object| object.class.clone());
        let member = class.and_then(|class| eval.own_classes(&class).find_map(|own| eval.lookup_in(own.scope, name)));
        member.is_some_and(|member| !member.is::<Declaration>() && !matches!(member, Value::Unknown(_)))
    };
    (is_one && !is_set && !is_method(eval) && model_of_instance(eval, owner).is_none())
        .then(|| eval.document_of(Target::Attribute(name.clone()), Vec::new()))
}

/// A call of something that may be a model, or that is handed one and may make its instances.
pub(super) fn any_call(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    if !eval.has_document_models() {
        return None;
    }
    match callee {
        Value::Unknown(_) if eval.unknowns.owner_of(callee).is_none() => {
            for (name, at, value) in &arguments.keywords {
                store(eval, None, name, value, *at);
            }
        }
        Value::Function(own) if own.function.is_decorated(&["classmethod"]) => {
            lend_models(eval, arguments.all().skip(1), span)
        }
        Value::Class(_) | Value::Function(_) => lend_models(eval, arguments.all(), span),
        Value::External(name) if !ONLY_READING.iter().any(|package| name.starts_with(package)) => {
            lend_to(eval, name.rsplit('.').next().unwrap_or(name), arguments, span)
        }
        _ => {}
    }
    None
}

fn lend_to(eval: &mut Evaluator, function: &str, arguments: &Arguments, span: Span) {
    if !is_among(function, NOT_STORING) && !function.ends_with("Field") && !function.ends_with("Key") {
        lend_models(eval, arguments.all(), span);
    }
}

/// Whoever is handed a model's class may make instances of it, with any values.
fn lend_models<'v>(eval: &mut Evaluator, arguments: impl Iterator<Item = &'v Value>, span: Span) {
    for (_, argument) in arguments.flat_map(Value::alternatives) {
        let model = match (argument, argument.of()) {
            (Value::Class(class), _) => eval.with_own_steps(|eval| model_of(eval, class)),
            (_, Some(Declaration::Table(table))) => Some(table.clone()),
            _ => continue,
        };
        if let Some(model) = model {
            open_model(eval, &model, span);
        }
    }
}

/// A method that no class of the estate defines, of something that is no query.
pub(super) fn any_method(eval: &mut Evaluator, call: MethodCall) {
    if !eval.has_document_models() {
        return;
    }
    let MethodCall { receiver, name, arguments, span, .. } = call;
    lend_to(eval, name, arguments, span);
    if name == "populate_obj" {
        if let Some(model) = model_of_instance(eval, &arguments.given(0, "obj")) {
            open_model(eval, &model, span);
        }
    } else if name == "model" {
        // A manager's or a repository's `self.model(…)`.
        for (name, at, value) in &arguments.keywords {
            store(eval, None, name, value, *at);
        }
    } else if let Some(model) = model_of_instance(eval, receiver) {
        store_arguments(eval, Some(&model), name, arguments, span);
    } else {
        store_arguments(eval, None, name, arguments, span);
        // `customer.orders.create(**values)` is of the model whose rows go by that name.
        let is_untold = |value: &Value| eval.record(value).is_none_or(|record| !record.is_exact());
        let dicts = arguments.keywords.iter().filter(|(name, ..)| is_among(name, DICTS));
        let is_open = arguments.open || dicts.map(|(.., value)| value).chain(&arguments.positional).any(is_untold);
        if let Some(rows) = call.hint.filter(|_| is_open && is_among(name, STORING) && name != "save") {
            open(eval, Target::Attribute(rows_key(rows)), span);
        }
    }
}

/// Whether a form or a serializer may store a field that it does not list.
fn adds_values(eval: &mut Evaluator, class: &Rc<ClassValue>) -> bool {
    let has_source = |field: &Expr| {
        let ExprKind::Call(_, arguments) = &field.kind else { return false };
        let has =
            |wanted: &str| arguments.iter().any(|one| matches!(one, Argument::Keyword(name, ..) if name == wanted));
        has("source") && !has("read_only")
    };
    eval.own_classes(class).flat_map(|own| &own.class.body).any(|member| match member {
        Stmt::Function(method) => {
            is_among(&method.name, "create update save validate to_internal_value run_validation")
        }
        Stmt::Assign { value, .. } => has_source(value),
        _ => false,
    })
}

/// A form, a serializer, an admin or a factory that names a model may store any value in the fields that it lists.
pub(super) fn read_class(eval: &mut Evaluator, class: &Rc<ClassValue>) {
    if !eval.has_document_models() {
        return;
    }
    let meta =
        if let Some(Value::Class(meta)) = eval.lookup_in(class.scope, &"Meta".into()) { Some(meta) } else { None };
    for own in [Some(class), meta.as_ref()].into_iter().flatten() {
        let listed = |eval: &mut Evaluator, name: &str| {
            let list = eval.lookup_in(own.scope, &name.into()).filter(|list| eval.list(list).is_some())?;
            labels_in(eval, &list, own.class.span).exact()
        };
        for (name, at, _) in assignments(&own.class.body) {
            let named = eval.lookup_in(own.scope, name).filter(|_| name.contains("model") || name == "queryset");
            let model = match (&named, named.as_ref().and_then(Value::of)) {
                (Some(Value::Class(named)), _) => model_of(eval, named),
                // A view makes a form of its own.
                (_, Some(Declaration::Rows(query))) if eval.lookup_in(own.scope, &"fields".into()).is_some() => {
                    query.subject.clone()
                }
                _ => None,
            };
            let Some(model) = model else { continue };
            if adds_values(eval, class) {
                open_model(eval, &model, at);
                continue;
            }
            let fields = listed(eval, "fields").filter(|_| !eval.program.has_subclass(&class.class.name));
            let fixed =
                [listed(eval, "exclude"), listed(eval, "read_only_fields")].map(Option::unwrap_or_default).concat();
            open_fields(eval, &model, at, |name| {
                fields.as_ref().is_none_or(|all| all.contains(name)) && !fixed.contains(name)
            });
        }
    }
    // `class OrderAdmin(ModelView, model=Order)`.
    let Some(scope) = eval.scopes[class.scope].parent else { return };
    for (_, option) in &class.class.options {
        let option = eval.in_scope(scope, option);
        lend_models(eval, [&option].into_iter(), class.class.span);
    }
}

/// A migration's default fills the rows that are there.
pub(super) fn fill_old_rows(eval: &mut Evaluator, field: &Field, column: &Name, span: Span) {
    if field.data_type.is_json() && is_revision(eval) {
        for default in field.defaults.iter() {
            let value = default_of(eval, default, span);
            if value != Stored::Plain {
                eval.assign_to_model(Target::Attribute(column.clone()), Assigned::Document(value), span);
            }
        }
    }
}
