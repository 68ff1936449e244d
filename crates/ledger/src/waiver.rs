//! Leave for one loss to pass. A waiver lies over the ledger, which keeps what was lost.

use jiff::civil::Date;
use seamcheck_model::{Estate, Level};

use crate::matching::{Matching, Reach};
use crate::{RowId, Rung, Site, Veil};

/// The smallest thing that can be lost, and so the smallest that can be waived.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Site(Site),
    /// A row that fell to this rung, for this reason and no other.
    Row(RowId, Rung, String),
    Level(String, Level),
    Veil(Veil),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiver {
    pub by: String,
    pub reason: String,
    /// Its last day.
    pub expires: Option<Date>,
    /// The loss in words, as it was shown.
    pub title: String,
    /// `None` for a change to the scope.
    pub component: Option<String>,
    pub items: Vec<Item>,
}

impl Waiver {
    pub fn is_expired(&self, date: Date) -> bool {
        self.expires.is_some_and(|last| last < date)
    }
}

/// Which waivers cover some items.
pub(crate) struct Cover<'w> {
    /// For each item, the index of its waiver.
    pub waivers: Vec<Option<usize>>,
    /// The sites that a waiver in force names, and that are not among the items.
    pub spare: Vec<&'w Site>,
}

pub(crate) fn cover<'w>(waivers: &'w [Waiver], items: &[&Item], estate: &Estate, date: Date) -> Cover<'w> {
    // A renewal takes over from the waiver that it replaces.
    let mut order: Vec<usize> = (0..waivers.len()).collect();
    order.sort_by_key(|index| std::cmp::Reverse(waivers[*index].expires.unwrap_or(Date::MAX)));
    let waived = || order.iter().flat_map(|index| waivers[*index].items.iter().map(|item| (*index, item)));
    let site = |item: &'w Item| if let Item::Site(site) = item { Some(site) } else { None };
    let (owners, listed): (Vec<usize>, Vec<&Site>) =
        waived().filter_map(|(index, item)| Some((index, site(item)?))).unzip();
    let (places, found): (Vec<usize>, Vec<&Site>) = items
        .iter()
        .enumerate()
        .filter_map(|(place, item)| if let Item::Site(site) = item { Some((place, site)) } else { None })
        .unzip();
    let matching = Matching::new(&listed, &found, estate, Reach::SameCode);
    let exactly =
        |item: &&Item| waived().find(|(_, waived)| waived == item && site(waived).is_none()).map(|(index, _)| index);
    let mut covering: Vec<Option<usize>> = items.iter().map(exactly).collect();
    for (place, partner) in places.into_iter().zip(&matching.partners) {
        covering[place] = partner.map(|partner| owners[partner]);
    }
    let is_spare = |index: &usize| !matching.is_taken[*index] && !waivers[owners[*index]].is_expired(date);
    Cover { waivers: covering, spare: (0..listed.len()).filter(is_spare).map(|index| listed[index]).collect() }
}
