//! Which rung each kind of row stands on, and how the ladder is shown.

use libtest_mimic::Trial;

use crate::estate::{Estate, LEGACY, MAILER, ORDERS, READER, SCHEMA, rows};

const HOLDS: &str = "SELECT id FROM orders;\n";
const DYNAMIC: &str = "def pick(conn, name):\n    conn.execute(f'SELECT {name} FROM orders')";
const OPEN: &str = "CREATE TABLE copies (LIKE vendor.orders, id bigint);\nSELECT id FROM copies;\n";
const SILENCED: &str = "SELECT tax FROM orders; -- seamcheck: ignore[missing-column] the loader adds it\n";

/// A name, billing's SQL, its Python, and the rung with the start of its next step.
const ROWS: [(&str, &[&str], &[&str], &str); 14] = [
    ("external", &["SELECT rate FROM vendor.rates;"], &[], "discovered bring its definition"),
    ("open, though its read holds", &[OPEN], &[], "discovered close the contract at billing/a.sql:1"),
    (
        "a table that only its own script knows",
        &["CREATE TABLE fresh (id bigint); BEGIN; ALTER TABLE fresh RENAME TO live; SELECT id FROM live; ROLLBACK;"],
        &[],
        "discovered define it where",
    ),
    ("only unknown reads", &[], &[DYNAMIC], "discovered name a field"),
    ("only acknowledged reads", &[], &[DYNAMIC, "  # seamcheck: ignore[unknown] a picker"], "discovered name a field"),
    ("only broken reads", &["SELECT tax FROM orders;"], &[], "instrumented fix 1 broken read at billing/a.sql:1"),
    ("only silenced reads", &[SILENCED], &[], "discovered remove the ignore comment"),
    (
        "only guarded reads",
        &[],
        &[
            "def f(conn):\n    row = conn.execute('SELECT * FROM orders').fetchone()\n    if 'id' in row:\n        print(row['id'])",
        ],
        "discovered read a field by name",
    ),
    ("proved, with a broken read", &[HOLDS, "SELECT tax FROM orders;"], &[], "instrumented fix 1 broken read"),
    ("proved, with a silenced read", &[HOLDS, SILENCED], &[], "instrumented remove the ignore comment"),
    (
        "proved, with a read that would be silenced",
        &[HOLDS, "SELECT amount FROM orders; -- seamcheck: ignore[missing-column] just in case"],
        &[],
        "instrumented remove the ignore comment from 1 read at billing/a.sql:2",
    ),
    ("proved, with an unknown read", &[HOLDS], &[DYNAMIC], "instrumented spell out or acknowledge 1 unknown read"),
    (
        "proved, with an acknowledged read",
        &[HOLDS],
        &[DYNAMIC, "  # seamcheck: ignore[unknown] a picker"],
        "resolved null",
    ),
    ("proved, and every read holds", &[HOLDS], &[], "resolved null"),
];

pub fn trials() -> Vec<Trial> {
    let rows = ROWS.map(|(name, sql, python, expected)| {
        crate::trial(&format!("ladder::a row: {name}"), move || {
            let estate = Estate::new([ORDERS, ("billing/a.sql", &sql.concat()), ("billing/a.py", &python.concat())]);
            let run = estate.run(&["prove", "--format", "json"]);
            let ladder = rows(&run.json(), "ladder", &["rung", "next"]);
            assert!(run.status == 0 && ladder.len() == 1 && ladder[0].starts_with(expected), "{}", run.out);
        })
    });
    let others = crate::trials![
        a_reader_that_names_no_field_is_a_dependent,
        broken_reads_under_a_rule_that_is_off_earn_nothing,
        status_is_by_owner_and_component_with_next_steps,
        explain_gives_each_row_and_the_seam_stands_at_the_lowest,
    ];
    rows.into_iter().chain(others).collect()
}

fn a_reader_that_names_no_field_is_a_dependent() {
    let estate = Estate::new([ORDERS, ("crm/count.sql", "SELECT count(*) FROM orders; SELECT * FROM orders;")]);
    let json = estate.run(&["prove", "--format", "json"]).json();
    assert_eq!(rows(&json, "ladder", &["seam"]), [""; 0]);
    assert_eq!(rows(&json, "dependents", &["seam", "component"]), ["table:public.orders crm"]);
}

fn broken_reads_under_a_rule_that_is_off_earn_nothing() {
    let estate = Estate::new([ORDERS, LEGACY, ("seams.toml", "[rules]\nmissing-column = \"off\"\n")]);
    let json = estate.run(&["status", "--format", "json"]).json();
    assert_eq!(
        rows(&json, "ladder", &["rung", "next"]),
        ["discovered switch on the rule for 1 broken read at billing/legacy.py:2"]
    );
}

fn team() -> Estate {
    let owners = "[components.billing]\npaths = [\"billing\"]\nowner = \"@payments\"\n";
    let others = "SELECT id FROM orders; SELECT rate FROM vendor.rates;\nCREATE TABLE notes (body text);\nSELECT body FROM notes;";
    let count = ("billing/count.sql", "SELECT count(*) FROM users;");
    Estate::new([SCHEMA, READER, LEGACY, MAILER, count, ("crm/others.sql", others), ("seams.toml", owners)])
}

fn status_is_by_owner_and_component_with_next_steps() {
    let estate = team();
    insta::assert_snapshot!("status", estate.run(&["status"]).out);
    for filter in [["--owner", "@payments"], ["--component", "billing"]] {
        let json = estate.run(&["status", "--format", "json", filter[0], filter[1]]).json();
        assert_eq!(rows(&json, "ladder", &["component", "owner", "crosses"]), ["billing @payments true"]);
    }
    estate.run(&["status", "--owner", "@payment"]).assert_refused(&["no owner `@payment`", "did you mean `@payments`"]);
}

fn explain_gives_each_row_and_the_seam_stands_at_the_lowest() {
    team().run(&["explain", "orders"]).assert(0, &[
        "table:public.orders stands at instrumented",
        "rung: instrumented\n  caught: rename `id` to `id_mutant`, in a new db/migrations/2_mutant.sql\n  next: fix 1 broken read",
        "Read by crm: 1 held, 0 broken, 0 unknown\n  rung: resolved",
    ]);
}
