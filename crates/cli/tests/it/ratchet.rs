//! `record` and `ratchet`: what a change to the sources or the configuration does to the gate, and to the ledger.

use libtest_mimic::Trial;

use crate::estate::{CONSUMER, Estate, LEGACY, MAILER, PRODUCER, READER, RENAME, SCHEMA, query, repository, rows};

const RAW: (&str, &str) = ("ops/raw.py", "def anything(conn, sql):\n    conn.execute(sql)\n");
const RATES: (&str, &str) = ("ops/rates.sql", "SELECT rate FROM vendor.rates;\n");
const SCRATCH: (&str, &str) = ("scratch/try.sql", "SELECT nothing FROM orders;\n");
const CONFIG: (&str, &str) = ("seams.toml", "exclude = [\"scratch\"]\n");

pub fn shop() -> Estate {
    Estate::adopted([SCHEMA, READER, LEGACY, MAILER, PRODUCER, CONSUMER, RAW, RATES, SCRATCH, CONFIG])
}

const LEDGER: [&str; 6] = [
    "billing: instrumented table:main/public.orders",
    "billing: broken table:main/public.orders field=tax why=missing-column path=billing/legacy.py symbol=taxes",
    "crm: resolved table:main/public.users",
    "ops: blind-spot - path=ops/raw.py symbol=anything code=conn.execute(sql)",
    "ops: discovered table:vendor.rates",
    "stats: resolved topic:orders",
];

type Change = fn(&Estate);

fn forward(estate: &Estate, path: &str, sql: &str) {
    let view =
        format!("from flask import jsonify\n\ndef page(conn):\n    return jsonify(conn.execute('{sql}').fetchone())\n");
    estate.write(path, view);
}

/// A name, a change, each loss as its kind and whom it is charged to, and something that the text must say.
const LOSSES: &[(&str, Change, &[&str], &str)] = &[
    (
        "a broken read on a resolved row",
        |e| e.write("crm/b.sql", "SELECT phone FROM users;"),
        &["broken crm"],
        "falls from resolved to instrumented",
    ),
    (
        "a broken read on an instrumented row",
        |e| e.write(RENAME.0, RENAME.1),
        &["broken billing"],
        "2_cents.sql:1:37: renamed to amount_cents here",
    ),
    (
        "a second site of a known debt",
        |e| e.write("billing/b.py", query("again", "SELECT tax FROM orders")),
        &["broken billing"],
        "billing/b.py:2",
    ),
    (
        "a new debt in the place of a paid one",
        |e| e.replace(LEGACY.0, "SELECT tax", "SELECT duty"),
        &["broken billing"],
        "new broken read of `duty`",
    ),
    (
        "a read behind a warning",
        |e| e.replace(CONSUMER.0, "print(", "print(event.get(\"sum\"), "),
        &["broken stats"],
        "[silent-miss]",
    ),
    (
        "an unknown read on a discovered row",
        |e| e.write("ops/b.py", query("pick", "SELECT {name} FROM vendor.rates")),
        &["unknown ops"],
        "ignore[unknown]",
    ),
    (
        "a row that goes to unknown code",
        |e| {
            e.write(
                "billing/b.py",
                "import acme\n\ndef f(conn):\n    acme.show(conn.execute('SELECT id FROM orders').fetchone())\n",
            )
        },
        &["unknown billing"],
        "handed to `show`",
    ),
    (
        "a star that is forwarded",
        |e| forward(e, "billing/b.py", "SELECT * FROM orders"),
        &["unknown billing"],
        "handed to `jsonify`",
    ),
    (
        "a forwarded row on a resolved row",
        |e| forward(e, "crm/b.py", "SELECT email FROM users"),
        &["doubted crm"],
        "falls from resolved",
    ),
    (
        "a blind spot in the place of another",
        |e| {
            e.replace(RAW.0, "conn.execute(sql)", "pass");
            e.write("ops/b.py", "def other(cur, job):\n    cur.execute(job.text)\n");
        },
        &["blind-spot ops"],
        "new blind spot in ops/b.py",
    ),
    (
        "a file that does not parse",
        |e| e.write("ops/b.py", "def broken(:\n"),
        &["unparsed ops"],
        "code in ops/b.py does not parse",
    ),
    (
        "a reader made dynamic",
        |e| e.write(MAILER.0, query("addresses", "SELECT email FROM {name}")),
        &["blind-spot crm"],
        "from resolved off the ladder",
    ),
    (
        "a reader made dynamic and acknowledged",
        |e| {
            e.write(
                MAILER.0,
                query("addresses", "SELECT email FROM {name}")
                    .replace("\")", "\")  # seamcheck: ignore[unknown] by tenant"),
            )
        },
        &["acknowledged crm"],
        "from resolved off the ladder",
    ),
    (
        "a reader made unparsable",
        |e| e.replace(MAILER.0, "users", "users WHERE AND ("),
        &["unparsed crm"],
        "falls from resolved",
    ),
    (
        "a reader excluded",
        |e| e.replace(CONFIG.0, "]", ", \"crm\"]"),
        &["hidden null"],
        "excluding `crm` hides the reads or writes of 1 file\n  crm/mail.py",
    ),
    (
        "one of a row's readers excluded",
        |e| e.replace(CONFIG.0, "]", ", \"billing/legacy.py\"]"),
        &["hidden null"],
        "billing/legacy.py",
    ),
    (
        "a reader excluded while another is added",
        |e| {
            e.replace(CONFIG.0, "]", ", \"crm\"]");
            e.write("ops/users.sql", "SELECT id FROM users;");
        },
        &["hidden null"],
        "users in crm falls from resolved off the ladder",
    ),
    (
        "the schema excluded",
        |e| e.replace(CONFIG.0, "]", ", \"db\"]"),
        &["hidden null"],
        "users in crm falls from resolved to discovered",
    ),
    (
        "a reader's root dropped",
        |e| e.write(CONFIG.0, "roots = [\"db\", \"billing\", \"shop\", \"stats\", \"ops\"]"),
        &["hidden null"],
        "dropping the root `.`",
    ),
    (
        "a rule switched off",
        |e| e.replace(CONFIG.0, "\n", "\n[rules]\nmissing-column = \"off\""),
        &["rule-lowered null"],
        "users in crm falls",
    ),
    (
        "a rule lowered",
        |e| e.replace(CONFIG.0, "\n", "\n[rules]\nmissing-table = \"warning\""),
        &["rule-lowered null"],
        "from error to warning",
    ),
    (
        "a read silenced",
        |e| e.replace(MAILER.0, "\")", "\")  # seamcheck: ignore[missing-column] noisy"),
        &["silenced crm"],
        "remove the ignore comment",
    ),
    (
        "a contract opened",
        |e| e.write("db/migrations/2_b.sql", "DROP TABLE users; CREATE TABLE users (LIKE vendor.users, email text);"),
        &["opened db/migrations"],
        "db/migrations/2_b.sql:1",
    ),
    (
        "an opaque writer",
        |e| e.write("till/relay.py", "def relay(producer, body):\n    producer.send('orders', body)\n"),
        &["opened till"],
        "topic:orders in stats falls from resolved to discovered",
    ),
    (
        "a contract opened while its reader moves",
        |e| {
            e.replace(PRODUCER.0, "order.total}", "order.total, **order.extra}");
            e.rename("stats", "metrics");
        },
        &["opened shop"],
        "topic:orders in metrics falls",
    ),
    (
        "a writer deleted under its reader",
        |e| e.remove(PRODUCER.0),
        &["external stats"],
        "nothing defines or writes topic:orders",
    ),
    (
        "a table misspelt",
        |e| e.replace(MAILER.0, "users", "user_s"),
        &["misspelt crm"],
        "table:public.user_s looks like a misspelling of table:public.users",
    ),
    (
        "a table misspelt in one query of two",
        |e| e.replace(READER.0, "orders", "odrers"),
        &["misspelt billing"],
        "billing/totals.py:2",
    ),
    (
        "a schema misspelt",
        |e| e.replace(MAILER.0, "users", "pubic.users"),
        &["misspelt crm"],
        "from resolved off the ladder",
    ),
    (
        "a debt paid, and a like one written in another component",
        |e| {
            e.replace(LEGACY.0, "tax FROM", "id FROM");
            e.write("ops/b.py", query("levies", "SELECT sum(tax) FROM orders"));
        },
        &["broken ops"],
        "ops/b.py:2",
    ),
    (
        "a column dropped by a shell script",
        |e| e.write("ops/deploy.sh", "psql -c 'ALTER TABLE users DROP COLUMN email'\n"),
        &["opened null"],
        "ops/deploy.sh",
    ),
    (
        "a check that can no longer fail",
        |e| e.replace(MAILER.0, "users", "users JOIN vendor.rates ON true"),
        &["unproved crm"],
        "would only become unknown",
    ),
];

/// A name, a change, and the lines that `record` then takes out of the ledger (`-`) and puts in (`+`).
const HONEST: &[(&str, Change, &[&str])] = &[
    ("lines added above a debt", |e| e.write(LEGACY.0, format!("import os\n\n\n{}", LEGACY.1)), &[]),
    (
        "a column added and read",
        |e| {
            e.write("db/migrations/2_b.sql", "ALTER TABLE users ADD phone text;");
            e.replace(MAILER.0, "email", "email, phone");
        },
        &[],
    ),
    ("a function renamed", |e| e.replace(LEGACY.0, "taxes", "duties"), &["-symbol=taxes", "+symbol=duties"]),
    ("a file renamed", |e| e.rename(RAW.0, "ops/any.py"), &["-path=ops/raw.py", "+path=ops/any.py"]),
    (
        "a blind spot renamed and rewritten",
        |e| e.write(RAW.0, "def run(cur, text):\n    cur.execute(text)\n"),
        &["-symbol=anything", "+symbol=run"],
    ),
    (
        "a component renamed",
        |e| e.rename("billing", "invoicing"),
        &["-billing: instrumented", "-billing: broken", "+invoicing: instrumented", "+invoicing: broken"],
    ),
    (
        "a component renamed in the configuration",
        |e| e.replace(CONFIG.0, "\n", "\n[components.mail]\npaths = [\"crm\"]"),
        &["-crm: resolved", "+mail: resolved"],
    ),
    (
        "a database moved",
        |e| e.rename("db", "store/db"),
        &["-main/", "-main/", "-main/", "+instrumented table:store/", "+broken table:store/", "+resolved table:store/"],
    ),
    (
        "a table renamed with its readers",
        |e| {
            e.write("db/migrations/2_b.sql", "ALTER TABLE orders RENAME TO sales;");
            [READER.0, LEGACY.0].iter().for_each(|path| e.replace(path, "orders", "sales"));
        },
        &[
            "-public.orders",
            "-public.orders",
            "+instrumented table:main/public.sales",
            "+broken table:main/public.sales",
        ],
    ),
    ("a reader deleted", |e| e.remove("crm"), &["-crm: resolved"]),
    ("a reader's last field deleted", |e| e.replace(MAILER.0, "email", "count(*)"), &["-crm: resolved"]),
    ("a seam retired", |e| ["shop", "stats"].iter().for_each(|path| e.remove(path)), &["-stats: resolved"]),
    (
        "a reader of an external seam",
        |e| e.write("crm/b.sql", "SELECT iso FROM vendor.lands;"),
        &["+crm: discovered table:vendor.lands"],
    ),
    (
        "a reader turned to an external table",
        |e| e.replace(MAILER.0, "users", "members"),
        &["-crm: resolved", "+crm: discovered table:public.members"],
    ),
    (
        "an external table of nearly the same name, with other columns",
        |e| e.write("billing/b.sql", "SELECT id, country FROM borders;"),
        &["+billing: discovered table:public.borders"],
    ),
    (
        "an external table of nearly the same name, acknowledged",
        |e| e.write("billing/b.sql", "SELECT id FROM borders; -- seamcheck: ignore[unknown] the atlas has it"),
        &["+billing: discovered table:public.borders"],
    ),
    (
        "a debt moved to another component with its function",
        |e| e.rename(LEGACY.0, "ops/old.py"),
        &["-billing: instrumented", "-billing: broken", "+billing: resolved", "+ops: instrumented", "+ops: broken"],
    ),
    ("a debt paid", |e| e.remove(LEGACY.0), &["-billing: instrumented", "-billing: broken", "+billing: resolved"]),
    (
        "an unknown read that is acknowledged",
        |e| {
            e.write(
                "crm/b.py",
                query("pick", "SELECT {name} FROM users").replace("\")", "\")  # seamcheck: ignore[unknown] a picker"),
            )
        },
        &["+crm: acknowledged table:main/public.users"],
    ),
    (
        "a blind spot that is acknowledged once, for all its columns",
        |e| {
            e.write(
                "crm/b.py",
                query("pick", "SELECT a, b FROM {name}").replace("\")", "\")  # seamcheck: ignore[unknown] by tenant"),
            )
        },
        &["+crm: acknowledged -"],
    ),
    (
        "a forwarded row on an instrumented row",
        |e| forward(e, "billing/b.py", "SELECT id FROM orders"),
        &["+billing: doubted"],
    ),
    (
        "an exclusion that hides no reader",
        |e| {
            e.write("tools/lint.py", "print('hello')\n");
            e.replace(CONFIG.0, "]", ", \"tools\"]");
        },
        &[],
    ),
    (
        "an excluded folder renamed",
        |e| {
            e.rename("scratch", "sandbox");
            e.replace(CONFIG.0, "scratch", "sandbox");
        },
        &[],
    ),
];

pub fn trials() -> Vec<Trial> {
    let losses = LOSSES.iter().map(|(name, change, losses, text)| {
        crate::trial(&format!("ratchet::fails: {name}"), move || fails(*change, losses, text))
    });
    let honest = HONEST
        .iter()
        .map(|(name, change, diff)| crate::trial(&format!("ratchet::passes: {name}"), move || passes(*change, diff)));
    let others = crate::trials![
        a_list_of_readers_that_is_wrong_fails,
        the_first_record_takes_in_todays_debts_and_check_then_counts_them,
        a_loss_is_shown_with_its_cause_and_its_remedy,
        unrecorded_gains_pass_with_a_notice_and_fail_when_locked,
        a_recorded_gain_cannot_be_lost,
        gains_are_recorded_beside_a_loss_that_cannot_be_their_cause,
        a_debt_may_move_into_a_resolved_row,
        a_mended_blind_spot_does_not_pay_for_one_in_another_component,
        an_upgrade_admits_a_near_name_that_the_base_has_too,
        a_known_broken_read_may_be_put_behind_a_guard,
        a_rule_may_be_switched_on_over_reads_that_were_broken_already,
        without_a_ledger_the_gate_cannot_be_trusted,
        another_version_is_refused,
        the_example_holds_against_its_committed_ledger,
    ];
    losses.chain(honest).chain(others).collect()
}

fn fails(change: Change, losses: &[&str], text: &str) {
    let estate = shop();
    change(&estate);
    let run = estate.run(&["ratchet", "--format", "json"]);
    assert_eq!(
        (run.status, rows(&run.json(), "losses", &["kind", "component"])),
        (1, losses.iter().map(|loss| loss.to_string()).collect()),
        "{}",
        run.out
    );
    // To record must not be a way round.
    estate.run(&["record"]).assert(1, &["The ledger takes in no loss"]);
    estate.run(&["ratchet", "--base", "main"]).assert(1, &[text, "remedy: ", "1 loss."]);
    // Nor may it have kept anything that makes the way back a loss.
    estate.git(&["clean", "-qfd", "--exclude=ledger"]);
    estate.git(&["checkout", "-q", "--", ":!ledger"]);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["No loss."]);
}

fn passes(change: Change, diff: &[&str]) {
    let estate = shop();
    change(&estate);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["No loss."]);
    estate.run(&["check"]).assert(0, &[]);
    estate.run(&["record"]).assert(0, &[]);
    let after = estate.ledger();
    let gone = LEDGER.iter().filter(|line| !after.contains(&line.to_string())).map(|line| ('-', *line));
    let made: Vec<_> = gone
        .chain(after.iter().map(String::as_str).filter(|line| !LEDGER.contains(line)).map(|line| ('+', line)))
        .collect();
    let is_expected =
        |((sign, line), part): (&(char, &str), &&str)| part.strip_prefix(*sign).is_some_and(|part| line.contains(part));
    assert!(made.len() == diff.len() && made.iter().zip(diff).all(is_expected), "{made:#?}");
    let run = estate.run(&["ratchet", "--base", "main", "--locked"]);
    assert!(run.status == 0 && !run.out.contains("note:"), "{}", run.out);
    estate.run(&["record"]).assert(0, &["Nothing to record"]);
}

fn the_first_record_takes_in_todays_debts_and_check_then_counts_them() {
    let estate = shop();
    assert_eq!(estate.ledger(), LEDGER);
    insta::assert_snapshot!("ledger", estate.read("ledger/scope.seams") + &estate.read("ledger/components/ops.seams"));
    let run = estate.run(&["check"]);
    run.assert(0, &["1 broken", "The ledger has 1 known finding; `--all` lists them.", "No new findings."]);
    assert!(!run.out.contains("`tax`"), "{}", run.out);
    estate.run(&["--all"]).assert(0, &["known[missing-column]: no column `tax`"]);

    estate.write(RENAME.0, RENAME.1);
    let (new, all) = (estate.check(), estate.run(&["check", "--all", "--format", "json"]));
    assert_eq!((new.status, rows(&new.json(), "findings", &["field", "standing"])), (1, vec!["amount new".to_owned()]));
    assert_eq!(rows(&all.json(), "findings", &["field", "standing"]), ["tax known", "amount new"]);
    assert_eq!([&new.json()["summary"]["errors"], &new.json()["summary"]["known"]], [1, 1]);
}

fn a_loss_is_shown_with_its_cause_and_its_remedy() {
    let estate = shop();
    estate.write("db/migrations/2_b.sql", "ALTER TABLE users RENAME email TO address;\n");
    estate.remove(LEGACY.0);
    insta::assert_snapshot!("ratchet", estate.run(&["ratchet"]).out);
}

fn unrecorded_gains_pass_with_a_notice_and_fail_when_locked() {
    let estate = shop();
    estate.rename(RAW.0, "ops/any.py");
    estate.run(&["ratchet", "--locked"]).assert(0, &["moved: blind-spot in ops/any.py"]);
    estate.remove(LEGACY.0);
    estate.run(&["ratchet"]).assert(0, &["`seamcheck record` takes these in", "rises from instrumented to resolved"]);
    estate.run(&["ratchet", "--locked"]).assert(1, &["2 gains not recorded"]);
    assert_eq!(estate.ledger(), LEDGER);
}

fn a_recorded_gain_cannot_be_lost() {
    let estate = shop();
    estate.remove(LEGACY.0);
    estate.run(&["record"]).assert(0, &["paid: broken table:public.orders tax"]);
    estate.write(LEGACY.0, LEGACY.1);
    estate.run(&["check"]).assert(1, &["error[missing-column]"]);
    estate.run(&["record"]).assert(1, &["falls from resolved to instrumented"]);
    assert_eq!(estate.ledger()[0], "billing: resolved table:main/public.orders");
}

fn gains_are_recorded_beside_a_loss_that_cannot_be_their_cause() {
    let estate = shop();
    estate.remove(RAW.0);
    estate.write(LEGACY.0, query("taxes", "SELECT tax FROM {name}"));
    estate.run(&["record"]).assert(1, &["paid: blind-spot in ops/raw.py", "2 changes not recorded"]);
    assert_eq!(estate.ledger(), [&LEDGER[..3], &LEDGER[4..]].concat());
}

fn a_debt_may_move_into_a_resolved_row() {
    let estate = Estate::adopted([SCHEMA, READER, ("crm/legacy.py", LEGACY.1)]);
    estate.rename("crm/legacy.py", LEGACY.0);
    estate.run(&["record"]).assert(0, &["stands at instrumented now that known code has moved"]);
    assert_eq!(estate.ledger(), LEDGER[..2]);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["No loss."]);
}

fn a_mended_blind_spot_does_not_pay_for_one_in_another_component() {
    let estate = shop();
    estate.replace(RAW.0, "conn.execute(sql)", "pass");
    estate.write("crm/b.py", RAW.1.replace("anything", "whatever"));
    estate.run(&["ratchet"]).assert(1, &["new blind spot in crm/b.py"]);
}

fn an_upgrade_admits_a_near_name_that_the_base_has_too() {
    let estate = Estate::adopted([SCHEMA, READER]);
    estate.write("billing/b.sql", "SELECT id FROM borders;");
    estate.commit();
    estate.git(&["branch", "-f", "main"]);
    estate.run(&["ratchet"]).assert(1, &["looks like a misspelling"]);
    estate.run(&["record", "--upgrade", "--base", "main"]).assert(0, &[]);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["No loss."]);
}

fn a_known_broken_read_may_be_put_behind_a_guard() {
    let estate = Estate::adopted([PRODUCER, (CONSUMER.0, &CONSUMER.1.replace("total", "sum"))]);
    assert_eq!(estate.ledger()[0], "stats: instrumented topic:orders");
    estate.replace(CONSUMER.0, "print(", "if \"sum\" in event: print(");
    estate.run(&["record"]).assert(0, &[]);
    assert!(estate.ledger()[1].starts_with("stats: unknown topic:orders field=sum"), "{:?}", estate.ledger());
}

fn a_rule_may_be_switched_on_over_reads_that_were_broken_already() {
    let estate = Estate::adopted([SCHEMA, READER, LEGACY, ("seams.toml", "[rules]\nmissing-column = \"off\"\n")]);
    estate.remove("seams.toml");
    estate.run(&["record"]).assert(0, &["the rule missing-column rises to error"]);
    assert_eq!(estate.ledger(), LEDGER[..2]);
    estate.run(&["ratchet", "--base", "main", "--locked"]).assert(0, &["No loss."]);
}

fn without_a_ledger_the_gate_cannot_be_trusted() {
    let estate = Estate::new([SCHEMA, READER, ("ledger/accounts.py", "BOOKS = []\n")]);
    estate.run(&["ratchet"]).assert_refused(&["no ledger", "seamcheck record"]);
    assert_eq!(estate.files("ledger").len(), 1);
}

fn another_version_is_refused() {
    let (estate, own) = (shop(), env!("CARGO_PKG_VERSION"));
    estate.remove(LEGACY.0);
    for other in ["99.0.0", ">=99", "0.0.1"] {
        estate.write(CONFIG.0, format!("{}required-version = \"{other}\"\n", CONFIG.1));
        for command in ["record", "ratchet"] {
            estate.run(&[command]).assert_refused(&["seams.toml:2", &format!("and this is {own}")]);
        }
        estate.run(&["check"]).assert(0, &["requires another version"]);
    }
    assert_eq!(estate.ledger(), LEDGER);
    for same in [own.to_owned(), format!("=={own}"), format!(">={own}, <99")] {
        estate.write(CONFIG.0, format!("{}required-version = \"{same}\"\n", CONFIG.1));
        estate.run(&["ratchet"]).assert(0, &["No loss."]);
    }
    estate.write(CONFIG.0, "required-version = \"latest\"\n");
    estate.run(&["check"]).assert_refused(&["seams.toml:1", "not a version"]);
}

fn the_example_holds_against_its_committed_ledger() {
    let mut command = Estate::new([SCHEMA]).command(crate::estate::BINARY, "");
    command.current_dir(repository()).args(["ratchet", "--locked", "--root", "."]);
    crate::estate::Run::of(&mut command).assert(0, &["24 resolved, 1 instrumented", "No loss."]);
}

fn a_list_of_readers_that_is_wrong_fails() {
    let estate = Estate::adopted([PRODUCER, CONSUMER, ("seams.toml", "[seams.'topic:orders']\nreaders = ['stats']\n")]);
    estate.write("crm/count.py", CONSUMER.1);
    estate.run(&["ratchet"]).assert(1, &["in crm", "crm/count.py:7"]);
    estate.replace("seams.toml", "'stats'", "'stats', 'crm'");
    estate.run(&["ratchet"]).assert(0, &["No loss"]);
}
