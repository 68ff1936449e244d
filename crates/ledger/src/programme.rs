//! The ladder as a lead sees it: each row with its owners, tiers and obstacle, and each target with its progress.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use seamcheck_model::{Estate, Exposure, FileId, Name, Proofs, SeamId};

use crate::ladder::reads_by_row;
use crate::{Aside, Ladder, Plan, Row, Step, Target, Tier};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry<'e> {
    pub row: Row,
    /// Those of the files that read the seam. `None` stands for a file that has none.
    pub owners: BTreeSet<Option<&'e str>>,
    /// Their places in [`Programme::tiers`].
    pub tiers: Vec<usize>,
    /// How many files and exposures depend on its seam, or on what is built from it.
    pub dependents: usize,
    /// `None` at the top.
    pub step: Option<Step>,
}

impl Entry<'_> {
    pub fn is_owned_by(&self, owner: &str) -> bool {
        self.owners.iter().flatten().any(|own| own.eq_ignore_ascii_case(owner))
    }

    /// The one that matters most sorts first.
    pub fn rank(&self) -> impl Ord + use<> {
        (self.tiers.first().copied().unwrap_or(usize::MAX), Reverse(self.dependents))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Met,
    Open,
    Late,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            State::Met => "met",
            State::Open => "open",
            State::Late => "late",
        }
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    pub target: Target,
    pub rows: usize,
    /// Those at its rung or above.
    pub reached: usize,
    /// How many more rows would meet it.
    pub lacking: usize,
    pub state: State,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Programme<'e> {
    /// One for each row of the ladder, in its order.
    pub entries: Vec<Entry<'e>>,
    /// Those that name a seam and none of its fields, with the owners of the files that do.
    pub dependents: BTreeMap<(SeamId, Name), BTreeSet<Option<&'e str>>>,
    pub aside: Vec<(Row, Aside)>,
    pub tiers: Vec<Tier>,
    pub targets: Vec<Progress>,
}

impl<'e> Programme<'e> {
    pub fn new(estate: &'e Estate, proofs: &Proofs, plan: &Plan, exposures: &[Exposure], date: Date) -> Programme<'e> {
        let (ladder, aside) = Ladder::and_aside(estate, proofs);
        let mut programme = Programme { aside, tiers: plan.tiers.clone(), ..Programme::of(estate, ladder, exposures) };
        for entry in &mut programme.entries {
            entry.tiers = (0..plan.tiers.len()).filter(|tier| plan.tiers[*tier].has(&entry.row.seam)).collect();
        }
        programme.targets = plan.targets.iter().map(|target| programme.progress(target, date)).collect();
        programme
    }

    /// With no plan.
    pub fn of(estate: &'e Estate, ladder: Ladder, exposures: &[Exposure]) -> Programme<'e> {
        let (reads, counts) = (reads_by_row(estate), dependents(estate, exposures));
        let entry = |row: Row| {
            let reads = reads.get(&(row.seam.clone(), row.component.clone())).map_or(&[][..], Vec::as_slice);
            Entry {
                owners: owners(estate, reads.iter().map(|read| read.span.file)),
                tiers: Vec::new(),
                dependents: counts[&row.seam],
                step: Step::of(estate, &row, reads),
                row,
            }
        };
        let dependent = |(seam, component): (SeamId, Name)| {
            let files = estate.seams[&seam].mentions.iter().map(|span| span.file);
            let owners = owners(estate, files.filter(|file| estate.component_of(*file) == Some(&component)));
            ((seam, component), owners)
        };
        Programme {
            entries: ladder.rows.into_iter().map(entry).collect(),
            dependents: ladder.dependents.into_iter().map(dependent).collect(),
            aside: Vec::new(),
            tiers: Vec::new(),
            targets: Vec::new(),
        }
    }

    pub fn ladder(&self) -> Ladder {
        let rows = self.entries.iter().map(|entry| entry.row.clone()).collect();
        Ladder { rows, dependents: self.dependents.keys().cloned().collect() }
    }

    pub fn tiers_of(&self, entry: &Entry) -> Vec<&str> {
        entry.tiers.iter().map(|tier| self.tiers[*tier].name.as_str()).collect()
    }

    fn progress(&self, target: &Target, date: Date) -> Progress {
        let is_counted = |entry: &&Entry| {
            target.tier.as_deref().is_none_or(|tier| self.tiers_of(entry).contains(&tier))
                && target.owner.as_deref().is_none_or(|owner| entry.is_owned_by(owner))
        };
        let rungs: Vec<_> = self.entries.iter().filter(is_counted).map(|entry| entry.row.rung).collect();
        let (rows, reached) = (rungs.len(), rungs.iter().filter(|rung| **rung >= target.rung).count());
        // As floats, 0.07 times 100 is a little over 7.
        let lacking = ((target.share * rows as f64 - 1e-9).ceil() as usize).saturating_sub(reached);
        let state = match target.by {
            // With no row, nothing has been shown.
            _ if lacking == 0 && rows > 0 => State::Met,
            Some(last) if last < date => State::Late,
            _ => State::Open,
        };
        Progress { target: target.clone(), rows, reached, lacking, state }
    }
}

fn owners(estate: &Estate, files: impl Iterator<Item = FileId>) -> BTreeSet<Option<&str>> {
    let mut all = BTreeSet::new();
    for file in BTreeSet::from_iter(files) {
        let own = estate.owners_of(file);
        all.extend(own.is_empty().then_some(None));
        all.extend(own.into_iter().map(Some));
    }
    all
}

fn dependents<'e>(estate: &'e Estate, exposures: &[Exposure]) -> BTreeMap<&'e SeamId, usize> {
    let places: BTreeMap<&SeamId, usize> = estate.seams.keys().zip(0..).collect();
    // Files and exposures are numbered together.
    let files: BTreeMap<FileId, usize> = estate.files.keys().copied().zip(exposures.len()..).collect();
    let (mut derived, mut users) = (vec![Vec::new(); places.len()], vec![BTreeSet::<usize>::new(); places.len()]);
    for (place, seam) in estate.seams.values().enumerate() {
        for source in seam.sources.iter().filter_map(|source| places.get(source)) {
            derived[*source].push(place);
        }
        users[place].extend(seam.mentions.iter().filter_map(|span| files.get(&span.file)));
    }
    for read in &estate.reads {
        let Some(place) = read.seam.as_ref().and_then(|seam| places.get(seam)) else { continue };
        users[*place].extend(files.get(&read.span.file));
    }
    for (user, exposure) in exposures.iter().enumerate() {
        exposure.seams.iter().for_each(|seam| _ = users[places[seam]].insert(user));
    }
    // The last start from which each seam and each user was come to.
    let (mut walked, mut counted) = (vec![usize::MAX; places.len()], vec![usize::MAX; files.len() + exposures.len()]);
    let mut count = |start: usize| {
        let (mut pending, mut count) = (vec![start], 0);
        while let Some(place) = pending.pop() {
            if std::mem::replace(&mut walked[place], start) != start {
                count +=
                    users[place].iter().filter(|user| std::mem::replace(&mut counted[**user], start) != start).count();
                pending.extend(&derived[place]);
            }
        }
        count
    };
    places.iter().map(|(seam, place)| (*seam, count(*place))).collect()
}
