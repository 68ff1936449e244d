//! The command line.

use std::path::PathBuf;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use seamcheck_ledger::Date;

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

    /// The date by which waivers expire, as YYYY-MM-DD [default: today, in UTC]
    #[arg(long, global = true, value_name = "DATE")]
    pub as_of: Option<Date>,

    /// When to use colour; `auto` is on a terminal, unless NO_COLOR is set
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: Color,
}

const EXIT_STATUS: &str =
    "Exit status: 0 clean; 1 a new error-level finding, a failed proof or a loss; 2 the run cannot be trusted.";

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
    /// List every reader that depends on a seam or on one of its fields, with its owner
    Impact(Impact),
    /// Rename a field at its writers and every reader, as a patch or in place
    #[command(after_help = "Exit status: 0 done; 1 some places are left for a person; 2 refused, and nothing changed.")]
    Rename(Rename),
    /// Serve an editor, by the Language Server Protocol on standard input and output
    Server {
        /// Some clients pass this; it changes nothing
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Print who writes and who reads each seam, as Mermaid, DOT or JSON
    Graph(Graph),
    /// Show what a change did to contracts, whom that breaks, and what could break while it is deployed
    #[command(
        after_help = "Exit status: 0 no new error; 1 a new error, or with --strict a hazard; 2 the run cannot be trusted."
    )]
    Diff(Diff),
    /// Write one HTML page for a programme review
    Report(Report),
    /// Write this estate's contracts and reads, for another repository to name under `imports`
    #[command(after_help = "Exit status: 0 written, or up to date; 1 out of date; 2 the run cannot be trusted.")]
    Export(Export),
    /// Break each contract on purpose, in memory, and show that its readers' checks go red
    #[command(after_help = EXIT_STATUS)]
    Prove(Prove),
    /// Show the ladder: the targets, what holds rows back, and the next step for each row
    Status(Status),
    /// Create the ledger, or raise it to today's state; it is never lowered
    #[command(after_help = EXIT_STATUS)]
    Record(Record),
    /// The CI gate: fail if anything stands below the ledger
    #[command(after_help = EXIT_STATUS)]
    Ratchet(Ratchet),
    /// Let a loss through, with a reason, an expiry and a typed approval code
    #[command(after_help = "Exit status: 0 approved; 1 declined; 2 refused. Only approval changes anything.")]
    Waive(Waive),
    /// Accept and run your own gates; no other command runs anything from the estate
    #[command(subcommand)]
    Gate(Gate),
    /// Save a live database's columns as a file in the estate, or check it for drift
    #[command(
        after_help = "Exit status: 0 saved, no drift, switched off or idle; 1 drift; 2 the database or the export cannot be read."
    )]
    Snapshot(Snapshot),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the JSON Schema of seams.toml, for an editor
    Schema,
    /// Only parse the estate, for the benchmark
    #[command(hide = true)]
    Parse,
}

#[derive(Args)]
pub struct Rename {
    /// A seam: table:public.orders, or just orders
    pub seam: String,
    /// A column, a key such as customer.id, or a task's argument
    pub field: String,
    /// Its new name
    pub new: String,
    /// Change the files, and print no patch
    #[arg(long)]
    pub write: bool,
    /// Stop at the edge of the seam's component: beyond it, a select list keeps the old name by an alias
    #[arg(long)]
    pub alias: bool,
}

#[derive(Subcommand)]
pub enum Gate {
    /// Show that a gate passes when it should and fails when it should: one of seams.toml, or a command on two fixtures
    #[command(after_help = "Exit status: 0 accepted; 1 rejected; 2 the run cannot be trusted.")]
    Accept(Accept),
    /// Run the accepted gates, each in a throwaway copy
    #[command(after_help = "Exit status: 0 all passed; 1 one failed, or is not accepted; 2 the run cannot be trusted.")]
    Run {
        /// One gate [default: all]
        name: Option<String>,
    },
}

#[derive(Args)]
pub struct Accept {
    /// One gate of seams.toml [default: all]
    #[arg(conflicts_with = "red")]
    pub name: Option<String>,
    /// Write nothing, and fail if the ledger's record is not what this run finds; for CI
    #[arg(long, conflicts_with = "red")]
    pub check: bool,
    /// A folder on which the command has to fail, with exactly one class of failure
    #[arg(long, value_name = "DIR", requires_all = ["green", "command"])]
    pub red: Option<PathBuf>,
    /// A folder on which it has to pass
    #[arg(long, value_name = "DIR", requires = "red")]
    pub green: Option<PathBuf>,
    /// A regular expression for the class of failure in a line of output [default: word:word, at its start]
    #[arg(long, value_name = "REGEX", requires = "red", alias = "class-pattern", alias = "pattern")]
    pub classes: Option<String>,
    /// The seconds that each run may take [default: 120]
    #[arg(long, value_name = "SECONDS", requires = "red", value_parser = clap::value_parser!(u64).range(1..))]
    pub timeout: Option<u64>,
    /// The command, which gets a throwaway copy of each folder as its last argument
    #[arg(last = true, requires = "red")]
    pub command: Vec<std::ffi::OsString>,
}

#[derive(Args)]
pub struct Snapshot {
    /// Which snapshot [default: each that seams.toml has, else one called `database`]
    pub name: Option<String>,
    /// The environment variable that holds the PostgreSQL address [default: SEAMCHECK_DATABASE_URL]
    #[arg(long, value_name = "VARIABLE", conflicts_with = "from")]
    pub url_env: Option<String>,
    /// Read a CSV or JSON export of information_schema.columns, or - for standard input, and connect to nothing
    #[arg(long, value_name = "FILE")]
    pub from: Option<PathBuf>,
    /// Write nothing, and report drift from the snapshot and from the migrations
    #[arg(long)]
    pub check: bool,
    /// Only this schema; it can be given several times
    #[arg(long, value_name = "NAME")]
    pub schema: Vec<String>,
    /// The engine that the export is from [default: the snapshot's, else the one in seams.toml]
    #[arg(long, requires = "from", value_parser = |word: &str| seamcheck_model::Dialect::from_word(&word.to_lowercase()).ok_or("no such dialect"))]
    pub dialect: Option<seamcheck_model::Dialect>,
    /// Only this database of the export
    #[arg(long, value_name = "NAME", requires = "from")]
    pub catalog: Option<String>,
}

#[derive(Args)]
pub struct Impact {
    /// A seam: table:public.orders, or just orders
    #[arg(required_unless_present = "unread")]
    pub seam: Option<String>,
    /// One of its fields [default: the whole seam]
    pub field: Option<String>,
    /// List the fields that no known read depends on, in the seam or else in the whole estate
    #[arg(long, conflicts_with = "field")]
    pub unread: bool,
    /// List every unknown read that may depend on it, and not only the first few
    #[arg(long)]
    pub all: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct Graph {
    /// Only this seam, what it is built from, and what depends on it
    pub seam: Option<String>,
    /// Only the seams that this component writes or reads
    #[arg(long, value_name = "NAME")]
    pub component: Option<String>,
    /// Draw only components, with one edge for all the seams between two
    #[arg(long)]
    pub by_component: bool,
    /// The output format
    #[arg(long, default_value = "mermaid")]
    pub format: GraphFormat,
}

#[derive(Args)]
pub struct Diff {
    /// The revision to compare the work tree with [default: the target of a GitHub or GitLab pull request]
    ///
    /// For a repository that is cloned beside others, give it again as FOLDER=REV
    #[arg(long, value_name = "REV")]
    pub base: Vec<String>,
    /// Also fail on a deploy-order hazard or a new warning
    #[arg(long)]
    pub strict: bool,
    /// The output format
    #[arg(long, default_value = "text")]
    pub format: DiffFormat,
}

#[derive(Args)]
pub struct Report {
    /// The file to write, or - for standard output
    #[arg(long, value_name = "FILE", default_value = "seamcheck-report.html")]
    pub out: PathBuf,
    /// Show what moved since this revision
    #[arg(long, value_name = "REV")]
    pub since: Option<String>,
    /// The repository's web address, for links to the code [default: `repository` in seams.toml]
    #[arg(long, value_name = "URL", value_parser = crate::host::Host::parse)]
    pub repository: Option<crate::host::Host>,
    /// The page's title [default: the name of the repository or the project]
    #[arg(long, value_name = "TEXT")]
    pub title: Option<String>,
}

#[derive(Args)]
pub struct Export {
    /// The file to write, or `-` [default: standard output]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,

    /// What other estates call this one [default: the name in the file already, else that of the estate's folder]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub name: Option<String>,

    /// Write nothing, and fail if the file is out of date
    #[arg(long, requires = "out")]
    pub check: bool,
}

#[derive(Args)]
pub struct Prove {
    /// Try every field that is read, and not just enough to cover each writer and reading component
    #[arg(long)]
    pub all: bool,

    /// Analyse the whole estate afresh for each mutant: slow, and with the same outcomes
    #[arg(long)]
    pub one_by_one: bool,

    /// The output format
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct Status {
    /// Only this component's rows
    #[arg(long, value_name = "NAME")]
    pub component: Option<String>,

    /// Only the rows that this owner's files read
    #[arg(long, value_name = "NAME")]
    pub owner: Option<String>,

    /// Only the rows of this tier's seams
    #[arg(long, value_name = "NAME")]
    pub tier: Option<String>,

    /// Only the rows that this cause holds back
    #[arg(long, value_name = "NAME")]
    pub cause: Option<String>,

    /// List every row, even if they do not fit on a screen
    #[arg(long)]
    pub all: bool,

    /// The output format
    #[arg(long, default_value = "text")]
    pub format: Format,
}

#[derive(Args)]
pub struct Record {
    /// After an upgrade of seamcheck, admit the debts that it also finds in the sources of --base
    #[arg(long, requires = "base")]
    pub upgrade: bool,

    /// The revision that this branch will be merged into
    #[arg(long, value_name = "REV", requires = "upgrade")]
    pub base: Vec<String>,

    /// Resolve git's conflicts in ledger/, from both sides and today's sources
    #[arg(long)]
    pub merge: bool,
}

#[derive(Args)]
pub struct Against {
    /// Hold the ledger itself against this revision [default: the target of a GitHub or GitLab pull request]
    ///
    /// For a repository that is cloned beside others, give it again as FOLDER=REV
    #[arg(long, value_name = "REV")]
    pub base: Vec<String>,

    /// Use no base, even in a pull request
    #[arg(long, conflicts_with = "base")]
    pub no_base: bool,
}

#[derive(Args)]
pub struct Ratchet {
    #[command(flatten)]
    pub against: Against,

    /// List every waived loss, and not only those that are new or about to expire
    #[arg(long)]
    pub all: bool,

    /// Also fail if a gain is not recorded
    #[arg(long)]
    pub locked: bool,

    /// The output format
    #[arg(long, default_value = "text")]
    pub format: CiFormat,
}

#[derive(Args)]
#[command(group(ArgGroup::new("expiry").required(true)))]
pub struct Waive {
    /// The ids that `seamcheck ratchet` shows; not needed where there is only one loss
    #[arg(value_name = "LOSS")]
    pub losses: Vec<String>,

    /// Every loss, with a waiver for each
    #[arg(long, conflicts_with = "losses")]
    pub all: bool,

    /// Why it should be let through
    #[arg(long, value_name = "TEXT")]
    pub reason: String,

    /// The waiver's last day: a date as YYYY-MM-DD, or a number of days or weeks, as in 30d or 6w
    #[arg(long, value_name = "WHEN", group = "expiry")]
    pub expires: Option<String>,

    /// Decline an expiry: the waiver lasts until the loss is made good
    #[arg(long, group = "expiry")]
    pub no_expiry: bool,

    /// Who approves it [default: git's user.name and user.email]
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,

    #[command(flatten)]
    pub against: Against,
}

#[derive(Args)]
pub struct Check {
    /// The output format [default: text]
    #[arg(long)]
    pub format: Option<CiFormat>,

    /// Add every read to the JSON
    #[arg(long)]
    pub reads: bool,

    /// List every unknown read, with its reason
    #[arg(long)]
    pub unknown: bool,

    /// Also list the findings that the ledger knows of, and the waived ones
    #[arg(long)]
    pub all: bool,

    /// Print the time that each stage took, and counts of the work done, on standard error
    #[arg(long)]
    pub timings: bool,
}

impl Check {
    /// These options, with those given before the subcommand.
    pub fn or(self, earlier: &Check) -> Check {
        Check {
            format: self.format.or(earlier.format),
            reads: self.reads || earlier.reads,
            unknown: self.unknown || earlier.unknown,
            all: self.all || earlier.all,
            timings: self.timings || earlier.timings,
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum CiFormat {
    Text,
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations in GitHub Actions
    Github,
    /// GitLab's Code Quality report
    Gitlab,
    /// JUnit XML
    Junit,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Mermaid,
    Dot,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum DiffFormat {
    Text,
    /// Ready to post on a pull request
    Markdown,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Color {
    Auto,
    Always,
    Never,
}
