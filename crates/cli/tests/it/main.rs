//! Every integration test. They go through the built binary, but for the few that need what it cannot be made to do.
#![allow(clippy::disallowed_methods)]

#[cfg(unix)]
mod addresses;
mod base;
mod bounds;
#[cfg(unix)]
mod browser;
mod cache;
mod cases;
mod cli;
#[cfg(unix)]
mod client;
mod clones;
mod columns;
#[cfg(unix)]
mod compare_builds;
mod configuration;
mod contracts;
mod cost;
mod diff;
#[cfg(unix)]
mod edges;
#[cfg(unix)]
mod editor;
mod estate;
mod exports;
#[cfg(unix)]
mod fixtures;
mod formats;
mod fuzz;
#[cfg(unix)]
mod gates;
mod generate;
mod grounds;
mod history;
mod hostile;
mod impact;
mod incremental;
mod input;
mod instances;
mod integrations;
mod jobs;
mod ladder;
mod languages;
mod layers;
mod leads;
mod libraries;
mod limits;
#[cfg(unix)]
mod live;
mod loaders;
mod oracle;
mod owners;
#[cfg(unix)]
mod page;
#[cfg(unix)]
mod page_programme;
mod programme;
mod programs;
mod proofs;
mod ratchet;
mod released;
mod remedies;
mod renames;
mod report;
mod reuse;
mod routes;
mod runtime;
mod runtimes;
#[cfg(unix)]
mod server;
#[cfg(unix)]
mod sight;
mod storage;
#[cfg(unix)]
mod terminal;
mod upgrade;
#[cfg(unix)]
mod values;
mod waivers;
mod warehouse;
mod wiring;
#[cfg(unix)]
mod writes;

use libtest_mimic::{Arguments, Trial};

/// The trials for functions that panic when they fail, named as `#[test]` would name them.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$($crate::trial(concat!(module_path!(), "::", stringify!($test)).trim_start_matches("it::"), $test)),*]
    };
}

pub fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

/// Without what they need, these are skipped by name. In CI they run all the same, and fail.
pub fn needing(what: &str, is_there: bool, trials: Vec<Trial>) -> Vec<Trial> {
    let skipped = !is_there && std::env::var_os("CI").is_none();
    trials.iter().filter(|_| skipped).for_each(|trial| eprintln!("skipping {}: it needs {what}", trial.name()));
    trials.into_iter().map(|trial| trial.with_ignored_flag(skipped)).collect()
}

fn main() {
    let groups: Vec<Vec<Trial>> = vec![
        oracle::trials(),
        values::trials(),
        runtime::trials(),
        runtimes::trials(),
        libraries::trials(),
        incremental::trials(),
        cache::trials(),
        languages::trials(),
        layers::trials(),
        leads::trials(),
        limits::trials(),
        bounds::trials(),
        fuzz::trials(),
        #[cfg(unix)]
        page::trials(),
        #[cfg(unix)]
        page_programme::trials(),
        #[cfg(unix)]
        live::trials(),
        #[cfg(unix)]
        addresses::trials(),
        #[cfg(unix)]
        edges::trials(),
        #[cfg(unix)]
        fixtures::trials(),
        #[cfg(unix)]
        gates::trials(),
        columns::trials(),
        diff::trials(),
        formats::trials(),
        grounds::trials(),
        history::trials(),
        impact::trials(),
        integrations::trials(),
        released::trials(),
        report::trials(),
        cases::trials(),
        cli::trials(),
        #[cfg(unix)]
        compare_builds::trials(),
        configuration::trials(),
        cost::trials(),
        reuse::trials(),
        contracts::trials(),
        exports::trials(),
        input::trials(),
        proofs::trials(),
        ladder::trials(),
        programme::trials(),
        owners::trials(),
        remedies::trials(),
        renames::trials(),
        #[cfg(unix)]
        writes::trials(),
        #[cfg(unix)]
        editor::trials(),
        clones::trials(),
        instances::trials(),
        wiring::trials(),
        routes::trials(),
        loaders::trials(),
        jobs::trials(),
        ratchet::trials(),
        base::trials(),
        #[cfg(unix)]
        sight::trials(),
        storage::trials(),
        upgrade::trials(),
        warehouse::trials(),
        #[cfg(unix)]
        waivers::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), groups.into_iter().flatten().collect()).exit();
}
