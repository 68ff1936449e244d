//! `seamcheck status`, which shows the ladder that `prove` earns.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_analysis::{Dependents, Prover};
use seamcheck_ledger::{Date, Entry, Obstacle, Programme};

use super::require;
use crate::args::{Format, Status};
use crate::survey::Survey;
use crate::{Failure, print};

pub fn status(root: &Path, options: &Status, date: Date) -> Result<ExitCode, Failure> {
    let mut survey = Survey::load(root)?.with_owners()?;
    let leads = survey.leads();
    let (estate, owners) = (&survey.estate, survey.owners());
    require(options.component.as_deref(), "component", estate.components.iter().map(|one| one.name.as_str()))?;
    require(options.tier.as_deref(), "tier", survey.config.plan.tiers.iter().map(|tier| tier.name.as_str()))?;
    require(options.cause.as_deref(), "cause", Obstacle::ALL.iter().map(|(name, _)| *name))?;
    // A component's whole `owner`, as the JSON has it, asks for the rows that all of them share.
    let asked = options.owner.as_deref().map(seamcheck_model::co_owners).unwrap_or_default();
    for given in asked.iter().filter(|given| !owners.iter().any(|owner| owner.eq_ignore_ascii_case(given))) {
        require(Some(given), "owner", owners.iter().copied())?;
    }
    require(options.owner.as_deref().filter(|_| asked.is_empty()), "owner", owners.iter().copied())?;
    let proofs = super::prove::proofs(&survey, Prover::default(), date)?;
    let exposures = Dependents::exposures_of(survey.version()?.analysis, estate);
    let mut programme = survey.programme(&proofs, &exposures, date)?;
    narrow(&mut programme, options, &asked);
    let is_narrowed =
        [&options.component, &options.owner, &options.tier, &options.cause].iter().any(|one| one.is_some());
    let status = seamcheck_report::Status { estate, proofs: &proofs, programme: &programme, leads: &leads };
    print(&match options.format {
        Format::Text => status.text(options.all || is_narrowed),
        Format::Json => status.json(),
    })
    .map(|()| ExitCode::SUCCESS)
}

/// A target keeps the figures of all its rows. Only those of other owners and other tiers go.
fn narrow(programme: &mut Programme, options: &Status, owners: &[&str]) {
    let tier = programme.tiers.iter().find(|tier| options.tier.as_ref() == Some(&tier.name)).cloned();
    let is_wanted = |seam: &seamcheck_model::SeamId, component: &str| {
        options.component.as_ref().is_none_or(|wanted| wanted == component)
            && tier.as_ref().is_none_or(|tier| tier.has(seam))
    };
    let has_cause = |entry: &Entry| {
        options
            .cause
            .as_deref()
            .is_none_or(|cause| entry.step.as_ref().is_some_and(|step| step.obstacle.name() == cause))
    };
    let Programme { entries, dependents, aside, targets, .. } = programme;
    entries.retain(|entry| has_cause(entry) && owners.iter().all(|owner| entry.is_owned_by(owner)));
    entries.retain(|entry| is_wanted(&entry.row.seam, &entry.row.component));
    dependents.retain(|(seam, component), own| {
        let is_owned = |owner: &&str| own.iter().flatten().any(|own| own.eq_ignore_ascii_case(owner));
        options.cause.is_none() && is_wanted(seam, component) && owners.iter().all(is_owned)
    });
    aside.retain(|(row, _)| options.cause.is_none() && owners.is_empty() && is_wanted(&row.seam, &row.component));
    targets.retain(|progress| {
        let is_asked = |own: &str| owners.is_empty() || owners.iter().any(|owner| owner.eq_ignore_ascii_case(own));
        progress.target.owner.as_deref().is_none_or(is_asked)
            && progress.target.tier.as_ref().zip(options.tier.as_ref()).is_none_or(|(own, asked)| own == asked)
    });
}
