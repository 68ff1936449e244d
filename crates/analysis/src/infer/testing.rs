//! Tells tests and mocks from the code that they test.
//!
//! They are passed over whole. Their tables and payloads are not the estate's, their queries are sometimes wrong on
//! purpose, and when a change breaks one, it says so itself.

use seamcheck_model::{Code, Language, paths};

use crate::settings::Settings;

pub fn is_test(path: &str, text: &str, settings: &Settings) -> bool {
    (is_test_module(path, text) || Code::is_test(path) || paths::segments(paths::parent(path)).any(is_test_folder))
        && !settings.include.matches(path)
}

pub(crate) fn is_test_folder(name: &str) -> bool {
    let words: Vec<String> = paths::words(name).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["test" | "tests" | "testing" | "testdata" | "fixtures" | "e2e" | "unittests"]
        | ["test", "data" | "utils" | "helpers" | "fixtures"] => true,
        ["unit" | "integration" | "functional" | "acceptance" | "system" | "smoke" | "e2e", "test" | "tests"] => true,
        _ => words.iter().any(|word| matches!(*word, "mock" | "mocks")),
    }
}

/// Whether its own name and text say so, wherever it lies.
pub(crate) fn is_test_module(path: &str, text: &str) -> bool {
    let words: Vec<String> = paths::words(paths::file_name(path)).collect();
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    // `ab_test.py` may be about experiments, so the name alone is not enough.
    let has_tests = || ["def test", "pytest", "unittest", "TestCase"].iter().any(|sign| text.contains(sign));
    Language::of(path) == Some(Language::Python)
        && (has(&["conftest", "mock", "mocks"]) || has(&["test", "tests", "testing"]) && has_tests())
}
