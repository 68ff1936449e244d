//! Snapshots that are made from an export, and what any snapshot does to contracts.

use libtest_mimic::Trial;

use crate::estate::{Estate, ORDERS, READER, RENAME, repository, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_snapshot_closes_an_external_table_and_earns_its_rung,
        exports_are_read_as_they_are_saved,
        a_bad_export_is_refused_by_place_and_leaves_the_snapshot,
        the_source_wins_wherever_it_knows,
        a_damaged_snapshot_stops_the_run_and_is_not_overwritten,
        a_snapshot_of_format_1_opens_whole,
        an_address_in_place_of_a_variable_is_not_repeated,
    ]
}

const FILE: &str = "snapshots/database.snapshot.json";
const RATES: (&str, &str) = ("fx/rates.sql", "SELECT rate FROM vendor.rates;\n");
const CSV: &str = "table_schema,table_name,column_name,ordinal_position,data_type\n\
    vendor,rates,currency,2,text\nvendor,rates,rate,1,numeric\n";

fn imported(estate: &Estate, export: impl AsRef<[u8]>, flags: &[&str]) -> crate::estate::Run {
    estate.write(".git/export", export);
    estate.run(&[&["snapshot", "--from", ".git/export"], flags].concat())
}

fn verdicts(estate: &Estate) -> Vec<String> {
    rows(&estate.check().json(), "reads", &["field", "verdict"])
}

fn a_snapshot_closes_an_external_table_and_earns_its_rung() {
    let estate = Estate::new([RATES]);
    assert_eq!(verdicts(&estate), ["rate unknown"]);
    imported(&estate, CSV, &[]).assert(0, &["1 table and 2 columns"]);
    assert_eq!(verdicts(&estate), ["rate holds"]);
    let ladder = estate.run(&["prove", "--format", "json"]).json();
    assert_eq!(rows(&ladder, "ladder", &["seam", "rung"]), ["table:vendor.rates resolved"]);
    let renamed = CSV.replace(",rate,", ",price,");
    imported(&estate, &renamed, &["--check"]).assert(1, &["has lost `rate`"]);
    assert_eq!(verdicts(&estate), ["rate holds"]);
    imported(&estate, &renamed, &[]).assert(0, &["has gained `price`"]);
    estate.run(&["check"]).assert(1, &["missing-column", FILE]);
}

fn exports_are_read_as_they_are_saved() {
    let estate = Estate::new([RATES]);
    imported(&estate, CSV, &[]).assert(0, &["wrote"]);
    let object = |name: &str, place: &str, kind: &str| {
        format!(
            r#"{{"table_schema":"vendor","table_name":"rates","column_name":"{name}","ordinal_position":{place},"data_type":"{kind}"}}"#
        )
    };
    let objects = [object("rate", "1", "numeric"), object("currency", "\"2\"", "text")];
    let capitals = CSV.to_uppercase().replace("TEXT", "text").replace("NUMERIC", "numeric");
    let texts = [
        format!("\u{feff}{}", CSV.replace('\n', "\r\n")),
        format!("sep=;\n{};;;;\n", CSV.replace(',', ";").replace(";1;", ";1,0;")),
        format!("\"{}\"", CSV.trim().replace(',', "\",\"").replace('\n', "\"\n\"")),
        CSV.replace(',', " | ").replacen('\n', "\n-----+-----\n", 1) + "(2 rows)\n",
        format!("{CSV}pg_catalog,pg_class,oid,1,oid\n"),
        capitals,
        objects.join("\n"),
        format!("[{}]", objects.join(",")),
        format!("{{\"rows\": [{}]}}", objects.join(",")),
    ];
    let utf16 = format!("\u{feff}{}", CSV.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for export in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        imported(&estate, export, &[]).assert(0, &["is up to date"]);
    }
}

fn a_bad_export_is_refused_by_place_and_leaves_the_snapshot() {
    let estate = Estate::new([RATES]);
    imported(&estate, CSV, &[]).assert(0, &["wrote"]);
    let (before, header) = (estate.files(""), CSV.lines().next().unwrap());
    let two = "table_catalog,table_schema,table_name,column_name\na,s,t,x\nb,s,t,y\n";
    for (export, cause) in [
        ("", "no row has the headings"),
        (header, "it has no tables"),
        (&CSV[..CSV.len() - 12], "line 3: this row has 3 cells"),
        (&CSV.replace("numeric", "numeric(9,4)"), "line 3: this row has 6 cells"),
        (&CSV.replace(",1,", ",first,"), "line 3: ordinal_position is `first`"),
        (&CSV.replace("table_schema", "area"), "no heading table_schema"),
        ("[{\"table_name\": ", "not JSON"),
        (two, "choose one with --catalog"),
    ] {
        imported(&estate, export, &[]).assert_refused(&[".git/export", cause]);
        assert_eq!(estate.files(""), before);
    }
    imported(&estate, two, &["--catalog", "b"]).assert(0, &["1 table and 1 column"]);
}

/// A migration that is not deployed yet is not in the database, and is what readers have to be ready for.
fn the_source_wins_wherever_it_knows() {
    let copy = ("db/migrations/0_copy.sql", "CREATE TABLE copy AS SELECT * FROM vendor.people;\n");
    let estate = Estate::new([copy, ORDERS, RENAME, READER, ("crm/a.sql", "SELECT name, age FROM copy;\n")]);
    let export = "table_schema,table_name,column_name\npublic,orders,id\npublic,orders,amount\npublic,copy,name\n";
    imported(&estate, export, &[]).assert(0, &["2 tables"]);
    assert_eq!(verdicts(&estate), ["id holds", "amount broken", "name holds", "age broken"]);
}

fn a_damaged_snapshot_stops_the_run_and_is_not_overwritten() {
    let estate = Estate::new([RATES]);
    imported(&estate, CSV, &[]).assert(0, &["wrote"]);
    let sound = estate.read(FILE);
    for (text, cause) in [
        (sound.replace("\": 1", "\": 2"), "upgrade seamcheck"),
        (sound.replace("[\"rate\", \"numeric\"]", "\"rate\""), "its name and its type"),
    ] {
        estate.write(FILE, &text);
        estate.run(&["check"]).assert_refused(&[FILE, cause]);
        imported(&estate, CSV, &[]).assert_refused(&[FILE, cause]);
        assert_eq!(estate.read(FILE), text);
    }
}

/// The sample stands for what users have stored, so it is never regenerated.
fn a_snapshot_of_format_1_opens_whole() {
    let sample = std::fs::read(repository().join("tests/snapshots/format-1/vendor.snapshot.json")).unwrap();
    let reader =
        "SELECT r.rate, r.currency, r.day FROM vendor.rates r;\nSELECT \"Größe\", größe FROM \"Old Data\".\"T\";\n";
    let estate = Estate::new([("vendor.snapshot.json", sample), ("fx/a.sql", reader.into())]);
    assert_eq!(verdicts(&estate), ["rate holds", "currency holds", "day broken", "Größe holds", "größe unknown"]);
}

fn an_address_in_place_of_a_variable_is_not_repeated() {
    let (estate, url) = (Estate::new([RATES]), "postgresql://me:secret@db.invalid/db");
    let as_a_flag = estate.run(&["snapshot", "--url-env", url]);
    estate.write("seams.toml", format!("[snapshots.vendor]\nurl-env = '{url}'\n"));
    for run in [as_a_flag, estate.run(&["snapshot"])] {
        run.assert_refused(&["the name of an environment variable"]);
        assert!(!run.err.contains("secret"), "{}", run.err);
    }
}
