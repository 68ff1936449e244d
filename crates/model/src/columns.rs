//! The contract of a table, and the output of a query: they are the same thing to a reader.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Doubt, Name, SeamId, Span};

/// The fields of other seams that a column's values are made from, one step back.
pub type Inputs = Option<Arc<[(SeamId, Name)]>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: Name,
    /// The place that gave the column its name.
    pub span: Span,
    /// Set where a query passes the column on under its own name.
    pub listing: Option<Listing>,
    /// The table that the column comes from under this very name.
    pub seam: Option<SeamId>,
    /// Set where the column may or may not be there.
    pub doubt: Option<Doubt>,
    pub not_null: bool,
    /// It has a default, is an identity or is generated.
    pub filled: bool,
    /// The first word of the declared type, in lower case.
    pub data_type: Option<Name>,
    pub inputs: Inputs,
    /// Its values come from `inputs`, and not from `seam` alone, as after a UNION.
    pub is_mixed: bool,
}

impl Column {
    pub fn new(name: impl Into<Name>, span: Span) -> Column {
        Column {
            name: name.into(),
            span,
            listing: None,
            seam: None,
            doubt: None,
            not_null: false,
            filled: false,
            data_type: None,
            inputs: None,
            is_mixed: false,
        }
    }

    /// The fields of seams that this one is, or is made from.
    pub fn fields(&self) -> Vec<(SeamId, Name)> {
        match &self.seam {
            Some(seam) if self.inputs.is_none() || !self.is_mixed => vec![(seam.clone(), self.name.clone())],
            _ => self.inputs.as_deref().unwrap_or_default().to_vec(),
        }
    }

    pub fn made_from(self, mut fields: Vec<(SeamId, Name)>) -> Column {
        fields.sort();
        fields.dedup();
        Column { inputs: (!fields.is_empty()).then(|| fields.into()), is_mixed: true, ..self }
    }
}

/// Where a field is listed, and so where an edit can rename it without touching the place that its name is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Listing {
    /// `amount`, in a select list.
    Bare(Span),
    /// The second name in `amount AS amount`.
    Alias(Span),
    /// The expression that gives a payload's key, where that is not a literal: a constant, say.
    Key(Span),
    /// The name of the method that writes a frame out.
    Frame(Span, crate::frame::Library),
}

impl Listing {
    pub fn span(self) -> Span {
        let (Listing::Bare(span) | Listing::Alias(span) | Listing::Key(span) | Listing::Frame(span, _)) = self;
        span
    }
}

/// A name that a column used to have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lost {
    pub name: Name,
    pub seam: Option<SeamId>,
    /// The DDL that dropped or renamed it.
    pub span: Span,
    /// What it was renamed to, which may be lost in its turn.
    pub became: Option<Name>,
}

/// Why there may be more names than are listed, and in which seam.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Open {
    pub seam: Option<SeamId>,
    pub doubt: Doubt,
    /// The relation is gone, which is reported where it is named. Its columns are not reported again.
    pub reported: bool,
}

impl Open {
    /// Ends the reason of columns that may have any other name, but none of those that their seam has lost.
    pub const BUT_FOR_LOST: &str = ", apart from those that are known to be gone";

    fn excepts_lost(&self) -> bool {
        self.doubt.detail.ends_with(Open::BUT_FOR_LOST)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Columns {
    /// How a message refers to these: ``table `public.orders` ``, `the query`.
    pub title: Name,
    pub span: Span,
    /// The seam to charge a missing name to.
    pub seam: Option<SeamId>,
    pub list: Vec<Column>,
    pub lost: Vec<Lost>,
    pub open: Option<Open>,
    /// Whether the number and order of the columns are certain. They can be while a name is not.
    pub counted: bool,
    /// Some have their names straight from a table, through `*`. A rename there would break no query on the way.
    pub follows_table: bool,
}

pub enum Lookup<'a> {
    Found(&'a Column),
    Unsure(Option<&'a SeamId>, &'a Doubt),
    Missing,
}

impl Columns {
    pub fn new(title: impl Into<Name>, span: Span, seam: Option<SeamId>) -> Columns {
        Columns {
            title: title.into(),
            span,
            seam,
            list: Vec::new(),
            lost: Vec::new(),
            open: None,
            counted: true,
            follows_table: false,
        }
    }

    /// Columns of which nothing is known.
    pub fn unknown(span: Span, seam: Option<SeamId>, doubt: Doubt) -> Columns {
        let mut columns = Columns::new("the relation", span, seam);
        columns.open_up(doubt);
        columns
    }

    /// Admits that there may be more columns. The first reason is kept, unless it makes an exception.
    pub fn open_up(&mut self, doubt: Doubt) {
        self.counted = false;
        self.add_open(Some(Open { seam: self.seam.clone(), doubt, reported: false }));
    }

    /// The same, for the reason that other columns have, if any.
    pub fn add_open(&mut self, other: Option<Open>) {
        if other.is_some() && self.open.as_ref().is_none_or(Open::excepts_lost) {
            self.open = other;
        }
    }

    /// Why there may be a column of this name that is not listed.
    pub fn open_to(&self, name: &str) -> Option<&Open> {
        let open = self.open.as_ref()?;
        let is_gone = open.excepts_lost() && self.fate(name).first().is_some_and(|lost| lost.seam == open.seam);
        if is_gone { None } else { Some(open) }
    }

    pub fn count(&self) -> Option<usize> {
        self.counted.then_some(self.list.len())
    }

    pub fn is_reported(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.reported)
    }

    pub fn lookup(&self, is_wanted: impl Fn(&str) -> bool) -> Lookup<'_> {
        match (self.list.iter().find(|column| is_wanted(&column.name)), &self.open) {
            (Some(Column { doubt: Some(doubt), seam, .. }), _) => Lookup::Unsure(seam.as_ref(), doubt),
            (Some(column), _) => Lookup::Found(column),
            (None, Some(open)) => Lookup::Unsure(open.seam.as_ref(), &open.doubt),
            (None, None) => Lookup::Missing,
        }
    }

    /// What became of `name`, step by step. Empty if no column ever had it.
    pub fn fate(&self, name: &str) -> Vec<&Lost> {
        let Some(first) = self.lost.iter().rposition(|lost| lost.name.eq_ignore_ascii_case(name)) else {
            return Vec::new();
        };
        let mut steps = vec![&self.lost[first]];
        for lost in &self.lost[first + 1..] {
            if steps.last().is_some_and(|last| last.became.as_ref() == Some(&lost.name) && last.seam == lost.seam) {
                steps.push(lost);
            }
        }
        steps
    }
}
