//! What a change did to an estate.

use crate::{Estate, Finding, Name, Read, SeamId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// Nothing defines or writes it any more.
    Removed,
    /// Its fields were known in full, and no longer are.
    Opened,
    Changed,
    Closed,
    Added,
}

impl Fate {
    pub fn name(self) -> &'static str {
        match self {
            Fate::Removed => "removed",
            Fate::Opened => "opened",
            Fate::Changed => "changed",
            Fate::Closed => "closed",
            Fate::Added => "added",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ContractChange<'e> {
    pub seam: &'e SeamId,
    pub fate: Fate,
    pub added: Vec<&'e Name>,
    /// Fields that are certainly gone.
    pub removed: Vec<&'e Name>,
    /// Fields that were known, and that an open contract may or may not still have.
    pub uncertain: Vec<&'e Name>,
    /// Where it gains or loses a field, or else today's definition or first writer.
    pub at: Option<Span>,
    /// The components that read it today.
    pub readers: Vec<&'e Name>,
}

/// A column that has another type than it had.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Retyped {
    pub seam: SeamId,
    pub field: Name,
    pub from: Name,
    pub to: Name,
    /// The new type is of the same kind, and cannot hold all that the old one could.
    pub is_narrowing: bool,
    /// The places that read the column, or one that is made from it.
    pub dependents: Vec<Span>,
}

impl Retyped {
    pub fn new(seam: SeamId, field: Name, from: Name, to: Name) -> Retyped {
        Retyped { seam, field, from, to, is_narrowing: false, dependents: Vec::new() }
    }
}

/// What meets what, while only a part of a change is deployed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meeting {
    /// The old code, and the new schema.
    OldCode,
    /// The old readers, and the new messages.
    OldReaders,
    /// The new readers, and the messages that are still queued or stored.
    OldMessages,
    /// The new task, and the calls that are still queued.
    OldCalls,
    /// The old workers, and the new calls.
    OldWorkers,
    /// The old code that inserts rows, and a new column that they must have.
    OldWriters,
    /// The new code, and a deployed table that does not get a new column by itself.
    OldTable,
    /// Code that is not read, and a field that it mentions and that is gone.
    UnseenReader,
    /// The new readers of a JSON column, and the rows that are already stored.
    OldRows,
}

impl Meeting {
    pub fn name(self) -> &'static str {
        match self {
            Meeting::OldCode => "old-code",
            Meeting::OldReaders => "old-readers",
            Meeting::OldMessages => "old-messages",
            Meeting::OldCalls => "old-calls",
            Meeting::OldWorkers => "old-workers",
            Meeting::OldWriters => "old-writers",
            Meeting::OldTable => "old-table",
            Meeting::UnseenReader => "unseen-reader",
            Meeting::OldRows => "old-rows",
        }
    }
}

/// A break that neither revision has, and that shows while one gives way to the other.
#[derive(Clone, Debug, PartialEq)]
pub struct Hazard {
    pub meeting: Meeting,
    pub seam: SeamId,
    pub field: Option<Name>,
    pub message: String,
    pub remedy: &'static str,
    /// The places in the base's sources.
    pub before: Vec<Span>,
    /// The places in today's.
    pub now: Vec<Span>,
}

#[derive(Clone, Debug)]
pub struct Diff<'e> {
    pub base: &'e Estate,
    pub today: &'e Estate,
    pub contracts: Vec<ContractChange<'e>>,
    /// Today's findings that the base does not have.
    pub broken: Vec<&'e Finding>,
    /// The base's findings that are gone.
    pub gone: Vec<&'e Finding>,
    /// Today's unknown reads that the base does not have.
    pub unknown: Vec<&'e Read>,
    /// Today's files that cannot be read in full, and could be.
    pub unparsed: Vec<&'e crate::Problem>,
    pub hazards: Vec<Hazard>,
}
