//! All mutable state, variables and objects alike, with an undo log.
//!
//! A branch runs in place and is then undone, so it costs what it changes and not the size of the state. Only cells
//! older than the branch are undone: what the branch itself made needs no merging.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::alternatives::merge;
use super::budget::Bound;
use super::decisions::When;
use super::twins;
use super::value::{List, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Cell(u32);

/// A moment to come back to.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    log: usize,
    epoch: u32,
}

impl Mark {
    /// The age to give a cell that has, in effect, been there since this moment.
    pub fn epoch(self) -> u32 {
        self.epoch
    }
}

/// The cells that a branch changed, sorted, with their new values.
pub type Changes = Vec<(Cell, Value)>;

struct Slot {
    value: Value,
    born: u32,
    /// The epoch in which it was last logged, or else born. Further changes in that epoch need no entry in the log.
    logged: u32,
}

#[derive(Default)]
pub struct Store {
    cells: Vec<Slot>,
    log: Vec<(Cell, Value)>,
    epoch: u32,
    /// For each cell of a module's that is in the log, where it is first.
    globals: Vec<(Cell, usize)>,
    version: usize,
    /// In order, since each cell is greater than those before it.
    tuples: Vec<Cell>,
    /// For a list of unknown length that has just been added to, its last item. The list is held so that no other gets
    /// its address.
    last_items: FxHashMap<*const List, (Rc<List>, Value)>,
}

impl Store {
    pub fn allocate(&mut self, value: Value) -> Cell {
        self.allocate_since(self.epoch, value)
    }

    pub fn allocate_tuple(&mut self, value: Value) -> Cell {
        let cell = self.allocate(value);
        self.tuples.push(cell);
        cell
    }

    /// An empty cell for a copy of another.
    pub fn allocate_like(&mut self, original: Cell) -> Cell {
        if self.is_tuple(original) { self.allocate_tuple(Value::Unset) } else { self.allocate(Value::Unset) }
    }

    pub fn is_tuple(&self, cell: Cell) -> bool {
        self.tuples.binary_search(&cell).is_ok()
    }

    pub fn note_last_item(&mut self, list: &Rc<List>, item: Value) {
        self.last_items.insert(Rc::as_ptr(list), (list.clone(), item));
    }

    pub fn last_item<'s>(&'s self, list: &'s List) -> Option<&'s Value> {
        match list.rest {
            None => list.items.last(),
            Some(_) => self.last_items.get(&std::ptr::from_ref(list)).map(|(_, item)| item),
        }
    }

    pub fn allocate_since(&mut self, epoch: u32, value: Value) -> Cell {
        self.cells.push(Slot { value, born: epoch, logged: epoch });
        Cell(self.cells.len() as u32 - 1)
    }

    pub fn allocate_beside(&mut self, other: Cell, value: Value) -> Cell {
        self.allocate_since(self.cells[other.0 as usize].born, value)
    }

    pub fn get(&self, cell: Cell) -> &Value {
        &self.cells[cell.0 as usize].value
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        let slot = &mut self.cells[cell.0 as usize];
        let old = std::mem::replace(&mut slot.value, value);
        if std::mem::replace(&mut slot.logged, self.epoch) != self.epoch {
            self.log(cell, old);
        }
    }

    fn log(&mut self, cell: Cell, old: Value) {
        // One past the bound is enough to show that it has been passed.
        if self.is_global(cell)
            && self.globals.len() <= Bound::SummaryGlobals.most()
            && self.globals.iter().all(|(known, _)| *known != cell)
        {
            self.globals.push((cell, self.log.len()));
        }
        self.log.push((cell, old));
    }

    /// The cells of modules whose changes will be undone, each with the value that it will have again.
    pub fn changed_globals(&self) -> impl Iterator<Item = (Cell, &Value)> {
        self.globals.iter().map(|(cell, index)| (*cell, &self.log[*index].1))
    }

    /// It rises when a cell of a module's is changed for good.
    pub fn version(&self) -> usize {
        self.version
    }

    /// The cells that are older than `mark` and have changed since, each with the value that it had then.
    pub fn replaced(&self, mark: Mark) -> Vec<(Cell, &Value)> {
        let older = self.log[mark.log..].iter().filter(|(cell, _)| self.is_older(*cell, mark));
        let mut replaced: Vec<_> = older.map(|(cell, old)| (*cell, old)).collect();
        replaced.sort_by_key(|(cell, _)| *cell);
        replaced.dedup_by_key(|(cell, _)| *cell);
        replaced
    }

    /// To be called when the log has been cut back.
    fn after_cut(&mut self) {
        while self.globals.pop_if(|(_, index)| *index >= self.log.len()).is_some() {}
        // What was logged in this epoch may no longer be in the log.
        self.epoch += 1;
    }

    /// A cell's value, to be changed in place.
    pub fn get_mut(&mut self, cell: Cell) -> &mut Value {
        let slot = &mut self.cells[cell.0 as usize];
        if std::mem::replace(&mut slot.logged, self.epoch) != self.epoch {
            let old = slot.value.clone();
            self.log(cell, old);
        }
        &mut self.cells[cell.0 as usize].value
    }

    /// Gives a new cell its first value, which no undo takes back.
    pub fn initialise(&mut self, cell: Cell, value: Value) {
        self.cells[cell.0 as usize].value = value;
    }

    /// Empties a variable whose scope has ended, unless it is shared with another scope.
    pub fn clear_if_born(&mut self, cell: Cell, epoch: u32) {
        let slot = &mut self.cells[cell.0 as usize];
        if slot.born == epoch {
            slot.value = Value::Unset;
        }
    }

    pub fn is_older(&self, cell: Cell, mark: Mark) -> bool {
        self.cells[cell.0 as usize].born < mark.epoch
    }

    /// Whether the cell belongs to an imported module, which any code may have changed.
    pub fn is_global(&self, cell: Cell) -> bool {
        self.cells[cell.0 as usize].born == 0
    }

    pub fn mark(&mut self) -> Mark {
        self.epoch += 1;
        Mark { log: self.log.len(), epoch: self.epoch }
    }

    pub fn size(&self) -> usize {
        self.cells.len()
    }

    /// Makes what was built since `mark`, from cell `first` on, outlive whatever branch happened to need it first.
    pub fn make_global(&mut self, mark: Mark, first: usize) {
        for slot in &mut self.cells[first..] {
            slot.born = 0;
        }
        let is_change = |(cell, old): &(Cell, Value)| (cell.0 as usize) < first && !matches!(old, Value::Unset);
        self.version += usize::from(self.log[mark.log..].iter().any(is_change));
        self.log.truncate(mark.log);
        self.after_cut();
    }

    pub fn changes(&self, mark: Mark) -> Changes {
        let mut changes = Changes::new();
        for (cell, _) in &self.log[mark.log..] {
            if self.is_older(*cell, mark) {
                changes.push((*cell, Value::Unset));
            }
        }
        changes.sort_unstable_by_key(|(cell, _)| *cell);
        changes.dedup_by_key(|(cell, _)| *cell);
        for (cell, value) in &mut changes {
            *value = self.get(*cell).clone();
        }
        changes
    }

    pub fn undo(&mut self, mark: Mark) {
        for (cell, old) in self.log.drain(mark.log..).rev() {
            let slot = &mut self.cells[cell.0 as usize];
            if slot.born < mark.epoch {
                slot.value = old;
            }
        }
        self.after_cut();
    }

    /// Brings in the changes of branches that have all been undone. `combine` gets the old value too.
    pub fn join_with(&mut self, branches: &[(When, Changes)], combine: impl Fn(&Value, Vec<(When, Value)>) -> Value) {
        let mut cells: Vec<Cell> = branches.iter().flat_map(|(_, changes)| changes).map(|(cell, _)| *cell).collect();
        cells.sort_unstable();
        cells.dedup();
        let joined = |cell: Cell| {
            let old = self.get(cell);
            let in_branch = |changes: &Changes| {
                changes.binary_search_by_key(&cell, |(cell, _)| *cell).map_or(old, |index| &changes[index].1).clone()
            };
            let mut versions: Vec<_> =
                branches.iter().map(|(when, changes)| (when.clone(), in_branch(changes))).collect();
            // Other code may hold one of a local instance's lists, and fill it later.
            if self.is_global(cell) {
                twins::share_empty_lists(self, branches, &mut versions);
            }
            let mut value = combine(old, versions);
            twins::join_clients(self, &mut value);
            (cell, value)
        };
        for (cell, value) in cells.into_iter().map(joined).collect::<Changes>() {
            self.set(cell, value);
        }
    }

    pub fn join(&mut self, branches: &[(When, Changes)]) {
        let [(_, only)] = branches else { return self.join_with(branches, |_, values| merge(values)) };
        for (cell, value) in only {
            self.set(*cell, value.clone());
        }
    }
}
