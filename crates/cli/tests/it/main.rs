//! Every integration test. They go through the built binary, but for the few that need what it cannot be made to do.
#![allow(clippy::disallowed_methods)]

mod base;
mod cases;
mod cli;
mod configuration;
mod contracts;
mod estate;
mod exports;
mod generate;
mod incremental;
mod input;
mod ladder;
mod oracle;
mod programs;
mod proofs;
mod ratchet;
mod runtime;
mod storage;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod waivers;
mod warehouse;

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

fn main() {
    let groups: Vec<Vec<Trial>> = vec![
        oracle::trials(),
        runtime::trials(),
        incremental::trials(),
        cases::trials(),
        cli::trials(),
        configuration::trials(),
        contracts::trials(),
        exports::trials(),
        input::trials(),
        proofs::trials(),
        ladder::trials(),
        ratchet::trials(),
        base::trials(),
        storage::trials(),
        warehouse::trials(),
        #[cfg(unix)]
        waivers::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), groups.into_iter().flatten().collect()).exit();
}
