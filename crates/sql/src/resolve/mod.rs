//! Name resolution: which column of which relation each name in a statement means.

mod dml;
mod from;
mod inside;
mod mismatch;
mod names;
mod rivals;
mod select;
mod structs;
mod wide;
mod writes;

use std::collections::BTreeSet;
use std::sync::Arc;

use seamcheck_model::rules::ambiguous_column;
use seamcheck_model::{Assumption, Cause, Column, Columns, Doubt, Fault, Lookup, Name, Read, SeamId, Span, Verdict};

use crate::dialect::{Profile, Support};
use crate::ir::{Expr, Request, RoutineResult, TableName, Use};
use crate::schema::{Limits, Table};
use crate::syntax::UNNAMED;
pub(crate) use from::rename_columns;
pub(crate) use inside::Values;
use names::Scope;
use seamcheck_model::stored::Allowed;

/// What a table's name turns out to mean.
#[derive(Clone, Debug)]
pub(crate) enum Found {
    Table(Arc<Table>),
    /// The migrations dropped or renamed it, in these steps.
    Gone(SeamId, Vec<(Span, Option<Name>)>),
    Unknown(SeamId, Doubt),
}

/// What the resolver may ask about the database.
pub(crate) trait Tables {
    fn table(&self, name: &TableName) -> Found;

    /// For a name whose schema is built at run time, the columns of the only table that it can be.
    fn only_table(&self, name: &TableName) -> Option<Arc<Columns>>;

    /// For such a name, whether it can be none of the estate's tables.
    fn is_undefined(&self, name: &TableName) -> bool;

    /// What the estate's own function of this name returns, if there is one.
    fn routine_result(&self, name: &TableName) -> Option<RoutineResult>;

    /// Whether a trigger or a rule may give `column` a value on INSERT.
    fn may_fill(&self, table: &Table, column: &str) -> bool;

    /// Whether the estate defines a composite type or a domain of this name.
    fn is_type(&self, name: &str) -> bool;

    /// Whether types and constraints are to be held against a statement. They are not while migrations are replayed.
    fn judges_values(&self) -> bool;

    /// A table's own, with what other files say of it.
    fn limits(&self, table: &Table) -> Limits;

    /// The values of an enum type, if it is one and they are all known.
    fn enum_values(&self, name: &Name) -> Option<Allowed>;

    /// The words in the definitions of the estate's casts, operators and aggregates.
    fn overloads(&self) -> Vec<Name>;
}

/// The variables of the block that a statement is in.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variables {
    pub names: Vec<Name>,
    /// Those whose fields are known: NEW, `%ROWTYPE`, a record filled by a query.
    pub rows: Vec<(Name, Arc<Columns>)>,
}

pub(crate) struct Resolver<'a> {
    tables: &'a dyn Tables,
    profile: &'static Profile,
    /// The statement was parsed in another dialect than `profile`.
    is_rival: bool,
    variables: &'a Variables,
    ctes: Vec<(Name, Arc<Columns>)>,
    pub reads: Vec<Read>,
    /// What the faults among `reads` rest on, by their indices.
    pub assumptions: Vec<(usize, Assumption)>,
    /// Each place that names a table.
    pub mentions: Vec<(SeamId, Span)>,
    /// The tables of each scope that has several. `None` for a statement that writes, where any two may meet.
    pub joins: Option<Vec<BTreeSet<SeamId>>>,
    /// Names that are no columns, for the rest of the statement.
    constants: Vec<Name>,
    /// The aliases of the select list whose FROM clause is being resolved, where its ON may see them.
    join_aliases: Vec<Column>,
    /// The fields that the select item being resolved is made from.
    inputs: Vec<(SeamId, Name)>,
    wide: wide::Wide,
    /// One of the statement's tables was chosen by its last name alone.
    has_guess: bool,
    pub values: Values,
}

impl<'a> Resolver<'a> {
    pub fn new(tables: &'a dyn Tables, profile: &'static Profile, variables: &'a Variables) -> Self {
        Resolver {
            tables,
            profile,
            is_rival: false,
            variables,
            ctes: Vec::new(),
            reads: Vec::new(),
            assumptions: Vec::new(),
            mentions: Vec::new(),
            joins: Some(Vec::new()),
            constants: Vec::new(),
            join_aliases: Vec::new(),
            inputs: Vec::new(),
            wide: wide::Wide::default(),
            has_guess: false,
            values: Values::default(),
        }
    }

    /// Checks a statement, and gives the columns of its rows.
    pub fn request(&mut self, request: &Request, span: Span) -> Columns {
        self.values.are_judged = request.holes.is_empty() && self.tables.judges_values();
        let query = request.query.unpack();
        let mut output = self.query(&query, None, None);
        if !matches!(query.body, crate::ir::Body::Select(_)) {
            self.values.inside.filters.clear();
        }
        self.finish_values(request, span);
        if let Some(assumption) = request.doubt {
            self.assume_from(0, assumption);
        }
        if self.has_guess {
            let is_ambiguous = |read: &Read| read.fault().is_some_and(|fault| fault.rule == ambiguous_column::RULE);
            let faults = (0..self.reads.len()).filter(|index| is_ambiguous(&self.reads[*index]));
            self.assumptions.extend(faults.map(|index| (index, Assumption::TemplateRendersSo)));
        }
        for hole in &request.holes {
            let seam = self.mentions.first().map(|(seam, _)| seam.clone());
            let doubt =
                Doubt::new(Cause::Dynamic, "this part of the query is built at run time, and may name any column");
            self.reads.push(Read::unknown(*hole, seam, doubt));
        }
        if request.cut_short {
            output = Columns::unknown(
                span,
                output.seam,
                Doubt::new(Cause::Dynamic, "what the query returns cannot be told"),
            );
        }
        output
    }

    fn expr(&mut self, expr: &Expr, scope: &Scope) {
        for usage in &expr.uses {
            match usage {
                Use::Column(path) => drop(self.column(path, scope)),
                Use::Word(word) => drop(self.word(word, scope, self.profile.keyword_arguments)),
                Use::Query(query) => drop(self.query(query, Some(scope), None)),
            }
        }
        for check in &expr.checks {
            self.check(check, scope);
        }
    }

    /// Notes that the faults among the reads from `first` on rest on `assumption`.
    fn assume_from(&mut self, first: usize, assumption: Assumption) {
        let faults = (first..self.reads.len()).filter(|index| self.reads[*index].fault().is_some());
        self.assumptions.extend(faults.map(|index| (index, assumption)));
    }

    fn broken(&mut self, span: Span, seam: Option<SeamId>, field: Option<Name>, fault: Fault) {
        self.reads.push(Read::new(span, seam, field, fault.into()));
    }
}

/// Why `name`, which is in none of `sources` as spelled, may be there all the same.
fn excuse(profile: &Profile, name: &str, sources: &[&Columns]) -> Option<Doubt> {
    let mut columns = sources.iter().flat_map(|source| &source.list);
    if profile.case_matters == Support::Unsure && columns.clone().any(|column| column.name.eq_ignore_ascii_case(name)) {
        return Some(Doubt::new(Cause::Dialect, format!("`{name}` matches a column only if case does not matter")));
    }
    // PostgreSQL looks in its catalogue first, so a table of such a name is only a stand-in for some tool.
    let is_catalogue =
        |source: &&Columns| source.seam.as_ref().is_some_and(|seam| seam.name().starts_with("public.pg_"));
    if profile.grammar == crate::dialect::Grammar::Postgres && sources.iter().any(is_catalogue) {
        return Some(Doubt::new(
            Cause::Dialect,
            format!("`{name}` may be a column of PostgreSQL's own table of that name"),
        ));
    }
    const LOADERS: [&str; 8] =
        ["_fivetran_", "_airbyte_", "_ab_", "_sdc_", "_dlt_", "_peerdb_", "__hevo", "_loaded_at"];
    if LOADERS.iter().any(|prefix| name.to_ascii_lowercase().starts_with(prefix))
        && sources.iter().all(|source| source.fate(name).is_empty())
    {
        return Some(Doubt::new(Cause::Open, format!("`{name}` may be added by the tool that loads the table")));
    }
    let is_reserved = |prefix: &&str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    if profile.system_prefixes.iter().any(is_reserved) && sources.iter().all(|source| source.fate(name).is_empty()) {
        return Some(Doubt::new(Cause::Dialect, format!("`{name}` may be one of the engine's pseudo-columns")));
    }
    let has_part = |column: &Column| column.name.strip_prefix(name).is_some_and(|part| part.starts_with('.'));
    if profile.has_dotted_columns()
        && (name.contains('.') || columns.clone().any(has_part))
        && sources.iter().all(|source| source.fate(name).is_empty())
    {
        let why = format!("`{name}` may be a nested column, a part of a column, or a join's name for one");
        return Some(Doubt::new(Cause::Dialect, why));
    }
    // Other engines than PostgreSQL name such a column by the text of its expression.
    let is_expression =
        !name.chars().all(|c| c.is_alphanumeric() || c == '_') || name.starts_with(|c: char| c.is_ascii_digit());
    let by_text = profile.case_matters != Support::Yes && is_expression;
    columns
        .find(|column| by_text && (column.name == UNNAMED || profile.implied_names))
        .map(|_| Doubt::new(Cause::Dialect, format!("`{name}` may be the engine's name for an expression")))
}

/// Judges a program's read of `key` from a row of `columns`.
pub fn row_key(profile: &Profile, columns: &Columns, key: &str) -> (Option<SeamId>, Verdict) {
    match columns.lookup(|name| profile.same(name, key)) {
        Lookup::Found(column) => (column.seam.clone(), Verdict::Holds(column.span)),
        Lookup::Unsure(..)
            if columns.open_to(key).is_none() && columns.list.iter().all(|own| !profile.same(&own.name, key)) =>
        {
            let (seam, fault) = seamcheck_model::rules::missing_column::fault(key, &[columns]);
            (seam, fault.into())
        }
        Lookup::Unsure(seam, doubt) => (seam.cloned(), Verdict::Unknown(doubt.clone())),
        Lookup::Missing
            if let Some((_, own)) = key.split_once('.')
                && columns.list.iter().filter(|column| profile.same(&column.name, own)).count() > 1 =>
        {
            let detail = format!("a driver may call the second `{own}` in a row `{key}`");
            (columns.seam.clone(), Verdict::Unknown(Doubt::new(Cause::Dialect, detail)))
        }
        Lookup::Missing => {
            let (seam, fault) = seamcheck_model::rules::missing_column::fault(key, &[columns]);
            (seam, excuse(profile, key, &[columns]).map_or_else(|| fault.into(), Verdict::Unknown))
        }
    }
}
