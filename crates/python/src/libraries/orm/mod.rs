//! SQLAlchemy, Django and peewee: what their classes declare, the queries that are built from them, and migrations.
//!
//! [`models`] works out what a class maps, and [`members`] what a name means to it. [`instances`], [`queries`],
//! [`methods`], [`lookups`], [`managers`] and [`listings`] find the places that use such names, and [`reads`] records them.
//! What is inside their columns is in [`types`], [`documents`] and [`stores`].

mod alchemy;
mod alembic;
mod django;
mod documents;
mod fields;
mod instances;
mod listings;
mod lookups;
mod managers;
mod members;
mod methods;
mod models;
mod places;
mod queries;
mod reads;
mod stores;
mod types;
mod users;

use std::rc::Rc;

use rustc_hash::FxHashMap;
use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Declared, Storage};
use seamcheck_model::{Name, Span, Step};

use crate::libraries::listed::is_among;
use alchemy::{NO_COLUMNS, Numbering, Part, Type, alchemy_function, append_column, schema_in};
use alembic::{alembic_operation, alembic_revision, lend_operations};
use django::{django_revision, editor_method, lend_editor, migration};
use fields::{field_class, initialise_field, own_field};
use members::Relation;
use methods::{model_attribute, model_method, query_method, session_method};
use models::{Model, declare_model, model_of};
use queries::{Query, Selected};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Expr, ExprKind, Module, Stmt};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::{Hooks, LibraryValue, MethodCall, Subscript};
use seamcheck_eval::machine::value::{ClassValue, Object, Value};
use types::DataType;

/// What a list, a query or a manager has, where a relation leads to many.
const OF_A_COLLECTION: &str = "all filter count exists first last add remove clear set append extend model instance \
    through statement session order_by exclude create";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Orm {
    Alchemy,
    Django,
    Peewee,
}

/// A column or a field, before a class gives it a name.
#[derive(Clone, Debug)]
struct Field {
    orm: Orm,
    storage: Storage,
    /// The column's name, where it is given.
    column: Option<Label>,
    /// Its name in a table's `c`, where that is another.
    key: Option<Name>,
    not_null: bool,
    filled: bool,
    is_primary: bool,
    numbering: Numbering,
    relation: Option<Relation>,
    data_type: DataType,
    /// What may give a JSON column a value where the program gives it none.
    defaults: Rc<[Value]>,
    /// If not, its class or an option may give it another name or a default, or add other columns beside it.
    is_understood: bool,
}

/// Where a table is. Either part may be anything that an expression gives.
#[derive(Clone, Debug)]
struct Place {
    schema: Value,
    name: Value,
}

#[derive(Clone, Debug)]
enum Declaration {
    Field(Field),
    /// A constraint, an index: something that is sure to be no column.
    Other,
    Relation(Relation),
    /// A column in a query, or an expression with a name.
    Column(Selected),
    /// A part of a JSON column in a query, by the index of that among the mapped ones.
    Inside(usize, Rc<[(Step, Span)]>),
    /// Django's `Q`, `F` or a function of them, with the lookups in it.
    Lookups(Rc<[Label]>),
    /// A second name for a model in a query.
    Alias(Rc<Model>),
    /// One instance of a model or many, as its use will show.
    Related(Rc<Model>),
    Part(Part),
    /// A `MetaData` or a `registry`, with the schema of its tables.
    Metadata(Value),
    /// What `declarative_base()` gives, or Flask-SQLAlchemy's `db.Model`. One that is known adds nothing to a model.
    Base {
        schema: Value,
        is_flask: bool,
        is_known: bool,
    },
    Table(Rc<Model>),
    /// A table's `c`.
    Columns(Rc<Model>),
    /// A query that is built from expressions, or its result.
    Rows(Query),
    /// A peewee model's `_meta`.
    Meta(Rc<Model>),
    /// One of peewee's migrators, whose methods take the name of the table that they change.
    Migrator,
    /// Alembic's `batch_alter_table`.
    Batch(Place),
    /// One of Django's operations, which is carried out when its turn comes.
    Operation(Name, Arguments, Span),
}

impl LibraryValue for Declaration {
    /// A query that each of several branches has added to is still one query.
    fn is_like(&self, other: &Value) -> bool {
        match (self, other.of()) {
            (Declaration::Rows(a), Some(Declaration::Rows(b))) => a.is_like(b),
            (Declaration::Related(a), Some(Declaration::Related(b))) => Rc::ptr_eq(a, b),
            (a, b) => matches!((a, b), (Declaration::Other, Some(Declaration::Other))),
        }
    }
}

/// What is remembered about the file.
#[derive(Default)]
struct State {
    /// What each class maps, by the scope of its body.
    models: FxHashMap<ScopeId, Option<Rc<Model>>>,
    /// Whether the file is one of Alembic's or Django's migrations, once that has been asked.
    is_revision: Option<bool>,
    /// Some entry has named a model.
    has_models: bool,
}

/// The entry has named a model.
#[derive(Default)]
struct NamesModels;

pub(super) fn add_hooks(hooks: &mut Hooks) {
    hooks.function.push(orm_function);
    hooks.call.push(stores::any_call);
    hooks.instance.push(own_field);
    hooks.instance.push(instances::construct);
    hooks.method.push(any_method);
    hooks.method.push(initialise_field);
    hooks.unknown_method.push(editor_method);
    hooks.unknown_method.push(orm_method);
    hooks.handed_over.push(lend_editor);
    hooks.unseen_result.push(lend_operations);
    hooks.set_attribute.push(attach_column);
    hooks.set_attribute.push(instances::set_attribute);
    hooks.attribute.push(orm_attribute);
    hooks.item.push(item);
    hooks.iterate.push(any_item);
    hooks.operator.push(lookups::combine);
    hooks.annotation.push(instances::annotated);
    hooks.result.push(instances::returned);
    hooks.entry.push(listings::hand_instance);
    hooks.class.push(listings::read_class);
    hooks.class.push(stores::read_class);
    hooks.after_file.push(reads::record_reads);
    hooks.after_file.push(documents::record_columns);
    hooks.exports.push(exports);
    hooks.module.push(note_revision);
    hooks.class.push(declare_model);
    hooks.is_built_query.push(is_built_from_models);
}

fn exports(module: &str, name: &str) -> bool {
    match module {
        "peewee" | "playhouse.postgres_ext" => name == "Model" || name.ends_with("Field"),
        "playhouse.migrate" => name == "migrate" || name.ends_with("Migrator") || name.ends_with("Field"),
        "sqlalchemy" => {
            matches!(name, "Column" | "Table" | "MetaData" | "Index" | "select") || name.ends_with("Constraint")
        }
        _ => false,
    }
}

/// The attribute of each of a model's columns, as a serializer of all its fields lists them, and whether the model is
/// sure to have no others. `None` for a class that is no model.
pub(super) fn column_attributes(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Option<(Vec<Label>, bool)> {
    let (model, mut attributes) = (model_of(eval, class)?, Vec::new());
    for owner in model.line() {
        attributes.extend(owner.implied.iter().cloned());
        for member in &owner.members {
            attributes.extend(member.column.as_ref().map(|column| Label::new(member.attribute.clone(), column.span)));
        }
    }
    Some((attributes, model.is_known && model.is_whole && model.parent.is_none()))
}

fn note_model_named(eval: &mut Evaluator) {
    eval.entry_state_mut::<NamesModels>();
    eval.state_mut::<State>().has_models = true;
}

fn is_on(value: &Value) -> bool {
    matches!(value, Value::Bool(true))
}

/// Each name that a block assigns at its own level, with its place and its value.
fn assignments(block: &[Stmt]) -> impl Iterator<Item = (&Name, Span, &Expr)> {
    block.iter().filter_map(|statement| match statement {
        Stmt::Assign { targets, value, .. } => Some((targets.first()?.last_name()?, targets[0].span, value)),
        _ => None,
    })
}

/// Whether a block may give a name a value.
fn binds(block: &[Stmt], name: &str) -> bool {
    fn is_in(target: &Expr, name: &str) -> bool {
        match &target.kind {
            ExprKind::Name(own) => own == name,
            ExprKind::Sequence(targets, _) => targets.iter().any(|target| is_in(target, name)),
            _ => false,
        }
    }
    block.iter().any(|statement| match statement {
        Stmt::Assign { targets, .. } => targets.iter().any(|target| is_in(target, name)),
        Stmt::Import(Some(own), _) => own == name,
        Stmt::If { then, otherwise, .. } => binds(then, name) || binds(otherwise, name),
        Stmt::Try { body, .. } | Stmt::With { body, .. } => binds(body, name),
        _ => false,
    })
}

fn is_revision(eval: &mut Evaluator) -> bool {
    let (program, file) = (eval.program, eval.file);
    let is_migration = |module: &Module| binds(&module.body, "down_revision") || migration(module).is_some();
    *eval.state_mut::<State>().is_revision.get_or_insert_with(|| program.module(file).is_some_and(is_migration))
}

fn act(eval: &mut Evaluator, place: &Place, action: Action, span: Span) {
    // A frame or a model's declaration may stand for a store that is not followed.
    if !matches!(action, Action::Read(_) | Action::Map(..)) || is_revision(eval) {
        eval.columns.account_for(span);
    }
    eval.operate(&place.schema, &place.name, &action, &Object::default(), span);
}

/// A column that is not sure holds if the table has it, and is unknown if not.
fn read_mapped(eval: &mut Evaluator, place: &Place, columns: Vec<Label>, span: Span) {
    note_model_named(eval);
    if is_revision(eval) {
        return;
    }
    let (sure, unsure): (Vec<_>, Vec<_>) = columns.into_iter().partition(|column| column.sure);
    for columns in [sure, unsure] {
        if !columns.is_empty() {
            act(eval, place, Action::Read(columns), span);
        }
    }
}

/// A function or a class of one of these libraries, by its dotted name.
fn orm_function(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Option<Value> {
    let (package, last) = (name.split('.').next()?, name.rsplit('.').next()?);
    match package {
        "builtins" => instances::by_name(eval, last, arguments, span),
        "django" if let Some(result) = users::manager_method(eval, name, arguments, span) => Some(result),
        "django" if name.starts_with("django.shortcuts.") => methods::shortcut(eval, last, arguments, span),
        "django" if let Some(expression) = lookups::expression(eval, last, arguments, span) => Some(expression),
        "alembic" if name.starts_with("alembic.op.") => Some(alembic_operation(eval, last, None, arguments, span)),
        "alembic" if last.ends_with("Op") && is_revision(eval) => {
            Some(alembic_operation(eval, last, None, arguments, span))
        }
        "playhouse" if last.ends_with("Migrator") || name.ends_with("Migrator.from_database") => {
            Some(Declaration::Migrator.into())
        }
        "flask_sqlalchemy" if last == "SQLAlchemy" => flask_database(eval, arguments),
        "sqlalchemy" | "sqlmodel" => alchemy_function(eval, last, package == "sqlmodel", arguments, span),
        "django" if name.contains(".migrations.") || name.contains(".operations.") => {
            if !last.starts_with(char::is_uppercase) {
                return None;
            }
            Some(Declaration::Operation(last.into(), arguments.clone(), span).into())
        }
        _ if let Some(field) = field_class(eval, name, arguments) => Some(Declaration::Field(field).into()),
        _ => {
            types::note_helper(eval, name, arguments);
            None
        }
    }
}

/// `SQLAlchemy(…)`, where its arguments bear on its models.
fn flask_database(eval: &mut Evaluator, arguments: &Arguments) -> Option<Value> {
    let base = arguments.given(usize::MAX, "model_class");
    let metadata = eval.class_member(&base, &"metadata".into(), Span::new(eval.file, 0..0));
    let metadata = metadata.or(base.is::<Declaration>().then(|| base.clone()));
    let schema = schema_in(&metadata.unwrap_or(arguments.given(usize::MAX, "metadata")));
    if schema.is_absent() && base.is_absent() {
        return None;
    }
    let is_known = match &base {
        Value::Class(base) => base.class.body.iter().all(|member| binds(std::slice::from_ref(member), "metadata")),
        other => other.is_absent() || matches!(other.of(), Some(Declaration::Base { is_known: true, .. })),
    };
    let database = eval.unknown();
    eval.change_object(&database, |object| {
        object.set("metadata", Declaration::Metadata(schema.clone()).into());
        object.set("Model", Declaration::Base { schema, is_flask: true, is_known }.into());
    });
    Some(database)
}

/// `Order.tax = Column(…)`, outside the class.
fn attach_column(eval: &mut Evaluator, owner: &Value, name: &str, value: &Value, span: Span) -> bool {
    if let (Value::Class(class), Some(Declaration::Field(field))) = (owner, value.of())
        && field.orm == Orm::Alchemy
        && let Some(model) = model_of(eval, class)
    {
        append_column(eval, &model, field.column_for(Label::new(name, span)), span);
    }
    false
}

/// One of the things that a query gives.
fn any_item(eval: &mut Evaluator, iterable: &Value) -> Option<Value> {
    match iterable.of()? {
        Declaration::Rows(query) => Some(query.item(eval)),
        Declaration::Related(model) => Some(instances::instance(eval, model, true)),
        _ => None,
    }
}

fn item(eval: &mut Evaluator, container: &Value, subscript: Subscript, span: Span) -> Option<Value> {
    // `ForeignKey[User, User](…)`, for a type checker.
    if matches!((container, subscript), (Value::External(name), Subscript::Axes(_)) if name.starts_with("django.db.")) {
        return Some(container.clone());
    }
    match (container.of()?, subscript) {
        (column @ (Declaration::Column(_) | Declaration::Inside(..)), Subscript::Key(key)) => {
            let keys = eval
                .list(key)
                .filter(|path| path.rest.is_none())
                .map_or_else(|| vec![key.clone()], |path| path.items.clone());
            documents::subscript(eval, column, &keys, span)
        }
        (column @ (Declaration::Column(_) | Declaration::Inside(..)), Subscript::Axes(keys)) => {
            documents::subscript(eval, column, keys, span)
        }
        (Declaration::Rows(_) | Declaration::Related(_), Subscript::Slice) => Some(container.clone()),
        (_, Subscript::Key(Value::Int(_) | Value::Number(_))) => any_item(eval, container),
        _ => None,
    }
}

/// Any method, before the machine looks for it.
fn any_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let MethodCall { receiver, name, arguments, span, hint } = call;
    let again =
        |eval: &mut Evaluator, receiver: &Value| eval.call_method(receiver, name, arguments.clone(), span, hint);
    stores::store_parameters(eval, call);
    match (receiver, receiver.of()) {
        (_, Some(column @ (Declaration::Column(_) | Declaration::Inside(..)))) => {
            documents::test(eval, column, call);
            None
        }
        (Value::Class(_), _) if name == "as_mutable" => alchemy_function(eval, name, false, arguments, span),
        (Value::Class(_), _) => model_method(eval, call),
        (Value::Either(_), _) => instances::mixed(eval, receiver, again),
        (Value::Super(proxy), _) if let Some(Declaration::Rows(query)) = proxy.receiver.of() => {
            Some(query_method(eval, query, name, arguments, span))
        }
        (Value::Super(_), _) => instances::initialise(eval, call),
        (_, Some(Declaration::Rows(query))) => managers::own_method(eval, query, call),
        (_, Some(Declaration::Related(model))) => {
            let is_of_one = members::find(model, name).is_some() || matches!(name.as_str(), "save" | "asave");
            let receiver = if is_of_one { instances::instance(eval, model, true) } else { Query::of(model).into() };
            Some(again(eval, &receiver))
        }
        _ => None,
    }
}

/// A method of something that is not the estate's.
fn orm_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    let (MethodCall { receiver, arguments, span, .. }, name) = (call, call.name.as_str());
    if matches!(name, "create_all" | "create_tables") {
        eval.recorder.creates_models();
    }
    match receiver.of() {
        Some(declared) => match declared {
            Declaration::Batch(place) => Some(alembic_operation(eval, name, Some(place), arguments, span)),
            Declaration::Metadata(schema) if name == "generate_base" => {
                let is_known = arguments.all().next().is_none();
                Some(Declaration::Base { schema: schema.clone(), is_flask: false, is_known }.into())
            }
            Declaration::Table(table) if name == "append_column" => {
                let column = alchemy::columns_among(&arguments.positional).0.pop();
                append_column(eval, table, column.map(|column| column.name), span);
                Some(Value::None)
            }
            // It may be there already, with other columns.
            Declaration::Table(table) if name == "create" && is_revision(eval) => {
                act(eval, &table.place, Action::Map(table.columns().map(Declared::new).collect(), false), span);
                Some(Value::None)
            }
            Declaration::Part(Part::Type(_, own)) if name == "with_variant" => {
                let data_type = own.or(&DataType::of_value(eval, &arguments.given(0, "type_"), span));
                Some(if data_type.is_json() {
                    Declaration::Part(Part::Type(Type::Other, data_type)).into()
                } else {
                    eval.unknown()
                })
            }
            Declaration::Meta(model)
                if name.ends_with("_field") || name.starts_with("set_") && name != "set_database" =>
            {
                act(eval, &model.place, Action::Unknown, span);
                Some(eval.unknown())
            }
            Declaration::Migrator if !name.ends_with("_index") && name != "set_search_path" => {
                let place = Place { schema: Value::Unset, name: arguments.given(0, "table") };
                act(eval, &place, Action::Unknown, span);
                Some(eval.unknown())
            }
            _ if arguments.all().any(|argument| eval.is_sql(argument)) => None,
            Declaration::Rows(query) => Some(query_method(eval, query, name, arguments, span)),
            Declaration::Table(model) | Declaration::Alias(model) => {
                let query = Query { gives_rows: model.class.is_none(), ..Query::of(model) };
                Some(query_method(eval, &query, name, arguments, span))
            }
            // `F("sent").desc()`
            Declaration::Lookups(_) if matches!(name, "asc" | "desc") => Some(receiver.clone()),
            _ if name == "label" => session_method(eval, call).or_else(|| Some(eval.unknown())),
            _ => Some(eval.unknown()),
        },
        // Flask-SQLAlchemy's `db` has all of SQLAlchemy's names.
        _ if matches!(
            name,
            "Column" | "mapped_column" | "deferred" | "PrimaryKeyConstraint" | "ForeignKeyConstraint"
        ) || name != "relation" && is_among(name, NO_COLUMNS) =>
        {
            alchemy_function(eval, name, false, arguments, span)
        }
        _ if matches!(name, "JSON" | "Enum") && call.hint.is_some_and(|receiver| receiver == "db") => {
            alchemy_function(eval, name, false, arguments, span)
        }
        _ if name == "Table" => {
            let mut arguments = arguments.clone();
            let schema = eval.slot(receiver, "metadata").map_or(Value::Unset, |metadata| schema_in(&metadata));
            if !schema.is_absent() {
                arguments.keywords.push(("schema".into(), span, schema));
            }
            alchemy_function(eval, name, false, &arguments, span)
        }
        // Some projects hand `op` to `upgrade`.
        _ if alembic::signature(name).is_some() && is_revision(eval) => {
            Some(alembic_operation(eval, name, None, arguments, span))
        }
        _ => session_method(eval, call)
            .or_else(|| instances::instance_method(eval, call))
            .or_else(|| listings::register(eval, call))
            .or_else(|| {
                stores::any_method(eval, call);
                None
            }),
    }
}

fn orm_attribute(eval: &mut Evaluator, owner: &Value, name: &Name, span: Span, hint: Option<&Name>) -> Option<Value> {
    match owner {
        Value::Class(class) => {
            if name == "metadata"
                && eval.class_member(owner, name, span).is_none()
                && let schema @ Value::Str(_) = places::default_schema(eval, class)
            {
                return Some(Declaration::Metadata(schema).into());
            }
            let is_meant = hint.is_some_and(|own| own.starts_with(char::is_uppercase));
            if name == "__name__" { None } else { model_attribute(eval, class, name, is_meant, span) }
        }
        Value::Either(_) => instances::mixed(eval, owner, |eval, one| eval.attribute(one, name, span)),
        Value::Library(_) => Some(match owner.of()? {
            Declaration::Table(table) if matches!(name.as_str(), "c" | "columns") => {
                Declaration::Columns(table.clone()).into()
            }
            Declaration::Base { schema, .. } | Declaration::Metadata(schema) if name == "metadata" => {
                Declaration::Metadata(schema.clone()).into()
            }
            Declaration::Columns(model) | Declaration::Alias(model) => {
                methods::column(eval, model, name, true, span).unwrap_or_else(|| eval.unknown())
            }
            Declaration::Rows(query) => managers::attribute(query, name).unwrap_or_else(|| eval.unknown()),
            // It may be a collection, with attributes of its own.
            Declaration::Related(model) => {
                let one = instances::instance(eval, model, true);
                if is_among(name, OF_A_COLLECTION) && members::find(model, name).is_none() {
                    return Some(Value::method(owner, name));
                }
                eval.attribute(&one, name, span)
            }
            _ => eval.unknown(),
        }),
        // `Column = db.Column`
        Value::Ref(_) | Value::Super(_) | Value::Unknown(_) if matches!(name.as_str(), "Column" | "mapped_column") => {
            let is_container = eval.record(owner).is_some() || eval.contents(owner).is_some();
            if is_container || eval.member(owner, name, span).is_some() {
                None
            } else {
                Some(Value::method(owner, name))
            }
        }
        Value::Ref(cell) if eval.store.is_tuple(*cell) => queries::row_attribute(eval, owner, name, span),
        Value::Ref(_) => instances::instance_attribute(eval, owner, name, span)
            .or_else(|| stores::attribute_of_mixin(eval, owner, name)),
        Value::Unknown(Some(id)) => users::attribute(eval, *id, name, hint),
        _ => None,
    }
}

/// Whether a value is a query whose columns are read where its models declare them and where it names them.
fn is_built_from_models(eval: &Evaluator, value: &Value) -> bool {
    matches!((value.of(), eval.entry_state()), (Some(Declaration::Rows(_)), Some(NamesModels)))
}

fn note_revision(eval: &mut Evaluator, scope: ScopeId) {
    if is_revision(eval)
        && let Some(module) = eval.program.module(eval.file)
    {
        let revision = match migration(module) {
            Some(class) => eval.as_entry(class.span, |eval| django_revision(eval, scope, class)),
            None => eval.as_entry(Span::new(eval.file, 0..0), |eval| alembic_revision(eval, scope, module)),
        };
        eval.recorder.revision(revision);
    }
}

impl Field {
    fn new(orm: Orm, storage: Storage) -> Field {
        Field {
            orm,
            storage,
            column: None,
            key: None,
            not_null: false,
            filled: false,
            is_primary: false,
            numbering: Numbering::default(),
            relation: None,
            data_type: DataType::default(),
            defaults: Rc::default(),
            is_understood: true,
        }
    }

    fn key_or<'f>(&'f self, column: &'f Label) -> &'f Name {
        self.key.as_ref().unwrap_or(&column.name)
    }

    fn declared(&self, name: Label) -> Declared {
        let declared = Declared { name, not_null: self.not_null, filled: self.filled || !self.is_understood };
        // Which of SQLAlchemy's columns are the key is for their table to say.
        let is_integer_key = self.orm == Orm::Django && self.is_primary && self.numbering.data_type == Type::Integer;
        if is_integer_key { declared.as_integer_key() } else { declared }
    }

    /// The column that it has under the name `attribute`. It is sure only if the field is understood.
    fn column_for(&self, attribute: Label) -> Option<Label> {
        let column = match (&self.storage, &self.column) {
            (Storage::Column | Storage::Key, Some(given)) => given.clone(),
            (Storage::Key, None) if self.orm == Orm::Django || !attribute.name.ends_with("_id") => {
                Label::new(format!("{}_id", attribute.name), attribute.span)
            }
            (Storage::Column | Storage::Key, None) => attribute,
            _ => return None,
        };
        Some(Label { sure: column.sure && self.is_understood, ..column })
    }
}
