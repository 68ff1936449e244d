//! The classes that list a Django model's fields by name: admins, forms, serializers, filters, views, and its own `Meta`.

use std::rc::Rc;

use seamcheck_model::frame::Label;
use seamcheck_model::operation::Unmapped;
use seamcheck_model::{Name, Span};

use super::instances::instance;
use super::lookups::{read_names, read_path};
use super::members::{find, lacking, read_member, related};
use super::models::Model;
use super::queries::whole;
use super::{Declaration, Orm, assignments};
use crate::libraries::labels::{label_of, labels_in, leaves_of};
use crate::libraries::listed::is_among;
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Argument, Expr, ExprKind};
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, Closure, Value};

/// An admin's lists of lookups, and those in which a name may also be its own member or its form's.
const ADMIN_LOOKUPS: &str = "search_fields ordering list_filter raw_id_fields autocomplete_fields list_editable \
    list_select_related date_hierarchy filter_horizontal filter_vertical";
const ADMIN_NAMES: &str = "list_display list_display_links readonly_fields fields";
const VIEW_LOOKUPS: &str = "filterset_fields ordering_fields search_fields ordering lookup_field";
const META_NAMES: &str = "fields exclude read_only_fields";
const OWN_LOOKUPS: &str = "ordering unique_together index_together get_latest_by";
/// The packages whose bases give a class no field that its `Meta` could list.
const PLAIN_BASES: [&str; 5] = ["django.", "rest_framework.", "django_filters.", "builtins.", "typing."];

fn member(eval: &mut Evaluator, class: &Rc<ClassValue>, name: &str) -> Option<Value> {
    eval.own_classes(class).find_map(|own| eval.lookup_in(own.scope, &name.into()))
}

fn django_model(eval: &mut Evaluator, value: &Value) -> Option<Rc<Model>> {
    whole(eval, value).filter(|model| model.orm == Orm::Django && !model.is_user)
}

fn has_base(eval: &mut Evaluator, class: &Rc<ClassValue>, test: impl Fn(&str) -> bool) -> bool {
    eval.ancestors(class).iter().any(|base| matches!(base, Value::External(name) if test(name)))
}

/// Whether all that it derives from is understood, and nothing derives from it.
fn stands_alone(eval: &mut Evaluator, class: &Rc<ClassValue>) -> bool {
    let is_plain = |base: &Value| match base {
        Value::External(name) => PLAIN_BASES.iter().any(|package| name.starts_with(package)),
        _ => matches!(base, Value::Class(_)),
    };
    eval.ancestors(class).iter().all(is_plain) && !eval.program.has_subclass(&class.class.name)
}

/// Each list that a class's own body gives under one of `names`, with its place.
fn lists(eval: &mut Evaluator, class: &ClassValue, names: &str) -> Vec<(Name, Value, Span)> {
    let own = assignments(&class.class.body).filter(|(name, ..)| is_among(name, names));
    own.filter_map(|(name, _, value)| Some((name.clone(), eval.lookup_in(class.scope, name)?, value.span))).collect()
}

/// A name that is an attribute of the model, unless the class that lists it has a member of that name.
fn read_listed(eval: &mut Evaluator, class: &Rc<ClassValue>, model: &Rc<Model>, label: &Label, how: Unmapped) {
    if label.name.contains("__") {
        return read_path(eval, model, label, label.span, false);
    }
    if member(eval, class, &label.name).is_none()
        && !read_member(eval, model, &label.name, label.span)
        && related(eval, model, &label.name).is_none()
        && label.name != "url"
    {
        lacking(eval, model, &label.name, label.span, if label.sure { how } else { Unmapped::Read });
    }
}

fn read_admin(eval: &mut Evaluator, class: &Rc<ClassValue>, model: &Rc<Model>) {
    // Staff may type anything into its form.
    super::stores::open_model(eval, model, class.class.span);
    let is_sure = stands_alone(eval, class);
    for (_, list, span) in lists(eval, class, ADMIN_LOOKUPS) {
        read_names(eval, model, &list, span, is_sure);
    }
    let has_form = ["form", "get_form", "add_form"].iter().any(|name| member(eval, class, name).is_some());
    let how = if is_sure && !has_form { Unmapped::Missing } else { Unmapped::Doubted };
    let mut named = Vec::from_iter(lists(eval, class, ADMIN_NAMES).into_iter().map(|(_, list, span)| (list, span)));
    for (_, sets, span) in lists(eval, class, "fieldsets") {
        for (options, _) in leaves_of(eval, &sets, span) {
            named.extend(eval.record(&options).and_then(|record| Some((record.entry("fields")?.value.clone(), span))));
        }
    }
    for (list, span) in named {
        for label in labels_in(eval, &list, span).list {
            read_listed(eval, class, model, &label, how);
            // A column that the admin works out is handed each instance.
            if let Some(method @ Value::Function(_)) = member(eval, class, &label.name) {
                let arguments = Arguments::of([eval.unknown(), any_instance(eval, model)]);
                eval.with_own_steps(|eval| eval.call(&method, arguments, label.span));
            }
        }
    }
}

/// Whoever made its query may have annotated it, and a serializer may be given a dict.
fn any_instance(eval: &mut Evaluator, model: &Model) -> Value {
    instance(eval, &Model { has_extras: true, ..model.clone() }, true)
}

/// The models that `@admin.register(…)` or an inline's `model` names.
fn admin_models(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Vec<Rc<Model>> {
    if !has_base(eval, class, |base| base.contains("dmin") || base.ends_with("Inline")) {
        return Vec::new();
    }
    let mut named = Vec::from_iter(member(eval, class, "model"));
    for decorator in class.class.decorators.iter().filter(|one| one.last_name().is_some_and(|name| name == "register"))
    {
        let (ExprKind::Call(_, arguments), Some(scope)) = (&decorator.kind, eval.scopes[class.scope].parent) else {
            continue;
        };
        named.extend(arguments.iter().filter_map(Argument::positional).map(|model| eval.in_scope(scope, model)));
    }
    named.iter().filter_map(|model| django_model(eval, model)).collect()
}

/// `admin.site.register(Order, OrderAdmin)`.
pub(super) fn register(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if let ("register", [model, Value::Class(admin)]) = (call.name.as_str(), &call.arguments.positional[..])
        && let Some(model) = django_model(eval, model)
        && has_base(eval, admin, |base| base.contains("dmin"))
    {
        read_admin(eval, admin, &model);
    }
    None
}

/// The `Meta` of a form, a serializer or a filter, and the model that it names.
fn meta_of(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<(Rc<ClassValue>, Rc<Model>)> {
    let Value::Class(meta) = member(eval, class, "Meta")? else { return None };
    let model = member(eval, &meta, "model")?;
    Some((meta, django_model(eval, &model)?))
}

fn keyword<'e>(call: &'e Expr, wanted: &str) -> Option<&'e Expr> {
    let ExprKind::Call(_, arguments) = &call.kind else { return None };
    arguments.iter().find_map(|one| match one {
        Argument::Keyword(name, _, value) if name == wanted => Some(value),
        _ => None,
    })
}

/// Reads each attribute on the way of a serializer's `source="customer.name"`.
fn read_source(eval: &mut Evaluator, model: &Rc<Model>, source: &Label) {
    let (mut model, mut start) = (model.clone(), source.span.start);
    for step in source.name.split('.').filter(|_| source.span.range().len() == source.name.len()) {
        let (at, next) = (Span { start, end: start + step.len() as u32, ..source.span }, related(eval, &model, step));
        if !read_member(eval, &model, step, at) && next.is_none() {
            lacking(eval, &model, step, at, Unmapped::Read);
        }
        let Some((next, _)) = next else { return };
        (model, start) = (next, at.end + 1);
    }
}

fn read_meta(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<()> {
    let (meta, model) = meta_of(eval, class)?;
    let is_serializer = has_base(eval, class, |base| base.starts_with("rest_framework.serializers."));
    let is_form = has_base(eval, class, |base| base.ends_with(".ModelForm"));
    if !is_serializer && !is_form && !has_base(eval, class, |base| base.ends_with(".FilterSet")) {
        return None;
    }
    // With one of these, the list may be changed, or never be used.
    let is_plain =
        ["get_fields", "get_field_names", "to_representation"].iter().all(|own| member(eval, class, own).is_none());
    let stands_alone = stands_alone(eval, class);
    for (name, list, span) in lists(eval, &meta, META_NAMES) {
        // Only `fields` is sure to be held against the model.
        let how = match (stands_alone && name != "exclude", is_plain && name == "fields") {
            (true, true) => Unmapped::Missing,
            (true, false) => Unmapped::Read,
            (false, _) => Unmapped::Doubted,
        };
        for label in labels_in(eval, &list, span).list {
            // A form's own field is saved to the model's of that name. If there is none, the form may save it itself.
            if is_form
                && member(eval, class, &label.name).is_some()
                && !read_member(eval, &model, &label.name, label.span)
            {
                lacking(eval, &model, &label.name, label.span, Unmapped::Doubted);
            }
            read_listed(eval, class, &model, &label, how);
        }
    }
    for (name, at, field) in assignments(&class.class.body).filter(|_| is_serializer) {
        let is_field = field.last_name().is_some_and(|kind| kind.ends_with("Field") || kind.ends_with("Serializer"));
        let is_computed = field.last_name().is_some_and(|kind| is_among(kind, "SerializerMethodField HiddenField"));
        match keyword(field, "source").map(|source| eval.in_scope(class.scope, source)) {
            _ if !is_field || is_computed || keyword(field, "write_only").is_some() => {}
            Some(source) => drop(label_of(eval, &source).map(|source| read_source(eval, &model, &source))),
            None if find(&model, name).is_some() => drop(read_member(eval, &model, name, at)),
            None => lacking(eval, &model, name, at, Unmapped::Doubted),
        }
    }
    Some(())
}

/// Reads the fields that a class lists.
pub(super) fn read_class(eval: &mut Evaluator, class: &Rc<ClassValue>) {
    if class.class.bases.is_empty() {
        return;
    }
    for model in admin_models(eval, class) {
        read_admin(eval, class, &model);
    }
    read_meta(eval, class);
    if let Some(Declaration::Rows(query)) = eval.lookup_in(class.scope, &"queryset".into()).as_ref().and_then(Value::of)
        && let Some(model) = query.subject.as_ref().filter(|model| model.orm == Orm::Django)
    {
        for (_, list, span) in lists(eval, class, VIEW_LOOKUPS) {
            for label in labels_in(eval, &list, span).list {
                read_path(eval, model, &label, span, false);
            }
        }
    }
}

/// The fields that a model's own `Meta` names.
pub(super) fn read_own_meta(eval: &mut Evaluator, class: &ClassValue, model: &Rc<Model>) {
    if let (Orm::Django, Some(Value::Class(meta))) = (model.orm, eval.lookup_in(class.scope, &"Meta".into())) {
        for (_, list, span) in lists(eval, &meta, OWN_LOOKUPS) {
            read_names(eval, model, &list, span, true);
        }
    }
}

/// The model whose instance a framework hands to a function, and the parameter that takes it.
fn handed_instance(eval: &mut Evaluator, closure: &Closure) -> Option<(Rc<Model>, Name)> {
    let function = &closure.function;
    if let Some(sender) = function.decorators.iter().find_map(|decorator| keyword(decorator, "sender")) {
        let sender = eval.in_scope(closure.outer_scope(), sender);
        return Some((django_model(eval, &sender)?, "instance".into()));
    }
    let class = eval.scopes[closure.class_scope?].class.clone().filter(|class| !class.class.bases.is_empty())?;
    let [_, parameter] = &function.parameters[..] else { return None };
    let is_computed = |field: &str| {
        let mut fields = assignments(&class.class.body);
        fields.any(|(name, _, value)| {
            name == field && value.last_name().is_some_and(|kind| kind == "SerializerMethodField")
        })
    };
    if function.name != "to_representation" && !function.name.strip_prefix("get_").is_some_and(is_computed) {
        return None;
    }
    Some((meta_of(eval, &class)?.1, parameter.name.clone()))
}

/// A signal's receiver and a serializer's method are each handed an instance.
pub(super) fn hand_instance(eval: &mut Evaluator, closure: &Rc<Closure>, arguments: &mut Arguments, _: usize) -> bool {
    if let Some((model, parameter)) = handed_instance(eval, closure) {
        arguments.replace(&parameter, &any_instance(eval, &model));
    }
    false
}
