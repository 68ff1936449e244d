//! `seamcheck export`, and `imports`: two repositories that check each other with no source.

use libtest_mimic::Trial;

use crate::estate::{CONSUMER, Estate, ORDERS, PRODUCER, READER, RENAME, repository, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_reader_is_held_to_the_writer_that_it_imports,
        a_writer_is_held_to_the_readers_that_it_imports,
        imported_seams_climb_the_ladder_and_are_ratcheted,
        what_the_other_side_could_not_tell_stays_unknown,
        an_estate_that_is_split_in_two_gives_the_findings_of_the_whole,
        the_file_changes_only_when_a_seam_does,
        a_file_that_is_no_export_is_not_overwritten,
        a_damaged_export_stops_the_run_with_its_line,
        odd_names_survive,
        constants_that_may_be_secret_are_left_out,
        an_export_of_format_1_opens_whole,
    ]
}

const TASK: (&str, &str) =
    ("jobs/tasks.py", "from celery import shared_task\n@shared_task(name='mail')\ndef mail(to):\n    pass\n");
const CALL: (&str, &str) = ("web/views.py", "def signup(app):\n    app.send_task('mail', kwargs={'to': 'a'})\n");

/// Gives `to` the export of `from`.
fn import(to: &Estate, from: &Estate) {
    let run = from.run(&["export", "--name", "other"]);
    run.assert(0, &[]);
    to.write("vendor/other.json", run.out);
    to.write("seams.toml", "imports = [\"vendor/other.json\"]\n");
}

fn sides() -> (Estate, Estate) {
    (Estate::new([ORDERS, PRODUCER, TASK]), Estate::new([READER, CONSUMER, CALL]))
}

fn break_all(writer: &Estate) {
    writer.write(RENAME.0, RENAME.1);
    writer.replace(PRODUCER.0, "\"total\"", "\"sum\"");
    writer.replace(TASK.0, "(to)", "(to, subject)");
}

fn reads(estate: &Estate) -> Vec<String> {
    rows(&estate.check().json(), "reads", &["component", "field", "verdict"])
}

fn a_reader_is_held_to_the_writer_that_it_imports() {
    let (writer, reader) = sides();
    import(&reader, &writer);
    assert_eq!(reads(&reader), ["billing id holds", "billing amount holds", "stats total holds", "web to holds"]);
    break_all(&writer);
    import(&reader, &writer);
    let found = rows(&reader.check().json(), "findings", &["path", "rule", "field"]);
    assert_eq!(
        found,
        [
            "billing/totals.py missing-column amount",
            "stats/count.py missing-key total",
            "web/views.py task-signature subject"
        ]
    );
}

fn a_writer_is_held_to_the_readers_that_it_imports() {
    let (writer, reader) = sides();
    import(&writer, &reader);
    assert_eq!(reads(&writer), ["other amount holds", "other id holds", "other total holds", "other to holds"]);
    break_all(&writer);
    assert_eq!(
        rows(&writer.check().json(), "findings", &["component", "field"]),
        ["other amount", "other total", "other subject"]
    );
    writer
        .run(&[])
        .assert(1, &["vendor/other.json:", "billing/totals.py", "stats/count.py", "now called `amount_cents`"]);
}

fn imported_seams_climb_the_ladder_and_are_ratcheted() {
    let (writer, reader) = sides();
    import(&reader, &writer);
    import(&writer, &reader);
    for estate in [&writer, &reader] {
        let run = estate.run(&["prove", "--format", "json"]);
        assert_eq!(
            (run.status, rows(&run.json(), "ladder", &["rung"])),
            (0, vec!["resolved".to_owned(); 3]),
            "{}",
            run.out
        );
        estate.git(&["init", "-q", "-b", "main"]);
        estate.run(&["record"]).assert(0, &[]);
        estate.commit();
        estate.run(&["ratchet", "--base", "main", "--locked"]).assert(0, &[]);
    }
    break_all(&writer);
    writer.run(&["ratchet", "--base", "main"]).assert(1, &["amount", "total", "subject"]);
    reader.write("seams.toml", "");
    reader.run(&["ratchet", "--base", "main"]).assert(1, &["topic:orders"]);
}

fn what_the_other_side_could_not_tell_stays_unknown() {
    let (writer, reader) = sides();
    writer.replace(PRODUCER.0, "\"total\": order.total", "**order.extra");
    writer.write(ORDERS.0, "CREATE TABLE orders (id bigserial, LIKE elsewhere);");
    reader.replace(CONSUMER.0, "print(event[\"total\"])", "print(event[\"total\"]), archive(event)");
    reader.write("billing/any.py", "def run(conn, sql):\n    conn.execute(sql)\n");
    import(&reader, &writer);
    import(&writer, &reader);
    let own = reads(&reader);
    assert!(
        ["billing id holds", "billing amount unknown", "stats total unknown"]
            .iter()
            .all(|read| own.contains(&read.to_string())),
        "{own:?}"
    );
    assert!(reads(&writer).contains(&"other null unknown".to_owned()));
    writer.run(&[]).assert(0, &["`other` has 1 read whose seam it could not tell"]);
}

/// Every case with just `w.py` and `r.py`, so each shape and each test goes through the file.
fn an_estate_that_is_split_in_two_gives_the_findings_of_the_whole() {
    let found = |estate: &Estate| {
        let mut found = rows(&estate.check().json(), "findings", &["seam", "rule", "field"]);
        found.sort();
        found.dedup();
        found
    };
    let mut red = 0;
    for case in crate::cases::all().iter().filter(|case| case.files.iter().map(|(path, _)| path).eq(["w.py", "r.py"])) {
        let [writer, reader] = [0, 1].map(|side| Estate::new([case.files[side].clone()]));
        import(&reader, &writer);
        import(&writer, &reader);
        let whole = found(&Estate::new(case.files.iter().cloned()));
        assert_eq!([found(&reader), found(&writer)], [whole.clone(), whole.clone()], "{}", case.name);
        red += usize::from(!whole.is_empty());
    }
    assert!(red > 20, "only {red} cases had a finding");
}

fn the_file_changes_only_when_a_seam_does() {
    let (writer, _) = sides();
    writer.run(&["export", "--out", "shop.json", "--check"]).assert(1, &["out of date"]);
    assert!(!writer.path("shop.json").exists());
    writer.run(&["export", "--out", "shop.json", "--name", "shop"]).assert(0, &["Wrote shop.json"]);
    let first = writer.read("shop.json");
    writer.replace(PRODUCER.0, "import json", "# moved down\n\nimport json");
    writer.run(&["export", "--out", "shop.json", "--check"]).assert(0, &["up to date"]);
    break_all(&writer);
    writer.run(&["export", "--out", "shop.json", "--check"]).assert(1, &["out of date"]);
    assert_eq!(writer.read("shop.json"), first);
    writer.run(&["export", "--out", "shop.json"]).assert(0, &["Wrote"]);
    assert!(["\"name\": \"shop\"", "amount_cents"].iter().all(|part| writer.read("shop.json").contains(part)));
}

fn a_file_that_is_no_export_is_not_overwritten() {
    let (writer, _) = sides();
    let before = writer.files("");
    writer.run(&["export", "--out", PRODUCER.0]).assert_refused(&["is not an export"]);
    writer.run(&["export", "--out", "nowhere/shop.json"]).assert_refused(&["cannot write"]);
    assert_eq!(writer.files(""), before);
}

fn a_damaged_export_stops_the_run_with_its_line() {
    for (old, new, cause) in [
        ("\"seamcheck-export\": 1", "\"seamcheck-export\": 2", "needs a newer seamcheck"),
        ("\"messages\"", "\"mesages\"", "one of an export's keys"),
        ("\"topic:orders\"", "\"orders\"", "the id of a seam"),
        ("\"columns\": [", "\"columns\": 1, \"were\": [", "a list"),
        ("\"tables\": [", "<<<<<<< HEAD", "not JSON"),
    ] {
        let (writer, reader) = sides();
        import(&reader, &writer);
        let line = 1 + reader.read("vendor/other.json").lines().position(|line| line.contains(old)).unwrap();
        reader.replace("vendor/other.json", old, new);
        reader.check().assert_refused(&[&format!("vendor/other.json:{line}:"), cause]);
    }
}

fn odd_names_survive() {
    let table = ("db/1.sql", "CREATE TABLE \"Größe\" (\"a\"\"; b\" int, \"Select\" int);");
    let (writer, reader) = (
        Estate::new([table, PRODUCER]),
        Estate::new([CONSUMER, ("q.sql", "SELECT \"a\"\"; b\", \"Select\" FROM \"Größe\";")]),
    );
    writer.replace(PRODUCER.0, "\"total\"", "'null: \"\\n\\x85\u{2028}😀'");
    reader.replace(CONSUMER.0, "\"total\"", "'null: \"\\n\\x85\u{2028}😀'");
    import(&reader, &writer);
    import(&writer, &reader);
    // As Python's `json.dump` would write it again.
    reader.replace("vendor/other.json", "😀", "\\ud83d\\ude00");
    for estate in [writer, reader] {
        assert_eq!(rows(&estate.check().json(), "reads", &["verdict"]), ["holds"; 3]);
    }
}

fn constants_that_may_be_secret_are_left_out() {
    let writer = Estate::new([PRODUCER]);
    writer.replace(PRODUCER.0, "order.id", "{'type': 'placed', 'api_token': 'hunter2'}");
    let run = writer.run(&["export"]);
    run.assert(0, &["placed", "api_token"]);
    assert!(!run.out.contains("hunter2"));
}

fn an_export_of_format_1_opens_whole() {
    let estate = Estate::new([READER, CONSUMER, CALL]);
    let stored = repository().join("tests/exports/format-1");
    for entry in std::fs::read_dir(&stored).unwrap().map(Result::unwrap) {
        estate.write(entry.file_name(), std::fs::read(entry.path()).unwrap());
    }
    assert_eq!(
        rows(&estate.check().json(), "reads", &["seam", "field", "verdict"]),
        estate.read("reads.txt").lines().collect::<Vec<_>>()
    );
}
