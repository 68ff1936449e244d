//! `seamcheck server`, through a small client and through Neovim.

use std::process::Command;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::client::Client;
use crate::estate::{BINARY, CONSUMER, Estate, LEGACY, ORDERS, PRODUCER, READER, RENAME, Run, repository, rows};

pub fn trials() -> Vec<Trial> {
    let mut trials = crate::trials![
        a_migration_that_is_being_typed_marks_its_readers,
        its_diagnostics_are_the_findings_of_check,
        what_the_ledger_knows_stays_quiet,
        it_follows_the_disk_and_a_switch_of_branch,
        it_follows_the_settings_and_outlives_bad_ones,
        a_half_typed_file_is_said_to_be_unchecked,
        a_bad_message_costs_no_other,
        a_request_can_be_cancelled,
        it_ends_as_the_protocol_says,
        hover_has_the_verdict_the_type_the_origin_and_the_owner,
        definition_and_references_cross_the_seam,
        it_completes_columns_and_keys,
        a_rename_is_that_of_the_command,
        each_quick_fix_settles_its_finding,
    ];
    let has_neovim = Command::new("nvim").arg("--version").output().is_ok();
    trials.extend(crate::needing(
        "Neovim",
        has_neovim,
        crate::trials![neovim_sees_a_break_goes_to_a_definition_and_renames],
    ));
    trials
}

const BROKEN: &str = "billing/totals.py:1:36 missing-column";
const PROJECT: (&str, &str) = ("dw/dbt_project.yml", "name: dw\nprofile: dw\n");
const SOURCES: (&str, &str) = ("dw/models/sources.yml", "sources: [{name: public, tables: [{name: orders}]}]\n");
const MODEL: (&str, &str) = ("dw/models/paid.sql", "select amount from {{ source('public', 'orders') }}\n");
const MART: (&str, &str) =
    ("dw/models/sums.sql", "{% set total = 'amount' %}\nselect sum({{ total }}) as n from {{ ref('paid') }}\n");

fn warehouse() -> Estate {
    Estate::new([ORDERS, READER, PROJECT, SOURCES, MODEL, MART, PRODUCER, CONSUMER, ("CODEOWNERS", "/db/ @dba\n")])
}

fn places(client: &Client, found: &Value) -> Vec<String> {
    found
        .as_array()
        .unwrap()
        .iter()
        .map(|one| format!("{}:{}", client.path(&one["uri"]), one["range"]["start"]["line"]))
        .collect()
}

fn a_migration_that_is_being_typed_marks_its_readers() {
    let estate = Estate::new([ORDERS, READER, ("crm/a b.sql", "-- 🙂\r\nSELECT '🙂', amount FROM orders;\r\n")]);
    let mut client = Client::start(&estate);
    client.open(RENAME.0, "-- é🙂\nALTER TABLE orders /* 🙂 */ RENAME id TO cents;\n");
    assert_eq!(client.diagnostics(), ["billing/totals.py:1:32 missing-column"]);
    let range = json!({"start": {"line": 1, "character": 35}, "end": {"line": 1, "character": 37}});
    client.change(RENAME.0, json!({"range": range, "text": "amount"}));
    assert_eq!(client.diagnostics(), [BROKEN, "crm/a b.sql:1:13 missing-column"]);
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": client.uri(RENAME.0)}}));
    client.wait_for(&[]);
    assert!(!estate.path(RENAME.0).exists());
}

/// The server puts together only the part of an estate that can have a finding.
fn its_diagnostics_are_the_findings_of_check() {
    let mut count = 0;
    for case in crate::cases::all().into_iter().step_by(6) {
        let estate = Estate::new(case.files);
        let mut expected = rows(&estate.check().json(), "findings", &["path", "rule"]);
        let mut client = Client::start(&estate);
        client.open("none.txt", "");
        let short = |line: &String| format!("{} {}", line.split(':').next().unwrap(), line.rsplit(' ').next().unwrap());
        let mut found = Vec::from_iter(client.diagnostics().iter().map(short));
        found.sort();
        expected.sort();
        assert_eq!(found, expected, "{}", case.name);
        count += found.len();
    }
    assert!(count > 100, "{count}");
}

fn what_the_ledger_knows_stays_quiet() {
    let estate = Estate::adopted([ORDERS, READER, LEGACY]);
    let mut client = Client::start(&estate);
    client.open(LEGACY.0, &format!("\n\n{}", LEGACY.1));
    client.open(RENAME.0, RENAME.1);
    assert_eq!(client.diagnostics(), [BROKEN]);
    estate.remove("ledger");
    client.wait_for(&["billing/legacy.py:3:32 missing-column", BROKEN]);
}

fn it_follows_the_disk_and_a_switch_of_branch() {
    let estate = Estate::adopted([ORDERS, READER]);
    let mut client = Client::start(&estate);
    client.open("none.txt", "");
    estate.write(RENAME.0, RENAME.1);
    estate.commit();
    client.wait_for(&[BROKEN]);
    estate.git(&["checkout", "-q", "main"]);
    client.wait_for(&[]);
    estate.replace(ORDERS.0, "amount", "sum");
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": []}));
    client.wait_for(&[BROKEN]);
}

fn it_follows_the_settings_and_outlives_bad_ones() {
    let estate = Estate::new([ORDERS, READER, RENAME, ("seams.toml", "")]);
    let mut client = Client::start(&estate);
    client.open("seams.toml", "\ndialekt = 'postgres'\n");
    assert_eq!(client.diagnostics().last().unwrap(), "seams.toml:1:0 note");
    client.change("seams.toml", json!({"text": ""}));
    assert_eq!(client.diagnostics(), [BROKEN]);
    client.change("seams.toml", json!({"text": "[rules\n"}));
    assert_eq!((client.diagnostics().len(), client.diagnostics()[0].as_str()), (2, BROKEN));
    client.change("seams.toml", json!({"text": "[rules]\nmissing-column = 'off'\n"}));
    assert_eq!(client.diagnostics(), [""; 0]);
}

fn a_half_typed_file_is_said_to_be_unchecked() {
    let estate = Estate::new([ORDERS, READER, RENAME]);
    let mut client = Client::start(&estate);
    client.open("crm/q.sql", "");
    let text = "WITH a AS (SELECT 'é', amount_cents FROM orders) SELECT * FROM a";
    for (end, _) in text.char_indices() {
        client.change("crm/q.sql", json!({"text": &text[..end]}));
        assert_eq!(client.diagnostics()[0], BROKEN);
    }
    client.change("crm/q.sql", json!({"text": "SELECT (id FROM orders"}));
    assert!(client.diagnostics()[1].ends_with(" note"), "{:?}", client.diagnostics());
}

fn a_bad_message_costs_no_other() {
    let estate = Estate::new([ORDERS, READER]);
    let mut client = Client::start(&estate);
    for bad in [
        &b"Content-Length: 3\r\n\r\n{\xff}"[..],
        b"Content-Length: 2\r\n\r\n[]",
        b"Content-Length: 99999999999999\r\n\r\n{}",
    ] {
        client.write(bad);
        assert_eq!(client.until(|_, message| message["error"].is_object())["error"]["code"], -32700);
    }
    client.write(b"noise\r\n");
    for method in ["didOpen", "didChange", "didClose", "other"] {
        client.notify(
            &format!("textDocument/{method}"),
            json!({"textDocument": {"uri": "untitled:1"}, "contentChanges": 3}),
        );
    }
    assert_eq!(client.ask("textDocument/formatting", json!({}))["error"]["code"], -32601);
    assert_eq!(client.ask("textDocument/hover", json!([1])).get("result"), Some(&Value::Null));
    let far = json!({"textDocument": {"uri": client.uri(READER.0)}, "position": {"line": 99, "character": 99}});
    assert_eq!(client.ask("textDocument/hover", far).get("result"), Some(&Value::Null));
    client.open(RENAME.0, RENAME.1);
    assert_eq!(client.diagnostics(), [BROKEN]);
}

fn a_request_can_be_cancelled() {
    let estate = warehouse();
    let mut client = Client::start(&estate);
    let params = json!({"textDocument": {"uri": client.uri(READER.0)}, "position": {"line": 1, "character": 37}});
    let request = |id: u64| Client::framed(&json!({"id": id, "method": "textDocument/completion", "params": params}));
    let cancel = Client::framed(&json!({"method": "$/cancelRequest", "params": {"id": 150}}));
    // Those before it keep the server busy until the whole has been read.
    client.write((String::from_iter((100..=151).map(request)) + &cancel).as_bytes());
    assert_eq!(client.until(|_, message| message["id"] == 150)["error"]["code"], -32800);
    assert!(client.until(|_, message| message["id"] == 151)["result"].is_array());
}

fn it_ends_as_the_protocol_says() {
    let estate = Estate::new([ORDERS]);
    for (is_polite, status) in [(true, 0), (false, 1)] {
        let mut client = Client::start(&estate);
        if is_polite {
            client.ask("shutdown", Value::Null);
        }
        client.notify("exit", Value::Null);
        assert_eq!(client.server.wait().unwrap().code(), Some(status));
    }
}

fn hover_has_the_verdict_the_type_the_origin_and_the_owner() {
    let estate = warehouse();
    let mut client = Client::start(&estate);
    let mut hover = |path: &str, text: &str| {
        client.at("hover", path, text, json!({}))["contents"]["value"].as_str().unwrap().to_owned()
    };
    let expected =
        "amount: integer in table:public.orders\nholds `amount`: named at db/migrations/1_orders.sql:1\nowner: @dba";
    assert_eq!(hover(READER.0, "amount"), expected);
    assert!(hover(MODEL.0, "amount").contains("table:public.orders"));
    assert!(hover(MART.0, "total }}").contains("origin: `amount` of table:public.orders"));
    assert!(hover(READER.0, "orders").contains("fields: id, amount"));
}

fn definition_and_references_cross_the_seam() {
    let estate = warehouse();
    let mut client = Client::start(&estate);
    let found = client.at("definition", MART.0, "total }}", json!({}));
    assert_eq!(places(&client, &found), ["db/migrations/1_orders.sql:0"]);
    let found = client.at("definition", CONSUMER.0, "total", json!({}));
    assert_eq!(places(&client, &found), ["shop/events.py:6"]);
    let found = client.at("references", ORDERS.0, "amount", json!({"context": {"includeDeclaration": false}}));
    assert_eq!(places(&client, &found), ["billing/totals.py:1", "dw/models/paid.sql:0", "dw/models/sums.sql:1"]);
}

fn it_completes_columns_and_keys() {
    let estate = warehouse();
    estate.write("seams.toml", "dialect = 'postgres'\n");
    estate.write("db/migrations/2_more.sql", "CREATE TABLE notes (\"user\" text, body jsonb);");
    estate.write("crm/save.sql", "INSERT INTO notes (body) VALUES (jsonb_build_object('mood', 1));");
    let consumer = CONSUMER.1.replace("total", "|");
    for (path, text, expected) in [
        ("crm/a.py", "def f(conn):\n    conn.execute(\"SELECT am| FROM orders\")\n", "amount id"),
        ("crm/b.py", "def f(conn):\n    conn.execute(\"SELECT n.| FROM orders, notes n\")\n", "body \\\"user\\\""),
        ("crm/c.py", "def f(conn):\n    return conn.execute('SELECT id AS n FROM orders').fetchone()['|']\n", "n"),
        ("crm/d.sql", "WITH a AS (SELECT 1 AS one, id FROM orders) SELECT | FROM a", "id one"),
        ("crm/e.sql", "SELECT body ->> '|' FROM notes", "mood"),
        ("dw/models/f.sql", "select | from {{ ref('paid') }}", "amount"),
        ("stats/g.py", &consumer, "id total"),
        ("crm/i.sql", "UPDATE orders SET |", "amount id"),
        ("stats/j.py", &consumer.replace("print(event[\"|\"])", "total = event[\"|"), "id total"),
        ("crm/h.py", "print(|)\n", ""),
    ] {
        let (start, end) = text.split_once('|').unwrap();
        estate.write(path, [start, end].concat());
        let mut client = Client::start(&estate);
        let position =
            json!({"line": start.matches('\n').count(), "character": start.rsplit('\n').next().unwrap().len()});
        let offers = client
            .ask("textDocument/completion", json!({"textDocument": {"uri": client.uri(path)}, "position": position}));
        let names = offers["result"].as_array().unwrap().iter().map(|one| one["textEdit"]["newText"].as_str().unwrap());
        assert_eq!(Vec::from_iter(names).join(" "), expected, "{path}");
        estate.remove(path);
    }
}

fn a_rename_is_that_of_the_command() {
    let [estate, other] = [(); 2].map(|()| warehouse());
    [&estate, &other].iter().for_each(|one| one.write("admin/sums.rb", "db.execute('SELECT amount FROM orders')\n"));
    let mut client = Client::start(&estate);
    let refused = client.at("rename", READER.0, "amount", json!({"newName": "id"}));
    assert_eq!(refused["message"], "table:public.orders has a field `id` already");
    let edit = client.at("rename", READER.0, "amount", json!({"newName": "cents"}));
    client.apply(&edit);
    assert!(client.shown[0].starts_with("left: admin/sums.rb:1"), "{:?}", client.shown);
    assert_eq!(other.run(&["rename", "orders", "amount", "cents", "--write"]).status, 1);
    assert_eq!(estate.files(""), other.files(""));
    assert!(estate.read(MART.0).contains("'cents'"));
}

fn each_quick_fix_settles_its_finding() {
    let long = ("crm/long.py", "def f(conn):\n    conn.execute('''\n        SELECT amount\n        FROM orders''')\n");
    let script = ("crm/a.ts", "import { Pool } from 'pg';\nnew Pool().query('SELECT amount FROM orders');\n");
    for file in [READER, long, script, ("crm/q.sql", "SELECT amount FROM orders;\n")] {
        for (index, title) in ["Change to `amount_cents`", "Ignore this missing-column"].into_iter().enumerate() {
            let estate = Estate::new([ORDERS, RENAME, file]);
            let mut client = Client::start(&estate);
            let fixes = client.at("codeAction", file.0, "amount", json!({"context": {"diagnostics": []}}));
            assert_eq!(fixes[index]["title"], title);
            client.apply(&fixes[index]["edit"]);
            estate.run(&["check"]).assert(0, &[if index == 0 { "0 broken, 0 unknown" } else { "1 more silenced" }]);
        }
    }
}

fn neovim_sees_a_break_goes_to_a_definition_and_renames() {
    let (estate, home) = (Estate::new([ORDERS, READER, LEGACY]), Estate::new([("empty", "")]));
    let script = repository().join("crates/cli/tests/it/neovim.lua");
    let mut neovim = estate.command("nvim", "");
    ["CONFIG", "DATA", "STATE", "CACHE"]
        .iter()
        .for_each(|kind| _ = neovim.env(format!("XDG_{kind}_HOME"), home.path("")));
    let run = Run::of(neovim.env("SERVER", BINARY).args(["--headless", "--clean", "-n", "-S"]).arg(script));
    run.assert(0, &["billing/legacy.py:2 missing-column\n", "definition: db/migrations/1_orders.sql:1\n"]);
    assert_eq!(estate.read(READER.0), READER.1.replace("amount", "cents"));
    assert!(estate.read("db/migrations/2_rename_orders_amount_to_cents.sql").contains("RENAME COLUMN amount TO cents"));
}
