//! Classes, records and interfaces, with their members and annotations.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_eval::ir::{
    Annotation, Argument, Class, Expr, ExprKind, Function, Member, Parameter, ParameterKind, Stmt,
};
use seamcheck_front::make::{self, at};
use seamcheck_front::tree::{child, children, fields};
use seamcheck_model::Span;
use tree_sitter::Node;

use super::{CONSTRUCTOR, Enclosing, Lowering, PUBLIC, RECORD, TRANSIENT};

/// The annotations that give a method its SQL. Each is lowered to a call, which a library's model then describes.
const QUERIES: [&str; 11] = [
    "SqlQuery",
    "SqlUpdate",
    "SqlBatch",
    "SqlCall",
    "Query",
    "NativeQuery",
    "NamedNativeQuery",
    "Select",
    "Insert",
    "Update",
    "Delete",
];

fn is_query(tag: &Expr) -> bool {
    tag.last_name().is_some_and(|own| QUERIES.contains(&own.as_str()))
}

pub(super) fn is_class(node: Node) -> bool {
    matches!(node.kind(), "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration")
}

fn has_modifier(node: Node, word: &str) -> bool {
    child(node, "modifiers").is_some_and(|own| own.children(&mut own.walk()).any(|one| one.kind() == word))
}

fn is_static(node: Node) -> bool {
    node.kind() == "constant_declaration" || is_class(node) || has_modifier(node, "static")
}

fn arity(node: Node) -> usize {
    node.child_by_field_name("parameters").map_or(0, |own| children(own).len())
}

impl<'s> Lowering<'s> {
    pub(super) fn named_type(&self, node: Node) -> Option<Expr> {
        let (span, text) = (self.b.span(node), self.b.spelling(node));
        match node.kind() {
            "integral_type" | "floating_point_type" if text != "char" => Some(make::name("<number>", span)),
            "boolean_type" => Some(make::name("<scalar>", span)),
            "type_identifier" => Some(match text {
                "String" => make::name("<text>", span),
                "Integer" | "Long" | "Double" | "Short" | "Float" => make::name("<number>", span),
                "var" | "Object" => return None,
                _ => self.name(text, span),
            }),
            "scoped_type_identifier" if text.starts_with(char::is_uppercase) => {
                let parts = children(node);
                Some(make::attribute(self.named_type(*parts.first()?)?, self.b.spelling(*parts.last()?), span))
            }
            "generic_type" => self.named_type(*children(node).first()?),
            _ => None,
        }
    }

    pub(super) fn annotation(&self, node: Option<Node>) -> Option<Annotation> {
        let class = self.named_type(node?)?;
        if class.last_name().is_some_and(|own| matches!(own.as_str(), "List" | "Set" | "Collection")) {
            return self.named_type(*children(child(node?, "type_arguments")?).first()?).map(make::list_annotation);
        }
        Some(make::annotation(class))
    }

    /// Each as a call, with a keyword for each of its elements.
    fn tags(&mut self, node: Node) -> Vec<Expr> {
        let mut tags = Vec::new();
        for own in child(node, "modifiers").map(children).unwrap_or_default() {
            let (span, name) = (self.b.span(own), self.b.field_text(own, "name").rsplit('.').next().unwrap_or(""));
            let mut arguments = Vec::new();
            for given in own.child_by_field_name("arguments").map(children).unwrap_or_default() {
                arguments.push(match given.child_by_field_name("key") {
                    Some(key) => {
                        Argument::Keyword(self.b.spelling(key).into(), self.b.span(key), self.field(given, "value"))
                    }
                    None => Argument::Positional(self.expr(given)),
                });
            }
            tags.push(at(ExprKind::Call(Box::new(make::name(name, span)), arguments), span));
        }
        tags.extend(has_modifier(node, "transient").then(|| make::name(TRANSIENT, self.b.span(node))));
        let is_public = node.kind() == "field_declaration" && has_modifier(node, "public");
        tags.extend(is_public.then(|| make::name(PUBLIC, self.b.span(node))));
        tags
    }

    pub(super) fn parameters(&mut self, list: Option<Node>) -> Vec<Parameter> {
        let mut all = Vec::new();
        for node in
            list.map(|own| if own.kind() == "identifier" { vec![own] } else { children(own) }).unwrap_or_default()
        {
            let named = child(node, "variable_declarator").unwrap_or(node);
            let named = named.child_by_field_name("name").unwrap_or(named);
            let annotation = self.annotation(node.child_by_field_name("type"));
            let own = make::parameter(self.b.declare(self.b.spelling(named)), self.b.span(named), annotation);
            all.push(if node.kind() == "spread_parameter" {
                Parameter { kind: ParameterKind::Rest, ..own }
            } else {
                own
            });
        }
        all
    }

    /// `start` goes before its own body.
    fn method(&mut self, name: &str, node: Node, start: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Function {
        let span = self.b.span(node.child_by_field_name("name").unwrap_or(node));
        let outer = std::mem::replace(&mut self.is_in_method, true);
        self.b.enter_function();
        let (queries, mut decorators): (Vec<_>, Vec<_>) = self.tags(node).into_iter().partition(is_query);
        for own in node.child_by_field_name("parameters").map(children).unwrap_or_default() {
            decorators.extend(self.b.spelling(own).contains("@Json").then(|| make::name("JsonCreator", span)));
        }
        let mut body = start(self);
        body.extend(queries.into_iter().map(Stmt::Expr));
        let mut parameters = vec![make::parameter("self", span, None)];
        parameters.append(&mut self.parameters(node.child_by_field_name("parameters")));
        match node.child_by_field_name("body") {
            Some(own) => children(own).into_iter().for_each(|own| self.statement(own, &mut body)),
            None if body.is_empty() => body.push(Stmt::Return(Some(make::intrinsic(
                "<abstract>",
                parameters[1..].iter().map(|own| make::name(own.name.clone(), span)).collect(),
                span,
            )))),
            None => body.push(Stmt::Return(Some(make::unknown(span)))),
        }
        // The others would be run as decorators, and only matter to what reads them.
        decorators
            .retain(|tag| tag.last_name().is_some_and(|own| own.ends_with("Listener") || own.starts_with("Json")));
        decorators.extend(is_static(node).then(|| make::name("classmethod", span)));
        self.is_in_method = outer;
        Function { decorators, ..self.b.function(name, span, parameters, body) }
    }

    /// What gives an instance's fields their first values.
    fn initialisers(&mut self, members: &[Node]) -> Vec<Stmt> {
        let mut out = Vec::new();
        for field in members.iter().filter(|own| own.kind() == "field_declaration" && !is_static(**own)) {
            for own in fields(*field, "declarator").into_iter().filter(|own| own.child_by_field_name("value").is_some())
            {
                let span = self.b.span(own);
                let target = make::attribute(make::name("self", span), self.b.field_text(own, "name"), span);
                out.push(make::assign(target, self.field(own, "value")));
            }
        }
        out
    }

    fn enclosing(&self, name: &'s str, node: Node, members: &[Node], is_member: bool) -> Enclosing<'s> {
        let has_bases =
            ["superclass", "super_interfaces", "extends_interfaces"].iter().any(|kind| child(node, kind).is_some());
        let mut class = Enclosing { name, values: BTreeMap::new(), methods: BTreeMap::new(), has_bases, is_member };
        for own in members {
            let named = if own.kind() == "method_declaration" { &mut class.methods } else { &mut class.values };
            for one in
                fields(*own, "declarator").into_iter().chain([*own]).filter(|own| !own.kind().contains("constructor"))
            {
                named.insert(self.b.field_text(one, "name"), is_static(*own) || own.kind() == "enum_constant");
            }
        }
        class
    }

    /// `node` is a declaration, or the expression that makes a class with no name.
    pub(super) fn class(&mut self, name: &'s str, node: Node, is_member: bool) -> Stmt {
        let span = self.b.span(node.child_by_field_name("name").unwrap_or(node));
        let (components, mut all) =
            (node.child_by_field_name("parameters").map(children).unwrap_or_default(), Vec::new());
        for own in node.child_by_field_name("body").or(child(node, "class_body")).map(children).unwrap_or_default() {
            all.extend(if own.kind() == "enum_body_declarations" { children(own) } else { vec![own] });
        }
        let outer = std::mem::replace(&mut self.is_in_method, false);
        let lists =
            ["superclass", "super_interfaces", "extends_interfaces"].into_iter().filter_map(|kind| child(node, kind));
        let bases = lists.flat_map(|own| children(child(own, "type_list").unwrap_or(own)));
        let bases = bases.filter_map(|own| self.named_type(own)).collect();
        self.classes.push(self.enclosing(name, node, &[&components[..], &all].concat(), is_member));
        let path = Vec::from_iter(self.classes.iter().map(|own| own.name)).join(".");
        self.b.symbol(&path, self.b.span(node));
        let mut members = Vec::new();
        for own in
            components.iter().chain(all.iter().filter(|own| own.kind() == "field_declaration" && !is_static(**own)))
        {
            for one in Some(fields(*own, "declarator")).filter(|all| !all.is_empty()).unwrap_or_else(|| vec![*own]) {
                let span = self.b.span(one.child_by_field_name("name").unwrap_or(one));
                self.is_in_method = true;
                let annotation = self.annotation(own.child_by_field_name("type"));
                self.is_in_method = false;
                members.push(Member { name: self.b.text(span).into(), span, annotation, tags: self.tags(*own) });
            }
        }
        let (mut body, mut decorators) = (self.members(&path, &all, span), self.tags(node));
        body.extend(decorators.extract_if(.., |tag| is_query(tag)).map(Stmt::Expr));
        decorators.extend((node.kind() == "record_declaration").then(|| make::name(RECORD, span)));
        self.classes.pop();
        self.is_in_method = outer;
        Stmt::Class(Arc::new(Class { decorators, ..self.b.class(name, span, bases, body, members) }))
    }

    /// The methods come first, since a constant may call any of them.
    fn members(&mut self, path: &str, all: &[Node], class: Span) -> Vec<Stmt> {
        let (mut body, mut values) = (Vec::new(), Vec::new());
        let is_constructor = |node: &Node| node.kind() == "constructor_declaration";
        let name_of = |this: &Self, node: &Node| {
            if is_constructor(node) { CONSTRUCTOR } else { this.b.field_text(*node, "name") }
        };
        let mut arities: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for own in all.iter().filter(|own| own.kind() == "method_declaration" || is_constructor(own)) {
            arities.entry(name_of(self, own)).or_default().push(arity(*own));
        }
        for (index, node) in all.iter().enumerate() {
            if let Some(lost) = self.b.refuse(*node) {
                values.push(lost);
                continue;
            }
            match node.kind() {
                "method_declaration" | "constructor_declaration" => {
                    let (own, count) = (name_of(self, node), arity(*node));
                    let name = match &arities[own][..] {
                        [_] => own.to_owned(),
                        several if several.iter().filter(|other| **other == count).count() == 1 => {
                            format!("{own}/{count}")
                        }
                        _ => format!("{own}/{count}/{index}"),
                    };
                    self.b.symbol(&format!("{path}.{}", self.b.field_text(*node, "name")), self.b.span(*node));
                    let start =
                        |this: &mut Self| if is_constructor(node) { this.initialisers(all) } else { Vec::new() };
                    body.push(Stmt::Function(Arc::new(self.method(&name, *node, start))));
                }
                "field_declaration" | "constant_declaration" if is_static(*node) => {
                    for own in fields(*node, "declarator") {
                        // Any code may set one that is not final.
                        let is_fixed = node.kind() == "constant_declaration" || has_modifier(*node, "final");
                        let (span, value) = (self.b.span(own), self.field(own, "value"));
                        let value = if is_fixed { value } else { make::intrinsic("<for now>", vec![value], span) };
                        values.push(make::assign(make::name(self.b.field_text(own, "name"), span), value));
                    }
                }
                "static_initializer" => children(*node).into_iter().for_each(|own| self.statement(own, &mut values)),
                _ if is_class(*node) => {
                    self.b.depth += 1;
                    values.push(self.class(self.b.field_text(*node, "name"), *node, true));
                    self.b.depth -= 1;
                }
                _ => {}
            }
        }
        if !arities.contains_key(CONSTRUCTOR) {
            body.extend(self.implied_constructor(all, class));
        }
        body.append(&mut values);
        body
    }

    fn implied_constructor(&mut self, all: &[Node], class: Span) -> Option<Stmt> {
        let span = Span { end: class.start, ..class };
        self.is_in_method = true;
        self.b.enter_function();
        let body = self.initialisers(all);
        self.is_in_method = false;
        let function = self.b.function(CONSTRUCTOR, span, vec![make::parameter("self", span, None)], body);
        if function.body.is_empty() { None } else { Some(Stmt::Function(Arc::new(function))) }
    }
}
