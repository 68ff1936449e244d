//! Judges the use of an attribute that a model does not map. Its table tells a lost column from a name of the
//! program's own.

use seamcheck_model::operation::Unmapped;
use seamcheck_model::rules::{missing_column, silent_miss};
use seamcheck_model::{Assumption, Candidate, Cause, Columns, Doubt, Fault, Name, Read, Related, Span, Verdict};

/// The class, and the place of its name.
pub(super) struct Model<'m>(pub &'m str, pub Span);

pub(super) fn read(span: Span, name: &str, how: Unmapped, model: Model, table: &Columns) -> Option<Candidate> {
    let (key, Model(class, at)) = (format!("{name}_id"), model);
    let is_its = |column: &Name| column.eq_ignore_ascii_case(name) || *column == key;
    let (has, had) = (table.list.iter().find(|one| is_its(&one.name)), table.lost.iter().find(|one| is_its(&one.name)));
    let fault = || {
        let (_, of_table) = missing_column::fault(name, &[table]);
        let mut related = vec![Related::new(at, format!("`{class}` is defined here"))];
        related.extend(has.map(|column| Related::new(column.span, "its table has the column".to_owned())));
        let is_lost = has.is_none() && had.is_some();
        related.extend(of_table.related.into_iter().filter(|_| is_lost));
        Fault {
            message: format!("the model `{class}` has no attribute `{name}`"),
            label: if is_lost { of_table.label } else { "no such attribute".to_owned() },
            help: of_table.help.filter(|_| has.is_none()),
            related,
            ..of_table
        }
    };
    let unknown = || {
        let detail = format!("`{class}` does not map `{name}`, but something out of sight may give it that attribute");
        Verdict::Unknown(Doubt::new(Cause::Open, detail).at(at))
    };
    let was_column = has.is_some() || had.is_some() || matches!(how, Unmapped::ReadOfColumn | Unmapped::StoredInColumn);
    let verdict = match how {
        Unmapped::Missing => fault().into(),
        Unmapped::Read | Unmapped::ReadOfColumn | Unmapped::Queried if was_column => fault().into(),
        Unmapped::Stored | Unmapped::StoredInColumn if was_column => {
            let label = "this stores nothing in the table".to_owned();
            Fault { label, ..silent_miss::fault(fault()) }.into()
        }
        Unmapped::Inherited if let Some(column) = has => Verdict::Holds(column.span),
        Unmapped::Doubted | Unmapped::Inherited if was_column => unknown(),
        Unmapped::Queried => unknown(),
        _ => return None,
    };
    let seam = table.list.iter().find_map(|column| column.seam.clone());
    let seam = seam.or_else(|| table.seam.clone()).or_else(|| table.open.as_ref()?.seam.clone());
    let field = has.filter(|_| how == Unmapped::Inherited).map_or(name.into(), |column| column.name.clone());
    let mut candidate = Candidate::from(Read::new(span, seam, Some(field), verdict));
    if how != Unmapped::Missing {
        // The same line may serve another model, which has it.
        candidate.assume(Assumption::WayIsTaken);
    }
    Some(candidate)
}
