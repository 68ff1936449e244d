//! Lowers annotations from their text, because so many are written in quotes.

use seamcheck_model::{Name, Span};
use tree_sitter::Node;

use super::Lowering;
use seamcheck_eval::ir::{Annotation, Argument, Expr, ExprKind};

/// The types whose first argument is the type of what they hold or give.
const HOLDERS: &str = "list List Sequence set Set frozenset Iterable Iterator Collection Generator AsyncIterable \
    AsyncIterator AsyncGenerator QuerySet Query Mapped WriteOnlyMapped DynamicMapped";

/// The parts of `text` between separators that are in no brackets, and in no string that a call is given.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut calls, mut quote) = (0, 0, None);
    let is_between = move |c: char| {
        if quote == Some(c) || quote.is_none() && calls > 0 && matches!(c, '"' | '\'') {
            quote = quote.xor(Some(c));
        } else if quote.is_none() {
            calls += i32::from(c == '(') - i32::from(c == ')');
            depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        }
        c == separator && depth == 0
    };
    text.split(is_between).map(str::trim)
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\''])
}

/// Whether it is `Field(…)` or `Body(…)` with nothing but descriptions and constraints.
fn only_describes(metadata: &Expr) -> bool {
    let ExprKind::Call(_, options) = &metadata.kind else { return false };
    let words = "title description example examples openapi_examples gt ge lt le min_length max_length pattern";
    metadata.last_name().is_some_and(|name| name == "Field" || name == "Body")
        && options
            .iter()
            .all(|option| matches!(option, Argument::Keyword(name, ..) if words.split(' ').any(|word| name == word)))
}

/// `typing.List[int]` as `typing.List`, `List` and `int`.
fn generic(text: &str) -> (&str, &str, &str) {
    let dotted = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '.').next().unwrap_or("");
    let inner = text[dotted.len()..].strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    (dotted, dotted.rsplit('.').next().unwrap_or(""), inner.unwrap_or(""))
}

fn name(dotted: &str, span: Span) -> Expr {
    let mut parts = dotted.split('.').map(Name::new);
    let first = Expr { kind: ExprKind::Name(parts.next().unwrap_or_default()), span };
    parts.fold(first, |owner, name| Expr { kind: ExprKind::Attribute(Box::new(owner), name, span), span })
}

impl Lowering<'_> {
    /// Notes `name = value` at the top level, if the value may be a type.
    pub(super) fn note_alias(&mut self, name: &Name, value: Node) {
        let (_, outer, _) = generic(self.text(value));
        let is_type = match value.kind() {
            "subscript" => name.starts_with(char::is_uppercase) || outer.starts_with(char::is_uppercase),
            "binary_operator" => value.child_by_field_name("operator").is_some_and(|operator| operator.kind() == "|"),
            "call" => {
                matches!(outer, "NewType" | "TypeVar" | "conint" | "confloat" | "condecimal" | "constr" | "conlist")
            }
            _ => false,
        };
        if is_type {
            let annotation = self.annotation(value);
            self.module.aliases.push((name.clone(), annotation));
        }
    }

    /// The expression that a part of an annotation's text is. In quotes it is none, and so is not known.
    fn written_in(&mut self, annotation: Node, text: &str) -> Expr {
        let start = text.as_ptr().addr() - self.source.as_ptr().addr();
        let range = start..start + text.len();
        match annotation.named_descendant_for_byte_range(range.start, range.end) {
            Some(node) if node.byte_range() == range => self.expr(node),
            _ => Expr { kind: ExprKind::Other(Vec::new()), span: self.place(range) },
        }
    }

    pub(super) fn annotation(&mut self, node: Node) -> Annotation {
        self.annotation_in(node, self.text(node), 0)
    }

    /// `text` is a part of the node's, inside `depth` other types.
    fn annotation_in(&mut self, node: Node, text: &str, depth: usize) -> Annotation {
        let span = self.span(node);
        let (mut pending, mut types, mut may_be_none) = (vec![text], Vec::new(), false);
        let (mut metadata, mut has_inner_metadata, mut is_inner) = (Vec::new(), false, false);
        while types.len() < 64
            && let Some(text) = pending.pop()
        {
            is_inner |= split(unquoted(text), '|').nth(1).is_some();
            for member in split(unquoted(text), '|').map(unquoted) {
                let (_, outer, inner) = generic(member);
                match outer {
                    "None" => may_be_none = true,
                    "Optional" | "Union" => pending.extend(split(inner, ',').collect::<Vec<_>>().into_iter().rev()),
                    "Annotated" => {
                        let mut parts = split(inner, ',');
                        pending.extend(parts.next());
                        for part in parts.filter(|part| !part.is_empty() && !part.starts_with(['"', '\''])) {
                            metadata.push(self.written_in(node, part));
                            has_inner_metadata |= is_inner;
                        }
                    }
                    // What follows a last comma.
                    "" if member.is_empty() => {}
                    _ => types.push(generic(member)),
                }
                may_be_none |= matches!(outer, "Optional" | "Any");
                is_inner |= matches!(outer, "Optional" | "Union");
            }
        }
        let (dotted, outer, inner) = types.first().copied().unwrap_or_default();
        let is_list = ["list", "sequence"].contains(&&*outer.to_ascii_lowercase());
        let item = unquoted(inner);
        let mut literals = Vec::new();
        for (_, outer, inner) in &types {
            let values = || split(inner, ',').filter(|value| !value.is_empty());
            // A value that is no string would be missing from the list.
            if *outer != "Literal"
                || !values()
                    .all(|value| value.len() > 1 && value.starts_with(['"', '\'']) && value.ends_with(['"', '\'']))
            {
                literals.clear();
                break;
            }
            literals.extend(values().map(|value| Name::new(unquoted(value))));
        }
        let holds = depth < 2 && !inner.is_empty() && HOLDERS.split(' ').any(|holder| holder == outer);
        let argument = split(inner, ',').next().filter(|_| holds);
        Annotation {
            class: name(dotted, span),
            argument: argument.map(|argument| Box::new(self.annotation_in(node, argument, depth + 1))),
            item: if is_list && !item.is_empty() && generic(item).0 == item { Some(name(item, span)) } else { None },
            may_be_none,
            is_union: types.len() > 1,
            has_options: !metadata.iter().all(only_describes),
            metadata,
            has_inner_metadata,
            literals,
        }
    }
}
