//! Node, Go and Java are the oracles for what their front ends model. Each program here is checked, and then run.
//!
//! A program's queries name only columns that the table lacks, so the columns that are reported have to be exactly those
//! that some run sends. A reader has one read on each line, which raises, gives nothing or gives a value.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use libtest_mimic::Trial;
use regex::Regex;

use crate::estate::{Estate, Run, repository};

const JACKSON: [&str; 3] = ["core", "databind", "annotations"];

const PRODUCER: &str = "import json\nfrom kafka import KafkaProducer\n\ndef send():\n    KafkaProducer().send('in', json.dumps(MESSAGE))\n";
const MESSAGE: &str = r#"{"id": 7, "userName": "ann", "owner": {"mail": "a"}, "lines": [{"sku": "s"}]}"#;

/// The keys that a writer may be thought to send.
const KEYS: [&str; 10] = ["id", "Id", "ID", "user_name", "userName", "UserName", "note", "secret", "extra", "gone"];

pub fn trials() -> Vec<Trial> {
    let has = |program: &str, option: &str| Command::new(program).arg(option).output().is_ok();
    let has_java = has("javac", "-version") && class_path().split(':').all(|jar| Path::new(jar).exists());
    let mut all = crate::needing("node", has("node", "--version"), crate::trials![agrees_with_node]);
    all.extend(crate::needing("go", has("go", "version"), crate::trials![agrees_with_go]));
    all.extend(crate::needing(
        "a JDK, and Debian's libjackson2-databind-java",
        has_java,
        crate::trials![agrees_with_java],
    ));
    all
}

fn class_path() -> String {
    JACKSON.map(|part| format!("/usr/share/java/jackson-{part}.jar")).join(":")
}

/// The folder under `tests/runtimes`, with a table, a producer and a consumer. Files that end in `.run` stand in for the
/// drivers and run the rest, and get their real names once the check is over.
fn agrees(language: &str, commands: &[&[&str]]) {
    let reads = String::from_iter(KEYS.map(|key| format!("        print(json.loads(message.value)['{key}'])\n")));
    let consumer = format!(
        "import json\nfrom kafka import KafkaConsumer\n\ndef run():\n    for message in KafkaConsumer('out'):\n{reads}"
    );
    let estate = Estate::new([
        ("db/migrations/1_things.sql", "CREATE TABLE things (id bigserial, body jsonb);".to_owned()),
        ("producer.py", PRODUCER.replace("MESSAGE", MESSAGE)),
        ("consumer.py", consumer),
        ("message.txt", MESSAGE.to_owned()),
    ]);
    let mut names = Vec::new();
    for file in std::fs::read_dir(repository().join("tests/runtimes").join(language)).unwrap().map(Result::unwrap) {
        names.push(file.file_name().into_string().unwrap());
        estate.write(file.file_name(), std::fs::read(file.path()).unwrap());
    }
    let ours = estate.check().json();
    assert_eq!(ours["problems"].as_array().unwrap().len(), 0, "{}", ours["problems"]);
    names
        .iter()
        .filter_map(|name| Some((name, name.strip_suffix(".run")?)))
        .for_each(|(from, to)| estate.rename(from, to));
    let mut printed = String::new();
    for words in commands {
        let mut command = estate.command(words[0], "");
        command.args(&words[1..]).env("CLASSPATH", format!(".:{}", class_path()));
        command.envs([("GOPROXY", "off"), ("GOTOOLCHAIN", "local"), ("GOFLAGS", "-buildvcs=false")]);
        let run = Run::of(command.env("GOCACHE", repository().join("target/go")).env("GOPATH", estate.path("go")));
        run.assert(0, &[]);
        printed = run.out;
    }
    let (findings, reads) = (ours["findings"].as_array().unwrap(), ours["reads"].as_array().unwrap());
    let said = |word: &'static str| printed.lines().filter_map(move |line| line.strip_prefix(word));

    let column = Regex::new(r"\bc_\w+").unwrap();
    let sent = BTreeSet::from_iter(said("sql ").flat_map(|sql| column.find_iter(sql).map(|found| found.as_str())));
    let missing = findings.iter().filter(|one| one["rule"] == "missing-column");
    assert_eq!(BTreeSet::from_iter(missing.map(|one| one["field"].as_str().unwrap())), sent);
    assert!(sent.len() > 15, "only {sent:?} were sent");

    // A read is known by the key that only it asks for.
    for (outcome, key) in said("read ").map(|line| line.split_once(' ').unwrap()) {
        let is_it = |one: &&serde_json::Value| {
            one["seam"] == "topic:in"
                && one["field"].as_str().is_some_and(|field| field.rsplit('.').next() == Some(key))
        };
        let rule = findings.iter().find(is_it).map(|one| one["rule"].as_str().unwrap());
        let verdict = reads.iter().find(is_it).map(|one| one["verdict"].as_str().unwrap());
        let expected = match outcome {
            "raises" => (Some("missing-key"), Some("broken")),
            "nothing" => (Some("silent-miss"), Some("broken")),
            "guarded" => (None, Some("unknown")),
            _ => (None, Some("holds")),
        };
        assert_eq!((rule, verdict), expected, "the read of `{key}` {outcome}");
    }
    assert!(said("read ").count() > 3, "{printed}");

    let payloads =
        Vec::from_iter(said("payload ").map(|text| serde_json::from_str::<serde_json::Value>(text).unwrap()));
    for key in KEYS {
        let having = payloads.iter().filter(|payload| payload.get(key).is_some()).count();
        let expected = [(0, "missing-key"), (payloads.len(), "")].into_iter().find(|(count, _)| *count == having);
        let found = findings.iter().find(|one| one["seam"] == "topic:out" && one["field"] == key);
        assert_eq!(
            found.map_or("", |one| one["rule"].as_str().unwrap()),
            expected.map_or("optional-key", |own| own.1),
            "{key}"
        );
    }
}

fn agrees_with_node() {
    agrees("node", &[&["node", "main.js"]]);
}

fn agrees_with_go() {
    agrees("go", &[&["go", "run", "main.go", "queries.go", "names.go", "payloads.go"]]);
}

fn agrees_with_java() {
    agrees("java", &[&["javac", "Main.java", "Queries.java", "Names.java", "Payloads.java"], &["java", "Main"]]);
}
