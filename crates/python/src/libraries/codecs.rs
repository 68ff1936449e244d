//! Avro's writers, which fill in a schema's defaults and refuse a record that lacks any other field. The codecs that
//! keep a payload as it is are in `formats.toml`.

use std::rc::Rc;

use seamcheck_model::{Cause, Doubt, Key, Shape, Span};

use super::listed::Signature;
use seamcheck_eval::Evaluator;
use seamcheck_eval::calls::apply::UNLISTED;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{Record, Value};

const SCHEMALESS: Signature = Signature("fo schema record * strict strict_allow_default disable_tuple_notation");

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(fastavro_writer);
    hooks.call.push(registry_serializer);
    hooks.unknown_method.push(datum_writer);
}

fn write(eval: &mut Evaluator, stream: &Value, payload: Value, span: Span) -> Value {
    eval.call_method(stream, &"write".into(), Arguments::of([payload]), span, None);
    Value::None
}

fn fastavro_writer(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    if !name.starts_with("fastavro.") || !name.ends_with(".schemaless_writer") {
        return None;
    }
    let given = SCHEMALESS.bind(arguments);
    let payload = if given.is_understood() {
        encoded(eval, &given.get("record"), &given.get("schema"), span)
    } else {
        let doubt = Doubt::new(Cause::Open, "what an option does to the payload is not modelled").at(span);
        Value::Encoded(Rc::new(eval.shape(&given.get("record"), span, 0).unsure(&doubt)))
    };
    Some(write(eval, &given.get("fo"), payload, span))
}

fn registry_serializer(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    let Value::Ref(_) = callee else { return None };
    let serializer =
        eval.object(callee).filter(|own| own.library_type.as_deref() == Some("Confluent.AvroSerializer"))?;
    if serializer.get(UNLISTED).is_some() || serializer.class.is_some() {
        return None;
    }
    let mut record = arguments.given(0, "obj");
    if let Some(convert) = serializer.get("convert") {
        record = eval.call(convert, Arguments::of([record]), span);
    }
    Some(encoded(eval, &record, &Value::Unset, span))
}

/// Apache's own `DatumWriter(schema).write(datum, encoder)`.
fn datum_writer(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, .. } = call;
    if name != "write" || eval.object(receiver)?.library_type.as_deref() != Some("Avro.Writer") {
        return None;
    }
    let payload = encoded(eval, &arguments.given(0, "datum"), &Value::Unset, span);
    Some(write(eval, &arguments.given(1, "encoder"), payload, span))
}

fn encoded(eval: &mut Evaluator, record: &Value, schema: &Value, span: Span) -> Value {
    eval.each(record, |eval, record| {
        let shape = eval.shape(record, span, 0);
        let exact = fields(eval, schema).map(|fields| by_schema(eval, &shape, &fields, span));
        Value::Encoded(Rc::new(exact.unwrap_or_else(|| shape.with_defaults(span))))
    })
}

/// The fields of a record's schema, if all are known.
fn fields(eval: &Evaluator, schema: &Value) -> Option<Vec<Rc<Record>>> {
    let fields = eval.list(&eval.record(schema)?.entry("fields")?.value).filter(|list| list.rest.is_none())?;
    let is_named = |field: &Rc<Record>| field.entry("name").is_some_and(|name| name.value.known_str().is_some());
    fields.items.iter().map(|field| eval.record(field).filter(is_named)).collect()
}

/// Whether a writer has to give a field: it has no default, and cannot be null.
fn is_required(eval: &Evaluator, field: &Record) -> bool {
    let is_never_null =
        |kind: &Value| kind.known_str().is_some_and(|name| name != "null") || eval.record(kind).is_some();
    let kinds = field.entry("type").map(|kind| match eval.list(&kind.value) {
        Some(union) => union.rest.is_none() && union.items.iter().all(is_never_null),
        None => is_never_null(&kind.value),
    });
    field.is_exact() && field.entry("default").is_none() && kinds == Some(true)
}

/// A key that the schema lacks is dropped, and one that the record lacks is filled in if it can be.
fn by_schema(eval: &Evaluator, shape: &Shape, fields: &[Rc<Record>], span: Span) -> Shape {
    let (given, is_whole, built): (&[Key], bool, Span) = match shape {
        Shape::Either(shapes) => {
            return Shape::Either(shapes.iter().map(|shape| by_schema(eval, shape, fields, span)).collect());
        }
        Shape::Record { keys, open, origin, span, .. } => (keys, open.is_none() && origin.is_none(), *span),
        _ => (&[], false, span),
    };
    let (mut keys, mut at) = (Vec::new(), span);
    for field in fields {
        let Some(name) = field.entry("name").map(|name| &name.value) else { continue };
        let (Some(text), Some(place)) = (name.as_key(), name.first_span()) else { continue };
        let value = match given.iter().find(|key| key.name == text && !key.absent) {
            Some(key) => key.value.with_defaults(span),
            None if is_whole && is_required(eval, field) => {
                at = built;
                continue;
            }
            None => Shape::Unknown(Doubt::new(Cause::Open, "the schema's default is not followed").at(span)),
        };
        keys.push(Key::new(text, place, value));
    }
    Shape::record(at, keys, None)
}
