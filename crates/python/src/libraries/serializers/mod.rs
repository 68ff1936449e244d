//! The serializers of Django's REST framework, and marshmallow's schemas. Each makes a dict of an object.
//!
//! [`declared`] works out which keys a class has. This file makes the dict, and runs the class's own hooks on it.

mod declared;
mod members;

use std::rc::Rc;

use seamcheck_model::{Name, Span};

use super::labels::labels_in;
use super::listed::Listed;
use super::structs::attribute_of;
use declared::{Library, declared, library_of};
use members::{Holds, Member};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::hooks::{Hooks, LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{ClassValue, Record, Value};

/// The slots in which a serializer keeps what it was made with, and how many others it is inside.
const OPTIONS: &str = "<serializer>";
const DEPTH: &str = "<depth>";

/// The arguments of either library's constructor that are modelled, or that have no bearing on the keys.
const ARGUMENTS: Listed = Listed(
    "instance data many partial context only exclude load_only dump_only unknown session transient load_instance \
     read_only required allow_null allow_empty source default label help_text",
);

#[derive(Clone, Debug, Default)]
struct Options {
    /// `None` if that cannot be told.
    is_many: Option<bool>,
    only: Option<Vec<Name>>,
    exclude: Vec<Name>,
    is_understood: bool,
}

impl LibraryValue for Options {}

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(extension);
    hooks.instance.push(new_serializer);
    hooks.method.push(initialise_base);
    hooks.unknown_method.push(serializer_method);
    hooks.attribute.push(data);
}

/// Flask's extension has the library's classes as its attributes.
fn extension(_: &mut Evaluator, name: &str, _: &Arguments, _: Span) -> Option<Value> {
    (name == "flask_marshmallow.Marshmallow").then(|| Value::External("flask_marshmallow".into()))
}

fn options_of(eval: &mut Evaluator, arguments: &Arguments, span: Span) -> Options {
    let is_many = arguments.keyword("many").map_or((!arguments.open).then_some(false), |flag| eval.truth(flag));
    let mut options = Options { is_many, is_understood: ARGUMENTS.covers(arguments, 2), ..Options::default() };
    for name in ["only", "exclude", "load_only"] {
        let Some(listed) = arguments.keyword(name).filter(|listed| !listed.is_absent()) else { continue };
        match labels_in(eval, listed, span).exact() {
            Some(names) if name == "only" => options.only = Some(names),
            Some(names) => options.exclude.extend(names),
            // Any key may be left out, so none is sure.
            None => options.is_many = None,
        }
    }
    options
}

/// What the library's `__init__` does.
fn initialise(eval: &mut Evaluator, serializer: &Value, arguments: &Arguments, span: Span) {
    let options = options_of(eval, arguments, span);
    for (name, _, value) in arguments.keywords.iter().filter(|(name, ..)| name == "data" || name == "context") {
        eval.escape(value, span, &format!("a serializer's `{name}`"));
    }
    if let Some(data) = arguments.positional.get(1) {
        eval.escape(data, span, "a serializer's `data`");
    }
    let instance = arguments.given(0, "instance");
    pass_on(eval, &instance, span);
    eval.change_object(serializer, |object| {
        object.set(OPTIONS, options.into());
        object.set("<instance>", instance);
    });
}

/// Which keys of a row or a message a serializer takes is not followed.
fn pass_on(eval: &mut Evaluator, source: &Value, span: Span) {
    let one = if eval.contents(source).is_some() { eval.some_item(source, span) } else { source.clone() };
    eval.note_spread(&one, span);
}

fn new_serializer(eval: &mut Evaluator, class: &Rc<ClassValue>, arguments: &Arguments, span: Span) -> Option<Value> {
    let library = library_of(eval, class)?;
    let serializer = eval.bare_instance(class);
    let Some(own) = eval.class_member(&serializer, &"__init__".into(), span) else {
        initialise(eval, &serializer, arguments, span);
        return Some(serializer);
    };
    eval.change_object(&serializer, |object| object.set(OPTIONS, Options::default().into()));
    eval.call(&own, arguments.clone(), span);
    // The REST framework takes `many` before `__init__` sees it.
    if library == Library::Rest
        && let Some(mut options) = eval.slot(&serializer, OPTIONS).and_then(|own| own.of::<Options>().cloned())
    {
        options.is_many = options_of(eval, arguments, span).is_many;
        eval.change_object(&serializer, |object| object.set(OPTIONS, options.into()));
    }
    Some(serializer)
}

/// `super().__init__(…)` in a serializer of the estate's.
fn initialise_base(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if !matches!(receiver, Value::Super(_)) || name != "__init__" {
        return None;
    }
    eval.slot(receiver, OPTIONS)?;
    if eval.class_member(receiver, name, span).is_some() {
        return None;
    }
    initialise(eval, receiver, arguments, span);
    Some(Value::None)
}

fn serializer_of(eval: &mut Evaluator, value: &Value) -> Option<(Value, Rc<ClassValue>, Options)> {
    let options = eval.slot(value, OPTIONS)?.of::<Options>()?.clone();
    let own = if let Value::Super(proxy) = value { &proxy.receiver } else { value };
    Some((own.clone(), eval.object(own)?.class.clone()?, options))
}

fn data(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, _: Option<&Name>) -> Option<Value> {
    if name != "data" && name != "fields" {
        return None;
    }
    let (serializer, class, options) = serializer_of(eval, owner)?;
    // Whoever has its fields may add to them.
    if name == "fields" {
        eval.change_object(owner, |object| object.set(OPTIONS, Options { is_understood: false, ..options }.into()));
        return None;
    }
    if library_of(eval, &class) != Some(Library::Rest) || eval.class_member(owner, name, span).is_some() {
        return None;
    }
    let source = eval.slot(&serializer, "<instance>").filter(|source| !source.is_absent());
    let source = source.unwrap_or_else(|| eval.unknown());
    // The dicts inside it are the same ones each time, so a change to one of them lasts.
    let whole = eval.remembered(Some(&serializer), "<data>", |eval| {
        dump(eval, &serializer, &class, &source, options.is_many, span)
    });
    Some(eval.shallow_copy(&whole))
}

fn serializer_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if !matches!(name.as_str(), "to_representation" | "dump" | "dumps" | "jsonify") {
        return None;
    }
    let (serializer, class, options) = serializer_of(eval, receiver)?;
    if name == "to_representation" {
        return Some(record(eval, &serializer, &class, &arguments.given(0, "instance"), span));
    }
    let (source, many) = (arguments.given(0, "obj"), arguments.given(1, "many"));
    pass_on(eval, &source, span);
    let is_many = options.is_many.and_then(|own| if many.is_absent() { Some(own) } else { eval.truth(&many) });
    let dumped = dump(eval, &serializer, &class, &source, is_many, span);
    Some(match name.as_str() {
        "dump" => dumped,
        "dumps" => Value::Encoded(Rc::new(eval.shape(&dumped, span, 0))),
        _ => eval.call_external(&"flask.jsonify".into(), Arguments::of([dumped]), span),
    })
}

/// What a serializer makes of one object or of many, with the hooks of its class.
fn dump(
    eval: &mut Evaluator,
    serializer: &Value,
    class: &Rc<ClassValue>,
    source: &Value,
    is_many: Option<bool>,
    span: Span,
) -> Value {
    let library = library_of(eval, class);
    let Some(is_many) = is_many.filter(|is_many| !is_many || !declared::has_own_list(eval, class)) else {
        return eval.unknown();
    };
    let mut one = if is_many { eval.some_item(source, span) } else { source.clone() };
    if matches!(one, Value::Unset) {
        one = eval.unknown();
    }
    if library == Some(Library::Rest) {
        let made = eval.call_method(serializer, &"to_representation".into(), Arguments::of([one]), span, None);
        return if is_many { eval.list_of(made) } else { made };
    }
    let (hooks, has_pre_dump) = declared::dump_hooks(eval, class);
    let seen = if has_pre_dump { eval.unknown() } else { one.clone() };
    let mut made = record(eval, serializer, class, &seen, span);
    // Those for one object run first, and then those for the whole.
    for is_for_whole in [false, true] {
        if is_for_whole && is_many {
            made = eval.list_of(made);
        }
        for hook in hooks.iter().filter(|hook| hook.is_for_whole == is_for_whole) {
            let original = hook.takes_original.then(|| if is_for_whole { source.clone() } else { one.clone() });
            let mut arguments = Arguments::of([serializer.clone(), made].into_iter().chain(original));
            arguments.keywords.push(("many".into(), span, Value::Bool(is_many)));
            made = eval.enter_task(&hook.method, arguments, span);
        }
    }
    made
}

/// The dict of a serializer's fields.
fn record(eval: &mut Evaluator, serializer: &Value, class: &Rc<ClassValue>, source: &Value, span: Span) -> Value {
    let depth = if let Some(Value::Int(depth)) = eval.slot(serializer, DEPTH) { depth } else { 0 };
    let Some((_, _, options)) = serializer_of(eval, serializer) else { return eval.unknown() };
    if Bound::StructDepth.is_reached(depth as usize) || !eval.budget.has_steps() {
        return eval.unknown();
    }
    let Some(declared) = declared(eval, class) else { return eval.unknown() };
    let dict = eval.new_record(Record::new(class.class.span));
    // A schema leaves out a key that the dict which it is given does not have.
    let given = eval.record(source).filter(|given| given.is_exact() && declared.library == Library::Marshmallow);
    let mut is_whole = declared.is_whole && options.is_understood;
    for member in &declared.members {
        eval.budget.spend(1);
        let is_inner =
            |listed: &Name| listed.strip_prefix(member.name.as_str()).is_some_and(|rest| rest.starts_with('.'));
        let is_named = |listed: &Name| *listed == member.name || is_inner(listed);
        if options.exclude.contains(&member.name)
            || options.only.as_ref().is_some_and(|only| !only.iter().any(is_named))
        {
            continue;
        }
        if let (Some(given), Some((attribute, _))) = (&given, &member.attribute)
            && given.entry(attribute).is_none()
        {
            is_whole = false;
            continue;
        }
        let mut value = held(eval, serializer, member, source, depth, span);
        if options.only.iter().flatten().chain(&options.exclude).any(is_inner) {
            value = eval.unknown();
        }
        eval.put(&dict, &member.key.name, value, member.key.span);
    }
    if !is_whole {
        eval.open_up(&dict, class.class.span);
    }
    dict
}

/// What the dict has under a member's key.
fn held(eval: &mut Evaluator, serializer: &Value, member: &Member, source: &Value, depth: i64, span: Span) -> Value {
    let own = member.attribute.as_ref().map(|(name, at)| attribute_of(eval, source, name, *at, member.is_required));
    let own = own.filter(|own| !matches!(own, Value::Unset)).unwrap_or_else(|| eval.unknown());
    match &member.holds {
        Holds::Value => eval.unknown(),
        Holds::Method(name) => match eval.class_member(serializer, name, span) {
            Some(method) => eval.call(&method, Arguments::of([source.clone()]), span),
            None => eval.unknown(),
        },
        Holds::Nested { schema, arguments, is_list } => {
            let made = match schema {
                Value::Class(_) => eval.call(schema, arguments.clone(), span),
                Value::Function(_) => eval.call(schema, Arguments::default(), span),
                _ => schema.clone(),
            };
            let made = if let Value::Class(_) = made {
                eval.call(&made, arguments.clone(), span)
            } else {
                eval.shallow_copy(&made)
            };
            let Some((inner, class, mut options)) = serializer_of(eval, &made) else { return eval.unknown() };
            // The options of the field add to those of a schema that is made already.
            let outer = options_of(eval, arguments, span);
            options.is_many = options.is_many.zip(outer.is_many).map(|(own, outer)| own || outer || *is_list);
            options.exclude.extend(outer.exclude);
            options.only = outer.only.or(options.only);
            let is_many = options.is_many;
            eval.change_object(&inner, |object| {
                object.set(OPTIONS, options.into());
                object.set(DEPTH, Value::Int(depth + 1));
            });
            dump(eval, &inner, &class, &own, is_many, span)
        }
    }
}
