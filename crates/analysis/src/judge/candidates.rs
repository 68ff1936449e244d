//! One file's candidates, as they are kept. Nearly all hold, and those need less than half the room.

use std::borrow::Cow;

use seamcheck_model::facts::CallPath;
use seamcheck_model::{Access, Candidate, Name, Read, SeamId, Span, Verdict};
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Candidates {
    held: Box<[Held]>,
    /// Each has the index in `held` from which on it is their path.
    paths: Box<[(u32, Option<CallPath>)]>,
    /// Those that are broken or unknown.
    pub others: Box<[Candidate]>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    span: Span,
    named_at: Span,
    seam: Option<SeamId>,
    field: Option<Name>,
    access: Access,
}

/// A candidate, in either form.
#[derive(Clone, Copy)]
pub(crate) enum Kept<'c> {
    Held(&'c Held, &'c Option<CallPath>),
    Whole(&'c Candidate),
}

impl<'c> Kept<'c> {
    pub fn span(self) -> Span {
        match self {
            Kept::Held(held, _) => held.span,
            Kept::Whole(candidate) => candidate.read.span,
        }
    }

    pub fn has_fault(self) -> bool {
        matches!(self, Kept::Whole(candidate) if candidate.read.fault().is_some())
    }

    pub fn whole(self) -> Cow<'c, Candidate> {
        match self {
            Kept::Held(Held { span, named_at, seam, field, access }, path) => {
                let read = Read::new(*span, seam.clone(), field.clone(), Verdict::Holds(*named_at));
                Cow::Owned(Candidate::new(Read { access: *access, ..read }, *path))
            }
            Kept::Whole(candidate) => Cow::Borrowed(candidate),
        }
    }
}

impl From<Vec<Candidate>> for Candidates {
    fn from(all: Vec<Candidate>) -> Candidates {
        let count = all.iter().filter(|candidate| candidate.read.holds()).count();
        let (mut held, mut others) = (Vec::with_capacity(count), Vec::with_capacity(all.len() - count));
        let mut paths: Vec<(u32, Option<CallPath>)> = Vec::new();
        for candidate in all {
            let path = candidate.path;
            let Read { span, seam, field, access, verdict: Verdict::Holds(named_at), excuse: None } = candidate.read
            else {
                others.push(candidate);
                continue;
            };
            if paths.last().map_or(path.is_some(), |(_, last)| *last != path) {
                paths.push((held.len() as u32, path));
            }
            held.push(Held { span, named_at, seam, field, access });
        }
        Candidates { held: held.into(), paths: paths[..].into(), others: others.into() }
    }
}

impl Candidates {
    pub fn iter(&self) -> impl Iterator<Item = Kept<'_>> {
        let held = self.held.iter().zip(0..).map(|(held, index)| {
            let begun = self.paths.partition_point(|(first, _)| *first <= index);
            Kept::Held(held, self.paths[..begun].last().map_or(&None, |(_, path)| path))
        });
        held.chain(self.others.iter().map(Kept::Whole))
    }
}
