//! What each statement and expression is made of, for code that looks through them without running them.

use crate::ir::{Argument, Clause, Expr, ExprKind, Stmt};

impl Stmt {
    /// What it assigns to or deletes, the other expressions in it, and its blocks. A definition has none of these.
    pub fn parts(&self) -> (Vec<&Expr>, Vec<&Expr>, Vec<&[Stmt]>) {
        match self {
            Stmt::Expr(value) => (vec![], vec![value], vec![]),
            Stmt::Assign { targets, value, annotation } => {
                let types = annotation.iter().flat_map(|annotation| annotation.item.iter().chain([&annotation.class]));
                (targets.iter().collect(), types.chain([value]).collect(), vec![])
            }
            Stmt::Augment { target, value, .. } => (vec![target], vec![target, value], vec![]),
            Stmt::Delete(targets) => (targets.iter().collect(), vec![], vec![]),
            Stmt::Return(value) | Stmt::Raise(value) => (vec![], value.iter().collect(), vec![]),
            Stmt::If { test, then, otherwise } => (vec![], vec![&test.expr], vec![then, otherwise]),
            Stmt::Loop { target, over, body, otherwise, .. } => {
                (target.iter().collect(), vec![&over.expr], vec![body, otherwise])
            }
            Stmt::With { items, body } => {
                let targets = items.iter().flat_map(|(_, target)| target).collect();
                (targets, items.iter().map(|(manager, _)| manager).collect(), vec![body])
            }
            Stmt::Try { body, handlers, otherwise, finally } => {
                let mut blocks: Vec<&[Stmt]> = vec![body];
                blocks.extend(handlers.iter().map(|handler| &handler.body[..]));
                blocks.extend([&otherwise[..], finally]);
                (vec![], vec![], blocks)
            }
            Stmt::Break | Stmt::Continue | Stmt::Outer(_) | Stmt::Broken(..) => Default::default(),
            Stmt::Function(_) | Stmt::Class(_) | Stmt::Import(..) => Default::default(),
        }
    }
}

impl Expr {
    /// Visits the expressions directly inside it. A lambda has none.
    pub fn each_part<'e>(&'e self, visit: &mut dyn FnMut(&'e Expr)) {
        let mut all = |parts: &mut dyn Iterator<Item = &'e Expr>| parts.for_each(&mut *visit);
        match &self.kind {
            ExprKind::None | ExprKind::Bool(_) | ExprKind::Int(_) | ExprKind::Number => {}
            ExprKind::Str(_) | ExprKind::Name(_) | ExprKind::Lambda(_) => {}
            ExprKind::Format(parts) | ExprKind::Sequence(parts, _) | ExprKind::Other(parts) => all(&mut parts.iter()),
            ExprKind::Attribute(inner, ..) | ExprKind::Not(inner) | ExprKind::Star(inner) => visit(inner),
            ExprKind::Yield(inner) | ExprKind::YieldFrom(inner) | ExprKind::Walrus(_, inner) => visit(inner),
            ExprKind::Index(left, right) | ExprKind::Binary(left, _, right) | ExprKind::Compare(left, _, right) => {
                all(&mut [&**left, right].into_iter())
            }
            ExprKind::Property(property) => all(&mut [&property.owner, &property.key].into_iter()),
            ExprKind::Slice(whole, start, stop) => {
                all(&mut [whole].into_iter().chain(start).chain(stop).map(|one| &**one))
            }
            ExprKind::Axes(whole, axes) => all(&mut [&**whole].into_iter().chain(axes)),
            ExprKind::Call(callee, arguments) => {
                visit(callee);
                for Argument::Positional(value) | Argument::Keyword(.., value) | Argument::Spread(value) in arguments {
                    visit(value);
                }
            }
            ExprKind::Logical { left, right, .. } => all(&mut [&left.expr, right].into_iter()),
            ExprKind::Choice { test, then, otherwise } => all(&mut [&test.expr, then, otherwise].into_iter()),
            ExprKind::Dict(items) => all(&mut items.iter().flat_map(|(key, value)| key.iter().chain([value]))),
            ExprKind::Comprehension(comprehension) => {
                all(&mut comprehension.key.iter().chain([&comprehension.value]));
                for clause in &comprehension.clauses {
                    match clause {
                        Clause::For(_, over) => visit(over),
                        Clause::If(test) => visit(&test.expr),
                    }
                }
            }
        }
    }
}
