//! `seamcheck check`.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_ledger::Date;
use seamcheck_model::Level;

use crate::args::{Check, Format};
use crate::survey::Survey;
use crate::{Failure, print};

pub fn check(root: &Path, options: &Check, date: Date) -> Result<ExitCode, Failure> {
    let mut survey = Survey::load(root)?;
    if survey.config.require_version().is_err() {
        survey
            .estate
            .notices
            .push("seams.toml requires another version of seamcheck, whose results may differ".to_owned());
    }
    let check = seamcheck_report::Check { estate: &survey.estate, known: &survey.known(date)?, all: options.all };
    print(&match options.format {
        None | Some(Format::Text) => seamcheck_report::text(check, options.unknown),
        Some(Format::Json) => seamcheck_report::json(check, options.reads),
    })?;
    let is_untrusted = survey.estate.problems.iter().any(|problem| problem.internal);
    Ok(ExitCode::from(if is_untrusted { 2 } else { u8::from(check.new_findings(Level::Error) > 0) }))
}
