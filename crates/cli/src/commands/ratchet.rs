//! `seamcheck ratchet`.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_ledger::{Date, Ledger, Loss, SiteKind};

use crate::args::{CiFormat, Ratchet};
use crate::audit::Audit;
use crate::base::{Base, Wanted};
use crate::survey::Survey;
use crate::{Failure, print, store};
use seamcheck_report::Annotations;

const NO_BASE: &str = "with no base, this run could not check that ledger/ itself was not lowered, regenerated or \
    deleted, nor that a reader was not hidden by .gitignore or by a move; `--base REV` does";

pub fn ratchet(root: &Path, options: &Ratchet, date: Date) -> Result<ExitCode, Failure> {
    let survey = Survey::pinned(root)?;
    let mut wanted = Wanted::of(&survey, &options.against)?;
    wanted.own = crate::unborn::born(&crate::git::Git(root), wanted.own);
    let (own, base) = (store::load(root)?, Base::open(&survey, &wanted)?);
    let survey = survey.since(base.as_ref());
    let ledger: &Ledger =
        own.as_ref().or(base.as_ref().and_then(|base| base.ledger.as_ref())).ok_or_else(store::missing)?;
    let mut ratchet = Audit::new(&survey, &ledger.gates, date)?.run(ledger, base.as_ref())?;
    // seamcheck: guard deleted-ledger
    ratchet.comparison.losses.extend(own.is_none().then(|| Loss::of_ledger("has been deleted")));
    ratchet.comparison.losses.extend(Loss::of_findings(&survey.estate));
    if let Some(base) = &base {
        for loss in &mut ratchet.comparison.losses {
            loss.remedy = loss.remedy.replace("--source BASE", &format!("--source {:.10}", base.commit));
        }
        ratchet.notices.extend(base.notices.iter().cloned());
    }
    ratchet.notices.extend(base.is_none().then(|| NO_BASE.to_owned()));
    ratchet.notices.extend(survey.gaps.iter().cloned());
    ratchet.notices.extend(upgrade_hint(&ratchet));
    let grounds = survey.grounds();
    let known = match &base {
        _ if options.all => &[][..],
        Some(base) => base.ledger.as_ref().map_or(&[][..], |ledger| &ledger.waivers),
        None => &ledger.waivers,
    };
    print(&match options.format {
        CiFormat::Text => ratchet.text_beyond(known, ledger, options.locked, &grounds),
        CiFormat::Json => ratchet.json_with(options.locked, &grounds),
        format => super::check::for_ci(
            &Annotations::of_ratchet_with(&ratchet, &crate::discover::prefix(root), options.locked, &grounds),
            format,
        ),
    })?;
    Ok(ExitCode::from(u8::from(!ratchet.passes(options.locked))))
}

/// A ledger does not say which version wrote it. But a loss in code that nobody has touched is most likely the doing
/// of a new one, and its own remedy would send the user the wrong way.
fn upgrade_hint(ratchet: &seamcheck_report::Ratchet) -> Option<String> {
    let is_untouched = |loss: &Loss| {
        let mut components = loss.places.iter().map(|(at, _)| ratchet.estate.component_of(at.file));
        match &ratchet.changed {
            Some(changed) => components.all(|name| !changed.contains(&name.map(ToString::to_string))),
            // With no base to ask, a broken read is far more often an edit's doing.
            None => loss.kind != SiteKind::Broken.name(),
        }
    };
    let can_be_admitted = |loss: &Loss| {
        let is_in_sight = loss.places.iter().any(|(at, _)| ratchet.estate.sources.refusal(at.file).is_none());
        loss.waiver.is_none() && !loss.items.is_empty() && is_in_sight
    };
    if !ratchet.failures().any(|loss| can_be_admitted(loss) && is_untouched(loss)) {
        return None;
    }
    let base = ratchet.base.as_ref().map_or("REV".to_owned(), |(name, _)| name.replace(", ", " --base "));
    Some(format!(
        "if another version of seamcheck recorded the ledger, `seamcheck record --upgrade --base {base}` admits what \
         this one also finds in the base's sources"
    ))
}
