//! The tiers and the targets of `seams.toml`.

use std::collections::BTreeMap;
use std::ops::Range;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use seamcheck_ledger::{Date, Rung, Tier};
use seamcheck_model::{Estate, nearest};
use serde::Deserialize;
use toml::Spanned;

use super::Config;
use super::file::Strings;
use crate::Failure;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Target {
    /// Only the rows of this tier's seams.
    #[serde(default)]
    #[schemars(with = "String")]
    tier: Option<Spanned<String>>,
    /// Only this owner's rows.
    #[serde(default)]
    #[schemars(with = "String")]
    owner: Option<Spanned<String>>,
    /// The rung that they are to reach. The default is "resolved".
    #[serde(default)]
    #[schemars(schema_with = "rungs")]
    rung: Option<Spanned<String>>,
    /// The share of them that is to reach it, as in 0.9. The default is all.
    #[serde(default)]
    #[schemars(with = "f64", range(min = 0, max = 1))]
    share: Option<Spanned<toml::Value>>,
    /// The last day, as in 2027-03-31.
    #[serde(default)]
    #[schemars(with = "String")]
    by: Option<Spanned<toml::Value>>,
}

fn rungs(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": Rung::ALL.map(Rung::name)})
}

/// Where the file has what can only be held against the estate.
#[derive(Clone, Default)]
pub struct Places {
    /// For each tier, its name and each of its ids.
    tiers: Vec<(Range<usize>, Vec<Range<usize>>)>,
    owners: Vec<Spanned<String>>,
}

impl Config {
    pub(super) fn add_tiers(&mut self, tiers: BTreeMap<Spanned<String>, Strings>) {
        let mut tiers = Vec::from_iter(tiers);
        tiers.sort_by_key(|(name, _)| name.span().start);
        for (name, ids) in tiers {
            self.planned_at.tiers.push((name.span(), ids.iter().map(Spanned::span).collect()));
            let seams = ids.iter().map(|id| id.get_ref().trim().to_owned()).collect();
            self.plan.tiers.push(Tier { name: name.into_inner(), seams });
        }
    }

    pub(super) fn add_target(&mut self, target: Target) -> Result<(), Failure> {
        let tiers: Vec<(&str, ())> = self.plan.tiers.iter().map(|tier| (tier.name.as_str(), ())).collect();
        match &target.tier {
            Some(tier) if tiers.is_empty() => {
                let message = format!("unknown tier `{}`", tier.get_ref());
                return Err(self.error(tier.span(), &message, Some("name its seams under [tiers]")));
            }
            Some(tier) => self.one_of(tier, "tier", &tiers)?,
            None => {}
        }
        let rungs = Rung::ALL.map(|rung| (rung.name(), rung));
        self.plan.targets.push(seamcheck_ledger::Target {
            tier: target.tier.map(Spanned::into_inner),
            owner: target.owner.as_ref().map(|owner| owner.get_ref().clone()),
            rung: target.rung.map_or(Ok(Rung::Resolved), |rung| self.one_of(&rung, "rung", &rungs))?,
            share: target.share.map_or(Ok(1.0), |share| self.share(&share))?,
            by: target.by.map(|by| self.day(&by)).transpose()?,
        });
        self.planned_at.owners.extend(target.owner);
        Ok(())
    }

    fn share(&self, given: &Spanned<toml::Value>) -> Result<f64, Failure> {
        let share = match given.get_ref() {
            toml::Value::Float(share) => Some(*share),
            toml::Value::Integer(1) => Some(1.0),
            _ => None,
        };
        let refused = || self.error(given.span(), "a share is a number above 0, and at most 1", Some("90% is 0.9"));
        share.filter(|share| *share > 0.0 && *share <= 1.0).ok_or_else(refused)
    }

    fn day(&self, given: &Spanned<toml::Value>) -> Result<Date, Failure> {
        let spelled = given.get_ref().as_str().unwrap_or(&self.text[given.span()]);
        spelled.parse().map_err(|_| self.error(given.span(), "this is not a date", Some("write it as in 2027-03-31")))
    }

    /// A tier that has lost a seam would look nearer its target than it is. Gives a notice for each `*` that is idle.
    pub fn check_tiers(&self, estate: &Estate) -> Result<Vec<String>, Failure> {
        let mut notices = Vec::new();
        for (tier, (name_at, ids_at)) in self.plan.tiers.iter().zip(&self.planned_at.tiers) {
            let is_idle = |id: &str| !estate.seams.keys().any(|seam| Tier::names(id, seam));
            let idle: Vec<_> = tier.seams.iter().zip(ids_at).filter(|(id, _)| is_idle(id)).collect();
            let is_empty = idle.len() == tier.seams.len();
            if let Some((id, at)) = idle.iter().find(|(id, _)| is_empty || !id.contains('*')) {
                let names: Vec<String> = estate.seams.keys().map(|seam| estate.name_of(seam)).collect();
                let meant = estate.seams.keys().find(|seam| id.rsplit([':', '.']).next() == Some(seam.short_name()));
                let near = meant.map(|seam| estate.name_of(seam));
                let near = near.as_deref().or_else(|| nearest(id, names.iter().map(String::as_str)));
                let help = near.map_or("`seamcheck status --all` shows the ids".to_owned(), |near| {
                    format!("did you mean `{near}`?")
                });
                return Err(self.error(
                    (*at).clone(),
                    &format!("`{id}`, in the tier `{}`, matches no seam", tier.name),
                    Some(&help),
                ));
            } else if is_empty {
                return Err(self.error(name_at.clone(), &format!("the tier `{}` names no seam", tier.name), None));
            }
            notices.extend(idle.iter().map(|(id, _)| format!("`{id}`, in the tier `{}`, matches no seam", tier.name)));
        }
        Ok(notices)
    }

    /// A misspelt owner must not look like a team with nothing to do.
    pub fn check_owners(&self, owners: &[&str]) -> Result<(), Failure> {
        let is_unknown =
            |given: &&Spanned<String>| !owners.iter().any(|owner| owner.eq_ignore_ascii_case(given.get_ref()));
        let Some(given) = self.planned_at.owners.iter().find(is_unknown) else { return Ok(()) };
        let help = match owners {
            [] => "owners come from [components], dbt's metadata and CODEOWNERS".to_owned(),
            _ => super::suggestion(given.get_ref(), owners),
        };
        Err(self.error(given.span(), &format!("this estate has no owner `{}`", given.get_ref()), Some(&help)))
    }
}
