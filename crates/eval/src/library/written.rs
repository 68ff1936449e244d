//! A call's model, as a TOML file spells it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use seamcheck_model::{Dialect, Kind};
use serde::Deserialize;

use super::call::Call;

/// What a call does. Each name in it is a parameter of the signature, or else something that the receiver keeps.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct CallModel {
    /// The SQL that it runs.
    pub(crate) runs: Option<String>,
    /// The SQL that it runs, with `{parameter}` for each argument that goes into it and `{}` for what is not known.
    /// `{parameter.}` is a schema, which is left out with its dot if it is not given.
    pub(crate) statement: Option<String>,
    /// The parameter that `runs` names may also be something other than SQL, and then no query is run.
    #[serde(default)]
    pub(crate) may_run: bool,
    /// That SQL may be a list of statements, or the path of a file.
    #[serde(default)]
    pub(crate) files: bool,
    /// Where the rows of the last query go: `return` for one, `return[]` for many.
    pub(crate) rows: Option<String>,
    /// It returns those rows as a frame of `pandas` or `polars`.
    pub(crate) frame: Option<String>,
    /// The payload that it sends to the topic `to`.
    pub(crate) sends: Option<String>,
    pub(crate) to: Option<String>,
    /// Where a message from the topics `from` goes: `return`, `return[]`, or a parameter that is a callback.
    pub(crate) receives: Option<String>,
    /// For `receives`, the topics. For `builds`, the input.
    pub(crate) from: Option<String>,
    /// The kind of seam, if it is not a topic.
    pub(crate) kind: Option<String>,
    /// The seam's name is the last part of an ARN, a URL or a resource's path.
    #[serde(default)]
    pub(crate) leaf: bool,
    /// The exchange, the bucket or the base URL in which the seam's name is.
    pub(crate) within: Option<String>,
    /// What it receives is not yet decoded.
    #[serde(default)]
    pub(crate) raw: bool,
    /// Like a property, it speaks of the same message each time.
    #[serde(default)]
    pub(crate) once: bool,
    /// It is of a response that would have raised, had its status not been a success.
    #[serde(default)]
    pub(crate) succeeds: bool,
    /// With this argument it neither sends nor receives, and puts on no envelope.
    pub(crate) unless: Option<String>,
    /// The name of one more key that it sends. What it sends adds to the keys that are there.
    pub(crate) adds: Option<String>,
    /// The list of the keys that every record in the file `to` has.
    pub(crate) header: Option<String>,
    /// The HTTP method of the request that it sends.
    pub(crate) method: Option<String>,
    /// The topic or the routing key whose messages it makes go to the queue `to`.
    pub(crate) links: Option<String>,
    /// They then arrive in SNS's envelope.
    #[serde(default)]
    pub(crate) envelope: bool,
    /// With this argument, only some of them go there.
    pub(crate) filter: Option<String>,
    /// The queues that it declares, which makes their bindings.
    pub(crate) declares: Option<String>,
    /// It copies between the local file `from` and the object `to`.
    pub(crate) copies: Option<Direction>,
    /// The keys of the hash that it gives, if it does not give them all.
    pub(crate) picks: Option<String>,
    /// The payload that it returns in another form, which only `decodes` can read.
    pub(crate) encodes: Option<String>,
    pub(crate) decodes: Option<String>,
    /// What it encodes gains the defaults of a schema that is not known.
    #[serde(default)]
    pub(crate) fills: bool,
    /// That schema, as Avro's. Where it is known, what is encoded has exactly its fields.
    pub(crate) schema: Option<String>,
    /// The type of the exchange that it declares.
    pub(crate) exchange: Option<String>,
    /// The parameters with functions that it calls for each message `from` a seam, and their arguments: `self`,
    /// `raw`, `payload`, a type that wraps the message, or `_` for anything else about it.
    #[serde(default)]
    pub(crate) calls: BTreeMap<String, Vec<String>>,
    /// The file or buffer that it writes what it encodes to, or reads what it decodes from.
    pub(crate) stream: Option<String>,
    /// For `receives`, what it gives where that is not the payload.
    pub(crate) part: Option<Part>,
    /// The function that encodes or decodes the payload, if there is one.
    pub(crate) through: Option<String>,
    /// `self`, a parameter or a type. `[]` after it makes a list, and `{}` the values of a dict.
    pub(crate) returns: Option<String>,
    /// Parameters to keep on the object that it returns, or else on its receiver, each under a name.
    #[serde(default)]
    pub(crate) keeps: BTreeMap<String, String>,
    pub(crate) builds: Option<Builds>,
    /// The dialect of the connection that it returns, or of the SQL that it runs.
    pub(crate) dialect: Option<String>,
    /// It changes the table that its arguments name, in a way that is not followed.
    #[serde(default)]
    pub(crate) alters: bool,
    /// It passes what it is given on whole, to a template, a response or a cache.
    #[serde(default)]
    pub(crate) forwards: bool,
    /// On a receiver that cannot be traced, SQL among the arguments is evidence enough that this is the call.
    #[serde(default)]
    pub(crate) duck: bool,
}

impl CallModel {
    /// A method may also name what its class's constructor keeps.
    pub(super) fn validate(&self, call: &Call, constructor: Option<&Call>) -> Result<(), String> {
        let is_kept = |name: &str| constructor.is_some_and(|own| own.model.keeps.iter().any(|(slot, _)| slot == name));
        let is_known = |name: &str| is_kept(name) || call.position(name).is_some();
        let codecs = [("encodes", &self.encodes), ("decodes", &self.decodes)];
        let named = [("runs", &self.runs), ("sends", &self.sends), ("to", &self.to), ("from", &self.from)];
        for (key, value) in named.into_iter().chain(codecs) {
            if let Some(value) = value.as_deref().filter(|value| !is_known(value)) {
                return Err(format!("`{key}` names `{value}`, which is not a parameter in the signature"));
            }
        }
        if let Some(kind) = self.kind.as_deref().filter(|kind| Kind::named(kind).is_none_or(|kind| kind == Kind::Table))
        {
            return Err(format!("`{kind}` is not a kind of seam that carries payloads, as `topic` and `queue` are"));
        }
        if (self.sends.is_some() || self.links.is_some()) != self.to.is_some()
            || self.receives.is_some() && self.from.is_none()
        {
            return Err("`sends` goes with `to`, and `receives` with `from`".to_owned());
        }
        if self.rows.as_deref().is_some_and(|rows| !matches!(rows, "return" | "return[]")) {
            return Err("`rows` is `return` for one row, or `return[]` for many".to_owned());
        }
        if self.frame.as_deref().is_some_and(|library| !matches!(library, "pandas" | "polars")) {
            return Err("`frame` is `pandas` or `polars`".to_owned());
        }
        match &self.dialect {
            Some(dialect) if Dialect::from_word(dialect).is_none() => Err(format!("no dialect is called `{dialect}`")),
            _ => Ok(()),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    Up,
    Down,
}

/// Something about a message that a reader may branch on.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Part {
    Topic,
    RoutingKey,
    Status,
    Ok,
    /// Nothing: it raises unless the status is a success.
    Checked,
    Other,
}

/// Pure functions that the evaluator implements.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Builds {
    /// A quoted SQL name, from one string or several parts.
    Identifier,
    /// One SQL value.
    Literal,
    /// A piece of SQL, or several in a row.
    Composed,
    Path,
    Parent,
    /// The text of the SQL file at a path.
    FileText,
    Encoded,
    Decoded,
    /// The same payload or message, as other bytes.
    Recoded,
    /// A protobuf object, whose attributes are the message's fields.
    Parsed,
    /// The fields of a dataclass, as a dict.
    Fields,
    /// An HTTP response with a JSON body.
    Response,
    /// A value that deployment may replace, and the variable `key` in which it would.
    Default,
    Copy,
    /// Some of the items of an iterable.
    Items,
    Partial,
    /// It calls its input with the arguments that follow.
    Call,
    /// It calls its input with the list `args` and the dict `kwargs`.
    Spawn,
    /// It calls its input with each item of the argument that follows.
    Map,
    /// `groupby`.
    Groups,
    /// `itemgetter`.
    Getter,
    /// A dict whose every value comes from a factory.
    DefaultDict,
    /// Some folder, as a package's is.
    Folder,
    /// `cursor.description`.
    ColumnNames,
}
