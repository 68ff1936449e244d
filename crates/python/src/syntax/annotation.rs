//! Lowers annotations from their text, because so many are written in quotes.

use seamcheck_model::{Name, Span};
use tree_sitter::Node;

use super::Lowering;
use crate::ir::{Annotation, Expr, ExprKind};

/// The parts of `text` between separators that are in no brackets.
fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_between = move |c: char| {
        depth += i32::from("[(".contains(c)) - i32::from("])".contains(c));
        c == separator && depth == 0
    };
    text.split(is_between).map(|part| part.trim().trim_matches(['"', '\'']))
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
    pub(super) fn annotation(&mut self, node: Node) -> Annotation {
        let (text, span) = (self.text(node).trim_matches(['"', '\'']), self.span(node));
        let (mut pending, mut types, mut may_be_none, mut has_options) = (vec![text], Vec::new(), false, false);
        while let Some(text) = pending.pop().filter(|_| types.len() < 64) {
            for member in split(text, '|') {
                let (_, outer, inner) = generic(member);
                match outer {
                    "None" => may_be_none = true,
                    "Optional" | "Union" => pending.extend(split(inner, ',').collect::<Vec<_>>().into_iter().rev()),
                    "Annotated" => pending.extend(split(inner, ',').next()),
                    _ => types.push(generic(member)),
                }
                may_be_none |= matches!(outer, "Optional" | "Any");
                has_options |= outer == "Annotated"
                    && [
                        "alias",
                        "default",
                        "exclude",
                        "Validator",
                        "Serializer",
                        "Depends",
                        "Query",
                        "Header",
                        "embed",
                    ]
                    .iter()
                    .any(|word| inner.contains(word));
            }
        }
        let (dotted, outer, inner) = types.first().copied().unwrap_or_default();
        let is_list = ["list", "sequence"].contains(&&*outer.to_ascii_lowercase());
        let item = Some(inner.trim_matches(['"', '\''])).filter(|item| is_list && generic(item).0 == *item);
        let literals = split(inner, ',').filter(|_| outer == "Literal" && inner.starts_with(['"', '\'']));
        Annotation {
            class: name(dotted, span),
            item: item.filter(|item| !item.is_empty()).map(|item| name(item, span)),
            may_be_none,
            is_union: types.len() > 1,
            has_options,
            literals: literals.map(Name::new).collect(),
        }
    }
}
