//! JUnit XML: a suite for each component. Reads that hold pass, and unknown ones are skipped, never passed.

use std::collections::BTreeMap;

use seamcheck_model::counted;

use super::{Annotation, Annotations, Tone};
use crate::printable;

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Passed,
    Failure,
    Error,
    Skipped,
}

struct Case {
    name: String,
    outcome: Outcome,
    /// More attributes, and the content.
    xml: (String, String),
}

fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        // seamcheck: guard xml
        '&' | '<' | '>' | '"' | '\'' | '\n' => format!("&#{};", c as u32),
        // XML has no way to spell these.
        '\u{fffe}' | '\u{ffff}' => '\u{fffd}'.to_string(),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

fn of_annotation(annotation: &Annotation, failure: Outcome) -> Case {
    let (path, line) = (printable(&annotation.at.path), annotation.at.line);
    let text = escaped(&format!("{path}:{line}:{}: {}", annotation.at.column, annotation.in_full()));
    let (message, rule) = (escaped(&annotation.message), escaped(&annotation.rule));
    let element = |name: &str| format!("<{name} type=\"{rule}\" message=\"{message}\">{text}</{name}>");
    let (outcome, content) = match annotation.tone {
        Tone::Error => (failure, element(if failure == Outcome::Error { "error" } else { "failure" })),
        // A warning does not fail the run, and is no pass either.
        _ => (Outcome::Skipped, format!("<skipped message=\"{message}\"/><system-out>{text}</system-out>")),
    };
    let seam = annotation.seam.as_ref().map(|seam| format!("{seam}: ")).unwrap_or_default();
    let name = format!("{seam}{} at {path}:{line}:{}", annotation.rule, annotation.at.column);
    Case { name, outcome, xml: (format!(" file=\"{}\" line=\"{line}\"", escaped(&path)), content) }
}

fn totals<'c>(cases: impl Iterator<Item = &'c Case> + Clone) -> String {
    let count = |outcome: Outcome| cases.clone().filter(|case| case.outcome == outcome).count();
    let (failures, errors, skipped) = (count(Outcome::Failure), count(Outcome::Error), count(Outcome::Skipped));
    format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"", cases.clone().count())
}

impl Annotations<'_> {
    pub fn junit(&self) -> String {
        let estate = self.estate;
        let mut suites: BTreeMap<String, Vec<Case>> = BTreeMap::new();
        for (list, failure) in [(&self.list, Outcome::Failure), (&self.problems, Outcome::Error)] {
            list.iter()
                .for_each(|one| suites.entry(one.component.clone()).or_default().push(of_annotation(one, failure)));
        }
        // For each component and seam, how many reads hold, are broken, and are unknown.
        let mut rows: BTreeMap<_, [usize; 3]> = BTreeMap::new();
        for read in &estate.reads {
            rows.entry((estate.component_of(read.span.file), read.seam.as_ref())).or_default()[read.verdict.index()] +=
                1;
        }
        for ((component, seam), [holds, broken, unknown]) in rows {
            let cases = suites.entry(printable(component.map_or("", |name| name))).or_default();
            let name = seam.map_or("no seam".to_owned(), |seam| printable(&estate.name_of(seam)));
            if holds > 0 && broken == 0 && seam.is_some() {
                cases.push(Case { name: name.clone(), outcome: Outcome::Passed, xml: Default::default() });
            }
            if unknown > 0 {
                let content = format!("<skipped message=\"{} could not be decided\"/>", counted(unknown, "read"));
                let name = format!("{name}: unknown reads");
                cases.push(Case { name, outcome: Outcome::Skipped, xml: (String::new(), content) });
            }
        }
        let mut out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n".to_owned();
        out += &format!("<testsuites name=\"seamcheck\" {}>\n", totals(suites.values().flatten()));
        for (component, cases) in &suites {
            let component = escaped(component);
            out += &format!("  <testsuite name=\"{component}\" {}>\n", totals(cases.iter()));
            for Case { name, xml: (attributes, content), .. } in cases {
                let name = escaped(name);
                out += &format!(
                    "    <testcase classname=\"{component}\" name=\"{name}\"{attributes}>{content}</testcase>\n"
                );
            }
            out += "  </testsuite>\n";
        }
        out + "</testsuites>\n"
    }
}
