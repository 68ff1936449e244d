//! Holds routes to their own OpenAPI documents, and clients' requests to the documents of services outside.

use std::collections::BTreeMap;

use seamcheck_model::contract::Type;
use seamcheck_model::facts::STATUS_KEY;
use seamcheck_model::rules::contract_drift;
use seamcheck_model::wiring::REQUEST;
use seamcheck_model::{Candidate, Kind, Read, SeamId, Shape, Span};

use crate::link::{Messages, Traffic};

pub(super) fn drifts(traffic: &Traffic, written: &Messages) -> Vec<Candidate> {
    let (documents, mut known, mut candidates) = (&traffic.documents, BTreeMap::new(), Vec::new());
    let mut hold = |seam: &SeamId, body: &Type, (call, sent): &(Span, Shape), at: Span| {
        for drift in body.drifts(sent, "", (*call, at)) {
            let field = Some(drift.field.clone()).filter(|field| !field.is_empty());
            let read = Read::new(drift.span, Some(seam.clone()), field, contract_drift::fault(seam, &drift).into());
            let mut candidate = Candidate::from(read);
            if let Some(assumption) = traffic.names.doubt(seam) {
                candidate.assume(assumption);
            }
            candidates.push(candidate);
        }
    };
    for (seam, described) in &documents.own {
        // Of several documents, some may be for other versions.
        let ([(document, operation)], Some(messages)) = (&described[..], written.get(seam)) else { continue };
        let responses = documents.bodies(&mut known, *document).responses(operation);
        for message in messages {
            if let Some(body) = for_status(&responses, &message.1) {
                hold(seam, body, message, operation.span);
            }
        }
    }
    for (route, described) in &documents.others {
        let seam = SeamId::new(Kind::Http, &format!("{}{REQUEST}", route.name()), None);
        let ([(document, operation)], Some(messages)) = (&described[..], written.get(&seam)) else { continue };
        let body = documents.bodies(&mut known, *document).request(operation);
        messages.iter().for_each(|message| hold(&seam, &body, message, operation.span));
    }
    candidates
}

/// The body that a document gives for a response's status. A list does not keep its status, and is a success.
fn for_status<'r>(responses: &'r [(&str, Type)], sent: &Shape) -> Option<&'r Type> {
    let with = |wanted: &str| responses.iter().find(|(own, _)| own.eq_ignore_ascii_case(wanted)).map(|(_, body)| body);
    match sent {
        Shape::Record { keys, .. } => match &keys.iter().find(|key| key.name == STATUS_KEY)?.value {
            Shape::Scalar(Some(status), _) => with(status).or_else(|| with(&format!("{}XX", status.get(..1)?))),
            _ => None,
        },
        Shape::List(_) if responses.iter().filter(|(status, _)| status.starts_with('2')).count() == 1 => with("200"),
        _ => None,
    }
}
