//! `seamcheck impact`.

use std::path::Path;
use std::process::ExitCode;

use seamcheck_analysis::Dependents;
use seamcheck_model::{Estate, Kind, SeamId, nearest};
use seamcheck_report::Reach;

use crate::args::{Format, Impact};
use crate::survey::Survey;
use crate::{Failure, print};

/// The one seam that `target` spells.
pub fn seam<'e>(estate: &'e Estate, target: &str) -> Result<&'e SeamId, Failure> {
    let named = |target: &str| -> Vec<&SeamId> {
        estate.seams.keys().filter(|id| seamcheck_report::names_seam(target, id)).collect()
    };
    let meant = Some(named(target)).filter(|found| !found.is_empty()).unwrap_or_else(|| named(&target.to_lowercase()));
    let exact = meant.iter().find(|id| estate.name_of(id) == target || id.to_string() == target);
    match (exact, &meant[..]) {
        (Some(id), _) | (_, [id]) => Ok(id),
        (_, []) => {
            let names: Vec<String> =
                estate.seams.keys().flat_map(|id| [estate.name_of(id), id.short_name().to_owned()]).collect();
            let near =
                nearest(target, names.iter().map(String::as_str)).map(|near| format!("; did you mean `{near}`?"));
            Err(Failure::new(format!("this estate has no seam `{target}`{}", near.unwrap_or_default())))
        }
        (_, several) => {
            let names: Vec<String> = several.iter().map(|id| estate.name_of(id)).collect();
            Err(Failure::with_help(
                format!("several seams go by `{target}`"),
                &format!("name one of {}", names.join(", ")),
            ))
        }
    }
}

/// A misspelt field must not look like one that nobody reads.
fn require_field(estate: &Estate, dependents: &Dependents, seam: &SeamId, field: &str) -> Result<(), Failure> {
    let fields = dependents.fields(seam);
    let is_known =
        fields.iter().any(|name| *name == field || seam.kind() == Kind::Table && name.eq_ignore_ascii_case(field));
    let near = nearest(field, fields.iter().map(|name| name.as_str())).map(|near| format!("; did you mean `{near}`?"));
    let (name, near) = (estate.name_of(seam), near.unwrap_or_default());
    match is_known {
        true => {}
        false if estate.seams[seam].is_closed() => {
            return Err(Failure::new(format!("{name} has no field `{field}`{near}")));
        }
        false => crate::note(&format!(
            "note: the fields of {name} are not known in full, and `{field}` is not among the known ones{near}"
        )),
    }
    Ok(())
}

pub fn impact(root: &Path, options: &Impact) -> Result<ExitCode, Failure> {
    let mut survey = Survey::load(root)?.with_owners()?;
    let leads = survey.leads();
    let estate = &survey.estate;
    let dependents = Dependents::with_leads(survey.version()?.analysis, estate, &leads);
    let seam = options.seam.as_ref().map(|target| seam(estate, target)).transpose()?;
    let text = match seam.filter(|_| !options.unread) {
        Some(seam) => {
            options.field.iter().try_for_each(|field| require_field(estate, &dependents, seam, field))?;
            let impact = dependents.of(seam, options.field.as_deref());
            let reach = Reach { estate, impact: &impact, leads: &leads, exposures: dependents.exposures() };
            match options.format {
                Format::Text => reach.text(options.all),
                Format::Json => reach.json(),
            }
        }
        None => {
            let unread = dependents.unread(&|other| seam.is_none_or(|seam| seam == other));
            match options.format {
                Format::Text => seamcheck_report::unread(estate, &unread),
                Format::Json => seamcheck_report::unread_json(estate, &unread),
            }
        }
    };
    print(&text).map(|()| ExitCode::SUCCESS)
}
