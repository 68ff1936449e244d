//! zod's schemas, as readers of what they parse.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, LibraryValue, MethodCall};
use seamcheck_eval::machine::value::{Entry, Value};
use seamcheck_front::runtime::text;
use seamcheck_model::words::is_among;
use seamcheck_model::{Access, Span};

/// The schemas that refuse `undefined`.
const TYPES: &str = "string number boolean bigint date int uuid email url literal enum nativeEnum record tuple";

/// The methods that leave a schema refusing what it did.
const CHECKS: &str = "min max length int positive nonnegative negative nonempty email url uuid regex trim datetime gt gte lt \
    lte describe meta strict strip passthrough nullable readonly brand refine superRefine transform";

#[derive(Clone, Debug, Default)]
struct Schema {
    is_required: bool,
    /// Each value is a schema, or something that is not known.
    keys: Rc<[Entry]>,
    item: Option<Value>,
}

impl LibraryValue for Schema {}

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(make);
    hooks.method.push(method);
}

fn keys(eval: &Evaluator, shape: Option<&Value>) -> Option<Vec<Entry>> {
    eval.record(shape?).filter(|record| record.is_exact()).map(|record| record.entries.clone())
}

fn make(eval: &mut Evaluator, name: &str, arguments: &Arguments, _: Span) -> Option<Value> {
    let name =
        ["zod.", "zod/v3.", "zod/v4."].iter().find_map(|package| name.strip_prefix(package))?.trim_start_matches("z.");
    let (first, required) = (arguments.positional.first(), Schema { is_required: true, ..Schema::default() });
    Some(Value::from(match name {
        "object" | "strictObject" | "looseObject" => Schema { keys: keys(eval, first)?.into(), ..required },
        "array" => Schema { item: first.cloned(), ..required },
        _ if is_among(name, TYPES) => required,
        _ => return None,
    }))
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, .. }: MethodCall) -> Option<Value> {
    let (schema, first) = (receiver.of::<Schema>()?.clone(), arguments.positional.first());
    Some(match name.as_str() {
        "parse" | "parseAsync" | "safeParse" | "safeParseAsync" => {
            // Code that asks whether a message fits may be telling one kind from another.
            let access = if name.starts_with("safe") { Access::Guarded } else { Access::Required };
            let data = first?.clone();
            eval.dispatch(&data, |eval, one| {
                if eval.is_message_part(one) {
                    read(eval, &schema, one, access, span)
                } else {
                    eval.escape(one, span, "zod")
                }
                Value::Unset
            });
            eval.unknown_from([&data])
        }
        "optional" | "nullish" | "default" => Schema { is_required: false, ..schema }.into(),
        "array" => Schema { is_required: true, item: Some(receiver.clone()), ..Schema::default() }.into(),
        "extend" if let Some(more) = keys(eval, first) => {
            let kept = schema.keys.iter().filter(|own| more.iter().all(|new| new.key != own.key));
            Schema { keys: kept.chain(&more).cloned().collect(), ..schema }.into()
        }
        _ if is_among(name, CHECKS) => receiver.clone(),
        _ => eval.unknown(),
    })
}

fn read(eval: &mut Evaluator, schema: &Schema, part: &Value, access: Access, span: Span) {
    if let Some(inner) = schema.item.as_ref().and_then(Value::of::<Schema>) {
        let item = eval.some_item(part, span);
        read(eval, inner, &item, access, span);
    }
    for key in schema.keys.iter() {
        let inner = key.value.of::<Schema>();
        let own = if inner.is_some_and(|inner| inner.is_required) { access } else { Access::Guarded };
        let found = eval.field(part, &text(&key.key, key.span), own, key.span);
        if let Some(inner) = inner.filter(|_| eval.is_message_part(&found)) {
            read(eval, inner, &found, own, span);
        }
    }
}
