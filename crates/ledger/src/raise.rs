//! What `record` takes in: the gains that a comparison has found, unless a loss may be their cause.

use std::collections::BTreeSet;

use seamcheck_model::{Level, rules};

use crate::compare::{Comparer, Fate};
use crate::ledger::bare;
use crate::{Item, Ledger, Loss, RowId, Site, SiteKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    /// Until it is recorded, it could be lost again unnoticed.
    Gain,
    /// Something moved or was deleted.
    Upkeep,
}

/// One way in which the ledger is behind the sources.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub kind: ChangeKind,
    pub text: String,
}

impl Comparer<'_> {
    pub fn raise(&self, followed: &Ledger, losses: &[Loss]) -> Raiser {
        let mut raiser =
            Raiser { ledger: followed.clone(), shadow: Shadow::of(losses), changes: Vec::new(), withheld: 0 };
        // Nothing says which seams and components have a part in code that is out of sight.
        let mut places = losses.iter().filter(|loss| loss.waiver.is_none()).filter_map(|loss| loss.places.first());
        raiser.shadow.everywhere |= places.any(|(at, _)| self.today.is_out_of_sight(*at));
        self.raise_rows(&mut raiser);
        self.raise_sites(&mut raiser);
        self.raise_scope(&mut raiser);
        for waiver in
            self.ledger.waivers.iter().filter(|waiver| losses.iter().all(|loss| loss.waiver.as_ref() != Some(waiver)))
        {
            let text = format!("the waiver {} retires: its loss is made good", waiver.file_name());
            let seam = waiver.items.iter().find_map(seam_of).unwrap_or("");
            raiser.gain((seam, waiver.component.as_deref().unwrap_or("")), text, |ledger| {
                ledger.waivers.retain(|other| other != waiver)
            });
        }
        raiser.ledger.sites.sort();
        raiser.changes.sort();
        raiser
    }

    fn raise_rows(&self, raiser: &mut Raiser) {
        let name = |id: &RowId| format!("{} in {}", self.today.show(&id.seam), id.component);
        for (id, old) in &self.moved {
            raiser
                .note(format!("the row of {} in {} moves to {} in {}", old.seam, old.component, id.seam, id.component));
        }
        for (id, row) in &self.today.rows {
            let text = match self.floors.get(id) {
                // With its row in the ledger the loss would be gone, and its waiver with it, though not from the base.
                None if self.misspelt.iter().any(|misspelt| misspelt.row == *id) => continue,
                None => format!("{} is new, at {}", name(id), row.rung.name()),
                Some(floor) if row.rung > *floor => {
                    format!("{} rises from {} to {}", name(id), floor.name(), row.rung.name())
                }
                Some(_) => continue,
            };
            raiser.gain((&id.seam, &id.component), text, |ledger| _ = ledger.rows.insert(id.clone(), row.rung));
        }
        for (id, _) in self.fates.iter().filter(|(_, fate)| **fate == Fate::Explained) {
            if raiser.shadow.covers(&id.seam, &id.component) {
                raiser.ledger.rows.insert(id.clone(), self.floors[id]);
                raiser.withheld += 1;
                continue;
            }
            raiser.note(match self.today.rows.get(id) {
                Some(row) => {
                    format!("{} stands at {} now that known code has moved or gone", name(id), row.rung.name())
                }
                None => match self.today.aside.get(id) {
                    Some((_, why)) => format!("{} leaves the ladder, as {}", name(id), why.phrase()),
                    None => format!("{} is no longer read", name(id)),
                },
            });
        }
    }

    fn raise_sites(&self, raiser: &mut Raiser) {
        let describe = |site: &Site| {
            let parts = [site.kind.name(), self.today.show(&site.seam), &site.field, "in", &site.path, &site.symbol];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
        };
        for (found, listed) in self.today.sites.iter().map(|found| &found.site).zip(&self.partners) {
            match listed.filter(|listed| listed.kind.is_debt()) {
                Some(listed) if found.kind == SiteKind::Acknowledged => raiser
                    .changes
                    .push(Change { kind: ChangeKind::Gain, text: format!("acknowledged: {}", describe(listed)) }),
                Some(listed)
                    if (&listed.component, &listed.seam, &listed.path, &listed.symbol)
                        != (&found.component, &found.seam, &found.path, &found.symbol) =>
                {
                    raiser.note(format!("moved: {}", describe(found)))
                }
                _ => {}
            }
        }
        let is_hidden = |site: &Site| self.hidden.iter().any(|(hidden, _)| hidden.files.contains(&site.path));
        for site in self.paid.iter().filter(|site| !is_hidden(site)) {
            let remove = |ledger: &mut Ledger| {
                drop(ledger.sites.iter().rposition(|other| other == *site).map(|at| ledger.sites.remove(at)))
            };
            if site.kind.is_debt() {
                raiser.gain((&site.seam, &site.component), format!("paid: {}", describe(site)), remove);
            } else if !raiser.shadow.covers(&site.seam, &site.component) {
                remove(&mut raiser.ledger);
            }
        }
        // Under a rule that the ledger has on, to note a read would turn it into a known debt when the rule came back.
        let is_off =
            |site: &Site| rules::named(&site.why).is_some_and(|rule| self.ledger.scope.level(rule) == Level::Off);
        let notes = self.sites.keys().map(|index| &self.today.sites[*index].site);
        let notes = notes.filter(|site| {
            !raiser.shadow.covers(&site.seam, &site.component) && (site.kind != SiteKind::Muted || is_off(site))
        });
        raiser.ledger.sites.extend(notes.cloned().collect::<Vec<_>>());
    }

    fn raise_scope(&self, raiser: &mut Raiser) {
        let (listed, today) = (&self.ledger.scope, &self.today.scope);
        for veil in
            listed.narrowings(today).iter().filter(|veil| self.hidden.iter().all(|(hidden, _)| hidden.veil != **veil))
        {
            raiser.note(format!("{veil} hides nothing that was seen"));
        }
        for veil in today.narrowings(listed) {
            raiser.gain(("", ""), format!("the scope widens: an end to {veil}"), |ledger| {
                ledger.scope.set_veil(&veil, false)
            });
        }
        for rule in rules::every().filter(|rule| today.level(rule) > listed.level(rule)) {
            let text = format!("the rule {} rises to {}", rule.name, today.level(rule).name());
            raiser.gain(("", ""), text, |ledger| ledger.scope.set_level(rule, today.level(rule)));
        }
    }
}

fn seam_of(item: &Item) -> Option<&str> {
    match item {
        Item::Site(Site { seam, .. }) | Item::Row(RowId { seam, .. }, ..) => Some(seam),
        Item::Level(..) | Item::Veil(_) => None,
    }
}

/// Where losses that nobody has waived make what is seen unreliable. A debt that a hidden reader takes with it looks
/// paid, and to record that would make it new when the reader came back.
#[derive(Default)]
struct Shadow {
    everywhere: bool,
    seams: BTreeSet<String>,
    components: BTreeSet<String>,
}

impl Shadow {
    fn of(losses: &[Loss]) -> Shadow {
        let mut shadow = Shadow::default();
        for item in losses.iter().filter(|loss| loss.waiver.is_none()).flat_map(|loss| &loss.items) {
            match (item, seam_of(item)) {
                (Item::Site(site), _) if site.can_hide_readers() => {
                    _ = shadow.components.insert(site.component.clone())
                }
                (_, Some(seam)) => _ = shadow.seams.insert(bare(seam)),
                (_, None) => shadow.everywhere = true,
            }
        }
        shadow
    }

    fn covers(&self, seam: &str, component: &str) -> bool {
        self.everywhere || !seam.is_empty() && self.seams.contains(&bare(seam)) || self.components.contains(component)
    }
}

pub(crate) struct Raiser {
    pub ledger: Ledger,
    shadow: Shadow,
    pub changes: Vec<Change>,
    pub withheld: usize,
}

impl Raiser {
    fn gain(&mut self, (seam, component): (&str, &str), text: String, make: impl FnOnce(&mut Ledger)) {
        if self.shadow.covers(seam, component) {
            self.withheld += 1;
        } else {
            make(&mut self.ledger);
            self.changes.push(Change { kind: ChangeKind::Gain, text });
        }
    }

    /// For a change that following the sources has made already.
    fn note(&mut self, text: String) {
        self.changes.push(Change { kind: ChangeKind::Upkeep, text });
    }
}
