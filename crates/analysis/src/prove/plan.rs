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
    /// The places that give the field its name, if its first way leaves them alone. Their other seams join the family
    /// when a later way is tried.
    pub named_elsewhere: Vec<Span>,
    pub batch: Option<Batch>,
}

/// A seam may have hundreds of writers. Half of them are then changed in one pass, and a read counts for a writer only
/// if its fault names that writer's record. This holds for a plan's first way, and its second is the same edit alone.
#[derive(Clone, Copy)]
pub(super) struct Batch {
    pub is_odd: bool,
    pub record: Span,
}

/// Something through which mutants could affect each other. Two with the same claim get separate passes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Claim {
    /// With no name, the whole seam: that clashes with a claim on any of its fields too.
    Field(SeamId, Option<Name>),
    /// A name in a statement or a trigger that has several tables, by the index of that set of tables.
    Join(usize, Name),
    Edit(Span),
    /// A place that is read in several ways whose verdicts are merged.
    Place(Span),
    /// A line with an ignore comment, which goes to whichever read breaks first.
    Line(FileId, u32),
}

impl Claim {
    /// Whether two mutants that have it can only make each other break more reads, and never fewer.
    pub fn only_breaks_more(&self) -> bool {
        matches!(self, Claim::Join(..) | Claim::Place(_))
    }
}

/// The last step of `customer.id`, in lower case.
pub(super) fn leaf(field: &str) -> Name {
    field.rsplit('.').next().unwrap_or(field).to_lowercase().into()
}
