//! The warehouse's edge, where a case cannot say it: advice, refused aliases and mutants.

use libtest_mimic::Trial;

use crate::estate::{Estate, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        an_alias_is_suggested_where_the_columns_match,
        an_alias_that_cannot_be_a_copy_is_refused,
        a_column_in_a_project_file_or_a_fixture_gets_a_mutant,
    ]
}

const BOATS: (&str, &str) = ("app/migrations/1_boats.sql", "CREATE TABLE boats (id int, name text, hull text);\n");

fn mutants(estate: &Estate) -> Vec<String> {
    rows(&estate.run(&["prove", "--all", "--format", "json"]).json(), "mutants", &["seam", "field", "outcome"])
}

fn an_alias_is_suggested_where_the_columns_match() {
    let report = "SELECT name, hull, _loaded_at FROM raw.app__boats;\nSELECT price, seller FROM ads.boats;\n";
    let estate = Estate::new([
        BOATS,
        ("app/migrations/2_keel.sql", "ALTER TABLE boats ADD keel text;\n"),
        ("lake/report.sql", report),
    ]);
    for read in rows(&estate.check().json(), "reads", &["line", "reason"]) {
        let advice = "`aliases = [\"table:raw.app__boats\"]` under `[seams.\"table:public.boats\"]`";
        assert_eq!(read.contains(advice), read.starts_with('1'), "{read}");
        assert_eq!(read.contains("aliases"), read.starts_with('1'), "{read}");
    }
    estate.write("seams.toml", "[seams.\"table:public.boats\"]\naliases = [\"table:raw.app__boats\"]\n");
    assert!(mutants(&estate).contains(&"table:public.boats hull caught".to_owned()), "{:?}", mutants(&estate));
}

fn an_alias_that_cannot_be_a_copy_is_refused() {
    let wrong = [
        ("\"topic:boats\"]", "the schema and the name of its copy"),
        ("\"table:public.boats\"]", "a copy of itself"),
        ("\"table:raw.a\"]\n[seams.\"table:public.docks\"]\naliases = [\"table:raw.a\"]", "alias of another table"),
        ("\"table:raw.a\"]\n[seams.\"table:raw.a\"]\naliases = [\"table:raw.b\"]", "a copy cannot have aliases"),
    ];
    for (rest, said) in wrong {
        let estate = Estate::new([BOATS]);
        estate.write("seams.toml", format!("[seams.\"table:public.boats\"]\naliases = [{rest}\n"));
        estate.check().assert_refused(&[said]);
    }
}

fn a_column_in_a_project_file_or_a_fixture_gets_a_mutant() {
    let test = "unit_tests:\n  - {name: t, model: ships, expect: {format: csv, fixture: big}}\n";
    let estate = Estate::new([
        ("dbt_project.yml", "name: port\nmodels:\n  +materialized: incremental\n  +unique_key: id\n"),
        ("models/ships.sql", "select 1 as id, 90 as tons\n"),
        ("models/ships.yml", test),
        ("tests/fixtures/big.csv", "tons\n90\n"),
    ]);
    assert_eq!(mutants(&estate), ["table:port.ships id caught", "table:port.ships tons caught"]);
}
