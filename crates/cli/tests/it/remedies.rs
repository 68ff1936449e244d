//! Each remedy that is printed, applied as it is worded. Where the output has a command or a comment, that is what is
//! used.

use libtest_mimic::Trial;

use crate::estate::{BINARY, CONSUMER, Estate, MAILER, ORDERS, PRODUCER, READER, RENAME, Run, SCHEMA, query, rows};

type Edit = fn(&Estate);
/// It is given the remedy's text.
type Remedy = fn(&Estate, &str);

const PICK: &str = "billing/pick.py";
const RATCHET: &[&str] = &["ratchet", "--base", "main", "--format", "json"];

fn quoted(remedy: &str) -> Vec<&str> {
    remedy.split('`').skip(1).step_by(2).collect()
}

/// Puts the remedy's comment at the end of a line.
fn acknowledge(estate: &Estate, path: &str, line: usize, remedy: &str) {
    let comment = quoted(remedy).into_iter().find(|text| text.starts_with("seamcheck: ignore")).expect(remedy);
    let marker = if path.ends_with(".sql") { "--" } else { "#" };
    let mut lines: Vec<String> = estate.read(path).lines().map(str::to_owned).collect();
    lines[line - 1] += &format!("  {marker} {}", comment.replace("REASON", "it is meant"));
    estate.write(path, lines.join("\n") + "\n");
}

fn shell(estate: &Estate, line: &str) {
    let line = line.trim().replacen("seamcheck ", &format!("'{BINARY}' "), 1);
    let run = Run::of(estate.command("sh", "").args(["-c", &line]));
    assert!(run.status < 2 && run.err.is_empty(), "{line}: {}{}", run.out, run.err);
}

fn config(estate: &Estate, text: &str) {
    estate.write("seams.toml", text);
}

/// A name, the change, words of its remedy, and the remedy applied.
const LOSSES: [(&str, Edit, &str, Remedy); 21] = [
    (
        "a broken read",
        |e| e.write(RENAME.0, RENAME.1),
        "make the reader and the writer agree",
        |e, _| e.replace(READER.0, "amount", "amount_cents"),
    ),
    (
        "a dynamic column, spelled out",
        |e| e.write(PICK, query("f", "SELECT {name} FROM orders")),
        "spell the name out",
        |e, _| e.replace(PICK, "{name}", "id"),
    ),
    (
        "a dynamic column, acknowledged",
        |e| e.write(PICK, query("f", "SELECT {name} FROM orders")),
        "acknowledge",
        |e, remedy| acknowledge(e, PICK, 2, remedy),
    ),
    (
        "two unknown reads on a line",
        |e| e.write(PICK, query("f", "SELECT {name} FROM orders ORDER BY {conn.key}")),
        "ignore[unknown, unknown]",
        |e, remedy| acknowledge(e, PICK, 2, remedy),
    ),
    (
        "a blind spot, acknowledged",
        |e| e.write(PICK, query("f", "SELECT id FROM {name}")),
        "acknowledge it in place",
        |e, remedy| acknowledge(e, PICK, 2, remedy),
    ),
    (
        "a blind spot, worked out",
        |e| e.write(PICK, query("f", "SELECT id FROM {name}")),
        "pass text that can be worked out",
        |e, _| e.replace(PICK, "{name}", "orders"),
    ),
    (
        "a row that is handed on, with the fields",
        |e| {
            e.write(
                PICK,
                "import acme\n\ndef f(conn):\n    acme.keep(conn.execute('SELECT * FROM orders').fetchone())\n",
            )
        },
        "pass on the fields",
        |e, _| e.replace(PICK, "fetchone()", "fetchone()['id']"),
    ),
    (
        "a row that is handed on, acknowledged",
        |e| {
            e.write(
                PICK,
                "import acme\n\ndef f(conn):\n    acme.keep(conn.execute('SELECT * FROM orders').fetchone())\n",
            )
        },
        "acknowledge it in place",
        |e, remedy| acknowledge(e, PICK, 4, remedy),
    ),
    (
        "the only checked read made dynamic",
        |e| e.write(READER.0, query("f", "SELECT {name} FROM orders")),
        "spell the names out again",
        |e, remedy| {
            assert!(!remedy.contains("ignore["), "to acknowledge it would give another loss: {remedy}");
            e.replace(READER.0, "{name}", "id");
        },
    ),
    (
        "the only checked table made dynamic",
        |e| e.write(READER.0, query("f", "SELECT id FROM {name}")),
        "spell the names out again",
        |e, _| e.replace(READER.0, "{name}", "orders"),
    ),
    (
        "code that does not parse",
        |e| e.write("billing/a.sql", "SELECT id FROM orders WHERE (;\n"),
        "fix the statement",
        |e, _| e.replace("billing/a.sql", " WHERE (", ""),
    ),
    (
        "a silenced read",
        |e| e.write("billing/a.sql", "SELECT tax FROM orders; -- seamcheck: ignore[missing-column] soon\n"),
        "remove the ignore comment",
        |e, remedy| {
            assert!(remedy.contains("agree"), "without its comment, the read is broken: {remedy}");
            e.write("billing/a.sql", "SELECT id FROM orders;\n");
        },
    ),
    (
        "an idle comment",
        |e| e.write("billing/a.sql", "SELECT id FROM orders; -- seamcheck: ignore[missing-column] soon\n"),
        "remove",
        |e, _| e.write("billing/a.sql", "SELECT id FROM orders;\n"),
    ),
    (
        "a lowered rule",
        |e| config(e, "[rules]\nmissing-key = 'warning'\n"),
        "set it back to \"error\" under [rules]",
        |e, _| config(e, "[rules]\nmissing-key = 'error'\n"),
    ),
    (
        "an exclusion, undone",
        |e| config(e, "exclude = ['billing/**']\n"),
        "undo that in seams.toml",
        |e, _| config(e, ""),
    ),
    (
        "an exclusion of dead code",
        |e| config(e, "exclude = ['billing/**']\n"),
        "if the code is dead, delete it",
        |e, remedy| {
            assert!(remedy.contains("and the entry"), "a glob that matches nothing is refused: {remedy}");
            e.remove(READER.0);
            config(e, "");
        },
    ),
    (
        "a move out of sight",
        |e| e.rename(READER.0, "billing/tests/totals.py"),
        "name it under `include`",
        |e, _| config(e, "include = ['billing/tests/totals.py']\n"),
    ),
    (
        "a misspelt table that is another",
        |e| e.write("billing/a.sql", "SELECT id FROM order_s;\n"),
        "acknowledge its reads",
        |e, remedy| acknowledge(e, "billing/a.sql", 1, remedy),
    ),
    ("a writer that is gone", |e| e.remove(PRODUCER.0), "or delete its readers too", |e, _| e.remove(CONSUMER.0)),
    (
        "a writer that opens a contract",
        |e| {
            e.write("shop/more.py", "import json\nfrom kafka import KafkaProducer\n\ndef f(x):\n    KafkaProducer().send('orders', json.dumps(x))\n")
        },
        "spell them out where it writes",
        |e, _| e.replace("shop/more.py", "dumps(x)", "dumps({'id': x.id, 'total': x.total})"),
    ),
    (
        "a ledger that takes in a debt of a new component",
        |e| {
            e.write("fleet/a.sql", "SELECT tax FROM orders;\n");
            e.remove("ledger");
            e.run(&["record"]).assert(0, &["1 known debt"]);
            e.commit();
            e.remove("fleet");
        },
        "git restore --source",
        |e, remedy| quoted(remedy).into_iter().for_each(|command| shell(e, command)),
    ),
];

type Files = &'static [(&'static str, &'static str)];
type Follow = fn(&Estate, &[&str]);

/// A name, the estate's files, and the step that `status` prints, applied. It is given the indented lines.
const STEPS: [(&str, Files, Follow); 5] = [
    ("external-table", &[("fx/a.sql", "SELECT rate FROM vendor.rates;")], |e, lines| {
        e.write(
            "columns.csv",
            "table_schema,table_name,column_name,data_type,ordinal_position\nvendor,rates,rate,numeric,1\n",
        );
        shell(e, lines[0]);
    }),
    ("external-payload", &[CONSUMER], |e, lines| {
        let fields = r#""properties": {"id": {}, "total": {}}, "required": ["id", "total"]"#;
        e.write("contract.json", format!(r#"{{"type": "object", {fields}, "additionalProperties": false}}"#));
        config(e, &lines.join("\n"));
    }),
    (
        "unknown",
        &[ORDERS, READER, (PICK, "def f(conn, name):\n    conn.execute(f'SELECT {name} FROM orders')\n")],
        |e, lines| {
            shell(e, lines[0]);
            e.replace(PICK, "')\n", &format!("')  {}\n", lines[1].trim()));
        },
    ),
    ("broken", &[ORDERS, READER, RENAME], |e, lines| {
        shell(e, lines[0]);
        e.replace(READER.0, "amount", "amount_cents");
    }),
    ("rule-off", &[ORDERS, READER, RENAME, ("seams.toml", "[rules]\nmissing-column = 'off'\n")], |e, lines| {
        config(e, &lines.join("\n"));
        e.run(&["status"]).assert(0, &["1 broken:"]);
        e.replace(READER.0, "amount", "amount_cents");
    }),
];

pub fn trials() -> Vec<Trial> {
    let losses = LOSSES.map(|(name, change, words, apply)| {
        crate::trial(&format!("remedies::{name}"), move || {
            let estate = Estate::adopted([SCHEMA, READER, MAILER, PRODUCER, CONSUMER]);
            change(&estate);
            let remedies = rows(&estate.run(RATCHET).json(), "losses", &["remedy"]);
            let remedy = remedies.iter().find(|remedy| remedy.contains(words));
            apply(&estate, remedy.unwrap_or_else(|| panic!("no `{words}` in {remedies:#?}")));
            let after = estate.run(RATCHET);
            assert_eq!((after.status, rows(&after.json(), "losses", &["title"])), (0, Vec::new()));
        })
    });
    let steps = STEPS.map(|(cause, files, apply)| {
        crate::trial(&format!("remedies::the step for {cause}"), move || {
            let estate = Estate::new(files.iter().copied());
            let status = estate.run(&["status"]);
            status.assert(0, &[&format!("1 {cause}:")]);
            apply(&estate, &Vec::from_iter(status.out.lines().filter(|line| line.starts_with("      "))));
            assert_eq!(rows(&estate.run(&["status", "--format", "json"]).json(), "ladder", &["rung"]), ["resolved"]);
        })
    });
    losses.into_iter().chain(steps).collect()
}
