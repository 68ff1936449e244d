//! `seamcheck status`: the targets, what holds rows back, and the rows.

use std::collections::BTreeMap;
use std::fmt::Write;

use seamcheck_ledger::{Aside, Entry, Ladder, Programme, Progress, Rung, State};
use seamcheck_model::{Estate, Leads, Name, Proofs, counted};
use serde_json::{Value, json};

use crate::json::{self, FORMAT};
use crate::ladder::{rung, tally, totals, unread_files, width, wire};
use crate::{BOLD, GREEN, PLAIN, RED, YELLOW, printable, steps};

const SCREEN: usize = 48;
const MOST_CAUSES: usize = 4;
/// Of the targets, the owners and the rows, where they do not all fit.
const MOST_LISTED: usize = 5;

/// A programme, or the part of it that was asked for.
#[derive(Clone, Copy)]
pub struct Status<'s> {
    pub estate: &'s Estate,
    pub proofs: &'s Proofs,
    pub programme: &'s Programme<'s>,
    pub leads: &'s Leads,
}

pub fn status(estate: &Estate, proofs: &Proofs, ladder: &Ladder) -> String {
    status_with_leads(estate, proofs, ladder, &Leads::default())
}

pub fn status_with_leads(estate: &Estate, proofs: &Proofs, ladder: &Ladder, leads: &Leads) -> String {
    Status { estate, proofs, programme: &Programme::of(estate, ladder.clone(), &[]), leads }.text(true)
}

pub fn status_json(estate: &Estate, ladder: &Ladder) -> String {
    status_wire(estate, &Programme::of(estate, ladder.clone(), &[]), None)
}

pub fn status_json_with_leads(estate: &Estate, ladder: &Ladder, leads: &Leads) -> String {
    status_wire(estate, &Programme::of(estate, ladder.clone(), &[]), Some(leads))
}

/// `critical, @payments`.
pub(crate) fn scope(progress: &Progress) -> String {
    let names: Vec<&str> =
        [&progress.target.tier, &progress.target.owner].into_iter().flatten().map(|name| &**name).collect();
    if names.is_empty() { "every row".to_owned() } else { names.join(", ") }
}

fn target(progress: &Progress) -> String {
    let Progress { target, rows, reached, lacking, state, .. } = progress;
    let style = match state {
        State::Met => GREEN,
        State::Open => BOLD,
        State::Late => RED,
    };
    let by = target.by.map(|last| format!(" by {last}")).unwrap_or_default();
    let standing = match (rows, lacking) {
        (0, _) => "it has no row".to_owned(),
        (_, 0) => format!("{reached} of {rows}"),
        _ => format!("{reached} of {rows}, {lacking} to go"),
    };
    let percent = (target.share * 1e4).round() / 100.0;
    let said = format!("{}: {percent}% {}{by}; {standing}", scope(progress), target.rung.name());
    format!("  {style}{:4}{PLAIN}  {}\n", state.name(), printable(&said))
}

fn section(heading: &str, lines: Vec<String>, most: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let more = (lines.len() > most).then(|| format!("  and {} more\n", lines.len() - most));
    format!("{BOLD}{heading}{PLAIN}\n{}\n", String::from_iter(lines.into_iter().take(most).chain(more)))
}

fn owners_text<'o>(owners: impl IntoIterator<Item = &'o Option<&'o str>>) -> String {
    let names: std::collections::BTreeSet<&str> = owners.into_iter().flatten().copied().collect();
    if names.is_empty() { "no owner".to_owned() } else { Vec::from_iter(names).join(", ") }
}

impl Status<'_> {
    /// Without `all`, the rows are listed only if they fit on a screen.
    pub fn text(&self, all: bool) -> String {
        let entries: Vec<&Entry> = self.programme.entries.iter().collect();
        let mut targets: Vec<&Progress> = self.programme.targets.iter().collect();
        targets.sort_by_key(|one| {
            (one.state != State::Late, one.state == State::Met, one.target.by.is_none(), one.target.by)
        });
        let lead = |most_targets: usize, most_causes: usize| {
            section("Targets", targets.iter().map(|one| target(one)).collect(), most_targets)
                + &steps::summary(self.estate, &entries, most_causes)
        };
        let whole = lead(usize::MAX, usize::MAX) + &self.rows() + &self.closing();
        if all || whole.lines().count() <= SCREEN {
            return whole;
        }
        let pointer = "`--all` lists every row. `--owner`, `--tier` and `--component` list some.\n";
        let brief = |most_causes: usize| {
            lead(MOST_LISTED, most_causes) + &self.by_owner() + &self.first_rows() + &self.closing() + pointer
        };
        let fitting = (2..=MOST_CAUSES).rev().map(brief).find(|text| text.lines().count() <= SCREEN);
        fitting.unwrap_or_else(|| brief(1))
    }

    pub fn json(&self) -> String {
        status_wire(self.estate, self.programme, Some(self.leads))
    }

    /// Those with the most rows left first.
    fn by_owner(&self) -> String {
        let mut owners: BTreeMap<Option<&str>, Vec<Rung>> = BTreeMap::new();
        for entry in &self.programme.entries {
            entry.owners.iter().for_each(|owner| owners.entry(*owner).or_default().push(entry.row.rung));
        }
        if owners.keys().all(Option::is_none) {
            return String::new();
        }
        let mut owners = Vec::from_iter(owners);
        owners.sort_by_key(|(_, rungs)| std::cmp::Reverse(rungs.iter().filter(|rung| **rung < Rung::Resolved).count()));
        let line = |(owner, rungs): (Option<&str>, Vec<Rung>)| {
            format!("  {}: {}\n", printable(owner.unwrap_or("no owner")), tally(rungs.into_iter()))
        };
        section("Owners", owners.into_iter().map(line).collect(), MOST_LISTED - 1)
    }

    fn first_rows(&self) -> String {
        let mut left: Vec<&Entry> = self.programme.entries.iter().filter(|entry| entry.step.is_some()).collect();
        left.sort_by_key(|entry| (entry.rank(), &entry.row.seam, entry.row.rung));
        left.dedup_by_key(|entry| &entry.row.seam);
        left.truncate(MOST_LISTED);
        let width = width(self.estate, left.iter().map(|entry| &entry.row));
        let line = |entry: &&Entry| {
            let mut remarks = self.programme.tiers_of(entry).into_iter().map(str::to_owned).collect::<Vec<_>>();
            remarks.push(counted(entry.dependents, "dependent"));
            remarks.extend(entry.step.as_ref().map(|step| step.obstacle.name().to_owned()));
            let said = format!("{:width$}  {}", self.estate.name_of(&entry.row.seam), remarks.join(", "));
            format!("  {}  {}\n", rung(entry.row.rung), printable(&said))
        };
        section("The seams to raise first", left.iter().map(line).collect(), MOST_LISTED)
    }

    /// By owner and component. `resolved` speaks only for the reads that were found, so it comes with its leads.
    fn rows(&self) -> String {
        let (estate, programme) = (self.estate, self.programme);
        /// Its rows, and the seams that it depends on with no field named.
        type Group<'e> = (Vec<&'e Entry<'e>>, Vec<String>);
        let mut groups: BTreeMap<(bool, String, &Name), Group> = BTreeMap::new();
        let key = |owners: &std::collections::BTreeSet<Option<&str>>, component| {
            (owners.iter().all(Option::is_none), owners_text(owners), component)
        };
        for entry in &programme.entries {
            groups.entry(key(&entry.owners, &entry.row.component)).or_default().0.push(entry);
        }
        for ((seam, component), owners) in &programme.dependents {
            groups.entry(key(owners, component)).or_default().1.push(printable(&estate.name_of(seam)));
        }
        let mut out = String::new();
        for ((_, owners, component), (mut entries, dependents)) in groups {
            let heading = printable(&format!("{component} ({owners})"));
            _ = writeln!(out, "{BOLD}{heading}{PLAIN}: {}", tally(entries.iter().map(|entry| entry.row.rung)));
            entries.sort_by_key(|entry| (entry.row.rung, entry.step.as_ref().map(|_| entry.rank())));
            let width = width(estate, entries.iter().map(|entry| &entry.row));
            for entry in entries {
                let (row, leads) = (&entry.row, self.leads.of(&entry.row.seam));
                let mut remarks = Vec::from_iter(row.next.clone());
                if row.rung == Rung::Resolved && !leads.is_empty() {
                    remarks.push(format!("the seam has {}", crate::leads::tally(leads)));
                }
                let tiers = String::from_iter(programme.tiers_of(entry).iter().map(|tier| format!("[{tier}] ")));
                let line = format!("{:width$}  {tiers}{}", estate.name_of(&row.seam), remarks.join("; "));
                _ = writeln!(out, "  {}  {}", rung(row.rung), printable(line.trim_end()));
            }
            for seam in dependents {
                _ = writeln!(out, "  {:12}  {seam:width$}  names no field, so it is not on the ladder", "dependent");
            }
            out.push('\n');
        }
        out
    }

    fn closing(&self) -> String {
        let mut out = totals(&self.programme.ladder());
        let mut aside: BTreeMap<Aside, usize> = BTreeMap::new();
        self.programme.aside.iter().for_each(|(_, why)| *aside.entry(*why).or_default() += 1);
        if !aside.is_empty() {
            let counts: Vec<String> = aside.iter().map(|(why, count)| format!("{count} {}", why.name())).collect();
            _ = writeln!(out, "Rows that are left off the ladder: {}.", counts.join(", "));
        }
        _ = writeln!(out, "In the whole estate, mutants proved {}.", crate::proofs::coverage(self.proofs));
        let summary = self.estate.summary();
        if summary.blind_spots + summary.unparsed_files > 0 {
            let (spots, files) = (counted(summary.blind_spots, "blind spot"), counted(summary.unparsed_files, "file"));
            _ = writeln!(
                out,
                "{YELLOW}The estate has {spots}, and {files} not read in full: their readers are on no row.{PLAIN}"
            );
        }
        out + &unread_files(self.estate)
    }
}

pub(crate) fn target_wire(progress: &Progress) -> Value {
    let Progress { target, rows, reached, lacking, state, .. } = progress;
    json!({
        "tier": target.tier, "owner": target.owner, "rung": target.rung.name(), "share": target.share,
        "by": target.by.map(|last| last.to_string()),
        "rows": rows, "reached": reached, "lacking": lacking, "state": state.name(),
    })
}

fn status_wire(estate: &Estate, programme: &Programme, leads: Option<&Leads>) -> String {
    #[derive(serde::Serialize)]
    struct Output<'e> {
        format: u32,
        #[serde(flatten)]
        ladder: crate::ladder::WireLadder<'e>,
        aside: Vec<Value>,
        targets: Vec<Value>,
        unread_files: usize,
    }
    let ladder = programme.ladder();
    let mut ladder = wire(estate, &ladder, false);
    for (row, entry) in ladder.ladder.iter_mut().zip(&programme.entries) {
        row.leads = leads.map(|leads| leads.of(&entry.row.seam).len());
        row.standing = Some(json!({
            "owners": Vec::from_iter(entry.owners.iter().flatten()),
            "tiers": programme.tiers_of(entry),
            "dependents": entry.dependents,
            "cause": entry.step.as_ref().map(|step| step.obstacle.name()),
        }));
    }
    let aside = programme.aside.iter().map(
        |(row, why)| json!({"seam": estate.name_of(&row.seam), "component": row.component.as_str(), "why": why.name()}),
    );
    let targets = programme.targets.iter().map(target_wire).collect();
    let unread_files = estate.sources.unread_files();
    json::written(&Output { format: FORMAT, ladder, aside: aside.collect(), targets, unread_files })
}
