//! Tables that a tool builds from a bare query or a list of columns, as dbt does.

use seamcheck_model::Name;
use seamcheck_model::relation::{Built, Place};

use crate::Script;
use crate::ir::{Create, Element, Ident, Kind, Runs, Statement, TableName};

impl Script {
    /// Makes the rows of the script's last query a table. With no such query, only what is declared is known of it.
    pub fn build(&mut self, built: &Built) {
        let ident = |name: &Name| Ident {
            name: self.profile.fold(name, false),
            written: name.clone(),
            quoted: false,
            span: built.span,
        };
        let exact = |name: &Name| Ident { name: self.profile.fold(name, true), ..ident(name) };
        let Place { catalog, schema, name } = &built.place;
        let name = TableName {
            catalog: catalog.as_ref().map(exact).map(Box::new),
            schema: Some(exact(schema).into()),
            table: exact(name),
        };
        let mut create = Create { built: Some(built.clone()), ..Create::named(name) };
        let mut span = built.span;
        match self.statements.pop_if(|last| matches!(last.kind, Kind::Request(..))) {
            Some(Statement { kind: Kind::Request(request, _), span: at, .. }) => {
                (create.query, span) = (Some(request), at)
            }
            _ if built.why_open.is_some() && built.declared.is_none() => {}
            _ => create.elements.push(Element::Unknown(built.span)),
        }
        self.statements.reserve_exact(1);
        self.statements.push(Statement { span, kind: Kind::Create(Box::new(create)), runs: Runs::Always });
    }

    /// Holds the table that [`Script::build`] has made to the types of a contract, each after its column's name.
    pub fn hold_to_types(&mut self, types: &[(Name, Name)]) {
        if let Some(Statement { kind: Kind::Create(create), .. }) = self.statements.last_mut() {
            let read = |(name, text): &(Name, Name)| Some((name.clone(), crate::types::spelling(text)?));
            create.types = types.iter().filter_map(read).collect();
        }
    }

    /// Whether every statement was read, if only in part.
    pub fn is_readable(&self) -> bool {
        !self.statements.iter().any(|statement| matches!(statement.kind, Kind::Unreadable(_)))
    }

    /// Whether it is one that a table could be built from.
    pub fn ends_in_query(&self) -> bool {
        self.statements.last().is_some_and(|last| match &last.kind {
            Kind::Request(request, _) => !request.writes,
            Kind::Unreadable(unreadable) => unreadable.words.is_empty(),
            _ => false,
        })
    }
}
