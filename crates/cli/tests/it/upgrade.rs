//! An estate whose settings, ledger, snapshot and import were all written by release 0.1.0, taken to this version.

use libtest_mimic::Trial;

use crate::estate::{Estate, repository, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        what_the_first_release_wrote_opens_whole,
        the_upgrade_carries_the_ledger_over,
        readers_in_files_that_were_never_read_need_no_waiver,
        rows_that_are_now_left_off_the_ladder_are_pruned,
        a_break_does_not_slip_in_with_the_upgrade,
        an_edit_that_hides_a_writer_does_not_slip_in_with_the_upgrade,
    ]
}

const UPGRADE: &[&str] = &["record", "--upgrade", "--base", "main"];
const RATCHET: &[&str] = &["ratchet", "--base", "main", "--locked"];

/// `main` has the estate as 0.1.0 left it. The fixture stands for what users have stored, so it is never regenerated.
fn released() -> Estate {
    stored("0.1.0")
}

fn stored(folder: &str) -> Estate {
    let estate = Estate::new([(".gitignore", "")]);
    let (stored, mut folders) = (repository().join("tests/releases").join(folder), vec![std::path::PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(stored.join(&folder)).unwrap().map(Result::unwrap) {
            let path = folder.join(entry.file_name());
            if entry.path().is_dir() {
                folders.push(path);
            } else {
                estate.write(path, std::fs::read(entry.path()).unwrap());
            }
        }
    }
    estate.git(&["init", "-q", "-b", "main"]);
    estate.commit();
    estate.git(&["checkout", "-q", "-b", "work"]);
    estate
}

fn repinned() -> Estate {
    let estate = released();
    estate.replace("seams.toml", "\"0.1.0\"", concat!("\"", env!("CARGO_PKG_VERSION"), "\""));
    estate
}

fn what_the_first_release_wrote_opens_whole() {
    let estate = released();
    let reads = rows(&estate.check().json(), "reads", &["seam", "field", "verdict"]);
    for read in ["table:vendor.rates rate holds", "table:public.contacts email holds"] {
        assert!(reads.iter().any(|one| one == read), "no `{read}` in {reads:#?}");
    }
    estate.run(&["check", "--all"]).assert(0, &["known[missing-column]: no column `tax`", "requires another version"]);
    estate.run(RATCHET).assert_refused(&["needs seamcheck =0.1.0", "record --upgrade"]);
}

fn the_upgrade_carries_the_ledger_over() {
    let estate = repinned();
    let before = estate.ledger();
    estate.run(RATCHET).assert(1, &["`seamcheck record --upgrade --base main` admits"]);
    estate.run(UPGRADE).assert(0, &["Updated ledger/"]);
    estate.run(RATCHET).assert(0, &["No loss."]);
    let after = estate.ledger();
    // An old migration of `refunds` names a column that it lacks. That was an error, and now opens the table.
    assert!(after.contains(&"billing: discovered table:main/public.refunds".to_owned()), "{after:#?}");
    for line in before.iter().filter(|line| line.starts_with("billing: ") && !line.contains("public.refunds")) {
        assert!(after.contains(line), "no `{line}` in {after:#?}");
    }
    estate.commit();
    estate.git(&["branch", "-f", "main"]);
    estate.run(RATCHET).assert(0, &["No loss."]);
    estate.run(&["record"]).assert(0, &["Nothing to record"]);
}

fn readers_in_files_that_were_never_read_need_no_waiver() {
    let estate = released();
    estate.write("web/orders.ts", "export const all = (db) => db.query('SELECT id, colour FROM orders');\n");
    estate.commit();
    estate.git(&["branch", "-f", "main"]);
    estate.replace("seams.toml", "\"0.1.0\"", concat!("\"", env!("CARGO_PKG_VERSION"), "\""));
    estate.run(RATCHET).assert(1, &["no column `colour`"]);
    estate.run(UPGRADE).assert(0, &["table:public.orders in web is new"]);
    estate.run(RATCHET).assert(0, &["No loss."]);
    estate.run(&["check", "--all"]).assert(0, &["known[missing-column]: no column `colour`"]);
}

fn a_break_does_not_slip_in_with_the_upgrade() {
    let estate = repinned();
    estate.write("db/migrations/4_cents.sql", "ALTER TABLE orders RENAME amount TO cents;\n");
    estate.replace("checkout/events.py", "\"amount\": ", "\"sum\": ");
    let breaks = ["new broken read of `amount` in table:public.orders", "new broken read of `amount` in topic:refunds"];
    estate.run(UPGRADE).assert(1, &breaks);
    estate.run(RATCHET).assert(1, &breaks);
}

fn an_edit_that_hides_a_writer_does_not_slip_in_with_the_upgrade() {
    let estate = repinned();
    estate.replace("checkout/events.py", "{\"id\": refund.id, \"amount\": refund.amount}", "refund.body");
    estate.run(UPGRADE).assert(1, &["topic:refunds is no longer closed"]);
    estate.run(RATCHET).assert(1, &["topic:refunds is no longer closed"]);
}

fn rows_that_are_now_left_off_the_ladder_are_pruned() {
    let estate = stored("0.1.0-scratch");
    assert_eq!(estate.ledger().len(), 4, "{:#?}", estate.ledger());
    estate.run(RATCHET).assert(0, &["table:temp.due in jobs leaves the ladder, as a temporary table", "No loss."]);
    estate.run(&["record"]).assert(0, &["an engine's own table", "a third party's URL"]);
    assert_eq!(estate.ledger(), ["jobs: resolved table:main/public.orders"]);
    estate.run(RATCHET).assert(0, &["No loss."]);
    estate.replace("jobs/due.sql", "SELECT id FROM due", "SELECT tax FROM due");
    estate.run(RATCHET).assert(1, &["new broken read of `tax` in table:temp.due"]);
}
