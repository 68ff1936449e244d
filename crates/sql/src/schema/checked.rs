//! The form in which 0.1.0 gave a reader's results. It stays for the crate's users, and seamcheck does not call it.

use std::sync::Arc;

use seamcheck_model::{Candidate, Columns, Read, SeamId, Span};

use super::{Examined, Reader, Step};

/// What running a script showed.
#[derive(Clone, Debug, Default)]
pub struct Checked {
    pub reads: Vec<Read>,
    pub mentions: Vec<(SeamId, Span)>,
    /// The rows of its last statement.
    pub output: Option<Arc<Columns>>,
}

impl Reader<'_> {
    /// The same as [`Reader::examine`], but a fault that takes anything for granted is an unknown read.
    pub fn check(&self, steps: &[Step]) -> Vec<Vec<Checked>> {
        let checked = |Examined { reads, mentions, output, .. }| Checked {
            reads: reads.into_iter().map(softened).collect(),
            mentions,
            output,
        };
        self.examine(steps).into_iter().map(|step| step.into_iter().map(checked).collect()).collect()
    }
}

#[expect(clippy::disallowed_methods, reason = "its callers are outside seamcheck, and have no judge of their own")]
fn softened(mut candidate: Candidate) -> Read {
    if let Some((assumption, _)) = candidate.assumptions().first() {
        let (cause, words) = assumption.words();
        candidate.read.soften(cause, words);
    }
    candidate.read
}
