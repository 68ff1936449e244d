//! Statements, cut down to the names that they define and use.
//!
//! sqlparser's tree is dropped as soon as it is lowered to this, which is far smaller and is all that replay and
//! resolution see.

use std::collections::BTreeMap;

use seamcheck_model::facts::QueryId;
use seamcheck_model::frame::{FrameId, Node};
use seamcheck_model::{Assumption, Hole, Name, Packed, Span};
use serde::{Deserialize, Serialize};

use crate::terms::{Check, Constraint, Limit, Term};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ident {
    /// As the engine stores it. It may have holes.
    pub name: Name,
    pub written: Name,
    pub quoted: bool,
    pub span: Span,
}

impl Ident {
    pub fn is_dynamic(&self) -> bool {
        Hole::is_in(&self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableName {
    /// The database or the project. It only tells namesakes apart, where both sides give one.
    pub catalog: Option<Box<Ident>>,
    pub schema: Option<Box<Ident>>,
    pub table: Ident,
}

impl TableName {
    pub fn bare(table: Ident) -> TableName {
        TableName { catalog: None, schema: None, table }
    }

    /// From `[database.][schema.]table`.
    pub fn from_parts(mut parts: Vec<Ident>) -> Option<TableName> {
        let table = parts.pop()?;
        let schema = parts.pop().map(Box::new);
        Some(TableName { catalog: parts.pop().map(Box::new), schema, table })
    }

    pub fn is_dynamic(&self) -> bool {
        self.table.is_dynamic() || self.schema.as_deref().is_some_and(Ident::is_dynamic)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Use {
    /// `a`, `t.a`, `s.t.a`, or a path into a struct.
    Column(Vec<Ident>),
    /// A bare argument of a function that is not known to take only values. It may be a column, or else a keyword,
    /// a unit, a type or the name of a sequence.
    Word(Box<Ident>),
    Query(Box<Query>),
}

impl Use {
    pub fn path(&self) -> Option<&[Ident]> {
        match self {
            Use::Column(path) => Some(path),
            Use::Word(word) => Some(std::slice::from_ref(&**word)),
            Use::Query(_) => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Expr {
    pub uses: Vec<Use>,
    /// The expression is its one use and nothing more.
    pub bare: bool,
    pub checks: Vec<Check>,
    /// Set where something is known of the value of a select item or an assignment.
    pub value: Option<Box<Term>>,
}

impl Expr {
    pub fn of(uses: Vec<Use>, bare: bool) -> Expr {
        Expr { uses, bare, ..Expr::default() }
    }

    pub fn and(mut self, other: Expr) -> Expr {
        self.uses.extend(other.uses);
        self.checks.extend(other.checks);
        Expr { bare: false, value: None, ..self }
    }

    /// The last name of each path in it.
    pub fn last_names(&self) -> Vec<Ident> {
        self.uses.iter().filter_map(|usage| usage.path()?.last().cloned()).collect()
    }

    pub fn as_column(&self) -> Option<&[Ident]> {
        match self.uses.as_slice() {
            [Use::Column(path)] if self.bare => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Query {
    pub ctes: Vec<Cte>,
    pub recursive: bool,
    pub body: Body,
    pub order: Vec<Expr>,
    pub limit: Expr,
}

impl From<Body> for Query {
    fn from(body: Body) -> Query {
        Query { ctes: Vec::new(), recursive: false, body, order: Vec::new(), limit: Expr::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cte {
    pub alias: Alias,
    pub query: Query,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Body {
    Select(Box<Select>),
    Nested(Box<Query>),
    Set(Box<Body>, Vec<SetArm>),
    Values(Values),
    Insert(Box<Insert>),
    Change(Box<Change>),
    /// Parsed, but of a form whose names are not resolved.
    Unknown(Span),
}

impl Body {
    fn last_select(&self) -> Option<Span> {
        match self {
            Body::Select(select) => Some(select.span),
            Body::Nested(query) => query.body.last_select(),
            Body::Set(first, _) => first.last_select(),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SetArm {
    pub operator: Span,
    pub by_name: Option<Kept>,
    pub body: Body,
}

/// The columns that a set operator keeps, where it matches them by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kept {
    All,
    Left,
    Shared,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Values {
    pub span: Span,
    /// The distinct widths of the rows whose width is certain.
    pub widths: Vec<usize>,
    pub uses: Expr,
    /// For each column of an INSERT, the values that its rows have. It is empty if their widths differ or are not certain.
    pub cells: Vec<Vec<Term>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Select {
    pub span: Span,
    pub items: Vec<Item>,
    pub from: Vec<Source>,
    pub filter: Expr,
    /// HAVING, QUALIFY and window definitions, in which more engines see aliases than in WHERE.
    pub later_filters: Vec<Expr>,
    /// Names that are no columns: ClickHouse's `WITH 1 AS n`, and the pseudo-columns of CONNECT BY.
    pub constants: Vec<Ident>,
    pub group: Vec<Expr>,
    /// The keys of DISTINCT ON, and of Spark's SORT BY and its kin, which see what those of ORDER BY do.
    pub distinct_on: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Item {
    Expr {
        expr: Expr,
        name: ItemName,
    },
    Star(Box<Star>),
    /// The columns of a table that need not be in scope, as `dbt_utils.star` lists them.
    ColumnsOf {
        table: Box<TableName>,
        /// The relation in scope that each is taken from, if one is named.
        qualifier: Vec<Ident>,
        prefix: Name,
        suffix: Name,
        except: Vec<Ident>,
        /// Only those in `except` are listed.
        is_inverted: bool,
    },
    /// Any number of columns with any names: a hole, or `(composite).*`.
    Unknown(Expr, Span),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum ItemName {
    Alias(Box<Ident>),
    /// The name that PostgreSQL derives from the expression.
    Implied(Name, Span),
    /// That of the subquery's column.
    OfSubquery,
    Unsure(Span),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Star {
    pub span: Span,
    pub qualifier: Vec<Ident>,
    /// Each may have a relation's name in front.
    pub except: Vec<Vec<Ident>>,
    pub replace: Vec<(Ident, Expr)>,
    pub rename: Vec<(Ident, Ident)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Alias {
    pub name: Ident,
    pub columns: Vec<Ident>,
    /// The columns have types, so they are all there are.
    pub typed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Source {
    pub kind: SourceKind,
    pub alias: Option<Alias>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum SourceKind {
    Table(TableName),
    Query {
        query: Box<Query>,
        lateral: bool,
    },
    Function {
        name: TableName,
        arguments: Vec<Expr>,
        ordinality: bool,
    },
    Join(Box<Source>, Vec<Join>),
    /// A hole that may hold more relations.
    Hole(Span),
    /// The elements of an array, as BigQuery's UNNEST has them: the alias is the element, and a struct's fields are
    /// columns.
    Elements {
        span: Span,
        array: Expr,
        are_scalars: bool,
        offset: Option<Ident>,
    },
    /// PIVOT or UNPIVOT: the input without the columns that it takes, and with those that it gives.
    Pivot {
        input: Box<Source>,
        takes: Expr,
        gives: Vec<Ident>,
        gives_more: bool,
        /// None of those others can have the name of a column that it takes.
        uses_up: bool,
    },
    /// MATCH_RECOGNIZE and the like: its input is resolved, and its output is unknown.
    Reshaped(Span, Option<Box<Source>>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Join {
    pub source: Source,
    pub on: JoinOn,
    /// False for SEMI and ANTI joins, whose right side is visible only to ON.
    pub adds_columns: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum JoinOn {
    Condition(Expr),
    Using(Vec<Ident>),
    Natural,
}

pub(crate) type Assignment = (Vec<Ident>, Expr);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Insert {
    pub span: Span,
    pub target: Source,
    pub columns: Vec<Ident>,
    /// `None` for DEFAULT VALUES.
    pub rows: Option<Query>,
    pub by_name: bool,
    /// OR IGNORE and the like: a NOT NULL violation is no error.
    pub lenient: bool,
    /// Its rows leave out some columns, which Hive's PARTITION clause names.
    pub partitioned: bool,
    /// The assignments also see the relations that the rows come from, as in MySQL's ON DUPLICATE KEY UPDATE.
    pub updates_see_rows: bool,
    /// The conflict target and its predicate, which see the table alone.
    pub conflict: Expr,
    /// Where the target is a list of plain columns: those, and whether it has a predicate.
    pub key: Option<(Vec<Ident>, bool)>,
    pub updates: Vec<Assignment>,
    pub update_filter: Expr,
    pub returning: Vec<Item>,
}

/// UPDATE, DELETE or MERGE.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub span: Span,
    pub target: Source,
    pub from: Vec<Source>,
    pub actions: Vec<Action>,
    pub returning: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Action {
    pub sees_target: bool,
    pub sees_sources: bool,
    pub filter: Expr,
    pub updates: Vec<Assignment>,
    pub insert: Option<(Span, Vec<Ident>, Values)>,
}

/// A query or DML statement, with what its holes left undecided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Request {
    /// Most of what an analysis holds would be these trees.
    pub query: Packed<Query>,
    /// It is an INSERT, an UPDATE, a DELETE or a MERGE.
    pub writes: bool,
    /// The SELECT that names its columns.
    pub last_select: Option<Span>,
    /// Holes that may name columns.
    pub holes: Vec<Span>,
    /// Each table and function that it selects from.
    pub relations: Vec<TableName>,
    /// Its end could not be read, so its output is unknown.
    pub cut_short: bool,
    /// It is a COPY into its table.
    pub loads: bool,
    /// Set where a part of the statement, or of the routine or block that it is in, is not understood. A name that does
    /// not resolve is then no error.
    pub doubt: Option<Assumption>,
}

impl Request {
    pub fn new(query: &Query) -> Request {
        Request {
            query: Packed::new(query),
            writes: matches!(query.body, Body::Insert(_) | Body::Change(_)),
            last_select: query.body.last_select(),
            holes: Vec::new(),
            relations: Vec::new(),
            cut_short: false,
            loads: false,
            doubt: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ColumnDef {
    pub name: Ident,
    /// In lower case, and with its sizes.
    pub data_type: Option<Name>,
    pub not_null: bool,
    pub filled: bool,
    pub generated: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Element {
    Column(ColumnDef),
    Like {
        table: TableName,
        with_defaults: bool,
    },
    PrimaryKey(Vec<Ident>),
    Constraint(Constraint),
    /// A column that can be named, but that `*` leaves out.
    Hidden(Ident),
    /// Something that may add columns and cannot be followed.
    Unknown(Span),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Create {
    pub name: TableName,
    pub view: bool,
    /// A materialized view is a view whose columns never change.
    pub materialized: bool,
    /// The view asks to be resolved afresh at each use, whatever its engine does with others.
    pub binds_late: bool,
    pub temporary: bool,
    pub if_absent: bool,
    pub partitioned: bool,
    pub parents: Vec<TableName>,
    pub elements: Vec<Element>,
    /// With a query, `elements` only rename its first columns.
    pub query: Option<Request>,
    /// Set where a tool builds it, and no statement says so.
    pub built: Option<seamcheck_model::relation::Built>,
    pub frame: Option<Recipe>,
    /// The types that its contract gives its columns.
    pub types: Vec<(Name, Name)>,
}

/// A data frame, which is the last of its nodes, with the queries that it is made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recipe {
    pub nodes: BTreeMap<FrameId, Node>,
    pub queries: BTreeMap<QueryId, (Request, &'static crate::Profile)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Alteration {
    Add(ColumnDef),
    Drop {
        column: Ident,
        /// The views that use the column are dropped with it.
        cascade: bool,
    },
    Rename(Ident, Ident),
    /// Its heirs keep this column when it is dropped: ALTER TABLE ONLY.
    Bequeath(Ident),
    Retype(Ident, Option<Name>),
    NotNull {
        column: Ident,
        not_null: bool,
    },
    Filled {
        column: Ident,
        filled: bool,
    },
    PrimaryKey(Vec<Ident>),
    /// A trigger or rule that may fill these columns, or all of them.
    FilledBy(Option<Ident>),
    /// RENAME TO or SET SCHEMA.
    Move {
        schema: Option<Ident>,
        table: Option<Ident>,
    },
    Inherit {
        parent: TableName,
        attached: bool,
    },
    Unknown(Span),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum RoutineResult {
    Columns(Vec<Ident>),
    /// A type, which may be a table's row.
    Type(TableName),
    Unknown,
}

/// A function, a procedure, a DO block or the body of a trigger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Block {
    /// Parameters, declared variables and labels.
    pub variables: Vec<Name>,
    /// Variables declared as a table's row.
    pub rows: Vec<(Name, TableName)>,
    /// Variables declared as `record`, which take the shape of the query that fills them.
    pub records: Vec<Name>,
    /// As a trigger, it asks which table or event it was fired for.
    pub varies: bool,
    pub statements: Vec<Statement>,
}

impl RoutineResult {
    /// What it returns, wherever that was written.
    pub fn names(&self) -> Vec<&Name> {
        match self {
            RoutineResult::Columns(columns) => columns.iter().map(|column| &column.name).collect(),
            RoutineResult::Type(name) => vec![&name.table.name],
            RoutineResult::Unknown => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Routine {
    pub name: TableName,
    pub arity: usize,
    pub result: RoutineResult,
    pub search_path: Option<Vec<Name>>,
    pub body: Block,
    /// The engine resolved the body when it was created (BEGIN ATOMIC), so it follows later renames.
    pub bound: bool,
    /// As a trigger, the only columns of NEW that it can set. `None` if it could set any, or skip the row.
    pub sets: Option<Vec<Name>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trigger {
    pub name: Ident,
    pub table: TableName,
    pub function: Option<Ident>,
    /// Its condition, and in SQLite its statements. They see NEW and OLD.
    pub body: Block,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    /// With the variable that it fills, if it fills just one.
    Request(Request, Option<Name>),
    /// The columns that an index, a constraint or a policy names.
    Mention(Request),
    Create(Box<Create>),
    Alter(TableName, Vec<Alteration>),
    Drop {
        name: TableName,
        if_exists: bool,
        cascade: bool,
    },
    /// A schema is dropped, or renamed.
    MoveSchema(Ident, Option<Ident>),
    Routine(Box<Routine>),
    DropRoutine(Ident, Option<usize>),
    RenameRoutine(Ident, Ident),
    /// With CASCADE, which drops the columns of that type.
    DropType(Ident),
    /// A transaction that ends in ROLLBACK.
    RolledBack(Vec<Statement>),
    Trigger(Box<Trigger>),
    DropTrigger(Ident),
    /// A composite type or a domain.
    Type(Ident),
    Limit(Box<Limit>),
    Block(Block),
    /// A call with these strings among its arguments. It may be a function that alters the tables they name.
    Call(Ident, Vec<Name>),
    /// Variables that the rest of a script may name.
    Declare(Vec<Name>),
    SearchPath {
        schemas: Vec<Name>,
        /// It is set for every later session, and not for this one.
        lasting: bool,
    },
    Unreadable(Unreadable),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unreadable {
    pub why: String,
    /// It is unreadable because of its holes, not because it is malformed.
    pub dynamic: bool,
    /// It may write rows to its relations.
    pub writes: bool,
    pub relations: Vec<TableName>,
    /// If it may be DDL, every word in it, in lower case: it may have changed any table of such a name.
    pub words: Vec<Name>,
}

/// When a statement inside a block runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Runs {
    Always,
    /// After a look at the catalogue, which makes DDL safe to repeat and a read safe to try.
    IfCatalogAllows,
    Sometimes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Statement {
    pub span: Span,
    pub kind: Kind,
    pub runs: Runs,
}
