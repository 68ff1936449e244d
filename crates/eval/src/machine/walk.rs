//! Walking into one of the estate's functions, and what happens when a call is skipped.

use seamcheck_model::facts::Symbol;
use seamcheck_model::{Name, Span, with_stack};

use super::alternatives::{any_of, either};
use super::arguments::Arguments;
use super::branch::Flow;
use super::budget::{Bound, Claim, Room};
use super::callees::{Callee, Walked};
use super::dead_ends::only_raises;
use super::decisions::When;
use super::loops::Loop;
use super::store::{Changes, Mark};
use super::unknowns::UnknownId;
use super::value::{Closure, Value};
use crate::Evaluator;
use crate::ir::{Function, ParameterKind};
use crate::seams::queries::HandedSql;

/// A call in progress.
pub struct Activation {
    pub symbol: Symbol,
    /// Where its caller called it.
    pub site: Span,
    mark: Mark,
    /// Unknown values with a greater identity were made during this call.
    pub unknowns: Option<UnknownId>,
    /// How many choices had been made when it began.
    pub path: usize,
    /// How many arms and rounds were under way then.
    arms: usize,
    /// The count of steps past which it enters only callees that have to do with a seam.
    limit: usize,
    /// The function whose decorators it is running.
    decorates: Option<Symbol>,
    /// It is an `__init__`.
    pub initialises: bool,
    exits: Vec<(When, Changes, Value)>,
    pub sql: Option<HandedSql>,
    pub(super) yields: Vec<Value>,
    pub(super) loops: Vec<Loop>,
}

impl Activation {
    pub fn is_in_loop(&self) -> bool {
        !self.loops.is_empty()
    }
}

/// Why a call of one of the estate's functions is not walked.
enum Skip {
    /// Given nothing of interest, as it is here, it has been seen to do and to return nothing of interest.
    EffectFree,
    /// It is being walked already.
    Recursion,
    /// The steps or the depth that are allowed have run out.
    Budget,
    /// The same, in a scout whose facts will not be kept.
    Rough,
}

/// Whether a value has nothing in it that a callee could make use of.
fn is_opaque(value: &Value) -> bool {
    value.alternatives().all(|(_, value)| matches!(value, Value::Unknown(_) | Value::None | Value::Number(_)))
}

impl Evaluator<'_> {
    pub fn activation(&mut self) -> &mut Activation {
        self.stack.last_mut().expect("code runs inside an entry")
    }

    pub(super) fn new_activation(&mut self, symbol: Symbol, site: Span) -> Activation {
        Activation {
            symbol,
            site,
            mark: self.store.mark(),
            unknowns: self.unknowns.latest(),
            path: self.context.path.len(),
            arms: self.context.arms,
            limit: usize::MAX,
            decorates: None,
            initialises: false,
            exits: Vec::new(),
            sql: None,
            yields: Vec::new(),
            loops: Vec::new(),
        }
    }

    /// Runs one function of a table of handlers, with steps of its own.
    pub(super) fn as_handler<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let spent = self.budget.start_handler();
        let limit = std::mem::replace(&mut self.activation().limit, Bound::HandlerSteps.most());
        let result = run(self);
        self.activation().limit = limit;
        self.budget.resume(spent);
        result
    }

    /// Runs a function's decorators, with steps of their own. One that calls the function does not walk into it.
    pub fn as_decorating(&mut self, function: Symbol, run: impl FnOnce(&mut Self)) {
        // A call is granted half of what is left.
        let limit = self.budget.steps() + 2 * Bound::DecoratorSteps.most();
        let Some(activation) = self.stack.last_mut() else { return run(self) };
        let outer = (std::mem::replace(&mut activation.limit, limit), activation.decorates.replace(function));
        run(self);
        let activation = self.activation();
        (activation.limit, activation.decorates) = outer;
    }

    /// Walks into a function that a framework runs on its own, and which therefore gets as many steps as an entry.
    pub fn enter_task(&mut self, closure: &Closure, arguments: Arguments, site: Span) -> Value {
        self.try_walk(closure, arguments, site, true)
    }

    /// Walks into a function, if the bounds allow.
    pub fn enter(&mut self, closure: &Closure, arguments: Arguments, site: Span) -> Value {
        let result = self.try_walk(closure, arguments, site, false);
        if matches!(result, Value::Unset) && self.callee(&closure.function).only_raises {
            self.context.raised_at = Some(site);
        }
        match (&result, &closure.function.returns) {
            (Value::Unknown(_), Some(returns)) => self.returned_as(returns, closure.outer_scope()).unwrap_or(result),
            _ => result,
        }
    }

    /// Every call that is not walked comes here, and this alone says what has to be forgotten because of it.
    fn skip(&mut self, why: Skip, closure: &Closure, arguments: &Arguments, site: Span) -> Value {
        let name = &closure.function.name;
        if matches!(why, Skip::Rough | Skip::Budget) {
            let has_received = self.callee(&closure.function).has_received;
            self.note_unwalked(closure, arguments, has_received, site);
        }
        if matches!(why, Skip::Recursion | Skip::Budget) {
            self.note_handed_documents(arguments, None, site);
        }
        let result = match why {
            Skip::EffectFree => return self.unknown(),
            Skip::Rough => {
                self.budget.note_skipped();
                return self.unknown();
            }
            // The outer round has seen which SQL the function runs, so that is no blind spot.
            Skip::Recursion => {
                for argument in arguments.all() {
                    self.note_spread(argument, site);
                    self.forget(argument, site, &format!("`{name}`"));
                }
                self.unknown()
            }
            Skip::Budget => {
                for hook in &self.hooks.skipped {
                    hook(self, site);
                }
                let within_reach = self.within_reach(closure, arguments);
                self.call_unseen(within_reach.as_ref().unwrap_or(arguments), site, name)
            }
        };
        self.budget.note_skipped();
        self.forget_effects(closure, arguments, site);
        result
    }

    fn try_walk(&mut self, closure: &Closure, arguments: Arguments, site: Span, is_task: bool) -> Value {
        if self.recorder.has_scouted_enough() {
            return self.unknown();
        }
        let function = &closure.function;
        let is_method = closure.class_scope.is_some();
        let is_plain = !is_method && self.scopes[closure.scope].parent.is_none();
        let needs_calls = self.hooks.needs_calls.iter().any(|hook| hook(self));
        // What a function does to a model's document depends on which it is, so no other walk stands for this one.
        let has_document = self.has_document_models() && arguments.all().any(|one| self.is_document_of_model(one));
        let is_given_nothing = is_plain && !needs_calls && !has_document && arguments.all().all(is_opaque);
        let callee = self.callee(function);
        if is_given_nothing && callee.is_effect_free {
            return self.skip(Skip::EffectFree, closure, &arguments, site);
        }
        let repeats = self.stack.iter().filter(|activation| activation.symbol == function.span).count();
        if self.stack.iter().any(|activation| activation.decorates == Some(function.span))
            || Bound::Recursion.note_if(repeats > if is_plain || is_method { 0 } else { Bound::Recursion.most() })
        {
            return self.skip(Skip::Recursion, closure, &arguments, site);
        }
        let has_seam_data = arguments.all().any(|argument| self.carries_seam_data(argument, 0));
        let claim = if is_task {
            Claim::Task
        } else if has_seam_data {
            if arguments.all().any(|argument| self.carries_fields(argument)) { Claim::Seam } else { Claim::Sql }
        } else if !needs_calls && self.recorder.is_rough() && callee.is_idle() {
            Claim::Idle
        } else if callee.names_seam {
            Claim::Seam
        } else if is_method && self.activation().initialises {
            Claim::Setup
        } else {
            Claim::Other
        };
        let (limit, depth) = (self.activation().limit, self.stack.len());
        let Some(limit) = self.budget.grant(claim, depth, limit) else {
            let why =
                if self.recorder.is_rough() && !has_seam_data && !has_document { Skip::Rough } else { Skip::Budget };
            return self.skip(why, closure, &arguments, site);
        };
        if function.parameters.iter().all(|own| own.kind == ParameterKind::Plain && own.default.is_none()) {
            self.note_arguments(&arguments, function.parameters.len(), site);
        }
        let room = Room { steps: limit - self.budget.steps(), depth: Bound::CallDepth.most().saturating_sub(depth) };
        let mut trail = None;
        if self.recorder.is_scouting() && !has_seam_data && !has_document && !needs_calls {
            let own = self.trail(closure, &arguments, room);
            if let Some(result) = self.retrace(&own) {
                return result;
            }
            trail = Some(own);
        }
        let may_recall = !has_seam_data && !has_document && !self.recorder.is_rough() && callee.is_worth_a_summary();
        let draft = if may_recall { self.draft(closure, &arguments, room) } else { None };
        if let Some(result) = draft.as_ref().and_then(|draft| self.recall(draft)) {
            self.callees.of(function.span).note_recall();
            return result;
        }
        self.budget.note_walked();
        let activation = Activation {
            limit,
            sql: if has_seam_data { self.handed_sql(&arguments) } else { None },
            initialises: function.name == "__init__",
            ..self.new_activation(function.span, site)
        };
        let (events, steps, deliveries) = (self.recorder.events(), self.budget.steps(), self.inbox.deliveries());
        let (result, has_changes) = self.walk(closure, arguments, activation);
        let (has_events, is_rough) = (self.recorder.events() != events, self.recorder.is_rough());
        let steps = self.budget.steps().saturating_sub(steps);
        let callee = self.callees.of(function.span);
        callee.has_received |= self.inbox.deliveries() != deliveries;
        callee.note_walk(Walked { steps, has_events, was_drafted: may_recall });
        callee.is_effect_free |= is_given_nothing && !is_rough && !has_events && !has_changes && is_opaque(&result);
        if let Some(draft) = draft.filter(|_| callee.is_worth_a_summary()) {
            self.sum_up(draft, &result);
        }
        if let Some(trail) = trail {
            self.note_walk(trail, &result);
        }
        result
    }

    fn callee(&mut self, function: &Function) -> Callee {
        self.callees.get(function.span).unwrap_or_else(|| {
            let is_at_seam = |name: &Name| {
                self.program.libraries().is_at_seam(name) || self.hooks.seam_methods.contains(name.as_str())
            };
            let names_seam = function.methods_called.iter().any(is_at_seam);
            let callee = self.callees.of(function.span);
            (callee.names_seam, callee.only_raises) = (names_seam, only_raises(function));
            *callee
        })
    }

    /// Gives the result, and whether anything that was there before the call has been changed.
    fn walk(&mut self, closure: &Closure, arguments: Arguments, activation: Activation) -> (Value, bool) {
        let Activation { mark, path, site, .. } = activation;
        let function = &closure.function;
        self.stack.push(activation);
        if with_stack(|| self.run_body(closure, arguments)) == Flow::Continues {
            self.leave_function(Value::None, site);
        }
        self.context.path.truncate(path);
        self.store.undo(mark);
        let Activation { exits, yields, .. } = self.stack.pop().expect("it was pushed above");
        let (changes, results): (Vec<_>, Vec<_>) =
            exits.into_iter().map(|(when, changes, result)| ((when.clone(), changes), (when, result))).unzip();
        self.store.join(&changes);
        // What the ways out say about a message holds for the caller: the other ways raised.
        self.go_on_from(&changes);
        let result = if !function.is_generator {
            either(results)
        } else if function.is_decorated(&["contextmanager", "asynccontextmanager"]) {
            any_of(yields)
        } else {
            self.list_of(any_of(yields))
        };
        (result, changes.iter().any(|(_, changes)| !changes.is_empty()))
    }

    /// Whether a value is, or closely holds, something that has been or is about to be at a seam.
    pub fn carries_seam_data(&self, value: &Value, depth: usize) -> bool {
        self.carries(value, depth, true)
    }

    /// The same, where SQL that is yet to be run does not count.
    pub(super) fn carries_fields(&self, value: &Value) -> bool {
        self.carries(value, 0, false)
    }

    fn carries(&self, value: &Value, depth: usize, counts_sql: bool) -> bool {
        let inner = |value: &Value| !Bound::Nesting.is_reached(depth) && self.carries(value, depth + 1, counts_sql);
        match value {
            Value::Raw(_) | Value::Encoded(_) | Value::Query(_) | Value::ColumnOf(_) => true,
            Value::Library(own) => own.carries_seam_data(),
            Value::Str(_) => counts_sql && self.is_sql(value),
            Value::Unknown(_) => self.has_query(value),
            Value::Ref(cell) => self.carries(self.store.get(*cell), depth, counts_sql),
            Value::Either(alternatives) => {
                Bound::SearchedItems.take(alternatives.iter()).any(|(_, value)| self.carries(value, depth, counts_sql))
            }
            Value::List(list) => Bound::SearchedItems.take(&list.items).chain(&list.rest).any(inner),
            Value::Record(record) => {
                record.base.is_some() || Bound::SearchedKeys.take(record.present()).any(|entry| inner(&entry.value))
            }
            Value::Object(object) => {
                self.hooks.carries_seam_data.iter().any(|hook| hook(object))
                    || object.attributes.iter().any(|(_, value)| {
                        object.library_type.is_some() && matches!(value, Value::Query(_) | Value::Raw(_))
                            || self.is_message_part(value)
                            || counts_sql && depth == 0 && object.class.is_some() && self.is_queue_of_sql(value)
                    })
            }
            _ => false,
        }
    }

    /// Whether a value is a statement with its parameters.
    pub(super) fn is_queued_sql(&self, value: &Value) -> bool {
        self.list(value).is_some_and(|pair| pair.items.first().is_some_and(|first| self.is_sql(first)))
    }

    /// Whether a value is a list in which statements wait with their parameters, until some method runs them.
    fn is_queue_of_sql(&self, value: &Value) -> bool {
        let is_pair = |item: &Value| item.alternatives().any(|(_, one)| self.is_queued_sql(one));
        let ends_in_one = |list: &Value| match list {
            Value::List(list) => list.items.last().into_iter().chain(&list.rest).any(is_pair),
            _ => false,
        };
        value.alternatives().any(|(_, one)| {
            matches!(one, Value::Ref(cell) if self.store.get(*cell).alternatives().any(|(_, list)| ends_in_one(list)))
        })
    }

    pub(super) fn leave_function(&mut self, mut result: Value, span: Span) {
        if self.stack.len() == 1 {
            for hook in &self.hooks.returned {
                hook(self, &result, span);
            }
            return;
        }
        let Activation { mark, path, arms, .. } = *self.activation();
        let mut changes = self.store.changes(mark);
        // Outside any arm this is the last way out, and nothing goes on to change what the call has made.
        if self.context.arms > arms {
            result = self.snapshot(&result);
            for (_, value) in &mut changes {
                *value = self.snapshot(value);
            }
        }
        let exit = (self.context.path[path..].to_vec(), changes, result);
        self.activation().exits.push(exit);
    }

    pub(super) fn yield_value(&mut self, value: &Value, span: Span) {
        let value = self.snapshot(value);
        let value = self.as_filtered(&value);
        if self.stack.len() == 1 {
            for hook in &self.hooks.yielded {
                hook(self, &value, span);
            }
        }
        self.activation().yields.push(value);
    }

    /// A value as it is now, safe from what other branches of this call go on to do to the things that it made.
    pub fn snapshot(&mut self, value: &Value) -> Value {
        let mark = self.activation().mark;
        self.copy(value, &|store, cell| !store.is_older(cell, mark))
    }
}
