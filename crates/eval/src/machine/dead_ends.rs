//! Dead ends: blocks that can only end by raising. Nothing that one changes lasts, so it matters only for what it does
//! at a seam. Error handling is much of the code in a wrapper, and is met again for each call of it.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::Name;

use super::branch::Flow;
use super::decisions::hash;
use crate::Evaluator;
use crate::ir::{Expr, ExprKind, Function, Stmt};

#[derive(Default)]
pub struct DeadEnds {
    /// By its address, the variables of each block that ends by raising. `None` for one with another way out.
    variables: FxHashMap<*const Stmt, Option<Rc<[Name]>>>,
    /// Digests of the blocks that have been followed to the end and came to no seam, with what their variables were.
    idle: FxHashSet<u64>,
}

fn ends_by_raising(block: &[Stmt]) -> bool {
    match block.last() {
        Some(Stmt::Raise(_)) => true,
        Some(Stmt::If { then, otherwise, .. }) => ends_by_raising(then) && ends_by_raising(otherwise),
        Some(Stmt::Try { body, handlers, .. }) => {
            ends_by_raising(body) && handlers.iter().all(|handler| ends_by_raising(&handler.body))
        }
        _ => false,
    }
}

/// Adds the variables that a block names. False if it may be left early, or has code whose variables are not listed.
fn add_variables(block: &[Stmt], names: &mut Vec<Name>) -> bool {
    fn add(expr: &Expr, names: &mut Vec<Name>) -> bool {
        let mut is_plain = true;
        match &expr.kind {
            ExprKind::Name(name) if !names.contains(name) => names.push(name.clone()),
            ExprKind::Yield(_) | ExprKind::YieldFrom(_) | ExprKind::Lambda(_) => return false,
            _ => expr.each_part(&mut |part| is_plain &= add(part, names)),
        }
        is_plain
    }
    block.iter().all(|statement| {
        let (targets, values, blocks) = statement.parts();
        !matches!(statement, Stmt::Return(_) | Stmt::Break | Stmt::Continue)
            && !matches!(statement, Stmt::Function(_) | Stmt::Class(_) | Stmt::Broken(..))
            && targets.into_iter().chain(values).all(|expr| add(expr, names))
            && blocks.into_iter().all(|inner| add_variables(inner, names))
    })
}

/// Whether no call of a function returns. One that a subclass is to fill in does not count.
pub(super) fn only_raises(function: &Function) -> bool {
    ends_by_raising(&function.body) && !function.is_abstract() && add_variables(&function.body, &mut Vec::new())
}

impl Evaluator<'_> {
    /// Runs a handler, which may end by calling a function that reports the error and raises.
    pub(super) fn handler(&mut self, block: &[Stmt]) -> Flow {
        self.context.raised_at = None;
        let flow = self.block_apart(block);
        match (block.last(), self.context.raised_at) {
            (Some(Stmt::Expr(call)), Some(site)) if (site.file, site.end) == (call.span.file, call.span.end) => {
                Flow::Leaves
            }
            _ => flow,
        }
    }

    /// Runs a block whose changes are dropped if it raises: an arm, a handler, or the body of a callee.
    pub(super) fn block_apart(&mut self, block: &[Stmt]) -> Flow {
        // An entry is where a function's own facts come from, so it leaves nothing out.
        if !ends_by_raising(block) || self.stack.len() == 1 && !self.recorder.is_quiet() {
            return self.block(block);
        }
        let study = || {
            let mut variables = Vec::new();
            add_variables(block, &mut variables).then(|| variables.into())
        };
        let Some(variables) = self.dead_ends.variables.entry(block.as_ptr()).or_insert_with(study).clone() else {
            return self.block(block);
        };
        if self.recorder.is_quiet() {
            return Flow::Leaves;
        }
        let cells = variables.iter().filter_map(|name| self.scopes.visible(self.scopes.current(), name));
        // A module's names are bound when they are first used, and are the same for each call.
        let values = cells.filter(|cell| !self.store.is_global(*cell)).map(|cell| self.store.get(cell));
        if values.clone().any(|value| self.carries_fields(value)) {
            return self.block(block);
        }
        let has_sql = values.clone().any(|value| self.carries_seam_data(value, 0));
        let (key, exact_key) = self.keys(hash((block.as_ptr(), has_sql)), values);
        if self.dead_ends.idle.contains(&key) {
            return Flow::Leaves;
        } else if self.dead_ends.idle.contains(&exact_key) {
            self.scout.note_steered();
            return Flow::Leaves;
        }
        let (before, steered) = ((self.recorder.events(), self.budget.skipped()), self.scout.steered());
        let flow = self.block(block);
        if before == (self.recorder.events(), self.budget.skipped()) && !self.recorder.is_rough() {
            self.dead_ends.idle.insert(if steered == self.scout.steered() { key } else { exact_key });
        }
        flow
    }
}
