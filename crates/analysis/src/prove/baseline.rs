//! The estate as it is, indexed for making mutants and for telling what they changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use seamcheck_contracts::bigquery;
use seamcheck_model::{Estate, Field, FileId, Kind, Listing, Mutant, Name, Outcome, Read, SeamId, Span, Writer};

use super::documents::{self, Renamables};
use super::edits;
use super::plan::{Claim, Plan, leaf};
use crate::judge::messages;
use crate::stages::Analysis;

pub(super) type Place = (FileId, u32);

/// As [`bigquery::columns`] gives them.
type SchemaColumns = Arc<[(Name, Span, bool)]>;

pub(super) struct Baseline<'e> {
    pub analysis: &'e Analysis,
    pub estate: &'e Estate,
    pub by_seam: BTreeMap<&'e SeamId, Vec<&'e Read>>,
    by_file: FxHashMap<FileId, &'e [Read]>,
    /// The places where Python reads a result row, as opposed to SQL naming a column.
    pub row_reads: FxHashSet<Span>,
    twins: BTreeMap<&'e SeamId, BTreeSet<&'e SeamId>>,
    joins: BTreeMap<&'e SeamId, Vec<usize>>,
    /// The seams that have a field which got its name at each place.
    named_at: Places<'e>,
    /// The same for each place that lists a field in a query.
    listed_at: Places<'e>,
    shared: BTreeSet<Span>,
    commented: FxHashSet<(FileId, u32)>,
    supply: OnceLock<messages::Supply>,
    renamables: Renamables,
    /// The columns in each schema that lies beside a table's query, read when they are first needed.
    schemas: Mutex<FxHashMap<FileId, SchemaColumns>>,
}

pub(super) fn by_place(reads: &[Read]) -> impl Iterator<Item = (Place, &[Read])> {
    let place = |read: &Read| (read.span.file, read.span.start);
    reads.chunk_by(move |a, b| place(a) == place(b)).map(move |reads| (place(&reads[0]), reads))
}

pub(super) fn by_file(reads: &[Read]) -> impl Iterator<Item = (FileId, &[Read])> {
    reads.chunk_by(|a, b| a.span.file == b.span.file).map(|reads| (reads[0].span.file, reads))
}

/// The seams that have a field at each place. It is a sorted list, which takes a third of the room of a map.
struct Places<'e>(Box<[(Span, &'e SeamId)]>);

impl<'e> Places<'e> {
    fn new(estate: &'e Estate, place: impl Fn(&Field) -> Span) -> Places<'e> {
        let mut all = Vec::new();
        for (id, seam) in &estate.seams {
            all.extend(seam.writers.iter().flat_map(|writer| &writer.fields).map(|field| (place(field), id)));
        }
        // Seams come in order, and stay in it.
        all.par_sort_by_key(|(span, _)| *span);
        all.dedup();
        Places(all.into())
    }

    fn seams(&self, place: Span) -> impl Iterator<Item = &'e SeamId> {
        let rest = &self.0[self.0.partition_point(|(span, _)| *span < place)..];
        rest.iter().take_while(move |(span, _)| *span == place).map(|(_, seam)| *seam)
    }
}

impl<'e> Baseline<'e> {
    pub fn new(analysis: &'e Analysis, estate: &'e Estate) -> Baseline<'e> {
        let mut by_seam: BTreeMap<&SeamId, Vec<&Read>> = BTreeMap::new();
        for read in &estate.reads {
            read.seam.iter().for_each(|seam| by_seam.entry(seam).or_default().push(read));
        }
        let asked = || analysis.judgement.tables().values().map(|judged| &judged.asked);
        let mut joins: BTreeMap<&SeamId, Vec<usize>> = BTreeMap::new();
        for (index, join) in asked().flat_map(|asked| &asked.joins).collect::<BTreeSet<_>>().into_iter().enumerate() {
            join.iter().for_each(|seam| joins.entry(seam).or_default().push(index));
        }
        let mut twins: BTreeMap<&SeamId, BTreeSet<&SeamId>> = BTreeMap::new();
        asked().flat_map(|asked| &asked.twins).for_each(|(seam, twin)| _ = twins.entry(seam).or_default().insert(twin));
        let comments = analysis.extracted.directives().map(|one| (one.span.file, one.line));
        Baseline {
            analysis,
            estate,
            by_seam,
            by_file: by_file(&estate.reads).collect(),
            row_reads: analysis
                .extracted
                .units()
                .values()
                .flat_map(|unit| {
                    let facts = &unit.facts;
                    facts.row_reads.iter().map(|read| read.span).chain(facts.frame_reads.iter().map(|read| read.span))
                })
                .collect(),
            twins,
            joins,
            named_at: Places::new(estate, |field| field.span),
            listed_at: Places::new(estate, |field| field.listing.map_or(field.span, Listing::span)),
            shared: by_place(&estate.reads)
                .filter(|(_, reads)| reads.len() > 1)
                .map(|(_, reads)| reads[0].span)
                .collect(),
            commented: comments.collect(),
            supply: OnceLock::new(),
            renamables: documents::renamables(analysis),
            schemas: Mutex::default(),
        }
    }

    pub fn reads_in(&self, file: FileId) -> &'e [Read] {
        self.by_file.get(&file).copied().unwrap_or(&[])
    }

    pub fn reads_at(&self, (file, start): Place) -> &'e [Read] {
        let reads = self.reads_in(file);
        let rest = &reads[reads.partition_point(|read| read.span.start < start)..];
        &rest[..rest.partition_point(|read| read.span.start == start)]
    }

    pub fn component(&self, span: Span) -> &'e Name {
        &self.estate.files[&span.file]
    }

    /// Whether a writer is a file that is one bare query, as a dbt model is.
    pub fn is_query(&self, writer: &Writer) -> bool {
        let (extracted, file) = (&self.analysis.extracted, writer.span.file);
        let is_sql = extracted.scripts().has(file) && !extracted.is_program(file);
        writer.span.end == 0 && is_sql && matches!(extracted.role(file), None | Some(seamcheck_dbt::Role::Model))
    }

    /// The reads of `seam` that hold, by their field.
    pub fn held(&self, seam: &SeamId) -> BTreeMap<&'e Name, Vec<&'e Read>> {
        let mut held: BTreeMap<&Name, Vec<&Read>> = BTreeMap::new();
        for read in self.by_seam[seam].iter().filter(|read| read.holds() && !self.is_inside_column(read)) {
            read.field.iter().for_each(|field| held.entry(field).or_default().push(read));
        }
        held
    }

    /// Whether a read is of a key or a field inside a table's column.
    pub fn is_inside_column(&self, read: &Read) -> bool {
        let Some(field) = read.field.as_ref().filter(|field| field.contains('.')) else { return false };
        let Some(seam) = &read.seam else { return true };
        let mut columns =
            self.estate.seams.get(seam).into_iter().flat_map(|own| &own.writers).flat_map(|one| &one.fields);
        seam.kind() == Kind::Table && columns.all(|column| !column.name.eq_ignore_ascii_case(field))
    }

    /// `seam`, and the tables that some reader of it may as well have meant.
    pub fn with_twins(&self, seam: &SeamId) -> Vec<SeamId> {
        let twins = self.twins.get(seam).into_iter().flatten().copied();
        std::iter::once(seam).chain(twins).filter(|seam| self.estate.seams.contains_key(seam)).cloned().collect()
    }

    /// Where the schema beside a table's query lists a column.
    pub fn in_schema_beside(&self, query: &str, column: &str) -> Option<Span> {
        let sources = &self.estate.sources;
        self.analysis.extracted.origins().get(&sources.id(query)?)?.project.as_ref()?;
        let schema = *bigquery::beside(sources, query).first()?;
        let read = || bigquery::columns(sources, schema).unwrap_or_default().into();
        let columns = self.schemas.lock().expect("no holder panics").entry(schema).or_insert_with(read).clone();
        columns.iter().find(|(name, ..)| name.eq_ignore_ascii_case(column)).map(|(_, span, _)| *span)
    }

    fn supply(&self) -> &messages::Supply {
        self.supply.get_or_init(|| messages::supply(&self.analysis.extracted, &self.analysis.judgement))
    }

    pub fn renamables(&self) -> &Renamables {
        &self.renamables
    }

    /// Whether every fault on a payload would only make its read unknown.
    pub fn is_doubted(&self, seam: &SeamId) -> bool {
        self.supply().doubted.contains(seam)
    }

    /// The writers whose messages can get to a read.
    pub fn suppliers(&self, read: &Read) -> &BTreeSet<usize> {
        static NONE: BTreeSet<usize> = BTreeSet::new();
        read.seam.clone().and_then(|seam| self.supply().suppliers.get(&(read.span, seam))).unwrap_or(&NONE)
    }

    /// A name that no writer of `seam` has, made from `field`.
    pub fn fresh(&self, seam: &SeamId, field: &str) -> (Name, String) {
        let fields = || self.estate.seams[seam].writers.iter().flat_map(|writer| &writer.fields);
        let mut name = format!("{field}_mutant");
        while fields().any(|known| known.name.eq_ignore_ascii_case(&name)) {
            name.push('_');
        }
        (name.as_str().into(), name[field.len()..].to_owned())
    }

    /// The place around `span` that is read in several ways, if there is one.
    fn shared_at(&self, span: Span) -> Option<Span> {
        self.shared.range(..=Span { end: u32::MAX, ..span }).next_back().copied().filter(|place| place.contains(span))
    }

    /// How many seams have the field that is listed at a place.
    pub fn heirs(&self, listed: Span) -> usize {
        self.listed_at.seams(listed).count()
    }

    /// As [`Self::tie`], for an edit of a query's list. That changes only the seams which take the field from there.
    pub fn tie_to_listing(&self, mut plan: Plan<'e>, listed: Span) -> Plan<'e> {
        plan.family.extend(self.listed_at.seams(listed).cloned());
        self.tie(plan, [])
    }

    /// A plan as it has to be for any way but its first.
    pub fn for_later_ways(&self, mut plan: Plan<'e>) -> Plan<'e> {
        let named = std::mem::take(&mut plan.named_elsewhere);
        if named.is_empty() { Plan { batch: None, ..plan } } else { self.tie(plan, named) }
    }

    /// Works out what a plan's field is tied to. `named` are the places that give it its name.
    pub fn tie(&self, mut plan: Plan<'e>, named: impl IntoIterator<Item = Span>) -> Plan<'e> {
        plan.ways.retain(|way| !way.is_empty());
        plan.ways.iter_mut().for_each(|way| {
            way.sort_by_cached_key(|edit| {
                (self.estate.sources.id(&edit.path).is_some(), edit.path.clone(), edit.range.start)
            });
            way.dedup();
        });
        plan.ways.dedup();
        plan.family.extend(plan.arrives_in.iter().map(|(seam, _)| seam.clone()));
        plan.family.extend(named.into_iter().flat_map(|span| self.named_at.seams(span)).cloned());
        let name = plan.field.as_deref().map(leaf);
        let mut claims = BTreeSet::new();
        for seam in &plan.family {
            let is_whole = plan.ripples || seam.kind() != plan.seam.kind();
            claims.insert(Claim::Field(seam.clone(), name.clone().filter(|_| !is_whole)));
            let joins = self.joins.get(seam).into_iter().flatten();
            claims.extend(joins.map(|join| Claim::Join(*join, name.clone().unwrap_or_default())));
        }
        for read in &plan.expected {
            let (file, line) = (read.span.file, self.estate.sources.line(read.span));
            claims.extend(self.shared_at(read.span).map(Claim::Place));
            claims.extend(self.commented.contains(&(file, line)).then_some(Claim::Line(file, line)));
        }
        let ways = if plan.named_elsewhere.is_empty() { plan.ways.len() } else { 1 };
        for edit in plan.ways.iter().take(ways).flatten() {
            // Queries that are wrapped round one file nest in any order.
            if let Some(file) = self.estate.sources.id(&edit.path)
                && !edits::is_wrapping(edit)
            {
                let span = Span::new(file, edit.range.clone());
                claims.extend([Claim::Edit(span)].into_iter().chain(self.shared_at(span).map(Claim::Place)));
            }
        }
        Plan { claims: claims.into_iter().collect(), ..plan }
    }

    /// Stands for the mutants of a seam of which none can be made.
    pub fn ineligible(&self, id: &SeamId) -> Mutant {
        let seam = &self.estate.seams[id];
        let reason = match seam.opened_by() {
            Some((_, doubt)) => format!("the contract is open: {}", doubt.detail),
            None if seam.writers.is_empty() => "nothing here defines or writes it".to_owned(),
            None if self.held(id).is_empty() => "no read of it holds".to_owned(),
            None => "every read of it that holds is guarded".to_owned(),
        };
        Mutant {
            seam: id.clone(),
            field: None,
            change: "no mutant can be made".to_owned(),
            edits: Vec::new(),
            outcome: Outcome::Ineligible,
            reason: Some(reason),
            answers: Vec::new(),
            proves: BTreeSet::new(),
        }
    }
}
