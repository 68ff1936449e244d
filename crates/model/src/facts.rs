//! What a program does at its seams, before anything is known about the other side.
//!
//! Rows and messages appear here as symbols: "a row of query 3", "a message from `orders`". So a change to a schema
//! or to a writer never makes a reader's code worth evaluating again; only its facts are judged again.

use serde::{Deserialize, Serialize};

use crate::frame::{FrameRead, Item, Label, Node};
use crate::operation::{Operation, Revision};
use crate::{Access, Dialect, Doubt, FileId, Guard, Name, SeamId, Shape, Span, Step, Text};

/// What evaluating code may ask about the rest of the estate. Whoever answers records what the answer depended on.
pub trait Surroundings {
    fn path(&self, file: FileId) -> &str;

    /// The SQL file at `path`, as seen from `from`: beside it, or in a folder above it.
    fn sql_file(&self, path: &str, from: FileId) -> Option<Text>;

    /// The seams whose messages a deployment template hands to a function.
    fn triggers(&self, file: FileId, function: &str) -> Vec<SeamId>;

    /// What a variable of the environment names in a file's process, where a deployment or `seams.toml` says. `name`
    /// may be `NAME=default`. A hole in the reply means that the variable is set to something that cannot be told.
    fn variable(&self, file: FileId, name: &str) -> Option<Name>;

    fn looks_like_sql(&self, text: &str) -> bool;

    /// Whether a query asks which tables or columns there are.
    fn inspects_schema(&self, text: &str) -> bool;

    /// What an expression in Spark's SQL gives, and the columns that it names.
    fn expression(&self, text: &Text) -> Option<(Vec<Item>, Vec<Label>)>;
}

/// In a [`Guard`], the key that stands for the topic on which a message came.
pub const TOPIC_KEY: &str = "<topic>";
/// The same for an HTTP response's status, and for whether that is a success.
pub const STATUS_KEY: &str = "<status>";
pub const OK_KEY: &str = "<ok>";
/// The same for the routing key with which it was published.
pub const ROUTING_KEY: &str = "<routing key>";
/// A record with this key is encoded, as a token is, so it travels as a string in the record around it.
pub const ENCODED_KEY: &str = "<encoded>";

/// Whether a key is about a message, and not in it.
pub fn is_meta_key(key: &str) -> bool {
    matches!(key, TOPIC_KEY | STATUS_KEY | OK_KEY | ROUTING_KEY | ENCODED_KEY)
}

/// An index into [`Facts::queries`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct QueryId(pub u32);

impl QueryId {
    /// Among the queries of a [`RowRead`], this stands for a row that cannot be told. It is no index.
    pub const UNTOLD: QueryId = QueryId(u32::MAX);
}

/// A function, by the place of its name, or a module's top level, by an empty span at its start.
pub type Symbol = Span;

/// Where evaluation began, and the call into a library at which it arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallPath {
    pub entry: Symbol,
    pub call: Span,
}

/// The name that 0.1.0 gave it. "Route" now means HTTP's.
#[doc(hidden)]
pub use CallPath as Route;

/// One way in which the text handed to a database can turn out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub text: Text,
    /// Whether the branches that build this text are sure to be taken together.
    pub certain: bool,
    /// Set where there is no SQL, and `text` is only the table's name.
    pub operation: Option<Operation>,
}

/// Where the nearest branch on the way to a call is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Branch {
    None,
    InEntry,
    InCallee,
}

/// A call that runs SQL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Execution {
    pub branch: Branch,
    pub route: CallPath,
    pub queries: Vec<QueryId>,
    /// The dialect of the driver, where the connection could be traced.
    pub dialect: Option<Dialect>,
    /// Connection options that may set a search path.
    pub options: Option<Name>,
    /// The exceptions that the caller handles by name.
    pub handled: Vec<Name>,
    /// It depends on a choice that was made after a look at the live schema.
    pub probed: bool,
    /// It is reached from a function that undoes a migration.
    pub undoes: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RowUse {
    Key(Name, Access),
    Index(i64),
    /// Into these targets. `rest` is the position of a starred one, which is not among them.
    Unpack {
        targets: Vec<Span>,
        rest: Option<usize>,
    },
    Unknown(Doubt),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RowRead {
    pub route: CallPath,
    pub span: Span,
    /// The queries that the row can come from.
    pub queries: Vec<QueryId>,
    pub usage: RowUse,
    /// False where it is under a condition that may go with the choice of query.
    pub certain: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Send {
    pub route: CallPath,
    pub span: Span,
    pub seam: SeamId,
    pub shape: Shape,
    /// Its keys are added to those that are there already, as in a Redis hash.
    pub adds_up: bool,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct MessageRead {
    pub route: CallPath,
    pub span: Span,
    /// The seams that the message can come from.
    pub seams: Vec<SeamId>,
    pub path: Vec<Step>,
    /// How the last step of `path` is asked for, or why what lies beyond it cannot be followed.
    pub usage: Result<Access, Doubt>,
    pub tests: Vec<Guard>,
}

/// A query or a send whose target cannot be worked out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BlindSpot {
    pub route: CallPath,
    pub span: Span,
    pub doubt: Doubt,
}

/// The facts found by evaluating one file's top level and each of its functions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    pub queries: Vec<Query>,
    pub executions: Vec<Execution>,
    pub row_reads: Vec<RowRead>,
    pub frames: Vec<Node>,
    pub frame_reads: Vec<FrameRead>,
    pub revision: Option<Revision>,
    /// It has an ORM create the tables of its models.
    pub creates_models: bool,
    pub sends: Vec<Send>,
    /// A key of a record, and a place whose reads of rows and messages go into its value.
    pub flows: Vec<(Span, Span)>,
    pub message_reads: Vec<MessageRead>,
    pub blind_spots: Vec<BlindSpot>,
    pub wiring: crate::wiring::Wiring,
    /// For each library call that changes a table in a way that is not followed, the names among its arguments.
    pub altered: Vec<(Vec<Name>, CallPath)>,
    /// Routes that were walked on behalf of a caller. A function is also evaluated with nothing known about its
    /// arguments, and what is unknown only there says nothing once real callers have been seen.
    pub covered: Vec<CallPath>,
    /// The words of SQL files that it replaces by others.
    pub replaced: Vec<Span>,
    /// The user's `[calls]` entries that matched a call.
    pub used_calls: Vec<Name>,
}
