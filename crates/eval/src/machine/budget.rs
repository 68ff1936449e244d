//! The bounds on the evaluator's work, and the account of what it has spent.
//!
//! Every bound is in the list below and has a row in `docs/limits.md`. Code asks a [`Bound`] whether it has been
//! reached, and does not compare with the number, so that `--timings` can say which bounds an estate runs into.

use std::cell::RefCell;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::Symbol;
use seamcheck_model::{Span, with_stack};

use crate::Effort;
use crate::Evaluator;

macro_rules! bounds {
    ($($(#[$doc:meta])* $bound:ident = ($name:literal, $most:expr),)*) => {
        #[derive(Clone, Copy)]
        pub enum Bound {
            $($(#[$doc])* $bound,)*
        }

        /// The name and the value of each.
        const BOUNDS: &[(&str, usize)] = &[$(($name, $most),)*];
    };
}

bounds! {
    /// Calls inside calls.
    CallDepth = ("call-depth", 10),
    /// The same for a call that is handed SQL. A wrapper that is cut off halfway keeps its queue for ever.
    SqlDepth = ("sql-depth", 18),
    /// Calls of one decorator's wrapper inside itself. It may be there once for each function that it wraps. Any other
    /// function is not walked inside itself at all.
    Recursion = ("recursion", 2),
    /// Steps from one entry.
    EntrySteps = ("entry-steps", 40_000),
    /// Steps beneath a call. Past them, only a callee that is handed SQL, a row or a message is walked. The others are
    /// walked just for what they return or set up, so this keeps the work in proportion to the size of the estate.
    CallSteps = ("call-steps", 1000),
    /// The same for each function in a table of handlers, whose result is often the next message.
    HandlerSteps = ("handler-steps", 8000),
    /// Steps that a file's scouts spend in calls that come to no seam, before they reuse the results.
    IdleSteps = ("idle-steps", 500),
    /// Walks of a function, none of which came to a seam, from which on it is taken to be idle.
    IdleWalks = ("idle-walks", 2),
    /// Steps beneath a call of an idle function, in a scout that has cut a corner.
    IdleCallSteps = ("idle-call-steps", 120),
    /// Steps from which on a call costs more to walk than to sum up.
    SummarySteps = ("summary-steps", 30),
    /// Summaries of one function, for each time that one of them is used.
    UnusedSummaries = ("unused-summaries", 6),
    /// Values in what a call with a summary is handed, and in what it gives.
    SummarySize = ("summary-size", 96),
    /// Variables and objects of modules that an entry may have changed, for its calls to have summaries.
    SummaryGlobals = ("summary-globals", 12),
    /// The depth of calls at which an `__init__` no longer has its methods walked whatever steps are left.
    SetupDepth = ("setup-depth", 4),
    /// The depth of calls past which an annotation no longer makes an instance.
    AnnotationDepth = ("annotation-depth", 5),
    /// Instances that are made for an annotation while another is being made.
    InstanceDepth = ("instance-depth", 3),
    /// Decorators that run inside decorators.
    DecoratorDepth = ("decorator-depth", 2),
    /// Steps beneath the decorators of one function. Most do no more than define a wrapper.
    DecoratorSteps = ("decorator-steps", 250),
    /// Functions that one of the estate's decorators leaves as they are, before it is no longer run.
    IdleDecorators = ("idle-decorators", 2),
    /// Classes that derive from one another.
    BaseDepth = ("base-depth", 16),
    /// Modules whose top levels run inside one another. The names of the next are taken for a library's.
    ImportDepth = ("import-depth", 200),
    /// Imports that lead to imports.
    Reexports = ("re-exports", 199),
    /// Items of a loop that get a round each. With more, all share one.
    Rounds = ("rounds", 200),
    /// Steps that such rounds may take with nothing happening at a seam.
    IdleRoundSteps = ("idle-round-steps", 3000),
    /// The same in a callee.
    CalleeRoundSteps = ("callee-round-steps", 800),
    /// Steps that they may take at all while they run no SQL and send nothing.
    RoundSteps = ("round-steps", 6000),
    /// Items other than constants that get a round each in a comprehension with an `if`.
    FilteredRounds = ("filtered-rounds", 3),
    /// Items of a list or keys of a dict. A longer display is data, whose later items are like the first ones.
    Items = ("items", 512),
    /// The count in `items * count`.
    Repeats = ("repeats", 256),
    /// Keys that the alternatives of a dict may have between them when it is spread.
    SpreadKeys = ("spread-keys", 512),
    /// Ways to build a string or a list. Past them, only enough are kept to include every piece.
    Builds = ("builds", 12),
    /// Alternatives of one value.
    Alternatives = ("alternatives", 96),
    /// Choices between the dicts and lists that a value may be. Past them, most become one unknown.
    Choices = ("choices", 2048),
    /// The length of a string, which may double in a loop.
    StringBytes = ("string-bytes", 4 << 20),
    /// The folders in a path's `parents`.
    PathParents = ("path-parents", 8),
    /// The lists, dicts and objects in one copy. The rest are unknown.
    Copies = ("copies", 256),

    /// Containers inside containers, in a search for seam data, names, options or templates.
    Nesting = ("nesting", 3),
    /// Items of a list, or alternatives, in a search for seam data.
    SearchedItems = ("searched-items", 4),
    /// Keys of a dict in that search, and items of a list in a search for a message.
    SearchedKeys = ("searched-keys", 8),
    /// Tests on the way to a read. Earlier ones are summed up as one that is not modelled.
    Guards = ("guards", 128),
    /// Tests between all the ways through a block. More are summed up in the same way.
    GuardSize = ("guard-size", 64),
    /// Columns that a slice cuts off the start of a row.
    RowSlice = ("row-slice", 64),
    /// Levels of a payload, and of the tests that decide whether a key is there.
    PayloadDepth = ("payload-depth", 8),
    /// The steps of an entry past which a payload is not looked into.
    PayloadSteps = ("payload-steps", 80_000),
    /// Decisions by which a payload is split into variants.
    PayloadDecisions = ("payload-decisions", 3),
    /// Classes with fields inside one another.
    StructDepth = ("struct-depth", 4),
    /// Columns that one expression on a data frame or a model names. One that is built in a loop repeats the same few.
    ExpressionColumns = ("expression-columns", 256),
}

thread_local! {
    /// How often each bound has been reached. This is not part of [`Budget`], because the functions that join values
    /// have bounds too, and are called from too many places to be handed one. An evaluation stays on one thread.
    static REACHED: RefCell<[usize; BOUNDS.len()]> = const { RefCell::new([0; BOUNDS.len()]) };
}

static LOWERED_BY: [AtomicUsize; BOUNDS.len()] = [const { AtomicUsize::new(0) }; BOUNDS.len()];

/// Lowers a bound for the whole process, so that a test can reach it with a small program. Says whether there is a
/// bound of that name, which `most` is not above.
pub fn lower_bound(name: &str, most: NonZeroUsize) -> bool {
    let Some(index) = BOUNDS.iter().position(|(own, usual)| *own == name && most.get() <= *usual) else { return false };
    LOWERED_BY[index].store(BOUNDS[index].1 - most.get(), Ordering::Relaxed);
    true
}

impl Bound {
    pub fn most(self) -> usize {
        BOUNDS[self as usize].1 - LOWERED_BY[self as usize].load(Ordering::Relaxed)
    }

    /// Whether there is no room for more than `count`.
    pub fn is_reached(self, count: usize) -> bool {
        self.note_if(count >= self.most())
    }

    /// Whether `count` is too many.
    pub fn is_passed(self, count: usize) -> bool {
        self.note_if(count > self.most())
    }

    /// For a bound whose test is more than one comparison. It gives `is_reached` back.
    pub fn note_if(self, is_reached: bool) -> bool {
        if is_reached {
            REACHED.with_borrow_mut(|counts| counts[self as usize] += 1);
        }
        is_reached
    }

    /// As many of `items` as the bound allows.
    pub fn take<T>(self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        items.into_iter().enumerate().take_while(move |(index, _)| !self.is_reached(*index)).map(|(_, item)| item)
    }
}

/// The part of the account that starts afresh with each entry. A step is a statement or an expression.
#[derive(Clone, Copy, Default)]
pub struct Spent {
    steps: usize,
    /// A table of handlers is being gone through, each with steps of its own.
    in_handlers: bool,
}

/// What a callee is allowed.
#[derive(Clone, Copy)]
pub struct Room {
    pub steps: usize,
    pub depth: usize,
}

impl Room {
    /// Whether a call that was cut short with `other` is worth walking again.
    pub fn is_well_above(self, other: Room) -> bool {
        2 * other.steps < self.steps || 2 * other.depth < self.depth
    }
}

/// Why a call is walked, which decides how many steps it gets.
#[derive(Clone, Copy)]
pub enum Claim {
    /// A framework runs it on its own.
    Task,
    /// It is handed SQL, and no row or message.
    Sql,
    /// It is handed a row or a message, or it calls something that may be at a seam.
    Seam,
    /// It is a method that an `__init__` calls. Those set up the instance, which is often the estate's settings.
    Setup,
    /// It is handed nothing from a seam, and has never come to one.
    Idle,
    Other,
}

pub struct Budget {
    spent: Spent,
    /// For each bound on a depth, how deep the evaluator is.
    depths: [usize; BOUNDS.len()],
    /// Loops whose items came to share a round, and that ended with nothing at a seam, with their counts of items.
    idle_loops: FxHashSet<(Span, usize)>,
    /// For each of the estate's decorators, how often it has changed nothing. `None` once it has changed something.
    idle_decorators: FxHashMap<Symbol, Option<usize>>,
    effort: Effort,
}

impl Budget {
    pub(crate) fn new() -> Budget {
        // An evaluation that panicked has left its counts behind.
        REACHED.set([0; BOUNDS.len()]);
        Budget {
            spent: Spent::default(),
            depths: [0; BOUNDS.len()],
            idle_loops: FxHashSet::default(),
            idle_decorators: FxHashMap::default(),
            effort: Effort::default(),
        }
    }

    pub fn finish(mut self) -> Effort {
        for ((name, _), count) in BOUNDS.iter().zip(REACHED.replace([0; BOUNDS.len()])) {
            if count > 0 {
                self.effort.bounds.insert(name, count);
            }
        }
        self.effort
    }

    pub fn spend(&mut self, steps: usize) {
        self.spent.steps += steps;
    }

    pub fn steps(&self) -> usize {
        self.spent.steps
    }

    pub fn has_steps(&self) -> bool {
        !Bound::EntrySteps.is_reached(self.spent.steps)
    }

    /// Each of these two gives back what [`Self::resume`] takes.
    pub(super) fn start_entry(&mut self) -> Spent {
        std::mem::take(&mut self.spent)
    }

    pub(super) fn start_handler(&mut self) -> Spent {
        std::mem::replace(&mut self.spent, Spent { steps: 0, in_handlers: true })
    }

    pub(super) fn resume(&mut self, outer: Spent) {
        self.spent = outer;
    }

    pub(super) fn is_in_handlers(&self) -> bool {
        self.spent.in_handlers
    }

    /// The count of steps at which a callee has used up its share, or `None` if it is not to be walked. `depth` and
    /// `limit` are the caller's.
    pub(super) fn grant(&mut self, claim: Claim, depth: usize, limit: usize) -> Option<usize> {
        let Spent { steps, in_handlers } = self.spent;
        let left = limit.saturating_sub(steps);
        let share = if in_handlers { Bound::HandlerSteps } else { Bound::CallSteps };
        let is_starved = left == 0
            && match claim {
                Claim::Task | Claim::Sql | Claim::Seam => false,
                Claim::Setup => Bound::SetupDepth.is_reached(depth),
                Claim::Idle | Claim::Other => true,
            };
        let deepest = if matches!(claim, Claim::Sql) { Bound::SqlDepth } else { Bound::CallDepth };
        if deepest.is_passed(depth) || Bound::EntrySteps.is_passed(steps) || share.note_if(is_starved) {
            return None;
        }
        // Half of what is left is kept back, so that an early call does not starve the ones after it.
        let granted = match claim {
            Claim::Task => Bound::EntrySteps.most(),
            Claim::Sql | Claim::Seam => Bound::CallSteps.most(),
            Claim::Idle => Bound::IdleCallSteps.most().min(left / 2),
            _ if in_handlers => share.most().min(left) / 2,
            _ => share.most().min(left / 2),
        };
        Some(steps + granted)
    }

    /// The calls that have not been walked so far.
    pub fn skipped(&self) -> usize {
        self.effort.skipped
    }

    pub(super) fn note_walked(&mut self) {
        self.effort.walked += 1;
    }

    pub(super) fn note_skipped(&mut self) {
        self.effort.skipped += 1;
    }

    pub(super) fn is_idle_loop(&self, over: Span, items: usize) -> bool {
        Bound::IdleRoundSteps.note_if(self.idle_loops.contains(&(over, items)))
    }

    pub(super) fn note_idle_loop(&mut self, over: Span, items: usize) {
        self.idle_loops.insert((over, items));
    }

    pub fn is_idle_decorator(&self, decorator: Symbol) -> bool {
        matches!(self.idle_decorators.get(&decorator), Some(Some(count)) if Bound::IdleDecorators.is_reached(*count))
    }

    pub fn note_decorator(&mut self, decorator: Symbol, is_idle: bool) {
        let count = self.idle_decorators.entry(decorator).or_insert(Some(0));
        *count = count.filter(|_| is_idle).map(|count| count + 1);
    }

    /// Whether [`Evaluator::nested`] may go one level deeper.
    pub fn has_room(&self, bound: Bound) -> bool {
        !bound.is_reached(self.depths[bound as usize])
    }
}

impl Evaluator<'_> {
    /// Runs `run` one level deeper, as `bound` counts depth.
    pub fn nested<T>(&mut self, bound: Bound, run: impl FnOnce(&mut Self) -> T) -> T {
        self.budget.depths[bound as usize] += 1;
        let result = with_stack(|| run(self));
        self.budget.depths[bound as usize] -= 1;
        result
    }

    /// For code that runs apart from its caller, as a task or a thread does. The caller is not charged for it.
    pub fn with_own_steps<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        let steps = std::mem::take(&mut self.budget.spent.steps);
        let result = run(self);
        self.budget.spent.steps = steps;
        result
    }
}

#[cfg(test)]
mod tests {
    use super::BOUNDS;

    #[test]
    fn the_manual_has_each_bound_with_its_value() {
        let manual = include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/limits.md"));
        let mut listed = Vec::new();
        for row in manual.lines().filter_map(|line| line.strip_prefix("| `")) {
            let (name, rest) = row.split_once("` | ").unwrap_or_default();
            if let Ok(most) = rest.split(' ').next().unwrap().replace(',', "").parse::<usize>() {
                listed.push((name, most));
            }
        }
        assert_eq!(listed, BOUNDS);
    }
}
