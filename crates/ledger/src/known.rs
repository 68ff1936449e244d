//! Which findings the ledger already knows of. This needs no proofs, so `check` stays quick.

use std::collections::BTreeMap;

use jiff::civil::Date;
use seamcheck_model::{Estate, Finding, Hole, SeamId, Span};

use crate::ledger::bare;
use crate::matching::{Matching, Reach};
use crate::{Item, Ledger, Site, SiteKind, site, waiver};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Known,
    Waived,
    New,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Standing::New => "new",
            Standing::Known => "known",
            Standing::Waived => "waived",
        }
    }
}

/// Without a ledger, every finding is new.
#[derive(Debug, Default)]
pub struct Known {
    standings: BTreeMap<(Span, String), Standing>,
    /// Broken reads that are listed and are not there, by seam and field.
    spare: BTreeMap<(String, String), usize>,
}

impl Known {
    pub fn new(ledger: &Ledger, estate: &Estate, date: Date) -> Known {
        let found = site::sites(estate);
        let (listed, sites): (Vec<&Site>, Vec<&Site>) =
            (ledger.sites.iter().collect(), found.iter().map(|found| &found.site).collect());
        let matching = Matching::new(&listed, &sites, estate, Reach::Anywhere);
        let new: Vec<usize> = (0..found.len()).filter(|index| matching.partners[*index].is_none()).collect();
        let items: Vec<Item> = new.iter().map(|index| Item::Site(sites[*index].clone())).collect();
        let cover = waiver::cover(&ledger.waivers, &items.iter().collect::<Vec<_>>(), estate, date);
        let mut standings = vec![Standing::Known; found.len()];
        for (index, waiver) in new.into_iter().zip(cover.waivers) {
            let is_waived = waiver.is_some_and(|waiver| !ledger.waivers[waiver].is_expired(date));
            standings[index] = if is_waived { Standing::Waived } else { Standing::New };
        }
        let mut known = Known::default();
        for (found, standing) in found.iter().zip(standings).filter(|(found, _)| found.site.kind == SiteKind::Broken) {
            // One finding can stand for reads of several seams, and is new if any of them is.
            let worst = known.standings.entry((found.span, found.site.field.clone())).or_insert(standing);
            *worst = standing.max(*worst);
        }
        let paid = listed.iter().zip(&matching.is_taken).filter(|(_, is_taken)| !**is_taken).map(|(site, _)| *site);
        for site in paid.chain(cover.spare).filter(|site| matches!(site.kind, SiteKind::Broken | SiteKind::Muted)) {
            *known.spare.entry((bare(&site.seam), site.field.clone())).or_default() += 1;
        }
        known
    }

    pub fn standing(&self, finding: &Finding) -> Standing {
        let field = finding.field.as_deref().map(Hole::show).unwrap_or_default();
        self.standings.get(&(finding.span, field)).copied().unwrap_or(Standing::New)
    }

    /// How many new broken reads of a field would be taken for known ones.
    pub fn tolerates(&self, seam: &SeamId, field: Option<&str>) -> usize {
        self.spare.get(&(bare(&seam.to_string()), field.unwrap_or("").to_owned())).copied().unwrap_or(0)
    }
}
