//! `seamcheck prove`: which mutants are made, and each of their outcomes.

use libtest_mimic::Trial;
use seamcheck_analysis::{Coverage, Prover, Strategy};
use seamcheck_ledger::Ladder;
use seamcheck_model::{Outcome, Proofs};
use serde_json::Value;

use crate::estate::{CONSUMER, Estate, LEGACY, ORDERS, PRODUCER, READER, SCHEMA, query, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_tables_mutant_is_one_more_migration_and_touches_no_file,
        the_next_migration_is_named_as_its_runner_would_have_it,
        a_series_that_its_tool_orders_gets_its_mutant_last,
        a_current_dump_changes_with_the_migration,
        a_table_without_migrations_is_edited_in_place,
        a_view_is_renamed_in_its_own_select_list,
        a_path_into_a_renamed_struct_is_no_stray,
        a_field_of_an_unnested_column_is_no_stray,
        a_column_from_a_structs_star_is_no_stray,
        a_read_of_another_temporary_table_is_no_survivor,
        a_table_with_a_schema_beside_its_query_is_renamed_there,
        a_route_on_which_no_fault_is_certain_gets_one_mutant,
        equivalent_definitions_are_mutated_together,
        each_writer_and_each_branch_gets_a_mutant,
        a_writer_whose_messages_are_turned_away_needs_none,
        an_optional_read_has_all_writers_mutated_together,
        a_key_is_renamed_at_the_writer_and_not_in_a_shared_constant,
        a_row_that_is_sent_is_renamed_in_its_query,
        a_reader_of_another_components_query_is_proved_by_itself,
        an_unpacked_star_is_proved_by_one_more_column,
        all_tries_every_field_and_the_count_is_always_given,
        ineligible_seams_show_their_reason,
        an_edit_that_does_not_arrive_proves_nothing_and_another_is_tried,
        a_survivor_is_shown_with_its_edit_and_what_the_check_said,
        an_ignore_comment_lets_a_mutant_survive_for_its_component_alone,
        a_warning_is_caught_because_the_ratchet_refuses_it,
        a_paid_debt_that_is_still_listed_lets_a_mutant_survive,
        mutants_that_could_mask_each_other_get_separate_passes,
        tables_that_share_a_trigger_get_separate_passes,
        an_edit_to_a_query_that_serves_two_tables_gets_its_own_pass,
        shared_passes_give_what_cold_starts_do_in_every_case,
    ]
}

fn prove(estate: &Estate, flags: &[&str], status: i32) -> Value {
    let run = estate.run(&[&["prove", "--format", "json"], flags].concat());
    run.assert(status, &[]);
    run.json()
}

fn outcomes(json: &Value) -> Vec<String> {
    rows(json, "mutants", &["seam", "field", "outcome"])
}

fn edits(json: &Value, mutant: usize) -> Vec<String> {
    rows(&json["mutants"][mutant], "edits", &["path", "after"])
}

fn ladder(json: &Value) -> Vec<String> {
    rows(json, "ladder", &["seam", "component", "rung"])
}

fn amounts() -> (&'static str, String) {
    ("billing/totals.py", query("total", "SELECT amount FROM orders"))
}

fn with_amounts(files: &[(&str, &str)]) -> Estate {
    let estate = Estate::new(files.iter().copied());
    estate.write(amounts().0, amounts().1);
    estate
}

fn a_tables_mutant_is_one_more_migration_and_touches_no_file() {
    let estate = with_amounts(&[ORDERS]);
    let before = estate.files("");
    let json = prove(&estate, &[], 0);
    assert_eq!((&json["format"], ladder(&json)), (&1.into(), vec!["table:public.orders billing resolved".to_owned()]));
    assert_eq!(outcomes(&json), ["table:public.orders amount caught"]);
    assert_eq!(
        edits(&json, 0),
        [r#"db/migrations/2_mutant.sql ALTER TABLE "public"."orders" RENAME COLUMN "amount" TO "amount_mutant";"#]
    );
    assert_eq!(
        rows(&json["mutants"][0], "reads", &["path", "line", "said"]),
        ["billing/totals.py 2 no column `amount` in table `public.orders` [missing-column]"]
    );
    assert_eq!(estate.files(""), before);
}

fn the_next_migration_is_named_as_its_runner_would_have_it() {
    for (last, next) in [
        ("db/migrations/009_orders.up.sql", "db/migrations/010_mutant.sql"),
        ("sql/V1_2__orders.sql", "sql/V2__mutant.sql"),
        ("migrations/20240105_orders/up.sql", "migrations/20240106_mutant.sql"),
    ] {
        let json = prove(&with_amounts(&[(last, ORDERS.1)]), &[], 0);
        assert_eq!(outcomes(&json), ["table:public.orders amount caught"], "{last}");
        assert_eq!(json["mutants"][0]["edits"][0]["path"], next);
    }
}

fn a_series_that_its_tool_orders_gets_its_mutant_last() {
    let dbmate = format!("-- migrate:up\n{}\n-- migrate:down\n", ORDERS.1);
    for (files, edited) in [
        (&[("migrations/9_orders.sql", dbmate.as_str())][..], "migrations/9_orders_mutant.sql"),
        (&[("db/sqitch.plan", "orders\n"), ("db/deploy/orders.sql", ORDERS.1)], "db/deploy/orders.sql"),
    ] {
        let json = prove(&with_amounts(files), &[], 0);
        assert_eq!(outcomes(&json), ["table:public.orders amount caught"], "{edited}");
        assert_eq!(json["mutants"][0]["edits"][0]["path"], edited);
    }
}

fn a_current_dump_changes_with_the_migration() {
    let dump = "CREATE TABLE orders (id bigint, amount integer);\nCREATE INDEX by_amount ON orders (amount);\n";
    let json = prove(
        &with_amounts(&[("db/schema.sql", dump), ("db/migrations/1_a.sql", "ALTER TABLE orders ADD amount integer;")]),
        &[],
        0,
    );
    assert_eq!(ladder(&json), ["table:public.orders billing resolved", "table:public.orders db resolved"]);
    assert_eq!(edits(&json, 0)[1], "db/schema.sql CREATE TABLE orders (id bigint, amount_mutant integer);");
}

fn a_table_without_migrations_is_edited_in_place() {
    let setup = "def setup(conn):\n    conn.execute('CREATE TABLE orders (\"amount\" integer)')\n";
    let json = prove(&with_amounts(&[("db/setup.py", setup)]), &[], 0);
    assert_eq!(outcomes(&json), ["table:public.orders amount caught"]);
    assert_eq!(edits(&json, 0), ["db/setup.py conn.execute('CREATE TABLE orders (\"amount_mutant\" integer)')"]);
}

fn a_view_is_renamed_in_its_own_select_list() {
    let view = ("views/orders.sql", "CREATE VIEW orders AS SELECT s.amount FROM sales s;");
    let json = prove(&with_amounts(&[("db/sales.sql", "CREATE TABLE sales (amount integer);"), view]), &[], 0);
    assert_eq!(ladder(&json), ["table:public.orders billing resolved", "table:public.sales views resolved"]);
    assert_eq!(
        edits(&json, 0),
        ["views/orders.sql CREATE VIEW orders AS SELECT s.amount AS amount_mutant FROM sales s;"]
    );
}

fn a_table_with_a_schema_beside_its_query_is_renamed_there() {
    let estate = Estate::new([
        ("seams.toml", "dialect = 'bigquery'\ntable-files = ['sql/{schema}/{table}/query.sql']\n"),
        ("sql/port/calls/query.sql", "SELECT 1 AS berth\n"),
        ("sql/port/calls/schema.yaml", "fields:\n  - name: berth\n"),
        ("reports/berths.sql", "SELECT berth FROM port.calls;\n"),
    ]);
    let json = prove(&estate, &[], 0);
    assert_eq!(outcomes(&json), ["table:port.calls berth caught"]);
    assert_eq!(edits(&json, 0), ["sql/port/calls/schema.yaml - name: berth_mutant"]);
    // Where a load may add columns, the query gives the table its names, and the schema keeps the old one.
    estate.write("sql/port/calls/metadata.yaml", "options: [ALLOW_FIELD_ADDITION]\n");
    let json = prove(&estate, &[], 0);
    assert_eq!(outcomes(&json), ["table:port.calls berth caught"]);
    assert!(edits(&json, 0).contains(&"sql/port/calls/schema.yaml - name: berth_mutant".to_owned()), "{json:#}");
}

fn a_route_on_which_no_fault_is_certain_gets_one_mutant() {
    let api = "from fastapi import FastAPI\nfrom acme import Envelope\napp = FastAPI()\napp.add_middleware(Envelope)\n\
               @app.get('/stock')\ndef stock():\n    return {'id': 1, 'bay': 2, 'count': 3}\n";
    let client = "import requests\nbody = requests.get('http://stock/stock').json()\n\
                  print(body['id'], body['bay'], body['count'])\n";
    let json = prove(&Estate::new([("stock/api.py", api), ("till/client.py", client)]), &[], 0);
    assert_eq!(rows(&json, "mutants", &["field", "outcome"]), ["bay ineligible"]);
    assert!(json["mutants"][0]["reason"].as_str().unwrap().contains("middleware"), "{json:#}");
}

fn a_path_into_a_renamed_struct_is_no_stray() {
    let reader = "SELECT payload FROM events;\nSELECT payload.kind FROM events;\n";
    let schema = "CREATE TABLE events (payload STRUCT<kind STRING>);";
    let estate =
        Estate::new([("seams.toml", "dialect = 'bigquery'"), ("db/schema.sql", schema), ("app/q.sql", reader)]);
    let json = prove(&estate, &[], 0);
    assert_eq!(rows(&json, "mutants", &["field", "outcome"]), ["payload caught"]);
}

fn a_field_of_an_unnested_column_is_no_stray() {
    let reader = "SELECT (SELECT sum(price) FROM UNNEST(lines)) AS total FROM baskets;";
    let schema = "CREATE TABLE baskets AS SELECT ARRAY_AGG(STRUCT(price)) AS lines FROM (SELECT 1 AS price);";
    let estate =
        Estate::new([("seams.toml", "dialect = 'bigquery'"), ("db/schema.sql", schema), ("app/q.sql", reader)]);
    assert_eq!(rows(&prove(&estate, &[], 0), "mutants", &["field", "outcome"]), ["lines caught"]);
}

fn a_column_from_a_structs_star_is_no_stray() {
    let estate = Estate::new([
        ("seams.toml", "dialect = 'bigquery'"),
        ("db/schema.sql", "CREATE TABLE events (payload STRUCT<kind STRING>);"),
        ("views/flat.sql", "CREATE VIEW flat AS SELECT payload.* FROM events WHERE payload IS NOT NULL;"),
        ("app/q.sql", "SELECT kind FROM flat;"),
    ]);
    let tried = rows(&prove(&estate, &["--one-by-one"], 0), "mutants", &["field", "outcome"]);
    assert!(tried.contains(&"payload caught".to_owned()), "{tried:?}");
}

fn a_read_of_another_temporary_table_is_no_survivor() {
    let script = "CREATE TEMPORARY TABLE big AS SELECT id FROM orders;\nSELECT id FROM big;";
    let routine = "CREATE FUNCTION sweep() RETURNS void AS $$ BEGIN\n  \
        CREATE TEMPORARY TABLE big AS SELECT id FROM orders;\n  PERFORM id FROM big;\nEND $$ LANGUAGE plpgsql;";
    let json = prove(&Estate::new([ORDERS, ("app/q.sql", script), ("app/sweep.sql", routine)]), &[], 0);
    assert_eq!(outcomes(&json), ["table:public.orders id caught", "table:temp.big id caught"]);
}

fn equivalent_definitions_are_mutated_together() {
    let json = prove(&with_amounts(&[("east/schema.sql", ORDERS.1), ("west/schema.sql", ORDERS.1)]), &[], 0);
    assert_eq!(outcomes(&json), ["table:east/public.orders amount caught"]);
    assert_eq!(rows(&json["mutants"][0], "edits", &["path"]), ["east/schema.sql", "west/schema.sql"]);
}

const BRANCHES: (&str, &str) = (
    "till/sales.py",
    r#"import json
from kafka import KafkaProducer

def sold(order):
    if order.paid:
        event = {"total": order.total, "kind": "paid"}
    else:
        event = {"total": 0, "kind": "free"}
    KafkaProducer().send("orders", json.dumps(event))
"#,
);

fn places(json: &Value) -> Vec<String> {
    json["mutants"]
        .as_array()
        .unwrap()
        .iter()
        .map(|mutant| rows(mutant, "edits", &["path", "line"]).join(", "))
        .collect()
}

fn each_writer_and_each_branch_gets_a_mutant() {
    let json = prove(&Estate::new([PRODUCER, BRANCHES, CONSUMER]), &[], 0);
    assert_eq!(outcomes(&json), ["topic:orders total caught"; 3]);
    assert_eq!(places(&json), ["shop/events.py 7", "till/sales.py 6", "till/sales.py 8"]);
    assert_eq!(rows(&json, "ladder", &["rung", "mutants"]), ["resolved [0,1,2]"]);
}

fn a_writer_whose_messages_are_turned_away_needs_none() {
    let estate = Estate::new([BRANCHES, CONSUMER]);
    estate.replace(CONSUMER.0, "print(", "if \"kind\" in event and event[\"kind\"] == \"paid\": print(");
    let json = prove(&estate, &[], 0);
    assert_eq!(
        (places(&json), ladder(&json)),
        (vec!["till/sales.py 6".into()], vec!["topic:orders stats resolved".into()])
    );
}

fn an_optional_read_has_all_writers_mutated_together() {
    let estate = Estate::new([PRODUCER, BRANCHES, CONSUMER]);
    estate.replace(CONSUMER.0, "[\"total\"]", ".get(\"total\")");
    let json = prove(&estate, &[], 0);
    assert_eq!(places(&json), ["shop/events.py 7, till/sales.py 6, till/sales.py 8"]);
    assert!(json["mutants"][0]["reads"][0]["said"].as_str().unwrap().ends_with("[silent-miss]"), "{json}");
    assert_eq!(ladder(&json), ["topic:orders stats resolved"]);
}

fn a_key_is_renamed_at_the_writer_and_not_in_a_shared_constant() {
    let estate = Estate::new([PRODUCER, CONSUMER, ("keys.py", "TOTAL = 'total'\n")]);
    for path in [PRODUCER.0, CONSUMER.0] {
        estate.replace(path, "\"total\"", "TOTAL");
        estate.replace(path, "import json", "import json; from keys import TOTAL");
    }
    let json = prove(&estate, &[], 0);
    assert_eq!(
        (places(&json), outcomes(&json)),
        (vec!["shop/events.py 7".into()], vec!["topic:orders total caught".into()])
    );
}

fn a_row_that_is_sent_is_renamed_in_its_query() {
    let relay = "import json\n\ndef relay(conn, producer):\n    for row in conn.execute('SELECT amount FROM orders'):\n        \
                 producer.send('orders', json.dumps(dict(row)))\n";
    let estate = Estate::new([ORDERS, ("shop/relay.py", relay), CONSUMER]);
    estate.replace(CONSUMER.0, "total", "amount");
    let json = prove(&estate, &[], 0);
    assert_eq!(ladder(&json), ["table:public.orders shop resolved", "topic:orders stats resolved"]);
    assert!(edits(&json, 1)[0].contains("SELECT amount AS amount_mutant FROM"), "{json}");
}

fn a_reader_of_another_components_query_is_proved_by_itself() {
    let page =
        "from billing.totals import total\n\ndef page(conn):\n    return [row['amount'] for row in total(conn, 1)]\n";
    let json = prove(&with_amounts(&[ORDERS, ("web/page.py", page)]), &[], 0);
    assert_eq!(ladder(&json), ["table:public.orders billing resolved", "table:public.orders web resolved"]);
    assert_eq!(rows(&json["mutants"][1], "reads", &["path", "outcome"]), ["web/page.py caught"]);
}

fn an_unpacked_star_is_proved_by_one_more_column() {
    let unpack = "def one(conn):\n    key, amount = conn.execute('SELECT * FROM orders').fetchone()\n";
    let index = "def one(conn):\n    return conn.execute('SELECT * FROM orders').fetchone()[0]\n";
    let json = prove(&Estate::new([ORDERS, ("billing/a.py", unpack), ("crm/a.py", index)]), &[], 0);
    assert_eq!(ladder(&json), ["table:public.orders billing resolved", "table:public.orders crm discovered"]);
    assert_eq!(rows(&json, "mutants", &["change", "outcome"]), ["add a column `added_mutant` caught"]);
}

fn all_tries_every_field_and_the_count_is_always_given() {
    let estate = Estate::new([ORDERS, READER]);
    estate.run(&["prove"]).assert(0, &["1 caught", "Proved 1 of 2 fields read"]);
    estate.run(&["prove", "--all"]).assert(0, &["2 caught", "Proved 2 of 2 fields read"]);
}

fn ineligible_seams_show_their_reason() {
    let open = ("db/migrations/2_copy.sql", "CREATE TABLE copies (LIKE vendor.orders, id bigint);");
    let reads = ("crm/all.sql", "SELECT id FROM copies; SELECT rate FROM vendor.rates;");
    let joined = "CREATE TABLE users (email text); SELECT email FROM users JOIN vendor.rates ON true;";
    let estate = Estate::new([ORDERS, LEGACY, open, reads, ("crm/users.sql", joined)]);
    let reasons = rows(&prove(&estate, &[], 0), "mutants", &["seam", "outcome", "reason"]);
    let expected = [
        "table:public.copies ineligible the contract is open",
        "table:public.orders ineligible no read of it holds",
        "table:public.users ineligible the read would only become unknown",
        "table:vendor.rates ineligible nothing here defines or writes it",
    ];
    assert!(
        reasons.len() == 4 && reasons.iter().zip(expected).all(|(said, start)| said.starts_with(start)),
        "{reasons:#?}"
    );
    estate
        .run(&["prove"])
        .assert(0, &["ineligible: table:public.orders: no read of it holds", "no check has been seen to fail"]);
}

fn an_edit_that_does_not_arrive_proves_nothing_and_another_is_tried() {
    let again = ("db/patch.sql", "ALTER TABLE orders ADD COLUMN IF NOT EXISTS amount integer;");
    let json = prove(&Estate::new([("db/orders.sql", ORDERS.1), again, READER]), &[], 0);
    assert_eq!(outcomes(&json), ["table:public.orders amount unviable", "table:public.orders id caught"]);
    assert_eq!(json["mutants"][0]["reason"], "the edit did not arrive in the contract");
    assert_eq!(rows(&json, "ladder", &["rung", "mutants"]), ["resolved [1]"]);
}

fn a_survivor_is_shown_with_its_edit_and_what_the_check_said() {
    let estate = with_amounts(&[ORDERS, PRODUCER, CONSUMER, ("seams.toml", "[rules]\nmissing-column = \"off\"\n")]);
    let run = estate.run(&["prove"]);
    assert_eq!((run.status, run.err.as_str()), (1, ""));
    insta::assert_snapshot!("survivor", run.out);
}

fn an_ignore_comment_lets_a_mutant_survive_for_its_component_alone() {
    let silenced = "SELECT amount FROM orders; -- seamcheck: ignore[missing-column] just in case\n";
    let json = prove(&with_amounts(&[ORDERS, ("crm/spend.sql", silenced)]), &[], 1);
    assert_eq!(ladder(&json), ["table:public.orders billing resolved", "table:public.orders crm discovered"]);
    assert_eq!(outcomes(&json), ["table:public.orders amount survived"]);
    assert!(json["mutants"][0]["reason"].as_str().unwrap().ends_with("an ignore comment silences it"));
}

fn a_warning_is_caught_because_the_ratchet_refuses_it() {
    let json = prove(&with_amounts(&[ORDERS, ("seams.toml", "[rules]\nmissing-column = \"warning\"\n")]), &[], 0);
    assert_eq!(ladder(&json), ["table:public.orders billing resolved"]);
}

fn a_paid_debt_that_is_still_listed_lets_a_mutant_survive() {
    let estate = Estate::adopted([ORDERS, LEGACY]);
    estate.write("db/migrations/2_tax.sql", "ALTER TABLE orders ADD tax integer;");
    estate.run(&["prove"]).assert(1, &["the ledger or a waiver still lets that through: run `seamcheck record`"]);
    estate.run(&["record"]).assert(0, &["rises from instrumented to resolved"]);
    assert_eq!(ladder(&prove(&estate, &[], 0)), ["table:public.orders billing resolved"]);
}

/// Renamed alone, the inner `id` quietly becomes the outer table's. Renamed together, it would look caught.
fn mutants_that_could_mask_each_other_get_separate_passes() {
    let schema = "CREATE TABLE orders (id bigint); CREATE TABLE users (id bigint); CREATE TABLE carts (key bigint);";
    let reads = "SELECT 1 FROM orders o WHERE o.id IN (SELECT id FROM users); SELECT key FROM carts;";
    let estate = Estate::new([("db/migrations/1_a.sql", schema), ("crm/a.sql", reads)]);
    let (shared, alone) = (prove(&estate, &[], 0), prove(&estate, &["--one-by-one"], 0));
    assert_eq!(outcomes(&shared)[2], "table:public.users id caught");
    assert_eq!((&shared["mutants"], &shared["ladder"]), (&alone["mutants"], &alone["ladder"]));
    assert_eq!((&shared["summary"]["passes"], &alone["summary"]["passes"]), (&2.into(), &3.into()));
}

fn shared_passes_give_what_cold_starts_do_in_every_case() {
    let (mut caught, mut saved) = (0, 0);
    for case in crate::cases::all().into_iter().filter(|case| case.files.iter().all(|(path, _)| path != "seams.toml")) {
        let analysis =
            crate::incremental::analyse(case.files.iter().map(|(path, text)| (path.as_str(), text.as_str())));
        let estate = analysis.estate();
        let prove = |coverage, strategy| Prover { coverage, strategy, ..Prover::default() }.prove(&analysis, &estate);
        let (shared, alone) = (prove(Coverage::Fields, Strategy::Shared), prove(Coverage::Fields, Strategy::Alone));
        assert_eq!(shared.mutants, alone.mutants, "{}", case.name);
        let rungs = |proofs: &Proofs| Ladder::new(&estate, proofs).rows.iter().map(|row| row.rung).collect::<Vec<_>>();
        assert_eq!(rungs(&prove(Coverage::Pairs, Strategy::Shared)), rungs(&alone), "{}", case.name);
        let is_commented = case.files.iter().any(|(_, text)| text.contains("seamcheck: ignore"));
        let survivor = shared.mutants.iter().find(|mutant| mutant.outcome == Outcome::Survived && !is_commented);
        assert_eq!((survivor, &shared.faults[..]), (None, &[][..]), "{}", case.name);
        (caught, saved) =
            (caught + shared.count(Outcome::Caught), saved + alone.passes - shared.passes.min(alone.passes));
    }
    assert!(caught > 200 && saved > 50, "{caught} caught, and {saved} passes saved");
}

#[track_caller]
fn assert_as_if_alone(estate: &Estate) -> Value {
    let (shared, alone) = (prove(estate, &["--all"], 0), prove(estate, &["--all", "--one-by-one"], 0));
    assert_eq!(shared["mutants"], alone["mutants"]);
    shared
}

fn tables_that_share_a_trigger_get_separate_passes() {
    let schema = "CREATE TABLE orders (seen date); CREATE TABLE users (seen date);
        CREATE FUNCTION touch() RETURNS trigger AS $$ BEGIN IF TG_OP = 'UPDATE' THEN NEW.seen := now(); END IF; RETURN NEW; END $$ LANGUAGE plpgsql;
        CREATE TRIGGER a BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION touch();
        CREATE TRIGGER b BEFORE UPDATE ON users FOR EACH ROW EXECUTE FUNCTION touch();";
    let json =
        assert_as_if_alone(&Estate::new([("db/migrations/1_a.sql", schema), ("crm/a.sql", "SELECT seen FROM users;")]));
    assert_eq!(outcomes(&json), ["table:public.orders seen ineligible", "table:public.users seen caught"]);
}

fn an_edit_to_a_query_that_serves_two_tables_gets_its_own_pass() {
    let helper = "def ids(conn, table):\n    return conn.execute(f'SELECT id FROM {table}')\n";
    let page = "from db.rows import ids\n\ndef page(conn):\n    ids(conn, 'users')\n    print(ids(conn, 'orders').fetchone()['id'])\n";
    let json = assert_as_if_alone(&Estate::new([SCHEMA, ("db/rows.py", helper), ("web/page.py", page)]));
    assert_eq!(rows(&json, "ladder", &["rung"]), ["resolved"; 3]);
}
