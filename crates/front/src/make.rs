//! Short ways to make the IR.

use std::sync::Arc;

use seamcheck_eval::ir::{
    Annotation, Argument, Comparison, Expr, ExprKind, Function, Operator, Parameter, ParameterKind, Property, Stmt,
};
use seamcheck_model::{Access, Name, Span, Text};

pub fn at(kind: ExprKind, span: Span) -> Expr {
    Expr { kind, span }
}

pub fn name(name: impl Into<Name>, span: Span) -> Expr {
    at(ExprKind::Name(name.into()), span)
}

pub fn unknown(span: Span) -> Expr {
    other(Vec::new(), span)
}

/// Its parts are evaluated, and its value is unknown.
pub fn other(parts: Vec<Expr>, span: Span) -> Expr {
    at(ExprKind::Other(parts), span)
}

/// A string that is spelled at `span` just as it is, or that stands for what is there.
pub fn string(text: &str, span: Span) -> Expr {
    at(ExprKind::Str(Arc::new(Text::new(text, span))), span)
}

/// What is between a string's quotes, with the escapes that C's heirs share. `whole` has the quotes too.
pub fn escaped(written: &str, inside: Span, whole: Span) -> Expr {
    let (mut text, mut from) = (Text::default(), 0);
    let place =
        |start: usize, end: usize| Span::new(inside.file, inside.start as usize + start..inside.start as usize + end);
    while let Some(start) = written[from..].find('\\').map(|found| from + found) {
        text.push(&written[from..start], place(from, start));
        let (length, meant) = escape(&written[start + 1..]);
        from = start + 1 + length;
        text.push(&String::from_iter(meant), place(start, from));
    }
    text.push(&written[from..], place(from, written.len()));
    at(ExprKind::Str(Arc::new(text)), whole)
}

/// The length of what follows a backslash, and the character that it means.
fn escape(rest: &str) -> (usize, Option<char>) {
    let number = |digits: Option<&str>, length| {
        let meant = char::from_u32(u32::from_str_radix(digits?, 16).ok()?);
        Some((length, meant.or(Some(char::REPLACEMENT_CHARACTER))))
    };
    let Some(first) = rest.chars().next() else { return (0, None) };
    let numbered = match first {
        'x' => number(rest.get(1..3), 3),
        'u' if rest.starts_with("u{") => rest.find('}').and_then(|end| number(rest.get(2..end), end + 1)),
        'u' => number(rest.get(1..5), 5),
        _ => None,
    };
    numbered.unwrap_or(match first {
        'n' => (1, Some('\n')),
        'r' | 't' | 'f' | 'v' | 's' => (1, Some(' ')),
        '\n' => (1, None),
        '\r' => (if rest.starts_with("\r\n") { 2 } else { 1 }, None),
        other => (other.len_utf8(), Some(other)),
    })
}

pub fn list(items: Vec<Expr>, span: Span) -> Expr {
    at(ExprKind::Sequence(items, false), span)
}

pub fn star(inner: Expr) -> Expr {
    let span = inner.span;
    at(ExprKind::Star(Box::new(inner)), span)
}

pub fn not(inner: Expr, span: Span) -> Expr {
    at(ExprKind::Not(Box::new(inner)), span)
}

pub fn attribute(owner: Expr, name: &str, place: Span) -> Expr {
    let span = Span { start: owner.span.start.min(place.start), ..place };
    at(ExprKind::Attribute(Box::new(owner), name.into(), place), span)
}

pub fn index(owner: Expr, key: Expr, span: Span) -> Expr {
    at(ExprKind::Index(Box::new(owner), Box::new(key)), span)
}

pub fn property(owner: Expr, key: Expr, access: Access, span: Span) -> Expr {
    let name = if let ExprKind::Str(text) = &key.kind { Some(text.as_str().into()) } else { None };
    at(ExprKind::Property(Box::new(Property { owner, key, name, access })), span)
}

pub fn call(callee: Expr, arguments: Vec<Expr>, span: Span) -> Expr {
    at(ExprKind::Call(Box::new(callee), arguments.into_iter().map(Argument::Positional).collect()), span)
}

/// A call of something that no source can name, such as `<len>`: one of the IR's built-ins, or the language's own.
pub fn intrinsic(callee: &'static str, arguments: Vec<Expr>, span: Span) -> Expr {
    call(name(callee, span), arguments, span)
}

pub fn compare(left: Expr, comparison: Comparison, right: Expr, span: Span) -> Expr {
    at(ExprKind::Compare(Box::new(left), comparison, Box::new(right)), span)
}

/// Any operator but `+`, `&&` and `||`, as C's heirs write it.
pub fn binary(left: Expr, operator: &str, right: Expr, span: Span) -> Expr {
    let (comparison, is_negated) = match operator {
        "==" | "===" => (Comparison::Equal, false),
        "!=" | "!==" => (Comparison::Equal, true),
        ">" => (Comparison::Greater, false),
        "<=" => (Comparison::Greater, true),
        "<" => (Comparison::Less, false),
        ">=" => (Comparison::Less, true),
        "in" => (Comparison::In, false),
        "-" | "*" | "/" | "%" => return intrinsic("<arithmetic>", vec![left, right], span),
        _ => return other(vec![left, right], span),
    };
    let test = compare(left, comparison, right, span);
    if is_negated { not(test, span) } else { test }
}

/// The operands of a chain of `+`. From the first string on, they are joined at once.
pub fn sum(mut parts: Vec<Expr>, span: Span) -> Expr {
    const LONGEST_CHAIN: usize = 32;
    let is_text = |part: &Expr| matches!(part.kind, ExprKind::Str(_) | ExprKind::Format(_));
    let first_text = parts.iter().position(is_text);
    let rest = match first_text {
        Some(0 | 1) => return at(ExprKind::Format(parts), span),
        Some(first @ ..LONGEST_CHAIN) => parts.split_off(first),
        _ if parts.len() > LONGEST_CHAIN => return other(parts, span),
        _ => Vec::new(),
    };
    let add = |left: Expr, right: Expr| {
        let span = Span { end: right.span.end, ..span };
        at(ExprKind::Binary(Box::new(left), Operator::Add, Box::new(right)), span)
    };
    let start = parts.into_iter().reduce(add).unwrap_or_else(|| unknown(span));
    if rest.is_empty() { start } else { at(ExprKind::Format([start].into_iter().chain(rest).collect()), span) }
}

pub fn assign(target: Expr, value: Expr) -> Stmt {
    Stmt::Assign { targets: vec![target], value, annotation: None }
}

pub fn parameter(name: impl Into<Name>, span: Span, annotation: Option<Annotation>) -> Parameter {
    Parameter { name: name.into(), span, kind: ParameterKind::Plain, default: None, annotation }
}

pub fn lambda(function: Function, span: Span) -> Expr {
    at(ExprKind::Lambda(Arc::new(function)), span)
}

pub fn annotation(class: Expr) -> Annotation {
    Annotation {
        class,
        item: None,
        argument: None,
        may_be_none: false,
        is_union: false,
        metadata: Vec::new(),
        has_inner_metadata: false,
        has_options: false,
        literals: Vec::new(),
    }
}

/// A list of things of some type.
pub fn list_annotation(item: Expr) -> Annotation {
    let span = item.span;
    Annotation { item: Some(item), ..annotation(name("<list>", span)) }
}
