//! Renames a field at its writers and its readers, as a list of edits that has been checked.
//!
//! [`origins`] makes the first changes, with a [`migration`] where a table has a series. [`mend`] takes them on to the
//! readers, first in the estate and then in its tests. [`left`] lists what remains. [`spelling`] writes each name.

mod changes;
mod described;
mod leads;
mod left;
pub(crate) mod literals;
mod members;
mod mend;
mod migration;
pub(crate) mod names;
mod origins;
mod outcome;
mod refusals;
pub(crate) mod spelling;
mod traces;
mod uses;

use std::collections::BTreeSet;
use std::sync::Arc;

use seamcheck_model::{Dialect, Edit, Estate, FileId, Hazard, Kind, Name, SeamId, Span};

use crate::diff::{Version, diff};
use crate::infer::is_test;
use crate::leads::Search;
use crate::settings::{Globs, Settings};
use crate::stages::Analysis;
use changes::Changes;
use left::Remains;
use mend::Mender;
pub use migration::Moment;
use names::{Names, split};
use outcome::Outcome;
use spelling::Speller;
use uses::Uses;

/// Gives the path and the text of each of these files, which the analysis has not read.
pub type Load<'l> = &'l dyn Fn(Vec<&str>) -> Vec<(String, String)>;

#[non_exhaustive]
pub struct Request<'r> {
    pub seam: &'r SeamId,
    pub field: &'r str,
    pub new: &'r str,
    /// For the name of a new migration.
    pub moment: Moment,
    /// Outside the seam's own component, a select list keeps the old name by an alias.
    pub stops_at_edge: bool,
}

/// A place that may need the new name, and that is not changed.
#[non_exhaustive]
pub struct Left {
    pub path: String,
    pub line: u32,
    pub why: String,
}

#[derive(Default)]
#[non_exhaustive]
pub struct Renamed {
    /// In the order of their paths and places. None overlaps another.
    pub edits: Vec<Edit>,
    pub left: Vec<Left>,
    /// The other seams whose field gets the new name too.
    pub followers: Vec<SeamId>,
    /// Their places are of no use to the caller, whose sources are not edited yet.
    pub hazards: Vec<Hazard>,
    pub notes: Vec<String>,
}

/// Why a rename goes no further.
enum Stop {
    Refused(String),
    /// A person has to deal with this place before anything can change.
    Left(Span, String),
    /// No writer is seen to have the field.
    Unseen(String),
}

pub(crate) fn dialect_of(estate: &Estate, seam: &SeamId) -> Option<Dialect> {
    let database = estate.databases.iter().find(|database| Some(database.name.as_str()) == seam.database());
    database.and_then(|database| database.dialect).or(estate.dialect)
}

impl<'r> Request<'r> {
    pub fn new(seam: &'r SeamId, field: &'r str, new: &'r str, moment: Moment) -> Request<'r> {
        Request { seam, field, new, moment, stops_at_edge: false }
    }

    /// The error says why the rename is refused.
    pub fn carry_out(&self, version: Version, load: Load) -> Result<Renamed, String> {
        match self.rename(version, load) {
            Ok(renamed) => Ok(renamed),
            Err(Stop::Refused(why)) => Err(why),
            Err(Stop::Unseen(why)) => match left::of_unseen(version, self.seam, self.field, load) {
                left if left.is_empty() => Err(why),
                left => {
                    Ok(Renamed { left, notes: vec![format!("nothing is changed, as {why}")], ..Renamed::default() })
                }
            },
            Err(Stop::Left(at, why)) => {
                let mut remains = Remains::default();
                remains.add(&version.estate.sources, at, format!("{why}; give each its own, and rename again"));
                Ok(Renamed { left: remains.into_list(), ..Renamed::default() })
            }
        }
    }

    fn rename(&self, before: Version, load: Load) -> Result<Renamed, Stop> {
        let (estate, dialect) = (before.estate, dialect_of(before.estate, self.seam));
        let speller = Speller::new(before.analysis, self.names(before)?, dialect);
        let (uses, names) = (Uses::new(&speller), &speller.names);
        let mut origins = origins::find(before, &speller, self)?;
        for change in origins.changes.clone().iter() {
            if let Some(function) = uses.clash(change) {
                return Err(Stop::Refused(format!("`{function}` uses the name `{}` already", names.new)));
            }
            origins.changes.add(uses.of(change).0);
        }
        let homes = BTreeSet::from_iter(
            estate.seams[self.seam].writers.iter().filter_map(|it| estate.component_of(it.span.file)),
        );
        let keeps_output = |file: FileId| {
            self.stops_at_edge && estate.component_of(file).is_none_or(|own| !homes.contains(own))
                || origins.dumps.contains(&file) && dialect != Some(Dialect::Sqlite)
        };
        let keys = if names.is_column { Vec::new() } else { origins::keys(before, self.seam, self.field) };
        let target = (self.seam.clone(), Name::from(format!("{}{}", split(self.field).0, names.old)));
        let mender = Mender {
            before,
            speller: &speller,
            uses: &uses,
            target,
            keys: &keys,
            is_own: &|_| true,
            keeps_output: &keeps_output,
        };
        let (outcome, reasons) = mender.run(&origins.changes)?;
        let mut remains = Remains::default();
        let faults = remains.add_unmended(&mender, &outcome, &reasons);
        self.check(&mender, &outcome, faults).map_err(Stop::Refused)?;
        remains.add_unknown(&mender, &outcome);
        let hazards = diff(before, outcome.version()).hazards;
        let followers =
            BTreeSet::from_iter(outcome.renamed.iter().map(|(seam, _)| seam.clone()).filter(|it| it != self.seam));
        let search = Search::renamed(before, outcome.version(), &outcome.renamed);
        let finish = |mender: &Mender, mut outcome: Outcome, remains: &mut Remains| {
            remains.add_uses(mender, &outcome);
            leads::add(remains, &search, mender, &mut outcome, before.analysis.settings(), load);
            outcome.changes.edits()
        };
        let edits = in_tests(&mender, &outcome, &mut remains, finish);
        let edits = edits.unwrap_or_else(|| finish(&mender, outcome, &mut remains));
        let left = remains.into_list();
        Ok(Renamed { edits, left, followers: followers.into_iter().collect(), hazards, notes: origins.notes.clone() })
    }
}

/// The same again for the tests that have the name. They get an analysis of their own, since what they define and send
/// must have no say in which of the estate's places are changed.
fn in_tests<T>(
    first: &Mender,
    done: &Outcome,
    remains: &mut Remains,
    finish: impl FnOnce(&Mender, Outcome, &mut Remains) -> T,
) -> Option<T> {
    let (analysis, names) = (first.before.analysis, &first.speller.names);
    let (sources, settings, wanted) = (analysis.sources(), analysis.settings(), names.old.to_lowercase());
    let is_wanted = |(file, path): &(FileId, &str)| {
        let text = sources.text(*file);
        seamcheck_model::is_read_source(path) && is_test(path, text, settings) && text.to_lowercase().contains(&wanted)
    };
    let tests = BTreeSet::from_iter(sources.iter().filter(is_wanted).map(|(file, _)| file));
    tests.first()?;
    let patterns = tests.iter().map(|file| Globs::escape(sources.path(*file))).chain(settings.include.patterns.clone());
    let include = Globs::new(patterns.collect()).ok()?;
    let analysis = Analysis::new(sources.clone(), Arc::new(Settings { include, ..(**settings).clone() }));
    let before = Version { analysis: &analysis, estate: &analysis.estate() };
    let names = Names { old: names.old.clone(), new: names.new.clone(), is_column: names.is_column };
    let speller = Speller::new(&analysis, names, first.speller.dialect);
    let (mut start, mut keys): (Changes, _) = (done.changes.clone(), first.keys.to_vec());
    for (seam, field) in done.renamed.iter().filter(|(seam, field)| seam.kind() != Kind::Table || field.contains('.')) {
        for key in origins::keys(before, seam, field).into_iter().filter(|key| tests.contains(&key.span.file)) {
            start.add(speller.respell(key.span, false));
            keys.push(key);
        }
    }
    let is_own = |file: FileId| tests.contains(&file);
    let mender =
        Mender { before, speller: &speller, keys: &keys, is_own: &is_own, target: first.target.clone(), ..*first };
    let (outcome, reasons) = mender.run(&start).ok()?;
    for (at, what) in remains.add_unmended(&mender, &outcome, &reasons).into_iter().filter(|(at, _)| is_own(at.file)) {
        remains.add(&outcome.estate.sources, at, what);
    }
    remains.add_unknown(&mender, &outcome);
    Some(finish(&mender, outcome, remains))
}
