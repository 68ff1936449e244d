//! The operations that PostgreSQL is sure to refuse, for the types of their operands.

use seamcheck_model::rules::{invalid_value, type_mismatch};
use seamcheck_model::stored::Stored;
use seamcheck_model::{Column, Columns, Name, Span};

use super::Resolver;
use super::names::Scope;
use crate::ir::{Ident, TableName};
use crate::terms::Term;
use crate::types::{Family, Type};

/// A value whose type is one that the rules know.
pub(super) struct Operand {
    name: Name,
    family: Family,
    column: Option<Column>,
}

impl Resolver<'_> {
    fn known(&self, own: Type, column: Option<Column>) -> Option<Operand> {
        let Type::Named(name) = own else { return None };
        if !self.values.are_judged || !self.profile.refuses_types() || self.tables.is_type(&name) {
            return None;
        }
        let family = Family::of_word(&name).or_else(|| self.tables.enum_values(&name).map(|_| Family::Enum))?;
        Some(Operand { name, family, column })
    }

    pub(super) fn operand_in(&self, column: &Column) -> Option<Operand> {
        self.profile.refuses_types().then(|| self.known(Type::of(column), Some(column.clone())))?
    }

    pub(super) fn operand(&mut self, term: &Term, scope: &Scope) -> Option<Operand> {
        match term {
            _ if !self.profile.refuses_types() => None,
            Term::Column(path) => {
                let (column, []) = self.locate(path, scope)? else { return None };
                self.known(Type::of(&column), Some(column))
            }
            Term::Cast(_, name) | Term::Typed(name) => self.known(Type::parse(name), None),
            _ => None,
        }
    }

    /// Unless the estate has a cast or an operator that may make it work.
    fn mismatch(&mut self, span: Span, message: String, operands: &[&Operand]) {
        let may_help = |word: &Name| {
            word.starts_with("any")
                || operands.iter().any(|one| one.name == *word || Family::of_word(word) == Some(one.family))
        };
        if self.tables.overloads().iter().any(may_help) {
            return;
        }
        let columns = operands.iter().filter_map(|one| Some((one.column.as_ref()?, one.name.as_str())));
        let related = Vec::from_iter(columns.clone().map(|(column, own)| (column.span, column.name.as_str(), own)));
        let Some((first, _)) = columns.min_by_key(|(column, _)| column.seam.is_none()) else { return };
        let fault = type_mismatch::fault(message, &related);
        self.broken(span, first.seam.clone(), Some(first.name.clone()), fault);
    }

    pub(super) fn compare(&mut self, operator: Span, left: &Term, right: &Term, scope: &Scope) {
        if let (term, Term::Constant(Some(text), span)) | (Term::Constant(Some(text), span), term) = (left, right) {
            if let Some(Operand { name, family: Family::Enum, column: Some(column) }) = self.operand(term, scope)
                && let Some(allowed) = self.tables.enum_values(&name).filter(|all| !all.values.contains(text))
                // A program's SQL file may have a placeholder in a string.
                && !text.contains(['{', '%', '$'])
            {
                let fault = invalid_value::fault(&column.name, text, &allowed);
                self.broken(*span, column.seam, Some(column.name), fault);
            }
        } else if let Some(left) = self.operand(left, scope)
            && let Some(right) = self.operand(right, scope)
            && left.family != right.family
        {
            let message = format!("`{}` cannot be compared with `{}`", left.name, right.name);
            self.mismatch(operator, message, &[&left, &right]);
        }
    }

    pub(super) fn argument(&mut self, function: &Ident, argument: &Term, scope: &Scope) {
        if let Some(operand) = self.operand(argument, scope)
            && !operand.family.may_be_given_to(&function.name)
            && self.tables.routine_result(&TableName::bare(function.clone())).is_none()
        {
            self.mismatch(function.span, format!("there is no `{}` of `{}`", function.name, operand.name), &[&operand]);
        }
    }

    pub(super) fn assign(&mut self, span: Span, column: &Column, value: Option<Operand>) {
        if let Some(value) = value
            && let Some(target) = self.operand_in(column)
            && !value.family.may_assign_to(target.family)
        {
            let message = format!("`{}` is `{}`, and cannot be given `{}`", column.name, target.name, value.name);
            self.mismatch(span, message, &[&target, &value]);
        }
    }

    /// Leaves each column of a set operation with what both arms have in common.
    pub(super) fn unite(&mut self, operator: Span, output: &mut Columns, other: &Columns, is_by_name: bool) {
        let is_aligned = output.count().is_some() && output.count() == other.count();
        for (index, own) in output.list.iter_mut().enumerate() {
            let twin = match () {
                () if own.data_type.is_none() && !self.is_built(own) => continue,
                () if is_by_name => other.list.iter().find(|twin| self.profile.same(&twin.name, &own.name)),
                () => other.list.get(index).filter(|_| is_aligned),
            };
            if self.is_built(own) {
                let value = twin.map_or(Stored::untold(), |twin| self.stored_in(twin));
                self.values.documents.push((own.span, value));
            }
            if twin.is_some_and(|twin| twin.data_type == own.data_type) {
                continue;
            }
            if let Some((left, right)) = self.operand_in(own).zip(twin.and_then(|twin| self.operand_in(twin)))
                && left.family != right.family
            {
                let message = format!("`{}` is `{}` in one arm and `{}` in the other", own.name, left.name, right.name);
                self.mismatch(operator, message, &[&left, &right]);
            }
            crate::types::distrust(own);
        }
    }
}
