//! Lowers expressions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use seamcheck_model::{Name, Span, Text};
use tree_sitter::Node;

use super::{Lowering, NESTING_LIMIT, children, strings};
use seamcheck_eval::ir::{Argument, Clause, Comparison, Comprehension, Condition, Expr, ExprKind, Operator, Stmt};

pub(super) fn operator(text: &str) -> Operator {
    match text {
        "+" => Operator::Add,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Modulo,
        "|" => Operator::Or,
        _ => Operator::Other,
    }
}

/// A display with more items than this is a table of data. Its later items are dropped, unless they could be SQL.
const MOST_ITEMS: usize = 256;

/// The items of a display, and whether any were dropped.
fn shortened(display: Node) -> (Vec<Node>, bool) {
    let mut items = children(display);
    let (count, mut seen) = (items.len(), 0);
    items.retain(|item| {
        seen += 1;
        seen <= MOST_ITEMS || item.byte_range().len() > 60 && seen <= 4 * MOST_ITEMS
    });
    let is_cut = items.len() < count;
    (items, is_cut)
}

/// The name that a string gives an attribute. Where a part of it is worked out, as in `"%(class)s_lines"` or
/// `f"old_{name}"`, it is what follows or else what comes before, with `%` for the rest: `%_lines`, `old_%`.
pub(super) fn attached_name(value: &Expr) -> Option<Name> {
    fn text(piece: &Expr) -> &str {
        if let ExprKind::Str(text) = &piece.kind { text.as_str() } else { "" }
    }
    let (before, after) = match &value.kind {
        ExprKind::Str(name) => match (name.as_str().split_once("%("), name.as_str().rsplit_once(")s")) {
            (Some((before, _)), Some((_, after))) => (before, after),
            _ => return Some(name.as_str().into()),
        },
        ExprKind::Format(pieces) => (text(pieces.first()?), text(pieces.last()?)),
        ExprKind::Binary(left, Operator::Add, right) => (text(left), text(right)),
        _ => return None,
    };
    Some(if after.is_empty() { format!("{before}%") } else { format!("%{after}") }.into())
}

impl Lowering<'_> {
    fn unknown(&self, node: Node) -> Expr {
        Expr { kind: ExprKind::Other(Vec::new()), span: self.span(node) }
    }

    pub(super) fn field(&mut self, node: Node, field: &str) -> Expr {
        node.child_by_field_name(field).map_or(self.unknown(node), |child| self.expr(child))
    }

    fn boxed(&mut self, node: Node, field: &str) -> Box<Expr> {
        Box::new(self.field(node, field))
    }

    pub(super) fn other(&mut self, node: Node) -> Expr {
        Expr { kind: ExprKind::Other(self.all(node)), span: self.span(node) }
    }

    fn all(&mut self, node: Node) -> Vec<Expr> {
        children(node).into_iter().map(|child| self.expr(child)).collect()
    }

    /// Something that is assigned to.
    pub(super) fn target(&mut self, node: Node) -> Expr {
        let target = self.expr(node);
        let targets = if let ExprKind::Sequence(all, _) = &target.kind { all } else { std::slice::from_ref(&target) };
        for target in targets {
            let ExprKind::Attribute(owner, name, _) = &target.kind else { continue };
            match owner.last_name().map_or("", Name::as_str) {
                "self" => {}
                owner if owner == "cls" || owner.starts_with(char::is_uppercase) => {
                    self.module.attached.push(name.clone())
                }
                _ => self.module.attached.push(super::stored_key(name)),
            }
        }
        self.note_changed(&target, false);
        target
    }

    /// `is_inside` says that what it holds is changed in place.
    fn note_changed(&mut self, changed: &Expr, is_inside: bool) {
        match &changed.kind {
            ExprKind::Name(name) => {
                self.assigned.push(name.clone());
                self.changes.push((name.clone(), is_inside));
            }
            ExprKind::Attribute(owner, name, _) if matches!(&owner.kind, ExprKind::Name(owner) if owner == "self" || owner == "cls") => {
                self.unsettled.push((name.clone(), is_inside))
            }
            ExprKind::Index(container, _) => self.note_changed(container, true),
            ExprKind::Star(inner) => self.note_changed(inner, is_inside),
            ExprKind::Sequence(items, _) => {
                for item in items {
                    self.note_changed(item, is_inside);
                }
            }
            _ => {}
        }
    }

    pub(super) fn test(&mut self, node: Option<Node>, parent: Node) -> Condition {
        let expr = node.map_or(self.unknown(parent), |node| self.expr(node));
        let (mut positive, mut negated) = (&expr, false);
        while let ExprKind::Not(inner) = &positive.kind {
            (positive, negated) = (inner, !negated);
        }
        let mut hasher = rustc_hash::FxHasher::default();
        match &positive.kind {
            // `a != b` and `a == b` differ in their text, but not in that of their operands.
            ExprKind::Compare(left, comparison, right) if *comparison != Comparison::Other => {
                (self.written.get(left.span.range()), *comparison as u8, self.written.get(right.span.range()))
                    .hash(&mut hasher);
            }
            _ => self.written.get(positive.span.range()).hash(&mut hasher),
        }
        Condition { key: hasher.finish(), negated, expr }
    }

    pub(super) fn expr(&mut self, node: Node) -> Expr {
        if self.depth > NESTING_LIMIT {
            self.unreadable(node.byte_range(), node.byte_range(), "it is nested too deeply");
            return self.unknown(node);
        }
        self.depth += 1;
        let expr = match node.kind() {
            "parenthesized_expression" | "await" | "as_pattern_target" if !children(node).is_empty() => {
                self.expr(children(node)[0])
            }
            _ => Expr { kind: self.kind(node), span: self.span(node) },
        };
        self.depth -= 1;
        expr
    }

    fn kind(&mut self, node: Node) -> ExprKind {
        match node.kind() {
            "identifier" | "keyword_identifier" | "as_pattern_target" => {
                let name = self.text(node);
                if matches!(name, "self" | "super" | "locals") {
                    self.of_self.push(None);
                }
                ExprKind::Name(name.into())
            }
            "dotted_name" => self.annotation(node).class.kind,
            "attribute" => {
                let name = node.child_by_field_name("attribute");
                let (owner, text) = (self.boxed(node, "object"), self.name(name));
                if matches!(&owner.kind, ExprKind::Name(owner) if owner == "self")
                    && !text.ends_with("__")
                    && let Some(last) = self.of_self.last_mut()
                {
                    *last = Some(text.clone());
                }
                ExprKind::Attribute(owner, text, self.span(name.unwrap_or(node)))
            }
            "call" => self.call(node),
            "string" | "concatenated_string" => self.string(node),
            "none" => ExprKind::None,
            "true" | "false" => ExprKind::Bool(node.kind() == "true"),
            "integer" | "float" => self.text(node).parse().map_or(ExprKind::Number, ExprKind::Int),
            "unary_operator" => self.text(node).parse().map_or_else(|_| self.other(node).kind, ExprKind::Int),
            "subscript" => self.subscript(node),
            "binary_operator" => {
                let operator = operator(&self.name(node.child_by_field_name("operator")));
                ExprKind::Binary(self.boxed(node, "left"), operator, self.boxed(node, "right"))
            }
            "boolean_operator" => {
                let left = self.test(node.child_by_field_name("left"), node);
                let is_and = self.name(node.child_by_field_name("operator")) == "and";
                ExprKind::Logical { left: Box::new(left), is_and, right: self.boxed(node, "right") }
            }
            "not_operator" => ExprKind::Not(self.boxed(node, "argument")),
            "comparison_operator" => self.comparison(node),
            "conditional_expression" => match children(node)[..] {
                [then, test, otherwise] => ExprKind::Choice {
                    test: Box::new(self.test(Some(test), node)),
                    then: Box::new(self.expr(then)),
                    otherwise: Box::new(self.expr(otherwise)),
                },
                _ => self.other(node).kind,
            },
            // `(a) = x` binds `a`; only `(a,) = x` unpacks.
            "tuple_pattern" if node.named_child_count() == 1 && !self.text(node).contains(',') => {
                self.all(node).pop().map_or(ExprKind::None, |only| only.kind)
            }
            "list" | "tuple" | "set" | "expression_list" | "pattern_list" | "tuple_pattern" | "list_pattern" => {
                let (items, is_cut) = shortened(node);
                let mut items: Vec<Expr> = items.into_iter().map(|item| self.expr(item)).collect();
                items.extend(
                    is_cut.then(|| Expr { kind: ExprKind::Star(Box::new(self.unknown(node))), span: self.span(node) }),
                );
                ExprKind::Sequence(items, matches!(node.kind(), "tuple" | "expression_list"))
            }
            "list_splat" | "list_splat_pattern" | "parenthesized_list_splat" => {
                self.all(node).pop().map_or(ExprKind::None, |inner| ExprKind::Star(Box::new(inner)))
            }
            "dictionary" => {
                let item = |item: Node| match item.kind() {
                    "pair" => Some((Some(self.field(item, "key")), self.field(item, "value"))),
                    _ => self.all(item).pop().map(|spread| (None, spread)),
                };
                let (items, is_cut) = shortened(node);
                let mut items: Vec<_> = items.into_iter().filter_map(item).collect();
                items.extend(is_cut.then(|| (None, self.unknown(node))));
                ExprKind::Dict(items)
            }
            "list_comprehension" | "set_comprehension" | "generator_expression" | "dictionary_comprehension" => {
                self.comprehension(node)
            }
            "lambda" => {
                let function = self.function("<lambda>".into(), self.span(node), node, |lowering| {
                    vec![Stmt::Return(Some(lowering.field(node, "body")))]
                });
                ExprKind::Lambda(Arc::new(function))
            }
            "yield" => {
                self.yields = true;
                let delegates = node.child(1).is_some_and(|second| second.kind() == "from");
                let value =
                    Box::new(self.all(node).pop().unwrap_or(Expr { kind: ExprKind::None, span: self.span(node) }));
                if delegates { ExprKind::YieldFrom(value) } else { ExprKind::Yield(value) }
            }
            "named_expression" => {
                let name = self.name(node.child_by_field_name("name"));
                self.assigned.push(name.clone());
                ExprKind::Walrus(name, self.boxed(node, "value"))
            }
            _ => self.other(node).kind,
        }
    }

    fn call(&mut self, node: Node) -> ExprKind {
        let callee = self.boxed(node, "function");
        self.called.extend(callee.last_name().cloned());
        if let ExprKind::Attribute(receiver, method, _) = &callee.kind
            && matches!(
                method.as_str(),
                "append" | "extend" | "insert" | "add" | "update" | "setdefault" | "pop" | "clear" | "remove"
            )
        {
            self.note_changed(receiver, true);
        }
        let list = node.child_by_field_name("arguments");
        let nodes = list
            .map(|list| if list.kind() == "argument_list" { children(list) } else { vec![list] })
            .unwrap_or_default();
        if let ExprKind::Attribute(queue, method, _) = &callee.kind
            && matches!(method.as_str(), "get" | "get_nowait")
            && nodes.first().is_none_or(|first| matches!(first.kind(), "keyword_argument" | "true" | "false"))
        {
            self.taken.extend(queue.last_name().cloned());
        }
        let argument = |argument: Node| match argument.kind() {
            "keyword_argument" => {
                let name = argument.child_by_field_name("name");
                Some(Argument::Keyword(
                    self.name(name),
                    self.span(name.unwrap_or(argument)),
                    self.field(argument, "value"),
                ))
            }
            "dictionary_splat" => self.all(argument).pop().map(Argument::Spread),
            _ => Some(Argument::Positional(self.expr(argument))),
        };
        let mut arguments: Vec<Argument> = nodes.into_iter().filter_map(argument).collect();
        arguments.shrink_to_fit();
        self.note_attached(callee.last_name().map_or("", |name| name.as_str()), &arguments);
        ExprKind::Call(callee, arguments)
    }

    fn note_attached(&mut self, callee: &str, arguments: &[Argument]) {
        if callee == "Column" {
            self.module.attached.extend(super::models::document_column(arguments));
        }
        if callee == "RenameField" {
            self.module.attached.extend(super::models::former_field(arguments));
        }
        if callee == "add_column" {
            self.module.attached.extend(super::models::added(arguments));
        }
        self.module.attached.extend(arguments.iter().filter_map(|argument| match argument {
            Argument::Keyword(name, ..) if matches!(callee, "annotate" | "alias" | "values") => Some(name.clone()),
            Argument::Spread(_) if callee == "annotate" => Some(super::ANY_ANNOTATION.into()),
            Argument::Keyword(name, ..) if callee == "extra" && name == "select" => Some(super::ANY_ANNOTATION.into()),
            Argument::Keyword(name, _, value)
                if matches!(
                    name.as_str(),
                    "backref" | "related_name" | "related_query_name" | "object_id_name" | "to_attr" | "attr"
                ) =>
            {
                attached_name(value)
            }
            Argument::Positional(value)
                if matches!(callee, "backref" | "setattr" | "add_to_class" | "add_property" | "alias") =>
            {
                attached_name(value)
            }
            _ => None,
        }));
    }

    fn axis(&mut self, node: Node) -> Expr {
        if node.kind() != "slice" {
            return self.expr(node);
        }
        let (mut bounds, span) = (self.all(node), self.span(node));
        let is_bare = bounds.is_empty();
        bounds.push(Expr { kind: ExprKind::Star(Box::new(self.unknown(node))), span });
        Expr { kind: if is_bare { ExprKind::None } else { ExprKind::Sequence(bounds, false) }, span }
    }

    fn subscript(&mut self, node: Node) -> ExprKind {
        let (container, index) = match children(node)[..] {
            [container, index] => (container, index),
            [container, ref axes @ ..] => {
                return ExprKind::Axes(
                    Box::new(self.expr(container)),
                    axes.iter().map(|axis| self.axis(*axis)).collect(),
                );
            }
            [] => return self.other(node).kind,
        };
        let container = Box::new(self.expr(container));
        if index.kind() != "slice" {
            return ExprKind::Index(container, Box::new(self.expr(index)));
        }
        let (mut bounds, mut colons) = ([None, None, None], 0);
        for part in index.children(&mut index.walk()).collect::<Vec<_>>() {
            match part.kind() {
                ":" => colons += 1,
                _ if colons < 3 && !part.is_extra() => bounds[colons] = Some(Box::new(self.expr(part))),
                _ => {}
            }
        }
        // A step makes the bounds no guide to the result.
        let [start, stop, step] = bounds;
        ExprKind::Slice(
            container,
            step.map(|step| Box::new(Expr { span: step.span, kind: ExprKind::Other(vec![*step]) })).or(start),
            stop,
        )
    }

    fn comparison(&mut self, node: Node) -> ExprKind {
        let [left, right] = children(node)[..] else { return self.other(node).kind };
        let words: Vec<&str> = self.source[left.end_byte()..right.start_byte()].split_whitespace().collect();
        let (comparison, negated) = match words[..] {
            ["==" | "is"] => (Comparison::Equal, false),
            ["!=" | "<>"] | ["is", "not"] => (Comparison::Equal, true),
            ["in"] => (Comparison::In, false),
            ["not", "in"] => (Comparison::In, true),
            [">" | "<="] => (Comparison::Greater, words == ["<="]),
            ["<" | ">="] => (Comparison::Less, words == [">="]),
            _ => (Comparison::Other, false),
        };
        let kind = ExprKind::Compare(Box::new(self.expr(left)), comparison, Box::new(self.expr(right)));
        if negated { ExprKind::Not(Box::new(Expr { kind, span: self.span(node) })) } else { kind }
    }

    fn comprehension(&mut self, node: Node) -> ExprKind {
        let mut clauses = Vec::new();
        for clause in children(node) {
            match clause.kind() {
                "for_in_clause" => clauses.push(Clause::For(self.field(clause, "left"), self.field(clause, "right"))),
                "if_clause" => clauses.push(Clause::If(self.test(children(clause).first().copied(), clause))),
                _ => {}
            }
        }
        let (key, value) = match node.child_by_field_name("body") {
            Some(pair) if pair.kind() == "pair" => (Some(self.field(pair, "key")), self.field(pair, "value")),
            _ => (None, self.field(node, "body")),
        };
        ExprKind::Comprehension(Box::new(Comprehension { key, value, clauses }))
    }

    fn string(&mut self, node: Node) -> ExprKind {
        let literals = if node.kind() == "string" { vec![node] } else { children(node) };
        let (mut parts, mut text) = (Vec::new(), Text::default());
        let finish = |text: &mut Text, span: Span| Expr { kind: ExprKind::Str(Arc::new(std::mem::take(text))), span };
        for literal in literals {
            let pieces = children(literal);
            let prefix = pieces.first().map_or("", |start| self.text(*start));
            let (raw, braces) = (prefix.contains(['r', 'R']), prefix.contains(['f', 'F', 't', 'T']));
            for piece in pieces {
                match piece.kind() {
                    "string_content" => strings::decode(self.text(piece), raw, braces, |escaped, range| {
                        let range = piece.start_byte() + range.start..piece.start_byte() + range.end;
                        match (escaped, self.program) {
                            (Some(c), _) => text.push(c.encode_utf8(&mut [0; 4]), self.place(range)),
                            (None, Some(program)) => text.append_slice(program, range),
                            (None, None) => text.push(&self.source[range.clone()], self.place(range)),
                        }
                    }),
                    "interpolation" => {
                        parts.push(finish(&mut text, self.span(piece)));
                        let value = self.field(piece, "expression");
                        // `{x!r}` and `{x:%Y}` are not the text of `x`, but they are one value.
                        let converted = piece.child_by_field_name("format_specifier").is_some()
                            || self.text(piece).ends_with("!r}");
                        parts.push(if converted {
                            Expr {
                                span: value.span,
                                kind: ExprKind::Binary(
                                    Box::new(value),
                                    Operator::Other,
                                    Box::new(Expr { kind: ExprKind::Number, span: self.span(piece) }),
                                ),
                            }
                        } else {
                            value
                        });
                    }
                    _ => {}
                }
            }
        }
        let last = finish(&mut text, self.span(node));
        if parts.is_empty() {
            return last.kind;
        }
        parts.push(last);
        ExprKind::Format(parts)
    }
}
