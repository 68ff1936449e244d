//! What the models of JDBC, Jdbi and Spring cannot say: which strings are SQL, and what is asked of a result set.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_front::runtime::{call_back, is_function};
use seamcheck_model::{Access, Hole, Name, Span, Text};

const ROWS: &str = "sql.Rows";

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.call.push(annotation);
    hooks.method.push(method);
    hooks.seam_methods.extend(["createQuery"]);
}

/// Jdbi fills in each `<name>`, with a list of parameters or with any text.
fn with_holes(eval: &mut Evaluator, arguments: &Arguments) -> Arguments {
    let sql = eval.each(&arguments.given(0, "value"), |eval, sql| {
        let Value::Str(text) = sql else { return sql.clone() };
        eval.fill(text, &['<'], |_, rest, span| {
            let name = rest[1..].split_once('>')?.0;
            let is_name =
                name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
            is_name.then(|| (name.len() + 2, Value::text(Text::hole(Hole::Any, span))))
        })
    });
    Arguments::of([sql])
}

/// Hibernate fills in its default schema, which is taken to be the usual one.
fn without_schema(eval: &mut Evaluator, arguments: &Arguments) -> Arguments {
    let sql = eval.each(&arguments.given(0, "value"), |_, sql| match sql {
        Value::Str(text) => Value::text(text.replace("{h-schema}", &Text::default())),
        _ => sql.clone(),
    });
    Arguments::of([sql])
}

fn annotation(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, _: Span) -> Option<Value> {
    match callee {
        Value::External(name) if name.starts_with("org.jdbi.") && name.contains(".Sql") => {
            *arguments = with_holes(eval, arguments)
        }
        // Any other is JPQL, which names entities and their attributes.
        Value::External(name) if name == "org.springframework.data.jpa.repository.Query" => {
            if !matches!(arguments.keyword("nativeQuery"), Some(Value::Bool(true))) {
                return Some(Value::None);
            }
            *arguments = without_schema(eval, arguments);
        }
        _ => {}
    }
    None
}

fn imports(eval: &Evaluator, span: Span, package: &str) -> bool {
    eval.program.module_for(span.file, None).is_some_and(|own| own.imports.iter().any(|one| one.starts_with(package)))
}

fn method(eval: &mut Evaluator, MethodCall { receiver, name, arguments, span, hint }: MethodCall) -> Option<Value> {
    let (object, given) = (eval.object(receiver), arguments.positional.as_slice());
    if matches!(receiver, Value::Either(_) | Value::Class(_)) || object.as_ref().is_some_and(|own| own.class.is_some())
    {
        return None;
    }
    match (object.as_ref().and_then(|own| own.library_type.as_deref()), name.as_str()) {
        (Some(ROWS), _) if name.starts_with("get") && !given.is_empty() => {
            Some(column(eval, object.as_ref()?, &given[0], span))
        }
        (Some("sql.Statement"), _) if name.starts_with("set") => Some(eval.unknown()),
        // JPA's `createQuery` takes JPQL, whose attributes are checked where their entities declare them.
        (_, "createQuery" | "createUpdate" | "prepareBatch")
            if imports(eval, span, "org.jdbi") && !given.is_empty() =>
        {
            let sql = with_holes(eval, arguments);
            Some(eval.library_method(receiver, &"execute".into(), sql, span, Some(&Name::new("handle"))))
        }
        (_, "createQuery" | "createSelectionQuery" | "createMutationQuery") => Some(eval.unknown()),
        (_, "createNativeQuery") => {
            let sql = without_schema(eval, arguments);
            Some(eval.library_method(receiver, name, sql, span, Some(&Name::new("connection"))))
        }
        (_, "query" | "queryForObject") if given.iter().any(is_function) && eval.is_sql(given.first()?) => {
            let rows =
                eval.library_method(receiver, &"executeQuery".into(), Arguments::of([given[0].clone()]), span, hint);
            given
                .iter()
                .filter(|own| is_function(own))
                .for_each(|mapper| _ = call_back(eval, mapper, [rows.clone()], span));
            Some(eval.unknown())
        }
        _ => None,
    }
}

/// A label matches whatever its case, and the first column is 1.
fn column(eval: &mut Evaluator, rows: &Object, label: &Value, span: Span) -> Value {
    let row = eval.row(rows, span);
    eval.each(label, |eval, label| match label {
        Value::Int(number) => eval.field(&row, &Value::Int(number - 1), Access::Required, span),
        _ => eval.field(&row, label, Access::Required, span),
    })
}
