//! Loops. A short one over known items is run once for each. Any other is run once, and what that round changes is
//! widened to stand for any number of rounds.

use std::rc::Rc;

use seamcheck_model::{Hole, Name, Primitive, Span, Text};

use super::alternatives::{any_of, either, merge};
use super::branch::Flow;
use super::budget::Bound;
use super::decisions::{Choice, Decisions, When};
use super::store::{Changes, Mark};
use super::value::{List, Record, Value};
use crate::Evaluator;
use crate::ir::{Clause, Comprehension, Condition, Expr, Stmt};
use crate::seams::recorder::Progress;

/// What a cell holds after any number of rounds, given what it held before and after one.
fn widen(old: &Value, values: Vec<(When, Value)>, decisions: &Decisions, span: Span) -> Value {
    let merged = merge(values);
    let is_old = |value: &Value| old.alternatives().any(|(_, known)| known.same(value));
    let mut grown: Vec<(When, &List)> = Vec::new();
    for (when, value) in merged.alternatives() {
        if let Value::List(list) = value
            && !is_old(value)
        {
            // Another round may go another way, but it stays true that a look at the live schema chose the item.
            grown.push((when.iter().filter(|choice| decisions.is_probing(choice)).copied().collect(), list));
        }
    }
    if !grown.is_empty() {
        let kept = old
            .alternatives()
            .filter_map(|(_, value)| if let Value::List(list) = value { Some(list.items.len()) } else { None })
            .min()
            .unwrap_or(0);
        let rest = either(grown.iter().flat_map(|(when, list)| {
            list.items.iter().skip(kept).chain(&list.rest).map(|item| (when.clone(), item.clone()))
        }));
        let rest = Some(if matches!(rest, Value::Unset) { Value::ANONYMOUS } else { rest });
        return Value::list(List { items: grown[0].1.items.iter().take(kept).cloned().collect(), rest });
    }
    let extends = |text: &Text| {
        old.alternatives()
            .any(|(_, known)| matches!(known, Value::Str(start) if text.as_str().starts_with(start.as_str())))
    };
    if !merged.alternatives().any(|(_, value)| matches!(value, Value::Str(text) if !is_old(value) && extends(text))) {
        return merged;
    }
    // A string that grew may have grown again. The one that did not grow is dropped: it is seldom a whole query.
    let again = |(when, value): (&[Choice], &Value)| match value {
        Value::Str(_) if is_old(value) => (When::new(), Value::Unset),
        Value::Str(text) => {
            let mut text = (**text).clone();
            text.push(" ", span);
            text.append(&Text::hole(Hole::Any, span));
            (when.to_vec(), Value::text(text))
        }
        other => (when.to_vec(), other.clone()),
    };
    either(merged.alternatives().map(again))
}

/// A loop's current round.
pub struct Loop {
    mark: Mark,
    path: usize,
    ends: Vec<(When, Changes)>,
    breaks: Vec<(When, Changes)>,
}

impl Evaluator<'_> {
    pub(super) fn run_loop(
        &mut self,
        target: Option<&Expr>,
        over: &Condition,
        body: &[Stmt],
        assigned: &[Name],
    ) -> Flow {
        let Some(target) = target else {
            self.forget_counters(assigned);
            let decided = self.decide(over);
            self.repeat(decided.known == Some(true), over.expr.span, |this| {
                this.fork(over, &decided, |this, truth| {
                    (if truth { this.block(body) } else { Flow::Leaves }, Value::Unset)
                })
                .0
            });
            return Flow::Continues;
        };
        let iterable = self.expr(&over.expr);
        let list = self.iterate(&iterable, over.expr.span);
        let iteration = |this: &mut Self, item: Value| {
            this.store_in(target, item);
            this.block(body)
        };
        if self.can_unroll(&list) && !self.budget.is_idle_loop(over.expr.span, list.items.len()) {
            return self.unrolled(list.items, over.expr.span, iteration);
        }
        self.forget_counters(assigned);
        // A list that seems empty may be filled by code that was not followed, so its loop is still looked at.
        let item = self.or_unknown(list.any_item());
        let item = self.without_keys(item);
        // Statements from a list run in its order, even where it is not known which of them do.
        let in_turn: Vec<Value> = item.alternatives().map(|(_, item)| item.clone()).collect();
        if in_turn.len() > 1 && in_turn.iter().all(|item| self.is_sql(item)) {
            self.repeat(false, over.expr.span, |this| this.unrolled(in_turn, over.expr.span, iteration));
        } else if let Some(last) = self.last_item(&iterable).filter(|last| self.is_queued_sql(last)) {
            // Its rows are the ones that the caller wants.
            let earlier = item.alternatives().filter(|(_, one)| !one.same(&last));
            let earlier = either(earlier.map(|(when, one)| (when.to_vec(), one.clone())));
            if !matches!(earlier, Value::Unset) {
                self.repeat(false, over.expr.span, |this| iteration(this, earlier));
            }
            self.unrolled(vec![last], over.expr.span, iteration);
        } else {
            self.repeat(false, over.expr.span, |this| iteration(this, item));
        }
        Flow::Continues
    }

    /// A flag, a counter or a list that the body changes has other values in later rounds.
    fn forget_counters(&mut self, assigned: &[Name]) {
        for cell in assigned.iter().filter_map(|name| self.scopes.local(name)).collect::<Vec<_>>() {
            match self.store.get(cell) {
                Value::Int(_) => self.store.set(cell, Value::Number(Primitive::Any)),
                list if self.contents(list).is_some() => {
                    self.append(&list.clone(), List { items: Vec::new(), rest: Some(Value::Unset) })
                }
                value if value.alternatives().any(|(_, value)| matches!(value, Value::None | Value::Bool(_))) => {
                    let value = any_of([value.clone(), self.unknown()]);
                    self.store.set(cell, value);
                }
                _ => {}
            }
        }
    }

    /// One round of a loop: the changes at each of its ends, and those at each `break`.
    fn round(&mut self, run: impl FnOnce(&mut Self) -> Flow) -> Loop {
        let (mark, path) = (self.store.mark(), self.context.path.len());
        self.activation().loops.push(Loop { mark, path, ends: Vec::new(), breaks: Vec::new() });
        self.context.arms += 1;
        if run(self) == Flow::Continues {
            self.leave_iteration(false);
        }
        self.context.arms -= 1;
        self.store.undo(mark);
        self.context.path.truncate(path);
        self.activation().loops.pop().unwrap_or(Loop { mark, path, ends: Vec::new(), breaks: Vec::new() })
    }

    pub(super) fn leave_iteration(&mut self, breaks: bool) {
        let Some((mark, path)) = self.activation().loops.last().map(|current| (current.mark, current.path)) else {
            return;
        };
        let exit = (self.context.path[path..].to_vec(), self.store.changes(mark));
        if let Some(current) = self.activation().loops.last_mut() {
            if breaks { &mut current.breaks } else { &mut current.ends }.push(exit);
        }
    }

    /// Whether the rest of a loop's items are to share one round, given the counts at its start.
    fn has_unrolled_enough(&self, steps: usize, before: Progress) -> bool {
        let (spent, now) = (self.budget.steps().saturating_sub(steps), self.recorder.progress());
        let idle = if self.stack.len() == 1 { Bound::IdleRoundSteps } else { Bound::CalleeRoundSteps };
        Bound::EntrySteps.is_passed(spent)
            || now.events == before.events && idle.is_passed(spent)
            || now.written == before.written && Bound::RoundSteps.is_passed(spent)
    }

    fn unrolled(&mut self, items: Vec<Value>, over: Span, iteration: impl Fn(&mut Self, Value) -> Flow) -> Flow {
        let count = items.len();
        let (mut items, start, before) = (items.into_iter(), self.budget.steps(), self.recorder.progress());
        while let Some(item) = items.next() {
            if items.len() > 0 && self.has_unrolled_enough(start, before) {
                let item = self.without_keys(any_of(std::iter::once(item).chain(items)));
                let span = self.activation().symbol;
                self.repeat(false, span, |this| iteration(this, item));
                if self.recorder.progress().events == before.events && !self.recorder.is_rough() {
                    self.budget.note_idle_loop(over, count);
                }
                break;
            }
            let Loop { ends, breaks, .. } = self.round(|this| iteration(this, item));
            let finished = ends.is_empty();
            // The same text is another decision in the next round.
            let exits: Vec<(When, Changes)> = ends.into_iter().chain(breaks).collect();
            self.go_on_from(&exits);
            let round = self.decisions.fresh();
            let exits: Vec<_> = exits
                .into_iter()
                .enumerate()
                .map(|(index, (_, changes))| (vec![Choice { outcome: index as u64, ..round }], changes))
                .collect();
            self.store.join(&exits);
            if finished {
                return if exits.is_empty() { Flow::Leaves } else { Flow::Continues };
            }
        }
        Flow::Continues
    }

    /// In a round that several pairs of a name and a declared record share, one's name would meet another's record.
    fn without_keys(&mut self, items: Value) -> Value {
        let record = |this: &Self, item: &Value| match &this.list(item)?.items[..] {
            [Value::Str(_), record] if !this.object(record)?.class.as_ref()?.class.members.is_empty() => {
                Some(record.clone())
            }
            _ => None,
        };
        if !matches!(items, Value::Either(_)) || items.alternatives().all(|(_, item)| record(self, item).is_none()) {
            return items;
        }
        self.each(&items, |this, item| match record(this, item) {
            Some(record) => {
                let key = this.unknown();
                this.new_list(List { items: vec![key, record], rest: None })
            }
            None => item.clone(),
        })
    }

    /// Runs a body once, and then makes its changes stand for any number of rounds.
    fn repeat(&mut self, at_least_once: bool, span: Span, run: impl FnOnce(&mut Self) -> Flow) {
        let Loop { ends, breaks, .. } = self.round(run);
        let mut exits: Vec<(When, Changes)> =
            ends.into_iter().chain(breaks).map(|(_, changes)| (When::new(), changes)).collect();
        if !at_least_once {
            exits.push((When::new(), Changes::new()));
        }
        self.store.join_with(&exits, |old, values| widen(old, values, &self.decisions, span));
    }

    pub(super) fn comprehension(&mut self, comprehension: &Comprehension, span: Span) -> Value {
        let result = match comprehension.key {
            Some(_) => Value::Record(Rc::new(Record::new(span))),
            None => Value::list(List::default()),
        };
        let result = Value::Ref(self.store.allocate(result));
        self.in_new_scope(Some(self.scopes.current()), span.file, |this| {
            this.clauses(comprehension, &comprehension.clauses, &result)
        });
        result
    }

    fn clauses(&mut self, comprehension: &Comprehension, clauses: &[Clause], result: &Value) {
        match clauses.split_first() {
            None => {
                let key = comprehension.key.as_ref().map(|key| (self.expr(key), key.span));
                let value = self.expr(&comprehension.value);
                match key {
                    Some((key, span)) => self.set_item(result, &key, value, span),
                    None => self.append(result, List { items: vec![value], rest: None }),
                }
            }
            Some((Clause::If(test), rest)) => {
                let decided = self.decide(test);
                self.fork(test, &decided, |this, truth| {
                    if truth {
                        this.clauses(comprehension, rest, result);
                    }
                    (Flow::Continues, Value::Unset)
                });
            }
            Some((Clause::For(target, over), rest)) => {
                let iterable = self.expr(over);
                let list = self.iterate(&iterable, over.span);
                let filtered = matches!(rest.first(), Some(Clause::If(_)))
                    && comprehension.key.is_none()
                    && list.items.iter().any(|item| item.as_key().is_none())
                    && Bound::FilteredRounds.is_passed(list.items.len());
                let iteration = |this: &mut Self, item: Value| {
                    this.in_new_scope(Some(this.scopes.current()), over.span.file, |this| {
                        this.store_in(target, item);
                        this.clauses(comprehension, rest, result);
                    });
                    Flow::Continues
                };
                if self.can_unroll(&list) && !filtered {
                    for item in list.items {
                        iteration(self, item);
                    }
                } else {
                    let item = self.or_unknown(list.any_item());
                    self.repeat(false, over.span, |this| iteration(this, item));
                }
            }
        }
    }

    /// Whether a loop over a list gets one round for each item.
    fn can_unroll(&self, list: &List) -> bool {
        list.rest.is_none()
            && !list.items.is_empty()
            && !Bound::Rounds.is_passed(list.items.len())
            && self.budget.has_steps()
    }
}
