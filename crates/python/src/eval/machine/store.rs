//! All mutable state, variables and objects alike, with an undo log.
//!
//! A branch runs in place and is then undone, so it costs what it changes and not the size of the state. Only cells
//! older than the branch are undone: what the branch itself made needs no merging.

use super::alternatives::merge;
use super::decisions::When;
use super::value::Value;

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

#[derive(Default)]
pub struct Store {
    cells: Vec<(Value, u32)>,
    log: Vec<(Cell, Value)>,
    epoch: u32,
    /// In order, since each cell is greater than those before it.
    tuples: Vec<Cell>,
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

    pub fn is_tuple(&self, cell: Cell) -> bool {
        self.tuples.binary_search(&cell).is_ok()
    }

    pub fn allocate_since(&mut self, epoch: u32, value: Value) -> Cell {
        self.cells.push((value, epoch));
        Cell(self.cells.len() as u32 - 1)
    }

    pub fn allocate_beside(&mut self, other: Cell, value: Value) -> Cell {
        self.allocate_since(self.cells[other.0 as usize].1, value)
    }

    pub fn get(&self, cell: Cell) -> &Value {
        &self.cells[cell.0 as usize].0
    }

    pub fn set(&mut self, cell: Cell, value: Value) {
        let old = std::mem::replace(&mut self.cells[cell.0 as usize].0, value);
        self.log.push((cell, old));
    }

    /// The value of a cell that is younger than every moment to come back to, and so needs no entry in the log.
    pub fn newborn(&mut self, cell: Cell) -> Option<&mut Value> {
        let (value, epoch) = &mut self.cells[cell.0 as usize];
        if *epoch == self.epoch { Some(value) } else { None }
    }

    /// Gives a new cell its first value, which no undo takes back.
    pub fn initialise(&mut self, cell: Cell, value: Value) {
        self.cells[cell.0 as usize].0 = value;
    }

    pub fn is_older(&self, cell: Cell, mark: Mark) -> bool {
        self.cells[cell.0 as usize].1 < mark.epoch
    }

    /// Whether the cell belongs to an imported module, which any code may have changed.
    pub fn is_global(&self, cell: Cell) -> bool {
        self.cells[cell.0 as usize].1 == 0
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
        for (_, epoch) in &mut self.cells[first..] {
            *epoch = 0;
        }
        self.log.truncate(mark.log);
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
            let (value, epoch) = &mut self.cells[cell.0 as usize];
            if *epoch < mark.epoch {
                *value = old;
            }
        }
    }

    /// Brings in the changes of branches that have all been undone. `combine` gets the old value too.
    pub fn join_with(&mut self, branches: &[(When, Changes)], combine: impl Fn(&Value, Vec<(When, Value)>) -> Value) {
        let mut cells: Vec<Cell> = branches.iter().flat_map(|(_, changes)| changes).map(|(cell, _)| *cell).collect();
        cells.sort_unstable();
        cells.dedup();
        for cell in cells {
            let old = self.get(cell);
            let in_branch = |changes: &Changes| {
                changes.binary_search_by_key(&cell, |(cell, _)| *cell).map_or(old, |index| &changes[index].1).clone()
            };
            let value =
                combine(old, branches.iter().map(|(when, changes)| (when.clone(), in_branch(changes))).collect());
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
