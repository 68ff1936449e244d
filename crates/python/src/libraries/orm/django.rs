//! Django's migrations, as steps that the analysis replays: what each does to a table depends on the ones before it.

use seamcheck_model::frame::Label;
use seamcheck_model::operation::{MigrationStep, ModelChange, ModelField, Revision, Storage, Tool};
use seamcheck_model::{Cause, Span, paths};

use super::places::{DJANGO_META, app_of};
use super::stores::fill_old_rows;
use super::types::note_type;
use super::{Declaration, is_on};
use crate::libraries::labels::label_of;
use crate::libraries::listed::{Given, Signature, is_among};
use seamcheck_eval::Evaluator;
use seamcheck_eval::ir::{Class, Module, Stmt};
use seamcheck_eval::language::scope::ScopeId;
use seamcheck_eval::machine::arguments::Arguments;
use seamcheck_eval::machine::hooks::MethodCall;
use seamcheck_eval::machine::value::{List, Object, Value};

/// The operations that change no table's columns, whatever they are given.
const KEEP_COLUMNS: &str = "AddIndex RemoveIndex RenameIndex AddIndexConcurrently RemoveIndexConcurrently AddConstraint \
    RemoveConstraint AlterConstraint AddConstraintNotValid ValidateConstraint AlterUniqueTogether AlterIndexTogether \
    AlterModelManagers AlterModelTableComment CreateCollation RemoveCollation CreateExtension BloomExtension \
    BtreeGinExtension BtreeGistExtension CITextExtension CryptoExtension HStoreExtension TrigramExtension \
    UnaccentExtension";
/// The same for the methods of a schema editor. The SQL that `execute` is given is followed.
const EDITOR_KEEPS_COLUMNS: &str = "execute quote_name quote_value add_index remove_index rename_index add_constraint \
    remove_constraint alter_unique_together alter_index_together alter_db_table_comment alter_db_tablespace";
/// The functions of Python's own that may be handed one, and call none of its methods.
const INSPECTORS: &str = "isinstance hasattr setattr delattr type print MethodType";
/// The methods through which Django runs a migration.
const RUNNERS: [&str; 3] = ["__init__", "apply", "mutate_state"];
/// Marks a schema editor.
const EDITOR: &str = "<schema editor>";

/// While the code of a `RunPython` runs, whether it may have changed a table through a schema editor.
#[derive(Default)]
struct Editing(Option<bool>);

fn signature(operation: &str) -> Option<Signature> {
    Some(Signature(match operation {
        "CreateModel" => "name fields options bases managers",
        "DeleteModel" => "name",
        "RenameModel" => "old_name new_name",
        "AlterModelTable" => "name table",
        "AlterModelOptions" => "name options",
        "AlterOrderWithRespectTo" => "name order_with_respect_to",
        "AddField" | "AlterField" => "model_name name field preserve_default",
        "RemoveField" => "model_name name field",
        "RenameField" => "model_name old_name new_name",
        "SeparateDatabaseAndState" => "database_operations state_operations",
        "RunSQL" => "sql reverse_sql state_operations hints elidable",
        "RunPython" => "code reverse_code atomic hints elidable",
        _ => return None,
    }))
}

pub(super) fn migration(module: &Module) -> Option<&Class> {
    module.imports.iter().find(|import| import.starts_with("django.db"))?;
    module.body.iter().find_map(|statement| match statement {
        Stmt::Class(class) if class.name == "Migration" && !class.bases.is_empty() => Some(&**class),
        _ => None,
    })
}

/// A step that may have changed any model of the app.
fn anything(span: Span) -> MigrationStep {
    MigrationStep::Model(Label::new("", span), ModelChange::Unknown)
}

pub(super) fn django_revision(eval: &mut Evaluator, scope: ScopeId, class: &Class) -> Option<Revision> {
    let (migration, span) = (eval.lookup_in(scope, &class.name)?, class.span);
    let [after, before, replaces, operations] = ["dependencies", "run_before", "replaces", "operations"]
        .map(|name| eval.class_member(&migration, &name.into(), span).unwrap_or(Value::Unset));
    let (app, path) = (app_of(eval, eval.file), eval.program.path(eval.file));
    let id = Label::new(format!("{app}.{}", paths::file_name(path).trim_end_matches(".py")), span);
    // What is not a pair of names is a dependency on the model of users, which is another app's.
    let mut links = |links: &Value| {
        let pairs = if links.is_absent() { Vec::new() } else { eval.iterate(links, span).items };
        let link = |pair: &Value| {
            let [app, name] = &eval.list(pair)?.items[..] else { return None };
            Some(Label::new(format!("{}.{}", app.known_str()?, name.known_str()?), label_of(eval, name)?.span))
        };
        pairs.iter().filter_map(link).collect()
    };
    let (links, is_linked) =
        ([&after, &before, &replaces].map(&mut links), after.is_absent() || eval.list(&after).is_some());
    let [after, before, replaces] = links;
    let mut steps = migration_steps(eval, &operations, span);
    if RUNNERS.iter().any(|name| eval.class_member(&migration, &(*name).into(), span).is_some()) {
        steps.push(anything(span));
    }
    Some(Revision { id, after, before, replaces, is_linked, tool: Tool::Django(app, steps) })
}

fn migration_steps(eval: &mut Evaluator, operations: &Value, span: Span) -> Vec<MigrationStep> {
    let List { items, rest } = if operations.is_absent() { List::default() } else { eval.iterate(operations, span) };
    let mut steps = Vec::new();
    for operation in &items {
        match operation.of() {
            Some(Declaration::Operation(name, arguments, at)) => {
                steps.extend(migration_step(eval, name, arguments, *at))
            }
            _ => steps.push(anything(span)),
        }
    }
    if rest.is_some() {
        steps.push(anything(span));
    }
    steps
}

fn migration_step(eval: &mut Evaluator, name: &str, arguments: &Arguments, span: Span) -> Vec<MigrationStep> {
    if is_among(name, KEEP_COLUMNS) {
        return Vec::new();
    }
    let Some(signature) = signature(name) else { return vec![anything(span)] };
    let (given, first) = (signature.bind(arguments), eval.executions());
    let database = match name {
        "SeparateDatabaseAndState" => migration_steps(eval, &given.get("database_operations"), span),
        "RunSQL" => {
            eval.run(&given.get("sql"), true, &Object::default(), span);
            vec![MigrationStep::Run(first..eval.executions())]
        }
        "RunPython" => run_python(eval, given, span),
        _ => return Vec::from_iter(model_step(eval, name, given, span)),
    };
    let mut steps = vec![MigrationStep::Apart(database, migration_steps(eval, &given.get("state_operations"), span))];
    if !given.is_understood() {
        steps.push(anything(span));
    }
    steps
}

fn run_python(eval: &mut Evaluator, given: Given, span: Span) -> Vec<MigrationStep> {
    let (code, first) = (given.get("code"), eval.executions());
    if let Value::Function(undo) = given.get("reverse_code")
        && !code.same(&Value::Function(undo.clone()))
    {
        eval.recorder.note_undoing(undo.function.span);
    }
    if matches!(&code, Value::External(name) if name.ends_with(".RunPython.noop")) {
        return Vec::new();
    }
    let arguments = Arguments::of([eval.unknown(), new_editor(eval)]);
    *eval.state_mut() = Editing(Some(false));
    eval.with_own_steps(|eval| match &code {
        Value::Function(code) => drop(eval.enter_task(code, arguments, span)),
        _ => drop(eval.call(&code, arguments, span)),
    });
    let mut steps = vec![MigrationStep::Run(first..eval.executions())];
    if eval.state_mut::<Editing>().0.take() == Some(true) {
        steps.push(anything(span));
    }
    steps
}

fn new_editor(eval: &mut Evaluator) -> Value {
    eval.new_object(Object { attributes: vec![(EDITOR.into(), Value::None)], ..Object::default() })
}

fn is_editing(eval: &Evaluator) -> bool {
    matches!(eval.state(), Some(Editing(Some(_))))
}

fn note_edit(eval: &mut Evaluator, editor: &Value) {
    if is_editing(eval) && eval.slot(editor, EDITOR).is_some() {
        *eval.state_mut() = Editing(Some(true));
    }
}

pub(super) fn editor_method(eval: &mut Evaluator, call: MethodCall) -> Option<Value> {
    if !is_editing(eval) {
        return None;
    }
    if call.name == "schema_editor" {
        return Some(new_editor(eval));
    }
    if !is_among(call.name, EDITOR_KEEPS_COLUMNS) {
        note_edit(eval, call.receiver);
    }
    None
}

pub(super) fn lend_editor(eval: &mut Evaluator, value: &Value, _: Span, to: &str, _: Cause) -> bool {
    if is_editing(eval) && !is_among(to.trim_matches('`'), INSPECTORS) {
        note_edit(eval, value);
    }
    false
}

/// The entries of a dict of a model's options, as arguments.
fn options_of(eval: &Evaluator, given: Given) -> Arguments {
    match eval.record(&given.get("options")) {
        Some(record) => Arguments { keywords: record.keywords(), open: !record.is_exact(), ..Arguments::default() },
        None => Arguments { open: given.has("options"), ..Arguments::default() },
    }
}

fn model_step(eval: &mut Evaluator, name: &str, given: Given, span: Span) -> Option<MigrationStep> {
    let model = match name {
        "RenameModel" => "old_name",
        _ if name.ends_with("Field") => "model_name",
        _ => "name",
    };
    let Some(model) = label_of(eval, &given.get(model)) else { return Some(anything(span)) };
    if name == "AlterModelOptions" {
        let options = options_of(eval, given);
        let options = DJANGO_META.bind(&options);
        if given.is_understood()
            && options.is_understood()
            && matches!(options.get("managed"), Value::Unset | Value::Bool(true))
        {
            // The table stays as it is, but a model that was not managed is from now on.
            return Some(MigrationStep::Apart(Vec::new(), vec![MigrationStep::Model(model, ModelChange::Unknown)]));
        }
    }
    let change = match model_change(eval, name, given, span) {
        Some(change) if given.is_understood() => change,
        _ => ModelChange::Unknown,
    };
    Some(MigrationStep::Model(model, change))
}

fn model_change(eval: &mut Evaluator, name: &str, given: Given, span: Span) -> Option<ModelChange> {
    if matches!(name, "AddField" | "AlterField") {
        let field = model_field(eval, &given.get("name"), &given.get("field"))?;
        return Some(if name == "AddField" { ModelChange::AddField(field) } else { ModelChange::AlterField(field) });
    }
    let label = |name: &str| label_of(eval, &given.get(name));
    Some(match name {
        "CreateModel" => return creation(eval, given, span),
        "DeleteModel" => ModelChange::Delete,
        "RenameModel" => ModelChange::Rename(label("new_name")?),
        "AlterModelTable" if !given.has("table") => ModelChange::Table(None),
        "AlterModelTable" => ModelChange::Table(Some(label("table")?)),
        "RemoveField" => ModelChange::RemoveField(label("name")?),
        "RenameField" => ModelChange::RenameField(label("old_name")?, label("new_name")?),
        _ => return None,
    })
}

fn creation(eval: &mut Evaluator, given: Given, span: Span) -> Option<ModelChange> {
    let List { items, rest } = eval.iterate(&given.get("fields"), span);
    let field = |pair: &Value| {
        let [name, field] = &eval.list(pair)?.items[..] else { return None };
        model_field(eval, name, field)
    };
    let fields: Vec<ModelField> = items.iter().filter_map(field).collect();
    let options = options_of(eval, given);
    let options = DJANGO_META.bind(&options);
    let table = if options.has("db_table") { Some(label_of(eval, &options.get("db_table"))?) } else { None };
    let is_stored = !is_on(&options.get("proxy")) && matches!(options.get("managed"), Value::Unset | Value::Bool(true));
    let is_whole = rest.is_none() && fields.len() == items.len() && options.is_understood();
    Some(ModelChange::Create { fields, table, is_stored, is_whole })
}

/// A migration lists each field that the model has, so one from another package is a column like any other.
fn model_field(eval: &mut Evaluator, name: &Value, field: &Value) -> Option<ModelField> {
    let name = label_of(eval, name)?;
    if let Some(Declaration::Field(field)) = field.of() {
        note_type(eval, &field.data_type, field.column.as_ref().unwrap_or(&name).span);
        fill_old_rows(eval, field, &name.name, name.span);
    }
    Some(match field.of() {
        Some(Declaration::Field(field)) => ModelField {
            declared: field.declared(name),
            storage: field.storage.clone(),
            db_column: field.column.clone(),
        },
        _ => ModelField {
            declared: seamcheck_model::operation::Declared::new(name),
            storage: Storage::Unknown,
            db_column: None,
        },
    })
}
