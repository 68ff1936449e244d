//! Series that are ordered by their links: Alembic's and Django's.

use seamcheck_model::operation::{MigrationStep, ModelChange, Revision, Storage, Tool};
use seamcheck_model::{Dialect, Edit, Field, FileId, Name, SeamId, paths};

use super::{Step, stamp};
use crate::diff::Version;
use crate::leads::models::Models;
use crate::memo::hashed;

fn revision<'v>(version: Version<'v>, file: FileId) -> Option<&'v Revision> {
    version.analysis.extracted.units().get(file)?.facts.revision.as_ref()
}

pub(super) fn alembic(version: Version, step: &Step) -> Result<Vec<Edit>, String> {
    let last = step.sources.id(step.last).and_then(|file| revision(version, file));
    let previous = &last.ok_or_else(|| format!("{} is not understood as a revision", step.last))?.id.name;
    let (name, slug) = (paths::file_name(step.last).trim_end_matches(".py"), step.slug());
    let (number, words) = stamp::split(previous);
    let is_hash =
        previous.len() >= 8 && previous.chars().all(|c| c.is_ascii_hexdigit()) && !previous.starts_with(['0', '2']);
    let is_counted = !is_hash
        && previous.starts_with(|c: char| c.is_ascii_digit())
        && (words.is_empty() || words.starts_with(['_', '-']));
    let id = match is_counted {
        true if words.is_empty() => stamp::next(number, step.now),
        // Alembic's table has room for 32 characters.
        true => {
            let mut id = format!("{}_{slug}", stamp::next(number, step.now));
            while id.len() > 32
                && let Some(end) = id.rfind('_')
            {
                id.truncate(end);
            }
            id.trim_end_matches("_to").to_owned()
        }
        false => format!("{:012x}", hashed((previous, &slug)) >> 80),
    };
    let stem = match name.split_once(previous.as_str()).map_or_else(|| stamp::split(name).0, |(start, _)| start) {
        _ if name == previous && is_counted => id.clone(),
        start if start.starts_with(|c: char| c.is_ascii_digit()) => {
            let (own, separator) = stamp::split(start);
            let named = if name.contains(previous.as_str()) { format!("{separator}{id}") } else { String::new() };
            format!("{}{named}_{slug}", stamp::next(own, step.now))
        }
        _ => format!("{id}_{slug}"),
    };
    let change = |from: &str, to: &str, sql: String| match step.dialect {
        // For MySQL, `alter_column` has to be told the column's whole type again.
        Some(Dialect::Mysql) => format!("op.execute({sql:?})"),
        _ => {
            let schema = step.schema.map(|schema| format!(", schema={schema:?}")).unwrap_or_default();
            format!("op.alter_column({:?}, {from:?}, new_column_name={to:?}{schema})", step.table)
        }
    };
    let Step { table, old, new, .. } = step;
    let text = format!(
        "\"\"\"Rename {table}.{old} to {new}\"\"\"\n\nfrom alembic import op\n\nrevision = {id:?}\ndown_revision = {previous:?}\n\
         branch_labels = None\ndepends_on = None\n\n\ndef upgrade():\n    {}\n\n\ndef downgrade():\n    {}\n",
        change(old, new, step.up()),
        change(new, old, step.down())
    );
    Ok(vec![step.file(paths::join(paths::parent(step.last), &format!("{stem}.py")), text)])
}

/// The model's field that one of a migration's steps gives the column at `column`, and its `db_column` if it has one.
fn declared(steps: &[MigrationStep], column: &Field) -> Option<(Name, Name, Storage, bool)> {
    steps.iter().find_map(|step| match step {
        MigrationStep::Model(model, change) => {
            let fields = match change {
                ModelChange::Create { fields, .. } => &fields[..],
                ModelChange::AddField(field) | ModelChange::AlterField(field) => std::slice::from_ref(field),
                _ => &[],
            };
            let field = fields.iter().find(|field| field.column().is_some_and(|own| own.name.span == column.span))?;
            Some((
                model.name.clone(),
                field.declared.name.name.clone(),
                field.storage.clone(),
                field.db_column.is_some(),
            ))
        }
        MigrationStep::Apart(first, second) => declared(first, column).or_else(|| declared(second, column)),
        MigrationStep::Run(_) => None,
    })
}

/// The operation, and the imports that it needs.
fn operation(version: Version, step: &Step, seam: &SeamId, column: &Field) -> Result<(String, String), String> {
    let (plain, Step { old, new, .. }) = ("from django.db import migrations\n".to_owned(), step);
    let models = Models::new(version.analysis);
    let model = models.of(seam);
    let attribute =
        model.and_then(|model| model.members.iter().find(|(own, _)| own == old)).map(|(_, attribute)| attribute);
    let first = match revision(version, column.span.file).map(|own| &own.tool) {
        Some(Tool::Django(_, steps)) => declared(steps, column),
        _ => None,
    };
    // Of several classes, the others are proxies of the one that the migrations know.
    let classes = || model.into_iter().flat_map(|model| &model.classes);
    let known = classes().find(|class| first.as_ref().is_some_and(|(own, ..)| own.eq_ignore_ascii_case(class)));
    let class = known.or(classes().next()).or(first.as_ref().map(|(model, ..)| model));
    let (Some(class), Some(attribute)) = (class, attribute.or(first.as_ref().map(|(_, name, ..)| name))) else {
        return Ok((format!("migrations.RunSQL({:?}, {:?})", step.up(), step.down()), plain));
    };
    let class = class.to_lowercase();
    if let Some((.., true)) = first {
        let text = step.sources.text(column.span.file);
        let call =
            seamcheck_python::call_around(text, column.span.range()).ok_or("the field's definition cannot be found")?;
        let field =
            [&text[call.start..column.span.start as usize], new, &text[column.span.end as usize..call.end]].concat();
        let is_used = |line: &&str| {
            line.rsplit(' ').next().is_some_and(|name| field.contains(name)) || line.contains("migrations")
        };
        let imports =
            text.lines().filter(|line| line.starts_with("import ") || line.starts_with("from ")).filter(is_used);
        let operation = format!(
            "migrations.AlterField(model_name={class:?}, name={attribute:?}, field={})",
            field.replace('\r', "")
        );
        return Ok((operation, imports.map(|line| format!("{line}\n")).collect()));
    }
    let name = match old.strip_suffix("_id").filter(|stem| stem == attribute) {
        Some(_) => new
            .strip_suffix("_id")
            .ok_or("Django ends the column of a foreign key in `_id`, and the new name does not")?,
        None => new,
    };
    if !super::super::spelling::is_python_name(name) || name.contains("__") || name.ends_with('_') {
        return Err(format!("`{name}` is not a valid name for a field of Django's"));
    }
    Ok((format!("migrations.RenameField(model_name={class:?}, old_name={attribute:?}, new_name={name:?})"), plain))
}

pub(super) fn django(version: Version, step: &Step, seam: &SeamId, column: &Field) -> Result<Vec<Edit>, String> {
    let home =
        if revision(version, column.span.file).is_some() { step.sources.path(column.span.file) } else { step.last };
    let folder = paths::parent(home);
    let own = Vec::from_iter(step.files_in(folder).filter_map(|path| revision(version, step.sources.id(path)?)));
    let is_followed =
        |name: &Name| own.iter().flat_map(|one| one.after.iter().chain(&one.replaces)).any(|link| link.name == *name);
    // A squashed migration is followed wherever one of those that it replaces is by a later one.
    let is_passed = |one: &Revision| {
        let is_inside = |other: &&&Revision| one.replaces.iter().any(|link| link.name == other.id.name);
        let later = || own.iter().filter(|other| !is_inside(other)).flat_map(|other| &other.after);
        one.replaces.iter().any(|replaced| later().any(|link| link.name == replaced.name))
    };
    let leaves = own.iter().filter(|one| !is_followed(&one.id.name) && !is_passed(one));
    let links = Vec::from_iter(
        leaves.filter_map(|one| one.id.name.split_once('.')).map(|(app, name)| format!("({app:?}, {name:?})")),
    );
    let numbers = step.files_in(folder).map(|path| paths::file_name(path).split('_').next().unwrap_or(""));
    let number = numbers.filter_map(|number| number.parse::<u64>().ok()).max().unwrap_or(0) + 1;
    let (operation, imports) = operation(version, step, seam, column)?;
    let text = format!(
        "{imports}\n\nclass Migration(migrations.Migration):\n    dependencies = [\n        {},\n    ]\n\n    \
         operations = [\n        {operation},\n    ]\n",
        links.join(",\n        ")
    );
    Ok(vec![step.file(paths::join(folder, &format!("{number:04}_{}.py", step.slug())), text)])
}
