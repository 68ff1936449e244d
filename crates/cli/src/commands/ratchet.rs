//! `seamcheck ratchet`.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_ledger::{Date, Ledger, Loss};

use crate::args::{CiFormat, Ratchet};
use crate::audit::Audit;
use crate::base::{self, Base};
use crate::survey::Survey;
use crate::{Failure, print, store};
use seamcheck_report::Annotations;

const NO_BASE: &str = "with no base, this run could not check that ledger/ itself was not lowered, regenerated or \
    deleted, nor that a reader was not hidden by .gitignore or by a move; `--base REV` does";

pub fn ratchet(root: &Path, options: &Ratchet, date: Date) -> Result<ExitCode, Failure> {
    let survey = Survey::pinned(root)?;
    let (own, base) = (store::load(root)?, Base::open(&survey, &base::candidates(&options.against))?);
    let ledger: &Ledger =
        own.as_ref().or(base.as_ref().and_then(|base| base.ledger.as_ref())).ok_or_else(store::missing)?;
    let mut ratchet = Audit::new(&survey, &ledger.gates, date)?.run(ledger, base.as_ref())?;
    // seamcheck: guard deleted-ledger
    ratchet.comparison.losses.extend(own.is_none().then(|| Loss::of_ledger("has been deleted")));
    ratchet.comparison.losses.extend(Loss::of_findings(&survey.estate));
    ratchet.notices.extend(base.is_none().then(|| NO_BASE.to_owned()));
    print(&match options.format {
        CiFormat::Text => ratchet.text(ledger, options.locked),
        CiFormat::Json => ratchet.json(options.locked),
        format => super::check::for_ci(
            &Annotations::of_ratchet(&ratchet, &crate::discover::prefix(root), options.locked),
            format,
        ),
    })?;
    Ok(ExitCode::from(u8::from(!ratchet.passes(options.locked))))
}
