//! Tells when a reader and a writer of a payload agree on a name, and yet may not mean the same thing.

use seamcheck_model::{Access, Assumption, Candidate, Kind};

use crate::link::Messages;
use crate::link::naming::{ANY_HOST, is_telling};

/// The names that unrelated programs give to unrelated files.
const COMMON_FILES: [&str; 20] = [
    "cache",
    "conf",
    "config",
    "credentials",
    "data",
    "file",
    "index",
    "input",
    "manifest",
    "metadata",
    "out",
    "output",
    "package",
    "report",
    "result",
    "results",
    "settings",
    "state",
    "temp",
    "tmp",
];

/// The segments of a path, beside `api` and a version, from which on two services are unlikely to share it by chance.
const TELLING_SEGMENTS: usize = 3;

fn is_distinct(route: &str) -> bool {
    route.split('/').skip(1).filter(|segment| is_telling(segment)).count() >= TELLING_SEGMENTS
}

/// Adds to a fault what it takes for granted about the writers that it was held against.
pub(super) fn assume_same_seam(candidate: &mut Candidate, messages: &Messages) {
    let read = &candidate.read;
    let Some((seam, own)) = read.seam.as_ref().and_then(|seam| messages.get_key_value(seam)) else { return };
    let is_declared = || own.iter().all(|(call, _)| call.start == call.end);
    if read.fault().is_none() || is_declared() {
        return;
    }
    let name = seam.name();
    let is_scratch = || name.starts_with("tmp/") || COMMON_FILES.contains(&name.split('.').next().unwrap_or(""));
    let is_scattered = || own.iter().any(|(call, _)| call.file != own[0].0.file);
    let assumption = match seam.kind() {
        Kind::File if name.starts_with("{}/") => Assumption::SameFolder,
        Kind::File if is_scratch() && own.iter().any(|(call, _)| call.file != read.span.file) => Assumption::SameFile,
        // A route that passes a request on to another service often has that service's path.
        Kind::Http
            if name.contains(ANY_HOST)
                && (!is_distinct(name) || own.iter().any(|(call, _)| call.file == read.span.file)) =>
        {
            Assumption::SameHost
        }
        Kind::Asset if is_scattered() => Assumption::SameAsset,
        Kind::Xcom if name.split('.').next().is_some_and(|dag| dag.contains("{}")) && is_scattered() => {
            Assumption::SameDag
        }
        // A hole in a route is a parameter, and only the route that fits best answers.
        Kind::Http if !name.ends_with(seamcheck_model::wiring::REQUEST) => return,
        _ if read.access == Access::Optional && messages.keys().any(|other| other != seam && other.could_be(seam)) => {
            Assumption::NoUnnamedWriterSendsIt
        }
        _ => return,
    };
    candidate.assume(assumption);
}
