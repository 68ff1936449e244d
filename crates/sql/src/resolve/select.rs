//! Queries: CTEs, set operations, select lists and the clauses that can see aliases.

use std::collections::BTreeMap;
use std::sync::Arc;

use seamcheck_model::rules::arity_mismatch;
use seamcheck_model::{Cause, Column, Columns, Doubt, Listing, Lookup, Name, Open, Read, SeamId};

use super::Resolver;
use super::from::{dynamic_list, rename_columns};
use super::names::{Relation, Relations, Scope, Slot};
use crate::dialect::{Grammar, Support};
use crate::ir::{Alias, Body, Expr, Ident, Item, ItemName, Kept, Query, Select, SetArm, Star, Use, Values};
use crate::syntax::UNNAMED;
use crate::terms::Term;

const MOST_VALUES: usize = 64;
/// No engine takes more, and each of a chain of stars can double them.
const MOST_COLUMNS: usize = 10_000;

pub(super) const QUERY: &str = "the query's result";

impl Resolver<'_> {
    /// `own_name` is the name by which a recursive CTE's later arms refer to it.
    pub(super) fn query(&mut self, query: &Query, outer: Option<&Scope>, own_name: Option<&Alias>) -> Columns {
        let mark = self.ctes.len();
        let recursive = query.recursive || self.profile.always_recursive;
        for cte in query.ctes.iter().filter(|_| recursive) {
            let doubt = Doubt::new(Cause::Open, "this CTE is used before its columns are known");
            self.define(&cte.alias, Columns::unknown(cte.alias.name.span, None, doubt));
        }
        for cte in &query.ctes {
            let columns = self.query(&cte.query, outer, recursive.then_some(&cte.alias));
            self.define(&cte.alias, columns);
        }
        let output = self.body(&query.body, &query.order, outer, own_name);
        self.expr(&query.limit, &Relations::default().scope(outer));
        self.ctes.truncate(mark);
        output
    }

    fn define(&mut self, alias: &Alias, columns: Columns) {
        let mut columns = self.with_unique_names(columns);
        if columns.title == QUERY || !alias.columns.is_empty() {
            (columns.title, columns.span) = (format!("CTE `{}`", alias.name.written).into(), alias.name.span);
        }
        if !alias.columns.is_empty() {
            rename_columns(&mut columns, &alias.columns);
        }
        self.ctes.push((alias.name.name.clone(), Arc::new(columns)));
    }

    fn body(&mut self, body: &Body, order: &[Expr], outer: Option<&Scope>, own_name: Option<&Alias>) -> Columns {
        if matches!(body, Body::Insert(_) | Body::Change(_)) {
            self.joins = None;
        }
        let output = match body {
            Body::Select(select) => return self.select(select, order, outer),
            // ORDER BY after parentheses belongs to the SELECT inside them.
            Body::Nested(query) if !order.is_empty() && query.order.is_empty() => {
                return self.query(&Query { order: order.to_vec(), ..(**query).clone() }, outer, own_name);
            }
            Body::Nested(query) => self.query(query, outer, own_name),
            Body::Set(first, arms) => self.set(first, arms, outer, own_name),
            Body::Values(values) => self.values(values, outer),
            Body::Insert(insert) => self.insert(insert, outer),
            Body::Change(change) => self.change(change, outer),
            Body::Unknown(span) => {
                let doubt = Doubt::new(Cause::Unparsed, "this form of query is not supported");
                self.reads.push(Read::unknown(*span, None, doubt.clone()));
                Columns::unknown(*span, None, doubt)
            }
        };
        if !order.is_empty() {
            let mut columns = output.clone();
            if self.profile.orders_by_any_arm {
                columns
                    .open_up(Doubt::new(Cause::Dialect, "ORDER BY may name a column of any arm of the set operation"));
            }
            let mut relations = Relations::default();
            relations.push(Relation::new(None, self.with_unique_names(columns)));
            order.iter().for_each(|key| self.sort_key(key, &output, &relations.scope(outer)));
        }
        output
    }

    fn set(&mut self, first: &Body, arms: &[SetArm], outer: Option<&Scope>, own_name: Option<&Alias>) -> Columns {
        let mut output = self.body(first, &[], outer, own_name);
        if let Some(alias) = own_name {
            self.define(alias, output.clone());
        }
        // An arm that disagrees with the first is one fault, however many arms follow it.
        let mut reported = Vec::new();
        // The inputs of each column, which are sorted once and not for each arm.
        let mut made_from = BTreeMap::new();
        for arm in arms {
            let other = self.body(&arm.body, &[], outer, None);
            self.unite(arm.operator, &mut output, &other, arm.by_name.is_some());
            for (index, column) in
                other.list.iter().enumerate().filter(|_| arm.by_name.is_some() || output.counted && other.counted)
            {
                let place = if arm.by_name.is_some() {
                    output.list.iter().position(|own| self.profile.same(&own.name, &column.name))
                } else {
                    Some(index)
                };
                if let Some((place, own)) = place.and_then(|place| Some((place, output.list.get(place)?))) {
                    made_from.entry(place).or_insert_with(|| own.fields()).extend(column.fields());
                }
            }
            if let Some(kept) = arm.by_name {
                give_inputs(&mut output, std::mem::take(&mut made_from));
                self.combine_by_name(&mut output, other, kept);
            } else if let (Some(left), Some(right)) = (output.count(), other.count())
                && left != right
                && !reported.contains(&right)
            {
                reported.push(right);
                self.broken(
                    arm.operator,
                    output.seam.clone().or(other.seam.clone()),
                    None,
                    arity_mismatch::set_operation(&output, &other),
                );
            }
        }
        give_inputs(&mut output, made_from);
        output.counted &= reported.is_empty();
        output
    }

    fn combine_by_name(&self, output: &mut Columns, mut other: Columns, kept: Kept) {
        match kept {
            Kept::Left => return,
            Kept::All => {
                other.list.retain(|new| !output.list.iter().any(|old| self.profile.same(&old.name, &new.name)));
                output.list.append(&mut other.list);
                output.add_open(other.open);
            }
            Kept::Shared => {
                output.list.retain_mut(|own| match other.lookup(|name| self.profile.same(name, &own.name)) {
                    Lookup::Found(_) => true,
                    Lookup::Unsure(_, doubt) => {
                        own.doubt = Some(doubt.clone());
                        true
                    }
                    Lookup::Missing => false,
                });
            }
        }
        output.counted &= other.counted;
    }

    fn values(&mut self, values: &Values, outer: Option<&Scope>) -> Columns {
        self.expr(&values.uses, &Relations::default().scope(outer));
        let (prefix, first) = self.profile.values_columns;
        let named = |number| Column::new(format!("{prefix}{number}"), values.span);
        let list = match values.widths.first() {
            Some(width) => (first..first + width).map(named).collect(),
            // However many columns `VALUES %s` has, it is known what they would be called.
            None => (first..first + MOST_VALUES)
                .map(|number| Column { doubt: Some(dynamic_list(values.span)), ..named(number) })
                .collect(),
        };
        Columns { list, counted: !values.widths.is_empty(), ..Columns::new(QUERY, values.span, None) }
    }

    fn select(&mut self, select: &Select, order: &[Expr], outer: Option<&Scope>) -> Columns {
        let (mut relations, around) = (Relations::default(), std::mem::take(&mut self.values.filters));
        self.constants.extend(select.constants.iter().map(|name| name.name.clone()));
        let on_sees_aliases = self.profile.is_warehouse() && self.profile.aliases_in_where == Support::Yes;
        let own = if on_sees_aliases { written_aliases(&select.items) } else { Vec::new() };
        let enclosing = std::mem::replace(&mut self.join_aliases, own);
        let conditions = self.sources(&select.from, &mut relations, outer);
        self.join_aliases = enclosing;
        let inputs = relations.scope(outer);
        self.note_join(&inputs);
        let filters = self.filters(&select.filter, &relations.scope(None));
        self.values.filters = filters;
        let (output, mut aliases) = self.items(&select.items, select.span, &inputs);
        // What only filters the rows is no input of a column.
        let made_from = self.inputs.len();
        for filter in conditions.into_iter().chain([&select.filter]) {
            self.expr(filter, &inputs.with_aliases(&aliases, self.profile.aliases_in_where));
        }
        // There, `a.id` in the select list settles what `id` means in the later clauses.
        let is_contested = |column: &&Column| {
            inputs.visible.iter().filter(|slot| self.profile.same(&inputs.column(**slot).name, &column.name)).count()
                > 1
        };
        aliases.extend(
            output
                .list
                .iter()
                .filter(|_| self.profile.is_warehouse() && inputs.relations.len() > 1)
                .filter(is_contested)
                .cloned(),
        );
        aliases.extend(self.implicit_aliases(select, &inputs));
        let scope = inputs.with_aliases(&aliases, self.profile.aliases_in_clauses);
        select.later_filters.iter().for_each(|filter| self.expr(filter, &scope));
        for key in &select.group {
            // Unlike ORDER BY, GROUP BY prefers an input column to an output of the same name.
            match key.as_column() {
                Some([name]) if !self.matches(name, &scope).is_empty() => self.expr(key, &scope),
                _ => self.sort_key(key, &output, &scope),
            }
        }
        for key in order.iter().chain(&select.distinct_on) {
            match key.as_column() {
                // SQLite does not count a plain `t.a` in the select list as naming `a`.
                Some([name]) if self.profile.flat_joins && !self.names_output(name, &aliases, &select.items) => {
                    self.expr(key, &scope)
                }
                _ => self.sort_key(key, &output, &scope),
            }
        }
        self.inputs.truncate(made_from);
        self.values.inside.filters = std::mem::replace(&mut self.values.filters, around);
        output
    }

    /// The names that the clauses after WHERE may use, though no AS gives them.
    fn implicit_aliases(&self, select: &Select, inputs: &Scope) -> Vec<Column> {
        let mut aliases = Vec::new();
        let has_fields = self.profile.struct_paths && self.profile.is_warehouse();
        let is_column = |path: &[Ident]| path.len() == 1 || self.relation(&path[..path.len() - 1], inputs).is_some();
        let mut columns: Vec<&[Ident]> = select.group.iter().filter_map(Expr::as_column).collect();
        for item in &select.items {
            let Item::Expr { expr, name } = item else { continue };
            columns.extend(expr.as_column());
            // `device.os.family` is called `family`.
            let is_field = || expr.as_column().map_or(!self.profile.implied_names, |path| !is_column(path));
            if let ItemName::Implied(name, span) = name
                && has_fields
                && is_field()
            {
                aliases.push(Column::new(name.clone(), *span));
            }
        }
        // Of several columns called `id`, MySQL takes the `a.id` that is grouped by, or selected under any name.
        if self.profile.grammar == Grammar::Mysql {
            for path in columns {
                if let [_, .., name] = path
                    && self.matches(name, inputs).len() > 1
                {
                    aliases.push(Column::new(name.name.clone(), name.span));
                }
            }
        }
        aliases
    }

    fn names_output(&self, name: &Ident, aliases: &[Column], items: &[Item]) -> bool {
        aliases.iter().any(|alias| self.profile.same(&alias.name, &name.name))
            || items.iter().any(|item| !matches!(item, Item::Expr { .. }))
    }

    /// A key of ORDER BY, DISTINCT ON or GROUP BY. On its own, a name may be that of an output column.
    fn sort_key(&mut self, key: &Expr, output: &Columns, scope: &Scope) {
        let Some([name]) = key.as_column() else { return self.expr(key, scope) };
        let named: Vec<&Column> =
            output.list.iter().filter(|column| self.profile.same(&column.name, &name.name)).collect();
        let mut outputs = Relations::default();
        if let [first, others @ ..] = &named[..]
            && self.profile.repeated_sort_keys == Support::Unsure
            && others.iter().any(|other| other.span != first.span)
        {
            let why = format!("several outputs are called `{}`, and only some versions accept that", name.written);
            self.unknown(name, None, Doubt::new(Cause::Dialect, why));
        } else if let Some(column) = named.first() {
            // Two outputs of one name are one key only if they are the same column.
            let rivals = named.iter().filter(|other| {
                self.profile.repeated_sort_keys == Support::No
                    && other.seam.is_some()
                    && column.seam.is_some()
                    && other.span != column.span
            });
            let list = std::iter::once(column).chain(rivals).map(|column| (*column).clone()).collect();
            outputs.push(Relation::new(None, Columns { list, ..Columns::new(QUERY, output.span, None) }));
            self.search(name, &outputs.scope(None));
        } else if output.open.is_some() && self.matches(name, scope).is_empty() {
            outputs.push(Relation::new(None, output.clone()));
            self.search(name, &outputs.scope(None));
        } else {
            self.expr(key, scope);
        }
    }

    /// A select list or RETURNING: its columns, and those of them that have an alias.
    pub(super) fn items(
        &mut self,
        items: &[Item],
        span: seamcheck_model::Span,
        scope: &Scope,
    ) -> (Columns, Vec<Column>) {
        let mut output = Columns::new(QUERY, span, scope.sources().find_map(|source| source.seam.clone()));
        let mut aliases = if self.profile.aliases_ahead { written_aliases(items) } else { Vec::new() };
        for item in items {
            match item {
                Item::ColumnsOf { table, qualifier, prefix, suffix, except, is_inverted } => {
                    let mut only = Relations::default();
                    only.push(self.table(table).0);
                    let first = output.list.len();
                    self.expand(&only.scope(None), &mut output);
                    let is_excepted =
                        |column: &Column| except.iter().any(|name| name.name.eq_ignore_ascii_case(&column.name));
                    let mut listed = output.list.split_off(first);
                    listed.retain(|column| is_excepted(column) == *is_inverted);
                    let is_own =
                        matches!(scope.relations, [own] if std::sync::Arc::ptr_eq(&own.columns, &only.list[0].columns));
                    if !is_own && !except.iter().chain(qualifier).any(Ident::is_dynamic) {
                        self.read_listed(&listed, qualifier, table.table.span, scope);
                    }
                    output.list.extend(listed.into_iter().map(|column| {
                        match (prefix.as_str(), suffix.as_str()) {
                            ("", "") => column,
                            _ => Column::new(format!("{prefix}{}{suffix}", column.name), column.span)
                                .made_from(column.fields()),
                        }
                    }));
                    except
                        .iter()
                        .filter(|name| name.is_dynamic())
                        .for_each(|name| output.open_up(dynamic_list(name.span)));
                }
                Item::Star(star) => self.star(star, scope, &mut output),
                Item::Unknown(expr, span) => {
                    self.expr(expr, scope);
                    output.open_up(dynamic_list(*span));
                }
                Item::Expr { expr, name } => {
                    let (first, first_key) = (self.inputs.len(), self.values.inside.reads.len());
                    // An alias is not its own input.
                    let own =
                        aliases.iter().position(|alias| matches!(name, ItemName::Alias(own) if own.span == alias.span && own.name == alias.name));
                    own.into_iter().for_each(|own| drop(aliases.remove(own)));
                    let scope = scope.with_aliases(&aliases, self.profile.aliases_in_list);
                    let mut column = self.item(expr, name, &scope, &mut output);
                    match (&expr.value, expr.as_column()) {
                        (Some(term), _) => self.give_value(&mut column, term, &scope),
                        (None, Some(path))
                            if column.seam.is_none()
                                && !self.is_built(&column)
                                && (path.len() > 1 && column.data_type.is_none()
                                    || !self.values.documents.is_empty()) =>
                        {
                            self.give_value(&mut column, &Term::Column(path.to_vec()), &scope)
                        }
                        _ => {}
                    }
                    if column.seam.is_none() {
                        column = column.made_from(self.inputs[first..].to_vec());
                    }
                    for read in &mut self.values.inside.reads[first_key..] {
                        read.gives = Some(column.span);
                    }
                    aliases.extend(matches!(name, ItemName::Alias(_)).then(|| column.clone()));
                    output.list.push(column);
                }
            }
        }
        // `SELECT * FROM t` is best described as `t`.
        if let ([Item::Star(star)], [only]) = (items, scope.relations)
            && let Star { except, rename, .. } = &**star
            && except.is_empty()
            && rename.is_empty()
        {
            (output.title, output.span) = (only.columns.title.clone(), only.columns.span);
        }
        (output, aliases)
    }

    /// Reads another table's columns from what is in scope, all at one place.
    fn read_listed(&mut self, listed: &[Column], qualifier: &[Ident], span: seamcheck_model::Span, scope: &Scope) {
        let inputs = self.inputs.len();
        for column in listed.iter().filter(|column| column.doubt.is_none() && column.name != UNNAMED) {
            let name = Ident { name: column.name.clone(), written: column.name.clone(), quoted: true, span };
            let first = self.reads.len();
            self.column(&[qualifier, &[name]].concat(), scope);
            // The list follows a rename in its own table, so it does not depend on the name there.
            if self.reads[first..].iter().all(|read| read.fault().is_none() && read.seam == column.seam) {
                self.reads.truncate(first);
            }
        }
        self.inputs.truncate(inputs);
    }

    fn item(&mut self, expr: &Expr, name: &ItemName, scope: &Scope, output: &mut Columns) -> Column {
        let input = match expr.uses.as_slice() {
            [Use::Column(path)] if expr.bare => self.column(path, scope),
            [Use::Query(query)] if expr.bare => self
                .query(query, Some(scope), None)
                .list
                .first()
                .map(|column| Column::new(column.name.clone(), column.span)),
            _ => {
                self.expr(expr, scope);
                None
            }
        };
        let select = output.span;
        let mut unsure = |span| {
            let doubt =
                Doubt::new(Cause::Dynamic, "the name that the engine gives to one of the columns cannot be told")
                    .at(span);
            output.add_open(Some(Open { seam: None, doubt, reported: false }));
            Column::new(UNNAMED, span)
        };
        let listing = expr.as_column().and_then(<[Ident]>::last).map(|name| Listing::Bare(name.span));
        match (name, input) {
            (ItemName::Alias(alias), _) if alias.is_dynamic() => unsure(alias.span),
            (ItemName::Alias(alias), Some(input)) if input.name == alias.name => {
                Column { listing: Some(Listing::Alias(alias.span)), ..input }
            }
            (ItemName::Alias(alias), input) => Column {
                data_type: input.and_then(|input| input.data_type),
                ..Column::new(alias.name.clone(), alias.span)
            },
            (ItemName::Implied(implied, _), Some(input)) if self.profile.same(implied, &input.name) => {
                // So that a reader of the row under its old name is told the new one.
                let former = scope
                    .sources()
                    .flat_map(|source| &source.lost)
                    .filter(|lost| lost.became.as_ref() == Some(&input.name) && lost.seam == input.seam);
                output.lost.extend(former.cloned());
                Column { listing, ..input }
            }
            (ItemName::Implied(implied, span), _) => Column { listing, ..Column::new(implied.clone(), *span) },
            (ItemName::OfSubquery, Some(inner)) => inner,
            (ItemName::OfSubquery, None) => unsure(select),
            (ItemName::Unsure(span), _) => unsure(*span),
        }
    }

    fn star(&mut self, star: &Star, scope: &Scope, output: &mut Columns) {
        let mut only = Relations::default();
        if !star.qualifier.is_empty() {
            let row = || {
                self.variables
                    .rows
                    .iter()
                    .rfind(|(name, _)| *name == star.qualifier[0].name)
                    .map(|(_, columns)| Relation::new(None, columns.clone()))
            };
            let mut relation = self.relation(&star.qualifier, scope).or_else(row);
            if relation.is_none() && self.profile.struct_paths {
                let whole = self.value_of(&Expr::of(vec![Use::Column(star.qualifier.clone())], true), scope);
                relation = whole.and_then(|whole| Some(Relation::new(None, whole.columns(star.span)?)));
                if relation.is_some() || self.profile.is_warehouse() {
                    self.column(&star.qualifier, scope);
                }
            }
            let Some(relation) = relation else {
                return output.open_up(
                    Doubt::new(Cause::Unresolved, "the columns behind this star are not known").at(star.span),
                );
            };
            only.push(Relation { hidden: false, ..relation });
        }
        let covered = if star.qualifier.is_empty() { *scope } else { only.scope(None) };
        let (mut visible, mut except) = (covered.visible.to_vec(), Vec::new());
        for path in &star.except {
            match path.as_slice() {
                [name] => except.push(name),
                _ => self.exclude_one(path, &covered, &mut visible, output),
            }
        }
        let first = output.list.len();
        self.expand(&covered.only(&visible), output);
        let changed = except
            .iter()
            .copied()
            .chain(star.replace.iter().map(|(name, _)| name))
            .chain(star.rename.iter().map(|(old, _)| old));
        for name in changed {
            let matches = self.matches(name, &covered);
            if self.search(name, &covered.only(&matches[..matches.len().min(1)])).is_none() {
                self.missing(name, &covered.sources().collect::<Vec<_>>());
            }
        }
        star.replace.iter().for_each(|(_, value)| self.expr(value, scope));
        let mut expanded = output.list.split_off(first);
        expanded.retain(|column| !except.iter().any(|name| self.profile.same(&column.name, &name.name)));
        for column in &mut expanded {
            if star.replace.iter().any(|(name, _)| self.profile.same(&column.name, &name.name)) {
                *column = Column { data_type: None, ..column.clone().made_from(column.fields()) };
                if self.is_built(column) {
                    self.values.documents.push((column.span, seamcheck_model::stored::Stored::untold()));
                }
            }
        }
        for (old, new) in &star.rename {
            expanded
                .iter_mut()
                .filter(|column| self.profile.same(&column.name, &old.name))
                .for_each(|column| *column = Column::new(new.name.clone(), new.span).made_from(column.fields()));
        }
        output.list.append(&mut expanded);
    }

    /// Takes the column of one relation out of `visible`, for `EXCLUDE (t.a)`.
    fn exclude_one(&mut self, path: &[Ident], scope: &Scope, visible: &mut Vec<Slot>, output: &mut Columns) {
        let [.., qualifier, name] = path else { return };
        self.column(path, scope);
        let holders =
            scope.sources().filter(|source| source.list.iter().any(|own| self.profile.same(&own.name, &name.name)));
        let matches = self.matches(name, scope);
        if matches.len() < holders.count() {
            // USING has made one column of two, and the other side's takes its place.
            output.counted = false;
            return;
        }
        let is_its = |slot: &Slot| scope.owner(*slot).is_some_and(|owner| self.profile.same(owner, &qualifier.name));
        visible.retain(|slot| !(matches.contains(slot) && is_its(slot)));
    }

    /// Adds what `*` stands for in `scope`.
    pub(super) fn expand(&self, scope: &Scope, output: &mut Columns) {
        let room = MOST_COLUMNS.saturating_sub(output.list.len());
        output.list.extend(scope.visible.iter().take(room).filter_map(|slot| scope.expanded(*slot)));
        if scope.visible.len() > room {
            output
                .open_up(Doubt::new(Cause::Open, format!("this has more than {MOST_COLUMNS} columns")).at(output.span));
        }
        output.counted &= !scope.relations.is_empty();
        output.follows_table |=
            scope.relations.iter().any(|relation| relation.stored || relation.columns.follows_table);
        for source in scope.sources() {
            output.counted &= source.counted;
            output.lost.extend(source.lost.iter().take(MOST_COLUMNS.saturating_sub(output.lost.len())).cloned());
            if source.is_reported() {
                output.open = None;
            }
            output.add_open(source.open.clone());
        }
    }
}

fn written_aliases(items: &[Item]) -> Vec<Column> {
    let alias = |item: &Item| match item {
        Item::Expr { name: ItemName::Alias(alias), .. } => Some(Column::new(alias.name.clone(), alias.span)),
        _ => None,
    };
    items.iter().filter_map(alias).collect()
}

fn give_inputs(output: &mut Columns, inputs: BTreeMap<usize, Vec<(SeamId, Name)>>) {
    for (place, fields) in inputs {
        output.list[place] = output.list[place].clone().made_from(fields);
    }
}
