//! Statements.

use seamcheck_model::{Name, Span};

use super::arguments::Arguments;
use super::branch::Flow;
use super::decisions::{Choice, When};
use super::hooks::Subscript;
use super::store::Changes;
use super::value::Value;
use crate::Evaluator;
use crate::ir::{Expr, ExprKind, Handler, Operator, Stmt};
use crate::seams::queries::{CATCH_ALL, is_schema_error};

/// Whether a block can only end by raising.
fn always_raises(block: &[Stmt]) -> bool {
    matches!(block.last(), Some(Stmt::Raise(_)))
}

impl Evaluator<'_> {
    pub fn block<'s>(&mut self, block: impl IntoIterator<Item = &'s Stmt>) -> Flow {
        for statement in block {
            if self.statement(statement) == Flow::Leaves {
                return Flow::Leaves;
            }
        }
        Flow::Continues
    }

    pub fn statement(&mut self, statement: &Stmt) -> Flow {
        self.budget.spend(1);
        match statement {
            Stmt::Expr(expr) => drop(self.expr(expr)),
            Stmt::Assign { targets, value, annotation } => {
                let value = self.expr(value);
                let value = self.annotated(value, annotation.as_deref());
                for target in targets {
                    self.store_in(target, value.clone());
                }
            }
            Stmt::Augment { target, operator, value } => self.augment(target, *operator, value),
            Stmt::Delete(targets) => self.delete(targets),
            Stmt::Return(value) => {
                let span = value.as_ref().map_or(self.activation().symbol, |value| value.span);
                let value = value.as_ref().map_or(Value::None, |value| self.expr(value));
                self.leave_function(value, span);
                return Flow::Leaves;
            }
            Stmt::Raise(error) => {
                // What goes into an error's message is only shown.
                match error {
                    Some(Expr { kind: ExprKind::Call(_, arguments), .. }) => drop(self.arguments(arguments)),
                    Some(error) => drop(self.expr(error)),
                    None => {}
                }
                return Flow::Leaves;
            }
            Stmt::Break | Stmt::Continue => {
                self.leave_iteration(matches!(statement, Stmt::Break));
                return Flow::Leaves;
            }
            Stmt::If { test, then, otherwise } => {
                let decided = self.decide(test);
                let run = |this: &mut Self, truth| {
                    let block = if truth { then } else { otherwise };
                    (if decided.known.is_some() { this.block(block) } else { this.block_apart(block) }, Value::Unset)
                };
                return self.fork(test, &decided, run).0;
            }
            Stmt::Loop { target, over, body, otherwise, assigned } => {
                if self.run_loop(target.as_ref(), over, body, assigned) == Flow::Leaves {
                    return Flow::Leaves;
                }
                if !otherwise.is_empty() {
                    let arms = vec![
                        self.arm(&[], |this| this.block(otherwise)),
                        (Flow::Continues, When::new(), Changes::new()),
                    ];
                    return self.rejoin(arms);
                }
            }
            Stmt::With { items, body } => return self.with(items, body),
            Stmt::Try { body, handlers, otherwise, finally } => {
                return self.attempt(body, handlers, otherwise, finally);
            }
            Stmt::Function(function) => {
                let closure = self.closure(function);
                self.assign(&function.name, closure);
            }
            Stmt::Class(class) => self.define_class(class),
            Stmt::Import(Some(name), import) => {
                let scope = self.scopes.capture();
                self.assign(name, Value::Import(import.clone(), scope))
            }
            Stmt::Import(None, import) => self.scopes.add_star(import),
            Stmt::Outer(names) => {
                for name in names {
                    self.share(name);
                }
            }
            Stmt::Broken(span, names) => self.broken(*span, names),
        }
        Flow::Continues
    }

    /// A statement that does not parse may have done anything with the variables that it names.
    fn broken(&mut self, span: Span, names: &[(Name, bool)]) {
        for (name, assigned) in names {
            if let Some(value) = self.scopes.local(name).map(|cell| self.store.get(cell).clone()) {
                self.escape(&value, span, "a statement that does not parse");
            }
            if *assigned {
                let value = self.unknown();
                self.assign(name, value);
            }
        }
    }

    pub(super) fn store_in(&mut self, target: &Expr, value: Value) {
        match &target.kind {
            ExprKind::Name(name) => self.assign(name, value),
            ExprKind::Attribute(owner, name, _) => {
                let owner = self.expr(owner);
                self.set_attribute(&owner, name, value, target.span);
            }
            ExprKind::Index(container, key) => {
                let (container, key_value) = (self.expr(container), self.expr(key));
                self.set_item(&container, &key_value, value, key.span);
            }
            ExprKind::Axes(container, axes) => {
                let (container, axes) =
                    (self.expr(container), axes.iter().map(|axis| self.expr(axis)).collect::<Vec<_>>());
                self.set_by_library(&container, Subscript::Axes(&axes), &value, target.span);
            }
            ExprKind::Slice(container, ..) => {
                let container = self.expr(container);
                self.loosen(&container, value);
            }
            ExprKind::Sequence(targets, _) => {
                let parts = self.unpack(&value, targets, target.span);
                for (target, part) in targets.iter().zip(parts) {
                    self.store_in(target, part);
                }
            }
            ExprKind::Star(inner) => self.store_in(inner, value),
            _ => {}
        }
    }

    fn augment(&mut self, target: &Expr, operator: Operator, value: &Expr) {
        let (old, new) = (self.expr(target), self.expr(value));
        let in_place = match operator {
            Operator::Add if self.contents(&old).is_some() => Some("extend"),
            Operator::Or if old.alternatives().all(|(_, old)| self.record(old).is_some()) => Some("update"),
            _ => None,
        };
        match in_place {
            Some(method) => drop(self.call_method(&old, &method.into(), Arguments::of([new]), value.span, None)),
            None => {
                if let (Value::Int(_), ExprKind::Attribute(owner, name, _)) = (&old, &target.kind)
                    && let ExprKind::Name(variable) = &owner.kind
                {
                    let owner = self.lookup(variable, owner.span);
                    self.note_counter(&owner, name);
                }
                let result = self.binary(&old, operator, &new, [target.span, value.span]);
                self.store_in(target, result);
            }
        }
    }

    fn delete(&mut self, targets: &[Expr]) {
        for target in targets {
            match &target.kind {
                ExprKind::Index(container, key) => {
                    let (container, key_value) = (self.expr(container), self.expr(key));
                    self.call_method(&container, &"pop".into(), Arguments::of([key_value]), key.span, None);
                }
                ExprKind::Sequence(targets, _) => self.delete(targets),
                _ => {}
            }
        }
    }

    fn with(&mut self, items: &[(Expr, Option<Expr>)], body: &[Stmt]) -> Flow {
        let (handled, mut exits) = (self.context.handled.len(), Vec::new());
        for (manager, target) in items {
            if let (ExprKind::Call(_, arguments), Some("suppress")) =
                (&manager.kind, manager.last_name().map(Name::as_str))
            {
                let names = arguments.iter().filter_map(|argument| argument.positional()?.last_name());
                self.context.handled.extend(names.cloned());
            }
            let value = self.expr(manager);
            exits.extend(self.hooks.with.iter().filter_map(|hook| hook(self, &value)));
            let entered = self.each(&value, |this, value| {
                this.special(value, &["__enter__", "__aenter__"], Vec::new(), manager.span)
                    .unwrap_or_else(|| value.clone())
            });
            if let Some(target) = target {
                self.store_in(target, entered);
            }
        }
        let flow = self.block(body);
        self.context.handled.truncate(handled);
        for exit in exits.into_iter().rev() {
            exit(self);
        }
        flow
    }

    fn attempt(&mut self, body: &[Stmt], handlers: &[Handler], otherwise: &[Stmt], finally: &[Stmt]) -> Flow {
        let handled = self.context.handled.len();
        self.context.handled.extend(
            handlers
                .iter()
                .filter(|handler| !always_raises(&handler.body))
                .flat_map(|handler| handler.catches.iter().cloned()),
        );
        // Around more than one statement, a driver's catch-all error is about locks and disks, and is no probe.
        if body.len() > 1
            && let Some(index) = self.context.handled[handled..].iter().position(|error| error == CATCH_ALL)
        {
            self.context.handled.remove(handled + index);
        }
        let outcome = self.decisions.fresh();
        let (mut reached, executions) = (Changes::new(), self.executions());
        let (message_reads, mut tried_message) = (self.recorder.message_reads(), false);
        let mut arms = vec![self.arm(&[], |this| {
            let mark = this.store.mark();
            let flow = this.block(body);
            (reached, tried_message) = (this.store.changes(mark), this.recorder.message_reads() > message_reads);
            this.context.handled.truncate(handled);
            if flow == Flow::Continues { this.block(otherwise) } else { flow }
        })];
        // A handler for a key that is not there is the way for another shape of message.
        let is_fallback = |handler: &Handler| tried_message && handler.catches.iter().any(|error| error == "KeyError");
        let tried = arms[0].1.clone();
        let is_one_query = body.len() == 1 && self.executions() > executions;
        for (index, handler) in handlers.iter().enumerate() {
            // One query, tried to see whether the schema has what it names. The handler is for a schema that has not.
            let is_probe = is_one_query && handler.catches.iter().any(|error| is_schema_error(error));
            let mut choices = vec![Choice { outcome: index as u64 + 1, ..outcome }];
            if is_probe {
                choices.push(self.decisions.fresh_like(outcome));
                self.decisions.note_probing(choices[1].decision);
            }
            arms.push(self.arm(&choices, |this| {
                // The body stopped at some point, so each of its changes may or may not have been made.
                this.store.join(&[(When::new(), reached.clone()), (When::new(), Changes::new())]);
                if let Some(name) = &handler.name {
                    let error = this.unknown();
                    this.assign(name, error);
                }
                this.after_failed_check(&tried, &handler.catches);
                if is_fallback(handler) {
                    this.context.handled.push("KeyError".into());
                }
                let flow = this.handler(&handler.body);
                this.context.handled.truncate(handled);
                flow
            }));
        }
        if arms.iter().filter(|(flow, ..)| *flow == Flow::Continues).count() > 1 {
            arms[0].1.push(outcome);
        }
        let flow = self.rejoin(arms);
        if flow == Flow::Leaves {
            self.store.join(&[(When::new(), reached)]);
        }
        if self.block(finally) == Flow::Leaves { Flow::Leaves } else { flow }
    }
}
