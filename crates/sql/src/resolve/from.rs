//! FROM clauses: tables, subqueries, functions and joins.

use std::sync::Arc;

use seamcheck_model::relation::{ANY_RELATION, FOUND_AT_RUN_TIME};
use seamcheck_model::rules::missing_table;
use seamcheck_model::{Cause, Column, Columns, Doubt, Hole, Lost, Open, Read, Span};
use seamcheck_model::{Kind, SeamId};

use super::names::{Mark, Relation, Relations, Scope};
use super::structs::Part;
use super::{Found, Resolver};
use crate::dialect::{Grammar, Returns, Support, hidden_columns, is_among, table_function};
use crate::ir::{Alias, Expr, Ident, Join, JoinOn, RoutineResult, Source, SourceKind, TableName, Use};
use crate::schema::Table;
use crate::syntax::UNNAMED;
use crate::terms::Term;
use crate::types;

impl Resolver<'_> {
    /// Adds a FROM clause to `relations`.
    pub(super) fn sources<'q>(
        &mut self,
        sources: &'q [Source],
        relations: &mut Relations,
        outer: Option<&Scope>,
    ) -> Vec<&'q Expr> {
        let mut deferred = Vec::new();
        for source in sources {
            self.source(source, relations, outer, &mut deferred);
        }
        deferred
    }

    /// `deferred` takes the ON conditions that must wait for the whole clause and for the select list.
    pub(super) fn source<'q>(
        &mut self,
        source: &'q Source,
        relations: &mut Relations,
        outer: Option<&Scope>,
        deferred: &mut Vec<&'q Expr>,
    ) {
        let (alias, mut item) = (source.alias.as_ref(), None);
        let mut relation = match &source.kind {
            SourceKind::Table(name) => match self.cte(name) {
                Some(columns) => Relation::new(Some(name.table.name.clone()), columns),
                None if let Some(path) = self.array_path(name, &relations.scope(outer)) => {
                    let array = Expr::of(vec![Use::Column(path)], true);
                    self.elements(
                        &array,
                        alias.map_or(&name.table, |alias| &alias.name),
                        false,
                        &relations.scope(outer),
                    )
                }
                None => self.table(name).0,
            },
            SourceKind::Elements { span, array, are_scalars, offset } => {
                let unnamed = Ident { name: UNNAMED.into(), written: UNNAMED.into(), quoted: true, span: *span };
                let own = alias.map_or(&unnamed, |alias| &alias.name);
                let mut relation = self.elements(array, own, *are_scalars, &relations.scope(outer));
                Arc::make_mut(&mut relation.columns)
                    .list
                    .extend(offset.iter().map(|name| Column::new(name.name.clone(), name.span)));
                relation
            }
            SourceKind::Pivot { input, takes, gives, gives_more, uses_up } => {
                let mut inner = Relations::default();
                self.source(input, &mut inner, outer, deferred);
                let (first, scope) = (self.inputs.len(), inner.scope(outer));
                self.expr(takes, &scope);
                let (made_from, input) = (self.inputs.split_off(first), &inner.list[0]);
                let mut columns =
                    Columns::new("the result of PIVOT or UNPIVOT", input.columns.span, input.columns.seam.clone());
                self.expand(&scope, &mut columns);
                let taken = takes.last_names();
                columns.list.retain(|column| !taken.iter().any(|name| self.profile.same(&name.name, &column.name)));
                columns.list.extend(
                    gives.iter().map(|name| Column::new(name.name.clone(), name.span).made_from(made_from.clone())),
                );
                if *gives_more || gives.iter().any(Ident::is_dynamic) {
                    let mut why = "the engine names some of the columns of PIVOT after values".to_owned();
                    if *uses_up {
                        let seam = &columns.seam;
                        let lost = |name: &Ident| Lost {
                            name: name.name.clone(),
                            seam: seam.clone(),
                            span: name.span,
                            became: None,
                        };
                        columns.lost = taken.iter().map(lost).collect();
                        why.push_str(Open::BUT_FOR_LOST);
                    }
                    if columns.open.is_none() {
                        columns.open_up(Doubt::new(Cause::Dynamic, why));
                    } else {
                        columns.lost.clear();
                    }
                }
                columns.counted = false;
                Relation::new(input.alias.clone(), columns)
            }
            SourceKind::Query { query, lateral } => {
                let left = relations.scope(outer);
                let mut columns =
                    self.query(query, if *lateral || self.profile.always_lateral { Some(&left) } else { outer }, None);
                if let Some(alias) = alias.filter(|_| columns.title == super::select::QUERY) {
                    columns.title = format!("subquery `{}`", alias.name.written).into();
                }
                Relation::new(None, self.with_unique_names(columns))
            }
            SourceKind::Function { name, arguments, ordinality } => {
                let mut columns = self.function(name, arguments, alias, &relations.scope(outer));
                item = self.unnested(name, arguments, &relations.scope(outer)).filter(|_| !*ordinality);
                // Trino gives each field of a row a column.
                if self.profile.grammar == Grammar::Trino
                    && alias.is_none_or(|alias| alias.columns.is_empty())
                    && let Some(fields) = item.as_ref().and_then(|item| item.columns(name.table.span))
                {
                    columns = fields;
                }
                if *ordinality {
                    columns.list.push(Column::new("ordinality", name.table.span));
                }
                let pseudo = hidden_columns(self.profile, &name.table.name);
                Relation { pseudo, ..Relation::new(Some(name.table.name.clone()), columns) }
            }
            SourceKind::Join(first, joins) => {
                let start = relations.mark();
                self.source(first, relations, outer, deferred);
                for join in joins {
                    self.join(join, start, relations, outer, deferred);
                }
                let Some(alias) = alias else { return };
                // An alias on a join hides the relations inside it.
                let mut columns = Columns::new(format!("join `{}`", alias.name.written), alias.name.span, None);
                self.expand(&relations.part(start, relations.mark(), None), &mut columns);
                deferred.drain(..).for_each(|condition| self.expr(condition, &relations.scope(outer)));
                relations.list.truncate(start.0);
                relations.visible.truncate(start.1);
                Relation::new(None, columns)
            }
            SourceKind::Hole(span) => {
                let doubt =
                    Doubt::new(Cause::Dynamic, "part of the FROM clause is built at run time, and may add tables");
                Relation::new(None, Columns::unknown(*span, None, doubt.at(*span)))
            }
            SourceKind::Reshaped(span, input) => {
                let mut inner = Relations::default();
                input.iter().for_each(|input| self.source(input, &mut inner, outer, deferred));
                let seam = inner.list.first().and_then(|input| input.columns.seam.clone());
                let doubt =
                    Doubt::new(Cause::Dynamic, "the columns that this form of FROM takes and gives are not followed");
                self.reads.push(Read::unknown(*span, seam.clone(), doubt.clone()));
                Relation::new(None, Columns::unknown(*span, seam, doubt))
            }
        };
        if let Some(alias) = alias {
            (relation.alias, relation.schema) = (Some(alias.name.name.clone()), None);
            if !alias.columns.is_empty() {
                rename_columns(Arc::make_mut(&mut relation.columns), &alias.columns);
            }
            // Athena gives the whole row one name. In Trino, that is the name of a row's only field.
            let is_whole = |item: &Part| {
                self.profile.grammar != Grammar::Trino
                    || item.columns(alias.name.span).is_none_or(|own| own.list.len() > 1)
            };
            if let Some(item) = item.filter(|item| alias.columns.len() == 1 && is_whole(item))
                && let Some(own) = Arc::make_mut(&mut relation.columns).list.first_mut()
            {
                *own = Column { data_type: item.data_type(), ..own.clone().made_from(item.inputs()) };
            }
        }
        relations.push(relation);
    }

    /// An item of the one array that `UNNEST` or Spark's `explode` is given.
    fn unnested(&mut self, function: &TableName, arguments: &[Expr], scope: &Scope) -> Option<Part> {
        let ([only], true) = (arguments, self.profile.struct_paths && !self.profile.is_generic()) else { return None };
        match function.table.name.to_lowercase().as_str() {
            "unnest" => self.value_of(only, scope).map(Part::item),
            // A lateral view has the whole call, which may be of another function.
            "explode" if self.profile.grammar == Grammar::Spark => {
                self.value_of(only, scope).filter(|_| matches!(only.value.as_deref(), Some(Term::Item(_))))
            }
            _ => None,
        }
    }

    /// The column that `FROM t, t.items` names.
    fn array_path(&self, name: &TableName, scope: &Scope) -> Option<Vec<Ident>> {
        let path: Vec<Ident> =
            name.catalog.as_deref().into_iter().chain(name.schema.as_deref()).chain([&name.table]).cloned().collect();
        let is_known = || self.relation(&path[..1], scope).is_some() || !self.matches(&path[0], scope).is_empty();
        (self.profile.implicit_unnest && path.len() > 1 && is_known()).then_some(path)
    }

    fn elements(&mut self, array: &Expr, name: &Ident, are_scalars: bool, scope: &Scope) -> Relation {
        let first = self.inputs.len();
        self.expr(array, scope);
        let mut columns = Columns::new("the array's elements", name.span, None);
        // `ARRAY JOIN items` leaves the name as it was.
        let name = if self.profile.rows_first || self.matches(name, scope).is_empty() { &name.name } else { UNNAMED };
        let mut element = Column::new(name, columns.span).made_from(self.inputs.split_off(first));
        // Elsewhere the name is a relation's, and not the element's.
        let is_element = self.profile.rows_first || self.profile.grammar == Grammar::Clickhouse;
        let item = self.value_of(array, scope).filter(|_| is_element).map(Part::item);
        element.data_type = item.as_ref().and_then(Part::data_type);
        let fields = item.filter(|_| self.profile.rows_first).and_then(|item| item.columns(columns.span));
        let is_closed = are_scalars || fields.is_some();
        columns = fields.unwrap_or(columns);
        columns.list.insert(0, element);
        if !is_closed {
            columns
                .open_up(Doubt::new(Cause::Open, "it may be a field of an array's elements, and those are not known"));
        }
        Relation { is_element: true, ..Relation::new(Some(name.into()), columns) }
    }

    fn cte(&self, name: &TableName) -> Option<Arc<Columns>> {
        let mut ctes = self.ctes.iter().filter(|_| name.schema.is_none() && !name.is_dynamic());
        ctes.rfind(|(cte, _)| self.profile.same(cte, &name.table.name)).map(|(_, columns)| columns.clone())
    }

    pub(super) fn table(&mut self, name: &TableName) -> (Relation, Option<Arc<Table>>) {
        let (span, mut stored) = (name.table.span, None);
        let columns = if name.is_dynamic()
            && let Some(columns) = self.tables.only_table(name)
        {
            self.has_guess = true;
            columns
        } else if name.table.name == ANY_RELATION {
            self.reads.push(Read::unknown(span, None, Doubt::new(Cause::BlindSpot, FOUND_AT_RUN_TIME)));
            Arc::new(Columns::unknown(span, None, Doubt::new(Cause::Dynamic, FOUND_AT_RUN_TIME).at(span)))
        } else if let Some(schema) = name.schema.as_ref().filter(|schema| schema.is_dynamic())
            && self.tables.is_undefined(name)
        {
            let seam = SeamId::new(Kind::Table, &format!("{}.{}", schema.name, name.table.name), None);
            let detail = format!("nothing in the estate defines a table `{}`, in any schema", name.table.name);
            Arc::new(Columns::unknown(span, Some(seam), Doubt::new(Cause::External, detail)))
        } else if name.is_dynamic() {
            let spelled: Vec<_> =
                name.schema.as_deref().into_iter().chain([&name.table]).map(|part| Hole::show(&part.written)).collect();
            let detail = format!("the table's name (`{}`) is built at run time", spelled.join("."));
            self.reads.push(Read::unknown(span, None, Doubt::new(Cause::BlindSpot, detail.as_str())));
            Arc::new(Columns::unknown(span, None, Doubt::new(Cause::Dynamic, detail).at(span)))
        } else {
            match self.tables.table(name) {
                Found::Table(mut table) => {
                    // It is another table of that name, or a loader's copy.
                    if !std::ptr::eq(table.profile, self.profile)
                        && !table.profile.is_generic()
                        && !self.profile.is_generic()
                    {
                        Arc::make_mut(&mut table).distrust();
                    }
                    stored.insert(table).columns.clone()
                }
                // The search path has a hole.
                Found::Unknown(seam, _)
                    if seam.name().contains("{}")
                        && let Some(columns) = self.tables.only_table(name) =>
                {
                    self.has_guess = true;
                    columns
                }
                Found::Unknown(seam, doubt) => Arc::new(Columns::unknown(span, Some(seam), doubt)),
                Found::Gone(seam, fate) => {
                    let fault = match seam.database() {
                        None if fate.is_empty() => missing_table::undefined(seam.name()),
                        _ => missing_table::fault(seam.name(), &fate),
                    };
                    self.broken(span, Some(seam.clone()), None, fault);
                    let doubt = Doubt::new(Cause::Open, format!("table `{}` no longer exists", seam.name()));
                    let open = Open { seam: Some(seam.clone()), doubt, reported: true };
                    Arc::new(Columns {
                        open: Some(open),
                        counted: false,
                        ..Columns::new("the relation", span, Some(seam))
                    })
                }
            }
        };
        self.mentions.extend(columns.seam.clone().map(|seam| (seam, span)));
        let schema = name.schema.as_ref().map(|schema| schema.name.clone());
        (Relation { schema, stored: true, ..Relation::new(Some(name.table.name.clone()), columns) }, stored)
    }

    fn function(&mut self, function: &TableName, arguments: &[Expr], alias: Option<&Alias>, scope: &Scope) -> Columns {
        let name = &function.table;
        let mut may_hold_rows = false;
        for usage in arguments.iter().flat_map(|argument| &argument.uses) {
            let element = match usage {
                Use::Column(path) => self.column(path, scope),
                // Any engine but PostgreSQL has table functions that take the name of a table.
                Use::Word(word) => self.word(word, scope, !self.profile.strict),
                Use::Query(query) => self.query(query, Some(scope), None).list.into_iter().next(),
            };
            may_hold_rows |=
                element.and_then(|column| column.data_type).is_none_or(|data_type| self.is_row_type(&data_type, name));
        }
        let mut columns = Columns::new(format!("the result of `{}`", name.written), name.span, None);
        let scalar = Column::new(alias.map_or(name, |alias| &alias.name).name.clone(), name.span);
        let listed = alias.map_or(0, |alias| alias.columns.len());
        let mut known = true;
        match (self.tables.routine_result(function), table_function(self.profile, &name.name)) {
            _ if alias.is_some_and(|alias| alias.typed) => {}
            (Some(RoutineResult::Columns(names)), _) => {
                columns.list.extend(names.iter().map(|name| Column::new(name.name.clone(), name.span)))
            }
            (Some(RoutineResult::Type(row)), _) => match self.tables.table(&row) {
                Found::Table(table) => return (*table.columns).clone(),
                _ => known = false,
            },
            (None, Some(Returns::Named(names))) => {
                columns.list.extend(names.iter().map(|field| Column::new(*field, name.span)))
            }
            (None, Some(Returns::Scalar)) => columns.list.push(scalar),
            (None, Some(Returns::Elements)) => {
                columns.list.extend(
                    arguments
                        .iter()
                        .map(|_| if arguments.len() == 1 { scalar.clone() } else { Column::new(UNNAMED, name.span) }),
                );
                known = !may_hold_rows || listed >= arguments.len();
                columns.counted = !may_hold_rows;
            }
            _ => known = false,
        }
        if !known {
            columns.open_up(
                Doubt::new(
                    Cause::External,
                    format!("the columns that `{}` returns are not known", Hole::show(&name.written)),
                )
                .at(name.span),
            );
        }
        columns
    }

    fn is_row_type(&self, data_type: &str, near: &Ident) -> bool {
        let data_type = if data_type.starts_with("struct(") { "array" } else { types::first_word(data_type) };
        const PLAIN: &str = "scalar text varchar character char int integer bigint smallint int2 int4 int8 uuid numeric \
            boolean date timestamp timestamptz json jsonb real double float bytea inet";
        let table = TableName::bare(Ident { name: data_type.into(), ..near.clone() });
        !is_among(data_type, PLAIN)
            && (is_among(data_type, "tsvector array map ?")
                || self.tables.is_type(data_type)
                || matches!(self.tables.table(&table), Found::Table(_)))
    }

    fn join<'q>(
        &mut self,
        join: &'q Join,
        start: Mark,
        relations: &mut Relations,
        outer: Option<&Scope>,
        deferred: &mut Vec<&'q Expr>,
    ) {
        let middle = relations.mark();
        self.source(&join.source, relations, outer, deferred);
        match &join.on {
            JoinOn::Condition(condition) if self.profile.flat_joins => deferred.push(condition),
            JoinOn::Condition(condition) => {
                let from = if self.profile.joins_see_past_commas() { (0, 0) } else { start };
                let left = relations.part(from, start, outer);
                let (own, aliases) = (relations.part(start, relations.mark(), Some(&left)), self.join_aliases.clone());
                self.expr(condition, &own.with_aliases(&aliases, Support::Unsure));
            }
            JoinOn::Using(names) => self.merge(names, start, middle, relations),
            JoinOn::Natural => {
                let span = match (&join.source.alias, &join.source.kind) {
                    (Some(alias), _) => alias.name.span,
                    (None, SourceKind::Table(name)) => name.table.span,
                    (None, _) => relations.list[middle.0].columns.span,
                };
                let named = |slot: &_| {
                    let name = &relations.column(*slot).name;
                    Ident { name: name.clone(), written: name.clone(), quoted: true, span }
                };
                let right = relations.part(middle, relations.mark(), None);
                let left =
                    relations.visible[if self.profile.flat_joins { 0 } else { start.1 }..middle.1].iter().map(named);
                let mut shared: Vec<Ident> = Vec::new();
                for name in left.filter(|name| name.name != UNNAMED && !self.matches(name, &right).is_empty()) {
                    if !shared.contains(&name) {
                        shared.push(name);
                    }
                }
                self.merge(&shared, start, middle, relations);
            }
        }
        if !join.adds_columns {
            relations.visible.retain(|slot| slot.0 < middle.0);
            relations.list.truncate(middle.0);
        }
    }

    /// Makes one column of each of `names`, which both sides have.
    fn merge(&mut self, names: &[Ident], start: Mark, middle: Mark, relations: &mut Relations) {
        let (mut merged, mut dropped) = (Vec::new(), Vec::new());
        // In SQLite and BigQuery a comma is a join like any other.
        let is_before_comma = |name: &Ident| self.matches(name, &relations.part(start, middle, None)).is_empty();
        let first = if self.profile.flat_joins || self.profile.is_warehouse() && names.iter().any(is_before_comma) {
            (0, 0)
        } else {
            start
        };
        for name in names {
            let sides = [relations.part(first, middle, None), relations.part(middle, relations.mark(), None)];
            let slots = sides.map(|side| self.matches(name, &side));
            for (side, slots) in sides.iter().zip(&slots) {
                let leftmost = side.only(if self.profile.flat_joins { &slots[..slots.len().min(1)] } else { slots });
                if self.search(name, &leftmost).is_none() {
                    self.missing(name, &side.sources().collect::<Vec<_>>());
                }
            }
            let mut slots = slots.iter().filter_map(|slots| slots.first().copied());
            merged.extend(slots.next());
            dropped.extend(slots);
        }
        relations.visible.retain(|slot| !dropped.contains(slot));
        if self.profile.implied_names {
            relations.visible[start.1..]
                .sort_by_key(|slot| merged.iter().position(|first| first == slot).unwrap_or(usize::MAX));
        }
    }

    /// Where an engine renames a repeated column of a subquery, the first keeps its name.
    pub(crate) fn with_unique_names(&self, mut columns: Columns) -> Columns {
        let Some(separator) = self.profile.repeat_separator else { return columns };
        let names: Vec<_> = columns.list.iter().map(|column| column.name.clone()).collect();
        for (index, column) in columns.list.iter_mut().enumerate().filter(|(_, column)| column.name != UNNAMED) {
            let repeats = names[..index].iter().filter(|earlier| self.profile.same(earlier, &column.name)).count();
            if repeats > 0 {
                *column = Column::new(format!("{}{separator}{repeats}", column.name), column.span);
            }
        }
        columns
    }
}

/// Applies a list of names to the first columns.
pub(crate) fn rename_columns(columns: &mut Columns, names: &[Ident]) {
    let old =
        |index: usize| columns.list.get(index).filter(|_| columns.counted).map(Column::fields).unwrap_or_default();
    let renamed =
        names.iter().enumerate().map(|(index, name)| Column::new(name.name.clone(), name.span).made_from(old(index)));
    let renamed: Vec<Column> = renamed.collect();
    let count = names.len().min(columns.list.len());
    if columns.counted || columns.open.is_none() || names.is_empty() {
        columns.list.splice(..count, renamed);
        if count > 0 && names.len() == columns.list.len() && columns.counted {
            columns.open = None;
        }
    } else {
        // With an unknown column anywhere among them, which of the others were renamed cannot be told.
        columns.list = renamed;
    }
    if let Some(hole) = names.iter().find(|name| name.is_dynamic()) {
        columns.open_up(dynamic_list(hole.span));
    }
}

pub(super) fn dynamic_list(span: Span) -> Doubt {
    Doubt::new(Cause::Dynamic, "part of the list of columns is built at run time").at(span)
}
