//! What users see: diagnostics, the summary, JSON and explanations. Knows no parser.
//!
//! Text comes with ANSI styles, and whoever prints it strips them where they are not wanted.

mod explain;
mod json;
mod snippet;
mod text;

pub use explain::{explain, explain_rule};
pub use json::json;
pub use snippet::error_in_file;
pub use text::text;

/// Makes the estate's text safe for a terminal, where a control character could move the cursor or forge a line.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    seamcheck_model::Hole::show(text).chars().map(|c| if is_unsafe(c) { '\u{fffd}' } else { c }).collect()
}
