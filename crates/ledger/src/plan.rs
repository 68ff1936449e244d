//! What a team has set out to do: the seams that matter, and how far they are to rise by when.

use jiff::civil::Date;
use seamcheck_model::{Hole, Kind, SeamId};

use crate::Rung;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Plan {
    /// The most important first.
    pub tiers: Vec<Tier>,
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug)]
pub struct Tier {
    pub name: String,
    /// Ids, in which `*` stands for any text.
    pub seams: Vec<String>,
}

impl Tier {
    /// An id may be given with its database or without it. A table's name has no case.
    pub fn names(pattern: &str, seam: &SeamId) -> bool {
        let fold = |text: &str| if seam.kind() == Kind::Table { text.to_lowercase() } else { text.to_owned() };
        let pattern = fold(pattern).replace('*', &Hole::Any.as_char().to_string());
        [seam.without_database(), seam.to_string()].iter().any(|id| Hole::could_be(&pattern, &fold(id)))
    }

    pub fn has(&self, seam: &SeamId) -> bool {
        self.seams.iter().any(|pattern| Tier::names(pattern, seam))
    }
}

/// With neither a tier nor an owner, it is over every row.
#[derive(Clone, Debug)]
pub struct Target {
    pub tier: Option<String>,
    pub owner: Option<String>,
    pub rung: Rung,
    /// Above 0, and at most 1.
    pub share: f64,
    /// Its last day.
    pub by: Option<Date>,
}
