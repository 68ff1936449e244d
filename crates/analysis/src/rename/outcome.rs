//! The estate with some changes made, held against the estate before them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use seamcheck_model::{Estate, FileId, Name, Read, SeamId, Sources, Span, Verdict};

use super::changes::{Change, Changes};
use super::names::Names;
use crate::diff::Version;
use crate::edit::Edited;
use crate::stages::Analysis;

/// A file, and a byte of it before the changes.
pub(super) type Place = (FileId, u32);

/// What has become of a read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum State {
    /// It is as it was, or has the new name and holds on it.
    Sound,
    /// It has the new name, and does not hold on the field that was renamed.
    Astray,
    Broken,
    /// It is unknown, or holds on another field of the same name.
    Doubted,
    Gone,
}

pub(super) struct Outcome {
    pub analysis: Analysis,
    pub estate: Estate,
    pub changes: Changes,
    /// The fields that have the new name now, each by its old one.
    pub renamed: BTreeSet<(SeamId, Name)>,
    before: Sources,
    edited: Edited,
    reads: FxHashMap<Place, Vec<usize>>,
    /// What the changes wrote, in the files as they are now.
    written: Vec<Span>,
}

impl Outcome {
    pub fn new(before: Version, names: &Names, changes: Changes) -> Outcome {
        let (edits, old) = (changes.edits(), before.analysis.sources());
        let edited = Edited::new(old, &edits);
        let analysis = before.analysis.edited(edited.sources.clone());
        let (estate, written) = (analysis.estate(), edited.written());
        let renamed = renamed(before.estate, &estate, names);
        let mut outcome = Outcome {
            analysis,
            estate,
            changes,
            renamed,
            before: old.clone(),
            edited,
            reads: FxHashMap::default(),
            written,
        };
        for (index, read) in outcome.estate.reads.iter().enumerate() {
            if let Some(at) = outcome.original(read.span) {
                outcome.reads.entry((at.file, at.start)).or_default().push(index);
            }
        }
        outcome
    }

    pub fn version(&self) -> Version<'_> {
        Version { analysis: &self.analysis, estate: &self.estate }
    }

    /// Where a place was before the changes. `None` in a new file.
    pub fn original(&self, span: Span) -> Option<Span> {
        if self.estate.sources.unchanged(&self.before, span.file) {
            return Some(span);
        }
        let path = self.estate.sources.path(span.file);
        self.before.id(path)?;
        let (start, end) = (self.edited.original(span.file, span.start), self.edited.original(span.file, span.end));
        // A name that is in a new tag or annotation stands for the member that it maps.
        let is_added = |one: &&Change| one.edit.range == (start as usize..end as usize) && start == end;
        let added = self.changes.in_file(path).find(is_added).filter(|_| span.start < span.end);
        Some(added.and_then(|one| one.anchor).unwrap_or(Span { start, end, ..span }))
    }

    pub fn is_renamed(&self, seam: &SeamId) -> bool {
        self.renamed.iter().any(|(own, _)| own == seam)
    }

    /// The read that `before` has become.
    pub fn successor(&self, before: &Read, names: &Names) -> Option<&Read> {
        let here =
            self.reads.get(&(before.span.file, before.span.start))?.iter().map(|index| &self.estate.reads[*index]);
        let fits = |after: &&Read| match (&before.field, &after.field) {
            (Some(old), Some(new)) => names.may_become(old, new),
            (old, new) => old == new,
        };
        here.filter(fits).min_by_key(|after| (after.seam != before.seam, after.field != before.field))
    }

    /// Whether a name is one that the changes wrote.
    pub fn is_written(&self, name: Span) -> bool {
        self.written.iter().any(|own| super::changes::overlap(*own, name))
    }

    /// Whether a name is the alias of one that the changes wrote, as the second in `cents AS amount` is.
    fn is_alias(&self, name: Span) -> bool {
        let between = |own: &Span| self.estate.sources.text(name.file).get(own.end as usize..name.start as usize);
        let is_as = |text: &str| {
            matches!(
                &*text.trim_matches(|c: char| c.is_whitespace() || "\"`[]\\".contains(c)).to_lowercase(),
                "as" | ""
            )
        };
        self.written.iter().filter(|own| own.file == name.file).filter_map(between).any(is_as)
    }

    pub fn state(&self, before: &Read, names: &Names) -> State {
        let Some(after) = self.successor(before, names) else {
            return if before.holds() { State::Gone } else { State::Sound };
        };
        let fields = before.field.as_ref().zip(after.field.as_ref());
        let has_new_name = fields.is_some_and(|(old, new)| names.ends_in_old(old) && names.ends_in_new(new));
        match (&before.verdict, &after.verdict) {
            (_, Verdict::Holds(origin)) if has_new_name && self.is_written(*origin) => State::Sound,
            // A frame's column may have been given another name, which stays.
            (Verdict::Holds(was), Verdict::Holds(is))
                if has_new_name && self.original(*is) == Some(*was) && before.seam == after.seam =>
            {
                State::Sound
            }
            (Verdict::Holds(_), _) if has_new_name => State::Astray,
            _ if has_new_name && after.seam.as_ref().is_some_and(|seam| !self.is_renamed(seam)) => State::Astray,
            (Verdict::Holds(was), Verdict::Holds(is)) => {
                let is_same = self.original(*is).is_some_and(|is| (is.file, is.start) == (was.file, was.start));
                let is_at_stake =
                    before.field.as_ref().is_some_and(|it| names.ends_in_old(it) || names.ends_in_new(it));
                let is_kept = self.is_alias(*is)
                    || self.is_written(*is) && !fields.is_some_and(|(old, _)| names.ends_in_new(old));
                if is_same && !self.is_written(*is) || !is_at_stake || is_kept { State::Sound } else { State::Doubted }
            }
            (Verdict::Holds(_), Verdict::Broken(_)) => State::Broken,
            (Verdict::Holds(_), Verdict::Unknown(_)) => State::Doubted,
            _ => State::Sound,
        }
    }
}

fn renamed(before: &Estate, after: &Estate, names: &Names) -> BTreeSet<(SeamId, Name)> {
    let mut all = BTreeSet::new();
    for (id, old, new) in before.seams.iter().filter_map(|(id, old)| Some((id, old, after.seams.get(id)?))) {
        let [old, new] =
            [old, new].map(|seam| || seam.writers.iter().flat_map(|writer| &writer.fields).map(|field| &field.name));
        for name in old().filter(|name| names.ends_in_old(name)) {
            let is_successor = |other: &&Name| names.ends_in_new(other) && names.is_changed(name, other);
            let [had, has] = [old().filter(is_successor).count(), new().filter(is_successor).count()];
            if has > had || has > 0 && new().all(|other| other != name) {
                all.insert((id.clone(), name.clone()));
            }
        }
    }
    all
}
