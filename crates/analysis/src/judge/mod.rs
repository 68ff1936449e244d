//! Holds each read against its seam's contract.
//!
//! There is a file for each kind of read: [`tables`] and their [`rows`], [`frames`], [`messages`], [`tasks`] and
//! [`xcoms`]. Each gives candidates. A candidate is a read as it turned out on one way of reaching it, and its fault,
//! if it has one, comes with the assumptions that it rests on. Only [`verdict`] makes a verdict of candidates.
//!
//! The reads of tables and of frames are judged file by file, and are kept in a [`Judgement`]. The others take little
//! time and depend on every writer, so they are judged whenever an estate is put together.

pub(crate) mod candidates;
pub(crate) mod declared;
mod distinct;
mod documents;
pub(crate) mod excuses;
mod frames;
pub(crate) mod grounds;
pub(crate) mod history;
pub(crate) mod messages;
mod namesakes;
mod routes;
mod rows;
mod tables;
pub(crate) mod tasks;
pub(crate) mod verdict;
pub(crate) mod xcoms;

use std::collections::BTreeSet;

use frames::Framed;
use seamcheck_model::facts::QueryId;
use seamcheck_model::frame::FrameId;
use seamcheck_model::{Candidate, Columns, FileId};
use tables::Judged;

use crate::extract::{Complete, Extracted};
use crate::link::captures::{self, Capture};
use crate::link::{Rows, Schema, Traffic};
use crate::memo::{Memo, Pass};

/// A file that is made from a file is followed through this many jobs.
const MOST_JOBS: usize = 8;

#[derive(Default)]
pub(crate) struct Judgement {
    tables: Memo<Judged>,
    frames: Memo<Framed>,
    /// What the frames were in each round before the last. An edit goes through the same rounds.
    earlier: Vec<Memo<Framed>>,
    captured: Vec<Capture>,
}

impl Judgement {
    /// `old` only saves work.
    pub fn new(extracted: &Extracted, schema: &Schema, old: &Judgement, pass: &mut Pass) -> Judgement {
        let files: BTreeSet<FileId> = extracted.scripts().files().chain(extracted.units().files()).collect();
        let files: Vec<FileId> = files.into_iter().filter(|file| !extracted.is_installed(*file)).collect();
        let complete = Complete::new(extracted, schema.catalog(), schema.definers());
        let tables = pass.refresh(&files, &old.tables, &tables::Inputs { extracted, schema, complete });
        pass.end_stage("judge", Some(tables.tally()));
        let mut judgement = Judgement { tables, captured: captures::all(extracted, schema), ..Judgement::default() };
        judgement.follow_frames(extracted, old, pass);
        pass.end_stage("frames", None);
        judgement
    }

    /// One job's file is the next one's frame, so this goes round until no file changes.
    fn follow_frames(&mut self, extracted: &Extracted, old: &Judgement, pass: &mut Pass) {
        let has_frames = |file: &FileId| extracted.units().get(*file).is_some_and(|unit| !unit.facts.frames.is_empty());
        let files: Vec<FileId> = self.tables.files().filter(has_frames).collect();
        let mut held = frames::Held::default();
        let inputs = frames::Inputs { extracted, tables: &self.tables, held: &held };
        let of_round = |round: usize| old.earlier.get(round).unwrap_or(&old.frames);
        self.frames = pass.refresh_in_memory(&files, of_round(0), &inputs);
        if !files.iter().any(|file| frames::reads_files(&extracted.units()[*file])) {
            return;
        }
        for round in 1..=MOST_JOBS {
            held = frames::Held::new(&files, extracted, &Traffic::new(extracted, self));
            let inputs = frames::Inputs { extracted, tables: &self.tables, held: &held };
            let next = pass.refresh_from(&files, &[&self.frames, of_round(round)], &inputs);
            if files.iter().all(|file| next.fingerprint(*file) == self.frames.fingerprint(*file)) {
                break;
            }
            self.earlier.push(std::mem::replace(&mut self.frames, next));
        }
    }

    pub fn tables(&self) -> &Memo<Judged> {
        &self.tables
    }

    /// Each read of a frame, in the order of the paths of the programs that make them.
    pub fn frame_reads<'j>(&'j self, extracted: &'j Extracted) -> impl Iterator<Item = &'j Candidate> {
        extracted.sources().iter().filter_map(|(file, _)| self.frames.get(file)).flat_map(|framed| &framed.reads)
    }
}

impl Rows for Judgement {
    fn of_query(&self, file: FileId, query: QueryId) -> Option<&Columns> {
        Some(self.tables.get(file)?.outputs.get(&query)?)
    }

    fn of_frame(&self, file: FileId, frame: FrameId) -> Option<&Columns> {
        Some(self.frames.get(file)?.columns(frame))
    }

    fn captured(&self) -> &[Capture] {
        &self.captured
    }
}
