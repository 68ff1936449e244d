//! What each part of the code must not know, where privacy cannot say it: Rust cannot hide a module from one sibling
//! and show it to another. These tests read the sources.

use std::path::Path;

use libtest_mimic::Trial;
use regex::Regex;

use crate::estate::repository;

pub fn trials() -> Vec<Trial> {
    crate::trials![
        a_folder_of_analysis_knows_only_those_beneath_it,
        link_and_judge_name_no_language,
        one_place_takes_a_fault_back,
        the_machine_names_no_library,
        each_bound_is_in_the_budget,
        config_does_not_know_gates_nor_gates_the_survey,
    ]
}

/// Each Rust file at or beneath a path under `crates`, with its text.
fn files(path: &str) -> Vec<(String, String)> {
    let on_disk = repository().join("crates").join(path);
    if on_disk.is_dir() {
        let names = std::fs::read_dir(on_disk).unwrap().map(|entry| entry.unwrap().file_name());
        return names.flat_map(|name| files(&format!("{path}/{}", name.display()))).collect();
    }
    assert!(on_disk.exists(), "there is no {path}");
    if Path::new(path).extension().is_none_or(|extension| extension != "rs") {
        return Vec::new();
    }
    vec![(path.to_owned(), std::fs::read_to_string(on_disk).unwrap())]
}

/// The names at the top of its crate that a file reaches for, through `crate` or by climbing there with `super`.
fn roots_named(path: &str, text: &str) -> Vec<String> {
    let depth = path.split_once("/src/").unwrap().1.trim_end_matches("/mod.rs").split('/').count();
    let code = text.split("#[cfg(test)]").next().unwrap();
    let start = Regex::new(&format!(r"\bcrate::|(?:\bsuper::){{{depth}}}")).unwrap();
    let (tokens, mut names) = (Regex::new(r"\w+|[{},]").unwrap(), Vec::new());
    for found in start.find_iter(code) {
        let (mut braces, mut is_wanted) = (0, true);
        for token in tokens.find_iter(&code[found.end()..]).map(|token| token.as_str()) {
            match token {
                "{" => braces += 1,
                "}" => braces -= 1,
                "," => is_wanted = braces == 1,
                name if is_wanted => {
                    names.push(name.to_owned());
                    is_wanted = false;
                }
                _ => {}
            }
            if braces == 0 {
                break;
            }
        }
    }
    names
}

fn a_folder_of_analysis_knows_only_those_beneath_it() {
    let layers: [(&str, &[&str]); 7] = [
        ("lap.rs", &[]),
        ("settings.rs", &[]),
        ("memo", &["lap"]),
        ("infer", &["settings"]),
        ("extract", &["lap", "settings", "memo", "infer"]),
        ("link", &["lap", "settings", "memo", "extract"]),
        ("judge", &["settings", "memo", "extract", "link"]),
    ];
    let mut seen = 0;
    for (folder, beneath) in layers {
        for (path, text) in files(&format!("analysis/src/{folder}")) {
            for name in roots_named(&path, &text) {
                assert!(
                    name == folder || beneath.contains(&&*name),
                    "{path} names `{name}`, and may name only {beneath:?}"
                );
                seen += 1;
            }
        }
    }
    assert!(seen > 20, "only {seen} imports were found");
}

/// SQL is not among them, because every language's queries are judged as SQL.
fn link_and_judge_name_no_language() {
    let language =
        Regex::new(r"(?i:python|jinja|typescript|javascript)|\.(py|ipynb)\b|\bLanguage\b|is_program").unwrap();
    for (path, text) in ["analysis/src/link", "analysis/src/judge"].into_iter().flat_map(files) {
        let found = language.find(&text).map(|found| found.as_str());
        assert_eq!(found, None, "{path} names a language; have `extract` hand on what it needs in `Facts`");
    }
}

/// Clippy says the same, but the command-line crate switches that lint off in order to do IO.
fn one_place_takes_a_fault_back() {
    let call = Regex::new(r"(\.|::)soften\b").unwrap();
    let callers = files(".").into_iter().filter(|(path, text)| path.contains("/src/") && call.is_match(text));
    let mut callers: Vec<String> = callers.map(|(path, _)| path).collect();
    callers.sort();
    // The second is a released method, which nothing here calls.
    assert_eq!(callers, ["./analysis/src/judge/verdict.rs", "./sql/src/schema/checked.rs"]);
}

fn the_machine_names_no_library() {
    let library = Regex::new(r"(?i)libraries::|airflow|celery|dagster|django|fastapi|flask|pandas|polars|pydantic");
    let library = library.unwrap();
    for folder in ["machine", "language", "seams", "calls"] {
        for (path, text) in files(&format!("eval/src/{folder}")) {
            let found = library.find(&text).map(|found| found.as_str());
            assert_eq!(found, None, "{path} names a library; give it a hook, or a model under `queries`");
        }
    }
}

fn each_bound_is_in_the_budget() {
    let bound = Regex::new(r"const \w+: usize").unwrap();
    for (path, text) in
        ["eval/src/machine", "eval/src/language", "eval/src/seams", "eval/src/calls", "python/src/libraries"]
            .into_iter()
            .flat_map(files)
    {
        assert!(!bound.is_match(&text), "{path} has a bound of its own; add it to `Bound`");
    }
}

fn config_does_not_know_gates_nor_gates_the_survey() {
    for (folder, other) in [("config", "gate"), ("gate", "survey")] {
        for (path, text) in files(&format!("cli/src/{folder}")) {
            assert!(roots_named(&path, &text).iter().all(|name| name != other), "{path} names `{other}`");
        }
    }
}
