//! The vocabulary of seamcheck, its estate graph and its rules. Knows no parser and does no IO.

mod assumption;
mod change;
mod code;
mod columns;
pub mod contract;
mod dialect;
mod estate;
pub mod facts;
pub mod frame;
mod grounds;
mod impact;
mod lead;
mod moves;
pub mod operation;
mod owners;
mod packed;
pub mod paths;
mod payload;
mod proof;
mod read;
pub mod relation;
mod renumbering;
pub mod rules;
mod seam;
mod source;
mod stack;
pub mod stored;
mod text;
pub mod wiring;
pub mod words;

pub use assumption::{Alternatives, Assumption, Candidate};
pub use change::{ContractChange, Diff, Fate, Hazard, Meeting, Retyped};
pub use code::Code;
pub use columns::{Column, Columns, Inputs, Listing, Lookup, Lost, Open};
pub use dialect::Dialect;
pub use estate::{Component, Database, Edge, Estate, Field, Finding, Graph, Problem, Seam, Summary, Writer};
pub use grounds::{Ground, Grounds};
pub use impact::{Exposure, Impact, Lineage, Link, Stage, Unread};
pub use lead::{Lead, Leads, Rank, is_read_source, is_unread_source};
pub use moves::Moves;
pub use owners::{BETWEEN_OWNERS, co_owners};
pub use packed::Packed;
pub use payload::{Base, Guard, Key, Primitive, Reach, Relay, Shape, Step, spell_path};
pub use proof::{Answer, Edit, Evidence, Gated, Mutant, Outcome, Proofs};
pub use read::{Access, Cause, Doubt, Fault, Read, Related, Verdict};
pub use renumbering::Renumbering;
pub use rules::{Level, Rule};
pub use seam::{Kind, SeamId};
pub use source::{FileId, Language, Position, Refusal, Sources, Span, Symbols};
pub use stack::{with_stack, with_stack_of};
pub use text::{Hole, Text};

// The names that 0.1.0 gave them.
#[doc(hidden)]
pub use payload::{Base as Origin, Guard as Test};

/// A short string that is cheap to clone.
pub type Name = smol_str::SmolStr;

/// The candidate that `name` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&name, &candidate.to_lowercase()), candidate))
        .filter(|(score, _)| *score > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
