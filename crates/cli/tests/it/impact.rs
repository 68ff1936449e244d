//! `seamcheck impact` and `seamcheck graph`, and the owners that they show.

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::estate::{BINARY, CONSUMER, Estate, PRODUCER, READER, Run, SCHEMA, query, repository, rows};
use crate::hostile;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_column_is_followed_through_models_and_a_frame,
        a_column_is_followed_into_the_payloads_that_carry_it,
        a_key_is_followed_through_a_relay,
        a_filter_on_a_column_reaches_every_row,
        what_may_depend_on_it_is_listed_apart,
        a_field_that_is_passed_on_and_read_is_not_unread,
        a_misspelling_is_refused,
        owners_come_from_the_configuration_then_dbt_then_codeowners,
        codeowners_is_read_as_the_hosts_read_it,
        the_graph_has_each_writer_and_reader,
        a_payload_is_written_by_whoever_builds_it,
        names_stay_text_in_a_graph,
    ]
}

fn impact(estate: &Estate, arguments: &[&str]) -> Value {
    estate.run(&[&["impact", "--format", "json"], arguments].concat()).json()
}

/// Each dependent read, as its seam, its field and its path.
fn dependents(impact: &Value) -> Vec<String> {
    impact["dependents"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|stage| rows(stage, "reads", &["seam", "field", "path"]))
        .collect()
}

fn a_column_is_followed_through_models_and_a_frame() {
    let mut command = std::process::Command::new(BINARY);
    let run = Run::of(
        command.args(["impact", "table:public.orders", "status", "--color", "never", "--root"]).arg(repository()),
    );
    assert_eq!(run.status, 0, "{}", run.err);
    insta::assert_snapshot!("impact", run.out);
}

fn a_column_is_followed_into_the_payloads_that_carry_it() {
    let ways = [
        ("row = conn.execute('SELECT id, amount FROM orders').fetchone()", "{'id': row['id'], 'total': row['amount']}"),
        (
            "row = conn.execute('SELECT id, amount FROM orders').fetchone()",
            "{'id': row[0], 'total': int(row[1]) / 100}",
        ),
        (
            "row = conn.execute('SELECT id, amount * 2 AS twice FROM orders').fetchone()",
            "event(row['id'], row['twice'])",
        ),
        ("key, paid = conn.execute('SELECT id, amount FROM orders').fetchone()", "event(key, paid)"),
        ("row = conn.execute('SELECT id, amount AS total FROM orders').fetchone()", "dict(row)"),
    ];
    for (fetch, payload) in ways {
        let writer = format!(
            "import json\nfrom kafka import KafkaProducer\n\ndef event(key, total):\n    return dict(id=key, total=total)\n\n\
             def send(conn):\n    {fetch}\n    KafkaProducer().send('orders', json.dumps({payload}))\n"
        );
        let estate = Estate::new([SCHEMA, CONSUMER, ("shop/events.py", &writer)]);
        let reached = |field: &str| {
            dependents(&impact(&estate, &["table:orders", field]))
                .contains(&"topic:orders total stats/count.py".to_owned())
        };
        assert_eq!((reached("amount"), reached("id")), (true, false), "{payload}");
    }
}

fn a_key_is_followed_through_a_relay() {
    let relay = "import json\nfrom kafka import KafkaConsumer, KafkaProducer\n\nfor message in KafkaConsumer('orders'):\n    \
                 event = json.loads(message.value)\n    total = event['total']\n    \
                 KafkaProducer().send('copies', json.dumps(event))\n    \
                 KafkaProducer().send('sums', json.dumps({'sum': total, 'day': 1}))\n";
    let reader = |topic: &str, key: &str| CONSUMER.1.replace("orders", topic).replace("total", key);
    let (copies, sums, days) = (reader("copies", "total"), reader("sums", "sum"), reader("sums", "day"));
    let estate = Estate::new([
        PRODUCER,
        ("relay/a.py", relay),
        ("b/copies.py", &copies),
        ("b/sums.py", &sums),
        ("b/days.py", &days),
    ]);
    let expected = ["topic:orders total relay/a.py", "topic:copies total b/copies.py", "topic:sums sum b/sums.py"];
    assert_eq!(dependents(&impact(&estate, &["topic:orders", "total"])), expected);
    assert_eq!(dependents(&impact(&estate, &["topic:copies", "total"])), expected[1..2]);
}

fn a_filter_on_a_column_reaches_every_row() {
    let views =
        "CREATE VIEW large AS SELECT id FROM orders WHERE amount > 9;\nCREATE VIEW every AS SELECT id FROM orders;\n";
    let readers = [
        ("a/large.sql", "SELECT id FROM large;\n"),
        ("a/every.sql", "SELECT id FROM every;\n"),
        ("a/count.sql", "SELECT count(*) FROM large;\n"),
    ];
    let found =
        impact(&Estate::new([SCHEMA, ("db/views.sql", views)].into_iter().chain(readers)), &["orders", "amount"]);
    assert_eq!(
        rows(&found, "dependents", &["seam", "via", "fields"]),
        ["table:public.orders null [\"amount\"]", "table:public.large table:public.orders null"]
    );
    assert_eq!(dependents(&found), ["table:public.orders amount db/views.sql", "table:public.large id a/large.sql"]);
    assert_eq!(rows(&found["dependents"][1], "mentions", &["path"]), ["a/count.sql"]);
}

fn what_may_depend_on_it_is_listed_apart() {
    let estate =
        Estate::new([SCHEMA, READER, ("a/unparsed.py", "def orders(:\n"), ("a/unrelated.py", "def users(:\n")]);
    estate.write("a/column.py", query("pick", "SELECT {name} FROM orders"));
    estate.write("a/table.py", query("pick", "SELECT amount FROM {name}"));
    estate.write("a/other.py", query("pick", "SELECT {name} FROM users"));
    estate.write("a/blind.py", "import psycopg2\n\ndef run(text):\n    psycopg2.connect().cursor().execute(text)\n");
    let found = impact(&estate, &["orders", "amount"]);
    assert_eq!(dependents(&found), ["table:public.orders amount billing/totals.py"]);
    let mut doubts = [
        rows(&found, "unknown", &["path"]),
        rows(&found, "blind_spots", &["path"]),
        rows(&found, "unparsed", &["path"]),
    ]
    .concat();
    doubts.sort();
    doubts.dedup();
    assert_eq!(doubts, ["a/blind.py", "a/column.py", "a/table.py", "a/unparsed.py"]);
    estate.run(&["impact", "orders", "amount"]).assert(0, &["There may be more:", "a/column.py:2"]);
}

fn a_field_that_is_passed_on_and_read_is_not_unread() {
    let view = ("db/views.sql", "CREATE VIEW copy AS SELECT * FROM orders;\n");
    let estate = Estate::new([SCHEMA, view, ("a/sum.sql", "SELECT amount FROM copy;\n")]);
    assert_eq!(impact(&estate, &["orders"])["unread"], json!(["id"]));
    estate.write("a/column.py", query("pick", "SELECT {name} FROM users"));
    let unread = rows(&impact(&estate, &["--unread"]), "unread", &["seam", "fields", "unknown"]);
    assert_eq!(
        unread,
        ["table:public.copy [\"id\"] 0", "table:public.orders [\"id\"] 0", "table:public.users [\"id\",\"email\"] 1"]
    );
}

fn a_misspelling_is_refused() {
    let estate = Estate::new([SCHEMA, READER, PRODUCER]);
    estate.run(&["impact", "table:orders", "amont"]).assert_refused(&["has no field `amont`; did you mean `amount`?"]);
    estate.run(&["impact", "userz"]).assert_refused(&["did you mean `users`?"]);
    estate.run(&["impact", "orders"]).assert_refused(&["table:public.orders, topic:orders"]);
    estate.run(&["graph", "--component", "biling"]).assert_refused(&["did you mean `billing`?"]);
    estate.run(&["impact", "PUBLIC.ORDERS", "AMOUNT"]).assert(0, &["billing/totals.py:2"]);
}

fn owners(estate: &Estate) -> Vec<String> {
    let mut owners = rows(&impact(estate, &["orders", "id"])["dependents"][0], "reads", &["path", "owner"]);
    owners.dedup();
    owners
}

fn owners_come_from_the_configuration_then_dbt_then_codeowners() {
    let model = "SELECT id FROM {{ source('public', 'orders') }}";
    let estate = Estate::new([
        SCHEMA,
        READER,
        ("seams.toml", "[components.billing]\npaths = ['billing']\nowner = '@payments'\n"),
        (".github/CODEOWNERS", "* @everyone\n"),
        ("dw/dbt_project.yml", "name: dw\nmodels:\n  dw:\n    marts:\n      +meta: {owner: '@marts'}\n"),
        (
            "dw/models/all.yml",
            "sources: [{name: public, tables: [{name: orders}]}]\nmodels: [{name: b, meta: {owner: '@old'}}, \
             {name: c, config: {meta: {owner: ['@new']}}}]\n",
        ),
        ("dw/models/marts/a.sql", model),
        ("dw/models/marts/b.sql", model),
        ("dw/models/marts/c.sql", model),
        ("dw/models/staging/d.sql", model),
    ]);
    let of_models = ["marts/a.sql @marts", "marts/b.sql @old", "marts/c.sql @new", "staging/d.sql @everyone"];
    assert_eq!(owners(&estate)[0], "billing/totals.py @payments");
    assert_eq!(owners(&estate)[1..], of_models.map(|rest| format!("dw/models/{rest}")));
    estate.run(&["status", "--owner", "@everyone"]).assert(0, &["staging (@everyone)"]);
}

fn codeowners_is_read_as_the_hosts_read_it() {
    let paths = ["a/deep/q.sql", "a/q.sql", "b/jobs/q.sql", "c d/q.sql", "e/q.sql", "f/q.sql"];
    let estate = Estate::new(paths.map(|path| (path, "SELECT id FROM orders;\n")).into_iter().chain([SCHEMA]));
    let text = "\u{feff}# Owners\r\n*.sql @all\r\n/a/* @a\t@b # the top only\r\njobs/ @jobs\r\n/c\\ d/ @spaced\r\n/e\r\n\
                ^[Section][2] @section\r\n/f/\r\n";
    estate.write("docs/CODEOWNERS", text);
    let expected = paths.iter().zip(["@all", "@a @b", "@jobs", "@spaced", "null", "@all @section"]);
    assert_eq!(owners(&estate), expected.map(|(path, owner)| format!("{path} {owner}")).collect::<Vec<_>>());
}

fn the_graph_has_each_writer_and_reader() {
    let view = ("db/migrations/2_view.sql", "CREATE VIEW copy AS SELECT * FROM orders;\n");
    let estate = Estate::new([SCHEMA, view, READER, crate::estate::LEGACY, PRODUCER, CONSUMER]);
    let run = |arguments: &[&str]| estate.run(&[&["graph"], arguments].concat());
    insta::assert_snapshot!("graph", run(&["table:orders"]).out + &run(&["--by-component", "--format", "dot"]).out);
    let edges =
        rows(&run(&["--component", "stats", "--format", "json"]).json(), "edges", &["from", "kind", "to", "holds"]);
    assert_eq!(edges, ["component:shop writes topic:orders 0", "topic:orders reads component:stats 1"]);
}

fn a_payload_is_written_by_whoever_builds_it() {
    let bus = "import json\nfrom kafka import KafkaProducer\n\ndef publish(topic, event):\n    KafkaProducer().send(topic, json.dumps(event))\n";
    let writer = "from common.bus import publish\n\ndef placed():\n    publish('orders', {'total': 1})\n";
    let estate = Estate::new([("common/bus.py", bus), ("shop/events.py", writer), CONSUMER]);
    let graph = estate.run(&["graph", "--by-component", "--format", "json"]).json();
    assert_eq!(rows(&graph, "edges", &["from", "to"]), ["component:shop component:stats"]);
}

fn names_stay_text_in_a_graph() {
    let estate = hostile::estate();
    let mermaid = estate.run(&["graph"]).out;
    let labels: Vec<&str> = mermaid.split('"').skip(1).step_by(2).collect();
    assert!(labels.contains(&"a#34;b#38;#60;i#62;c#92;"), "{mermaid}");
    assert!(labels.iter().all(|label| !label.contains(['<', '[', '{', '`', '\n'])), "{mermaid}");
    estate.run(&["graph", "--format", "dot"]).assert(0, &[r#"[label="a\"b&amp;<i>c\\", shape"#]);
}
