//! Shows how far long work has come, if someone is there to see it.

use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressStyle};

/// The bar is wiped when this is dropped.
pub struct Progress(Option<ProgressBar>);

impl Progress {
    /// As in `proving ████░░░░ 12/40 mutants`.
    pub fn new(doing: &str, things: &str) -> Progress {
        if !std::io::stderr().is_terminal() {
            return Progress(None);
        }
        let template = format!("{doing} {{wide_bar}} {{pos}}/{{len}} {things}");
        let style = ProgressStyle::with_template(&template).expect("a valid template");
        Progress(Some(ProgressBar::no_length().with_style(style)))
    }

    pub fn set(&self, done: usize, all: usize) {
        if let Some(bar) = &self.0 {
            bar.set_length(all as u64);
            bar.set_position(done as u64);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.0 {
            bar.finish_and_clear();
        }
    }
}
