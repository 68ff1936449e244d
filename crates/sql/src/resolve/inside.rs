//! What is inside a column: the documents that a statement builds, and the keys that it reads.

use seamcheck_model::rules::captured_column;
use seamcheck_model::stored::{ColumnId, Filter, Inside, KeyRead, Stored, Write};
use seamcheck_model::{Access, Cause, Column, Columns, Doubt, Guard, Name, Read, Span, Step, Verdict, spell_path};

use super::Resolver;
use super::names::Scope;
use crate::ir::{Expr, Ident, Request};
use crate::terms::{Check, Term};
use crate::types::{is_json, is_json_type, sources_of};

/// What a statement has shown of values so far.
#[derive(Default)]
pub(crate) struct Values {
    /// Whether a type or a constant may be a fault. It may not where a part of the statement is built at run time.
    pub(super) are_judged: bool,
    pub inside: Inside,
    /// The JSON that select items build, by the places that name them.
    pub documents: Vec<(Span, Stored)>,
    /// The keys that it takes out of every row that has them.
    pub removed: Vec<(ColumnId, Name)>,
    /// The keys that it takes out of any document.
    pub(super) dropped: Vec<Name>,
    /// Those of the SELECT at hand.
    pub(super) filters: Vec<Filter>,
    /// Reads that a subquery's table would have answered, by their indices, each with that column's later names.
    captured: Vec<(usize, Vec<Name>, Read)>,
}

impl Resolver<'_> {
    pub(super) fn check(&mut self, check: &Check, scope: &Scope) {
        match check {
            Check::Read { term: term @ Term::Field(..), .. } => drop(self.part(term, scope, true)),
            Check::Read { term: term @ Term::Subscript(..), .. }
                if self
                    .keys_of(term, scope)
                    .is_none_or(|(column, _)| column.data_type.is_some() && !is_json(&column)) =>
            {
                drop(self.part(term, scope, true))
            }
            Check::Read { term, is_guarded } => {
                self.read_keys(term, if *is_guarded { Access::Guarded } else { Access::Optional }, scope)
            }
            Check::Filter(..) => {}
            _ if !self.values.are_judged || !self.profile.refuses_types() => {}
            Check::Compare(operator, left, right) => self.compare(*operator, left, right, scope),
            Check::Call(function, argument) => self.argument(function, argument, scope),
        }
    }

    /// Reads what follows the column in `request.path`.
    pub(super) fn read_fields(&mut self, path: &[Ident], scope: &Scope) {
        let Some((column, rest)) = self.locate(path, scope).filter(|(_, rest)| !rest.is_empty()) else { return };
        if is_json(&column) {
            let keys = rest.iter().map(|name| (Step::Key(name.written.clone()), name.span)).collect();
            self.read_path(&column, keys, Access::Optional);
        } else {
            self.descend(column, rest, true);
        }
    }

    /// The type of a select item that is worked out. It is never JSON, so a column that is has only been passed on.
    pub(super) fn give_value(&mut self, column: &mut Column, term: &Term, scope: &Scope) {
        if column.data_type.is_none() {
            column.data_type = self.type_of(term, scope).spelled().filter(|own| !is_json_type(own));
        }
        if self.builds(term, scope) {
            let value = self.stored(term, scope);
            self.values.documents.push((column.span, value));
        }
    }

    fn builds(&self, term: &Term, scope: &Scope) -> bool {
        match term {
            Term::Object(..) => true,
            Term::Encoded(inner) => matches!(**inner, Term::Struct(_)) || self.builds(inner, scope),
            Term::Cast(inner, to) => {
                is_json_type(to) && (matches!(**inner, Term::Document(_)) || self.builds(inner, scope))
            }
            Term::Column(path) if !self.values.documents.is_empty() => {
                self.locate(path, scope).is_some_and(|(column, rest)| rest.is_empty() && self.is_built(&column))
            }
            _ => false,
        }
    }

    pub(super) fn is_built(&self, column: &Column) -> bool {
        column.seam.is_none() && self.values.documents.iter().any(|(span, _)| *span == column.span)
    }

    /// What a column of a query's result holds.
    pub(super) fn stored_in(&self, column: &Column) -> Stored {
        let mut parts = Vec::new();
        if self.is_built(column) {
            let built = self.values.documents.iter().filter(|(span, _)| *span == column.span);
            parts.extend(built.map(|(_, value)| value.clone()));
        } else if is_json(column) {
            parts.extend(sources_of(column).into_iter().map(Stored::Copy));
        }
        match parts.len() {
            0 => Stored::untold(),
            1 => parts.remove(0),
            _ => Stored::Several(parts),
        }
    }

    pub(super) fn stored(&mut self, term: &Term, scope: &Scope) -> Stored {
        match term {
            Term::Constant(Some(text), _) if text.contains(['{', '[']) => Stored::untold(),
            Term::Constant(..) | Term::Default | Term::Typed(_) => Stored::Plain,
            Term::Parameter(offset) => Stored::Parameter(*offset),
            Term::Document(document) => document.clone(),
            Term::Column(path) if let Some((column, [])) = self.locate(path, scope) => self.stored_in(&column),
            Term::Cast(inner, _) | Term::Encoded(inner) => self.stored(inner, scope),
            Term::Object(span, keys) => {
                let mut key = |(name, at, value): &(Name, Span, Term)| (name.clone(), *at, self.stored(value, scope));
                Stored::Object(*span, keys.iter().map(&mut key).collect())
            }
            Term::Struct(fields) if let Some((first, _)) = fields.first() => {
                let mut key =
                    |(name, value): &(Ident, Term)| (name.written.clone(), name.span, self.stored(value, scope));
                Stored::Object(first.span, fields.iter().map(&mut key).collect())
            }
            Term::Several(terms) => {
                let mut parts = Vec::new();
                for term in terms {
                    match self.stored(term, scope) {
                        Stored::Several(mut inner) => parts.append(&mut inner),
                        part => parts.push(part),
                    }
                }
                Stored::Several(parts)
            }
            Term::Without(document, key) => {
                self.values.dropped.push(key.clone());
                let mut rest = Stored::Several(vec![self.stored(document, scope)]);
                rest.remove(key);
                rest
            }
            _ => Stored::untold(),
        }
    }

    /// The tests of a WHERE on the stored rows in `scope`. A hole may stand for `OR`, and so leaves none.
    pub(super) fn filters(&self, condition: &Expr, scope: &Scope) -> Vec<Filter> {
        let mut filters = Vec::new();
        for check in condition.checks.iter().filter(|_| self.values.are_judged) {
            let Check::Filter(term, values) = check else { continue };
            let Some((column, path)) = self.keys_of(term, scope) else { continue };
            let Some(seam) = column.seam.clone().filter(|_| !column.is_mixed) else { continue };
            // A table that is joined to itself has rows of two kinds.
            let has_it = |source: &&Columns| source.list.iter().any(|own| own.seam.as_ref() == Some(&seam));
            if scope.sources().filter(has_it).count() == 1 {
                let path = Vec::from_iter(path.into_iter().map(|(step, _)| step));
                let guard = if values.is_empty() { Guard::Has(path) } else { Guard::OneOf(path, values.clone()) };
                filters.push(((seam, column.name), guard));
            }
        }
        filters
    }

    fn read_keys(&mut self, term: &Term, access: Access, scope: &Scope) {
        if let Some((column, path)) = self.keys_of(term, scope) {
            self.read_path(&column, path, access);
        }
    }

    /// The column that a term is a part of, and the way to that part.
    fn keys_of(&self, mut term: &Term, scope: &Scope) -> Option<(Column, Vec<(Step, Span)>)> {
        let mut path: Vec<(Step, Span)> = Vec::new();
        loop {
            term = match term {
                Term::Keys(inner, steps) => {
                    path.splice(..0, steps.iter().cloned());
                    inner
                }
                Term::Subscript(inner, key) => {
                    path.insert(0, (Step::Key(key.name.clone()), key.span));
                    inner
                }
                Term::Item(inner) if let Some((_, span)) = path.first() => {
                    path.insert(0, (Step::Item, *span));
                    inner
                }
                Term::Cast(inner, _) | Term::Encoded(inner) => inner,
                Term::Column(names) if let Some((column, [])) = self.locate(names, scope) => {
                    return Some((column, path));
                }
                _ => return None,
            };
        }
    }

    fn read_path(&mut self, column: &Column, path: Vec<(Step, Span)>, access: Access) {
        let Some(last) = path.iter().rposition(|(step, _)| *step != Step::Item) else { return };
        let (path, sources) = (&path[..=last], sources_of(column));
        if sources.is_empty() {
            let steps =
                std::iter::once(Step::Key(column.name.clone())).chain(path.iter().map(|(step, _)| step.clone()));
            let why = format!("`{}` is worked out by the query, so its keys cannot be told", column.name);
            let (field, verdict) = (spell_path(&Vec::from_iter(steps)), Verdict::Unknown(Doubt::new(Cause::Open, why)));
            self.reads.push(Read { access, ..Read::new(path[last].1, column.seam.clone(), Some(field), verdict) });
        }
        // Each arm of a UNION may have keys of its own.
        let access = if sources.len() > 1 { Access::Guarded } else { access };
        for column in sources {
            let filters = self.values.filters.iter().filter(|((seam, _), _)| *seam == column.0).cloned().collect();
            self.values.inside.reads.push(KeyRead { filters, ..KeyRead::new(column, path.to_vec(), access, None) });
        }
    }

    /// The last read has found `outer`, after it went past `inner`.
    pub(super) fn note_capture<'c>(&mut self, name: &Ident, outer: &Column, inner: impl Iterator<Item = &'c Columns>) {
        for source in inner.filter(|_| self.values.are_judged) {
            let fate = source.fate(&name.name);
            if let Some(first) = fate.first() {
                let fault = captured_column::fault(source, first, outer);
                let read = Read::new(name.span, first.seam.clone(), Some(name.name.clone()), fault.into());
                let later = fate.iter().filter_map(|step| step.became.clone()).collect();
                return self.values.captured.push((self.reads.len() - 1, later, read));
            }
        }
    }

    pub(super) fn finish_values(&mut self, request: &Request, span: Span) {
        for (index, later, read) in std::mem::take(&mut self.values.captured) {
            // Whoever uses a later name too means the outer column by the old one.
            let is_later = |one: &Read| one.field.as_ref().is_some_and(|field| later.contains(field));
            let is_aware = self.reads.iter().any(|one| one.seam == read.seam && is_later(one));
            if !is_aware && self.reads.get(index).is_some_and(|old| old.span == read.span) {
                self.reads[index] = read;
            }
        }
        let Values { inside, dropped, .. } = &mut self.values;
        for read in &mut inside.reads {
            // A statement that takes a key out is there for the rows that still have it.
            let is_dropped = matches!(&read.path[0].0, Step::Key(key) if dropped.contains(key));
            if is_dropped || request.doubt.is_some() || self.has_guess {
                read.access = Access::Guarded;
            }
        }
        if request.doubt.is_some() {
            inside.slots.clear();
        }
        let is_partial = !request.holes.is_empty() || request.doubt.is_some();
        if request.loads || is_partial && self.joins.is_none() {
            let why = if request.loads {
                "is loaded from outside"
            } else {
                "is written by a statement that is known only in part"
            };
            let (seam, value) = (self.mentions.first().map(|(seam, _)| seam.clone()), Stored::Unknown(why.into()));
            inside.writes.extend(seam.is_some().then_some(Write::new(seam, None, span, value)));
        }
    }
}
