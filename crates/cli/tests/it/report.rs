//! `seamcheck report` as a command: what goes into the file, and what may not.

use libtest_mimic::Trial;
use serde_json::Value;

use crate::estate::{BINARY, Estate, MAILER, READER, Run, SCHEMA, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        one_commit_gives_the_same_bytes_anywhere,
        what_the_page_cannot_vouch_for_is_noted,
        a_source_file_is_never_overwritten,
        links_go_only_where_the_configuration_says,
        another_version_is_refused,
    ]
}

fn data(page: &str) -> Value {
    serde_json::from_str(page.lines().find(|line| line.starts_with("{\"")).unwrap()).unwrap()
}

fn two_commits() -> Estate {
    let estate = Estate::adopted([SCHEMA, READER]);
    estate.write(MAILER.0, MAILER.1);
    estate.run(&["record"]).assert(0, &["Updated"]);
    estate.git(&["add", "-A"]);
    // In UTC this is the next day.
    let mut commit = estate.command("git", "");
    Run::of(commit.env("GIT_COMMITTER_DATE", "2031-03-04T23:30:00-05:00").args(["commit", "-qm", "crm"]))
        .assert(0, &[]);
    estate
}

fn clone(estate: &Estate, flag: &str) -> Estate {
    let other = Estate::new([("notes.txt", "")]);
    other.git(&["clone", "-q", flag, &format!("file://{}", estate.path("").display()), "elsewhere"]);
    other
}

fn one_commit_gives_the_same_bytes_anywhere() {
    let estate = two_commits();
    let arguments = ["report", "--since", "HEAD~1", "--out", "-"];
    let here = estate.run(&arguments).out;
    assert_eq!(data(&here)["commit"]["date"], "2031-03-05");
    assert_eq!(rows(&data(&here), "trend", &["seams"]), ["[0,0,1]", "[0,0,2]", "[0,0,2]"]);

    let other = clone(&estate, "--config=core.autocrlf=true");
    assert!(other.read(&format!("elsewhere/{}", READER.0)).contains("\r\n"));
    other.git(&["-C", "elsewhere", "remote", "set-url", "origin", "git@code.invalid:fork/shop.git"]);
    other.write("elsewhere/old-report.html", &here);
    let mut command = other.command(BINARY, "elsewhere/billing");
    let there = Run::of(command.args(arguments).envs([
        ("TZ", "Asia/Tokyo"),
        ("LC_ALL", "tr_TR.UTF-8"),
        ("RAYON_NUM_THREADS", "1"),
    ]));
    assert!(there.out == here, "{}\n{}", data(&there.out), data(&here));
}

fn what_the_page_cannot_vouch_for_is_noted() {
    let estate = two_commits();
    let notes = |run: Run| data(&run.out)["notes"].to_string();
    let shallow = Run::of(clone(&estate, "--depth=1").command(BINARY, "elsewhere").args(["report", "--out", "-"]));
    assert!(notes(shallow).contains("This clone is shallow"));
    let ledger = estate.read("ledger/components/crm.seams");
    estate.write("ledger/components/crm.seams", "damaged");
    estate.commit();
    estate.write("ledger/components/crm.seams", ledger);
    estate.commit();
    assert_eq!(
        notes(estate.run(&["report", "--out", "-"])),
        "[\"The trend leaves out 1 commit whose ledger cannot be read\"]"
    );
    estate.remove(MAILER.0);
    assert!(notes(estate.run(&["report", "--out", "-"])).contains("not committed"));
}

fn a_source_file_is_never_overwritten() {
    let estate = Estate::new([SCHEMA, READER]);
    estate.run(&["report", "--out", READER.0]).assert_refused(&["is there already, and is not a report"]);
    assert_eq!(estate.read(READER.0), READER.1);
    (0..2).for_each(|_| estate.run(&["report", "--out", "new/folder/page"]).assert(0, &["Wrote new/folder/page"]));
    let page = estate.read("new/folder/page");
    estate
        .run(&["report", "--out", "new/folder/page", "--since", "main"])
        .assert_refused(&["cannot read the base `main`"]);
    assert_eq!(estate.files("new").into_values().collect::<Vec<_>>(), [page]);
}

fn links_go_only_where_the_configuration_says() {
    let estate = Estate::adopted([SCHEMA, READER]);
    estate.git(&["remote", "add", "origin", "https://bot:secret@gitlab.invalid/acme/shop.git"]);
    let run = estate.run(&["report", "--out", "-"]);
    assert!(
        run.err.contains("repository = \"https://gitlab.invalid/acme/shop\"") && !run.out.contains(".invalid"),
        "{}",
        run.err
    );
    estate.run(&["init"]).assert(0, &[]);
    let page = data(&estate.run(&["report", "--out", "-"]).out);
    assert_eq!(
        (&page["link"], &page["title"]),
        (&"https://gitlab.invalid/acme/shop/-/blob/{commit}/{path}#L{line}".into(), &"acme/shop".into())
    );
    for (url, said) in
        [("javascript:alert(1)", "not a web address"), ("https://bot:secret@code.invalid/a", "has a login")]
    {
        estate.write("seams.toml", format!("repository = '{url}'\n"));
        estate.run(&["report"]).assert_refused(&["seams.toml:1:14", said]);
    }
}

fn another_version_is_refused() {
    let estate = Estate::new([SCHEMA, READER, ("seams.toml", "required-version = '99'\n")]);
    estate.run(&["report"]).assert_refused(&["this estate needs seamcheck"]);
    assert!(!estate.path("seamcheck-report.html").exists());
}
