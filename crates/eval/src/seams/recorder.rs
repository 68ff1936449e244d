//! The only code that writes [`Facts`].
//!
//! Some code is run only for its value: an imported module's top level, a default, a decorator. It is recorded when it
//! is evaluated as an entry of its own, so here the recorder is *quiet* and drops what it is told. No other file tests
//! for that. Once a [scout](crate::machine::scout) has cut a corner it drops everything too, and notes that.

use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_model::facts::{
    BlindSpot, CallPath, Execution, Facts, MessageRead, Query, QueryId, RowRead, Send, Symbol,
};
use seamcheck_model::frame::{FrameId, FrameRead, Node, Step};
use seamcheck_model::operation::Revision;
use seamcheck_model::wiring::Wiring;
use seamcheck_model::{Cause, Doubt, Name, Span};

use crate::Evaluator;
use crate::machine::decisions::hash;

/// A function whose name starts with one of these undoes a migration.
const UNDO: [&str; 7] = ["down", "downgrade", "rollback", "revert", "undo", "reverse", "backwards"];

#[derive(Default)]
pub struct Recorder {
    facts: Facts,
    quiet: bool,
    scouting: Option<Scouting>,
    /// Counts what happens at seams, also while quiet.
    events: usize,
    /// Counts those events that were only SQL being handed to code that cannot be seen.
    unrun: usize,
    /// Counts the reads of messages, with those that repeat another.
    message_reads: usize,
    /// The hash of each of those.
    noted: FxHashSet<u64>,
    /// In order, with each repeat.
    deeds: Vec<Deed>,
    /// Counts the facts that are no deeds.
    others: usize,
    rehearsals: usize,
    /// It becomes that of the facts.
    covered: FxHashSet<CallPath>,
    /// The definitions that are recorded as entries.
    entries: FxHashSet<Symbol>,
    /// Functions that undo a migration.
    undoing: FxHashSet<Symbol>,
}

#[derive(Default)]
struct Scouting {
    /// The scout has cut a corner, so what follows cannot be kept.
    is_rough: bool,
    /// There has been something to record since.
    has_found: bool,
    /// The definitions that have been admitted since.
    entries: Vec<Symbol>,
}

/// A fact that can be recorded again for another caller.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Deed {
    /// A call at a seam has been reached.
    Call(Span),
    /// These two are indices among the facts.
    Execution(usize),
    RowRead(usize),
}

/// What an entry has recorded since it last ran SQL that may change what other SQL means, as `CREATE TABLE` does.
#[derive(Default)]
pub struct Repeated {
    /// Each query as it was first recorded, with its copy in this entry.
    pub(super) queries: FxHashMap<QueryId, QueryId>,
    row_reads: FxHashSet<usize>,
}

/// The counts at some moment.
pub struct Tally {
    deeds: usize,
    queries: usize,
    others: usize,
    events: usize,
}

/// The counts by which a loop tells whether its rounds are worth their steps.
#[derive(Clone, Copy)]
pub struct Progress {
    /// Without the handing of SQL to code that cannot be seen, which is the same blind spot in each round.
    pub events: usize,
    /// Queries that have been run, and messages that have been sent.
    pub written: usize,
}

/// The facts from before a rehearsal, and how many frames there were.
pub struct Rehearsal {
    before: Facts,
    covered: FxHashSet<CallPath>,
    frames: usize,
}

impl Recorder {
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    pub fn finish(self) -> Facts {
        let mut facts = self.facts;
        facts.covered = self.covered.into_iter().collect();
        facts.covered.sort_unstable();
        let mut spots = FxHashSet::default();
        facts.blind_spots.retain(|spot| spots.insert((spot.route, spot.span, spot.doubt.detail.clone())));
        facts.replaced.sort_unstable();
        facts.replaced.dedup();
        facts
    }

    /// Whether to keep something that it is being told.
    fn keeps(&mut self) -> bool {
        if self.quiet {
            return false;
        }
        match &mut self.scouting {
            Some(scouting) if scouting.is_rough => scouting.has_found = true,
            _ => self.scouting = None,
        }
        self.scouting.is_none()
    }

    /// For leaving out work that matters only for what it records.
    pub fn is_quiet(&self) -> bool {
        self.quiet
    }

    /// The same, for a fact that is no deed.
    fn keeps_other(&mut self) -> bool {
        self.others += usize::from(!self.quiet);
        self.keeps()
    }

    /// Whether to keep a read of a key in a document, or a store of one.
    pub(super) fn keeps_key(&mut self) -> bool {
        self.keeps_other() && self.rehearsals == 0
    }

    /// Something has happened that a summary could not repeat.
    pub(super) fn note_other(&mut self) {
        self.others += 1;
    }

    /// `None` where the facts are not the file's own.
    pub fn tally(&self) -> Option<Tally> {
        let (deeds, queries) = (self.deeds.len(), self.facts.queries.len());
        (self.rehearsals == 0).then_some(Tally { deeds, queries, others: self.others, events: self.events })
    }

    /// Each deed once, and whether anything has happened at a seam. `None` if that is not all, or some was dropped.
    pub fn deeds_since(&self, tally: &Tally) -> Option<(Vec<Deed>, bool)> {
        if self.others != tally.others || self.is_rough() {
            return None;
        }
        let mut seen = FxHashSet::default();
        let deeds: Vec<Deed> = self.deeds[tally.deeds..].iter().filter(|deed| seen.insert(**deed)).copied().collect();
        // The rows of a query that was run earlier are others for another caller.
        let mut own = FxHashSet::from_iter([QueryId::UNTOLD]);
        let is_own = |id: &QueryId, own: &FxHashSet<QueryId>| own.contains(id) || id.0 as usize >= tally.queries;
        for deed in &deeds {
            match *deed {
                Deed::Execution(index) => own.extend(&self.facts.executions[index].queries),
                Deed::RowRead(index) if !self.facts.row_reads[index].queries.iter().all(|id| is_own(id, &own)) => {
                    return None;
                }
                _ => {}
            }
        }
        Some((deeds, self.events != tally.events))
    }

    pub fn note_rough(&mut self) {
        if let Some(scouting) = &mut self.scouting {
            scouting.is_rough = true;
        }
    }

    pub fn is_rough(&self) -> bool {
        !self.quiet && self.scouting.as_ref().is_some_and(|scouting| scouting.is_rough)
    }

    /// It is not while quiet, because what is worked out then may be kept for the rest of the file.
    pub fn is_scouting(&self) -> bool {
        self.scouting.is_some() && !self.quiet
    }

    /// Whether a scout has found something to record, and need not go on.
    pub fn has_scouted_enough(&self) -> bool {
        !self.quiet && self.scouting.as_ref().is_some_and(|scouting| scouting.has_found)
    }

    /// A count that rises whenever anything happens at a seam.
    pub fn events(&self) -> usize {
        self.events
    }

    pub fn note_event(&mut self) {
        self.events += 1;
    }

    pub(super) fn note_unrun(&mut self) {
        self.unrun += 1;
    }

    pub fn progress(&self) -> Progress {
        Progress { events: self.events - self.unrun, written: self.facts.executions.len() + self.facts.sends.len() }
    }

    /// A count that rises whenever a message is read.
    pub fn message_reads(&self) -> usize {
        self.message_reads
    }

    /// True the first time that a definition is met in code that is recorded. It is then due to be an entry.
    pub fn admit_entry(&mut self, definition: Symbol) -> bool {
        let is_due = !self.quiet && self.entries.insert(definition);
        if is_due && let Some(scouting) = &mut self.scouting {
            scouting.entries.push(definition);
        }
        is_due
    }

    pub fn note_function(&mut self, name: &str, function: Symbol) {
        let verb = name.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
        if verb.is_some_and(|verb| UNDO.iter().any(|undo| undo.eq_ignore_ascii_case(verb))) {
            self.note_undoing(function);
        }
    }

    pub fn note_undoing(&mut self, function: Symbol) {
        self.undoing.insert(function);
    }

    pub fn is_undoing(&self, function: Symbol) -> bool {
        self.undoing.contains(&function)
    }

    pub(super) fn query(&mut self, query: Query) -> QueryId {
        self.facts.queries.push(query);
        QueryId(self.facts.queries.len() as u32 - 1)
    }

    pub(super) fn execution(&mut self, execution: Execution) {
        self.deeds.push(Deed::Execution(self.facts.executions.len()));
        self.facts.executions.push(execution);
    }

    pub(super) fn row_read(&mut self, read: RowRead) {
        self.events += 1;
        if self.keeps() {
            self.deeds.push(Deed::RowRead(self.facts.row_reads.len()));
            self.facts.row_reads.push(read);
        }
    }

    pub(super) fn message_read(&mut self, read: MessageRead) {
        self.message_reads += 1;
        self.others += 1;
        // A helper that reads a file of settings does so for each of its callers, mostly to the same effect.
        if self.noted.insert(hash(&read)) || !self.facts.message_reads.iter().rev().any(|known| *known == read) {
            self.facts.message_reads.push(read);
        }
    }

    pub(super) fn send(&mut self, send: Send) {
        if self.keeps_other() {
            self.facts.sends.push(send);
        }
    }

    pub(super) fn blind_spot(&mut self, route: CallPath, span: Span, detail: &str) {
        if self.keeps_other() {
            self.facts.blind_spots.push(BlindSpot { route, span, doubt: Doubt::new(Cause::BlindSpot, detail) });
        }
    }

    /// Takes back all but the first `count` blind spots.
    pub(super) fn keep_blind_spots(&mut self, count: usize) {
        self.facts.blind_spots.truncate(count);
    }

    pub(super) fn altered(&mut self, names: Vec<Name>, route: CallPath) {
        if self.keeps_other() {
            self.facts.altered.push((names, route));
        }
    }

    /// The value that is read at `read` goes into the key at `key`.
    pub(super) fn flow(&mut self, key: Span, read: Span) {
        self.facts.flows.push((key, read));
    }

    /// The same for an expression, if anything has happened at a seam since [`Self::events`] was `events`.
    pub fn flow_since(&mut self, events: usize, key: Span, value: Span) {
        if self.events != events && self.keeps() {
            self.flow(key, value);
        }
    }

    /// A frame is kept even while quiet, because recorded code may go on to use it.
    pub fn frame(&mut self, node: Node) -> FrameId {
        self.events += 1;
        self.others += 1;
        self.facts.frames.push(node);
        FrameId(self.facts.frames.len() as u32 - 1)
    }

    pub(super) fn frame_read(&mut self, read: FrameRead) {
        if self.keeps_other() {
            self.facts.frame_reads.push(read);
        }
    }

    pub fn revision(&mut self, revision: Option<Revision>) {
        self.facts.revision = revision;
    }

    pub fn creates_models(&mut self) {
        self.facts.creates_models |= self.keeps_other();
    }

    /// A word of a SQL file that the program replaces by another.
    pub fn replaced(&mut self, word: Span) {
        self.facts.replaced.push(word);
    }

    pub fn used_call(&mut self, name: &Name) {
        if !self.facts.used_calls.contains(name) {
            self.facts.used_calls.push(name.clone());
        }
    }

    /// Records how the estate is wired: its links, routes, tasks and the calls that send to them.
    pub fn wire(&mut self, change: impl FnOnce(&mut Wiring)) {
        if self.keeps_other() {
            change(&mut self.facts.wiring);
        }
    }

    /// Starts on code of which only some reads of messages are to be kept.
    pub fn start_rehearsal(&mut self) -> Rehearsal {
        self.rehearsals += 1;
        self.others += 1;
        let mut before = std::mem::take(&mut self.facts);
        // Values refer to frames by their indices, so the one list goes on through the rehearsal.
        self.facts.frames = std::mem::take(&mut before.frames);
        Rehearsal { before, covered: std::mem::take(&mut self.covered), frames: self.facts.frames.len() }
    }

    pub fn end_rehearsal(&mut self, rehearsal: Rehearsal, is_kept: impl Fn(&MessageRead) -> bool) {
        self.rehearsals -= 1;
        let Facts { mut frames, message_reads, .. } = std::mem::replace(&mut self.facts, rehearsal.before);
        // Those that it made keep their indices, but the queries that they came from are gone.
        for node in &mut frames[rehearsal.frames..] {
            node.step =
                Step::Opaque(Doubt::new(Cause::Open, "where the frame comes from cannot be told").at(node.span));
            node.inputs.clear();
        }
        (self.facts.frames, self.covered) = (frames, rehearsal.covered);
        self.facts.message_reads.extend(message_reads.into_iter().filter(is_kept));
    }
}

impl Evaluator<'_> {
    /// The way to a call at a seam. It also notes that each function on the way has now been seen with a caller.
    pub fn call_path(&mut self, call: Span) -> CallPath {
        self.recorder.events += 1;
        if self.recorder.keeps() {
            self.recorder.deeds.push(Deed::Call(call));
            for callee in self.stack.iter().skip(1) {
                self.recorder.covered.insert(CallPath { entry: callee.symbol, call });
            }
        }
        CallPath { entry: self.entry_symbol().unwrap_or(call), call }
    }

    /// Records the deeds of an earlier call as this entry's too, unless it has them already.
    pub fn repeat_deeds(&mut self, deeds: &[Deed]) {
        let Some(entry) = self.entry_symbol() else { return };
        for deed in deeds {
            if let Deed::Call(call) = deed {
                self.call_path(*call);
                continue;
            }
            if !self.recorder.keeps() {
                return;
            }
            self.recorder.deeds.push(*deed);
            let (facts, repeated) = (&mut self.recorder.facts, &mut self.context.repeated);
            match *deed {
                Deed::Execution(index) if !repeated.queries.contains_key(&facts.executions[index].queries[0]) => {
                    let mut execution = facts.executions[index].clone();
                    execution.route.entry = entry;
                    for id in &mut execution.queries {
                        let copy = QueryId(facts.queries.len() as u32);
                        facts.queries.push(facts.queries[id.0 as usize].clone());
                        self.columns.repeat(*id, copy);
                        repeated.queries.insert(std::mem::replace(id, copy), copy);
                    }
                    facts.executions.push(execution);
                }
                Deed::RowRead(index) if repeated.row_reads.insert(index) => {
                    let mut read = facts.row_reads[index].clone();
                    read.route.entry = entry;
                    for id in &mut read.queries {
                        *id = repeated.queries.get(id).copied().unwrap_or(*id);
                    }
                    facts.row_reads.push(read);
                }
                _ => {}
            }
        }
    }

    /// Runs code as a scout. False if it had something to record, and dropped that for having cut a corner.
    pub fn as_scout(&mut self, run: impl FnOnce(&mut Self)) -> bool {
        self.recorder.scouting = Some(Scouting::default());
        run(self);
        let Some(Scouting { has_found: true, entries, .. }) = self.recorder.scouting.take() else { return true };
        for definition in entries {
            self.recorder.entries.remove(&definition);
        }
        false
    }

    fn with_quiet<T>(&mut self, quiet: bool, run: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.recorder.quiet, quiet);
        let result = run(self);
        self.recorder.quiet = outer;
        result
    }

    /// Runs code for its value alone.
    pub fn quietly<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.with_quiet(true, run)
    }

    /// Runs code that is recorded, even if what led to it is not.
    pub fn aloud<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> T {
        self.with_quiet(false, run)
    }

    /// Runs work that is only worth doing for what it records. `None` while quiet.
    pub fn if_recording<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.recorder.keeps() { Some(run(self)) } else { None }
    }
}
