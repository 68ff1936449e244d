//! Dashboards, as the queries that they run. Does no IO, and parses no SQL.
//!
//! Each piece of a query keeps the place that it was written in, so a column is reported where the dashboard names it.

pub mod grafana;
pub mod lookml;

use seamcheck_model::{Cause, Doubt, Problem, Span, Text};

/// What one file runs.
#[derive(Default)]
#[non_exhaustive]
pub struct Queries {
    /// Each in all the ways that its template turns out.
    pub queries: Vec<Vec<Text>>,
    /// What may read columns, and is not followed.
    pub gaps: Vec<(Span, Doubt)>,
    pub problems: Vec<Problem>,
}

impl Queries {
    fn gap(&mut self, at: Span, cause: Cause, why: impl Into<String>) {
        self.gaps.push((at, Doubt::new(cause, why.into())));
    }

    /// For a file that cannot be parsed.
    fn unreadable(problem: Problem) -> Queries {
        let mut queries = Queries::default();
        queries.gap(problem.span, Cause::BlindSpot, problem.message.clone());
        queries.problems.push(problem);
        queries
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The length of the word that a text starts with.
fn word_length(text: &str) -> usize {
    text.find(|c| !is_in_word(c)).unwrap_or(text.len())
}
