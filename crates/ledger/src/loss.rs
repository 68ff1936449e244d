//! A loss: what fell, why, and what would make it good.

use std::collections::BTreeSet;

use jiff::civil::Date;
use seamcheck_model::rules::{invalid_ignore, undeclared_reader, unused_ignore, vanished_reader};
use seamcheck_model::{Level, Rule, Span, counted, paths};

use crate::site::Found;
use crate::{Hidden, Item, Row, RowId, Rung, SiteKind, Today, Veil, Waiver, Why, format};

/// A row that stands lower than the ledger has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fall {
    pub row: RowId,
    pub from: Rung,
    /// `None` where it has gone from the ladder though its reader is still there.
    pub to: Option<Rung>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Loss {
    /// A stable word for JSON.
    pub kind: &'static str,
    pub title: String,
    /// Whom it is charged to. `None` for the configuration, and for the ledger itself.
    pub component: Option<String>,
    /// Its cause, place by place.
    pub places: Vec<(Span, String)>,
    /// The same, where there is no place to point at.
    pub details: Vec<String>,
    pub falls: Vec<Fall>,
    pub remedy: String,
    /// What a waiver has to name. Empty where none can help.
    pub items: Vec<Item>,
    pub waiver: Option<Waiver>,
}

pub(crate) const ACKNOWLEDGE: &str = "`seamcheck: ignore[unknown] REASON`";
const SPELL_OUT: &str = "spell the names out again; an acknowledgement cannot keep a rung that no checked read earns";

impl Loss {
    pub(crate) fn new(kind: &'static str, title: String, remedy: String) -> Loss {
        let (places, details, falls, items) = Default::default();
        Loss { kind, title, component: None, places, details, falls, remedy, items, waiver: None }
    }

    /// What `seamcheck waive` is told. It changes whenever the loss does.
    pub fn id(&self) -> String {
        let lines = self.items.iter().map(format::item_line).chain(self.details.iter().cloned());
        format::digest(&lines.chain([self.title.clone()]).collect::<Vec<_>>().join("\n"))[..6].to_owned()
    }

    /// `changed` holds the components that differ from the base, and `None` if `seams.toml` does. With no base,
    /// an expired waiver fails whatever has changed.
    pub fn fails(&self, date: Date, changed: Option<&BTreeSet<Option<String>>>) -> bool {
        self.waiver.as_ref().is_none_or(|waiver| {
            // seamcheck: guard expiry
            waiver.is_expired(date) && changed.is_none_or(|changed| changed.contains(&self.component))
        })
    }

    pub(crate) fn of_site(today: &Today, found: &Found) -> Loss {
        let site = &found.site;
        let seam = today.show(&site.seam);
        let what = match (site.field.as_str(), seam) {
            ("", "") => String::new(),
            ("", seam) => format!(" of {seam}"),
            (field, "") => format!(" of `{field}`"),
            (field, seam) => format!(" of `{field}` in {seam}"),
        };
        let advice = &found.advice;
        let comment = ACKNOWLEDGE.replace("unknown", &vec!["unknown"; found.on_line].join(", "));
        let or_acknowledge = if advice.contains("acknowledge") {
            format!("{advice}: {comment}")
        } else {
            format!("{advice}; or acknowledge it in place with {comment}")
        };
        let (title, remedy) = match site.kind {
            _ if today.is_out_of_sight(found.span) => (
                "code is out of sight".to_owned(),
                "make it readable here; if it neither reads nor writes a seam, name it under `exclude` in seams.toml"
                    .to_owned(),
            ),
            SiteKind::Broken | SiteKind::Muted => {
                let hint = if advice.is_empty() { String::new() } else { format!(" ({advice})") };
                (format!("new broken read{what}"), format!("make the reader and the writer agree{hint}"))
            }
            SiteKind::Unknown | SiteKind::Doubted => (format!("new unknown read{what}"), or_acknowledge),
            SiteKind::BlindSpot => (format!("new blind spot in {}", site.path), or_acknowledge),
            SiteKind::Unparsed => (format!("code in {} does not parse", site.path), advice.clone()),
            SiteKind::Acknowledged => {
                ("an acknowledged read hides one that was checked".to_owned(), SPELL_OUT.to_owned())
            }
            SiteKind::Silenced => (format!("silenced read{what}"), {
                let mend = if site.why.is_empty() { "" } else { "make the reader and the writer agree, and " };
                format!("{mend}remove the ignore comment")
            }),
        };
        let mut places = found.remarks.clone();
        if let Some(refusal) = today.estate.sources.refusal(found.span.file) {
            // Such a file is a blind spot and is unparsed too, for one reason.
            places = vec![(found.span, refusal.why.clone())];
        }
        Loss {
            component: Some(site.component.clone()),
            places,
            items: vec![Item::Site(site.clone())],
            ..Loss::new(site.kind.name(), title, remedy)
        }
    }

    /// Where a row is left with no checked read, to acknowledge the new one would only give another loss.
    fn offer_only_what_helps(&mut self) {
        let is_hiding = self.falls.iter().any(|fall| fall.to < Some(Rung::Instrumented));
        if is_hiding && self.kind != crate::misspelt::KIND && self.remedy.contains("ignore[unknown") {
            self.remedy = SPELL_OUT.to_owned();
        }
    }

    /// The errors that are about no read, such as a list of readers that is wrong. They are never debts, because a
    /// line of `seams.toml` or a comment mends each.
    pub fn of_findings(estate: &seamcheck_model::Estate) -> impl Iterator<Item = Loss> {
        let about_no_read = [undeclared_reader::RULE, vanished_reader::RULE, invalid_ignore::RULE, unused_ignore::RULE];
        let errors = estate.findings.iter().filter(|finding| finding.level == Level::Error);
        errors.filter(move |finding| about_no_read.contains(&finding.fault.rule)).map(|finding| {
            let fault = &finding.fault;
            let remedy = fault.help.clone().unwrap_or_else(|| format!("see `seamcheck explain {}`", fault.rule.name));
            Loss {
                component: estate.component_of(finding.span.file).map(ToString::to_string),
                places: vec![(finding.span, fault.label.clone())],
                ..Loss::new(fault.rule.name, fault.message.clone(), remedy)
            }
        })
    }

    pub(crate) fn of_level(rule: Rule, from: Level, to: Level) -> Loss {
        let title = format!("the rule {} is lowered from {} to {}", rule.name, from.name(), to.name());
        let remedy = format!("set it back to \"{}\" under [rules] in seams.toml", from.name());
        Loss { items: vec![Item::Level(rule.name.to_owned(), to)], ..Loss::new("rule-lowered", title, remedy) }
    }

    pub(crate) fn of_hidden(hidden: &Hidden) -> Loss {
        let is_file = matches!(hidden.veil, Veil::File(_));
        let (title, remedy) = if is_file {
            let remedy = "undo the move or the .gitignore entry, or name it under `include` in seams.toml";
            (format!("{} hides code that reads or writes a seam", hidden.veil), remedy)
        } else {
            let files = counted(hidden.files.len(), "file");
            (format!("{} hides the reads or writes of {files}", hidden.veil), "undo that in seams.toml")
        };
        Loss {
            component: hidden.component.clone().filter(|_| is_file),
            details: hidden.files.iter().filter(|_| !is_file).cloned().collect(),
            items: vec![Item::Veil(hidden.veil.clone())],
            ..Loss::new(
                "hidden",
                title,
                format!("{remedy}; if the code is dead, delete it{}", if is_file { "" } else { " and the entry" }),
            )
        }
    }

    /// For a row that only a gate of the user's held up.
    pub(crate) fn of_gate(today: &Today, gate: &str, id: &RowId, row: &Row) -> Loss {
        let title = format!("the gate `{gate}` no longer counts for {}", today.show(&id.seam));
        let lapse = row.gate.as_ref().and_then(|gate| gate.lapse.clone());
        Loss {
            component: Some(id.component.clone()),
            places: vec![(row.at, "nothing else checks this".to_owned())],
            items: vec![Item::Row(id.clone(), row.rung, "gate".to_owned())],
            ..Loss::new("gate", title, lapse.unwrap_or_else(|| format!("run `seamcheck gate accept {gate}`")))
        }
    }

    /// For a row that fell through its contract or its proof, and not through a site of its own.
    pub(crate) fn of_row(today: &Today, id: &RowId, row: &Row) -> Loss {
        let (estate, seam) = (today.estate, today.show(&id.seam));
        let next = row.next.clone().unwrap_or_default();
        let mut why = row.why.name().to_owned();
        let mut loss = match row.why {
            Why::External => {
                let remedy = "restore its definition or its writer, or delete its readers too".to_owned();
                let loss = Loss::new("external", format!("nothing defines or writes {seam} any more"), remedy);
                Loss { places: vec![(row.at, "it is still read here".to_owned())], ..loss }
            }
            Why::Open => {
                let remedy = "make the writer's fields known in full: spell them out where it writes".to_owned();
                let mut loss = Loss::new("opened", format!("the contract of {seam} is no longer closed"), remedy);
                for writer in &estate.seams[&row.seam].writers {
                    loss.places.extend(
                        writer.open.as_ref().map(|doubt| (doubt.at.unwrap_or(writer.span), doubt.detail.to_string())),
                    );
                }
                loss.places.dedup();
                // A waiver for one opaque writer must not cover the next.
                for (span, _) in &loss.places {
                    let symbol = estate.symbol_at(*span).map(|symbol| format!(":{symbol}")).unwrap_or_default();
                    why.push_str(&format!(" {}{symbol}", paths::file_name(estate.sources.path(span.file))));
                }
                loss
            }
            _ => Loss {
                places: vec![(row.at, "no mutant makes the gate fail here".to_owned())],
                ..Loss::new("unproved", format!("the check on {seam} can no longer be shown to fail"), next)
            },
        };
        loss.component = estate.component_of(row.at.file).map(ToString::to_string);
        loss.items = vec![Item::Row(id.clone(), row.rung, why)];
        loss
    }
}

/// Makes one loss of those with one cause.
pub(crate) fn grouped(losses: impl IntoIterator<Item = Loss>) -> Vec<Loss> {
    let mut losses: Vec<Loss> = losses.into_iter().collect();
    let waiver = |loss: &Loss| loss.waiver.as_ref().map(Waiver::file_name);
    losses.sort_by_cached_key(|loss| (loss.component.clone(), loss.title.clone(), waiver(loss)));
    losses.dedup_by(|later, first| {
        let is_same =
            (&later.component, &later.title, &later.waiver) == (&first.component, &first.title, &first.waiver);
        if is_same {
            later.places.retain(|place| !first.places.contains(place));
            later.falls.retain(|fall| !first.falls.contains(fall));
            first.places.append(&mut later.places);
            first.falls.append(&mut later.falls);
            first.items.append(&mut later.items);
        }
        is_same
    });
    losses.iter_mut().for_each(Loss::offer_only_what_helps);
    losses
}
