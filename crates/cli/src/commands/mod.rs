//! One file for each command. Each gives its exit status, or the reason why the run cannot be trusted.

pub mod check;
pub mod diff;
pub mod explain;
pub mod export;
pub mod gate;
pub mod graph;
pub mod impact;
pub mod init;
pub mod prove;
pub mod ratchet;
pub mod record;
pub mod rename;
pub mod report;
pub mod snapshot;
pub mod status;
pub mod waive;

use seamcheck_model::nearest;

use crate::Failure;

/// A misspelt filter must not look like a team with nothing to do.
fn require<'n>(given: Option<&str>, what: &str, names: impl Iterator<Item = &'n str> + Clone) -> Result<(), Failure> {
    let Some(given) = given.filter(|given| names.clone().all(|name| name != *given)) else { return Ok(()) };
    let near = nearest(given, names).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Err(Failure::new(format!("this estate has no {what} `{given}`{near}")))
}
