//! The gates of `seams.toml`: acceptance, guards, states, and what they do to the ladder.

use libtest_mimic::Trial;

use crate::estate::{BINARY, Estate, Run, repository, rows};

pub fn trials() -> Vec<Trial> {
    crate::trials![
        an_accepted_gate_lifts_the_row_that_its_mutation_changes,
        a_mutation_elsewhere_lifts_nothing,
        a_gate_that_proves_nothing_is_rejected_and_not_recorded,
        guards_and_mutations_have_to_agree,
        a_changed_definition_is_stale_until_it_is_accepted_again,
        a_gate_that_rots_is_noticed,
        evidence_from_another_platform_does_not_count,
        a_workflows_step_is_lifted_verbatim,
        each_state_is_held_to_its_status_output_and_calls,
        only_accepted_gates_are_run,
        no_other_command_runs_a_gate,
        a_bad_definition_is_refused_by_place,
        the_examples_gate_is_accepted_as_recorded,
    ]
}

const CONFIG: &str = r#"
[gates.rates]
command = "sh check.sh"
covers = [{ seam = "table:vendor.rates", component = "fx" }]

[[gates.rates.mutations]]
file = "fx/rates.sql"
find = "rate,"
replace = "price,"
occurrence = 2
expect = "rates:column"
"#;
const SCRIPT: &str = "touch litter\nif grep price fx/rates.sql; then echo rates:column; exit 1; fi\n";
const READER: &str = "SELECT rate, day FROM vendor.rates;\nSELECT rate, currency FROM vendor.rates;\n";
const RECORD: &str = "ledger/gates/rates.seams";
const OWN: (&str, &str) = ("fx/load.py", "def load(rows):\n    return [row for row in rows if row]\n");

fn shop() -> Estate {
    Estate::adopted([("seams.toml", CONFIG), ("check.sh", SCRIPT), ("fx/rates.sql", READER), OWN])
}

fn accept(estate: &Estate) -> Run {
    estate.run(&["gate", "accept"])
}

fn accepted(estate: Estate) -> Estate {
    accept(&estate).assert(0, &["1 gate accepted"]);
    estate.run(&["record"]).assert(0, &[]);
    assert_eq!(ladder(&estate), ["instrumented gated"]);
    estate
}

fn ladder(estate: &Estate) -> Vec<String> {
    rows(&estate.run(&["status", "--format", "json"]).json(), "ladder", &["rung", "why"])
}

fn an_accepted_gate_lifts_the_row_that_its_mutation_changes() {
    let estate = shop();
    assert_eq!(ladder(&estate), ["discovered external"]);
    estate.run(&["gate", "accept", "--check"]).assert(1, &["record differs for rates"]);
    accept(&estate).assert(0, &["it fails with rates:column", "table:vendor.rates in fx is lifted"]);
    assert_eq!(estate.git(&["status", "--porcelain", "-uall"]), format!("?? {RECORD}"));
    // Users have stored such digests, so the way in which they are made must not change.
    let head = format!("gate rates definition=12cb698b49a81090 platform={}-", std::env::consts::OS);
    assert!(estate.read(RECORD).contains(&head), "{}", estate.read(RECORD));
    let estate = accepted(estate);
    assert_eq!(estate.ledger(), ["fx: instrumented table:vendor.rates"]);
    estate.run(&["gate", "accept", "--check"]).assert(0, &["1 gate accepted"]);
    estate.run(&["ratchet", "--locked", "--base", "main"]).assert(0, &[]);
    estate.run(&["explain", "vendor.rates"]).assert(0, &["gate `rates`"]);
}

fn a_mutation_elsewhere_lifts_nothing() {
    let estate = shop();
    estate.replace("seams.toml", "replace = \"price,\"", "replace = \"rate, /* price */\"");
    accept(&estate).assert(0, &["is not lifted"]);
    assert_eq!(ladder(&estate), ["discovered external"]);
}

fn a_gate_that_proves_nothing_is_rejected_and_not_recorded() {
    let (estate, mutation) = (shop(), &CONFIG[CONFIG.find("[[").unwrap()..]);
    let python = "[[gates.rates.mutations]]\nfile = 'fx/load.py'\nfind = ']'\nexpect = 'rates:column'\n";
    for (path, old, new, cause) in [
        ("seams.toml", "\"rate,\"", "\"cost,\"", "changes nothing: fx/rates.sql does not have the text"),
        ("seams.toml", "\"price,\"", "\"rate,\"", "changes nothing"),
        ("seams.toml", "occurrence = 2", "occurrence = 3", "changes nothing: fx/rates.sql has that text 2 times"),
        ("seams.toml", "occurrence = 2", "", "say which with `occurrence`"),
        ("seams.toml", "\"fx/rates.sql\"", "\"fx/gone.sql\"", "there is no file fx/gone.sql"),
        ("seams.toml", "\"price,\"", "\"(price,\"", "fx/rates.sql:2 leaves the file unparsable"),
        ("seams.toml", mutation, python, "fx/load.py:2 leaves the file unparsable"),
        ("seams.toml", mutation, "", "never been seen to fail"),
        ("check.sh", "fx/rates.sql", "fx/*.psql", "it survived"),
        ("check.sh", "rates:column", "token:expired", "it tripped token:expired, and not just the expected"),
        ("check.sh", "echo", "echo a:b; echo", "it tripped a:b, rates:column"),
        ("check.sh", "grep price", "grep rate", "unchanged: it has to pass"),
    ] {
        let before = estate.read(path);
        estate.replace(path, old, new);
        accept(&estate).assert(1, &[cause, "0 gates accepted, 1 rejected"]);
        estate.write(path, before);
        assert_eq!(estate.git(&["status", "--porcelain"]), "");
    }
}

fn guards_and_mutations_have_to_agree() {
    let estate = shop();
    estate.replace("fx/rates.sql", "\nSELECT", "\n-- seamcheck: guard second\nSELECT");
    accept(&estate).assert(1, &["the guard `second` at fx/rates.sql:3 has no mutation"]);
    estate.replace("seams.toml", "occurrence = 2", "guard = 'second'");
    for (path, text, cause) in [
        ("web/a.js", "check(); // seamcheck: guard other\n", "`other` at web/a.js:1 has no mutation"),
        (".github/a.yml", "# seamcheck: guard second\nrun: a\n", "each needs an id of its own"),
        ("fx/rates.sql", READER, "no line is marked with the guard `second`"),
        ("fx/rates.sql", &format!("{READER}SELECT 1; -- seamcheck: guard second\n"), "does not edit fx/rates.sql:3"),
    ] {
        let before = estate.read("fx/rates.sql");
        estate.write(path, text);
        accept(&estate).assert(1, &[cause]);
        estate.remove(path);
        estate.write("fx/rates.sql", before);
    }
    assert!(!estate.path(RECORD).exists());
    accept(&estate).assert(0, &["mutation `second`: it fails with rates:column"]);
}

fn a_changed_definition_is_stale_until_it_is_accepted_again() {
    let estate = accepted(shop());
    estate.write("seams.toml", format!("# A comment.{}", CONFIG.replace(" = ", "=").replace('\n', "\r\n")));
    estate.run(&["ratchet", "--locked"]).assert(0, &[]);
    estate.replace("seams.toml", "sh check.sh", "sh ./check.sh");
    assert_eq!(ladder(&estate), ["discovered external"]);
    estate.run(&["ratchet"]).assert(1, &["the gate `rates` no longer counts", "its definition has changed"]);
    estate.run(&["gate", "run"]).assert(1, &["its definition has changed"]);
    let estate = accepted(estate);
    estate.run(&["ratchet", "--locked"]).assert(0, &[]);
    estate.write("seams.toml", "");
    estate.run(&["ratchet"]).assert(1, &["restore [gates.rates]"]);
}

fn a_gate_that_rots_is_noticed() {
    let estate = accepted(shop());
    estate.write("check.sh", "true\n");
    estate.run(&["gate", "accept", "--check"]).assert(1, &["it survived"]);
}

fn evidence_from_another_platform_does_not_count() {
    let (estate, here) = (shop(), std::env::consts::OS);
    estate.replace("seams.toml", "covers", "platform = 'windows'\ncovers");
    accept(&estate).assert(1, &["it needs windows"]);
    estate.replace("seams.toml", "windows", here);
    let estate = accepted(estate);
    estate.replace(RECORD, &format!("platform={here}"), "platform=windows");
    estate.run(&["ratchet"]).assert(1, &["its evidence is from windows"]);
}

fn a_workflows_step_is_lifted_verbatim() {
    let (estate, path) = (shop(), ".github/workflows/ci.yml");
    let workflow = "env: {WORD: price}\njobs:\n  test:\n    steps:\n      - run: exit 9\n      - name: Rates\n        \
        working-directory: fx\n        run: |\n          if grep \"$WORD\" rates.sql; then\n            \
        echo rates:column\n            false\n          fi\n          echo done\n";
    estate.replace("seams.toml", "command = \"sh check.sh\"", &format!("workflow = '{path}'\nstep = 'Rates'"));
    for (old, new, cause) in [
        ("Rates", "Rate", "did you mean `Rate`"),
        ("$WORD", "${{ env.WORD }}", "only GitHub can fill in"),
        ("    steps", "    continue-on-error: true\n    steps", "cannot fail the workflow"),
        // The default shell has no `pipefail`.
        ("false", "false | cat", "it survived"),
    ] {
        estate.write(path, workflow.replace(old, new));
        accept(&estate).assert(1, &[cause]);
    }
    estate.write(path, workflow);
    let estate = accepted(estate);
    estate.replace(path, "exit 9", "exit 8");
    estate.run(&["ratchet"]).assert(0, &[]);
    estate.replace(path, "false", "true");
    estate.run(&["ratchet"]).assert(1, &["its definition has changed"]);
}

fn each_state_is_held_to_its_status_output_and_calls() {
    let estate = shop();
    let script = "test -z \"$TOKEN\" && echo idle || vendor-login || { echo token:rejected; exit 2; }\n";
    let states = "[[gates.rates.states]]\nname = 'unset'\nunset = ['TOKEN']\nstatus = 0\noutput = 'idle'\n\
        stubs.vendor-login = { calls = 0 }\n\
        [[gates.rates.states]]\nname = 'expired'\nenv = { TOKEN = 'old' }\nstatus = 2\noutput = '401'\n\
        stubs.vendor-login = { status = 1, output = 'HTTP 401', calls = 1 }\n";
    estate.write("seams.toml", format!("{CONFIG}{states}"));
    for (old, new, cause) in [
        ("exit 2", "exit 0", "state `expired`: it exited with 0, and status 2 was expected"),
        ("echo idle", "true", "state `unset`: its output lacks `idle`"),
        ("vendor-login", "vendor-login || vendor-login", "called `vendor-login` 2 times, and 1 was expected"),
    ] {
        estate.write("check.sh", script.replace(old, new) + SCRIPT);
        accept(&estate).assert(1, &[cause]);
    }
    estate.write("check.sh", format!("{script}{SCRIPT}"));
    accept(&estate).assert(0, &["state `expired`: it exits with 2"]);
}

fn only_accepted_gates_are_run() {
    let estate = shop();
    estate.run(&["gate", "run"]).assert(1, &["it is not accepted"]);
    let estate = accepted(estate);
    estate.run(&["gate", "run"]).assert(0, &["1 of 1 gate passed"]);
    estate.replace("fx/rates.sql", "day", "price");
    estate.run(&["gate", "run", "rates"]).assert(1, &["| rates:column"]);
    estate.run(&["gate", "run", "rate"]).assert_refused(&["rates"]);
    assert!(!estate.path("litter").exists());
}

fn no_other_command_runs_a_gate() {
    let (estate, witness) = (shop(), Estate::new([("calls", "")]));
    estate.write("check.sh", format!("echo >> '{}'\n{SCRIPT}", witness.path("calls").display()));
    let estate = accepted(estate);
    for command in ["check", "prove", "status", "record", "ratchet --base main", "diff --base main", "report --out -"] {
        estate.run(&Vec::from_iter(command.split(' '))).assert(0, &[]);
    }
    assert_eq!(witness.read("calls"), "\n\n");
}

fn a_bad_definition_is_refused_by_place() {
    let estate = shop();
    for (old, new, parts) in [
        ("command = \"sh check.sh\"", "", ["seams.toml:2", "needs a `command`"]),
        ("covers", "platform = 'lunix'\ncovers", ["seams.toml:2", "`lunix` is not linux"]),
        ("occurrence", "occurence", ["seams.toml:10", "occurence"]),
        ("\"fx\"", "\"crm\"", ["`crm`", "the ladder has no such row"]),
        (CONFIG, "", ["seams.toml", "has no gates"]),
    ] {
        estate.write("seams.toml", CONFIG.replace(old, new));
        accept(&estate).assert_refused(&parts);
    }
}

fn the_examples_gate_is_accepted_as_recorded() {
    let mut command = std::process::Command::new(BINARY);
    Run::of(command.current_dir(repository()).args(["gate", "accept", "--check"])).assert(0, &["1 gate accepted"]);
}
