//! Judges each read of a key inside a JSON column against all that is stored there.
//!
//! Old rows outlast their writers, and the reader may pick one writer's rows. So a key that any document has which gets
//! past the query's filters ([`kinds`]) is never a fault, and one that none has is a fault only if no writer can have gone [`unseen`].

mod kinds;
pub(crate) mod unseen;

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::facts::is_meta_key;
use seamcheck_model::rules::{missing_key, silent_miss};
use seamcheck_model::stored::{ColumnId, KeyRead};
use seamcheck_model::{
    Access, Candidate, Cause, Doubt, Key, Name, Read, Related, SeamId, Span, Step, Verdict, spell_path,
};

use crate::judge::messages::{Found, walk};
use crate::link::Traffic;
use crate::link::naming::Names;
use crate::link::stored::{Document, Documents, Extent, Store, seams_in};
use crate::stages::Analysis;

/// A finding shows this many of the documents that lack its key.
const MOST_SHOWN: usize = 3;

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

/// A consumer that stores messages whole reads no key, and is a reader of their seam all the same.
pub(crate) fn stored_messages(analysis: &Analysis) -> Vec<(SeamId, Span)> {
    let (extracted, mut stored) = (&analysis.extracted, Vec::new());
    for (route, _, write) in analysis.judgement.tables().values().flat_map(|judged| &judged.contents.writes) {
        let Some(route) = route.filter(|route| !extracted.covered().contains(route)) else { continue };
        // Its SQL may be in a helper that all components share.
        let at = if write.span.file == route.entry.file { write.span } else { route.entry };
        write.value.each_shape(&mut |shape| {
            let mut seams = Vec::new();
            seams_in(shape, &mut seams);
            stored.extend(seams.into_iter().map(|seam| (seam.clone(), at)));
        });
    }
    if !stored.is_empty() {
        let names = Names::new(extracted);
        stored.iter_mut().for_each(|(seam, _)| *seam = names.seam(seam));
    }
    stored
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
        let all = all.filter(|(_, (route, ..))| route.is_none_or(|route| !extracted.covered().contains(&route)));
        let store = Store::new(
            analysis.schema.catalog(),
            traffic,
            judgement,
            all.map(|(file, (_, by, write))| (file, by, write)),
        );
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

    /// Why a column's documents may not be all that there are.
    pub fn unseen_writer(&mut self, documents: &Documents) -> Option<Doubt> {
        let mut of = |table: Name| {
            self.unseen.entry(table).or_insert_with_key(|table| unseen::writer(self.analysis, table)).clone()
        };
        documents.tables().into_iter().find_map(&mut of)
    }

    fn verdict(&mut self, documents: &Documents, path: &[Step], field: &str, read: &KeyRead) -> Verdict {
        let Search { having, doubt, lacking, is_always } = Search::new(kinds::reaching(documents, read), path, field);
        let is_tested = read.filters.iter().any(|(column, guard)| *column == read.column && guard.guards(path));
        let access = if is_tested && read.access == Access::Required { Access::Guarded } else { read.access };
        let unknown = |detail: String| Verdict::Unknown(Doubt::new(Cause::Conditional, detail));
        let holds = having.first().map(|key| key.span);
        match (holds, doubt) {
            (Some(at), _) if access != Access::Required => return Verdict::Holds(at),
            (_, Some(doubt)) => return Verdict::Unknown(doubt),
            (Some(_), _) if !is_always => {
                return unknown(format!(
                    "only some rows have `{field}`, and whether the others get here cannot be told"
                ));
            }
            (None, _) if lacking.is_empty() => {
                return unknown(format!("no stored document is known to have an object around `{field}`"));
            }
            (None, _) if access == Access::Guarded => {
                return unknown(format!(
                    "no writer stores `{field}`, but the read is guarded, or has another to fall back on"
                ));
            }
            _ => {}
        }
        if let Some(doubt) = self.unseen_writer(documents) {
            return Verdict::Unknown(doubt);
        }
        if let Some(at) = holds {
            return Verdict::Holds(at);
        }
        let keys = lacking.iter().flat_map(|(.., keys)| *keys).map(|key| key.name.as_str());
        let names = Vec::from_iter(BTreeSet::from_iter(keys.filter(|name| !is_meta_key(name))));
        let (mut places, mut related) = (BTreeSet::new(), Vec::new());
        for (document, at, _) in lacking.iter().filter(|(_, at, _)| places.insert(*at)).take(MOST_SHOWN) {
            related.push(Related::new(*at, if document.is_sent { "sent without it" } else { "stored without it" }));
            let steps = Vec::from_iter(document.way.iter().filter(|step| !related.contains(step)).cloned());
            related.extend(steps);
        }
        let is_filtered = !Search::new(&documents.all, path, field).having.is_empty();
        let fault = missing_key::in_column(field, &read.column.0, is_filtered, related, &names);
        if access == Access::Optional { silent_miss::fault(fault).into() } else { fault.into() }
    }
}

/// What some documents have at a path.
pub(crate) struct Search<'d> {
    pub having: Vec<&'d Key>,
    pub doubt: Option<Doubt>,
    /// With the place of the object that lacks the key, and the keys that it has.
    lacking: Vec<(&'d Document, Span, &'d [Key])>,
    /// Every row has the key.
    is_always: bool,
}

impl<'d> Search<'d> {
    pub fn new(documents: impl IntoIterator<Item = &'d Document>, path: &[Step], field: &str) -> Search<'d> {
        let mut search = Search { having: Vec::new(), doubt: None, lacking: Vec::new(), is_always: true };
        for document in documents {
            let mut found = Vec::new();
            walk(&document.shape, path, &mut found);
            for one in found {
                match one {
                    Found::Lacking(..) if document.extent == Extent::Perhaps => {}
                    Found::Lacking(span, keys) => {
                        search.is_always &= document.extent == Extent::Addition;
                        search.lacking.push((document, span, keys));
                    }
                    Found::Unknown(why) => drop(search.doubt.get_or_insert_with(|| why.clone())),
                    Found::Key(key) | Found::Elsewhere(key, ..) if document.extent == Extent::Perhaps => {
                        let why =
                            format!("`{field}` is stored in an object that may or may not be a row of this table");
                        search.doubt.get_or_insert_with(|| Doubt::new(Cause::Open, why).at(key.span));
                    }
                    Found::Key(key) | Found::Elsewhere(key, ..) => {
                        search.is_always &= key.always && !key.absent;
                        search.having.push(key);
                    }
                }
            }
        }
        search
    }
}
