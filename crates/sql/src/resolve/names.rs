//! Scopes, and the search for one name in them.

use std::sync::Arc;

use seamcheck_model::relation::ANY_CASE;
use seamcheck_model::rules::{ambiguous_column, missing_column};
use seamcheck_model::{Assumption, Cause, Column, Columns, Doubt, Hole, Lookup, Name, Read, SeamId, Verdict};

use super::wide::FEW_COLUMNS;
use super::{Resolver, excuse};
use crate::dialect::{Support, is_among};
use crate::ir::{Ident, TableName};
use crate::types::{FLAT, Type, first_word};

/// One item of a FROM clause.
#[derive(Clone)]
pub(super) struct Relation {
    pub alias: Option<Name>,
    pub schema: Option<Name>,
    pub columns: Arc<Columns>,
    /// A stored table, which has system columns.
    pub stored: bool,
    /// Only a qualified name reaches it, as with `excluded`.
    pub hidden: bool,
    /// Its name stands for an element of an array, whose fields are no seam's columns.
    pub is_element: bool,
    /// Columns that can be named, and that `*` leaves out.
    pub pseudo: &'static [&'static str],
}

impl Relation {
    pub fn new(alias: Option<Name>, columns: impl Into<Arc<Columns>>) -> Relation {
        Relation {
            alias,
            schema: None,
            columns: columns.into(),
            stored: false,
            hidden: false,
            is_element: false,
            pseudo: &[],
        }
    }
}

/// A relation's index, and that of one of its columns.
pub(super) type Slot = (usize, usize);

#[derive(Clone, Default)]
pub(super) struct Relations {
    pub list: Vec<Relation>,
    /// What `*` expands to, and what an unqualified name can mean. A USING column is here once.
    pub visible: Vec<Slot>,
}

/// Where a part of a FROM clause starts or ends: a count of relations, and one of visible columns.
pub(super) type Mark = (usize, usize);

impl Relations {
    pub fn mark(&self) -> Mark {
        (self.list.len(), self.visible.len())
    }

    pub fn push(&mut self, relation: Relation) {
        let index = self.list.len();
        self.visible
            .extend((0..relation.columns.list.len()).filter(|_| !relation.hidden).map(|column| (index, column)));
        self.list.push(relation);
    }

    pub fn column(&self, (relation, column): Slot) -> &Column {
        &self.list[relation].columns.list[column]
    }

    pub fn scope<'s>(&'s self, parent: Option<&'s Scope<'s>>) -> Scope<'s> {
        self.part((0, 0), self.mark(), parent)
    }

    pub fn part<'s>(&'s self, from: Mark, to: Mark, parent: Option<&'s Scope<'s>>) -> Scope<'s> {
        Scope {
            all: self,
            first: from.0,
            relations: &self.list[from.0..to.0],
            visible: &self.visible[from.1..to.1],
            aliases: &[],
            sees_aliases: Support::No,
            parent,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Scope<'s> {
    all: &'s Relations,
    /// The index in `all` of the first of `relations`.
    first: usize,
    pub relations: &'s [Relation],
    pub visible: &'s [Slot],
    /// The select list's own names.
    aliases: &'s [Column],
    sees_aliases: Support,
    parent: Option<&'s Scope<'s>>,
}

impl<'s> Scope<'s> {
    pub fn with_aliases(self, aliases: &'s [Column], sees_aliases: Support) -> Scope<'s> {
        Scope { aliases, sees_aliases, ..self }
    }

    /// The same relations, with only these columns visible.
    pub fn only(self, visible: &'s [Slot]) -> Scope<'s> {
        Scope { visible, ..self }
    }

    pub fn column(&self, slot: Slot) -> &'s Column {
        self.all.column(slot)
    }

    /// The name of the relation that a column is in.
    pub fn owner(&self, slot: Slot) -> Option<&'s str> {
        self.all.list[slot.0].alias.as_deref()
    }

    /// A column as `*` gives it. Of an array's element that is a struct, `*` gives the fields and not the whole.
    pub fn expanded(&self, slot: Slot) -> Option<Column> {
        let (relation, column) = (&self.all.list[slot.0], self.column(slot).clone());
        match &relation.columns.open {
            _ if !relation.is_element || slot.1 != 0 => Some(column),
            Some(open) => Some(Column { doubt: Some(open.doubt.clone()), ..column }),
            None => Some(column).filter(|own| !matches!(Type::of(own), Type::Struct(_))),
        }
    }

    /// The relations that an unqualified name can reach.
    pub fn sources(&self) -> impl Iterator<Item = &'s Columns> + Clone + use<'s> {
        self.relations.iter().filter(|relation| !relation.hidden).map(|relation| &*relation.columns)
    }

    fn chain(&'s self) -> impl Iterator<Item = &'s Scope<'s>> {
        std::iter::successors(Some(self), |scope| scope.parent)
    }
}

impl Resolver<'_> {
    /// Notes the tables whose columns an unqualified name could mean, if there are several.
    pub(super) fn note_join(&mut self, scope: &Scope) {
        let Some(joins) = &mut self.joins else { return };
        let mut seams: Vec<&SeamId> = Vec::new();
        for source in scope.chain().flat_map(Scope::sources) {
            for seam in source.list.iter().filter_map(|column| column.seam.as_ref()).chain(&source.seam) {
                if seams.last() != Some(&seam) {
                    seams.push(seam);
                }
            }
        }
        if seams.len() > 1 {
            joins.push(seams.into_iter().cloned().collect());
        }
    }

    /// Records a read of `path`, and gives the column if it is certain.
    pub(super) fn column(&mut self, path: &[Ident], scope: &Scope) -> Option<Column> {
        let column = self.whole_column(path, scope);
        if column.is_none() && path.len() > 1 && self.profile.struct_paths {
            self.read_fields(path, scope);
        }
        column
    }

    /// The column that `path` is sure to start with, and the names that follow it. It records nothing.
    pub(super) fn locate<'p>(&self, path: &'p [Ident], scope: &Scope) -> Option<(Column, &'p [Ident])> {
        let first = path.first().filter(|first| !self.is_variable(first) && first.name != ANY_CASE)?;
        let sure = |column: &Column, rest: &'p [Ident]| column.doubt.is_none().then(|| (column.clone(), rest));
        for at in (1..path.len().min(4)).rev() {
            let Some(relation) = self.holder(&path[..at], Some(&path[at]), scope) else { continue };
            if relation.is_element {
                return sure(relation.columns.list.first()?, &path[at..]);
            }
            let [only] = self.wide.positions(&relation.columns, &path[at].name, self.profile)[..] else { return None };
            return sure(&relation.columns.list[only], &path[at + 1..]);
        }
        let is_part =
            |own: &Column| own.name.strip_prefix(first.name.as_str()).is_some_and(|rest| rest.starts_with('.'));
        let may_be_dotted = || {
            scope
                .chain()
                .flat_map(Scope::sources)
                .any(|source| source.open.is_some() || source.list.iter().any(is_part))
        };
        if path.len() > 1 && (!self.profile.struct_paths || self.profile.has_dotted_columns() && may_be_dotted())
            || !first.quoted && self.profile.is_keyword_value(&first.name)
            || self.relation(&path[..1], scope).is_some_and(|relation| !relation.is_element)
        {
            return None;
        }
        for level in scope.chain() {
            match self.matches(first, level)[..] {
                _ if self.alias(first, level).is_some() => return None,
                [only] => return sure(level.column(only), &path[1..]),
                [] if level.sources().all(|source| source.open.is_none()) => {}
                _ => return None,
            }
        }
        None
    }

    fn whole_column(&mut self, path: &[Ident], scope: &Scope) -> Option<Column> {
        let [first, rest @ ..] = path else { return None };
        if rest.is_empty() {
            return self.unqualified(first, scope);
        }
        // `t.a`, `s.t.a` and `db.s.t.a`. What follows the column is a path into it.
        if let Some((relation, name)) = (1..path.len().min(4))
            .rev()
            .find_map(|at| Some((self.holder(&path[..at], Some(&path[at]), scope)?, &path[at])))
        {
            let is_struct = || {
                let lacks =
                    matches!(relation.columns.lookup(|own| self.profile.same(own, &name.name)), Lookup::Missing);
                let may_have_fields = |slot: &Slot| {
                    !scope.column(*slot).data_type.as_ref().is_some_and(|name| is_among(first_word(name), FLAT))
                };
                self.profile.struct_paths && lacks && self.matches(first, scope).iter().any(may_have_fields)
            };
            if relation.is_element {
                self.inputs.extend(relation.columns.list.iter().take(1).flat_map(Column::fields));
                return None;
            } else if is_struct() {
                let why = format!(
                    "no column is called `{}`, but `{}` may be a column with such a field",
                    name.written, first.written
                );
                self.unknown(name, relation.columns.seam.clone(), Doubt::new(Cause::Unresolved, why));
                return None;
            }
            if first.name == ANY_CASE
                && let Some(own) = relation.columns.list.iter().find(|own| own.name.eq_ignore_ascii_case(&name.name))
            {
                return self.qualified(&Ident { name: own.name.clone(), ..name.clone() }, &relation);
            }
            return self.qualified(name, &relation).filter(|_| path.last() == Some(name));
        }
        if let Some((_, columns)) = self.variables.rows.iter().rfind(|(name, _)| name.eq_ignore_ascii_case(&first.name))
        {
            return self.qualified(&rest[0], &Relation { stored: true, ..Relation::new(None, columns.clone()) });
        }
        if self.is_variable(first) {
            return None;
        }
        if self.profile.has_dotted_columns() {
            let name: Name = format!("{}.{}", first.name, rest[0].name).into();
            let whole = Ident { written: name.clone(), name, ..rest[0].clone() };
            if scope.chain().any(|scope| !self.matches(&whole, scope).is_empty()) {
                self.unqualified(&whole, scope);
                return None;
            }
        }
        if self.profile.struct_paths
            && scope.chain().any(|scope| !self.matches(first, scope).is_empty() || self.alias(first, scope).is_some())
        {
            self.unqualified(first, scope);
            return None;
        }
        // It may be a struct in a relation whose columns are not all known.
        let may_hold_structs = self.profile.struct_paths && self.profile.is_warehouse();
        if may_hold_structs && scope.chain().flat_map(Scope::sources).any(|source| source.open.is_some()) {
            self.unqualified(first, scope);
            return None;
        }
        let is_dynamic = |source: &Columns| source.open.as_ref().is_some_and(|open| open.doubt.cause == Cause::Dynamic);
        let cause = if first.is_dynamic() || scope.chain().flat_map(Scope::sources).any(is_dynamic) {
            Cause::Dynamic
        } else {
            Cause::Unresolved
        };
        self.unknown(
            &path[path.len() - 1],
            None,
            Doubt::new(cause, format!("no relation in scope is known to be called `{}`", Hole::show(&first.written))),
        );
        None
    }

    /// Reads an argument that may be no column at all. It is missing only if a relation in scope once had it.
    pub(super) fn word(&mut self, word: &Ident, scope: &Scope, may_be_keyword: bool) -> Option<Column> {
        let first = self.reads.len();
        let column = self.unqualified(word, scope);
        let is_stranger = |level: &Scope| {
            self.matches(word, level).is_empty() && level.sources().all(|source| source.fate(&word.name).is_empty())
        };
        if may_be_keyword && self.reads[first..].iter().any(|read| !read.holds()) && scope.chain().all(is_stranger) {
            self.assume_from(first, Assumption::ArgumentIsColumn);
        }
        column
    }

    pub(super) fn relation(&self, qualifier: &[Ident], scope: &Scope) -> Option<Relation> {
        self.holder(qualifier, None, scope)
    }

    /// Some engines let two relations have one name, and then the column tells which is meant.
    fn holder(&self, qualifier: &[Ident], column: Option<&Ident>, scope: &Scope) -> Option<Relation> {
        let (name, schema) = (qualifier.last()?, qualifier.iter().rev().nth(1));
        let same = |known: &Name, wanted: &Ident| self.profile.same(known, &wanted.name) && !wanted.is_dynamic();
        let fits = |relation: &&Relation| {
            relation.alias.as_ref().is_some_and(|alias| same(alias, name))
                && schema.is_none_or(|schema| {
                    relation.stored && relation.schema.as_ref().is_none_or(|known| same(known, schema))
                })
        };
        let lacks = |relation: &&Relation| {
            column.is_some_and(|column| {
                matches!(relation.columns.lookup(|own| self.profile.same(own, &column.name)), Lookup::Missing)
            })
        };
        let nearest = scope.chain().find_map(|scope| {
            let mut namesakes = scope.relations.iter().filter(fits);
            let first = namesakes.next()?;
            Some(namesakes.find(|other| lacks(&first) && !lacks(other)).unwrap_or(first))
        });
        nearest.cloned()
    }

    pub(super) fn qualified(&mut self, name: &Ident, relation: &Relation) -> Option<Column> {
        let visible = self.wide.positions(&relation.columns, &name.name, self.profile).into_iter().map(|at| (0, at));
        let only = Relations { list: vec![Relation { hidden: false, ..relation.clone() }], visible: visible.collect() };
        let scope = only.scope(None);
        if let Some(found) = self.search(name, &scope) {
            return found;
        }
        // In PostgreSQL, `t.f` calls `f(t)`.
        const TAKE_ROWS: [&str; 7] =
            ["count", "array_agg", "json_agg", "jsonb_agg", "row_to_json", "to_json", "to_jsonb"];
        let is_built_in =
            self.profile.grammar == crate::dialect::Grammar::Postgres && TAKE_ROWS.contains(&name.name.as_str());
        let is_call = is_built_in
            || self.profile.whole_rows && self.tables.routine_result(&TableName::bare(name.clone())).is_some();
        if is_call && relation.columns.fate(&name.name).is_empty() {
            self.unknown(
                name,
                relation.columns.seam.clone(),
                Doubt::new(Cause::Unresolved, format!("`{}` may be a call of the function of that name", name.written)),
            );
        } else if !self.is_system_column(name, &scope) {
            self.missing(name, &[&relation.columns]);
        }
        None
    }

    fn unqualified(&mut self, name: &Ident, scope: &Scope) -> Option<Column> {
        let is_variable = self.is_variable(name);
        let is_value = is_variable || !name.quoted && self.profile.is_keyword_value(&name.name);
        // The name has a meaning nearer than the columns that the search has come to.
        let mut is_shadowed = is_variable;
        for (depth, level) in scope.chain().enumerate() {
            let matches = self.matches(name, level).len();
            let is_row = self.profile.whole_rows && self.relation(std::slice::from_ref(name), scope).is_some();
            if is_row
                && self.profile.rows_first
                && level
                    .relations
                    .iter()
                    .any(|own| own.alias.as_ref().is_some_and(|alias| self.profile.same(alias, &name.name)))
            {
                let element = self.relation(std::slice::from_ref(name), scope).filter(|relation| relation.is_element);
                self.inputs
                    .extend(element.iter().flat_map(|element| element.columns.list.first()).flat_map(Column::fields));
                return None;
            }
            if matches == 0 && (is_value || is_row || self.is_system_column(name, level)) {
                is_shadowed = true;
                continue;
            }
            if matches > 1 && is_shadowed {
                return None;
            }
            if let Some(alias) = self.alias(name, level).filter(|_| matches != 1) {
                if level.sees_aliases == Support::Unsure {
                    self.unknown(
                        name,
                        None,
                        Doubt::new(Cause::Dialect, format!("only some engines see the alias `{}` here", name.written)),
                    );
                    return None;
                }
                // SQLite and DuckDB see aliases, and still never settle an ambiguity with one.
                if matches == 0 || self.profile.is_warehouse() {
                    self.inputs.extend(alias.fields());
                    return Some(alias.clone());
                }
            }
            if let Some(found) = self.search(name, level) {
                if let Some(outer) = found.as_ref().filter(|_| depth > 0 && !is_shadowed) {
                    let inner = scope.chain().take(depth).filter(|inner| !std::ptr::eq(inner.all, level.all));
                    self.note_capture(name, outer, inner.flat_map(Scope::sources));
                }
                return found;
            }
        }
        let is_row = self.profile.whole_rows && self.relation(std::slice::from_ref(name), scope).is_some();
        // Oracle calls a function that has no parameters by its bare name.
        let is_call =
            || self.profile.bare_calls && self.tables.routine_result(&TableName::bare(name.clone())).is_some();
        let are_closed = || scope.chain().flat_map(Scope::sources).all(|source| source.open.is_none());
        if is_value && !is_variable && !is_row && self.profile.may_be_date_part(&name.name) && are_closed() {
            let why =
                format!("`{}` names no known column, and some engines take it for a part of a date", name.written);
            self.unknown(name, None, Doubt::new(Cause::Dialect, why));
            return None;
        }
        if is_value || is_row || scope.chain().any(|level| self.is_system_column(name, level)) || is_call() {
            return None;
        }
        let sources: Vec<&Columns> = scope.chain().flat_map(Scope::sources).collect();
        let was_column = sources.iter().any(|source| !source.fate(&name.name).is_empty());
        let may_be_string =
            self.profile.quoted_strings != Support::No || self.is_rival && self.profile.double_quoted_strings;
        if sources.is_empty() {
            self.unknown(
                name,
                None,
                Doubt::new(Cause::Unresolved, format!("there is no relation in scope for `{}`", name.written)),
            );
        } else if !name.quoted && is_among(&name.name, "as from where and or on group order select") {
            // The parser takes a keyword for a name where an operand is missing.
            self.unknown(
                name,
                None,
                Doubt::new(Cause::Unparsed, format!("something is missing before `{}`", name.written)),
            );
        } else if name.quoted && may_be_string && !was_column {
            let doubt = Doubt::new(
                Cause::Dialect,
                format!("\"{}\" names no column, so SQLite would take it for a string", name.written),
            );
            self.unknown(name, sources[0].seam.clone(), doubt);
        } else {
            self.missing(name, &sources);
        }
        None
    }

    /// Looks in one scope. `None` if the name is certainly not there, in which case nothing is recorded.
    pub(super) fn search(&mut self, name: &Ident, scope: &Scope) -> Option<Option<Column>> {
        if name.is_dynamic() {
            let seam = scope.sources().next().and_then(|source| source.seam.clone());
            self.reads.push(Read::unknown(
                name.span,
                seam,
                Doubt::new(Cause::Dynamic, "this column's name is built at run time"),
            ));
            return Some(None);
        }
        let matches = self.matches(name, scope);
        let mut sure: Vec<Slot> = matches.iter().copied().filter(|slot| scope.column(*slot).doubt.is_none()).collect();
        if self.profile.left_side_wins && sure.len() > 1 {
            if scope.relations.len() > 2 {
                let why = format!("several relations have `{}`, and which is meant depends on a setting", name.written);
                self.unknown(name, scope.column(sure[0]).seam.clone(), Doubt::new(Cause::Dialect, why));
                return Some(None);
            }
            sure.truncate(1);
        }
        match (sure.as_slice(), matches.first()) {
            ([only], _) => {
                let column = scope.column(*only);
                self.reads.push(Read::new(
                    name.span,
                    column.seam.clone(),
                    Some(column.name.clone()),
                    Verdict::Holds(column.span),
                ));
                self.inputs.extend(column.fields());
                return Some(Some(column.clone()));
            }
            ([], Some(slot)) => {
                let column = scope.column(*slot);
                self.unknown(name, column.seam.clone(), column.doubt.clone()?);
            }
            ([], None) => {
                let open: Vec<_> = scope.sources().filter_map(|source| source.open_to(&name.name)).collect();
                if !open.iter().any(|open| open.reported) {
                    let first = open.first()?;
                    self.unknown(
                        name,
                        first.seam.clone().filter(|_| open.iter().all(|other| other.seam == first.seam)),
                        first.doubt.clone(),
                    );
                }
            }
            ([.., last], _) => {
                let owner = |slot: &Slot| (scope.owner(*slot).unwrap_or("subquery"), scope.column(*slot).span);
                let fault = ambiguous_column::fault(&name.written, &sure.iter().map(owner).collect::<Vec<_>>());
                self.broken(name.span, scope.column(*last).seam.clone(), Some(name.name.clone()), fault);
            }
        }
        Some(None)
    }

    pub(super) fn matches(&self, name: &Ident, scope: &Scope) -> Vec<Slot> {
        let shown = || (scope.first..).zip(scope.relations).filter(|(_, relation)| !relation.hidden);
        if scope.visible.len() > FEW_COLUMNS
            && scope.visible.len() == shown().map(|(_, relation)| relation.columns.list.len()).sum::<usize>()
        {
            let mut slots = Vec::new();
            for (index, relation) in shown() {
                let positions = self.wide.positions(&relation.columns, &name.name, self.profile);
                slots.extend(positions.into_iter().map(|position| (index, position)));
            }
            return slots;
        }
        scope.visible.iter().copied().filter(|slot| self.profile.same(&scope.column(*slot).name, &name.name)).collect()
    }

    fn alias<'s>(&self, name: &Ident, scope: &Scope<'s>) -> Option<&'s Column> {
        if scope.sees_aliases == Support::No {
            return None;
        }
        scope.aliases.iter().find(|alias| self.profile.same(&alias.name, &name.name))
    }

    fn is_variable(&self, name: &Ident) -> bool {
        // In ClickHouse a CTE may be one value.
        let ctes = self.ctes.iter().map(|(name, _)| name).filter(|_| self.profile.aliases_ahead);
        self.variables
            .names
            .iter()
            .chain(&self.constants)
            .chain(ctes)
            .any(|variable| variable.eq_ignore_ascii_case(&name.name))
    }

    pub(super) fn is_system_column(&self, name: &Ident, scope: &Scope) -> bool {
        let is_in = |names: &[&str]| names.iter().any(|own| own.eq_ignore_ascii_case(&name.name));
        let is_system = is_in(self.profile.system_columns);
        scope.relations.iter().any(|relation| is_system && relation.stored || is_in(relation.pseudo))
    }

    pub(super) fn missing(&mut self, name: &Ident, sources: &[&Columns]) {
        let (seam, mut fault) = missing_column::fault(&name.written, sources);
        if let Some(doubt) = excuse(self.profile, &name.name, sources) {
            return self.unknown(name, seam, doubt);
        }
        let mut columns = sources.iter().flat_map(|source| &source.list);
        let other_case = columns.find(|column| column.name.eq_ignore_ascii_case(&name.name));
        if let Some(column) = other_case {
            fault.help = Some(format!("names fold to lower case unless they are quoted: write `\"{}\"`", column.name));
        }
        self.broken(
            name.span,
            seam,
            Some(if other_case.is_some() { &name.written } else { &name.name }.clone()),
            fault,
        );
    }

    pub(super) fn unknown(&mut self, name: &Ident, seam: Option<SeamId>, doubt: Doubt) {
        self.inputs.extend(seam.clone().filter(|_| !name.is_dynamic()).map(|seam| (seam, name.name.clone())));
        self.reads.push(Read::new(
            name.span,
            seam,
            (!name.is_dynamic()).then(|| name.name.clone()),
            Verdict::Unknown(doubt),
        ));
    }
}
