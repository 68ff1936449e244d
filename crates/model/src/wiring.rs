//! Facts about how an estate's channels and tasks are connected, as opposed to what goes through them.

use serde::{Deserialize, Serialize};

use crate::facts::CallPath;
use crate::{Key, Name, SeamId, Shape, Span};

/// What is sent to `from` reaches the readers of `to`: a binding, or a subscription. `from` may have holes, and
/// the wildcards of a topic exchange.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub span: Span,
    pub from: SeamId,
    pub to: SeamId,
    pub passage: Passage,
}

/// What a link does to a message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The keys of the envelope that the message is put in, if it is. The first holds the message.
    pub envelope: Vec<Name>,
    /// A filter that is not modelled turns some messages away.
    pub is_filtered: bool,
}

/// The keys of the envelope in which SNS hands a message to a queue.
const NOTIFICATION: [&str; 11] = [
    "Message",
    "Type",
    "MessageId",
    "TopicArn",
    "Subject",
    "Timestamp",
    "SignatureVersion",
    "Signature",
    "SigningCertURL",
    "UnsubscribeURL",
    "MessageAttributes",
];

impl Passage {
    /// That of a subscription to SNS.
    pub fn notification(is_raw: bool, is_filtered: bool) -> Passage {
        Passage { envelope: NOTIFICATION.iter().filter(|_| !is_raw).map(Name::new).collect(), is_filtered }
    }
}

/// A router's routes are served beneath `prefix` in `parent`, and without `dropped`, a prefix of the router's own.
/// A route's seam has its router in the place of a database until its whole path is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub router: Name,
    pub parent: Option<Name>,
    pub prefix: Name,
    pub dropped: Name,
}

/// After the name of a route's seam, which is its response, this makes the name of its request's.
pub const REQUEST: &str = "[request]";

/// As the name of one of a router's routes, this says that something may change the bodies or the paths of them all.
pub const EVERY_ROUTE: &str = "*";

/// The same, where only their paths are in doubt.
pub const EVERY_PATH: &str = "*/";

/// The start of the name of a router that stands for one call that adds a view. Several files may report its routes.
pub const ADDED_VIEW: &str = "view at ";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: Name,
    pub span: Span,
    pub by_position: bool,
    pub required: bool,
}

/// A function that a worker runs with the arguments in a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub name: Name,
    pub span: Span,
    pub parameters: Vec<Parameter>,
    pub takes_rest: bool,
    pub takes_keywords: bool,
    /// Another decorator may change what it takes.
    pub is_wrapped: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskCall {
    pub route: CallPath,
    pub span: Span,
    pub name: Name,
    pub positional: Vec<Shape>,
    pub keywords: Vec<Key>,
    /// There may be more arguments than these.
    pub open: bool,
    /// They may come in front of these, as they do for a signature.
    pub is_shifted: bool,
}

/// A task of a DAG. An id with a hole stands for any that fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DagTask {
    pub dag: Name,
    pub id: Name,
    pub span: Span,
    /// Its code is the estate's, so it pushes only what the estate pushes.
    pub is_followed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub route: CallPath,
    pub span: Span,
    pub dag: Name,
    pub task: Name,
    pub key: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wiring {
    pub links: Vec<Link>,
    pub routes: Vec<SeamId>,
    pub mounts: Vec<Mount>,
    pub tasks: Vec<Task>,
    pub task_calls: Vec<TaskCall>,
    pub dag_tasks: Vec<DagTask>,
    /// The XCom keys that are pushed where the task is not known. They may have holes.
    pub loose_pushes: Vec<(CallPath, Name)>,
    /// Each XCom that is pushed, with the place that names it.
    pub pushes: Vec<(SeamId, Span)>,
    pub pulls: Vec<Pull>,
}

/// After the name of a task's seam, which is its signature, this makes the name of what it is sent.
pub const ARGUMENTS: &str = "[arguments]";
/// The key of the XCom that holds what a task returns.
pub const RETURN_VALUE: &str = "return_value";

pub fn xcom(dag: &str, task: &str, key: &str) -> SeamId {
    SeamId::new(crate::Kind::Xcom, &format!("{dag}.{task}.{key}"), None)
}
