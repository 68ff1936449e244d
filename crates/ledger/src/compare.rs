//! The ratchet: today's state held against a ledger.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use seamcheck_model::{Level, rules};

use crate::ledger::bare;
use crate::matching::{Matching, Reach};
use crate::{Fall, Hidden, Item, Ledger, Loss, Row, RowId, Rung, Site, SiteKind, Today, Why, loss, waiver};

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

pub struct Comparison {
    /// Waived ones too.
    pub losses: Vec<Loss>,
    /// From the ledger to `raised`.
    pub changes: Vec<Change>,
    /// How many more changes wait, because a loss may be what makes them look like gains.
    pub withheld: usize,
    /// What `record` writes.
    pub raised: Ledger,
    /// The ledger with moves and deletions followed, and no gain taken in.
    pub(crate) followed: Ledger,
}

/// What became of a row that stands lower than the ledger has it, or is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Lost,
    /// Only code that was already known has moved or gone.
    Explained,
}

struct Comparer<'c> {
    ledger: &'c Ledger,
    today: &'c Today<'c>,
    /// For each of today's sites, the one in the ledger that it is.
    partners: Vec<Option<&'c Site>>,
    /// The ledger's sites that are not there any more.
    paid: Vec<&'c Site>,
    /// The rung that the ledger has for each row, under today's name if the row has moved.
    floors: BTreeMap<RowId, Rung>,
    /// The rows that have moved, by their new names.
    moved: BTreeMap<RowId, &'c RowId>,
    fates: BTreeMap<RowId, Fate>,
    hidden: Vec<(&'c Hidden, Loss)>,
    levels: Vec<Loss>,
    /// By the index of a new site. It is a loss if it is a debt, or if a row fell through it.
    sites: BTreeMap<usize, Loss>,
    rows: Vec<Loss>,
}

impl Ledger {
    /// `hidden` is what the ledger's scope could see and today's cannot.
    pub fn compare(&self, today: &Today, hidden: &[Hidden], date: Date) -> Comparison {
        let (listed, found): (Vec<&Site>, Vec<&Site>) =
            (self.sites.iter().collect(), today.sites.iter().map(|found| &found.site).collect());
        let matching = Matching::new(&listed, &found, today.estate, Reach::Anywhere);
        let (floors, moved) = floors(self, today);
        let mut comparer = Comparer {
            ledger: self,
            today,
            partners: matching.partners.iter().map(|partner| partner.map(|index| listed[index])).collect(),
            paid: listed.iter().zip(&matching.is_taken).filter(|(_, taken)| !**taken).map(|(site, _)| *site).collect(),
            floors,
            moved,
            fates: BTreeMap::new(),
            hidden: Vec::new(),
            levels: Vec::new(),
            sites: BTreeMap::new(),
            rows: Vec::new(),
        };
        comparer.find_causes(hidden);
        for (id, floor) in comparer.floors.clone() {
            let row = today.rows.get(&id);
            if row.is_none_or(|row| row.rung < floor) {
                let fate = comparer.charge(Fall { row: id.clone(), from: floor, to: row.map(|row| row.rung) }, row);
                comparer.fates.insert(id, fate);
            }
        }
        comparer.finish(date)
    }
}

/// A row that is new here while the same seam's is gone there has moved, and takes its rung with it.
fn floors<'l>(ledger: &'l Ledger, today: &Today) -> (BTreeMap<RowId, Rung>, BTreeMap<RowId, &'l RowId>) {
    let mut gone: BTreeMap<String, Vec<&RowId>> = BTreeMap::new();
    for id in ledger.rows.keys().filter(|id| !today.rows.contains_key(id)) {
        gone.entry(bare(&id.seam)).or_default().push(id);
    }
    let (mut floors, mut moved) = (ledger.rows.clone(), BTreeMap::new());
    for id in today.rows.keys().filter(|id| !ledger.rows.contains_key(id)) {
        let candidates = gone.get(&bare(&id.seam)).into_iter().flatten();
        if let Some(old) = candidates.min_by_key(|old| (old.component != id.component, ledger.rows[old])) {
            floors.remove(old);
            floors.insert(id.clone(), ledger.rows[old]);
            moved.insert(id.clone(), *old);
        }
    }
    (floors, moved)
}

impl<'c> Comparer<'c> {
    fn find_causes(&mut self, hidden: &'c [Hidden]) {
        let (ledger, today) = (self.ledger, self.today);
        for hidden in hidden {
            let had_rows = hidden.rows.iter().any(|id| ledger.rows.contains_key(id) && !today.rows.contains_key(id));
            let had_sites = self.paid.iter().any(|site| hidden.files.contains(&site.path));
            if !hidden.may_follow_rename || had_rows || had_sites {
                self.hidden.push((hidden, Loss::of_hidden(hidden)));
            }
        }
        for rule in rules::ALL {
            let (from, to) = (ledger.scope.level(rule), today.scope.level(rule));
            self.levels.extend((to < from).then(|| Loss::of_level(rule, from, to)));
        }
        let new = today.sites.iter().enumerate().filter(|(index, _)| self.partners[*index].is_none());
        self.sites = new.map(|(index, found)| (index, Loss::of_site(today, found))).collect();
    }

    /// Puts a fall down to its cause, so that one cause is one loss however many rows it brings down.
    fn charge(&mut self, fall: Fall, row: Option<&Row>) -> Fate {
        let (id, why) = (&fall.row, row.map(|row| row.why));
        let behind = self
            .hidden
            .iter_mut()
            .find(|(hidden, _)| hidden.rows.contains(id) || hidden.written.contains(&bare(&id.seam)));
        let switched_off = self.levels.iter_mut().find(|loss| matches!(loss.items[..], [Item::Level(_, Level::Off)]));
        if let Some(loss) = behind.map(|(_, loss)| loss).or(switched_off.filter(|_| why == Some(Why::Unguarded))) {
            loss.falls.push(fall);
            return Fate::Lost;
        }
        let new = |wanted: &dyn Fn(&Site) -> bool| {
            let mut indices: Vec<usize> =
                self.sites.keys().copied().filter(|index| wanted(&self.today.sites[*index].site)).collect();
            // Where there is a debt, it is the cause, and the notes around it are its symptoms.
            if indices.iter().any(|index| self.today.sites[*index].site.kind.is_debt()) {
                indices.retain(|index| self.today.sites[*index].site.kind.is_debt());
            }
            indices
        };
        let can_lower = |site: &Site| match why {
            Some(Why::External | Why::Open) => false,
            Some(Why::Flawed | Why::Red) => site.kind != SiteKind::Acknowledged,
            _ => true,
        };
        let mut causes = new(&|site| site.seam == id.seam && site.component == id.component && can_lower(site));
        if causes.is_empty() && matches!(why, None | Some(Why::OnlyUnknown | Why::Red)) {
            causes = new(&|site| site.component == id.component && site.can_hide_readers());
        }
        let was_only_red = || {
            let mut sites = self.paid.iter().chain(self.partners.iter().flatten());
            fall.from == Rung::Instrumented && sites.any(|site| site.kind == SiteKind::Broken && site.row() == *id)
        };
        match (row, why) {
            _ if !causes.is_empty() => {
                causes.iter().for_each(|index| {
                    self.sites.get_mut(index).into_iter().for_each(|loss| loss.falls.push(fall.clone()))
                });
            }
            (_, None | Some(Why::OnlyUnknown | Why::Red | Why::Flawed)) | (None, _) => return Fate::Explained,
            // The broken read that held the row up has been mended.
            (_, Some(Why::Unproved)) if was_only_red() => return Fate::Explained,
            (Some(row), _) => self.rows.push(Loss { falls: vec![fall.clone()], ..Loss::of_row(self.today, id, row) }),
        }
        Fate::Lost
    }

    fn finish(mut self, date: Date) -> Comparison {
        let today = self.today;
        let is_loss = |index: &usize, loss: &Loss| today.sites[*index].site.kind.is_debt() || !loss.falls.is_empty();
        let of_sites: Vec<Loss> =
            self.sites.extract_if(.., |index, loss| is_loss(index, loss)).map(|(_, loss)| loss).collect();
        let of_scope = self.hidden.iter().map(|(_, loss)| loss).chain(&self.levels).chain(&self.rows).cloned();
        let mut losses: Vec<Loss> = of_scope.chain(of_sites).collect();
        let items: Vec<&Item> = losses.iter().map(|loss| &loss.items[0]).collect();
        let covering = waiver::cover(&self.ledger.waivers, &items, today.estate, date).waivers;
        for (loss, waiver) in losses.iter_mut().zip(&covering) {
            loss.waiver = waiver.map(|index| self.ledger.waivers[index].clone());
        }
        let followed = self.followed();
        let mut raiser =
            Raiser { ledger: followed.clone(), shadow: Shadow::of(&losses), changes: Vec::new(), withheld: 0 };
        self.raise_rows(&mut raiser);
        self.raise_sites(&mut raiser);
        self.raise_scope(&mut raiser);
        for (_, waiver) in self.ledger.waivers.iter().enumerate().filter(|(index, _)| !covering.contains(&Some(*index)))
        {
            let text = format!("the waiver {} retires: its loss is made good", waiver.file_name());
            raiser.change(("", waiver.component.as_deref().unwrap_or("")), ChangeKind::Gain, text, |ledger| {
                ledger.waivers.retain(|other| other != waiver)
            });
        }
        let Raiser { ledger: mut raised, mut changes, withheld, .. } = raiser;
        raised.sites.sort();
        changes.sort();
        Comparison { losses: loss::grouped(losses), changes, withheld, raised, followed }
    }

    fn followed(&self) -> Ledger {
        let mut followed = Ledger { rows: self.floors.clone(), sites: Vec::new(), ..self.ledger.clone() };
        for (id, _) in self.fates.iter().filter(|(_, fate)| **fate == Fate::Explained) {
            followed.rows.remove(id);
            followed.rows.extend(self.today.rows.get(id).map(|row| (id.clone(), row.rung)));
        }
        for (found, listed) in self.today.sites.iter().zip(&self.partners) {
            let Some(listed) = listed else { continue };
            // While its rule is off the debt stays, or to switch the rule on again would make it new.
            let kind = if found.site.kind == SiteKind::Muted { listed.kind } else { found.site.kind };
            followed.sites.push(Site { kind, ..found.site.clone() });
        }
        followed.sites.extend(self.paid.iter().copied().cloned());
        for veil in self.ledger.scope.narrowings(&self.today.scope) {
            followed.scope.set_veil(&veil, self.hidden.iter().all(|(hidden, _)| hidden.veil != veil));
        }
        followed
    }

    fn raise_rows(&self, raiser: &mut Raiser) {
        let name = |id: &RowId| format!("{} in {}", self.today.show(&id.seam), id.component);
        for (id, old) in &self.moved {
            raiser.note(format!("the row of {} in {} moves to {}", old.seam, old.component, name(id)));
        }
        for (id, row) in &self.today.rows {
            let text = match self.floors.get(id) {
                None => format!("{} is new, at {}", name(id), row.rung.name()),
                Some(floor) if row.rung > *floor => {
                    format!("{} rises from {} to {}", name(id), floor.name(), row.rung.name())
                }
                Some(_) => continue,
            };
            raiser.change((&id.seam, &id.component), ChangeKind::Gain, text, |ledger| {
                _ = ledger.rows.insert(id.clone(), row.rung)
            });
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
                None => format!("{} is no longer read", name(id)),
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
                raiser.change(
                    (&site.seam, &site.component),
                    ChangeKind::Gain,
                    format!("paid: {}", describe(site)),
                    remove,
                );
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
            raiser.change(("", ""), ChangeKind::Gain, format!("the scope widens: an end to {veil}"), |ledger| {
                ledger.scope.set_veil(&veil, false)
            });
        }
        for rule in rules::ALL.into_iter().filter(|rule| today.level(rule) > listed.level(rule)) {
            let text = format!("the rule {} rises to {}", rule.name, today.level(rule).name());
            raiser.change(("", ""), ChangeKind::Gain, text, |ledger| ledger.scope.set_level(rule, today.level(rule)));
        }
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
            match item {
                Item::Site(site) if site.can_hide_readers() => _ = shadow.components.insert(site.component.clone()),
                Item::Site(Site { seam, .. }) | Item::Row(RowId { seam, .. }, ..) => {
                    _ = shadow.seams.insert(bare(seam));
                }
                Item::Level(..) | Item::Veil(_) => shadow.everywhere = true,
            }
        }
        shadow
    }

    fn covers(&self, seam: &str, component: &str) -> bool {
        self.everywhere || !seam.is_empty() && self.seams.contains(&bare(seam)) || self.components.contains(component)
    }
}

struct Raiser {
    ledger: Ledger,
    shadow: Shadow,
    changes: Vec<Change>,
    withheld: usize,
}

impl Raiser {
    fn change(
        &mut self,
        (seam, component): (&str, &str),
        kind: ChangeKind,
        text: String,
        make: impl FnOnce(&mut Ledger),
    ) {
        if self.shadow.covers(seam, component) {
            self.withheld += 1;
        } else {
            make(&mut self.ledger);
            self.changes.push(Change { kind, text });
        }
    }

    /// For a change that following the sources has made already.
    fn note(&mut self, text: String) {
        self.changes.push(Change { kind: ChangeKind::Upkeep, text });
    }
}
