//! Names that come from the environment, or from settings that a framework loads.

use seamcheck_model::{Hole, Name, Span, Text, paths};

use crate::Evaluator;
use crate::machine::value::Value;

/// Before the name of a variable of the environment, as the name of its unknown value.
const ENVIRONMENT: &str = "<environment>";
/// A setting that is made only of these words means something else in each service.
const GENERIC: [&str; 34] = [
    "amqp",
    "arn",
    "aws",
    "broker",
    "channel",
    "consumer",
    "default",
    "dest",
    "destination",
    "exchange",
    "id",
    "in",
    "incoming",
    "input",
    "kafka",
    "key",
    "name",
    "out",
    "outgoing",
    "output",
    "producer",
    "pubsub",
    "queue",
    "rabbit",
    "rabbitmq",
    "redis",
    "routing",
    "sns",
    "source",
    "sqs",
    "stream",
    "subscription",
    "topic",
    "url",
];

fn is_setting(name: &str) -> bool {
    name.contains('_') && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
}

impl Evaluator<'_> {
    /// What deployment is known to set a variable to, else its default. Without either it names nothing, because
    /// each process has its own.
    pub fn environment(&mut self, variable: &str, default: Value, span: Span) -> Value {
        let mut deployed = self.program.variable(self.file, variable);
        // Some processes may leave it unset, so the default has a say. A hole stands for a value that is not known.
        if let Some(default) = default.known_str().filter(|default| deployed.as_ref().is_some_and(|it| it != default)) {
            deployed = self.program.variable(self.file, &format!("{variable}={default}")).or(deployed);
        }
        let unknown = self.unknowns.named(format!("{ENVIRONMENT}{variable}"));
        let value = match deployed {
            Some(value) if Hole::is_in(&value) => return unknown,
            Some(value) if default.known_str().is_none_or(|default| value != default) => {
                Value::text(Text::new(&value, span))
            }
            _ => default,
        };
        self.each(&value, |this, value| this.decisions.as_replaceable(value.clone()).unwrap_or_else(|| unknown.clone()))
    }

    /// The variable of the environment that a value is.
    pub fn variable(&self, value: &Value) -> Option<Name> {
        self.unknowns.name_of(value)?.strip_prefix(ENVIRONMENT).map(Name::new)
    }

    /// `config["ORDERS_QUEUE"]`, as the name of its unknown value.
    pub fn setting(&self, key: &Value) -> Option<Name> {
        key.known_str().filter(|key| is_setting(key)).map(|key| format!("config.{key}").into())
    }

    /// The name that a setting stands for: the one value that the estate's settings give it, or else its own name,
    /// which means the same wherever it is used.
    pub(super) fn setting_name(&mut self, value: &Value, span: Span) -> Option<Value> {
        let whole = match value {
            Value::Unknown(_) if self.variable(value).is_none() => self.unknowns.name_of(value)?.clone(),
            Value::External(name) => name.clone(),
            _ => return None,
        };
        let setting = Name::new(whole.rsplit('.').next().filter(|name| is_setting(name))?);
        let (program, mut values) = (self.program, Vec::<Value>::new());
        for (file, class) in program.definitions(&setting) {
            // A whole project's settings are in a package beside its apps, or in a package inside that.
            let reach = if program.libraries().is_project_setting(&whole) { 3 } else { 1 };
            let mut folders = paths::ancestors(program.path(*file)).take(reach);
            if folders.any(|folder| paths::is_within(program.path(span.file), folder)) {
                let scope = self.module_scope(*file);
                let scope = match class.as_ref().map(|class| self.lookup_in(scope, class)) {
                    Some(Some(Value::Class(class))) => class.scope,
                    _ => scope,
                };
                values.extend(self.lookup_in(scope, &setting));
            }
        }
        let agreed = values.first().filter(|first| {
            first.known_str().is_some() && values.iter().all(|value| value.known_str() == first.known_str())
        });
        let (own, is_telling) =
            (format!("${setting}"), paths::words(&setting).any(|word| !GENERIC.contains(&word.as_str())));
        match agreed {
            Some(value) => Some(value.clone()),
            None if is_telling || program.variable(self.file, &setting).is_some_and(|value| value == own) => {
                Some(Value::text(Text::new(&own, span)))
            }
            None => None,
        }
    }
}
