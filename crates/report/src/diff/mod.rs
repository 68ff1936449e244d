//! The output of `seamcheck diff`.

mod markdown;

use std::fmt::Write;

use seamcheck_ledger::{Known, Standing};
use seamcheck_model::{
    ContractChange, Diff, Estate, Fate, Finding, Grounds, Hazard, Hole, Lead, Leads, Level, Name, Retyped, Span,
    counted,
};
use serde_json::{Value, json};

use crate::json::{self, FORMAT};
use crate::{BOLD, GREEN, PLAIN, RED, YELLOW, leads, printable, text};

/// Of a hazard's places, of a new seam's fields and of the unknown reads. The JSON has them all.
const MOST_LISTED: usize = 10;

/// A change, and what it is held against.
#[derive(Clone, Copy)]
pub struct Review<'r> {
    pub diff: &'r Diff<'r>,
    pub known: &'r Known,
    /// The base's name and commit.
    pub base: (&'r str, &'r str),
}

fn listed(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MOST_LISTED);
    items.truncate(MOST_LISTED);
    items.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// What became of a contract's fields. `quote` makes a name safe.
pub(crate) fn what_changed(change: &ContractChange, quote: &dyn Fn(&str) -> String) -> String {
    let fields = |verb: &str, names: &[&Name]| {
        (!names.is_empty()).then(|| format!("{verb} {}", listed(names.iter().map(|name| quote(name)).collect())))
    };
    let parts = match change.fate {
        Fate::Added => vec![Some(format!("new, with {}", counted(change.added.len(), "known field")))],
        Fate::Removed => vec![Some("nothing defines or writes it any more".to_owned())],
        fate => vec![
            (fate == Fate::Opened).then(|| "its fields are no longer known in full".to_owned()),
            (fate == Fate::Closed).then(|| "its fields are now known in full".to_owned()),
            fields("loses", &change.removed),
            fields("gains", &change.added),
            fields("may have lost", &change.uncertain),
        ],
    };
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn retyped_in<'r>(change: &ContractChange, all: &'r [Retyped]) -> Vec<&'r Retyped> {
    all.iter().filter(|one| one.seam == *change.seam).collect()
}

/// As [`what_changed`], with the columns that have another type.
fn summary(change: &ContractChange, all: &[Retyped], quote: &dyn Fn(&str) -> String) -> String {
    let mut parts = Vec::from_iter(Some(what_changed(change, quote)).filter(|text| !text.is_empty()));
    for one in retyped_in(change, all) {
        let verb = if one.is_narrowing { "narrows" } else { "goes" };
        parts.push(format!("{} {verb} from {} to {}", quote(&one.field), quote(&one.from), quote(&one.to)));
    }
    parts.join("; ")
}

fn readers(estate: &Estate, change: &ContractChange, quote: &dyn Fn(&str) -> String) -> String {
    let one = |name: &&Name| {
        let owner = estate.owner_of_component(name).map(|owner| format!(" ({})", quote(owner)));
        quote(name) + &owner.unwrap_or_default()
    };
    listed(change.readers.iter().map(one).collect())
}

/// The best first, whichever seam they are of.
fn ranked(leads: &Leads) -> Vec<&Lead> {
    let mut all: Vec<&Lead> = leads.iter().collect();
    all.sort_by_key(|lead| lead.rank);
    all
}

impl Review<'_> {
    /// A finding that the base lacks is new, whatever this branch's ledger says, unless it is waived.
    fn standing(self, finding: &Finding) -> Standing {
        if self.known.standing(finding) == Standing::Waived { Standing::Waived } else { Standing::New }
    }

    pub fn count(self, level: Level) -> usize {
        self.diff.broken.iter().filter(|one| one.level == level && self.standing(one) == Standing::New).count()
    }

    fn seam(self, change: &ContractChange) -> String {
        if change.fate == Fate::Removed { self.diff.base } else { self.diff.today }.name_of(change.seam)
    }

    fn totals(self) -> String {
        let diff = self.diff;
        let parts = [
            Some(counted(diff.contracts.len(), "contract") + " changed"),
            Some(counted(self.count(Level::Error), "new error")),
            (self.count(Level::Warning) > 0).then(|| counted(self.count(Level::Warning), "new warning")),
            Some(counted(diff.hazards.len(), "deploy-order hazard")),
            (!diff.unknown.is_empty()).then(|| counted(diff.unknown.len(), "new unknown read")),
            (!diff.unparsed.is_empty()).then(|| counted(diff.unparsed.len(), "new unparsed statement")),
            (!diff.gone.is_empty()).then(|| counted(diff.gone.len(), "finding") + " gone"),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    /// How many reads of the seams that changed are unknown, whether or not they were before.
    fn undecided(self) -> usize {
        let changed: std::collections::BTreeSet<_> = self.diff.contracts.iter().map(|change| change.seam).collect();
        let unknown = self.diff.today.reads.iter().filter(|read| read.doubt().is_some());
        unknown.filter(|read| read.seam.as_ref().is_some_and(|seam| changed.contains(seam))).count()
    }

    /// What the comparison could not see.
    fn caveat(self, leads: &Leads) -> Option<String> {
        let (reads, spots) = (self.undecided(), self.diff.today.summary().blind_spots);
        let (unknown, blind) = (counted(reads, "unknown read"), counted(spots, "blind spot"));
        let mut said = Vec::new();
        if reads + spots > 0 && !self.diff.contracts.is_empty() {
            said.push(format!("Not checked: {unknown} of the seams that changed, and {blind} in the estate."));
        }
        if leads.iter().next().is_some() {
            said.push(format!("The fields that were lost have {}.", leads::tally(leads.iter())));
        }
        let loses = |change: &ContractChange| !change.removed.is_empty() || !change.uncertain.is_empty();
        if self.diff.contracts.iter().any(loses) {
            said.extend(leads::unread_files(self.diff.today).map(|files| format!("Only searched: {files}.")));
        }
        if said.is_empty() { None } else { Some(said.join(" ")) }
    }

    pub fn text(self) -> String {
        self.text_with(&Grounds::default())
    }

    pub fn text_with(self, grounds: &Grounds) -> String {
        self.text_with_leads(grounds, &Leads::default(), &[])
    }

    pub fn text_with_leads(self, grounds: &Grounds, leads: &Leads, retyped: &[Retyped]) -> String {
        let (diff, today) = (self.diff, self.diff.today);
        let mut out = String::new();
        let quote = |name: &str| format!("`{name}`");
        out.extend((!diff.contracts.is_empty()).then(|| format!("{BOLD}Contracts{PLAIN}\n")));
        for change in &diff.contracts {
            let at = change.at.map(|at| format!(" ({})", today.sources.place(at))).unwrap_or_default();
            _ = writeln!(
                out,
                "  {}",
                printable(&format!("{}: {}{at}", self.seam(change), summary(change, retyped, &quote)))
            );
            if !change.readers.is_empty() {
                _ = writeln!(out, "    read by {}", printable(&readers(today, change, &str::to_owned)));
            }
            for one in retyped_in(change, retyped).into_iter().filter(|one| !one.dependents.is_empty()) {
                let places = listed(one.dependents.iter().map(|span| today.sources.place(*span)).collect());
                _ = writeln!(out, "    {}", printable(&format!("`{}` is used at {places}", one.field)));
            }
        }
        out.extend((!diff.contracts.is_empty()).then_some('\n'));
        let broken = diff.broken.iter().map(|finding| (*finding, self.standing(finding)));
        out += &text::findings(&today.sources, broken, grounds);
        for hazard in &diff.hazards {
            _ = writeln!(out, "{YELLOW}hazard[{}]{PLAIN}: {}", hazard.meeting.name(), printable(&hazard.message));
            for (when, estate, spans) in [("at the base", diff.base, &hazard.before), ("now", today, &hazard.now)] {
                let places = listed(spans.iter().map(|span| estate.sources.place(*span)).collect());
                out.extend((!spans.is_empty()).then(|| format!("  {when}: {}\n", printable(&places))));
            }
            _ = writeln!(out, "  remedy: {}\n", hazard.remedy);
        }
        let unknown = diff
            .unknown
            .iter()
            .map(|read| format!("{}: {}", text::place(&today.sources, read.span), text::verdict(today, read)));
        let lines: Vec<String> =
            diff.unparsed.iter().map(|problem| text::problem(&today.sources, problem)).chain(unknown).collect();
        if !lines.is_empty() {
            _ = writeln!(out, "{YELLOW}New, and could not be checked{PLAIN}");
            lines.iter().take(MOST_LISTED).for_each(|line| _ = writeln!(out, "  {line}"));
            out.extend((lines.len() > MOST_LISTED).then(|| format!("  and {} more\n", lines.len() - MOST_LISTED)));
            out.push('\n');
        }
        let ranked = ranked(leads);
        if !ranked.is_empty() {
            _ = writeln!(out, "{YELLOW}{}{PLAIN}", leads::HEADING);
            for lead in ranked.iter().take(MOST_LISTED) {
                _ = writeln!(out, "  {}", leads::line(today, lead));
            }
            if ranked.len() > MOST_LISTED {
                _ = writeln!(out, "  and {} more; `--format json` lists them", ranked.len() - MOST_LISTED);
            }
            out.push('\n');
        }
        out.extend(self.caveat(leads).map(|caveat| caveat + "\n"));
        let is_quiet =
            diff.broken.is_empty() && diff.hazards.is_empty() && lines.is_empty() && self.caveat(leads).is_none();
        let style = if self.count(Level::Error) > 0 {
            RED
        } else if is_quiet {
            GREEN
        } else {
            YELLOW
        };
        out + &format!("{style}Against {} ({:.10}): {}.{PLAIN}\n", printable(self.base.0), self.base.1, self.totals())
    }

    pub fn json(self) -> String {
        self.json_with(&Grounds::default())
    }

    pub fn json_with(self, grounds: &Grounds) -> String {
        self.json_with_leads(grounds, &Leads::default(), &[])
    }

    pub fn json_with_leads(self, grounds: &Grounds, leads: &Leads, retyped: &[Retyped]) -> String {
        let (diff, today) = (self.diff, self.diff.today);
        let names = |names: &[&Name]| names.iter().map(|name| Hole::show(name)).collect::<Vec<_>>();
        let places = |estate: &Estate, spans: &[Span]| {
            json!(spans.iter().map(|span| json::place(estate, *span)).collect::<Vec<_>>())
        };
        let column = |one: &Retyped| {
            json!({
                "field": Hole::show(&one.field),
                "from": one.from.as_str(),
                "to": one.to.as_str(),
                "narrowing": one.is_narrowing,
                "dependents": places(today, &one.dependents),
            })
        };
        let contract = |change: &ContractChange| {
            json!({
                "seam": self.seam(change),
                "change": change.fate.name(),
                "added": names(&change.added),
                "removed": names(&change.removed),
                "uncertain": names(&change.uncertain),
                "retyped": retyped_in(change, retyped).into_iter().map(column).collect::<Vec<_>>(),
                "readers": names(&change.readers),
                "at": change.at.map(|at| json::place(today, at)),
            })
        };
        let hazard = |hazard: &Hazard| {
            json!({
                "kind": hazard.meeting.name(),
                "seam": today.name_of(&hazard.seam),
                "field": hazard.field.as_deref(),
                "message": Hole::show(&hazard.message),
                "remedy": hazard.remedy,
                "before": places(diff.base, &hazard.before),
                "now": places(today, &hazard.now),
            })
        };
        let findings =
            |estate: &Estate, list: &[&Finding], standing: &dyn Fn(&Finding) -> Standing, grounds: &Grounds| -> Value {
                json!(
                    list.iter()
                        .map(|finding| json::finding(estate, finding, standing(finding), grounds))
                        .collect::<Vec<_>>()
                )
            };
        json::written(&json!({
            "format": FORMAT,
            "base": self.base.1,
            "contracts": diff.contracts.iter().map(contract).collect::<Vec<_>>(),
            "findings": findings(today, &diff.broken, &|finding| self.standing(finding), grounds),
            "gone": findings(diff.base, &diff.gone, &|_| Standing::Known, &Grounds::default()),
            "hazards": diff.hazards.iter().map(hazard).collect::<Vec<_>>(),
            "unknown": diff.unknown.iter().map(|read| crate::impact::read_json(today, read)).collect::<Vec<_>>(),
            "unparsed": places(today, &diff.unparsed.iter().map(|problem| problem.span).collect::<Vec<_>>()),
            "undecided": self.undecided(),
            "leads": ranked(leads).into_iter().map(|lead| leads::wire(today, lead)).collect::<Vec<_>>(),
            "unread_files": today.sources.unread_files(),
        }))
    }
}
