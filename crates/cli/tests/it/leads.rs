//! What is not read is still counted and searched.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::estate::{Estate, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_sentence_that_starts_with_set_is_no_blind_spot,
        every_summary_counts_the_files_that_are_not_read,
        a_field_with_a_lead_is_not_unread,
        a_field_is_not_unread_if_what_is_made_from_it_has_a_lead,
        a_common_word_needs_its_seam,
        prose_history_and_tests_have_no_leads,
        a_variable_is_no_lead_in_python,
        the_likeliest_lead_comes_first,
        a_name_that_many_tables_have_needs_more_than_nearness,
        a_route_is_named_by_its_last_literal_segment,
        a_lost_field_that_unread_code_mentions_is_a_hazard,
        a_remote_lead_is_a_hazard_too,
        a_column_of_another_table_is_no_hazard,
        the_ratchet_counts_the_files_that_are_not_read,
        a_read_of_the_table_does_not_explain_what_its_model_lost,
        an_attribute_that_is_renamed_over_its_column_has_leads,
        a_resolved_row_shows_its_leads,
        the_report_has_leads_and_quotes_no_configuration,
        a_dropped_column_is_shown_where_it_is_dropped,
        a_path_that_no_route_serves_is_no_blind_spot,
    ]
}

const TABLES: (&str, &str) = (
    "db/migrations/1_tables.sql",
    "CREATE TABLE orders (id bigint, note text, paid_at date);\nCREATE TABLE refunds (id bigint, paid_at date);\n",
);
const READER: (&str, &str) = ("billing/ids.sql", "SELECT id FROM orders;\n");
const RUBY: (&str, &str) = ("admin/notes.rb", "def notes(db)\n  db.exec(\"SELECT note FROM orders\")\nend\n");
const STRICTLY: &[&str] = &["diff", "--base", "main", "--strict"];

fn shop(others: &[(&str, &str)]) -> Estate {
    Estate::new([TABLES, READER].iter().chain(others).copied())
}

fn committed(estate: Estate) -> Estate {
    estate.git(&["init", "-q", "-b", "main"]);
    estate.commit();
    estate
}

fn leads(estate: &Estate, seam: &str, field: &str) -> Vec<String> {
    rows(&estate.run(&["impact", seam, field, "--format", "json"]).json(), "leads", &["path", "line", "rank"])
}

fn diff(estate: &Estate) -> Value {
    estate.run(&["diff", "--base", "main", "--format", "json"]).json()
}

fn every_summary_counts_the_files_that_are_not_read() {
    let estate = shop(&[RUBY, ("web/App.VUE", ""), ("web/lib.min.js", ""), ("README.md", ""), ("deploy.yml", "")]);
    for command in ["check", "prove"] {
        assert_eq!(estate.run(&[command, "--format", "json"]).json()["summary"]["unread_files"], 2);
    }
    estate
        .run(&["check"])
        .assert(0, &["2 more in languages that are not read", "No findings in the code that is read."]);
    estate.run(&["check", "--format", "github"]).assert(0, &["2 more in languages that are not read"]);
    for command in [&["status"][..], &["prove"], &["impact", "orders"], &["impact", "--unread"]] {
        estate.run(command).assert(0, &["2 files in languages that are not read"]);
    }
}

fn a_field_with_a_lead_is_not_unread() {
    let estate = shop(&[RUBY]);
    assert_eq!(leads(&estate, "orders", "note"), ["admin/notes.rb 2 likely"]);
    estate.run(&["impact", "--unread"]).assert(0, &["orders: paid_at\n"]);
    estate.run(&["impact", "orders"]).assert(0, &["No known read depends on: paid_at\n"]);
    estate.run(&["explain", "orders"]).assert(0, &["admin/notes.rb:2  likely `note`  db.exec(\"SELECT note FROM"]);
    estate.run(&["explain", "admin/notes.rb:2"]).assert(0, &["not in a language that is read"]);
}

fn a_field_is_not_unread_if_what_is_made_from_it_has_a_lead() {
    let view = ("db/migrations/2_view.sql", "CREATE VIEW paid AS SELECT * FROM refunds;\n");
    let estate = shop(&[view, ("api/paid.go", "db.Query(`SELECT id FROM paid`)\n")]);
    estate.run(&["impact", "--unread"]).assert(0, &["refunds: paid_at\n"]);
}

fn a_common_word_needs_its_seam() {
    let estate = shop(&[
        ("a/music.rb", "def play(note)\n  puts note\nend\n"),
        ("a/page.html", "<p>{{ order.note }}</p>\n"),
        ("a/words.ts", "const orders = [footnote, note_count, Note];\n"),
        ("a/when.ts", "show(row.paid_at);\n"),
    ]);
    assert_eq!(leads(&estate, "orders", "note"), ["a/page.html 1 likely"]);
    assert_eq!(leads(&estate, "orders", "paid_at"), ["a/when.ts 1 possible"]);
}

fn prose_history_and_tests_have_no_leads() {
    let query = "run(\"SELECT paid_at FROM orders\")\n";
    let paths =
        ["CHANGELOG.md", "docs/a.html", "db/migrate/1.rb", "tests/a.rb", "a/a_test.go", "a/a.min.js", "a/real.go"];
    let estate = shop(&paths.map(|path| (path, query)));
    estate.write("a/comment.go", format!("// {query}"));
    estate.write("a/binary", format!("\0{query}"));
    assert_eq!(leads(&estate, "orders", "paid_at"), ["a/real.go 1 likely"]);
}

fn a_variable_is_no_lead_in_python() {
    let code = r#"import acme
def late(row, paid_at=None):
    """By paid_at."""
    paid_at = acme.now()  # paid_at
    print(f"{paid_at} {row}", paid_at == 1)
    print(row.paid_at)
    acme.find(order__paid_at__gt=1)
    acme.sort("-paid_at")
    print(f"{row.paid_at}")
class Shown(acme.Schema):
    paid_at: str
"#;
    let estate =
        shop(&[("jobs/late.py", code), ("jobs/read.py", "def f(c):\n    c.execute('SELECT paid_at FROM orders')\n")]);
    let found = estate.run(&["impact", "orders", "paid_at", "--format", "json"]).json();
    let mut lines = rows(&found, "leads", &["path", "line"]);
    lines.sort();
    assert_eq!(lines, [11, 6, 7, 8, 9].map(|line| format!("jobs/late.py {line}")));
}

fn the_likeliest_lead_comes_first() {
    let far = format!("orders()\n{}show(note)\n", "\n".repeat(50));
    let estate = shop(&[("a/far.js", &far), ("b/near.js", "orders.map(one => one.note)\n"), ("c/notes.rb", RUBY.1)]);
    assert_eq!(leads(&estate, "orders", "note"), ["c/notes.rb 2 likely", "b/near.js 1 possible", "a/far.js 52 remote"]);
}

fn a_name_that_many_tables_have_needs_more_than_nearness() {
    let more = ("db/migrations/2_more.sql", "CREATE TABLE carts (id int);\nCREATE TABLE shelves (id int);\n");
    let estate = shop(&[more, ("web/list.js", "load(orders);\nshow(cart.id);\nshow(it.id);\nf({id:order.id})\n")]);
    assert_eq!(leads(&estate, "orders", "id"), ["web/list.js 4 likely", "web/list.js 3 remote"]);
}

fn a_route_is_named_by_its_last_literal_segment() {
    let api = "from flask import Flask\napp = Flask(__name__)\n@app.route('/v1/lockers/<id>')\ndef one(id):\n    return {'state': 1}\n";
    let page = "const got = await get(`${base}/lockers/${id}`);\nshow(got.state);\n";
    let estate = shop(&[("api/app.py", api), ("web/locker.ts", page), ("web/store.ts", "show(this.state);\n")]);
    assert_eq!(leads(&estate, "http:GET /v1/lockers/{}", "state"), ["web/locker.ts 2 possible"]);
}

fn a_lost_field_that_unread_code_mentions_is_a_hazard() {
    let estate = committed(shop(&[RUBY]));
    estate.write("db/migrations/2_drop.sql", "ALTER TABLE orders DROP COLUMN note;\n");
    assert_eq!(rows(&diff(&estate), "hazards", &["kind", "field"]), ["unseen-reader note"]);
    assert_eq!(
        rows(&diff(&estate), "leads", &["seam", "field", "path", "line"]),
        ["table:public.orders note admin/notes.rb 2"]
    );
    estate.run(STRICTLY).assert(1, &["hazard[unseen-reader]", "now: admin/notes.rb:2"]);
    estate.run(&["diff", "--base", "main", "--format", "markdown"]).assert(0, &["`admin/notes.rb:2`: `note` of"]);
    estate.replace(RUBY.0, "SELECT note", "SELECT id");
    estate.run(STRICTLY).assert(0, &["Only searched: 1 file"]);
}

fn a_remote_lead_is_a_hazard_too() {
    let estate = committed(shop(&[("web/far.js", &format!("orders()\n{}show(it.note)\n", "\n".repeat(50)))]));
    estate.write("db/migrations/2_drop.sql", "ALTER TABLE orders DROP COLUMN note;\n");
    assert_eq!(rows(&diff(&estate), "leads", &["rank"]), ["remote"]);
    assert_eq!(rows(&diff(&estate), "hazards", &["kind", "field"]), ["unseen-reader note"]);
}

fn the_ratchet_counts_the_files_that_are_not_read() {
    let estate = shop(&[RUBY]);
    estate.run(&["record"]).assert(0, &["1 file in a language that is not read"]);
    estate.run(&["ratchet"]).assert(0, &["1 file in a language that is not read", "No loss."]);
    assert_eq!(estate.run(&["ratchet", "--format", "json"]).json()["unread_files"], 1);
}

fn a_column_of_another_table_is_no_hazard() {
    let estate = committed(shop(&[("api/refunds.go", "db.Query(`SELECT paid_at FROM refunds`)\n")]));
    estate.write("db/migrations/2_drop.sql", "ALTER TABLE orders DROP COLUMN paid_at;\n");
    estate.run(STRICTLY).assert(0, &["0 deploy-order hazards"]);
}

fn a_read_of_the_table_does_not_explain_what_its_model_lost() {
    let model = "from django.db import models\nclass Order(models.Model):\n    paid_at = models.DateField()\n    class Meta:\n        db_table = 'orders'\n";
    let estate = committed(shop(&[
        ("shop/models.py", model),
        (
            "shop/views.py",
            "from shop.models import Order\ndef late(one):\n    Order.objects.filter(paid_at__gt=1)\n    return one.paid_at\n",
        ),
        ("api/orders.go", "db.Query(`SELECT paid_at FROM orders`)\n"),
    ]));
    estate.replace("shop/models.py", "paid_at = models.DateField()", "note = models.TextField()");
    let diff = diff(&estate);
    let named = ["findings", "leads"].map(|list| rows(&diff, list, &["path", "line"])).concat();
    assert!(
        named.contains(&"shop/views.py 3".to_owned()) && named.contains(&"shop/views.py 4".to_owned()),
        "{named:?}"
    );
    // The table still has the column that Go reads.
    assert_eq!(rows(&diff, "hazards", &["kind"]), [""; 0]);
}

fn an_attribute_that_is_renamed_over_its_column_has_leads() {
    let model = "from sqlalchemy import Column, Date\nfrom sqlalchemy.orm import declarative_base\nBase = declarative_base()\nclass Order(Base):\n    __tablename__ = 'orders'\n    settled_on = Column('paid_at', Date, primary_key=True)\n";
    let estate = committed(shop(&[("shop/models.py", model), ("shop/mail.html", "{{ it.settled_on }}\n")]));
    estate.replace("shop/models.py", "settled_on", "settled");
    assert_eq!(rows(&diff(&estate), "leads", &["field", "path"]), ["paid_at shop/mail.html"]);
    assert_eq!(rows(&diff(&estate), "hazards", &["kind"]), ["unseen-reader"]);
}

fn a_resolved_row_shows_its_leads() {
    let estate = shop(&[RUBY]);
    estate.run(&["status"]).assert(0, &["table:public.orders  the seam has 2 leads (2 likely)"]);
    assert_eq!(rows(&estate.run(&["status", "--format", "json"]).json(), "ladder", &["rung", "leads"]), ["resolved 2"]);
    estate.run(&["explain", "orders"]).assert(0, &["stands at resolved, with 2 leads"]);
}

fn the_report_has_leads_and_quotes_no_configuration() {
    let estate = shop(&[RUBY, ("sync.conf", "url = pg://me:hunter2@db/shop?cursor=paid_at\n")]);
    estate.run(&["report"]).assert(0, &[]);
    let page = estate.read("seamcheck-report.html");
    assert!(["admin/notes.rb", "sync.conf", "\"unreadFiles\":1"].iter().all(|part| page.contains(part)));
    assert!(!page.contains("hunter2"));
    // The page itself is now in the estate, and has every name.
    estate.run(&["report"]).assert(0, &[]);
    assert!(page == estate.read("seamcheck-report.html"));
}

fn a_path_that_no_route_serves_is_no_blind_spot() {
    let api =
        "from flask import Flask\napp = Flask(__name__)\n@app.route('/lockers')\ndef all():\n    return {'free': 1}\n";
    let client = "def go(it):\n    it.get('/bikes')\n    it.post('/lockers')\n    it.redirect('/lockers')\n    it.get('/lockers')\n";
    let summary =
        &shop(&[("api/app.py", api), ("kiosk/go.py", client)]).run(&["check", "--format", "json"]).json()["summary"];
    assert_eq!([&summary["unknown"], &summary["blind_spots"]], [1, 1]);
}

fn a_dropped_column_is_shown_where_it_is_dropped() {
    let estate = committed(shop(&[]));
    estate.write("db/migrations/2_drop.sql", "ALTER TABLE orders DROP COLUMN note;\n");
    assert_eq!(diff(&estate)["contracts"][0]["at"]["path"], "db/migrations/2_drop.sql");
}

fn a_sentence_that_starts_with_set_is_no_blind_spot() {
    for (text, count) in [("Set Max Attempts behavior to be a lockout", 0), ("SET LOCAL search_path TO shop", 1)] {
        let form = format!("import acme\nacme.Choice(description='{text}')\n");
        assert_eq!(Estate::new([("forms.py", form)]).check().json()["summary"]["blind_spots"], count, "{text}");
    }
}
