//! What the models of JDBC, Jdbi and Spring cannot say: which strings are SQL, and what is asked of a result set.

use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, MethodCall};
use seamcheck_eval::machine::value::{Object, Value};
use seamcheck_front::runtime::{call_back, is_function, text};
use seamcheck_front::signs::{Filled, name_length};
use seamcheck_model::{Access, Hole, Name, Span, Text};

const ROWS: &str = "sql.Rows";

pub fn add_hooks(hooks: &mut Hooks) {
    hooks.call.push(annotation);
    hooks.method.push(method);
    hooks.seam_methods.extend(["createQuery"]);
}

/// Spring's `:#{…}` and `%:name%`, MyBatis's `#{name}` and `${name}`, JDBC's escapes, and Hibernate's `{alias.*}`.
pub fn sign(before: &str, rest: &str) -> Option<(usize, Filled)> {
    let braced = || Some(rest.find('}')? + 1);
    let is_like = || before.trim_end().to_ascii_lowercase().ends_with("like");
    match rest.as_bytes() {
        [b':' | b'?', b'#', b'{', ..] | [b'#', b'{', ..] => Some((braced()?, Filled::Hole(Hole::Value))),
        [b'$', b'{', ..] => Some((braced()?, Filled::Hole(Hole::Any))),
        [b'?', b'?', ..] => Some((2, Filled::Text("?"))),
        [b'%' | b':' | b'?', ..] if is_like() => {
            let inner = rest.strip_prefix('%').unwrap_or(rest).strip_prefix([':', '?'])?;
            let end = rest.len() - inner.len() + name_length(inner);
            Some((end + usize::from(rest[end..].starts_with('%')), Filled::Hole(Hole::Value)))
        }
        [b'{', ..] if before.trim().is_empty() => Some((rest.to_ascii_lowercase().find("call")?, Filled::Text(""))),
        [b'}', ..] if before.trim_start().starts_with('{') && rest.trim_end().len() == 1 => Some((1, Filled::Text(""))),
        [b'{', ..] if !rest[..braced()?].contains(':') => Some((braced()?, Filled::Hole(Hole::Any))),
        _ => None,
    }
}

/// The length of a directive of FreeMarker's or StringTemplate's, with all that it encloses.
fn directive(text: &str) -> usize {
    let mut depth = 0;
    for (at, _) in text.match_indices('<') {
        let starts = |words: &[&str]| words.iter().any(|word| text[at..].starts_with(word));
        depth += i32::from(starts(&["<#if", "<#list", "<#switch", "<if("]))
            - i32::from(starts(&["</#if", "</#list", "</#switch", "<endif"]));
        if depth <= 0 {
            return text[at..].find('>').map_or(text.len(), |end| at + end + 1);
        }
    }
    text.len()
}

/// Jdbi fills in each `<name>`, with a list of parameters or with any text, and may run a template.
fn with_holes(eval: &mut Evaluator, arguments: &Arguments) -> Arguments {
    let sql = eval.each(&arguments.given(0, "value"), |eval, sql| {
        let Value::Str(text) = sql else { return sql.clone() };
        eval.fill(text, &['<'], |_, rest, span| {
            if rest.starts_with("<#--") {
                return Some((rest.find("-->")? + 3, self::text(" ", span)));
            } else if rest.starts_with("<#") || rest.starts_with("<if(") {
                return Some((directive(rest), Value::text(Text::hole(Hole::Any, span))));
            }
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

fn annotation(eval: &mut Evaluator, callee: &Value, arguments: &mut Arguments, span: Span) -> Option<Value> {
    match callee {
        Value::External(name) if name.starts_with("org.jdbi.") && name.contains(".Sql") => {
            *arguments = with_holes(eval, arguments)
        }
        // The lines of a statement are joined. A script has tags of its own.
        Value::External(name) if name.starts_with("org.apache.ibatis.annotations.") => {
            let given = arguments.given(0, "value");
            let sql = if eval.contents(&given).is_some() { eval.join(&text(" ", span), &given, span) } else { given };
            let is_script = matches!(&sql, Value::Str(own) if own.as_str().contains("<script>"));
            *arguments = Arguments::of([if is_script { eval.unknown() } else { sql }]);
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
        (Some("sql.Statement"), "param" | "params" | "paramSource") => Some(receiver.clone()),
        (Some("sql.Statement"), "query") => {
            let rows = eval.library_method(receiver, &"executeQuery".into(), Arguments::default(), span, hint);
            Some(map_rows(eval, &rows, given, span))
        }
        (_, "query" | "queryForObject")
            if (name == "query" || given.iter().any(is_function)) && eval.is_sql(given.first()?) =>
        {
            let rows =
                eval.library_method(receiver, &"executeQuery".into(), Arguments::of([given[0].clone()]), span, hint);
            Some(map_rows(eval, &rows, &given[1..], span))
        }
        (_, "batchUpdate") if given.len() > 1 && given.iter().all(|own| eval.is_sql(own)) => {
            given
                .iter()
                .for_each(|sql| _ = eval.library_method(receiver, name, Arguments::of([sql.clone()]), span, hint));
            Some(eval.unknown())
        }
        _ => None,
    }
}

/// A mapper that is no function is not followed.
fn map_rows(eval: &mut Evaluator, rows: &Value, given: &[Value], span: Span) -> Value {
    for mapper in given.iter().filter(|own| is_function(own)) {
        call_back(eval, mapper, [rows.clone()], span);
    }
    if let Some(rows) = eval.object(rows).filter(|_| !given.iter().any(is_function)) {
        let row = eval.row(&rows, span);
        eval.escape(&row, span, "a mapper");
    }
    eval.unknown()
}

/// A label matches whatever its case, and the first column is 1.
fn column(eval: &mut Evaluator, rows: &Object, label: &Value, span: Span) -> Value {
    let row = eval.row(rows, span);
    eval.each(label, |eval, label| match label {
        Value::Int(number) => eval.field(&row, &Value::Int(number - 1), Access::Required, span),
        // MySQL's driver takes `table.column` too.
        _ if label.known_str().is_some_and(|own| own.contains('.')) => {
            eval.field(&row, &Value::ANONYMOUS, Access::Required, span)
        }
        _ => eval.field(&row, label, Access::Required, span),
    })
}
