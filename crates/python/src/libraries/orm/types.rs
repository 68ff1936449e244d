//! The types of columns and fields, as PostgreSQL spells them.

use std::rc::Rc;

use seamcheck_model::stored::DOCUMENT;
use seamcheck_model::{Name, Span};

use super::{Declaration, Field, is_revision};
use crate::libraries::listed::{Given, is_among};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::{ClassValue, Value};

/// SQLAlchemy's types whose arguments are their sizes, and those in which no argument is.
const SIZED: [(&str, &str); 3] =
    [("varchar", "String VARCHAR Unicode"), ("char", "CHAR"), ("numeric", "Numeric NUMERIC DECIMAL")];
const PLAIN: [(&str, &str); 11] = [
    ("integer", "Integer INTEGER INT"),
    ("bigint", "BigInteger BIGINT"),
    ("smallint", "SmallInteger SMALLINT"),
    ("text", "Text TEXT UnicodeText"),
    ("boolean", "Boolean BOOLEAN"),
    ("date", "Date DATE"),
    ("uuid", "UUID Uuid"),
    ("double precision", "Double DOUBLE_PRECISION"),
    ("bytea", "LargeBinary BYTEA"),
    ("json", "JSON"),
    ("jsonb", "JSONB"),
];
const DJANGO: [(&str, &str); 11] = [
    ("integer", "AutoField IntegerField PositiveIntegerField"),
    ("bigint", "BigAutoField BigIntegerField PositiveBigIntegerField"),
    ("smallint", "SmallAutoField SmallIntegerField PositiveSmallIntegerField"),
    ("text", "TextField"),
    ("boolean", "BooleanField NullBooleanField"),
    ("date", "DateField"),
    ("timestamptz", "DateTimeField"),
    ("uuid", "UUIDField"),
    ("double precision", "FloatField"),
    ("bytea", "BinaryField"),
    ("jsonb", "JSONField"),
];

#[derive(Clone, Debug, Default)]
pub(super) struct DataType {
    pub spelling: Option<Name>,
    pub holds: Holds,
}

#[derive(Clone, Debug, Default)]
pub(super) enum Holds {
    #[default]
    Other,
    Json,
    /// With the enum whose members it stores by their names, if it does.
    Choice(Option<Rc<ClassValue>>),
}

fn listed(table: &[(&'static str, &str)], class: &str) -> Option<&'static str> {
    table.iter().find(|(_, classes)| is_among(class, classes)).map(|(spelling, _)| *spelling)
}

/// `None` if a size cannot be told.
fn sized(word: &str, sizes: &[Value]) -> Option<Name> {
    let size = |size: &Value| if let Value::Int(size) = size { Some(size.to_string()) } else { None };
    let sizes: Vec<String> = sizes.iter().filter(|size| !size.is_absent()).map(size).collect::<Option<_>>()?;
    Some(if sizes.is_empty() { word.into() } else { format!("{word}({})", sizes.join(",")).into() })
}

impl DataType {
    fn spelled(spelling: Option<Name>) -> DataType {
        let is_json = spelling.as_ref().is_some_and(|own| own.starts_with("json"));
        DataType { spelling, holds: if is_json { Holds::Json } else { Holds::Other } }
    }

    pub fn is_json(&self) -> bool {
        matches!(self.holds, Holds::Json)
    }

    /// One of SQLAlchemy's, by the name of its class.
    pub fn of_alchemy(eval: &mut Evaluator, class: &str, arguments: &Arguments, span: Span) -> DataType {
        let first = |name| arguments.given(0, name);
        DataType::spelled(match (class, listed(&SIZED, class)) {
            ("Enum" | "ENUM", _) => return choice(eval, arguments, span),
            _ if arguments.open || arguments.keyword("native_uuid").is_some() => None,
            ("DateTime" | "TIMESTAMP", _) => match first("timezone") {
                Value::Bool(true) => Some("timestamptz".into()),
                Value::Bool(false) | Value::Unset => Some("timestamp".into()),
                _ => None,
            },
            (_, Some("numeric")) => sized("numeric", &[first("precision"), arguments.given(1, "scale")]),
            (_, Some(word)) => sized(word, &[first("length")]),
            _ => listed(&PLAIN, class).map(Name::new_static),
        })
    }

    /// The same for a type that is given to a column, as its class or as an instance.
    pub fn of_value(eval: &mut Evaluator, value: &Value, span: Span) -> DataType {
        let class = match (value, value.of()) {
            (_, Some(Declaration::Part(super::Part::Type(_, own)))) => return own.clone(),
            (Value::External(name), _) if name.starts_with("sqlalchemy.") => name.clone(),
            // Flask-SQLAlchemy's `db.JSON`.
            _ => match eval.unknowns.name_of(value) {
                Some(name) if name.rsplit('.').next() == Some("JSON") => name.clone(),
                _ => return DataType::default(),
            },
        };
        DataType::of_alchemy(eval, class.rsplit('.').next().unwrap_or(&class), &Arguments::default(), span)
    }

    /// `JSON().with_variant(JSONB, "postgresql")`.
    pub fn or(&self, other: &DataType) -> DataType {
        let is_json = self.is_json() && other.is_json();
        if is_json { DataType { spelling: Some(DOCUMENT.into()), holds: Holds::Json } } else { DataType::default() }
    }

    pub fn of_django(class: &str, given: Given) -> DataType {
        let length = |usual: i64| if given.has("max_length") { given.get("max_length") } else { Value::Int(usual) };
        DataType::spelled(match class {
            "CharField" => sized("varchar", &[given.get("max_length")]),
            "EmailField" => sized("varchar", &[length(254)]),
            "URLField" => sized("varchar", &[length(200)]),
            "SlugField" => sized("varchar", &[length(50)]),
            "DecimalField" => sized("numeric", &[given.get("max_digits"), given.get("decimal_places")]),
            _ => listed(&DJANGO, class).map(Name::new_static),
        })
    }

    pub fn of_peewee(class: &str) -> DataType {
        let holds = if is_among(class, "JSONField BinaryJSONField JSONBField") { Holds::Json } else { Holds::Other };
        DataType { spelling: None, holds }
    }
}

/// `Enum("new", "done", name="state")`, or `Enum(State)`.
fn choice(eval: &mut Evaluator, arguments: &Arguments, span: Span) -> DataType {
    let class = if let [Value::Class(class)] = &arguments.positional[..] { Some(class.clone()) } else { None };
    let name = match (arguments.keyword("name"), &class) {
        (Some(name), _) => name.known_str().map(str::to_lowercase),
        (None, class) => class.as_ref().map(|class| class.class.name.to_lowercase()),
    };
    let name = name.filter(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_')).map(Name::from);
    let is_native = matches!(arguments.keyword("native_enum"), None | Some(Value::Bool(true)));
    if is_revision(eval) && (arguments.open || !arguments.positional.is_empty()) {
        // A class has today's members, and not those that it had when the migration ran.
        let values = arguments.positional.iter().map(|value| value.known_str().map(Name::from));
        let values = if arguments.open { None } else { values.collect() };
        if name.is_some() || arguments.keyword("name").is_some() || arguments.open {
            eval.columns.note_enum(name.clone(), span, values);
        }
    } else if is_revision(eval) && name.is_some() {
        eval.columns.note_enum(name.clone(), span, Some(Vec::new()));
    }
    let by_name = class.filter(|_| arguments.keyword("values_callable").is_none());
    let holds = if arguments.open { Holds::Other } else { Holds::Choice(by_name) };
    DataType { spelling: name.filter(|_| is_native && !arguments.open), holds }
}

/// Notes the type of the column that is named at a place. A model need not have its table's types, so outside a
/// migration all that counts is whether it holds JSON.
pub(super) fn note_type(eval: &mut Evaluator, data_type: &DataType, column: Span) {
    if is_revision(eval) {
        eval.columns.note_type(column, data_type.spelling.clone());
    } else if data_type.is_json() {
        eval.columns.note_type(column, Some(DOCUMENT.into()));
    }
}

/// Another package's function that a migration gives a name may get at `op` by itself, and change any type.
pub(super) fn note_helper(eval: &mut Evaluator, function: &str, arguments: &Arguments) {
    let (package, last) = (function.split('.').next().unwrap_or(""), function.rsplit('.').next().unwrap_or(""));
    let is_known = is_among(package, "django alembic os re json datetime uuid logging typing pathlib decimal enum");
    if !is_known
        && !last.starts_with(char::is_uppercase)
        && arguments.all().any(|argument| argument.known_str().is_some())
        && !eval.program.libraries().is_package(package)
        && is_revision(eval)
    {
        eval.columns.note_unseen_types();
    }
}

impl Field {
    /// Whether all that goes into its column goes in as it is given.
    pub(super) fn is_document(&self) -> bool {
        self.data_type.is_json() && self.is_understood
    }
}
