//! Searches every text file for the mentions of fields and seams that no read explains.
//!
//! Say that `orders` has a column `note`, and a Ruby file has `SELECT note FROM orders`. No extractor reads Ruby, so
//! the column would look unread. The search goes by text alone, so it also finds what an extractor has missed in a
//! language that is read.
//!
//! [`wanted`] lists the words, [`index`] finds them all in one pass over each file, and [`scan`] keeps the hits that
//! are leads and ranks them.

mod explained;
mod files;
mod hazards;
mod index;
pub(crate) mod models;
pub(crate) mod python;
mod scan;
mod wanted;

use std::collections::BTreeSet;

use rayon::prelude::*;
use seamcheck_model::{Estate, FileId, Hazard, Lead, Leads, Name, SeamId, Span};

use crate::diff::Version;
use crate::infer::is_test;
use crate::stages::Analysis;
use explained::Explained;
use files::Written;
use index::Index;
use scan::{Mention, Scan};
use wanted::Wanted;

/// A search for leads that has not yet been run.
pub struct Search(Wanted);

/// What a search gave.
#[non_exhaustive]
pub struct Found {
    /// For each seam, the best first.
    pub leads: Leads,
    /// One for each field that is gone and that code which is not read still mentions.
    pub hazards: Vec<Hazard>,
}

impl Search {
    /// For every seam and every field.
    pub fn everything(now: Version) -> Search {
        Search(Wanted::everything(now))
    }

    /// For each field that a contract or an ORM model has lost, or that has become uncertain.
    pub fn lost(before: Version, now: Version) -> Search {
        Search(Wanted::lost(before, now))
    }

    /// The same, and for these fields too, which a contract does not list if they are inside a column.
    pub(crate) fn renamed(before: Version, now: Version, fields: &BTreeSet<(SeamId, Name)>) -> Search {
        let mut wanted = Wanted::lost(before, now);
        fields.iter().for_each(|(seam, name)| wanted.add_lost(seam, name));
        Search(wanted)
    }

    /// The files that the search needs and that the analysis has not read.
    pub fn needs<'a>(&self, analysis: &'a Analysis) -> Vec<&'a str> {
        let is_needed = |path: &&str| {
            !self.0.seams.is_empty() && files::written(path).is_some() && !is_test(path, "", analysis.settings())
        };
        analysis.sources().passed_over().filter(is_needed).collect()
    }

    /// `others` has the path and the text of each file that it [needs](Search::needs). Those that have a lead are
    /// added to the estate's sources, so that their places can be shown like any other.
    pub fn run(&self, analysis: &Analysis, estate: &mut Estate, others: Vec<(String, String)>) -> Found {
        let wanted = &self.0;
        let (index, explained, nothing) = (Index::new(wanted), Explained::by_file(estate), Explained::default());
        let scan = |path: &str, text: &str, explained: Option<&Explained>| {
            // A notebook's code is inside the strings of a JSON file.
            let written = if path.ends_with(".ipynb") { Some(Written::Configuration) } else { files::written(path) };
            match written {
                Some(written) if !wanted.seams.is_empty() && !files::is_generated(path, text) => {
                    Scan { wanted, index: &index, explained: explained.unwrap_or(&nothing), written, text }.mentions()
                }
                _ => Vec::new(),
            }
        };
        let sources = &estate.sources;
        let of_own = |file: FileId| (file, scan(sources.path(file), sources.text(file), explained.get(&file)));
        let mut by_file: Vec<(FileId, Vec<Mention>)> = searched(analysis, estate).into_par_iter().map(of_own).collect();
        let in_others: Vec<_> = others.par_iter().map(|(path, text)| scan(path, text, None)).collect();
        for ((path, text), mentions) in others.into_iter().zip(in_others) {
            if !mentions.is_empty() {
                by_file.push((estate.sources.insert(path, text), mentions));
            }
        }
        let placed =
            by_file.iter().flat_map(|(file, all)| all.iter().map(|one| (Span::new(*file, one.at.clone()), one)));
        let mut placed: Vec<(Span, &Mention)> = placed.collect();
        placed.sort_by_key(|(span, mention)| (mention.rank, !mention.names_seam, estate.sources.order(*span)));
        let lead = |(span, mention): &(Span, &Mention)| {
            let field = mention.field.map(|field| wanted.fields[field].name.clone());
            Lead::new(wanted.seams[mention.seam].id.clone(), field, *span, mention.rank)
        };
        Found { leads: placed.iter().map(lead).collect(), hazards: hazards::unseen_readers(wanted, estate, &placed) }
    }
}

/// The analysis's own files, less tests, migrations, and what only declares fields.
fn searched(analysis: &Analysis, estate: &Estate) -> Vec<FileId> {
    let (extracted, catalog, sources) = (&analysis.extracted, analysis.schema.catalog(), analysis.sources());
    let defining: BTreeSet<&FileId> = estate.databases.iter().flat_map(|database| &database.files).collect();
    let unparsed: BTreeSet<FileId> = estate.problems.iter().map(|problem| problem.span.file).collect();
    let is_searched = |(file, path): &(FileId, &str)| {
        let Some(origin) = extracted.origins().get(file) else {
            return !is_test(path, sources.text(*file), analysis.settings());
        };
        let is_revision = extracted.units().get(*file).is_some_and(|unit| unit.facts.revision.is_some());
        if is_revision
            || extracted.is_whole_dashboard(*file)
            || extracted.is_import(*file)
            || extracted.is_installed(*file)
        {
            return false;
        }
        // DDL names columns in many ways that are no reads, as in a key or an index.
        let is_ddl = defining.contains(file) && !extracted.is_program(*file) && extracted.role(*file).is_none();
        !catalog.standing(origin).is_history() && (!is_ddl || unparsed.contains(file))
    };
    sources.iter().filter(is_searched).map(|(file, _)| file).collect()
}
