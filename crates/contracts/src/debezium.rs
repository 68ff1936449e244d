//! Debezium's connectors: which tables each captures, on which topics, and in what form.

use std::collections::BTreeMap;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use seamcheck_model::words::is_among;
use seamcheck_model::{Cause, Doubt, Field, FileId, Key, Name, Primitive, Problem, SeamId, Shape, Span};

use crate::tree::{self, Node};

/// How the settings start that are modelled, or that leave the keys of a change as they are.
const UNDERSTOOD: &str = "\
    binary.handling. bigint.unsigned. column.exclude.list column.include.list column.blacklist column.whitelist \
    column.mask. column.propagate. column.truncate. connect. connector.class database. datatype.propagate. decimal. \
    driver. errors. event.deserialization. event.processing. exactly.once. flush.lsn. gtid. header.converter heartbeat. \
    hstore. include.query include.schema. incremental. inconsistent. interval. key.converter max. message.key. name \
    notification. offset. plugin.name poll. producer. provide.transaction. publication. read.only replica.identity. \
    retriable. schema.blacklist schema.exclude.list schema.history. schema.include.list schema.name. schema.refresh. \
    schema.whitelist signal. skip.messages. skipped.operations slot. snapshot. status.update. table.blacklist \
    table.exclude.list table.ignore. table.include.list table.whitelist tasks.max time.precision. tombstones. \
    topic.creation. topic.delimiter topic.heartbeat. topic.prefix topic.transaction transforms unavailable. \
    value.converter xmin.";
/// The same for the options of the transform that unwraps a change.
const UNWRAP_OPTIONS: &str = "\
    add.fields add.fields.prefix add.headers add.headers.prefix delete.handling.mode delete.tombstone.handling.mode \
    drop.tombstones replace.null.with.default type";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    Postgres,
    /// Its database stands where a schema would.
    Mysql,
    SqlServer,
}

pub struct Connector {
    /// The name of its class.
    pub span: Span,
    engine: Engine,
    settings: BTreeMap<String, String>,
    /// For each setting that is a list of patterns, and that could be read.
    lists: BTreeMap<String, Regex>,
}

/// A connector as Kafka Connect's API takes it, or as a standalone worker does.
pub(crate) fn read(file: FileId, path: &str, text: &str) -> Result<Option<Connector>, Problem> {
    if path.ends_with(".properties") {
        let lines = text.lines().filter(|line| !line.trim_start().starts_with(['#', '!']));
        let pairs = lines.filter_map(|line| line.split_once('='));
        let settings = pairs.map(|(key, value)| (key.trim().to_owned(), value.trim().replace("\\\\", "\\"))).collect();
        let at = text.find("connector.class").unwrap_or(0);
        return Ok(Connector::new(settings, Span::new(file, at..at + "connector.class".len())));
    }
    let root = tree::either(file, path, text)?;
    let config = root.get("config").unwrap_or(&root);
    Ok(config.get("connector.class").and_then(|class| Connector::of_tree(class, config)))
}

pub(crate) fn of_strimzi(root: &Node) -> Option<Connector> {
    let spec = root.get("spec").filter(|_| root.text("kind") == Some("KafkaConnector"))?;
    Connector::of_tree(spec.get("class")?, spec.get("config")?)
}

fn pattern(text: &str) -> Option<Regex> {
    RegexBuilder::new(&format!("^(?:{text})$")).case_insensitive(true).build().ok().filter(|_| !text.contains("${"))
}

fn listed(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

impl Connector {
    fn of_tree(class: &Node, config: &Node) -> Option<Connector> {
        let settings = config.named().map(|(key, value)| (key, value.literal().unwrap_or("${}")));
        let settings = settings.chain([("connector.class", class.literal()?)]);
        Connector::new(settings.map(|(key, value)| (key.to_owned(), value.to_owned())).collect(), class.inside())
    }

    fn new(mut settings: BTreeMap<String, String>, span: Span) -> Option<Connector> {
        let engine = match settings.get("connector.class")?.strip_prefix("io.debezium.connector.")?.split('.').next()? {
            "postgresql" => Engine::Postgres,
            "mysql" | "mariadb" => Engine::Mysql,
            "sqlserver" => Engine::SqlServer,
            _ => return None,
        };
        settings.retain(|key, _| !key.contains("password"));
        let mut lists = BTreeMap::new();
        for (key, value) in settings.iter().filter(|(key, value)| key.ends_with("list") && !value.is_empty()) {
            let key = key.replace("whitelist", "include.list").replace("blacklist", "exclude.list");
            lists.insert(key, pattern(&Vec::from_iter(listed(value)).join("|"))?);
        }
        Some(Connector { span, engine, settings, lists })
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.settings.get(key).map(String::as_str)
    }

    fn lets_through(&self, kind: &str, name: &str) -> bool {
        self.lists.get(&format!("{kind}.include.list")).is_none_or(|list| list.is_match(name))
            && self.lists.get(&format!("{kind}.exclude.list")).is_none_or(|list| !list.is_match(name))
    }

    /// The name of the database that it connects to.
    pub fn database(&self) -> Option<&str> {
        let keys = ["database.dbname", "database.names", "database.include.list", "database.whitelist"];
        keys.into_iter().find_map(|key| self.get(key))
    }

    /// The names, such as `public.orders`, under which it may capture one of the estate's tables.
    pub fn captured(&self, table: &str) -> Vec<String> {
        let Some((schema, name)) = table.rsplit_once('.') else { return Vec::new() };
        // DDL seldom says which of MySQL's databases it is run in.
        let of_tables = listed(self.get("table.include.list").or(self.get("table.whitelist")).unwrap_or(""));
        let of_tables = of_tables.filter_map(|table| table.split(['.', '\\']).next());
        let mut schemas: Vec<&str> = match self.engine {
            Engine::Mysql if schema == "public" => listed(self.database().unwrap_or("")).chain(of_tables).collect(),
            Engine::SqlServer if schema == "public" => vec!["dbo"],
            _ => vec![schema],
        };
        schemas.sort_unstable();
        schemas.dedup();
        let kind = if self.engine == Engine::Mysql { "database" } else { "schema" };
        let names =
            schemas.into_iter().filter(|schema| self.lets_through(kind, schema)).map(|it| format!("{it}.{name}"));
        names.filter(|name| self.lets_through("table", name)).collect()
    }

    /// Each transform's options, in their order.
    fn transforms(&self) -> impl Iterator<Item = BTreeMap<&str, &str>> {
        listed(self.get("transforms").unwrap_or("")).map(|name| {
            let start = format!("transforms.{name}.");
            self.settings.iter().filter_map(|(key, value)| Some((key.strip_prefix(&start)?, value.as_str()))).collect()
        })
    }

    /// For a name that [`Connector::captured`] gave. `None` if it is settled only when the connector starts.
    pub fn topic(&self, table: &str) -> Option<String> {
        let prefix = self.get("topic.prefix").or(self.get("database.server.name"))?;
        let database = self.get("database.names").filter(|_| self.engine == Engine::SqlServer);
        let parts: Vec<&str> = [prefix].into_iter().chain(database).chain(table.split('.')).collect();
        let mut topic =
            Some(parts.join(self.get("topic.delimiter").unwrap_or("."))).filter(|it| !it.contains(['$', ',']))?;
        for options in self.transforms() {
            let (from, to) = match options.get("type")?.rsplit('.').next()? {
                "RegexRouter" => (options.get("regex")?, options.get("replacement")?),
                "ByLogicalTableRouter" | "ToLogicalTopicRouter" => {
                    (options.get("topic.regex")?, options.get("topic.replacement")?)
                }
                // The outbox pattern sends what is in one column, to a topic that another names.
                "EventRouter" => return None,
                _ => continue,
            };
            // To Java, `$1_x` is the first group and then `_x`.
            let to = (0..10).fold(Some(to.to_string()).filter(|to| !to.contains("${"))?, |to, group| {
                to.replace(&format!("${group}"), &format!("${{{group}}}"))
            });
            topic = pattern(from)?.replace(&topic, to).into_owned();
        }
        Some(topic)
    }

    /// A change to a table, whose definition is at `defined`. `open` says why it may have other columns.
    pub fn message(&self, name: &str, table: &SeamId, defined: Span, columns: &[Field], open: Option<Doubt>) -> Shape {
        let doubt = |why: &str| Doubt::new(Cause::Open, why).at(self.span);
        let key = |name: &str, value: Shape| Key::new(name, self.span, value);
        let any = |name: &str| key(name, Shape::Unknown(doubt("what Debezium puts in there is not modelled")));
        let kept = columns.iter().filter(|column| self.lets_through("column", &format!("{name}.{}", column.name)));
        let mut row: Vec<Key> = Vec::from_iter(kept.map(|column| Key {
            inputs: Some(Arc::from([(table.clone(), column.name.clone())])),
            ..Key::new(column.name.clone(), column.span, Shape::Unknown(doubt("what the column holds is not known")))
        }));
        let is_understood = |key: &&String| UNDERSTOOD.split(' ').any(|start| key.starts_with(start));
        let mut other = self.settings.keys().find(|key| !is_understood(key)).map(|key| format!("`{key}`"));
        let mut is_unwrapped = false;
        for options in self.transforms() {
            match options.get("type").and_then(|class| class.rsplit('.').next()).unwrap_or("") {
                "RegexRouter" | "ByLogicalTableRouter" | "ToLogicalTopicRouter"
                    if !options.contains_key("predicate") => {}
                "ExtractNewRecordState" if options.keys().all(|key| is_among(key, UNWRAP_OPTIONS)) => {
                    is_unwrapped = true;
                    row.extend(added(&options).iter().map(|name| any(name)));
                }
                _ => other = Some("a transform".to_owned()),
            }
        }
        if let Some(other) = other {
            return Shape::Unknown(doubt(&format!(
                "the connector has {other} that is not modelled, and may change its messages"
            )));
        }
        let mut message = Shape::record(defined, row, open);
        if !is_unwrapped {
            let side = |name| key(name, Shape::Either(vec![message.clone(), Shape::Null]));
            let mut keys = vec![side("before"), side("after"), key("op", Shape::Scalar(None, Primitive::Text))];
            keys.extend(["source", "ts_ms", "ts_us", "ts_ns", "transaction"].map(any));
            message = Shape::record(self.span, keys, None);
        }
        let converter = self.get("value.converter").and_then(|class| class.rsplit('.').next());
        let has_schema = self.get("value.converter.schemas.enable").map(str::to_ascii_lowercase);
        let wrapped = vec![any("schema"), key("payload", message.clone())];
        match (converter, has_schema.as_deref(), message) {
            (Some("JsonConverter"), Some("false"), message) => message,
            (Some("AvroConverter" | "ProtobufConverter" | "JsonSchemaConverter"), _, message) => message,
            (Some("JsonConverter"), Some("true") | None, _) => Shape::record(self.span, wrapped, None),
            // A reader shows which of the two forms it gets, and what is inside is the same.
            (None | Some("JsonConverter"), _, Shape::Record { span, keys, .. }) => {
                let why = "the worker's converter decides whether the message is wrapped in `payload`";
                Shape::record(span, keys.into_iter().chain(wrapped).collect(), Some(doubt(why)))
            }
            _ => Shape::Unknown(doubt("the connector's converter is not modelled")),
        }
    }
}

/// The keys that unwrapping adds to a row.
fn added(options: &BTreeMap<&str, &str>) -> Vec<Name> {
    let prefix = options.get("add.fields.prefix").unwrap_or(&"__");
    let spelled =
        |field: &str| field.split_once(':').map_or_else(|| field.replace('.', "_"), |(_, own)| own.to_owned());
    let fields =
        listed(options.get("add.fields").unwrap_or(&"")).map(|field| format!("{prefix}{}", spelled(field)).into());
    let mut modes =
        ["delete.handling.mode", "delete.tombstone.handling.mode"].into_iter().filter_map(|key| options.get(key));
    fields.chain(modes.any(|mode| mode.starts_with("rewrite")).then(|| Name::new("__deleted"))).collect()
}
