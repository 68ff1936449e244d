//! Where seamcheck meets its surroundings: the files that it writes, a runner's log, git and the process's limits.

use std::os::unix::fs::{PermissionsExt, symlink};

use libtest_mimic::Trial;

use crate::estate::{BINARY, Estate, ORDERS, READER, Run, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        an_export_to_a_dash_is_printed,
        an_output_keeps_its_link_and_its_mode,
        a_link_to_a_source_file_is_not_written_through,
        a_report_says_when_git_cannot_be_asked,
        the_ratchet_hook_works_on_a_first_commit,
        a_mutation_keeps_the_encoding_of_its_file,
        init_can_name_a_folder_with_a_backslash,
        sarif_doubles_the_braces_in_a_message,
        no_source_text_is_a_command_to_githubs_runner,
        threads_fit_in_a_limited_address_space,
    ]
}

fn an_export_to_a_dash_is_printed() {
    let estate = Estate::new([ORDERS, READER]);
    estate.run(&["export", "--out", "-"]).assert(0, &[&estate.run(&["export"]).out]);
    estate.run(&["export", "--out", "-", "--check"]).assert_refused(&["--check needs a file"]);
    assert!(!estate.path("-").exists());
}

fn an_output_keeps_its_link_and_its_mode() {
    for (command, name) in [("report", "page.html"), ("export", "shop.seams.json")] {
        let (estate, site) = (Estate::new([ORDERS, READER]), Estate::new([(name, "")]));
        std::fs::set_permissions(site.path(name), PermissionsExt::from_mode(0o640)).unwrap();
        symlink(site.path(name), estate.path(name)).unwrap();
        estate.run(&[command, "--out", name]).assert(0, &["Wrote"]);
        assert!(estate.path(name).is_symlink() && site.read(name).contains("orders"));
        assert_eq!(site.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o640);
    }
}

fn a_link_to_a_source_file_is_not_written_through() {
    let estate = Estate::new([ORDERS, READER]);
    symlink(estate.path(READER.0), estate.path("page.html")).unwrap();
    estate.run(&["report", "--out", "page.html"]).assert_refused(&["is not a report"]);
    estate.run(&["export", "--out", "page.html"]).assert_refused(&["is not an export"]);
    assert_eq!(estate.read(READER.0), READER.1);
}

fn a_report_says_when_git_cannot_be_asked() {
    let (estate, note) = (Estate::new([ORDERS, READER]), "git could not be asked");
    estate.git(&["init", "-q"]);
    assert!(!estate.run(&["report", "--out", "-"]).out.contains(note));
    estate.commit();
    let run = Run::of(estate.command(BINARY, "").env("PATH", estate.path("none")).args(["report", "--out", "-"]));
    run.assert(0, &[note]);
    assert!(run.err.contains("git cannot be run"), "{}", run.err);
}

fn the_ratchet_hook_works_on_a_first_commit() {
    let (estate, hook) = (Estate::new([ORDERS, READER]), ["ratchet", "--base", "HEAD"]);
    estate.run(&["record"]).assert(0, &[]);
    estate.run(&hook).assert_refused(&["cannot read the base"]);
    estate.git(&["init", "-q"]);
    estate.git(&["add", "-A"]);
    estate.run(&hook).assert(0, &["with no base"]);
    estate.run(&["ratchet", "--base", "main"]).assert_refused(&["cannot read the base"]);
    estate.replace(READER.0, "amount", "tax");
    estate.run(&hook).assert(1, &["`tax`"]);
}

fn init_can_name_a_folder_with_a_backslash() {
    let estate = Estate::new([ORDERS, ("old\\jobs/totals.py", READER.1), ("old_jobs/totals.py", READER.1)]);
    let before = rows(&estate.check().json(), "reads", &["path", "component"]);
    estate.run(&["init"]).assert(0, &[]);
    assert_eq!(rows(&estate.check().json(), "reads", &["path", "component"]), before);
}

fn sarif_doubles_the_braces_in_a_message() {
    let estate = crate::hostile::estate();
    let log = estate.run(&["check", "--format", "sarif", "--unknown"]).json();
    let message = log["runs"][0]["results"][1]["message"]["text"].as_str().unwrap();
    assert!(message.contains("{{data}}"), "{message}");
}

fn no_source_text_is_a_command_to_githubs_runner() {
    let estate = Estate::new([ORDERS, ("::warning::q.sql", "SELECT id, \"##[warning]\" FROM orders;\n")]);
    let run = |words: &[&str]| Run::of(estate.command(BINARY, "").env("GITHUB_ACTIONS", "true").args(words));
    for words in [&["check"][..], &["check", "--format", "json"], &["impact", "orders"]] {
        let out = run(words).out;
        assert!(out.contains("warning::q.sql") && !out.contains("##["), "{out}");
        assert!(out.lines().all(|line| !line.trim_start().starts_with("::warning")) && !out.contains(": ::"), "{out}");
    }
    assert_eq!(rows(&run(&["check", "--format", "json"]).json(), "findings", &["field"]), ["##[warning]"]);
    assert!(run(&["check", "--format", "github"]).out.starts_with("::error "));
}

fn threads_fit_in_a_limited_address_space() {
    let estate = Estate::new([ORDERS, READER]);
    let within = |megabytes: u32| {
        let script = format!("ulimit -v {}; exec \"$0\" --root .", megabytes << 10);
        Run::of(estate.command("sh", "").env("RAYON_NUM_THREADS", "16").args(["-c", &script, BINARY]))
    };
    within(4096).assert(0, &["No findings."]);
    within(400).assert(0, &["No findings."]);
}

fn a_mutation_keeps_the_encoding_of_its_file() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.chars().map(|letter| letter as u8).collect(),
    ];
    let config = "[gates.feed]\ncommand = 'cmp -s a/q.sql wanted || exit 0; echo feed:gone; exit 1'\n\
        [[gates.feed.mutations]]\nfile = 'a/q.sql'\nfind = 'größe'\nreplace = 'höhe'\nexpect = 'feed:gone'\n";
    for encode in encodings {
        let query = |column: &str| encode(&format!("-- Für die Übersicht\r\nSELECT {column} FROM feed;\r\n"));
        let estate =
            Estate::new([("seams.toml", config.into()), ("a/q.sql", query("größe")), ("wanted", query("höhe"))]);
        estate.run(&["gate", "accept"]).assert(0, &["1 gate accepted"]);
    }
}
