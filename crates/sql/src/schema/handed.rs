//! The relations that a tool hands to a program, as dbt does for `dbt.ref("orders")`.

use seamcheck_model::relation::HANDED;
use seamcheck_model::{Cause, Doubt, Kind, SeamId};

use super::catalog::Definition;
use super::session::Session;
use crate::ir::TableName;
use crate::resolve::{Found, Tables};

impl Session<'_> {
    /// The table that the tool has put at the place of `name`.
    pub(super) fn handed(&self, name: &TableName) -> Found {
        self.depend_on(&name.table.name);
        let all = self.catalog.entries.get(HANDED).into_iter().flat_map(|entry| &entry.definitions);
        let own = all.filter_map(Definition::table).find(|table| table.columns.span == name.table.span);
        match own.and_then(|table| table.late.as_ref()?.query.as_ref()?.relations.first()) {
            Some(relation) if !relation.is_dynamic() => self.table(relation),
            _ => {
                let doubt = Doubt::new(Cause::External, "which relation dbt gives here cannot be told");
                Found::Unknown(SeamId::new(Kind::Table, "dbt.relation", None), doubt)
            }
        }
    }
}
