//! Repositories that are cloned side by side, each with a base of its own.

use libtest_mimic::Trial;

use crate::estate::{Estate, Run, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        one_revision_is_the_base_of_every_clone_in_a_plain_folder,
        each_root_beside_the_estate_has_its_own_base,
        a_reader_that_a_clone_hides_is_a_loss,
        each_clone_has_its_own_codeowners,
        a_base_that_cannot_be_meant_is_refused,
    ]
}

/// `shop` defines a table on its branch `main`, and `reports` reads it on its branch `trunk`.
fn side_by_side() -> Estate {
    let estate = Estate::new([
        ("shop/migrations/1.sql", "CREATE TABLE orders (id bigint, amount integer);\n"),
        ("shop/CODEOWNERS", "* @shop\n"),
        ("reports/sql/daily.sql", "SELECT amount FROM orders;\n"),
        ("reports/.github/CODEOWNERS", "/sql/ @analytics\n"),
    ]);
    for (folder, branch) in [("shop", "main"), ("reports", "trunk")] {
        for arguments in
            [&["init", "-q", "-b", branch][..], &["add", "-A"], &["commit", "-qm", "one"], &["checkout", "-qb", "work"]]
        {
            estate.git(&[&["-C", folder], arguments].concat());
        }
    }
    estate
}

const RENAME: (&str, &str) = ("shop/migrations/2.sql", "ALTER TABLE orders RENAME amount TO cents;\n");

fn one_revision_is_the_base_of_every_clone_in_a_plain_folder() {
    let estate = side_by_side();
    estate.write(RENAME.0, RENAME.1);
    estate.run(&["diff", "--base", "HEAD"]).assert(1, &["`amount`", "reports/sql/daily.sql:1"]);
    estate.run(&["diff", "--base", "main"]).assert_refused(&["cannot read the base `main` of reports"]);
    estate.run(&["diff", "--base", "main", "--base", "reports=trunk"]).assert(1, &["reports/sql/daily.sql:1"]);
    // Once the clone's own base has the change, it is no longer this branch's.
    estate.git(&["-C", "shop", "add", "-A"]);
    estate.git(&["-C", "shop", "commit", "-qm", "two"]);
    estate.run(&["diff", "--base", "HEAD"]).assert(0, &["0 contracts changed"]);
}

fn each_root_beside_the_estate_has_its_own_base() {
    let estate = side_by_side();
    estate.write("platform/seams.toml", "roots = ['../shop', '../reports/sql']\n");
    let run = |arguments: &[&str]| Run::of(estate.command(crate::estate::BINARY, "platform").args(arguments));
    estate.git(&["-C", "platform", "init", "-q", "-b", "main"]);
    run(&["record"]).assert(0, &["1 resolved"]);
    estate.git(&["-C", "platform", "add", "-A"]);
    estate.git(&["-C", "platform", "commit", "-qm", "one"]);
    run(&["ratchet", "--base", "main", "--base", "../shop=main"])
        .assert(0, &["`--base ../reports/sql=REV` gives it one"]);
    estate.write(RENAME.0, RENAME.1);
    estate.write("reports/sql/daily.sql", "SELECT cents FROM orders;\n");
    run(&["diff", "--base", "main"]).assert(0, &["0 contracts changed"]);
    let both = run(&["diff", "--base", "../shop=main", "--base", "../reports/sql=trunk", "--format", "json"]).json();
    assert_eq!(rows(&both, "contracts", &["seam"]), ["table:public.orders"]);
    assert_eq!(rows(&both, "hazards", &["kind"]).len(), 1, "{both:#}");
}

fn a_reader_that_a_clone_hides_is_a_loss() {
    let estate = side_by_side();
    estate.run(&["record"]).assert(0, &["1 resolved"]);
    estate.run(&["ratchet", "--base", "HEAD"]).assert(0, &["could not check that it was not lowered", "No loss."]);
    estate.rename("reports/sql/daily.sql", "reports/tests/daily.sql");
    estate.run(&["ratchet", "--no-base"]).assert(0, &["is no longer read"]);
    estate.run(&["ratchet", "--base", "HEAD"]).assert(1, &["no longer analysing reports/tests/daily.sql"]);
}

fn each_clone_has_its_own_codeowners() {
    let estate = side_by_side();
    estate.run(&["impact", "orders", "amount"]).assert(0, &["Owners: @analytics\n"]);
    estate.run(&["report", "--out", "-"]).assert(0, &["<title>\nreports, shop\n"]);
}

fn a_base_that_cannot_be_meant_is_refused() {
    let estate = side_by_side();
    estate.run(&["diff", "--base", "shp=main"]).assert_refused(&["`shp` is not a folder"]);
    estate.run(&["diff", "--base", "shop=main", "--base", "./shop/=work"]).assert_refused(&["has a base already"]);
    estate.run(&["diff", "--base", "shop=nope"]).assert_refused(&["cannot read the base `nope` of shop"]);
}
