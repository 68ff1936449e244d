//! Go's built-ins, what the front end lowers to, and the functions of `fmt` and `strings` that build SQL.

use std::rc::Rc;

use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Comparison, Member};
use seamcheck_eval::machine::alternatives::any_of;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, Operation};
use seamcheck_eval::machine::value::{Closure, List, Record, Value};
use seamcheck_front::records::class_of;
use seamcheck_front::runtime;
use seamcheck_model::{Cause, Primitive, Span};

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(intrinsic);
    hooks.function.push(standard);
    hooks.operator.push(is_nil);
    hooks.entry.push(goose);
    hooks.handed_over.push(may_set_fields);
}

/// An empty slice may be nil or not.
fn is_nil(eval: &mut Evaluator, operation: Operation, operands: &[&Value]) -> Option<Value> {
    let (Operation::Compare(Comparison::Equal), [list, Value::None]) = (operation, operands) else { return None };
    if eval.contents(list).is_some() { Some(eval.unknown()) } else { None }
}

/// Code that is handed a struct may well have a pointer to it.
fn may_set_fields(eval: &mut Evaluator, value: &Value, _: Span, _: &str, _: Cause) -> bool {
    if class_of(eval, value).is_some() {
        let is_kept =
            |own: &Value| own.alternatives().any(|(_, one)| matches!(one, Value::Ref(_) | Value::Function(_)));
        eval.change_object(value, |object| object.attributes.retain(|(_, own)| is_kept(own)));
    }
    false
}

/// goose calls the function that undoes a step `downAddWeights`.
fn goose(eval: &mut Evaluator, closure: &Rc<Closure>, _: &mut Arguments, _: usize) -> bool {
    let name = closure.function.name.rsplit('.').next().unwrap_or("");
    let rest = name.strip_prefix("down").or(name.strip_prefix("Down"));
    if rest.is_some_and(|rest| !rest.starts_with(char::is_lowercase)) {
        eval.recorder.note_undoing(closure.function.span);
    }
    false
}

fn new(eval: &mut Evaluator, kind: &Value, arguments: &Arguments, span: Span) -> Value {
    let given = Arguments { positional: arguments.positional[1..].to_vec(), ..arguments.clone() };
    match kind {
        Value::Class(class) => {
            let instance = eval.bare_instance(class);
            // Code often tests a function for nil, to choose another. Any other field that is left out stays unknown.
            let is_function = |member: &&Member| member.annotation.as_ref().is_some_and(|own| own.is(&["<function>"]));
            for member in class.class.members.iter().filter(is_function) {
                eval.change_object(&instance, |object| object.set(&member.name, Value::None));
            }
            let by_position = class.class.members.iter().map(|member| &member.name).zip(&given.positional);
            for (name, value) in by_position.chain(given.keywords.iter().map(|(name, _, value)| (name, value))) {
                eval.change_object(&instance, |object| object.set(name, value.clone()));
            }
            instance
        }
        Value::External(name) if matches!(name.as_str(), "strings.Builder" | "bytes.Buffer") => {
            eval.new_list(List::default())
        }
        Value::External(name) if name == "<number>" => Value::Number(Primitive::Any),
        Value::External(name) if eval.program.libraries().call(name).is_some() => eval.call_external(name, given, span),
        _ => eval.call_unseen(&given, span, "a type that is not followed"),
    }
}

/// What `range` gives: for each item, its key and its value.
fn range(eval: &mut Evaluator, over: &Value, span: Span) -> List {
    let pair = |eval: &mut Evaluator, key, value| eval.new_list(List { items: vec![key, value], rest: None });
    match eval.record(over) {
        Some(record) if record.base.is_none() => runtime::paired(&eval.entries(&record, pair)),
        _ => {
            eval.note_spread(over, span);
            let List { items, rest } = eval.iterate(over, span);
            let items = items.into_iter().zip(0..).map(|(item, index)| pair(eval, Value::Int(index), item)).collect();
            let key = if eval.contents(over).is_some() { Value::Number(Primitive::Number) } else { eval.unknown() };
            List { items, rest: rest.map(|item| pair(eval, key, item)) }
        }
    }
}

fn intrinsic(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    Some(match (name, arguments.positional.as_slice()) {
        ("<new>", [kind, ..]) => new(eval, kind, arguments, span),
        ("<copy>", [value]) => match eval.object(value).filter(|own| own.class.is_some()) {
            Some(own) => eval.new_object((*own).clone()),
            None => value.clone(),
        },
        ("<text>" | "<type>", [value]) => value.clone(),
        // A library's model gives only the first of its results.
        ("<results>", [value, Value::Int(count)]) => eval.each(value, |eval, one| {
            if eval.is_tuple(one) {
                return one.clone();
            }
            let others = Vec::from_iter((1..*count).map(|_| eval.unknown()));
            eval.new_tuple(List { items: [one.clone()].into_iter().chain(others).collect(), rest: None })
        }),
        ("<pointer>" | "<target>", [value @ Value::Ref(_)]) => value.clone(),
        ("<field pointer>", [owner, name]) => {
            let name = name.known_str()?.into();
            match eval.attribute(owner, &name, span) {
                value @ Value::Ref(_) => value,
                value => {
                    let unknown = eval.unknown_from([&value]);
                    eval.set_attribute(owner, &name, unknown.clone(), span);
                    unknown
                }
            }
        }
        ("<pointer>", [value]) => eval.unknown_from([value]),
        ("<target>", [_]) => eval.new_record(Record { open: Some(span), ..Record::new(span) }),
        ("<pairs>" | "<keys>", [over @ Value::Either(_)]) => eval.dispatch(over, |eval, one| {
            intrinsic(eval, name, &Arguments::of([one.clone()]), span).unwrap_or(Value::Unset)
        }),
        ("<pairs>", [over]) => {
            let pairs = range(eval, over, span);
            eval.new_list(pairs)
        }
        // A channel gives its values.
        ("<keys>", [over]) if eval.typed_member(over, "__iter__").is_some() => over.clone(),
        ("<keys>", [over]) if eval.record(over).is_some_and(|own| own.base.is_none()) => over.clone(),
        ("<keys>", [over]) if eval.contents(over).is_some() => eval.list_of(Value::Number(Primitive::Number)),
        ("<keys>", [over]) => {
            eval.note_spread(over, span);
            eval.unknown()
        }
        ("<append>", [list, more @ ..]) => eval.each(list, |eval, one| {
            let start =
                if one.is_absent() { List::default() } else { List { items: Vec::new(), rest: Some(eval.unknown()) } };
            let longer = if eval.contents(one).is_some() { eval.shallow_copy(one) } else { eval.new_list(start) };
            let rest = if arguments.open { Some(any_of(arguments.spread.iter().cloned())) } else { None };
            eval.append(&longer, List { items: more.to_vec(), rest });
            longer
        }),
        ("global.delete", [map, key]) => {
            eval.record_method(map, &"pop".into(), &Arguments::of([key.clone(), Value::None]), span)
        }
        _ => return None,
    })
}

fn standard(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let rest = || Arguments { positional: arguments.positional[1..].to_vec(), ..arguments.clone() };
    let of_string = |eval: &mut Evaluator, string: &Value, method: &str, given: Arguments| {
        eval.each(string, |eval, one| match one {
            Value::Str(text) => eval.string_method(text, &method.into(), &given, span),
            _ => eval.unknown_from([one]),
        })
    };
    Some(match (name, arguments.positional.as_slice()) {
        ("fmt.Sprintf", _) => runtime::printf(eval, arguments, span),
        ("fmt.Fprintf", [builder, ..]) if eval.contents(builder).is_some() => {
            let piece = runtime::printf(eval, &rest(), span);
            runtime::push(eval, builder, &[piece]);
            eval.unknown()
        }
        ("strings.Join", [items, separator]) => eval.join(separator, items, span),
        ("strings.TrimSpace", [string]) => of_string(eval, string, "strip", rest()),
        ("strings.ToLower", [string]) => of_string(eval, string, "lower", rest()),
        ("strings.ToUpper", [string]) => of_string(eval, string, "upper", rest()),
        ("strings.ReplaceAll", [string, _, _]) => of_string(eval, string, "replace", rest()),
        ("strconv.Itoa" | "strconv.FormatInt" | "github.com/lib/pq.QuoteLiteral", _) => Value::Number(Primitive::Any),
        ("github.com/lib/pq.QuoteIdentifier", [name]) => runtime::quoted(eval, name, span),
        ("os.Getenv", [variable]) => eval.environment(variable.known_str()?, Value::Unset, span),
        _ if ["fmt.Print", "fmt.Errorf", "log.", "log/slog.", "errors.", "strings.", "regexp."]
            .iter()
            .any(|start| name.starts_with(start)) =>
        {
            eval.unknown_from(arguments.all())
        }
        _ => return None,
    })
}
