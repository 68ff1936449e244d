//! Alembic's revisions and their operations.

use seamcheck_model::frame::Label;
use seamcheck_model::operation::{Action, Revision, Tool};
use seamcheck_model::{Hole, Span, Text};

use super::alchemy::{TABLE_OPTIONS, columns_among};
use super::stores::store_arguments;
use super::types::{DataType, note_type};
use super::{Declaration, Place, act, is_on, is_revision};
use crate::libraries::labels::{label_of, labels_in};
use crate::libraries::listed::{Given, Signature, is_among};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Module, Stmt};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::value::Value;

/// The operations that change no table's columns, whatever they are given.
const KEEP_COLUMNS: &str = "create_index drop_index create_foreign_key create_primary_key create_unique_constraint \
    create_check_constraint create_exclude_constraint drop_constraint create_table_comment drop_table_comment \
    bulk_insert get_bind get_context inline_literal";

/// The operations that do. A batch gives them their first argument.
pub(super) fn signature(operation: &str) -> Option<Signature> {
    Some(Signature(match operation {
        "create_table" => "table_name *columns if_not_exists",
        "drop_table" => "table_name schema * if_exists",
        "rename_table" => "old_table_name new_table_name schema",
        "add_column" => "table_name column schema * if_not_exists inline_references inline_primary_key",
        "drop_column" => {
            "table_name column_name schema * if_exists mssql_drop_check mssql_drop_default mssql_drop_foreign_key"
        }
        // Before version 0.5, the new name was `name`.
        "alter_column" => {
            "table_name column_name nullable * schema server_default new_column_name name type_ comment autoincrement \
             existing_type existing_server_default existing_nullable existing_comment existing_autoincrement \
             postgresql_using"
        }
        "batch_alter_table" => "table_name schema recreate * naming_convention",
        _ => return None,
    }))
}

pub(super) fn alembic_revision(eval: &mut Evaluator, scope: ScopeId, module: &Module) -> Option<Revision> {
    let [id, parents, needed, upgrade] = ["revision", "down_revision", "depends_on", "upgrade"]
        .map(|name| eval.lookup_in(scope, &name.into()).unwrap_or(Value::Unset));
    let id = label_of(eval, &id)?;
    let (parents, needed) = (labels_in(eval, &parents, id.span), labels_in(eval, &needed, id.span));
    let mut upgrades = Vec::new();
    for statement in &module.body {
        // With several databases, `upgrade` picks one of the others by its name.
        if let Stmt::Function(function) = statement
            && (function.name == "upgrade" || function.name.starts_with("upgrade_"))
        {
            upgrades.push(function.span);
        }
    }
    // One that is imported, assigned or defined on a branch is run from here.
    if !upgrade.is_absent() && !matches!(&upgrade, Value::Function(own) if upgrades.contains(&own.function.span)) {
        upgrades.push(Span::new(eval.file, 0..0));
        if upgrade.alternatives().all(|(_, one)| matches!(one, Value::Function(_) | Value::Partial(_))) {
            eval.call(&upgrade, Arguments::default(), id.span);
        } else {
            change(eval, &Place { schema: Value::Unset, name: Value::ANONYMOUS }, vec![Action::Unknown], id.span);
        }
    }
    // `depends_on` may name a branch, and not a revision.
    let after =
        parents.list.into_iter().chain(needed.list.into_iter().map(|label| Label { sure: false, ..label })).collect();
    Some(Revision {
        id,
        after,
        before: Vec::new(),
        replaces: Vec::new(),
        is_linked: parents.is_whole,
        tool: Tool::Alembic(upgrades),
    })
}

pub(super) fn alembic_operation(
    eval: &mut Evaluator,
    name: &str,
    batch: Option<&Place>,
    arguments: &Arguments,
    span: Span,
) -> Value {
    match name {
        "execute" if batch.is_some() => {
            return eval.call_external(&"alembic.op.execute".into(), arguments.clone(), span);
        }
        "f" => return arguments.given(0, "name"),
        // It is `alembic-postgresql-enum`'s.
        "sync_enum_values" => {
            eval.columns.note_enum(None, span, None);
            return eval.unknown();
        }
        _ if is_among(name, KEEP_COLUMNS) => {
            store_arguments(eval, None, name, arguments, span);
            return eval.unknown();
        }
        _ => {}
    }
    let mut arguments = arguments.clone();
    if let Some(place) = batch {
        arguments.positional.insert(0, place.name.clone());
    }
    let Some(signature) = signature(name) else {
        // Any table that it names may be meant, and any that has a column of one of these names.
        eval.note_altered(&arguments, span);
        return eval.unknown();
    };
    let given = signature.bind(&arguments);
    let table = given.get(if name == "rename_table" { "old_table_name" } else { "table_name" });
    let place = batch.cloned().unwrap_or(Place { schema: given.get("schema"), name: table });
    // Outside a revision, nothing says when it runs.
    if !is_revision(eval) && name != "batch_alter_table" {
        eval.note_altered(&arguments, span);
        return eval.unknown();
    }
    let is_understood = given.is_understood_with(if name == "create_table" { TABLE_OPTIONS } else { "" });
    if let Some(column) = label_of(eval, &given.get("column_name")).filter(|_| given.has("type_")) {
        let data_type = DataType::of_value(eval, &given.get("type_"), span);
        note_type(eval, &data_type, column.span);
    }
    let mut actions = actions(eval, name, given, is_understood).unwrap_or_else(|| vec![Action::Unknown]);
    if !is_understood && name != "create_table" {
        actions = match actions.pop() {
            // With an option that is not known, the table may be left where it is.
            Some(Action::DropTable) => vec![Action::Unknown],
            Some(Action::RenameTable(new)) => vec![Action::Unknown, Action::RenameTable(new)],
            last => actions.into_iter().chain(last).chain([Action::Unknown]).collect(),
        };
    }
    change(eval, &place, actions, span);
    if name == "batch_alter_table" { Declaration::Batch(place).into() } else { eval.unknown() }
}

/// Where the table's name cannot be told, any table may be meant.
fn change(eval: &mut Evaluator, place: &Place, actions: Vec<Action>, span: Span) {
    let is_text = |value: &Value| matches!(value, Value::Str(_));
    let mut place = place.clone();
    if place.name.is_absent() || !place.name.alternatives().all(|(_, one)| is_text(one)) {
        place.name =
            eval.each(
                &place.name,
                |_, one| {
                    if is_text(one) { one.clone() } else { Value::text(Text::hole(Hole::Name, span)) }
                },
            );
    }
    for action in actions {
        act(eval, &place, action, span);
    }
}

/// `None` where something that it needs cannot be told.
fn actions(eval: &Evaluator, operation: &str, given: Given, is_understood: bool) -> Option<Vec<Action>> {
    let label = |name: &str| label_of(eval, &given.get(name));
    Some(match operation {
        "create_table" => {
            let (columns, is_whole) = columns_among(given.rest());
            match given.get("if_not_exists") {
                Value::Unset | Value::None | Value::Bool(false) => {
                    vec![Action::Create(columns, is_whole && is_understood)]
                }
                flag => vec![Action::Map(columns, is_whole && is_understood && is_on(&flag))],
            }
        }
        "drop_table" => vec![Action::DropTable],
        "rename_table" => vec![Action::RenameTable(label("new_table_name")?)],
        "add_column" => {
            let (mut columns, is_whole) = columns_among(&[given.get("column")]);
            let added = Action::Add(columns.pop()?);
            if is_whole { vec![added] } else { vec![added, Action::Unknown] }
        }
        "drop_column" => vec![Action::Drop(label("column_name")?)],
        "alter_column" => alterations(eval, given)?,
        _ => Vec::new(),
    })
}

fn alterations(eval: &Evaluator, given: Given) -> Option<Vec<Action>> {
    let (mut actions, column) = (Vec::new(), || label_of(eval, &given.get("column_name")));
    if given.has("type_") {
        actions.push(Action::retype(column()?));
    }
    if given.has("nullable") {
        actions.push(Action::NotNull(column()?, matches!(given.get("nullable"), Value::Bool(false))));
    }
    match given.get("server_default") {
        Value::Unset | Value::Bool(false) => {}
        default => actions.push(Action::Filled(column()?, !default.is_absent())),
    }
    if !matches!(given.get("autoincrement"), Value::Unset | Value::None | Value::Bool(false)) {
        actions.push(Action::Filled(column()?, true));
    }
    if let Some(new) = ["new_column_name", "name"].into_iter().find(|name| given.has(name)) {
        actions.push(Action::Rename(column()?, label_of(eval, &given.get(new))?));
    }
    Some(actions)
}

/// Code that cannot be seen is handed `op` or a batch, so it may change the tables that it is told of.
pub(super) fn lend_operations(eval: &mut Evaluator, arguments: &Arguments) -> Option<Value> {
    for argument in arguments.all() {
        match (argument, argument.of()) {
            (Value::External(name), _) if name == "alembic.op" => {
                eval.note_altered(arguments, arguments.all().find_map(Value::first_span)?);
            }
            (_, Some(Declaration::Batch(place))) => {
                change(eval, place, vec![Action::Unknown], place.name.first_span()?)
            }
            _ => {}
        }
    }
    None
}
