//! What to do next: the obstacles on the ladder in words, each with what settles it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use seamcheck_ledger::{Entry, Obstacle, Step};
use seamcheck_model::{Dialect, Estate, SeamId};

use crate::{BOLD, PLAIN, printable};

/// Of one cause's schemas, places or components.
const MOST_SUBJECTS: usize = 3;
const MOST_WIDTH: usize = 90;

/// The step as an order, with names between backticks.
pub(crate) fn text(step: &Step) -> String {
    let subject = &step.subject;
    match step.obstacle {
        Obstacle::ExternalTable if subject.is_empty() => "Add the definitions of the tables that have no schema".into(),
        Obstacle::ExternalTable => format!("Add the definitions of the tables in `{subject}`"),
        Obstacle::ExternalPayload => format!("Add the writers or declared contracts of the external `{subject}` seams"),
        Obstacle::BuiltName => "Spell out the names of tables that are built at run time".to_owned(),
        Obstacle::Open => format!("Spell out the fields at `{subject}`"),
        Obstacle::Broken => format!("Fix the broken reads in `{subject}`"),
        Obstacle::Silenced => format!("Remove the ignore comments in `{subject}`"),
        Obstacle::Unknown => format!("Spell out or acknowledge the unknown reads in `{subject}`"),
        Obstacle::Unguarded => format!("Let the gate fail on the reads in `{subject}`"),
        Obstacle::RuleOff => format!("Switch on the rule `{subject}`"),
        Obstacle::LapsedGate => format!("Accept the gate `{subject}` again"),
        _ => format!("Read fields by name, unguarded, in `{subject}`"),
    }
}

fn cause(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::ExternalTable => "nothing here defines the table, or the one that it is built from",
        Obstacle::ExternalPayload => "nothing here writes the payload",
        Obstacle::BuiltName => "a part of the table's name is built at run time",
        Obstacle::Open => "a writer's fields are not known in full",
        Obstacle::Broken => "a read is broken",
        Obstacle::Silenced => "an ignore comment silences a read",
        Obstacle::Unknown => "a read is unknown, and is not acknowledged",
        Obstacle::Unguarded => "the ratchet would let a break through",
        Obstacle::RuleOff => "a read is broken, under a rule that is off",
        Obstacle::LapsedGate => "a gate has changed since it was accepted",
        _ => "no read is sure to break when its field goes",
    }
}

/// One word for a shell.
fn word(text: &str) -> String {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:@".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "'\\''")) }
}

/// The commands, or the lines of `seams.toml`, that settle a step. `seam` is one of those that wait for it.
pub(crate) fn how(estate: &Estate, step: &Step, seam: &SeamId) -> Vec<String> {
    let name = estate.name_of(seam);
    match step.obstacle {
        Obstacle::ExternalTable => {
            let exported = "seamcheck snapshot --from columns.csv  # an export of information_schema.columns";
            let mut engines = estate.databases.iter().filter_map(|database| database.dialect).chain(estate.dialect);
            let may_be_postgres = engines.clone().next().is_none() || engines.any(|one| one == Dialect::Postgres);
            let live = "seamcheck snapshot  # or from the PostgreSQL server in SEAMCHECK_DATABASE_URL";
            [exported].into_iter().chain(may_be_postgres.then_some(live)).map(str::to_owned).collect()
        }
        Obstacle::ExternalPayload => vec![
            format!("[seams.{}]  # in seams.toml", serde_json::Value::from(name)),
            "contract = \"contract.json\"  # or name its writer's export under `imports`".to_owned(),
        ],
        Obstacle::Broken => vec!["seamcheck check --all".to_owned()],
        Obstacle::Unknown => vec![
            "seamcheck check --unknown".to_owned(),
            "# seamcheck: ignore[unknown] REASON  (on the line of a read that has to stay so)".to_owned(),
        ],
        Obstacle::Unguarded => vec!["seamcheck prove  # says what lets each break through".to_owned()],
        Obstacle::RuleOff => vec!["[rules]  # in seams.toml".to_owned(), format!("{} = \"error\"", step.subject)],
        Obstacle::LapsedGate => vec![format!("seamcheck gate accept {}", word(&step.subject))],
        _ => vec![format!("seamcheck explain {}", word(&name))],
    }
}

/// `vendor (12), raw (3) and 4 more`, the commonest first.
pub(crate) fn commonest<'s>(subjects: impl Iterator<Item = &'s str>) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    subjects.filter(|subject| !subject.is_empty()).for_each(|subject| *counts.entry(subject).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    let mut shown =
        Vec::from_iter(counts.iter().take(MOST_SUBJECTS).map(|(subject, count)| format!("{subject} ({count})")));
    while shown.len() > 1 && shown.concat().chars().count() > MOST_WIDTH {
        shown.pop();
    }
    let more = counts.len() - shown.len();
    shown.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// The `most` causes that hold back the most rows.
pub(crate) fn summary(estate: &Estate, entries: &[&Entry], most: usize) -> String {
    let mut causes: BTreeMap<Obstacle, Vec<(&Entry, &Step)>> = BTreeMap::new();
    for (entry, step) in entries.iter().filter_map(|entry| Some((*entry, entry.step.as_ref()?))) {
        causes.entry(step.obstacle).or_default().push((entry, step));
    }
    let mut causes = Vec::from_iter(causes);
    causes.sort_by_key(|(_, held)| Reverse(held.len()));
    let Some(width) = causes.first().map(|(_, held)| held.len().to_string().len()) else { return String::new() };
    let mut out = format!("{BOLD}What holds rows back{PLAIN} (`--cause NAME` lists them)\n");
    for (obstacle, held) in causes.iter().take(most) {
        _ = writeln!(out, "  {:>width$} {}: {}", held.len(), obstacle.name(), cause(*obstacle));
        let subjects = commonest(held.iter().map(|(_, step)| step.subject.as_str()));
        // The example has to be a seam that the step is about, and not one that is only built from such.
        let rank = |entry: &Entry| (!estate.seams[&entry.row.seam].writers.is_empty(), entry.rank());
        let (entry, step) = held.iter().min_by_key(|(entry, _)| rank(entry)).expect("a cause has a row");
        let lines = (!subjects.is_empty()).then(|| format!("in {subjects}")).into_iter();
        for line in lines.chain(how(estate, step, &entry.row.seam).into_iter().map(|line| format!("  {line}"))) {
            _ = writeln!(out, "  {:width$} {}", "", printable(&line));
        }
    }
    if let Some(rest) = causes.get(most..).filter(|rest| !rest.is_empty()) {
        let rest: Vec<String> = rest.iter().map(|(one, held)| format!("{} {}", held.len(), one.name())).collect();
        _ = writeln!(out, "  and {}", rest.join(", "));
    }
    out + "\n"
}
