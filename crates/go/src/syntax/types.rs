//! Types: what they say of a value, the value that they start with, and structs.

use std::sync::Arc;

use seamcheck_eval::ir::{Annotation, Expr, ExprKind, Member, Stmt};
use seamcheck_front::make::{self, at};
use seamcheck_front::tree::{children, fields};
use seamcheck_model::Span;
use tree_sitter::Node;

use super::{EMBEDDED, Lowering};

fn is_number(name: &str) -> bool {
    matches!(name.trim_end_matches(|c: char| c.is_ascii_digit()), "int" | "uint" | "float")
}

impl Lowering<'_> {
    /// The type that a node names, through any pointer and without its arguments.
    pub(super) fn named_type(&mut self, node: Node) -> Option<Expr> {
        let (span, text) = (self.b.span(node), self.b.spelling(node));
        match node.kind() {
            "type_identifier" | "identifier" if text == "string" => Some(make::name("<text>", span)),
            "type_identifier" | "identifier" if is_number(text) => Some(make::name("<number>", span)),
            "type_identifier" | "identifier" if matches!(text, "bool" | "byte") => Some(make::name("<scalar>", span)),
            "type_identifier" | "identifier" if matches!(text, "error" | "any") => None,
            "type_identifier" | "identifier" => Some(self.b.variable(text, span)),
            "function_type" => Some(make::name("<function>", span)),
            "qualified_type" => {
                let package = self.b.variable(self.b.field_text(node, "package"), span);
                Some(make::attribute(package, self.b.field_text(node, "name"), span))
            }
            "pointer_type" | "parenthesized_type" | "generic_type" => self.named_type(*children(node).first()?),
            _ => None,
        }
    }

    pub(super) fn annotation(&mut self, node: Option<Node>) -> Option<Annotation> {
        match node?.child_by_field_name("element") {
            Some(item) => self.named_type(item).map(make::list_annotation),
            None => self.named_type(node?).map(make::annotation),
        }
    }

    /// What a variable of a type starts with. A flag or a number is left unknown: a function that is not run may set it.
    pub(super) fn zero(&mut self, node: Node) -> Expr {
        let span = self.b.span(node);
        match node.kind() {
            "slice_type" => make::list(Vec::new(), span),
            "map_type" => at(ExprKind::Dict(Vec::new()), span),
            "type_identifier" | "identifier" if self.b.spelling(node) == "string" => make::string("", span),
            "pointer_type" => make::unknown(span),
            "struct_type" => make::intrinsic("<new>", vec![self.nameless(node)], span),
            _ => self.named_type(node).map_or(make::unknown(span), |own| make::intrinsic("<new>", vec![own], span)),
        }
    }

    pub(super) fn zeroed(&mut self, target: Expr, kind: Option<Node>) -> Stmt {
        let span = target.span;
        // Any file of the package may set one of its variables.
        let value = kind.filter(|_| !self.b.is_at_top_level()).map_or(make::unknown(span), |kind| self.zero(kind));
        Stmt::Assign { targets: vec![target], value, annotation: self.annotation(kind).map(Box::new) }
    }

    /// A struct that is written where it is used.
    pub(super) fn nameless(&mut self, node: Node) -> Expr {
        let (span, name) = (self.b.span(node), self.b.temporary());
        self.b.enter_function();
        let body = vec![self.structure(&name, span, Some(node)), Stmt::Return(Some(make::name(name, span)))];
        make::call(
            make::lambda(self.b.function("<struct>", Span { end: span.start, ..span }, Vec::new(), body), span),
            Vec::new(),
            span,
        )
    }

    pub(super) fn define_type(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let (Some(name), Some(kind)) = (node.child_by_field_name("name"), node.child_by_field_name("type")) else {
            return;
        };
        let (own, span) = (self.b.declare(self.b.spelling(name)), self.b.span(name));
        self.b.symbol(self.b.spelling(name), self.b.span(node));
        out.push(match kind.kind() {
            "struct_type" => self.structure(&own, span, Some(kind)),
            _ if node.kind() == "type_alias" || self.b.spelling(kind) == "string" => {
                make::assign(make::name(own, span), self.named_type(kind).unwrap_or(make::unknown(span)))
            }
            _ => make::assign(make::name(own, span), make::name("<type>", span)),
        });
    }

    fn structure(&mut self, name: &str, span: Span, node: Option<Node>) -> Stmt {
        let mut members = Vec::new();
        for field in node.and_then(|own| children(own).pop()).map(children).unwrap_or_default() {
            let (names, kind) = (fields(field, "name"), field.child_by_field_name("type"));
            for index in 0..names.len().max(1) {
                let (annotation, mut tags) = (self.annotation(kind), self.tags(field.child_by_field_name("tag")));
                let span = self.b.span(names.get(index).copied().unwrap_or(field));
                let name = match names.get(index) {
                    Some(name) => self.b.spelling(*name).into(),
                    None => annotation.as_ref().and_then(|own| own.class.last_name().cloned()).unwrap_or_default(),
                };
                tags.extend(names.is_empty().then(|| make::name(EMBEDDED, span)));
                members.push(Member { name, span, annotation, tags });
            }
        }
        Stmt::Class(Arc::new(self.b.class(name, span, Vec::new(), Vec::new(), members)))
    }

    /// `json:"id,omitempty" db:"id"`, as a call for each key.
    fn tags(&mut self, node: Option<Node>) -> Vec<Expr> {
        let Some(node) = node else { return Vec::new() };
        let quote = if node.kind() == "raw_string_literal" { "\"" } else { "\\\"" };
        let (text, mut at, mut tags) = (self.b.spelling(node), 1, Vec::new());
        while let Some((key, rest)) = text[at..].split_once(quote)
            && let Some((value, _)) = rest.split_once(quote)
        {
            let start = node.start_byte() + at + key.len() + quote.len();
            let span = Span::new(self.b.file, start..start + value.len());
            tags.push(make::call(
                make::name(key.trim().trim_end_matches(':'), span),
                vec![make::string(value, span)],
                span,
            ));
            at += key.len() + value.len() + 2 * quote.len();
        }
        tags
    }
}
