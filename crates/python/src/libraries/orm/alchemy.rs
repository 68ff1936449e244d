//! SQLAlchemy's calls that declare a column, a table or where tables are.

use std::rc::Rc;

use seamcheck_model::Span;
use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Declared, Storage};

use super::documents::{self, Kept};
use super::members::{Count, Relation};
use super::models::{Member, Model};
use super::queries::{Query, whole};
use super::stores::fill_old_rows;
use super::types::{DataType, note_type};
use super::{Declaration, Field, Orm, Place, act, is_on, is_revision, read_mapped};
use crate::libraries::labels::label_of;
use crate::libraries::listed::{Given, Signature, is_among};
use seamcheck_eval::Evaluator;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::Value;

const COLUMN: Signature = Signature(
    "*parts name type_ autoincrement default insert_default doc key index unique info nullable onupdate primary_key \
     server_default server_onupdate system comment init repr default_factory compare kw_only hash deferred \
     deferred_group deferred_raiseload use_existing_column active_history sort_order",
);
const SQLMODEL_FIELD: Signature = Signature(
    "default * default_factory alias validation_alias serialization_alias title description exclude include const gt \
     ge lt le multiple_of max_digits decimal_places min_items max_items unique_items min_length max_length \
     allow_mutation regex discriminator repr primary_key foreign_key ondelete unique nullable index sa_type schema_extra",
);
const METADATA: Signature = Signature("* schema naming_convention info bind");
/// The keywords of a table that leave it with the columns that it lists.
pub(super) const TABLE_OPTIONS: &str = "schema comment info implicit_returning prefixes mysql_engine mysql_charset \
    mysql_default_charset mysql_collate mysql_row_format mysql_comment mariadb_engine sqlite_autoincrement \
    postgresql_partition_by postgresql_ignore_search_path";

/// The types that are numbered where they are a table's only key.
const INTEGERS: &str = "Integer INTEGER INT";
const OTHER_INTEGERS: &str = "BigInteger BIGINT SmallInteger SMALLINT TINYINT MEDIUMINT";
/// The types that never give a column a value, as a domain or a type of the estate's may.
const OTHER_TYPES: &str = "ARRAY BINARY BIT BLOB BOOLEAN BYTEA Boolean CHAR CIDR CITEXT CLOB DATE DATETIME DECIMAL \
    DOUBLE DOUBLE_PRECISION Date DateTime Double ENUM Enum FLOAT Float HSTORE INET INTERVAL Interval JSON JSONB \
    LONGBLOB LONGTEXT LargeBinary MACADDR MEDIUMBLOB MEDIUMTEXT MONEY NCHAR NUMERIC NVARCHAR Numeric PickleType REAL \
    String TEXT TIME TIMESTAMP TSVECTOR Text Time UUID Unicode UnicodeText Uuid VARBINARY VARCHAR";
/// What a class or a table may hold that is no column.
pub(super) const NO_COLUMNS: &str = "relationship Relationship relation synonym association_proxy column_property \
    query_expression Index UniqueConstraint CheckConstraint ExcludeConstraint";

/// What a column or a table is given by position.
#[derive(Clone, Debug)]
pub(super) enum Part {
    Type(Type, DataType),
    ForeignKey,
    /// With its columns, if they can all be told.
    PrimaryKey(Option<Vec<Label>>),
    ForeignKeys(Vec<Label>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Type {
    /// `INTEGER` itself, which SQLite numbers whatever it is told.
    Integer,
    OtherInteger,
    #[default]
    Other,
}

/// What decides whether the database numbers a column that is part of a primary key.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Numbering {
    pub data_type: Type,
    /// `autoincrement=False` or a default in Python rules it out.
    pub is_off: bool,
    /// A foreign key rules it out too, unless `autoincrement="ignore_fk"`.
    pub has_foreign_key: bool,
    pub ignores_foreign_keys: bool,
    /// It says `nullable=True`, or something that may mean that.
    pub is_nullable: bool,
}

fn type_named(name: &str) -> Option<Type> {
    let types = [(INTEGERS, Type::Integer), (OTHER_INTEGERS, Type::OtherInteger), (OTHER_TYPES, Type::Other)];
    types.into_iter().find(|(names, _)| is_among(name, names)).map(|(_, data_type)| data_type)
}

/// A type may be given as its class, or as an instance.
fn type_of(value: &Value) -> Option<Type> {
    match (value, value.of()) {
        (Value::External(name), _) if name.starts_with("sqlalchemy.") => type_named(name.rsplit('.').next()?),
        (_, Some(Declaration::Part(Part::Type(data_type, _)))) => Some(*data_type),
        _ => None,
    }
}

/// The schema of the tables in a `MetaData`, or of those of a base that has one.
pub(super) fn schema_in(value: &Value) -> Value {
    match value.of() {
        Some(Declaration::Metadata(schema) | Declaration::Base { schema, .. }) => schema.clone(),
        _ => Value::Unset,
    }
}

pub(super) fn alchemy_function(
    eval: &mut Evaluator,
    name: &str,
    is_sqlmodel: bool,
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    let first = arguments.given(0, "name");
    let metadata = || schema_in(&arguments.given(usize::MAX, "metadata"));
    let declared = match name {
        "Column" | "mapped_column" | "column" => Declaration::Field(column(eval, COLUMN.bind(arguments), span)),
        "Field" if is_sqlmodel => match arguments.keyword("sa_column") {
            Some(column) => return Some(column.clone()),
            None => {
                let is_understood =
                    SQLMODEL_FIELD.bind(arguments).is_understood_with(keywords_for_column(eval, arguments));
                Declaration::Field(Field { is_understood, ..Field::new(Orm::Alchemy, Storage::Column) })
            }
        },
        "deferred" | "column_property" if first.is::<Declaration>() => return Some(first),
        "Table" | "table"
            if first.alternatives().all(|(_, one)| matches!(one, Value::Str(_))) && !first.is_absent() =>
        {
            table(eval, name == "Table", arguments, span)
        }
        // In SQLAlchemy 1, the first argument is an engine.
        "MetaData" if METADATA.bind(arguments).is_understood() || arguments.keyword("schema").is_some() => {
            Declaration::Metadata(METADATA.bind(arguments).get("schema"))
        }
        "MetaData" if arguments.open || matches!(first, Value::Str(_)) => {
            Declaration::Metadata(if arguments.open { eval.unknown() } else { first })
        }
        "registry" => Declaration::Metadata(metadata()),
        "declarative_base" => {
            let options = Signature("* metadata name class_registry type_annotation_map constructor bind");
            Declaration::Base { schema: metadata(), is_flask: false, is_known: options.bind(arguments).is_understood() }
        }
        "select" => Declaration::Rows(Query::selecting(eval, arguments, false)),
        "insert" | "update" | "delete" | "union" | "union_all" => {
            Declaration::Rows(Query { subject: whole(eval, &first), ..Query::default() })
        }
        "aliased" => Declaration::Alias(whole(eval, &first).filter(|model| model.class.is_some())?),
        "relationship" | "Relationship" | "relation" => {
            let count = match (arguments.keyword("uselist"), arguments.keyword("secondary")) {
                (Some(Value::Bool(false)), _) => Count::One,
                (Some(Value::Bool(true)), _) | (None, Some(_)) => Count::Many,
                _ => Count::Untold,
            };
            Declaration::Relation(Relation { target: arguments.given(0, "argument"), count, scope: None })
        }
        "ForeignKey" => Declaration::Part(Part::ForeignKey),
        "PrimaryKeyConstraint" => {
            let names = arguments.positional.iter().map(|name| label_of(eval, name));
            Declaration::Part(Part::PrimaryKey(if arguments.open { None } else { names.collect() }))
        }
        "ForeignKeyConstraint" => {
            let names = eval.list(&arguments.given(0, "columns")).unwrap_or_default();
            Declaration::Part(Part::ForeignKeys(names.items.iter().filter_map(|name| label_of(eval, name)).collect()))
        }
        _ if is_among(name, NO_COLUMNS) => Declaration::Other,
        // It only lets the ORM see changes that are made in place.
        "as_mutable" => return Some(arguments.given(0, "sqltype")),
        _ => Declaration::Part(Part::Type(type_named(name)?, DataType::of_alchemy(eval, name, arguments, span))),
    };
    Some(declared.into())
}

/// `sa_column_kwargs`, if all that it hands on to `Column` is understood and none of it is a name.
fn keywords_for_column(eval: &Evaluator, arguments: &Arguments) -> &'static str {
    let record = arguments.keyword("sa_column_kwargs").and_then(|options| eval.record(options));
    let is_plain = |key: &str| key != "name" && is_among(key, COLUMN.0);
    match record {
        Some(record) if record.is_exact() && record.present().all(|entry| is_plain(&entry.key)) => "sa_column_kwargs",
        _ => "",
    }
}

fn column(eval: &mut Evaluator, given: Given, span: Span) -> Field {
    let mut field = Field::new(Orm::Alchemy, Storage::Column);
    let is_text = |value: &Value| value.alternatives().any(|(_, one)| matches!(one, Value::Str(_)));
    let (name, parts) = match given.rest() {
        // What comes before the type is the name, whatever is known of it.
        [first, parts @ ..] if is_text(first) || parts.first().and_then(type_of).is_some() => (first.clone(), parts),
        parts => (given.get("name"), parts),
    };
    field.column = label_of(eval, &name).filter(|label| label.sure);
    if field.column.is_none() && !name.is_absent() {
        field.storage = Storage::Unknown;
    }
    field.key = given.get("key").as_key();
    field.is_understood = given.is_understood() && field.key.is_some() == given.has("key");
    field.is_primary = is_on(&given.get("primary_key"));
    field.not_null = matches!(given.get("nullable"), Value::Bool(false));
    field.numbering.is_nullable = given.has("nullable") && !field.not_null;
    field.filled = given.has("server_default") || given.has("system");
    let data_type = given.get("type_");
    for part in parts.iter().chain([&data_type]).filter(|part| !part.is_absent()) {
        match (type_of(part), part.of()) {
            (Some(data_type), _) => field.numbering.data_type = data_type,
            (_, Some(Declaration::Part(Part::ForeignKey))) => field.numbering.has_foreign_key = true,
            (_, Some(Declaration::Other)) => {}
            // An identity, a computation, a sequence or a domain.
            _ => field.filled = true,
        }
    }
    if let Some(own) = parts.first().or([&data_type].into_iter().find(|own| !own.is_absent())) {
        field.data_type = DataType::of_value(eval, own, span);
    }
    if field.data_type.is_json() {
        let names = ["default", "insert_default", "default_factory", "server_default", "onupdate", "server_onupdate"];
        field.defaults = names.iter().map(|name| given.get(name)).filter(|value| !value.is_absent()).collect();
    }
    if let Some(column) = &field.column {
        note_type(eval, &field.data_type, column.span);
        fill_old_rows(eval, &field, &column.name, column.span);
    }
    let automatic = given.get("autoincrement");
    match (&automatic, automatic.known_str()) {
        (Value::Bool(false), _) => field.numbering.is_off = true,
        (Value::Unset, _) | (_, Some("auto")) => {}
        (_, Some("ignore_fk")) => field.numbering.ignores_foreign_keys = true,
        _ => field.filled = true,
    }
    // A default that cannot be told may be a sequence.
    field.numbering.is_off |= ["default", "insert_default"].iter().any(|name| given.get(name).as_key().is_some());
    // It may be a key that is numbered.
    field.filled |= !matches!(given.get("primary_key"), Value::Unset | Value::Bool(_));
    field
}

/// The columns among a table's arguments as the database will have them, and whether those are all.
pub(super) fn columns_among(elements: &[Value]) -> (Vec<Declared>, bool) {
    let (mut fields, mut is_whole) = (Vec::new(), true);
    let (mut constraint, mut foreign) = (None, Vec::new());
    for element in elements {
        match element.of() {
            Some(Declaration::Field(field @ Field { column: Some(name), .. })) => {
                is_whole &= field.is_understood;
                fields.push((name, field));
            }
            Some(Declaration::Part(Part::PrimaryKey(names))) => constraint = Some(names),
            Some(Declaration::Part(Part::ForeignKeys(names))) => foreign.extend(names),
            Some(Declaration::Other) => {}
            _ => is_whole = false,
        }
    }
    // A constraint that names columns takes the place of `primary_key=True`.
    let is_key = |name: &Label, field: &Field| match constraint {
        Some(Some(names)) if !names.is_empty() => names.iter().any(|own| field.key_or(name) == &own.name),
        _ => field.is_primary,
    };
    let is_key_untold = matches!(constraint, Some(None)) || !is_whole;
    let keys = fields.iter().filter(|(name, field)| is_key(name, field)).count();
    let mut columns = Vec::new();
    for (name, field) in fields {
        let (mut column, numbering) = (field.declared(name.clone()), field.numbering);
        column.not_null |= is_key(name, field) && !numbering.is_nullable;
        if numbering.data_type != Type::Other && (is_key_untold || keys == 1 && is_key(name, field)) {
            let refers = numbering.has_foreign_key || foreign.iter().any(|own| field.key_or(name) == &own.name);
            column.filled |= !numbering.is_off && (!refers || numbering.ignores_foreign_keys);
            if numbering.data_type == Type::Integer && !column.filled {
                column = column.as_integer_key();
            }
        }
        columns.push(column);
    }
    (columns, is_whole)
}

/// `Table` declares one in full, and `table` only names the columns that it needs.
fn table(eval: &mut Evaluator, is_full: bool, arguments: &Arguments, span: Span) -> Declaration {
    // Flask-SQLAlchemy's `db.Table` takes no `MetaData`.
    let has_metadata = is_full
        && !matches!(
            arguments.given(1, "metadata").of(),
            Some(Declaration::Field(_) | Declaration::Part(_) | Declaration::Other)
        );
    let given = Signature(if has_metadata { "name metadata *columns" } else { "name *columns" }).bind(arguments);
    let schema = if given.has("schema") { given.get("schema") } else { schema_in(&given.get("metadata")) };
    let place = Place { schema, name: given.get("name") };
    let mut members = Vec::new();
    for element in given.rest() {
        if let Some(Declaration::Field(field @ Field { column: Some(name), .. })) = element.of() {
            let kept = Kept::of(eval, field, field.key_or(name));
            members.push(Member { kept, ..Member::new(field.key_or(name).clone(), field.column_for(name.clone())) });
        }
    }
    let is_reflected =
        ["autoload", "autoload_with", "extend_existing", "keep_existing"].iter().any(|name| given.has(name));
    let mut model = Model::new(Orm::Alchemy, place);
    model.is_known = given.is_understood_with(TABLE_OPTIONS)
        || given.is_understood_with("schema autoload autoload_with extend_existing keep_existing");
    model.is_whole = given.is_understood_with(TABLE_OPTIONS) && columns_among(given.rest()).1;
    // One that a function makes for its own use names only the columns that it needs.
    let is_global = eval.scopes.here().parent.is_none() || eval.scopes.here().class.is_some();
    model.defines = is_full && is_global && !is_reflected;
    model.members = members;
    model.declare(eval, span);
    let model = Rc::new(model);
    documents::declare(eval, &model);
    Declaration::Table(model)
}

/// A table or a model gets one more column after it has been declared.
pub(super) fn append_column(eval: &mut Evaluator, model: &Model, column: Option<Label>, span: Span) {
    read_mapped(eval, &model.place, Vec::from_iter(column.clone()), span);
    if model.defines && !is_revision(eval) {
        act(eval, &model.place, Action::Map(column.into_iter().map(Declared::new).collect(), false), span);
    }
}
