//! Every integration test. All but `incremental` go through the built binary.
#![allow(clippy::disallowed_methods)]

mod cases;
mod cli;
mod configuration;
mod estate;
mod generate;
mod incremental;
mod input;
mod oracle;

use libtest_mimic::{Arguments, Trial};

/// The trials for functions that panic when they fail, named as `#[test]` would name them.
#[macro_export]
macro_rules! trials {
    ($($test:ident),* $(,)?) => {
        vec![$(libtest_mimic::Trial::test(concat!(module_path!(), "::", stringify!($test)).trim_start_matches("it::"), || {
            $test();
            Ok(())
        })),*]
    };
}

fn main() {
    let groups: [Vec<Trial>; 6] = [
        oracle::trials(),
        incremental::trials(),
        cases::trials(),
        cli::trials(),
        configuration::trials(),
        input::trials(),
    ];
    libtest_mimic::run(&Arguments::from_args(), groups.into_iter().flatten().collect()).exit();
}
