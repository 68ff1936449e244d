//! What users see: diagnostics, the summary, JSON and explanations. Knows no parser.
//!
//! Text comes with ANSI styles, and whoever prints it strips them where they are not wanted.
//!
//! A function whose name ends in `_with` also shows the findings' [`Grounds`](seamcheck_model::Grounds). One whose
//! name ends in `_with_leads` shows the [`Leads`](seamcheck_model::Leads) of a search as well.

mod causes;
mod ci;
mod diff;
mod explain;
mod gates;
mod graph;
mod hover;
mod html;
mod impact;
mod json;
mod ladder;
mod leads;
mod proofs;
mod ratchet;
mod snippet;
mod status;
mod steps;
mod text;
mod unknown;

use seamcheck_ledger::{Known, Standing};
use seamcheck_model::{Estate, Finding, Level};

pub use ci::Annotations;
pub use diff::Review;
pub use explain::{explain, explain_rule, explain_with, explain_with_leads, names_seam};
pub use gates::{said, ticked};
pub use graph::Drawing;
pub use hover::{hover, hover_on_seam};
pub use html::{Commit, Detail, Page, Point, Since};
pub use impact::{Reach, impact, impact_json, impact_json_with_leads, impact_with_leads, unread, unread_json};
pub use json::{json, json_with};
pub use proofs::{proofs, proofs_json};
pub use ratchet::{Ratchet, loss};
pub use snippet::error_in_file;
pub use status::{Status, status, status_json, status_json_with_leads, status_with_leads};
pub use text::{text, text_with};

const RED: &str = "\x1b[1;31m";
const GREEN: &str = "\x1b[1;32m";
const YELLOW: &str = "\x1b[1;33m";
const BOLD: &str = "\x1b[1m";
const PLAIN: &str = "\x1b[0m";

/// A check's result, and how much of it to show.
#[derive(Clone, Copy)]
pub struct Check<'c> {
    pub estate: &'c Estate,
    pub known: &'c Known,
    /// List the findings that the ledger knows of, and the waived ones.
    pub all: bool,
}

impl<'c> Check<'c> {
    fn listed(self) -> impl Iterator<Item = (&'c Finding, Standing)> {
        let findings = self.estate.findings.iter().map(move |finding| (finding, self.known.standing(finding)));
        findings.filter(move |(_, standing)| self.all || *standing == Standing::New)
    }

    fn count(self, standing: Standing) -> usize {
        self.estate.findings.iter().filter(|finding| self.known.standing(finding) == standing).count()
    }

    /// The findings of a level that are neither known nor waived.
    pub fn new_findings(self, level: Level) -> usize {
        self.listed().filter(|(finding, standing)| finding.level == level && *standing == Standing::New).count()
    }
}

/// Makes the estate's text safe for a terminal, where a control character could move the cursor or forge a line.
pub fn printable(text: &str) -> String {
    // seamcheck: guard control-characters
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    seamcheck_model::Hole::show(text).chars().map(|c| if is_unsafe(c) { '\u{fffd}' } else { c }).collect()
}

/// A path as a part of a URL.
fn url_path(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    path.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}
