//! `seamcheck init`: writes down what was inferred, so that it can be corrected.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::process::ExitCode;

use seamcheck_analysis::Globs;
use seamcheck_model::{Component, Estate, counted, paths, rules};

use crate::config::{Config, FILE_NAME};
use crate::survey::Survey;
use crate::{Failure, print};

pub fn init(root: &Path, force: bool) -> Result<ExitCode, Failure> {
    let path = root.join(FILE_NAME);
    if path.symlink_metadata().is_ok() && !force {
        return Err(Failure::new(format!("{} already exists; `--force` replaces it", path.display())));
    }
    let estate = &Survey::new(root, Config::default())?.with_owners()?.estate;
    let components = crate::proposal::components(estate);
    crate::replace(&path, render(estate, &components, crate::host::Host::of_origin(root)))?;
    let (components, databases) = (counted(components.len(), "component"), counted(estate.databases.len(), "database"));
    print(&format!("Wrote {FILE_NAME}, with {components} and {databases}.\n")).map(|()| ExitCode::SUCCESS)
}

/// A TOML string.
fn quoted(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        c if c.is_control() => format!("\\u{:04X}", c as u32),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn key(name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-') { name.to_owned() } else { quoted(name) }
}

fn list<'t>(items: impl IntoIterator<Item = &'t String>) -> String {
    format!("[{}]", items.into_iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", "))
}

fn render(estate: &Estate, components: &[Component], host: Option<crate::host::Host>) -> String {
    let mut out =
        "# What seamcheck inferred about this estate. Correct what is wrong; what you delete is inferred again.\n"
            .to_owned();
    out.push_str("# Globs start at this folder, and one that matches no file is an error.\n\n");
    out.push_str("# `record` and `ratchet` would refuse to run under another version.\n");
    _ = writeln!(out, "# required-version = \"{}\"\n", env!("CARGO_PKG_VERSION"));
    if let Some(host) = host {
        _ = writeln!(out, "# Where the report's links to the code go.\nrepository = {}\n", quoted(host.url()));
    }
    match estate.dialect {
        Some(dialect) => _ = writeln!(out, "dialect = \"{}\"", dialect.name()),
        None => out.push_str("# No one dialect was found, so each file's is inferred. This would set them all.\n# dialect = \"postgres\"\n"),
    }
    out.push_str("\n# Files to leave out, beyond what .gitignore names.\n# exclude = [\"scratch/**\"]\n");
    out.push_str(
        "\n# The parts that are owned or deployed on their own. Each can have an owner, as in: owner = \"@payments\"\n",
    );
    for component in components {
        _ = writeln!(out, "[components.{}]\npaths = {}\n", key(&component.name), list(&component.paths));
    }
    if !estate.databases.is_empty() {
        out.push_str(
            "# The files that define each database. Code reads the nearest one that has the table, unless a\n",
        );
        out.push_str("# database claims it, as in: readers = [\"billing/**\"]\n");
    }
    for database in &estate.databases {
        let pattern = |path: &str| {
            let folder = paths::parent(path);
            let neighbours = estate.files.keys().filter(|file| paths::is_within(estate.sources.path(**file), folder));
            let others = estate.databases.iter().filter(|other| other.name != database.name);
            let is_shared = folder.is_empty()
                || neighbours.clone().any(|file| others.clone().any(|other| other.files.contains(file)));
            // Other Python has its DDL among code that only reads.
            let is_series = matches!(paths::file_name(folder), "migrations" | "versions");
            if is_shared || !is_series && seamcheck_model::Language::of(path) == Some(seamcheck_model::Language::Python)
            {
                Globs::escape(path)
            } else {
                format!("{}/**", Globs::escape(folder))
            }
        };
        let patterns: BTreeSet<String> =
            database.files.iter().map(|file| pattern(estate.sources.path(*file))).collect();
        let is_covered = |inner: &String| {
            patterns
                .iter()
                .any(|outer| outer != inner && outer.strip_suffix("**").is_some_and(|folder| inner.starts_with(folder)))
        };
        _ = writeln!(
            out,
            "[databases.{}]\nschema = {}",
            key(&database.name),
            list(patterns.iter().filter(|pattern| !is_covered(pattern)))
        );
        if let (Some(dialect), None) = (database.dialect, estate.dialect) {
            _ = writeln!(out, "# dialect = \"{}\"", dialect.name());
        }
        out.push('\n');
    }
    out.push_str("# The seams that matter, and how far they are to rise. `seamcheck status` shows the progress.\n");
    out.push_str("# [tiers]\n# critical = [\"table:*\"]\n#\n# [[targets]]\n# tier = \"critical\"\n# share = 0.9\n# by = 2030-06-30\n\n");
    out.push_str(
        "# Each rule's level: \"error\", \"warning\" or \"off\". `seamcheck explain RULE` describes one.\n[rules]\n",
    );
    rules::every().for_each(|rule| _ = writeln!(out, "# {} = \"{}\"", rule.name, rule.level.name()));
    out
}
