//! A module's top level, in the parts that an importer can ask for one by one.
//!
//! ```python
//! ORDERS = "SELECT id FROM orders"    # on demand
//! app = Flask(__name__)               # at import, since the next line may change it
//! app.register_blueprint(api)         # at import
//! def rows(conn): ...                 # on demand
//! ```
//!
//! A statement is run *on demand* if all that it does is to bind one name, and it would bind the same value whenever it
//! ran. The others are run when the module is first imported. So an importer pays for the names that it uses, and it
//! depends on their statements and not on the whole file.

use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::Name;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::ir::{Expr, ExprKind, Function, Module, Stmt};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TopLevel {
    /// Each name that it binds, in order, with its statement if that is run on demand.
    names: Vec<(Name, Option<OnDemand>)>,
    /// The statements that are run at import, by their indices.
    at_import: Vec<u32>,
    /// Where those are written.
    places: Vec<Range<u32>>,
    /// Of those statements, and of all else that any importer sees.
    digest: u64,
    /// The dots and the module of each `from module import *`.
    pub stars: Vec<(usize, Name)>,
    /// The statements of those, unless one is under a condition. They are then run at import.
    pub stars_on_demand: Vec<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
struct OnDemand {
    statement: u32,
    place: Range<u32>,
    digest: u64,
}

/// The names in one statement of the top level. The bodies of functions and classes are not looked into.
#[derive(Default)]
struct Names<'m> {
    bound: Vec<&'m Name>,
    used: Vec<&'m Name>,
    stars: Vec<(usize, Name)>,
}

impl<'m> Names<'m> {
    fn statement(&mut self, statement: &'m Stmt) {
        match statement {
            Stmt::Function(function) => self.bound.push(&function.name),
            Stmt::Class(class) => self.bound.push(&class.name),
            Stmt::Import(Some(name), _) => self.bound.push(name),
            Stmt::Import(None, star) => self.stars.push((star.level, star.module.clone())),
            Stmt::Broken(_, names) => self.bound.extend(names.iter().map(|(name, _)| name)),
            Stmt::Try { handlers, .. } => self.bound.extend(handlers.iter().flat_map(|handler| &handler.name)),
            _ => {}
        }
        let (targets, values, blocks) = statement.parts();
        for target in targets {
            self.target(target);
        }
        for value in values {
            self.value(value);
        }
        for inner in blocks.into_iter().flatten() {
            self.statement(inner);
        }
    }

    fn target(&mut self, target: &'m Expr) {
        match &target.kind {
            ExprKind::Name(name) => self.bound.push(name),
            ExprKind::Sequence(..) | ExprKind::Star(_) => target.each_part(&mut |part| self.target(part)),
            _ => self.value(target),
        }
    }

    fn value(&mut self, value: &'m Expr) {
        match &value.kind {
            ExprKind::Name(name) => self.used.push(name),
            ExprKind::Walrus(name, _) => self.bound.push(name),
            _ => {}
        }
        value.each_part(&mut |part| self.value(part));
    }
}

/// What a name that is bound on demand is bound to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Binding {
    Import,
    /// A function or a class.
    Code,
    /// A string or a number, which nothing can change.
    Constant,
    Other,
}

fn is_constant(value: &Expr, bindings: &FxHashMap<&Name, (Binding, usize)>) -> bool {
    match &value.kind {
        ExprKind::None | ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Number => true,
        ExprKind::Str(_) | ExprKind::Format(_) => true,
        ExprKind::Name(name) => matches!(bindings.get(name), Some((Binding::Constant, _))),
        ExprKind::Binary(left, _, right) => is_constant(left, bindings) && is_constant(right, bindings),
        _ => false,
    }
}

/// Whether a function says `global` or `nonlocal`. What it leaves in a module's names is worked out at import.
pub fn has_globals(function: &Function) -> bool {
    function.body.iter().any(|statement| matches!(statement, Stmt::Outer(_)))
}

/// The statement of each name that is bound on demand.
fn on_demand<'m>(module: &'m Module, names: &[Names<'m>]) -> FxHashMap<&'m Name, (Binding, usize)> {
    let mut counts: FxHashMap<&Name, usize> = FxHashMap::default();
    for name in names.iter().flat_map(|names| &names.bound) {
        *counts.entry(name).or_default() += 1;
    }
    let has_state = !module.mutated.is_empty() || !module.rebound.is_empty();
    // Before its own statement a name means a built-in, or what a star brought.
    let mut unsettled: FxHashSet<&Name> = module.mutated.iter().chain(&module.rebound).collect();
    let mut bindings = FxHashMap::default();
    // The names whose statements call the module's own code, which may look at any of its names.
    let mut calling = Vec::new();
    for (index, (statement, Names { bound, used, .. })) in module.body.iter().zip(names).enumerate() {
        let is_steady = |name: &&Name| match bindings.get(name) {
            Some((Binding::Import | Binding::Constant, _)) => true,
            // To call it may change what the module keeps.
            Some((Binding::Code, _)) => !has_state,
            Some((Binding::Other, _)) => false,
            None => !counts.contains_key(name) && !unsettled.contains(name),
        };
        let binding = match statement {
            Stmt::Import(..) => Some(Binding::Import),
            Stmt::Function(function) if has_globals(function) => None,
            Stmt::Function(_) | Stmt::Class(_) => Some(Binding::Code),
            Stmt::Assign { targets, value, .. }
                if matches!(targets[..], [Expr { kind: ExprKind::Name(_), .. }]) && used.iter().all(is_steady) =>
            {
                Some(if is_constant(value, &bindings) { Binding::Constant } else { Binding::Other })
            }
            _ => None,
        };
        match (binding, &bound[..]) {
            (Some(binding), [name]) if counts[name] == 1 && !unsettled.contains(name) => {
                if used.iter().any(|name| matches!(bindings.get(name), Some((Binding::Code, _)))) {
                    calling.push(*name);
                }
                bindings.insert(*name, (binding, index));
            }
            _ => {
                let may_change = |name: &&Name| match bindings.get(name) {
                    Some((binding, _)) => *binding == Binding::Other,
                    None => counts.contains_key(name),
                };
                if bound.iter().any(|name| counts[name] > 1) || used.iter().any(may_change) {
                    for name in calling.drain(..) {
                        bindings.remove(name);
                    }
                }
                for name in used {
                    if let Some((Binding::Other, _)) = bindings.get(name) {
                        bindings.remove(name);
                    }
                }
            }
        }
        unsettled.extend(used.iter().filter(|name| counts.contains_key(*name)));
    }
    bindings
}

impl TopLevel {
    /// `places` has the bytes of `source` that each statement of the module came from.
    pub fn new(module: &Module, places: &[Range<u32>], source: &str) -> TopLevel {
        let mut names: Vec<Names> = Vec::new();
        for statement in &module.body {
            let mut own = Names::default();
            own.statement(statement);
            names.push(own);
        }
        // Where a part did not parse, what became of a statement does not depend on its own text alone.
        let is_sound = module.problems.is_empty();
        let bindings = if is_sound { on_demand(module, &names) } else { FxHashMap::default() };
        let text = |index: usize| source.get(places[index].start as usize..places[index].end as usize).unwrap_or("");
        let is_star = |index: &usize| matches!(module.body[*index], Stmt::Import(None, _));

        let mut top = TopLevel::default();
        let mut bound: BTreeMap<&Name, Option<OnDemand>> = module.rebound.iter().map(|name| (name, None)).collect();
        top.stars = names.iter().flat_map(|names| names.stars.iter().cloned()).collect();
        let are_stars_plain = is_sound && (0..names.len()).filter(is_star).count() == top.stars.len();
        let mut digest = Xxh3Default::new();
        for (index, own) in names.iter().enumerate() {
            let (statement, place) = (index as u32, places[index].clone());
            if let [name] = own.bound[..]
                && bindings.contains_key(name)
            {
                bound.insert(name, Some(OnDemand { statement, place, digest: xxh3_64(text(index).as_bytes()) }));
            } else if are_stars_plain && is_star(&index) {
                top.stars_on_demand.push(statement);
            } else {
                bound.extend(own.bound.iter().map(|name| (*name, None)));
                (text(index), &own.bound).hash(&mut digest);
                top.at_import.push(statement);
                top.places.push(place);
            }
        }
        let whole = if is_sound { "" } else { source };
        (&top.stars, are_stars_plain, &module.mutated, &module.rebound, module.imports_for_effect, whole)
            .hash(&mut digest);
        module.package.as_ref().map(|package| (package, &module.imports)).hash(&mut digest);
        top.digest = digest.digest();
        top.names = bound.into_iter().map(|(name, statement)| (name.clone(), statement)).collect();
        top
    }

    /// Whether it pays to know which of its stars give each name, and not to try each in turn.
    pub fn has_many_stars(&self) -> bool {
        self.stars_on_demand.len() > 4
    }

    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.names.iter().map(|(name, _)| name)
    }

    fn on_demand(&self, name: &str) -> Option<&OnDemand> {
        self.names[self.names.binary_search_by(|(own, _)| own.as_str().cmp(name)).ok()?].1.as_ref()
    }
}

impl Module {
    /// The statements that are run when it is imported.
    pub fn at_import(&self) -> impl Iterator<Item = &Stmt> {
        self.top.at_import.iter().map(|index| &self.body[*index as usize])
    }

    /// The statement that binds a name, if that is run on demand.
    pub fn on_demand(&self, name: &str) -> Option<&Stmt> {
        self.body.get(self.top.on_demand(name)?.statement as usize)
    }

    /// A digest of the part that an importer sees when it asks for `name`, and the bytes that the part is written in.
    /// With no name, it is the part that every importer sees. To move a part does not change its digest.
    pub fn part(&self, name: Option<&str>) -> (u64, &[Range<u32>]) {
        match name.map(|name| self.top.on_demand(name)) {
            None => (self.top.digest, &self.top.places),
            Some(None) => (0, &[]),
            Some(Some(own)) => (own.digest, std::slice::from_ref(&own.place)),
        }
    }
}
