//! The hazard `unseen-reader`: a field is gone, and code that is not read still mentions it.

use std::collections::BTreeMap;

use seamcheck_model::{Estate, Hazard, Meeting, Rank, Span};

use super::files::{Written, written};
use super::scan::Mention;
use super::wanted::{Loss, Wanted};

pub(super) fn unseen_readers(wanted: &Wanted, estate: &Estate, mentions: &[(Span, &Mention)]) -> Vec<Hazard> {
    let mut places: BTreeMap<_, Vec<Span>> = BTreeMap::new();
    for (span, mention) in mentions {
        let Some(field) = mention.field.map(|field| &wanted.fields[field]) else { continue };
        let written = written(estate.sources.path(span.file));
        let is_unread_code = match written {
            Some(Written::Code | Written::Template) => true,
            // In configuration, only a mention inside a query ranks so high.
            Some(Written::Configuration) => mention.rank == Rank::Likely,
            _ => false,
        };
        let is_at_risk = match field.loss {
            Loss::None | Loss::Uncertain => false,
            Loss::FromContract => is_unread_code,
            Loss::WithSeam => is_unread_code && mention.names_seam,
            // Other languages go to the table, which still has the column. A template is handed the model.
            Loss::FromModel => written == Some(Written::Template),
        };
        if is_at_risk {
            places.entry((&wanted.seams[field.seam].id, &field.name)).or_default().push(*span);
        }
    }
    let mut hazards = Vec::new();
    for ((seam, field), now) in places {
        hazards.push(Hazard {
            meeting: Meeting::UnseenReader,
            message: format!("`{field}` leaves {}, and code that is not read still mentions it", estate.name_of(seam)),
            remedy: "look at each place, and change those that read the field before it goes",
            seam: seam.clone(),
            field: Some(field.clone()),
            before: Vec::new(),
            now,
        });
    }
    hazards
}
