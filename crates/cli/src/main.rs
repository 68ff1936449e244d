//! The `seamcheck` command: arguments, configuration, files and git. All IO is here, and no syntax tree is.
#![allow(clippy::disallowed_methods)]

mod args;
mod audit;
mod base;
mod bounds;
mod cache;
mod commands;
mod config;
mod decode;
mod discover;
mod encode;
mod gate;
mod git;
mod gitignore;
mod hidden;
mod history;
mod host;
mod leads;
mod lfs;
mod live;
mod moved;
mod output;
mod owners;
mod pages;
mod patch;
mod progress;
mod proposal;
mod revision;
mod server;
mod store;
mod survey;
mod threads;
mod timings;
mod title;
mod tracked;
mod unborn;
mod walk;

use std::path::Path;
use std::process::ExitCode;

use args::{Arguments, Color, Command};
use clap::{CommandFactory, Parser};
use commands::{check, diff, explain, export, graph, impact, init, prove, ratchet, record, report, snapshot, waive};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use output::{note, print, replace};
use seamcheck_report::printable;

// Parsing is mostly small allocations, which the system allocator makes a good deal slower. Where mimalloc replaces
// `malloc`, that is the shorter way to it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
use mimalloc as _;
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why the run cannot be trusted, ready to print. It exits with status 2.
pub struct Failure(String);

impl Failure {
    fn new(message: impl AsRef<str>) -> Failure {
        Failure(format!("\x1b[1;31merror\x1b[0m: {}", printable(message.as_ref())))
    }

    fn with_help(message: impl AsRef<str>, help: &str) -> Failure {
        Failure(format!("{}\n\x1b[1mhelp\x1b[0m: {}", Failure::new(message).0, printable(help)))
    }

    fn io(doing: &str, path: &Path, error: &std::io::Error) -> Failure {
        Failure::new(format!("cannot {doing} {}: {error}", path.display()))
    }
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if let Some(status) = gate::keeper::serve() {
        return status;
    }
    let arguments = Arguments::parse();
    match arguments.color {
        Color::Auto => {}
        Color::Always => anstream::ColorChoice::Always.write_global(),
        Color::Never => anstream::ColorChoice::Never.write_global(),
    }
    let outcome = threads::pool().and_then(|pool| {
        bounds::lower()?;
        let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| pool.install(|| run(arguments))));
        caught.unwrap_or_else(|_| {
            Err(Failure::new("seamcheck has a bug, so this run cannot be trusted; please report it"))
        })
    });
    outcome.unwrap_or_else(|Failure(message)| {
        output::complain(&message);
        ExitCode::from(2)
    })
}

fn today() -> seamcheck_ledger::Date {
    TimeZone::UTC.to_datetime(Timestamp::now()).date()
}

fn run(arguments: Arguments) -> Result<ExitCode, Failure> {
    let root = || discover::root(arguments.root.as_deref());
    let date = arguments.as_of.unwrap_or_else(today);
    match arguments.command {
        None => check::check(&root()?, &arguments.check, date),
        Some(Command::Check(options)) => check::check(&root()?, &options.or(&arguments.check), date),
        Some(Command::Init { force }) => init::init(&root()?, force),
        Some(Command::Explain { target }) => explain::explain(root, &target, date),
        Some(Command::Impact(options)) => impact::impact(&root()?, &options),
        Some(Command::Rename(options)) => commands::rename::rename(&root()?, &options),
        Some(Command::Server { .. }) => server::serve(arguments.root.as_deref(), arguments.as_of),
        Some(Command::Graph(options)) => graph::graph(&root()?, &options),
        Some(Command::Diff(options)) => diff::diff(&root()?, &options, date),
        Some(Command::Report(options)) => report::report(&root()?, &options, arguments.as_of, date),
        Some(Command::Export(options)) => export::export(&root()?, &options),
        Some(Command::Prove(options)) => prove::prove(&root()?, &options, date),
        Some(Command::Status(options)) => commands::status::status(&root()?, &options, date),
        Some(Command::Record(options)) => record::record(&root()?, &options, date),
        Some(Command::Ratchet(options)) => ratchet::ratchet(&root()?, &options, date),
        Some(Command::Waive(options)) => waive::waive(&root()?, &options, date),
        Some(Command::Gate(args::Gate::Accept(options))) => match options.red.as_ref().zip(options.green.as_ref()) {
            Some((red, green)) => commands::gate::accept_fixtures(&options, red, green),
            None => commands::gate::accept(&root()?, &options),
        },
        Some(Command::Gate(args::Gate::Run { name })) => commands::gate::run(&root()?, name.as_deref()),
        Some(Command::Snapshot(options)) => snapshot::snapshot(&root()?, &options),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "seamcheck", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
        Some(Command::Parse) => check::parse(&root()?),
        Some(Command::Schema) => print(&config::schema()).map(|()| ExitCode::SUCCESS),
    }
}
