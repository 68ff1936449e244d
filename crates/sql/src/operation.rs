//! Scripts for what ORMs, migration tools and data frames do. They spell no SQL, so none is parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_model::facts::QueryId;
use seamcheck_model::frame::{self, FrameId, Label, Node, Step};
use seamcheck_model::operation::{Action, Declared, Operation};
use seamcheck_model::stored::DeclaredTypes;
use seamcheck_model::{Dialect, Hole, Name, Span, Text};

use crate::dialect::{Support, is_among};
use crate::ir::{
    Alteration, Body, Change, ColumnDef, Create, Element, Expr, Ident, Item, ItemName, Kind, Recipe, Request, Runs,
    Select, Source, SourceKind, Star, Statement, TableName, Use,
};
use crate::terms::{Constraint, Limit, Term, TypeChange};
use crate::{Profile, Script};

impl Profile {
    /// Libraries quote a name that has capitals, and one that is a keyword.
    pub(crate) fn ident(&self, label: &Label) -> Ident {
        let name = self.fold(&label.name, label.name.contains(char::is_uppercase));
        let quoted = self.is_keyword_value(&name) || is_among(&name, "as from where and or on group order select");
        Ident { name, written: label.name.clone(), quoted, span: label.span }
    }

    /// Whether a program is sure to get a column's name in the case that we hold it in.
    pub fn keeps_case(&self) -> bool {
        std::ptr::eq(self, Profile::of(Some(Dialect::Postgres)))
    }

    fn data_type(&self, column: &Label, types: &DeclaredTypes) -> Option<Name> {
        let own = types.of(column.span)?;
        if types.enums.iter().any(|(name, ..)| name.as_ref() == Some(own)) {
            // Elsewhere it is a string.
            self.has_enum_types().then(|| own.clone())
        } else {
            Some(own.clone())
        }
    }

    fn has_enum_types(&self) -> bool {
        [None, Some(Dialect::Postgres)].into_iter().any(|dialect| std::ptr::eq(self, Profile::of(dialect)))
    }

    fn definition(&self, column: &Declared, types: &DeclaredTypes) -> ColumnDef {
        let is_numbered = column.is_integer_key() && self.integer_keys_fill != Support::No;
        let filled = column.filled || is_numbered || !self.requires_values;
        ColumnDef {
            name: self.ident(&column.name),
            data_type: self.data_type(&column.name, types),
            not_null: column.not_null,
            filled,
            generated: false,
        }
    }
}

fn selection(table: TableName, columns: Vec<Ident>, span: Span) -> Request {
    let star = Star { span, qualifier: Vec::new(), except: Vec::new(), replace: Vec::new(), rename: Vec::new() };
    let item = |column: Ident| Item::Expr {
        name: ItemName::Implied(column.name.clone(), column.span),
        expr: Expr::of(vec![Use::Column(vec![column])], true),
    };
    let select = Select {
        span,
        items: if columns.is_empty() { vec![Item::Star(star.into())] } else { columns.into_iter().map(item).collect() },
        from: vec![Source { kind: SourceKind::Table(table.clone()), alias: None }],
        filter: Expr::default(),
        later_filters: Vec::new(),
        constants: Vec::new(),
        group: Vec::new(),
        distinct_on: Vec::new(),
    };
    let query = Body::Select(Box::new(select)).into();
    Request { relations: vec![table], ..Request::new(&query) }
}

/// The frames of the program that an operation is from, and the scripts of its queries so far.
#[derive(Clone, Copy, Default)]
pub struct Frames<'f>(pub &'f [Node], pub &'f [Arc<Script>]);

impl Frames<'_> {
    fn recipe(self, frame: FrameId) -> Recipe {
        let nodes = frame::ancestry(self.0, frame);
        let request = |query: QueryId| match &self.1.get(query.0 as usize)?.statements[..] {
            [Statement { kind: Kind::Request(request, _), .. }] => {
                Some((request.clone(), self.1[query.0 as usize].profile))
            }
            _ => None,
        };
        let queries = nodes.values().filter_map(|node| match node.step {
            Step::Query(query) | Step::Table(query) => Some((query, request(query)?)),
            _ => None,
        });
        Recipe { queries: queries.collect::<BTreeMap<_, _>>(), nodes }
    }
}

impl Script {
    /// `conditional` says that it is done on a branch.
    pub fn of_operation(operation: &Operation, profile: &'static Profile, conditional: bool, frames: Frames) -> Script {
        Script::of_typed_operation(operation, profile, conditional, frames, &DeclaredTypes::default())
    }

    /// An UPDATE that gives the first column of a read the parameter at the offset 0. It shows what that column takes.
    pub fn of_assignment(operation: &Operation, profile: &'static Profile) -> Script {
        let mut script = crate::parse(&Text::default(), profile);
        let table = TableName::from_parts(operation.table.iter().map(|part| profile.ident(part)).collect());
        let (Some(table), Action::Read(columns), span) = (table, &operation.action, operation.span) else {
            return script;
        };
        let value = Expr { value: Some(Box::new(Term::Parameter(0))), ..Expr::default() };
        let updates = Vec::from_iter(columns.first().map(|column| (vec![profile.ident(column)], value)));
        let action =
            crate::ir::Action { sees_target: true, sees_sources: true, filter: Expr::default(), updates, insert: None };
        let target = Source { kind: SourceKind::Table(table.clone()), alias: None };
        let change = Change { span, target, from: Vec::new(), actions: vec![action], returning: Vec::new() };
        let request = Request { relations: vec![table], ..Request::new(&Body::Change(Box::new(change)).into()) };
        script.statements.push(Statement { span, kind: Kind::Request(request, None), runs: Runs::Always });
        script
    }

    /// The end of a migration that has these types, and changes no other. An enum type gets each value that any
    /// migration has given to one of its name.
    pub fn of_types(types: &DeclaredTypes, profile: &'static Profile) -> Script {
        let mut script = Script { has_types: !types.is_partial, ..crate::parse(&Text::default(), profile) };
        for (name, span, values) in &types.enums {
            let name = Label::new(name.clone().unwrap_or_else(|| Hole::Name.as_char().to_string().into()), *span);
            let Some(name) = TableName::from_parts(vec![profile.ident(&name)]) else { continue };
            let change = values.clone().map_or(TypeChange::Unknown, TypeChange::Create);
            let kind = Kind::Limit(Box::new(Limit::Type(name, change)));
            script.statements.push(Statement { span: *span, kind, runs: Runs::Always });
        }
        script
    }

    /// As [`Script::of_operation`], for a program that has declared these types.
    pub fn of_typed_operation(
        operation: &Operation,
        profile: &'static Profile,
        conditional: bool,
        frames: Frames,
        types: &DeclaredTypes,
    ) -> Script {
        let mut script = crate::parse(&Text::default(), profile);
        let (span, ident) = (operation.span, |label: &Label| profile.ident(label));
        let Some(name) = TableName::from_parts(operation.table.iter().map(ident).collect()) else { return script };
        let alter = |alteration: Alteration| Kind::Alter(name.clone(), vec![alteration]);
        let kind = match &operation.action {
            Action::Read(columns) => Kind::Request(selection(name, columns.iter().map(ident).collect(), span), None),
            Action::Create(columns, is_whole) | Action::Map(columns, is_whole) => {
                let columns = columns.iter().map(|column| Element::Column(profile.definition(column, types)));
                let if_absent = matches!(operation.action, Action::Map(..));
                // A warehouse's tables are made by other tools, and a model names the columns that it needs.
                let is_partial = if_absent
                    && [Dialect::Bigquery, Dialect::Snowflake, Dialect::Redshift, Dialect::Trino, Dialect::Athena]
                        .iter()
                        .any(|dialect| std::ptr::eq(profile, Profile::of(Some(*dialect))));
                let mut elements = Vec::from_iter(columns.chain([Element::Constraint(Constraint::Unknown)]));
                elements.extend((!is_whole || is_partial).then_some(Element::Unknown(span)));
                Kind::Create(Box::new(Create { elements, if_absent, ..Create::named(name) }))
            }
            Action::Fill(frame, temporary) => Kind::Create(Box::new(Create {
                frame: Some(frames.recipe(*frame)),
                temporary: *temporary,
                ..Create::named(name)
            })),
            Action::Add(column) => alter(Alteration::Add(profile.definition(column, types))),
            Action::Drop(column) => alter(Alteration::Drop { column: ident(column), cascade: false }),
            Action::Rename(old, new) if old == new => {
                alter(Alteration::Retype(ident(new), profile.data_type(new, types)))
            }
            Action::Rename(old, new) => alter(Alteration::Rename(ident(old), ident(new))),
            Action::NotNull(column, not_null) => {
                alter(Alteration::NotNull { column: ident(column), not_null: *not_null })
            }
            Action::Filled(column, filled) => alter(Alteration::Filled { column: ident(column), filled: *filled }),
            Action::RenameTable(new) => alter(Alteration::Move { schema: None, table: Some(ident(new)) }),
            Action::DropTable => Kind::Drop { name, if_exists: conditional, cascade: false },
            Action::Unknown => alter(Alteration::Unknown(span)),
        };
        // What adds on a branch mostly does so because the thing is not there yet. What takes away may never run.
        let takes_away =
            matches!(operation.action, Action::Drop(_) | Action::Rename(..) | Action::NotNull(..) | Action::Filled(..));
        let runs = if conditional && takes_away { Runs::Sometimes } else { Runs::Always };
        script.conditional = conditional;
        script.is_model = matches!(operation.action, Action::Map(..));
        script.statements.push(Statement { span, kind, runs });
        script
    }
}

/// What the items of a select list give, and the columns that they name.
pub fn expression(text: &Text) -> Option<(Vec<frame::Item>, Vec<Label>)> {
    let (mut whole, profile) = (Text::new("SELECT ", text.first_span()?), Profile::of(Some(Dialect::Spark)));
    whole.append(text);
    let script = crate::parse(&whole, profile);
    let [Statement { kind: Kind::Request(Request { query, holes, .. }, _), .. }] = &script.statements[..] else {
        return None;
    };
    let Body::Select(select) = &query.unpack().body else { return None };
    let label = |path: &[Ident]| {
        let is_value = matches!(path, [only] if !only.quoted && profile.is_keyword_value(&only.written.to_lowercase()));
        let name = path.iter().map(|part| part.written.as_str()).collect::<Vec<_>>().join(".");
        (!is_value && !path.iter().any(Ident::is_dynamic)).then(|| Label::new(name, path[0].span))
    };
    let (mut items, mut reads) = (Vec::new(), Vec::new());
    for item in &select.items {
        let Item::Expr { expr, name } = item else {
            let is_all = matches!(item, Item::Star(star) if star.qualifier.is_empty() && star.except.is_empty());
            items.push(if is_all { frame::Item::All } else { frame::Item::Unknown });
            continue;
        };
        let paths = expr.uses.iter().filter_map(|usage| label(usage.path()?));
        let own: Vec<Label> = paths.collect();
        items.push(match (name, expr.as_column().and_then(label)) {
            (ItemName::Alias(alias), _) if !alias.is_dynamic() => {
                let from = own.iter().map(|read| read.name.clone()).collect();
                frame::Item::Made(Label::new(alias.written.clone(), alias.span), from)
            }
            (ItemName::Implied(..), Some(column)) => frame::Item::Kept(column),
            // A cast keeps its column's name, and a generator gives names of its own.
            _ => frame::Item::Unknown,
        });
        reads.extend(own);
    }
    (script.problems.is_empty() && holes.is_empty()).then_some((items, reads))
}
