//! What depends on a seam, or on one of its fields.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Name, Problem, Read, SeamId, Span};

/// One seam that a change would reach.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage<'e> {
    pub seam: &'e SeamId,
    /// The seam before it on the shortest way there. `None` for the one that was asked about.
    pub via: Option<&'e SeamId>,
    /// The fields whose values depend on the change. `None` where all of its rows do.
    pub fields: Option<BTreeSet<&'e Name>>,
    pub reads: Vec<&'e Read>,
    /// Where files that read none of its fields name it.
    pub mentions: Vec<Span>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Impact<'e> {
    pub seam: &'e SeamId,
    pub field: Option<Name>,
    /// The nearest first.
    pub stages: Vec<Stage<'e>>,
    /// Unknown reads that may be of what is reached.
    pub doubtful: Vec<&'e Read>,
    /// Reads of which not even the seam is known.
    pub blind_spots: Vec<&'e Read>,
    /// Code that does not parse, in files that have the name of a seam that is reached.
    pub unparsed: Vec<&'e Problem>,
    /// Its fields that no known read depends on.
    pub unread: Vec<&'e Name>,
}

/// The fields of one seam that no known read depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Unread<'e> {
    pub seam: &'e SeamId,
    pub fields: Vec<&'e Name>,
    /// How many unknown reads may be of them.
    pub doubtful: usize,
}

/// A dashboard, a notebook or an application that dbt's metadata declares. Which columns it reads is not known.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Exposure {
    pub name: Name,
    /// Its `type`.
    pub kind: Name,
    pub owner: Option<Name>,
    pub span: Span,
    pub seams: Vec<SeamId>,
}

impl Exposure {
    pub fn new(name: Name, kind: Name, owner: Option<Name>, span: Span) -> Exposure {
        Exposure { name, kind, owner, span, seams: Vec::new() }
    }
}

/// A field, or with `None` all the rows of a seam.
pub type Link<'e> = (&'e SeamId, Option<&'e Name>);

/// What a change to each reaches in one step.
pub type Lineage<'e> = BTreeMap<Link<'e>, Vec<Link<'e>>>;
