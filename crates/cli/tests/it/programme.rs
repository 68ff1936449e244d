//! Tiers, targets, what is left off the ladder, and the output that is read every day.

use libtest_mimic::Trial;
use serde_json::json;

use crate::estate::{Estate, ORDERS, READER, RENAME, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        only_what_can_rise_is_on_the_ladder,
        a_route_that_loses_its_server_is_a_loss_even_under_a_public_name,
        a_target_counts_the_rows_of_its_tier_and_its_owner,
        a_share_is_met_exactly_and_never_by_no_rows,
        a_plan_that_cannot_be_meant_is_refused,
        tiers_do_not_weaken_the_ratchet,
        seams_are_ranked_by_tier_and_then_by_dependents,
        a_long_status_is_a_screenful_and_filters_give_the_rest,
        unknown_reads_are_listed_under_a_summary,
        what_no_change_could_break_is_no_debt,
        init_folds_many_folders_into_few_components,
        rows_that_are_added_side_by_side_merge_with_record,
    ]
}

const RATES: (&str, &str) = ("fx/rates.sql", "SELECT rate FROM vendor.rates;\n");
const TAX: (&str, &str) = ("crm/list.sql", "SELECT id FROM orders;\n");
const OWNERS: (&str, &str) = ("CODEOWNERS", "/billing/ @payments\n/fx/ @payments @finance\n/db/ @dba\n");

fn planned(plan: &str) -> Estate {
    Estate::new([ORDERS, READER, RATES, TAX, OWNERS, ("seams.toml", plan)])
}

fn targets(estate: &Estate, day: &str) -> Vec<String> {
    let status = estate.run(&["status", "--as-of", day, "--format", "json"]).json();
    rows(&status, "targets", &["rows", "reached", "lacking", "state"])
}

fn only_what_can_rise_is_on_the_ladder() {
    let job = "CREATE TEMP TABLE due AS SELECT id FROM orders;\nSELECT id FROM due;\nSELECT relname FROM pg_class;\n\
               SELECT table_name FROM information_schema.tables;\nSELECT name FROM pg_notes;\n";
    let client = "import requests\n\ndef f():\n    print(requests.get('https://api.example.com/v1/rates').json()['usd'])\n    \
                  print(requests.get('http://rates.svc.cluster.local/v1/rates').json()['usd'])\n";
    let own = ("db/migrations/2_notes.sql", "CREATE TABLE pg_notes (name text);\n");
    let estate = Estate::new([ORDERS, own, ("jobs/due.sql", job), ("jobs/fx.py", client)]);
    let status = estate.run(&["status", "--format", "json"]).json();
    let on = ["table:public.orders", "table:public.pg_notes", "http:GET /v1/rates"];
    assert_eq!(rows(&status, "ladder", &["seam"]), on);
    let aside = [
        "table:information_schema.tables system",
        "table:pg_catalog.pg_class system",
        "table:temp.due temporary",
        "http:GET api.example.com/v1/rates third-party",
    ];
    assert_eq!(rows(&status, "aside", &["seam", "why"]), aside);
    estate.run(&["status"]).assert(0, &["left off the ladder: 1 temporary, 2 system, 1 third-party"]);
    estate.run(&["explain", "due"]).assert(0, &["is not on the ladder, as a temporary table", "1 held"]);
}

fn a_route_that_loses_its_server_is_a_loss_even_under_a_public_name() {
    let client =
        "import requests\n\ndef f():\n    print(requests.get('https://api.example.com/v1/rates').json()['usd'])\n";
    let schema = r#"{"type": "object", "properties": {"usd": {}}, "required": ["usd"], "additionalProperties": false}"#;
    let config = "[seams.\"http:GET api.example.com/v1/rates\"]\ncontract = \"rates.json\"\n";
    let estate = Estate::adopted([("fx/a.py", client), ("rates.json", schema), ("seams.toml", config)]);
    assert_eq!(estate.ledger(), ["fx: resolved \"http:GET api.example.com/v1/rates\""]);
    estate.write("seams.toml", "");
    estate.run(&["ratchet"]).assert(1, &["nothing defines or writes http:GET api.example.com/v1/rates any more"]);
}

fn a_target_counts_the_rows_of_its_tier_and_its_owner() {
    let estate = planned(
        "[tiers]\ncore = ['table:PUBLIC.orders']\nall = ['table:*']\n\
         [[targets]]\ntier = 'core'\nby = 2030-06-30\n\
         [[targets]]\ntier = 'all'\nowner = '@Payments'\nshare = 0.9\nby = '2030-06-30'\n\
         [[targets]]\nowner = '@finance'\nrung = 'instrumented'\n\
         [[targets]]\nshare = 0.5\nby = 2030-06-30\n",
    );
    assert_eq!(targets(&estate, "2030-06-30"), ["2 2 0 met", "2 1 1 open", "1 0 1 open", "3 2 0 met"]);
    assert_eq!(targets(&estate, "2030-07-01"), ["2 2 0 met", "2 1 1 late", "1 0 1 open", "3 2 0 met"]);
    let text = estate.run(&["status", "--as-of", "2030-07-01"]);
    assert!(
        text.out.starts_with("Targets\n  late  all, @Payments: 90% resolved by 2030-06-30; 1 of 2, 1 to go\n"),
        "{}",
        text.out
    );
    let core = estate.run(&["status", "--tier", "core", "--format", "json"]).json();
    assert_eq!(
        rows(&core, "ladder", &["component", "tiers"]),
        ["billing [\"core\",\"all\"]", "crm [\"core\",\"all\"]"]
    );
}

fn a_share_is_met_exactly_and_never_by_no_rows() {
    let estate = planned("[[targets]]\nshare = 0.07\n[[targets]]\nowner = '@dba'\nby = 2030-06-30\n");
    estate.remove(TAX.0);
    (0..6).for_each(|index| estate.write(format!("c{index}/a.sql"), TAX.1));
    (0..92).for_each(|index| estate.write(format!("fx/{index}.sql"), format!("SELECT a FROM vendor.t{index};")));
    assert_eq!(targets(&estate, "2030-07-01"), ["100 7 0 met", "0 0 0 late"]);
}

fn a_plan_that_cannot_be_meant_is_refused() {
    for (plan, said) in [
        ("[tiers]\ncore = ['topic:*']", &["seams.toml:2:9", "`topic:*`, in the tier `core`, matches no seam"][..]),
        ("[tiers]\ncore = ['table:*', 'orders']", &["matches no seam", "did you mean `table:public.orders`?"]),
        ("[tiers]\ncore = []", &["the tier `core` names no seam"]),
        ("[tiers]\ncore = ['*']\n[[targets]]\ntier = 'cor'", &["seams.toml:4", "did you mean `core`?"]),
        ("[[targets]]\ntier = 'core'", &["unknown tier `core`"]),
        ("[[targets]]\nowner = 'payments'", &["no owner `payments`", "did you mean `@payments`?"]),
        ("[[targets]]\nshare = 90", &["seams.toml:2", "90% is 0.9"]),
        ("[[targets]]\nshare = '90%'", &["90% is 0.9"]),
        ("[[targets]]\nrung = 'resolve'", &["did you mean `resolved`?"]),
        ("[[targets]]\nby = '31/03/2027'", &["this is not a date"]),
        ("[[targets]]\nuntil = 2027-03-31", &["unknown key `until`"]),
    ] {
        planned(plan).run(&["status"]).assert_refused(said);
    }
    planned("[tiers]\ncore = ['table:*', 'topic:*']")
        .run(&["check"])
        .assert(0, &["note: `topic:*`, in the tier `core`"]);
}

fn tiers_do_not_weaken_the_ratchet() {
    let plan = "[tiers]\ncore = ['table:vendor.*']\n[[targets]]\ntier = 'core'\nby = 2020-01-01\n";
    let estate = Estate::adopted([ORDERS, READER, RATES, ("seams.toml", plan)]);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["No loss."]);
    estate.write(RENAME.0, RENAME.1);
    estate.run(&["ratchet", "--base", "main"]).assert(1, &["new broken read of `amount`"]);
}

/// More rows than fit a screen. `vendor.base` has a view on it, which two more files read.
fn crowded(plan: &str) -> Estate {
    let estate = planned(plan);
    (0..60).for_each(|index| estate.write(format!("fx/{index}.sql"), format!("SELECT a FROM vendor.t{index};")));
    estate.write("db/views.sql", "CREATE VIEW wide AS SELECT a FROM vendor.base;");
    ["crm/one.sql", "crm/two.sql"].iter().for_each(|path| estate.write(path, "SELECT a FROM wide;"));
    estate
}

fn seams_are_ranked_by_tier_and_then_by_dependents() {
    let first = |estate: Estate| {
        let out = estate.run(&["status"]).out;
        let lines = out.lines().skip_while(|line| !line.contains("to raise first")).skip(1).take(2);
        lines.map(|line| line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")).collect::<Vec<_>>()
    };
    let base = "table:vendor.base 3 dependents, external-table";
    assert_eq!(first(crowded(""))[0], base);
    let tiers = "[tiers]\nzenith = ['table:vendor.t7']\nalso = ['table:vendor.t8', 'table:vendor.base']\n";
    assert_eq!(
        first(crowded(tiers)),
        ["table:vendor.t7 zenith, 1 dependent, external-table", &base.replace(" 3", " also, 3")]
    );
}

fn a_long_status_is_a_screenful_and_filters_give_the_rest() {
    let estate = crowded("");
    estate.write("crm/bad.sql", "SELECT tax FROM orders;");
    let brief = estate.run(&["status"]);
    brief.assert(
        0,
        &["62 external-table", "in vendor (62)", "seamcheck snapshot --from", " 1 broken", "@finance: 0 resolved"],
    );
    assert!(brief.out.lines().count() <= 48 && !brief.out.contains("t59"), "{}", brief.out);
    for filter in [&["--all"][..], &["--owner", "@finance"], &["--component", "fx"], &["--cause", "external-table"]] {
        estate.run(&[&["status"], filter].concat()).assert(0, &["table:vendor.t59"]);
    }
    let broken = estate.run(&["status", "--cause", "broken", "--format", "json"]).json();
    assert_eq!(rows(&broken, "ladder", &["seam", "component"]), ["table:public.orders crm"]);
    assert_eq!(estate.run(&["status", "--format", "json"]).json()["ladder"].as_array().unwrap().len(), 65);
    estate.run(&["status", "--cause", "brokn"]).assert_refused(&["did you mean `broken`?"]);
}

fn unknown_reads_are_listed_under_a_summary() {
    let estate = crowded("");
    estate.write("crm/pick.py", crate::estate::query("pick", "SELECT {name} FROM orders"));
    let out = estate.run(&["check", "--unknown"]).out;
    let (summary, lists) = out.split_once("\nexternal (62)\n").unwrap();
    assert!(
        summary.lines().count() < 12 && summary.contains("in vendor (62)") && summary.contains("snapshot"),
        "{out}"
    );
    let (external, dynamic) = lists.split_once("\ndynamic (1)\n").unwrap();
    assert_eq!((external.lines().count(), dynamic.starts_with("crm/pick.py:2:")), (62, true), "{out}");
}

fn what_no_change_could_break_is_no_debt() {
    let estate = Estate::adopted([
        ORDERS,
        READER,
        ("w/dbt_project.yml", "name: w\nprofile: w\n"),
        ("w/models/one.sql", "select 1 as id"),
    ]);
    let union = "{% set found = dbt_utils.get_relations_by_pattern('raw', 'events%') %}\n\
                 {{ dbt_utils.union_relations(found + [ref('one')], include=['id']) }}\n";
    estate.write("w/models/events.sql", union);
    estate.write(
        "billing/cache.py",
        "import redis, semver\n\ndef f():\n    return semver.parse(redis.Redis().get('version'))\n",
    );
    let load = "import pandas as pd\n\ndef f(conn, schema, path):\n    pd.read_csv(path).to_sql('surveys', conn, schema=schema, if_exists='append')\n";
    estate.write("billing/load.py", load);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["No loss."]);
    // It may still hide a reader, and is shown as such.
    estate.run(&["impact", "orders"]).assert(0, &["`union_relations` is given relations that are found at run time"]);
}

fn init_folds_many_folders_into_few_components() {
    let estate = Estate::new([ORDERS, READER, ("CODEOWNERS", "/jobs/ @data\n/jobs/fx/ @finance\n")]);
    for (project, layers) in [("old", 20), ("new", 2)] {
        estate.write(format!("dbt/{project}/dbt_project.yml"), format!("name: {project}\nprofile: {project}\n"));
        estate.write(format!("dbt/{project}/seeds/{project}_codes.csv"), "code\n1\n");
        for layer in 0..layers {
            estate.write(format!("dbt/{project}/models/{project}{layer}/{project}_{layer}.sql"), "select 1 as id");
        }
    }
    for job in ["fx", "mail"] {
        estate.write(format!("jobs/{job}/Dockerfile"), "FROM scratch\n");
        estate.write(format!("jobs/{job}/a.sql"), TAX.1);
    }
    estate.write("scripts/idle.py", "print(1)\n");
    let before = rows(&estate.check().json(), "reads", &["path", "field", "verdict"]);
    estate.run(&["init"]).assert(0, &["8 components"]);
    let config = estate.read("seams.toml");
    let names: Vec<&str> =
        config.lines().filter_map(|line| line.strip_prefix("[components.")?.strip_suffix(']')).collect();
    assert_eq!(json!(names), json!(["billing", "fx", "mail", "migrations", "new", "new0", "new1", "old"]));
    assert_eq!(rows(&estate.check().json(), "reads", &["path", "field", "verdict"]), before);
}

fn rows_that_are_added_side_by_side_merge_with_record() {
    let estate = Estate::adopted([ORDERS, READER]);
    for (branch, table) in [("one", "a"), ("two", "b")] {
        estate.git(&["checkout", "-q", "-b", branch, "main"]);
        estate.write(format!("billing/{table}.sql"), format!("SELECT id FROM vendor.{table};"));
        estate.run(&["record"]).assert(0, &["Updated"]);
        estate.commit();
    }
    crate::estate::Run::of(estate.command("git", "").args(["merge", "one"])).assert(1, &["CONFLICT"]);
    estate.run(&["ratchet"]).assert_refused(&["record --merge"]);
    estate.run(&["record", "--merge"]).assert(0, &["gains of both sides"]);
    assert_eq!(estate.ledger().len(), 3);
    estate.run(&["ratchet", "--locked"]).assert(0, &["No loss."]);
}
