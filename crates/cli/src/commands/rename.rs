//! `seamcheck rename`.

use std::path::Path;
use std::process::ExitCode;

use jiff::Timestamp;
use seamcheck_analysis::rename::{Moment, Renamed, Request};
use seamcheck_model::{Cause, Estate, Seam, SeamId, counted};
use seamcheck_report::names_seam;

use crate::args::Rename;
use crate::output::print_bytes;
use crate::survey::Survey;
use crate::{Failure, leads, note, patch};

/// Of the seams that follow.
const MOST_NAMED: usize = 8;

pub fn now() -> Moment {
    let now = Timestamp::now();
    Moment::new(now.strftime("%Y%m%d%H%M%S").to_string().parse().unwrap_or(0), now.as_second().unsigned_abs())
}

/// All that a person has to know beside the edits, a line each.
pub fn remarks(estate: &Estate, renamed: &Renamed) -> Vec<String> {
    let mut lines =
        Vec::from_iter(renamed.left.iter().map(|left| format!("left: {}:{}: {}", left.path, left.line, left.why)));
    for hazard in &renamed.hazards {
        lines.push(format!("hazard[{}]: {}", hazard.meeting.name(), hazard.message));
        lines.push(format!("  remedy: {}", hazard.remedy));
    }
    if !renamed.followers.is_empty() {
        let names = Vec::from_iter(renamed.followers.iter().take(MOST_NAMED).map(|seam| estate.name_of(seam)));
        let more = renamed.followers.len().checked_sub(MOST_NAMED + 1).map(|more| format!(" and {} more", more + 1));
        lines.push(format!("note: the new name also reaches {}{}", names.join(", "), more.unwrap_or_default()));
    }
    lines.extend(renamed.notes.iter().map(|said| format!("note: {said}")));
    let blind =
        estate.reads.iter().filter(|read| read.doubt().is_some_and(|doubt| doubt.cause == Cause::BlindSpot)).count();
    if blind > 0 {
        lines.push(format!(
            "note: the estate has {}, where a reader could hide; `seamcheck impact` lists them",
            counted(blind, "blind spot")
        ));
    }
    lines
}

/// A table and a topic may both go by `orders`, and mostly only one of them has the field.
fn seam<'e>(estate: &'e Estate, options: &Rename) -> Result<&'e SeamId, Failure> {
    super::impact::seam(estate, &options.seam).or_else(|failure| {
        let has_it = |(id, seam): &(&SeamId, &Seam)| {
            let mut fields = seam.writers.iter().flat_map(|writer| &writer.fields);
            names_seam(&options.seam, id) && fields.any(|field| field.name == options.field)
        };
        if let [(only, _)] = Vec::from_iter(estate.seams.iter().filter(has_it))[..] { Ok(only) } else { Err(failure) }
    })
}

pub fn rename(root: &Path, options: &Rename) -> Result<ExitCode, Failure> {
    let survey = Survey::load(root)?;
    let estate = &survey.estate;
    let mut request = Request::new(seam(estate, options)?, &options.field, &options.new, now());
    request.stops_at_edge = options.alias;
    let renamed = request.carry_out(survey.version()?, &|paths| leads::texts(root, paths)).map_err(Failure::new)?;
    let files = patch::changed(root, &estate.sources, &renamed.edits)?;
    if options.write {
        patch::write(&files, &mut |file| {
            note(&format!("{} {}", if file.old.is_some() { "changed" } else { "created" }, file.path))
        })?;
    } else {
        print_bytes(&patch::patch(root, &files))?;
    }
    remarks(estate, &renamed).iter().chain(&survey.gaps).for_each(|line| note(line));
    let (edits, count) = (counted(renamed.edits.len(), "change"), counted(files.len(), "file"));
    let left = Some(counted(renamed.left.len(), "place")).filter(|_| !renamed.left.is_empty());
    let left = left.map(|places| format!(", and {places} left for you")).unwrap_or_default();
    note(&format!(
        "{edits} in {count}{left}.{}",
        if options.write || files.is_empty() { "" } else { " `--write` makes them." }
    ));
    Ok(ExitCode::from(u8::from(!renamed.left.is_empty())))
}
