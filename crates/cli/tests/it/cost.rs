//! Work that is left out changes no result. These tests count work, and time nothing.

use std::sync::Arc;

use libtest_mimic::Trial;
use seamcheck_analysis::{Analysis, Cache, Prover, Strategy};
use seamcheck_model::{Outcome, Proofs, Sources};

use crate::estate::{Estate, ORDERS, rows};
use crate::incremental::{analyse, json};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        an_importer_runs_only_the_definitions_that_it_uses,
        an_edit_to_a_module_costs_only_those_that_use_what_changed,
        a_call_that_came_to_no_seam_is_not_walked_again,
        no_fact_rests_on_a_reused_result,
        a_skipped_method_leaves_the_attributes_that_it_cannot_reach,
        no_step_of_a_long_list_of_migrations_is_dropped,
        a_dump_keeps_a_few_rows_of_each_form,
        trees_that_were_dropped_are_made_again_for_an_edit,
        a_list_that_both_makes_and_reads_a_table_is_not_edited,
        many_writers_share_two_passes,
        models_that_take_a_column_through_stars_share_one_mutant,
        tables_in_separate_arms_of_a_union_share_a_pass,
    ]
}

fn analysed(files: &[(String, String)]) -> Analysis {
    analyse(files.iter().map(|(path, text)| (path.as_str(), text.as_str())))
}

fn an_importer_runs_only_the_definitions_that_it_uses() {
    let constants: String = (0..50).map(|n| format!("Q{n} = select({n})\n")).collect();
    let queries = format!("def select(n):\n    return f'SELECT id FROM orders LIMIT {{n}}'\n{constants}");
    let job = "from queries import Q7\ndef run(conn):\n    conn.execute(Q7)\n";
    let analysis = analyse([ORDERS, ("queries.py", &queries), ("job.py", job)]);
    assert_eq!(analysis.estate().summary().holds, 1);
    // Fifty for the module itself, and one for the job.
    assert_eq!(analysis.effort().calls_walked(), 51);
}

fn an_edit_to_a_module_costs_only_those_that_use_what_changed() {
    let helpers = "def spare():\n    return 1\n\ndef totals(conn):\n    conn.execute('SELECT total FROM ' + conn.table)\n\n\
                   QUERY = 'SELECT id, total FROM orders'\n";
    let job = "from helpers import QUERY\ndef run(conn):\n    conn.execute(QUERY)\n";
    let with = |helpers: &str| {
        let mut sources = Sources::default();
        for (path, text) in [ORDERS, ("helpers.py", helpers), ("job.py", job)] {
            sources.insert(path, text);
        }
        sources
    };
    let cached = |sources: Sources, bytes| {
        let cache = Cache::open(bytes, 0, &sources);
        Analysis::cached(sources, Arc::default(), cache)
    };
    let first = cached(with(helpers), Vec::new());
    let evaluated = |old: &str, new: &str| {
        let text = helpers.replace(old, new);
        let cold = json(&Analysis::new(with(&text), Arc::default()));
        assert_eq!(json(&cached(with(&text), first.to_cache().unwrap())), cold);
        let mut sources = first.sources().clone();
        sources.insert("helpers.py", text);
        let edited = first.edited(sources);
        assert_eq!(json(&edited), cold);
        assert_eq!(edited.estate().summary().broken, 1);
        edited.work().evaluated
    };
    assert_eq!(evaluated("def spare", "# A comment moves every place.\ndef spare"), 1);
    assert_eq!(evaluated("return 1", "return 1 + 2"), 1);
    assert_eq!(evaluated("id, total", "amount, total"), 2);
    // The name is no longer bound just once.
    assert_eq!(evaluated("orders'\n", "orders'\nQUERY += ' LIMIT 1'\n"), 2);
}

/// Many functions that call one costly helper, which returns its argument.
fn idle(count: usize) -> String {
    let steps = "    name = name\n".repeat(200);
    let callers: String = (0..count).map(|n| format!("def idle{n}():\n    return named('nothing{n}')\n")).collect();
    format!("def named(name):\n{steps}    return name\n{callers}")
}

fn a_call_that_came_to_no_seam_is_not_walked_again() {
    let walked = |count| analyse([("library.py", idle(count).as_str())]).effort().calls_walked();
    assert_eq!((walked(10), walked(100)), (2, 2));
}

fn no_fact_rests_on_a_reused_result() {
    let reader = "def read(conn):\n    table = named('orders')\n    conn.execute(f'SELECT total FROM {table}')\n";
    let json = Estate::new([ORDERS, ("library.py", &(idle(10) + reader))]).check().json();
    assert_eq!(rows(&json, "reads", &["seam", "field", "verdict"]), ["table:public.orders total broken"]);
}

fn a_skipped_method_leaves_the_attributes_that_it_cannot_reach() {
    let verdict = |body: &str| {
        let chain: String =
            (0..12).map(|n| format!("    def step{n}(self):\n        self.step{}()\n", n + 1)).collect();
        let writer = format!(
            "import json\nfrom kafka import KafkaProducer\nclass Crate:\n    def __init__(self):\n        \
             self.label, self.log = {{'weight': 1}}, []\n{chain}    def step12(self):\n        {body}\n\
             def send():\n    crate = Crate()\n    crate.step0()\n    KafkaProducer().send('crates', json.dumps(crate.label))\n"
        );
        let reader = "import json\nfrom kafka import KafkaConsumer\nfor one in KafkaConsumer('crates'):\n    json.loads(one.value)['port']\n";
        rows(
            &Estate::new([("ship/send.py", writer.as_str()), ("dock/take.py", reader)]).check().json(),
            "reads",
            &["verdict"],
        )
    };
    assert_eq!(verdict("self.log.append(1)"), ["broken"]);
    assert_eq!(verdict("self.label['port'] = 1"), ["unknown"]);
    assert_eq!(verdict("stamp(self)"), ["unknown"]);
}

fn no_step_of_a_long_list_of_migrations_is_dropped() {
    let steps: String = (0..120).map(|n| format!("    'ALTER TABLE notes ADD COLUMN c{n} text',\n")).collect();
    let app = format!(
        "STEPS = [\n    'CREATE TABLE notes (id integer)',\n{steps}]\ndef migrate(conn, version):\n    \
         for step in STEPS[version:]:\n        conn.execute(step)\ndef read(conn):\n    conn.execute('SELECT c119 FROM notes')\n"
    );
    let json = Estate::new([("app.py", app)]).check().json();
    assert_eq!(rows(&json, "reads", &["field", "verdict"]), ["c119 holds"]);
}

fn a_dump_keeps_a_few_rows_of_each_form() {
    let single: String = (0..15_000).map(|n| format!("INSERT INTO notes (id, body) VALUES ({n}, 'a; b');\n")).collect();
    let many: String = (0..30_000).map(|n| format!("(-{n}, 'x'::text),\n")).collect();
    let dump = format!(
        "CREATE TABLE notes (id integer, body text);\n{single}INSERT INTO notes (id, title) VALUES (1, 'a');\n\
         INSERT INTO notes VALUES {many}(1, 'a', 'b'), (2, 'c');\n\
         ALTER TABLE notes RENAME body TO text;\nINSERT INTO notes (id, body) VALUES (1, 'a');\n"
    );
    let json = Estate::new([("db/dump.sql", dump)]).check().json();
    let findings = rows(&json, "findings", &["rule", "line"]);
    assert_eq!(findings, ["missing-column 15002", "arity-mismatch 15003", "missing-column 45005"]);
    assert!(json["summary"]["holds"].as_u64().is_some_and(|holds| (32..100).contains(&holds)), "{}", json["summary"]);
}

fn trees_that_were_dropped_are_made_again_for_an_edit() {
    let (padding, job) = (
        format!("# {}\n", "-".repeat(1 << 20)),
        "from queries import QUERY\ndef run(conn):\n    conn.execute(QUERY)\n",
    );
    let mut files: Vec<(String, String)> = (0..17).map(|n| (format!("padding{n}.py"), padding.clone())).collect();
    let own = [
        ORDERS,
        ("queries.py", "QUERY = 'SELECT id FROM orders'\n"),
        ("job.py", job),
        ("shop/dbt_project.yml", "name: shop\n"),
        ("shop/macros/key.sql", "{% macro key() %}id{% endmacro %}"),
        ("shop/models/base.sql", "select 1 as {{ key() }}"),
        ("shop/models/top.sql", "select id from {{ ref('base') }}"),
    ];
    files.extend(own.map(|(path, text)| (path.to_owned(), text.to_owned())));
    let first = analysed(&files);
    let mut sources = first.sources().clone();
    sources.insert("job.py", format!("{job}    conn.execute(QUERY + ' WHERE total > 0')\n"));
    sources.insert("shop/macros/key.sql", "{% macro key() %}code{% endmacro %}");
    let summary = first.edited(sources).estate().summary();
    assert_eq!((first.estate().summary().holds, summary.holds, summary.broken), (2, 1, 2));
}

fn a_list_that_both_makes_and_reads_a_table_is_not_edited() {
    let columns = Vec::from_iter((0..12).map(|n| format!("c{n}"))).join(", ");
    let types = columns.replace(',', " integer,");
    let schema = format!("CREATE TABLE notes ({types} integer);\nCREATE TABLE history ({types} integer);\n");
    let app = format!(
        "COLUMNS = '{columns}'\ndef archive(conn):\n    conn.execute(f'CREATE TEMP TABLE moved AS SELECT {{COLUMNS}} FROM notes')\n    \
         conn.execute(f'INSERT INTO history ({{COLUMNS}}) SELECT {{COLUMNS}} FROM moved')\n"
    );
    let passes = proved(&[("db/schema.sql".to_owned(), schema), ("app.py".to_owned(), app)]).passes;
    assert!(passes <= 8, "{passes}");
}

/// The proofs with shared passes, which are checked against those without.
fn proved(files: &[(String, String)]) -> Proofs {
    let analysis = analysed(files);
    let estate = analysis.estate();
    let prove = |strategy| Prover { strategy, ..Prover::default() }.prove(&analysis, &estate);
    let shared = prove(Strategy::Shared);
    assert_eq!(shared.mutants, prove(Strategy::Alone).mutants);
    shared
}

fn many_writers_share_two_passes() {
    let send = "import json\nfrom kafka import KafkaProducer\nKafkaProducer().send('events', json.dumps({'id': 1}))\n";
    let take = "import json\nfrom kafka import KafkaConsumer\nfor one in KafkaConsumer('events'):\n    json.loads(one.value)['id']\n";
    let mut files: Vec<_> = (0..12).map(|n| (format!("send/s{n}.py"), send.to_owned())).collect();
    files.push(("take/t.py".to_owned(), take.to_owned()));
    let proofs = proved(&files);
    assert_eq!((proofs.count(Outcome::Caught), proofs.passes), (12, 2));
}

fn project(models: impl Iterator<Item = String>) -> Vec<(String, String)> {
    let mut files: Vec<_> = models.enumerate().map(|(n, sql)| (format!("models/m{n}.sql"), sql)).collect();
    files.push(("dbt_project.yml".to_owned(), "name: w\nprofile: w\n".to_owned()));
    files
}

fn models_that_take_a_column_through_stars_share_one_mutant() {
    let chain = (0..12).map(|n| format!("select * from {{{{ ref('m{n}') }}}} where a > 0"));
    let proofs = proved(&project(["select 1 as a".to_owned()].into_iter().chain(chain)));
    assert_eq!((proofs.count(Outcome::Caught), proofs.passes), (12, 1));
}

fn tables_in_separate_arms_of_a_union_share_a_pass() {
    let arms: Vec<String> = (0..6).map(|n| format!("select a from {{{{ ref('m{n}') }}}}")).collect();
    let models = (0..6).map(|_| "select 1 as a".to_owned()).chain([arms.join("\nunion all\n")]);
    let proofs = proved(&project(models));
    assert_eq!((proofs.count(Outcome::Caught), proofs.passes), (6, 1));
}
