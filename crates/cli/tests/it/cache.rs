//! The cache saves work, and never changes a result.

use std::sync::Arc;

use fastrand::Rng;
use libtest_mimic::Trial;
use seamcheck_analysis::{Analysis, Cache, Settings};
use seamcheck_model::Sources;

use crate::estate::{BINARY, Estate, MAILER, ORDERS, READER, RENAME, Run, SCHEMA, rows};
use crate::incremental::{IMPORTING, NEARER, edit, json, move_a_file};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        after_any_edit_it_gives_what_a_cold_start_does,
        only_what_depends_on_an_edit_is_worked_out_again,
        after_files_come_and_go_it_gives_what_a_cold_start_does,
        a_file_that_comes_or_goes_costs_only_what_depends_on_it,
        an_edit_to_a_model_replays_only_it_and_those_that_read_it,
        an_edit_to_a_macro_parses_only_the_models_that_it_changes,
        a_node_is_configured_again_when_anything_that_bears_on_it_changes,
        a_query_that_is_run_from_many_places_is_stored_once,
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

/// The files numbered as a new run would number them, so that one which comes or goes shifts all that follow it.
fn found_again(old: &Sources) -> Sources {
    sources(old.iter().map(|(file, path)| (path, old.text(file))))
}

fn after_files_come_and_go_it_gives_what_a_cold_start_does() {
    let (mut rng, mut hits, mut misses) = (Rng::with_seed(17), 0, 0);
    for case in crate::cases::all() {
        let mut sources = sources(case.files.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        let mut bytes = cached(&sources, Vec::new()).to_cache().unwrap_or_default();
        for _ in 0..crate::oracle::rounds(4) {
            move_a_file(&mut rng, &mut sources);
            sources = found_again(&sources);
            let (warm, cold) = (cached(&sources, bytes.clone()), Analysis::new(sources.clone(), Arc::default()));
            assert_eq!(json(&warm), json(&cold), "{}: {sources:#?}", case.name);
            (hits, misses) = (hits + warm.recall().0, misses + warm.recall().1);
            bytes = warm.to_cache().unwrap_or(bytes);
        }
    }
    assert!(hits > misses, "{hits} answers came from a cache, and {misses} did not");
}

fn a_file_that_comes_or_goes_costs_only_what_depends_on_it() {
    let before = found_again(&sources(IMPORTING));
    let bytes = cached(&before, Vec::new()).to_cache().unwrap();
    let after = |gone: &[&str], new: &[(&str, &str)]| {
        let kept = IMPORTING.into_iter().filter(|(path, _)| !gone.contains(path));
        let sources = found_again(&sources(kept.chain(new.iter().copied())));
        let warm = cached(&sources, bytes.clone());
        assert_eq!(json(&warm), json(&Analysis::new(sources, Arc::default())));
        (warm.recall(), warm.estate().summary().broken)
    };
    // Each file has three answers: it is parsed, it is evaluated or its SQL is read, and it is judged.
    assert_eq!(after(&[], &[]), ((12, 0), 0));
    // A migration costs its own three, and the verdicts on the one file that reads its table.
    assert_eq!(after(&[], &[RENAME]), ((11, 4), 1));
    assert_eq!(after(&[], &[MAILER]), ((12, 3), 0));
    assert_eq!(after(&[READER.0], &[]), ((9, 0), 0));
    assert_eq!(after(&[READER.0], &[("a/totals.py", READER.1)]), ((9, 3), 0));
    // A module that an import now finds, or finds no longer, costs the importer's facts and verdicts.
    assert_eq!(after(&[], &[NEARER]), ((10, 5), 1));
    assert_eq!(after(&["names.py"], &[]), ((7, 2), 0));
}

const PROJECT: [(&str, &str); 6] = [
    SCHEMA,
    ("dbt/dbt_project.yml", "name: shop\n"),
    ("dbt/macros/money.sql", "{% macro money() %}amount{% endmacro %}"),
    ("dbt/models/paid.sql", "select id, {{ money() }} from public.orders"),
    ("dbt/models/totals.sql", "select sum(amount) as total from {{ ref('paid') }}"),
    ("dbt/models/ids.sql", "select id from public.orders"),
];

/// How many answers a stage works out after an edit to [`PROJECT`], and how many reads are then broken.
fn worked_out(stage: &str, (path, text): (&str, &str)) -> (usize, usize) {
    let (mut sources, mut count) = (sources(PROJECT), None);
    let bytes = cached(&sources, Vec::new()).to_cache().unwrap();
    sources.insert(path, text);
    let cache = Some(Cache::open(bytes, 0, &sources));
    let warm = Analysis::watched(sources.clone(), Arc::default(), cache, &mut |lap| {
        count = count.or(lap.tally.filter(|_| lap.stage == stage));
    });
    assert_eq!(json(&warm), json(&Analysis::new(sources, Arc::default())));
    (count.unwrap().worked_out, warm.estate().summary().broken)
}

fn an_edit_to_a_model_replays_only_it_and_those_that_read_it() {
    assert_eq!(worked_out("replay", PROJECT[3]), (0, 0));
    assert_eq!(worked_out("replay", (PROJECT[5].0, "select amount from public.orders")), (1, 0));
    assert_eq!(worked_out("replay", (PROJECT[3].0, "select id from public.orders")), (2, 1));
}

fn an_edit_to_a_macro_parses_only_the_models_that_it_changes() {
    // The macro's own file, and `paid`.
    assert_eq!(worked_out("scripts", (PROJECT[2].0, "{% macro money() %}1 as cents{% endmacro %}")), (2, 1));
}

fn a_node_is_configured_again_when_anything_that_bears_on_it_changes() {
    let ids = "{{ config(alias='keys' if var('extra', false) else none, schema=area()) }} select id from public.orders";
    let area = |name: &str| format!("{{% macro area() %}}{{{{ return({name}) }}}}{{% endmacro %}}");
    let mut before = sources(PROJECT);
    before.insert(PROJECT[5].0, ids);
    before.insert("dbt/macros/area.sql", area("none"));
    let bytes = cached(&before, Vec::new()).to_cache().unwrap();
    for (path, text, table) in [
        (PROJECT[4].0, "select 1 as total", "shop.ids"),
        (PROJECT[5].0, "{{ config(alias='numbers') }} select id from public.orders", "shop.numbers"),
        (
            PROJECT[1].0,
            "name: shop\nmodels:\n  shop:\n    ids:\n      +schema: raw\nvars: {extra: true}\n",
            "shop.keys",
        ),
        ("dbt/macros/area.sql", &area("'marts'"), "shop_marts.ids"),
        // Another model comes to wait for the var, which is then taken to be on.
        (PROJECT[4].0, "{{ config(enabled=var('extra', false)) }} select 1 as total", "shop.keys"),
    ] {
        let mut after = before.clone();
        after.insert(path, text);
        let warm = cached(&after, bytes.clone()).estate();
        assert!(warm.seams.keys().any(|seam| seam.name() == table), "{table} is not among {:?}", warm.seams.keys());
        assert_eq!(warm.seams, Analysis::new(after, Arc::default()).estate().seams);
    }
}

fn a_query_that_is_run_from_many_places_is_stored_once() {
    let size = |calls: usize| {
        let sql = format!("SELECT {} FROM orders", ["amount"; 200].join(", "));
        let code =
            format!("def run(conn):\n    conn.execute('{sql}')\n\ndef job(conn):\n{}", "    run(conn)\n".repeat(calls));
        cached(&sources([ORDERS, ("jobs.py", &code)]), Vec::new()).to_cache().unwrap().len()
    };
    let (once, often) = (size(1), size(40));
    assert!(once < often && often < once * 2, "one call takes {once} bytes, and forty take {often}");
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
