//! The record that one of the user's own gates was seen to fail when it should.

use std::collections::BTreeMap;

use crate::RowId;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Acceptance {
    pub gate: String,
    /// A digest of all that defines the gate.
    pub definition: String,
    /// What it runs, for those who review the ledger.
    pub runs: String,
    /// Where it was seen to fail, as in `linux-x86_64`.
    pub platform: String,
    /// Each row that it lifts, with the mutation that changes its seam.
    pub lifts: BTreeMap<RowId, String>,
}
