//! A reader in any language gets what one in Python gets: mutants, a rung, a place in `impact`, and bounds.

use libtest_mimic::Trial;

use crate::estate::{Estate, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        each_reader_is_proved_and_is_a_dependent,
        a_dashboard_is_the_last_link_from_a_source,
        what_is_passed_over_is_counted,
        a_file_that_is_nested_too_deeply_is_listed,
        a_setting_of_springs_is_no_stale_answer,
    ]
}

const USERS: (&str, &str) = (
    "db/migrations/1_users.sql",
    "CREATE TABLE users (id bigserial, web text, api text, ledger text, looker text, grafana text, prisma text);\n",
);

/// Each reads the column that is called after its folder.
const READERS: [(&str, &str); 6] = [
    ("web/users.ts", "export const all = (db) => db.query(`SELECT web FROM users`);\n"),
    (
        "api/users.go",
        "package api\nimport \"database/sql\"\nfunc All(db *sql.DB) { db.Query(\"SELECT api FROM users\") }\n",
    ),
    (
        "ledger/User.java",
        "import jakarta.persistence.*;\n@Entity @Table(name = \"users\") class User { @Id String ledger; }\n",
    ),
    ("looker/users.view.lkml", "view: users {\n  sql_table_name: public.users ;;\n  dimension: looker {}\n}\n"),
    ("grafana/users.json", r#"{"panels": [{"targets": [{"refId": "A", "rawSql": "SELECT grafana FROM users"}]}]}"#),
    ("prisma/schema.prisma", "model users {\n  prisma String\n}\n"),
];

fn each_reader_is_proved_and_is_a_dependent() {
    let estate = Estate::adopted(READERS.into_iter().chain([USERS]));
    let ledger = estate.ledger();
    for (path, _) in READERS {
        let column = path.split('/').next().unwrap();
        assert!(ledger.contains(&format!("{column}: resolved table:main/public.users")), "{ledger:#?}");
        estate.run(&["explain", "users"]).assert(0, &[&format!("caught: rename `{column}` to")]);
        estate.run(&["impact", "users", column]).assert(0, &[path, "1 dependent read"]);
        estate.write("db/migrations/2_drop.sql", format!("ALTER TABLE users DROP COLUMN {column};\n"));
        estate.run(&["ratchet", "--base", "main"]).assert(1, &[path, &format!("no column `{column}`")]);
        estate.remove("db/migrations/2_drop.sql");
    }
}

fn a_dashboard_is_the_last_link_from_a_source() {
    let estate = Estate::new([
        USERS,
        ("dbt/dbt_project.yml", "name: shop\nprofile: shop\n"),
        ("dbt/profiles.yml", "shop:\n  target: prod\n  outputs:\n    prod: {type: postgres, schema: shop}\n"),
        ("dbt/models/people.sql", "select looker as label from public.users\n"),
        ("looker/people.view.lkml", "view: people {\n  sql_table_name: shop.people ;;\n  dimension: label {}\n}\n"),
    ]);
    estate.run(&["impact", "users", "looker"]).assert(0, &["dbt/models/people.sql:1", "looker/people.view.lkml:3"]);
}

fn what_is_passed_over_is_counted() {
    let broken = "db.query('SELECT nick FROM users');\n";
    let large = format!("{broken}{}", "// padding\n".repeat(100_000));
    let others = [("web/app.min.js", broken), ("web/vendor/lib.js", broken), ("web/data.ts", &large)];
    let estate = Estate::new([USERS, READERS[0]].into_iter().chain(others));
    assert_eq!(estate.check().json()["summary"]["generated_files"], 3);
    estate.run(&["check"]).assert(0, &["3 more passed over as vendored or generated", "1 held"]);
}

fn a_file_that_is_nested_too_deeply_is_listed() {
    let deep = format!("{}1{}", "(".repeat(20_000), ")".repeat(20_000));
    let list = format!("{}1{}", "f(".repeat(20_000), ")".repeat(20_000));
    let estate = Estate::new([USERS, READERS[0]]);
    estate.write("deep/a.ts", format!("const a = {deep};\n"));
    estate.write("deep/a.go", format!("package deep\nvar a = {list}\n"));
    estate.write("deep/A.java", format!("class A {{ int a = {list}; }}\n"));
    let json = estate.check().json();
    let mut listed = rows(&json, "problems", &["path"]);
    listed.dedup();
    assert_eq!(listed, ["deep/A.java", "deep/a.go", "deep/a.ts"]);
    assert!(rows(&json, "problems", &["message"]).iter().all(|message| message.contains("nested too deeply")));
    assert_eq!(json["summary"]["holds"], 1);
}

fn a_setting_of_springs_is_no_stale_answer() {
    let estate = Estate::new([USERS, READERS[2]]);
    estate.replace(READERS[2].0, "String ledger", "String nick");
    // A small estate has no cache.
    estate.write("notes.sql", "-- Nothing is read here.\n".repeat(12_000));
    estate.git(&["init", "-q", "-b", "main"]);
    let check = || estate.run(&["check"]);
    check().assert(1, &["no column `nick`"]);
    assert!(estate.path(".seamcheck_cache").exists());
    estate.write("ledger/application.yml", "spring:\n  jpa:\n    hibernate:\n      ddl-auto: update\n");
    check().assert(0, &["0 broken"]);
}
