//! Lowers tree-sitter's tree to the IR: declarations here, and the rest in `stmt` and `expr`.

mod expr;
mod stmt;
mod types;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use seamcheck_eval::Module;
use seamcheck_eval::ir::{Expr, ExprKind, Function, Parameter, ParameterKind, Stmt};
use seamcheck_front::tree::{children, fields};
use seamcheck_front::{Builder, make};
use seamcheck_model::{FileId, Name, Span, paths};
use tree_sitter::{Node, Parser, Tree};

use crate::imports::{package_name, unversioned};

/// Among a field's tags: it has no name of its own, and lends its struct its fields and methods.
pub(crate) const EMBEDDED: &str = "<embedded>";

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_go::LANGUAGE.into()).expect("the grammar fits this tree-sitter");
        parser
    });
}

struct Lowering<'s> {
    b: Builder<'s>,
    results: Results,
    /// The functions that are registered as what undoes a migration.
    undoing: Vec<Expr>,
}

/// Those of the function that is being lowered.
#[derive(Default)]
struct Results {
    names: Vec<Name>,
    /// The last is an error.
    may_fail: bool,
    /// The code here runs only where some error is not nil.
    has_failed: bool,
    /// The variables whose fields it assigns.
    changed: Vec<Name>,
}

pub fn parse(file: FileId, path: &str, text: &str) -> Module {
    let mut lowering = Lowering { b: Builder::new(file, text, "Go"), results: Results::default(), undoing: Vec::new() };
    lowering.b.module.package = Some(unversioned(paths::parent(path)).into());
    let Some(tree) = PARSER.with_borrow_mut(|parser| tree(parser, text)) else {
        return lowering.b.finish(vec![]);
    };
    let (mut top, mut values) = (Vec::new(), Vec::new());
    for node in children(tree.root_node()) {
        let mut lowered = Vec::new();
        lowering.declaration(node, &mut lowered);
        for statement in lowered {
            let is_value = matches!(statement, Stmt::Assign { .. });
            if is_value { &mut values } else { &mut top }.push((lowering.b.span(node), statement));
        }
    }
    top.extend(in_order_of_need(values));
    for step in std::mem::take(&mut lowering.undoing) {
        let span = step.span;
        top.push((span, Stmt::Expr(make::intrinsic("<undoes>", vec![step], span))));
    }
    lowering.b.note_errors(tree.root_node());
    lowering.b.finish(top)
}

/// The grammar takes only a type after `new`, and Go 1.26 takes a value too. Under another name it is any call.
fn tree(parser: &mut Parser, text: &str) -> Option<Tree> {
    let tree = parser.parse(text, None)?;
    if !tree.root_node().has_error() || !text.contains("new(") {
        return Some(tree);
    }
    parser.parse(text.replace("new(", "nEw("), None).filter(|other| !other.root_node().has_error()).or(Some(tree))
}

/// A constant may be made of one that is declared further down.
fn in_order_of_need(mut waiting: Vec<(Span, Stmt)>) -> Vec<(Span, Stmt)> {
    const MOST_ROUNDS: usize = 8;
    fn uses(value: &Expr, names: &BTreeSet<Name>) -> bool {
        let mut found = matches!(&value.kind, ExprKind::Name(name) if names.contains(name));
        value.each_part(&mut |part| found |= uses(part, names));
        found
    }
    let mut ordered = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let unset = waiting.iter().flat_map(|(_, own)| own.parts().0).filter_map(Expr::last_name).cloned().collect();
        let waits = |(_, own): &(Span, Stmt)| own.parts().1.into_iter().any(|value| uses(value, &unset));
        ordered.extend(waiting.extract_if(.., |own| !waits(own)));
    }
    ordered.append(&mut waiting);
    ordered
}

impl Lowering<'_> {
    fn declaration(&mut self, node: Node, out: &mut Vec<Stmt>) {
        if let Some(lost) = self.b.refuse(node) {
            return out.push(lost);
        }
        match node.kind() {
            "import_declaration" | "import_spec_list" => {
                children(node).into_iter().for_each(|own| self.declaration(own, out))
            }
            "import_spec" => {
                let path = unversioned(self.b.field_text(node, "path").trim_matches(['"', '`']));
                let name = match self.b.field_text(node, "name") {
                    "" => Some(package_name(&path).into()),
                    "." => None,
                    name => Some(name.into()),
                };
                out.push(self.b.import(name, &path, None));
            }
            "function_declaration" | "method_declaration" => {
                let own = self.b.field_text(node, "name");
                let receiver = node.child_by_field_name("receiver").and_then(|list| children(list).pop());
                let owner = receiver.map(|own| self.b.field_text(own, "type").trim_start_matches('*'));
                let owner = owner.map(|own| own.split('[').next().unwrap_or(own));
                self.b.module.methods.extend(owner.map(|owner| (owner.into(), own.into())));
                let name = owner.map_or_else(|| own.to_owned(), |owner| format!("{owner}.{own}"));
                self.b.symbol(&name, self.b.span(node));
                out.push(Stmt::Function(Arc::new(self.function(&name, node))));
            }
            "package_clause" => {}
            _ => self.statement(node, out),
        }
    }

    fn parameters(&mut self, list: Option<Node>) -> Vec<Parameter> {
        let mut all = Vec::new();
        for node in list.map(children).unwrap_or_default() {
            let names = fields(node, "name");
            for index in 0..names.len().max(1) {
                let name = match names.get(index) {
                    Some(name) => self.b.declare(self.b.spelling(*name)),
                    None => self.b.temporary(),
                };
                let span = self.b.span(names.get(index).copied().unwrap_or(node));
                all.push(match node.kind() {
                    "variadic_parameter_declaration" => {
                        Parameter { kind: ParameterKind::Rest, ..make::parameter(name, span, None) }
                    }
                    _ => make::parameter(name, span, self.annotation(node.child_by_field_name("type"))),
                });
            }
        }
        all
    }

    fn function(&mut self, name: &str, node: Node) -> Function {
        self.b.enter_function();
        let mut parameters = self.parameters(node.child_by_field_name("receiver"));
        parameters.append(&mut self.parameters(node.child_by_field_name("parameters")));
        let (result, mut body) = (node.child_by_field_name("result"), Vec::new());
        let may_fail =
            result.is_some_and(|own| self.b.spelling(own).trim_end_matches([')', ',', ' ', '\n']).ends_with("error"));
        let mut names = Vec::new();
        for declared in result.filter(|own| own.kind() == "parameter_list").map(children).unwrap_or_default() {
            for name in fields(declared, "name") {
                let own = self.b.declare(self.b.spelling(name));
                body.push(
                    self.zeroed(make::name(own.clone(), self.b.span(name)), declared.child_by_field_name("type")),
                );
                names.push(own);
            }
        }
        let outer = std::mem::replace(&mut self.results, Results { names, may_fail, ..Results::default() });
        self.statements(node.child_by_field_name("body"), &mut body);
        let changed = std::mem::replace(&mut self.results, outer).changed;
        // A struct that is not behind a pointer is a copy.
        let lists = ["receiver", "parameters"].into_iter().filter_map(|list| node.child_by_field_name(list));
        for own in lists.flat_map(children).filter(|_| !changed.is_empty()) {
            let (name, span) = (self.b.field_text(own, "name"), self.b.span(own));
            if changed.iter().any(|other| other == name) && !self.b.field_text(own, "type").starts_with('*') {
                let copy = make::intrinsic("<copy>", vec![make::name(name, span)], span);
                body.insert(0, make::assign(make::name(name, span), copy));
            }
        }
        let span =
            self.b.span(node.child_by_field_name("name").or(node.child_by_field_name("parameters")).unwrap_or(node));
        self.b.function(name, span, parameters, body)
    }
}
