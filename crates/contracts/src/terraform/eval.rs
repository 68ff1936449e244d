//! Works out Terraform's expressions, each when it is first wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use hcl_edit::expr::{BinaryOperator, Expression, ForExpr, ObjectKey, Traversal, TraversalOperator, UnaryOperator};
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::Element;
use seamcheck_model::{FileId, Hole, Name, Span, Text, paths};

use super::value::Value;
use crate::deployment::Code;

/// Past any of these, a value is unknown. Only what refers to itself or multiplies itself gets so far.
const MOST_DEPTH: usize = 64;
const MOST_STEPS: usize = 2_000_000;
const MOST_OBJECTS: usize = 20_000;
const MOST_MODULES_DEEP: usize = 6;
pub(super) const LONGEST: usize = 1 << 20;

/// Where an expression stands.
#[derive(Clone)]
pub(super) struct Scope {
    pub module: usize,
    pub file: FileId,
    /// `each`, `count`, and the variables of `for`.
    pub bound: Rc<[(Name, Value)]>,
}

impl Scope {
    pub fn with(&self, more: impl IntoIterator<Item = (Name, Value)>) -> Scope {
        Scope { bound: self.bound.iter().cloned().chain(more).collect(), ..*self }
    }

    pub fn span(&self, of: &impl hcl_edit::Span) -> Span {
        Span::new(self.file, of.span().unwrap_or_default())
    }
}

/// One use of a folder of Terraform's files.
struct Module<'t> {
    folder: &'t str,
    /// The folder that Terraform is run in.
    root: &'t str,
    /// The object that calls it.
    caller: Option<usize>,
    depth: usize,
}

/// One instance of a `resource`, `data` or `module` block.
#[derive(Clone)]
pub(super) struct Object<'t> {
    pub block: &'t Block,
    pub scope: Scope,
    /// What tells it from every other in the estate.
    pub address: String,
    /// The module that it calls, if that is in the estate.
    inner: Option<usize>,
}

/// A variable's value in a `.tfvars` file, and whether Terraform loads that file unasked.
type Given = (FileId, Expression, bool);

pub(super) struct Plan<'t> {
    pub code: &'t Code<'t>,
    /// By their folders, and then by what an expression calls them: `var.x`, `module.x`, `aws_sqs_queue.x`.
    blocks: BTreeMap<&'t str, BTreeMap<String, (FileId, &'t Block)>>,
    /// For each folder and variable.
    given: BTreeMap<(&'t str, String), Vec<Given>>,
    modules: Vec<Module<'t>>,
    pub objects: Vec<Object<'t>>,
    known: BTreeMap<(usize, String), Value>,
    depth: usize,
    steps: usize,
}

fn label(block: &Block, index: usize) -> &str {
    block.labels.get(index).map_or("", |label| label.as_str())
}

impl<'t> Object<'t> {
    /// A resource's type, or a module's source.
    pub fn kind(&self) -> &'t str {
        let source = || self.block.body.get_attribute("source")?.value.as_str();
        if self.block.has_ident("module") { source().unwrap_or("") } else { label(self.block, 0) }
    }

    pub fn label(&self) -> &'t str {
        label(self.block, self.block.labels.len().saturating_sub(1))
    }
}

impl<'t> Plan<'t> {
    pub fn new(files: &'t [(FileId, Body)], code: &'t Code<'t>) -> Plan<'t> {
        let (blocks, given, known) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let mut plan =
            Plan { code, blocks, given, modules: Vec::new(), objects: Vec::new(), known, depth: 0, steps: 0 };
        for (file, body) in files {
            let own = plan.blocks.entry(paths::parent(code.sources.path(*file))).or_default();
            for block in body.blocks() {
                let names = match block.ident.as_str() {
                    "locals" => block.body.attributes().map(|one| format!("local.{}", one.key.as_str())).collect(),
                    "variable" => vec![format!("var.{}", label(block, 0))],
                    kind @ ("module" | "output") => vec![format!("{kind}.{}", label(block, 0))],
                    "data" => vec![format!("data.{}.{}", label(block, 0), label(block, 1))],
                    "resource" => vec![format!("{}.{}", label(block, 0), label(block, 1))],
                    _ => Vec::new(),
                };
                own.extend(names.into_iter().map(|name| (name, (*file, block))));
            }
        }
        for (file, path) in code.sources.iter().filter(|(_, path)| !files.is_empty() && path.ends_with(".tfvars")) {
            let Some(folder) = paths::ancestors(path).find(|folder| plan.blocks.contains_key(folder)) else { continue };
            let is_named = paths::file_name(path) == "terraform.tfvars" || path.ends_with(".auto.tfvars");
            for one in super::parse(file, code.sources.text(file)).into_iter().flat_map(Body::into_attributes) {
                let values = plan.given.entry((folder, one.key.as_str().to_owned())).or_default();
                values.push((file, one.value, is_named && folder == paths::parent(path)));
            }
        }
        plan
    }

    /// The folder of the module that a block in `folder` calls.
    fn called(&self, folder: &str, block: &Block) -> Option<&'t str> {
        let source = block.body.get_attribute("source")?.value.as_str().filter(|source| source.starts_with('.'))?;
        let (inner, _) = self.blocks.get_key_value(&*paths::join(folder, source))?;
        block.has_ident("module").then_some(inner)
    }

    /// Those of each folder that no other calls, and of the modules that they call.
    pub fn all_objects(&mut self) -> Vec<usize> {
        let calls = self.blocks.iter().flat_map(|(folder, own)| own.values().map(move |(_, block)| (folder, block)));
        let called: BTreeSet<&str> = calls.filter_map(|(folder, block)| self.called(folder, block)).collect();
        let roots = self.blocks.keys().filter(|folder| !called.contains(*folder));
        self.modules = roots.map(|folder| Module { folder, root: folder, caller: None, depth: 0 }).collect();
        let mut module = 0;
        while module < self.modules.len() {
            let own = self.blocks[self.modules[module].folder].iter();
            let made = own.filter(|(_, (_, block))| block.has_ident("resource") || block.has_ident("module"));
            for name in Vec::from_iter(made.map(|(name, _)| name.clone())) {
                self.named(module, &name);
            }
            module += 1;
        }
        (0..self.objects.len()).filter(|object| !self.objects[*object].block.has_ident("data")).collect()
    }

    /// The value of `var.x`, `local.x` and the like. While it is being worked out, it is unknown.
    fn named(&mut self, module: usize, name: &str) -> Value {
        let key = (module, name.to_owned());
        if let Some(value) = self.known.get(&key) {
            return value.clone();
        }
        let Some(&(file, block)) = self.blocks[self.modules[module].folder].get(name) else { return Value::Unknown };
        self.known.insert(key.clone(), Value::Unknown);
        let scope = Scope { module, file, bound: Rc::default() };
        let value = match name.split_once('.').unwrap_or_default() {
            ("local", own) => self.setting(&block.body, own, &scope),
            ("output", _) => self.setting(&block.body, "value", &scope),
            ("var", own) => self.variable(own, block, &scope),
            _ => self.instances(name, block, &scope),
        };
        self.known.insert(key, value.clone());
        value
    }

    fn variable(&mut self, name: &str, block: &Block, scope: &Scope) -> Value {
        let Module { folder, caller, .. } = self.modules[scope.module];
        if self.setting(&block.body, "sensitive", scope).truth() == Some(true) {
            return Value::Unknown;
        }
        let given = self.given.get(&(folder, name.to_owned())).cloned().unwrap_or_default();
        match (caller, &given[..]) {
            (Some(caller), _) if self.objects[caller].block.body.has_attribute(name) => self.argument(caller, name),
            (None, [(file, value, true)]) => self.eval(value, &Scope { file: *file, ..scope.clone() }),
            // Whoever runs Terraform chooses among the files.
            (None, [_, ..]) => Value::Unknown,
            _ if block.body.has_attribute("default") => self.setting(&block.body, "default", scope),
            _ => Value::Unknown,
        }
    }

    fn instances(&mut self, name: &str, block: &'t Block, scope: &Scope) -> Value {
        let span = scope.span(&block.ident);
        let bind = |name: &str, entries: Vec<(&str, Value)>| {
            let entries = entries.into_iter().map(|(key, value)| (Text::new(key, span), value));
            scope.with([(Name::new(name), Value::Map(entries.collect()))])
        };
        if block.body.has_attribute("for_each") {
            let Some(pairs) = self.setting(&block.body, "for_each", scope).pairs(span, true) else {
                return self.instance(name, block, scope.clone());
            };
            let mut entries = Vec::new();
            for (key, value) in pairs {
                let Some(text) = key.text().cloned() else { continue };
                let inner = bind("each", vec![("key", key), ("value", value)]);
                entries.push((text.clone(), self.instance(&format!("{name}.{}", text.as_str()), block, inner)));
            }
            return Value::Map(entries.into());
        } else if !block.body.has_attribute("count") {
            return self.instance(name, block, scope.clone());
        }
        // Mostly it is one or none. Where that cannot be told, one stands for them all.
        let count = self.setting(&block.body, "count", scope).known().and_then(|count| count.parse().ok());
        let each = (0..count.unwrap_or(1).min(MOST_OBJECTS)).map(|index| {
            let own = if count.is_some() { Value::of(&index.to_string(), span) } else { Value::Unknown };
            let name = if index == 0 { name.to_owned() } else { format!("{name}.{index}") };
            self.instance(&name, block, bind("count", vec![("index", own)]))
        });
        Value::List(each.collect())
    }

    fn instance(&mut self, name: &str, block: &'t Block, scope: Scope) -> Value {
        let (Module { folder, root, caller, depth }, index) = (&self.modules[scope.module], self.objects.len());
        if index >= MOST_OBJECTS {
            return Value::Unknown;
        }
        let outer = caller.map_or_else(|| folder.replace('/', "."), |caller| self.objects[caller].address.clone());
        let address = Hole::show(format!("{outer}.{name}").trim_start_matches('.'));
        let called = self.called(folder, block).filter(|_| *depth < MOST_MODULES_DEEP);
        let called = called.map(|folder| Module { folder, root, caller: Some(index), depth: depth + 1 });
        self.objects.push(Object { block, scope, address, inner: called.as_ref().map(|_| self.modules.len()) });
        self.modules.extend(called);
        Value::Object(index)
    }

    /// `Null` if it is not set.
    fn setting(&mut self, body: &Body, name: &str, scope: &Scope) -> Value {
        body.get_attribute(name).map_or(Value::Null, |attribute| self.eval(&attribute.value, scope))
    }

    pub fn argument(&mut self, object: usize, name: &str) -> Value {
        let Object { block, scope, .. } = self.objects[object].clone();
        if block.body.has_attribute(name) {
            return self.setting(&block.body, name, &scope);
        }
        self.blocks_named(&block.body, name, &scope)
    }

    /// The blocks of a name, as a list of maps, with those that `dynamic` makes. `Null` if there are none.
    fn blocks_named(&mut self, body: &Body, name: &str, scope: &Scope) -> Value {
        let mut found = Vec::new();
        for block in body.blocks() {
            if block.has_ident(name) {
                found.push(self.body(&block.body, scope));
            } else if block.has_ident("dynamic") && label(block, 0) == name {
                let span = scope.span(&block.ident);
                let pairs = self.setting(&block.body, "for_each", scope).pairs(span, false);
                let iterator = block.body.get_attribute("iterator").and_then(|one| one.value.as_variable());
                for (key, value) in pairs.unwrap_or(vec![(Value::Unknown, Value::Unknown)]) {
                    let each = Value::Map([(Text::new("key", span), key), (Text::new("value", span), value)].into());
                    let inner = scope.with([(iterator.map_or(name, |own| own.as_str()).into(), each)]);
                    found.extend(block.body.get_blocks("content").map(|content| self.body(&content.body, &inner)));
                }
            }
        }
        if found.is_empty() { Value::Null } else { Value::List(found.into()) }
    }

    fn body(&mut self, body: &Body, scope: &Scope) -> Value {
        let mut entries = Vec::new();
        for one in body.attributes() {
            entries.push((Text::new(one.key.as_str(), scope.span(&one.key)), self.eval(&one.value, scope)));
        }
        let names = body.blocks().map(|one| if one.has_ident("dynamic") { label(one, 0) } else { one.ident.as_str() });
        for name in BTreeSet::from_iter(names) {
            entries.push((Text::new(name, Span::new(scope.file, 0..0)), self.blocks_named(body, name, scope)));
        }
        Value::Map(entries.into())
    }

    fn member(&mut self, owner: &Value, name: &str) -> Value {
        let Value::Object(object) = *owner else { return owner.get(name) };
        match (self.objects[object].inner, self.objects[object].block) {
            (Some(module), _) => self.named(module, &format!("output.{name}")),
            // The name of a queue or of a function is followed to the thing itself, even if it cannot be spelled.
            (None, block) if block.body.has_attribute(name) && !matches!(name, "function_name" | "output_path") => {
                let value = self.argument(object, name);
                if value.known().is_none() && name == "name" { Value::Address(object) } else { value }
            }
            _ => Value::Address(object),
        }
    }

    /// A path in the estate. One that does not start at `path.module` starts where Terraform is run.
    pub fn path(&self, scope: &Scope, path: &Value) -> Option<String> {
        let path = path.known()?;
        Some(paths::join(if path.starts_with('/') { "" } else { self.modules[scope.module].root }, path))
    }

    pub fn eval(&mut self, expression: &Expression, scope: &Scope) -> Value {
        self.steps += 1;
        if self.depth >= MOST_DEPTH || self.steps >= MOST_STEPS {
            return Value::Unknown;
        }
        self.depth += 1;
        let value = self.value_of(expression, scope);
        self.depth -= 1;
        value.unwrap_or(Value::Unknown)
    }

    fn value_of(&mut self, expression: &Expression, scope: &Scope) -> Option<Value> {
        let span = scope.span(expression);
        let of_truth = |truth: bool| Value::of(&truth.to_string(), span);
        Some(match expression {
            Expression::Null(_) => Value::Null,
            Expression::Bool(truth) => of_truth(*truth.value()),
            Expression::Number(number) => Value::of(&number.value().to_string(), span),
            Expression::String(text) => {
                let inside = Span { start: span.start + 1, end: span.end.saturating_sub(1), ..span };
                Value::of(text.value(), if inside.start <= inside.end { inside } else { span })
            }
            Expression::Array(items) => Value::List(items.iter().map(|item| self.eval(item, scope)).collect()),
            Expression::Object(object) => {
                let mut entries = Vec::new();
                for (key, value) in object.iter() {
                    let key = match key {
                        ObjectKey::Ident(name) => Text::new(name.as_str(), scope.span(name)),
                        ObjectKey::Expression(key) => {
                            self.eval(key, scope).text().cloned().unwrap_or(Text::hole(Hole::Any, span))
                        }
                    };
                    entries.push((key, self.eval(value.expr(), scope)));
                }
                Value::Map(entries.into())
            }
            Expression::StringTemplate(template) => self.template(template.iter().collect(), scope, false),
            Expression::HeredocTemplate(heredoc) => self.template(heredoc.template.iter().collect(), scope, true),
            Expression::Parenthesis(inner) => self.eval(inner.inner(), scope),
            Expression::Variable(name) => scope.bound.iter().rfind(|(own, _)| own == name.as_str())?.1.clone(),
            Expression::Conditional(choice) => {
                let is_true = self.eval(&choice.cond_expr, scope).truth()?;
                self.eval(if is_true { &choice.true_expr } else { &choice.false_expr }, scope)
            }
            Expression::FuncCall(call) => self.call(call, scope, span)?,
            Expression::Traversal(traversal) => self.traverse(traversal, scope)?,
            Expression::UnaryOp(operation) if *operation.operator.value() == UnaryOperator::Not => {
                of_truth(!self.eval(&operation.expr, scope).truth()?)
            }
            Expression::UnaryOp(_) => return None,
            Expression::BinaryOp(operation) => {
                let (a, b) = (self.eval(&operation.lhs_expr, scope), self.eval(&operation.rhs_expr, scope));
                of_truth(match operation.operator.value() {
                    BinaryOperator::Eq => a.known()? == b.known()?,
                    BinaryOperator::NotEq => a.known()? != b.known()?,
                    BinaryOperator::And => a.truth()? && b.truth()?,
                    BinaryOperator::Or => a.truth()? || b.truth()?,
                    _ => return None,
                })
            }
            Expression::ForExpr(each) => self.comprehension(each, scope, span)?,
        })
    }

    /// `is_raw` takes the text as the file has it, indentation and all, so that each name in it keeps its place.
    pub fn template(&mut self, elements: Vec<&Element>, scope: &Scope, is_raw: bool) -> Value {
        if let [Element::Interpolation(only)] = elements[..] {
            return self.eval(&only.expr, scope);
        }
        let mut text = Text::default();
        for element in elements {
            let span = scope.span(element);
            match element {
                _ if text.as_str().len() > LONGEST => return Value::Unknown,
                Element::Literal(literal) => {
                    let written = self.code.sources.text(scope.file).get(span.range()).filter(|_| is_raw);
                    text.push(written.unwrap_or(literal.value()), span);
                }
                Element::Interpolation(part) => match self.eval(&part.expr, scope) {
                    Value::Text(part) => text.append(&part),
                    _ => text.append(&Text::hole(Hole::Name, span)),
                },
                Element::Directive(_) => return Value::Unknown,
            }
        }
        Value::Text(text)
    }

    fn comprehension(&mut self, each: &ForExpr, scope: &Scope, span: Span) -> Option<Value> {
        let (mut items, mut entries) = (Vec::new(), Vec::new());
        for (key, value) in self.eval(&each.intro.collection_expr, scope).pairs(span, false)? {
            let key = each.intro.key_var.as_ref().map(|name| (Name::new(name.as_str()), key));
            let inner = scope.with(key.into_iter().chain([(each.intro.value_var.as_str().into(), value)]));
            if each.cond.as_ref().map_or(Some(true), |test| self.eval(&test.expr, &inner).truth())? {
                let value = self.eval(&each.value_expr, &inner);
                match &each.key_expr {
                    Some(key) => {
                        entries.push((self.eval(key, &inner).text().filter(|_| !each.grouping)?.clone(), value))
                    }
                    None => items.push(value),
                }
            }
        }
        Some(if each.key_expr.is_some() { Value::Map(entries.into()) } else { Value::List(items.into()) })
    }

    fn traverse(&mut self, traversal: &Traversal, scope: &Scope) -> Option<Value> {
        let mut steps = Vec::new();
        for operator in &traversal.operators {
            steps.push(match operator.value() {
                TraversalOperator::GetAttr(name) => name.as_str().to_owned(),
                TraversalOperator::LegacyIndex(index) => index.value().to_string(),
                TraversalOperator::Index(index) => self.eval(index, scope).known()?.to_owned(),
                _ => return None,
            });
        }
        let is_free = |name: &&str| scope.bound.iter().all(|(own, _)| own != name);
        let (mut value, used) = match traversal.expr.as_variable().map(|name| name.as_str()).filter(is_free) {
            Some("path") => {
                let Module { folder, root, .. } = self.modules[scope.module];
                let folder = if steps.first()? == "module" { folder } else { root };
                (Value::of(&format!("/{folder}"), scope.span(traversal)), 1)
            }
            Some(first) => {
                let used = if first == "data" { 2 } else { 1 };
                (self.named(scope.module, &format!("{first}.{}", steps.get(..used)?.join("."))), used)
            }
            None => (self.eval(&traversal.expr, scope), 0),
        };
        for step in &steps[used..] {
            value = self.member(&value, step);
        }
        Some(value)
    }
}
