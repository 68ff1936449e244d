//! Entries: the places at which evaluation starts afresh. They are the file's top level and each function that it
//! defines, of whose arguments nothing is known.

use std::rc::Rc;

use seamcheck_model::facts::Symbol;
use seamcheck_model::{Name, Span, with_stack};

use super::arguments::Arguments;
use super::decisions::When;
use super::hooks::States;
use super::value::{ClassValue, Closure, Value};
use crate::Evaluator;
use crate::ir::ExprKind;
use crate::seams::recorder::Repeated;

/// What holds at the point being evaluated. It starts afresh for each entry and for each imported module.
#[derive(Default)]
pub struct Context {
    /// The choices that lead here.
    pub path: When,
    /// How many arms and rounds are under way.
    pub(super) arms: usize,
    /// The exceptions that an enclosing `try` handles by name.
    pub handled: Vec<Name>,
    /// The code has asked the database which columns there are.
    pub inspected: bool,
    pub repeated: Repeated,
    /// The last call of a function that only raises.
    pub(super) raised_at: Option<Span>,
    /// What each library remembers about this entry.
    pub(super) states: States,
}

/// Something that the file defines.
pub enum Definition {
    Function(Rc<Closure>),
    Class(Rc<ClassValue>),
}

/// The definitions that have yet to be evaluated as entries.
#[derive(Default)]
pub struct Agenda(Vec<Definition>);

impl Evaluator<'_> {
    pub fn run_file(&mut self) {
        let scope = self.module_scope(self.file);
        for hook in &self.hooks.module {
            hook(self, scope);
        }
        self.run_agenda();
        self.as_entry(Span::new(self.file, 0..0), |this| {
            for hook in &this.hooks.after_file {
                hook(this);
            }
        });
    }

    /// Puts a definition on the agenda, if it is met in its own right and not in a callee.
    pub fn defer(&mut self, symbol: Symbol, definition: impl FnOnce() -> Definition) {
        if self.stack.len() == 1 && symbol.file == self.file && self.recorder.admit_entry(symbol) {
            self.agenda.0.push(definition());
        }
    }

    fn run_agenda(&mut self) {
        for definition in std::mem::take(&mut self.agenda.0) {
            match definition {
                Definition::Function(closure) => self.scouted(|this| this.entry(&closure, None)),
                Definition::Class(class) => self.class_entries(&class),
            }
        }
    }

    pub fn entry_symbol(&self) -> Option<Symbol> {
        self.stack.first().map(|entry| entry.symbol)
    }

    pub fn as_entry<T>(&mut self, symbol: Symbol, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = (std::mem::take(&mut self.context), std::mem::take(&mut self.stack));
        let spent = self.budget.start_entry();
        let activation = self.new_activation(symbol, symbol);
        self.stack.push(activation);
        let result = with_stack(|| self.aloud(run));
        self.budget.resume(spent);
        (self.context, self.stack) = outer;
        result
    }

    /// Runs code and then takes back all that it has changed.
    pub fn undone<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.store.mark();
        let result = run(self);
        self.store.undo(mark);
        result
    }

    /// Runs code that happens once for the whole program, as an import does. What it makes outlives whichever branch
    /// happened to need it first.
    pub fn globally<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, first_cell) = (self.store.mark(), self.store.size());
        let result = run(self);
        self.store.make_global(mark, first_cell);
        result
    }

    fn class_entries(&mut self, class: &Rc<ClassValue>) {
        let symbol = class.class.span;
        self.undone(|this| {
            this.as_entry(symbol, |this| {
                for hook in &this.hooks.class {
                    hook(this, class);
                }
            });
            let instance = this.as_entry(symbol, |this| this.some_instance(class, true));
            for (closure, is_inherited) in this.methods(class) {
                let receiver = match closure.function.name.as_str() {
                    _ if closure.function.is_decorated(&["staticmethod"]) => None,
                    _ if closure.function.is_decorated(&["classmethod"]) => Some(Value::Class(class.clone())),
                    "__init__" => Some(this.bare_instance(class)),
                    _ => Some(instance.clone()),
                };
                if !is_inherited {
                    this.scouted(|this| this.entry(&closure, receiver.clone()));
                } else if receiver.is_some() && !closure.function.name.starts_with('_') {
                    this.scouted(|this| this.undone(|this| this.inherited_entry(symbol, &closure, receiver.clone())));
                }
            }
        });
    }

    /// A class is what fills in the table and the columns of a method that it inherits, so it counts as a caller.
    fn inherited_entry(&mut self, class: Symbol, method: &Rc<Closure>, receiver: Option<Value>) {
        let span = method.function.span;
        // No text stands for this caller, so its symbol is made up to differ for each class and method.
        self.as_entry(span, |this| {
            this.activation().symbol = Span { end: class.start + 1 + span.start, ..class };
            let arguments = this.some_arguments(method, receiver);
            this.enter(method, arguments, span);
        });
    }

    /// Evaluates a function with nothing known about its arguments, and then the functions that it defines.
    fn entry(&mut self, closure: &Rc<Closure>, receiver: Option<Value>) {
        let (mut turn, mut has_more) = (0, true);
        while has_more {
            has_more = false;
            self.undone(|this| {
                this.as_entry(closure.function.span, |this| {
                    let mut arguments = this.some_arguments(closure, receiver.clone());
                    for hook in &this.hooks.entry {
                        has_more |= hook(this, closure, &mut arguments, turn);
                    }
                    this.run_body(closure, arguments);
                });
                this.run_agenda();
            });
            turn += 1;
        }
        for hook in &self.hooks.after_entry {
            hook(self, closure);
        }
    }

    /// Arguments for a function whose callers are not known. A string's default stands for it.
    pub fn some_arguments(&mut self, closure: &Closure, receiver: Option<Value>) -> Arguments {
        let mut arguments = Arguments { open: true, ..Arguments::of(receiver) };
        for parameter in closure.function.parameters.iter().skip(arguments.positional.len()) {
            if !parameter.is_named() {
                continue;
            }
            let mut value = None;
            if let Some(default) = &parameter.default
                && matches!(default.kind, ExprKind::Str(_) | ExprKind::Name(_) | ExprKind::Attribute(..))
            {
                let default = self.in_scope(closure.scope, default);
                value = self.decisions.as_replaceable(default);
            }
            let value = value.unwrap_or_else(|| self.unknown());
            arguments.keywords.push((parameter.name.clone(), closure.function.span, value));
        }
        arguments
    }
}
