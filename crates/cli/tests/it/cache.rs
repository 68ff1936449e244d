//! The cache saves work, and never changes a result.

use std::sync::Arc;

use fastrand::Rng;
use libtest_mimic::Trial;
use seamcheck_analysis::{Analysis, Cache, Settings};
use seamcheck_model::Sources;

use crate::estate::{BINARY, Estate, MAILER, ORDERS, READER, RENAME, Run, SCHEMA, rows};
use crate::incremental::{edit, json};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        after_any_edit_it_gives_what_a_cold_start_does,
        only_what_depends_on_an_edit_is_worked_out_again,
        git_does_not_see_it_and_damage_is_a_miss,
        one_that_came_from_elsewhere_is_not_used,
        only_check_touches_it,
    ]
}

const ANSWERS: &str = ".seamcheck_cache/answers";

fn cached(sources: &Sources, bytes: Vec<u8>) -> Analysis {
    Analysis::cached(sources.clone(), Arc::new(Settings::default()), Cache::open(bytes, 0, sources))
}

fn sources<'f>(files: impl IntoIterator<Item = (&'f str, &'f str)>) -> Sources {
    let mut sources = Sources::default();
    files.into_iter().for_each(|(path, text)| _ = sources.insert(path, text));
    sources
}

fn after_any_edit_it_gives_what_a_cold_start_does() {
    let (mut rng, mut hits) = (Rng::with_seed(11), 0);
    for case in crate::cases::all() {
        let mut sources = sources(case.files.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        let mut bytes = cached(&sources, Vec::new()).to_cache().unwrap_or_default();
        for _ in 0..crate::oracle::rounds(3) {
            let (warm, cold) = (cached(&sources, bytes.clone()), Analysis::new(sources.clone(), Arc::default()));
            assert_eq!(json(&warm), json(&cold), "{}: {sources:#?}", case.name);
            (hits, bytes) = (hits + warm.recall().0, warm.to_cache().unwrap_or(bytes));
            edit(&mut rng, &mut sources);
        }
    }
    assert!(hits > 3000, "only {hits} answers came from a cache");
}

fn only_what_depends_on_an_edit_is_worked_out_again() {
    let mut sources = sources([SCHEMA, READER, MAILER]);
    let bytes = cached(&sources, Vec::new()).to_cache().unwrap();
    let same = cached(&sources, bytes.clone());
    assert_eq!((same.recall(), same.to_cache()), ((9, 0), None));
    // A new class is nothing to the module that never asked about it.
    sources.insert(MAILER.0, format!("{}\nclass Outbox:\n    def flush(self): pass\n", MAILER.1));
    assert_eq!(cached(&sources, bytes).recall(), (6, 3));
}

/// Large enough to get a cache.
fn large() -> Estate {
    let estate = Estate::adopted([ORDERS, READER]);
    estate.write("notes.sql", "-- Nothing is read here.\n".repeat(12_000));
    estate.commit();
    estate
}

fn git_does_not_see_it_and_damage_is_a_miss() {
    let estate = large();
    let (cold, whole) = (estate.check().out, std::fs::read(estate.path(ANSWERS)).unwrap());
    assert_eq!((estate.git(&["status", "--porcelain"]), estate.check().out), (String::new(), cold.clone()));
    let mut flipped = whole.clone();
    flipped[whole.len() - 9] ^= 1;
    for damaged in [flipped, whole[..whole.len() / 2].to_vec(), Vec::new()] {
        estate.write(ANSWERS, damaged);
        assert_eq!(estate.check().out, cold);
        assert!(std::fs::read(estate.path(ANSWERS)).unwrap() == whole, "it was not made again");
    }
    estate.write(READER.0, READER.1.replace("amount", "tax"));
    assert_eq!(rows(&estate.check().json(), "findings", &["field"]), ["tax"]);
}

fn one_that_came_from_elsewhere_is_not_used() {
    let (first, second) = (large(), large());
    let out = first.check().out;
    let foreign = std::fs::read(first.path(ANSWERS)).unwrap();
    second.write(ANSWERS, &foreign);
    second.write(".seamcheck_cache/.gitignore", first.read(".seamcheck_cache/.gitignore"));
    assert_eq!(second.check().out, out);
    // A cache that is of use is not written again.
    assert!(std::fs::read(second.path(ANSWERS)).unwrap() != foreign);
}

fn only_check_touches_it() {
    let estate = large();
    estate.write(RENAME.0, RENAME.1);
    estate.run(&["ratchet"]).assert(1, &["amount"]);
    estate.run(&["record"]).assert(1, &["amount"]);
    Run::of(estate.command(BINARY, "").args(["--root", "."]).env("SEAMCHECK_NO_CACHE", "1")).assert(1, &["amount"]);
    assert!(!estate.path(".seamcheck_cache").exists());
    estate.run(&["check"]).assert(1, &["amount"]);
    assert!(estate.path(ANSWERS).exists());
}
