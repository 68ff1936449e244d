//! Runs the Markdown cases under `tests/cases`, and the examples in each rule's text. `docs/testing.md` has the format.

use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::estate::{Estate, repository};

/// The values of a read's `cause` in the JSON.
const CAUSES: [&str; 11] = [
    "external",
    "open",
    "conflicting",
    "dynamic",
    "conditional",
    "escaped",
    "forwarded",
    "unparsed",
    "unresolved",
    "dialect",
    "blind-spot",
];

/// A path, a line, and what is expected there, such as `holds id`.
type Expectation = (String, usize, String);

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub files: Vec<(String, String)>,
    expected: Vec<Expectation>,
}

fn load(source: &str, markdown: &str) -> Vec<Case> {
    let (mut cases, mut path) = (Vec::<Case>::new(), None);
    let mut lines = markdown.lines();
    while let Some(line) = lines.next() {
        if let Some(heading) = line.strip_prefix("## ") {
            cases.push(Case { name: format!("{source}: {heading}"), ..Case::default() });
        } else if let Some(label) = line.strip_prefix('`').and_then(|rest| rest.trim_end().strip_suffix("`:")) {
            path = Some(label.to_owned());
        } else if line.starts_with("```") {
            let (case, path) = cases
                .last_mut()
                .zip(path.take())
                .unwrap_or_else(|| panic!("{source}: a fence has no heading or no path"));
            let mut text = String::new();
            for (index, line) in lines.by_ref().take_while(|line| !line.starts_with("```")).enumerate() {
                let marked = ["# => ", "-- => ", "// => "].iter().find_map(|mark| line.split_once(mark));
                case.expected.extend(
                    marked
                        .iter()
                        .flat_map(|(_, claims)| claims.split(';'))
                        .map(|claim| (path.clone(), index + 1, claim.trim().to_owned())),
                );
                text.push_str(marked.map_or(line, |(code, _)| code.trim_end()));
                text.push('\n');
            }
            case.files.push((path, text));
        }
    }
    cases
}

pub fn in_folder(folder: &str) -> Vec<Case> {
    let mut files: Vec<_> =
        std::fs::read_dir(repository().join(folder)).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let of_files = files
        .iter()
        .flat_map(|file| load(&file.file_stem().unwrap().to_string_lossy(), &std::fs::read_to_string(file).unwrap()));
    of_files.collect()
}

pub fn all() -> Vec<Case> {
    let of_rules = seamcheck_model::rules::every().flat_map(|rule| load(rule.name, rule.text));
    in_folder("tests/cases").into_iter().chain(of_rules).collect()
}

pub fn trials() -> Vec<Trial> {
    let mut trials =
        crate::trials![an_unknown_needs_the_cause_that_the_read_has, a_case_that_expects_only_unknown_needs_its_setup,];
    for case in all() {
        trials.push(Trial::test(format!("cases::{}", case.name), move || run(&case).map_err(Failed::from)));
    }
    trials
}

/// Runs a case, and says all that is wrong with it.
fn run(case: &Case) -> Result<(), String> {
    let mut wrong = mismatches(&case.files, &case.expected);
    if case.expected.is_empty() {
        wrong.push("the case expects nothing".to_owned());
    }
    // Nearly any read is unknown in an empty estate, so such a case can pass without testing anything.
    if case.expected.iter().all(|(.., claim)| claim.starts_with("unknown")) {
        let mut readers = case.files.clone();
        readers.retain(|(path, _)| case.expected.iter().any(|(expecting, ..)| expecting == path));
        if readers.len() < case.files.len() && mismatches(&readers, &case.expected).is_empty() {
            wrong.push("the case also passes without the files that expect nothing; add a read that holds".to_owned());
        }
    }
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n")) }
}

/// How what `check` says of some files differs from what is expected.
fn mismatches(files: &[(String, String)], expected: &[Expectation]) -> Vec<String> {
    let run = Estate::new(files.iter().cloned()).check();
    let json = run.json();
    let list = |name: &str| json[name].as_array().unwrap();
    let mut unexpected: Vec<&Value> = list("findings").iter().collect();
    let mut wrong = Vec::new();
    for (path, line, claim) in expected {
        let is_here = |item: &Value, field: &[&str]| {
            let leaf = |name: &str| name.rsplit('.').next().unwrap().to_lowercase();
            item["path"] == **path
                && item["line"] == *line
                && (field.is_empty() || item["field"].as_str().map(leaf) == Some(leaf(&field.join(" "))))
        };
        let is_met = match claim.split(' ').collect::<Vec<_>>()[..] {
            [level @ ("error" | "warning"), rule, ref field @ ..] => {
                let is_it = |finding: &Value| {
                    is_here(finding, field) && finding["severity"] == level && finding["rule"] == rule
                };
                unexpected.retain(|finding| !is_it(finding));
                list("findings").iter().any(is_it)
            }
            ["holds", ref field @ ..] => {
                list("reads").iter().any(|read| is_here(read, field) && read["verdict"] == "holds")
            }
            ["unknown", cause, ref field @ ..] if CAUSES.contains(&cause) => list("reads")
                .iter()
                .any(|read| is_here(read, field) && read["verdict"] == "unknown" && read["cause"] == cause),
            ["unknown", ..] => {
                wrong
                    .push(format!("refused     {path}:{line} `{claim}` needs one of the causes {}", CAUSES.join(", ")));
                continue;
            }
            _ => false,
        };
        if !is_met {
            wrong.push(format!("missed      {path}:{line} {claim}"));
            for read in list("reads").iter().filter(|read| is_here(read, &[]) && read["verdict"] == "unknown") {
                wrong.push(format!("  the line has unknown {}: {}", read["cause"], read["reason"]));
            }
        }
    }
    for finding in unexpected {
        wrong.push(format!("unexpected  {}:{} {}", finding["path"], finding["line"], finding["message"]));
    }
    let status = i32::from(expected.iter().any(|(.., claim)| claim.starts_with("error")));
    if run.status != status {
        wrong.push(format!("exit status {}, not {status}", run.status));
    }
    wrong
}

/// Runs a case with one table, `orders`, and a file of queries.
fn run_queries(queries: &str) -> Result<(), String> {
    let schema = "`schema.sql`:\n```sql\nCREATE TABLE orders (id bigint);\n```";
    run(&load("inline", &format!("## A case\n{schema}\n`q.sql`:\n```sql\n{queries}\n```\n"))[0])
}

fn an_unknown_needs_the_cause_that_the_read_has() {
    let expecting =
        |claim: &str| run_queries(&format!("SELECT id FROM orders; -- => holds id\nSELECT a FROM b; -- => {claim}"));
    assert_eq!(expecting("unknown external"), Ok(()));
    assert_eq!(expecting("unknown external a"), Ok(()));
    for (claim, complaint) in [
        ("unknown", "needs one of the causes"),
        ("unknown a", "needs one of the causes"),
        ("unknown open", "missed      q.sql:2 unknown open\n  the line has unknown \"external\""),
        ("unknown external id", "missed      q.sql:2"),
    ] {
        let said = expecting(claim).expect_err(claim);
        assert!(said.contains(complaint), "{claim}: {said}");
    }
}

fn a_case_that_expects_only_unknown_needs_its_setup() {
    let said = run_queries("SELECT a FROM b; -- => unknown external").unwrap_err();
    assert!(said.contains("also passes without"), "{said}");
}
