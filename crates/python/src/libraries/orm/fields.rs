//! Django's and peewee's fields.

use std::rc::Rc;

use seamcheck_model::Span;
use seamcheck_model::operation::Storage;

use super::alchemy::Type;
use super::members::{Count, Relation};
use super::types::DataType;
use super::{Declaration, Field, Orm, is_on};
use crate::libraries::labels::label_of;
use crate::libraries::listed::{Signature, is_among};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::Stmt;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{ClassValue, Value};

/// The keywords of Django's fields. `name` is not among them, as it gives the field another name than its attribute's.
const DJANGO_OPTIONS: &str = "verbose_name primary_key max_length unique blank null db_index default editable serialize \
    unique_for_date unique_for_month unique_for_year choices help_text db_column db_tablespace auto_created validators \
    error_messages db_comment db_default db_collation auto_now auto_now_add max_digits decimal_places upload_to storage \
    path match recursive allow_files allow_folders protocol unpack_ipv4 width_field height_field encoder decoder \
    allow_unicode expression output_field db_persist size default_bounds srid spatial_index dim geography \
    related_name related_query_name limit_choices_to parent_link to_field db_constraint swappable symmetrical through \
    through_fields db_table";
const PEEWEE_OPTIONS: &str = "null index unique default column_name db_column primary_key constraints sequence collation \
    unindexed choices help_text verbose_name index_type max_length max_digits decimal_places auto_round rounding formats \
    resolution utc field backref related_name to_field rel_model on_delete on_update deferrable object_id_name lazy_load \
    constraint_name generate_always field_kwargs dimensions convert_values dumps loads json_dumps json_loads";

/// The classes of both libraries that are one column with the field's name.
const COLUMNS: &str = "Field BigIntegerField BinaryField BooleanField CharField CommaSeparatedIntegerField DateField \
    DateTimeField DecimalField DurationField EmailField FileField FilePathField FloatField GenericIPAddressField \
    IPAddressField ImageField IntegerField JSONField NullBooleanField PositiveBigIntegerField PositiveIntegerField \
    PositiveSmallIntegerField SlugField SmallIntegerField TextField TimeField URLField UUIDField GeneratedField \
    ArrayField HStoreField CICharField CIEmailField CITextField SearchVectorField IntegerRangeField \
    BigIntegerRangeField DecimalRangeField DateRangeField DateTimeRangeField GeometryField GeometryCollectionField \
    PointField LineStringField PolygonField MultiPointField MultiLineStringField MultiPolygonField RasterField \
    AnyField BareField BigBitField BinaryJSONField BinaryUUIDField BitField BlobField CompressedField DateTimeTZField \
    DoubleField FixedCharField IPField IntervalField JSONBField PickleField TSVectorField TimestampField";
const NUMBERED: &str = "AutoField BigAutoField SmallAutoField AutoIncrementField IdentityField PrimaryKeyField";
const KEYS: &str = "ForeignKey OneToOneField ForeignKeyField DeferredForeignKey";
const UNSTORED: &str = "GenericForeignKey GenericRelation ForeignObject TaggableManager CompositePrimaryKey";

/// The methods that a field of the estate's may have, and still be stored as its base is.
const CONVERSIONS: &str = "__init__ __str__ __repr__ to_python from_db_value get_prep_value get_db_prep_value \
    get_db_prep_save get_prep_lookup pre_save value_to_string value_from_object formfield validate clean check \
    deconstruct get_internal_type get_default save_form_data db_value python_value adapt";

/// One of Django's or peewee's fields, by the dotted name of its class.
pub(super) fn field_class(eval: &mut Evaluator, name: &str, arguments: &Arguments) -> Option<Field> {
    let (package, class) = (name.split('.').next()?, name.rsplit('.').next()?);
    let is_own = matches!(package, "django" | "peewee" | "playhouse");
    // The name is a hint at how another package's class is stored, but nothing is called missing on its account.
    let is_key = is_among(class, KEYS) || class.contains("ForeignKey") || class.contains("OneToOne");
    let is_field = is_key || class.ends_with("Field") && (is_own || class != "Field") || is_among(class, UNSTORED);
    if !is_field || !class.starts_with(char::is_uppercase) || name.contains(".forms.") || name.contains("serializers.")
    {
        return None;
    }
    // It may be a form's field, or anything else.
    if !is_own && arguments.all().any(|argument| eval.carries_seam_data(argument, 0)) {
        return None;
    }
    let orm = if matches!(package, "peewee" | "playhouse") { Orm::Peewee } else { Orm::Django };
    let is_junction = class.contains("ManyToMany");
    let given = Signature(match (orm, class) {
        (Orm::Django, "ArrayField") => "base_field size",
        (Orm::Django, _) if is_key => "to on_delete related_name",
        (Orm::Django, _) if is_junction => "to related_name",
        (Orm::Django, _) => "verbose_name",
        (_, "CharField" | "FixedCharField") => "max_length",
        (_, "DecimalField") => "max_digits decimal_places",
        (_, "ArrayField") => "field_class",
        _ if is_key || is_junction => "model field backref",
        _ => "",
    })
    .bind(arguments);
    let named = [given.get("db_column"), given.get("column_name")].into_iter().find(|named| !named.is_absent());
    let column = named.as_ref().and_then(|named| label_of(eval, named));
    let is_listed = is_own && [COLUMNS, NUMBERED, KEYS, "ManyToManyField"].iter().any(|names| is_among(class, names));
    let is_understood =
        is_listed && given.is_understood_with(if orm == Orm::Django { DJANGO_OPTIONS } else { PEEWEE_OPTIONS });
    let storage = match label_of(eval, &given.get("to")) {
        _ if is_among(class, UNSTORED) => Storage::Nothing,
        Some(to) if is_junction && is_understood && !given.has("through") => {
            let table = label_of(eval, &given.get("db_table"));
            if table.is_some() == given.has("db_table") { Storage::Junction(to, table) } else { Storage::Nothing }
        }
        _ if is_junction => Storage::Nothing,
        _ if arguments.open || named.is_some() && column.is_none() => Storage::Unknown,
        _ if is_key || given.has("on_delete") => Storage::Key,
        _ if given.has("to") => Storage::Unknown,
        _ => Storage::Column,
    };
    let is_numbered = is_among(class, NUMBERED);
    let mut field = Field { column, ..Field::new(orm, storage) };
    field.is_understood = is_understood || field.storage == Storage::Nothing && (is_own || !is_junction);
    field.filled = is_numbered || class == "GeneratedField" || !matches!(given.get("db_default"), Value::Unset);
    field.not_null = class != "NullBooleanField" && matches!(given.get("null"), Value::Unset | Value::Bool(false));
    field.is_primary = is_numbered || is_on(&given.get("primary_key"));
    if is_key || is_junction {
        let target = [given.get("to"), given.get("model")].into_iter().find(|target| !target.is_absent());
        let count = if is_key { Count::One } else { Count::Many };
        field.relation = Some(Relation { target: target.unwrap_or(Value::Unset), count, scope: None });
    }
    if is_understood && field.storage == Storage::Column {
        field.data_type =
            if orm == Orm::Django { DataType::of_django(class, given) } else { DataType::of_peewee(class) };
    }
    if field.data_type.is_json() {
        // An encoder may turn any object into keys, but it leaves those of a dict as they are.
        field.defaults =
            ["default", "db_default"].iter().map(|name| given.get(name)).filter(|value| !value.is_absent()).collect();
    }
    // A key has the type of the one that it leads to.
    if class == "IntegerField" || is_key {
        field.numbering.data_type = Type::Integer;
    }
    Some(field)
}

/// The slot in which a field of the estate's notes what its `__init__` hands to the library's.
const HANDED_ON: &str = "<field>";

fn library_field(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<seamcheck_model::Name> {
    let packages = ["django.db.", "django.contrib.", "peewee.", "playhouse."];
    eval.ancestors(class).iter().find_map(|base| match base {
        Value::External(name) if packages.iter().any(|package| name.starts_with(package)) => Some(name.clone()),
        _ => None,
    })
}

/// A field of one of the estate's own classes.
pub(super) fn own_field(
    eval: &mut Evaluator,
    class: &Rc<ClassValue>,
    arguments: &Arguments,
    span: Span,
) -> Option<Value> {
    let base = library_field(eval, class)?;
    let mut field = field_class(eval, &base, arguments)?;
    let instance = eval.bare_instance(class);
    if let Some(initialiser) = eval.class_member(&instance, &"__init__".into(), span) {
        eval.quietly(|eval| eval.call(&initialiser, arguments.clone(), span));
        match eval.slot(&instance, HANDED_ON).as_ref().and_then(Value::of) {
            Some(Declaration::Field(made)) => field = made.clone(),
            _ => field.is_understood = false,
        }
        field.is_understood &=
            ["null", "db_column", "column_name", "db_default"].iter().all(|name| eval.slot(&instance, name).is_none());
    }
    for ancestor in eval.lineage(class) {
        field.is_understood &= match &ancestor {
            Value::Class(own) => own.class.body.iter().all(|member| match member {
                Stmt::Function(method) => is_among(&method.name, CONVERSIONS),
                _ => true,
            }),
            other => matches!(other, Value::External(name) if *name == base || name == "builtins.object"),
        };
    }
    // Its own methods may change what is stored.
    field.data_type = DataType::default();
    Some(Declaration::Field(field).into())
}

/// `super().__init__(…)` in a field of the estate's.
pub(super) fn initialise_field(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if !matches!(call.receiver, Value::Super(_)) || call.name != "__init__" {
        return None;
    }
    let class = eval.object(call.receiver)?.class.clone()?;
    let base = library_field(eval, &class)?;
    if eval.class_member(call.receiver, call.name, call.span).is_some() {
        return None;
    }
    let field = Declaration::Field(field_class(eval, &base, call.arguments)?);
    eval.change_object(call.receiver, |object| object.set(HANDED_ON, field.into()));
    Some(Value::None)
}
