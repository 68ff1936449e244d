//! `seamcheck diff`.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_analysis::Search;
use seamcheck_ledger::Date;
use seamcheck_model::Level;
use seamcheck_report::Review;

use crate::args::{Against, Diff, DiffFormat};
use crate::base::{Base, Wanted};
use crate::survey::Survey;
use crate::{Failure, print};

pub fn diff(root: &Path, options: &Diff, date: Date) -> Result<ExitCode, Failure> {
    let survey = Survey::load(root)?;
    let base = Base::open(&survey, &Wanted::of(&survey, &Against { base: options.base.clone(), no_base: false })?)?;
    let base = base.ok_or_else(|| {
        Failure::with_help("there is no base to compare with", "name one, as in `--base origin/main`")
    })?;
    if base.is_tip {
        crate::note(&format!("note: this clone has no history between here and {}, so its tip is the base", base.name));
    }
    let (before, mut survey) = (base.survey(root), survey.since(Some(&base)).with_owners()?);
    let found = survey.search(&Search::lost(before.version()?, survey.version()?));
    let mut diff = seamcheck_analysis::diff(before.version()?, survey.version()?);
    diff.hazards.extend(found.hazards);
    let retyped = seamcheck_analysis::retyped(before.version()?, survey.version()?, &mut diff);
    let review = Review { diff: &diff, known: &survey.known(date)?, base: (&base.name, &base.commit) };
    let grounds = survey.grounds();
    print(&match options.format {
        DiffFormat::Text => review.text_with_leads(&grounds, &found.leads, &retyped),
        DiffFormat::Markdown => review.markdown_with_leads(&grounds, &found.leads, &retyped),
        DiffFormat::Json => review.json_with_leads(&grounds, &found.leads, &retyped),
    })?;
    let is_risky = !diff.hazards.is_empty() || review.count(Level::Warning) > 0;
    Ok(ExitCode::from(u8::from(review.count(Level::Error) > 0 || options.strict && is_risky)))
}
