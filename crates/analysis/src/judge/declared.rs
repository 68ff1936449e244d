//! What `seams.toml` declares about seams: their contracts, which writers must keep to, and their lists of readers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use seamcheck_model::rules::{contract_drift, undeclared_reader, vanished_reader};
use seamcheck_model::{Assumption, Candidate, Estate, Finding, Level, Name, Read, SeamId, Span};

use crate::extract::Extracted;
use crate::link::{Messages, contracts};
use crate::settings::{FILE_NAME, Settings};

/// A drift counts as a broken read: the writer depends on the contract as much as any reader does.
pub(super) fn drifts(extracted: &Extracted, written: &Messages) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (seam, at, contract) in contracts::all(extracted) {
        for (call, shape) in written.get(seam).into_iter().flatten() {
            let mut sent = shape.clone();
            let path = extracted.sources().path(at.file);
            // The contract is then the schema, and says itself which fields have defaults.
            if path.ends_with(".avsc") {
                sent.drop_defaults();
            }
            seamcheck_contracts::as_taken(path, &contract, &mut sent);
            for drift in contract.drifts(&sent, "", (*call, at)) {
                let field = Some(drift.field.clone()).filter(|field| !field.is_empty());
                let fault = contract_drift::fault(seam, &drift);
                candidates.push(Read::new(drift.span, Some(seam.clone()), field, fault.into()).into());
            }
        }
    }
    candidates
}

/// A protobuf message that is sent as JSON may spell `net_grams` as `"netGrams"`. An attribute is never spelled so.
pub(super) fn assume_no_json_names(extracted: &Extracted, candidates: &mut [Candidate]) {
    let sources = extracted.sources();
    for (seam, declared) in &extracted.settings().seams {
        let path = declared.contract.as_ref().map(|(path, _)| path).filter(|path| path.ends_with(".proto"));
        let Some(file) = path.and_then(|path| sources.id(path)) else { continue };
        let names = seamcheck_contracts::json_names(file, sources.text(file));
        for candidate in candidates.iter_mut().filter(|candidate| candidate.read.seam.as_ref() == Some(seam)) {
            let Read { span, field, .. } = &candidate.read;
            let name = field.as_deref().and_then(|field| field.rsplit('.').next());
            let around_start = sources.text(span.file).bytes().skip(span.start.saturating_sub(1) as usize);
            let is_string = around_start.take(2).any(|byte| matches!(byte, b'"' | b'\''));
            if is_string && name.is_some_and(|name| names.contains(name)) {
                candidate.assume(Assumption::KeyIsNoJsonName);
            }
        }
    }
}

/// Compares each list of readers with what was found, both ways, and notes the tables that match no seam.
pub(crate) fn compare_readers(estate: &mut Estate, settings: &Settings) {
    for (id, declared) in &settings.seams {
        let is_meant =
            |seam: &SeamId| seam == id || id.database().is_none() && seam.without_database() == id.to_string();
        let mentions = estate.seams.iter().filter(|(seam, _)| is_meant(seam)).flat_map(|(_, seam)| &seam.mentions);
        let is_drift = |read: &Read| read.fault().is_some_and(|fault| fault.rule == contract_drift::RULE);
        let reads = estate.reads.iter().filter(|read| read.seam.as_ref().is_some_and(is_meant) && !is_drift(read));
        let mut found: BTreeMap<&Name, Span> = BTreeMap::new();
        for span in reads.map(|read| read.span).chain(mentions.copied()) {
            if let Some(component) = estate.component_of(span.file) {
                found.entry(component).or_insert(span);
            }
        }
        let listed = declared.readers.iter().flatten();
        let names: BTreeSet<&Name> = listed.clone().map(|(name, _)| name).collect();
        let others = found.iter().filter(|(name, _)| declared.readers.is_some() && !names.contains(*name));
        let others = others.map(|(name, span)| (*span, undeclared_reader::fault(id, name)));
        let gone = listed.filter(|(name, _)| !found.contains_key(name)).filter_map(|(name, range)| {
            Some((Span::new(estate.sources.id(FILE_NAME)?, range.clone()), vanished_reader::fault(id, name)))
        });
        let findings = others.chain(gone).map(|(span, fault)| Finding {
            level: settings.level(fault.rule),
            span,
            seam: Some(id.clone()),
            field: None,
            fault: Arc::new(fault),
        });
        let findings: Vec<Finding> = findings.filter(|finding| finding.level != Level::Off).collect();
        if found.is_empty() {
            estate.notices.push(format!("seams.toml describes `{id}`, and no reader of it is found"));
        }
        estate.findings.extend(findings);
    }
}
