//! `seamcheck prove`.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_analysis::{Coverage, Prover, Strategy};
use seamcheck_ledger::{Date, Ladder};
use seamcheck_model::{Outcome, Proofs};

use crate::args::{Format, Prove};
use crate::survey::Survey;
use crate::{Failure, print};

pub(super) fn proofs(survey: &Survey, prover: Prover, date: Date) -> Result<Proofs, Failure> {
    survey.prove_against(crate::store::load(&survey.root)?.as_ref(), prover, date)
}

pub fn prove(root: &Path, options: &Prove, date: Date) -> Result<ExitCode, Failure> {
    let survey = Survey::load(root)?.with_owners()?;
    let coverage = if options.all { Coverage::Fields } else { Coverage::Pairs };
    let strategy = if options.one_by_one { Strategy::Alone } else { Strategy::Shared };
    let proofs = proofs(&survey, Prover { coverage, strategy, ..Prover::default() }, date)?;
    let ladder = Ladder::new(&survey.estate, &proofs);
    print(&match options.format {
        Format::Text => seamcheck_report::proofs(&survey.estate, &proofs, &ladder),
        Format::Json => seamcheck_report::proofs_json(&survey.estate, &proofs, &ladder),
    })?;
    Ok(ExitCode::from(u8::from(proofs.count(Outcome::Survived) > 0)))
}
