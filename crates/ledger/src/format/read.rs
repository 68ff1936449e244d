//! Text to a ledger. What cannot be understood is refused, because to skip a line would lower the ledger unseen.

use std::collections::btree_map::Entry;

use seamcheck_model::Level;

use super::line::Line;
use super::{COMPONENTS, END, Files, GATES, MAGIC, SCOPE, VERSION, WAIVERS};
use crate::{Item, Ledger, RowId, Rung, Scope, Site, SiteKind, Veil, Waiver};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    /// From the ledger's folder.
    pub path: String,
    pub line: usize,
    pub message: String,
    pub help: &'static str,
}

/// Which side of git's conflict markers to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Ours,
    Theirs,
}

const RESTORE: &str = "restore it from git; seamcheck does not overwrite what it cannot read";
const MERGE: &str = "resolve the conflicts in the sources, then run `seamcheck record --merge`";

/// What is wrong, and what to do about it.
type Wrong = (String, &'static str);

fn damaged(message: impl Into<String>) -> Wrong {
    (message.into(), RESTORE)
}

impl Ledger {
    /// `None` if there are no files. Without a `side`, conflict markers are damage.
    pub fn read(files: &Files, side: Option<Side>) -> Result<Option<Ledger>, Damage> {
        let mut ledger = Ledger::default();
        for (path, text) in files {
            let at = |line: usize| move |(message, help): Wrong| Damage { path: path.clone(), line, message, help };
            let lines = body(text, side).map_err(|(line, wrong)| at(line)(wrong))?;
            let mut reader =
                Reader { ledger: &mut ledger, side, component: None, has_gate: false, waiver: Draft::default() };
            for (number, text) in lines {
                let mut line = Line::parse(text).map_err(damaged).map_err(at(number))?;
                match path {
                    _ if path.starts_with(COMPONENTS) => reader.of_component(&mut line),
                    _ if path.starts_with(GATES) => reader.of_gate(&mut line).map_err(damaged),
                    _ if path.starts_with(WAIVERS) => reader.waiver.take(&mut line).map_err(damaged),
                    _ => of_scope(&mut reader.ledger.scope, &mut line).map_err(damaged),
                }
                .and_then(|()| line.finish().map_err(damaged))
                .map_err(at(number))?;
            }
            if let Some(name) = path.strip_prefix(WAIVERS) {
                let waiver = reader.waiver.finish(name).map_err(at(1))?;
                ledger.waivers.push(waiver);
            }
        }
        if !files.is_empty() && ledger.scope.roots.is_empty() {
            let message = if files.contains_key(SCOPE) { "it has no `root` line" } else { "this file is missing" };
            return Err(Damage { path: SCOPE.to_owned(), line: 1, message: message.to_owned(), help: RESTORE });
        }
        ledger.sites.sort();
        Ok((!files.is_empty()).then_some(ledger))
    }
}

/// The lines between a file's first and last, with their numbers.
fn body(text: &str, side: Option<Side>) -> Result<Vec<(usize, &str)>, (usize, Wrong)> {
    let mut lines = Vec::new();
    // The marker that opened the part of a conflict that this line is in.
    let mut part = None;
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        let marker = ['<', '|', '=', '>'].into_iter().find(|mark| line.chars().take_while(|c| c == mark).count() >= 7);
        match (marker, part, side) {
            (Some(_), _, None) => return Err((number, ("this is one of git's conflict markers".to_owned(), MERGE))),
            (Some('<'), None, _) | (Some('|' | '='), Some('<'), _) | (Some('='), Some('|'), _) => part = marker,
            (Some('>'), Some('='), _) => part = None,
            (Some(_), ..) => return Err((number, damaged("this conflict marker is out of order"))),
            _ if line.is_empty() || line.starts_with('#') => {}
            (_, None, _) | (_, Some('<'), Some(Side::Ours)) | (_, Some('='), Some(Side::Theirs)) => {
                lines.push((number, line))
            }
            _ => {}
        }
    }
    let (first, head) = lines.first().copied().unwrap_or((1, ""));
    match head.strip_prefix(MAGIC).and_then(|version| version.trim().parse::<u32>().ok()) {
        Some(VERSION) => {}
        Some(newer) if newer > VERSION => {
            return Err((
                first,
                (format!("it has format {newer}, and this seamcheck reads format {VERSION}"), "upgrade seamcheck"),
            ));
        }
        _ => return Err((first, damaged(format!("expected `{MAGIC} {VERSION}`")))),
    }
    match lines.pop() {
        Some((_, END)) if part.is_none() => Ok(lines.split_off(1)),
        last => Err((
            last.map_or(1, |(number, _)| number),
            damaged(format!("expected `{END}` as the last line: the file is cut short, or added to")),
        )),
    }
}

fn rung(keyword: &str) -> Option<Rung> {
    Rung::ALL.into_iter().find(|rung| rung.name() == keyword)
}

fn level(line: &mut Line) -> Result<Level, String> {
    let name = line.required("level")?;
    [Level::Off, Level::Warning, Level::Error]
        .into_iter()
        .find(|level| level.name() == name)
        .ok_or(format!("`{name}` is not a level"))
}

fn site(line: &mut Line, component: String) -> Result<Site, String> {
    let kind = SiteKind::ALL.into_iter().find(|(name, _)| *name == line.keyword);
    Ok(Site {
        kind: kind.ok_or_else(|| format!("`{}` is not a rung, nor a kind of debt", line.keyword))?.1,
        component,
        seam: line.subject.clone(),
        field: line.optional("field"),
        why: line.optional("why"),
        path: line.required("path")?,
        symbol: line.optional("symbol"),
        code: line.optional("code"),
    })
}

fn of_scope(scope: &mut Scope, line: &mut Line) -> Result<(), String> {
    let list = match line.keyword.as_str() {
        "root" => &mut scope.roots,
        "include" => &mut scope.include,
        "exclude" => &mut scope.exclude,
        "rule" => return Ok(_ = scope.levels.insert(line.named()?, level(line)?)),
        other => return Err(format!("`{other}` is not a part of the scope")),
    };
    list.insert(line.named()?);
    Ok(())
}

struct Reader<'l> {
    ledger: &'l mut Ledger,
    side: Option<Side>,
    component: Option<String>,
    has_gate: bool,
    waiver: Draft,
}

impl Reader<'_> {
    fn of_gate(&mut self, line: &mut Line) -> Result<(), String> {
        match (line.keyword.as_str(), self.ledger.gates.last_mut().filter(|_| self.has_gate)) {
            ("gate", None) => self.ledger.gates.push(crate::Acceptance {
                gate: line.named()?,
                definition: line.required("definition")?,
                platform: line.required("platform")?,
                runs: line.required("runs")?,
                lifts: Default::default(),
            }),
            ("lifts", Some(gate)) => {
                gate.lifts.insert(
                    RowId { seam: line.named()?, component: line.required("component")? },
                    line.required("mutation")?,
                );
            }
            _ => return Err("expected one `gate` line, and then `lifts` lines".to_owned()),
        }
        self.has_gate = true;
        Ok(())
    }

    fn of_component(&mut self, line: &mut Line) -> Result<(), Wrong> {
        let Some(component) = self.component.clone() else {
            self.component = Some(line.subject.clone());
            return if line.keyword == "component" { Ok(()) } else { Err(damaged("expected `component NAME`")) };
        };
        let Some(rung) = rung(&line.keyword) else {
            self.ledger.sites.push(site(line, component).map_err(damaged)?);
            return Ok(());
        };
        match self.ledger.rows.entry(RowId { seam: line.named().map_err(damaged)?, component }) {
            Entry::Vacant(entry) => drop(entry.insert(rung)),
            Entry::Occupied(mut entry) if self.side.is_some() => drop(entry.insert(rung.max(*entry.get()))),
            Entry::Occupied(_) => return Err((format!("there is a row for {} already", line.subject), MERGE)),
        }
        Ok(())
    }
}

#[derive(Default)]
struct Draft {
    by: Option<String>,
    reason: Option<String>,
    expires: Option<Option<crate::Date>>,
    loss: Option<(String, String)>,
    items: Vec<Item>,
}

impl Draft {
    fn take(&mut self, line: &mut Line) -> Result<(), String> {
        let mut veil = |veil: fn(String) -> Veil| line.named().map(|name| self.items.push(Item::Veil(veil(name))));
        match line.keyword.as_str() {
            "exclude" => veil(Veil::Exclude)?,
            "dropped-root" => veil(Veil::DroppedRoot)?,
            "dropped-include" => veil(Veil::DroppedInclude)?,
            "hidden" => veil(Veil::File)?,
            "by" => self.by = Some(line.named()?),
            "reason" => self.reason = Some(line.named()?),
            "expires" if line.subject == "never" => self.expires = Some(None),
            "expires" => {
                self.expires =
                    Some(Some(line.subject.parse().map_err(|_| format!("`{}` is not a date", line.subject))?))
            }
            "loss" => self.loss = Some((line.named()?, line.optional("component"))),
            "rule" => self.items.push(Item::Level(line.named()?, level(line)?)),
            keyword => {
                let (rung, component) = (rung(keyword), line.optional("component"));
                self.items.push(match rung {
                    Some(rung) => Item::Row(RowId { seam: line.named()?, component }, rung, line.required("why")?),
                    None => Item::Site(site(line, component)?),
                });
            }
        }
        Ok(())
    }

    fn finish(self, name: &str) -> Result<Waiver, Wrong> {
        const AGAIN: &str = "restore it from git, or delete it and run `seamcheck waive` again";
        let lacks = |keyword: &str| (format!("this waiver has no `{keyword}` line"), AGAIN);
        let (title, component) = self.loss.ok_or_else(|| lacks("loss"))?;
        let waiver = Waiver {
            by: self.by.ok_or_else(|| lacks("by"))?,
            reason: self.reason.ok_or_else(|| lacks("reason"))?,
            expires: self.expires.ok_or_else(|| lacks("expires"))?,
            title,
            component: Some(component).filter(|component| !component.is_empty()),
            items: self.items,
        };
        // seamcheck: guard edited-waiver
        if waiver.file_name() == name {
            Ok(waiver)
        } else {
            Err(("this waiver was edited or renamed after it was approved".to_owned(), AGAIN))
        }
    }
}
