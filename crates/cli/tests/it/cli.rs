//! The commands and their output.

use std::process::{Command, Stdio};

use libtest_mimic::Trial;
use serde_json::json;

use crate::estate::{BINARY, Estate, ORDERS, READER, RENAME, Run, repository, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_finding_shows_the_reader_and_each_migration_that_renamed_the_column,
        json_has_the_fixed_shape,
        a_seam_has_its_database_only_where_its_name_is_not_unique,
        a_run_that_decides_nothing_says_so,
        explain_covers_a_seam_a_place_and_a_rule,
        explain_names_what_was_probably_meant,
        colour_is_for_terminals_without_no_color,
        the_estates_text_cannot_drive_a_terminal,
        a_closed_pipe_is_quiet_and_keeps_the_status,
        the_root_is_found_from_a_folder_inside_it,
        output_does_not_depend_on_the_number_of_threads,
        ignore_comments_are_counted_apart,
        timings_name_each_stage_and_count_its_work,
        the_example_is_clean_until_the_readmes_migration_is_added,
    ]
}

const UNKNOWN: (&str, &str) = ("billing/rates.sql", "SELECT rate FROM vendor.rates;\n");

fn a_finding_shows_the_reader_and_each_migration_that_renamed_the_column() {
    let again = ("db/migrations/3_again.sql", "-- At last.\nALTER TABLE orders RENAME amount_cents TO cents;\n");
    let run =
        Estate::new([ORDERS, RENAME, again, READER, UNKNOWN, ("billing/bad.sql", "SELECT id FROM orders WHERE;\n")])
            .run(&[]);
    assert_eq!((run.status, run.err.as_str()), (1, ""));
    insta::assert_snapshot!("check", run.out);
}

fn json_has_the_fixed_shape() {
    let estate = Estate::new([ORDERS, RENAME, READER]);
    let json = estate.check().json();
    let pick = |value: &serde_json::Value, keys: &[&str]| {
        serde_json::Value::from_iter(keys.iter().map(|key| (*key, value[key].clone())))
    };
    assert_eq!(json["format"], 1);
    assert_eq!(
        pick(&json["summary"], &["files", "seams", "holds", "broken", "unknown"]),
        json!({"files": 3, "seams": 1, "holds": 1, "broken": 1, "unknown": 0})
    );
    assert_eq!(
        rows(&json, "findings", &["rule", "severity", "seam", "field", "path", "line", "column"]),
        ["missing-column error table:public.orders amount billing/totals.py 2 37"]
    );
    assert_eq!(
        rows(&json["findings"][0], "related", &["path", "line", "label"]),
        ["db/migrations/2_cents.sql 1 renamed to amount_cents here"]
    );
    let read = ["seam", "field", "component", "path", "line", "column", "verdict", "reason"];
    assert_eq!(rows(&json, "reads", &read)[0], "table:public.orders id billing billing/totals.py 2 33 holds null");
    assert!(estate.run(&["--format", "json"]).json().get("reads").is_none());
}

fn a_seam_has_its_database_only_where_its_name_is_not_unique() {
    let estate = Estate::new([
        ("billing/migrations/1.sql", "CREATE TABLE accounts (id int); CREATE TABLE payouts (id int);"),
        ("forum/migrations/1.sql", "CREATE TABLE accounts (id int);"),
        ("billing/q.sql", "SELECT a.id, p.id FROM accounts a, payouts p;"),
    ]);
    assert_eq!(
        rows(&estate.check().json(), "reads", &["seam"]),
        ["table:billing/public.accounts", "table:public.payouts"]
    );
}

fn a_run_that_decides_nothing_says_so() {
    let run = Estate::new([UNKNOWN]).run(&["--unknown"]);
    assert_eq!(run.status, 0);
    insta::assert_snapshot!("nothing_decided", run.out);
}

fn explain_covers_a_seam_a_place_and_a_rule() {
    let lead = ("audit/jobs.py", "def run(loader):\n    loader.dump(\"orders\")\n");
    let view = ("db/migrations/3_view.sql", "CREATE VIEW big AS SELECT * FROM orders;\n");
    let estate = Estate::new([
        ORDERS,
        RENAME,
        view,
        READER,
        UNKNOWN,
        lead,
        ("stats/count.sql", "SELECT count(*) FROM orders;\n"),
    ]);
    let targets = [
        "table:public.orders",
        "vendor.rates",
        "billing/totals.py:2",
        "billing/rates.sql:1",
        "db/migrations/1_orders.sql:1",
        "audit/jobs.py:2",
        "missing-table",
    ];
    let explained = targets.map(|target| {
        let run = estate.run(&["explain", target]);
        assert_eq!(run.status, 0, "{}", run.err);
        format!("$ seamcheck explain {target}\n{}", run.out)
    });
    insta::assert_snapshot!("explain", explained.join("\n"));
}

fn explain_names_what_was_probably_meant() {
    let estate = Estate::new([ORDERS, READER]);
    estate.run(&["explain", "ordres"]).assert_refused(&["did you mean `orders`?"]);
    estate.run(&["explain", "billing/totals.py:9"]).assert_refused(&["billing/totals.py has no line 9"]);
}

fn colour_is_for_terminals_without_no_color() {
    let estate = Estate::new([ORDERS, RENAME, READER]);
    assert!(!estate.run(&[]).out.contains('\x1b'));
    assert!(estate.run(&["--color", "always"]).out.contains('\x1b'));
    // `script` gives the command a pseudo-terminal.
    let on_terminal = |no_color: &str| {
        let mut command = estate.command("script", "");
        if cfg!(target_os = "linux") {
            command.args(["-qec", &format!("'{BINARY}' --root ."), "/dev/null"]);
        } else {
            command.args(["-q", "/dev/null", BINARY, "--root", "."]);
        }
        Run::of(command.env("TERM", "xterm").env("NO_COLOR", no_color).stdin(Stdio::null())).out
    };
    assert!(on_terminal("").contains('\x1b'));
    assert!(on_terminal("1").contains("missing-column") && !on_terminal("1").contains('\x1b'));
}

fn the_estates_text_cannot_drive_a_terminal() {
    let estate = Estate::new([
        ORDERS,
        ("q\x1b[2J.sql", "SELECT \"\x1b[2Jx\" FROM orders; SELECT \"\x1b[2Jy\" FROM other; SELECT \x1b[2J;"),
    ]);
    for arguments in [&["--unknown"][..], &["explain", "orders"], &["explain", "other"]] {
        let out = estate.run(&[arguments, &["--color", "always"]].concat()).out;
        assert!(out.contains("[2J") && !out.contains("\x1b[2J"), "{out:?}");
    }
    assert_eq!(estate.check().json()["findings"][0]["field"], "\x1b[2Jx");
}

fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    let estate = Estate::new([ORDERS, RENAME, READER]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(estate.command(BINARY, "").args(["--root", "."]).stdout(writer));
    assert_eq!((run.status, run.err.as_str()), (1, ""));
}

fn the_root_is_found_from_a_folder_inside_it() {
    for marker in ["seams.toml", ".git/HEAD"] {
        let estate = Estate::new([ORDERS, RENAME, READER, (marker, "")]);
        let run = Run::of(estate.command(BINARY, "billing").args(["--format", "json"]));
        assert_eq!(rows(&run.json(), "findings", &["path"]), ["billing/totals.py"]);
        assert!(
            Run::of(estate.command(BINARY, "billing").args(["explain", "totals.py:2"]))
                .out
                .starts_with("billing/totals.py:2,")
        );
    }
}

fn output_does_not_depend_on_the_number_of_threads() {
    let cases = crate::cases::all();
    let estate = Estate::new(
        cases
            .iter()
            .enumerate()
            .flat_map(|(index, case)| case.files.iter().map(move |(path, text)| (format!("e{index}/{path}"), text))),
    );
    let run = |threads| {
        Run::of(
            estate
                .command(BINARY, "")
                .args(["--root", ".", "--format", "json", "--reads"])
                .env("RAYON_NUM_THREADS", threads),
        )
    };
    let one = run("1");
    assert!(one.status == 1 && one.json()["summary"]["holds"].as_u64() > Some(100));
    assert!(one.out == run("5").out);
}

fn ignore_comments_are_counted_apart() {
    let queries = "SELECT amount FROM orders; -- seamcheck: ignore[missing-column] a view adds it\n\
                   -- seamcheck: ignore[unknown] the vendor's own table\n\
                   SELECT rate FROM vendor.rates;\n";
    let estate = Estate::new([ORDERS, RENAME, ("q.sql", queries)]);
    let (run, text) = (estate.check(), estate.run(&[]).out);
    assert_eq!(run.status, 0);
    assert_eq!(
        ["broken", "unknown", "silenced", "acknowledged"].map(|count| run.json()["summary"][count].clone()),
        [0, 0, 1, 1]
    );
    assert_eq!(
        rows(&run.json(), "reads", &["verdict", "ignored"]),
        ["broken a view adds it", "unknown the vendor's own table"]
    );
    assert!(text.contains("(1 more silenced, 1 more acknowledged)"), "{text}");
}

fn the_example_is_clean_until_the_readmes_migration_is_added() {
    let estate = Estate::new([("seams.toml", std::fs::read(repository().join("seams.toml")).unwrap())]);
    assert!(
        Command::new("cp")
            .arg("-R")
            .arg(repository().join("examples"))
            .arg(estate.path(""))
            .status()
            .unwrap()
            .success()
    );
    let readme = std::fs::read_to_string(repository().join("README.md")).unwrap();
    let clean = estate.run(&[]);
    assert_eq!(clean.status, 0);
    assert!(readme.contains(&clean.out), "the README does not show:\n{}", clean.out);

    let command = readme.lines().find(|line| line.starts_with("echo ")).expect("the README adds a migration");
    assert!(estate.command("sh", "").args(["-c", command]).status().unwrap().success());
    let broken = estate.run(&[]);
    assert_eq!(broken.status, 1);
    assert!(
        readme.contains(broken.out.split("\n\n").next().unwrap()),
        "the README does not show the start of:\n{}",
        broken.out
    );
}

fn timings_name_each_stage_and_count_its_work() {
    // Each function of the chain calls the next, which is deeper than the evaluator goes.
    let link = |index: usize| format!("def step{index}(conn, sql):\n    return step{}(conn, sql)\n", index + 1);
    let chain: String = (0..30).map(link).collect();
    let chain = format!("{chain}def start(conn):\n    step0(conn, 'SELECT id FROM orders')\n");
    // A smaller estate would get no cache.
    let notes = "-- Nothing is read here.\n".repeat(12_000);
    let estate = Estate::new([ORDERS, READER, ("billing/chain.py", &chain), ("notes.sql", &notes)]);
    let timed = || estate.run(&["check", "--format", "json", "--reads", "--timings"]);
    let (cold, warm, plain) = (timed(), timed(), estate.check());
    assert_eq!((&cold.out, &warm.out, plain.err.as_str()), (&plain.out, &plain.out, ""));

    let stages = |run: &Run| {
        let rows = run.err.lines().skip(1).take_while(|line| !line.contains(':'));
        let without_time =
            |row: &str| row.split_whitespace().filter(|cell| !cell.contains('.')).collect::<Vec<_>>().join(" ");
        rows.map(without_time).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        stages(&cold),
        "read, parse 4 0, infer, scripts 2 0, evaluate 2 0, replay 0 0, judge 4 0, frames, assemble, report, total"
    );
    assert_eq!(
        stages(&warm),
        "read, parse 0 4, infer, scripts 0 2, evaluate 0 2, replay 0 0, judge 0 4, frames, assemble, report, total"
    );
    let count = |label: &str| cold.err.lines().find_map(|line| line.strip_prefix(label)?.parse::<usize>().ok());
    assert!(count("Calls walked: ") >= Some(9) && count("Calls skipped: ") >= Some(1), "{}", cold.err);
    assert!(warm.err.ends_with("Calls walked: 0\nCalls skipped: 0\nBounds reached: none\n"), "{}", warm.err);
}
