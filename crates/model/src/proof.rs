//! What breaking the estate's contracts on purpose showed.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::{Name, Problem, SeamId, Span};

/// Replaces some bytes of a file. A path that the estate lacks is a new file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    pub path: String,
    pub range: Range<usize>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Caught,
    /// The gate would have let it through. Only this fails a proof.
    Survived,
    /// No break could be certain.
    Ineligible,
    /// The edit did not do what it was meant to, so it proves nothing.
    Unviable,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Outcome::Caught => "caught",
            Outcome::Survived => "survived",
            Outcome::Ineligible => "ineligible",
            Outcome::Unviable => "unviable",
        }
    }
}

/// What the check said about one read of a mutant's field.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// In the file as it is without the edit.
    pub span: Span,
    pub component: Name,
    /// `Caught` where the gate would fail on this read.
    pub outcome: Outcome,
    pub said: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mutant {
    pub seam: SeamId,
    /// `None` where it adds a column, or where no mutant of the seam could be made.
    pub field: Option<Name>,
    /// What it does, in words.
    pub change: String,
    pub edits: Vec<Edit>,
    pub outcome: Outcome,
    /// Why it was not caught.
    pub reason: Option<String>,
    pub answers: Vec<Answer>,
    /// The components whose checks it turned red.
    pub proves: BTreeSet<Name>,
}

/// What is known of one component's checks on one seam.
#[derive(Clone, Debug, PartialEq)]
pub enum Evidence {
    /// These mutants, by their index, cover every writer that it depends on.
    Proved(Vec<usize>),
    /// Some writer has no caught mutant, for this reason. With the mutant that came nearest.
    Unproved(String, Option<usize>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Gated {
    pub gate: String,
    /// The mutation that it caught, and that changes the seam.
    pub mutation: String,
    /// Why that counts no longer.
    pub lapse: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proofs {
    pub mutants: Vec<Mutant>,
    /// For each closed seam, and each component with a read of it that holds.
    pub evidence: BTreeMap<(SeamId, Name), Evidence>,
    /// Distinct fields of seams, whatever the verdicts on their reads.
    pub fields_read: usize,
    pub fields_proved: usize,
    /// How many times the estate was analysed again.
    pub passes: usize,
    /// Our own faults that a mutant brought out. With one, the run cannot be trusted.
    pub faults: Vec<Problem>,
    /// The rows that one of the user's own gates was accepted for.
    pub gates: BTreeMap<(SeamId, Name), Gated>,
}

impl Proofs {
    pub fn count(&self, outcome: Outcome) -> usize {
        self.mutants.iter().filter(|mutant| mutant.outcome == outcome).count()
    }
}
