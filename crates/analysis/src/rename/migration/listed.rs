//! Series whose tool keeps a list of the steps: Sqitch's plan and Liquibase's changelog. The list gets one more entry.

use seamcheck_model::{Edit, FileId, paths};

use super::Step;
use crate::diff::Version;
use crate::extract::runners::root_changelog;

pub(super) fn next(version: Version, step: &Step) -> Option<Vec<Edit>> {
    let plan = paths::ancestors(step.last).find_map(|folder| step.sources.id(&paths::join(folder, "sqitch.plan")));
    match plan {
        Some(plan) => Some(sqitch(step, plan)),
        None => liquibase(step, root_changelog(&version.analysis.extracted, step.sources.id(step.last)?)?),
    }
}

/// Adds lines to a file, with that file's line ends.
fn insertion(step: &Step, file: FileId, at: usize, lines: String) -> Edit {
    let text = step.sources.text(file);
    let lines = if at == text.len() && !text.ends_with('\n') { format!("\n{lines}") } else { lines };
    let lines = if text.contains("\r\n") { lines.replace('\n', "\r\n") } else { lines };
    Edit { path: step.sources.path(file).to_owned(), range: at..at, text: lines }
}

fn sqitch(step: &Step, plan: FileId) -> Vec<Edit> {
    let (folder, text, name) = (paths::parent(step.sources.path(plan)), step.sources.text(plan), step.slug());
    let mut digits = step.now.digits().into_iter();
    let time = String::from_iter(
        "0000-00-00T00:00:00Z".chars().map(|c| if c == '0' { digits.next().unwrap_or(c) } else { c }),
    );
    let line = format!(
        "{name} {time} seamcheck <seamcheck@localhost> # Rename {}.{} to {}.\n",
        step.table, step.old, step.new
    );
    let script =
        |kind: &str, sql: String| step.file(paths::join(folder, &format!("{kind}/{name}.sql")), format!("{sql};\n"));
    vec![insertion(step, plan, text.len(), line), script("deploy", step.up()), script("revert", step.down())]
}

/// Liquibase works out the way down of a `renameColumn` itself.
fn liquibase(step: &Step, changelog: FileId) -> Option<Vec<Edit>> {
    let (path, text, id) = (step.sources.path(changelog), step.sources.text(changelog), step.slug());
    let names = [("tableName", step.table), ("oldColumnName", step.old), ("newColumnName", step.new)];
    let names = step.schema.map(|schema| ("schemaName", schema)).into_iter().chain(names);
    let each = |spell: &dyn Fn(&str, &str) -> String| Vec::from_iter(names.clone().map(|(key, name)| spell(key, name)));
    let (at, added) = match path.rsplit('.').next()? {
        "xml" => {
            let escaped = |name: &str| name.replace('&', "&amp;").replace('<', "&lt;");
            let change = each(&|key, name| format!("{key}=\"{}\"", escaped(name))).join(" ");
            let set = format!(
                "    <changeSet id=\"{id}\" author=\"seamcheck\">\n        <renameColumn {change}/>\n    </changeSet>\n"
            );
            (text.rfind("</databaseChangeLog")?, set)
        }
        "json" => {
            let change = each(&|key, name| format!("{key:?}: {name:?}")).join(", ");
            let set = format!(
                r#"{{"changeSet": {{"id": "{id}", "author": "seamcheck", "changes": [{{"renameColumn": {{{change}}}}}]}}}}"#
            );
            (text[..text.rfind(']')?].trim_end().len(), format!(",\n    {set}"))
        }
        _ => {
            let first = text.lines().find(|line| line.trim_start().starts_with("- "))?;
            let indent = &first[..first.find('-')?];
            let change = each(&|key, name| format!("{indent}          {key}: {name:?}\n")).concat();
            let head = [
                "- changeSet:",
                &format!("    id: {id}"),
                "    author: seamcheck",
                "    changes:",
                "      - renameColumn:",
            ];
            (text.len(), head.map(|line| format!("{indent}{line}\n")).concat() + &change)
        }
    };
    Some(vec![insertion(step, changelog, at, added)])
}
