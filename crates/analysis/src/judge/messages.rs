//! Judges each read of a payload against each of its writers.

use std::collections::{BTreeMap, BTreeSet};

use seamcheck_model::facts::{MessageRead, is_meta_key};
use seamcheck_model::rules::{missing_key, optional_key, silent_miss};
use seamcheck_model::wiring::REQUEST;
use seamcheck_model::{
    Access, Assumption, Candidate, Cause, Doubt, Field, Guard, Key, Kind, Primitive, Reach, Read, Seam, SeamId, Shape,
    Span, Step, Verdict, Writer, spell_path,
};

use super::{Judgement, declared, documents, namesakes, routes};
use crate::extract::Extracted;
use crate::link::naming::ANY_HOST;
use crate::link::{Traffic, UNSAID};

pub(crate) fn judge(
    extracted: &Extracted,
    judgement: &Judgement,
    seams: &mut BTreeMap<SeamId, Seam>,
) -> Vec<Candidate> {
    let traffic = Traffic::new(extracted, judgement);
    let written = traffic.written();
    let mut candidates = declared::drifts(extracted, &written);
    candidates.extend(documents::drifts(&traffic, &written));
    let messages = traffic.delivered(written);
    let mut outside = BTreeSet::new();
    let is_keyed =
        |seam: &SeamId| messages.get(seam).is_some_and(|known| known.iter().any(|(_, shape)| has_keys(shape)));
    for (read, seam) in
        traffic.reads().filter(|(read, seam)| read.usage.is_ok() || !seam.kind().is_often_external() || is_keyed(seam))
    {
        let mut known: Vec<&(Span, Shape)> = messages.get(&seam).into_iter().flatten().collect();
        // A third party's API or a file from elsewhere: the first read of what one call gives stands for them all.
        if known.is_empty()
            && seam.kind().is_often_external()
            && !extracted.covered().contains(&read.route)
            && !outside.insert((read.route, seam.clone()))
        {
            continue;
        }
        // Whether another estate's writers satisfy its own readers is its own business.
        if extracted.is_import(read.span.file) && read.usage == Ok(Access::Required) {
            known.retain(|(call, _)| !extracted.is_import(call.file));
        }
        let respelled = if extracted.key_ignores_case(read.span) { as_written(read, &known) } else { None };
        let read = respelled.as_ref().unwrap_or(read);
        let Some(verdict) = verdict(read, &seam, &known) else { continue };
        let field = if read.usage.is_ok() || !read.path.is_empty() { Some(spell_path(&read.path)) } else { None };
        let access = read.usage.clone().unwrap_or(Access::Required);
        let judged = Read { access, ..Read::new(read.span, Some(seam.clone()), field, verdict) };
        let mut candidate = Candidate::new(judged, Some(read.route));
        if candidate.read.fault().is_some() {
            // A route has callers that no estate shows, so a default is suspect only beside a key that nothing reads.
            let is_read = |key: &Key| {
                traffic
                    .reads()
                    .any(|(other, on)| on == seam && other.path.first() == Some(&Step::Key(key.name.clone())))
            };
            let is_used = |shape: &Shape| matches!(shape, Shape::Record { keys, .. } if keys.iter().all(|key| is_meta_key(&key.name) || is_read(key)));
            if access == Access::Optional
                && seam.name().ends_with(REQUEST)
                && known.iter().all(|(_, shape)| is_used(shape))
            {
                candidate.assume(Assumption::NoOutsideClientSendsIt);
            }
            if seam.kind() == Kind::Http {
                routes::assume_plain_route(&mut candidate, read, &seam, &traffic.names);
            }
            namesakes::assume_same_seam(&mut candidate, &messages);
        }
        candidates.push(candidate);
    }
    declared::assume_no_json_names(extracted, &mut candidates);
    for mut candidate in judgement.frame_reads(extracted).cloned() {
        namesakes::assume_same_seam(&mut candidate, &messages);
        candidates.push(candidate);
    }
    let pulls = extracted.facts().flat_map(|facts| &facts.wiring.pulls);
    let mut read: BTreeSet<SeamId> =
        pulls.map(|pull| seamcheck_model::wiring::xcom(&pull.dag, &pull.task, &pull.key)).collect();
    read.extend(candidates.iter().filter_map(|candidate| candidate.read.seam.clone()));
    // What a task is sent is a seam of its own only if the task reads into it.
    let is_derived = |seam: &SeamId| seam.kind() == Kind::Task || seam.name().contains(ANY_HOST);
    let is_listed = |seam: &SeamId| {
        read.contains(seam) || !is_derived(seam) && (!seam.kind().is_often_external() || is_keyed(seam))
    };
    for (seam, known) in messages.iter().filter(|(seam, _)| is_listed(seam)) {
        seams.entry(seam.clone()).or_default().writers.extend(known.iter().map(|(call, shape)| writer(*call, shape)));
    }
    candidates
}

/// A read that matches a key whatever its case, with each key spelled as some writer has it.
fn as_written(read: &MessageRead, messages: &[&(Span, Shape)]) -> Option<MessageRead> {
    let mut path = read.path.clone();
    for end in 0..path.len() {
        let (Step::Key(name), mut found) = (&path[end], Vec::new()) else { continue };
        messages.iter().for_each(|(_, message)| walk(message, &path[..=end], &mut found));
        let others = found.iter().flat_map(|one| if let Found::Lacking(_, keys) = one { *keys } else { &[] });
        let is_exact = found.iter().any(|one| matches!(one, Found::Key(_)));
        if let Some(key) = others.into_iter().find(|key| !is_exact && key.name.eq_ignore_ascii_case(name)) {
            path[end] = Step::Key(key.name.clone());
        }
    }
    (path != read.path).then(|| MessageRead { path, ..read.clone() })
}

/// What the mutants of payloads are planned from.
pub(crate) struct Supply {
    /// For each read, the writers whose messages can get to it, by their index in [`Seam::writers`].
    pub suppliers: BTreeMap<(Span, SeamId), BTreeSet<usize>>,
    /// The routes on which no fault is certain.
    pub doubted: BTreeSet<SeamId>,
}

pub(crate) fn supply(extracted: &Extracted, judgement: &Judgement) -> Supply {
    let traffic = Traffic::new(extracted, judgement);
    let messages = traffic.delivered(traffic.written());
    let mut suppliers: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
    for (read, seam) in traffic.reads() {
        let is_foreign = |call: &Span| {
            extracted.is_import(read.span.file) && extracted.is_import(call.file) && read.usage == Ok(Access::Required)
        };
        let known = messages.get(&seam).into_iter().flatten().enumerate();
        let reaching = known.filter(|(_, (call, message))| reach(read, message) != Reach::No && !is_foreign(call));
        suppliers.entry((read.span, seam)).or_default().extend(reaching.map(|(index, _)| index));
    }
    for Candidate { read, .. } in judgement.frame_reads(extracted) {
        if let Some((seam, known)) = read.seam.as_ref().and_then(|seam| messages.get_key_value(seam)) {
            suppliers.entry((read.span, seam.clone())).or_default().extend(0..known.len());
        }
    }
    let is_doubted = |seam: &&SeamId| seam.kind() == Kind::Http && traffic.names.doubt(seam).is_some();
    Supply { suppliers, doubted: messages.keys().filter(is_doubted).cloned().collect() }
}

fn reach(read: &MessageRead, message: &Shape) -> Reach {
    Reach::past(&read.tests, message)
}

pub(crate) fn writer(call: Span, shape: &Shape) -> Writer {
    fn fields(shape: &Shape, path: &[Step], out: &mut Vec<Field>) {
        match shape {
            Shape::Record { keys, .. } => {
                for key in keys.iter().filter(|key| !is_meta_key(&key.name) && !key.absent) {
                    let path = [path, &[Step::Key(key.name.clone())]].concat();
                    out.push(Field {
                        name: spell_path(&path),
                        span: key.span,
                        listing: key.listing,
                        inputs: key.inputs.clone(),
                    });
                    fields(&key.value, &path, out);
                }
            }
            Shape::List(item) => fields(item, &[path, &[Step::Item]].concat(), out),
            Shape::Either(shapes) => {
                for shape in shapes {
                    fields(shape, path, out);
                }
            }
            _ => {}
        }
    }
    let built = if let Shape::Record { span, .. } = shape { *span } else { call };
    let mut writer = Writer { span: call, built, fields: Vec::new(), open: None };
    fields(shape, &[], &mut writer.fields);
    if let Shape::Record { open: Some(doubt), .. } | Shape::Unknown(doubt) = shape {
        writer.open = Some(doubt.clone());
    }
    writer
}

/// What one message has at the end of a path.
pub(crate) enum Found<'s> {
    Key(&'s Key),
    /// The record that lacks it, and the keys that it has.
    Lacking(Span, &'s [Key]),
    /// The same, for a key that the writer adds on another branch.
    Elsewhere(&'s Key, Span, &'s [Key]),
    Unknown(&'s Doubt),
}

/// Finds nothing where an earlier step fails: that step is a read of its own.
pub(crate) fn walk<'s>(shape: &'s Shape, path: &[Step], found: &mut Vec<Found<'s>>) {
    match (shape, path) {
        (Shape::Either(shapes), _) => {
            for shape in shapes {
                walk(shape, path, found);
            }
        }
        (Shape::Unknown(doubt), _) => found.push(Found::Unknown(doubt)),
        // It may be JSON in a string.
        (Shape::Scalar(_, Primitive::Text), [Step::Key(_), ..]) => walk(&UNSAID, path, found),
        (Shape::List(item), [Step::Item, rest @ ..]) => walk(item, rest, found),
        (Shape::Record { span, keys, open, .. }, [Step::Key(name), rest @ ..]) => {
            match (keys.iter().find(|key| key.name == *name), open) {
                (Some(key), None) if key.absent && rest.is_empty() => found.push(Found::Elsewhere(key, *span, keys)),
                (Some(key), _) if rest.is_empty() => found.push(Found::Key(key)),
                (Some(key), _) if key.absent => {}
                (Some(key), _) => walk(&key.value, rest, found),
                (None, Some(doubt)) => found.push(Found::Unknown(doubt)),
                (None, None) if rest.is_empty() => found.push(Found::Lacking(*span, keys)),
                (None, None) => {}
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
pub(crate) fn verdict(read: &MessageRead, seam: &SeamId, messages: &[&(Span, Shape)]) -> Option<Verdict> {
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
            return if matters { Some(Verdict::Unknown(doubt.clone())) } else { None };
        }
    };
    let field = spell_path(path);
    if messages.is_empty() {
        return unknown(Cause::External, format!("nothing here writes to `{seam}`"));
    }
    if access != Access::Guarded {
        found.retain(|(reach, _)| *reach != Reach::No);
    }
    // A key that some of the messages which get here have is optional, and one that none has is missing.
    let is_optional = access != Access::Required || found.iter().any(|(_, found)| matches!(found, Found::Key(_)));
    for (_, found) in &mut found {
        if let Found::Elsewhere(key, span, keys) = *found {
            *found = if is_optional { Found::Key(key) } else { Found::Lacking(span, keys) };
        }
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
            .filter(|key| !key.absent)
            .map(|key| key.name.as_str())
            .filter(|name| !is_meta_key(name))
            .collect();
        let mut spans: Vec<Span> = lacking.iter().map(|(_, span, _)| *span).collect();
        spans.dedup();
        missing_key::fault(&field, seam, &spans, holds.is_some(), &names)
    };
    // Whichever message gets here lacks it. But a reader that asks about keys may be waiting for another shape.
    let is_in_none = holds.is_none() && doubt.is_none() && !read.tests.iter().any(Guard::probes);
    let surely_lacking: Vec<_> = lacking.iter().filter(|(reach, ..)| *reach == Reach::Yes || is_in_none).collect();
    let undecided = || {
        let why = format!("some messages lack `{field}`, and whether they get past the reader's tests cannot be told");
        unknown(Cause::Conditional, why)
    };
    match access {
        _ if found.is_empty() => {
            unknown(Cause::Conditional, format!("no message that is written to `{seam}` is known to reach this read"))
        }
        Access::Guarded => holds
            .or(doubt)
            .or_else(|| unknown(Cause::Conditional, format!("no writer sends `{field}`, but the read is guarded"))),
        Access::Optional => holds.clone().or(doubt.clone()).or_else(|| {
            if surely_lacking.is_empty() {
                undecided()
            } else {
                Some(silent_miss::fault(missing(&surely_lacking)).into())
            }
        }),
        _ if !surely_lacking.is_empty() => Some(missing(&surely_lacking).into()),
        _ => match keys().filter(|(_, key)| !key.always).max_by_key(|(reach, _)| *reach) {
            Some((Reach::Yes, key)) => Some(optional_key::fault(&field, seam, key.span).into()),
            sometimes if sometimes.is_some() || !lacking.is_empty() => undecided(),
            _ => doubt.or(holds),
        },
    }
}
