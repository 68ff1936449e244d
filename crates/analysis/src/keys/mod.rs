//! Judges each read of a key inside a JSON column against all that is stored there.
//!
//! Old rows outlast their writers, and a filter may pick one writer's rows. So a key that any document has is never a
//! fault, and one that none has is a fault only if no writer can have gone [`unseen`].

pub(crate) mod unseen;

use std::collections::BTreeMap;

use seamcheck_model::facts::is_meta_key;
use seamcheck_model::rules::{missing_key, silent_miss};
use seamcheck_model::stored::{ColumnId, KeyRead};
use seamcheck_model::{Access, Candidate, Cause, Doubt, Name, Read, Span, Step, Verdict, spell_path};

use crate::judge::messages::{Found, walk};
use crate::link::Traffic;
use crate::link::stored::{Documents, Store};
use crate::stages::Analysis;

pub(crate) struct Keys<'k> {
    analysis: &'k Analysis,
    store: Store<'k>,
    /// For each table that has been asked about, why it may have another writer.
    unseen: BTreeMap<Name, Option<Doubt>>,
}

pub(crate) fn reads(analysis: &Analysis) -> impl Iterator<Item = &KeyRead> {
    let judged = analysis.sources().iter().filter_map(|(file, _)| analysis.judgement.tables().get(file));
    judged.flat_map(|judged| &judged.contents.reads)
}

/// One for each key of each path.
pub(crate) fn judge(analysis: &Analysis) -> Vec<Candidate> {
    if reads(analysis).next().is_none() {
        return Vec::new();
    }
    let traffic = analysis.traffic();
    let (mut keys, mut candidates) = (Keys::new(analysis, &traffic), Vec::new());
    for read in reads(analysis) {
        candidates.extend(keys.along(read).into_iter().map(|judged| Candidate::new(judged, read.route)));
    }
    candidates
}

impl<'k> Keys<'k> {
    pub fn new(analysis: &'k Analysis, traffic: &'k Traffic<'k>) -> Keys<'k> {
        let (extracted, judgement) = (&analysis.extracted, &analysis.judgement);
        let judged = analysis.sources().iter().filter_map(|(file, _)| Some((file, judgement.tables().get(file)?)));
        let all = judged.flat_map(|(file, judged)| judged.contents.writes.iter().map(move |write| (file, write)));
        // A function that has callers is judged by what they hand it.
        let all = all.filter(|(_, (route, _))| route.is_none_or(|route| !extracted.covered().contains(&route)));
        let store =
            Store::new(analysis.schema.catalog(), traffic, judgement, all.map(|(file, (_, write))| (file, write)));
        Keys { analysis, store, unseen: BTreeMap::new() }
    }

    pub fn documents(&mut self, column: &ColumnId) -> std::rc::Rc<Documents> {
        self.store.documents(column)
    }

    /// A read of each key of a path, up to the first that is broken.
    pub fn along(&mut self, read: &KeyRead) -> Vec<Read> {
        let (documents, mut reads) = (self.store.documents(&read.column), Vec::<Read>::new());
        let mut path = vec![Step::Key(read.column.1.clone())];
        for (step, span) in &read.path {
            path.push(step.clone());
            if *step == Step::Item {
                continue;
            }
            let field = spell_path(&path);
            let verdict = self.verdict(&documents, &path[1..], &field, read);
            let is_broken = matches!(verdict, Verdict::Broken(_));
            let judged = Read::new(*span, Some(read.column.0.clone()), Some(field), verdict);
            reads.push(Read { access: read.access, ..judged });
            if is_broken {
                break;
            }
        }
        reads
    }

    fn verdict(&mut self, documents: &Documents, path: &[Step], field: &str, read: &KeyRead) -> Verdict {
        let mut found = Vec::new();
        for shape in &documents.shapes {
            walk(shape, path, &mut found);
        }
        let (mut holds, mut doubt, mut lacking, mut names) = (None, None, Vec::<Span>::new(), Vec::new());
        let mut is_always = true;
        for one in found {
            match one {
                Found::Key(key) | Found::Elsewhere(key, ..) => {
                    holds.get_or_insert(key.span);
                    is_always &= key.always && !key.absent;
                }
                Found::Lacking(span, keys) => {
                    lacking.extend((!lacking.contains(&span)).then_some(span));
                    names.extend(keys.iter().map(|key| key.name.as_str()).filter(|name| !is_meta_key(name)));
                }
                Found::Unknown(why) => drop(doubt.get_or_insert(why)),
            }
        }
        let unknown = |detail: String| Verdict::Unknown(Doubt::new(Cause::Conditional, detail));
        match (holds, doubt) {
            (Some(at), _) if read.access != Access::Required => return Verdict::Holds(at),
            (_, Some(doubt)) => return Verdict::Unknown(doubt.clone()),
            (Some(_), _) if !is_always || !lacking.is_empty() => {
                return unknown(format!(
                    "only some rows have `{field}`, and whether the others get here cannot be told"
                ));
            }
            (None, _) if lacking.is_empty() => {
                return unknown(format!("no stored document is known to have an object around `{field}`"));
            }
            (None, _) if read.access == Access::Guarded => {
                return unknown(format!(
                    "no writer stores `{field}`, but the read is guarded, or has another to fall back on"
                ));
            }
            _ => {}
        }
        for table in &documents.tables {
            let why = self.unseen.entry(table.clone()).or_insert_with(|| unseen::writer(self.analysis, table));
            if let Some(doubt) = why {
                return Verdict::Unknown(doubt.clone());
            }
        }
        if let Some(at) = holds {
            return Verdict::Holds(at);
        }
        names.sort_unstable();
        names.dedup();
        let fault = missing_key::in_column(field, &read.column.0, &lacking, &names);
        if read.access == Access::Optional { silent_miss::fault(fault).into() } else { fault.into() }
    }
}
