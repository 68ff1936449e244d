//! Dataclasses, attrs classes and pydantic models as payloads: dumping one, and making one from a message.

mod dump;
pub(super) mod field;
pub(super) mod layout;

use std::rc::Rc;

use seamcheck_model::{Access, Guard, Name, Primitive, Span, Text};

use crate::libraries::listed::Signature;
pub(super) use dump::fields_of;
use dump::{all_fields, dump_method};
use field::Field;
use layout::{Kind, Layout, layout_of};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Annotation;
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::hooks::{Annotated, Hooks, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Presence, Value};

/// The options of `model_validate` and its like that leave the same keys required.
const VALIDATE: Signature = Signature("obj * strict context from_attributes");

#[derive(Default)]
struct Validating {
    /// A method that only pydantic 2 has is taking in a message.
    by_version_2: bool,
}

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.instance.push(new_struct);
    hooks.method.push(class_method);
    hooks.unknown_method.push(struct_method);
    hooks.annotation.push(any_struct);
    hooks.fields.push(all_fields);
}

/// An instance of a class that has fields, and no `__init__` of the estate's.
fn new_struct(eval: &mut Evaluator, class: &Rc<ClassValue>, arguments: &Arguments, span: Span) -> Option<Value> {
    if eval.class_member(&Value::Class(class.clone()), &"__init__".into(), span).is_some() {
        return None;
    }
    if let Some(instance) = validated(eval, class, arguments, span, 0) {
        return Some(instance);
    }
    let layout = layout_of(eval, class)?;
    if eval.library_base(class).is_some() {
        return None;
    }
    // A dataclass, or something that is built like one.
    let is_understood = layout.is_understood() && layout.fields.iter().all(|field| field.is_understood);
    if is_understood && layout.fields.iter().all(|field| field.required && field.is_positional) {
        eval.note_arguments(arguments, layout.fields.len(), span);
    }
    let instance = eval.bare_instance(class);
    for field in &layout.fields {
        let value = match layout.argument(field, arguments) {
            _ if field.is_rewritten => eval.unknown(),
            Some(given) => given.clone(),
            None if arguments.open => eval.unknown(),
            None => continue,
        };
        // An ORM takes a store for a read of its column, at the place that has its name.
        let keyword = arguments.keywords.iter().find(|(name, ..)| name == field.name);
        eval.set_attribute(&instance, field.name, value, keyword.map_or(span, |(_, at, _)| *at));
    }
    eval.special(&instance, &["__post_init__", "__attrs_post_init__"], Vec::new(), span);
    Some(instance)
}

fn class_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    match call.receiver {
        Value::Class(_) if eval.class_member(call.receiver, call.name, call.span).is_none() => {
            struct_method(eval, call)
        }
        _ => None,
    }
}

fn any_struct(eval: &mut Evaluator, class: &Value, place: Annotated, _: Span) -> Option<Value> {
    match (class, place) {
        (Value::Class(class), Annotated::Whole) => some_struct(eval, class, 0),
        (Value::Class(class), Annotated::Item) => some_struct(eval, class, 1),
        _ => None,
    }
}

/// The methods that pydantic and `NamedTuple` give to a class and to its instances.
pub(super) fn struct_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    let class =
        if let Value::Class(class) = receiver { class.clone() } else { eval.object(receiver)?.class.clone()? };
    let own = if let Value::Super(proxy) = receiver { &proxy.receiver } else { receiver };
    match (name.as_str(), own, arguments.positional.first()) {
        ("model_dump" | "dict" | "_asdict" | "model_dump_json" | "json", Value::Ref(_), None) => {
            dump_method(eval, own, name, arguments, span)
        }
        (
            "model_validate" | "from_orm" | "parse_obj" | "model_validate_json" | "parse_raw",
            Value::Class(_),
            Some(input),
        ) => {
            layout_of(eval, &class).filter(|layout| layout.is_model)?;
            if !VALIDATE.bind(arguments).is_understood() {
                eval.note_spread(input, span);
                let instance = validate(eval, &class, &Value::ANONYMOUS, span, 0);
                eval.admit_extras(&instance);
                return Some(instance);
            }
            let is_version_2 = name.starts_with("model_") && eval.holds_message(input);
            if is_version_2 {
                eval.entry_state_mut::<Validating>().by_version_2 = true;
            }
            let instance = eval.dispatch(input, |eval, input| validate(eval, &class, input, span, 0));
            if is_version_2 {
                eval.entry_state_mut::<Validating>().by_version_2 = false;
            }
            Some(instance)
        }
        _ => None,
    }
}

/// An instance of a model, from a message, a dict or anything else that its fields can be taken from.
pub(super) fn validate(eval: &mut Evaluator, class: &Rc<ClassValue>, input: &Value, span: Span, depth: usize) -> Value {
    let input = if matches!(input, Value::Raw(_)) { eval.decode(input, span) } else { input.clone() };
    if layout_of(eval, class).is_some_and(|layout| layout.kind == Kind::Root) {
        return validated(eval, class, &Arguments::of([input]), span, depth).unwrap_or_else(|| eval.unknown());
    }
    read_attributes(eval, class, &input, depth);
    let record = eval.record(&input);
    if eval.is_row(&input) {
        eval.note_spread(&input, span);
    }
    let own = record.iter().flat_map(|record| &record.entries).filter(|entry| entry.presence == Presence::Always);
    let arguments = Arguments {
        keywords: own.map(|entry| (entry.key.clone(), entry.span, entry.value.clone())).collect(),
        open: record.as_ref().is_none_or(|record| !record.is_exact()),
        mapping: Some(input).filter(|input| eval.is_message_part(input)),
        ..Arguments::default()
    };
    validated(eval, class, &arguments, span, depth).unwrap_or_else(|| eval.unknown())
}

/// A model that is made from an object reads an attribute for each of its fields.
pub(super) fn read_attributes(eval: &mut Evaluator, class: &Rc<ClassValue>, input: &Value, depth: usize) {
    if Bound::StructDepth.is_passed(depth) || !input.alternatives().any(|(_, one)| is_instance(eval, one)) {
        return;
    }
    let Some(layout) = layout_of(eval, class).filter(|own| own.is_model && own.is_understood() && !own.rewrites_input)
    else {
        return;
    };
    for field in layout.fields.iter().filter(|field| field.is_named) {
        let alias = field.aliases[0].as_ref();
        let name = alias.map_or_else(|| field.name.clone(), |alias| alias.as_str().into());
        let is_sure =
            field.required && (layout.is_version_2 || !field.may_be_none) && !(alias.is_some() && layout.takes_names);
        let value = attribute_of(eval, input, &name, alias.and_then(Text::first_span).unwrap_or(field.span), is_sure);
        if let Some(annotation) = field.annotation.filter(|own| !own.is_union && !field.is_rewritten_first)
            && let Value::Class(inner) =
                eval.in_scope(field.type_scope, annotation.item.as_ref().unwrap_or(&annotation.class))
        {
            let one = if annotation.item.is_some() { eval.some_item(&value, field.span) } else { value };
            read_attributes(eval, &inner, &one, depth + 1);
        }
    }
}

/// Whether a value is an object whose attributes may be reads, as those of an ORM's instance are.
fn is_instance(eval: &Evaluator, value: &Value) -> bool {
    matches!(value, Value::Library(_)) || eval.object(value).is_some_and(|object| object.class.is_some())
}

/// An attribute that a serializer takes from an object. Unless `is_sure`, it can do without.
pub(super) fn attribute_of(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, is_sure: bool) -> Value {
    eval.each(owner, |eval, owner| {
        if !is_instance(eval, owner) {
            return eval.unknown();
        }
        let handled = eval.context.handled.len();
        eval.context.handled.extend((!is_sure).then(|| "AttributeError".into()));
        let value = eval.attribute(owner, name, span);
        eval.context.handled.truncate(handled);
        value
    })
}

/// An instance of a pydantic model, or of any class with fields that is made from a message.
fn validated(
    eval: &mut Evaluator,
    class: &Rc<ClassValue>,
    arguments: &Arguments,
    span: Span,
    depth: usize,
) -> Option<Value> {
    let layout = layout_of(eval, class).filter(|layout| layout.is_model || arguments.mapping.is_some())?;
    let instance = eval.bare_instance(class);
    let is_plain = layout.is_understood() && !layout.rewrites_input && !Bound::StructDepth.is_passed(depth);
    if let Some(message) = &arguments.mapping
        && layout.kind != Kind::Root
        && (!is_plain || layout.fields.iter().any(|field| !field.is_named))
    {
        eval.note_spread(message, span);
    }
    // A model whose `Literal` does not fit raises, so its other fields are asked only of the messages that it fits.
    let (tags, others): (Vec<_>, Vec<_>) =
        layout.fields.iter().partition(|field| field.annotation.is_some_and(|own| !own.literals.is_empty()));
    for field in tags.into_iter().chain(others) {
        let value = match (layout.argument(field, arguments), &arguments.mapping) {
            (Some(given), _) => given.clone(),
            (None, Some(message)) if layout.kind == Kind::Root => message.clone(),
            (None, Some(message)) if is_plain && field.is_named && field.is_taken => {
                read_declared(eval, message, field, &layout)
            }
            (None, _) if arguments.open => eval.unknown(),
            (None, _) => continue,
        };
        let value = match field.annotation {
            // What sees the value first may make anything of it.
            _ if field.is_rewritten_first || !is_plain && !matches!(value, Value::Str(_)) => {
                eval.note_spread(&value, span);
                eval.unknown()
            }
            Some(annotation) if layout.is_model => converted(eval, &value, annotation, field.type_scope, depth),
            _ => value,
        };
        eval.set_attribute(&instance, field.name, value, span);
    }
    if layout.keeps_extras
        && (arguments.open
            || arguments.keywords.iter().any(|(name, ..)| layout.fields.iter().all(|field| field.name != name)))
    {
        eval.admit_extras(&instance);
    }
    Some(instance)
}

fn read_declared(eval: &mut Evaluator, message: &Value, field: &Field, layout: &Layout) -> Value {
    let name = Text::new(field.name, field.span);
    // In pydantic 1, `Optional[int]` with no default may be left out.
    let is_version_2 = layout.is_version_2 || eval.entry_state::<Validating>().is_some_and(|own| own.by_version_2);
    let may_be_none = layout.is_model && field.may_be_none && !is_version_2;
    let mut read = |key: Text, is_required: bool| {
        let (at, access) =
            (key.first_span().unwrap_or(field.span), if is_required { Access::Required } else { Access::Guarded });
        eval.field(message, &Value::text(key), access, at)
    };
    let part = match field.aliases[0].clone().filter(|alias| alias.as_str() != name.as_str()) {
        Some(alias) if layout.takes_names => any_of([read(alias, false), read(name, false)]),
        alias => read(alias.unwrap_or(name), field.required && !may_be_none && !layout.has_other_sources),
    };
    let literals = field
        .annotation
        .map(|own| own.literals.clone())
        .filter(|literals| layout.is_model && !literals.is_empty() && !field.is_rewritten_first);
    if let (Some(literals), Some((source, path))) = (literals, eval.part_of(&part)) {
        let fits = Guard::OneOf(path.clone(), literals);
        eval.assume(source, if field.required { fits } else { Guard::any([fits, Guard::Has(path).negated()]) });
    }
    part
}

/// What pydantic makes of a value for a field with this annotation.
pub(super) fn converted(
    eval: &mut Evaluator,
    value: &Value,
    annotation: &Annotation,
    scope: ScopeId,
    depth: usize,
) -> Value {
    let class = eval.in_scope(scope, annotation.item.as_ref().unwrap_or(&annotation.class));
    let span = annotation.class.span;
    eval.each(value, |eval, value| match &class {
        _ if value.is_absent() => value.clone(),
        Value::Class(class) if layout_of(eval, class).is_some_and(|layout| layout.is_model) => {
            if annotation.is_union || Bound::StructDepth.is_reached(depth) {
                eval.note_spread(value, span);
                return if eval.object(value).is_some() { value.clone() } else { eval.unknown() };
            }
            let item = if annotation.item.is_some() { eval.some_item(value, span) } else { value.clone() };
            let item = eval.each(&item, |eval, item| {
                let is_made = eval.object(item).is_some_and(|object| object.class.is_some());
                if is_made { item.clone() } else { validate(eval, class, item, span, depth + 1) }
            });
            if annotation.item.is_some() { eval.list_of(item) } else { item }
        }
        // It converts, so what was given says nothing of the type that is dumped.
        _ if matches!(value, Value::Str(_)) && annotation.is(&["int", "float"]) => Value::Number(Primitive::Number),
        _ if matches!(value, Value::Str(_)) && annotation.is(&["bool"]) => eval.unknown(),
        _ if matches!(value, Value::Int(_) | Value::Number(_)) && !annotation.is(&["int", "float"]) => eval.unknown(),
        _ => value.clone(),
    })
}

/// Any instance of a class with fields. A default is only a guess at what a field holds.
fn some_struct(eval: &mut Evaluator, class: &Rc<ClassValue>, depth: usize) -> Option<Value> {
    let layout = layout_of(eval, class).filter(|layout| !layout.is_foreign && !Bound::StructDepth.is_reached(depth))?;
    let instance = eval.bare_instance(class);
    for field in &layout.fields {
        eval.budget.spend(1);
        let literal = field.annotation.and_then(|own| if let [only] = &own.literals[..] { Some(only) } else { None });
        let assigned = eval.lookup_in(field.scope, field.name);
        let default = if field.required { None } else { assigned };
        let value = match (literal, field.annotation.filter(|own| !own.is_union && eval.budget.has_steps())) {
            (Some(literal), _) => Some(Value::text(Text::new(literal, field.span))),
            (None, Some(annotation)) => {
                match eval.in_scope(field.type_scope, annotation.item.as_ref().unwrap_or(&annotation.class)) {
                    Value::Class(inner) if annotation.item.is_some() => {
                        some_struct(eval, &inner, depth + 1).map(|item| eval.list_of(item))
                    }
                    Value::Class(inner) => some_struct(eval, &inner, depth + 1),
                    _ => None,
                }
            }
            (None, None) => None,
        };
        let value = value.or_else(|| eval.decisions.as_replaceable(default?)).unwrap_or_else(|| eval.unknown());
        eval.set_attribute(&instance, field.name, value, field.span);
    }
    if layout.keeps_extras || eval.program.has_subclass(&class.class.name) {
        eval.admit_extras(&instance);
    }
    Some(instance)
}
