//! The changes with which a rename starts: those at the places that give the field its name.

use std::collections::BTreeSet;

use seamcheck_model::wiring::RETURN_VALUE;
use seamcheck_model::{Field, FileId, Kind, Language, Listing, Name, SeamId, Span, Step, Verdict, Writer};

use super::changes::{Change, Changes, overlap};
use super::spelling::{Speller, Why, is_history};
use super::{Request, Stop, migration};
use crate::diff::Version;
use crate::judge::messages::writer;
use crate::keys::{Keys, Search};
use crate::link::tasks;

#[derive(Default)]
pub(super) struct Origins {
    pub changes: Changes,
    /// The dumps that are kept current. A view in one keeps its columns' names, as it does in the database.
    pub dumps: BTreeSet<FileId>,
    pub notes: Vec<String>,
}

fn steps(path: &str) -> Vec<Step> {
    let part = |part: &str| {
        let key = Step::Key(part.trim_end_matches("[]").into());
        [key].into_iter().chain(vec![Step::Item; part.matches("[]").count()])
    };
    path.split('.').flat_map(part).collect()
}

/// Each key that writers give a payload or a JSON column under this name.
pub(super) fn keys(Version { analysis, estate }: Version, seam: &SeamId, name: &str) -> Vec<Field> {
    let traffic = analysis.traffic();
    if seam.kind() == Kind::Table {
        let path = steps(name);
        let [Step::Key(column), inside @ ..] = &path[..] else { return Vec::new() };
        let documents = Keys::new(analysis, &traffic).documents(&(seam.clone(), column.clone()));
        let having = Search::new(&documents.all, inside, name).having.into_iter();
        return having
            .map(|key| Field { name: name.into(), span: key.span, listing: key.listing, inputs: None })
            .collect();
    }
    // Under a declared contract, the estate has the contract in place of what is sent.
    let sent = traffic.written().remove(seam).unwrap_or_default();
    let mut writers: Vec<Writer> = sent.iter().map(|(call, shape)| writer(*call, shape)).collect();
    writers.extend(estate.seams.get(seam).into_iter().flat_map(|seam| seam.writers.clone()));
    let mut fields = Vec::from_iter(writers.into_iter().flat_map(|one| one.fields).filter(|field| field.name == name));
    // The key under which an XCom is pushed is the last part of its seam's name.
    if seam.kind() == Kind::Xcom && name != RETURN_VALUE {
        let reads =
            estate.reads.iter().filter(|read| read.seam.as_ref() == Some(seam) && read.field.as_deref() == Some(name));
        let pushed = reads.filter_map(|read| if let Verdict::Holds(span) = read.verdict { Some(span) } else { None });
        let is_key = fields.is_empty() && seam.name().ends_with(&format!(".{name}"));
        fields.extend(pushed.filter(|_| is_key).map(|span| Field {
            name: name.into(),
            span,
            listing: None,
            inputs: None,
        }));
    }
    if seam.kind() == Kind::Task {
        let calls =
            tasks::calls(&analysis.extracted).filter(|(_, to)| matches!(to[..], [it] if it.name == seam.name()));
        let keywords = calls.flat_map(|(call, _)| &call.keywords).filter(|key| key.name == name);
        fields.extend(keywords.map(|key| Field {
            name: name.into(),
            span: key.span,
            listing: key.listing,
            inputs: None,
        }));
    }
    fields
}

/// The field of another seam, or another field of this one, that has its name from the constant at `place`.
pub(super) fn shared_with(version: Version, place: Span, own: &[Field]) -> Option<String> {
    version.estate.seams.iter().find_map(|(id, seam)| {
        let is_other = |field: &&Field| {
            let is_constant = matches!(field.listing, Some(Listing::Key(_))) && overlap(field.span, place);
            is_constant && own.iter().all(|own| own.listing != field.listing)
        };
        let other = seam.writers.iter().flat_map(|writer| &writer.fields).find(is_other)?;
        Some(format!("this constant also names `{}` in {}", other.name, version.estate.name_of(id)))
    })
}

/// The table whose own column gives `field` its name, if that is not `seam`.
pub(super) fn upstream<'e>(version: Version<'e>, seam: &SeamId, field: &Field) -> Option<(&'e SeamId, &'e Name)> {
    let tables = version.estate.seams.iter().filter(|(id, _)| id.kind() == Kind::Table && *id != seam);
    let own = tables.flat_map(|(id, seam)| seam.writers.iter().flat_map(|one| &one.fields).map(move |one| (id, one)));
    let is_origin = |other: &Field| other.span == field.span && other.listing.is_none();
    let is_passed_on = |id: &SeamId| {
        seam.kind() != Kind::Table || version.estate.lineage(seam, &field.name).iter().any(|one| one.0 == id)
    };
    own.filter(|(id, other)| is_origin(other) && is_passed_on(id)).map(|(id, other)| (id, &other.name)).next_back()
}

/// The change where a field is listed or named. `written_in` is the file of a table's own definition.
fn in_place(
    version: Version,
    speller: &Speller,
    seam: &SeamId,
    field: &Field,
    written_in: Option<FileId>,
) -> Result<Change, Stop> {
    let sources = speller.sources();
    let refuse = |at: Span| {
        move |why: Why| Stop::Refused(format!("{}: the field cannot be renamed, as {why}", sources.place(at)))
    };
    let is_own = |at: Span| written_in.is_none_or(|file| file == at.file);
    match field.listing {
        Some(Listing::Bare(at)) if is_own(at) && at != field.span => speller.alias(at).map_err(refuse(at)),
        Some(Listing::Alias(at)) if is_own(at) => speller.respell(at, false).map_err(refuse(at)),
        _ if let Some((from, name)) = upstream(version, seam, field) => {
            let from = version.estate.name_of(from);
            Err(Stop::Refused(format!(
                "it has its name from `{name}` of {from}; rename that, or list the column by name first"
            )))
        }
        Some(Listing::Bare(at)) if is_own(at) => speller.alias(at).map_err(refuse(at)),
        _ => speller.respell(field.span, false).map_err(refuse(field.span)),
    }
}

/// `seam`, and the other definitions of it that some read is held against too.
fn with_twins<'e>(version: Version<'e>, seam: &'e SeamId) -> BTreeSet<&'e SeamId> {
    let mut twins = BTreeSet::from([seam]);
    for place in version.estate.reads.chunk_by(|a, b| a.span == b.span) {
        let seams = || place.iter().filter_map(|read| read.seam.as_ref());
        if seams().any(|one| one == seam) {
            twins.extend(seams().filter(|other| other.name() == seam.name() && other.kind() == Kind::Table));
        }
    }
    twins
}

/// The mentions of a column in the keys, indexes and comments of these files. None of them is a read.
fn in_ddl(speller: &Speller, seam: &SeamId, files: impl IntoIterator<Item = FileId>) -> Vec<Change> {
    let (sources, mut changes) = (speller.sources(), Vec::new());
    for file in files.into_iter().filter(|file| Language::of(sources.path(*file)) == Some(Language::Sql)) {
        let mentions =
            seamcheck_sql::column_in_ddl(sources.text(file), speller.dialect, seam.name(), &speller.names.old);
        changes.extend(mentions.into_iter().filter_map(|at| speller.respell(Span::new(file, at), false).ok()));
    }
    changes
}

fn of_column(version: Version, speller: &Speller, request: &Request) -> Result<Origins, Stop> {
    let (Version { analysis, estate }, mut origins) = (version, Origins::default());
    for seam in with_twins(version, request.seam) {
        let series = analysis.schema.catalog().next_migrations(seam);
        for writer in &estate.seams[seam].writers {
            let Some(field) = writer.fields.iter().find(|field| speller.names.ends_in_old(&field.name)) else {
                continue;
            };
            let Some(next) = series.iter().find(|next| next.writer == writer.span) else {
                origins.changes.add([in_place(version, speller, seam, field, Some(writer.span.file))?]);
                if estate.seams[seam].sources.is_empty() && analysis.extracted.role(writer.span.file).is_none() {
                    let database = estate.databases.iter().filter(|one| Some(one.name.as_str()) == seam.database());
                    origins.changes.add(in_ddl(speller, seam, database.flat_map(|one| one.files.iter().copied())));
                    let place = estate.sources.place(writer.span);
                    origins.notes.push(format!(
                        "no migrations keep the table at {place}, so a deployed copy needs an ALTER TABLE"
                    ));
                }
                continue;
            };
            let edits = migration::next(version, speller, next, field, request).map_err(Stop::Refused)?;
            origins.changes.add(edits.into_iter().map(|edit| Change { edit, anchor: None }));
            let dumps = Vec::from_iter(next.current_dump.iter().copied().filter(|file| !is_history(analysis, *file)));
            origins.changes.add(in_ddl(speller, seam, dumps.iter().copied()));
            if dumps.contains(&field.span.file) {
                origins.changes.add(speller.respell(field.span, false));
            }
            origins.dumps.extend(dumps);
        }
    }
    Ok(origins)
}

pub(super) fn find(version: Version, speller: &Speller, request: &Request) -> Result<Origins, Stop> {
    if speller.names.is_column {
        return of_column(version, speller, request);
    }
    let (fields, mut origins) = (keys(version, request.seam, request.field), Origins::default());
    for field in &fields {
        if let Some(why) = shared_with(version, field.span, &fields) {
            return Err(Stop::Left(field.span, why));
        }
        // An old migration wrote old rows, which the hazards speak of.
        if request.seam.kind() != Kind::Table || !is_history(version.analysis, field.span.file) {
            origins.changes.add([in_place(version, speller, request.seam, field, None)?]);
        }
    }
    match fields.first() {
        Some(field) if origins.changes.iter().next().is_none() => {
            Err(Stop::Refused(format!("only the migration at {} writes this key", speller.sources().place(field.span))))
        }
        _ => Ok(origins),
    }
}
