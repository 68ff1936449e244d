//! The points at which a library can take part in evaluation. They are the machine's only way to one.
//!
//! A library adds a function to each list of [`Hooks`] that it has a use for. Where a hook gives an `Option`, the first
//! `Some` is the answer, and with none the machine goes on in its own way. Every hook of the other kinds is run.
//!
//! A library keeps its own values behind [`LibraryValue`], and its own state in [`Evaluator::state_mut`] or
//! [`Evaluator::entry_state_mut`], so the machine has no field or variant for any of them.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::fmt::Debug;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use seamcheck_model::facts::RowUse;
use seamcheck_model::frame::Library;
use seamcheck_model::{Cause, Name, Shape, Span};

use super::arguments::Arguments;
use super::value::{ClassValue, Closure, Object, Value};
use crate::Evaluator;
use crate::ir::{Argument, Comparison, Expr, Operator};
use crate::language::scope::ScopeId;
use crate::seams::received::Handle;

// An alias for each signature would only put it further from its description.
#[allow(clippy::type_complexity)]
#[derive(Default)]
pub struct Hooks {
    // Calls.
    /// Any call of a value, before the machine looks at it. It may take out arguments that are not the callee's.
    pub call: Vec<fn(&mut Evaluator, &Value, &mut Arguments, Span) -> Option<Value>>,
    /// A call of a dotted name outside the estate, for which there is no model under `queries`.
    pub function: Vec<fn(&mut Evaluator, &str, &Arguments, Span) -> Option<Value>>,
    /// A call of one of the estate's classes.
    pub instance: Vec<fn(&mut Evaluator, &Rc<ClassValue>, &Arguments, Span) -> Option<Value>>,
    /// Any call of a method, before the machine looks at it.
    pub method: Vec<fn(&mut Evaluator, MethodCall) -> Option<Value>>,
    /// A call of a method that the estate does not define for its receiver.
    pub unknown_method: Vec<fn(&mut Evaluator, MethodCall) -> Option<Value>>,
    /// Whether every call here counts, even one of a function that has had no effect elsewhere.
    pub needs_calls: Vec<fn(&Evaluator) -> bool>,
    /// The names of the methods that make a function worth walking into, beside those that have models.
    pub seam_methods: FxHashSet<&'static str>,

    // Attributes, items and operators.
    /// What a receiver is, going by the name that the source has for it and by the member that is asked of it.
    pub receiver: Vec<fn(&Value, Option<&Name>, &str) -> Option<Value>>,
    /// Any attribute, before the machine looks for it. The last name is what the source calls its owner.
    pub attribute: Vec<fn(&mut Evaluator, &Value, &Name, Span, Option<&Name>) -> Option<Value>>,
    /// `container[…]`.
    pub item: Vec<fn(&mut Evaluator, &Value, Subscript, Span) -> Option<Value>>,
    /// `owner.name = value`. True if it has been dealt with.
    pub set_attribute: Vec<fn(&mut Evaluator, &Value, &str, &Value, Span) -> bool>,
    /// `container[…] = value`. True if it has been dealt with.
    pub set_item: Vec<fn(&mut Evaluator, &Value, Subscript, &Value, Span) -> bool>,
    /// One of the things that iterating over a value gives.
    pub iterate: Vec<fn(&mut Evaluator, &Value) -> Option<Value>>,
    /// An operator, with its operands.
    pub operator: Vec<fn(&mut Evaluator, Operation, &[&Value]) -> Option<Value>>,
    /// Any value of the type that an annotation names.
    pub annotation: Vec<fn(&mut Evaluator, &Value, Annotated, Span) -> Option<Value>>,
    /// The same for what a function says that it returns, where its result is not known. To look the type up may import
    /// modules, so it is given as it is written in that scope.
    pub result: Vec<fn(&mut Evaluator, &Expr, ScopeId, Annotated) -> Option<Value>>,
    /// Whether `from module import *` gives a name.
    pub exports: Vec<fn(&str, &str) -> bool>,

    // Statements and displays.
    /// The start of a `with` block, with its manager.
    pub with: Vec<fn(&mut Evaluator, &Value) -> Option<Exit>>,
    /// A dict has been written out.
    pub dict: Vec<fn(&mut Evaluator, &Value, Span)>,
    /// A test has been evaluated, and is this decision.
    pub decided: Vec<fn(&mut Evaluator, u64)>,

    // Entries.
    /// The file's top level has run, and this is its scope.
    pub module: Vec<fn(&mut Evaluator, ScopeId)>,
    /// The methods of one of the file's classes are about to be entries.
    pub class: Vec<fn(&mut Evaluator, &Rc<ClassValue>)>,
    /// A function is about to be an entry, and this may put messages in the place of its arguments. The number counts
    /// the turns from 0. True asks for another turn, as a route does that has several methods.
    pub entry: Vec<fn(&mut Evaluator, &Rc<Closure>, &mut Arguments, usize) -> bool>,
    /// The entry returns a value.
    pub returned: Vec<fn(&mut Evaluator, &Value, Span)>,
    /// The entry yields a value.
    pub yielded: Vec<fn(&mut Evaluator, &Value, Span)>,
    /// A function has had its turns as an entry.
    pub after_entry: Vec<fn(&mut Evaluator, &Rc<Closure>)>,
    /// All the file's entries have been evaluated.
    pub after_file: Vec<fn(&mut Evaluator)>,

    // Code that is not followed. Each library forgets what such code could have changed.
    /// A bound has kept the machine out of one of the estate's functions.
    pub skipped: Vec<fn(&mut Evaluator, Span)>,
    /// The result of a call to code that cannot be seen.
    pub unseen_result: Vec<fn(&mut Evaluator, &Arguments) -> Option<Value>>,
    /// Such a call has ended. These are its arguments as the source has them.
    pub after_unseen: Vec<fn(&mut Evaluator, &[Argument], Span)>,
    /// An object is handed to such code, which the text names. True if it has been dealt with.
    pub handed_over: Vec<fn(&mut Evaluator, &Value, Span, &str, Cause) -> bool>,
    /// A value goes where it is not followed, but is not changed. The text says why that matters.
    pub passed_on: Vec<fn(&mut Evaluator, &Value, Span, &str)>,

    // Seams.
    /// Whether an object has been at a seam, or is about to be.
    pub carries_seam_data: Vec<fn(&Object) -> bool>,
    /// An instance as a dict of the fields that its class declares.
    pub fields: Vec<fn(&mut Evaluator, &Value, Span) -> Option<Value>>,
    /// What the reader of a payload gets for an object.
    pub shape: Vec<fn(&mut Evaluator, &Value, Span) -> Option<Shape>>,
    /// Whether a value that is run as SQL is a query whose reads have been recorded where it was built.
    pub is_built_query: Vec<fn(&Evaluator, &Value) -> bool>,
    /// A use of a data frame's row.
    pub frame_row: Vec<fn(&mut Evaluator, Handle, &RowUse, Span)>,
    /// For a model's `frame`: the data frame of these queries.
    pub result_frame: Vec<fn(&mut Evaluator, Library, &Value, Span) -> Option<Value>>,
    /// For a model's `from = "<route>"`: the request that the entry serves.
    pub request: Vec<fn(&mut Evaluator, Span) -> Option<Request>>,
}

/// What is to be done at the end of a `with` block.
pub type Exit = Box<dyn FnOnce(&mut Evaluator)>;

#[derive(Clone, Copy)]
pub struct MethodCall<'c> {
    pub receiver: &'c Value,
    pub name: &'c Name,
    pub arguments: &'c Arguments,
    pub span: Span,
    /// What the source calls the receiver.
    pub hint: Option<&'c Name>,
}

/// What is between square brackets.
#[derive(Clone, Copy)]
pub enum Subscript<'s> {
    Key(&'s Value),
    Slice,
    /// `[rows, columns]`, in which a bare `:` is `None`.
    Axes(&'s [Value]),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Binary(Operator),
    Compare(Comparison),
    Not,
    /// An expression of which the machine knows only the parts.
    Other,
}

/// Where in an annotation a type is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Annotated {
    Whole,
    /// It is the first of several.
    InUnion,
    /// It is the type of the items of a list, or of something else that is iterated over.
    Item,
    /// It is the type of what a query gives.
    Query,
}

/// The body of a request.
#[derive(Clone)]
pub struct Request {
    pub raw: Value,
    pub decoded: Value,
}

/// A value that only its library understands. [`Value::of`] gets it back.
pub trait LibraryValue: Any + Debug {
    /// Whether `other`, which was made apart from this one, is the same value all the same.
    fn is_like(&self, _other: &Value) -> bool {
        false
    }

    /// A cheap hash, which is equal for two that are alike.
    fn gist(&self) -> u64 {
        0
    }

    fn carries_seam_data(&self) -> bool {
        false
    }

    /// Whether it stands for an object, which a function may leave in a global for others to use.
    fn is_object(&self) -> bool {
        false
    }

    /// Whether it is a connection or the like. An unknown alternative to one is mostly the same one, made elsewhere.
    fn is_client(&self) -> bool {
        false
    }
}

/// At most one value of each type. The types are private to their libraries, so none can reach another's state.
#[derive(Default)]
pub struct States {
    all: Vec<(TypeId, Box<dyn Any>)>,
    uses: Cell<usize>,
}

impl States {
    pub(super) fn kinds(&self) -> impl Iterator<Item = TypeId> {
        self.all.iter().map(|(id, _)| *id)
    }

    /// A count that rises whenever one of them is looked at or changed.
    pub(super) fn uses(&self) -> usize {
        self.uses.get()
    }

    fn get<T: Any>(&self) -> Option<&T> {
        let (_, state) = self.all.iter().find(|(id, _)| *id == TypeId::of::<T>())?;
        self.uses.update(|uses| uses + 1);
        state.downcast_ref()
    }

    fn get_mut<T: Any + Default>(&mut self) -> &mut T {
        self.uses.update(|uses| uses + 1);
        let index = self.all.iter().position(|(id, _)| *id == TypeId::of::<T>()).unwrap_or_else(|| {
            self.all.push((TypeId::of::<T>(), Box::new(T::default())));
            self.all.len() - 1
        });
        self.all[index].1.downcast_mut().expect("each is kept under its own type")
    }
}

impl Evaluator<'_> {
    /// A library's state for the whole file, if it has made any. No branch takes a change to it back.
    pub fn state<T: Any>(&self) -> Option<&T> {
        self.states.get()
    }

    pub fn state_mut<T: Any + Default>(&mut self) -> &mut T {
        self.states.get_mut()
    }

    /// The same, for state that starts afresh with each entry.
    pub fn entry_state<T: Any>(&self) -> Option<&T> {
        self.context.states.get()
    }

    pub fn entry_state_mut<T: Any + Default>(&mut self) -> &mut T {
        self.context.states.get_mut()
    }

    pub(super) fn library_operator(&mut self, operation: Operation, operands: &[&Value]) -> Option<Value> {
        self.hooks.operator.iter().find_map(|hook| hook(self, operation, operands))
    }

    pub(super) fn library_subscript(&mut self, container: &Value, subscript: Subscript, span: Span) -> Option<Value> {
        self.hooks.item.iter().find_map(|hook| hook(self, container, subscript, span))
    }

    pub(super) fn set_by_library(
        &mut self,
        container: &Value,
        subscript: Subscript,
        value: &Value,
        span: Span,
    ) -> bool {
        self.hooks.set_item.iter().any(|hook| hook(self, container, subscript, value, span))
    }

    /// An instance as a dict, if a library says which fields it has.
    pub fn declared_fields(&mut self, instance: &Value, span: Span) -> Option<Value> {
        self.hooks.fields.iter().find_map(|hook| hook(self, instance, span))
    }
}
