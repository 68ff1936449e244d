//! The output of `seamcheck ratchet` and `seamcheck record`.

use std::collections::BTreeSet;
use std::fmt::Write;

use seamcheck_ledger::{Change, ChangeKind, Comparison, Date, Fall, Ledger, Loss, Waiver};
use seamcheck_model::{Estate, Finding, Grounds, Hole, Span, counted};
use serde::Serialize;

use crate::causes::{self, Notes};
use crate::json::{self, FORMAT, Place};
use crate::ladder::tally;
use crate::text::place;
use crate::{GREEN, PLAIN, RED, YELLOW, printable};

/// The JSON has them all.
const MOST_CHANGES: usize = 20;
/// A waiver is shown again in its last days.
const LAST_DAYS: i32 = 7;

/// What holding an estate against its ledger showed.
pub struct Ratchet<'r> {
    pub estate: &'r Estate,
    pub comparison: Comparison,
    pub date: Date,
    /// The base's name and commit.
    pub base: Option<(String, String)>,
    /// The components that differ from the base. `None` among them stands for `seams.toml`.
    pub changed: Option<BTreeSet<Option<String>>>,
    pub notices: Vec<String>,
}

pub(crate) fn fall(fall: &Fall) -> String {
    let to = fall
        .to
        .map_or("off the ladder, though its reader may still be there".to_owned(), |to| format!("to {}", to.name()));
    format!("{} in {} falls from {} {to}", fall.row.seam, fall.row.component, fall.from.name())
}

fn terms(waiver: &Waiver, date: Date) -> String {
    let until = match waiver.expires {
        Some(last) if waiver.is_expired(date) => format!("expired after {last}"),
        Some(last) => format!("until {last}"),
        None => "with no expiry".to_owned(),
    };
    format!("by {}, {until}: {} (ledger/waivers/{})", waiver.by, waiver.reason, waiver.file_name())
}

fn heading(loss: &Loss) -> String {
    printable(&format!(
        "{}{}",
        loss.component.as_ref().map(|name| format!("in {name}, ")).unwrap_or_default(),
        loss.title
    ))
}

fn headline(loss: &Loss) -> String {
    format!("{RED}loss {}{PLAIN}: {}\n", loss.id(), heading(loss))
}

fn remark(estate: &Estate, (span, remark): &(Span, String)) -> String {
    format!("{}: {}", place(&estate.sources, *span), printable(remark))
}

/// A loss and its cause in full: nothing that a waiver would cover is left out.
pub fn loss(estate: &Estate, loss: &Loss) -> String {
    let mut out = headline(loss);
    for at in &loss.places {
        _ = writeln!(out, "  {}", remark(estate, at));
    }
    loss.details
        .iter()
        .cloned()
        .chain(loss.falls.iter().map(fall))
        .for_each(|line| _ = writeln!(out, "  {}", printable(&line)));
    out
}

fn listed(changes: &[Change]) -> String {
    let mut out: String =
        changes.iter().take(MOST_CHANGES).map(|change| format!("  {}\n", printable(&change.text))).collect();
    out.extend((changes.len() > MOST_CHANGES).then(|| format!("  and {} more\n", changes.len() - MOST_CHANGES)));
    out
}

fn contents(ledger: &Ledger) -> String {
    let waivers = Some(format!(", {}", counted(ledger.waivers.len(), "waiver"))).filter(|_| !ledger.waivers.is_empty());
    let (rows, debts) = (counted(ledger.rows.len(), "row"), counted(ledger.debts().count(), "known debt"));
    format!("{rows} ({}), {debts}{}", tally(ledger.rows.values().copied()), waivers.unwrap_or_default())
}

impl Ratchet<'_> {
    pub(crate) fn fails(&self, loss: &Loss) -> bool {
        loss.fails(self.date, self.changed.as_ref())
    }

    pub fn failures(&self) -> impl Iterator<Item = &Loss> {
        self.comparison.losses.iter().filter(|loss| self.fails(loss))
    }

    pub(crate) fn gains(&self) -> usize {
        self.comparison.changes.iter().filter(|change| change.kind == ChangeKind::Gain).count()
    }

    pub fn passes(&self, locked: bool) -> bool {
        // seamcheck: guard unrecorded-gain
        self.failures().next().is_none() && !(locked && self.gains() > 0)
    }

    /// The findings behind a loss, and its other places, which show their cause.
    fn parts<'l>(&self, loss: &'l Loss) -> (Vec<&Finding>, Vec<&'l (Span, String)>) {
        let (mut findings, mut others) = (Vec::new(), Vec::new());
        for at in &loss.places {
            match causes::finding_at(self.estate, loss, at) {
                Some(finding) => findings.push(finding),
                None => others.push(at),
            }
        }
        (findings, others)
    }

    /// Each component's loss keeps its own id, since each is waived apart. The cause is told once for them all.
    fn of_one_cause(&self, losses: &[&Loss], grounds: &Grounds) -> String {
        let sources = &self.estate.sources;
        let findings: Vec<&Finding> = losses.iter().flat_map(|loss| self.parts(loss).0).collect();
        let (mut out, mut lines) = (String::new(), Vec::new());
        if let [first, _, ..] = findings[..] {
            out.extend(losses.iter().map(|loss| headline(loss)));
            lines.push(printable(&format!("{} [{}]", first.fault.message, first.fault.rule.name)));
            lines.extend(self.parts(losses[0]).1.into_iter().map(|at| remark(self.estate, at)));
            let mut places = causes::places(sources, &findings).into_iter();
            lines.extend(places.next());
            lines.extend(places.map(|line| format!("  {line}")));
            lines.extend(losses.iter().flat_map(|loss| &loss.falls).map(|one| printable(&fall(one))));
        } else {
            out = loss(self.estate, losses[0]);
        }
        for line in lines.into_iter().chain(Notes::new(sources, &findings, grounds).lines()) {
            _ = writeln!(out, "  {line}");
        }
        out
    }

    /// `known` has the waivers that need not be shown again.
    fn losses(&self, grounds: &Grounds, known: &[Waiver]) -> String {
        let mut out = String::new();
        let groups = causes::gathered(self.failures(), |&loss| {
            let (findings, others) = self.parts(loss);
            if findings.is_empty() || loss.waiver.is_some() { None } else { Some((&loss.title, &loss.remedy, others)) }
        });
        for group in groups {
            let failure = group[0];
            out += &self.of_one_cause(&group, grounds);
            failure
                .waiver
                .iter()
                .for_each(|waiver| _ = writeln!(out, "  waived {}", printable(&terms(waiver, self.date))));
            _ = writeln!(out, "  remedy: {}\n", printable(&failure.remedy));
        }
        let is_settled = |waiver: &Waiver| {
            known.contains(waiver) && waiver.expires.is_none_or(|last| (last - self.date).get_days() >= LAST_DAYS)
        };
        let waived = self.comparison.losses.iter().filter(|loss| !self.fails(loss));
        let (settled, news): (Vec<&Loss>, Vec<&Loss>) =
            waived.partition(|loss| loss.waiver.as_ref().is_some_and(is_settled));
        for waived in news {
            let terms = waived.waiver.as_ref().map(|waiver| terms(waiver, self.date)).unwrap_or_default();
            _ = writeln!(out, "{YELLOW}waived{PLAIN}: {}\n  {}\n", heading(waived), printable(&terms));
        }
        if !settled.is_empty() {
            let losses = if settled.len() == 1 { "loss is" } else { "losses are" };
            _ = writeln!(
                out,
                "{YELLOW}{} {losses} waived{PLAIN}; `seamcheck ratchet --all` lists them.",
                settled.len()
            );
        }
        out
    }

    fn closing(&self) -> Option<String> {
        let first = self.failures().next()?;
        let waive = format!(" To let one through: seamcheck waive {} --reason \"…\" --expires 30d", first.id());
        let waive = if first.items.is_empty() { "" } else { &waive };
        let count = self.failures().count();
        Some(format!("{RED}{count} {}.{PLAIN}{waive}\n", if count == 1 { "loss" } else { "losses" }))
    }

    pub fn text(&self, ledger: &Ledger, locked: bool) -> String {
        self.text_with(ledger, locked, &Grounds::default())
    }

    pub fn text_with(&self, ledger: &Ledger, locked: bool, grounds: &Grounds) -> String {
        self.text_beyond(&[], ledger, locked, grounds)
    }

    /// The waivers in `known` are only counted, until their last days.
    pub fn text_beyond(&self, known: &[Waiver], ledger: &Ledger, locked: bool, grounds: &Grounds) -> String {
        let (mut out, changes) = (self.losses(grounds, known), &self.comparison.changes);
        if !changes.is_empty() {
            _ = writeln!(
                out,
                "note: the ledger is behind the sources; `seamcheck record` takes these in:\n{}",
                listed(changes)
            );
        }
        self.notices.iter().for_each(|notice| _ = writeln!(out, "note: {}\n", printable(notice)));
        out.push_str(&crate::ladder::unread_files(self.estate));
        let against =
            self.base.as_ref().map(|(name, commit)| format!(", held against {} ({commit:.10})", printable(name)));
        _ = writeln!(out, "Ledger: {}{}.", contents(ledger), against.unwrap_or_default());
        let waived = Some(" that is not waived").filter(|_| !self.comparison.losses.is_empty()).unwrap_or("");
        out + &self.closing().unwrap_or_else(|| match counted(self.gains(), "gain") {
            gains if !self.passes(locked) => {
                format!("{RED}No loss{waived}, but {gains} not recorded, which --locked refuses.{PLAIN}\n")
            }
            _ => format!("{GREEN}No loss{waived}.{PLAIN}\n"),
        })
    }

    /// For `seamcheck record`, once `comparison.raised` has been written.
    pub fn recorded(&self, is_first: bool, is_written: bool) -> String {
        self.recorded_with(is_first, is_written, &Grounds::default())
    }

    pub fn recorded_with(&self, is_first: bool, is_written: bool, grounds: &Grounds) -> String {
        let Comparison { changes, raised, withheld, .. } = &self.comparison;
        let mut out = self.losses(grounds, &raised.waivers);
        self.notices.iter().for_each(|notice| _ = writeln!(out, "note: {}\n", printable(notice)));
        if !changes.is_empty() {
            _ = writeln!(out, "Recorded:\n{}", listed(changes));
        }
        if *withheld > 0 {
            _ = writeln!(out, "note: {} not recorded, because a loss may be the cause\n", counted(*withheld, "change"));
        }
        out.push_str(&crate::ladder::unread_files(self.estate));
        _ = match (is_first, is_written) {
            (true, _) => {
                writeln!(out, "Created ledger/: {}.\nCommit it, and run `seamcheck ratchet` in CI.", contents(raised))
            }
            (_, true) => writeln!(out, "Updated ledger/: {}.", contents(raised)),
            (_, false) => writeln!(out, "Nothing to record. Ledger: {}.", contents(raised)),
        };
        out + &self.closing().map(|closing| format!("The ledger takes in no loss.\n{closing}")).unwrap_or_default()
    }

    pub fn json(&self, locked: bool) -> String {
        self.json_with(locked, &Grounds::default())
    }

    pub fn json_with(&self, locked: bool, grounds: &Grounds) -> String {
        let losses = self.comparison.losses.iter().map(|loss| WireLoss {
            id: loss.id(),
            kind: loss.kind,
            fails: self.fails(loss),
            component: loss.component.as_deref(),
            title: &loss.title,
            places: loss
                .places
                .iter()
                .map(|at| Remark {
                    place: json::place(self.estate, at.0),
                    remark: Hole::show(&at.1),
                    grounds: causes::finding_at(self.estate, loss, at)
                        .map_or_else(Vec::new, |finding| json::grounds_of(self.estate, finding, grounds)),
                })
                .collect(),
            details: &loss.details,
            falls: loss
                .falls
                .iter()
                .map(|fall| WireFall {
                    seam: &fall.row.seam,
                    component: &fall.row.component,
                    from: fall.from.name(),
                    to: fall.to.map(|to| to.name()),
                })
                .collect(),
            remedy: Hole::show(&loss.remedy),
            waiver: loss.waiver.as_ref().map(|waiver| WireWaiver {
                file: format!("ledger/waivers/{}", waiver.file_name()),
                by: &waiver.by,
                reason: &waiver.reason,
                expires: waiver.expires.map(|date| date.to_string()),
                expired: waiver.is_expired(self.date),
            }),
        });
        let changes = self
            .comparison
            .changes
            .iter()
            .map(|change| WireChange { gain: change.kind == ChangeKind::Gain, text: &change.text });
        json::written(&Output {
            format: FORMAT,
            passes: self.passes(locked),
            base: self.base.as_ref().map(|(_, commit)| commit.as_str()),
            losses: losses.collect(),
            unrecorded: changes.collect(),
            notices: &self.notices,
            unread_files: self.estate.sources.unread_files(),
        })
    }
}

#[derive(Serialize)]
struct Output<'e> {
    format: u32,
    passes: bool,
    base: Option<&'e str>,
    losses: Vec<WireLoss<'e>>,
    unrecorded: Vec<WireChange<'e>>,
    notices: &'e [String],
    unread_files: usize,
}

#[derive(Serialize)]
struct WireLoss<'e> {
    id: String,
    kind: &'static str,
    fails: bool,
    component: Option<&'e str>,
    title: &'e str,
    places: Vec<Remark<'e>>,
    details: &'e [String],
    falls: Vec<WireFall<'e>>,
    remedy: String,
    waiver: Option<WireWaiver<'e>>,
}

#[derive(Serialize)]
struct Remark<'e> {
    #[serde(flatten)]
    place: Place<'e>,
    remark: String,
    grounds: Vec<json::Ground<'e>>,
}

#[derive(Serialize)]
struct WireFall<'e> {
    seam: &'e str,
    component: &'e str,
    from: &'static str,
    to: Option<&'static str>,
}

#[derive(Serialize)]
struct WireWaiver<'e> {
    file: String,
    by: &'e str,
    reason: &'e str,
    expires: Option<String>,
    expired: bool,
}

#[derive(Serialize)]
struct WireChange<'e> {
    gain: bool,
    text: &'e str,
}
