//! The type of a term, and the fields of structs: by a path, through a star, and as the columns of an array's elements.

use seamcheck_model::rules::missing_column;
use seamcheck_model::stored::ColumnId;
use seamcheck_model::{Column, Columns, Read, Span, Verdict};

use super::Resolver;
use super::names::Scope;
use crate::dialect::Grammar;
use crate::ir::{Expr, Ident};
use crate::terms::Term;
use crate::types::{Type, is_json_type};

/// A struct, or a part of one, with the column that it is in and the way to it.
pub(super) struct Part {
    own: Type,
    column: Option<Column>,
    path: String,
}

impl Part {
    /// What a column that is worked out keeps of its type.
    pub fn data_type(&self) -> Option<seamcheck_model::Name> {
        self.own.spelled().filter(|own| !is_json_type(own))
    }

    pub fn inputs(&self) -> Vec<ColumnId> {
        self.column.as_ref().map_or(Vec::new(), Column::fields)
    }

    pub fn item(self) -> Part {
        Part { own: self.own.item(), ..self }
    }

    /// A column for each field, if it is a struct. Each is named at `span`.
    pub fn columns(&self, span: Span) -> Option<Columns> {
        let Type::Struct(fields) = &self.own else { return None };
        let (seam, inputs) = (self.column.as_ref().and_then(|own| own.seam.clone()), self.inputs());
        let title =
            if self.path.is_empty() { "the struct".to_owned() } else { format!("the struct in `{}`", self.path) };
        let mut columns = Columns::new(title, self.column.as_ref().map_or(span, |own| own.span), seam);
        for (name, own) in fields {
            let data_type = own.spelled().filter(|own| !is_json_type(own));
            columns.list.push(Column { data_type, ..Column::new(name.clone(), span).made_from(inputs.clone()) });
        }
        Some(columns)
    }
}

impl Resolver<'_> {
    /// Nothing is known of a value in a statement that is built at run time.
    pub(super) fn value_of(&mut self, expr: &Expr, scope: &Scope) -> Option<Part> {
        let term = expr.value.as_deref().cloned().or_else(|| Some(Term::Column(expr.as_column()?.to_vec())))?;
        self.values.are_judged.then(|| self.part(&term, scope, false))
    }

    pub(super) fn type_of(&mut self, term: &Term, scope: &Scope) -> Type {
        self.part(term, scope, false).own
    }

    /// With `is_read`, each field that the term takes by name after a subscript or a call is a read.
    pub(super) fn part(&mut self, term: &Term, scope: &Scope, is_read: bool) -> Part {
        let own = match term {
            Term::Column(path) if let Some((column, rest)) = self.locate(path, scope) => {
                return self.descend(column, rest, false);
            }
            Term::Field(whole, name) | Term::Subscript(whole, name) => {
                let whole = self.part(whole, scope, is_read);
                return self.field(whole, name, is_read);
            }
            Term::Item(array) => {
                let array = self.part(array, scope, is_read);
                return Part { own: array.own.item(), path: array.path + "[]", ..array };
            }
            Term::Typed(name) | Term::Cast(_, name) => Type::parse(name),
            Term::Gathered(item) => Type::Array(Box::new(self.type_of(item, scope))),
            Term::Struct(fields) => Type::Struct(
                fields
                    .iter()
                    .map(|(name, value)| (name.name.to_lowercase().into(), self.type_of(value, scope)))
                    .collect(),
            ),
            _ => Type::Unknown,
        };
        Part { own, column: None, path: String::new() }
    }

    pub(super) fn descend(&mut self, column: Column, fields: &[Ident], is_read: bool) -> Part {
        let mut part = Part { own: Type::of(&column), path: column.name.to_string(), column: Some(column) };
        for name in fields {
            part = self.field(part, name, is_read);
        }
        part
    }

    fn field(&mut self, whole: Part, name: &Ident, is_read: bool) -> Part {
        // There, a field of an array of structs is an array of that field.
        if matches!(&whole.own, Type::Array(item) if matches!(**item, Type::Struct(_)))
            && matches!(self.profile.grammar, Grammar::Spark | Grammar::Clickhouse)
            && !name.name.starts_with("size")
        {
            let part = self.field(Part { own: whole.own.item(), path: whole.path + "[]", ..whole }, name, is_read);
            return Part { own: Type::Array(Box::new(part.own)), ..part };
        }
        let Part { own: Type::Struct(fields), column, path } = whole else {
            return Part { own: Type::Unknown, ..whole };
        };
        let wanted = name.name.to_lowercase();
        let found = fields.iter().find(|(own, _)| *own == wanted).map(|(_, own)| own.clone());
        let inner = format!("{path}.{wanted}");
        if let Some(column) = column.as_ref().filter(|_| is_read && !name.is_dynamic() && self.values.are_judged) {
            let names = Vec::from_iter(fields.iter().map(|(own, _)| own.as_str()));
            let verdict = match found {
                Some(_) => Verdict::Holds(column.span),
                None => missing_column::of_struct(&name.written, &path, &names, column.span).into(),
            };
            self.reads.push(Read::new(name.span, column.seam.clone(), Some(inner.as_str().into()), verdict));
        }
        Part { own: found.unwrap_or_default(), column, path: inner }
    }
}
