//! What an analysis says as each of its stages ends. Analysis may not read a clock, so whoever listens does.

/// A stage that has just ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Lap {
    pub stage: &'static str,
    /// It is `None` for a stage that keeps no answers. The replay's are its views and models.
    pub tally: Option<Tally>,
}

/// Where the answers of one stage came from. Those that were kept from before an edit are in neither count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    pub worked_out: usize,
    pub from_cache: usize,
}

impl Lap {
    /// How many an analysis has.
    pub const COUNT: usize = 7;
}
