//! The ratchet: today's state held against a ledger.

use std::collections::BTreeMap;

use jiff::civil::Date;
use seamcheck_model::{Level, is_read_source, rules};

use crate::ledger::bare;
use crate::matching::{Matching, Reach};
use crate::misspelt::{self, Misspelt};
use crate::raise::Raiser;
use crate::site::Found;
use crate::{Change, Fall, Hidden, Item, Ledger, Loss, Row, RowId, Rung, Site, SiteKind, Today, Why, loss, waiver};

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
pub(crate) enum Fate {
    Lost,
    /// Only code that was already known has moved or gone.
    Explained,
}

pub(crate) struct Comparer<'c> {
    pub ledger: &'c Ledger,
    pub today: &'c Today<'c>,
    /// For each of today's sites, the one in the ledger that it is.
    pub partners: Vec<Option<&'c Site>>,
    /// The ledger's sites that are not there any more.
    pub paid: Vec<&'c Site>,
    /// The rung that the ledger has for each row, under today's name if the row has moved.
    pub floors: BTreeMap<RowId, Rung>,
    /// The rows that have moved, by their new names.
    pub moved: BTreeMap<RowId, &'c RowId>,
    pub fates: BTreeMap<RowId, Fate>,
    pub hidden: Vec<(&'c Hidden, Loss)>,
    levels: Vec<Loss>,
    pub misspelt: Vec<Misspelt>,
    /// By the index of a new site. It is a loss if it is a debt, or if a row fell through it.
    pub sites: BTreeMap<usize, Loss>,
    rows: Vec<Loss>,
}

impl Ledger {
    /// `hidden` is what the ledger's scope could see and today's cannot.
    pub fn compare(&self, today: &Today, hidden: &[Hidden], date: Date) -> Comparison {
        let (listed, found): (Vec<&Site>, Vec<&Site>) =
            (self.sites.iter().collect(), today.sites.iter().map(|found| &found.site).collect());
        let matching = Matching::new(&listed, &found, today.estate, Reach::Anywhere);
        let is_newly_unseen =
            |(found, partner): (&Found, &Option<usize>)| partner.is_none() && today.is_out_of_sight(found.span);
        let is_in_sight = !today.sites.iter().zip(&matching.partners).any(is_newly_unseen)
            && hidden.iter().all(|hidden| !hidden.is_unread);
        // A row whose reader may only be out of sight has not moved.
        let (floors, moved) =
            if is_in_sight { floors(self, today, hidden) } else { (self.rows.clone(), BTreeMap::new()) };
        let mut comparer = Comparer {
            ledger: self,
            today,
            partners: matching.partners.iter().map(|partner| partner.map(|index| listed[index])).collect(),
            paid: listed.iter().zip(&matching.is_taken).filter(|(_, taken)| !**taken).map(|(site, _)| *site).collect(),
            misspelt: misspelt::find(self, &floors, today),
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
            let row = today.row(&id);
            // seamcheck: guard fallen-row
            if row.is_none_or(|row| row.rung < floor) {
                let fate = comparer.charge(Fall { row: id.clone(), from: floor, to: row.map(|row| row.rung) }, row);
                comparer.fates.insert(id, fate);
            } else if today.aside.contains_key(&id) {
                comparer.fates.insert(id, Fate::Explained);
            }
        }
        comparer.finish(date)
    }
}

/// A row that is new here while the same seam's is gone there has moved, and takes its rung with it.
fn floors<'l>(
    ledger: &'l Ledger,
    today: &Today,
    hidden: &[Hidden],
) -> (BTreeMap<RowId, Rung>, BTreeMap<RowId, &'l RowId>) {
    let mut gone: BTreeMap<String, Vec<&RowId>> = BTreeMap::new();
    let is_gone = |id: &&RowId| today.row(id).is_none() && hidden.iter().all(|hidden| !hidden.rows.contains(id));
    for id in ledger.rows.keys().filter(is_gone) {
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
            let had_rows = hidden.rows.iter().any(|id| ledger.rows.contains_key(id) && today.row(id).is_none());
            let had_sites = self.paid.iter().any(|site| hidden.files.contains(&site.path));
            let is_loss = if hidden.is_unread {
                ledger.rows.keys().any(|id| today.row(id).is_none())
            } else {
                !hidden.may_follow_rename || had_rows || had_sites
            };
            if is_loss {
                self.hidden.push((hidden, Loss::of_hidden(hidden)));
            }
        }
        for rule in rules::every() {
            let (from, to) = (ledger.scope.level(rule), today.scope.level(rule));
            self.levels.extend((to < from).then(|| Loss::of_level(rule, from, to)));
        }
        let new = today.sites.iter().enumerate().filter(|(index, _)| self.partners[*index].is_none());
        self.sites = new.map(|(index, found)| (index, Loss::of_site(today, found))).collect();
    }

    /// Puts a fall down to its cause, so that one cause is one loss however many rows it brings down.
    fn charge(&mut self, fall: Fall, row: Option<&Row>) -> Fate {
        let (id, why) = (&fall.row, row.map(|row| row.why));
        let behind = self.hidden.iter_mut().find(|(hidden, _)| hidden.explains(&fall));
        let switched_off = self.levels.iter_mut().find(|loss| matches!(loss.items[..], [Item::Level(_, Level::Off)]));
        if let Some(loss) = behind.map(|(_, loss)| loss).or(switched_off.filter(|_| why == Some(Why::Unguarded))) {
            loss.falls.push(fall);
            return Fate::Lost;
        }
        if let Some(misspelt) = self.misspelt.iter_mut().find(|misspelt| misspelt.meant == *id && row.is_none()) {
            misspelt.loss.falls.push(fall);
            return Fate::Lost;
        }
        let is_lifted = |lifted: &RowId| lifted.component == id.component && bare(&lifted.seam) == bare(&id.seam);
        let gate = self.ledger.gates.iter().find(|gate| gate.lifts.keys().any(is_lifted));
        if let Some((gate, row)) = gate.zip(row).filter(|_| fall.from == Rung::Instrumented) {
            self.rows.push(Loss { falls: vec![fall.clone()], ..Loss::of_gate(self.today, &gate.gate, id, row) });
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
        if causes.is_empty() {
            // A folder that is out of sight may hold readers of any component, and any file may hold a definition.
            let may_hold_it = |site: &Site| match why {
                None | Some(Why::OnlyUnknown) => !is_read_source(&site.path),
                Some(Why::External) => true,
                _ => false,
            };
            causes = new(&may_hold_it);
            causes.retain(|index| self.today.is_out_of_sight(self.today.sites[*index].span));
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
        losses.extend(self.misspelt.iter().map(|misspelt| misspelt.loss.clone()));
        let items: Vec<&Item> = losses.iter().map(|loss| &loss.items[0]).collect();
        let covering = waiver::cover(&self.ledger.waivers, &items, today.estate, date).waivers;
        for (loss, waiver) in losses.iter_mut().zip(&covering) {
            loss.waiver = waiver.map(|index| self.ledger.waivers[index].clone());
        }
        let followed = self.followed();
        let Raiser { ledger: raised, changes, withheld, .. } = self.raise(&followed, &losses);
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
}
