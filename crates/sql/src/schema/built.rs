//! What a tool adds to the table that it builds, and the contract that it holds the query to.

use std::collections::BTreeSet;

use seamcheck_model::contract::Drift;
use seamcheck_model::relation::Built;
use seamcheck_model::rules::contract_drift;
use seamcheck_model::{Column, Listing, Lookup, Name, Read, Span};

use super::session::Session;
use super::table::Table;
use crate::dialect::Grammar;
use crate::syntax::UNNAMED;
use crate::types::{Family, SCALAR, Type};

impl Session<'_> {
    pub(super) fn complete(&mut self, table: &mut Table, built: &Built, types: &[(Name, Name)], select: Span) {
        table.is_built = true;
        let profile = self.profile;
        // No engine builds a table with two columns of one name, so these come from branches that are never both taken.
        let (mut names, columns) = (BTreeSet::new(), table.columns_mut());
        let count = columns.list.len();
        columns.list.retain(|column| column.name == UNNAMED || names.insert(column.name.clone()));
        columns.counted &= columns.list.len() == count;
        if count > 0 && columns.list.iter().all(|column| column.name == UNNAMED) {
            table.open_up(select, "names none of its columns, so it may stand in for a table that is made elsewhere");
        }
        built.added.iter().for_each(|(name, span)| table.add(Column::new(profile.fold(name, false), *span)));
        if let Some(declared) = &built.declared {
            self.hold_to(table, declared, types, built, select);
        }
        built.why_open.iter().for_each(|why| table.open_up(built.span, why));
    }

    fn hold_to(
        &mut self,
        table: &mut Table,
        declared: &[(Name, Span)],
        types: &[(Name, Name)],
        built: &Built,
        select: Span,
    ) {
        let profile = self.profile;
        let (given, seam) = (table.columns.clone(), table.seam.clone());
        let mut drift = |field: &Name, span: Span, declared: Span, what: &str| {
            let fault =
                contract_drift::fault(&seam, &Drift { field: field.clone(), span, declared, what: what.to_owned() });
            self.checked.reads.push(Read::new(span, Some(seam.clone()), Some(field.clone()), fault.into()).into());
        };
        let columns = table.columns_mut();
        (columns.open, columns.counted) = (None, true);
        columns.list.clear();
        for (name, span) in declared {
            let found = given.lookup(|own| own.eq_ignore_ascii_case(name));
            if matches!(found, Lookup::Missing) {
                drift(name, select, *span, "is required, and the query does not give it");
            }
            let found = if let Lookup::Found(column) = found { Some(column) } else { None };
            let wanted = types.iter().find(|(own, _)| own == name).map(|(_, wanted)| wanted);
            if let Some((column, wanted)) = found.zip(wanted)
                && let Some((own, other)) = Family::of(&Type::of(column)).zip(Family::of(&Type::parse(wanted)))
                && own != other
                // These give a name of one family to a type of another.
                && !matches!(profile.grammar, Grammar::Mysql | Grammar::Tsql | Grammar::Sqlite)
            {
                let at = Some(column.listing.map_or(column.span, Listing::span)).filter(|at| at.file == select.file);
                let given = column.data_type.as_deref().unwrap_or_default();
                drift(name, at.unwrap_or(select), *span, &format!("must be `{wanted}`, and the query gives `{given}`"));
            }
            // The query shows whether a name is quoted, which a contract can say in several ways.
            let spelled = found.filter(|column| column.name == *name).map(|column| column.name.clone());
            columns.list.push(Column {
                seam: Some(seam.clone()),
                inputs: found.and_then(|column| column.inputs.clone()),
                data_type: built.is_flat.then(|| SCALAR.into()),
                ..Column::new(spelled.unwrap_or_else(|| profile.fold(name, built.is_quoted)), *span)
            });
        }
        let is_declared = |column: &&Column| declared.iter().any(|(name, _)| name.eq_ignore_ascii_case(&column.name));
        for column in
            given.list.iter().filter(|column| !is_declared(column) && column.doubt.is_none() && column.name != UNNAMED)
        {
            let own = Some(column.listing.map_or(column.span, Listing::span)).filter(|span| span.file == select.file);
            drift(
                &column.name,
                own.unwrap_or(select),
                declared.first().map_or(select, |(_, span)| *span),
                "is not allowed",
            );
        }
    }
}
