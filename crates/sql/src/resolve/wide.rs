//! Finds a column by its name in a wide relation without going through them all.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use seamcheck_model::{Columns, Name};

use crate::dialect::Profile;
use crate::schema::leaf;

/// To look through fewer columns than this, or to do so fewer times, is quicker than to make an index.
pub(super) const FEW_COLUMNS: usize = 64;
const FEW_SEARCHES: usize = 16;

#[derive(Default)]
pub(super) struct Wide(RefCell<FxHashMap<*const Columns, Index>>);

struct Index {
    /// It keeps the address from being used again.
    _columns: Arc<Columns>,
    searches: usize,
    by_name: FxHashMap<Name, Vec<usize>>,
}

impl Wide {
    pub fn positions(&self, columns: &Arc<Columns>, name: &Name, profile: &Profile) -> Vec<usize> {
        let is_same = |position: &usize| profile.same(&columns.list[*position].name, name);
        if columns.list.len() > FEW_COLUMNS {
            let mut all = self.0.borrow_mut();
            let new = || Index { _columns: columns.clone(), searches: 0, by_name: FxHashMap::default() };
            let index = all.entry(Arc::as_ptr(columns)).or_insert_with(new);
            index.searches += 1;
            if index.searches == FEW_SEARCHES {
                for (position, column) in columns.list.iter().enumerate() {
                    index.by_name.entry(leaf(&column.name)).or_default().push(position);
                }
            }
            if index.searches >= FEW_SEARCHES {
                return index.by_name.get(&leaf(name)).into_iter().flatten().copied().filter(is_same).collect();
            }
        }
        (0..columns.list.len()).filter(is_same).collect()
    }
}
