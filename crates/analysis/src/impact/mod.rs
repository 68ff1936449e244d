//! Follows a seam or a field to every reader that depends on it.

mod exposures;
mod flows;
mod keys;
mod next;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use seamcheck_model::{Cause, Estate, Exposure, Impact, Kind, Leads, Name, Read, SeamId, Stage, Unread};

use crate::stages::Analysis;
use flows::{FieldId, Flows, field_id};

/// An estate, indexed by what depends on what.
pub struct Dependents<'e> {
    estate: &'e Estate,
    flows: Flows<'e>,
    reads: BTreeMap<&'e SeamId, Vec<&'e Read>>,
    derived: BTreeMap<&'e SeamId, Vec<&'e SeamId>>,
    /// The keys that get into each table's JSON columns.
    keys: BTreeMap<&'e SeamId, BTreeSet<&'e Name>>,
    /// The fields that are read, exposed or have a lead, and those that they are made from.
    used: BTreeSet<FieldId>,
    exposures: Vec<Exposure>,
}

/// Whether `inner` is `outer`, or is nested in it.
fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

impl<'e> Dependents<'e> {
    pub fn new(analysis: &Analysis, estate: &'e Estate) -> Dependents<'e> {
        Dependents::with_leads(analysis, estate, &Leads::default())
    }

    /// A field that has a lead is not unread, and neither are those that it is made from.
    pub fn with_leads(analysis: &Analysis, estate: &'e Estate, leads: &Leads) -> Dependents<'e> {
        let flows = flows::flows(analysis, estate);
        let (mut reads, mut derived): (BTreeMap<_, Vec<_>>, BTreeMap<_, Vec<_>>) = Default::default();
        for read in &estate.reads {
            read.seam.iter().for_each(|seam| reads.entry(seam).or_default().push(read));
        }
        for (id, seam) in &estate.seams {
            seam.sources.iter().for_each(|source| derived.entry(source).or_default().push(id));
        }
        let mut inputs: BTreeMap<FieldId, Vec<&FieldId>> = BTreeMap::new();
        for (input, outputs) in &flows {
            outputs.iter().for_each(|(seam, name)| inputs.entry(field_id(seam, name)).or_default().push(input));
        }
        let read = estate.reads.iter().filter_map(|read| Some(field_id(read.seam.as_ref()?, read.field.as_ref()?)));
        let mut used: BTreeSet<FieldId> = read.collect();
        used.extend(leads.iter().filter_map(|lead| Some(field_id(&lead.seam, lead.field.as_ref()?))));
        let exposures = exposures::exposures(analysis, estate);
        for seam in exposures.iter().flat_map(|exposure| &exposure.seams) {
            let fields = estate.seams[seam].writers.iter().flat_map(|writer| &writer.fields);
            used.extend(fields.map(|field| field_id(seam, &field.name)));
        }
        let mut pending = Vec::from_iter(used.iter().cloned());
        while let Some(field) = pending.pop() {
            let new = inputs.get(&field).into_iter().flatten().filter(|input| used.insert((**input).clone()));
            pending.extend(new.map(|input| (*input).clone()));
        }
        let mut keys: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for (seam, name) in
            flows.values().flatten().filter(|(seam, name)| seam.kind() == Kind::Table && name.contains('.'))
        {
            keys.entry(*seam).or_default().insert(*name);
        }
        Dependents { estate, flows, reads, derived, keys, used, exposures }
    }

    /// The same as [`Dependents::exposures`], with none of the other work.
    pub fn exposures_of(analysis: &Analysis, estate: &Estate) -> Vec<Exposure> {
        exposures::exposures(analysis, estate)
    }

    pub fn exposures(&self) -> &[Exposure] {
        &self.exposures
    }

    fn reads_of(&self, seam: &SeamId) -> &[&'e Read] {
        self.reads.get(seam).map_or(&[], Vec::as_slice)
    }

    /// Every field of a seam that is written or read, once each, as its first writer spells it.
    pub fn fields(&self, seam: &SeamId) -> Vec<&'e Name> {
        let written = self.estate.seams[seam].writers.iter().flat_map(|writer| &writer.fields).map(|field| &field.name);
        let mut seen = BTreeSet::new();
        let all = written.chain(self.reads_of(seam).iter().filter_map(|read| read.field.as_ref()));
        let all = all.chain(self.keys.get(seam).into_iter().flatten().copied());
        all.filter(|name| !name.starts_with('?') && seen.insert(field_id(seam, name))).collect()
    }

    fn unread_of(&self, seam: &SeamId) -> Vec<&'e Name> {
        // A task's parameters are read by its own body, and are sent by those whom we call its readers.
        let is_unread = |name: &&Name| seam.kind() != Kind::Task && !self.used.contains(&field_id(seam, name));
        self.fields(seam).into_iter().filter(is_unread).collect()
    }

    /// The seams that have fields which no known read depends on.
    pub fn unread(&self, wants: &dyn Fn(&SeamId) -> bool) -> Vec<Unread<'e>> {
        let all = self.estate.seams.keys().filter(|seam| wants(seam)).map(|seam| (seam, self.unread_of(seam)));
        let unread = |(seam, fields): (&'e SeamId, Vec<&'e Name>)| {
            let start = fields.iter().map(|name| (seam, Some((*name).clone())));
            Unread { seam, doubtful: self.doubtful(&self.stages(start, false), &[]).len(), fields }
        };
        all.filter(|(_, fields)| !fields.is_empty()).map(unread).collect()
    }

    pub fn of(&self, seam: &'e SeamId, field: Option<&str>) -> Impact<'e> {
        let estate = self.estate;
        let mut stages = self.stages([(seam, field.map(Name::from))].into_iter(), true);
        stages.iter_mut().for_each(|stage| self.find_readers(stage));
        let names: BTreeSet<String> = stages.iter().map(|stage| stage.seam.short_name().to_lowercase()).collect();
        let mentions_one = |text: &str| {
            let text = text.to_lowercase();
            names.iter().any(|name| text.contains(name))
        };
        let problems = estate.problems.chunk_by(|a, b| a.span.file == b.span.file);
        let unparsed = problems.filter(|in_file| mentions_one(estate.sources.text(in_file[0].span.file)));
        let placeless = estate.reads.iter().filter(|read| read.seam.is_none());
        let (blind_spots, placeless): (Vec<_>, Vec<_>) =
            placeless.partition(|read| read.doubt().is_some_and(|doubt| doubt.cause == Cause::BlindSpot));
        let mut doubtful = self.doubtful(&stages, &placeless);
        // A table or a topic whose name is built at run time may be one of these.
        let templates = self.reads.iter().filter(|(other, _)| other.name().contains("{}"));
        for (other, reads) in templates.filter(|(other, _)| stages.iter().all(|stage| stage.seam != **other)) {
            for stage in stages.iter().filter(|stage| other.could_be(stage.seam)) {
                doubtful.extend(reads.iter().filter(|read| read.field.is_none() || is_of(read, stage)));
            }
        }
        doubtful.sort_by_key(|read| estate.sources.order(read.span));
        doubtful.dedup_by_key(|read| (read.span, read.field.clone()));
        let is_asked =
            |name: &&Name| field.is_none_or(|field| is_within(&field_id(seam, name).1, &field_id(seam, field).1));
        Impact {
            seam,
            field: field.map(Name::from),
            unparsed: unparsed.flatten().collect(),
            unread: self.unread_of(seam).into_iter().filter(is_asked).collect(),
            stages,
            doubtful,
            blind_spots,
        }
    }

    /// Breadth first, with no readers yet. With `by_rows`, also through what only filters or joins on a field.
    fn stages(&self, start: impl Iterator<Item = (&'e SeamId, Option<Name>)>, by_rows: bool) -> Vec<Stage<'e>> {
        let mut pending: VecDeque<_> = start.map(|(seam, field)| (seam, field, None)).collect();
        let (mut stages, mut places, mut seen) = (Vec::<Stage>::new(), BTreeMap::new(), BTreeSet::new());
        let mut outsets = BTreeMap::new();
        while let Some((seam, field, via)) = pending.pop_front() {
            if !seen.insert((seam, field.as_ref().map(|name| field_id(seam, name).1))) {
                continue;
            }
            let place = *places.entry((seam, field.is_some())).or_insert_with(|| {
                let fields = field.is_some().then(BTreeSet::new);
                stages.push(Stage { seam, via, fields, reads: Vec::new(), mentions: Vec::new() });
                stages.len() - 1
            });
            let wanted = field.as_ref().map(|name| field_id(seam, name).1);
            let from = outsets.entry(seam).or_insert_with(|| self.outset(seam, by_rows));
            if let Some(fields) = &mut stages[place].fields {
                fields.extend(from.within(wanted.as_deref()).map(|(name, _)| *name));
            }
            pending
                .extend(self.next(from, wanted.as_ref()).into_iter().map(|(to, name)| (to, name.cloned(), Some(seam))));
        }
        stages
    }

    fn find_readers(&self, stage: &mut Stage<'e>) {
        let all = self.reads_of(stage.seam);
        let is_dependent =
            |read: &&Read| if read.field.is_some() { is_of(read, stage) } else { read.doubt().is_none() };
        stage.reads = all.iter().copied().filter(is_dependent).collect();
        let reading: BTreeSet<_> = all.iter().map(|read| read.span.file).collect();
        let mentions = self.estate.seams[stage.seam].mentions.iter().filter(|span| !reading.contains(&span.file));
        stage.mentions = mentions.copied().filter(|_| stage.fields.is_none()).collect();
    }

    /// The unknown reads that name no field of a seam that is reached, and those among `placeless` that name one.
    fn doubtful(&self, stages: &[Stage<'e>], placeless: &[&'e Read]) -> Vec<&'e Read> {
        let seams: BTreeSet<&SeamId> = stages.iter().map(|stage| stage.seam).collect();
        let own = seams.iter().flat_map(|seam| self.reads_of(seam));
        let mut found: Vec<&Read> =
            own.filter(|read| read.field.is_none() && read.doubt().is_some()).copied().collect();
        for stage in stages {
            // A name that could not be put down to one relation, beside a mention of this one.
            let files: BTreeSet<_> = self.estate.seams[stage.seam].mentions.iter().map(|span| span.file).collect();
            let near = placeless.iter().filter(|read| read.doubt().is_some() && files.contains(&read.span.file));
            found.extend(near.filter(|read| read.field.is_none() || is_of(read, stage)));
            if stage.fields.is_some() {
                found.extend(self.through_stars(stage, &seams));
            }
        }
        found
    }

    /// Unknown reads of the same name from what is built on a seam and is open, as after `SELECT *`.
    fn through_stars(&self, stage: &Stage<'e>, reached: &BTreeSet<&SeamId>) -> Vec<&'e Read> {
        let (mut pending, mut seen, mut found) = (vec![stage.seam], BTreeSet::new(), Vec::new());
        while let Some(seam) = pending.pop() {
            let derived = self.derived.get(seam).into_iter().flatten();
            for other in derived.filter(|other| !self.estate.seams[**other].is_closed() && seen.insert(**other)) {
                let reads = self.reads_of(other).iter().filter(|read| read.doubt().is_some() && is_of(read, stage));
                found.extend(reads.filter(|_| !reached.contains(other)));
                pending.push(other);
            }
        }
        found
    }
}

/// Whether a read names a field that a change reaches at this stage.
fn is_of(read: &Read, stage: &Stage) -> bool {
    let is_same = |a: &str, b: &str| a == b || stage.seam.kind() == Kind::Table && a.eq_ignore_ascii_case(b);
    let is_named = |name: &Name| stage.fields.as_ref().is_none_or(|all| all.iter().any(|field| is_same(field, name)));
    read.field.as_ref().is_some_and(is_named)
}
