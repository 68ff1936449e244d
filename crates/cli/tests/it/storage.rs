//! The ledger's files: nothing is lost, whatever happens to a run or to them.

use std::process::Stdio;

use fastrand::Rng;
use libtest_mimic::Trial;
use seamcheck_ledger::{Acceptance, Ledger, RowId, Rung, Scope, Site, SiteKind, Today};
use seamcheck_model::{FileId, Problem, Proofs, Span};

use crate::estate::{BINARY, Estate, LEGACY, MAILER, READER, Run, SCHEMA};
use crate::ratchet::shop;

pub fn trials() -> Vec<Trial> {
    let unix: Vec<Trial> = crate::trials![a_full_disk_or_a_kill_leaves_the_ledger_as_it_was, runs_at_once_take_turns];
    let any = crate::trials![
        damage_is_refused_by_file_and_line_and_is_not_overwritten,
        a_write_that_is_cut_off_after_its_commit_is_whole_and_is_finished,
        line_endings_and_a_byte_order_mark_change_nothing,
        the_estates_own_ledger_package_is_left_alone,
        names_of_any_kind_survive_the_format,
        a_mangled_file_never_panics,
        a_ledger_of_format_1_opens_whole,
        a_run_with_an_internal_fault_has_nothing_to_record,
        the_machine_has_no_say_in_the_ledger,
    ];
    unix.into_iter().filter(|_| cfg!(unix)).chain(any).collect()
}

const BILLING: &str = "ledger/components/billing.seams";

fn damage_is_refused_by_file_and_line_and_is_not_overwritten() {
    let estate = shop();
    estate.remove(LEGACY.0);
    let sound = estate.read(BILLING);
    let row = "instrumented table:main/public.orders\n";
    for (text, line, cause) in [
        (sound.replace("ledger 1", "ledger 2").into_bytes(), 2, "it has format 2"),
        (sound.replace("instrumented", "instrumentd").into_bytes(), 5, "`instrumentd` is not a rung"),
        (sound.replace("symbol=", "cymbal=").into_bytes(), 6, "has no key `cymbal`"),
        (sound.replace("field=tax", "field=\"tax").into_bytes(), 6, "not closed"),
        (sound.replace(row, &row.repeat(2)).into_bytes(), 6, "already"),
        (sound.replace("\nend\n", "").into_bytes(), 6, "cut short"),
        (Vec::new(), 1, "expected `seamcheck-ledger 1`"),
        ([sound.as_bytes(), b"\xff"].concat(), 9, "not UTF-8"),
    ] {
        estate.write(BILLING, text);
        let before = estate.files("ledger");
        for command in [&["record"][..], &["ratchet"], &["check"]] {
            estate.run(command).assert_refused(&[&format!("{BILLING}:{line}: "), cause]);
        }
        assert_eq!(estate.files("ledger"), before);
    }
    estate.write(BILLING, sound);
    estate.remove("ledger/scope.seams");
    estate.run(&["record"]).assert_refused(&["ledger/scope.seams:1", "missing"]);
}

/// A change to two files, of which either alone would lose a debt or have it twice.
fn moved() -> Estate {
    let estate = shop();
    estate.rename(LEGACY.0, "accounts/legacy.py");
    estate
}

fn a_full_disk_or_a_kill_leaves_the_ledger_as_it_was() {
    let estate = moved();
    let (before, record) = (estate.files("ledger"), |shell: &str| {
        estate
            .command("sh", "")
            .args(["-c", &format!("{shell}; ulimit -c 0; ulimit -f 0; exec \"$0\" record"), BINARY])
            .output()
            .unwrap()
    });
    // No file may grow, so a write fails. Unless the signal for that is ignored, it kills.
    let full = record("trap '' XFSZ");
    assert!(
        full.status.code() == Some(2) && String::from_utf8_lossy(&full.stderr).contains("the ledger is as it was"),
        "{full:?}"
    );
    assert_eq!(estate.files("ledger"), before);
    assert_eq!(record("true").status.code(), None);
    assert!(before.iter().all(|(path, text)| estate.read(path) == *text));
    estate.run(&["ratchet", "--base", "main"]).assert(0, &["moved: broken"]);
    estate.run(&["record"]).assert(0, &["Updated"]);
    assert!(estate.files("ledger").keys().all(|path| !path.contains("/.")), "{:?}", estate.files("ledger").keys());
}

fn a_write_that_is_cut_off_after_its_commit_is_whole_and_is_finished() {
    let (estate, undisturbed) = (moved(), moved());
    [&estate, &undisturbed].iter().for_each(|estate| estate.remove("crm"));
    undisturbed.run(&["record"]).assert(0, &[]);
    // As a kill leaves it when one file has been moved to its place, and a second and a deletion have not.
    let new = |name: &str| undisturbed.read(&format!("ledger/components/{name}.seams"));
    estate.write("ledger/components/accounts.seams", new("accounts"));
    estate.write("ledger/.pending/components/billing.seams", new("billing"));
    estate.write("ledger/.pending/components/crm.seams", "");
    let locked = ["ratchet", "--locked", "--base", "main"];
    assert_eq!(estate.run(&locked).out.split("held").next(), undisturbed.run(&locked).out.split("held").next());
    estate.run(&["record"]).assert(0, &[]);
    assert_eq!(estate.files("ledger"), undisturbed.files("ledger"));
}

fn runs_at_once_take_turns() {
    let (estate, undisturbed) = (moved(), moved());
    undisturbed.run(&["record"]).assert(0, &[]);
    let lock = std::fs::File::open(estate.path("")).unwrap();
    lock.lock().unwrap();
    let start = |command: &str| estate.command(BINARY, "").arg(command).stdout(Stdio::piped()).spawn().unwrap();
    let runs = ["record", "ratchet", "record", "record"].map(start);
    // Long enough for a run that ignored the lock to have written. One that heeds it passes however long this takes.
    (0..3).for_each(|_| undisturbed.run(&["record"]).assert(0, &[]));
    assert_eq!(estate.git(&["status", "--porcelain", "ledger"]), "");
    lock.unlock().unwrap();
    let outputs = runs.map(|run| run.wait_with_output().unwrap());
    assert!(outputs.iter().all(|output| output.status.success()), "{outputs:?}");
    assert_eq!(outputs.iter().filter(|output| String::from_utf8_lossy(&output.stdout).contains("Updated")).count(), 1);
    assert_eq!(estate.files("ledger"), undisturbed.files("ledger"));
}

fn line_endings_and_a_byte_order_mark_change_nothing() {
    let estate = shop();
    estate.files("ledger").iter().for_each(|(path, text)| estate.write(path, text.replace('\n', "\r\n")));
    let before = estate.files("ledger");
    estate.run(&["record"]).assert(0, &["Nothing to record"]);
    assert_eq!(estate.files("ledger"), before);
    estate.write(BILLING, format!("\u{feff}{}", estate.read(BILLING)));
    estate.run(&["ratchet", "--locked", "--base", "main"]).assert(0, &["2 known debts"]);
}

fn the_estates_own_ledger_package_is_left_alone() {
    let own = [("ledger/books.py", READER.1), ("ledger/components/__init__.py", "")];
    let estate = Estate::adopted([SCHEMA, MAILER].into_iter().chain(own));
    estate.remove("crm");
    estate.run(&["record"]).assert(0, &["Updated"]);
    let expected = [own[0].0, own[1].0, "ledger/components/ledger.seams", "ledger/scope.seams"];
    assert_eq!(estate.files("ledger").into_keys().collect::<Vec<_>>(), expected);
}

fn name(rng: &mut Rng) -> String {
    let pieces = [
        "a", "A", "-", " ", "\"", "=", "\\", "/", ".", "..", "\n", "#", "end", "<<<<<<<", "é", "\u{202e}", "\u{a0}",
        "con",
    ];
    (0..rng.usize(1..4)).map(|_| *rng.choice(&pieces).unwrap()).collect()
}

fn arbitrary(rng: &mut Rng) -> Ledger {
    let scope = Scope { roots: [name(rng)].into(), exclude: [name(rng), name(rng)].into(), ..Scope::default() };
    let rows = (0..4).map(|_| (RowId { seam: name(rng), component: name(rng) }, Rung::ALL[rng.usize(..3)])).collect();
    let site = |_| {
        let [component, seam, field, why, path, symbol, code] = [(); 7].map(|()| name(rng));
        Site { component, seam, kind: SiteKind::Broken, field, why, path, symbol, code }
    };
    let mut sites: Vec<Site> = (0..3).map(site).collect();
    sites.sort();
    let [gate, definition, runs, platform, seam, component, mutation] = [(); 7].map(|()| name(rng));
    let lifts = [(RowId { seam, component }, mutation)].into();
    let gates = vec![Acceptance { gate, definition, runs, platform, lifts }];
    Ledger { scope, rows, sites, waivers: Vec::new(), gates }
}

fn names_of_any_kind_survive_the_format() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..crate::oracle::rounds(300) {
        let ledger = arbitrary(&mut rng);
        let files = ledger.files();
        assert!(
            files.keys().all(|path| seamcheck_ledger::is_ledger_file(path) && *path == path.to_lowercase()),
            "{files:#?}"
        );
        assert_eq!(Ledger::read(&files, None), Ok(Some(ledger)), "{files:#?}");
    }
}

/// The fixture has every kind of line. It stands for what users have stored, so it is never regenerated.
fn a_ledger_of_format_1_opens_whole() {
    let folder = crate::estate::repository().join("tests/ledgers/format-1");
    let names = ["", "components/", "waivers/", "gates/"].into_iter().flat_map(|within| {
        std::fs::read_dir(folder.join(within))
            .unwrap()
            .map(move |entry| format!("{within}{}", entry.unwrap().file_name().display()))
    });
    let files = names
        .filter(|name| name.ends_with(".seams"))
        .map(|name| (name.clone(), std::fs::read_to_string(folder.join(name)).unwrap()));
    let files: seamcheck_ledger::Files = files.collect();
    let ledger = Ledger::read(&files, None).unwrap().unwrap();
    assert_eq!((ledger.rows.len(), ledger.sites.len(), ledger.waivers.len()), (9, 9, 7));
    assert_eq!(ledger.gates.iter().map(|gate| gate.lifts.len()).collect::<Vec<_>>(), [1]);
    assert_eq!(ledger.files(), files);
}

fn a_mangled_file_never_panics() {
    let (mut rng, mut refused) = (Rng::with_seed(4), 0);
    let rounds = crate::oracle::rounds(500);
    for _ in 0..rounds {
        let mut files = arbitrary(&mut rng).files();
        let index = rng.usize(..files.len());
        let text = files.values_mut().nth(index).unwrap();
        let start = text.floor_char_boundary(rng.usize(..text.len()));
        text.replace_range(start..text.floor_char_boundary(start + rng.usize(..20)), &name(&mut rng));
        let side = rng.choice([None, Some(seamcheck_ledger::Side::Theirs)]).unwrap();
        refused += usize::from(Ledger::read(&files, side).is_err_and(|damage| damage.line > 0));
    }
    assert!(refused * 3 > rounds as usize, "only {refused} were refused");
}

/// No input is known that makes the binary fail, so this holds the one door through which results reach a ledger.
fn a_run_with_an_internal_fault_has_nothing_to_record() {
    let mut estate = crate::incremental::analyse([SCHEMA, READER]).estate();
    let fault = Problem { span: Span::new(FileId(0), 0..0), message: "a panic".to_owned(), internal: true };
    assert!(Today::new(&estate, &Proofs::default(), Scope::default()).is_ok());
    let in_a_mutant = Proofs { faults: vec![fault.clone()], ..Proofs::default() };
    assert_eq!(Today::new(&estate, &in_a_mutant, Scope::default()).err(), Some(fault.clone()));
    estate.problems.push(fault.clone());
    assert_eq!(Today::new(&estate, &Proofs::default(), Scope::default()).err(), Some(fault));
}

fn the_machine_has_no_say_in_the_ledger() {
    let estate = shop();
    let before = estate.files("ledger");
    estate.remove("ledger");
    estate.write(".git/info/exclude", "crm\n");
    estate.write(".git/home/git/ignore", "billing\n");
    let mut command = estate.command(BINARY, "stats");
    command.envs([("RAYON_NUM_THREADS", "1"), ("TZ", "Pacific/Kiritimati"), ("LC_ALL", "tr_TR.UTF-8")]);
    Run::of(command.env("XDG_CONFIG_HOME", estate.path(".git/home")).args(["record", "--as-of", "2090-01-01"]))
        .assert(0, &["Created"]);
    assert_eq!(estate.files("ledger"), before);
}
