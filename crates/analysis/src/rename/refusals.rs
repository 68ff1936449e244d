//! What is refused: a name that cannot be meant, and an outcome that is not sound.

use seamcheck_model::{Kind, Name, Span};

use super::mend::Mender;
use super::names::{Names, split};
use super::outcome::Outcome;
use super::spelling::is_python_name;
use super::{Request, Stop, dialect_of, origins};
use crate::diff::Version;

/// A refusal names this many of the places that would break.
const MOST_FAULTS: usize = 5;

impl Request<'_> {
    pub(super) fn names(&self, version: Version) -> Result<Names, Stop> {
        let (estate, (parent, old)) = (version.estate, split(self.field));
        let (seam, new) = (estate.name_of(self.seam), self.new.strip_prefix(parent).unwrap_or(self.new));
        let is_column = self.seam.kind() == Kind::Table && parent.is_empty();
        let mut names = Names { old: old.into(), new: new.into(), is_column };
        let writers = &estate.seams[self.seam].writers;
        let mut fields =
            Vec::from_iter(writers.iter().flat_map(|writer| &writer.fields).map(|field| field.name.clone()));
        if !is_column {
            let wanted = [self.field.to_owned(), format!("{parent}{new}")];
            fields.extend(wanted.iter().flat_map(|name| origins::keys(version, self.seam, name)).map(|key| key.name));
        }
        let siblings = || fields.iter().filter(|field| split(field).0 == parent);
        match siblings().find(|field| names.ends_in_old(field)) {
            Some(field) => names.old = split(field).1.into(),
            None if writers.is_empty() => return Err(Stop::Refused(format!("nothing here defines or writes {seam}"))),
            None => {
                let near = seamcheck_model::nearest(self.field, siblings().map(Name::as_str));
                let near = near.map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                return Err(Stop::Unseen(format!(
                    "no writer of {seam} is seen to have a field `{}`{near}",
                    self.field
                )));
            }
        }
        if siblings().any(|field| names.ends_in_new(field)) {
            return Err(Stop::Refused(format!("{seam} has a field `{parent}{new}` already")));
        }
        let is_odd = |c: char| c.is_control() || "\"'`\\.[]{}%".contains(c);
        let longest = seamcheck_sql::longest_name(dialect_of(estate, self.seam));
        let why = match new.chars().find(|c| is_odd(*c)) {
            Some(c) => format!("it has {c:?} in it"),
            None if new.is_empty() || new.trim() != new => "it is empty, or has a space at one end".to_owned(),
            None if is_column && new.len() > longest => format!("the database cuts a name to {longest} bytes"),
            None if self.seam.kind() == Kind::Task && parent.is_empty() && !is_python_name(new) => {
                "no parameter can be called so".to_owned()
            }
            None => return Ok(names),
        };
        Err(Stop::Refused(format!("`{new}` is not a valid name: {why}")))
    }

    /// Refuses an outcome that is not the rename, or that is worse than the estate in a way that is not listed.
    pub(super) fn check(
        &self,
        mender: &Mender,
        outcome: &Outcome,
        mut faults: Vec<(Span, String)>,
    ) -> Result<(), String> {
        let (before, names) = (mender.before.estate, &mender.speller.names);
        for (seam, old) in &outcome.renamed {
            let mut writers = before.seams[seam].writers.iter();
            let has = |writer: &seamcheck_model::Writer, is_it: &dyn Fn(&Name) -> bool| {
                writer.fields.iter().any(|it| is_it(&it.name))
            };
            if writers.any(|it| {
                has(it, &|name| name == old) && has(it, &|name| names.ends_in_new(name) && names.is_changed(old, name))
            }) {
                return Err(format!(
                    "the new name would reach {}, which has `{}` already",
                    before.name_of(seam),
                    names.new
                ));
            }
        }
        faults.dedup_by_key(|(at, _)| *at);
        if !faults.is_empty() {
            let said = faults
                .iter()
                .take(MOST_FAULTS)
                .map(|(at, what)| format!("{}: {what}", outcome.estate.sources.place(*at)));
            let more = if faults.len() > MOST_FAULTS {
                format!("; and {} more", faults.len() - MOST_FAULTS)
            } else {
                String::new()
            };
            return Err(format!("the result would not be sound: {}{more}", Vec::from_iter(said).join("; ")));
        }
        if !outcome.is_renamed(self.seam) || outcome.changes.iter().next().is_none() {
            return Err(format!(
                "no change was found that gives {} the field `{}`",
                before.name_of(self.seam),
                names.new
            ));
        }
        Ok(())
    }
}
