//! Leads, as every command shows them.

mod fallback;

use seamcheck_model::{Estate, Hole, Lead, Rank, counted};
use serde_json::{Value, json};

pub(crate) use fallback::find;

use crate::printable;

pub(crate) const HEADING: &str = "Leads: mentions that no read explains, the likeliest first";

/// Of a lead's line, this many characters are shown on each side of it.
const MOST_CHARACTERS: usize = 40;

/// `admin/notes.rb:2  likely  note: db.exec("SELECT note FROM orders")`.
pub(crate) fn line(estate: &Estate, lead: &Lead) -> String {
    let (sources, at) = (&estate.sources, lead.span.range());
    let whole = sources.shown_line(lead.span).range();
    let text = sources.text(lead.span.file);
    let (before, after) = (text[whole.start..at.start].trim_start(), text[at.end..whole.end.max(at.end)].trim_end());
    let before = before
        .char_indices()
        .nth_back(MOST_CHARACTERS)
        .map_or(before.to_owned(), |(cut, _)| format!("…{}", &before[cut..]));
    let after =
        after.char_indices().nth(MOST_CHARACTERS).map_or(after.to_owned(), |(cut, _)| format!("{}…", &after[..cut]));
    let field = lead.field.as_ref().map(|field| format!(" `{field}`")).unwrap_or_default();
    let code = format!("{before}{}{after}", &text[at]).replace('\t', " ");
    printable(&format!("{}  {}{field}  {code}", sources.place(lead.span), lead.rank.name()))
}

/// `5 leads (2 likely)`.
pub(crate) fn tally<'l>(leads: impl IntoIterator<Item = &'l Lead>) -> String {
    let ranks: Vec<Rank> = leads.into_iter().map(|lead| lead.rank).collect();
    match ranks.iter().filter(|rank| **rank == Rank::Likely).count() {
        0 => counted(ranks.len(), "lead"),
        likely => format!("{} ({likely} likely)", counted(ranks.len(), "lead")),
    }
}

pub(crate) fn wire(estate: &Estate, lead: &Lead) -> Value {
    let mut wire = crate::impact::place_json(estate, lead.span);
    wire["seam"] = json!(estate.name_of(&lead.seam));
    wire["field"] = json!(lead.field.as_deref().map(Hole::show));
    wire["rank"] = json!(lead.rank.name());
    wire
}

/// `2 files in languages that are not read`, if there are any.
pub(crate) fn unread_files(estate: &Estate) -> Option<String> {
    match estate.sources.unread_files() {
        0 => None,
        1 => Some("1 file in a language that is not read".to_owned()),
        count => Some(format!("{count} files in languages that are not read")),
    }
}
