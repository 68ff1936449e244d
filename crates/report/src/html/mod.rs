//! `seamcheck report`: one page that opens offline.
//!
//! The estate goes in as JSON, and the scripts under `page/` draw it. They only ever make text nodes of it.

mod excerpts;
mod history;
mod seams;
mod steps;

use std::collections::BTreeMap;

use seamcheck_ledger::{Date, Known, Ladder, Ledger, Loss, Plan, Programme, Progress, Waiver};
use seamcheck_model::{Cause, Diff, Estate, Exposure, Grounds, Leads, Lineage, Name, Proofs, SeamId, Span, co_owners};
use serde_json::{Value, json};

use crate::printable;
use excerpts::Excerpts;
pub use history::Point;

const TEMPLATE: &str = include_str!("../../page/page.html");
const STYLES: [&str; 4] = [
    include_str!("../../page/frame.css"),
    include_str!("../../page/views.css"),
    include_str!("../../page/lineage.css"),
    include_str!("../../page/media.css"),
];
/// Each comes after those that it imports.
const SCRIPTS: [&str; 12] = [
    include_str!("../../page/dom.js"),
    include_str!("../../page/estate.js"),
    include_str!("../../page/trend.js"),
    include_str!("../../page/programme.js"),
    include_str!("../../page/overview.js"),
    include_str!("../../page/map.js"),
    include_str!("../../page/table.js"),
    include_str!("../../page/reach.js"),
    include_str!("../../page/lineage.js"),
    include_str!("../../page/seam.js"),
    include_str!("../../page/lists.js"),
    include_str!("../../page/main.js"),
];

pub struct Commit {
    pub id: String,
    pub date: Date,
}

/// The estate at an earlier revision.
pub struct Since<'p> {
    pub name: &'p str,
    pub commit: Commit,
    pub ladder: Ladder,
    pub diff: Diff<'p>,
}

pub struct Page<'p> {
    pub title: &'p str,
    pub estate: &'p Estate,
    pub proofs: &'p Proofs,
    pub known: &'p Known,
    pub ledger: &'p Option<Ledger>,
    /// The day on which waivers are judged.
    pub date: Date,
    pub commit: Option<Commit>,
    /// The address of a line on the code host, with `{commit}`, `{path}` and `{line}` in it.
    pub link: Option<String>,
    /// The estate's folder, from the top of its repository.
    pub prefix: &'p str,
    pub since: Option<Since<'p>>,
    /// The oldest first.
    pub trend: Vec<Point>,
    /// What a reader has to know to trust the page.
    pub notes: Vec<String>,
}

/// What a page shows beyond the estate and its proofs.
#[derive(Clone, Copy)]
pub struct Detail<'d> {
    pub grounds: &'d Grounds,
    pub leads: &'d Leads,
    pub programme: &'d Programme<'d>,
    pub lineage: &'d Lineage<'d>,
    pub exposures: &'d [Exposure],
    /// What stands below the ledger today, waived or not.
    pub losses: &'d [Loss],
    /// How many debts there are today, where there is a ledger.
    pub debts: Option<usize>,
}

/// The page's lists refer to each other by index.
struct Index<'p> {
    estate: &'p Estate,
    seams: BTreeMap<&'p SeamId, usize>,
    excerpts: Excerpts<'p>,
}

impl Index<'_> {
    fn component(&self, name: &str) -> Option<usize> {
        self.estate.components.binary_search_by(|component| component.name.as_str().cmp(name)).ok()
    }

    fn component_at(&self, span: Span) -> Option<usize> {
        self.component(self.estate.component_of(span.file)?)
    }

    fn seam(&self, seam: Option<&SeamId>) -> Option<usize> {
        self.seams.get(seam?).copied()
    }
}

impl Page<'_> {
    pub fn html(&self) -> String {
        self.html_with(&Grounds::default())
    }

    pub fn html_with(&self, grounds: &Grounds) -> String {
        self.html_with_leads(grounds, &crate::leads::find(self.estate))
    }

    pub fn html_with_leads(&self, grounds: &Grounds, leads: &Leads) -> String {
        let programme = &Programme::new(self.estate, self.proofs, &Plan::default(), &[], self.date);
        self.html_in(Detail {
            grounds,
            leads,
            programme,
            lineage: &Lineage::new(),
            exposures: &[],
            losses: &[],
            debts: None,
        })
    }

    pub fn html_in(&self, detail: Detail) -> String {
        let ladder = detail.programme.ladder();
        // Nothing in JSON but a string can have these, and there they could end the element.
        let data =
            // seamcheck: guard script-element
            self.data(&ladder, detail).to_string().replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
        // The scripts are modules, so that each can be linted alone. Here they become one.
        let after_imports = |script: &'static str| script.rsplit(".js\";").next().unwrap_or(script);
        let lines = SCRIPTS.into_iter().flat_map(|script| after_imports(script).lines());
        let script: Vec<&str> = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
        let summary = format!("{}{}", crate::ladder::totals(&ladder), crate::text::counts(self.estate));
        let fill = |line: &str| match line.trim() {
            "{title}" => escaped(self.title),
            "{summary}" => summary.clone(),
            "{style}" => STYLES.iter().flat_map(|style| style.lines()).collect::<Vec<_>>().join("\n"),
            "{data}" => data.clone(),
            "{script}" => script.join("\n"),
            _ => line.to_owned(),
        };
        TEMPLATE.lines().map(|line| fill(line) + "\n").collect()
    }

    fn data(&self, ladder: &Ladder, detail: Detail) -> Value {
        let (estate, summary) = (self.estate, self.estate.summary());
        let mut index =
            Index { estate, seams: estate.seams.keys().zip(0..).collect(), excerpts: Excerpts::new(estate) };
        let components = estate
            .components
            .iter()
            .map(|one| json!({"name": printable(&one.name), "owner": one.owner.as_deref().map(printable)}));
        let today = detail.debts.map(|debts| history::today(self, ladder, debts, detail.losses));
        let mut data = json!({
            "title": printable(self.title),
            "version": env!("CARGO_PKG_VERSION"),
            "commit": self.commit.as_ref().map(|commit| json!({"id": commit.id, "date": commit.date.to_string()})),
            "link": self.link,
            "notes": self.notes.iter().chain(&estate.notices).map(|note| printable(note)).collect::<Vec<_>>(),
            "summary": {
                "files": summary.files, "holds": summary.holds, "broken": summary.broken, "unknown": summary.unknown,
                "silenced": summary.silenced, "acknowledged": summary.acknowledged, "blindSpots": summary.blind_spots,
                "unparsedFiles": summary.unparsed_files, "fieldsRead": self.proofs.fields_read,
                "fieldsProved": self.proofs.fields_proved,
                "unreadFiles": estate.sources.unread_files(),
                "survived": self.proofs.count(seamcheck_model::Outcome::Survived),
            },
            "rulesOff": estate.rules_off.iter().map(|rule| rule.name).collect::<Vec<_>>(),
            "components": components.collect::<Vec<_>>(),
            "hasLedger": self.ledger.is_some(),
            "trend": self.trend.iter().map(Point::wire).chain(today).collect::<Vec<_>>(),
            "tiers": detail.programme.tiers.iter().map(|tier| printable(&tier.name)).collect::<Vec<_>>(),
            "targets": detail.programme.targets.iter().map(|target| self.target(target)).collect::<Vec<_>>(),
            "waivers": self.waivers(),
            "causes": causes(estate),
        });
        let (listed, steps) = steps::all(&mut index, detail.programme);
        data["steps"] = listed;
        data["seams"] = seams::all(&mut index, self.proofs, detail, &steps);
        data["findings"] = self.findings(&mut index, detail.grounds);
        data["blind"] = blind_spots(&mut index);
        data["exposures"] = detail.exposures.iter().map(|one| exposure(&mut index, one)).collect();
        data["losses"] =
            detail.losses.iter().filter(|one| one.fails(self.date, None)).map(|one| loss(&mut index, one)).collect();
        data["since"] = json!(self.since.as_ref().map(|since| history::moves(&index, since, ladder)));
        data["remarks"] = json!(index.excerpts.remarks());
        (data["files"], data["places"]) = index.excerpts.wire(self.prefix);
        data
    }

    fn target(&self, progress: &Progress) -> Value {
        let (target, mut wire) = (&progress.target, crate::status::target_wire(progress));
        (wire["tier"], wire["owner"]) =
            (json!(target.tier.as_deref().map(printable)), json!(target.owner.as_deref().map(printable)));
        wire["daysLeft"] = json!(target.by.map(|last| (last - self.date).get_days()));
        wire
    }

    fn findings(&self, index: &mut Index, grounds: &Grounds) -> Value {
        let recent = self.since.iter().flat_map(|since| &since.diff.broken);
        let recent: std::collections::BTreeSet<_> = recent.map(|finding| (finding.span, &finding.field)).collect();
        let wire = self.estate.findings.iter().map(|finding| {
            let related = finding.fault.related.iter().take(4);
            let related: Vec<Value> = related
                .map(|one| json!({"place": index.excerpts.of(one.span), "label": printable(&one.label)}))
                .collect();
            json!({
                "rule": finding.fault.rule.name,
                "level": finding.level.name(),
                "standing": self.known.standing(finding).name(),
                "recent": recent.contains(&(finding.span, &finding.field)),
                "message": printable(&finding.fault.message),
                "help": finding.fault.help.as_deref().map(printable),
                "grounds": grounds.of(finding).iter().map(|ground| printable(&ground.note)).collect::<Vec<_>>(),
                "seam": index.seam(finding.seam.as_ref()),
                "component": index.component_at(finding.span),
                "place": index.excerpts.of(finding.span),
                "related": related,
            })
        });
        wire.collect()
    }

    /// The first to expire first.
    fn waivers(&self) -> Value {
        let mut waivers: Vec<&Waiver> = self.ledger.iter().flat_map(|ledger| &ledger.waivers).collect();
        waivers.sort_by_key(|waiver| (waiver.expires.unwrap_or(Date::MAX), waiver.file_name()));
        let wire = |waiver: &&Waiver| {
            json!({
                "title": printable(&waiver.title),
                "by": printable(&waiver.by),
                "reason": printable(&waiver.reason),
                "component": waiver.component.as_deref().map(printable),
                "expires": waiver.expires.map(|last| last.to_string()),
                "daysLeft": waiver.expires.map(|last| (last - self.date).get_days()),
                "asOf": self.date.to_string(),
            })
        };
        waivers.iter().map(wire).collect()
    }
}

fn exposure(index: &mut Index, exposure: &Exposure) -> Value {
    json!({
        "name": printable(&exposure.name),
        "kind": printable(&exposure.kind),
        "owners": Vec::from_iter(exposure.owner.iter().flat_map(|owner| co_owners(owner)).map(printable)),
        "place": index.excerpts.of(exposure.span),
        "seams": Vec::from_iter(exposure.seams.iter().filter_map(|seam| index.seam(Some(seam)))),
    })
}

fn loss(index: &mut Index, loss: &Loss) -> Value {
    json!({
        "title": printable(&loss.title),
        "component": loss.component.as_deref().map(printable),
        "remedy": printable(&loss.remedy),
        "place": loss.places.first().map(|(at, _)| index.excerpts.of(*at)),
    })
}

fn escaped(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn causes(estate: &Estate) -> Value {
    let mut counts: BTreeMap<Cause, usize> = BTreeMap::new();
    let unknown = estate.reads.iter().filter(|read| read.excuse.is_none()).filter_map(|read| read.doubt());
    unknown.for_each(|doubt| *counts.entry(doubt.cause).or_default() += 1);
    let wire = |(cause, count): (Cause, usize)| json!({"name": cause.name(), "phrase": cause.phrase(), "advice": cause.advice(), "count": count});
    counts.into_iter().map(wire).collect()
}

/// The code whose readers are on no row.
fn blind_spots(index: &mut Index) -> Value {
    let estate = index.estate;
    let unparsed = estate.problems.iter().map(|problem| (problem.span, "unparsed", problem.message.as_str(), None));
    let blind = estate.reads.iter().filter_map(|read| {
        let doubt = read.doubt().filter(|doubt| doubt.cause == Cause::BlindSpot)?;
        Some((read.span, "blind spot", &*doubt.detail, read.excuse.as_ref()))
    });
    let wire = |(span, kind, reason, excuse): (Span, &str, &str, Option<&Name>)| {
        json!({
            "kind": kind,
            "reason": printable(reason),
            "excuse": excuse.map(|excuse| printable(excuse)),
            "component": index.component_at(span),
            "place": index.excerpts.of(span),
        })
    };
    blind.chain(unparsed).map(wire).collect()
}
