//! Looks for a sign that a table has a writer which was not followed.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use seamcheck_model::{Cause, Code, Doubt, FileId, Name, SeamId, Shape, Span, is_unread_source};

use super::Keys;
use crate::extract::words;
use crate::infer::is_test;
use crate::leads::python::{Part, Zones};
use crate::stages::Analysis;

/// For the last name of a table, the first file in a language that is not read that has it.
pub(crate) type NamedIn = BTreeMap<Name, String>;

fn has_keys(shape: &Shape) -> bool {
    match shape {
        Shape::Either(shapes) => shapes.iter().any(has_keys),
        _ => matches!(shape, Shape::Record { .. } | Shape::List(_)),
    }
}

/// Whether a word in a script is a service's name, as in `docker compose up jobs`, and so no table's.
fn names_service(text: &str, at: usize) -> bool {
    let line = &text[text[..at].rfind('\n').map_or(0, |end| end + 1)..at];
    let has = |words: &[&str]| words.iter().any(|word| line.contains(word));
    has(&["docker", "compose", "kubectl", "systemctl", "supervisorctl"]) && !has(&["sql", "exec", "run", "\"", "'"])
}

impl Analysis {
    /// Code in a language that is not read may write a JSON column too. If any key that is read depends on that,
    /// `load` is asked for the texts of such files, and gives each after its path.
    pub fn search_for_writers(&mut self, load: impl FnOnce(Vec<&str>) -> Vec<(String, String)>) {
        let is_code = |path: &&str| is_unread_source(path) && !is_test(path, "", self.settings());
        let paths = Vec::from_iter(self.sources().passed_over().filter(is_code));
        if paths.is_empty() || super::reads(self).next().is_none() {
            return;
        }
        let (traffic, mut tables) = (self.traffic(), BTreeSet::new());
        let mut keys = Keys::new(self, &traffic);
        for read in super::reads(self) {
            let documents = keys.documents(&read.column);
            if documents.all.iter().any(|document| has_keys(&document.shape)) {
                tables.extend(documents.tables());
            }
        }
        let texts = if tables.is_empty() { Vec::new() } else { load(paths) };
        let named_in = |(path, text): &(String, String)| {
            let text = text.to_ascii_lowercase();
            let named = tables.iter().filter(|table| words::find(&text, table).any(|at| !names_service(&text, at)));
            Vec::from_iter(named.map(|table| (table.clone(), path.clone())))
        };
        let found: Vec<_> = texts.par_iter().flat_map_iter(named_in).collect();
        drop(keys);
        self.named_in = found.into_iter().rev().collect();
    }
}

/// `table` is a last name in lower case.
pub(super) fn writer(analysis: &Analysis, table: &Name) -> Option<Doubt> {
    if let Some(path) = analysis.named_in.get(table) {
        return Some(Doubt::new(
            Cause::Open,
            format!("`{path}` names `{table}` and is not read, so it may store other keys"),
        ));
    }
    let (extracted, sources) = (&analysis.extracted, analysis.sources());
    let mentions = analysis.judgement.tables().values().flat_map(|judged| &judged.mentions);
    let is_it = |seam: &SeamId| seam.short_name().chars().flat_map(char::to_lowercase).eq(table.chars());
    let followed: BTreeSet<Span> = mentions.filter(|(seam, _)| is_it(seam)).map(|(_, at)| *at).collect();
    let is_followed = |at: Span| {
        followed.range(..=Span { end: u32::MAX, ..at }).next_back().is_some_and(|mention| mention.contains(at))
    };
    let is_blind = |file: FileId| {
        let mut spots = extracted.units().get(file).into_iter().flat_map(|unit| &unit.facts.blind_spots);
        spots.any(|spot| !extracted.covered().contains(&spot.route))
    };
    let in_file = |(file, path): &(FileId, &str)| {
        let text = sources.text(*file).to_ascii_lowercase();
        words::find(&text, table).next()?;
        let (is_program, is_unread) = (extracted.is_program(*file), is_unread_source(path));
        // What the other languages bind to a statement is not followed.
        let is_unread = is_unread || Code::of(path).is_some() && !is_test(path, "", analysis.settings());
        let is_past = |origin: &_| analysis.schema.catalog().standing(origin).is_history();
        if !is_unread && extracted.origins().get(file).is_none_or(|origin| is_past(origin)) {
            return None;
        }
        let zones = LazyCell::new(|| Zones::new(sources.text(*file)));
        let may_write = |at: &Span| {
            // A module or a variable may have the name too.
            if is_program
                && !matches!(zones.part(sources.text(*file), at.range()), Part::Text(_))
                && path.ends_with(".py")
            {
                return false;
            }
            let (before, after) = (&text[..at.start as usize], &text[at.end as usize..]);
            let start = before.trim_end_matches(|c: char| c.is_alphanumeric() || "_.\"`{}".contains(c));
            let follows_verb = ["into", "update", "copy"].iter().any(|verb| start.trim_end().ends_with(verb));
            // A loader or a helper takes the name alone.
            let is_argument = before.ends_with(['"', '\'', '.']) && after.starts_with(['"', '\'']) && is_program;
            is_unread && !names_service(&text, before.len())
                || !is_unread && !is_followed(*at) && (follows_verb || is_argument || is_blind(*file))
        };
        words::find(&text, table).map(|at| Span::new(*file, at..at + table.len())).find(may_write)
    };
    let at = Vec::from_iter(sources.iter()).par_iter().find_map_first(in_file)?;
    Some(
        Doubt::new(Cause::Open, format!("code that is not followed names `{table}`, so it may store other keys"))
            .at(at),
    )
}
