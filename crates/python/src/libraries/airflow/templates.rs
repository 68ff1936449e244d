//! The XComs that are pulled in an operator's Jinja.

use seamcheck_model::Access;
use seamcheck_model::wiring::RETURN_VALUE;

use super::workflow;
use super::xcoms::pull_xcom;
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::budget::Bound;
use seamcheck_eval::machine::value::Value;

/// The text between the quotes of a string.
fn literal(text: &str) -> Option<&str> {
    let inner = text.trim().strip_prefix(['\'', '"'])?.strip_suffix(['\'', '"'])?;
    if inner.contains(['\'', '"']) { None } else { Some(inner) }
}

/// The task and the key that the arguments of `xcom_pull` name, if they are spelled out.
fn pulled(arguments: &str) -> Option<(Option<&str>, &str)> {
    let (mut task, mut key) = (None, RETURN_VALUE);
    for (index, argument) in arguments.split(',').enumerate().filter(|(_, argument)| !argument.trim().is_empty()) {
        match argument.split_once('=').map(|(name, value)| (name.trim(), value)) {
            Some(("task_ids", value)) => task = Some(literal(value)?),
            Some(("key", value)) => key = literal(value)?,
            None if index == 0 => task = Some(literal(argument)?),
            _ => return None,
        }
    }
    Some((task, key))
}

/// The key that `text` starts by asking for, as `['a']`, `.get('a')` or `.a`: where its name starts, the name, the
/// length of the whole, and how it is asked for.
fn step(text: &str) -> Option<(usize, &str, usize, Access)> {
    for (open, close, access) in [("[", ']', Access::Required), (".get(", ')', Access::Optional)] {
        if let Some(rest) = text.strip_prefix(open) {
            let inside = rest.split_once(close)?.0;
            let name = literal(inside.split(',').next()?)?;
            return Some((text.find(['\'', '"'])? + 1, name, open.len() + inside.len() + 1, access));
        }
    }
    let name = text.strip_prefix('.')?.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
    if !name.starts_with(char::is_alphabetic) || text[1 + name.len()..].starts_with('(') {
        return None;
    }
    Some((1, name, 1 + name.len(), Access::Required))
}

/// The tags of the blocks that are open at the end of `text`.
fn open_blocks(text: &str) -> Vec<&str> {
    let mut open = Vec::new();
    for statement in text.split("{%").skip(1) {
        match statement.trim_start_matches(['-', '+', ' ']).split(|c: char| !c.is_alphabetic()).next() {
            Some(tag) if tag.starts_with("end") && tag != "endset" => drop(open.pop()),
            Some("set" | "else" | "elif" | "endset" | "include" | "import" | "from" | "do") | None => {}
            Some(tag) => open.push(tag),
        }
    }
    open
}

/// Whether a key between these two texts is sure to be printed, with no test that could keep it from being missed.
fn is_plain(before: &str, after: &str) -> bool {
    let is_printed = before.rfind("{{") > before.rfind("{%");
    let around = [before.rsplit("{{").next(), after.split("}}").next()];
    let mut words = around.into_iter().flatten().flat_map(str::split_whitespace);
    is_printed
        && !words.any(|word| matches!(word, "if" | "else" | "and" | "or" | "is"))
        && open_blocks(before).iter().all(|tag| *tag == "for")
}

/// `{{ ti.xcom_pull(task_ids='a', key='b')['c'] }}` in an operator's arguments, or in a SQL file that they name.
pub(super) fn pulls_in_templates(eval: &mut Evaluator, value: &Value, depth: usize) {
    let file = if value.known_str().is_some_and(|path| path.ends_with(".sql")) { eval.sql_file(value) } else { None };
    let Value::Str(text) = file.as_ref().unwrap_or(value) else {
        let inner: Vec<Value> = match (eval.list(value), eval.record(value)) {
            (Some(list), _) => list.items.clone(),
            (_, Some(record)) => record.present().map(|entry| entry.value.clone()).collect(),
            _ => Vec::new(),
        };
        if !inner.is_empty() && !Bound::Nesting.is_reached(depth) {
            for value in &inner {
                pulls_in_templates(eval, value, depth + 1);
            }
        }
        return;
    };
    let source = text.as_str();
    for (start, call) in source.match_indices("xcom_pull(") {
        let (before, inside) = (&source[..start], start + call.len());
        let opened = before.rfind("{{").max(before.rfind("{%"));
        let is_code = opened > before.rfind("}}").max(before.rfind("%}")) && before.rfind("{#") <= before.rfind("#}");
        if !is_code || open_blocks(before).contains(&"raw") {
            continue;
        }
        let Some((arguments, after)) = source[inside..].split_once(')') else { continue };
        let Some(((task, key), span)) = pulled(arguments).zip(text.span(start..inside)) else { continue };
        let (mut value, mut at) = (pull_xcom(eval, task, key, span), source.len() - after.len());
        while let Some((offset, name, length, access)) = step(&source[at..]) {
            let name = text.slice(at + offset..at + offset + name.len());
            at += length;
            let filter = source[at..].trim_start().strip_prefix('|').map(str::trim_start);
            let has_default = filter.is_some_and(|filter| filter.starts_with("default") || filter.starts_with("d("));
            let access = if workflow(eval).is_lenient || !is_plain(before, &source[at..]) {
                Access::Guarded
            } else if has_default {
                Access::Optional
            } else {
                access
            };
            let place = name.first_span().unwrap_or(span);
            value = eval.field(&value, &Value::text(name), access, place);
        }
    }
}
