//! Which table a model maps, as each ORM names it.

use std::rc::Rc;

use seamcheck_model::frame::Label;
use seamcheck_model::{Name, Text, paths};

use super::alchemy::{TABLE_OPTIONS, schema_in};
use super::models::{Model, setting_of};
use super::{Declaration, Place, assignments, is_on};
use crate::libraries::labels::leaves_of;
use crate::libraries::listed::{Signature, is_among};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{ExprKind, Stmt};
use seamcheck_eval::machine::value::{ClassValue, Record, Value};

/// The options of a Django model that are understood, in its `Meta` and in a migration.
pub(super) const DJANGO_META: Signature = Signature(
    "* db_table app_label abstract managed proxy verbose_name verbose_name_plural db_table_comment ordering \
     unique_together index_together permissions default_permissions get_latest_by db_tablespace swappable \
     select_on_save default_related_name required_db_features required_db_vendor base_manager_name \
     default_manager_name indexes constraints",
);
const PEEWEE_META: Signature = Signature(
    "* table_name db_table table_function legacy_table_names schema primary_key database indexes constraints \
     only_save_dirty depends_on table_settings without_rowid strict_tables order_by",
);
/// The entries of `__mapper_args__` that leave each attribute with its column.
const MAPPER_OPTIONS: &str = "polymorphic_on polymorphic_identity polymorphic_abstract polymorphic_load with_polymorphic \
    inherit_condition primary_key version_id_col version_id_generator eager_defaults confirm_deleted_rows \
    passive_deletes passive_updates always_refresh batch order_by";

/// `OrderLine` as `order_line`, and `HTTPLog` as `http_log`.
fn snake(name: &str) -> String {
    let letters: Vec<char> = name.chars().collect();
    let begins_word = |at: usize| {
        at > 0
            && letters[at].is_uppercase()
            && letters[at - 1] != '_'
            && (!letters[at - 1].is_uppercase() || letters.get(at + 1).is_some_and(|next| next.is_lowercase()))
    };
    let mut snake = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if begins_word(at) {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

/// An option in the `Meta` of the first of `owners` that has it.
fn meta_option(eval: &mut Evaluator, owners: &[Rc<ClassValue>], option: &str) -> Value {
    let of = |owner: &Rc<ClassValue>| {
        let meta = eval.lookup_in(owner.scope, &"Meta".into())?;
        eval.class_member(&meta, &option.into(), owner.class.span)
    };
    owners.iter().find_map(of).unwrap_or(Value::Unset)
}

/// Whether each `Meta` of `owners` has only options that are understood, and no base that cannot be seen.
fn is_meta_understood(eval: &mut Evaluator, owners: &[Rc<ClassValue>], options: Signature) -> bool {
    let is_listed = |statement: &Stmt| {
        assignments(std::slice::from_ref(statement))
            .any(|(name, ..)| name.starts_with('_') || is_among(name, options.0))
            || matches!(statement, Stmt::Function(function) if is_among(&function.name, options.0))
    };
    owners.iter().all(|owner| match eval.lookup_in(owner.scope, &"Meta".into()) {
        Some(Value::Class(meta)) => eval.lineage(&meta).iter().all(|one| match one {
            Value::Class(one) => one.class.body.iter().all(is_listed),
            other => {
                matches!(other, Value::External(name) if name == "builtins.object" || name.ends_with(".TypedModelMeta"))
            }
        }),
        other => other.is_none(),
    })
}

/// The schema that the `MetaData` of a class's base gives its tables.
pub(super) fn default_schema(eval: &mut Evaluator, class: &Rc<ClassValue>) -> Value {
    for ancestor in eval.lineage(class) {
        let holder = match &ancestor {
            Value::Class(own) => {
                ["metadata", "registry"].iter().find_map(|name| eval.lookup_in(own.scope, &(*name).into()))
            }
            _ => Some(ancestor.clone()),
        };
        if let Some(holder) = holder
            && let Some(Declaration::Metadata(_) | Declaration::Base { .. }) = holder.of()
        {
            return schema_in(&holder);
        }
    }
    Value::Unset
}

pub(super) fn place_alchemy(
    eval: &mut Evaluator,
    model: &mut Model,
    [classes, owners]: [&[Rc<ClassValue>]; 2],
    bases: &[Name],
    has_key: bool,
) -> Option<()> {
    let class = &classes[0];
    match setting_of(eval, class, owners, "__mapper_args__") {
        Value::Unset => {}
        options if eval.record(&options).is_some_and(|record| has_only(&record, MAPPER_OPTIONS)) => {}
        _ => model.unsettle(),
    }
    let is_sqlmodel = bases.iter().any(|base| base.starts_with("sqlmodel."));
    let is_table =
        class.class.options.iter().any(|(name, value)| name == "table" && !matches!(value.kind, ExprKind::Bool(false)));
    if is_on(&setting_of(eval, class, &classes[..1], "__abstract__")) || is_sqlmodel != is_table {
        return None;
    }
    if let Some(table) = owners.iter().find_map(|owner| eval.lookup_in(owner.scope, &"__table__".into())) {
        let Declaration::Table(table) = table.of()? else { return None };
        (model.place, model.defines, model.is_known) = (table.place.clone(), false, false);
        model.lists_columns = false;
        // The table's columns are read where it declares them.
        model.parent = Some(table.clone());
        model.members.retain(|member| {
            member.column.is_none() && table.members.iter().all(|own| own.attribute != member.attribute)
        });
        return Some(());
    }
    // A name that a function gives is worked out for each class, and one that is assigned belongs to its own.
    let is_computed = |one: &&Rc<ClassValue>| {
        one.class.body.iter().any(|member| matches!(member, Stmt::Function(own) if own.name == "__tablename__"))
    };
    let namers: Vec<_> = owners.iter().chain(classes.iter().filter(is_computed)).cloned().collect();
    let has_columns = model.members.iter().any(|member| member.column.is_some());
    let named = |name: String| Value::text(Text::new(&name, class.class.span));
    model.place.name = match (setting_of(eval, class, &namers, "__tablename__"), &model.parent) {
        (Value::Unset, _) if is_sqlmodel => named(class.class.name.to_lowercase()),
        (Value::Unset, parent)
            if has_columns && (has_key || parent.is_none()) && bases.contains(&"db.Model".into()) =>
        {
            named(snake(&class.class.name))
        }
        (Value::Unset | Value::None, parent) => {
            (model.place, model.defines) = (parent.as_ref()?.place.clone(), false);
            return Some(());
        }
        // The base itself has the function, and no table.
        (_, None)
            if !has_columns
                || class
                    .class
                    .bases
                    .iter()
                    .any(|base| base.last_name().is_some_and(|name| name == "DeclarativeBase")) =>
        {
            return None;
        }
        (name, _) => name,
    };
    let options = setting_of(eval, class, owners, "__table_args__");
    model.place.schema = default_schema(eval, class);
    for (option, _) in leaves_of(eval, &options, class.class.span) {
        match (eval.record(&option), option.of()) {
            (Some(record), _) => {
                if let Some(schema) = record.entry("schema").filter(|entry| !entry.value.is_absent()) {
                    model.place.schema = schema.value.clone();
                }
                model.defines &= record.present().all(|entry| !entry.key.starts_with("autoload"));
                model.is_whole &= has_only(&record, TABLE_OPTIONS);
                model.is_placed &= record.open.is_none();
            }
            (_, Some(Declaration::Other | Declaration::Part(_))) => {}
            // It may be a dict with a schema.
            (_, None) if matches!(option, Value::Unknown(_) | Value::External(_)) => model.unsettle(),
            _ => model.is_whole = false,
        }
    }
    // A subclass with no table of its own adds its columns to this one.
    model.is_whole &= !eval.program.has_subclass(&class.class.name);
    Some(())
}

fn has_only(options: &Record, names: &str) -> bool {
    options.open.is_none() && options.present().all(|entry| is_among(&entry.key, names))
}

pub(super) fn place_django(
    eval: &mut Evaluator,
    model: &mut Model,
    owners: &[Rc<ClassValue>],
    has_key: bool,
) -> Option<()> {
    let (class, span) = (&owners[0], owners[0].class.span);
    // A `Meta` that derives from an abstract one is not abstract itself.
    if let Some(Value::Class(meta)) = eval.lookup_in(class.scope, &"Meta".into())
        && eval.lookup_in(meta.scope, &"abstract".into()).is_some_and(|flag| !matches!(flag, Value::Bool(false)))
    {
        return None;
    }
    if is_on(&meta_option(eval, &owners[..1], "proxy")) {
        (model.place, model.defines) = (model.parent.as_ref()?.place.clone(), false);
        return Some(());
    }
    let has_meta = eval.lookup_in(class.scope, &"Meta".into()).is_some();
    let metas = if has_meta { &owners[..1] } else { owners };
    model.place.name = match meta_option(eval, metas, "db_table") {
        Value::Unset => {
            let app = meta_option(eval, metas, "app_label").as_key().unwrap_or_else(|| app_of(eval, span.file));
            Value::text(Text::new(&format!("{app}_{}", class.class.name.to_lowercase()), span))
        }
        given => given,
    };
    model.defines = matches!(meta_option(eval, metas, "managed"), Value::Unset | Value::Bool(true));
    model.is_whole &= model.parent.is_none();
    if !is_meta_understood(eval, metas, DJANGO_META) {
        model.unsettle();
    }
    if !has_key && model.parent.is_none() {
        model.implied.push(Label::new("id", span));
    }
    Some(())
}

pub(super) fn place_peewee(
    eval: &mut Evaluator,
    model: &mut Model,
    owners: &[Rc<ClassValue>],
    has_key: bool,
) -> Option<()> {
    let (class, span) = (&owners[0], owners[0].class.span);
    let given = ["table_name", "db_table"]
        .map(|option| meta_option(eval, &owners[..1], option))
        .into_iter()
        .find(|given| !given.is_absent());
    // A class that others derive from and that names no table is only there to be derived from.
    if given.is_none()
        && (eval.program.has_subclass(&class.class.name) || !meta_option(eval, owners, "table_function").is_absent())
    {
        return None;
    }
    let is_legacy = !matches!(meta_option(eval, owners, "legacy_table_names"), Value::Bool(false));
    let usual = if is_legacy { class.class.name.to_lowercase() } else { snake(&class.class.name) };
    model.place = Place {
        schema: meta_option(eval, owners, "schema"),
        name: given.unwrap_or_else(|| Value::text(Text::new(&usual, span))),
    };
    if !is_meta_understood(eval, owners, PEEWEE_META) {
        model.unsettle();
    }
    if !has_key && matches!(meta_option(eval, owners, "primary_key"), Value::Unset) {
        model.implied.push(Label::new("id", span));
    }
    Some(())
}

/// The label of the Django app that a file is in.
pub(super) fn app_of(eval: &Evaluator, file: seamcheck_model::FileId) -> Name {
    let (program, path) = (eval.program, eval.program.path(file));
    let is_app = |folder: &&str| {
        ["apps", "migrations", "models"].iter().any(|part| program.has_location(&paths::join(folder, part)))
    };
    let is_part = |folder: &&str| matches!(paths::file_name(folder), "models" | "migrations");
    let holder = paths::ancestors(path).take(3).find(is_part).map(paths::parent);
    let mut folder = holder.or_else(|| paths::ancestors(path).find(is_app)).unwrap_or(paths::parent(path));
    // A package of models that has no migrations is a part of the app around it, if that imports models too.
    let has = |folder: &str, part: &str| program.has_location(&paths::join(folder, part));
    let outer = paths::parent(folder);
    if !has(folder, "migrations") && !has(folder, "apps") && has(outer, "migrations") && has(outer, "models") {
        folder = outer;
    }
    let config = program.file_at(&paths::join(folder, "apps")).and_then(|file| eval.program.module(file));
    let classes = config
        .iter()
        .flat_map(|module| &module.body)
        .filter_map(|one| if let Stmt::Class(class) = one { Some(class) } else { None });
    let label = classes.flat_map(|class| assignments(&class.body)).find_map(|(name, _, value)| match &value.kind {
        ExprKind::Str(text) if name == "label" => Some(text.as_str()),
        _ => None,
    });
    label.unwrap_or(paths::file_name(folder)).into()
}
