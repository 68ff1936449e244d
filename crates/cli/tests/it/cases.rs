//! Runs the Markdown cases under `tests/cases`, and the examples in each rule's text. `docs/testing.md` has the format.

use libtest_mimic::{Failed, Trial};
use serde_json::Value;

use crate::estate::{Estate, repository};

#[derive(Default)]
pub struct Case {
    pub name: String,
    pub files: Vec<(String, String)>,
    expected: Vec<(String, usize, String)>,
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

pub fn all() -> Vec<Case> {
    let mut files: Vec<_> =
        std::fs::read_dir(repository().join("tests/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let of_files = files
        .iter()
        .flat_map(|file| load(&file.file_stem().unwrap().to_string_lossy(), &std::fs::read_to_string(file).unwrap()));
    of_files.chain(seamcheck_model::rules::ALL.iter().flat_map(|rule| load(rule.name, rule.text))).collect()
}

pub fn trials() -> Vec<Trial> {
    all().into_iter().map(|case| Trial::test(format!("cases::{}", case.name), move || run(&case))).collect()
}

fn run(case: &Case) -> Result<(), Failed> {
    let run = Estate::new(case.files.iter().cloned()).check();
    let json = run.json();
    let list = |name: &str| json[name].as_array().unwrap();
    let mut unexpected: Vec<&Value> = list("findings").iter().collect();
    let mut wrong = Vec::from_iter(case.expected.is_empty().then(|| "the case expects nothing".to_owned()));
    for (path, line, claim) in &case.expected {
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
            [verdict @ ("holds" | "unknown"), ref field @ ..] => {
                list("reads").iter().any(|read| is_here(read, field) && read["verdict"] == verdict)
            }
            _ => false,
        };
        wrong.extend((!is_met).then(|| format!("missed      {path}:{line} {claim}")));
    }
    wrong.extend(
        unexpected
            .iter()
            .map(|finding| format!("unexpected  {}:{} {}", finding["path"], finding["line"], finding["message"])),
    );
    let status = i32::from(case.expected.iter().any(|(.., claim)| claim.starts_with("error")));
    wrong.extend((run.status != status).then(|| format!("exit status {}, not {status}", run.status)));
    if wrong.is_empty() { Ok(()) } else { Err(wrong.join("\n").into()) }
}
