//! The mutants of what is read by its name and not by its keys: a task's signature, and an XCom's key.

use std::collections::BTreeSet;

use seamcheck_model::wiring::RETURN_VALUE;
use seamcheck_model::{Kind, Language, Read, SeamId, Span, Verdict};

use super::baseline::Baseline;
use super::edits;
use super::plan::Plan;

/// The writer of these pairs, which is none of the seam's messages.
const DEFINITION: usize = usize::MAX;

pub(super) fn plan<'e>(baseline: &Baseline<'e>, seam: &SeamId) -> Option<Plan<'e>> {
    let sources = &baseline.estate.sources;
    let expected: Vec<&Read> = baseline.by_seam[seam]
        .iter()
        .copied()
        .filter(|read| read.holds() && baseline.suppliers(read).is_empty())
        .collect();
    let first = expected.first()?;
    let (field, new_field, change, edit, named): (_, _, _, _, Span) = match (seam.kind(), &first.verdict) {
        // A rename would not break a call by position. One more parameter breaks both kinds.
        (Kind::Task, _) => {
            let (at, (new, _)) =
                (baseline.estate.seams[seam].writers.first()?.fields.first()?.span, baseline.fresh(seam, "added"));
            let is_python = Language::of(sources.path(at.file)) == Some(Language::Python);
            let text =
                if is_python { format!("{new}, ") } else { format!("\"{new}\", \"required\": true}}, {{\"name\": ") };
            let edit = edits::insert(sources, at.file, at.start, text);
            (None, new.clone(), format!("add a required parameter `{new}`"), Some(edit), at)
        }
        (Kind::Xcom, Verdict::Holds(named)) => {
            let key = first.field.clone().filter(|key| key != RETURN_VALUE)?;
            let (new, suffix) = baseline.fresh(seam, &key);
            // The seam of a task's id has the id as its one field, in the place where it is given.
            let is_id = baseline.estate.seams[seam]
                .writers
                .iter()
                .any(|writer| matches!(&writer.fields[..], [only] if only.name == key && only.span == writer.span));
            if is_id {
                let edit = edits::lengthen(sources, *named, key.rsplit('.').next()?, &suffix)?;
                (Some(key.clone()), new.clone(), format!("give the task `{key}` the id `{new}`"), Some(edit), *named)
            } else {
                let edit = edits::lengthen(sources, *named, &key, &suffix);
                (Some(key.clone()), new.clone(), format!("push `{key}` as `{new}`"), edit, *named)
            }
        }
        _ => return None,
    };
    let arguments = SeamId::new(seam.kind(), &format!("{}{}", seam.name(), seamcheck_model::wiring::ARGUMENTS), None);
    let plan = Plan {
        seam: seam.clone(),
        // An XCom under another key is another seam.
        arrives_in: Vec::from_iter(field.is_none().then(|| (seam.clone(), 0))),
        field,
        new_field,
        change,
        ways: vec![Vec::from_iter(edit)],
        covers: expected.iter().map(|read| (baseline.component(read.span).clone(), DEFINITION)).collect(),
        expected,
        family: BTreeSet::from([seam.clone(), arguments]),
        ripples: true,
        claims: Vec::new(),
        named_elsewhere: Vec::new(),
        batch: None,
    };
    Some(baseline.tie(plan, [named]))
}
