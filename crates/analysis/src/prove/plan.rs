//! What a kind of seam says about one of its mutants.

use std::collections::BTreeSet;

use seamcheck_model::{Edit, FileId, Name, Read, SeamId, Span};

/// A reading component, and one of the seam's writers. Equivalent definitions count as one writer.
pub(super) type Pair = (Name, usize);

pub(super) struct Plan<'e> {
    pub seam: SeamId,
    /// The field that it renames. `None` if it only adds one.
    pub field: Option<Name>,
    pub new_field: Name,
    pub change: String,
    /// Edits that should each have that effect, the most natural first.
    pub ways: Vec<Vec<Edit>>,
    /// The seams that must show the effect, each with how many of its fields may keep the old name.
    pub arrives_in: Vec<(SeamId, usize)>,
    /// The reads that it ought to break.
    pub expected: Vec<&'e Read>,
    pub covers: BTreeSet<Pair>,
    /// The seams that have this very field: its own, equivalent ones, and those that take it from the same place.
    pub family: BTreeSet<SeamId>,
    /// Other fields' reads may change too, as they do when a message's discriminator is renamed.
    pub ripples: bool,
    pub claims: Vec<Claim>,
}

/// Something through which mutants could affect each other. Two with the same claim get separate passes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Claim {
    /// With no name, the whole seam: that clashes with a claim on any of its fields too.
    Field(SeamId, Option<Name>),
    /// A name in a statement or a trigger that has several tables, by the index of that set of tables.
    Join(usize, Name),
    /// A place that is edited, or that is read in several ways whose verdicts are merged.
    Place(Span),
    /// A line with an ignore comment, which goes to whichever read breaks first.
    Line(FileId, u32),
}

/// The last step of `customer.id`, in lower case.
pub(super) fn leaf(field: &str) -> Name {
    field.rsplit('.').next().unwrap_or(field).to_lowercase().into()
}
