//! Judges each read of a payload against each of its writers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;
use seamcheck_model::facts::{MessageRead, Route, TOPIC_KEY};
use seamcheck_model::rules::{missing_key, optional_key, silent_miss};
use seamcheck_model::{
    Access, Cause, Doubt, Field, Key, Reach, Read, Seam, SeamId, Shape, Span, Step, Verdict, Writer, spell_path,
};

use crate::Analysis;
use crate::merge::Candidate;
use crate::tables::Judged;
use crate::unit::Unit;

/// Each topic's messages: one for each writer and each branch of it, with the call that sends it.
type Messages = BTreeMap<SeamId, Vec<(Span, Shape)>>;

fn units(analysis: &Analysis) -> impl Iterator<Item = (&Arc<Unit>, &Arc<Judged>)> {
    analysis.sources.iter().filter_map(|(file, _)| Some((analysis.units.get(&file)?, analysis.judged.get(&file)?)))
}

fn topic_key(seam: &SeamId, span: Span) -> Key {
    Key::new(TOPIC_KEY, span, Shape::Scalar(Some(seam.name().into())))
}

fn messages(analysis: &Analysis, covered: &FxHashSet<Route>) -> Messages {
    let mut messages = Messages::new();
    for (unit, judged) in units(analysis) {
        for send in unit.facts.sends.iter().filter(|send| !covered.contains(&send.route)) {
            let known = messages.entry(send.seam.clone()).or_default();
            for message in branches(with_rows(&send.shape, judged)).into_iter().map(|shape| (send.span, shape)) {
                if !known.contains(&message) {
                    known.push(message);
                }
            }
        }
    }
    // A statement that does not parse may be a writer of any topic that it names.
    for span in analysis.parsed.values().flat_map(|parsed| &parsed.module).flat_map(|module| &module.unreadable) {
        let text = &analysis.sources.text(span.file)[span.range()];
        for (_, known) in
            messages.iter_mut().filter(|(seam, _)| text.split(['"', '\'']).any(|string| string == seam.name()))
        {
            known.push((
                *span,
                Shape::Unknown(Doubt::new(Cause::Open, "a statement that names the topic does not parse").at(*span)),
            ));
        }
    }
    for (seam, known) in &mut messages {
        for (call, shape) in known {
            if let Shape::Record { keys, .. } = shape {
                keys.push(topic_key(seam, *call));
            }
        }
    }
    messages
}

/// Each read of a payload, once for each topic that it may be of.
fn reads(analysis: &Analysis) -> impl Iterator<Item = (&MessageRead, &SeamId)> {
    let reads = units(analysis).flat_map(|(unit, _)| &unit.facts.message_reads);
    reads
        .filter(|read| read.path.first() != Some(&Step::Key(TOPIC_KEY.into())))
        .flat_map(|read| read.seams.iter().filter(|seam| is_on_topic(read, seam)).map(move |seam| (read, seam)))
}

pub(crate) fn judge(
    analysis: &Analysis,
    covered: &FxHashSet<Route>,
    seams: &mut BTreeMap<SeamId, Seam>,
) -> Vec<Candidate> {
    let messages = messages(analysis, covered);
    for (seam, known) in &messages {
        seams.entry(seam.clone()).or_default().writers.extend(known.iter().map(|(call, shape)| writer(*call, shape)));
    }
    let candidate = |(read, seam): (&MessageRead, &SeamId)| {
        let verdict = verdict(read, seam, messages.get(seam).map_or(&[], Vec::as_slice))?;
        let field = (read.usage.is_ok() || !read.path.is_empty()).then(|| spell_path(&read.path));
        let access = read.usage.clone().unwrap_or(Access::Required);
        Some(Candidate {
            read: Read { access, ..Read::new(read.span, Some(seam.clone()), field, verdict) },
            certain: true,
            route: Some(read.route),
        })
    };
    reads(analysis).filter_map(candidate).collect()
}

/// For each read of a payload, the writers whose messages can get to it, by their index in [`Seam::writers`].
pub(crate) fn suppliers(analysis: &Analysis) -> BTreeMap<(Span, SeamId), BTreeSet<usize>> {
    let messages = messages(analysis, &crate::unit::covered(analysis));
    let mut suppliers: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for (read, seam) in reads(analysis) {
        let known = messages.get(seam).into_iter().flatten().enumerate();
        let reaching = known.filter(|(_, (_, message))| reach(read, message) != Reach::No);
        suppliers.entry((read.span, seam.clone())).or_default().extend(reaching.map(|(index, _)| index));
    }
    suppliers
}

fn reach(read: &MessageRead, message: &Shape) -> Reach {
    read.tests.iter().map(|test| test.admits(message)).min().unwrap_or(Reach::Yes)
}

/// Whether the reader's tests of the topic let this one's messages through, whoever writes them.
fn is_on_topic(read: &MessageRead, seam: &SeamId) -> bool {
    let any = Shape::Record {
        span: read.span,
        keys: vec![topic_key(seam, read.span)],
        open: Some(Doubt::new(Cause::Open, "")),
        row: None,
        removed: Vec::new(),
    };
    reach(read, &any) != Reach::No
}

fn branches(shape: Shape) -> Vec<Shape> {
    match shape {
        Shape::Either(shapes) => shapes.into_iter().flat_map(branches).collect(),
        shape => vec![shape],
    }
}

/// Gives each record that began as a row the columns of its query.
fn with_rows(shape: &Shape, judged: &Judged) -> Shape {
    match shape {
        Shape::Either(shapes) => Shape::Either(shapes.iter().map(|shape| with_rows(shape, judged)).collect()),
        Shape::List(item) => Shape::List(Box::new(with_rows(item, judged))),
        Shape::Record { span, keys, open, row, removed } => {
            let mut keys: Vec<Key> =
                keys.iter().map(|key| Key { value: with_rows(&key.value, judged), ..key.clone() }).collect();
            let mut open = open.clone();
            match row.map(|query| judged.outputs.get(&query)) {
                Some(Some(columns)) => {
                    for column in
                        columns.list.iter().filter(|column| column.doubt.is_none() && !removed.contains(&column.name))
                    {
                        let value = Shape::Unknown(Doubt::new(Cause::Open, "what the column holds is not known"));
                        match keys.iter_mut().find(|key| key.name == column.name) {
                            Some(own) => own.always = true,
                            None => keys.push(Key {
                                listing: column.listing,
                                ..Key::new(column.name.clone(), column.span, value)
                            }),
                        }
                    }
                    let doubt = columns
                        .open
                        .as_ref()
                        .map(|open| &open.doubt)
                        .or_else(|| columns.list.iter().find_map(|column| column.doubt.as_ref()));
                    open = open.or(doubt.map(|doubt| Doubt { cause: Cause::Open, ..doubt.clone() }));
                }
                Some(None) => {
                    open = Some(Doubt::new(Cause::Open, "the writer sends a row whose columns are not known").at(*span))
                }
                None => {}
            }
            Shape::Record { span: *span, keys, open, row: None, removed: Vec::new() }
        }
        other => other.clone(),
    }
}

fn writer(call: Span, shape: &Shape) -> Writer {
    fn fields(shape: &Shape, path: &[Step], out: &mut Vec<Field>) {
        match shape {
            Shape::Record { keys, .. } => keys.iter().filter(|key| key.name != TOPIC_KEY).for_each(|key| {
                let path = [path, &[Step::Key(key.name.clone())]].concat();
                out.push(Field { name: spell_path(&path), span: key.span, listing: key.listing });
                fields(&key.value, &path, out);
            }),
            Shape::List(item) => fields(item, &[path, &[Step::Item]].concat(), out),
            Shape::Either(shapes) => shapes.iter().for_each(|shape| fields(shape, path, out)),
            _ => {}
        }
    }
    let mut writer = Writer { span: call, fields: Vec::new(), open: None };
    fields(shape, &[], &mut writer.fields);
    if let Shape::Record { open: Some(doubt), .. } | Shape::Unknown(doubt) = shape {
        writer.open = Some(doubt.clone());
    }
    writer
}

/// What one message has at the end of a path.
enum Found<'s> {
    Key(&'s Key),
    /// The record that lacks it, and the keys that it has.
    Lacking(Span, &'s [Key]),
    Unknown(&'s Doubt),
}

/// Finds nothing where an earlier step fails: that step is a read of its own.
fn walk<'s>(shape: &'s Shape, path: &[Step], found: &mut Vec<Found<'s>>) {
    match (shape, path) {
        (Shape::Either(shapes), _) => shapes.iter().for_each(|shape| walk(shape, path, found)),
        (Shape::Unknown(doubt), _) => found.push(Found::Unknown(doubt)),
        (Shape::List(item), [Step::Item, rest @ ..]) => walk(item, rest, found),
        (Shape::Record { span, keys, open, .. }, [Step::Key(name), rest @ ..]) => {
            match (keys.iter().find(|key| key.name == *name), open) {
                (Some(key), _) if rest.is_empty() => found.push(Found::Key(key)),
                (Some(key), _) => walk(&key.value, rest, found),
                (None, Some(doubt)) => found.push(Found::Unknown(doubt)),
                (None, None) => found.extend(rest.is_empty().then_some(Found::Lacking(*span, keys))),
            }
        }
        _ => {}
    }
}

fn has_keys(shape: &Shape) -> bool {
    match shape {
        Shape::Record { .. } => true,
        Shape::List(item) => has_keys(item),
        Shape::Either(shapes) => shapes.iter().any(has_keys),
        _ => false,
    }
}

/// `None` where there is nothing to say: a field that escapes has no keys of its own to read.
fn verdict(read: &MessageRead, seam: &SeamId, messages: &[(Span, Shape)]) -> Option<Verdict> {
    let unknown = |cause: Cause, detail: String| Some(Verdict::Unknown(Doubt::new(cause, detail)));
    let path = &read.path[..read.path.iter().rposition(|step| *step != Step::Item).map_or(0, |last| last + 1)];
    let mut found: Vec<(Reach, Found)> = Vec::new();
    for (_, message) in messages {
        let reach = reach(read, message);
        let mut here = Vec::new();
        walk(message, path, &mut here);
        found.extend(here.into_iter().map(|here| (reach, here)));
    }
    let access = match &read.usage {
        Ok(access) => *access,
        Err(doubt) => {
            let matters = path.is_empty()
                || found.iter().any(|(reach, found)| {
                    *reach != Reach::No && matches!(found, Found::Key(key) if has_keys(&key.value))
                });
            return matters.then(|| Verdict::Unknown(doubt.clone()));
        }
    };
    let field = spell_path(path);
    if messages.is_empty() {
        return unknown(Cause::External, format!("nothing here writes to `{seam}`"));
    }
    if access != Access::Guarded {
        found.retain(|(reach, _)| *reach != Reach::No);
    }
    let keys = || {
        found.iter().filter_map(|(reach, found)| if let Found::Key(key) = found { Some((*reach, *key)) } else { None })
    };
    let lacking: Vec<(Reach, Span, &[Key])> = found
        .iter()
        .filter_map(
            |(reach, found)| if let Found::Lacking(span, keys) = found { Some((*reach, *span, *keys)) } else { None },
        )
        .collect();
    let doubt = found.iter().find_map(|(_, found)| {
        if let Found::Unknown(doubt) = found { Some(Verdict::Unknown((*doubt).clone())) } else { None }
    });
    let holds = keys().next().map(|(_, key)| Verdict::Holds(key.span));
    let missing = |lacking: &[&(Reach, Span, &[Key])]| {
        let names: Vec<&str> = lacking
            .iter()
            .take(1)
            .flat_map(|(.., keys)| *keys)
            .map(|key| key.name.as_str())
            .filter(|name| *name != TOPIC_KEY)
            .collect();
        let mut spans: Vec<Span> = lacking.iter().map(|(_, span, _)| *span).collect();
        spans.dedup();
        missing_key::fault(&field, seam, &spans, holds.is_some(), &names)
    };
    let surely_lacking: Vec<_> =
        lacking.iter().filter(|(reach, ..)| *reach == Reach::Yes || holds.is_none() && doubt.is_none()).collect();
    match access {
        _ if found.is_empty() => {
            unknown(Cause::Conditional, format!("no message that is written to `{seam}` is known to reach this read"))
        }
        Access::Guarded => holds
            .or(doubt)
            .or_else(|| unknown(Cause::Conditional, format!("no writer sends `{field}`, but the read is guarded"))),
        Access::Optional => {
            holds.clone().or(doubt.clone()).or_else(|| Some(silent_miss::fault(missing(&surely_lacking)).into()))
        }
        _ if !surely_lacking.is_empty() => Some(missing(&surely_lacking).into()),
        _ => match keys().filter(|(_, key)| !key.always).max_by_key(|(reach, _)| *reach) {
            Some((Reach::Yes, key)) => Some(optional_key::fault(&field, seam, key.span).into()),
            sometimes if sometimes.is_some() || !lacking.is_empty() => unknown(
                Cause::Conditional,
                format!("some messages lack `{field}`, and whether they get past the reader's tests cannot be told"),
            ),
            _ => doubt.or(holds),
        },
    }
}
