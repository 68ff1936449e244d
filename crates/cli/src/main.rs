//! The `seamcheck` command: arguments, configuration and files. All IO is here, and no syntax tree is.
#![allow(clippy::disallowed_methods)]

mod args;
mod config;
mod decode;
mod discover;
mod init;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use args::{Arguments, Check, Color, Command, Format};
use clap::Parser;
use config::Config;
use seamcheck_analysis::Analysis;
use seamcheck_model::{Estate, rules};
use seamcheck_report::printable;

// Parsing is mostly small allocations, which the system allocator makes a good deal slower.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Why the run cannot be trusted, ready to print. It exits with status 2.
pub struct Failure(String);

impl Failure {
    fn new(message: impl AsRef<str>) -> Failure {
        Failure(format!("\x1b[1;31merror\x1b[0m: {}", printable(message.as_ref())))
    }

    fn io(doing: &str, path: &Path, error: &std::io::Error) -> Failure {
        Failure::new(format!("cannot {doing} {}: {error}", path.display()))
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    match arguments.color {
        Color::Auto => {}
        Color::Always => anstream::ColorChoice::Always.write_global(),
        Color::Never => anstream::ColorChoice::Never.write_global(),
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(seamcheck_analysis::STACK_BYTES).build();
    let outcome = pool.map_err(|error| Failure::new(format!("cannot start threads: {error}"))).and_then(|pool| {
        let caught = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| pool.install(|| run(arguments))));
        caught.unwrap_or_else(|_| {
            Err(Failure::new("seamcheck has a bug, so this run cannot be trusted; please report it"))
        })
    });
    outcome.unwrap_or_else(|Failure(message)| {
        _ = writeln!(anstream::stderr(), "{message}");
        ExitCode::from(2)
    })
}

fn run(arguments: Arguments) -> Result<ExitCode, Failure> {
    let root = || discover::root(arguments.root.as_deref());
    match arguments.command {
        None => check(&root()?, &arguments.check),
        Some(Command::Check(options)) => check(&root()?, &options.or(&arguments.check)),
        Some(Command::Init { force }) => init::init(&root()?, force),
        Some(Command::Explain { target }) => {
            let explanation = match rules::named(&target) {
                Some(rule) => seamcheck_report::explain_rule(rule),
                None => {
                    let root = root()?;
                    seamcheck_report::explain(&analyse(&root, Config::load(&root)?)?, &from_root(&target, &root))
                        .map_err(Failure::new)?
                }
            };
            print(&explanation).map(|()| ExitCode::SUCCESS)
        }
    }
}

fn check(root: &Path, options: &Check) -> Result<ExitCode, Failure> {
    let estate = analyse(root, Config::load(root)?)?;
    print(&match options.format {
        None | Some(Format::Text) => seamcheck_report::text(&estate, options.unknown),
        Some(Format::Json) => seamcheck_report::json(&estate, options.reads),
    })?;
    let is_untrusted = estate.problems.iter().any(|problem| problem.internal);
    Ok(ExitCode::from(if is_untrusted { 2 } else { u8::from(estate.summary().errors > 0) }))
}

fn analyse(root: &Path, config: Config) -> Result<Estate, Failure> {
    let sources = discover::sources(root, &config)?;
    let analysis = Analysis::new(sources, Arc::new(config.settings));
    let estate = analysis.estate();
    // Freeing every tree takes longer than the process has left to live.
    std::mem::forget(analysis);
    if estate.files.is_empty() && estate.problems.is_empty() {
        let why = if estate.test_files > 0 { "only tests, which are passed over" } else { "no Python or SQL files" };
        return Err(Failure::new(format!("nothing to scan: {} has {why}", root.display())));
    }
    Ok(estate)
}

/// A `path:line` as typed in the current folder, made relative to the root. Any other target is left alone.
fn from_root(target: &str, root: &Path) -> String {
    let (path, rest) = target.split_at(target.find(':').unwrap_or(target.len()));
    let inside = PathBuf::from(path)
        .canonicalize()
        .ok()
        .filter(|path| path.is_file())
        .and_then(|path| Some(discover::slashed(path.strip_prefix(root).ok()?)));
    format!("{}{rest}", inside.as_deref().unwrap_or(path))
}

fn print(text: &str) -> Result<(), Failure> {
    let mut out = anstream::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        // A reader that has seen enough, such as `head`, does not change the verdict.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
