//! Mentions of seams and fields that no read explains, and the languages that are searched but not read.

use std::collections::BTreeMap;

use crate::{Code, Language, Name, SeamId, Span, paths};

/// The extensions of source files that give no reads.
const UNREAD: &str = "kt kts scala sc groovy clj cljs cljc rs rb rake php pl pm r rmd qmd jl lua ex exs erl hs ml \
    vue svelte astro coffee cs fs vb swift m mm dart c cc cpp cxx h hpp zig nim cr pyx \
    sh bash zsh ksh ps1 bat sas do hql cql pig sqlx prql malloy lookml";

/// Whether a file's name shows that it is source code which gives reads.
pub fn is_read_source(path: &str) -> bool {
    Language::of(path).is_some()
        || path.ends_with(".lkml")
        || path.ends_with(".prisma")
        || Code::of(path).is_some() && !Code::is_vendored(path)
}

/// Whether a file is source code in a language that is not read. A minified copy is no source.
pub fn is_unread_source(path: &str) -> bool {
    let Some((stem, extension)) = paths::file_name(path).rsplit_once('.') else { return false };
    !stem.ends_with(".min") && UNREAD.split(' ').any(|known| known.eq_ignore_ascii_case(extension))
}

/// How much speaks for a lead. The best sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Rank {
    Likely,
    Possible,
    Remote,
}

impl Rank {
    pub fn name(self) -> &'static str {
        match self {
            Rank::Likely => "likely",
            Rank::Possible => "possible",
            Rank::Remote => "remote",
        }
    }
}

/// A place to look. It is never a finding, and no part of the ledger.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Lead {
    pub seam: SeamId,
    /// `None` for a mention of the seam itself.
    pub field: Option<Name>,
    pub span: Span,
    pub rank: Rank,
}

impl Lead {
    pub fn new(seam: SeamId, field: Option<Name>, span: Span, rank: Rank) -> Lead {
        Lead { seam, field, span, rank }
    }
}

/// The leads of each seam, in the order in which they were given.
#[derive(Clone, Debug, Default)]
pub struct Leads(BTreeMap<SeamId, Vec<Lead>>);

impl Leads {
    pub fn of(&self, seam: &SeamId) -> &[Lead] {
        self.0.get(seam).map_or(&[], Vec::as_slice)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Lead> {
        self.0.values().flatten()
    }
}

impl FromIterator<Lead> for Leads {
    fn from_iter<I: IntoIterator<Item = Lead>>(all: I) -> Leads {
        let mut leads = Leads::default();
        for lead in all {
            leads.0.entry(lead.seam.clone()).or_default().push(lead);
        }
        leads
    }
}
