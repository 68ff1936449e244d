//! Works out the columns of each data frame, and judges the reads of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::facts::{QueryId, RowUse};
use seamcheck_model::frame::{self, FrameId, FrameRead, Item, Resolved, Scope, Step, UNNAMED, Use};
use seamcheck_model::{
    Access, Assumption, Candidate, Cause, Column, Columns, Doubt, FileId, Name, Read, SeamId, Shape, Span,
};

use super::tables::Judged;
use super::{rows, verdict};
use crate::extract::{Extracted, Unit};
use crate::link::{Messages, Traffic};
use crate::memo::{Answer, Digest, Memo, hashed};

/// What is in each file that a frame is read from, by the name that the reader gives it.
type Files = BTreeMap<SeamId, Columns>;

/// The frames of one program.
pub(super) struct Framed {
    frames: BTreeMap<FrameId, Resolved>,
    pub reads: Vec<Candidate>,
}

/// All that one program's frames are made from.
struct Known<'i> {
    unit: &'i Unit,
    judged: &'i Judged,
    files: &'i Files,
}

impl frame::Inputs for Known<'_> {
    fn query(&self, query: QueryId) -> Option<(Arc<Columns>, bool)> {
        Some((self.judged.outputs.get(&query)?.clone(), self.unit.script(query).profile.keeps_case()))
    }

    fn file(&self, seam: &SeamId, span: Span) -> Columns {
        let unknown = || Columns::unknown(span, None, Doubt::new(Cause::Open, "the file is made from itself"));
        self.files.get(seam).cloned().unwrap_or_else(unknown)
    }
}

fn files_read(unit: &Unit) -> impl Iterator<Item = (&SeamId, Span)> {
    unit.facts
        .frames
        .iter()
        .filter_map(|node| if let Step::File(seam) = &node.step { Some((seam, node.span)) } else { None })
}

/// The columns that a file's writers give it.
fn columns_of(seam: &SeamId, span: Span, messages: &Messages) -> Columns {
    let written = messages.get(seam).map_or(&[][..], Vec::as_slice);
    let at = written.first().map_or(span, |(call, _)| *call);
    let mut columns =
        Columns { follows_table: true, ..Columns::new(format!("file `{}`", seam.name()), at, Some(seam.clone())) };
    let mut rows = Vec::new();
    for (call, shape) in written {
        match if let Shape::List(row) = shape { &**row } else { shape } {
            Shape::Record { keys, open, .. } => {
                rows.push(keys);
                if let Some(doubt) = open {
                    columns.open_up(doubt.clone());
                }
            }
            Shape::Unknown(doubt) => columns.open_up(doubt.clone()),
            _ => columns.open_up(Doubt::new(Cause::Open, "what the writer puts in the file cannot be told").at(*call)),
        }
    }
    for key in rows.iter().copied().flatten().filter(|key| !seamcheck_model::facts::is_meta_key(&key.name)) {
        let is_everywhere = rows.iter().all(|keys| keys.iter().any(|own| own.name == key.name && own.always));
        let doubt = || {
            Doubt::new(Cause::Conflicting, format!("not everything that is written to the file has `{}`", key.name))
                .at(key.span)
        };
        let column = Column {
            seam: Some(seam.clone()),
            doubt: if is_everywhere { None } else { Some(doubt()) },
            ..Column::new(key.name.clone(), key.span)
        };
        if columns.list.iter().all(|known| known.name != key.name) {
            columns.list.push(column);
        }
    }
    if written.is_empty() {
        columns.open_up(Doubt::new(Cause::External, format!("nothing here writes to `{seam}`")));
    }
    columns
}

pub(super) fn reads_files(unit: &Unit) -> bool {
    files_read(unit).next().is_some()
}

/// For each program, what the files that it reads are taken to hold. Before the first round nothing is known of them.
#[derive(Default)]
pub(super) struct Held(BTreeMap<FileId, Files>);

impl Held {
    pub fn new(programs: &[FileId], extracted: &Extracted, traffic: &Traffic) -> Held {
        let read = programs.iter().flat_map(|file| files_read(&extracted.units()[*file]));
        let read = read.map(|(seam, _)| traffic.names.seam(seam)).collect();
        let messages = traffic.delivered(traffic.written_to_files(&read));
        let columns =
            |(seam, span): (&SeamId, Span)| (seam.clone(), columns_of(&traffic.names.seam(seam), span, &messages));
        Held(
            programs.iter().map(|file| (*file, files_read(&extracted.units()[*file]).map(columns).collect())).collect(),
        )
    }

    fn of(&self, program: FileId) -> &Files {
        static NONE: Files = Files::new();
        self.0.get(&program).unwrap_or(&NONE)
    }
}

pub(super) struct Inputs<'i> {
    pub extracted: &'i Extracted,
    pub tables: &'i Memo<Judged>,
    pub held: &'i Held,
}

impl Answer for Framed {
    type Inputs<'i> = Inputs<'i>;

    fn work_out(file: FileId, Inputs { extracted, tables, held }: &Inputs) -> Framed {
        Framed::new(&Known { unit: &extracted.units()[file], judged: &tables[file], files: held.of(file) })
    }

    fn fingerprint(&self, file: FileId, Inputs { extracted, tables, held }: &Inputs) -> Digest {
        // The verdicts on its tables depend on its facts, so their fingerprint stands for both.
        hashed((tables.fingerprint(file), extracted.digester().of(held.of(file))))
    }
}

impl Framed {
    fn new(inputs: &Known) -> Framed {
        let facts = &inputs.unit.facts;
        let frames = frame::resolve((0..).map(FrameId).zip(&facts.frames), inputs);
        let mut framed = Framed { frames, reads: Vec::new() };
        // A frame that a program makes out of nothing is at no seam.
        let mut rooted = BTreeSet::new();
        for (id, node) in (0..).map(FrameId).zip(&facts.frames) {
            let is_source = matches!(node.step, Step::Query(_) | Step::Table(_) | Step::File(_));
            if is_source || node.inputs.iter().any(|input| rooted.contains(input)) {
                rooted.insert(id);
            }
        }
        for read in facts.frame_reads.iter().filter(|read| !framed.frames[&read.frame].columns.is_reported()) {
            let frame = &framed.frames[&read.frame];
            let mut reads = match &read.usage {
                Use::Row(RowUse::Key(name, access), scope) => {
                    by_name(frame, read, (name, *access, *scope), &facts.frames)
                }
                Use::Row(RowUse::Unknown(doubt), _)
                    if doubt.cause != Cause::Dynamic && frame.columns.list.iter().all(|one| one.seam.is_none()) =>
                {
                    continue;
                }
                Use::Row(usage, _) => rows::reads(read.span, usage, &frame.columns, seamcheck_sql::Profile::of(None)),
                Use::Appended(table) => appended(&frame.columns, read.span, *table, inputs),
            };
            let is_at_seam = rooted.contains(&read.frame) || matches!(read.usage, Use::Appended(_));
            reads.retain(|one| verdict::is_broken(one) || is_at_seam && (one.read.seam.is_some() || !one.read.holds()));
            for mut candidate in reads {
                candidate.path = Some(read.route);
                if !read.certain {
                    candidate.assume(Assumption::WayIsTaken);
                }
                framed.reads.push(candidate);
            }
        }
        framed
    }

    pub fn columns(&self, frame: FrameId) -> &Columns {
        &self.frames[&frame].columns
    }
}

fn by_name(
    frame: &Resolved,
    read: &FrameRead,
    (name, access, scope): (&Name, Access, Scope),
    nodes: &[frame::Node],
) -> Vec<Candidate> {
    let (field, seam, verdict, column) = frame.read(name, scope);
    let access = if scope == Scope::Lenient || access == Access::Optional { Access::Guarded } else { access };
    let mut own = Read { access, ..Read::new(read.span, seam, Some(field.into()), verdict) };
    // The name is the program's own business, or the frame is one that stands for "no rows".
    let is_own = column.is_some_and(|column| column.fields().is_empty());
    if is_own
        || frame.columns.list.is_empty() && frame.columns.open.is_none()
        || scope == Scope::Lenient && !own.holds()
    {
        return Vec::new();
    }
    let makes = |node: &frame::Node| match &node.step {
        Step::Assign(items) => items
            .iter()
            .any(|item| matches!(item, Item::Made(label, _) if label.name == *name) || *item == Item::Unknown),
        Step::Rename(pairs, _) => pairs.iter().any(|(_, new)| new.name == *name),
        _ => false,
    };
    // A rename that passes over a missing name cannot fail, so it is this read that depends on the old one.
    if let Some(column) = column
        && own.holds()
        && column.seam.is_none()
        && !column.is_mixed
        && let [(seam, field)] = &column.fields()[..]
    {
        (own.seam, own.field) = (Some(seam.clone()), Some(field.clone()));
    }
    let mut candidate = Candidate::from(own);
    if access == Access::Guarded {
        candidate.assume(Assumption::FrameReadIsUnguarded);
    }
    if read.repeats && candidate.read.fault().is_some() && nodes[read.frame.0 as usize..].iter().any(makes) {
        candidate.assume(Assumption::NoEarlierRoundAddsIt);
    }
    vec![candidate]
}

/// Each column of a frame that is appended to a table has to be one of the table's.
fn appended(frame: &Columns, span: Span, table: QueryId, inputs: &Known) -> Vec<Candidate> {
    let Some(target) = inputs.judged.outputs.get(&table).filter(|target| !target.is_reported()) else {
        return Vec::new();
    };
    let check = |column: &Column| {
        let (seam, verdict) = seamcheck_sql::row_key(inputs.unit.script(table).profile, target, &column.name);
        let mut candidate = Candidate::from(Read::new(span, seam, Some(column.name.clone()), verdict));
        if column.doubt.is_some() {
            candidate.assume(Assumption::FrameHasColumn);
        }
        candidate
    };
    let rest = frame.open.iter().map(|open| {
        let why = format!("the frame that is appended is not known in full: {}", open.doubt.detail);
        // To know the frame would settle nothing while none of the table's columns is known.
        let of_table = target.open.as_ref().filter(|_| target.list.is_empty()).map(|open| open.doubt.clone());
        Read::unknown(span, target.seam.clone(), of_table.unwrap_or_else(|| Doubt::new(Cause::Dynamic, why))).into()
    });
    frame.list.iter().filter(|column| column.name != UNNAMED).map(check).chain(rest).collect()
}
