//! Applying edits, and finding the way back from a place in the edited text.

use std::collections::BTreeMap;

use seamcheck_model::{Edit, FileId, Sources, Span};

/// Sources with some edits made.
pub(crate) struct Edited<'e> {
    pub sources: Sources,
    made: BTreeMap<FileId, Vec<&'e Edit>>,
}

impl<'e> Edited<'e> {
    pub fn new(original: &Sources, edits: impl IntoIterator<Item = &'e Edit>) -> Edited<'e> {
        let mut by_path: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
        edits.into_iter().for_each(|edit| by_path.entry(&edit.path).or_default().push(edit));
        let mut edited = Edited { sources: original.clone(), made: BTreeMap::new() };
        for (path, mut edits) in by_path {
            edits.sort_by_key(|edit| (edit.range.start, edit.range.end, &edit.text));
            edits.dedup_by(|later, earlier| later == earlier || later.range.start < earlier.range.end);
            let old = original.id(path).map_or("", |file| original.text(file));
            let (mut new, mut from) =
                (String::with_capacity(old.len() + edits.iter().map(|edit| edit.text.len()).sum::<usize>()), 0);
            for edit in &edits {
                new.push_str(&old[from..edit.range.start]);
                new.push_str(&edit.text);
                from = edit.range.end;
            }
            new.push_str(&old[from..]);
            edited.made.insert(edited.sources.insert(path, new), edits);
        }
        edited
    }

    /// What the edits wrote, in the edited text.
    pub fn written(&self) -> Vec<Span> {
        let mut all = Vec::new();
        for (file, edits) in &self.made {
            let (mut added, mut removed) = (0, 0);
            for edit in edits {
                let start = edit.range.start + added - removed;
                all.push(Span::new(*file, start..start + edit.text.len()));
                (added, removed) = (added + edit.text.len(), removed + edit.range.len());
            }
        }
        all
    }

    /// Where a place in the edited text was before.
    pub fn original(&self, file: FileId, offset: u32) -> u32 {
        let mut offset = offset as usize;
        for edit in self.made.get(&file).into_iter().flatten() {
            if offset < edit.range.start + edit.text.len() {
                return offset.min(edit.range.start) as u32;
            }
            offset = offset - edit.text.len() + edit.range.len();
        }
        offset as u32
    }
}
