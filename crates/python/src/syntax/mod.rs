//! Lowers tree-sitter's tree to the IR: statements here, and expressions in `expr`.

mod annotation;
mod expr;
pub(crate) mod mentions;
mod models;
mod notebook;
mod pattern;
mod quirks;
mod recover;
mod strings;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use models::{
    ANY_ANNOTATION, added_key, back_key, back_names, lookup_key, model_key, returned_attribute, stored_key,
};
use seamcheck_model::{FileId, Name, Problem, Span, Text};
use tree_sitter::{Node, Parser};

use seamcheck_eval::ir::{Class, Expr, ExprKind, Function, Handler, Import, Module, Parameter, ParameterKind, Stmt};
use seamcheck_eval::top_level::TopLevel;

/// Python itself refuses far less nesting than this, but a long chain of `+` or of `elif` nests too.
const NESTING_LIMIT: usize = 1500;

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new({
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).expect("the grammar fits this tree-sitter");
        parser
    });
}

pub fn parse(file: FileId, path: &str, written: &str) -> Module {
    let program = match notebook::program(file, path, written) {
        Ok(program) => program,
        Err(problem) => return Module { problems: vec![problem], ..Module::default() },
    };
    let source = program.as_ref().map_or(written, Text::as_str);
    let mut lowering = Lowering {
        file,
        source,
        written,
        program: program.as_ref(),
        module: Module::default(),
        depth: 0,
        yields: false,
        assigned: Vec::new(),
        changes: Vec::new(),
        called: Vec::new(),
        taken: Vec::new(),
        unsettled: Vec::new(),
        of_self: Vec::new(),
        replaced: Vec::new(),
        symbols: Vec::new(),
        holders: Vec::new(),
    };
    if let Some((tree, replaced)) = PARSER.with_borrow_mut(|parser| recover::parse(parser, source)) {
        lowering.replaced = replaced;
        let root = tree.root_node();
        let (mut body, mut places) = (Vec::new(), Vec::new());
        for node in if root.is_error() { vec![root] } else { children(root) } {
            lowering.statement(node, &mut body);
            places.resize(body.len(), node.start_byte() as u32..node.end_byte() as u32);
        }
        body.shrink_to_fit();
        lowering.module.constants.extend(constants(&body).map(|name| (name, None)));
        for statement in &body {
            let Stmt::Class(class) = statement else { continue };
            lowering.module.attached.extend(models::documents(class));
            lowering.module.constants.extend(constants(&class.body).map(|name| (name, Some(class.name.clone()))));
            let methods = class.body.iter().filter_map(|member| {
                if let Stmt::Function(method) = member { Some(method.name.clone()) } else { None }
            });
            lowering
                .module
                .methods
                .extend(methods.chain(models::keys(class)).map(|method| (class.name.clone(), method)));
        }
        lowering.module.body = body;
        lowering.module.top = TopLevel::new(&lowering.module, &places, source);
        lowering.module.symbols = lowering.symbols.into();
    }
    lowering.module
}

fn constants(block: &[Stmt]) -> impl Iterator<Item = Name> {
    let targets = block.iter().flat_map(|one| if let Stmt::Assign { targets, .. } = one { &targets[..] } else { &[] });
    targets.filter_map(Expr::last_name).filter(|name| !name.contains(char::is_lowercase)).cloned()
}

struct Lowering<'s> {
    file: FileId,
    source: &'s str,
    /// The file's own text, and for a notebook, `source` with the place in it of each piece.
    written: &'s str,
    program: Option<&'s Text>,
    module: Module,
    depth: usize,
    /// The function being lowered has a `yield`.
    yields: bool,
    /// The names changed so far in the function being lowered.
    assigned: Vec<Name>,
    /// The same, each with whether it is what the name holds that is changed, and not the name.
    changes: Vec<(Name, bool)>,
    /// The methods called so far in it.
    called: Vec<Name>,
    /// The queues taken from so far in it.
    taken: Vec<Name>,
    /// The attributes of `self` changed so far in the method being lowered.
    unsettled: Vec<(Name, bool)>,
    /// Each use of `self` so far: the attribute that it names, or `None` for another use.
    of_self: Vec<Option<Name>>,
    /// The lines that did not parse, and for which the tree has a stand-in.
    replaced: Vec<Range<usize>>,
    /// The definitions so far, each after those that hold it.
    symbols: Vec<(Range<u32>, Name)>,
    /// Those of them that hold the last one, and that one.
    holders: Vec<usize>,
}

/// The named children, without comments.
fn children<'t>(node: Node<'t>) -> Vec<Node<'t>> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

/// The first syntax error in `node` that is not inside one of its blocks, which answer for their own.
fn own_error(node: Node) -> Option<Node> {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if node.is_error() || node.is_missing() {
            return Some(node);
        }
        // The grammar lacks the defaults of type parameters, and nothing in them matters here.
        let inner: Vec<Node> = node
            .children(&mut node.walk())
            .filter(|child| child.has_error() && !matches!(child.kind(), "block" | "type_parameter"))
            .collect();
        pending.extend(inner.into_iter().rev());
    }
    None
}

impl<'s> Lowering<'s> {
    fn span(&self, node: Node) -> Span {
        self.place(node.byte_range())
    }

    fn place(&self, range: Range<usize>) -> Span {
        let Some(program) = self.program else { return Span::new(self.file, range) };
        let last = self.source.floor_char_boundary(range.end.saturating_sub(1)).max(range.start);
        let [first, last] =
            [range.start, last].map(|at| program.span(at..range.end).unwrap_or(Span::new(self.file, 0..0)));
        Span { end: last.end.max(first.start), ..first }
    }

    fn text(&self, node: Node) -> &'s str {
        self.source.get(node.byte_range()).unwrap_or("")
    }

    fn name(&self, node: Option<Node>) -> Name {
        node.map_or_else(Name::default, |node| self.text(node).into())
    }

    fn unreadable(&mut self, lost: Range<usize>, at: Range<usize>, why: &str) {
        let line = self.source.get(at.clone()).and_then(|text| text.lines().next()).unwrap_or("");
        let span = self.place(at.start..at.start + line.len());
        self.module.problems.push(Problem {
            span,
            message: format!("this Python does not parse: {why}"),
            internal: false,
        });
        self.module.unreadable.push(self.place(lost));
    }

    fn block(&mut self, node: Option<Node>) -> Vec<Stmt> {
        let mut block = Vec::new();
        for child in node.map(children).unwrap_or_default() {
            self.statement(child, &mut block);
        }
        block.shrink_to_fit();
        block
    }

    fn field_block(&mut self, node: Node, field: &str) -> Vec<Stmt> {
        self.block(node.child_by_field_name(field))
    }

    fn statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        if self.depth > NESTING_LIMIT {
            return self.unreadable(node.byte_range(), node.byte_range(), "it is nested too deeply");
        }
        self.depth += 1;
        if let Some(line) = self.replaced.iter().find(|line| line.start == node.start_byte()).cloned() {
            self.lose(line.clone(), line, "invalid syntax", out);
        }
        match node.has_error().then(|| own_error(node)).flatten() {
            Some(error) => self.broken(node, error, out),
            None => self.sound_statement(node, out),
        }
        self.depth -= 1;
    }

    /// Gives up on a stretch of the source.
    fn lose(&mut self, lost: Range<usize>, at: Range<usize>, why: &str, out: &mut Vec<Stmt>) {
        self.unreadable(lost.clone(), at, why);
        let text = self.source.get(lost.clone()).unwrap_or("");
        let words = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
        let is_assigned = |word: &str| {
            text.lines().any(|line| {
                line.split_once('=').is_some_and(|(left, _)| left.split([' ', ',', '\t', '+']).any(|part| part == word))
            })
        };
        let mut names: Vec<&str> = words.take(2000).collect();
        names.sort_unstable();
        names.dedup();
        out.push(Stmt::Broken(
            self.place(lost),
            names.into_iter().map(|word| (word.into(), is_assigned(word))).collect(),
        ));
    }

    fn broken(&mut self, node: Node, error: Node, out: &mut Vec<Stmt>) {
        let why =
            if error.is_missing() { format!("`{}` is missing", error.kind()) } else { "invalid syntax".to_owned() };
        let is_compound = !node.is_error()
            && children(node)
                .iter()
                .any(|child| matches!(child.kind(), "block" | "function_definition" | "class_definition"));
        let lost = if is_compound { error } else { node };
        self.lose(lost.byte_range(), error.byte_range(), &why, out);
        if is_compound {
            return self.sound_statement(node, out);
        }
        // Recovery can swallow whole definitions that are sound.
        for child in children(node)
            .into_iter()
            .filter(|child| child.kind().ends_with("_definition") || child.kind().starts_with("import_"))
        {
            self.statement(child, out);
        }
    }

    fn sound_statement(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let field = |name: &str| node.child_by_field_name(name);
        let statement = match node.kind() {
            "expression_statement" => return children(node).into_iter().for_each(|child| self.simple(child, out)),
            "return_statement" => Stmt::Return(children(node).first().map(|value| self.expr(*value))),
            "raise_statement" => Stmt::Raise(children(node).first().map(|value| self.expr(*value))),
            "break_statement" => Stmt::Break,
            "continue_statement" => Stmt::Continue,
            "delete_statement" => Stmt::Delete(children(node).into_iter().map(|target| self.target(target)).collect()),
            "assert_statement" => {
                let test = self.test(children(node).first().copied(), node);
                Stmt::If { test, then: Vec::new(), otherwise: vec![Stmt::Raise(None)] }
            }
            "print_statement" | "exec_statement" => Stmt::Expr(self.other(node)),
            "if_statement" => {
                let arms: Vec<Node> = node.children_by_field_name("alternative", &mut node.walk()).collect();
                return out.extend(self.branches(node, &arms));
            }
            "for_statement" | "while_statement" => {
                let first_assigned = self.assigned.len();
                let target = field("left").map(|target| self.target(target));
                let over = self.test(field("right").or(field("condition")), node);
                let body = self.field_block(node, "body");
                let assigned = self.assigned[first_assigned..].to_vec();
                let otherwise = self.block(field("alternative").and_then(|clause| clause.child_by_field_name("body")));
                Stmt::Loop { target, over, body, otherwise, assigned }
            }
            "with_statement" => {
                let items = children(node).into_iter().filter(|child| child.kind() == "with_clause").flat_map(children);
                let items = items
                    .filter_map(|item| item.child_by_field_name("value"))
                    .map(|value| self.with_item(value))
                    .collect();
                Stmt::With { items, body: self.field_block(node, "body") }
            }
            "try_statement" => self.try_statement(node),
            "match_statement" => return self.match_statement(node, out),
            "function_definition" | "class_definition" => self.definition(node, Vec::new()),
            "decorated_definition" => {
                let decorators =
                    children(node).into_iter().filter(|child| child.kind() == "decorator").flat_map(children);
                let decorators = decorators.map(|decorator| self.expr(decorator)).collect();
                let Some(definition) = field("definition") else { return };
                self.definition(definition, decorators)
            }
            "import_statement" | "import_from_statement" => return self.import(node, out),
            "global_statement" | "nonlocal_statement" => {
                let names: Vec<Name> = children(node).into_iter().map(|name| self.name(Some(name))).collect();
                self.module.rebound.extend(names.iter().filter(|_| node.kind() == "global_statement").cloned());
                Stmt::Outer(names)
            }
            _ => return,
        };
        out.push(statement);
    }

    fn simple(&mut self, node: Node, out: &mut Vec<Stmt>) {
        match node.kind() {
            "assignment" => {
                let annotation =
                    node.child_by_field_name("type").map(|annotation| Box::new(self.annotation(annotation)));
                let (mut targets, mut value) = (Vec::new(), Some(node));
                while let Some(assignment) = value.filter(|value| value.kind() == "assignment") {
                    targets.extend(assignment.child_by_field_name("left").map(|target| self.target(target)));
                    value = assignment.child_by_field_name("right");
                }
                if let (1, [Expr { kind: ExprKind::Name(name), .. }], Some(value)) = (self.depth, &targets[..], value) {
                    self.note_alias(name, value);
                }
                let value = value.map_or(Expr { kind: ExprKind::Other(Vec::new()), span: self.span(node) }, |value| {
                    self.expr(value)
                });
                if targets.first().and_then(Expr::last_name).is_some_and(|name| name == "default_related_name") {
                    self.module.attached.extend(expr::attached_name(&value));
                }
                targets.shrink_to_fit();
                out.push(Stmt::Assign { targets, value, annotation });
            }
            "augmented_assignment" => {
                let attached = self.module.attached.len();
                let Some(target) = node.child_by_field_name("left").map(|target| self.target(target)) else { return };
                // What is added to was there before.
                self.module.attached.truncate(attached);
                let operator = expr::operator(self.name(node.child_by_field_name("operator")).trim_end_matches('='));
                out.push(Stmt::Augment { target, operator, value: self.field(node, "right") });
            }
            // A docstring.
            "string" if !self.text(node).starts_with(['f', 'F']) => {}
            _ => out.push(Stmt::Expr(self.expr(node))),
        }
    }

    /// An `if` or an `elif`, with the arms that follow it.
    fn branches(&mut self, node: Node, rest: &[Node]) -> Vec<Stmt> {
        if node.kind() == "else_clause" {
            return self.field_block(node, "body");
        }
        let (test, then) =
            (self.test(node.child_by_field_name("condition"), node), self.field_block(node, "consequence"));
        let otherwise = rest.split_first().map(|(next, rest)| self.branches(*next, rest)).unwrap_or_default();
        vec![Stmt::If { test, then, otherwise }]
    }

    fn with_item(&mut self, value: Node) -> (Expr, Option<Expr>) {
        let alias = value.child_by_field_name("alias").filter(|_| value.kind() == "as_pattern");
        match (children(value).first(), alias) {
            (Some(inner), Some(alias)) => {
                (self.expr(*inner), Some(self.target(children(alias).first().copied().unwrap_or(alias))))
            }
            (Some(inner), None) if value.kind() == "parenthesized_expression" => self.with_item(*inner),
            _ => (self.expr(value), None),
        }
    }

    fn try_statement(&mut self, node: Node) -> Stmt {
        let (body, mut handlers, mut otherwise, mut finally) =
            (self.field_block(node, "body"), Vec::new(), Vec::new(), Vec::new());
        for clause in children(node) {
            let parts = children(clause);
            let block = parts.iter().copied().find(|part| part.kind() == "block");
            match clause.kind() {
                "except_clause" | "except_group_clause" => {
                    let header =
                        &self.source[clause.start_byte()..block.map_or(clause.end_byte(), |block| block.start_byte())];
                    let header = header.split(':').next().unwrap_or("");
                    let (caught, name) = header
                        .split_once(" as ")
                        .map_or((header, None), |(caught, name)| (caught, Some(name.trim().into())));
                    let catches = caught
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .skip(1)
                        .filter(|word| !word.is_empty())
                        .map(Name::new)
                        .collect();
                    handlers.push(Handler { catches, name, body: self.block(block) });
                }
                "else_clause" => otherwise = self.block(block),
                "finally_clause" => finally = self.block(block),
                _ => {}
            }
        }
        Stmt::Try { body, handlers, otherwise, finally }
    }

    fn definition(&mut self, node: Node, decorators: Vec<Expr>) -> Stmt {
        let name_node = node.child_by_field_name("name");
        let (name, span) = (self.name(name_node), self.span(name_node.unwrap_or(node)));
        let whole = self.span(node);
        while self.holders.pop_if(|holder| !self.symbols[*holder].0.contains(&whole.start)).is_some() {}
        let outer = self.holders.last().map(|holder| &self.symbols[*holder]);
        let full_name = outer.map_or_else(|| name.clone(), |(_, outer)| format!("{outer}.{name}").into());
        self.holders.push(self.symbols.len());
        self.symbols.push((whole.start..whole.end, full_name));
        if node.kind() == "function_definition" {
            let function = self.function(name, span, node, |lowering| lowering.field_block(node, "body"));
            return Stmt::Function(Arc::new(Function { decorators, ..function }));
        }
        let bases = node.child_by_field_name("superclasses").map(children).unwrap_or_default();
        let (options, bases): (Vec<Node>, _) = bases.into_iter().partition(|base| base.kind() == "keyword_argument");
        let bases: Vec<Expr> = bases.into_iter().map(|base| self.annotation(base).class).collect();
        // Django lets a lookup go back along a key by the name of the model that has it.
        self.module.attached.extend((!bases.is_empty()).then(|| name.to_lowercase().into()));
        self.module.bases.extend(bases.iter().filter_map(Expr::last_name).cloned());
        let options =
            options.into_iter().map(|one| (self.name(one.child_by_field_name("name")), self.field(one, "value")));
        let options = options.collect();
        let (mut body, mut unsettled, mut reassigned) = (Vec::new(), Vec::new(), Vec::new());
        let outer = std::mem::take(&mut self.unsettled);
        for member in node.child_by_field_name("body").map(children).unwrap_or_default() {
            self.statement(member, &mut body);
            let changed = std::mem::take(&mut self.unsettled);
            if let Some(Stmt::Function(method)) =
                body.last().filter(|last| !matches!(last, Stmt::Function(method) if method.name == "__init__"))
            {
                for (attribute, is_inside) in changed {
                    if !is_inside {
                        reassigned.push((attribute.clone(), method.name.clone()));
                    }
                    unsettled.push((attribute, method.name.clone()));
                }
            }
        }
        self.unsettled = outer;
        unsettled.sort();
        unsettled.dedup();
        let annotated = body.iter().filter_map(|member| {
            if let Stmt::Assign { targets, annotation: Some(_), .. } = member { targets.first() } else { None }
        });
        let fields = annotated.filter_map(Expr::last_name).cloned().collect();
        Stmt::Class(Arc::new(Class {
            name,
            span,
            bases,
            decorators,
            options,
            body,
            fields,
            members: Vec::new(),
            unsettled,
            reassigned,
        }))
    }

    /// A `def` or a `lambda`.
    fn function(&mut self, name: Name, span: Span, node: Node, body: impl FnOnce(&mut Self) -> Vec<Stmt>) -> Function {
        let mut parameters = Vec::new();
        let mut kind = ParameterKind::Plain;
        for parameter in node.child_by_field_name("parameters").map(children).unwrap_or_default() {
            let text = self.text(parameter);
            let own_kind = if text.starts_with("**") {
                ParameterKind::Keywords
            } else if text.starts_with('*') {
                ParameterKind::Rest
            } else {
                kind
            };
            kind = if text.starts_with('*') { ParameterKind::KeywordOnly } else { kind };
            let name =
                text.trim_start_matches('*').split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or("");
            if !name.is_empty() {
                let default = parameter.child_by_field_name("value").map(|default| self.expr(default));
                let annotation = parameter.child_by_field_name("type").map(|annotation| self.annotation(annotation));
                parameters.push(Parameter {
                    name: name.into(),
                    span: self.span(parameter),
                    kind: own_kind,
                    default,
                    annotation,
                });
            }
        }
        parameters.shrink_to_fit();
        let outer = (std::mem::take(&mut self.yields), std::mem::take(&mut self.assigned));
        let (outer_calls, outer_queues) = (std::mem::take(&mut self.called), std::mem::take(&mut self.taken));
        let outer_changes = std::mem::take(&mut self.changes);
        let (first_use, problems) = (self.of_self.len(), self.module.problems.len());
        let body = body(self);
        let is_plain_method = parameters.first().is_some_and(|first| first.name == "self");
        let uses: Option<BTreeSet<Name>> = self.of_self[first_use..].iter().cloned().collect();
        let own_attributes =
            if is_plain_method && self.module.problems.len() == problems { uses.map(Box::from_iter) } else { None };
        let changes = std::mem::replace(&mut self.changes, outer_changes);
        let mutated = self.mutated_outside(&changes, &parameters);
        let is_generator = self.yields;
        (self.yields, self.assigned) = outer;
        let mut methods_called = std::mem::replace(&mut self.called, outer_calls);
        methods_called.sort_unstable();
        methods_called.dedup();
        methods_called.shrink_to_fit();
        let takes_from = std::mem::replace(&mut self.taken, outer_queues);
        let returns = node.child_by_field_name("return_type").map(|annotation| self.annotation(annotation));
        Function {
            name,
            span,
            parameters,
            decorators: Vec::new(),
            body,
            is_generator,
            returns,
            methods_called,
            takes_from,
            mutated,
            own_attributes,
        }
    }

    /// Of the names whose contents a function changes, those that it neither takes nor assigns.
    fn mutated_outside(&mut self, changes: &[(Name, bool)], parameters: &[Parameter]) -> Vec<Name> {
        let mut mutated: Vec<Name> = Vec::new();
        for (name, is_inside) in changes {
            let is_own = || {
                changes.contains(&(name.clone(), false)) || parameters.iter().any(|parameter| parameter.name == *name)
            };
            if *is_inside && !mutated.contains(name) && !is_own() {
                mutated.push(name.clone());
                // The function around this one may call it, so that changes it too.
                self.changes.push((name.clone(), true));
                if !self.module.mutated.contains(name) {
                    self.module.mutated.push(name.clone());
                }
            }
        }
        mutated
    }

    fn import(&mut self, node: Node, out: &mut Vec<Stmt>) {
        let from = node.child_by_field_name("module_name").map(|module| self.text(module));
        let level = from.map_or(0, |from| from.len() - from.trim_start_matches('.').len());
        let from: Option<Name> = from.map(|from| from[level..].trim().into());
        if children(node).iter().any(|child| child.kind() == "wildcard_import") {
            out.push(Stmt::Import(
                None,
                Arc::new(Import { level, module: from.clone().unwrap_or_default(), member: None }),
            ));
        }
        self.module.imports.extend(from.clone().filter(|_| level == 0));
        self.module.loads.extend(from.clone().map(|from| (level, from)));
        for item in node.children_by_field_name("name", &mut node.walk()).collect::<Vec<_>>() {
            let path = self.name(item.child_by_field_name("name").or(Some(item)));
            let alias = item.child_by_field_name("alias").map(|alias| self.name(Some(alias)));
            let (bound, module, member) = match (&from, alias) {
                (Some(from), alias) => (alias.unwrap_or_else(|| path.clone()), from.clone(), Some(path.clone())),
                (None, Some(alias)) => (alias, path.clone(), None),
                // `import a.b` binds `a`.
                (None, None) => {
                    let top = Name::new(path.split('.').next().unwrap_or(""));
                    let is_name = |(at, _): &(usize, &str)| !self.source[..*at].ends_with('.');
                    let is_used = self.source.match_indices(top.as_str()).filter(is_name).nth(1).is_some();
                    self.module.imports_for_effect |= !is_used;
                    (top.clone(), top, None)
                }
            };
            let outer = from.as_ref().filter(|from| !from.is_empty());
            self.module.loads.push((level, outer.map_or_else(|| path.clone(), |from| format!("{from}.{path}").into())));
            self.module.imports.extend(from.is_none().then_some(path));
            out.push(Stmt::Import(Some(bound), Arc::new(Import { level, module, member })));
        }
    }
}

/// Whether Python itself would take the text. The grammar alone lets an empty block and a stray indent through.
pub fn is_well_formed(text: &str) -> bool {
    let Some(tree) = PARSER.with_borrow_mut(|parser| parser.parse(text, None)) else { return false };
    let (mut pending, mut cursor) = (vec![tree.root_node()], tree.walk());
    while let Some(node) = pending.pop() {
        let children: Vec<_> = node.named_children(&mut cursor).filter(|child| !child.is_extra()).collect();
        let starts_line = |child: &&tree_sitter::Node| {
            text[..child.start_byte()].rsplit('\n').next().is_some_and(|before| before.trim().is_empty())
        };
        let mut indents = children.iter().filter(starts_line).map(|child| child.start_position().column);
        let is_sound = match node.kind() {
            "module" => indents.all(|indent| indent == 0),
            "block" => !children.is_empty() && indents.all(|indent| indent == children[0].start_position().column),
            "try_statement" => children.len() > 1,
            _ => true,
        };
        if !is_sound {
            return false;
        }
        pending.extend(children);
    }
    !tree.root_node().has_error()
}
