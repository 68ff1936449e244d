//! What is known about code outside the estate, read from the TOML under `queries/` and from `[calls]`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use seamcheck_model::{Dialect, Kind, Name};
use serde::Deserialize;

/// What a call does. Each name in it is a parameter of the signature, or else something that the receiver keeps.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct CallModel {
    /// The SQL that it runs.
    pub(crate) runs: Option<String>,
    /// The SQL that it runs, with `{parameter}` for each argument that goes into it and `{}` for what is not known.
    pub(crate) statement: Option<String>,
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

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Direction {
    Up,
    Down,
}

/// Something about a message that a reader may branch on.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Part {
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
pub(crate) enum Builds {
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

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct TypeModel {
    /// Words in the name of a variable that give it this type, where nothing else is known about it.
    #[serde(default)]
    names: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// Importing one of these modules shows which engine a file talks to.
    #[serde(default)]
    drivers: BTreeMap<String, String>,
    /// Row factories whose rows have the query's own columns.
    #[serde(default)]
    plain_rows: Vec<String>,
    #[serde(default)]
    types: BTreeMap<String, TypeModel>,
    #[serde(default)]
    calls: BTreeMap<String, CallModel>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Call {
    pub name: Name,
    /// `None` for a property. A name after `*` takes the remaining positional arguments; `a|b` goes by either name.
    pub parameters: Option<Vec<Name>>,
    pub model: CallModel,
    pub is_users: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Libraries {
    calls: FxHashMap<Name, Call>,
    /// For each method name, the calls that have `duck`, or a type with `names`.
    by_method: FxHashMap<Name, Vec<Name>>,
    names: FxHashMap<Name, Vec<String>>,
    payloads: FxHashMap<Name, Name>,
    types: FxHashSet<Name>,
    seam_methods: FxHashSet<Name>,
    packages: FxHashSet<Name>,
    plain_rows: FxHashSet<Name>,
    drivers: BTreeMap<String, Dialect>,
}

static BUILT_IN: LazyLock<Libraries> = LazyLock::new(|| {
    let mut libraries = Libraries::default();
    for (name, text) in seamcheck_queries::LIBRARIES {
        libraries.load(text).unwrap_or_else(|error| panic!("the embedded model {name} is invalid: {error}"));
    }
    libraries
});

impl Libraries {
    pub fn built_in() -> Libraries {
        BUILT_IN.clone()
    }

    fn load(&mut self, text: &str) -> Result<(), String> {
        let file: File = toml::from_str(text).map_err(|error| error.to_string())?;
        for (module, dialect) in file.drivers {
            self.drivers.insert(module, Dialect::from_word(&dialect).ok_or(format!("no dialect is called {dialect}"))?);
        }
        self.plain_rows.extend(file.plain_rows.into_iter().map(Name::from));
        self.names.extend(file.types.into_iter().map(|(name, model)| (name.into(), model.names)));
        file.calls.into_iter().try_for_each(|(signature, model)| self.insert(&signature, model, false))
    }

    /// Adds one of the user's `[calls]`. The error says what is wrong with it.
    pub fn add(&mut self, signature: &str, model: CallModel) -> Result<(), String> {
        self.insert(signature, model, true)
    }

    fn insert(&mut self, signature: &str, mut model: CallModel, is_users: bool) -> Result<(), String> {
        let (name, parameters) = match signature.trim().split_once('(') {
            Some((name, rest)) => {
                (name.trim(), Some(rest.strip_suffix(')').ok_or("the signature's parenthesis is not closed")?))
            }
            None => (signature.trim(), None),
        };
        let parameters: Option<Vec<Name>> = parameters
            .map(|list| list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(Name::new).collect());
        let (owner, method) =
            name.rsplit_once('.').ok_or("name the callee with its module, as in `acme.db.fetch(sql)`")?;
        if is_users {
            let slots = self.calls.get(owner).map(|constructor| constructor.model.keeps.clone());
            model.validate(parameters.as_deref().unwrap_or_default(), &slots.unwrap_or_default())?;
            if !model.keeps.is_empty() && method.starts_with(char::is_uppercase) {
                model.returns.get_or_insert_with(|| name.to_owned());
            }
        }
        for (codec, builds) in [(&model.encodes, Builds::Encoded), (&model.decodes, Builds::Decoded)] {
            if codec.is_some() {
                (model.from, model.builds) = (codec.clone(), Some(builds));
            }
        }
        if is_users && owner.rsplit('.').next().is_some_and(|class| class.starts_with(char::is_uppercase)) {
            // A method's class makes the object that has it.
            let made = CallModel { returns: Some(owner.to_owned()), ..CallModel::default() };
            let constructor = Call { name: owner.into(), parameters: Some(Vec::new()), model: made, is_users: false };
            self.calls.entry(owner.into()).or_insert(constructor);
        }
        self.by_method.entry(method.into()).or_default().push(name.into());
        self.types.insert(owner.into());
        let is_everyday = model.kind.as_deref().and_then(Kind::named).is_some_and(Kind::is_everyday);
        // `run`, `copy` and their like are too common as words to say anything.
        let is_telling = method.len() > 4 || model.sends.is_some() && model.kind.is_none();
        if is_telling
            && !is_everyday
            && (model.runs.is_some() || model.sends.is_some() || model.dialect.is_some() || !model.keeps.is_empty())
        {
            self.seam_methods.insert(method.into());
        }
        if model.receives.is_some() && model.part.is_none() && (parameters.is_none() || model.once) && !is_everyday {
            self.payloads.insert(owner.into(), method.into());
        }
        if !is_users {
            self.packages.extend(
                name.split('.').next().filter(|package| package.starts_with(char::is_lowercase)).map(Name::new),
            );
        }
        self.calls.insert(name.into(), Call { name: name.into(), parameters, model, is_users });
        Ok(())
    }

    /// The names of the user's `[calls]`.
    pub fn users_calls(&self) -> Vec<Name> {
        let mut names: Vec<Name> =
            self.calls.values().filter(|call| call.is_users).map(|call| call.name.clone()).collect();
        names.sort();
        names
    }

    /// The engine that importing `module` points to.
    pub fn driver(&self, module: &str) -> Option<Dialect> {
        let mut prefixes =
            std::iter::successors(Some(module), |module| module.rsplit_once('.').map(|(parent, _)| parent));
        prefixes.find_map(|prefix| self.drivers.get(prefix)).copied()
    }

    /// By its dotted name; else as `package.*.Name`, for what a package exports from several places; else as `module.*`.
    pub(crate) fn call(&self, name: &str) -> Option<&Call> {
        self.calls.get(name).or_else(|| {
            let ((package, _), (module, last)) = (name.split_once('.')?, name.rsplit_once('.')?);
            self.packages.contains(package).then_some(())?;
            self.calls
                .get(format!("{package}.*.{last}").as_str())
                .or_else(|| self.calls.get(format!("{module}.*").as_str()))
        })
    }

    pub(crate) fn member(&self, type_name: &str, member: &str) -> Option<&Call> {
        self.methods(member)
            .find(|call| call.name.strip_suffix(member).and_then(|owner| owner.strip_suffix('.')) == Some(type_name))
    }

    /// The property that holds the payload, for a type that wraps a message.
    pub(crate) fn payload_of(&self, type_name: &str) -> Option<&Name> {
        self.payloads.get(type_name)
    }

    /// Every call whose last name is `method`.
    pub(crate) fn methods(&self, method: &str) -> impl Iterator<Item = &Call> {
        self.by_method.get(method).into_iter().flatten().filter_map(|name| self.calls.get(name))
    }

    /// The type that a library's class stands for: what its constructor returns.
    pub(crate) fn type_of(&self, class: &str) -> Option<Name> {
        self.call(class)
            .and_then(|call| call.model.returns.as_deref())
            .filter(|returned| self.types.contains(*returned))
            .map(Name::new)
    }

    /// Whether a variable of this name is taken to be what `call` is a method of.
    pub(crate) fn suggests(&self, variable: &str, call: &Call) -> bool {
        let names = call.name.rsplit_once('.').and_then(|(owner, _)| self.names.get(owner));
        names.is_some_and(|names| seamcheck_model::paths::words(variable).any(|word| names.contains(&word)))
    }

    /// Whether a function or method of this name may run SQL, send or receive, or make a client.
    pub(crate) fn is_at_seam(&self, method: &str) -> bool {
        self.seam_methods.contains(method)
            || matches!(
                method,
                "read_sql"
                    | "read_sql_query"
                    | "read_database"
                    | "sql"
                    | "xcom_push"
                    | "xcom_pull"
                    | "send_task"
                    | "apply_async"
                    | "delay"
            )
    }

    pub(crate) fn is_package(&self, name: &str) -> bool {
        self.packages.contains(name)
    }

    pub(crate) fn has_plain_rows(&self, factory: &str) -> bool {
        self.plain_rows.contains(factory)
    }
}

pub(crate) fn is_called(parameter: &str, name: &str) -> bool {
    parameter.trim_start_matches('*').split('|').any(|alias| alias == name)
}

impl CallModel {
    /// A method may also name what its class's constructor keeps.
    fn validate(&self, parameters: &[Name], slots: &BTreeMap<String, String>) -> Result<(), String> {
        let is_known = |name: &str| slots.contains_key(name) || parameters.iter().any(|one| is_called(one, name));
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
