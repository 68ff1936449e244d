//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

/// Finds the readers that a change to a table or a payload breaks, from source alone.
#[derive(Parser)]
#[command(name = "seamcheck", version, after_help = EXIT_STATUS)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub check: Check,

    /// The estate's root [default: the nearest folder with a seams.toml, else the git repository, else here]
    #[arg(long, global = true, value_name = "DIR")]
    pub root: Option<PathBuf>,

    /// When to use colour; `auto` is on a terminal, unless NO_COLOR is set
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: Color,
}

const EXIT_STATUS: &str = "Exit status: 0 no error-level finding; 1 at least one; 2 the run cannot be trusted.";

#[derive(Subcommand)]
pub enum Command {
    /// Check every read (the default)
    #[command(after_help = EXIT_STATUS)]
    Check(Check),
    /// Write a commented seams.toml from what was found
    Init {
        /// Replace an existing seams.toml
        #[arg(long)]
        force: bool,
    },
    /// Say what was concluded, and why
    Explain {
        /// A seam (table:public.orders, or just orders), a place (billing/totals.py:14), a file or a rule
        target: String,
    },
}

#[derive(Args)]
pub struct Check {
    /// The output format [default: text]
    #[arg(long)]
    pub format: Option<Format>,

    /// Add every read to the JSON
    #[arg(long)]
    pub reads: bool,

    /// List every unknown read in the text, with its reason
    #[arg(long)]
    pub unknown: bool,
}

impl Check {
    /// These options, with those given before the subcommand.
    pub fn or(self, earlier: &Check) -> Check {
        Check {
            format: self.format.or(earlier.format),
            reads: self.reads || earlier.reads,
            unknown: self.unknown || earlier.unknown,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Color {
    Auto,
    Always,
    Never,
}
