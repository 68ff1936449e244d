//! `seamcheck waive`, at a terminal, and what a waiver does afterwards.

use std::process::Child;

use libtest_mimic::Trial;

use crate::estate::{BINARY, Estate, MAILER, RENAME, query, rows};
use crate::ratchet::shop;
use crate::terminal::Terminal;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        the_typed_code_lets_the_loss_through_and_the_ledger_keeps_it,
        a_waiver_is_shown_while_it_is_new_and_in_its_last_week,
        anything_else_declines_and_changes_nothing,
        keys_pressed_before_the_text_cannot_approve,
        a_terminal_that_relays_keys_approves_only_with_the_code,
        without_a_terminal_a_reason_or_an_expiry_it_refuses,
        one_of_several_losses_is_named_by_its_id,
        a_waiver_covers_what_was_shown_and_no_more,
        a_waiver_for_an_opaque_writer_does_not_cover_the_next,
        a_waived_rule_or_exclusion_can_be_undone_without_loss,
        a_waiver_retires_once_its_loss_is_made_good,
        an_expired_waiver_fails_its_own_component_and_runs_with_no_base,
        an_edited_waiver_is_refused,
        an_upgrade_does_not_forgive_what_was_waived,
        proving_shows_a_progress_bar_on_a_terminal,
    ]
}

const PROMPT: &str = "Anything else declines: ";
const TERMS: [&str; 6] = ["--reason", "phones come next week", "--expires", "2030-01-31", "--as-of", "2030-01-01"];
const PHONES: &str = "crm/phones.py";

fn broken() -> Estate {
    let estate = shop();
    estate.write(PHONES, query("phones", "SELECT phone FROM users"));
    estate
}

fn start(estate: &Estate, terminal: &mut Terminal, arguments: &[&str]) -> Child {
    let mut command = estate.command(BINARY, "");
    command.arg("waive").args(arguments);
    terminal.start(command)
}

fn code(terminal: &mut Terminal) -> String {
    assert!(terminal.wait_for(PROMPT), "{}", terminal.screen);
    terminal.screen.rsplit("type the code ").next().unwrap().split(' ').next().unwrap().to_owned()
}

/// Waives, answering the code with some keys. Gives the exit status and the screen.
fn answer(estate: &Estate, arguments: &[&str], keys: impl FnOnce(&str) -> String) -> (i32, String) {
    let mut terminal = Terminal::new();
    let child = start(estate, &mut terminal, arguments);
    let keys = keys(&code(&mut terminal));
    terminal.press(&keys);
    (terminal.finish(child), terminal.screen)
}

fn approve(estate: &Estate, arguments: &[&str]) -> String {
    let (status, screen) = answer(estate, arguments, |code| format!("{code}\r"));
    assert_eq!(status, 0, "{screen}");
    screen
}

fn for_good(estate: &Estate) {
    approve(estate, &["--reason", "on purpose", "--no-expiry"]);
}

fn waivers(estate: &Estate) -> Vec<String> {
    estate.files("ledger/waivers").into_keys().collect()
}

fn the_typed_code_lets_the_loss_through_and_the_ledger_keeps_it() {
    let estate = broken();
    let ledger = estate.ledger();
    let screen = approve(&estate, &TERMS);
    let shown = [
        "crm/phones.py:2:34: no column `phone`",
        "falls from resolved",
        "Tester",
        "phones come",
        "after 2030-01-31",
        PROMPT,
    ];
    assert!(shown.map(|part| screen.find(part).unwrap_or_else(|| panic!("{part}: {screen}"))).is_sorted(), "{screen}");
    insta::assert_snapshot!("waiver", format!("{}\n{}", waivers(&estate)[0], estate.read(&waivers(&estate)[0])));
    let on_its_last_day = |arguments: &[&str]| estate.run(&[arguments, &["--as-of", "2030-01-31"]].concat());
    on_its_last_day(&["ratchet", "--base", "main"])
        .assert(0, &["waived: in crm, new broken read", "is new since the base"]);
    on_its_last_day(&["check"]).assert(0, &["(1 more waived)"]);
    on_its_last_day(&["record"]).assert(0, &["Nothing to record"]);
    assert_eq!(estate.ledger(), ledger);
}

fn a_waiver_is_shown_while_it_is_new_and_in_its_last_week() {
    let estate = broken();
    approve(&estate, &TERMS);
    let is_shown = |day: &str, more: &[&str]| {
        let run = estate.run(&[&["ratchet", "--as-of", day], more].concat());
        run.assert(0, &["No loss that is not waived."]);
        assert_ne!(run.out.contains("phones come"), run.out.contains("1 loss is waived"), "{}", run.out);
        run.out.contains("phones come")
    };
    assert!(is_shown("2030-01-02", &["--base", "main"]));
    estate.commit();
    assert!(!is_shown("2030-01-02", &["--base", "work"]) && !is_shown("2030-01-24", &[]));
    assert!(is_shown("2030-01-02", &["--all"]) && is_shown("2030-01-25", &[]));
}

fn anything_else_declines_and_changes_nothing() {
    let estate = broken();
    let before = estate.files("");
    let answers: [fn(&str) -> String; 5] = [
        |_| "yes\r".into(),
        |_| "\r".into(),
        |_| "\x04".into(),
        |code| format!("{code}x\r"),
        |code| format!("{code}\x04\x04"),
    ];
    for keys in answers {
        let (status, screen) = answer(&estate, &TERMS, keys);
        assert!(status == 1 && screen.contains("Declined"), "{screen}");
    }
    assert_eq!(estate.files(""), before);
}

fn keys_pressed_before_the_text_cannot_approve() {
    let estate = broken();
    let mut earlier = String::new();
    answer(&estate, &TERMS, |code| {
        earlier = format!("{code}\r");
        "no\r".to_owned()
    });
    for keys in ["y\r", &earlier] {
        let mut terminal = Terminal::new();
        terminal.press(keys);
        let child = start(&estate, &mut terminal, &TERMS);
        assert_eq!((terminal.finish(child), waivers(&estate)), (1, vec![]), "{}", terminal.screen);
    }
}

/// As with ssh, tmux or `script`. The program's own terminal cannot tell that keys which reach it late were early.
fn a_terminal_that_relays_keys_approves_only_with_the_code() {
    let estate = broken();
    for (early, status) in [("y\r", 1), ("", 0)] {
        let (mut near, mut far) = (Terminal::new(), Terminal::new());
        near.press(early);
        let child = start(&estate, &mut far, &TERMS);
        let code = code(&mut far);
        let (mut from, mut to) = (near.inside.take().unwrap(), far.outside.try_clone().unwrap());
        let relay = std::thread::spawn(move || _ = std::io::copy(&mut from, &mut to));
        if early.is_empty() {
            near.press(&format!("{code}\r"));
        }
        assert_eq!((far.finish(child), waivers(&estate).len()), (status, usize::from(status == 0)), "{}", far.screen);
        drop(near);
        relay.join().unwrap();
    }
}

fn without_a_terminal_a_reason_or_an_expiry_it_refuses() {
    let estate = broken();
    let before = estate.files("");
    for (arguments, cause) in [
        (&TERMS[..], "approved at a terminal"),
        (&["--no-expiry"], "--reason"),
        (&["--no-expiry", "--reason", " "], "needs a reason"),
        (&["--reason", "because"], "--expires"),
        (&["--reason", "because", "--expires", "2020-01-01"], "in the past"),
        (&["--reason", "because", "--expires", "01/02/2031"], "YYYY-MM-DD"),
    ] {
        estate.run(&[&["waive"], arguments].concat()).assert_refused(&[cause]);
    }
    assert_eq!(estate.files(""), before);
}

fn one_of_several_losses_is_named_by_its_id() {
    let estate = broken();
    estate.write(RENAME.0, RENAME.1);
    let losses = || {
        rows(
            &estate.run(&["ratchet", "--format", "json", "--as-of", "2030-01-01"]).json(),
            "losses",
            &["component", "fails", "id"],
        )
    };
    let id = losses()[1].rsplit(' ').next().unwrap().to_owned();
    for (choice, said) in [(&[][..], "there are 2 losses"), (&["ffffff"], "has the id `ffffff`")] {
        let mut terminal = Terminal::new();
        let child = start(&estate, &mut terminal, &[choice, &TERMS].concat());
        assert!(
            terminal.finish(child) == 2 && terminal.screen.contains(said) && terminal.screen.contains(&id),
            "{}",
            terminal.screen
        );
    }
    assert!(!approve(&estate, &[&[id.as_str()][..], &TERMS].concat()).contains("amount"));
    assert!(losses()[0].starts_with("billing true") && losses()[1].starts_with("crm false"), "{:?}", losses());
    approve(
        &estate,
        &["--all", "--reason", "later", "--expires", "6w", "--as-of", "2030-01-01", "--by", "The on-call"],
    );
    estate.run(&["ratchet", "--all", "--as-of", "2030-01-01"]).assert(0, &["by The on-call, until 2030-02-12: later"]);
}

fn a_waiver_covers_what_was_shown_and_no_more() {
    let estate = broken();
    // Added while the person reads, so it was not shown.
    let (status, _) = answer(&estate, &["--reason", "on purpose", "--no-expiry"], |code| {
        estate.write("crm/again.py", query("again", "SELECT phone FROM users"));
        format!("{code}\r")
    });
    assert_eq!(status, 0);
    estate.run(&["ratchet"]).assert(1, &["crm/again.py:2", "1 loss."]);
    estate.replace(PHONES, "phone FROM", "email FROM");
    estate.run(&["ratchet"]).assert(1, &["crm/again.py:2", "1 loss."]);
    estate.remove("crm/again.py");
    estate.remove(PHONES);
    estate.write("crm/moved.py", query("phones", "SELECT phone FROM users"));
    estate.run(&["ratchet", "--all"]).assert(0, &["waived: in crm"]);
}

fn a_waiver_for_an_opaque_writer_does_not_cover_the_next() {
    let (estate, relay) = (shop(), "def relay(producer, body):\n    producer.send('orders', body)\n");
    estate.write("till/relay.py", relay);
    for_good(&estate);
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["waived: in till, the contract of topic:orders"]);
    estate.write("till/second.py", relay);
    estate.run(&["ratchet"]).assert(1, &["till/second.py:2"]);
}

fn a_waived_rule_or_exclusion_can_be_undone_without_loss() {
    for config in
        ["exclude = [\"scratch\", \"billing/legacy.py\"]", "exclude = [\"scratch\"]\n[rules]\nmissing-column = \"off\""]
    {
        let estate = shop();
        let before = estate.ledger();
        estate.write("seams.toml", config);
        for_good(&estate);
        estate.run(&["record"]).assert(0, &["waived; "]);
        estate.run(&["ratchet", "--base", "main", "--locked"]).assert(0, &["No loss that is not waived."]);
        estate.git(&["checkout", "seams.toml"]);
        estate.run(&["record"]).assert(0, &["retires"]);
        assert_eq!((estate.ledger(), waivers(&estate)), (before, vec![]));
    }
}

fn a_waiver_retires_once_its_loss_is_made_good() {
    let estate = broken();
    for_good(&estate);
    estate.write("db/migrations/2_phones.sql", "ALTER TABLE users ADD phone text;");
    estate.run(&["ratchet"]).assert(0, &["retires: its loss is made good"]);
    estate.run(&["prove", "--all"]).assert(1, &["a waiver still lets that through"]);
    estate.run(&["record"]).assert(0, &[]);
    assert_eq!(waivers(&estate), [""; 0]);
    estate.remove("db/migrations/2_phones.sql");
    estate.run(&["ratchet"]).assert(1, &["`phone`"]);
}

fn an_expired_waiver_fails_its_own_component_and_runs_with_no_base() {
    let estate = broken();
    approve(&estate, &TERMS);
    estate.commit();
    let later = |arguments: &[&str]| estate.run(&[arguments, &["--as-of", "2030-02-01"]].concat());
    later(&["ratchet"]).assert(1, &["expired after 2030-01-31", "1 loss."]);
    later(&["check"]).assert(1, &["error[missing-column]"]);
    estate.write("billing/more.py", "RATE = 2\n");
    later(&["ratchet", "--base", "HEAD"]).assert(0, &["expired after 2030-01-31"]);
    estate.write(MAILER.0, format!("{}\nSENDER = 'shop'\n", MAILER.1));
    later(&["ratchet", "--base", "HEAD"]).assert(1, &["1 loss."]);
    estate.remove(MAILER.0);
    later(&["ratchet", "--base", "HEAD"]).assert(1, &["1 loss."]);

    approve(&estate, &["--reason", "still waiting", "--expires", "30d", "--as-of", "2030-02-01"]);
    later(&["ratchet", "--all"]).assert(0, &["until 2030-03-03"]);
    assert_eq!(waivers(&estate).len(), 1);
}

fn an_edited_waiver_is_refused() {
    let estate = broken();
    approve(&estate, &TERMS);
    let path = &waivers(&estate)[0];
    estate.replace(path, "2030-01-31", "never");
    estate.run(&["ratchet"]).assert_refused(&[path, "edited or renamed after it was approved"]);
}

fn an_upgrade_does_not_forgive_what_was_waived() {
    let estate = broken();
    for_good(&estate);
    estate.commit();
    estate.remove("ledger/waivers");
    estate.run(&["record", "--upgrade", "--base", "HEAD"]).assert(1, &["admitted 0 debts"]);
    estate.remove("ledger");
    estate.run(&["record"]).assert(0, &["3 known debts"]);
    estate.run(&["ratchet", "--base", "HEAD"]).assert(1, &["a debt is added"]);
}

fn proving_shows_a_progress_bar_on_a_terminal() {
    for name in ["prove", "record", "report"] {
        let (estate, mut terminal) = (shop(), Terminal::new());
        let mut command = estate.command(BINARY, "");
        command.arg(name);
        let child = terminal.start(command);
        assert_eq!(terminal.finish(child), 0);
        let screen = terminal.screen;
        assert!(screen.contains("/7 stages") && screen.contains("/3 mutants"), "{screen}");
    }
    assert_eq!(shop().run(&["prove"]).err, "");
}
