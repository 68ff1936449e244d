//! Judges one use of a row against the row's columns, whether a query or a data frame gave them.

use seamcheck_model::facts::RowUse;
use seamcheck_model::rules::{arity_mismatch, silent_miss};
use seamcheck_model::{Access, Assumption, Candidate, Cause, Columns, Doubt, Read, Span, Verdict};
use seamcheck_sql::Profile;

/// `span` is the place that uses the row.
pub(super) fn reads(span: Span, usage: &RowUse, columns: &Columns, profile: &Profile) -> Vec<Candidate> {
    let whole = |verdict: Verdict| {
        vec![Read { access: Access::Position, ..Read::new(span, columns.seam.clone(), None, verdict) }.into()]
    };
    let at = |span: Span, index: usize| {
        let column = &columns.list[index];
        let field = Some(column.name.clone()).filter(|name| !name.starts_with('?'));
        Read { access: Access::Position, ..Read::new(span, column.seam.clone(), field, Verdict::Holds(column.span)) }
            .into()
    };
    let count = columns.list.len();
    match usage {
        RowUse::Key(key, access) => {
            let (seam, verdict) = seamcheck_sql::row_key(profile, columns, key);
            let verdict = match (verdict, access) {
                (Verdict::Broken(fault), Access::Optional) => silent_miss::fault((*fault).clone()).into(),
                (verdict, _) => verdict,
            };
            let mut candidate =
                Candidate::from(Read { access: *access, ..Read::new(span, seam, Some(key.clone()), verdict) });
            if *access == Access::Guarded {
                candidate.assume(Assumption::RowReadIsUnguarded);
            }
            vec![candidate]
        }
        RowUse::Unknown(doubt) => {
            let is_external = columns.open.as_ref().is_some_and(|open| open.doubt.cause == Cause::External);
            let is_exposed = doubt.cause == Cause::Forwarded && columns.follows_table && !is_external;
            let cause = if is_exposed { Cause::Escaped } else { doubt.cause };
            vec![Read::unknown(span, columns.seam.clone(), Doubt { cause, ..doubt.clone() }).into()]
        }
        _ if !columns.counted => {
            let doubt = columns.open.as_ref().map(|open| open.doubt.clone());
            whole(Verdict::Unknown(
                doubt.unwrap_or_else(|| Doubt::new(Cause::Open, "the number of columns is not certain")),
            ))
        }
        RowUse::Index(index) => match usize::try_from(*index)
            .ok()
            .or_else(|| count.checked_sub(index.unsigned_abs() as usize))
            .filter(|index| *index < count)
        {
            Some(index) => vec![at(span, index)],
            None => whole(arity_mismatch::index(columns, *index).into()),
        },
        RowUse::Unpack { targets, rest: None } if targets.len() == count => {
            targets.iter().enumerate().map(|(index, span)| at(*span, index)).collect()
        }
        RowUse::Unpack { targets, rest: Some(star) } if targets.len() <= count => targets
            .iter()
            .enumerate()
            .map(|(index, span)| at(*span, if index < *star { index } else { count + index - targets.len() }))
            .collect(),
        RowUse::Unpack { targets, rest } => {
            whole(arity_mismatch::unpacking(columns, targets.len(), rest.is_some()).into())
        }
    }
}

/// A read that matches a column whatever its case, with the name that the row has for it.
pub(super) fn as_listed(usage: &RowUse, columns: &Columns) -> Option<RowUse> {
    let RowUse::Key(key, access) = usage else { return None };
    let column = columns.list.iter().find(|column| column.name.eq_ignore_ascii_case(key));
    Some(RowUse::Key(column.map_or_else(|| key.to_ascii_lowercase().into(), |column| column.name.clone()), *access))
}
