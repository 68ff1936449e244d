//! What a block assigns, changes and calls, as far as its syntax shows.

use std::collections::BTreeSet;

use seamcheck_eval::ir::{Expr, ExprKind, Function, Stmt};
use seamcheck_model::Name;

/// The methods that change the list, the map or the builder that they are called on.
const CHANGERS: [&str; 17] = [
    "add",
    "addAll",
    "append",
    "clear",
    "delete",
    "insert",
    "pop",
    "push",
    "put",
    "putAll",
    "putIfAbsent",
    "remove",
    "set",
    "shift",
    "splice",
    "unshift",
    "WriteString",
];

#[derive(Default)]
pub struct Outline {
    pub assigned: BTreeSet<Name>,
    /// The variables whose contents it changes.
    pub mutated: BTreeSet<Name>,
    /// The attributes of `self` that it changes, each with whether that is only in place.
    pub of_self: BTreeSet<(Name, bool)>,
    pub called: BTreeSet<Name>,
    pub yields: bool,
}

impl Outline {
    pub fn of(block: &[Stmt]) -> Outline {
        let mut outline = Outline::default();
        outline.block(block);
        outline
    }

    pub fn changed(self) -> Vec<Name> {
        self.assigned.into_iter().chain(self.mutated).collect()
    }

    fn block(&mut self, block: &[Stmt]) {
        for statement in block {
            if let Stmt::Function(inner) = statement {
                self.assigned.insert(inner.name.clone());
                self.inner(inner);
            }
            let (targets, values, blocks) = statement.parts();
            targets.into_iter().for_each(|target| self.change(target, false));
            values.into_iter().for_each(|value| self.value(value));
            blocks.into_iter().for_each(|block| self.block(block));
        }
    }

    /// The block may call a function that it defines.
    fn inner(&mut self, function: &Function) {
        self.mutated.extend(function.mutated.iter().cloned());
        self.called.extend(function.methods_called.iter().cloned());
        if let Some(Stmt::Outer(names)) = function.body.first() {
            self.mutated.extend(names.iter().cloned());
        }
        if function.mutated.iter().any(|name| name == "self") {
            self.of_self.append(&mut Outline::of(&function.body).of_self);
        }
    }

    fn change(&mut self, target: &Expr, is_inside: bool) {
        let (owner, name) = match &target.kind {
            ExprKind::Name(name) => {
                if is_inside { &mut self.mutated } else { &mut self.assigned }.insert(name.clone());
                return;
            }
            ExprKind::Sequence(..) | ExprKind::Star(_) => {
                return target.each_part(&mut |part| self.change(part, false));
            }
            ExprKind::Attribute(owner, name, _) => (&**owner, Some(name)),
            ExprKind::Property(property) => (&property.owner, property.name.as_ref()),
            ExprKind::Index(owner, _) => (&**owner, None),
            _ => return,
        };
        if let (ExprKind::Name(variable), Some(name)) = (&owner.kind, name)
            && variable == "self"
        {
            self.of_self.insert((name.clone(), is_inside));
        }
        self.change(owner, true);
    }

    fn value(&mut self, value: &Expr) {
        match &value.kind {
            ExprKind::Call(callee, _) => {
                self.called.extend(callee.last_name().cloned());
                if let ExprKind::Attribute(receiver, method, _) = &callee.kind
                    && CHANGERS.contains(&method.as_str())
                {
                    self.change(receiver, true);
                }
            }
            ExprKind::Lambda(function) => self.inner(function),
            ExprKind::Walrus(name, _) => drop(self.assigned.insert(name.clone())),
            ExprKind::Yield(_) | ExprKind::YieldFrom(_) => self.yields = true,
            _ => {}
        }
        value.each_part(&mut |part| self.value(part));
    }
}
