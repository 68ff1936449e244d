//! Applying edits, and finding the way back from a place in the edited text.

use std::collections::BTreeMap;
use std::ops::Range;

use seamcheck_model::{Edit, FileId, Sources, Span};

/// Sources with some edits made.
pub(crate) struct Edited {
    pub sources: Sources,
    /// The bytes that each edit replaced, and the length of its own text.
    made: BTreeMap<FileId, Vec<(Range<usize>, usize)>>,
}

impl Edited {
    pub fn new<'e>(original: &Sources, edits: impl IntoIterator<Item = &'e Edit>) -> Edited {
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
            let made = edits.iter().map(|edit| (edit.range.clone(), edit.text.len())).collect();
            edited.made.insert(edited.sources.insert(path, new), made);
        }
        edited
    }

    /// What the edits wrote, in the edited text.
    pub fn written(&self) -> Vec<Span> {
        let mut all = Vec::new();
        for (file, edits) in &self.made {
            let (mut added, mut removed) = (0, 0);
            for (range, length) in edits {
                let start = range.start + added - removed;
                all.push(Span::new(*file, start..start + length));
                (added, removed) = (added + length, removed + range.len());
            }
        }
        all
    }

    /// Where a place in the edited text was before.
    pub fn original(&self, file: FileId, offset: u32) -> u32 {
        let mut offset = offset as usize;
        for (range, length) in self.made.get(&file).into_iter().flatten() {
            if offset < range.start + length {
                return offset.min(range.start) as u32;
            }
            offset = offset - length + range.len();
        }
        offset as u32
    }
}
