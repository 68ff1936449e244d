//! The columns of a table that a data frame is saved as.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_model::facts::QueryId;
use seamcheck_model::frame::{self, Label, UNNAMED};
use seamcheck_model::{Cause, Column, Columns, Doubt, SeamId, Span};

use super::session::Session;
use super::table::Table;
use crate::ir::Recipe;

struct Outputs(BTreeMap<QueryId, (Arc<Columns>, bool)>);

impl frame::Inputs for Outputs {
    fn query(&self, query: QueryId) -> Option<(Arc<Columns>, bool)> {
        self.0.get(&query).cloned()
    }

    fn file(&self, seam: &SeamId, span: Span) -> Columns {
        Columns::unknown(span, None, Doubt::new(Cause::Open, format!("it has whichever columns `{seam}` has")).at(span))
    }
}

impl Session<'_> {
    pub(super) fn fill_from(&mut self, table: &mut Table, recipe: &Recipe, span: Span) {
        // Each query is checked where it is run.
        let (checked, profile) = (std::mem::take(&mut self.checked), self.profile);
        let mut outputs = Outputs(BTreeMap::new());
        for (query, (request, own)) in &recipe.queries {
            self.profile = own;
            outputs.0.insert(*query, (Arc::new(self.resolve(request, span)), own.keeps_case()));
        }
        self.profile = profile;
        let mentions = std::mem::replace(&mut self.checked, checked).mentions;
        table.sources = mentions.into_iter().map(|(seam, _)| seam).collect();
        let mut frames = frame::resolve(recipe.nodes.iter().map(|(id, node)| (*id, node)), &outputs);
        let Some((_, frame::Resolved { columns, .. })) = frames.pop_last() else { return };
        for column in &columns.list {
            if column.name == UNNAMED {
                table.open_up(span, "has a column that is named by its expression");
                continue;
            }
            let name = profile.ident(&Label::new(column.name.clone(), column.span)).name;
            let doubt = column.doubt.clone().map(|doubt| Doubt { cause: Cause::Open, ..doubt });
            let made = Column { listing: column.listing, doubt, ..Column::new(name, column.span) };
            table.add(Column { is_mixed: false, ..made.made_from(column.fields()) });
        }
        table.columns_mut().counted &= columns.counted;
        if let Some(open) = &columns.open {
            let why = format!("is saved from a frame that is not known in full: {}", open.doubt.detail);
            table.open_up(open.doubt.at.unwrap_or(span), &why);
        }
    }
}
