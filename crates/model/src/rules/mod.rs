//! The rules, one file each: what `seamcheck explain` says about it, and the words of its findings.
//!
//! The examples in each rule's text are Markdown cases, and the tests run them.

pub mod ambiguous_column;
pub mod arity_mismatch;
pub mod captured_column;
pub mod contract_drift;
pub mod duplicate_definition;
pub mod invalid_ignore;
pub mod invalid_value;
pub mod migration_fork;
pub mod missing_column;
pub mod missing_constraint;
pub mod missing_key;
pub mod missing_migration;
pub mod missing_table;
pub mod missing_task;
pub mod missing_writer;
pub mod optional_key;
pub mod silent_miss;
pub mod task_signature;
pub mod type_mismatch;
pub mod undeclared_reader;
pub mod unmigrated_change;
pub mod unused_ignore;
pub mod unwritten_column;
pub mod vanished_reader;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Off,
    Warning,
    Error,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Level::Off => "off",
            Level::Warning => "warning",
            Level::Error => "error",
        }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct About {
    pub name: &'static str,
    /// The level when `seams.toml` sets none.
    pub level: Level,
    pub text: &'static str,
}

impl About {
    /// The first sentence of its text.
    pub fn summary(&self) -> String {
        let opening = self.text.split("\n\n").next().unwrap_or("").replace('\n', " ");
        opening.split_inclusive(". ").next().unwrap_or("").trim().to_owned()
    }
}

pub type Rule = &'static About;

impl Serialize for About {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Rule, D::Error> {
        named(&crate::Name::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("no such rule"))
    }
}

/// The rules of release 0.1.0. Its length is part of its type, so it cannot grow: [`every`] gives today's.
pub const ALL: [Rule; 15] = [
    missing_column::RULE,
    missing_table::RULE,
    ambiguous_column::RULE,
    arity_mismatch::RULE,
    unwritten_column::RULE,
    missing_key::RULE,
    optional_key::RULE,
    silent_miss::RULE,
    task_signature::RULE,
    missing_writer::RULE,
    contract_drift::RULE,
    undeclared_reader::RULE,
    vanished_reader::RULE,
    invalid_ignore::RULE,
    unused_ignore::RULE,
];

/// The rules that hold migrations and definitions against each other. They are about no reader of a seam.
pub const OF_HISTORY: &[Rule] =
    &[duplicate_definition::RULE, missing_migration::RULE, migration_fork::RULE, unmigrated_change::RULE];

/// The rules about what a column holds. They have something to say only while its name resolves.
pub const OF_VALUES: &[Rule] = &[type_mismatch::RULE, invalid_value::RULE, missing_constraint::RULE];

pub fn every() -> impl Iterator<Item = Rule> + Clone {
    ALL.into_iter()
        .chain([missing_task::RULE, captured_column::RULE])
        .chain(OF_VALUES.iter().copied())
        .chain(OF_HISTORY.iter().copied())
}

pub fn named(name: &str) -> Option<Rule> {
    every().find(|rule| rule.name == name)
}

/// Suggests the name that was meant, or else lists a few that there are.
fn offer(wanted: &str, names: &[&str], noun: &str) -> Option<String> {
    const MOST: usize = 12;
    if let Some(near) = crate::nearest(wanted, names.iter().copied()) {
        return Some(format!("there is a {noun} named `{near}`"));
    }
    let names: Vec<&str> = names.iter().copied().filter(|name| !name.starts_with('?')).collect();
    let listed: Vec<String> = names.iter().take(MOST).map(|name| format!("`{name}`")).collect();
    let more = if names.len() > MOST { format!(" and {} more", names.len() - MOST) } else { String::new() };
    (!listed.is_empty()).then(|| format!("the {noun}s are {}{more}", listed.join(", ")))
}
