//! Hover, definition, references and completion.

use seamcheck_analysis::{Version, assist};
use seamcheck_model::{Estate, Field, Kind, Name, Read, SeamId, Span, Verdict};
use serde_json::{Value, json};

use super::places::range;
use super::workspace::Workspace;

/// What is under the cursor.
pub struct Subject<'e> {
    pub span: Span,
    read: Option<&'e Read>,
    pub seam: Option<&'e SeamId>,
    /// `None` on the name of a seam.
    pub field: Option<&'e Name>,
}

fn fields(estate: &Estate) -> impl Iterator<Item = (&SeamId, &Field)> {
    let writers = estate.seams.iter().flat_map(|(id, seam)| seam.writers.iter().map(move |writer| (id, writer)));
    writers.flat_map(|(id, writer)| writer.fields.iter().map(move |field| (id, field)))
}

/// A task's argument is reported at the whole call, and is shown at its keyword.
fn narrowed(estate: &Estate, read: &Read) -> Span {
    let name = read.field.as_deref().filter(|_| read.seam.as_ref().is_some_and(|seam| seam.kind() == Kind::Task));
    let call = &estate.sources.text(read.span.file)[read.span.range()];
    let start = name.and_then(|name| call.rfind(&format!("{name}="))).map(|at| read.span.start as usize + at);
    start.zip(name).map_or(read.span, |(start, name)| Span::new(read.span.file, start..start + name.len()))
}

/// The narrowest thing at a place: a read, a field where it is written, or the name of a seam.
pub fn subject(version: Version<'_>, at: Span) -> Option<Subject<'_>> {
    let estate = version.estate;
    let own = estate.reads.iter().filter(|read| read.span.contains(at)).map(|read| (read, narrowed(estate, read)));
    let reads = own.chain(assist::reads_of_constant(version, at));
    let mut all = Vec::from_iter(reads.map(|(read, span)| Subject {
        span,
        read: Some(read),
        seam: read.seam.as_ref(),
        field: read.field.as_ref(),
    }));
    // Many seams may have their name from one place, and the one that does not list it is its own.
    let mut written = Vec::from_iter(fields(estate).filter(|(_, field)| field.span.contains(at)));
    written.sort_by_key(|(_, field)| (field.listing.is_some(), field.inputs.is_some()));
    all.extend(written.into_iter().map(|(id, field)| Subject {
        span: field.span,
        read: None,
        seam: Some(id),
        field: Some(&field.name),
    }));
    for (id, field) in fields(estate) {
        let listed = field.listing.map(|listing| listing.span()).filter(|span| span.contains(at));
        all.extend(listed.map(|span| Subject { span, read: None, seam: Some(id), field: Some(&field.name) }));
    }
    for (id, seam) in &estate.seams {
        let mentions = seam.mentions.iter().filter(|span| span.contains(at));
        all.extend(mentions.map(|span| Subject { span: *span, read: None, seam: Some(id), field: None }));
    }
    // A call of a task reads all its arguments at one place.
    let word = &estate.sources.text(at.file)[word_at(estate, at).range()];
    let is_named = |one: &Subject| one.field.is_some_and(|field| field.rsplit('.').next() == Some(word));
    all.into_iter().min_by_key(|one| (!is_named(one), one.span.end - one.span.start, one.field.is_none()))
}

pub fn word_at(estate: &Estate, at: Span) -> Span {
    let (text, is_part) = (estate.sources.text(at.file), |c: char| c.is_alphanumeric() || c == '_');
    let start = text[..at.start as usize].trim_end_matches(is_part).len();
    Span::new(at.file, start..text.len() - text[at.start as usize..].trim_start_matches(is_part).len())
}

impl Subject<'_> {
    fn is_same(&self, seam: Option<&SeamId>, field: Option<&Name>) -> bool {
        let is_named = |(own, other): (&Name, &Name)| {
            own == other || seam.is_some_and(|it| it.kind() == Kind::Table) && own.eq_ignore_ascii_case(other)
        };
        seam.is_some() && seam == self.seam && self.field.zip(field).is_some_and(is_named)
    }

    /// The places that give it its name.
    fn origins(&self, estate: &Estate) -> Vec<Span> {
        let own = fields(estate).filter(|(id, field)| self.is_same(Some(id), Some(&field.name)));
        let mut places = Vec::from_iter(own.map(|(_, field)| field.span));
        match self.read.map(|read| &read.verdict) {
            Some(Verdict::Holds(origin)) if !places.contains(origin) => places = vec![*origin],
            Some(Verdict::Broken(fault)) => places.extend(fault.related.iter().map(|related| related.span)),
            _ if self.field.is_none() => {
                places.extend(self.seam.iter().flat_map(|seam| &estate.seams[*seam].writers).map(|writer| writer.span));
            }
            _ => {}
        }
        places
    }
}

fn locations(workspace: &Workspace, estate: &Estate, mut places: Vec<Span>) -> Value {
    places.sort_by_key(|span| estate.sources.order(*span));
    places.dedup();
    places.into_iter().map(|span| workspace.location(&estate.sources, span)).collect()
}

pub fn hover(version: Version, at: Span) -> Option<Value> {
    let (estate, subject) = (version.estate, subject(version, at)?);
    let field = subject.seam.zip(subject.field);
    let text = match subject.seam {
        Some(seam) if field.is_none() && subject.read.is_none() => seamcheck_report::hover_on_seam(estate, seam),
        _ => {
            let kind = field.and_then(|(seam, name)| assist::type_of(version.analysis, seam, name));
            seamcheck_report::hover(estate, field, subject.read, kind.as_deref())
        }
    };
    Some(json!({"contents": {"kind": "plaintext", "value": text}, "range": range(&estate.sources, subject.span)}))
}

pub fn definition(workspace: &Workspace, version: Version, at: Span) -> Option<Value> {
    Some(locations(workspace, version.estate, subject(version, at)?.origins(version.estate)))
}

/// They go on through `*` and bare selects, as far as the name does.
pub fn references(workspace: &Workspace, version: Version, at: Span, with_declaration: bool) -> Option<Value> {
    let (estate, subject) = (version.estate, subject(version, at)?);
    let origins = subject.origins(estate);
    let is_of_it = |read: &&Read| {
        subject.is_same(read.seam.as_ref(), read.field.as_ref())
            || subject.field.is_some() && matches!(read.verdict, Verdict::Holds(origin) if origins.contains(&origin))
    };
    let mut places = Vec::from_iter(estate.reads.iter().filter(is_of_it).map(|read| narrowed(estate, read)));
    places
        .extend(subject.seam.filter(|_| subject.field.is_none()).iter().flat_map(|seam| &estate.seams[*seam].mentions));
    places.extend(origins.iter().filter(|_| with_declaration));
    Some(locations(workspace, estate, places))
}

pub fn completion(version: Version, at: Span) -> Value {
    let (estate, word) = (version.estate, word_at(version.estate, at));
    let item = |offer: assist::Offer| {
        let kind = offer.seam.as_ref().and_then(|seam| assist::type_of(version.analysis, seam, &offer.name));
        let detail =
            Vec::from_iter(kind.map(String::from).into_iter().chain(offer.seam.map(|seam| estate.name_of(&seam))));
        let edit = json!({"range": range(&estate.sources, word), "newText": offer.text});
        // The protocol's number for a field.
        json!({"label": offer.name, "kind": 5, "detail": detail.join(" in "), "filterText": offer.name, "textEdit": edit})
    };
    assist::offers(version.analysis, word).into_iter().map(item).collect()
}
