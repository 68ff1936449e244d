//! One ledger against another: a branch's against its base's, and the two sides of a merge.

use std::collections::BTreeMap;

use jiff::civil::Date;
use seamcheck_model::rules;

use crate::{Comparison, Hidden, Item, Ledger, Loss, RowId, Site, Today, format};

/// What is left of `sites` when one is taken out for each of `others` that is like it.
fn beyond<'s, K: Ord>(
    sites: impl Iterator<Item = &'s Site>,
    others: impl Iterator<Item = &'s Site>,
    key: impl Fn(&'s Site) -> K,
) -> Vec<&'s Site> {
    let mut counts = BTreeMap::new();
    others.for_each(|site| *counts.entry(key(site)).or_insert(0usize) += 1);
    sites
        .filter(|site| counts.get_mut(&key(site)).filter(|count| **count > 0).map(|count| *count -= 1).is_none())
        .collect()
}

impl Comparison {
    /// The losses that only show against the base: `base` compares the same sources with the base's ledger.
    pub fn losses_against(&self, base: &Comparison) -> Vec<Loss> {
        let is_told =
            |loss: &Loss| loss.items.iter().all(|item| self.losses.iter().any(|own| own.items.contains(item)));
        let mut losses: Vec<Loss> = base.losses.iter().filter(|loss| !is_told(loss)).cloned().collect();
        let (own, base) = (&self.followed, &base.followed);
        let mut details = Vec::new();
        // seamcheck: guard lowered-ledger
        for (id, rung) in base.rows.iter().filter(|(id, rung)| own.rows.get(id) < Some(rung)) {
            let now = own.rows.get(id).map_or("missing", |rung| rung.name());
            details.push(format!("{} in {} is {now}, and was {}", id.seam, id.component, rung.name()));
        }
        let added = beyond(own.debts(), base.debts(), Site::identity);
        details.extend(
            added.into_iter().map(|site| format!("a debt is added: {}", format::item_line(&Item::Site(site.clone())))),
        );
        details.extend(base.scope.narrowings(&own.scope).iter().map(|veil| format!("the scope allows {veil}")));
        for rule in rules::every().filter(|rule| own.scope.level(rule) < base.scope.level(rule)) {
            details.push(format!(
                "the rule {} is {}, and was {}",
                rule.name,
                own.scope.level(rule).name(),
                base.scope.level(rule).name()
            ));
        }
        losses.extend((!details.is_empty()).then(|| Loss { details, ..Loss::of_ledger("is lower than the base's") }));
        losses
    }
}

impl Loss {
    pub fn of_ledger(fate: &str) -> Loss {
        let remedy =
            "restore ledger/ from the base with `git restore --source BASE -- ledger`, then run `seamcheck record`";
        Loss::new("ledger-lowered", format!("the ledger {fate}"), remedy.to_owned())
    }
}

impl Ledger {
    /// This ledger as this version of seamcheck would have had it, given the sources that it was committed with.
    /// `is_committed` tells the files that those sources speak for. What was waived there is not forgiven by this.
    pub fn upgraded(&self, then: &Today, is_committed: impl Fn(&str) -> bool, date: Date) -> Ledger {
        let comparison = self.compare(then, &[], date);
        let mut upgraded = Ledger { scope: self.scope.clone(), ..comparison.followed };
        let is_committed =
            |loss: &Loss| loss.places.first().is_some_and(|(at, _)| is_committed(then.estate.sources.path(at.file)));
        for loss in comparison.losses.iter().filter(|loss| loss.waiver.is_none() && is_committed(loss)) {
            upgraded.sites.extend(loss.sites().cloned());
            upgraded.rows.extend(loss.misspelt_rows());
            for fall in &loss.falls {
                upgraded.rows.remove(&fall.row);
                upgraded.rows.extend(fall.to.map(|rung| (fall.row.clone(), rung)));
            }
        }
        upgraded.sites.sort();
        upgraded
    }

    /// The debts that this version of seamcheck does not find in the sources that this ledger was committed with.
    pub fn lapsed(&self, then: &Today, date: Date) -> Vec<Site> {
        let estate = then.estate;
        let is_analysed = |path: &str| estate.sources.id(path).is_some_and(|file| estate.files.contains_key(&file));
        let followed = self.compare(then, &[], date).followed;
        let mut lapsed = beyond(followed.debts(), then.sites.iter().map(|found| &found.site), |site| site);
        // A read under a rule that is off is only muted, and is a debt again when the rule comes back.
        let is_muted = |site: &Site| rules::named(&site.why).is_some_and(|rule| estate.rules_off.contains(&rule));
        lapsed.retain(|site| is_analysed(&site.path) && !is_muted(site));
        lapsed.into_iter().cloned().collect()
    }

    /// This ledger with one debt less for each of `debts`, even if that debt has since been recorded as moved.
    pub fn without(&self, debts: &[Site]) -> Ledger {
        let kept = beyond(self.sites.iter(), debts.iter(), |site| site);
        let moved = beyond(debts.iter(), self.sites.iter(), |site| site);
        let sites = beyond(kept.into_iter(), moved.into_iter(), Site::identity).into_iter().cloned().collect();
        Ledger { sites, ..self.clone() }
    }

    /// How many of its debts `other` does not have, here or elsewhere.
    pub fn debts_beyond(&self, other: &Ledger) -> usize {
        beyond(self.debts(), other.debts(), Site::identity).len()
    }

    /// Takes in those of today's losses that an upgraded base has too.
    pub fn admitting(&self, base: &Ledger, today: &Today, hidden: &[Hidden], date: Date) -> Ledger {
        let (own, base) = (self.compare(today, hidden, date), base.compare(today, hidden, date));
        let open = || own.losses.iter().filter(|loss| loss.waiver.is_none());
        let new = || open().flat_map(Loss::sites);
        let still_lost = || base.losses.iter().flat_map(Loss::sites);
        let mut admitting = own.followed.clone();
        // Of several alike, the two ledgers may each take a different one for the new.
        let (forgiven, others) = (beyond(new(), still_lost(), |site| site), beyond(still_lost(), new(), |site| site));
        admitting.sites.extend(beyond(forgiven.into_iter(), others.into_iter(), Site::identity).into_iter().cloned());
        admitting.sites.sort();
        admitting
            .rows
            .extend(open().flat_map(Loss::misspelt_rows).filter(|(id, _)| base.followed.rows.contains_key(id)));
        let is_lost = |id: &RowId| base.losses.iter().flat_map(|loss| &loss.falls).any(|fall| fall.row == *id);
        for fall in open().flat_map(|loss| &loss.falls).filter(|fall| !is_lost(&fall.row)) {
            // A row that the base does not have was won on this branch, and no upgrade can excuse its fall.
            let lowered = base.followed.rows.get(&fall.row).filter(|rung| **rung < fall.from);
            admitting.rows.extend(lowered.map(|rung| (fall.row.clone(), *rung)));
        }
        admitting
    }

    /// Keeps the gains of both: the higher of each row and each rule's level, and only the debts that both owe.
    pub fn merged(ours: &Ledger, theirs: &Ledger, today: &Today, date: Date) -> Ledger {
        let [mut merged, other] =
            [ours, theirs].map(|side| Ledger { scope: side.scope.clone(), ..side.compare(today, &[], date).followed });
        let theirs_alone = other.gates.iter().filter(|gate| ours.gates.iter().all(|own| own.gate != gate.gate));
        merged.gates.extend(theirs_alone.cloned());
        for (id, rung) in other.rows {
            merged.rows.entry(id).and_modify(|own| *own = rung.max(*own)).or_insert(rung);
        }
        let ours_alone: Vec<Site> =
            beyond(merged.sites.iter(), other.sites.iter(), |site| site).into_iter().cloned().collect();
        merged.sites = beyond(merged.sites.iter(), ours_alone.iter(), |site| site).into_iter().cloned().collect();
        merged.sites.sort();
        // Either side's exclusions were let in by a ratchet, so today's configuration may keep them.
        for veil in merged
            .scope
            .narrowings(&other.scope)
            .iter()
            .filter(|veil| merged.scope.narrowings(&today.scope).contains(veil))
            .cloned()
            .collect::<Vec<_>>()
        {
            merged.scope.set_veil(&veil, true);
        }
        for rule in rules::every() {
            merged.scope.set_level(rule, merged.scope.level(rule).max(other.scope.level(rule)));
        }
        merged
    }
}

impl Loss {
    fn sites(&self) -> impl Iterator<Item = &Site> {
        self.items.iter().filter_map(|item| if let Item::Site(site) = item { Some(site) } else { None })
    }
}
