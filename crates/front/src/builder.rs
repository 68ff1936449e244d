//! What a front end keeps while it lowers one file: the variables in scope, the definitions, and what did not parse.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamcheck_eval::ir::{
    Class, Comparison, Condition, Expr, ExprKind, Function, Handler, Import, Member, Module, Parameter, Stmt,
};
use seamcheck_eval::top_level::TopLevel;
use seamcheck_model::{FileId, Name, Problem, Span};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::make::{self, at};
use crate::outline::Outline;

/// Past this, a statement is listed as one that does not parse.
pub const NESTING_LIMIT: usize = 400;

#[derive(Default)]
struct Block {
    /// Each variable that it declares, with the name that it has in the IR.
    names: FxHashMap<Name, Name>,
    is_function: bool,
    /// For a function, the variables outside it that it assigns.
    outer: Vec<Name>,
}

pub struct Builder<'s> {
    pub file: FileId,
    pub source: &'s str,
    pub module: Module,
    /// How many statements and expressions are being lowered.
    pub depth: usize,
    language: &'static str,
    blocks: Vec<Block>,
    made_names: usize,
    symbols: Vec<(Range<u32>, Name)>,
}

impl<'s> Builder<'s> {
    pub fn new(file: FileId, source: &'s str, language: &'static str) -> Builder<'s> {
        let blocks = vec![Block { is_function: true, ..Block::default() }];
        Builder { file, source, module: Module::default(), depth: 0, language, blocks, made_names: 0, symbols: vec![] }
    }

    pub fn text(&self, span: Span) -> &'s str {
        self.source.get(span.range()).unwrap_or("")
    }

    pub fn is_at_top_level(&self) -> bool {
        self.blocks.len() == 1
    }

    pub fn enter_block(&mut self) {
        self.blocks.push(Block::default());
    }

    pub fn leave_block(&mut self) {
        self.blocks.pop();
    }

    /// [`Builder::function`] leaves it.
    pub fn enter_function(&mut self) {
        self.blocks.push(Block { is_function: true, ..Block::default() });
    }

    /// The IR has one scope for a whole function, so the variable of an inner block gets a name of its own.
    pub fn declare(&mut self, name: &str) -> Name {
        self.declare_in(self.blocks.len() - 1, name)
    }

    /// For a variable that belongs to the whole function, wherever it is declared.
    pub fn declare_in_function(&mut self, name: &str) -> Name {
        self.declare_in(self.blocks.iter().rposition(|block| block.is_function).unwrap_or(0), name)
    }

    fn declare_in(&mut self, index: usize, name: &str) -> Name {
        self.made_names += 1;
        let (block, count) = (&mut self.blocks[index], self.made_names);
        let own = || if block.is_function { name.into() } else { smol_str::format_smolstr!("{name}#{count}") };
        block.names.entry(name.into()).or_insert_with(own).clone()
    }

    /// Whether a function or a block declares a name, which then hides a member of its class.
    pub fn is_local(&self, name: &str) -> bool {
        self.blocks[1..].iter().any(|block| block.names.contains_key(name))
    }

    /// A variable that the source does not have.
    pub fn temporary(&mut self) -> Name {
        self.made_names += 1;
        smol_str::format_smolstr!("#{}", self.made_names)
    }

    pub fn resolve(&self, name: &str) -> Name {
        self.blocks.iter().rev().find_map(|block| block.names.get(name)).cloned().unwrap_or_else(|| name.into())
    }

    pub fn variable(&self, name: &str, span: Span) -> Expr {
        make::name(self.resolve(name), span)
    }

    /// The name of a variable that is being assigned, and that may belong to a scope outside the function.
    pub fn assigned(&mut self, name: &str) -> Name {
        let own = self.resolve(name);
        let function = self.blocks.iter().rposition(|block| block.is_function).unwrap_or(0);
        let declared = self.blocks.iter().rposition(|block| block.names.contains_key(name)).unwrap_or(0);
        if declared < function && !self.blocks[function].outer.contains(&own) {
            self.blocks[function].outer.push(own.clone());
            if declared == 0 && !self.module.rebound.contains(&own) {
                self.module.rebound.push(own.clone());
            }
        }
        own
    }

    /// Tests that are written alike are one decision.
    pub fn condition(&self, expr: Expr) -> Condition {
        let (mut inner, mut negated) = (&expr, false);
        while let ExprKind::Not(positive) = &inner.kind {
            (inner, negated) = (positive, !negated);
        }
        // A comparison that the front end has made up may have the place of its operand.
        let seed = u64::from(matches!(inner.kind, ExprKind::Compare(..)));
        Condition { key: xxh3_64_with_seed(self.text(inner.span).as_bytes(), seed), negated, expr }
    }

    pub fn choice(&self, test: Expr, then: Expr, otherwise: Expr, span: Span) -> Expr {
        let (test, then, otherwise) = (Box::new(self.condition(test)), Box::new(then), Box::new(otherwise));
        at(ExprKind::Choice { test, then, otherwise }, span)
    }

    pub fn logical(&self, left: Expr, is_and: bool, right: Expr, span: Span) -> Expr {
        at(ExprKind::Logical { left: Box::new(self.condition(left)), is_and, right: Box::new(right) }, span)
    }

    /// `value`, or `default` where that is null.
    pub fn or_default(&mut self, value: Expr, default: Expr, span: Span) -> Expr {
        let (held, own) = (self.temporary(), value.span);
        let kept = at(ExprKind::Walrus(held.clone(), Box::new(value)), own);
        let test = make::compare(kept, Comparison::Equal, at(ExprKind::None, own), own);
        self.choice(test, default, make::name(held, own), span)
    }

    pub fn branch(&self, test: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Stmt {
        Stmt::If { test: self.condition(test), then, otherwise }
    }

    /// With no target, `over` is the test of a `while`.
    pub fn repeat(&self, target: Option<Expr>, over: Expr, body: Vec<Stmt>) -> Stmt {
        let assigned = Outline::of(&body).changed();
        Stmt::Loop { target, over: self.condition(over), body, otherwise: Vec::new(), assigned }
    }

    /// Each arm has its test, but for the default. None falls through, and a `break` in one ends it.
    pub fn switch(&mut self, arms: Vec<(Option<Expr>, Vec<Stmt>)>, span: Span) -> Vec<Stmt> {
        let (mut chain, mut tested, mut has_break) = (Vec::new(), Vec::new(), false);
        for (test, mut body) in arms {
            body.pop_if(|last| matches!(last, Stmt::Break));
            has_break |= breaks(&body);
            match test {
                Some(test) => tested.push((test, body)),
                None => chain = body,
            }
        }
        // Each arm is nested in the one before it, so a very long switch is cut into several that may each be skipped.
        let mut all = Vec::new();
        for (index, (test, body)) in tested.into_iter().rev().enumerate() {
            if index % 100 == 99 {
                all.push(self.branch(make::unknown(test.span), std::mem::take(&mut chain), Vec::new()));
            }
            chain = vec![self.branch(test, body, chain)];
        }
        all.append(&mut chain);
        if !has_break {
            return all;
        }
        let (target, once) = (make::name(self.temporary(), span), make::list(vec![at(ExprKind::None, span)], span));
        vec![self.repeat(Some(target), once, all)]
    }

    /// A handler names no error that tells a key which is not there. It is for one if it tries another way to parse, or
    /// if it passes over the failure of a single statement.
    pub fn handler(&self, tried: usize, name: Option<Name>, body: Vec<Stmt>) -> Handler {
        let is_probe =
            tried == 1 && body.iter().all(|own| matches!(own, Stmt::Assign { value, .. } if is_unknown(value)));
        let is_for_keys = is_probe || Outline::of(&body).called.contains("parse");
        Handler { catches: Vec::from_iter(is_for_keys.then(|| "KeyError".into())), name, body }
    }

    pub fn import(&mut self, name: Option<Name>, module: &str, member: Option<&str>) -> Stmt {
        if !self.module.imports.iter().any(|known| known == module) {
            self.module.imports.push(module.into());
        }
        Stmt::Import(name, Arc::new(Import { level: 0, module: module.into(), member: member.map(Name::new) }))
    }

    /// Says of the whole estate that some code in it does a thing, such as to let an ORM make its tables.
    pub fn attach(&mut self, mark: &str) {
        if !self.module.attached.iter().any(|known| known == mark) {
            self.module.attached.push(mark.into());
        }
    }

    /// Names a definition, for the ledger.
    pub fn symbol(&mut self, name: &str, whole: Span) {
        self.symbols.push((whole.start..whole.end, name.into()));
    }

    /// Ends what [`Builder::enter_function`] began. `span` is the place of its name.
    pub fn function(&mut self, name: &str, span: Span, parameters: Vec<Parameter>, mut body: Vec<Stmt>) -> Function {
        let outer = self.blocks.pop().map(|block| block.outer).unwrap_or_default();
        let outline = Outline::of(&body);
        let is_own = |name: &Name| {
            parameters.iter().any(|own| own.name == *name) || outline.assigned.contains(name) && !outer.contains(name)
        };
        let mutated = Vec::from_iter(outline.mutated.iter().filter(|name| !is_own(name)).cloned());
        for name in &mutated {
            if self.is_at_top_level() || !self.is_local(name) && !name.contains('#') && name != "self" {
                self.module.mutated.extend(Some(name.clone()).filter(|name| !self.module.mutated.contains(name)));
            }
        }
        if !outer.is_empty() {
            body.insert(0, Stmt::Outer(outer));
        }
        body.shrink_to_fit();
        Function {
            name: name.into(),
            span,
            parameters,
            decorators: Vec::new(),
            body,
            is_generator: outline.yields,
            returns: None,
            methods_called: outline.called.into_iter().collect(),
            takes_from: Vec::new(),
            mutated,
            own_attributes: None,
        }
    }

    pub fn class(&mut self, name: &str, span: Span, bases: Vec<Expr>, body: Vec<Stmt>, members: Vec<Member>) -> Class {
        let (mut unsettled, mut reassigned) = (Vec::new(), Vec::new());
        for member in &body {
            let Stmt::Function(method) = member else { continue };
            if self.is_at_top_level() {
                self.module.methods.push((name.into(), method.name.clone()));
            }
            if method.name.starts_with("__init__") {
                continue;
            }
            for (attribute, is_inside) in Outline::of(&method.body).of_self {
                reassigned.extend((!is_inside).then(|| (attribute.clone(), method.name.clone())));
                unsettled.push((attribute, method.name.clone()));
            }
        }
        unsettled.sort();
        unsettled.dedup();
        self.module.bases.extend(bases.iter().filter_map(Expr::last_name).cloned());
        let (name, decorators, options, fields) = (name.into(), Vec::new(), Vec::new(), Vec::new());
        Class { name, span, bases, decorators, options, body, fields, members, unsettled, reassigned }
    }

    /// Gives up on a stretch of the source, which may have done anything with the variables that it names.
    pub fn lose(&mut self, lost: Span, fault: Span, why: &str) -> Stmt {
        let line = self.text(fault).lines().next().unwrap_or("");
        let span = Span { end: fault.start + line.len() as u32, ..fault };
        let message = format!("this {} does not parse: {why}", self.language);
        if self.module.unreadable.last().is_none_or(|last| !last.contains(lost)) {
            self.module.problems.push(Problem { span, message, internal: false });
            self.module.unreadable.push(lost);
        }
        let text = self.text(lost);
        let words =
            |text: &'s str| text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|own| !own.is_empty());
        let assigned = Vec::from_iter(words(text.split_once('=').map_or("", |(left, _)| left)).take(16));
        let names = std::collections::BTreeSet::from_iter(words(text).take(2000));
        Stmt::Broken(lost, names.into_iter().map(|word| (self.resolve(word), assigned.contains(&word))).collect())
    }

    /// Each statement of the top level comes with the place that it was written in.
    pub fn finish(mut self, top: Vec<(Span, Stmt)>) -> Module {
        let places = Vec::from_iter(top.iter().map(|(span, _)| span.start..span.end));
        self.module.body = top.into_iter().map(|(_, statement)| statement).collect();
        if self.module.package.is_some() {
            for statement in &self.module.body {
                self.module.declared.extend(match statement {
                    Stmt::Function(function) => Some(function.name.clone()),
                    Stmt::Class(class) => Some(class.name.clone()),
                    other => other.parts().0.first().and_then(|target| target.last_name()).cloned(),
                });
            }
        }
        self.module.top = TopLevel::new(&self.module, &places, self.source);
        self.symbols.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        self.module.symbols = self.symbols.into();
        self.module
    }
}

/// Whether a block has a `break` that is not inside a loop of its own.
fn breaks(block: &[Stmt]) -> bool {
    block.iter().any(|statement| match statement {
        Stmt::Break => true,
        Stmt::Loop { .. } => false,
        other => other.parts().2.into_iter().any(breaks),
    })
}

fn is_unknown(value: &Expr) -> bool {
    matches!(&value.kind, ExprKind::Other(parts) if parts.is_empty())
}
